//! The values of a loop that are used after it, for the way out that steps take when they have done the last trip.

use super::body::Body;
use super::carried::Dependence;
use super::flatten::Holder;
use super::plan::Plan;
use super::step::counter_at;
use crate::duplicate::Duplicator;
use crate::edit::is_literal;
use chordal_base::Loop;
use chordal_ir::{Appender, Block, Build, Edge, Flow, Function, Op, Value, Values};
use hashbrown::HashMap;

/// The most values that are computed again for the way out.
const MOST_VALUES: usize = 64;

/// Where the steps have a value of the last trip.
#[derive(Clone, Copy)]
enum Origin {
    Counter,
    /// Among the values that they leave: the carried ones, and then those that are wanted.
    Left(usize),
    Operands,
}

pub(super) struct Results {
    /// Each comes after its operands.
    origins: Vec<(Value, Origin)>,
    /// The values of the kernel whose last lanes are needed.
    pub wanted: Values,
}

/// For each innermost loop, its values that are used outside it.
pub(super) struct UsedOutside<'a> {
    flow: &'a Flow,
    originals: usize,
    found: HashMap<Loop, Values>,
}

impl<'a> UsedOutside<'a> {
    pub fn find(duplicator: &Duplicator, function: &Function, flow: &'a Flow) -> Self {
        let mut this = UsedOutside { flow, originals: function.nodes.len(), found: HashMap::new() };
        for &block in flow.cfg.reverse_postorder() {
            let here = flow.loops.innermost(block);
            let operands = duplicator.nodes(block).iter().flat_map(|&user| function.operands(user));
            operands.for_each(|&used| this.note(duplicator, function, used, here));
            for edge in &function.blocks[block].edges {
                let both = here.filter(|_| flow.loops.innermost(edge.to) == here);
                edge.args.iter().for_each(|&used| this.note(duplicator, function, used, both));
            }
        }
        this
    }

    /// Takes in the code that has been made for a loop. That may have looked into the results of an earlier one.
    pub fn add_new(&mut self, duplicator: &Duplicator, function: &Function, first: Value, first_block: Block) {
        let operands = function.nodes.keys_from(first).flat_map(|user| function.operands(user));
        let edges = function.blocks.keys_from(first_block).flat_map(|block| &function.blocks[block].edges);
        operands.chain(edges.flat_map(|edge| &edge.args)).for_each(|&used| self.note(duplicator, function, used, None));
    }

    fn note(&mut self, duplicator: &Duplicator, function: &Function, used: Value, by: Option<Loop>) {
        if used.index() < self.originals
            && !is_literal(function, used)
            && let Some(of) = self.flow.loops.innermost(duplicator.block(used))
            && Some(of) != by
            && self.flow.loops.is_leaf(of)
        {
            self.found.entry(of).or_default().push(used);
        }
    }

    pub fn take(&mut self, of: Loop) -> Values {
        self.found.remove(&of).unwrap_or_default()
    }
}

impl Results {
    /// `None` if the loop has to do the last trip itself.
    pub fn of(function: &Function, body: &Body, plan: &Plan, used: Values) -> Option<Results> {
        body.last_exit(function).filter(|_| !plan.windows.needs_next_trip)?;
        let mut results = Results { origins: Vec::new(), wanted: Values::new() };
        let mut dependence = Dependence::default();
        used.iter().try_for_each(|&value| results.add(function, body, plan, &mut dependence, value, 0))?;
        Some(results)
    }

    fn add(
        &mut self,
        function: &Function,
        body: &Body,
        plan: &Plan,
        dependence: &mut Dependence,
        value: Value,
        depth: usize,
    ) -> Option<()> {
        if self.origins.iter().any(|known| known.0 == value) || body.evolution.is_invariant(function, value) {
            return Some(());
        }
        let (node, trip, again) = (&function[value], &plan.trip, &function.edge(body.evolution.latch).args);
        let is_next = |holder: Holder| matches!(holder, Holder::Phi(at) if again[at] == value);
        let origin = match trip.carried.iter().position(|carried| is_next(carried.holder)) {
            _ if self.origins.len() + depth > MOST_VALUES => return None,
            _ if body.evolution.recurrence(value).is_some() => Origin::Counter,
            // The repair of SSA form wants the pointer that a constant is added to.
            Some(at) if function.as_offset(value).is_none() => Origin::Left(at),
            _ if node.is_pinned() => {
                let lanes = *trip.values.get(&value).filter(|_| plan.work.period == 1)?;
                let is_running = |(at, reduction): (usize, &Option<_>)| {
                    reduction.is_some() && dependence.of(&trip.kernel, lanes) >> at & 1 != 0
                };
                (!plan.reductions.iter().enumerate().any(is_running)).then_some(())?;
                self.wanted.push(lanes);
                Origin::Left(trip.carried.len() + self.wanted.len() - 1)
            }
            _ if node.op.arity().is_none() || node.op == Op::Result => return None,
            _ => {
                let mut operands = function.operands(value).iter();
                operands.try_for_each(|&operand| self.add(function, body, plan, dependence, operand, depth + 1))?;
                Origin::Operands
            }
        };
        self.origins.push((value, origin));
        Some(())
    }

    /// Ends a block as the last trip would, after steps have done all `trips` and have `left` these values.
    pub fn leave(&self, duplicator: &mut Duplicator, out: &mut Appender, body: &Body, trips: Value, left: &[Value]) {
        let last_trip = out.binary_imm(Op::Add, trips, -1);
        let mut lasts: HashMap<Value, Value> = HashMap::new();
        for &(value, origin) in &self.origins {
            let mut node = out.function[value];
            let last = match origin {
                Origin::Counter => counter_at(out, body.evolution.recurrence(value).expect("it is one"), last_trip),
                Origin::Left(at) => out.cast(Op::IntToPtr, node.ty, left[at]),
                Origin::Operands => {
                    let operands = &mut node.words[..node.op.arity().unwrap_or(0)];
                    operands.iter_mut().for_each(|operand| *operand = lasts.get(operand).copied().unwrap_or(*operand));
                    out.node(node)
                }
            };
            lasts.insert(value, last);
        }
        let exit = out.function.edge(body.counted_exits[0].test.failed());
        let arguments: Values = exit.args.iter().map(|argument| *lasts.get(argument).unwrap_or(argument)).collect();
        out.terminate(Op::Jump, &[], [Edge::new(exit.to, &arguments)]);
        duplicator.stand_in(out.function, body.region.blocks, out.block, |value| lasts.get(&value).copied());
    }
}
