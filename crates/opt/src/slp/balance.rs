//! Weighs a forest: what its vectors cost against the scalars that would die, and which of its trees to keep.
//!
//! A scalar that has other users stays, unless it can be taken from its lane. It can if the vector is there wherever the
//! scalar is, which holds for one that is made only of the run's loads, the loop's phis and what comes before both.

use super::forest::{Forest, Source, Tree};
use super::seeds::Seed;
use crate::address::split_offset;
use crate::vector::{Kernel, Kind, Narrower, Partial, scalar_cost};
use chordal_base::BitSet;
use chordal_ir::{Op, Value, Values};
use hashbrown::HashMap;

/// Outside loops, a smaller gain is not worth the compiler's time.
const LEAST_GAIN: i32 = 2;
/// A processor overlaps chains of vector operations up to this long with the code around them.
const SHORT_CHAIN: u32 = 6;
/// How many scalar operations it does in the time of each further link.
const SCALARS_PER_LINK: u32 = 3;
/// A load of what several recent stores have written waits until they have reached the cache.
const STALL: u32 = 6;

/// A tree, after narrowing.
pub(super) struct Candidate<'s> {
    pub tree: Tree<'s>,
    pub partials: Vec<Partial>,
    /// The values of the kernel that it had before.
    values: BitSet<Value>,
}

/// A scalar that is replaced by a lane of a value of the kernel.
pub(super) struct Extraction {
    pub scalar: Value,
    pub vector: Value,
    pub lane: u32,
}

#[derive(Default)]
pub(super) struct Balance {
    gain: i32,
    pub extractions: Vec<Extraction>,
    /// The new counts of uses.
    pub uses: HashMap<Value, u32>,
    saved: u32,
}

pub(super) struct Chosen<'s, 'a> {
    pub kernel: Kernel<'a, Source>,
    pub lanes: u32,
    pub candidates: Vec<Candidate<'s>>,
    pub balance: Balance,
}

pub(super) fn choose<'s, 'a>(mut forest: Forest<'_, 's, 'a>) -> Option<Chosen<'s, 'a>> {
    let roots: Values = forest.trees.iter().map(|tree| tree.root).collect();
    let is_early = forest.early_values(&roots);
    let mut candidates: Vec<Candidate> =
        std::mem::take(&mut forest.trees).into_iter().map(|tree| forest.candidate(tree)).collect();
    let mut narrower = Narrower::new(&mut forest.kernel, &roots);
    for Candidate { tree, partials, .. } in &mut candidates {
        match *tree.seed {
            Seed::Sum { root, flags, .. } => {
                *partials = Partial::of(&mut narrower, forest.shared.costs, forest.function[root].op, flags, tree.root);
            }
            _ => tree.root = narrower.whole(tree.root),
        }
    }
    let mut as_vector = |value: Value| match narrower.kernel.own(value) {
        // A scalar load costs no more than taking a lane.
        Some(Source::Loads(..)) => None,
        Some(Source::Phis(_)) => Some(value),
        _ => (is_early.contains(value) && narrower.is_whole(value)).then(|| narrower.whole(value)),
    };
    let vectors: Vec<Option<Value>> = forest.packs.iter().map(|pack| as_vector(pack.value)).collect();
    forest.kernel.update();

    let mut balance = forest.weigh(&candidates, &vectors);
    for at in (0..candidates.len()).rev().filter(|_| roots.len() > 1) {
        let candidate = candidates.remove(at);
        match forest.weigh(&candidates, &vectors) {
            without if without.gain >= balance.gain => balance = without,
            _ => candidates.insert(at, candidate),
        }
    }
    let least = if forest.run.around.is_some() { 1 } else { LEAST_GAIN };
    (balance.gain >= least).then_some(Chosen { kernel: forest.kernel, lanes: forest.lanes, candidates, balance })
}

impl<'s> Forest<'_, 's, '_> {
    fn new_set(&self) -> BitSet<Value> {
        let mut set = BitSet::default();
        set.reset(self.kernel.graph().nodes.len());
        set
    }

    fn candidate(&self, tree: Tree<'s>) -> Candidate<'s> {
        let mut values = self.new_set();
        self.kernel.order([tree.root]).into_iter().for_each(|value| _ = values.insert(value));
        Candidate { tree, partials: Vec::new(), values }
    }

    /// The values of the kernel whose lanes can stand in for their scalars.
    fn early_values(&self, roots: &[Value]) -> BitSet<Value> {
        let (mut available, mut anchored) = (self.new_set(), self.new_set());
        let mut order = self.kernel.order(roots.iter().copied());
        order.sort_unstable();
        for value in order {
            let leaf = self.kernel.leaf(value);
            let inputs = leaf.map_or(self.kernel.graph().operands(value), |leaf| &leaf.inputs);
            let (is_available, is_anchored) = match leaf.map(|leaf| &leaf.kind) {
                Some(Kind::Own(Source::Loads(..) | Source::Phis(_))) => (true, true),
                Some(&Kind::Scalar { value, .. }) => (self.is_before(value), false),
                _ => (inputs.iter().all(|&it| available.contains(it)), inputs.iter().any(|&it| anchored.contains(it))),
            };
            if is_available {
                available.insert(value);
                _ = is_anchored && anchored.insert(value);
            }
        }
        anchored
    }

    /// `vectors` has, for each pack, the value from which its scalars may be taken.
    fn weigh(&self, candidates: &[Candidate], vectors: &[Option<Value>]) -> Balance {
        let (function, kernel, costs) = (self.function, &self.kernel, self.shared.costs);
        let (mut balance, mut roots, mut cost) = (Balance::default(), Values::new(), 0);
        for Candidate { tree, partials, .. } in candidates {
            roots.extend(partials.iter().flat_map(|partial| partial.operands.clone()));
            roots.extend(partials.is_empty().then_some(tree.root));
            cost += partials
                .iter()
                .map(|it| costs.accumulation(kernel, it, self.lanes) + costs.total(kernel, it, self.lanes))
                .sum::<u32>();
        }
        for value in kernel.order(roots.iter().copied()) {
            if let Some(&Kind::Scalar { value, .. }) = kernel.leaf(value).map(|leaf| &leaf.kind) {
                *self.uses(&mut balance, value) += 1;
            }
        }
        for Candidate { tree, .. } in candidates {
            cost += self.release_seed(&mut balance, tree);
        }
        let is_used = |value: Value| candidates.iter().any(|candidate| candidate.values.contains(value));
        let packs = || self.packs.iter().zip(vectors).rev().filter(|(pack, _)| is_used(pack.value));
        for (pack, _) in packs().filter(|(pack, _)| matches!(kernel.own(pack.value), Some(Source::Phis(_)))) {
            self.next_values(&pack.scalars).into_iter().for_each(|next| self.release(&mut balance, next));
        }
        for (pack, vector) in packs().filter_map(|(pack, &vector)| Some((pack, vector?))) {
            for (lane, &scalar) in (0..).zip(&pack.scalars) {
                let is_known = balance.extractions.iter().any(|known| known.scalar == scalar);
                let is_phi = function[scalar].op == Op::Phi;
                if (*self.uses(&mut balance, scalar) > 0 || is_phi) && !is_known && !self.shared.is_taken(scalar) {
                    let is_free = *self.uses(&mut balance, scalar) <= self.uses_after_loop(scalar)
                        || (lane == 0 && function.ty(scalar).is_float());
                    cost += if is_free { 0 } else { 1 + u32::from(function.ty(scalar).is_int()) };
                    balance.extractions.push(Extraction { scalar, vector, lane });
                    roots.push(vector);
                    *self.uses(&mut balance, scalar) = 1;
                    self.release(&mut balance, scalar);
                }
            }
        }
        let order = kernel.order(roots);
        let own = |value: Value| match kernel.own(value) {
            Some(Source::Loads(loads, _)) => {
                costs.span(kernel.ty(value), self.lanes) + if self.are_fresh_fields(loads) { STALL } else { 0 }
            }
            Some(Source::Permuted(_)) if kernel.ty(value) != chordal_ir::Type::I1 => {
                costs.permutation(kernel.ty(value), self.lanes, self.lanes)
            }
            Some(Source::Permuted(_)) => 2,
            _ => 0,
        };
        cost += costs.kernel(kernel, &order, self.lanes, own);
        let chain = self.longest_chain(&order);
        cost = cost.max(if chain > SHORT_CHAIN { SCALARS_PER_LINK * chain } else { 0 });
        Balance { gain: balance.saved as i32 - cost as i32, ..balance }
    }

    /// Whether loads seem to read what has just been written one by one: a struct's different members, or integers in a slot.
    fn are_fresh_fields(&self, loads: &[Value]) -> bool {
        let (function, ty) = (self.function, self.function.ty(loads[0]));
        let is_in_slot = function[split_offset(function, function[loads[0]].a()).0].op == Op::SlotAddr;
        loads.iter().any(|&load| function.ty(load) != ty) || (is_in_slot && !ty.is_float())
    }

    /// Counts the scalars of a seed as gone, and gives the cost of what takes their place.
    fn release_seed(&self, balance: &mut Balance, tree: &Tree) -> u32 {
        let (function, kernel) = (self.function, &self.kernel);
        match tree.seed {
            Seed::Stores(stores) => {
                stores.iter().for_each(|&store| self.release(balance, function[store].b()));
                balance.saved += self.lanes;
                // Outside a loop, a scalar has to be spread for this store, and constants have to be loaded.
                let is_wide = self.lanes * kernel.ty(tree.root).bits(function.word) > function.word.int_bits();
                let is_spread = kernel.is_uniform(tree.root)
                    || matches!(kernel.leaf(tree.root).map(|it| &it.kind), Some(Kind::Lanes));
                let is_ready = kernel.is_hoisted(tree.root)
                    && (self.run.around.is_some() || !is_wide || kernel.graph().constant(tree.root) == Some(0));
                1 + if is_spread && !is_ready { 2 } else { 0 }
            }
            Seed::Sum { packs, .. } => {
                packs.iter().flatten().for_each(|&term| self.release(balance, term));
                balance.saved += packs.len() as u32 * self.lanes;
                0
            }
            Seed::Phis(_) => 0,
        }
    }

    fn uses<'b>(&self, balance: &'b mut Balance, scalar: Value) -> &'b mut u32 {
        balance.uses.entry(scalar).or_insert_with(|| self.shared.uses[scalar])
    }

    /// Takes a use from a scalar, and from its operands in turn if that was the last.
    fn release(&self, balance: &mut Balance, scalar: Value) {
        let (function, mut pending) = (self.function, Values::from_slice(&[scalar]));
        while let Some(value) = pending.pop() {
            let uses = self.uses(balance, value);
            let was_last = *uses == 1;
            *uses = uses.saturating_sub(1);
            if was_last && (!function[value].is_pinned() || function[value].op == Op::Load) && !self.is_invariant(value)
            {
                balance.saved += scalar_cost(function, value);
                // A pack of loads keeps their address.
                pending.extend(function.operands(value).iter().copied().filter(|_| function[value].op != Op::Load));
            }
        }
    }

    /// How many of a scalar's uses are by the edge that leaves the loop at its end.
    fn uses_after_loop(&self, scalar: Value) -> u32 {
        let Some(around) = self.run.around else { return 0 };
        let leaving = self.function.blocks[around.latch.from].edges.iter().filter(|edge| edge.to != around.header);
        leaving.flat_map(|edge| &edge.args).filter(|&&argument| argument == scalar).count() as u32
    }

    /// In cycles. Floats are left out, since their scalars take as long.
    fn longest_chain(&self, order: &[Value]) -> u32 {
        let (kernel, mut order, mut lengths) = (&self.kernel, order.to_vec(), HashMap::new());
        order.sort_unstable();
        for value in order.into_iter().filter(|&value| !kernel.is_uniform(value)) {
            let (inputs, own) = match (kernel.own(value), kernel.graph()[value].op) {
                (Some(Source::Permuted(_)), _) => (&kernel.leaf(value).expect("it is one").inputs[..], 1),
                (_, Op::Phi) => (&[][..], 0),
                (_, op) => (
                    kernel.graph().operands(value),
                    match op {
                        _ if kernel.ty(value).is_float() => 0,
                        Op::Mul => 3,
                        Op::Rotl | Op::Rotr => 2,
                        _ => 1,
                    },
                ),
            };
            let longest = inputs.iter().filter_map(|input| lengths.get(input)).copied().max();
            lengths.insert(value, own + longest.unwrap_or(0));
        }
        lengths.into_values().max().unwrap_or(0)
    }
}
