//! AAPCS64, and the conventions that differ from it in little. Variadic arguments go where fixed ones would.

use super::registers::{FLOATS, INTEGERS, LINK, SP, regs, v, x};
use crate::Selected;
use crate::abi::aggregate::{Piece, Position, Way, is_float, scalars, stride, words};
use crate::abi::{
    Assignment, CallingConvention, Conventions, Extending, Place, Places, ShortVectors, StandIn, VaList, preserve_none,
};
use chordal_ir::{Aggregate, Param, Passing, Signature, Type};
use chordal_mach::{Class, Reg, RegSet, SavedRegisters};

pub(crate) static CONVENTIONS: Conventions = Conventions {
    c: &C,
    win64: Some(&WIN64),
    preserve_most: Some(&PRESERVE_MOST),
    preserve_none: Some(&PRESERVE_NONE),
    least_vector_bits: 64,
    packs_arguments: false,
};

pub(super) const C: CallingConvention =
    keeping(regs!(x: 30 29 19 20 21 22 23 24 25 26 27 28; v: 8 9 10 11 12 13 14 15));

/// Windows keeps x18, and passes the floats of a variadic function in integer registers.
const WIN64: CallingConvention = CallingConvention {
    stand_in: Some(|signature, ty| {
        (signature.variadic.is_some() && matches!(ty, Type::F16 | Type::F32 | Type::F64)).then_some(StandIn::Bits)
    }),
    aggregate_argument: |aggregate, position| match words(aggregate) {
        _ if !position.is_in_variadic_signature() || aggregate.size == 0 => aggregate_argument(aggregate, position),
        Some(pieces) => Way::group(pieces, aggregate.align, false),
        None => Way::Reference,
    },
    va_list: VaList::Pointer,
    ..keeping(regs!(x: 30 29 19 20 21 22 23 24 25 26 27 28 18; v: 8 9 10 11 12 13 14 15))
};

pub(super) const PRESERVE_MOST: CallingConvention =
    keeping(regs!(x: 30 29 19 20 21 22 23 24 25 26 27 28 9 10 11 12 13 14 15; v: 8 9 10 11 12 13 14 15));

pub(super) const PRESERVE_NONE: CallingConvention = CallingConvention {
    place_params: |signature, assignment| match signature.variadic {
        Some(_) => place_params(signature, assignment),
        None => preserve_none::place_params(signature, assignment, (PRESERVE_NONE_ARGUMENTS, &INT_ARGUMENTS), &C),
    },
    ..keeping(regs!(x: 30 29))
};

/// AAPCS64, but for what a callee saves.
const fn keeping(order: &'static [Reg]) -> CallingConvention {
    let kept = RegSet::of(order).without(RegSet::of(&[LINK]));
    CallingConvention {
        place_params,
        place_results,
        aggregate_argument,
        aggregate_result: |aggregate| homogeneous(aggregate).or_else(|| words(aggregate)),
        stand_in: None,
        copies_by_reference: false,
        short_vectors: ShortVectors::WidenedResults,
        extending: Extending::None,
        va_list: VaList::Aapcs,
        shadow_bytes: 0,
        has_red_zone: false,
        saved: SavedRegisters { kept, order },
        destroyed: INTEGERS.union(FLOATS).without(kept).without(RegSet::of(&[SP])),
    }
}

pub(super) const PRESERVE_NONE_ARGUMENTS: &[Reg] =
    regs!(x: 20 21 22 23 24 25 26 27 28 0 1 2 3 4 5 6 7 10 11 12 13 14 9 15);
/// The most members of a homogeneous aggregate.
const MOST_MEMBERS: u64 = 4;
pub(super) const INT_ARGUMENTS: [Reg; 8] = [x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7)];
pub(super) const FLOAT_ARGUMENTS: [Reg; 8] = [v(0), v(1), v(2), v(3), v(4), v(5), v(6), v(7)];
pub(super) const RESULT_POINTER: Reg = x(8);
/// As GCC has it.
const STATIC_CHAIN: Reg = x(18);
/// Where QBE passes `env`.
pub(super) const ENVIRONMENT: Reg = x(9);

/// An argument on the stack starts at a multiple of this, and is aligned to at most twice as much.
pub(super) const SLOT_BYTES: u32 = 8;

pub(super) fn registers_for(ty: Type) -> (Class, &'static [Reg]) {
    if is_float(ty) { (Class::Float, &FLOAT_ARGUMENTS) } else { (Class::Int, &INT_ARGUMENTS) }
}

fn place_results(signature: &Signature) -> Option<Places> {
    let mut taken = Assignment::default();
    let place = |result: &Param| {
        let (class, registers) = registers_for(result.ty);
        taken.take_register(class, registers, 1)
    };
    signature.results.iter().map(place).collect()
}

fn place_params(signature: &Signature, assignment: &mut Assignment) -> Selected {
    let mut params = &signature.params[..];
    while let Some(first) = params.first() {
        let mut count = 1;
        match first.passing {
            Passing::ResultPointer => assignment.params.push(Place::Reg(RESULT_POINTER)),
            Passing::Nest => assignment.params.push(Place::Reg(STATIC_CHAIN)),
            Passing::Environment => assignment.params.push(Place::Reg(ENVIRONMENT)),
            Passing::ByValue { size, align } => {
                let place = assignment.take_stack(size, align.clamp(SLOT_BYTES, 2 * SLOT_BYTES));
                assignment.params.push(place);
            }
            Passing::Group { count: members, align, .. } => {
                count = params.len().min(members.into());
                assign_unit(&params[..count], align.into(), assignment);
            }
            _ => assign_unit(&params[..1], first.ty.bytes(Type::I64), assignment),
        }
        assignment.stack_bytes = assignment.stack_bytes.next_multiple_of(SLOT_BYTES);
        params = &params[count..];
    }
    Ok(())
}

/// Places values that go all in registers or all on the stack. After that, no later value of their class gets one.
fn assign_unit(members: &[Param], align: u32, assignment: &mut Assignment) {
    let (class, registers) = registers_for(members[0].ty);
    let used = &mut assignment.used[class as usize];
    if class == Class::Int && align > SLOT_BYTES {
        *used = used.next_multiple_of(2);
    }
    if usize::from(*used) + members.len() > registers.len() {
        *used = registers.len() as u8;
        assignment.take_stack(0, align.clamp(SLOT_BYTES, 2 * SLOT_BYTES));
    }
    for member in members {
        let (bytes, (class, registers)) = (member.ty.bytes(Type::I64), registers_for(member.ty));
        let place =
            assignment.take_register(class, registers, 1).unwrap_or_else(|| assignment.take_stack(bytes, bytes));
        assignment.params.push(place);
    }
}

fn aggregate_argument(aggregate: &Aggregate, _: &mut Position<'_>) -> Way {
    if aggregate.size == 0 {
        return Way::nowhere();
    }
    match homogeneous(aggregate).or_else(|| words(aggregate)) {
        Some(pieces) => Way::group(pieces, aggregate.align, false),
        None => Way::Reference,
    }
}

/// Up to four floats of one type, or short vectors of one size, with no padding.
pub(super) fn homogeneous(aggregate: &Aggregate) -> Option<Vec<Piece>> {
    let ty = aggregate.fields.first()?.ty;
    let size = stride(ty);
    let all = scalars(aggregate, MOST_MEMBERS * size)?;
    let is_alike = |other: Type| if ty.is_vector() { other.is_vector() && stride(other) == size } else { other == ty };
    let members: Vec<Piece> = (0..aggregate.size).step_by(size as usize).map(|offset| Piece { offset, ty }).collect();
    let is_member_type = ty.is_float() || (ty.is_vector() && matches!(size, 8 | 16));
    let is_full = members.iter().all(|member| all.iter().any(|scalar| scalar.offset == member.offset));
    (is_member_type && is_full && all.iter().all(|scalar| is_alike(scalar.ty))).then_some(members)
}
