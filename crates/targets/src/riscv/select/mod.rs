//! Instruction selection for RV64GC: the dispatch on a node, and the small steps that all rules are made of.

mod condition;
mod count;
mod extend;
mod float;
mod integer;
mod memory;
mod stack;

pub(super) use float::move_between_classes;
pub(super) use memory::store_of;

use super::compress::Short;
use super::constant;
use super::regs::ZERO;
use super::table::{self, CONSTANT, EBREAK, JR, LD, UNIMP};
use crate::Selected;
use crate::select::Context;
use chordal_ir::{Op, Value};
use chordal_mach::{Anchor, Facts, Inst, InstFlags, Opcode, Operand, VReg};
use std::ops::{Deref, DerefMut};

/// The register that is always zero.
const NOUGHT: Operand = Operand::reserved(ZERO);
/// A constant that takes more instructions than this is loaded, which takes two and eight bytes of data.
const MOST_CONSTANT_STEPS: usize = 4;

/// The shared context, with RISC-V's rules.
pub(super) struct Selection<'c, 'a>(pub &'c mut Context<'a>);

impl<'a> Deref for Selection<'_, 'a> {
    type Target = Context<'a>;
    fn deref(&self) -> &Context<'a> {
        self.0
    }
}

impl<'a> DerefMut for Selection<'_, 'a> {
    fn deref_mut(&mut self) -> &mut Context<'a> {
        self.0
    }
}

impl Selection<'_, '_> {
    pub fn select(&mut self, value: Value) -> Selected {
        use Op::*;
        let node = self.node(value);
        match node.op {
            Const if node.ty.is_float() => self.float_constant(value),
            Const => {
                let (result, bits) = (self.result(value), self.constant_as(value, self.extensions.kept(value)));
                self.constant_into(result, bits.expect("it is a constant"));
            }
            Add | PtrAdd | Sub => self.add(value),
            Mul => self.multiply(value),
            SMulHigh | UMulHigh | SDiv | UDiv | SRem | URem => self.divide_or_multiply_high(value),
            And => self.and(value),
            Or | Xor => self.logic(value),
            Shl | LShr | AShr => self.shift(value),
            Clz | Ctz => self.count_zeros(value),
            Trunc => self.truncate(value),
            ZExt | SExt => self.widen(value),
            PtrToInt | IntToPtr => {
                let same = self.reg(node.a());
                self.alias(value, same);
            }
            ICmp => self.compare_to_value(value),
            FCmp => self.float_compare_to_value(value),
            Select => self.choose(value),

            FAdd | FSub | FMul | FDiv | FNeg | FAbs | CopySign | Sqrt | Fma | FMin | FMax | FpTrunc | FpExt => {
                self.float_arithmetic(value);
            }
            FpToSi | FpToUi | FpToSiSat | FpToUiSat => self.float_to_integer(value),
            SiToFp | UiToFp => self.integer_to_float(value),
            Bitcast => self.bitcast(value),

            GlobalAddr | SlotAddr => self.constant_address(value),
            TlsAddr => self.thread_local_address(value)?,
            Load => self.load(value),
            Store => self.store(value),
            AtomicRmw => self.read_modify_write(value)?,
            CmpXchg => self.compare_exchange(value),
            Fence => self.fence(value),
            // RV64GC has no instruction for this hint.
            Prefetch => {}

            Alloca => self.allocate(value),
            ThreadPointer | StackSave | StackRestore => self.move_reserved(value),
            FrameAddress | ReturnAddress => self.walk_frames(value),
            VaStart => self.start_variadic(node.a()),

            Branch => self.branch(node.a()),
            JumpTable => self.dispatch(value),
            IndirectJump => {
                let to = self.input(node.a());
                self.emit(Inst::new(JR), &[to]);
            }
            InlineAsm => crate::asm::select(self, &super::Riscv64, value)?,
            DebugTrap => self.emit(Inst::new(EBREAK), &[]),
            Trap => self.emit(Inst::new(UNIMP), &[]),
            _ => return Err(self.unsupported(value)),
        }
        Ok(())
    }

    /// [`Context::emit`], with a hint to the allocator where the choice of registers decides the size.
    #[inline]
    fn emit(&mut self, inst: Inst, operands: &[Operand]) {
        let shortens = inst.opcode.row().is_some_and(|row| {
            let row = &table::ROWS[row];
            row.short.needs_compressible(inst.imm + i64::from(inst.disp))
                && inst.anchor == Anchor::None
                && operands.contains(&NOUGHT) == row.facts.contains(Facts::BRANCH)
        });
        self.0.emit(if shortens { inst.flagged(InstFlags::SHORTENS) } else { inst }, operands);
    }

    /// The register of an integer or pointer, which for zero is the zero register.
    fn operand(&mut self, value: Value) -> Operand {
        let node = self.node(value);
        let is_zero = node.op == Op::Undef || (node.op == Op::Const && node.bits() == 0);
        if is_zero && !node.ty.is_float() { NOUGHT } else { self.input(value) }
    }

    /// `to = opcode(inputs.., imm)`. The result asks for the first input's register where that makes the code shorter.
    fn op_imm(&mut self, opcode: Opcode, to: VReg, inputs: &[Operand], imm: i64) {
        let shorter = table::row_of(opcode).short != Short::None && super::encode::fits_signed(imm, 7);
        let result = if shorter && inputs[0].is_use() { Operand::result(to).prefers(1) } else { Operand::result(to) };
        let mut operands = [result; 4];
        operands[1..=inputs.len()].copy_from_slice(inputs);
        self.emit(Inst::new(opcode).imm(imm), &operands[..=inputs.len()]);
    }

    pub fn op(&mut self, opcode: Opcode, to: VReg, inputs: &[Operand]) {
        self.op_imm(opcode, to, inputs, 0);
    }

    /// `opcode(inputs.., imm)` in a new integer register.
    fn step(&mut self, opcode: Opcode, inputs: &[Operand], imm: i64) -> Operand {
        let to = self.int_temp();
        self.op_imm(opcode, to, inputs, imm);
        Operand::input(to)
    }

    pub fn constant_into(&mut self, to: VReg, value: i64) {
        let inst = if super::encode::fits_signed(value, 32) || constant::steps(value).len() <= MOST_CONSTANT_STEPS {
            Inst::new(CONSTANT).imm(value)
        } else {
            Inst::new(LD).at(self.literal((value as u64).into(), 8), 0)
        };
        self.emit(inst.flagged(InstFlags::RECOMPUTABLE), &[Operand::result(to)]);
    }

    /// A number that is no node of the graph, in a register.
    fn number(&mut self, value: i64) -> Operand {
        if value == 0 {
            return NOUGHT;
        }
        let to = self.int_temp();
        self.constant_into(to, value);
        Operand::input(to)
    }
}
