//! The table by which a builder numbers values: open addressing with linear probing.
//!
//! A slot keeps its node's hash, so that neither a collision nor growth has to look at a node. One search serves both
//! to find a node and to add it.

use crate::{Node, Value};

/// The hash of an empty slot, which no node has.
const EMPTY: u32 = 0;
const LEAST_SLOTS: usize = 32;
const ODD: u64 = 0x9e37_79b9_7f4a_7c15;

pub(super) struct Numbering {
    /// Each is a hash and the number of a value.
    slots: Vec<[u32; 2]>,
    /// How many more nodes fit before probes get long.
    room: usize,
}

/// Where a node that was not found belongs.
#[derive(Clone, Copy)]
pub(super) struct Vacancy {
    at: usize,
    hash: u32,
}

impl Numbering {
    pub fn with_slots(count: usize) -> Numbering {
        let length = count.max(LEAST_SLOTS);
        Numbering { slots: vec![[EMPTY; 2]; length], room: length / 8 * 5 }
    }

    #[inline(always)]
    pub fn find(&self, hash: u32, is_equal: impl Fn(Value) -> bool) -> Result<Value, Vacancy> {
        let mut at = ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize;
        loop {
            at = match self.slots.get(at) {
                Some(&[EMPTY, _]) => return Err(Vacancy { at, hash }),
                Some(&[other, value]) if other == hash && is_equal(Value(value)) => return Ok(Value(value)),
                Some(_) => at + 1,
                None => 0,
            };
        }
    }

    #[inline(always)]
    pub fn insert(&mut self, Vacancy { at, hash }: Vacancy, value: Value) {
        self.slots[at] = [hash, value.0];
        self.room -= 1;
        if self.room == 0 {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(self, Numbering::with_slots(2 * self.slots.len()));
        for [hash, value] in old.slots.into_iter().filter(|&[hash, _]| hash != EMPTY) {
            if let Err(vacancy) = self.find(hash, |_| false) {
                self.insert(vacancy, Value(value));
            }
        }
    }
}

/// The hash of a node that holds its operands itself. Its promises do not count.
#[inline(always)]
pub(super) fn hash_node(node: &Node) -> u32 {
    finish(mix(header(node), node.bits()))
}

/// The hash of a node with a list of operands.
pub(super) fn hash_list(node: &Node, operands: &[Value]) -> u32 {
    finish(operands.iter().fold(header(node), |hash, operand| mix(hash, operand.0.into())))
}

#[inline(always)]
fn header(node: &Node) -> u64 {
    u64::from(node.aux()) << 32 | u64::from(node.ty.code()) << 16 | node.op as u64
}

#[inline(always)]
fn mix(hash: u64, word: u64) -> u64 {
    hash.wrapping_mul(ODD).rotate_left(26) ^ word
}

#[inline(always)]
fn finish(hash: u64) -> u32 {
    (hash.wrapping_mul(ODD) >> 32) as u32 | 1
}
