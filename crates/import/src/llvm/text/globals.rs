//! Reads variables, aliases and indirect functions, and the properties that they share with functions.

use super::cursor::{Cursor, unescape};
use super::data::Constants;
use super::names::ModuleNames;
use super::skim::Item;
use super::types::eat_address_space;
use crate::llvm::data::Contents;
use crate::llvm::fault::Result;
use crate::llvm::globals::{self, Meaning, Properties, Special, Variable};
use crate::llvm::metadata::{Attachment, NodeId};
use crate::llvm::scope::GlobalId;
use crate::llvm::types::Types;
use chordal_ir::symbol::{DllStorage, Linkage, TlsModel, Visibility};
use chordal_ir::{Module, Symbol};

/// Reads the keywords before a symbol's type. Says too whether the linkage is one that a variable without an
/// initialiser has.
pub fn read_prefix(cursor: &mut Cursor) -> Result<(Properties, bool)> {
    let (mut properties, mut is_external) = (Properties::default(), false);
    loop {
        let word = cursor.peek_word();
        match word {
            b"private" => properties.linkage = Linkage::Private,
            b"internal" => properties.linkage = Linkage::Internal,
            b"weak" => properties.linkage = Linkage::Weak,
            b"weak_odr" => properties.linkage = Linkage::WeakOdr,
            b"linkonce" => properties.linkage = Linkage::LinkOnce,
            b"linkonce_odr" => properties.linkage = Linkage::LinkOnceOdr,
            b"common" => properties.linkage = Linkage::Common,
            b"available_externally" => properties.linkage = Linkage::AvailableExternally,
            b"extern_weak" => (properties.linkage, is_external) = (Linkage::Weak, true),
            b"external" => is_external = true,
            b"hidden" => properties.visibility = Visibility::Hidden,
            b"protected" => properties.visibility = Visibility::Protected,
            b"dso_local" => properties.dso_local = true,
            b"unnamed_addr" => properties.unnamed_address = true,
            b"thread_local" => {
                cursor.take(word);
                properties.tls = Some(read_tls_model(cursor)?);
                continue;
            }
            b"appending" | b"default" | b"dso_preemptable" | b"local_unnamed_addr" => {}
            b"dllimport" => properties.dll = Some(DllStorage::Import),
            b"dllexport" => properties.dll = Some(DllStorage::Export),
            _ if eat_address_space(cursor)? => continue,
            _ => return Ok((properties, is_external)),
        }
        cursor.take(word);
    }
}

/// Takes one of the properties that follow an initialiser or a parameter list, if one is here.
pub fn eat_suffix<'t>(
    properties: &mut Properties,
    cursor: &mut Cursor<'t>,
    item: &Item<'t>,
    names: &ModuleNames,
) -> Result<bool> {
    if cursor.eat_word("align") {
        properties.align = Some(cursor.alignment()?);
    } else if cursor.eat_word("section") {
        let at = cursor.at;
        properties.set_section(&cursor.string()?, at)?;
    } else if cursor.eat_word("comdat") {
        let (mut name, mut at) = (item.name, item.name_at);
        if cursor.eat(b'(') {
            at = cursor.at;
            name = cursor.name(b'$')?;
            cursor.expect(b')')?;
        }
        properties.set_comdat(&unescape(name), !names.unmerged_comdats.contains(name), at)?;
    } else if cursor.eat_word("unnamed_addr") {
        properties.unnamed_address = true;
    } else {
        let harmless = ["local_unnamed_addr", "no_sanitize_address", "no_sanitize_hwaddress"];
        return Ok(harmless.iter().any(|word| cursor.eat_word(word)));
    }
    Ok(true)
}

fn read_tls_model(cursor: &mut Cursor) -> Result<TlsModel> {
    if !cursor.eat(b'(') {
        return Ok(TlsModel::GeneralDynamic);
    }
    let model = match cursor.peek_word() {
        b"localdynamic" => TlsModel::LocalDynamic,
        b"initialexec" => TlsModel::InitialExec,
        b"localexec" => TlsModel::LocalExec,
        _ => return cursor.expected("`localdynamic`, `initialexec` or `localexec`"),
    };
    cursor.word();
    cursor.expect(b')').map(|()| model)
}

pub fn read<'t>(
    items: &[Item<'t>],
    ids: &[GlobalId],
    types: &mut Types,
    names: &mut ModuleNames<'t>,
    module: &mut Module,
) -> Result<()> {
    let mut described = Vec::new();
    for (item, &id) in items.iter().zip(ids) {
        let cursor = &mut Cursor::new(names.text, item.text.start);
        let prefix = read_prefix(cursor)?;
        let constants = Constants { cursor, types, names };
        match names.scope.symbol(id) {
            Some(symbol) => read_global(constants, item, symbol, prefix, module, &mut described)?,
            None => read_special(constants, Special::of(id, &names.scope, item.name_at)?, module)?,
        }
    }
    names.scope.described_variables = described;
    items.iter().zip(ids).try_for_each(|(item, &id)| globals::check_target(id, &names.scope, module, item.name_at))
}

fn read_global<'t>(
    mut reader: Constants<'_, 't, '_>,
    item: &Item<'t>,
    symbol: Symbol,
    (mut properties, is_external): (Properties, bool),
    module: &mut Module,
    described: &mut Vec<(NodeId, Symbol)>,
) -> Result<()> {
    let is_initialized_elsewhere = reader.cursor.eat_word("externally_initialized");
    let keyword = reader.cursor.peek_word();
    if !matches!(keyword, b"global" | b"constant" | b"alias" | b"ifunc") {
        return reader.cursor.expected("`global`, `constant`, `alias` or `ifunc`");
    }
    reader.cursor.take(keyword);
    let meaning = if matches!(keyword, b"alias" | b"ifunc") {
        reader.read_type()?;
        reader.cursor.expect(b',')?;
        let (target, offset) = reader.aliasee()?;
        if keyword == b"alias" { Meaning::Alias(target, offset) } else { Meaning::Indirect(target) }
    } else if is_external {
        reader.read_type()?;
        Meaning::External
    } else {
        let ty = reader.read_sized_type()?;
        let mut contents = Contents::new(symbol, ty, reader.types);
        reader.write(&mut contents, ty, 0, 0)?;
        Meaning::Data(contents.data, reader.types.align(ty))
    };
    let Constants { cursor, names, .. } = reader;
    while cursor.eat(b',') {
        if cursor.peek() == b'!' {
            if let (Attachment::Debug, Some(node)) = names.nodes.attachment(cursor)? {
                described.push((node, symbol));
            }
        } else if !eat_suffix(&mut properties, cursor, item, names)? {
            return if cursor.at_end() {
                cursor.expected("an attribute")
            } else {
                cursor.unsupported(cursor.at, "attribute")
            };
        }
    }
    let attributes = &*names.groups.read(cursor)?;
    super::expect_end(cursor, item.text.end)?;
    let (is_constant, at) = (keyword == b"constant", item.name_at);
    Variable { symbol, properties, meaning, is_constant, is_initialized_elsewhere, attributes, at }.define(module)
}

fn read_special(mut reader: Constants, special: Special, module: &mut Module) -> Result<()> {
    if let Special::Harmless = special {
        return Ok(());
    }
    reader.cursor.word();
    reader.read_type()?;
    if reader.cursor.eat_word("zeroinitializer") {
        return Ok(());
    }
    reader.cursor.expect(b'[')?;
    let mut first = true;
    while reader.cursor.next_element(std::mem::take(&mut first), b']')? {
        match special {
            Special::Initializers { at_exit } => read_initializer(&mut reader, at_exit, module)?,
            Special::Used { retain } => globals::mark_used(reader.optional_symbol()?, retain, module),
            Special::Harmless => {}
        }
    }
    Ok(())
}

/// Reads `{ i32, ptr, ptr } { i32 priority, ptr function, ptr associated }`.
fn read_initializer(reader: &mut Constants, at_exit: bool, module: &mut Module) -> Result<()> {
    reader.read_type()?;
    reader.cursor.expect(b'{')?;
    reader.cursor.expect_word("i32")?;
    let priority = reader.cursor.number()?;
    reader.cursor.expect(b',')?;
    let function = reader.optional_symbol()?;
    reader.cursor.expect(b',')?;
    globals::add_initializer(at_exit, priority, [function, reader.optional_symbol()?], module);
    reader.cursor.expect(b'}')
}
