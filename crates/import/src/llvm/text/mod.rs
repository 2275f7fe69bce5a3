//! The decoder of LLVM IR text, as clang 14 to 22 and rustc write it.

mod attributes;
mod body;
mod cursor;
mod data;
mod globals;
mod header;
mod line;
mod literal;
mod metadata;
mod names;
mod skim;
mod types;

use super::fault::Result;
use super::types::Types;
use super::{Threads, choose_target, layout, read_bodies};
use chordal_ir::{Arch, Diagnostic, Module};
use cursor::Cursor;
use names::ModuleNames;

pub fn read(
    threads: Threads,
    text: &[u8],
    target: Option<Arch>,
    with_offsets: bool,
) -> std::result::Result<Module, Diagnostic> {
    read_module(threads, text, target, with_offsets).map_err(|fault| Cursor::new(text, 0).widen(*fault))
}

fn read_module(threads: Threads, text: &[u8], target: Option<Arch>, with_offsets: bool) -> Result<Module> {
    let mut items = skim::skim(text)?;
    let mut module = Module::new(choose_target(items.triple.take(), target)?);
    module.globals.source_name = std::mem::take(&mut items.source_name);
    module.globals.assembly = std::mem::take(&mut items.assembly);
    let mut types = Types::new(layout::read(items.layout.take(), module.target)?);
    let mut names = ModuleNames::new(text, &items, &mut types, with_offsets, &mut module)?;
    let [variables, functions] = names.declare_all(&items, &mut module)?;
    let mut bodies = Vec::with_capacity(items.functions.len());
    for (item, id) in items.functions.iter().zip(functions) {
        bodies.extend(header::read(item, id, &mut types, &mut names, &mut module)?);
    }
    names.declare_labels(&mut module.globals.symbols)?;
    globals::read(&items.globals, &variables, &mut types, &mut names, &mut module)?;
    let scratch = || body::Scratch::new(&types);
    read_bodies(threads, &bodies, &names.scope, &mut module, scratch, |it, globals, scratch| {
        body::read(it, &names, globals, scratch)
    })?;
    Ok(module)
}

/// Checks that an item which was read up to `cursor` holds nothing more before `end`.
fn expect_end(cursor: &Cursor, end: usize) -> Result<()> {
    if cursor.at >= end { Ok(()) } else { cursor.expected("the end of the definition") }
}
