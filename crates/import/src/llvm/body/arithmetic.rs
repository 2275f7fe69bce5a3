//! The instructions without effects. Each can also be a constant expression.

use super::Translator;
use super::operand::{Class, Operand};
use crate::llvm::fault::{Result, fail};
use crate::llvm::types::{Ty, TypeKind, display_plain};
use chordal_ir::{Build, Flags, IntCond, Node, Op, Type, Value, Values};
use std::cmp::Ordering;
use std::ops::Range;

impl Translator<'_, '_> {
    /// The operands are of [`Class::of`] the operation.
    #[inline(always)]
    pub fn binary(&mut self, op: Op, flags: Flags, ty: Type, operands: [Value; 2]) -> Operand {
        Operand::plain(ty, self.builder.node(Node::new(op, ty, &operands, 0).with_flags(flags)))
    }

    pub fn negate(&mut self, flags: Flags, ty: Type, value: Value) -> Operand {
        Operand::plain(ty, self.builder.op(Op::FNeg, ty, flags, &[value], 0))
    }

    #[inline]
    pub fn compare(&mut self, condition: IntCond, a: Value, b: Value) -> Operand {
        let truth = self.builder.icmp(condition, a, b);
        if let Some((_, expected)) = self.expectation.filter(|&(value, _)| value == a && condition.is_equality())
            && let Some(bits) = self.builder.function().constant(b)
        {
            self.expectation = Some((truth, u64::from((expected == bits) == (condition == IntCond::Eq))));
        }
        self.result(truth)
    }

    /// LLVM and Chordal number the sixteen conditions alike.
    pub fn compare_floats(&mut self, condition: u32, flags: Flags, operands: [Value; 2]) -> Operand {
        let ty = self.builder.truth_type(operands[0]);
        Operand::plain(ty, self.builder.op(Op::FCmp, ty, flags, &operands, condition))
    }

    pub fn cast(&mut self, op: Op, flags: Flags, (from, value): (Type, Value), to: Type, at: usize) -> Result<Operand> {
        if !is_valid_cast(op, from, to, self.word) {
            return fail(at, format!("this cast cannot turn `{}` into `{}`", display_plain(from), display_plain(to)));
        }
        let words = || from.with_element(self.word).expect("a word is an element type");
        let result = match op {
            Op::Bitcast if from == to => value,
            Op::PtrToInt => {
                let address = self.builder.convert(op, words(), value);
                self.builder.resize(to, address, false)
            }
            Op::IntToPtr => {
                let address = self.builder.resize(words(), value, false);
                self.builder.convert(op, to, address)
            }
            _ => self.builder.node(Node::new(op, to, &[value], 0).with_flags(flags)),
        };
        if let Some((expected, bits @ (0 | 1))) = self.expectation
            && expected == value
            && matches!(op, Op::Trunc | Op::ZExt)
        {
            self.expectation = Some((result, bits));
        }
        Ok(Operand::plain(to, result))
    }

    /// `if_false` has the type of `if_true`.
    pub fn select(&mut self, condition: Value, if_true: Operand, if_false: Value, at: usize) -> Result<Operand> {
        let (truth, ty) = (self.builder.ty(condition), if_true.ty);
        if truth != Type::I1 && !matches!(ty, Ty::Plain(ty) if ty.with_element(Type::I1) == Some(truth)) {
            return fail(at, "a condition must be `i1`, or a vector of it that is as long as the values");
        }
        if let Ty::Plain(_) = ty {
            return Ok(Operand { ty, value: self.builder.select(condition, if_true.value, if_false) });
        }
        let pairs = self.parts(if_true).into_iter().zip(self.parts(Operand { ty, value: if_false }));
        let parts: Values = pairs.map(|(a, b)| self.builder.select(condition, a, b)).collect();
        Ok(self.gather(ty, &parts))
    }

    pub fn freeze(&mut self, operand: Operand) -> Operand {
        let parts: Values = self.parts(operand).iter().map(|&part| self.builder.unary(Op::Freeze, part)).collect();
        self.gather(operand.ty, &parts)
    }

    /// Takes a lane from a vector, or else puts in `lane`.
    pub fn lane_access(&mut self, (ty, vector): (Type, Value), lane: Option<Value>, index: Value) -> Operand {
        let index = self.builder.resize(Type::I32, index, false);
        let result = match lane {
            Some(lane) => self.builder.op(Op::InsertLane, ty, Flags::empty(), &[vector, lane, index], 0),
            None => self.builder.op(Op::ExtractLane, ty.element(), Flags::empty(), &[vector, index], 0),
        };
        self.result(result)
    }

    pub fn shuffle(
        &mut self,
        ty: Type,
        sources: [Value; 2],
        (mask_type, mask): (Type, Value),
        at: usize,
    ) -> Result<Operand> {
        let result = mask_type.with_element(ty.element()).expect("a vector's element is an element type");
        let function = self.builder.function();
        let is_index = |&index: &Value| {
            function[index].op == Op::Undef
                || function.constant(index).is_some_and(|lane| lane < 2 * u64::from(ty.lanes()))
        };
        let value = match function[mask].op {
            Op::Undef => self.builder.undef(result),
            Op::BuildVector if mask_type.element() == Type::I32 && function.operands(mask).iter().all(is_index) => {
                let operands = [&sources, function.operands(mask)].concat();
                self.builder.op(Op::Shuffle, result, Flags::empty(), &operands, 0)
            }
            _ => return fail(at, "a mask must hold `i32` constants that each name a lane"),
        };
        Ok(Operand::plain(result, value))
    }

    /// Takes a member from an aggregate, or else puts in one. That and each index come with their place.
    pub fn member_access(
        &mut self,
        aggregate: Operand,
        inserted: Option<(Operand, usize)>,
        indices: impl Iterator<Item = (u64, usize)>,
    ) -> Result<Operand> {
        let ((ty, range), mut parts) = (self.member_path(aggregate.ty, indices)?, self.parts(aggregate));
        let Some((member, at)) = inserted else { return Ok(self.gather(ty, &parts[range])) };
        if ty != member.ty {
            return fail(at, format!("the member has type `{}`", self.scratch.types.display(ty)));
        }
        parts[range].copy_from_slice(&self.parts(member));
        Ok(self.gather(aggregate.ty, &parts))
    }

    /// A member's type, and its place among the aggregate's parts.
    fn member_path(&self, mut ty: Ty, indices: impl Iterator<Item = (u64, usize)>) -> Result<(Ty, Range<usize>)> {
        let (types, mut start) = (&self.scratch.types, 0);
        for (index, at) in indices {
            let Some((member, _)) = types.member(ty, index) else { return types.no_such_member(ty, at) };
            start += match types.kind(ty) {
                Some(TypeKind::Struct { fields, .. }) => {
                    fields[..index as usize].iter().map(|&field| types.leaf_count(field)).sum()
                }
                _ => index * types.leaf_count(member),
            } as usize;
            ty = member;
        }
        Ok((ty, start..start + types.leaf_count(ty) as usize))
    }
}

#[inline]
fn is_valid_cast(op: Op, from: Type, to: Type, word: Type) -> bool {
    use Class::{Floats, Integers, Pointers};
    let (source, result, width) = match op {
        Op::Trunc => (Integers, Integers, Some(Ordering::Less)),
        Op::ZExt | Op::SExt => (Integers, Integers, Some(Ordering::Greater)),
        Op::FpTrunc => (Floats, Floats, Some(Ordering::Less)),
        Op::FpExt => (Floats, Floats, Some(Ordering::Greater)),
        Op::FpToSi | Op::FpToUi => (Floats, Integers, None),
        Op::SiToFp | Op::UiToFp => (Integers, Floats, None),
        Op::PtrToInt => (Pointers, Integers, None),
        Op::IntToPtr => (Integers, Pointers, None),
        _ => return from == to || (from.bits(word) == to.bits(word) && !Pointers.holds(from) && !Pointers.holds(to)),
    };
    source.holds(from)
        && result.holds(to)
        && same_shape(from, to)
        && width.is_none_or(|width| to.bits(word).cmp(&from.bits(word)) == width)
}

/// Whether both are scalars, or vectors of one length.
#[inline]
pub fn same_shape(a: Type, b: Type) -> bool {
    (a.is_vector(), a.lanes()) == (b.is_vector(), b.lanes())
}
