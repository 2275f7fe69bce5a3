//! The one way to build nodes.
//!
//! [`Build`] holds the helpers, and whoever implements it says only how a node and a constant are added: [`Builder`]
//! folds and numbers them, [`Appender`] adds them to a finished function, the optimiser applies its rules, and the
//! legaliser expands what the target lacks. Code that is written against the trait works with all four.
//!
//! [`Builder`]: crate::Builder
//! [`Appender`]: crate::Appender

use crate::{Access, Flags, FloatCond, Function, IntCond, Node, Op, Slot, Symbol, Type, Value, Values};

/// Somewhere to build nodes.
pub trait Build {
    fn function(&self) -> &Function;

    /// Gives the value of a node that holds its operands itself. One that cannot float is pinned in the current block.
    fn node(&mut self, node: Node) -> Value;

    /// A `BuildVector` or a `Shuffle`.
    fn list(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value;

    /// A constant of any width, from its 64-bit pieces, least significant first. A vector gets it in each lane.
    fn constant_from_limbs(&mut self, ty: Type, limb: impl Fn(u32) -> u64) -> Value;

    #[inline]
    fn ty(&self, value: Value) -> Type {
        self.function().ty(value)
    }

    /// The size of a type in memory.
    #[inline]
    fn bytes(&self, ty: Type) -> u32 {
        ty.bytes(self.function().word)
    }

    /// `i1`, or a vector of it with as many lanes as `value` has.
    #[inline]
    fn truth_type(&self, value: Value) -> Type {
        self.ty(value).with_element(Type::I1).expect("i1 is an element type")
    }

    // Constants and addresses.

    /// A constant from its bits. They are cut to the type's width, or zero-extended to it.
    #[inline]
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.constant_from_limbs(ty, |index| if index == 0 { bits } else { 0 })
    }

    /// [`Build::constant`] from up to 128 bits.
    #[inline]
    fn wide_constant(&mut self, ty: Type, bits: u128) -> Value {
        self.constant_from_limbs(ty, |index| bits.checked_shr(64 * index).unwrap_or(0) as u64)
    }

    /// An integer or pointer constant that equals `number`, modulo its width. So -1 is all ones in every type, and
    /// `u64::MAX` only in those of up to 64 bits.
    #[inline]
    fn int(&mut self, ty: Type, number: impl Into<i128>) -> Value {
        let number = number.into();
        self.constant_from_limbs(ty, |index| (number >> (64 * index).min(127)) as u64)
    }

    fn undef(&mut self, ty: Type) -> Value {
        self.node(Node::new(Op::Undef, ty, &[], 0))
    }

    #[inline]
    fn global_addr(&mut self, symbol: Symbol, offset: i64) -> Value {
        self.node(Node::with_bits(Op::GlobalAddr, Type::PTR, offset as u64, symbol.0))
    }

    #[inline]
    fn slot_addr(&mut self, slot: Slot) -> Value {
        self.node(Node::new(Op::SlotAddr, Type::PTR, &[], slot.0))
    }

    /// A pointer moved by a constant number of bytes.
    fn offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 { pointer } else { self.binary_imm(Op::PtrAdd, pointer, bytes) }
    }

    // Conversions.

    #[inline]
    fn convert(&mut self, op: Op, to: Type, a: Value) -> Value {
        self.node(Node::new(op, to, &[a], 0))
    }

    /// [`Build::convert`], unless the value has that type already.
    #[inline]
    fn cast(&mut self, op: Op, to: Type, a: Value) -> Value {
        if self.ty(a) == to { a } else { self.convert(op, to, a) }
    }

    /// Truncates or extends an integer, or leaves it as it is.
    fn resize(&mut self, to: Type, a: Value, signed: bool) -> Value {
        match to.element().int_bits().cmp(&self.ty(a).element().int_bits()) {
            std::cmp::Ordering::Less => self.convert(Op::Trunc, to, a),
            std::cmp::Ordering::Equal => a,
            std::cmp::Ordering::Greater => self.convert(if signed { Op::SExt } else { Op::ZExt }, to, a),
        }
    }

    // Arithmetic.

    /// An operation whose result has the type of its operand.
    #[inline]
    fn unary(&mut self, op: Op, a: Value) -> Value {
        self.convert(op, self.ty(a), a)
    }

    /// An operation whose result has the type of its first operand.
    #[inline]
    fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.binary_with(op, Flags::empty(), a, b)
    }

    /// [`Build::binary`] with promises.
    #[inline]
    fn binary_with(&mut self, op: Op, flags: Flags, a: Value, b: Value) -> Value {
        self.node(Node::new(op, self.ty(a), &[a, b], 0).with_flags(flags))
    }

    /// [`Build::binary`] with a number, read as by [`Build::int`], for its second operand.
    fn binary_imm(&mut self, op: Op, a: Value, b: impl Into<i128>) -> Value {
        let b = self.int(if op == Op::PtrAdd { self.function().word } else { self.ty(a) }, b);
        self.binary(op, a, b)
    }

    fn not(&mut self, a: Value) -> Value {
        self.binary_imm(Op::Xor, a, -1)
    }

    fn negate(&mut self, a: Value) -> Value {
        let zero = self.int(self.ty(a), 0);
        self.binary(Op::Sub, zero, a)
    }

    #[inline]
    fn icmp(&mut self, cond: IntCond, a: Value, b: Value) -> Value {
        self.node(Node::new(Op::ICmp, self.truth_type(a), &[a, b], cond as u32))
    }

    /// [`Build::icmp`] with a number, read as by [`Build::int`].
    fn icmp_imm(&mut self, cond: IntCond, a: Value, b: impl Into<i128>) -> Value {
        let b = self.int(self.ty(a), b);
        self.icmp(cond, a, b)
    }

    fn fcmp(&mut self, cond: FloatCond, a: Value, b: Value) -> Value {
        self.node(Node::new(Op::FCmp, self.truth_type(a), &[a, b], cond.bits().into()))
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.node(Node::new(Op::Select, self.ty(if_true), &[condition, if_true, if_false], 0))
    }

    // Memory.

    #[inline]
    fn load(&mut self, ty: Type, address: Value, access: Access) -> Value {
        self.node(Node::new(Op::Load, ty, &[address], access.aux()))
    }

    #[inline]
    fn store(&mut self, address: Value, value: Value, access: Access) -> Value {
        self.node(Node::new(Op::Store, Type::VOID, &[address, value], access.aux()))
    }

    /// A load `offset` bytes after the place that `base` and `access` describe.
    fn load_at(&mut self, ty: Type, base: Value, offset: u64, access: Access) -> Value {
        let address = self.offset(base, offset as i64);
        self.load(ty, address, access.at_offset(offset))
    }

    /// A store `offset` bytes after the place that `base` and `access` describe.
    fn store_at(&mut self, base: Value, offset: u64, value: Value, access: Access) {
        let address = self.offset(base, offset as i64);
        self.store(address, value, access.at_offset(offset));
    }
}

/// The one node of a constant, if its type is a scalar of at most 64 bits.
#[inline(always)]
pub(crate) fn small_constant(ty: Type, word: Type, bits: u64) -> Option<Node> {
    let width = ty.bits(word);
    (width <= 64 && !ty.is_vector()).then(|| Node::with_bits(Op::Const, ty, bits & (u64::MAX >> (64 - width)), 0))
}

/// The operation and the operands of any other constant: its lanes, or its limbs.
pub(crate) fn constant_parts(out: &mut impl Build, ty: Type, limb: &dyn Fn(u32) -> u64) -> (Op, Values) {
    if ty.is_vector() {
        let lane = out.constant_from_limbs(ty.element(), limb);
        return (Op::BuildVector, Values::from_elem(lane, ty.lanes() as usize));
    }
    let width = ty.bits(out.function().word);
    let mask = |index| u64::MAX >> 64u32.saturating_sub(width - 64 * index);
    (Op::WideConst, (0..width.div_ceil(64)).map(|at| out.constant(Type::I64, limb(at) & mask(at))).collect())
}
