//! Chordal is an optimising compiler back end. It turns a module in SSA form into native code.
//!
//! ```
//! use chordal::{Arch, Compiler, Emit, Format, Options};
//!
//! let text = b"define i32 @twice(i32 %x) {\n  %y = add i32 %x, %x\n  ret i32 %y\n}";
//! let mut compiler = Compiler::new(Options::default())?;
//! let module = compiler.read(text, Format::Llvm, Some(Arch::X86_64))?;
//! let object = compiler.compile(module, Emit::Object)?;
//! assert!(object.starts_with(b"\x7fELF"));
//! # Ok::<(), chordal::Error>(())
//! ```
//!
//! A front end makes its modules with a [`Builder`], and a [`Jit`] runs them in its own process.
//!
//! The same input and options give the same bytes, on any host and with any number of threads.

mod assembler;
mod builder;
mod captured;
mod compiler;
mod cpu;
mod driver;
mod entries;
mod error;
#[cfg(target_os = "linux")]
pub mod gc;
#[doc(hidden)]
pub mod inspect;
pub mod ir;
#[cfg(target_os = "linux")]
mod jit;
mod merge;
mod objections;
mod options;
mod passes;
mod report;
mod threads;
mod worker;

pub use builder::{
    Aggregate, Binary, Builder, Comparison, Constant, DebugPlace, DebugType, Linkage, Signature, Storage, Type, Unary,
    Update, Variable,
};
pub use chordal_base::{Arch, Diagnostic, UnknownTarget};
pub use chordal_builder::{
    Access, AliasTag, Block, BuildError, Call, Clause, Edge, Flags, Global, Ordering, Position, Promise, Property,
    Value,
};
pub use chordal_import::llvm::is_bitcode;
pub use chordal_ir::{Attributes, Convention, Effects, Inlining, ParamFacts, Tail};
pub use chordal_output::Sparse;
pub use compiler::{Compiler, Module};
pub use cpu::{Cpu, CpuError, NamedCpu};
pub use error::Error;
#[cfg(target_os = "linux")]
pub use jit::{CodeLocation, CompiledModule, Jit, SourcePosition, Version};
pub use options::{DebugInfo, Emit, Format, Level, Options};
pub use report::{Remark, Report};

/// Runs the examples of the guide.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Guide;

/// Runs the examples of the page on the JIT.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/jit.md")]
struct JitGuide;

/// Runs the example of the page on garbage collection.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/gc.md")]
struct GcGuide;

/// Runs the example of the page on debug information.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/debugging.md")]
struct Debugging;

/// Runs the example of the README.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
