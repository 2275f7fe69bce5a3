//! The same bits as another type: through an integer of that width, a vector register, or the stack.

use super::emit::Emitter;
use super::rules::{Representation, is_mask, vector_of};
use chordal_ir::{Build, Extension, Node, Op, Type, Value, Values};

impl Emitter<'_> {
    /// Reinterprets `value`. Unlike the operation, this also takes pointers.
    pub fn bitcast(&mut self, to: Type, value: Value) -> Value {
        match self.ty(value) {
            from if from == to => value,
            Type::PTR => {
                let int = self.convert(Op::PtrToInt, self.word, value);
                self.bitcast(to, int)
            }
            _ if to == Type::PTR => {
                let int = self.bitcast(self.word, value);
                self.convert(Op::IntToPtr, to, int)
            }
            _ => self.convert(Op::Bitcast, to, value),
        }
    }

    pub fn expand_bitcast(&mut self, to: Type, value: Value) -> Value {
        let (from, bits) = (self.ty(value), to.bits(self.word));
        match (self.rules.representation(from), self.rules.representation(to)) {
            _ if from == to => value,
            (Representation::Register, Representation::Register) if from.is_vector() && to.is_vector() => {
                self.recast(to, value)
            }
            (Representation::Register, Representation::Register) if from.is_vector() && to.is_float() && bits <= 64 => {
                let single = self.recast(vector_of(to, 1), value);
                self.lane(single, 0)
            }
            (Representation::Register, Representation::Register) if from.is_float() && to.is_vector() && bits <= 64 => {
                let single = self.vector(vector_of(from, 1), &[value]);
                self.recast(to, single)
            }
            (Representation::Inside(_), _) if from.is_float() => self.bitcast(to, self.inner(value)),
            (_, Representation::Inside(int)) if to.is_float() => {
                let inner = self.bitcast(int, value);
                self.join(to, &[inner])
            }
            (Representation::Parts(source, _), Representation::Parts(part, _))
                if source.bits(self.word) == part.bits(self.word) && !is_mask(from) && !is_mask(to) =>
            {
                let parts: Values = self.parts(value).into_iter().map(|source| self.bitcast(part, source)).collect();
                self.join(to, &parts)
            }
            _ if bits > Type::MAX_INT_BITS || [from, to].iter().any(|ty| ty.element() == Type::F80) => {
                self.through_memory(to, value)
            }
            _ if to.is_int() => self.bits_of(value),
            _ if from.is_int() => self.with_bits(to, value),
            _ => {
                let int = self.bits_of(value);
                self.with_bits(to, int)
            }
        }
    }

    fn through_memory(&mut self, to: Type, value: Value) -> Value {
        if let Some(bits) = self.known(value).filter(|_| !to.is_vector()) {
            return self.wide_constant(to, bits);
        }
        let (address, access) = self.temporary_for(to);
        self.store(address, value, access);
        self.load(to, address, access)
    }

    /// The vector of words or of one smaller integer, if `ty` is a vector or a float whose bits are best reached so.
    fn word_vector(&self, ty: Type) -> Option<Type> {
        let is_two_words = ty == Type::F64 && self.word == Type::I32 && self.rules.vector_bits > 0;
        let (bits, unit) = (ty.bits(self.word), ty.bits(self.word).min(self.word.int_bits()));
        (is_two_words || ty.is_vector() && self.rules.in_register(ty)).then(|| vector_of(Type::int(unit), bits / unit))
    }

    /// A float or a vector as an integer.
    fn bits_of(&mut self, value: Value) -> Value {
        let from = self.ty(value);
        let int = Type::int(from.bits(self.word));
        if is_mask(from) {
            return self.bits_of_mask(value);
        }
        if let Some(words) = self.word_vector(from).filter(|_| self.known(value).is_none()) {
            let vector = self.bitcast(words, value);
            let words = self.lanes(vector);
            return self.join_words(&words);
        }
        if from.is_vector() { self.join_fields(int, &self.parts(value)) } else { self.through_memory(int, value) }
    }

    /// The integer that has the bits of these like values, the first lowest.
    pub fn join_fields(&mut self, int: Type, fields: &[Value]) -> Value {
        let (field, word_bits) = (Type::int(self.ty(fields[0]).bits(self.word)), self.word.int_bits());
        if field == int {
            return self.bitcast(int, fields[0]);
        }
        let mut words = Values::new();
        for (at, &source) in (0..).map(|index| index * field.int_bits()).zip(fields) {
            let (bits, shift) = (self.bitcast(field, source), at % word_bits);
            let span = Type::int((shift + field.int_bits()).next_multiple_of(word_bits));
            let extended = self.zero_extend(span, bits);
            let placed = self.binary_imm(Op::Shl, extended, shift);
            for (index, piece) in ((at / word_bits) as usize..).zip(self.parts(placed)) {
                match words.get_mut(index) {
                    Some(word) => *word = self.binary(Op::Or, *word, piece),
                    None => words.push(piece),
                }
            }
        }
        let whole = self.join_words(&words);
        self.narrow(int, whole, Extension::Zero)
    }

    /// An integer as a float or a vector.
    fn with_bits(&mut self, to: Type, int: Value) -> Value {
        let word_bits = self.word.int_bits();
        if let Some(words) = self.word_vector(to).filter(|_| to.is_vector() || self.known(int).is_none()) {
            let vector = self.vector(words, &self.parts(int));
            return self.bitcast(to, vector);
        }
        let (part, count) = match self.rules.representation(to) {
            Representation::Inside(_) if is_mask(to) && self.known(int).is_none() => return self.join(to, &[int]),
            _ if is_mask(to) => (Type::I1, to.lanes()),
            Representation::Parts(part, count) => (part, count),
            _ => return self.through_memory(to, int),
        };
        let part_bits = part.bits(self.word);
        let whole = self.resize_with(Type::int(self.width(int).next_multiple_of(word_bits)), int, Extension::None);
        let words = self.parts(whole);
        let cut = |at: u32| {
            let span = (at / word_bits) as usize..(at + part_bits).div_ceil(word_bits) as usize;
            let word = self.join_words(&words[span]);
            let lowered = self.binary_imm(Op::LShr, word, at % word_bits);
            let bits = self.truncate(Type::int(part_bits), lowered);
            self.bitcast(part, bits)
        };
        let parts: Values = (0..count).map(|index| index * part_bits).map(cut).collect();
        self.join(to, &parts)
    }

    /// Reinterprets one vector register as another, which every target that has vectors can do.
    pub fn recast(&mut self, to: Type, vector: Value) -> Value {
        self.basic(Node::new(Op::Bitcast, to, &[vector], 0))
    }
}
