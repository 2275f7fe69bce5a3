//! Finds a reference that waits in the frame's memory during a safepoint, where no collector would find it.
//!
//! ```text
//! store %slot, %object
//! call @allocate()
//! %stale: ptr = load %slot
//! ```
//!
//! That is only sure to be wrong if the slot's address goes nowhere else. Otherwise the runtime may know of the slot.
//! The same holds for dynamic stack space, and for the memory of an aggregate parameter or result.

use super::crossings::Crossings;
use super::origins::Origins;
use crate::{Function, Op, Passing, Slot, Type, Value};
use chordal_base::Table;
use smallvec::SmallVec;
use std::collections::{BTreeMap, BTreeSet};

/// A piece of the frame's memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Object {
    Slot(Slot),
    /// An `alloca` or a parameter.
    At(Value),
}

/// A place in an object, with its offset if that is a constant.
type Place = (Object, Option<i64>);

/// Where each pointer may lead.
type Places = Table<Value, SmallVec<[Place; 1]>>;

/// The size of an access that may go on to the end of its object.
const ALL: u64 = u64::MAX;

struct Access {
    node: Value,
    start: Option<i64>,
    size: u64,
    writes: bool,
    /// Its address leads to this place and to no other.
    is_certain: bool,
}

impl Access {
    fn may_touch(&self, offset: Option<i64>) -> bool {
        self.start.zip(offset).is_none_or(|(start, offset)| start <= offset && offset.abs_diff(start) < self.size)
    }

    /// Whether nothing is left of what was at an offset before.
    fn replaces(&self, offset: Option<i64>) -> bool {
        let covers = if offset.is_some() { self.may_touch(offset) } else { self.size == ALL };
        self.writes && self.is_certain && covers
    }
}

/// A node that reads such a reference, if there is one.
pub(super) fn find_stale_read(function: &Function, origins: &Origins, crossings: &Crossings) -> Option<Value> {
    if !origins.order.iter().any(|&value| object_at(function, value).is_some()) {
        return None;
    }
    let places = find_places(function, origins);
    let accesses = find_accesses(function, origins, &places);
    let mut work = Vec::new();
    for (&object, list) in &accesses {
        let moves_reference = |access: &&Access| match function[access.node].op {
            Op::Store => origins.is_address(function[access.node].b()),
            Op::Load => origins.is_address(access.node),
            _ => false,
        };
        work.extend(list.iter().filter(moves_reference).map(|access| (object, access.start)));
    }
    let mut seen = BTreeSet::<Place>::new();
    while let Some((object, offset)) = work.pop() {
        let Some(list) = accesses.get(&object).filter(|_| seen.insert((object, offset))) else { continue };
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        for access in list.iter().filter(|access| access.may_touch(offset)) {
            let node = &function[access.node];
            // Where it is not known what lies there, what is loaded as something else is no reference.
            let is_other = node.op == Op::Load && node.ty != Type::PTR && node.ty != function.word;
            if access.replaces(offset) {
                writes.push(access.node);
            } else if !access.writes && (!is_other || access.start.and(offset).is_some()) {
                reads.push(access.node);
            }
            // Both ends of a copy hold a reference if one does. A copy of unknown size keeps no offset, so that one
            // within an object is not followed for ever.
            if matches!(node.op, Op::MemCopy | Op::MemMove) {
                let distance = offset.zip(access.start).map(|(offset, start)| offset.wrapping_sub(start));
                let distance = distance.filter(|_| access.size != ALL);
                let others = &places[function.operands(access.node)[usize::from(access.writes)]];
                work.extend(others.iter().map(|&place| shifted(place, distance)));
            }
        }
        if let Some(read) = crossings.find_read_across(&reads, &writes) {
            return Some(read);
        }
    }
    None
}

fn shifted((object, offset): Place, step: Option<i64>) -> Place {
    (object, offset.zip(step).map(|(offset, step)| offset.wrapping_add(step)))
}

/// The object that starts at an address, unless every callee may know of it.
fn object_at(function: &Function, address: Value) -> Option<Object> {
    let node = &function[address];
    match node.op {
        Op::SlotAddr if !function.slots[node.slot()].exposed => Some(Object::Slot(node.slot())),
        Op::Alloca => Some(Object::At(address)),
        Op::Param => {
            let index = function.params().iter().position(|&param| param == address)?;
            copied(&function.signature.params[index].passing).map(|_| Object::At(address))
        }
        _ => None,
    }
}

fn find_places(function: &Function, origins: &Origins) -> Places {
    let mut places = Places::from(vec![SmallVec::new(); function.nodes.len()]);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &value in origins.order.iter().filter(|&&value| function.ty(value) == Type::PTR) {
            let node = &function[value];
            let mut found: SmallVec<[Place; 1]> = match node.op {
                Op::PtrAdd => {
                    places[node.a()].iter().map(|&place| shifted(place, function.signed_constant(node.b()))).collect()
                }
                Op::Select => places[node.b()].iter().chain(&places[node.c()]).copied().collect(),
                // A phi stays with the first object that reaches it, and may be anywhere in that.
                Op::Phi => {
                    let mut inputs = [value].into_iter().chain(origins.sources(value).iter().copied());
                    inputs.find_map(|input| places[input].first()).map(|place| (place.0, None)).into_iter().collect()
                }
                _ => object_at(function, value).map(|object| (object, Some(0))).into_iter().collect(),
            };
            // One place for each object.
            found.sort_unstable();
            found.dedup_by(|later, kept| {
                if later.0 == kept.0 && later.1 != kept.1 {
                    kept.1 = None;
                }
                later.0 == kept.0
            });
            changed |= node.op == Op::Phi && found != places[value];
            places[value] = found;
        }
    }
    places
}

/// The accesses to each object whose address is used in no other way.
fn find_accesses(function: &Function, origins: &Origins, places: &Places) -> BTreeMap<Object, Vec<Access>> {
    let (mut accesses, mut known_elsewhere) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    let is_result = |&(_, param): &(_, &crate::Param)| matches!(param.passing, Passing::AggregateResult(_));
    let result = function.params().iter().zip(&function.signature.params).find(is_result);
    for &node in &origins.order {
        let op = function[node].op;
        let whole = |writes| Access { node, start: Some(0), size: ALL, writes, is_certain: true };
        match (op, result) {
            (Op::Alloca, _) => accesses.entry(Object::At(node)).or_default().push(whole(true)),
            (Op::Return, Some((&result, _))) => accesses.entry(Object::At(result)).or_default().push(whole(false)),
            _ => {}
        }
        let operands = if op == Op::Phi { origins.sources(node) } else { function.operands(node) };
        for (index, &operand) in operands.iter().enumerate() {
            for &(object, start) in &places[operand] {
                if let Some((size, writes)) = touch(function, node, index) {
                    let is_certain = is_fixed(function, operand) && (size != ALL || op == Op::LifetimeStart);
                    accesses.entry(object).or_default().push(Access { node, start, size, writes, is_certain });
                    continue;
                }
                let is_followed = match op {
                    Op::PtrAdd | Op::Select | Op::ICmp | Op::Reference | Op::LifetimeEnd => true,
                    Op::Phi => operands.iter().all(|&input| matches!(places[input][..], [only] if only.0 == object)),
                    _ => false,
                };
                if !is_followed {
                    known_elsewhere.insert(object);
                }
            }
        }
    }
    accesses.retain(|object, _| !known_elsewhere.contains(object));
    accesses
}

/// Whether an address is at a constant distance from the start of an object.
fn is_fixed(function: &Function, mut address: Value) -> bool {
    while let Some((base, _)) = function.as_offset(address) {
        address = base;
    }
    object_at(function, address).is_some()
}

/// How many bytes a node touches at its operand, and whether it writes them, if it does no more with the address.
fn touch(function: &Function, node: Value, index: usize) -> Option<(u64, bool)> {
    let operands = function.operands(node);
    let size_of = |value| u64::from(function.ty(value).bytes(function.word));
    match (function[node].op, index) {
        (Op::Load, _) => Some((size_of(node), false)),
        (Op::Store, 0) => Some((size_of(operands[1]), true)),
        (Op::MemCopy | Op::MemMove | Op::MemSet, _) => {
            Some((function.constant(operands[2]).unwrap_or(ALL), index == 0))
        }
        (Op::LifetimeStart, _) => Some((ALL, true)),
        (Op::Call, 1..) => copied(&function.call_site(node).signature.params[index - 1].passing),
        _ => None,
    }
}

/// How many bytes travel by value behind a parameter, and whether they go back to the caller.
fn copied(passing: &Passing) -> Option<(u64, bool)> {
    match passing {
        &Passing::ByValue { size, .. } => Some((size.into(), false)),
        Passing::Aggregate(aggregate) => Some((aggregate.size, false)),
        Passing::AggregateResult(aggregate) => Some((aggregate.size, true)),
        _ => None,
    }
}
