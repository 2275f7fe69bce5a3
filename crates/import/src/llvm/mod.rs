//! Reads LLVM IR text, as clang 14 to 22 and rustc write it. `docs/llvm-ir.md` says what is read and what is refused.
//!
//! A skim finds where each module-level item starts. The items are then read by kind, so that nothing refers forward.
//! That leaves a scope which never changes again, against which the function bodies are read in parallel.

mod attributes;
mod body;
mod cursor;
mod data;
mod debug;
mod globals;
mod header;
mod intrinsics;
mod layout;
mod line;
mod literal;
mod metadata;
mod module_flags;
mod scope;
mod skim;
mod target;
mod types;

use attributes::Protection;
use chordal_ir::{Arch, Attributes, Diagnostic, Module};
use cursor::{Cursor, Result};
use header::Definition;
use rayon::prelude::*;
use scope::Scope;
use skim::Items;
use types::Types;

/// Reads and verifies a module for `target`, or else for the target that the text names, or else for the host.
///
/// Function bodies are read on this thread's rayon pool, if it is in one. The result, or the error, does not depend on that.
pub fn read(text: &[u8], target: Option<Arch>) -> std::result::Result<Module, Diagnostic> {
    read_module(text, target, false).map_err(|fault| *fault)
}

/// Like [`read`], with [offsets into the text](chordal_ir::Function::text_offset) for positions.
pub fn read_with_offsets(text: &[u8], target: Option<Arch>) -> std::result::Result<Module, Diagnostic> {
    read_module(text, target, true).map_err(|fault| *fault)
}

fn read_module(text: &[u8], target: Option<Arch>, with_offsets: bool) -> Result<Module> {
    let items = skim::skim(text)?;
    let arch = choose_target(&items, target)?;
    let mut module = Module::new(arch);
    let mut types = Types::new(layout::read(items.layout, module.target)?);
    types.define_named(text, &items.types)?;
    let mut scope = Scope::new(text, &items, &mut module)?;
    let mut definitions = Vec::with_capacity(items.functions.len());
    for item in &items.functions {
        definitions.extend(header::read(item, &mut types, &mut scope, &mut module)?);
    }
    mark_unprotected(&mut definitions);
    let described = globals::read(&items, &mut types, &scope, &mut module)?;
    if !with_offsets {
        scope.debug = debug::read(&scope.metadata, &described, &mut module)?;
    }
    let scratch = || body::Scratch::new(&types, with_offsets);
    let read = |scratch: &mut _, definition| body::read(definition, &scope, &module.globals, scratch);
    module.functions = if rayon::current_thread_index().is_some() {
        // The error is that of the first body in the text, whichever thread finds one first.
        definitions.par_iter().map_init(scratch, read).collect::<Vec<_>>().into_iter().collect::<Result<_>>()?
    } else {
        let (mut scratch, mut functions) = (scratch(), Vec::with_capacity(definitions.len()));
        for definition in &definitions {
            functions.push(read(&mut scratch, definition)?);
        }
        functions
    };
    Ok(module)
}

/// `no_stack_protector` shows only in that a function lacks the attribute that others have.
fn mark_unprotected(definitions: &mut [Definition]) {
    let is_protected = |definition: &Definition| definition.attributes.protection != Protection::None;
    if definitions.iter().any(is_protected) {
        for definition in definitions.iter_mut().filter(|definition| !is_protected(definition)) {
            definition.attributes.attributes |= Attributes::NO_PROTECT_STACK;
        }
    }
}

fn choose_target(items: &Items, requested: Option<Arch>) -> Result<Arch> {
    let Some(mut cursor) = items.triple else {
        let fault = || Box::new(Diagnostic::new(0..0, "the input names no target, and the host is not one"));
        return requested.or_else(Arch::host).ok_or_else(fault);
    };
    let at = cursor.at;
    let triple = cursor.text_string()?;
    match (triple.parse::<Arch>(), requested) {
        (Ok(named), _) if requested.is_none_or(|requested| requested == named) => Ok(named),
        (Err(unknown), None) => cursor.fail_at(at, unknown.to_string()),
        (_, requested) => {
            let requested = requested.map_or("", Arch::triple);
            cursor.fail_at(at, format!("the input is for `{triple}`, but the target is `{requested}`"))
        }
    }
}

/// Checks that an item which was read up to `cursor` holds nothing more before `end`.
fn expect_end(cursor: &Cursor, end: usize) -> Result<()> {
    if cursor.at >= end { Ok(()) } else { cursor.expected("the end of the definition") }
}
