//! Chordal's machine SSA: scheduling, register allocation, frames, layout and the code buffer.
//!
//! One instruction type serves every target. A target describes itself with a [`Machine`], and supplies the little
//! code that cannot be data through [`Isa`]. Nothing here knows the graph IR.

mod check;
mod code;
pub mod debug;
mod finish;
mod frame;
mod function;
mod handles;
mod inst;
mod isa;
mod machine;
mod reg;
mod regalloc;
mod reloc;
mod schedule;
mod span;
pub mod stack_maps;
mod state;
mod stream;
pub mod text;

pub use check::{CheckError, Checker};
pub use chordal_base::{Block, SourcePos, Symbol};
pub use code::{CallSite, Code, EncodeError, Exceptions, Listing, Sink};
pub use finish::{FinishError, FinishOptions, Finisher};
pub use frame::{Frame, SavedRegisters};
pub use function::{
    Asm, AsmArgument, BlockData, Constant, Edge, FrameRequest, Function, Hardening, JumpTable, Signing, SlotInfo,
    Tenant, ValueInfo,
};
pub use handles::{ConstantId, Label, SetId, Slot, TableId};
pub use inst::{Anchor, Constraint, Inst, InstFlags, Opcode, Operand, Role, VReg};
pub use isa::{BranchForm, BranchWindow, Expansion, Isa, Landing, Names};
pub use machine::{ClassInfo, Facts, FrameFacts, InstFacts, Machine, MemoryForm};
pub use reg::{Class, Reg, RegSet};
pub use regalloc::{AllocError, Allocator, Effort, Stats, Tally, journal};
pub use reloc::{Reloc, RelocKind};
pub use schedule::Scheduler;
pub use span::Span;
pub use stack_maps::StackMaps;
pub use state::{Mode, StateRegister, place_switches};
pub use stream::{Cfi, Item, RealInst, Stream, Verbatim};
