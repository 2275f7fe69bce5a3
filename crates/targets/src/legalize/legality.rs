//! What a target tells the legaliser: a record of facts, and a test for single nodes.

use chordal_ir::{Features, Function, Intrinsic, Type, Value};

/// The facts about a target that do not depend on a node.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    /// The float types beyond `f32` and `f64` that live in a register. The others become integers of their width.
    pub extra_floats: &'static [Type],
    /// Whether a misaligned access is about as fast as an aligned one. If not, such accesses are done in pieces.
    pub unaligned_access: bool,
    /// A block copy or fill that needs more stores than this is left to the C library.
    pub inline_copy_stores: u32,
    /// The fewest separate case ranges for which a jump table beats a tree of comparisons.
    pub jump_table_cases: u32,
    /// Where the C library keeps the stack protector's canary, as an offset from the thread pointer.
    /// `None` means the variable `__stack_chk_guard`.
    pub canary_offset: Option<i32>,
}

/// What a target's selector handles.
pub trait Legality: Sync {
    fn facts(&self) -> &Facts;

    /// The width of the widest vector register, which is 128 or 256; or zero if there is none.
    ///
    /// A vector lives in a register if it is no wider, its length is a power of two, and its lanes are `i8` to `i64`,
    /// `f16`, `f32` or `f64`. A *short* one, of under 128 bits, is in the low bytes, and the others are unspecified.
    fn vector_bits(&self, features: Features) -> u32;

    /// The intrinsic that loads `count` vectors of integers, of type `ty`, whose lanes alternate in memory, from an address; or
    /// the one that `stores` them, and takes the address last.
    fn interleaving(&self, _count: u32, _ty: Type, _stores: bool) -> Option<Intrinsic> {
        None
    }

    /// Whether the selector handles this node, whose operands and results all have types that live in registers.
    /// The answer may depend on operands that are constants, and on nothing else about them but their types.
    ///
    /// Nearly anything may be refused, and is then computed in a wider type, from simpler operations, lane by lane or
    /// by a library call. Integer divisions by constants are expanded without asking. These must be accepted:
    ///
    /// - on words: `add`, `sub`, `mul`, the shifts and `icmp`;
    /// - on all integers: `and`, `or`, `xor`, `trunc`, `zext` and `sext`; `ptr_add` and casts of pointers;
    /// - plain loads and stores of all types but `i1` and short vectors, and `cmpxchg` on `i32` and on words;
    /// - `bitcast` between `f32` and `i32`, between `f64` and a word of that width, and among vectors;
    /// - `fcmp` of `f32` and `f64` by `oeq`, `olt` and `ole`, and conversions between those two types and to and from
    ///   signed words;
    /// - on vectors of 128 bits: `and`, `or`, `xor`, and a `build_vector` of constants that are not `f16`;
    /// - the shuffles that give the first lanes of a vector, or all of it and then undefined ones; and for 256 bits
    ///   those that give the upper half and that join two halves.
    ///
    /// Constants, phis, addresses, calls, inline assembly, fences, stack operations and the terminators that remain
    /// are not asked about. Neither is `i1` arithmetic: only `and`, `or`, `xor`, `select` and `freeze` are left.
    /// No vector of `i1` is left: [`Op::ICmpMask`](chordal_ir::Op::ICmpMask) and its kin stand for them.
    fn is_legal(&self, function: &Function, value: Value) -> bool;
}
