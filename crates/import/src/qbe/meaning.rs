//! What QBE's language leaves open where C makes a promise, said in the IR's own words.
//!
//! Its programs may have no C library, walk the chain of frame records, reach one object from the address of another,
//! and call `setjmp` by any name.

use super::Usage;
use super::parse::Source;
use chordal_builder::{Builder, Call, Global, Property};
use chordal_ir::symbol::SymbolKind;
use chordal_ir::{Attributes, Effects, InstructionSet, Tail, Target};

pub(super) fn impose(builder: &mut Builder, function: Global) {
    let frames = frame_records(builder.arch().into());
    builder.set_property(function, Attributes::NO_LIBRARY | Attributes::INTEGER_ADDRESSES | frames);
    builder.set_property(function, Property::ProbeStack(false));
    // A fill or a copy that the optimiser makes of a loop would only become a loop again.
    builder.set_property(function, Effects::NO_BUILTIN);
}

/// A call of a symbol gets its effects from that.
pub(super) fn call_of(callee: Source) -> Call<'static> {
    let effects = if matches!(callee, Source::Symbol(_)) { Effects::empty() } else { Effects::MAY_RETURN_TWICE };
    Call::new().tail(Tail::Never).effects(effects)
}

/// This is known only when the module has been read whole.
pub(super) fn effects_of_calling(symbol: &Usage) -> Effects {
    match symbol.defined_as {
        // A function in this language cannot save its caller's registers, and so returns once.
        Some(SymbolKind::Function) => Effects::empty(),
        // Then even the variables whose addresses stay in the function are right afterwards.
        _ if symbol.has_name_of_setjmp => Effects::RETURNS_TWICE | Effects::MAY_RETURN_TWICE,
        _ => Effects::MAY_RETURN_TWICE,
    }
}

/// QBE gives every function a frame record, but for a leaf on x86-64, which leaves its caller's frame pointer alone.
fn frame_records(target: Target) -> Attributes {
    match target.isa {
        InstructionSet::X86_64 => Attributes::FRAME_POINTER_UNLESS_LEAF | Attributes::RESERVE_FRAME_POINTER,
        _ => Attributes::FRAME_POINTER | Attributes::POINT_AT_FRAME_RECORD,
    }
}
