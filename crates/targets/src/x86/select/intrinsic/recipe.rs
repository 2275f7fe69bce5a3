//! What selection must know of an intrinsic beyond the rows of its instruction.

use crate::x86::modifiers::Cond::{self, Above, Below, Equal, Overflow, Sign};
use crate::x86::regs::{RAX, RCX, RDI, RDX, xmm};
use crate::x86::row::Forms;
use crate::x86::table::*;
use chordal_mach::{Opcode, Reg};

#[derive(Clone, Copy)]
pub(super) struct Recipe {
    pub forms: Forms,
    /// By position among the instruction's operands, the register that each must have, or [`ANY`].
    pub fixed: &'static [Reg],
    /// The test of the flags that gives each `i1` result.
    pub flags: &'static [Cond],
    pub oddity: Oddity,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Oddity {
    None,
    /// With AVX it is this instruction, which fixes no register.
    WithAvx(Forms),
    /// The last operand is a count, which the instruction wants as an immediate or in a vector.
    Shifts,
    /// The first operand is the carry flag. If that is clear, this instruction does the same.
    Carries(Forms),
    Gathers,
    /// It overwrites the SSE registers.
    ClearsVectors,
}

pub(super) const ANY: Reg = Reg::NONE;
const XMM0: Reg = xmm(0);
/// In the order of the letters that end the names of the C functions: `a`, `c`, `o`, `s` and `z`.
const STRING_FLAGS: &[Cond] = &[Above, Below, Overflow, Sign, Equal];

const fn of(forms: Forms) -> Recipe {
    Recipe { forms, fixed: &[], flags: &[], oddity: Oddity::None }
}

const fn one(rr: Opcode) -> Recipe {
    of(Forms { rr, ri: Forms::ABSENT, rm: Forms::ABSENT, mr: Forms::ABSENT, mi: Forms::ABSENT })
}

impl Recipe {
    const fn fixes(self, fixed: &'static [Reg]) -> Recipe {
        Recipe { fixed, ..self }
    }

    const fn tells(self, flags: &'static [Cond]) -> Recipe {
        Recipe { flags, ..self }
    }

    const fn with_avx(self, forms: Forms) -> Recipe {
        Recipe { oddity: Oddity::WithAvx(forms), ..self }
    }

    const fn shifts(self) -> Recipe {
        Recipe { oddity: Oddity::Shifts, ..self }
    }

    const fn carries(self, without: Forms) -> Recipe {
        Recipe { oddity: Oddity::Carries(without), ..self }
    }

    const fn gathers(self) -> Recipe {
        Recipe { oddity: Oddity::Gathers, ..self }
    }

    const fn clears_vectors(self) -> Recipe {
        Recipe { oddity: Oddity::ClearsVectors, ..self }
    }
}

macro_rules! recipes {
    ($($name:literal $results:literal $operands:literal $reach:ident $narrow:tt $wide:tt $recipe:expr,
        $llvm:literal $($order:literal)*;)*) => {
        /// By the position of the intrinsic's row.
        pub(super) static RECIPES: &[Recipe] = &[$($recipe),*];
    };
}

chordal_ir::x86_intrinsics!(recipes);
