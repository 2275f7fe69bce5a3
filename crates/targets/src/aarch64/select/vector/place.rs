//! Finds the bytes of a value in an earlier vector, so that an instruction can read them there.

use super::{Selection, lane_size};
use chordal_ir::{Op, Value};

/// Bytes of a vector, from an offset on.
#[derive(Clone, Copy)]
pub(in crate::aarch64::select) struct Place {
    pub vector: Value,
    pub offset: u32,
}

impl Selection<'_, '_> {
    /// The vector that `value` is a cast of, or else itself.
    pub(super) fn uncast(&self, value: Value) -> Value {
        let node = self.node(value);
        if node.op == Op::Bitcast && self.ir.ty(node.a()).is_vector() { self.uncast(node.a()) } else { value }
    }

    /// The vector that has these two as its lower and its upper half.
    pub(super) fn whole_of(&self, low: Value, high: Value) -> Option<Value> {
        let (low, high) = (self.place_of(low)?, self.place_of(high)?);
        (low.vector == high.vector && (low.offset, high.offset) == (0, 8)).then_some(low.vector)
    }

    /// The lane of this many bytes that fills `value`.
    pub(super) fn repeated_lane(&self, value: Value, bytes: u32) -> Option<Place> {
        let (node, operands) = (self.node(value), self.ir.operands(value));
        let place = match node.op {
            Op::Bitcast if self.ir.ty(node.a()).is_vector() => return self.repeated_lane(node.a(), bytes),
            _ if lane_size(node.ty).bytes() != bytes => return None,
            Op::Splat if self.ir.ty(node.a()).is_float() => {
                self.place_of(node.a()).unwrap_or(Place { vector: node.a(), offset: 0 })
            }
            Op::Splat => self.place_of(node.a())?,
            Op::Shuffle => {
                let mut indices = operands[2..].iter().filter_map(|&index| self.ir.constant(index));
                let first = indices.next()?;
                self.place_of_lane(operands, first as u32).filter(|_| indices.all(|index| index == first))?
            }
            _ => return None,
        };
        (place.offset % bytes == 0).then_some(place)
    }

    /// The earliest vector that has all the bytes of `value`, one after another.
    pub(super) fn place_of(&self, value: Value) -> Option<Place> {
        let (node, operands) = (self.node(value), self.ir.operands(value));
        let earlier = match node.op {
            Op::Bitcast => self.place_of(node.a()),
            Op::Splat | Op::BuildVector if node.ty.lanes() == 1 => self.place_of(operands[0]),
            Op::ExtractLane => {
                let lane = self.ir.constant(node.b()).filter(|&lane| lane < self.ir.ty(node.a()).lanes().into());
                lane.and_then(|lane| self.place_of_lane(operands, lane as u32))
            }
            Op::Shuffle => {
                let lanes = self.ir.ty(operands[0]).lanes();
                let start = self.run_start(&operands[2..]).filter(|start| start % lanes + node.ty.lanes() <= lanes);
                start.filter(|start| start % node.ty.lanes() == 0).and_then(|start| self.place_of_lane(operands, start))
            }
            _ => None,
        };
        earlier.or_else(|| node.ty.is_vector().then_some(Place { vector: value, offset: 0 }))
    }

    /// The place of a lane that counts through the first two of `sources`.
    fn place_of_lane(&self, sources: &[Value], lane: u32) -> Option<Place> {
        let ty = self.ir.ty(sources[0]);
        let place = self.place_of(sources[(lane / ty.lanes() % 2) as usize])?;
        Some(Place { offset: place.offset + lane % ty.lanes() * lane_size(ty).bytes(), ..place })
    }

    /// The first of a shuffle's indices, if those that are defined count up from it.
    pub(super) fn run_start(&self, indices: &[Value]) -> Option<u32> {
        let start = |(at, &index): (u32, &Value)| Some((self.ir.constant(index)? as u32).checked_sub(at));
        let mut starts = (0..).zip(indices).filter_map(start);
        let first = starts.next()?;
        first.filter(|_| starts.all(|other| other == first))
    }
}
