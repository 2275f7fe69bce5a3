//! What the linker sees: named symbols and the data behind them. The IR and the outputs share this vocabulary.

use crate::Table;
use hashbrown::{DefaultHashBuilder, HashTable};
use std::hash::BuildHasher;
use std::ops::Index;

crate::handle! {
    /// A function, variable, alias or address-taken block of a module.
    pub struct Symbol = "sym"
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Variable,
    /// Another name for the address `target + offset`.
    Alias {
        target: Symbol,
        offset: i64,
    },
    /// A function whose address the dynamic linker gets by calling `resolver`.
    Indirect {
        resolver: Symbol,
    },
    /// A block of `function` whose address is taken.
    Label {
        function: Symbol,
    },
}

/// How a symbol meets others of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    /// Local to the module.
    Internal,
    /// Local to the module, and left out of the object's symbol table.
    Private,
    /// A definition that another may replace, or a reference that may stay null.
    Weak,
    /// Like `Weak`, but all definitions are equivalent, so that this one may be inlined.
    WeakOdr,
    /// Like `Weak`, and dropped when unused.
    LinkOnce,
    /// Like `WeakOdr`, and dropped when unused.
    LinkOnceOdr,
    /// A zeroed variable that the linker merges.
    Common,
    /// Defined elsewhere. The body here is only for the optimiser, and is never emitted.
    AvailableExternally,
}

/// Who outside the linked file sees a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// How a symbol crosses the border of a DLL. Only Windows has those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DllStorage {
    /// It is in another DLL, and code finds its address in the import table.
    Import,
    /// The linker lists it among the exports.
    Export,
}

/// How code finds a thread-local variable, from the most general way to the fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

/// What precedes the name of a function or a variable of the C runtime that Chordal itself refers to. It keeps the
/// helper `memset` apart from whatever the module calls `memset`.
pub const HELPER_PREFIX: &str = "chordal.runtime.";

/// Mach-O puts `_` before each name. One that starts with this byte loses that instead, as in LLVM IR.
pub const VERBATIM_MARK: u8 = 1;

/// A symbol's name and attributes.
#[derive(Clone, Debug, PartialEq)]
pub struct SymbolInfo {
    /// Any bytes but NUL. Change it only through [`Symbols`].
    name: Box<[u8]>,
    pub kind: SymbolKind,
    /// Whether this module defines it.
    pub defined: bool,
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// The definition is known to end up in the same linked file as this module.
    pub dso_local: bool,
    pub dll: Option<DllStorage>,
    /// A variable that is never written.
    pub constant: bool,
    /// Nothing depends on the address being distinct, so equal constants may be merged.
    pub unnamed_address: bool,
    /// Kept although nothing refers to it.
    pub used: bool,
    /// Used, and kept by a linker that drops unused sections too.
    pub retain: bool,
    pub tls: Option<TlsModel>,
    /// In bytes; a power of two.
    pub align: u32,
    pub section: Option<Box<[u8]>>,
    /// Its `section` is one of zeros, which take no room in the file.
    pub zero_fill: bool,
    /// The name of its COMDAT group.
    pub comdat: Option<Box<[u8]>>,
    pub objection: Option<Box<Objection>>,
    /// The bytes that lie just before a function's code.
    pub prefix: Option<Box<[u8]>>,
}

/// What to say of a call of some function that the optimiser has not removed: C's attributes `error` and `warning`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objection {
    pub is_error: bool,
    pub note: String,
}

impl SymbolInfo {
    /// Whether the definition in this module, or one that means the same, is the one that the program will use.
    pub fn is_final(&self) -> bool {
        self.defined && !matches!(self.linkage, Linkage::Weak | Linkage::LinkOnce | Linkage::Common)
    }

    /// Whether the program will use this very definition, and not a copy from another module.
    pub fn is_exact(&self) -> bool {
        self.defined && matches!(self.linkage, Linkage::External | Linkage::Internal | Linkage::Private)
    }

    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// The C runtime's name for it, if it is a [helper](HELPER_PREFIX).
    pub fn helper_name(&self) -> Option<&[u8]> {
        self.name.strip_prefix(HELPER_PREFIX.as_bytes()).filter(|_| !self.defined)
    }

    /// The name that the linker knows it by.
    pub fn link_name(&self) -> &[u8] {
        self.helper_name().unwrap_or(&self.name)
    }

    /// The name, for a message.
    pub fn display_name(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.name)
    }

    /// Whether only this module can name it.
    pub fn is_local(&self) -> bool {
        matches!(self.linkage, Linkage::Internal | Linkage::Private)
    }

    /// Whether this module defines it for others.
    pub fn is_exported(&self) -> bool {
        self.defined && !self.is_local() && self.linkage != Linkage::AvailableExternally
    }

    /// Whether its address may be null.
    pub fn is_weak_reference(&self) -> bool {
        !self.defined && self.linkage == Linkage::Weak
    }

    /// Whether code may reach it relative to the program counter, rather than through the GOT.
    pub fn is_near(&self) -> bool {
        (self.is_local() || self.dso_local || self.visibility != Visibility::Default) && !self.is_weak_reference()
    }
}

/// The symbols of a module, in the order of their declaration. Names are unique.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    infos: Table<Symbol, SymbolInfo>,
    by_name: HashTable<Symbol>,
    hasher: DefaultHashBuilder,
}

impl Symbols {
    /// Whether `symbol` is an alias or an indirect function that leads back to itself, or to an undefined symbol.
    pub fn leads_nowhere(&self, symbol: Symbol) -> bool {
        let next = |&at: &Symbol| match self[at].kind {
            SymbolKind::Alias { target, .. } | SymbolKind::Indirect { resolver: target } => Some(target),
            _ => None,
        };
        std::iter::successors(next(&symbol), next).take(MOST_ALIASES + 1).any(|at| at == symbol || !self[at].defined)
    }

    /// The symbol called `name`. If there is none, declares an undefined external one of this kind.
    pub fn declare(&mut self, name: &[u8], kind: SymbolKind) -> Symbol {
        if let Some(known) = self.find(name) {
            return known;
        }
        let symbol = self.infos.push(SymbolInfo {
            name: name.into(),
            kind,
            defined: false,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dso_local: false,
            dll: None,
            constant: false,
            unnamed_address: false,
            used: false,
            retain: false,
            tls: None,
            align: 1,
            section: None,
            zero_fill: false,
            comdat: None,
            objection: None,
            prefix: None,
        });
        let Self { infos, by_name, hasher } = self;
        by_name.insert_unique(hasher.hash_one(name), symbol, |&other| hasher.hash_one(infos[other].name()));
        symbol
    }

    /// Gives a symbol a name that no other has.
    pub fn rename(&mut self, symbol: Symbol, name: &[u8]) {
        debug_assert!(self.find(name).is_none());
        let Self { infos, by_name, hasher } = self;
        let old = by_name.find_entry(hasher.hash_one(infos[symbol].name()), |&other| other == symbol);
        old.expect("each symbol is listed by its name").remove();
        infos[symbol].name = name.into();
        by_name.insert_unique(hasher.hash_one(name), symbol, |&other| hasher.hash_one(infos[other].name()));
    }

    /// Gives a symbol all that `info` says, but for its name.
    pub fn replace(&mut self, symbol: Symbol, info: SymbolInfo) {
        let name = std::mem::take(&mut self.infos[symbol].name);
        self.infos[symbol] = SymbolInfo { name, ..info };
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<Symbol> {
        self.by_name.find(self.hasher.hash_one(name), |&symbol| self.infos[symbol].name() == name).copied()
    }

    /// The module's own symbol of the name that the linker knows `helper` by.
    pub fn namesake(&self, helper: Symbol) -> Option<Symbol> {
        self.find(self[helper].helper_name()?)
    }

    pub fn info_mut(&mut self, symbol: Symbol) -> &mut SymbolInfo {
        &mut self.infos[symbol]
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Symbol, &SymbolInfo)> + ExactSizeIterator {
        self.infos.iter()
    }

    pub fn len(&self) -> usize {
        self.infos.len()
    }

    pub fn is_empty(&self) -> bool {
        self.infos.is_empty()
    }
}

impl Index<Symbol> for Symbols {
    type Output = SymbolInfo;
    #[inline]
    fn index(&self, symbol: Symbol) -> &SymbolInfo {
        &self.infos[symbol]
    }
}

/// A variable's initial contents. Bytes that nothing covers are zero, and cost nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Data {
    pub size: u64,
    /// Runs of bytes with their offsets, ascending and disjoint.
    pub runs: Vec<(u64, Vec<u8>)>,
    /// Ascending and disjoint. The bytes under them are zero.
    pub addresses: Vec<DataAddress>,
}

impl Data {
    /// One byte, without what an address would add to it.
    pub fn byte_at(&self, offset: u64) -> u8 {
        let run = self.runs[..self.runs.partition_point(|run| run.0 <= offset)].last();
        run.and_then(|(start, bytes)| bytes.get((offset - start) as usize).copied()).unwrap_or(0)
    }

    pub fn is_zero(&self) -> bool {
        self.addresses.is_empty() && self.runs.iter().all(|(_, bytes)| bytes.iter().all(|&byte| byte == 0))
    }

    /// Whether the dynamic linker has to fill in an address.
    pub fn needs_relocation(&self) -> bool {
        self.addresses.iter().any(|address| address.minus.is_none())
    }
}

/// The value `target + addend - minus`, stored in `bytes` bytes at `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataAddress {
    pub offset: u64,
    pub bytes: u8,
    pub target: Symbol,
    pub addend: i64,
    /// The variable that holds this address, or a label in the same function as `target`.
    pub minus: Option<Symbol>,
}

/// The most aliases that may lie between a name and its definition.
pub const MOST_ALIASES: usize = 1000;

/// A function that runs before `main` or after it. Lower priorities are constructed first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Initializer {
    pub function: Symbol,
    pub priority: u16,
    /// Runs only if the linker keeps this symbol's COMDAT group.
    pub associated: Option<Symbol>,
}

bitflags::bitflags! {
    /// What an object tells the linker that it is fit for. A program gets only what all its objects are.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Protections: u8 {
        /// An indirect branch may only land on a mark: IBT on x86, and BTI on AArch64.
        const BRANCH_TARGETS = 1;
        const SIGNED_RETURNS = 1 << 1;
        /// The processor keeps a copy of each return address: SHSTK on x86, and GCS on AArch64.
        const SHADOW_STACK = 1 << 2;
    }
}

/// Everything in a module that the outputs need, apart from its code.
#[derive(Clone, Debug, Default)]
pub struct Globals {
    pub symbols: Symbols,
    /// The defined variables.
    pub variables: Vec<(Symbol, Data)>,
    pub constructors: Vec<Initializer>,
    pub destructors: Vec<Initializer>,
    /// File-level assembly.
    pub assembly: String,
    /// The name of the source file, for the object's symbol table.
    pub source_name: String,
    pub protections: Protections,
    /// The program runs code that it has written to its stack.
    pub executable_stack: bool,
}

/// What a landing pad does with an exception.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Handler {
    /// The pad runs even if no clause matches.
    pub cleanup: bool,
    pub clauses: Vec<Clause>,
}

impl Handler {
    /// Whether no exception passes it by.
    pub fn takes_all(&self) -> bool {
        self.clauses.iter().any(|clause| match clause {
            Clause::Catch(caught) => caught.is_none(),
            Clause::Filter(allowed) => allowed.is_empty(),
        })
    }
}

/// One test of an exception's type, by the symbols of type descriptions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Clause {
    /// Matches this type, or any for `None`.
    Catch(Option<Symbol>),
    /// Matches any type but these.
    Filter(Vec<Symbol>),
}
