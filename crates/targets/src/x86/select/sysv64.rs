//! The System V convention for x86-64, and its variadic functions.

use super::x87::X87_RESULTS;
use super::{Memory, Select, sized};
use crate::abi::{Assignment, Place};
use crate::x86::modifiers::Width::{W32, W64};
use crate::x86::regs::*;
use crate::x86::table::*;
use crate::{Selected, Unsupported};
use chordal_ir::{Passing, Signature, Type, Value};
use chordal_mach::{Anchor, Class, Operand, Reg, SlotInfo};

const INT_PARAMS: [Reg; 6] = [RDI, RSI, RDX, RCX, R8, R9];
const FLOAT_PARAMS: [Reg; 8] = [xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6), xmm(7)];
/// C uses two of each. The others are LLVM's, for functions with more results.
const INT_RESULTS: [Reg; 3] = [RAX, RDX, RCX];
const FLOAT_RESULTS: [Reg; 4] = [xmm(0), xmm(1), xmm(2), xmm(3)];
/// Where the SSE registers start in the area in which a variadic function saves its registers, and where that ends.
const SAVED_FLOATS: i32 = 8 * INT_PARAMS.len() as i32;
const SAVED_END: i32 = SAVED_FLOATS + 16 * FLOAT_PARAMS.len() as i32;

fn class_of(ty: Type) -> Class {
    if ty.is_float() || ty.is_vector() { Class::Float } else { Class::Int }
}

pub(super) fn assign(signature: &Signature, assignment: &mut Assignment) -> Selected {
    // The words of a wide integer all go in registers, or all on the stack.
    let mut forced_to_stack = 0;
    for param in &signature.params {
        let class = class_of(param.ty);
        let registers: &[Reg] = if class == Class::Int { &INT_PARAMS } else { &FLOAT_PARAMS };
        let size = param.ty.bytes(Type::I64).next_multiple_of(8);
        let place = match param.passing {
            _ if forced_to_stack > 0 => {
                forced_to_stack -= 1;
                assignment.take_stack(size, size)
            }
            // A variadic call needs that register for the number of its floats.
            Passing::Environment if signature.variadic.is_none() => Place::Reg(RAX),
            Passing::Nest | Passing::Environment => Place::Reg(R10),
            Passing::ByValue { size, align } => assignment.take_stack(size.next_multiple_of(8), align.max(8)),
            Passing::Group { count, align, wide_int: true } => {
                assignment.take_register(class, registers, count.into()).unwrap_or_else(|| {
                    forced_to_stack = count - 1;
                    assignment.take_stack(size, align.max(8).into())
                })
            }
            _ if param.ty == Type::F80 => assignment.take_stack(size, size),
            _ => assignment.take_register(class, registers, 1).unwrap_or_else(|| assignment.take_stack(size, size)),
        };
        assignment.params.push(place);
    }
    assignment.results =
        result_places(signature).ok_or_else(|| Unsupported("more results than there are registers".into()))?;
    Ok(())
}

pub(super) fn result_places(signature: &Signature) -> Option<smallvec::SmallVec<[Place; 2]>> {
    let mut taken = Assignment::default();
    let mut on_x87 = 0..X87_RESULTS;
    let place = |ty| match class_of(ty) {
        _ if ty == Type::F80 => on_x87.next().map(|_| Place::Special),
        Class::Int => taken.take_register(Class::Int, &INT_RESULTS, 1),
        Class::Float => taken.take_register(Class::Float, &FLOAT_RESULTS, 1),
    };
    signature.results.iter().map(|result| result.ty).map(place).collect()
}

impl Select<'_, '_> {
    /// Fills a `va_list`: how far into the saved registers each class has got, the next stack argument, and the area.
    pub(super) fn start_variadic(&mut self, value: Value) {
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
        let Some(area) = self.variadic_area else { return };
        let [ints, floats] = self.incoming.used.map(usize::from);
        let ints =
            INT_PARAMS.iter().zip((0..).step_by(8)).skip(ints).map(|(&reg, at)| (reg, at, 8, sized(MOV.mr, W64)));
        let floats = FLOAT_PARAMS.iter().zip((SAVED_FLOATS..).step_by(16)).skip(floats);
        for (reg, at, bytes, store) in ints.chain(floats.map(|(&reg, at)| (reg, at, 16, sized(MOVAPS.mr, W32)))) {
            let saved = Operand::input(self.arrival(reg, bytes));
            self.emit_with_memory(store, &[saved], Memory::at(Anchor::Slot(area), at));
        }
    }
}
