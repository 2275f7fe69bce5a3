//! The walk's way into and out of blocks.
//!
//! A new edge is made before its target, with an argument for each live phi of the old target. When the target's turn
//! comes, all its forward edges are known: it is dropped, merged into its one predecessor, or made with the phis that
//! are still needed, and the edges are corrected.

use super::memory::MemoryState;
use super::{REMOVABLE, Walk};
use crate::edit::is_literal;
use crate::ranges::Facts;
use crate::switches::is_impossible;
use chordal_ir::eval::case_edge;
use chordal_ir::{Block, Build, Case, Edge, EdgeAt, Effects, IntCond, Op, Value, Values};
use smallvec::SmallVec;

/// Phis of one block are compared in pairs if there are no more than this.
const MOST_COMPARED_PHIS: usize = 16;

/// What is known of an old block.
#[derive(Clone, Copy, Default)]
pub(super) struct Entrance {
    /// The new block in which it starts, once it is built.
    new: Block,
    /// One more than the position of the last arrival, or zero.
    last_arrival: u32,
    facts: Facts,
    pub has_label: bool,
    /// Once it is built: whether any of its phis is the same as another value.
    has_leader: bool,
}

/// A new edge to an old block, with what holds at the end of its source.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub from: Block,
    pub edge: u32,
    pub state: MemoryState,
    facts: Facts,
    earlier: u32,
}

impl Arrival {
    pub fn at(&self) -> EdgeAt {
        EdgeAt::new(self.from, self.edge)
    }
}

impl Walk<'_> {
    /// Starts to build an old block, unless nothing reaches it any more.
    pub(super) fn enter(&mut self, block: Block) -> bool {
        let (old, flow) = (self.old, &self.analyses.flow);
        let Some(parent) = flow.dominators.parent(block) else {
            old.params().iter().zip(0..).for_each(|(&param, index)| self.record(param, Value(index)));
            self.tables.entrances[block].new = Block::ENTRY;
            return true;
        };
        let entrance = self.tables.entrances[block];
        if let Some(&only) = self.tables.arrivals.get(entrance.last_arrival.wrapping_sub(1) as usize)
            && only.earlier == 0
            && !self.analyses.is_cycle_entry(block)
        {
            self.continue_from(only, block);
            return true;
        }
        let next = |position: u32| position.checked_sub(1).map(|at| self.tables.arrivals[at as usize]);
        let mut arrivals = SmallVec::<[Arrival; 4]>::new();
        std::iter::successors(next(entrance.last_arrival), |last| next(last.earlier)).for_each(|it| arrivals.push(it));
        arrivals.reverse();
        let is_cyclic = self.analyses.is_cycle_entry(block);
        let is_side_entry =
            |&from: &Block| flow.cfg.is_back_edge(from, block) && !flow.dominators.dominates(block, from);
        let is_irreducible = is_cyclic && flow.cfg.predecessors(block).iter().any(is_side_entry);
        if arrivals.is_empty() && !(is_irreducible && self.tables.entrances[parent].new != Block::NONE) {
            return false;
        }

        let mut phis = Values::new();
        old.blocks[block]
            .phis
            .iter()
            .filter(|&&phi| self.analyses.liveness.is_live(phi))
            .for_each(|&phi| phis.push(phi));
        self.facts = match arrivals[..] {
            [only] if !is_irreducible => self.facts_along(only),
            _ => self.tables.entrances[parent].facts,
        };
        self.join(block, &arrivals, &phis, is_cyclic);
        self.state = if is_irreducible { MemoryState::NONE } else { self.merge_states(block, &arrivals, is_cyclic) };
        let has_leader = phis.iter().any(|&phi| self.leader(phi).is_some());
        self.tables.entrances[block] =
            Entrance { new: self.new.builder.current_block(), facts: self.facts, has_leader, ..entrance };
        true
    }

    pub(super) fn arguments_mut(&mut self, arrival: &Arrival) -> &mut Values {
        self.new.builder.function_mut().arguments_mut(arrival.at())
    }

    pub(super) fn argument(&self, arrival: &Arrival, index: usize) -> Value {
        self.new.function().edge(arrival.at()).args[index]
    }

    #[inline]
    fn facts_along(&mut self, arrival: Arrival) -> Facts {
        if !self.uses_facts {
            return Facts::NONE;
        }
        self.tables.conditions.after_edge(self.new.function(), arrival.from, arrival.edge as usize, arrival.facts)
    }

    /// Enters a block that only one edge leads to.
    fn continue_from(&mut self, arrival: Arrival, block: Block) {
        let phis = &self.old.blocks[block].phis;
        if !phis.is_empty() {
            let args = std::mem::take(self.arguments_mut(&arrival));
            let live = phis.iter().filter(|&&phi| self.analyses.liveness.is_live(phi));
            live.zip(&args).for_each(|(&phi, &arg)| self.record(phi, arg));
        }
        let function = self.new.builder.function_mut();
        let new =
            if function[function.terminator(arrival.from)].op == Op::Jump && !self.tables.entrances[block].has_label {
                function.blocks[arrival.from].body.pop();
                function.set_edges(arrival.from, []);
                self.facts = arrival.facts;
                arrival.from
            } else {
                let new = self.new.builder.add_block();
                self.new.builder.function_mut().redirect_edge(arrival.at(), new);
                self.facts = self.facts_along(arrival);
                new
            };
        self.new.builder.switch_to(new);
        self.state = arrival.state;
        let entrance = &mut self.tables.entrances[block];
        (entrance.new, entrance.facts) = (new, self.facts);
    }

    fn join(&mut self, block: Block, arrivals: &[Arrival], phis: &[Value], is_cyclic: bool) {
        let new = self.new.builder.add_block();
        self.new.builder.switch_to(new);
        self.tables.memory.first_in_block = self.new.function().nodes.next_key();
        let mut kept: SmallVec<[(usize, Value); 8]> = SmallVec::new();
        for (index, &phi) in phis.iter().enumerate() {
            let same = match is_cyclic {
                true => self.leader(phi).map(|leader| {
                    if arrivals.is_empty() { self.value(leader) } else { self.argument(&arrivals[0], index) }
                }),
                false => self.common_argument(block, arrivals, index).or_else(|| {
                    let agrees = |other: usize| {
                        arrivals.iter().all(|each| self.argument(each, other) == self.argument(each, index))
                    };
                    kept.iter().take(MOST_COMPARED_PHIS).find(|other| agrees(other.0)).map(|other| other.1)
                }),
            };
            let value = same.unwrap_or_else(|| {
                self.new.builder.set_position(self.old.position(phi));
                let value = self.new.builder.add_phi(new, self.old.ty(phi));
                if !is_cyclic {
                    let args: SmallVec<[Value; 4]> = arrivals.iter().map(|each| self.argument(each, index)).collect();
                    self.new.merge_known(value, &args);
                }
                kept.push((index, value));
                value
            });
            self.record(phi, value);
        }
        for arrival in arrivals {
            self.new.builder.function_mut().redirect_edge(arrival.at(), new);
            if kept.len() != phis.len() {
                let args = self.arguments_mut(arrival);
                *args = kept.iter().map(|each| args[each.0]).collect();
            }
        }
    }

    fn leader(&self, phi: Value) -> Option<Value> {
        self.tables.leaders[phi].get().filter(|&leader| leader != phi)
    }

    /// The one value that all edges give a phi. `Undef` can be that value too, if it is available everywhere.
    fn common_argument(&self, block: Block, arrivals: &[Arrival], index: usize) -> Option<Value> {
        let function = self.new.function();
        let args = || arrivals.iter().map(|arrival| self.argument(arrival, index));
        let is_defined = |arg: &Value| function[*arg].op != Op::Undef;
        let Some(first) = args().find(is_defined) else { return args().next() };
        let parent = self.tables.entrances[self.analyses.flow.dominators.parent(block)?].new;
        let is_available = is_literal(function, first)
            || (function[first].is_pinned()
                && [Block::ENTRY, parent].contains(&function.homes[first])
                && function[first].op != Op::Call);
        args().all(|arg| arg == first || (is_available && !is_defined(&arg))).then_some(first)
    }

    /// Builds a block's terminator.
    pub(super) fn leave(&mut self, block: Block, terminator: Value) {
        let (old, node) = (self.old, &self.old[terminator]);
        // The blocks that this one dominates start from what it has assumed.
        self.tables.entrances[block].facts = self.facts;
        if node.op == Op::Jump {
            let edge = &old.blocks[block].edges[0];
            let new = self.edge(edge, false);
            self.new.builder.set_position(old.position(terminator));
            self.new.builder.terminate(Op::Jump, &[], 0, [new]);
            return self.arrive(edge.to, 0);
        }
        // Pushing fills these short lists several times as fast as collecting does.
        let (mut operands, mut taken) = (Values::new(), SmallVec::<[&Edge; 2]>::new());
        old.operands(terminator).iter().for_each(|&operand| operands.push(self.value(operand)));
        let all = &old.blocks[block].edges;
        all.iter().for_each(|edge| taken.push(edge));
        let (mut op, mut aux) = (node.op, node.aux());
        if let Some(only) = self.only_edge(block, terminator, &operands) {
            (op, aux, taken, operands) = (Op::Jump, 0, SmallVec::from_slice(&[&all[only]]), Values::new());
        } else if matches!(op, Op::Switch | Op::JumpTable) {
            match old.switches[aux as usize][..] {
                [Case { value, edge: 1 }] if op == Op::Switch && all.len() == 2 => {
                    let case = self.new.builder.wide_constant(self.new.ty(operands[0]), value);
                    (op, aux, operands[0]) = (Op::Branch, 0, self.new.icmp(IntCond::Ne, operands[0], case));
                }
                ref cases => {
                    let switches = &mut self.new.builder.function_mut().switches;
                    aux = switches.len() as u32;
                    switches.push(cases.to_vec());
                }
            }
        }
        if op == Op::Branch
            && let Some((negated, 1)) = self.new.with_imm(operands[0], Op::Xor)
        {
            operands[0] = negated;
            taken.swap(0, 1);
        }

        let mut edges = SmallVec::<[Edge; 2]>::new();
        taken.iter().for_each(|edge| edges.push(self.edge(edge, op != Op::Jump)));
        self.new.builder.set_position(old.position(terminator));
        self.new.builder.terminate(op, &operands, aux, edges);
        taken.iter().zip(0..).for_each(|(edge, index)| self.arrive(edge.to, index));
    }

    /// Notes that an edge of the current block leads to the old block `to`, unless that has been built.
    #[inline]
    fn arrive(&mut self, to: Block, edge: u32) {
        let (tables, from) = (&mut *self.tables, self.new.builder.current_block());
        if tables.entrances[to].new == Block::NONE {
            let earlier = std::mem::replace(&mut tables.entrances[to].last_arrival, tables.arrivals.len() as u32 + 1);
            tables.arrivals.push(Arrival { from, edge, state: self.state, facts: self.facts, earlier });
        }
    }

    #[inline(always)]
    fn edge(&mut self, edge: &Edge, keeps_weight: bool) -> Edge {
        let (to, mut args) = (self.tables.entrances[edge.to].new, Values::new());
        let keeps_all = to == Block::NONE || !self.tables.entrances[edge.to].has_leader;
        for (at, arg) in self.analyses.liveness.live_arguments(self.old, edge) {
            if keeps_all || self.leader(self.old.blocks[edge.to].phis[at]).is_none() {
                args.push(self.value(arg));
            }
        }
        let new = edge.rerouted(to, args);
        if keeps_weight { new } else { new.without_weight() }
    }

    /// The one edge that a terminator can take, if it has become clear.
    fn only_edge(&mut self, block: Block, terminator: Value, operands: &[Value]) -> Option<usize> {
        let (old, function) = (self.old, self.new.function());
        let data = &old.blocks[block];
        let edge = match old[terminator].op {
            Op::Branch if function[operands[0]].op == Op::Undef => 0,
            Op::Branch => match self.point().decide(operands[0]) {
                Some(holds) => usize::from(!holds),
                None => {
                    let impossible = data.edges.iter().position(|edge| is_impossible(old, edge))?;
                    self.context.may_rewrite().then(|| self.assume(operands[0], impossible == 1))?;
                    self.tables.entrances[block].facts = self.facts;
                    return Some(1 - impossible);
                }
            },
            Op::Switch if data.edges.len() == 1 => 0,
            Op::Switch | Op::JumpTable => {
                let known = function.wide_constant(operands[0]);
                let known = known.or_else(|| self.point().constant(operands[0]).map(u128::from))?;
                case_edge(&old.switches[old[terminator].aux() as usize], known)
            }
            Op::IndirectJump => {
                let address =
                    Some(&function[operands[0]]).filter(|node| node.op == Op::GlobalAddr && node.bits() == 0)?;
                let label = old.labels.iter().find(|label| label.0 == address.symbol())?;
                data.edges.iter().position(|edge| edge.to == label.1)?
            }
            Op::Invoke => {
                let call = data.body[data.body.len() - 2];
                if self.tables.memory.last_dropped == call {
                    return Some(0);
                }
                let effects = (old[call].op == Op::Call).then(|| self.context.effects(old, call))?;
                // A call that has been removed cannot keep its unwind edge, whatever the limit on rewrites says.
                return (effects.contains(Effects::NO_UNWIND)
                    && (effects.contains(REMOVABLE) || self.context.may_rewrite()))
                .then_some(0);
            }
            _ => return None,
        };
        self.context.may_rewrite().then_some(edge)
    }

    /// Gives each label its new block. One that nothing reaches gets an empty block.
    pub(super) fn place_labels(&mut self) {
        for &(symbol, block) in &self.old.labels {
            let new = self.tables.entrances[block].new.get().unwrap_or_else(|| self.new.builder.add_block());
            self.new.builder.function_mut().labels.push((symbol, new));
        }
    }
}
