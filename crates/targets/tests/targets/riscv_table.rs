//! Every row of the RISC-V table, with boundary operands, against `llvm-mc`. The text has the 32-bit mnemonics, so this
//! also checks that the encoder compresses exactly what the assembler does.

use crate::oracle::Oracle;
use chordal_mach::{Anchor, Class, Isa, Label, Opcode, RealInst, Reg, Sink, Symbol};
use chordal_targets::riscv::Riscv64;
use chordal_targets::riscv::regs::{A0, f, x};
use chordal_targets::riscv::row::{Arg, Reference, Rounding, Row};
use chordal_targets::riscv::table::*;

const LLVM_MC: [&str; 2] = ["-triple=riscv64", "-mattr=+m,+a,+f,+d,+c,-relax"];
/// The assembler's own `jump` takes only a bare label, and the oracle adds a distance to one.
const JUMP_WITH_OFFSET: &str =
    ".macro jump to, through\n2: auipc \\through, %pcrel_hi(\\to)\njr %pcrel_lo(2b)(\\through)\n.endm\n";
/// Zero, the stack pointer, and both sides of both ends of the compressible eight.
const NUMBERS: [u8; 7] = [0, 2, 7, 8, 15, 16, 31];

/// Every single bit, and both sides of every compressed form's limits.
fn immediates() -> Vec<i64> {
    let bits = (0..11).flat_map(|bit| [1 << bit, -(1 << bit)]);
    bits.chain([0, 31, -33, 124, 248, 252, 496, 504, -528, 1020, 2047, -2048]).collect()
}

/// `cases` with each of `choices` in turn.
fn vary<T: Copy>(
    cases: &mut Vec<RealInst>,
    choices: impl IntoIterator<Item = T>,
    set: impl Fn(RealInst, T) -> RealInst,
) {
    let choices = Vec::from_iter(choices);
    *cases = cases
        .iter()
        .flat_map(|&inst| choices.iter().map(move |&choice| (inst, choice)))
        .map(|(inst, choice)| set(inst, choice))
        .collect();
}

fn cases_of(opcode: Opcode, row: &Row) -> Vec<RealInst> {
    let mut cases = vec![RealInst::new(opcode, &[])];
    let add_register = |mut inst: RealInst, reg| {
        *inst.regs.iter_mut().find(|free| **free == Reg::NONE).unwrap() = reg;
        inst
    };
    for &arg in row.args {
        match arg {
            Arg::Reg(Class::Float, _) | Arg::FloatTwice => vary(&mut cases, [0, 8, 15, 31].map(f), add_register),
            Arg::Reg(..) | Arg::LoadAddress | Arg::StoreAddress | Arg::AtomicAddress => {
                vary(&mut cases, NUMBERS.map(x), add_register);
            }
            _ => {}
        }
        match arg {
            Arg::Immediate | Arg::LoadAddress | Arg::StoreAddress => vary(&mut cases, immediates(), RealInst::imm),
            Arg::Shift(bits) => vary(&mut cases, [0, 1, 31, 1 << (bits - 1), (1 << bits) - 1], RealInst::imm),
            Arg::Upper => vary(&mut cases, [0, 1, 31, 32, 0x7ffff, 0x80000, 0xfffdf, 0xfffe0, 0xfffff], RealInst::imm),
            Arg::FenceSets => vary(&mut cases, [0x11, 0x23, 0x31, 0x84, 0xff], RealInst::imm),
            Arg::AtomicAddress => vary(&mut cases, 0..4, RealInst::aux),
            Arg::Rounding => vary(&mut cases, 0..Rounding::ALL.len() as u32, RealInst::aux),
            Arg::Label => vary(&mut cases, [Anchor::Label(Label(0))], |inst, label| inst.at(label, 0)),
            Arg::Callee(_) => vary(&mut cases, [Anchor::Symbol(Symbol(0))], |inst, callee| inst.at(callee, 0)),
            Arg::Reg(..) | Arg::FloatTwice => {}
        }
    }
    cases
}

#[test]
fn every_row_agrees_with_llvm_mc() {
    let mut oracle = Oracle::new(&Riscv64, JUMP_WITH_OFFSET);
    for (index, row) in ROWS.iter().enumerate().filter(|(_, row)| !row.mnemonic.is_empty()) {
        cases_of(Opcode::of_row(index), row).iter().for_each(|inst| oracle.add(inst));
    }
    oracle.check(&LLVM_MC);
}

#[test]
fn every_bit_of_a_distance_agrees_with_llvm_mc() {
    let mut oracle = Oracle::new(&Riscv64, JUMP_WITH_OFFSET);
    for (opcode, regs) in [(J, &[][..]), (BEQ, &[A0, x(0)]), (BLT, &[A0, A0])] {
        let inst = RealInst::new(opcode, regs).at(Anchor::Label(Label(0)), 0);
        for distance in (1..30).flat_map(|bit| [1 << bit, -(1 << bit)]) {
            let form = Riscv64.branch_forms(&inst).iter().position(|form| form.reach.contains(&distance));
            oracle.add_branch(&inst, form.unwrap(), distance);
        }
    }
    oracle.check(&LLVM_MC);
}

#[test]
fn relocations_agree_with_llvm_mc() {
    use Reference::*;
    let mut oracle = Oracle::new(&Riscv64, "");
    let high = [Relative, Got, InitialExec, GeneralDynamic].map(|reference| (AUIPC, reference));
    for (opcode, reference) in high.into_iter().chain([LUI, ADDI, LD, SD].map(|opcode| (opcode, LocalExec))) {
        for disp in [0, 8, -8] {
            oracle.add(&RealInst::new(opcode, &[A0, A0]).aux(reference as u32).at(Anchor::Symbol(Symbol(0)), disp));
        }
    }
    oracle.check(&LLVM_MC);
}

#[test]
fn what_does_not_fit_is_rejected() {
    let too_large =
        [(ADDI, 2048), (ADDI, -2049), (SD, 2048), (LW, -2049), (SLLI, 64), (SLLIW, 32), (SRAI, -1), (LUI, 1 << 20)];
    let others = [RealInst::new(ADD, &[A0, A0, f(0)]), RealInst::new(MV, &[A0]), RealInst::new(CONSTANT, &[A0])];
    for inst in too_large.map(|(opcode, imm)| RealInst::new(opcode, &[A0, A0]).imm(imm)).iter().chain(&others) {
        assert!(Riscv64.encode(inst, &mut Sink::default()).is_err(), "{inst:?}");
    }
    let branch = RealInst::new(BNE, &[A0, x(0)]);
    for (number, form) in Riscv64.branch_forms(&branch).iter().enumerate() {
        for distance in [form.reach.start() - 2, form.reach.end() + 2, 1] {
            assert!(Riscv64.encode_branch(&branch, number, distance, &mut Sink::default()).is_err());
        }
    }
}
