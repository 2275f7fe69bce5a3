//! Calls, returns and indirect jumps.

use super::{Memory, Select, Source, sized};
use crate::Selected;
use crate::abi::Call;
use crate::x86::modifiers::Width::W32;
use crate::x86::modifiers::{Aux, Reference, Width};
use crate::x86::regs::{CALLER_SAVED_64, R11, RAX};
use crate::x86::table::*;
use chordal_ir::{Extension, Param, Passing, Type, Value};
use chordal_mach::{Anchor, Class, InstFlags, Operand, SetId};
use smallvec::SmallVec;

/// The size of an SSE register.
const CHUNK: u32 = 16;

impl Select<'_, '_> {
    pub(super) fn call(&mut self, Call { node, signature, assignment, mut operands, tail }: Call<'_>) -> Selected {
        if signature.variadic.is_some() {
            let count = self.temp_for(Type::I32);
            self.load_constant(count, W32, assignment.used[Class::Float as usize].into());
            operands.push(Operand::input(count).fixed(RAX));
        }
        let (callee, word) = (self.ir.operands(node)[0], self.isa.word());
        let clobbers = if tail { SetId::EMPTY } else { self.set(CALLER_SAVED_64)? };
        let inst = |opcode| sized(opcode, word).imm(assignment.popped_bytes.into()).clobbering(clobbers);
        if let Some(symbol) = self.ir.callee(node) {
            let aux = Aux::new(word).with_reference(Reference::Plt);
            self.emit(inst(if tail { TAIL_CALL } else { CALL }).aux(aux.0).at(Anchor::Symbol(symbol), 0), &operands);
        } else if tail {
            operands.push(self.input(callee).fixed(R11));
            self.emit(inst(TAIL_CALL_INDIRECT), &operands);
        } else if let Some(address) = self.foldable_load(callee, word) {
            let memory = self.address(address);
            self.emit_with_memory(inst(CALL_INDIRECT.rm), &operands, memory);
        } else {
            operands.push(self.input(callee));
            self.emit(inst(CALL_INDIRECT.rr), &operands);
        }
        Ok(())
    }

    /// A function that was told where its result goes gives that address back.
    pub(super) fn leave(&mut self, results: &[Operand]) {
        let mut operands = SmallVec::<[Operand; 4]>::from_slice(results);
        let hidden = self.ir.signature.params.iter().position(|param| param.passing == Passing::ResultPointer);
        if let Some(at) = hidden.filter(|_| self.ir.signature.results.is_empty()) {
            let pointer = self.ir.params()[at];
            operands.push(self.input(pointer).fixed(RAX));
        }
        let inst = sized(RET, self.isa.word()).imm(self.incoming.popped_bytes.into());
        self.emit(inst, &operands);
    }

    pub(super) fn store_argument(&mut self, value: Value, param: &Param, to: Memory) -> Selected {
        if let Passing::ByValue { size, .. } = param.passing {
            let from = self.address(value);
            self.copy_bytes(to, from, size);
        } else if param.extension != Extension::None && param.ty.is_int() && self.width(param.ty) < W32 {
            let extended = self.extended(value, W32, param.extension == Extension::Sign);
            self.emit_with_memory(sized(MOV.mr, W32), &[Operand::input(extended)], to);
        } else {
            self.store_to(to, value, InstFlags::empty());
        }
        Ok(())
    }

    /// Copies in pieces of the largest size that fits. The last piece overlaps the one before it.
    fn copy_bytes(&mut self, to: Memory, from: Memory, size: u32) {
        let Some(log2) = size.checked_ilog2() else { return };
        let piece = if size >= CHUNK { CHUNK } else { (1 << log2).min(self.isa.word().bytes()) };
        let (forms, width, class) =
            if piece == CHUNK { (MOVUPS, W32, Class::Float) } else { (MOV, Width::of_bytes(piece), Class::Int) };
        for offset in (0..size).step_by(piece as usize).map(|offset| offset.min(size - piece) as i32) {
            let carrier = self.temp(class, piece.max(4) as u8);
            let (loaded, stored) =
                (self.named(Operand::result(carrier), width), self.named(Operand::input(carrier), width));
            self.emit_with_memory(sized(forms.rm, width), &[loaded], from.moved(offset));
            self.emit_with_memory(sized(forms.mr, width), &[stored], to.moved(offset));
        }
    }

    pub(super) fn jump_through_table(&mut self, value: Value) {
        let (word, index, anchor) = (self.isa.word(), self.node(value).a(), self.jump_table(value));
        let [table, distance, target] = [(); 3].map(|()| self.int_temp());
        let start = self.near(anchor, 0);
        self.load_address(table, word, start);
        let entry = Memory { index: Some((self.reg(index), 2)), ..Memory::based(table) };
        let load = if self.isa.is_64() { MOVSX32.rm } else { MOV.rm };
        self.emit_with_memory(sized(load, word), &[Operand::result(distance)], entry);
        self.update(ADD, word, target, distance, Source::Reg(table));
        self.emit(sized(JMP_INDIRECT.rr, word), &[Operand::input(target)]);
    }

    pub(super) fn jump_indirectly(&mut self, value: Value) {
        let (word, target) = (self.isa.word(), self.node(value).a());
        let target = self.reg_or_memory(target, word);
        self.emit_form(JMP_INDIRECT, Aux::new(word), &[], target);
    }
}
