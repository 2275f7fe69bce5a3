//! Decodes a function's body.
//!
//! An instruction's position, its debug records and its attachments all come after it in the file, the last at the very
//! end. So the records of one body are first unpacked into a list, and then handed to the translator block by block.

mod arithmetic;
mod call;
mod control;
mod debug;
mod memory;
mod operand;
mod records;

pub use arithmetic::{BINARY_NAMES, CAST_NAMES};

use super::constants::{Constants, Frame};
use super::globals::has_body;
use super::metadata::{MetadataReader, Numbering};
use super::pool::Pool;
use super::skim::{Items, block};
use super::stream::{Operands, Step, Stream};
use super::types::TypeTable;
use super::{Tables, damaged, within};
use crate::llvm::body::{self, Operand, Outline, Translated, Translator};
use crate::llvm::fault::Result;
use crate::llvm::header::Definition;
use crate::llvm::metadata::Field;
use crate::llvm::types::{Ty, Types};
use chordal_ir::symbol::Globals;
use chordal_ir::{Block, Diagnostic};
use operand::{Slot, Values};
use records::{Instruction, Records, code};

/// A body whose constants and metadata have been read.
pub struct Start<'t, 'a> {
    items: &'a Items<'t>,
    /// At its first instruction.
    stream: Stream<'t, 'a>,
    constants: Frame,
    nodes: Numbering,
}

/// Reads what stands before the instructions of each body. The translator needs that before it starts on any.
pub fn read_starts<'t, 'a>(
    items: &'a Items<'t>,
    types: &TypeTable,
    constants: &mut Constants,
    nodes: &mut MetadataReader<'t>,
) -> Result<Vec<Start<'t, 'a>>> {
    let (mut streams, mut starts, mut unused) = (items.all(block::FUNCTION), Vec::new(), Pool::default());
    for function in items.globals.iter().filter(|global| has_body(global, items)) {
        let start = streams.next().map_or_else(|| damaged("the body is missing"), Ok).and_then(|stream| {
            let params = types.function(items.operands(function).next()?)?.params.len() as u32;
            let frame = constants.start_frame(constants.module_end().saturating_add(params));
            read_start(stream, frame, &mut unused, items, types, constants, nodes)
        });
        starts
            .push(start.map_err(|fault| within(format_args!("`@{}`", String::from_utf8_lossy(function.name)), fault))?);
    }
    if streams.next().is_some() { damaged("a body belongs to no function") } else { Ok(starts) }
}

fn read_start<'t, 'a>(
    mut stream: Stream<'t, 'a>,
    mut frame: Frame,
    unused: &mut Pool<u8>,
    items: &'a Items<'t>,
    types: &TypeTable,
    constants: &mut Constants,
    nodes: &mut MetadataReader<'t>,
) -> Result<Start<'t, 'a>> {
    nodes.start_function();
    loop {
        let before = stream.clone();
        match stream.step()? {
            Step::Record(code::BLOCK_COUNT) => stream.operands(unused)?,
            Step::Block(found) if found.id == block::CONSTANTS => {
                constants.read_block(items.open(found), &mut frame, types)?
            }
            Step::Block(found) if found.id == block::METADATA => {
                nodes.read_block(items.open(found), constants, types)?
            }
            _ => return Ok(Start { items, stream: before, constants: frame, nodes: nodes.numbering }),
        }
    }
}

/// What a thread keeps from one body to the next.
pub struct Scratch<'m> {
    records: Records,
    own: Own,
    translator: body::Scratch<'m>,
}

#[derive(Default)]
struct Own {
    values: Values,
    /// What each of LLVM's blocks has become, once something branches to it.
    blocks: Vec<Block>,
    /// Blocks that were stepped over and have since been reached.
    ready: Vec<usize>,
    arguments: Vec<Operand>,
}

impl<'m> Scratch<'m> {
    pub fn new(types: &'m Types<'m>) -> Self {
        Scratch { records: Records::default(), own: Own::default(), translator: body::Scratch::new(types) }
    }
}

struct Reader<'r, 'm> {
    out: Translator<'r, 'm>,
    own: &'r mut Own,
    records: &'r Records,
    tables: &'r Tables<'r>,
    constants: Frame,
    nodes: Numbering,
    /// The blocks before this one have had their turn.
    next_block: usize,
    /// The number of the current instruction, which is the place of a fault.
    at: usize,
    /// The number that its result would have, from which its operands count back.
    next_id: u32,
    /// How deep in constant expressions the reader is, and how many steps it has taken in the outermost one.
    depth: u32,
    steps: u32,
}

pub fn read(
    definition: &Definition,
    start: &Start,
    tables: &Tables,
    globals: &Globals,
    scratch: &mut Scratch,
) -> Result<Translated> {
    let Scratch { records, own, translator } = scratch;
    let name = || format!("`@{}`", globals.symbols[definition.symbol].display_name());
    records.read(start, tables).map_err(|fault| within(name(), fault))?;
    own.values.reset(tables.constants.module_end(), records.end_id);
    own.blocks.clear();
    own.blocks.resize(records.blocks.len(), Block::NONE);
    own.ready.clear();
    let (nodes, blocks) = (records.instructions.len() + start.constants.count as usize + 16, records.blocks.len());
    let outline = Outline {
        definition,
        subprogram: records.subprogram,
        prefix: records.prefix,
        nodes,
        blocks,
        calls: records.calls,
    };
    let mut reader = Reader {
        out: Translator::new(outline, &tables.scope, globals, translator),
        own,
        records,
        tables,
        constants: start.constants,
        nodes: start.nodes,
        next_block: 0,
        at: 0,
        next_id: 0,
        depth: 0,
        steps: 0,
    };
    let outcome = match reader.blocks() {
        Ok(()) => reader.finish(),
        Err(fault) => Err(Box::new(Diagnostic::new(reader.at..reader.at, fault.message))),
    };
    outcome.map_err(|fault| within(name() + &source_line(records, fault.span.start, tables).unwrap_or_default(), fault))
}

/// Where an instruction comes from, for a message.
fn source_line(records: &Records, at: usize, tables: &Tables) -> Option<String> {
    let place = records.place(records.instructions.get(at)?).filter(|place| place.line != 0)?;
    let file = tables.scope.metadata.node(place.scope).inner(Field::File)?.text(Field::Filename)?;
    Some(format!(", at {}:{}", String::from_utf8_lossy(file), place.line))
}

impl Reader<'_, '_> {
    fn blocks(&mut self) -> Result<()> {
        for (Operand { ty, value }, id) in self.out.params().into_iter().zip(self.tables.constants.module_end()..) {
            self.own.values.define(id, Slot { ty, value, block: Block::ENTRY });
        }
        self.own.blocks[0] = Block::ENTRY;
        for number in 0..self.own.blocks.len() {
            self.next_block = number + 1;
            if self.own.blocks[number] != Block::NONE {
                self.own.ready.push(number);
            }
            while let Some(number) = self.own.ready.pop() {
                self.block(number)?;
            }
        }
        Ok(())
    }

    /// The block that a terminator names, which that makes reachable.
    #[inline]
    fn target(&mut self, number: u64) -> Result<Block> {
        let number = usize::try_from(number).unwrap_or(usize::MAX);
        let Some(block) = self.own.blocks.get_mut(number) else { return damaged("a block is not defined") };
        if *block == Block::NONE {
            *block = self.out.add_block(self.at);
            if number < self.next_block {
                self.own.ready.push(number);
            }
        }
        Translator::check_target(*block, self.at)
    }

    fn block(&mut self, number: usize) -> Result<()> {
        let (records, block, is_described) = (self.records, self.own.blocks[number], self.out.is_described());
        self.at = records.blocks[number] as usize;
        self.out.start_block(block, self.at);
        for instruction in &records.instructions[self.at..] {
            if is_described {
                self.debug_records(instruction)?;
            }
            let first_node = self.out.next_node();
            self.next_id = instruction.id;
            let mut operands = records.operands(instruction);
            let Operand { ty, value } = self.instruction(instruction, &mut operands)?;
            operands.end()?;
            if let Some(place) = records.place(instruction) {
                self.out.set_positions(first_node, place);
            }
            if is_described {
                self.out.note_assignment(instruction.assignment.get());
            }
            if ty != Ty::VOID {
                self.own.values.define(instruction.id, Slot { ty, value, block });
            }
            if self.out.terminated {
                break;
            }
            self.at += 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn instruction(&mut self, instruction: &Instruction, operands: &mut Operands) -> Result<Operand> {
        match u64::from(instruction.code) {
            code::LOAD => self.load(instruction, operands, false),
            code::STORE => self.store(instruction, operands, false),
            code::ADDRESS => self.address_instruction(operands),
            code::BRANCH => self.branch(instruction, operands),
            code::BINARY => {
                let (a, b) = (self.typed_id(operands)?, self.id(operands)?);
                self.binary(operands.next()?, [a, b], operands.optional())
            }
            code::CAST => {
                let (operand, [to, opcode]) = (self.typed_id(operands)?, operands.take()?);
                self.cast(opcode, operand, self.tables.types.get(to)?, operands.optional())
            }
            code::COMPARE => {
                let (a, b) = (self.typed_id(operands)?, self.id(operands)?);
                self.compare(operands.next()?, [a, b], operands.optional())
            }
            code::ALLOCA => self.alloca(instruction, operands),
            _ => self.other_instruction(instruction, Operands(std::mem::take(&mut operands.0))),
        }
    }

    #[inline(never)]
    fn other_instruction(&mut self, instruction: &Instruction, mut operands: Operands) -> Result<Operand> {
        self.out.check_room(self.at)?;
        let operands = &mut operands;
        let result = match u64::from(instruction.code) {
            code::CALL | code::INVOKE | code::ASM_GOTO => self.call(instruction, operands),
            code::PHI => self.phi(operands),
            code::RETURN => self.ret(operands),
            code::SWITCH => self.switch(instruction, operands),
            code::UNREACHABLE => Ok(self.out.unreachable()),
            code::INDIRECT_BRANCH => self.indirect_branch(operands),
            code::RESUME => self.resume(operands),
            code::LANDING_PAD => self.landing_pad(operands),
            code::ATOMIC_LOAD => self.load(instruction, operands, true),
            code::ATOMIC_STORE => self.store(instruction, operands, true),
            code::ATOMIC_UPDATE => self.atomic_update(instruction, operands),
            code::COMPARE_EXCHANGE => self.compare_exchange(instruction, operands),
            code::FENCE => self.fence(operands),
            code::VA_ARG => self.va_arg(operands),
            other => self.other_arithmetic(other, operands),
        }?;
        operands.end().map(|()| result)
    }

    fn finish(self) -> Result<Translated> {
        let (function, mut labels) = (self.out.definition.symbol, Vec::new());
        for (&(_, number), &symbol) in self.tables.labels.range((function, 0)..=(function, u64::MAX)) {
            match usize::try_from(number).ok().and_then(|number| self.own.blocks.get(number)) {
                Some(block) => labels.push((symbol, block.get())),
                None => return damaged("a label names no block"),
            }
        }
        self.out.finish(&*self.own, labels)
    }
}
