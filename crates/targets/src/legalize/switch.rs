//! Switches, as a tree of comparisons that is balanced by weight, with jump tables and bit tests at its leaves.
//!
//! Cases are ordered by *key*: the selector's bits, with the sign bit flipped if the signed order packs them closer.
//! Each subtree knows the range of keys that reach it, and leaves out the tests which that makes needless.

use super::emit::Emitter;
use super::promote::extension_for;
use chordal_ir::{Attributes, Block, Build, Case, Edge, Function, IntCond, Op, Type, Value};
use std::ops::Range;

/// A table may have this many entries for each case in it.
const ENTRIES_PER_CASE: i64 = 10;
/// So few clusters are tested one after the other, likeliest first.
const LONGEST_CHAIN: usize = 3;
/// For one, two and three destinations, the number of comparisons that bit tests must replace to pay.
const BIT_TEST_THRESHOLDS: [usize; 3] = [3, 5, 6];

/// Consecutive keys that take the same edge.
#[derive(Clone, Copy)]
struct Run {
    low: u128,
    high: u128,
    edge: u32,
    weight: f32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Compare,
    Table,
    BitTests,
}

/// Runs that one piece of code tells apart.
#[derive(Clone)]
struct Cluster {
    method: Method,
    runs: Range<usize>,
    low: u128,
    high: u128,
    weight: f32,
}

/// The clusters that are left to tell apart in `block`, for keys from `low` to `high`.
struct Subtree {
    block: Block,
    clusters: Range<usize>,
    low: u128,
    high: u128,
    /// The part of the default edge's weight that comes this way.
    default_weight: f32,
}

struct Lowering<'e, 'a> {
    emitter: &'e mut Emitter<'a>,
    selector: Value,
    /// Turns a key into the selector's bits, when subtracted.
    bias: u128,
    edges: &'e [Edge],
    runs: Vec<Run>,
    has_default: bool,
    has_weights: bool,
}

impl Emitter<'_> {
    /// Ends the current block. Edge 0 is the default, which is never taken unless `has_default`.
    pub fn switch(&mut self, selector: Value, cases: &[Case], edges: &[Edge], has_default: bool) {
        let bits = self.width(selector);
        let (sign, most) = (1 << (bits - 1), u128::MAX >> (128 - bits));
        let cases: Vec<Case> = cases.iter().copied().filter(|case| case.edge != 0).collect();
        let (positive, negative) = cases.split_at(cases.partition_point(|case| case.value < sign));
        let signed = match (positive, negative) {
            ([first, ..], [.., last]) => {
                negative[0].value - positive[positive.len() - 1].value > most - (last.value - first.value)
            }
            _ => false,
        };
        let bias = if signed { sign } else { 0 };
        let ordered = if signed { negative.iter().chain(positive) } else { positive.iter().chain(negative) };

        let has_weights = edges.iter().any(|edge| edge.weight != 0);
        let mut sharing = vec![0.0f32; edges.len()];
        cases.iter().for_each(|case| sharing[case.edge as usize] += 1.0);
        let weight_of =
            |edge: usize| if has_weights { edges[edge].weight as f32 / sharing[edge].max(1.0) } else { 1.0 };
        let mut runs: Vec<Run> = Vec::new();
        for &Case { value, edge } in ordered {
            let (key, weight) = (value ^ bias, weight_of(edge as usize));
            match runs.last_mut() {
                Some(run) if run.edge == edge && (run.high + 1 == key || !has_default) => {
                    (run.high, run.weight) = (key, run.weight + weight);
                }
                _ => runs.push(Run { low: key, high: key, edge, weight }),
            }
        }

        let ty = Type::int(bits.next_power_of_two().max(32));
        let selector = self.resize_with(ty, selector, extension_for(signed));
        let default_weight = if has_default { weight_of(0) } else { 0.0 };
        let block = self.builder.current_block();
        let mut lowering = Lowering { emitter: self, selector, bias, edges, runs, has_default, has_weights };
        let mut clusters = lowering.clusters();
        let mut work = vec![Subtree { block, clusters: 0..clusters.len(), low: 0, high: most, default_weight }];
        while let Some(subtree) = work.pop() {
            lowering.emitter.builder.switch_to(subtree.block);
            if subtree.clusters.len() <= LONGEST_CHAIN {
                lowering.chain(&mut clusters[subtree.clusters.clone()], &subtree);
            } else {
                work.extend(lowering.fork(&clusters, &subtree).into_iter().rev());
            }
        }
    }
}

/// Whether the switch that ends `block` can take its default edge.
pub(super) fn has_default(function: &Function, block: Block) -> bool {
    function[function.blocks[function.blocks[block].edges[0].to].body[0]].op != Op::Unreachable
}

fn total_weight(clusters: &[Cluster]) -> f32 {
    clusters.iter().map(|cluster| cluster.weight).sum()
}

impl Lowering<'_, '_> {
    /// From the left, the longest stretch that is dense enough for a table, or else that suits bit tests, or one run.
    fn clusters(&self) -> Vec<Cluster> {
        // The stretch from `i` to `j` is dense if `ends[j] >= starts[i]`. Capping the gaps keeps the sums small.
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        let (mut slack, mut previous) = (0i64, 0);
        for run in &self.runs {
            slack -= (run.low - previous).min(u32::MAX.into()) as i64;
            starts.push(slack);
            let length = (run.high - run.low).min(u32::MAX.into()) as i64;
            // A long run is no reason for a table: one comparison tells it too.
            slack += ENTRIES_PER_CASE * (length + 1).min(ENTRIES_PER_CASE) - length;
            ends.push(slack - 1);
            previous = run.high;
        }
        (1..ends.len()).rev().for_each(|at| ends[at - 1] = ends[at - 1].max(ends[at]));

        let allows_tables = !self.emitter.builder.function().attributes.contains(Attributes::NO_JUMP_TABLES);
        let mut clusters = Vec::new();
        let mut first = 0;
        while first < self.runs.len() {
            let dense = ends[first..].partition_point(|&end| end >= starts[first]);
            let dense = if allows_tables { dense } else { 0 };
            let tested = self.bit_test_length(&self.runs[first..]);
            let (method, length) = match () {
                _ if dense >= (self.emitter.rules.facts.jump_table_cases as usize).max(tested + 1) => {
                    (Method::Table, dense)
                }
                _ if tested > 0 => (Method::BitTests, tested),
                _ => (Method::Compare, 1),
            };
            let runs = &self.runs[first..first + length];
            let (low, high, weight) = (runs[0].low, runs[length - 1].high, runs.iter().map(|run| run.weight).sum());
            clusters.push(Cluster { method, runs: first..first + length, low, high, weight });
            first += length;
        }
        clusters
    }

    /// How many of the first runs are worth bit tests.
    fn bit_test_length(&self, runs: &[Run]) -> usize {
        let within_word = |run: &&Run| run.high - runs[0].low < self.emitter.word.int_bits().into();
        let (mut destinations, mut comparisons, mut best) = (Vec::new(), 0, 0);
        for (index, run) in runs.iter().take_while(within_word).enumerate() {
            if !destinations.contains(&run.edge) {
                destinations.push(run.edge);
            }
            comparisons += if run.low == run.high { 1 } else { 2 };
            match BIT_TEST_THRESHOLDS.get(destinations.len() - 1) {
                Some(&threshold) if comparisons >= threshold => best = index + 1,
                Some(_) => {}
                None => break,
            }
        }
        best
    }

    /// Parts the clusters into two of about the same weight.
    fn fork(&mut self, all: &[Cluster], tree: &Subtree) -> [Subtree; 2] {
        let clusters = &all[tree.clusters.clone()];
        // Growing the lighter side, or the shorter of two equal ones, also balances clusters that have no weight.
        let (mut left, mut right) = ((1, clusters[0].weight), (1, clusters[clusters.len() - 1].weight));
        while left.0 + right.0 < clusters.len() {
            if (left.1, left.0) <= (right.1, right.0) {
                left = (left.0 + 1, left.1 + clusters[left.0].weight);
            } else {
                right = (right.0 + 1, right.1 + clusters[clusters.len() - 1 - right.0].weight);
            }
        }
        let (pivot, middle) = (clusters[left.0].low, tree.clusters.start + left.0);
        let default_weight = tree.default_weight / 2.0;
        let [below, above] = [(); 2].map(|()| self.emitter.builder.add_block());
        let is_below = self.compare(IntCond::Slt, pivot);
        let edges =
            [(Edge::new(below, &[]), left.1 + default_weight), (Edge::new(above, &[]), right.1 + default_weight)];
        self.branch(is_below, edges, true);
        [
            Subtree { block: below, clusters: tree.clusters.start..middle, high: pivot - 1, default_weight, ..*tree },
            Subtree { block: above, clusters: middle..tree.clusters.end, low: pivot, default_weight, ..*tree },
        ]
    }

    fn chain(&mut self, clusters: &mut [Cluster], tree: &Subtree) {
        clusters.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let (mut low, mut high) = (tree.low, tree.high);
        for (index, cluster) in clusters.iter().enumerate() {
            let rest = &clusters[index + 1..];
            if (cluster.low <= low && high <= cluster.high) || (rest.is_empty() && !self.has_default) {
                return self.dispatch(cluster, 0.0);
            }
            let inside = self.contains(cluster, low, high);
            let builder = &mut self.emitter.builder;
            let taken = match cluster.method {
                Method::Compare => self.edges[self.runs[cluster.runs.start].edge as usize].clone(),
                _ => Edge::new(builder.add_block(), &[]),
            };
            let other = if rest.is_empty() { self.edges[0].clone() } else { Edge::new(builder.add_block(), &[]) };
            let (inside_block, next) = (taken.to, other.to);
            // A cluster with holes takes half of the flow to the default with it.
            let holes = if cluster.method == Method::Compare { 0.0 } else { tree.default_weight / 2.0 };
            let edges = [(taken, cluster.weight + holes), (other, total_weight(rest) + tree.default_weight - holes)];
            self.branch(inside, edges, self.has_weights || cluster.method != Method::Compare || !rest.is_empty());
            if cluster.method != Method::Compare {
                self.emitter.builder.switch_to(inside_block);
                self.dispatch(cluster, holes);
            }
            if rest.is_empty() {
                return;
            }
            self.emitter.builder.switch_to(next);
            if cluster.low <= low {
                low = cluster.high + 1;
            } else if high <= cluster.high {
                high = cluster.low - 1;
            }
        }
        self.jump(0);
    }

    /// Whether the key, which is from `low` to `high`, lies in the cluster's span.
    fn contains(&mut self, cluster: &Cluster, low: u128, high: u128) -> Value {
        let origin = self.origin(cluster);
        match () {
            _ if cluster.low == cluster.high => self.compare(IntCond::Eq, cluster.low),
            _ if cluster.low <= low => self.compare(IntCond::Sle, cluster.high),
            _ if high <= cluster.high && origin == cluster.low => self.compare(IntCond::Sge, cluster.low),
            _ => {
                let index = self.index(origin);
                let last = self.emitter.wide_constant(self.emitter.ty(index), cluster.high - origin);
                self.emitter.icmp(IntCond::Ule, index, last)
            }
        }
    }

    /// The key that a cluster's index counts from. Counting from zero saves a subtraction, but makes holes below the
    /// cluster, so it is done only where no other cluster lies there.
    fn origin(&self, cluster: &Cluster) -> u128 {
        let near_zero = match cluster.method {
            Method::Compare => false,
            Method::Table => cluster.low <= ENTRIES_PER_CASE as u128,
            Method::BitTests => cluster.high < self.emitter.word.int_bits().into(),
        };
        if near_zero && self.bias == 0 && cluster.runs.start == 0 { 0 } else { cluster.low }
    }

    /// Ends the block for a key that lies in the cluster's span.
    fn dispatch(&mut self, cluster: &Cluster, hole_weight: f32) {
        let origin = self.origin(cluster);
        let runs = self.runs[cluster.runs.clone()].to_vec();
        if cluster.method == Method::Compare {
            return self.jump(runs[0].edge);
        }
        let index = self.index(origin);
        let index = self.emitter.zero_extend(self.emitter.word, index);
        let mut entries = vec![if self.has_default { 0 } else { runs[0].edge }; (cluster.high - origin) as usize + 1];
        runs.iter().for_each(|run| entries[(run.low - origin) as usize..=(run.high - origin) as usize].fill(run.edge));
        let mut destinations: Vec<(u32, f32)> = runs.iter().map(|run| (run.edge, run.weight)).collect();
        destinations.extend(entries.contains(&0).then_some((0, hole_weight)));
        destinations.sort_by_key(|&(edge, _)| edge);
        destinations.dedup_by(|later, first| {
            first.1 += if later.0 == first.0 { later.1 } else { 0.0 };
            later.0 == first.0
        });
        match cluster.method {
            Method::Table => self.table(index, &entries, &destinations),
            _ => self.bit_tests(index, &entries, destinations),
        }
    }

    fn table(&mut self, index: Value, entries: &[u32], destinations: &[(u32, f32)]) {
        let number = |edge| destinations.partition_point(|&(other, _)| other < edge) as u32;
        let cases = (0..).zip(entries).map(|(value, &edge)| Case { value, edge: number(edge) }).collect();
        let total = destinations.iter().map(|&(_, weight)| weight).sum();
        let edges =
            destinations.iter().map(|&(edge, weight)| weighted(self.edges[edge as usize].clone(), weight, total));
        let switches = &mut self.emitter.builder.function_mut().switches;
        switches.push(cases);
        let table = switches.len() as u32 - 1;
        self.emitter.builder.terminate(Op::JumpTable, &[index], table, edges);
    }

    fn bit_tests(&mut self, index: Value, entries: &[u32], mut destinations: Vec<(u32, f32)>) {
        destinations.sort_by(|a, b| b.1.total_cmp(&a.1));
        for (at, &(edge, weight)) in destinations.iter().enumerate() {
            let rest = &destinations[at + 1..];
            let other = match *rest {
                [] => return self.jump(edge),
                [(last, _)] => self.edges[last as usize].clone(),
                _ => Edge::new(self.emitter.builder.add_block(), &[]),
            };
            let members = (0..).zip(entries).fold(0, |set, (bit, &entry)| set | u128::from(entry == edge) << bit);
            let members = self.emitter.wide_constant(self.emitter.word, members);
            let shifted = self.emitter.binary(Op::LShr, members, index);
            let bit = self.emitter.binary_imm(Op::And, shifted, 1);
            let is_member = self.emitter.icmp_imm(IntCond::Ne, bit, 0);
            let (next, other_weight) = (other.to, rest.iter().map(|&(_, weight)| weight).sum());
            self.branch(is_member, [(self.edges[edge as usize].clone(), weight), (other, other_weight)], true);
            if rest.len() == 1 {
                return;
            }
            self.emitter.builder.switch_to(next);
        }
    }

    fn key_constant(&mut self, key: u128) -> Value {
        self.emitter.wide_constant(self.emitter.ty(self.selector), key.wrapping_sub(self.bias))
    }

    /// Compares the selector with a key. `cond` is given in its signed form.
    fn compare(&mut self, cond: IntCond, key: u128) -> Value {
        let constant = self.key_constant(key);
        self.emitter.icmp(if self.bias == 0 { cond.unsigned() } else { cond }, self.selector, constant)
    }

    fn index(&mut self, origin: u128) -> Value {
        let origin = self.key_constant(origin);
        self.emitter.binary(Op::Sub, self.selector, origin)
    }

    fn jump(&mut self, edge: u32) {
        let edge = &self.edges[edge as usize];
        self.emitter.builder.jump(edge.to, &edge.args);
    }

    /// Without `keep_weights`, later passes guess the odds from where the edges lead.
    fn branch(&mut self, condition: Value, edges: [(Edge, f32); 2], keep_weights: bool) {
        let total = edges[0].1 + edges[1].1;
        let weigh =
            |(edge, weight)| if keep_weights { weighted(edge, weight, total) } else { Edge::without_weight(edge) };
        let [if_true, if_false] = edges.map(weigh);
        self.emitter.builder.branch(condition, if_true, if_false);
    }
}

/// The edge with `weight` out of `total`, in parts of a million.
fn weighted(edge: Edge, weight: f32, total: f32) -> Edge {
    Edge { weight: (weight / total.max(f32::MIN_POSITIVE) * 1e6) as u32 + 1, ..edge }
}
