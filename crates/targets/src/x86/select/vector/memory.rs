//! Loads and stores of vectors and of their parts.

use super::bits::{HALF, WHOLE};
use super::lane_width;
use super::operation::{lone_operation, operation};
use crate::x86::modifiers::Width::{self, W8, W16, W32, W64};
use crate::x86::row::Forms;
use crate::x86::select::memory::order_of;
use crate::x86::select::{Memory, Select};
use crate::x86::table::*;
use chordal_ir::{Features, Op, Type, Value};
use chordal_mach::{Inst, InstFlags, Operand, VReg};

/// The bytes of a load from an offset on.
#[derive(Clone, Copy)]
pub struct LoadedPart {
    pub load: Value,
    pub offset: usize,
}

/// The move of 4, 8, 16 or 32 bytes. A load of fewer than 16 clears the rest.
fn move_of(bytes: usize, form: fn(Forms) -> chordal_mach::Opcode) -> Inst {
    let (forms, width) = if bytes < HALF { (MOVS, Width::of_bytes(bytes as u32)) } else { (MOVUPS, W32) };
    lone_operation(form(forms), bytes == WHOLE).at(width).inst()
}

impl Select<'_, '_> {
    pub(in crate::x86::select) fn load_vector(&mut self, value: Value) {
        let node = self.node(value);
        let memory = self.address(node.a());
        let loaded = self.load_bytes(memory, self.size_in_bytes(value), order_of(node.access()));
        self.define(value, loaded);
    }

    pub(super) fn load_bytes(&mut self, memory: Memory, bytes: usize, flags: InstFlags) -> VReg {
        let result = self.vector_temp(bytes.max(HALF));
        self.emit_with_memory(move_of(bytes, |forms| forms.rm).flagged(flags), &[Operand::result(result)], memory);
        result
    }

    /// The load that has the first `bytes` bytes of `value`, if the instruction being selected should read them itself.
    pub(super) fn foldable_part(&self, value: Value, bytes: usize) -> Option<LoadedPart> {
        let part = self.loaded_part(value, 0, bytes, false)?;
        // Without VEX, an operand of 16 bytes must be aligned.
        (bytes < HALF || self.has(Features::AVX) || self.node(part.load).access().align() as usize >= HALF)
            .then_some(part)
    }

    /// The load that has `bytes` bytes of `value` from `offset` on. Reading them `spares_shuffle`, or else is worth while
    /// only if nothing else needs the load.
    pub(super) fn loaded_part(
        &self,
        value: Value,
        offset: usize,
        bytes: usize,
        spares_shuffle: bool,
    ) -> Option<LoadedPart> {
        let node = self.node(value);
        if !matches!(node.op, Op::Load | Op::Bitcast | Op::Shuffle)
            || offset + bytes > self.size_in_bytes(value)
            || (!spares_shuffle && self.use_count(value) != 1)
        {
            return None;
        }
        match node.op {
            Op::Load => self.can_repeat_load(value).then_some(LoadedPart { load: value, offset }),
            Op::Bitcast => self.loaded_part(node.a(), offset, bytes, spares_shuffle),
            _ => {
                let (whole, start) = self.as_slice(value)?;
                let is_shorter = self.size_in_bytes(value) < self.size_in_bytes(whole);
                self.loaded_part(whole, start + offset, bytes, spares_shuffle || is_shorter)
            }
        }
    }

    pub(super) fn address_of_part(&mut self, part: LoadedPart) -> Memory {
        self.address(self.node(part.load).a()).moved(part.offset as i32)
    }

    /// The vector of which `value` is a run of bytes, and where that starts.
    fn as_slice(&self, value: Value) -> Option<(Value, usize)> {
        let (node, operands) = (self.node(value), self.ir.operands(value));
        let start = match node.op {
            Op::Bitcast => return self.ir.ty(node.a()).is_vector().then_some((node.a(), 0)),
            Op::ExtractLane => self.ir.constant(node.b())?,
            Op::Shuffle => {
                let start = self.ir.constant(operands[2])?;
                let follows = |(at, &index): (u64, &Value)| self.ir.constant(index).is_none_or(|index| index == at);
                (start..).zip(&operands[2..]).all(follows).then_some(start)?
            }
            _ => return None,
        };
        let start = start as usize * lane_width(self.ir.ty(operands[0])).bytes() as usize;
        let is_inside = start + self.size_in_bytes(value) <= self.size_in_bytes(operands[0]);
        is_inside.then_some((operands[0], start))
    }

    /// Stores a vector, or a scalar that is part of one, and says whether the value is either.
    pub(in crate::x86::select) fn store_from_vector(&mut self, memory: Memory, value: Value, flags: InstFlags) -> bool {
        let slice = self.as_slice(value).filter(|_| self.can_absorb(value));
        let direct =
            slice.and_then(|(whole, start)| Some((whole, self.store_of_part(start, self.size_in_bytes(value))?)));
        let (stored, inst) = match direct {
            Some(direct) => direct,
            None if self.ir.ty(value).is_vector() => (value, move_of(self.size_in_bytes(value), |forms| forms.mr)),
            None => return false,
        };
        let stored = self.input(stored);
        self.emit_with_memory(inst.flagged(flags), &[stored], memory);
        true
    }

    /// The instruction that stores these bytes of a register.
    fn store_of_part(&self, start: usize, bytes: usize) -> Option<Inst> {
        let opcode = match (start, bytes) {
            (0, 4..) => return Some(move_of(bytes, |forms| forms.mr)),
            (HALF, HALF) => EXTRACTF128.mr,
            (8, 8) => return Some(lone_operation(MOVHP.mr, false).inst()),
            _ if start >= HALF || !start.is_multiple_of(bytes) || !self.has(Features::SSE4_1) => return None,
            _ => match Width::of_bytes(bytes as u32) {
                W8 => PEXTRB_STORE,
                W16 => PEXTRW_STORE,
                W32 | W64 => PEXTR_STORE,
            },
        };
        Some(lone_operation(opcode, false).imm(start / bytes).inst())
    }

    pub(super) fn masked_access(&mut self, value: Value) {
        let (node, operands) = (self.node(value), self.ir.operands(value));
        let data = if node.op == Op::MaskedLoad { value } else { operands[1] };
        let ty = self.ir.ty(data);
        let by_width = match ty.element() {
            Type::I32 | Type::I64 if self.has(Features::AVX2) => [PMASKMOVD, PMASKMOVQ],
            _ => [MASKMOVPS, MASKMOVPD],
        };
        let forms = by_width[usize::from(lane_width(ty) == W64)];
        let (opcode, first) = if data == value { (forms.rm, self.output(value)) } else { (forms.mr, self.input(data)) };
        let inst = operation(Forms { rr: opcode, ..forms }, self.is_ymm(ty)).inst().flagged(order_of(node.access()));
        let signs = self.signs_of(operands[operands.len() - 1]);
        let (mask, memory) = (self.input(signs), self.address(operands[0]));
        self.emit_with_memory(inst, &[first, mask], memory);
    }
}
