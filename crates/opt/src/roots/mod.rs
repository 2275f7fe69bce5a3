//! The passes `roots` and `stack-maps`, which keep references in registers between safepoints.
//!
//! Both put the roots into SSA form, and write and read them only where that is cheapest. So a loop whose calls are rare,
//! or have been inlined away, pays nothing:
//!
//! ```text
//! loop:                                 loop(%list: ptr):
//!     %list: ptr = root_get 0               ..
//!     ..                                    branch %is_full, slow, loop(%next)
//!     root_set 0, %next            =>   slow:
//!     branch %is_full, slow, loop           root_set 0, %next
//! slow:                                     call @collect() cold
//!     call @collect() cold                  %moved: ptr = root_get 0
//!     jump loop                             jump loop(%moved)
//! ```
//!
//! Derived roots go first, in a round of their own. To write one is to note its distance from its base, and to read it
//! is to add that to the base again, so they need no place in the frame.
//!
//! `stack-maps` is the last that sees roots. It makes loads and stores of slots of what is left, and lists at each
//! safepoint the slots that are live there. Nothing after it moves an access past a call.

mod frame;
mod plan;
mod range;

use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use chordal_base::{Groups, Handle, Table};
use chordal_ir::gc::Root;
use chordal_ir::{Attributes, Block, Build, Builder, CallSite, Effects, Function, Op, Rebuild, Sweep};
use chordal_ir::{Value, Values, Variable, Variables};
use frame::Frame;
use plan::Plan;
use range::Range;

const SECOND_RETURN: Effects = Effects::RETURNS_TWICE.union(Effects::MAY_RETURN_TWICE);

pub(crate) fn promote(analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
    if function.roots.is_empty() || function.has_call_that(SECOND_RETURN) || !context.may_rewrite() {
        return Change::Nothing;
    }
    run(analyses, context, function, Need::FREQUENCIES, Round::Roots)
}

pub(crate) fn make_stack_maps(
    analyses: &mut Analyses,
    context: &Context,
    function: &mut Function,
    optimize: bool,
) -> Change {
    let has_values = |site: &CallSite| site.signature.deopt_count() > 0;
    if !function.attributes.contains(Attributes::GC)
        || (function.roots.is_empty() && !function.calls.iter().any(has_values))
    {
        return Change::Nothing;
    }
    let optimize = optimize && !context.settings.is_disabled("roots") && context.may_rewrite();
    run(analyses, context, function, if optimize { Need::FREQUENCIES } else { Need::CFG }, Round::Frame)
}

#[derive(Clone, Copy, PartialEq)]
enum Round {
    Derived,
    Roots,
    Frame,
}

fn run(analyses: &mut Analyses, context: &Context, function: &mut Function, need: Need, last: Round) -> Change {
    if function.roots.values().iter().any(|root| root.base != Root::NONE) {
        rewrite(analyses, context, function, need, Round::Derived);
    }
    rewrite(analyses, context, function, need, last);
    Change::Graph
}

fn rewrite(analyses: &mut Analyses, context: &Context, function: &mut Function, need: Need, round: Round) {
    function.isolate_invoke_edges();
    analyses.forget();
    analyses.require(context, function, need);
    let (old, flow) = (&*function, &analyses.flow);
    let (mut sweep, mut map) = (Sweep::default(), Table::default());
    sweep.compute(old, &flow.cfg);
    let mut range = Range::new(old, &flow.cfg, sweep.liveness());
    let returns_twice = old.has_call_that(SECOND_RETURN);
    let plan = if returns_twice && round != Round::Derived {
        Plan::always_in_memory(old, &range)
    } else {
        let roots = old.roots.keys().filter(|&root| round != Round::Derived || old.roots[root].base != Root::NONE);
        Plan::new(old, roots, &mut range, (need.contains(Need::FREQUENCIES) && !returns_twice).then_some(flow))
    };

    let header = Function { roots: Table::default(), calls: Vec::new(), ..old.without_graph() };
    let mut out = Rebuild::new(old, &sweep, &mut map, Builder::new(header));
    out.copy_phis();
    let mut rewriter = Rewriter::new(&mut out, plan, round);
    for &block in flow.cfg.reverse_postorder() {
        out.enter(block);
        rewriter.start(&mut out, block);
        out.nodes(|out, value| rewriter.node(out, value));
        out.copy_edges();
    }
    *function = rewriter.variables.finish(out.finish());
}

/// Where the roots that are still needed go.
enum Memory {
    /// The base of each derived root, and the variable of its distance from that. The other roots stay as they are.
    Distances(Table<Root, (Root, Variable)>),
    /// The new name of each.
    Roots(Table<Root, Root>),
    Frame(Frame),
}

struct Rewriter {
    plan: Plan,
    stores_before: Groups<Value, Root>,
    loads_after: Groups<Value, Root>,
    loads_on_entry: Groups<Block, Root>,
    live: Groups<Value, Root>,
    /// One for each root, with its number.
    variables: Variables,
    memory: Memory,
}

fn group<K: Handle>(bound: usize, pairs: &[(K, Root)]) -> Groups<K, Root> {
    let mut groups = Groups::default();
    groups.collect(bound, pairs.iter().copied());
    groups
}

impl Rewriter {
    fn new(out: &mut Rebuild, mut plan: Plan, round: Round) -> Rewriter {
        let (old, extents) = (out.old, std::mem::take(&mut plan.extents));
        let mut variables = Variables::default();
        old.roots.values().iter().for_each(|root| _ = variables.declare(root.ty));
        let memory = match round {
            Round::Derived => {
                let mut distances = Table::default();
                for root in old.roots.values() {
                    out.builder.add_root(root.ty, Root::NONE);
                    distances.push((root.base, variables.declare(old.word)));
                }
                Memory::Distances(distances)
            }
            Round::Roots => {
                let mut names = Table::from(vec![Root::NONE; old.roots.len()]);
                for (_, root) in extents {
                    names[root] = out.builder.add_root(old.roots[root].ty, Root::NONE);
                }
                Memory::Roots(names)
            }
            Round::Frame => Memory::Frame(Frame::new(&mut out.builder, old.roots.len(), extents)),
        };
        Rewriter {
            stores_before: group(old.nodes.len(), &plan.stores_before),
            loads_after: group(old.nodes.len(), &plan.loads_after),
            loads_on_entry: group(old.blocks.len(), &plan.loads_on_entry),
            live: group(old.nodes.len(), &plan.live),
            plan,
            variables,
            memory,
        }
    }

    fn start(&mut self, out: &mut Rebuild, block: Block) {
        let builder = &mut out.builder;
        for &(root, is_stored) in self.plan.zeroed.iter().filter(|_| block == Block::ENTRY) {
            let zero = builder.constant(out.old.roots[root].ty, 0);
            self.variables.set(builder, Variable(root.0), zero);
            if is_stored {
                self.memory.store(builder, &mut self.variables, root, zero);
            }
        }
        for &root in &self.loads_on_entry[block] {
            self.memory.reload(builder, &mut self.variables, root);
        }
    }

    fn node(&mut self, out: &mut Rebuild, value: Value) {
        let node = out.old[value];
        let (root, variable) = (Root(node.aux()), Variable(node.aux()));
        out.builder.set_position(out.old.position(value));
        match node.op {
            Op::RootSet | Op::RootGet if matches!(&self.memory, Memory::Distances(all) if all[root].0 == Root::NONE) => {
                out.copy(value);
            }
            Op::RootSet => {
                let mut reference = out.map[node.a()];
                if out.builder.function()[reference].op == Op::Undef {
                    reference = out.builder.constant(out.old.roots[root].ty, 0);
                }
                self.variables.set(&out.builder, variable, reference);
                if self.plan.kept.contains(value) {
                    self.memory.store(&mut out.builder, &mut self.variables, root, reference);
                }
            }
            Op::RootGet => {
                if self.plan.kept.contains(value) {
                    self.memory.reload(&mut out.builder, &mut self.variables, root);
                }
                out.map[value] = self.variables.get(&mut out.builder, variable);
            }
            Op::Call => self.call(out, value),
            _ => out.copy(value),
        }
    }

    fn call(&mut self, out: &mut Rebuild, call: Value) {
        let (old, builder) = (out.old, &mut out.builder);
        for &root in &self.stores_before[call] {
            let reference = self.variables.get(builder, Variable(root.0));
            self.memory.store(builder, &mut self.variables, root, reference);
        }
        let mut site = old.call_site(call).clone();
        let operands: Values = old.operands(call).iter().map(|&operand| out.map[operand]).collect();
        if let Memory::Frame(frame) = &mut self.memory
            && old.is_safepoint(call)
        {
            site.stack_map = frame.map(builder, &self.live[call], &site.signature.params, &operands[1..]);
            site.signature = site.passed_signature();
        }
        let args = &operands[1..=site.signature.params.len()];
        let new = builder.call(site, operands[0], args);
        old.note_copy(out.map, call, new);
        for &root in &self.loads_after[call] {
            self.memory.reload(builder, &mut self.variables, root);
        }
    }
}

impl Memory {
    fn store(&self, builder: &mut Builder, variables: &mut Variables, root: Root, reference: Value) {
        match self {
            Memory::Distances(all) => {
                let ((base, variable), word) = (all[root], builder.function().word);
                let [address, base] = [reference, builder.root_get(base)].map(|it| builder.cast_address(word, it));
                let distance = builder.binary(Op::Sub, address, base);
                variables.set(builder, variable, distance);
            }
            Memory::Roots(names) => builder.root_set(names[root], reference),
            Memory::Frame(frame) => frame.store(builder, root, reference),
        }
    }

    /// Gives a root's variable what a safepoint has left.
    fn reload(&self, builder: &mut Builder, variables: &mut Variables, root: Root) {
        let ty = variables.ty(Variable(root.0));
        let reference = match self {
            Memory::Distances(all) => {
                // As integers, since the base may be zero or have a tag, and so be in no object.
                let (base, distance) = (builder.root_get(all[root].0), variables.get(builder, all[root].1));
                let base = builder.cast_address(builder.ty(distance), base);
                let sum = builder.binary(Op::Add, base, distance);
                builder.cast_address(ty, sum)
            }
            Memory::Roots(names) => builder.root_get(names[root]),
            Memory::Frame(frame) => frame.load(builder, root, ty),
        };
        variables.set(builder, Variable(root.0), reference);
    }
}
