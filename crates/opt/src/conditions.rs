//! What the branches taken so far say about a comparison.
//!
//! ```text
//!     %small = icmp slt %x, 5              %small = icmp slt %x, 5
//!     branch %small, check, large    =>    branch %small, fine, large
//! check:
//!     %c = icmp sgt %x, 9
//!     branch %c, never, fine
//! ```
//!
//! The facts at a point are a list that shares its tail with the lists of the points that dominate it. Floating nodes
//! have no point, so facts decide only what is pinned: branches and switches.

use chordal_ir::{Block, Function, IntCond, Op, Range, Type, Value};

/// A query looks at this many of the latest facts.
const MOST_FACTS: usize = 24;
/// How many levels of `and`, `or` and negation are taken apart.
const DEEPEST_LOGIC: u32 = 3;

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
struct Fact {
    left: Value,
    cond: IntCond,
    right: Side,
    earlier: Facts,
}

/// The value that a comparison with a constant is about, seen through an added constant, and where it holds.
pub(crate) fn tested(function: &Function, left: Value, cond: IntCond, constant: u64) -> Option<(Value, Range)> {
    let (node, range) = (&function[left], Range::of(cond, constant, function.ty(left).element().bits(function.word))?);
    Some(match (node.op == Op::Add).then(|| function.uniform_constant(node.b())).flatten() {
        Some(added) => (node.a(), range.moved((added as u64).wrapping_neg())),
        None => (left, range),
    })
}

/// The outcomes for which a condition holds: less, equal and greater, from the lowest bit up.
fn outcomes(cond: IntCond) -> u8 {
    [-1, 0, 1].iter().rfold(0, |set, order: &i32| set << 1 | u8::from(cond.holds(order.cmp(&0))))
}

/// Whether `query` holds or fails for the same two operands for which `fact` holds.
pub(crate) fn implication(fact: IntCond, query: IntCond) -> Option<bool> {
    let comparable = fact.is_equality() || query.is_equality() || fact.is_signed() == query.is_signed();
    match outcomes(fact) & outcomes(query) {
        _ if !comparable => None,
        0 => Some(false),
        common => (common == outcomes(fact)).then_some(true),
    }
}

/// The lists of facts of one function.
#[derive(Default)]
pub(crate) struct Conditions(chordal_base::Table<Facts, Fact>);

impl Conditions {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The facts after taking an edge of `block`, given those before.
    pub fn after_edge(&mut self, function: &Function, block: Block, edge: usize, earlier: Facts) -> Facts {
        /// Searching for each edge's cases is quadratic.
        const MOST_CASES: usize = 32;
        let terminator = &function[function.terminator(block)];
        match terminator.op {
            Op::Branch => self.assume(function, terminator.a(), edge == 0, earlier, DEEPEST_LOGIC),
            Op::Switch if edge > 0 && function.ty(terminator.a()).int_bits() <= 64 => {
                let cases = &function.switches[terminator.aux() as usize];
                let mut own =
                    cases.iter().take_while(|_| cases.len() <= MOST_CASES).filter(|case| case.edge as usize == edge);
                let (Some(case), None) = (own.next(), own.next()) else { return earlier };
                self.0.push(Fact {
                    left: terminator.a(),
                    cond: IntCond::Eq,
                    right: Side::Constant(case.value as u64),
                    earlier,
                })
            }
            _ => earlier,
        }
    }

    fn assume(&mut self, function: &Function, condition: Value, holds: bool, mut earlier: Facts, depth: u32) -> Facts {
        let node = &function[condition];
        match (node.op, holds) {
            (Op::ICmp, _) => {
                let cond = if holds { node.int_cond() } else { node.int_cond().negated() };
                return self.0.push(Fact { left: node.a(), cond, right: Side::of(function, node.b()), earlier });
            }
            (Op::And, true) | (Op::Or, false) if depth > 0 => {
                earlier = self.assume(function, node.a(), holds, earlier, depth - 1);
                earlier = self.assume(function, node.b(), holds, earlier, depth - 1);
            }
            _ => {}
        }
        self.0.push(Fact { left: condition, cond: IntCond::Eq, right: Side::Constant(holds.into()), earlier })
    }

    fn list(&self, facts: Facts) -> impl Iterator<Item = &Fact> {
        std::iter::successors(self.0.get(facts), |fact| self.0.get(fact.earlier)).take(MOST_FACTS)
    }

    /// The constant that the facts say a value is.
    pub fn constant(&self, facts: Facts, value: Value) -> Option<u64> {
        self.list(facts).find_map(|fact| match fact.right {
            Side::Constant(constant) if fact.left == value && fact.cond == IntCond::Eq => Some(constant),
            _ => None,
        })
    }

    /// Whether an `i1` is known to be true or false.
    pub fn decide(&self, function: &Function, facts: Facts, condition: Value) -> Option<bool> {
        self.decide_within(function, facts, condition, DEEPEST_LOGIC)
    }

    fn decide_within(&self, function: &Function, facts: Facts, condition: Value, depth: u32) -> Option<bool> {
        let node = &function[condition];
        let logic = || {
            let (decisive, depth) = (node.op == Op::Or, depth.checked_sub(1)?);
            let [a, b] = [node.a(), node.b()].map(|side| self.decide_within(function, facts, side, depth));
            if a == Some(decisive) || b == Some(decisive) { Some(decisive) } else { a.and(b) }
        };
        match node.op {
            Op::Const => Some(node.bits() != 0),
            Op::ICmp => self.compare(function, facts, node.a(), node.int_cond(), Side::of(function, node.b())),
            Op::And | Op::Or if let Some(known) = logic() => Some(known),
            _ => self.constant(facts, condition).map(|bit| bit != 0),
        }
    }

    /// Whether a comparison is known to hold or to fail.
    pub fn compare(&self, function: &Function, facts: Facts, left: Value, cond: IntCond, right: Side) -> Option<bool> {
        let constant = match right {
            Side::Constant(constant) => constant,
            Side::Value(other) => {
                return self.list(facts).find_map(|fact| match fact.right {
                    Side::Value(side) if (fact.left, side) == (left, other) => implication(fact.cond, cond),
                    Side::Value(side) if (fact.left, side) == (other, left) => implication(fact.cond.swapped(), cond),
                    _ => None,
                });
            }
        };
        if function.ty(left) == Type::PTR && constant == 0 && cond.is_equality() && function[left].op == Op::SlotAddr {
            return Some(cond == IntCond::Ne);
        }
        let (subject, query) = tested(function, left, cond, constant)?;
        let mut known: Option<Range> = None;
        for fact in self.list(facts).filter(|fact| fact.left == subject || function[fact.left].a() == subject) {
            let Side::Constant(bound) = fact.right else { continue };
            if let Some((_, range)) = tested(function, fact.left, fact.cond, bound).filter(|test| test.0 == subject) {
                let narrowed = known.and_then(|known| known.intersection(range));
                if let Some(answer) = narrowed.unwrap_or(range).decides(query) {
                    return Some(answer);
                }
                known = narrowed.or(known).or(Some(range));
            }
        }
        None
    }
}
