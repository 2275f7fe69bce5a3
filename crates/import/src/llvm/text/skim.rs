//! Finds the module-level items without reading them.
//!
//! An item starts a line. A line that starts none goes on with the item before it, whose reader checks that it ends
//! where the next one starts.

use super::cursor::{Cursor, Search};
use crate::llvm::fault::Result;
use crate::llvm::globals::is_merged_comdat;
use std::ops::Range;

/// A named item.
pub struct Item<'t> {
    /// Without its sigil and quotes.
    pub name: &'t [u8],
    pub name_at: usize,
    /// What follows the `=`, or the `define` or `declare`.
    pub text: Range<usize>,
    /// What follows a function's opening brace, up to its closing one.
    pub body: Option<Range<usize>>,
}

/// The items of a module, by kind.
#[derive(Default)]
pub struct Items<'t> {
    /// These two come with their position.
    pub triple: Option<(String, usize)>,
    pub layout: Option<(String, usize)>,
    pub source_name: String,
    pub assembly: String,
    pub types: Vec<Item<'t>>,
    /// Variables, aliases and indirect functions.
    pub globals: Vec<Item<'t>>,
    pub functions: Vec<Item<'t>>,
    /// The COMDAT groups that the linker must not merge.
    pub unmerged_comdats: Vec<&'t [u8]>,
    /// The number and the position of each group of attributes.
    pub attribute_groups: Vec<(u64, usize)>,
    /// The number and the position of each metadata node.
    pub metadata: Vec<(u32, u32)>,
    /// Each named list of nodes, with the position of its name and of its value.
    pub named_metadata: Vec<(&'t [u8], usize, usize)>,
}

pub fn skim(text: &[u8]) -> Result<Items<'_>> {
    let mut cursor = Cursor::new(text, if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
    if u32::try_from(text.len()).is_err() {
        return cursor.fail_at(0, "an input of 4 GiB or more is not supported");
    }
    let mut items = Items::default();
    while !cursor.at_end() {
        if !starts_item(cursor) {
            return cursor.expected("a definition or declaration of LLVM IR");
        }
        match cursor.peek() {
            b'%' => items.types.push(named_item(&mut cursor)?),
            b'@' => items.globals.push(named_item(&mut cursor)?),
            b'$' => comdat(&mut cursor, &mut items)?,
            b'!' => metadata(&mut cursor, &mut items)?,
            // A summary for link-time optimisation says nothing that the module does not.
            b'^' => next_item(&mut cursor),
            _ => keyword_item(&mut cursor, &mut items)?,
        }
    }
    Ok(items)
}

fn starts_item(mut cursor: Cursor) -> bool {
    match cursor.peek() {
        sigil @ (b'%' | b'@' | b'$' | b'!' | b'^') => cursor.name(sigil).is_ok() && cursor.peek() == b'=',
        _ => matches!(
            cursor.peek_word(),
            b"define" | b"declare" | b"attributes" | b"target" | b"source_filename" | b"module" | b"uselistorder"
        ),
    }
}

/// Moves to the next line that starts an item.
fn next_item(cursor: &mut Cursor) {
    loop {
        cursor.advance_to(cursor.line_end(cursor.at));
        if cursor.at_end() || starts_item(*cursor) {
            return;
        }
    }
}

fn named_item<'t>(cursor: &mut Cursor<'t>) -> Result<Item<'t>> {
    let name_at = cursor.at;
    let name = cursor.name(cursor.peek())?;
    cursor.expect(b'=')?;
    let start = cursor.at;
    next_item(cursor);
    Ok(Item { name, name_at, text: start..cursor.at, body: None })
}

fn comdat<'t>(cursor: &mut Cursor<'t>, items: &mut Items<'t>) -> Result<()> {
    let name = cursor.name(b'$')?;
    cursor.expect(b'=')?;
    cursor.expect_word("comdat")?;
    let at = cursor.at;
    if !is_merged_comdat(cursor.word(), at)? {
        items.unmerged_comdats.push(name);
    }
    Ok(())
}

fn metadata<'t>(cursor: &mut Cursor<'t>, items: &mut Items<'t>) -> Result<()> {
    let (at, number) = (cursor.at, cursor.digits(cursor.at + 1));
    let name = cursor.name(b'!')?;
    cursor.expect(b'=')?;
    match number.map(|(number, _)| u32::try_from(number)) {
        Some(Ok(number)) => items.metadata.push((number, cursor.at as u32)),
        Some(Err(_)) => return cursor.fail_at(at, "this number is too large"),
        None => items.named_metadata.push((name, at, cursor.at)),
    }
    let end = cursor.line_end(cursor.at);
    if end < cursor.text.len() && matches!(cursor.text[..end].trim_ascii_end().last(), Some(b'}' | b')')) {
        cursor.advance_to(end);
        return Ok(());
    }
    cursor.eat_word("distinct");
    cursor.expect(b'!')?;
    cursor.word();
    cursor.skip_token()
}

fn keyword_item<'t>(cursor: &mut Cursor<'t>, items: &mut Items<'t>) -> Result<()> {
    match cursor.word() {
        keyword @ (b"define" | b"declare") => items.functions.push(function(cursor, keyword == b"define")?),
        b"attributes" => {
            cursor.expect(b'#')?;
            let number = cursor.number()?;
            cursor.expect(b'=')?;
            items.attribute_groups.push((number, cursor.at));
            cursor.skip_token()?;
        }
        b"target" => {
            let field = if cursor.eat_word("triple") {
                &mut items.triple
            } else {
                cursor.expect_word("datalayout")?;
                &mut items.layout
            };
            cursor.expect(b'=')?;
            let (at, value) = (cursor.at, cursor.text_string()?);
            *field = (!value.is_empty()).then_some((value, at));
        }
        b"source_filename" => {
            cursor.expect(b'=')?;
            items.source_name = cursor.text_string()?;
        }
        b"module" => {
            cursor.expect_word("asm")?;
            items.assembly += &cursor.text_string()?;
            items.assembly.push('\n');
        }
        _ => next_item(cursor),
    }
    Ok(())
}

fn function<'t>(cursor: &mut Cursor<'t>, defined: bool) -> Result<Item<'t>> {
    let start = cursor.at;
    while !matches!(cursor.peek(), b'@' | 0) {
        cursor.skip_token()?;
    }
    let name_at = cursor.at;
    let name = cursor.name(b'@')?;
    cursor.skip_arguments()?;
    if !defined {
        if !cursor.at_end() && !starts_item(*cursor) {
            next_item(cursor);
        }
        return Ok(Item { name, name_at, text: start..cursor.at, body: None });
    }
    while !matches!(cursor.peek(), b'{' | 0) {
        cursor.skip_token()?;
    }
    let brace = cursor.at;
    cursor.expect(b'{')?;
    let Some(end) = closing_brace(cursor) else {
        let end = cursor.text.trim_ascii_end().len();
        return cursor.fail_at(end - 1, format!("the file ends inside the function `{}`", cursor.token(name_at)));
    };
    let body = cursor.at..end;
    cursor.advance_to(end + 1);
    Ok(Item { name, name_at, text: start..brace, body: Some(body) })
}

/// Where the body ends that `cursor` is in. This runs over nearly all of the input, so it looks only for braces.
fn closing_brace(cursor: &Cursor) -> Option<usize> {
    let (mut search, mut depth) = (Search::new(cursor.text, cursor.at), 1);
    let braces = memchr::memchr2_iter(b'{', b'}', &cursor.text[cursor.at..]).map(|length| cursor.at + length);
    braces.filter(|&at| search.is_code(at)).find(|&at| {
        depth += if cursor.text[at] == b'{' { 1i64 } else { -1 };
        depth == 0
    })
}
