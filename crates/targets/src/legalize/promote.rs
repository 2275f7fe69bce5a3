//! Changes of an integer's width, and arithmetic done in a wider type.
//!
//! An integer of an odd width is the low bits of a wider one. The bits above it are unspecified, unless the compound
//! records that they extend it, and are only made definite for an operation that can see them.

use super::compound::is_compound;
use super::emit::Emitter;
use super::rules::Representation;
use chordal_ir::{Build, Extension, Flags, Node, Op, Type, Value};

pub(super) fn extension_for(signed: bool) -> Extension {
    if signed { Extension::Sign } else { Extension::Zero }
}

impl Emitter<'_> {
    /// Truncates a scalar integer, or extends it. With [`Extension::None`] the new bits are unspecified.
    pub fn resize_with(&mut self, to: Type, value: Value, extension: Extension) -> Value {
        let from = self.ty(value);
        if from == to {
            return value;
        }
        let grows = to.int_bits() > from.int_bits();
        let extension = if grows { extension } else { Extension::None };
        if let Representation::Inside(_) = self.rules.representation(from) {
            let container = self.container(value, extension);
            return self.resize_with(to, container, extension);
        }
        match self.rules.representation(to) {
            Representation::Inside(wider) => {
                let container = self.resize_with(wider, value, extension);
                self.compound(to, &[container], extension)
            }
            Representation::Parts(word, count) => {
                let mut words = self.parts(value);
                words[0] = self.resize_with(word, words[0], extension);
                let top = words[words.len() - 1];
                let fill = if extension == Extension::Sign { self.sign_fill(top) } else { self.int(word, 0) };
                words.resize(count as usize, fill);
                self.join(to, &words)
            }
            Representation::Register if is_compound(value) => self.resize_with(to, self.inner(value), extension),
            Representation::Register => {
                let op = match extension {
                    _ if !grows => Op::Trunc,
                    Extension::Sign => Op::SExt,
                    _ => Op::ZExt,
                };
                self.basic(Node::new(op, to, &[value], 0))
            }
        }
    }

    pub fn zero_extend(&mut self, to: Type, value: Value) -> Value {
        self.resize_with(to, value, Extension::Zero)
    }

    pub fn truncate(&mut self, to: Type, value: Value) -> Value {
        self.resize_with(to, value, Extension::None)
    }

    /// The wider integer that holds one of an odd width, with the bits above that made to follow `extension`.
    fn container(&mut self, value: Value, extension: Extension) -> Value {
        let (inner, bits) = (self.inner(value), self.width(value));
        if extension == Extension::None || extension == self.upper_bits(value) {
            return inner;
        }
        let mut words = self.parts(inner);
        let top = words.len() - 1;
        let spare = self.width(inner) - bits;
        words[top] = if extension == Extension::Zero {
            let mask = self.low_bits(self.ty(words[top]), self.width(words[top]) - spare);
            self.binary(Op::And, words[top], mask)
        } else {
            let raised = self.binary_imm(Op::Shl, words[top], spare);
            self.binary_imm(Op::AShr, raised, spare)
        };
        if top == 0 { words[0] } else { self.join(self.ty(inner), &words) }
    }

    /// Truncates a value whose upper bits are known to follow `upper`.
    pub fn narrow(&mut self, to: Type, value: Value, upper: Extension) -> Value {
        if self.rules.representation(to) == Representation::Inside(self.ty(value)) {
            return self.compound(to, &[value], upper);
        }
        self.truncate(to, value)
    }

    /// Computes an integer operation in the type `wider`, if it is one that gains from that.
    pub fn in_wider_type(&mut self, node: Node, wider: Type) -> Option<Value> {
        use Extension::{None as Any, Sign, Zero};
        use Op::*;
        let (first, second, upper) = match node.op {
            Add | Sub | Mul | Freeze => (Any, Any, Any),
            And | Or | Xor => {
                let (a, b) = (self.upper_bits(node.a()), self.upper_bits(node.b()));
                let masked = node.op == And && (a == Zero || b == Zero);
                (Any, Any, if masked { Zero } else { Some(a).filter(|&a| a == b).unwrap_or(Any) })
            }
            Shl => (Any, Zero, Any),
            AShr => (Sign, Zero, Sign),
            LShr | UDiv | URem | UMin | UMax | Popcount => (Zero, Zero, Zero),
            SRem | SMin | SMax => (Sign, Sign, Sign),
            SDiv | Abs => (Sign, Sign, Any),
            ICmp => {
                let signed = node.int_cond().is_signed() || self.upper_bits(node.a()) == Sign;
                let [a, b] = [node.a(), node.b()].map(|value| self.resize_with(wider, value, extension_for(signed)));
                return Some(self.icmp(node.int_cond(), a, b));
            }
            Select => {
                let [a, b] = [node.b(), node.c()].map(|value| self.resize_with(wider, value, Any));
                let chosen = self.select(node.a(), a, b);
                return Some(self.truncate(node.ty, chosen));
            }
            Clz | Ctz | Bswap | BitReverse => return Some(self.bits_in_wider_type(node, wider)),
            SMulHigh | UMulHigh => return Some(self.mul_high_in_wider_type(node, wider)),
            _ => return None,
        };
        let mut wide = Node { ty: wider, flags: node.flags & Flags::EXACT, ..node };
        for (operand, extension) in wide.words.iter_mut().zip([first, second]).take(node.op.arity()?) {
            *operand = self.resize_with(wider, *operand, extension);
        }
        let result = self.node(wide);
        Some(self.narrow(node.ty, result, upper))
    }

    fn bits_in_wider_type(&mut self, node: Node, wider: Type) -> Value {
        let bits = node.ty.int_bits();
        let spare = wider.int_bits() - bits;
        let value =
            self.resize_with(wider, node.a(), if node.op == Op::Clz { Extension::Zero } else { Extension::None });
        let result = if node.op == Op::Ctz {
            let stop = self.one_bit(wider, bits);
            let stopped = self.binary(Op::Or, value, stop);
            self.node(Node::new(Op::Ctz, wider, &[stopped], 0).with_flags(Flags::NON_ZERO))
        } else {
            let result = self.node(Node::new(node.op, wider, &[value], 0).with_flags(node.flags));
            self.binary_imm(if node.op == Op::Clz { Op::Sub } else { Op::LShr }, result, spare)
        };
        self.narrow(node.ty, result, Extension::Zero)
    }

    fn mul_high_in_wider_type(&mut self, node: Node, wider: Type) -> Value {
        let bits = node.ty.int_bits();
        let extension = extension_for(node.op == Op::SMulHigh);
        let [a, b] = [node.a(), node.b()].map(|value| self.resize_with(wider, value, extension));
        let high = if 2 * bits <= wider.int_bits() {
            let product = self.binary(Op::Mul, a, b);
            self.binary_imm(Op::LShr, product, bits)
        } else {
            let raised = self.binary_imm(Op::Shl, a, wider.int_bits() - bits);
            self.binary(node.op, raised, b)
        };
        self.truncate(node.ty, high)
    }
}
