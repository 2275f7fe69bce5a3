//! Every row of the x86 table, in both modes: against `llvm-mc`, and through the reader of inline assembly.

use crate::oracle::Oracle;
use chordal_mach::{Anchor, Facts, Isa, Item, Label, Names, Opcode, RealInst, Reg, Reloc, Sink, Stream, Symbol};
use chordal_targets::asm;
use chordal_targets::x86::modifiers::{Aux, Cond, Reference, Segment, Width};
use chordal_targets::x86::regs::*;
use chordal_targets::x86::row::{Arg, Immediate, Kind, Row, Sizing, Traits};
use chordal_targets::x86::table::*;
use chordal_targets::x86::{I686, X86, X86_64};
use chordal_testkit::{check, llvm_tool};

const SYMBOL: Anchor = Anchor::Symbol(Symbol(0));

#[test]
fn x86_64_agrees_with_llvm_mc() {
    check_table(&X86_64, "-triple=x86_64-linux-gnu");
}

#[test]
fn i686_agrees_with_llvm_mc() {
    check_table(&I686, "-triple=i686-linux-gnu");
}

#[test]
fn operands_that_do_not_fit_are_refused() {
    let inst = |opcode, width, regs: &[Reg]| RealInst::new(opcode, regs).aux(Aux::new(width).0);
    let refused = [
        (&X86_64, inst(ADD.ri, Width::W64, &[RAX, RAX]).imm(1 << 31)),
        (&X86_64, inst(ADD.ri, Width::W32, &[RAX, RAX]).imm(1 << 32)),
        (&X86_64, inst(CMP.ri, Width::W8, &[RAX]).imm(-129)),
        (&X86_64, inst(SHL.ri, Width::W32, &[RAX, RAX]).imm(256)),
        (&X86_64, inst(IMUL.rr, Width::W8, &[RAX, RAX, RCX])),
        (&X86_64, inst(MOV.rr, Width::W64, &[RAX, xmm(0)])),
        (&X86_64, RealInst::new(LEA, &[RAX, RSP]).aux(Aux::new(Width::W64).with_index(0).0)),
        (&X86_64, inst(SUM.rr, Width::W64, &[RAX, RCX, RDX])),
        (&X86_64, RealInst::new(PADDB.rr, &[xmm(0); 3]).aux(Aux::default().with_ymm(true).0)),
        (&X86_64, RealInst::new(vex_form(ADDS.rr), &[xmm(0); 3]).aux(Aux::new(Width::W32).with_ymm(true).0)),
        (&I686, inst(ANDN.rr, Width::W32, &[RAX, R8, RCX])),
        (&I686, inst(MOV.rr, Width::W8, &[RAX, RSI])),
        (&I686, inst(MOV.rr, Width::W64, &[RAX, RCX])),
        (&I686, inst(MOVAPS.rr, Width::W32, &[xmm(0), xmm(8)])),
    ];
    for (isa, inst) in refused {
        assert!(isa.encode(&inst, &mut Sink::default()).is_err(), "{inst:?}");
    }
}

#[test]
fn inline_assembly_reads_what_the_printer_writes() {
    for isa in [&X86_64, &I686] {
        for (inst, text) in statements(isa) {
            assert_eq!(assembled(isa, &text), Some(encoded(isa, [&inst])), "{text}");
        }
    }
}

#[test]
fn inline_assembly_reads_each_row_as_llvm_mc_writes_it_in_intel_syntax() {
    for (isa, triple) in [(&X86_64, "-triple=x86_64"), (&I686, "-triple=i686")] {
        let mut cases = statements(isa);
        // The operands of these are written out there, which nobody else does.
        cases.retain(|(inst, _)| ![REP_MOVS, REP_STOS].contains(&inst.opcode));
        // Registers are named alike in both syntaxes, so one choice of them will do.
        cases.dedup_by_key(|(inst, _)| (inst.opcode, inst.aux, inst.imm, inst.disp));
        let source = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&source, cases.iter().map(|(_, text)| format!(".quad 0\n{text}")).collect::<String>()).unwrap();
        let intel = check(llvm_tool("llvm-mc").args([triple, "-output-asm-variant=1"]).arg(source.path())).unwrap();
        let texts: Vec<&str> = intel.split(".quad\t0").skip(1).collect();
        assert_eq!(texts.len(), cases.len());
        let mut wrong = Vec::new();
        for ((inst, _), text) in cases.iter().zip(texts) {
            if assembled(isa, &format!(".intel_syntax{text}")) != Some(encoded(isa, [inst])) {
                wrong.push((inst.opcode, text.trim()));
            }
        }
        wrong.dedup_by_key(|&mut (opcode, _)| opcode);
        assert!(wrong.is_empty(), "{wrong:?}");
    }
}

/// The cases that inline assembly can spell, with their text.
fn statements(isa: &X86) -> Vec<(RealInst, String)> {
    let mut all = Vec::new();
    for_each_case(isa, |inst| {
        let is_sequence_part = [PAD_OPERAND_SIZE, PAD_REX, PUSH_NEXT, ADD_GOT].contains(&inst.opcode);
        if !is_sequence_part && isa.branch_forms(inst).is_empty() && inst.opcode != JCC {
            let mut text = Vec::new();
            isa.print(inst, 0, &Outside, &mut text);
            all.push((*inst, String::from_utf8(text).unwrap()));
        }
    });
    all
}

#[test]
fn other_spellings_give_the_same_code() {
    let pairs = [
        ("sal $3, %eax", "shll $3, %eax"),
        ("LOCK ; XADD %ecx , 4+4( %rdi , %rsi )", "lock xaddl %ecx, 8(%rdi,%rsi,1)"),
        ("int $3", "int3"),
        (".intel_syntax; LEA EAX, 2*4[8*RCX + RDI - 1] // x", "leal 7(%rdi,%rcx,8), %eax"),
        (".intel_syntax noprefix; rep movsd; .att_syntax; incl %eax", "rep movsl; incl %eax"),
        ("rep; nop # wait", "pause"),
        ("cmovnz %rax, %r8\r\n/* ; */ setc %dl", "cmovneq %rax, %r8; setb %dl"),
        ("cmovl %eax, %ecx", "cmovll %eax, %ecx"),
        ("movabs $0x10, %rax", "movq $020, %rax"),
    ];
    for (other, own) in pairs {
        assert_eq!(assembled(&X86_64, other).expect(other), assembled(&X86_64, own).expect(own), "{other}");
    }
}

#[test]
fn what_the_table_lacks_is_left_to_the_assembler() {
    let texts = [
        "vaddps %zmm0, %zmm1, %zmm2",
        "vaddps %ymm0, %xmm1, %ymm2",
        "addps %ymm0, %ymm1",
        "vpgatherdd %ymm0, (%rax,%xmm1), %ymm2",
        "movl (%rax,%xmm1), %eax",
        "nop; .short 0x9090",
        ".byte 256",
        ".byte outside",
        "movl %rax, %ecx",
        "inc (%rax)",
        "addl $0x100000000, %eax",
        "movl (%eax), %eax",
        "movl outside, %eax",
        "call unknown",
        "jmp 1f",
        "shared: nop",
        "lock",
        "lock movl %eax, (%rdi)",
        "movb %ah, %al",
        ".intel_syntax; inc [rax]",
        ".intel_syntax; push word ptr [rax]",
        ".intel_syntax; mov qword ptr [rax], ecx",
        ".intel_syntax; mov eax, [rax - rcx]",
        ".intel_syntax; mov eax, offset outside",
    ];
    for text in texts {
        assert_eq!(assembled(&X86_64, text), None, "{text}");
    }
}

struct Outside;

impl Names for Outside {
    fn write(&self, _: Anchor, out: &mut Vec<u8>) {
        out.extend(b"outside");
    }
}

fn encoded<'a>(isa: &X86, insts: impl IntoIterator<Item = &'a RealInst>) -> (Vec<u8>, Vec<Reloc>) {
    let mut sink = Sink::default();
    insts.into_iter().for_each(|inst| isa.encode(inst, &mut sink).unwrap());
    (sink.bytes, sink.relocs)
}

fn assembled(isa: &X86, text: &str) -> Option<(Vec<u8>, Vec<Reloc>)> {
    let mut stream = Stream::default();
    let complete = asm::assemble(isa, isa, text, &[], &[("outside".into(), Symbol(0))], &mut stream);
    let insts = stream.items.iter().filter_map(|item| if let Item::Assembled(inst) = item { Some(inst) } else { None });
    complete.then(|| encoded(isa, insts))
}

fn check_table(isa: &X86, triple: &str) {
    let mut oracle = Oracle::new(isa, "");
    for_each_case(isa, |inst| oracle.add(inst));
    oracle.check(&[triple]);
}

/// Every real row at each of its widths and conditions, with one argument at a time at its boundaries.
fn for_each_case(isa: &X86, mut visit: impl FnMut(&RealInst)) {
    for (index, row) in ROWS.iter().enumerate() {
        let lengths = &[false, true][..if row.traits.contains(Traits::VEX | Traits::EITHER_LENGTH) { 2 } else { 1 }];
        let sizes = |width| lengths.iter().map(move |&is_ymm| Aux::new(width).with_ymm(is_ymm));
        for aux in widths(isa, row).into_iter().flat_map(sizes) {
            let mut plain = RealInst::new(Opcode::of_row(index), &[]).aux(aux.0);
            for &arg in &row.args {
                plain = variants(isa, row, arg, plain)[0];
            }
            row.args.iter().flat_map(|&arg| variants(isa, row, arg, plain)).for_each(|inst| visit(&inst));
            if row.traits.contains(Traits::CONDITIONAL) {
                Cond::ALL[..16].iter().for_each(|&cond| visit(&plain.aux(Aux(plain.aux).with_cond(cond).0)));
            }
            if [ADD.mi, XOR.mr, XADD.mr, CMPXCHG.mr].contains(&plain.opcode) {
                visit(&plain.aux(Aux(plain.aux).with_lock().0));
            }
            // The accumulator has encodings of its own, which depend on the other argument.
            let mut accumulator = plain;
            if let Some(Arg::Reg(0, Kind::Sized) | Arg::Rm(0, Kind::Sized)) =
                row.args.iter().find(|arg| matches!(arg, Arg::Reg(..) | Arg::Rm(..)))
            {
                accumulator.regs[0] = RAX;
                row.args.iter().flat_map(|&arg| variants(isa, row, arg, accumulator)).for_each(|inst| visit(&inst));
            }
        }
    }
}

fn widths(isa: &X86, row: &Row) -> Vec<Width> {
    let range = match row.sizing {
        _ if row.traits.contains(if isa.is_64() { Traits::ONLY_32 } else { Traits::ONLY_64 }) => return Vec::new(),
        Sizing::Pseudo => return Vec::new(),
        Sizing::Fixed | Sizing::Word => isa.word()..=isa.word(),
        Sizing::Int(least) => least..=isa.word(),
        Sizing::Transfer => Width::W32..=isa.word(),
        Sizing::Scalar | Sizing::Packed | Sizing::Fused => Width::W32..=Width::W64,
    };
    Width::ALL.into_iter().filter(|width| range.contains(width)).collect()
}

/// `inst` with each value of `arg` that is worth trying, an ordinary one first.
fn variants(isa: &X86, row: &Row, arg: Arg, inst: RealInst) -> Vec<RealInst> {
    let width = if row.sizing == Sizing::Word { isa.word() } else { Aux(inst.aux).width() };
    match arg {
        Arg::Reg(at, kind) | Arg::Rm(at, kind) | Arg::Low(at, kind) | Arg::Third(at, kind) | Arg::Fourth(at, kind) => {
            let is_byte = kind == Kind::Exactly(Width::W8) || (kind == Kind::Sized && width == Width::W8);
            let count = if isa.is_64() { 16 } else { 8 >> u8::from(is_byte) };
            // `llvm-mc` swaps the sources of a commutative VEX instruction if only the second is in the upper eight.
            let first = at + if matches!(arg, Arg::Third(..)) { 9 } else { 1 };
            let numbers = (0..count).map(|number| (number + first) % count);
            let regs = numbers.map(|number| if kind.is_vector() { xmm(number) } else { Reg(number) });
            // An exchange of the accumulator with itself is a no-op, which assemblers spell differently.
            let regs =
                regs.filter(|&reg| inst.opcode != XCHG.rr || reg != RAX || inst.regs[usize::from(1 - at)] != RAX);
            regs.map(|reg| with_regs(inst, at, &[reg])).collect()
        }
        Arg::Mem(at) => addresses(isa, row, inst, at),
        Arg::Imm(kind) => immediates(kind, width).into_iter().map(|imm| inst.imm(imm)).collect(),
        Arg::Target if row.facts.contains(Facts::CALL) => [Reference::Direct, Reference::Plt]
            .map(|kind| inst.aux(Aux(inst.aux).with_reference(kind).0).at(SYMBOL, 0))
            .into(),
        Arg::Target => vec![inst.at(Anchor::Label(Label(0)), 0), inst.at(SYMBOL, 0)],
        Arg::None | Arg::Named(_) => vec![inst],
    }
}

fn with_regs(mut inst: RealInst, at: u8, regs: &[Reg]) -> RealInst {
    inst.regs[usize::from(at)..][..regs.len()].copy_from_slice(regs);
    inst
}

fn immediates(kind: Immediate, width: Width) -> Vec<i64> {
    let (least, most) = match (kind, width) {
        (Immediate::Byte | Immediate::Count, _) => (0, 255),
        (Immediate::Next, _) => (0, 0),
        (Immediate::Got, _) => (1, 5),
        (Immediate::Half, _) => (0, 65535),
        (Immediate::Literal, Width::W64) => (i64::MIN, i64::MAX),
        (_, Width::W64) => (i32::MIN.into(), i32::MAX.into()),
        _ => (-1 << (width.bits() - 1), (1 << width.bits()) - 1),
    };
    let edges = [5, 0, 1, -1, 127, 128, -128, -129, 0x7fff_ffff, 0x8000_0000, -0x8000_0000, -0x8000_0001, least, most];
    edges.into_iter().filter(|imm| (least..=most).contains(imm)).collect()
}

fn addresses(isa: &X86, row: &Row, inst: RealInst, at: u8) -> Vec<RealInst> {
    let none = Aux(inst.aux).with_address_of(Aux::default());
    let make = |aux: Aux, regs: &[Reg], anchor, disp| with_regs(inst, at, regs).aux(aux.0).at(anchor, disp);
    if row.index.is_vector() {
        let indices = (0..if isa.is_64() { 16 } else { 8 }).map(|number| xmm(number ^ 7));
        let mut all: Vec<_> =
            indices.map(|it| make(none.with_base().with_index(2), &[RBP, it], Anchor::None, 0)).collect();
        all.push(make(none.with_index(0), &[xmm(4)], Anchor::None, 8));
        return all;
    }
    let mut all = vec![
        make(none.with_base(), &[RSI], Anchor::None, 8),
        make(none.with_base().with_index(2), &[RBP, RAX], Anchor::None, 0),
        make(none.with_segment(Segment::Fs), &[], Anchor::None, 40),
        make(none, &[], SYMBOL, 12),
    ];
    if isa.is_64() {
        all.push(make(none.with_base().with_index(1), &[R13, R12], Anchor::None, -129));
    }
    // One encoder serves all addresses, so a few rows are enough to try every shape.
    if ![LEA, MOV.rm, MOV.mi, CALL_INDIRECT.rm].contains(&inst.opcode) {
        return all;
    }
    let regs = (0..if isa.is_64() { 16 } else { 8 }).map(Reg);
    for (base, disp) in regs.clone().flat_map(|reg| [0, 127, 128, -128, i32::MIN].map(|disp| (reg, disp))) {
        all.push(make(none.with_base(), &[base], Anchor::None, disp));
        all.push(make(none.with_base().with_index(3), &[base, RCX], Anchor::None, disp));
    }
    for (index, shift) in regs.filter(|&reg| reg != RSP).flat_map(|reg| [0, 1, 2, 3].map(|shift| (reg, shift))) {
        all.push(make(none.with_index(shift), &[index], Anchor::None, 0));
        all.push(make(none.with_base().with_index(shift), &[RSP, index], Anchor::None, 1));
    }
    all.push(make(none.with_base(), &[RBX], SYMBOL, -4));
    all.push(make(none.with_segment(Segment::Gs).with_reference(Reference::TlsOffset), &[], SYMBOL, 4));
    all.push(make(none.with_base().with_reference(Reference::TlsModuleOffset), &[RAX], SYMBOL, 4));
    let mut through_got = vec![Reference::TlsGeneral, Reference::TlsModule, Reference::TlsGotOffset];
    if row.facts.contains(Facts::LOADS) && Aux(inst.aux).width() == isa.word() {
        through_got.push(Reference::Got);
    }
    if isa.is_64() {
        all.extend(through_got.into_iter().map(|kind| make(none.with_reference(kind), &[], SYMBOL, 0)));
    } else {
        through_got.push(Reference::GotOffset);
        all.extend(through_got.into_iter().map(|kind| make(none.with_base().with_reference(kind), &[RBX], SYMBOL, 0)));
    }
    all
}
