//! Where a loop's accesses go.
//!
//! A *stream* is an address that moves by a constant stride, which may be zero. A *cell* is the bytes at one offset
//! from it. `p[i]` and `p[i + 1]` are two cells of one stream, and so are `q[i].x` and `q[i].y`.

use super::Setting;
use super::body::{Blocks, Body};
use super::wrapping::Wrapping;
use crate::alias::{ANY_SIZE, Location};
use crate::evolution::{Affine, Evolution, Term};
use crate::remarks::Obstacle;
use crate::vector::lane_type;
use chordal_ir::{Access, Appender, Build, Function, Op, Scopes, Type, Value};
use hashbrown::HashMap;
use smallvec::SmallVec;

/// Strides and offsets within this bound cannot overflow in any sum or product that is made of them.
const FARTHEST: i64 = 1 << 20;
const MOST_STREAMS: usize = 24;

pub(super) struct Stream {
    address: Affine,
    /// One more term of the address, and its scale.
    pub wrapping: Option<(Wrapping, i64)>,
    pub stride: i64,
}

impl Stream {
    fn of(function: &Function, evolution: &Evolution, mut address: Affine) -> Option<Stream> {
        let wrapping = Wrapping::take(&mut address, evolution, function);
        let further = wrapping.as_ref().map_or(0, |(index, scale)| index.step * scale);
        let stride = address.step(evolution, function)?.checked_add(further)?;
        (stride.unsigned_abs() < FARTHEST as u64).then_some(Stream { address, wrapping, stride })
    }

    /// The offset of another address in this stream, if it is in it.
    fn include(&mut self, other: &Stream, evolution: &Evolution, function: &Function) -> Option<i64> {
        (self.stride == other.stride).then_some(())?;
        let is_near = |distance: &i64| distance.unsigned_abs() < FARTHEST as u64;
        let distance = self.address.distance_to(&other.address, evolution, function).filter(is_near)?;
        let further = match (&mut self.wrapping, &other.wrapping) {
            (None, None) => 0,
            (Some((own, scale)), Some(other)) if *scale == other.1 => {
                own.include(&other.0, evolution, function)? * *scale
            }
            _ => return None,
        };
        Some(distance + further).filter(is_near)
    }

    /// Its address on the first trip.
    pub fn build_start(&self, out: &mut Appender, evolution: &Evolution) -> Value {
        let start = self.address.build_start(out, evolution);
        let Some((index, scale)) = &self.wrapping else { return start };
        let first = index.build_start(out, evolution);
        let offset = out.binary_imm(Op::Mul, first, *scale);
        out.binary(Op::PtrAdd, start, offset)
    }
}

/// The loads or the stores of a cell.
#[derive(Default)]
pub(super) struct Accesses {
    pub blocks: Blocks,
    /// Each one's place among the pinned nodes of a trip, and what is known of the object that it is in.
    pub all: SmallVec<[(usize, Location); 1]>,
}

pub(super) struct Cell {
    pub stream: usize,
    pub offset: i64,
    pub bytes: i64,
    /// That of its first access.
    pub ty: Type,
    /// What holds of all its accesses.
    pub access: Access,
    pub loads: Accesses,
    pub stores: Accesses,
    /// Every trip accesses it, so its bytes are there.
    pub is_certain: bool,
}

/// A load from an invariant address plus a multiple of what a trip computes.
pub(super) struct Indexed {
    pub load: Value,
    pub address: Affine,
    pub index: Term,
    pub location: Location,
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    Cell(usize),
    Indexed(usize),
}

#[derive(Default)]
pub(super) struct Memory {
    pub streams: Vec<Stream>,
    pub cells: Vec<Cell>,
    pub indexed: Vec<Indexed>,
    pub places: HashMap<Value, Place>,
}

impl Memory {
    pub fn of(setting: Setting, function: &Function, body: &Body) -> Result<Memory, Obstacle> {
        let mut memory = Memory::default();
        let pinned = || body.region.pinned(function);
        let starts = pinned().filter(|&value| function[value].op == Op::ScopeStart);
        let restarted: Scopes = starts.fold(0, |scopes, start| scopes | function[start].aux());
        for (order, value) in pinned().enumerate() {
            let node = &function[value];
            if matches!(node.op, Op::Load | Op::Store) && setting.liveness.is_live(value) {
                let whole = setting.aliases.locate_access(function, node.a(), ANY_SIZE, node.access());
                let location = Location { scoping: whole.scoping.without(restarted), ..whole.blurred() };
                let place = memory.place(function, body, value, (order, location))?;
                memory.places.insert(value, place);
            }
        }
        for cell in &mut memory.cells {
            cell.is_certain = body.always_passes(cell.loads.blocks | cell.stores.blocks);
        }
        Ok(memory)
    }

    fn place(
        &mut self,
        function: &Function,
        body: &Body,
        access: Value,
        what: (usize, Location),
    ) -> Result<Place, Obstacle> {
        let (node, evolution, block) = (&function[access], &body.evolution, body.bit(function.homes[access]));
        let address = Affine::of(evolution, function, node.a()).ok_or(Obstacle::Address)?;
        let Some(stream) = Stream::of(function, evolution, address.clone()) else {
            let is_plain = |index: &Term| index.factor.is_none() && evolution.is_invariant(function, address.base);
            let steps = |term: &Term| term.recurrence(evolution, function).is_some();
            let has_even_base =
                evolution.is_invariant(function, address.base) || evolution.recurrence(address.base).is_some();
            return match address.varying[..] {
                ref all if all.iter().all(steps) && has_even_base => Err(Obstacle::VariableStride),
                [index] if evolution.recurrence(index.atom.value).is_some() => Err(Obstacle::Address),
                [_] if node.op == Op::Store => Err(Obstacle::IndexedStore),
                [_] if !body.always_passes(block) => Err(Obstacle::ConditionalLoad),
                [index] if is_plain(&index) => {
                    self.indexed.push(Indexed { load: access, address, index, location: what.1 });
                    Ok(Place::Indexed(self.indexed.len() - 1))
                }
                _ => Err(Obstacle::Address),
            };
        };
        let (stream, offset) = self.stream(function, evolution, stream)?;
        let moved = function.ty(if node.op == Op::Store { node.b() } else { access });
        let (ty, bytes) = (lane_type(moved, function.word).ok_or(Obstacle::Type)?, moved.bytes(function.word).into());
        let own = function.access_anywhere(node.access());
        let known = self.cells.iter().position(|it| (it.stream, it.offset, it.bytes) == (stream, offset, bytes));
        let at = known.unwrap_or_else(|| {
            let (loads, stores) = Default::default();
            self.cells.push(Cell { stream, offset, bytes, ty, access: own, loads, stores, is_certain: false });
            self.cells.len() - 1
        });
        let cell = &mut self.cells[at];
        cell.access =
            common(cell.access, own).with_align(cell.access.align().min(own.align()).min(bytes as u32).into());
        let accesses = if node.op == Op::Store { &mut cell.stores } else { &mut cell.loads };
        accesses.blocks |= block;
        accesses.all.push(what);
        Ok(Place::Cell(at))
    }

    /// The stream of an address, and its offset in that.
    fn stream(&mut self, function: &Function, evolution: &Evolution, new: Stream) -> Result<(usize, i64), Obstacle> {
        for (at, stream) in self.streams.iter_mut().enumerate() {
            if let Some(offset) = stream.include(&new, evolution, function) {
                return Ok((at, offset));
            }
        }
        self.streams.push(new);
        if self.streams.len() > MOST_STREAMS { Err(Obstacle::TooLarge) } else { Ok((self.streams.len() - 1, 0)) }
    }

    pub fn stride(&self, cell: &Cell) -> i64 {
        self.streams[cell.stream].stride
    }
}

impl Accesses {
    pub fn exist(&self) -> bool {
        !self.all.is_empty()
    }
}

/// An access with the tag of two others if they agree on it, and nothing else.
fn common(a: Access, b: Access) -> Access {
    if a.with_align(1) == b.with_align(1) { a } else { Access::aligned(1) }
}
