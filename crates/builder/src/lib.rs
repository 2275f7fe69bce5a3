//! The checked builder, which can say all that `.cir` can.
//!
//! It checks each call before it passes it on, since the IR's own builder trusts its caller. The first misuse is kept,
//! and every later call does nothing, so that a front end checks once.
//!
//! Each method is a closure on a [`Unit`] and a [`Body`], which fails with the text of the problem. The builder with
//! C's types, in the crate `chordal`, is a [`layer`] of more such closures.

mod access;
mod body;
mod calls;
mod control;
mod data;
mod debug;
mod error;
mod handles;
mod operations;
mod properties;
mod references;
mod unit;

pub use access::{Access, Ordering};
pub use calls::{Call, Clause, RETURNS_TWICE};
pub use control::Edge;
pub use data::Contents;
pub use debug::{Datum, Part, Term};
pub use error::{BuildError, Position};
pub use handles::{AliasTag, AliasType, Block, DebugEntry, Global, InlinedCall, Root, Value, Variable};
pub use operations::{Detail, Flags};
pub use properties::{Promise, Property};

/// What another builder needs to add methods of its own.
pub mod layer {
    pub use crate::body::{Body, SMALL_FUNCTION};
    pub use crate::error::Site;
    pub use crate::handles::Handle;
    pub use crate::unit::{Unit, check_convention};
}

use chordal_ir::{self as ir, Arch, Build, Module, Type};
use layer::{Body, Site, Unit};

/// Builds one module in the IR's own types and operations.
///
/// No method panics. The first misuse is kept for [`check`](Builder::check), and the other methods then do nothing.
pub struct Builder {
    unit: Unit,
    /// The functions that have begun and not ended. Instructions go to the last.
    bodies: Vec<Body>,
    position: Option<ir::Location>,
    error: Option<BuildError>,
}

impl Builder {
    #[doc(hidden)]
    pub fn new(arch: Arch) -> Builder {
        Builder { unit: Unit::new(arch), bodies: Vec::new(), position: None, error: None }
    }

    /// The target.
    #[inline]
    pub fn arch(&self) -> Arch {
        self.unit.module.target.arch()
    }

    /// The integer type that is as wide as a pointer.
    pub fn word(&self) -> Type {
        self.unit.module.word()
    }

    /// Says which place in the user's program the calls that follow stand for. Errors name it, and so does
    /// debug information.
    pub fn set_position(&mut self, file: &str, line: u32, column: u32) {
        let location = ir::Location::new(self.unit.file(file), line, column);
        self.position = Some(location);
        // A function that is not described is taken to be declared at its first place, even if no code has that.
        if let Some(body) = self.bodies.last_mut().filter(|body| body.ir.function().locations.is_empty()) {
            body.ir.function_mut().locations.push(location);
        }
    }

    /// Says that the calls that follow stand for no place.
    pub fn clear_position(&mut self) {
        self.position = None;
    }

    /// Starts the body of a function. One that is under way waits until this one has ended.
    #[track_caller]
    pub fn begin_function(&mut self, function: Global) {
        self.run("begin_function", |this, site| {
            let (header, tag) = this.unit.begin_function(function)?;
            this.bodies.push(Body::new(header, tag, site));
            Ok(())
        });
    }

    /// Ends the function that began last. Each block that control can reach must have ended.
    #[track_caller]
    pub fn end_function(&mut self) {
        self.in_function("end_function", |_, _| Ok(()));
        let Some(body) = self.bodies.pop_if(|_| self.error.is_none()) else { return };
        let symbol = body.ir.function().symbol;
        match body.finish(&self.unit.module.globals) {
            Ok(function) => self.unit.end_function(function),
            Err((site, problem)) => self.fail_in(Some(symbol), site, problem),
        }
    }

    /// The first misuse so far.
    pub fn check(&self) -> Result<(), BuildError> {
        self.error.clone().map_or(Ok(()), Err)
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn finish(mut self) -> Result<Module, BuildError> {
        self.run("finish", |this, _| match this.bodies.last() {
            Some(_) => Err("the function has not ended; call `end_function`".into()),
            None => this.unit.complete(),
        });
        self.error.map_or(Ok(self.unit.module), Err)
    }

    /// Runs one method, unless an earlier one has failed.
    #[inline]
    #[track_caller]
    fn run<T: Default>(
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

    /// Runs a method that works on the module.
    #[doc(hidden)]
    #[track_caller]
    pub fn attempt<T: Default>(
        &mut self,
        instruction: &'static str,
        method: impl FnOnce(&mut Unit, Site) -> Result<T, String>,
    ) -> T {
        self.run(instruction, |this, site| method(&mut this.unit, site))
    }

    /// Runs a method that works on the current function.
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub fn in_function<T: Default>(
        &mut self,
        instruction: &'static str,
        method: impl FnOnce(&mut Body, &mut Unit) -> Result<T, String>,
    ) -> T {
        self.run(instruction, |this, site| {
            let body = this.bodies.last_mut().ok_or("no function has begun; call `begin_function`")?;
            body.set_site(site);
            method(body, &mut this.unit)
        })
    }

    /// Runs a method that adds to the current block. After that block's end, it adds to one that is never reached.
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub fn instruction<T: Default>(
        &mut self,
        instruction: &'static str,
        method: impl FnOnce(&mut Body, &mut Unit) -> Result<T, String>,
    ) -> T {
        self.in_function(instruction, |body, unit| {
            body.open();
            method(body, unit)
        })
    }

    /// The function that instructions go to.
    #[doc(hidden)]
    #[inline]
    pub fn body(&self) -> Option<&Body> {
        self.bodies.last()
    }

    /// Blames a call, which may be an earlier one, unless there has been a misuse already.
    #[doc(hidden)]
    #[cold]
    pub fn fail(&mut self, site: Site, problem: String) {
        self.fail_in(self.body().map(|body| body.ir.function().symbol), site, problem);
    }

    fn fail_in(&mut self, function: Option<ir::Symbol>, site: Site, problem: String) {
        let files = &self.unit.module.files;
        let position =
            |at: ir::Location| Position { file: files[at.file as usize].clone(), line: at.line, column: at.column };
        self.error.get_or_insert(BuildError {
            function: function.map(|symbol| self.unit.name(symbol).into()),
            instruction: site.instruction,
            position: site.position.map(position).map(Box::new),
            caller: site.caller,
            problem,
        });
    }
}

#[inline]
fn check_alignment(align: u32) -> Result<u32, String> {
    if align.is_power_of_two() { Ok(align) } else { Err(format!("the alignment {align} is not a power of two")) }
}

/// Fails unless there are values of this type.
#[inline]
fn check_type(ty: Type) -> Result<Type, String> {
    if ty == Type::VOID || ty == Type::TUPLE { Err(format!("{ty} is not the type of a value")) } else { Ok(ty) }
}

/// Fails if a set of flags has a bit that stands for none.
fn check_flags<F: bitflags::Flags>(flags: F) -> Result<F, String> {
    if flags.contains_unknown_bits() { Err("a flag is set that does not exist".into()) } else { Ok(flags) }
}
