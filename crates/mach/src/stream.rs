//! The final stream: real instructions in their final order. Objects, assembly and the JIT all consume it.

use crate::{Anchor, Inst, Label, Opcode, Operand, Reg};
use chordal_base::SourcePos;

/// One row of the instruction table with its operands: exactly one machine instruction, or one relaxable branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RealInst {
    pub opcode: Opcode,
    /// In the order of the row's operands, and then `Reg::NONE`.
    pub regs: [Reg; 6],
    pub aux: u32,
    pub disp: i32,
    pub imm: i64,
    /// Never in the frame.
    pub anchor: Anchor,
}

impl RealInst {
    #[inline]
    pub fn new(opcode: Opcode, regs: &[Reg]) -> RealInst {
        let regs = std::array::from_fn(|at| regs.get(at).copied().unwrap_or(Reg::NONE));
        RealInst { opcode, regs, aux: 0, disp: 0, imm: 0, anchor: Anchor::None }
    }

    /// `inst` with the registers of its first six operands.
    #[inline]
    pub fn of(inst: &Inst, operands: &[Operand]) -> RealInst {
        let regs = std::array::from_fn(|at| operands.get(at).map_or(Reg::NONE, |operand| operand.reg));
        RealInst { opcode: inst.opcode, regs, aux: inst.aux, disp: inst.disp, imm: inst.imm, anchor: inst.anchor }
    }

    #[inline]
    pub const fn aux(self, aux: u32) -> RealInst {
        RealInst { aux, ..self }
    }

    #[inline]
    pub const fn imm(self, imm: i64) -> RealInst {
        RealInst { imm, ..self }
    }

    #[inline]
    pub const fn at(self, anchor: Anchor, disp: i32) -> RealInst {
        RealInst { anchor, disp, ..self }
    }
}

/// A change in how to unwind, which holds from this point of the code on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cfi {
    /// The CFA is this register plus this offset.
    Cfa(Reg, i64),
    /// The caller's value of the register is at this offset from the CFA.
    Saved(Reg, i32),
    /// The register holds the caller's value again.
    Restored(Reg),
    /// The return address is now signed, or is so no longer.
    ToggleSigned,
    /// Pushes all the rules on the unwinder's stack. Only block layout makes it.
    Remember,
    /// Pops them again.
    Recall,
}

/// An element of the final stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Inst(RealInst),
    /// An instruction of inline assembly, which no peephole may change or look through.
    Assembled(RealInst),
    /// Part of an instruction that inline assembly spells as numbers. Nothing may change it or look through it either.
    Byte(u8),
    Label(Label),
    /// Pads with no-ops to a multiple of `bytes`, unless that takes more than `most` of them.
    Align {
        bytes: u32,
        most: u32,
    },
    Cfi(Cfi),
    /// An entry of [`Stream::texts`].
    Verbatim(u32),
    /// The instructions that follow come from here. No peephole sees it.
    Position(SourcePos),
}

/// Assembly text.
#[derive(Clone, Debug, Default)]
pub struct Verbatim {
    pub text: String,
    /// The names that belong in the text, by ascending offset.
    pub anchors: Vec<(usize, Anchor)>,
}

/// The code of one function.
#[derive(Clone, Debug, Default)]
pub struct Stream {
    pub items: Vec<Item>,
    /// The number of labels so far.
    pub labels: u32,
    /// Assembly that only the system's assembler can encode.
    pub texts: Vec<Verbatim>,
    /// Empty, or else the position that each item had before the peephole, which keeps the two lists in step.
    pub numbers: Vec<u32>,
}

impl Stream {
    #[inline]
    pub fn push(&mut self, inst: RealInst) {
        self.items.push(Item::Inst(inst));
    }

    /// Drops the items that a peephole has made holes of.
    #[inline]
    pub fn close_holes(&mut self, is_hole: impl Fn(&Item) -> bool) {
        let mut items = self.items.iter();
        self.numbers.retain(|_| !items.next().is_some_and(&is_hole));
        self.items.retain(|item| !is_hole(item));
    }

    pub fn cfi(&mut self, change: Cfi) {
        self.items.push(Item::Cfi(change));
    }

    /// Appends assembly text that the instruction table cannot encode.
    pub fn verbatim(&mut self, text: Verbatim) {
        self.items.push(Item::Verbatim(self.texts.len() as u32));
        self.texts.push(text);
    }

    /// A label for [`Stream::bind`] to place.
    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.items.push(Item::Label(label));
    }
}
