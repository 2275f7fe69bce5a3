//! The IR's own types and operations, and the builder that can say all that its text form can.
//!
//! A [`Builder`](crate::Builder) has all methods of [this one](Builder), so a front end can mix the two levels. Later
//! releases add operations, and fields to the structs here: start from a constructor or from `Default`.
//!
//! ```
//! use chordal::ir::{Detail, Op, Signature, Type};
//! use chordal::{Arch, Builder, Flags};
//!
//! // The sum of four lanes, and the largest of them.
//! let mut builder = Builder::new(Arch::Aarch64);
//! let b = builder.ir();
//! let lanes = Type::vector(Type::I32, 4).unwrap();
//! let summary = b.declare_function("summary", Signature::new(&[Type::PTR], &[Type::I32, Type::I32]));
//! b.begin_function(summary);
//! let address = b.param(0);
//! let four = b.op(Op::Load, lanes, &[address]);
//! let both = [Op::Add, Op::SMax].map(|by| b.op_with(Op::Reduce, Type::I32, &[four], Flags::empty(), Detail::Reduction(by)));
//! b.ret_values(&both);
//! b.end_function();
//! builder.finish()?;
//! # Ok::<(), chordal::BuildError>(())
//! ```

pub use chordal_builder::{
    AliasType, Builder, Contents, Datum, DebugEntry, Detail, InlinedCall, Part, Root, Term, Variable,
};
pub use chordal_ir::symbol::{DllStorage, Linkage, Protections, TlsModel, Visibility};
pub use chordal_ir::{
    Aggregate, AsmOperand, AsmRole, Extension, Field, FloatCond, InlineAsm, IntCond, Op, Param, Passing, Range, Risk,
    RmwOp, Signature, SizeQuestion, SlotInfo, Tuning, Type,
};
