//! The threads of a compiler, and how jobs are shared among them.
//!
//! Threads take the largest job that is left, so that none is kept waiting by a late large one. Results are in the
//! order of the jobs, so no timing shows in them.

use crate::Error;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

/// Without a pool, the calling thread does all the work. Starting a thread takes as long as compiling dozens of functions.
pub(crate) struct Threads(Option<ThreadPool>);

/// The jobs that are left, and the results so far.
pub(crate) struct Queue<J, R> {
    jobs: Vec<Option<J>>,
    /// The places of the jobs, from the last to be taken to the first.
    order: Vec<usize>,
    results: Vec<Option<R>>,
}

/// One thread's way to the queue.
pub(crate) struct Share<'a, J, R>(&'a Mutex<Queue<J, R>>);

impl Threads {
    pub fn start(count: Option<NonZeroUsize>) -> Result<Threads, Error> {
        let count = count.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
        // Passes use the pool that they find themselves in, which must not be the caller's.
        if count == 1 && rayon::current_thread_index().is_none() {
            return Ok(Threads(None));
        }
        let pool = ThreadPoolBuilder::new().num_threads(count).build();
        let pool = pool.map_err(|cause| Error::System(format!("cannot start {count} threads: {cause}")))?;
        Ok(Threads(Some(pool)))
    }

    /// Runs something that may use the threads through rayon.
    pub fn install<T: Send>(&self, run: impl FnOnce() -> T + Send) -> T {
        match &self.0 {
            Some(pool) => pool.install(run),
            None => run(),
        }
    }

    /// Has each thread `work` through the jobs. Gives the result of each job, and what each thread returns.
    pub fn share<J: Send, R: Send, T: Send>(
        &self,
        jobs: Vec<J>,
        size: impl Fn(&J) -> usize,
        work: impl Fn(Share<'_, J, R>) -> T + Sync,
    ) -> (Vec<R>, Vec<T>) {
        let mut order: Vec<_> = (0..jobs.len()).collect();
        order.sort_by_cached_key(|&place| (size(&jobs[place]), Reverse(place)));
        let results = jobs.iter().map(|_| None).collect();
        let queue = Mutex::new(Queue { jobs: jobs.into_iter().map(Some).collect(), order, results });
        let returned = match &self.0 {
            Some(pool) => pool.broadcast(|_| work(Share(&queue))),
            None => vec![work(Share(&queue))],
        };
        let results = queue.into_inner().unwrap_or_else(PoisonError::into_inner).results;
        (results.into_iter().map(|result| result.expect("every job is done")).collect(), returned)
    }
}

impl<J, R> Share<'_, J, R> {
    /// Does jobs, each with its place among them, until none is left.
    pub fn for_each(self, mut work: impl FnMut(usize, J) -> R) {
        let mut done = None;
        loop {
            let mut queue = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some((place, result)) = done {
                queue.results[place] = Some(result);
            }
            let Some(place) = queue.order.pop() else { return };
            let job = queue.jobs[place].take().expect("a job is taken once");
            drop(queue);
            done = Some((place, work(place, job)));
        }
    }
}
