//! A function in machine SSA, before allocation and after it.
//!
//! Every block is reachable and, until allocation appends its own, comes after its dominators. Its last instruction is
//! its terminator, and it has at most one edge to any block. A terminator may have results and clobbers (a call that can
//! unwind, `asm goto`), and then each successor has no other predecessor. The same holds for the successors of an
//! indirect jump. So any edge that needs code can be split, or has a block of its own.

use crate::{Class, ConstantId, Inst, Operand, RegSet, SetId, Slot, Span, TableId, VReg};
use chordal_base::symbol::Handler;
use chordal_base::{Block, Cfg, Symbol, Table};

/// What the allocator needs to know of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueInfo {
    pub class: Class,
    /// How much of its register a copy or a spill must keep: 4, 8, 16 or 32. A phi and its arguments may differ in this.
    pub bytes: u8,
}

/// The size and alignment of a slot, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotInfo {
    pub size: u64,
    pub align: u32,
    /// A slot lies above all those of a lower tier. Only the stack protector uses more than the lowest.
    pub tier: u8,
}

impl SlotInfo {
    pub fn new(size: u64, align: u32) -> SlotInfo {
        SlotInfo { size, align, tier: 0 }
    }
}

/// A variable's slot that lies inside another slot, its room, and may overlap the other tenants there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tenant {
    pub slot: Slot,
    pub room: Slot,
    pub offset: u64,
}

/// Read-only data of 4, 8, 16 or 32 bytes, aligned to its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Constant {
    padded: [u8; 32],
    size: u8,
}

impl Constant {
    #[inline]
    pub fn new(bytes: &[u8]) -> Constant {
        let mut padded = [0; 32];
        padded[..bytes.len()].copy_from_slice(bytes);
        Constant { padded, size: bytes.len() as u8 }
    }

    #[inline]
    pub fn size(&self) -> u8 {
        self.size
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.padded[..self.size.into()]
    }
}

/// Read-only data: for each entry, the signed 32-bit distance from the table's start to where an edge leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JumpTable {
    /// The block whose terminator uses the table.
    pub block: Block,
    /// Positions among that block's edges.
    pub entries: Vec<u32>,
}

/// An inline assembly statement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Asm {
    pub template: String,
    /// Whether operands are written in Intel's syntax.
    pub intel: bool,
    /// What the template's numbers stand for.
    pub arguments: Vec<AsmArgument>,
    /// The symbols whose names occur in the template.
    pub symbols: Vec<(String, Symbol)>,
}

/// An operand of a template. `operand` is a position among the instruction's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsmArgument {
    /// With the size of its value.
    Register {
        operand: u8,
        bytes: u8,
    },
    Memory {
        operand: u8,
        disp: i32,
    },
    Slot {
        slot: Slot,
        disp: i32,
    },
    Number(i64),
    Address {
        symbol: Symbol,
        offset: i64,
    },
    /// Where an edge of the statement's block leads.
    Label {
        edge: u32,
    },
    /// A place that only the target knows.
    Special(u8),
}

/// A way out of a block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    pub to: Block,
    pub probability: f32,
    /// In [`Function::lists`]: one value for each phi of `to`, or `VReg::NONE` where any will do.
    pub args: Span,
}

/// A basic block.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BlockData {
    /// In [`Function::insts`].
    pub insts: Span,
    /// In [`Function::lists`].
    pub phis: Span,
    /// In [`Function::edges`]. A conditional branch takes the first if its condition holds. Any other terminator that
    /// is no barrier goes on along the first; a call's second leads to its landing pad.
    pub edges: Span,
    /// Runs for each entry into the function.
    pub frequency: f32,
}

/// What selection found out about the frame, before any register is assigned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameRequest {
    pub saved: crate::SavedRegisters,
    /// The largest area of stack arguments of any call.
    pub outgoing_bytes: u32,
    /// The largest alignment of any of those arguments.
    pub outgoing_align: u32,
    /// Room directly below the incoming arguments and above the saved registers, where RISC-V puts its variadic
    /// registers. [`Anchor::Incoming`](crate::Anchor::Incoming) reaches it with negative displacements.
    pub argument_home_bytes: u32,
    /// Asked for, or needed by the code.
    pub frame_pointer: bool,
    /// The frame pointer is the address of the saved frame pointer, whatever the ABI says.
    pub points_at_record: bool,
    /// Nothing but a frame pointer may be in that register.
    pub reserves_frame_pointer: bool,
    /// Inline assembly may push and call.
    pub assembly_calls: bool,
    /// The stack pointer moves by amounts that are not constant.
    pub dynamic: bool,
    /// The stack may be misaligned on entry.
    pub realign: bool,
    pub no_red_zone: bool,
    /// A frame of more bytes than this gets a warning.
    pub limit: Option<u32>,
    pub probe_stack: bool,
    /// It calls a function like `setjmp`, so no slot may be shared.
    pub returns_twice: bool,
    /// Some call has [`InstFlags::MAY_RETURN_TWICE`](crate::InstFlags::MAY_RETURN_TWICE).
    pub may_return_twice: bool,
    /// The slot of the stack protector's canary, which has the highest tier.
    pub canary: Option<Slot>,
    /// No prologue and no epilogue.
    pub naked: bool,
    /// The registers that the code leaves alone.
    pub reserved: RegSet,
    /// The prologue saves all that the function must keep, whether or not it changes them.
    pub saves_all: bool,
    /// See [`Frame::windows`](crate::Frame::windows).
    pub windows: bool,
    pub signing: Signing,
}

/// Which functions sign their return address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Signing {
    #[default]
    None,
    /// Those that put it on the stack.
    IfSaved,
    Always,
}

/// What a function does so that a program whose memory has been corrupted is of less use to an attacker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hardening {
    pub marks_entry: bool,
    /// It marks the other places where an indirect branch may land.
    pub marks_targets: bool,
    /// The registers that are zero when it leaves, but for those that it must keep or that hold what it passes.
    pub cleared: RegSet,
    /// Of those, it clears only the ones that it uses.
    pub clears_only_used: bool,
}

/// A function of machine instructions.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub symbol: Symbol,
    pub blocks: Table<Block, BlockData>,
    pub insts: Vec<Inst>,
    /// Storage for a step that writes the instructions anew. It is empty.
    pub spare_insts: Vec<Inst>,
    pub operands: Vec<Operand>,
    pub edges: Vec<Edge>,
    /// Phis and their arguments.
    pub lists: Vec<VReg>,
    /// A value need not be defined if it is not used.
    pub values: Table<VReg, ValueInfo>,
    /// Clobbers and limited sets, but for the empty one.
    sets: Vec<RegSet>,
    pub slots: Table<Slot, SlotInfo>,
    /// How many of the slots, the last ones, the allocator has added.
    pub spill_slots: usize,
    pub tenants: Vec<Tenant>,
    pub constants: Table<ConstantId, Constant>,
    pub tables: Table<TableId, JumpTable>,
    pub asms: Vec<Asm>,
    /// The blocks whose address is taken.
    pub labels: Vec<(Symbol, Block)>,
    /// The landing pads. Each has one predecessor, whose terminator is the call.
    pub handlers: Vec<(Block, Handler)>,
    /// The types that handlers catch. A landing pad's selector is a position in this list, counted from one.
    pub type_ids: Vec<Option<Symbol>>,
    pub personality: Option<Symbol>,
    pub stack_maps: Vec<chordal_base::StackMap<Slot>>,
    pub frame: FrameRequest,
    pub hardening: Hardening,
    /// Prefer short code to fast code.
    pub optimize_size: bool,
    /// The processor that it is tuned for wants its branches inside the [windows](crate::Isa::branch_window).
    pub pads_branches: bool,
    /// Some call must keep an instruction of its own.
    pub forbids_tail_merging: bool,
    pub debug: Option<Box<crate::debug::Notes>>,
    /// The target's own: what selection tells expansion about the whole function.
    pub aux: u32,
}

impl Function {
    /// Empties the function for another, and keeps the storage of its large pools.
    pub fn clear(&mut self) {
        let old = std::mem::take(self);
        (self.blocks, self.insts, self.operands) = (old.blocks, old.insts, old.operands);
        (self.edges, self.lists, self.values) = (old.edges, old.lists, old.values);
        self.spare_insts = old.spare_insts;
        self.blocks.clear();
        self.insts.clear();
        self.operands.clear();
        self.edges.clear();
        self.lists.clear();
        self.values.clear();
    }

    #[inline]
    pub fn insts_of(&self, block: Block) -> &[Inst] {
        &self.insts[self.blocks[block].insts.range()]
    }

    #[inline]
    pub fn operands_of(&self, inst: &Inst) -> &[Operand] {
        &self.operands[inst.operands.range()]
    }

    #[inline]
    pub fn phis_of(&self, block: Block) -> &[VReg] {
        &self.lists[self.blocks[block].phis.range()]
    }

    #[inline]
    pub fn edges_of(&self, block: Block) -> &[Edge] {
        &self.edges[self.blocks[block].edges.range()]
    }

    #[inline]
    pub fn args_of(&self, edge: &Edge) -> &[VReg] {
        &self.lists[edge.args.range()]
    }

    #[inline]
    pub fn set(&self, id: SetId) -> RegSet {
        usize::from(id.0).checked_sub(1).map_or(RegSet::EMPTY, |at| self.sets[at])
    }

    /// The number of `set`, or `None` if the function already has 255 others.
    pub fn intern_set(&mut self, set: RegSet) -> Option<SetId> {
        if set.is_empty() {
            return Some(SetId::EMPTY);
        }
        let at = self.sets.iter().position(|&known| known == set).unwrap_or(self.sets.len());
        let id = SetId(u8::try_from(at + 1).ok()?);
        if at == self.sets.len() {
            self.sets.push(set);
        }
        Some(id)
    }

    /// Takes a snapshot of the control-flow graph.
    pub fn compute_cfg(&self, cfg: &mut Cfg) {
        cfg.compute(self.blocks.len(), |block| self.edges_of(block).iter().map(|edge| edge.to));
    }
}
