//! Shares a crate's modules among as many threads as Cargo's jobserver can spare.

use crate::input::threads_for;
use anyhow::Result;
use jobserver::{Acquired, Client};
use std::num::NonZeroUsize;
use std::sync::{LazyLock, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

/// A free token arrives within this. One that takes longer had to wait for another crate.
const PATIENCE: Duration = Duration::from_millis(2);

#[allow(unsafe_code)]
// SAFETY: this process closes no descriptor that it has inherited, so those that Cargo names are still its pipe.
static JOBSERVER: LazyLock<Option<Client>> = LazyLock::new(|| unsafe { Client::from_env_ext(true) }.client.ok());

/// Does each job, the largest first. `work` is told how many threads it may use itself.
pub fn share<J: Send>(
    mut jobs: Vec<J>,
    bytes: impl Fn(&J) -> usize,
    work: impl Fn(J, NonZeroUsize) -> Result<()> + Sync,
) -> Result<()> {
    let wanted = threads_for(jobs.iter().map(&bytes).sum()).map_or(1, usize::from);
    // This process has one token by being started.
    let tokens = free_tokens(wanted - 1)?;
    let threads = tokens.len() + 1;
    let workers = threads.min(jobs.len()).max(1);
    let each = NonZeroUsize::new(threads / workers).expect("there is a thread for each worker");
    jobs.sort_by_key(bytes);
    let jobs = Mutex::new(jobs);
    let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).pop();
    let work_through = || std::iter::from_fn(next).try_for_each(|job| work(job, each));
    thread::scope(|scope| {
        let others: Vec<_> = (1..workers).map(|_| scope.spawn(work_through)).collect();
        work_through()?;
        others.into_iter().try_for_each(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// A thread waits for them, since older kernels cannot try a shared pipe without blocking.
fn free_tokens(most: usize) -> Result<Vec<Acquired>> {
    let Some(jobserver) = JOBSERVER.clone().filter(|_| most > 0) else { return Ok(Vec::new()) };
    let (sender, arrived) = mpsc::channel();
    let helper = jobserver.into_helper_thread(move |token| _ = sender.send(token))?;
    let request = |_| {
        helper.request_token();
        arrived.recv_timeout(PATIENCE).ok()?.ok()
    };
    Ok((0..most).map_while(request).collect())
}
