//! What ELF says of each target.

use chordal_base::{InstructionSet, Target};
use object::elf::{self, FileFlags, Machine, RelocationType};

/// The extensions of RV64GC, as the attribute section spells them.
pub(crate) const RISCV_EXTENSIONS: &str = "rv64i2p1_m2p0_a2p1_f2p2_d2p2_c2p0_zicsr2p0_zifencei2p0";

pub(crate) struct Format {
    pub machine: Machine,
    pub flags: FileFlags,
    /// Whether a relocation holds its addend. If not, the place does.
    pub explicit_addends: bool,
    /// The relocations of data, for four bytes and for eight.
    absolute: [Option<RelocationType>; 2],
    relative: [Option<RelocationType>; 2],
    /// The relocations for which a section and an addend cannot stand in for a symbol.
    pub need_symbol: &'static [RelocationType],
    /// The relocation of a word that gives a debugger an offset in thread-local storage, and what must be added to it.
    pub thread_offset: Option<(RelocationType, i64)>,
}

impl Format {
    pub const fn of(target: Target) -> Format {
        match target.isa {
            InstructionSet::X86_64 => Format {
                machine: elf::EM_X86_64,
                flags: FileFlags(0),
                explicit_addends: true,
                absolute: [Some(elf::R_X86_64_32), Some(elf::R_X86_64_64)],
                relative: [Some(elf::R_X86_64_PC32), Some(elf::R_X86_64_PC64)],
                need_symbol: &[elf::R_X86_64_GOTPCREL, elf::R_X86_64_GOTPCRELX, elf::R_X86_64_REX_GOTPCRELX],
                thread_offset: Some((elf::R_X86_64_DTPOFF64, 0)),
            },
            InstructionSet::Aarch64 => Format {
                machine: elf::EM_AARCH64,
                flags: FileFlags(0),
                explicit_addends: true,
                absolute: [Some(elf::R_AARCH64_ABS32), Some(elf::R_AARCH64_ABS64)],
                relative: [Some(elf::R_AARCH64_PREL32), Some(elf::R_AARCH64_PREL64)],
                need_symbol: &[elf::R_AARCH64_ADR_GOT_PAGE, elf::R_AARCH64_LD64_GOT_LO12_NC],
                thread_offset: None,
            },
            InstructionSet::Riscv64 => Format {
                machine: elf::EM_RISCV,
                flags: FileFlags(elf::EF_RISCV_RVC.0 | elf::EF_RISCV_FLOAT_ABI_DOUBLE.0),
                explicit_addends: true,
                absolute: [Some(elf::R_RISCV_32), Some(elf::R_RISCV_64)],
                relative: [Some(elf::R_RISCV_32_PCREL), None],
                need_symbol: &[elf::R_RISCV_PCREL_LO12_I, elf::R_RISCV_PCREL_LO12_S, elf::R_RISCV_GOT_HI20],
                thread_offset: Some((elf::R_RISCV_TLS_DTPREL64, 0x800)),
            },
            InstructionSet::I686 => Format {
                machine: elf::EM_386,
                flags: FileFlags(0),
                explicit_addends: false,
                absolute: [Some(elf::R_386_32), None],
                relative: [Some(elf::R_386_PC32), None],
                need_symbol: &[elf::R_386_GOT32, elf::R_386_GOT32X, elf::R_386_PLT32],
                thread_offset: Some((elf::R_386_TLS_LDO_32, 0)),
            },
        }
    }

    /// The relocation that stores an address in `bytes` bytes, or its distance from there if `relative`.
    pub fn data_relocation(&self, bytes: u8, relative: bool) -> Option<RelocationType> {
        let [four, eight] = if relative { self.relative } else { self.absolute };
        match bytes {
            4 => four,
            8 => eight,
            _ => None,
        }
    }
}
