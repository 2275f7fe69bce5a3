//! Opcodes that stand for several instructions, each with its latency and facts.

use super::*;

macro_rules! sequences {
    ($($(#[$doc:meta])* $name:ident $latency:literal $($fact:ident)*;)*) => {
        opcodes!(0; $($(#[$doc])* $name)*);

        pub(super) const FACTS: &[InstFacts] =
            &[$(InstFacts::new(stringify!($name), Facts::empty()$(.union(Facts::$fact))*, $latency)),*];
    };
}

sequences! {
    /// (result): the integer `imm`.
    CONSTANT 1;
    /// (result): the float whose bits are `imm`, through the scratch register.
    FLOAT_CONSTANT 3;
    /// (result): the address of the anchor, which is in the frame or near, plus `imm`.
    ADDRESS 2;
    /// (result): the anchor's entry in the global offset table, plus `imm`.
    GOT_ENTRY 4;
    /// (x0): the anchor's offset from the thread pointer, from its descriptor.
    THREAD_OFFSET 8 CALL EFFECT WRITES_FLAGS;
    /// (x0): the address of the anchor, from its descriptor in Mach-O.
    THREAD_VARIABLE 8 CALL EFFECT WRITES_FLAGS;
    /// (result, input): the return address in the input, without its authentication code.
    STRIP_ADDRESS 2 CALL;
    /// (results.., arguments.., callee).
    CALL_INDIRECT 1 CALL EFFECT LOADS STORES WRITES_FLAGS;
    /// (arguments..).
    TAIL_CALL 1 BARRIER LEAVES;
    /// (arguments.., callee).
    TAIL_CALL_INDIRECT 1 BARRIER LEAVES;
    TRAP 1 BARRIER;
    /// (table, index).
    TABLE_JUMP 1 BARRIER;
    /// (result, size): moves the stack pointer down, and gives the new space, aligned to `imm`.
    ALLOCATE 2 EFFECT LOADS STORES WRITES_FLAGS;
    /// (result, if true, if false): a choice between 128-bit values.
    SELECT_VECTOR 3 READS_FLAGS;
    /// (old, temporary, address, operand): `imm` is the access.
    ATOMIC_RMW 8 EFFECT LOADS STORES WRITES_FLAGS;
    /// (old, address, expected, new): `imm` is the access.
    COMPARE_EXCHANGE 8 EFFECT LOADS STORES WRITES_FLAGS;
    /// The same with two registers for each value.
    COMPARE_EXCHANGE_PAIR 8 EFFECT LOADS STORES WRITES_FLAGS;
}
