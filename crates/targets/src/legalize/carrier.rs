//! The registers in which one value of any type is passed: its *carrier*, and the way into it and out of it.

use super::emit::Emitter;
use super::rules::{BASE_BITS, Representation, Rules, is_mask, vector_of};
use crate::abi::ShortVectors;
use chordal_ir::{Build, Extension, Op, Param, Passing, Type, Value, Values};

/// The bits above an `f16` in a wider float register, which make the whole a NaN.
const NAN_BOX: i64 = -1 << 16;
/// The width of an AVX register.
pub(super) const AVX_BITS: u32 = 256;

impl Rules<'_> {
    /// The type as which a value of type `ty` is passed.
    pub fn carrier(&self, ty: Type) -> Type {
        let bits = ty.bits(self.word);
        match self.representation(ty) {
            Representation::Inside(_) if ty == Type::F16 => Type::F32,
            Representation::Inside(wider) if ty.is_int() => wider,
            _ if is_mask(ty) => Type::int(bits.next_power_of_two().max(8)),
            _ if self.goes_lane_by_lane(ty) => ty,
            _ if self.vector_bits > 0
                && ty.is_vector()
                && ty.element() != Type::PTR
                && self.passed_parts(ty).is_none() =>
            {
                match bits {
                    0..=32 if ty.element().is_float() => Type::F32,
                    0..=32 => Type::I32,
                    33..=64 => Type::F64,
                    65..=BASE_BITS => vector_of(Type::I32, 4),
                    _ => ty,
                }
            }
            _ => ty,
        }
    }

    /// The type of the registers that a vector is passed in, if it fills them. That does not depend on the widest
    /// register that the function has.
    fn passed_parts(&self, ty: Type) -> Option<Type> {
        let (held, each) = (self.lanes_per_register(ty)?, BASE_BITS / ty.element().bits(self.word));
        let fills = ty.is_vector() && ty.element() != Type::F16 && held.is_multiple_of(each);
        fills.then(|| vector_of(ty.element(), each))
    }

    /// Calls `visit` with the type of each register in which a carrier is passed.
    fn passed_registers(&self, carrier: Type, visit: &mut impl FnMut(Type)) {
        if !carrier.is_vector() {
            return self.registers(carrier, visit);
        }
        let part = self.passed_parts(carrier).unwrap_or(carrier.element());
        (0..carrier.lanes() / part.lanes()).for_each(|_| self.registers(part, visit));
    }

    /// Whether a value is passed in the one register that holds it.
    #[inline]
    pub fn is_passed_as_it_is(&self, param: &Param) -> bool {
        let ty = param.ty;
        match self.avx_shape(param) {
            None if ty.is_vector() => self.passed_parts(ty) == Some(ty),
            shape => shape.is_none_or(|shape| shape == ty) && self.in_register(ty),
        }
    }

    /// The vector in whose registers a parameter travels, if those are AVX registers. As with LLVM, a vector is padded
    /// only to fill one, and a mask has a byte for each lane.
    #[inline]
    pub fn avx_shape(&self, param: &Param) -> Option<Type> {
        if !param.avx_registers || !self.target.isa.is_x86() || !param.ty.is_vector() {
            return None;
        }
        let element = match param.ty.element() {
            Type::I1 => Type::I8,
            Type::PTR => self.word,
            element => element,
        };
        let shape = Type::vector(element, param.ty.lanes().next_power_of_two())?;
        let bits = shape.bits(self.word);
        let fills = bits == AVX_BITS || (bits > AVX_BITS && shape.lanes() == param.ty.lanes());
        (fills && self.lanes_per_register(shape).is_some()).then_some(shape)
    }

    /// Whether LLVM takes a short vector apart, as it does if rounding its length up fills no register. Halves it pads.
    fn goes_lane_by_lane(&self, ty: Type) -> bool {
        ty.element() != Type::F16
            && !ty.lanes().is_power_of_two()
            && ty.lanes().next_power_of_two() * ty.element().bits(self.word) < self.conventions.least_vector_bits
    }

    /// How a parameter or a result travels if it is a short vector, under a convention that has it `usually` so.
    pub fn short_vectors_of(&self, usually: ShortVectors, param: &Param) -> ShortVectors {
        let asks_for_more = param.in_register && usually == ShortVectors::Packed && self.vector_bits > 0;
        if asks_for_more { ShortVectors::WidenedIfNamed } else { usually }
    }

    /// The type that stands for a parameter's. `is_extra` is for those past a variadic function's fixed ones.
    pub fn as_parameter(&self, short: ShortVectors, ty: Type, is_extra: bool) -> Type {
        let widens = short == ShortVectors::Widened || (short == ShortVectors::WidenedIfNamed && !is_extra);
        let is_short = ty.is_vector() && !is_mask(ty) && ty.element() != Type::PTR && ty.bits(self.word) <= 64;
        match ty.lanes() {
            lanes @ (2 | 4 | 8 | 16) if widens && is_mask(ty) => vector_of(Type::int(BASE_BITS / lanes), lanes),
            _ if !widens || !is_short || self.goes_lane_by_lane(ty) => ty,
            1 if ty.element() != Type::F16 => ty.element(),
            _ => vector_of(ty.element(), BASE_BITS / ty.element().bits(self.word)),
        }
    }

    /// The vector that stands for an `__int128` of C on Windows.
    pub fn vector_for_wide(&self, param: &Param) -> Option<Type> {
        (param.in_register && param.ty == Type::I128 && self.target.abi.is_windows()).then(|| vector_of(Type::I64, 2))
    }

    /// The type that stands for a result's.
    pub fn as_result(&self, usually: ShortVectors, result: &Param) -> Type {
        let (short, ty) = (self.short_vectors_of(usually, result), result.ty);
        let is_tiny = ty.is_vector() && !is_mask(ty) && ty.element().is_int() && ty.bits(self.word) < 64;
        match ty.lanes() {
            _ if let Some(shape) = self.avx_shape(result).or_else(|| self.vector_for_wide(result)) => shape,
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
        let mut push = |ty| params.push(Param { ty, passing: Passing::Direct, ..param.clone() });
        match self.avx_shape(param) {
            Some(shape) => return self.registers(shape, &mut push),
            None => self.passed_registers(carrier, &mut push),
        }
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
        } else if carrier.bits(self.word) == ty.bits(self.word) {
            self.bitcast(carrier, value)
        } else {
            let bits = self.bitcast(Type::int(ty.bits(self.word)), value);
            let mut bits = self.resize_with(Type::int(carrier.bits(self.word)), bits, extension);
            if ty == Type::F16 {
                bits = self.binary_imm(Op::Or, bits, NAN_BOX);
            }
            self.bitcast(carrier, bits)
        };
        match self.rules.passed_parts(carrier) {
            Some(part) => {
                let starts = (0..carrier.lanes()).step_by(part.lanes() as usize);
                registers.extend(starts.map(|start| self.slice(carried, start, part.lanes())));
            }
            None => self.lanes(carried).into_iter().for_each(|lane| self.flatten(lane, registers)),
        }
    }

    /// The value of type `ty` that was passed in the next registers.
    pub fn unpack(&mut self, ty: Type, registers: &mut impl Iterator<Item = Value>) -> Value {
        let carrier = self.rules.carrier(ty);
        let part = self.rules.passed_parts(carrier).unwrap_or(carrier.element());
        let mut next = |_: &mut Self, _| registers.next().expect("the plan has a register for it");
        let parts: Values = (0..carrier.lanes() / part.lanes()).map(|_| self.assemble(part, &mut next)).collect();
        let carried = match (carrier.is_vector(), part.is_vector()) {
            (true, true) => self.concatenate(carrier, &parts),
            (true, false) => self.vector(carrier, &parts),
            (false, _) => parts[0],
        };
        if carrier.bits(self.word) == ty.bits(self.word) {
            return self.bitcast(ty, carried);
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
        let from = self.ty(value);
        if [from, to].iter().all(|&ty| ty.is_vector() && self.rules.in_register(ty)) && from.element() == to.element() {
            return self.with_length(value, to.lanes());
        }
        if is_mask(from) && to.is_vector() {
            return self.wide_mask(value, to.element().int_bits());
        }
        if is_mask(to) {
            return self.convert(Op::Trunc, to, value);
        }
        let mut lanes = self.lanes(value);
        lanes.truncate(to.lanes() as usize);
        if from.element() == Type::PTR {
            lanes.iter_mut().for_each(|lane| *lane = self.convert(Op::PtrToInt, to.element(), *lane));
        } else if to.element() == Type::PTR {
            lanes.iter_mut().for_each(|lane| *lane = self.convert(Op::IntToPtr, Type::PTR, *lane));
        } else if to.element().is_int() {
            lanes.iter_mut().for_each(|lane| *lane = self.resize_with(to.element(), *lane, Extension::None));
        }
        if to.is_vector() { self.padded(to, &lanes) } else { lanes[0] }
    }

    /// Appends the registers of the argument or result `value`, which travels as the type `shape`.
    pub fn pack_as(&mut self, shape: Type, value: Value, param: &Param, registers: &mut Values) {
        let is_wide = self.rules.vector_for_wide(param).is_some();
        let value = if is_wide { self.bitcast(shape, value) } else { self.reshape(shape, value) };
        match self.rules.avx_shape(param) {
            Some(_) => self.flatten(value, registers),
            None => self.pack(value, param.extension, registers),
        }
    }

    pub fn unpack_from(&mut self, shape: Type, param: &Param, registers: &mut impl Iterator<Item = Value>) -> Value {
        let value = match self.rules.avx_shape(param) {
            Some(_) => self.assemble(shape, &mut |_, _| registers.next().expect("the plan has a register for it")),
            None => self.unpack(shape, registers),
        };
        let is_wide = self.rules.vector_for_wide(param).is_some();
        if is_wide { self.bitcast(param.ty, value) } else { self.reshape(param.ty, value) }
    }
}
