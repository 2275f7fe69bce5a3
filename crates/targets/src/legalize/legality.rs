//! What a target tells the legaliser: a record of facts, and a test for single nodes.

use chordal_ir::{Function, Type, Value};

/// The facts about a target that do not depend on a node.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    /// The float types beyond `f32` and `f64` that live in a register. The others become integers of their width.
    pub extra_floats: &'static [Type],
    /// Whether `i8x16`, `i16x8`, `i32x4`, `i64x2`, `f32x4` and `f64x2` live in registers. Then so do the masks `i1x16`,
    /// `i1x8`, `i1x4` and `i1x2`, as 128 bits in which each lane is all ones or all zeros.
    pub vectors: bool,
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

    /// Whether the selector handles this node, whose operands and results all have types that live in registers.
    /// The answer may depend on operands that are constants, and on nothing else about them but their types.
    ///
    /// Nearly anything may be refused, and is then computed in a wider type, from simpler operations, lane by lane or
    /// by a library call. Integer divisions by constants are expanded without asking. These must be accepted:
    ///
    /// - on words: `add`, `sub`, `mul`, the shifts and `icmp`;
    /// - on all integers: `and`, `or`, `xor`, `trunc`, `zext` and `sext`; `ptr_add` and casts of pointers;
    /// - plain loads and stores of all types but `i1` and the masks, and `cmpxchg` on `i32` and on words;
    /// - `bitcast` between `f32` and `i32`, between `f64` and a word of that width, and among vectors;
    /// - `fcmp` of `f32` and `f64` by `oeq`, `olt` and `ole`, and conversions between those two types and to and from
    ///   signed words;
    /// - `and`, `or` and `xor` of vectors and masks, and `sext` from a mask to the vector with as many lanes;
    /// - `icmp eq` of `i8x16`, `i16x8` and `i32x4`, and `fcmp oeq` of `f64x2`.
    ///
    /// Constants, phis, addresses, calls, inline assembly, fences, stack operations and the terminators that remain
    /// are not asked about. Neither is `i1` arithmetic: only `and`, `or`, `xor`, `select` and `freeze` are left.
    /// A mask comes only from a comparison, a phi, `undef` or those three logic operations, and goes only to them, to
    /// `select` and to `sext`.
    fn is_legal(&self, function: &Function, value: Value) -> bool;

    /// Whether the selector handles a `bitcast` from a mask of 8 or 16 lanes to an integer.
    fn gathers_masks(&self) -> bool {
        false
    }
}
