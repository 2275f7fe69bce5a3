//! What ELF says of each instruction set, and ELF's names and numbers for relocations and sections.

use crate::assembly::{Directives, ElfDirectives};
use crate::file_format::FileFormat;
use crate::section::{Class, Traits};
use crate::{OutputError, Sparse, Unit};
use chordal_base::symbol::Protections;
use chordal_base::{InstructionSet, Target};
use chordal_mach::RelocKind;
use object::elf::{self, FileFlags, Machine, RelocationType, SectionFlags, SectionType};

/// What `.arch` must allow: all of AArch64's instruction table, and the extensions that only inline assembly uses.
pub const AARCH64_EXTENSIONS: &str = "armv8.6-a+aes+sha2+sha3+sm4+fp16+fp16fml+sve2+memtag+rng";

/// The extensions of RV64GC, as the attribute section spells them.
pub(crate) const RISCV_EXTENSIONS: &str = "rv64i2p1_m2p0_a2p1_f2p2_d2p2_c2p0_zicsr2p0_zifencei2p0";

pub(crate) struct Format {
    isa: InstructionSet,
    pub machine: Machine,
    pub flags: FileFlags,
    /// Whether a relocation holds its addend. If not, the place does.
    pub explicit_addends: bool,
    /// The relocations for which a section and an addend cannot stand in for a symbol.
    pub need_symbol: &'static [RelocKind],
    /// The relocation of a word that gives a debugger an offset in thread-local storage, and what must be added to it.
    pub thread_offset: Option<(RelocKind, i64)>,
}

impl Format {
    pub const fn of(target: Target) -> Format {
        match target.isa {
            InstructionSet::X86_64 => Format {
                isa: target.isa,
                machine: elf::EM_X86_64,
                flags: FileFlags(0),
                explicit_addends: true,
                need_symbol: &[RelocKind::Slot32, RelocKind::SlotBranch32, RelocKind::SlotLoad32],
                thread_offset: Some((RelocKind::BlockOffset64, 0)),
            },
            InstructionSet::Aarch64 => Format {
                isa: target.isa,
                machine: elf::EM_AARCH64,
                flags: FileFlags(0),
                explicit_addends: true,
                need_symbol: &[RelocKind::ArmSlotPage, RelocKind::ArmSlotLoad],
                thread_offset: None,
            },
            InstructionSet::Riscv64 => Format {
                isa: target.isa,
                machine: elf::EM_RISCV,
                flags: FileFlags(elf::EF_RISCV_RVC.0 | elf::EF_RISCV_FLOAT_ABI_DOUBLE.0),
                explicit_addends: true,
                need_symbol: &[RelocKind::RiscvLow, RelocKind::RiscvLowStore, RelocKind::RiscvSlotHigh],
                thread_offset: Some((RelocKind::BlockOffset64, 0x800)),
            },
            InstructionSet::I686 => Format {
                isa: target.isa,
                machine: elf::EM_386,
                flags: FileFlags(0),
                explicit_addends: false,
                need_symbol: &[RelocKind::SlotFromTable32, RelocKind::SlotLoadFromTable32, RelocKind::Call32],
                thread_offset: Some((RelocKind::BlockOffset32, 0)),
            },
        }
    }

    /// The relocation that stores an address in `bytes` bytes, or its distance from there if `relative`.
    pub fn data_relocation(&self, bytes: u8, relative: bool) -> Option<RelocKind> {
        let kind = match (bytes, relative) {
            (4, false) => RelocKind::Absolute32,
            (8, false) => RelocKind::Absolute64,
            (4, true) => RelocKind::Relative32,
            (8, true) => RelocKind::Relative64,
            _ => return None,
        };
        self.has(kind).then_some(kind)
    }

    pub fn has(&self, kind: RelocKind) -> bool {
        elf_relocation(self.isa, kind).is_some()
    }
}

/// The type of a relocation in an ELF object, if the instruction set has one for it.
pub fn elf_relocation(isa: InstructionSet, kind: RelocKind) -> Option<RelocationType> {
    use {InstructionSet::*, RelocKind::*};
    Some(match (isa, kind) {
        (X86_64, Absolute32) => elf::R_X86_64_32,
        (X86_64, AbsoluteSigned32) => elf::R_X86_64_32S,
        (X86_64, Absolute64) => elf::R_X86_64_64,
        (X86_64, Relative32) => elf::R_X86_64_PC32,
        (X86_64, Relative64) => elf::R_X86_64_PC64,
        (X86_64, Call32) => elf::R_X86_64_PLT32,
        (X86_64, Slot32) => elf::R_X86_64_GOTPCREL,
        (X86_64, SlotLoad32) => elf::R_X86_64_REX_GOTPCRELX,
        (X86_64, SlotBranch32) => elf::R_X86_64_GOTPCRELX,
        (X86_64, ThreadIndex32) => elf::R_X86_64_TLSGD,
        (X86_64, BlockIndex32) => elf::R_X86_64_TLSLD,
        (X86_64, BlockOffset32) => elf::R_X86_64_DTPOFF32,
        (X86_64, BlockOffset64) => elf::R_X86_64_DTPOFF64,
        (X86_64, ThreadOffset32) => elf::R_X86_64_TPOFF32,
        (X86_64, ThreadOffsetSlot32) => elf::R_X86_64_GOTTPOFF,
        (X86_64, Descriptor32) => elf::R_X86_64_GOTPC32_TLSDESC,
        (X86_64, DescriptorCall) => elf::R_X86_64_TLSDESC_CALL,

        (I686, Absolute32) => elf::R_386_32,
        (I686, Relative32) => elf::R_386_PC32,
        (I686, Call32) => elf::R_386_PLT32,
        (I686, Table32) => elf::R_386_GOTPC,
        (I686, FromTable32) => elf::R_386_GOTOFF,
        (I686, SlotFromTable32) => elf::R_386_GOT32,
        (I686, SlotLoadFromTable32) => elf::R_386_GOT32X,
        (I686, ThreadIndexFromTable32) => elf::R_386_TLS_GD,
        (I686, BlockIndexFromTable32) => elf::R_386_TLS_LDM,
        (I686, BlockOffset32) => elf::R_386_TLS_LDO_32,
        (I686, ThreadOffset32) => elf::R_386_TLS_LE,
        (I686, ThreadOffsetSlotFromTable32) => elf::R_386_TLS_GOTIE,
        (I686, DescriptorFromTable32) => elf::R_386_TLS_GOTDESC,
        (I686, DescriptorCall) => elf::R_386_TLS_DESC_CALL,

        (Aarch64, Absolute32) => elf::R_AARCH64_ABS32,
        (Aarch64, Absolute64) => elf::R_AARCH64_ABS64,
        (Aarch64, Relative32) => elf::R_AARCH64_PREL32,
        (Aarch64, Relative64) => elf::R_AARCH64_PREL64,
        (Aarch64, ArmCall) => elf::R_AARCH64_CALL26,
        (Aarch64, ArmJump) => elf::R_AARCH64_JUMP26,
        (Aarch64, ArmPage) => elf::R_AARCH64_ADR_PREL_PG_HI21,
        (Aarch64, ArmLow) => elf::R_AARCH64_ADD_ABS_LO12_NC,
        (Aarch64, ArmAccess8) => elf::R_AARCH64_LDST8_ABS_LO12_NC,
        (Aarch64, ArmAccess16) => elf::R_AARCH64_LDST16_ABS_LO12_NC,
        (Aarch64, ArmAccess32) => elf::R_AARCH64_LDST32_ABS_LO12_NC,
        (Aarch64, ArmAccess64) => elf::R_AARCH64_LDST64_ABS_LO12_NC,
        (Aarch64, ArmAccess128) => elf::R_AARCH64_LDST128_ABS_LO12_NC,
        (Aarch64, ArmSlotPage) => elf::R_AARCH64_ADR_GOT_PAGE,
        (Aarch64, ArmSlotLoad) => elf::R_AARCH64_LD64_GOT_LO12_NC,
        (Aarch64, ArmDescriptorPage) => elf::R_AARCH64_TLSDESC_ADR_PAGE21,
        (Aarch64, ArmDescriptorLoad) => elf::R_AARCH64_TLSDESC_LD64_LO12,
        (Aarch64, ArmDescriptorLow) => elf::R_AARCH64_TLSDESC_ADD_LO12,
        (Aarch64, ArmDescriptorCall) => elf::R_AARCH64_TLSDESC_CALL,
        (Aarch64, ArmThreadOffsetHigh) => elf::R_AARCH64_TLSLE_ADD_TPREL_HI12,
        (Aarch64, ArmThreadOffsetLow) => elf::R_AARCH64_TLSLE_ADD_TPREL_LO12_NC,
        (Aarch64, ArmThreadOffsetSlotPage) => elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21,
        (Aarch64, ArmThreadOffsetSlotLoad) => elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC,

        (Riscv64, Absolute32) => elf::R_RISCV_32,
        (Riscv64, Absolute64) => elf::R_RISCV_64,
        (Riscv64, Relative32) => elf::R_RISCV_32_PCREL,
        (Riscv64, Add64) => elf::R_RISCV_ADD64,
        (Riscv64, Subtract64) => elf::R_RISCV_SUB64,
        (Riscv64, BlockOffset64) => elf::R_RISCV_TLS_DTPREL64,
        (Riscv64, RiscvCall) => elf::R_RISCV_CALL_PLT,
        (Riscv64, RiscvHigh) => elf::R_RISCV_PCREL_HI20,
        (Riscv64, RiscvSlotHigh) => elf::R_RISCV_GOT_HI20,
        (Riscv64, RiscvThreadIndexHigh) => elf::R_RISCV_TLS_GD_HI20,
        (Riscv64, RiscvThreadOffsetSlotHigh) => elf::R_RISCV_TLS_GOT_HI20,
        (Riscv64, RiscvLow) => elf::R_RISCV_PCREL_LO12_I,
        (Riscv64, RiscvLowStore) => elf::R_RISCV_PCREL_LO12_S,
        (Riscv64, RiscvThreadOffsetHigh) => elf::R_RISCV_TPREL_HI20,
        (Riscv64, RiscvThreadOffsetLow) => elf::R_RISCV_TPREL_LO12_I,
        (Riscv64, RiscvThreadOffsetLowStore) => elf::R_RISCV_TPREL_LO12_S,
        _ => return None,
    })
}

pub(crate) const PROPERTY_SECTION: &str = ".note.gnu.property";

/// The contents of [`PROPERTY_SECTION`], unless the object has nothing to say there.
pub(crate) fn property_note(target: Target, protections: Protections) -> Option<Vec<u8>> {
    const NOTE_TYPE: u32 = 5;
    // The property whose bits a linker joins by `and`, and what those stand for, from the lowest.
    let (property, meanings): (u32, &[Protections]) = match target.isa {
        InstructionSet::X86_64 | InstructionSet::I686 => {
            (0xc000_0002, &[Protections::BRANCH_TARGETS, Protections::SHADOW_STACK])
        }
        InstructionSet::Aarch64 => {
            (0xc000_0000, &[Protections::BRANCH_TARGETS, Protections::SIGNED_RETURNS, Protections::SHADOW_STACK])
        }
        InstructionSet::Riscv64 => return None,
    };
    let bits = meanings.iter().rev().fold(0, |bits, &meaning| bits << 1 | u32::from(protections.contains(meaning)));
    let size = 12u32.next_multiple_of(target.pointer_bytes());
    let words = [4, size, NOTE_TYPE, u32::from_le_bytes(*b"GNU\0"), property, 4, bits, 0];
    (bits != 0).then(|| words.iter().flat_map(|word| word.to_le_bytes()).take(16 + size as usize).collect())
}

/// The names that imply a class, also with a dot and anything after them.
const NAMES: [(Class, &str); 13] = [
    (Class::Text, ".text"),
    (Class::ReadOnly, ".rodata"),
    (Class::Relocated, ".data.rel.ro"),
    (Class::Data, ".data"),
    (Class::Zero, ".bss"),
    (Class::ThreadData, ".tdata"),
    (Class::ThreadZero, ".tbss"),
    (Class::ExceptionTable, ".gcc_except_table"),
    (Class::Unwind, ".eh_frame"),
    (Class::Constructors, ".init_array"),
    (Class::Destructors, ".fini_array"),
    (Class::EarlyConstructors, ".preinit_array"),
    (Class::Note, ".note"),
];

pub(crate) struct Elf;

impl FileFormat for Elf {
    fn section_name(&self, class: Class) -> Vec<u8> {
        match class {
            Class::Strings(align) => format!(".rodata.str1.{align}").into(),
            Class::Constants(bytes) => format!(".rodata.cst{bytes}").into(),
            Class::Debug(id) => id.name().into(),
            Class::StackMaps => "chordal_stack_maps".into(),
            _ => NAMES.iter().find(|&&(named, _)| named == class).expect("every other class has a name").1.into(),
        }
    }

    fn class_of_name(&self, name: &[u8]) -> Option<Class> {
        let fits = |prefix: &str| matches!(name.strip_prefix(prefix.as_bytes()), Some([] | [b'.', ..]));
        NAMES.iter().find(|(_, prefix)| fits(prefix)).map(|&(class, _)| class)
    }

    fn own_section_name(&self, class: Class, owner: &[u8]) -> Vec<u8> {
        [&self.section_name(class), &b"."[..], owner].concat()
    }

    fn priority_section_name(&self, class: Class, priority: u16) -> Vec<u8> {
        self.own_section_name(class, format!("{priority:05}").as_bytes())
    }

    fn write_object(&self, unit: &Unit<'_>) -> Result<Sparse, OutputError> {
        crate::elf::write_object(unit)
    }

    fn directives(&self) -> &'static dyn Directives {
        &ElfDirectives
    }
}

pub(crate) fn section_type(class: Class) -> SectionType {
    match class {
        Class::Zero | Class::ThreadZero => elf::SHT_NOBITS,
        Class::Constructors => elf::SHT_INIT_ARRAY,
        Class::Destructors => elf::SHT_FINI_ARRAY,
        Class::EarlyConstructors => elf::SHT_PREINIT_ARRAY,
        Class::Note => elf::SHT_NOTE,
        _ => elf::SHT_PROGBITS,
    }
}

pub(crate) fn section_flags(traits: Traits) -> SectionFlags {
    let flags = [
        (Traits::LOADED, elf::SHF_ALLOC),
        (Traits::WRITABLE, elf::SHF_WRITE),
        (Traits::EXECUTABLE, elf::SHF_EXECINSTR),
        (Traits::THREAD_LOCAL, elf::SHF_TLS),
        (Traits::MERGEABLE, elf::SHF_MERGE),
        (Traits::STRINGS, elf::SHF_STRINGS),
        (Traits::RETAINED, elf::SHF_GNU_RETAIN),
    ];
    flags.into_iter().filter(|&(one, _)| traits.contains(one)).fold(SectionFlags(0), |all, (_, flag)| all | flag)
}
