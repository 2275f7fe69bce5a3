//! The conventions of i686: `cdecl`, `stdcall`, `fastcall`, `thiscall` and `regparm`, and one for private functions.

use super::x87::{self, X87_RESULTS};
use super::{Memory, Select, sized};
use crate::abi::{Assignment, Place};
use crate::select::Context;
use crate::x86::modifiers::Width::W32;
use crate::x86::regs::{RAX, RCX, RDX, xmm};
use crate::x86::table::MOV;
use crate::{Selected, Unsupported};
use chordal_base::symbol::SymbolKind;
use chordal_ir::{Convention, Param, Passing, Signature, Symbol, Type, Value};
use chordal_mach::{Anchor, Class, Operand, Reg};
use smallvec::SmallVec;

const WORD: u32 = 4;
/// The registers that a callee may destroy, in the order of `regparm` and of results.
const SCRATCH: [Reg; 3] = [RAX, RDX, RCX];
const VECTORS: [Reg; 4] = [xmm(0), xmm(1), xmm(2), xmm(3)];
/// C passes this many vectors in registers.
const VECTOR_PARAMS: usize = 3;

pub(super) fn assign(signature: &Signature, assignment: &mut Assignment) -> Selected {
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
    assignment.results =
        result_places(signature).ok_or_else(|| Unsupported("more results than there are registers".into()))?;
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
        _ => (size, if size == 16 { size } else { WORD }),
    }
}

pub(super) fn result_places(signature: &Signature) -> Option<SmallVec<[Place; 2]>> {
    let (mut taken, mut on_x87) = (Assignment::default(), 0..X87_RESULTS);
    let place = |result: &Param| match result.ty {
        ty if is_in_xmm(ty, signature.convention, true) => taken.take_register(Class::Float, &VECTORS, 1),
        ty if x87::holds(ty) => on_x87.next().map(|_| Place::Special),
        Type::F128 => None,
        _ => taken.take_register(Class::Int, &SCRATCH, 1),
    };
    signature.results.iter().map(place).collect()
}

/// Whether a call reaches `symbol` without the PLT.
pub(super) fn is_direct(context: &Context<'_>, symbol: Symbol) -> bool {
    let info = context.symbol(symbol);
    info.is_near() && !matches!(info.kind, SymbolKind::Indirect { .. })
}

/// A register that holds no argument, for the callee of a tail call.
pub(super) fn free_register(assignment: &Assignment) -> Option<Reg> {
    SCRATCH.into_iter().find(|&reg| !assignment.params.contains(&Place::Reg(reg)))
}

pub(super) fn may_tail_call(context: &Context<'_>, call: Value) -> bool {
    let mut assignment = Assignment::default();
    match context.ir.callee(call) {
        Some(symbol) => is_direct(context, symbol),
        None => {
            assign(&context.ir.call_site(call).signature, &mut assignment).is_ok()
                && free_register(&assignment).is_some()
        }
    }
}

impl Select<'_, '_> {
    /// A `va_list` is the address of the next argument.
    pub(super) fn start_stack_variadic(&mut self, value: Value) {
        let (list, next) = (self.node(value).a(), self.int_temp());
        let (list, after_fixed) = (self.address(list), Memory::at(Anchor::Incoming, self.incoming.stack_bytes as i32));
        self.load_address(next, W32, after_fixed);
        self.emit_with_memory(sized(MOV.mr, W32), &[Operand::input(next)], list);
    }
}
