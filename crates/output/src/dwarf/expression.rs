//! Location expressions and lists: puts a variable together from its parts.

use super::{Builder, Described, Reader, Referent};
use crate::format::Format;
use chordal_base::Symbol;
use chordal_base::debug::{EntryId, Fixed, Part, Term, dw};
use chordal_mach::debug::{FrameAddress, Leaf, Places, Spot};
use gimli::Register;
use gimli::write::{AttributeValue, Expression, Location, LocationList};

impl Builder<'_> {
    /// The `DW_AT_location` of a variable, unless it is nowhere at all.
    pub(super) fn location(
        &mut self,
        function: &Described<'_>,
        variable: EntryId,
        places: &Places,
    ) -> Option<AttributeValue> {
        let size = self.size_of(variable);
        let ranges = match places {
            Places::Everywhere(parts) => {
                return self.expression(size, parts.iter().collect()).map(AttributeValue::Exprloc);
            }
            Places::Ranges(ranges) => ranges,
        };
        let mut waiting: Vec<_> = ranges.iter().collect();
        waiting.sort_by_key(|range| std::cmp::Reverse(range.0));
        let mut bounds: Vec<Spot> = ranges.iter().flat_map(|range| [range.0, range.1]).collect();
        bounds.sort_unstable();
        bounds.dedup();
        let (mut active, mut list) = (Vec::<&(Spot, Spot, Part<Leaf>)>::new(), Vec::new());
        for (&from, &to) in bounds.iter().zip(&bounds[1..]) {
            active.retain(|range| range.1 > from);
            active.extend(std::iter::from_fn(|| waiting.pop_if(|range| range.0 == from)));
            if self.must_omit(function, [from, to]) {
                continue;
            }
            let Some(data) = self.expression(size, active.iter().map(|range| &range.2).collect()) else { continue };
            match self.stretch(function, [from, to]) {
                Ok([begin, end]) => {
                    list.extend(list.is_empty().then_some(Location::BaseAddress { address: function.start }));
                    list.push(Location::OffsetPair { begin, end, data });
                }
                Err([begin, end]) => list.push(Location::StartEnd { begin, end, data }),
            }
        }
        (!list.is_empty()).then(|| AttributeValue::LocationListRef(self.dwarf.unit.locations.add(LocationList(list))))
    }

    /// The place of something of `size` bytes, unless none of its parts has one.
    pub(super) fn expression(&mut self, size: u32, mut parts: Vec<&Part<Leaf>>) -> Option<Expression> {
        let bytes = |part: &Part<Leaf>| part.end().min(size).saturating_sub(part.offset);
        parts.retain(|part| (part.offset < size || size == 0) && self.can_write(part, bytes(part)));
        parts.sort_by_key(|part| part.offset);
        let (mut out, mut end) = (Expression::new(), 0);
        let is_size_unknown = size == Part::<Fixed>::REST;
        if let [only] = parts[..]
            && only.offset == 0
            && (only.size >= size || is_size_unknown && !only.in_memory)
        {
            self.part(&mut out, only, bytes(only));
            return Some(out);
        }
        for part in parts.iter().filter(|part| bytes(part) > 0) {
            match part.offset.checked_sub(end) {
                None => continue,
                Some(0) => {}
                Some(gap) => out.op_piece(gap.into()),
            }
            self.part(&mut out, part, bytes(part));
            out.op_piece(bytes(part).into());
            end = part.offset + bytes(part);
        }
        if end < size && !is_size_unknown {
            out.op_piece((size - end).into());
        }
        (end > 0).then_some(out)
    }

    fn can_write(&self, part: &Part<Leaf>, bytes: u32) -> bool {
        let is_reachable = |symbol: Symbol| {
            let has_offset = self.reader != Reader::Debugger && Format::of(self.unit.target).thread_offset.is_some();
            self.defines(symbol) && (self.unit.globals.symbols[symbol].tls.is_none() || has_offset)
        };
        let fits = match part.terms[..] {
            [] => false,
            _ if part.in_memory || bytes == Part::<Fixed>::REST => true,
            [Term::Leaf(Leaf::Register(_) | Leaf::Stored(..))] => true,
            [Term::Constant(_)] => bytes <= 8,
            _ => bytes <= self.unit.target.pointer_bytes(),
        };
        fits && part.terms.iter().all(|term| !matches!(*term, Term::Address(symbol, _) if !is_reachable(symbol)))
    }

    fn part(&mut self, out: &mut Expression, part: &Part<Leaf>, bytes: u32) {
        match part.terms[..] {
            _ if part.in_memory => part.terms.iter().for_each(|&term| self.term(out, term)),
            [Term::Leaf(Leaf::Register(number))] => out.op_reg(Register(number)),
            [Term::Leaf(Leaf::Stored(address, _))] => push_address(out, address),
            [Term::Constant(bits)] if bytes > self.unit.target.pointer_bytes() => {
                out.op_implicit_value(bits.to_le_bytes().into());
            }
            _ => {
                part.terms.iter().for_each(|&term| self.term(out, term));
                out.op(dw::DW_OP_stack_value);
            }
        }
    }

    fn term(&mut self, out: &mut Expression, term: Term<Leaf>) {
        let word = self.unit.target.pointer_bytes() as u8;
        match term {
            Term::Leaf(Leaf::Register(number)) => out.op_breg(Register(number), 0),
            Term::Leaf(Leaf::Address(address)) => push_address(out, address),
            Term::Leaf(Leaf::Stored(address, bytes)) => {
                push_address(out, address);
                out.op_deref_size(bytes.min(word));
            }
            Term::Constant(bits) => out.op_constu(bits & u64::MAX >> (64 - 8 * word)),
            Term::Address(symbol, offset) if self.unit.globals.symbols[symbol].tls.is_some() => {
                out.op_addr(self.refer(Referent::ThreadLocal(symbol), offset));
                out.op(dw::DW_OP_form_tls_address);
            }
            Term::Address(symbol, offset) => out.op_addr(self.refer(Referent::Symbol(symbol), offset)),
            Term::Operation(op) => out.op(op),
            Term::Load(bytes) => out.op_deref_size(bytes.min(word)),
        }
    }
}

/// Every function's frame base is its CFA.
fn push_address(out: &mut Expression, FrameAddress { base, offset }: FrameAddress) {
    match base {
        Some(number) => out.op_breg(Register(number), offset),
        None => out.op_fbreg(offset),
    }
}
