//! Turns the states along the final code into the ranges over which each piece of a variable is in one place.

use super::state::{DebugState, Holding, Name, Piece, Place, Subject};
use super::{BindingId, FrameAddress, Leaf, Places, Source, Spot, Variable};
use crate::{Anchor, Class, Frame, Reg};
use chordal_base::debug::{Part, Term};
use smallvec::SmallVec;

/// A piece, the binding that computes it or `NONE` if a place holds it as it is, and the places that it reads.
type Answer = (Piece, BindingId, SmallVec<[Place; 2]>);

pub(super) struct Ranges<'a> {
    subject: &'a Subject<'a>,
    frame: &'a Frame,
    /// By ascending piece, each with where it started.
    open: Vec<(Answer, Spot)>,
    closed: Vec<(Variable, Spot, Spot, Part<Leaf>)>,
    /// By name, and the oldest first, so that a piece changes its place only when it must.
    holdings: Vec<Holding>,
    last: (DebugState, bool),
}

impl<'a> Ranges<'a> {
    pub fn new(subject: &'a Subject<'a>, frame: &'a Frame) -> Ranges<'a> {
        Ranges { subject, frame, open: Vec::new(), closed: Vec::new(), holdings: Vec::new(), last: Default::default() }
    }

    /// Says what holds from a spot on, which is only asked for if something changes there.
    pub fn update(&mut self, state: &DebugState, framed: bool, mut spot: impl FnMut() -> Spot) {
        if (&self.last.0, self.last.1) == (state, framed) {
            return;
        }
        self.last = (state.clone(), framed);
        let mut old = std::mem::take(&mut self.open).into_iter().peekable();
        for answer in self.answers(state, framed) {
            while let Some((ended, from)) = old.next_if(|each| each.0.0 <= answer.0 && each.0 != answer) {
                self.close(ended, from, spot());
            }
            self.open.push(old.next_if(|each| each.0 == answer).unwrap_or_else(|| (answer, spot())));
        }
        old.for_each(|(ended, from)| self.close(ended, from, spot()));
    }

    fn answers(&mut self, state: &DebugState, framed: bool) -> Vec<Answer> {
        let Subject { function, notes, pieces, .. } = self.subject;
        // Without the frame, the saved registers are the caller's.
        let exists = |each: &&Holding| match each.place {
            Place::Reg(reg) => framed || !function.frame.saved.kept.contains(reg),
            Place::Slot(_) => framed,
            Place::Incoming(_) => true,
        };
        self.holdings.clear();
        self.holdings.extend(state.holdings.iter().filter(exists));
        self.holdings.sort_by_key(|each| each.name);
        let find = |name: Name, bytes: u32| {
            let rest = self.holdings[self.holdings.partition_point(|each| each.name < name)..].iter();
            rest.take_while(|each| each.name == name).find(|each| u32::from(each.bytes) >= bytes).map(|each| each.place)
        };
        let mut answers = Vec::new();
        for &(piece, binding) in &state.bound {
            let part = &notes.bindings[binding].1;
            let is_plain = !part.in_memory && matches!(part.terms[..], [Term::Leaf(Source::Value(..))]);
            let place = |leaf| match leaf {
                Source::Value(value, bytes) => Some(find(
                    Name::Value(notes.names.roots[value]),
                    if is_plain { part.size.min(bytes.into()) } else { bytes.into() },
                )),
                Source::Slot(..) if !framed => Some(None),
                _ => None,
            };
            let places = part.leaves().filter_map(place).collect::<Option<_>>();
            answers.extend(places.map(|places| (piece, if is_plain { BindingId::NONE } else { binding }, places)));
        }
        for each in &self.holdings {
            if let Name::Piece(piece) = each.name
                && u32::from(each.bytes) >= pieces[piece].size
            {
                answers.push((piece, BindingId::NONE, SmallVec::from_slice(&[each.place])));
            }
        }
        answers.sort_by_key(|answer| answer.0);
        answers.dedup_by_key(|answer| answer.0);
        answers
    }

    fn close(&mut self, (piece, binding, places): Answer, from: Spot, to: Spot) {
        let info = self.subject.pieces[piece];
        let part = match self.subject.notes.bindings.get(binding) {
            Some((_, part)) => self.locate(part, &places),
            None => {
                let leaf = self.leaf(places[0], info.size.min(u8::MAX.into()) as u8);
                Part { terms: leaf.map(Term::Leaf).into_iter().collect(), ..Part::unknown(info.offset, info.size) }
            }
        };
        if !part.terms.is_empty() {
            self.closed.push((info.variable, from, to, part));
        }
    }

    /// A program with its values in `places`. A debugger cannot compute with a float register.
    fn locate(&self, part: &Part<Source>, places: &[Place]) -> Part<Leaf> {
        let mut places = places.iter();
        part.map(|source| match source {
            Source::Value(_, bytes) => match *places.next()? {
                Place::Reg(reg) if self.subject.machine.class_of(reg) == Class::Float => None,
                place => self.leaf(place, bytes),
            },
            Source::Slot(slot, offset) => self.address(Anchor::Slot(slot), offset).map(Leaf::Address),
            Source::Incoming(offset) => self.address(Anchor::Incoming, offset).map(Leaf::Address),
        })
    }

    fn leaf(&self, place: Place, bytes: u8) -> Option<Leaf> {
        Some(match place {
            Place::Reg(reg) => Leaf::Register(self.subject.machine.dwarf_numbers[reg.index()]),
            Place::Slot(slot) => Leaf::Stored(self.address(Anchor::Slot(slot), 0)?, bytes),
            Place::Incoming(offset) => Leaf::Stored(self.address(Anchor::Incoming, offset.into())?, bytes),
        })
    }

    /// A slot that nothing refers to has no address, and one in a realigned frame has no fixed distance from the CFA.
    fn address(&self, anchor: Anchor, more: i64) -> Option<FrameAddress> {
        let (machine, frame) = (self.subject.machine, self.frame);
        let (base, offset) = match anchor {
            Anchor::Slot(slot) => *frame.slots.get(slot).filter(|place| place.0 != Reg::NONE)?,
            _ => return Some(FrameAddress { base: None, offset: more }),
        };
        let (base, below_cfa) = match frame.frame_pointer {
            _ if frame.realign.is_some() => (Some(machine.dwarf_numbers[base.index()]), 0),
            Some(distance) if base == machine.frame.frame_pointer => (None, distance.into()),
            _ => (None, frame.size as i64),
        };
        Some(FrameAddress { base, offset: (offset - below_cfa).wrapping_add(more) })
    }

    /// The places of all variables. Every range must have been closed.
    pub fn finish(mut self) -> Vec<(Variable, Places)> {
        let Subject { notes, piece_of, .. } = self.subject;
        let steady = notes.bindings.iter().filter(|each| piece_of[each.0] == Piece::NONE);
        let mut steady: Vec<_> = steady.map(|(_, (variable, part))| (*variable, self.locate(part, &[]))).collect();
        steady.sort_by_key(|each| each.0);
        self.closed.sort_by_key(|each| each.0);
        let everywhere = steady
            .chunk_by(|a, b| a.0 == b.0)
            .map(|parts| (parts[0].0, Places::Everywhere(parts.iter().map(|each| each.1.clone()).collect())));
        let ranged = self.closed.chunk_by(|a, b| a.0 == b.0).map(|ranges| {
            (ranges[0].0, Places::Ranges(ranges.iter().map(|(_, from, to, part)| (*from, *to, part.clone())).collect()))
        });
        let mut variables: Vec<_> = everywhere.chain(ranged).collect();
        variables.sort_by_key(|each| each.0);
        variables
    }
}
