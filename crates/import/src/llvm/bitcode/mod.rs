//! The decoder of LLVM bitcode, as LLVM 14 to 22 write it.
//!
//! What newer versions add is refused where it is met. A type, a constant or an attribute that is not known is refused
//! only where it is used, so that an intrinsic which is merely declared does no harm.

mod attributes;
mod bits;
mod body;
mod constants;
mod data;
mod globals;
mod metadata;
mod pool;
mod skim;
mod stream;
mod types;

use super::fault::{Result, fail};
use super::scope::Scope;
use super::types::Types;
use super::{Threads, choose_target, layout, read_bodies};
use attributes::Lists;
use chordal_ir::{Arch, Diagnostic, Module, Symbol, Target};
use constants::Constants;
use metadata::{Kinds, MetadataReader};
use skim::Items;
use std::collections::BTreeMap;
use std::fmt::Display;
use types::TypeTable;

const MAGIC: [u8; 4] = *b"BC\xc0\xde";
/// That of a header which says where in the file the bitcode is.
const WRAPPER_MAGIC: [u8; 4] = [0xde, 0xc0, 0x17, 0x0b];

/// Whether these are the first bytes of LLVM bitcode.
pub fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(&MAGIC) || input.starts_with(&WRAPPER_MAGIC)
}

/// What the numbers at the level of the module stand for.
struct Tables<'t> {
    target: Target,
    scope: Scope<'t>,
    types: TypeTable,
    attributes: Lists,
    constants: Constants,
    kinds: Kinds,
    bundle_tags: Vec<Vec<u8>>,
    /// The symbol of each block whose address is taken, by its function and its number there.
    labels: BTreeMap<(Symbol, u64), Symbol>,
}

pub fn read(threads: Threads, input: &[u8], target: Option<Arch>) -> std::result::Result<Module, Diagnostic> {
    let mut producer = None;
    read_module(threads, input, target, &mut producer).map_err(|fault| {
        let origin = producer.map_or("an unknown producer".into(), |name| format!("`{}`", name.escape_ascii()));
        Diagnostic::new(0..0, format!("{fault} (in bitcode from {origin})"))
    })
}

fn read_module(threads: Threads, input: &[u8], target: Option<Arch>, producer: &mut Option<Vec<u8>>) -> Result<Module> {
    let items = Items::skim(input, producer)?;
    let placed = |text: &String| (!text.is_empty()).then(|| (text.clone(), 0));
    let mut module = Module::new(choose_target(placed(&items.triple), target)?);
    module.globals.source_name.clone_from(&items.source_name);
    module.globals.assembly.clone_from(&items.assembly);
    let mut layouts = Types::new(layout::read(placed(&items.layout), module.target)?);
    let types = TypeTable::read(&items, &mut layouts)?;
    let attributes = Lists::read(&items, &types, &layouts, module.target)?;
    let mut constants = Constants::read(&items, &types)?;
    let kinds = Kinds::read(&items)?;
    let mut nodes = MetadataReader::default();
    let attachments = nodes.read_module(&items, &constants, &types)?;
    let starts = body::read_starts(&items, &types, &mut constants, &mut nodes)?;

    let scope = Scope::new(nodes.metadata, false, &mut module)?;
    let bundle_tags = items.bundle_tags()?;
    let mut tables = Tables {
        target: module.target,
        scope,
        types,
        attributes,
        constants,
        kinds,
        bundle_tags,
        labels: BTreeMap::new(),
    };
    let definitions = globals::read(&items, &attachments, &layouts, &mut tables, &mut module)?;
    let bodies: Vec<_> = definitions.into_iter().zip(starts).collect();
    let scratch = || body::Scratch::new(&layouts);
    read_bodies(threads, &bodies, &tables.scope, &mut module, scratch, |(definition, start), globals, scratch| {
        body::read(definition, start, &tables, globals, scratch)
    })?;
    Ok(module)
}

#[cold]
fn damaged<T>(how: impl Display) -> Result<T> {
    fail(0, format!("the file is damaged: {how}"))
}

/// Refuses a `kind` of thing by its number.
#[cold]
fn unknown<T>(kind: &str, number: impl Display) -> Result<T> {
    fail(0, format!("the {kind} number {number} is not known; the file is damaged, or its LLVM is too new"))
}

/// Says where a fault is.
#[cold]
fn within(place: impl Display, mut fault: Box<Diagnostic>) -> Box<Diagnostic> {
    fault.message = format!("in {place}: {}", fault.message);
    fault
}
