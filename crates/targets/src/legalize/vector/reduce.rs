//! Reductions: registers are combined with each other, and then the halves of the last, until the target can finish.

use super::Indices;
use super::mask::Form;
use crate::legalize::emit::Emitter;
use crate::legalize::rules::{BASE_BITS, is_mask};
use chordal_ir::{Build, Extension, Flags, Function, IntCond, Node, Op, Type, Value, Values};

/// How many logical operations are looked through for the comparisons that make a mask.
const MASK_DEPTH: u32 = 3;

fn is_evident_mask(function: &Function, vector: Value, depth: u32) -> bool {
    let is_mask = |&operand: &Value| is_evident_mask(function, operand, depth - 1);
    match function[vector].op {
        Op::ICmpMask | Op::FCmpMask | Op::NarrowMask => true,
        Op::And | Op::Or | Op::Xor => depth > 0 && function.operands(vector).iter().all(is_mask),
        _ => function
            .uniform_constant(vector)
            .is_some_and(|bits| bits.count_ones() == function.ty(vector).element().bits(function.word)),
    }
}

impl Emitter<'_> {
    pub(super) fn reduction(&self, op: Op, vector: Value) -> Node {
        Node::new(Op::Reduce, self.ty(vector).element(), &[vector], op.as_reduction().expect("it is a reduction"))
    }

    pub fn expand_reduction(&mut self, node: Node) -> Value {
        let (op, vector) = (node.reduction(), node.a());
        if is_mask(self.ty(vector)) {
            return self.reduce_mask(op, vector);
        }
        let flags = if node.ty.is_float() { node.flags } else { Flags::empty() };
        let mut rest = self.combine_parts(op, flags, vector);
        loop {
            let ty = self.ty(rest);
            if ty.lanes() == 1 {
                return self.lane(rest, 0);
            }
            if let Some(result) = self.attempt(self.reduction(op, rest).with_flags(flags)) {
                return result;
            }
            let [low, high] = [0, ty.lanes() / 2].map(|start| self.slice(rest, start, ty.lanes() / 2));
            // The last step is better done on scalars, unless the target has it as one instruction.
            if ty.lanes() == 2 && !self.has(op, self.ty(low), self.ty(low)) {
                let lanes = self.lanes(rest);
                return self.binary_with(op, flags, lanes[0], lanes[1]);
            }
            rest = self.binary_with(op, flags, low, high);
        }
    }

    /// Combines the registers or the scalars that hold a vector, as a balanced tree.
    fn combine_parts(&mut self, op: Op, flags: Flags, vector: Value) -> Value {
        let mut parts = self.parts(vector);
        while parts.len() > 1 {
            let combine = |pair: &[Value]| pair.get(1).map_or(pair[0], |&b| self.binary_with(op, flags, pair[0], b));
            parts = parts.chunks(2).map(combine).collect::<Values>();
        }
        parts[0]
    }

    fn reduce_mask(&mut self, op: Op, mask: Value) -> Value {
        use Op::*;
        // As a signed number, true is -1.
        let op = match op {
            And | Mul | UMin | SMax => And,
            Or | UMax | SMin => Or,
            _ => Xor,
        };
        match self.form(mask) {
            Form::Lanes => self.combine_parts(op, Flags::empty(), mask),
            Form::Bits(bits) => self.test_bits(op, bits, -1),
            Form::Wide(held) => {
                let register = self.combine_parts(op, Flags::empty(), held);
                self.test_register(op, register)
            }
        }
    }

    /// Whether all, any or an odd number of the lanes of a mask's register are on.
    fn test_register(&mut self, op: Op, mask: Value) -> Value {
        let mut tested = mask;
        // Every byte of a lane says the same, so narrower lanes will do, but for counting.
        let (own, extremum) = (self.width(mask), if op == Op::And { Op::UMin } else { Op::UMax });
        for width in [own, 32, 8].into_iter().filter(|&width| op != Op::Xor && width <= own) {
            let view = self.with_lane_width(mask, width).expect("its lanes are no wider");
            if self.has_sign_bits(self.ty(view)) {
                tested = view;
                break;
            }
            if let Some(lane) = self.attempt(self.reduction(extremum, view)) {
                return self.icmp_imm(IntCond::Ne, lane, 0);
            }
        }
        let bits = self.convert(Op::SignBits, Type::I32, tested);
        self.test_bits(op, bits, (1 << self.ty(tested).lanes()) - 1)
    }

    /// Whether all, any or an odd number of the bits of a mask are set. `all` is the integer that has them all.
    fn test_bits(&mut self, op: Op, bits: Value, all: i128) -> Value {
        match op {
            Op::And => self.icmp_imm(IntCond::Eq, bits, all),
            Op::Or => self.icmp_imm(IntCond::Ne, bits, 0),
            _ => {
                let count = self.unary(Op::Popcount, bits);
                self.truncate(Type::I1, count)
            }
        }
    }

    /// The top bits of a vector's lanes, where the target has no instruction for that vector.
    pub fn expand_sign_bits(&mut self, vector: Value) -> Value {
        let (ty, width) = (self.ty(vector), self.width(vector));
        let (lanes, bits) = (ty.lanes(), ty.bits(self.word));
        let each = self.rules.lanes_per_register(ty);
        if each == Some(lanes) && bits < BASE_BITS && self.has_sign_bits(ty) {
            let full = self.pad(vector, lanes * BASE_BITS / bits);
            let all = self.convert(Op::SignBits, Type::I32, full);
            return self.binary_imm(Op::And, all, (1 << lanes) - 1);
        }
        if ty.element() == Type::I8 && bits == BASE_BITS && each == Some(lanes) {
            return self.sign_bits_of_bytes(vector);
        }
        let fields: Values = match each {
            Some(each) if each < lanes || lanes > width || bits > BASE_BITS => {
                let each = each.min(lanes / 2);
                let field = |start| {
                    let part = self.slice(vector, start, each);
                    let own = self.convert(Op::SignBits, Type::I32, part);
                    self.narrow(Type::int(each), own, Extension::Zero)
                };
                (0..lanes).step_by(each as usize).map(field).collect()
            }
            Some(_) if lanes > 1 => {
                let (negative, weights) = (self.as_mask(vector), self.numbers(ty, |at| 1 << at));
                let own = self.binary(Op::And, negative, weights);
                let sum = self.node(self.reduction(Op::Add, own));
                return self.zero_extend(Type::I32, sum);
            }
            _ => self.lanes(vector).into_iter().map(|lane| self.icmp_imm(IntCond::Slt, lane, 0)).collect(),
        };
        let all = self.join_fields(Type::int(lanes), &fields);
        self.zero_extend(Type::I32, all)
    }

    /// Each byte keeps its own bit of its half. With the halves interleaved, one sum of 16-bit lanes collects them.
    fn sign_bits_of_bytes(&mut self, vector: Value) -> Value {
        let ty = self.ty(vector);
        let (negative, weights) = (self.as_mask(vector), self.numbers(ty, |at| 1 << (at % 8)));
        let own = self.binary(Op::And, negative, weights);
        let indices: Indices = (0..16).map(|at| Some(at / 2 + at % 2 * 8)).collect();
        let halves = [0, 8].map(|start| self.slice(own, start, 8));
        let interleaved = self.permute(ty, halves, &indices);
        let pairs = self.with_lane_width(interleaved, 16).expect("there are eight pairs");
        let sum = self.node(self.reduction(Op::Add, pairs));
        self.zero_extend(Type::I32, sum)
    }

    /// All ones in the negative lanes, which a mask has already.
    fn as_mask(&mut self, vector: Value) -> Value {
        if is_evident_mask(self.builder.function(), vector, MASK_DEPTH) { vector } else { self.negative_lanes(vector) }
    }

    /// Whether one instruction gives the top bits of this vector.
    pub(super) fn has_sign_bits(&mut self, ty: Type) -> bool {
        self.has(Op::SignBits, Type::I32, ty)
    }
}
