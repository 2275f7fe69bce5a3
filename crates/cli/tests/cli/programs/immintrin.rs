//! Every function of `immintrin.h` up to AVX2, and those of AVX-512 that have code of their own in Chordal, run beside
//! LLVM's code for them.

use super::intrinsics::{all_are_reached, calls_agree, is_refused};
use super::{LEVELS, RUN_LIMIT, Workshop, all_pass};
use anyhow::{Context, Result, ensure};
use chordal_ir::intrinsic::x86::ROWS;
use chordal_ir::{Features, InstructionSet};
use chordal_testkit::header::{Call, DRIVER, Function, Header, Param, x86};
use chordal_testkit::{Arch, check, check_within};
use std::io::Write;
use std::path::{Path, PathBuf};

/// Functions that are compiled together.
struct Group {
    name: &'static str,
    /// LLVM's names for the extensions that they need.
    extensions: &'static str,
    /// Without `intrin.h`. `calls.c` stands for the functions of this test's own header.
    headers: &'static str,
    takes: fn(&str) -> bool,
    /// clang 22's headers have this many on x86-64, so fewer would mean that their text was misread.
    fewest: usize,
}

const GROUPS: [Group; 6] = [
    Group {
        name: "SSE without VEX",
        extensions: "sse4.2 aes pclmul",
        headers: "mm xmm emm pmm tmm smm __wmm_aes __wmm_pclmul calls.c",
        takes: |_| true,
        fewest: 564,
    },
    Group {
        name: "up to AVX2",
        extensions: "avx2 aes pclmul fma f16c bmi bmi2 lzcnt popcnt adx",
        headers: "mm xmm emm pmm tmm smm __wmm_aes __wmm_pclmul crc32 popcnt avx avx2 fma f16c bmi bmi2 lzcnt adc adx \
                  calls.c",
        takes: |_| true,
        fewest: 1024,
    },
    Group {
        name: "SHA and GFNI without VEX",
        extensions: "sha gfni",
        headers: "sha gfni",
        takes: |name| name.starts_with("_mm_") && !name.contains("mask"),
        fewest: 10,
    },
    Group {
        name: "later extensions",
        extensions: "sha gfni vaes vpclmulqdq avxvnni",
        headers: "sha gfni vaes vpclmulqdq avxvnni",
        takes: |name| !name.starts_with("_mm512") && !name.contains("mask"),
        fewest: 26,
    },
    Group { name: "AVX-IFMA", extensions: "avxifma", headers: "avxifma", takes: |_| true, fewest: 8 },
    Group {
        name: "AVX-512",
        extensions: "avx512vl avx512dq avx512vbmi avx512vbmi2 avx512vnni avx512ifma gfni vaes vpclmulqdq",
        headers: "avx512f avx512vl avx512bw avx512vlbw avx512dq avx512vbmi avx512vbmivl avx512vbmi2 avx512vlvbmi2 \
                  avx512vnni avx512vlvnni avx512ifma avx512ifmavl gfni vaes vpclmulqdq",
        takes: has_own_code,
        fewest: 303,
    },
];

/// The instructions on the processor's state. Their results are checked by `tests/x86/state.c`, where they can be.
const STATE: Group = Group {
    name: "state",
    extensions: "sse3 rdrnd rdseed xsave xsaveopt xsavec fxsr clflushopt clwb rdpid serialize fsgsbase movbe",
    headers: "imm rdseed xsave xsaveopt xsavec fxsr clflushopt clwb serialize",
    takes: |_| true,
    fewest: 38,
};

/// Parts of the names of functions that leave lanes undefined, or would disturb the driver. They are only compiled.
const NOT_RUN: &[&str] = &["undefined", "castps128", "castpd128", "castsi128", "csr", "monitor", "mwait"];

/// Whether a function of AVX-512 is more than plain IR to clang, and Chordal takes it.
fn has_own_code(name: &str) -> bool {
    const UNMASKED: &str = "ternarylogic dpbusd dpbusds dpwssd dpwssds madd52lo madd52hi permutexvar permutex2var \
        permutevar sll srl sra slli srli srai sllv srlv srav packs packus madd maddubs mulhi mulhrs avg sad fmaddsub \
        min max aesenc aesenclast aesdec aesdeclast clmulepi64 gf2p8mul gf2p8affine gf2p8affineinv";
    let words: Vec<_> = name.split('_').skip(1).collect();
    match words[..] {
        ["kadd" | "ktestz" | "ktestc", ..] | ["mm512", "shuffle", "epi8"] => true,
        [_, "mask" | "maskz", "compress" | "expand", _] => true,
        [_, "mask", "loadu" | "storeu", "epi8" | "epi64"] => true,
        [_, "mask", from, to] if let Some((_, bits)) = from.strip_prefix("cvt").and_then(|it| it.split_once("epi")) => {
            let width = |bits: &str| bits.parse::<u32>().ok();
            to.strip_prefix("epi").and_then(width).is_some_and(|to| Some(to) < width(bits))
        }
        [_, operation, _] => UNMASKED.split_whitespace().any(|known| known == operation),
        _ => false,
    }
}

#[test]
fn x86_64_agrees_with_llvm() -> Result<()> {
    let shop = Workshop::new(Arch::X86_64)?;
    let mut modules = STATE.modules(&shop, |_| false)?;
    all_pass(GROUPS.iter().map(|group| group.check(&shop).map(|more| modules.extend(more)).context(group.name)))?;
    modules.push(shop.clang_module(&super::x86::source("state.c"), 2, &[])?);
    all_are_reached(ROWS.iter().map(|row| format!("x86.{}", row.name)), &modules)
}

#[test]
fn i686_agrees_with_llvm() -> Result<()> {
    let shop = Workshop::new(Arch::I686)?;
    all_pass(GROUPS.iter().map(|group| group.check(&shop).map(drop).context(group.name)))
}

#[test]
fn a_call_that_no_instruction_has_is_refused() -> Result<()> {
    let shop = Workshop::new(Arch::X86_64)?;
    let wrong_types = "does not take or give these types";
    let (long, word, byte) = (("<2 x i64>", "%v"), ("i32", "%n"), ("i8", "1"));
    let (floats, all_floats) = (("<4 x float>", "undef"), ("<16 x float>", "undef"));
    let gather = |scale| [long, ("ptr", "null"), long, long, ("i8", scale)];
    let calls = [
        (long.0, "pclmulqdq.256", &[long, long, byte][..], wrong_types),
        (long.0, "pclmulqdq", &[long, long, word], wrong_types),
        (long.0, "pclmulqdq", &[long, long], wrong_types),
        (word.0, "pclmulqdq", &[long, long, byte], wrong_types),
        (long.0, "pclmulqdq", &[long, long, byte], "`x86.pclmulqdq` needs the extension `pclmul`"),
        (floats.0, "sse.cmp.ps", &[floats, floats, ("i8", "8")], "needs the extension `avx`"),
        (floats.0, "sse.cmp.ps", &[floats, floats, ("i8", "32")], wrong_types),
        (long.0, "avx2.gather.q.q", &gather("3"), wrong_types),
        (all_floats.0, "avx512.max.ps.512", &[all_floats, all_floats, ("i32", "8")], wrong_types),
        (long.0, "avx512.pternlog.q.128", &[long, long, long, word], wrong_types),
        (long.0, "avx512.conflict.q.128", &[long], "`@llvm.x86.avx512.conflict.q.128` is not supported"),
        (long.0, "sse2.psrli.q.more", &[long, word], "is not supported"),
    ];
    all_pass(
        calls.map(|(ty, name, arguments, message)| is_refused(&shop, ty, &format!("x86.{name}"), arguments, message)),
    )
}

impl Group {
    /// Compares all that can run, and gives the modules of the calls.
    fn check(&self, shop: &Workshop) -> Result<Vec<PathBuf>> {
        let modules = self.modules(shop, |name| !NOT_RUN.iter().any(|part| name.contains(part)))?;
        let theirs = shop.new_path("o");
        check(shop.tools.llc().args(["-O0", "-filetype=obj"]).arg(&modules[0]).arg("-o").arg(&theirs))?;
        let driver = shop.gcc(&shop.write("c", DRIVER)?, &["-O2"])?;
        let expected = self.run(shop, &theirs, &driver)?;
        all_pass(LEVELS.map(|level| {
            let output = self.run(shop, &shop.compile(&modules[0], level)?, &driver)?;
            calls_agree(&output, &expected, level)
        }))?;
        Ok(modules)
    }

    /// The module of the calls of the functions that `runs` chooses, and that of the others, which it compiles.
    fn modules(&self, shop: &Workshop, runs: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
        let flags: Vec<_> = self.extensions.split(' ').map(|name| format!("-m{name}")).collect();
        let mut flags: Vec<_> = flags.iter().map(String::as_str).collect();
        flags.extend(["-msse2", "-ffp-contract=off", "-fno-strict-aliasing"]);
        let mut includes = include_str!("immintrin.h").to_owned();
        let text = Header { tools: shop.tools, includes: &includes, flags: &flags }.text()?;
        let mut functions = x86::functions(&text, &self.headers.split_whitespace().collect::<Vec<_>>());
        functions.retain(|function| (self.takes)(&function.name));
        ensure!(shop.arch() == Arch::I686 || functions.len() >= self.fewest, "only {} functions", functions.len());
        functions.iter_mut().for_each(|function| includes += &adapt(function));

        let header = Header { tools: shop.tools, includes: &includes, flags: &flags };
        let (run, not_run): (Vec<Call>, _) =
            header.calls(functions)?.into_iter().partition(|it| runs(&it.function.name));
        let mut modules = Vec::new();
        for calls in [&run, &not_run].into_iter().filter(|calls| !calls.is_empty()) {
            modules.push(shop.clang_module(&shop.write("c", header.program(calls))?, 2, &flags)?);
        }
        if let Some(module) = modules.last().filter(|_| !not_run.is_empty()) {
            LEVELS.into_iter().try_for_each(|level| shop.compile(module, level).map(drop))?;
        }
        Ok(modules)
    }

    /// What the driver prints: natively, or else under qemu. If neither has the extensions, that is said aloud.
    fn run(&self, shop: &Workshop, calls: &Path, driver: &Path) -> Result<String> {
        let program = shop.new_path("out");
        shop.tools.link([calls, driver], &program)?;
        let needs: Features = self.extensions.split(' ').map(named).collect();
        let output = if Features::of_host().contains(needs) {
            check_within(&mut shop.tools.command(&program), RUN_LIMIT)?
        } else if GROUPS[1].extensions.split(' ').map(named).collect::<Features>().with_bases().contains(needs) {
            check_within(&mut shop.tools.emulated(&program, Some("max")), RUN_LIMIT)?
        } else {
            // The test harness would swallow `eprintln!`.
            writeln!(std::io::stderr(), "NOT RUN, only compiled: {}, which needs {}", self.name, self.extensions)?;
            return Ok(String::new());
        };
        ensure!(output.lines().count() >= self.fewest / 2 && !output.is_empty(), "the driver left out calls");
        Ok(output)
    }
}

fn named(name: &str) -> Features {
    Features::named(InstructionSet::X86_64, name.as_bytes())
}

/// Makes a function fit for the driver's operands, and gives the C that this needs.
fn adapt(function: &mut Function) -> String {
    static ALL_TABLES: [i64; 256] = {
        let (mut tables, mut at) = ([0; 256], 0);
        while at < tables.len() {
            tables[at] = at as i64;
            at += 1;
        }
        tables
    };
    if function.name == "_mm_ternarylogic_epi32" {
        function.params[3] = Param::OneOf(&ALL_TABLES);
    }
    let Some((start, _)) = function.name.split_once("gather") else { return String::new() };
    let (name, index) = (&function.name, format!("NEAR_{}(index)", &start[start.len() - 3..]));
    let definition = match start.contains("mask") {
        true => format!("#define near{name}(a, base, index, mask, scale) {name}(a, base, {index}, mask, scale)\n"),
        false => format!("#define near{name}(base, index, scale) {name}(base, {index}, scale)\n"),
    };
    function.name = format!("near{name}");
    definition
}
