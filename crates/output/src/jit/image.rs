//! A unit that is loaded into this process.

use super::link::{Linker, Outside};
use super::memory::{Memory, page_bytes};
use super::sections::{FINI_ARRAY, INIT_ARRAY, PREINIT_ARRAY};
use super::thread_local::{self, Origin, ThreadVariable};
use super::tools::{self, DebuggerEntry, Named};
use crate::placement::resolve;
use crate::section::Class;
use crate::{OutputError, Unit};
use chordal_base::{Symbol, Table, Target};
use std::ffi::{c_char, c_int, c_void};
use std::ops::Range;
use std::sync::Arc;

unsafe extern "C" {
    fn __register_frame(table: *const c_void);
    fn __deregister_frame(table: *const c_void);
    fn __cxa_finalize(owner: *const c_void);
    static environ: *const *const c_char;
}

/// What a symbol stands for in this process.
#[derive(Clone)]
pub enum Binding {
    Address(usize),
    ThreadLocal(ThreadVariable),
}

/// Loaded code and data. Dropping it frees them.
pub struct Image {
    bindings: Table<Symbol, Option<Binding>>,
    /// The registered unwind table.
    unwind: Option<Range<u64>>,
    debugger_entry: Option<DebuggerEntry>,
    /// The addresses of function pointers, by ascending priority.
    constructors: Vec<u64>,
    destructors: Vec<u64>,
    unresolved_slots: Vec<u64>,
    /// The code has their addresses.
    _thread_variables: Vec<Arc<ThreadVariable>>,
    memory: Memory,
}

struct Imports<'a> {
    unit: &'a Unit<'a>,
    find: &'a mut dyn FnMut(Symbol) -> Option<Binding>,
    origin: Arc<Origin>,
    thread_variables: Vec<Arc<ThreadVariable>>,
}

impl Outside for Imports<'_> {
    fn address(&mut self, symbol: Symbol) -> Option<u64> {
        let replacement = self.unit.globals.symbols[symbol].helper_name().and_then(thread_local::replacement);
        match replacement.map(Binding::Address).or_else(|| (self.find)(symbol))? {
            Binding::Address(address) => Some(address as u64),
            Binding::ThreadLocal(_) => None,
        }
    }

    fn thread_words(&mut self, symbol: Symbol, offset: Option<u64>) -> Option<[u64; 2]> {
        let own = offset.map(|offset| Binding::ThreadLocal(ThreadVariable { origin: self.origin.clone(), offset }));
        let Binding::ThreadLocal(variable) = own.or_else(|| (self.find)(symbol))? else { return None };
        self.thread_variables.push(Arc::new(variable));
        self.thread_variables.last().map(|variable| variable.words())
    }
}

impl Image {
    /// Loads a unit that was [prepared](super::prepare), and runs none of it.
    ///
    /// `find` is asked for each symbol that is referred to and not local. If it gives an address for one that the unit
    /// defines, references go there instead.
    pub fn load(unit: &Unit<'_>, find: &mut dyn FnMut(Symbol) -> Option<Binding>) -> Result<Image, OutputError> {
        if Target::host() != Some(unit.target) {
            return Err(OutputError::NotHost(unit.target));
        }
        let linker = Linker::new(unit, page_bytes())?;
        let mut memory = Memory::new(linker.size, linker.align)?;
        let base = memory.base();
        let loaded = |range: Range<u64>| base + range.start..base + range.end;
        let (data, size, align) = (loaded(linker.thread_data.clone()), linker.thread_size, linker.thread_align);
        let origin = Arc::new(Origin::Image { data, size, align });
        let mut imports = Imports { unit, find, origin: origin.clone(), thread_variables: Vec::new() };
        memory.fill_and_seal(linker.writable, |bytes| linker.link(bytes, base, &mut imports))?;

        let mut bindings = Table::default();
        for (symbol, _) in unit.globals.symbols.iter() {
            let thread_local = unit.globals.symbols[resolve(unit, symbol)?.0].tls.is_some();
            bindings.push(linker.definition(symbol).map(|offset| match thread_local {
                true => Binding::ThreadLocal(ThreadVariable {
                    origin: origin.clone(),
                    offset: offset - linker.thread_data.start,
                }),
                false => Binding::Address(base.wrapping_add(offset) as usize),
            }));
        }
        let pointers = |array| linker.pointers(array).into_iter().map(|offset| base + offset);
        let unwind = linker.contents.placement.sections.iter().find(|(_, section)| section.class == Class::Unwind);
        let unwind = unwind.map(|(id, _)| loaded(linker.section(id)));
        // SAFETY: the table ends with an empty entry, and stays until `drop` deregisters it.
        unwind.as_ref().inspect(|table| unsafe { __register_frame(table.start as *const c_void) });
        Ok(Image {
            bindings,
            unwind,
            debugger_entry: None,
            constructors: pointers(PREINIT_ARRAY).chain(pointers(INIT_ARRAY)).collect(),
            destructors: pointers(FINI_ARRAY).collect(),
            unresolved_slots: linker.unresolved_slots().map(|slot| base + slot).collect(),
            _thread_variables: imports.thread_variables,
            memory,
        })
    }

    /// What the unit defines as `symbol`.
    pub fn binding(&self, symbol: Symbol) -> Option<&Binding> {
        self.bindings.get(symbol)?.as_ref()
    }

    /// Adds the functions of the loaded `unit` to `/tmp/perf-PID.map`.
    pub fn announce_to_perf(&self, unit: &Unit<'_>) -> Result<(), OutputError> {
        tools::write_perf_map(&self.functions(unit)).map_err(OutputError::failed("write the perf map"))
    }

    /// Gives gdb the names, the unwind table and any debug information of the loaded `unit`, until the image is dropped.
    pub fn announce_to_gdb(&mut self, unit: &Unit<'_>) -> Result<(), OutputError> {
        if let Some(Range { start, end }) = self.unwind {
            // SAFETY: the table is readable memory of this image, which never changes.
            let table = unsafe { std::slice::from_raw_parts(start as *const u8, (end - start) as usize) };
            let debug = super::debug::sections(self, unit)?;
            let file = tools::symbol_file(unit.target, &self.functions(unit), (start, table), &debug)?;
            self.debugger_entry = Some(DebuggerEntry::new(file));
        }
        Ok(())
    }

    fn functions<'a>(&self, unit: &Unit<'a>) -> Vec<Named<'a>> {
        let named = |code: &chordal_mach::Code| match *self.binding(code.symbol)? {
            Binding::Address(start) => {
                Some((unit.globals.symbols[code.symbol].name(), start as u64..(start + code.bytes.len()) as u64))
            }
            Binding::ThreadLocal(_) => None,
        };
        unit.functions.iter().filter_map(named).collect()
    }

    /// Whether [`Image::construct`] or [`Image::destruct`] has anything to run.
    pub fn has_initializers(&self) -> bool {
        !(self.constructors.is_empty() && self.destructors.is_empty() && self.unresolved_slots.is_empty())
    }

    /// Runs the resolvers of indirect functions, and then the constructors. `arguments` ends with a null pointer.
    ///
    /// # Safety
    /// This runs the unit's code, and must happen once, before any other use of it.
    pub unsafe fn construct(&self, arguments: &[*const c_char]) {
        type Resolver = unsafe extern "C" fn(libc::c_ulong) -> usize;
        type Constructor = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);
        // SAFETY: the slots are writable words of the image, and the caller vouches for the code.
        unsafe {
            for &slot in &self.unresolved_slots {
                *(slot as *mut usize) = (*(slot as *const Resolver))(libc::getauxval(libc::AT_HWCAP));
            }
            for &entry in &self.constructors {
                (*(entry as *const Constructor))(arguments.len() as c_int - 1, arguments.as_ptr(), environment());
            }
        }
    }

    /// Runs the destructors, first those that C++ registered for its objects.
    ///
    /// # Safety
    /// This runs the unit's code.
    pub unsafe fn destruct(&self) {
        // SAFETY: the image's address is its `__dso_handle`, and the caller vouches for the code.
        unsafe { __cxa_finalize(self.memory.base() as *const c_void) };
        for &entry in self.destructors.iter().rev() {
            // SAFETY: the caller vouches for the code.
            unsafe { (*(entry as *const unsafe extern "C" fn()))() }
        }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: `load` registered the table.
        self.unwind.as_ref().inspect(|table| unsafe { __deregister_frame(table.start as *const c_void) });
    }
}

pub(super) fn environment() -> *const *const c_char {
    // SAFETY: this only copies the pointer.
    unsafe { environ }
}
