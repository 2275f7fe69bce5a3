//! The code that a target supplies for the steps after allocation.

use crate::{Anchor, EncodeError, Frame, Function, Inst, Label, Machine, Operand, RealInst, RegSet, Sink, Stream};
use std::ops::RangeInclusive;

/// One size of a branch to a label. Relaxation starts with the first form, and only ever moves to later ones.
#[derive(Clone, Debug)]
pub struct BranchForm {
    pub bytes: u8,
    /// The distances that it reaches, from its own first byte to the label.
    pub reach: RangeInclusive<i64>,
}

/// The aligned stretch of code whose end a branch should neither cross nor touch.
#[derive(Debug)]
pub struct BranchWindow {
    /// A power of two.
    pub bytes: u32,
    /// A byte that changes nothing in front of an instruction.
    pub idle_prefix: u8,
    /// Whether the processor takes an instruction and the branch after it as one. That instruction has no relocation.
    pub fuses: fn(&RealInst, &RealInst) -> bool,
    /// How many idle prefixes an encoded instruction can take.
    pub spare_prefixes: fn(&[u8]) -> u32,
}

/// What [`Isa::expand`] may look at.
pub struct Expansion<'a> {
    pub function: &'a Function,
    pub frame: &'a Frame,
    /// Whether a later instruction reads the flags that are there now.
    pub flags_live: bool,
    /// Where the edges of a terminator lead; empty for other instructions.
    pub successors: &'a [Label],
}

/// How an indirect branch comes to a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Landing {
    Call,
    /// By a computed goto, from the unwinder, or from `longjmp`.
    Jump,
    /// Through one of the function's jump tables.
    Case,
}

/// Spells anchors in assembly text.
pub trait Names {
    /// Appends the name of a symbol, constant, jump table or label, quoted if it has to be.
    fn write(&self, anchor: Anchor, out: &mut Vec<u8>);

    /// The format whose assembler will read the text, which decides how a reference is marked.
    fn format(&self) -> chordal_base::ObjectFormat {
        chordal_base::ObjectFormat::Elf
    }

    /// Appends the name of a word that holds a symbol's address, in a format that has no table of those.
    fn write_slot(&self, symbol: chordal_base::Symbol, out: &mut Vec<u8>) {
        self.write(Anchor::Symbol(symbol), out);
    }
}

/// An instruction set.
pub trait Isa: Sync {
    fn machine(&self) -> &Machine;

    /// Builds the frame, with the changes to unwinding. It may run with any allocatable register live, but not the flags.
    fn prologue(&self, frame: &Frame, out: &mut Stream);

    /// Takes the frame down again, with the changes to unwinding, and leaves caller-saved registers as they are.
    fn epilogue(&self, frame: &Frame, out: &mut Stream);

    /// Emits what must follow the last instruction.
    fn end_function(&self, _frame: &Frame, _out: &mut Stream) {}

    /// Turns an allocated instruction into real ones: a row, a row that stands for a sequence, or a generic `COPY`,
    /// `SWAP`, `SPILL`, `RELOAD` or `ASM`. Every frame address is resolved here, however far it is.
    fn expand(&self, inst: &Inst, operands: &[Operand], context: &Expansion<'_>, out: &mut Stream);

    /// Emits a conditional branch that goes to `to` if its condition holds, or if it does not when `negated`, and
    /// otherwise falls through.
    fn branch(&self, inst: &Inst, operands: &[Operand], negated: bool, to: Label, out: &mut Stream);

    fn jump(&self, to: Label, out: &mut Stream);

    /// Emits what lets an indirect branch land here, on a processor that checks that.
    fn mark_landing(&self, _landing: Landing, _out: &mut Stream) {}

    /// Sets `regs` to zero. The flags are dead.
    fn clear_registers(&self, regs: RegSet, function: &Function, out: &mut Stream);

    /// Improves the finished stream of `function`. At a call with a stack map, the slots and their base register must stay
    /// as the frame has them.
    fn peephole(&self, function: &Function, stream: &mut Stream);

    /// The forms of an instruction that goes to the label in its anchor, shortest first; none for any other.
    fn branch_forms(&self, inst: &RealInst) -> &'static [BranchForm];

    /// What branches are kept inside, if their place matters.
    fn branch_window(&self) -> Option<&'static BranchWindow> {
        None
    }

    /// Encodes an instruction that has no branch forms.
    fn encode(&self, inst: &RealInst, sink: &mut Sink) -> Result<(), EncodeError>;

    /// Encodes one form of a branch, whose label is `distance` bytes after its first byte.
    fn encode_branch(&self, inst: &RealInst, form: usize, distance: i64, sink: &mut Sink) -> Result<(), EncodeError>;

    /// Appends `bytes` bytes of no-ops.
    fn pad(&self, bytes: usize, sink: &mut Sink);

    /// Appends GNU assembly: whole lines, each with a tab before it. `form` is what relaxation chose for a branch.
    fn print(&self, inst: &RealInst, form: usize, names: &dyn Names, out: &mut Vec<u8>);

    /// Assembly from the input, as the GNU assembler needs it among what [`Isa::print`] writes.
    fn foreign_text(&self, text: &str) -> String {
        text.to_owned()
    }
}
