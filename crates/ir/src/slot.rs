//! The pieces of a function's frame.

chordal_base::handle! {
    /// A piece of the function's frame with a fixed size.
    pub struct Slot = "slot"
}

/// The size and alignment of a stack slot, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotInfo {
    pub size: u64,
    pub align: u32,
    /// It counts as known to every callee, whatever the function does with its address.
    pub exposed: bool,
    /// As far as its type tells.
    pub risk: Risk,
}

impl SlotInfo {
    pub fn new(size: u64, align: u32) -> SlotInfo {
        SlotInfo { size, align, exposed: false, risk: Risk::None }
    }
}

/// From the bottom of a protected frame to its top. LLVM has the same order, with fewer steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    /// It is only loaded and stored at constant offsets.
    #[default]
    None,
    AddressTaken,
    /// Its type is not known, and it is indexed or is the copy of an aggregate.
    MaybeArray,
    SmallArray,
    /// It is or holds an array of 8 bytes or more.
    Array,
    /// It is or holds such an array of characters.
    Buffer,
}
