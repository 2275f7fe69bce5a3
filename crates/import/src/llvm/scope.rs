//! The module-level names that initialisers and function bodies refer to.
//!
//! Every symbol that a body can need is declared here beforehand, labels and the C library's functions included, so
//! that bodies only ever read the symbol table.

use super::attributes::{self, Groups};
use super::cursor::{Cursor, Result, Search, unescape};
use super::intrinsics::{self, Overload};
use super::metadata::Metadata;
use super::skim::{Item, Items};
use chordal_ir::symbol::{Linkage, SymbolKind, Symbols};
use chordal_ir::{Declaration, Module, Symbol};
use hashbrown::HashMap;

/// What a name with an `@` stands for.
#[derive(Clone, Copy)]
pub enum Global {
    Symbol(Symbol),
    /// A local function whose callers elsewhere would pass vectors in AVX registers, and whose address so must not leave.
    OnlyCalled(Symbol),
    Intrinsic(Overload),
    /// An intrinsic that is not supported, or one of LLVM's special variables.
    Reserved,
}

/// A block whose address is taken.
pub struct Label<'t> {
    pub name: &'t [u8],
    /// Where it is first mentioned.
    pub at: usize,
    pub symbol: Symbol,
}

pub struct Scope<'t> {
    pub text: &'t [u8],
    pub groups: Groups,
    pub metadata: Metadata<'t>,
    pub debug: super::debug::Tables,
    /// What is declared of each function, by the number of its symbol.
    pub callees: Vec<Option<Declaration>>,
    /// The labels of each function that has any, in the order of their mention.
    pub labels: HashMap<Symbol, Vec<Label<'t>>>,
    pub unmerged_comdats: hashbrown::HashSet<&'t [u8]>,
    first_label: usize,
    label_symbols: HashMap<(Symbol, &'t [u8]), Symbol>,
    names: HashMap<&'t [u8], Global>,
}

impl<'t> Scope<'t> {
    pub fn new(text: &'t [u8], items: &Items<'t>, module: &mut Module) -> Result<Self> {
        module.globals.source_name.clone_from(&items.source_name);
        module.globals.assembly.clone_from(&items.assembly);
        let mut scope = Scope {
            text,
            groups: attributes::read_groups(text, &items.attribute_groups, module.target)?,
            metadata: Metadata::read(text, items, module)?,
            debug: Default::default(),
            callees: Vec::new(),
            labels: HashMap::new(),
            unmerged_comdats: items.unmerged_comdats.iter().copied().collect(),
            first_label: 0,
            label_symbols: HashMap::new(),
            names: HashMap::with_capacity(items.globals.len() + items.functions.len()),
        };
        for (items, kind) in [(&items.globals, SymbolKind::Variable), (&items.functions, SymbolKind::Function)] {
            for item in items {
                scope.declare(item, kind, &mut module.globals.symbols)?;
            }
        }
        scope.callees.resize(module.globals.symbols.len(), None);
        for item in items.functions.iter().filter(|item| item.body.is_none()) {
            if let Some(overload) = intrinsics::find(item.name, module.target) {
                let helper = overload.declare_helper(module);
                scope.names.insert(item.name, Global::Intrinsic(Overload { helper, ..overload }));
            }
        }
        for &at in &scope.groups.trap_functions {
            module.globals.symbols.declare(&read_name(&mut Cursor::new(text, at), "function")?, SymbolKind::Function);
        }
        scope.first_label = module.globals.symbols.len();
        scope.declare_labels(&mut module.globals.symbols);
        Ok(scope)
    }

    fn declare(&mut self, item: &Item<'t>, kind: SymbolKind, symbols: &mut Symbols) -> Result<()> {
        let cursor = Cursor::new(self.text, item.name_at);
        let name = unescape(item.name);
        let global = if name.starts_with(b"llvm.") && item.body.is_none() {
            Global::Reserved
        } else if cursor.digits(item.name_at + 1).is_some() {
            Global::Symbol(symbols.declare(&[b"__unnamed_", &*name].concat(), kind))
        } else {
            // A leading 1 tells LLVM not to decorate the name, which ELF never does anyway.
            let name = name.strip_prefix(b"\x01").unwrap_or(&name);
            if name.is_empty() || name.contains(&0) {
                return cursor.fail_at(cursor.at, "a symbol's name cannot be empty or hold a NUL byte");
            }
            Global::Symbol(symbols.declare(name, kind))
        };
        match self.names.insert(item.name, global) {
            Some(_) => defined_twice(&cursor, item.name_at),
            None => Ok(()),
        }
    }

    /// Gives a symbol to the block of each `blockaddress`. A malformed one is left for its reader to report.
    fn declare_labels(&mut self, symbols: &mut Symbols) {
        const KEYWORD: &[u8] = b"blockaddress";
        let mut search = Search::new(self.text, 0);
        for at in memchr::memmem::find_iter(self.text, KEYWORD) {
            if search.is_code(at)
                && let Ok(key @ (function, name)) =
                    self.read_block_name(&mut Cursor::new(self.text, at + KEYWORD.len()))
                && !self.label_symbols.contains_key(&key)
            {
                let mut unique = [symbols[function].name(), b".label.", name].concat();
                while symbols.find(&unique).is_some() {
                    unique.push(b'_');
                }
                let symbol = symbols.declare(&unique, SymbolKind::Label { function });
                let info = symbols.info_mut(symbol);
                (info.defined, info.linkage) = (true, Linkage::Private);
                self.label_symbols.insert(key, symbol);
                self.labels.entry(function).or_default().push(Label { name, at, symbol });
            }
        }
    }

    fn read_block_name(&self, cursor: &mut Cursor<'t>) -> Result<(Symbol, &'t [u8])> {
        cursor.expect(b'(')?;
        let function = self.symbol(cursor)?;
        cursor.expect(b',')?;
        let block = cursor.name(b'%')?;
        cursor.expect(b')').map(|()| (function, block))
    }

    /// Reads what follows `blockaddress`.
    pub fn label(&self, cursor: &mut Cursor<'t>) -> Result<Symbol> {
        let at = cursor.at;
        let label = self.label_symbols.get(&self.read_block_name(cursor)?);
        label.copied().ok_or_else(|| cursor.fault_at(at, "a string before this `blockaddress` is not closed"))
    }

    /// What a name stands for, given without its `@`.
    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<Global> {
        self.names.get(name).copied()
    }

    /// Reads `@name`.
    #[inline]
    pub fn global(&self, cursor: &mut Cursor<'t>) -> Result<Global> {
        let at = cursor.at;
        match self.find(cursor.name(b'@')?) {
            Some(global) => Ok(global),
            None => cursor.fail_at(at, format!("`{}` is neither defined nor declared", cursor.token(at))),
        }
    }

    /// Reads the `@name` of something that has an address.
    #[inline]
    pub fn symbol(&self, cursor: &mut Cursor<'t>) -> Result<Symbol> {
        let at = cursor.at;
        match self.global(cursor)? {
            Global::Symbol(symbol) => Ok(symbol),
            Global::OnlyCalled(_) => cursor.fail_at(at, attributes::AVX_REFUSAL),
            _ => cursor.fail_at(at, format!("`{}` has no address", cursor.token(at))),
        }
    }

    pub fn forbid_address(&mut self, function: &Item<'t>, symbol: Symbol) {
        self.names.insert(function.name, Global::OnlyCalled(symbol));
    }

    /// The symbol of a module-level item, unless its name is one of LLVM's own.
    pub fn symbol_of(&self, item: &Item) -> Option<Symbol> {
        match self.names[item.name] {
            Global::Symbol(symbol) | Global::OnlyCalled(symbol) => Some(symbol),
            _ => None,
        }
    }

    /// Labels are declared after all other symbols.
    pub fn is_label(&self, symbol: Symbol) -> bool {
        symbol.index() >= self.first_label
    }

    #[inline]
    pub fn callee(&self, symbol: Symbol) -> Option<&Declaration> {
        self.callees.get(symbol.index())?.as_ref()
    }
}

pub fn defined_twice<T>(cursor: &Cursor, at: usize) -> Result<T> {
    cursor.fail_at(at, format!("`{}` is defined twice", cursor.token(at)))
}

/// Reads a string that names a `kind` of thing in an object file.
pub fn read_name(cursor: &mut Cursor, kind: &str) -> Result<Box<[u8]>> {
    let (at, name) = (cursor.at, cursor.string()?);
    if name.contains(&0) {
        return cursor.fail_at(at, format!("a {kind}'s name cannot hold a NUL byte"));
    }
    Ok(name.into())
}
