//! Finds the decision that is behind a load or a store, and puts it into words.
//!
//! The allocator decides in one place that a value loses its register, and pays for that in others. From a load, the
//! search goes back along the paths on which the value has no register. From a store, it goes forward to the first loss.

use super::Allocated;
use crate::listing::frequency;
use chordal_mach::journal::{Decision, Need};
use chordal_mach::{Block, Facts, VReg};
use hashbrown::HashSet;
use std::collections::VecDeque;

/// A decision that took a register from a value, or denied it one.
#[derive(Clone, Copy)]
pub struct Loss {
    pub block: Block,
    pub decision: Decision,
}

impl Allocated<'_> {
    /// The losses of `value` in `block`, each with the place in the function before allocation from which it holds.
    fn losses_in(&self, value: VReg, block: Block) -> impl Iterator<Item = (usize, Loss)> {
        let entry = self.before.blocks[block].insts.start as usize;
        self.decisions[value].iter().filter(move |each| each.0 == block).filter_map(move |&(_, decision)| {
            let from = match decision {
                Decision::Evicted { inst, .. } => inst as usize + 1,
                Decision::CrowdedOut | Decision::NotWorthLoading { .. } => entry,
                Decision::Homebound { .. } | Decision::StoredOnce { .. } | Decision::StoredOnEntry { .. } => {
                    return None;
                }
            };
            Some((from, Loss { block, decision }))
        })
    }

    fn homebound(&self, value: VReg) -> Option<Loss> {
        let found = self.decisions[value].iter().find(|each| matches!(each.1, Decision::Homebound { .. }));
        found.map(|&(block, decision)| Loss { block, decision })
    }

    /// Why `value` has no register before the instruction `at` of `block`, nearest decision first. A join gives up a
    /// value only because some edge lacks it, so the search goes on from there.
    pub fn losses_before(&self, value: VReg, block: Block, at: usize) -> Vec<Loss> {
        let (mut losses, mut seen) = (Vec::new(), HashSet::new());
        let mut work = VecDeque::from([(block, at)]);
        while let Some((block, end)) = work.pop_front() {
            let latest = self.losses_in(value, block).filter(|loss| loss.0 <= end).max_by_key(|loss| loss.0);
            let start = latest.map_or(self.before.blocks[block].insts.start as usize, |loss| loss.0);
            let is_loaded = |index| self.reads_register(value, block, index);
            match latest {
                _ if (start..end).any(is_loaded) => continue,
                Some((_, loss @ Loss { decision: Decision::NotWorthLoading { .. }, .. })) => {
                    losses.extend(losses.is_empty().then_some(loss));
                }
                Some((_, loss)) => return [losses, vec![loss]].concat(),
                None => {}
            }
            if self.definitions[value].0 != block {
                let unseen = self.incoming[block.index()].iter().filter(|edge| seen.insert(edge.0));
                work.extend(unseen.map(|&(from, _)| (from, self.before.blocks[from].insts.end as usize)));
            }
        }
        losses.extend(self.homebound(value));
        losses
    }

    /// Whether the instruction `index` of `block`, as it was before allocation, ends up reading `value` from a register.
    fn reads_register(&self, value: VReg, block: Block, index: usize) -> bool {
        let reads =
            self.before.operands_of(&self.before.insts[index]).iter().any(|it| it.value == value && it.is_use());
        let folds = |inst| self.original(inst) == Some(index) && self.folded(inst) == Some(value);
        reads && !self.after.insts_of(block).iter().any(folds)
    }

    /// The nearest loss of `value` from the instruction `at` of `block` on.
    pub fn loss_after(&self, value: VReg, block: Block, at: usize) -> Option<Loss> {
        let (mut seen, mut work) = (HashSet::new(), VecDeque::from([(block, at)]));
        while let Some((block, start)) = work.pop_front() {
            if let Some((_, loss)) =
                self.losses_in(value, block).filter(|loss| loss.0 >= start).min_by_key(|loss| loss.0)
            {
                return Some(loss);
            }
            let successors = self.before.edges_of(block).iter().map(|edge| edge.to);
            work.extend(successors.filter(|&to| to != self.definitions[value].0 && seen.insert(to)).map(|to| (to, 0)));
        }
        self.homebound(value)
    }

    /// What an instruction of the function before allocation is called in a sentence.
    pub fn mention(&self, index: usize) -> String {
        let inst = &self.before.insts[index];
        let row = self.describer.machine.facts(inst.opcode);
        match inst.anchor {
            _ if inst.opcode == chordal_mach::Opcode::ARRIVE => "the entry".into(),
            _ if row.facts.contains(Facts::LEAVES) => "the way out of the function".into(),
            chordal_mach::Anchor::Symbol(symbol) if row.facts.contains(Facts::CALL) => {
                format!("the call to @{}", crate::listing::spelling(self.describer.symbols, symbol))
            }
            _ if row.facts.contains(Facts::CALL) => "the call".into(),
            _ => row.name.into(),
        }
    }

    /// A few words, and the whole of it.
    pub fn tell(&self, value: VReg, Loss { block, decision }: Loss) -> (String, String) {
        let limit = self.describer.machine.classes[self.before.values[value].class as usize].members;
        let limit = (limit & self.describer.machine.allocatable(self.before)).len();
        match decision {
            Decision::Evicted { inst, need, distance, cost } => {
                let at = self.mention(inst as usize);
                let choice = format!(
                    "{value} was the best to give up: its next use is {} away, and evicting it costs {} × a reload.",
                    if distance < 1e6 {
                        format!("about {} instructions", frequency(distance.max(1.0).round()))
                    } else {
                        "very far".into()
                    },
                    frequency(cost)
                );
                let full = |what: String| {
                    format!("At {at} in {block}, all {limit} registers were taken and {what} needed one. {choice}")
                };
                match need {
                    Need::Input(other) => {
                        (format!("evicted for {other} in {block}"), full(format!("its input {other}")))
                    }
                    Need::Result(other) => {
                        (format!("evicted for {other} in {block}"), full(format!("its result {other}")))
                    }
                    Need::Copy(other) => {
                        (format!("evicted for a copy of {other} in {block}"), full(format!("a copy of {other}")))
                    }
                    Need::Spare(0) => (
                        format!("no register survives {at} in {block}"),
                        format!("No register of its class survives {at} in {block}."),
                    ),
                    Need::Spare(count) => (
                        format!("too few registers survive {at} in {block}"),
                        format!(
                            "Only {} of its class can outlast {at} in {block}, and more values than that must. {choice}",
                            plural(count, "register")
                        ),
                    ),
                    Need::TooWide => (
                        format!("destroyed by {at} in {block}"),
                        format!(
                            "No register keeps all of {value} through {at} in {block}: the convention lets a callee change it."
                        ),
                    ),
                    Need::NotWorthSaving => (
                        format!("not kept across {at} in {block}"),
                        format!(
                            "Making {value} again after {at} in {block} is cheaper than saving a register to keep it in."
                        ),
                    ),
                }
            }
            Decision::CrowdedOut => (
                format!("no room on entry to {block}"),
                format!(
                    "More than {limit} values wanted a register on entry to {block}, and the others are needed sooner than {value}, or cost more to bring back."
                ),
            ),
            Decision::NotWorthLoading { burden, saving } => {
                let why = if burden.is_finite() {
                    format!(
                        "Bringing it into one on the edges that lack it would run {}, and saves too little: doing so at its uses runs {}.",
                        times(burden),
                        times(saving)
                    )
                } else {
                    "It has none in the only block that leads there.".into()
                };
                (
                    format!("left out of registers at {block}"),
                    format!("{value} has no register on entry to {block}. {why}"),
                )
            }
            Decision::Homebound { kept: true } => (
                "kept for a debugger".into(),
                format!("Unoptimised code keeps {value} in a slot, so it has a register only within a block."),
            ),
            Decision::Homebound { kept: false } => (
                "crosses blocks in memory".into(),
                format!(
                    "The function has too many live values to follow them all, so {value} has a register only within a block."
                ),
            ),
            Decision::StoredOnce { count, frequency: runs } => (
                format!("stored once in {block}"),
                format!(
                    "One store in {block} runs no more often than the {} that it stands for, which would cost as much as {} runs.",
                    plural(count, "later store"),
                    frequency(runs)
                ),
            ),
            Decision::StoredOnEntry { burden, saving } => (
                format!("stored on the way to {block}"),
                format!(
                    "Stores on the edges to {block} run {}, and spare later ones that would run {}.",
                    times(burden),
                    times(saving)
                ),
            ),
        }
    }
}

pub fn plural(count: u32, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn times(runs: f32) -> String {
    Some(frequency(runs)).filter(|runs| runs != "1").map_or("once".into(), |runs| runs + " times")
}
