//! The interpreter's memory: objects at addresses that are never reused, with gaps between them, so that an access
//! out of bounds or after a lifetime lands in no object.

use super::compute::{Datum, Lane};
use super::{Stop, undefined};
use crate::eval::Bits;
use crate::{Module, Type};
use chordal_base::symbol::SymbolKind;
use chordal_base::{Symbol, Table};
use std::collections::BTreeMap;

const GAP: u64 = 256;
const LARGEST_OBJECT: u64 = 1 << 28;

#[derive(Clone, Copy)]
struct Byte {
    bits: u8,
    unknown: u8,
}

const UNWRITTEN: Byte = Byte { bits: 0, unknown: u8::MAX };

/// What the program has done with a byte. No byte may be both written and read as invariant.
#[derive(Clone, Copy, PartialEq, Eq)]
enum History {
    Untouched,
    Written,
    Invariant,
}

struct Object {
    bytes: Vec<Byte>,
    history: Vec<History>,
    symbol: Option<Symbol>,
    is_writable: bool,
    is_alive: bool,
    is_heap: bool,
}

pub(super) struct Memory {
    objects: BTreeMap<u64, Object>,
    symbols: Table<Symbol, u64>,
    next: u64,
    word: Type,
}

impl Memory {
    pub fn new(module: &Module) -> Result<Memory, Stop> {
        let globals = &module.globals;
        let mut memory =
            Memory { objects: BTreeMap::new(), symbols: Table::default(), next: 1 << 16, word: module.word() };
        let mut sizes = Table::from(vec![0; globals.symbols.len()]);
        globals.variables.iter().for_each(|(symbol, data)| sizes[*symbol] = data.size);
        for (symbol, info) in globals.symbols.iter() {
            let address = memory.allocate(sizes[symbol], info.align)?;
            memory.fill(address, &Lane::default(), sizes[symbol], 1)?;
            memory.object(address).symbol = Some(symbol);
            memory.symbols.push(if info.is_weak_reference() { 0 } else { address });
        }
        for (alias, _) in globals.symbols.iter() {
            let (mut symbol, mut total) = (alias, 0u64);
            while let SymbolKind::Alias { target, offset } = globals.symbols[symbol].kind {
                (symbol, total) = (target, total.wrapping_add_signed(offset));
            }
            memory.symbols[alias] = memory.address_of(symbol, total);
        }
        for (symbol, data) in &globals.variables {
            let start = memory.symbols[*symbol];
            for (offset, run) in &data.runs {
                let place = memory.bytes(start + offset, run.len() as u64, 1, true)?;
                place.iter_mut().zip(run).for_each(|(byte, &bits)| byte.bits = bits);
            }
            for address in &data.addresses {
                let base = address.minus.map_or(0, |minus| memory.symbols[minus]);
                let value = memory.address_of(address.target, address.addend as u64).wrapping_sub(base);
                memory.store(
                    start + address.offset,
                    Type::int(u32::from(address.bytes) * 8),
                    &super::scalar(value),
                    1,
                )?;
            }
            memory.object(start).is_writable = !globals.symbols[*symbol].constant;
        }
        memory.objects.values_mut().for_each(|object| object.history.fill(History::Untouched));
        Ok(memory)
    }

    fn object(&mut self, start: u64) -> &mut Object {
        self.objects.get_mut(&start).expect("an object starts here")
    }

    fn highest_address(&self) -> u64 {
        u64::MAX >> (64 - self.word.int_bits())
    }

    pub fn address_of(&self, symbol: Symbol, offset: u64) -> u64 {
        self.symbols[symbol].wrapping_add(offset) & self.highest_address()
    }

    pub fn symbol_at(&self, address: u64) -> Option<Symbol> {
        self.objects.get(&address)?.symbol
    }

    /// A new object, aligned no better than asked so that a wrong assumption shows.
    pub fn allocate(&mut self, size: u64, align: u32) -> Result<u64, Stop> {
        let start = self.next.next_multiple_of(2 * u64::from(align)) + u64::from(align);
        if size > LARGEST_OBJECT || start + size + GAP > self.highest_address() {
            return Err(Stop::Exhausted);
        }
        self.next = start + size + GAP;
        let (bytes, history) = (vec![UNWRITTEN; size as usize], vec![History::Untouched; size as usize]);
        self.objects
            .insert(start, Object { bytes, history, symbol: None, is_writable: true, is_alive: true, is_heap: false });
        Ok(start)
    }

    pub fn release(&mut self, start: u64) {
        self.objects.remove(&start);
    }

    pub fn malloc(&mut self, size: u64) -> Result<u64, Stop> {
        let start = self.allocate(size, 16)?;
        self.object(start).is_heap = true;
        Ok(start)
    }

    pub fn free(&mut self, start: u64) -> Result<(), Stop> {
        match self.objects.remove(&start) {
            Some(Object { is_heap: true, .. }) => Ok(()),
            _ if start == 0 => Ok(()),
            _ => undefined("`free` of what is not a block of the heap"),
        }
    }

    pub fn set_alive(&mut self, start: u64, is_alive: bool) {
        let object = self.object(start);
        object.is_alive = is_alive;
        object.bytes.fill(UNWRITTEN);
    }

    /// Whether both addresses are in one object or at its end.
    pub fn in_one_object(&self, a: u64, b: u64) -> bool {
        let found = self.objects.range(..=a.min(b)).next_back();
        found.is_some_and(|(start, object)| a.max(b) - start <= object.bytes.len() as u64)
    }

    fn bytes(&mut self, address: u64, length: u64, align: u32, writes: bool) -> Result<&mut [Byte], Stop> {
        let problem = match self.objects.range_mut(..=address).next_back() {
            Some((start, object)) if (address - start).saturating_add(length) <= object.bytes.len() as u64 => {
                let span = (address - start) as usize..(address - start + length) as usize;
                if !object.is_alive {
                    "is outside its slot's lifetime"
                } else if !address.is_multiple_of(align.into()) {
                    "is not aligned as it says"
                } else if writes && !object.is_writable {
                    "is to a constant"
                } else if writes && object.history[span.clone()].contains(&History::Invariant) {
                    "is to invariant memory"
                } else {
                    if writes {
                        object.history[span.clone()].fill(History::Written);
                    }
                    return Ok(&mut object.bytes[span]);
                }
            }
            _ => "is outside any object",
        };
        undefined(format!("a {} of {length} bytes {problem}", if writes { "write" } else { "read" }))
    }

    /// Notes that bytes which have just been read are invariant.
    pub fn freeze(&mut self, address: u64, length: u64) -> Result<(), Stop> {
        let (start, object) = self.objects.range_mut(..=address).next_back().expect("the bytes are in an object");
        let history = &mut object.history[(address - start) as usize..][..length as usize];
        if history.contains(&History::Written) {
            return undefined("an invariant load reads what the program has written");
        }
        history.fill(History::Invariant);
        Ok(())
    }

    pub fn load(&mut self, address: u64, ty: Type, align: u32) -> Result<Datum, Stop> {
        let word = self.word;
        Ok(value_of(self.bytes(address, ty.bytes(word).into(), align, false)?).split(ty, word))
    }

    /// A load that may overrun its object.
    pub fn load_around(&mut self, address: u64, ty: Type) -> Result<Datum, Stop> {
        let length = u64::from(ty.bytes(self.word));
        let found: Vec<_> = (0..length).map(|at| Some(self.bytes(address + at, 1, 1, false).ok()?[0])).collect();
        if !address.is_multiple_of(length) || found.iter().all(Option::is_none) {
            return undefined("a load that may overrun is not aligned to its size, or is outside any object");
        }
        let bytes: Vec<_> = found.into_iter().map(|byte| byte.unwrap_or(UNWRITTEN)).collect();
        Ok(value_of(&bytes).split(ty, self.word))
    }

    pub fn store(&mut self, address: u64, ty: Type, value: &[Lane], align: u32) -> Result<(), Stop> {
        let whole = Lane::join(value, ty, self.word);
        let bytes = self.bytes(address, ty.bytes(self.word).into(), align, true)?;
        bytes.iter_mut().zip(0..).for_each(|(byte, at)| *byte = byte_of(&whole, at));
        Ok(())
    }

    pub fn fill(&mut self, address: u64, value: &Lane, length: u64, align: u32) -> Result<(), Stop> {
        self.bytes(address, length, align, true).map(|bytes| bytes.fill(byte_of(value, 0)))
    }

    pub fn copy(&mut self, to: u64, from: u64, length: u64, align: u32) -> Result<(), Stop> {
        let source = self.bytes(from, length, align, false)?.to_vec();
        self.bytes(to, length, align, true).map(|bytes| bytes.copy_from_slice(&source))
    }
}

fn value_of(bytes: &[Byte]) -> Lane {
    let gather = |part: fn(&Byte) -> u8| {
        Bits::from_limbs(bytes.chunks(8).map(|limb| limb.iter().rfold(0, |sum, byte| sum << 8 | u64::from(part(byte)))))
    };
    Lane { bits: gather(|byte| byte.bits), unknown: gather(|byte| byte.unknown), poisoned: false }
}

fn byte_of(lane: &Lane, index: u32) -> Byte {
    let part = |bits: &Bits| (bits.limb(index / 8) >> (index % 8 * 8)) as u8;
    if lane.poisoned { UNWRITTEN } else { Byte { bits: part(&lane.bits), unknown: part(&lane.unknown) } }
}
