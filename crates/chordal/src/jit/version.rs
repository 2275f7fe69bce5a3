//! Handles of loaded modules, and the way from an address to its function.

use super::loaded::Loaded;
use super::names::Key;
use super::positions::Positions;
use super::{Jit, SourcePosition};
use chordal_mach::StackMaps;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock, Weak};

/// One module as it was [installed](Jit::install): one version of each of its functions.
///
/// Its memory stays for as long as there is a handle. Dropping a handle frees nothing that the JIT still holds;
/// [`Jit::free_version`] does.
#[derive(Clone)]
pub struct Version(pub(super) Arc<Loaded>);

impl Version {
    /// The addresses of its code, with the stubs and the constants that go with that. No other version has any of them.
    pub fn range(&self) -> Range<usize> {
        self.0.image.code()
    }

    /// The address of this version's own body of a function, public or internal, or of a public variable that is not
    /// thread-local. Unlike [`Jit::address`], it does not lead on to a newer body.
    pub fn address(&self, name: &str) -> Option<*const ()> {
        let public = self.0.exports.iter().map(|export| (&export.name, export.address));
        let mut all = public.chain(self.0.functions.iter().map(|function| (&function.name, function.code.start)));
        let (_, address) = all.find(|(known, address)| ***known == *name.as_bytes() && *address != 0)?;
        Some(std::ptr::with_exposed_provenance(address))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Version) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Version {}

impl Hash for Version {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Version({:#x?})", self.range())
    }
}

pub(super) struct LoadedFunction {
    pub name: Key,
    pub code: Range<usize>,
    pub details: Option<Box<Details>>,
}

/// What is kept of a function's `Code` while it is loaded.
pub(super) struct Details {
    pub positions: Option<Positions>,
    pub stack_maps: Option<Box<StackMaps>>,
}

impl Details {
    /// `None` if there is nothing to keep.
    pub fn new(positions: Option<Positions>, stack_maps: Option<Box<StackMaps>>) -> Option<Box<Details>> {
        (positions.is_some() || stack_maps.is_some()).then(|| Box::new(Details { positions, stack_maps }))
    }
}

/// A place in a loaded function. It keeps the function loaded.
#[derive(Clone)]
pub struct CodeLocation {
    version: Version,
    /// Indexes the version's functions.
    function: usize,
    offset: usize,
}

impl CodeLocation {
    pub fn version(&self) -> &Version {
        &self.version
    }

    /// The name of the function that holds the code.
    pub fn function(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.loaded().name)
    }

    /// The addresses of that function.
    pub fn function_range(&self) -> Range<usize> {
        self.loaded().code.clone()
    }

    /// In bytes from the function's start.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Where in the source the code comes from, and then each call that was inlined to bring it here. It is empty if
    /// the module gave no position, or if the code does the work of several lines.
    pub fn positions(&self) -> Vec<SourcePosition> {
        let positions = self.details().and_then(|details| details.positions.as_ref());
        positions.map_or(Vec::new(), |positions| positions.at(self.offset, &self.function()))
    }

    /// The stack map of the call whose last byte is here.
    pub(crate) fn stack_map(&self) -> Option<chordal_mach::stack_maps::RecordedMap<'_>> {
        self.details()?.stack_maps.as_ref()?.record().find(self.offset + 1)
    }

    fn details(&self) -> Option<&Details> {
        self.loaded().details.as_deref()
    }

    fn loaded(&self) -> &LoadedFunction {
        &self.version.0.functions[self.function]
    }
}

impl fmt::Debug for CodeLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}+{:#x}", self.function(), self.offset)
    }
}

impl Jit {
    /// The function that holds an address, in any version that is still loaded. For the call that a return address
    /// belongs to, give the byte before it.
    ///
    /// It never waits for a compilation. It takes a lock, so a signal handler must leave it to a thread.
    pub fn locate(&self, address: usize) -> Option<CodeLocation> {
        let version = self.0.index.find(address)?;
        let functions = &version.0.functions;
        let function = functions.partition_point(|function| function.code.start <= address).checked_sub(1)?;
        let code = functions[function].code.clone();
        code.contains(&address).then(|| CodeLocation { version, function, offset: address - code.start })
    }
}

/// The loaded modules of a JIT, by the start of their code.
#[derive(Default)]
pub(super) struct Index(RwLock<BTreeMap<usize, Weak<Loaded>>>);

impl Index {
    pub fn insert(&self, version: &Version) {
        self.0
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(version.range().start, Arc::downgrade(&version.0));
    }

    pub fn remove(&self, start: usize) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).remove(&start);
    }

    /// The last module that starts at or before `address`.
    fn find(&self, address: usize) -> Option<Version> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).range(..=address).next_back()?.1.upgrade().map(Version)
    }
}
