//! What the names and numbers at the level of the module stand for.

use super::attributes::Groups;
use super::cursor::{Cursor, Search, unescape};
use super::metadata::{self, Nodes};
use super::skim::{Item, Items};
use super::types::TypeNames;
use crate::llvm::fault::Result;
use crate::llvm::scope::{GlobalId, Name, Scope};
use crate::llvm::types::Types;
use chordal_ir::symbol::{SymbolKind, Symbols};
use chordal_ir::{Module, Symbol};
use hashbrown::{HashMap, HashSet};

/// A block whose address is taken.
pub struct Label<'t> {
    pub name: &'t [u8],
    /// Where it is first mentioned.
    pub at: usize,
    pub symbol: Symbol,
}

pub struct ModuleNames<'t> {
    pub text: &'t [u8],
    pub scope: Scope<'t>,
    pub types: TypeNames<'t>,
    pub groups: Groups,
    pub nodes: Nodes,
    /// The labels of each function that has any.
    pub labels: HashMap<Symbol, Vec<Label<'t>>>,
    pub unmerged_comdats: HashSet<&'t [u8]>,
    label_symbols: HashMap<(Symbol, &'t [u8]), Symbol>,
    globals: HashMap<&'t [u8], GlobalId>,
}

impl<'t> ModuleNames<'t> {
    pub fn new(
        text: &'t [u8],
        items: &Items<'t>,
        types: &mut Types,
        with_offsets: bool,
        module: &mut Module,
    ) -> Result<Self> {
        let types = TypeNames::define(text, &items.types, types)?;
        let groups = Groups::new(text, &items.attribute_groups, module.target)?;
        let (nodes, metadata) = metadata::read(text, items)?;
        Ok(ModuleNames {
            text,
            scope: Scope::new(metadata, with_offsets, module)?,
            types,
            groups,
            nodes,
            labels: HashMap::new(),
            unmerged_comdats: items.unmerged_comdats.iter().copied().collect(),
            label_symbols: HashMap::new(),
            globals: HashMap::with_capacity(items.globals.len() + items.functions.len()),
        })
    }

    /// Declares the variables and the functions.
    pub fn declare_all(&mut self, items: &Items<'t>, module: &mut Module) -> Result<[Vec<GlobalId>; 2]> {
        let mut declare = |items: &[Item<'t>], kind| -> Result<Vec<_>> {
            items.iter().map(|item| self.declare(item, kind, &mut module.globals.symbols)).collect()
        };
        let variables = declare(&items.globals, SymbolKind::Variable)?;
        let functions = declare(&items.functions, SymbolKind::Function)?;
        let groups = items.attribute_groups.iter().filter_map(|&(number, _)| self.groups.numbered(number));
        self.scope.declare_helpers(functions.iter().copied(), groups, module)?;
        Ok([variables, functions])
    }

    fn declare(&mut self, item: &Item<'t>, kind: SymbolKind, symbols: &mut Symbols) -> Result<GlobalId> {
        let (cursor, at) = (Cursor::new(self.text, item.name_at), item.name_at);
        let (is_numbered, has_body) = (cursor.digits(at + 1).is_some(), item.body.is_some());
        let id = self.scope.declare(Name { name: unescape(item.name), is_numbered, kind, has_body, at }, symbols)?;
        if self.globals.insert(item.name, id).is_some() { defined_twice(&cursor, at) } else { Ok(id) }
    }

    /// Gives a symbol to the block of each `blockaddress`. A malformed one is left for its reader to report.
    pub fn declare_labels(&mut self, symbols: &mut Symbols) -> Result<()> {
        const KEYWORD: &[u8] = b"blockaddress";
        let mut search = Search::new(self.text, 0);
        for at in memchr::memmem::find_iter(self.text, KEYWORD) {
            if search.is_code(at)
                && let Ok(key @ (function, name)) =
                    self.read_block_name(&mut Cursor::new(self.text, at + KEYWORD.len()))
                && !self.label_symbols.contains_key(&key)
            {
                let symbol = self.scope.declare_label(function, name, at, symbols)?;
                self.label_symbols.insert(key, symbol);
                self.labels.entry(function).or_default().push(Label { name, at, symbol });
            }
        }
        Ok(())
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

    /// The global of a name, given without its `@`.
    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<GlobalId> {
        self.globals.get(name).copied()
    }

    /// Reads `@name`.
    #[inline]
    pub fn global(&self, cursor: &mut Cursor) -> Result<GlobalId> {
        let at = cursor.at;
        match self.find(cursor.name(b'@')?) {
            Some(id) => Ok(id),
            None => cursor.fail_at(at, format!("`{}` is neither defined nor declared", cursor.token(at))),
        }
    }

    /// Reads the `@name` of something that has an address.
    #[inline]
    pub fn symbol(&self, cursor: &mut Cursor) -> Result<Symbol> {
        let at = cursor.at;
        self.scope.address(self.global(cursor)?, at)
    }
}

pub fn defined_twice<T>(cursor: &Cursor, at: usize) -> Result<T> {
    cursor.fail_at(at, format!("`{}` is defined twice", cursor.token(at)))
}
