//! A function: its nodes, blocks and side tables.
//!
//! Invariants, which the verifier checks: operands have smaller numbers than their users; the body of a block ascends
//! and ends in its only terminator; no edge leads to the entry; and no block has two edges to the same block.

use crate::notes::Notes;
use crate::{
    CallSite, Edges, Effects, Features, InlineAsm, Inlining, Location, Node, Op, Shadows, Signature, Slot, SlotInfo,
    Tuning, Type, Value, Values,
};
use chordal_base::symbol::Handler;
use chordal_base::{Block, Cfg, SourcePos, Symbol, Table};
use std::ops::Index;
use std::sync::Arc;

/// A basic block. One that the entry does not reach is ignored, and may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BlockData {
    pub phis: Values,
    /// The other pinned nodes, in the order in which they run.
    pub body: Values,
    pub edges: Edges,
}

/// One case of a switch: the selector's bits, zero-extended, and the number of the edge taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    pub value: u128,
    pub edge: u32,
}

bitflags::bitflags! {
    /// How a function's code is to be made.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Attributes: u32 {
        const FRAME_POINTER = 1;
        /// A frame pointer, if the function makes calls.
        const FRAME_POINTER_UNLESS_LEAF = 1 << 1;
        const NO_RED_ZONE = 1 << 2;
        /// Touch each page of a large frame in turn.
        const PROBE_STACK = 1 << 3;
        /// Check a canary before returning.
        const PROTECT_STACK = 1 << 4;
        const OPTIMIZE_SIZE = 1 << 5;
        const NO_OPTIMIZE = 1 << 6;
        /// No prologue and no epilogue: the body is inline assembly.
        const NAKED = 1 << 7;
        /// The caller may not have aligned the stack.
        const REALIGN_STACK = 1 << 8;
        /// No switch becomes an indirect jump or a load from a table.
        const NO_JUMP_TABLES = 1 << 9;
        /// The register of the frame pointer holds nothing else, even where the function keeps none.
        const RESERVE_FRAME_POINTER = 1 << 10;
        /// Has no canary, and gains none by inlining.
        const NO_PROTECT_STACK = 1 << 11;
        /// As small as can be, whatever that costs in time.
        const MINIMIZE_SIZE = 1 << 12 | Self::OPTIMIZE_SIZE.bits();
        /// It may have references and values for deoptimisation, and gets stack maps for them.
        const GC = 1 << 13;

        /// Wherever an indirect branch may land has a mark: `endbr` on x86, and `bti` on AArch64.
        const MARK_BRANCH_TARGETS = 1 << 14;
        /// On AArch64, the return address is signed while it is on the stack.
        const SIGN_RETURN_ADDRESS = 1 << 15;
        /// Also if it stays in its register.
        const SIGN_IN_LEAF = 1 << 16 | Self::SIGN_RETURN_ADDRESS.bits();
        /// The integer registers that the function has used and need not keep are zero when it leaves.
        const CLEAR_USED_REGISTERS = 1 << 17;
        /// So are those that it has not used.
        const CLEAR_ALL_REGISTERS = 1 << 18 | Self::CLEAR_USED_REGISTERS.bits();
        /// The two above cover the registers for floats and vectors too.
        const CLEAR_FLOAT_REGISTERS = 1 << 19;
        /// The code touches no register for floats or vectors.
        const GENERAL_REGISTERS_ONLY = 1 << 20;
        /// The frame holds every register that the function must keep, where a collector that scans the stack sees it.
        const SAVE_ALL_REGISTERS = 1 << 21;
        /// It may change the rounding mode or test the exception flags, so each float operation is between two `Opaque`s.
        const STRICT_FLOAT = 1 << 22;

        /// Copies and fills call no function, since the program may have no C library.
        const NO_LIBRARY = 1 << 28;
        /// A `PtrAdd` whose offset is not a constant may lead to any object whose address has escaped.
        const INTEGER_ADDRESSES = 1 << 29;
        /// The frame pointer is the address of the frame record on every target, also on RISC-V.
        const POINT_AT_FRAME_RECORD = 1 << 30;
    }
}

/// The definition of a function.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub symbol: Symbol,
    pub signature: Arc<Signature>,
    /// The integer type as wide as a pointer.
    pub word: Type,
    pub effects: Effects,
    pub attributes: Attributes,
    pub features: Features,
    pub tuning: Tuning,
    pub inlining: Inlining,
    pub personality: Option<Symbol>,
    /// A frame of more bytes than this gets a warning.
    pub frame_limit: Option<u32>,
    /// A bit for each integer register, by the processor's number, that the code leaves alone.
    pub reserved_registers: u32,

    pub nodes: Table<Value, Node>,
    /// A pinned node's block. For a floating node, the block in which it was first built: a hint for its placement.
    pub homes: Table<Value, Block>,
    /// Each node's place in the source. It may be shorter than `nodes`; see [`Function::position`].
    pub positions: Table<Value, SourcePos>,
    /// The operands of the nodes that have a list of them.
    pub pool: Vec<Value>,
    pub blocks: Table<Block, BlockData>,

    pub slots: Table<Slot, SlotInfo>,
    pub records: crate::AccessRecords,
    pub calls: Vec<CallSite>,
    pub asms: Vec<Arc<InlineAsm>>,
    pub handlers: Vec<Handler>,
    /// The cases of each switch, by ascending value.
    pub switches: Vec<Vec<Case>>,
    pub roots: Table<crate::gc::Root, crate::gc::RootInfo>,
    /// Empty until the roots have become slots.
    pub stack_maps: Table<crate::gc::StackMapId, crate::gc::StackMap>,
    /// The blocks whose address is taken. An unreachable one still gets some address in the function.
    pub labels: Vec<(Symbol, Block)>,
    pub locations: Table<SourcePos, Location>,
    pub shadows: Shadows,
    /// Only in a module that has debug information.
    pub debug: Option<Box<Notes>>,
}

impl Function {
    /// A function without blocks; a [`Builder`](crate::Builder) adds them.
    pub fn new(symbol: Symbol, signature: Arc<Signature>, word: Type) -> Function {
        Function {
            symbol,
            signature,
            word,
            effects: Effects::empty(),
            attributes: Attributes::empty(),
            features: Features::empty(),
            tuning: Tuning::Generic,
            inlining: Inlining::Auto,
            personality: None,
            frame_limit: None,
            reserved_registers: 0,
            nodes: Table::default(),
            homes: Table::default(),
            positions: Table::default(),
            pool: Vec::new(),
            blocks: Table::default(),
            slots: Table::default(),
            records: crate::AccessRecords::default(),
            calls: Vec::new(),
            asms: Vec::new(),
            handlers: Vec::new(),
            switches: Vec::new(),
            roots: Table::default(),
            stack_maps: Table::default(),
            labels: Vec::new(),
            locations: Table::default(),
            shadows: Shadows::default(),
            debug: None,
        }
    }

    /// A function with the same header and side tables, whose indices therefore stay valid, but without nodes, blocks,
    /// labels or marks. A pass rebuilds the graph into it.
    pub fn without_graph(&self) -> Function {
        Function {
            nodes: Vec::with_capacity(self.nodes.len()).into(),
            homes: Vec::with_capacity(self.nodes.len()).into(),
            calls: self.calls.clone(),
            handlers: self.handlers.clone(),
            switches: self.switches.clone(),
            locations: self.locations.clone(),
            ..self.header()
        }
    }

    /// Like [`Function::without_graph`], for a function that is about to be replaced: this one loses its handlers and
    /// locations. The new one is in `storage`, and has no call sites and no switches.
    pub fn successor(&mut self, storage: &mut crate::Storage) -> Function {
        let mut successor = self.header();
        successor.handlers = std::mem::take(&mut self.handlers);
        successor.locations = std::mem::take(&mut self.locations);
        successor.clear_into(storage);
        successor
    }

    #[inline]
    fn header(&self) -> Function {
        Function {
            effects: self.effects,
            attributes: self.attributes,
            features: self.features,
            tuning: self.tuning,
            inlining: self.inlining,
            personality: self.personality,
            frame_limit: self.frame_limit,
            reserved_registers: self.reserved_registers,
            slots: self.slots.clone(),
            records: self.records.clone(),
            asms: self.asms.clone(),
            roots: self.roots.clone(),
            stack_maps: self.stack_maps.clone(),
            shadows: self.shadows.clone(),
            debug: self.debug.as_ref().map(|notes| Notes::new(notes.subprogram)),
            ..Function::new(self.symbol, self.signature.clone(), self.word)
        }
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value].ty
    }

    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        let node = &self.nodes[value];
        match node.op.arity() {
            Some(arity) => &node.words[..arity],
            None => &self.pool[node.a().index()..][..node.b().index()],
        }
    }

    #[inline]
    pub fn operands_mut(&mut self, value: Value) -> &mut [Value] {
        let node = &mut self.nodes[value];
        match node.op.arity() {
            Some(arity) => &mut node.words[..arity],
            None => &mut self.pool[node.a().index()..][..node.b().index()],
        }
    }

    /// The results of a node: none, itself, or the `Result` nodes after a tuple.
    #[inline]
    pub fn results(&self, value: Value) -> impl ExactSizeIterator<Item = Value> + Clone + use<> {
        let range = match self.ty(value) {
            Type::VOID => 0..0,
            Type::TUPLE => {
                let after = &self.nodes.values()[value.index() + 1..];
                value.0 + 1..value.0 + 1 + after.iter().take_while(|node| node.op == Op::Result).count() as u32
            }
            _ => value.0..value.0 + 1,
        };
        range.map(Value)
    }

    /// The parameters.
    pub fn params(&self) -> &[Value] {
        &self.blocks[Block::ENTRY].phis
    }

    /// The last node of a finished block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        *self.blocks[block].body.last().expect("a reachable block has a terminator")
    }

    /// Whether an `Invoke` directly follows `value`, which is then a call or inline assembly that ends its block.
    #[inline]
    pub fn is_invoked(&self, value: Value) -> bool {
        let body = &self.blocks[self.homes[value]].body;
        matches!(body[..], [.., call, last] if call == value && self[last].op == Op::Invoke)
    }

    /// The bits of a `Const`, zero-extended.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        let node = &self.nodes[value];
        (node.op == Op::Const).then(|| node.bits())
    }

    /// The bits of a `Const`, sign-extended from the width of its type.
    #[inline]
    pub fn signed_constant(&self, value: Value) -> Option<i64> {
        let bits = self.constant(value)?;
        let unused = 64 - self.ty(value).bits(self.word);
        Some((bits << unused) as i64 >> unused)
    }

    /// The bits of a scalar constant whose type has at most 128 bits.
    #[inline]
    pub fn wide_constant(&self, value: Value) -> Option<u128> {
        match (self.nodes[value].op, self.operands(value)) {
            (Op::WideConst, &[low, high]) => Some(u128::from(self[low].bits()) | u128::from(self[high].bits()) << 64),
            _ => self.constant(value).map(u128::from),
        }
    }

    /// [`Function::wide_constant`], or the constant that every lane of a vector holds.
    #[inline]
    pub fn uniform_constant(&self, value: Value) -> Option<u128> {
        if self.nodes[value].op != Op::BuildVector {
            return self.wide_constant(value);
        }
        let lanes = self.operands(value);
        let first = self.wide_constant(lanes[0])?;
        lanes.iter().all(|&lane| self.wide_constant(lane) == Some(first)).then_some(first)
    }

    /// A uniform constant as `(1 << high) + (1 << low)`, or with the flag set as their difference.
    pub fn as_two_powers(&self, constant: Value) -> Option<(u32, u32, bool)> {
        let bits = u64::try_from(self.uniform_constant(constant)?).ok().filter(|bits| bits.count_ones() > 1)?;
        let low = bits.trailing_zeros();
        let rounded_up = bits.checked_add(1 << low).filter(|it| it.ilog2() < self.ty(constant).element().int_bits());
        match rounded_up {
            _ if bits.count_ones() == 2 => Some((bits.ilog2(), low, false)),
            Some(power) if power.is_power_of_two() => Some((power.ilog2(), low, true)),
            _ => None,
        }
    }

    /// Whether a division by `divisor` cannot trap, whatever is divided.
    pub fn is_safe_divisor(&self, op: Op, divisor: Value) -> bool {
        let Some(bits) = self.uniform_constant(divisor) else { return false };
        let minus_one = bits.count_ones() == self.ty(divisor).element().int_bits();
        bits != 0 && !(minus_one && matches!(op, Op::SDiv | Op::SRem))
    }

    /// Whether a node with these operands may be computed anywhere.
    #[inline]
    pub(crate) fn can_float(&self, node: &Node) -> bool {
        node.op.is_pure() || (node.op.is_division() && self.is_safe_divisor(node.op, node.b()))
    }

    /// An address as a pointer and the constant that its last step adds to that, if it is such a sum.
    #[inline]
    pub fn as_offset(&self, address: Value) -> Option<(Value, i64)> {
        let node = &self.nodes[address];
        if node.op != Op::PtrAdd {
            return None;
        }
        Some((node.a(), self.signed_constant(node.b())?))
    }

    /// The call site of a `Call` node.
    #[inline]
    pub fn call_site(&self, call: Value) -> &CallSite {
        &self.calls[self.nodes[call].aux() as usize]
    }

    /// Whether any call site has one of these effects.
    pub fn has_call_that(&self, effects: Effects) -> bool {
        self.calls.iter().any(|site| site.effects.intersects(effects))
    }

    /// Whether a `Call` node passes on the variable arguments that this function was given: it is a required tail call
    /// from one variadic function to another, and has none of its own.
    pub fn forwards_arguments(&self, call: Value) -> bool {
        let CallSite { signature, tail, .. } = self.call_site(call);
        *tail == crate::Tail::Required
            && self.signature.variadic.is_some()
            && signature.variadic == Some(signature.params.len() as u32)
    }

    /// The symbol that a `Call` node calls directly.
    #[inline]
    pub fn callee(&self, call: Value) -> Option<Symbol> {
        let address = &self.nodes[self.operands(call)[0]];
        (address.op == Op::GlobalAddr && address.bits() == 0).then(|| address.symbol())
    }

    #[inline]
    pub fn position(&self, value: Value) -> SourcePos {
        self.positions.get(value).copied().unwrap_or(SourcePos::NONE)
    }

    /// Takes a snapshot of the control-flow graph.
    pub fn compute_cfg(&self, cfg: &mut Cfg) {
        cfg.compute(self.blocks.len(), |block| self.successors(block));
    }

    /// Whether a snapshot is still true.
    pub fn has_cfg(&self, cfg: &Cfg) -> bool {
        cfg.describes(self.blocks.len(), |block| self.successors(block))
    }

    #[inline]
    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.blocks[block].edges.iter().map(|edge| edge.to)
    }
}

impl Index<Value> for Function {
    type Output = Node;
    #[inline]
    fn index(&self, value: Value) -> &Node {
        &self.nodes[value]
    }
}
