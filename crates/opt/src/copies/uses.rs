//! Lists what happens to each slot and exclusive parameter, in reverse postorder.

use crate::alias::{ANY_SIZE, Aliases, Location, Object, Usage, is_dead_after, is_writer};
use crate::analyses::Analyses;
use chordal_base::{Cfg, Table};
use chordal_ir::{Effects, Function, Op, ParamFacts, Passing, Slot, Symbol, Type, Value};
use hashbrown::HashMap;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(super) struct Action: u8 {
        const READS = 1;
        const WRITES = 1 << 1;
        /// Nothing is left afterwards of what the bytes held.
        const REPLACES = 1 << 2;
        const STARTS = 1 << 3;
        const ENDS = 1 << 4;
        /// An operand of the node points into the object.
        const NAMES = 1 << 5;
    }
}

/// What one pinned node does to some bytes of an object.
#[derive(Clone, Copy)]
pub(super) struct Event {
    /// The node's number in reverse postorder, and the rank of its block.
    pub position: u32,
    pub rank: u32,
    pub node: Value,
    pub start: i64,
    pub end: i64,
    pub action: Action,
}

/// What happens to one object.
#[derive(Clone, Default)]
pub(super) struct History {
    pub events: Vec<Event>,
    pub usage: Usage,
    /// The first position at which a copy of its address may be about.
    pub captured_from: Option<u32>,
    /// It is not the function's own, and so holds something from the start.
    pub is_given: bool,
    /// And that must be there at every moment.
    pub is_always_live: bool,
    pub is_constant: bool,
}

pub(super) struct Uses {
    slots: Table<Slot, History>,
    params: Vec<History>,
    /// The constants that are copied, from the first copy on. What reads them earlier does not matter.
    globals: HashMap<Symbol, History>,
    /// The nodes that may touch any object whose address has been captured.
    pub roaming: Vec<Event>,
    /// For each rank, the first and the last rank of the cycles that it is in.
    pub cycles: Vec<(u32, u32)>,
}

impl Uses {
    pub fn find(analyses: &Analyses, aliases: Aliases, function: &Function) -> Uses {
        let history = |object| {
            let usage = aliases.escapes.usage(object).unwrap_or_default();
            History {
                usage,
                captured_from: usage.contains(Usage::CAPTURED_ANYWHERE).then_some(0),
                ..History::default()
            }
        };
        let of_param = |(param, index): (&chordal_ir::Param, u32)| {
            let object = Object::Param { index, exclusive: true };
            let (own, is_constant) = (history(object), aliases.is_constant(function, object));
            let is_free = is_dead_after(param, Op::Return) || param.passing == Passing::ResultPointer;
            let is_always_live = !is_free || param.facts.contains(ParamFacts::READ_ONLY);
            History { usage: own.usage | Usage::COMPARED, is_given: true, is_always_live, is_constant, ..own }
        };
        let cfg = &analyses.flow.cfg;
        let mut uses = Uses {
            slots: function.slots.keys().map(|slot| history(Object::Slot(slot))).collect::<Vec<_>>().into(),
            params: function.signature.params.iter().zip(0..).map(of_param).collect(),
            globals: HashMap::new(),
            roaming: Vec::new(),
            cycles: find_cycles(cfg),
        };
        let (mut position, mut first_positions) = (0, Vec::new());
        for (&block, rank) in cfg.reverse_postorder().iter().zip(0..) {
            first_positions.push(position);
            let cycle_start = first_positions[uses.cycles[rank as usize].0 as usize];
            let is_in_cycle = uses.cycles[rank as usize] != (rank, rank) || analyses.is_cycle_entry(block);
            for &node in function.blocks[block].body.iter().filter(|&&node| analyses.liveness.is_live(node)) {
                let event = Event { position, rank, node, start: i64::MIN, end: i64::MAX, action: Action::empty() };
                uses.note(aliases, function, event, if is_in_cycle { cycle_start } else { position + 1 });
                position += 1;
            }
        }
        uses
    }

    pub fn of(&self, object: Object) -> Option<&History> {
        match object {
            Object::Slot(slot) => Some(&self.slots[slot]),
            Object::Param { index, exclusive: true } => Some(&self.params[index as usize]),
            Object::Global(symbol) => self.globals.get(&symbol),
            _ => None,
        }
    }

    pub fn of_mut(&mut self, object: Object) -> Option<&mut History> {
        match object {
            Object::Slot(slot) => Some(&mut self.slots[slot]),
            Object::Param { index, exclusive: true } => Some(&mut self.params[index as usize]),
            Object::Global(symbol) => self.globals.get_mut(&symbol),
            _ => None,
        }
    }

    /// A capture by this node counts from the position `captures_from`.
    fn note(&mut self, aliases: Aliases, function: &Function, event: Event, captures_from: u32) {
        let node = &function[event.node];
        let mut roams = Action::empty();
        for (index, &operand) in function.operands(event.node).iter().enumerate() {
            if function.ty(operand) != Type::PTR {
                continue;
            }
            let location = match (node.op, index) {
                (Op::Load | Op::Store, 0) => aliases.accessed(function, event.node),
                (Op::MemCopy | Op::MemMove | Op::MemSet, _) => aliases.block_operand(function, event.node, index),
                _ => aliases.locate(function, operand, ANY_SIZE, None),
            };
            if let (Object::Global(symbol), Op::MemCopy | Op::MemMove, 1) = (location.object, node.op, index)
                && aliases.context.constant(symbol).is_some()
            {
                let lasting = History { is_given: true, is_always_live: true, is_constant: true, ..History::default() };
                self.globals.entry(symbol).or_insert(History { usage: Usage::COMPARED, ..lasting });
            }
            let is_stray = matches!(location.object, Object::Escaped | Object::Unknown);
            if self.of_mut(location.object).is_none() && !(is_stray && location.size != ANY_SIZE) {
                continue;
            }
            let usage = Usage::by(aliases.context, function, event.node, index);
            let mut event = Event { action: action_of(function, event.node, index, usage), ..event };
            let Some(history) = self.of_mut(location.object) else {
                roams |= event.action & (Action::READS | Action::WRITES);
                continue;
            };
            if usage.contains(Usage::CAPTURED) {
                history.captured_from = Some(history.captured_from.map_or(captures_from, |it| it.min(captures_from)));
            }
            match offset_in_object(function, &location).zip(i64::try_from(location.size).ok()) {
                Some((start, size)) => (event.start, event.end) = (start, start.saturating_add(size)),
                None => event.action -= Action::REPLACES,
            }
            history.events.push(event);
        }
        match node.op {
            Op::LifetimeStart => self.slots[node.slot()].events.push(Event { action: Action::STARTS, ..event }),
            Op::LifetimeEnd => self.slots[node.slot()].events.push(Event { action: Action::ENDS, ..event }),
            Op::Return | Op::Resume => self.note_exit(function, event, node.op),
            Op::Load | Op::Store if node.access().is_plain() => {}
            Op::MemCopy | Op::MemMove if super::copied_bytes(function, event.node).is_some() => {}
            _ if is_writer(function, event.node) || node.reach().is_some() || node.op == Op::Load => {
                let anywhere = Location::somewhere_in(Object::Escaped);
                roams.set(Action::READS, aliases.may_read(function, event.node, &anywhere));
                roams.set(Action::WRITES, aliases.may_write(function, event.node, &anywhere, |same| same));
                let unwinds = || !aliases.context.effects(function, event.node).contains(Effects::NO_UNWIND);
                if node.op == Op::Call && unwinds() {
                    self.note_exit(function, event, Op::Resume);
                }
            }
            _ => {}
        }
        if !roams.is_empty() {
            self.roaming.push(Event { action: roams, ..event });
        }
    }

    /// The caller may read what it has lent.
    fn note_exit(&mut self, function: &Function, event: Event, exit: Op) {
        for (param, history) in function.signature.params.iter().zip(&mut self.params) {
            if !history.is_always_live && !is_dead_after(param, exit) {
                history.events.push(Event { action: Action::READS, ..event });
            }
        }
    }
}

fn action_of(function: &Function, node: Value, index: usize, usage: Usage) -> Action {
    let mut action = Action::NAMES;
    // To store an address touches none of its object.
    if (function[node].op, index) != (Op::Store, 1) {
        action.set(Action::READS, usage.contains(Usage::READ));
        action.set(Action::WRITES, usage.contains(Usage::WRITTEN));
        action.set(Action::REPLACES, usage == Usage::WRITTEN);
    }
    action
}

/// How far a location is from the start of its slot or global, or from its parameter.
pub(super) fn offset_in_object(function: &Function, location: &Location) -> Option<i64> {
    (location.base == Value::NONE || function[location.base].op == Op::Param).then_some(location.offset)
}

/// Each back edge spans some ranks, and spans that overlap are joined.
fn find_cycles(cfg: &Cfg) -> Vec<(u32, u32)> {
    let order = cfg.reverse_postorder();
    let mut cycles: Vec<(u32, u32)> = Vec::with_capacity(order.len());
    let (mut first, mut last) = (0, 0);
    for (&block, rank) in order.iter().zip(0..) {
        if rank > last {
            first = rank;
        }
        last = cfg.predecessors(block).iter().map(|&from| cfg.rank(from)).fold(last.max(rank), u32::max);
        cycles.push((first, last));
    }
    for at in (1..cycles.len()).rev() {
        if cycles[at - 1].0 == cycles[at].0 {
            cycles[at - 1] = cycles[at];
        }
    }
    cycles
}
