//! Grows the trees of some seeds into one kernel.

use super::Shared;
use super::run::{Moves, Run};
use super::seeds::{Seed, distance};
use crate::edit::is_literal;
use crate::vector::pack::{Packer, pack};
use crate::vector::{Kernel, Kind, Variation, lane_type};
use chordal_ir::{Block, Function, Op, Value, Values};
use hashbrown::HashMap;
use smallvec::SmallVec;

/// How many times operands may be looked at.
const BUDGET: u32 = 400;
/// How many nodes of an expression are searched for where it is available.
const SEARCHED: usize = 12;

/// A leaf of a forest's kernel.
pub(super) enum Source {
    /// Adjacent loads by ascending address, and their place in the run.
    Loads(Values, usize),
    /// Phis of the loop's header. The leaf's input is what they get on the way back.
    Phis(Values),
    /// These lanes of the leaf's input.
    Permuted(SmallVec<[u8; 16]>),
}

/// Scalars, and the value of the kernel that has them in its lanes.
pub(super) struct Pack {
    pub scalars: Values,
    pub value: Value,
}

pub(super) struct Tree<'s> {
    pub seed: &'s Seed,
    /// The value that is stored, the sum of the packs of terms, or the leaf of the phis.
    pub root: Value,
    /// Where a store goes in the run.
    pub place: usize,
}

pub(super) struct Forest<'f, 's, 'a> {
    pub shared: &'f Shared<'a>,
    pub function: &'f Function,
    pub run: &'f Run<'f>,
    pub lanes: u32,
    pub kernel: Kernel<'a, Source>,
    /// Each comes after those of its operands.
    pub packs: Vec<Pack>,
    pub trees: Vec<Tree<'s>>,
    /// The pack of each set of scalars, which is sorted.
    known: HashMap<Values, usize>,
    moves: Moves<'f>,
    /// The leaves of phis that have no input yet.
    waiting: Values,
    opened: u32,
}

fn sorted(lanes: &[Value]) -> Values {
    let mut sorted = Values::from_slice(lanes);
    sorted.sort_unstable();
    sorted
}

impl<'f, 's, 'a> Forest<'f, 's, 'a> {
    pub fn new(shared: &'f Shared<'a>, function: &'f Function, run: &'f Run<'f>, lanes: u32) -> Self {
        let (kernel, moves) = (Kernel::new(shared.context, function), run.moves(function));
        let (packs, trees, known, waiting) = Default::default();
        Forest { shared, function, run, lanes, kernel, packs, trees, known, moves, waiting, opened: 0 }
    }

    pub fn grow(&mut self, seed: &'s Seed) {
        let tree = self.tree(seed);
        while let Some(leaf) = self.waiting.pop() {
            let Some(Source::Phis(phis)) = self.kernel.own(leaf) else { unreachable!("only phis wait") };
            let next = self.next_values(phis);
            let input = pack(self, &next).expect("any lanes can be gathered");
            self.kernel.leaf_mut(leaf).inputs.push(input);
        }
        self.trees.extend(tree);
    }

    fn tree(&mut self, seed: &'s Seed) -> Option<Tree<'s>> {
        let function = self.function;
        let (root, place) = match seed {
            Seed::Stores(stores) => {
                let place = self.join(stores)?;
                (pack(self, &stores.iter().map(|&store| function[store].b()).collect::<Values>())?, place)
            }
            Seed::Phis(phis) => (self.find(phis)?, 0),
            Seed::Sum { root, flags, packs, .. } => {
                let packed: Values = packs.iter().map(|terms| pack(self, terms)).collect::<Option<_>>()?;
                let node = function[*root].with_flags(*flags);
                (packed.into_iter().reduce(|a, b| self.kernel.operation(node, &[a, b]))?, 0)
            }
        };
        Some(Tree { seed, root, place })
    }

    /// What the way back gives these phis of the header.
    pub fn next_values(&self, phis: &[Value]) -> Values {
        let around = self.run.around.expect("phis are packed only in loops");
        let (all, arguments) = (&self.function.blocks[around.header].phis, &self.function.edge(around.latch).args);
        phis.iter()
            .map(|phi| arguments[all.iter().position(|other| other == phi).expect("it is the header's")])
            .collect()
    }

    fn join(&mut self, accesses: &[Value]) -> Option<usize> {
        let places = accesses.iter().map(|&access| self.run.place(self.function, access));
        self.moves.join(&places.collect::<Option<SmallVec<[usize; 16]>>>()?)
    }

    /// Whether a scalar is there before the loop, or outside a loop before the block.
    pub fn is_before(&self, value: Value) -> bool {
        let (function, start) = (self.function, self.run.around.map_or(self.run.block, |around| around.header));
        let is_above = |home: Block| home != start && self.shared.analyses.flow.dominators.dominates(home, start);
        let mut pending = Values::from_slice(&[value]);
        for _ in 0..SEARCHED {
            let Some(value) = pending.pop() else { return true };
            if !function[value].is_pinned() {
                pending.extend(function.operands(value).iter().copied().filter(|&it| !is_literal(function, it)));
            } else if function[value].op != Op::Param && !is_above(function.homes[value]) {
                return false;
            }
        }
        false
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        self.run.around.is_some() && self.is_before(value)
    }

    fn add_leaf(&mut self, lanes: &[Value], source: Source, inputs: &[Value]) -> Value {
        let ty = lane_type(self.function.ty(lanes[0]), self.function.word).expect("it is a lane");
        self.kernel.rules.builder.set_position(self.function.position(lanes[0]));
        self.kernel.add_leaf(ty, Variation::Varying, Kind::Own(source), inputs)
    }

    /// The lanes of a pack in another order.
    fn permuted(&mut self, at: usize, lanes: &[Value]) -> Value {
        let Pack { scalars, value } = &self.packs[at];
        if scalars[..] == *lanes {
            return *value;
        }
        let order =
            lanes.iter().map(|lane| scalars.iter().position(|other| other == lane).expect("it has them all") as u8);
        self.add_leaf(lanes, Source::Permuted(order.collect()), &[*value])
    }

    fn loads(&mut self, lanes: &[Value]) -> Option<Value> {
        let distances = lanes.iter().map(|&lane| Some((distance(self.function, lanes[0], lane)?, lane)));
        let mut ascending: SmallVec<[(i64, Value); 16]> = distances.collect::<Option<_>>()?;
        ascending.sort_unstable();
        ascending.windows(2).all(|pair| pair[0].0 + 1 == pair[1].0).then_some(())?;
        let loads: Values = ascending.into_iter().map(|it| it.1).collect();
        let place = self.join(&loads)?;
        let leaf = self.add_leaf(&loads, Source::Loads(loads.clone(), place), &[]);
        self.note(&loads, leaf);
        Some(self.permuted(self.packs.len() - 1, lanes))
    }

    fn phis(&mut self, lanes: &[Value]) -> Option<Value> {
        let (function, around) = (self.function, self.run.around?);
        let is_free = |&phi: &Value| {
            let is_packed = self.packs.iter().any(|pack| pack.scalars.contains(&phi));
            let is_own = function[phi].op == Op::Phi && function.homes[phi] == around.header;
            is_own && around.recurrence(phi).is_none() && !self.shared.is_taken(phi) && !is_packed
        };
        (lanes.iter().all(is_free) && sorted(lanes).windows(2).all(|pair| pair[0] != pair[1])).then_some(())?;
        let leaf = self.add_leaf(lanes, Source::Phis(lanes.into()), &[]);
        self.note(lanes, leaf);
        self.waiting.push(leaf);
        Some(leaf)
    }
}

impl<'a> Packer<'a> for Forest<'_, '_, 'a> {
    type Leaf = Source;

    fn source(&self) -> &Function {
        self.function
    }

    fn kernel(&mut self) -> &mut Kernel<'a, Source> {
        &mut self.kernel
    }

    fn find(&mut self, lanes: &[Value]) -> Option<Value> {
        if lanes.iter().all(|&lane| lane == lanes[0]) || lanes.iter().all(|&lane| self.is_invariant(lane)) {
            return self.gather(lanes);
        }
        match (self.known.get(&sorted(lanes)), self.function[lanes[0]].op) {
            (Some(&at), _) => Some(self.permuted(at, lanes)),
            (None, Op::Load) => self.loads(lanes),
            (None, Op::Phi) => self.phis(lanes),
            _ => None,
        }
    }

    fn may_open(&mut self, _: &[Value]) -> bool {
        self.opened += 1;
        self.opened < BUDGET
    }

    fn gather(&mut self, lanes: &[Value]) -> Option<Value> {
        let scalar = |&lane: &Value| {
            let is_hoisted = self.is_invariant(lane);
            self.kernel.scalar(self.function, lane, is_hoisted)
        };
        let scalars: Values = lanes.iter().map(scalar).collect();
        Some(self.kernel.lanes(&scalars))
    }

    fn note(&mut self, lanes: &[Value], value: Value) {
        self.kernel.rules.add_uses(value, self.shared.uses[lanes[0]]);
        self.known.insert(sorted(lanes), self.packs.len());
        self.packs.push(Pack { scalars: lanes.into(), value });
    }

    fn distance(&self, a: Value, b: Value) -> Option<i64> {
        distance(self.function, a, b)
    }
}
