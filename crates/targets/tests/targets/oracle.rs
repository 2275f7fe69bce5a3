//! Compares an instruction set's encoder with `llvm-mc`.
//!
//! Each case is printed and encoded. One run of the assembler takes all the text, and the bytes and relocations between
//! two of its labels must be what the encoder made.

use chordal_base::InstructionSet;
use chordal_mach::{Anchor, Isa, Names, RealInst, Sink};
use chordal_testkit::{check, llvm_tool};
use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags};
use std::collections::HashMap;
use std::io::Write;

/// A failure shows this many disagreements.
const MOST_SHOWN: usize = 25;

/// A relocation: its offset in the case, its type and its addend.
type Relocation = (u64, u32, i64);

/// Collects cases. Every anchor but a branch's label stands for one undefined symbol.
pub struct Oracle<'a> {
    isa: &'a dyn Isa,
    source: Vec<u8>,
    cases: Vec<(String, Sink)>,
}

struct Spelling(String);

impl Names for Spelling {
    fn write(&self, _: Anchor, out: &mut Vec<u8>) {
        out.extend(self.0.bytes());
    }
}

impl<'a> Oracle<'a> {
    /// `preamble` is for directives, each on a whole line.
    pub fn new(isa: &'a dyn Isa, preamble: &str) -> Oracle<'a> {
        Oracle { isa, source: preamble.into(), cases: Vec::new() }
    }

    /// Adds an instruction that must encode. A branch is tried in each form, at both ends of its reach.
    pub fn add(&mut self, inst: &RealInst) {
        let forms = self.isa.branch_forms(inst);
        if forms.is_empty() {
            let mut sink = Sink::default();
            self.isa.encode(inst, &mut sink).unwrap_or_else(|error| panic!("{error}: {inst:?}"));
            self.record(inst, 0, "outside".to_owned(), sink);
        }
        for (number, form) in forms.iter().enumerate() {
            self.add_branch(inst, number, *form.reach.start());
            self.add_branch(inst, number, *form.reach.end());
        }
    }

    /// Adds one form of a branch, whose label is `distance` bytes after its first byte.
    pub fn add_branch(&mut self, inst: &RealInst, form: usize, distance: i64) {
        let mut sink = Sink::default();
        self.isa.encode_branch(inst, form, distance, &mut sink).unwrap_or_else(|error| panic!("{error}: {inst:?}"));
        assert_eq!(sink.bytes.len(), usize::from(self.isa.branch_forms(inst)[form].bytes), "the size of {inst:?}");
        self.record(inst, form, format!("case{}{distance:+}", self.cases.len()), sink);
    }

    fn record(&mut self, inst: &RealInst, form: usize, anchor: String, sink: Sink) {
        let mut text = Vec::new();
        self.isa.print(inst, form, &Spelling(anchor), &mut text);
        let text = String::from_utf8(text).unwrap();
        write!(self.source, "case{}:\n{text}", self.cases.len()).unwrap();
        self.cases.push((text, sink));
    }

    /// Runs `llvm-mc` with `arguments`, which name the triple, and panics unless every case agrees.
    pub fn check(mut self, arguments: &[&str]) {
        assert!(!self.cases.is_empty());
        writeln!(self.source, "case{}:", self.cases.len()).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let (source, object) = (folder.path().join("cases.s"), folder.path().join("cases.o"));
        std::fs::write(&source, &self.source).unwrap();
        check(llvm_tool("llvm-mc").args(arguments).arg("-filetype=obj").arg(&source).arg("-o").arg(&object)).unwrap();

        let bytes = std::fs::read(object).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let text = file.section_by_name(".text").unwrap();
        let labels: HashMap<_, _> = file.symbols().map(|symbol| (symbol.name().unwrap(), symbol.address())).collect();
        let mut relocations: Vec<_> = text.relocations().collect();
        relocations.sort_by_key(|&(offset, _)| offset);
        let mut relocations = relocations.into_iter().peekable();

        let isa = match file.architecture() {
            object::Architecture::X86_64 => InstructionSet::X86_64,
            object::Architecture::I386 => InstructionSet::I686,
            object::Architecture::Aarch64 => InstructionSet::Aarch64,
            _ => InstructionSet::Riscv64,
        };
        let number_of = |kind| chordal_output::elf_relocation(isa, kind).expect("ELF has the relocation").0;
        let mut wrong = Vec::new();
        for (number, (line, sink)) in self.cases.iter().enumerate() {
            let [start, end] = [number, number + 1].map(|number| labels[&*format!("case{number}")]);
            let mut code = text.data().unwrap()[start as usize..end as usize].to_vec();
            let mut expected: Vec<Relocation> = Vec::new();
            while let Some((offset, relocation)) = relocations.next_if(|&(offset, _)| offset < end) {
                let RelocationFlags::Elf { r_type } = relocation.flags() else { panic!("the object is not ELF") };
                let mut addend = relocation.addend();
                if relocation.has_implicit_addend() {
                    let field = code[(offset - start) as usize..].first_chunk_mut().unwrap();
                    addend = i32::from_le_bytes(std::mem::take(field)).into();
                }
                expected.push((offset - start, r_type.0, addend));
            }
            let made: Vec<Relocation> =
                sink.relocs.iter().map(|reloc| (reloc.offset.into(), number_of(reloc.kind), reloc.addend)).collect();
            if (&code, &expected) != (&sink.bytes, &made) {
                wrong.push(format!("{line}  llvm-mc {code:02x?} {expected:?}\n  encoder {:02x?} {made:?}", sink.bytes));
            }
        }
        let shown: Vec<_> = wrong.iter().step_by(wrong.len() / MOST_SHOWN + 1).cloned().collect();
        assert!(wrong.is_empty(), "{} of {} cases disagree:\n{}", wrong.len(), self.cases.len(), shown.join("\n"));
    }
}
