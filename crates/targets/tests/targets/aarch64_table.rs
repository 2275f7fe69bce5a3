//! Every row of the AArch64 table against `llvm-mc`.
//!
//! The test knows nothing of a row's operands. It searches for an instruction that the encoder accepts, and then tries
//! each part of it at every boundary. Whatever the encoder takes, the assembler must take too, and encode alike.

use crate::oracle::Oracle;
use chordal_mach::{Anchor, Isa, Item, Label, Names, Opcode, RealInst, Reg, Sink, Stream, Symbol};
use chordal_targets::aarch64::Aarch64;
use chordal_targets::aarch64::shape::{Cond, Mode, Modifier, Reference, Shape};
use chordal_targets::asm;
use chordal_testkit::{Arch, Toolchain, check};
use std::collections::HashSet;

const ONE_F16: i64 = 0x3c00;
const ONE_F32: i64 = 0x3f80_0000;
const ONE_F64: i64 = 0x3ff0_0000_0000_0000;
const ANCHORS: [Anchor; 3] = [Anchor::Label(Label(0)), Anchor::None, Anchor::Symbol(Symbol(0))];
/// x0, x30, the stack pointer, v0, v15, v16, v31 and the zero register.
const REGISTERS: [u8; 8] = [0, 30, 31, 32, 47, 48, 63, 64];

fn encoded(inst: &RealInst) -> Option<Vec<u8>> {
    let mut sink = Sink::default();
    let result = match (inst.anchor, Aarch64.branch_forms(inst)) {
        (Anchor::Label(_), []) => return None,
        (_, []) => Aarch64.encode(inst, &mut sink),
        _ if inst.disp != 0 => return None,
        _ => Aarch64.encode_branch(inst, 0, 8, &mut sink),
    };
    result.ok().map(|()| sink.bytes)
}

/// Some instruction of this row and shape that the encoder accepts.
fn seed(opcode: Opcode, shape: Shape) -> Option<RealInst> {
    let shapes = [shape.with_amount(8), shape.with_amount(1), shape.with_modifier(Modifier::Uxtb)];
    let banks = [0b11_1111, 0b0000, 0b0001, 0b0010, 0b0011, 0b0111, 0b1111]
        .map(|floats| [0, 1, 2, 3, 4, 5].map(|at| Reg(2 + at + 32 * (floats >> at & 1))));
    let mut candidates = banks.iter().flat_map(|regs| {
        let plain = RealInst::new(opcode, regs).aux(shape.0).imm(1);
        let immediates = [0, 11, 0x5e82, ONE_F16, ONE_F32, ONE_F64].map(|imm| plain.imm(imm));
        let anchored = ANCHORS.map(|anchor| plain.at(anchor, 0));
        anchored.into_iter().chain(shapes.map(|shape| plain.aux(shape.0))).chain(immediates)
    });
    candidates.find(|inst| encoded(inst).is_some())
}

fn immediates() -> impl Iterator<Item = i64> {
    let powers = (0..64).flat_map(|bit| [1i64 << bit, (1i64 << bit).wrapping_sub(1), -1 << bit]);
    let masks = [0x5555_5555, 0x5555_5555_5555_5555, 0x00ff_00ff, 0x8000_0001, 0x00ff_f000, 0x0f0f_0f0f_0f0f_0f0f];
    let floats = [0.125, -31.0, 1.9375, 2.0, 32.0, 0.1171875, 0.1f64];
    let floats = floats.into_iter().flat_map(|float| [float.to_bits() as i64, (float as f32).to_bits().into()]);
    let floats = floats.chain([0x3000, 0xcfc0, 0x3fc0, 0x5000]);
    (-1..34).chain(powers).chain(masks).chain(floats).chain([0x5a10, 0x5a20, 0x5a21, 0x5801, 0x5807, 0x5f00, 0x5f02])
}

fn variants(seed: RealInst) -> Vec<RealInst> {
    let shape = Shape(seed.aux);
    let mut all = vec![seed];
    // A list changes only as a whole. It may wrap round the end of the bank.
    for by in [14, 27, 28, 29] {
        all.push(RealInst { regs: seed.regs.map(|reg| Reg(reg.0 & 32 | (reg.0 + by) & 31)), ..seed });
    }
    for at in 0..seed.regs.len() {
        all.extend(REGISTERS.map(Reg).into_iter().chain([seed.regs[0]]).map(|reg| {
            let mut regs = seed.regs;
            regs[at] = reg;
            RealInst { regs, ..seed }
        }));
    }
    all.extend(immediates().map(|imm| seed.imm(imm)));
    all.extend(Cond::ALL.iter().map(|&cond| seed.aux(shape.with_cond(cond).0)));
    for amount in [0, 1, 2, 3, 4, 5, 7, 8, 15, 16, 31, 32, 48, 63, 64] {
        all.extend(
            [1, 32 - amount, 33 - amount, 64 - amount].map(|imm| seed.aux(shape.with_amount(amount as u32).0).imm(imm)),
        );
        for &modifier in Modifier::ALL {
            let shifted = shape.shifted(modifier, amount as u32);
            all.extend([shifted, shifted.with_mode(Mode::Indexed)].map(|shape| seed.aux(shape.0)));
        }
    }
    let bytes = shape.size().bytes() as i32;
    for disp in [-257, -256, 1, 8, 16, 24, 32, 48, 64, 255, 256, 257]
        .into_iter()
        .chain([-65, -64, 0, 1, 2, 3, 4, 63, 64, 4095, 4096].map(|n| n * bytes))
    {
        all.extend(Mode::ALL.iter().map(|&mode| seed.aux(shape.with_mode(mode).0).at(seed.anchor, disp)));
    }
    for &reference in Reference::ALL {
        let disp = if reference == Reference::Direct { 16 } else { 0 };
        all.push(seed.aux(shape.with_reference(reference).0).at(ANCHORS[2], disp));
    }
    all
}

struct Nameless;

impl Names for Nameless {
    fn write(&self, _: Anchor, _: &mut Vec<u8>) {}
}

/// For each real row, the distinct instructions that the search finds. `step` thins out the variants.
fn cases(step: usize) -> Vec<RealInst> {
    let mut all = Vec::new();
    for (index, facts) in Aarch64.machine().rows.iter().enumerate() {
        let opcode = Opcode::of_row(index);
        let bare = Aarch64.encode(&RealInst::new(opcode, &[]), &mut Sink::default());
        if bare.is_err_and(|error| error.instruction == "sequence") {
            continue;
        }
        let mut seen = HashSet::new();
        let mut is_new = |inst: &RealInst| encoded(inst).is_some_and(|bytes| seen.insert((text(inst), bytes)));
        let before = all.len();
        for shape in Shape::spellings() {
            // Operands are not searched for in vain where the row refuses the shape itself.
            let refusal = Aarch64.encode(&RealInst::new(opcode, &[]).aux(shape.0), &mut Sink::default());
            if refusal.is_err_and(|error| error.problem.starts_with("the sizes")) {
                continue;
            }
            if let Some(seed) = seed(opcode, shape).filter(&mut is_new) {
                all.push(seed);
                all.extend(variants(seed).into_iter().step_by(step).filter(&mut is_new));
            }
        }
        assert!(all.len() > before, "no operands suit {}", facts.name);
    }
    all
}

fn text(inst: &RealInst) -> String {
    let mut text = Vec::new();
    Aarch64.print(inst, 0, &Nameless, &mut text);
    String::from_utf8(text).unwrap()
}

/// The bytes that inline assembly makes of one instruction, if the table has it.
fn assembled(line: &str) -> Option<Vec<u8>> {
    let mut stream = Stream::default();
    asm::assemble(&Aarch64, &Aarch64, line, &[], &[], &mut stream);
    let [Item::Assembled(inst)] = &stream.items[..] else { return None };
    encoded(inst)
}

fn preamble() -> String {
    format!(".arch {}\n", chordal_output::AARCH64_EXTENSIONS)
}

#[test]
fn every_row_agrees_with_llvm_mc() {
    let mut oracle = Oracle::new(&Aarch64, &preamble());
    cases(1).iter().for_each(|inst| oracle.add(inst));
    oracle.check(&["-triple=aarch64-linux-gnu"]);
}

#[test]
fn the_gnu_assembler_takes_every_row() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("rows.s");
    let lines: String = cases(5).iter().filter(|inst| inst.anchor == Anchor::None).map(text).collect();
    std::fs::write(&source, preamble() + &lines).unwrap();
    let mut assembler = Toolchain::new(Arch::Aarch64).gnu_tool("as");
    check(assembler.arg(&source).arg("-o").arg(source.with_extension("o"))).unwrap();
}

#[test]
fn inline_assembly_reads_what_is_printed() {
    for inst in cases(5).iter().filter(|inst| inst.anchor == Anchor::None) {
        let line = text(inst);
        assert_eq!(assembled(&line), encoded(inst), "{line}");
    }
}

#[test]
fn inline_assembly_reads_other_spellings_and_no_wrong_ones() {
    let same = [
        ("mov w1, #-2", "movn w1, #1"),
        ("MOV X1, 0x10000", "movz w1, #1, lsl #16"),
        ("mov fp, sp", "add x29, sp, #0"),
        ("mov v1.s[1], w2", "ins v1.s[1], w2"),
        ("and w1, w2, #-16", "and w1, w2, #0xfffffff0"),
        ("ld3 { V1.4S - V3.4S }, [x2], x3", "ld3 {v1.4s, v2.4s, v3.4s}, [x2], x3"),
        ("st2 {v1.h-v2.h}[7], [x2], 4", "st2 {v1.h, v2.h}[7], [x2], #4"),
        ("cmeq v1.8b, v2.8b, 0", "cmeq v1.8b, v2.8b, #0"),
        ("cset w1, cs", "cset w1, hs"),
        ("ldr x1, [ x2 , 8 ] !", "ldr x1, [x2, #8]!"),
    ];
    for (other, usual) in same {
        assert_eq!(assembled(other), Some(assembled(usual).unwrap()), "{other}");
    }
    for wrong in ["add x1, w2, x3", "add x1, x2", "ldr x1, [w2]", "mov w1, #0x12345", "fadd s1, s2, d3", "nop x1"]
        .into_iter()
        .chain([
            "ld2 {v1.4s, v3.4s}, [x2]",
            "ld1 {v1.4s}, [x2], #0",
            "ld1 {v1.4s}, [x2], #8",
            "mul v1.8h, v2.8h, v16.h[0]",
            "casp x1, x2, x4, x5, [x6]",
        ])
    {
        assert_eq!(assembled(wrong), None, "{wrong}");
    }
}
