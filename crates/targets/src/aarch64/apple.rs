//! Apple's conventions, which differ from AAPCS64 in these ways.
//!
//! - A named argument on the stack takes only its own bytes: `(char, char, int)` lie at 0, 1 and 4.
//! - Every extra argument of a variadic call is on the stack, from a multiple of 8, so a `va_list` is a pointer.
//! - A pair of registers may start at an odd one.
//! - Whoever gives a narrow integer extends it to 32 bits.
//! - x18 is the system's, so the static chain is in x15, as with LLVM.

use super::convention::{self as aapcs, ENVIRONMENT, RESULT_POINTER, SLOT_BYTES, homogeneous, registers_for};
use super::registers::x;
use crate::Selected;
use crate::abi::aggregate::{Position, Way, is_float, stride, words};
use crate::abi::{Assignment, CallingConvention, Conventions, Extending, Place, VaList, preserve_none};
use chordal_ir::{Aggregate, Param, Passing, Signature, Type};
use chordal_mach::Reg;

pub(crate) static CONVENTIONS: Conventions = Conventions {
    preserve_most: Some(&like(aapcs::PRESERVE_MOST)),
    preserve_none: Some(&PRESERVE_NONE),
    least_vector_bits: 64,
    packs_arguments: true,
    ..Conventions::only(&C)
};

const C: CallingConvention = like(aapcs::C);

const PRESERVE_NONE: CallingConvention = CallingConvention {
    place_params: |signature, assignment| match signature.variadic {
        Some(_) => place_params(signature, assignment),
        None => {
            let registers = (aapcs::PRESERVE_NONE_ARGUMENTS, &aapcs::INT_ARGUMENTS[..]);
            preserve_none::place_params(signature, assignment, registers, &C)
        }
    },
    ..like(aapcs::PRESERVE_NONE)
};

const STATIC_CHAIN: Reg = x(15);
const MOST_ALIGN: u32 = 16;

/// Apple's places, with the saved registers of `standard`.
const fn like(standard: CallingConvention) -> CallingConvention {
    CallingConvention {
        place_params,
        aggregate_argument,
        extending: Extending::ToInt,
        va_list: VaList::Pointer,
        ..standard
    }
}

fn place_params(signature: &Signature, assignment: &mut Assignment) -> Selected {
    let named = signature.variadic.map_or(usize::MAX, |count| count as usize);
    let mut at = 0;
    while let Some(first) = signature.params.get(at) {
        let (mut count, is_extra) = (1, at >= named);
        match first.passing {
            Passing::ResultPointer => assignment.params.push(Place::Reg(RESULT_POINTER)),
            Passing::Nest => assignment.params.push(Place::Reg(STATIC_CHAIN)),
            Passing::Environment => assignment.params.push(Place::Reg(ENVIRONMENT)),
            Passing::ByValue { size, align } => {
                let place =
                    assignment.take_stack(size.next_multiple_of(SLOT_BYTES), align.clamp(SLOT_BYTES, MOST_ALIGN));
                assignment.params.push(place);
            }
            Passing::Group { count: members, align, .. } => {
                count = (signature.params.len() - at).min(members.into());
                assign_unit(&signature.params[at..at + count], align.into(), is_extra, assignment);
            }
            _ => assign_unit(&signature.params[at..=at], first.ty.bytes(Type::I64), is_extra, assignment),
        }
        at += count;
    }
    assignment.stack_bytes = assignment.stack_bytes.next_multiple_of(SLOT_BYTES);
    Ok(())
}

/// Places values that go all in registers or all on the stack. After that, no later value of their class gets one.
fn assign_unit(members: &[Param], align: u32, is_extra: bool, assignment: &mut Assignment) {
    let (class, registers) = registers_for(members[0].ty);
    let used = &mut assignment.used[class as usize];
    let is_on_stack = is_extra || usize::from(*used) + members.len() > registers.len();
    if is_on_stack {
        *used = registers.len() as u8;
        assignment.take_stack(0, align.clamp(if is_extra { SLOT_BYTES } else { 1 }, MOST_ALIGN));
    }
    for member in members {
        let (bytes, (class, registers)) = (member.ty.bytes(Type::I64), registers_for(member.ty));
        let place =
            assignment.take_register(class, registers, 1).unwrap_or_else(|| assignment.take_stack(bytes, bytes));
        assignment.params.push(place);
    }
    // An aggregate that travels as words fills its last one.
    if is_on_stack && align >= SLOT_BYTES && !is_float(members[0].ty) {
        assignment.take_stack(0, SLOT_BYTES);
    }
}

fn aggregate_argument(aggregate: &Aggregate, position: &mut Position<'_>) -> Way {
    if aggregate.size == 0 {
        return Way::nowhere();
    }
    match (homogeneous(aggregate), words(aggregate)) {
        (Some(members), _) if position.is_extra => Way::group(members, aggregate.align, false),
        (Some(members), _) => {
            let align = stride(members[0].ty) as u16;
            Way::Pieces(members, Passing::Group { count: 1, align, wide_int: false })
        }
        (None, Some(pieces)) => Way::group(pieces, aggregate.align, false),
        (None, None) => Way::Reference,
    }
}
