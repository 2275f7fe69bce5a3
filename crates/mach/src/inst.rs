//! The one instruction type, and what its operands require of the allocator.
//!
//! An instruction runs in three steps: it writes its early results, reads its inputs, and then writes its other results
//! and its clobbers. One value may be several of its inputs, under different constraints, and may live on after it.
//!
//! The flags are not allocated. Nothing that writes them comes between a writer and its readers, and nothing that the
//! allocator inserts touches them. They cross an edge only as an output of `asm goto`, which each successor reads first.

use crate::{ConstantId, Label, Reg, SetId, Slot, Span, TableId};
use chordal_base::{SourcePos, Symbol};

chordal_base::handle! {
    /// An SSA value: defined once, by an instruction or a phi that dominates its uses.
    pub struct VReg = "v"
}

/// A generic operation, or a row of a target's instruction table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub u16);

impl Opcode {
    /// First in the entry block and in a landing pad: defines the values that arrive in fixed registers.
    /// Nothing is ever placed before it. It makes no code.
    pub const ARRIVE: Opcode = Opcode(0);
    /// (result, input), of one class. `imm` is the number of bytes that matter.
    pub const COPY: Opcode = Opcode(1);
    /// (a, b): exchanges two registers of one class. Only the allocator makes it. `imm` is as for `COPY`.
    pub const SWAP: Opcode = Opcode(2);
    /// (input): stores `imm` bytes at the frame address in `anchor` and `disp`.
    pub const SPILL: Opcode = Opcode(3);
    /// (result): loads `imm` bytes from the frame address in `anchor` and `disp`.
    /// Selection uses it for a parameter on the stack, which then serves as that value's spill slot.
    pub const RELOAD: Opcode = Opcode(4);
    /// (result): any value. It makes no code.
    pub const UNDEF: Opcode = Opcode(5);
    /// (inputs..): an artificial use. Or (result, input), tied: a new value with the same bits. It makes no code.
    pub const KEEP: Opcode = Opcode(6);
    /// Ends a block that has one edge.
    pub const JUMP: Opcode = Opcode(7);
    /// Ends a block that control never leaves. It makes no code.
    pub const UNREACHABLE: Opcode = Opcode(8);
    /// Inline assembly: `aux` indexes [`Function::asms`](crate::Function::asms).
    pub const ASM: Opcode = Opcode(9);
    /// A target numbers its rows from here.
    pub const FIRST_ROW: u16 = 16;

    /// The opcode of row `index` of a target's table.
    #[inline]
    pub const fn of_row(index: usize) -> Opcode {
        Opcode(Self::FIRST_ROW + index as u16)
    }

    /// The position in the target's table, or `None` for a generic operation.
    #[inline]
    pub fn row(self) -> Option<usize> {
        self.0.checked_sub(Self::FIRST_ROW).map(usize::from)
    }
}

/// When an operand is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Use,
    Def,
    /// A result or temporary that must differ from every input, apart from one that it is tied to.
    EarlyDef,
}

/// Which registers an operand may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    /// Any allocatable register of the value's class. For a result, none that the instruction clobbers.
    Any,
    Fixed(Reg),
    /// A register of this set.
    Limited(SetId),
    /// A result that must have the register of the input at this position among the operands.
    Tied(u8),
    /// Like `Any`, but the code is better if the result has the register of the input at this position.
    Prefers(u8),
    /// No value: the operand is a register that allocation ignores, such as the stack pointer.
    Reserved,
}

/// A register operand. The allocator fills in `reg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub value: VReg,
    pub reg: Reg,
    pub role: Role,
    pub constraint: Constraint,
}

const _: () = assert!(size_of::<Operand>() == 8);

impl Operand {
    #[inline]
    pub const fn input(value: VReg) -> Operand {
        Operand { value, reg: Reg::NONE, role: Role::Use, constraint: Constraint::Any }
    }

    #[inline]
    pub const fn result(value: VReg) -> Operand {
        Operand { role: Role::Def, ..Operand::input(value) }
    }

    #[inline]
    pub const fn early(value: VReg) -> Operand {
        Operand { role: Role::EarlyDef, ..Operand::input(value) }
    }

    /// A register that allocation ignores. It may stand in the place of an input or of a result.
    #[inline]
    pub const fn reserved(reg: Reg) -> Operand {
        Operand { value: VReg::NONE, reg, role: Role::Use, constraint: Constraint::Reserved }
    }

    #[inline]
    pub const fn with(self, constraint: Constraint) -> Operand {
        Operand { constraint, ..self }
    }

    #[inline]
    pub const fn fixed(self, reg: Reg) -> Operand {
        self.with(Constraint::Fixed(reg))
    }

    #[inline]
    pub const fn tied(self, input: u8) -> Operand {
        self.with(Constraint::Tied(input))
    }

    #[inline]
    pub const fn prefers(self, input: u8) -> Operand {
        self.with(Constraint::Prefers(input))
    }

    /// Whether it reads a value.
    #[inline]
    pub fn is_use(&self) -> bool {
        self.role == Role::Use && self.constraint != Constraint::Reserved
    }

    /// Whether it defines a value.
    #[inline]
    pub fn is_def(&self) -> bool {
        self.role != Role::Use
    }
}

/// The address that an instruction's `disp` counts from, where that is not known until later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Anchor {
    #[default]
    None,
    Symbol(Symbol),
    Constant(ConstantId),
    Table(TableId),
    /// Only in the final stream.
    Label(Label),
    Slot(Slot),
    /// The first argument that the caller put on the stack.
    Incoming,
    /// The first stack argument of a call that this function makes.
    Outgoing,
    /// Just above the outgoing arguments: where the space that dynamic allocation took last starts.
    Dynamic,
}

impl Anchor {
    /// Whether [`Frame::address`](crate::Frame::address) resolves it.
    #[inline]
    pub fn is_in_frame(self) -> bool {
        matches!(self, Anchor::Slot(_) | Anchor::Incoming | Anchor::Outgoing | Anchor::Dynamic)
    }
}

bitflags::bitflags! {
    /// Facts of one instruction that its row does not give.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct InstFlags: u8 {
        /// It has one result and no input, leaves the flags alone, and gives the same value wherever it runs.
        const RECOMPUTABLE = 1;
        /// It keeps its order with everything that touches memory, and is never dropped: volatile or atomic.
        const ORDERED = 2;
        /// Its result must not be spilled. Such a value is used only in its own block, before any call.
        const UNSPILLABLE = 4;
        /// Its encoding is shorter if its operands are in [`Machine::short_registers`](crate::Machine::short_registers).
        const SHORTENS = 8;
        /// Of a `KEEP`: each input is stored at its definition, in a slot that nothing else ever has.
        const GIVES_HOME = 16;
        /// The target's own, set after allocation: its expansion starts with something that the code around it needs.
        const PREFACED = 32;
        /// Of a call: the upper half of `imm` is a position in [`Function::stack_maps`](crate::Function::stack_maps).
        const SAFEPOINT = 64;
        /// Of a call: it may return again from within any later call, and the values live across it are then read.
        const MAY_RETURN_TWICE = 128;
    }
}

/// An instruction. Results come first among its operands, and the registers of an address come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub opcode: Opcode,
    pub flags: InstFlags,
    /// The registers that it destroys.
    pub clobbers: SetId,
    /// In [`Function::operands`](crate::Function::operands).
    pub operands: Span,
    /// The target's own: a width, a condition, the shape of an address.
    pub aux: u32,
    pub imm: i64,
    pub anchor: Anchor,
    pub disp: i32,
    pub position: SourcePos,
}

impl Inst {
    /// An instruction without operands so far.
    #[inline]
    pub const fn new(opcode: Opcode) -> Inst {
        Inst {
            opcode,
            flags: InstFlags::empty(),
            clobbers: SetId::EMPTY,
            operands: Span::EMPTY,
            aux: 0,
            imm: 0,
            anchor: Anchor::None,
            disp: 0,
            position: SourcePos::NONE,
        }
    }

    #[inline]
    pub const fn aux(self, aux: u32) -> Inst {
        Inst { aux, ..self }
    }

    #[inline]
    pub const fn imm(self, imm: i64) -> Inst {
        Inst { imm, ..self }
    }

    #[inline]
    pub const fn at(self, anchor: Anchor, disp: i32) -> Inst {
        Inst { anchor, disp, ..self }
    }

    #[inline]
    pub const fn flagged(self, flags: InstFlags) -> Inst {
        Inst { flags: self.flags.union(flags), ..self }
    }

    #[inline]
    pub const fn clobbering(self, clobbers: SetId) -> Inst {
        Inst { clobbers, ..self }
    }
}
