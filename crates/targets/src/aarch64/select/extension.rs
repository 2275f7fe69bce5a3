//! The bits of a register above a narrow integer: when they are known, and how they are made so.
//!
//! What `has_zeros_above` says of an operation, the rules for that operation must keep.

use super::logic::mask_for;
use super::{Selection, bits_of, inst};
use crate::aarch64::immediates::ones;
use crate::aarch64::shape::{Modifier, Shape, Size};
use crate::aarch64::table::op;
use chordal_ir::{Extension, Op, Ordering, Type, Value};
use chordal_mach::{Inst, Operand};

/// How many operations deep a question about upper bits looks.
const DEPTH: u32 = 3;

/// A value that an instruction shifts or extends on the way in.
#[derive(Clone, Copy)]
pub(super) struct Modified {
    pub value: Value,
    pub modifier: Modifier,
    pub amount: u32,
}

impl Modified {
    pub fn plain(value: Value) -> Modified {
        Modified { value, modifier: Modifier::Lsl, amount: 0 }
    }

    pub fn apply(self, shape: Shape) -> Shape {
        shape.shifted(self.modifier, self.amount)
    }

    pub fn extends(self) -> bool {
        self.modifier.option().is_some()
    }
}

/// The instruction that extends the low `bits` bits of a register to `size`. Zeros always go up to bit 63.
pub(super) fn extension(bits: u32, signed: bool, size: Size) -> Inst {
    match (signed, bits) {
        (false, 32) => inst(op::MOV, Size::S.shape()),
        (false, _) => inst(op::AND_IMM, if bits < 32 { Size::S } else { Size::D }.shape()).imm(ones(bits) as i64),
        (true, 8) => inst(op::SXTB, size.shape()),
        (true, 16) => inst(op::SXTH, size.shape()),
        (true, 32) => inst(op::SXTW, Size::D.shape()),
        (true, _) => inst(op::SBFX, size.shape()).imm(bits.into()),
    }
}

impl Selection<'_, '_> {
    /// The register of `value`, whose bits up to `size` extend it.
    pub(super) fn extended(&mut self, value: Value, signed: bool, size: Size) -> Operand {
        let bits = bits_of(self.ir.ty(value));
        if bits < size.bits() && !self.is_extended(value, bits, signed) {
            let input = self.input(value);
            return self.integer(extension(bits, signed, size), &[input]);
        }
        let input = self.input(value);
        let kept = &mut self.out.values[input.value].bytes;
        *kept = (*kept).max(size.bytes() as u8);
        input
    }

    /// Whether all 64 bits of the register of `value` extend its low `bits` bits. A load is told to see to that.
    pub(super) fn is_extended(&mut self, value: Value, bits: u32, signed: bool) -> bool {
        let node = self.node(value);
        if !signed {
            return self.has_zeros_above(value, bits, DEPTH);
        }
        let signed_load =
            node.op == Op::Load && bits_of(node.ty) <= bits && node.access().ordering() == Ordering::NotAtomic;
        (signed_load && self.claim_extension(value, Extension::Sign)) || self.has_zeros_above(value, bits - 1, DEPTH)
    }

    fn has_zeros_above(&mut self, value: Value, bits: u32, depth: u32) -> bool {
        use Op::*;
        let node = self.node(value);
        let own = bits_of(node.ty);
        let clear = |mask: u64| mask >> bits == 0;
        let mut inner = |operand| depth > 0 && self.has_zeros_above(operand, bits, depth - 1);
        match node.op {
            Const => clear(node.bits()),
            Load => own <= bits && self.claim_extension(value, Extension::Zero),
            AtomicRmw | CmpXchg | ExtractLane | Reduce => own <= bits,
            ICmp | FCmp | PairCmp => bits > 0,
            Trunc => inner(node.a()),
            And if node.ty == Type::I1 => inner(node.a()) || inner(node.b()),
            Or | Xor if node.ty == Type::I1 => inner(node.a()) && inner(node.b()),
            Select if node.ty == Type::I1 => inner(node.b()) && inner(node.c()),
            Add | Sub | Mul | SDiv | UDiv | SRem | URem | And | Or | Xor | Shl | LShr | Rotl | Rotr | Select | SMin
            | SMax | UMin | UMax | Abs | Clz | Ctz | Popcount | Bswap | ZExt | FpToSi | FpToUi
                if own <= 32 && bits >= 32 =>
            {
                true
            }
            ZExt => bits_of(self.ir.ty(node.a())) <= bits,
            And => self.ir.constant(node.b()).is_some_and(|mask| clear(mask_for(mask, node.ty))),
            LShr => self.ir.constant(node.b()).is_some_and(|by| by < own.into() && own - by as u32 <= bits),
            _ => false,
        }
    }

    /// `value` as a shift by a constant that an instruction can do on the way in.
    pub(super) fn as_shifted(&self, value: Value, rotations: bool) -> Option<Modified> {
        let node = self.node(value);
        let bits = bits_of(node.ty);
        let modifier = match node.op {
            Op::Shl | Op::Mul => Modifier::Lsl,
            Op::LShr if bits >= 32 => Modifier::Lsr,
            Op::AShr if bits >= 32 => Modifier::Asr,
            Op::Rotl | Op::Rotr if rotations => Modifier::Ror,
            _ => return None,
        };
        let amount = match (node.op, self.ir.constant(node.b())?) {
            (Op::Mul, factor) => factor.is_power_of_two().then(|| factor.ilog2())?,
            (_, amount) if amount >= bits.into() => return None,
            (Op::Rotl, amount) => (bits - amount as u32) % bits,
            (_, amount) => amount as u32,
        };
        self.is_foldable(value).then_some(Modified { value: node.a(), modifier, amount })
    }

    /// `value` as an extension that would otherwise take an instruction.
    pub(super) fn as_extended(&mut self, value: Value) -> Option<Modified> {
        let node = self.node(value);
        let bits = match node.op {
            Op::ZExt | Op::SExt => bits_of(self.ir.ty(node.a())),
            Op::And => self.ir.constant(node.b()).filter(|mask| mask & mask.wrapping_add(1) == 0)?.count_ones(),
            _ => return None,
        };
        let signed = node.op == Op::SExt;
        let unwanted = !self.is_requested(value) || self.is_requested(node.a());
        if !matches!(bits, 8 | 16 | 32) || !unwanted || self.is_extended(node.a(), bits, signed) {
            return None;
        }
        Some(Modified { value: node.a(), modifier: Modifier::extension(Size::of_bytes(bits / 8), signed), amount: 0 })
    }

    /// `value` as the last operand of an addition or a comparison, if that saves an instruction.
    pub(super) fn as_modified(&mut self, value: Value) -> Option<Modified> {
        /// An extended register can be shifted left by this much.
        const MOST_SHIFT: u32 = 4;
        let shifted = self.as_shifted(value, false);
        let (inner, amount) = match shifted {
            Some(Modified { value, modifier: Modifier::Lsl, amount: amount @ ..=MOST_SHIFT }) => (value, amount),
            Some(_) => return shifted,
            None if matches!(self.node(value).op, Op::ZExt | Op::SExt | Op::And) && self.is_local(value) => (value, 0),
            None => return None,
        };
        self.as_extended(inner).map(|extended| Modified { amount, ..extended }).or(shifted)
    }
}
