//! Addresses, loads, stores and atomics. The fences are those of the psABI's mapping of C11.

use super::super::regs::{A0, CALLER_SAVED};
use super::super::row::{Order, Reference};
use super::super::table::*;
use super::{NOUGHT, Selection};
use crate::Selected;
use chordal_base::symbol::TlsModel;
use chordal_ir::{Access, Extension, Op, Ordering, RmwOp, Type, Value};
use chordal_mach::{Anchor, Inst, InstFlags, Opcode, Operand, VReg};

// The sets of a fence: the accesses before it, and those after it.
const READS: i64 = 2;
const WRITES: i64 = 1;
const ANY: i64 = READS | WRITES;
const ACQUIRE: i64 = READS << 4 | ANY;
const RELEASE: i64 = ANY << 4 | WRITES;
const FULL: i64 = ANY << 4 | ANY;

/// A displacement is folded only within this distance, which leaves room to round it and to add a frame to it.
const FARTHEST: i64 = 1 << 30;

fn displacement(offset: i64) -> Option<i32> {
    (-FARTHEST..FARTHEST).contains(&offset).then_some(offset as i32)
}

fn order_bits(access: Access) -> u32 {
    let ordering = access.ordering();
    (u32::from(ordering.acquires()) * Order::ACQUIRE) | (u32::from(ordering.releases()) * Order::RELEASE)
}

/// The load of a value of this type.
pub(super) fn load_of(ty: Type, extension: Extension) -> Opcode {
    match (ty, extension) {
        (Type::I8, Extension::Sign) => LB,
        (Type::I8, _) => LBU,
        (Type::I16, Extension::Sign) => LH,
        (Type::I16, _) => LHU,
        (Type::I32, Extension::Zero) => LWU,
        (Type::I32, _) => LW,
        (Type::F32, _) => FLW,
        (Type::F64, _) => FLD,
        _ => LD,
    }
}

/// The store of a value of this type.
pub fn store_of(ty: Type) -> Opcode {
    match ty {
        Type::I8 => SB,
        Type::I16 => SH,
        Type::I32 => SW,
        Type::F32 => FSW,
        Type::F64 => FSD,
        _ => SD,
    }
}

impl Selection<'_, '_> {
    /// `base + offset` as a place in the frame or in data, if it is one that needs no register.
    pub(super) fn fixed_place(&mut self, base: Value, offset: i64) -> Option<(Anchor, i32)> {
        let node = self.node(base);
        match node.op {
            Op::SlotAddr => displacement(offset).map(|disp| (self.slot(node.slot()), disp)),
            Op::GlobalAddr if self.symbol(node.symbol()).is_near() => {
                Some((Anchor::Symbol(node.symbol()), displacement(offset.wrapping_add(node.bits() as i64))?))
            }
            _ => None,
        }
    }

    pub(super) fn address_into(&mut self, to: VReg, anchor: Anchor, disp: i32) {
        self.emit(Inst::new(ADDRESS).at(anchor, disp).flagged(InstFlags::RECOMPUTABLE), &[Operand::result(to)]);
    }

    pub(super) fn constant_address(&mut self, value: Value) {
        let (node, result) = (self.node(value), self.result(value));
        if let Some((anchor, disp)) = self.fixed_place(value, 0) {
            return self.address_into(result, anchor, disp);
        }
        let reference = if self.symbol(node.symbol()).is_near() { Reference::Relative } else { Reference::Got };
        let inst = Inst::new(ADDRESS).aux(reference as u32).at(Anchor::Symbol(node.symbol()), 0);
        let symbol = if node.bits() == 0 { result } else { self.int_temp() };
        self.emit(inst.flagged(InstFlags::RECOMPUTABLE), &[Operand::result(symbol)]);
        if symbol != result {
            self.add_number(result, Operand::input(symbol), node.bits() as i64);
        }
    }

    pub(super) fn thread_local_address(&mut self, value: Value) -> Selected {
        let (symbol, result) = (self.node(value).symbol(), self.output(value));
        let address = |reference: Reference| Inst::new(ADDRESS).aux(reference as u32).at(Anchor::Symbol(symbol), 0);
        match self.tls_model(symbol) {
            TlsModel::LocalExec => self.emit(address(Reference::LocalExec), &[result]),
            TlsModel::InitialExec => self.emit(address(Reference::InitialExec), &[result]),
            // The psABI has no relocations of its own for the local dynamic model.
            TlsModel::GeneralDynamic | TlsModel::LocalDynamic => {
                let (entry, clobbers) = (self.int_temp(), self.set(CALLER_SAVED)?);
                self.emit(address(Reference::GeneralDynamic), &[Operand::result(entry)]);
                let call = Inst::new(CALL).at(Anchor::Symbol(self.module.runtime.tls_get_addr()), 0);
                self.emit(call.clobbering(clobbers), &[result.fixed(A0), Operand::input(entry).fixed(A0)]);
            }
        }
        Ok(())
    }

    /// Emits a load into `data`, or a store of it, at `address`.
    pub(super) fn access(&mut self, inst: Inst, data: Operand, address: Value) {
        let (base, offset) = self.split_offset(address);
        // A symbol costs an `auipc` at each access, unless a loop keeps its address in a register.
        let in_register = self.node(base).op == Op::GlobalAddr && self.hoists_constants();
        if let Some((anchor, disp)) = self.fixed_place(base, offset).filter(|_| !in_register) {
            return self.emit(inst.at(anchor, disp), &[data]);
        }
        let (base, disp) = displacement(offset).map_or((address, 0), |disp| (base, disp));
        let base = self.operand(base);
        self.emit(inst.at(Anchor::None, disp), &[data, base]);
    }

    fn access_inst(opcode: Opcode, access: Access) -> Inst {
        Inst::new(opcode).flagged(if access.is_plain() { InstFlags::empty() } else { InstFlags::ORDERED })
    }

    fn fence_if(&mut self, needed: bool, sets: i64) {
        if needed {
            self.emit(Inst::new(FENCE).imm(sets), &[]);
        }
    }

    pub(super) fn load(&mut self, value: Value) {
        let (node, result) = (self.node(value), self.output(value));
        let (access, opcode) = (node.access(), load_of(node.ty, self.extensions.kept(value)));
        self.fence_if(access.ordering() == Ordering::SeqCst, FULL);
        self.access(Self::access_inst(opcode, access), result, node.a());
        self.fence_if(access.ordering().acquires(), ACQUIRE);
    }

    pub(super) fn store(&mut self, value: Value) {
        let node = self.node(value);
        let (access, ty) = (node.access(), self.ir.ty(node.b()));
        let is_zero = self.ir.constant(node.b()) == Some(0);
        let opcode = store_of(if is_zero { Type::int(ty.bits(Type::I64)) } else { ty });
        let data = if is_zero { NOUGHT } else { self.operand(node.b()) };
        self.fence_if(access.ordering().releases(), RELEASE);
        self.access(Self::access_inst(opcode, access), data, node.a());
        self.fence_if(access.ordering() == Ordering::SeqCst, FULL);
    }

    pub(super) fn read_modify_write(&mut self, value: Value) -> Selected {
        let node = self.node(value);
        let (word, double) = match node.access().rmw_op() {
            RmwOp::Xchg => (AMOSWAP_W, AMOSWAP_D),
            RmwOp::Add | RmwOp::Sub => (AMOADD_W, AMOADD_D),
            RmwOp::And => (AMOAND_W, AMOAND_D),
            RmwOp::Or => (AMOOR_W, AMOOR_D),
            RmwOp::Xor => (AMOXOR_W, AMOXOR_D),
            RmwOp::SMax => (AMOMAX_W, AMOMAX_D),
            RmwOp::SMin => (AMOMIN_W, AMOMIN_D),
            RmwOp::UMax => (AMOMAXU_W, AMOMAXU_D),
            RmwOp::UMin => (AMOMINU_W, AMOMINU_D),
            _ => return Err(self.unsupported(value)),
        };
        let mut operand = self.operand(node.b());
        if node.access().rmw_op() == RmwOp::Sub {
            operand = self.step(SUB, &[NOUGHT, operand], 0);
        }
        let operands = [self.output(value), operand, self.operand(node.a())];
        let inst = Inst::new(if node.ty == Type::I32 { word } else { double });
        self.emit(inst.aux(order_bits(node.access())), &operands);
        Ok(())
    }

    pub(super) fn compare_exchange(&mut self, value: Value) {
        let (node, operands) = (self.node(value), self.ir.operands(value));
        let (address, new) = (self.operand(operands[0]), self.operand(operands[2]));
        // `lr.w` extends the sign of what it reads, and the branch compares whole registers.
        let expected = self.extended(operands[1], Extension::Sign);
        let inst = Inst::new(COMPARE_EXCHANGE).aux(order_bits(node.access())).imm(node.ty.bytes(Type::I64).into());
        let old = Operand::early(self.result(value));
        self.emit(inst, &[old, address, expected, new]);
    }

    pub(super) fn fence(&mut self, value: Value) {
        let access = self.node(value).access();
        let inst = match access.ordering() {
            _ if access.is_volatile() => Inst::new(Opcode::KEEP),
            Ordering::Acquire => Inst::new(FENCE).imm(ACQUIRE),
            Ordering::Release => Inst::new(FENCE).imm(RELEASE),
            Ordering::AcqRel => Inst::new(FENCE_TSO),
            _ => Inst::new(FENCE).imm(FULL),
        };
        self.emit(inst.flagged(InstFlags::ORDERED), &[]);
    }
}
