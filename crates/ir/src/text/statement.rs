//! Reads one line of a function into a statement, in which values and blocks are still names.

use super::debug::{Entries, MarkLine};
use super::items::{Names, find_alias, find_symbol};
use super::lexer::{Cursor, Kind, Token};
use super::literal::Literal;
use super::{Result, words};
use crate::{
    Access, AccessFacts, AliasTag, AsmOperand, AsmRole, Effects, Flags, FloatCond, InlineAsm, Inlining, IntCond,
    Intrinsic, Location, Module, Op, Ordering, Scopes, Signature, SlotInfo, Symbol, Tail, Type,
};
use chordal_base::symbol::{Clause, Handler};
use hashbrown::HashMap;
use std::sync::LazyLock;

/// Bit 2 of a prefetch's aux word.
pub const PREFETCH_WRITE: u32 = 4;
/// The alignment of a slot or of dynamic stack space that states none: enough for any C type.
pub const STACK_ALIGNMENT: u32 = 16;

/// The operations that are written by their name; the others have a syntax of their own.
static OPERATIONS: LazyLock<HashMap<&str, Op>> = LazyLock::new(|| {
    use Op::*;
    let named = Op::ALL
        .iter()
        .filter(|op| !matches!(op, WideConst | Undef | GlobalAddr | SlotAddr | Param | Phi | Result | EffectIntrinsic));
    named.map(|&op| (op.name(), op)).collect()
});

/// A name that is being defined, and its type if that is stated.
pub(super) type Binding = (Token, Option<Type>);

pub(super) enum Line {
    Block {
        name: Token,
        params: Vec<(Token, Type)>,
    },
    Slot {
        name: Token,
        slot: SlotInfo,
    },
    Label {
        symbol: Symbol,
        block: Token,
    },
    /// A call that has been inlined.
    Inlined(Token, Location),
    Mark(MarkLine),
    Statement(Box<Statement>),
}

#[derive(Clone, Copy)]
pub(super) enum Term {
    Name(Token),
    Address(Symbol, i64),
    Literal(Literal),
    Undef,
}

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub span: Token,
    pub ty: Option<Type>,
    pub term: Term,
}

pub(super) struct Exit {
    pub block: Token,
    pub args: Vec<Operand>,
    pub cases: Vec<(Token, Literal)>,
    pub weight: u32,
}

/// What some operations say beyond their operands.
pub(super) enum Detail {
    None,
    Call { signature: Option<Signature>, effects: Effects, tail: Tail, inlining: Inlining, deopt: Vec<Operand> },
    Asm(InlineAsm),
    Handler(Handler),
}

pub(super) struct Statement {
    /// From the operation's name to the end of the line.
    pub span: Token,
    pub results: Vec<Binding>,
    pub op: Op,
    pub flags: Flags,
    pub aux: u32,
    pub is_aligned: bool,
    /// The number of the root that the one in `aux` is derived from.
    pub base_root: Option<u32>,
    pub facts: AccessFacts,
    pub operands: Vec<Operand>,
    pub exits: Vec<Exit>,
    pub detail: Detail,
    pub location: Option<Location>,
    /// Those of the lines just before it.
    pub marks: Vec<MarkLine>,
}

/// Reads the lines of a function's body.
pub(super) struct LineReader<'r, 'a> {
    pub cursor: &'r mut Cursor<'a>,
    pub module: &'r Module,
    pub tags: &'r Names<'a, AliasTag>,
    pub entries: &'r Entries<'a>,
    /// The number of `inlined` lines so far.
    pub calls: u32,
}

impl LineReader<'_, '_> {
    pub fn line(&mut self) -> Result<Line> {
        let line = if self.cursor.last_of_line().kind == Kind::Mark(b':') && self.cursor.peek().kind != Kind::Name(b'%')
        {
            self.block_header()?
        } else if self.cursor.eat_word("label") {
            let symbol = self.symbol()?;
            self.cursor.expect(b'=')?;
            Line::Label { symbol, block: self.block_name()? }
        } else if matches!(self.cursor.peek_word(), "bind" | "statement") {
            Line::Mark(self.entries.mark(self.cursor, self.module, self.calls)?)
        } else if self.cursor.eat_word("inlined") {
            let keyword = self.cursor.previous();
            if !self.cursor.eat_word("at") {
                return self.cursor.expected("`at` and a place");
            }
            self.calls += 1;
            Line::Inlined(keyword, self.entries.location(self.cursor, self.module, self.calls - 1)?)
        } else {
            let results = self.bindings()?;
            if self.cursor.peek_word() == "slot" {
                self.slot(&results)?
            } else {
                Line::Statement(Box::new(self.statement(results)?))
            }
        };
        self.cursor.end_line()?;
        Ok(line)
    }

    fn symbol(&mut self) -> Result<Symbol> {
        find_symbol(self.cursor, &self.module.globals.symbols)
    }

    fn block_name(&mut self) -> Result<Token> {
        match self.cursor.peek().kind {
            Kind::Word | Kind::Number | Kind::String => Ok(self.cursor.next()),
            _ => self.cursor.expected("the name of a block"),
        }
    }

    fn block_header(&mut self) -> Result<Line> {
        let (name, mut params) = (self.block_name()?, Vec::new());
        if self.cursor.eat(b'(') {
            self.cursor.list(b')', |cursor| {
                let name = cursor.name(b'%')?;
                cursor.expect(b':')?;
                params.push((name, cursor.ty()?));
                Ok(())
            })?;
        }
        self.cursor.expect(b':')?;
        Ok(Line::Block { name, params })
    }

    fn bindings(&mut self) -> Result<Vec<Binding>> {
        let mut results = Vec::new();
        if self.cursor.peek().kind == Kind::Name(b'%') {
            self.cursor.list(b'=', |cursor| {
                results.push((cursor.name(b'%')?, if cursor.eat(b':') { Some(cursor.ty()?) } else { None }));
                Ok(())
            })?;
        }
        Ok(results)
    }

    fn slot(&mut self, results: &[Binding]) -> Result<Line> {
        let keyword = self.cursor.next();
        let &[(name, None | Some(Type::PTR))] = results else { return keyword.error("`slot` gives one ptr") };
        let size: u64 = self.cursor.number()?;
        let fitting = size.min(STACK_ALIGNMENT.into()).next_power_of_two() as u32;
        let align = if self.cursor.eat_word("align") { self.cursor.alignment()? } else { fitting };
        let risk = self.cursor.eat_with(|word| words::RISKS.value(word)).unwrap_or_default();
        Ok(Line::Slot { name, slot: SlotInfo { size, align, risk, exposed: self.cursor.eat_word("exposed") } })
    }

    fn statement(&mut self, results: Vec<Binding>) -> Result<Statement> {
        let start = self.cursor.peek();
        let Some(op) = self.cursor.eat_with(|word| OPERATIONS.get(word).copied()) else {
            return self.cursor.expected("an operation");
        };
        let mut statement = Statement {
            span: start,
            results,
            op,
            flags: Flags::empty(),
            aux: self.selector(op)?,
            is_aligned: false,
            base_root: None,
            facts: AccessFacts::default(),
            operands: Vec::new(),
            exits: Vec::new(),
            detail: Detail::None,
            location: None,
            marks: Vec::new(),
        };
        match op {
            Op::Call => self.call(&mut statement)?,
            Op::InlineAsm => self.asm(&mut statement)?,
            Op::RootSet => {
                if self.cursor.eat_word("in") {
                    statement.base_root = Some(self.cursor.number()?);
                }
                self.cursor.expect(b',')?;
                self.operands(&mut statement)?;
            }
            Op::LandingPad => statement.detail = Detail::Handler(self.handler()?),
            Op::Return | Op::Resume => self.operands(&mut statement)?,
            _ if op.is_terminator() => self.exits(&mut statement)?,
            _ => {
                while self.modifier(&mut statement)? {}
                self.operands(&mut statement)?;
                while self.modifier(&mut statement)? {}
            }
        }
        statement.span = start.through(self.cursor.previous());
        if self.cursor.eat_word("at") {
            statement.location = Some(self.entries.location(self.cursor, self.module, self.calls)?);
        }
        Ok(statement)
    }

    /// Reads what must follow the operation's name, and gives the aux word so far.
    fn selector(&mut self, op: Op) -> Result<u32> {
        let position = |names: &mut dyn Iterator<Item = &str>, word: &str| {
            names.enumerate().find(|each| each.1 == word).map(|each| each.0)
        };
        let (found, what) = match op {
            Op::ICmp | Op::ICmpMask | Op::PairCmp => {
                let found =
                    self.cursor.eat_with(|word| position(&mut IntCond::ALL.map(IntCond::name).into_iter(), word));
                (found.map(|index| index as u32), "a condition such as `eq` or `slt`")
            }
            Op::FCmp | Op::FCmpMask => {
                let found = self.cursor.eat_with(|word| position(&mut FloatCond::NAMES.into_iter(), word));
                (found.map(|index| index as u32), "a condition such as `oeq` or `olt`")
            }
            Op::Reduce => {
                let found = self.cursor.eat_with(|word| OPERATIONS.get(word)?.as_reduction());
                (found, "an operation such as `add` or `umin`")
            }
            Op::Intrinsic => {
                return match Intrinsic::named(&self.cursor.utf8_string()?) {
                    Some(intrinsic) => Ok(intrinsic.aux()),
                    None => self.cursor.previous().error("there is no intrinsic of this name"),
                };
            }
            Op::AtomicRmw => {
                let found = self.cursor.eat_with(|word| words::RMW_OPS.value(word));
                let atomic = Access::aligned(1).with_ordering(Ordering::SeqCst);
                (found.map(|op| atomic.with_rmw_op(op).aux()), "an update such as `add` or `xchg`")
            }
            Op::CmpXchg | Op::PairCmpXchg | Op::Fence => {
                return Ok(Access::aligned(1).with_ordering(Ordering::SeqCst).aux());
            }
            Op::TypeId if self.cursor.eat_word("null") => return Ok(Symbol::NONE.0),
            Op::TlsAddr | Op::TypeId => return Ok(self.symbol()?.0),
            Op::Alloca => return Ok(STACK_ALIGNMENT),
            Op::ScopeStart => return scopes(self.cursor),
            Op::RootGet | Op::RootSet => return self.cursor.number(),
            _ => return Ok(0),
        };
        found.map_or_else(|| self.cursor.expected(what), Ok)
    }

    /// Reads one promise or attribute, and returns whether there was one.
    fn modifier(&mut self, statement: &mut Statement) -> Result<bool> {
        let (cursor, op, aux) = (&mut *self.cursor, statement.op, &mut statement.aux);
        let (word, start, access) = (cursor.peek_word(), cursor.at, Access::from_aux(*aux));
        cursor.next();
        match (word, op) {
            _ if let Some(promise) = words::promises(op, Type::F64).iter().find(|promise| promise.0 == word) => {
                statement.flags |= promise.1;
            }
            ("align", Op::Alloca) => *aux = cursor.alignment()?,
            ("level", Op::FrameAddress | Op::ReturnAddress) => *aux = cursor.number::<u16>()?.into(),
            (_, Op::ObjectSize) if let Some(flag) = words::flag::<crate::SizeQuestion>(word) => *aux |= flag.bits(),
            ("write", Op::Prefetch) => *aux |= PREFETCH_WRITE,
            ("locality", Op::Prefetch) => match cursor.number()? {
                locality @ ..PREFETCH_WRITE => *aux = *aux & PREFETCH_WRITE | locality,
                _ => return cursor.previous().error("the locality goes from 0 to 3"),
            },
            _ if !op.has_access() => cursor.at = start,
            ("align", _) => (*aux, statement.is_aligned) = (access.with_align(cursor.alignment()?.into()).aux(), true),
            ("volatile", _) => *aux = access.with_volatile(true).aux(),
            ("inline", Op::MemCopy | Op::MemSet) => *aux = access.with_inline(true).aux(),
            ("overrun", Op::Load) => *aux = access.with_overrun().aux(),
            ("tag", _) => statement.facts.tag = Some(find_alias(cursor, self.tags, "alias tag")?),
            ("inside", _) => statement.facts.scoping.inside = scopes(cursor)?,
            ("apart", _) => statement.facts.scoping.apart = scopes(cursor)?,
            ("invariant", Op::Load) => statement.facts.invariant = true,
            ("dereferenceable" | "range", Op::Load) => match statement.results[..] {
                [(_, Some(ty))] if word == "range" => statement.facts.range = Some(cursor.range(ty)?),
                [(_, Some(Type::PTR))] => statement.facts.dereferenceable = cursor.number()?,
                [(_, Some(_))] => return cursor.previous().error("only a pointer can be dereferenceable"),
                _ => return cursor.previous().error("name the result and its type, as in `%x: ptr = ...`"),
            },
            _ if let Some(ordering) = words::ORDERINGS.value(word) => *aux = access.with_ordering(ordering).aux(),
            _ => cursor.at = start,
        }
        Ok(cursor.at != start)
    }

    fn operands(&mut self, statement: &mut Statement) -> Result<()> {
        if self.cursor.at_line_end() || self.cursor.peek_word() == "at" {
            return Ok(());
        }
        loop {
            statement.operands.push(operand(self.cursor, self.module)?);
            if !self.cursor.eat(b',') {
                return Ok(());
            }
        }
    }

    fn arguments(&mut self, operands: &mut Vec<Operand>) -> Result<()> {
        self.cursor.list(b')', |cursor| operand(cursor, self.module).map(|operand| operands.push(operand)))
    }

    fn exits(&mut self, statement: &mut Statement) -> Result<()> {
        let mut more = matches!(statement.op, Op::Jump | Op::Invoke);
        if statement.op.arity() == Some(1) {
            statement.operands.push(operand(self.cursor, self.module)?);
            more = self.cursor.eat(b',');
        }
        while more {
            let mut exit = Exit { block: self.block_name()?, args: Vec::new(), cases: Vec::new(), weight: 0 };
            if self.cursor.eat(b'(') {
                self.arguments(&mut exit.args)?;
            }
            if matches!(statement.op, Op::Switch | Op::JumpTable) && self.cursor.eat(b'[') {
                self.cursor.list(b']', |cursor| {
                    let (start, literal) = (cursor.peek(), cursor.literal("the value of a case")?);
                    exit.cases.push((start.through(cursor.previous()), literal));
                    Ok(())
                })?;
            }
            if self.cursor.eat_word("weight") {
                exit.weight = self.cursor.number()?;
            }
            statement.exits.push(exit);
            more = self.cursor.eat(b',');
        }
        Ok(())
    }

    fn call(&mut self, statement: &mut Statement) -> Result<()> {
        statement.operands.push(operand(self.cursor, self.module)?);
        self.cursor.expect(b'(')?;
        self.arguments(&mut statement.operands)?;
        let cursor = &mut *self.cursor;
        let signature = if cursor.eat_word("as") { Some(cursor.signature()?.0) } else { None };
        let (mut effects, mut tail, mut inlining) = (Effects::empty(), Tail::No, Inlining::Auto);
        loop {
            match cursor.peek_word() {
                word if let Some(effect) = words::flag::<Effects>(word) => effects |= effect,
                word if let Some(stated) = words::TAILS.value(word) => tail = stated,
                word if let Some(stated) = words::INLININGS.value(word) => inlining = stated,
                _ => break,
            }
            cursor.next();
        }
        let mut deopt = Vec::new();
        if self.cursor.eat_word("deopt") {
            self.cursor.expect(b'(')?;
            self.arguments(&mut deopt)?;
        }
        statement.detail = Detail::Call { signature, effects, tail, inlining, deopt };
        Ok(())
    }

    fn asm(&mut self, statement: &mut Statement) -> Result<()> {
        let volatile = self.cursor.eat_word("volatile");
        let uses_stack = self.cursor.eat_word("uses_stack");
        let intel = self.cursor.eat_word("intel");
        let mut asm =
            InlineAsm { template: self.cursor.utf8_string()?, volatile, uses_stack, intel, ..InlineAsm::default() };
        if self.cursor.eat(b'(') {
            self.cursor.list(b')', |cursor| {
                let Some(role) = cursor.eat_with(|word| words::ASM_ROLES.value(word)) else {
                    return cursor.expected("`in`, `out`, `early_out`, `indirect_in`, `indirect_out` or `label`");
                };
                let constraint = cursor.utf8_string()?;
                let ty = match role {
                    AsmRole::Output | AsmRole::EarlyOutput | AsmRole::Input => cursor.ty()?,
                    _ => cursor.eat_type().unwrap_or(Type::VOID),
                };
                if matches!(role, AsmRole::Input | AsmRole::IndirectInput | AsmRole::IndirectOutput) {
                    statement.operands.push(operand(cursor, self.module)?);
                }
                asm.operands.push(AsmOperand { role, constraint, ty });
                Ok(())
            })?;
        }
        while self.cursor.eat_word("clobber") {
            asm.clobbers.push(self.cursor.utf8_string()?);
        }
        statement.detail = Detail::Asm(asm);
        Ok(())
    }

    fn handler(&mut self) -> Result<Handler> {
        let mut handler = Handler { cleanup: self.cursor.eat_word("cleanup"), clauses: Vec::new() };
        loop {
            if self.cursor.eat_word("catch") {
                let caught = if self.cursor.eat_word("null") { None } else { Some(self.symbol()?) };
                handler.clauses.push(Clause::Catch(caught));
            } else if self.cursor.eat_word("filter") {
                let (mut allowed, symbols) = (Vec::new(), &self.module.globals.symbols);
                self.cursor.expect(b'(')?;
                self.cursor.list(b')', |cursor| find_symbol(cursor, symbols).map(|symbol| allowed.push(symbol)))?;
                handler.clauses.push(Clause::Filter(allowed));
            } else {
                return Ok(handler);
            }
        }
    }
}

/// Reads the numbers of alias scopes, in brackets.
fn scopes(cursor: &mut Cursor) -> Result<Scopes> {
    let mut scopes = 0;
    cursor.expect(b'(')?;
    cursor.list(b')', |cursor| {
        let Some(scope) = Scopes::checked_shl(1, cursor.number()?) else {
            return cursor.previous().error(format!("alias scopes are numbered from 0 to {}", Scopes::BITS - 1));
        };
        scopes |= scope;
        Ok(())
    })?;
    Ok(scopes)
}

fn operand(cursor: &mut Cursor, module: &Module) -> Result<Operand> {
    let (start, ty) = (cursor.peek(), cursor.eat_type());
    let term = match cursor.peek().kind {
        Kind::Name(b'%') => Term::Name(cursor.next()),
        Kind::Name(b'@') => Term::Address(find_symbol(cursor, &module.globals.symbols)?, cursor.offset()?),
        _ if cursor.eat_word("undef") => Term::Undef,
        _ => Term::Literal(cursor.literal("an operand")?),
    };
    Ok(Operand { span: start.through(cursor.previous()), ty, term })
}
