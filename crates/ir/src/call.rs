//! Signatures, call sites and inline assembly.

use crate::{Abi, Type};
use smallvec::SmallVec;
use std::sync::Arc;

/// A calling convention. Those of i686 mean `C` on the other targets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Convention {
    #[default]
    C,
    /// For functions that only this module calls; the target may pass more in registers.
    Fast,
    Stdcall,
    Fastcall,
    Thiscall,
    /// That of 64-bit Windows: `ms_abi`. It also decides what the function's `va_start`, `va_arg` and `va_copy` do.
    Win64,
    /// As `C`, but the callee keeps most integer registers.
    PreserveMost,
    /// The callee keeps only the frame pointer, and takes arguments in nearly all other integer registers.
    PreserveNone,
}

impl Convention {
    /// Whether a callee keeps other registers than in C. Only x86-64 and AArch64 have such conventions.
    #[inline]
    pub fn is_special(self) -> bool {
        matches!(self, Convention::Win64 | Convention::PreserveMost | Convention::PreserveNone)
    }

    pub fn exists_in(self, abi: Abi) -> bool {
        if abi.is_windows() {
            return !matches!(self, Convention::PreserveMost | Convention::PreserveNone);
        }
        !self.is_special() || abi.facts().has_special_conventions
    }
}

/// What the bits of a register above a narrow integer hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Extension {
    #[default]
    None,
    Sign,
    Zero,
}

/// A C struct, union or array, flattened to its scalars. A union's fields overlap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Aggregate {
    pub size: u64,
    pub align: u32,
    /// Empty for an opaque type, which is passed as bytes.
    pub fields: Vec<Field>,
    /// Whether a union is part of it, which RISC-V's float rules ask.
    pub has_union: bool,
}

/// `count` scalars of one type, side by side from `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub offset: u64,
    pub ty: Type,
    pub count: u64,
}

/// How a parameter or result travels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Passing {
    #[default]
    Direct,
    /// The first of `count` parameters that the convention places as one unit, aligned to `align` bytes: the words of
    /// a wide integer, or the members of an array. The others are `Direct`.
    Group { count: u16, align: u16, wide_int: bool },
    /// A pointer to bytes that the caller copies into the argument area.
    ByValue { size: u32, align: u32 },
    /// The pointer to where the result goes.
    ResultPointer,
    /// The static chain of a nested function.
    Nest,
    /// The like in QBE's language, which takes another register for it.
    Environment,
    /// A pointer to an aggregate that is passed by value, by the target's C rules.
    Aggregate(Arc<Aggregate>),
    /// A pointer to where an aggregate that is returned by value goes, by the target's C rules. It is the first
    /// parameter, and the signature has no results.
    AggregateResult(Arc<Aggregate>),
    /// Not passed: a value for deoptimisation, which the call's stack map locates. These come last, and only at calls.
    Deopt,
    /// The same, and a reference.
    DeoptReference,
}

bitflags::bitflags! {
    /// Promises about a pointer that is passed or returned, or about the size of its object.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ParamFacts: u16 {
        /// C's `restrict`. For a result: a new object, as from `malloc`.
        const NO_ALIAS = 1;
        /// Nothing is left of the pointer after the call, nor does anything depend on its address.
        const NO_CAPTURE = 2;
        const READ_ONLY = 4;
        const NON_NULL = 8;
        /// For an integer: the result points to an object whose size is the product of such arguments.
        const ALLOCATION_SIZE = 16;
        /// The callee may keep or compare the address, but no later access goes through it.
        const CAPTURES_ADDRESS = 1 << 5;
        /// The callee may keep the pointer, but nothing is written through it later.
        const CAPTURES_TO_READ = 1 << 6;
        /// The caller does not read what is there after the callee has returned, or has unwound, without writing it.
        const DEAD_ON_RETURN = 1 << 7;
        const DEAD_ON_UNWIND = 1 << 8;
    }
}

/// One parameter or result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    pub ty: Type,
    pub extension: Extension,
    /// On i686, goes in a register if one is left: `regparm` and `fastcall`. On x86-64, a short vector of integers
    /// goes in an SSE register as LLVM has it, and not as C does.
    pub in_register: bool,
    /// On x86, a vector of more than 128 bits travels in pieces of 256, in AVX registers, and not in pieces of 128.
    pub avx_registers: bool,
    pub facts: ParamFacts,
    /// This many bytes can be read at the pointer when it is passed or returned, unless it is null.
    pub dereferenceable: u32,
    /// If it is not zero, a promise that the pointer starts an object of just this many bytes.
    pub object_bytes: u32,
    /// A promise that an integer of up to 64 bits is one of these.
    pub range: Option<crate::Range>,
    pub passing: Passing,
}

impl From<Type> for Param {
    fn from(ty: Type) -> Param {
        let facts = ParamFacts::empty();
        Param {
            ty,
            extension: Extension::None,
            in_register: false,
            avx_registers: false,
            facts,
            dereferenceable: 0,
            object_bytes: 0,
            range: None,
            passing: Passing::Direct,
        }
    }
}

/// What a function takes and gives.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    pub convention: Convention,
    /// At a variadic call, these include the extra arguments.
    pub params: Vec<Param>,
    pub results: SmallVec<[Param; 1]>,
    /// For a variadic function, the number of fixed parameters.
    pub variadic: Option<u32>,
}

impl Signature {
    /// A C signature of plain values.
    pub fn new(params: &[Type], results: &[Type]) -> Signature {
        Signature {
            params: params.iter().map(|&ty| ty.into()).collect(),
            results: results.iter().map(|&ty| ty.into()).collect(),
            ..Signature::default()
        }
    }

    /// The same with only what decides how values travel.
    pub fn without_promises(&self) -> Signature {
        let mut plain = self.clone();
        for param in plain.params.iter_mut().chain(&mut plain.results) {
            *param =
                Param { facts: ParamFacts::empty(), dereferenceable: 0, object_bytes: 0, range: None, ..param.clone() };
        }
        plain
    }
}

bitflags::bitflags! {
    /// What is known of a function or of one call. With nothing set, it may do anything but return twice.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u16 {
        const NO_RETURN = 1;
        const NO_UNWIND = 1 << 1;
        const NO_READ = 1 << 2;
        const NO_WRITE = 1 << 3;
        /// Touches only memory that its pointer arguments lead to directly.
        const ARGUMENT_MEMORY_ONLY = 1 << 4;
        /// Returns or unwinds in the end.
        const WILL_RETURN = 1 << 5;
        /// Like `setjmp`.
        const RETURNS_TWICE = 1 << 6;
        /// Rarely called.
        const COLD = 1 << 7;
        /// Not to be treated as the C library's function of its name.
        const NO_BUILTIN = 1 << 8;
        /// Called through its entry in the GOT, which is filled when the program is loaded, and not through the PLT.
        const NO_PLT = 1 << 9;
        /// Each call keeps an instruction of its own, so that a backtrace tells them apart.
        const NO_MERGE = 1 << 10;
        /// Gives a new object. If nothing reads that, the call may be left out together with those that free it.
        const ALLOCATES = 1 << 11;
        /// Ends the object that its first argument starts, without reading it.
        const FREES = 1 << 12;
        /// No collector looks at the caller's frame while it runs.
        const NO_COLLECT = 1 << 13;
        /// Has no mark at its entry, whatever its attributes say. On x86, an indirect call then asks for none.
        const UNTRACKED = 1 << 14;
        /// Might be `setjmp` under another name. The values that are live across the call, and the memory whose
        /// address has escaped, are right after a second return.
        const MAY_RETURN_TWICE = 1 << 15;
    }
}

/// Whether a call may reuse its caller's frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Tail {
    #[default]
    No,
    /// The callee does not touch the caller's stack.
    Allowed,
    /// A return of its results follows, and the call must not grow the stack.
    Required,
    /// The caller's frame must still be there while the callee runs.
    Never,
}

impl Tail {
    /// Whether the call may become a jump as it stands.
    #[inline]
    pub fn may_jump(self) -> bool {
        matches!(self, Tail::Allowed | Tail::Required)
    }
}

/// What a `Call` node says beyond its operands. Several nodes may share one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallSite {
    pub signature: Arc<Signature>,
    /// Includes what is declared of a direct callee.
    pub effects: Effects,
    pub tail: Tail,
    pub inlining: crate::Inlining,
    /// `NONE` but for a safepoint whose roots have become slots.
    pub stack_map: crate::gc::StackMapId,
}

impl CallSite {
    pub fn new(signature: Arc<Signature>, effects: Effects) -> CallSite {
        CallSite {
            signature,
            effects,
            tail: Tail::No,
            inlining: crate::Inlining::Auto,
            stack_map: crate::gc::StackMapId::NONE,
        }
    }
}

/// A GNU inline assembly statement.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InlineAsm {
    /// `$N` and `${N:modifier}` name operands, and `$$` is a dollar sign.
    pub template: String,
    /// Outputs are the node's results, labels are the further edges of the `Invoke` after it, and the others are the
    /// node's operands, each in this order.
    pub operands: Vec<AsmOperand>,
    /// Register names, `memory` and `cc`.
    pub clobbers: Vec<String>,
    /// Runs even if its outputs are unused.
    pub volatile: bool,
    /// May push and call, so the stack is as it is at a call: aligned, and with nothing alive below it.
    pub uses_stack: bool,
    /// The template and its operands are in Intel's syntax, which only x86 has.
    pub intel: bool,
}

/// One operand of inline assembly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AsmOperand {
    pub role: AsmRole,
    /// The alternatives: constraint letters, `{register}`, or the number of the output that an input is tied to.
    pub constraint: String,
    /// The type of the value, or of what an indirect operand points to if that is a scalar or vector, else `void`.
    pub ty: Type,
}

/// Which way an operand of inline assembly goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsmRole {
    Output,
    /// An output that is written before all inputs have been read.
    EarlyOutput,
    Input,
    /// The address of an input.
    IndirectInput,
    /// The address of an output.
    IndirectOutput,
    Label,
}

/// The author's wish about inlining.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Inlining {
    #[default]
    Auto,
    Hint,
    Always,
    Never,
}

impl crate::Function {
    /// Whether it takes or gives a vector in AVX registers, or has a call that does.
    pub fn passes_avx_registers(&self) -> bool {
        self.passes(|param| param.avx_registers)
    }

    /// Whether it takes or gives such a value, or has a call that does.
    pub fn passes(&self, is_such: impl Fn(&Param) -> bool) -> bool {
        let mut signatures = self.calls.iter().map(|site| &site.signature).chain([&self.signature]);
        signatures.any(|signature| signature.params.iter().chain(&signature.results).any(&is_such))
    }
}
