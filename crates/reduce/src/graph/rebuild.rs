//! Rebuilds a function with some of its nodes and terminators replaced.
//!
//! Edges are only ever taken away, so each definition still dominates its uses. The rebuild also drops what the edits
//! leave useless: unreachable blocks, jumps to blocks with no other way in, and unused slots and parameters.

use chordal_base::{Cfg, Table};
use chordal_ir::{
    Block, Build, Builder, Edge, EdgeAt, Flags, Function, Op, Param, Passing, Renaming, SideTable, Signature, Slot,
    Sweep, Type, Value, Values,
};
use hashbrown::HashMap;
use std::sync::Arc;

/// What takes the place of a node.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Substitute {
    /// These bits in each of its results.
    Constant(u64),
    /// A new parameter, which no pass can fold.
    Parameter,
    /// That one of its operands that have its type.
    Operand(usize),
}

impl Substitute {
    pub fn suits(self, function: &Function, value: Value) -> bool {
        match self {
            Substitute::Constant(0) => true,
            Substitute::Constant(_) => function.ty(value).is_int(),
            Substitute::Parameter => ![Type::VOID, Type::TUPLE].contains(&function.ty(value)),
            Substitute::Operand(at) => alike_operand(function, value, at).is_some(),
        }
    }
}

fn alike_operand(function: &Function, value: Value, at: usize) -> Option<Value> {
    function.operands(value).iter().copied().filter(|&operand| function.ty(operand) == function.ty(value)).nth(at)
}

/// What takes the place of a terminator.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    /// Returns zeros.
    Return,
    /// Returns this value, and changes the signature to fit.
    ReturnValue(Value),
    /// Jumps along this edge.
    Take(usize),
}

#[derive(Default)]
pub(super) struct Edits {
    pub substitutes: HashMap<Value, Substitute>,
    pub endings: HashMap<Block, Ending>,
    /// Something may call the function.
    pub keeps_signature: bool,
}

pub(super) fn rebuild(function: &Function, edits: &Edits) -> Function {
    let edited = copy(&with_endings(function, edits), edits);
    // Only now is it known which parameters the edits have left unused.
    copy(&edited, &Edits { keeps_signature: edits.keeps_signature, ..Edits::default() })
}

/// Replaces the terminators in place. A return that gets no operands here gets zeros when it is copied.
fn with_endings(function: &Function, edits: &Edits) -> Function {
    let mut function = function.clone();
    for block in function.blocks.keys() {
        let Some(&ending) = edits.endings.get(&block) else { continue };
        let returned = match ending {
            Ending::Take(index) => {
                function.keep_only_edge(EdgeAt { from: block, index });
                continue;
            }
            Ending::ReturnValue(value) if !edits.keeps_signature => {
                Arc::make_mut(&mut function.signature).results = [function.ty(value).into()].into_iter().collect();
                Some(value)
            }
            Ending::Return | Ending::ReturnValue(_) => None,
        };
        let (terminator, node) =
            (function.terminator(block), function.make_node(Op::Return, Type::VOID, returned.as_slice(), 0));
        function.nodes[terminator] = node.with_flags(Flags::PINNED);
        function.remove_edges(block);
    }
    function
}

fn copy(old: &Function, edits: &Edits) -> Function {
    let (mut cfg, mut sweep) = (Cfg::default(), Sweep::default());
    old.compute_cfg(&mut cfg);
    sweep.compute(old, &cfg);
    let (signature, params) = new_signature(old, edits, &sweep);
    let builder = Builder::new(Function { signature, slots: Table::default(), ..old.without_graph() });
    let mut run = Copy {
        old,
        edits,
        sweep: &sweep,
        builder,
        values: vec![Value::NONE; old.nodes.len()].into(),
        blocks: vec![Block::NONE; old.blocks.len()].into(),
        slots: vec![Slot::NONE; old.slots.len()].into(),
    };
    params.iter().zip(run.builder.function().params()).for_each(|(&value, &param)| run.values[value] = param);
    run.blocks[Block::ENTRY] = Block::ENTRY;
    for &block in cfg.reverse_postorder() {
        run.block(&cfg, block);
    }
    for &(symbol, block) in &old.labels {
        let block = run.blocks[block].get().unwrap_or_else(|| run.builder.add_block());
        run.builder.function_mut().labels.push((symbol, block));
    }
    run.builder.finish()
}

/// The signature, and the old value that each of its parameters stands for.
fn new_signature(old: &Function, edits: &Edits, sweep: &Sweep) -> (Arc<Signature>, Vec<Value>) {
    let is_plain = |param: &Param| param.passing == Passing::Direct;
    if edits.keeps_signature || old.signature.variadic.is_some() {
        return (old.signature.clone(), old.params().to_vec());
    }
    let is_kept = |(value, param): &(Value, Param)| sweep.liveness().is_live(*value) || !is_plain(param);
    let kept = old.params().iter().copied().zip(old.signature.params.iter().cloned()).filter(is_kept);
    let added = old.nodes.keys().filter(|value| edits.substitutes.get(value) == Some(&Substitute::Parameter));
    let (values, params) = kept.chain(added.map(|value| (value, Param::from(old.ty(value))))).unzip();
    (Arc::new(Signature { params, ..Signature::clone(&old.signature) }), values)
}

struct Copy<'a> {
    old: &'a Function,
    edits: &'a Edits,
    sweep: &'a Sweep,
    builder: Builder,
    values: Table<Value, Value>,
    /// Several old blocks in a row may be one new one.
    blocks: Table<Block, Block>,
    slots: Table<Slot, Slot>,
}

impl Copy<'_> {
    fn block(&mut self, cfg: &Cfg, block: Block) {
        let old = self.old;
        self.builder.switch_to(self.blocks[block]);
        for &value in self.sweep.nodes(block) {
            self.builder.set_position(old.position(value));
            match (old[value].op, &old.blocks[block].edges[..]) {
                (Op::Jump, [edge]) if self.follows_on(cfg, edge.to) => {
                    self.blocks[edge.to] = self.blocks[block];
                    for (&phi, &arg) in old.blocks[edge.to].phis.iter().zip(&edge.args) {
                        if !self.substitute(phi) {
                            self.values[phi] = self.values[arg];
                        }
                    }
                }
                (op, edges) if op.is_terminator() => {
                    let edges: Vec<_> = edges.iter().map(|edge| self.edge(edge)).collect();
                    self.node(value);
                    self.builder.set_edges(edges);
                }
                _ if self.substitute(value) => {}
                _ => self.node(value),
            }
        }
    }

    fn follows_on(&self, cfg: &Cfg, block: Block) -> bool {
        cfg.predecessors(block).len() == 1 && self.old.labels.iter().all(|label| label.1 != block)
    }

    fn edge(&mut self, edge: &Edge) -> Edge {
        let is_new = self.blocks[edge.to] == Block::NONE;
        if is_new {
            self.blocks[edge.to] = self.builder.add_block();
        }
        let (to, mut args) = (self.blocks[edge.to], Values::new());
        for (&phi, &arg) in self.old.blocks[edge.to].phis.iter().zip(&edge.args) {
            if self.sweep.liveness().is_live(phi) && !self.substitute(phi) {
                if is_new {
                    self.values[phi] = self.builder.add_phi(to, self.old.ty(phi));
                }
                args.push(self.values[arg]);
            }
        }
        edge.rerouted(to, args)
    }

    /// Gives `value` its substitute, if it has one.
    fn substitute(&mut self, value: Value) -> bool {
        match self.edits.substitutes.get(&value) {
            None => return false,
            Some(Substitute::Parameter) => return self.edits_signature(),
            Some(&Substitute::Constant(bits)) => {
                self.old
                    .results(value)
                    .for_each(|result| self.values[result] = self.builder.constant(self.old.ty(result), bits));
            }
            Some(&Substitute::Operand(at)) => {
                let operand = alike_operand(self.old, value, at).expect("the substitute suits the value");
                self.values[value] = self.values[operand];
            }
        }
        true
    }

    fn edits_signature(&self) -> bool {
        !self.edits.keeps_signature && self.old.signature.variadic.is_none()
    }

    fn node(&mut self, value: Value) {
        let (old, node) = (self.old, self.old[value]);
        let types = old.signature.results.iter().map(|result| result.ty);
        let operand_types = old.operands(value).iter().map(|&operand| self.builder.ty(self.values[operand]));
        if node.op == Op::Return && !types.clone().eq(operand_types) {
            let zeros: Values = types.map(|ty| self.builder.constant(ty, 0)).collect();
            return self.builder.ret(&zeros);
        }
        if node.op.side_table() == Some(SideTable::Slots) && self.slots[node.slot()] == Slot::NONE {
            self.slots[node.slot()] = self.builder.function_mut().slots.push(old.slots[node.slot()]);
        }
        let new = self.builder.copy(old, value, &Names { values: &self.values, slots: &self.slots });
        old.note_copy(&mut self.values, value, new);
    }
}

/// Only the slots that are used are kept, so they have new numbers.
struct Names<'a> {
    values: &'a Table<Value, Value>,
    slots: &'a Table<Slot, Slot>,
}

impl Renaming for Names<'_> {
    fn value(&self, old: Value) -> Value {
        self.values[old]
    }

    fn entry(&self, table: SideTable, old: u32) -> u32 {
        if table == SideTable::Slots { self.slots[Slot(old)].0 } else { old }
    }
}
