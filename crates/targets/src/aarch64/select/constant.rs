//! Constants and the addresses of things, each as one instruction that the allocator can repeat.

use super::{Selection, in_float_register, inst};
use crate::Selected;
use crate::aarch64::immediates::{
    byte_mask_immediate, constant_steps, filled_byte, float_immediate, repeated, shifted_byte,
};
use crate::aarch64::registers::x;
use crate::aarch64::shape::{Reference, Size};
use crate::aarch64::table::{THREAD_POINTER, op};
use chordal_base::ObjectFormat;
use chordal_base::symbol::TlsModel;
use chordal_ir::{Slot, Value};
use chordal_mach::{Anchor, Inst, InstFlags, Operand, RegSet};

/// An offset from a symbol goes into a relocation if it is at most this far, which keeps the sum in reach.
pub(super) const NEAR_OFFSET: u64 = 1 << 20;

/// A double that takes more instructions than this to build is loaded instead.
const MOST_FLOAT_STEPS: usize = 2;

pub(super) fn recomputable(inst: Inst) -> Inst {
    inst.flagged(InstFlags::RECOMPUTABLE)
}

pub(in crate::aarch64) fn integer_constant(bits: u64) -> Inst {
    recomputable(Inst::new(op::CONSTANT).imm(bits as i64))
}

/// The instruction that has all 128 bits in its immediate, if there is one.
fn modified_immediate(bits: u128) -> Option<Inst> {
    let lane = repeated(bits, Size::D)?;
    if byte_mask_immediate(lane).is_some() {
        return Some(inst(op::V_MOVI_MASK, Size::D.shape()).imm(lane as i64));
    }
    if let Some(byte) = repeated(bits, Size::B) {
        return Some(inst(op::V_MOVI, Size::B.shape()).imm(byte as i64));
    }
    let shifted = [(op::V_MOVI_SHIFTED, shifted_byte(bits)), (op::V_MVNI, shifted_byte(!bits))];
    let filled = [(op::V_MOVI_FILLED, filled_byte(bits)), (op::V_MVNI_FILLED, filled_byte(!bits))];
    if let Some((opcode, Some((size, byte, amount)))) = shifted.into_iter().chain(filled).find(|row| row.1.is_some()) {
        return Some(inst(opcode, size.shape().with_amount(amount)).imm(byte.into()));
    }
    [Size::S, Size::D].into_iter().find_map(|size| {
        let lane = repeated(bits, size).filter(|&lane| float_immediate(lane, size).is_some())?;
        Some(inst(op::V_FMOV_IMM, size.shape()).imm(lane as i64))
    })
}

impl Selection<'_, '_> {
    pub(super) fn constant(&mut self, value: Value) {
        let ty = self.ir.ty(value);
        let made = if let Some(bits) = self.vector_bits(value) {
            self.float_constant(bits, Size::Q)
        } else {
            let bits = self.constant_bits(value).expect("the value is a constant");
            match in_float_register(ty) {
                true => self.float_constant(bits, Size::of_bytes(self.info(ty).bytes.into())),
                false => integer_constant(bits as u64),
            }
        };
        self.define(value, made, &[]);
    }

    /// The instruction that puts `bits` in the low `size` of a float register.
    pub(super) fn float_constant(&mut self, bits: u128, size: Size) -> Inst {
        let low = bits as u64;
        let everywhere = bits * (u128::MAX / (u128::MAX >> (128 - size.bits())));
        recomputable(match size {
            Size::S | Size::D if float_immediate(low, size).is_some() => {
                inst(op::FMOV_IMM, size.shape()).imm(low as i64)
            }
            _ if let Some(made) = modified_immediate(everywhere) => made,
            Size::S | Size::D if constant_steps(low).1.len() <= MOST_FLOAT_STEPS => {
                inst(op::FLOAT_CONSTANT, size.shape()).imm(low as i64)
            }
            _ => inst(op::LDR_FLOAT, size.shape()).at(self.literal(bits, size.bytes() as u8), 0),
        })
    }

    /// A register with a vector constant that no node has.
    pub(super) fn vector_constant(&mut self, bits: u128) -> Operand {
        let made = self.float_constant(bits, Size::Q);
        Operand::input(self.shared_literal(&bits.to_le_bytes(), made))
    }

    pub(super) fn address_of(&mut self, anchor: Anchor, disp: i32) -> Operand {
        self.integer(address(anchor, disp), &[])
    }

    pub(super) fn slot_address(&mut self, value: Value, slot: Slot, disp: i32) {
        let anchor = self.slot(slot);
        self.define(value, address(anchor, disp), &[]);
    }

    pub(super) fn global_address(&mut self, value: Value) {
        let node = self.node(value);
        let (anchor, offset) = (Anchor::Symbol(node.symbol()), node.bits() as i64);
        let made = if !self.symbol(node.symbol()).is_near() {
            got_entry(anchor, Reference::Got).imm(offset)
        } else if offset.unsigned_abs() <= NEAR_OFFSET {
            address(anchor, offset as i32)
        } else {
            address(anchor, 0).imm(offset)
        };
        self.define(value, made, &[]);
    }

    pub(super) fn thread_local_address(&mut self, value: Value) -> Selected {
        let symbol = self.node(value).symbol();
        let (anchor, shape) = (Anchor::Symbol(symbol), Size::D.shape());
        if self.module.runtime.target.format == ObjectFormat::MachO {
            // The function in a descriptor keeps all other registers, but for the two of a linker's veneers.
            let (found, call) = (self.int_temp(), Inst::new(op::THREAD_VARIABLE).at(anchor, 0));
            let destroyed = self.set(RegSet::of(&[x(17)]))?;
            self.emit(call.clobbering(destroyed), &[Operand::result(found).fixed(x(0))]);
            let result = self.result(value);
            self.copy(result, found);
            return Ok(());
        }
        let thread = Inst::new(op::MRS).imm(THREAD_POINTER.into());
        let offset = match self.tls_model(symbol) {
            TlsModel::LocalExec => {
                let add = |part| inst(op::ADD_IMM, shape.with_reference(part)).at(anchor, 0);
                let thread = self.integer(thread, &[]);
                let page = self.integer(add(Reference::ThreadOffsetHigh), &[thread]);
                self.define(value, add(Reference::ThreadOffsetLow), &[page]);
                return Ok(());
            }
            TlsModel::InitialExec => self.integer(got_entry(anchor, Reference::GotThreadOffset), &[]),
            // A descriptor's function keeps every other register, so one call for each variable is cheap enough.
            TlsModel::GeneralDynamic | TlsModel::LocalDynamic => {
                let offset = self.int_temp();
                self.emit(Inst::new(op::THREAD_OFFSET).at(anchor, 0), &[Operand::result(offset).fixed(x(0))]);
                Operand::input(offset)
            }
        };
        let thread = self.integer(thread, &[]);
        self.define(value, inst(op::ADD, shape), &[thread, offset]);
        Ok(())
    }
}

pub(in crate::aarch64) fn address(anchor: Anchor, disp: i32) -> Inst {
    recomputable(inst(op::ADDRESS, Size::D.shape()).at(anchor, disp))
}

fn got_entry(anchor: Anchor, reference: Reference) -> Inst {
    recomputable(inst(op::GOT_ENTRY, Size::D.shape().with_reference(reference)).at(anchor, 0))
}
