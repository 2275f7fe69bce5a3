//! Vectors. Most nodes are one instruction, which is first described as a [`Form`] so that a user can take it in.
//!
//! A short vector is in the low bytes of its register. Instructions on it work on 64 bits, or on all 128 if the lanes
//! have 64, whatever the other lanes hold.

mod arithmetic;
mod float;
mod forms;
mod lanes;
mod legality;
mod logic;
mod permutation;
mod place;
mod reduce;
mod resize;
mod shuffle;

pub(super) use forms::Form;
pub(in crate::aarch64) use legality::is_legal_on_vectors;

use super::{Selection, bits_of, size_of};
use crate::Selected;
use crate::aarch64::shape::{Shape, Size};
use chordal_ir::{Op, Type, Value};
use chordal_mach::{Class, Inst, Operand};
use smallvec::SmallVec;

const BYTES: Shape = Size::B.shape();

fn lane_size(ty: Type) -> Size {
    size_of(ty.element())
}

/// The smallest arrangement of lanes of this size that covers a vector.
fn covering(ty: Type, size: Size) -> Shape {
    size.shape().with_half(size != Size::D && bits_of(ty) <= 64)
}

/// The shape of an operation on each lane of a vector.
fn lane_shape(ty: Type) -> Shape {
    covering(ty, lane_size(ty))
}

impl Selection<'_, '_> {
    /// Selects a node whose result is a vector.
    pub(super) fn vector(&mut self, value: Value) -> Selected {
        let node = self.node(value);
        match node.op {
            Op::BuildVector if self.is_constant(value) => self.constant(value),
            Op::BuildVector => self.build_vector(value),
            Op::Splat => self.splat(value, node.a()),
            Op::InsertLane => self.insert_lane(value),
            Op::Shuffle => return self.shuffle(value),
            _ if float::is_one_double(self.ir, value) => return self.float(value),
            _ if let Some(form) = self.fused_form(value) => return self.emit_form(value, form),
            Op::Shl | Op::LShr | Op::AShr => self.shift_lanes(value),
            Op::Rotl | Op::Rotr | Op::FunnelShl | Op::FunnelShr => self.rotate_lanes(value),
            Op::Mul => self.multiply_doublewords(value),
            Op::Popcount => self.count_ones(value),
            _ => return Err(self.unsupported(value)),
        }
        Ok(())
    }

    /// Defines `value` by an instruction that reads these nodes.
    pub(super) fn lanes(&mut self, value: Value, inst: Inst, operands: &[Value]) {
        let inputs: SmallVec<[Operand; 2]> = operands.iter().map(|&operand| self.input(operand)).collect();
        self.define(value, inst, &inputs);
    }

    /// The result of `inst`, in a new vector register.
    fn step(&mut self, inst: Inst, inputs: &[Operand]) -> Operand {
        self.temporary(Class::Float, inst, inputs)
    }

    /// [`Selection::step`] for an instruction that changes its last input.
    fn step_in_place(&mut self, inst: Inst, inputs: &[Operand]) -> Operand {
        let reg = self.temp(Class::Float, 16);
        self.emit_to(Operand::result(reg).tied(inputs.len() as u8), inst, inputs);
        Operand::input(reg)
    }

    /// The constant that all defined lanes of a vector have.
    pub(super) fn lane_constant(&self, vector: Value) -> Option<u64> {
        let lanes = if self.node(vector).op == Op::BuildVector { self.ir.operands(vector) } else { return None };
        let mut defined = lanes.iter().filter(|&&lane| self.node(lane).op != Op::Undef);
        let first = *defined.next()?;
        self.ir.constant(first).filter(|_| defined.all(|&lane| lane == first))
    }

    /// The first operand of a node of this operation whose second is one constant in every lane, and that constant.
    fn by_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let node = Some(self.node(value)).filter(|node| node.op == op)?;
        Some((node.a(), self.lane_constant(node.b())?))
    }

    /// A register full of a constant vector, again and again, with each lane changed to one of `size`. An undefined
    /// lane is like the first that is not, which keeps a splat one.
    pub(super) fn repeated_bits(&self, vector: Value, size: Size, change: impl Fn(u64) -> u64) -> Option<u128> {
        let is_constant = self.node(vector).op == Op::BuildVector && self.is_constant(vector);
        let lanes = is_constant.then(|| self.ir.operands(vector))?;
        let usual = lanes.iter().find_map(|&lane| self.ir.constant(lane)).unwrap_or(0);
        let lanes = lanes.iter().map(|&lane| change(self.ir.constant(lane).unwrap_or(usual))).cycle();
        let mask = u128::MAX >> (128 - size.bits());
        Some((0..128).step_by(size.bits() as usize).zip(lanes).map(|(at, bits)| (u128::from(bits) & mask) << at).sum())
    }

    /// A register full of a constant vector.
    pub(super) fn vector_bits(&self, vector: Value) -> Option<u128> {
        let ty = Some(self.ir.ty(vector)).filter(|ty| ty.is_vector())?;
        self.repeated_bits(vector, lane_size(ty), |bits| bits)
    }
}
