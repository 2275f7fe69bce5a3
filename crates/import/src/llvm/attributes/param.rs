//! The table of the attributes of parameters, arguments and results. A word that it lacks ends the list, and whoever
//! reads on finds it in the place of a type or a value.

use super::read_string_pair;
use crate::llvm::cursor::{Cursor, Result};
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
    #[inline]
    pub fn read<'t>(cursor: &mut Cursor<'t>, types: &mut Types<'t, '_>) -> Result<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        loop {
            if !cursor.eat_word("noundef")
                && (matches!(cursor.peek(), b'%' | b'@') || !attributes.eat_one(cursor, types)?)
            {
                return Ok(attributes);
            }
        }
    }

    fn eat_one<'t>(&mut self, cursor: &mut Cursor<'t>, types: &mut Types<'t, '_>) -> Result<bool> {
        let word = cursor.peek_word();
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
            b"captures" if cursor.text[cursor.at..].starts_with(b"captures(none)") => {
                self.facts |= ParamFacts::NO_CAPTURE;
            }
            b"align" | b"alignstack" => {
                cursor.take(word);
                let enclosed = cursor.eat(b'(');
                *(if word == b"align" { &mut self.align } else { &mut self.stack_align }) = Some(cursor.alignment()?);
                return if enclosed { cursor.expect(b')').map(|()| true) } else { Ok(true) };
            }
            b"byval" | b"sret" | b"elementtype" => {
                cursor.take(word);
                cursor.expect(b'(')?;
                self.role = match word {
                    b"byval" => Role::ByValue(types.read_sized(cursor)?),
                    b"sret" => Role::ResultPointer(types.read_sized(cursor)?),
                    _ => Role::Element(types.read(cursor)?),
                };
                return cursor.expect(b')').map(|()| true);
            }
            // Other conventions.
            b"inalloca" | b"preallocated" | b"swiftself" | b"swiftasync" | b"swifterror" => {
                return cursor.unsupported(cursor.at, "attribute");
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
            | b"range"
            | b"returned"
            | b"writable"
            | b"writeonly" => {}
            // LLVM acts on no string here.
            b"" if cursor.peek() == b'"' => return read_string_pair(cursor).map(|_| true),
            _ => return Ok(false),
        }
        cursor.take(word);
        cursor.skip_arguments().map(|()| true)
    }
}
