//! Builds the instructions that are neither phis nor jumps.

use super::build::{Translator, Values};
use super::lexer::{Result, fail};
use super::operation::Operation;
use super::parse::{Instruction, Operand, Source};
use super::types::{LARGEST, class_of};
use chordal_builder::{Detail, Flags, Value};
use chordal_ir::{Block, Extension, Op, Param, Passing, Signature, SlotInfo, Type};
use std::sync::Arc;

impl Translator<'_> {
    /// Builds an instruction and gives its result, if it has one.
    pub fn operation(&mut self, operation: Operation, instruction: &Instruction) -> Result<Value> {
        let operands = self.operands(instruction);
        let ty = instruction.ty;
        Ok(match operation {
            Operation::Arithmetic(_, Some(op)) if ty.is_float() => {
                let both = self.both(operands, ty)?;
                self.builder.op(op, ty, &both)
            }
            Operation::Arithmetic(op, _) => self.arithmetic(op, operands, ty)?,
            Operation::Shift(op) => {
                let (a, amount) = (self.value(&operands[0], ty)?, self.value(&operands[1], Type::I32)?);
                let mask = self.builder.constant(Type::I32, (ty.int_bits() - 1).into());
                let amount = self.builder.op(Op::And, Type::I32, &[amount, mask]);
                let amount = self.resize(ty, amount, false);
                self.builder.op(op, ty, &[a, amount])
            }
            Operation::Negate => {
                let (a, zero) = (self.value(&operands[0], ty)?, self.builder.constant(ty, 0));
                if ty.is_float() {
                    self.builder.op(Op::FNeg, ty, &[a])
                } else {
                    self.builder.op(Op::Sub, ty, &[zero, a])
                }
            }
            Operation::CompareInts(cond, of) => {
                let truth = self.both(operands, of).map(|both| self.compare(Op::ICmp, cond, both))?;
                self.resize(ty, truth, false)
            }
            Operation::CompareFloats(cond, of) => {
                let truth = self.both(operands, of).map(|both| self.compare(Op::FCmp, cond, both))?;
                self.resize(ty, truth, false)
            }
            // QBE does every access as one instruction, and so takes it to be aligned, as the builder does.
            Operation::Load(stored, signed) => {
                let address = self.value(&operands[0], Type::PTR)?;
                let loaded = self.builder.op(Op::Load, stored.unwrap_or(ty), &[address]);
                self.resize(ty, loaded, signed)
            }
            Operation::Store(stored) => {
                let (value, address) =
                    (self.passed(&operands[0], &stored.into())?, self.value(&operands[1], Type::PTR)?);
                self.builder.op(Op::Store, Type::VOID, &[address, value])
            }
            Operation::Blit => {
                let Source::Bits(size @ ..LARGEST) = operands[2].source else {
                    return fail(operands[2].span.clone(), "the size of a blit is a constant that is not negative");
                };
                let [from, to] = self.both(operands, Type::PTR)?;
                self.copy_bytes(to, from, size)
            }
            Operation::Allocate(align) => self.allocate(&operands[0], align)?,
            Operation::Extend(from, signed) => {
                let low = self.passed(&operands[0], &from.into())?;
                self.resize(ty, low, signed)
            }
            Operation::Convert(op, from) => {
                let a = self.value(&operands[0], from)?;
                self.builder.op(op, ty, &[a])
            }
            Operation::Cast => {
                let pairs = [(Type::I32, Type::F32), (Type::I64, Type::F64), (Type::F32, Type::I32)];
                let from = pairs.iter().find(|(to, _)| *to == ty).map_or(Type::I64, |&(_, from)| from);
                let a = self.value(&operands[0], from)?;
                self.builder.op(Op::Bitcast, ty, &[a])
            }
            Operation::Copy => self.number_or_pointer(&operands[0], ty)?,
            Operation::VaStart if self.parsed.signature.variadic.is_none() => {
                return fail(instruction.span.clone(), "`vastart` needs a function with `...`");
            }
            Operation::VaStart | Operation::VaArg => {
                let (op, list) =
                    (if ty == Type::VOID { Op::VaStart } else { Op::VaArg }, self.value(&operands[0], Type::PTR)?);
                self.builder.op(op, ty, &[list])
            }
            Operation::Nothing => Value::default(),
        })
    }

    fn both(&mut self, operands: &[Operand], ty: Type) -> Result<[Value; 2]> {
        Ok([self.value(&operands[0], ty)?, self.value(&operands[1], ty)?])
    }

    pub fn compare(&mut self, op: Op, cond: impl Into<Detail>, operands: [Value; 2]) -> Value {
        self.builder.op_with(op, Type::I1, &operands, Flags::empty(), cond)
    }

    /// Truncates or extends an integer. A value that has the type already stays as it is.
    pub fn resize(&mut self, to: Type, value: Value, signed: bool) -> Value {
        let op = match self.type_of(value) {
            from if from == to => return value,
            from if from.bits(Type::I64) > to.bits(Type::I64) => Op::Trunc,
            _ if signed => Op::SExt,
            _ => Op::ZExt,
        };
        self.builder.op(op, to, &[value])
    }

    pub fn copy_bytes(&mut self, to: Value, from: Value, size: u64) -> Value {
        let size = self.builder.constant(Type::I64, size.into());
        self.builder.op(Op::MemCopy, Type::VOID, &[to, from, size])
    }

    /// A pointer plus or minus a number stays a pointer.
    fn arithmetic(&mut self, op: Op, operands: &[Operand], ty: Type) -> Result<Value> {
        let (a, b) = (self.number_or_pointer(&operands[0], ty)?, self.number_or_pointer(&operands[1], ty)?);
        let sum = match (op, self.type_of(a) == Type::PTR, self.type_of(b) == Type::PTR) {
            (Op::Add, true, false) => [a, b],
            (Op::Add, false, true) => [b, a],
            (Op::Sub, true, false) if let Some(bytes) = self.builder.constant_of(b) => {
                [a, self.builder.constant(Type::I64, (bytes as u64).wrapping_neg().into())]
            }
            _ => {
                let numbers = [self.as_number(a), self.as_number(b)];
                return Ok(self.builder.op(op, ty, &numbers));
            }
        };
        Ok(self.builder.op(Op::PtrAdd, Type::PTR, &sum))
    }

    /// Space of a fixed size that the first block asks for is a slot. Any other lasts until the function returns.
    fn allocate(&mut self, size: &Operand, align: u32) -> Result<Value> {
        match size.source {
            Source::Bits(LARGEST..) => fail(size.span.clone(), "this is too much space for the stack"),
            Source::Bits(size) if self.current == Block::ENTRY => Ok(self.builder.slot(SlotInfo::new(size, align))),
            _ => {
                let size = self.value(size, Type::I64)?;
                Ok(self.builder.op_with(Op::Alloca, Type::PTR, &[size], Flags::empty(), Detail::Align(align)))
            }
        }
    }

    pub fn call(&mut self, signature: &Arc<Signature>, instruction: &Instruction) -> Result<Value> {
        let (callee, operands) = self.operands(instruction).split_first().expect("a call has a callee");
        let mut args = Values::new();
        if let Some(Param { passing: Passing::AggregateResult(aggregate), .. }) = signature.params.first() {
            args.push(self.builder.slot(SlotInfo::new(aggregate.size, aggregate.align)));
        }
        let place = args.first().copied();
        for (operand, param) in operands.iter().zip(&signature.params[args.len()..]) {
            args.push(self.passed(operand, param)?);
        }
        let (address, how) = (self.value(callee, Type::PTR)?, super::meaning::call_of(callee.source));
        let call = self.builder.call_indirect_with(address, signature.clone(), &args, how);
        Ok(place.unwrap_or_else(|| signature.results.first().map_or(call, |result| self.widened(call, result))))
    }

    /// An operand as the type of a parameter, which may be narrower than a word.
    pub fn passed(&mut self, operand: &Operand, param: &Param) -> Result<Value> {
        if !param.ty.is_int() {
            return self.value(operand, param.ty);
        }
        let value = self.value(operand, class_of(param))?;
        Ok(self.resize(param.ty, value, false))
    }

    /// A parameter or a result as the value of a temporary.
    pub fn widened(&mut self, value: Value, param: &Param) -> Value {
        if param.ty.is_int() { self.resize(class_of(param), value, param.extension == Extension::Sign) } else { value }
    }
}
