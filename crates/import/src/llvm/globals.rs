//! Variables, aliases and indirect functions, and the linkage and placement that they share with functions.

use super::attributes::{FunctionAttributes, Text};
use super::cursor::{Cursor, Result, unescape};
use super::data::Constants;
use super::metadata::NodeId;
use super::scope::{Scope, defined_twice, read_name};
use super::skim::{Item, Items};
use super::types::{Types, eat_address_space};
use chordal_ir::symbol::{Data, Initializer, Linkage, SymbolInfo, SymbolKind, TlsModel, Visibility};
use chordal_ir::{Module, Symbol};

/// What the text says of a symbol, apart from its kind and contents.
#[derive(Default)]
pub struct Properties {
    linkage: Linkage,
    /// The linkage is one that a variable without an initialiser has.
    external: bool,
    visibility: Visibility,
    dso_local: bool,
    unnamed_address: bool,
    tls: Option<TlsModel>,
    align: Option<u32>,
    section: Option<Box<[u8]>>,
    comdat: Option<Box<[u8]>>,
}

impl Properties {
    /// Reads the keywords before a symbol's type.
    pub fn read_prefix(cursor: &mut Cursor) -> Result<Properties> {
        let mut properties = Properties::default();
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
                b"extern_weak" => (properties.linkage, properties.external) = (Linkage::Weak, true),
                b"external" => properties.external = true,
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
                b"dllimport" | b"dllexport" => return cursor.unsupported(cursor.at, "storage class"),
                _ if eat_address_space(cursor)? => continue,
                _ => return Ok(properties),
            }
            cursor.take(word);
        }
    }

    /// Takes one of the properties that follow an initialiser or a parameter list, if one is here.
    pub fn eat_suffix<'t>(&mut self, cursor: &mut Cursor<'t>, item: &Item<'t>, scope: &Scope) -> Result<bool> {
        if cursor.eat_word("align") {
            self.align = Some(cursor.alignment()?);
        } else if cursor.eat_word("section") {
            self.section = Some(read_name(cursor, "section")?).filter(|name| !name.is_empty());
        } else if cursor.eat_word("comdat") {
            let mut name = item.name;
            if cursor.eat(b'(') {
                let at = cursor.at;
                name = cursor.name(b'$')?;
                if name.is_empty() || unescape(name).contains(&0) {
                    return cursor.fail_at(at, "a COMDAT's name cannot be empty or hold a NUL byte");
                }
                cursor.expect(b')')?;
            }
            self.comdat = (!scope.unmerged_comdats.contains(name)).then(|| unescape(name).into());
        } else if cursor.eat_word("unnamed_addr") {
            self.unnamed_address = true;
        } else {
            let harmless = ["local_unnamed_addr", "no_sanitize_address", "no_sanitize_hwaddress"];
            return Ok(harmless.iter().any(|word| cursor.eat_word(word)));
        }
        Ok(true)
    }

    /// Puts a symbol that has no section in the one that an attribute gives, and says whether that was done.
    pub fn take_section(&mut self, attributes: &FunctionAttributes, which: Text, text: &[u8]) -> Result<bool> {
        let Some(at) = attributes.text(which).filter(|_| self.section.is_none()) else { return Ok(false) };
        self.section = Some(read_name(&mut Cursor::new(text, at), "section")?).filter(|name| !name.is_empty());
        Ok(self.section.is_some())
    }

    /// A declaration leaves alone a symbol that is defined under another spelling of its name.
    pub fn apply(self, cursor: &Cursor, item: &Item, defined: bool, info: &mut SymbolInfo) -> Result<()> {
        if info.defined {
            return if defined { defined_twice(cursor, item.name_at) } else { Ok(()) };
        }
        info.defined = defined;
        info.linkage = self.linkage;
        info.visibility = self.visibility;
        info.dso_local = self.dso_local;
        info.unnamed_address = self.unnamed_address;
        info.tls = self.tls;
        info.align = self.align.unwrap_or(1);
        info.section = self.section;
        info.comdat = self.comdat;
        Ok(())
    }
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

/// Returns each `!dbg` with the variable that has it.
pub fn read<'t>(
    items: &Items<'t>,
    types: &mut Types<'t, '_>,
    scope: &Scope<'t>,
    module: &mut Module,
) -> Result<Vec<(NodeId, Symbol)>> {
    let mut described = Vec::new();
    for item in &items.globals {
        let cursor = &mut Cursor::new(scope.text, item.text.start);
        let properties = Properties::read_prefix(cursor)?;
        let constants = Constants { cursor, types, scope };
        match scope.symbol_of(item) {
            Some(symbol) => read_global(constants, item, symbol, properties, module, &mut described)?,
            None => read_special(constants, item, module)?,
        }
    }
    let is_astray = |item: &&Item<'t>| scope.symbol_of(item).is_some_and(|it| module.globals.symbols.leads_nowhere(it));
    if let Some(item) = items.globals.iter().find(is_astray) {
        let cursor = Cursor::new(scope.text, item.name_at);
        return cursor.fail_at(
            item.name_at,
            format!("`{}` must lead to a definition in this module", cursor.token(item.name_at)),
        );
    }
    Ok(described)
}

fn read_global<'t>(
    mut reader: Constants<'_, 't, '_>,
    item: &Item<'t>,
    symbol: Symbol,
    mut properties: Properties,
    module: &mut Module,
    described: &mut Vec<(NodeId, Symbol)>,
) -> Result<()> {
    let initialized_elsewhere = reader.cursor.eat_word("externally_initialized");
    let keyword = reader.cursor.peek_word();
    if !matches!(keyword, b"global" | b"constant" | b"alias" | b"ifunc") {
        return reader.cursor.expected("`global`, `constant`, `alias` or `ifunc`");
    }
    reader.cursor.take(keyword);
    let defined = !properties.external;
    let is_constant = keyword == b"constant" && !initialized_elsewhere;
    let (mut kind, mut section_kind) = (SymbolKind::Variable, None);
    if matches!(keyword, b"alias" | b"ifunc") {
        reader.types.read(reader.cursor)?;
        reader.cursor.expect(b',')?;
        let (target, offset) = reader.aliasee()?;
        kind = match keyword {
            b"alias" => SymbolKind::Alias { target, offset },
            _ => SymbolKind::Indirect { resolver: target },
        };
    } else if defined {
        let ty = reader.types.read_sized(reader.cursor)?;
        let mut data = Data { size: reader.types.size(ty), ..Data::default() };
        reader.write(&mut data, symbol, ty, 0, 0)?;
        properties.align = Some(reader.types.align(ty));
        if properties.tls.is_none() && properties.linkage != Linkage::Common {
            section_kind = Some(kind_of_section(&data, is_constant));
        }
        module.globals.variables.push((symbol, data));
    } else {
        reader.types.read(reader.cursor)?;
    }
    let Constants { cursor, scope, .. } = reader;
    while cursor.eat(b',') {
        if cursor.peek() == b'!' {
            if let (b"dbg", Some(node)) = scope.metadata.attachment(cursor)? {
                described.push((node, symbol));
            }
        } else if !properties.eat_suffix(cursor, item, scope)? {
            return if cursor.at_end() {
                cursor.expected("an attribute")
            } else {
                cursor.unsupported(cursor.at, "attribute")
            };
        }
    }
    let mut attributes = FunctionAttributes::default();
    attributes.read(cursor, &scope.groups)?;
    let is_placed = section_kind.map_or(Ok(false), |which| properties.take_section(&attributes, which, scope.text))?;
    super::expect_end(cursor, item.text.end)?;
    let info = module.globals.symbols.info_mut(symbol);
    if !info.defined {
        info.kind = kind;
        info.constant = is_constant;
        info.zero_fill = is_placed && section_kind == Some(Text::ZeroSection);
        // Something outside the module writes it.
        info.used |= initialized_elsewhere;
    }
    properties.apply(cursor, item, defined, info)
}

/// The attribute that gives the section of such a variable.
fn kind_of_section(data: &Data, is_constant: bool) -> Text {
    match is_constant {
        true if data.needs_relocation() => Text::RelocatedSection,
        true => Text::ConstantSection,
        false if data.is_zero() => Text::ZeroSection,
        false => Text::DataSection,
    }
}

/// Reads one of the arrays that LLVM gives a meaning to.
fn read_special(mut reader: Constants, item: &Item, module: &mut Module) -> Result<()> {
    let list = match item.name {
        b"llvm.global_ctors" => Some(&mut module.globals.constructors),
        b"llvm.global_dtors" => Some(&mut module.globals.destructors),
        b"llvm.used" | b"llvm.compiler.used" => None,
        b"llvm.global.annotations" => return Ok(()),
        _ => return reader.cursor.unsupported(item.name_at, "variable"),
    };
    reader.cursor.word();
    reader.types.read(reader.cursor)?;
    if reader.cursor.eat_word("zeroinitializer") {
        return Ok(());
    }
    reader.cursor.expect(b'[')?;
    let (mut first, mut initializers) = (true, Vec::new());
    while reader.cursor.next_element(std::mem::take(&mut first), b']')? {
        if list.is_some() {
            initializers.extend(read_initializer(&mut reader)?);
        } else if let Some(symbol) = reader.optional_symbol()? {
            let info = module.globals.symbols.info_mut(symbol);
            info.used = true;
            info.retain |= item.name == b"llvm.used";
        }
    }
    if let Some(list) = list {
        *list = initializers;
    }
    Ok(())
}

/// Reads `{ i32, ptr, ptr } { i32 priority, ptr function, ptr associated }`.
fn read_initializer(reader: &mut Constants) -> Result<Option<Initializer>> {
    reader.types.read(reader.cursor)?;
    reader.cursor.expect(b'{')?;
    reader.cursor.expect_word("i32")?;
    let priority = u16::try_from(reader.cursor.number()?).unwrap_or(u16::MAX);
    reader.cursor.expect(b',')?;
    let function = reader.optional_symbol()?;
    reader.cursor.expect(b',')?;
    let associated = reader.optional_symbol()?;
    reader.cursor.expect(b'}')?;
    Ok(function.map(|function| Initializer { function, priority, associated }))
}
