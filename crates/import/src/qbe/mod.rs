//! Reads QBE's intermediate language. `docs/qbe.md` says where Chordal differs from QBE.
//!
//! Definitions are read in one pass. A function is first parsed whole, and then built in dominance order.

mod build;
mod data;
mod instruction;
mod lexer;
mod meaning;
mod operation;
mod parse;
mod types;

use chordal_ir::symbol::{Linkage, SymbolKind, TlsModel};
use chordal_ir::{Arch, DataLayout, Diagnostic, Module, Symbol, Target};
use lexer::{Lexer, Result, Token};

/// Reads a module for `target`, or else for the host.
pub fn read(text: &[u8], target: Option<Arch>) -> std::result::Result<Module, Diagnostic> {
    read_module(text, target, false)
}

/// Like [`read`], with [offsets into the text](chordal_ir::Function::text_offset) for positions.
pub fn read_with_offsets(text: &[u8], target: Option<Arch>) -> std::result::Result<Module, Diagnostic> {
    read_module(text, target, true)
}

fn read_module(text: &[u8], target: Option<Arch>, with_offsets: bool) -> std::result::Result<Module, Diagnostic> {
    let arch = target.or_else(Arch::host).filter(|arch| arch.pointer_bytes() == 8);
    let arch = arch.ok_or_else(|| Diagnostic::new(0..0, "QBE's language is for 64-bit targets only"))?;
    let mut reader = Reader {
        module: Module::new(arch),
        types: types::Types::new(DataLayout::of(Target::of(arch).abi)),
        file: None,
        far: Vec::new(),
        shared: Default::default(),
        with_offsets,
    };
    Lexer::new(text).and_then(|mut lexer| reader.definitions(&mut lexer)).map_err(|fault| *fault)?;
    for symbol in reader.far {
        let info = reader.module.globals.symbols.info_mut(symbol);
        info.dso_local = false;
        info.tls = info.tls.map(|_| TlsModel::InitialExec);
    }
    meaning::impose(&mut reader.module);
    Ok(reader.module)
}

/// What lasts from one definition to the next.
struct Reader {
    module: Module,
    types: types::Types,
    /// The source file that `dbgloc` refers to.
    file: Option<u32>,
    /// The symbols that code names as `extern`.
    far: Vec<Symbol>,
    /// The undefined symbols that code has named without `thread`.
    shared: hashbrown::HashSet<Symbol>,
    with_offsets: bool,
}

/// What may precede a definition.
#[derive(Default)]
struct Prefix {
    exported: bool,
    thread: bool,
    common: bool,
    section: Option<Vec<u8>>,
    /// The letters of the section's flags, if they are given.
    flags: Option<Vec<u8>>,
}

impl Prefix {
    /// The first flag that a symbol of this kind cannot be given. Merging is only ever allowed, never demanded.
    fn refused_flag(&self, kind: SymbolKind) -> Option<u8> {
        let is_text = self.section.as_ref().is_some_and(|name| name == b".text" || name.starts_with(b".text."));
        let is_met = |flag: &u8| match flag {
            b'x' => kind == SymbolKind::Function || is_text,
            b'w' => kind == SymbolKind::Variable,
            b'T' => self.thread,
            _ => b"aMSR".contains(flag),
        };
        self.flags.as_ref()?.iter().copied().find(|flag| !is_met(flag))
    }
}

impl Reader {
    fn definitions(&mut self, lexer: &mut Lexer<'_>) -> Result<()> {
        let mut prefix = Prefix::default();
        loop {
            let span = lexer.span();
            match lexer.next()? {
                Token::Newline => {}
                Token::Word(b"export") => prefix.exported = true,
                Token::Word(b"thread") => prefix.thread = true,
                Token::Word(b"common") => prefix.common = true,
                Token::Word(b"section") => {
                    let (span, name) = (lexer.span(), lexer.string()?);
                    if name.is_empty() || name.contains(&0) {
                        return lexer::fail(span, "a section's name is not empty, and has no zero byte");
                    }
                    prefix.section = Some(name);
                    if let Token::String(_) = lexer.peek() {
                        prefix.flags = Some(lexer.string()?);
                    }
                }
                Token::Word(b"function") if prefix.thread => return lexer::fail(span, "only data can be thread-local"),
                Token::Word(b"function") => {
                    let parsed = parse::function(self, lexer, &std::mem::take(&mut prefix))?;
                    let function =
                        build::function(&parsed, self.module.word(), self.with_offsets.then_some(span.start))?;
                    self.module.functions.push(function);
                }
                Token::Word(b"data") => data::read(self, lexer, &std::mem::take(&mut prefix))?,
                _ if prefix.exported || prefix.thread || prefix.common || prefix.section.is_some() => {
                    return lexer::fail(span, "expected `function` or `data`");
                }
                Token::Word(b"type") => self.types.define(lexer)?,
                Token::Word(b"dbgfile") => {
                    self.module.descriptions = (!self.with_offsets).then(Default::default);
                    self.file = Some(self.module.files.len() as u32);
                    self.module.files.push(String::from_utf8_lossy(&lexer.string()?).into_owned());
                }
                Token::End => return Ok(()),
                _ => return lexer::fail(span, "expected `function`, `data` or `type`"),
            }
        }
    }

    /// Reads a symbol's name. Until it is defined, nothing says what kind of symbol it is.
    fn symbol(&mut self, lexer: &mut Lexer<'_>) -> Result<Symbol> {
        Ok(self.module.globals.symbols.declare(&lexer.global()?, SymbolKind::Function))
    }

    /// Reads the name of a symbol that is being defined.
    fn define(&mut self, lexer: &mut Lexer<'_>, kind: SymbolKind, prefix: &Prefix) -> Result<Symbol> {
        let span = lexer.span();
        let symbol = self.symbol(lexer)?;
        let info = self.module.globals.symbols.info_mut(symbol);
        if info.defined {
            return lexer::fail(span, format!("`${}` is defined twice", info.display_name()));
        }
        if info.tls.is_some() && !prefix.thread {
            return lexer::fail(
                span,
                format!("`${}` was used as `thread`, but is not thread-local", info.display_name()),
            );
        }
        if prefix.thread && self.shared.contains(&symbol) {
            return lexer::fail(
                span,
                format!("`${}` is thread-local, but was used without `thread`", info.display_name()),
            );
        }
        if let Some(flag) = prefix.refused_flag(kind) {
            let (flag, name) = (flag.escape_ascii(), info.display_name());
            return lexer::fail(span, format!("the section flag `{flag}` is not supported for `${name}`"));
        }
        info.linkage = match prefix {
            Prefix { common: true, exported: true, .. } => Linkage::Common,
            Prefix { exported: true, .. } => Linkage::External,
            _ if info.name().starts_with(b".L") => Linkage::Private,
            _ => Linkage::Internal,
        };
        (info.kind, info.defined, info.dso_local) = (kind, true, true);
        info.tls = prefix.thread.then_some(TlsModel::LocalExec);
        info.section = prefix.section.as_deref().map(Into::into);
        // What is put in a section by name is there for the linker or the loader to find.
        info.used = info.section.is_some();
        info.retain = prefix.flags.as_ref().is_some_and(|flags| flags.contains(&b'R'));
        let is_read_only = prefix.flags.as_ref().is_some_and(|flags| !flags.contains(&b'w'));
        info.constant = is_read_only || info.section.as_ref().is_some_and(|name| name.starts_with(b".rodata"));
        Ok(symbol)
    }
}
