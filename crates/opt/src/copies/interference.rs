//! Whether a slot can share its bytes with a part of another object: Chaitin's test, for memory.
//!
//! The two interfere if one is written while the other holds something that may yet be read. A copy from one to the other
//! does not count. A forward pass finds where each may be in use and may hold something, and a backward pass where it may
//! be read later. Both cover only the blocks between the first and the last event, and the cycles round those.

use super::uses::{Action, Event, History, Uses};
use crate::alias::Usage;
use chordal_base::Cfg;
use chordal_ir::{Function, Op, Value};

bitflags::bitflags! {
    /// What may be true of an object at a point.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct Status: u8 {
        const IN_USE = 1;
        const OUT_OF_USE = 1 << 1;
        const HOLDS_SOMETHING = 1 << 2;
    }
}

/// What one node does to the slot, which is side 0, and to the part, which is side 1.
#[derive(Clone, Copy)]
struct Step {
    position: u32,
    rank: u32,
    node: Value,
    named: [Action; 2],
    /// What it may do through a captured address, if the object is in use.
    roaming: [Action; 2],
    /// The sides of which it touches exactly all.
    exact: [bool; 2],
    before: [Status; 2],
}

impl Step {
    fn action(&self, side: usize) -> Action {
        self.named[side] | if self.before[side].contains(Status::IN_USE) { self.roaming[side] } else { Action::empty() }
    }

    /// Whether it copies one side to the other.
    fn is_tie(&self, function: &Function) -> bool {
        let only = |side: usize, action| self.named[side] & (Action::READS | Action::WRITES) == action;
        self.exact == [true; 2]
            && super::copied_bytes(function, self.node).is_some()
            && [0, 1].into_iter().any(|side| only(side, Action::READS) && only(1 - side, Action::WRITES))
    }
}

/// What must change for the two to be one.
pub(super) struct Sharing {
    /// The copies between them, and the lifetime markers that would end or start afresh what is still in use.
    pub needless: Vec<Value>,
    /// For each side, whether the other's writes overwrite what it once held.
    pub is_overwritten: [bool; 2],
}

#[derive(Default)]
pub(super) struct Interference {
    steps: Vec<Step>,
    /// For each block of the window: the statuses at its end, and whether each side is live at its start.
    statuses: Vec<[Status; 2]>,
    live: Vec<[bool; 2]>,
    /// The blocks and steps that have been looked at.
    pub work: usize,
}

/// The two objects, and the bytes of the second that are in question.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub sides: [&'a History; 2],
    pub offset: i64,
    pub size: i64,
}

impl Interference {
    pub fn test(&mut self, function: &Function, cfg: &Cfg, uses: &Uses, pair: Pair) -> Option<Sharing> {
        let window = self.list_steps(uses, pair)?;
        self.work += self.steps.len() + window.len();
        let initial = pair.sides.map(|side| match side.is_given {
            true => Status::IN_USE | Status::HOLDS_SOMETHING,
            false if side.events.iter().any(|event| event.action == Action::STARTS) => Status::OUT_OF_USE,
            false => Status::IN_USE,
        });
        self.find_statuses(cfg, &window, initial);
        self.check_liveness(function, cfg, &window, pair.sides[1].is_always_live)?;
        Some(self.sharing(function))
    }

    /// Gives the ranks of the blocks that matter.
    fn list_steps(&mut self, uses: &Uses, Pair { sides, offset, size }: Pair) -> Option<std::ops::Range<usize>> {
        let step = |event: &Event| Step {
            position: event.position,
            rank: event.rank,
            node: event.node,
            named: Default::default(),
            roaming: Default::default(),
            exact: [false; 2],
            before: Default::default(),
        };
        self.steps.clear();
        for (side, (start, end)) in [(0, size), (offset, offset + size)].into_iter().enumerate() {
            for event in &sides[side].events {
                let (mut new, mut action) = (step(event), event.action);
                if event.end <= start || end <= event.start {
                    action &= Action::NAMES;
                } else if start < event.start || event.end < end {
                    action -= Action::REPLACES;
                }
                (new.named[side], new.exact[side]) = (action, (event.start, event.end) == (start, end));
                self.steps.push(new);
            }
            if let Some(from) = sides[side].captured_from {
                let may_write = sides[side].usage.contains(Usage::CAPTURED_TO_WRITE) && !sides[side].is_constant;
                for event in &uses.roaming[uses.roaming.partition_point(|event| event.position < from)..] {
                    let mut new = step(event);
                    new.roaming[side] = if may_write { event.action } else { event.action & Action::READS };
                    self.steps.push(new);
                }
            }
        }
        self.steps.sort_by_key(|step| step.position);
        self.steps.dedup_by(|next, step| {
            for side in (0..2).filter(|_| next.position == step.position) {
                step.named[side] |= next.named[side];
                step.roaming[side] |= next.roaming[side];
                step.exact[side] |= next.exact[side];
            }
            next.position == step.position
        });
        let (first, last) = (self.steps.first()?.rank as usize, self.steps.last()?.rank as usize);
        Some(uses.cycles[first].0 as usize..uses.cycles[last].1 as usize + 1)
    }

    fn find_statuses(&mut self, cfg: &Cfg, window: &std::ops::Range<usize>, initial: [Status; 2]) {
        self.statuses.clear();
        self.statuses.resize(window.len(), Default::default());
        loop {
            let (mut steps, mut is_stale) = (self.steps.iter_mut().peekable(), false);
            for rank in window.clone() {
                let block = cfg.reverse_postorder()[rank];
                let mut now = if rank == 0 { initial } else { Default::default() };
                for &from in cfg.predecessors(block) {
                    let given =
                        (cfg.rank(from) as usize).checked_sub(window.start).map_or(initial, |at| self.statuses[at]);
                    now = [now[0] | given[0], now[1] | given[1]];
                }
                while let Some(step) = steps.next_if(|step| step.rank as usize == rank) {
                    step.before = now;
                    now = [0, 1].map(|side| after(now[side], step.action(side)));
                }
                if std::mem::replace(&mut self.statuses[rank - window.start], now) != now {
                    is_stale |= cfg.successors(block).iter().any(|&to| cfg.is_back_edge(block, to));
                }
            }
            if !is_stale {
                return;
            }
        }
    }

    /// Fails at a write to one side while the other is live.
    fn check_liveness(
        &mut self,
        function: &Function,
        cfg: &Cfg,
        window: &std::ops::Range<usize>,
        is_always_live: bool,
    ) -> Option<()> {
        self.live.clear();
        self.live.resize(window.len(), [false; 2]);
        loop {
            let (mut steps, mut is_stale) = (self.steps.iter().rev().peekable(), false);
            for rank in window.clone().rev() {
                let (block, mut live) = (cfg.reverse_postorder()[rank], [false; 2]);
                for later in
                    cfg.successors(block).iter().filter_map(|&to| self.live.get(cfg.rank(to) as usize - window.start))
                {
                    live = [live[0] | later[0], live[1] | later[1]];
                }
                while let Some(step) = steps.next_if(|step| step.rank as usize == rank) {
                    live[1] |= is_always_live;
                    if !step.is_tie(function) && interferes(function, step, live) {
                        return None;
                    }
                    for (side, live) in live.iter_mut().enumerate() {
                        let action = step.action(side);
                        *live &= !action.intersects(Action::REPLACES | Action::STARTS | Action::ENDS);
                        *live |= action.contains(Action::READS);
                    }
                }
                if std::mem::replace(&mut self.live[rank - window.start], live) != live {
                    is_stale |= cfg.predecessors(block).iter().any(|&from| cfg.is_back_edge(from, block));
                }
            }
            if !is_stale {
                return Some(());
            }
        }
    }

    /// A marker stays where the other side is certainly out of use. If a start must go although the other side may have
    /// ended, so must all ends.
    fn sharing(&self, function: &Function) -> Sharing {
        let mut sharing = Sharing { needless: Vec::new(), is_overwritten: [false; 2] };
        let mut keeps_ends = true;
        for step in &self.steps {
            if step.is_tie(function) {
                sharing.needless.push(step.node);
                continue;
            }
            for (side, other) in [(0, 1), (1, 0)] {
                let (action, status) = (step.action(side), step.before[other]);
                if action.intersects(Action::STARTS | Action::ENDS) && status.contains(Status::IN_USE) {
                    sharing.needless.push(step.node);
                    keeps_ends &= !(action.contains(Action::STARTS) && status.contains(Status::OUT_OF_USE));
                }
                keeps_ends &=
                    !action.intersects(Action::READS | Action::WRITES) || step.before[side].contains(Status::IN_USE);
                sharing.is_overwritten[other] |=
                    action.contains(Action::WRITES) && status.contains(Status::HOLDS_SOMETHING);
            }
        }
        if !keeps_ends {
            let ends = self.steps.iter().filter(|step| function[step.node].op == Op::LifetimeEnd);
            sharing.needless.extend(ends.map(|step| step.node));
        }
        sharing
    }
}

fn after(status: Status, action: Action) -> Status {
    if action.contains(Action::STARTS) {
        Status::IN_USE
    } else if action.contains(Action::ENDS) {
        Status::OUT_OF_USE
    } else if action.contains(Action::WRITES) {
        status | Status::IN_USE | Status::HOLDS_SOMETHING
    } else {
        status
    }
}

/// `live` is what holds after the step.
fn interferes(function: &Function, step: &Step, live: [bool; 2]) -> bool {
    let touches = |side: usize| step.action(side).intersects(Action::READS | Action::WRITES);
    // A callee that is given one and can reach the other may compare them.
    let is_given = |side: usize| step.named[side].contains(Action::NAMES) && touches(side);
    let clobbers = |side: usize, other: usize| {
        step.action(side).contains(Action::WRITES)
            && (touches(other) || (live[other] && step.before[other].contains(Status::HOLDS_SOMETHING)))
    };
    clobbers(0, 1)
        || clobbers(1, 0)
        || (function[step.node].op == Op::Call && (is_given(0) || is_given(1)) && touches(0) && touches(1))
}
