//! What initialisers and function bodies refer to at the level of the module.
//!
//! Every symbol that a body can need is declared here beforehand, labels and the C library's functions included, so
//! that bodies only ever read the symbol table.

use super::attributes::{AVX_REFUSAL, FunctionAttributes, Text};
use super::fault::{Result, fail};
use super::intrinsics::{self, Overload};
use super::metadata::{Metadata, NodeId};
use super::module_flags::Flags;
use super::{alias, debug};
use chordal_ir::symbol::{Linkage, SymbolKind, Symbols};
use chordal_ir::{AliasTag, Declaration, Module, Symbol, Target};
use std::borrow::Cow;

/// A variable, an alias or a function, by the order of their declaration.
#[derive(Clone, Copy)]
pub struct GlobalId(u32);

/// What a name with an `@` stands for.
pub enum Global {
    Symbol(Symbol),
    /// A local function whose callers elsewhere would pass vectors in AVX registers, and whose address so must not leave.
    OnlyCalled(Symbol),
    Intrinsic(Box<Overload>),
    /// An intrinsic that is not supported, or one of LLVM's special variables.
    Reserved,
}

/// What is known of a global before any type is.
pub struct Name<'t> {
    /// Its number, if it has no name.
    pub name: Cow<'t, [u8]>,
    pub is_numbered: bool,
    pub kind: SymbolKind,
    pub has_body: bool,
    pub at: usize,
}

pub struct Scope<'t> {
    pub target: Target,
    pub metadata: Metadata<'t>,
    pub flags: Flags,
    /// Positions are places in the input, and debug information is left out.
    pub with_offsets: bool,
    /// A compilation unit asks for more debug information than positions.
    pub is_described: bool,
    /// Each `!dbg` of a variable.
    pub described_variables: Vec<(NodeId, Symbol)>,
    /// A function has a stack canary. `no_stack_protector` shows only in that another lacks one.
    pub has_protection: bool,
    /// What is declared of each function, by the number of its symbol.
    pub(super) callees: Vec<Option<Declaration>>,
    tags: Vec<AliasTag>,
    globals: Vec<Global>,
    names: Vec<Cow<'t, [u8]>>,
    first_label: usize,
}

impl<'t> Scope<'t> {
    pub fn new(metadata: Metadata<'t>, with_offsets: bool, module: &mut Module) -> Result<Self> {
        Ok(Scope {
            target: module.target,
            flags: Flags::read(&metadata, module)?,
            tags: alias::read_tags(&metadata, module),
            with_offsets,
            is_described: !with_offsets && debug::is_wanted(&metadata),
            metadata,
            described_variables: Vec::new(),
            has_protection: false,
            callees: Vec::new(),
            globals: Vec::new(),
            names: Vec::new(),
            first_label: usize::MAX,
        })
    }

    /// Variables come first, then aliases, then functions.
    pub fn declare(&mut self, declared: Name<'t>, symbols: &mut Symbols) -> Result<GlobalId> {
        let Name { name, is_numbered, kind, has_body, at } = declared;
        let global = if name.starts_with(b"llvm.") && !has_body {
            Global::Reserved
        } else if is_numbered {
            Global::Symbol(symbols.declare(&[b"__unnamed_", &*name].concat(), kind))
        } else {
            // A leading 1 tells LLVM not to decorate the name.
            let name =
                &*name.strip_prefix(b"\x01").map_or(name[..].into(), |linked| self.target.format.symbol_named(linked));
            if name.is_empty() || memchr::memchr(0, name).is_some() {
                return fail(at, "a symbol's name cannot be empty or hold a NUL byte");
            }
            Global::Symbol(symbols.declare(name, kind))
        };
        self.globals.push(global);
        self.names.push(name);
        Ok(GlobalId(self.globals.len() as u32 - 1))
    }

    /// Follows the last [`Scope::declare`]. Finds the intrinsics among `functions`, and declares what stands in for
    /// them, and for a trap under any of these `attributes`.
    pub fn declare_helpers<'a>(
        &mut self,
        functions: impl Iterator<Item = GlobalId>,
        attributes: impl Iterator<Item = &'a FunctionAttributes>,
        module: &mut Module,
    ) -> Result<()> {
        self.callees.resize(module.globals.symbols.len(), None);
        for id in functions {
            if let Global::Reserved = self.global(id)
                && let Some(overload) = intrinsics::find(self.name(id), module.target)
            {
                let helper = overload.declare_helper(module);
                self.globals[id.0 as usize] = Global::Intrinsic(Box::new(Overload { helper, ..overload }));
            }
        }
        for (name, at) in attributes.filter_map(|attributes| attributes.text(Text::TrapFunction)) {
            module.globals.symbols.declare(&checked_name(name, "function", at)?, SymbolKind::Function);
        }
        self.first_label = module.globals.symbols.len();
        Ok(())
    }

    /// Gives a symbol to a block whose address is taken. This follows the headers of all functions.
    pub fn declare_label(&self, function: Symbol, block: &[u8], at: usize, symbols: &mut Symbols) -> Result<Symbol> {
        if self.callee(function).is_none() || !symbols[function].defined {
            return fail(at, "the function of this block is not defined here");
        }
        let mut unique = [symbols[function].name(), b".label.", block].concat();
        while symbols.find(&unique).is_some() {
            unique.push(b'_');
        }
        let symbol = symbols.declare(&unique, SymbolKind::Label { function });
        let info = symbols.info_mut(symbol);
        (info.defined, info.linkage) = (true, Linkage::Private);
        Ok(symbol)
    }

    #[inline]
    pub fn global(&self, id: GlobalId) -> &Global {
        &self.globals[id.0 as usize]
    }

    /// Without its `@`.
    pub fn name(&self, id: GlobalId) -> &[u8] {
        &self.names[id.0 as usize]
    }

    /// With its `@`, for a message.
    pub fn display(&self, id: GlobalId) -> String {
        format!("@{}", String::from_utf8_lossy(self.name(id)))
    }

    /// The symbol of a global whose address is taken.
    #[inline]
    pub fn address(&self, id: GlobalId, at: usize) -> Result<Symbol> {
        match *self.global(id) {
            Global::Symbol(symbol) => Ok(symbol),
            Global::OnlyCalled(_) => fail(at, AVX_REFUSAL),
            _ => fail(at, format!("`{}` has no address", self.display(id))),
        }
    }

    pub(super) fn forbid_address(&mut self, function: GlobalId, symbol: Symbol) {
        self.globals[function.0 as usize] = Global::OnlyCalled(symbol);
    }

    /// The symbol of a global, unless its name is one of LLVM's own.
    #[inline]
    pub fn symbol(&self, id: GlobalId) -> Option<Symbol> {
        match *self.global(id) {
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

    /// The alias tag that a `!tbaa` names, if the node is one.
    #[inline]
    pub fn tag(&self, node: NodeId) -> Option<AliasTag> {
        self.tags.get(node.index())?.get()
    }
}

/// A name for a `kind` of thing in an object file.
pub fn checked_name(name: &[u8], kind: &str, at: usize) -> Result<Box<[u8]>> {
    if name.contains(&0) {
        return fail(at, format!("a {kind}'s name cannot hold a NUL byte"));
    }
    Ok(name.into())
}
