//! The rows that expansion replaces.

use super::*;

table! {
    moves::END;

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
    /// `Reference::TlsModule` its module's block. With `Reference::TlsDescriptor` it calls the anchor's descriptor, for its
    /// offset from the thread pointer.
    TLS_CALL: Opcode = pseudo(&[]).facts(CALLS);
    /// The same with a call through the GOT, on x86-64.
    TLS_CALL_WITHOUT_PLT: Opcode = pseudo(&[]).facts(CALLS);
    /// (d rax): calls the descriptor that Mach-O has for the thread-local anchor, for its address.
    TLS_VARIABLE_CALL: Opcode = pseudo(&[]).facts(CALLS);
    /// `FUCOMIP`, and then drops the other value too.
    X87_COMPARE: Opcode = pseudo(&[]).facts(Facts::EFFECT.union(SETS_FLAGS));
    /// Saves the x87 control word in the four bytes at the anchor, and makes conversions round towards zero.
    X87_TRUNCATE: Opcode = pseudo(&[]).facts(FENCES);
}
