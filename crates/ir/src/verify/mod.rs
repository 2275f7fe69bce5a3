//! Checks that a function is well formed: the invariants of [`Function`], the types, and dominance.
//!
//! A floating node is available from the deepest block that defines one of its pinned inputs, so one scan in node order
//! reduces dominance through floating nodes to one query for each operand. Unreachable blocks are ignored.
//!
//! A call that unwinds has no results. So the normal edge of its `invoke` gets a block of its own, numbered after the
//! function's, and the results are defined there.

mod typing;

use crate::debug::{Mark, Source};
use crate::{BlockData, Function, Op, Type, Value};
use chordal_base::symbol::{Clause, Globals};
use chordal_base::{Block, Cfg, Dominators, Symbol, Table};

/// A fault in a function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct VerifyError {
    /// The node at fault: the terminator if an edge is, and [`Value::NONE`] if no one node is.
    pub value: Value,
    /// The operand or edge argument whose definition does not dominate the node, if that is the fault.
    pub operand: Option<Value>,
    pub message: String,
}

#[cold]
fn fault<T>(value: Value, message: impl Into<String>) -> Result<T, VerifyError> {
    Err(VerifyError { value, operand: None, message: message.into() })
}

/// Checks functions, reusing its storage from one to the next.
#[derive(Default)]
pub struct Verifier {
    cfg: Cfg,
    dominators: Dominators,
    /// The first block in which each value may be used, or `Block::NONE` if it may be used nowhere.
    available: Table<Value, Block>,
    /// The source of the last edge seen to each block.
    last_source: Table<Block, Block>,
    /// The blocks that end in a call with an unwind edge, in ascending order.
    invoking: Vec<Block>,
}

impl Verifier {
    /// Finds the first fault of `function`, whose symbols are those of `globals`.
    pub fn check(&mut self, globals: &Globals, function: &Function) -> Result<(), VerifyError> {
        check_tables(globals, function)?;
        self.compute_cfg(function);
        self.dominators.compute(&self.cfg);
        self.locate_pinned(function)?;
        self.check_nodes(globals, function)?;
        self.last_source.reset(function.blocks.len(), Block::NONE);
        (0..self.cfg.reverse_postorder().len()).try_for_each(|rank| match self.cfg.reverse_postorder()[rank] {
            block if block.index() < function.blocks.len() => self.check_edges(function, block),
            _ => Ok(()),
        })
    }

    fn compute_cfg(&mut self, function: &Function) {
        self.invoking.clear();
        if function.handlers.is_empty() {
            return function.compute_cfg(&mut self.cfg);
        }
        let is = |value, op| function.nodes.get(value).is_some_and(|node| node.op == op);
        let invokes = |data: &BlockData| {
            !data.edges.is_empty()
                && matches!(data.body[..], [.., call, last] if is(call, Op::Call) && is(last, Op::Invoke))
        };
        self.invoking.extend(function.blocks.iter().filter(|(_, data)| invokes(data)).map(|(block, _)| block));
        let invoking = &self.invoking;
        self.cfg.compute(function.blocks.len() + invoking.len(), |block| {
            let (edges, first) = match block.index().checked_sub(function.blocks.len()) {
                Some(at) => (&function.blocks[invoking[at]].edges[..1], None),
                None => (&function.blocks[block].edges[..], normal_edge(invoking, function, block)),
            };
            first.into_iter().chain(edges.iter().skip(usize::from(first.is_some())).map(|edge| edge.to))
        });
    }

    fn locate_pinned(&mut self, function: &Function) -> Result<(), VerifyError> {
        self.available.reset(function.nodes.len(), Block::NONE);
        for &block in self.cfg.reverse_postorder() {
            let Some(data) = function.blocks.get(block) else { continue };
            let phi_op = if block == Block::ENTRY { Op::Param } else { Op::Phi };
            for (at, &value) in data.phis.iter().chain(&data.body).enumerate() {
                let Some(node) = function.nodes.get(value) else {
                    return fault(Value::NONE, format!("{block} lists a node that does not exist"));
                };
                if !node.is_pinned() || function.homes[value] != block || self.available[value] != Block::NONE {
                    return fault(value, format!("the node is listed in {block}, but is not pinned there once"));
                }
                let is_phi = matches!(node.op, Op::Phi | Op::Param);
                if is_phi != (at < data.phis.len()) || (is_phi && node.op != phi_op) {
                    return fault(value, format!("`{}` is out of place in {block}", node.op.name()));
                }
                if node.op.is_terminator() && at + 1 != data.phis.len() + data.body.len() {
                    return fault(value, format!("`{}` ends a block, but more follows it", node.op.name()));
                }
                if node.op == Op::LandingPad && at != data.phis.len() {
                    return fault(value, "`landing_pad` must come first in its block");
                }
                self.available[value] = block;
            }
            let last = data.body.last().copied().unwrap_or(Value::NONE);
            if last == Value::NONE || !function[last].op.is_terminator() {
                return fault(last, format!("{block} does not end in a terminator"));
            }
            if !data.body.is_sorted() {
                return fault(last, format!("the nodes of {block} are not in the order of their numbers"));
            }
            if let Some(returned) = normal_edge(&self.invoking, function, block) {
                self.available[data.body[data.body.len() - 2]] = returned;
            }
        }
        let params = function.params().iter().map(|&param| (function.ty(param), function[param].aux()));
        if !params.eq(function.signature.params.iter().map(|param| param.ty).zip(0..)) {
            return fault(Value::NONE, "the entry block's parameters differ from the signature's");
        }
        Ok(())
    }

    fn check_nodes(&mut self, globals: &Globals, function: &Function) -> Result<(), VerifyError> {
        for (value, node) in function.nodes.iter() {
            if node.is_pinned() && self.available[value] == Block::NONE {
                continue;
            }
            if node.op.arity().is_none() && node.a().index() + node.b().index() > function.pool.len() {
                return fault(value, "the operand list lies outside the pool");
            }
            let operands = function.operands(value);
            if operands.iter().any(|&operand| operand >= value) {
                return fault(value, "an operand does not precede its user");
            }
            if let Err(message) = function.check_operation(node.op, node.ty, operands, node.aux()) {
                return fault(value, message);
            }
            if matches!(node.op, Op::GlobalAddr | Op::TlsAddr | Op::TypeId) {
                check_symbol(globals, node.op, node.symbol()).or_else(|message| fault(value, message))?;
            }
            if node.ty == Type::TUPLE || matches!(node.op, Op::Result | Op::Const) {
                check_layout(function, value)?;
            }
            if node.op == Op::InlineAsm && node.is_pinned() {
                check_labels(function, value)?;
            }
            if node.is_pinned() {
                if node.op.is_pure() {
                    return fault(value, format!("`{}` cannot be pinned", node.op.name()));
                }
                let home = function.homes[value];
                operands.iter().try_for_each(|&operand| self.check_use(function, value, home, operand))?;
            } else if function.homes[value].index() >= function.blocks.len() {
                return fault(value, "the node's home is not a block");
            } else if node.op.is_pure() || (node.op.is_division() && function.is_safe_divisor(node.op, node.b())) {
                self.available[value] = self.first_available(operands);
            } else {
                return fault(value, format!("`{}` must be pinned", node.op.name()));
            }
        }
        Ok(())
    }

    #[inline]
    fn first_available(&self, operands: &[Value]) -> Block {
        let mut deepest = Block::ENTRY;
        for block in operands.iter().map(|&operand| self.available[operand]) {
            if block == deepest || block == Block::ENTRY {
                continue;
            } else if block != Block::NONE && self.dominators.dominates(deepest, block) {
                deepest = block;
            } else if block == Block::NONE || !self.dominators.dominates(block, deepest) {
                return Block::NONE;
            }
        }
        deepest
    }

    #[inline]
    fn is_available(&self, value: Value, block: Block) -> bool {
        let from = self.available[value];
        from == block || (from != Block::NONE && self.dominators.dominates(from, block))
    }

    #[inline]
    fn check_use(&self, function: &Function, user: Value, block: Block, operand: Value) -> Result<(), VerifyError> {
        if self.is_available(operand, block) {
            return Ok(());
        }
        Err(VerifyError { value: user, operand: Some(operand), message: self.why_missing(function, operand, block) })
    }

    /// Follows floating nodes back to the pinned one that is missing in `block`.
    #[cold]
    fn why_missing(&self, function: &Function, mut value: Value, block: Block) -> String {
        while !function[value].is_pinned()
            && let Some(&input) = function.operands(value).iter().find(|&&input| !self.is_available(input, block))
        {
            value = input;
        }
        if self.available[value].get().is_some_and(|from| from.index() >= function.blocks.len()) {
            "the result of an invoked call is used where that call may not have returned".into()
        } else {
            "a value is used where its definition does not dominate the use".into()
        }
    }

    fn check_edges(&mut self, function: &Function, block: Block) -> Result<(), VerifyError> {
        let terminator = function.terminator(block);
        let unwinds = check_edge_count(function, block)?;
        for (index, edge) in function.blocks[block].edges.iter().enumerate() {
            if edge.to == Block::ENTRY {
                return fault(terminator, "no edge may lead to the entry block");
            }
            if std::mem::replace(&mut self.last_source[edge.to], block) == block {
                return fault(terminator, format!("two edges lead to {}", edge.to));
            }
            let target = &function.blocks[edge.to];
            if (unwinds && index == 1) != (function[target.body[0]].op == Op::LandingPad) {
                return fault(terminator, "an unwind edge, and no other edge, must lead to a `landing_pad`");
            }
            if edge.args.len() != target.phis.len() {
                let (wanted, given) = (target.phis.len(), edge.args.len());
                return fault(terminator, format!("{} takes {wanted} arguments, but is given {given}", edge.to));
            }
            let source = normal_edge(&self.invoking, function, block).filter(|_| index == 0).unwrap_or(block);
            for (&arg, &phi) in edge.args.iter().zip(&target.phis) {
                match function.nodes.get(arg) {
                    Some(node) if node.ty == function.ty(phi) => self.check_use(function, terminator, source, arg)?,
                    Some(node) => {
                        let wanted = function.ty(phi);
                        return fault(terminator, format!("{} takes {wanted}, but is given {}", edge.to, node.ty));
                    }
                    None => return fault(terminator, format!("an argument for {} does not exist", edge.to)),
                }
            }
        }
        Ok(())
    }
}

/// The block that stands for the normal edge of `block`, if that is one of `invoking`.
#[inline]
fn normal_edge(invoking: &[Block], function: &Function, block: Block) -> Option<Block> {
    invoking.binary_search(&block).ok().map(|at| Block((function.blocks.len() + at) as u32))
}

/// Checks what the other steps index by.
fn check_tables(globals: &Globals, function: &Function) -> Result<(), VerifyError> {
    let require = |holds: bool, message: &str| if holds { Ok(()) } else { fault(Value::NONE, message) };
    let is_block = |block: Block| block.index() < function.blocks.len();
    let is_symbol = |symbol: &Symbol| symbol.index() < globals.symbols.len();
    require(is_block(Block::ENTRY), "the function has no blocks")?;
    require(function.homes.len() == function.nodes.len(), "not every node has a home")?;
    let mut edges = function.blocks.values().iter().flat_map(|block| &block.edges);
    require(edges.all(|edge| is_block(edge.to)), "an edge leads to a block that does not exist")?;
    require(function.slots.values().iter().all(|slot| slot.align.is_power_of_two()), typing::BAD_ALIGNMENT)?;
    require(function.labels.iter().all(|&(_, block)| is_block(block)), "a label names a block that does not exist")?;
    let is_reference = |root| function.roots.get(root).is_some_and(|info| info.base.get().is_none());
    let mut bases = function.roots.values().iter().filter_map(|root| root.base.get());
    require(bases.all(is_reference), "a root is derived from one that holds no reference")?;
    let caught = function.handlers.iter().flat_map(|handler| &handler.clauses).flat_map(|clause| match clause {
        Clause::Catch(symbol) => symbol.as_slice(),
        Clause::Filter(symbols) => symbols,
    });
    let mut symbols = caught.chain(&function.personality).chain(function.labels.iter().map(|(symbol, _)| symbol));
    require(is_symbol(&function.symbol) && symbols.all(is_symbol), "a symbol does not exist")?;
    let is_position = |at: &chordal_base::SourcePos| at.get().is_none_or(|at| at.index() < function.locations.len());
    require(function.positions.values().iter().all(is_position), "a source position does not exist")?;
    for (block, marks) in function.debug.iter().flat_map(|notes| notes.marks.iter()) {
        let exists = |source| match source {
            Source::Value(value) => value.index() < function.nodes.len(),
            Source::Slot(slot, _) => slot.index() < function.slots.len(),
        };
        let is_complete = |mark: &Mark| {
            mark.position.index() < function.locations.len()
                && mark.binding.iter().flat_map(|it| it.part.leaves()).all(exists)
        };
        require(is_block(block) && marks.iter().all(is_complete), "a debug mark names something that does not exist")?;
        require(marks.is_sorted_by_key(|mark| mark.before), "the debug marks of a block are out of order")?;
    }
    require(function.signature.deopt_count() == 0, "only a call can have values for deoptimisation")?;
    function.signature.check().or_else(|message| fault(Value::NONE, message))
}

fn check_symbol(globals: &Globals, op: Op, symbol: Symbol) -> Result<(), String> {
    if symbol.index() >= globals.symbols.len() {
        // The selector of a clause that catches everything has no symbol.
        return if op == Op::TypeId && symbol == Symbol::NONE { Ok(()) } else { Err("unknown symbol".into()) };
    }
    let info = &globals.symbols[symbol];
    match (op, info.tls) {
        (Op::TlsAddr, None) => Err(format!("`{}` is not thread-local", info.display_name())),
        (Op::GlobalAddr, Some(_)) => Err(format!("`{}` is thread-local, and needs `tls_addr`", info.display_name())),
        _ => Ok(()),
    }
}

/// Checks what [`Function::check_operation`] cannot see: a constant's bits, and the results after a tuple.
fn check_layout(function: &Function, value: Value) -> Result<(), VerifyError> {
    let node = &function[value];
    let results = || function.results(value).map(|result| function.ty(result));
    let holds = match node.op {
        Op::Const => node.bits().checked_shr(node.ty.bits(function.word)).unwrap_or(0) == 0,
        Op::Result => value.0 - node.a().0 - 1 == node.aux(),
        Op::Call => results().eq(function.call_site(value).signature.results.iter().map(|result| result.ty)),
        Op::InlineAsm => results().eq(function.asms[node.aux() as usize].output_types()),
        Op::Intrinsic | Op::EffectIntrinsic => {
            let results: smallvec::SmallVec<[Type; 4]> = results().collect();
            let checked = function.check_intrinsic(node.intrinsic(), &results, function.operands(value));
            checked.or_else(|message| fault(value, message))?;
            results.len() > 1
        }
        Op::LandingPad => results().eq([Type::PTR, Type::I32]),
        _ => results().eq([function.word; 2]),
    };
    match node.op {
        _ if holds => Ok(()),
        Op::Const => fault(value, format!("the constant does not fit {}", node.ty)),
        op => fault(value, format!("`{}` has the wrong results, or they do not follow it", op.name())),
    }
}

/// Checks that assembly with labels has the terminator that gives them edges.
fn check_labels(function: &Function, asm: Value) -> Result<(), VerifyError> {
    if function.is_invoked(asm) || function.asms[function[asm].aux() as usize].label_count() == 0 {
        return Ok(());
    }
    fault(asm, "`invoke` must directly follow `asm` that has labels")
}

/// Checks that the terminator has the edges that it needs, and returns whether edge 1 is an unwind edge.
fn check_edge_count(function: &Function, block: Block) -> Result<bool, VerifyError> {
    let data = &function.blocks[block];
    let terminator = function.terminator(block);
    let node = &function[terminator];
    let before = data.body.iter().nth_back(1).map(|&before| &function[before]);
    let wanted = match (node.op, before) {
        (Op::Jump, _) => 1,
        (Op::Branch, _) => 2,
        (Op::Invoke, Some(call)) if call.op == Op::Call => 2,
        (Op::Invoke, Some(asm)) if asm.op == Op::InlineAsm => 1 + function.asms[asm.aux() as usize].label_count(),
        (Op::Invoke, _) => return fault(terminator, "`invoke` must directly follow `call` or `asm`"),
        (Op::IndirectJump, _) => data.edges.len(),
        (Op::Switch | Op::JumpTable, _) => {
            let cases = &function.switches[node.aux() as usize];
            let width = function.ty(node.a()).int_bits();
            if !cases.is_sorted_by(|a, b| a.value < b.value) {
                return fault(terminator, "the cases do not have distinct, ascending values");
            }
            match cases.last() {
                Some(last) if last.value.checked_shr(width).unwrap_or(0) != 0 => {
                    return fault(terminator, format!("the case {} does not fit i{width}", last.value));
                }
                Some(last) if node.op == Op::JumpTable && last.value != cases.len() as u128 - 1 => {
                    return fault(terminator, "the cases of a jump table must count from 0");
                }
                _ => cases.iter().map(|case| case.edge as usize + 1).fold(data.edges.len().max(1), usize::max),
            }
        }
        _ => 0,
    };
    if data.edges.len() != wanted {
        return fault(terminator, format!("`{}` needs {wanted} edges, but has {}", node.op.name(), data.edges.len()));
    }
    Ok(node.op == Op::Invoke && before.is_some_and(|call| call.op == Op::Call))
}
