//! Checked arithmetic: the instruction that sets the flags for an overflow test also gives the wrapped result.
//!
//! The two are separate nodes. So the result is placed in the block that branches on the test, and the test defines it:
//!
//! ```text
//!     %o = sadd_overflow %a, %b              add a, b
//!     branch %o, fail, ok             =>     jo fail
//! ok: %r = add %a, %b
//! ```

use super::Context;
use chordal_ir::{Block, Function, Op, Value};
use chordal_mach::VReg;
use hashbrown::HashMap;

/// An operation with its operands, in one spelling for a test and its result.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Arithmetic {
    Variables(Op, Value, Value),
    WithConstant(Op, Value, u64),
}

impl Arithmetic {
    fn of(function: &Function, value: Value) -> Option<Arithmetic> {
        let node = &function[value];
        let op = match node.op {
            Op::Add | Op::SAddOverflow | Op::UAddOverflow => Op::Add,
            Op::Sub | Op::SSubOverflow | Op::USubOverflow => Op::Sub,
            Op::Mul | Op::SMulOverflow | Op::UMulOverflow => Op::Mul,
            Op::Shl => Op::Shl,
            _ => return None,
        };
        let (a, b) = (node.a(), node.b());
        // Narrower results come with promises about the rest of their register, which a test does not keep.
        if !function.ty(a).is_int() || function.ty(a).int_bits() < 32 {
            return None;
        }
        let with = |op, bits: u64| Arithmetic::WithConstant(op, a, bits << (64 - function.ty(a).int_bits()));
        Some(match (op, function.constant(b)) {
            (Op::Sub, Some(bits)) => with(Op::Add, bits.wrapping_neg()),
            (Op::Shl, Some(amount @ ..64)) => with(Op::Mul, 1 << amount),
            (_, Some(bits)) => with(op, bits),
            (Op::Add | Op::Mul, None) => Arithmetic::Variables(op, a.min(b), a.max(b)),
            (_, None) => Arithmetic::Variables(op, a, b),
        })
    }
}

/// The overflow tests of a function, and the results that go with them.
#[derive(Default)]
pub(super) struct Checked {
    /// The result of what some node tests, once it is found, and the block that branches on that test, if any does.
    tested: HashMap<Arithmetic, (Value, Block)>,
}

impl Checked {
    pub fn clear(&mut self) {
        self.tested.clear();
    }

    pub fn note_test(&mut self, function: &Function, test: Value) {
        self.tested.extend(Arithmetic::of(function, test).map(|it| (it, (Value::NONE, Block::NONE))));
    }

    /// Comes after all tests have been noted.
    #[inline]
    pub fn note_block(&mut self, function: &Function, block: Block) {
        if self.tested.is_empty() || function[function.terminator(block)].op != Op::Branch {
            return;
        }
        let test = function[function.terminator(block)].a();
        if function[test].op.is_overflow_test()
            && let Some(entry) = Arithmetic::of(function, test).and_then(|it| self.tested.get_mut(&it))
        {
            entry.1 = block;
        }
    }

    /// If a floating node is the result of something that is tested, notes that, and gives the block that branches.
    #[inline]
    pub fn note_result(&mut self, function: &Function, value: Value) -> Option<Block> {
        if self.tested.is_empty() || function[value].op.is_overflow_test() {
            return None;
        }
        let entry = self.tested.get_mut(&Arithmetic::of(function, value)?)?;
        entry.0 = value;
        entry.1.get()
    }

    fn result_of(&self, function: &Function, test: Value) -> Option<Value> {
        self.tested.get(&Arithmetic::of(function, test)?)?.0.get()
    }
}

impl Context<'_> {
    /// The register of the wrapped result that goes with an overflow test, if only later instructions read it. The
    /// caller must then define it.
    pub fn take_wrapped_result(&mut self, test: Value) -> Option<VReg> {
        let result = self.placement.checked.result_of(self.ir, test).filter(|&result| self.is_local(result))?;
        let reg = self.work.regs[result].get()?;
        let reads = |inst| self.out.operands_of(inst).iter().any(|operand| operand.value == reg);
        if self.work.insts[self.work.group_start as usize..].iter().any(reads)
            || self.waiting_companion(result).is_some()
        {
            return None;
        }
        if self.ir.debug.is_some() {
            self.note_registers(result);
        }
        // A user that comes before the test has the result computed again.
        self.work.regs[result] = VReg::NONE;
        Some(reg)
    }
}
