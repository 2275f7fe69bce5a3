//! Puts a parallel move in order. Phis, arguments, results and repairs all come through here.
//!
//! A move can go once nothing is left to read its target. What remains are cycles, which a free register breaks, or
//! else swaps, or else a temporary slot. A move between two slots needs a register; if none is free, one is borrowed,
//! and waits in a slot of its own.
//!
//! ```text
//! r1 <- r0, r2 <- r1                  r2 = copy r1; r1 = copy r0
//! r0 <- r1, r1 <- r0, r2 is free      r2 = copy r0; r0 = copy r1; r1 = copy r2
//! r0 <- r1, r1 <- r0, none is         swap r0, r1
//! ```

use crate::{Reg, RegSet, Slot, VReg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Reg(Reg),
    Slot(Slot),
    /// Only a source: the value floats, and its definition is repeated.
    Anew,
    /// Holds a value while a cycle unwinds.
    CycleSlot,
    /// Holds what was in a borrowed register.
    BorrowSlot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Move {
    pub to: Place,
    pub from: Place,
    pub value: VReg,
    pub class: u8,
    pub bytes: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// At least one side is a register.
    Move(Move),
    /// Completes the first move by exchanging its two registers. The other says what was in its target.
    Swap(Move, Move),
}

/// The registers that a parallel move may use besides its own.
#[derive(Clone, Copy, Default)]
pub(super) struct Room {
    /// By class: those that may be written without more ado if they hold nothing.
    pub scratch: [RegSet; 2],
    /// By class: how much of a borrowed register must be kept.
    pub widest: [u8; 2],
}

/// The structure of the last parallel move.
#[derive(Clone, Copy, Default)]
pub(super) struct Anatomy {
    pub between_registers: u32,
    pub between_slots: u32,
    pub cycles: u32,
    pub chains: u32,
}

const NONE: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct ParallelMove {
    /// No two have the same target.
    pub moves: Vec<Move>,
    pub steps: Vec<Step>,
    /// By place: the number of waiting moves that read it, and the waiting move that writes it.
    places: Vec<(u32, u32)>,
    /// The moves that can go: stores, which free registers; then copies; and last loads, whose targets serve as scratch.
    ready: [Vec<u32>; 3],
    /// The registers that hold their final values.
    settled: RegSet,
    read: RegSet,
    borrowed: Option<Move>,
}

#[inline]
fn number(place: Place) -> usize {
    match place {
        Place::Reg(reg) => reg.index(),
        Place::Anew => 64,
        Place::CycleSlot | Place::BorrowSlot => 65,
        Place::Slot(slot) => 66 + slot.index(),
    }
}

impl ParallelMove {
    /// Turns `moves` into `steps`. The registers of `held` keep their values, and none of them is a target.
    pub fn order(&mut self, held: RegSet, room: &Room) -> Anatomy {
        self.steps.clear();
        let mut anatomy = Anatomy::default();
        (self.settled, self.read) = (held, RegSet::EMPTY);
        for (index, step) in (0..).zip(&self.moves) {
            let (to, from) = (number(step.to), number(step.from));
            if self.places.len() <= to.max(from) {
                self.places.resize(to.max(from).max(65) + 1, (0, NONE));
            }
            self.places[to].1 = index;
            self.places[from].0 += 1;
            match (step.to, step.from) {
                (to, Place::Reg(from)) => {
                    self.read.insert(from);
                    anatomy.between_registers += u32::from(matches!(to, Place::Reg(_)));
                }
                (Place::Slot(_), Place::Slot(_)) => anatomy.between_slots += 1,
                _ => {}
            }
        }
        for index in 0..self.moves.len() {
            let Move { to, from, .. } = self.moves[index];
            if self.places[number(to)].0 == 0 {
                self.make_ready(index as u32);
                anatomy.chains += u32::from(matches!((to, from), (Place::Reg(_), Place::Reg(_))));
            }
        }
        self.drain(room);
        for index in 0..self.moves.len() {
            if self.places[number(self.moves[index].to)].1 != NONE {
                anatomy.cycles += 1;
                self.unwind_cycle(index, room);
            }
        }
        self.give_back();
        self.moves.clear();
        anatomy
    }

    fn make_ready(&mut self, index: u32) {
        let urgency = match self.moves[index as usize] {
            Move { to: Place::Slot(_), from: Place::Reg(_), .. } => 0,
            Move { to: Place::Slot(_), .. } | Move { from: Place::Reg(_), .. } => 1,
            _ => 2,
        };
        self.ready[urgency].push(index);
    }

    fn drain(&mut self, room: &Room) {
        while let Some(index) = self.ready.iter_mut().find_map(Vec::pop) {
            let step = self.moves[index as usize];
            self.perform(step, room);
            self.settle(step.to);
            self.finish_reading(step.from);
        }
    }

    fn settle(&mut self, place: Place) {
        self.places[number(place)].1 = NONE;
        if let Place::Reg(reg) = place {
            self.settled.insert(reg);
        }
    }

    fn finish_reading(&mut self, place: Place) {
        let (readers, writer) = &mut self.places[number(place)];
        *readers -= 1;
        if *readers == 0 {
            let writer = *writer;
            if let Place::Reg(reg) = place {
                self.read.remove(reg);
            }
            if writer != NONE {
                self.make_ready(writer);
            }
        }
    }

    fn free_register(&self, class: u8, room: &Room) -> Option<Reg> {
        (room.scratch[usize::from(class)] - self.settled - self.read).first()
    }

    /// Each place on the cycle through move `index` has exactly one reader.
    fn unwind_cycle(&mut self, mut index: usize, room: &Room) {
        loop {
            let step = self.moves[index];
            let before = self.places[number(step.from)].1 as usize;
            let free = self.free_register(step.class, room);
            if let (None, Place::Reg(_), Place::Reg(middle), Place::Reg(_)) =
                (free, step.to, step.from, self.moves[before].from)
            {
                // After the swap, the value that `step` reads is where the earlier move's source was.
                let earlier = self.moves[before];
                self.give_back();
                self.steps.push(Step::Swap(earlier, step));
                self.places[middle.index()].0 = 0;
                self.read.remove(middle);
                self.settle(earlier.to);
                self.moves[index].from = earlier.from;
                if earlier.from != step.to {
                    continue;
                }
                self.settle(step.to);
                return self.finish_reading(step.to);
            }
            // A slot on the cycle is the better place to break it, since its value is loaded in any case.
            if free.is_some() && matches!(step.from, Place::Reg(_)) && matches!(self.moves[before].from, Place::Slot(_))
            {
                index = before;
                continue;
            }
            let refuge = free.map_or(Place::CycleSlot, Place::Reg);
            self.perform(Move { to: refuge, ..step }, room);
            self.moves[index].from = refuge;
            self.places[number(refuge)].0 += 1;
            free.into_iter().for_each(|reg| self.read.insert(reg));
            self.finish_reading(step.from);
            return self.drain(room);
        }
    }

    fn perform(&mut self, step: Move, room: &Room) {
        if matches!(step.to, Place::Reg(_)) || matches!(step.from, Place::Reg(_)) {
            self.give_back();
            return self.steps.push(Step::Move(step));
        }
        let carrier = Place::Reg(self.free_register(step.class, room).unwrap_or_else(|| self.borrow(step.class, room)));
        self.steps.extend([Step::Move(Move { to: carrier, ..step }), Step::Move(Move { from: carrier, ..step })]);
    }

    fn borrow(&mut self, class: u8, room: &Room) -> Reg {
        let reg = room.scratch[usize::from(class)].first().expect("a class with values has a register");
        let bytes = room.widest[usize::from(class)];
        let save = Move { to: Place::BorrowSlot, from: Place::Reg(reg), value: VReg::NONE, class, bytes };
        if self.borrowed != Some(save) {
            self.give_back();
            self.steps.push(Step::Move(save));
            self.borrowed = Some(save);
        }
        reg
    }

    fn give_back(&mut self) {
        if let Some(save) = self.borrowed.take() {
            self.steps.push(Step::Move(Move { to: save.from, from: save.to, ..save }));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLACES: usize = 5;

    /// Each place keeps its value, is dead, or takes the value of any other place or one made anew.
    #[test]
    fn every_move_over_five_places_is_lowered_correctly() {
        const CHOICES: usize = PLACES + 2;
        let mut parallel = ParallelMove::default();
        for (registers, spare) in (1..=PLACES).flat_map(|registers| [(registers, 0), (registers, 1)]) {
            let scratch = RegSet::range(Reg(0), Reg((registers + spare - 1) as u8));
            let room = Room { scratch: [scratch, RegSet::EMPTY], widest: [8, 0] };
            let place = |at: usize| match at {
                PLACES => Place::Anew,
                _ if at < registers => Place::Reg(Reg(at as u8)),
                _ => Place::Slot(Slot(at as u32)),
            };
            for code in 0..CHOICES.pow(PLACES as u32) {
                let pairs = (0..PLACES)
                    .map(|to| (to, code / CHOICES.pow(to as u32) % CHOICES))
                    .filter(|&(_, from)| from <= PLACES);
                let moving = pairs.clone().filter(|(to, from)| to != from);
                parallel.moves.extend(moving.map(|(to, from)| Move {
                    to: place(to),
                    from: place(from),
                    value: VReg(0),
                    class: 0,
                    bytes: 8,
                }));
                let held =
                    pairs.clone().filter(|&(to, from)| to == from && to < registers).map(|(to, _)| Reg(to as u8));
                let count = parallel.moves.len();
                let anatomy = parallel.order(held.collect(), &room);
                let contents = execute(&parallel.steps, (0..=PLACES).map(place));
                for (to, from) in pairs {
                    assert!(
                        contents.contains(&(place(to), place(from))),
                        "{registers} registers, {code}: {:?}",
                        parallel.steps
                    );
                }
                if anatomy.between_registers as usize == count {
                    assert!(parallel.steps.len() <= count + anatomy.cycles as usize, "{:?}", parallel.steps);
                }
            }
        }
    }

    /// Pairs each place with the place where its contents started.
    fn execute(steps: &[Step], places: impl Iterator<Item = Place>) -> Vec<(Place, Place)> {
        let mut contents: Vec<_> = places.map(|place| (place, place)).collect();
        for step in steps {
            let copies = match *step {
                Step::Move(Move { to, from, .. }) => {
                    assert!(matches!(to, Place::Reg(_)) || matches!(from, Place::Reg(_)));
                    vec![(to, from)]
                }
                Step::Swap(Move { to, from, .. }, _) => vec![(to, from), (from, to)],
            };
            let read =
                |from| contents.iter().find(|&&(place, _)| place == from).map_or(Place::CycleSlot, |&(_, held)| held);
            let written: Vec<_> = copies.into_iter().map(|(to, from)| (to, read(from))).collect();
            contents.retain(|(place, _)| written.iter().all(|(to, _)| to != place));
            contents.extend(written);
        }
        contents
    }
}
