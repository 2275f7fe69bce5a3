//! What each relocation computes and where it puts the result. Nothing here depends on the host.

use chordal_base::{InstructionSet, Target};
use chordal_mach::RelocKind;

/// The size of a stub, which jumps to the address in a word of memory.
pub(super) const STUB_BYTES: usize = 16;

/// The address that a relocation starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// The target's own.
    Target,
    /// The target's, or that of a stub if it is too far.
    Callee,
    /// A word that holds the target's address.
    Slot,
    /// Two words that the helper for thread-local storage takes, to find the target.
    ThreadSlot,
    /// The same, to find the start of the image's thread-local storage.
    ThreadBaseSlot,
    /// The target's offset in the image's thread-local storage.
    ThreadOffset,
    /// What the relocation at the target computed.
    Partner,
}

/// What is subtracted from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Zero,
    Place,
    /// The place's 4 KiB page, from the source's page.
    Page,
    Table,
}

/// The bits that take the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    None,
    Word64,
    Add64,
    Subtract64,
    Signed32,
    Unsigned32,
    Wrapping32,
    ArmBranch,
    ArmPage,
    /// The offset in the page, in units of two to this power.
    ArmLow(u32),
    /// An `auipc` and the `jalr` after it.
    RiscvCall,
    RiscvHigh,
    RiscvLow,
    RiscvLowStore,
}

/// `None` for the kinds that only code for an executable has.
pub(super) fn describe(machine: Target, kind: RelocKind) -> Option<(Source, Origin, Field)> {
    use {Field as F, Origin as O, RelocKind::*, Source as S};
    let (source, origin, field) = match kind {
        Absolute32 => (S::Target, O::Zero, F::Unsigned32),
        Absolute64 => (S::Target, O::Zero, F::Word64),
        Relative32 | Table32 => (S::Target, O::Place, F::Signed32),
        Relative64 => (S::Target, O::Place, F::Word64),
        Add64 => (S::Target, O::Zero, F::Add64),
        Subtract64 => (S::Target, O::Zero, F::Subtract64),
        Call32 => (S::Callee, O::Place, F::Signed32),
        Slot32 | SlotLoad32 | SlotBranch32 => (S::Slot, O::Place, F::Signed32),
        FromTable32 => (S::Target, O::Table, F::Signed32),
        SlotFromTable32 | SlotLoadFromTable32 => (S::Slot, O::Table, F::Signed32),
        ThreadIndex32 => (S::ThreadSlot, O::Place, F::Signed32),
        ThreadIndexFromTable32 => (S::ThreadSlot, O::Table, F::Signed32),
        BlockIndex32 => (S::ThreadBaseSlot, O::Place, F::Signed32),
        BlockIndexFromTable32 => (S::ThreadBaseSlot, O::Table, F::Signed32),
        BlockOffset32 => (S::ThreadOffset, O::Zero, F::Signed32),
        ArmCall | ArmJump => (S::Callee, O::Place, F::ArmBranch),
        ArmPage => (S::Target, O::Page, F::ArmPage),
        ArmLow | ArmAccess8 => (S::Target, O::Zero, F::ArmLow(0)),
        ArmAccess16 => (S::Target, O::Zero, F::ArmLow(1)),
        ArmAccess32 => (S::Target, O::Zero, F::ArmLow(2)),
        ArmAccess64 => (S::Target, O::Zero, F::ArmLow(3)),
        ArmAccess128 => (S::Target, O::Zero, F::ArmLow(4)),
        ArmSlotPage => (S::Slot, O::Page, F::ArmPage),
        ArmSlotLoad => (S::Slot, O::Zero, F::ArmLow(3)),
        ArmDescriptorPage => (S::ThreadSlot, O::Page, F::ArmPage),
        ArmDescriptorLoad => (S::ThreadSlot, O::Zero, F::ArmLow(3)),
        ArmDescriptorLow => (S::ThreadSlot, O::Zero, F::ArmLow(0)),
        ArmDescriptorCall => (S::ThreadSlot, O::Zero, F::None),
        RiscvCall => (S::Callee, O::Place, F::RiscvCall),
        RiscvHigh => (S::Target, O::Place, F::RiscvHigh),
        RiscvSlotHigh => (S::Slot, O::Place, F::RiscvHigh),
        RiscvThreadIndexHigh => (S::ThreadSlot, O::Place, F::RiscvHigh),
        RiscvLow => (S::Partner, O::Zero, F::RiscvLow),
        RiscvLowStore => (S::Partner, O::Zero, F::RiscvLowStore),
        _ => return None,
    };
    // Addresses of 32 bits wrap round, so everything is in reach.
    Some((source, origin, if machine.pointer_bytes() == 4 { F::Wrapping32 } else { field }))
}

/// The distance between the 4 KiB pages of two addresses.
pub(super) fn page_distance(to: u64, from: u64) -> i64 {
    (to & !0xfff).wrapping_sub(from & !0xfff) as i64
}

impl Field {
    pub fn holds(self, value: i64) -> bool {
        let signed = |value: i64, bits: u32| matches!(value >> (bits - 1), 0 | -1);
        match self {
            Field::Signed32 => signed(value, 32),
            Field::Unsigned32 => value >> 32 == 0,
            Field::ArmBranch => signed(value, 28) && value % 4 == 0,
            Field::ArmPage => signed(value, 33),
            Field::ArmLow(shift) => value % (1 << shift) == 0,
            Field::RiscvCall | Field::RiscvHigh => signed(value.wrapping_add(0x800), 32),
            _ => true,
        }
    }

    /// Puts a value that the field [holds](Field::holds) at the start of `bytes`, where the field is zero.
    pub fn store(self, bytes: &mut [u8], value: i64) {
        let low = value as u32;
        let bits = match self {
            Field::None => return,
            Field::Word64 | Field::Add64 | Field::Subtract64 => {
                let word = bytes.first_chunk_mut().expect("the field is in its section");
                let term = if self == Field::Subtract64 { value.wrapping_neg() } else { value };
                return *word = i64::from_le_bytes(*word).wrapping_add(term).to_le_bytes();
            }
            Field::RiscvCall => {
                Field::RiscvLow.store(&mut bytes[4..], value);
                return Field::RiscvHigh.store(bytes, value);
            }
            Field::Signed32 | Field::Unsigned32 | Field::Wrapping32 => low,
            Field::ArmBranch => low >> 2 & 0x03ff_ffff,
            Field::ArmPage => (low >> 12 & 3) << 29 | ((value >> 14) as u32 & 0x7_ffff) << 5,
            Field::ArmLow(shift) => (low & 0xfff) >> shift << 10,
            Field::RiscvHigh => low.wrapping_add(0x800) & !0xfff,
            Field::RiscvLow => low << 20,
            Field::RiscvLowStore => low >> 5 << 25 | (low & 0x1f) << 7,
        };
        let word = bytes.first_chunk_mut().expect("the field is in its section");
        *word = (u32::from_le_bytes(*word) | bits).to_le_bytes();
    }
}

/// The code, for address `at`, that jumps to the address in the word at `slot`. The two are less than 2 GiB apart.
/// It changes only registers that the ABI leaves to the linker.
pub(super) fn stub(target: Target, at: u64, slot: u64) -> [u8; STUB_BYTES] {
    const JUMP_THROUGH_MEMORY: [u8; 2] = [0xff, 0x25];
    /// `adrp x16`, `ldr x16, [x16]`, `br x16`.
    const ARM: [u32; 3] = [0x9000_0010, 0xf940_0210, 0xd61f_0200];
    /// `auipc t3`, `ld t3, (t3)`, `jr t3`.
    const RISCV: [u32; 3] = [0x0000_0e17, 0x000e_3e03, 0x000e_0067];
    let mut code = [0; STUB_BYTES];
    let distance = slot.wrapping_sub(at) as i64;
    match target.isa {
        InstructionSet::X86_64 | InstructionSet::I686 => {
            code[..2].copy_from_slice(&JUMP_THROUGH_MEMORY);
            Field::Wrapping32
                .store(&mut code[2..], if target.isa == InstructionSet::I686 { slot as i64 } else { distance - 6 });
        }
        InstructionSet::Aarch64 => {
            code[..12].copy_from_slice(ARM.map(u32::to_le_bytes).as_flattened());
            Field::ArmPage.store(&mut code, page_distance(slot, at));
            Field::ArmLow(3).store(&mut code[4..], slot as i64);
        }
        InstructionSet::Riscv64 => {
            code[..12].copy_from_slice(RISCV.map(u32::to_le_bytes).as_flattened());
            Field::RiscvCall.store(&mut code, distance);
        }
    }
    code
}
