//! The LP64D convention.

use super::regs::{
    CALLEE_SAVED, CALLER_SAVED, ENVIRONMENT, FLOAT_ARGUMENTS, INT_ARGUMENTS, SAVE_ORDER, STACK_ALIGN, STATIC_CHAIN,
};
use crate::Selected;
use crate::abi::aggregate::{Piece, Position, Way, scalars, stride, words};
use crate::abi::{Assignment, CallingConvention, Conventions, Extending, Place, Places, ShortVectors, VaList};
use chordal_ir::{Aggregate, Passing, Signature};
use chordal_mach::{Class, SavedRegisters};

pub(crate) static CONVENTIONS: Conventions = Conventions::only(&CallingConvention {
    place_params,
    place_results,
    aggregate_argument,
    aggregate_result: |aggregate| flattened(aggregate).or_else(|| words(aggregate)),
    stand_in: None,
    copies_by_reference: true,
    short_vectors: ShortVectors::Packed,
    extending: Extending::ToWord,
    va_list: VaList::Pointer,
    shadow_bytes: 0,
    has_red_zone: false,
    saved: SavedRegisters { kept: CALLEE_SAVED, order: &SAVE_ORDER },
    destroyed: CALLER_SAVED,
});

/// Results come back in at most two registers in all.
const MOST_RESULTS: usize = 2;

/// Every argument on the stack takes a whole word.
pub(super) const WORD: u32 = 8;

fn place_params(signature: &Signature, assignment: &mut Assignment) -> Selected {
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
    Ok(())
}

fn place_results(signature: &Signature) -> Option<Places> {
    if signature.results.len() > MOST_RESULTS {
        return None;
    }
    let (mut ints, mut floats) = (INT_ARGUMENTS.into_iter(), FLOAT_ARGUMENTS.into_iter());
    let results = signature.results.iter().map(|result| if result.ty.is_float() { floats.next() } else { ints.next() });
    results.map(|reg| reg.map(Place::Reg)).collect()
}

fn aggregate_argument(aggregate: &Aggregate, position: &mut Position<'_>) -> Way {
    if aggregate.size == 0 {
        return Way::nowhere();
    }
    match (flattened(aggregate).filter(|_| !position.is_extra), words(aggregate)) {
        (Some(pieces), _) if position.has_room(&pieces) => Way::Pieces(pieces, Passing::Direct),
        (_, Some(pieces)) if aggregate.align >= 16 => Way::group(pieces, 16, true),
        (_, Some(pieces)) => Way::Pieces(pieces, Passing::Direct),
        (_, None) => Way::Reference,
    }
}

/// A struct of one float, of two, or of one and an integer, none wider than a register.
fn flattened(aggregate: &Aggregate) -> Option<Vec<Piece>> {
    let count: u64 = aggregate.fields.iter().map(|field| field.count).sum();
    if count > 2 || aggregate.has_union {
        return None;
    }
    let all = scalars(aggregate, u64::MAX)?;
    let fits = |scalar: &Piece| (scalar.ty.is_int() || scalar.ty.is_float()) && stride(scalar.ty) <= 8;
    (all.iter().all(fits) && all.iter().any(|scalar| scalar.ty.is_float())).then_some(all)
}

/// The argument registers that the named parameters leave, each with its offset from the first stack argument.
/// Saved there, they and the stack arguments form one array for `va_arg`.
pub(super) fn unnamed_registers(named: &Assignment) -> impl Iterator<Item = (chordal_mach::Reg, i32)> + use<> {
    let offset = |at: usize| -((INT_ARGUMENTS.len() - at) as i32) * WORD as i32;
    (usize::from(named.used[Class::Int as usize])..INT_ARGUMENTS.len()).map(move |at| (INT_ARGUMENTS[at], offset(at)))
}
