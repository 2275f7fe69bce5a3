//! Moves between scalars and lanes: building vectors, and taking them apart.

use super::{Selection, lane_size};
use crate::aarch64::select::{inst, register_size, size_of};
use crate::aarch64::shape::Size;
use crate::aarch64::table::op;
use chordal_ir::{Op, Value};
use chordal_mach::{Class, Inst, Operand};
use smallvec::SmallVec;

/// Where a scalar that goes to a lane comes from.
enum Origin {
    /// A lane of a vector register. A float is the first of its own.
    Lane(Operand, u32),
    Integer(Operand),
    /// A load from this address.
    Memory(Operand),
}

impl Selection<'_, '_> {
    fn origin(&mut self, scalar: Value) -> Origin {
        let node = self.node(scalar);
        if let Some(place) = self.place_of(scalar).filter(|place| place.offset % size_of(node.ty).bytes() == 0) {
            return Origin::Lane(self.input(place.vector), place.offset / size_of(node.ty).bytes());
        }
        match node.op {
            Op::Reduce if self.can_absorb(scalar) => Origin::Lane(self.reduced(scalar), 0),
            Op::Load if self.can_fold_load(scalar) => Origin::Memory(self.input(node.a())),
            _ if node.ty.is_float() && !self.is_zero(scalar) => Origin::Lane(self.input(scalar), 0),
            _ => Origin::Integer(self.input_or_zero(scalar)),
        }
    }

    pub(in crate::aarch64::select) fn extract_lane(&mut self, value: Value) {
        let (vector, lane) = self.extracted(value);
        let node = self.node(value);
        match node.ty.is_float() {
            true if lane == 0 => self.same_as(value, vector),
            true => self.lanes(value, inst(op::V_DUP_SCALAR, size_of(node.ty).shape().with_amount(lane)), &[vector]),
            false => self.lanes(value, inst(op::V_UMOV, size_of(node.ty).shape().with_amount(lane)), &[vector]),
        }
    }

    /// The earliest vector that has the lane which the node `extraction` takes, and its number there.
    fn extracted(&self, extraction: Value) -> (Value, u32) {
        let node = self.node(extraction);
        let bytes = size_of(node.ty).bytes();
        match self.place_of(extraction).filter(|place| place.offset % bytes == 0) {
            Some(place) => (place.vector, place.offset / bytes),
            None => (node.a(), self.node(node.b()).bits() as u32 % self.ir.ty(node.a()).lanes()),
        }
    }

    /// Selects the signed extension `value` together with its operand, if that is a lane.
    pub(in crate::aarch64::select) fn extend_lane(&mut self, value: Value) -> bool {
        let node = self.node(value);
        if self.node(node.a()).op != Op::ExtractLane || !self.is_foldable(node.a()) {
            return false;
        }
        let (vector, lane) = self.extracted(node.a());
        let shape = size_of(self.ir.ty(node.a())).shape().with_other(register_size(node.ty));
        self.lanes(value, inst(op::V_SMOV, shape.with_amount(lane)), &[vector]);
        true
    }

    /// Selects a cast to a float or a vector without a trip through an integer register, if its operand is a lane.
    pub(in crate::aarch64::select) fn cast_lane(&mut self, value: Value) -> bool {
        let size = size_of(self.ir.ty(value));
        let Some(place) = self.place_of(self.node(value).a()).filter(|place| place.offset % size.bytes() == 0) else {
            return false;
        };
        match place.offset / size.bytes() {
            0 => self.same_as(value, place.vector),
            lane => self.lanes(value, inst(op::V_DUP_SCALAR, size.shape().with_amount(lane)), &[place.vector]),
        }
        true
    }

    /// Selects a store straight from the vector that has its bytes, if that saves taking them out.
    pub(in crate::aarch64::select) fn store_lane(&mut self, store: Value) -> bool {
        let node = self.node(store);
        let size = size_of(self.ir.ty(node.b()));
        if self.node(node.b()).op == Op::Reduce && node.access().is_plain() && self.can_absorb(node.b()) {
            let (data, address) = (self.reduced(node.b()), self.address(node.a(), size));
            self.access(Inst::new(op::STR_FLOAT), Some(data), address);
            return true;
        }
        let place = self.place_of(node.b()).filter(|place| place.vector != node.b() && !self.is_requested(node.b()));
        let Some(place) = place.filter(|place| node.access().is_plain() && place.offset % size.bytes() == 0) else {
            return false;
        };
        if place.offset == 0 {
            let (data, address) = (self.input(place.vector), self.address(node.a(), size));
            self.access(Inst::new(op::STR_FLOAT), Some(data), address);
        } else if !matches!(self.node(node.a()).op, Op::PtrAdd | Op::SlotAddr | Op::GlobalAddr) {
            let inputs = [self.input(place.vector), self.input(node.a())];
            self.emit(inst(op::V_ST1_LANE, size.shape().with_amount(place.offset / size.bytes())), &inputs);
        } else {
            return false;
        }
        true
    }

    pub(super) fn splat(&mut self, value: Value, scalar: Value) {
        let filled =
            if self.ir.ty(value).lanes() == 1 { self.in_first_lane(scalar) } else { self.in_every_lane(scalar) };
        self.alias(value, filled.value);
    }

    /// A whole register of the scalar, even for a short vector: a `2` form may read the upper half instead.
    fn in_every_lane(&mut self, scalar: Value) -> Operand {
        let shape = size_of(self.ir.ty(scalar)).shape();
        match self.origin(scalar) {
            Origin::Lane(source, lane) => self.step(inst(op::V_DUP, shape.with_amount(lane)), &[source]),
            Origin::Integer(source) => self.step(inst(op::V_DUP_INT, shape), &[source]),
            Origin::Memory(address) => self.step(inst(op::V_LD1R, shape), &[address]),
        }
    }

    /// A register with the scalar in its first lane, and anything in the others.
    fn in_first_lane(&mut self, scalar: Value) -> Operand {
        let (node, size) = (self.node(scalar), size_of(self.ir.ty(scalar)));
        if self.can_fold_load(scalar) {
            return self.load_into_first_lane(node.a(), size);
        }
        match self.origin(scalar) {
            Origin::Lane(source, 0) => source,
            Origin::Lane(source, lane) => self.step(inst(op::V_DUP_SCALAR, size.shape().with_amount(lane)), &[source]),
            Origin::Integer(source) => self.step(inst(op::FMOV_FROM_INT, size.max(Size::S).shape()), &[source]),
            Origin::Memory(_) => unreachable!("a load that can be folded has been"),
        }
    }

    /// The other lanes become zero.
    fn load_into_first_lane(&mut self, pointer: Value, size: Size) -> Operand {
        let (loaded, address) = (self.temp(Class::Float, 16), self.address(pointer, size));
        self.access(Inst::new(op::LDR_FLOAT), Some(Operand::result(loaded)), address);
        Operand::input(loaded)
    }

    fn insert(&mut self, vector: Operand, scalar: Value, lane: u32) -> Operand {
        let shape = size_of(self.ir.ty(scalar)).shape().with_amount(lane);
        let (insert, source) = match self.origin(scalar) {
            Origin::Lane(source, from) => (inst(op::V_INS, shape).imm(from.into()), source),
            Origin::Integer(source) => (inst(op::V_INS_INT, shape), source),
            Origin::Memory(address) => (inst(op::V_LD1_LANE, shape), address),
        };
        self.step_in_place(insert, &[source, vector])
    }

    pub(super) fn insert_lane(&mut self, value: Value) {
        let node = self.node(value);
        let (vector, scalar) = (node.a(), node.b());
        let lane = self.node(node.c()).bits() as u32 % node.ty.lanes();
        let result = if lane == 0 && (node.ty.lanes() == 1 || self.node(vector).op == Op::Undef) {
            self.in_first_lane(scalar)
        } else if lane == 0 && self.vector_bits(vector) == Some(0) && self.can_fold_load(scalar) {
            self.load_into_first_lane(self.node(scalar).a(), lane_size(node.ty))
        } else {
            let old = self.overwritten(vector);
            self.insert(old, scalar, lane)
        };
        self.alias(value, result.value);
    }

    /// Starts from whatever gets the most lanes right, and then puts in the others.
    pub(super) fn build_vector(&mut self, value: Value) {
        let ir = self.ir;
        let size = lane_size(ir.ty(value));
        let mut missing: SmallVec<[(u32, Value); 16]> =
            (0..).zip(ir.operands(value).iter().copied()).filter(|&(_, lane)| ir[lane].op != Op::Undef).collect();
        let count = |wanted: Value| missing.iter().filter(|&&(_, lane)| lane == wanted).count();
        let variables = missing.iter().map(|&(_, lane)| lane).filter(|&lane| !self.is_constant(lane));
        let usual =
            variables.rev().max_by_key(|&lane| count(lane)).expect("a vector that is no constant has a variable");
        let constants =
            || missing.iter().filter_map(|&(at, lane)| Some(u128::from(ir.constant(lane)?) << (at * size.bits())));
        let mut vector;
        if constants().count() > count(usual) {
            let bits = constants().sum();
            vector = self.vector_constant(bits);
            missing.retain(|&mut (_, lane)| ir.constant(lane).is_none());
        } else if count(usual) == 1 && missing[0] == (0, usual) {
            vector = self.in_first_lane(usual);
            missing.remove(0);
        } else {
            vector = self.in_every_lane(usual);
            missing.retain(|&mut (_, lane)| lane != usual);
        }
        for (at, lane) in missing {
            vector = self.insert(vector, lane, at);
        }
        self.alias(value, vector.value);
    }
}
