//! Integer operations in terms of simpler ones of the same type. Most of these serve any width, and vectors too.

use super::emit::Emitter;
use super::promote::extension_for;
use chordal_ir::{Build, Edge, Extension, IntCond, Node, Op, Type, Value};

impl Emitter<'_> {
    /// All ones if `a` is negative, else zero.
    pub fn sign_fill(&mut self, a: Value) -> Value {
        self.binary_imm(Op::AShr, a, self.width(a) - 1)
    }

    /// An operation on a type that lives in a register, which the target has refused.
    pub fn expand_refused(&mut self, node: Node) -> Value {
        use Op::*;
        let bits = self.width(node.a());
        let is_basic = matches!(node.op, Add | Sub | Mul | Shl | LShr | AShr | ICmp);
        let wider = match node.op {
            _ if node.op.is_division() && bits > 1 => return self.expand_division(node),
            _ if bits < 32 => Some(Type::I32),
            _ if bits == self.word.int_bits() => None,
            _ => (is_basic || matches!(node.op, SMulHigh | UMulHigh)).then_some(self.word),
        };
        match wider.and_then(|wider| self.in_wider_type(node, wider)) {
            Some(result) => result,
            None if is_basic => self.basic(node),
            None => self.expand_integer(node),
        }
    }

    pub fn expand_integer(&mut self, node: Node) -> Value {
        use Op::*;
        let (a, b) = (node.a(), node.b());
        match node.op {
            SMin | SMax | UMin | UMax => {
                let less = self.icmp(if matches!(node.op, SMin | SMax) { IntCond::Slt } else { IntCond::Ult }, a, b);
                if matches!(node.op, SMin | UMin) { self.select(less, a, b) } else { self.select(less, b, a) }
            }
            Abs => {
                let sign = self.sign_fill(a);
                self.negate_if(sign, a)
            }
            Rotl | Rotr => self.expand_rotation(node),
            FunnelShl | FunnelShr => self.expand_funnel(node),
            SAddSat | SSubSat | UAddSat | USubSat => self.expand_saturation(node),
            UAverage if node.ty.element() == Type::I1 => self.binary(Or, a, b),
            UAverage => {
                let (either, differing) = (self.binary(Or, a, b), self.binary(Xor, a, b));
                let half = self.binary_imm(LShr, differing, 1);
                self.binary(Sub, either, half)
            }
            SAddOverflow | SSubOverflow | UAddOverflow | USubOverflow => self.expand_sum_overflow(node.op, a, b),
            SMulOverflow | UMulOverflow => self.expand_product_overflow(node.op == SMulOverflow, a, b),
            SMulHigh => {
                let unsigned = self.binary(UMulHigh, a, b);
                [(a, b), (b, a)].into_iter().fold(unsigned, |high, (factor, other)| {
                    let sign = self.sign_fill(factor);
                    let excess = self.binary(And, sign, other);
                    self.binary(Sub, high, excess)
                })
            }
            UMulHigh => self.mul_high_by_halves(a, b),
            Popcount => self.expand_popcount(a),
            Clz => {
                let smeared = (0..self.width(a).ilog2()).fold(a, |value, step| {
                    let shifted = self.binary_imm(LShr, value, 1 << step);
                    self.binary(Or, value, shifted)
                });
                let above = self.not(smeared);
                self.unary(Popcount, above)
            }
            Ctz => {
                let (inverse, less) = (self.not(a), self.binary_imm(Add, a, -1));
                let below = self.binary(And, inverse, less);
                self.unary(Popcount, below)
            }
            Bswap => (3..self.width(a).ilog2()).fold(a, |value, step| self.swap_neighbours(value, 1 << step)),
            BitReverse => {
                let bytes = self.unary(Bswap, a);
                [4, 2, 1].into_iter().fold(bytes, |value, group| self.swap_neighbours(value, group))
            }
            op => unreachable!("{op:?} is not made of simpler integer operations"),
        }
    }

    /// `-value` where `sign` is all ones, and `value` where it is zero.
    pub fn negate_if(&mut self, sign: Value, value: Value) -> Value {
        let flipped = self.binary(Op::Xor, value, sign);
        self.binary(Op::Sub, flipped, sign)
    }

    /// The bits of `ones` where `mask` is set, and those of `zeros` elsewhere. Each is used once, since the one
    /// that is not chosen may be unspecified.
    pub fn blend(&mut self, mask: Value, ones: Value, zeros: Value) -> Value {
        let inverse = self.not(mask);
        let (ones, zeros) = (self.binary(Op::And, ones, mask), self.binary(Op::And, zeros, inverse));
        self.binary(Op::Or, ones, zeros)
    }

    /// A choice by a scalar condition: with a mask for integers and pointers, else with a branch.
    pub fn expand_select(&mut self, node: Node) -> Value {
        let (condition, ty) = (node.a(), node.ty);
        if ty.is_int() || ty == Type::PTR {
            let int = Type::int(ty.bits(self.word));
            let [if_true, if_false] = [node.b(), node.c()].map(|value| self.bitcast(int, value));
            let mask = self.resize_with(int, condition, Extension::Sign);
            let chosen = self.blend(mask, if_true, if_false);
            return self.bitcast(ty, chosen);
        }
        let join = self.builder.add_block();
        let chosen = self.builder.add_phi(join, ty);
        self.leave_if(condition, Edge::new(join, &[node.b()]), 0);
        self.builder.jump(join, &[node.c()]);
        self.builder.switch_to(join);
        chosen
    }

    /// A shift amount modulo the width of its type.
    pub fn reduce_amount(&mut self, amount: Value) -> Value {
        match self.width(amount) {
            bits if let Some(known) = self.uniform(amount) => {
                self.wide_constant(self.ty(amount), known % u128::from(bits))
            }
            bits if bits.is_power_of_two() => self.binary_imm(Op::And, amount, bits - 1),
            bits => self.binary_imm(Op::URem, amount, bits),
        }
    }

    fn expand_rotation(&mut self, node: Node) -> Value {
        let (value, amount, left) = (node.a(), node.b(), node.op == Op::Rotl);
        if !self.width(value).is_power_of_two() {
            let op = if left { Op::FunnelShl } else { Op::FunnelShr };
            return self.expand_funnel(Node::new(op, node.ty, &[value, value, amount], 0));
        }
        let width = self.width(value);
        let (amount, back) = match self.uniform(amount).map(|known| known as u32 % width) {
            Some(0) => return value,
            Some(known) => (self.int(node.ty, known), self.int(node.ty, width - known)),
            None => (amount, self.negate(amount)),
        };
        let opposite = Node::new(if left { Op::Rotr } else { Op::Rotl }, node.ty, &[value, back], 0);
        self.attempt(opposite).unwrap_or_else(|| {
            let (up, down) = if left { (amount, back) } else { (back, amount) };
            let [up, down] = [(Op::Shl, up), (Op::LShr, down)].map(|(op, amount)| {
                let amount = self.reduce_amount(amount);
                self.binary(op, value, amount)
            });
            self.binary(Op::Or, up, down)
        })
    }

    fn expand_funnel(&mut self, node: Node) -> Value {
        let (high, low, left) = (node.a(), node.b(), node.op == Op::FunnelShl);
        let bits = self.width(high);
        let amount = self.reduce_amount(node.c());
        let ((near_op, near), (far_op, far)) =
            if left { ((Op::Shl, high), (Op::LShr, low)) } else { ((Op::LShr, low), (Op::Shl, high)) };
        let far = match self.uniform(amount) {
            Some(0) => return near,
            None if bits == 1 => return near,
            Some(known) => {
                let rest = self.int(node.ty, i64::from(bits - known as u32));
                let opposite = if left { Op::FunnelShr } else { Op::FunnelShl };
                if let Some(result) = self.attempt(Node::new(opposite, node.ty, &[high, low, rest], 0)) {
                    return result;
                }
                self.binary(far_op, far, rest)
            }
            // In two steps, so that neither is by the whole width.
            None => {
                let most = self.int(node.ty, i64::from(bits - 1));
                let rest = self.binary(if bits.is_power_of_two() { Op::Xor } else { Op::Sub }, most, amount);
                let once = self.binary_imm(far_op, far, 1);
                self.binary(far_op, once, rest)
            }
        };
        let near = self.binary(near_op, near, amount);
        self.binary(Op::Or, near, far)
    }

    fn expand_saturation(&mut self, node: Node) -> Value {
        let (a, b, ty) = (node.a(), node.b(), node.ty);
        let (op, test) = match node.op {
            Op::SAddSat => (Op::Add, Op::SAddOverflow),
            Op::UAddSat => (Op::Add, Op::UAddOverflow),
            Op::SSubSat => (Op::Sub, Op::SSubOverflow),
            _ => (Op::Sub, Op::USubOverflow),
        };
        let wrapped = self.binary(op, a, b);
        let overflows = self.expand_sum_overflow(test, a, b);
        let limit = match node.op {
            Op::UAddSat => self.int(ty, -1),
            Op::USubSat => self.int(ty, 0),
            _ => {
                let (sign, least) = (self.sign_fill(wrapped), self.one_bit(ty, self.width(a) - 1));
                self.binary(Op::Xor, sign, least)
            }
        };
        self.select(overflows, limit, wrapped)
    }

    fn expand_sum_overflow(&mut self, op: Op, a: Value, b: Value) -> Value {
        if op == Op::USubOverflow {
            return self.icmp(IntCond::Ult, a, b);
        }
        let wrapped = self.binary(if op == Op::SSubOverflow { Op::Sub } else { Op::Add }, a, b);
        if op == Op::UAddOverflow {
            return self.icmp(IntCond::Ult, wrapped, a);
        }
        // Comparing several words is dear, and only their top bits are needed to see that the sign is impossible.
        if self.ty(a).is_int() && self.width(a) > self.word.int_bits() {
            let changed = self.binary(Op::Xor, wrapped, a);
            let must_stay = self.binary(Op::Xor, if op == Op::SAddOverflow { wrapped } else { a }, b);
            let both = self.binary(Op::And, changed, must_stay);
            return self.icmp_imm(IntCond::Slt, both, 0);
        }
        // The result is below `a` exactly when `b` pulls it down, unless it has wrapped.
        let fell = self.icmp(IntCond::Slt, wrapped, a);
        let should_fall = self.icmp_imm(if op == Op::SAddOverflow { IntCond::Slt } else { IntCond::Sgt }, b, 0);
        self.binary(Op::Xor, fell, should_fall)
    }

    fn expand_product_overflow(&mut self, signed: bool, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        if ty.is_int() && 2 * ty.int_bits() <= self.word.int_bits() {
            let (word, extension) = (self.word, extension_for(signed));
            let [a, b] = [a, b].map(|value| self.resize_with(word, value, extension));
            let product = self.binary(Op::Mul, a, b);
            let wrapped = self.truncate(ty, product);
            let back = self.resize_with(word, wrapped, extension);
            return self.icmp(IntCond::Ne, product, back);
        }
        let high = self.binary(if signed { Op::SMulHigh } else { Op::UMulHigh }, a, b);
        if !signed {
            return self.icmp_imm(IntCond::Ne, high, 0);
        }
        let low = self.binary(Op::Mul, a, b);
        let sign = self.sign_fill(low);
        self.icmp(IntCond::Ne, high, sign)
    }

    fn mul_high_by_halves(&mut self, a: Value, b: Value) -> Value {
        let half = self.width(a) / 2;
        let mask = self.low_bits(self.ty(a), half);
        let halves =
            |this: &mut Self, value| (this.binary(Op::And, value, mask), this.binary_imm(Op::LShr, value, half));
        let multiply_add = |this: &mut Self, a, b, addend| {
            let product = this.binary(Op::Mul, a, b);
            this.binary(Op::Add, product, addend)
        };
        let ((a_low, a_high), (b_low, b_high)) = (halves(self, a), halves(self, b));
        let lowest = self.binary(Op::Mul, a_low, b_low);
        let carry = halves(self, lowest).1;
        let first = multiply_add(self, a_high, b_low, carry);
        let (first_low, first_high) = halves(self, first);
        let second = multiply_add(self, a_low, b_high, first_low);
        let second_high = halves(self, second).1;
        let top = multiply_add(self, a_high, b_high, first_high);
        self.binary(Op::Add, top, second_high)
    }

    /// The constant that has `group` ones, then as many zeros, and so on.
    fn alternating(&mut self, ty: Type, group: u32) -> Value {
        self.constant_from_limbs(ty, |_| u64::MAX / ((1 << group) + 1))
    }

    /// The even and the odd groups of `group` bits, both moved to the even places.
    fn deal(&mut self, value: Value, group: u32) -> (Value, Value) {
        let mask = self.alternating(self.ty(value), group);
        let odd = self.binary_imm(Op::LShr, value, group);
        (self.binary(Op::And, value, mask), self.binary(Op::And, odd, mask))
    }

    fn swap_neighbours(&mut self, value: Value, group: u32) -> Value {
        if 2 * group == self.width(value) {
            return self.binary_imm(Op::Rotl, value, group);
        }
        let (even, odd) = self.deal(value, group);
        let raised = self.binary_imm(Op::Shl, even, group);
        self.binary(Op::Or, raised, odd)
    }

    /// Sums all bytes with one multiplication.
    fn expand_popcount(&mut self, value: Value) -> Value {
        let bytes = self.count_in_bytes(value);
        let total = self.repeat_byte(self.ty(value), bytes);
        self.binary_imm(Op::LShr, total, self.width(value) - 8)
    }

    /// Sums bits in pairs, nibbles and bytes.
    pub fn count_in_bytes(&mut self, value: Value) -> Value {
        let odd = self.deal(value, 1).1;
        let pairs = self.binary(Op::Sub, value, odd);
        let (even, odd) = self.deal(pairs, 2);
        let nibbles = self.binary(Op::Add, even, odd);
        let shifted = self.binary_imm(Op::LShr, nibbles, 4);
        let sums = self.binary(Op::Add, nibbles, shifted);
        self.deal(sums, 4).0
    }

    /// Multiplies by the constant that has a one in each byte.
    pub fn repeat_byte(&mut self, ty: Type, value: Value) -> Value {
        let (value, ones) = (self.zero_extend(ty, value), self.constant_from_limbs(ty, |_| u64::MAX / 0xff));
        self.binary(Op::Mul, value, ones)
    }
}
