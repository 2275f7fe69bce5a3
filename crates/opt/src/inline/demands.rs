//! What the header of a function demands of its code, and how that holds once the code is part of another function.
//!
//! Each demand either passes to the caller, or keeps the two apart. A new attribute belongs in one of the two here.

use super::obstacles::Obstacle;
use chordal_ir::{Attributes, Convention, Effects, Function, Op, Symbol};

/// The demands that cost a caller some speed and nothing else.
const CARRIED: Attributes = Attributes::FRAME_POINTER
    .union(Attributes::FRAME_POINTER_UNLESS_LEAF)
    .union(Attributes::RESERVE_FRAME_POINTER)
    .union(Attributes::POINT_AT_FRAME_RECORD)
    .union(Attributes::GC)
    .union(Attributes::INTEGER_ADDRESSES)
    .union(Attributes::NO_LIBRARY)
    .union(Attributes::NO_JUMP_TABLES)
    .union(Attributes::NO_RED_ZONE)
    .union(Attributes::PROBE_STACK)
    .union(Attributes::PROTECT_STACK)
    .union(Attributes::MARK_BRANCH_TARGETS)
    .union(Attributes::CLEAR_ALL_REGISTERS)
    .union(Attributes::CLEAR_FLOAT_REGISTERS)
    .union(Attributes::SAVE_ALL_REGISTERS)
    .union(Attributes::REALIGN_STACK);

/// The demands that are about a function as a whole. Code that is inlined runs on its caller's terms, so a caller and a
/// callee that differ in them stay apart unless the program asks.
const SHARED: Attributes = Attributes::STRICT_FLOAT.union(Attributes::GENERAL_REGISTERS_ONLY);

/// Why `caller` cannot meet the demands of `callee`, if it cannot.
pub(super) fn conflict(caller: &Function, callee: &Function) -> Option<Obstacle> {
    // The caller must not gain them, since it may test for them before the call.
    if !caller.features.contains(callee.features) {
        return Some(Obstacle::Impossible("it is compiled for processor features that its caller is not"));
    }
    if caller.personality.zip(needed_personality(callee)).is_some_and(|(ours, theirs)| ours != theirs) {
        return Some(Obstacle::Impossible("it has another personality routine than its caller"));
    }
    let is_win64 = |function: &Function| function.signature.convention == Convention::Win64;
    if is_win64(caller) != is_win64(callee) && reads_va_list(callee) {
        return Some(Obstacle::Impossible("it reads a `va_list` of another calling convention than its caller's"));
    }
    let is_unsigned = !caller.attributes.contains(callee.attributes & Attributes::SIGN_RETURN_ADDRESS);
    if (caller.attributes ^ callee.attributes).intersects(SHARED) || is_unsigned {
        return Some(Obstacle::UnlessForced);
    }
    // Code that is forced into such a caller runs on its terms: it may be the very code that changes the canary.
    if callee.attributes.contains(Attributes::PROTECT_STACK) && caller.attributes.contains(Attributes::NO_PROTECT_STACK)
    {
        return Some(Obstacle::UnlessForced);
    }
    None
}

/// Makes the demands of `callee` those of `caller` too.
pub(super) fn carry_over(caller: &mut Function, callee: &Function) {
    let mut carried = callee.attributes & CARRIED;
    if caller.attributes.contains(Attributes::NO_PROTECT_STACK) {
        carried -= Attributes::PROTECT_STACK;
    }
    caller.attributes |= carried;
    caller.reserved_registers |= callee.reserved_registers;
    caller.effects |= callee.effects & Effects::NO_BUILTIN;
    caller.personality = caller.personality.or(needed_personality(callee));
}

fn reads_va_list(function: &Function) -> bool {
    function.nodes.values().iter().any(|node| matches!(node.op, Op::VaArg | Op::VaCopy))
}

fn needed_personality(function: &Function) -> Option<Symbol> {
    function.personality.filter(|_| !function.handlers.is_empty())
}
