//! The convention of 64-bit Windows.
//!
//! Each argument has a slot of eight bytes. The first four travel in the register of their position and class, and
//! their slots are the shadow space, which the callee may use. What does not fit a slot is passed by its address.

use super::sysv64;
use crate::Selected;
use crate::abi::aggregate::{Piece, Way, words};
use crate::abi::{Assignment, CallingConvention, Extending, Place, ShortVectors, StandIn, VaList};
use crate::x86::regs::*;
use chordal_ir::{Aggregate, Passing, Signature, Type};
use chordal_mach::{Class, Reg};

pub const SLOT_BYTES: u32 = 8;
pub const INT_PARAMS: [Reg; 4] = [RCX, RDX, R8, R9];

#[rustfmt::skip]
const SAVED: &[Reg] = &[
    RBP, R15, R14, R13, R12, RSI, RDI, RBX,
    xmm(15), xmm(14), xmm(13), xmm(12), xmm(11), xmm(10), xmm(9), xmm(8), xmm(7), xmm(6),
];

pub const WIN64: CallingConvention = CallingConvention {
    place_params,
    aggregate_argument: |aggregate, _| in_slot(aggregate).map_or(Way::Reference, |it| Way::Pieces(it, Passing::Direct)),
    aggregate_result: in_slot,
    stand_in: Some(|_, ty| (ty.is_vector() || matches!(ty, Type::F80 | Type::F128)).then_some(StandIn::Address)),
    copies_by_reference: true,
    short_vectors: ShortVectors::Widened,
    extending: Extending::None,
    va_list: VaList::Pointer,
    shadow_bytes: SLOT_BYTES * INT_PARAMS.len() as u32,
    has_red_zone: false,
    ..sysv64::keeping(SAVED)
};

/// The same as the convention of C, where GCC returns the widest floats through memory, and QBE has its environment
/// in rax.
pub const C: CallingConvention = CallingConvention {
    place_params: |signature, assignment| {
        let first = assignment.params.len();
        place_params(signature, assignment)?;
        if let Some(at) = signature.params.iter().position(|param| param.passing == Passing::Environment) {
            assignment.params[first + at] = Place::Reg(RAX);
        }
        Ok(())
    },
    place_results: |signature| {
        let is_wide = signature.results.iter().any(|result| matches!(result.ty, Type::F80 | Type::F128));
        if is_wide { None } else { (WIN64.place_results)(signature) }
    },
    ..WIN64
};

/// The positions that are taken are counted as integer registers.
fn place_params(signature: &Signature, assignment: &mut Assignment) -> Selected {
    for param in &signature.params {
        if matches!(param.passing, Passing::Nest | Passing::Environment) {
            assignment.params.push(Place::Reg(R10));
            continue;
        }
        let position = assignment.used[Class::Int as usize];
        let place = match assignment.take_register(Class::Int, &INT_PARAMS, 1) {
            Some(_) if param.ty.is_float() => Place::Reg(xmm(position)),
            Some(register) => register,
            None => assignment.take_stack(SLOT_BYTES, SLOT_BYTES),
        };
        assignment.params.push(place);
    }
    Ok(())
}

/// An aggregate of 1, 2, 4 or 8 bytes is an integer, whatever it holds.
fn in_slot(aggregate: &Aggregate) -> Option<Vec<Piece>> {
    words(aggregate).filter(|_| matches!(aggregate.size, 1 | 2 | 4 | 8))
}
