//! Stack space, loads and stores, and atomic operations.

use super::Reader;
use super::records::Instruction;
use crate::llvm::bitcode::globals::decode_alignment;
use crate::llvm::bitcode::stream::Operands;
use crate::llvm::bitcode::unknown;
use crate::llvm::body::{Class, Manner, Operand, joined_ordering, update_named};
use crate::llvm::fault::{Result, unsupported};
use crate::llvm::types::{Ty, check_address_space};
use chordal_ir::{Access, Op, Ordering, Type};

/// The operations of `atomicrmw`, by their numbers.
#[rustfmt::skip]
const UPDATES: [&str; 21] = [
    "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "fadd", "fsub", "fmax", "fmin",
    "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum",
];

/// The number of the scope `singlethread`.
const SINGLE_THREAD: u64 = 0;

fn ordering(number: u64) -> Result<Ordering> {
    Ok(match number {
        1 | 2 => Ordering::Relaxed,
        3 => Ordering::Acquire,
        4 => Ordering::Release,
        5 => Ordering::AcqRel,
        6 => Ordering::SeqCst,
        _ => return unknown("memory ordering", number),
    })
}

impl Reader<'_, '_> {
    #[inline(always)]
    pub(super) fn alloca(&mut self, instruction: &Instruction, operands: &mut Operands) -> Result<Operand> {
        /// These flags stand between the low and the high bits of the alignment.
        const REFUSED: [(u64, &str); 2] = [(1 << 5, "inalloca"), (1 << 7, "swifterror")];
        let [ty, _, count, flags] = operands.take()?;
        check_address_space(operands.optional(), self.at)?;
        if let Some((_, name)) = REFUSED.iter().find(|row| flags & row.0 != 0) {
            return unsupported(self.at, "attribute", name);
        }
        let ty = self.out.scratch.types.check_sized(self.tables.types.get(ty)?, self.at)?;
        let count = match self.small(count) {
            // That is what text leaves out.
            Some((Type::I32, 1)) => None,
            _ => Some(self.operand_of(Class::ScalarInteger, count)?.1),
        };
        let address = self.out.alloca(ty, count, decode_alignment(flags & 31 | (flags >> 8) << 5)?);
        if instruction.note.get().is_some() {
            self.out.keep_outside_frame(address.value);
        }
        Ok(address)
    }

    #[inline(always)]
    fn access(
        &self,
        instruction: &Instruction,
        ty: Ty,
        [align, volatile]: [u64; 2],
        ordering: Ordering,
    ) -> Result<Access> {
        let (align, tag) = (decode_alignment(align)?, self.tables.scope.tag(instruction.note));
        self.out.access(ty, Manner { align, is_volatile: volatile != 0, ordering, tag }, self.at)
    }

    /// Takes what follows the operands of a load or a store.
    #[inline(always)]
    fn plain_access(
        &mut self,
        op: Op,
        instruction: &Instruction,
        ty: Ty,
        operands: &mut Operands,
        is_atomic: bool,
    ) -> Result<Access> {
        let manner = operands.take()?;
        let ordering = if is_atomic { ordering(operands.take::<2>()?[0])? } else { Ordering::NotAtomic };
        let access = self.access(instruction, ty, manner, ordering)?;
        Ok(self.records.promises(instruction).map_or(access, |promises| self.out.promised(op, access, ty, promises)))
    }

    #[inline(always)]
    pub(super) fn load(
        &mut self,
        instruction: &Instruction,
        operands: &mut Operands,
        is_atomic: bool,
    ) -> Result<Operand> {
        let (address, ty) = (self.typed_id(operands)?, self.tables.types.get(operands.next()?)?);
        let (ty, address) = (self.out.scratch.types.check_sized(ty, self.at)?, self.operand(address)?);
        let access = self.plain_access(Op::Load, instruction, ty, operands, is_atomic)?;
        self.out.load_any(ty, address, access, [self.at; 2])
    }

    #[inline(always)]
    pub(super) fn store(
        &mut self,
        instruction: &Instruction,
        operands: &mut Operands,
        is_atomic: bool,
    ) -> Result<Operand> {
        let (address, stored) = (self.typed_id(operands)?, self.typed_id(operands)?);
        let (stored, address) = (self.operand(stored)?, self.operand(address)?);
        let access = self.plain_access(Op::Store, instruction, stored.ty, operands, is_atomic)?;
        self.out.store_any(address, stored, access, self.at)
    }

    pub(super) fn atomic_update(&mut self, instruction: &Instruction, operands: &mut Operands) -> Result<Operand> {
        let (address, value) = (self.typed_id(operands)?, self.typed_id(operands)?);
        let [number, volatile, order, _scope, align] = operands.take()?;
        let Some(name) = usize::try_from(number).ok().and_then(|index| UPDATES.get(index)) else {
            return unknown("atomic operation", number);
        };
        let (op, class) = update_named(name.as_bytes(), self.at)?;
        let (address, (ty, value)) = (self.operand_of(Class::Pointer, address)?.1, self.operand_of(class, value)?);
        let access = self.access(instruction, Ty::Plain(ty), [align, volatile], ordering(order)?)?;
        self.out.atomic_update(op, [address, value], access, self.at)
    }

    pub(super) fn compare_exchange(&mut self, instruction: &Instruction, operands: &mut Operands) -> Result<Operand> {
        let (address, expected, new) = (self.typed_id(operands)?, self.typed_id(operands)?, self.id(operands)?);
        let [volatile, success, _scope, failure, _weak, align] = operands.take()?;
        let address = self.operand_of(Class::Pointer, address)?.1;
        let (ty, expected) = self.operand_of(Class::IntegersOrPointers, expected)?;
        let (new, ordering) =
            (self.operand_with_type(Ty::Plain(ty), new)?, joined_ordering(ordering(success)?, ordering(failure)?));
        let access = self.access(instruction, Ty::Plain(ty), [align, volatile], ordering)?;
        self.out.compare_exchange([address, expected, new], access, self.at)
    }

    pub(super) fn fence(&mut self, operands: &mut Operands) -> Result<Operand> {
        let [order, scope] = operands.take()?;
        Ok(self.out.fence(ordering(order)?, scope == SINGLE_THREAD))
    }

    pub(super) fn va_arg(&mut self, operands: &mut Operands) -> Result<Operand> {
        let (_, list, ty) = (operands.next()?, self.id(operands)?, self.tables.types.get(operands.next()?)?);
        let (list, ty) = (self.operand_of(Class::Pointer, list)?.1, self.out.check_class(Class::Any, ty, self.at)?);
        Ok(self.out.va_arg(list, ty))
    }
}
