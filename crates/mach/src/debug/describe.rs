//! Follows the final stream, and puts a label wherever the line or the place of a variable changes.

use super::clock::{Tick, ticks};
use super::flow::{Cursor, Flow};
use super::ranges::Ranges;
use super::state::{DebugState, Subject};
use super::trace::{Origin, Provenance, Role, Trace};
use super::{Description, Line, Notes, Row, Spot};
use crate::{Block, Facts, Frame, Function, Item, Label, Machine, SourcePos, Stream};

/// Adds positions and labels to the stream, and describes the code if the function has debug information.
/// `stand_ins` pairs each instruction of a merged tail with one that it now stands for as well.
pub(crate) fn describe(
    machine: &Machine,
    function: &Function,
    frame: &Frame,
    stand_ins: &[(u32, u32)],
    trace: &Trace,
    stream: &mut Stream,
) -> Option<Box<Description>> {
    let provenances = trace.provenances(stream);
    let items = std::mem::take(&mut stream.items);
    let is_steady = frame.realign.is_none() || trace.origins.iter().all(|it| it.framed || it.role == Role::Prologue);
    let subject = function.debug.as_deref().map(|notes| Subject::new(machine, function, notes, is_steady));
    let ticks = subject.as_ref().map_or(Vec::new(), |subject| ticks(machine, function, subject.notes));
    let mut walk = subject.as_ref().map(|subject| Walk::new(subject, &ticks, frame, stand_ins));
    let (mut position, mut last) = (SourcePos::NONE, usize::MAX);
    for (item, provenance) in items.into_iter().zip(provenances) {
        let mut inside = None;
        if matches!(item, Item::Inst(_) | Item::Assembled(_) | Item::Byte(_) | Item::Verbatim(_)) {
            let origin = trace.origins[provenance.origin];
            let is_first = std::mem::replace(&mut last, provenance.origin) != provenance.origin;
            let own = if origin.role == Role::Code { function.insts[origin.inst].position } else { SourcePos::NONE };
            if std::mem::replace(&mut position, own) != own {
                stream.items.push(Item::Position(own));
            }
            inside = walk.as_mut().and_then(|walk| walk.visit(stream, origin, provenance, is_first));
        }
        stream.items.extend(inside.map(Item::Label).into_iter().chain([item]));
    }
    walk.map(|walk| Box::new(walk.finish(stream)))
}

struct Walk<'a> {
    flow: Flow<'a>,
    cursor: Cursor,
    ranges: Ranges<'a>,
    rows: Vec<Row>,
    /// The line of each instruction that several paths share.
    shared: Vec<Option<Line>>,
    /// The statement that started last.
    statement: Option<(Block, u32)>,
    last_inst: usize,
    in_prologue: bool,
}

impl<'a> Walk<'a> {
    fn new(subject: &'a Subject<'a>, ticks: &'a [Tick], frame: &'a Frame, stand_ins: &[(u32, u32)]) -> Walk<'a> {
        let mut shared = vec![None; ticks.len()];
        for &(kept, dropped) in stand_ins {
            let [own, other] = [kept, dropped].map(|inst| shared[inst as usize].unwrap_or(ticks[inst as usize].line));
            shared[kept as usize] = Some(common_line(subject.notes, own, other));
        }
        Walk {
            flow: Flow::solve(subject, ticks),
            cursor: Cursor::default(),
            ranges: Ranges::new(subject, frame),
            rows: Vec::new(),
            shared,
            statement: None,
            last_inst: 0,
            in_prologue: true,
        }
    }

    /// Describes the next item, which `is_first` of its origin or not. Returns the label that must go before it.
    fn visit(&mut self, stream: &mut Stream, origin: Origin, provenance: Provenance, is_first: bool) -> Option<Label> {
        let mut label = None;
        let mut here = || *label.get_or_insert_with(|| stream.new_label());
        if is_first {
            self.add_row(origin, provenance.is_disturbed, &mut here);
        }
        let subject = self.flow.subject;
        let inst = &subject.function.insts[origin.inst];
        let (facts, is_code) = (subject.machine.facts(inst.opcode).facts, origin.role == Role::Code);
        let mut start = || Spot { label: here(), inside: false };
        self.flow.seek(&mut self.cursor, origin.inst);
        let state = &self.cursor.state;
        if provenance.is_disturbed || is_code && self.shared[origin.inst].is_some() {
            self.ranges.update(&DebugState::default(), false, start);
            return label;
        } else if is_first || !is_code {
            self.ranges.update(state, origin.framed && (is_first || origin.role != Role::Epilogue), &mut start);
        }
        // From the second instruction of a sequence on, and during a call, its results may have been written.
        if is_code && (!is_first || facts.contains(Facts::CALL)) {
            let mut during = state.clone();
            during.destroy(subject, inst);
            let framed = origin.framed && !facts.contains(Facts::LEAVES);
            self.ranges.update(&during, framed, || Spot { inside: is_first, ..start() });
        }
        label
    }

    fn add_row(&mut self, origin: Origin, is_disturbed: bool, here: &mut impl FnMut() -> Label) {
        let (tick, is_code) = (self.flow.ticks[origin.inst], origin.role == Role::Code);
        let line = match self.shared[origin.inst].filter(|_| is_code) {
            Some(line) => line,
            None if origin.role == Role::Prologue && tick.block == Block::ENTRY => Line::Opening,
            None => tick.line,
        };
        // A block that has been copied starts its statements anew.
        self.statement.take_if(|_| origin.inst < self.last_inst);
        self.last_inst = origin.inst;
        let statement = tick.statement.filter(|_| is_code && !is_disturbed && line == tick.line);
        let starts =
            statement.is_some_and(|mark| self.statement.replace((tick.block, mark)) != Some((tick.block, mark)));
        let last_of_entry = self.flow.subject.function.blocks[Block::ENTRY].insts.end as usize - 1;
        let is_past_entry = tick.block != Block::ENTRY || origin.inst == last_of_entry && origin.role != Role::Prologue;
        let ends_prologue = self.in_prologue && (starts || is_past_entry);
        self.in_prologue &= !ends_prologue;
        let starts_statement = starts || self.rows.is_empty() && line == Line::Opening;
        let notes = self.flow.subject.notes;
        let place = |line| if let Line::At(position) = line { Ok(notes.locations[position]) } else { Err(line) };
        if starts_statement || ends_prologue || self.rows.last().is_none_or(|last| place(last.line) != place(line)) {
            self.rows.push(Row { label: here(), line, starts_statement, ends_prologue });
        }
    }

    fn finish(mut self, stream: &mut Stream) -> Description {
        let (end, notes) = (stream.new_label(), self.flow.subject.notes);
        stream.bind(end);
        self.ranges.update(&DebugState::default(), false, || Spot { label: end, inside: false });
        let (subprogram, locations) = (notes.subprogram, notes.locations.clone());
        Description { subprogram, locations, rows: self.rows, end, variables: self.ranges.finish() }
    }
}

/// The line of code that does the work of two lines: the one that they are both on, or were both inlined from.
fn common_line(notes: &Notes, first: Line, second: Line) -> Line {
    let (Line::At(first), Line::At(second)) = (first, second) else { return Line::Nowhere };
    let callers = |at| std::iter::successors(Some(at), |&at: &SourcePos| notes.locations[at].inlined_at.get());
    let is_shared = |&at: &SourcePos| callers(second).any(|it| notes.locations[it].is_on_line_of(&notes.locations[at]));
    callers(first).find(is_shared).map_or(Line::Nowhere, Line::At)
}
