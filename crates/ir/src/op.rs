//! The table of operations. `docs/ir.md` gives each one's meaning, and the interpreter is that meaning in code.
//!
//! Arithmetic, comparisons and conversions work lane by lane on vectors.

/// What an operation may do, which decides whether its nodes float.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Pure,
    /// Pure, and its two operands may be exchanged.
    Commutes,
    /// Pinned, but dropped when its result is unused.
    Reads,
    Effect,
    Terminator,
}

/// A table of a [`Function`](crate::Function), of which a node's aux can name an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SideTable {
    Slots,
    Calls,
    Asms,
    Handlers,
    Switches,
    Roots,
}

impl SideTable {
    /// In the order of their numbers.
    pub const ALL: [SideTable; 6] = [Self::Slots, Self::Calls, Self::Asms, Self::Handlers, Self::Switches, Self::Roots];
}

/// The operand count of an operation whose operands are in the pool.
const LIST: u8 = u8::MAX;

/// A row is an operation, its name, its operand count and its kind, and `in` the side table that its aux indexes.
macro_rules! operations {
    (@table) => { None };
    (@table $table:ident) => { Some(SideTable::$table) };
    ($($(#[$doc:meta])* $op:ident $name:literal $arity:tt $kind:ident $(in $table:ident)?;)*) => {
        /// What a node computes. "aux" is [`Node::aux`](crate::Node::aux).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Op { $($(#[$doc])* $op,)* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op,)*];
        }

        const NAMES: &[&str] = &[$($name,)*];
        const SHAPES: [(u8, Kind); Op::ALL.len()] = [$(($arity, Kind::$kind),)*];
        const SIDE_TABLES: [Option<SideTable>; Op::ALL.len()] = [$(operations!(@table $($table)?),)*];
    };
}

operations! {
    /// An integer, pointer or float of at most 64 bits, held zero-extended in the node.
    Const "const" 0 Pure;
    /// A wider integer or float. Its operands are `i64` constants, least significant first.
    WideConst "wide_const" LIST Pure;
    /// Any value, which may differ at each use.
    Undef "undef" 0 Pure;
    /// The address of the symbol aux, plus an offset held in the node.
    GlobalAddr "global_addr" 0 Pure;
    /// The address of the thread-local symbol aux in the running thread.
    TlsAddr "tls_addr" 0 Pure;
    /// The address from which the running thread finds its thread-local storage.
    ThreadPointer "thread_pointer" 0 Pure;
    /// The address of the stack slot aux.
    SlotAddr "slot_addr" 0 Pure in Slots;
    /// Parameter number aux. The parameters are the entry block's phis.
    Param "param" 0 Reads;
    /// The value that the edge taken supplies for this position.
    Phi "phi" 0 Reads;
    /// Result number aux of a tuple node. It stands `aux + 1` places after that node, and goes where it goes.
    Result "result" 1 Pure;
    /// Its operand, fixed to one value if that is unspecified. It is pinned, since each copy might fix another.
    Freeze "freeze" 1 Reads;
    /// Its operand, a word, an `f32` or an `f64`, of which nothing is then known. It runs even if it is unused, and keeps
    /// its order with calls and assembly. An operation between two of these so runs just where it stands.
    Opaque "opaque" 1 Effect;
    /// An `i1`: whether the compiler has found its scalar operand to be a constant.
    IsConstant "is_constant" 1 Pure;
    /// A word: the bytes that the compiler finds between a pointer and the end of its object. Aux is a
    /// [`SizeQuestion`](crate::SizeQuestion).
    ObjectSize "object_size" 1 Pure;

    Add "add" 2 Commutes;
    Sub "sub" 2 Pure;
    Mul "mul" 2 Commutes;
    /// The upper half of the double-width product.
    SMulHigh "smul_high" 2 Commutes;
    UMulHigh "umul_high" 2 Commutes;
    /// Divisions are pinned, unless the divisor is a constant that cannot trap.
    SDiv "sdiv" 2 Reads;
    UDiv "udiv" 2 Reads;
    SRem "srem" 2 Reads;
    URem "urem" 2 Reads;
    And "and" 2 Commutes;
    Or "or" 2 Commutes;
    Xor "xor" 2 Commutes;
    /// The amount has the type of the value. One of the width or more gives an unspecified result.
    Shl "shl" 2 Pure;
    LShr "lshr" 2 Pure;
    AShr "ashr" 2 Pure;
    /// Rotations and funnel shifts take the amount modulo the width.
    Rotl "rotl" 2 Pure;
    Rotr "rotr" 2 Pure;
    /// (high, low, amount): the upper half of `high:low` shifted left.
    FunnelShl "funnel_shl" 3 Pure;
    /// (high, low, amount): the lower half of `high:low` shifted right.
    FunnelShr "funnel_shr" 3 Pure;
    SMin "smin" 2 Commutes;
    SMax "smax" 2 Commutes;
    UMin "umin" 2 Commutes;
    UMax "umax" 2 Commutes;
    Abs "abs" 1 Pure;
    /// Gives the width for zero, unless flagged `NON_ZERO`.
    Clz "clz" 1 Pure;
    Ctz "ctz" 1 Pure;
    Popcount "popcount" 1 Pure;
    Bswap "bswap" 1 Pure;
    BitReverse "bit_reverse" 1 Pure;
    SAddSat "sadd_sat" 2 Commutes;
    UAddSat "uadd_sat" 2 Commutes;
    SSubSat "ssub_sat" 2 Pure;
    USubSat "usub_sat" 2 Pure;
    /// `(a + b + 1) / 2` of unsigned numbers, without overflow.
    UAverage "uaverage" 2 Commutes;
    /// An `i1`: whether the operation overflows. The wrapped result is a node of its own.
    SAddOverflow "sadd_overflow" 2 Commutes;
    UAddOverflow "uadd_overflow" 2 Commutes;
    SSubOverflow "ssub_overflow" 2 Pure;
    USubOverflow "usub_overflow" 2 Pure;
    SMulOverflow "smul_overflow" 2 Commutes;
    UMulOverflow "umul_overflow" 2 Commutes;
    /// Compares integers or pointers by the [`IntCond`](crate::IntCond) aux.
    ICmp "icmp" 2 Pure;
    /// (pointer, offset): the offset is a word, in bytes.
    PtrAdd "ptr_add" 2 Pure;
    /// (condition, if true, if false). The condition is an `i1`, or a vector of them.
    Select "select" 3 Pure;

    /// (a low, a high, b low, b high) to (low, high): arithmetic on pairs of words, for targets with a carry.
    PairAdd "pair_add" LIST Pure;
    PairSub "pair_sub" LIST Pure;
    /// (a low, a high, b low, b high): compares pairs of words by the [`IntCond`](crate::IntCond) aux.
    PairCmp "pair_cmp" LIST Pure;

    FAdd "fadd" 2 Commutes;
    FSub "fsub" 2 Pure;
    FMul "fmul" 2 Commutes;
    FDiv "fdiv" 2 Pure;
    FRem "frem" 2 Pure;
    FNeg "fneg" 1 Pure;
    FAbs "fabs" 1 Pure;
    CopySign "copysign" 2 Pure;
    Sqrt "sqrt" 1 Pure;
    /// `a * b + c`, rounded once.
    Fma "fma" 3 Pure;
    /// C's `fmin`: a NaN operand is ignored.
    FMin "fmin" 2 Commutes;
    FMax "fmax" 2 Commutes;
    /// IEEE 754's `minimum`: a NaN operand gives NaN, and -0 is below +0.
    FMinimum "fminimum" 2 Commutes;
    FMaximum "fmaximum" 2 Commutes;
    Floor "floor" 1 Pure;
    Ceil "ceil" 1 Pure;
    FTrunc "ftrunc" 1 Pure;
    /// To the nearest integer, with ties away from zero.
    Round "round" 1 Pure;
    RoundEven "round_even" 1 Pure;
    /// Compares by the [`FloatCond`](crate::FloatCond) aux.
    FCmp "fcmp" 2 Pure;

    Trunc "trunc" 1 Pure;
    ZExt "zext" 1 Pure;
    SExt "sext" 1 Pure;
    FpTrunc "fp_trunc" 1 Pure;
    FpExt "fp_ext" 1 Pure;
    /// Rounds towards zero. A value out of range gives an unspecified result.
    FpToSi "fp_to_si" 1 Pure;
    FpToUi "fp_to_ui" 1 Pure;
    /// Clamps a value out of range, and gives zero for NaN.
    FpToSiSat "fp_to_si_sat" 1 Pure;
    FpToUiSat "fp_to_ui_sat" 1 Pure;
    SiToFp "si_to_fp" 1 Pure;
    UiToFp "ui_to_fp" 1 Pure;
    /// The same bits as another type of the same width; neither is a pointer.
    Bitcast "bitcast" 1 Pure;
    /// Between a pointer and a word.
    PtrToInt "ptr_to_int" 1 Pure;
    IntToPtr "int_to_ptr" 1 Pure;

    /// One operand for each lane.
    BuildVector "build_vector" LIST Pure;
    /// (vector, `i32` index).
    ExtractLane "extract_lane" 2 Pure;
    /// (vector, element, `i32` index).
    InsertLane "insert_lane" 3 Pure;
    /// (a, b, indices..): each index is an `i32` constant that counts through `a` and then `b`, or is `Undef`.
    Shuffle "shuffle" LIST Pure;
    /// A scalar in every lane. A constant vector is a `BuildVector`.
    Splat "splat" 1 Pure;
    /// Combines a vector's lanes, in any order, by the [operation](Op::REDUCTIONS) aux.
    Reduce "reduce" 1 Pure;
    /// As many bits in wider lanes. Each is the sum of the *group* of lanes that it lies over, extended.
    SSumGroups "ssum_groups" 1 Pure;
    USumGroups "usum_groups" 1 Pure;
    /// The same for the products of two vectors' extended lanes.
    SDotGroups "sdot_groups" 2 Commutes;
    UDotGroups "udot_groups" 2 Commutes;

    /// `ICmp` that gives a *mask*: integer lanes as wide as the operands', each all ones or all zeros. The legaliser
    /// makes this and the next four in the place of vectors of `i1`.
    ICmpMask "icmp_mask" 2 Pure;
    FCmpMask "fcmp_mask" 2 Pure;
    /// (mask, if set, if clear). The mask's lanes are as wide as the values'.
    Blend "blend" 3 Pure;
    /// `Trunc` of a mask, which a target may do by saturating.
    NarrowMask "narrow_mask" 1 Pure;
    /// An `i32` with the top bit of each of up to 32 integer lanes, the first lowest.
    SignBits "sign_bits" 1 Pure;

    /// (operands..): the [`Intrinsic`](crate::Intrinsic) aux, which depends on its operands alone.
    Intrinsic "intrinsic" LIST Pure;
    /// Any other intrinsic. It is dropped when unused only if it does no more than read.
    EffectIntrinsic "effect_intrinsic" LIST Reads;

    /// (address). The aux of each memory operation is an [`Access`](crate::Access).
    Load "load" 1 Reads;
    /// (address, value).
    Store "store" 2 Effect;
    /// (address, mask or vector of `i1`): touches only the lanes that are on, and gives zero in the others.
    MaskedLoad "masked_load" 2 Reads;
    /// (address, value, mask or vector of `i1`).
    MaskedStore "masked_store" LIST Effect;
    /// (address, value) to the old value. The access names the [`RmwOp`](crate::RmwOp).
    AtomicRmw "atomic_rmw" 2 Effect;
    /// (address, expected, new) to the old value. It never fails spuriously.
    CmpXchg "cmpxchg" LIST Effect;
    /// (address, expected low, expected high, new low, new high) to the old (low, high): the same on two words.
    PairCmpXchg "pair_cmpxchg" LIST Effect;
    /// With a volatile access, it orders only against signal handlers and costs no instruction.
    Fence "fence" 0 Effect;
    /// (to, from, word length). The ranges are equal or disjoint. The alignment holds for both.
    MemCopy "memcopy" LIST Effect;
    MemMove "memmove" LIST Effect;
    /// (to, `i8` value, word length).
    MemSet "memset" LIST Effect;
    /// (address). Bits 0 and 1 of aux give the locality, and bit 2 is set for a write.
    Prefetch "prefetch" 1 Effect;
    /// The slot aux holds unspecified bytes from here on, and is in use.
    LifetimeStart "lifetime_start" 0 Effect in Slots;
    /// The slot aux is not used again before its next `LifetimeStart`.
    LifetimeEnd "lifetime_end" 0 Effect in Slots;
    /// The alias [scopes](crate::Scoping) in aux start afresh: they say nothing of accesses on either side of this.
    ScopeStart "scope_start" 0 Effect;
    /// (word size) to the address of new stack space, aligned to aux bytes.
    Alloca "alloca" 1 Effect;
    StackSave "stack_save" 0 Effect;
    StackRestore "stack_restore" 1 Effect;
    /// (address of a C `va_list`).
    VaStart "va_start" 1 Effect;
    VaArg "va_arg" 1 Effect;
    /// (to, from).
    VaCopy "va_copy" 2 Effect;
    /// Of the function aux levels up the stack.
    FrameAddress "frame_address" 0 Reads;
    ReturnAddress "return_address" 0 Reads;
    /// (callee, arguments..).
    Call "call" LIST Effect in Calls;
    /// (inputs..).
    InlineAsm "asm" LIST Effect in Asms;
    /// To (exception pointer, `i32` selector); first in a block that only unwind edges reach.
    LandingPad "landing_pad" 0 Effect in Handlers;
    /// The `i32` selector that a landing pad gives for the type whose symbol is aux.
    TypeId "type_id" 0 Pure;
    /// (`i1`): behaviour is undefined if it is false here. Nothing uses it, so only the optimiser keeps it.
    Assume "assume" 1 Reads;
    /// (values..): declares them references. No pass sees it, as [`lower`](crate::gc::lower) has made roots of them.
    Reference "reference" LIST Effect;
    /// (reference): puts it into the [`Root`](crate::gc::Root) aux, which every safepoint may change.
    RootSet "root_set" 1 Effect in Roots;
    /// What the root aux holds, which is zero until it is set.
    RootGet "root_get" 0 Reads in Roots;
    /// Stops in a debugger, and then goes on.
    DebugTrap "debug_trap" 0 Effect;

    Jump "jump" 0 Terminator;
    /// (`i1` condition): edge 0 if true, else edge 1.
    Branch "branch" 1 Terminator;
    /// (integer). Edge 0 is the default.
    Switch "switch" 1 Terminator in Switches;
    /// (word index): like `Switch`, but the cases are 0, 1, 2 and so on, and the index is one of them.
    JumpTable "jump_table" 1 Terminator in Switches;
    /// (address of a label). It has one edge for each label that it may reach.
    IndirectJump "indirect_jump" 1 Terminator;
    /// Directly follows a call or inline assembly. Edge 0 is taken if that ends normally. A call's edge 1 leads to its
    /// landing pad, and assembly's further edges to its labels.
    Invoke "invoke" 0 Terminator;
    Return "return" LIST Terminator;
    /// (exception pointer, selector): goes on unwinding. The selector is for inlining, and may be left out.
    Resume "resume" LIST Terminator;
    /// Ends the program with a signal.
    Trap "trap" 0 Terminator;
    Unreachable "unreachable" 0 Terminator;
}

impl Op {
    /// What a `Reduce` can combine its lanes with. Its aux is a position in this list.
    pub const REDUCTIONS: [Op; 15] = {
        use Op::*;
        [Add, Mul, And, Or, Xor, SMin, SMax, UMin, UMax, FAdd, FMul, FMin, FMax, FMinimum, FMaximum]
    };

    /// The aux of the `Reduce` that combines lanes with this operation, if there is one.
    pub fn as_reduction(self) -> Option<u32> {
        Op::REDUCTIONS.iter().position(|&op| op == self).map(|at| at as u32)
    }

    /// Its name in the text form.
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    /// The number of operands held in the node, or `None` if they are in the pool.
    #[inline]
    pub fn arity(self) -> Option<usize> {
        let arity = SHAPES[self as usize].0;
        (arity != LIST).then_some(arity as usize)
    }

    /// The same as one number, which is more than a node can hold if they are in the pool.
    #[inline]
    pub(crate) fn arity_code(self) -> u8 {
        SHAPES[self as usize].0
    }

    /// The table that its aux indexes.
    #[inline]
    pub fn side_table(self) -> Option<SideTable> {
        SIDE_TABLES[self as usize]
    }

    #[inline]
    fn kind(self) -> Kind {
        SHAPES[self as usize].1
    }

    /// Whether its nodes always float.
    #[inline]
    pub fn is_pure(self) -> bool {
        matches!(self.kind(), Kind::Pure | Kind::Commutes)
    }

    #[inline]
    pub fn is_commutative(self) -> bool {
        self.kind() == Kind::Commutes
    }

    /// Whether its nodes must run even when nothing uses them.
    #[inline]
    pub fn has_effect(self) -> bool {
        matches!(self.kind(), Kind::Effect | Kind::Terminator)
    }

    #[inline]
    pub fn is_terminator(self) -> bool {
        self.kind() == Kind::Terminator
    }

    /// Whether it depends on its operands alone, although its nodes may be pinned.
    #[inline]
    pub fn only_computes(self) -> bool {
        self.is_pure() || self.is_division() || self == Op::Freeze
    }

    /// Whether its aux is an [`Access`](crate::Access).
    #[inline]
    pub fn has_access(self) -> bool {
        use Op::*;
        matches!(
            self,
            Load | Store
                | MaskedLoad
                | MaskedStore
                | AtomicRmw
                | CmpXchg
                | PairCmpXchg
                | Fence
                | MemCopy
                | MemMove
                | MemSet
        )
    }

    #[inline]
    pub fn is_overflow_test(self) -> bool {
        (Op::SAddOverflow as u8..=Op::UMulOverflow as u8).contains(&(self as u8))
    }

    /// For an operation on groups of lanes, whether it extends them with their signs.
    #[inline]
    pub fn sign_of_groups(self) -> Option<bool> {
        match self {
            Op::SSumGroups | Op::SDotGroups => Some(true),
            Op::USumGroups | Op::UDotGroups => Some(false),
            _ => None,
        }
    }

    #[inline]
    pub fn is_division(self) -> bool {
        matches!(self, Op::SDiv | Op::UDiv | Op::SRem | Op::URem)
    }
}
