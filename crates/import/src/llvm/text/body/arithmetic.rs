//! The instructions without effects. As constant expressions, they have their operands in parentheses.

use super::Reader;
use crate::llvm::body::{Class, Index, Operand};
use crate::llvm::fault::Result;
use crate::llvm::text::literal::eat_small_integer;
use crate::llvm::types::Ty;
use chordal_ir::{Flags, FloatCond, IntCond, Op, Type, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub enum Opcode {
    Binary(Op),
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
    Some(match keyword {
        b"getelementptr" => Opcode::Address,
        b"icmp" => Opcode::IntCompare,
        b"fcmp" => Opcode::FloatCompare,
        b"add" => Opcode::Binary(Op::Add),
        b"sub" => Opcode::Binary(Op::Sub),
        b"mul" => Opcode::Binary(Op::Mul),
        b"sdiv" => Opcode::Binary(Op::SDiv),
        b"udiv" => Opcode::Binary(Op::UDiv),
        b"srem" => Opcode::Binary(Op::SRem),
        b"urem" => Opcode::Binary(Op::URem),
        b"and" => Opcode::Binary(Op::And),
        b"or" => Opcode::Binary(Op::Or),
        b"xor" => Opcode::Binary(Op::Xor),
        b"shl" => Opcode::Binary(Op::Shl),
        b"lshr" => Opcode::Binary(Op::LShr),
        b"ashr" => Opcode::Binary(Op::AShr),
        b"fadd" => Opcode::Binary(Op::FAdd),
        b"fsub" => Opcode::Binary(Op::FSub),
        b"fmul" => Opcode::Binary(Op::FMul),
        b"fdiv" => Opcode::Binary(Op::FDiv),
        b"frem" => Opcode::Binary(Op::FRem),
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
        b"bitcast" | b"addrspacecast" => Opcode::Cast(Op::Bitcast),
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
            Opcode::Binary(op) => {
                let (ty, operands) = self.two_operands(Class::of(op), constant)?;
                self.out.binary(op, flags, ty, operands)
            }
            Opcode::IntCompare => {
                let (at, first) = (self.cursor.at, self.operand()?);
                let a = self.out.without_segment(first, Class::IntegersOrPointers, at)?.1;
                self.cursor.expect(b',')?;
                let value = if constant { self.operand_with_type(first.ty)? } else { self.value(first.ty)? };
                let b = self.out.without_segment(Operand { value, ..first }, Class::IntegersOrPointers, at)?.1;
                self.out.compare(IntCond::ALL[predicate as usize], a, b)
            }
            Opcode::FloatCompare => {
                let (_, operands) = self.two_operands(Class::Floats, constant)?;
                self.out.compare_floats(predicate, flags, operands)
            }
            Opcode::Negate => {
                let (ty, value) = self.operand_of(Class::Floats)?;
                self.out.negate(flags, ty, value)
            }
            Opcode::Cast(op) => self.cast(op, flags)?,
            Opcode::Select => self.select()?,
            Opcode::Freeze => {
                let operand = self.operand()?;
                self.out.freeze(operand)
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

    fn element_address(&mut self, flags: Flags) -> Result<Operand> {
        let ty = self.sized_type()?;
        self.cursor.expect(b',')?;
        let (at, pointer) = (self.cursor.at, self.operand()?);
        let mut path = self.out.start_path(ty, pointer, flags, at)?;
        while self.eat_operand_comma() {
            self.cursor.eat_word("inrange");
            let (at, ty) = (self.cursor.at, self.type_of(Class::Integers)?);
            let index = match Index::needs_no_node(ty).then(|| eat_small_integer(&mut self.cursor)).flatten() {
                Some(index) => Index::constant(index, ty),
                None => self.value(Ty::Plain(ty)).and_then(|index| self.out.index(&mut path, (ty, index), at))?,
            };
            self.out.follow(&mut path, index, at)?;
        }
        Ok(self.out.address_at(&path))
    }

    fn cast(&mut self, op: Op, flags: Flags) -> Result<Operand> {
        let (at, operand) = (self.cursor.at, self.operand()?);
        let operand = self.out.without_segment(operand, Class::Any, at)?;
        self.cursor.expect_word("to")?;
        let (at, to) = (self.cursor.at, self.any_type()?);
        self.out.cast_to_any(op, flags, operand, to, at)
    }

    fn select(&mut self) -> Result<Operand> {
        let (at, (_, condition)) = (self.cursor.at, self.operand_of(Class::Integers)?);
        self.cursor.expect(b',')?;
        let if_true = self.operand()?;
        self.cursor.expect(b',')?;
        let if_false = self.operand_with_type(if_true.ty)?;
        self.out.select(condition, if_true, if_false, at)
    }

    fn lane_access(&mut self, insert: bool) -> Result<Operand> {
        let (ty, vector) = self.operand_of(Class::Vector)?;
        self.cursor.expect(b',')?;
        let lane = insert.then(|| self.operand_with_type(Ty::Plain(ty.element()))).transpose()?;
        if insert {
            self.cursor.expect(b',')?;
        }
        let index = self.operand_of(Class::ScalarInteger)?.1;
        Ok(self.out.lane_access((ty, vector), lane, index))
    }

    fn shuffle(&mut self) -> Result<Operand> {
        let (ty, sources) = self.two_operands(Class::Vector, true)?;
        self.cursor.expect(b',')?;
        let (at, mask) = (self.cursor.at, self.operand_of(Class::Vector)?);
        self.out.shuffle(ty, sources, mask, at)
    }

    fn member_access(&mut self, insert: bool) -> Result<Operand> {
        let (aggregate, mut inserted) = (self.operand()?, None);
        if insert {
            self.cursor.expect(b',')?;
            let at = self.cursor.at;
            inserted = Some((self.operand()?, at));
        }
        let mut indices = SmallVec::<[(u64, usize); 2]>::new();
        while self.eat_operand_comma() {
            let at = self.cursor.at;
            indices.push((self.cursor.number()?, at));
        }
        self.out.member_access(aggregate, inserted, indices.into_iter())
    }
}
