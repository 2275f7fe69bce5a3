//! The LP64D convention, for signatures whose aggregates have been taken apart.

use super::regs::{ENVIRONMENT, FLOAT_ARGUMENTS, INT_ARGUMENTS, STACK_ALIGN, STATIC_CHAIN};
use crate::abi::{Assignment, Place};
use chordal_ir::{Passing, Signature};
use chordal_mach::Class;

/// Every argument on the stack takes a whole word.
pub(super) const WORD: u32 = 8;

pub(super) fn assign(signature: &Signature, assignment: &mut Assignment) {
    let fixed = signature.variadic.map_or(usize::MAX, |fixed| fixed as usize);
    for (at, param) in signature.params.iter().enumerate() {
        let named = at < fixed;
        let align = match param.passing {
            Passing::Group { align, .. } => u32::from(align).clamp(WORD, STACK_ALIGN),
            _ => WORD,
        };
        // `va_arg` finds an aligned pair in memory, so among the unnamed arguments it starts at an even register.
        if !named && align > WORD {
            let used = &mut assignment.used[Class::Int as usize];
            *used = used.next_multiple_of(2);
        }
        let mut place = match param.passing {
            Passing::Nest => Some(Place::Reg(STATIC_CHAIN)),
            Passing::Environment => Some(Place::Reg(ENVIRONMENT)),
            _ => None,
        };
        if named && param.ty.is_float() {
            place = assignment.take_register(Class::Float, &FLOAT_ARGUMENTS, 1);
        }
        let place = place.or_else(|| assignment.take_register(Class::Int, &INT_ARGUMENTS, 1));
        let place = place.unwrap_or_else(|| assignment.take_stack(WORD, align));
        assignment.params.push(place);
    }
    let (mut ints, mut floats) = (INT_ARGUMENTS.into_iter(), FLOAT_ARGUMENTS.into_iter());
    let results = signature.results.iter().map(|result| if result.ty.is_float() { floats.next() } else { ints.next() });
    assignment.results.extend(results.map(|reg| Place::Reg(reg.expect("more results go through memory"))));
}

/// The argument registers that the named parameters leave, each with its offset from the first stack argument.
/// Saved there, they and the stack arguments form one array for `va_arg`.
pub(super) fn unnamed_registers(named: &Assignment) -> impl Iterator<Item = (chordal_mach::Reg, i32)> + use<> {
    let offset = |at: usize| -((INT_ARGUMENTS.len() - at) as i32) * WORD as i32;
    (usize::from(named.used[Class::Int as usize])..INT_ARGUMENTS.len()).map(move |at| (INT_ARGUMENTS[at], offset(at)))
}
