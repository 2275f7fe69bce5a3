//! Decodes a function's body in one pass over its text.

mod arithmetic;
mod call;
mod control;
mod debug;
mod locals;
mod memory;
mod operand;
mod usual;

use super::cursor::{Cursor, Search, is_word_byte};
use super::header::Body;
use super::names::{ModuleNames, defined_twice};
use super::types::eat_address_space;
use crate::llvm::body::{self, Attributed, Operand, Outline, Promises, Translated, Translator};
use crate::llvm::fault::Result;
use crate::llvm::metadata::{Attachment, NodeId};
use crate::llvm::types::{Ty, Types};
use chordal_ir::symbol::Globals;
use chordal_ir::{AliasTag, Block, Value};
use locals::{Local, LocalId, LocalNames, Locals};

/// Bytes of text for each node, a little under what clang's output has, so that few functions grow their tables.
const BYTES_PER_NODE: usize = 40;
const BYTES_PER_BLOCK: usize = 256;
const BYTES_PER_CALL: usize = 512;

/// What a thread keeps from one body to the next.
pub struct Scratch<'t, 'm> {
    own: Own<'t>,
    translator: body::Scratch<'m>,
}

#[derive(Default)]
struct Own<'t> {
    locals: Locals<'t>,
    /// Blocks that were stepped over and have since been reached, with the position of their first instruction.
    ready: Vec<(Block, usize)>,
    /// Those of the current call.
    arguments: Vec<Operand>,
    attributed: Vec<Attributed>,
}

impl<'m> Scratch<'_, 'm> {
    pub fn new(types: &'m Types<'m>) -> Self {
        Scratch { own: Own::default(), translator: body::Scratch::new(types) }
    }
}

struct Reader<'r, 't, 'm> {
    cursor: Cursor<'t>,
    out: Translator<'r, 'm>,
    scratch: &'r mut Own<'t>,
    module: &'r ModuleNames<'t>,
    body: &'r Body,
    takes_short_cut: bool,
    /// How deep in constant expressions the cursor is.
    depth: u32,
    /// The current instruction's `!dbg` and `!DIAssignID`.
    location: Option<NodeId>,
    assignment: Option<NodeId>,
}

/// What may follow an instruction's operands.
#[derive(Default)]
struct Trailer {
    align: Option<u32>,
    tag: Option<AliasTag>,
    weights: Option<NodeId>,
    promises: Option<Promises>,
    is_outside_frame: bool,
}

pub fn read<'t>(
    body: &Body,
    module: &ModuleNames<'t>,
    globals: &Globals,
    scratch: &mut Scratch<'t, '_>,
) -> Result<Translated> {
    let outcome = read_once(body, module, globals, scratch, true);
    if cfg!(debug_assertions) {
        let general = read_once(body, module, globals, scratch, false);
        let name = globals.symbols[body.definition.symbol].display_name();
        assert!(outcome == general, "the reader's short cut changes `{name}`: {:?}", [outcome.err(), general.err()]);
    }
    outcome
}

fn read_once<'t>(
    body: &Body,
    module: &ModuleNames<'t>,
    globals: &Globals,
    Scratch { own, translator }: &mut Scratch<'t, '_>,
    takes_short_cut: bool,
) -> Result<Translated> {
    let (nodes, blocks) = (body.text.len() / BYTES_PER_NODE, body.text.len() / BYTES_PER_BLOCK);
    let outline = Outline {
        definition: &body.definition,
        subprogram: body.subprogram,
        prefix: body.prefix,
        nodes,
        blocks,
        calls: body.text.len() / BYTES_PER_CALL,
    };
    own.locals.reset(body.text.len() + body.param_names.len());
    own.ready.clear();
    let mut reader = Reader {
        cursor: Cursor::new(module.text, body.text.start),
        out: Translator::new(outline, &module.scope, globals, translator),
        scratch: own,
        module,
        body,
        takes_short_cut,
        depth: 0,
        location: None,
        assignment: None,
    };
    if module.scope.with_offsets {
        let header = body.param_names.first().copied().flatten();
        let brace = || memchr::memrchr(b'{', &module.text[..body.text.start]).unwrap_or(0);
        reader.out.builder.function_mut().set_text_offset_from(0, header.unwrap_or_else(brace));
    }
    reader.blocks()?;
    reader.finish()
}

impl<'t> Reader<'_, 't, '_> {
    fn blocks(&mut self) -> Result<()> {
        let next_number = self.params()?;
        let (at, label) = (self.cursor.at, self.eat_label());
        let entry = label.unwrap_or_else(|| self.scratch.locals.numbered(next_number));
        self.define(entry, Local::Block { block: Some(Block::ENTRY), start: Some(at as u32) }, at)?;
        self.block(Block::ENTRY)?;
        while self.cursor.at < self.body.text.end {
            let at = self.cursor.at;
            let Some(label) = self.eat_label() else {
                return self.cursor.expected("a label or `}` after a terminator");
            };
            let block = match self.scratch.locals[label] {
                Local::Unknown => None,
                Local::Block { block, start: None } => block,
                _ => return defined_twice(&self.cursor, at),
            };
            self.scratch.locals[label] = Local::Block { block, start: Some(self.cursor.at as u32) };
            match block {
                Some(block) => self.block(block)?,
                None => self.skip_block(),
            }
            let resume = self.cursor.at;
            while let Some((block, start)) = self.scratch.ready.pop() {
                self.cursor.at = start;
                self.block(block)?;
            }
            self.cursor.at = resume;
        }
        Ok(())
    }

    /// Names the parameters, and returns the number that an entry block without a label has.
    fn params(&mut self) -> Result<u64> {
        let mut next_number = 0;
        for (Operand { ty, value }, &name_at) in self.out.params().into_iter().zip(&self.body.param_names) {
            let (id, number) = match name_at {
                Some(at) => {
                    let mut name = Cursor { at, ..self.cursor };
                    (self.scratch.locals.read(&mut name)?, name.digits(at + 1).map(|(number, _)| number))
                }
                None => (self.scratch.locals.numbered(next_number), Some(next_number)),
            };
            next_number = number.map_or(next_number, |number| number + 1);
            self.define(id, Local::Value { ty, value, block: Block::ENTRY }, name_at.unwrap_or(self.cursor.at))?;
        }
        Ok(next_number)
    }

    #[inline(always)]
    fn define(&mut self, id: LocalId, local: Local, at: usize) -> Result<()> {
        match std::mem::replace(&mut self.scratch.locals[id], local) {
            Local::Unknown => Ok(()),
            Local::Block { start: None, .. } => {
                self.cursor.fail_at(at, format!("`{}` is a value, but a branch leads to it", self.cursor.token(at)))
            }
            _ => defined_twice(&self.cursor, at),
        }
    }

    fn eat_label(&mut self) -> Option<LocalId> {
        let mut cursor = self.cursor;
        let name = if cursor.peek() == b'"' { cursor.raw_string().ok()? } else { cursor.word() };
        if !cursor.eat(b':') {
            return None;
        }
        self.cursor = cursor;
        Some(self.scratch.locals.id(name))
    }

    /// Moves to the next label, or to the end of the body.
    fn skip_block(&mut self) {
        let (text, start, end) = (self.cursor.text, self.cursor.at, self.body.text.end);
        let mut search = Search::new(text, start);
        let colons = memchr::memchr_iter(b':', &text[start..end]).map(|length| start + length);
        let label = colons.filter(|&colon| search.is_code(colon)).find_map(|colon| {
            let name = match &text[..colon] {
                [before @ .., b'"'] => memchr::memrchr(b'"', before)?,
                before => before.iter().rposition(|&byte| !is_word_byte(byte))? + 1,
            };
            // The fields of metadata and attributes have colons too.
            (name >= start && !matches!(text[start..name].trim_ascii_end(), [.., b'(' | b','])).then_some(name)
        });
        self.cursor.at = label.unwrap_or(end);
    }

    fn block(&mut self, block: Block) -> Result<()> {
        self.out.start_block(block, self.cursor.at);
        while !self.out.terminated {
            let at = self.cursor.at;
            let name = match self.cursor.peek() {
                b'%' => Some(self.result_name()?),
                b'#' => {
                    self.record()?;
                    continue;
                }
                _ => None,
            };
            let first_node = self.out.next_node();
            let usual = if self.takes_short_cut { self.usual_instruction() } else { None };
            let Operand { ty, value } = match usual {
                Some(Value::NONE) => Operand::VOID,
                Some(value) => self.out.result(value),
                None => self.instruction()?,
            };
            self.trailer()?;
            if self.out.scope.with_offsets {
                self.out.builder.function_mut().set_text_offset_from(first_node, at);
            } else if let Some(place) = self.location.take().and_then(|node| self.out.scope.metadata.location(node)) {
                self.out.set_positions(first_node, &place);
            }
            if self.out.is_described() {
                self.out.note_assignment(self.assignment.take());
            }
            match name {
                Some(_) if ty == Ty::VOID => return self.cursor.fail_at(at, "this instruction gives no value to name"),
                Some(name) => self.define(name, Local::Value { ty, value, block }, at)?,
                None => {}
            }
        }
        Ok(())
    }

    /// Reads `%name =`.
    #[inline(always)]
    fn result_name(&mut self) -> Result<LocalId> {
        let name = self.scratch.locals.read(&mut self.cursor)?;
        self.cursor.expect(b'=').map(|()| name)
    }

    fn instruction(&mut self) -> Result<Operand> {
        let at = self.cursor.at;
        self.out.check_room(at)?;
        match self.cursor.word() {
            b"load" => self.load(),
            b"store" => self.store(),
            b"br" => self.branch(),
            b"phi" => self.phi(at),
            b"call" => self.call(call::CallKind::Call(chordal_ir::Tail::No)),
            marker @ (b"tail" | b"musttail" | b"notail") => self.marked_call(marker),
            b"alloca" => self.alloca(),
            b"ret" => self.ret(),
            b"switch" => self.switch(),
            b"unreachable" => Ok(self.out.unreachable()),
            b"invoke" => self.call(call::CallKind::Invoke),
            b"callbr" => self.call(call::CallKind::AsmGoto),
            b"indirectbr" => self.indirect_branch(),
            b"landingpad" => self.landing_pad(at),
            b"resume" => self.resume(),
            b"atomicrmw" => self.atomic_update(),
            b"cmpxchg" => self.compare_exchange(),
            b"fence" => self.fence(),
            b"va_arg" => self.va_arg(),
            keyword => match self.expression(keyword, false)? {
                Some(result) => Ok(result),
                None if self.cursor.peek() == b':' || self.cursor.byte(at) == b'}' => {
                    self.cursor.fail_at(at, "the block before this has no terminator")
                }
                None if keyword.is_empty() => self.cursor.expected("an instruction"),
                None => self.cursor.unsupported(at, "instruction"),
            },
        }
    }

    /// Reads an instruction's alignment and metadata.
    #[inline(always)]
    fn trailer(&mut self) -> Result<Trailer> {
        let mut trailer = Trailer::default();
        while self.cursor.eat(b',') {
            if self.cursor.eat_word("align") {
                trailer.align = Some(self.cursor.alignment()?);
            } else {
                self.attachment(&mut trailer)?;
            }
        }
        Ok(trailer)
    }

    fn attachment(&mut self, trailer: &mut Trailer) -> Result<()> {
        if self.cursor.peek() != b'!' {
            return match eat_address_space(&mut self.cursor)? {
                true => Ok(()),
                false => self.cursor.expected("`align` or metadata"),
            };
        }
        match self.module.nodes.attachment(&mut self.cursor)? {
            (Attachment::AliasTag, node) => trailer.tag = node.and_then(|node| self.out.scope.tag(node)),
            (Attachment::Weights, node) => trailer.weights = node,
            (Attachment::Debug, node) => self.location = node,
            (Attachment::Assignment, node) => self.assignment = node,
            (Attachment::Promise(promise), node) => {
                trailer.promises.get_or_insert_default().add(promise, node.unwrap_or_default());
            }
            (Attachment::OutsideFrame, _) => trailer.is_outside_frame = true,
            (Attachment::Harmless | Attachment::Prefix, _) => {}
        }
        Ok(())
    }

    fn names(&self) -> LocalNames<'_, 't> {
        LocalNames { locals: &self.scratch.locals, cursor: self.cursor, body: &self.body.text }
    }

    fn finish(self) -> Result<Translated> {
        let mut labels = Vec::new();
        for label in self.module.labels.get(&self.out.definition.symbol).into_iter().flatten() {
            let id = self.scratch.locals.id(label.name);
            match self.scratch.locals[id] {
                Local::Block { block, start: Some(_) } => labels.push((label.symbol, block)),
                _ => return self.cursor.fail_at(label.at, "the function has no block of this name"),
            }
        }
        let names = LocalNames { locals: &self.scratch.locals, cursor: self.cursor, body: &self.body.text };
        self.out.finish(&names, labels)
    }
}
