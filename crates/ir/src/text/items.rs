//! Reads the items of a module. A first scan declares every symbol, so that items may refer to later ones.

use super::body::{self, Scope};
use super::debug::Entries;
use super::lexer::{Cursor, Kind, Token};
use super::{Result, VERSION, inference, words};
use crate::debug::{Entry, Notes};
use crate::{AliasTag, AliasTagInfo, AliasType, AliasTypeInfo, Arch, Declaration, Effects, Function, Module, Verifier};
use chordal_base::Symbol;
use chordal_base::symbol::{Initializer, Linkage, Objection, Protections, SymbolKind, Symbols};
use hashbrown::HashMap;
use std::borrow::Cow;
use std::sync::Arc;

/// The priority of a constructor that states none, as in C.
const DEFAULT_PRIORITY: u16 = u16::MAX;

/// Reads and verifies a module. Its target is `arch`, or else the one that the text names, or else the host.
pub fn parse(text: &[u8], arch: Option<Arch>) -> Result<Module> {
    read(text, arch, false)
}

/// Like [`parse`], with [offsets into the text](Function::text_offset) for positions.
pub fn parse_with_offsets(text: &[u8], arch: Option<Arch>) -> Result<Module> {
    read(text, arch, true)
}

fn read(text: &[u8], arch: Option<Arch>, with_offsets: bool) -> Result<Module> {
    let mut cursor = Cursor::new(text)?;
    let module = Module::new(preamble(&mut cursor, arch)?);
    cursor.word = module.word();
    let mut reader = Reader {
        cursor,
        module,
        types: HashMap::new(),
        tags: HashMap::new(),
        entries: Entries::default(),
        bodies: Vec::new(),
    };
    let first_item = reader.cursor.at;
    reader.declare_symbols()?;
    reader.cursor.at = first_item;
    while reader.cursor.peek().kind != Kind::End {
        reader.item()?;
        reader.cursor.end_line()?;
    }
    reader.finish(with_offsets)
}

fn preamble(cursor: &mut Cursor, arch: Option<Arch>) -> Result<Arch> {
    if cursor.eat_word("chordal") {
        let version: u32 = cursor.number()?;
        if !(1..=VERSION).contains(&version) {
            return cursor.previous().error(format!("this release reads the format up to version {VERSION}"));
        }
        cursor.end_line()?;
    }
    let mut named = None;
    if cursor.eat_word("target") {
        if cursor.at_line_end() {
            return cursor.expected("a target");
        }
        let triple = cursor.peek().through(cursor.last_of_line());
        named = Some(
            cursor.text(triple).trim_matches('"').parse::<Arch>().or_else(|error| triple.error(error.to_string()))?,
        );
        cursor.skip_line();
    }
    arch.or(named).or_else(Arch::host).map_or_else(|| cursor.expected("a `target` line, since the host is not one"), Ok)
}

pub(super) fn find_symbol(cursor: &mut Cursor, symbols: &Symbols) -> Result<Symbol> {
    let name = cursor.name(b'@')?;
    symbols
        .find(&cursor.bytes(name)?)
        .map_or_else(|| name.error(format!("`{}` is not declared", cursor.text(name))), Ok)
}

/// Reads the `!name` of an alias type, a tag or a `debug` item that an earlier line has defined.
pub(super) fn find_alias<T: Copy>(cursor: &mut Cursor, known: &Names<T>, what: &str) -> Result<T> {
    let name = cursor.name(b'!')?;
    let found = known.get(&*cursor.bytes(name)?).copied();
    found.map_or_else(|| name.error(format!("no {what} `{}` has been defined", cursor.text(name))), Ok)
}

pub(super) type Names<'a, T> = HashMap<Cow<'a, [u8]>, T>;

/// Enters a name that must be new.
pub(super) fn define<'a, T>(cursor: &Cursor<'a>, names: &mut Names<'a, T>, name: Token, meaning: T) -> Result<()> {
    match names.insert(cursor.bytes(name)?, meaning) {
        None => Ok(()),
        Some(_) => name.error(format!("`{}` is defined twice", cursor.text(name))),
    }
}

/// A function's body, which is read once all headers are known.
struct PendingBody {
    name: Token,
    params: Vec<Option<Token>>,
    start: usize,
    /// Where the name of its `debug` item is.
    entry: Option<usize>,
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    module: Module,
    types: Names<'a, AliasType>,
    tags: Names<'a, AliasTag>,
    entries: Entries<'a>,
    bodies: Vec<PendingBody>,
}

impl Reader<'_> {
    fn declare_symbols(&mut self) -> Result<()> {
        let (cursor, symbols) = (&mut self.cursor, &mut self.module.globals.symbols);
        let mut function = Symbol::NONE;
        while cursor.peek().kind != Kind::End {
            let keyword = cursor.peek_word();
            let kind = cursor.eat_with(|word| match word {
                "func" | "declare" => Some(SymbolKind::Function),
                "data" | "extern" | "alias" | "ifunc" => Some(SymbolKind::Variable),
                "label" => Some(SymbolKind::Label { function }),
                _ => None,
            });
            if let (Some(kind), Kind::Name(b'@')) = (kind, cursor.peek().kind) {
                let token = cursor.next();
                let name = cursor.bytes(token)?;
                if name.is_empty() || name.contains(&0) {
                    return token.error("a symbol's name cannot be empty or hold a NUL");
                } else if symbols.find(&name).is_some() {
                    return token.error(format!("`{}` is declared twice", cursor.text(token)));
                }
                let symbol = symbols.declare(&name, kind);
                symbols.info_mut(symbol).defined = !matches!(keyword, "declare" | "extern");
                function = if keyword == "func" { symbol } else { function };
            }
            cursor.skip_line();
        }
        Ok(())
    }

    fn symbol(&mut self) -> Result<Symbol> {
        find_symbol(&mut self.cursor, &self.module.globals.symbols)
    }

    fn item(&mut self) -> Result<()> {
        let keyword = self.cursor.peek_word();
        let start = self.cursor.next();
        match keyword {
            "func" | "declare" => self.function(keyword == "func")?,
            "data" | "extern" | "alias" | "ifunc" => self.global(keyword)?,
            "constructor" | "destructor" => {
                let function = self.symbol()?;
                let priority = if self.cursor.eat_word("priority") { self.cursor.number()? } else { DEFAULT_PRIORITY };
                let associated = if self.cursor.eat_word("with") { Some(self.symbol()?) } else { None };
                let globals = &mut self.module.globals;
                let list = if keyword == "constructor" { &mut globals.constructors } else { &mut globals.destructors };
                list.push(Initializer { function, priority, associated });
            }
            "alias_type" => self.alias_type()?,
            "alias_tag" => self.alias_tag()?,
            "debug" => self.entries.declare(&mut self.cursor, &mut self.module)?,
            "source" => self.module.globals.source_name = self.cursor.utf8_string()?,
            "file" => self.module.files.push(self.cursor.utf8_string()?),
            "asm" => self.module.globals.assembly += &self.cursor.utf8_string()?,
            "shared_library" => self.module.shared_library = true,
            "no_plt" => self.module.no_plt = true,
            "executable_stack" => self.module.globals.executable_stack = true,
            "fit_for" => {
                while let Some(protection) = self.cursor.eat_with(words::flag::<Protections>) {
                    self.module.globals.protections |= protection;
                }
            }
            "chordal" | "target" => {
                return start.error("the `chordal` line and then the `target` line must come first");
            }
            _ => {
                self.cursor.at -= 1;
                return self.cursor.expected("an item such as `func`, `declare` or `data`");
            }
        }
        Ok(())
    }

    fn global(&mut self, keyword: &str) -> Result<()> {
        let name = self.cursor.peek();
        let symbol = self.symbol()?;
        let mut kind = if keyword == "extern" && self.cursor.eat_word("func") {
            SymbolKind::Function
        } else {
            SymbolKind::Variable
        };
        let mut is_aligned = false;
        loop {
            is_aligned |= self.cursor.peek_word() == "align";
            if !symbol_attribute(&mut self.cursor, &mut self.module.globals.symbols, symbol)? {
                break;
            }
        }
        if keyword != "extern" {
            self.cursor.expect(b'=')?;
        }
        match keyword {
            "alias" => kind = SymbolKind::Alias { target: self.symbol()?, offset: self.cursor.offset()? },
            "ifunc" => kind = SymbolKind::Indirect { resolver: self.symbol()? },
            "data" => {
                let (data, align) = self.cursor.data(&self.module.globals.symbols, symbol)?;
                let info = self.module.globals.symbols.info_mut(symbol);
                info.align = if is_aligned { info.align } else { align };
                let is_zero =
                    data.addresses.is_empty() && data.runs.iter().flat_map(|run| &run.1).all(|&byte| byte == 0);
                if info.linkage == Linkage::Common && !is_zero {
                    return name.error("a `common` variable must be all zeros");
                }
                self.module.globals.variables.push((symbol, data));
            }
            _ => {}
        }
        let symbols = &mut self.module.globals.symbols;
        symbols.info_mut(symbol).kind = kind;
        if symbols.leads_nowhere(symbol) {
            return name.error(format!("`{}` must lead to a definition in this module", self.cursor.text(name)));
        }
        Ok(())
    }

    fn function(&mut self, has_body: bool) -> Result<()> {
        let name = self.cursor.peek();
        let symbol = self.symbol()?;
        let (signature, params) = self.cursor.signature()?;
        if signature.variadic.is_some_and(|fixed| fixed as usize != params.len()) {
            return name.error("`...` must be a function's last parameter");
        }
        let mut function = Function::new(symbol, Arc::new(signature), self.cursor.word);
        let mut entry = None;
        loop {
            let cursor = &mut self.cursor;
            if let Some(effect) = cursor.eat_with(words::flag::<Effects>) {
                function.effects |= effect;
            } else if has_body && let Some(attribute) = cursor.eat_with(words::flag) {
                function.attributes |= attribute;
            } else if has_body && let Some(feature) = cursor.eat_with(words::flag) {
                function.features |= crate::Features::with_bases(feature);
            } else if has_body && let Some(tuning) = cursor.eat_with(|word| words::TUNINGS.value(word)) {
                function.tuning = tuning;
            } else if has_body && let Some(inlining) = cursor.eat_with(|word| words::INLININGS.value(word)) {
                function.inlining = inlining;
            } else if has_body && cursor.eat_word("personality") {
                function.personality = Some(self.symbol()?);
            } else if has_body && cursor.eat_word("frame_limit") {
                function.frame_limit = Some(cursor.number()?);
            } else if has_body && cursor.eat_word("reserve") {
                let Some(register) = 1u32.checked_shl(cursor.number()?) else {
                    return cursor.previous().error("the number of a register is below 32");
                };
                function.reserved_registers |= register;
            } else if has_body && cursor.eat_word("debug") {
                entry = Some(cursor.at);
                cursor.name(b'!')?;
            } else if !symbol_attribute(cursor, &mut self.module.globals.symbols, symbol)? {
                break;
            }
        }
        if !has_body {
            self.module.declarations.push(Declaration {
                symbol,
                signature: function.signature,
                effects: function.effects,
            });
            return Ok(());
        }
        self.cursor.expect(b'{')?;
        self.cursor.end_line()?;
        self.bodies.push(PendingBody { name, params, start: self.cursor.at, entry });
        self.module.functions.push(function);
        while !self.cursor.eat(b'}') {
            if self.cursor.peek().kind == Kind::End || self.cursor.last_of_line().kind == Kind::Mark(b'{') {
                // A statement that is cut short or lacks a bracket says more than the missing brace does.
                let end = std::mem::replace(&mut self.cursor.at, self.bodies[self.bodies.len() - 1].start);
                body::check_syntax(&mut self.cursor, &self.module, &self.tags, &self.entries, end)?;
                return self.cursor.expected(&format!("`}}` to close `{}`", self.cursor.text(name)));
            }
            self.cursor.skip_line();
        }
        Ok(())
    }

    fn alias_type(&mut self) -> Result<()> {
        let Self { cursor, module, types, .. } = self;
        let token = cursor.name(b'!')?;
        let name = match cursor.peek().kind {
            Kind::String => cursor.utf8_string()?,
            _ => String::from_utf8_lossy(&cursor.bytes(token)?).into_owned(),
        };
        let mut members: Vec<(u64, AliasType)> = Vec::new();
        if cursor.eat(b'(') {
            cursor.list(b')', |cursor| {
                let offset = cursor.number()?;
                if members.last().is_some_and(|last| last.0 > offset) {
                    return cursor.previous().error("the members' offsets must ascend");
                }
                cursor.expect(b':')?;
                members.push((offset, find_alias(cursor, types, "alias type")?));
                Ok(())
            })?;
        }
        define(cursor, types, token, module.alias_types.push(AliasTypeInfo { name, members }))
    }

    fn alias_tag(&mut self) -> Result<()> {
        let Self { cursor, module, types, tags, .. } = self;
        let name = cursor.name(b'!')?;
        cursor.expect(b'=')?;
        let access = find_alias(cursor, types, "alias type")?;
        let base = if cursor.eat_word("in") { find_alias(cursor, types, "alias type")? } else { access };
        let offset = if cursor.eat(b'+') { cursor.number()? } else { 0 };
        define(cursor, tags, name, module.alias_tags.push(AliasTagInfo { base, access, offset }))
    }

    fn finish(self, with_offsets: bool) -> Result<Module> {
        let Reader { mut cursor, mut module, tags, entries, bodies, .. } = self;
        entries.complete(&mut cursor, &mut module)?;
        let prototypes = inference::prototypes(&module);
        let mut verifier = Verifier::default();
        for (mut header, pending) in std::mem::take(&mut module.functions).into_iter().zip(bodies) {
            if let Some(at) = pending.entry {
                cursor.at = at;
                let entry = entries.find_if(&mut cursor, &module, Entry::is_function, "a function's definition")?;
                header.debug = Some(Notes::new(entry));
            }
            cursor.at = pending.start;
            let scope =
                Scope { module: &module, prototypes: &prototypes, tags: &tags, entries: &entries, with_offsets };
            let function = body::read(&mut cursor, &scope, header, pending.name, &pending.params, &mut verifier)?;
            for &(label, _) in &function.labels {
                module.globals.symbols.info_mut(label).linkage = Linkage::Private;
            }
            module.functions.push(function);
        }
        if with_offsets {
            module.strip_debug();
        }
        Ok(module)
    }
}

/// Reads one attribute of a symbol, and returns whether there was one.
fn symbol_attribute(cursor: &mut Cursor, symbols: &mut Symbols, symbol: Symbol) -> Result<bool> {
    let (info, word) = (symbols.info_mut(symbol), cursor.peek_word());
    let start = cursor.at;
    cursor.next();
    let mut name = || match cursor.string()? {
        name if name.is_empty() || name.contains(&0) => cursor.previous().error("a name cannot be empty or hold a NUL"),
        name => Ok(Some(name.into())),
    };
    match word {
        "section" => info.section = name()?,
        "comdat" => info.comdat = name()?,
        "align" => info.align = cursor.alignment()?,
        "dso_local" => info.dso_local = true,
        "dll_import" => info.dll = Some(crate::symbol::DllStorage::Import),
        "dll_export" => info.dll = Some(crate::symbol::DllStorage::Export),
        "constant" => info.constant = true,
        "unnamed_address" => info.unnamed_address = true,
        "used" => info.used = true,
        "retain" => (info.used, info.retain) = (true, true),
        "zero_fill" => info.zero_fill = true,
        "prefix" => info.prefix = Some(cursor.string()?.into()),
        "call_error" | "call_warning" => {
            info.objection = Some(Box::new(Objection { is_error: word == "call_error", note: cursor.utf8_string()? }));
        }
        _ if let Some(linkage) = words::LINKAGES.value(word) => info.linkage = linkage,
        _ if let Some(visibility) = words::VISIBILITIES.value(word) => info.visibility = visibility,
        _ if let Some(model) = words::TLS_MODELS.value(word) => info.tls = model,
        _ => cursor.at = start,
    }
    Ok(cursor.at != start)
}
