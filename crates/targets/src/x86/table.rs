//! The instruction table. An entry is one row, named by its opcode, or the [`Forms`] of one operation.
//!
//! The comments give the operands of the register form, results first. `d=a` is a result tied to `a`, and `d~a` one
//! that prefers it; a register's name is an operand fixed there, and `!` marks an early result. A form with an
//! immediate lacks the last input. A form with memory lacks the operands that memory stands for, and ends with the
//! registers of the address: `ADD.rm` is (d=a, a, address), `ADD.mr` is (b, address), and `ADD.mi` is (address).

use super::families::*;
use super::modifiers::Width::{W8, W16, W32};
use super::row::Arg::{Imm, Low, Mem, Reg, Rm, Target};
use super::row::Immediate::{Byte, Full, Half, Short};
use super::row::Kind::{Exactly, Sized, Word, Xmm};
use super::row::Sizing::{self, Fixed, Packed, Scalar, Transfer};
use super::row::{Family, Form, Forms, Row, Traits, bare, pseudo, row};
use chordal_mach::{Facts, InstFacts, MemoryTwin, Opcode};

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
    CQO: Opcode = bare("cqto", 0x99).traits(Traits::REX_W.union(Traits::ONLY_64));
    /// (rax, rax): extends the sign of eax.
    CDQE: Opcode = bare("cltq", 0x98).traits(Traits::REX_W.union(Traits::ONLY_64));

    /// (d=a, a, count rcx), like the four after it.
    ROL: Forms = shift("rol", 0);
    ROR: Forms = shift("ror", 1);
    SHL: Forms = shift("shl", 4);
    SHR: Forms = shift("shr", 5);
    SAR: Forms = shift("sar", 7);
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
    /// (d, a): `rep bsf`, which older processors run as `bsf`. Neither the flags nor the result for zero are defined.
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
    MFENCE: Opcode = bare("mfence", 0x0faef0).facts(FENCES);
    /// (address), like the three after it.
    PREFETCHNTA: Opcode = on_memory("prefetchnta", 0x0f18, 0).facts(Facts::EFFECT);
    PREFETCHT0: Opcode = on_memory("prefetcht0", 0x0f18, 1).facts(Facts::EFFECT);
    PREFETCHT1: Opcode = on_memory("prefetcht1", 0x0f18, 2).facts(Facts::EFFECT);
    PREFETCHT2: Opcode = on_memory("prefetcht2", 0x0f18, 3).facts(Facts::EFFECT);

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

    /// `rm` (d, address) and `mr` (a, address) move one float. `rr` replaces only the low lane of its result.
    MOVS: Forms = float_moves("movs", Scalar, 0x0f10);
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

    /// (d~a, a, b), or `ri` (d~a, a): a sum of 32 or 64 bits that leaves live flags alone.
    SUM: Forms = pseudo(&[Rm(2, Sized)]).facts(Facts::COMMUTES).family().ri(pseudo(&[]));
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
            let mut twin = 0;
            while twin < row.twins.len() {
                if let Some((operand, form)) = row.twins[twin] {
                    let opcode = family.opcode(STARTS[entry], form);
                    facts[next].twins[twin] = Some(MemoryTwin { operand, opcode, least_bytes: row.twin_bytes });
                }
                twin += 1;
            }
            next += 1;
        }
        place += 1;
    }
    (rows, facts)
};

pub static ROWS: [Row; COUNT] = FLATTENED.0;
pub static FACTS: [InstFacts; COUNT] = FLATTENED.1;

/// The row of an opcode that is not generic.
#[inline]
pub fn row_of(opcode: Opcode) -> &'static Row {
    &ROWS[usize::from(opcode.0 - Opcode::FIRST_ROW)]
}
