//! Builds a function's graph. Floating nodes are folded and numbered by value on the way in.
//!
//! The builder trusts its caller to give it operands of the right types; the verifier is what checks them.

mod numbering;

use crate::build::{constant_parts, small_constant};
use crate::{BlockData, Build, CallSite, Case, Edge, Flags, Function, Node, Op, Slot, SlotInfo, Type, Value, fold};
use chordal_base::{Block, SourcePos, Table};
use numbering::{Numbering, Vacancy, hash_list, hash_node};

/// The table of first users starts with room for a small function.
const LEAST_USERS: usize = 128;

/// Appends nodes to the current block of a function. [`Build`] has the helpers for most operations.
pub struct Builder {
    function: Function,
    current: Block,
    position: SourcePos,
    /// For each value, the first floating node whose latest operand it is. Most values have no second one, so most
    /// nodes are found here, near the end of the table, and not in `numbered`.
    first_users: Table<Value, Value>,
    numbered: Numbering,
    folds: bool,
    /// Nodes with operands are neither folded nor numbered, but for those whose operands are all constants.
    keeps_places: bool,
    last_rule: Option<fold::Rule>,
}

impl Builder {
    /// Starts a function that has no blocks yet, in an entry block whose phis are the parameters.
    pub fn new(function: Function) -> Builder {
        Builder::for_nodes(function.nodes.capacity(), function)
    }

    /// [`Builder::new`] for about so many nodes.
    pub fn for_nodes(count: usize, function: Function) -> Builder {
        let mut builder = Builder::with_table(Numbering::with_slots(count / 2), function);
        builder.add_block();
        for (index, param) in builder.function.signature.clone().params.iter().enumerate() {
            builder.push_phi(Block::ENTRY, Node::new(Op::Param, param.ty, &[], index as u32));
        }
        builder
    }

    /// Goes on with a finished function, to add a few nodes. Of those that it has, only constants are shared.
    pub fn resume(function: Function) -> Builder {
        let mut numbered = Numbering::with_slots(function.nodes.len() / 4);
        for (value, node) in function.nodes.iter().filter(|(_, node)| node.op == Op::Const) {
            if let Err(vacancy) = numbered.find(hash_node(node), |other| function[other] == *node) {
                numbered.insert(vacancy, value);
            }
        }
        Builder::with_table(numbered, function)
    }

    fn with_table(numbered: Numbering, function: Function) -> Builder {
        let (current, position, first_users) = (Block::ENTRY, SourcePos::NONE, Table::default());
        Builder {
            function,
            current,
            position,
            first_users,
            numbered,
            folds: true,
            keeps_places: false,
            last_rule: None,
        }
    }

    /// Like [`Builder::new`], but if the function has the attribute `gc`, each node stays where it is built, for
    /// [`lower`](crate::gc::lower).
    pub fn for_front_end(function: Function) -> Builder {
        let has_references = function.attributes.contains(crate::Attributes::GC);
        let mut builder = Builder::new(function);
        if has_references {
            builder.keep_places();
        }
        builder
    }

    /// The same for a function that gains that attribute before its first instruction.
    pub fn keep_places(&mut self) {
        self.keeps_places = true;
        self.folds = false;
    }

    pub fn keeps_places(&self) -> bool {
        self.keeps_places
    }

    /// Like [`Builder::new`], but applies no algebraic rule: for checking the rules.
    #[doc(hidden)]
    pub fn without_folding(function: Function) -> Builder {
        Builder { folds: false, ..Builder::new(function) }
    }

    /// The rule that finished last.
    #[doc(hidden)]
    pub fn last_rule(&self) -> Option<fold::Rule> {
        self.last_rule
    }

    pub fn finish(self) -> Function {
        self.function
    }

    /// For edits to blocks, edges and side tables. A floating node must not be changed.
    #[inline]
    pub fn function_mut(&mut self) -> &mut Function {
        &mut self.function
    }

    // Blocks.

    pub fn add_block(&mut self) -> Block {
        self.function.blocks.push(BlockData::default())
    }

    pub fn add_phi(&mut self, block: Block, ty: Type) -> Value {
        self.push_phi(block, Node::new(Op::Phi, ty, &[], 0))
    }

    #[inline]
    pub fn current_block(&self) -> Block {
        self.current
    }

    #[inline]
    pub fn switch_to(&mut self, block: Block) {
        self.current = block;
    }

    /// Sets the source position of the nodes that follow.
    #[inline]
    pub fn set_position(&mut self, position: SourcePos) {
        self.position = position;
    }

    // Any node.

    /// Adds a node of any operation but `Phi`, `Param` and those of [`Node::with_bits`], with at most one result.
    /// A terminator gets its edges from [`Builder::set_edges`].
    #[inline]
    pub fn op(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value], aux: u32) -> Value {
        if op.arity().is_some() {
            return self.node(Node::new(op, ty, operands, aux).with_flags(flags));
        }
        if matches!(op, Op::BuildVector | Op::Shuffle)
            && self.folds
            && let Some(simpler) = fold::vector::list(self, op, ty, operands)
        {
            return simpler;
        }
        let node = self.function.make_node(op, ty, operands, aux).with_flags(flags);
        if op.is_pure() { self.number_list(node) } else { self.pin(node) }
    }

    /// Adds a floating node as it stands, with no algebraic rule applied.
    #[inline]
    pub fn verbatim(&mut self, node: Node) -> Value {
        self.number(node.with_flags(node.flags - Flags::PINNED))
    }

    /// [`Builder::verbatim`] for a node with a list of operands.
    pub fn verbatim_list(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let node = self.function.make_node(op, ty, operands, 0);
        self.number_list(node)
    }

    /// Adds a node with any number of results, which [`Function::results`] then gives.
    pub fn multi(&mut self, op: Op, results: &[Type], operands: &[Value], aux: u32) -> Value {
        let ty = type_of_results(results.iter().copied());
        let fresh = self.function.nodes.next_key();
        let value = self.op(op, ty, Flags::empty(), operands, aux);
        if ty == Type::TUPLE && value == fresh {
            self.add_results(value, results.iter().copied());
        }
        value
    }

    /// A vector with `scalar` in each lane, or `scalar` itself if `ty` is no vector.
    pub fn splat(&mut self, ty: Type, scalar: Value) -> Value {
        if !ty.is_vector() {
            return scalar;
        }
        match self.function[scalar].op {
            Op::Undef => self.undef(ty),
            Op::Const | Op::WideConst => self.verbatim_list(Op::BuildVector, ty, &vec![scalar; ty.lanes() as usize]),
            _ if self.keeps_places => self.push(Node::new(Op::Splat, ty, &[scalar], 0), self.current),
            _ => self.verbatim(Node::new(Op::Splat, ty, &[scalar], 0)),
        }
    }

    pub fn add_slot(&mut self, size: u64, align: u32) -> Slot {
        self.function.slots.push(SlotInfo::new(size, align))
    }

    /// Adds a call, whose results [`Function::results`] gives.
    pub fn call(&mut self, site: CallSite, callee: Value, args: &[Value]) -> Value {
        let mut node = self.function.make_node(Op::Call, Type::VOID, &[callee], self.function.calls.len() as u32);
        self.function.pool.extend_from_slice(args);
        node.words[1].0 += args.len() as u32;
        let results = &site.signature.results[..];
        node.ty = type_of_results(results.iter().map(|result| result.ty));
        let call = self.pin(node);
        if node.ty == Type::TUPLE {
            self.add_results(call, results.iter().map(|result| result.ty));
        }
        self.function.calls.push(site);
        call
    }

    // Terminators.

    /// Ends the current block.
    #[inline]
    pub fn terminate(&mut self, op: Op, operands: &[Value], aux: u32, edges: impl IntoIterator<Item = Edge>) {
        self.op(op, Type::VOID, Flags::empty(), operands, aux);
        self.set_edges(edges);
    }

    /// Sets the edges of the current block.
    #[inline]
    pub fn set_edges(&mut self, edges: impl IntoIterator<Item = Edge>) {
        self.function.set_edges(self.current, edges);
    }

    pub fn jump(&mut self, to: Block, args: &[Value]) {
        self.terminate(Op::Jump, &[], 0, [Edge::new(to, args)]);
    }

    /// Two edges to one block become a jump with a choice of arguments.
    pub fn branch(&mut self, condition: Value, if_true: Edge, if_false: Edge) {
        if if_true.to != if_false.to {
            return self.terminate(Op::Branch, &[condition], 0, [if_true, if_false]);
        }
        let choose = |(&a, &b)| if a == b { a } else { self.select(condition, a, b) };
        let args: crate::Values = if_true.args.iter().zip(&if_false.args).map(choose).collect();
        self.jump(if_true.to, &args);
    }

    /// `edges[0]` is the default. The edges lead to different blocks, and the cases have different values.
    pub fn switch(&mut self, selector: Value, mut cases: Vec<Case>, edges: impl IntoIterator<Item = Edge>) {
        cases.sort_unstable_by_key(|case| case.value);
        self.function.switches.push(cases);
        self.terminate(Op::Switch, &[selector], self.function.switches.len() as u32 - 1, edges);
    }

    pub fn ret(&mut self, values: &[Value]) {
        self.terminate(Op::Return, values, 0, []);
    }

    // Storage.

    #[inline(always)]
    fn push(&mut self, node: Node, home: Block) -> Value {
        let value = self.function.nodes.push(node);
        self.function.homes.push(home);
        if self.position != SourcePos::NONE {
            self.function.positions.values_mut().resize(value.index(), SourcePos::NONE);
            self.function.positions.push(self.position);
        }
        value
    }

    fn add_results(&mut self, tuple: Value, types: impl Iterator<Item = Type>) {
        for (ty, index) in types.zip(0..) {
            self.push(Node::new(Op::Result, ty, &[tuple], index), self.current);
        }
    }

    fn push_phi(&mut self, block: Block, node: Node) -> Value {
        let phi = self.push(node.with_flags(Flags::PINNED), block);
        self.function.blocks[block].phis.push(phi);
        phi
    }

    /// Inlined, so that a node is not first written field by field and then copied whole, which stalls.
    #[inline(always)]
    fn pin(&mut self, node: Node) -> Value {
        let value = self.push(node.with_flags(node.flags | Flags::PINNED), self.current);
        self.function.blocks[self.current].body.push(value);
        value
    }

    /// A simpler value for `node`, if there is one. Otherwise `node` is left in its canonical form.
    #[inline]
    fn fold(&mut self, node: &mut Node) -> Option<Value> {
        let first = node.a();
        if (node.ty.is_vector() || self.function.ty(first).is_vector())
            && let Some(value) = fold::vector::apply(self, node)
        {
            return Some(value);
        }
        let Some((rule, value)) = fold::apply(self, node) else {
            if node.a() != first {
                self.last_rule = Some(fold::Rule::ConstantSecond);
            }
            return None;
        };
        self.last_rule = Some(rule);
        Some(value)
    }

    #[cold]
    fn large_constant(&mut self, ty: Type, limb: &dyn Fn(u32) -> u64) -> Value {
        let (op, parts) = constant_parts(self, ty, limb);
        self.op(op, ty, Flags::empty(), &parts, 0)
    }

    /// The node equal to `node`, which is added if there is none.
    #[inline]
    fn number(&mut self, node: Node) -> Value {
        let arity = node.op.arity().unwrap_or(0);
        let operand = |at: usize| node.words[at].0 * u32::from(at < arity);
        let (latest, nodes) = (Value(operand(0).max(operand(1)).max(operand(2))), &mut self.function.nodes);
        if arity == 0 || latest.index() >= nodes.len() {
            return self.number_by_hash(node);
        }
        if latest.index() >= self.first_users.len() {
            self.first_users.values_mut().resize(nodes.capacity().min(2 * nodes.len()).max(LEAST_USERS), Value::NONE);
        }
        match self.first_users[latest].get() {
            Some(known) if is_same(&nodes[known], &node) => {
                nodes[known].flags &= node.flags;
                known
            }
            Some(_) => self.number_by_hash(node),
            None => {
                self.first_users[latest] = nodes.next_key();
                self.push(node, self.current)
            }
        }
    }

    #[cold]
    fn add_unfolded(&mut self, mut node: Node) -> Value {
        if !self.keeps_places {
            return self.number(node);
        }
        let is_constant = |&operand: &Value| self.function[operand].op == Op::Const;
        if node.words[..node.op.arity().unwrap_or(0)].iter().all(is_constant)
            && let Some(constant) = self.fold(&mut node)
        {
            return constant;
        }
        self.push(node, self.current)
    }

    #[inline]
    fn number_by_hash(&mut self, node: Node) -> Value {
        let nodes = &mut self.function.nodes;
        match self.numbered.find(hash_node(&node), |other| is_same(&nodes[other], &node)) {
            Ok(known) => {
                nodes[known].flags &= node.flags;
                known
            }
            Err(vacancy) => self.add_numbered(node, vacancy),
        }
    }

    /// [`Builder::number`] for a node whose operands are at the end of the pool.
    fn number_list(&mut self, node: Node) -> Value {
        let function = &self.function;
        let operands = &function.pool[node.a().index()..];
        if self.keeps_places && operands.iter().any(|&operand| function[operand].op.arity() != Some(0)) {
            return self.push(node, self.current);
        }
        let equal = |other: Value| {
            let header = |node: &Node| (node.op, node.ty, node.aux());
            header(&function[other]) == header(&node) && function.operands(other) == operands
        };
        match self.numbered.find(hash_list(&node, operands), equal) {
            Ok(known) => {
                self.function.pool.truncate(node.a().index());
                known
            }
            Err(vacancy) => self.add_numbered(node, vacancy),
        }
    }

    #[inline(always)]
    fn add_numbered(&mut self, node: Node, vacancy: Vacancy) -> Value {
        let value = self.push(node, self.current);
        self.numbered.insert(vacancy, value);
        value
    }
}

impl Build for Builder {
    #[inline]
    fn function(&self) -> &Function {
        &self.function
    }

    #[inline]
    fn node(&mut self, mut node: Node) -> Value {
        node.flags.remove(Flags::PINNED);
        if !self.function.can_float(&node) {
            let known = if node.op == Op::Freeze && self.folds { self.fold(&mut node) } else { None };
            return known.unwrap_or_else(|| self.pin(node));
        }
        if node.op.arity() != Some(0) {
            if !self.folds {
                return self.add_unfolded(node);
            }
            if let Some(simpler) = self.fold(&mut node) {
                return simpler;
            }
        }
        self.number(node)
    }

    fn list(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.op(op, ty, Flags::empty(), operands, 0)
    }

    #[inline]
    fn constant_from_limbs(&mut self, ty: Type, limb: impl Fn(u32) -> u64) -> Value {
        match small_constant(ty, self.function.word, limb(0)) {
            Some(node) => self.number_by_hash(node),
            None => self.large_constant(ty, &limb),
        }
    }
}

/// Promises do not count.
#[inline(always)]
fn is_same(a: &Node, b: &Node) -> bool {
    a.words == b.words && a.op == b.op && a.ty == b.ty
}

/// The type of a node that has these results.
#[inline]
fn type_of_results(mut results: impl ExactSizeIterator<Item = Type>) -> Type {
    if results.len() > 1 { Type::TUPLE } else { results.next().unwrap_or(Type::VOID) }
}
