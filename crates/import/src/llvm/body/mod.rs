//! Translates a function's instructions straight into the builder, as a decoder hands them over.
//!
//! Operands must be built before their users. So a decoder hands over a block only once a block that it has handed
//! over branches to it, which puts it after all its dominators. A block that comes too early is stepped over and
//! decoded later, and one that nothing reaches never is. The operands of phis, and whether definitions dominate their
//! uses, are settled at the end.
//!
//! A decoder keeps the names of values and blocks, and checks each operand's [`Class`] as it meets it.

mod arithmetic;
mod asm;
mod call;
mod control;
mod coroutine;
mod debug;
mod edges;
mod encoding;
mod expand;
mod intrinsic;
mod memory;
mod operand;
mod processor;
mod promises;
mod protector;
mod segment;
mod strict_float;
mod tail_call;
mod trampoline;

pub use asm::Assembly;
pub use call::{Attributed, Invocation, each_attributes};
pub use debug::{Located, Record, RecordArgument, RecordArguments, RecordKind};
pub use edges::{Names, PhiSource};
pub use memory::{Index, Manner, Path, joined_ordering, update_named};
pub use operand::{Class, Operand};
pub use promises::{ASSUME, DECLARE_SCOPE, Promises};

use super::attributes::Protection;
use super::coroutine::Marks;
use super::fault::{Result, fail};
use super::header::Definition;
use super::metadata::NodeId;
use super::scope::Scope;
use super::types::Types;
use chordal_ir::symbol::{Globals, Symbols};
use chordal_ir::{Attributes, Block, Build, Builder, Function, Op, Signature, Symbol, Type, Value, Verifier};
use std::sync::Arc;

/// Room for so many in the pool of operands, the callee included.
const OPERANDS_PER_CALL: usize = 4;

/// What a thread keeps from one body to the next.
pub struct Scratch<'m> {
    pub types: Types<'m>,
    /// The scalars and vectors of aggregate values, side by side.
    parts: Vec<Value>,
    edges: edges::Pending,
    targets: control::Targets,
    signature: Signature,
    signatures: hashbrown::HashSet<Arc<Signature>>,
    /// Those of the call that is being built.
    pub arguments: Vec<Value>,
    /// The strings that the intrinsic which is being built has as metadata.
    pub texts: Vec<Box<[u8]>>,
    records: debug::Records,
    verifier: Verifier,
}

impl<'m> Scratch<'m> {
    pub fn new(types: &'m Types<'m>) -> Self {
        Scratch {
            types: Types::over(types),
            parts: Vec::new(),
            edges: Default::default(),
            targets: Default::default(),
            signature: Signature::default(),
            signatures: Default::default(),
            arguments: Vec::new(),
            texts: Vec::new(),
            records: Default::default(),
            verifier: Verifier::default(),
        }
    }
}

/// What a decoder knows of a body before its first instruction.
pub struct Outline<'r> {
    pub definition: &'r Definition,
    /// Its `!dbg`.
    pub subprogram: Option<NodeId>,
    /// Its `!func_sanitize`.
    pub prefix: Option<NodeId>,
    /// Guesses, so that few functions grow their tables.
    pub nodes: usize,
    pub blocks: usize,
    pub calls: usize,
}

/// A body, and what it asks of its module.
#[derive(PartialEq)]
pub struct Translated {
    pub function: Function,
    pub prefix: Option<Box<[u8]>>,
    pub needs_executable_stack: bool,
    /// With these, the function is a coroutine that has yet to be split.
    pub coroutine: Option<Box<Marks>>,
}

pub struct Translator<'r, 'm> {
    pub builder: Builder,
    pub scratch: &'r mut Scratch<'m>,
    pub scope: &'r Scope<'r>,
    pub symbols: &'r Symbols,
    pub definition: &'r Definition,
    pub word: Type,
    /// The current block has its terminator.
    pub terminated: bool,
    globals: &'r Globals,
    /// A value of this block, and the bits that `llvm.expect` says it probably has.
    expectation: Option<(Value, u64)>,
    /// A lifetime marker names something that may be a slot, so that the others cannot be trusted.
    stray_lifetime: bool,
    /// An `alloca` has a count, which every level of stack protection covers.
    has_counted_alloca: bool,
    /// There is an unwind edge or a landing pad.
    unwinds: bool,
    /// The alias scopes that have been declared, by their numbers in the function.
    alias_scopes: Vec<crate::llvm::metadata::NodeId>,
    /// For each large aggregate that a load has given, its type and the address of the copy that it is read from.
    copies: std::collections::BTreeMap<Value, (super::types::Ty, Value)>,
    prefix: Option<NodeId>,
    needs_executable_stack: bool,
    coroutine: Option<Box<Marks>>,
}

impl<'r, 'm> Translator<'r, 'm> {
    pub fn new(outline: Outline<'r>, scope: &'r Scope<'r>, globals: &'r Globals, scratch: &'r mut Scratch<'m>) -> Self {
        let (definition, word) = (outline.definition, scratch.types.layout.word);
        let attributes = &definition.attributes;
        let mut function = Function::new(definition.symbol, definition.signature.clone(), word);
        function.effects = attributes.effects;
        function.attributes = attributes.attributes | (scope.flags.attributes - attributes.declined);
        function.reserved_registers = attributes.reserved_registers;
        if scope.has_protection && attributes.protection == Protection::None {
            function.attributes |= Attributes::NO_PROTECT_STACK;
        }
        function.frame_limit = attributes.frame_limit;
        function.features = attributes.processor.features();
        function.tuning = attributes.processor.tuning();
        function.inlining = attributes.inlining;
        function.personality = definition.personality;
        function.debug = outline.subprogram.and_then(|node| debug::notes_for(node, scope));
        function.nodes.values_mut().reserve(outline.nodes);
        function.homes.values_mut().reserve(outline.nodes);
        function.blocks.values_mut().reserve(outline.blocks);
        function.calls.reserve(outline.calls);
        function.pool.reserve(outline.calls * OPERANDS_PER_CALL);
        scratch.parts.clear();
        scratch.texts.clear();
        scratch.edges.clear();
        scratch.records.clear();
        Translator {
            builder: Builder::new(function),
            scratch,
            scope,
            symbols: &globals.symbols,
            definition,
            word,
            terminated: false,
            globals,
            expectation: None,
            stray_lifetime: false,
            has_counted_alloca: false,
            unwinds: false,
            alias_scopes: Vec::new(),
            copies: Default::default(),
            prefix: outline.prefix,
            needs_executable_stack: false,
            coroutine: None,
        }
    }

    /// LLVM's parameters, in order.
    pub fn params(&mut self) -> smallvec::SmallVec<[Operand; 8]> {
        let (definition, mut next) = (self.definition, 0);
        let param = |&ty| {
            let count = self.scratch.types.leaf_count(ty) as usize;
            let values: chordal_ir::Values = self.builder.function().params()[next..][..count].into();
            next += count;
            self.gather(ty, &values)
        };
        definition.params.iter().map(param).collect()
    }

    /// Makes a block for a label that a terminator names for the first time.
    #[inline]
    pub fn add_block(&mut self, at: usize) -> Block {
        let block = self.builder.add_block();
        self.scratch.edges.mention_block(block, at);
        block
    }

    #[inline]
    pub fn start_block(&mut self, block: Block, at: usize) {
        self.builder.switch_to(block);
        (self.terminated, self.expectation) = (false, None);
        self.scratch.edges.start_block(block, at);
        self.scratch.records.assignment = None;
    }

    /// `labels` has each block whose address is taken, with `None` for one that nothing reaches.
    pub fn finish(mut self, names: &impl Names, labels: Vec<(Symbol, Option<Block>)>) -> Result<Translated> {
        self.connect_edges(names)?;
        let mut labels: Vec<_> = labels
            .into_iter()
            .map(|(symbol, block)| (symbol, block.unwrap_or_else(|| self.builder.add_block())))
            .collect();
        labels.sort_by_key(|&(_, block)| block);
        let mut function = self.builder.finish();
        function.labels.extend(labels);
        self.scratch.records.finish(&mut function);
        if self.definition.attributes.is_null_valid {
            let sums = function.nodes.values_mut().iter_mut().filter(|node| node.op == Op::PtrAdd);
            sums.for_each(|sum| sum.flags -= chordal_ir::Flags::IN_BOUNDS);
        }
        if self.stray_lifetime {
            let Function { blocks, nodes, .. } = &mut function;
            for block in blocks.values_mut() {
                block.body.retain(|value| !matches!(nodes[*value].op, Op::LifetimeStart | Op::LifetimeEnd));
            }
        }
        protector::decide(&mut function, self.definition.attributes.protection, self.has_counted_alloca);
        function.blocks.values_mut().shrink_to_fit();
        // All but where landing pads stand has been checked, so most functions can do without the verifier.
        if self.unwinds
            && let Err(fault) = self.scratch.verifier.check(self.globals, &function)
        {
            let block = function.homes.get(fault.value).copied().unwrap_or(Block::ENTRY);
            return fail(self.scratch.edges.start_of(block), format!("in the block that starts here: {fault}"));
        }
        debug_assert_eq!(self.scratch.verifier.check(self.globals, &function), Ok(()));
        let prefix = self.prefix.map(|node| self.scope.metadata.prefix(node)).transpose()?;
        Ok(Translated {
            function,
            prefix,
            needs_executable_stack: self.needs_executable_stack,
            coroutine: self.coroutine,
        })
    }
}
