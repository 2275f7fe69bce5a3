//! Vectors of any length, as whole registers where the target has them and as separate lanes otherwise.
//!
//! Every vector but a mask is held as its type's [`Representation`] says. A mask is held as it was made, since a comparison of
//! two registers gives two masks, whatever its type suggests; it is regrouped where it is used.

use super::compound::is_compound;
use super::emit::{Emitter, operands};
use super::rules::{Representation, VECTOR_BITS, is_mask, vector_of};
use chordal_ir::{Build, Extension, FloatCond, IntCond, Node, Op, Type, Value, Values};

/// The vector of integers that has a lane for each lane of a mask in a register.
fn integers_of(mask: Type) -> Type {
    vector_of(Type::int(VECTOR_BITS / mask.lanes()), mask.lanes())
}

impl Emitter<'_> {
    /// The vector that has these lanes.
    pub fn vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        match self.rules.representation(ty) {
            Representation::Register if !is_mask(ty) => self.vector_in_register(ty, lanes),
            Representation::Parts(part, _) if part.is_vector() => {
                let parts: Values = lanes.chunks(part.lanes() as usize).map(|lanes| self.vector(part, lanes)).collect();
                self.join(ty, &parts)
            }
            _ => self.join(ty, lanes),
        }
    }

    /// The vector that starts with these lanes.
    pub fn padded(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let mut lanes = lanes.to_vec();
        lanes.resize(ty.lanes() as usize, self.undef(ty.element()));
        self.vector(ty, &lanes)
    }

    fn vector_in_register(&mut self, ty: Type, lanes: &[Value]) -> Value {
        if !self.rules.in_register(ty.element()) {
            let words: Values = lanes.iter().flat_map(|&lane| self.parts(lane)).collect();
            let vector = self.vector_in_register(vector_of(self.word, words.len() as u32), &words);
            return self.recast(ty, vector);
        }
        if let Some(vector) = self.attempt_list(Op::BuildVector, &[ty], lanes, 0) {
            return vector;
        }
        let empty = self.builder.undef(ty);
        let inserted = (0..).zip(lanes).try_fold(empty, |vector, (index, &lane)| {
            if self.builder.function()[lane].op == Op::Undef {
                return Some(vector);
            }
            let index = self.int(Type::I32, index);
            self.attempt(Node::new(Op::InsertLane, ty, &[vector, lane, index], 0))
        });
        inserted.unwrap_or_else(|| {
            let (address, access) = self.temporary_for(ty);
            let step = u64::from(ty.element().bytes(self.word));
            (0..).zip(lanes).for_each(|(index, &lane)| self.store_at(address, index * step, lane, access));
            self.load(ty, address, access)
        })
    }

    /// A mask whose type lives in a register, in that register.
    pub fn mask_in_register(&mut self, mask: Value) -> Value {
        if !is_compound(mask) {
            return mask;
        }
        let ty = self.ty(mask);
        let integers = integers_of(ty);
        let lanes = self.lanes(mask).into_iter().map(|lane| self.not(lane)).collect::<Values>();
        let lanes: Values =
            lanes.iter().map(|&lane| self.resize_with(integers.element(), lane, Extension::Sign)).collect();
        let inverse = self.vector(integers, &lanes);
        if ty.lanes() > 2 {
            let zero = self.int(integers, 0);
            return self.basic(Node::new(Op::ICmp, ty, &[inverse, zero], IntCond::Eq as u32));
        }
        // Not every target compares 64-bit integers. As floats, all ones are a NaN.
        let floats = self.recast(vector_of(Type::F64, 2), inverse);
        let zero = self.int(self.ty(floats), 0);
        self.basic(Node::new(Op::FCmp, ty, &[floats, zero], FloatCond::EQUAL.bits().into()))
    }

    pub fn lanes(&mut self, vector: Value) -> Values {
        let ty = self.ty(vector);
        if !ty.is_vector() {
            return Values::from_slice(&[vector]);
        }
        if is_compound(vector) {
            return self.parts(vector).into_iter().flat_map(|part| self.lanes(part)).collect();
        }
        if is_mask(ty) {
            let integers = self.basic(Node::new(Op::SExt, integers_of(ty), &[vector], 0));
            return self.lanes(integers).into_iter().map(|lane| self.truncate(Type::I1, lane)).collect();
        }
        if !self.rules.in_register(ty.element()) {
            let words = self.recast(vector_of(self.word, VECTOR_BITS / self.word.int_bits()), vector);
            return self.lanes(words).chunks(2).map(|pair| self.join_words(pair)).collect();
        }
        let extracted: Option<Values> = (0..ty.lanes()).map(|lane| self.attempt_lane(vector, lane)).collect();
        extracted.unwrap_or_else(|| {
            let (address, access) = self.temporary_for(ty);
            self.store(address, vector, access);
            let step = u64::from(ty.element().bytes(self.word));
            (0..ty.lanes().into()).map(|lane: u64| self.load_at(ty.element(), address, lane * step, access)).collect()
        })
    }

    fn attempt_lane(&mut self, vector: Value, lane: u32) -> Option<Value> {
        let function = self.builder.function();
        if function[vector].op == Op::BuildVector {
            return Some(function.operands(vector)[lane as usize]);
        }
        let index = self.int(Type::I32, lane);
        self.attempt(Node::new(Op::ExtractLane, self.ty(vector).element(), &[vector, index], 0))
    }

    pub fn lane(&mut self, vector: Value, lane: u32) -> Value {
        if !self.ty(vector).is_vector() {
            return vector;
        }
        if is_compound(vector) {
            let parts = self.parts(vector);
            let each = self.ty(parts[0]).lanes();
            return self.lane(parts[(lane / each) as usize], lane % each);
        }
        self.attempt_lane(vector, lane).unwrap_or_else(|| self.lanes(vector)[lane as usize])
    }

    /// A variable index chooses among all lanes, so that one out of range does no harm.
    pub fn expand_extract(&mut self, vector: Value, index: Value) -> Value {
        let count = self.ty(vector).lanes();
        if let Some(index) = self.known(index) {
            return self.lane(vector, index as u32 % count);
        }
        let lanes = self.lanes(vector);
        (1..count).fold(lanes[0], |chosen, lane| {
            let is_it = self.icmp_imm(IntCond::Eq, index, lane);
            self.select(is_it, lanes[lane as usize], chosen)
        })
    }

    pub fn expand_insert(&mut self, vector: Value, element: Value, index: Value) -> Value {
        let ty = self.ty(vector);
        if let (Some(index), Representation::Parts(part, _)) = (self.known(index), self.rules.representation(ty))
            && part.is_vector()
        {
            let mut parts = self.parts(vector);
            let lane = index as u32 % ty.lanes();
            let (target, index) = (&mut parts[(lane / part.lanes()) as usize], lane % part.lanes());
            let index = self.int(Type::I32, index);
            *target = self.node(Node::new(Op::InsertLane, part, &[*target, element, index], 0));
            return self.join(ty, &parts);
        }
        let mut lanes = self.lanes(vector);
        for (at, lane) in (0..).zip(&mut lanes) {
            *lane = match self.known(index) {
                Some(index) => [*lane, element][usize::from(index == at as u128)],
                None => {
                    let is_it = self.icmp_imm(IntCond::Eq, index, at);
                    self.select(is_it, element, *lane)
                }
            };
        }
        self.vector(ty, &lanes)
    }

    pub fn shuffle(&mut self, ty: Type, operands: &[Value]) -> Value {
        if let Some(result) = self.attempt_list(Op::Shuffle, &[ty], operands, 0) {
            return result;
        }
        let mut sources = self.lanes(operands[0]);
        sources.extend(self.lanes(operands[1]));
        let undef = self.undef(ty.element());
        let pick = |&index: &Value| self.known(index).map_or(undef, |index| sources[index as usize]);
        let lanes: Values = operands[2..].iter().map(pick).collect();
        self.vector(ty, &lanes)
    }

    /// An operation that treats each lane alike.
    pub fn lane_by_lane(&mut self, node: Node) -> Value {
        let lanes = node.ty.lanes();
        let Some(each) = self.lanes_per_register(node) else { return self.on_scalars(node) };
        if each < lanes {
            let parts = self.on_groups(node, each);
            return self.join(node.ty, &parts);
        }
        let mut node = node;
        for at in 0..operands(&node).len() {
            if is_mask(self.ty(node.words[at])) {
                node.words[at] = self.mask_in_register(node.words[at]);
            }
        }
        self.attempt(node).or_else(|| self.with_simpler_vectors(node)).unwrap_or_else(|| self.on_scalars(node))
    }

    /// The number of lanes that fill a register, if that is the same for all vectors that the node names.
    fn lanes_per_register(&self, node: Node) -> Option<u32> {
        let types = operands(&node).iter().map(|&operand| self.ty(operand)).chain([node.ty]);
        let mut counts =
            types.filter(|&ty| ty.is_vector() && !is_mask(ty)).map(|ty| match self.rules.representation(ty) {
                Representation::Parts(part, _) => part.lanes(),
                _ => ty.lanes(),
            });
        let of_masks = || operands(&node).iter().map(|&mask| self.ty(self.parts(mask)[0]).lanes()).max();
        let first = counts.next().or_else(of_masks)?;
        (first > 1 && counts.all(|count| count == first)).then_some(first)
    }

    fn on_scalars(&mut self, node: Node) -> Value {
        let lanes = self.on_groups(node, 1);
        self.vector(node.ty, &lanes)
    }

    /// Applies the node to each group of `each` lanes.
    fn on_groups(&mut self, node: Node, each: u32) -> Values {
        let count = (node.ty.lanes() / each) as usize;
        let groups: Vec<Values> = operands(&node).iter().map(|&operand| self.groups(operand, each, count)).collect();
        let ty = if each == 1 { node.ty.element() } else { vector_of(node.ty.element(), each) };
        let apply = |at: usize| {
            let mut part = Node { ty, ..node };
            part.words.iter_mut().zip(&groups).for_each(|(operand, groups)| *operand = groups[at]);
            self.node(part)
        };
        (0..count).map(apply).collect()
    }

    fn groups(&mut self, value: Value, each: u32, count: usize) -> Values {
        let (ty, parts) = (self.ty(value), self.parts(value));
        if !ty.is_vector() {
            return Values::from_elem(value, count);
        }
        if each == 1 {
            return self.lanes(value);
        }
        if parts.len() == count {
            return parts;
        }
        let group = vector_of(ty.element(), each);
        self.lanes(value).chunks(each as usize).map(|lanes| self.vector(group, lanes)).collect()
    }

    /// An operation on whole registers in terms of others, where that beats taking the lanes apart.
    fn with_simpler_vectors(&mut self, node: Node) -> Option<Value> {
        use Op::*;
        let (a, b, ty) = (node.a(), node.b(), node.ty);
        let from = self.ty(a);
        Some(match node.op {
            Freeze => {
                // The lanes of an unspecified mask need not be all zeros or all ones.
                let integers = self.basic(Node::new(SExt, integers_of(ty), &[a], 0));
                let frozen = self.unary(Freeze, integers);
                self.convert(Trunc, ty, frozen)
            }
            Select if !from.is_vector() => self.expand_select(node),
            Select if is_mask(ty) => self.blend(a, b, node.c()),
            Select => {
                let integers = integers_of(from);
                let mask = self.basic(Node::new(SExt, integers, &[a], 0));
                let [if_true, if_false] = [b, node.c()].map(|value| self.recast(integers, value));
                let chosen = self.blend(mask, if_true, if_false);
                self.recast(ty, chosen)
            }
            ZExt if is_mask(from) => {
                let all_ones = self.convert(SExt, ty, a);
                self.negate(all_ones)
            }
            _ if is_mask(from) => return None,
            ICmp => return self.attempt_vector_comparison(node.int_cond(), a, b),
            FCmp => return self.attempt_fcmp(node.float_cond(), a, b),
            FNeg | FAbs | CopySign => self.expand_float(node),
            SMin | SMax | UMin | UMax | SAddSat | UAddSat | SSubSat | USubSat | Rotl | Rotr => {
                self.expand_integer(node)
            }
            Abs => {
                let negated = self.negate(a);
                self.binary(SMax, a, negated)
            }
            _ => return None,
        })
    }

    /// Tries the comparison's mirror image and negation, and then the signed order with the sign bits flipped.
    fn attempt_vector_comparison(&mut self, cond: IntCond, a: Value, b: Value) -> Option<Value> {
        let ty = self.truth_type(a);
        for (cond, negated) in [(cond, false), (cond.negated(), true)] {
            for (cond, operands) in [(cond, [a, b]), (cond.swapped(), [b, a])] {
                if let Some(result) = self.attempt(Node::new(Op::ICmp, ty, &operands, cond as u32)) {
                    return Some(if negated { self.not(result) } else { result });
                }
            }
        }
        let signed = IntCond::ALL.into_iter().find(|signed| signed.is_signed() && signed.unsigned() == cond)?;
        let sign = self.one_bit(self.ty(a), self.width(a) - 1);
        let [a, b] = [a, b].map(|value| self.binary(Op::Xor, value, sign));
        self.attempt_vector_comparison(signed, a, b)
    }
}
