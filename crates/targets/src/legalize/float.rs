//! Float arithmetic that the target lacks: on the bits, from comparisons, in a wider format, or by a call.

use super::emit::{Emitter, operands};
use super::runtime::{math_suffix, mode};
use chordal_ir::{Build, Flags, FloatCond, IntCond, Node, Op, Type, Value};

impl Emitter<'_> {
    /// An operation on scalar floats, or on vectors of them a change of sign, a minimum or a maximum.
    pub fn expand_float(&mut self, node: Node) -> Value {
        use Op::*;
        let ty = self.ty(if node.op == Select { node.b() } else { node.a() });
        let name = match node.op {
            Freeze | Select | FNeg | FAbs | CopySign => return self.on_bits(node),
            _ if ty == Type::F16 => return self.in_wider_format(node),
            FCmp => return self.expand_fcmp(node.float_cond(), node.a(), node.b()),
            FMin | FMax | FMinimum | FMaximum => return self.expand_extremum(node),
            FAdd | FSub | FMul | FDiv => format!("__{}{}3", &node.op.name()[1..], mode(ty)),
            op => {
                let name = match op {
                    FRem => "fmod",
                    FTrunc => "trunc",
                    RoundEven => "roundeven",
                    _ => op.name(),
                };
                format!("{name}{}", math_suffix(self.rules.target, ty))
            }
        };
        self.call_pure_helper(&name, operands(&node), ty)
    }

    fn on_bits(&mut self, node: Node) -> Value {
        let width = node.ty.element().bits(self.word);
        let int = node.ty.integers(self.word);
        let result = if node.op == Op::Select {
            let [if_true, if_false] = [node.b(), node.c()].map(|value| self.bitcast(int, value));
            self.select(node.a(), if_true, if_false)
        } else {
            let bits = self.bitcast(int, node.a());
            let (sign, magnitude) = (self.one_bit(int, width - 1), self.low_bits(int, width - 1));
            match node.op {
                Op::FNeg => self.binary(Op::Xor, bits, sign),
                Op::FAbs => self.binary(Op::And, bits, magnitude),
                Op::CopySign => {
                    let other = self.bitcast(int, node.b());
                    self.blend(sign, other, bits)
                }
                op => self.unary(op, bits),
            }
        };
        self.bitcast(node.ty, result)
    }

    /// `f32` has more than twice the precision of `f16`, so rounding twice does no harm. A fused sum needs `f64`.
    fn in_wider_format(&mut self, node: Node) -> Value {
        let wider = if node.op == Op::Fma { Type::F64 } else { Type::F32 };
        let mut wide = Node { ty: if node.op == Op::FCmp { Type::I1 } else { wider }, ..node };
        for operand in &mut wide.words[..operands(&node).len()] {
            *operand = self.convert(Op::FpExt, wider, *operand);
        }
        let result = self.node(wide);
        if node.op == Op::FCmp { result } else { self.convert(Op::FpTrunc, node.ty, result) }
    }

    /// The comparison, its mirror image or the negation of either, if the target has one of them.
    fn attempt_fcmp(&mut self, cond: FloatCond, a: Value, b: Value) -> Option<Value> {
        [(cond, false), (cond.negated(), true)].into_iter().find_map(|(cond, negated)| {
            let result = [(cond, [a, b]), (cond.swapped(), [b, a])].into_iter().find_map(|(cond, operands)| {
                self.attempt(Node::new(Op::FCmp, Type::I1, &operands, cond.bits().into()))
            })?;
            Some(if negated { self.not(result) } else { result })
        })
    }

    fn expand_fcmp(&mut self, cond: FloatCond, a: Value, b: Value) -> Value {
        const EQUAL: FloatCond = FloatCond::EQUAL;
        const LESS: FloatCond = FloatCond::LESS;
        const GREATER: FloatCond = FloatCond::GREATER;
        if cond.is_empty() || cond.is_all() {
            return self.int(Type::I1, cond.is_all());
        }
        if let Some(result) = self.attempt_fcmp(cond, a, b) {
            return result;
        }
        if cond.contains(FloatCond::UNORDERED) {
            let opposite = self.expand_fcmp(cond.negated(), a, b);
            return self.not(opposite);
        }
        let (name, relation) = match (cond.contains(LESS), cond.contains(EQUAL), cond.contains(GREATER)) {
            (true, false, true) => {
                let [less, greater] = [LESS, GREATER].map(|cond| self.fcmp(cond, a, b));
                return self.binary(Op::Or, less, greater);
            }
            (true, true, true) if self.ty(a) != Type::F128 => {
                let [a, b] = [a, b].map(|value| self.fcmp(EQUAL, value, value));
                return self.binary(Op::And, a, b);
            }
            (true, true, true) => ("unord", IntCond::Eq),
            (true, false, _) => ("lt", IntCond::Slt),
            (true, true, _) => ("le", IntCond::Sle),
            (_, false, _) => ("gt", IntCond::Sgt),
            (_, true, true) => ("ge", IntCond::Sge),
            _ => ("eq", IntCond::Eq),
        };
        let order = self.call_pure_helper(&format!("__{name}{}2", mode(self.ty(a))), &[a, b], Type::I32);
        self.icmp_imm(relation, order, 0)
    }

    fn expand_extremum(&mut self, node: Node) -> Value {
        let (a, b) = (node.a(), node.b());
        let least = matches!(node.op, Op::FMin | Op::FMinimum);
        let ignores_nan = matches!(node.op, Op::FMin | Op::FMax);
        let wins = self.fcmp(if least { FloatCond::LESS } else { FloatCond::GREATER }, a, b);
        let mut result = self.select(wins, a, b);
        if !ignores_nan && !node.flags.contains(Flags::NO_SIGNED_ZEROS) {
            let bits = self.bitcast(self.ty(a).integers(self.word), a);
            let preferred_sign = self.icmp_imm(if least { IntCond::Slt } else { IntCond::Sge }, bits, 0);
            let equal = self.fcmp(FloatCond::EQUAL, a, b);
            let wins_tie = self.binary(Op::And, equal, preferred_sign);
            result = self.select(wins_tie, a, result);
        }
        if node.flags.contains(Flags::NO_NANS) {
            return result;
        }
        // So far a NaN on either side gives `b`.
        let tested = if ignores_nan { b } else { a };
        let is_nan = self.fcmp(FloatCond::UNORDERED, tested, tested);
        self.select(is_nan, a, result)
    }
}
