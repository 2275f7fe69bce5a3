//! Splits stack slots into variables and puts those into SSA form.
//!
//! ```text
//!     %v = slot 4                       branch %c, set, join(%x)
//!     store %v, %x                  set:
//!     branch %c, set, join    =>        jump join(7)
//! set:                              join(%r: i32):
//!     store %v, i32 7
//!     jump join
//! join:
//!     %r: i32 = load %v
//! ```
//!
//! One scan turns each access into reads and writes of the slot's pieces. A read that its block does not answer leaves
//! a placeholder, which the SSA solver then replaces.

mod copied_vectors;
mod exposure;
mod pieces;
mod variables;

pub(crate) use exposure::expose_captured_slots;

use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::debug::Residents;
use crate::reinterpret::Reinterpret;
use chordal_base::{Groups, Table};
use chordal_ir::{Appender, Block, Build, Demoter, Effects, Function, Op, Slot, SsaSolver, Type, Value};
use pieces::{Piece, Pieces, Variable, slot_offset};
use smallvec::SmallVec;

#[derive(Default)]
pub(crate) struct Promoter {
    pieces: Pieces,
    /// The old body of the block in hand.
    body: Vec<Value>,
    /// Each variable's value so far in the block that last touched it.
    current: Table<Variable, (Block, Value)>,
    writes: Vec<(Variable, (Block, Value))>,
    /// Each with its place in the body of its block.
    placeholders: Vec<(Variable, (Value, u32))>,
    replacements: Table<Value, Value>,
    solver: SsaSolver,
    writes_by_variable: Groups<Variable, (Block, Value)>,
    reads_by_variable: Groups<Variable, (Value, u32)>,
    residents: Residents,
    /// The slot of each piece that a variable of the source lives in; empty if there is none.
    slots: Vec<Slot>,
    /// The node that is being replaced.
    writer: Value,
    /// Whose loads are replaced, if the slots are to stay.
    forwarding: Option<Forwarding>,
}

/// The slots that [`Promoter::forward_slots`] takes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Forwarding {
    /// Those in which the entry block puts a parameter.
    Parameters,
    All,
}

/// Bytes of a promoted slot.
type Place = (Slot, u64);

impl Promoter {
    pub fn run(&mut self, analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
        self.forwarding = None;
        self.promote(analyses, context, function)
    }

    /// For unoptimised code: replaces only the loads. The slots are still written, so a debugger can read them.
    pub fn forward_slots(
        &mut self,
        analyses: &mut Analyses,
        context: &Context,
        function: &mut Function,
        which: Forwarding,
    ) -> Change {
        // Such code is expected to find in its variables what was stored before a `longjmp`.
        if function.calls.iter().any(|site| site.effects.contains(Effects::RETURNS_TWICE)) {
            return Change::Nothing;
        }
        self.forwarding = Some(which);
        self.promote(analyses, context, function)
    }

    fn promote(&mut self, analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
        if function.slots.is_empty() {
            return Change::Nothing;
        }
        if function.has_call_that(Effects::MAY_RETURN_TWICE) {
            expose_captured_slots(analyses, context, function);
        }
        analyses.require(context, function, Need::LIVENESS);
        self.pieces.compute(function, &analyses.liveness);
        if self.forwarding == Some(Forwarding::Parameters) {
            self.keep_to_parameters(function);
        }
        for pieces in self.pieces.of_slot.values_mut() {
            pieces.take_if(|_| !context.may_rewrite());
        }
        if self.pieces.of_slot.values().iter().all(Option::is_none) {
            return Change::Nothing;
        }
        self.current.reset(self.pieces.all.len(), (Block::NONE, Value::NONE));
        self.replacements.reset(function.nodes.len(), Value::NONE);
        self.writes.clear();
        self.placeholders.clear();
        self.residents = if self.forwarding.is_some() { Residents::default() } else { Residents::find(function) };
        self.slots = variables::slots_of_pieces(&self.pieces, &self.residents);
        let mut body = std::mem::take(&mut self.body);
        for &block in analyses.flow.cfg.reverse_postorder() {
            // The block keeps its storage, and gets back what stays.
            body.clear();
            body.extend_from_slice(&function.blocks[block].body);
            function.blocks[block].body.clear();
            let mut out = Appender { function, block };
            for &value in body.iter().filter(|&&value| analyses.liveness.is_live(value)) {
                let stays = self.forwarding.is_some() && out.function[value].op != Op::Load;
                if self.rewrite(&mut out, value).is_none() || stays {
                    out.function.blocks[block].body.push(value);
                }
            }
        }
        self.body = body;
        // Most small functions write each variable in the block that reads it.
        if !self.placeholders.is_empty() {
            analyses.require(context, function, Need::DOMINATORS);
            self.resolve(analyses, function);
        }
        function.replace_uses(&mut self.replacements);
        if self.forwarding.is_none() {
            self.drop_slots(function);
        }
        Change::Graph
    }

    fn keep_to_parameters(&mut self, function: &Function) {
        let mut kept = Table::from(vec![None; function.slots.len()]);
        for node in function.blocks[Block::ENTRY].body.iter().map(|&value| &function[value]) {
            if node.op == Op::Store
                && function[node.b()].op == Op::Param
                && let Some((slot, _)) = slot_offset(function, node.a())
            {
                kept[slot] = self.pieces.of_slot[slot].clone();
            }
        }
        self.pieces.of_slot = kept;
    }

    #[inline]
    fn place(&self, function: &Function, address: Value) -> Option<Place> {
        slot_offset(function, address).filter(|place| self.pieces.of_slot[place.0].is_some())
    }

    /// Replaces a node that touches a promoted slot, and fails for any other.
    #[inline]
    fn rewrite(&mut self, out: &mut Appender, value: Value) -> Option<()> {
        let node = out.function[value];
        self.writer = value;
        match node.op {
            Op::Load => self.replacements[value] = self.read(out, self.place(out.function, node.a())?, node.ty),
            Op::Store => self.write(out, self.place(out.function, node.a())?, node.b()),
            Op::MemCopy | Op::MemMove | Op::MemSet => self.block_operation(out, value)?,
            Op::LifetimeEnd => self.pieces.of_slot[node.slot()].as_ref().map(drop)?,
            Op::LifetimeStart => {
                for variable in self.pieces.of_slot[node.slot()].clone()?.map(Variable) {
                    let undef = out.undef(self.pieces.all[variable].ty);
                    self.set(out, variable, undef);
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn block_operation(&mut self, out: &mut Appender, value: Value) -> Option<()> {
        let (node, &[to, from, length]) = (out.function[value], out.function.operands(value)) else { return None };
        let (target, source) = (self.place(out.function, to), self.place(out.function, from));
        let ((slot, start), length) =
            (target.or(source.filter(|_| self.forwarding.is_none()))?, out.function.constant(length)?);
        let mut parts: SmallVec<[(u64, Value); 8]> = SmallVec::new();
        for variable in self.pieces.overlapping(slot, start, start + length) {
            let part = overlap(self.pieces.all[variable], start, start + length);
            let offset = part.start - start;
            let value = match source {
                _ if node.op == Op::MemSet => out.repeat_byte(from, part.ty),
                Some((slot, start)) => self.read(out, (slot, start + offset), part.ty),
                None => {
                    let address = out.binary_imm(Op::PtrAdd, from, offset);
                    out.pin(Op::Load, part.ty, &[address], node.access().at_offset(offset).aux())
                }
            };
            parts.push((offset, value));
        }
        for (offset, value) in parts {
            if target.is_some() {
                self.write(out, (slot, start + offset), value);
            } else {
                let address = out.binary_imm(Op::PtrAdd, to, offset);
                out.pin(Op::Store, Type::VOID, &[address, value], node.access().at_offset(offset).aux());
            }
        }
        Some(())
    }

    fn read(&mut self, out: &mut Appender, (slot, start): Place, ty: Type) -> Value {
        let (size, mut sum) = (out.bytes(ty), None);
        let end = start + u64::from(size);
        for variable in self.pieces.overlapping(slot, start, end) {
            let (piece, whole) = (self.pieces.all[variable], self.get(out, variable));
            if piece.start <= start && end <= piece.end {
                return out.extract(whole, (start - piece.start) as u32, ty);
            }
            let part = overlap(piece, start, end);
            if ty.is_vector() {
                let lanes = if part.ty == Type::PTR { part.integer() } else { part.ty };
                let (own, rest) = (
                    out.extract(whole, (part.start - piece.start) as u32, lanes),
                    sum.unwrap_or_else(|| out.undef(ty)),
                );
                sum = Some(out.insert(rest, (part.start - start) as u32, own));
                continue;
            }
            let bits = out.extract(whole, (part.start - piece.start) as u32, part.integer());
            let bits = out.cast(Op::ZExt, Type::int(8 * size), bits);
            let bits = out.binary_imm(Op::Shl, bits, 8 * (part.start - start));
            sum = Some(sum.map_or(bits, |sum| out.binary(Op::Or, sum, bits)));
        }
        match sum {
            Some(sum) => out.extract(sum, 0, ty),
            None => out.undef(ty),
        }
    }

    fn write(&mut self, out: &mut Appender, (slot, start): Place, value: Value) {
        let end = start + u64::from(out.bytes(out.ty(value)));
        for variable in self.pieces.overlapping(slot, start, end) {
            let piece = self.pieces.all[variable];
            let part = overlap(piece, start, end);
            let is_piece = (part.start, part.end) == (piece.start, piece.end);
            let ty = if !is_piece && (part.start, part.end) == (start, end) { out.ty(value) } else { part.ty };
            let mut new = out.extract(value, (part.start - start) as u32, ty);
            if !is_piece {
                let whole = self.get(out, variable);
                new = out.insert(whole, (part.start - piece.start) as u32, new);
            }
            self.set(out, variable, new);
        }
    }

    #[inline]
    fn get(&mut self, out: &mut Appender, variable: Variable) -> Value {
        if self.current[variable].0 != out.block {
            let placeholder = out.undef(self.pieces.all[variable].ty);
            let place = out.function.blocks[out.block].body.len() as u32;
            self.placeholders.push((variable, (placeholder, place)));
            self.current[variable] = (out.block, placeholder);
        }
        self.current[variable].1
    }

    #[inline]
    fn set(&mut self, out: &mut Appender, variable: Variable, value: Value) {
        self.current[variable] = (out.block, value);
        self.writes.push((variable, (out.block, value)));
        if let Some(&slot) = self.slots.get(variable.index()) {
            let (writer, piece) = ((out.block, self.writer), self.pieces.all[variable]);
            variables::note_write(self.residents.of(slot), out.function, writer, piece, value);
        }
    }

    fn resolve(&mut self, analyses: &Analyses, function: &mut Function) {
        self.replacements.values_mut().resize(function.nodes.len(), Value::NONE);
        self.writes_by_variable.collect(self.pieces.all.len(), self.writes.iter().copied());
        self.reads_by_variable.collect(self.pieces.all.len(), self.placeholders.iter().copied());
        let dominators = &analyses.flow.dominators;
        self.solver.prepare(&analyses.flow.cfg, dominators);
        let (nodes, mut demoter) = (function.nodes.len(), Demoter::default());
        for (variable, piece) in self.pieces.all.iter().filter(|each| !self.reads_by_variable[each.0].is_empty()) {
            let (writes, reads) = (&self.writes_by_variable[variable], &self.reads_by_variable[variable]);
            if !self.solver.affords(dominators, nodes, writes, reads.len()) {
                demoter.demote(function, piece.ty, writes, reads.iter().copied());
                continue;
            }
            self.solver.define(dominators, writes.iter().copied());
            let first = function.nodes.next_key();
            for &(read, _) in reads {
                self.replacements[read] = self.solver.on_entry(dominators, function, piece.ty, function.homes[read]);
            }
            if let Some(&slot) = self.slots.get(variable.index()) {
                variables::note_phis(self.residents.of(slot), function, first, *piece);
            }
        }
        demoter.finish(function);
        self.pieces.of_slot.values_mut().resize(function.slots.len(), None);
    }

    /// Renumbers the slots that stay. What still names another is dead.
    fn drop_slots(&self, function: &mut Function) {
        let mut kept = Table::default();
        let stays = |(slot, &info)| if self.pieces.of_slot[slot].is_none() { kept.push(info) } else { Slot::NONE };
        let numbers: Vec<Slot> = function.slots.iter().map(stays).collect();
        function.slots = kept;
        variables::renumber_slots(function, &numbers);
        // A mark may still look at a dead address.
        if function.slots.is_empty() && function.debug.is_none() {
            return;
        }
        for node in function.nodes.values_mut() {
            if matches!(node.op, Op::SlotAddr | Op::LifetimeStart | Op::LifetimeEnd) {
                node.words[2] = Value(numbers.get(node.slot().index()).map_or(u32::MAX, |slot| slot.0));
            }
        }
    }
}

impl Piece {
    fn integer(self) -> Type {
        Type::int(8 * (self.end - self.start) as u32)
    }
}

/// The part of a piece between `start` and `end`. It is an integer unless it is the whole piece.
fn overlap(piece: Piece, start: u64, end: u64) -> Piece {
    let part = Piece { start: piece.start.max(start), end: piece.end.min(end), ..piece };
    if (part.start, part.end) == (piece.start, piece.end) { piece } else { Piece { ty: part.integer(), ..part } }
}
