//! Calls, returns and indirect jumps.

use super::{Memory, Select, Source, has_ymm, sized};
use crate::abi::{Assignment, Call, Place};
use crate::select::Context;
use crate::x86::clearing::{CLEARS_AVX512, HAS_SHORT_AVX512};
use crate::x86::conventions::i386;
use crate::x86::modifiers::Width::W32;
use crate::x86::modifiers::{Aux, Reference, Width};
use crate::x86::regs::{R10, R11, RAX, RBX, RCX, RDI, RSI};
use crate::x86::table::*;
use crate::{Selected, Unsupported};
use chordal_base::symbol::SymbolKind;
use chordal_ir::{Effects, Extension, Features, Op, Param, Passing, Symbol, Type, Value};
use chordal_mach::{Anchor, Class, Inst, InstFlags, Operand, Reg, RegSet};
use smallvec::SmallVec;

/// The size of an SSE register.
const CHUNK: u32 = 16;
/// A longer copy makes up for the time that `rep movsb` takes to start.
const MOST_UNROLLED: u32 = 256;

/// Whether a call reaches `symbol` without the PLT.
fn is_direct(context: &Context<'_>, symbol: Symbol) -> bool {
    let info = context.symbol(symbol);
    info.is_near() && !matches!(info.kind, SymbolKind::Indirect { .. })
}

/// One of `candidates` that holds no argument, for the callee of a tail call.
pub(super) fn free_register(candidates: &[Reg], assignment: &Assignment) -> Option<Reg> {
    candidates.iter().copied().find(|&reg| !assignment.params.contains(&Place::Reg(reg)))
}

pub(super) fn may_tail_call_on_i686(context: &Context<'_>, call: Value) -> bool {
    match context.ir.callee(call) {
        Some(symbol) => is_direct(context, symbol),
        None => Assignment::of(context.conventions, &context.ir.call_site(call).signature)
            .is_ok_and(|assignment| free_register(&i386::SCRATCH, &assignment).is_some()),
    }
}

impl Select<'_, '_> {
    pub(super) fn call(&mut self, mut call: Call<'_>) -> Selected {
        if call.signature.variadic.is_some() {
            self.announce_floats(&mut call);
        }
        let Call { node, signature, assignment, mut operands, clobbers, tail } = call;
        let (is_64, word, callee) = (self.isa.is_64(), self.isa.word(), self.ir.operands(node)[0]);
        let in_register = |(param, place): (&Param, &Place)| matches!(place, Place::Reg(_)) && self.is_ymm(param.ty);
        let takes_ymm = self.has(Features::AVX) && signature.params.iter().zip(&assignment.params).any(in_register);
        let is_untracked = self.ir.call_site(node).effects.contains(Effects::UNTRACKED);
        let aux = Aux::new(word).with_ymm(takes_ymm).with_untracked(is_untracked && self.out.hardening.marks_targets);
        let inst = |opcode| Inst::new(opcode).aux(aux.0).imm(assignment.popped_bytes.into()).clobbering(clobbers);
        // The PLT of i686 needs the GOT in ebx, which an epilogue has given back to the caller.
        let needs_got = !is_64 && self.named_callee(node).is_some_and(|symbol| !is_direct(self, symbol));
        if tail {
            self.clear_unallocated(0);
        }
        if let Some(symbol) = self.named_callee(node).filter(|_| !(tail && needs_got)) {
            let aux = aux.with_reference(if is_64 || needs_got { Reference::Plt } else { Reference::Direct });
            operands.extend(needs_got.then(|| Operand::input(self.got_base()).fixed(RBX)));
            self.emit(inst(if tail { TAIL_CALL } else { CALL }).aux(aux.0).at(Anchor::Symbol(symbol), 0), &operands);
        } else if tail {
            let candidates: &[Reg] = match is_64 {
                true if self.out.frame.windows => &[crate::x86::windows::TAIL_CALLEE],
                true => &[R11, R10],
                false => &i386::SCRATCH,
            };
            let free = free_register(candidates, assignment);
            let free =
                free.ok_or_else(|| Unsupported("a required tail call leaves no register for its callee".into()))?;
            operands.push(self.input(callee).fixed(free));
            self.emit(inst(TAIL_CALL_INDIRECT), &operands);
        } else if let Some(symbol) = self.ir.callee(node) {
            let entry = self.got_entry(symbol, Reference::Got);
            self.emit_with_memory(inst(CALL_INDIRECT.rm), &operands, entry);
        } else if let Some(address) = self.foldable_load(callee, word) {
            let memory = self.address(address);
            self.emit_with_memory(inst(CALL_INDIRECT.rm), &operands, memory);
        } else {
            operands.push(self.input(callee));
            self.emit(inst(CALL_INDIRECT.rr), &operands);
        }
        for (result, &place) in self.ir.results(node).zip(&assignment.results) {
            if place == Place::Special && !tail {
                self.take_x87_result(result);
            }
        }
        Ok(())
    }

    /// A function that was told where its result goes gives that address back, unless it must keep that register.
    pub(super) fn leave(&mut self, values: &[Value], results: &[Operand]) {
        for (&value, &place) in values.iter().zip(&self.incoming.results).rev() {
            if place == Place::Special {
                self.push_on_x87(value, true);
            }
        }
        self.clear_unallocated(self.incoming.results.iter().filter(|&&place| place == Place::Special).count());
        let mut operands = SmallVec::<[Operand; 4]>::from_slice(results);
        let hidden = self.ir.signature.params.iter().position(|param| param.passing == Passing::ResultPointer);
        if let Some(at) =
            hidden.filter(|_| self.ir.signature.results.is_empty() && !self.out.frame.saved.kept.contains(RAX))
        {
            let pointer = self.ir.params()[at];
            operands.push(self.input(pointer).fixed(RAX));
        }
        let aux = Aux::new(self.isa.word()).with_ymm(has_ymm(self, &self.ir.signature.results));
        let inst = Inst::new(RET).aux(aux.0).imm(self.incoming.popped_bytes.into());
        self.emit(inst, &operands);
    }

    /// Sees to the registers that allocation does not know, in a function that clears those of floats. The x87 stack has
    /// only its `results`, but its other registers still hold what was computed there.
    fn clear_unallocated(&mut self, results: usize) {
        const X87_REGISTERS: usize = 8;
        if !self.out.hardening.cleared.contains(crate::x86::regs::xmm(0)) {
            return;
        }
        let nodes = self.ir.nodes.values();
        let clears_all = !self.out.hardening.clears_only_used || nodes.iter().any(|node| node.op == Op::InlineAsm);
        if clears_all && self.has(Features::AVX512F) {
            self.out.aux |= CLEARS_AVX512 | if self.has(Features::AVX512VL) { HAS_SHORT_AVX512 } else { 0 };
        }
        if clears_all || nodes.iter().any(|node| node.ty == Type::F80 || (node.ty.is_float() && !self.isa.is_64())) {
            for opcode in [FLDZ, FPOP] {
                (results..X87_REGISTERS).for_each(|_| self.emit(Inst::new(opcode), &[]));
            }
        }
    }

    pub(super) fn store_argument(&mut self, value: Value, param: &Param, to: Memory) -> Selected {
        if let Passing::ByValue { size, .. } = param.passing {
            let from = self.address(value);
            if size > MOST_UNROLLED && self.may_use_rsi() {
                return self.copy_by_string(to, from, size);
            }
            self.copy_bytes(to, from, size);
        } else if param.extension != Extension::None && param.ty.is_int() && self.width(param.ty) < W32 {
            let extended = self.extended(value, W32, param.extension == Extension::Sign);
            self.emit_with_memory(sized(MOV.mr, W32), &[Operand::input(extended)], to);
        } else {
            self.store_to(to, value, InstFlags::empty());
        }
        Ok(())
    }

    /// i686 has its base pointer there, which only a function with a dynamic stack can need.
    fn may_use_rsi(&self) -> bool {
        self.isa.is_64() || !self.ir.nodes.values().iter().any(|node| matches!(node.op, Op::Alloca | Op::StackRestore))
    }

    fn copy_by_string(&mut self, to: Memory, from: Memory, size: u32) -> Selected {
        let [target, source, count] = [(); 3].map(|()| self.int_temp());
        let word = self.isa.word();
        self.load_address(target, word, to);
        self.load_address(source, word, from);
        self.load_constant(count, W32, size.into());
        let operands =
            [(target, RDI), (source, RSI), (count, RCX)].map(|(value, reg)| Operand::input(value).fixed(reg));
        let clobbers = self.set(RegSet::of(&[RDI, RSI, RCX]))?;
        self.emit(sized(REP_MOVS, Width::W8).clobbering(clobbers), &operands);
        Ok(())
    }

    /// Copies in pieces of the largest size that fits. The last piece overlaps the one before it.
    fn copy_bytes(&mut self, to: Memory, from: Memory, size: u32) {
        let Some(log2) = size.checked_ilog2() else { return };
        let piece = if size >= CHUNK && !self.has_only_general_registers() {
            CHUNK
        } else {
            (1 << log2).min(self.isa.word().bytes())
        };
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
        // The table is read-only and its index has been checked, so the cases need no marks.
        let aux = Aux::new(word).with_untracked(self.out.hardening.marks_targets);
        self.emit(Inst::new(JMP_INDIRECT.rr).aux(aux.0), &[Operand::input(target)]);
    }

    pub(super) fn jump_indirectly(&mut self, value: Value) {
        let (word, target) = (self.isa.word(), self.node(value).a());
        // Windows' unwinder takes some jumps through memory for tail calls.
        let target =
            if self.out.frame.windows { Source::Reg(self.reg(target)) } else { self.reg_or_memory(target, word) };
        self.emit_form(JMP_INDIRECT, Aux::new(word), &[], target);
    }
}
