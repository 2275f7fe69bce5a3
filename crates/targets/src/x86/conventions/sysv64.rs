//! The System V convention for x86-64, and the two that differ from it in what a callee keeps.

use super::X87_RESULTS;
use crate::abi::aggregate::{Piece, Position, TWO_WORDS, Way, is_float, scalars, stride, words};
use crate::abi::{Assignment, CallingConvention, Extending, Place, Places, ShortVectors, VaList, preserve_none};
use crate::x86::regs::*;
use crate::{Selected, Unsupported};
use chordal_ir::{Aggregate, Convention, Passing, Signature, Type};
use chordal_mach::{Class, Reg, RegSet, SavedRegisters};

pub const C: CallingConvention = CallingConvention {
    place_params,
    place_results,
    aggregate_argument,
    aggregate_result,
    stand_in: None,
    copies_by_reference: false,
    short_vectors: ShortVectors::Packed,
    extending: Extending::ArgumentsToInt,
    va_list: VaList::SystemV,
    shadow_bytes: 0,
    has_red_zone: true,
    saved: SavedRegisters { kept: RegSet::of(SAVED), order: SAVED },
    destroyed: ALL.without(RegSet::of(SAVED)),
};

pub const PRESERVE_MOST: CallingConvention =
    keeping(&[RBP, R15, R14, R13, R12, RBX, R10, R9, R8, RDI, RSI, RDX, RCX, RAX]);

pub const PRESERVE_NONE: CallingConvention =
    CallingConvention { place_params: place_in_most_registers, ..keeping(&[RBP]) };

/// C's convention, but for what a callee keeps.
pub(super) const fn keeping(order: &'static [Reg]) -> CallingConvention {
    let kept = RegSet::of(order);
    CallingConvention { saved: SavedRegisters { kept, order }, destroyed: ALL.without(kept), ..C }
}

const ALL: RegSet = RegSet::range(RAX, xmm(15)).without(RegSet::of(&[RSP]));
const SAVED: &[Reg] = &[RBP, R15, R14, R13, R12, RBX];
const PRESERVE_NONE_PARAMS: [Reg; 12] = [R12, R13, R14, R15, RDI, RSI, RDX, RCX, R8, R9, R11, RAX];
pub const INT_PARAMS: [Reg; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub const FLOAT_PARAMS: [Reg; 8] = [xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6), xmm(7)];
/// C uses two of each. The others are LLVM's, for functions with more results.
const INT_RESULTS: [Reg; 3] = [RAX, RDX, RCX];
const FLOAT_RESULTS: [Reg; 4] = [xmm(0), xmm(1), xmm(2), xmm(3)];

fn class_of(ty: Type) -> Class {
    if is_float(ty) { Class::Float } else { Class::Int }
}

fn place_params(signature: &Signature, assignment: &mut Assignment) -> Selected {
    // The words of a wide integer all go in registers, or all on the stack.
    let mut forced_to_stack = 0;
    for param in &signature.params {
        let class = class_of(param.ty);
        let registers: &[Reg] = if class == Class::Int { &INT_PARAMS } else { &FLOAT_PARAMS };
        let size = param.ty.bytes(Type::I64).next_multiple_of(8);
        let place = match param.passing {
            _ if forced_to_stack > 0 => {
                forced_to_stack -= 1;
                assignment.take_stack(size, size)
            }
            // A variadic call needs that register for the number of its floats.
            Passing::Environment if signature.variadic.is_none() => Place::Reg(RAX),
            Passing::Nest | Passing::Environment => Place::Reg(R10),
            Passing::ByValue { size, align } => assignment.take_stack(size.next_multiple_of(8), align.max(8)),
            Passing::Group { count, align, wide_int: true } => {
                assignment.take_register(class, registers, count.into()).unwrap_or_else(|| {
                    forced_to_stack = count - 1;
                    assignment.take_stack(size, align.max(8).into())
                })
            }
            // A variadic function saves only the lower halves of the AVX registers.
            _ if param.ty == Type::F80 || (size > 16 && signature.variadic.is_some()) => {
                assignment.take_stack(size, size)
            }
            _ => assignment.take_register(class, registers, 1).unwrap_or_else(|| assignment.take_stack(size, size)),
        };
        assignment.params.push(place);
    }
    Ok(())
}

fn place_results(signature: &Signature) -> Option<Places> {
    let mut taken = Assignment::default();
    let mut on_x87 = 0..X87_RESULTS;
    let is_public = signature.convention != Convention::Fast;
    let place = |ty| match class_of(ty) {
        _ if ty == Type::F80 => on_x87.next().map(|_| Place::Special),
        // As LLVM returns the third lane of a vector of three doubles.
        _ if is_public && matches!(ty, Type::F32 | Type::F64) && taken.used[Class::Float as usize] >= 2 => {
            on_x87.next().map(|_| Place::Special)
        }
        Class::Int => taken.take_register(Class::Int, &INT_RESULTS, 1),
        Class::Float => taken.take_register(Class::Float, &FLOAT_RESULTS, 1),
    };
    signature.results.iter().map(|result| result.ty).map(place).collect()
}

fn place_in_most_registers(signature: &Signature, assignment: &mut Assignment) -> Selected {
    if signature.variadic.is_some() {
        return Err(Unsupported("`preserve_none` has no `va_list` on x86-64, so it cannot be variadic".into()));
    }
    preserve_none::place_params(signature, assignment, (&PRESERVE_NONE_PARAMS, &INT_PARAMS), &C)
}

fn aggregate_argument(aggregate: &Aggregate, position: &mut Position<'_>) -> Way {
    // No bytes of the stack are as good as nothing, and have an address, on which QBE's users count.
    if aggregate.size == 0 && aggregate.align > 8 {
        return Way::nowhere();
    }
    match eightbytes(aggregate) {
        Some(pieces) if aggregate.size != 0 && position.has_room(&pieces) => Way::Pieces(pieces, Passing::Direct),
        _ => Way::Stack { align: aggregate.align.max(8) },
    }
}

fn aggregate_result(aggregate: &Aggregate) -> Option<Vec<Piece>> {
    match scalars(aggregate, TWO_WORDS) {
        Some(all) if !all.is_empty() && all.iter().all(|scalar| scalar.ty == Type::F80) => Some(vec![all[0]]),
        _ => eightbytes(aggregate),
    }
}

/// Eight bytes go in a float register if they hold only floats, and nowhere if they are only padding.
fn eightbytes(aggregate: &Aggregate) -> Option<Vec<Piece>> {
    let all = scalars(aggregate, TWO_WORDS)?;
    if (all.is_empty() && aggregate.size > 0) || all.iter().any(|scalar| scalar.offset % stride(scalar.ty) != 0) {
        return None;
    }
    let within =
        |offset: u64| all.iter().filter(move |it| it.offset < offset + 8 && offset < it.offset + stride(it.ty));
    let has_int = |offset| within(offset).any(|scalar| !is_float(scalar.ty));
    if all.iter().any(|scalar| scalar.ty == Type::F80) && !(has_int(0) && has_int(8)) {
        return None;
    }
    if !has_int(0) && within(8).next().is_some() && within(8).all(|scalar| scalar.offset == 0 && is_float(scalar.ty)) {
        return Some(vec![Piece { offset: 0, ty: Type::F128 }]);
    }
    let classify = |word: Piece| match word.ty.int_bits() {
        _ if has_int(word.offset) => word,
        64 => Piece { ty: Type::F64, ..word },
        32 => Piece { ty: Type::F32, ..word },
        bits => Piece { ty: Type::vector(Type::F16, bits / 16).unwrap_or(Type::F16), ..word },
    };
    Some(words(aggregate)?.into_iter().filter(|word| within(word.offset).next().is_some()).map(classify).collect())
}
