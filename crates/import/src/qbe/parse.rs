//! Parses a function into flat lists, with its temporaries and labels numbered.

use super::lexer::{Lexer, Result, Token, fail};
use super::operation::Operation;
use super::types::class_of;
use super::{Prefix, Reader};
use chordal_base::Table;
use chordal_builder::{Global, Property};
use chordal_ir::symbol::{SymbolKind, TlsModel};
use chordal_ir::{Block, Param, Passing, Signature, Type};
use hashbrown::HashMap;
use smallvec::SmallVec;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

chordal_base::handle! {
    /// A temporary of the function being read.
    pub(super) struct Temporary = "%"
}

pub(super) struct TemporaryInfo<'a> {
    pub name: &'a [u8],
    /// `void` until it is assigned. One that is assigned both words and longs is a word.
    pub ty: Type,
    pub assignments: u32,
    first_mention: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Temporary(Temporary),
    Bits(u64),
    Symbol(Global),
}

#[derive(Clone)]
pub(super) struct Operand {
    pub source: Source,
    pub span: Range<usize>,
}

pub(super) enum Kind {
    Plain(Operation),
    /// The operands are the callee and the arguments. A result that is an aggregate is among the parameters.
    Call(Arc<Signature>),
    /// With the block that each operand comes from.
    Phi(Vec<Block>),
    /// A file, a line and a column.
    Position(Rc<str>, u32, u32),
    Jump,
    Branch,
    Return,
    Halt,
}

pub(super) struct Instruction {
    pub kind: Kind,
    pub result: Option<Temporary>,
    /// The type that it gives, which may be wider than its temporary's.
    pub ty: Type,
    /// In [`Parsed::operands`].
    pub operands: Range<usize>,
    pub span: Range<usize>,
}

#[derive(Clone, Default)]
pub(super) struct BlockInfo {
    /// In [`Parsed::instructions`]; empty until the label is defined. The last is the jump.
    pub instructions: Range<usize>,
    pub successors: SmallVec<[Block; 2]>,
    /// Its first mention, or its definition.
    span: Range<usize>,
}

/// A function as it was written.
#[derive(Default)]
pub(super) struct Parsed<'a> {
    pub name: Vec<u8>,
    pub signature: Signature,
    /// One for each parameter but the place of an aggregate result.
    pub params: Vec<Temporary>,
    pub temporaries: Table<Temporary, TemporaryInfo<'a>>,
    pub blocks: Table<Block, BlockInfo>,
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Operand>,
}

struct Parser<'a, 'r> {
    reader: &'r mut Reader,
    lexer: &'r mut Lexer<'a>,
    parsed: Parsed<'a>,
    temporaries: HashMap<&'a [u8], Temporary>,
    labels: HashMap<&'a [u8], Block>,
}

/// Reads what follows `function`.
pub(super) fn function<'a>(reader: &mut Reader, lexer: &mut Lexer<'a>, prefix: &Prefix) -> Result<Parsed<'a>> {
    let mut parser =
        Parser { reader, lexer, parsed: Parsed::default(), temporaries: HashMap::new(), labels: HashMap::new() };
    parser.header(prefix)?;
    parser.body()?;
    let parsed = parser.parsed;
    if let Some(block) = parsed.blocks.values().iter().find(|block| block.instructions.is_empty()) {
        return fail(block.span.clone(), "this label is not defined");
    }
    if let Some(info) = parsed.temporaries.values().iter().find(|info| info.assignments == 0) {
        return fail(
            info.first_mention.clone(),
            format!("`%{}` is never assigned", String::from_utf8_lossy(info.name)),
        );
    }
    Ok(parsed)
}

/// A signature that so far has only its result.
fn returning(result: Option<Param>) -> Signature {
    match result {
        Some(Param { passing: Passing::Aggregate(aggregate), .. }) => {
            let place = Param { passing: Passing::AggregateResult(aggregate), ..Type::PTR.into() };
            Signature { params: vec![place], ..Signature::default() }
        }
        _ => Signature { results: result.into_iter().collect(), ..Signature::default() },
    }
}

impl<'a> Parser<'a, '_> {
    fn header(&mut self, prefix: &Prefix) -> Result<()> {
        let has_result = !matches!(self.lexer.peek(), Token::Global(_) | Token::QuotedGlobal(_));
        let mut signature = returning(has_result.then(|| self.result_type()).transpose()?);
        (_, self.parsed.name) = self.reader.define(self.lexer, SymbolKind::Function, prefix)?;
        self.parameters(&mut signature, |parser, param| {
            let span = parser.lexer.span();
            // Of several parameters with one name, such as Hare's `%_`, the body sees the last.
            if let Token::Temporary(name) = parser.lexer.peek() {
                parser.temporaries.remove(name);
            }
            let temporary = parser.temporary()?;
            parser.parsed.params.push(temporary);
            parser.assign(temporary, class_of(param), span)
        })?;
        self.parsed.signature = signature;
        self.lexer.peek_past_lines()?;
        self.lexer.mark(b'{')
    }

    fn result_type(&mut self) -> Result<Param> {
        if self.lexer.peek() == Token::Word(b"env") {
            self.lexer.expected("a type")
        } else {
            self.reader.types.passed(self.lexer)
        }
    }

    /// Reads a list of parameters or arguments. `each` reads what follows the type.
    fn parameters(
        &mut self,
        signature: &mut Signature,
        mut each: impl FnMut(&mut Self, &Param) -> Result<()>,
    ) -> Result<()> {
        self.lexer.mark(b'(')?;
        while self.lexer.peek() != Token::Mark(b')') {
            let span = self.lexer.span();
            if signature.variadic.is_none() && self.lexer.accept(Token::Dots)? {
                signature.variadic = Some(signature.params.len() as u32);
            } else {
                let param = self.reader.types.passed(self.lexer)?;
                if param.passing == Passing::Environment
                    && signature.params.iter().any(|other| other.passing == Passing::Environment)
                {
                    return fail(span, "there can be only one `env`");
                }
                each(self, &param)?;
                signature.params.push(param);
            }
            if !self.lexer.accept(Token::Mark(b','))? {
                break;
            }
        }
        self.lexer.mark(b')')
    }

    fn body(&mut self) -> Result<()> {
        if !matches!(self.lexer.peek_past_lines()?, Token::Label(_)) {
            return self.lexer.expected("a label, such as `@start`");
        }
        while !self.lexer.accept(Token::Mark(b'}'))? {
            let span = self.lexer.span();
            let block = self.label()?;
            if !self.parsed.blocks[block].instructions.is_empty() {
                return fail(span, "this label is defined twice");
            }
            let start = self.parsed.instructions.len();
            let successors = self.block()?;
            self.parsed.blocks[block] =
                BlockInfo { instructions: start..self.parsed.instructions.len(), successors, span };
            self.lexer.peek_past_lines()?;
        }
        Ok(())
    }

    /// Reads the instructions after a label, and gives the block's successors.
    fn block(&mut self) -> Result<SmallVec<[Block; 2]>> {
        let (mut successors, mut in_phis) = (SmallVec::new(), true);
        loop {
            let token = self.lexer.peek_past_lines()?;
            let (span, first_operand) = (self.lexer.span(), self.parsed.operands.len());
            let (kind, result) = match token {
                Token::Label(name) => {
                    successors.push(self.block_named(name));
                    (Kind::Jump, None)
                }
                Token::Word(b"jmp" | b"jnz" | b"ret" | b"hlt") => (self.jump(&mut successors)?, None),
                Token::Mark(b'}') => return fail(span, "the last block needs a jump or `ret`"),
                _ => self.instruction()?,
            };
            let is_phi = matches!(kind, Kind::Phi(_));
            if is_phi && !in_phis {
                return fail(span, "a phi must come before the block's other instructions");
            }
            in_phis &= is_phi || matches!(kind, Kind::Position(..));
            if successors.contains(&Block::ENTRY) {
                return fail(span, "nothing may jump to the first block");
            }
            if !matches!(token, Token::Label(_)) && !matches!(self.lexer.peek(), Token::Newline | Token::Mark(b'}')) {
                return self.lexer.expected("the end of the line");
            }
            let ends = matches!(kind, Kind::Jump | Kind::Branch | Kind::Return | Kind::Halt);
            self.parsed.instructions.push(Instruction {
                kind,
                result: result.map(|(temporary, _)| temporary),
                ty: result.map_or(Type::VOID, |(_, ty)| ty),
                operands: first_operand..self.parsed.operands.len(),
                span,
            });
            if ends {
                return Ok(successors);
            }
        }
    }

    fn jump(&mut self, successors: &mut SmallVec<[Block; 2]>) -> Result<Kind> {
        Ok(match self.lexer.next()? {
            Token::Word(b"jmp") => {
                successors.push(self.label()?);
                Kind::Jump
            }
            Token::Word(b"jnz") => {
                self.operand()?;
                for _ in 0..2 {
                    self.lexer.mark(b',')?;
                    successors.push(self.label()?);
                }
                Kind::Branch
            }
            Token::Word(b"ret") => {
                if !matches!(self.lexer.peek(), Token::Newline | Token::Mark(b'}')) {
                    self.operand()?;
                }
                Kind::Return
            }
            _ => Kind::Halt,
        })
    }

    fn instruction(&mut self) -> Result<(Kind, Option<(Temporary, Type)>)> {
        let (mut result, mut given) = (None, None);
        if let Token::Temporary(_) = self.lexer.peek() {
            let span = self.lexer.span();
            let temporary = self.temporary()?;
            self.lexer.mark(b'=')?;
            let param = self.result_type()?;
            self.assign(temporary, class_of(&param), span)?;
            (result, given) = (Some((temporary, class_of(&param))), Some(param));
        }
        let (span, ty) = (self.lexer.span(), given.as_ref().map_or(Type::VOID, |param| param.ty));
        let Token::Word(name) = self.lexer.peek() else { return self.lexer.expected("an instruction") };
        self.lexer.next()?;
        let is_base = matches!(ty, Type::VOID | Type::I32 | Type::I64 | Type::F32 | Type::F64);
        let kind = match (name, Operation::named(name)) {
            (b"call", _) => {
                let mut signature = returning(given);
                self.operand()?;
                self.parameters(&mut signature, |parser, _| parser.operand())?;
                Kind::Call(Arc::new(signature))
            }
            (b"phi", _) if is_base && result.is_some() => self.phi()?,
            (b"dbgloc", _) if result.is_none() => self.position(span)?,
            (_, Some(operation)) if is_base && operation.gives(ty) => {
                for at in 0..operation.arity() {
                    if at > 0 {
                        self.lexer.mark(b',')?;
                    }
                    self.operand()?;
                }
                Kind::Plain(operation)
            }
            (b"phi" | b"dbgloc", _) | (_, Some(_)) if result.is_some() => {
                return fail(span, "this instruction cannot give that type");
            }
            (b"phi", _) | (_, Some(_)) => return fail(span, "this instruction needs a temporary for its result"),
            _ => return fail(span, format!("unknown instruction `{}`", String::from_utf8_lossy(name))),
        };
        Ok((kind, result))
    }

    fn phi(&mut self) -> Result<Kind> {
        let mut sources = Vec::new();
        loop {
            sources.push(self.label()?);
            self.operand()?;
            if !self.lexer.accept(Token::Mark(b','))? {
                return Ok(Kind::Phi(sources));
            }
        }
    }

    fn position(&mut self, span: Range<usize>) -> Result<Kind> {
        let Some(file) = self.reader.file.clone() else { return fail(span, "`dbgloc` needs a `dbgfile` before it") };
        let line = self.lexer.number()? as u32;
        let column = if self.lexer.accept(Token::Mark(b','))? { self.lexer.number()? as u32 } else { 0 };
        Ok(Kind::Position(file, line, column))
    }

    fn operand(&mut self) -> Result<()> {
        let span = self.lexer.span();
        let source = match self.lexer.peek() {
            Token::Temporary(_) => Source::Temporary(self.temporary()?),
            Token::Number(_) => Source::Bits(self.lexer.number()?),
            Token::Global(_) | Token::QuotedGlobal(_) | Token::Word(b"extern" | b"thread") => self.address()?,
            _ => return self.lexer.expected("a temporary, a number or a symbol"),
        };
        self.parsed.operands.push(Operand { source, span });
        Ok(())
    }

    fn address(&mut self) -> Result<Source> {
        let (far, thread) = (self.lexer.accept(Token::Word(b"extern"))?, self.lexer.accept(Token::Word(b"thread"))?);
        let span = self.lexer.span();
        let name = self.lexer.global()?;
        let (global, usage) = self.reader.symbol(&name);
        let is_new = usage.defined_as.is_none() && !usage.is_shared && !usage.is_thread_local;
        usage.is_far |= far;
        usage.is_shared |= !thread;
        match (thread, usage.is_thread_local) {
            (true, false) if is_new => {
                usage.is_thread_local = true;
                self.reader.builder.declare_variable(&name);
                self.reader.builder.set_property(global, Property::ThreadLocal(TlsModel::InitialExec));
            }
            (true, false) => return fail(span, "this symbol is not thread-local"),
            (false, true) => return fail(span, "a thread-local symbol needs `thread` before it"),
            _ => {}
        }
        Ok(Source::Symbol(global))
    }

    fn temporary(&mut self) -> Result<Temporary> {
        let Token::Temporary(name) = self.lexer.peek() else {
            return self.lexer.expected("a temporary, such as `%name`");
        };
        let fresh = || TemporaryInfo { name, ty: Type::VOID, assignments: 0, first_mention: self.lexer.span() };
        let temporary = *self.temporaries.entry(name).or_insert_with(|| self.parsed.temporaries.push(fresh()));
        self.lexer.next().map(|_| temporary)
    }

    fn assign(&mut self, temporary: Temporary, ty: Type, span: Range<usize>) -> Result<()> {
        let info = &mut self.parsed.temporaries[temporary];
        if info.assignments == 0 || info.ty == ty {
            info.ty = ty;
        } else if info.ty.is_int() && ty.is_int() {
            info.ty = Type::I32;
        } else {
            return fail(span, format!("`%{}` was assigned another type before", String::from_utf8_lossy(info.name)));
        }
        info.assignments += 1;
        Ok(())
    }

    fn label(&mut self) -> Result<Block> {
        let Token::Label(name) = self.lexer.peek() else { return self.lexer.expected("a label or `}`") };
        let block = self.block_named(name);
        self.lexer.next().map(|_| block)
    }

    fn block_named(&mut self, name: &'a [u8]) -> Block {
        let fresh = || BlockInfo { span: self.lexer.span(), ..BlockInfo::default() };
        *self.labels.entry(name).or_insert_with(|| self.parsed.blocks.push(fresh()))
    }
}
