//! The instructions without effects. Each can also be a constant expression, with its operands in parentheses.

use super::Reader;
use super::operand::{Class, Operand};
use crate::llvm::cursor::Result;
use crate::llvm::data::no_such_member;
use crate::llvm::types::{Ty, TypeKind, display_plain};
use chordal_ir::{Build, Flags, FloatCond, IntCond, Node, Op, Type, Value, Values};
use std::cmp::Ordering;
use std::ops::Range;

#[derive(Clone, Copy)]
pub enum Opcode {
    Binary(Op, Class),
    Cast(Op),
    Negate,
    IntCompare,
    FloatCompare,
    Address,
    Select,
    Freeze,
    ExtractLane,
    InsertLane,
    Shuffle,
    ExtractMember,
    InsertMember,
}

#[inline(always)]
pub fn opcode(keyword: &[u8]) -> Option<Opcode> {
    let (int, float) = (|op| Opcode::Binary(op, Class::Integers), |op| Opcode::Binary(op, Class::Floats));
    Some(match keyword {
        b"getelementptr" => Opcode::Address,
        b"icmp" => Opcode::IntCompare,
        b"fcmp" => Opcode::FloatCompare,
        b"add" => int(Op::Add),
        b"sub" => int(Op::Sub),
        b"mul" => int(Op::Mul),
        b"sdiv" => int(Op::SDiv),
        b"udiv" => int(Op::UDiv),
        b"srem" => int(Op::SRem),
        b"urem" => int(Op::URem),
        b"and" => int(Op::And),
        b"or" => int(Op::Or),
        b"xor" => int(Op::Xor),
        b"shl" => int(Op::Shl),
        b"lshr" => int(Op::LShr),
        b"ashr" => int(Op::AShr),
        b"fadd" => float(Op::FAdd),
        b"fsub" => float(Op::FSub),
        b"fmul" => float(Op::FMul),
        b"fdiv" => float(Op::FDiv),
        b"frem" => float(Op::FRem),
        b"fneg" => Opcode::Negate,
        b"trunc" => Opcode::Cast(Op::Trunc),
        b"zext" => Opcode::Cast(Op::ZExt),
        b"sext" => Opcode::Cast(Op::SExt),
        b"fptrunc" => Opcode::Cast(Op::FpTrunc),
        b"fpext" => Opcode::Cast(Op::FpExt),
        b"fptosi" => Opcode::Cast(Op::FpToSi),
        b"fptoui" => Opcode::Cast(Op::FpToUi),
        b"sitofp" => Opcode::Cast(Op::SiToFp),
        b"uitofp" => Opcode::Cast(Op::UiToFp),
        b"ptrtoint" | b"ptrtoaddr" => Opcode::Cast(Op::PtrToInt),
        b"inttoptr" => Opcode::Cast(Op::IntToPtr),
        b"bitcast" => Opcode::Cast(Op::Bitcast),
        b"select" => Opcode::Select,
        b"freeze" => Opcode::Freeze,
        b"extractelement" => Opcode::ExtractLane,
        b"insertelement" => Opcode::InsertLane,
        b"shufflevector" => Opcode::Shuffle,
        b"extractvalue" => Opcode::ExtractMember,
        b"insertvalue" => Opcode::InsertMember,
        _ => return None,
    })
}

#[inline(always)]
pub fn int_condition(word: &[u8]) -> Option<IntCond> {
    Some(match word {
        b"eq" => IntCond::Eq,
        b"ne" => IntCond::Ne,
        b"slt" => IntCond::Slt,
        b"sge" => IntCond::Sge,
        b"sgt" => IntCond::Sgt,
        b"sle" => IntCond::Sle,
        b"ult" => IntCond::Ult,
        b"uge" => IntCond::Uge,
        b"ugt" => IntCond::Ugt,
        b"ule" => IntCond::Ule,
        _ => return None,
    })
}

impl Reader<'_, '_, '_> {
    /// Reads what follows `keyword`, unless that is not one of these instructions.
    pub(super) fn expression(&mut self, keyword: &[u8], constant: bool) -> Result<Option<Operand>> {
        let Some(opcode) = opcode(keyword) else { return Ok(None) };
        let flags = self.flags()?;
        let predicate = match opcode {
            Opcode::IntCompare | Opcode::FloatCompare => self.predicate(matches!(opcode, Opcode::FloatCompare))?,
            _ => 0,
        };
        if constant {
            self.cursor.expect(b'(')?;
        }
        let result = match opcode {
            Opcode::Address => self.element_address(flags)?,
            Opcode::Binary(op, class) => {
                let (ty, operands) = self.two_operands(class, constant)?;
                Operand::plain(ty, self.builder.node(Node::new(op, ty, &operands, 0).with_flags(flags)))
            }
            Opcode::IntCompare => {
                let (_, [a, b]) = self.two_operands(Class::IntegersOrPointers, constant)?;
                self.compare(IntCond::ALL[predicate as usize], a, b)
            }
            Opcode::FloatCompare => {
                let (_, operands) = self.two_operands(Class::Floats, constant)?;
                let ty = self.builder.truth_type(operands[0]);
                Operand::plain(ty, self.builder.op(Op::FCmp, ty, flags, &operands, predicate))
            }
            Opcode::Negate => {
                let (ty, value) = self.operand_of(Class::Floats)?;
                Operand::plain(ty, self.builder.op(Op::FNeg, ty, flags, &[value], 0))
            }
            Opcode::Cast(op) => self.cast(op, flags)?,
            Opcode::Select => self.select()?,
            Opcode::Freeze => {
                let operand = self.operand()?;
                let parts: Values =
                    self.parts(operand).iter().map(|&part| self.builder.unary(Op::Freeze, part)).collect();
                self.gather(operand.ty, &parts)
            }
            Opcode::ExtractLane | Opcode::InsertLane => self.lane_access(matches!(opcode, Opcode::InsertLane))?,
            Opcode::Shuffle => self.shuffle()?,
            Opcode::ExtractMember | Opcode::InsertMember => {
                self.member_access(matches!(opcode, Opcode::InsertMember))?
            }
        };
        if constant {
            self.cursor.expect(b')')?;
        }
        Ok(Some(result))
    }

    #[inline]
    pub(super) fn compare(&mut self, condition: IntCond, a: Value, b: Value) -> Operand {
        let truth = self.builder.icmp(condition, a, b);
        if let Some((_, expected)) = self.expectation.filter(|&(value, _)| value == a && condition.is_equality())
            && let Some(bits) = self.builder.function().constant(b)
        {
            self.expectation = Some((truth, u64::from((expected == bits) == (condition == IntCond::Eq))));
        }
        self.result(truth)
    }

    /// Reads the promises after an instruction's keyword.
    #[inline(always)]
    pub(super) fn flags(&mut self) -> Result<Flags> {
        let mut flags = Flags::empty();
        loop {
            // Most often an integer type follows, which this tells without looking for the word's end.
            if self.cursor.byte(self.cursor.at + 1) < b'a' {
                return Ok(flags);
            }
            let word = self.cursor.peek_word();
            flags |= match word {
                b"inbounds" => Flags::IN_BOUNDS,
                b"nuw" => Flags::NO_UNSIGNED_WRAP,
                b"nsw" => Flags::NO_SIGNED_WRAP,
                b"exact" => Flags::EXACT,
                b"disjoint" => Flags::DISJOINT,
                b"nneg" => Flags::NON_NEGATIVE,
                b"fast" => !Flags::PINNED,
                b"reassoc" => Flags::REASSOCIATE,
                b"nnan" => Flags::NO_NANS,
                b"ninf" => Flags::NO_INFINITIES,
                b"nsz" => Flags::NO_SIGNED_ZEROS,
                b"arcp" => Flags::RECIPROCAL,
                b"contract" => Flags::CONTRACT,
                b"afn" => Flags::APPROXIMATE,
                b"nusw" | b"samesign" => Flags::empty(),
                b"inrange" => {
                    self.cursor.take(word);
                    self.cursor.skip_token()?;
                    continue;
                }
                _ => return Ok(flags),
            };
            self.cursor.take(word);
        }
    }

    /// Reads a comparison's condition, as its aux word.
    #[inline]
    fn predicate(&mut self, float: bool) -> Result<u32> {
        let word = self.cursor.peek_word();
        let found = match word {
            _ if float => FloatCond::NAMES.iter().position(|name| name.as_bytes() == word),
            _ => int_condition(word).map(|condition| condition as usize),
        };
        let Some(index) = found else { return self.cursor.expected("the condition of a comparison") };
        self.cursor.take(word);
        Ok(index as u32)
    }

    #[inline(always)]
    fn two_operands(&mut self, class: Class, both_typed: bool) -> Result<(Type, [Value; 2])> {
        let (ty, a) = self.operand_of(class)?;
        self.cursor.expect(b',')?;
        let b = if both_typed { self.operand_with_type(Ty::Plain(ty))? } else { self.value(Ty::Plain(ty))? };
        Ok((ty, [a, b]))
    }

    fn cast(&mut self, op: Op, flags: Flags) -> Result<Operand> {
        let (from, value) = self.operand_of(Class::Any)?;
        self.cursor.expect_word("to")?;
        let (at, to) = (self.cursor.at, self.type_of(Class::Any)?);
        let refusal = || format!("this cast cannot turn `{}` into `{}`", display_plain(from), display_plain(to));
        self.convert(op, flags, (from, value), to).ok_or_else(|| self.cursor.fault_at(at, refusal()))
    }

    /// Builds a cast, if it is a valid one.
    pub(super) fn convert(&mut self, op: Op, flags: Flags, (from, value): (Type, Value), to: Type) -> Option<Operand> {
        is_valid_cast(op, from, to, self.word).then_some(())?;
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
        Some(Operand::plain(to, result))
    }

    fn select(&mut self) -> Result<Operand> {
        let at = self.cursor.at;
        let (truth, condition) = self.operand_of(Class::Integers)?;
        self.cursor.expect(b',')?;
        let if_true = self.operand()?;
        self.cursor.expect(b',')?;
        let if_false = Operand { value: self.operand_with_type(if_true.ty)?, ..if_true };
        let lane_wise = matches!(if_true.ty, Ty::Plain(ty) if ty.with_element(Type::I1) == Some(truth));
        if truth != Type::I1 && !lane_wise {
            return self
                .cursor
                .fail_at(at, "a condition must be `i1`, or a vector of it that is as long as the values");
        }
        let pairs = self.parts(if_true).into_iter().zip(self.parts(if_false));
        let parts: Values = pairs.map(|(a, b)| self.builder.select(condition, a, b)).collect();
        Ok(self.gather(if_true.ty, &parts))
    }

    fn lane_access(&mut self, insert: bool) -> Result<Operand> {
        let (ty, vector) = self.operand_of(Class::Vector)?;
        self.cursor.expect(b',')?;
        let lane = insert.then(|| self.operand_with_type(Ty::Plain(ty.element()))).transpose()?;
        if insert {
            self.cursor.expect(b',')?;
        }
        let index = self.operand_of(Class::ScalarInteger)?.1;
        let index = self.builder.resize(Type::I32, index, false);
        let result = match lane {
            Some(lane) => self.builder.op(Op::InsertLane, ty, Flags::empty(), &[vector, lane, index], 0),
            None => self.builder.op(Op::ExtractLane, ty.element(), Flags::empty(), &[vector, index], 0),
        };
        Ok(self.result(result))
    }

    fn shuffle(&mut self) -> Result<Operand> {
        let (ty, sources) = self.two_operands(Class::Vector, true)?;
        self.cursor.expect(b',')?;
        let at = self.cursor.at;
        let (mask_type, mask) = self.operand_of(Class::Vector)?;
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
            _ => return self.cursor.fail_at(at, "a mask must hold `i32` constants that each name a lane"),
        };
        Ok(Operand::plain(result, value))
    }

    fn member_access(&mut self, insert: bool) -> Result<Operand> {
        let aggregate = self.operand()?;
        let mut parts = self.parts(aggregate);
        if !insert {
            let (ty, range) = self.member_path(aggregate.ty)?;
            return Ok(self.gather(ty, &parts[range]));
        }
        self.cursor.expect(b',')?;
        let (at, member) = (self.cursor.at, self.operand()?);
        let (ty, range) = self.member_path(aggregate.ty)?;
        if ty != member.ty {
            return self.cursor.fail_at(at, format!("the member has type `{}`", self.scratch.types.display(ty)));
        }
        parts[range].copy_from_slice(&self.parts(member));
        Ok(self.gather(aggregate.ty, &parts))
    }

    /// Reads a list of indices, and returns the member's type and its place among the aggregate's parts.
    fn member_path(&mut self, mut ty: Ty) -> Result<(Ty, Range<usize>)> {
        let mut start = 0;
        while self.eat_operand_comma() {
            let (at, index, types) = (self.cursor.at, self.cursor.number()?, &self.scratch.types);
            let Some((member, _)) = types.member(ty, index) else { return no_such_member(&self.cursor, at, types, ty) };
            start += match types.kind(ty) {
                Some(TypeKind::Struct { fields, .. }) => {
                    fields[..index as usize].iter().map(|&field| types.leaf_count(field)).sum()
                }
                _ => index * types.leaf_count(member),
            } as usize;
            ty = member;
        }
        Ok((ty, start..start + self.scratch.types.leaf_count(ty) as usize))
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
