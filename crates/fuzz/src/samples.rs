//! Valid texts to start from: the project's own test files, cut into small modules, and random programs.

use crate::Format;
use anyhow::Result;
use chordal_ir::symbol::Linkage;
use chordal_ir::{Arch, Op, text};
use chordal_testkit::random::{self, Features};
use chordal_testkit::{Toolchain, bitcode_of, check, repository};
use std::fs;
use std::sync::OnceLock;

const CHORDAL: [&str; 6] = [
    include_str!("../../ir/tests/ir/version_1.cir"),
    include_str!("../../../examples/hello.cir"),
    include_str!("../../../examples/loop.cir"),
    include_str!("../../../examples/structs.cir"),
    include_str!("../../cli/tests/files/passes/roots.cir"),
    include_str!("../../cli/tests/files/passes/stack-maps.cir"),
];
const LLVM: [&str; 2] = [
    include_str!("../../import/tests/import/llvm/meaning.ll"),
    include_str!("../../import/tests/import/llvm/typed_pointers.ll"),
];
const QBE: &str = include_str!("../../cli/tests/cli/qbe/language.ssa");

const RANDOM_PROGRAMS: u64 = 24;

/// Words of each language that its samples may lack.
const LLVM_KEYWORDS: &str = "add sub mul sdiv udiv srem urem shl lshr ashr and or xor fadd fsub fmul fdiv frem fneg \
    trunc zext sext fptrunc fpext fptosi fptoui sitofp uitofp bitcast ptrtoint inttoptr eq ne slt sle sgt sge ult ule \
    ugt uge oeq one olt ord uno nsw nuw exact disjoint inbounds volatile atomic seq_cst acquire half float double \
    x86_fp80 fp128 void undef poison null zeroinitializer true false byval sret inreg signext zeroext nest tail \
    musttail fastcc weak common internal thread_local constant alias ifunc naked alwaysinline unreachable";
const QBE_KEYWORDS: &str = "div udiv rem urem and xor sar shr loadub loadsb loaduh loads storeh storel stores extsh \
    extub extuh exts truncd stosi stoui dtosi dtoui uwtof sltof ultof alloc4 ceqw cnel csltl cslew cultw cugel cltd \
    cges cuod cos nop sh";

/// Modules that are small enough to be changed quickly.
pub fn texts(format: Format) -> &'static [Vec<u8>] {
    static TEXTS: [OnceLock<Vec<Vec<u8>>>; 3] = [const { OnceLock::new() }; 3];
    TEXTS[format as usize].get_or_init(|| match format {
        Format::Llvm => LLVM.iter().flat_map(|text| split(text, "define i1 @check")).collect(),
        Format::Qbe => split(QBE, "function ").into_iter().chain([QBE.into()]).collect(),
        _ => CHORDAL.iter().map(|&text| text.into()).chain((0..RANDOM_PROGRAMS).map(random_program)).collect(),
    })
}

/// The samples of LLVM IR that LLVM itself takes, and a C file with debug information in both of its forms.
pub fn bitcode() -> Result<Vec<Vec<u8>>> {
    let mut modules =
        split(LLVM[0], "define i1 @check").iter().map(|text| bitcode_of(text)).collect::<Result<Vec<_>>>()?;
    let output = tempfile::NamedTempFile::new()?;
    for mut clang in [Toolchain::new(Arch::X86_64).clang(), std::process::Command::new("clang-14")] {
        clang
            .args(["-O1", "-g", "-w", "-c", "-emit-llvm", "-fdebug-compilation-dir=.", "computed_goto.c", "-o"])
            .arg(output.path());
        check(clang.current_dir(repository().join("tests/cases")))?;
        modules.push(fs::read(output.path())?);
    }
    Ok(modules)
}

pub fn keywords(format: Format) -> Vec<&'static str> {
    match format {
        Format::Llvm => LLVM_KEYWORDS.split(' ').collect(),
        Format::Qbe => QBE_KEYWORDS.split(' ').collect(),
        _ => Op::ALL.iter().map(|op| op.name()).collect(),
    }
}

/// One module for each paragraph that is a function and holds `marker`, with the items that are not such functions.
fn split(text: &str, marker: &str) -> Vec<Vec<u8>> {
    let paragraphs = text.split("\n\n").map(str::trim_end).filter(|paragraph| !paragraph.starts_with('\t'));
    let (mut own, shared): (Vec<_>, Vec<_>) = paragraphs.partition(|paragraph| paragraph.contains(marker));
    own.retain(|function| function.ends_with('}'));
    own.into_iter().map(|paragraph| format!("{}\n\n{paragraph}\n", shared.join("\n\n")).into()).collect()
}

/// Without its `main`, which is long and always much the same.
fn random_program(seed: u64) -> Vec<u8> {
    let mut module = random::module(seed, Arch::ALL[seed as usize % 4], Features::all(), 3);
    module.functions.iter().for_each(|each| module.globals.symbols.info_mut(each.symbol).linkage = Linkage::External);
    module.functions.truncate(2.min(module.functions.len() - 1));
    text::print(&module)
}
