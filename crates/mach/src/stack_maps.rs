//! The stack maps of a function, in the one form that objects and the JIT share. `docs/gc.md` gives the format.

use crate::{Anchor, Frame, Function, Inst, InstFlags, Label, Machine, Slot};
use chordal_base::{DeoptValue, StackMap, Table};

/// The positions of the words of a record's header.
const DISTANCE: usize = 0;
const VERSION: usize = 1;
const SIZE: usize = 2;
const REGISTER: usize = 3;
const COUNT: usize = 4;
const HEADER_WORDS: usize = 5;

const FORMAT_VERSION: u32 = 1;

/// The kinds of values for deoptimisation, each of which has three words.
const CONSTANT: u32 = 0;
const BITS: u32 = 1;
const REFERENCE: u32 = 2;

impl Inst {
    /// Makes a call a safepoint, with this entry of [`Function::stack_maps`].
    pub fn set_stack_map(&mut self, map: u32) {
        debug_assert!(self.imm >> 32 == 0);
        self.flags |= InstFlags::SAFEPOINT;
        self.imm |= i64::from(map) << 32;
    }

    /// The position of a safepoint's map, and the call as its target made it.
    #[inline]
    pub fn split_stack_map(&self) -> Option<(usize, Inst)> {
        let call = Inst { flags: self.flags - InstFlags::SAFEPOINT, imm: (self.imm as u32).into(), ..*self };
        self.flags.contains(InstFlags::SAFEPOINT).then_some(((self.imm >> 32) as usize, call))
    }
}

/// The record of a function that has stack maps.
#[derive(Clone, Debug)]
pub struct StackMaps {
    /// The distance to the function, in the first word, is left as zero.
    words: Box<[u32]>,
    /// The return address of each safepoint, in the order of the record.
    returns: Box<[Label]>,
}

impl StackMaps {
    /// `calls` are return addresses in the order of the code, each with the position of its map.
    pub(crate) fn new(
        machine: &Machine,
        function: &Function,
        frame: &Frame,
        calls: &[(Label, usize)],
        labels: &Table<Label, u32>,
    ) -> StackMaps {
        let mut words = vec![0; HEADER_WORDS + 2 * calls.len()];
        let mut register = machine.frame.stack_pointer;
        let mut starts = vec![None; function.stack_maps.len()];
        for (at, &(label, map)) in calls.iter().enumerate() {
            let start = *starts[map].get_or_insert_with(|| {
                let start = words.len();
                let map = function.stack_maps[map].with_places(|slot| {
                    let offset;
                    (register, offset) = place(machine, frame, slot);
                    offset as u32
                });
                encode(&map, &mut words);
                start
            });
            words[HEADER_WORDS + 2 * at] = labels[label];
            words[HEADER_WORDS + 2 * at + 1] = start as u32;
        }
        words[VERSION] = FORMAT_VERSION;
        words[SIZE] = words.len() as u32;
        words[REGISTER] = machine.dwarf_numbers[register.index()].into();
        words[COUNT] = calls.len() as u32;
        StackMaps { words: words.into(), returns: calls.iter().map(|call| call.0).collect() }
    }

    pub fn record(&self) -> Record<'_> {
        Record(&self.words)
    }

    /// The words, each with the label whose offset in the function it is, if it is one.
    pub fn words(&self) -> impl Iterator<Item = (u32, Option<Label>)> {
        let label = |at: usize| self.returns.get(at.checked_sub(HEADER_WORDS).filter(|at| at % 2 == 0)? / 2).copied();
        self.words.iter().enumerate().map(move |(at, &word)| (word, label(at)))
    }
}

/// All slots of a frame have one base. That is the frame pointer wherever it can be, as a runtime that follows the chain
/// of those knows no other register.
fn place(machine: &Machine, frame: &Frame, slot: Slot) -> (crate::Reg, i64) {
    let (base, offset) = frame.address(Anchor::Slot(slot), 0);
    match frame.frame_pointer {
        Some(distance) if base == machine.frame.stack_pointer && frame.realign.is_none() => {
            (machine.frame.frame_pointer, offset - frame.size as i64 + i64::from(distance))
        }
        _ => (base, offset),
    }
}

fn encode(map: &StackMap<u32>, words: &mut Vec<u32>) {
    words.extend([map.roots.len() as u32, map.values.len() as u32]);
    words.extend(&map.roots);
    words.extend(map.values.iter().flat_map(|&value| match value {
        DeoptValue::Constant(bits) => [CONSTANT, bits as u32, (bits >> 32) as u32],
        DeoptValue::Bits(offset) => [BITS, offset, 0],
        DeoptValue::Reference(offset) => [REFERENCE, offset, 0],
    }));
}

/// A function's record, being read. It has been checked.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a>(&'a [u32]);

/// One map of a [`Record`].
#[derive(Clone, Copy, Debug)]
pub struct RecordedMap<'a> {
    /// The DWARF number of the register from which offsets count.
    pub register: u16,
    roots: &'a [u32],
    values: &'a [[u32; 3]],
}

impl<'a> Record<'a> {
    /// Takes the record with which `words` start off them. The error says what is wrong with it.
    pub fn take(words: &mut &'a [u32]) -> Result<Record<'a>, String> {
        let Some(header) = words.get(..HEADER_WORDS) else { return Err("is cut short".into()) };
        if header[VERSION] != FORMAT_VERSION {
            return Err(format!("has version {}, and only {FORMAT_VERSION} is known", header[VERSION]));
        }
        let least = HEADER_WORDS as u64 + 2 * u64::from(header[COUNT]);
        let Some(own) = words.split_off(..header[SIZE] as usize).filter(|own| own.len() as u64 >= least) else {
            return Err("is cut short".into());
        };
        let record = Record(own);
        let is_sound = |map: RecordedMap| map.values.iter().all(|value| value[0] <= REFERENCE);
        let calls = record.calls();
        if !calls.is_sorted() || !calls.iter().all(|call| record.map_at(call[1]).is_some_and(is_sound)) {
            return Err("is damaged".into());
        }
        Ok(record)
    }

    /// The address of the function, for a record that a linker has placed.
    pub fn function(self) -> usize {
        self.0.as_ptr().addr().wrapping_add_signed(self.0[DISTANCE] as i32 as isize)
    }

    fn calls(self) -> &'a [[u32; 2]] {
        self.0[HEADER_WORDS..][..2 * self.0[COUNT] as usize].as_chunks().0
    }

    /// The map of the call that returns to this offset in the function.
    pub fn find(self, offset: usize) -> Option<RecordedMap<'a>> {
        let calls = self.calls();
        self.map_at(calls[calls.binary_search_by_key(&offset, |call| call[0] as usize).ok()?][1])
    }

    fn map_at(self, start: u32) -> Option<RecordedMap<'a>> {
        let (&[roots, values], rest) = self.0.get(start as usize..)?.split_first_chunk()?;
        let (roots, rest) = rest.split_at_checked(roots as usize)?;
        Some(RecordedMap {
            register: self.0[REGISTER] as u16,
            roots,
            values: rest.as_chunks().0.get(..values as usize)?,
        })
    }
}

impl<'a> RecordedMap<'a> {
    pub fn roots(self) -> impl ExactSizeIterator<Item = i32> + 'a {
        self.roots.iter().map(|&offset| offset as i32)
    }

    pub fn values(self) -> impl ExactSizeIterator<Item = DeoptValue<i32>> + 'a {
        self.values.iter().map(|&[kind, low, high]| match kind {
            CONSTANT => DeoptValue::Constant(u64::from(high) << 32 | u64::from(low)),
            BITS => DeoptValue::Bits(low as i32),
            _ => DeoptValue::Reference(low as i32),
        })
    }
}
