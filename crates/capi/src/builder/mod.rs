//! The builder. Its files are tables: each row is an exported function, and the Rust call that it makes.

pub(crate) mod calls;
pub(crate) mod control;
pub(crate) mod debug;
pub(crate) mod globals;
pub(crate) mod ir_debug;
pub(crate) mod ir_globals;
pub(crate) mod ir_operations;
pub(crate) mod memory;
pub(crate) mod properties;
pub(crate) mod types;
pub(crate) mod values;

use crate::convert::{Array, Out, Text, required};
use crate::error::{Failure, Status, guard, status};
use crate::header::{CType, Header, exports, opaque};
use chordal::ir::{AliasType, DebugEntry, InlinedCall, Root};
use chordal::{AliasTag, Arch, Block, Builder, DebugType, Global, Module, Value, Variable, ir};
use std::marker::PhantomData;
use types::Types;

pub(crate) struct State {
    builder: Builder,
    types: Types,
    /// The first misuse, if the Rust builder never saw it.
    misuse: Option<String>,
}

opaque! {
    State = "chordal_builder";
}

impl State {
    fn run<T: Default>(&mut self, name: &str, work: impl FnOnce(&mut Builder, &mut Types) -> Result<T, Failure>) -> T {
        if self.misuse.is_some() {
            return T::default();
        }
        guard(|| work(&mut self.builder, &mut self.types)).unwrap_or_else(|failure| {
            self.misuse = self.builder.check().is_ok().then(|| format!("`{name}`: {}", failure.text()));
            T::default()
        })
    }

    fn check(&self) -> Result<(), Failure> {
        self.misuse.as_ref().map_or_else(|| Ok(self.builder.check()?), |misuse| Err(misuse.into()))
    }
}

exports! {
    //! Builders.

    /// A null target is this machine.
    fn chordal_builder_new(target: Text, builder: Out<Box<State>>) -> Status {
        status(|| {
            let arch = target.named()?.or_else(Arch::host).ok_or("Chordal has no back end for this machine")?;
            required(builder)?.write(Box::new(State { builder: Builder::new(arch), types: Types::new(arch), misuse: None }));
            Ok(())
        })
    }

    fn chordal_builder_free(_builder: Option<Box<State>>) {}

    fn chordal_check(builder: Option<&State>) -> Status {
        status(|| required(builder)?.check())
    }

    /// Frees the builder, whether it succeeds or not.
    fn chordal_finish(builder: Option<Box<State>>, module: Out<Box<Module>>) -> Status {
        status(|| {
            let state = required(builder)?;
            state.check()?;
            required(module)?.write(Box::new(state.builder.finish()?));
            Ok(())
        })
    }
}

/// Exports a function for each row, which takes the builder first, and keeps a failure of the row's expression in it.
macro_rules! methods {
    (
        $(#![doc = $title:literal])+
        |$b:ident, $types:ident|
        $($(#[doc = $doc:literal])* $name:ident($($param:ident: $type:ty),*) $(-> $result:ty)? = $call:expr;)*
    ) => {
        $crate::header::exports! {
            $(#![doc = $title])+
            $(
                $(#[doc = $doc])*
                fn $name(b: Option<&mut $crate::builder::State>, $($param: $type),*) $(-> $result)? {
                    let work = |$b: &mut chordal::Builder, $types: &mut $crate::builder::types::Types| {
                        let _ = (&$b, &$types);
                        let result = $call;
                        Ok(result)
                    };
                    b.map(|state| state.run(stringify!($name), work)).unwrap_or_default().into()
                }
            )*
        }
    };
}

use methods;

#[repr(C)]
pub(crate) struct Handle<T>(u64, PhantomData<T>);

/// A handle of the Rust builder.
pub(crate) trait Kind: Copy {
    const NAME: &str;
    fn from_bits(bits: u64) -> Self;
    fn to_bits(self) -> u64;
}

macro_rules! kinds {
    ($($type:ty = $name:literal;)*) => {$(
        impl Kind for $type {
            const NAME: &str = $name;

            fn from_bits(bits: u64) -> Self {
                Self::from_bits(bits)
            }

            fn to_bits(self) -> u64 {
                self.to_bits()
            }
        }
    )*};
}

kinds! {
    Value = "chordal_value";
    Variable = "chordal_var";
    Block = "chordal_label";
    Global = "chordal_global";
    DebugType = "chordal_debug_type";
    AliasTag = "chordal_tag";
    AliasType = "chordal_source_type";
    Root = "chordal_gc_root";
    ir::Variable = "chordal_ir_var";
    DebugEntry = "chordal_entry";
    InlinedCall = "chordal_inlined";
}

type V = Handle<Value>;
type G = Handle<Global>;

impl<T: Kind> Handle<T> {
    fn get(&self) -> T {
        T::from_bits(self.0)
    }

    /// Where there need be none, all zeros say so.
    fn optional(&self) -> Option<T> {
        (self.0 != 0).then(|| self.get())
    }
}

impl<T: Kind> From<T> for Handle<T> {
    fn from(handle: T) -> Self {
        Handle(handle.to_bits(), PhantomData)
    }
}

impl<T: Kind> CType for Handle<T> {
    fn spell(header: &mut Header) -> String {
        header.declare(T::NAME, &[], |_| format!("typedef struct {{ uint64_t bits; }} {};", T::NAME))
    }
}

/// Room for the operands of nearly any instruction.
type List<T> = smallvec::SmallVec<[T; 8]>;

fn handles<T: Kind>(array: &Array<Handle<T>>, count: usize) -> Result<List<T>, Failure> {
    Ok(array.get(count)?.iter().map(Handle::get).collect())
}
