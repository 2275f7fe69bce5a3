//! Fixed addresses for functions whose bodies come and go. Each is a stub that jumps through a word of data, so that
//! a new body takes one store and no code is ever patched.

use super::memory::{Memory, page_bytes};
use super::relocate::{self, STUB_BYTES};
use crate::OutputError;
use chordal_base::Target;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Makes entries, and takes back those that are dropped.
#[derive(Clone)]
pub struct Entries {
    target: Target,
    pool: Arc<Mutex<Pool>>,
}

#[derive(Default)]
struct Pool {
    /// Each has a page of stubs and then a page for their words.
    pages: Vec<Memory>,
    /// The addresses of a stub and of its word.
    free: Vec<(u64, u64)>,
}

/// An address to call, which leads to a function that can be replaced.
pub struct Entry {
    stub: u64,
    slot: u64,
    owner: Entries,
}

impl Entries {
    /// `target` is the host's.
    pub fn new(target: Target) -> Entries {
        Entries { target, pool: Arc::default() }
    }

    /// An entry that leads nowhere yet.
    pub fn allocate(&self) -> Result<Entry, OutputError> {
        let mut pool = self.lock();
        if pool.free.is_empty() {
            let page = page_bytes();
            let mut memory = Memory::new(2 * page, page)?;
            let base = memory.base();
            let places = (0..page as usize / STUB_BYTES).map(|at| (at * STUB_BYTES, base + page + 8 * at as u64));
            memory.fill_and_seal(page, |bytes| {
                for (stub, slot) in places.clone() {
                    bytes[stub..][..STUB_BYTES].copy_from_slice(&relocate::stub(self.target, base + stub as u64, slot));
                }
                Ok(())
            })?;
            pool.free.extend(places.rev().map(|(stub, slot)| (base + stub as u64, slot)));
            pool.pages.push(memory);
        }
        let (stub, slot) = pool.free.pop().expect("a new page has entries");
        let entry = Entry { stub, slot, owner: self.clone() };
        entry.lead_to(None);
        Ok(entry)
    }

    fn lock(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Entry {
    pub fn address(&self) -> usize {
        self.stub as usize
    }

    /// Sends later calls to `body`. Without one, a call ends the process with a message.
    pub fn lead_to(&self, body: Option<usize>) {
        extern "C" fn no_body() {
            eprintln!("chordal: a function was called that has been freed, or was declared and never added");
            std::process::abort();
        }
        // SAFETY: the slot is an aligned, writable word in pages that `owner` keeps, and only this entry writes it.
        let slot = unsafe { AtomicUsize::from_ptr(self.slot as *mut usize) };
        slot.store(body.unwrap_or(no_body as *const () as usize), Ordering::Release);
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.lead_to(None);
        self.owner.lock().free.push((self.stub, self.slot));
    }
}
