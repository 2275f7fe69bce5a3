//! Loads and stores in the walk: folding loads from constants and dropping needless stores.

use super::Walk;
use crate::alias::{Location, Object};
use crate::reinterpret::{Reinterpret, is_reinterpretable};
use chordal_ir::{Access, Build, Flags, Op, Type, Value};

impl Walk<'_> {
    /// Builds an old load or store.
    #[inline]
    pub(super) fn access(&mut self, value: Value) {
        let node = &self.old[value];
        let address = self.value(node.a());
        let stored = (node.op == Op::Store).then(|| self.value(node.b()));
        self.new.builder.set_position(self.old.position(value));
        let new = match stored {
            Some(stored) => self.store(address, stored, node.access()),
            None => self.load(node.ty, address, node.access()),
        };
        if let Some(new) = new {
            self.record(value, new);
        }
    }

    pub(super) fn load(&mut self, ty: Type, address: Value, access: Access) -> Option<Value> {
        // Constants are read in any case. The folder has moved a constant offset into the symbol's address.
        if !self.forwards_loads && self.new.at(address).op != Op::GlobalAddr {
            return Some(self.new.builder.load(ty, address, access));
        }
        let location =
            self.new_aliases().locate_access(self.new.function(), address, self.new.bytes(ty).into(), access);
        if access.is_plain()
            && let Some(value) =
                self.constant_at(location, ty).or_else(|| self.find_value(ty, address, location, Some(access)))
            && self.context.may_rewrite()
        {
            return Some(value);
        }
        let load = self.new.builder.load(ty, address, access);
        self.note_access(load, location);
        Some(load)
    }

    pub(super) fn store(&mut self, address: Value, value: Value, access: Access) -> Option<Value> {
        let value = self.as_stored(value, access);
        let node = self.new.at(value);
        if !self.forwards_loads && node.op != Op::Undef {
            return Some(self.new.builder.store(address, value, access));
        }
        let location =
            self.new_aliases().locate_access(self.new.function(), address, self.new.bytes(node.ty).into(), access);
        // Where accesses have types, a store of the bytes that are there already may still change their type.
        let changes_nothing = access.is_plain()
            && (node.op == Op::Undef
                || (node.op == Op::Load
                    && self.context.facts.types.is_empty()
                    && node.a() == address
                    && self.find_value(node.ty, address, location, None) == Some(value)));
        if changes_nothing && self.context.may_rewrite() {
            return None;
        }
        let store = self.new.builder.store(address, value, access);
        self.note_access(store, location);
        Some(store)
    }

    /// A vector is stored as it is, and not as the wide integer that it was cast to.
    fn as_stored(&self, value: Value, access: Access) -> Value {
        let node = self.new.at(value);
        let is_cast = node.op == Op::Bitcast && node.ty.is_int() && node.ty.int_bits() > self.old.word.int_bits();
        let is_vector = is_cast && self.new.ty(node.a()).is_vector() && is_reinterpretable(self.new.ty(node.a()));
        if is_vector && access.is_plain() { node.a() } else { value }
    }

    /// The value at a known place in a constant.
    pub(super) fn constant_at(&mut self, location: Location, ty: Type) -> Option<Value> {
        let (Object::Global(symbol), Value::NONE) = (location.object, location.base) else { return None };
        let (data, start) = (self.context.constant(symbol)?, u64::try_from(location.offset).ok()?);
        let end = Some(start + location.size).filter(|&end| end <= data.size && location.size <= 64)?;
        let after = data.addresses.partition_point(|address| address.offset + u64::from(address.bytes) <= start);
        if let Some(address) = data.addresses.get(after).filter(|address| address.offset < end) {
            let is_whole =
                (address.offset, u64::from(address.bytes)) == (start, location.size) && address.minus.is_none();
            let is_pointer =
                (ty == Type::PTR || ty == self.old.word) && self.context.symbol(address.target).tls.is_none();
            let pointer = (is_whole && is_pointer).then(|| self.new.builder.global_addr(address.target, 0))?;
            let pointer = self.new.binary_imm(Op::PtrAdd, pointer, address.addend);
            return Some(self.new.extract(pointer, 0, ty));
        }
        let (element, size) = (ty.element(), u64::from(self.new.bytes(ty.element())));
        let lane = |lane: u64| {
            let limb = |index: u32| {
                (0..8).rfold(0, |limb, at| {
                    limb << 8 | u64::from(data.byte_at(start + lane * size + u64::from(8 * index) + at))
                })
            };
            self.new.builder.constant_from_limbs(element, limb)
        };
        let lanes: Vec<_> = (0..ty.lanes().into()).map(lane).collect();
        match ty.is_vector() {
            true => (u64::from(element.bits(self.old.word)) == 8 * size)
                .then(|| self.new.builder.op(Op::BuildVector, ty, Flags::empty(), &lanes, 0)),
            false => Some(lanes[0]),
        }
    }
}
