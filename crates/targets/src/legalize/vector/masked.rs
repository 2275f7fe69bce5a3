//! Masked loads and stores. Without an instruction for them, a lane that is off goes to a slot and not to its address,
//! so that no branch is needed.

use super::shuffle::Indices;
use super::with_lanes;
use crate::legalize::emit::Emitter;
use crate::legalize::rules::{BASE_BITS, is_mask};
use chordal_ir::{Access, Build, IntCond, Node, Op, Type, Value, Values};

impl Emitter<'_> {
    /// Loads a vector of type `ty`, or stores `stored` if that is not `NONE`.
    pub fn masked_access(&mut self, ty: Type, address: Value, stored: Value, mask: Value, access: Access) -> Value {
        let Some(each) = self.rules.lanes_per_register(ty) else {
            return self.masked_lanes(ty, address, stored, mask, access);
        };
        let (part, width) = (with_lanes(ty, each), ty.element().bits(self.word));
        let wide = if is_mask(self.ty(mask)) { self.wide_mask(mask, width) } else { mask };
        let mut parts = Values::new();
        for start in (0..ty.lanes()).step_by(each as usize) {
            let offset = u64::from(start * width / 8);
            let (to, own_mask) = (self.offset(address, offset as i64), self.slice(wide, start, each));
            let own = stored.get().map_or(Value::NONE, |stored| self.slice(stored, start, each));
            match self.masked_register(part, to, own, own_mask, access.at_offset(offset)) {
                Some(result) => parts.push(result),
                // All parts are of one type, so this is the first.
                None => return self.masked_lanes(ty, address, stored, mask, access),
            }
        }
        if stored == Value::NONE { self.concatenate(ty, &parts) } else { Value::NONE }
    }

    fn masked_register(
        &mut self,
        ty: Type,
        address: Value,
        stored: Value,
        mask: Value,
        access: Access,
    ) -> Option<Value> {
        let direct = match stored.get() {
            None => self.attempt(Node::new(Op::MaskedLoad, ty, &[address, mask], access.aux())),
            Some(stored) => self.attempt_list(Op::MaskedStore, &[], &[address, stored, mask], access.aux()),
        };
        let (lanes, bits) = (ty.lanes(), ty.bits(self.word));
        if direct.is_some() || bits >= BASE_BITS {
            return direct;
        }
        // The lanes that fill the register are off.
        let (full, off) = (lanes * BASE_BITS / bits, self.int(self.ty(mask), 0));
        let indices: Indices = (0..full).map(|at| Some(if at < lanes { at } else { lanes + at % lanes })).collect();
        let mask = self.permute(with_lanes(self.ty(mask), full), [mask, off], &indices);
        let padded = stored.get().map_or(Value::NONE, |stored| self.pad(stored, full));
        let result = self.masked_register(with_lanes(ty, full), address, padded, mask, access)?;
        Some(if stored == Value::NONE { self.with_length(result, lanes) } else { result })
    }

    fn masked_lanes(&mut self, ty: Type, address: Value, stored: Value, mask: Value, access: Access) -> Value {
        let (element, step) = (ty.element(), u64::from(ty.element().bytes(self.word)));
        let (spare, zero) = (self.temporary_for(element).0, self.constant(element, 0));
        let given = stored.get().map(|stored| self.lanes(stored));
        if given.is_none() {
            self.store(spare, zero, Access::aligned(1));
        }
        // The slot need not have the alignment or the type of what is accessed.
        let access = Access::aligned(access.at_offset(step).align().min(self.word.bytes(self.word)).into());
        let mut loaded = Values::new();
        for (at, lane) in self.lanes(mask).into_iter().enumerate() {
            let is_on = if self.ty(lane) == Type::I1 { lane } else { self.icmp_imm(IntCond::Ne, lane, 0) };
            let own = self.offset(address, (at as u64 * step) as i64);
            let place = self.select(is_on, own, spare);
            match &given {
                Some(given) => drop(self.store(place, given[at], access)),
                None => loaded.push(self.load(element, place, access)),
            }
        }
        if given.is_none() { self.vector(ty, &loaded) } else { Value::NONE }
    }
}
