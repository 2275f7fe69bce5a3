//! Atomic updates as loops of exclusive loads and stores.
//!
//! A loop is one instruction until after allocation, because a spill inside it could clear the reservation for ever.
//! The status of the store goes to the scratch register.

use super::emit::{jump, jump_if, real, wide};
use super::registers::SCRATCH;
use super::shape::{Cond, Modifier, Shaped, Size};
use super::table::op;
use chordal_ir::{Access, RmwOp};
use chordal_mach::{Anchor, Label, RealInst, Reg, Stream};

/// A loop whose load has been emitted.
struct Loop {
    start: Label,
    access: Access,
    size: Size,
    address: Reg,
}

impl Loop {
    fn open(inst: &RealInst, old: Reg, address: Reg, out: &mut Stream) -> Loop {
        let (access, size) = (Access::from_aux(inst.imm as u32), inst.shape().size());
        let start = out.new_label();
        out.bind(start);
        out.push(real(if access.ordering().acquires() { op::LDAXR } else { op::LDXR }, size.shape(), &[old, address]));
        Loop { start, access, size, address }
    }

    fn close(self, new: Reg, out: &mut Stream) {
        let store = if self.access.ordering().releases() { op::STLXR } else { op::STXR };
        out.push(real(store, self.size.shape(), &[SCRATCH, new, self.address]));
        out.push(retry(self.start));
    }
}

/// Goes back to `start` if the store failed.
fn retry(start: Label) -> RealInst {
    real(op::CBNZ, Size::S.shape(), &[SCRATCH]).at(Anchor::Label(start), 0)
}

/// Compares `a` with `b`, which is extended first if it is narrow.
fn compare(a: Reg, b: Reg, size: Size, signed: bool) -> RealInst {
    match size {
        Size::B | Size::H => {
            real(op::CMP_EXT, Size::S.shape().with_modifier(Modifier::extension(size, signed)), &[a, b])
        }
        _ => real(op::CMP, size.shape(), &[a, b]),
    }
}

/// For a minimum or a maximum, selection has extended a narrow operand.
pub(super) fn read_modify_write(inst: &RealInst, out: &mut Stream) {
    let [old, new, address, operand, ..] = inst.regs;
    let update = Loop::open(inst, old, address, out);
    let shape = update.size.max(Size::S).shape();
    let kind = update.access.rmw_op();
    let (opcode, cond) = match kind {
        RmwOp::Xchg => return update.close(operand, out),
        RmwOp::Add => (op::ADD, None),
        RmwOp::Sub => (op::SUB, None),
        RmwOp::And | RmwOp::Nand => (op::AND, None),
        RmwOp::Or => (op::ORR, None),
        RmwOp::Xor => (op::EOR, None),
        RmwOp::SMax => (op::CSEL, Some(Cond::Lt)),
        RmwOp::SMin => (op::CSEL, Some(Cond::Gt)),
        RmwOp::UMax => (op::CSEL, Some(Cond::Lo)),
        RmwOp::UMin => (op::CSEL, Some(Cond::Hi)),
        RmwOp::FAdd | RmwOp::FSub | RmwOp::FMax | RmwOp::FMin => unreachable!("an update of a float is not legal"),
    };
    if cond.is_some() {
        out.push(compare(operand, old, update.size, matches!(kind, RmwOp::SMax | RmwOp::SMin)));
    }
    out.push(real(opcode, cond.map_or(shape, |cond| shape.with_cond(cond)), &[new, old, operand]));
    if kind == RmwOp::Nand {
        out.push(real(op::MVN, shape, &[new, new]));
    }
    update.close(new, out);
}

pub(super) fn compare_exchange(inst: &RealInst, out: &mut Stream) {
    let [old, address, expected, new, ..] = inst.regs;
    let update = Loop::open(inst, old, address, out);
    let done = out.new_label();
    out.push(compare(old, expected, update.size, false));
    out.push(jump_if(Cond::Ne, done));
    update.close(new, out);
    out.bind(done);
}

/// Two words were read at once only if a store then succeeds, so a failed comparison stores them back.
pub(super) fn compare_exchange_pair(regs: [Reg; 7], out: &mut Stream) {
    let [low, high, address, expected_low, expected_high, new_low, new_high] = regs;
    let [start, differs, done] = [(); 3].map(|()| out.new_label());
    let store = |low, high, out: &mut Stream| {
        out.push(wide(op::STLXP, &[SCRATCH, low, high, address]));
        out.push(retry(start));
    };
    out.bind(start);
    out.push(wide(op::LDAXP, &[low, high, address]));
    out.push(wide(op::CMP, &[low, expected_low]));
    out.push(real(op::CCMP, Size::D.shape().with_cond(Cond::Eq), &[high, expected_high]));
    out.push(jump_if(Cond::Ne, differs));
    store(new_low, new_high, out);
    out.push(jump(done));
    out.bind(differs);
    store(low, high, out);
    out.bind(done);
}
