//! The IR's own operations, intrinsics and inline assembly.

use super::memory::{RawAccess, access};
use super::types::TypeId;
use super::{G, Handle, V, handles, methods};
use crate::convert::{Array, Bits, Choice, Out, Text, enumerations, flag_sets, required};
use crate::error::Failure;
use crate::header::{CType, Header, structs};
use chordal::Flags;
use chordal::ir::{
    AsmOperand, AsmRole, Detail, FloatCond, InlineAsm, IntCond, Op, Risk, RmwOp, SizeQuestion, SlotInfo, Variable,
};

/// One more than the number of an operation, or zero for none.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
struct Opcode(u32);

impl CType for Opcode {
    fn spell(header: &mut Header) -> String {
        let doc = [" An operation of the IR, from chordal_find_op. Its number may change with each release."];
        header.declare("chordal_opcode", &doc, |_| "typedef uint32_t chordal_opcode;".into())
    }
}

impl Opcode {
    fn of(op: Op) -> Opcode {
        Opcode(op as u32 + 1)
    }

    fn get(self) -> Result<Op, Failure> {
        Op::ALL
            .get((self.0 as usize).wrapping_sub(1))
            .copied()
            .ok_or_else(|| format!("{} is no operation", self.0).into())
    }
}

enumerations! {
    IntCond "chordal_int_cond" "CHORDAL_INT_": Eq Ne Slt Sge Sgt Sle Ult Uge Ugt Ule;
    RmwOp "chordal_rmw_op" "CHORDAL_RMW_": Xchg Add Sub And Nand Or Xor SMax SMin UMax UMin FAdd FSub FMax FMin;
    Risk "chordal_risk" "CHORDAL_RISK_": None AddressTaken MaybeArray SmallArray Array Buffer;
    AsmRole "chordal_asm_role" "CHORDAL_ASM_": Output EarlyOutput Input IndirectInput IndirectOutput Label;
    enum DetailKind "chordal_detail_kind" "CHORDAL_DETAIL_":
        None IntCond FloatCond Reduction Access Update Align Level Prefetch SizeQuestion Scopes Type;
}

flag_sets! {
    FloatCond "chordal_float_cond" "CHORDAL_FLOAT_";
    SizeQuestion "chordal_size_question" "CHORDAL_SIZE_";
}

structs! {
    /// What an operation says beyond its operands. Each kind reads only its own fields.
    struct RawDetail = "chordal_detail" {
        kind: Choice<DetailKind>,
        int_cond: Choice<IntCond>,
        /// The outcomes for which it holds.
        float_cond: Bits<FloatCond>,
        reduction: Opcode,
        /// Of an access, and of an update.
        access: RawAccess,
        update: Choice<RmwOp>,
        /// The alignment, the level, the locality of a prefetch, or the scopes.
        number: u32,
        /// Of a prefetch.
        write: bool,
        size_question: Bits<SizeQuestion>,
        /// Of CHORDAL_DETAIL_TYPE; all zeros stand for the clause that catches everything.
        global: G,
    }

    struct RawOperand<'a> = "chordal_asm_operand" {
        role: Choice<AsmRole>,
        constraint: Text<'a>,
        ty: TypeId,
    }

    struct RawAsm<'a> = "chordal_inline_asm" {
        text: Text<'a>,
        operands: Array<'a, RawOperand<'a>>,
        operand_count: usize,
        clobbers: Array<'a, Text<'a>>,
        clobber_count: usize,
        is_volatile: bool,
        uses_stack: bool,
        intel: bool,
    }
}

fn detail(raw: Option<&RawDetail>) -> Result<Detail, Failure> {
    let Some(raw) = raw else { return Ok(Detail::None) };
    Ok(match raw.kind.get()? {
        DetailKind::None => Detail::None,
        DetailKind::IntCond => Detail::IntCond(raw.int_cond.get()?),
        DetailKind::FloatCond => Detail::FloatCond(raw.float_cond.get()?),
        DetailKind::Reduction => Detail::Reduction(raw.reduction.get()?),
        DetailKind::Access => Detail::Access(access(Some(&raw.access))?),
        DetailKind::Update => Detail::Update(raw.update.get()?, access(Some(&raw.access))?),
        DetailKind::Align => Detail::Align(raw.number),
        DetailKind::Level => Detail::Level(raw.number.try_into()?),
        DetailKind::Prefetch => Detail::Prefetch { locality: raw.number.try_into()?, write: raw.write },
        DetailKind::SizeQuestion => Detail::SizeQuestion(raw.size_question.get()?),
        DetailKind::Scopes => Detail::Scopes(raw.number),
        DetailKind::Type => Detail::Type(raw.global.optional()),
    })
}

fn inline_asm(raw: &RawAsm, types: &super::Types) -> Result<InlineAsm, Failure> {
    let operand = |raw: &RawOperand| {
        Ok(AsmOperand { role: raw.role.get()?, constraint: raw.constraint.get()?.into(), ty: types.ir(raw.ty)? })
    };
    let clobbers = raw.clobbers.get(raw.clobber_count)?.iter().map(|name| name.get().map(String::from));
    Ok(InlineAsm {
        template: raw.text.get()?.into(),
        operands: raw.operands.get(raw.operand_count)?.iter().map(operand).collect::<Result<_, Failure>>()?,
        clobbers: clobbers.collect::<Result<_, _>>()?,
        volatile: raw.is_volatile,
        uses_stack: raw.uses_stack,
        intel: raw.intel,
    })
}

methods! {
    //! Operations in the IR's own terms; docs/ir.md gives their names and meanings.
    |b, types|
    chordal_find_op(name: Text) -> Opcode = {
        let name = name.get()?;
        Opcode::of(*Op::ALL.iter().find(|op| op.name() == name).ok_or_else(|| format!("there is no operation `{name}`"))?)
    };
    chordal_op(op: Opcode, ty: TypeId, operands: Array<V>, count: usize) -> V =
        b.op(op.get()?, types.ir(ty)?, &handles(&operands, count)?);
    chordal_op_with(op: Opcode, ty: TypeId, operands: Array<V>, count: usize, flags: Bits<Flags>, more: Option<&RawDetail>) -> V =
        b.op_with(op.get()?, types.ir(ty)?, &handles(&operands, count)?, flags.get()?, detail(more)?);
    chordal_ir_constant(ty: TypeId, bits: u64) -> V = b.constant(types.ir(ty)?, bits.into());
    chordal_wide_constant(ty: TypeId, limbs: Array<u64>, count: usize) -> V = b.wide_constant(types.ir(ty)?, limbs.get(count)?);
    chordal_undef(ty: TypeId) -> V = b.undef(types.ir(ty)?);
    chordal_slot(size: u64, align: u32, risk: Choice<Risk>, exposed: bool) -> V =
        b.slot(SlotInfo { size, align, exposed, risk: risk.get()? });
    chordal_intrinsic(name: Text, results: Array<TypeId>, result_count: usize, operands: Array<V>, count: usize) -> V = {
        let results = results.get(result_count)?.iter().map(|&ty| types.ir(ty)).collect::<Result<Vec<_>, _>>()?;
        b.intrinsic(name.get()?, &results, &handles(&operands, count)?)
    };
    chordal_asm(statement: Option<&RawAsm>, inputs: Array<V>, count: usize) -> V =
        b.asm(inline_asm(required(statement)?, types)?, &handles(&inputs, count)?);
    chordal_ir_variable(ty: TypeId) -> Handle<Variable> = b.ir().variable(types.ir(ty)?);
    chordal_ir_set(variable: Handle<Variable>, value: V) = b.ir().set(variable.get(), value.get());
    chordal_ir_get(variable: Handle<Variable>) -> V = b.ir().get(variable.get());
    chordal_op_of(value: V) -> Opcode = Opcode::of(b.op_of(value.get()).ok_or("the value belongs to another function")?);
    chordal_operand_of(value: V, index: usize) -> V = b.operand_of(value.get(), index);
    /// Says whether the value is a constant whose bits fit.
    chordal_constant_of(value: V, bits: Out<u64>) -> bool = {
        let (place, known) = (required(bits)?, b.constant_of(value.get()).and_then(|bits| bits.try_into().ok()));
        known.map(|known| place.write(known)).is_some()
    };
}
