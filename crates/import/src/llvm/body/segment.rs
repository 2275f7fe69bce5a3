//! Pointers into the segments of x86: C's `__seg_gs` and `__seg_fs`, which are LLVM's address spaces 256 and 257.
//!
//! The IR has one kind of pointer, so the segment is part of the LLVM type alone. An access through such a pointer
//! becomes moves with the segment's prefix, to or from a slot that the optimiser then removes.

use super::Translator;
use super::operand::{Class, Operand};
use crate::llvm::fault::{Result, fail};
use crate::llvm::types::Ty;
use chordal_ir::{Access, AsmRole, Build, Flags, Op, Ordering, Type, Value};

/// A copy to or from a segment has a move for each word, and no loop.
const MOST_BYTES: u64 = 4096;

/// An address, and the register of its segment.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub address: Value,
    pub segment: Option<&'static str>,
}

impl Place {
    pub fn plain(address: Value) -> Place {
        Place { address, segment: None }
    }
}

impl Translator<'_, '_> {
    /// An operand of a class, for which a pointer into a segment counts as a plain one.
    #[inline(always)]
    pub fn without_segment(&self, operand: Operand, class: Class, at: usize) -> Result<(Type, Value)> {
        match operand.ty {
            Ty::Compound(_) if self.scratch.types.segment(operand.ty).is_some() => {
                Ok((Type::PTR, self.parts(operand)[0]))
            }
            ty => Ok((self.check_class(class, ty, at)?, operand.value)),
        }
    }

    /// A cast whose result may be a pointer into a segment.
    #[inline(always)]
    pub fn cast_to_any(&mut self, op: Op, flags: Flags, operand: (Type, Value), to: Ty, at: usize) -> Result<Operand> {
        if self.scratch.types.segment(to).is_none() {
            return self.cast(op, flags, operand, self.check_class(Class::Any, to, at)?, at);
        }
        let offset = self.cast(op, flags, operand, Type::PTR, at)?.value;
        Ok(self.gather(to, &[offset]))
    }

    pub(super) fn place(&self, pointer: Operand, at: usize) -> Result<Place> {
        let address = self.without_segment(pointer, Class::Pointer, at)?.1;
        Ok(Place { address, segment: self.scratch.types.segment(pointer.ty) })
    }

    /// Copies bytes between places that do not overlap.
    pub(super) fn copy_between(&mut self, to: Place, from: Place, bytes: u64, access: Access, at: usize) -> Result<()> {
        if access.ordering() != Ordering::NotAtomic {
            return fail(at, "an atomic access to a segment or to an aggregate is not supported");
        }
        if to.segment.is_none() && from.segment.is_none() {
            let (length, access) = (self.builder.constant(self.word, bytes), access.with_align(1));
            self.builder.op(Op::MemCopy, Type::VOID, Flags::empty(), &[to.address, from.address, length], access.aux());
            return Ok(());
        }
        if !self.scope.target.isa.is_x86() {
            return fail(at, "the address spaces 256 and 257 are supported only on x86");
        } else if bytes > MOST_BYTES {
            return fail(at, format!("an access to more than {MOST_BYTES} bytes of a segment is not supported"));
        }
        let (mut done, access) = (0, Access::aligned(1));
        while done < bytes {
            let piece = Type::int((8 << (bytes - done).min(8).ilog2()).min(self.word.int_bits()));
            let value = self.read_piece(from, done, piece, access);
            self.write_piece(to, done, value, access);
            done += u64::from(piece.int_bits() / 8);
        }
        Ok(())
    }

    fn read_piece(&mut self, from: Place, offset: u64, ty: Type, access: Access) -> Value {
        let Some(segment) = from.segment else { return self.builder.load_at(ty, from.address, offset, access) };
        let operands = [(AsmRole::Output, "r", ty), (AsmRole::Input, "r", Type::PTR)];
        self.instruction(&format!("mov %{segment}:{offset}($1), $0"), &operands, &[from.address])
    }

    fn write_piece(&mut self, to: Place, offset: u64, value: Value, access: Access) {
        let Some(segment) = to.segment else { return self.builder.store_at(to.address, offset, value, access) };
        let operands = [(AsmRole::Input, "r", self.builder.ty(value)), (AsmRole::Input, "r", Type::PTR)];
        self.instruction(&format!("mov $0, %{segment}:{offset}($1)"), &operands, &[value, to.address]);
    }
}
