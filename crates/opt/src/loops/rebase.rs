//! Moves the constant part of an indexed address out of an innermost loop, where no mode has both an index and an offset.
//!
//! ```text
//!     jump loop(..)                                %moved = ptr_add %p, 6080
//! loop(..):                                        %table = freeze %moved
//!     %offset = shl %hash, 1                       jump loop(..)
//!     %sum = ptr_add %p, %offset         =>    loop(..):
//!     %at = ptr_add %sum, 6080                     %offset = shl %hash, 1
//!     %x: i16 = load %at                           %at = ptr_add %table, %offset
//!                                                  %x: i16 = load %at
//! ```
//!
//! That is the shape of an array inside a struct. The `freeze` pins the new pointer, since placement would leave a
//! constant offset beside its users.

use super::NaturalLoop;
use crate::context::Context;
use chordal_ir::{Appender, Block, Build, Function, Liveness, Op, Type, Value};

/// An access must run this many times as often as the block in which its new pointer is made.
const LEAST_GAIN: f32 = 2.0;

/// An address that is `base + index + offset`.
struct Parts {
    base: Value,
    index: Value,
    offset: i64,
}

/// Says whether it changed an address.
pub(super) fn run(context: &Context, region: NaturalLoop<'_>, liveness: &Liveness, function: &mut Function) -> bool {
    // Across calls, each new pointer would take one of the few saved registers.
    if !context.target.has_index_without_offset() || region.pinned(function).any(|it| function[it].op == Op::Call) {
        return false;
    }
    let Some(entry) = region.entry(function) else { return false };
    let frequencies = &region.flow.frequencies;
    let mut pointers: Vec<((Value, i64), Value)> = Vec::new();
    for &block in region.blocks.iter().filter(|&&block| frequencies[block] >= LEAST_GAIN * frequencies[entry.from]) {
        for at in 0..function.blocks[block].body.len() {
            let access = function.blocks[block].body[at];
            let Some(Parts { base, index, offset }) = parts(context, region, liveness, function, access) else {
                continue;
            };
            let known = pointers.iter().find(|known| known.0 == (base, offset)).map(|known| known.1);
            if (known.is_none() && pointers.len() >= context.target.loop_pointers) || !context.may_rewrite() {
                continue;
            }
            let pointer = known.unwrap_or_else(|| {
                let pointer = pinned_pointer(function, entry.from, base, offset);
                pointers.push(((base, offset), pointer));
                pointer
            });
            function.nodes[access].words[0] = Appender { function, block }.binary(Op::PtrAdd, pointer, index);
        }
    }
    !pointers.is_empty()
}

/// The parts of an access's address, if moving the offset saves the instruction that adds the index.
fn parts(
    context: &Context,
    region: NaturalLoop<'_>,
    liveness: &Liveness,
    function: &Function,
    access: Value,
) -> Option<Parts> {
    let node = &function[access];
    let moved = match node.op {
        Op::Load if node.access().is_plain() => access,
        Op::Store if node.access().is_plain() => node.b(),
        _ => return None,
    };
    let (sum, offset) = function.as_offset(node.a())?;
    if function[sum].op != Op::PtrAdd || liveness.use_count(sum) != 1 {
        return None;
    }
    let (base, index) = (function[sum].a(), function[sum].b());
    let scale = match function[index].op {
        Op::Shl => function.constant(function[index].b()).map_or(1, |amount| 1 << amount.min(32)),
        Op::Mul => function.signed_constant(function[index].b()).unwrap_or(1),
        _ => 1,
    };
    let pays = context.target.can_index(scale, function.ty(moved).bytes(function.word), 0)
        && region.is_invariant(function, base)
        && !region.is_invariant(function, index);
    pays.then_some(Parts { base, index, offset })
}

fn pinned_pointer(function: &mut Function, block: Block, base: Value, offset: i64) -> Value {
    let moved = Appender { function, block }.binary_imm(Op::PtrAdd, base, offset);
    super::pin_before_terminator(function, block, Op::Freeze, Type::PTR, &[moved], 0)
}
