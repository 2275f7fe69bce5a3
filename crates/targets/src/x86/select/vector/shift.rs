//! Shifts of lanes: by a constant, by one count for all, and by a count for each.

use super::bits::{Bits, HALF, uniform};
use super::lane_width;
use super::operation::{Input, lone_operation, operation};
use super::origins::{Origin, origins_of};
use super::plan::{ANY, Order, ZERO};
use crate::x86::modifiers::Width::{self, W16, W32, W64};
use crate::x86::row::Forms;
use crate::x86::select::Select;
use crate::x86::table::*;
use chordal_ir::{Features, Op, Value};
use chordal_mach::VReg;
use smallvec::SmallVec;

fn by_one_count(op: Op, width: Width) -> Forms {
    let by_width: &[Forms] = match op {
        Op::Shl => &[PSLLW, PSLLD, PSLLQ],
        Op::LShr => &[PSRLW, PSRLD, PSRLQ],
        _ => &[PSRAW, PSRAD],
    };
    by_width[width as usize - W16 as usize]
}

impl Select<'_, '_> {
    pub(super) fn shift_lanes(&mut self, value: Value) -> VReg {
        let node = self.node(value);
        let (op, width, is_ymm, counts) = (node.op, lane_width(node.ty), self.is_ymm(node.ty), node.b());
        if let Some(count) = uniform(self.ir, counts) {
            return self.shift_by_constant(value, node.a().into(), count % u64::from(width.bits()));
        }
        let has_each = self.has(Features::AVX2) && width >= W32;
        // Before a loop, a count for each lane is as cheap to make as one for all, and in the loop it is quicker.
        if self.node(counts).op == Op::Splat && (!has_each || self.is_local(counts)) {
            let count = if width == W64 && !self.is_local(counts) {
                // The instruction reads one lane of this width.
                self.reg(counts)
            } else {
                let count = self.extended(self.node(counts).a(), W32, false);
                self.move_to_xmm(count, W32)
            };
            return self.combine(operation(by_one_count(op, width), is_ymm), node.a(), count);
        }
        match (op, width) {
            (Op::Shl, W32 | W64) if has_each => {
                self.combine(operation([PSLLVD, PSLLVQ][width as usize & 1], is_ymm), node.a(), counts)
            }
            (Op::LShr, W32 | W64) if has_each => {
                self.combine(operation([PSRLVD, PSRLVQ][width as usize & 1], is_ymm), node.a(), counts)
            }
            _ if has_each => self.combine(operation(PSRAVD, is_ymm), node.a(), counts),
            _ => self.shift_for_each_count(value),
        }
    }

    /// Shifts `a` as the node `shift` does, but by `count`.
    fn shift_by_constant(&mut self, shift: Value, a: Input, count: u64) -> VReg {
        let node = self.node(shift);
        let (width, is_ymm, bytes) = (lane_width(node.ty), self.is_ymm(node.ty), self.size_in_bytes(shift).max(HALF));
        let by = |forms: Forms, count: u64| lone_operation(forms.ri, is_ymm).imm(count);
        if (node.op, width) != (Op::AShr, W64) {
            return self.transform(by(by_one_count(node.op, width), count), a);
        }
        // The upper half of each lane is shifted by itself. The lower is of the whole, or what was the upper.
        let a = self.in_register(a, bytes);
        let upper = self.transform(by(PSRAD, count.min(31)), a);
        let lower = match count {
            ..32 => self.transform(by(PSRLQ, count), a),
            32 => a,
            63 => upper,
            _ => self.transform(by(PSRAD, count - 32), a),
        };
        let pick = |at: usize| match at % 2 {
            0 => Order::pick(usize::from(lower != upper), 4 * (at + usize::from(count >= 32))),
            _ => Order::pick(0, 4 * at),
        };
        self.reordered(Order::of_lanes(bytes, 4, pick), [upper.into(), lower.into()])
    }

    /// Shifts the whole vector by each different count, and takes from each result the lanes that have that count.
    fn shift_for_each_count(&mut self, shift: Value) -> VReg {
        let node = self.node(shift);
        let (width, counts, bytes) = (lane_width(node.ty), node.b(), self.size_in_bytes(shift).max(HALF));
        let (lane_bytes, constants, origins) =
            (width.bytes() as usize, Bits::of(self.ir, counts), origins_of(self.ir, counts));
        let origin = |lane: usize| {
            origins.map(|it| it.0[lane * lane_bytes..][..lane_bytes].to_vec()).filter(|it| !it.contains(&Origin::Any))
        };
        let are_alike = |a: usize, b: usize| match constants {
            Some(bits) => bits.lane(width, a) == bits.lane(width, b),
            None => a == b || (origin(a).is_some() && origin(a) == origin(b)),
        };
        let (a, lanes) = (self.reg(node.a()), node.ty.lanes() as usize);
        // Each with the set of the lanes that it has right.
        let mut parts = SmallVec::<[(VReg, u32); 4]>::new();
        for lane in (0..lanes).filter(|&lane| !(0..lane).any(|earlier| are_alike(earlier, lane))) {
            let shifted = match constants {
                Some(bits) => self.shift_by_constant(shift, a.into(), bits.lane(width, lane) % u64::from(width.bits())),
                None => {
                    let own = |at: usize| if at < lane_bytes { Order::pick(0, lane * lane_bytes + at) } else { ZERO };
                    let all = self.reg(counts).into();
                    let count = self.reordered(Order::new(HALF, |at| if at < 8 { own(at) } else { ANY }), [all; 2]);
                    self.combine(operation(by_one_count(node.op, width), self.is_ymm(node.ty)), a, count)
                }
            };
            parts.push((shifted, (0..lanes).map(|other| u32::from(are_alike(lane, other)) << other).sum()));
        }
        while parts.len() > 1 {
            let [(first, of_first), (second, of_second)] = [parts.remove(0), parts.remove(0)];
            let pick = |at: usize| match (of_first | of_second) >> at & 1 {
                0 => ANY,
                _ => Order::pick((of_second >> at & 1) as usize, at * lane_bytes),
            };
            let both = self.reordered(Order::of_lanes(bytes, lane_bytes, pick), [first.into(), second.into()]);
            parts.push((both, of_first | of_second));
        }
        parts[0].0
    }
}
