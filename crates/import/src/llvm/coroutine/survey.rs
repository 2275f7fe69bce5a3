//! Finds the suspensions of a coroutine, and what lives across each.
//!
//! A value does if it is used after the suspension. So does a slot that is only loaded and stored, which is therefore
//! kept as a value is: on the stack, with a copy in the frame. The optimiser then promotes it as usual. Any other slot
//! that is in use at a suspension must keep its address, and *resides* in the frame.

use super::{Mark, Marks};
use chordal_base::{BitSet, Block, Cfg, Dominators, Table};
use chordal_ir::{Function, Op, Passing, Slot, Value};
use std::collections::{BTreeMap, BTreeSet};

/// What the switch after a suspension sees.
const SUSPENDED: u128 = 0xff;
const RESUMED: u128 = 0;
const DESTROYED: u128 = 1;

/// A larger slot is not worth copying at each suspension.
const MOST_COPIED_BYTES: u64 = 32;

type Refusal = &'static str;

/// What can live across a suspension.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    /// A pinned node, or a result of one. Floating nodes are computed again.
    Value(Value),
    Slot(Slot),
}

pub struct Suspension {
    /// It is the last node of its block before the switch.
    pub node: Value,
    /// Where its state is saved. That may be the node itself.
    pub save: Value,
    pub is_final: bool,
    /// The numbers of the switch's edges.
    pub leaves: usize,
    pub resumes: usize,
    pub destroys: usize,
    /// The call that says which coroutine runs next.
    pub transfer: Option<Value>,
    /// Each with whether it changes after the save, and so is written at the suspension itself.
    pub kept: Vec<(Item, bool)>,
}

pub struct Survey {
    pub suspensions: Vec<Suspension>,
    /// Each with whether the ramp uses it before there is a frame.
    pub residents: BTreeMap<Slot, bool>,
    pub begin: Value,
    pub dominators: Dominators,
}

#[derive(Clone, Copy, PartialEq)]
enum Event {
    Start,
    End,
    /// A use of a value, or a load from a slot or a store to a part of it.
    Read,
    Overwrite,
    /// Any other use of a slot's address.
    Escape,
}

/// An event, its block and its node. Those of one block are together and in order.
type Events = [(Event, Block, Value)];

struct Surveyor<'a> {
    function: &'a Function,
    cfg: Cfg,
    suspensions: Vec<Suspension>,
    /// The number of the suspension that ends a block.
    suspending: BTreeMap<Block, usize>,
    /// The node after which only the ramp goes on.
    ends: BTreeMap<Block, Value>,
}

impl Survey {
    pub fn of(function: &Function, marks: &Marks) -> Result<Survey, Refusal> {
        let marked = |wanted: Mark| marks.at.iter().filter(move |it| *it.1 == wanted).map(|it| *it.0);
        let (Some(begin), Some(frame)) = (marked(Mark::Begin).next(), marks.frame) else {
            return Err("it has no `llvm.coro.begin`");
        };
        if !function.labels.is_empty() || function.nodes.values().iter().any(|node| node.op == Op::Alloca) {
            return Err("it has a computed goto or a dynamic `alloca`");
        }
        let (mut cfg, mut dominators) = (Cfg::default(), Dominators::default());
        function.compute_cfg(&mut cfg);
        dominators.compute(&cfg);
        let suspensions = find_suspensions(function, marks)?;
        let suspending = suspensions.iter().zip(0..).map(|(it, number)| (function.homes[it.node], number)).collect();
        let ends = marked(Mark::End { unwinds: false }).rev().map(|end| (function.homes[end], end)).collect();
        let mut surveyor = Surveyor { function, cfg, suspensions, suspending, ends };
        let precedes = |a: Value, b: Value| precedes(function, &dominators, a, b);
        if !surveyor
            .suspensions
            .iter()
            .all(|it| precedes(begin, it.save) && (it.save == it.node || precedes(it.save, it.node)))
        {
            return Err("a suspension can be reached without its `llvm.coro.save` or without `llvm.coro.begin`");
        }

        let resumed = surveyor.flood(surveyor.suspensions.iter().flat_map(|it| surveyor.after(it)), true);
        let after_end =
            surveyor.flood(surveyor.ends.keys().flat_map(|&end| surveyor.cfg.successors(end)).copied(), false);
        let mut residents = BTreeMap::from_iter(marks.promise.map(|promise| (promise, false)));
        for (item, events) in surveyor.events().into_iter().filter(|it| it.0 != Item::Value(frame)) {
            let slot = match item {
                Item::Slot(slot) if Some(slot) == marks.promise || !surveyor.is_copied(slot, &events) => slot,
                _ => {
                    surveyor.keep(item, &events, &precedes)?;
                    continue;
                }
            };
            let uses = || events.iter().filter(|it| !matches!(it.0, Event::Start | Event::End));
            let is_early = uses().any(|it| !precedes(begin, it.2));
            let is_late =
                uses().any(|&(_, block, node)| after_end.contains(block) || surveyor.is_after_end(block, node));
            let is_needed = !is_early || uses().any(|it| resumed.contains(it.1));
            let may_reside = is_needed && !is_late && !marks.outside.contains(&slot);
            if Some(slot) == marks.promise || (may_reside && surveyor.is_in_use_at_suspension(&events)) {
                residents.insert(slot, is_early);
            }
        }
        Ok(Survey { suspensions: surveyor.suspensions, residents, begin, dominators })
    }
}

/// Whether the pinned node `a` has run whenever `b` does.
pub fn precedes(function: &Function, dominators: &Dominators, a: Value, b: Value) -> bool {
    let [first, second] = [a, b].map(|node| function.homes[node]);
    if first == second { a < b } else { dominators.dominates(first, second) }
}

/// Whether a value is given by a node that runs where it stands.
pub fn is_defined_in_place(function: &Function, value: Value) -> bool {
    let node = &function[value];
    node.is_pinned() || (node.op == Op::Result && function[node.a()].is_pinned())
}

/// The node with a mark that gives `value`.
fn marked_node(function: &Function, value: Value) -> Value {
    if matches!(function[value].op, Op::Trunc | Op::ZExt) { function[value].a() } else { value }
}

fn find_suspensions(function: &Function, marks: &Marks) -> Result<Vec<Suspension>, Refusal> {
    let mut suspensions = Vec::new();
    let mut saves = BTreeSet::new();
    for (&node, &mark) in &marks.at {
        let Mark::Suspend { token, is_final } = mark else { continue };
        let switch = match function.blocks[function.homes[node]].body[..] {
            [.., last, switch] if last == node && function[switch].op == Op::Switch => function[switch],
            _ => return Err("no `switch` directly follows an `llvm.coro.suspend`"),
        };
        let save =
            Some(marked_node(function, token)).filter(|save| marks.at.get(save) == Some(&Mark::Save)).unwrap_or(node);
        if marked_node(function, switch.a()) != node || !saves.insert(save) {
            return Err("a suspension does not have a `switch` and a save of its own");
        }
        let cases = &function.switches[switch.aux() as usize];
        let [leaves, resumes, destroys] = [SUSPENDED, RESUMED, DESTROYED]
            .map(|bits| cases.iter().find(|it| it.value == bits).map_or(0, |it| it.edge as usize));
        suspensions.push(Suspension {
            node,
            save,
            is_final,
            leaves,
            resumes,
            destroys,
            transfer: None,
            kept: Vec::new(),
        });
    }
    for (&call, &mark) in marks.at.iter().filter(|it| matches!(it.1, Mark::GivesNext | Mark::Resumes)) {
        let next = next_effect(function, call);
        match suspensions.iter_mut().find(|suspension| Some(suspension.node) == next) {
            Some(suspension) => suspension.transfer = Some(call),
            None if mark == Mark::Resumes => {}
            None => return Err("no suspension directly follows an `llvm.coro.await.suspend.handle`"),
        }
    }
    Ok(suspensions)
}

/// What runs after a call, in its block or in the next, but for lifetime markers.
fn next_effect(function: &Function, call: Value) -> Option<Value> {
    let data = &function.blocks[function.homes[call]];
    let goes_on = matches!(function[*data.body.last()?].op, Op::Jump | Op::Invoke);
    let next = data.edges.first().filter(|_| goes_on).map_or(&[][..], |edge| &function.blocks[edge.to].body);
    let later = data.body.iter().filter(|&&node| node > call).chain(next);
    later.copied().find(|&node| !matches!(function[node].op, Op::LifetimeEnd | Op::Jump | Op::Invoke))
}

impl Surveyor<'_> {
    /// The blocks where the coroutine goes on after a suspension.
    fn after(&self, suspension: &Suspension) -> [Block; 2] {
        let edges = &self.function.blocks[self.function.homes[suspension.node]].edges;
        [edges[suspension.resumes].to, edges[suspension.destroys].to]
    }

    fn is_after_end(&self, block: Block, node: Value) -> bool {
        self.ends.get(&block).is_some_and(|&end| end < node)
    }

    fn flood(&self, starts: impl Iterator<Item = Block>, stops_at_ends: bool) -> BitSet<Block> {
        let (mut reached, mut work) = (BitSet::default(), Vec::from_iter(starts));
        reached.reset(self.cfg.block_count());
        while let Some(block) = work.pop() {
            if reached.insert(block) && !(stops_at_ends && self.ends.contains_key(&block)) {
                work.extend(self.cfg.successors(block));
            }
        }
        reached
    }

    /// All that is done with each item. An argument of an edge is used by the terminator.
    fn events(&self) -> BTreeMap<Item, Vec<(Event, Block, Value)>> {
        let function = self.function;
        let mut events = BTreeMap::<_, Vec<_>>::new();
        let (mut seen_by, mut work) = (Table::from(vec![Value::NONE; function.nodes.len()]), Vec::<Value>::new());
        for &block in self.cfg.reverse_postorder() {
            for &user in &function.blocks[block].body {
                let (node, mut add) =
                    (function[user], |item, event| events.entry(item).or_default().push((event, block, user)));
                let mut operands = function.operands(user);
                match node.op {
                    Op::LifetimeStart => add(Item::Slot(node.slot()), Event::Start),
                    Op::LifetimeEnd => add(Item::Slot(node.slot()), Event::End),
                    Op::Load | Op::Store if function[node.a()].op == Op::SlotAddr && node.access().is_plain() => {
                        let slot = function[node.a()].slot();
                        let is_whole = node.op == Op::Store
                            && u64::from(function.ty(node.b()).bytes(function.word)) >= function.slots[slot].size;
                        add(Item::Slot(slot), if is_whole { Event::Overwrite } else { Event::Read });
                        operands = &operands[1..];
                    }
                    Op::Switch if self.suspending.contains_key(&block) => operands = &[],
                    _ => {}
                }
                work.extend(operands);
                if node.op.is_terminator() {
                    work.extend(function.blocks[block].edges.iter().flat_map(|edge| &edge.args));
                }
                while let Some(value) = work.pop() {
                    if std::mem::replace(&mut seen_by[value], user) == user {
                        continue;
                    } else if is_defined_in_place(function, value) {
                        add(Item::Value(value), Event::Read);
                    } else if function[value].op == Op::SlotAddr {
                        add(Item::Slot(function[value].slot()), Event::Escape);
                    } else {
                        work.extend(function.operands(value));
                    }
                }
            }
        }
        events
    }

    fn is_copied(&self, slot: Slot, events: &Events) -> bool {
        self.function.slots[slot].size <= MOST_COPIED_BYTES && events.iter().all(|it| it.0 != Event::Escape)
    }

    /// Notes an item at each suspension after which it is read. This goes back from the reads to what sets it.
    fn keep(&mut self, item: Item, events: &Events, precedes: &impl Fn(Value, Value) -> bool) -> Result<(), Refusal> {
        let function = self.function;
        let (mut setting, mut work, mut crossed) = (BTreeSet::new(), Vec::new(), BTreeSet::<usize>::new());
        if let Item::Value(value) = item {
            setting.insert(function.homes[value]);
        }
        for of_block in events.chunk_by(|a, b| a.1 == b.1) {
            let ((first, block, user), last_user) = (of_block[0], of_block[of_block.len() - 1].2);
            if first == Event::Read && !setting.contains(&block) && !self.is_after_end(block, user) {
                work.push(block);
            }
            if of_block.iter().any(|it| it.0 != Event::Read) {
                setting.insert(block);
            }
            crossed.extend(self.suspending.get(&block).filter(|_| function[last_user].op == Op::Switch));
        }
        let mut live = BTreeSet::new();
        while let Some(block) = work.pop() {
            if !live.insert(block) {
                continue;
            }
            for before in self.cfg.predecessors(block).iter().filter(|before| !self.ends.contains_key(before)) {
                crossed.extend(
                    self.suspending.get(before).filter(|&&it| self.after(&self.suspensions[it]).contains(&block)),
                );
                work.extend(Some(before).filter(|before| !setting.contains(before)));
            }
        }
        for number in crossed {
            let Suspension { save, node, .. } = self.suspensions[number];
            let is_late = match item {
                Item::Value(value) if is_argument_area(function, value) => {
                    return Err("it uses an argument in memory after a suspension");
                }
                Item::Value(value) => !precedes(value, save),
                Item::Slot(_) => {
                    events.iter().any(|it| function[it.2].op == Op::Store && self.is_between(save, it.2, node))
                }
            };
            self.suspensions[number].kept.push((item, is_late));
        }
        Ok(())
    }

    /// Whether `node` can run on the way from a save to its suspension.
    fn is_between(&self, save: Value, node: Value, suspension: Value) -> bool {
        let homes = &self.function.homes;
        let (mut seen, mut work) = (BTreeSet::new(), vec![homes[suspension]]);
        while let Some(block) = work.pop() {
            if seen.insert(block) && block != homes[save] {
                work.extend(self.cfg.predecessors(block));
            }
        }
        seen.contains(&homes[node]) && (homes[node] != homes[save] || save < node)
    }

    /// Goes forward from where a slot comes into use, which is any use if it has no markers, to where that ends.
    fn is_in_use_at_suspension(&self, events: &Events) -> bool {
        let has_markers = events.iter().any(|it| it.0 == Event::Start);
        let (mut decided, mut work) = (BTreeSet::new(), Vec::new());
        for of_block in events.chunk_by(|a, b| a.1 == b.1) {
            if let Some(&(last, block, _)) =
                of_block.iter().rfind(|it| !has_markers || matches!(it.0, Event::Start | Event::End))
            {
                decided.insert(block);
                work.extend((last != Event::End).then_some(block));
            }
        }
        while let Some(block) = work.pop() {
            if self.suspending.contains_key(&block) {
                return true;
            }
            work.extend(self.cfg.successors(block).iter().filter(|&&next| decided.insert(next)));
        }
        false
    }
}

/// Whether a value points to bytes that the ramp's caller has passed on its stack.
fn is_argument_area(function: &Function, value: Value) -> bool {
    let node = &function[value];
    node.op == Op::Param && matches!(function.signature.params[node.aux() as usize].passing, Passing::ByValue { .. })
}
