//! The intrinsics that have no operation of their own, written out in those that there are. None needs a branch.

use super::Translator;
use super::intrinsic::Call;
use super::operand::Operand;
use crate::llvm::fault::Result;
use crate::llvm::intrinsics::Prototype;
use chordal_ir::{Access, Build, CallSite, Effects, Flags, IntCond, Op, SizeQuestion, Symbol, Type, Value, Values};
use std::sync::Arc;

impl Translator<'_, '_> {
    /// `options` are the intrinsic's three flags.
    pub(super) fn object_size(&mut self, ty: Type, pointer: Value, options: &[u64]) -> Value {
        let flags = [SizeQuestion::AT_LEAST, SizeQuestion::NULL_UNKNOWN, SizeQuestion::DYNAMIC];
        let question: SizeQuestion = flags.into_iter().zip(options).filter(|it| *it.1 != 0).map(|it| it.0).collect();
        let builder = &mut self.builder;
        let mut size = builder.op(Op::ObjectSize, self.word, Flags::empty(), &[pointer], question.bits());
        // All ones mean "unknown" at every width.
        if ty.int_bits() < self.word.int_bits() {
            let most = builder.constant(self.word, (1 << ty.int_bits()) - 1);
            size = builder.binary(Op::UMin, size, most);
        }
        builder.resize(ty, size, true)
    }

    /// Moves the pointer rather than rebuilding it, so that it still points into the same object.
    pub(super) fn mask_pointer(&mut self, pointer: Value, mask: Value) -> Value {
        let builder = &mut self.builder;
        let (address, mask) =
            (builder.convert(Op::PtrToInt, self.word, pointer), builder.resize(self.word, mask, false));
        let masked = builder.binary(Op::And, address, mask);
        let distance = builder.binary(Op::Sub, masked, address);
        builder.binary(Op::PtrAdd, pointer, distance)
    }

    /// The result is outside the table, so it is computed as an integer.
    pub(super) fn load_relative(&mut self, table: Value, offset: Value) -> Value {
        let builder = &mut self.builder;
        let offset = builder.resize(self.word, offset, true);
        let entry = builder.binary(Op::PtrAdd, table, offset);
        let distance = builder.load(Type::I32, entry, Access::aligned(4));
        let (base, distance) =
            (builder.convert(Op::PtrToInt, self.word, table), builder.resize(self.word, distance, true));
        let address = builder.binary(Op::Add, base, distance);
        builder.convert(Op::IntToPtr, Type::PTR, address)
    }

    pub(super) fn three_way(&mut self, ty: Type, a: Value, b: Value, signed: bool) -> Value {
        let [greater, less] = [IntCond::Sgt, IntCond::Slt].map(|condition| {
            let truth = self.builder.icmp(if signed { condition } else { condition.unsigned() }, a, b);
            self.builder.resize(ty, truth, false)
        });
        self.builder.binary(Op::Sub, greater, less)
    }

    pub(super) fn shift_saturating(&mut self, value: Value, amount: Value, signed: bool) -> Value {
        let builder = &mut self.builder;
        let ty = builder.ty(value);
        let shifted = builder.binary(Op::Shl, value, amount);
        let back = builder.binary(if signed { Op::AShr } else { Op::LShr }, shifted, amount);
        let mut limit = builder.int(ty, -1);
        if signed {
            let largest = builder.binary_imm(Op::LShr, limit, 1);
            let sign = builder.binary_imm(Op::AShr, value, i64::from(ty.element().int_bits()) - 1);
            limit = builder.binary(Op::Xor, largest, sign);
        }
        let exact = builder.icmp(IntCond::Eq, back, value);
        builder.select(exact, shifted, limit)
    }

    /// A sum or a product of floats has a start value, and goes through the lanes in order unless it may reassociate.
    pub(super) fn reduce(&mut self, op: Op, call: &Call) -> Option<Operand> {
        let (start, vector) = match op {
            Op::FAdd | Op::FMul => (Some(call.arguments[0]), call.arguments[1]),
            _ => (None, call.arguments[0]),
        };
        let ty = Some(self.builder.ty(vector)).filter(|ty| ty.element() == call.ty)?;
        let mut terms: Values = start.into_iter().collect();
        if start.is_some() && !call.flags.contains(Flags::REASSOCIATE) {
            terms.extend((0..ty.lanes()).map(|lane| self.lane(vector, lane)));
        } else {
            let flags = if call.ty.is_float() { call.flags } else { Flags::empty() };
            terms.push(self.builder.op(Op::Reduce, call.ty, flags, &[vector], op.as_reduction()?));
        }
        let total =
            terms.into_iter().reduce(|total, lane| self.builder.op(op, call.ty, call.flags, &[total, lane], 0))?;
        Some(self.result(total))
    }

    /// The number of the first lane of a vector of integers that is not zero, or else the number of its lanes.
    pub(super) fn first_set_lane(&mut self, ty: Type, vector: Value) -> Option<Operand> {
        let shape = Some(self.builder.ty(vector)).filter(|shape| shape.element().is_int())?;
        let zero = self.builder.int(shape.element(), 0);
        let mut first = self.builder.int(ty, shape.lanes());
        for number in (0..shape.lanes()).rev() {
            let (lane, number) = (self.lane(vector, number), self.builder.int(ty, number));
            let is_set = self.builder.icmp(IntCond::Ne, lane, zero);
            first = self.builder.select(is_set, number, first);
        }
        Some(self.result(first))
    }

    /// In a gather or a scatter, a lane that is switched off goes to a slot instead of to its address.
    pub(super) fn masked_access(&mut self, store: bool, call: &Call) -> Option<Operand> {
        // Up to LLVM 21, an alignment stands before the mask.
        let (data, addresses, mask) = match (store, &call.arguments[..]) {
            (true, &[data, addresses, .., mask]) | (false, &[addresses, .., mask, data]) => (data, addresses, mask),
            _ => return None,
        };
        let (ty, pointers) = (self.builder.ty(data), self.builder.ty(addresses));
        let well_typed = ty.is_vector()
            && ty.element().bits(self.word).is_multiple_of(8)
            && self.builder.ty(mask) == self.builder.truth_type(data)
            && (pointers == Type::PTR || Some(pointers) == ty.with_element(Type::PTR));
        well_typed.then_some(())?;
        let (none, access) = (Flags::empty(), Access::aligned(1));
        if pointers == Type::PTR && store {
            self.builder.op(Op::MaskedStore, Type::VOID, none, &[addresses, data, mask], access.aux());
            return Some(Operand::VOID);
        }
        if pointers == Type::PTR {
            let loaded = self.builder.op(Op::MaskedLoad, ty, none, &[addresses, mask], access.aux());
            let function = self.builder.function();
            let is_zero = function[data].op == Op::Undef || function.uniform_constant(data) == Some(0);
            return Some(Operand::plain(ty, if is_zero { loaded } else { self.builder.select(mask, loaded, data) }));
        }
        let spare = self.temporary(ty.element());
        let mut loaded = Values::new();
        for lane in 0..ty.lanes() {
            let address = self.lane(addresses, lane);
            let (enabled, given) = (self.lane(mask, lane), self.lane(data, lane));
            let address = self.builder.select(enabled, address, spare);
            if store {
                self.builder.store(address, given, access);
            } else {
                let value = self.builder.load(ty.element(), address, access);
                loaded.push(self.builder.select(enabled, value, given));
            }
        }
        Some(if store { Operand::VOID } else { Operand::plain(ty, self.vector_of(ty, &loaded)) })
    }

    /// Calls a function of the C library, once for each lane. `half` is computed as `float`.
    pub(super) fn library_call(
        &mut self,
        helper: Symbol,
        prototype: Prototype,
        call: &Call,
    ) -> Result<Option<Operand>> {
        let shape = self.builder.ty(call.arguments[0]);
        let float = if shape.element() == Type::F16 { Type::F32 } else { shape.element() };
        let outputs: &[Type] = match prototype {
            Prototype::IntOut => &[Type::I32],
            Prototype::FloatOut => &[float],
            Prototype::TwoOut => &[float, float],
            _ => &[],
        };
        let signature = Arc::new(prototype.signature(float));
        let mut effects = Effects::NO_UNWIND | Effects::WILL_RETURN;
        effects.set(Effects::NO_READ | Effects::NO_WRITE, outputs.is_empty());
        let inputs = &call.arguments[..signature.params.len() - outputs.len()];
        if inputs.iter().map(|&input| self.builder.ty(input)).any(|ty| ty.is_vector() && ty.lanes() != shape.lanes()) {
            return Ok(None);
        }
        let callee = self.builder.global_addr(helper, 0);
        let slots: Values = outputs.iter().map(|&ty| self.temporary(ty)).collect();
        let mut results = vec![Values::new(); signature.results.len() + outputs.len()];
        for lane in 0..shape.lanes() {
            let mut arguments = Values::new();
            for (&input, param) in inputs.iter().zip(&signature.params) {
                let scalar = self.lane(input, lane);
                arguments.push(self.adapt(scalar, param.ty));
            }
            arguments.extend_from_slice(&slots);
            let node = self.builder.call(CallSite::new(signature.clone(), effects), callee, &arguments);
            let mut values: Values = self.builder.function().results(node).collect();
            values
                .extend(outputs.iter().zip(&slots).map(|(&ty, &slot)| self.builder.load(ty, slot, Access::aligned(1))));
            for (lanes, value) in results.iter_mut().zip(values) {
                let wanted = match self.builder.ty(value) {
                    Type::I64 => call.ty.element(),
                    Type::I32 => Type::I32,
                    _ => shape.element(),
                };
                lanes.push(self.adapt(value, wanted));
            }
        }
        let results: Values = results.iter().map(|lanes| self.vector_of(shape, lanes)).collect();
        match results[..] {
            [first, second] => self.pair(first, second).map(Some),
            [only] => Ok(Some(self.result(only))),
            _ => Ok(Some(Operand::VOID)),
        }
    }

    pub(super) fn clear_cache(&mut self, helper: Symbol, prototype: Prototype, range: &[Value]) -> Operand {
        let mut arguments = Values::from_slice(range);
        if prototype == Prototype::RangeAndFlags {
            arguments.push(self.builder.constant(Type::I64, 0));
        }
        let site = CallSite::new(Arc::new(prototype.signature(Type::VOID)), Effects::NO_UNWIND | Effects::WILL_RETURN);
        let callee = self.builder.global_addr(helper, 0);
        self.builder.call(site, callee, &arguments);
        Operand::VOID
    }

    /// `__builtin_setjmp` keeps a real `jmp_buf` in the frame, and its address in the word of `buffer` that is meant
    /// for the place to resume at. `__builtin_longjmp` finds it there.
    pub(super) fn builtin_jump(&mut self, helper: Symbol, prototype: Prototype, buffer: Value) -> Operand {
        /// More than a `jmp_buf` takes on any target, with glibc or musl.
        const JMP_BUF_BYTES: u64 = 512;
        let (builder, word_bytes) = (&mut self.builder, self.word.bytes(self.word));
        let (link, access) = (builder.offset(buffer, word_bytes.into()), Access::aligned(word_bytes.into()));
        let (effects, arguments) = if prototype == Prototype::SetJump {
            let slot = builder.add_slot(JMP_BUF_BYTES, 16);
            let state = builder.slot_addr(slot);
            builder.store(link, state, access);
            (Effects::RETURNS_TWICE, vec![state])
        } else {
            (Effects::NO_RETURN, vec![builder.load(Type::PTR, link, access), builder.constant(Type::I32, 1)])
        };
        let site = CallSite::new(Arc::new(prototype.signature(Type::VOID)), effects | Effects::NO_UNWIND);
        let callee = builder.global_addr(helper, 0);
        let call = builder.call(site, callee, &arguments);
        self.result(call)
    }

    /// Converts between `half` and `float`, or between signed integers.
    fn adapt(&mut self, value: Value, to: Type) -> Value {
        match self.builder.ty(value) {
            from if from == to => value,
            Type::F16 => self.builder.convert(Op::FpExt, to, value),
            Type::F32 => self.builder.convert(Op::FpTrunc, to, value),
            _ => self.builder.resize(to, value, true),
        }
    }

    pub(super) fn temporary(&mut self, ty: Type) -> Value {
        let (size, align) = self.scratch.types.layout.measure(ty);
        let slot = self.builder.add_slot(size, align);
        self.builder.slot_addr(slot)
    }

    /// One lane of a vector, or a scalar itself.
    pub(super) fn lane(&mut self, value: Value, lane: u32) -> Value {
        let ty = self.builder.ty(value);
        if !ty.is_vector() {
            return value;
        }
        let index = self.builder.constant(Type::I32, lane.into());
        self.builder.op(Op::ExtractLane, ty.element(), Flags::empty(), &[value, index], 0)
    }

    /// The vector of these lanes, or the only one if `shape` is a scalar.
    pub(super) fn vector_of(&mut self, shape: Type, lanes: &[Value]) -> Value {
        match shape.with_element(self.builder.ty(lanes[0])) {
            Some(ty) if ty.is_vector() => self.builder.op(Op::BuildVector, ty, Flags::empty(), lanes, 0),
            _ => lanes[0],
        }
    }
}
