//! Does what is required without optimisation to one function at a time, for a caller that does not hold them all.
//!
//! The result for each is what [`optimize`](crate::optimize) would give.

use crate::driver::{Progress, Workers};
use crate::inline::{ForcedCalls, demanded_callees};
use crate::pipeline::Stage;
use crate::{Failure, Settings, Storage};
use chordal_ir::{Function, Module, Symbol};

/// The `always_inline` functions of a module, ready to be inlined.
pub struct Required {
    settings: Settings,
    progress: Progress,
    has_callees: bool,
}

impl Required {
    /// Takes the functions out of `module`, which must be all those that ask always to be inlined.
    pub fn prepare(module: &mut Module, settings: Settings) -> Result<Required, Failure> {
        let settings = Settings { only_required: true, ..settings };
        let (forced, has_callees) = (ForcedCalls::find(module), !module.functions.is_empty());
        let mut progress = Progress::new(module, &forced.callees, &settings);
        if has_callees {
            let workers = Workers::new(false, &mut Storage::default());
            progress.run_early(module, &settings, &workers, &forced.callees, &forced)?;
        }
        Ok(Required { settings, progress, has_callees })
    }

    /// One of the functions that were taken.
    pub fn callee(&self, symbol: Symbol) -> Option<&Function> {
        Some(&self.progress.bodies[symbol].as_ref()?.function)
    }

    /// Completes a function that has just been read, or a copy of a [`callee`](Required::callee). None of its calls
    /// may itself ask to be inlined.
    pub fn apply(&self, module: &Module, function: &mut Function, storage: &mut Storage) -> Result<(), Failure> {
        let (context, worker) = (self.progress.context(module, &self.settings), storage.0.get_or_insert_default());
        let is_new = self.callee(function.symbol).is_none();
        if self.has_callees && is_new && demanded_callees(&context, function).next().is_some() {
            worker.run(&context, Stage::Early, function)?;
        }
        worker.run(&context, Stage::Late, function)
    }
}
