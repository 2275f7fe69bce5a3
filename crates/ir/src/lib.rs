//! Chordal's graph IR: types, operations, builder, text form, verifier and interpreter.
//!
//! A function is a graph of 16-byte nodes over an explicit control-flow graph. Pure nodes float and are numbered by
//! value as they are built; phis and nodes with effects are pinned, in order, in a block. Operands precede their users
//! in the node array, and phis take their operands from the edges that lead to them.

mod access;
mod access_facts;
mod block_order;
mod build;
mod builder;
mod call;
mod copy;
pub mod debug;
mod demote;
mod edge;
mod edit;
#[doc(hidden)]
pub mod eval;
mod flow;
#[doc(hidden)]
pub mod fold;
mod frontiers;
mod function;
pub mod gc;
mod interpret;
pub mod intrinsic;
mod layout;
mod link;
mod liveness;
mod module;
mod named_symbols;
mod node;
mod notes;
mod op;
mod predicate;
mod processor;
mod range;
mod rebuild;
mod risk;
mod schedule;
mod shadows;
mod slot;
mod ssa;
mod storage;
mod sweep;
pub mod text;
mod text_offsets;
mod types;
mod variables;
mod verify;

pub use access::{Access, AliasTag, AliasTagInfo, AliasType, AliasTypeInfo, Ordering, RmwOp};
pub use access_facts::{AccessFacts, AccessRecords, Scopes, Scoping};
pub use build::Build;
pub use builder::Builder;
pub use call::{
    Aggregate, AsmOperand, AsmRole, CallSite, Convention, Effects, Extension, Field, InlineAsm, Inlining, Param,
    ParamFacts, Passing, Signature, Tail,
};
pub use chordal_base::debug::Location;
pub use chordal_base::{
    Abi, Arch, Block, Diagnostic, InstructionSet, LongDouble, ObjectFormat, SourcePos, Symbol, Target, symbol,
};
pub use copy::{Offsets, Renaming};
pub use demote::Demoter;
pub use edge::{Edge, EdgeAt, Edges};
pub use edit::Appender;
pub use flow::Flow;
pub use function::{Attributes, BlockData, Case, Function};
pub use interpret::{Interpreter, Stop};
pub use intrinsic::{Intrinsic, Reach};
pub use layout::{DataLayout, Record};
pub use link::{LinkError, Linker};
pub use liveness::Liveness;
pub use module::{Declaration, Module};
pub use named_symbols::AddressUse;
pub use node::{Flags, Node, SizeQuestion, Value, Values};
pub use op::{Op, SideTable};
pub use predicate::{FloatCond, IntCond};
pub use processor::{FeatureChanges, Features, Model, Tuning};
pub use range::Range;
pub use rebuild::Rebuild;
#[doc(hidden)]
pub use schedule::Schedule;
#[doc(hidden)]
pub use shadows::{Shadowed, Shadows};
pub use slot::{Risk, Slot, SlotInfo};
pub use ssa::SsaSolver;
pub use storage::Storage;
pub use sweep::Sweep;
pub use types::Type;
pub use variables::{Variable, Variables};
pub use verify::{Verifier, VerifyError};
