//! Fixed addresses for functions whose bodies come and go. Each is a stub that jumps through a word of data, so that
//! a new body takes one store and no code is ever patched.

use super::Binding;
use super::arena::{Pages, Request};
use super::heap::Block;
use super::relocate::{self, STUB_BYTES};
use crate::OutputError;
use chordal_base::Target;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Blocks double from a size that suits a JIT of one function. They stay until the JIT goes, and many small ones would
/// keep all the pages between them.
const FEWEST_IN_BLOCK: usize = 64;
const MOST_DOUBLINGS: usize = 8;

/// Makes entries, and takes back those that are dropped.
#[derive(Clone)]
pub struct Entries(Arc<Mutex<Pool>>);

struct Pool {
    target: Target,
    blocks: Vec<Block>,
    /// The addresses of a stub and of its word.
    free: Vec<(usize, usize)>,
}

/// An address to call, which leads to a function that can be replaced.
pub struct Entry {
    stub: usize,
    slot: usize,
    owner: Entries,
}

impl Entries {
    /// `target` is the host's.
    pub fn new(target: Target) -> Entries {
        Entries(Arc::new(Mutex::new(Pool { target, blocks: Vec::new(), free: Vec::new() })))
    }

    /// An entry that leads nowhere yet.
    pub fn allocate(&self) -> Result<Entry, OutputError> {
        let mut pool = self.lock();
        if pool.free.is_empty() {
            pool.grow()?;
        }
        let (stub, slot) = pool.free.pop().expect("a new block has entries");
        let entry = Entry { stub, slot, owner: self.clone() };
        entry.lead_to(None);
        Ok(entry)
    }

    fn lock(&self) -> MutexGuard<'_, Pool> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pool {
    fn grow(&mut self) -> Result<(), OutputError> {
        let count = FEWEST_IN_BLOCK << self.blocks.len().min(MOST_DOUBLINGS);
        let [stubs, slots] = [STUB_BYTES, size_of::<usize>()].map(|each| ((count * each) as u64, 1));
        let mut block = Block::new(Request::new(Pages::Shared, stubs, 0, slots))?;
        let places = block.code.clone().step_by(STUB_BYTES).zip(block.data.clone().step_by(size_of::<usize>()));
        block.fill(0..0, |code, _| {
            for (bytes, (stub, slot)) in code.as_chunks_mut().0.iter_mut().zip(places.clone()) {
                *bytes = relocate::stub(self.target, stub as u64, slot as u64);
            }
            Ok(())
        })?;
        self.free.extend(places.rev());
        self.blocks.push(block);
        Ok(())
    }
}

impl Entry {
    pub fn binding(&self) -> Binding {
        Binding::Entry(self.stub, self.slot)
    }

    /// Where a call goes now.
    pub fn destination(&self) -> usize {
        self.slot().load(Ordering::Acquire)
    }

    /// Sends later calls to `body`. Without one, a call ends the process with a message.
    pub fn lead_to(&self, body: Option<usize>) {
        extern "C" fn no_body() {
            eprintln!("chordal: a function was called that has been freed, or was declared and never added");
            std::process::abort();
        }
        self.slot().store(body.unwrap_or(no_body as *const () as usize), Ordering::Release);
    }

    fn slot(&self) -> &AtomicUsize {
        // SAFETY: the slot is an aligned, writable word in a block that `owner` keeps, and only this entry writes it.
        unsafe { AtomicUsize::from_ptr(self.slot as *mut usize) }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.lead_to(None);
        self.owner.lock().free.push((self.stub, self.slot));
    }
}
