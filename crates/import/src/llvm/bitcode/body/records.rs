//! Unpacks the records of one body, and gives each instruction what later records say of it.

use super::Start;
use super::call::Head;
use crate::llvm::bitcode::pool::Pool;
use crate::llvm::bitcode::skim::block;
use crate::llvm::bitcode::stream::{Operands, Step, Stream};
use crate::llvm::bitcode::{Tables, damaged, unknown};
use crate::llvm::body::Promises;
use crate::llvm::fault::{Result, unsupported};
use crate::llvm::metadata::{Attachment, NodeId, Place};

pub mod code {
    pub const BLOCK_COUNT: u64 = 1;
    pub const BINARY: u64 = 2;
    pub const CAST: u64 = 3;
    pub const EXTRACT_LANE: u64 = 6;
    pub const INSERT_LANE: u64 = 7;
    pub const SHUFFLE: u64 = 8;
    pub const RETURN: u64 = 10;
    pub const BRANCH: u64 = 11;
    pub const SWITCH: u64 = 12;
    pub const INVOKE: u64 = 13;
    pub const UNREACHABLE: u64 = 15;
    pub const PHI: u64 = 16;
    pub const ALLOCA: u64 = 19;
    pub const LOAD: u64 = 20;
    pub const VA_ARG: u64 = 23;
    pub const EXTRACT_MEMBER: u64 = 26;
    pub const INSERT_MEMBER: u64 = 27;
    pub const COMPARE: u64 = 28;
    pub const SELECT: u64 = 29;
    pub const INDIRECT_BRANCH: u64 = 31;
    pub const SAME_LOCATION: u64 = 33;
    pub const CALL: u64 = 34;
    pub const LOCATION: u64 = 35;
    pub const FENCE: u64 = 36;
    pub const RESUME: u64 = 39;
    pub const ATOMIC_LOAD: u64 = 41;
    pub const ADDRESS: u64 = 43;
    pub const STORE: u64 = 44;
    pub const ATOMIC_STORE: u64 = 45;
    pub const COMPARE_EXCHANGE: u64 = 46;
    pub const LANDING_PAD: u64 = 47;
    pub const BUNDLE: u64 = 55;
    pub const NEGATE: u64 = 56;
    pub const ASM_GOTO: u64 = 57;
    pub const FREEZE: u64 = 58;
    pub const ATOMIC_UPDATE: u64 = 59;
    pub const LABEL_USERS: u64 = 60;
    pub const DEBUG_VALUE: u64 = 61;
    pub const DEBUG_DECLARE: u64 = 62;
    pub const DEBUG_ASSIGN: u64 = 63;
    /// It names a value as an instruction does, and not through metadata.
    pub const DEBUG_PLAIN_VALUE: u64 = 64;
    pub const DEBUG_LABEL: u64 = 65;
    pub const DEBUG_DECLARE_VALUE: u64 = 66;
}

/// What a record does to the numbers of values and of blocks.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// It is no instruction.
    Other,
    Value,
    Effect,
    /// It ends its block.
    Last,
    /// Its type says whether it gives a value.
    Call,
    LastCall,
}

const SHAPES: [Shape; 64] = {
    use code::*;
    let (mut shapes, mut code) = ([Shape::Other; 64], 0);
    while code < shapes.len() {
        shapes[code] = match code as u64 {
            BINARY | CAST | EXTRACT_LANE | INSERT_LANE | SHUFFLE | PHI | ALLOCA | LOAD | VA_ARG | EXTRACT_MEMBER
            | INSERT_MEMBER | COMPARE | SELECT | ATOMIC_LOAD | ADDRESS | COMPARE_EXCHANGE | LANDING_PAD | NEGATE
            | FREEZE | ATOMIC_UPDATE => Shape::Value,
            STORE | ATOMIC_STORE | FENCE => Shape::Effect,
            RETURN | BRANCH | SWITCH | UNREACHABLE | INDIRECT_BRANCH | RESUME => Shape::Last,
            CALL => Shape::Call,
            INVOKE | ASM_GOTO => Shape::LastCall,
            _ => Shape::Other,
        };
        code += 1;
    }
    shapes
};

/// The instructions of Windows exceptions, from the code 48 on.
const FUNCLETS: [&str; 5] = ["cleanupret", "catchret", "catchpad", "cleanuppad", "catchswitch"];

const NO_PLACE: u32 = u32::MAX;

pub struct Instruction {
    pub code: u8,
    /// One more than the tag of an operand bundle that it has, or zero.
    pub bundle: u16,
    /// The number of the next value, which is its own if it gives one.
    pub id: u32,
    start: u32,
    end: u32,
    place: u32,
    first_debug_record: u32,
    /// Its `!tbaa`, on a terminator its `!prof`, or on an `alloca` its `!coro.outside.frame`.
    pub note: NodeId,
    pub assignment: NodeId,
    promises: u32,
}

/// It takes effect before its instruction.
pub struct DebugRecord {
    pub code: u64,
    /// The number of the next value after its instruction.
    pub id: u32,
    instruction: u32,
    start: u32,
    end: u32,
}

#[derive(Default)]
pub struct Records {
    pub instructions: Vec<Instruction>,
    /// The first instruction of each block. There is at least one, and each ends in a terminator.
    pub blocks: Vec<u32>,
    /// The number of values.
    pub end_id: u32,
    pub calls: usize,
    pub subprogram: Option<NodeId>,
    pub prefix: Option<NodeId>,
    debug_records: Vec<DebugRecord>,
    places: Vec<Place>,
    promises: Vec<Promises>,
    operands: Pool<u64>,
    /// The operands of one record of attachments.
    attached: Pool<u64>,
}

impl Records {
    #[inline(always)]
    pub fn operands(&self, instruction: &Instruction) -> Operands<'_> {
        Operands(self.operands.part(instruction.start, instruction.end))
    }

    #[inline(always)]
    pub fn place(&self, instruction: &Instruction) -> Option<&Place> {
        self.places.get(instruction.place as usize)
    }

    #[inline(always)]
    pub fn promises(&self, instruction: &Instruction) -> Option<Promises> {
        self.promises.get(instruction.promises as usize).copied()
    }

    /// Those of the instruction with the number `at`.
    #[inline(always)]
    pub fn debug_records(
        &self,
        instruction: &Instruction,
        at: usize,
    ) -> impl Iterator<Item = (&DebugRecord, Operands<'_>)> {
        let records = self.debug_records[instruction.first_debug_record as usize..].iter();
        let own = records.take_while(move |record| record.instruction as usize == at);
        own.map(|record| (record, Operands(self.operands.part(record.start, record.end))))
    }

    #[inline(never)]
    pub fn read(&mut self, start: &Start, tables: &Tables) -> Result<()> {
        self.instructions.clear();
        self.debug_records.clear();
        self.places.clear();
        self.promises.clear();
        self.operands.clear();
        self.blocks.clear();
        self.blocks.push(0);
        (self.subprogram, self.prefix, self.calls) = (None, None, 0);
        let (mut stream, mut bundle) = (start.stream.clone(), 0);
        let mut id = u64::from(start.constants.first_id) + u64::from(start.constants.count);
        loop {
            let code = match stream.step()? {
                Step::Record(code) => code,
                Step::End => break,
                Step::Block(found) if found.id == block::ATTACHMENTS => {
                    self.attach(start.items.open(found), start, tables)?;
                    continue;
                }
                Step::Block(found) if matches!(found.id, block::VALUE_NAMES | block::USE_ORDER) => continue,
                Step::Block(found) => return unknown("block", found.id),
            };
            let first = self.operands.len();
            stream.operands(&mut self.operands)?;
            let shape = usize::try_from(code).ok().and_then(|code| SHAPES.get(code)).copied().unwrap_or(Shape::Other);
            let gives_value = match shape {
                Shape::Other => {
                    self.other_record(code, first, id as u32, &mut bundle, start)?;
                    continue;
                }
                Shape::Call | Shape::LastCall => {
                    self.calls += 1;
                    let head = Head::take(code, &mut Operands(&self.operands[first..]))?;
                    tables.types.function(head.ty)?.gives_value
                }
                _ => shape == Shape::Value,
            };
            self.instructions.push(Instruction {
                code: code as u8,
                bundle: std::mem::take(&mut bundle),
                id: id as u32,
                start: first as u32,
                end: self.operands.len() as u32,
                place: NO_PLACE,
                first_debug_record: self.debug_records.len() as u32,
                note: NodeId::NONE,
                assignment: NodeId::NONE,
                promises: NO_PLACE,
            });
            id += u64::from(gives_value);
            if matches!(shape, Shape::Last | Shape::LastCall) {
                self.blocks.push(self.instructions.len() as u32);
            }
        }
        if id.max(self.operands.len() as u64).max(self.instructions.len() as u64) >= u32::MAX.into() {
            return damaged("the body is too large");
        } else if self.instructions.is_empty() || self.blocks.pop() != Some(self.instructions.len() as u32) {
            return damaged("the last block has no terminator");
        }
        self.end_id = id as u32;
        Ok(())
    }

    /// Takes a record that is no instruction, whose operands start at `first`.
    #[inline(always)]
    fn other_record(&mut self, code: u64, first: usize, id: u32, bundle: &mut u16, start: &Start) -> Result<()> {
        let mut operands = Operands(&self.operands[first..]);
        match (code, self.instructions.last_mut()) {
            (code::LOCATION, Some(last)) => {
                let [line, column, scope, inlined_at] = operands.take()?;
                let (scope, inlined_at) = (start.nodes.optional(scope)?, start.nodes.optional(inlined_at)?);
                last.place = self.places.len() as u32;
                self.places.push(Place { line: line as u32, column: column as u32, scope, inlined_at });
            }
            (code::SAME_LOCATION, Some(last)) => last.place = (self.places.len() as u32).wrapping_sub(1),
            (code::DEBUG_VALUE | code::DEBUG_DECLARE | code::DEBUG_ASSIGN | code::DEBUG_PLAIN_VALUE, Some(_)) => {
                let (instruction, end) = (self.instructions.len() as u32 - 1, self.operands.len() as u32);
                self.debug_records.push(DebugRecord { code, id, instruction, start: first as u32, end });
                return Ok(());
            }
            (code::BUNDLE, _) => *bundle = operands.next()?.saturating_add(1).try_into().unwrap_or(u16::MAX),
            (code::DEBUG_LABEL | code::DEBUG_DECLARE_VALUE | code::LABEL_USERS, _) => {}
            (48..=52, _) => return unsupported(0, "instruction", FUNCLETS[code as usize - 48]),
            _ => return unknown("instruction record", code),
        }
        self.operands.truncate(first);
        Ok(())
    }

    #[inline(never)]
    fn attach(&mut self, mut stream: Stream, start: &Start, tables: &Tables) -> Result<()> {
        while stream.record(&mut self.attached)?.is_some() {
            // Those of the function itself come without the number of an instruction.
            let (number, pairs) = self.attached.as_rchunks();
            let mut instruction =
                match number.first().map(|&at| usize::try_from(at).ok().and_then(|at| self.instructions.get_mut(at))) {
                    Some(None) => return damaged("metadata is attached to no instruction"),
                    found => found.flatten(),
                };
            for &[kind, node] in pairs {
                let (kind, node) = (tables.kinds.get(kind)?, start.nodes.node(node)?);
                let is_branch =
                    |instruction: &Instruction| matches!(instruction.code.into(), code::BRANCH | code::SWITCH);
                match (kind, &mut instruction) {
                    (Attachment::Debug, None) => self.subprogram = Some(node),
                    (Attachment::Prefix, None) => self.prefix = Some(node),
                    (Attachment::OutsideFrame, Some(it)) if u64::from(it.code) == code::ALLOCA => it.note = node,
                    (Attachment::Assignment, Some(instruction)) => instruction.assignment = node,
                    (Attachment::Promise(promise), Some(instruction)) => {
                        if instruction.promises == NO_PLACE {
                            instruction.promises = self.promises.len() as u32;
                            self.promises.push(Promises::default());
                        }
                        self.promises[instruction.promises as usize].add(promise, node);
                    }
                    (Attachment::AliasTag, Some(instruction)) if !is_branch(instruction) => instruction.note = node,
                    (Attachment::Weights, Some(instruction)) if is_branch(instruction) => instruction.note = node,
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
