//! Reads the headers of functions.

use super::attributes::{read_convention, read_param_attributes};
use super::cursor::Cursor;
use super::data::Constants;
use super::globals::{eat_suffix, read_prefix};
use super::names::ModuleNames;
use super::skim::Item;
use super::types::{TypeNames, eat_address_space};
use crate::llvm::attributes::FunctionAttributes;
use crate::llvm::fault::Result;
use crate::llvm::header::{Definition, Header, push_params};
use crate::llvm::metadata::{Attachment, NodeId};
use crate::llvm::scope::GlobalId;
use crate::llvm::types::{Ty, Types};
use chordal_ir::{Module, Signature};
use std::ops::Range;

/// A body that is yet to be read.
pub struct Body {
    pub definition: Definition,
    /// Where each parameter's name is, if it has one.
    pub param_names: Vec<Option<usize>>,
    /// Its `!dbg`.
    pub subprogram: Option<NodeId>,
    /// Its `!func_sanitize`.
    pub prefix: Option<NodeId>,
    pub text: Range<usize>,
}

/// Reads a `declare`, or a `define` up to its body.
pub fn read<'t>(
    item: &Item<'t>,
    id: GlobalId,
    types: &mut Types,
    names: &mut ModuleNames<'t>,
    module: &mut Module,
) -> Result<Option<Body>> {
    let Some(symbol) = names.scope.symbol(id) else { return Ok(None) };
    let cursor = &mut Cursor::new(names.text, item.text.start);
    while cursor.peek() == b'!' {
        names.nodes.attachment(cursor)?;
    }
    let mut properties = read_prefix(cursor)?.0;
    let mut signature = Signature { convention: read_convention(cursor, module.target)?, ..Signature::default() };
    let (at, result_attributes) = (cursor.at, read_param_attributes(cursor, &names.types, types)?);
    let result = names.types.read(cursor, types)?;
    push_params(&mut signature.results, result, result_attributes, types, at)?;
    cursor.name(b'@')?;
    let (params, param_names) = read_params(cursor, &names.types, types, &mut signature)?;

    let (mut attributes, mut personality, mut subprogram) = (FunctionAttributes::default(), None, None);
    let mut prefix = None;
    loop {
        names.groups.read_into(cursor, &mut attributes)?;
        if cursor.at >= item.text.end {
            break;
        } else if cursor.eat_word("personality") {
            personality = Constants { cursor, types, names }.optional_symbol()?;
        } else if cursor.peek() == b'!' {
            match names.nodes.attachment(cursor)? {
                (Attachment::Debug, node) => subprogram = node,
                (Attachment::Prefix, node) => prefix = node,
                _ => {}
            }
        } else if !eat_suffix(&mut properties, cursor, item, names)? && !eat_address_space(cursor)? {
            return cursor.unsupported(cursor.at, "function attribute");
        }
    }
    let (has_body, at) = (item.body.is_some(), item.name_at);
    let header = Header { id, symbol, properties, signature, params, result, attributes, personality, has_body, at };
    let definition = header.declare(&mut names.scope, module)?;
    Ok(definition.zip(item.body.clone()).map(|(definition, text)| Body {
        definition,
        param_names,
        subprogram,
        prefix,
        text,
    }))
}

fn read_params(
    cursor: &mut Cursor,
    names: &TypeNames,
    types: &mut Types,
    signature: &mut Signature,
) -> Result<(Vec<Ty>, Vec<Option<usize>>)> {
    let (mut params, mut places) = (Vec::new(), Vec::new());
    cursor.expect(b'(')?;
    while cursor.next_element(params.is_empty(), b')')? {
        if cursor.eat_word("...") {
            signature.variadic = Some(signature.params.len() as u32);
            cursor.expect(b')')?;
            break;
        }
        let (at, ty) = (cursor.at, names.read_sized(cursor, types)?);
        let attributes = read_param_attributes(cursor, names, types)?;
        push_params(&mut signature.params, ty, attributes, types, at)?;
        let name_at = (cursor.peek() == b'%').then_some(cursor.at);
        if name_at.is_some() {
            cursor.name(b'%')?;
        }
        params.push(ty);
        places.push(name_at);
    }
    Ok((params, places))
}
