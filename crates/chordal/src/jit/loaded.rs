//! A module in memory, and what remains of it after its functions have been replaced.

use chordal_output::jit::{Constants, Entry, Image};
use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(super) struct Loaded {
    pub image: Image,
    pub constructed: AtomicBool,
    /// The program may hold an address in the image that no name stands for.
    pub is_pinned: bool,
    pub constants: Option<Arc<Constants>>,
    pub _entries: Vec<Arc<Entry>>,
    pub imports: Vec<Arc<Loaded>>,
}

impl Loaded {
    /// # Safety
    /// This runs the module's code, now and when it is dropped, and must happen only once.
    #[allow(unsafe_code)]
    pub unsafe fn construct(&self) {
        // SAFETY: the caller vouches for the code.
        unsafe { self.image.construct(&[std::ptr::null()]) };
        self.constructed.store(true, Ordering::Relaxed);
    }

    #[allow(unsafe_code)]
    fn destruct(&mut self) {
        if std::mem::take(self.constructed.get_mut()) {
            // SAFETY: whoever ran the constructors vouched for the code.
            unsafe { self.image.destruct() }
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        self.destruct();
        // A long chain of modules is taken apart here, and not by recursion.
        while let Some(import) = self.imports.pop() {
            if let Some(mut last) = Arc::into_inner(import) {
                last.destruct();
                self.imports.append(&mut last.imports);
            }
        }
    }
}

/// The parts of some modules that the program may point to.
#[derive(Default)]
pub(super) struct Kept {
    modules: Vec<Arc<Loaded>>,
    /// By a hash of their bytes.
    constants: HashMap<u64, Vec<Arc<Constants>>>,
}

impl Kept {
    pub fn add(&mut self, loaded: &Arc<Loaded>) {
        if loaded.is_pinned {
            self.modules.push(loaded.clone());
        }
        if let Some(constants) = &loaded.constants {
            let alike = self.constants.entry(self.constants.hasher().hash_one(constants.bytes())).or_default();
            if !alike.iter().any(|known| Arc::ptr_eq(known, constants)) {
                alike.push(constants.clone());
            }
        }
    }

    pub fn find(&self, bytes: &[u8]) -> Option<&Arc<Constants>> {
        self.constants.get(&self.constants.hasher().hash_one(bytes))?.iter().find(|known| known.bytes() == bytes)
    }
}
