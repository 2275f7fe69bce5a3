//! What variadic functions and their callers do beyond placing arguments.

use super::{Memory, Select, sized};
use crate::abi::{Call, Place, VaList};
use crate::x86::conventions::sysv64::{FLOAT_PARAMS, INT_PARAMS};
use crate::x86::conventions::win64;
use crate::x86::modifiers::Width::{W32, W64};
use crate::x86::regs::{RAX, is_xmm, xmm};
use crate::x86::table::*;
use chordal_ir::{Type, Value};
use chordal_mach::{Anchor, Class, Operand, SlotInfo};

/// Where the SSE registers start in the area in which a variadic function saves its registers, and where that ends.
const SAVED_FLOATS: i32 = 8 * INT_PARAMS.len() as i32;
const SAVED_END: i32 = SAVED_FLOATS + 16 * FLOAT_PARAMS.len() as i32;

impl Select<'_, '_> {
    /// Adds the operands that tell a variadic callee of its floats.
    pub(super) fn announce_floats(&mut self, call: &mut Call<'_>) {
        if self.conventions.of(call.signature).va_list == VaList::SystemV {
            let count = self.temp_for(Type::I32);
            // Any bound will do, and nothing tells how many floats are passed on.
            let is_unknown = self.ir.forwards_arguments(call.node) && !self.has_only_general_registers();
            let most = if is_unknown { FLOAT_PARAMS.len() as u8 } else { call.assignment.used[Class::Float as usize] };
            self.load_constant(count, W32, most.into());
            call.operands.push(Operand::input(count).fixed(RAX));
        } else if self.conventions.of(call.signature).shadow_bytes != 0 {
            // The callee saves only integer registers, so a float goes in both.
            for (&argument, &place) in self.ir.operands(call.node)[1..].iter().zip(&call.assignment.params) {
                if let Place::Reg(reg) = place
                    && is_xmm(reg)
                {
                    let (bits, float) = (self.int_temp(), self.input(argument));
                    self.emit(sized(MOV_FROM_XMM, W64), &[Operand::result(bits), float]);
                    call.operands.push(Operand::input(bits).fixed(win64::INT_PARAMS[reg.index() - xmm(0).index()]));
                }
            }
        }
    }

    pub(super) fn start_variadic(&mut self, value: Value) {
        match self.conventions.of(&self.ir.signature).va_list {
            VaList::SystemV => self.start_system_v_list(value),
            _ => self.start_pointer(value),
        }
    }

    /// Such a `va_list` is the address of the next argument, which may be in the shadow space.
    fn start_pointer(&mut self, value: Value) {
        let (list, next, word) = (self.node(value).a(), self.int_temp(), self.isa.word());
        let first = self.shadow_slots().next().map_or(self.incoming.stack_bytes as i32, |(_, offset)| offset);
        let list = self.address(list);
        self.load_address(next, word, Memory::at(Anchor::Incoming, first));
        self.emit_with_memory(sized(MOV.mr, word), &[Operand::input(next)], list);
    }

    /// The registers that may hold extra arguments and have a slot in the shadow space, each with its offset.
    fn shadow_slots(&self) -> impl Iterator<Item = (chordal_mach::Reg, i32)> + use<> {
        let signature = &self.ir.signature;
        let has_any = self.conventions.of(signature).shadow_bytes != 0 && signature.variadic.is_some();
        let named = if has_any { self.incoming.used[Class::Int as usize].into() } else { win64::INT_PARAMS.len() };
        win64::INT_PARAMS.into_iter().zip((0..).step_by(win64::SLOT_BYTES as usize)).skip(named)
    }

    /// Fills a `va_list`: how far into the saved registers each class has got, the next stack argument, and the area.
    fn start_system_v_list(&mut self, value: Value) {
        let area = match self.variadic_area {
            Some(area) => area,
            None => self.out.slots.push(SlotInfo::new(SAVED_END as u64, 16)),
        };
        self.variadic_area = Some(area);
        let list = self.node(value).a();
        let (list, [ints, floats]) = (self.address(list), self.incoming.used.map(i32::from));
        for (field, used) in [(0, 8 * ints), (4, SAVED_FLOATS + 16 * floats)] {
            self.emit_with_memory(sized(MOV.mi, W32).imm(used.into()), &[], list.moved(field));
        }
        for (field, anchor, disp) in
            [(8, Anchor::Incoming, self.incoming.stack_bytes as i32), (16, Anchor::Slot(area), 0)]
        {
            let address = self.int_temp();
            self.load_address(address, W64, Memory::at(anchor, disp));
            self.emit_with_memory(sized(MOV.mr, W64), &[Operand::input(address)], list.moved(field));
        }
    }

    pub(super) fn save_variadic_registers(&mut self) {
        for (reg, offset) in self.shadow_slots() {
            let argument = Operand::input(self.arrival(reg, win64::SLOT_BYTES as u8));
            self.emit_with_memory(sized(MOV.mr, W64), &[argument], Memory::at(Anchor::Incoming, offset));
        }
        let Some(area) = self.variadic_area else { return };
        let [ints, floats] = self.incoming.used.map(usize::from);
        let ints =
            INT_PARAMS.iter().zip((0..).step_by(8)).skip(ints).map(|(&reg, at)| (reg, at, 8, sized(MOV.mr, W64)));
        let floats = if self.has_only_general_registers() { FLOAT_PARAMS.len() } else { floats };
        let floats = FLOAT_PARAMS.iter().zip((SAVED_FLOATS..).step_by(16)).skip(floats);
        for (reg, at, bytes, store) in ints.chain(floats.map(|(&reg, at)| (reg, at, 16, sized(MOVAPS.mr, W32)))) {
            let saved = Operand::input(self.arrival(reg, bytes));
            self.emit_with_memory(store, &[saved], Memory::at(Anchor::Slot(area), at));
        }
    }
}
