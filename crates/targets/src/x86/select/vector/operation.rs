//! Emits one vector instruction. Its row says whether its result is tied, how long that is, and what memory it can read.

use super::bits::{Bits, HALF, WHOLE};
use crate::x86::modifiers::Width::{W32, W64};
use crate::x86::modifiers::{Aux, Width};
use crate::x86::regs::xmm;
use crate::x86::row::{Arg, Forms, Row, Traits};
use crate::x86::select::{Memory, Select, Source, sized};
use crate::x86::table::*;
use chordal_ir::{Features, Value};
use chordal_mach::{Class, Facts, Inst, InstFlags, Opcode, Operand, VReg};
use smallvec::SmallVec;

/// An instruction without its operands.
#[derive(Clone, Copy)]
pub struct Operation {
    pub forms: Forms,
    aux: Aux,
    imm: i64,
    /// How much of its last input it reads, if that is less than a register.
    reads: Option<usize>,
    /// It works on 128 bits, but the zeros that it leaves in the upper half are part of its result.
    clears_upper: bool,
}

/// The instruction on 256 bits if `is_ymm`, and otherwise on 128.
pub fn operation(forms: Forms, is_ymm: bool) -> Operation {
    let has_choice = !row_of(forms.rr).traits.contains(Traits::VEX_L);
    Operation { forms, aux: Aux::new(W32).with_ymm(is_ymm && has_choice), imm: 0, reads: None, clears_upper: false }
}

/// [`operation`] for a row that is alone in its family, or a shift by a constant.
pub fn lone_operation(rr: Opcode, is_ymm: bool) -> Operation {
    operation(Forms { rr, ri: Forms::ABSENT, rm: Forms::ABSENT, mr: Forms::ABSENT, mi: Forms::ABSENT }, is_ymm)
}

impl Operation {
    /// With the width of its floats or of its integer operand.
    pub fn at(self, width: Width) -> Operation {
        Operation { aux: self.aux.with_width(width.max(W32)), ..self }
    }

    pub fn imm(self, imm: impl TryInto<u8, Error: std::fmt::Debug>) -> Operation {
        Operation { imm: imm.try_into().expect("an immediate is a byte").into(), ..self }
    }

    pub fn reading(self, bytes: usize) -> Operation {
        Operation { reads: Some(bytes), ..self }
    }

    pub fn clearing_upper(self) -> Operation {
        Operation { clears_upper: true, ..self }
    }

    pub fn inst(self) -> Inst {
        Inst::new(self.forms.rr).aux(self.aux.0).imm(self.imm)
    }

    /// The size of the register at this position among the operands. One that the row does not name is like the result.
    fn bytes_of(self, row: &Row, position: usize) -> usize {
        let kind_at =
            |position| row.args.iter().filter_map(|arg| arg.register()).find(|it| usize::from(it.0) == position);
        if kind_at(position).or(kind_at(0)).is_some_and(|(_, kind)| kind.is_ymm(self.aux)) { WHOLE } else { HALF }
    }
}

/// An input of an instruction.
#[derive(Clone, Copy)]
pub enum Input {
    /// A vector, or a scalar that stands for a vector's first lane.
    Value(Value),
    Reg(VReg),
    Bits(Bits),
    /// Only as the last input.
    Memory(Memory),
}

impl From<Value> for Input {
    fn from(value: Value) -> Input {
        Input::Value(value)
    }
}

impl From<VReg> for Input {
    fn from(reg: VReg) -> Input {
        Input::Reg(reg)
    }
}

impl From<Bits> for Input {
    fn from(bits: Bits) -> Input {
        Input::Bits(bits)
    }
}

impl Select<'_, '_> {
    pub(super) fn transform(&mut self, operation: Operation, a: impl Into<Input>) -> VReg {
        self.compute(operation, &[a.into()])
    }

    pub(super) fn combine(&mut self, operation: Operation, a: impl Into<Input>, b: impl Into<Input>) -> VReg {
        self.compute(operation, &[a.into(), b.into()])
    }

    pub(super) fn compute(&mut self, operation: Operation, inputs: &[Input]) -> VReg {
        let row = row_of(operation.forms.rr);
        let (mut inputs, last_at) = (SmallVec::<[Input; 3]>::from_slice(inputs), inputs.len());
        let whole = (row.memory_bytes != 0).then(|| operation.bytes_of(row, last_at));
        let reads = operation.reads.or(whole).filter(|_| operation.forms.rm != Forms::ABSENT);
        if let Some(bytes) = reads.filter(|_| row.facts.contains(Facts::COMMUTES))
            && self.gain_as_last(inputs[0], bytes) > self.gain_as_last(inputs[1], bytes)
        {
            inputs.swap(0, 1);
        }
        let memory = match inputs[last_at - 1] {
            Input::Memory(memory) => Some(memory),
            last => reads.and_then(|bytes| self.in_memory(last, bytes)),
        };
        let result = self.vector_temp(if operation.clears_upper { WHOLE } else { operation.bytes_of(row, 0) });
        let is_tied = !row.args.iter().any(|arg| matches!(arg.register(), Some((1, _))));
        let mut operands = SmallVec::<[Operand; 4]>::new();
        operands.push(if is_tied { Operand::result(result).tied(1) } else { Operand::result(result) });
        for (position, &input) in (1..).zip(&inputs[..last_at - usize::from(memory.is_some())]) {
            let reg = match input {
                Input::Value(value) if is_tied && position == 1 && self.is_in_xmm(value) => self.first_input(value),
                _ => self.in_register(input, operation.bytes_of(row, position)),
            };
            let is_mask_in_xmm0 = position == 2 && row.args.contains(&Arg::Named("xmm0"));
            operands.push(if is_mask_in_xmm0 { Operand::input(reg).fixed(xmm(0)) } else { Operand::input(reg) });
        }
        match memory {
            Some(memory) => self.emit_with_source(operation.forms, operation.inst(), &operands, Source::Memory(memory)),
            None => self.emit(operation.inst(), &operands),
        }
        result
    }

    pub(super) fn vector_temp(&mut self, bytes: usize) -> VReg {
        self.temp(Class::Float, bytes as u8)
    }

    /// The register of the input that an SSE instruction overwrites, unless it has a VEX prefix.
    pub(in crate::x86::select) fn first_input(&mut self, value: Value) -> VReg {
        if self.has(Features::AVX) { self.reg(value) } else { self.reg_to_overwrite(value) }
    }

    /// The best way to give a vector as the last input of an instruction that reads all of its register.
    pub(in crate::x86::select) fn vector_source(&mut self, value: Value) -> Source {
        match self.in_memory(value.into(), self.size_in_bytes(value).max(HALF)) {
            Some(memory) => Source::Memory(memory),
            None => Source::Reg(self.reg(value)),
        }
    }

    /// The last input is not overwritten, and may be in memory.
    fn gain_as_last(&self, input: Input, bytes: usize) -> u8 {
        match input {
            Input::Memory(_) => 3,
            Input::Value(value) if self.foldable_part(value, bytes).is_some() => 2,
            _ => u8::from(self.bits_of(input).is_some()),
        }
    }

    /// Where the first `bytes` bytes of an input are, if they are best read from memory.
    fn in_memory(&mut self, input: Input, bytes: usize) -> Option<Memory> {
        let is_hoisted = self.hoists_constants();
        match (self.bits_of(input), input) {
            (Some(Bits::ZERO | Bits::ONES), _) => None,
            (Some(bits), _) => (!is_hoisted).then(|| self.literal_of_vector(&bits.0[..bytes.max(4)])),
            (None, Input::Value(value)) => self.foldable_part(value, bytes).map(|part| self.address_of_part(part)),
            _ => None,
        }
    }

    pub(super) fn bits_of(&self, input: Input) -> Option<Bits> {
        match input {
            Input::Value(value) => Bits::of(self.ir, value),
            Input::Bits(bits) => Some(bits),
            _ => None,
        }
    }

    pub(super) fn size_in_bytes(&self, value: Value) -> usize {
        self.ir.ty(value).bytes(self.ir.word) as usize
    }

    pub(super) fn is_in_xmm(&self, value: Value) -> bool {
        self.info(self.ir.ty(value)).class == Class::Float
    }

    /// A register that has the input. `bytes` is how much of a constant it needs.
    pub(super) fn in_register(&mut self, input: Input, bytes: usize) -> VReg {
        match input {
            Input::Reg(reg) => reg,
            Input::Bits(bits) => self.constant_in_register(&bits.0[..bytes]),
            Input::Value(value) if self.is_in_xmm(value) && !self.is_short_load(value) => self.reg(value),
            Input::Value(value) => self.in_first_lane(value),
            Input::Memory(memory) => self.load_bytes(memory, bytes, InstFlags::empty()),
        }
    }

    /// Whether the value is a load of 4 or 8 bytes that nothing else needs.
    fn is_short_load(&self, value: Value) -> bool {
        matches!(self.size_in_bytes(value), bytes @ (4 | 8) if self.foldable_part(value, bytes).is_some())
    }

    /// From which byte on the register that [`Select::in_register`] gives for a value is zero, up to its 16th.
    pub(super) fn zero_from(&self, value: Value) -> usize {
        if self.is_in_xmm(value) && !self.is_short_load(value) { HALF } else { self.size_in_bytes(value).max(4) }
    }

    fn in_first_lane(&mut self, value: Value) -> VReg {
        let bytes = self.size_in_bytes(value);
        if let Some(part) = self.foldable_part(value, bytes).filter(|_| bytes >= 4) {
            let memory = self.address_of_part(part);
            return self.load_bytes(memory, bytes, InstFlags::empty());
        }
        let integer = self.reg(value);
        self.move_to_xmm(integer, if bytes == 8 { W64 } else { W32 })
    }

    pub(super) fn move_to_xmm(&mut self, integer: VReg, width: Width) -> VReg {
        let result = self.vector_temp(HALF);
        self.emit(sized(MOV_TO_XMM, width), &[Operand::result(result), Operand::input(integer)]);
        result
    }

    fn literal_of_vector(&mut self, bytes: &[u8]) -> Memory {
        let anchor = self.literal_of(bytes);
        self.near(anchor, 0)
    }

    fn constant_in_register(&mut self, bytes: &[u8]) -> VReg {
        let (inst, memory) = self.making_of(bytes);
        if self.hoists_constants() && memory.is_none_or(|memory| memory.base.is_none()) {
            let made = memory.map_or(inst, |memory| inst.at(memory.anchor, 0));
            return self.shared_literal(bytes, made.flagged(InstFlags::RECOMPUTABLE));
        }
        let result = self.vector_temp(bytes.len());
        self.load_vector_constant(result, bytes);
        result
    }

    /// Defines `result` as a vector of these 16 or 32 bytes.
    pub(super) fn load_vector_constant(&mut self, result: VReg, bytes: &[u8]) {
        match self.making_of(bytes) {
            (inst, Some(memory)) => self.emit_invariant(inst, result, memory),
            (inst, None) => self.emit(inst.flagged(InstFlags::RECOMPUTABLE), &[Operand::result(result)]),
        }
    }

    /// The instruction that makes a constant, and what it reads. Of one that repeats, AVX needs only one period.
    fn making_of(&mut self, bytes: &[u8]) -> (Inst, Option<Memory>) {
        let (bits, is_ymm) = (Bits::from_bytes(|at| bytes[at % bytes.len()]), bytes.len() == WHOLE);
        let repeats = |period| self.has(Features::AVX) && period < bytes.len() && bits.repeats(period, WHOLE);
        let (opcode, period) = match bits {
            Bits::ZERO => return (Inst::new(FLOAT_ZERO), None),
            Bits::ONES if !is_ymm || self.has(Features::AVX2) => {
                return (lone_operation(ALL_ONES, is_ymm).inst(), None);
            }
            _ if repeats(4) => (BROADCASTSS.rm, 4),
            _ if repeats(8) => (if is_ymm { BROADCASTSD.rm } else { MOVDDUP.rm }, 8),
            _ if repeats(HALF) => (BROADCASTF128, HALF),
            _ => (MOVUPS.rm, bytes.len()),
        };
        (lone_operation(opcode, is_ymm).inst(), Some(self.literal_of_vector(&bytes[..period])))
    }

    /// Gives `value` the result of its instructions.
    pub(super) fn define(&mut self, value: Value, reg: VReg) {
        // A shorter value may have a home on the stack that is too small for the longer.
        if self.out.values[reg].bytes < self.info(self.ir.ty(value)).bytes {
            let result = self.result(value);
            self.copy(result, reg);
        } else {
            self.alias(value, reg);
        }
    }
}
