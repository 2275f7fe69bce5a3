//! Which calls are worth inlining. Sizes count roughly the instructions that nodes become.
//!
//! A callee is judged by what its arguments leave of it, less the call itself. Its rare blocks count for a fraction, as
//! they take room and no time. That cost must be within a limit, which depends on how often the call runs.

use super::trial::Trial;
use super::{Candidate, Heat};
use crate::address::root;
use crate::context::Context;
use crate::finished::{Contents, Finished, Size};
use crate::size::weight;
use chordal_ir::{Attributes, Function, Inlining, Op, Value};

/// A callee that is no more than this much larger than its call is inlined anywhere: the call also costs its caller
/// the registers that it destroys.
const FREE_LIMIT: u32 = 4;
/// The same where only size counts. Of the limits up to 4, this gives the least code.
const SMALLEST_LIMIT: u32 = 1;
/// How much more than the call a callee may cost, by how often it runs, and by whether its author asks for inlining.
const SELDOM_LIMIT: u32 = 15;
const SELDOM_HINTED_LIMIT: u32 = 25;
const ORDINARY_LIMIT: u32 = 28;
const HINTED_LIMIT: u32 = 65;
const LOOP_LIMIT: u32 = 80;
const LOOP_HINTED_LIMIT: u32 = 140;
/// So many instructions of a rare block cost as much as one of another.
const RARE_DISCOUNT: u32 = 4;
/// The only call of a function moves its code instead of copying it. In a rare block that burdens the caller's frame for
/// little gain. Elsewhere a tenth of this limit saves hardly any time in compiling, and the code runs more instructions.
const RARE_MOVE_LIMIT: u32 = 20;
const MOVE_LIMIT: u32 = 3000;
/// Each caller optimises moved code again, so in a long chain of only calls the moving stops after this many.
const MOST_MOVES: u8 = 12;
/// An argument that points to a slot may let the slot be promoted, which also saves the caller's accesses.
const SLOT_BONUS: u32 = 5;
/// A call through an argument that is known becomes direct, and may be inlined in turn.
const DIRECT_CALL_BONUS: u32 = 30;
/// Callees up to this many times the limit are tried with their constant arguments.
const TRIAL_FACTOR: u32 = 8;
/// A callee's frame is part of the caller's on every path, even those that recurse and never call it.
const MOST_FRAME_BYTES_IN_RECURSION: u64 = 1024;
const MOST_FRAME_BYTES: u64 = 4096;

/// How often the code of `callee` has been moved, once it is inlined.
pub(super) fn moves_after(callee: &Finished) -> u8 {
    callee.summary.moves.saturating_add((callee.summary.size.total() > LOOP_LIMIT).into())
}

/// Whether a call is worth inlining however seldom it runs.
pub(super) fn is_free(caller: &Function, call: Value, callee: &Finished) -> bool {
    let slack = if caller.attributes.contains(Attributes::MINIMIZE_SIZE) { SMALLEST_LIMIT } else { FREE_LIMIT };
    callee.summary.size.total() <= u32::from(weight(caller, call)) + slack
}

/// Whether the caller's frame can take the callee's.
pub(super) fn fits_frame(context: &Context, caller: &Function, callee: &Finished) -> bool {
    let most = if context.is_recursive(caller.symbol) { MOST_FRAME_BYTES_IN_RECURSION } else { MOST_FRAME_BYTES };
    callee.summary.frame_bytes <= most && !callee.summary.contents.contains(Contents::ALLOCA)
}

/// By how much inlining a call that is neither forced nor forbidden would grow the caller, if it is worth that.
pub(super) fn growth(trial: &mut Trial, caller: &Function, candidate: &Candidate) -> Option<u32> {
    let &Candidate { call, callee, heat, .. } = candidate;
    let (size, own) = (callee.summary.size, u32::from(weight(caller, call)));
    if is_free(caller, call, callee) {
        return Some(0);
    }
    let is_for_size = caller.attributes.contains(Attributes::OPTIMIZE_SIZE);
    if candidate.is_only && callee.summary.moves < MOST_MOVES {
        let limit = if heat == Heat::Rare && !is_for_size { RARE_MOVE_LIMIT } else { MOVE_LIMIT };
        if size.total() <= limit {
            return Some(size.total());
        }
    }
    let is_hinted = super::wish(caller, call, &callee.function) == Inlining::Hint;
    let limit = match heat {
        _ if caller.attributes.contains(Attributes::MINIMIZE_SIZE) => SMALLEST_LIMIT,
        Heat::Rare => FREE_LIMIT,
        _ if is_for_size => FREE_LIMIT,
        Heat::Seldom if is_hinted => SELDOM_HINTED_LIMIT,
        Heat::Seldom => SELDOM_LIMIT,
        Heat::Ordinary if is_hinted => HINTED_LIMIT,
        Heat::Ordinary => ORDINARY_LIMIT,
        Heat::Repeated if is_hinted => LOOP_HINTED_LIMIT,
        Heat::Repeated => LOOP_LIMIT,
    };
    let counts_bytes = is_for_size || heat == Heat::Rare;
    let cost = |size: Size| if counts_bytes { size.total() } else { size.usual + size.rare / RARE_DISCOUNT };
    let limit = limit + own + if counts_bytes { 0 } else { bonus(caller, call, callee) };
    if cost(size) <= limit {
        return Some(size.total());
    }
    let args = caller.operands(call)[1..].iter().map(|&arg| caller.constant(arg));
    if cost(size) > TRIAL_FACTOR * limit || args.clone().all(|arg| arg.is_none()) {
        return None;
    }
    trial.size_with(callee, args, |size| cost(size) <= limit).map(Size::total)
}

/// What the callee gains from arguments that point to the caller's slots, to functions or to tables of them.
fn bonus(caller: &Function, call: Value, callee: &Finished) -> u32 {
    let mut bonus = 0;
    for (&arg, usage) in caller.operands(call)[1..].iter().zip(&callee.summary.params) {
        let object = root(caller, arg).map(|root| caller[root].op);
        if object == Some(Op::SlotAddr) && !usage.is_passed_on {
            bonus += SLOT_BONUS + u32::from(usage.accesses);
        }
        if usage.leads_to_callee && matches!(object, Some(Op::SlotAddr | Op::GlobalAddr)) {
            bonus += DIRECT_CALL_BONUS;
        }
    }
    bonus
}
