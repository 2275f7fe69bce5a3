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

/// What a callee may keep of a pointer. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Captured {
    Nothing,
    Address,
    ToRead,
    All,
}

/// The attributes of a parameter, an argument or a result.
#[derive(Clone, Copy, Default)]
pub struct ParamAttributes {
    pub extension: Extension,
    pub in_register: bool,
    pub facts: ParamFacts,
    pub dereferenceable: u32,
    /// The first number of a `range`, and the one after its last.
    pub range: Option<[u64; 2]>,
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

    /// Takes in `dereferenceable` or `dereferenceable_or_null`.
    pub fn add_readable_bytes(&mut self, word: &[u8], bytes: u64) {
        self.dereferenceable = self.dereferenceable.max(bytes.try_into().unwrap_or(0));
        if word == b"dereferenceable" {
            self.facts |= ParamFacts::NON_NULL;
        }
    }

    /// Takes in `captures`, with all that it allows, through the result or otherwise.
    pub fn add_captures(&mut self, most: Captured) {
        self.facts |= match most {
            Captured::Nothing => ParamFacts::NO_CAPTURE,
            Captured::Address => ParamFacts::CAPTURES_ADDRESS,
            Captured::ToRead => ParamFacts::CAPTURES_TO_READ,
            Captured::All => ParamFacts::empty(),
        };
    }

    /// Takes in a keyword other than those, `range` and the alignments, whose arguments do not matter, and says whether
    /// the table has it.
    #[inline]
    pub fn add_keyword(&mut self, word: &[u8], at: usize) -> Result<bool> {
        match word {
            b"signext" => self.extension = Extension::Sign,
            b"zeroext" => self.extension = Extension::Zero,
            b"inreg" => self.in_register = true,
            b"dead_on_return" => self.facts |= ParamFacts::DEAD_ON_RETURN,
            b"dead_on_unwind" => self.facts |= ParamFacts::DEAD_ON_UNWIND,
            b"nest" => self.role = Role::Nest,
            b"noalias" => self.facts |= ParamFacts::NO_ALIAS,
            b"nocapture" => self.facts |= ParamFacts::NO_CAPTURE,
            b"readonly" | b"readnone" => self.facts |= ParamFacts::READ_ONLY,
            b"nonnull" => self.facts |= ParamFacts::NON_NULL,
            // Other conventions.
            b"inalloca" | b"preallocated" | b"swiftself" | b"swiftasync" | b"swifterror" => {
                return unsupported(at, "attribute", word.escape_ascii());
            }
            // Promises, and what only other targets ask.
            b"allocalign" | b"allocptr" | b"byref" | b"immarg" | b"initializes" | b"noext" | b"nofpclass"
            | b"nofree" | b"noundef" | b"returned" | b"writable" | b"writeonly" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }
}
