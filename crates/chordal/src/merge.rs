//! One module from several, so that the optimiser sees across them.

use crate::{Error, Module};
use chordal_ir::{LinkError, Linker};

impl Module {
    /// Adds other modules whole, as a linker would: a declaration meets its definition, a weak definition gives way, and
    /// of COMDAT groups with one name the first stays. Internal names stay apart.
    ///
    /// This module says whether the result is for a shared library.
    pub fn merge(mut self, others: impl IntoIterator<Item = Module>) -> Result<Module, Error> {
        let mut linker = Linker::new(&mut self.0);
        others.into_iter().try_for_each(|other| linker.add(other.0))?;
        linker.finish();
        Ok(self)
    }

    /// Copies in the bodies of the small functions that this module calls and `helpers` defines, so that they can be
    /// inlined.
    ///
    /// The helpers must also be part of the program themselves, linked into it or added to its JIT. A call that is not
    /// inlined goes there, and their variables exist only there. So a function that uses an internal variable which is
    /// written, or the address of anything internal that might be compared, stays a call.
    pub fn import_helpers(&mut self, helpers: &Module) -> Result<(), Error> {
        let mut linker = Linker::new(&mut self.0);
        let imported = linker.import(&helpers.0);
        linker.finish();
        Ok(imported?)
    }
}

impl From<LinkError> for Error {
    fn from(error: LinkError) -> Error {
        Error::Merge(error.to_string())
    }
}
