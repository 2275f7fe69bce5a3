//! Finds a reference that waits in a stack slot during a safepoint, where no collector would find it.
//!
//! ```text
//! store %slot, %object
//! call @allocate()
//! %stale: ptr = load %slot
//! ```
//!
//! That is only sure to be wrong if the slot's address goes nowhere else. Otherwise the runtime may know of the slot.

use super::crossings::Crossings;
use super::origins::Origins;
use crate::{Function, Op, Passing, Slot, Value};
use chordal_base::{BitSet, Table};
use std::collections::BTreeSet;
use std::ops::Range;

/// A word of a slot, by its offset.
type Cell = (Slot, i64);

#[derive(Clone)]
struct Access {
    node: Value,
    bytes: Range<i64>,
    writes: bool,
}

/// A node that reads such a reference, if there is one.
pub(super) fn find_stale_read(function: &Function, origins: &Origins, crossings: &Crossings) -> Option<Value> {
    if function.slots.is_empty() {
        return None;
    }
    let (accesses, known_elsewhere) = find_accesses(function, origins);
    let mut work = Vec::new();
    for (slot, access) in accesses.iter().flat_map(|(slot, list)| list.iter().map(move |access| (slot, access))) {
        let node = &function[access.node];
        if origins.is_address(if node.op == Op::Store { node.b() } else { access.node }) && node.op != Op::Call {
            work.push((slot, access.bytes.start));
        }
    }
    let mut seen = BTreeSet::<Cell>::new();
    while let Some((slot, offset)) = work.pop() {
        if known_elsewhere.contains(slot) || !seen.insert((slot, offset)) {
            continue;
        }
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        for access in accesses[slot].iter().filter(|access| access.bytes.contains(&offset)) {
            if access.writes { &mut writes } else { &mut reads }.push(access.node);
            // Both ends of a copy hold a reference if one does.
            if matches!(function[access.node].op, Op::MemCopy | Op::MemMove)
                && let Some((other, start)) = cell(function, function.operands(access.node)[usize::from(access.writes)])
            {
                work.push((other, start.wrapping_add(offset.wrapping_sub(access.bytes.start))));
            }
        }
        if let Some(read) = crossings.find_read_across(&reads, &writes) {
            return Some(read);
        }
    }
    None
}

fn cell(function: &Function, mut address: Value) -> Option<Cell> {
    let mut offset = 0i64;
    while let Some((base, step)) = function.as_offset(address) {
        address = base;
        offset = offset.wrapping_add(step);
    }
    (function[address].op == Op::SlotAddr).then(|| (function[address].slot(), offset))
}

/// The accesses to each slot, and the slots whose addresses are used in any other way.
fn find_accesses(function: &Function, origins: &Origins) -> (Table<Slot, Vec<Access>>, BitSet<Slot>) {
    let mut accesses = Table::from(vec![Vec::new(); function.slots.len()]);
    let mut known_elsewhere = BitSet::default();
    known_elsewhere.reset(function.slots.len());
    for &node in origins.order.iter().filter(|&&node| function.as_offset(node).is_none()) {
        let is_phi = function[node].op == Op::Phi;
        let operands = if is_phi { origins.sources(node) } else { function.operands(node) };
        for (index, &operand) in operands.iter().enumerate() {
            let Some((slot, start)) = cell(function, operand) else { continue };
            match touch(function, node, index).filter(|_| !function.slots[slot].exposed) {
                Some((size, writes)) => {
                    accesses[slot].push(Access { node, bytes: start..start.saturating_add_unsigned(size), writes })
                }
                None => _ = known_elsewhere.insert(slot),
            }
        }
    }
    (accesses, known_elsewhere)
}

/// How many bytes a node touches at its operand, and whether it writes them, if it does no more with the address.
fn touch(function: &Function, node: Value, index: usize) -> Option<(u64, bool)> {
    let operands = function.operands(node);
    let size_of = |value| u64::from(function.ty(value).bytes(function.word));
    match (function[node].op, index) {
        (Op::Load, _) => Some((size_of(node), false)),
        (Op::Store, 0) => Some((size_of(operands[1]), true)),
        (Op::MemCopy | Op::MemMove | Op::MemSet, _) => Some((function.constant(operands[2])?, index == 0)),
        (Op::Call, 1..) => match &function.call_site(node).signature.params[index - 1].passing {
            &Passing::ByValue { size, .. } => Some((size.into(), false)),
            Passing::Aggregate(aggregate) => Some((aggregate.size, false)),
            Passing::AggregateResult(aggregate) => Some((aggregate.size, true)),
            _ => None,
        },
        _ => None,
    }
}
