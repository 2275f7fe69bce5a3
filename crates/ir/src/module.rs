//! A module: the unit that is read, optimised and written.

use crate::{AliasTag, AliasTagInfo, AliasType, AliasTypeInfo, Effects, Function, Signature, Type};
use chordal_base::debug::Descriptions;
use chordal_base::symbol::Globals;
use chordal_base::{Symbol, Table, Target};
use std::sync::Arc;

/// A function that is defined elsewhere.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub symbol: Symbol,
    pub signature: Arc<Signature>,
    pub effects: Effects,
}

/// Functions and data for one target.
#[derive(Clone, Debug)]
pub struct Module {
    pub target: Target,
    pub globals: Globals,
    /// The definitions, in the order in which they are emitted.
    pub functions: Vec<Function>,
    pub declarations: Vec<Declaration>,
    pub alias_types: Table<AliasType, AliasTypeInfo>,
    pub alias_tags: Table<AliasTag, AliasTagInfo>,
    /// The source files that locations name.
    pub files: Vec<String>,
    /// With these, the output has debug information.
    pub descriptions: Option<Descriptions>,
    /// The code may go into a shared library, and not only into an executable.
    pub shared_library: bool,
    /// All calls have [`Effects::NO_PLT`], also those of the helpers that the compiler adds.
    pub no_plt: bool,
    /// On x86, the dynamic models find a thread-local variable through its descriptor. No input says this.
    pub tls_descriptors: bool,
}

impl Module {
    pub fn new(target: impl Into<Target>) -> Module {
        Module {
            target: target.into(),
            globals: Globals::default(),
            functions: Vec::new(),
            declarations: Vec::new(),
            alias_types: Table::default(),
            alias_tags: Table::default(),
            files: Vec::new(),
            descriptions: None,
            shared_library: false,
            no_plt: false,
            tls_descriptors: false,
        }
    }

    /// The integer type as wide as a pointer.
    pub fn word(&self) -> Type {
        Type::int(self.target.pointer_bytes() * 8)
    }
}
