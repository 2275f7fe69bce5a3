//! Builds code that tracks the size of a pointer's object, and the pointer's offset in it, beside the pointer itself.

use super::objects::{Object, Origin, Origins};
use super::{MOST_POINTERS, choices, incoming};
use chordal_ir::{Appender, Build, EdgeAt, Function, IntCond, Op, Value};
use hashbrown::{HashMap, HashSet};

#[derive(Clone, Copy)]
struct Place {
    size: Value,
    offset: Value,
}

#[derive(Default)]
pub(super) struct Expressions {
    /// What has been built for all the questions of a function.
    places: HashMap<Value, Place>,
}

impl Expressions {
    /// The bytes from `pointer` to the end of its object, if all the objects that it may be in are known.
    pub fn bytes_left(&mut self, origins: Origins, out: &mut Appender, pointer: Value) -> Option<Value> {
        if !is_traceable(origins, out.function, pointer) {
            return None;
        }
        let Place { size, offset } = self.place(origins, out.function, pointer);
        if out.function.constant(offset) == Some(0) {
            return Some(size);
        }
        // A pointer before its object has an offset that is too large as well.
        let is_inside = out.icmp(IntCond::Ult, offset, size);
        let (left, none) = (out.binary(Op::Sub, size, offset), out.constant(out.function.word, 0));
        Some(out.select(is_inside, left, none))
    }

    fn place(&mut self, origins: Origins, function: &mut Function, pointer: Value) -> Place {
        if let Some(&known) = self.places.get(&pointer) {
            return known;
        }
        let (node, block) = (function[pointer], function.homes[pointer]);
        let place = match origins.of(function, pointer).expect("it is traceable") {
            Origin::Derived(base, None) => self.place(origins, function, base),
            Origin::Derived(base, Some(step)) => {
                let Place { size, offset } = self.place(origins, function, base);
                Place { size, offset: Appender { function, block }.binary(Op::Add, step, offset) }
            }
            Origin::Choice if node.op == Op::Phi => self.phi_place(origins, function, pointer),
            Origin::Choice => {
                let [a, b] = [node.b(), node.c()].map(|choice| self.place(origins, function, choice));
                let out = &mut Appender { function, block };
                Place { size: out.select(node.a(), a.size, b.size), offset: out.select(node.a(), a.offset, b.offset) }
            }
            Origin::Object(object) => place_in(&mut Appender { function, block }, object),
        };
        self.places.insert(pointer, place);
        place
    }

    /// The new phis are known before their arguments, which in a loop depend on them.
    fn phi_place(&mut self, origins: Origins, function: &mut Function, phi: Value) -> Place {
        let (block, choices) = (function.homes[phi], choices(origins.cfg, function, phi));
        let position = function.blocks[block].phis.len();
        let [size, offset] = [(); 2].map(|()| function.append_phi(block, function.word));
        self.places.insert(phi, Place { size, offset });
        for (from, edge) in incoming(origins.cfg, block) {
            function.arguments_mut(EdgeAt { from, index: edge }).extend([size, offset]);
        }
        for ((from, edge), choice) in incoming(origins.cfg, block).zip(choices) {
            let place = self.place(origins, function, choice);
            function.arguments_mut(EdgeAt { from, index: edge })[position..][..2]
                .copy_from_slice(&[place.size, place.offset]);
        }
        Place { size, offset }
    }
}

fn is_traceable(origins: Origins, function: &Function, pointer: Value) -> bool {
    let (mut seen, mut pending) = (HashSet::new(), vec![pointer]);
    while let Some(pointer) = pending.pop() {
        if !seen.insert(pointer) {
            continue;
        }
        match origins.of(function, pointer).filter(|_| seen.len() <= MOST_POINTERS) {
            None => return false,
            Some(Origin::Derived(base, _)) => pending.push(base),
            Some(Origin::Choice) => pending.extend(choices(origins.cfg, function, pointer)),
            Some(Origin::Object(_)) => {}
        }
    }
    true
}

fn place_in(out: &mut Appender, object: Object) -> Place {
    let word = out.function.word;
    match object {
        Object::Fixed { size, offset } => {
            Place { size: out.constant(word, size), offset: out.constant(word, offset as u64) }
        }
        Object::Allocated(factors) => {
            let mut size = out.constant(word, 1);
            for factor in factors {
                let factor = out.resize(word, factor, false);
                size = out.binary(Op::Mul, factor, size);
            }
            Place { size, offset: out.constant(word, 0) }
        }
    }
}
