//! Moves between lanes: building vectors, taking them apart, and permutations.

use super::vector::lane_size;
use super::{Selection, inst};
use crate::aarch64::shape::Size;
use crate::aarch64::table::op;
use chordal_ir::{Op, Value};
use chordal_mach::{Class, Inst, Opcode, Operand};
use smallvec::SmallVec;

/// For a lane of the result and the number of lanes, the lane of the two sources that it gets.
type Permutation = fn(u32, u32) -> u32;

const PERMUTATIONS: [(Opcode, Permutation); 6] = [
    (op::V_ZIP1, |at, lanes| at / 2 + at % 2 * lanes),
    (op::V_ZIP2, |at, lanes| (at + lanes) / 2 + at % 2 * lanes),
    (op::V_UZP1, |at, _| 2 * at),
    (op::V_UZP2, |at, _| 2 * at + 1),
    (op::V_TRN1, |at, lanes| at / 2 * 2 + at % 2 * lanes),
    (op::V_TRN2, |at, lanes| at / 2 * 2 + 1 + at % 2 * lanes),
];

/// An index for which `tbl` gives zero.
const OUT_OF_TABLE: u8 = 0xff;

impl Selection<'_, '_> {
    /// The number that the constant `index` gives a lane of `vector`.
    fn lane_number(&self, vector: Value, index: Value) -> u32 {
        self.node(index).bits() as u32 % self.ir.ty(vector).lanes()
    }

    pub(super) fn extract_lane(&mut self, value: Value) {
        let node = self.node(value);
        let (size, lane) = (lane_size(self.ir.ty(node.a())), self.lane_number(node.a(), node.b()));
        let opcode = if node.ty.is_float() { op::V_DUP_SCALAR } else { op::V_UMOV };
        self.lanes(value, inst(opcode, size.shape().with_amount(lane)), &[node.a()]);
    }

    /// The instruction that puts `element` in a lane, and its input.
    fn insertion(&mut self, element: Value, size: Size, lane: u32) -> (Inst, Operand) {
        let (node, shape) = (self.node(element), size.shape().with_amount(lane));
        if node.op == Op::ExtractLane && self.is_foldable(element) {
            return (inst(op::V_INS, shape).imm(self.lane_number(node.a(), node.b()).into()), self.input(node.a()));
        }
        match node.ty.is_float() && !self.is_zero(element) {
            true => (inst(op::V_INS, shape), self.input(element)),
            false => (inst(op::V_INS_INT, shape), self.input_or_zero(element)),
        }
    }

    pub(super) fn insert_lane(&mut self, value: Value) {
        let node = self.node(value);
        let (insert, element) = self.insertion(node.b(), lane_size(node.ty), self.lane_number(value, node.c()));
        let inputs = [element, Operand::input(self.reg_to_overwrite(node.a()))];
        self.define_in_place(value, insert, &inputs);
    }

    /// Fills all lanes with the first, and then puts in those that differ.
    pub(super) fn build_vector(&mut self, value: Value) {
        let ir = self.ir;
        let size = lane_size(ir.ty(value));
        let mut lanes = (0..).zip(ir.operands(value)).filter(|&(_, &lane)| ir[lane].op != Op::Undef);
        let (_, &first) = lanes.next().expect("a vector that is no constant has a defined lane");
        let (opcode, input) = (if ir.ty(first).is_float() { op::V_DUP } else { op::V_DUP_INT }, self.input(first));
        let mut vector = self.temporary(Class::Float, inst(opcode, size.shape()), &[input]);
        for (number, &lane) in lanes.filter(|&(_, &lane)| lane != first) {
            let (insert, element) = self.insertion(lane, size, number);
            let next = self.temp_for(ir.ty(value));
            self.emit(insert, &[Operand::result(next).tied(2), element, vector]);
            vector = Operand::input(next);
        }
        self.alias(value, vector.value);
    }

    pub(super) fn shuffle(&mut self, value: Value) {
        let ir = self.ir;
        let (&[a, b], indices) = ir.operands(value).split_first_chunk().expect("a shuffle has two sources");
        let (size, lanes) = (lane_size(ir.ty(value)), indices.len() as u32);
        let indices: SmallVec<[Option<u32>; 16]> =
            indices.iter().map(|&index| ir.constant(index).map(|index| index as u32 % (2 * lanes))).collect();
        let sources = [a, b];
        // Whether the result is what `pattern` takes from the pair `from`.
        let follows = |from: [Value; 2], pattern: &dyn Fn(u32) -> u32| {
            let place = |sources: [Value; 2], index: u32| (sources[(index / lanes) as usize], index % lanes);
            (0..)
                .zip(&indices)
                .all(|(at, index)| index.is_none_or(|index| place(sources, index) == place(from, pattern(at))))
        };
        let first = indices.iter().flatten().next().copied().unwrap_or(0);
        let only = sources[(first / lanes) as usize];
        if follows(sources, &|_| first) {
            return self.lanes(value, inst(op::V_DUP, size.shape().with_amount(first % lanes)), &[only]);
        }
        if size != Size::D && follows([only; 2], &|at| at ^ (lanes / 2 - 1)) {
            return self.lanes(value, inst(op::V_REV64, size.shape()), &[only]);
        }
        for from in [[a, b], [b, a], [only; 2]] {
            if let Some(&(opcode, _)) = PERMUTATIONS.iter().find(|(_, pattern)| follows(from, &|at| pattern(at, lanes)))
            {
                return self.lanes(value, inst(opcode, size.shape()), &from);
            }
            if let Some(start) = (0..lanes).find(|start| follows(from, &|at| start + at)) {
                return self.lanes(value, inst(op::V_EXT, Size::B.shape().with_amount(start * size.bytes())), &from);
            }
        }
        self.look_up(value, sources, &indices);
    }

    /// Any permutation, by one table lookup in each source that it reads.
    fn look_up(&mut self, value: Value, sources: [Value; 2], indices: &[Option<u32>]) {
        let (lanes, bytes) = (indices.len() as u32, Size::B.shape());
        let width = Size::Q.bytes() / lanes;
        let mut found: Option<Operand> = None;
        for (number, source) in (0..).zip(sources) {
            let positions = std::array::from_fn(|at| {
                let index = indices[at / width as usize].filter(|index| index / lanes == number);
                index.map_or(OUT_OF_TABLE, |index| (index % lanes * width + at as u32 % width) as u8)
            });
            if positions != [OUT_OF_TABLE; 16] {
                let inputs = [self.input(source), self.vector_constant(u128::from_le_bytes(positions))];
                let part = self.temporary(Class::Float, inst(op::V_TBL, bytes), &inputs);
                found = Some(
                    found.map_or(part, |other| self.temporary(Class::Float, inst(op::V_ORR, bytes), &[other, part])),
                );
            }
        }
        self.alias(value, found.expect("a shuffle of undefined lanes is a splat").value);
    }
}
