//! The same bits as another type: through an integer of that width, a vector register, or the stack.

use super::emit::Emitter;
use super::rules::{Representation, VECTOR_BITS, is_mask, vector_of};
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

    /// The vector of words, if `ty` is a vector or a float whose words are best reached as lanes of that.
    fn word_vector(&self, ty: Type) -> Option<Type> {
        let fills_register = self.rules.in_register(ty) && ty.is_vector() && !is_mask(ty);
        let is_two_words = ty == Type::F64 && self.word == Type::I32 && self.rules.facts.vectors;
        (fills_register || is_two_words).then(|| vector_of(self.word, VECTOR_BITS / self.word.int_bits()))
    }

    /// A float or a vector as an integer.
    fn bits_of(&mut self, value: Value) -> Value {
        let (from, word_bits) = (self.ty(value), self.word.int_bits());
        let int = Type::int(from.bits(self.word));
        if let Some(words) = self.word_vector(from).filter(|_| self.known(value).is_none()) {
            let vector = if from.is_vector() { value } else { self.padded(vector_of(from, 2), &[value]) };
            let vector = self.bitcast(words, vector);
            let words: Values = (0..int.int_bits() / word_bits).map(|lane| self.lane(vector, lane)).collect();
            return self.join_words(&words);
        }
        if !from.is_vector() {
            return self.through_memory(int, value);
        }
        let parts = if is_mask(from) { self.lanes(value) } else { self.parts(value) };
        let part = Type::int(self.ty(parts[0]).bits(self.word));
        let mut words = Values::new();
        for (at, source) in (0..).map(|index| index * part.int_bits()).zip(parts) {
            let bits = self.bitcast(part, source);
            if part.int_bits() >= word_bits {
                words.extend(self.parts(bits));
                continue;
            }
            let extended = self.zero_extend(self.word, bits);
            let placed = self.binary_imm(Op::Shl, extended, at % word_bits);
            match words.get_mut((at / word_bits) as usize) {
                Some(word) => *word = self.binary(Op::Or, *word, placed),
                None => words.push(placed),
            }
        }
        let whole = self.join_words(&words);
        self.truncate(int, whole)
    }

    /// An integer as a float or a vector.
    fn with_bits(&mut self, to: Type, int: Value) -> Value {
        let word_bits = self.word.int_bits();
        if let Some(words) = self.word_vector(to).filter(|_| to.is_vector() || self.known(int).is_none()) {
            let vector = self.padded(words, &self.parts(int));
            let vector = self.bitcast(if to.is_vector() { to } else { vector_of(to, 2) }, vector);
            return if to.is_vector() { vector } else { self.lane(vector, 0) };
        }
        let (part, count) = match self.rules.representation(to) {
            _ if is_mask(to) => (Type::I1, to.lanes()),
            Representation::Parts(part, count) => (part, count),
            _ => return self.through_memory(to, int),
        };
        let part_bits = part.bits(self.word);
        let whole = self.resize_with(Type::int(self.width(int).next_multiple_of(word_bits)), int, Extension::None);
        let words = self.parts(whole);
        let cut = |at: u32| {
            let word = self.join_words(&words[(at / word_bits) as usize..][..part_bits.div_ceil(word_bits) as usize]);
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
