//! Builds code that tracks the size of a pointer's object, and the pointer's offset in it, beside the pointer itself.

use super::objects::{self, Object};
use super::{MOST_POINTERS, choices, incoming};
use crate::context::Context;
use crate::edit::Appender;
use crate::reinterpret::Emit;
use chordal_base::Cfg;
use chordal_ir::{Function, IntCond, Node, Op, SizeQuestion, Type, Value};
use hashbrown::{HashMap, HashSet};

#[derive(Clone, Copy)]
struct Place {
    size: Value,
    offset: Value,
}

pub(super) struct Expressions<'a> {
    context: &'a Context<'a>,
    cfg: &'a Cfg,
    /// What has been built for all the questions of a function.
    places: HashMap<Value, Place>,
}

impl<'a> Expressions<'a> {
    pub fn new(context: &'a Context<'a>, cfg: &'a Cfg) -> Expressions<'a> {
        Expressions { context, cfg, places: HashMap::new() }
    }

    /// The bytes from `pointer` to the end of its object, if all the objects that it may be in are known.
    pub fn bytes_left(&mut self, out: &mut Appender, pointer: Value, question: SizeQuestion) -> Option<Value> {
        if !self.is_traceable(out.function, pointer, question) {
            return None;
        }
        let Place { size, offset } = self.place(out.function, pointer, question);
        if out.function.constant(offset) == Some(0) {
            return Some(size);
        }
        // A pointer before its object has an offset that is too large as well.
        let is_inside = out.node(Node::new(Op::ICmp, Type::I1, &[offset, size], IntCond::Ult as u32));
        let (left, none) = (out.binary(Op::Sub, size, offset), out.constant(out.function.word, 0));
        Some(select(out, is_inside, left, none))
    }

    fn is_traceable(&self, function: &Function, pointer: Value, question: SizeQuestion) -> bool {
        let (mut seen, mut pending) = (HashSet::new(), vec![pointer]);
        while let Some(pointer) = pending.pop() {
            if !seen.insert(pointer) {
                continue;
            }
            match function[pointer].op {
                _ if seen.len() > MOST_POINTERS => return false,
                Op::PtrAdd => pending.push(function[pointer].a()),
                Op::Select | Op::Phi => pending.extend(choices(self.cfg, function, pointer)),
                _ if objects::find(self.context, function, pointer, question).is_none() => return false,
                _ => {}
            }
        }
        true
    }

    fn place(&mut self, function: &mut Function, pointer: Value, question: SizeQuestion) -> Place {
        if let Some(&known) = self.places.get(&pointer) {
            return known;
        }
        let (node, block, word) = (function[pointer], function.homes[pointer], function.word);
        let place = match node.op {
            Op::Phi => return self.phi_place(function, pointer, question),
            Op::PtrAdd => {
                let Place { size, offset } = self.place(function, node.a(), question);
                Place { size, offset: Appender { function, block }.binary(Op::Add, node.b(), offset) }
            }
            Op::Select => {
                let [a, b] = [node.b(), node.c()].map(|choice| self.place(function, choice, question));
                let out = &mut Appender { function, block };
                Place { size: select(out, node.a(), a.size, b.size), offset: select(out, node.a(), a.offset, b.offset) }
            }
            _ => {
                let object = objects::find(self.context, function, pointer, question).expect("it is traceable");
                let out = &mut Appender { function, block };
                match object {
                    Object::Fixed { size, offset } => {
                        Place { size: out.constant(word, size), offset: out.constant(word, offset as u64) }
                    }
                    Object::Allocated(factors) => {
                        let mut size = out.constant(word, 1);
                        for factor in factors {
                            let factor = out.resize(Op::ZExt, word, factor);
                            size = out.binary(Op::Mul, factor, size);
                        }
                        Place { size, offset: out.constant(word, 0) }
                    }
                }
            }
        };
        self.places.insert(pointer, place);
        place
    }

    /// The new phis are known before their arguments, which in a loop depend on them.
    fn phi_place(&mut self, function: &mut Function, phi: Value, question: SizeQuestion) -> Place {
        let (block, choices) = (function.homes[phi], choices(self.cfg, function, phi));
        let position = function.blocks[block].phis.len();
        let [size, offset] = [(); 2].map(|()| function.append_phi(block, function.word));
        self.places.insert(phi, Place { size, offset });
        for (from, edge) in incoming(self.cfg, block) {
            function.blocks[from].edges[edge].args.extend([size, offset]);
        }
        for ((from, edge), choice) in incoming(self.cfg, block).zip(choices) {
            let place = self.place(function, choice, question);
            function.blocks[from].edges[edge].args[position..][..2].copy_from_slice(&[place.size, place.offset]);
        }
        Place { size, offset }
    }
}

fn select(out: &mut Appender, condition: Value, if_true: Value, if_false: Value) -> Value {
    out.node(Node::new(Op::Select, out.function.word, &[condition, if_true, if_false], 0))
}
