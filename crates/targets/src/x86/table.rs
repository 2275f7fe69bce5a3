//! The instruction table. An entry is one row, named by its opcode, or the [`Forms`] of one operation.
//!
//! The comments give the operands of the register form, results first. `d=a` is a result tied to `a`, and `d~a` one
//! that prefers it; a register's name is an operand fixed there, and `!` marks an early result. A form with an
//! immediate lacks the last input. A form with memory lacks the operands that memory stands for, and ends with the
//! registers of the address: `ADD.rm` is (d=a, a, address), `ADD.mr` is (b, address), and `ADD.mi` is (address).

use super::families::*;
use super::modifiers::Width::{W8, W16, W32};
use super::row::Arg::{Imm, Low, Mem, Named, Reg, Rm, Target};
use super::row::Immediate::{self, Byte, Full, Half, Short};
use super::row::Kind::{Exactly, Sized, Word, Xmm};
use super::row::Sizing::{self, Fixed, Packed, Scalar, Transfer};
use super::row::{Family, Form, Forms, Row, Traits, bare, pseudo, row};
use chordal_mach::{Facts, InstFacts, MemoryForm, Opcode};

macro_rules! table {
    (@name Opcode $name:ident) => { forms(Entry::$name as usize).rr };
    (@name Forms $name:ident) => { forms(Entry::$name as usize) };
    ($($(#[$doc:meta])* $name:ident: $type:ident = $rows:expr;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Entry { $($name),* }
        const ENTRIES: &[([&str; 5], Family)] = &[$((
            [
                stringify!($name),
                concat!(stringify!($name), ".ri"),
                concat!(stringify!($name), ".rm"),
                concat!(stringify!($name), ".mr"),
                concat!(stringify!($name), ".mi"),
            ],
            $rows.family(),
        )),*];
        $($(#[$doc])* pub const $name: $type = table!(@name $type $name);)*
    };
}

const USES_FLAGS: Facts = Facts::READS_FLAGS;
const LEAVES: Facts = Facts::BARRIER.union(Facts::LEAVES);
const FENCES: Facts = Facts::EFFECT.union(Facts::LOADS).union(Facts::STORES);
const CALLS: Facts = FENCES.union(Facts::CALL).union(SETS_FLAGS);
const WIDE_64: Traits = Traits::REX_W.union(Traits::ONLY_64);

table! {
    /// (d, a). At 32 bits it clears the upper half, and so is kept even if both are one register.
    MOV: Forms = moves();
    /// (d, a): extends the low byte to the instruction's width.
    MOVZX8: Forms = extension("movzb", 0x0fb6, W8);
    MOVZX16: Forms = extension("movzw", 0x0fb7, W16);
    MOVSX8: Forms = extension("movsb", 0x0fbe, W8);
    MOVSX16: Forms = extension("movsw", 0x0fbf, W16);
    MOVSX32: Forms = extension("movsl", 0x63, W32);
    /// (d, address)
    LEA: Opcode = row("lea", FROM_16, 0x8d, &[Reg(0, Sized), Mem(1)]);
    /// (d=a, a, b): takes `b` if the condition holds.
    CMOV: Forms = row("cmov", FROM_16, 0x0f40, &[Reg(0, Sized), Rm(2, Sized)])
        .or_memory()
        .all(USES_FLAGS, Traits::CONDITIONAL);
    /// (d): writes only the low byte. It also has the form `mr`.
    SETCC: Forms = (row("set", Fixed, 0x0f90, &[Rm(0, Exactly(W8))]).family())
        .mr(on_memory("set", 0x0f90, 0).stores())
        .all(USES_FLAGS, Traits::CONDITIONAL);

    /// (d=a, a, b), like the six after it.
    ADD: Forms = arithmetic("add", 0, PLAIN).commutes();
    OR: Forms = arithmetic("or", 1, Traits::CLEARS_CARRY).commutes();
    ADC: Forms = arithmetic("adc", 2, PLAIN).commutes().all(USES_FLAGS, PLAIN);
    SBB: Forms = arithmetic("sbb", 3, PLAIN).all(USES_FLAGS, PLAIN);
    AND: Forms = arithmetic("and", 4, Traits::CLEARS_CARRY).commutes();
    SUB: Forms = arithmetic("sub", 5, PLAIN);
    XOR: Forms = arithmetic("xor", 6, Traits::CLEARS_CARRY).commutes();
    /// (a, b)
    CMP: Forms = comparison(
        row("cmp", ANY_WIDTH, 0x39, &[Rm(0, Sized), Reg(1, Sized)]),
        row("cmp", ANY_WIDTH, 0x81, &[Rm(0, Sized), Imm(Short)]).digit(7).accumulator(0x3d),
        0x3b,
    );
    /// (a, b)
    TEST: Forms = comparison(
        row("test", ANY_WIDTH, 0x85, &[Rm(0, Sized), Reg(1, Sized)]),
        row("test", ANY_WIDTH, 0xf7, &[Rm(0, Sized), Imm(Full)]).accumulator(0xa9),
        0x85,
    );
    /// (d=a, a), or `mr` (address); like the three after it.
    NOT: Forms = unary("not", 0xf7, 2);
    NEG: Forms = unary("neg", 0xf7, 3).all(SETS_FLAGS, Traits::TESTS_RESULT);
    INC: Forms = unary("inc", 0xff, 0).all(SETS_FLAGS, Traits::TESTS_RESULT);
    DEC: Forms = unary("dec", 0xff, 1).all(SETS_FLAGS, Traits::TESTS_RESULT);
    /// (d=a, a, b). With an immediate nothing is tied: `ri` is (d, a), and `mi` is (d, address).
    IMUL: Forms = multiplication();
    /// (low rax, high rdx, a rax, b)
    MUL_WIDE: Forms = accumulating("mul", 4, 3, 4);
    IMUL_WIDE: Forms = accumulating("imul", 5, 3, 4);
    /// (quotient rax, remainder rdx, low rax, high rdx, divisor)
    DIV: Forms = accumulating("div", 6, 4, DIVIDE_LATENCY);
    IDIV: Forms = accumulating("idiv", 7, 4, DIVIDE_LATENCY);
    /// (rdx, rax): spreads the sign of eax, or of rax.
    CDQ: Opcode = bare("cltd", 0x99);
    CQO: Opcode = bare("cqto", 0x99).traits(WIDE_64);
    /// (rax, rax): extends the sign of eax.
    CDQE: Opcode = bare("cltq", 0x98).traits(WIDE_64);

    /// (d=a, a, count rcx), like the four after it.
    ROL: Forms = shift("rol", 0);
    ROR: Forms = shift("ror", 1);
    SHL: Forms = shift("shl", 4);
    SHR: Forms = shift("shr", 5);
    SAR: Forms = shift("sar", 7);
    /// Rotations through the carry flag.
    RCL: Forms = shift("rcl", 2).all(USES_FLAGS, PLAIN);
    RCR: Forms = shift("rcr", 3).all(USES_FLAGS, PLAIN);
    /// (d=a, a, filling, count rcx)
    SHLD: Forms = double_shift("shld", 0x0fa4);
    SHRD: Forms = double_shift("shrd", 0x0fac);
    /// (a, bit): copies the bit to the carry flag.
    BT: Forms = bit_test("bt", 4, 1);
    /// (d=a, a, bit), like the two after it.
    BTS: Forms = bit_test("bts", 5, 2);
    BTR: Forms = bit_test("btr", 6, 2);
    BTC: Forms = bit_test("btc", 7, 2);
    /// (d, a): for zero, sets the zero flag and leaves the result undefined.
    BSF: Forms = bit_count("bsf", 0, 0x0fbc);
    BSR: Forms = bit_count("bsr", 0, 0x0fbd);
    /// (d, a): `rep bsf`, which older processors run as `bsf`. Only with BMI does it count all the bits of zero.
    TZCNT: Forms = bit_count("tzcnt", 0xf3, 0x0fbc);
    /// (d=a, a)
    BSWAP: Opcode = row("bswap", FROM_32, 0x0fc8, &[Low(0, Sized)]);

    /// `mr` is (d=a, a, address). `rr` names two registers, and only expansion makes it.
    XCHG: Forms = exchange("xchg", 0x87, 1)
        .rr(row("xchg", ANY_WIDTH, 0x87, &[Reg(0, Sized), Rm(1, Sized)]).accumulator(0x90));
    /// `mr` is (d=a, a, address).
    XADD: Forms = exchange("xadd", 0x0fc1, 1).all(SETS_FLAGS, PLAIN);
    /// `mr` is (old rax, expected rax, new, address). The zero flag tells of success.
    CMPXCHG: Forms = exchange("cmpxchg", 0x0fb1, 2).all(SETS_FLAGS, PLAIN);
    /// (old low rax, old high rdx, expected low rax, expected high rdx, new low rbx, new high rcx, address), until
    /// expansion leaves only the address.
    CMPXCHG8B: Opcode = on_memory("cmpxchg8b", 0x0fc7, 1).updates().facts(SETS_FLAGS);
    CMPXCHG16B: Opcode = on_memory("cmpxchg16b", 0x0fc7, 1).updates().facts(SETS_FLAGS).traits(WIDE_64);
    MFENCE: Opcode = bare("mfence", 0x0faef0).facts(FENCES);
    /// (address), like the three after it.
    PREFETCHNTA: Opcode = on_memory("prefetchnta", 0x0f18, 0).facts(Facts::EFFECT);
    PREFETCHT0: Opcode = on_memory("prefetcht0", 0x0f18, 1).facts(Facts::EFFECT);
    PREFETCHT1: Opcode = on_memory("prefetcht1", 0x0f18, 2).facts(Facts::EFFECT);
    PREFETCHT2: Opcode = on_memory("prefetcht2", 0x0f18, 3).facts(Facts::EFFECT);

    /// (to rdi, from rsi, count rcx): copies that many units. All three registers change.
    REP_MOVS: Opcode = row("rep movs", ANY_WIDTH, 0xa5, &[]).prefix(0xf3).updates();
    /// (to rdi, value rax, count rcx)
    REP_STOS: Opcode = row("rep stos", ANY_WIDTH, 0xab, &[]).prefix(0xf3).stores();

    PUSH: Forms = (row("push", Sizing::Word, 0x50, &[Low(0, Word)]).family())
        .ri(row("push", Sizing::Word, 0x68, &[Imm(Short)]))
        .rm(row("push", Sizing::Word, 0xff, &[Mem(0)]).digit(6))
        .all(FENCES, PLAIN);
    POP: Opcode = row("pop", Sizing::Word, 0x58, &[Low(0, Word)]).facts(FENCES);
    /// (results.., arguments..): calls the anchor, which pops `imm` bytes of its arguments.
    CALL: Opcode = row("call", Sizing::Word, 0xe8, &[Target]).facts(CALLS);
    /// (results.., arguments.., callee), or `rm`; `imm` is as for `CALL`.
    CALL_INDIRECT: Forms = indirect("call", 2, CALLS);
    /// (arguments..): jumps to the anchor.
    TAIL_CALL: Opcode = pseudo(&[]).facts(LEAVES);
    /// (arguments.., callee)
    TAIL_CALL_INDIRECT: Opcode = pseudo(&[]).facts(LEAVES);
    /// (results..): returns, and pops `imm` bytes of arguments.
    RET: Opcode = row("ret", Sizing::Word, 0xc3, &[]).facts(LEAVES);
    RET_POPPING: Opcode = row("ret", Sizing::Word, 0xc2, &[Imm(Half)]).facts(LEAVES);
    JMP: Opcode = row("jmp", Fixed, 0xe9, &[Target]).facts(Facts::BARRIER);
    /// (target), or `rm`.
    JMP_INDIRECT: Forms = indirect("jmp", 4, Facts::BARRIER);
    /// The conditional branch.
    JCC: Opcode = row("j", Fixed, 0x0f80, &[Target]).facts(Facts::BRANCH.union(USES_FLAGS)).traits(Traits::CONDITIONAL);
    /// A trap that ends its block.
    UD2: Opcode = bare("ud2", 0x0f0b).facts(Facts::BARRIER);
    /// A trap for the debugger, after which the program may go on.
    INT3: Opcode = bare("int3", 0xcc).facts(FENCES);

    /// `rm` (d, address) and `mr` (a, address) move one float. `rr` is (d=a, a, b), and takes the low lane of `b`.
    MOVS: Forms = float_moves("movs", Scalar, 0x0f10).rr(sse("movs", Scalar, 0x0f10, 1));
    /// Moves 16 bytes, at an aligned address or between registers.
    MOVAPS: Forms = float_moves("movaps", Fixed, 0x0f28);
    MOVUPS: Forms = float_moves("movups", Fixed, 0x0f10);
    /// (d, a): `movd` or `movq` from a general register. It clears the other lanes.
    MOV_TO_XMM: Opcode = row("mov", Transfer, 0x0f6e, &[Reg(0, Xmm), Rm(1, Sized)]).prefix(0x66).latency(2);
    MOV_FROM_XMM: Opcode = row("mov", Transfer, 0x0f7e, &[Rm(0, Sized), Reg(1, Xmm)]).prefix(0x66).latency(2);
    /// (d=a, a, b), like the five after it.
    ADDS: Forms = scalar("adds", 0x0f58, 4).commutes();
    MULS: Forms = scalar("muls", 0x0f59, 4).commutes();
    SUBS: Forms = scalar("subs", 0x0f5c, 4);
    DIVS: Forms = scalar("divs", 0x0f5e, 13);
    /// `a < b ? a : b`
    MINS: Forms = scalar("mins", 0x0f5d, 4);
    /// `a > b ? a : b`
    MAXS: Forms = scalar("maxs", 0x0f5f, 4);
    /// (d, a)
    SQRTS: Forms = row("sqrts", Scalar, 0x0f51, &[Reg(0, Xmm), Rm(1, Xmm)]).latency(18).traits(Traits::MERGES).or_memory();
    /// (d=a, a, b): a mask. `imm` is 0 for equal, 1 for less, 2 for less or equal, 3 for unordered; plus 4 to negate.
    CMPS: Forms = row("cmps", Scalar, 0x0fc2, &[Reg(0, Xmm), Rm(2, Xmm), Imm(Byte)]).latency(4).or_memory();
    /// (a, b)
    UCOMIS: Forms = row("ucomis", Packed, 0x0f2e, &[Reg(0, Xmm), Rm(1, Xmm)]).latency(3).facts(SETS_FLAGS).or_memory();
    /// (d=a, a, b), like the three after it. Memory is 16 aligned bytes.
    ANDP: Forms = packed("andp", 0x0f54, 1).commutes();
    /// `!a & b`
    ANDNP: Forms = packed("andnp", 0x0f55, 1);
    ORP: Forms = packed("orp", 0x0f56, 1).commutes();
    XORP: Forms = packed("xorp", 0x0f57, 1).commutes();
    /// (d, a), like the five after it. The width is the integer's.
    CVTSI2SS: Forms = conversion("cvtsi2ss", 0xf3, 0x0f2a, Xmm, Sized).traits(Traits::MERGES).or_memory();
    CVTSI2SD: Forms = conversion("cvtsi2sd", 0xf2, 0x0f2a, Xmm, Sized).traits(Traits::MERGES).or_memory();
    CVTTSS2SI: Forms = conversion("cvttss2si", 0xf3, 0x0f2c, Sized, Xmm).or_memory();
    CVTTSD2SI: Forms = conversion("cvttsd2si", 0xf2, 0x0f2c, Sized, Xmm).or_memory();
    CVTSS2SD: Forms = conversion("cvtss2sd", 0xf3, 0x0f5a, Xmm, Xmm).traits(Traits::MERGES).or_memory();
    CVTSD2SS: Forms = conversion("cvtsd2ss", 0xf2, 0x0f5a, Xmm, Xmm).traits(Traits::MERGES).or_memory();

    // Vectors. Unless noted, each is (d=a, a, b), and its memory is 16 aligned bytes.
    ADDP: Forms = packed("addp", 0x0f58, 4).commutes();
    MULP: Forms = packed("mulp", 0x0f59, 4).commutes();
    SUBP: Forms = packed("subp", 0x0f5c, 4);
    DIVP: Forms = packed("divp", 0x0f5e, 13);
    MINP: Forms = packed("minp", 0x0f5d, 4);
    MAXP: Forms = packed("maxp", 0x0f5f, 4);
    UNPCKLP: Forms = packed("unpcklp", 0x0f14, 1);
    UNPCKHP: Forms = packed("unpckhp", 0x0f15, 1);
    /// `imm` is as for `CMPS`.
    CMPP: Forms = row("cmpp", Packed, 0x0fc2, &[Reg(0, Xmm), Rm(2, Xmm), Imm(Byte)]).latency(4).or_vector();
    /// The low half from `a` and the high half from `b`, by the lane numbers in `imm`.
    SHUFP: Forms = row("shufp", Packed, 0x0fc6, &[Reg(0, Xmm), Rm(2, Xmm), Imm(Byte)]).or_vector();
    PADDB: Forms = lanes("paddb", 0xfc, 1).commutes();
    PADDW: Forms = lanes("paddw", 0xfd, 1).commutes();
    PADDD: Forms = lanes("paddd", 0xfe, 1).commutes();
    PADDQ: Forms = lanes("paddq", 0xd4, 1).commutes();
    PSUBB: Forms = lanes("psubb", 0xf8, 1);
    PSUBW: Forms = lanes("psubw", 0xf9, 1);
    PSUBD: Forms = lanes("psubd", 0xfa, 1);
    PSUBQ: Forms = lanes("psubq", 0xfb, 1);
    PADDSB: Forms = lanes("paddsb", 0xec, 1).commutes();
    PADDSW: Forms = lanes("paddsw", 0xed, 1).commutes();
    PADDUSB: Forms = lanes("paddusb", 0xdc, 1).commutes();
    PADDUSW: Forms = lanes("paddusw", 0xdd, 1).commutes();
    PSUBSB: Forms = lanes("psubsb", 0xe8, 1);
    PSUBSW: Forms = lanes("psubsw", 0xe9, 1);
    PSUBUSB: Forms = lanes("psubusb", 0xd8, 1);
    PSUBUSW: Forms = lanes("psubusw", 0xd9, 1);
    PMULLW: Forms = lanes("pmullw", 0xd5, 5).commutes();
    PMULHW: Forms = lanes("pmulhw", 0xe5, 5).commutes();
    PMULHUW: Forms = lanes("pmulhuw", 0xe4, 5).commutes();
    /// The whole products of the low halves of the 64-bit lanes.
    PMULUDQ: Forms = lanes("pmuludq", 0xf4, 5).commutes();
    PMINUB: Forms = lanes("pminub", 0xda, 1).commutes();
    PMAXUB: Forms = lanes("pmaxub", 0xde, 1).commutes();
    PMINSW: Forms = lanes("pminsw", 0xea, 1).commutes();
    PMAXSW: Forms = lanes("pmaxsw", 0xee, 1).commutes();
    PAND: Forms = lanes("pand", 0xdb, 1).commutes();
    PANDN: Forms = lanes("pandn", 0xdf, 1);
    POR: Forms = lanes("por", 0xeb, 1).commutes();
    PXOR: Forms = lanes("pxor", 0xef, 1).commutes();
    PCMPEQB: Forms = lanes("pcmpeqb", 0x74, 1).commutes();
    PCMPEQW: Forms = lanes("pcmpeqw", 0x75, 1).commutes();
    PCMPEQD: Forms = lanes("pcmpeqd", 0x76, 1).commutes();
    PCMPGTB: Forms = lanes("pcmpgtb", 0x64, 1);
    PCMPGTW: Forms = lanes("pcmpgtw", 0x65, 1);
    PCMPGTD: Forms = lanes("pcmpgtd", 0x66, 1);
    PUNPCKLBW: Forms = lanes("punpcklbw", 0x60, 1);
    PUNPCKLWD: Forms = lanes("punpcklwd", 0x61, 1);
    PUNPCKLDQ: Forms = lanes("punpckldq", 0x62, 1);
    PUNPCKLQDQ: Forms = lanes("punpcklqdq", 0x6c, 1);
    PUNPCKHBW: Forms = lanes("punpckhbw", 0x68, 1);
    PUNPCKHWD: Forms = lanes("punpckhwd", 0x69, 1);
    PUNPCKHDQ: Forms = lanes("punpckhdq", 0x6a, 1);
    PUNPCKHQDQ: Forms = lanes("punpckhqdq", 0x6d, 1);
    PACKUSWB: Forms = lanes("packuswb", 0x67, 1);
    PACKSSWB: Forms = lanes("packsswb", 0x63, 1);
    PACKSSDW: Forms = lanes("packssdw", 0x6b, 1);
    /// Every lane by the low 64 bits of `b`, or by `imm`; like the seven after it.
    PSLLW: Forms = lane_shift("psllw", 0xf1, 6);
    PSLLD: Forms = lane_shift("pslld", 0xf2, 6);
    PSLLQ: Forms = lane_shift("psllq", 0xf3, 6);
    PSRLW: Forms = lane_shift("psrlw", 0xd1, 2);
    PSRLD: Forms = lane_shift("psrld", 0xd2, 2);
    PSRLQ: Forms = lane_shift("psrlq", 0xd3, 2);
    PSRAW: Forms = lane_shift("psraw", 0xe1, 4);
    PSRAD: Forms = lane_shift("psrad", 0xe2, 4);
    /// (d=a, a): the whole register by `imm` bytes.
    PSLLDQ: Opcode = constant_lane_shift("pslldq", 0x73, 7);
    PSRLDQ: Opcode = constant_lane_shift("psrldq", 0x73, 3);
    /// (d, a): four lanes by the numbers in `imm`; like the two after it.
    PSHUFD: Forms = permutation("pshufd", 0x66);
    PSHUFLW: Forms = permutation("pshuflw", 0xf2);
    PSHUFHW: Forms = permutation("pshufhw", 0xf3);
    /// (d=a, a, integer), or `rm`: replaces the 16-bit lane `imm`.
    PINSRW: Forms = row("pinsrw", Fixed, 0x0fc4, &[Reg(0, Xmm), Rm(2, Exactly(W32)), Imm(Byte)]).prefix(0x66).or_memory();
    /// (integer, a): the 16-bit lane `imm`, extended with zeros.
    PEXTRW: Opcode = row("pextrw", Fixed, 0x0fc5, &[Reg(0, Exactly(W32)), Rm(1, Xmm), Imm(Byte)]).prefix(0x66).latency(3);
    /// (integer, a): the top bit of each lane.
    PMOVMSKB: Opcode = row("pmovmskb", Fixed, 0x0fd7, &[Reg(0, Exactly(W32)), Rm(1, Xmm)]).prefix(0x66).latency(3);
    MOVMSKP: Opcode = row("movmskp", Packed, 0x0f50, &[Reg(0, Exactly(W32)), Rm(1, Xmm)]).latency(3);
    /// (d, a), like the two after it.
    SQRTP: Forms = row("sqrtp", Packed, 0x0f51, &[Reg(0, Xmm), Rm(1, Xmm)]).latency(18).or_vector();
    CVTDQ2PS: Forms = conversion("cvtdq2ps", 0, 0x0f5b, Xmm, Xmm).or_vector();
    CVTTPS2DQ: Forms = conversion("cvttps2dq", 0xf3, 0x0f5b, Xmm, Xmm).or_vector();

    // Integers beyond the baseline.
    /// (d, a), like the one after it.
    POPCNT: Forms = bit_count("popcnt", 0xf3, 0x0fb8);
    LZCNT: Forms = bit_count("lzcnt", 0xf3, 0x0fbd);
    /// `rm` (d, address) and `mr` (a, address) reverse the bytes that they move.
    MOVBE: Forms = Family::EMPTY
        .rm(row("movbe", FROM_16, 0x0f38f0, &[Reg(0, Sized), Mem(1)]).loads())
        .mr(row("movbe", FROM_16, 0x0f38f1, &[Mem(1), Reg(0, Sized)]).stores());
    /// (d, a, b): `!a & b`
    ANDN: Forms = three_registers("andn", 0, 0xf2).or_memory().all(SETS_FLAGS, Traits::TESTS_RESULT);
    /// (d, a): `a & (a - 1)`
    BLSR: Forms = lowest_bit("blsr", 1);
    /// (d, a): `a & -a`
    BLSI: Forms = lowest_bit("blsi", 3);
    /// (d, a, count), or `rm` (d, count, address); like the three after it.
    SHLX: Forms = counted("shlx", 0x66, 0xf7);
    SHRX: Forms = counted("shrx", 0xf2, 0xf7);
    SARX: Forms = counted("sarx", 0xf3, 0xf7);
    /// Keeps as many low bits as the low byte of the count says.
    BZHI: Forms = counted("bzhi", 0, 0xf5).all(SETS_FLAGS, Traits::TESTS_RESULT);
    /// (d, a): rotates right by `imm`.
    RORX: Forms = with_byte("rorx", FROM_32, 0xf0, Reg(0, Sized), Rm(1, Sized)).prefix(0xf2).traits(Traits::VEX).or_memory();
    /// (low, high, a rdx, b): the unsigned product.
    MULX: Forms = whole_product();

    // Vectors and floats beyond the baseline. Unless noted, each is (d=a, a, b).
    /// Each byte of `b` gives the position of a byte of `a`, or zero if its top bit is set.
    PSHUFB: Forms = later_lanes("pshufb", 0x00, 1);
    PMULLD: Forms = later_lanes("pmulld", 0x40, 10).commutes();
    PMINSB: Forms = later_lanes("pminsb", 0x38, 1).commutes();
    PMINSD: Forms = later_lanes("pminsd", 0x39, 1).commutes();
    PMINUW: Forms = later_lanes("pminuw", 0x3a, 1).commutes();
    PMINUD: Forms = later_lanes("pminud", 0x3b, 1).commutes();
    PMAXSB: Forms = later_lanes("pmaxsb", 0x3c, 1).commutes();
    PMAXSD: Forms = later_lanes("pmaxsd", 0x3d, 1).commutes();
    PMAXUW: Forms = later_lanes("pmaxuw", 0x3e, 1).commutes();
    PMAXUD: Forms = later_lanes("pmaxud", 0x3f, 1).commutes();
    PCMPEQQ: Forms = later_lanes("pcmpeqq", 0x29, 1).commutes();
    PCMPGTQ: Forms = later_lanes("pcmpgtq", 0x37, 3);
    /// The bytes of `b` from position `imm` on, and then those of `a`.
    PALIGNR: Forms = with_byte("palignr", Fixed, 0x0f, Reg(0, Xmm), Rm(2, Xmm)).or_vector();
    /// Takes from `b` the 16-bit lanes whose bits are set in `imm`.
    PBLENDW: Forms = with_byte("pblendw", Fixed, 0x0e, Reg(0, Xmm), Rm(2, Xmm)).or_vector();
    /// (d, a), like the two after it.
    PABSB: Forms = magnitudes("pabsb", 0x1c);
    PABSW: Forms = magnitudes("pabsw", 0x1d);
    PABSD: Forms = magnitudes("pabsd", 0x1e);
    /// (d=a, a, integer): replaces the lane `imm`. `PINSR` is for lanes of 32 and 64 bits.
    PINSRB: Forms = with_byte("pinsrb", Fixed, 0x20, Reg(0, Xmm), Rm(2, Exactly(W32))).or_memory();
    PINSR: Forms = with_byte("pinsr", Transfer, 0x22, Reg(0, Xmm), Rm(2, Sized)).or_memory();
    /// (integer, a): the lane `imm`. `PEXTR` is for lanes of 32 and 64 bits.
    PEXTRB: Opcode = with_byte("pextrb", Fixed, 0x14, Rm(0, Exactly(W32)), Reg(1, Xmm)).latency(3);
    PEXTR: Opcode = with_byte("pextr", Transfer, 0x16, Rm(0, Sized), Reg(1, Xmm)).latency(3);
    /// (d, a): rounds to an integer as `imm` says; like the three after it.
    ROUNDPS: Forms = rounding("roundps", 0x08).or_vector();
    ROUNDPD: Forms = rounding("roundpd", 0x09).or_vector();
    ROUNDSS: Forms = rounding("roundss", 0x0a).traits(Traits::MERGES).or_memory();
    ROUNDSD: Forms = rounding("roundsd", 0x0b).traits(Traits::MERGES).or_memory();
    /// (d, a, counts): shifts each lane by its own count; like the four after it.
    PSLLVD: Forms = lane_shifts("vpsllvd", 0x47);
    PSLLVQ: Forms = lane_shifts("vpsllvq", 0x47).all(Facts::empty(), Traits::VEX_W);
    PSRLVD: Forms = lane_shifts("vpsrlvd", 0x45);
    PSRLVQ: Forms = lane_shifts("vpsrlvq", 0x45).all(Facts::empty(), Traits::VEX_W);
    PSRAVD: Forms = lane_shifts("vpsravd", 0x46);
    // (d=a, a, b, c): `a * b + c` for 213, and `b * c + a` for 231. `N` negates the product, and `SUB` the addend.
    FMADD213S: Forms = fused("vfmadd213s", 0xa9);
    FMSUB213S: Forms = fused("vfmsub213s", 0xab);
    FNMADD213S: Forms = fused("vfnmadd213s", 0xad);
    FNMSUB213S: Forms = fused("vfnmsub213s", 0xaf);
    FMADD231S: Forms = fused("vfmadd231s", 0xb9);
    FMSUB231S: Forms = fused("vfmsub231s", 0xbb);
    FNMADD231S: Forms = fused("vfnmadd231s", 0xbd);
    FNMSUB231S: Forms = fused("vfnmsub231s", 0xbf);
    FMADD213P: Forms = fused("vfmadd213p", 0xa8);
    FMSUB213P: Forms = fused("vfmsub213p", 0xaa);
    FNMADD213P: Forms = fused("vfnmadd213p", 0xac);
    FNMSUB213P: Forms = fused("vfnmsub213p", 0xae);
    FMADD231P: Forms = fused("vfmadd231p", 0xb8);
    FMSUB231P: Forms = fused("vfmsub231p", 0xba);
    FNMADD231P: Forms = fused("vfnmadd231p", 0xbc);
    FNMSUB231P: Forms = fused("vfnmsub231p", 0xbe);

    // The x87 stack, which allocation does not see. Each row is (address), or has no operands.
    FLD32: Opcode = x87_load("flds", 0xd9, 0);
    FLD64: Opcode = x87_load("fldl", 0xdd, 0);
    FLD80: Opcode = x87_load("fldt", 0xdb, 5);
    FILD32: Opcode = x87_load("fildl", 0xdb, 0);
    FILD64: Opcode = x87_load("fildll", 0xdf, 5);
    FSTP32: Opcode = x87_store("fstps", 0xd9, 3);
    FSTP64: Opcode = x87_store("fstpl", 0xdd, 3);
    FSTP80: Opcode = x87_store("fstpt", 0xdb, 7);
    FISTP32: Opcode = x87_store("fistpl", 0xdb, 3);
    FISTP64: Opcode = x87_store("fistpll", 0xdf, 7);
    FLDCW: Opcode = x87_load("fldcw", 0xd9, 5);
    FNSTCW: Opcode = x87_store("fnstcw", 0xd9, 7);
    FLDZ: Opcode = x87("fldz", 0xd9ee, &[]);
    FLD1: Opcode = x87("fld1", 0xd9e8, &[]);
    FCHS: Opcode = x87("fchs", 0xd9e0, &[]);
    FABS: Opcode = x87("fabs", 0xd9e1, &[]);
    FSQRT: Opcode = x87("fsqrt", 0xd9fa, &[]);
    /// Drops the top.
    FPOP: Opcode = x87("fstp", 0xddd8, &[Named("st(0)")]);
    /// Pops `b` and then `a`, and pushes `a + b`; like the three after it. AT&T syntax reverses two of the names.
    FADDP: Opcode = x87("faddp", 0xdec1, INTO_SECOND);
    FMULP: Opcode = x87("fmulp", 0xdec9, INTO_SECOND);
    FSUBP: Opcode = x87("fsubrp", 0xdee9, INTO_SECOND);
    FDIVP: Opcode = x87("fdivrp", 0xdef9, INTO_SECOND);
    /// Compares the top with the value under it as `UCOMIS` does, and pops the top.
    FUCOMIP: Opcode = x87("fucomip", 0xdfe9, &[Named("st"), Named("st(1)")]).facts(SETS_FLAGS);

    // The parts of sequences whose bytes matter.
    /// Pads a thread-local access to the size that the linker rewrites.
    PAD_OPERAND_SIZE: Opcode = bare(".byte\t0x66", 0x66);
    PAD_REX: Opcode = bare(".byte\t0x48", 0x48).traits(Traits::ONLY_64);
    /// Pushes the address of the next instruction. Processors do not count it as a call.
    PUSH_NEXT: Opcode = row("call", Sizing::Word, 0xe8, &[Imm(Immediate::Next)]);
    /// (d): adds the distance to the GOT from `imm` bytes before this instruction.
    ADD_GOT: Opcode = row("add", FROM_32, 0x81, &[Rm(0, Sized), Imm(Immediate::Got)])
        .facts(SETS_FLAGS)
        .traits(Traits::ONLY_32);

    // Only inline assembly has these, so they need no VEX forms.
    NOP: Opcode = bare("nop", 0x90);
    PAUSE: Opcode = bare("pause", 0x90).prefix(0xf3);
    LFENCE: Opcode = bare("lfence", 0x0faee8);
    SFENCE: Opcode = bare("sfence", 0x0faef8);
    CPUID: Opcode = bare("cpuid", 0x0fa2);
    RDTSC: Opcode = bare("rdtsc", 0x0f31);
    RDTSCP: Opcode = bare("rdtscp", 0x0f01f9);
    XGETBV: Opcode = bare("xgetbv", 0x0f01d0);
    SYSCALL: Opcode = bare("syscall", 0x0f05);
    INT: Opcode = row("int", Fixed, 0xcd, &[Imm(Byte)]);
    CLC: Opcode = bare("clc", 0xf8);
    STC: Opcode = bare("stc", 0xf9);
    CLD: Opcode = bare("cld", 0xfc);
    STD: Opcode = bare("std", 0xfd);
    PUSHF: Opcode = row("pushf", Sizing::Word, 0x9c, &[]);
    POPF: Opcode = row("popf", Sizing::Word, 0x9d, &[]);
    CLFLUSH: Opcode = on_memory("clflush", 0x0fae, 7);
    LDMXCSR: Opcode = on_memory("ldmxcsr", 0x0fae, 2);
    STMXCSR: Opcode = on_memory("stmxcsr", 0x0fae, 3);
    MOVDQA: Forms = integer_moves("movdqa", 0x66);
    MOVDQU: Forms = integer_moves("movdqu", 0xf3);
    MASKMOVDQU: Opcode = row("maskmovdqu", Fixed, 0x0ff7, &[Reg(0, Xmm), Rm(1, Xmm)]).prefix(0x66);
    PMADDWD: Forms = lanes("pmaddwd", 0xf5, 5);
    PAVGB: Forms = lanes("pavgb", 0xe0, 1);
    PAVGW: Forms = lanes("pavgw", 0xe3, 1);
    PSADBW: Forms = lanes("psadbw", 0xf6, 3);
    PMADDUBSW: Forms = later_lanes("pmaddubsw", 0x04, 5);
    PACKUSDW: Forms = later_lanes("packusdw", 0x2b, 1);
    BEXTR: Forms = counted("bextr", 0, 0xf7);
    PDEP: Forms = three_registers("pdep", 0xf2, 0xf5).or_memory();
    PEXT: Forms = three_registers("pext", 0xf3, 0xf5).or_memory();
    RCPPS: Forms = conversion("rcpps", 0, 0x0f53, Xmm, Xmm).or_vector();
    RCPSS: Forms = conversion("rcpss", 0xf3, 0x0f53, Xmm, Xmm).or_memory();
    RSQRTPS: Forms = conversion("rsqrtps", 0, 0x0f52, Xmm, Xmm).or_vector();
    RSQRTSS: Forms = conversion("rsqrtss", 0xf3, 0x0f52, Xmm, Xmm).or_memory();
    CVTPS2DQ: Forms = conversion("cvtps2dq", 0x66, 0x0f5b, Xmm, Xmm).or_vector();
    CVTPD2DQ: Forms = conversion("cvtpd2dq", 0xf2, 0x0fe6, Xmm, Xmm).or_vector();
    CVTTPD2DQ: Forms = conversion("cvttpd2dq", 0x66, 0x0fe6, Xmm, Xmm).or_vector();
    CVTPD2PS: Forms = conversion("cvtpd2ps", 0x66, 0x0f5a, Xmm, Xmm).or_vector();
    CVTSS2SI: Forms = conversion("cvtss2si", 0xf3, 0x0f2d, Sized, Xmm).or_memory();
    CVTSD2SI: Forms = conversion("cvtsd2si", 0xf2, 0x0f2d, Sized, Xmm).or_memory();

    // The rows that expansion replaces.
    /// (d~a, a, b), or `ri` (d~a, a): a sum of 32 or 64 bits. Only `ri` leaves live flags alone.
    SUM: Forms = pseudo(&[Rm(2, Sized)]).facts(SETS_FLAGS).or_memory().commutes().ri(pseudo(&[]));
    /// (d): any `imm`, at 32 or 64 bits. It leaves live flags alone.
    CONSTANT: Opcode = pseudo(&[]);
    /// (d): zero in every lane.
    FLOAT_ZERO: Opcode = pseudo(&[]);
    /// (d): the condition, as zero or one in the whole register.
    CONDITION: Opcode = pseudo(&[]).facts(USES_FLAGS).latency(2);
    /// (d=a, a, b): takes `b` if the condition holds, by a branch. For registers of either class.
    MOVE_IF: Opcode = pseudo(&[]).facts(USES_FLAGS).latency(2);
    /// (quotient rax, !remainder rdx, dividend rax, divisor), at 32 or 64 bits.
    DIVIDE_UNSIGNED: Forms = whole_division();
    DIVIDE_SIGNED: Forms = whole_division();
    /// (!d, size): takes that many bytes of the stack, aligned to `imm`, and probes them if the frame is probed.
    ALLOCATE: Opcode = pseudo(&[]).facts(FENCES.union(SETS_FLAGS));
    /// (d): all ones in every lane.
    ALL_ONES: Opcode = pseudo(&[]);
    /// (d): the address of the GOT, on i686.
    GOT_BASE: Opcode = pseudo(&[]).facts(FENCES.union(SETS_FLAGS));
    /// (d rax), and on i686 (d rax, GOT ebx): calls the symbol `imm` to find the thread-local anchor, or with
    /// `Reference::TlsModule` its module's block.
    TLS_CALL: Opcode = pseudo(&[]).facts(CALLS);
    /// `FUCOMIP`, and then drops the other value too.
    X87_COMPARE: Opcode = pseudo(&[]).facts(Facts::EFFECT.union(SETS_FLAGS));
    /// Saves the x87 control word in the four bytes at the anchor, and makes conversions round towards zero.
    X87_TRUNCATE: Opcode = pseudo(&[]).facts(FENCES);
}

/// The first row of each entry, and then the number of rows.
const STARTS: [usize; ENTRIES.len() + 1] = {
    let (mut starts, mut entry) = ([0; ENTRIES.len() + 1], 0);
    while entry < ENTRIES.len() {
        starts[entry + 1] = starts[entry] + ENTRIES[entry].1.count(5);
        entry += 1;
    }
    starts
};

const COUNT: usize = STARTS[ENTRIES.len()];

const fn forms(entry: usize) -> Forms {
    let (family, first) = (&ENTRIES[entry].1, STARTS[entry]);
    Forms {
        rr: family.opcode(first, Form::Rr),
        ri: family.opcode(first, Form::Ri),
        rm: family.opcode(first, Form::Rm),
        mr: family.opcode(first, Form::Mr),
        mi: family.opcode(first, Form::Mi),
    }
}

const FLATTENED: ([Row; COUNT], [InstFacts; COUNT]) = {
    let (mut rows, mut facts) = ([pseudo(&[]); COUNT], [InstFacts::new("", Facts::empty(), 0); COUNT]);
    let (mut place, mut next) = (0, 0);
    while next < COUNT {
        let (entry, form) = (place / 5, place % 5);
        let (names, family) = &ENTRIES[entry];
        if let Some(row) = family.0[form] {
            rows[next] = row;
            facts[next] = InstFacts::new(names[form], row.facts, row.latency);
            let mut nth = 0;
            while nth < row.memory_forms.len() {
                if let Some((operand, form)) = row.memory_forms[nth] {
                    let opcode = family.opcode(STARTS[entry], form);
                    facts[next].memory_forms[nth] = Some(MemoryForm { operand, opcode, least_bytes: row.memory_bytes });
                }
                nth += 1;
            }
            next += 1;
        }
        place += 1;
    }
    (rows, facts)
};

/// For each row that selection uses, the opcode of its VEX form; and the number of all rows. The VEX forms come last.
const VEX_FORMS: ([Opcode; STARTS[Entry::NOP as usize]], usize) = {
    let (mut vex_forms, mut count, mut at) = ([Forms::ABSENT; STARTS[Entry::NOP as usize]], COUNT, 0);
    while at < vex_forms.len() {
        if FLATTENED.0[at].with_vex().is_some() {
            vex_forms[at] = Opcode::of_row(count);
            count += 1;
        }
        at += 1;
    }
    (vex_forms, count)
};

const WITH_VEX: ([Row; VEX_FORMS.1], [InstFacts; VEX_FORMS.1]) = {
    let (mut rows, mut facts) = ([FLATTENED.0[0]; VEX_FORMS.1], [FLATTENED.1[0]; VEX_FORMS.1]);
    let (written, vex_forms) = (&FLATTENED, &VEX_FORMS.0);
    let (mut at, mut next) = (0, COUNT);
    while at < COUNT {
        (rows[at], facts[at]) = (written.0[at], written.1[at]);
        if at < vex_forms.len()
            && let Some(vex) = rows[at].with_vex()
        {
            (rows[next], facts[next]) = (vex, facts[at]);
            next += 1;
        }
        at += 1;
    }
    (rows, facts)
};

pub static ROWS: [Row; VEX_FORMS.1] = WITH_VEX.0;
pub static FACTS: [InstFacts; VEX_FORMS.1] = WITH_VEX.1;

/// The opcode that does the same with a VEX prefix, or [`Forms::ABSENT`].
#[inline]
pub fn vex_form(opcode: Opcode) -> Opcode {
    opcode.row().and_then(|row| VEX_FORMS.0.get(row).copied()).unwrap_or(Forms::ABSENT)
}

/// The row of an opcode that is not generic.
#[inline]
pub fn row_of(opcode: Opcode) -> &'static Row {
    &ROWS[usize::from(opcode.0 - Opcode::FIRST_ROW)]
}
