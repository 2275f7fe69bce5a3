//! Memory SSA: all of memory as one variable, which each node that may write defines anew.
//!
//! ```text
//!     store %p, %x            ; 1 = def(entry)
//!     branch %c, set, join
//! set:
//!     store %q, %y            ; 2 = def(1)
//! join:                       ; 3 = phi(1, 2)
//!     %v: i32 = load %p       ; use(3)
//! ```
//!
//! The graph knows nothing of addresses. A [`Search`] asks the alias analysis on its way up or down it, within a budget.
//! A terminator that leaves the function is a use, and each entry of a cycle has a phi.
//!
//! The trap is that a location names its address by a value, and its scopes hold for one run. Round a cycle that computes
//! the value anew, or past a start of the scopes, a search starts again with a location that says less.

use crate::alias::{Aliases, Location, is_writer};
use crate::analyses::Analyses;
use crate::edit::is_literal;
use chordal_base::{Cfg, Groups, Table};
use chordal_ir::{Block, Flow, Function, Liveness, Op, Value};
use smallvec::SmallVec;

chordal_base::handle! {
    /// A definition, a phi or a use. The first two also stand for the contents of memory after them.
    pub(crate) struct State = "state"
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Entry,
    Phi(Block),
    Def(Value),
    Use(Value),
}

#[derive(Default)]
pub(crate) struct MemorySsa {
    /// In reverse postorder, each with the state before it.
    states: Table<State, (Kind, State)>,
    at_end: Table<Block, State>,
    at_start: Table<Block, State>,
    users: Groups<State, State>,
    links: Vec<(State, State)>,
}

impl MemorySsa {
    pub fn compute(&mut self, function: &Function, cfg: &Cfg, liveness: &Liveness) {
        self.states.clear();
        self.links.clear();
        self.at_end.reset(function.blocks.len(), State::NONE);
        self.at_start.reset(function.blocks.len(), State::NONE);
        for &block in cfg.reverse_postorder() {
            let mut arriving = cfg.predecessors(block).iter().map(|&from| self.at_end[from]);
            let mut state = match arriving.next() {
                None => self.states.push((Kind::Entry, State::NONE)),
                Some(first) if first != State::NONE && arriving.all(|other| other == first) => first,
                Some(_) => self.states.push((Kind::Phi(block), State::NONE)),
            };
            self.at_start[block] = state;
            for &value in function.blocks[block].body.iter().filter(|&&value| liveness.is_live(value)) {
                if is_writer(function, value) {
                    state = self.states.push((Kind::Def(value), state));
                } else if is_reader(function, value) {
                    self.states.push((Kind::Use(value), state));
                }
            }
            self.at_end[block] = state;
        }
        for (state, &(kind, before)) in self.states.iter() {
            match kind {
                Kind::Entry => {}
                Kind::Phi(block) => {
                    self.links.extend(cfg.predecessors(block).iter().map(|&from| (self.at_end[from], state)))
                }
                Kind::Def(_) | Kind::Use(_) => self.links.push((before, state)),
            }
        }
        self.users.collect(self.states.len(), self.links.iter().copied());
    }

    /// The nodes that may write, in reverse postorder.
    pub fn definitions(&self) -> impl DoubleEndedIterator<Item = (State, Value)> {
        self.states.iter().filter_map(|(state, it)| if let Kind::Def(node) = it.0 { Some((state, node)) } else { None })
    }

    #[inline]
    pub fn kind(&self, state: State) -> Kind {
        self.states[state].0
    }

    /// The state that a definition or a use finds.
    #[inline]
    pub fn before(&self, state: State) -> State {
        self.states[state].1
    }

    /// It is `None` for a block that has been made since.
    pub fn at_start(&self, block: Block) -> Option<State> {
        self.at_start.get(block).copied()
    }

    pub fn at_end(&self, block: Block) -> State {
        self.at_end[block]
    }

    /// The definitions, phis and uses that find this state.
    #[inline]
    pub fn users(&self, state: State) -> &[State] {
        &self.users[state]
    }
}

fn is_reader(function: &Function, value: Value) -> bool {
    matches!(function[value].op, Op::Load | Op::MaskedLoad | Op::EffectIntrinsic | Op::Return | Op::Resume | Op::Trap)
}

/// A question may look at this many states, and then gets the cautious answer.
const MOST_STEPS: u32 = 192;
/// An address of more nodes than this is taken to change round every cycle.
const LARGEST_ADDRESS: usize = 16;

/// A location on its way through the graph.
#[derive(Clone, Copy)]
pub(crate) struct Query {
    pub location: Location,
    /// The rank of the last block that its address depends on, once that is needed.
    defined_at: Option<u32>,
    steps_left: u32,
}

impl Query {
    pub fn new(location: Location) -> Query {
        Query { location, defined_at: None, steps_left: MOST_STEPS }
    }

    /// For an address that is the same round every cycle that the search can meet.
    pub fn invariant(location: Location) -> Query {
        Query { defined_at: Some(0), ..Query::new(location) }
    }

    /// Fails if the budget is spent.
    #[inline]
    pub fn step(&mut self) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        Some(())
    }
}

/// Answers questions by walking the graph.
pub(crate) struct Search<'a> {
    pub memory: &'a MemorySsa,
    pub aliases: Aliases<'a>,
    flow: &'a Flow,
    /// For each state, the last walk that has been there, and what that noted.
    visits: Table<State, (u32, u64)>,
    walk: u32,
}

impl<'a> Search<'a> {
    /// The analyses must include [`Need::MEMORY`](crate::Need::MEMORY).
    pub fn new(analyses: &'a Analyses, context: &'a crate::Context<'a>) -> Search<'a> {
        let (memory, aliases) = (&analyses.memory, Aliases { context, escapes: &analyses.escapes });
        Search { memory, aliases, flow: &analyses.flow, visits: vec![(0, 0); memory.states.len()].into(), walk: 0 }
    }

    /// The nearest state on every way to `from` that may have changed the location: a definition that may write it, the
    /// entry, or a phi where the ways differ. It is `None` if the budget does not reach so far.
    pub fn clobber(&mut self, function: &Function, mut from: State, mut query: Query) -> Option<State> {
        loop {
            query.step()?;
            from = match self.memory.kind(from) {
                Kind::Def(node) if !self.aliases.may_write(function, node, &query.location, |same| same) => {
                    self.weaken(function, from, &mut query);
                    self.memory.before(from)
                }
                Kind::Phi(block) => {
                    let above = self.memory.at_end(self.flow.dominators.parent(block)?);
                    if !self.is_unchanged(function, from, above, &mut query) {
                        return Some(from);
                    }
                    above
                }
                _ => return Some(from),
            };
        }
    }

    /// Whether nothing may write the location between the state `since`, which is on every way to `from`, and that.
    pub fn is_unchanged(&mut self, function: &Function, from: State, since: State, query: &mut Query) -> bool {
        self.is_unchanged_by(function, from, since, query, |_| true)
    }

    /// The same for the writers that `count`.
    pub fn is_unchanged_by(
        &mut self,
        function: &Function,
        from: State,
        since: State,
        query: &mut Query,
        counts: impl Fn(Value) -> bool,
    ) -> bool {
        let mut pending = SmallVec::<[State; 16]>::from_slice(&[from]);
        self.start_walk();
        while let Some(state) = pending.pop() {
            if state == since || self.visit(state, 1) == 0 {
                continue;
            }
            if query.step().is_none() {
                return false;
            }
            if self.weaken(function, state, query) {
                pending = SmallVec::from_slice(&[from]);
                self.start_walk();
                continue;
            }
            match self.memory.kind(state) {
                Kind::Phi(block) => {
                    pending.extend(self.flow.cfg.predecessors(block).iter().map(|&it| self.memory.at_end(it)))
                }
                Kind::Def(node)
                    if !(counts(node) && self.aliases.may_write(function, node, &query.location, |same| same)) =>
                {
                    pending.push(self.memory.before(state));
                }
                _ => return false,
            }
        }
        true
    }

    /// Whether a state is the phi of a block that an edge leads back to.
    #[inline]
    pub fn is_cycle_entry(&self, state: State) -> bool {
        let (Kind::Phi(block), cfg) = (self.memory.kind(state), &self.flow.cfg) else { return false };
        cfg.predecessors(block).last().is_some_and(|&from| cfg.is_back_edge(from, block))
    }

    /// Forgets all visits.
    #[inline]
    pub fn start_walk(&mut self) {
        self.walk += 1;
    }

    /// Notes that this walk has come to a state with these bits, and gives those that are new there.
    #[inline]
    pub fn visit(&mut self, state: State, bits: u64) -> u64 {
        let (walk, seen) = &mut self.visits[state];
        if std::mem::replace(walk, self.walk) != self.walk {
            *seen = 0;
        }
        bits & !std::mem::replace(seen, *seen | bits)
    }

    /// Makes the location say only what holds on both sides of a state, and tells whether that is less than before.
    #[inline]
    pub fn weaken(&self, function: &Function, state: State, query: &mut Query) -> bool {
        let location = &mut query.location;
        match self.memory.kind(state) {
            Kind::Def(node) if function[node].op == Op::ScopeStart => {
                let left = location.scoping.without(function[node].aux());
                std::mem::replace(&mut location.scoping, left) != left
            }
            Kind::Phi(block) if location.base != Value::NONE && !location.is_blurred() => {
                let varies = self.is_cycle_entry(state)
                    && *query.defined_at.get_or_insert_with(|| self.defined_at(function, location.base))
                        >= self.flow.cfg.rank(block);
                if varies {
                    *location = location.blurred();
                }
                varies
            }
            _ => false,
        }
    }

    fn defined_at(&self, function: &Function, address: Value) -> u32 {
        let (mut pending, mut last) = (SmallVec::<[Value; 8]>::from_slice(&[address]), 0);
        for _ in 0..LARGEST_ADDRESS {
            let Some(value) = pending.pop() else { return last };
            if function[value].is_pinned() {
                last = last.max(self.flow.cfg.rank(function.homes[value]));
            } else {
                pending.extend(function.operands(value).iter().copied().filter(|&it| !is_literal(function, it)));
            }
        }
        u32::MAX
    }
}
