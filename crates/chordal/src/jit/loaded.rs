//! A module in memory, and what remains of it after its functions have been replaced.

use super::Version;
use super::names::Key;
use super::version::{Index, LoadedFunction};
use chordal_ir::Signature;
use chordal_output::jit::{Arguments, Constants, Entry, Image};
use hashbrown::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(super) struct Loaded {
    pub image: Image,
    /// By ascending address.
    pub functions: Box<[LoadedFunction]>,
    pub exports: Box<[Published]>,
    /// It lists the module until that is dropped.
    pub index: Arc<Index>,
    pub constructed: AtomicBool,
    /// The program may hold an address in the image that no name stands for.
    pub is_pinned: bool,
    pub constants: Option<Arc<Constants>>,
    pub _entries: Box<[Arc<Entry>]>,
    pub imports: Box<[Version]>,
}

/// A name that a module has defined.
pub(super) struct Published {
    pub name: Key,
    /// Zero for a thread-local variable.
    pub address: usize,
    /// Only a function that can be replaced has one.
    pub signature: Option<Arc<Signature>>,
}

impl Loaded {
    /// # Safety
    /// This runs the module's code, now and when it is dropped, and must happen only once.
    #[allow(unsafe_code)]
    pub unsafe fn construct(&self) {
        // SAFETY: the caller vouches for the code.
        unsafe { self.image.construct(Arguments::NONE) };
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
        self.index.remove(self.image.code().start);
        // A long chain of modules is taken apart here, and not by recursion.
        let mut imports = std::mem::take(&mut self.imports).into_vec();
        while let Some(Version(import)) = imports.pop() {
            if let Some(mut last) = Arc::into_inner(import) {
                last.destruct();
                imports.extend(std::mem::take(&mut last.imports));
            }
        }
    }
}

/// The parts of some modules that the program may point to.
#[derive(Default)]
pub(super) struct Kept {
    modules: HashSet<Version>,
    /// By a hash of their bytes.
    constants: HashMap<u64, Vec<Arc<Constants>>>,
}

impl Kept {
    pub fn add(&mut self, version: &Version) {
        if version.0.is_pinned {
            self.modules.insert(version.clone());
        }
        if let Some(constants) = &version.0.constants {
            let alike = self.constants.entry(self.constants.hasher().hash_one(constants.bytes())).or_default();
            if !alike.iter().any(|known| Arc::ptr_eq(known, constants)) {
                alike.push(constants.clone());
            }
        }
    }

    /// Its constants stay, since other bodies may have handed them out too.
    pub fn remove(&mut self, version: &Version) {
        self.modules.remove(version);
    }

    pub fn find(&self, bytes: &[u8]) -> Option<&Arc<Constants>> {
        self.constants.get(&self.constants.hasher().hash_one(bytes))?.iter().find(|known| known.bytes() == bytes)
    }
}
