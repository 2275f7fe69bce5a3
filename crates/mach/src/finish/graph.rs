//! The control-flow graph that the last steps rearrange.
//!
//! Node `n` starts as block `n` of the function, and edges keep their positions. A step adds nodes and redirects edges;
//! it never removes a node, which drops out by being unreachable.
//!
//! It starts by leading edges past the blocks that only jump:
//!
//! ```text
//! b0: branch b1, b2                   b0: branch b3, b2
//! b1: jump b3
//! ```

use crate::{Facts, Function, Inst, Label, Machine, Opcode, Span};
use chordal_base::{BitSet, Block, Cfg, Table};

/// The share of a dispatch that one of its busy cases takes.
const BUSY_CASE_SHARE: f32 = 0.25;
/// A case with less than this much of an even share is known to be rare.
const LEAST_CASE_SHARE: f32 = 0.2;

/// How control leaves a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    /// Along its only edge.
    Jump,
    /// By a conditional branch.
    Branch,
    /// Along its first edge, unless the terminator takes another: a call that can unwind, or `asm goto`.
    Continue,
    /// By an indirect jump.
    Dispatch,
    /// By a return or a tail call.
    Leave,
    /// Never.
    Stop,
}

/// What happens to the frame at the top of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Transition {
    None,
    Prologue,
    Epilogue,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    /// In [`Function::insts`], without the terminator.
    pub body: Span,
    /// In [`Function::insts`]. It has no meaning for [`Exit::Jump`].
    pub terminator: u32,
    pub exit: Exit,
    pub transition: Transition,
    /// Whether the frame exists while the body runs.
    pub framed: bool,
    /// In [`Graph::edges`].
    pub edges: Span,
    pub frequency: f32,
    /// What `frequency` would be if this were one of the busy cases of each dispatch above it. It weighs time against size.
    pub heat: f32,
}

impl Node {
    /// Whether the frame exists when control arrives.
    pub fn arrives_framed(&self) -> bool {
        self.framed == (self.transition == Transition::None)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub to: Block,
    pub probability: f32,
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Table<Block, Node>,
    pub edges: Vec<Link>,
    /// For each block of the function, the node that stands for it: itself, unless it only jumps on.
    forward: Table<Block, Block>,
    /// The blocks that are entered by their address, so that no node can go on the edge to them.
    addressed: Vec<Block>,
    kept: BitSet<Block>,
}

/// Whether an allocated instruction has any effect.
pub(super) fn makes_code(function: &Function, inst: &Inst) -> bool {
    match inst.opcode {
        Opcode::ARRIVE | Opcode::UNDEF | Opcode::KEEP | Opcode::UNREACHABLE => false,
        Opcode::COPY => !matches!(function.operands_of(inst), [to, from] if to.reg == from.reg),
        _ => true,
    }
}

impl Graph {
    /// Builds the graph without a frame, and leads edges past the blocks that only jump, but for addressed ones.
    pub fn build(&mut self, machine: &Machine, function: &Function) {
        self.edges.clear();
        self.edges.extend(function.edges.iter().map(|edge| Link { to: edge.to, probability: edge.probability }));
        self.nodes.clear();
        for block in function.blocks.values() {
            let terminator = block.insts.end - 1;
            let mut body = Span { start: block.insts.start, end: terminator };
            while !body.is_empty() && !makes_code(function, &function.insts[body.start as usize]) {
                body.start += 1;
            }
            let opcode = function.insts[terminator as usize].opcode;
            let exit = match machine.facts(opcode).facts {
                _ if opcode == Opcode::JUMP => Exit::Jump,
                facts if facts.contains(Facts::BRANCH) => Exit::Branch,
                facts if facts.contains(Facts::LEAVES) => Exit::Leave,
                _ if block.edges.is_empty() => Exit::Stop,
                facts if facts.contains(Facts::BARRIER) => Exit::Dispatch,
                _ => Exit::Continue,
            };
            let (edges, frequency) = (block.edges, block.frequency);
            self.nodes.push(Node {
                body,
                terminator,
                exit,
                transition: Transition::None,
                framed: false,
                edges,
                frequency,
                heat: frequency,
            });
        }
        self.addressed.clear();
        self.addressed.extend(function.labels.iter().map(|&(_, block)| block));
        self.addressed.extend(function.handlers.iter().map(|&(block, _)| block));
        self.bypass();
    }

    /// Leads edges past the addressed blocks that only jump too. No node may go on an edge after this.
    pub fn bypass_all(&mut self) {
        if !self.addressed.is_empty() {
            self.addressed.clear();
            self.bypass();
        }
    }

    /// Leads edges past the nodes that only jump.
    pub fn bypass(&mut self) {
        self.kept.reset(self.nodes.len());
        for &block in self.addressed.iter().chain(&[Block::ENTRY]) {
            self.kept.insert(block);
        }
        self.forward.reset(self.nodes.len(), Block::NONE);
        for start in self.nodes.keys() {
            // A node on the path stands for itself at first, which ends the walk round an empty loop.
            let mut end = start;
            while self.forward[end] == Block::NONE {
                self.forward[end] = end;
                end = self.jumps_on(end).unwrap_or(end);
            }
            let (end, mut at) = (self.forward[end], start);
            while at != end && self.forward[at] == at {
                self.forward[at] = end;
                at = self.jumps_on(at).unwrap_or(end);
            }
        }
        for edge in &mut self.edges {
            edge.to = self.forward.get(edge.to).copied().unwrap_or(edge.to);
        }
        for node in self.nodes.values_mut() {
            if node.exit == Exit::Branch
                && let [first, second] = &mut self.edges[node.edges.range()]
                && first.to == second.to
            {
                (node.exit, node.edges.end, first.probability) = (Exit::Jump, node.edges.end - 1, 1.0);
            }
        }
    }

    fn jumps_on(&self, block: Block) -> Option<Block> {
        let node = &self.nodes[block];
        let idle = node.exit == Exit::Jump && node.body.is_empty() && node.transition == Transition::None;
        (idle && !self.kept.contains(block)).then(|| self.edges[node.edges.start as usize].to)
    }

    /// Finds the heat of each node. Estimates spread a dispatch evenly, but in a real run a few cases take most of it,
    /// and any case might be one of them.
    pub fn find_heat(&mut self, cfg: &Cfg) {
        for &from in cfg.reverse_postorder() {
            let node = &mut self.nodes[from];
            node.heat = node.heat.max(node.frequency);
            let Node { heat, frequency, exit, edges, .. } = *node;
            if exit != Exit::Dispatch && heat == frequency {
                continue;
            }
            for edge in self.edges[edges.range()].iter().filter(|edge| !cfg.is_back_edge(from, edge.to)) {
                let is_case = exit == Exit::Dispatch && edge.probability * edges.len() as f32 > LEAST_CASE_SHARE;
                let to = &mut self.nodes[edge.to];
                to.heat = to.heat.max(heat * edge.probability.max(if is_case { BUSY_CASE_SHARE } else { 0.0 }));
            }
        }
    }

    /// Puts the prologue at the entry.
    pub fn frame_everything(&mut self) {
        self.nodes.values_mut().iter_mut().for_each(|node| node.framed = true);
        self.nodes[Block::ENTRY].transition = Transition::Prologue;
    }

    /// Adds a node that only changes the frame on the way to `to`.
    pub fn add_transition(&mut self, to: Block) -> Block {
        let framed = self.nodes[to].framed;
        let transition = if framed { Transition::Prologue } else { Transition::Epilogue };
        let edges = Span::append(&mut self.edges, [Link { to, probability: 1.0 }]);
        let start = self.nodes[to].body.start;
        let (body, exit) = (Span { start, end: start }, Exit::Jump);
        self.nodes.push(Node { body, terminator: 0, exit, transition, framed, edges, frequency: 0.0, heat: 0.0 })
    }

    #[inline]
    pub fn edges_of(&self, block: Block) -> &[Link] {
        &self.edges[self.nodes[block].edges.range()]
    }

    /// Where the edges of a block of the function lead now, whichever node has its terminator.
    pub fn original_edges(&self, function: &Function, block: Block) -> &[Link] {
        &self.edges[function.blocks[block].edges.range()]
    }

    /// The place of a block of the function.
    pub fn label_of(&self, block: Block) -> Label {
        Label(self.forward[block].0)
    }

    pub fn compute_cfg(&self, cfg: &mut Cfg) {
        cfg.compute(self.nodes.len(), |block| self.edges_of(block).iter().map(|edge| edge.to));
    }
}
