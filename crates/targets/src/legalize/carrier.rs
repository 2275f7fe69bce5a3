//! The registers in which one value of any type is passed: its *carrier*, and the way into it and out of it.

use super::emit::Emitter;
use super::rules::{Representation, Rules, VECTOR_BITS, is_mask, vector_of};
use crate::abi::ShortVectors;
use chordal_ir::{Build, Extension, Op, Param, Passing, Type, Value, Values};

/// The bits above an `f16` in a wider float register, which make the whole a NaN.
const NAN_BOX: i64 = -1 << 16;

impl Rules<'_> {
    /// The type as which a value of type `ty` is passed.
    pub fn carrier(&self, ty: Type) -> Type {
        let bits = ty.bits(self.word);
        match self.representation(ty) {
            Representation::Inside(_) if ty == Type::F16 => Type::F32,
            Representation::Inside(wider) if ty.is_int() => wider,
            _ if is_mask(ty) => Type::int(bits.next_power_of_two().max(8)),
            _ if self.goes_lane_by_lane(ty) => ty,
            Representation::Parts(element, _) if self.facts.vectors && ty.is_vector() && element != Type::PTR => {
                match bits {
                    0..=32 if element.is_float() => Type::F32,
                    0..=32 => Type::I32,
                    33..=64 => Type::F64,
                    65..=VECTOR_BITS => vector_of(Type::I32, 4),
                    _ => ty,
                }
            }
            _ => ty,
        }
    }

    /// Whether LLVM takes a short vector apart, as it does if rounding its length up fills no register. Halves it pads.
    fn goes_lane_by_lane(&self, ty: Type) -> bool {
        ty.element() != Type::F16
            && !ty.lanes().is_power_of_two()
            && ty.lanes().next_power_of_two() * ty.element().bits(self.word) < self.conventions.least_vector_bits
    }

    /// How a parameter or a result travels if it is a short vector, under a convention that has it `usually` so.
    pub fn short_vectors_of(&self, usually: ShortVectors, param: &Param) -> ShortVectors {
        let asks_for_more = param.in_register && usually == ShortVectors::Packed && self.facts.vectors;
        if asks_for_more { ShortVectors::WidenedIfNamed } else { usually }
    }

    /// The type that stands for a parameter's. `is_extra` is for those past a variadic function's fixed ones.
    pub fn as_parameter(&self, short: ShortVectors, ty: Type, is_extra: bool) -> Type {
        let widens = short == ShortVectors::Widened || (short == ShortVectors::WidenedIfNamed && !is_extra);
        let is_short = ty.is_vector() && !is_mask(ty) && ty.element() != Type::PTR && ty.bits(self.word) <= 64;
        match ty.lanes() {
            lanes @ (2 | 4 | 8 | 16) if widens && is_mask(ty) => vector_of(Type::int(VECTOR_BITS / lanes), lanes),
            _ if !widens || !is_short || self.goes_lane_by_lane(ty) => ty,
            1 if ty.element() != Type::F16 => ty.element(),
            _ => vector_of(ty.element(), VECTOR_BITS / ty.element().bits(self.word)),
        }
    }

    /// The same for a result.
    pub fn as_result(&self, usually: ShortVectors, result: &Param) -> Type {
        let (short, ty) = (self.short_vectors_of(usually, result), result.ty);
        let is_tiny = ty.is_vector() && !is_mask(ty) && ty.element().is_int() && ty.bits(self.word) < 64;
        match ty.lanes() {
            _ if short != ShortVectors::WidenedResults || !is_tiny || self.goes_lane_by_lane(ty) => {
                self.as_parameter(short, ty, false)
            }
            lanes @ (2 | 4) => vector_of(Type::int(64 / lanes), lanes),
            _ => vector_of(ty.element(), 64 / ty.element().int_bits()),
        }
    }

    /// Appends a parameter for each register of the carrier.
    pub fn push_registers(&self, param: &Param, params: &mut Vec<Param>) {
        let (first, carrier) = (params.len(), self.carrier(param.ty));
        self.registers(carrier, &mut |ty| params.push(Param { ty, passing: Passing::Direct, ..param.clone() }));
        let count = (params.len() - first) as u16;
        params[first].passing = if count > 1 && !carrier.is_vector() {
            params[first..].iter_mut().for_each(|word| word.extension = Extension::None);
            Passing::Group { count, align: if self.word == Type::I32 { 4 } else { 16 }, wide_int: true }
        } else {
            param.passing.clone()
        };
    }
}

impl Emitter<'_> {
    /// Appends the registers in which `value` is passed.
    pub fn pack(&mut self, value: Value, extension: Extension, registers: &mut Values) {
        let ty = self.ty(value);
        let carrier = self.rules.carrier(ty);
        let carried = if carrier == ty {
            value
        } else {
            let bits = self.bitcast(Type::int(ty.bits(self.word)), value);
            let mut bits = self.resize_with(Type::int(carrier.bits(self.word)), bits, extension);
            if ty == Type::F16 {
                bits = self.binary_imm(Op::Or, bits, NAN_BOX);
            }
            self.bitcast(carrier, bits)
        };
        self.flatten(carried, registers);
    }

    /// The value of type `ty` that was passed in the next registers.
    pub fn unpack(&mut self, ty: Type, registers: &mut impl Iterator<Item = Value>) -> Value {
        let carrier = self.rules.carrier(ty);
        let carried = self.assemble(carrier, &mut |_, _| registers.next().expect("the plan has a register for it"));
        if carrier == ty {
            return carried;
        }
        let bits = self.bitcast(Type::int(carrier.bits(self.word)), carried);
        let bits = self.truncate(Type::int(ty.bits(self.word)), bits);
        self.bitcast(ty, bits)
    }

    /// The lanes of `value`, as far as `to` has room for them, in that type.
    fn reshape(&mut self, to: Type, value: Value) -> Value {
        if self.ty(value) == to {
            return value;
        }
        let mut lanes = self.lanes(value);
        lanes.truncate(to.lanes() as usize);
        if to.element().is_int() {
            lanes.iter_mut().for_each(|lane| *lane = self.resize_with(to.element(), *lane, Extension::None));
        }
        if to.is_vector() { self.padded(to, &lanes) } else { lanes[0] }
    }

    pub fn pack_as(&mut self, shape: Type, value: Value, extension: Extension, registers: &mut Values) {
        let value = self.reshape(shape, value);
        self.pack(value, extension, registers);
    }

    pub fn unpack_from(&mut self, shape: Type, ty: Type, registers: &mut impl Iterator<Item = Value>) -> Value {
        let value = self.unpack(shape, registers);
        self.reshape(ty, value)
    }
}
