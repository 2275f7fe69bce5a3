//! Addresses, stack space, loads and stores, and atomic operations.

use super::Reader;
use super::operand::{Class, Operand};
use crate::llvm::cursor::Result;
use crate::llvm::data::no_such_member;
use crate::llvm::literal::eat_small_integer;
use crate::llvm::types::Ty;
use chordal_ir::{Access, Block, Build, Flags, IntCond, Node, Op, Ordering, RmwOp, SlotInfo, Type, Value, Values};

pub enum Index {
    Constant(i64),
    Variable(Value),
}

/// How far a `getelementptr` has come. Its constant parts are summed and added last, where an addressing mode can take
/// them.
pub struct Path {
    ty: Ty,
    pointer: Value,
    offset: i64,
    flags: Flags,
    is_at_start: bool,
}

impl Path {
    #[inline(always)]
    pub fn new(ty: Ty, pointer: Value, flags: Flags) -> Path {
        Path { ty, pointer, offset: 0, flags, is_at_start: true }
    }
}

impl Reader<'_, '_, '_> {
    /// Reads a `getelementptr`.
    pub(super) fn element_address(&mut self, flags: Flags) -> Result<Operand> {
        let ty = self.scratch.types.read_sized(&mut self.cursor)?;
        self.cursor.expect(b',')?;
        let mut path = Path::new(ty, self.operand_of(Class::Pointers)?.1, flags);
        while self.eat_operand_comma() {
            self.cursor.eat_word("inrange");
            let (at, index) = (self.cursor.at, self.index(&mut path.pointer)?);
            if self.follow(&mut path, index).is_none() {
                return no_such_member(&self.cursor, at, &self.scratch.types, path.ty);
            }
        }
        Ok(self.address_at(&path))
    }

    /// Goes on to an element or a member, if there is such a one.
    #[inline(always)]
    pub(super) fn follow(&mut self, path: &mut Path, index: Index) -> Option<()> {
        let types = &self.scratch.types;
        let element = if std::mem::take(&mut path.is_at_start) { Some(path.ty) } else { types.element(path.ty) };
        let size = |element| if element == Ty::Plain(Type::I8) { 1 } else { types.size(element) };
        let (inner, bytes) = match (element, index) {
            (Some(element), Index::Constant(index)) => (element, size(element).wrapping_mul(index as u64)),
            (None, Index::Constant(index)) => types.member(path.ty, index as u64)?,
            (Some(element), Index::Variable(index)) => {
                // The promises are about the partial sums in their written order.
                if path.offset != 0 {
                    path.flags = Flags::empty();
                }
                path.pointer = self.add_scaled(path.pointer, index, size(element), path.flags);
                (element, 0)
            }
            (None, Index::Variable(_)) => return None,
        };
        (path.ty, path.offset) = (inner, path.offset.wrapping_add(bytes as i64));
        Some(())
    }

    #[inline(always)]
    pub(super) fn address_at(&mut self, &Path { mut pointer, offset, flags, .. }: &Path) -> Operand {
        let ty = self.builder.ty(pointer);
        if offset != 0 {
            let bytes = self.builder.constant(self.word, offset as u64);
            let bytes = self.broadcast(bytes, ty);
            pointer = self.builder.node(Node::new(Op::PtrAdd, ty, &[pointer, bytes], 0).with_flags(flags));
        }
        Operand::plain(ty, pointer)
    }

    /// Reads an index. A vector of them makes `pointer` a vector too.
    #[inline(always)]
    fn index(&mut self, pointer: &mut Value) -> Result<Index> {
        let (at, ty) = (self.cursor.at, self.type_of(Class::Integers)?);
        if ty.is_int()
            && let Some(index) = eat_small_integer(&mut self.cursor)
        {
            let unused = 64u32.saturating_sub(ty.int_bits());
            return Ok(Index::Constant(index << unused >> unused));
        }
        let index = self.value(Ty::Plain(ty))?;
        if ty.is_vector() {
            *pointer = self.broadcast(*pointer, ty);
            if self.builder.ty(*pointer).lanes() != ty.lanes() {
                return self.cursor.fail_at(at, "the vectors of an address must all have one length");
            }
            let function = self.builder.function();
            if let (Op::BuildVector, [lane, others @ ..]) = (function[index].op, function.operands(index))
                && others.iter().all(|other| other == lane)
                && let Some(index) = function.signed_constant(*lane)
            {
                return Ok(Index::Constant(index));
            }
        }
        Ok(Index::Variable(index))
    }

    /// `value` in each lane, if it is a scalar and `shape` a vector.
    #[inline]
    fn broadcast(&mut self, value: Value, shape: Type) -> Value {
        if !shape.is_vector() {
            return value;
        }
        shape.with_element(self.builder.ty(value)).map_or(value, |vector| self.builder.splat(vector, value))
    }

    fn add_scaled(&mut self, pointer: Value, index: Value, scale: u64, flags: Flags) -> Value {
        let ty = self.builder.ty(pointer);
        let words = self.builder.ty(index).with_element(self.word).expect("a word is an element type");
        let mut bytes = self.builder.resize(words, index, true);
        if scale != 1 {
            let mut wraps = flags & Flags::NO_UNSIGNED_WRAP;
            wraps.set(Flags::NO_SIGNED_WRAP, flags.contains(Flags::IN_BOUNDS));
            let scale = self.builder.int(words, scale as i64);
            bytes = self.builder.op(Op::Mul, words, wraps, &[bytes, scale], 0);
        }
        let bytes = self.broadcast(bytes, ty);
        self.builder.op(Op::PtrAdd, ty, flags, &[pointer, bytes], 0)
    }

    pub(super) fn alloca(&mut self) -> Result<Operand> {
        let at = self.cursor.at;
        if matches!(self.cursor.peek_word(), b"inalloca" | b"swifterror") {
            return self.cursor.unsupported(at, "attribute");
        }
        let ty = self.scratch.types.read_sized(&mut self.cursor)?;
        let count = self.eat_operand_comma().then(|| self.operand_of(Class::ScalarInteger)).transpose()?;
        let align = self.trailer()?.align.unwrap_or_else(|| self.scratch.types.align(ty));
        let size = self.scratch.types.size(ty);
        let constant_count = count.map_or(Some(1), |(_, count)| self.builder.function().constant(count));
        self.has_counted_alloca |= count.is_some();
        let address = match (constant_count, count) {
            (Some(count), _) if self.builder.current_block() == Block::ENTRY && size.checked_mul(count).is_some() => {
                let info = SlotInfo { risk: self.risk(ty, count), ..SlotInfo::new(size * count, align) };
                let slot = self.builder.function_mut().slots.push(info);
                self.builder.slot_addr(slot)
            }
            _ => {
                let mut bytes = self.builder.constant(self.word, size);
                if let Some((_, count)) = count {
                    let count = self.builder.resize(self.word, count, false);
                    bytes = self.builder.binary(Op::Mul, count, bytes);
                }
                self.builder.op(Op::Alloca, Type::PTR, Flags::empty(), &[bytes], align)
            }
        };
        Ok(Operand::plain(Type::PTR, address))
    }

    pub(super) fn load(&mut self) -> Result<Operand> {
        let (atomic, volatile) = (self.cursor.eat_word("atomic"), self.cursor.eat_word("volatile"));
        let ty = self.value_type()?;
        self.cursor.expect(b',')?;
        let address = self.operand_of(Class::Pointer)?.1;
        let access = self.access(ty, atomic, volatile)?;
        if let Ty::Plain(plain) = ty {
            return Ok(Operand { ty, value: self.builder.load(plain, address, access) });
        }
        let load = |&(leaf, offset): &(Type, u64)| {
            let address = self.builder.offset(address, offset as i64);
            self.builder.load(leaf, address, access.with_tag(None).at_offset(offset))
        };
        let parts: Values = self.scratch.types.leaves(ty).iter().map(load).collect();
        Ok(self.gather(ty, &parts))
    }

    pub(super) fn store(&mut self) -> Result<Operand> {
        let (atomic, volatile) = (self.cursor.eat_word("atomic"), self.cursor.eat_word("volatile"));
        let stored = self.operand()?;
        self.cursor.expect(b',')?;
        let address = self.operand_of(Class::Pointer)?.1;
        let access = self.access(stored.ty, atomic, volatile)?;
        if let Ty::Plain(_) = stored.ty {
            self.builder.store(address, stored.value, access);
            return Ok(Operand::VOID);
        }
        for (part, (_, offset)) in self.parts(stored).into_iter().zip(self.scratch.types.leaves(stored.ty)) {
            let address = self.builder.offset(address, offset as i64);
            self.builder.store(address, part, access.with_tag(None).at_offset(offset));
        }
        Ok(Operand::VOID)
    }

    /// Reads what follows the operands of a memory operation.
    pub(super) fn access(&mut self, ty: Ty, atomic: bool, volatile: bool) -> Result<Access> {
        let at = self.cursor.at;
        let ordering = if atomic { self.scope_and_ordering()?.1 } else { Ordering::NotAtomic };
        let trailer = self.trailer()?;
        let types = &self.scratch.types;
        if atomic && types.size(ty) == 16 && self.definition.attributes.processor.lacks_wide_atomics {
            return self
                .cursor
                .fail_at(at, "an atomic operation on 16 bytes is not supported with the target feature `-cx16`");
        }
        let align =
            trailer.align.map_or_else(|| if atomic { types.size(ty) } else { types.align(ty).into() }, u64::from);
        Ok(Access::aligned(align).with_volatile(volatile).with_ordering(ordering).with_tag(trailer.tag))
    }

    /// Whether only signal handlers are ordered against, and how. The two orderings of a `cmpxchg` are joined.
    fn scope_and_ordering(&mut self) -> Result<(bool, Ordering)> {
        let mut single_thread = false;
        if self.cursor.eat_word("syncscope") {
            self.cursor.expect(b'(')?;
            single_thread = self.cursor.raw_string()? == b"singlethread";
            self.cursor.expect(b')')?;
        }
        let Some(first) = self.eat_ordering() else { return self.cursor.expected("a memory ordering") };
        let ordering = match (first, self.eat_ordering()) {
            (_, Some(Ordering::SeqCst)) => Ordering::SeqCst,
            (Ordering::Relaxed, Some(Ordering::Acquire)) => Ordering::Acquire,
            (Ordering::Release, Some(Ordering::Acquire)) => Ordering::AcqRel,
            _ => first,
        };
        Ok((single_thread, ordering))
    }

    fn eat_ordering(&mut self) -> Option<Ordering> {
        let word = self.cursor.peek_word();
        let ordering = match word {
            b"unordered" | b"monotonic" => Ordering::Relaxed,
            b"acquire" => Ordering::Acquire,
            b"release" => Ordering::Release,
            b"acq_rel" => Ordering::AcqRel,
            b"seq_cst" => Ordering::SeqCst,
            _ => return None,
        };
        self.cursor.take(word);
        Some(ordering)
    }

    pub(super) fn atomic_update(&mut self) -> Result<Operand> {
        let volatile = self.cursor.eat_word("volatile");
        let at = self.cursor.at;
        let (op, class) = match self.cursor.word() {
            b"xchg" => (RmwOp::Xchg, Class::Any),
            b"add" => (RmwOp::Add, Class::ScalarInteger),
            b"sub" => (RmwOp::Sub, Class::ScalarInteger),
            b"and" => (RmwOp::And, Class::ScalarInteger),
            b"nand" => (RmwOp::Nand, Class::ScalarInteger),
            b"or" => (RmwOp::Or, Class::ScalarInteger),
            b"xor" => (RmwOp::Xor, Class::ScalarInteger),
            b"max" => (RmwOp::SMax, Class::ScalarInteger),
            b"min" => (RmwOp::SMin, Class::ScalarInteger),
            b"umax" => (RmwOp::UMax, Class::ScalarInteger),
            b"umin" => (RmwOp::UMin, Class::ScalarInteger),
            b"fadd" => (RmwOp::FAdd, Class::Floats),
            b"fsub" => (RmwOp::FSub, Class::Floats),
            b"fmax" => (RmwOp::FMax, Class::Floats),
            b"fmin" => (RmwOp::FMin, Class::Floats),
            _ => return self.cursor.unsupported(at, "atomic operation"),
        };
        let address = self.operand_of(Class::Pointer)?.1;
        self.cursor.expect(b',')?;
        let (ty, value) = self.operand_of(class)?;
        let access = self.access(Ty::Plain(ty), true, volatile)?.with_rmw_op(op);
        let checked = self.builder.function().check_operation(Op::AtomicRmw, ty, &[address, value], access.aux());
        checked.map_err(|cause| self.cursor.fault_at(at, cause))?;
        Ok(Operand::plain(ty, self.builder.op(Op::AtomicRmw, ty, Flags::empty(), &[address, value], access.aux())))
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Operand> {
        self.cursor.eat_word("weak");
        let volatile = self.cursor.eat_word("volatile");
        let address = self.operand_of(Class::Pointer)?.1;
        self.cursor.expect(b',')?;
        let (at, (ty, expected)) = (self.cursor.at, self.operand_of(Class::IntegersOrPointers)?);
        if ty.is_vector() {
            return self.cursor.fail_at(at, "`cmpxchg` takes no vectors");
        }
        self.cursor.expect(b',')?;
        let new = self.operand_with_type(Ty::Plain(ty))?;
        let access = self.access(Ty::Plain(ty), true, volatile)?;
        let old = self.builder.op(Op::CmpXchg, ty, Flags::empty(), &[address, expected, new], access.aux());
        let exchanged = self.builder.icmp(IntCond::Eq, old, expected);
        self.pair(old, exchanged)
    }

    pub(super) fn fence(&mut self) -> Result<Operand> {
        let (single_thread, ordering) = self.scope_and_ordering()?;
        let access = Access::aligned(1).with_ordering(ordering).with_volatile(single_thread);
        self.builder.op(Op::Fence, Type::VOID, Flags::empty(), &[], access.aux());
        Ok(Operand::VOID)
    }

    pub(super) fn va_arg(&mut self) -> Result<Operand> {
        let list = self.operand_of(Class::Pointer)?.1;
        self.cursor.expect(b',')?;
        let ty = self.type_of(Class::Any)?;
        Ok(Operand::plain(ty, self.builder.op(Op::VaArg, ty, Flags::empty(), &[list], 0)))
    }
}
