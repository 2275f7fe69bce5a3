//! The threads of a compiler, and how jobs are shared among them.
//!
//! Threads take a batch of the largest jobs that are left, so that none is kept waiting by a late large one. Results are
//! in the order of the jobs, so no timing shows in them.

use crate::Error;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

/// A longer batch would gain little, and each of its jobs needs storage.
const MOST_JOBS_IN_BATCH: usize = 64;

/// Without a pool, the calling thread does all the work. Starting a thread takes as long as compiling dozens of functions.
pub(crate) struct Threads(Option<Pool>);

/// A child of `fork` inherits the pool but none of its threads, and perhaps locks that they held.
struct Pool {
    /// Taken only when it is dropped.
    threads: Option<ThreadPool>,
    process: u32,
}

impl Pool {
    /// The threads, if they run in this process.
    fn threads(&self) -> Option<&ThreadPool> {
        self.threads.as_ref().filter(|_| self.process == std::process::id())
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if self.threads().is_none() {
            std::mem::forget(self.threads.take());
        }
    }
}

/// The jobs that are left, and the results so far.
struct Queue<J, R> {
    jobs: Vec<Option<J>>,
    /// The sizes and places of the jobs, from the last to be taken to the first.
    order: Vec<(usize, Reverse<usize>)>,
    /// The sum of those sizes.
    left: usize,
    /// A batch takes at most one part in so many of what is left, so that the threads end together.
    parts: usize,
    results: Vec<Option<R>>,
}

impl Threads {
    pub fn start(count: Option<NonZeroUsize>) -> Result<Threads, Error> {
        let count = count.map_or(1, usize::from);
        if count == 1 {
            return Ok(Threads(None));
        }
        let pool = ThreadPoolBuilder::new().num_threads(count).build();
        let pool = pool.map_err(|cause| Error::System(format!("cannot start {count} threads: {cause}")))?;
        Ok(Threads(Some(Pool { threads: Some(pool), process: std::process::id() })))
    }

    fn pool(&self) -> Option<&ThreadPool> {
        self.0.as_ref()?.threads()
    }

    pub fn count(&self) -> usize {
        self.pool().map_or(1, ThreadPool::current_num_threads)
    }

    /// Runs something that may use the threads through rayon.
    pub fn install<T: Send>(&self, run: impl FnOnce() -> T + Send) -> T {
        match self.pool() {
            Some(pool) => pool.install(run),
            None => run(),
        }
    }

    /// Has the threads `work` through the jobs, in batches of one job or of a size of at most `most`. Gives the result
    /// of each job that has one.
    ///
    /// `work` gets the number of its thread and each job with its place, and gives results with their places.
    pub fn share<J: Send, R: Send>(
        &self,
        jobs: Vec<J>,
        size: impl Fn(&J) -> usize,
        most: usize,
        work: impl Fn(usize, Vec<(usize, J)>) -> Vec<(usize, R)> + Sync,
    ) -> Vec<Option<R>> {
        let mut order: Vec<_> = jobs.iter().map(size).zip((0..).map(Reverse)).collect();
        order.sort_unstable();
        let left = order.iter().map(|job| job.0).sum();
        let pool = self.pool();
        let parts = pool.map_or(1, |pool| 2 * pool.current_num_threads());
        let results = jobs.iter().map(|_| None).collect();
        let queue = Mutex::new(Queue { jobs: jobs.into_iter().map(Some).collect(), order, left, parts, results });
        let work_through = |thread| {
            let mut done = Vec::new();
            loop {
                let mut queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
                done.into_iter().for_each(|(place, result)| queue.results[place] = Some(result));
                let batch = queue.take_batch(most);
                drop(queue);
                if batch.is_empty() {
                    return;
                }
                done = work(thread, batch);
            }
        };
        match pool {
            Some(pool) => _ = pool.broadcast(|thread| work_through(thread.index())),
            None => work_through(0),
        }
        queue.into_inner().unwrap_or_else(PoisonError::into_inner).results
    }
}

impl<J, R> Queue<J, R> {
    /// The next job, and more while their sizes come to at most `most`.
    fn take_batch(&mut self, most: usize) -> Vec<(usize, J)> {
        let (most, mut total, mut batch) = (most.min(self.left / self.parts), 0, Vec::new());
        while batch.len() < MOST_JOBS_IN_BATCH
            && let Some((size, Reverse(place))) = self.order.pop_if(|job| batch.is_empty() || total + job.0 <= most)
        {
            total += size;
            batch.push((place, self.jobs[place].take().expect("a job is taken once")));
        }
        self.left -= total;
        batch
    }
}
