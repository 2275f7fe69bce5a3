//! The attributes of functions, variables, calls and parameters, and calling conventions.
//!
//! Each is honoured, known to be harmless, or refused by name. One that only promises something is harmless. So is a
//! string that the tables lack, since they list all those that LLVM acts on for these targets.

mod features;
mod function;
mod param;
mod processor;

pub use function::{FunctionAttributes, Protection, Text};
pub use param::{ParamAttributes, Role};
pub use processor::AVX_REFUSAL;

use super::cursor::{Cursor, Result};
use chordal_ir::{Convention, Target};
use hashbrown::HashMap;

/// The `#N` groups of a module.
pub struct Groups {
    target: Target,
    by_number: HashMap<u64, FunctionAttributes>,
    /// Where the groups name a function that stands in for a trap, in the order of the text.
    pub trap_functions: Vec<usize>,
}

pub fn read_groups(text: &[u8], positions: &[(u64, usize)], target: Target) -> Result<Groups> {
    let mut groups = Groups { target, by_number: HashMap::new(), trap_functions: Vec::new() };
    for &(number, at) in positions {
        let (mut cursor, mut group) = (Cursor::new(text, at), FunctionAttributes::default());
        cursor.expect(b'{')?;
        while !cursor.eat(b'}') {
            if !group.eat_one(&mut cursor, target)? {
                return cursor.unsupported(cursor.at, "attribute");
            }
        }
        groups.trap_functions.extend(group.text(Text::TrapFunction));
        groups.by_number.insert(number, group);
    }
    Ok(groups)
}

impl FunctionAttributes {
    /// Adds the attributes and groups that stand at `cursor`.
    #[inline]
    pub fn read(&mut self, cursor: &mut Cursor, groups: &Groups) -> Result<()> {
        loop {
            if cursor.peek() == b'#'
                && let Some((number, end)) = cursor.digits(cursor.at + 1)
            {
                let Some(group) = groups.by_number.get(&number) else {
                    let message = format!("the attributes `#{number}` are not defined; is the file cut short?");
                    return cursor.fail_at(cursor.at, message);
                };
                self.add(group);
                cursor.advance_to(end);
            } else if cursor.peek() == b'%' || !self.eat_one(cursor, groups.target)? {
                return Ok(());
            }
        }
    }
}

/// Reads `"key"` or `"key"="value"`. Gives the key, the value, and the position of the value's opening quote.
fn read_string_pair<'t>(cursor: &mut Cursor<'t>) -> Result<(&'t [u8], &'t [u8], Option<usize>)> {
    let key = cursor.raw_string()?;
    if !cursor.eat(b'=') {
        return Ok((key, b"", None));
    }
    let at = cursor.at;
    Ok((key, cursor.raw_string()?, Some(at)))
}

#[inline]
pub fn read_convention(cursor: &mut Cursor, groups: &Groups) -> Result<Convention> {
    let word = cursor.peek_word();
    let convention = match word {
        _ if !word.ends_with(b"cc") && !word.starts_with(b"cc") => return Ok(Convention::C),
        b"ccc" | b"x86_64_sysvcc" => Convention::C,
        b"fastcc" => Convention::Fast,
        b"x86_stdcallcc" => Convention::Stdcall,
        b"x86_fastcallcc" => Convention::Fastcall,
        b"x86_thiscallcc" => Convention::Thiscall,
        b"win64cc" => Convention::Win64,
        b"preserve_mostcc" => Convention::PreserveMost,
        b"preserve_nonecc" => Convention::PreserveNone,
        _ => return cursor.unsupported(cursor.at, "calling convention"),
    };
    if !convention.exists_in(groups.target.abi) {
        return cursor.unsupported(cursor.at, "calling convention");
    }
    cursor.take(word);
    Ok(convention)
}
