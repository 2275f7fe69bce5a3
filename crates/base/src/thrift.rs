//! Decides whether a step keeps its tables for the next function.
//!
//! Keeping them spares small functions the cost of growing them again. For a very large one the tables of all steps
//! would add up, and each page that the process has not had before must be cleared by the system.

/// With fewer nodes or instructions, all the tables together are a few megabytes. The code is the same either
/// way, so a debug build has a lower size, with which the tests go both ways.
const LEAST_SIZE: usize = if cfg!(debug_assertions) { 1 << 7 } else { 1 << 15 };

/// The policy for one function.
#[derive(Clone, Copy)]
pub struct Thrift {
    releases: bool,
}

impl Thrift {
    /// For a function of so many nodes or instructions.
    #[inline]
    pub fn for_size(size: usize) -> Thrift {
        Thrift { releases: size >= LEAST_SIZE }
    }

    /// Says that nothing reads `storage` again for this function.
    #[inline]
    pub fn release<T: Default>(self, storage: &mut T) {
        if self.releases {
            free(storage);
        }
    }
}

#[cold]
fn free<T: Default>(storage: &mut T) {
    *storage = T::default();
}
