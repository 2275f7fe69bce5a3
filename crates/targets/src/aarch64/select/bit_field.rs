//! Chains of constant shifts, masks and extensions, most of which are one bit-field instruction.

use super::extension::extension;
use super::{Selection, bits_of, inst, register_size};
use crate::aarch64::immediates::ones;
use crate::aarch64::shape::Size;
use crate::aarch64::table::op;
use chordal_ir::{Op, Value};
use chordal_mach::Operand;

/// How many operations of a chain are looked through.
const DEPTH: u32 = 3;

/// A value that is `width` bits of `source`, moved from position `from` to position `to`. Below them it has zeros,
/// and above them zeros or copies of their sign.
#[derive(Clone, Copy)]
pub(super) struct BitField {
    pub source: Value,
    pub from: u32,
    pub to: u32,
    pub width: u32,
    pub signed: bool,
}

impl BitField {
    fn end(self) -> u32 {
        self.to + self.width
    }

    /// Only its bits from `low` up to `high`, unless there are none.
    fn clipped(self, low: u32, high: u32) -> Option<BitField> {
        let (to, end) = (self.to.max(low), self.end().min(high));
        (to < end).then(|| BitField { from: self.from + (to - self.to), to, width: end - to, ..self })
    }

    /// The same with zeros from `high` on, unless copies of the sign lie below that.
    fn masked(self, low: u32, high: u32) -> Option<BitField> {
        BitField { signed: false, ..self }.clipped(low, high).filter(|_| !self.signed || high <= self.end())
    }

    /// The same, in a value of `bits` bits whose top bit is copied upwards.
    fn sign_extended(self, bits: u32) -> BitField {
        BitField { signed: self.signed || self.end() == bits, ..self }
    }

    fn shifted_down(self, by: u32) -> BitField {
        BitField { to: self.to - by, ..self }
    }

    fn is_one_instruction(self) -> bool {
        self.from == 0 || self.to == 0 || (self.from == self.to && !self.signed)
    }
}

/// The lowest bit of a run of ones, and the one past its highest.
fn as_run(mask: u64) -> Option<(u32, u32)> {
    let (low, high) = (mask.trailing_zeros(), 64 - mask.leading_zeros());
    (mask != 0 && mask.count_ones() == high - low).then_some((low, high))
}

impl Selection<'_, '_> {
    /// `value` as a field of something that lies up to `depth` operations below it.
    fn field_below(&self, value: Value, depth: u32) -> Option<BitField> {
        let node = self.node(value);
        let bits = bits_of(node.ty);
        let constant = match node.op {
            Op::Trunc | Op::ZExt | Op::SExt => 0,
            Op::And => self.ir.constant(node.b())?,
            Op::Shl | Op::LShr | Op::AShr => self.ir.constant(node.b()).filter(|&by| by < bits.into())?,
            _ => return None,
        };
        let (by, inner_bits) = (constant as u32, bits_of(self.ir.ty(node.a())));
        let apply = |field: BitField| match node.op {
            Op::Trunc => field.clipped(0, bits),
            Op::ZExt => field.masked(0, inner_bits),
            Op::SExt => Some(field.sign_extended(inner_bits)),
            Op::And => as_run(constant).and_then(|(low, high)| field.masked(low, high)),
            Op::Shl => BitField { to: field.to + by, ..field }.clipped(0, bits),
            Op::LShr => Some(field.masked(by, bits)?.shifted_down(by)),
            _ => Some(field.sign_extended(bits).clipped(by, bits)?.shifted_down(by)),
        };
        let whole = BitField { source: node.a(), from: 0, to: 0, width: inner_bits, signed: false };
        let inner = if depth > 1 { self.field_below(node.a(), depth - 1) } else { None };
        let deep = inner.filter(|_| self.is_foldable(node.a())).and_then(apply);
        deep.filter(|field| field.is_one_instruction()).or_else(|| apply(whole))
    }

    pub(super) fn as_field(&self, value: Value) -> Option<BitField> {
        self.field_below(value, DEPTH)
    }

    /// Selects an extension, which is always a field.
    pub(super) fn extract(&mut self, value: Value) {
        let node = self.node(value);
        let is_free = self.is_extended(node.a(), bits_of(self.ir.ty(node.a())), node.op == Op::SExt);
        if is_free {
            self.same_as(value, node.a());
        } else if !self.select_field(value) {
            unreachable!("an extension is a bit field");
        }
    }

    /// Selects `value` as one bit-field instruction, if it is one. An unsigned field has zeros up to bit 63.
    pub(super) fn select_field(&mut self, value: Value) -> bool {
        let Some(field) = self.as_field(value) else { return false };
        let BitField { source, from, to, width, signed } = field;
        let own = register_size(self.ir.ty(value));
        let signed = signed && field.end() < bits_of(self.ir.ty(value));
        let size = if from + width > 32 || field.end() > 32 || (signed && own == Size::D) { Size::D } else { Size::S };
        let low = from == 0 && to == 0;
        if low && (width == 64 || ((!signed || own == Size::D) && self.is_extended(source, width, signed))) {
            self.same_as(value, source);
            return true;
        }
        let field_at = |opcode, at| inst(opcode, size.shape().with_amount(at)).imm(width.into());
        let moved = match signed {
            _ if low => extension(width, signed, size),
            false if from == to => inst(op::AND_IMM, size.shape()).imm((ones(width) << to) as i64),
            false if to == 0 => field_at(if from + width == size.bits() { op::LSR_IMM } else { op::UBFX }, from),
            true if to == 0 => field_at(if from + width == size.bits() { op::ASR_IMM } else { op::SBFX }, from),
            _ if field.end() == size.bits() => field_at(op::LSL_IMM, to),
            false => field_at(op::UBFIZ, to),
            true => field_at(op::SBFIZ, to),
        };
        let input = self.input(source);
        if signed && size > own {
            // The result of an operation on 32 bits must have zeros above them.
            let wide = self.integer(moved, &[input]);
            self.define(value, extension(32, false, size), &[wide]);
        } else {
            self.define(value, moved, &[input]);
        }
        true
    }

    /// Selects `value`, which is `around | inserted`, as an insertion if it is one.
    pub(super) fn select_insertion(&mut self, value: Value, around: Value, inserted: Value) -> bool {
        let Some((target, kept)) = self.with_constant(around, Op::And) else { return false };
        let Some(field) = self.as_field(inserted).filter(|_| self.is_foldable(inserted)) else { return false };
        let ty = self.ir.ty(value);
        let size = register_size(ty);
        let fills_gap = !kept as u64 & ones(bits_of(ty)) == ones(field.width) << field.to;
        if field.signed || !fills_gap || (field.from != 0 && field.to != 0) || field.from + field.width > size.bits() {
            return false;
        }
        let (opcode, at) = if field.to == 0 { (op::BFXIL, field.from) } else { (op::BFI, field.to) };
        let inputs = [self.input(field.source), Operand::input(self.reg_to_overwrite(target))];
        self.define_in_place(value, inst(opcode, size.shape().with_amount(at)).imm(field.width.into()), &inputs);
        true
    }
}
