//! The one graph copier. Its user says what things are called in the copy, and in which order to copy them.
//!
//! What a node refers to comes from the table of operations: its operands, and the entry of a [`SideTable`] that its
//! aux may index. So a new operation needs nothing here, nor in any pass that copies.
//!
//! | To copy | |
//! |---|---|
//! | A node, folding it and numbering it by value | [`Builder::copy`] |
//! | A node as it stands, from another function | [`Function::copy_node`] |
//! | A node as it stands, within its function | [`Function::duplicate_node`] |
//! | An edge | [`Renaming::edge`] |
//! | A whole body, into another function | [`Function::append_body`] |

use crate::{
    AccessFacts, Block, BlockData, Build, Builder, Edge, Function, Node, Op, Scoping, SideTable, Slot, Type, Value,
    Values,
};
use chordal_base::Table;
use smallvec::SmallVec;

/// What the values, blocks and entries of side tables are called in a copy.
pub trait Renaming {
    /// It may be asked about the first value of the function, whether or not that is copied.
    fn value(&self, old: Value) -> Value;

    #[inline]
    fn block(&self, old: Block) -> Block {
        old
    }

    #[inline]
    fn entry(&self, _table: SideTable, old: u32) -> u32 {
        old
    }

    /// A node with its aux, and the operands that it holds itself, renamed. A list of operands is left to the caller.
    #[inline]
    fn node(&self, mut node: Node) -> Node {
        node.rename_operands(Value(0), |operand| self.value(operand));
        if let Some(table) = node.op.side_table() {
            node.words[2] = Value(self.entry(table, node.aux()));
        }
        node
    }

    /// The copy of an edge, which is as likely as the original.
    #[inline]
    fn edge(&self, edge: &Edge) -> Edge {
        let mut copy = edge.rerouted(self.block(edge.to), Values::new());
        rename_into(&mut copy.args, &edge.args, self);
        copy
    }
}

/// Most such lists are empty or short, and pushing fills them several times as fast as collecting does.
#[inline(always)]
fn rename_into(copy: &mut Values, values: &[Value], names: &(impl Renaming + ?Sized)) {
    copy.reserve_exact(values.len());
    values.iter().for_each(|&value| copy.push(names.value(value)));
}

/// The new value of each old one, in a function with the same blocks and side tables.
impl Renaming for Table<Value, Value> {
    #[inline]
    fn value(&self, old: Value) -> Value {
        self[old]
    }
}

/// Where the values, blocks and entries of an appended body start.
#[derive(Clone, Copy, Debug)]
pub struct Offsets {
    pub value: Value,
    pub block: Block,
    entries: [u32; SideTable::ALL.len()],
}

impl Offsets {
    pub fn slot(&self, old: Slot) -> Slot {
        Slot(self.entry(SideTable::Slots, old.0))
    }

    /// The index of the body's first entry in a side table.
    pub fn first(&self, table: SideTable) -> usize {
        self.entries[table as usize] as usize
    }
}

impl Renaming for Offsets {
    #[inline]
    fn value(&self, old: Value) -> Value {
        Value(self.value.0 + old.0)
    }

    #[inline]
    fn block(&self, old: Block) -> Block {
        Block(self.block.0 + old.0)
    }

    #[inline]
    fn entry(&self, table: SideTable, old: u32) -> u32 {
        self.entries[table as usize] + old
    }
}

impl Builder {
    /// Builds a node like `value` of `from`, with its results. It is not a phi, a parameter or a `Result`.
    #[inline]
    pub fn copy(&mut self, from: &Function, value: Value, names: &impl Renaming) -> Value {
        let node = names.node(from[value]);
        if node.op.arity().is_some() && node.ty != Type::TUPLE {
            return self.node(node);
        }
        let operands: SmallVec<[Value; 8]> = from.operands(value).iter().map(|&operand| names.value(operand)).collect();
        if node.ty != Type::TUPLE {
            return self.op(node.op, node.ty, node.flags, &operands, node.aux());
        }
        let results: SmallVec<[Type; 4]> = from.results(value).map(|result| from.ty(result)).collect();
        self.multi(node.op, &results, &operands, node.aux())
    }
}

impl Function {
    /// Notes in `values` that `new` stands for this function's `old`, and so its results for those of `old`.
    #[inline]
    pub fn note_copy(&self, values: &mut Table<Value, Value>, old: Value, new: Value) {
        values[old] = new;
        if self.ty(old) == Type::TUPLE {
            self.results(old).zip(new.0 + 1..).for_each(|(result, new)| values[result] = Value(new));
        }
    }

    /// Adds one node of `from`, which is no phi, with its position. If it is pinned, it goes at the end of `home`.
    #[inline]
    pub fn copy_node(&mut self, from: &Function, value: Value, home: Block, names: &impl Renaming) -> Value {
        let start = self.pool.len();
        if from[value].op.arity().is_none() {
            self.pool.extend_from_slice(from.operands(value));
        }
        let copy = self.add_copy(from[value], start, home, names);
        self.set_position(copy, from.position(value));
        copy
    }

    /// [`Function::copy_node`] from this function.
    #[inline]
    pub fn duplicate_node(&mut self, value: Value, home: Block, names: &impl Renaming) -> Value {
        let (node, start) = (self[value], self.pool.len());
        if node.op.arity().is_none() {
            self.pool.extend_from_within(node.a().index()..node.a().index() + node.b().index());
        }
        let copy = self.add_copy(node, start, home, names);
        // Cases change with the edges of their block, so two blocks cannot share them.
        if node.op.side_table() == Some(SideTable::Switches) {
            self.nodes[copy].words[2] = Value(self.switches.len() as u32);
            self.switches.push(self.switches[node.aux() as usize].clone());
        }
        self.set_position(copy, self.position(value));
        copy
    }

    /// If `node` has a list of operands, that is in the pool from `start` on, with the old names.
    #[inline]
    fn add_copy(&mut self, node: Node, start: usize, home: Block, names: &impl Renaming) -> Value {
        let mut node = names.node(node);
        if node.op.arity().is_none() {
            node.words[0] = Value(start as u32);
            self.pool[start..].iter_mut().for_each(|operand| *operand = names.value(*operand));
        }
        let copy = self.append(node, home);
        if node.is_pinned() {
            self.blocks[home].body.push(copy);
        }
        copy
    }

    /// Appends all nodes, blocks and side tables of `from`, but not its labels, positions or debug information.
    /// No edge leads to its entry yet, whose phis are still parameters. Its accesses leave their alias scopes, which
    /// held for one run of `from`.
    pub fn append_body(&mut self, from: &Function) -> Offsets {
        let entries = SideTable::ALL.map(|table| self.append_entries(from, table) as u32);
        let offsets = Offsets { value: self.nodes.next_key(), block: self.blocks.next_key(), entries };
        let (pool, value) = (self.pool.len() as u32, |&old: &Value| offsets.value(old));
        self.nodes.values_mut().extend(from.nodes.values().iter().map(|&node| {
            let mut node = offsets.node(node);
            if node.op.arity().is_none() {
                node.words[0].0 += pool;
            }
            node
        }));
        self.pool.extend(from.pool.iter().map(value));
        self.homes.values_mut().extend(from.homes.values().iter().map(|&home| offsets.block(home)));
        for block in from.blocks.values() {
            let copy = self.blocks.push(BlockData::default());
            let BlockData { phis, body, edges } = &mut self.blocks[copy];
            rename_into(phis, &block.phis, &offsets);
            rename_into(body, &block.body, &offsets);
            block.edges.iter().for_each(|edge| edges.0.push(offsets.edge(edge)));
        }
        if !from.records.is_empty() {
            self.adopt_records(from, offsets);
        }
        offsets
    }

    fn adopt_records(&mut self, from: &Function, offsets: Offsets) {
        for (old, node) in from.nodes.iter() {
            if node.op == Op::ScopeStart {
                self.nodes[offsets.value(old)].words[2] = Value(0);
            } else if node.op.has_access() && node.access().record().is_some() {
                let facts = AccessFacts { scoping: Scoping::NONE, ..from.access_facts(node.access()) };
                self.set_facts(offsets.value(old), facts);
            }
        }
    }

    /// Gives the index of the first new entry.
    fn append_entries(&mut self, from: &Function, table: SideTable) -> usize {
        fn append<T: Clone>(own: &mut Vec<T>, more: &[T]) -> usize {
            own.extend_from_slice(more);
            own.len() - more.len()
        }
        match table {
            SideTable::Slots => append(self.slots.values_mut(), from.slots.values()),
            SideTable::Calls => append(&mut self.calls, &from.calls),
            SideTable::Asms => append(&mut self.asms, &from.asms),
            SideTable::Handlers => append(&mut self.handlers, &from.handlers),
            SideTable::Switches => append(&mut self.switches, &from.switches),
            SideTable::Roots => {
                let first = append(self.roots.values_mut(), from.roots.values());
                let derived = self.roots.values_mut()[first..].iter_mut().filter(|root| root.base.get().is_some());
                derived.for_each(|root| root.base.0 += first as u32);
                first
            }
        }
    }
}
