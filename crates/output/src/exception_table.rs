//! The table that tells a personality routine what each call's landing pad catches (the LSDA of the Itanium ABI).
//!
//! In order: a header; the ranges of code with their pads; chains of actions; the types, last to first; and the lists
//! of types that filters allow. The ranges cover every call, with a pad or without, since C++ ends the program on a throw from an
//! address that none covers.

use chordal_base::Symbol;
use chordal_base::symbol::Clause;
use chordal_mach::{CallSite, Exceptions, Label};
use gimli::leb128::write::Leb128;
use gimli::{DW_EH_PE_indirect, DW_EH_PE_omit, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DwEhPe};

/// A 32-bit distance from the field.
pub(crate) const RELATIVE: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);
/// A distance of a whole word.
pub(crate) const WIDE_RELATIVE: DwEhPe = DW_EH_PE_pcrel;
/// A 32-bit distance from the field to a word that holds the address, so that the table needs no dynamic relocation.
pub(crate) const INDIRECT: DwEhPe = DwEhPe(DW_EH_PE_indirect.0 | RELATIVE.0);

/// A place in a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Point {
    Start,
    Label(Label),
    End,
}

/// Code whose exceptions go one way. Its pad is [`Point::Start`] if they leave the function.
pub(crate) struct Range {
    pub start: Point,
    pub end: Point,
    pub pad: Point,
    /// One more than the offset of its first action; zero if the pad only cleans up.
    pub action: u64,
}

pub(crate) struct ExceptionTable {
    pub ranges: Vec<Range>,
    pub actions: Vec<u8>,
    /// Counted from one. `None` matches any type.
    pub types: Vec<Option<Symbol>>,
    pub filters: Vec<u8>,
}

impl ExceptionTable {
    pub fn new(exceptions: &Exceptions) -> ExceptionTable {
        let types = exceptions.type_ids.clone();
        let mut table = ExceptionTable { ranges: Vec::new(), actions: Vec::new(), types, filters: Vec::new() };
        let mut chains = hashbrown::HashMap::new();
        let mut actions = Vec::with_capacity(exceptions.handlers.len());
        for handler in &exceptions.handlers {
            let mut selectors: Vec<i64> = handler.clauses.iter().map(|clause| table.selector(clause)).collect();
            selectors.extend((handler.cleanup && !selectors.is_empty()).then_some(0));
            actions.push(*chains.entry(selectors).or_insert_with_key(|selectors| table.chain(selectors)));
        }
        let mut covered = Point::Start;
        for &CallSite { start, end, pad, handler, follows_call } in &exceptions.call_sites {
            let ([start, end, pad], action) = ([start, end, pad].map(Point::Label), actions[handler as usize]);
            if follows_call {
                table.ranges.push(Range { start: covered, end: start, pad: Point::Start, action: 0 });
            }
            match table.ranges.last_mut() {
                Some(last) if (last.pad, last.action) == (pad, action) => last.end = end,
                _ => table.ranges.push(Range { start, end, pad, action }),
            }
            covered = end;
        }
        if exceptions.ends_with_call {
            table.ranges.push(Range { start: covered, end: Point::End, pad: Point::Start, action: 0 });
        }
        table
    }

    /// What comes before the ranges, which have so many bytes in this encoding. Pads count from the function's start.
    pub fn header(&self, encoding: DwEhPe, range_bytes: usize) -> Vec<u8> {
        let introduction = [&[encoding.0], Leb128::unsigned(range_bytes as u64).bytes()].concat();
        if self.types.is_empty() && self.filters.is_empty() {
            return [&[DW_EH_PE_omit.0; 2][..], &introduction].concat();
        }
        let to_filters = introduction.len() + range_bytes + self.actions.len() + 4 * self.types.len();
        [&[DW_EH_PE_omit.0, INDIRECT.0], Leb128::unsigned(to_filters as u64).bytes(), &introduction].concat()
    }

    fn selector(&mut self, clause: &Clause) -> i64 {
        match clause {
            &Clause::Catch(of) => self.type_number(of) as i64,
            Clause::Filter(allowed) => {
                let selector = -1 - self.filters.len() as i64;
                for &of in allowed {
                    let number = self.type_number(Some(of));
                    self.filters.extend(Leb128::unsigned(number).bytes());
                }
                self.filters.push(0);
                selector
            }
        }
    }

    fn type_number(&mut self, of: Option<Symbol>) -> u64 {
        let known = self.types.iter().position(|&known| known == of);
        1 + known.unwrap_or_else(|| {
            self.types.push(of);
            self.types.len() - 1
        }) as u64
    }

    /// Each action is a selector and the distance to the next action, which here always follows it.
    fn chain(&mut self, selectors: &[i64]) -> u64 {
        let first = if selectors.is_empty() { 0 } else { self.actions.len() as u64 + 1 };
        for (at, &selector) in selectors.iter().enumerate() {
            self.actions.extend(Leb128::signed(selector).bytes());
            self.actions.push(u8::from(at + 1 < selectors.len()));
        }
        first
    }
}
