//! Compiles the functions of a module in parallel. The error that counts is the first in the order of the module.

use crate::passes::{Compiled, Context, Worker};
use crate::threads::Threads;
use crate::{Error, Report};
use chordal_ir::Function;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The size of a batch.
const BATCH_NODES: usize = 1 << 13;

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
        share.for_each_batch(BATCH_NODES, |batch| {
            let is_wanted = |job: &(usize, Function)| job.0 < first_failure.load(Ordering::Relaxed);
            let (places, functions): (Vec<_>, Vec<_>) = batch.into_iter().filter(is_wanted).unzip();
            let results: Vec<_> = places.into_iter().zip(worker.compile(context, functions)).collect();
            for (place, _) in results.iter().filter(|(_, result)| result.is_err()) {
                first_failure.fetch_min(*place, Ordering::Relaxed);
            }
            results
        });
        worker.report
    });
    reports.iter().for_each(|times| report.add_times(times));
    total(results.into_iter().map_while(|result| result), report)
}

/// Like [`compile_all`] for one function, on the calling thread.
pub(crate) fn compile_one(
    worker: &mut Worker,
    context: &Context,
    function: Function,
    report: &mut Report,
) -> Result<Vec<Compiled>, Error> {
    let results = worker.compile(context, [function]);
    report.add_times(&std::mem::take(&mut worker.report));
    total(results, report)
}

/// The functions, with their counts added to the report, or else the first error.
fn total(
    results: impl IntoIterator<Item = Result<Compiled, Error>>,
    report: &mut Report,
) -> Result<Vec<Compiled>, Error> {
    let compiled: Vec<Compiled> = results.into_iter().collect::<Result<_, _>>()?;
    report.add_module(&compiled);
    Ok(compiled)
}
