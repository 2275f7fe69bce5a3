//! Mach-O's numbers for relocations.

use chordal_base::InstructionSet;
use chordal_mach::RelocKind;
use object::{RelocationFlags, macho};

/// How an object says a relocation.
pub(super) enum Form {
    Single(RelocationFlags),
    /// The target's address, less that of the atom which holds the place. Data has no other way to say a distance.
    Difference(RelocationFlags),
}

/// An addend that is not in the place goes in a relocation of its own, which has this many bits for it.
const ADDEND_BITS: u32 = 24;

/// `None` if Mach-O has no such relocation, or none with this addend.
pub(super) fn form(isa: InstructionSet, kind: RelocKind, addend: i64, is_in_code: bool) -> Option<Form> {
    use {InstructionSet::*, RelocKind::*};
    let unsigned = if isa == Aarch64 { macho::ARM64_RELOC_UNSIGNED } else { macho::X86_64_RELOC_UNSIGNED };
    let word = |r_length| RelocationFlags::MachO { r_type: unsigned, r_pcrel: false, r_length };
    let is_near = matches!(addend >> (ADDEND_BITS - 1), -1..=0);
    let (r_type, r_pcrel) = match (isa, kind) {
        // A debugger finds a thread-local variable by the address of its descriptor.
        (_, Absolute64 | BlockOffset64) => return Some(Form::Single(word(3))),
        (X86_64, Relative32) if is_in_code => (macho::X86_64_RELOC_SIGNED, true),
        (_, Relative32) => return Some(Form::Difference(word(2))),
        (_, Relative64) => return Some(Form::Difference(word(3))),

        (X86_64, Call32) => (macho::X86_64_RELOC_BRANCH, true),
        (X86_64, Slot32 | SlotBranch32) => (macho::X86_64_RELOC_GOT, true),
        (X86_64, SlotLoad32) => (macho::X86_64_RELOC_GOT_LOAD, true),
        (X86_64, Descriptor32) => (macho::X86_64_RELOC_TLV, true),

        (Aarch64, ArmCall | ArmJump) if is_near => (macho::ARM64_RELOC_BRANCH26, true),
        (Aarch64, ArmPage) if is_near => (macho::ARM64_RELOC_PAGE21, true),
        (Aarch64, ArmLow | ArmAccess8 | ArmAccess16 | ArmAccess32 | ArmAccess64 | ArmAccess128) if is_near => {
            (macho::ARM64_RELOC_PAGEOFF12, false)
        }
        (Aarch64, _) if addend != 0 => return None,
        (Aarch64, Slot32) => (macho::ARM64_RELOC_POINTER_TO_GOT, true),
        (Aarch64, ArmSlotPage) => (macho::ARM64_RELOC_GOT_LOAD_PAGE21, true),
        (Aarch64, ArmSlotLoad) => (macho::ARM64_RELOC_GOT_LOAD_PAGEOFF12, false),
        (Aarch64, ArmDescriptorPage) => (macho::ARM64_RELOC_TLVP_LOAD_PAGE21, true),
        (Aarch64, ArmDescriptorLoad) => (macho::ARM64_RELOC_TLVP_LOAD_PAGEOFF12, false),
        _ => return None,
    };
    Some(Form::Single(RelocationFlags::MachO { r_type, r_pcrel, r_length: 2 }))
}
