//! The instruction table of RV64GC. A row's arguments give its text and its bits, and its operands are their
//! registers in the same order. A row's [`Short`] names the compressed forms that the encoder tries first.

use super::compress::Short;
use super::row::Arg::{
    self, AtomicAddress, Callee, FenceSets, FloatTwice, Immediate, Label, LoadAddress, Rounding, Shift, StoreAddress,
    Upper,
};
use super::row::{Field, PSEUDO, Row, row};
use chordal_mach::{Class, Facts, InstFacts, Opcode};

macro_rules! table {
    ($($(#[$doc:meta])* $name:ident = $row:expr;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($name),* }
        const COUNT: usize = [$(Index::$name),*].len();
        pub static ROWS: [Row; COUNT] = [$($row),*];
        pub(super) static FACTS: [InstFacts; COUNT] =
            [$(InstFacts::new(stringify!($name), $row.facts, $row.latency)),*];
        $($(#[$doc])* pub const $name: Opcode = Opcode::of_row(Index::$name as usize);)*
    };
}

/// The row of an opcode that is not generic.
#[inline]
pub fn row_of(opcode: Opcode) -> &'static Row {
    &ROWS[usize::from(opcode.0 - Opcode::FIRST_ROW)]
}

/// The branch that is taken exactly when `branch` is not.
pub fn negated(branch: Opcode) -> Opcode {
    Opcode(BEQ.0 + ((branch.0 - BEQ.0) ^ 1))
}

const RD: Arg = Arg::Reg(Class::Int, Field::Rd);
const RS1: Arg = Arg::Reg(Class::Int, Field::Rs1);
const RS2: Arg = Arg::Reg(Class::Int, Field::Rs2);
const FD: Arg = Arg::Reg(Class::Float, Field::Rd);
const FS1: Arg = Arg::Reg(Class::Float, Field::Rs1);
const FS2: Arg = Arg::Reg(Class::Float, Field::Rs2);

const UNARY: &[Arg] = &[RD, RS1];
const BINARY: &[Arg] = &[RD, RS1, RS2];
const IMMEDIATE: &[Arg] = &[RD, RS1, Immediate];
const SHIFT: &[Arg] = &[RD, RS1, Shift(6)];
const SHIFT_WORD: &[Arg] = &[RD, RS1, Shift(5)];
const ATOMIC: &[Arg] = &[RD, RS2, AtomicAddress];
const FLOAT_ROUNDED: &[Arg] = &[FD, FS1, FS2, Rounding];
const FUSED: &[Arg] = &[FD, FS1, FS2, Arg::Reg(Class::Float, Field::Rs3), Rounding];

// Latencies, in the middle of what in-order and out-of-order cores take.
const LOAD: u8 = 3;
const MULTIPLY: u8 = 3;
const FLOAT: u8 = 4;
const DIVIDE: u8 = 20;

const ORDERS: Facts = Facts::EFFECT.union(Facts::LOADS).union(Facts::STORES);
const CALLS: Facts = ORDERS.union(Facts::CALL);
const LEAVES: Facts = Facts::BARRIER.union(Facts::LEAVES);

const fn load(mnemonic: &'static str, bits: u32, args: &'static [Arg]) -> Row {
    row(mnemonic, bits, args).facts(Facts::LOADS).latency(LOAD)
}

const fn store(mnemonic: &'static str, bits: u32, args: &'static [Arg]) -> Row {
    row(mnemonic, bits, args).facts(Facts::STORES)
}

table! {
    ADD = row("add", 0x0000_0033, BINARY).commutes().short(Short::Add);
    SUB = row("sub", 0x4000_0033, BINARY).short(Short::Pair(0x8c01));
    AND = row("and", 0x0000_7033, BINARY).commutes().short(Short::Pair(0x8c61));
    OR = row("or", 0x0000_6033, BINARY).commutes().short(Short::Pair(0x8c41));
    XOR = row("xor", 0x0000_4033, BINARY).commutes().short(Short::Pair(0x8c21));
    SLL = row("sll", 0x0000_1033, BINARY);
    SRL = row("srl", 0x0000_5033, BINARY);
    SRA = row("sra", 0x4000_5033, BINARY);
    SLT = row("slt", 0x0000_2033, BINARY);
    SLTU = row("sltu", 0x0000_3033, BINARY);
    /// Like every row that ends in W, it reads the low 32 bits and extends the sign of its result.
    ADDW = row("addw", 0x0000_003b, BINARY).commutes().short(Short::Pair(0x9c21));
    SUBW = row("subw", 0x4000_003b, BINARY).short(Short::Pair(0x9c01));
    SLLW = row("sllw", 0x0000_103b, BINARY);
    SRLW = row("srlw", 0x0000_503b, BINARY);
    SRAW = row("sraw", 0x4000_503b, BINARY);
    MUL = row("mul", 0x0200_0033, BINARY).commutes().latency(MULTIPLY);
    MULH = row("mulh", 0x0200_1033, BINARY).commutes().latency(MULTIPLY);
    MULHU = row("mulhu", 0x0200_3033, BINARY).commutes().latency(MULTIPLY);
    MULW = row("mulw", 0x0200_003b, BINARY).commutes().latency(MULTIPLY);
    DIV = row("div", 0x0200_4033, BINARY).latency(DIVIDE);
    DIVU = row("divu", 0x0200_5033, BINARY).latency(DIVIDE);
    REM = row("rem", 0x0200_6033, BINARY).latency(DIVIDE);
    REMU = row("remu", 0x0200_7033, BINARY).latency(DIVIDE);
    DIVW = row("divw", 0x0200_403b, BINARY).latency(DIVIDE);
    DIVUW = row("divuw", 0x0200_503b, BINARY).latency(DIVIDE);
    REMW = row("remw", 0x0200_603b, BINARY).latency(DIVIDE);
    REMUW = row("remuw", 0x0200_703b, BINARY).latency(DIVIDE);

    ADDI = row("addi", 0x0000_0013, IMMEDIATE).short(Short::AddImmediate);
    ADDIW = row("addiw", 0x0000_001b, IMMEDIATE).short(Short::AddWord);
    ANDI = row("andi", 0x0000_7013, IMMEDIATE).short(Short::AndImmediate);
    ORI = row("ori", 0x0000_6013, IMMEDIATE);
    XORI = row("xori", 0x0000_4013, IMMEDIATE);
    SLTI = row("slti", 0x0000_2013, IMMEDIATE);
    SLTIU = row("sltiu", 0x0000_3013, IMMEDIATE);
    SLLI = row("slli", 0x0000_1013, SHIFT).short(Short::ShiftLeft);
    SRLI = row("srli", 0x0000_5013, SHIFT).short(Short::ShiftRight(0x8001));
    SRAI = row("srai", 0x4000_5013, SHIFT).short(Short::ShiftRight(0x8401));
    SLLIW = row("slliw", 0x0000_101b, SHIFT_WORD);
    SRLIW = row("srliw", 0x0000_501b, SHIFT_WORD);
    SRAIW = row("sraiw", 0x4000_501b, SHIFT_WORD);
    LUI = row("lui", 0x0000_0037, &[RD, Upper]).short(Short::Upper);
    AUIPC = row("auipc", 0x0000_0017, &[RD, Upper]);
    LI = row("li", 0x0000_0013, &[RD, Immediate]).short(Short::AddImmediate);
    MV = row("mv", 0x0000_0013, UNARY).short(Short::AddImmediate);
    SEXT_W = row("sext.w", 0x0000_001b, UNARY).short(Short::AddWord);
    SEQZ = row("seqz", 0x0010_3013, UNARY);
    SNEZ = row("snez", 0x0000_3033, &[RD, RS2]);
    NOP = row("nop", 0x0000_0013, &[]).short(Short::Exactly(0x0001));

    /// (d, base). A load or store whose anchor is in the frame or is data has no base: expansion supplies it.
    LB = load("lb", 0x0000_0003, &[RD, LoadAddress]);
    LBU = load("lbu", 0x0000_4003, &[RD, LoadAddress]);
    LH = load("lh", 0x0000_1003, &[RD, LoadAddress]);
    LHU = load("lhu", 0x0000_5003, &[RD, LoadAddress]);
    LW = load("lw", 0x0000_2003, &[RD, LoadAddress]).short(Short::Memory(0x4000, 4));
    LWU = load("lwu", 0x0000_6003, &[RD, LoadAddress]);
    LD = load("ld", 0x0000_3003, &[RD, LoadAddress]).short(Short::Memory(0x6000, 8));
    FLW = load("flw", 0x0000_2007, &[FD, LoadAddress]);
    FLD = load("fld", 0x0000_3007, &[FD, LoadAddress]).short(Short::Memory(0x2000, 8));
    /// (value, base)
    SB = store("sb", 0x0000_0023, &[RS2, StoreAddress]);
    SH = store("sh", 0x0000_1023, &[RS2, StoreAddress]);
    SW = store("sw", 0x0000_2023, &[RS2, StoreAddress]).short(Short::Memory(0xc000, 4));
    SD = store("sd", 0x0000_3023, &[RS2, StoreAddress]).short(Short::Memory(0xe000, 8));
    FSW = store("fsw", 0x0000_2027, &[FS2, StoreAddress]);
    FSD = store("fsd", 0x0000_3027, &[FS2, StoreAddress]).short(Short::Memory(0xa000, 8));

    FENCE = row("fence", 0x0000_000f, &[FenceSets]).facts(ORDERS);
    FENCE_TSO = row("fence.tso", 0x8330_000f, &[]).facts(ORDERS);
    LR_W = row("lr.w", 0x1000_202f, &[RD, AtomicAddress]).facts(ORDERS);
    LR_D = row("lr.d", 0x1000_302f, &[RD, AtomicAddress]).facts(ORDERS);
    SC_W = row("sc.w", 0x1800_202f, ATOMIC).facts(ORDERS);
    SC_D = row("sc.d", 0x1800_302f, ATOMIC).facts(ORDERS);
    AMOSWAP_W = row("amoswap.w", 0x0800_202f, ATOMIC).facts(ORDERS);
    AMOSWAP_D = row("amoswap.d", 0x0800_302f, ATOMIC).facts(ORDERS);
    AMOADD_W = row("amoadd.w", 0x0000_202f, ATOMIC).facts(ORDERS);
    AMOADD_D = row("amoadd.d", 0x0000_302f, ATOMIC).facts(ORDERS);
    AMOAND_W = row("amoand.w", 0x6000_202f, ATOMIC).facts(ORDERS);
    AMOAND_D = row("amoand.d", 0x6000_302f, ATOMIC).facts(ORDERS);
    AMOOR_W = row("amoor.w", 0x4000_202f, ATOMIC).facts(ORDERS);
    AMOOR_D = row("amoor.d", 0x4000_302f, ATOMIC).facts(ORDERS);
    AMOXOR_W = row("amoxor.w", 0x2000_202f, ATOMIC).facts(ORDERS);
    AMOXOR_D = row("amoxor.d", 0x2000_302f, ATOMIC).facts(ORDERS);
    AMOMIN_W = row("amomin.w", 0x8000_202f, ATOMIC).facts(ORDERS);
    AMOMIN_D = row("amomin.d", 0x8000_302f, ATOMIC).facts(ORDERS);
    AMOMAX_W = row("amomax.w", 0xa000_202f, ATOMIC).facts(ORDERS);
    AMOMAX_D = row("amomax.d", 0xa000_302f, ATOMIC).facts(ORDERS);
    AMOMINU_W = row("amominu.w", 0xc000_202f, ATOMIC).facts(ORDERS);
    AMOMINU_D = row("amominu.d", 0xc000_302f, ATOMIC).facts(ORDERS);
    AMOMAXU_W = row("amomaxu.w", 0xe000_202f, ATOMIC).facts(ORDERS);
    AMOMAXU_D = row("amomaxu.d", 0xe000_302f, ATOMIC).facts(ORDERS);

    FADD_S = row("fadd.s", 0x0000_0053, FLOAT_ROUNDED).commutes().latency(FLOAT);
    FSUB_S = row("fsub.s", 0x0800_0053, FLOAT_ROUNDED).latency(FLOAT);
    FMUL_S = row("fmul.s", 0x1000_0053, FLOAT_ROUNDED).commutes().latency(FLOAT);
    FDIV_S = row("fdiv.s", 0x1800_0053, FLOAT_ROUNDED).latency(DIVIDE);
    FSQRT_S = row("fsqrt.s", 0x5800_0053, &[FD, FS1, Rounding]).latency(DIVIDE);
    FMADD_S = row("fmadd.s", 0x0000_0043, FUSED).latency(FLOAT);
    FMSUB_S = row("fmsub.s", 0x0000_0047, FUSED).latency(FLOAT);
    FNMSUB_S = row("fnmsub.s", 0x0000_004b, FUSED).latency(FLOAT);
    FNMADD_S = row("fnmadd.s", 0x0000_004f, FUSED).latency(FLOAT);
    FMIN_S = row("fmin.s", 0x2800_0053, &[FD, FS1, FS2]).commutes().latency(FLOAT);
    FMAX_S = row("fmax.s", 0x2800_1053, &[FD, FS1, FS2]).commutes().latency(FLOAT);
    FSGNJ_S = row("fsgnj.s", 0x2000_0053, &[FD, FS1, FS2]);
    FNEG_S = row("fneg.s", 0x2000_1053, &[FD, FloatTwice]);
    FABS_S = row("fabs.s", 0x2000_2053, &[FD, FloatTwice]);
    FEQ_S = row("feq.s", 0xa000_2053, &[RD, FS1, FS2]).latency(FLOAT);
    FLT_S = row("flt.s", 0xa000_1053, &[RD, FS1, FS2]).latency(FLOAT);
    FLE_S = row("fle.s", 0xa000_0053, &[RD, FS1, FS2]).latency(FLOAT);
    FCVT_W_S = row("fcvt.w.s", 0xc000_0053, &[RD, FS1, Rounding]).latency(FLOAT);
    FCVT_WU_S = row("fcvt.wu.s", 0xc010_0053, &[RD, FS1, Rounding]).latency(FLOAT);
    FCVT_L_S = row("fcvt.l.s", 0xc020_0053, &[RD, FS1, Rounding]).latency(FLOAT);
    FCVT_LU_S = row("fcvt.lu.s", 0xc030_0053, &[RD, FS1, Rounding]).latency(FLOAT);
    FCVT_S_W = row("fcvt.s.w", 0xd000_0053, &[FD, RS1, Rounding]).latency(FLOAT);
    FCVT_S_WU = row("fcvt.s.wu", 0xd010_0053, &[FD, RS1, Rounding]).latency(FLOAT);
    FCVT_S_L = row("fcvt.s.l", 0xd020_0053, &[FD, RS1, Rounding]).latency(FLOAT);
    FCVT_S_LU = row("fcvt.s.lu", 0xd030_0053, &[FD, RS1, Rounding]).latency(FLOAT);
    FCVT_S_D = row("fcvt.s.d", 0x4010_0053, &[FD, FS1, Rounding]).latency(FLOAT);
    FMV_X_W = row("fmv.x.w", 0xe000_0053, &[RD, FS1]);
    FMV_W_X = row("fmv.w.x", 0xf000_0053, &[FD, RS1]);

    FADD_D = row("fadd.d", 0x0200_0053, FLOAT_ROUNDED).commutes().latency(FLOAT);
    FSUB_D = row("fsub.d", 0x0a00_0053, FLOAT_ROUNDED).latency(FLOAT);
    FMUL_D = row("fmul.d", 0x1200_0053, FLOAT_ROUNDED).commutes().latency(FLOAT);
    FDIV_D = row("fdiv.d", 0x1a00_0053, FLOAT_ROUNDED).latency(DIVIDE);
    FSQRT_D = row("fsqrt.d", 0x5a00_0053, &[FD, FS1, Rounding]).latency(DIVIDE);
    FMADD_D = row("fmadd.d", 0x0200_0043, FUSED).latency(FLOAT);
    FMSUB_D = row("fmsub.d", 0x0200_0047, FUSED).latency(FLOAT);
    FNMSUB_D = row("fnmsub.d", 0x0200_004b, FUSED).latency(FLOAT);
    FNMADD_D = row("fnmadd.d", 0x0200_004f, FUSED).latency(FLOAT);
    FMIN_D = row("fmin.d", 0x2a00_0053, &[FD, FS1, FS2]).commutes().latency(FLOAT);
    FMAX_D = row("fmax.d", 0x2a00_1053, &[FD, FS1, FS2]).commutes().latency(FLOAT);
    FSGNJ_D = row("fsgnj.d", 0x2200_0053, &[FD, FS1, FS2]);
    FMV_D = row("fmv.d", 0x2200_0053, &[FD, FloatTwice]);
    FNEG_D = row("fneg.d", 0x2200_1053, &[FD, FloatTwice]);
    FABS_D = row("fabs.d", 0x2200_2053, &[FD, FloatTwice]);
    FEQ_D = row("feq.d", 0xa200_2053, &[RD, FS1, FS2]).latency(FLOAT);
    FLT_D = row("flt.d", 0xa200_1053, &[RD, FS1, FS2]).latency(FLOAT);
    FLE_D = row("fle.d", 0xa200_0053, &[RD, FS1, FS2]).latency(FLOAT);
    FCVT_W_D = row("fcvt.w.d", 0xc200_0053, &[RD, FS1, Rounding]).latency(FLOAT);
    FCVT_WU_D = row("fcvt.wu.d", 0xc210_0053, &[RD, FS1, Rounding]).latency(FLOAT);
    FCVT_L_D = row("fcvt.l.d", 0xc220_0053, &[RD, FS1, Rounding]).latency(FLOAT);
    FCVT_LU_D = row("fcvt.lu.d", 0xc230_0053, &[RD, FS1, Rounding]).latency(FLOAT);
    FCVT_D_W = row("fcvt.d.w", 0xd200_0053, &[FD, RS1]).latency(FLOAT);
    FCVT_D_WU = row("fcvt.d.wu", 0xd210_0053, &[FD, RS1]).latency(FLOAT);
    FCVT_D_L = row("fcvt.d.l", 0xd220_0053, &[FD, RS1, Rounding]).latency(FLOAT);
    FCVT_D_LU = row("fcvt.d.lu", 0xd230_0053, &[FD, RS1, Rounding]).latency(FLOAT);
    FCVT_D_S = row("fcvt.d.s", 0x4200_0053, &[FD, FS1]).latency(FLOAT);
    FMV_X_D = row("fmv.x.d", 0xe200_0053, &[RD, FS1]);
    FMV_D_X = row("fmv.d.x", 0xf200_0053, &[FD, RS1]);

    /// (a, b). Each branch stands beside its negation.
    BEQ = row("beq", 0x0000_0063, &[RS1, RS2, Label]).facts(Facts::BRANCH).short(Short::Branch(0xc001));
    BNE = row("bne", 0x0000_1063, &[RS1, RS2, Label]).facts(Facts::BRANCH).short(Short::Branch(0xe001));
    BLT = row("blt", 0x0000_4063, &[RS1, RS2, Label]).facts(Facts::BRANCH);
    BGE = row("bge", 0x0000_5063, &[RS1, RS2, Label]).facts(Facts::BRANCH);
    BLTU = row("bltu", 0x0000_6063, &[RS1, RS2, Label]).facts(Facts::BRANCH);
    BGEU = row("bgeu", 0x0000_7063, &[RS1, RS2, Label]).facts(Facts::BRANCH);
    J = row("j", 0x0000_006f, &[Label]).facts(Facts::BARRIER).short(Short::Branch(0xa001));
    JR = row("jr", 0x0000_0067, &[RS1]).facts(Facts::BARRIER).short(Short::Jump(0x8002));
    /// (results..)
    RET = row("ret", 0x0000_8067, &[]).facts(LEAVES).short(Short::Exactly(0x8082));
    /// (results.., arguments..)
    CALL = row("call", 0x0000_00e7, &[Callee(1)]).facts(CALLS);
    /// (results.., arguments.., callee); in the final stream, only the callee.
    JALR = row("jalr", 0x0000_00e7, &[RS1]).facts(CALLS).short(Short::Jump(0x9002));
    /// (arguments..)
    TAIL = row("tail", 0x0000_0067, &[Callee(6)]).facts(LEAVES);
    /// (d): the rounding mode, and (a): sets it.
    FRRM = row("frrm", 0x0020_2073, &[RD]).facts(ORDERS);
    FSRM = row("fsrm", 0x0020_1073, &[RS1]).facts(ORDERS);
    /// (d), like the one after it.
    RDCYCLE = row("rdcycle", 0xc000_2073, &[RD]).facts(ORDERS);
    RDTIME = row("rdtime", 0xc010_2073, &[RD]).facts(ORDERS);
    ECALL = row("ecall", 0x0000_0073, &[]).facts(ORDERS);
    EBREAK = row("ebreak", 0x0010_0073, &[]).facts(ORDERS).short(Short::Exactly(0x9002));
    UNIMP = row("unimp", 0xc000_1073, &[]).facts(Facts::BARRIER).short(Short::Exactly(0x0000));

    /// (d): any `imm`. A float gets those bits by the move whose opcode is `aux`.
    CONSTANT = PSEUDO;
    /// (d): the address of the anchor, or what the [`Reference`](super::row::Reference) in `aux` makes of it.
    ADDRESS = PSEUDO;
    /// (d, a, b, if taken, if not), of either class: chooses as the branch whose opcode is `aux` would.
    SELECT = PSEUDO.latency(2);
    /// (d, a, b, if taken): the same, with `imm` as the other choice.
    SELECT_CONSTANT = PSEUDO.latency(2);
    /// (old!, address, expected, new) of `imm` bytes, with the [`Order`](super::row::Order) in `aux`.
    /// It is one instruction until after allocation, because a spill inside its loop could make it fail for ever.
    COMPARE_EXCHANGE = PSEUDO.facts(ORDERS);
    /// (bytes): moves the stack pointer down.
    ALLOCATE = PSEUDO.facts(ORDERS);
    /// (arguments.., callee)
    TAIL_INDIRECT = PSEUDO.facts(LEAVES);
}
