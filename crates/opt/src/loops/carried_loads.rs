//! Carries a value round a loop beside the pointer to it, as in a search for the greatest element by reference.
//!
//! ```text
//! loop(%best: ptr):                              loop(%best: ptr, %most: i32):
//!     %most: i32 = load %best                        %x: i32 = load %at
//!     %x: i32 = load %at                   =>        %new = select %is_less, %best, %at
//!     %new = select %is_less, %best, %at             %new_most = select %is_less, %most, %x
//!     branch %more, loop(%new), done                 branch %more, loop(%new, %new_most), done
//! ```
//!
//! Each trip then no longer waits for a load whose address the trip before has chosen.

use super::pin_on_edge;
use crate::alias::is_writer;
use crate::context::Context;
use crate::evolution::Evolution;
use chordal_ir::{Appender, Build, Function, Op, Value};

/// Gives a load of a loop with one block, and the phi that is to replace it. The loop's entry may then be another edge.
pub(super) fn carry_one(context: &Context, evolution: &mut Evolution, function: &mut Function) -> Option<[Value; 2]> {
    let data = Some(&function.blocks[evolution.header]).filter(|_| evolution.latch.from == evolution.header)?;
    let loaded_from = |address: Value| {
        let is_it = |&&load: &&Value| function[load].op == Op::Load && function[load].a() == address;
        data.body.iter().find(is_it).copied().filter(|&load| function[load].access().is_plain())
    };
    let chosen = |(at, &phi): (usize, &Value)| {
        let choice = function[function.edge(evolution.latch).args[at]];
        (choice.op == Op::Select && [choice.b(), choice.c()].contains(&phi)).then_some(())?;
        let (loads, own) = ([loaded_from(choice.b())?, loaded_from(choice.c())?], loaded_from(phi)?);
        (function.ty(loads[0]) == function.ty(loads[1])).then_some((at, choice.a(), loads, own))
    };
    let (at, condition, loads, own) = data.phis.iter().enumerate().find_map(chosen)?;
    if data.body.iter().any(|&value| is_writer(function, value)) || !context.may_rewrite() {
        return None;
    }
    let (ty, access) = (function.ty(own), function.access_anywhere(function[own].access()));
    let start = function.edge(evolution.entry).args[at];
    let first = pin_on_edge(function, &mut evolution.entry, Op::Load, ty, &[start], access.aux());
    let (phi, block) = (function.append_phi(evolution.header, ty), evolution.header);
    let next = Appender { function, block }.select(condition, loads[0], loads[1]);
    function.arguments_mut(evolution.entry).push(first);
    function.arguments_mut(evolution.latch).push(next);
    Some([own, phi])
}
