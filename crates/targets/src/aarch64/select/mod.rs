//! Instruction selection: the dispatch, and the helpers that emit.
//!
//! Integers of up to 32 bits are computed in `w` registers. The bits above a narrow integer are unspecified, unless
//! `extension.rs` can tell from the instruction that defines it.

mod arithmetic;
mod atomic;
mod bit_field;
mod call;
mod choice;
mod condition;
mod constant;
mod extension;
mod float;
mod intrinsic;
mod lists;
mod logic;
mod memory;
mod rounded;
mod stack;
mod vector;

pub(super) use constant::{address, integer_constant};
pub(super) use float::float_rows;
pub(super) use vector::is_legal_on_vectors;

use super::Aarch64;
use super::registers::ZERO;
use super::shape::{Shape, Shaped, Size};
use super::table::{THREAD_POINTER, op};
use crate::select::Context;
use crate::{Selected, asm};
use chordal_ir::{Features, Op, Type, Value};
use chordal_mach::{Class, Inst, Opcode, Operand};
use smallvec::SmallVec;
use std::ops::{Deref, DerefMut};

/// The operand of the `brk` that debuggers step over.
const DEBUG_TRAP_CODE: i64 = 0xf000;

const ZERO_OPERAND: Operand = Operand::reserved(ZERO);

/// The shared context, with the rules of this target.
pub(super) struct Selection<'c, 'a>(pub &'c mut Context<'a>);

impl<'a> Deref for Selection<'_, 'a> {
    type Target = Context<'a>;
    #[inline]
    fn deref(&self) -> &Context<'a> {
        self.0
    }
}

impl DerefMut for Selection<'_, '_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.0
    }
}

#[inline]
fn inst(opcode: Opcode, shape: Shape) -> Inst {
    Inst::new(opcode).shaped(shape)
}

#[inline]
fn bits_of(ty: Type) -> u32 {
    ty.bits(Type::I64)
}

/// The size of a value in memory.
#[inline]
fn size_of(ty: Type) -> Size {
    Size::of_bytes(ty.bytes(Type::I64))
}

/// The size of the operations on a scalar.
#[inline]
fn register_size(ty: Type) -> Size {
    if ty == Type::F16 { Size::H } else { size_of(ty).max(Size::S) }
}

#[inline]
pub(super) fn in_float_register(ty: Type) -> bool {
    ty.is_float() || ty.is_vector()
}

impl Selection<'_, '_> {
    pub(super) fn select(&mut self, value: Value) -> Selected {
        use Op::*;
        let node = self.node(value);
        match node.op {
            Load if node.ty.is_vector() && self.module.optimize && self.load_pair(value) => {}
            Load => self.load(value, value),
            Store => self.store(value),
            Bitcast => self.bitcast(value),
            Select => self.choose(value),
            InlineAsm => return asm::select(self, &Aarch64, value),
            Intrinsic | EffectIntrinsic => return self.intrinsic(value),
            FpToSi | FpToUi | FpToSiSat | FpToUiSat if self.convert_rounded(value) => {}
            _ if node.ty.is_vector() => return self.vector(value),

            Const | WideConst => self.constant(value),
            GlobalAddr => self.global_address(value),
            SlotAddr => self.slot_address(value, node.slot(), 0),
            TlsAddr => self.thread_local_address(value)?,
            ThreadPointer => self.define(value, Inst::new(op::MRS).imm(THREAD_POINTER.into()), &[]),
            Trunc | PtrToInt | IntToPtr => self.same_as(value, node.a()),

            Add | PtrAdd => self.add(value),
            Sub => self.subtract(value),
            Mul => self.multiply(value),
            SMulHigh => self.plain(value, op::SMULH),
            UMulHigh => self.plain(value, op::UMULH),
            SDiv | UDiv | SRem | URem => self.divide(value),
            PairAdd | PairSub => self.pair_arithmetic(value),

            Or if self.module.optimize && self.load_merged(value) => {}
            And | Or | Xor => self.logic(value),
            SExt if self.extend_lane(value) => {}
            SExt if self.ir.ty(node.a()) == Type::I1 && self.is_foldable(node.a()) && self.is_test(node.a()) => {
                self.truth_mask(value, node.a());
            }
            ZExt | SExt => self.extract(value),
            Shl | LShr | AShr | Rotl | Rotr => self.shift(value),
            FunnelShl | FunnelShr => self.funnel_shift(value),
            Clz => self.plain(value, op::CLZ),
            BitReverse => self.plain(value, op::RBIT),
            Ctz | Popcount | Bswap => self.count_or_swap(value),

            SMin | SMax | UMin | UMax | Abs => self.extremum(value),
            ICmp | FCmp | PairCmp | SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow
            | UMulOverflow => self.truth_value(value),
            Branch => self.branch(node.a()),
            JumpTable => self.table_jump(value),
            IndirectJump => {
                let address = self.input(node.a());
                self.emit(Inst::new(op::BR), &[address]);
            }
            Trap => self.emit(Inst::new(op::TRAP), &[]),
            DebugTrap => self.emit(Inst::new(op::BRK).imm(DEBUG_TRAP_CODE), &[]),

            AtomicRmw | CmpXchg => self.atomic_update(value),
            PairCmpXchg => self.exchange_pair(value),
            Fence => self.fence(node.access()),
            Prefetch => self.prefetch(node),
            Alloca | StackSave | StackRestore => self.move_stack(value),
            FrameAddress | ReturnAddress => self.walk_frames(value),
            VaStart => self.va_start(node.a()),
            ExtractLane => self.extract_lane(value),
            Reduce => self.reduce(value),
            _ => return self.float(value),
        }
        Ok(())
    }

    /// Emits `inst` with `result` before its inputs.
    #[inline]
    fn emit_to(&mut self, result: Operand, inst: Inst, inputs: &[Operand]) {
        let mut operands = [result; 5];
        operands[1..=inputs.len()].copy_from_slice(inputs);
        self.emit(inst, &operands[..=inputs.len()]);
    }

    #[inline]
    fn define(&mut self, value: Value, inst: Inst, inputs: &[Operand]) {
        let result = self.output(value);
        self.emit_to(result, inst, inputs);
    }

    /// Defines `value` by an instruction that changes its last input.
    fn define_in_place(&mut self, value: Value, inst: Inst, inputs: &[Operand]) {
        let result = self.output(value).tied(inputs.len() as u8);
        self.emit_to(result, inst, inputs);
    }

    /// The result of `inst`, in a new register of this class that is kept whole.
    fn temporary(&mut self, class: Class, inst: Inst, inputs: &[Operand]) -> Operand {
        let reg = self.temp(class, if class == Class::Int { 8 } else { 16 });
        self.emit_to(Operand::result(reg), inst, inputs);
        Operand::input(reg)
    }

    fn integer(&mut self, inst: Inst, inputs: &[Operand]) -> Operand {
        self.temporary(Class::Int, inst, inputs)
    }

    /// An input that the instruction overwrites. In a loop, copying a constant vector costs no more than making it.
    fn overwritten(&mut self, value: Value) -> Operand {
        let is_copied = self.hoists_constants() && self.ir.ty(value).is_vector();
        Operand::input(if is_copied { self.reg(value) } else { self.reg_to_overwrite(value) })
    }

    fn has(&self, features: Features) -> bool {
        self.ir.features.contains(features)
    }

    fn same_as(&mut self, value: Value, other: Value) {
        let reg = self.reg(other);
        self.alias(value, reg);
    }

    fn inputs(&mut self, value: Value) -> SmallVec<[Operand; 4]> {
        let ir = self.ir;
        ir.operands(value).iter().map(|&operand| self.input(operand)).collect()
    }

    /// One scalar instruction that takes the node's operands in their order.
    fn plain(&mut self, value: Value, opcode: Opcode) {
        let inputs = self.inputs(value);
        self.define(value, inst(opcode, self.shape_for(value)), &inputs);
    }

    /// The shape of an operation on the scalar `value`.
    #[inline]
    fn shape_for(&self, value: Value) -> Shape {
        register_size(self.ir.ty(value)).shape()
    }

    /// An input for a field in which register 31 is zero.
    #[inline]
    fn input_or_zero(&mut self, value: Value) -> Operand {
        if self.is_zero(value) { ZERO_OPERAND } else { self.input(value) }
    }

    #[inline]
    fn is_zero(&self, value: Value) -> bool {
        self.ir.constant(value) == Some(0)
    }

    /// Whether an operation that its user can do at no cost should be left to that user.
    #[inline]
    fn is_foldable(&self, value: Value) -> bool {
        !self.is_requested(value) && self.is_local(value)
    }

    /// The operand of a foldable node of this operation, and the constant that is its second.
    #[inline]
    fn with_constant(&self, value: Value, op: Op) -> Option<(Value, i64)> {
        let node = self.node(value);
        let constant = if node.op == op { self.ir.signed_constant(node.b())? } else { return None };
        self.is_foldable(value).then_some((node.a(), constant))
    }
}
