//! Instruction selection for x86.
//!
//! Integers narrower than 32 bits are computed at 32, which avoids prefixes and partial registers. The bits above an
//! integer's width are unspecified, unless [`Select::is_zero_extended`] says otherwise.

mod address;
mod arithmetic;
mod assembly;
mod bits;
mod bmi;
mod call;
mod condition;
mod extend;
mod float;
mod fused;
mod intrinsic;
mod legality;
mod memory;
mod thread_local;
mod variadic;
mod vector;
mod windows;
mod x87;

use super::modifiers::Width::{W8, W32};
use super::modifiers::{Aux, Width};
use super::regs::{BYTE_REGS_32, RAX, RDX, YMM_BYTES};
use super::row::Forms;
use super::table::*;
use super::{X86, upper_halves, vex};
use crate::abi::Call;
use crate::legalize::Legality;
use crate::select::Context;
use crate::{Backend, Selected, asm};
use address::Memory;
use chordal_ir::{Extension, Features, Op, Param, Type, Value};
use chordal_mach::{Anchor, Constraint, Inst, InstFlags, Isa, Opcode, Operand, Reg, VReg};
use smallvec::SmallVec;
use std::ops::{Deref, DerefMut};

/// The shared context, with x86's rules as its methods.
struct Select<'a, 'b> {
    context: &'a mut Context<'b>,
    isa: &'a X86,
}

impl<'b> Deref for Select<'_, 'b> {
    type Target = Context<'b>;
    #[inline]
    fn deref(&self) -> &Context<'b> {
        self.context
    }
}

impl<'b> DerefMut for Select<'_, 'b> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Context<'b> {
        self.context
    }
}

/// The last input of an instruction, which decides its form.
#[derive(Clone, Copy)]
enum Source {
    Reg(VReg),
    Imm(i64),
    Memory(Memory),
}

impl X86 {
    #[inline]
    fn on<'a, 'b>(&'a self, context: &'a mut Context<'b>) -> Select<'a, 'b> {
        Select { context, isa: self }
    }
}

impl Backend for X86 {
    fn isa(&self) -> &dyn Isa {
        self
    }

    fn legality(&self) -> &dyn Legality {
        self
    }

    fn select(&self, context: &mut Context<'_>, value: Value) -> Selected {
        self.on(context).select(value)
    }

    fn enter(&self, context: &mut Context<'_>) -> Selected {
        if let Some(got) = context.function_value {
            context.emit(Inst::new(GOT_BASE), &[Operand::result(got)]);
        }
        if context.out.frame.windows {
            windows::check(context)?;
        }
        self.on(context).save_variadic_registers();
        Ok(())
    }

    fn complete(&self, context: &mut Context<'_>) {
        intrinsic::forward_flags(self.machine, context.out);
        self.on(context).switch_rounding();
        if context.ir.features.contains(Features::AVX) {
            vex::adopt(context.out);
            upper_halves::prepare(context.out, has_ymm(context, &context.ir.signature.params));
        }
    }

    fn complete_allocated(&self, function: &mut chordal_mach::Function) {
        upper_halves::place_clearings(function);
    }

    fn outgoing(&self, context: &mut Context<'_>, value: Value, param: &Param, _: bool) -> VReg {
        match param.extension {
            Extension::None => context.reg(value),
            _ if !param.ty.is_int() || param.ty.int_bits() >= 32 => context.reg(value),
            extension => self.on(context).extended(value, W32, extension == Extension::Sign),
        }
    }

    fn store_outgoing(
        &self,
        context: &mut Context<'_>,
        value: Value,
        param: &Param,
        to: Anchor,
        disp: i32,
    ) -> Selected {
        self.on(context).store_argument(value, param, Memory::at(to, disp))
    }

    fn frame_address(&self, context: &mut Context<'_>, value: Value, anchor: Anchor, disp: i32) -> Selected {
        let result = context.result(value);
        self.on(context).load_address(result, self.word(), Memory::at(anchor, disp));
        Ok(())
    }

    fn call(&self, context: &mut Context<'_>, call: Call<'_>) -> Selected {
        self.on(context).call(call)
    }

    fn may_tail_call(&self, context: &Context<'_>, call: Value) -> bool {
        if context.out.frame.windows {
            return windows::may_tail_call(context, call);
        }
        self.is_64() || call::may_tail_call_on_i686(context, call)
    }

    fn leave(&self, context: &mut Context<'_>, values: &[Value], operands: &[Operand]) -> Selected {
        self.on(context).leave(values, operands);
        Ok(())
    }

    fn exception_registers(&self) -> [Reg; 2] {
        [RAX, RDX]
    }

    fn small_constant(&self, context: &mut Context<'_>, result: VReg, value: i32) {
        self.on(context).load_constant(result, W32, value.into());
    }
}

/// Whether any of these parameters or results fills an AVX register.
fn has_ymm(context: &Context<'_>, params: &[Param]) -> bool {
    params.iter().any(|param| context.info(param.ty).bytes == YMM_BYTES)
}

/// An instruction of one width.
#[inline]
fn sized(opcode: Opcode, width: Width) -> Inst {
    Inst::new(opcode).aux(Aux::new(width).0)
}

impl Select<'_, '_> {
    fn select(&mut self, value: Value) -> Selected {
        let node = self.node(value);
        if !self.ir.features.is_empty() && self.beyond_baseline(value) {
            return Ok(());
        }
        let in_xmm = node.ty.is_float() || node.ty.is_vector();
        match node.op {
            Op::InlineAsm => return asm::select(self.context, self.isa, value),
            Op::Intrinsic | Op::EffectIntrinsic => return self.intrinsic(value),
            Op::Load if matches!(node.ty, Type::F16 | Type::F80) => self.load_odd_float(value),
            Op::Load if node.ty.is_vector() => self.load_vector(value),
            Op::Load => self.load(value),
            Op::Store => self.store(value),
            Op::Branch => self.branch(value),
            Op::ExtractLane | Op::SignBits | Op::Reduce | Op::MaskedStore => return self.vector(value),
            Op::Bitcast if self.ir.ty(node.a()).is_vector() => return self.vector(value),
            _ if in_xmm => return self.float(value),
            Op::Const => {
                let (result, width) = (self.result(value), self.register_width(node.ty));
                self.load_constant(result, width, node.bits() as i64);
            }
            Op::GlobalAddr | Op::SlotAddr => self.constant_address(value),
            Op::Add | Op::PtrAdd => self.sum(value),
            Op::Sub => self.difference(value),
            Op::Mul => self.product(value),
            Op::SMulHigh | Op::UMulHigh => self.high_product(value),
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => self.divide(value),
            Op::PairAdd | Op::PairSub => self.pair_arithmetic(value),
            Op::And | Op::Or | Op::Xor => self.logic(value),
            Op::Shl | Op::LShr | Op::AShr | Op::Rotl | Op::Rotr => self.shift(value),
            Op::FunnelShl | Op::FunnelShr => self.funnel_shift(value),
            Op::Clz | Op::Ctz => self.count_zeros(value),
            Op::Bswap => self.swap_bytes(value),
            Op::Select => self.choose(value),
            Op::SMin | Op::SMax | Op::UMin | Op::UMax => self.extremum(value),
            Op::Abs => self.absolute(value),
            op if condition::sets_flags(op) => self.truth_value(value),
            Op::ZExt | Op::SExt => self.extension(value),
            Op::Trunc | Op::PtrToInt | Op::IntToPtr => self.low_bits(value),
            Op::FpToSi | Op::Bitcast => self.int_from_float(value),
            Op::AtomicRmw => self.atomic_update(value),
            Op::CmpXchg => self.compare_exchange(value),
            Op::PairCmpXchg => self.compare_exchange_pair(value),
            Op::Fence => self.fence(value),
            Op::Prefetch => self.prefetch(value),
            Op::Alloca | Op::StackSave | Op::StackRestore => self.move_stack(value),
            Op::FrameAddress | Op::ReturnAddress if self.out.frame.windows && node.aux() > 0 => {
                return Err(windows::lacks("the frame or return address of a caller"));
            }
            Op::ThreadPointer if self.out.frame.windows => return Err(windows::lacks("the thread pointer")),
            Op::TlsAddr if self.out.frame.windows => self.address_in_thread_block(value),
            Op::FrameAddress | Op::ReturnAddress => self.walk_frames(value),
            Op::ThreadPointer => {
                let result = self.result(value);
                self.thread_pointer(result);
            }
            Op::TlsAddr => return self.thread_local_address(value),
            Op::VaStart => self.start_variadic(value),
            Op::JumpTable => self.jump_through_table(value),
            Op::IndirectJump => self.jump_indirectly(value),
            Op::DebugTrap => self.emit(Inst::new(INT3), &[]),
            Op::Trap => self.emit(Inst::new(UD2), &[]),
            _ => return Err(self.unsupported(value)),
        }
        Ok(())
    }

    /// Whether the function may use an extension of the instruction set.
    #[inline]
    fn has(&self, feature: Features) -> bool {
        self.ir.features.contains(feature)
    }

    #[inline(never)]
    fn beyond_baseline(&mut self, value: Value) -> bool {
        self.with_bit_instruction(value) || (self.has(Features::FMA) && self.fuse(value))
    }

    /// Whether a value of this type fills an AVX register.
    #[inline]
    fn is_ymm(&self, ty: Type) -> bool {
        self.info(ty).bytes == YMM_BYTES
    }

    /// The width at which a value of this type is stored and compared.
    #[inline]
    fn width(&self, ty: Type) -> Width {
        Width::of_bytes(ty.bytes(self.ir.word))
    }

    /// The width at which a value of this type is computed.
    #[inline]
    fn register_width(&self, ty: Type) -> Width {
        self.width(ty).max(W32)
    }

    /// `operand`, limited to the registers that have a name at this width.
    #[inline]
    fn named(&mut self, operand: Operand, width: Width) -> Operand {
        if width != W8 || self.isa.is_64() {
            return operand;
        }
        // Where the table of sets is full, one register of the set will do.
        operand.with(self.set(BYTE_REGS_32).map_or(Constraint::Fixed(RDX), Constraint::Limited))
    }

    fn load_constant(&mut self, result: VReg, width: Width, bits: i64) {
        self.emit(sized(CONSTANT, width).imm(bits).flagged(InstFlags::RECOMPUTABLE), &[Operand::result(result)]);
    }

    /// A constant that fits the immediate of an instruction.
    #[inline]
    fn immediate(&self, value: Value) -> Option<i64> {
        self.ir.signed_constant(value).filter(|&constant| i32::try_from(constant).is_ok())
    }

    /// The best way to give `value` as the last input of an instruction of this width.
    #[inline]
    fn source(&mut self, value: Value, width: Width) -> Source {
        match self.immediate(value) {
            Some(imm) => Source::Imm(imm),
            None => self.reg_or_memory(value, width),
        }
    }

    #[inline]
    fn reg_or_memory(&mut self, value: Value, width: Width) -> Source {
        match self.foldable_load(value, width) {
            Some(address) => Source::Memory(self.address(address)),
            None => Source::Reg(self.reg(value)),
        }
    }

    /// Emits the form that takes `source` after the operands `first`.
    #[inline]
    fn emit_form(&mut self, forms: Forms, aux: Aux, first: &[Operand], source: Source) {
        self.emit_with_source(forms, Inst::new(forms.rr).aux(aux.0), first, source);
    }

    /// [`Select::emit_form`] for an instruction, given in its form `rr`, that has more to it than `aux`.
    #[inline]
    fn emit_with_source(&mut self, forms: Forms, inst: Inst, first: &[Operand], source: Source) {
        match source {
            Source::Imm(imm) => self.emit(Inst { opcode: forms.ri, imm, ..inst }, first),
            Source::Memory(memory) => self.emit_with_memory(Inst { opcode: forms.rm, ..inst }, first, memory),
            Source::Reg(reg) => {
                let mut operands = SmallVec::<[Operand; 5]>::from_slice(first);
                operands.push(self.named(Operand::input(reg), Aux(inst.aux).width()));
                self.emit(inst, &operands);
            }
        }
    }

    /// `result = a op source`, in two-address form.
    #[inline]
    fn update(&mut self, forms: Forms, width: Width, result: VReg, a: VReg, source: Source) {
        let a = self.named(Operand::input(a), width);
        self.emit_form(forms, Aux::new(width), &[Operand::result(result).tied(1), a], source);
    }

    /// `result = op a`, in two-address form.
    fn update_alone(&mut self, opcode: Opcode, width: Width, result: VReg, a: VReg) {
        self.emit(sized(opcode, width), &[Operand::result(result).tied(1), Operand::input(a)]);
    }

    /// Selects `value` as an operation in two-address form on its two operands.
    fn binary(&mut self, forms: Forms, value: Value) {
        let node = self.node(value);
        let width = self.register_width(node.ty);
        let (mut a, mut b) = (node.a(), node.b());
        if node.op.is_commutative() && self.is_better_last(a, b, width) {
            (a, b) = (b, a);
        }
        let source = if node.ty.is_float() { self.float_source(b) } else { self.source(b, width) };
        let (result, a) = (self.result(value), self.reg_to_overwrite(a));
        self.update(forms, width, result, a, source);
    }

    /// Whether `a` makes a better last input than `b`, because only it can come straight from memory.
    #[inline]
    fn is_better_last(&self, a: Value, b: Value, width: Width) -> bool {
        self.foldable_load(a, width).is_some() && self.immediate(b).is_none() && self.foldable_load(b, width).is_none()
    }
}
