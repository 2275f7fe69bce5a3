//! The algebraic rules that apply to each floating node before it is added: the one folder.
//!
//! Every stage builds through them, the legaliser included, so they are cheap and modest: a rule looks one level down,
//! never adds work, and brings in no type and no operation that a target might lack. Stronger rules are the optimiser's.

pub(crate) mod vector;

use crate::eval::{Bits, NoValue, eval};
use crate::{Build, Flags, Function, IntCond, Node, Op, Type, Value};
use smallvec::SmallVec;

/// Declares an enum of named rules, each with the shapes of the expressions that it rewrites.
///
/// The tests build each shape with many types, constants and promises, and compare the result with the interpreter's.
/// In a shape, `x`, `y` and `z` are integers, `p` is a pointer, `c` is an `i1`, `f` and `g` are floats, and capitals are
/// constants; `|` parts the choices of an operation, and `:half` makes a result or an operand half as wide.
#[doc(hidden)]
#[macro_export]
macro_rules! rules {
    ($($rule:ident $($shape:literal)+;)*) => {
        /// An algebraic rule.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Rule { $($(#[doc = concat!("`", $shape, "`")])+ $rule,)* }

        impl Rule {
            /// Each rule with its shapes.
            pub const ALL: &[(Rule, &[&str])] = &[$((Rule::$rule, &[$($shape),+]),)*];
        }
    };
}

rules! {
    Constants "(add|mul|sdiv|urem|shl|ashr|rotl|smin|uadd_sat|umul_high|icmp A B)" "(sext|zext A:half)";
    ConstantSecond "(add|mul|and|umax|icmp A x)";
    Identity "(add|sub|mul|and|or|xor|shl|lshr|ashr|rotl|rotr|sdiv|udiv x A)" "(ptr_add p A)";
    Absorb "(mul|and|or|srem|urem x A)" "(shl|lshr|ashr A x)";
    SameOperands "(sub|xor|and|or|smin|smax|umin|umax|icmp x x)";
    SubtractConstant "(sub x A)";
    PowerOfTwo "(mul|udiv|urem x A)";
    MergeConstants "(add (add x A) B)" "(and (and x A) B)" "(or (or x A) B)" "(xor (xor x A) B)";
    MergeOffsets "(ptr_add (ptr_add p A) B)" "(ptr_add @ A)";
    NegateComparison "(xor (icmp x y) A:1)";
    CompareWithBound "(icmp x A)";
    CompareTruth "(icmp (zext c) A)";
    MergeResizes "(zext|sext (zext|sext:half c))" "(trunc:half (zext|sext x:half))" "(trunc:1 (trunc:half x))"
        "(trunc:half (zext|sext c))" "(trunc:1 (zext|sext x:half))";
    RoundTrip "(ptr_to_int (int_to_ptr x))" "(int_to_ptr (ptr_to_int p))" "(bitcast (bitcast:float x))" "(fneg (fneg f))";
    KnownChoice "(select A:1 x y)" "(select c x x)";
    NegatedChoice "(select (xor c A:1) x y)";
    Unspecified "(freeze|trunc:half undef)";
}

/// Offsets from a symbol stay well inside the range of every target's relocations.
const SYMBOL_OFFSETS: std::ops::Range<i64> = -(1 << 24)..1 << 24;

type Outcome = Option<(Rule, Value)>;

#[inline]
fn is_constant(node: &Node) -> bool {
    matches!(node.op, Op::Const | Op::WideConst)
}

/// A simpler value for `node`, and the rule that gave it. Otherwise `node` is left in its canonical form.
#[inline]
pub(crate) fn apply(builder: &mut impl Build, node: &mut Node) -> Outcome {
    let first = builder.function()[node.a()];
    if is_constant(&first) || first.op == Op::BuildVector && builder.function().is_constant_vector(node.a()) {
        if let Some(value) = evaluate(builder, node) {
            return Some((Rule::Constants, value));
        }
        if (node.op.is_commutative() || node.op == Op::ICmp) && !builder.function().is_constant_vector(node.b()) {
            node.words.swap(0, 1);
            if node.op == Op::ICmp {
                node.words[2] = Value(node.int_cond().swapped() as u32);
            }
        }
    }
    match node.op {
        Op::Select => select(builder, node),
        Op::ICmp => compare(builder, node),
        Op::PtrAdd => offset(builder, node),
        op if op.arity() == Some(1) => unary(builder, node, &first),
        op if op.arity() == Some(2) && node.ty.element().is_int() && node.ty.element().int_bits() <= 128 => {
            binary(builder, node)
        }
        _ => None,
    }
}

impl Function {
    /// The bits of a scalar constant of any width.
    pub fn constant_bits(&self, value: Value) -> Option<Bits> {
        match self[value].op {
            Op::Const => Some(u128::from(self[value].bits()).into()),
            Op::WideConst => Some(Bits::from_limbs(self.operands(value).iter().map(|&limb| self[limb].bits()))),
            _ => None,
        }
    }
}

fn evaluate(builder: &mut impl Build, node: &Node) -> Option<Value> {
    let function = builder.function();
    let operands = &node.words[..node.op.arity()?];
    if !operands.iter().all(|&operand| is_constant(&function[operand])) {
        return None;
    }
    let operands: SmallVec<[Bits; 3]> =
        operands.iter().filter_map(|&operand| function.constant_bits(operand)).collect();
    let bits = match eval(&node.with_flags(Flags::empty()), function.ty(node.a()), function.word, &operands) {
        Ok(bits) => bits,
        Err(NoValue::Unspecified) => Bits::default(),
        Err(_) => return None,
    };
    Some(builder.constant_from_limbs(node.ty, |index| bits.limb(index)))
}

fn binary<B: Build>(builder: &mut B, node: &Node) -> Outcome {
    let (function, ty, a) = (builder.function(), node.ty, node.a());
    let Some(constant) = function.uniform_constant(node.b()) else {
        return match node.op {
            Op::Shl | Op::LShr | Op::AShr if function.uniform_constant(a) == Some(0) => Some((Rule::Absorb, a)),
            _ if a != node.b() => None,
            Op::Sub | Op::Xor => Some((Rule::SameOperands, builder.constant(ty, 0))),
            Op::And | Op::Or | Op::SMin | Op::SMax | Op::UMin | Op::UMax => Some((Rule::SameOperands, a)),
            _ => None,
        };
    };
    let (inner, width) = (function[a], ty.element().int_bits());
    let ones = u128::MAX >> (128 - width);
    let with = |builder: &mut B, op, flags, a, constant| {
        let constant = builder.wide_constant(ty, constant);
        builder.node(Node::new(op, ty, &[a, constant], 0).with_flags(flags))
    };
    let log2 = u128::from(constant.trailing_zeros());
    Some(match (node.op, constant) {
        (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr | Op::Rotl | Op::Rotr, 0)
        | (Op::Mul | Op::SDiv | Op::UDiv, 1) => (Rule::Identity, a),
        (Op::And, _) if constant == ones => (Rule::Identity, a),
        (Op::Mul | Op::And, 0) => (Rule::Absorb, node.b()),
        (Op::Or, _) if constant == ones => (Rule::Absorb, node.b()),
        (Op::SRem | Op::URem, 1) => (Rule::Absorb, builder.constant(ty, 0)),
        (Op::Sub | Op::Mul, _) if node.op == Op::Sub || constant.is_power_of_two() => {
            // The least signed number is its own negation, and no positive power of two.
            let signed = if constant == 1 << (width - 1) { Flags::empty() } else { node.flags & Flags::NO_SIGNED_WRAP };
            match node.op {
                Op::Sub => (Rule::SubtractConstant, with(builder, Op::Add, signed, a, constant.wrapping_neg())),
                _ => (Rule::PowerOfTwo, with(builder, Op::Shl, signed | node.flags & Flags::NO_UNSIGNED_WRAP, a, log2)),
            }
        }
        (Op::UDiv, _) if constant.is_power_of_two() => (Rule::PowerOfTwo, with(builder, Op::LShr, node.flags, a, log2)),
        (Op::URem, _) if constant.is_power_of_two() => {
            (Rule::PowerOfTwo, with(builder, Op::And, Flags::empty(), a, constant - 1))
        }
        (Op::Xor, _) if inner.op == Op::ICmp => {
            (Rule::NegateComparison, builder.icmp(inner.int_cond().negated(), inner.a(), inner.b()))
        }
        (Op::Add | Op::And | Op::Or | Op::Xor, _) if inner.op == node.op => {
            let earlier = function.uniform_constant(inner.b())?;
            let sum = earlier.wrapping_add(constant) & ones;
            let mut kept = node.flags & inner.flags;
            kept.set(Flags::NO_SIGNED_WRAP, {
                kept.contains(Flags::NO_SIGNED_WRAP) && ((earlier ^ sum) & (constant ^ sum)) >> (width - 1) == 0
            });
            let merged = match node.op {
                Op::Add => sum,
                Op::And => earlier & constant,
                Op::Or => earlier | constant,
                _ => earlier ^ constant,
            };
            (Rule::MergeConstants, with(builder, node.op, kept, inner.a(), merged))
        }
        _ => return None,
    })
}

fn offset(builder: &mut impl Build, node: &Node) -> Outcome {
    let function = builder.function();
    let (bytes, base) = (function.signed_constant(node.b())?, function[node.a()]);
    match base.op {
        _ if bytes == 0 => Some((Rule::Identity, node.a())),
        Op::GlobalAddr => {
            let total = (base.bits() as i64).checked_add(bytes).filter(|total| SYMBOL_OFFSETS.contains(total))?;
            Some((Rule::MergeOffsets, builder.global_addr(base.symbol(), total)))
        }
        Op::PtrAdd => {
            let total = builder.int(function.word, function.signed_constant(base.b())?.wrapping_add(bytes));
            let merged = Node::new(Op::PtrAdd, node.ty, &[base.a(), total], 0).with_flags(node.flags & base.flags);
            Some((Rule::MergeOffsets, builder.node(merged)))
        }
        _ => None,
    }
}

fn compare(builder: &mut impl Build, node: &Node) -> Outcome {
    let (function, cond) = (builder.function(), node.int_cond());
    if node.a() == node.b() {
        let holds = cond.holds(std::cmp::Ordering::Equal);
        return Some((Rule::SameOperands, builder.int(node.ty, holds)));
    }
    let (constant, inner) = (function.uniform_constant(node.b())?, function[node.a()]);
    let width = inner.ty.element().bits(function.word);
    // Flipping the sign bit turns the signed order into the unsigned one.
    let bias = u128::from(cond.is_signed()) << (width - 1);
    let holds_at = |value: u128| cond.holds(value.cmp(&(constant ^ bias)));
    if inner.op == Op::ZExt && function.ty(inner.a()).element() == Type::I1 {
        let value = match (holds_at(bias), holds_at(1 ^ bias)) {
            (false, true) => inner.a(),
            (true, false) => builder.binary_imm(Op::Xor, inner.a(), 1),
            (always, _) => builder.constant(node.ty, always.into()),
        };
        return Some((Rule::CompareTruth, value));
    }
    let always = holds_at(0);
    (!matches!(cond, IntCond::Eq | IntCond::Ne) && always == holds_at(u128::MAX >> (128 - width)))
        .then(|| (Rule::CompareWithBound, builder.constant(node.ty, always.into())))
}

fn select(builder: &mut impl Build, node: &Node) -> Outcome {
    let function = builder.function();
    let condition = function[node.a()];
    match condition.op {
        _ if node.b() == node.c() => Some((Rule::KnownChoice, node.b())),
        _ if let Some(known) = function.uniform_constant(node.a()) => {
            Some((Rule::KnownChoice, if known == 0 { node.c() } else { node.b() }))
        }
        Op::Xor if function.uniform_constant(condition.b()) == Some(1) => {
            Some((Rule::NegatedChoice, builder.select(condition.a(), node.c(), node.b())))
        }
        _ => None,
    }
}

fn unary(builder: &mut impl Build, node: &Node, inner: &Node) -> Outcome {
    let (ty, source) = (node.ty, inner.a());
    Some(match (node.op, inner.op) {
        (Op::Freeze, Op::Undef) if !ty.is_vector() => (Rule::Unspecified, builder.constant(ty, 0)),
        (Op::Trunc | Op::Bitcast | Op::IntToPtr | Op::PtrToInt, Op::Undef) => (Rule::Unspecified, builder.undef(ty)),
        (Op::PtrToInt, Op::IntToPtr) | (Op::IntToPtr, Op::PtrToInt) | (Op::FNeg, Op::FNeg) => (Rule::RoundTrip, source),
        (Op::Bitcast, Op::Bitcast) if builder.ty(source) == ty => (Rule::RoundTrip, source),
        (Op::Bitcast, _) if inner.ty == ty => (Rule::RoundTrip, node.a()),
        (Op::Bitcast, Op::Bitcast) if [ty, inner.ty, builder.ty(source)].iter().all(|ty| ty.is_vector()) => {
            (Rule::RoundTrip, builder.convert(Op::Bitcast, ty, source))
        }
        // Targets resize vectors one step at a time.
        _ if ty.is_vector() => return None,
        (Op::ZExt | Op::SExt, Op::ZExt) | (Op::SExt, Op::SExt) => {
            (Rule::MergeResizes, builder.node(Node { ty, ..*inner }))
        }
        (Op::Trunc, Op::Trunc | Op::ZExt | Op::SExt) => {
            (Rule::MergeResizes, builder.resize(ty, source, inner.op == Op::SExt))
        }
        _ => return None,
    })
}
