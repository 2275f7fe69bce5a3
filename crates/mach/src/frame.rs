//! The layout of a frame, made once, after allocation.
//!
//! From the top: incoming arguments; the CFA; the return address if a call pushes it; the home of variadic registers;
//! saved registers; padding; variables and spill slots; dynamic allocations; outgoing arguments; the stack pointer.

use crate::{Anchor, Reg, RegSet, Slot};
use chordal_base::Table;

/// The registers that a function's calling convention makes it give back as it found them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SavedRegisters {
    pub kept: RegSet,
    /// At least those and the link register, in the order in which they go down the frame.
    pub order: &'static [Reg],
}

/// Where everything in a frame is.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The registers that the prologue saves, from the top down, each with its (negative) offset from the CFA.
    pub saved: Vec<(Reg, i32)>,
    /// From the CFA to the end of the area of saved registers.
    pub saves_end: u32,
    /// From the CFA to the stack pointer after the prologue, before any realignment.
    pub size: u64,
    /// The distance of the frame pointer below the CFA, if the function keeps one.
    pub frame_pointer: Option<u32>,
    /// After moving the stack pointer, the prologue rounds it down to a multiple of this.
    pub realign: Option<u32>,
    /// What the stack pointer is a multiple of at a call, which a dynamic allocation must keep true.
    pub call_align: u32,
    /// Last of all, the prologue copies the stack pointer to the base pointer.
    pub base_pointer: bool,
    /// The body moves the stack pointer, so the epilogue restores it from the frame pointer.
    pub dynamic: bool,
    /// The prologue and dynamic allocations touch each page as they move the stack pointer.
    pub probe: bool,
    /// The prologue starts by signing the return address, and the epilogue ends by checking it.
    pub signs: bool,
    /// Windows' unwind tables describe it. They know one prologue, at the entry, and nothing after that. A frame pointer
    /// points at the end of the saved registers.
    pub windows: bool,
    pub(crate) slots: Table<Slot, (Reg, i64)>,
    /// How many of the slots, the first ones, are not spill slots.
    pub(crate) variables: usize,
    pub(crate) incoming: Option<(Reg, i64)>,
    pub(crate) outgoing: Option<(Reg, i64)>,
}

impl Frame {
    /// Where a call touches no stack, a function that probes leaves less than this untouched above the stack pointer,
    /// and its callees count on that. GCC and LLVM keep the same rule on AArch64.
    pub const UNPROBED_BYTES: u64 = 1024;

    /// Whether the allocator keeps values at `anchor`.
    #[inline]
    pub fn is_spill_slot(&self, anchor: Anchor) -> bool {
        matches!(anchor, Anchor::Slot(slot) if slot.index() >= self.variables)
    }

    /// The base register and offset of a place in the frame. The offset may be of any size.
    pub fn address(&self, anchor: Anchor, disp: i32) -> (Reg, i64) {
        let place = match anchor {
            Anchor::Slot(slot) => Some(self.slots[slot]),
            Anchor::Incoming => self.incoming,
            Anchor::Outgoing => self.outgoing.map(|(stack_pointer, _)| (stack_pointer, 0)),
            Anchor::Dynamic => self.outgoing,
            _ => None,
        };
        let (base, offset) = place.expect("the anchor is in the frame");
        (base, offset + i64::from(disp))
    }
}
