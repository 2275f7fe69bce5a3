//! What is certain at one point of the allocated code: which values the registers and spill slots hold, and what each
//! piece of a variable is bound to. Forgetting any of it is always right.
//!
//! Where paths meet with different bindings, a piece is still known if all of them have it in the same place. So a
//! place can hold a piece, as well as a value.

use super::{BindingId, Notes, Source, Variable};
use crate::{Anchor, Class, Facts, Function, Inst, Machine, Opcode, Operand, Reg, Slot, VReg};
use chordal_base::Table;
use chordal_base::debug::Term;

chordal_base::handle! {
    /// Bytes of a variable that some binding names.
    pub(super) struct Piece = "piece"
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PieceInfo {
    pub variable: Variable,
    pub offset: u32,
    pub size: u32,
}

impl PieceInfo {
    pub fn overlaps(&self, other: &PieceInfo) -> bool {
        self.variable == other.variable
            && self.offset < other.offset.saturating_add(other.size)
            && other.offset < self.offset.saturating_add(self.size)
    }
}

/// A function with the tables that its states refer to.
pub(super) struct Subject<'a> {
    pub machine: &'a Machine,
    pub function: &'a Function,
    pub notes: &'a Notes,
    /// Ascending.
    pub pieces: Table<Piece, PieceInfo>,
    /// `NONE` for the bindings of a variable that stays in one place, which no state needs to follow.
    pub piece_of: Table<BindingId, Piece>,
    /// A state has no more bindings or holdings than this, which bounds the work for each instruction.
    pub most_followed: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Reg(Reg),
    Slot(Slot),
    Incoming(i32),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Name {
    Value(VReg),
    Piece(Piece),
}

/// A place has the lowest `bytes` bytes of something.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Holding {
    pub name: Name,
    pub place: Place,
    pub bytes: u8,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct DebugState {
    pub holdings: Vec<Holding>,
    /// By ascending piece.
    pub bound: Vec<(Piece, BindingId)>,
}

impl DebugState {
    pub fn on_entry(subject: &Subject) -> DebugState {
        let mut state = DebugState::default();
        for &(value, offset, bytes) in &subject.notes.names.incoming {
            state.define(subject, value, Place::Incoming(offset), bytes);
        }
        state
    }

    pub fn bind(&mut self, subject: &Subject, binding: BindingId) {
        let Some(piece) = subject.piece_of.get(binding).and_then(|piece| piece.get()) else { return };
        let is_replaced = |other: Piece| subject.pieces[other].overlaps(&subject.pieces[piece]);
        self.bound.retain(|each| !is_replaced(each.0));
        self.holdings.retain(|each| !matches!(each.name, Name::Piece(other) if is_replaced(other)));
        if !subject.notes.bindings[binding].1.terms.is_empty() && self.bound.len() < subject.most_followed {
            self.bound.insert(self.bound.partition_point(|each| each.0 < piece), (piece, binding));
        }
    }

    pub fn execute(&mut self, subject: &Subject, inst: &Inst) {
        let (operands, bytes) = (subject.function.operands_of(inst), inst.imm as u8);
        let register = |operand: &Operand| Place::Reg(operand.reg);
        let (to, from, value) = match (inst.opcode, operands, subject.spill_slot(inst)) {
            (Opcode::COPY, [to, from], _) => (register(to), register(from), to.value),
            (Opcode::RELOAD, [to], Some(slot)) => (register(to), slot, to.value),
            (Opcode::SPILL, [from], Some(slot)) => (slot, register(from), from.value),
            (Opcode::SWAP, [first, second], _) => {
                let pair = [register(first), register(second)];
                for each in &mut self.holdings {
                    if let Some(at) = pair.iter().position(|&place| place == each.place) {
                        (each.place, each.bytes) = (pair[1 - at], each.bytes.min(bytes));
                    }
                }
                return;
            }
            _ => {
                self.destroy(subject, inst);
                for result in operands.iter().filter(|operand| operand.is_def() && operand.value != VReg::NONE) {
                    self.define(subject, result.value, register(result), subject.function.values[result.value].bytes);
                }
                return;
            }
        };
        if to != from {
            self.holdings.retain(|each| each.place != to);
            self.derive(subject, |each| {
                (each.place == from).then_some(Holding { place: to, bytes: each.bytes.min(bytes), ..each })
            });
        }
        self.define(subject, value, to, bytes);
    }

    /// Forgets what is in the places that an instruction writes.
    pub fn destroy(&mut self, subject: &Subject, inst: &Inst) {
        let Subject { machine, function, .. } = subject;
        let (facts, mut written) = (machine.facts(inst.opcode).facts, function.set(inst.clobbers));
        for operand in function.operands_of(inst).iter().filter(|it| it.is_def() || inst.opcode == Opcode::SWAP) {
            written.insert(operand.reg);
        }
        let (stores, slot) = (facts.contains(Facts::STORES), subject.spill_slot(inst));
        self.holdings.retain_mut(|each| match each.place {
            Place::Reg(reg) => {
                if facts.contains(Facts::CALL) && machine.class_of(reg) == Class::Float {
                    each.bytes = each.bytes.min(machine.classes[Class::Float as usize].saved_bytes);
                }
                !written.contains(reg)
            }
            Place::Slot(_) => !stores || slot != Some(each.place),
            Place::Incoming(_) => !stores || inst.anchor != Anchor::Incoming,
        });
    }

    /// Follows an edge of the function as it was before allocation. The result is sorted.
    pub fn cross(&mut self, subject: &Subject, edge: usize) {
        let (names, bound) = (&subject.notes.names, std::mem::take(&mut self.bound));
        let transfers = names.on_edge(edge);
        self.holdings.sort_unstable();
        let before = self.holdings.clone();
        if transfers.len() > subject.most_followed {
            self.holdings.clear();
        }
        for transfer in transfers.iter().take(subject.most_followed) {
            let name = Name::Value(transfer.phi);
            let first = self.holdings.partition_point(|each| each.name < name);
            self.holdings.drain(first..self.holdings.partition_point(|each| each.name <= name));
        }
        // Many pieces may be bound to one value or constant, which many places may hold.
        let most_holdings = 2 * subject.most_followed;
        let inherit = |holdings: &mut Vec<Holding>, name: Name, value: VReg| {
            let first = before.partition_point(|each| each.name < Name::Value(value));
            let places = before[first..].iter().take_while(|each| each.name == Name::Value(value));
            let room = most_holdings.saturating_sub(holdings.len());
            holdings.extend(places.take(room).map(|each| Holding { name, ..*each }));
        };
        let transfers = &transfers[..transfers.len().min(subject.most_followed)];
        transfers
            .iter()
            .filter(|it| names.root(it.phi).is_some())
            .for_each(|it| inherit(&mut self.holdings, Name::Value(it.phi), it.argument));
        for &(piece, binding) in &bound {
            let part = &subject.notes.bindings[binding].1;
            match part.terms[..] {
                _ if self.holdings.len() >= most_holdings => break,
                _ if part.in_memory => {}
                [Term::Leaf(Source::Value(value, _))] => {
                    inherit(&mut self.holdings, Name::Piece(piece), names.roots[value])
                }
                [Term::Constant(bits)] => {
                    let is_same = |(other, bytes): (u64, u8)| {
                        (1..=bytes.into()).contains(&part.size) && (bits ^ other) << (64 - 8 * part.size) == 0
                    };
                    let same = transfers.iter().filter(|it| it.constant.is_some_and(is_same));
                    same.for_each(|it| inherit(&mut self.holdings, Name::Piece(piece), it.argument));
                }
                _ => {}
            }
        }
        self.bound = bound;
        self.holdings.sort_unstable();
        self.holdings.dedup_by_key(|each| (each.name, each.place));
    }

    /// Keeps what `other`, which is sorted, knows too. Returns whether anything went.
    pub fn meet(&mut self, other: &DebugState) -> bool {
        let (before, mut shrank) = ((self.holdings.len(), self.bound.len()), false);
        self.holdings.retain_mut(|each| {
            let found = other.holdings.binary_search_by_key(&(each.name, each.place), |it| (it.name, it.place));
            let Ok(bytes) = found.map(|at| other.holdings[at].bytes) else { return false };
            shrank |= bytes < each.bytes;
            each.bytes = each.bytes.min(bytes);
            true
        });
        self.bound.retain(|each| other.bound.binary_search(each).is_ok());
        shrank || before != (self.holdings.len(), self.bound.len())
    }

    fn define(&mut self, subject: &Subject, value: VReg, place: Place, bytes: u8) {
        let Some(name) = subject.notes.names.root(value).map(Name::Value) else { return };
        self.holdings.retain(|each| (each.name, each.place) != (name, place));
        if self.holdings.len() < subject.most_followed {
            self.holdings.push(Holding { name, place, bytes });
        }
    }

    /// Adds what follows from each holding.
    fn derive(&mut self, subject: &Subject, follows: impl Fn(Holding) -> Option<Holding>) {
        for at in 0..self.holdings.len() {
            self.holdings.extend(follows(self.holdings[at]).filter(|_| self.holdings.len() < subject.most_followed));
        }
    }
}

impl Subject<'_> {
    /// The slot of the allocator's that an instruction reaches.
    fn spill_slot(&self, inst: &Inst) -> Option<Place> {
        match inst.anchor {
            Anchor::Slot(slot) if slot.index() >= self.notes.names.slots => Some(Place::Slot(slot)),
            _ => None,
        }
    }
}
