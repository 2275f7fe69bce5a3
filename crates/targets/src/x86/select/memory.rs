//! Loads, stores, atomics and the stack pointer.

use super::{Memory, Select, sized};
use crate::select::{MergedLoad, Stored};
use crate::x86::modifiers::Width::{W8, W16, W32};
use crate::x86::modifiers::{Aux, Width};
use crate::x86::regs::{RAX, RBP, RBX, RCX, RDX, RSP};
use crate::x86::row::Forms;
use crate::x86::table::*;
use chordal_ir::{Access, Extension, Op, Ordering, RmwOp, Type, Value};
use chordal_mach::{Anchor, Inst, InstFlags, Operand, VReg};

pub(super) fn order_of(access: Access) -> InstFlags {
    if access.is_plain() { InstFlags::empty() } else { InstFlags::ORDERED }
}

fn locked(opcode: chordal_mach::Opcode, width: Width) -> Inst {
    Inst::new(opcode).aux(Aux::new(width).with_lock().0).flagged(InstFlags::ORDERED)
}

impl Select<'_, '_> {
    /// The moves between memory and the register of a type, and their width.
    pub(super) fn moves(&self, ty: Type) -> (Forms, Width) {
        match ty {
            Type::F32 | Type::F64 => (MOVS, self.width(ty)),
            _ if ty.is_float() => (MOVUPS, W32),
            _ => (MOV, self.width(ty)),
        }
    }

    /// A narrow integer is always extended, so that the load does not wait for the register's old value.
    pub(super) fn load(&mut self, value: Value) {
        let node = self.node(value);
        let (signed, word) = (self.claimed_extension(value) == Extension::Sign, self.isa.word());
        let inst = match self.moves(node.ty) {
            (_, W8) if signed => sized(MOVSX8.rm, word),
            (_, W16) if signed => sized(MOVSX16.rm, word),
            _ if signed => sized(MOVSX32.rm, word),
            (_, W8) => sized(MOVZX8.rm, W32),
            (_, W16) => sized(MOVZX16.rm, W32),
            (forms, width) => sized(forms.rm, width),
        };
        let (result, memory) = (self.output(value), self.address(node.a()));
        self.emit_with_memory(inst.flagged(order_of(node.access())), &[result], memory);
    }

    pub(super) fn load_merged(&mut self, value: Value, merged: MergedLoad) {
        let (ty, width, result) = (self.ir.ty(value), Width::of_bytes(merged.bytes), self.result(value));
        let loaded = if merged.swapped { self.temp_for(ty) } else { result };
        let inst = if width == W16 { sized(MOVZX16.rm, W32) } else { sized(MOV.rm, width) };
        let memory = self.address(merged.address);
        self.emit_with_memory(inst, &[Operand::result(loaded)], memory);
        if merged.swapped {
            self.swap_low_bytes(result, width, loaded);
        }
    }

    /// Selects a store and its neighbours as one, if that is shorter.
    fn store_merged(&mut self, store: Value) -> bool {
        let Some(merged) = self.merged_store(store) else { return false };
        let width = Width::of_bytes(merged.bytes);
        let source = match merged.stored {
            Stored::Constant(bits) if i32::try_from(width.sign_extend(bits as i64)).is_ok() => {
                Err(width.sign_extend(bits as i64))
            }
            Stored::Constant(bits) => {
                let wide = self.int_temp();
                self.load_constant(wide, width, bits as i64);
                Ok(wide)
            }
            Stored::Whole(value) => Ok(self.reg(value)),
            Stored::Swapped(value) => {
                let (swapped, value) = (self.int_temp(), self.reg(value));
                self.swap_low_bytes(swapped, width, value);
                Ok(swapped)
            }
        };
        let memory = self.address(merged.address);
        match source {
            Ok(reg) => self.emit_with_memory(sized(MOV.mr, width), &[Operand::input(reg)], memory),
            Err(imm) => self.emit_with_memory(sized(MOV.mi, width).imm(imm), &[], memory),
        }
        self.absorb_stores(&merged);
        true
    }

    pub(super) fn store(&mut self, store: Value) {
        let node = self.node(store);
        let (access, value) = (node.access(), node.b());
        if access.is_plain()
            && (self.update_in_memory(node.a(), value) || (self.module.optimize && self.store_merged(store)))
        {
            return;
        }
        let memory = self.address(node.a());
        self.store_to(memory, value, order_of(access));
        if access.ordering() == Ordering::SeqCst {
            self.full_fence();
        }
    }

    pub(super) fn store_to(&mut self, memory: Memory, value: Value, flags: InstFlags) {
        let ty = self.ir.ty(value);
        if (ty.is_vector() || matches!(self.node(value).op, Op::ExtractLane | Op::Bitcast))
            && self.store_from_vector(memory, value, flags)
        {
            return;
        }
        if matches!(ty, Type::F16 | Type::F80) {
            return self.store_odd_float(memory, value, flags);
        }
        let (forms, width) = self.moves(ty);
        match self.immediate(value).filter(|_| width <= self.isa.word()) {
            Some(imm) => self.emit_with_memory(sized(MOV.mi, width).imm(imm).flagged(flags), &[], memory),
            None => {
                let value = self.input(value);
                let value = self.named(value, width);
                self.emit_with_memory(sized(forms.mr, width).flagged(flags), &[value], memory);
            }
        }
    }

    /// Selects a store of `value` as one instruction that loads, computes and stores, if it is that.
    fn update_in_memory(&mut self, address: Value, value: Value) -> bool {
        let node = self.node(value);
        let forms = match node.op {
            _ if node.ty.is_vector() => return false,
            Op::Add | Op::PtrAdd => ADD,
            Op::Sub => SUB,
            Op::And => AND,
            Op::Or => OR,
            Op::Xor => XOR,
            _ => return false,
        };
        let is_old = |operand| self.can_fold_load(operand) && self.node(operand).a() == address;
        let change = match () {
            _ if self.use_count(value) != 1 => return false,
            _ if is_old(node.a()) => node.b(),
            _ if is_old(node.b()) && node.op != Op::Sub => node.a(),
            _ => return false,
        };
        let memory = self.address(address);
        self.change_memory(forms, sized(forms.mr, self.width(node.ty)), memory, change);
        true
    }

    /// Emits `inst`, which is the form `mr` of `forms`, or else the form `mi`.
    fn change_memory(&mut self, forms: Forms, inst: Inst, memory: Memory, change: Value) {
        match self.immediate(change) {
            Some(imm) => self.emit_with_memory(Inst { opcode: forms.mi, imm, ..inst }, &[], memory),
            None => {
                let change = self.input(change);
                let change = self.named(change, Aux(inst.aux).width());
                self.emit_with_memory(inst, &[change], memory);
            }
        }
    }

    pub(super) fn atomic_update(&mut self, value: Value) {
        let node = self.node(value);
        let (op, width, memory) = (node.access().rmw_op(), self.width(node.ty), self.address(node.a()));
        if op != RmwOp::Xchg && !self.is_requested(value) {
            let forms = if op == RmwOp::Add { ADD } else { SUB };
            return self.change_memory(forms, locked(forms.mr, width), memory, node.b());
        }
        let mut change = self.reg_to_overwrite(node.b());
        if op == RmwOp::Sub {
            let negated = self.temp_for(node.ty);
            self.update_alone(NEG.rr, width.max(W32), negated, std::mem::replace(&mut change, negated));
        }
        let inst =
            if op == RmwOp::Xchg { sized(XCHG.mr, width).flagged(InstFlags::ORDERED) } else { locked(XADD.mr, width) };
        let first = [self.output(value).tied(1), self.named(Operand::input(change), width)];
        self.emit_with_memory(inst, &first, memory);
    }

    pub(super) fn compare_exchange(&mut self, value: Value) {
        let (operands, width) = (self.ir.operands(value), self.width(self.ir.ty(value)));
        let (memory, expected, new) =
            (self.address(operands[0]), self.reg_to_overwrite(operands[1]), self.input(operands[2]));
        let first = [self.output(value).fixed(RAX), Operand::input(expected).fixed(RAX), self.named(new, width)];
        self.emit_with_memory(locked(CMPXCHG.mr, width), &first, memory);
    }

    /// The instruction takes four of i686's registers, so its address gets only one more.
    pub(super) fn compare_exchange_pair(&mut self, value: Value) {
        let (inputs, mut operands) = (self.ir.operands(value), Vec::new());
        operands.extend(self.ir.results(value).zip([RAX, RDX]).map(|(found, reg)| self.output(found).fixed(reg)));
        for (&word, reg) in inputs[1..].iter().zip([RAX, RDX, RBX, RCX]) {
            operands.push(Operand::input(self.reg_to_overwrite(word)).fixed(reg));
        }
        let opcode = if self.isa.is_64() { CMPXCHG16B } else { CMPXCHG8B };
        let memory = Memory::based(self.reg(inputs[0]));
        self.emit_with_memory(locked(opcode, W32), &operands, memory);
    }

    /// The processor keeps every order but that of a store before a load. The scheduler is told of the others.
    pub(super) fn fence(&mut self, value: Value) {
        let access = self.node(value).access();
        if access.ordering() == Ordering::SeqCst && !access.is_volatile() {
            self.full_fence();
        } else {
            self.emit(Inst::new(chordal_mach::Opcode::KEEP).flagged(InstFlags::ORDERED), &[]);
        }
    }

    /// A locked change of nothing on the stack, which is quicker than `mfence`.
    fn full_fence(&mut self) {
        let inst = locked(OR.mi, W32);
        self.emit(inst.aux(Aux(inst.aux).with_base().0), &[Operand::reserved(RSP)]);
    }

    pub(super) fn prefetch(&mut self, value: Value) {
        let node = self.node(value);
        let opcode = [PREFETCHNTA, PREFETCHT2, PREFETCHT1, PREFETCHT0][node.aux() as usize & 3];
        let memory = self.address(node.a());
        self.emit_with_memory(Inst::new(opcode), &[], memory);
    }

    pub(super) fn move_stack(&mut self, value: Value) {
        let (node, word) = (self.node(value), self.isa.word());
        let (inst, operands) = match node.op {
            Op::Alloca => (
                sized(ALLOCATE, word).imm(node.aux().into()),
                [Operand::early(self.result(value)), self.input(node.a())],
            ),
            Op::StackSave => (sized(MOV.rr, word), [self.output(value), Operand::reserved(RSP)]),
            _ => (sized(MOV.rr, word), [Operand::reserved(RSP), self.input(node.a())]),
        };
        self.emit(inst.flagged(InstFlags::ORDERED), &operands);
    }

    /// A frame pointer points to the caller's, and the return address lies just above that.
    pub(super) fn walk_frames(&mut self, value: Value) {
        let (node, word) = (self.node(value), self.isa.word());
        let mut address = Memory::at(Anchor::Incoming, -(word.bytes() as i32));
        if node.op == Op::FrameAddress || node.aux() > 0 {
            self.out.frame.frame_pointer = true;
            let mut frame = self.int_temp();
            self.emit(
                sized(MOV.rr, word).flagged(InstFlags::ORDERED),
                &[Operand::result(frame), Operand::reserved(RBP)],
            );
            for _ in 0..node.aux() {
                frame = self.load_word(Memory::based(frame));
            }
            if node.op == Op::FrameAddress {
                return self.alias(value, frame);
            }
            address = Memory::based(frame).moved(word.bytes() as i32);
        }
        let return_address = self.load_word(address);
        self.alias(value, return_address);
    }

    fn load_word(&mut self, memory: Memory) -> VReg {
        let result = self.int_temp();
        self.emit_with_memory(sized(MOV.rm, self.isa.word()), &[Operand::result(result)], memory);
        result
    }
}
