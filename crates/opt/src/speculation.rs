//! Whether a load may run where it might not have: its bytes must be known to exist there.
//!
//! They are in a slot or a variable, or within what is `dereferenceable` at a pointer that is not null. That promise is
//! made where the pointer is defined, so nothing since then may have freed the object.

use crate::alias::{Location, Object};
use crate::memory_ssa::{Query, Search, State};
use chordal_ir::{Access, Block, Function, Op, Param, ParamFacts, Value};

/// The access with which a plain load can run in the state `early`, which its address dominates.
pub(crate) fn early_access(search: &mut Search, function: &Function, load: Value, early: State) -> Option<Access> {
    let (location, access) =
        (search.aliases.accessed(function, load), function.access_anywhere(function[load].access()));
    let end = u64::try_from(location.offset).ok()?.checked_add(location.size)?;
    let context = search.aliases.context;
    if location.base == Value::NONE {
        let size = match location.object {
            Object::Slot(slot) => function.slots[slot].size,
            Object::Global(symbol) => (*context.facts.sizes.get(symbol)?)?,
            _ => return None,
        };
        return (end <= size).then_some(access);
    }
    // Only where the load does run is its address known to be aligned.
    let is_cheap = context.target.unaligned_access || location.size == 1;
    let fits = is_cheap && end <= readable_bytes(function, location.base).into();
    (fits && is_still_there(search, function, location, early)).then_some(access.with_align(1))
}

fn readable_bytes(function: &Function, pointer: Value) -> u32 {
    let of_param = |param: &Param| if param.facts.contains(ParamFacts::NON_NULL) { param.dereferenceable } else { 0 };
    let node = &function[pointer];
    match node.op {
        Op::Param => of_param(&function.signature.params[node.aux() as usize]),
        Op::Call => of_param(&function.call_site(pointer).signature.results[0]),
        Op::Load if function.promised_range(pointer).is_some_and(|range| !range.has(0)) => {
            function.access_facts(node.access()).dereferenceable
        }
        _ => 0,
    }
}

/// To free an object counts as writing it, which no store, fill or copy does in that way.
fn is_still_there(search: &mut Search, function: &Function, location: Location, early: State) -> bool {
    let home = if function[location.base].op == Op::Param { Block::ENTRY } else { function.homes[location.base] };
    let Some(defined) = search.memory.at_start(home) else { return false };
    let may_free = |node: Value| match function[node].op {
        Op::Store | Op::MemSet | Op::MemCopy | Op::MemMove => !function[node].access().is_plain(),
        _ => node != location.base,
    };
    let mut query = Query::new(Location::somewhere_in(location.object));
    search.is_unchanged_by(function, early, defined, &mut query, may_free)
}
