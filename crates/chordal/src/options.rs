//! What a user can choose about a compilation.

use crate::Cpu;
use std::num::NonZeroUsize;

/// How hard the compiler works.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Level {
    /// Compiles as fast as it can.
    O0,
    /// The full back end, for input that is already optimised.
    O1,
    /// Adds the optimiser.
    #[default]
    O2,
    /// `O2`, but without what trades much size for speed.
    Os,
    /// As small as it can be, even where that is slower.
    Oz,
}

/// A language that a module can be read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Chordal's own text, `.cir`.
    Chordal,
    /// LLVM IR: text, `.ll`, or bitcode, `.bc`, which [is known](crate::is_bitcode) by its first bytes.
    Llvm,
    /// QBE's intermediate language, `.ssa`.
    Qbe,
}

/// What a module is compiled to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Emit {
    /// A relocatable ELF object.
    Object,
    /// Text for the GNU assembler.
    Assembly,
    /// Chordal's own text, after the optimiser.
    Ir,
    /// Machine code with its registers, for reading.
    MachineIr,
}

/// Whether the output has debug information. The code is the same either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DebugInfo {
    /// If the module describes its source.
    #[default]
    Auto,
    /// Also if the module has only source positions, which then give lines.
    Always,
    Never,
}

/// The settings of a [`Compiler`](crate::Compiler). Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    pub level: Level,
    /// The processor for all functions. `None` is the one that each function's input names, else the target's
    /// baseline; for code that runs in this process, it is [`Cpu::Native`], with FMA only where the input names it.
    pub cpu: Option<Cpu>,
    /// How many threads compile. `None`, like one, starts no thread and works on the caller's.
    pub threads: Option<NonZeroUsize>,
    /// Allows running the system's assembler, for an object whose assembly holds more than Chordal can encode. Without
    /// this, such a module is an error, and no process is ever started.
    pub system_assembler: bool,
    /// Checks the IR after every pass up to instruction selection, and the register allocation. Input is checked in any case.
    pub verify: bool,
    /// Measures each pass, for [`Report::times`](crate::Report::times).
    pub time_passes: bool,
    /// Notes what becomes of each loop, for [`Report::remarks`](crate::Report::remarks).
    pub remarks: bool,
    /// Passes to leave out, from [`Options::optimiser_passes`].
    pub disabled_passes: Vec<String>,
    /// Makes only this many optional rewrites of a module, for finding a wrong one by bisection.
    pub rewrite_limit: Option<u64>,
    /// Gives each function a section of its own.
    pub function_sections: bool,
    /// Gives each variable a section of its own.
    pub data_sections: bool,
    /// Puts a variable that is all zero in `.data` like any other, and not in `.bss`.
    pub zeros_as_data: bool,
    /// On x86, an object finds thread-local variables of the dynamic models through descriptors, as with
    /// `-mtls-dialect=gnu2`.
    pub tls_descriptors: bool,
    pub debug_info: DebugInfo,
}

impl Options {
    /// The names of the passes that can be left out. They may change from one release to the next.
    pub fn optimiser_passes() -> Vec<&'static str> {
        crate::passes::table::optional_names()
    }
}
