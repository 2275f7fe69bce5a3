//! Whether a step may do all its loads before its stores, and its stores cell by cell.
//!
//! That moves a load above the stores of earlier trips, and above those before it in its own, and it mixes the stores
//! of different trips. No load moves down, so a trip may read what a later one overwrites.
//!
//! Within a stream the distances are known. Between two, alias analysis may tell that they never meet; if not, a test
//! before the loop has to.

use super::Setting;
use super::streams::{Accesses, Cell, Memory};
use crate::alias::Location;
use crate::remarks::Obstacle;
use chordal_ir::Value;

/// Each takes a few instructions on every entry to the loop.
const MOST_CHECKS: usize = 12;
/// A load of what two recent stores have written waits for both to reach the cache. After this many bytes they have.
const STORE_BUFFER_BYTES: i64 = 512;

/// The bytes from `start` to `end` of a stream's first trip.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Extent {
    pub stream: usize,
    pub start: i64,
    pub end: i64,
}

/// What a later access of a step must not have in common with an earlier store.
#[derive(Clone, Copy)]
pub(super) struct Check {
    pub stored: Extent,
    pub other: Extent,
    /// The least number of trips by which the other may come later. For two stores that is negative, so it is `None`.
    pub least_lag: Option<i64>,
}

pub(super) struct Dependences {
    /// The most trips that a step may have.
    pub most_trips: u32,
    pub checks: Vec<Check>,
}

impl Extent {
    pub fn of(cell: &Cell) -> Extent {
        Extent { stream: cell.stream, start: cell.offset, end: cell.offset + cell.bytes }
    }

    fn include(&mut self, other: Extent) {
        (self.start, self.end) = (self.start.min(other.start), self.end.max(other.end));
    }
}

impl Dependences {
    pub fn of(setting: Setting, memory: &Memory) -> Result<Dependences, Obstacle> {
        let mut found = Dependences { most_trips: u32::MAX, checks: Vec::new() };
        let any_pair = |stores: &Accesses, others: &mut dyn Iterator<Item = Location>, are_loads: bool| {
            let meets = |stored: &Location, other: &Location| match are_loads {
                true => setting.aliases.may_supply(stored, other),
                false => setting.aliases.may_alias(stored, other),
            };
            // Two blurred locations seem to be at a known distance, which would overrule their tags and scopes.
            let mut others = others.map(|other| Location { base: Value::NONE, ..other });
            others.any(|other| stores.all.iter().any(|(_, stored)| meets(stored, &other)))
        };
        for (at, stored) in memory.cells.iter().enumerate().filter(|(_, cell)| cell.stores.exist()) {
            if any_pair(&stored.stores, &mut memory.indexed.iter().map(|load| load.location), true) {
                return Err(Obstacle::IndexedLoad);
            }
            for (other_at, other) in memory.cells.iter().enumerate() {
                let is_later = other.loads.all.last().is_some_and(|load| load.0 > stored.stores.all[0].0);
                // A cell's own loads are given what the trip has stored.
                let lag = i64::from(!is_later || at == other_at);
                if stored.stream == other.stream {
                    found.within_stream(memory.stride(stored), [stored, other], lag, at == other_at)?;
                    continue;
                }
                if any_pair(&stored.stores, &mut other.loads.all.iter().map(|load| load.1), true) {
                    found.require(Check { stored: Extent::of(stored), other: Extent::of(other), least_lag: Some(lag) });
                }
                if stored.stream < other.stream
                    && any_pair(&stored.stores, &mut other.stores.all.iter().map(|it| it.1), false)
                {
                    found.require(Check { stored: Extent::of(stored), other: Extent::of(other), least_lag: None });
                }
            }
        }
        if found.checks.len() > MOST_CHECKS { Err(Obstacle::TooManyChecks) } else { Ok(found) }
    }

    fn within_stream(
        &mut self,
        stride: i64,
        [stored, other]: [&Cell; 2],
        lag: i64,
        is_same: bool,
    ) -> Result<(), Obstacle> {
        let (a, b) = (Extent::of(stored), Extent::of(other));
        if stride == 0 {
            // A cell that stays in place is carried from trip to trip like a variable.
            return if !is_same && a.start < b.end && b.start < a.end { Err(Obstacle::Overlap) } else { Ok(()) };
        }
        // The other cell meets the stored one when it has moved on by more than `near` bytes, and less than `far`.
        let (near, far) =
            if stride > 0 { (a.start - b.end, a.end - b.start) } else { (b.start - a.end, b.end - a.start) };
        let first_meeting =
            |least: i64| Some((near.div_euclid(stride.abs()) + 1).max(least)).filter(|lag| lag * stride.abs() < far);
        let with_load = other.loads.exist().then(|| first_meeting(lag)).flatten();
        let with_store = other.stores.exist().then(|| first_meeting(is_same.into())).flatten();
        for (distance, is_load) in [(with_load, true), (with_store, false)] {
            let Some(distance) = distance else { continue };
            let must_divide = is_load && distance * stride.abs() < STORE_BUFFER_BYTES;
            let most = match distance {
                0 => return Err(Obstacle::Overlap),
                _ if must_divide => 1 << distance.trailing_zeros(),
                _ => 1 << distance.ilog2(),
            };
            if most == 1 {
                return Err(Obstacle::Dependence(distance as u32));
            }
            self.most_trips = self.most_trips.min(most);
        }
        Ok(())
    }

    /// One test serves all the cells of two streams.
    fn require(&mut self, check: Check) {
        let is_alike =
            |known: &&mut Check| (known.stored.stream, known.other.stream) == (check.stored.stream, check.other.stream);
        match self.checks.iter_mut().find(is_alike) {
            Some(known) => {
                known.stored.include(check.stored);
                known.other.include(check.other);
                known.least_lag = known.least_lag.min(check.least_lag);
            }
            None => self.checks.push(check),
        }
    }
}
