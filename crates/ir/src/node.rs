//! The 16-byte node, and the promises that it can carry.

use crate::{Access, FloatCond, IntCond, Intrinsic, Op, Reach, Slot, Symbol, Type};

chordal_base::handle! {
    /// A node of a function, and the value that it computes.
    pub struct Value = "%"
}

/// A short list of values.
pub type Values = smallvec::SmallVec<[Value; 4]>;

bitflags::bitflags! {
    /// Promises about a node. Where one is broken, the result is unspecified.
    ///
    /// Integer and float operations use the same bits for different promises. Promises take no part in value
    /// numbering: a node that is built twice keeps those that both had.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u8 {
        /// `add`, `sub`, `mul`, `shl`, `trunc`: no signed overflow.
        const NO_SIGNED_WRAP = 1;
        /// The same and `ptr_add`: no unsigned overflow.
        const NO_UNSIGNED_WRAP = 2;
        /// Divisions and right shifts: no remainder.
        const EXACT = 4;
        /// `or`: the operands share no bit.
        const DISJOINT = 8;
        /// `zext`, `ui_to_fp`: the operand's top bit is clear.
        const NON_NEGATIVE = 16;
        /// `ptr_add`: the result is in the same object.
        const IN_BOUNDS = 32;
        /// `clz`, `ctz`: the operand is not zero.
        const NON_ZERO = 64;

        const REASSOCIATE = 1;
        const NO_NANS = 2;
        const NO_INFINITIES = 4;
        const NO_SIGNED_ZEROS = 8;
        const RECIPROCAL = 16;
        const CONTRACT = 32;
        const APPROXIMATE = 64;

        /// Not a promise: the builder sets it on the nodes that do not float.
        const PINNED = 128;
    }
}

bitflags::bitflags! {
    /// How an `ObjectSize` is to be answered. With nothing set, that is by a constant that is not too small.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct SizeQuestion: u32 {
        /// The answer is not too large.
        const AT_LEAST = 1;
        /// The null pointer has an unknown size, and not none.
        const NULL_UNKNOWN = 2;
        /// The answer may be computed while the program runs.
        const DYNAMIC = 4;
    }
}

impl SizeQuestion {
    /// The answer that holds for any pointer, before it is cut to a word.
    pub fn unknown(self) -> u64 {
        if self.contains(SizeQuestion::AT_LEAST) { 0 } else { u64::MAX }
    }
}

/// One operation. Its three words hold operands first; the last is "aux" unless there are three operands.
///
/// An operation with a list of operands holds the list's start and length, and then aux.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    pub words: [Value; 3],
}

const _: () = assert!(size_of::<Node>() == 16);

impl Node {
    /// A node that holds its operands itself.
    #[inline]
    pub fn new(op: Op, ty: Type, operands: &[Value], aux: u32) -> Node {
        debug_assert_eq!(op.arity(), Some(operands.len()), "operands of {op:?}");
        let word = |at: usize, otherwise| operands.get(at).copied().unwrap_or(Value(otherwise));
        Node { op, flags: Flags::empty(), ty, words: [word(0, 0), word(1, 0), word(2, aux)] }
    }

    /// A node without operands that holds 64 bits: a constant, or an address with its offset.
    #[inline]
    pub fn with_bits(op: Op, ty: Type, bits: u64, aux: u32) -> Node {
        Node { op, flags: Flags::empty(), ty, words: [Value(bits as u32), Value((bits >> 32) as u32), Value(aux)] }
    }

    #[inline]
    pub fn with_flags(self, flags: Flags) -> Node {
        Node { flags, ..self }
    }

    /// The first operand, of an operation with a fixed number of them.
    #[inline]
    pub fn a(&self) -> Value {
        self.words[0]
    }

    /// The second operand.
    #[inline]
    pub fn b(&self) -> Value {
        self.words[1]
    }

    /// The third operand.
    #[inline]
    pub fn c(&self) -> Value {
        self.words[2]
    }

    /// The operands of a node that holds at most two, with `filler` for those that it lacks.
    ///
    /// Nearly all nodes are such, and a sweep that treats them alike has no loop whose length must be predicted.
    #[inline(always)]
    pub fn padded_operands(&self, filler: Value) -> Option<[Value; 2]> {
        let arity = self.op.arity_code();
        let operand = |at: u8| std::hint::select_unpredictable(at < arity, self.words[usize::from(at)], filler);
        (arity <= 2).then(|| [operand(0), operand(1)])
    }

    /// Renames the operands of a node that holds them itself. `rename` is also asked about `filler`, to no effect.
    #[inline(always)]
    pub fn rename_operands(&mut self, filler: Value, rename: impl Fn(Value) -> Value) {
        let Some(operands) = self.padded_operands(filler) else {
            return self.words[..self.op.arity().unwrap_or(0)].iter_mut().for_each(|word| *word = rename(*word));
        };
        let arity = self.op.arity_code();
        self.words[0] = std::hint::select_unpredictable(arity > 0, rename(operands[0]), self.words[0]);
        self.words[1] = std::hint::select_unpredictable(arity > 1, rename(operands[1]), self.words[1]);
    }

    /// The extra word, whose meaning depends on the operation.
    #[inline]
    pub fn aux(&self) -> u32 {
        self.words[2].0
    }

    /// The bits of a `Const`, or the offset of a `GlobalAddr`.
    #[inline]
    pub fn bits(&self) -> u64 {
        u64::from(self.words[0].0) | u64::from(self.words[1].0) << 32
    }

    #[inline]
    pub fn symbol(&self) -> Symbol {
        Symbol(self.aux())
    }

    #[inline]
    pub fn slot(&self) -> Slot {
        Slot(self.aux())
    }

    #[inline]
    pub fn access(&self) -> Access {
        Access::from_aux(self.aux())
    }

    #[inline]
    pub fn int_cond(&self) -> IntCond {
        IntCond::ALL[self.aux() as usize]
    }

    #[inline]
    pub fn float_cond(&self) -> FloatCond {
        FloatCond::from_bits_retain(self.aux() as u8)
    }

    /// The operation of a `Reduce`.
    #[inline]
    pub fn reduction(&self) -> Op {
        Op::REDUCTIONS[self.aux() as usize]
    }

    #[inline]
    pub fn intrinsic(&self) -> Intrinsic {
        Intrinsic::from_aux(self.aux())
    }

    /// What an intrinsic or a masked access does to memory. Which bytes these touch is not known.
    #[inline]
    pub fn reach(&self) -> Option<Reach> {
        match self.op {
            Op::EffectIntrinsic => Some(self.intrinsic().reach()),
            Op::MaskedLoad => Some(Reach::ReadsArguments),
            Op::MaskedStore => Some(Reach::WritesArguments),
            _ => None,
        }
    }

    pub fn size_question(&self) -> SizeQuestion {
        SizeQuestion::from_bits_retain(self.aux())
    }

    #[inline]
    pub fn is_pinned(&self) -> bool {
        self.flags.contains(Flags::PINNED)
    }

    /// Whether it must run even when nothing uses its result.
    #[inline]
    pub fn has_effect(&self) -> bool {
        if self.op == Op::EffectIntrinsic {
            return self.intrinsic().reach().writes();
        }
        std::hint::select_unpredictable(self.op == Op::Load, !self.access().is_plain(), self.op.has_effect())
    }
}
