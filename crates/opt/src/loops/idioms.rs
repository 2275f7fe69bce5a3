//! Replaces a loop of one block by what it amounts to: a fill, a copy, or only the last values of its counters.
//!
//! ```text
//!     jump loop(0)                             %trips = umax %n, 1
//! loop(%i: i64):                         =>    memset %p, 7, %trips
//!     %at = ptr_add %p, %i                     jump done
//!     store %at, i8 7
//!     %next = add %i, 1
//!     %more = icmp ult %next, %n
//!     branch %more, loop(%next), done
//! ```

use super::{NaturalLoop, Nest, pin_on_edge};
use crate::alias::{ANY_SIZE, Aliases};
use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::evolution::{Affine, Evolution};
use crate::remarks::Outcome;
use chordal_base::Table;
use chordal_ir::{Access, Appender, Build, Effects, Function, Op, Type, Value};
use smallvec::SmallVec;

/// The functions that the idioms become calls to. In a module that exports one, the loop may be what it is made of.
const BLOCK_FUNCTIONS: [&[u8]; 3] = [b"memset", b"memcpy", b"memmove"];

/// What the stores of a loop add up to.
enum Work {
    Nothing,
    Fill { store: Value, byte: Result<Value, u8> },
    Copy { store: Value, load: Value },
}

pub(crate) fn run(analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
    let Some(nest) = Nest::of(analyses, context, function) else { return Change::Nothing };
    let is_tiny = |region: NaturalLoop<'_>| region.blocks.len() == 1 && effects(function, region.header).len() <= 3;
    if !nest.regions(&analyses.flow).any(is_tiny) {
        return Change::Nothing;
    }
    analyses.require(context, function, Need::ESCAPES);
    let symbols = &context.module.globals.symbols;
    let is_exported = |name| symbols.find(name).is_some_and(|own| symbols[own].is_exported());
    let may_call = !function.effects.contains(Effects::NO_BUILTIN) && !BLOCK_FUNCTIONS.into_iter().any(is_exported);
    let (mut replacements, mut changed) = (Table::from(vec![Value::NONE; function.nodes.len()]), false);
    for region in nest.regions(&analyses.flow).filter(|region| region.blocks.len() == 1) {
        let Some(evolution) = region.evolution(function) else { continue };
        let only_counts = function.blocks[region.header]
            .phis
            .iter()
            .all(|&phi| !analyses.liveness.is_live(phi) || evolution.recurrence(phi).is_some());
        if only_counts
            && let Some(work) = find_work(analyses, context, &evolution, function)
                .filter(|work| may_call || matches!(work, Work::Nothing))
            && context.may_rewrite()
        {
            let outcome = Outcome::Replaced(match work {
                Work::Nothing => "the last values of its counters",
                Work::Fill { .. } => "a fill of memory",
                Work::Copy { .. } => "a copy of memory",
            });
            if replace(&evolution, work, function, &mut replacements).is_some() {
                context.remark(function, || region.place(function), outcome);
                changed = true;
            }
        }
    }
    if !changed {
        // An attempt that failed may have left dead nodes.
        return Change::tidy_if(function.nodes.len() > replacements.len());
    }
    function.replace_uses(&mut replacements);
    Change::Graph
}

/// The first few pinned nodes of a block, without its assumptions.
fn effects(function: &Function, block: chordal_ir::Block) -> SmallVec<[Value; 4]> {
    function.blocks[block].body.iter().copied().filter(|&value| function[value].op != Op::Assume).take(4).collect()
}

fn find_work(analyses: &Analyses, context: &Context, evolution: &Evolution<'_>, function: &Function) -> Option<Work> {
    let is_plain = |value: Value, op| function[value].op == op && function[value].access().is_plain();
    match effects(function, evolution.header)[..] {
        [_] => Some(Work::Nothing),
        [store, _] if is_plain(store, Op::Store) && evolution.is_invariant(function, function[store].b()) => {
            let (value, ty) = (function[store].b(), function.ty(function[store].b()));
            if ty == Type::I8 {
                return Some(Work::Fill { store, byte: Ok(value) });
            }
            let bytes = function.constant(value).filter(|_| ty.bits(function.word).is_multiple_of(8))?.to_le_bytes();
            let repeats = bytes[..ty.bytes(function.word) as usize].iter().all(|&byte| byte == bytes[0]);
            repeats.then_some(Work::Fill { store, byte: Err(bytes[0]) })
        }
        [load, store, _] if is_plain(load, Op::Load) && is_plain(store, Op::Store) && function[store].b() == load => {
            let aliases = Aliases { context, escapes: &analyses.escapes };
            let [from, to] = [load, store].map(|access| aliases.locate(function, function[access].a(), ANY_SIZE, None));
            let is_whole =
                analyses.liveness.use_count(load) == 1 && function.ty(load).bits(function.word).is_multiple_of(8);
            (is_whole && !aliases.may_alias(&from, &to)).then_some(Work::Copy { store, load })
        }
        _ => None,
    }
}

/// Builds the address of an access on the first trip, if each trip goes on where the last one stopped.
fn first_address(evolution: &Evolution<'_>, out: &mut Appender<'_>, access: Value, bytes: u32) -> Option<Value> {
    let address = Affine::of(evolution, out.function, out.function[access].a())?;
    (address.step(evolution, out.function)? == bytes.into()).then(|| address.build_start(out, evolution))
}

/// Does the work before the loop, and leaves the loop's block as its last trip.
fn replace(
    evolution: &Evolution<'_>,
    work: Work,
    function: &mut Function,
    replacements: &mut Table<Value, Value>,
) -> Option<()> {
    let exit = evolution.latch_exit(function).filter(|exit| exit.is_exact(evolution, function))?;
    let (mut entry, header) = (evolution.entry, evolution.header);
    let mut out = Appender { function, block: header };
    let backedges = exit.build_passes(&mut out, evolution);
    if let Work::Fill { store, .. } | Work::Copy { store, .. } = work {
        let bytes = out.bytes(out.ty(out.function[store].b()));
        let to = first_address(evolution, &mut out, store, bytes)?;
        let (op, source) = match work {
            Work::Fill { byte, .. } => (Op::MemSet, byte.unwrap_or_else(|byte| out.constant(Type::I8, byte.into()))),
            Work::Copy { load, .. } => (Op::MemCopy, first_address(evolution, &mut out, load, bytes)?),
            Work::Nothing => unreachable!("there is a store"),
        };
        let trips = out.binary_imm(Op::Add, backedges, 1);
        let length = out.binary_imm(Op::Mul, trips, bytes);
        pin_on_edge(out.function, &mut entry, op, Type::VOID, &[to, source, length], Access::aligned(1).aux());
    }
    for variable in &evolution.recurrences {
        let (ty, is_pointer) = (out.ty(variable.step), out.ty(variable.phi) == Type::PTR);
        let backedges = out.resize(ty, backedges, false);
        let distance = out.binary(Op::Mul, backedges, variable.step);
        replacements[variable.phi] =
            out.binary(if is_pointer { Op::PtrAdd } else { Op::Add }, variable.start, distance);
    }
    let body = &mut function.blocks[header].body;
    body.drain(..body.len() - 1);
    function.end_with_jump(header, function.blocks[header].edges[1 - evolution.latch.index].clone());
    Some(())
}
