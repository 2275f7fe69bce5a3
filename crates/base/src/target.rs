//! A target as data: an instruction set, an ABI and an object format.
//!
//! Shared code asks for the fact that it needs. Only a table that belongs to one of the three parts matches on that
//! part, as the list of back ends does on the instruction set.

use crate::Arch;
use crate::symbol::VERBATIM_MARK;
use std::borrow::Cow;
use std::fmt;

/// What code is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Target {
    pub isa: InstructionSet,
    pub abi: Abi,
    pub format: ObjectFormat,
}

/// What decides the registers, the selector and the encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InstructionSet {
    X86_64,
    Aarch64,
    Riscv64,
    I686,
}

/// What decides the layout of C's types, the calling conventions and the names of the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Abi {
    SystemV64,
    Aapcs64,
    Lp64d,
    SystemV32,
    AppleX86_64,
    AppleArm64,
    Win64Gnu,
    Win64Msvc,
}

/// What decides the sections' names, the relocations' numbers and the assembler's directives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObjectFormat {
    Elf,
    MachO,
    Coff,
}

/// What C's `long double` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LongDouble {
    /// The 80 bits of the x87.
    Extended,
    /// IEEE binary128.
    Quad,
    /// The same as `double`.
    Double,
}

/// What an ABI says outside its calling conventions.
#[derive(Debug)]
pub struct AbiFacts {
    /// As in `-mabi`. It is empty where the instruction set leaves no choice.
    pub option: &'static str,
    pub pointer_bytes: u32,
    /// The alignment of `long long` and `double`.
    pub double_align: u32,
    pub long_double: LongDouble,
    pub long_double_align: u32,
    /// Code that shares a variable of 16 bytes or more may count on this alignment.
    pub large_variable_align: u32,
    /// The function that finds a thread-local variable in the dynamic models.
    pub tls_get_addr: &'static str,
    /// Whether `ms_abi`, `preserve_most` and `preserve_none` exist beside C's convention.
    pub has_special_conventions: bool,
    /// The general registers that belong to the system, a bit for each.
    pub system_registers: u32,
    /// Whether the frame pointer must point at a frame record all the time. A leaf may leave it at its caller's.
    pub needs_frame_records: bool,
}

const LP64: AbiFacts = AbiFacts {
    option: "",
    pointer_bytes: 8,
    double_align: 8,
    long_double: LongDouble::Quad,
    long_double_align: 16,
    large_variable_align: 1,
    tls_get_addr: "__tls_get_addr",
    has_special_conventions: true,
    system_registers: 0,
    needs_frame_records: false,
};

/// In the place of a function for thread-local variables, Windows has the number of each module's block.
const WIN64: AbiFacts = AbiFacts { long_double: LongDouble::Extended, tls_get_addr: "_tls_index", ..LP64 };

impl Abi {
    pub const ALL: [Abi; 8] = [
        Abi::SystemV64,
        Abi::Aapcs64,
        Abi::Lp64d,
        Abi::SystemV32,
        Abi::AppleX86_64,
        Abi::AppleArm64,
        Abi::Win64Gnu,
        Abi::Win64Msvc,
    ];

    #[inline]
    pub const fn is_windows(self) -> bool {
        matches!(self, Abi::Win64Gnu | Abi::Win64Msvc)
    }

    #[inline]
    pub const fn facts(self) -> &'static AbiFacts {
        match self {
            Abi::SystemV64 => &AbiFacts { long_double: LongDouble::Extended, large_variable_align: 16, ..LP64 },
            Abi::Aapcs64 => &AbiFacts { option: "aapcs", ..LP64 },
            Abi::Lp64d => &AbiFacts { option: "lp64d", has_special_conventions: false, ..LP64 },
            Abi::SystemV32 => &AbiFacts {
                option: "",
                pointer_bytes: 4,
                double_align: 4,
                long_double: LongDouble::Extended,
                long_double_align: 4,
                large_variable_align: 1,
                // The variant with three underscores takes its argument in a register.
                tls_get_addr: "___tls_get_addr",
                has_special_conventions: false,
                ..LP64
            },
            Abi::AppleX86_64 => &AbiFacts { long_double: LongDouble::Extended, large_variable_align: 16, ..LP64 },
            Abi::AppleArm64 => &AbiFacts {
                long_double: LongDouble::Double,
                long_double_align: 8,
                system_registers: 1 << 18,
                needs_frame_records: true,
                ..LP64
            },
            Abi::Win64Gnu => &WIN64,
            Abi::Win64Msvc => &AbiFacts { long_double: LongDouble::Double, long_double_align: 8, ..WIN64 },
        }
    }
}

impl ObjectFormat {
    /// The name of the symbol that the linker and the assembler know as `linked`.
    pub fn symbol_named(self, linked: &[u8]) -> Cow<'_, [u8]> {
        match (self, linked) {
            (ObjectFormat::MachO, [b'_', name @ ..]) if name.first().is_some_and(|&it| it != VERBATIM_MARK) => {
                name.into()
            }
            (ObjectFormat::MachO, [_, ..]) => [&[VERBATIM_MARK], linked].concat().into(),
            _ => linked.into(),
        }
    }
}

impl InstructionSet {
    /// Whether it is one of the two modes of x86, which share their extensions, intrinsics and assembly syntax.
    pub const fn is_x86(self) -> bool {
        matches!(self, InstructionSet::X86_64 | InstructionSet::I686)
    }
}

impl Target {
    /// The description of a target that has a name.
    pub const fn of(arch: Arch) -> Target {
        let (isa, abi, format) = match arch {
            Arch::X86_64 => (InstructionSet::X86_64, Abi::SystemV64, ObjectFormat::Elf),
            Arch::Aarch64 => (InstructionSet::Aarch64, Abi::Aapcs64, ObjectFormat::Elf),
            Arch::Riscv64 => (InstructionSet::Riscv64, Abi::Lp64d, ObjectFormat::Elf),
            Arch::I686 => (InstructionSet::I686, Abi::SystemV32, ObjectFormat::Elf),
            Arch::X86_64Darwin => (InstructionSet::X86_64, Abi::AppleX86_64, ObjectFormat::MachO),
            Arch::Aarch64Darwin => (InstructionSet::Aarch64, Abi::AppleArm64, ObjectFormat::MachO),
            Arch::X86_64WindowsGnu => (InstructionSet::X86_64, Abi::Win64Gnu, ObjectFormat::Coff),
            Arch::X86_64WindowsMsvc => (InstructionSet::X86_64, Abi::Win64Msvc, ObjectFormat::Coff),
        };
        Target { isa, abi, format }
    }

    /// The target that this program runs on, if it is one of the known ones.
    pub fn host() -> Option<Target> {
        Arch::host().map(Target::of)
    }

    /// The name that users know it by.
    pub fn arch(self) -> Arch {
        Arch::KNOWN.into_iter().find(|&arch| Target::of(arch) == self).expect("every target is made from a name")
    }

    #[inline]
    pub const fn pointer_bytes(self) -> u32 {
        self.abi.facts().pointer_bytes
    }
}

impl From<Arch> for Target {
    fn from(arch: Arch) -> Target {
        Target::of(arch)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.arch().fmt(f)
    }
}
