//! The builder that front ends start from: C's types and conventions, as a layer over the IR's checked builder.
//!
//! That one keeps the handles, the blocks, the symbols and the first misuse. This one adds a C type to each value,
//! variable and global that it makes, and gives the others the C type that is closest to their own.

mod arithmetic;
mod body;
mod calls;
mod control;
mod data;
mod debug;
mod debug_types;
mod memory;
mod types;

pub use arithmetic::{Binary, Comparison, Unary};
pub use data::{Constant, Storage};
pub use debug::DebugPlace;
pub use memory::Update;
pub use types::{Aggregate, Signature, Type};

use body::{Body, Locals};
use chordal_builder::layer::{self, Handle, Site};
use chordal_builder::{BuildError, Global, Value};
use chordal_ir::{self as ir, Arch, Symbol, symbol};
use std::collections::HashMap;
use std::ops::{Deref, DerefMut};

chordal_builder::handles! {
    /// A local variable, which may be set and read anywhere in its function.
    Variable;
    /// A type as a debugger shows it.
    DebugType;
}

/// Who else can name a function or a global variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Linkage {
    /// Any module. This is the default.
    Public,
    /// The modules of the same executable or shared library.
    Hidden,
    /// No other module, so that it may be inlined everywhere and dropped.
    Internal,
    /// Any module, and another definition replaces this one. Without a definition anywhere, its address is null.
    Weak,
}

/// Builds one module: its functions, their instructions, and its data.
///
/// No method panics, and none returns a `Result` but [`finish`](Builder::finish) and `check`, which report the first
/// misuse. After a misuse the other methods do nothing.
///
/// It also has all methods of [the IR's builder](crate::ir::Builder), on the same values, blocks and globals.
///
/// ```
/// use chordal::{Arch, Builder, Signature, Type};
///
/// let mut b = Builder::new(Arch::Aarch64);
/// let square = b.declare_function("square", Signature::new([Type::I32], Type::I32));
/// b.begin_function(square);
/// let x = b.param(0);
/// let product = b.mul(x, x);
/// b.ret(product);
/// b.end_function();
/// let module = b.finish()?;
/// # Ok::<(), chordal::BuildError>(())
/// ```
pub struct Builder {
    core: crate::ir::Builder,
    globals: Globals,
    /// Of the functions that have begun, by ascending tag.
    locals: Vec<Locals>,
}

/// What this layer knows of the module.
#[derive(Default)]
struct Globals {
    /// By symbol. One that the IR's builder has made has none, and may lie past the end.
    declared: Vec<Option<Declared>>,
    strings: HashMap<Box<[u8]>, Symbol>,
    /// Each with its layout, if it is a record.
    debug_types: Vec<(ir::debug::EntryId, Option<Type>)>,
}

/// The C type of a global.
#[derive(PartialEq)]
enum Declared {
    Function(Signature),
    /// The C library's function of its name.
    LibraryFunction(Signature),
    Variable(Type),
}

/// The module, as both layers know it.
struct Unit<'a> {
    core: &'a mut layer::Unit,
    own: &'a mut Globals,
}

impl Deref for Builder {
    type Target = crate::ir::Builder;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl DerefMut for Builder {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.core
    }
}

impl Builder {
    /// Starts an empty module for a target.
    pub fn new(arch: Arch) -> Builder {
        Builder { core: crate::ir::Builder::new(arch), globals: Globals::default(), locals: Vec::new() }
    }

    /// The IR's builder, for those of its methods that have a namesake here.
    #[inline]
    pub fn ir(&mut self) -> &mut crate::ir::Builder {
        &mut self.core
    }

    /// Sets who else can name a function or a variable.
    #[track_caller]
    pub fn set_linkage(&mut self, global: Global, linkage: Linkage) {
        self.attempt("set_linkage", |unit, _| {
            let info = unit.core.info_mut(unit.core.symbol(global)?);
            (info.linkage, info.visibility) = match linkage {
                Linkage::Public => (symbol::Linkage::External, symbol::Visibility::Default),
                Linkage::Hidden => (symbol::Linkage::External, symbol::Visibility::Hidden),
                Linkage::Internal => (symbol::Linkage::Internal, symbol::Visibility::Default),
                Linkage::Weak => (symbol::Linkage::Weak, symbol::Visibility::Default),
            };
            Ok(())
        });
    }

    /// Ends the function that began last. Each block that control can reach must have ended.
    #[track_caller]
    pub fn end_function(&mut self) {
        let unclosed = self.in_function("end_function", |body, _| Ok(body.locals.constructs.last().copied()));
        if let Some((construct, site)) = unclosed {
            self.core.fail(site, format!("it is never closed; call `{}`", construct.closer()));
        }
        self.locals.pop();
        self.core.end_function();
    }

    /// The module, or the first misuse.
    #[track_caller]
    pub fn finish(mut self) -> Result<crate::Module, BuildError> {
        self.attempt("finish", |unit, _| unit.check_library_names());
        self.core.finish().map(crate::Module)
    }

    /// Runs a method that works on the module, unless an earlier one has failed.
    #[track_caller]
    fn attempt<T: Default>(
        &mut self,
        instruction: &'static str,
        method: impl FnOnce(&mut Unit<'_>, Site) -> Result<T, String>,
    ) -> T {
        self.core.attempt(instruction, |core, site| method(&mut Unit { core, own: &mut self.globals }, site))
    }

    /// Runs a method that works on the current function.
    #[track_caller]
    fn in_function<T: Default>(
        &mut self,
        instruction: &'static str,
        method: impl FnOnce(&mut Body<'_>, &mut Unit<'_>) -> Result<T, String>,
    ) -> T {
        self.core.in_function(instruction, |body, core| {
            let unit = &mut Unit { core, own: &mut self.globals };
            method(&mut Body::new(body, &mut self.locals, unit), unit)
        })
    }

    /// Runs a method that adds to the current block. After that block's end, it adds to one that is never reached.
    #[track_caller]
    fn instruction<T: Default>(
        &mut self,
        instruction: &'static str,
        method: impl FnOnce(&mut Body<'_>, &mut Unit<'_>) -> Result<T, String>,
    ) -> T {
        self.in_function(instruction, |body, unit| {
            body.core.open();
            method(body, unit)
        })
    }
}

impl Globals {
    fn declared(&self, symbol: Symbol) -> Option<&Declared> {
        self.declared.get(symbol.index())?.as_ref()
    }

    /// The signature of a function that this layer has declared.
    fn signature(&self, symbol: Symbol) -> Option<&Signature> {
        match self.declared(symbol)? {
            Declared::Function(signature) | Declared::LibraryFunction(signature) => Some(signature),
            Declared::Variable(_) => None,
        }
    }
}

impl Unit<'_> {
    #[inline]
    fn arch(&self) -> Arch {
        self.core.module.target.arch()
    }

    /// Notes the type of a symbol, which must not have another.
    fn declare(&mut self, symbol: Symbol, declared: Declared) -> Result<Global, String> {
        let all = &mut self.own.declared;
        all.resize_with(all.len().max(symbol.index() + 1), || None);
        match &all[symbol.index()] {
            None => all[symbol.index()] = Some(declared),
            Some(known) if *known == declared => {}
            Some(_) => return Err(self.core.conflict(symbol)),
        }
        Ok(self.core.handle(symbol))
    }

    /// The type of a variable that this layer has declared.
    fn variable_type(&self, symbol: Symbol) -> Result<&Type, String> {
        match self.own.declared(symbol) {
            Some(Declared::Variable(ty)) => Ok(ty),
            Some(_) => Err(format!("`{}` is a function, not a variable", self.core.name(symbol))),
            None => Err(format!("`{}` has no type; call `declare_global`", self.core.name(symbol))),
        }
    }
}
