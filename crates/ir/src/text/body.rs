//! Builds a function from its statements.
//!
//! Blocks are built in reverse postorder, so that a name is known wherever its definition dominates, whatever the order
//! of the text. Types and dominance are checked on the names, before folding can hide a mistake.

use super::debug::{self, Entries, MarkLine};
use super::items::{Names, define};
use super::lexer::{Cursor, Kind, Token};
use super::statement::{Binding, Detail, Exit, Line, LineReader, Operand, Statement, Term};
use super::{Result, inference};
use crate::debug::Mark;
use crate::gc::Root;
use crate::{
    Access, AliasTag, Build, Builder, CallSite, Case, Declaration, Edge, Function, Module, Op, Signature, Type, Value,
    Values, Verifier,
};
use chordal_base::{Block, Cfg, Dominators, SourcePos, Symbol, Table};
use std::sync::Arc;

/// What a body can refer to outside itself.
pub(super) struct Scope<'s, 'a> {
    pub module: &'s Module,
    pub prototypes: &'s Table<Symbol, Option<Declaration>>,
    pub tags: &'s Names<'a, AliasTag>,
    pub entries: &'s Entries<'a>,
    pub with_offsets: bool,
}

/// Reads the lines before the token `end`, only to find their faults.
pub(super) fn check_syntax<'a>(
    cursor: &mut Cursor<'a>,
    module: &Module,
    tags: &Names<'a, AliasTag>,
    entries: &Entries<'a>,
    end: usize,
) -> Result<()> {
    let mut reader = LineReader { cursor, module, tags, entries, calls: 0 };
    while reader.cursor.at < end {
        reader.line()?;
    }
    Ok(())
}

/// Reads the body of `header`, which is called `name`, up to its closing brace.
pub(super) fn read<'a>(
    cursor: &mut Cursor<'a>,
    scope: &Scope<'_, 'a>,
    header: Function,
    name: Token,
    params: &[Option<Token>],
    verifier: &mut Verifier,
) -> Result<Function> {
    let mut lines = Vec::new();
    let mut reader = LineReader { cursor, module: scope.module, tags: scope.tags, entries: scope.entries, calls: 0 };
    while reader.cursor.peek().kind != Kind::Mark(b'}') {
        lines.push(reader.line()?);
    }
    let mut body = Body {
        cursor,
        scope,
        builder: Builder::for_front_end(header),
        values: Names::default(),
        blocks: Names::default(),
        cfg: Cfg::default(),
        dominators: Dominators::default(),
        spans: Table::default(),
        roots: hashbrown::HashMap::new(),
    };
    for (at, &param) in params.iter().enumerate().filter_map(|(at, param)| Some((at, param.as_ref()?))) {
        define(body.cursor, &mut body.values, param, (Block::ENTRY, body.builder.function().params()[at]))?;
    }
    let blocks = body.outline(name, lines)?;
    body.build(blocks)?;
    let mut function = body.builder.finish();
    if scope.with_offsets {
        function.positions = body
            .spans
            .values()
            .iter()
            .map(|token| function.add_text_offset(token.span().start))
            .collect::<Vec<_>>()
            .into();
    }
    match verifier.check(&scope.module.globals, &function).and_then(|()| crate::gc::lower(&mut function)) {
        Ok(()) => Ok(function),
        Err(error) => body.spans.get(error.value).unwrap_or(&name).error(error.message),
    }
}

struct Body<'r, 'a> {
    cursor: &'r Cursor<'a>,
    scope: &'r Scope<'r, 'a>,
    builder: Builder,
    /// The block that defines each name, and its value once that is built.
    values: Names<'a, (Block, Value)>,
    blocks: Names<'a, Block>,
    cfg: Cfg,
    dominators: Dominators,
    /// The statement that made each node.
    spans: Table<Value, Token>,
    /// The root that each number stands for.
    roots: hashbrown::HashMap<u32, Root>,
}

impl Body<'_, '_> {
    /// Makes the blocks, their phis and the slots, and enters every name.
    fn outline(&mut self, function: Token, lines: Vec<Line>) -> Result<Table<Block, Vec<Statement>>> {
        let (mut blocks, mut headers) = (Table::from(vec![Vec::new()]), vec![function]);
        let (mut current, mut labels, mut marks) = (Block::ENTRY, Vec::new(), Vec::<MarkLine>::new());
        for line in lines {
            match line {
                Line::Mark(MarkLine { span, .. }) | Line::Inlined(span, _)
                    if self.builder.function().debug.is_none() =>
                {
                    return span.error("only a function with `debug !name` in its header can have this line");
                }
                Line::Mark(mark) => marks.push(mark),
                Line::Inlined(_, location) => _ = self.builder.function_mut().locations.push(location),
                Line::Block { .. } if !marks.is_empty() => break,
                Line::Block { name, params } => {
                    if self.blocks.is_empty() && blocks[Block::ENTRY].is_empty() {
                        if !params.is_empty() {
                            return name.error("the first block is the entry, whose parameters are the function's");
                        }
                        headers.clear();
                    } else {
                        current = blocks.push(Vec::new());
                        self.builder.add_block();
                    }
                    headers.push(name);
                    define(self.cursor, &mut self.blocks, name, current)?;
                    for (name, ty) in params {
                        define(self.cursor, &mut self.values, name, (current, self.builder.add_phi(current, ty)))?;
                    }
                }
                Line::Slot { name, slot } => {
                    let slot = self.builder.function_mut().slots.push(slot);
                    define(self.cursor, &mut self.values, name, (Block::ENTRY, self.builder.slot_addr(slot)))?;
                }
                Line::Label { symbol, block } => labels.push((symbol, block)),
                Line::Statement(statement) => {
                    if let Some(last) = blocks[current].last().filter(|last: &&Statement| last.op.is_terminator()) {
                        let message = format!("`{}` has ended the block; start a new one with `name:`", last.op.name());
                        return statement.span.error(message);
                    }
                    for &(name, _) in &statement.results {
                        define(self.cursor, &mut self.values, name, (current, Value::NONE))?;
                    }
                    blocks[current].push(Statement { marks: std::mem::take(&mut marks), ..*statement });
                }
            }
        }
        if let Some(mark) = marks.first() {
            return mark.span.error("this must come before the terminator of its block");
        }
        let Function { nodes, homes, .. } = self.builder.function();
        let place = |value| if nodes[value].op == Op::Phi { headers[homes[value].index()] } else { function };
        self.spans = nodes.keys().map(place).collect::<Vec<_>>().into();
        for (symbol, name) in labels {
            let block = self.block(name)?;
            self.builder.function_mut().labels.push((symbol, block));
        }
        let mut successors = Vec::new();
        for (statements, header) in blocks.values().iter().zip(headers) {
            let Some(last) = statements.last().filter(|last| last.op.is_terminator()) else {
                let place = statements.last().map_or(header, |last| last.span);
                return place.error("the block does not end in a terminator such as `jump` or `return`");
            };
            successors.push(last.exits.iter().map(|exit| self.block(exit.block)).collect::<Result<Vec<_>>>()?);
        }
        self.cfg.compute(blocks.len(), |block| successors[block.index()].iter().copied());
        self.dominators.compute(&self.cfg);
        Ok(blocks)
    }

    fn block(&self, name: Token) -> Result<Block> {
        match self.blocks.get(&*self.cursor.bytes(name)?) {
            Some(&Block::ENTRY) => name.error("nothing may lead to the entry block; start a new block after it"),
            Some(&block) => Ok(block),
            None => name.error(format!("there is no block `{}`", self.cursor.text(name))),
        }
    }

    fn build(&mut self, mut blocks: Table<Block, Vec<Statement>>) -> Result<()> {
        let unreachable = blocks.keys().filter(|&block| !self.cfg.is_reachable(block));
        let mut marks = Vec::new();
        for block in self.cfg.reverse_postorder().iter().copied().chain(unreachable).collect::<Vec<_>>() {
            self.builder.switch_to(block);
            for mut statement in std::mem::take(&mut blocks[block]) {
                let before = self.builder.function().nodes.next_key();
                marks.extend(statement.marks.drain(..).map(|line| (block, before, line)));
                let span = statement.span;
                let position = statement.location.map(|location| self.builder.function_mut().locations.push(location));
                self.builder.set_position(position.unwrap_or(SourcePos::NONE));
                self.statement(statement)?;
                self.spans.values_mut().resize(self.builder.function().nodes.len(), span);
            }
        }
        marks.into_iter().try_for_each(|(block, before, line)| self.mark(block, before, line))
    }

    /// A mark may name any value of the function, since the code that computes it may have moved away.
    fn mark(&mut self, block: Block, before: Value, line: MarkLine) -> Result<()> {
        let find = |&name: &Token| match self.values.get(&*self.cursor.bytes(name)?) {
            Some(&(_, value)) => Ok(value),
            None => name.error(format!("`{}` is not defined", self.cursor.text(name))),
        };
        let values = line.binding.iter().flat_map(|binding| &binding.2).map(find).collect::<Result<Vec<_>>>()?;
        let function = self.builder.function_mut();
        let binding = line.binding.map(|(variable, part, _)| debug::binding(function, variable, &part, &values));
        let mark = Mark { before, position: function.locations.push(line.location), binding };
        function.debug.as_mut().expect("the outline has checked").of_mut(block).push(mark);
        Ok(())
    }

    fn lookup(&self, name: Token) -> Result<Value> {
        let here = self.builder.current_block();
        let problem = match self.values.get(&*self.cursor.bytes(name)?) {
            None => "is not defined",
            Some(&(block, _)) if self.cfg.is_reachable(here) && !self.dominators.dominates(block, here) => {
                "is used where its definition does not dominate the use; pass it to the block as an argument"
            }
            Some(&(_, Value::NONE)) => "is used before its definition",
            Some(&(_, value)) => return Ok(value),
        };
        name.error(format!("`{}` {problem}", self.cursor.text(name)))
    }

    /// The type that an operand has by itself.
    fn own_type(&self, operand: &Operand) -> Result<Option<Type>> {
        Ok(operand.ty.or(match operand.term {
            Term::Name(name) => Some(self.builder.ty(self.lookup(name)?)),
            Term::Address(..) => Some(Type::PTR),
            Term::Literal(literal) => self.cursor.literal_type(literal),
            Term::Undef => None,
        }))
    }

    /// Builds an operand. One without a type of its own gets `context`.
    fn operand(&mut self, operand: &Operand, context: Option<Type>) -> Result<Value> {
        let Some(ty) = self.own_type(operand)?.or(context) else {
            let text = self.cursor.text(operand.span);
            return operand.span.error(format!("nothing here gives the type of `{text}`; write it as in `i32 {text}`"));
        };
        let value = match operand.term {
            Term::Name(name) => self.lookup(name)?,
            Term::Address(symbol, offset) => self.builder.global_addr(symbol, offset),
            Term::Undef => self.builder.undef(ty),
            Term::Literal(literal) => {
                let bits = self.cursor.literal_bits(literal, ty.element())?;
                let scalar = self.builder.constant_from_limbs(ty.element(), |index| bits.limb(index));
                self.builder.splat(ty, scalar)
            }
        };
        self.expect_type(operand.span, value, ty)
    }

    fn expect_type(&self, span: Token, value: Value, wanted: Type) -> Result<Value> {
        match self.builder.ty(value) {
            ty if ty == wanted => Ok(value),
            ty => span.error(format!("expected {wanted}, but `{}` is {ty}", self.cursor.text(span))),
        }
    }

    /// Builds the operands of `receiver`, which must have exactly these types.
    fn arguments(&mut self, span: Token, receiver: &str, operands: &[Operand], types: &[Type]) -> Result<Values> {
        if operands.len() != types.len() {
            let plural = if types.len() == 1 { "" } else { "s" };
            return span.error(format!(
                "`{receiver}` takes {} value{plural}, but is given {}",
                types.len(),
                operands.len()
            ));
        }
        let argument = |(operand, &ty): (&Operand, _)| {
            let value = self.operand(operand, Some(ty))?;
            self.expect_type(operand.span, value, ty)
        };
        operands.iter().zip(types).map(argument).collect()
    }

    fn statement(&mut self, mut statement: Statement) -> Result<()> {
        let (op, span, word) = (statement.op, statement.span, self.cursor.word);
        let stated = statement.results.first().and_then(|result| result.1);
        let detail = std::mem::replace(&mut statement.detail, Detail::None);
        let value = match (op, detail, &statement.operands[..]) {
            (_, Detail::Call { signature, effects, tail, inlining, deopt }, [callee, args @ ..]) => {
                let mut site = self.call_site(&statement, signature)?;
                let types: Vec<_> = site.signature.params.iter().map(|param| param.ty).collect();
                let mut args = self.arguments(span, &self.cursor.text(callee.span), args, &types)?;
                for operand in &deopt {
                    let value = self.operand(operand, None)?;
                    site.add_deopt_values([self.builder.ty(value)]);
                    args.push(value);
                }
                let callee = self.arguments(span, "call", &[*callee], &[Type::PTR])?[0];
                self.builder.call(CallSite { effects: site.effects | effects, tail, inlining, ..site }, callee, &args)
            }
            (_, Detail::Asm(asm), operands) => {
                let operands = self.arguments(span, "asm", operands, &asm.input_types().collect::<Vec<_>>())?;
                let (results, index): (Vec<_>, _) = (asm.output_types().collect(), self.builder.function().asms.len());
                self.builder.function_mut().asms.push(Arc::new(asm));
                self.builder.multi(op, &results, &operands, index as u32)
            }
            (_, Detail::Handler(handler), _) => {
                if self.builder.function().personality.is_none() {
                    return span.error("a function with a `landing_pad` needs a `personality`");
                }
                let index = self.builder.function().handlers.len() as u32;
                self.builder.function_mut().handlers.push(handler);
                self.builder.multi(op, &[Type::PTR, Type::I32], &[], index)
            }
            (Op::Return, _, operands) => {
                let types: Vec<_> = self.builder.function().signature.results.iter().map(|result| result.ty).collect();
                let operands = self.arguments(span, "return", operands, &types)?;
                self.builder.op(op, Type::VOID, statement.flags, &operands, 0)
            }
            (Op::Intrinsic, ..) => self.intrinsic(&statement)?,
            (Op::Const, _, [operand]) => self.operand(operand, stated)?,
            (Op::LifetimeStart | Op::LifetimeEnd, _, [operand]) => {
                let address = self.operand(operand, Some(Type::PTR))?;
                let node = self.builder.function()[address];
                if node.op != Op::SlotAddr {
                    return operand.span.error("expected a slot");
                }
                self.builder.op(op, Type::VOID, statement.flags, &[], node.aux())
            }
            (Op::Const | Op::LifetimeStart | Op::LifetimeEnd, ..) => {
                return span.error(format!("`{}` takes one operand", op.name()));
            }
            _ => self.operation(&statement, stated, word)?,
        };
        self.bind(span, &statement.results, value)
    }

    /// Its results and its literals all state their types.
    fn intrinsic(&mut self, statement: &Statement) -> Result<Value> {
        let results = statement.results.iter().map(|&(name, ty)| ty.map_or_else(|| self.needs_type(name), Ok));
        let results = results.collect::<Result<Vec<_>>>()?;
        let operands = statement.operands.iter().map(|it| self.operand(it, None)).collect::<Result<Values>>()?;
        let intrinsic = crate::Intrinsic::from_aux(statement.aux);
        let checked = self.builder.function().check_intrinsic(intrinsic, &results, &operands);
        checked.or_else(|message| statement.span.error(message))?;
        Ok(self.builder.multi(intrinsic.op(), &results, &operands, statement.aux))
    }

    fn call_site(&self, call: &Statement, stated: Option<Signature>) -> Result<CallSite> {
        let (callee, args) = (&call.operands[0], &call.operands[1..]);
        let prototype = match callee.term {
            Term::Address(symbol, 0) => self.scope.prototypes[symbol].as_ref(),
            _ => None,
        };
        let types = |fixed: usize| -> Result<Vec<Type>> {
            let own = |(at, arg): (usize, &Operand)| match self.own_type(arg)? {
                None if at >= fixed => {
                    arg.span.error("no parameter gives this argument's type; write it as in `i32 1`")
                }
                ty => Ok(ty.unwrap_or(Type::VOID)),
            };
            args.iter().enumerate().map(own).collect()
        };
        let signature = match (stated, prototype) {
            (Some(signature), _) => signature,
            (None, Some(Declaration { signature, effects, .. })) if signature.variadic.is_some() => {
                let extended = inference::with_extra_arguments(signature, types(signature.params.len())?.into_iter());
                return Ok(CallSite::new(Arc::new(extended), *effects));
            }
            (None, Some(prototype)) => return Ok(CallSite::new(prototype.signature.clone(), prototype.effects)),
            (None, None) => {
                let results = call.results.iter().map(|&(name, ty)| ty.map_or_else(|| self.needs_type(name), Ok));
                Signature::new(&types(0)?, &results.collect::<Result<Vec<_>>>()?)
            }
        };
        Ok(CallSite::new(Arc::new(signature), crate::Effects::empty()))
    }

    fn needs_type<T>(&self, name: Token) -> Result<T> {
        name.error(format!("nothing here gives the type of `{0}`; write it as in `{0}: i32`", self.cursor.text(name)))
    }

    /// Builds an operation whose types follow from its operands and its stated result.
    fn operation(&mut self, statement: &Statement, stated: Option<Type>, word: Type) -> Result<Value> {
        let &Statement { op, span, mut aux, .. } = statement;
        if let Some(arity) = op.arity().filter(|&arity| arity != statement.operands.len()) {
            let (given, plural) = (statement.operands.len(), if arity == 1 { "" } else { "s" });
            return span.error(format!("`{}` takes {arity} operand{plural}, but is given {given}", op.name()));
        }
        let own = statement.operands.iter().map(|operand| self.own_type(operand)).collect::<Result<Vec<_>>>()?;
        let own = |index: usize| own.get(index).copied().flatten();
        let inferred = inference::result(op, own, word).or(stated);
        let mut operands = Values::new();
        for (index, operand) in statement.operands.iter().enumerate() {
            let matching = || own(0).or(own(1)).filter(|_| inference::operands_match(op));
            operands
                .push(self.operand(operand, inference::fixed_operand(op, index, inferred, word).or_else(matching))?);
        }
        let ty = match (inferred, statement.results.first()) {
            (Some(ty), _) => ty,
            (None, Some(&(name, _))) => return self.needs_type(name),
            (None, None) => return span.error("name the result and its type, as in `%x: i32 = ...`"),
        };
        if op.has_access() && !statement.is_aligned {
            let (accessed, access) =
                (inference::accessed(self.builder.function(), op, ty, &operands), Access::from_aux(aux));
            aux = access.with_align(inference::alignment(accessed, access, word).into()).aux();
        }
        if op.has_access() {
            aux = self.builder.function_mut().access_with(Access::from_aux(aux), statement.facts).aux();
        }
        if matches!(op, Op::RootSet | Op::RootGet) {
            aux = self.root(statement, operands.first().map_or(ty, |&value| self.builder.ty(value)))?.0;
        }
        if matches!(op, Op::Switch | Op::JumpTable) {
            aux = self.builder.function().switches.len() as u32;
            self.builder.function_mut().switches.push(Vec::new());
        }
        self.builder.function().check_operation(op, ty, &operands, aux).or_else(|message| span.error(message))?;
        let last = operands.last().map_or(Type::VOID, |&last| self.builder.ty(last));
        if !statement.flags.is_empty() && super::words::promises(op, last).is_empty() {
            return span.error("only an operation on floats can make these promises");
        }
        if op.is_terminator() {
            self.terminate(statement, &operands, aux)?;
            return Ok(self.builder.function().terminator(self.builder.current_block()));
        }
        Ok(match ty {
            Type::TUPLE => self.builder.multi(op, &[word, word], &operands, aux),
            _ => self.builder.op(op, ty, statement.flags, &operands, aux),
        })
    }

    /// The root that a statement names, which holds values of this type if it is new.
    fn root(&mut self, statement: &Statement, ty: Type) -> Result<Root> {
        let base = match statement.base_root.map(|number| self.roots.get(&number)) {
            Some(None) => return statement.span.error("the root that it is derived from has not been set"),
            base => base.flatten().copied().unwrap_or(Root::NONE),
        };
        let root = *self.roots.entry(statement.aux).or_insert_with(|| self.builder.add_root(ty, base));
        if statement.op == Op::RootSet && self.builder.function().roots[root].base != base {
            return statement.span.error("a root is always derived from the same one, or never");
        }
        Ok(root)
    }

    fn terminate(&mut self, statement: &Statement, operands: &[Value], aux: u32) -> Result<()> {
        let edges = statement.exits.iter().map(|exit| self.edge(exit)).collect::<Result<Vec<_>>>()?;
        if let (Op::Branch, [if_true, if_false]) = (statement.op, &edges[..]) {
            self.builder.branch(operands[0], if_true.clone(), if_false.clone());
            return Ok(());
        }
        let (mut seen, mut cases) = (hashbrown::HashSet::new(), std::collections::BTreeMap::new());
        for ((exit, edge), index) in statement.exits.iter().zip(&edges).zip(0..) {
            if !seen.insert(edge.to) {
                return exit.block.error("only one edge may lead to a block; list its cases together, as in `[1, 2]`");
            }
            for &(span, literal) in &exit.cases {
                if cases.insert(self.cursor.literal_bits(literal, self.builder.ty(operands[0]))?.low(), index).is_some()
                {
                    return span.error("this case appears twice");
                }
            }
        }
        if !cases.is_empty() {
            let cases = cases.into_iter().map(|(value, edge)| Case { value, edge });
            self.builder.function_mut().switches[aux as usize].extend(cases);
        }
        self.builder.terminate(statement.op, operands, aux, edges);
        Ok(())
    }

    fn edge(&mut self, exit: &Exit) -> Result<Edge> {
        let (to, function) = (self.block(exit.block)?, self.builder.function());
        let types: Vec<_> = function.blocks[to].phis.iter().map(|&phi| function.ty(phi)).collect();
        let args = self.arguments(exit.block, &self.cursor.text(exit.block), &exit.args, &types)?;
        Ok(Edge { to, weight: exit.weight, args })
    }

    fn bind(&mut self, span: Token, names: &[Binding], value: Value) -> Result<()> {
        let results = self.builder.function().results(value);
        if !names.is_empty() && names.len() != results.len() {
            let plural = if results.len() == 1 { "" } else { "s" };
            return span.error(format!("this gives {} result{plural}, not {}", results.len(), names.len()));
        }
        for (&(name, stated), result) in names.iter().zip(results) {
            self.expect_type(name, result, stated.unwrap_or(self.builder.ty(result)))?;
            self.values.insert(self.cursor.bytes(name)?, (self.builder.current_block(), result));
        }
        Ok(())
    }
}
