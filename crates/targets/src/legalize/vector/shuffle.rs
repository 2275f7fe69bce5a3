//! Moves of lanes between vectors: any shuffle, and the slices and concatenations by which vectors are split and joined.

use super::with_lanes;
use crate::legalize::compound::is_compound;
use crate::legalize::emit::Emitter;
use crate::legalize::rules::{BASE_BITS, is_mask};
use chordal_ir::{Build, Op, Type, Value, Values};
use smallvec::SmallVec;

/// For each lane of a result, the lane that it takes, counted through all sources; `None` if any will do.
pub(in crate::legalize) type Indices = SmallVec<[Option<u32>; 16]>;

fn is_run(indices: &[Option<u32>], start: u32) -> bool {
    (start..).zip(indices).all(|(expected, index)| index.is_none_or(|index| index == expected))
}

impl Emitter<'_> {
    /// `operands` are those of a `Shuffle`.
    pub fn shuffle(&mut self, ty: Type, operands: &[Value]) -> Value {
        let indices: Indices = operands[2..].iter().map(|&index| self.known(index).map(|index| index as u32)).collect();
        self.rearrange(ty, [operands[0], operands[1]], &indices)
    }

    pub fn rearrange(&mut self, ty: Type, sources: [Value; 2], indices: &[Option<u32>]) -> Value {
        if is_mask(ty) {
            return self.shuffle_masks(ty, sources, indices);
        }
        let from = self.rules.lanes_per_register(self.ty(sources[0]));
        let registers: Option<Values> =
            from.map(|_| sources.into_iter().flat_map(|source| self.parts(source)).collect());
        let gathered = registers.and_then(|registers| self.gather_all(ty, &registers, indices));
        gathered.unwrap_or_else(|| self.shuffle_scalars(ty, sources, indices))
    }

    /// A vector from the lanes of any number of like registers, if it is held in registers itself.
    pub fn gather_all(&mut self, ty: Type, registers: &[Value], indices: &[Option<u32>]) -> Option<Value> {
        let each = self.rules.lanes_per_register(ty)?;
        let is_wide = self.ty(registers[0]) == with_lanes(ty, each) && each * ty.element().bits(self.word) > BASE_BITS;
        let gather = |indices: &[Option<u32>]| {
            let whole: Option<SmallVec<[u32; 32]>> = indices.iter().copied().collect();
            let by_halves = whole.filter(|_| is_wide).and_then(|indices| {
                let parted = self.deinterleave_halves(registers, &indices);
                parted.or_else(|| (ty.lanes() > each).then(|| self.interleave_halves(registers, &indices))?)
            });
            by_halves.unwrap_or_else(|| self.gather(registers, indices))
        };
        let parts: Values = indices.chunks(each as usize).map(gather).collect();
        Some(self.concatenate(ty, &parts))
    }

    pub(super) fn shuffle_scalars(&mut self, ty: Type, sources: [Value; 2], indices: &[Option<u32>]) -> Value {
        let count = self.ty(sources[0]).lanes();
        let mut columns: [Option<Values>; 2] = [None, None];
        let pick = |&index: &Option<u32>| {
            let Some(index) = index else { return self.undef(ty.element()) };
            let source = (index / count) as usize;
            columns[source].get_or_insert_with(|| self.lanes(sources[source]))[(index % count) as usize]
        };
        let lanes: Values = indices.iter().map(pick).collect();
        self.vector(ty, &lanes)
    }

    /// One register from the lanes of any number of like ones, taking two at a time.
    pub(super) fn gather(&mut self, registers: &[Value], indices: &[Option<u32>]) -> Value {
        let from = self.ty(registers[0]);
        let (ty, count) = (with_lanes(from, indices.len() as u32), from.lanes());
        let source_of = |index: u32| registers[(index / count) as usize];
        let sources_of = |indices: &[Option<u32>]| {
            let mut used = Values::new();
            for source in indices.iter().flatten().map(|&index| source_of(index)) {
                if !used.contains(&source) && !self.is_undef(source) {
                    used.push(source);
                }
            }
            used
        };
        let (used, (low, high)) = (sources_of(indices), indices.split_at(indices.len() / 2));
        // Lanes are easier to bring to the start of a register than to its upper half.
        if used.len() == 4 && [low, high].iter().all(|half| sources_of(half).len() == 2) {
            let halves = [low, high].map(|half| self.gather(registers, half));
            return self.join_halves(halves);
        }
        let mut result = self.builder.undef(ty);
        let mut filled: Indices = Indices::from_elem(None, indices.len());
        for (round, pair) in used.chunks(2).enumerate() {
            let place = |&index: &Option<u32>| {
                let which = pair.iter().position(|&source| Some(source) == index.map(source_of))?;
                Some(which as u32 * count + index? % count)
            };
            let mut own: Indices = indices.iter().map(place).collect();
            let sources = [pair[0], pair.get(1).copied().unwrap_or_else(|| self.builder.undef(from))];
            let mut piece = pair[0];
            // A last source of the result's type is merged as it is.
            if round == 0 || pair.len() == 2 || from != ty {
                piece = self.permute(ty, sources, &own);
                own = (0..).zip(own).map(|(at, index)| index.and(Some(at))).collect();
            }
            let merged: Indices =
                filled.iter().zip(&own).map(|(old, new)| old.or(new.map(|at| at + ty.lanes()))).collect();
            result = if round == 0 { piece } else { self.permute(ty, [result, piece], &merged) };
            filled = (0..).zip(merged).map(|(at, index)| index.and(Some(at))).collect();
        }
        result
    }

    /// A shuffle of two registers into one.
    pub(super) fn permute(&mut self, ty: Type, sources: [Value; 2], indices: &[Option<u32>]) -> Value {
        let from = self.ty(sources[0]);
        let (count, bits, from_bits) = (from.lanes(), ty.bits(self.word), from.bits(self.word));
        if let Some(result) = self.of_known_lanes(ty, sources, indices) {
            return result;
        }
        if let Some(source) = (0..2).find(|&source| is_run(indices, source * count)) {
            let is_resize = indices.iter().flatten().all(|index| index / count == source);
            if is_resize {
                return self.with_length(sources[source as usize], ty.lanes());
            }
        }
        if let Some(result) = self.attempt_shuffle(ty, sources, indices) {
            return result;
        }
        if ty.element() == Type::F16 {
            let integers = sources.map(|source| self.recast(from.integers(self.word), source));
            let result = self.permute(ty.integers(self.word), integers, indices);
            return self.recast(ty, result);
        }
        if from_bits <= BASE_BITS {
            let full = count * bits.max(BASE_BITS) / from_bits;
            let padded = sources.map(|source| self.pad(source, full));
            let mut moved: Indices =
                indices.iter().map(|index| index.map(|at| at / count * full + at % count)).collect();
            moved.resize(full as usize, None);
            if let Some(result) = self.attempt_shuffle(with_lanes(ty, full), padded, &moved) {
                return self.with_length(result, ty.lanes());
            }
        }
        if bits.max(from_bits) <= BASE_BITS {
            return self.shuffle_scalars(ty, sources, indices);
        }
        let each = count.min(count * BASE_BITS / from_bits);
        let starts = || (0..count).step_by(each as usize);
        let halves: Values = sources
            .into_iter()
            .flat_map(|it| starts().map(move |at| (it, at)))
            .map(|(it, at)| self.slice(it, at, each))
            .collect();
        let per_half = (BASE_BITS / ty.element().bits(self.word)) as usize;
        let parts: Values = indices.chunks(per_half).map(|indices| self.gather(&halves, indices)).collect();
        self.concatenate(ty, &parts)
    }

    /// A constant or a splat, if the shuffle gives one.
    fn of_known_lanes(&mut self, ty: Type, sources: [Value; 2], indices: &[Option<u32>]) -> Option<Value> {
        let count = self.ty(sources[0]).lanes();
        let mut lanes: SmallVec<[Option<Value>; 16]> = SmallVec::new();
        for index in indices {
            let Some(index) = index else {
                lanes.push(None);
                continue;
            };
            let (source, lane) = (sources[(index / count) as usize], index % count);
            lanes.push(Some(match self.builder.function().scalar_in_lane(source, lane) {
                Some(scalar) => scalar,
                None => self.uniform(source).map(|bits| self.wide_constant(ty.element(), bits))?,
            }));
        }
        let first = *lanes.iter().flatten().next()?;
        let lanes: Values = lanes.into_iter().map(|lane| lane.unwrap_or(first)).collect();
        let is_constant = lanes.iter().all(|&lane| self.known(lane).is_some());
        let is_splat = lanes.iter().all(|&lane| lane == first) && self.has(Op::Splat, ty, ty.element());
        (is_constant || is_splat).then(|| self.vector(ty, &lanes))
    }

    fn shuffle_operands(&mut self, sources: [Value; 2], indices: &[Option<u32>]) -> Values {
        let index = |&index: &Option<u32>| match index {
            Some(index) => self.builder.int(Type::I32, index),
            None => self.builder.undef(Type::I32),
        };
        sources.into_iter().chain(indices.iter().map(index)).collect()
    }

    pub(super) fn attempt_shuffle(&mut self, ty: Type, sources: [Value; 2], indices: &[Option<u32>]) -> Option<Value> {
        let operands = self.shuffle_operands(sources, indices);
        self.attempt_list(Op::Shuffle, &[ty], &operands, 0)
    }

    /// A shuffle that every target must accept: `count` lanes from `start` on, and any past the `available` ones.
    fn basic_run(&mut self, sources: [Value; 2], start: u32, count: u32, available: u32) -> Value {
        let indices: Indices = (start..start + count).map(|at| Some(at).filter(|&at| at < available)).collect();
        let operands = self.shuffle_operands(sources, &indices);
        self.builder.verbatim_list(Op::Shuffle, with_lanes(self.ty(sources[0]), count), &operands)
    }

    /// The sources of a register that is only the first lanes of those two, and their length.
    fn as_run(&self, vector: Value) -> Option<([Value; 2], u32)> {
        let function = self.builder.function();
        let [a, b, indices @ ..] = function.operands(vector) else { return None };
        let is_in_place = |(at, &index): (u64, &Value)| function.constant(index) == Some(at);
        (function[vector].op == Op::Shuffle && (0..).zip(indices).all(is_in_place))
            .then(|| ([*a, *b], function.ty(*a).lanes()))
    }

    /// The same register as a longer or a shorter vector.
    pub fn with_length(&mut self, vector: Value, lanes: u32) -> Value {
        let ty = self.ty(vector);
        match self.as_run(vector) {
            _ if lanes == ty.lanes() => vector,
            Some(([first, _], count)) if count >= lanes.min(ty.lanes()) => self.with_length(first, lanes),
            _ if self.is_undef(vector) => self.builder.undef(with_lanes(ty, lanes)),
            _ => {
                let nothing = self.builder.undef(ty);
                self.basic_run([vector, nothing], 0, lanes, ty.lanes())
            }
        }
    }

    /// A register with more lanes. A constant or a splat stays one, and of any other the new lanes are unspecified.
    pub fn pad(&mut self, register: Value, lanes: u32) -> Value {
        let ty = self.ty(register);
        let indices: Indices = (0..lanes).map(|at| Some(at).filter(|&at| at < ty.lanes())).collect();
        let known = self.of_known_lanes(with_lanes(ty, lanes), [register; 2], &indices);
        known.unwrap_or_else(|| self.with_length(register, lanes))
    }

    /// The register with `count` lanes of a vector that is held in registers. `start` is a multiple of `count`.
    pub fn slice(&mut self, vector: Value, start: u32, count: u32) -> Value {
        let ty = self.ty(vector);
        if is_compound(vector) {
            let parts = self.parts(vector);
            let each = self.ty(parts[0]).lanes();
            return self.slice(parts[(start / each) as usize], start % each, count);
        }
        if count == ty.lanes() {
            return vector;
        }
        if let Some((sources, each)) = self.as_run(vector).filter(|&(_, each)| count <= each) {
            return self.slice(sources[(start / each) as usize], start % each, count);
        }
        let (result, indices): (_, Indices) = (with_lanes(ty, count), (start..start + count).map(Some).collect());
        if let Some(known) = self.of_known_lanes(result, [vector; 2], &indices) {
            return known;
        }
        let (nothing, half) = (self.builder.undef(ty), ty.lanes() / 2);
        if start >= half && ty.bits(self.word) > BASE_BITS {
            let upper = self.basic_run([vector, nothing], half, half, ty.lanes());
            return self.slice(upper, start - half, count);
        }
        self.permute(result, [vector, nothing], &indices)
    }

    /// The vector of type `ty` that has the lanes of these like registers, which are no longer than its own.
    pub fn concatenate(&mut self, ty: Type, pieces: &[Value]) -> Value {
        let each = self.rules.lanes_per_register(ty).expect("it is held in registers");
        let mut parts = Values::from_slice(pieces);
        while self.ty(parts[0]).lanes() < each {
            parts = parts.chunks(2).map(|pair| self.join_halves([pair[0], pair[1]])).collect();
        }
        if parts.len() == 1 { parts[0] } else { self.join(ty, &parts) }
    }

    fn join_halves(&mut self, halves: [Value; 2]) -> Value {
        let half = self.ty(halves[0]);
        let (ty, lanes) = (with_lanes(half, 2 * half.lanes()), 2 * half.lanes());
        if ty.bits(self.word) > BASE_BITS {
            return self.basic_run(halves, 0, lanes, lanes);
        }
        self.permute(ty, halves, &(0..lanes).map(Some).collect::<Indices>())
    }
}
