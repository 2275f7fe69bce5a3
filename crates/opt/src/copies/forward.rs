//! Makes a copy take its bytes from where they came from, so that the slot in between may no longer be needed.
//!
//! ```text
//! memcopy %temp, %p, 96             memcopy %temp, %p, 96
//! memcopy %q, %temp, 96       =>    memmove %q, %p, 96
//! memset %zeros, 0, 96              memset %zeros, 0, 96
//! memcopy %r, %zeros, 96            memset %r, 0, 96
//! ```
//!
//! A copy of bytes that nothing has written goes, and so does one that puts bytes back where they still are.

use super::{copied_bytes, has_copies};
use crate::alias::{Location, Object};
use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::edit::remove_pinned;
use crate::memory_ssa::{Kind, Query, Search, State};
use chordal_ir::{Appender, Build, Effects, Function, Op, Value};

/// Where the bytes of a copy come from.
enum Source {
    Nowhere,
    /// From this far into what an earlier fill or copy wrote.
    Earlier {
        writer: Value,
        offset: u64,
        op: Op,
    },
}

pub(crate) fn run(analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
    if !has_copies(function) || function.has_call_that(Effects::RETURNS_TWICE | Effects::MAY_RETURN_TWICE) {
        return Change::Nothing;
    }
    analyses.require(context, function, Need::MEMORY);
    let (mut search, mut removed, mut changed) = (Search::new(analyses, context), Vec::new(), false);
    for (state, copy) in analyses.memory.definitions() {
        match copied_bytes(function, copy).and_then(|_| find_source(&mut search, function, state, copy)) {
            Some(Source::Nowhere) if context.may_rewrite() => removed.push(copy),
            Some(Source::Earlier { writer, offset, op }) if context.may_rewrite() => {
                redirect(function, copy, writer, offset, op);
                changed = true;
            }
            _ => {}
        }
    }
    changed |= !removed.is_empty();
    remove_pinned(function, removed);
    Change::graph_if(changed)
}

fn find_source(search: &mut Search, function: &Function, state: State, copy: Value) -> Option<Source> {
    let (aliases, before) = (search.aliases, search.memory.before(state));
    let (target, source) = (aliases.block_operand(function, copy, 0), aliases.block_operand(function, copy, 1));
    let Object::Slot(_) = source.object else { return None };
    let clobber = search.clobber(function, before, Query::new(source))?;
    let writer = match search.memory.kind(clobber) {
        Kind::Entry => return Some(Source::Nowhere),
        Kind::Def(writer) => writer,
        _ => return None,
    };
    let node = &function[writer];
    match node.op {
        Op::LifetimeStart => return Some(Source::Nowhere),
        Op::MemSet | Op::MemCopy | Op::MemMove if node.access().is_plain() => {}
        _ => return None,
    }
    let written = aliases.block_operand(function, writer, 0);
    let offset = written.position_of(&source)?;
    if node.op == Op::MemSet {
        return Some(Source::Earlier { writer, offset, op: Op::MemSet });
    }
    let first = aliases.block_operand(function, writer, 1);
    let first = Location { offset: first.offset.wrapping_add(offset as i64), size: source.size, ..first };
    let is_as_aligned = node.access().at_offset(offset).align() >= function[copy].access().align();
    if (node.op == Op::MemMove && aliases.may_alias(&written, &first))
        || !(is_as_aligned || aliases.context.target.unaligned_access)
        || !search.is_unchanged(function, before, clobber, &mut Query::new(first))
    {
        return None;
    }
    match aliases.may_alias(&first, &target) {
        // Where accesses have types, a copy may still change that of its bytes.
        true if first.distance_to(&target) == Some(0) => {
            aliases.context.facts.types.is_empty().then_some(Source::Nowhere)
        }
        true if function[copy].op == Op::MemCopy && function[copy].access().is_inline() => None,
        true => Some(Source::Earlier { writer, offset, op: Op::MemMove }),
        false => Some(Source::Earlier { writer, offset, op: Op::MemCopy }),
    }
}

fn redirect(function: &mut Function, copy: Value, writer: Value, offset: u64, op: Op) {
    let (mut source, mut access) = (function.operands(writer)[1], function[copy].access().with_tag(None));
    if op != Op::MemSet {
        source = Appender { block: function.homes[copy], function }.offset(source, offset as i64);
        access = access.with_align(access.align().min(function[writer].access().at_offset(offset).align()).into());
    }
    function.operands_mut(copy)[1] = source;
    function.nodes[copy].op = op;
    function.nodes[copy].words[2] = Value(access.aux());
}
