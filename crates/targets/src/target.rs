//! What a target supplies, and the list of targets.

use crate::abi::{Call, Conventions};
use crate::legalize::{Legality, Runtime};
use crate::select::Context;
use chordal_base::symbol::Symbols;
use chordal_ir::{Abi, Edge, InstructionSet, Op, Param, Target, Value};
use chordal_mach::{Anchor, Class, Inst, Isa, Opcode, Operand, VReg};

/// Something in a function that the target cannot compile.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unsupported(pub String);

/// The outcome of selecting instructions for one node.
pub type Selected<T = ()> = Result<T, Unsupported>;

/// What selection needs to know of the module around a function.
#[derive(Clone, Copy)]
pub struct ModuleFacts<'a> {
    pub symbols: &'a Symbols,
    pub runtime: &'a Runtime,
    /// The code may go into a shared library.
    pub shared_library: bool,
    /// No call goes through the PLT.
    pub no_plt: bool,
    /// On x86, the dynamic models find a thread-local variable through its descriptor.
    pub tls_descriptors: bool,
    /// Spend time on better code, such as by moving nodes between blocks.
    pub optimize: bool,
}

/// The back end for an instruction set: what it can select and its selector.
///
/// The shared code walks the function and builds the sequences for entry, calls and returns. It asks the target for
/// the pieces, which the target emits through the [`Context`].
pub trait Backend: Sync {
    fn isa(&self) -> &dyn Isa;

    fn legality(&self) -> &dyn Legality;

    /// Whether narrow integers are kept extended where that pays, as [`Context::extensions`] says. Such a target
    /// makes every integer register a whole word in [`Backend::enter`], so that spills keep the extensions.
    fn keeps_extensions(&self) -> bool {
        false
    }

    /// Emits the instructions for a node, and defines its results. It gets constants and every legal node except phis,
    /// parameters, `result`, `undef`, `freeze`, calls, landing pads, `type_id`, lifetime markers, `jump`, `invoke`,
    /// `return` and `unreachable`. A terminator's last instruction is the machine terminator.
    fn select(&self, context: &mut Context<'_>, value: Value) -> Selected;

    /// The register that an edge gives to the phi at position `at`, or `VReg::NONE` if any will do.
    fn phi_argument(&self, context: &mut Context<'_>, edge: &Edge, at: usize) -> VReg {
        let argument = edge.args[at];
        if context.node(argument).op == Op::Undef { VReg::NONE } else { context.reg_to_overwrite(argument) }
    }

    /// Runs last, and emits what follows the arrival of the parameters: saving variadic registers, a PIC base.
    fn enter(&self, context: &mut Context<'_>) -> Selected;

    /// Runs on the finished machine function, for what depends on all of it.
    fn complete(&self, _context: &mut Context<'_>) {}

    /// Runs when the function has its registers, for what depends on those.
    fn complete_allocated(&self, _function: &mut chordal_mach::Function) {}

    /// The register that holds an argument or a result as the convention wants it: extended as `param` says, and in an
    /// integer register if `in_int_register`, even when it is a float.
    fn outgoing(&self, context: &mut Context<'_>, value: Value, param: &Param, in_int_register: bool) -> VReg;

    /// Stores an argument or a result in the frame: the value, or what it points to if it is passed by value.
    fn store_outgoing(
        &self,
        context: &mut Context<'_>,
        value: Value,
        param: &Param,
        to: Anchor,
        disp: i32,
    ) -> Selected {
        let reg = self.outgoing(context, value, param, false);
        let bytes = match context.info(param.ty) {
            info if info.class == Class::Int => context.machine.word_bytes,
            info => info.bytes,
        };
        context.emit(Inst::new(Opcode::SPILL).imm(bytes.into()).at(to, disp), &[Operand::input(reg)]);
        Ok(())
    }

    /// Defines `value` as a narrow parameter on the stack, for a convention that puts others right beside it.
    fn load_packed(&self, context: &mut Context<'_>, value: Value, _param: &Param, _disp: i32) -> Selected {
        Err(context.unsupported(value))
    }

    /// Defines the float `value` from its bits in an integer register, for a convention that passes it there.
    fn float_from_bits(&self, context: &mut Context<'_>, value: Value, _bits: VReg) -> Selected {
        Err(context.unsupported(value))
    }

    /// Defines `value` as an address in the frame, for a convention that passes aggregates by value.
    fn frame_address(&self, context: &mut Context<'_>, value: Value, _anchor: Anchor, _disp: i32) -> Selected {
        Err(context.unsupported(value))
    }

    /// Emits the call instruction, or the jump of a tail call. Stack arguments have been stored.
    fn call(&self, context: &mut Context<'_>, call: Call<'_>) -> Selected;

    /// Whether a call that may be a jump, and whose signature allows it, should be one.
    fn may_tail_call(&self, _context: &Context<'_>, _call: Value) -> bool {
        true
    }

    /// Emits the return instruction, whose inputs are `operands`. The target moves the results that have no place.
    fn leave(&self, context: &mut Context<'_>, values: &[Value], operands: &[Operand]) -> Selected;

    /// Where a landing pad finds the exception and its selector.
    fn exception_registers(&self) -> [chordal_mach::Reg; 2];

    /// Defines `result` as a small integer.
    fn small_constant(&self, context: &mut Context<'_>, result: VReg, value: i32);
}

/// The back end for the instruction set of `target`.
pub fn backend(target: Target) -> &'static dyn Backend {
    match target.isa {
        InstructionSet::X86_64 => &crate::x86::X86_64,
        InstructionSet::Aarch64 => &crate::aarch64::Aarch64,
        InstructionSet::Riscv64 => &crate::riscv::Riscv64,
        InstructionSet::I686 => &crate::x86::I686,
    }
}

/// The calling conventions of an ABI.
#[inline]
pub fn conventions(abi: Abi) -> &'static Conventions {
    match abi {
        Abi::SystemV64 => &crate::x86::conventions::SYSTEM_V_64,
        Abi::Aapcs64 => &crate::aarch64::convention::CONVENTIONS,
        Abi::AppleX86_64 => &crate::x86::conventions::APPLE,
        Abi::AppleArm64 => &crate::aarch64::apple::CONVENTIONS,
        Abi::Lp64d => &crate::riscv::abi::CONVENTIONS,
        Abi::SystemV32 => &crate::x86::conventions::SYSTEM_V_32,
        Abi::Win64Gnu | Abi::Win64Msvc => &crate::x86::conventions::WINDOWS,
    }
}
