//! Integers of several words, least significant first.
//!
//! A word that is known to be zero, or to be the sign of the word below it, makes for shorter code. That is how
//! widening multiplications and comparisons of extended values come out as single instructions.

use super::emit::Emitter;
use chordal_ir::{Build, Extension, Flags, IntCond, Node, Op, Type, Value, Values};

impl Emitter<'_> {
    /// An operation on integers whose width is a multiple of the word's.
    pub fn in_words(&mut self, node: Node) -> Value {
        use Op::*;
        let a = self.parts(node.a());
        let b = if node.op.arity() >= Some(2) { self.parts(node.b()) } else { Values::new() };
        let count = a.len();
        let words = match node.op {
            And | Or | Xor => a.iter().zip(&b).map(|(&a, &b)| self.binary(node.op, a, b)).collect(),
            Freeze => a.iter().map(|&word| self.unary(Freeze, word)).collect(),
            Bswap | BitReverse => a.iter().rev().map(|&word| self.unary(node.op, word)).collect(),
            Select => b.iter().zip(self.parts(node.c())).map(|(&b, c)| self.select(node.a(), b, c)).collect(),
            Add | Sub => self.add_words(node.op, &a, &b),
            Mul => self.multiply_words(&a, &b, count),
            UMulHigh => self.multiply_words(&a, &b, 2 * count)[count..].into(),
            Shl | LShr | AShr => self.shift_words(node.op, a, b[0]),
            Rotl | Rotr => self.funnel_words(node.op == Rotl, &a, a.clone(), node.b()),
            FunnelShl | FunnelShr => self.funnel_words(node.op == FunnelShl, &a, b, node.c()),
            ICmp => return self.compare_words(node.int_cond(), &a, &b),
            Clz | Ctz | Popcount => {
                let total = self.count_in_words(node, a);
                return self.zero_extend(node.ty, total);
            }
            SDiv | UDiv | SRem | URem => return self.expand_division(node),
            _ => return self.expand_integer(node),
        };
        self.join(node.ty, &words)
    }

    /// The integer of one or more words.
    pub fn join_words(&mut self, words: &[Value]) -> Value {
        match *words {
            [only] => only,
            _ => self.join(Type::int(words.len() as u32 * self.word.int_bits()), words),
        }
    }

    /// Whether `high` is known to be all copies of the top bit of `low`.
    fn is_sign_of(&self, high: Value, low: Value) -> bool {
        let function = self.builder.function();
        let node = &function[high];
        match function.signed_constant(low) {
            Some(low) => function.signed_constant(high) == Some(low >> 63),
            None => {
                node.op == Op::AShr && node.a() == low && self.known(node.b()) == Some((self.width(low) - 1).into())
            }
        }
    }

    pub fn add_words(&mut self, op: Op, a: &[Value], b: &[Value]) -> Values {
        let carries = !(self.is_zero(b[0]) || (op == Op::Add && self.is_zero(a[0])));
        let all_known = a.iter().chain(b).all(|&word| self.known(word).is_some());
        if let (&[a_low, a_high], &[b_low, b_high], true) = (a, b, carries && !all_known) {
            let pair = if op == Op::Add { Op::PairAdd } else { Op::PairSub };
            if let Some(pair) = self.attempt_list(pair, &[self.word; 2], &[a_low, a_high, b_low, b_high], 0) {
                return self.builder.function().results(pair).collect();
            }
        }
        let mut carry = self.int(self.word, 0);
        let mut add_word = |(&a, &b): (&Value, &Value)| {
            let mut carried = self.int(Type::I1, 0);
            let mut total = a;
            for term in [b, carry] {
                let before = total;
                total = self.binary(op, before, term);
                if !self.is_zero(term) {
                    let wraps = self.icmp(IntCond::Ult, if op == Op::Add { total } else { before }, term);
                    carried = self.binary(Op::Or, carried, wraps);
                }
            }
            carry = self.zero_extend(self.word, carried);
            total
        };
        a.iter().zip(b).map(&mut add_word).collect()
    }

    /// The `count` lowest words of the product of two unsigned numbers.
    fn multiply_words(&mut self, a: &[Value], b: &[Value], count: usize) -> Values {
        if let (&[a_low, a_high], &[b_low, b_high], 2) = (a, b, count)
            && self.is_sign_of(a_high, a_low)
            && self.is_sign_of(b_high, b_low)
        {
            return [Op::Mul, Op::SMulHigh].map(|op| self.binary(op, a_low, b_low))[..].into();
        }
        let zero = self.int(self.word, 0);
        let mut product = Values::from_elem(zero, count);
        for (row, &factor) in b.iter().enumerate().filter(|&(_, &factor)| factor != zero) {
            let mut carry = zero;
            for (place, &word) in (row..count).zip(a) {
                let low = self.binary(Op::Mul, word, factor);
                let addends = [product[place], carry];
                if place + 1 == count {
                    product[place] = addends.into_iter().fold(low, |sum, addend| self.binary(Op::Add, sum, addend));
                    continue;
                }
                let high = if word == zero { zero } else { self.binary(Op::UMulHigh, word, factor) };
                let start = Values::from_slice(&[low, high]);
                let sum = addends.into_iter().fold(start, |sum, addend| self.add_words(Op::Add, &sum, &[addend, zero]));
                (product[place], carry) = (sum[0], sum[1]);
            }
            if row + a.len() < count {
                product[row + a.len()] = carry;
            }
        }
        product
    }

    /// Shifts by the part of the amount that is less than a word, and then by whole words, one power of two at a time.
    fn shift_words(&mut self, op: Op, mut words: Values, amount: Value) -> Values {
        let word_bits = self.word.int_bits();
        // From here on, words move towards the start of the list.
        if op == Op::Shl {
            words.reverse();
        }
        let count = words.len();
        let fill = if op == Op::AShr { self.sign_fill(words[count - 1]) } else { self.int(self.word, 0) };
        let within = self.binary_imm(Op::And, amount, word_bits - 1);
        for at in 0..count {
            let word = words[at];
            words[at] = match words.get(at + 1) {
                _ if self.is_zero(within) => word,
                Some(&next) if self.is_zero(next) && op != Op::Shl => self.binary(Op::LShr, word, within),
                Some(&next) if op == Op::Shl && !self.is_zero(next) => self.funnel(Op::FunnelShl, word, next, amount),
                Some(&next) if op != Op::Shl => self.funnel(Op::FunnelShr, next, word, amount),
                _ => self.binary(op, word, within),
            };
        }
        for step in (0..).map(|power| 1 << power).take_while(|&step| step < count) {
            let bit = self.binary_imm(Op::And, amount, step as u32 * word_bits);
            let moves = self.icmp_imm(IntCond::Ne, bit, 0);
            for at in 0..count {
                words[at] = self.select(moves, words.get(at + step).copied().unwrap_or(fill), words[at]);
            }
        }
        if op == Op::Shl {
            words.reverse();
        }
        words
    }

    fn funnel(&mut self, op: Op, high: Value, low: Value, amount: Value) -> Value {
        let Some(amount) = self.known(amount).map(|amount| amount as u32 % self.word.int_bits()) else {
            return self.node(Node::new(op, self.word, &[high, low, amount], 0));
        };
        let left = if op == Op::FunnelShl { amount } else { self.word.int_bits() - amount };
        if self.is_zero(high) {
            return self.binary_imm(Op::LShr, low, self.word.int_bits() - left);
        }
        if self.is_zero(low) {
            return self.binary_imm(Op::Shl, high, left);
        }
        let amount = self.int(self.word, amount);
        self.node(Node::new(op, self.word, &[high, low, amount], 0))
    }

    fn funnel_words(&mut self, left: bool, high: &[Value], mut both: Values, amount: Value) -> Values {
        let count = high.len();
        both.extend_from_slice(high);
        let amount = self.reduce_amount(amount);
        let shifted = self.shift_words(if left { Op::Shl } else { Op::LShr }, both, self.inner(amount));
        if left { shifted[count..].into() } else { shifted[..count].into() }
    }

    pub fn compare_words(&mut self, cond: IntCond, a: &[Value], b: &[Value]) -> Value {
        let top = a.len() - 1;
        if top == 0 {
            return self.icmp(cond, a[0], b[0]);
        }
        if a[top] == b[top] {
            return self.compare_words(cond.unsigned(), &a[..top], &b[..top]);
        }
        if self.is_sign_of(a[top], a[top - 1]) && self.is_sign_of(b[top], b[top - 1]) {
            return self.compare_words(cond, &a[..top], &b[..top]);
        }
        let (zero, ones) = (self.int(self.word, 0), self.int(self.word, -1));
        if cond.is_equality() {
            let differences = a.iter().zip(b).fold(zero, |any, (&a, &b)| {
                let difference = self.binary(Op::Xor, a, b);
                self.binary(Op::Or, any, difference)
            });
            return self.icmp(cond, differences, zero);
        }
        // No low word is below zero or above all ones, so against those the words above decide.
        let extreme = if matches!(cond.unsigned(), IntCond::Ult | IntCond::Uge) { zero } else { ones };
        if b[0] == extreme {
            return self.compare_words(cond, &a[1..], &b[1..]);
        }
        if top == 1
            && let Some(result) = self.attempt_list(Op::PairCmp, &[Type::I1], &[a[0], a[1], b[0], b[1]], cond as u32)
        {
            return result;
        }
        let lowest = self.icmp(cond.unsigned(), a[0], b[0]);
        (1..=top).fold(lowest, |below, at| {
            let here = self.icmp(if at == top { cond } else { cond.unsigned() }, a[at], b[at]);
            let equal = self.icmp(IntCond::Eq, a[at], b[at]);
            self.select(equal, below, here)
        })
    }

    /// A word with the number of ones, or of leading or trailing zeros.
    fn count_in_words(&mut self, node: Node, mut words: Values) -> Value {
        if node.op == Op::Ctz {
            words.reverse();
        }
        let count =
            |this: &mut Self, word, flags| this.node(Node::new(node.op, this.word, &[word], 0).with_flags(flags));
        let last = count(self, words[0], node.flags);
        words[1..].iter().fold(last, |rest, &word| {
            if node.op == Op::Popcount {
                let here = count(self, word, Flags::empty());
                return self.binary(Op::Add, rest, here);
            }
            let here = count(self, word, Flags::NON_ZERO);
            let further = self.binary_imm(Op::Add, rest, self.word.int_bits());
            let empty = self.icmp_imm(IntCond::Eq, word, 0);
            self.select(empty, further, here)
        })
    }

    /// The low word of `value`, if extending that as `extension` says gives `value` back.
    pub fn as_one_word(&self, value: Value, extension: Extension) -> Option<Value> {
        let words = self.parts(value);
        let extends = |&word: &Value| match extension {
            Extension::Sign => self.is_sign_of(word, words[0]),
            _ => self.is_zero(word),
        };
        words[1..].iter().all(extends).then_some(words[0])
    }
}
