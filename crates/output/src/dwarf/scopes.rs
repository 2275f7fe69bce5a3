//! The entries that have code: functions, their blocks and the calls inlined into them, each with its variables.
//!
//! A function that exists once gets its addresses on the module's own entries. One that is inlined anywhere keeps those
//! as its abstract form, and each instance refers to them.

use super::{Builder, Described};
use chordal_base::debug::{EntryId, MOST_NESTING, dw};
use chordal_base::{SourcePos, Table};
use chordal_mach::Label;
use chordal_mach::debug::{Description, Line, Spot, Variable};
use gimli::write::{AttributeValue, Expression, Range, RangeList, UnitEntryId};
use hashbrown::HashMap;

/// A function or a block, and the call through which it was inlined.
type Key = (EntryId, SourcePos);

/// A scope in the code of one function.
struct Instance {
    key: Key,
    /// An earlier instance. The first is the function itself, and its own parent.
    parent: usize,
    depth: u32,
    ranges: Vec<[Label; 2]>,
}

impl Builder<'_> {
    pub(super) fn write_functions(&mut self, functions: &[Described<'_>]) {
        let trees: Vec<_> = functions.iter().map(|function| self.instances(function.description)).collect();
        // Each inlined call counts for more than one.
        let mut counts = Table::<EntryId, u32>::from(vec![0; self.written.len()]);
        for &Instance { key: (entry, call), .. } in trees.iter().flatten() {
            counts[entry] = counts[entry].saturating_add(if call == SourcePos::NONE { 1 } else { 2 });
        }
        for (function, tree) in functions.iter().zip(&trees) {
            let is_unique = counts[function.description.subprogram] == 1;
            let mut written = Vec::new();
            for instance in tree {
                let parent = written.get(instance.parent).copied();
                written.push(self.write_instance(
                    function,
                    instance,
                    parent,
                    is_unique && instance.key.1 == SourcePos::NONE,
                ));
            }
        }
    }

    /// The scopes that a function has code in.
    fn instances(&self, description: &Description) -> Vec<Instance> {
        let root = (description.subprogram, SourcePos::NONE);
        let mut instances = vec![Instance { key: root, parent: 0, depth: 0, ranges: Vec::new() }];
        let (mut known, mut chain) = (HashMap::<Key, usize>::new(), Vec::new());
        let key_at = |at: SourcePos| (description.locations[at].scope, description.locations[at].inlined_at);
        let outer = |&(scope, call): &Key| match scope.get().map(|scope| &self.descriptions[scope]) {
            Some(entry) if entry.tag == dw::DW_TAG_lexical_block => Some((entry.parent, call)),
            _ => call.get().map(key_at),
        };
        let ends = description.rows.iter().skip(1).map(|row| row.label).chain([description.end]);
        for (row, end) in description.rows.iter().zip(ends) {
            let Line::At(position) = row.line else { continue };
            let mut at = 0;
            for key in std::iter::successors(Some(key_at(position)), outer) {
                match known.get(&key) {
                    Some(&found) => at = found,
                    None => chain.push(key),
                }
                if chain.last() != Some(&key) {
                    break;
                }
            }
            while let Some(key) = chain.pop() {
                let (depth, around) = (instances[at].depth + 1, instances[at].key);
                // A scope that cannot stand here counts as the one around it.
                let fits = key.0.get().map(|scope| &self.descriptions[scope]).is_some_and(|entry| match entry.tag {
                    dw::DW_TAG_lexical_block => around == (entry.parent, key.1),
                    _ => key.1 != SourcePos::NONE && entry.is_function(),
                });
                if fits && depth < MOST_NESTING {
                    instances.push(Instance { key, parent: at, depth, ranges: Vec::new() });
                    at = instances.len() - 1;
                }
                known.insert(key, at);
            }
            while at != 0 {
                match instances[at].ranges.last_mut() {
                    Some([_, last]) if *last == row.label => *last = end,
                    _ => instances[at].ranges.push([row.label, end]),
                }
                at = instances[at].parent;
            }
        }
        instances
    }

    /// Writes a scope in `parent`, which the function itself has none of. If it `is_unique`, its own entries serve.
    fn write_instance(
        &mut self,
        function: &Described<'_>,
        instance: &Instance,
        parent: Option<UnitEntryId>,
        is_unique: bool,
    ) -> UnitEntryId {
        let ((scope, inlined_at), description) = (instance.key, function.description);
        let written = match () {
            _ if is_unique => self.entry(scope),
            _ if self.descriptions[scope].is_function() => {
                let origin = self.entry(scope);
                self.set(origin, dw::DW_AT_inline, AttributeValue::Inline(dw::DW_INL_inlined));
                let tag = if parent.is_some() { dw::DW_TAG_inlined_subroutine } else { dw::DW_TAG_subprogram };
                self.add_concrete(parent.unwrap_or(self.dwarf.unit.root()), tag, scope)
            }
            _ => self.add_concrete(parent.expect("a block is in a function"), dw::DW_TAG_lexical_block, scope),
        };
        if parent.is_none() {
            self.set_ranges(function, written, &[[description.rows[0].label, description.end]]);
            let mut frame_base = Expression::new();
            frame_base.op(dw::DW_OP_call_frame_cfa);
            self.set(written, dw::DW_AT_frame_base, AttributeValue::Exprloc(frame_base));
        } else {
            self.set_ranges(function, written, &instance.ranges);
        }
        if let Some(call) = description.locations.get(inlined_at).filter(|_| self.descriptions[scope].is_function()) {
            self.set(written, dw::DW_AT_call_file, AttributeValue::FileIndex(Some(self.files.id(call.file))));
            self.set(written, dw::DW_AT_call_line, AttributeValue::Udata(call.line.into()));
            self.set(written, dw::DW_AT_call_column, AttributeValue::Udata(call.column.into()));
        }
        for at in 0..self.children[scope].len() {
            let entry = self.children[scope][at];
            let found = description.variables.binary_search_by_key(&Variable { entry, inlined_at }, |each| each.0);
            let location = found.ok().and_then(|at| self.location(function, entry, &description.variables[at].1));
            let tag = self.descriptions[entry].tag;
            if location.is_some() || tag == dw::DW_TAG_formal_parameter {
                let variable = if is_unique { self.entry(entry) } else { self.add_concrete(written, tag, entry) };
                location.into_iter().for_each(|location| self.set(variable, dw::DW_AT_location, location));
            }
        }
        written
    }

    fn add_concrete(&mut self, parent: UnitEntryId, tag: dw::DwTag, origin: EntryId) -> UnitEntryId {
        let (origin, written) = (self.entry(origin), self.dwarf.unit.add(parent, tag));
        self.set(written, dw::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        written
    }

    fn set_ranges(&mut self, function: &Described<'_>, entry: UnitEntryId, ranges: &[[Label; 2]]) {
        let mut list = Vec::new();
        for labels in ranges {
            let spots = labels.map(|label| Spot { label, inside: false });
            if ranges.len() > 1 && self.must_omit(function, spots) {
                continue;
            }
            list.push(match self.stretch(function, spots) {
                Ok([begin, end]) => Range::OffsetPair { begin, end },
                Err([begin, end]) => Range::StartEnd { begin, end },
            });
        }
        let (low, high) = match list[..] {
            [Range::StartEnd { begin, end }] => (begin, AttributeValue::Address(end)),
            [Range::OffsetPair { begin, end }] => (
                self.refer(super::Referent::Function(function.code.symbol), begin as i64),
                AttributeValue::Udata(end - begin),
            ),
            _ => {
                if let [Range::OffsetPair { .. }, ..] = list[..] {
                    list.insert(0, Range::BaseAddress { address: function.start });
                }
                let list = self.dwarf.unit.ranges.add(RangeList(list));
                return self.set(entry, dw::DW_AT_ranges, AttributeValue::RangeListRef(list));
            }
        };
        self.set(entry, dw::DW_AT_low_pc, AttributeValue::Address(low));
        self.set(entry, dw::DW_AT_high_pc, high);
    }
}
