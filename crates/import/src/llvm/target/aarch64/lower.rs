//! The nodes for an intrinsic that computes a value. Each step gives `None` if the call has the wrong types.

use super::Meaning;
use chordal_ir::intrinsic::aarch64::{ROWS, Slot};
use chordal_ir::{Build, Builder, Flags, Intrinsic, Op, Type, Value, Values};

pub(super) struct Lowering<'a> {
    pub builder: &'a mut Builder,
    /// The position of the row that the intrinsic names.
    pub row: Option<u16>,
}

impl Lowering<'_> {
    pub fn value(&mut self, meaning: Meaning, ty: Type, arguments: &[Value]) -> Option<Value> {
        let builder = &mut *self.builder;
        let first = builder.ty(*arguments.first()?);
        let are_alike = arguments.iter().all(|&argument| builder.ty(argument) == ty);
        let (lane, first_lane) = (ty.element(), first.element());
        let has_same_shape = (first.is_vector(), first.lanes()) == (ty.is_vector(), ty.lanes());
        Some(match (meaning, arguments) {
            (Meaning::Plain(Op::Abs), &[a]) if are_alike && lane.is_int() => builder.unary(Op::Abs, a),
            (Meaning::Plain(op), &[a, b]) if are_alike && op != Op::Abs => {
                let suits = if matches!(op, Op::FMaximum | Op::FMinimum) { lane.is_float() } else { lane.is_int() };
                // Only the vector registers have instructions that saturate.
                let lanes = if ty.is_int() { Type::vector(ty, 1)? } else { ty };
                let [a, b] = suits.then(|| [a, b].map(|operand| builder.cast(Op::Bitcast, lanes, operand)))?;
                let result = builder.binary(op, a, b);
                builder.cast(Op::Bitcast, ty, result)
            }
            (Meaning::Reduce(op, extension), &[a]) if first.is_vector() && first_lane.is_int() && ty.is_int() => {
                let reduced = builder.op(Op::Reduce, first_lane, Flags::empty(), &[a], op.as_reduction()?);
                builder.resize(ty, reduced, extension == Op::SExt)
            }
            (Meaning::Convert(rounding, op), &[a]) if has_same_shape && first_lane.is_float() && lane.is_int() => {
                let rounded = rounding.map_or(a, |rounding| builder.unary(rounding, a));
                builder.convert(op, ty, rounded)
            }
            (Meaning::ToHalves, &[a]) if has_same_shape && (first_lane, lane) == (Type::F32, Type::I16) => {
                let halves = builder.convert(Op::FpTrunc, ty.with_element(Type::F16)?, a);
                builder.convert(Op::Bitcast, ty, halves)
            }
            (Meaning::FromHalves, &[a]) if has_same_shape && (first_lane, lane) == (Type::I16, Type::F32) => {
                let halves = builder.convert(Op::Bitcast, ty.with_element(Type::F16)?, a);
                builder.convert(Op::FpExt, ty, halves)
            }
            (Meaning::ExclusiveOr3, &[a, b, c]) if are_alike && lane.is_int() => {
                let two = builder.binary(Op::Xor, a, b);
                builder.binary(Op::Xor, two, c)
            }
            (Meaning::ClearAndExclusiveOr, &[a, b, c]) if are_alike && lane.is_int() => {
                let kept = builder.not(c);
                let cleared = builder.binary(Op::And, b, kept);
                builder.binary(Op::Xor, a, cleared)
            }
            (Meaning::SplatImmediate, &[a, amounts]) if are_alike => {
                let amount = self.repeated_constant(amounts)?;
                self.one(ty, &[a, amount])?
            }
            (Meaning::ByLane, &[a, b, index]) if builder.ty(b).element() == lane && ty.is_vector() => {
                let index = self.lane_index(b, index)?;
                let splat = self.shuffle(b, (0..ty.lanes()).map(|_| index))?;
                self.one(ty, &[a, splat])?
            }
            (Meaning::LongSum(extension), &[a]) if first_lane.is_int() && ty.is_int() => {
                self.long_sum(extension, ty, a)?
            }
            (Meaning::FloatSum, &[a]) if first.lanes() == 4 => {
                let pairs = self.named("neon.faddp").one(first, &[a, a])?;
                let pairs = self.shuffle(pairs, 0..2)?;
                self.one(ty, &[pairs])?
            }
            (Meaning::SameWidth(extension), _) if first == Type::F16 && ty.is_int() => {
                let narrow = self.one(Type::I16, arguments)?;
                self.builder.resize(ty, narrow, extension == Op::SExt)
            }
            (Meaning::SameWidth(_), &[a, amount]) if ty == Type::F16 && first.is_int() => {
                let narrow = builder.resize(Type::I16, a, false);
                self.one(ty, &[narrow, amount])?
            }
            (Meaning::FloatSum | Meaning::SameWidth(_), _) => self.one(ty, arguments)?,
            _ => return None,
        })
    }

    /// Two lanes have no instruction of their own but that for pairs.
    fn long_sum(&mut self, extension: Op, ty: Type, a: Value) -> Option<Value> {
        let lanes = self.builder.ty(a);
        let wide = Type::int(2 * lanes.element().int_bits().min(u64::BITS));
        let sum = match (lanes.lanes(), extension) {
            (2, Op::SExt) => self.named("neon.saddlp").one(wide, &[a])?,
            (2, _) => self.named("neon.uaddlp").one(wide, &[a])?,
            _ => self.one(wide, &[a])?,
        };
        Some(self.builder.resize(ty, sum, extension == Op::SExt))
    }

    /// The row's node. Scalars go in and come out as vectors of one lane wherever the row has vectors.
    pub fn row(&mut self, results: &[Type], arguments: &[Value]) -> Option<Values> {
        let at = self.row?;
        let shape = &ROWS[usize::from(at)].shape;
        if (shape.results.len(), shape.operands.len()) != (results.len(), arguments.len()) {
            return None;
        }
        let lifted = |slot: &Slot, ty: Type| match slot.is_vector() && !ty.is_vector() {
            true => Type::vector(ty, 1).filter(|_| ty != Type::PTR),
            false => Some(ty),
        };
        let mut operands = Values::new();
        for (slot, &argument) in shape.operands.iter().zip(arguments) {
            operands.push(match slot.is_immediate() {
                true => {
                    let number = u32::try_from(self.builder.function().constant(argument)?).ok()?;
                    self.builder.int(Type::I32, number)
                }
                false => self.builder.cast(Op::Bitcast, lifted(slot, self.builder.ty(argument))?, argument),
            });
        }
        let types: Option<Vec<Type>> = shape.results.iter().zip(results).map(|(slot, &ty)| lifted(slot, ty)).collect();
        let values = self.builder.intrinsic(Intrinsic::Aarch64(at), &types?, &operands)?;
        Some(values.iter().zip(results).map(|(&value, &ty)| self.builder.cast(Op::Bitcast, ty, value)).collect())
    }

    fn one(&mut self, ty: Type, arguments: &[Value]) -> Option<Value> {
        self.row(&[ty], arguments)?.pop()
    }

    fn named(&mut self, name: &str) -> Lowering<'_> {
        Lowering { builder: self.builder, row: super::position(name) }
    }

    fn shuffle(&mut self, from: Value, indices: impl ExactSizeIterator<Item = u32>) -> Option<Value> {
        let ty = Type::vector(self.builder.ty(from).element(), indices.len() as u32)?;
        let indices = indices.map(|index| self.builder.int(Type::I32, index));
        let operands: Values = [from, from].into_iter().chain(indices).collect();
        Some(self.builder.op(Op::Shuffle, ty, Flags::empty(), &operands, 0))
    }

    /// The constant in the first lane, if no other lane is defined and differs.
    fn repeated_constant(&self, value: Value) -> Option<Value> {
        let function = self.builder.function();
        if function[value].op != Op::BuildVector {
            return Some(value);
        }
        let (&first, others) = function.operands(value).split_first()?;
        others.iter().all(|&lane| lane == first || function[lane].op == Op::Undef).then_some(first)
    }

    pub fn constants(&self, values: &[Value]) -> Option<Vec<u64>> {
        values.iter().map(|&value| self.builder.function().constant(value)).collect()
    }

    /// The lane of `vector` that the constant `index` names.
    pub fn lane_index(&self, vector: Value, index: Value) -> Option<u32> {
        let ty = self.builder.ty(vector);
        let index = self.builder.function().constant(index)?;
        (ty.is_vector() && index < ty.lanes().into()).then_some(index as u32)
    }
}
