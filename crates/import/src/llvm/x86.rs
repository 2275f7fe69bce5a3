//! The intrinsics of x86 that LLVM does not spell in general operations. Each becomes a statement of inline assembly.
//!
//! SSE and SSE2 are complete. Of the later extensions, the table has those that libraries choose at run time.

use super::intrinsics::{Intrinsic, Kind, row};
use chordal_ir::FloatCond;

/// How an instruction takes an intrinsic's arguments and gives its result.
#[derive(Clone, Copy, PartialEq)]
pub struct Template {
    /// What follows the mnemonic.
    pub operands: &'static str,
    /// For the result if there is one, and then for each argument. `m` is the address of an operand.
    pub constraints: &'static [&'static str],
    /// The intrinsic's pattern.
    pattern: &'static str,
}

const fn template(pattern: &'static str, operands: &'static str, constraints: &'static [&'static str]) -> Template {
    Template { operands, constraints, pattern }
}

const BINARY: Template = template("xxx", "$2, $0", &["x", "0", "x"]);
const BINARY_WITH_CONSTANT: Template = template("xxxc", "$3, $2, $0", &["x", "0", "x", "N"]);
const UNARY: Template = template("xx", "$1, $0", &["x", "x"]);
const UNARY_WITH_CONSTANT: Template = template("xxc", "$2, $1, $0", &["x", "x", "N"]);
const FIRST_LANE: Template = template("xx", "$0, $0", &["x", "0"]);
const SHIFT: Template = template("xxn", "$2, $0", &["x", "0", "Nx"]);
const TO_INTEGER: Template = template("nx", "$1, $0", &["r", "x"]);
const ACCUMULATING: Template = template("n=n", "$2, $0", &["r", "0", "r"]);
const ON_BITS: Template = template("n==", "$2, $1, $0", &["r", "r", "r"]);
const ON_MEMORY: Template = template("-p", "$0", &["m"]);
const MASKED_STORE: Template = template("-xxp", "$1, $0", &["x", "x", "D"]);
const BARE: Template = template("-", "", &[]);

const fn instruction(name: &'static str, mnemonic: &'static str, template: Template) -> Intrinsic {
    row(name, template.pattern, Kind::Instruction(mnemonic, template))
}

const fn comparison(name: &'static str, cond: FloatCond) -> Intrinsic {
    row(name, "nx^", Kind::CompareFirstLanes(cond))
}

/// The names here lack `llvm.x86.`.
pub const TABLE: &[Intrinsic] = &[
    instruction("sse.min.ss", "minss", BINARY),
    instruction("sse.min.ps", "minps", BINARY),
    instruction("sse.max.ss", "maxss", BINARY),
    instruction("sse.max.ps", "maxps", BINARY),
    instruction("sse.cmp.ss", "cmpss", BINARY_WITH_CONSTANT),
    instruction("sse.cmp.ps", "cmpps", BINARY_WITH_CONSTANT),
    instruction("sse.movmsk.ps", "movmskps", TO_INTEGER),
    instruction("sse.cvtss2si", "cvtss2si", TO_INTEGER),
    instruction("sse.cvtss2si64", "cvtss2si", TO_INTEGER),
    instruction("sse.cvttss2si", "cvttss2si", TO_INTEGER),
    instruction("sse.cvttss2si64", "cvttss2si", TO_INTEGER),
    comparison("sse.comieq.ss", FloatCond::EQUAL),
    comparison("sse.comineq.ss", FloatCond::EQUAL.complement()),
    comparison("sse.comilt.ss", FloatCond::LESS),
    comparison("sse.comile.ss", FloatCond::LESS.union(FloatCond::EQUAL)),
    comparison("sse.comigt.ss", FloatCond::GREATER),
    comparison("sse.comige.ss", FloatCond::GREATER.union(FloatCond::EQUAL)),
    comparison("sse.ucomieq.ss", FloatCond::EQUAL),
    comparison("sse.ucomineq.ss", FloatCond::EQUAL.complement()),
    comparison("sse.ucomilt.ss", FloatCond::LESS),
    comparison("sse.ucomile.ss", FloatCond::LESS.union(FloatCond::EQUAL)),
    comparison("sse.ucomigt.ss", FloatCond::GREATER),
    comparison("sse.ucomige.ss", FloatCond::GREATER.union(FloatCond::EQUAL)),
    instruction("sse2.min.sd", "minsd", BINARY),
    instruction("sse2.min.pd", "minpd", BINARY),
    instruction("sse2.max.sd", "maxsd", BINARY),
    instruction("sse2.max.pd", "maxpd", BINARY),
    instruction("sse2.cmp.sd", "cmpsd", BINARY_WITH_CONSTANT),
    instruction("sse2.cmp.pd", "cmppd", BINARY_WITH_CONSTANT),
    instruction("sse2.movmsk.pd", "movmskpd", TO_INTEGER),
    instruction("sse2.cvtsd2si", "cvtsd2si", TO_INTEGER),
    instruction("sse2.cvtsd2si64", "cvtsd2si", TO_INTEGER),
    instruction("sse2.cvttsd2si", "cvttsd2si", TO_INTEGER),
    instruction("sse2.cvttsd2si64", "cvttsd2si", TO_INTEGER),
    comparison("sse2.comieq.sd", FloatCond::EQUAL),
    comparison("sse2.comineq.sd", FloatCond::EQUAL.complement()),
    comparison("sse2.comilt.sd", FloatCond::LESS),
    comparison("sse2.comile.sd", FloatCond::LESS.union(FloatCond::EQUAL)),
    comparison("sse2.comigt.sd", FloatCond::GREATER),
    comparison("sse2.comige.sd", FloatCond::GREATER.union(FloatCond::EQUAL)),
    comparison("sse2.ucomieq.sd", FloatCond::EQUAL),
    comparison("sse2.ucomineq.sd", FloatCond::EQUAL.complement()),
    comparison("sse2.ucomilt.sd", FloatCond::LESS),
    comparison("sse2.ucomile.sd", FloatCond::LESS.union(FloatCond::EQUAL)),
    comparison("sse2.ucomigt.sd", FloatCond::GREATER),
    comparison("sse2.ucomige.sd", FloatCond::GREATER.union(FloatCond::EQUAL)),
    instruction("sse.rcp.ss", "rcpss", FIRST_LANE),
    instruction("sse.rcp.ps", "rcpps", UNARY),
    instruction("sse.rsqrt.ss", "rsqrtss", FIRST_LANE),
    instruction("sse.rsqrt.ps", "rsqrtps", UNARY),
    instruction("sse2.cvtps2dq", "cvtps2dq", UNARY),
    instruction("sse2.cvttps2dq", "cvttps2dq", UNARY),
    instruction("sse2.cvtpd2dq", "cvtpd2dq", UNARY),
    instruction("sse2.cvttpd2dq", "cvttpd2dq", UNARY),
    instruction("sse2.cvtpd2ps", "cvtpd2ps", UNARY),
    instruction("sse2.cvtsd2ss", "cvtsd2ss", BINARY),
    instruction("sse2.packsswb.128", "packsswb", BINARY),
    instruction("sse2.packssdw.128", "packssdw", BINARY),
    instruction("sse2.packuswb.128", "packuswb", BINARY),
    instruction("sse2.pmadd.wd", "pmaddwd", BINARY),
    instruction("sse2.pmulh.w", "pmulhw", BINARY),
    instruction("sse2.pmulhu.w", "pmulhuw", BINARY),
    instruction("sse2.pavg.b", "pavgb", BINARY),
    instruction("sse2.pavg.w", "pavgw", BINARY),
    instruction("sse2.psad.bw", "psadbw", BINARY),
    instruction("sse2.psll.w", "psllw", BINARY),
    instruction("sse2.psll.d", "pslld", BINARY),
    instruction("sse2.psll.q", "psllq", BINARY),
    instruction("sse2.psrl.w", "psrlw", BINARY),
    instruction("sse2.psrl.d", "psrld", BINARY),
    instruction("sse2.psrl.q", "psrlq", BINARY),
    instruction("sse2.psra.w", "psraw", BINARY),
    instruction("sse2.psra.d", "psrad", BINARY),
    instruction("sse2.pslli.w", "psllw", SHIFT),
    instruction("sse2.pslli.d", "pslld", SHIFT),
    instruction("sse2.pslli.q", "psllq", SHIFT),
    instruction("sse2.psrli.w", "psrlw", SHIFT),
    instruction("sse2.psrli.d", "psrld", SHIFT),
    instruction("sse2.psrli.q", "psrlq", SHIFT),
    instruction("sse2.psrai.w", "psraw", SHIFT),
    instruction("sse2.psrai.d", "psrad", SHIFT),
    instruction("sse2.pmovmskb.128", "pmovmskb", TO_INTEGER),
    instruction("sse2.maskmov.dqu", "maskmovdqu", MASKED_STORE),
    instruction("sse.ldmxcsr", "ldmxcsr", ON_MEMORY),
    instruction("sse.stmxcsr", "stmxcsr", ON_MEMORY),
    instruction("sse2.clflush", "clflush", ON_MEMORY),
    instruction("sse.sfence", "sfence", BARE),
    instruction("sse2.lfence", "lfence", BARE),
    instruction("sse2.mfence", "mfence", BARE),
    instruction("sse2.pause", "pause", BARE),
    row("rdtsc", "n", Kind::TimeStamp),
    instruction("ssse3.pshuf.b.128", "pshufb", BINARY),
    instruction("ssse3.pmadd.ub.sw.128", "pmaddubsw", BINARY),
    instruction("sse41.packusdw", "packusdw", BINARY),
    instruction("sse42.crc32.32.8", "crc32b", ACCUMULATING),
    instruction("sse42.crc32.32.16", "crc32w", ACCUMULATING),
    instruction("sse42.crc32.32.32", "crc32l", ACCUMULATING),
    instruction("sse42.crc32.64.64", "crc32q", ACCUMULATING),
    instruction("pclmulqdq", "pclmulqdq", BINARY_WITH_CONSTANT),
    instruction("aesni.aesenc", "aesenc", BINARY),
    instruction("aesni.aesenclast", "aesenclast", BINARY),
    instruction("aesni.aesdec", "aesdec", BINARY),
    instruction("aesni.aesdeclast", "aesdeclast", BINARY),
    instruction("aesni.aesimc", "aesimc", UNARY),
    instruction("aesni.aeskeygenassist", "aeskeygenassist", UNARY_WITH_CONSTANT),
    instruction("bmi.bextr.32", "bextr", ON_BITS),
    instruction("bmi.bextr.64", "bextr", ON_BITS),
    instruction("bmi.bzhi.32", "bzhi", ON_BITS),
    instruction("bmi.bzhi.64", "bzhi", ON_BITS),
    instruction("bmi.pdep.32", "pdep", ON_BITS),
    instruction("bmi.pdep.64", "pdep", ON_BITS),
    instruction("bmi.pext.32", "pext", ON_BITS),
    instruction("bmi.pext.64", "pext", ON_BITS),
];
