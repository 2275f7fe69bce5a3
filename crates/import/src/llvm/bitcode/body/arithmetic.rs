//! The instructions without effects. Their operands are given by number, so that constant expressions share them.

use super::Reader;
use super::records::code;
use crate::llvm::bitcode::stream::Operands;
use crate::llvm::bitcode::unknown;
use crate::llvm::body::{Class, Index, Operand, Path};
use crate::llvm::fault::Result;
use crate::llvm::types::Ty;
use chordal_ir::{Flags, IntCond, Op};

/// The keywords of the operations on integers, by their numbers.
pub const BINARY_NAMES: [&str; 13] =
    ["add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"];

#[rustfmt::skip]
pub const CAST_NAMES: [&str; 14] = [
    "trunc", "zext", "sext", "fptoui", "fptosi", "uitofp", "sitofp", "fptrunc", "fpext", "ptrtoint", "inttoptr",
    "bitcast", "addrspacecast", "ptrtoaddr",
];

/// The conditions of `icmp`. Their numbers start here, after those of `fcmp`.
const FIRST_INT_CONDITION: u64 = 32;
const INT_CONDITIONS: [IntCond; 10] = {
    use IntCond::*;
    [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
};

/// `flag` if a bit is set.
#[inline(always)]
fn flag_if(bits: u64, bit: u32, flag: Flags) -> Flags {
    if bits >> bit & 1 != 0 { flag } else { Flags::empty() }
}

#[inline(always)]
fn wrap_flags(bits: u64) -> Flags {
    flag_if(bits, 0, Flags::NO_UNSIGNED_WRAP) | flag_if(bits, 1, Flags::NO_SIGNED_WRAP)
}

#[inline(always)]
pub fn fast_math_flags(bits: u64) -> Flags {
    flag_if(bits, 1, Flags::NO_NANS)
        | flag_if(bits, 2, Flags::NO_INFINITIES)
        | flag_if(bits, 3, Flags::NO_SIGNED_ZEROS)
        | flag_if(bits, 4, Flags::RECIPROCAL)
        | flag_if(bits, 5, Flags::CONTRACT)
        | flag_if(bits, 6, Flags::APPROXIMATE)
        | flag_if(bits, 7, Flags::REASSOCIATE)
}

impl Reader<'_, '_> {
    #[inline]
    pub(super) fn binary(&mut self, opcode: u64, [a, b]: [u64; 2], bits: u64) -> Result<Operand> {
        let first = self.operand(a)?;
        let (exact, none) = (flag_if(bits, 0, Flags::EXACT), Flags::empty());
        let (op, flags) = match (matches!(first.ty, Ty::Plain(ty) if Class::Floats.holds(ty)), opcode) {
            (true, 0) => (Op::FAdd, fast_math_flags(bits)),
            (true, 1) => (Op::FSub, fast_math_flags(bits)),
            (true, 2) => (Op::FMul, fast_math_flags(bits)),
            (true, 4) => (Op::FDiv, fast_math_flags(bits)),
            (true, 6) => (Op::FRem, fast_math_flags(bits)),
            (_, 0) => (Op::Add, wrap_flags(bits)),
            (_, 1) => (Op::Sub, wrap_flags(bits)),
            (_, 2) => (Op::Mul, wrap_flags(bits)),
            (_, 3) => (Op::UDiv, exact),
            (_, 4) => (Op::SDiv, exact),
            (_, 5) => (Op::URem, none),
            (_, 6) => (Op::SRem, none),
            (_, 7) => (Op::Shl, wrap_flags(bits)),
            (_, 8) => (Op::LShr, exact),
            (_, 9) => (Op::AShr, exact),
            (_, 10) => (Op::And, none),
            (_, 11) => (Op::Or, flag_if(bits, 0, Flags::DISJOINT)),
            (_, 12) => (Op::Xor, none),
            _ => return unknown("binary operation", opcode),
        };
        let ty = self.out.check_class(Class::of(op), first.ty, self.at)?;
        let second = self.operand_with_type(first.ty, b)?;
        Ok(self.out.binary(op, flags, ty, [first.value, second]))
    }

    pub(super) fn negate(&mut self, operand: u64, bits: u64) -> Result<Operand> {
        let (ty, value) = self.operand_of(Class::Floats, operand)?;
        Ok(self.out.negate(fast_math_flags(bits), ty, value))
    }

    #[inline]
    pub(super) fn cast(&mut self, opcode: u64, operand: u64, to: Ty, bits: u64) -> Result<Operand> {
        let (non_negative, none) = (flag_if(bits, 0, Flags::NON_NEGATIVE), Flags::empty());
        let (op, flags) = match opcode {
            0 => (Op::Trunc, wrap_flags(bits)),
            1 => (Op::ZExt, non_negative),
            2 => (Op::SExt, none),
            3 => (Op::FpToUi, none),
            4 => (Op::FpToSi, none),
            5 => (Op::UiToFp, non_negative),
            6 => (Op::SiToFp, none),
            7 => (Op::FpTrunc, fast_math_flags(bits)),
            8 => (Op::FpExt, fast_math_flags(bits)),
            9 | 13 => (Op::PtrToInt, none),
            10 => (Op::IntToPtr, none),
            11 | 12 => (Op::Bitcast, none),
            _ => return unknown("cast", opcode),
        };
        let operand = self.operand(operand)?;
        self.out.cast_to_any(op, flags, self.out.without_segment(operand, Class::Any, self.at)?, to, self.at)
    }

    #[inline]
    pub(super) fn compare(&mut self, condition: u64, [a, b]: [u64; 2], bits: u64) -> Result<Operand> {
        let index = usize::try_from(condition.wrapping_sub(FIRST_INT_CONDITION)).unwrap_or(usize::MAX);
        if let Some(&condition) = INT_CONDITIONS.get(index) {
            let first = self.operand(a)?;
            let a = self.out.without_segment(first, Class::IntegersOrPointers, self.at)?.1;
            let value = self.operand_with_type(first.ty, b)?;
            let b = self.out.without_segment(Operand { value, ..first }, Class::IntegersOrPointers, self.at)?.1;
            return Ok(self.out.compare(condition, a, b));
        } else if condition >= 16 {
            return unknown("condition", condition);
        }
        let (ty, a) = self.operand_of(Class::Floats, a)?;
        let b = self.operand_with_type(Ty::Plain(ty), b)?;
        Ok(self.out.compare_floats(condition as u32, fast_math_flags(bits), [a, b]))
    }

    pub(super) fn select(&mut self, [condition, if_true, if_false]: [u64; 3]) -> Result<Operand> {
        let (condition, if_true) = (self.operand_of(Class::Integers, condition)?.1, self.operand(if_true)?);
        let if_false = self.operand_with_type(if_true.ty, if_false)?;
        self.out.select(condition, if_true, if_false, self.at)
    }

    pub(super) fn lane_access(&mut self, vector: u64, lane: Option<u64>, index: u64) -> Result<Operand> {
        let (ty, vector) = self.operand_of(Class::Vector, vector)?;
        let lane = lane.map(|lane| self.operand_with_type(Ty::Plain(ty.element()), lane)).transpose()?;
        let index = self.operand_of(Class::ScalarInteger, index)?.1;
        Ok(self.out.lane_access((ty, vector), lane, index))
    }

    pub(super) fn shuffle(&mut self, [a, b, mask]: [u64; 3]) -> Result<Operand> {
        let (ty, a) = self.operand_of(Class::Vector, a)?;
        let (b, mask) = (self.operand_with_type(Ty::Plain(ty), b)?, self.operand_of(Class::Vector, mask)?);
        self.out.shuffle(ty, [a, b], mask, self.at)
    }

    #[inline(always)]
    pub(super) fn address_instruction(&mut self, operands: &mut Operands) -> Result<Operand> {
        let ([flags, ty], pointer) = (operands.take()?, self.typed_id(operands)?);
        let mut path = self.start_address(ty, pointer, flags)?;
        while !operands.is_empty() {
            let index = self.typed_id(operands)?;
            self.follow(&mut path, index)?;
        }
        Ok(self.out.address_at(&path))
    }

    #[inline(always)]
    pub(super) fn start_address(&mut self, ty: u64, pointer: u64, bits: u64) -> Result<Path> {
        let ty = self.out.scratch.types.check_sized(self.tables.types.get(ty)?, self.at)?;
        let flags = flag_if(bits, 0, Flags::IN_BOUNDS) | flag_if(bits, 2, Flags::NO_UNSIGNED_WRAP);
        let pointer = self.operand(pointer)?;
        self.out.start_path(ty, pointer, flags, self.at)
    }

    #[inline(always)]
    pub(super) fn follow(&mut self, path: &mut Path, index: u64) -> Result<()> {
        let index = match self.small(index) {
            Some((ty, number)) if Index::needs_no_node(ty) => Index::constant(number, ty),
            _ => self.operand_of(Class::Integers, index).and_then(|index| self.out.index(path, index, self.at))?,
        };
        self.out.follow(path, index, self.at)
    }

    pub(super) fn other_arithmetic(&mut self, code: u64, operands: &mut Operands) -> Result<Operand> {
        let first = self.typed_id(operands)?;
        match code {
            code::SELECT => {
                let (if_false, condition, _flags) = (self.id(operands)?, self.typed_id(operands)?, operands.optional());
                self.select([condition, first, if_false])
            }
            code::NEGATE => match operands.next()? {
                0 => self.negate(first, operands.optional()),
                other => unknown("unary operation", other),
            },
            code::FREEZE => self.operand(first).map(|operand| self.out.freeze(operand)),
            code::EXTRACT_LANE | code::INSERT_LANE => {
                let lane = (code == code::INSERT_LANE).then(|| self.id(operands)).transpose()?;
                self.lane_access(first, lane, self.typed_id(operands)?)
            }
            code::SHUFFLE => self.shuffle([first, self.id(operands)?, self.id(operands)?]),
            code::EXTRACT_MEMBER | code::INSERT_MEMBER => {
                let (aggregate, at, mut inserted) = (self.operand(first)?, self.at, None);
                if code == code::INSERT_MEMBER {
                    inserted = Some((self.operand(self.typed_id(operands)?)?, at));
                }
                self.out.member_access(
                    aggregate,
                    inserted,
                    std::mem::take(&mut operands.0).iter().map(|&index| (index, at)),
                )
            }
            _ => unknown("instruction record", code),
        }
    }
}
