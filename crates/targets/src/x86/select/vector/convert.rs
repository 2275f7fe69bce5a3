//! Extensions with the sign, and conversions from and to floats.

use super::bits::{HALF, WHOLE};
use super::lane_width;
use super::operation::{lone_operation, operation};
use super::origins::{Origin, Origins};
use super::permute::extension;
use crate::x86::modifiers::Width::W16;
use crate::x86::row::Forms;
use crate::x86::select::Select;
use crate::x86::table::*;
use chordal_ir::{Features, Op, Type, Value};
use chordal_mach::VReg;

/// The instruction that converts lanes of one type to another.
pub fn conversion(op: Op, from: Type, to: Type, features: Features) -> Option<Forms> {
    match (op, from.element(), to.element()) {
        (Op::SiToFp, Type::I32, Type::F32) => Some(CVTDQ2PS),
        (Op::SiToFp, Type::I32, Type::F64) => Some(CVTDQ2PD),
        (Op::FpToSi, Type::F32, Type::I32) => Some(CVTTPS2DQ),
        (Op::FpToSi, Type::F64, Type::I32) => Some(CVTTPD2DQ),
        (Op::FpExt, Type::F32, Type::F64) => Some(CVTPS2PD),
        (Op::FpTrunc, Type::F64, Type::F32) => Some(CVTPD2PS),
        (Op::FpExt, Type::F16, Type::F32) if features.contains(Features::F16C) => Some(CVTPH2PS),
        (Op::FpTrunc, Type::F32, Type::F16) if features.contains(Features::F16C) => Some(CVTPS2PH),
        _ => None,
    }
}

impl Select<'_, '_> {
    /// It also converts a scalar from or to `f16`.
    pub(super) fn convert_lanes(&mut self, value: Value) -> Option<VReg> {
        /// The immediate that has `vcvtps2ph` round as other instructions do.
        const USUAL_ROUNDING: u8 = 4;
        let node = self.node(value);
        let (from, to) = (self.size_in_bytes(node.a()), self.size_in_bytes(value));
        let forms = conversion(node.op, self.ir.ty(node.a()), node.ty, self.ir.features)?;
        let converts = operation(forms, from.max(to) == WHOLE);
        let converts = match forms {
            CVTPS2PH => converts.imm(USUAL_ROUNDING),
            _ if from < to => converts.reading(to.max(HALF) / 2),
            _ => converts,
        };
        Some(self.transform(converts, node.a()))
    }

    pub(super) fn extend_signs(&mut self, value: Value) -> VReg {
        let node = self.node(value);
        let (from, to, bytes) = (lane_width(self.ir.ty(node.a())), lane_width(node.ty), self.size_in_bytes(value));
        let (narrow, wide) = (from.bytes() as usize, to.bytes() as usize);
        if self.has(Features::SSE4_1) {
            let extends = operation(extension(from, to, true), bytes == WHOLE).reading(bytes.max(HALF) / wide * narrow);
            return self.transform(extends, node.a());
        }
        // Each lane goes to the top of its new one and is shifted down. A mask fills all of it instead.
        let is_mask = matches!(self.node(node.a()).op, Op::ICmpMask | Op::FCmpMask | Op::NarrowMask);
        let origins =
            Origins::new(self.ir, bytes, |at| Origin::Byte(node.a(), (at / wide * narrow + at % narrow) as u8));
        let repeated = self.gathered(origins, node.ty).expect("it has one source");
        if is_mask {
            return repeated;
        }
        let forms = if to == W16 { PSRAW } else { PSRAD };
        self.transform(lone_operation(forms.ri, false).imm(to.bits() - from.bits()), repeated)
    }
}
