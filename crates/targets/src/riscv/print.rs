//! GNU assembly for a row. It uses the 32-bit mnemonics, which an assembler compresses just as the encoder does.
//! Only a branch names its compressed form, since that is relaxation's choice.

use super::branch::{self, Shape};
use super::regs::{NAMES, SCRATCH, ZERO};
use super::row::{Arg, Order, Reference, Rounding};
use super::table::{self, J, row_of};
use chordal_mach::{Anchor, Names, RealInst, Reg};
use std::io::Write;

pub(super) fn print(inst: &RealInst, form: usize, names: &dyn Names, out: &mut Vec<u8>) {
    let mut printer = Printer { names, out };
    if branch::forms(inst).is_empty() {
        return printer.line(inst);
    }
    let shape = branch::shape(inst, form);
    match shape {
        Shape::Compressed => return printer.compressed_branch(inst),
        Shape::Full => return printer.line(inst),
        Shape::OverJump | Shape::Far => {}
    }
    let conditional = inst.opcode != J;
    if conditional {
        printer.line(&RealInst { opcode: table::negated(inst.opcode), anchor: Anchor::None, ..*inst });
    }
    printer.text(if shape == Shape::Far { "\tjump\t" } else { "\tj\t" });
    printer.anchor(inst);
    if shape == Shape::Far {
        printer.text(", ");
        printer.register(SCRATCH);
    }
    printer.text(if conditional { "\n1:\n" } else { "\n" });
}

struct Printer<'a> {
    names: &'a dyn Names,
    out: &'a mut Vec<u8>,
}

impl Printer<'_> {
    fn line(&mut self, inst: &RealInst) {
        let row = row_of(inst.opcode);
        self.text("\t");
        self.text(row.mnemonic);
        if row.args.last() == Some(&Arg::AtomicAddress) {
            self.text(Order::SUFFIXES[inst.aux as usize]);
        }
        let mut regs = inst.regs.into_iter();
        let mut next = || regs.next().expect("a row has at most four registers");
        for (at, &arg) in row.args.iter().enumerate() {
            if arg == Arg::Rounding && inst.aux == Rounding::Dynamic as u32 {
                break;
            }
            self.text(if at == 0 { "\t" } else { ", " });
            match arg {
                Arg::Reg(..) | Arg::FloatTwice => self.register(next()),
                Arg::Immediate | Arg::Upper | Arg::Shift(_) => self.immediate(inst, arg),
                Arg::LoadAddress | Arg::StoreAddress | Arg::AtomicAddress => {
                    if arg != Arg::AtomicAddress {
                        self.immediate(inst, arg);
                    }
                    self.text("(");
                    self.register(next());
                    self.text(")");
                }
                Arg::Rounding => self.text(Rounding::ALL[inst.aux as usize].name()),
                Arg::FenceSets => {
                    self.accesses(inst.imm >> 4);
                    self.text(", ");
                    self.accesses(inst.imm);
                }
                Arg::Label if inst.anchor == Anchor::None => self.text("1f"),
                Arg::Label => self.anchor(inst),
                Arg::Callee(_) => {
                    self.anchor(inst);
                    self.text("@plt");
                }
            }
        }
        self.text("\n");
    }

    fn compressed_branch(&mut self, inst: &RealInst) {
        self.text("\tc.");
        self.text(row_of(inst.opcode).mnemonic);
        if inst.opcode == J {
            self.text("\t");
        } else {
            self.text("z\t");
            self.register(inst.regs[usize::from(inst.regs[0] == ZERO)]);
            self.text(", ");
        }
        self.anchor(inst);
        self.text("\n");
    }

    fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    fn register(&mut self, reg: Reg) {
        self.text(NAMES[reg.index()]);
    }

    fn number(&mut self, number: i64) {
        write!(self.out, "{number}").expect("a vector takes any bytes");
    }

    fn immediate(&mut self, inst: &RealInst, arg: Arg) {
        if inst.anchor == Anchor::None {
            return self.number(inst.imm);
        }
        self.text(Reference::ALL[inst.aux as usize].part(arg).0);
        self.text("(");
        self.anchor(inst);
        self.text(")");
    }

    fn anchor(&mut self, inst: &RealInst) {
        self.names.write(inst.anchor, self.out);
        if inst.disp > 0 {
            self.text("+");
        }
        if inst.disp != 0 {
            self.number(inst.disp.into());
        }
    }

    fn accesses(&mut self, set: i64) {
        self.out.extend((0..4).filter(|at| set & 8 >> at != 0).map(|at| b"iorw"[at]));
    }
}
