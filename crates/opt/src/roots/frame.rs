//! Gives roots their slots, and each safepoint its stack map.

use super::range::Point;
use chordal_base::{DeoptValue, Table};
use chordal_ir::gc::{Root, StackMap, StackMapId};
use chordal_ir::{Access, Build, Builder, Op, Param, Passing, Slot, Type, Value};
use hashbrown::HashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The size of the slot of a value for deoptimisation.
const VALUE_BYTES: u32 = 8;

pub(super) struct Frame {
    slots: Table<Root, Slot>,
    /// For the values of one call after another.
    value_slots: Vec<Slot>,
    maps: HashMap<StackMap, StackMapId>,
}

impl Frame {
    /// Roots whose extents do not overlap share a slot.
    pub fn new(builder: &mut Builder, root_count: usize, mut extents: Vec<((Point, Point), Root)>) -> Frame {
        let word_bytes = builder.bytes(builder.function().word);
        let mut slots = Table::from(vec![Slot::NONE; root_count]);
        let mut taken = BinaryHeap::<Reverse<(Point, Slot)>>::new();
        extents.sort_unstable();
        for ((first, last), root) in extents {
            slots[root] = match taken.peek() {
                Some(&Reverse((end, slot))) if end < first => {
                    taken.pop();
                    slot
                }
                _ => builder.add_slot(word_bytes.into(), word_bytes),
            };
            taken.push(Reverse((last, slots[root])));
        }
        Frame { slots, value_slots: Vec::new(), maps: HashMap::new() }
    }

    pub fn load(&self, builder: &mut Builder, root: Root, ty: Type) -> Value {
        let address = builder.slot_addr(self.slots[root]);
        builder.load(ty, address, Access::aligned(builder.bytes(ty).into()))
    }

    pub fn store(&self, builder: &mut Builder, root: Root, value: Value) {
        store(builder, self.slots[root], value);
    }

    /// Stores the values for deoptimisation among a call's arguments, and returns its map.
    pub fn map(&mut self, builder: &mut Builder, live: &[Root], params: &[Param], args: &[Value]) -> StackMapId {
        let mut map = StackMap { roots: live.iter().map(|&root| self.slots[root]).collect(), values: Vec::new() };
        let mut used = 0;
        for (param, &value) in params.iter().zip(args).filter(|(param, _)| param.is_deopt()) {
            if let Some(bits) = builder.function().constant(value) {
                map.values.push(DeoptValue::Constant(bits));
                continue;
            }
            if used == self.value_slots.len() {
                self.value_slots.push(builder.add_slot(VALUE_BYTES.into(), VALUE_BYTES));
            }
            let slot = self.value_slots[used];
            used += 1;
            if param.passing == Passing::DeoptReference {
                store(builder, slot, value);
                map.roots.push(slot);
                map.values.push(DeoptValue::Reference(slot));
            } else {
                let bits = widen(builder, value);
                store(builder, slot, bits);
                map.values.push(DeoptValue::Bits(slot));
            }
        }
        map.roots.sort_unstable();
        *self.maps.entry(map).or_insert_with_key(|map| builder.function_mut().stack_maps.push(map.clone()))
    }
}

fn store(builder: &mut Builder, slot: Slot, value: Value) {
    let address = builder.slot_addr(slot);
    builder.store(address, value, Access::aligned(builder.function().slots[slot].align.into()));
}

/// A value of eight bytes with the bits of a scalar, zero-extended.
fn widen(builder: &mut Builder, value: Value) -> Value {
    let (ty, word) = (builder.ty(value), builder.function().word);
    if ty.bits(word) == 8 * VALUE_BYTES {
        return value;
    }
    let bits = builder.cast(if ty == Type::PTR { Op::PtrToInt } else { Op::Bitcast }, ty.integers(word), value);
    builder.resize(Type::I64, bits, false)
}
