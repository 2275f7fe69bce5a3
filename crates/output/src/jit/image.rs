//! A unit that is loaded into this process.

use super::arena::{Pages, Request};
use super::heap::Block;
use super::layout::{Bases, Layout};
use super::link::Outside;
use super::relocate::Source;
use super::system::{self, Arguments};
use super::thread_local::{self, Origin, ThreadVariable};
use super::tools::{self, DebuggerEntry, Named};
use crate::{OutputError, Unit, contents};
use chordal_base::symbol::Symbols;
use chordal_base::{Symbol, Target};
use hashbrown::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// What a symbol stands for in this process.
#[derive(Clone)]
pub enum Binding {
    Address(usize),
    /// The address of an [`Entry`](super::Entry), and that of the word which it jumps through.
    Entry(usize, usize),
    ThreadLocal(ThreadVariable),
}

/// Loaded code and data. Dropping it frees them.
pub struct Image {
    extras: Option<Box<Extras>>,
    block: Block,
}

/// What few images have. A JIT may hold millions of the others.
#[derive(Default)]
struct Extras {
    debugger_entry: Option<DebuggerEntry>,
    /// The addresses of function pointers, by ascending priority.
    constructors: Vec<u64>,
    destructors: Vec<u64>,
    /// The slots that hold the address of a resolver, which is to be replaced by what it returns.
    unresolved_slots: Vec<u64>,
    thread_origin: Option<Arc<Origin>>,
    /// The code has their addresses.
    thread_variables: Vec<Arc<ThreadVariable>>,
}

impl Extras {
    fn has_initializers(&self) -> bool {
        !(self.constructors.is_empty() && self.destructors.is_empty() && self.unresolved_slots.is_empty())
    }

    fn own_thread_variable(&self, offset: u64) -> Option<Binding> {
        Some(Binding::ThreadLocal(ThreadVariable { origin: self.thread_origin.clone()?, offset }))
    }
}

struct Imports<'a> {
    symbols: &'a Symbols,
    find: &'a mut dyn FnMut(Symbol) -> Option<Binding>,
    extras: &'a mut Extras,
    entry_slots: HashMap<Symbol, u64>,
}

impl Outside for Imports<'_> {
    fn address(&mut self, symbol: Symbol) -> Option<u64> {
        let replacement = self.symbols[symbol].helper_name().and_then(thread_local::replacement);
        match replacement.map(Binding::Address).or_else(|| (self.find)(symbol))? {
            Binding::Address(address) => Some(address as u64),
            Binding::Entry(address, slot) => {
                self.entry_slots.insert(symbol, slot as u64);
                Some(address as u64)
            }
            Binding::ThreadLocal(_) => None,
        }
    }

    fn entry_slot(&self, symbol: Symbol) -> Option<u64> {
        self.entry_slots.get(&symbol).copied()
    }

    fn thread_words(&mut self, symbol: Symbol, offset: Option<u64>) -> Option<[u64; 2]> {
        let outside = if self.symbols[symbol].is_near() { None } else { (self.find)(symbol) };
        let binding = outside.or_else(|| self.extras.own_thread_variable(offset?))?;
        let Binding::ThreadLocal(variable) = binding else { return None };
        self.extras.thread_variables.push(Arc::new(variable));
        self.extras.thread_variables.last().map(|variable| variable.words())
    }
}

impl Image {
    /// Loads a unit with these symbols, and runs none of it.
    ///
    /// `find` is asked for each symbol that is referred to and not local. If it gives an address for one that the unit
    /// defines, references go there instead.
    pub fn load(
        layout: &Layout,
        symbols: &Symbols,
        pages: Pages,
        find: &mut dyn FnMut(Symbol) -> Option<Binding>,
    ) -> Result<Image, OutputError> {
        if Target::host() != Some(layout.target) {
            return Err(OutputError::NotHost(layout.target));
        }
        let block = Block::new(Request::new(pages, layout.code, layout.functions, layout.data))?;
        let mut image = Image { extras: None, block };
        let bases = image.bases();
        let addresses = |offsets: &[u64]| offsets.iter().map(|&offset| bases.address(offset)).collect();
        let slot = |&(symbol, _): &(Symbol, u64)| layout.table.slot(contents::Target::Symbol(symbol), Source::Slot);
        let mut extras = Extras {
            constructors: addresses(&layout.constructors),
            destructors: addresses(&layout.destructors),
            unresolved_slots: layout.indirect.iter().map(|each| bases.address(slot(each))).collect(),
            ..Extras::default()
        };
        if layout.homes.values().iter().flatten().any(|home| home.is_thread_local) {
            let data = bases.address(layout.thread_data.start)..bases.address(layout.thread_data.end);
            let (size, align) = (layout.thread_size, layout.thread_align);
            extras.thread_origin = Some(Arc::new(Origin::Image { data, size, align }));
        }
        let mut imports = Imports { symbols, find, extras: &mut extras, entry_slots: HashMap::new() };
        let unwind = layout.unwind.start as usize..layout.unwind.end as usize;
        image.block.fill(unwind, |code, data| layout.link(symbols, [code, data], bases, &mut imports))?;
        if extras.has_initializers() || extras.thread_origin.is_some() || !extras.thread_variables.is_empty() {
            image.extras = Some(Box::new(extras));
        }
        Ok(image)
    }

    fn bases(&self) -> Bases {
        Bases { code: self.block.code.start as u64, data: self.block.data.start as u64 }
    }

    /// The addresses of its code and of what is read-only.
    pub fn code(&self) -> Range<usize> {
        self.block.code.clone()
    }

    /// What the unit defines as `symbol`. `layout` is the one that was loaded.
    pub fn binding(&self, layout: &Layout, symbol: Symbol) -> Option<Binding> {
        let home = (*layout.homes.get(symbol)?)?;
        match home.is_thread_local {
            true => self.extras.as_ref()?.own_thread_variable(home.offset - layout.thread_data.start),
            false => Some(Binding::Address(self.bases().address(home.offset) as usize)),
        }
    }

    /// Adds the functions of the loaded `unit` to `/tmp/perf-PID.map`.
    pub fn announce_to_perf(&self, layout: &Layout, unit: &Unit<'_>) -> Result<(), OutputError> {
        tools::write_perf_map(&self.functions(layout, unit)).map_err(OutputError::failed("write the perf map"))
    }

    /// Gives gdb the names, the unwind table and any debug information of the loaded `unit`, until the image is dropped.
    pub fn announce_to_gdb(&mut self, layout: &Layout, unit: &Unit<'_>) -> Result<(), OutputError> {
        if !layout.unwind.is_empty() {
            let (start, size) = (self.bases().address(layout.unwind.start), layout.unwind.end - layout.unwind.start);
            // SAFETY: the table is readable memory of this image, which never changes.
            let table = unsafe { std::slice::from_raw_parts(start as *const u8, size as usize) };
            let debug = super::debug::sections(self, layout, unit)?;
            let file = tools::symbol_file(unit.target, &self.functions(layout, unit), (start, table), &debug)?;
            self.extras.get_or_insert_default().debugger_entry = Some(DebuggerEntry::new(file));
        }
        Ok(())
    }

    fn functions<'a>(&self, layout: &Layout, unit: &Unit<'a>) -> Vec<Named<'a>> {
        let named = |code: &chordal_mach::Code| match self.binding(layout, code.symbol)? {
            Binding::Address(start) => {
                Some((unit.globals.symbols[code.symbol].name(), start as u64..(start + code.bytes.len()) as u64))
            }
            _ => None,
        };
        unit.functions.iter().filter_map(named).collect()
    }

    /// Whether [`Image::construct`] or [`Image::destruct`] has anything to run.
    pub fn has_initializers(&self) -> bool {
        self.extras.as_ref().is_some_and(|extras| extras.has_initializers())
    }

    /// Runs the resolvers of indirect functions, and then the constructors.
    ///
    /// # Safety
    /// This runs the unit's code, and must happen once, before any other use of it.
    pub unsafe fn construct(&self, arguments: Arguments<'_>) {
        let Some(extras) = &self.extras else { return };
        // SAFETY: the slots are writable words of the image, and the caller vouches for the code.
        unsafe {
            for &slot in &extras.unresolved_slots {
                *(slot as *mut usize) = system::resolve_indirect(*(slot as *const usize));
            }
            extras.constructors.iter().for_each(|&entry| arguments.pass_to(*(entry as *const usize)));
        }
    }

    /// Runs the destructors, first those that C++ registered for its objects.
    ///
    /// # Safety
    /// This runs the unit's code.
    pub unsafe fn destruct(&self) {
        // SAFETY: the image's address is its `__dso_handle`, and the caller vouches for the code.
        unsafe { system::finalize(self.block.code.start) };
        for &entry in self.extras.iter().flat_map(|extras| extras.destructors.iter().rev()) {
            // SAFETY: the caller vouches for the code.
            unsafe { (*(entry as *const unsafe extern "C" fn()))() }
        }
    }
}
