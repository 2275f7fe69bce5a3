//! What a trip carries to the next, other than counters.
//!
//! A value that does not depend on its own last one is a *first-order recurrence*: a step gets it by moving its lanes
//! along. Any other has to be a *reduction*, `next = last OP term`, perhaps under conditions. A step then accumulates
//! only the terms, and nothing else in the trip may look at the running value.

use super::body::Body;
use super::flatten::{Input, Trip};
use crate::remarks::Obstacle;
use crate::vector::{Kernel, identity};
use chordal_base::Table;
use chordal_ir::{Build, Flags, FloatCond, Function, Op, Type, Value, Values};
use smallvec::{SmallVec, smallvec};

/// How many operations and choices one reduction may go through.
const LONGEST_CHAIN: u32 = 64;
/// How many nodes are looked at before a loop is taken apart.
const GLANCE: usize = 48;

pub(super) struct Reduction {
    pub op: Op,
    pub flags: Flags,
    /// One, unless their order matters.
    pub terms: Values,
    pub finish: Finish,
}

/// How the combined terms of some trips make the new value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Finish {
    Combine,
    /// Floats, which are added to the scalar one by one.
    InOrder,
    /// The terms say whether a trip has set it to this uniform value.
    AnyOf(Value),
    /// It is set to this counter. A term is one more than how far the counter had come then, or zero.
    LastOf(usize),
}

/// Which carried values each value of a kernel depends on.
#[derive(Default)]
pub(super) struct Dependence(Table<Value, u32>);

impl Dependence {
    pub fn of(&mut self, kernel: &Kernel<Input>, value: Value) -> u32 {
        for new in kernel.graph().nodes.keys_from(self.0.next_key()) {
            let operands = kernel.leaf(new).map_or(kernel.graph().operands(new), |leaf| &leaf.inputs);
            self.0.push(match kernel.own(new) {
                Some(Input::Carried(at)) => 1 << at,
                // An input that has been narrowed comes later, and depends on no reduction.
                _ => operands.iter().filter_map(|&operand| self.0.get(operand)).fold(0, |all, own| all | own),
            });
        }
        self.0[value]
    }
}

/// Whether a glance shows that `phi` comes back as `next` through operations that make no reduction, as in a hash.
pub(super) fn is_tangled(function: &Function, phi: Value, next: Value) -> bool {
    // With each value, the operation by which `next` is made of it, and whether others are on the way too.
    let mut ways: SmallVec<[(Value, Option<Op>, bool); 16]> = smallvec![(next, None, false)];
    for at in 0..GLANCE {
        let Some(&(value, op, is_mixed)) = ways.get(at) else { break };
        let node = &function[value];
        if value == phi && is_mixed {
            return true;
        } else if node.op == Op::Select {
            ways.extend([node.b(), node.c()].map(|arm| (arm, op, is_mixed)));
        } else if !node.is_pinned() && !matches!(node.op, Op::Phi | Op::ICmp | Op::FCmp) {
            let own = combining(node.op);
            let is_mixed = is_mixed || own.is_none() || op.is_some_and(|op| Some(op) != own);
            ways.extend(function.operands(value).iter().map(|&operand| (operand, own, is_mixed)));
        }
    }
    false
}

/// The operation of a reduction that `op` can be a part of.
fn combining(op: Op) -> Option<Op> {
    match op {
        Op::Sub => Some(Op::Add),
        Op::FSub => Some(Op::FAdd),
        _ => op.as_reduction().map(|_| op),
    }
}

/// The reduction of each carried value that is one. The others' leaves are given their inputs.
pub(super) fn classify(
    function: &Function,
    body: &Body,
    trip: &mut Trip,
    stored: &[Value],
) -> Result<Vec<Option<Reduction>>, Obstacle> {
    let (mut dependence, mut recurrences) = (Dependence::default(), 0u32);
    let is_ready = |dependence: &mut Dependence, trip: &Trip, known: u32, at: usize| {
        known >> at & 1 == 0 && dependence.of(&trip.kernel, trip.carried[at].next) & !known == 0
    };
    while let Some(at) = (0..trip.carried.len()).find(|&at| is_ready(&mut dependence, trip, recurrences, at)) {
        trip.kernel.leaf_mut(trip.carried[at].leaf).inputs.push(trip.carried[at].next);
        recurrences |= 1 << at;
    }
    let mut reductions = Vec::new();
    for (at, carried) in trip.carried.iter().enumerate() {
        let mut chain =
            Chain { kernel: &mut trip.kernel, dependence: &mut dependence, at, leaf: carried.leaf, steps: 0 };
        reductions.push(if recurrences >> at & 1 == 0 {
            Some(chain.reduction(function, body, carried.next)?)
        } else {
            None
        });
    }
    let terms = reductions.iter().flatten().flat_map(|reduction| &reduction.terms);
    if terms.chain(stored).any(|&value| dependence.of(&trip.kernel, value) & !recurrences != 0) {
        return Err(Obstacle::RunningValue);
    }
    Ok(reductions)
}

/// The way from a carried value to its next.
struct Chain<'k, 'a> {
    kernel: &'k mut Kernel<'a, Input>,
    dependence: &'k mut Dependence,
    at: usize,
    leaf: Value,
    steps: u32,
}

impl Chain<'_, '_> {
    fn is_on(&mut self, value: Value) -> bool {
        self.dependence.of(self.kernel, value) >> self.at & 1 != 0
    }

    fn reduction(&mut self, function: &Function, body: &Body, next: Value) -> Result<Reduction, Obstacle> {
        if let Some(reduction) = self.float_extremum(next)? {
            return Ok(reduction);
        }
        let mut first = self.kernel.graph()[next];
        while first.op == Op::Select {
            let arm = if first.b() != self.leaf && self.is_on(first.b()) { first.b() } else { first.c() };
            let inner = if self.is_on(arm) { arm } else { self.leaf };
            first = self.kernel.graph()[inner];
        }
        if first.op == Op::Phi {
            return self.last_setting(function, body, next).ok_or(Obstacle::Carried);
        }
        let op = combining(first.op).ok_or(Obstacle::Carried)?;
        let mut flags = Flags::all() - Flags::PINNED;
        let terms = self.terms(op, next, &mut flags).ok_or(Obstacle::Carried)?;
        let flags = if first.ty.is_float() { flags } else { Flags::empty() };
        match op {
            Op::FAdd if !flags.contains(Flags::REASSOCIATE) => {
                Ok(Reduction { op, flags, terms, finish: Finish::InOrder })
            }
            Op::FMul if !flags.contains(Flags::REASSOCIATE) => Err(Obstacle::FloatOrder),
            _ => {
                let term = terms.into_iter().reduce(|a, b| self.kernel.rules.binary_with(op, flags, a, b));
                Ok(Reduction { op, flags, terms: term.into_iter().collect(), finish: Finish::Combine })
            }
        }
    }

    /// What `value` has combined the carried value with, in order. `flags` keeps those that all operations have.
    fn terms(&mut self, op: Op, value: Value, flags: &mut Flags) -> Option<Values> {
        let node = self.kernel.graph()[value];
        self.steps += 1;
        if value == self.leaf {
            return Some(Values::new());
        } else if self.steps > LONGEST_CHAIN || node.op == Op::Phi {
            return None;
        }
        if node.op == Op::Select {
            let [a, b] = [node.b(), node.c()].map(|arm| self.terms(op, arm, flags));
            let (a, b, neutral) = (a?, b?, identity(op, node.ty)?);
            let neutral = self.kernel.rules.constant(node.ty, neutral);
            let choose = |at: usize| {
                let [a, b] = [&a, &b].map(|terms| terms.get(at).copied().unwrap_or(neutral));
                self.kernel.rules.select(node.a(), a, b)
            };
            return Some((0..a.len().max(b.len())).map(choose).collect());
        }
        let (running, term) = match (op, node.op) {
            (Op::Add, Op::Sub) => (node.a(), self.kernel.rules.negate(node.b())),
            (Op::FAdd, Op::FSub) => (node.a(), self.kernel.rules.unary(Op::FNeg, node.b())),
            _ if node.op != op => return None,
            _ if self.is_on(node.a()) => (node.a(), node.b()),
            _ => (node.b(), node.a()),
        };
        *flags &= node.flags;
        let mut terms = self.terms(op, running, flags).filter(|_| !self.is_on(term))?;
        terms.push(term);
        Some(terms)
    }

    /// `x < last ? x : last`, and its like.
    fn float_extremum(&mut self, next: Value) -> Result<Option<Reduction>, Obstacle> {
        let graph = self.kernel.graph();
        let choice = graph[next];
        let Some(test) = (choice.op == Op::Select).then(|| graph[choice.a()]).filter(|test| test.op == Op::FCmp) else {
            return Ok(None);
        };
        let (arms, order) = ([choice.b(), choice.c()], test.float_cond() & (FloatCond::LESS | FloatCond::GREATER));
        let is_straight = arms == [test.a(), test.b()];
        if !arms.contains(&self.leaf)
            || !(is_straight || arms == [test.b(), test.a()])
            || order.bits().count_ones() != 1
        {
            return Ok(None);
        }
        let flags = Flags::NO_NANS | Flags::NO_SIGNED_ZEROS;
        if !(test.flags | choice.flags).contains(flags) {
            return Err(Obstacle::FloatOrder);
        }
        let op = if (order == FloatCond::LESS) == is_straight { Op::FMin } else { Op::FMax };
        let terms = arms.into_iter().filter(|&arm| arm != self.leaf).collect();
        Ok(Some(Reduction { op, flags, terms, finish: Finish::Combine }))
    }

    /// `condition ? x : last`, where `x` is the same on all trips or is a counter that only rises.
    fn last_setting(&mut self, function: &Function, body: &Body, next: Value) -> Option<Reduction> {
        let choice = Some(self.kernel.graph()[next]).filter(|node| node.op == Op::Select)?;
        let (sets, set) = match [choice.b(), choice.c()] {
            [set, last] if last == self.leaf => (choice.a(), set),
            [last, set] if last == self.leaf => (self.kernel.rules.not(choice.a()), set),
            _ => return None,
        };
        let flags = Flags::empty();
        self.kernel.update();
        if self.kernel.is_uniform(set) {
            return Some(Reduction { op: Op::Or, flags, terms: [sets][..].into(), finish: Finish::AnyOf(set) });
        }
        let &Input::Counter(at) = self.kernel.own(set)? else { return None };
        let (counter, evolution) = (body.evolution.recurrences[at], &body.evolution);
        // The step of the last trip must not wrap either, so its promise has to bear on the test.
        let is_tested = evolution.latch_test(function).is_some_and(|test| test.left == counter.next);
        let never_wraps = [false, true].into_iter().any(|signed| counter.is_monotonic(function, signed));
        (is_tested && never_wraps && function.signed_constant(counter.step)? > 0 && choice.ty != Type::I1)
            .then_some(())?;
        let start = self.kernel.scalar(function, counter.start, true);
        let rules = &mut self.kernel.rules;
        let (before, none) = (rules.binary_imm(Op::Add, start, -1), rules.int(choice.ty, 0));
        let distance = rules.builder.binary(Op::Sub, set, before);
        let term = rules.select(sets, distance, none);
        Some(Reduction { op: Op::UMax, flags, terms: [term][..].into(), finish: Finish::LastOf(at) })
    }
}
