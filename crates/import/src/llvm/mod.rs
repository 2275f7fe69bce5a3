//! Reads LLVM IR, as text or as bitcode. `docs/llvm-ir.md` says what is read and what is refused.
//!
//! [`text`] and [`bitcode`] are decoders: they know how a thing is written, and nothing of what it means. All else here
//! is the translator, which they call directly as they decode. It holds the tables of what is honoured, harmless or
//! refused, checks types, and builds the module. Both make the same calls in the same order, and so get the same code.
//!
//! A decoder first finds the module-level items, and reads them by kind, so that nothing refers forward. That leaves a
//! [`Scope`] which never changes again, against which the function bodies are read in parallel.

mod alias;
mod attributes;
mod bitcode;
mod body;
mod coroutine;
mod data;
mod debug;
mod fault;
mod globals;
mod header;
mod intrinsics;
mod layout;
mod metadata;
mod module_flags;
mod scope;
mod target;
mod text;
mod types;

pub use bitcode::is_bitcode;

use body::Translated;
use chordal_ir::symbol::Globals;
use chordal_ir::{Arch, Diagnostic, Module};
use fault::{Result, fail, fault};
use rayon::prelude::*;
use scope::Scope;

/// Reads and verifies a module for `target`, or else for the target that it names, or else for the host.
///
/// Bitcode is known by its first bytes. A fault in it has an empty span, and its message says where it is.
///
/// It works on the calling thread alone.
pub fn read(input: &[u8], target: Option<Arch>) -> std::result::Result<Module, Diagnostic> {
    read_on(Threads::Caller, input, target)
}

/// Who reads the bodies of functions. The result, or the error, does not depend on that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Threads {
    Caller,
    /// The rayon pool that the caller is in.
    Pool,
}

/// Like [`read`], on these threads.
pub fn read_on(threads: Threads, input: &[u8], target: Option<Arch>) -> std::result::Result<Module, Diagnostic> {
    if is_bitcode(input) { bitcode::read(threads, input, target) } else { text::read(threads, input, target, false) }
}

/// Like [`read`] for text, with [offsets into it](chordal_ir::Function::text_offset) for positions.
pub fn read_with_offsets(text: &[u8], target: Option<Arch>) -> std::result::Result<Module, Diagnostic> {
    text::read(Threads::Caller, text, target, true)
}

/// `named` is the module's triple, with its place.
fn choose_target(named: Option<(String, usize)>, requested: Option<Arch>) -> Result<Arch> {
    let Some((triple, at)) = named else {
        let unknown = || fault(0, "the input names no target, and the host is not one");
        return requested.or_else(Arch::host).ok_or_else(unknown);
    };
    match (triple.parse::<Arch>(), requested) {
        (Ok(named), _) if requested.is_none_or(|requested| requested == named) => Ok(named),
        (Err(unknown), None) => fail(at, unknown.to_string()),
        (_, requested) => {
            let requested = requested.map_or("", Arch::triple);
            fail(at, format!("the input is for `{triple}`, but the target is `{requested}`"))
        }
    }
}

/// Finishes a module: has its decoder `read` each body, and adds the debug information that those mention.
fn read_bodies<Body: Sync, Scratch>(
    threads: Threads,
    bodies: &[Body],
    scope: &Scope,
    module: &mut Module,
    scratch: impl Fn() -> Scratch + Sync + Send,
    read: impl Fn(&Body, &Globals, &mut Scratch) -> Result<Translated> + Sync + Send,
) -> Result<()> {
    let read = |scratch: &mut Scratch, body| read(body, &module.globals, scratch);
    let translated: Vec<Translated> = if threads == Threads::Pool {
        // The error is that of the first body in the input, whichever thread finds one first.
        bodies.par_iter().map_init(scratch, read).collect::<Vec<_>>().into_iter().collect::<Result<_>>()?
    } else {
        let (mut scratch, mut functions) = (scratch(), Vec::with_capacity(bodies.len()));
        for body in bodies {
            functions.push(read(&mut scratch, body)?);
        }
        functions
    };
    module.functions.reserve(translated.len());
    for Translated { function, prefix, needs_executable_stack, coroutine } in translated {
        module.globals.symbols.info_mut(function.symbol).prefix = prefix;
        module.globals.executable_stack |= needs_executable_stack;
        // A function that LLVM has split already may still have slots that are said to be outside the frame.
        match coroutine.filter(|marks| !marks.at.is_empty()) {
            Some(marks) => coroutine::split(function, &marks, module)?,
            None => module.functions.push(function),
        }
    }
    if scope.with_offsets { Ok(()) } else { debug::describe(scope, module) }
}
