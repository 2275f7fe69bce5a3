//! The optimiser's algebraic rules, which go on where the builder's stop.
//!
//! ```text
//! %a = add %x, 3           %b = add %x, %y
//! %b = add %a, %y    =>    %r = add %b, 7
//! %r = add %b, 4
//! ```
//!
//! A rule may look deep, use known bits, and bring in other types and operations. Nearly all are about integers of at
//! most 64 bits, or vectors of them, where a constant is one that every lane holds. Constants move outwards, so that they meet each other and end up in addressing modes. A rule that
//! would keep an operand alive beside its replacement applies only if that operand has one use.

mod arithmetic;
mod bitwise;
mod bytes;
mod cast;
mod compare;
mod float;
mod known;
mod lanes;
mod select;

use crate::context::Context;
use chordal_base::Table;
use chordal_ir::{Build, Builder, Flags, Function, Node, Op, Type, Value};
use known::Known;

chordal_ir::rules! {
    KnownResult "(ashr A x)" "(and (shl|or x A) B)" "(lshr (zext|and x:half) A)" "(lshr (and|urem|udiv|umin x A) B)" "(trunc:half (shl|mul x A))"
        "(and (add|sub|mul|xor (shl|and|or x A) (shl|and|or y A)) B)" "(and (ashr|sext (or|and x:half A)) B)" "(and (select c (and x A) B) C)";
    UndemandedBits "(and|lshr|shl|ashr|or (or|xor|and|add x A) B)" "(trunc:half (or|xor|and|add x (shl y A)))" "(and (sext x:half) A)"
        "(and (ashr x A) B)" "(and (lshr (or (or (and x B) (shl y A)) (shl z C)) A) B)";
    NonNegative "(sext (and x:half A))" "(ashr (and x A) y)" "(sdiv|srem (and x A) (and y B))" "(sdiv|srem (lshr x A) B)";
    Cancel "(sub (add x y) x)" "(sub (add x y) y)" "(add (sub x y) y)" "(add y (sub x y))" "(sub x (sub x y))" "(sub (add x y) (add x z))"
        "(xor (xor x y) y)" "(xor x (xor x y))";
    Negate "(add x (sub A y))" "(add (sub A y) x)" "(sub x (sub A y))" "(sub A (sub x y))" "(mul x A)" "(sub x (add x y))" "(sub (sub x y) x)";
    ConstantOutwards "(add|sub (add x A) y)" "(add|sub y (add x A))" "(shl|mul (add x A) B)" "(sext|zext (add x:half A))" "(add (sub A x) B)"
        "(sub A (add x B))" "(sub A (xor x B))" "(add (xor x A) B)";
    Factor "(mul|shl (mul x A) B)" "(mul (shl x A) B)" "(add|sub (mul|shl x A) x)" "(add x (mul|shl x A))" "(add x x)" "(add|sub (mul x A) (mul x B))";
    ExactDivision "(sdiv x A)" "(mul (sdiv|udiv x A) A)" "(sdiv|udiv (mul x A) A)";
    DivideByShift "(udiv|urem x (shl A y))" "(mul x (shl A y))";
    PointerDifference "(sub (ptr_to_int (ptr_add p x)) (ptr_to_int p))" "(sub (ptr_to_int (ptr_add p x)) (ptr_to_int (ptr_add p y)))"
        "(sub (ptr_to_int (ptr_add p A)) x)";
    OffsetOutwards "(ptr_add p (add x A))" "(ptr_add (ptr_add p A) x)";
    MergeShifts "(shl|lshr|ashr (shl|lshr|ashr x A) B)" "(shl|lshr|ashr (shl|lshr|ashr x A) A)";
    Absorption "(and|or (and|or x y) x)" "(and|or y (and|or x y))" "(and|or|xor x (xor x A))";
    MergeMasks "(or|xor (and x A) (and x B))";
    HoistExtension "(and|or|xor (zext x:half) (zext y:half))" "(and|or|xor (zext c) (zext (icmp x y)))" "(and|or|xor (zext c) A)";
    Rotate "(or|xor|add (shl x A) (lshr x B))" "(or (lshr x (sub A y)) (shl x y))" "(or (shl x (sub A y)) (lshr x y))"
        "(or (shl x (and y A)) (lshr x (and (sub B y) A)))";
    GatherBytes "(or (zext:half (trunc:8 x)) (shl (zext:half (trunc:8 (lshr x A))) 8))";
    SwapBytes "(or (or (shl x 24) (and (shl x 8) 16711680)) (or (and (lshr x 8) 65280) (lshr x 24)))";
    MergeRanges "(and|or (icmp x A) (icmp x B))" "(and|or (icmp (add x A) B) (icmp x C))";
    MergeComparisons "(and|or (icmp x y) (icmp y x))";
    Narrow "(trunc:half (add|sub|mul|and|or|xor (zext|sext x:half) y))" "(trunc:half (add|mul|and|shl (zext|sext x:half) A))"
        "(trunc:half (lshr|ashr (zext|sext x:half) A))" "(trunc:half (select c (zext x:half) A))" "(udiv|urem (zext x:half) (zext y:half))"
        "(udiv|urem (zext x:half) A)";
    Reextend "(zext|sext (trunc:half x))" "(sext (trunc:half (ashr x A)))" "(zext|sext (trunc:half (lshr x A)))";
    DecidedComparison "(icmp (and|or|lshr|urem x A) B)" "(icmp (zext|sext x:half) A)" "(icmp @ 0)" "(icmp (ptr_add @ A) @)";
    StrictComparison "(icmp x A)";
    CompareNarrow "(icmp (zext|sext x:half) (zext|sext y:half))" "(icmp (zext|sext x:half) A)" "(icmp (and (zext|sext x:half) A) B)"
        "(icmp (ptr_to_int p) (ptr_to_int (ptr_add p x)))" "(icmp (ptr_to_int p) 0)";
    CompareInverse "(icmp (add|xor|sub x A) B)" "(icmp (sub|xor x y) 0)" "(icmp (add x y) x)" "(icmp (lshr|ashr|shl x A) 0)" "(icmp (and x A) A)"
        "(icmp (add x A) (add y A))";
    CompareThreeWay "(icmp (sub (zext (icmp x y)) (zext (icmp x y))) A)";
    CompareOffsets "(icmp (ptr_add p x) p)" "(icmp (ptr_add p x) (ptr_add p y))";
    OverflowByConstant "(uadd_overflow|usub_overflow|umul_overflow|sadd_overflow|ssub_overflow x A)" "(usub_overflow x y)";
    CompareTruths "(icmp c A)";
    ThroughChoice "(icmp|add|and|shl|mul (select c A B) C)" "(zext|sext (select c A:half B:half))";
    ChooseTruth "(select c A B)" "(select c (icmp x y) A)" "(select c A (icmp x y))";
    ChooseOperand "(select (icmp x y) x y)" "(select (icmp x y) y x)" "(select (icmp x A) x B)" "(select (icmp x A) B x)"
        "(select (icmp p 0) 0 p)";
    Clamp "(select (icmp x A) A (smin|smax|umin|umax x B))";
    Absolute "(select (icmp x A) (sub 0 x) x)" "(select (icmp x A) x (sub 0 x))";
    ChooseStep "(select c (add x A) x)" "(select c x (add x A))";
    NestedChoice "(select c (select c x y) z)" "(select c x (select c y z))" "(select c x undef)"
        "(select c (select (icmp x A) x y) y)" "(select (icmp x A) x (select (icmp (add x B) C) x y))";
    FloatIdentity "(fmul|fdiv|fadd|fsub f A)" "(fp_trunc (fp_ext:double f))";
    FloatNegation "(fadd|fsub f (fneg g))" "(fadd (fneg f) g)" "(xor (fcmp f g) A)";
    Reciprocal "(fdiv f A)";
    NeverNegative "(fcmp (fabs f) A)";
    FloatNarrow "(fp_trunc (fadd|fsub|fmul|fdiv (fp_ext:double f) (fp_ext:double g)))" "(fcmp (fp_ext:double f) (fp_ext:double g))";
    KnownLane "(extract_lane (insert_lane x (extract_lane y 0:32) A:32) B:32)" "(extract_lane (shuffle x y) A:32)";
    SplatOutwards "(add|sub|and|mul|shl (splat (extract_lane x 0:32)) A)" "(zext|sext (splat (extract_lane x:half 0:32)))";
    BitcastOutwards "(and|or|xor (bitcast:lanes x) (bitcast:lanes y))";
    SignOfMask "(ashr (sext c) A)";
}

/// Rules may build nodes to which rules apply, but only this deep.
const DEEPEST_REWRITE: u32 = 8;

type Outcome = Option<(Rule, Value)>;

/// What is noted of a value in the function being built.
#[derive(Clone, Copy, Default)]
pub(crate) struct ValueFacts {
    known: Known,
    /// The uses of the old values that have become this one.
    uses: u32,
    /// Whether a load or store has had it as its address.
    pub is_accessed: bool,
}

/// A builder that applies the rules.
pub(crate) struct Rewriter<'a> {
    pub builder: Builder,
    context: &'a Context<'a>,
    /// It catches up with the nodes when it is asked.
    facts: Table<Value, ValueFacts>,
    depth_left: u32,
    applied: u128,
}

impl Build for Rewriter<'_> {
    #[inline]
    fn function(&self) -> &Function {
        self.builder.function()
    }

    #[inline]
    fn node(&mut self, node: Node) -> Value {
        let value = self.builder.node(node);
        if self.depth_left == 0 || self.at(value).op.arity().is_none_or(|arity| arity == 0) {
            return value;
        }
        self.depth_left -= 1;
        let outcome = self.apply(value);
        self.depth_left += 1;
        match outcome {
            Some((rule, simpler)) if self.context.may_rewrite() => {
                self.applied |= 1 << rule as u32;
                simpler
            }
            _ => value,
        }
    }

    fn list(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.builder.list(op, ty, operands)
    }

    #[inline]
    fn constant_from_limbs(&mut self, ty: Type, limb: impl Fn(u32) -> u64) -> Value {
        self.builder.constant_from_limbs(ty, limb)
    }
}

impl<'a> Rewriter<'a> {
    pub fn new(builder: Builder, mut facts: Table<Value, ValueFacts>, context: &'a Context<'a>, is_on: bool) -> Self {
        facts.clear();
        Rewriter { builder, context, facts, depth_left: if is_on { DEEPEST_REWRITE } else { 0 }, applied: 0 }
    }

    /// The function, the storage to use again, and the set of the rules that applied.
    pub fn finish(self) -> (Function, Table<Value, ValueFacts>, u128) {
        (self.builder.finish(), self.facts, self.applied)
    }

    fn apply(&mut self, value: Value) -> Outcome {
        let node = self.at(value);
        let from = self.ty(node.a());
        self.catch_up();
        match node.op {
            // A pinned division is only ever rewritten when it is new, so that the replacement runs in its place.
            _ if node.is_pinned() && (!node.op.is_division() || value.index() + 1 != self.facts.len()) => None,
            Op::Select => self.select_rules(node),
            Op::ExtractLane => self.lane_rules(node),
            _ if node.ty.is_vector()
                && let Some(outcome) = self.vector_rules(node) =>
            {
                Some(outcome)
            }
            Op::PtrAdd if node.ty == Type::PTR => self.offset_rules(node),
            Op::UAddOverflow | Op::USubOverflow | Op::UMulOverflow | Op::SAddOverflow | Op::SSubOverflow
                if is_small(from) =>
            {
                self.overflow_rules(node)
            }
            Op::ICmp if is_small(from) || from == Type::PTR => {
                self.through_choice(node).or_else(|| self.compare_rules(node))
            }
            _ if from.lanes() != node.ty.lanes() || from.is_vector() != node.ty.is_vector() => None,
            _ if from.element().is_float() => self.float_rules(node),
            _ if !is_small(node.ty) || !from.element().is_int() => None,
            _ if let Some(bits) = self.known(value).constant(self.mask(value)) => {
                Some((Rule::KnownResult, self.constant(node.ty, bits)))
            }
            Op::Trunc | Op::ZExt | Op::SExt => self.through_choice(node).or_else(|| self.cast_rules(node)),
            op if op.arity() != Some(2) || from != node.ty => None,
            _ if let Some(outcome) = self.through_choice(node).or_else(|| self.known_rules(node)) => Some(outcome),
            Op::And | Op::Or | Op::Xor => self.logic_rules(node).or_else(|| self.byte_rules(value)),
            Op::Shl | Op::LShr | Op::AShr => self.shift_rules(node).or_else(|| self.arithmetic_rules(node)),
            _ => self.arithmetic_rules(node),
        }
    }

    #[inline(always)]
    fn catch_up(&mut self) {
        if self.facts.len() < self.function().nodes.len() {
            self.derive_facts();
        }
    }

    fn derive_facts(&mut self) {
        while self.facts.len() < self.function().nodes.len() {
            let known = self.derive_known(self.facts.next_key());
            self.facts.push(ValueFacts { known, ..ValueFacts::default() });
        }
    }

    #[inline]
    pub fn facts_mut(&mut self, value: Value) -> &mut ValueFacts {
        self.catch_up();
        &mut self.facts[value]
    }

    #[inline]
    pub fn add_uses(&mut self, value: Value, count: u32) {
        self.facts_mut(value).uses += count;
    }

    #[inline]
    fn has_one_use(&self, value: Value) -> bool {
        self.facts.get(value).is_none_or(|facts| facts.uses <= 1)
    }

    // Matching.

    #[inline]
    pub fn at(&self, value: Value) -> Node {
        self.function()[value]
    }

    #[inline]
    fn imm(&self, value: Value) -> Option<u64> {
        let node = &self.function()[value];
        match node.op {
            Op::Const => Some(node.bits()),
            Op::BuildVector if self.width(value) <= 64 => {
                self.function().uniform_constant(value).map(|bits| bits as u64)
            }
            _ => None,
        }
    }

    /// The operands of `value`, if it is this binary operation.
    #[inline]
    fn pair(&self, value: Value, op: Op) -> Option<(Value, Value)> {
        let node = &self.function()[value];
        (node.op == op).then(|| (node.a(), node.b()))
    }

    /// The operands of `value`, if it is this operation with a constant.
    #[inline]
    pub fn with_imm(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let (a, b) = self.pair(value, op)?;
        Some((a, self.imm(b)?))
    }

    /// The operand of `value`, if it is this unary operation.
    #[inline]
    fn inner(&self, value: Value, op: Op) -> Option<Value> {
        self.pair(value, op).map(|pair| pair.0)
    }

    /// The width of a scalar, or of a vector's lanes.
    #[inline]
    fn width(&self, value: Value) -> u32 {
        self.ty(value).element().bits(self.function().word)
    }

    /// All the bits of a value of at most 64 bits.
    #[inline]
    fn mask(&self, value: Value) -> u64 {
        low_bits(self.width(value))
    }

    // Building.

    fn promising_imm(&mut self, op: Op, flags: Flags, a: Value, b: u64) -> Value {
        let b = self.constant(self.ty(a), b);
        self.binary_with(op, flags, a, b)
    }

    fn subtract_from(&mut self, constant: u64, value: Value) -> Value {
        let constant = self.constant(self.ty(value), constant);
        self.binary(Op::Sub, constant, value)
    }

    /// An `i1` for each lane of `like`.
    fn truth(&mut self, like: Value, holds: bool) -> Value {
        self.constant(self.truth_type(like), holds.into())
    }

    /// An `i1`, negated unless `as_is`.
    fn oriented(&mut self, condition: Value, as_is: bool) -> Value {
        if as_is { condition } else { self.binary_imm(Op::Xor, condition, 1) }
    }
}

/// Whether this is an integer of at most 64 bits, or a vector of them.
#[inline]
fn is_small(ty: Type) -> bool {
    ty.element().is_int() && ty.element().int_bits() <= 64
}

/// The lowest `count` bits, up to all 64.
#[inline]
fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shr(64u32.saturating_sub(count)).unwrap_or(0)
}

#[inline]
fn sign_extend(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// A pair in both orders, for operations that commute.
#[inline]
fn both_ways<T: Copy>(a: T, b: T) -> [(T, T); 2] {
    [(a, b), (b, a)]
}
