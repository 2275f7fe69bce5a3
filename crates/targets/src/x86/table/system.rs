//! The rows that ask the processor something, or change its state or that of its caches.

use super::*;

table! {
    general::END;

    MFENCE: Opcode = bare("mfence", 0x0faef0).facts(FENCES);
    LFENCE: Opcode = bare("lfence", 0x0faee8).facts(FENCES);
    SFENCE: Opcode = bare("sfence", 0x0faef8).facts(FENCES);
    SERIALIZE: Opcode = bare("serialize", 0x0f01e8).facts(FENCES);
    NOP: Opcode = bare("nop", 0x90);
    PAUSE: Opcode = bare("pause", 0x90).prefix(0xf3).facts(FENCES);
    /// Where an indirect branch may land, in either mode.
    ENDBR64: Opcode = bare("endbr64", 0x0f1efa).prefix(0xf3).facts(Facts::EFFECT);
    ENDBR32: Opcode = bare("endbr32", 0x0f1efb).prefix(0xf3).facts(Facts::EFFECT);
    EMMS: Opcode = bare("emms", 0x0f77).facts(Facts::EFFECT);
    /// Clears the upper half of every 256-bit register, and `VZEROALL` the whole. Allocation sees neither.
    VZEROUPPER: Opcode = bare("vzeroupper", 0x0f77).traits(Traits::VEX).facts(Facts::EFFECT);
    VZEROALL: Opcode = bare("vzeroall", 0x0f77).traits(Traits::VEX.union(Traits::VEX_L)).facts(Facts::EFFECT);

    /// (address), like the rest of this group.
    PREFETCHNTA: Opcode = on_memory("prefetchnta", 0x0f18, 0).facts(Facts::EFFECT);
    PREFETCHT0: Opcode = on_memory("prefetcht0", 0x0f18, 1).facts(Facts::EFFECT);
    PREFETCHT1: Opcode = on_memory("prefetcht1", 0x0f18, 2).facts(Facts::EFFECT);
    PREFETCHT2: Opcode = on_memory("prefetcht2", 0x0f18, 3).facts(Facts::EFFECT);
    PREFETCHW: Opcode = on_memory("prefetchw", 0x0f0d, 1).facts(Facts::EFFECT);
    CLFLUSH: Opcode = on_state("clflush", 0x0fae, 7);
    CLFLUSHOPT: Opcode = on_state("clflushopt", 0x0fae, 7).prefix(0x66);
    CLWB: Opcode = on_state("clwb", 0x0fae, 6).prefix(0x66);
    LDMXCSR: Opcode = on_state("ldmxcsr", 0x0fae, 2);
    STMXCSR: Opcode = on_state("stmxcsr", 0x0fae, 3);
    VLDMXCSR: Opcode = on_state("vldmxcsr", 0x0fae, 2).traits(Traits::VEX);
    VSTMXCSR: Opcode = on_state("vstmxcsr", 0x0fae, 3).traits(Traits::VEX);
    FXSAVE: Opcode = on_state("fxsave", 0x0fae, 0);
    FXSAVE64: Opcode = on_state("fxsave64", 0x0fae, 0).traits(WIDE_64);
    FXRSTOR: Opcode = on_state("fxrstor", 0x0fae, 1);
    FXRSTOR64: Opcode = on_state("fxrstor64", 0x0fae, 1).traits(WIDE_64);

    /// (high rdx, low rax, address): the registers say which parts of the state; like the rest of this group.
    XSAVE: Opcode = on_some_state("xsave", 0x0fae, 4);
    XSAVE64: Opcode = on_some_state("xsave64", 0x0fae, 4).traits(WIDE_64);
    XSAVEOPT: Opcode = on_some_state("xsaveopt", 0x0fae, 6);
    XSAVEOPT64: Opcode = on_some_state("xsaveopt64", 0x0fae, 6).traits(WIDE_64);
    XSAVEC: Opcode = on_some_state("xsavec", 0x0fc7, 4);
    XSAVEC64: Opcode = on_some_state("xsavec64", 0x0fc7, 4).traits(WIDE_64);
    XRSTOR: Opcode = on_some_state("xrstor", 0x0fae, 5);
    XRSTOR64: Opcode = on_some_state("xrstor64", 0x0fae, 5).traits(WIDE_64);

    CPUID: Opcode = bare("cpuid", 0x0fa2).facts(FENCES);
    /// (low rax, high rdx)
    RDTSC: Opcode = bare("rdtsc", 0x0f31).facts(FENCES);
    /// (low rax, high rdx, processor rcx)
    RDTSCP: Opcode = bare("rdtscp", 0x0f01f9).facts(FENCES);
    /// (low rax, high rdx, number rcx), like the one after it.
    XGETBV: Opcode = bare("xgetbv", 0x0f01d0).facts(FENCES);
    RDPMC: Opcode = bare("rdpmc", 0x0f33).facts(FENCES);
    /// (number rcx, high rdx, low rax)
    XSETBV: Opcode = bare("xsetbv", 0x0f01d1).facts(FENCES);
    /// (d): the carry flag tells of success; like the one after it.
    RDRAND: Opcode = row("rdrand", FROM_16, 0x0fc7, &[Rm(0, Sized)]).digit(6).facts(FENCES.union(SETS_FLAGS));
    RDSEED: Opcode = row("rdseed", FROM_16, 0x0fc7, &[Rm(0, Sized)]).digit(7).facts(FENCES.union(SETS_FLAGS));
    /// (d)
    RDPID: Opcode = row("rdpid", Fixed, 0x0fc7, &[Rm(0, Word)]).prefix(0xf3).digit(7).facts(FENCES);
    /// (d) for the first two, and (a) for the others.
    RDFSBASE: Opcode = segment_base("rdfsbase", 0);
    RDGSBASE: Opcode = segment_base("rdgsbase", 1);
    WRFSBASE: Opcode = segment_base("wrfsbase", 2);
    WRGSBASE: Opcode = segment_base("wrgsbase", 3);
    /// (address rax, extensions rcx, hints rdx)
    MONITOR: Opcode = bare("monitor", 0x0f01c8).facts(FENCES);
    /// (extensions rcx, hints rax)
    MWAIT: Opcode = bare("mwait", 0x0f01c9).facts(FENCES);

    // Only inline assembly has these.
    SYSCALL: Opcode = bare("syscall", 0x0f05);
    INT: Opcode = row("int", Fixed, 0xcd, &[Imm(Byte)]);
    CLC: Opcode = bare("clc", 0xf8);
    STC: Opcode = bare("stc", 0xf9);
    CLD: Opcode = bare("cld", 0xfc);
    STD: Opcode = bare("std", 0xfd);
    PUSHF: Opcode = row("pushf", Sizing::Word, 0x9c, &[]);
    POPF: Opcode = row("popf", Sizing::Word, 0x9d, &[]);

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
}
