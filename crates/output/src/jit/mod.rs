//! Loads compiled units into this process.
//!
//! The code must be compiled as for a shared library, after [`prepare`], since what it imports may be at any distance.
//! A [`Layout`] is made of it on any thread, and an [`Image`] of that in one short step. Only `system` calls the
//! operating system.

mod arena;
mod constants;
mod debug;
mod entry;
mod extents;
mod heap;
mod image;
mod layout;
mod link;
mod relocate;
mod sections;
mod system;
#[cfg(test)]
mod tests;
mod thread_local;
mod thunk;
mod tools;

pub use arena::Pages;
pub use constants::{CONSTANTS_ALIGN, Constants};
pub use entry::{Entries, Entry};
pub use image::{Binding, Image};
pub use layout::Layout;
pub use system::{Arguments, Segment, host_symbol, segment_of};
pub use thread_local::ThreadVariable;
pub use thunk::Thunk;

use crate::{OutputError, Unit};
use chordal_base::Symbol;
use chordal_base::symbol::{Globals, Linkage, SymbolInfo, SymbolKind, TlsModel, Visibility};
use std::ffi::{CString, c_void};

/// Makes the symbols of a module say what holds in memory: its definitions are near, and nothing else is.
pub fn prepare(globals: &mut Globals) {
    for symbol in (0..globals.symbols.len() as u32).map(Symbol) {
        let info = globals.symbols.info_mut(symbol);
        info.dso_local = info.defined && info.linkage != Linkage::AvailableExternally;
        info.visibility = Visibility::Default;
        info.tls = info.tls.map(|_| TlsModel::GeneralDynamic);
    }
}

/// What the running program has for a symbol that a module declares.
pub fn host_binding(info: &SymbolInfo) -> Option<Binding> {
    match info.tls {
        Some(_) => ThreadVariable::of_host(info.name()).map(Binding::ThreadLocal),
        None => host_symbol(info.link_name()).map(Binding::Address),
    }
}

/// Loads a program for good, runs its constructors and its `main`, and returns what that returns. The first argument
/// is the program's name. Its destructors run when the process exits.
///
/// # Safety
/// This runs the unit's code, which can do anything.
pub unsafe fn run_main(unit: &Unit<'_>, arguments: &[impl AsRef<[u8]>]) -> Result<i32, OutputError> {
    unsafe extern "C" fn destruct(image: *mut c_void) {
        // SAFETY: the image is never freed.
        unsafe { (*image.cast::<Image>()).destruct() }
    }

    let (symbols, layout) = (&unit.globals.symbols, Layout::new(unit)?);
    let mut find = |symbol| Some(&symbols[symbol]).filter(|info| !info.dso_local).and_then(host_binding);
    let mut image = Image::load(&layout, symbols, Pages::Own, &mut find)?;
    if unit.source.is_some() {
        image.announce_to_gdb(&layout, unit)?;
    }
    let main = symbols.find(b"main").filter(|&main| symbols[main].kind != SymbolKind::Variable);
    let Some(Binding::Address(main)) = main.and_then(|main| image.binding(&layout, main)) else {
        return Err(OutputError::Symbol {
            name: "main".into(),
            problem: "is not defined, so there is nothing to run".into(),
        });
    };
    let mut pointers = Vec::new();
    for argument in arguments {
        let argument = CString::new(argument.as_ref()).map_err(OutputError::failed("pass an argument"))?;
        pointers.push(argument.into_raw().cast_const());
    }
    pointers.push(std::ptr::null());
    let (image, arguments) = (Box::into_raw(Box::new(image)), Arguments(pointers.leak()));
    system::restore_signals();
    // SAFETY: the image and the arguments are never freed, and the caller vouches for the code.
    unsafe {
        system::at_exit(destruct, image.cast());
        (*image).construct(arguments);
        Ok(arguments.pass_to(main))
    }
}
