//! The table of the attributes of parameters, arguments and results. LLVM acts on no string among them.

use crate::llvm::fault::{Result, unsupported};
use crate::llvm::types::{Ty, Types};
use chordal_ir::{Extension, ParamFacts};

/// What a pointer parameter stands for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Plain,
    ByValue(Ty),
    /// With the type of the result.
    ResultPointer(Ty),
    Nest,
    /// The address of an operand of inline assembly.
    Element(Ty),
}

/// The attributes of a parameter, an argument or a result.
#[derive(Clone, Copy, Default)]
pub struct ParamAttributes {
    pub extension: Extension,
    pub in_register: bool,
    /// It points to a copy that the callee may use up.
    pub is_copy: bool,
    pub facts: ParamFacts,
    pub role: Role,
    pub align: Option<u32>,
    pub stack_align: Option<u32>,
}

impl ParamAttributes {
    /// Takes in `byval`, `sret` or `elementtype`.
    pub fn add_role(&mut self, word: &[u8], ty: Ty, types: &Types, at: usize) -> Result<()> {
        self.role = match word {
            b"byval" => Role::ByValue(types.check_sized(ty, at)?),
            b"sret" => Role::ResultPointer(types.check_sized(ty, at)?),
            _ => Role::Element(ty),
        };
        Ok(())
    }

    /// Takes in a keyword other than those and the alignments, whose arguments do not matter, and says whether the
    /// table has it. `captures(none)` is given as `nocapture`.
    #[inline]
    pub fn add_keyword(&mut self, word: &[u8], at: usize) -> Result<bool> {
        match word {
            b"signext" => self.extension = Extension::Sign,
            b"zeroext" => self.extension = Extension::Zero,
            b"inreg" => self.in_register = true,
            b"dead_on_return" => self.is_copy = true,
            b"nest" => self.role = Role::Nest,
            b"noalias" => self.facts |= ParamFacts::NO_ALIAS,
            b"nocapture" => self.facts |= ParamFacts::NO_CAPTURE,
            b"readonly" | b"readnone" => self.facts |= ParamFacts::READ_ONLY,
            b"nonnull" | b"dereferenceable" => self.facts |= ParamFacts::NON_NULL,
            // Other conventions.
            b"inalloca" | b"preallocated" | b"swiftself" | b"swiftasync" | b"swifterror" => {
                return unsupported(at, "attribute", word.escape_ascii());
            }
            // Promises, and what only other targets ask.
            b"allocalign"
            | b"allocptr"
            | b"byref"
            | b"captures"
            | b"dead_on_unwind"
            | b"dereferenceable_or_null"
            | b"immarg"
            | b"initializes"
            | b"noext"
            | b"nofpclass"
            | b"nofree"
            | b"noundef"
            | b"range"
            | b"returned"
            | b"writable"
            | b"writeonly" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }
}
