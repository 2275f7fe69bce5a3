//! Puts vectors together from scalars, and takes them apart.

use super::with_lanes;
use crate::legalize::compound::is_compound;
use crate::legalize::emit::Emitter;
use crate::legalize::rules::{BASE_BITS, Representation, is_mask, vector_of};
use chordal_ir::{Build, IntCond, Node, Op, Type, Value, Values};

/// Up to this many lanes, choosing among them beats a trip through memory.
const MOST_CHOSEN_LANES: u32 = 2;

impl Emitter<'_> {
    /// The vector that has these lanes.
    pub fn vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        match self.rules.representation(ty) {
            Representation::Register => self.vector_in_register(ty, lanes),
            Representation::Parts(part, _) if part.is_vector() => {
                let parts: Values = lanes.chunks(part.lanes() as usize).map(|lanes| self.vector(part, lanes)).collect();
                self.join(ty, &parts)
            }
            _ => self.join(ty, lanes),
        }
    }

    /// The vector that starts with these lanes.
    pub fn padded(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let mut lanes = Values::from_slice(lanes);
        lanes.resize(ty.lanes() as usize, self.undef(ty.element()));
        self.vector(ty, &lanes)
    }

    pub fn splat(&mut self, ty: Type, scalar: Value) -> Value {
        self.vector(ty, &Values::from_elem(scalar, ty.lanes() as usize))
    }

    /// The vector of integers whose lanes are what `number` gives for their positions.
    pub(super) fn numbers(&mut self, ty: Type, number: impl Fn(u32) -> u64) -> Value {
        let lanes: Values = (0..ty.lanes()).map(|at| self.constant(ty.element(), number(at))).collect();
        self.vector(ty, &lanes)
    }

    pub(super) fn is_undef(&self, value: Value) -> bool {
        if is_compound(value) {
            return self.parts(value).into_iter().all(|part| self.is_undef(part));
        }
        self.builder.function()[value].op == Op::Undef
    }

    fn vector_in_register(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let (count, bits) = (ty.lanes(), ty.bits(self.word));
        if lanes.iter().all(|&lane| self.is_undef(lane)) {
            return self.builder.undef(ty);
        }
        let is_constant = lanes.iter().all(|&lane| self.known(lane).is_some() || self.is_undef(lane));
        let is_splat = !is_constant && count > 1 && lanes.iter().all(|&lane| lane == lanes[0]);
        let direct = match is_splat {
            true => self.attempt(Node::new(Op::Splat, ty, &lanes[..1], 0)),
            false => self.attempt_list(Op::BuildVector, &[ty], lanes, 0),
        };
        if let Some(vector) = direct {
            return vector;
        }
        if is_splat && !self.rules.in_register(ty.element()) {
            let first = self.padded(ty, &lanes[..1]);
            return self.permute(ty, [first; 2], &vec![Some(0); count as usize]);
        }
        if !self.rules.in_register(ty.element()) || ty.element() == Type::F16 {
            let integer = Type::int(ty.element().bits(self.word));
            let mut words = Values::new();
            for &lane in lanes {
                let lane = self.bitcast(integer, lane);
                words.extend(self.parts(lane));
            }
            let vector = self.vector_in_register(vector_of(self.ty(words[0]), words.len() as u32), &words);
            return self.recast(ty, vector);
        }
        if bits < BASE_BITS {
            let full = with_lanes(ty, count * BASE_BITS / bits);
            let vector = if is_splat || is_constant {
                let repeated: Values = lanes.iter().copied().cycle().take(full.lanes() as usize).collect();
                self.vector_in_register(full, &repeated)
            } else {
                self.padded(full, lanes)
            };
            return self.with_length(vector, count);
        }
        if bits > BASE_BITS {
            let (low, high) = lanes.split_at(lanes.len() / 2);
            let halves = [low, high].map(|lanes| self.vector_in_register(with_lanes(ty, count / 2), lanes));
            return self.concatenate(ty, &halves);
        }
        let built = if is_splat { self.attempt_list(Op::BuildVector, &[ty], lanes, 0) } else { None };
        built.or_else(|| self.by_insertions(ty, lanes)).unwrap_or_else(|| {
            let (address, access) = self.temporary_for(ty);
            let step = u64::from(ty.element().bytes(self.word));
            (0..).zip(lanes).for_each(|(index, &lane)| self.store_at(address, index * step, lane, access));
            self.load(ty, address, access)
        })
    }

    fn by_insertions(&mut self, ty: Type, lanes: &[Value]) -> Option<Value> {
        let empty = self.builder.undef(ty);
        (0..).zip(lanes).try_fold(empty, |vector, (index, &lane)| {
            if self.is_undef(lane) {
                return Some(vector);
            }
            let index = self.int(Type::I32, index);
            self.attempt(Node::new(Op::InsertLane, ty, &[vector, lane, index], 0))
        })
    }

    /// The lanes of a vector, or a scalar itself.
    pub fn lanes(&mut self, vector: Value) -> Values {
        let ty = self.ty(vector);
        if !ty.is_vector() {
            return Values::from_slice(&[vector]);
        }
        if is_compound(vector) && !is_mask(ty) {
            return self.parts(vector).into_iter().flat_map(|part| self.lanes(part)).collect();
        }
        if is_mask(ty) {
            return (0..ty.lanes()).map(|lane| self.lane(vector, lane)).collect();
        }
        let extracted: Option<Values> = (0..ty.lanes()).map(|lane| self.attempt_lane(vector, lane)).collect();
        extracted.unwrap_or_else(|| {
            let full = self.with_length(vector, ty.lanes().max(BASE_BITS / self.width(vector)));
            let (address, access) = self.temporary_for(self.ty(full));
            self.store(address, full, access);
            let step = u64::from(ty.element().bytes(self.word));
            (0..ty.lanes().into()).map(|lane: u64| self.load_at(ty.element(), address, lane * step, access)).collect()
        })
    }

    pub fn lane(&mut self, vector: Value, lane: u32) -> Value {
        let ty = self.ty(vector);
        if !ty.is_vector() {
            return vector;
        }
        if is_mask(ty) {
            return self.lane_of_mask(vector, lane);
        }
        if is_compound(vector) {
            let parts = self.parts(vector);
            let each = self.ty(parts[0]).lanes();
            return self.lane(parts[(lane / each) as usize], lane % each);
        }
        self.attempt_lane(vector, lane).unwrap_or_else(|| self.lanes(vector)[lane as usize])
    }

    /// A lane of a register, unless that takes a trip through memory.
    fn attempt_lane(&mut self, vector: Value, lane: u32) -> Option<Value> {
        if let Some(scalar) = self.builder.function().scalar_in_lane(vector, lane) {
            return Some(scalar);
        }
        let (ty, index) = (self.ty(vector), self.int(Type::I32, lane));
        let (element, count, bits) = (ty.element(), ty.lanes(), ty.bits(self.word));
        if let Some(scalar) = self.attempt(Node::new(Op::ExtractLane, element, &[vector, index], 0)) {
            return Some(scalar);
        }
        if element == Type::F16 {
            let integers = self.with_lane_width(vector, 16)?;
            let scalar = self.attempt_lane(integers, lane)?;
            return Some(self.bitcast(element, scalar));
        }
        if !self.rules.in_register(element) {
            let words = self.with_lane_width(vector, self.word.int_bits())?;
            let pair = [self.attempt_lane(words, 2 * lane)?, self.attempt_lane(words, 2 * lane + 1)?];
            return Some(self.join_words(&pair));
        }
        let each = count * BASE_BITS / bits;
        let register = match bits.cmp(&BASE_BITS) {
            std::cmp::Ordering::Less => self.pad(vector, each),
            std::cmp::Ordering::Equal => return None,
            std::cmp::Ordering::Greater => self.slice(vector, lane - lane % each, each),
        };
        self.attempt_lane(register, lane % each)
    }

    /// An index out of range may give any lane, but must touch no other memory.
    pub fn expand_extract(&mut self, vector: Value, index: Value) -> Value {
        let ty = self.ty(vector);
        if let Some(index) = self.known(index) {
            return self.lane(vector, index as u32 % ty.lanes());
        }
        if ty.lanes() > MOST_CHOSEN_LANES && self.rules.lanes_per_register(ty).is_some() {
            let (start, access) = self.temporary_for(ty);
            self.store(start, vector, access);
            let (limit, step) = (ty.lanes() - 1, ty.element().bytes(self.word));
            let index = self.binary_imm(if ty.lanes().is_power_of_two() { Op::And } else { Op::UMin }, index, limit);
            let index = self.zero_extend(self.word, index);
            let offset = self.binary_imm(Op::Mul, index, step);
            let address = self.binary(Op::PtrAdd, start, offset);
            return self.load(ty.element(), address, access.at_offset(step.into()));
        }
        let lanes = self.lanes(vector);
        (1..ty.lanes()).fold(lanes[0], |chosen, lane| {
            let is_it = self.icmp_imm(IntCond::Eq, index, lane);
            self.select(is_it, lanes[lane as usize], chosen)
        })
    }

    pub fn expand_insert(&mut self, vector: Value, element: Value, index: Value) -> Value {
        let ty = self.ty(vector);
        let is_in_registers = self.rules.lanes_per_register(ty).is_some();
        if let Some(index) = self.known(index) {
            let lane = index as u32 % ty.lanes();
            let inserted = if is_in_registers { self.insert_in_register(vector, element, lane) } else { None };
            return inserted.unwrap_or_else(|| {
                let mut lanes = self.lanes(vector);
                lanes[lane as usize] = element;
                self.vector(ty, &lanes)
            });
        }
        // A byte can number this many lanes.
        if is_in_registers && ty.lanes() <= 1 << u8::BITS {
            let integers = self.integers_of(vector);
            let index = self.zero_extend(integers.element(), index);
            let (wanted, positions) = (self.splat(integers, index), self.numbers(integers, u64::from));
            let (is_it, everywhere) = (self.icmp(IntCond::Eq, wanted, positions), self.splat(ty, element));
            return self.select(is_it, everywhere, vector);
        }
        let mut lanes = self.lanes(vector);
        for (at, lane) in (0..).zip(&mut lanes) {
            let is_it = self.icmp_imm(IntCond::Eq, index, at);
            *lane = self.select(is_it, element, *lane);
        }
        self.vector(ty, &lanes)
    }

    /// Changes only the register that has the lane.
    fn insert_in_register(&mut self, vector: Value, element: Value, lane: u32) -> Option<Value> {
        let (ty, index) = (self.ty(vector), self.int(Type::I32, lane));
        let (count, bits) = (ty.lanes(), ty.bits(self.word));
        if let Some(result) = self.attempt(Node::new(Op::InsertLane, ty, &[vector, element, index], 0)) {
            return Some(result);
        }
        if is_compound(vector) || bits > BASE_BITS {
            let each = if is_compound(vector) { self.rules.lanes_per_register(ty)? } else { count / 2 };
            let mut parts: Values = (0..count).step_by(each as usize).map(|at| self.slice(vector, at, each)).collect();
            let at = (lane / each) as usize;
            parts[at] = self.insert_in_register(parts[at], element, lane % each)?;
            return Some(self.concatenate(ty, &parts));
        }
        if bits < BASE_BITS {
            let full = self.pad(vector, count * BASE_BITS / bits);
            let full = self.insert_in_register(full, element, lane)?;
            return Some(self.with_length(full, count));
        }
        if self.rules.in_register(ty.element()) && ty.element() != Type::F16 {
            return None;
        }
        let integer = self.bitcast(Type::int(self.width(vector)), element);
        let words = self.parts(integer);
        let mut result = self.with_lane_width(vector, self.width(words[0]))?;
        for (at, &word) in (lane * words.len() as u32..).zip(&words) {
            result = self.insert_in_register(result, word, at)?;
        }
        Some(self.recast(ty, result))
    }
}
