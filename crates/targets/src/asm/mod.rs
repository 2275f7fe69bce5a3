//! GNU inline assembly, for every target.
//!
//! Selection turns the constraints into one instruction with the allocator's ordinary requirements. After allocation
//! the template is filled in, and matched against the target's instruction table. A statement with anything that the
//! table lacks stays text, and the system's assembler then makes that module's object.

mod assemble;
mod comments;
mod constraints;
mod scope;
mod template;

pub use assemble::{assemble, expand};
pub(crate) use comments::{inert_length, without_slash_comments};
pub(crate) use constraints::check_frame_registers;
pub use constraints::select;
pub use scope::Scope;
pub(crate) use scope::number;

use crate::Selected;
use crate::select::Context;
use chordal_ir::{Type, Value};
use chordal_mach::{RealInst, Reg, RegSet, VReg};

/// What one constraint allows an operand to be.
#[derive(Clone, Copy, Debug)]
pub enum Allowed {
    /// One of these, which are of one class. Those that are not allocatable are ignored.
    Registers(RegSet),
    Memory,
    /// A number that passes this test. It is tried both sign-extended and zero-extended from its type.
    Number(fn(i64) -> bool),
    /// A symbol's address.
    Address,
    /// A place that the allocator does not know, such as a flag, by a number of the dialect's own.
    Special(u8),
    /// A register that Chordal never uses. Rust names those that a statement may change as outputs that nothing reads.
    Unused,
}

/// An operand, when the template is filled in.
#[derive(Clone, Copy, Debug)]
pub enum Filled<'a> {
    /// With the size of its value in bytes.
    Register(Reg, u8),
    /// A base and a displacement, which is zero unless the dialect has [`Dialect::has_displacements`].
    Memory(Reg, i64),
    Number(i64),
    /// The text of a symbol with its offset.
    Address(&'a str),
    /// The text of a label of `asm goto`.
    Label(&'a str),
    Special(u8),
}

/// A target's side of inline assembly.
pub trait Dialect: Syntax {
    /// What the constraint at the start of `letters` allows for a value of type `ty`, and how many bytes it takes.
    /// A name in braces that is no register's comes here too. The letters `gimnoprsVX<>` and digits do not.
    fn constraint(&self, letters: &str, ty: Type) -> Option<(Allowed, usize)>;

    /// What `r` allows for a value of type `ty`.
    fn general_registers(&self, _ty: Type) -> RegSet {
        RegSet(u64::MAX)
    }

    /// The register of this name, at any of its widths.
    fn register(&self, name: &str) -> Option<Reg>;

    /// The register that a clobber of this name changes.
    fn clobbered(&self, name: &str) -> Option<Reg> {
        self.register(name)
    }

    /// Intel's syntax, if the target has it.
    fn intel(&self) -> Option<&dyn Syntax> {
        None
    }

    /// Whether a memory operand may have any displacement of 32 bits, and so may be a slot of the frame.
    fn has_displacements(&self) -> bool {
        false
    }

    /// Whether an instruction may have any length and address, so that one may be spelt with `.byte`.
    fn has_bytes(&self) -> bool {
        false
    }

    /// The register that holds an input, with whatever upper bits assembly for this target takes for granted.
    fn input(&self, context: &mut Context<'_>, value: Value) -> VReg {
        context.reg(value)
    }

    /// Emits a copy of the bits of `from` to `to`, which is of the other class.
    fn transfer(&self, context: &mut Context<'_>, to: VReg, from: VReg) -> Selected;

    /// The instruction that copies one integer register to another, be that the stack pointer.
    fn copy(&self) -> chordal_mach::Inst;

    /// Emits a store of a value of type `ty`. An output that may be either a register or memory needs it.
    fn store(&self, context: &mut Context<'_>, address: VReg, value: VReg, ty: Type) -> Selected;

    /// Emits what puts a value in an [`Allowed::Special`] place. Places are filled by descending number.
    fn send(&self, _context: &mut Context<'_>, _place: u8, _value: VReg, ty: Type) -> Selected {
        Err(crate::Unsupported(format!("an input of type {ty} cannot have this constraint")))
    }

    /// Emits what fetches `value` from an [`Allowed::Special`] place. The outputs are fetched by ascending number, and
    /// then the inputs that are neither tied nor clobbered, without a value.
    fn receive(&self, _context: &mut Context<'_>, _place: u8, _value: Option<(VReg, Type)>) -> Selected {
        Err(crate::Unsupported("an output cannot have this constraint".into()))
    }

    /// What starts a comment that runs to the end of the line, as `//` does on every target.
    fn comment(&self) -> &'static str;

    /// Whether this word modifies the mnemonic after it, even across the end of a statement.
    fn is_prefix(&self, _word: &str) -> bool {
        false
    }
}

/// A way of writing instructions.
pub trait Syntax {
    /// The text of an operand, or `None` if it cannot have the modifier. Labels, and constants with the modifiers `c`
    /// and `n`, do not come here.
    fn write(&self, operand: Filled<'_>, modifier: Option<char>) -> Option<String>;

    /// Whether a symbol cannot have this name, since it would be read as something else.
    fn is_reserved(&self, _name: &str) -> bool {
        false
    }

    /// The row that a statement spells, if there is one. The mnemonic is in lower case, and follows any prefixes and a
    /// space. The operands are trimmed, and were split at the commas outside brackets. The encoder checks their ranges.
    fn instruction(&self, mnemonic: &str, operands: &[&str], scope: &Scope<'_>) -> Option<RealInst>;
}

/// The syntax in which a statement's operands are written, if the target has it.
fn syntax(dialect: &dyn Dialect, intel: bool) -> Option<&dyn Syntax> {
    if intel { dialect.intel() } else { Some(dialect) }
}
