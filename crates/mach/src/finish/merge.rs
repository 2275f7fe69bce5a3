//! Tail merging: nodes that end in the same instructions and go to the same places share one copy of that end.
//!
//! The nodes are sorted by how they leave, and each group again by its last instruction, and so on backwards, like a
//! walk down a trie. Where a group parts, its common tail becomes a node if that saves more code than the new jumps
//! cost. The flags are never live into such a node.
//!
//! ```text
//! b1: r0 = 1                          b1: r0 = 1; jump b3
//!     call f; ..; return              b2: r0 = 2; jump b3
//! b2: r0 = 2                          b3: call f; ..; return
//!     call f; ..; return
//! ```

use super::graph::{Exit, Graph, Link, Node, Transition, makes_code};
use crate::{Anchor, Facts, Function, Inst, Machine, Opcode, Span};
use chordal_base::{Block, Cfg};
use std::ops::Range;

/// A jump that runs once for each entry into the function must save this many instructions.
const JUMP_COST: f32 = 4.0;
/// Estimates are often wrong, so even a jump that seems never to run must save more than this many.
const LEAST_SAVING: f32 = 3.0;

/// The key of a node whose whole body is in the tail.
const EXHAUSTED: u64 = 0;

/// A node, and where the tail that it shares with its group starts.
#[derive(Clone, Copy)]
struct Member {
    /// A hash of what the group is divided by next.
    key: u64,
    block: Block,
    cut: u32,
}

/// Members with a common tail.
struct Group {
    members: Range<usize>,
    /// The instructions of the tail, with those that leave it.
    length: usize,
    flags_live: bool,
}

#[derive(Default)]
pub(super) struct Merger {
    members: Vec<Member>,
    groups: Vec<Group>,
}

fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn hash(function: &Function, inst: &Inst) -> u64 {
    let words = [u64::from(inst.opcode.0) << 32 | u64::from(inst.aux), inst.imm as u64, inst.disp as u64];
    let anchor = match inst.anchor {
        Anchor::Symbol(symbol) => symbol.0,
        Anchor::Slot(slot) => slot.0,
        Anchor::Constant(constant) => constant.0,
        _ => 0,
    };
    let regs = function.operands_of(inst).iter().map(|operand| operand.reg.0.into());
    words.into_iter().chain(regs).fold(anchor.into(), mix) | 1
}

fn are_same(function: &Function, a: &Inst, b: &Inst) -> bool {
    let regs = |inst| function.operands_of(inst).iter().map(|operand| operand.reg);
    (a.opcode, a.flags, a.aux, a.imm, a.anchor, a.disp) == (b.opcode, b.flags, b.aux, b.imm, b.anchor, b.disp)
        && a.opcode != Opcode::ASM
        && regs(a).eq(regs(b))
}

fn terminator<'a>(function: &'a Function, node: &Node) -> Option<&'a Inst> {
    (node.exit != Exit::Jump).then(|| &function.insts[node.terminator as usize])
}

fn leave_alike(function: &Function, graph: &Graph, a: Block, b: Block) -> bool {
    let targets = |block| graph.edges_of(block).iter().map(|edge| edge.to);
    let (first, second) = (&graph.nodes[a], &graph.nodes[b]);
    (first.exit, first.framed) == (second.exit, second.framed)
        && targets(a).eq(targets(b))
        && terminator(function, first).zip(terminator(function, second)).is_none_or(|(a, b)| are_same(function, a, b))
}

impl Merger {
    /// Merges tails, and says whether it found any. An epilogue has about `epilogue` instructions.
    pub fn merge(
        &mut self,
        machine: &Machine,
        function: &Function,
        graph: &mut Graph,
        cfg: &Cfg,
        epilogue: usize,
    ) -> bool {
        self.members.clear();
        for &block in cfg.reverse_postorder() {
            let node = &graph.nodes[block];
            // The address of a trap is all that tells which check has failed.
            let traps =
                node.exit == Exit::Stop && function.insts[node.terminator as usize].opcode != Opcode::UNREACHABLE;
            if !matches!(node.exit, Exit::Continue | Exit::Dispatch) && !traps {
                let start = terminator(function, node).map_or(0, |inst| hash(function, inst)) ^ u64::from(node.framed);
                let key = graph.edges_of(block).iter().map(|edge| edge.to.0.into()).fold(start, mix) | 1;
                self.members.push(Member { key, block, cut: node.body.end });
            }
        }
        self.divide(0..self.members.len(), |a, b| leave_alike(function, graph, a.block, b.block));
        for group in &mut self.groups {
            let node = &graph.nodes[self.members[group.members.start].block];
            let facts = terminator(function, node).map_or(Facts::empty(), |inst| machine.facts(inst.opcode).facts);
            group.flags_live = facts.contains(Facts::READS_FLAGS);
            group.length = match node.exit {
                Exit::Leave if node.framed => 1 + epilogue,
                Exit::Stop => 0,
                _ => 1,
            };
        }
        let before = graph.nodes.len();
        while let Some(group) = self.groups.pop() {
            self.extend(machine, function, graph, group);
        }
        graph.nodes.len() > before
    }

    /// Adds a group for each key that several of these members have, if they really are `alike`.
    fn divide(&mut self, range: Range<usize>, alike: impl Fn(&Member, &Member) -> bool) {
        let mut start = range.start;
        self.members[range.clone()].sort_unstable_by_key(|member| (member.key, member.block));
        for run in self.members[range].chunk_by(|a, b| a.key == b.key) {
            if run.len() > 1 && run[0].key != EXHAUSTED && run[1..].iter().all(|other| alike(&run[0], other)) {
                self.groups.push(Group { members: start..start + run.len(), length: 0, flags_live: false });
            }
            start += run.len();
        }
    }

    /// Looks one instruction further back, and shares the tail so far if the group parts there.
    fn extend(&mut self, machine: &Machine, function: &Function, graph: &mut Graph, mut group: Group) {
        let before = |member: &Member| &function.insts[member.cut as usize - 1];
        let members = &mut self.members[group.members.clone()];
        for member in &mut *members {
            let start = graph.nodes[member.block].body.start;
            while member.cut > start && !makes_code(function, before(member)) {
                member.cut -= 1;
            }
            member.key = if member.cut > start { hash(function, before(member)) } else { EXHAUSTED };
        }
        let parts = members.iter().any(|member| member.key == EXHAUSTED || member.key != members[0].key);
        if parts && !group.flags_live && pays(graph, members, group.length, function.optimize_size) {
            share(graph, members);
            group.length = 1;
        }
        let known = self.groups.len();
        self.divide(group.members, |a, b| are_same(function, before(a), before(b)));
        for part in &mut self.groups[known..] {
            let facts = machine.facts(before(&self.members[part.members.start]).opcode).facts;
            part.length = group.length + 1;
            part.flags_live =
                facts.contains(Facts::READS_FLAGS) || group.flags_live && !facts.contains(Facts::WRITES_FLAGS);
            self.members[part.members.clone()].iter_mut().for_each(|member| member.cut -= 1);
        }
    }
}

/// One member, the hottest, is expected to fall into the tail. The others jump there, unless nothing is left of them.
fn pays(graph: &Graph, members: &[Member], length: usize, for_size: bool) -> bool {
    let runs = members.iter().map(|member| graph.nodes[member.block].heat);
    let diverted = if for_size { 0.0 } else { runs.clone().sum::<f32>() - runs.fold(0.0, f32::max) };
    let jumps = members.iter().filter(|member| member.key != EXHAUSTED).count().saturating_sub(1);
    let least_saving = if for_size { 1.0 } else { LEAST_SAVING };
    ((members.len() - 1) * length) as f32 > least_saving * jumps as f32 + JUMP_COST * diverted
}

/// Moves the common tail to a new node, to which every member then jumps.
fn share(graph: &mut Graph, members: &[Member]) {
    let model = graph.nodes[members[0].block];
    let body = Span { start: members[0].cut, end: model.body.end };
    let frequency = members.iter().map(|member| graph.nodes[member.block].frequency).sum();
    let heat = members.iter().map(|member| graph.nodes[member.block].heat).sum();
    let to = graph.nodes.push(Node { body, transition: Transition::None, frequency, heat, ..model });
    for member in members {
        let edges = Span::append(&mut graph.edges, [Link { to, probability: 1.0 }]);
        let node = &mut graph.nodes[member.block];
        (node.body.end, node.exit, node.edges) = (member.cut, Exit::Jump, edges);
    }
}
