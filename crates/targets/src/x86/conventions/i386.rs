//! The conventions of i686: `cdecl`, `stdcall`, `fastcall`, `thiscall` and `regparm`, and one for private functions.

use super::X87_RESULTS;
use crate::Selected;
use crate::abi::aggregate::Way;
use crate::abi::{Assignment, CallingConvention, Extending, Place, Places, ShortVectors, VaList};
use crate::x86::regs::{RAX, RBP, RBX, RCX, RDI, RDX, RSI, xmm};
use chordal_ir::{Convention, Param, Passing, Signature, Type};
use chordal_mach::{Class, Reg, RegSet, SavedRegisters};

pub const C: CallingConvention = CallingConvention {
    place_params,
    place_results,
    aggregate_argument: |aggregate, _| if aggregate.size == 0 { Way::nowhere() } else { Way::Stack { align: WORD } },
    aggregate_result: |_| None,
    stand_in: None,
    copies_by_reference: false,
    short_vectors: ShortVectors::WidenedIfNamed,
    extending: Extending::ArgumentsToInt,
    va_list: VaList::Pointer,
    shadow_bytes: 0,
    has_red_zone: false,
    saved: SavedRegisters { kept: RegSet::of(SAVED), order: SAVED },
    destroyed: RegSet::of(&SCRATCH).union(RegSet::range(xmm(0), xmm(7))),
};

const SAVED: &[Reg] = &[RBP, RBX, RDI, RSI];
const WORD: u32 = 4;
/// The registers that a callee may destroy, in the order of `regparm` and of results.
pub const SCRATCH: [Reg; 3] = [RAX, RDX, RCX];
const VECTORS: [Reg; 4] = [xmm(0), xmm(1), xmm(2), xmm(3)];
/// C passes this many vectors in registers.
const VECTOR_PARAMS: usize = 3;

fn place_params(signature: &Signature, assignment: &mut Assignment) -> Selected {
    // A variadic function takes everything on the stack, and cannot know how much to pop.
    let is_fixed = signature.variadic.is_none();
    let convention = if is_fixed { signature.convention } else { Convention::C };
    let (ints, chain): (&[Reg], Reg) = match convention {
        _ if !is_fixed => (&[], RCX),
        Convention::Fastcall | Convention::Fast => (&[RCX, RDX], RAX),
        Convention::Thiscall => (&[RCX], RAX),
        _ if signature.params.iter().any(|param| matches!(param.passing, Passing::Nest | Passing::Environment)) => {
            (&SCRATCH[..2], RCX)
        }
        _ => (&SCRATCH, RCX),
    };
    let vectors = if is_fixed { &VECTORS[..VECTOR_PARAMS] } else { &[] };
    let mut forced_to_stack = 0;
    for param in &signature.params {
        let words = if let Passing::Group { count, .. } = param.passing { count.into() } else { 1 };
        let register = match param.passing {
            _ if forced_to_stack > 0 => None,
            Passing::Nest | Passing::Environment => Some(Place::Reg(chain)),
            Passing::ByValue { .. } => None,
            // As with GCC. Clang leaves it on the stack.
            Passing::ResultPointer if convention == Convention::Fastcall => {
                assignment.take_register(Class::Int, ints, 1)
            }
            _ if is_in_xmm(param.ty, convention, false) => assignment.take_register(Class::Float, vectors, 1),
            _ if param.ty.is_float() => None,
            _ if param.in_register || convention == Convention::Fast || convention == Convention::Thiscall => {
                assignment.take_register(Class::Int, ints, words)
            }
            _ => None,
        };
        forced_to_stack = if register.is_some() { 0 } else { forced_to_stack.max(words) - 1 };
        let (size, align) = stack_layout(param);
        let place = register.unwrap_or_else(|| assignment.take_stack(size, align));
        if param.passing == Passing::ResultPointer && place == Place::Stack(0) && convention == Convention::C {
            assignment.popped_bytes = WORD;
        }
        assignment.params.push(place);
    }
    if matches!(convention, Convention::Stdcall | Convention::Fastcall | Convention::Thiscall) {
        assignment.popped_bytes = assignment.stack_bytes;
    }
    Ok(())
}

/// Whether a parameter or a `result` of this type travels in an SSE register, while any is left.
fn is_in_xmm(ty: Type, convention: Convention, result: bool) -> bool {
    ty.is_vector()
        || (ty == Type::F16 && result)
        || (convention == Convention::Fast && matches!(ty, Type::F32 | Type::F64))
}

fn stack_layout(param: &Param) -> (u32, u32) {
    let size = param.ty.bytes(Type::I32).next_multiple_of(WORD);
    match param.passing {
        Passing::ByValue { size, align } => (size.next_multiple_of(WORD), align.max(WORD)),
        _ => (size, if size >= 16 { size } else { WORD }),
    }
}

fn place_results(signature: &Signature) -> Option<Places> {
    let (mut taken, mut on_x87) = (Assignment::default(), 0..X87_RESULTS);
    let place = |result: &Param| match result.ty {
        ty if is_in_xmm(ty, signature.convention, true) => taken.take_register(Class::Float, &VECTORS, 1),
        Type::F32 | Type::F64 | Type::F80 => on_x87.next().map(|_| Place::Special),
        Type::F128 => None,
        _ => taken.take_register(Class::Int, &SCRATCH, 1),
    };
    signature.results.iter().map(place).collect()
}
