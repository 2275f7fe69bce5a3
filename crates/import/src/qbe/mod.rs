//! Reads QBE's intermediate language. `docs/qbe.md` says where Chordal differs from QBE.
//!
//! Definitions are read in one pass. A function is first parsed whole, and then built in dominance order, through the
//! public builder.

mod build;
mod data;
mod instruction;
mod lexer;
mod meaning;
mod operation;
mod parse;
mod types;

use chordal_builder::{Builder, Global, Property};
use chordal_ir::symbol::{Linkage, SymbolKind, TlsModel};
use chordal_ir::{Arch, DataLayout, Diagnostic, Module, Target};
use hashbrown::HashMap;
use lexer::{Lexer, Result, Token};
use std::rc::Rc;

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
        builder: Builder::new(arch),
        types: types::Types::new(DataLayout::of(Target::of(arch).abi)),
        file: None,
        symbols: HashMap::new(),
        headers: with_offsets.then(Vec::new),
    };
    Lexer::new(text, chordal_ir::Target::of(arch).format)
        .and_then(|mut lexer| reader.definitions(&mut lexer))
        .map_err(|fault| *fault)?;
    reader.finish()
}

/// What lasts from one definition to the next.
struct Reader {
    builder: Builder,
    types: types::Types,
    /// The source file that `dbgloc` refers to.
    file: Option<Rc<str>>,
    symbols: HashMap<Global, Usage>,
    /// Where each function starts in the text, if positions are to be such offsets.
    headers: Option<Vec<usize>>,
}

/// What the text has said of a symbol so far.
#[derive(Default)]
struct Usage {
    defined_as: Option<SymbolKind>,
    is_thread_local: bool,
    /// Code has named it without `thread`.
    is_shared: bool,
    /// Code has named it as `extern`.
    is_far: bool,
    has_name_of_setjmp: bool,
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
    fn properties(&self, name: &[u8]) -> impl Iterator<Item = Property<'_>> {
        let linkage = match self {
            Prefix { common: true, exported: true, .. } => Linkage::Common,
            Prefix { exported: true, .. } => Linkage::External,
            _ if name.starts_with(b".L") => Linkage::Private,
            _ => Linkage::Internal,
        };
        let (section, flags) = (self.section.as_deref(), self.flags.as_deref());
        let is_read_only = flags.is_some_and(|flags| !flags.contains(&b'w'))
            || section.is_some_and(|name| name.starts_with(b".rodata"));
        let all = [
            Some(Property::Linkage(linkage)),
            self.thread.then_some(Property::ThreadLocal(TlsModel::LocalExec)),
            section.map(Property::Section),
            // What is put in a section by name is there for the linker or the loader to find.
            section.map(|_| Property::Used),
            flags.is_some_and(|flags| flags.contains(&b'R')).then_some(Property::Retain),
            is_read_only.then_some(Property::Constant),
        ];
        all.into_iter().flatten()
    }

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
                    self.headers.iter_mut().for_each(|headers| headers.push(span.start));
                    let built = build::function(&mut self.builder, &parsed, self.headers.is_some());
                    self.check(span).and(built)?;
                }
                Token::Word(b"data") => {
                    data::read(self, lexer, &std::mem::take(&mut prefix))?;
                    self.check(span)?;
                }
                _ if prefix.exported || prefix.thread || prefix.common || prefix.section.is_some() => {
                    return lexer::fail(span, "expected `function` or `data`");
                }
                Token::Word(b"type") => self.types.define(lexer)?,
                Token::Word(b"dbgfile") => {
                    self.file = Some(String::from_utf8_lossy(&lexer.string()?).into());
                    if self.headers.is_none() {
                        self.builder.debug_unit();
                    }
                }
                Token::End => return Ok(()),
                _ => return lexer::fail(span, "expected `function`, `data` or `type`"),
            }
        }
    }

    /// The builder's objection to a definition, if it has one.
    fn check(&self, span: std::ops::Range<usize>) -> Result<()> {
        self.builder.check().or_else(|misuse| lexer::fail(span, misuse.problem))
    }

    /// The symbol of a name. Until it is defined, nothing says what kind of symbol it is.
    fn symbol(&mut self, name: &[u8]) -> (Global, &mut Usage) {
        let global = self.builder.declare_symbol(name);
        let fresh = || Usage { has_name_of_setjmp: chordal_builder::RETURNS_TWICE.contains(&name), ..Usage::default() };
        (global, self.symbols.entry(global).or_insert_with(fresh))
    }

    /// Reads the name of a symbol that is being defined, and gives it too.
    fn define(&mut self, lexer: &mut Lexer<'_>, kind: SymbolKind, prefix: &Prefix) -> Result<(Global, Vec<u8>)> {
        let (span, name) = (lexer.span(), lexer.global()?.to_vec());
        let (global, usage) = self.symbol(&name);
        let shown = || String::from_utf8_lossy(&name);
        if usage.defined_as.is_some() {
            return lexer::fail(span, format!("`${}` is defined twice", shown()));
        }
        if usage.is_thread_local && !prefix.thread {
            return lexer::fail(span, format!("`${}` was used as `thread`, but is not thread-local", shown()));
        }
        if prefix.thread && usage.is_shared {
            return lexer::fail(span, format!("`${}` is thread-local, but was used without `thread`", shown()));
        }
        if let Some(flag) = prefix.refused_flag(kind) {
            let flag = flag.escape_ascii();
            return lexer::fail(span, format!("the section flag `{flag}` is not supported for `${}`", shown()));
        }
        usage.defined_as = Some(kind);
        usage.is_thread_local = prefix.thread;
        prefix.properties(&name).for_each(|property| self.builder.set_property(global, property));
        Ok((global, name))
    }

    fn finish(mut self) -> std::result::Result<Module, Diagnostic> {
        for (&global, usage) in &self.symbols {
            if usage.is_far {
                self.builder.set_property(global, Property::DsoLocal(false));
            }
            if usage.is_far && usage.is_thread_local {
                self.builder.set_property(global, Property::ThreadLocal(TlsModel::InitialExec));
            }
            self.builder.set_property(global, meaning::effects_of_calling(usage));
        }
        let mut module = self.builder.finish().map_err(|misuse| Diagnostic::new(0..0, misuse.problem))?;
        if let Some(headers) = self.headers {
            module.files.clear();
            for (function, header) in module.functions.iter_mut().zip(headers) {
                let position = function.add_text_offset(header);
                function.params().to_vec().into_iter().for_each(|param| function.set_position(param, position));
            }
        }
        Ok(module)
    }
}
