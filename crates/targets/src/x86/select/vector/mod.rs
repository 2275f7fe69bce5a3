//! Selection of plain vector IR, with SSE2 and whatever later extensions the function may use.
//!
//! A short vector is in the low bytes of an SSE register, and is computed by the instructions for all 16. A mask is an
//! ordinary vector. What `legality` refuses, the legaliser has put in other terms.
//!
//! Each rule gives the register with its result, through `operation`, which also folds loads and constants. All that
//! only moves bytes goes through `permute` to one planner.

mod arithmetic;
mod bits;
mod convert;
mod known;
mod lanes;
mod legality;
mod mask;
mod memory;
mod multiply;
mod operation;
mod origins;
mod permute;
mod plan;
mod shift;

pub(super) use legality::is_legal;

use super::Select;
use crate::Selected;
use crate::x86::modifiers::Width;
use bits::{Bits, HALF};
use chordal_ir::{Op, Type, Value};

/// The width of a lane of a vector, or of a scalar.
pub(super) fn lane_width(ty: Type) -> Width {
    Width::of_bytes(ty.element().bytes(Type::I64))
}

impl Select<'_, '_> {
    /// Selects a node whose result or first operand is a vector.
    pub(super) fn vector(&mut self, value: Value) -> Selected {
        use Op::*;
        let node = self.node(value);
        let result = match node.op {
            BuildVector if let Some(bits) = Bits::of(self.ir, value) => {
                let (result, bytes) = (self.result(value), self.size_in_bytes(value).max(HALF));
                self.load_vector_constant(result, &bits.0[..bytes]);
                return Ok(());
            }
            MaskedLoad | MaskedStore => {
                self.masked_access(value);
                return Ok(());
            }
            Bitcast | ExtractLane if node.ty.is_int() => Some(self.extract_integer(value)),
            Bitcast if self.is_in_xmm(node.a()) => Some(self.reg(node.a())),
            Bitcast => Some(self.in_register(node.a().into(), HALF)),
            BuildVector | InsertLane => Some(self.insert_lanes(value)),
            Trunc => self.narrow_arithmetic(value).or_else(|| self.permuted(value)),
            Shuffle | Splat | ExtractLane | NarrowMask | ZExt | Rotl | Rotr => self.permuted(value),
            SExt => Some(self.extend_signs(value)),
            SiToFp | FpToSi | FpExt | FpTrunc => self.convert_lanes(value),
            SSumGroups | USumGroups | SDotGroups => Some(self.sum_groups(value)),
            UMulHigh | SMulHigh if lane_width(node.ty) == Width::W32 => Some(self.multiply_even_and_odd(value)),
            Mul => Some(self.multiply_lanes(value)),
            Shl | LShr | AShr => Some(self.shift_lanes(value)),
            ICmpMask | FCmpMask => self.compare_lanes(value),
            Blend => Some(self.blend(value)),
            SignBits => Some(self.sign_bits(value)),
            Reduce => Some(self.reduce(value)),
            _ => self.arithmetic_on_lanes(value),
        };
        let result = result.ok_or_else(|| self.unsupported(value))?;
        self.define(value, result);
        Ok(())
    }
}
