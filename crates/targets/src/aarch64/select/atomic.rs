//! Atomic updates and fences. With the Large System Extensions an update is one instruction, and otherwise a loop.

use super::{Selection, inst, register_size, size_of};
use crate::aarch64::registers::x;
use crate::aarch64::shape::{Order, Size};
use crate::aarch64::table::{INNER_SHAREABLE, INNER_SHAREABLE_LOADS, op};
use chordal_ir::{Access, Features, Op, Ordering, RmwOp, Value};
use chordal_mach::{Inst, InstFlags, Opcode, Operand};

/// The row that does an update, and what it needs done to the operand first.
fn single_update(kind: RmwOp) -> Option<(Opcode, Option<Opcode>)> {
    Some(match kind {
        RmwOp::Xchg => (op::SWP, None),
        RmwOp::Add => (op::LDADD, None),
        RmwOp::Sub => (op::LDADD, Some(op::NEG)),
        RmwOp::And => (op::LDCLR, Some(op::MVN)),
        RmwOp::Or => (op::LDSET, None),
        RmwOp::Xor => (op::LDEOR, None),
        RmwOp::SMax => (op::LDSMAX, None),
        RmwOp::SMin => (op::LDSMIN, None),
        RmwOp::UMax => (op::LDUMAX, None),
        RmwOp::UMin => (op::LDUMIN, None),
        RmwOp::Nand | RmwOp::FAdd | RmwOp::FSub | RmwOp::FMax | RmwOp::FMin => return None,
    })
}

fn ordered(opcode: Opcode, size: Size, order: Order) -> Inst {
    inst(opcode, size.shape().with_order(order)).flagged(InstFlags::ORDERED)
}

impl Selection<'_, '_> {
    pub(super) fn atomic_update(&mut self, value: Value) {
        let node = self.node(value);
        let (size, ordering) = (size_of(node.ty), node.access().ordering());
        let order = Order::ALL[usize::from(ordering.acquires()) | usize::from(ordering.releases()) << 1];
        if !self.has(Features::LSE) {
            self.update_in_loop(value);
        } else if node.op == Op::CmpXchg {
            let &[address, expected, new] = self.ir.operands(value) else { unreachable!("it has three operands") };
            let inputs = [self.input_or_zero(new), self.input(address), self.overwritten(expected)];
            self.define_in_place(value, ordered(op::CAS, size, order), &inputs);
        } else if let Some((opcode, first)) = single_update(node.access().rmw_op()) {
            let mut operand = self.input_or_zero(node.b());
            if let Some(first) = first {
                operand = self.integer(inst(first, self.shape_for(value)), &[operand]);
            }
            let address = self.input(node.a());
            self.define(value, ordered(opcode, size, order), &[operand, address]);
        } else {
            self.update_in_loop(value);
        }
    }

    fn update_in_loop(&mut self, value: Value) {
        let node = self.node(value);
        let update = |opcode| inst(opcode, size_of(node.ty).shape()).imm(node.aux().into()).flagged(InstFlags::ORDERED);
        let old = Operand::early(self.result(value));
        if node.op == Op::CmpXchg {
            let inputs = self.inputs(value);
            return self.emit_to(old, update(op::COMPARE_EXCHANGE), &inputs);
        }
        let operand = match node.access().rmw_op() {
            RmwOp::SMin | RmwOp::SMax => self.extended(node.b(), true, register_size(node.ty)),
            RmwOp::UMin | RmwOp::UMax => self.extended(node.b(), false, register_size(node.ty)),
            _ => self.input_or_zero(node.b()),
        };
        let others = [Operand::early(self.int_temp()), self.input(node.a()), operand];
        self.emit_to(old, update(op::ATOMIC_RMW), &others);
    }

    pub(super) fn exchange_pair(&mut self, value: Value) {
        if self.has(Features::LSE) {
            return self.exchange_pair_at_once(value);
        }
        let mut operands: Vec<_> = self.ir.results(value).map(|word| Operand::early(self.result(word))).collect();
        operands.extend(self.inputs(value));
        self.emit(Inst::new(op::COMPARE_EXCHANGE_PAIR).flagged(InstFlags::ORDERED), &operands);
    }

    /// Each pair must start at an even register, which the allocator cannot be asked for, so these are fixed.
    fn exchange_pair_at_once(&mut self, value: Value) {
        let old: Vec<_> = self.ir.results(value).map(|word| self.output(word)).collect();
        let inputs = self.inputs(value);
        let new = [inputs[3].fixed(x(2)), inputs[4].fixed(x(3))];
        let expected = [inputs[1].fixed(x(0)), inputs[2].fixed(x(1))];
        let operands = [old[0].fixed(x(0)), old[1].fixed(x(1)), new[0], new[1], inputs[0], expected[0], expected[1]];
        self.emit(ordered(op::CASP, Size::D, Order::Both), &operands);
    }

    pub(super) fn fence(&mut self, access: Access) {
        let domain = if access.ordering() == Ordering::Acquire { INNER_SHAREABLE_LOADS } else { INNER_SHAREABLE };
        let fence = if access.is_volatile() { Inst::new(Opcode::KEEP) } else { Inst::new(op::DMB).imm(domain.into()) };
        self.emit(fence.flagged(InstFlags::ORDERED), &[]);
    }
}
