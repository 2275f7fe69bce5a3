//! Addresses, stack space, loads and stores, and atomic operations.

use super::Translator;
use super::operand::{Class, Operand};
use super::segment::Place;
use crate::llvm::fault::{Result, fail, fault, unsupported};
use crate::llvm::types::{Ty, TypeKind};
use chordal_ir::{
    Access, AliasTag, Block, Build, Flags, IntCond, Node, Op, Ordering, RmwOp, SlotInfo, Type, Value, Values,
};

/// An aggregate with more scalars than this is loaded by a copy to a slot, and stored by a copy from there.
const MOST_MOVED_MEMBERS: u64 = 64;

pub enum Index {
    Constant(i64),
    Variable(Value),
}

impl Index {
    /// Whether a number of this type is given as [`Index::constant`]. Both decoders must agree on that, since the
    /// constant parts of an address are added in another order than the others.
    #[inline(always)]
    pub fn needs_no_node(ty: Type) -> bool {
        ty.is_int() && (2..=64).contains(&ty.int_bits())
    }

    #[inline(always)]
    pub fn constant(index: i64, ty: Type) -> Index {
        let unused = 64 - ty.int_bits();
        Index::Constant(index << unused >> unused)
    }
}

/// How far a `getelementptr` has come. Its constant parts are summed and added last, where an addressing mode can take
/// them.
pub struct Path {
    ty: Ty,
    pointer: Value,
    offset: i64,
    flags: Flags,
    is_at_start: bool,
    /// The pointer's type, if it leads into a segment.
    segment: Option<Ty>,
}

impl Path {
    #[inline(always)]
    pub fn new(ty: Ty, pointer: Value, flags: Flags) -> Path {
        Path { ty, pointer, offset: 0, flags, is_at_start: true, segment: None }
    }
}

/// How a memory operation is to be done.
#[derive(Clone, Copy)]
pub struct Manner {
    pub align: Option<u32>,
    pub is_volatile: bool,
    pub ordering: Ordering,
    pub tag: Option<AliasTag>,
}

/// The one ordering that covers both of a `cmpxchg`.
pub fn joined_ordering(success: Ordering, failure: Ordering) -> Ordering {
    match (success, failure) {
        (_, Ordering::SeqCst) => Ordering::SeqCst,
        (Ordering::Relaxed, Ordering::Acquire) => Ordering::Acquire,
        (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
        _ => success,
    }
}

/// The table of the operations of `atomicrmw`, with the class of their operand.
pub fn update_named(word: &[u8], at: usize) -> Result<(RmwOp, Class)> {
    Ok(match word {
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
        _ => return unsupported(at, "atomic operation", word.escape_ascii()),
    })
}

impl Translator<'_, '_> {
    #[inline(always)]
    pub fn start_path(&self, ty: Ty, pointer: Operand, flags: Flags, at: usize) -> Result<Path> {
        let start = self.without_segment(pointer, Class::Pointers, at)?.1;
        Ok(match pointer.ty {
            Ty::Plain(_) => Path::new(ty, start, flags),
            // An offset in a segment points into no object that the optimiser knows.
            segment => Path { segment: Some(segment), ..Path::new(ty, start, Flags::empty()) },
        })
    }

    /// Goes on to an element or a member.
    #[inline(always)]
    pub fn follow(&mut self, path: &mut Path, index: Index, at: usize) -> Result<()> {
        let types = &self.scratch.types;
        let element = if std::mem::take(&mut path.is_at_start) { Some(path.ty) } else { types.element(path.ty) };
        let size = |element| if element == Ty::Plain(Type::I8) { 1 } else { types.size(element) };
        let (inner, bytes) = match (element, index) {
            (Some(element), Index::Constant(index)) => (element, size(element).wrapping_mul(index as u64)),
            (None, Index::Constant(index)) => match types.member(path.ty, index as u64) {
                Some(member) => member,
                None => return types.no_such_member(path.ty, at),
            },
            (Some(element), Index::Variable(index)) => {
                // The promises are about the partial sums in their written order.
                if path.offset != 0 {
                    path.flags = Flags::empty();
                }
                path.pointer = self.add_scaled(path.pointer, index, size(element), path.flags);
                (element, 0)
            }
            (None, Index::Variable(_)) => return types.no_such_member(path.ty, at),
        };
        (path.ty, path.offset) = (inner, path.offset.wrapping_add(bytes as i64));
        Ok(())
    }

    #[inline(always)]
    pub fn address_at(&mut self, &Path { mut pointer, offset, flags, segment, .. }: &Path) -> Operand {
        let ty = self.builder.ty(pointer);
        if offset != 0 {
            let bytes = self.builder.constant(self.word, offset as u64);
            let bytes = self.broadcast(bytes, ty);
            pointer = self.builder.node(Node::new(Op::PtrAdd, ty, &[pointer, bytes], 0).with_flags(flags));
        }
        match segment {
            Some(segment) => self.gather(segment, &[pointer]),
            None => Operand::plain(ty, pointer),
        }
    }

    /// An index that is a value. A vector of them makes the path's pointer a vector too.
    #[inline(always)]
    pub fn index(&mut self, path: &mut Path, (ty, index): (Type, Value), at: usize) -> Result<Index> {
        if ty.is_vector() {
            if path.segment.is_some() {
                return fail(at, "a vector of pointers into a segment is not supported");
            }
            path.pointer = self.broadcast(path.pointer, ty);
            if self.builder.ty(path.pointer).lanes() != ty.lanes() {
                return fail(at, "the vectors of an address must all have one length");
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

    pub fn alloca(&mut self, ty: Ty, count: Option<Value>, align: Option<u32>) -> Operand {
        let (size, align) = (self.scratch.types.size(ty), align.unwrap_or_else(|| self.scratch.types.align(ty)));
        let constant_count = count.map_or(Some(1), |count| self.builder.function().constant(count));
        self.has_counted_alloca |= count.is_some();
        let address = match constant_count {
            Some(count) if self.builder.current_block() == Block::ENTRY && size.checked_mul(count).is_some() => {
                let info = SlotInfo { risk: self.risk(ty, count), ..SlotInfo::new(size * count, align) };
                let slot = self.builder.function_mut().slots.push(info);
                self.builder.slot_addr(slot)
            }
            _ => {
                let mut bytes = self.builder.constant(self.word, size);
                if let Some(count) = count {
                    let count = self.builder.resize(self.word, count, false);
                    bytes = self.builder.binary(Op::Mul, count, bytes);
                }
                self.builder.op(Op::Alloca, Type::PTR, Flags::empty(), &[bytes], align)
            }
        };
        Operand::plain(Type::PTR, address)
    }

    /// The access to a `ty`.
    #[inline(always)]
    pub fn access(&self, ty: Ty, Manner { align, is_volatile, ordering, tag }: Manner, at: usize) -> Result<Access> {
        let (types, is_atomic) = (&self.scratch.types, ordering != Ordering::NotAtomic);
        if is_atomic && types.size(ty) == 16 && self.definition.attributes.processor.lacks_wide_atomics {
            return fail(at, "an atomic operation on 16 bytes is not supported with the target feature `-cx16`");
        }
        let align = match align {
            Some(given) => given.into(),
            None if is_atomic => types.size(ty),
            None => types.align(ty).into(),
        };
        Ok(Access::aligned(align).with_volatile(is_volatile).with_ordering(ordering).with_tag(tag))
    }

    /// Any load. The places are those of the type and of the address.
    #[inline(always)]
    pub fn load_any(&mut self, ty: Ty, address: Operand, access: Access, at: [usize; 2]) -> Result<Operand> {
        match (ty, address.ty) {
            (Ty::Plain(_), Ty::PTR) => Ok(self.load(ty, address.value, access)),
            _ => self.load_unusual(ty, address, access.with_tag(None), at),
        }
    }

    fn load_unusual(
        &mut self,
        ty: Ty,
        address: Operand,
        access: Access,
        [at, address_at]: [usize; 2],
    ) -> Result<Operand> {
        self.check_room(at)?;
        let (loaded, source) = (self.scratch.types.loaded(ty, at)?, self.place(address, address_at)?);
        if source.segment.is_none() && self.scratch.types.leaf_count(ty) <= MOST_MOVED_MEMBERS {
            return Ok(self.load(ty, source.address, access));
        }
        let copy = self.temporary_for(ty);
        self.copy_between(copy, source, self.stored_bytes(ty), access, address_at)?;
        if loaded != ty {
            return Ok(self.gather(loaded, &[copy.address]));
        }
        let operand = self.load(ty, copy.address, Access::aligned(self.scratch.types.align(ty).into()));
        if self.scratch.types.leaf_count(ty) > MOST_MOVED_MEMBERS {
            self.copies.insert(operand.value, (ty, copy.address));
        }
        Ok(operand)
    }

    /// Any store. The place is that of the address.
    #[inline(always)]
    pub fn store_any(&mut self, address: Operand, stored: Operand, access: Access, at: usize) -> Result<Operand> {
        match (stored.ty, address.ty) {
            (Ty::Plain(_), Ty::PTR) => Ok(self.store(address.value, stored, access)),
            _ => self.store_unusual(address, stored, access.with_tag(None), at),
        }
    }

    fn store_unusual(&mut self, address: Operand, stored: Operand, access: Access, at: usize) -> Result<Operand> {
        let target = self.place(address, at)?;
        let (ty, copy) = match (self.scratch.types.kind(stored.ty), self.copies.get(&stored.value)) {
            (Some(&TypeKind::Copied(ty)), _) => (ty, Place::plain(self.parts(stored)[0])),
            (Some(_), Some(&(ty, copy))) if ty == stored.ty => (ty, Place::plain(copy)),
            _ if target.segment.is_none() => return Ok(self.store(target.address, stored, access)),
            _ => {
                let copy = self.temporary_for(stored.ty);
                self.store(copy.address, stored, Access::aligned(1));
                (stored.ty, copy)
            }
        };
        self.copy_between(target, copy, self.stored_bytes(ty), access, at).map(|()| Operand::VOID)
    }

    /// How many bytes an access to a `ty` touches.
    fn stored_bytes(&self, ty: Ty) -> u64 {
        if let Ty::Plain(plain) = ty { plain.bytes(self.word).into() } else { self.scratch.types.size(ty) }
    }

    fn temporary_for(&mut self, ty: Ty) -> Place {
        let slot = self.builder.add_slot(self.scratch.types.size(ty), self.scratch.types.align(ty));
        Place::plain(self.builder.slot_addr(slot))
    }

    #[inline(always)]
    pub fn load(&mut self, ty: Ty, address: Value, access: Access) -> Operand {
        match ty {
            Ty::Plain(plain) => Operand { ty, value: self.builder.load(plain, address, access) },
            Ty::Compound(_) => self.load_parts(ty, address, access.with_tag(None)),
        }
    }

    fn load_parts(&mut self, ty: Ty, address: Value, access: Access) -> Operand {
        let load = |&(leaf, offset): &(Type, u64)| self.builder.load_at(leaf, address, offset, access);
        let parts: Values = self.scratch.types.leaves(ty).iter().map(load).collect();
        self.gather(ty, &parts)
    }

    #[inline(always)]
    pub fn store(&mut self, address: Value, stored: Operand, access: Access) -> Operand {
        match stored.ty {
            Ty::Plain(_) => drop(self.builder.store(address, stored.value, access)),
            Ty::Compound(_) => self.store_parts(address, stored, access.with_tag(None)),
        }
        Operand::VOID
    }

    fn store_parts(&mut self, address: Value, stored: Operand, access: Access) {
        for (part, (_, offset)) in self.parts(stored).into_iter().zip(self.scratch.types.leaves(stored.ty)) {
            self.builder.store_at(address, offset, part, access);
        }
    }

    pub fn atomic_update(&mut self, op: RmwOp, operands: [Value; 2], access: Access, at: usize) -> Result<Operand> {
        let (ty, aux) = (self.builder.ty(operands[1]), access.with_rmw_op(op).aux());
        self.builder.function().check_operation(Op::AtomicRmw, ty, &operands, aux).map_err(|cause| fault(at, cause))?;
        Ok(Operand::plain(ty, self.builder.op(Op::AtomicRmw, ty, Flags::empty(), &operands, aux)))
    }

    /// Takes the address, the expected value and the new one.
    pub fn compare_exchange(&mut self, operands: [Value; 3], access: Access, at: usize) -> Result<Operand> {
        let ty = self.builder.ty(operands[1]);
        if ty.is_vector() {
            return fail(at, "`cmpxchg` takes no vectors");
        }
        let old = self.builder.op(Op::CmpXchg, ty, Flags::empty(), &operands, access.aux());
        let exchanged = self.builder.icmp(IntCond::Eq, old, operands[1]);
        self.pair(old, exchanged)
    }

    /// In the scope `singlethread`, a fence orders only against signal handlers.
    pub fn fence(&mut self, ordering: Ordering, is_single_thread: bool) -> Operand {
        let access = Access::aligned(1).with_ordering(ordering).with_volatile(is_single_thread);
        self.builder.op(Op::Fence, Type::VOID, Flags::empty(), &[], access.aux());
        Operand::VOID
    }

    pub fn va_arg(&mut self, list: Value, ty: Type) -> Operand {
        Operand::plain(ty, self.builder.op(Op::VaArg, ty, Flags::empty(), &[list], 0))
    }
}
