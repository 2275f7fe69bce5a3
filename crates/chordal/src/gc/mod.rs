//! For a runtime: the stack maps of its code, and a walk over the frames of a thread.
//!
//! A front end declares references with [`Builder::reference`](crate::ir::Builder::reference). The guide, `docs/gc.md`,
//! has the rules.

mod unwinder;

pub use chordal_base::DeoptValue;

use crate::{CodeLocation, Error, Jit};
use chordal_mach::stack_maps::{Record, RecordedMap};
use std::ptr::with_exposed_provenance_mut;

/// Finds stack maps by return address, in any number of JITs and linked files.
#[derive(Clone, Default)]
pub struct StackMaps {
    jits: Vec<Jit>,
    /// By the address of the function.
    linked: Vec<Record<'static>>,
}

impl StackMaps {
    /// Knows no code yet.
    pub fn new() -> StackMaps {
        StackMaps::default()
    }

    /// Adds all the code of a JIT, also what it installs later. The JIT then lives as long as this does.
    pub fn add_jit(&mut self, jit: &Jit) {
        self.jits.push(jit.clone());
    }

    /// Adds the code of an executable or a shared library, given the symbols `__start_chordal_stack_maps` and
    /// `__stop_chordal_stack_maps` of that file. It fails, and adds nothing, if a record is damaged or of a later release.
    ///
    /// # Safety
    /// These must be the ends of that section, and the file must stay loaded.
    #[allow(unsafe_code)]
    pub unsafe fn add_section(&mut self, section: std::ops::Range<*const u32>) -> Result<(), Error> {
        if section.is_empty() {
            return Ok(());
        }
        // SAFETY: the caller vouches for the range.
        let all = unsafe { std::slice::from_raw_parts(section.start, section.end.offset_from_unsigned(section.start)) };
        let (mut rest, mut records) = (all, Vec::new());
        while !rest.is_empty() {
            let at = size_of_val(all) - size_of_val(rest);
            let damaged = |problem| Error::Output(format!("the record at byte {at} of the stack maps {problem}"));
            records.push(Record::take(&mut rest).map_err(damaged)?);
        }
        self.linked.append(&mut records);
        self.linked.sort_by_key(|record| record.function());
        Ok(())
    }

    /// The map of the call that returns to an address. A call without live references or values has none.
    pub fn find(&self, return_address: usize) -> Option<StackMap> {
        // A call that never returns may be the last instruction of its function.
        let call = return_address.checked_sub(1)?;
        let before = &self.linked[..self.linked.partition_point(|record| record.function() <= call)];
        if let Some(map) = before.last().and_then(|record| record.find(return_address - record.function())) {
            return Some(StackMap(Holder::Linked(map)));
        }
        let location = self.jits.iter().find_map(|jit| jit.locate(call))?;
        location.stack_map().is_some().then_some(StackMap(Holder::Loaded(location)))
    }

    /// Visits each frame of the calling thread that has a map, from the innermost out. Frames of any other code may lie
    /// between them. To walk another thread, stop it at a safepoint and call this there.
    ///
    /// It fails, after visiting what it found, if the walk ends at code without unwind tables and not where the thread began.
    pub fn walk(&self, mut visit: impl FnMut(&Frame)) -> Result<(), Error> {
        let mut frames = Vec::new();
        let end = unwinder::for_each_caller(|caller| {
            let return_address = caller.return_address();
            if let Some(map) = self.find(return_address) {
                frames.push(Frame { return_address, base: caller.register(map.base_register()), map });
            }
        });
        frames.iter().for_each(&mut visit);
        match end {
            0 => Ok(()),
            _ => Err(Error::System(format!("cannot walk the stack beyond {end:#x}, which has no unwind table"))),
        }
    }
}

/// Where the references and the values for deoptimisation are during one call. It keeps its code loaded.
#[derive(Clone, Debug)]
pub struct StackMap(Holder);

#[derive(Clone, Debug)]
enum Holder {
    Linked(RecordedMap<'static>),
    Loaded(CodeLocation),
}

impl StackMap {
    fn recorded(&self) -> RecordedMap<'_> {
        match &self.0 {
            Holder::Linked(map) => *map,
            Holder::Loaded(location) => location.stack_map().expect("`find` has seen it"),
        }
    }

    /// The DWARF number of the register from which the offsets count, as that is when the call is made.
    pub fn base_register(&self) -> u16 {
        self.recorded().register
    }

    /// The offset of each word that holds a reference.
    pub fn roots(&self) -> impl ExactSizeIterator<Item = i32> {
        self.recorded().roots()
    }

    /// The values for deoptimisation, in the order in which the call was given them.
    pub fn values(&self) -> impl ExactSizeIterator<Item = DeoptValue<i32>> {
        self.recorded().values()
    }
}

/// A frame that is waiting for a call.
#[derive(Debug)]
pub struct Frame {
    return_address: usize,
    base: usize,
    map: StackMap,
}

impl Frame {
    /// Where the call returns to. [`Jit::locate`] leads from the byte before it to the source.
    pub fn return_address(&self) -> usize {
        self.return_address
    }

    /// The words that hold its live references, each once. A collector may change them until the call returns. One may
    /// hold zero, or anything else that the program has declared a reference.
    pub fn roots(&self) -> impl ExactSizeIterator<Item = *mut usize> {
        self.map.roots().map(|offset| self.place(offset))
    }

    /// The bits of the values for deoptimisation, zero-extended. A reference is as the last collection has left it.
    #[allow(unsafe_code)]
    pub fn values(&self) -> impl ExactSizeIterator<Item = u64> {
        // SAFETY: the frame outlives `self`, and its map has told the truth.
        self.map.values().map(|value| unsafe {
            match value {
                DeoptValue::Constant(bits) => bits,
                DeoptValue::Bits(offset) => self.place::<u64>(offset).read(),
                DeoptValue::Reference(offset) => self.place::<usize>(offset).read() as u64,
            }
        })
    }

    fn place<T>(&self, offset: i32) -> *mut T {
        with_exposed_provenance_mut(self.base.wrapping_add_signed(offset as isize))
    }
}
