//! Stack space, loads and stores, and atomic operations.

use super::Reader;
use crate::llvm::body::{Class, Manner, Operand, joined_ordering, update_named};
use crate::llvm::fault::Result;
use crate::llvm::types::Ty;
use chordal_ir::{Access, Op, Ordering};

impl<'t> Reader<'_, 't, '_> {
    pub(super) fn alloca(&mut self) -> Result<Operand> {
        if matches!(self.cursor.peek_word(), b"inalloca" | b"swifterror") {
            return self.cursor.unsupported(self.cursor.at, "attribute");
        }
        let ty = self.sized_type()?;
        let count = self.eat_operand_comma().then(|| self.operand_of(Class::ScalarInteger)).transpose()?;
        let trailer = self.trailer()?;
        let address = self.out.alloca(ty, count.map(|(_, count)| count), trailer.align);
        if trailer.is_outside_frame {
            self.out.keep_outside_frame(address.value);
        }
        Ok(address)
    }

    pub(super) fn load(&mut self) -> Result<Operand> {
        let (atomic, volatile) = (self.cursor.eat_word("atomic"), self.cursor.eat_word("volatile"));
        let (at, ty) = (self.cursor.at, self.sized_type()?);
        self.cursor.expect(b',')?;
        let (address_at, address) = (self.cursor.at, self.operand()?);
        let access = self.access(Op::Load, ty, atomic, volatile)?;
        self.out.load_any(ty, address, access, [at, address_at])
    }

    pub(super) fn store(&mut self) -> Result<Operand> {
        let (atomic, volatile) = (self.cursor.eat_word("atomic"), self.cursor.eat_word("volatile"));
        let (at, ty) = (self.cursor.at, self.any_type()?);
        let ty = if self.cursor.peek() == b'%' {
            self.out.scratch.types.loaded(ty, at)?
        } else {
            self.out.scratch.types.check_value(ty, at)?
        };
        let stored = Operand { ty, value: self.value(ty)? };
        self.cursor.expect(b',')?;
        let (at, address) = (self.cursor.at, self.operand()?);
        let access = self.access(Op::Store, stored.ty, atomic, volatile)?;
        self.out.store_any(address, stored, access, at)
    }

    /// Reads what follows the operands of a memory operation.
    pub(super) fn access(&mut self, op: Op, ty: Ty, atomic: bool, is_volatile: bool) -> Result<Access> {
        let at = self.cursor.at;
        let ordering = if atomic { self.scope_and_ordering()?.1 } else { Ordering::NotAtomic };
        let trailer = self.trailer()?;
        let access =
            self.out.access(ty, Manner { align: trailer.align, is_volatile, ordering, tag: trailer.tag }, at)?;
        Ok(trailer.promises.map_or(access, |promises| self.out.promised(op, access, ty, promises)))
    }

    fn scope_and_ordering(&mut self) -> Result<(&'t [u8], Ordering)> {
        let mut scope = &[][..];
        if self.cursor.eat_word("syncscope") {
            self.cursor.expect(b'(')?;
            scope = self.cursor.raw_string()?;
            self.cursor.expect(b')')?;
        }
        let Some(first) = self.eat_ordering() else { return self.cursor.expected("a memory ordering") };
        Ok((scope, self.eat_ordering().map_or(first, |failure| joined_ordering(first, failure))))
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
        let (op, class) = update_named(self.cursor.word(), at)?;
        let address = self.operand_of(Class::Pointer)?.1;
        self.cursor.expect(b',')?;
        let (ty, value) = self.operand_of(class)?;
        let access = self.access(Op::AtomicRmw, Ty::Plain(ty), true, volatile)?;
        self.out.atomic_update(op, [address, value], access, at)
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Operand> {
        self.cursor.eat_word("weak");
        let volatile = self.cursor.eat_word("volatile");
        let address = self.operand_of(Class::Pointer)?.1;
        self.cursor.expect(b',')?;
        let (at, (ty, expected)) = (self.cursor.at, self.operand_of(Class::IntegersOrPointers)?);
        self.cursor.expect(b',')?;
        let new = self.operand_with_type(Ty::Plain(ty))?;
        let access = self.access(Op::CmpXchg, Ty::Plain(ty), true, volatile)?;
        self.out.compare_exchange([address, expected, new], access, at)
    }

    pub(super) fn fence(&mut self) -> Result<Operand> {
        let (scope, ordering) = self.scope_and_ordering()?;
        Ok(self.out.fence(ordering, scope == b"singlethread"))
    }

    pub(super) fn va_arg(&mut self) -> Result<Operand> {
        let list = self.operand_of(Class::Pointer)?.1;
        self.cursor.expect(b',')?;
        let ty = self.type_of(Class::Any)?;
        Ok(self.out.va_arg(list, ty))
    }
}
