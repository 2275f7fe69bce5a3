//! Lists of facts. That of a point shares its tail with the lists of the points that dominate it.
//!
//! One list at a time is in focus, and then each value leads straight to the facts of it that are about that value.

use super::{DEEPEST_LOGIC, has_range};
use chordal_base::Table;
use chordal_ir::{Block, Function, IntCond, Op, Range, Type, Value};

/// Searching for each edge's cases is quadratic.
const MOST_CASES: usize = 32;
/// A question looks at this many of the latest facts about a value.
const MOST_FACTS: usize = 12;

chordal_base::handle! {
    /// A list of facts; `NONE` is the empty one.
    pub(crate) struct Facts = "facts"
}

/// The right side of a comparison.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Constant(u64),
    Value(Value),
}

impl Side {
    pub fn of(function: &Function, value: Value) -> Side {
        function.constant(value).map_or(Side::Value(value), Side::Constant)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Claim {
    Within(Range),
    /// Turned so that the value that was asked about is `left`, or is that less a constant.
    Order {
        left: Value,
        cond: IntCond,
        right: Value,
    },
}

#[derive(Clone, Copy)]
struct Fact {
    subject: Value,
    claim: Claim,
    earlier: Facts,
    /// The length of its list.
    length: u32,
    /// While it is in focus: the fact before it about the same subject.
    earlier_about: Facts,
}

/// The lists of facts of one function.
#[derive(Default)]
pub(crate) struct Conditions {
    all: Table<Facts, Fact>,
    /// The list in focus, from its first fact on.
    focused: Vec<Facts>,
    latest_about: Table<Value, Facts>,
}

/// A value as another plus a constant, which may be zero.
#[inline]
pub(super) fn split_constant(function: &Function, value: Value) -> (Value, i64) {
    let node = &function[value];
    match node.op {
        Op::Add | Op::PtrAdd if let Some(added) = function.signed_constant(node.b()) => (node.a(), added),
        _ => (value, 0),
    }
}

/// The value that a comparison with a constant is about, seen through an added constant, and where it holds.
pub(crate) fn tested(function: &Function, left: Value, cond: IntCond, constant: u64) -> Option<(Value, Range)> {
    let (node, range) = (&function[left], Range::of(cond, constant, function.ty(left).element().bits(function.word))?);
    Some(match (node.op == Op::Add).then(|| function.uniform_constant(node.b())).flatten() {
        Some(added) => (node.a(), range.moved((added as u64).wrapping_neg())),
        None => (left, range),
    })
}

impl Conditions {
    pub fn clear(&mut self) {
        self.unfocus(0);
        self.all.clear();
    }

    fn unfocus(&mut self, kept: usize) {
        for fact in self.focused.drain(kept..).rev() {
            self.latest_about[self.all[fact].subject] = self.all[fact].earlier_about;
        }
    }

    /// Takes time for each fact that only one of the two lists has.
    #[inline]
    pub(super) fn focus(&mut self, function: &Function, facts: Facts) {
        if self.focused.last().copied().unwrap_or(Facts::NONE) != facts {
            self.refocus(function, facts);
        }
    }

    fn refocus(&mut self, function: &Function, facts: Facts) {
        let length = |facts: Facts| self.all.get(facts).map_or(0, |fact| fact.length as usize);
        let mut shared = facts;
        while shared != Facts::NONE && self.focused.get(length(shared) - 1) != Some(&shared) {
            shared = self.all[shared].earlier;
        }
        let (kept, wanted) = (length(shared), length(facts));
        self.unfocus(kept);
        self.focused.resize(wanted, facts);
        for at in (kept + 1..wanted).rev() {
            self.focused[at - 1] = self.all[self.focused[at]].earlier;
        }
        if self.latest_about.len() < function.nodes.len() {
            self.latest_about.values_mut().resize(function.nodes.capacity(), Facts::NONE);
        }
        for &fact in &self.focused[kept..] {
            self.all[fact].earlier_about = std::mem::replace(&mut self.latest_about[self.all[fact].subject], fact);
        }
    }

    /// What the list in focus says of a value, the latest first.
    #[inline]
    pub(super) fn about(&self, value: Value) -> impl Iterator<Item = Claim> {
        let first = self.latest_about.get(value).and_then(|&latest| self.all.get(latest));
        std::iter::successors(first, |fact| self.all.get(fact.earlier_about)).take(MOST_FACTS).map(|fact| fact.claim)
    }

    fn add(&mut self, subject: Value, claim: Claim, earlier: Facts) -> Facts {
        let length = self.all.get(earlier).map_or(0, |fact| fact.length) + 1;
        self.all.push(Fact { subject, claim, earlier, length, earlier_about: Facts::NONE })
    }

    pub fn add_range(&mut self, value: Value, range: Range, earlier: Facts) -> Facts {
        self.add(value, Claim::Within(range), earlier)
    }

    pub(super) fn add_comparison(
        &mut self,
        function: &Function,
        left: Value,
        cond: IntCond,
        right: Value,
        earlier: Facts,
    ) -> Facts {
        if let Some(constant) = function.constant(right) {
            let Some((subject, range)) = tested(function, left, cond, constant) else { return earlier };
            return self.add_range(subject, range, earlier);
        }
        [(left, cond, right), (right, cond.swapped(), left)].into_iter().fold(earlier, |facts, (left, cond, right)| {
            self.add(split_constant(function, left).0, Claim::Order { left, cond, right }, facts)
        })
    }

    /// The facts after taking an edge of `block`, given those before.
    pub fn after_edge(&mut self, function: &Function, block: Block, edge: usize, earlier: Facts) -> Facts {
        let terminator = &function[function.terminator(block)];
        match terminator.op {
            Op::Branch => self.assume(function, terminator.a(), edge == 0, earlier),
            Op::Switch if has_range(function.ty(terminator.a())) => {
                let (selector, cases) = (terminator.a(), &function.switches[terminator.aux() as usize]);
                let width = function.ty(selector).int_bits();
                let single = |case: &chordal_ir::Case| Range::between(case.value as u64, case.value as u64, width);
                if cases.len() > MOST_CASES {
                    return earlier;
                }
                if edge == 0 {
                    // A case may share the default's edge.
                    let elsewhere = cases.iter().filter(|case| case.edge != 0);
                    let others = elsewhere.take(MOST_FACTS / 2).map(single).filter(|it| !it.is_full());
                    return others.fold(earlier, |facts, case| self.add_range(selector, case.complement(), facts));
                }
                let own = cases.iter().filter(|case| case.edge as usize == edge).map(single).reduce(Range::union);
                own.map_or(earlier, |range| self.add_range(selector, range, earlier))
            }
            _ => earlier,
        }
    }

    /// The facts after an `i1` has been found to be `holds`.
    pub fn assume(&mut self, function: &Function, condition: Value, holds: bool, earlier: Facts) -> Facts {
        self.assume_within(function, condition, holds, earlier, DEEPEST_LOGIC)
    }

    fn assume_within(
        &mut self,
        function: &Function,
        condition: Value,
        holds: bool,
        mut facts: Facts,
        depth: u32,
    ) -> Facts {
        let node = &function[condition];
        match (node.op, holds) {
            (Op::ICmp, _) if has_range(function.ty(node.a())) => {
                let cond = if holds { node.int_cond() } else { node.int_cond().negated() };
                return self.add_comparison(function, node.a(), cond, node.b(), facts);
            }
            (Op::And, true) | (Op::Or, false) if depth > 0 => {
                facts = self.assume_within(function, node.a(), holds, facts, depth - 1);
                facts = self.assume_within(function, node.b(), holds, facts, depth - 1);
            }
            (Op::Xor, _) if depth > 0 && function.constant(node.b()) == Some(1) => {
                return self.assume_within(function, node.a(), !holds, facts, depth - 1);
            }
            // A tag that is promised to be 0 or 1.
            (Op::Trunc, _)
                if node.flags.contains(chordal_ir::Flags::NO_UNSIGNED_WRAP) && has_range(function.ty(node.a())) =>
            {
                let width = function.ty(node.a()).int_bits();
                facts = self.add_range(node.a(), Range::between(holds.into(), holds.into(), width), facts);
            }
            _ => {}
        }
        self.add_range(condition, Range::between(holds.into(), holds.into(), Type::I1.int_bits()), facts)
    }
}
