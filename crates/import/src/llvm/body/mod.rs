//! Reads a function's body straight into the builder, in one pass over its text.
//!
//! Operands must be built before their users. So a block is read only once a block that was read branches to it,
//! which puts it after all its dominators. A block that comes too early in the text is stepped over and read later,
//! and one that nothing reaches never is. The operands of phis, and whether definitions dominate their uses, are
//! settled at the end.

mod arithmetic;
mod asm;
mod call;
mod control;
mod debug;
mod edges;
mod encoding;
mod expand;
mod intrinsic;
mod locals;
mod memory;
mod operand;
mod protector;
mod tail_call;
mod usual;
mod words;

use super::cursor::{Cursor, Result, Search, is_word_byte};
use super::header::Definition;
use super::metadata::NodeId;
use super::scope::{Scope, defined_twice};
use super::types::{MAX_PARTS, Ty, Types};
use chordal_ir::debug::Notes;
use chordal_ir::symbol::{Globals, Symbols};
use chordal_ir::{AliasTag, Block, Build, Builder, Function, Op, Signature, Type, Value, Verifier};
use locals::{Local, LocalId, Locals};
use operand::Operand;
use std::sync::Arc;

/// Bytes of text for each node, a little under what clang's output has, so that few functions grow their tables.
const BYTES_PER_NODE: usize = 40;
const BYTES_PER_BLOCK: usize = 256;

/// What a thread keeps from one body to the next.
pub struct Scratch<'t, 'm> {
    types: Types<'t, 'm>,
    locals: Locals<'t>,
    /// The scalars and vectors of aggregate values, side by side.
    parts: Vec<Value>,
    /// Blocks that were stepped over and have since been reached, with the position of their first instruction.
    ready: Vec<(Block, usize)>,
    edges: edges::Pending,
    targets: control::Targets,
    signature: Signature,
    signatures: hashbrown::HashSet<Arc<Signature>>,
    arguments: Vec<Value>,
    verifier: Verifier,
    with_offsets: bool,
}

impl<'t, 'm> Scratch<'t, 'm> {
    pub fn new(types: &'m Types<'t, 'm>, with_offsets: bool) -> Self {
        Scratch {
            types: Types::over(types),
            locals: Locals::default(),
            parts: Vec::new(),
            ready: Vec::new(),
            edges: Default::default(),
            targets: Default::default(),
            signature: Signature::default(),
            signatures: Default::default(),
            arguments: Vec::new(),
            verifier: Verifier::default(),
            with_offsets,
        }
    }
}

struct Reader<'r, 't, 'm> {
    cursor: Cursor<'t>,
    builder: Builder,
    scratch: &'r mut Scratch<'t, 'm>,
    scope: &'r Scope<'t>,
    symbols: &'r Symbols,
    definition: &'r Definition,
    word: Type,
    takes_short_cut: bool,
    /// How deep in constant expressions the cursor is.
    depth: u32,
    /// The current block has its terminator.
    terminated: bool,
    /// A value of this block, and the bits that `llvm.expect` says it probably has.
    expectation: Option<(Value, u64)>,
    records: debug::Records,
    /// A lifetime marker names something that may be a slot, so that the others cannot be trusted.
    stray_lifetime: bool,
    /// An `alloca` has a count, which every level of stack protection covers.
    has_counted_alloca: bool,
    /// There is an unwind edge or a landing pad.
    unwinds: bool,
}

/// What may follow an instruction's operands.
#[derive(Default)]
struct Trailer {
    align: Option<u32>,
    tag: Option<AliasTag>,
    weights: Option<NodeId>,
}

pub fn read<'t>(
    definition: &Definition,
    scope: &Scope<'t>,
    globals: &Globals,
    scratch: &mut Scratch<'t, '_>,
) -> Result<Function> {
    let outcome = read_once(definition, scope, globals, scratch, true);
    if cfg!(debug_assertions) {
        let general = read_once(definition, scope, globals, scratch, false);
        let name = globals.symbols[definition.symbol].display_name();
        assert!(outcome == general, "the reader's short cut changes `{name}`: {:?}", [outcome.err(), general.err()]);
    }
    outcome
}

fn read_once<'t>(
    definition: &Definition,
    scope: &Scope<'t>,
    globals: &Globals,
    scratch: &mut Scratch<'t, '_>,
    takes_short_cut: bool,
) -> Result<Function> {
    let word = scratch.types.layout.word;
    let mut function = Function::new(definition.symbol, definition.signature.clone(), word);
    function.effects = definition.attributes.effects;
    function.attributes = definition.attributes.attributes | scope.metadata.flags.attributes;
    function.frame_limit = definition.attributes.frame_limit;
    function.features = definition.attributes.processor.features();
    function.tuning = definition.attributes.processor.tuning();
    function.inlining = definition.attributes.inlining;
    function.personality = definition.personality;
    function.debug = definition.subprogram.and_then(|node| scope.debug.function(node)).map(Notes::new);
    function.nodes.values_mut().reserve(definition.body.len() / BYTES_PER_NODE);
    function.homes.values_mut().reserve(definition.body.len() / BYTES_PER_NODE);
    function.blocks.values_mut().reserve(definition.body.len() / BYTES_PER_BLOCK);
    scratch.locals.reset(definition.body.len() + definition.params.len());
    scratch.parts.clear();
    scratch.ready.clear();
    scratch.edges.clear();
    let mut reader = Reader {
        cursor: Cursor::new(scope.text, definition.body.start),
        builder: Builder::new(function),
        scratch,
        scope,
        symbols: &globals.symbols,
        definition,
        word,
        takes_short_cut,
        depth: 0,
        terminated: false,
        expectation: None,
        records: debug::Records::default(),
        stray_lifetime: false,
        has_counted_alloca: false,
        unwinds: false,
    };
    if reader.scratch.with_offsets {
        let header = definition.params.first().and_then(|param| param.1);
        let brace = || memchr::memrchr(b'{', &scope.text[..definition.body.start]).unwrap_or(0);
        reader.builder.function_mut().set_text_offset_from(0, header.unwrap_or_else(brace));
    }
    reader.blocks()?;
    let unwinds = reader.unwinds;
    let function = reader.finish()?;
    // Reading has checked all but where landing pads stand, so most functions can do without the verifier.
    if unwinds && let Err(fault) = scratch.verifier.check(globals, &function) {
        let block = function.homes.get(fault.value).copied().unwrap_or(Block::ENTRY);
        let start = Cursor::new(scope.text, scratch.edges.start_of(block));
        return start.fail_at(start.at, format!("in the block that starts here: {fault}"));
    }
    debug_assert_eq!(scratch.verifier.check(globals, &function), Ok(()));
    Ok(function)
}

impl Reader<'_, '_, '_> {
    fn blocks(&mut self) -> Result<()> {
        let next_number = self.params()?;
        let (at, label) = (self.cursor.at, self.eat_label());
        let entry = label.unwrap_or_else(|| self.scratch.locals.numbered(next_number));
        self.define(entry, Local::Block { block: Some(Block::ENTRY), start: Some(at as u32) }, at)?;
        self.block(Block::ENTRY)?;
        while self.cursor.at < self.definition.body.end {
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
        let (mut next_param, mut next_number) = (0, 0);
        for &(ty, name_at) in &self.definition.params {
            let count = self.scratch.types.leaf_count(ty) as usize;
            let values: chordal_ir::Values = self.builder.function().params()[next_param..][..count].into();
            next_param += count;
            let Operand { ty, value } = self.gather(ty, &values);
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
        let (text, start, end) = (self.cursor.text, self.cursor.at, self.definition.body.end);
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
        self.builder.switch_to(block);
        (self.terminated, self.expectation) = (false, None);
        self.scratch.edges.start_block(block, self.cursor.at);
        while !self.terminated {
            let at = self.cursor.at;
            let name = match self.cursor.peek() {
                b'%' => Some(self.result_name()?),
                b'#' => {
                    self.record()?;
                    continue;
                }
                _ => None,
            };
            let first_node = self.builder.function().nodes.len();
            let usual = if self.takes_short_cut { self.usual_instruction() } else { None };
            let Operand { ty, value } = match usual {
                Some(Value::NONE) => Operand::VOID,
                Some(value) => self.result(value),
                None => self.instruction()?,
            };
            self.trailer()?;
            if self.scratch.with_offsets {
                self.builder.function_mut().set_text_offset_from(first_node, at);
            } else if let Some(location) = self.records.location.take() {
                self.set_positions(first_node, location)?;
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
        if self.scratch.parts.len() > MAX_PARTS {
            let message = format!("the struct and array values of a function have at most {MAX_PARTS} members in all");
            return self.cursor.fail_at(at, message);
        }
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
            b"unreachable" => Ok(self.terminate(Op::Unreachable, &[], 0, [])),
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
        if self.cursor.eat_word("!tbaa") {
            trailer.tag =
                self.scope.metadata.attached(&mut self.cursor)?.and_then(|node| self.scope.metadata.tag(node));
            return Ok(());
        }
        if self.cursor.peek() != b'!' {
            return match super::types::eat_address_space(&mut self.cursor)? {
                true => Ok(()),
                false => self.cursor.expected("`align` or metadata"),
            };
        }
        match self.scope.metadata.attachment(&mut self.cursor)? {
            (b"prof", node) => trailer.weights = node,
            (b"dbg", node) => self.records.location = node,
            (b"DIAssignID", node) => self.records.assignment = node.map(|node| (node, self.cursor.at)),
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Function> {
        self.connect_edges()?;
        for label in self.scope.labels.get(&self.definition.symbol).into_iter().flatten() {
            let id = self.scratch.locals.id(label.name);
            let block = match self.scratch.locals[id] {
                Local::Block { block, start: Some(_) } => block.unwrap_or_else(|| self.builder.add_block()),
                _ => return self.cursor.fail_at(label.at, "the function has no block of this name"),
            };
            self.builder.function_mut().labels.push((label.symbol, block));
        }
        let mut function = self.builder.finish();
        self.records.finish(&mut function);
        if self.stray_lifetime {
            let Function { blocks, nodes, .. } = &mut function;
            for block in blocks.values_mut() {
                block.body.retain(|value| !matches!(nodes[*value].op, Op::LifetimeStart | Op::LifetimeEnd));
            }
        }
        protector::decide(&mut function, self.definition.attributes.protection, self.has_counted_alloca);
        function.blocks.values_mut().shrink_to_fit();
        Ok(function)
    }
}
