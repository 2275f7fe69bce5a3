//! The rows of general registers and of control.

use super::*;

table! {
    0;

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
    BLSR: Forms = lowest_bit("blsr", 1).all(SETS_FLAGS, Traits::TESTS_RESULT);
    /// (d, a): `a & -a`
    BLSI: Forms = lowest_bit("blsi", 3).all(SETS_FLAGS, Traits::TESTS_RESULT);
    /// (d, a): `a ^ (a - 1)`
    BLSMSK: Forms = lowest_bit("blsmsk", 2);
    /// (d, a, count), or `rm` (d, count, address); like the four after it.
    SHLX: Forms = counted("shlx", 0x66, 0xf7);
    SHRX: Forms = counted("shrx", 0xf2, 0xf7);
    SARX: Forms = counted("sarx", 0xf3, 0xf7);
    /// Keeps as many low bits as the low byte of the count says.
    BZHI: Forms = counted("bzhi", 0, 0xf5).all(SETS_FLAGS, Traits::TESTS_RESULT);
    /// Extracts the field whose start and length are the low two bytes of the count.
    BEXTR: Forms = counted("bextr", 0, 0xf7).all(SETS_FLAGS, PLAIN);
    /// (d, a, mask): spreads the low bits of `a` to the places of the mask's, or gathers them from there.
    PDEP: Forms = three_registers("pdep", 0xf2, 0xf5).latency(3).or_memory();
    PEXT: Forms = three_registers("pext", 0xf3, 0xf5).latency(3).or_memory();
    /// (d, a): rotates right by `imm`.
    RORX: Forms = with_byte("rorx", FROM_32, 0xf0, Reg(0, Sized), Rm(1, Sized)).prefix(0xf2).traits(Traits::VEX).or_memory();
    /// (low, high, a rdx, b): the unsigned product.
    MULX: Forms = whole_product();
    /// (d=a, a, b): `ADC` that changes only the carry flag, and the same with the overflow flag.
    ADCX: Forms = chained_sum("adcx", 0x66);
    ADOX: Forms = chained_sum("adox", 0xf3);
    /// (d=a, a, b): the width is that of `b`.
    CRC32: Forms = row("crc32", ANY_WIDTH, 0x0f38f1, &[Reg(0, Widened), Rm(2, Sized)]).prefix(0xf2).latency(3).or_memory();
    /// (a, address): a store that bypasses the caches.
    MOVNTI: Opcode = row("movnti", FROM_32, 0x0fc3, &[Mem(1), Reg(0, Sized)]).stores();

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
}
