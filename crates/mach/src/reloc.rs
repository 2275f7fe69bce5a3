//! Relocations, by what they mean. Each object format has a table of its numbers for them, and the JIT applies them.
//!
//! The *table* is the global offset table, and a target's *slot* is a word there that holds its address. A thread-local
//! variable has a *thread offset* from the thread pointer, and a *thread index*: two words by which the runtime finds it.

use crate::Anchor;

/// A place in the code that the linker, or the JIT, completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reloc {
    pub offset: u32,
    pub kind: RelocKind,
    /// A symbol, a constant, a jump table or a label. `Anchor::None` is the table.
    pub target: Anchor,
    /// Where the format keeps addends in the code, as on i686, the output puts it there.
    pub addend: i64,
}

/// What a relocation computes of its target, and the bits that take the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocKind {
    /// The address, which must fit without a sign.
    Absolute32,
    /// The address, which must fit with a sign.
    AbsoluteSigned32,
    /// The address.
    Absolute64,
    /// The distance from the place.
    Relative32,
    Relative64,
    /// The address is added to what the place holds.
    Add64,
    Subtract64,
    /// The distance from the start of the linked file, on Windows.
    ImageOffset32,

    /// The distance to a function, or to a stub that leads there.
    Call32,
    /// The distance to the slot.
    Slot32,
    /// The same in a load, which the linker may turn into a direct reference.
    SlotLoad32,
    /// The same in a call or a jump.
    SlotBranch32,
    /// The distance to the table.
    Table32,
    /// The distance from the table.
    FromTable32,
    /// The distance from the table to the slot.
    SlotFromTable32,
    SlotLoadFromTable32,
    /// The distance to the thread index.
    ThreadIndex32,
    ThreadIndexFromTable32,
    /// The distance to the thread index of the start of the module's block.
    BlockIndex32,
    BlockIndexFromTable32,
    /// A thread-local variable's offset in its module's block.
    BlockOffset32,
    BlockOffset64,
    /// The thread offset.
    ThreadOffset32,
    /// The distance to a word that holds the thread offset.
    ThreadOffsetSlot32,
    ThreadOffsetSlotFromTable32,
    /// The distance to a descriptor: a thread index that starts with the function to call.
    Descriptor32,
    DescriptorFromTable32,
    /// Only marks that call.
    DescriptorCall,

    /// The distance to a function or its stub, in a `bl`.
    ArmCall,
    ArmJump,
    /// The distance from the place's 4 KiB page to the target's, in an `adrp`.
    ArmPage,
    /// The offset in that page, in an `add`.
    ArmLow,
    /// The same in a load or a store of so many bits.
    ArmAccess8,
    ArmAccess16,
    ArmAccess32,
    ArmAccess64,
    ArmAccess128,
    ArmSlotPage,
    ArmSlotLoad,
    ArmDescriptorPage,
    ArmDescriptorLoad,
    ArmDescriptorLow,
    /// Only marks the call.
    ArmDescriptorCall,
    ArmThreadOffsetHigh,
    ArmThreadOffsetLow,
    ArmThreadOffsetSlotPage,
    ArmThreadOffsetSlotLoad,

    /// The distance to a function or its stub, in an `auipc` and a `jalr`.
    RiscvCall,
    /// The upper 20 bits of the distance from the place.
    RiscvHigh,
    RiscvSlotHigh,
    RiscvThreadIndexHigh,
    RiscvThreadOffsetSlotHigh,
    /// The other 12 bits of what the relocation at the target computed.
    RiscvLow,
    RiscvLowStore,
    RiscvThreadOffsetHigh,
    RiscvThreadOffsetLow,
    RiscvThreadOffsetLowStore,
}
