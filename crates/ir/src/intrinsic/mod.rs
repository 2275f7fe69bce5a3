//! Operations that one instruction set has and plain IR cannot say.
//!
//! Each is a row in its instruction set's table. The rest of the compiler knows of a row only its name, the extensions
//! that it needs and what it does to memory, and so treats it like any other operation.

pub mod aarch64;
pub mod x86;

use crate::{Builder, Features, Function, InstructionSet, Op, Type, Value, Values};

/// What an intrinsic does beyond giving results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Nothing: its nodes float.
    Pure,
    /// It reads in the objects that its pointer operands point into.
    ReadsArguments,
    /// It reads any memory, or some state of the processor.
    ReadsAnything,
    /// It reads and writes in the objects that its pointer operands point into.
    WritesArguments,
    /// It stays in order with all other effects.
    Anything,
}

impl Reach {
    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Reach::WritesArguments | Reach::Anything)
    }

    #[inline]
    pub fn stays_in_arguments(self) -> bool {
        !matches!(self, Reach::ReadsAnything | Reach::Anything)
    }
}

/// One intrinsic. `Shape` is what its instruction set says of its operands and results.
pub struct Row<Shape> {
    /// Its name in the text form, after that of the table and a dot.
    pub name: &'static str,
    pub needs: Features,
    pub reach: Reach,
    pub shape: Shape,
}

/// The position of a row in a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    X86(u16),
    Aarch64(u16),
}

/// Applies an expression to the row of an intrinsic, whichever table it is in.
macro_rules! with_row {
    ($intrinsic:expr, $row:ident => $body:expr) => {
        match $intrinsic {
            Intrinsic::X86(at) => {
                let $row = &x86::ROWS[usize::from(at)];
                $body
            }
            Intrinsic::Aarch64(at) => {
                let $row = &aarch64::ROWS[usize::from(at)];
                $body
            }
        }
    };
}

impl Intrinsic {
    /// The intrinsic that the text form calls so, such as `x86.pmaddwd`.
    pub fn named(name: &str) -> Option<Intrinsic> {
        fn position<Shape>(rows: &[Row<Shape>], name: &str) -> Option<u16> {
            rows.iter().position(|row| row.name == name).map(|at| at as u16)
        }
        match name.split_once('.')? {
            ("x86", name) => position(x86::ROWS, name).map(Intrinsic::X86),
            ("aarch64", name) => position(aarch64::ROWS, name).map(Intrinsic::Aarch64),
            _ => None,
        }
    }

    #[inline]
    pub fn aux(self) -> u32 {
        match self {
            Intrinsic::X86(at) => at.into(),
            Intrinsic::Aarch64(at) => 1 << u16::BITS | u32::from(at),
        }
    }

    #[inline]
    pub(crate) fn from_aux(aux: u32) -> Intrinsic {
        if aux >> u16::BITS == 0 { Intrinsic::X86(aux as u16) } else { Intrinsic::Aarch64(aux as u16) }
    }

    pub(crate) fn exists(self) -> bool {
        match self {
            Intrinsic::X86(at) => usize::from(at) < x86::ROWS.len(),
            Intrinsic::Aarch64(at) => usize::from(at) < aarch64::ROWS.len(),
        }
    }

    pub fn belongs_to(self, isa: InstructionSet) -> bool {
        match self {
            Intrinsic::X86(_) => isa.is_x86(),
            Intrinsic::Aarch64(_) => isa == InstructionSet::Aarch64,
        }
    }

    #[inline]
    pub fn reach(self) -> Reach {
        with_row!(self, row => row.reach)
    }

    /// The operation of its nodes.
    pub fn op(self) -> Op {
        if self.reach() == Reach::Pure { Op::Intrinsic } else { Op::EffectIntrinsic }
    }
}

impl std::fmt::Display for Intrinsic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let table = if matches!(self, Intrinsic::X86(_)) { "x86" } else { "aarch64" };
        write!(f, "{table}.{}", with_row!(*self, row => row.name))
    }
}

impl Function {
    /// Whether an intrinsic takes these operands and gives these results.
    pub fn suits_intrinsic(&self, intrinsic: Intrinsic, results: &[Type], operands: &[Value]) -> bool {
        match intrinsic {
            Intrinsic::X86(at) => x86::suits(&x86::ROWS[usize::from(at)], self, results, operands),
            Intrinsic::Aarch64(at) => aarch64::suits(&aarch64::ROWS[usize::from(at)], self, results, operands),
        }
    }

    /// The extensions that the node of an intrinsic needs, which may depend on its types.
    pub fn needs_of_intrinsic(&self, value: Value) -> Features {
        match self[value].intrinsic() {
            Intrinsic::X86(at) => x86::needs(&x86::ROWS[usize::from(at)], self, value),
            Intrinsic::Aarch64(at) => aarch64::needs(&aarch64::ROWS[usize::from(at)], self, value),
        }
    }
}

impl Builder {
    /// Adds an intrinsic and gives its results, or `None` if it does not have these types.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, results: &[Type], operands: &[Value]) -> Option<Values> {
        use crate::Build;
        if !self.function().suits_intrinsic(intrinsic, results, operands) {
            return None;
        }
        let node = self.multi(intrinsic.op(), results, operands, intrinsic.aux());
        Some(self.function().results(node).collect())
    }
}
