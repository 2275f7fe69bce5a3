//! Compiles the functions of a module in parallel.
//!
//! Threads take the largest function that is left, so that none is kept waiting by a late large one. Results are put
//! back in the order of the module, and the error that counts is the first in that order: no timing shows in either.

use crate::passes::{Compiled, Context, Worker};
use crate::{Error, Report};
use chordal_ir::Function;
use rayon::ThreadPool;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

/// Each function's IR is freed as soon as it has been compiled.
pub(crate) fn compile_all(
    pool: &ThreadPool,
    context: &Context,
    functions: Vec<Function>,
    report: &mut Report,
) -> Result<Vec<Compiled>, Error> {
    let mut queue: Vec<_> = functions.into_iter().enumerate().collect();
    queue.sort_by_cached_key(|(_, function)| function.nodes.len());
    let (queue, first_failure) = (Mutex::new(queue), AtomicUsize::new(usize::MAX));
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).pop();
    let shares = pool.broadcast(|_| {
        let (mut worker, mut results) = (Worker::default(), Vec::new());
        while let Some((place, function)) = next() {
            if place < first_failure.load(Ordering::Relaxed) {
                let result = worker.compile(context, function);
                if result.is_err() {
                    first_failure.fetch_min(place, Ordering::Relaxed);
                }
                results.push((place, result));
            }
        }
        (results, worker.report)
    });

    let mut results = Vec::new();
    for (share, times) in shares {
        results.extend(share);
        report.add_times(&times);
    }
    results.sort_by_cached_key(|&(place, _)| place);
    let compiled: Vec<Compiled> = results.into_iter().map(|(_, result)| result).collect::<Result<_, _>>()?;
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
