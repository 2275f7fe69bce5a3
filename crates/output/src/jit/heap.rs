//! The memory of all loaded code in the process.

use super::arena::{Arena, Pages, Request};
use super::system::{self, Access};
use crate::OutputError;
use chordal_base::Target;
use std::cell::Cell;
use std::io;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// The dynamic linker has a lock too, so no arena is made or dropped under this one.
static ARENAS: Mutex<Vec<Arena>> = Mutex::new(Vec::new());

type Arenas = MutexGuard<'static, Vec<Arena>>;

fn arenas() -> Arenas {
    ARENAS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A run of code and read-only bytes, and one of variables near it. Dropping it frees them.
pub(super) struct Block {
    pub code: Range<usize>,
    pub data: Range<usize>,
}

impl Block {
    /// A block whose data is all zeros, and whose code has yet to be [filled](Block::fill).
    pub fn new(request: Option<Request>) -> Result<Block, OutputError> {
        let block = request.ok_or(io::ErrorKind::OutOfMemory.into()).and_then(Block::allocate);
        block.map_err(OutputError::failed("get memory for the code"))
    }

    /// A block that has these bytes for its code.
    pub fn with_code(bytes: &[u8]) -> Result<Block, OutputError> {
        let mut block = Block::new(Request::new(Pages::Shared, (bytes.len() as u64, 1), 0, (0, 1)))?;
        block.fill(0..0, |code, _| {
            code[..bytes.len()].copy_from_slice(bytes);
            Ok(())
        })?;
        Ok(block)
    }

    fn allocate(request: Request) -> io::Result<Block> {
        let mut arenas = self::arenas();
        loop {
            for arena in arenas.iter_mut().filter(|arena| arena.pages == request.pages) {
                let Some((code, data)) = arena.take(request) else { continue };
                let block = Block { code: code..code + request.code.size(), data: data..data + request.data.size() };
                let opened = if block.data.is_empty() { Ok(()) } else { arena.open_data(block.data.clone()) };
                drop(arenas);
                return opened.map(|()| block);
            }
            drop(arenas);
            watch_forks()?;
            let arena = Arena::new(Target::host().ok_or(io::ErrorKind::Unsupported)?, request)?;
            arenas = self::arenas();
            arenas.push(arena);
        }
    }

    /// Has `fill` write the code and the data, which are zeros, and makes the code executable. `unwind` is where in the
    /// code its `.eh_frame` section is.
    pub fn fill(
        &mut self,
        unwind: Range<usize>,
        fill: impl FnOnce(&mut [u8], &mut [u8]) -> Result<(), OutputError>,
    ) -> Result<(), OutputError> {
        let failed = || OutputError::failed::<io::Error>("make the code executable");
        let (code, pages) = (self.code.clone(), self.arena(&mut arenas()).pages);
        // SAFETY: the code and the data are this block's alone, and each is mapped before it is used.
        unsafe {
            let bytes = |part: &Range<usize>| std::slice::from_raw_parts_mut(part.start as *mut u8, part.len());
            if pages == Pages::Own {
                system::map(code.clone(), Access::Write).map_err(failed())?;
                fill(bytes(&code), bytes(&self.data))?;
                system::protect(code.clone(), Access::Run).map_err(failed())?;
            } else {
                let mut draft = vec![0; code.len()];
                fill(&mut draft, bytes(&self.data))?;
                let copy = |piece: &mut [u8], at: usize| piece.copy_from_slice(&draft[at..][..piece.len()]);
                self.arena(&mut arenas()).write(code.clone(), copy).map_err(failed())?;
            }
            let table = std::slice::from_raw_parts((code.start + unwind.start) as *const u8, unwind.len());
            self.arena(&mut arenas()).region.describe(code.clone(), table);
        }
        system::sync_instructions(code).map_err(failed())
    }

    fn arena<'a>(&self, arenas: &'a mut Arenas) -> &'a mut Arena {
        arenas.iter_mut().find(|arena| arena.region.code.contains(&self.code.start)).expect("a block keeps its arena")
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let mut arenas = arenas();
        let arena = self.arena(&mut arenas);
        arena.give(self.code.clone(), self.data.clone());
        if arena.blocks > 0 {
            return;
        }
        // One empty arena stays, or a module that comes and goes would make one each time.
        let (pages, is_oversized) = (arena.pages, arena.is_oversized());
        if is_oversized || arenas.iter().filter(|other| other.pages == pages && other.blocks == 0).count() > 1 {
            let own = arenas.extract_if(.., |arena| arena.region.code.contains(&self.code.start)).next();
            drop(arenas);
            drop(own);
        }
    }
}

/// After a `fork` two processes run the same shared pages, and neither may write them. The lock is held across it, so
/// that no write is under way, and so that the child does not inherit it from a thread that it lacks.
fn watch_forks() -> io::Result<()> {
    thread_local!(static HELD: Cell<Option<ManuallyDrop<Arenas>>> = const { Cell::new(None) });
    extern "C" fn before() {
        HELD.set(Some(ManuallyDrop::new(arenas())));
    }
    extern "C" fn after() {
        if let Some(arenas) = HELD.take() {
            ManuallyDrop::into_inner(arenas).iter_mut().for_each(Arena::note_fork);
        }
    }
    static WATCHING: OnceLock<Result<(), io::ErrorKind>> = OnceLock::new();
    Ok((*WATCHING.get_or_init(|| system::at_fork(before, after).map_err(|cause| cause.kind())))?)
}
