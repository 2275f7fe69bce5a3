//! What each name of a JIT stands for, and which modules it keeps loaded.
//!
//! Dropping a module may run its destructors, so whatever is taken out here is handed back, to be dropped after the lock.

use super::Version;
use super::interface::{self, Kind};
use super::lazy::Lazy;
use super::loaded::Kept;
use crate::Error;
use chordal_ir::{Signature, Target};
use chordal_output::jit::{Binding, Entries, Entry};
use hashbrown::{HashMap, HashSet};
use std::sync::Arc;

/// A name's bytes, which the table and the loaded modules share.
pub(super) type Key = Arc<[u8]>;

pub(super) struct Names {
    target: Target,
    pub tools: Tools,
    pub entries: Entries,
    pub table: HashMap<Key, Name>,
    /// The functions that are gone, while loaded code may call their entries.
    freed: HashMap<Key, Vacancy>,
    /// The size at which that table is swept next.
    freed_limit: usize,
    pub lazy: HashMap<Key, Lazy>,
    /// The modules whose functions have been replaced, which may still be running.
    replaced: HashSet<Version>,
    /// What is left of the earlier bodies of each function.
    pub kept: HashMap<Key, Kept>,
    pub unconstructed: Vec<Version>,
    /// What modules without a public name may have handed out from their constructors.
    pub nameless: Kept,
    /// One copy of each signature of a function, which would otherwise be the largest part of a small module.
    signatures: HashSet<Arc<Signature>>,
    signatures_limit: usize,
}

/// Who is told of the modules that are installed.
#[derive(Default)]
pub(super) struct Tools {
    pub perf_map: bool,
    pub debugger: bool,
}

pub(super) enum Name {
    Host(usize, Kind),
    Function(Function),
    /// A function that is promised.
    Declared(Vacancy),
    /// A variable, or anything else whose address cannot change.
    Fixed(Box<(Binding, Kind)>, Version),
}

pub(super) struct Function {
    pub entry: Arc<Entry>,
    pub signature: Arc<Signature>,
    pub home: Version,
}

/// An entry without a body, and the signatures with which loaded code calls it.
pub(super) struct Vacancy {
    pub entry: Arc<Entry>,
    pub calls: Box<[Arc<Signature>]>,
}

/// What a name held when it was forgotten.
pub(super) type Remains = (Name, Option<Kept>, Option<Lazy>);

impl Name {
    pub fn entry(&self) -> Option<&Arc<Entry>> {
        match self {
            Name::Function(Function { entry, .. }) | Name::Declared(Vacancy { entry, .. }) => Some(entry),
            Name::Host(..) | Name::Fixed(..) => None,
        }
    }

    pub fn binding(&self) -> Binding {
        match self {
            Name::Host(address, _) => Binding::Address(*address),
            Name::Function(Function { entry, .. }) | Name::Declared(Vacancy { entry, .. }) => entry.binding(),
            Name::Fixed(meaning, _) => meaning.0.clone(),
        }
    }

    pub fn kind(&self) -> Kind {
        match self {
            Name::Host(_, kind) => kind.clone(),
            Name::Function(function) => Kind::Function(Some(function.signature.clone())),
            Name::Declared(_) => Kind::Function(None),
            Name::Fixed(meaning, _) => meaning.1.clone(),
        }
    }
}

impl Vacancy {
    fn is_called(&self) -> bool {
        Arc::strong_count(&self.entry) > 1
    }

    /// The calls that a body will get from code that is still loaded.
    pub fn waiting_calls(&self) -> &[Arc<Signature>] {
        if self.is_called() { &self.calls } else { &[] }
    }
}

impl Names {
    pub fn new(target: Target) -> Names {
        Names {
            target,
            tools: Tools::default(),
            entries: Entries::new(target),
            table: HashMap::new(),
            freed: HashMap::new(),
            freed_limit: 0,
            lazy: HashMap::new(),
            replaced: HashSet::new(),
            kept: HashMap::new(),
            unconstructed: Vec::new(),
            nameless: Kept::default(),
            signatures: HashSet::new(),
            signatures_limit: 0,
        }
    }

    pub fn get(&self, name: &[u8]) -> Option<&Name> {
        self.table.get(name)
    }

    /// The table's own copy of a name, or else a new one.
    pub fn key(&self, name: &[u8]) -> Key {
        self.table.get_key_value(name).map_or_else(|| name.into(), |(key, _)| key.clone())
    }

    /// The entry that a name has while it is promised, or has left behind.
    pub fn vacancy(&self, name: &[u8]) -> Option<&Vacancy> {
        if let Some(Name::Declared(vacancy)) = self.table.get(name) { Some(vacancy) } else { self.freed.get(name) }
    }

    pub fn define_host(&mut self, name: &str, address: usize, kind: Kind) -> Result<(), Error> {
        if self.table.contains_key(name.as_bytes()) {
            return Err(taken(name));
        }
        self.insert(name.as_bytes().into(), Name::Host(address, kind));
        Ok(())
    }

    /// Gives the entry of a function, and promises the function if there is none.
    pub fn declare(&mut self, name: &str) -> Result<Arc<Entry>, Error> {
        if let Some(known) = self.table.get(name.as_bytes()) {
            return known.entry().cloned().ok_or_else(|| taken(name));
        }
        let vacancy = match self.freed.remove(name.as_bytes()).filter(Vacancy::is_called) {
            Some(vacancy) => vacancy,
            None => Vacancy { entry: Arc::new(self.entries.allocate()?), calls: Box::default() },
        };
        let entry = vacancy.entry.clone();
        entry.lead_to(None);
        self.insert(name.as_bytes().into(), Name::Declared(vacancy));
        Ok(entry)
    }

    /// Gives a meaning to a name that has none, or is only promised.
    pub fn insert(&mut self, name: Key, meaning: Name) {
        if let Some(vacancy) = self.freed.remove(&name).filter(|_| meaning.entry().is_none()) {
            vacancy.entry.lead_to(None);
        }
        self.table.insert(name, meaning);
    }

    /// Sends the calls of a function to a body in `home`.
    pub fn lead(&mut self, name: &Key, entry: Arc<Entry>, signature: Arc<Signature>, body: usize, home: &Version) {
        entry.lead_to(Some(body));
        match self.table.get_mut(name) {
            Some(Name::Function(function)) => {
                function.signature = signature;
                if function.home != *home {
                    self.replaced.insert(std::mem::replace(&mut function.home, home.clone()));
                }
            }
            _ => self.insert(name.clone(), Name::Function(Function { entry, signature, home: home.clone() })),
        }
    }

    pub fn intern(&mut self, signature: &Arc<Signature>) -> Arc<Signature> {
        if self.signatures.len() > self.signatures_limit {
            self.signatures.retain(|each| Arc::strong_count(each) > 1);
            self.signatures_limit = sweep_limit(self.signatures.len());
        }
        self.signatures.get_or_insert_with(signature, Arc::clone).clone()
    }

    pub fn activate(&mut self, version: &Version) -> Result<(), Error> {
        let mut bodies = Vec::new();
        for export in &version.0.exports {
            let Some(signature) = &export.signature else { continue };
            let entry = match self.table.get(&export.name) {
                Some(Name::Function(now)) if interface::may_replace(self.target, &now.signature, signature) => {
                    &now.entry
                }
                Some(Name::Declared(Vacancy { entry, calls }))
                    if calls.iter().all(|call| interface::suits(self.target, signature, call)) =>
                {
                    entry
                }
                _ => {
                    let name = String::from_utf8_lossy(&export.name);
                    return Err(Error::Output(format!("`{name}` has been freed since this version was installed")));
                }
            };
            bodies.push((export, entry.clone(), signature.clone()));
        }
        for (export, entry, signature) in bodies {
            self.lead(&export.name, entry, signature, export.address, version);
        }
        self.replaced.remove(version);
        Ok(())
    }

    /// The first step of freeing a name. A function's entry leads where it did until [`Names::retire`].
    pub fn forget(&mut self, name: &[u8]) -> Option<Remains> {
        let (name, meaning) = self.table.remove_entry(name)?;
        if self.table.capacity() > 4 * sweep_limit(self.table.len()) {
            self.table.shrink_to_fit();
        }
        let calls = match &meaning {
            Name::Function(function) => [function.signature.clone()].into(),
            Name::Declared(vacancy) => vacancy.calls.clone(),
            Name::Host(..) | Name::Fixed(..) => return Some((meaning, None, None)),
        };
        let (entry, is_waiting) = (meaning.entry()?.clone(), self.is_waiting(&name));
        let (kept, lazy) = (self.kept.remove(&name), self.lazy.remove(&name));
        if is_waiting {
            // Its thunk goes with the remains.
            entry.lead_to(None);
        }
        self.freed.insert(name, Vacancy { entry, calls });
        Some((meaning, kept, lazy))
    }

    /// The last step of freeing a name.
    pub fn retire(&mut self, name: &[u8]) {
        let Some(vacancy) = self.freed.get(name) else { return };
        vacancy.entry.lead_to(None);
        if !vacancy.is_called() {
            self.freed.remove(name);
        } else if self.freed.len() > self.freed_limit {
            self.freed.retain(|_, vacancy| vacancy.is_called());
            self.freed_limit = sweep_limit(self.freed.len());
        }
    }

    /// Lets go of a version, and forgets the names that lead into it.
    pub fn forget_version(&mut self, version: &Version) -> Vec<(Key, Remains)> {
        self.replaced.remove(version);
        self.nameless.remove(version);
        if version.0.image.has_initializers() {
            self.unconstructed.retain(|waiting| waiting != version);
        }
        let mut forgotten = Vec::new();
        for name in version.0.exports.iter().map(|export| &export.name) {
            self.kept.get_mut(name).into_iter().for_each(|kept| kept.remove(version));
            match self.table.get(name) {
                // The next call is to compile a new body, so the name stays.
                Some(Name::Function(function)) if function.home == *version && self.is_waiting(name) => {
                    let vacancy = Vacancy { entry: function.entry.clone(), calls: [function.signature.clone()].into() };
                    self.table.insert(name.clone(), Name::Declared(vacancy));
                }
                Some(Name::Function(Function { home, .. }) | Name::Fixed(_, home)) if home == version => {
                    forgotten.extend(self.forget(name).map(|remains| (name.clone(), remains)));
                }
                _ => {}
            }
        }
        forgotten
    }

    /// Lets go of the replaced modules, but for what the program may point to.
    pub fn take_replaced(&mut self) -> HashSet<Version> {
        let replaced = std::mem::take(&mut self.replaced);
        for version in replaced.iter().filter(|version| version.0.is_pinned || version.0.constants.is_some()) {
            for name in version.0.exports.iter().map(|export| &export.name) {
                if self.table.get(name).and_then(Name::entry).is_some() {
                    self.kept.entry(name.clone()).or_default().add(version);
                }
            }
        }
        replaced
    }
}

/// Sweeping a table each time that it has doubled costs a constant for each entry.
fn sweep_limit(entries: usize) -> usize {
    2 * entries + 16
}

pub(super) fn taken(name: &str) -> Error {
    Error::Output(format!("`{name}` is already defined, and only a function can be replaced by a function"))
}
