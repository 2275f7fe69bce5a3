//! Builds the instructions that are neither phis nor jumps.

use super::build::Translator;
use super::lexer::{Result, fail};
use super::operation::Operation;
use super::parse::{Instruction, Operand, Source};
use super::types::{LARGEST, class_of};
use chordal_ir::{
    Access, Block, Build, CallSite, Effects, Extension, Flags, Op, Param, Passing, Signature, Type, Value, Values,
};
use std::sync::Arc;

/// QBE does every access as one instruction, and so takes it to be aligned.
fn natural(ty: Type) -> Access {
    Access::aligned(ty.bytes(Type::I64).into())
}

impl Translator<'_> {
    /// Builds an instruction and gives its result, if it has one.
    pub fn operation(&mut self, operation: Operation, instruction: &Instruction) -> Result<Value> {
        let operands = self.operands(instruction);
        let ty = instruction.ty;
        Ok(match operation {
            Operation::Arithmetic(_, Some(op)) if ty.is_float() => {
                let (a, b) = self.both(operands, ty)?;
                self.builder.binary(op, a, b)
            }
            Operation::Arithmetic(op, _) => self.arithmetic(op, operands, ty)?,
            Operation::Shift(op) => {
                let (a, amount) = (self.value(&operands[0], ty)?, self.value(&operands[1], Type::I32)?);
                let amount = self.builder.binary_imm(Op::And, amount, i64::from(ty.int_bits()) - 1);
                let amount = self.builder.resize(ty, amount, false);
                self.builder.binary(op, a, amount)
            }
            Operation::Negate => {
                let (a, zero) = (self.value(&operands[0], ty)?, self.builder.constant(ty, 0));
                if ty.is_float() { self.builder.unary(Op::FNeg, a) } else { self.builder.binary(Op::Sub, zero, a) }
            }
            Operation::CompareInts(cond, of) => {
                let (a, b) = self.both(operands, of)?;
                let truth = self.builder.icmp(cond, a, b);
                self.builder.resize(ty, truth, false)
            }
            Operation::CompareFloats(cond, of) => {
                let (a, b) = self.both(operands, of)?;
                let truth = self.builder.fcmp(cond, a, b);
                self.builder.resize(ty, truth, false)
            }
            Operation::Load(stored, signed) => {
                let (address, stored) = (self.value(&operands[0], Type::PTR)?, stored.unwrap_or(ty));
                let loaded = self.builder.load(stored, address, natural(stored));
                if ty.is_int() { self.builder.resize(ty, loaded, signed) } else { loaded }
            }
            Operation::Store(stored) => {
                let (value, address) =
                    (self.passed(&operands[0], &stored.into())?, self.value(&operands[1], Type::PTR)?);
                self.builder.store(address, value, natural(stored))
            }
            Operation::Blit => {
                let Source::Bits(size @ ..LARGEST) = operands[2].source else {
                    return fail(operands[2].span.clone(), "the size of a blit is a constant that is not negative");
                };
                let (from, to) = self.both(operands, Type::PTR)?;
                self.copy_bytes(to, from, size);
                Value::NONE
            }
            Operation::Allocate(align) => self.allocate(&operands[0], align)?,
            Operation::Extend(from, signed) => {
                let low = self.passed(&operands[0], &from.into())?;
                self.builder.resize(ty, low, signed)
            }
            Operation::Convert(op, from) => {
                let a = self.value(&operands[0], from)?;
                self.builder.convert(op, ty, a)
            }
            Operation::Cast => {
                let pairs = [(Type::I32, Type::F32), (Type::I64, Type::F64), (Type::F32, Type::I32)];
                let from = pairs.iter().find(|(to, _)| *to == ty).map_or(Type::I64, |&(_, from)| from);
                let a = self.value(&operands[0], from)?;
                self.builder.convert(Op::Bitcast, ty, a)
            }
            Operation::Copy => self.number_or_pointer(&operands[0], ty)?,
            Operation::VaStart if self.parsed.signature.variadic.is_none() => {
                return fail(instruction.span.clone(), "`vastart` needs a function with `...`");
            }
            Operation::VaStart | Operation::VaArg => {
                let (op, list) =
                    (if ty == Type::VOID { Op::VaStart } else { Op::VaArg }, self.value(&operands[0], Type::PTR)?);
                self.builder.op(op, ty, Flags::empty(), &[list], 0)
            }
            Operation::Nothing => Value::NONE,
        })
    }

    fn both(&mut self, operands: &[Operand], ty: Type) -> Result<(Value, Value)> {
        Ok((self.value(&operands[0], ty)?, self.value(&operands[1], ty)?))
    }

    /// A pointer plus or minus a number stays a pointer.
    fn arithmetic(&mut self, op: Op, operands: &[Operand], ty: Type) -> Result<Value> {
        let (a, b) = (self.number_or_pointer(&operands[0], ty)?, self.number_or_pointer(&operands[1], ty)?);
        Ok(match (op, self.builder.ty(a) == Type::PTR, self.builder.ty(b) == Type::PTR) {
            (Op::Add, true, false) => self.builder.binary(Op::PtrAdd, a, b),
            (Op::Add, false, true) => self.builder.binary(Op::PtrAdd, b, a),
            (Op::Sub, true, false) if let Some(bytes) = self.builder.function().signed_constant(b) => {
                self.builder.offset(a, bytes.wrapping_neg())
            }
            _ => {
                let (a, b) = (self.as_number(a), self.as_number(b));
                self.builder.binary(op, a, b)
            }
        })
    }

    /// Space of a fixed size that the first block asks for is a slot. Any other lasts until the function returns.
    fn allocate(&mut self, size: &Operand, align: u32) -> Result<Value> {
        match size.source {
            Source::Bits(LARGEST..) => fail(size.span.clone(), "this is too much space for the stack"),
            Source::Bits(size) if self.builder.current_block() == Block::ENTRY => Ok(self.slot(size, align)),
            _ => {
                let size = self.value(size, Type::I64)?;
                Ok(self.builder.op(Op::Alloca, Type::PTR, Flags::empty(), &[size], align))
            }
        }
    }

    fn slot(&mut self, size: u64, align: u32) -> Value {
        let slot = self.builder.add_slot(size, align);
        self.builder.slot_addr(slot)
    }

    pub fn call(&mut self, signature: &Signature, instruction: &Instruction) -> Result<Value> {
        let (callee, operands) = self.operands(instruction).split_first().expect("a call has a callee");
        let mut args = Values::new();
        if let Some(Param { passing: Passing::AggregateResult(aggregate), .. }) = signature.params.first() {
            args.push(self.slot(aggregate.size, aggregate.align));
        }
        let place = args.first().copied();
        for (operand, param) in operands.iter().zip(&signature.params[args.len()..]) {
            args.push(self.passed(operand, param)?);
        }
        let callee = self.value(callee, Type::PTR)?;
        let call = self.builder.call(CallSite::new(Arc::new(signature.clone()), Effects::empty()), callee, &args);
        Ok(place.unwrap_or_else(|| signature.results.first().map_or(call, |result| self.widened(call, result))))
    }

    /// An operand as the type of a parameter, which may be narrower than a word.
    pub fn passed(&mut self, operand: &Operand, param: &Param) -> Result<Value> {
        if !param.ty.is_int() {
            return self.value(operand, param.ty);
        }
        let value = self.value(operand, class_of(param))?;
        Ok(self.builder.resize(param.ty, value, false))
    }

    /// A parameter or a result as the value of a temporary.
    pub fn widened(&mut self, value: Value, param: &Param) -> Value {
        if param.ty.is_int() {
            self.builder.resize(class_of(param), value, param.extension == Extension::Sign)
        } else {
            value
        }
    }
}
