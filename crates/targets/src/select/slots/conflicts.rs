//! Which slots must lie apart: two conflict if one comes into use where the other may be in use.
//!
//! It is not enough that both may be in use at one point. Paths that unwind often lack their `lifetime_end`, and all
//! meet in the same cleanup.

use super::Candidate;
use super::events::Events;
use chordal_base::{BitSet, Block, Cfg, Groups, Table};

// Following each slot through its life is quadratic if many live long. So the steps are counted, and a slot for which
// they run out shares nothing. Each event brings steps of its own, which keeps short lives from suffering for long ones.
const STEPS_FOR_ANY_FUNCTION: usize = 1 << 20;
const STEPS_PER_NODE: usize = 8;
const STEPS_PER_EVENT: usize = 32;

#[derive(Default)]
pub(super) struct Conflicts {
    /// For each candidate, the earlier ones that it conflicts with. One may be listed twice.
    pub earlier: Groups<Candidate, Candidate>,
    followed: BitSet<Candidate>,
    /// Where each candidate comes into use, as positions among the events.
    starts: Groups<Candidate, u32>,
    /// The later and the earlier of two that conflict.
    pairs: Vec<(Candidate, Candidate)>,
    /// The last candidate whose life was found to include the start of a block, and an event of another candidate.
    entered_by: Table<Block, Candidate>,
    met_by: Table<Candidate, Candidate>,
    /// The places from which a life is still to be followed: a block, and the position of its next event.
    work: Vec<(Block, u32)>,
    steps_left: usize,
}

impl Conflicts {
    pub fn find(&mut self, cfg: &Cfg, events: &Events, count: usize, nodes: usize) {
        let starts = events.list.iter().zip(0..).filter(|(event, _)| !event.is_end);
        self.starts.collect(count, starts.map(|(event, at)| (event.candidate, at)));
        self.followed.reset(count);
        self.entered_by.reset(cfg.block_count(), Candidate::NONE);
        self.met_by.reset(count, Candidate::NONE);
        self.pairs.clear();
        self.steps_left = STEPS_FOR_ANY_FUNCTION + STEPS_PER_NODE * nodes;
        for candidate in self.met_by.keys().filter(|&candidate| events.is_scoped(candidate)) {
            let known = self.pairs.len();
            if self.follow(cfg, events, candidate).is_some() {
                self.followed.insert(candidate);
            } else {
                self.pairs.truncate(known);
            }
        }
        self.earlier.collect(count, self.pairs.iter().copied());
    }

    /// The candidates whose conflicts with each other are all known, in ascending order.
    pub fn sharers(&self) -> impl Iterator<Item = Candidate> {
        self.followed.iter()
    }

    /// Notes all that comes into use during the life of `own`. Fails if the steps run out.
    fn follow(&mut self, cfg: &Cfg, events: &Events, own: Candidate) -> Option<()> {
        self.steps_left += STEPS_PER_EVENT * self.starts[own].len();
        self.work.clear();
        self.work.extend(self.starts[own].iter().map(|&at| (events.list[at as usize].block, at + 1)));
        'stretches: while let Some((block, next)) = self.work.pop() {
            for event in &events.list[next as usize..events.of_block[block].end as usize] {
                self.take_step()?;
                let other = event.candidate;
                if other == own {
                    // Its life ends here, or goes on in a stretch of its own.
                    continue 'stretches;
                }
                if !event.is_end && std::mem::replace(&mut self.met_by[other], own) != own {
                    self.pairs.push((own.max(other), own.min(other)));
                }
            }
            for &successor in cfg.successors(block) {
                self.take_step()?;
                if std::mem::replace(&mut self.entered_by[successor], own) != own {
                    self.work.push((successor, events.of_block[successor].start));
                }
            }
        }
        Some(())
    }

    #[inline]
    fn take_step(&mut self) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        Some(())
    }
}
