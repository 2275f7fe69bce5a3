//! The constrained intrinsics, which heed the rounding mode and raise just the exceptions that the source's operation does.
//!
//! The processor's instructions do both already. So each becomes its plain operation, held in place:
//!
//! ```text
//! %a1 = opaque %a          ; nothing is folded, nor shared with an earlier sum
//! %b1 = opaque %b
//! %sum = fadd %a1, %b1
//! %r = opaque %sum         ; it runs before the next call, even if unused
//! ```
//!
//! The trap is in what the legaliser expands: a sequence that is right in the default mode may raise an exception on
//! the side that it discards, or give a zero the wrong sign. Such operations get sequences of their own here.

use super::Translator;
use super::intrinsic::Call;
use super::operand::Operand;
use crate::llvm::fault::{Result, fail, unsupported};
use crate::llvm::intrinsics::{Kind, Overload};
use chordal_ir::{Build, Flags, FloatCond, IntCond, Op, Type, Value, Values};

impl Translator<'_, '_> {
    /// `texts` are the call's metadata: any condition, any rounding mode, and how exceptions count.
    pub(super) fn strict(&mut self, overload: &Overload, call: &Call, texts: &[Box<[u8]>]) -> Result<Option<Operand>> {
        let Some(&first) = call.arguments.first() else { return Ok(None) };
        let shape = self.builder.ty(first);
        let types = || call.arguments.iter().map(|&argument| self.builder.ty(argument)).chain([call.ty]);
        if call.ty == Type::VOID || types().any(|ty| ty.is_vector() && ty.lanes() != shape.lanes()) {
            return Ok(None);
        }
        let rounds = texts.iter().any(|text| text.starts_with(b"round."));
        let raises = texts.last().is_none_or(|text| **text != *b"fpexcept.ignore");
        // These are computed on their bits, in the default mode.
        let is_soft = |ty: &Type| *ty == Type::F16 || (ty.is_int() && ty.int_bits() > 2 * self.word.int_bits());
        if let Some(ty) = types().map(Type::element).find(is_soft).filter(|_| rounds || raises) {
            return unsupported(call.at, "floating-point environment for the type", ty);
        }
        let mut lanes = Values::new();
        for lane in 0..shape.lanes() {
            let mut arguments: Values = call.arguments.iter().map(|&argument| self.lane(argument, lane)).collect();
            if rounds || raises {
                arguments.iter_mut().for_each(|argument| *argument = self.opaque(*argument));
            }
            let scalar = Call {
                ty: call.ty.element(),
                flags: Flags::empty(),
                arguments,
                aligns: Default::default(),
                at: call.at,
            };
            let Some(result) = self.strict_scalar(overload, &scalar, texts, raises)? else { return Ok(None) };
            lanes.push(if rounds || raises { self.opaque(result) } else { result });
        }
        let result = self.vector_of(shape, &lanes);
        Ok(Some(self.result(result)))
    }

    fn strict_scalar(
        &mut self,
        overload: &Overload,
        call: &Call,
        texts: &[Box<[u8]>],
        raises: bool,
    ) -> Result<Option<Value>> {
        let (first, is_x86) = (call.arguments[0], self.scope.target.isa.is_x86());
        let by_x87 = is_x86 && self.word == Type::I32 && call.ty == Type::I64 && self.builder.ty(first) != Type::F128;
        Ok(Some(match overload.row.kind {
            Kind::Compare { signals } => {
                let named = |text: &[u8]| FloatCond::NAMES.iter().position(|name| name.as_bytes() == text);
                let Some(bits) = texts.first().and_then(|text| named(text)) else {
                    return fail(call.at, "expected the condition of a comparison");
                };
                let (cond, second) = (FloatCond::from_bits_retain(bits as u8), call.arguments[1]);
                if raises {
                    self.compare_exactly(cond, [first, second], signals)
                } else {
                    self.builder.fcmp(cond, first, second)
                }
            }
            Kind::Op(Op::FpToUi) if is_x86 && raises && (call.ty == self.word || by_x87) => {
                self.unsigned_exactly(call.ty, first)
            }
            Kind::Op(Op::FpToSi) if raises && by_x87 => self.signed_exactly(call.ty, first),
            // Two words are converted apart and added, with the same trouble as below.
            Kind::Op(Op::SiToFp) if is_x86 && self.builder.ty(first).int_bits() > self.word.int_bits() => {
                let (converted, zero) =
                    (self.builder.convert(Op::SiToFp, call.ty, first), self.builder.constant(call.ty, 0));
                let (converted, is_zero) = (self.opaque(converted), self.builder.icmp_imm(IntCond::Eq, first, 0));
                self.builder.select(is_zero, zero, converted)
            }
            // The sum that corrects a signed conversion gives -0 when rounding downwards.
            Kind::Op(Op::UiToFp) if is_x86 => {
                let converted = self.builder.convert(Op::UiToFp, call.ty, first);
                let converted = self.opaque(converted);
                self.builder.unary(Op::FAbs, converted)
            }
            kind => return Ok(self.build_intrinsic(kind, overload.helper, call)?.map(|result| result.value)),
        }))
    }

    /// Raises the invalid exception for a quiet NaN if and only if it `signals`. Only the test for NaNs is quiet on every
    /// target, so the comparison itself sees none.
    fn compare_exactly(&mut self, cond: FloatCond, [a, b]: [Value; 2], signals: bool) -> Value {
        let unordered = self.builder.fcmp(FloatCond::UNORDERED, a, b);
        let unordered = self.opaque(unordered);
        if signals {
            let [infinity, zero] = [f32::INFINITY, 0.0].map(|it| self.builder.constant(Type::F32, it.to_bits().into()));
            let term = self.builder.select(unordered, infinity, zero);
            let term = self.opaque(term);
            let invalid = self.builder.binary(Op::FSub, term, term);
            self.opaque(invalid);
        }
        let zero = self.builder.constant(self.builder.ty(a), 0);
        let [a, b] = [a, b].map(|value| {
            let number = self.builder.select(unordered, zero, value);
            self.opaque(number)
        });
        let holds = self.builder.fcmp(cond, a, b);
        let with_nan = self.builder.int(Type::I1, cond.contains(FloatCond::UNORDERED));
        self.builder.select(unordered, with_nan, holds)
    }

    /// Converts to a signed word, or to the two words of i686, for which libgcc would call an exact result inexact.
    fn signed_exactly(&mut self, to: Type, value: Value) -> Value {
        if to == self.word {
            return self.builder.convert(Op::FpToSi, to, value);
        }
        let extended = self.builder.cast(Op::FpExt, Type::F80, value);
        self.truncate_on_x87(extended)
    }

    /// Converts to an unsigned integer by one signed conversion, after a subtraction that is exact.
    fn unsigned_exactly(&mut self, to: Type, value: Value) -> Value {
        let (ty, top) = (self.builder.ty(value), 1u64 << (to.int_bits() - 1));
        let half = self.builder.constant(Type::F32, (top as f32).to_bits().into());
        let (half, zero) = (self.builder.cast(Op::FpExt, ty, half), self.builder.constant(ty, 0));
        let is_small = self.builder.fcmp(FloatCond::LESS, value, half);
        let excess = self.builder.select(is_small, zero, half);
        let excess = self.opaque(excess);
        let lowered = self.builder.binary(Op::FSub, value, excess);
        let converted = self.signed_exactly(to, lowered);
        let [none, top] = [0, top].map(|bits| self.builder.constant(to, bits));
        let top = self.builder.select(is_small, none, top);
        self.builder.binary(Op::Xor, converted, top)
    }

    /// Any scalar but a pointer, through `Opaque` nodes.
    pub(super) fn opaque(&mut self, value: Value) -> Value {
        let (ty, word_bits) = (self.builder.ty(value), self.word.int_bits());
        if matches!(ty, Type::F32 | Type::F64) {
            return self.builder.unary(Op::Opaque, value);
        }
        let int = Type::int(ty.bits(self.word));
        let (bits, mut joined) = (self.builder.cast(Op::Bitcast, int, value), self.builder.int(int, 0));
        for start in (0..int.int_bits()).step_by(word_bits as usize) {
            let word = self.builder.binary_imm(Op::LShr, bits, start);
            let word = self.builder.resize(self.word, word, false);
            let word = self.builder.unary(Op::Opaque, word);
            let word = self.builder.resize(int, word, false);
            let word = self.builder.binary_imm(Op::Shl, word, start);
            joined = self.builder.binary(Op::Or, joined, word);
        }
        self.builder.cast(Op::Bitcast, ty, joined)
    }
}
