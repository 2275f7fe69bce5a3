//! Vectors of `i1`, which no register holds.
//!
//! Each stays in the form in which it was made, until a use asks for another. So a comparison of 32-bit lanes feeds a
//! choice among 32-bit lanes as it is, and a mask that came from an integer goes back to one for nothing.
//!
//! In every form a lane is either true or false, even where it is unspecified. So `freeze` has nothing to mend.

use super::shuffle::Indices;
use super::with_lanes;
use crate::legalize::emit::Emitter;
use crate::legalize::rules::{Representation, is_mask, vector_of};
use chordal_ir::{Block, Build, Extension, Flags, IntCond, Node, Op, Type, Value, Values};

#[derive(Clone, Copy)]
pub(super) enum Form {
    /// A vector of integers whose lanes are all ones or all zeros.
    Wide(Value),
    /// An integer with a bit for each lane.
    Bits(Value),
    /// An `i1` for each lane.
    Lanes,
}

impl Emitter<'_> {
    pub(super) fn form(&self, mask: Value) -> Form {
        let first = self.inner(mask);
        match self.ty(first) {
            Type::I1 => Form::Lanes,
            ty if ty.is_vector() => Form::Wide(first),
            _ => Form::Bits(first),
        }
    }

    /// The width of the narrowest lanes that any of these masks is held in.
    fn held_width(&self, masks: [Value; 2]) -> Option<u32> {
        let width = |mask| if let Form::Wide(held) = self.form(mask) { Some(self.width(held)) } else { None };
        masks.into_iter().filter_map(width).min()
    }

    /// The mask as a vector of integers of this width.
    pub fn wide_mask(&mut self, mask: Value, width: u32) -> Value {
        let ty = vector_of(Type::int(width), self.ty(mask).lanes());
        match (self.form(mask), self.rules.lanes_per_register(ty)) {
            (Form::Wide(held), _) => {
                self.cast(if width > self.width(held) { Op::SExt } else { Op::NarrowMask }, ty, held)
            }
            (Form::Bits(bits), Some(each)) => {
                let spread = |start| self.spread_bits(bits, start, with_lanes(ty, each));
                let parts: Values = (0..ty.lanes()).step_by(each as usize).map(spread).collect();
                self.concatenate(ty, &parts)
            }
            _ => {
                let lanes = self.lanes(mask);
                let lanes: Values =
                    lanes.iter().map(|&it| self.resize_with(ty.element(), it, Extension::Sign)).collect();
                self.vector(ty, &lanes)
            }
        }
    }

    /// One register of a mask, from the bits of an integer: each lane gets the bits near its own, and tests that one.
    fn spread_bits(&mut self, bits: Value, start: u32, ty: Type) -> Value {
        let (lanes, width) = (ty.lanes(), ty.element().int_bits());
        let lowered = self.binary_imm(Op::LShr, bits, start);
        let spread = if lanes <= width {
            let own = self.truncate(ty.element(), lowered);
            self.splat(ty, own)
        } else {
            let own = self.truncate(Type::I32, lowered);
            let words = self.splat(vector_of(Type::I32, lanes / 4), own);
            let bytes = self.recast(ty, words);
            // Each half of a wide register takes its bytes from that same half.
            let indices: Indices = (0..lanes).map(|at| Some(at / 16 * 16 + at / 8)).collect();
            self.permute(ty, [bytes; 2], &indices)
        };
        let weights = self.numbers(ty, |at| 1 << (at % width));
        let own = self.binary(Op::And, spread, weights);
        self.compare(IntCond::Eq, own, weights)
    }

    /// The integer that has a bit for each lane of a mask.
    pub fn bits_of_mask(&mut self, mask: Value) -> Value {
        let int = Type::int(self.ty(mask).lanes());
        match self.form(mask) {
            Form::Bits(bits) => bits,
            Form::Lanes => self.join_fields(int, &self.parts(mask)),
            Form::Wide(mut held) => {
                // Narrower lanes need fewer trips to the integer registers.
                while self.width(held) > 8 && !self.has_sign_bits(self.ty(held)) {
                    let narrower = vector_of(Type::int(self.width(held) / 2), int.int_bits());
                    held = self.convert(Op::NarrowMask, narrower, held);
                }
                let registers = self.parts(held);
                let field = |part: Value| {
                    let bits = self.convert(Op::SignBits, Type::I32, part);
                    self.narrow(Type::int(self.ty(part).lanes()), bits, Extension::Zero)
                };
                let fields: Values = registers.into_iter().map(field).collect();
                self.join_fields(int, &fields)
            }
        }
    }

    pub(super) fn lane_of_mask(&mut self, mask: Value, lane: u32) -> Value {
        let holder = match self.form(mask) {
            Form::Lanes => self.parts(mask)[lane as usize],
            Form::Bits(bits) => self.binary_imm(Op::LShr, bits, lane),
            Form::Wide(held) if self.has_sign_bits(self.ty(held)) => {
                let bits = self.convert(Op::SignBits, Type::I32, held);
                self.binary_imm(Op::LShr, bits, lane)
            }
            Form::Wide(held) => self.lane(held, lane),
        };
        self.truncate(Type::I1, holder)
    }

    /// A phi that holds a mask in lanes of this width, if it holds it in vectors at all.
    pub fn mask_phi(&mut self, block: Block, ty: Type, width: u32) -> Value {
        let Representation::Inside(_) = self.rules.representation(ty) else { return self.phi(block, ty) };
        let held = self.phi(block, vector_of(Type::int(width), ty.lanes()));
        self.join(ty, &[held])
    }

    /// Appends the registers of `mask` in the form of `phi`, or if that is `NONE` in the usual form of its type.
    pub fn flatten_mask(&mut self, mask: Value, phi: Value, registers: &mut Values) {
        let Representation::Inside(usual) = self.rules.representation(self.ty(mask)) else {
            return registers.extend(self.lanes(mask));
        };
        let width = phi.get().map_or(usual.element().int_bits(), |phi| self.width(self.inner(phi)));
        let wide = self.wide_mask(mask, width);
        self.flatten(wide, registers);
    }

    /// A node whose result or first operand is a mask, unless it has to go lane by lane.
    pub(super) fn with_masks(&mut self, node: Node) -> Option<Value> {
        use Op::*;
        let (a, b, ty) = (node.a(), node.b(), node.ty);
        let from = self.ty(a);
        let data = if is_mask(from) { ty } else { from };
        if data.is_vector() && !is_mask(data) && self.rules.lanes_per_register(data).is_none() {
            return None;
        }
        let held = match node.op {
            And | Or | Xor | Add | Sub | Mul => return self.combine_masks(node),
            Select if !from.is_vector() => return self.combine_masks(node),
            Select if is_mask(ty) => return Some(self.blend(a, b, node.c())),
            Select => return Some(self.select_lanes(node)),
            Freeze => match self.form(a) {
                Form::Wide(held) | Form::Bits(held) => self.unary(Freeze, held),
                Form::Lanes => return None,
            },
            SExt => return Some(self.wide_mask(a, ty.element().int_bits())),
            ZExt => {
                let all_ones = self.wide_mask(a, ty.element().int_bits());
                return Some(self.negate(all_ones));
            }
            SiToFp | UiToFp => {
                let integers = self.resize(ty.integers(self.word), a, node.op == SiToFp);
                return Some(self.convert(SiToFp, ty, integers));
            }
            ICmp if is_mask(from) && matches!(node.int_cond(), IntCond::Eq | IntCond::Ne) => {
                let differs = self.binary(Xor, a, b);
                return Some(if node.int_cond() == IntCond::Ne { differs } else { self.not(differs) });
            }
            _ if is_mask(from) => return None,
            ICmp | FCmp => {
                let op = if node.op == ICmp { ICmpMask } else { FCmpMask };
                self.node(Node { op, ty: self.integers_of(a), ..node })
            }
            Trunc => {
                let (lowest, one) = (self.binary_imm(And, a, 1), self.int(from, 1));
                self.compare(IntCond::Eq, lowest, one)
            }
            op if op.is_overflow_test() => return Some(self.expand_integer(node)),
            _ => return None,
        };
        Some(self.join(ty, &[held]))
    }

    /// Logic on two masks, or a choice between them by a scalar, in a form that one of them has.
    fn combine_masks(&mut self, node: Node) -> Option<Value> {
        let first = usize::from(node.op == Op::Select);
        let masks = [node.words[first], node.words[first + 1]];
        let held = match (self.held_width(masks), masks.map(|mask| self.form(mask))) {
            (Some(width), _) => masks.map(|mask| self.wide_mask(mask, width)),
            (None, [Form::Lanes, Form::Lanes]) => return None,
            (None, _) => masks.map(|mask| self.bits_of_mask(mask)),
        };
        let op = match node.op {
            Op::Add | Op::Sub => Op::Xor,
            Op::Mul => Op::And,
            op => op,
        };
        let mut combined = Node { op, ty: self.ty(held[0]), flags: Flags::empty(), ..node };
        combined.words[first..first + 2].copy_from_slice(&held);
        let result = self.node(combined);
        Some(self.join(node.ty, &[result]))
    }

    /// A choice for each lane. A constant mask is a shuffle, and an arm of zeros or ones leaves a single operation.
    fn select_lanes(&mut self, node: Node) -> Value {
        let (mask, arms, ty) = (node.a(), [node.b(), node.c()], node.ty);
        if let Form::Lanes = self.form(mask) {
            let index = |(at, lane)| self.known(lane).map(|is_on| Some(if is_on == 0 { ty.lanes() + at } else { at }));
            if let Some(indices) = (0..).zip(self.parts(mask)).map(index).collect::<Option<Indices>>() {
                return self.rearrange(ty, arms, &indices);
            }
        }
        let (integers, width) = (ty.integers(self.word), ty.element().bits(self.word));
        let (mask, ones) = (self.wide_mask(mask, width), u128::MAX >> (128 - width));
        // The greater of a float and zero is one instruction as a blend.
        let (test, first) = (self.builder.function()[self.parts(mask)[0]], arms.map(|arm| self.parts(arm)[0]));
        let is_extremum = test.op == Op::FCmpMask && first.iter().all(|arm| [test.a(), test.b()].contains(arm));
        let (op, mask, other) = match arms.map(|arm| self.uniform(arm).filter(|_| !is_extremum)) {
            [_, Some(0)] => (Op::And, mask, arms[0]),
            [Some(0), _] => (Op::And, self.not(mask), arms[1]),
            [Some(bits), _] if bits == ones => (Op::Or, mask, arms[1]),
            _ => return self.node(Node::new(Op::Blend, ty, &[mask, arms[0], arms[1]], 0)),
        };
        let other = self.bitcast(integers, other);
        let chosen = self.binary(op, other, mask);
        self.bitcast(ty, chosen)
    }

    pub(super) fn shuffle_masks(&mut self, ty: Type, sources: [Value; 2], indices: &[Option<u32>]) -> Value {
        let indices: Indices = indices.iter().map(|index| index.or(Some(0))).collect();
        let start = indices[0].unwrap_or(0);
        let is_run = (start..self.ty(sources[0]).lanes()).map(Some).take(indices.len()).eq(indices.iter().copied());
        let held = match (self.form(sources[0]), self.held_width(sources), self.rules.representation(ty)) {
            (Form::Bits(bits), ..) if is_run => {
                let lowered = self.binary_imm(Op::LShr, bits, start);
                self.truncate(Type::int(ty.lanes()), lowered)
            }
            (_, Some(width), Representation::Inside(_)) => {
                let wide = sources.map(|source| self.wide_mask(source, width));
                self.rearrange(vector_of(Type::int(width), ty.lanes()), wide, &indices)
            }
            _ => return self.shuffle_scalars(ty, sources, &indices),
        };
        self.join(ty, &[held])
    }
}
