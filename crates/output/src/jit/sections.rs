//! Joins a unit's sections as a static linker would: those of one name lie side by side, in the order of the unit, and
//! the arrays of constructors and destructors by priority. Programs walk them from a symbol at one end to one at the other.

use crate::placement::SectionId;
use crate::section::{Section, Traits};
use chordal_base::Table;
use hashbrown::HashMap;

pub(super) const PREINIT_ARRAY: &[u8] = b".preinit_array";
pub(super) const INIT_ARRAY: &[u8] = b".init_array";
pub(super) const FINI_ARRAY: &[u8] = b".fini_array";

/// The sections of function pointers: a name, which a priority may follow, the array that it joins, and whether it is
/// of the older kind, whose entries and priorities count the other way.
const ARRAYS: [(&[u8], &[u8], bool); 5] = [
    (PREINIT_ARRAY, PREINIT_ARRAY, false),
    (INIT_ARRAY, INIT_ARRAY, false),
    (FINI_ARRAY, FINI_ARRAY, false),
    (b".ctors", INIT_ARRAY, true),
    (b".dtors", FINI_ARRAY, true),
];

/// The part of the memory that a section goes to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Area {
    Fixed,
    Writable,
    ThreadZeros,
    ThreadData,
}

/// Sections that lie side by side.
pub(super) struct Joined {
    pub area: Area,
    /// At least one.
    pub members: Vec<SectionId>,
}

pub(super) enum Bound {
    Start,
    End,
}

pub(super) fn join(sections: &Table<SectionId, Section<'_>>) -> Vec<Joined> {
    let (mut all, mut places) = (Vec::<Joined>::new(), HashMap::new());
    for (id, section) in sections.iter() {
        // Code can join nothing that is written, since no page is both writable and executable.
        let key = (joined_name(&section.name), section.has(Traits::THREAD_LOCAL), section.has(Traits::EXECUTABLE));
        let place = *places.entry(key).or_insert_with(|| {
            all.push(Joined { area: Area::Fixed, members: Vec::new() });
            all.len() - 1
        });
        all[place].area = all[place].area.max(area(section));
        all[place].members.push(id);
    }
    for joined in &mut all {
        joined.members.sort_by_key(|&id| priority(&sections[id].name));
    }
    all
}

fn area(section: &Section<'_>) -> Area {
    match section.has(Traits::THREAD_LOCAL) {
        true if section.is_all_zeros() => Area::ThreadZeros,
        true => Area::ThreadData,
        false if section.has(Traits::WRITABLE) && section.name != b".data.rel.ro" => Area::Writable,
        false => Area::Fixed,
    }
}

/// The array that a section joins, whether it runs backwards, and what follows the dot after its name.
fn array_of(name: &[u8]) -> Option<(&'static [u8], bool, &[u8])> {
    ARRAYS.iter().find_map(|&(prefix, array, backwards)| match name.strip_prefix(prefix)? {
        suffix @ [] | [b'.', suffix @ ..] => Some((array, backwards, suffix)),
        _ => None,
    })
}

pub(super) fn joined_name(name: &[u8]) -> &[u8] {
    array_of(name).map_or(name, |(array, ..)| array)
}

pub(super) fn runs_backwards(name: &[u8]) -> bool {
    array_of(name).is_some_and(|(_, backwards, _)| backwards)
}

/// A section without a priority comes last.
fn priority(name: &[u8]) -> u32 {
    let number = |(_, backwards, digits)| {
        let number: u16 = str::from_utf8(digits).ok()?.parse().ok()?;
        Some(if backwards { u16::MAX - number } else { number })
    };
    array_of(name).and_then(number).map_or(u32::MAX, u32::from)
}

/// The section at one end of which a linker defines this symbol.
pub(super) fn bounded_by(symbol: &[u8]) -> Option<(&[u8], Bound)> {
    let name = symbol.strip_prefix(b"__")?;
    for array in [PREINIT_ARRAY, INIT_ARRAY, FINI_ARRAY] {
        match name.strip_prefix(&array[1..]) {
            Some(b"_start") => return Some((array, Bound::Start)),
            Some(b"_end") => return Some((array, Bound::End)),
            _ => {}
        }
    }
    let start = name.strip_prefix(b"start_").map(|section| (section, Bound::Start));
    let found = start.or_else(|| name.strip_prefix(b"stop_").map(|section| (section, Bound::End)));
    found.filter(|(section, _)| !section.starts_with(b"."))
}
