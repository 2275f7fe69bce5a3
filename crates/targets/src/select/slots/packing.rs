//! Gives each slot, the largest first, the lowest offset at which it overlaps none that it conflicts with.
//!
//! The result is then cut wherever no slot spans the cut. Each piece is a room of its own, which the frame is free to
//! place by how busy it is.

use super::Candidate;
use super::conflicts::Conflicts;
use chordal_base::Table;
use chordal_mach::{Function, Slot, SlotInfo, Tenant};

#[derive(Clone, Copy)]
struct Place {
    /// Slots of different tiers never share, so each tier has offsets of its own.
    tier: u8,
    start: u64,
    end: u64,
    slot: Slot,
}

#[derive(Default)]
pub(super) struct Packer {
    places: Table<Candidate, Option<Place>>,
    sorted: Vec<Place>,
}

impl Packer {
    pub fn pack(
        &mut self,
        conflicts: &Conflicts,
        sharers: impl Iterator<Item = (Candidate, Slot)>,
        out: &mut Function,
    ) {
        self.places.clear();
        for (candidate, slot) in sharers {
            self.places.values_mut().resize(candidate.index(), None);
            let place = self.first_fit(&conflicts.earlier[candidate], slot, out);
            self.places.push(Some(place));
        }
        self.sorted.clear();
        self.sorted.extend(self.places.values().iter().flatten());
        self.sorted.sort_unstable_by_key(|place| (place.tier, place.start, place.slot));
        let mut rest = &self.sorted[..];
        while let Some(first) = rest.first() {
            let (mut count, mut end) = (1, first.end);
            while let Some(next) = rest.get(count).filter(|next| next.tier == first.tier && next.start < end) {
                end = end.max(next.end);
                count += 1;
            }
            if count > 1 {
                add_room(&rest[..count], end, out);
            }
            rest = &rest[count..];
        }
    }

    fn first_fit(&mut self, rivals: &[Candidate], slot: Slot, out: &Function) -> Place {
        let SlotInfo { size, align, tier } = out.slots[slot];
        self.sorted.clear();
        self.sorted.extend(rivals.iter().filter_map(|&rival| self.places[rival]).filter(|place| place.tier == tier));
        self.sorted.sort_unstable_by_key(|place| place.start);
        let mut start = 0;
        for taken in &self.sorted {
            if start + size <= taken.start {
                break;
            }
            start = start.max(taken.end.next_multiple_of(align.into()));
        }
        Place { tier, start, end: start + size, slot }
    }
}

/// Makes one room for `places`, which ascend and reach up to `end`.
fn add_room(places: &[Place], end: u64, out: &mut Function) {
    let align = places.iter().map(|place| out.slots[place.slot].align).fold(1, u32::max);
    let start = places[0].start - places[0].start % u64::from(align);
    let room = out.slots.push(SlotInfo { size: end - start, align, tier: places[0].tier });
    out.tenants.extend(places.iter().map(|place| Tenant { slot: place.slot, room, offset: place.start - start }));
}
