//! Compiles the functions of a module in parallel. The error that counts is the first in the order of the module.

use crate::passes::{Compiled, Context, Worker};
use crate::threads::Threads;
use crate::{Error, Report};
use chordal_ir::Function;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Each function's IR is freed as soon as it has been compiled.
pub(crate) fn compile_all(
    threads: &Threads,
    context: &Context,
    functions: Vec<Function>,
    report: &mut Report,
) -> Result<Vec<Compiled>, Error> {
    let first_failure = AtomicUsize::new(usize::MAX);
    let size = |function: &Function| function.nodes.len();
    let (results, reports) = threads.share(functions, size, |share| {
        let mut worker = Worker::default();
        share.for_each(|place, function| {
            let result = (place < first_failure.load(Ordering::Relaxed)).then(|| worker.compile(context, function))?;
            Some(result.inspect_err(|_| _ = first_failure.fetch_min(place, Ordering::Relaxed)))
        });
        worker.report
    });
    reports.iter().for_each(|times| report.add_times(times));
    let compiled: Vec<Compiled> = results.into_iter().map_while(|result| result).collect::<Result<_, _>>()?;
    compiled.iter().for_each(|function| report.allocation += function.stats);
    Ok(compiled)
}

/// Like [`compile_all`] for one function, on the calling thread.
pub(crate) fn compile_one(
    worker: &mut Worker,
    context: &Context,
    function: Function,
    report: &mut Report,
) -> Result<Vec<Compiled>, Error> {
    let result = worker.compile(context, function);
    report.add_times(&std::mem::take(&mut worker.report));
    let compiled = result?;
    report.allocation += compiled.stats;
    Ok(vec![compiled])
}
