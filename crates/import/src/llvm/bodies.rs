//! The function bodies of a module whose other items have been read. They can be read in any order, on any thread.

use super::body;
use super::header::Definition;
use super::scope::Scope;
use super::types::Types;
use chordal_ir::symbol::Globals;
use chordal_ir::{Diagnostic, Function, Inlining, Symbol};
use rayon::prelude::*;

/// Bodies are numbered in the order of the text.
pub struct Bodies<'t> {
    pub(super) scope: Scope<'t>,
    pub(super) types: Types<'t, 't>,
    pub(super) definitions: Vec<Definition>,
    pub(super) marks: bool,
}

/// Reads one body after another, and keeps its storage between them.
pub struct BodyReader<'b, 't> {
    bodies: &'b Bodies<'t>,
    scratch: body::Scratch<'t, 'b>,
}

impl<'t> Bodies<'t> {
    pub fn count(&self) -> usize {
        self.definitions.len()
    }

    pub fn symbol(&self, body: usize) -> Symbol {
        self.definitions[body].symbol
    }

    pub fn inlining(&self, body: usize) -> Inlining {
        self.definitions[body].attributes.inlining
    }

    /// The length of a body's text.
    pub fn bytes(&self, body: usize) -> usize {
        self.definitions[body].body.len()
    }

    pub fn reader(&self) -> BodyReader<'_, 't> {
        BodyReader { bodies: self, scratch: body::Scratch::new(&self.types, self.marks) }
    }

    /// Reads and verifies some bodies, in parallel if this thread is in a rayon pool. The error is that of the first.
    pub fn read(&self, bodies: &[usize], globals: &Globals) -> Result<Vec<Function>, Diagnostic> {
        let read = |reader: &mut BodyReader, &body: &usize| reader.read(body, globals);
        if rayon::current_thread_index().is_none() {
            let (mut reader, mut functions) = (self.reader(), Vec::with_capacity(bodies.len()));
            bodies.iter().try_for_each(|body| read(&mut reader, body).map(|function| functions.push(function)))?;
            return Ok(functions);
        }
        bodies.par_iter().map_init(|| self.reader(), read).collect::<Vec<_>>().into_iter().collect()
    }
}

impl BodyReader<'_, '_> {
    /// Reads and verifies a body. `globals` are those of its module, to which symbols may have been added.
    pub fn read(&mut self, body: usize, globals: &Globals) -> Result<Function, Diagnostic> {
        body::read(&self.bodies.definitions[body], &self.bodies.scope, globals, &mut self.scratch)
            .map_err(|fault| *fault)
    }
}
