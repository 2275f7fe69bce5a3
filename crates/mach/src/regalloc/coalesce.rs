//! Joins nodes that would like one place, heaviest affinity first, unless their intervals overlap.
//!
//! There is no interference graph. Nodes are first joined regardless, and one sweep finds the overlaps inside each of
//! those families, which are few. Only they can stand in the way when the nodes are then joined for good.
//!
//! ```text
//! affinities:  a-p 10,  b-p 1,  c-p 1         sets:  {a, c, p}  {b}
//! overlaps:    a with b                       the copy of b to p stays
//! ```

use super::survey::Point;

/// A family with more intervals than this at one point is left unjoined, which keeps the sweep linear.
const MOST_OVERLAP: usize = 48;
/// The search for what stands between two sets may read each overlap this often, up to a total that only generated code
/// reaches. After that, it is made only for a set with few overlaps.
const READS_PER_OVERLAP: usize = 32;
const MOST_READS: usize = 1 << 20;
const FEW_OVERLAPS: u32 = 4;
const NONE: u32 = u32::MAX;

/// A union-find forest.
#[derive(Default)]
pub(super) struct Partition {
    parents: Vec<u32>,
}

impl Partition {
    pub fn reset(&mut self, nodes: usize) {
        self.parents.clear();
        self.parents.extend(0..nodes as u32);
    }

    /// The least node of the set.
    #[inline]
    pub fn find(&mut self, mut node: u32) -> u32 {
        loop {
            let parent = self.parents[node as usize];
            let above = self.parents[parent as usize];
            if above == parent {
                return parent;
            }
            self.parents[node as usize] = above;
            node = above;
        }
    }

    /// Gives the least node of each node's set.
    pub fn flatten(&mut self) -> &[u32] {
        for node in 0..self.parents.len() {
            self.parents[node] = self.parents[self.parents[node] as usize];
        }
        &self.parents
    }

    #[inline]
    pub fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b) as usize] = a.min(b);
    }
}

#[derive(Clone, Copy)]
pub(super) struct Affinity {
    pub nodes: [u32; 2],
    /// The frequency of the copy that is needed if they are apart.
    pub weight: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Interval {
    pub node: u32,
    pub start: Point,
    pub end: Point,
    /// What parting the node from another here costs. An affinity that outweighs it joins them all the same.
    pub weight: f32,
}

/// An element of a linked list: of the intervals that are open in a family, or of the nodes that a set overlaps.
#[derive(Clone, Copy)]
struct Link {
    interval: Interval,
    next: u32,
}

#[derive(Clone, Copy)]
struct Node {
    /// For a family's least node: its open intervals.
    open: u32,
    has_affinity: bool,
    has_overlap: bool,
    overflowed: bool,
    /// For a set's least node: the first and the last of its overlaps, and their number.
    overlaps: [u32; 3],
}

#[derive(Default)]
pub(super) struct Coalescer {
    /// On entry, the nodes that are one from the start. Afterwards, the result.
    pub sets: Partition,
    pub affinities: Vec<Affinity>,
    families: Partition,
    nodes: Vec<Node>,
    links: Vec<Link>,
    /// Each with the least start among it and those after it.
    intervals: Vec<(Interval, Point)>,
}

impl Coalescer {
    pub fn reset(&mut self, nodes: usize) {
        self.sets.reset(nodes);
        self.affinities.clear();
    }

    /// `intervals` should be nearly sorted by their starts.
    pub fn run(&mut self, intervals: impl Iterator<Item = Interval>) {
        if self.affinities.is_empty() {
            return;
        }
        self.sets.flatten();
        self.families.parents.clone_from(&self.sets.parents);
        self.affinities.iter().for_each(|affinity| self.families.join(affinity.nodes[0], affinity.nodes[1]));
        let blank =
            Node { open: NONE, has_affinity: false, has_overlap: false, overflowed: false, overlaps: [NONE, NONE, 0] };
        self.nodes.clear();
        self.nodes.resize(self.sets.parents.len(), blank);
        let families = self.families.flatten();
        for affinity in &self.affinities {
            self.nodes[families[affinity.nodes[0] as usize] as usize].has_affinity = true;
        }
        self.intervals.clear();
        self.intervals.reserve(self.nodes.len());
        let related = intervals.filter(|interval| self.nodes[families[interval.node as usize] as usize].has_affinity);
        self.intervals.extend(related.map(|interval| (interval, 0)));
        let mut least = Point::MAX;
        for (interval, floor) in self.intervals.iter_mut().rev() {
            least = least.min(interval.start);
            *floor = least;
        }
        self.links.clear();
        self.links.reserve(self.intervals.len());
        for at in 0..self.intervals.len() {
            self.sweep(self.intervals[at]);
        }
        let mut affinities = std::mem::take(&mut self.affinities);
        affinities.retain(|&Affinity { nodes: [a, b], .. }| {
            let family = self.nodes[self.families.parents[a as usize] as usize];
            if !family.has_overlap {
                self.sets.join(a, b);
            }
            family.has_overlap && !family.overflowed
        });
        affinities.sort_unstable_by_key(|affinity| (!affinity.weight.to_bits(), affinity.nodes));
        let mut reads_left = (self.links.len() * READS_PER_OVERLAP).min(MOST_READS);
        for &affinity in &affinities {
            self.try_join(affinity, &mut reads_left);
        }
        self.affinities = affinities;
    }

    fn sweep(&mut self, (interval, floor): (Interval, Point)) {
        let family = self.families.parents[interval.node as usize] as usize;
        if self.nodes[family].overflowed {
            return;
        }
        let (mut previous, mut at, mut overlapping, mut unused) = (NONE, self.nodes[family].open, 0, NONE);
        while at != NONE {
            let Link { interval: other, next } = self.links[at as usize];
            if other.end <= floor {
                *(if previous == NONE {
                    &mut self.nodes[family].open
                } else {
                    &mut self.links[previous as usize].next
                }) = next;
                unused = at;
            } else {
                previous = at;
                if other.start < interval.end && interval.start < other.end {
                    overlapping += 1;
                    self.nodes[family].has_overlap = true;
                    self.note_overlap(interval.node, other);
                    self.note_overlap(other.node, interval);
                }
            }
            at = next;
        }
        let link = Link { interval, next: self.nodes[family].open };
        if unused == NONE {
            unused = self.links.len() as u32;
            self.links.push(link);
        }
        self.links[unused as usize] = link;
        self.nodes[family].open = unused;
        self.nodes[family].overflowed = overlapping > MOST_OVERLAP;
    }

    fn note_overlap(&mut self, node: u32, other: Interval) {
        let (set, at) = (self.sets.find(node), self.links.len() as u32);
        let [first, last, count] = self.nodes[set as usize].overlaps;
        if first != NONE {
            // Two long-lived nodes meet in block after block.
            let latest = &mut self.links[first as usize].interval;
            if self.sets.find(latest.node) == self.sets.find(other.node) {
                latest.weight += other.weight;
                return;
            }
        }
        self.links.push(Link { interval: other, next: first });
        self.nodes[set as usize].overlaps = [at, if first == NONE { at } else { last }, count + 1];
    }

    fn try_join(&mut self, affinity: Affinity, reads_left: &mut usize) {
        let [a, b] = affinity.nodes.map(|node| self.sets.find(node));
        if a == b {
            return;
        }
        let (small, large) =
            if self.nodes[a as usize].overlaps[2] <= self.nodes[b as usize].overlaps[2] { (a, b) } else { (b, a) };
        let (few, many) = (self.nodes[small as usize].overlaps, self.nodes[large as usize].overlaps);
        if *reads_left == 0 && few[2] > FEW_OVERLAPS {
            return;
        }
        let (mut at, mut cost) = (few[0], 0.0);
        while at != NONE {
            *reads_left = reads_left.saturating_sub(1);
            let Link { interval, next } = &mut self.links[at as usize];
            interval.node = self.sets.find(interval.node);
            if interval.node == large {
                cost += interval.weight;
                if cost >= affinity.weight {
                    return;
                }
            }
            at = *next;
        }
        self.sets.join(a, b);
        self.nodes[a.min(b) as usize].overlaps = if few[0] == NONE {
            many
        } else {
            self.links[few[1] as usize].next = many[0];
            [few[0], many[1], few[2] + many[2]]
        };
    }
}
