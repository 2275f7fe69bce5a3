//! A short cut for the commonest instructions in LLVM's own spelling, which are nine lines in ten.
//!
//! Each function here gives up at the first thing that it does not expect, be it wrong or only rare, and the general
//! reader then starts the instruction again. Until it is sure, it only does what that would do too and may do twice:
//! it looks up names, and builds floating nodes. So the module and the faults are the same with and without this file.
//! A build with assertions, which all tests and fuzzers use, checks that by reading each body both ways.

use super::Reader;
use super::arithmetic::{Opcode, int_condition, opcode};
use super::locals::LocalId;
use crate::llvm::body::{Class, Index, Path};
use crate::llvm::intrinsics::Kind;
use crate::llvm::scope::Global;
use crate::llvm::text::line::Line;
use crate::llvm::types::Ty;
use chordal_ir::{Access, Block, Build, Convention, Extension, Flags, Op, Param, Tail, Type, Value};

impl<'t> Reader<'_, 't, '_> {
    /// Reads an instruction from its keyword on, or else leaves the cursor where it is. Gives its node, which
    /// unlike an operand is returned in a register, or [`Value::NONE`] if it has no result.
    #[inline(always)]
    pub(super) fn usual_instruction(&mut self) -> Option<Value> {
        let (at, mut line) = (self.cursor.at, Line::at(&self.cursor));
        let result = match line.peek()? {
            b'l' if line.eat("load ") => self.usual_load(line),
            b'g' if line.eat("getelementptr ") => self.usual_address(line),
            b'b' if line.eat("br ") => self.usual_branch(line),
            b's' if line.eat("store ") => self.usual_store(line),
            b'i' if line.eat("icmp ") => self.usual_comparison(line),
            b'c' if line.eat("call ") => self.usual_call(line, Tail::No),
            b't' if line.eat("tail call ") => self.usual_call(line, Tail::Allowed),
            b'p' if line.eat("phi ") => return None,
            _ => self.usual_arithmetic(line),
        };
        if result.is_none() {
            self.cursor.at = at;
        }
        result
    }

    fn usual_load(&mut self, mut line: Line<'t>) -> Option<Value> {
        let ty = line.scalar()?;
        line.expect(", ptr ")?;
        let address = self.usual_value(&mut line, Type::PTR)?;
        let access = self.usual_access(Op::Load, line, ty)?;
        Some(self.out.builder.load(ty, address, access))
    }

    fn usual_store(&mut self, mut line: Line<'t>) -> Option<Value> {
        let (ty, value) = self.usual_operand(&mut line)?;
        line.expect(", ptr ")?;
        let address = self.usual_value(&mut line, Type::PTR)?;
        let access = self.usual_access(Op::Store, line, ty)?;
        Some(self.out.builder.store(address, value, access))
    }

    #[inline(always)]
    fn usual_access(&mut self, op: Op, mut line: Line<'t>, ty: Type) -> Option<Access> {
        self.cursor.at = line.position(&self.cursor);
        line.expect(", align ")?;
        let mut access = Access::aligned(line.number().filter(|align| align.is_power_of_two())?);
        if line.eat(", !tbaa !") {
            access = access.with_tag(self.out.scope.tag(self.module.nodes.numbered(line.number()?)?));
        }
        if !line.eat_line_break() {
            return self.access(op, Ty::Plain(ty), false, false).ok();
        }
        self.cursor.at = line.position(&self.cursor);
        Some(access)
    }

    fn usual_address(&mut self, mut line: Line<'t>) -> Option<Value> {
        let mut flags = Flags::empty();
        flags.set(Flags::IN_BOUNDS, line.eat("inbounds "));
        flags.set(Flags::NO_UNSIGNED_WRAP, line.eat("nuw "));
        let ty = match line.scalar() {
            Some(scalar) => Ty::Plain(scalar),
            None if line.eat("%") => {
                self.module.types.find(line.word()?).filter(|&ty| self.out.scratch.types.is_sized(ty))?
            }
            None => {
                self.cursor.at = line.position(&self.cursor);
                let ty = self.sized_type().ok()?;
                line = Line::at(&self.cursor);
                ty
            }
        };
        line.expect(", ptr ")?;
        let mut path = Path::new(ty, self.usual_value(&mut line, Type::PTR)?, flags);
        while line.eat(", i") {
            let ty = if line.eat("64 ") { Type::I64 } else { line.expect("32 ").map(|()| Type::I32)? };
            let index = match line.peek()? {
                b'%' => Index::Variable(self.usual_local(&mut line, ty)?),
                _ => Index::Constant(line.integer()?),
            };
            self.out.follow(&mut path, index, 0).ok()?;
        }
        self.usual_end(line)?;
        Some(self.out.address_at(&path).value)
    }

    fn usual_branch(&mut self, mut line: Line<'t>) -> Option<Value> {
        if line.eat("label ") {
            let to = self.usual_target(&mut line)?;
            self.cursor.advance_to(line.position(&self.cursor));
            return Some(self.out.jump(to).value);
        }
        line.expect("i1 ")?;
        let condition = self.usual_local(&mut line, Type::I1)?;
        line.expect(", label ")?;
        let if_true = self.usual_target(&mut line)?;
        line.expect(", label ")?;
        let if_false = self.usual_target(&mut line)?;
        self.cursor.advance_to(line.position(&self.cursor));
        Some(self.branch_on(condition, if_true, if_false).ok()?.value)
    }

    #[inline(always)]
    fn usual_target(&mut self, line: &mut Line<'t>) -> Option<Block> {
        let (at, id) = (line.position(&self.cursor), self.usual_name(line)?);
        self.reach(id, at).ok()
    }

    fn usual_comparison(&mut self, mut line: Line<'t>) -> Option<Value> {
        line.eat("samesign ");
        let condition = int_condition(line.word()?)?;
        line.expect(" ")?;
        let (_, [a, b]) = self.usual_pair(line, Class::IntegersOrPointers)?;
        Some(self.out.compare(condition, a, b).value)
    }

    fn usual_arithmetic(&mut self, mut line: Line<'t>) -> Option<Value> {
        let opcode = opcode(line.word()?)?;
        line.expect(" ")?;
        let mut flags = Flags::empty();
        if line.peek()? != b'i' {
            flags.set(Flags::NO_UNSIGNED_WRAP, line.eat("nuw "));
            flags.set(Flags::NO_SIGNED_WRAP, line.eat("nsw "));
            flags.set(Flags::NON_NEGATIVE, line.eat("nneg "));
            flags.set(Flags::DISJOINT, line.eat("disjoint "));
            flags.set(Flags::EXACT, line.eat("exact "));
        }
        match opcode {
            Opcode::Binary(op) => {
                let (ty, operands) = self.usual_pair(line, Class::of(op))?;
                Some(self.out.binary(op, flags, ty, operands).value)
            }
            Opcode::Cast(op) => {
                let operand = self.usual_operand(&mut line)?;
                line.expect(" to ")?;
                let to = line.scalar()?;
                self.usual_end(line)?;
                Some(self.out.cast(op, flags, operand, to, 0).ok()?.value)
            }
            Opcode::Select => {
                line.expect("i1 ")?;
                let condition = self.usual_local(&mut line, Type::I1)?;
                line.expect(", ")?;
                let (ty, if_true) = self.usual_operand(&mut line)?;
                line.expect(", ")?;
                let (_, if_false) = self.usual_operand(&mut line).filter(|&(other, _)| other == ty)?;
                self.usual_end(line)?;
                Some(self.out.builder.select(condition, if_true, if_false))
            }
            _ => None,
        }
    }

    /// Reads a type and two values, which end the instruction.
    #[inline(always)]
    fn usual_pair(&mut self, mut line: Line<'t>, class: Class) -> Option<(Type, [Value; 2])> {
        let (ty, a) = self.usual_operand(&mut line).filter(|&(ty, _)| class.holds(ty))?;
        line.expect(", ")?;
        let b = self.usual_value(&mut line, ty)?;
        self.usual_end(line).map(|()| (ty, [a, b]))
    }

    /// Reads a direct call that agrees with its callee's declaration, or a lifetime marker.
    fn usual_call(&mut self, mut line: Line<'t>, tail: Tail) -> Option<Value> {
        let convention = if line.eat("fastcc ") { Convention::Fast } else { Convention::C };
        let extension = usual_attributes(&mut line);
        let result = if line.eat("void") { Type::VOID } else { line.scalar()? };
        line.expect(" @")?;
        let symbol = match self.out.scope.global(self.module.find(line.word()?)?) {
            &Global::Symbol(symbol) => symbol,
            Global::Intrinsic(overload) => match overload.row.kind {
                Kind::Lifetime(op) if result == Type::VOID && overload.types == [Type::PTR, Type::VOID] => {
                    return self.usual_lifetime(line, op);
                }
                _ => return None,
            },
            Global::OnlyCalled(_) | Global::Reserved => return None,
        };
        let declared = self.out.scope.callee(symbol).filter(|_| self.out.symbols[symbol].tls.is_none())?;
        let signature = &declared.signature;
        let fits =
            |known: &Param, ty, extension| known.ty == ty && [Extension::None, known.extension].contains(&extension);
        let result_fits = match &signature.results[..] {
            [] => result == Type::VOID,
            [known] => fits(known, result, extension),
            _ => false,
        };
        (result_fits && signature.convention == convention && signature.variadic.is_none()).then_some(())?;

        let callee = self.out.address_of(symbol);
        self.out.scratch.arguments.clear();
        line.expect("(")?;
        for known in &signature.params {
            if !self.out.scratch.arguments.is_empty() {
                line.expect(", ")?;
            }
            let ty = line.scalar()?;
            line.expect(" ")?;
            fits(known, ty, usual_attributes(&mut line)).then_some(())?;
            let argument = self.usual_value(&mut line, ty)?;
            self.out.scratch.arguments.push(argument);
        }
        line.expect(")")?;
        self.cursor.advance_to(line.position(&self.cursor));
        let attributes = self.call_attributes().ok()?;
        let site = self.out.call_site(signature.clone(), Some(declared), &attributes, tail);
        Some(self.out.builder.call(site, callee, &self.out.scratch.arguments))
    }

    fn usual_lifetime(&mut self, mut line: Line<'t>, op: Op) -> Option<Value> {
        line.expect("(ptr ")?;
        line.eat("nonnull ");
        let object = self.usual_local(&mut line, Type::PTR)?;
        line.expect(")")?;
        self.cursor.advance_to(line.position(&self.cursor));
        self.call_attributes().ok()?;
        Some(self.out.lifetime(op, object).value)
    }

    /// Moves the cursor to what follows an instruction's last operand: its metadata, or the next instruction.
    #[inline(always)]
    fn usual_end(&mut self, mut line: Line<'t>) -> Option<()> {
        (line.eat_line_break() || line.starts_with(", !")).then(|| self.cursor.at = line.position(&self.cursor))
    }

    // Operands.

    #[inline(always)]
    fn usual_operand(&mut self, line: &mut Line<'t>) -> Option<(Type, Value)> {
        let ty = line.scalar()?;
        line.expect(" ")?;
        Some((ty, self.usual_value(line, ty)?))
    }

    #[inline(always)]
    fn usual_value(&mut self, line: &mut Line<'t>, ty: Type) -> Option<Value> {
        if line.starts_with("%") { self.usual_local(line, ty) } else { self.usual_constant(line, ty) }
    }

    #[inline(always)]
    fn usual_local(&mut self, line: &mut Line<'t>, expected: Type) -> Option<Value> {
        let (at, id) = (line.position(&self.cursor), self.usual_name(line)?);
        self.use_local(id, Ty::Plain(expected), at)
    }

    #[inline(always)]
    fn usual_name(&mut self, line: &mut Line<'t>) -> Option<LocalId> {
        line.expect("%")?;
        self.scratch.locals.take(line)
    }

    #[inline(always)]
    fn usual_constant(&mut self, line: &mut Line<'t>, ty: Type) -> Option<Value> {
        let bits = match line.integer() {
            Some(integer) => ty.is_int().then_some(integer as u64)?,
            None => {
                let (is_global, word) = (line.eat("@"), line.word()?);
                return self.usual_named_constant(is_global, word, ty);
            }
        };
        Some(self.out.builder.constant(ty, bits))
    }

    fn usual_named_constant(&mut self, is_global: bool, word: &[u8], ty: Type) -> Option<Value> {
        Some(match (is_global, word, ty) {
            (false, b"null", Type::PTR) | (false, b"false", Type::I1) => self.out.builder.constant(ty, 0),
            (false, b"true", Type::I1) => self.out.builder.constant(ty, 1),
            (true, _, Type::PTR) => match *self.out.scope.global(self.module.find(word)?) {
                Global::Symbol(symbol) => self.out.address_of(symbol),
                _ => return None,
            },
            _ => return None,
        })
    }
}

/// Takes the attributes that most arguments and results have. Only an extension among them matters to a call.
#[inline(always)]
fn usual_attributes(line: &mut Line) -> Extension {
    line.eat("noundef ");
    line.eat("nonnull ");
    match () {
        _ if line.eat("zeroext ") => Extension::Zero,
        _ if line.eat("signext ") => Extension::Sign,
        _ => Extension::None,
    }
}
