//! The builder that front ends use.
//!
//! It checks each call before it passes it on, since the IR's own builder trusts its caller. The first misuse is kept,
//! and every later call does nothing, so that a front end checks once. A handle carries a random tag of the function
//! or module that made it.

mod arithmetic;
mod body;
mod calls;
mod control;
mod data;
mod debug;
mod debug_types;
mod error;
mod memory;
mod types;

pub use arithmetic::{Binary, Comparison, Unary};
pub use data::{Constant, Storage};
pub use debug::DebugPlace;
pub use error::{BuildError, Position};
pub use memory::{Ordering, Update};
pub use types::{Aggregate, Signature, Type};

use body::Body;
use chordal_ir::symbol::{self, SymbolKind};
use chordal_ir::{self as ir, Arch, Build, Module, Symbol};
use error::Site;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

/// Which function or module made a handle, and its number there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Handle {
    owner: u32,
    index: u32,
}

impl Handle {
    fn new(owner: u32, index: usize) -> Handle {
        Handle { owner, index: index as u32 }
    }

    /// Its number, if it is one of the `count` that `owner` has made.
    fn index_in(self, owner: u32, count: usize) -> Option<usize> {
        Some(self.index as usize).filter(|&index| self.owner == owner && index < count)
    }
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(Handle);

        impl $name {
            /// The handle as a number, for another language to hold.
            pub fn to_bits(self) -> u64 {
                u64::from(self.0.owner) << 32 | u64::from(self.0.index)
            }

            /// The reverse of `to_bits`. A builder refuses a handle that it did not make.
            pub fn from_bits(bits: u64) -> Self {
                Self(Handle { owner: (bits >> 32) as u32, index: bits as u32 })
            }
        }
    )*};
}

handles! {
    /// The result of an instruction. It never changes, and may be used wherever that instruction has surely run.
    Value;
    /// A local variable, which may be set and read anywhere in its function.
    Variable;
    /// A run of instructions that is entered at its start, and ends in a jump, a branch or a return.
    Block;
    /// A function or a global variable of the module.
    Global;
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

/// What the module knows of a global beyond its symbol.
enum Declared {
    Function(Signature, Arc<ir::Signature>),
    Variable(Type),
}

/// Builds one module: its functions, their instructions, and its data.
///
/// No method panics, and none returns a `Result` but [`finish`](Builder::finish) and [`check`](Builder::check), which
/// report the first misuse. After a misuse the other methods do nothing.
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
    unit: Unit,
    /// The functions that have begun and not ended. Instructions go to the last.
    bodies: Vec<Body>,
    position: Option<ir::Location>,
    error: Option<BuildError>,
}

/// The module so far.
struct Unit {
    module: Module,
    tag: u32,
    last_tag: u32,
    /// By symbol.
    declared: Vec<Declared>,
    strings: HashMap<Box<[u8]>, Symbol>,
    /// Each with its layout, if it is a record.
    debug_types: Vec<(ir::debug::EntryId, Option<Type>)>,
}

impl Builder {
    /// Starts an empty module for a target.
    pub fn new(arch: Arch) -> Builder {
        // Zero is the tag of the handles that a failed call returns.
        let tag = RandomState::new().hash_one(()) as u32 >> 1 | 1;
        let unit = Unit {
            module: Module::new(arch),
            tag,
            last_tag: tag,
            declared: Vec::new(),
            strings: HashMap::new(),
            debug_types: Vec::new(),
        };
        Builder { unit, bodies: Vec::new(), position: None, error: None }
    }

    /// The target.
    pub fn arch(&self) -> Arch {
        self.unit.module.target.arch()
    }

    /// Makes code that can go into a shared library, and not only into an executable.
    pub fn set_shared_library(&mut self, shared: bool) {
        self.unit.module.shared_library = shared;
    }

    /// Says which place in the user's program the calls that follow stand for. Errors name it, and so does
    /// debug information.
    pub fn set_position(&mut self, file: &str, line: u32, column: u32) {
        let files = &mut self.unit.module.files;
        let file = files.iter().rposition(|known| known == file).unwrap_or_else(|| {
            files.push(file.to_owned());
            files.len() - 1
        });
        self.position = Some(ir::Location::new(file as u32, line, column));
    }

    /// Declares a function. It is imported, unless [`begin_function`](Builder::begin_function) gives it a body.
    /// Declaring it again with the same signature gives the same handle.
    #[track_caller]
    pub fn declare_function(&mut self, name: &str, signature: Signature) -> Global {
        self.attempt("declare_function", |this, _| {
            let lowered = Arc::new(signature.lower(&[], this.arch())?);
            let symbol = this.unit.declare(name, Declared::Function(signature, lowered))?;
            Ok(this.unit.handle(symbol))
        })
    }

    /// Sets who else can name a function or a variable.
    #[track_caller]
    pub fn set_linkage(&mut self, global: Global, linkage: Linkage) {
        self.attempt("set_linkage", |this, _| {
            let symbol = this.unit.symbol(global)?;
            let info = this.unit.module.globals.symbols.info_mut(symbol);
            (info.linkage, info.visibility) = match linkage {
                Linkage::Public => (symbol::Linkage::External, symbol::Visibility::Default),
                Linkage::Hidden => (symbol::Linkage::External, symbol::Visibility::Hidden),
                Linkage::Internal => (symbol::Linkage::Internal, symbol::Visibility::Default),
                Linkage::Weak => (symbol::Linkage::Weak, symbol::Visibility::Default),
            };
            Ok(())
        });
    }

    /// Starts the body of a function. One that is under way waits until this one has ended.
    #[track_caller]
    pub fn begin_function(&mut self, function: Global) {
        self.attempt("begin_function", |this, site| {
            let (symbol, signature, lowered) = this.unit.function(function)?;
            let mut function = ir::Function::new(symbol, lowered.clone(), this.unit.module.word());
            function.attributes |= ir::Attributes::PROBE_STACK;
            let body = Body::new(function, signature.clone(), this.arch(), this.unit.last_tag + 1, site);
            this.unit.define(symbol)?;
            this.unit.last_tag += 1;
            this.bodies.push(body);
            Ok(())
        });
    }

    /// Ends the function that began last. Each block that control can reach must have ended.
    #[track_caller]
    pub fn end_function(&mut self) {
        let fault = self.in_function("end_function", |body, _| Ok(body.find_fault()));
        if let Some((site, problem)) = fault {
            self.fail(site, problem);
        } else if self.error.is_none() {
            self.unit.module.functions.extend(self.bodies.pop().map(Body::finish));
        }
    }

    /// The first misuse so far.
    pub fn check(&self) -> Result<(), BuildError> {
        self.error.clone().map_or(Ok(()), Err)
    }

    /// The module, or the first misuse.
    #[track_caller]
    pub fn finish(mut self) -> Result<crate::Module, BuildError> {
        self.attempt("finish", |this, _| match this.bodies.last() {
            Some(_) => Err("the function has not ended; call `end_function`".into()),
            None => this.unit.complete(),
        });
        self.error.map_or(Ok(crate::Module(self.unit.module)), Err)
    }

    /// Runs one method, unless an earlier one has failed.
    #[track_caller]
    fn attempt<T: Default>(
        &mut self,
        instruction: &'static str,
        method: impl FnOnce(&mut Builder, Site) -> Result<T, String>,
    ) -> T {
        if self.error.is_some() {
            return T::default();
        }
        let site = Site { instruction, caller: std::panic::Location::caller(), position: self.position };
        method(self, site).unwrap_or_else(|problem| {
            self.fail(site, problem);
            T::default()
        })
    }

    /// Runs a method that works on the current function.
    #[track_caller]
    fn in_function<T: Default>(
        &mut self,
        instruction: &'static str,
        method: impl FnOnce(&mut Body, &mut Unit) -> Result<T, String>,
    ) -> T {
        self.attempt(instruction, |this, site| {
            let body = this.bodies.last_mut().ok_or("no function has begun; call `begin_function`")?;
            body.set_site(site);
            method(body, &mut this.unit)
        })
    }

    /// Runs a method that adds to the current block. After that block's end, it adds to one that is never reached.
    #[track_caller]
    fn instruction<T: Default>(
        &mut self,
        instruction: &'static str,
        method: impl FnOnce(&mut Body, &mut Unit) -> Result<T, String>,
    ) -> T {
        self.in_function(instruction, |body, unit| {
            body.open();
            method(body, unit)
        })
    }

    #[cold]
    fn fail(&mut self, site: Site, problem: String) {
        let Module { globals, files, .. } = &self.unit.module;
        let position =
            |at: ir::Location| Position { file: files[at.file as usize].clone(), line: at.line, column: at.column };
        self.error = Some(BuildError {
            function: self.bodies.last().map(|body| globals.symbols[body.ir.function().symbol].display_name().into()),
            instruction: site.instruction,
            position: site.position.map(position).map(Box::new),
            caller: site.caller,
            problem,
        });
    }
}

impl Unit {
    fn declare(&mut self, name: &str, declared: Declared) -> Result<Symbol, String> {
        if name.is_empty() || name.contains('\0') {
            return Err(format!("{name:?} is no name: it is empty or holds a zero byte"));
        }
        let kind = if matches!(declared, Declared::Function(..)) { SymbolKind::Function } else { SymbolKind::Variable };
        let symbol = self.module.globals.symbols.declare(name.as_bytes(), kind);
        match (self.declared.get(symbol.index()), &declared) {
            (None, _) => self.declared.push(declared),
            (Some(Declared::Function(old, _)), Declared::Function(new, _)) if old == new => {}
            (Some(Declared::Variable(old)), Declared::Variable(new)) if old == new => {}
            _ => return Err(format!("`{name}` is already declared with another type")),
        }
        Ok(symbol)
    }

    fn define(&mut self, symbol: Symbol) -> Result<(), String> {
        let info = self.module.globals.symbols.info_mut(symbol);
        match std::mem::replace(&mut info.defined, true) {
            true => Err(format!("`{}` is already defined", info.display_name())),
            false => Ok(()),
        }
    }

    fn handle(&self, symbol: Symbol) -> Global {
        Global(Handle::new(self.tag, symbol.index()))
    }

    fn symbol(&self, global: Global) -> Result<Symbol, String> {
        let index = global.0.index_in(self.tag, self.declared.len()).ok_or("the global belongs to another module")?;
        Ok(Symbol(index as u32))
    }

    fn name(&self, symbol: Symbol) -> std::borrow::Cow<'_, str> {
        self.module.globals.symbols[symbol].display_name()
    }

    fn function(&self, global: Global) -> Result<(Symbol, &Signature, &Arc<ir::Signature>), String> {
        let symbol = self.symbol(global)?;
        match &self.declared[symbol.index()] {
            Declared::Function(signature, lowered) => Ok((symbol, signature, lowered)),
            Declared::Variable(_) => Err(format!("`{}` is a variable, not a function", self.name(symbol))),
        }
    }

    /// Lists the imported functions, and says which symbols no other definition can replace.
    fn complete(&mut self) -> Result<(), String> {
        let Module { globals, declarations, shared_library, .. } = &mut self.module;
        for (symbol, declared) in (0..).map(Symbol).zip(&self.declared) {
            let info = globals.symbols.info_mut(symbol);
            info.dso_local = info.defined && !*shared_library;
            if !info.defined && info.is_local() {
                return Err(format!("`{}` is internal, but has no definition", info.display_name()));
            }
            if let (false, Declared::Function(_, lowered)) = (info.defined, declared) {
                declarations.push(ir::Declaration {
                    symbol,
                    signature: lowered.clone(),
                    effects: calls::effects(info.name()),
                });
            }
        }
        Ok(())
    }
}
