//! Random vector types, and the expressions that move lanes: among vectors, and between vectors and scalars.

use super::Generator;
use chordal_ir::{Access, Build, Flags, Op, Type, Value};
use fastrand::Rng;

const LANE_TYPES: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
/// A larger vector only takes longer to interpret.
const MOST_BITS: u32 = 512;

/// Adds a few vectors of the scalars in `types`. They tend to have one length, so that they convert to each other.
pub(super) fn add_types(rng: &mut Rng, types: &mut Vec<Type>) {
    let scalars = types.len();
    let mut lanes = 0;
    for _ in 0..rng.u32(..4) {
        let element = types[rng.usize(..scalars)];
        let bits = element.bits(Type::I64);
        if lanes == 0 || lanes * bits > MOST_BITS || rng.u32(..4) == 0 {
            lanes = match rng.u32(..4) {
                0 => [1, 2, 3, 4, 6, 8][rng.usize(..6)],
                _ => ([32, 64, 128, 128, 256, 256, 512][rng.usize(..7)] / bits.max(8).next_power_of_two()).max(1),
            };
        }
        types.extend(Type::vector(element, lanes).filter(|_| element != Type::F80));
    }
}

impl Generator<'_> {
    fn index(&mut self, index: usize) -> Value {
        self.builder.int(Type::I32, index as i64)
    }

    /// The number of a lane, which now and then is no constant.
    fn lane_number(&mut self, ty: Type, depth: u32) -> Value {
        if self.one_in(4) {
            let any = self.expression(Type::I32, depth);
            return self.builder.binary_imm(Op::URem, any, ty.lanes());
        }
        let lane = self.below(ty.lanes() as usize);
        self.index(lane)
    }

    /// A vector of `i1`, from a comparison of lanes of any width.
    pub(super) fn mask(&mut self, ty: Type, depth: u32) -> Value {
        let compared = ty.with_element(self.any_type().element()).filter(|ty| ty.element() != Type::F80);
        self.comparison(compared.unwrap_or(ty), depth)
    }

    /// Now and then, the mask that makes an access of this type a masked one.
    pub(super) fn enabled_lanes(&mut self, ty: Type, access: Access, depth: u32) -> Option<Value> {
        let suits = ty.is_vector() && ty.element().bits(Type::I64).is_multiple_of(8) && access.is_plain();
        let truth = ty.with_element(Type::I1).filter(|_| suits && depth > 0 && self.one_in(4))?;
        Some(self.expression(truth, depth - 1))
    }

    /// A lane of a vector of this type, a reduction of all, or its bits.
    pub(super) fn scalar_from(&mut self, ty: Type, depth: u32) -> Value {
        let ty = if self.one_in(4) { ty.with_element(Type::I1).unwrap_or(ty) } else { ty };
        let (vector, element, bits) = (self.expression(ty, depth), ty.element(), ty.bits(Type::I64));
        match self.below(3) {
            0 => {
                // Other reductions of floats depend on their order.
                let suitable = if element.is_int() { &Op::REDUCTIONS[..9] } else { &[Op::FMinimum, Op::FMaximum] };
                let aux = self.pick(suitable).as_reduction().expect("it is a reduction");
                self.builder.op(Op::Reduce, element, Flags::empty(), &[vector], aux)
            }
            1 if element.is_int() && bits <= 128 => self.builder.convert(Op::Bitcast, Type::int(bits), vector),
            _ => {
                let lane = self.lane_number(ty, depth);
                self.builder.op(Op::ExtractLane, element, Flags::empty(), &[vector, lane], 0)
            }
        }
    }

    pub(super) fn rearrangement(&mut self, ty: Type, depth: u32) -> Value {
        let (element, bits) = (ty.element(), ty.bits(Type::I64));
        let (op, operands) = match self.below(8) {
            0 => (Op::BuildVector, (0..ty.lanes()).map(|_| self.expression(element, 0)).collect()),
            1 => (Op::Splat, vec![self.expression(element, depth - 1)]),
            2 => {
                let (vector, scalar) = (self.expression(ty, depth - 1), self.expression(element, depth - 1));
                (Op::InsertLane, vec![vector, scalar, self.lane_number(ty, depth - 1)])
            }
            5 if [Type::I16, Type::I32, Type::I64].contains(&element) => {
                let narrow = Type::int(8 << self.below(element.int_bits().ilog2() as usize - 3));
                let from = Type::vector(narrow, bits / narrow.int_bits()).expect("its lanes are usual");
                let op = self.pick(&[Op::SSumGroups, Op::USumGroups, Op::SDotGroups, Op::UDotGroups]);
                (op, (0..op.arity().unwrap_or(0)).map(|_| self.expression(from, depth - 1)).collect())
            }
            3 | 4 if element.is_int() => {
                let other = self.pick(&LANE_TYPES);
                let vector = Type::vector(other, bits / other.int_bits()).filter(|it| it.bits(Type::I64) == bits);
                let from = if bits <= 128 && self.one_in(2) { Type::int(bits) } else { vector.unwrap_or(ty) };
                (Op::Bitcast, vec![self.expression(from, depth - 1)])
            }
            _ => (Op::Shuffle, self.shuffle_operands(ty, depth)),
        };
        self.builder.op(op, ty, Flags::empty(), &operands, 0)
    }

    /// Most shuffles follow a pattern that some target has an instruction for.
    fn shuffle_operands(&mut self, ty: Type, depth: u32) -> Vec<Value> {
        let own = ty.lanes();
        let count = self.pick(&[own, own, own, own.div_ceil(2), 2 * own, 3 * own]);
        let from = Type::vector(ty.element(), count).filter(|it| it.bits(Type::I64) <= MOST_BITS).unwrap_or(ty);
        let mut operands = self.operands::<2>(from, depth).to_vec();
        let (count, pattern) = (from.lanes() as usize, self.below(9));
        let (start, group) = (self.below(2 * count), 1 << self.below(4));
        let order = [(); 8].map(|()| self.below(group));
        for at in 0..own as usize {
            let index = match pattern {
                0 => start,
                1 => start / group * group + at,
                2 => (at / group % 2) * count + at / (2 * group) * group + at % group + start % 2 * count / 2,
                3 => at * (2 + start % 3) + start % 2,
                4 => at ^ start,
                5 => at / group * group + order[at % group],
                6 => at + self.below(2) * count,
                7 => self.below(count),
                _ => self.below(2 * count),
            };
            operands.push(self.index(index % (2 * count)));
        }
        operands
    }
}
