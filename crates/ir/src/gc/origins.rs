//! Finds the values that move when an object does, and the reference that each moves with.
//!
//! An *address* is a reference plus an offset that a collection leaves as it is. Offsets, casts and changes to tag bits
//! carry an address on. A *join*, which is a phi or a select, of addresses with different bases is a base itself:
//!
//! ```text
//! reference %a, %b
//! %p = ptr_add %a, 16              ; inside %a
//! %q = select %c, %p, %a           ; inside %a
//! %r = select %c, %q, %b           ; inside what %r's own root holds: %a or %b
//! %n = lshr %t, 3                  ; scrambled, if %t is an address: a number, which stays as it is
//! ```

use crate::{Block, Function, Op, Sweep, Type, Value};
use chordal_base::{BitSet, Cfg, Groups, Table};

/// The bits that some address needs. Tags lie below them, in the alignment of objects, or above them, as in a NaN.
const ADDRESS_BITS: u64 = (1 << 47) - (1 << 4);

bitflags::bitflags! {
    /// What a value may be. A join can be both.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct Kind: u8 {
        const ADDRESS = 1;
        /// Computed from an address, in a way that no offset describes.
        const SCRAMBLED = 2;
    }
}

pub(super) struct Origins<'a> {
    function: &'a Function,
    /// The live values, each after its operands, block by block.
    pub order: Vec<Value>,
    declared: BitSet<Value>,
    phi_inputs: Groups<Value, Value>,
    kinds: Table<Value, Kind>,
    /// For each address, the declared reference or the join that it moves with.
    pub bases: Table<Value, Value>,
    /// Its distance from that, if it is a constant.
    pub offsets: Table<Value, Option<i64>>,
}

impl<'a> Origins<'a> {
    pub fn find(function: &'a Function, cfg: &Cfg, sweep: &Sweep) -> Origins<'a> {
        let count = function.nodes.len();
        let mut origins = Origins {
            function,
            order: Vec::with_capacity(count),
            declared: BitSet::default(),
            phi_inputs: Groups::default(),
            kinds: vec![Kind::empty(); count].into(),
            bases: vec![Value::NONE; count].into(),
            offsets: vec![Some(0); count].into(),
        };
        origins.declared.reset(count);
        let mut inputs = Vec::new();
        for &block in cfg.reverse_postorder() {
            origins.list(block, sweep);
            for edge in &function.blocks[block].edges {
                let phis = &function.blocks[edge.to].phis;
                inputs.extend(sweep.liveness().live_arguments(function, edge).map(|(at, arg)| (phis[at], arg)));
            }
        }
        origins.phi_inputs.collect(count, inputs.iter().copied());
        while origins.spread_kinds() {}
        while origins.spread_bases() {}
        origins
    }

    fn list(&mut self, block: Block, sweep: &Sweep) {
        let function = self.function;
        self.order.extend(function.blocks[block].phis.iter().filter(|&&phi| sweep.liveness().is_live(phi)));
        for &value in sweep.nodes(block) {
            self.order.push(value);
            if function.ty(value) == Type::TUPLE {
                self.order.extend(function.results(value));
            } else if function[value].op == Op::Reference {
                for &declared in function.operands(value) {
                    self.declared.insert(declared);
                }
            }
        }
    }

    pub fn is_address(&self, value: Value) -> bool {
        self.kinds[value].contains(Kind::ADDRESS)
    }

    pub fn is_scrambled(&self, value: Value) -> bool {
        self.kinds[value].contains(Kind::SCRAMBLED)
    }

    /// Whether a value that is no address is fit for a root all the same.
    pub fn is_constant_reference(&self, value: Value) -> bool {
        self.declared.contains(value)
            || self.function.constant(value) == Some(0)
            || self.function[value].op == Op::Undef
    }

    /// Whether a value is an address in its own right. Constants, and the addresses of symbols and slots, never move.
    fn is_declared(&self, value: Value) -> bool {
        let node = &self.function[value];
        self.declared.contains(value) && (node.is_pinned() || node.op.arity() != Some(0))
    }

    /// The operands whose kind a value takes: a join's inputs, or the one operand that carries an address on.
    pub fn carriers(&self, value: Value) -> &[Value] {
        let (function, node) = (self.function, &self.function[value]);
        if self.is_declared(value) || (node.ty != Type::PTR && node.ty != function.word) {
            return &[];
        }
        let operands = function.operands(value);
        let is_address = |at: usize| self.is_address(operands[at]);
        match node.op {
            Op::Phi => &self.phi_inputs[value],
            Op::Select => &operands[1..],
            Op::PtrToInt | Op::IntToPtr | Op::Freeze | Op::Opaque => operands,
            Op::PtrAdd if self.kinds[node.a()].is_empty() && is_address(1) => &operands[1..],
            Op::PtrAdd => &operands[..1],
            Op::Add | Op::Sub if is_address(0) && !is_address(1) => &operands[..1],
            Op::Add if is_address(1) && !is_address(0) => &operands[1..],
            Op::And | Op::Or | Op::Xor if self.spares_address(node.op, node.b()) => &operands[..1],
            Op::And | Op::Or | Op::Xor if self.spares_address(node.op, node.a()) => &operands[1..],
            _ => &[],
        }
    }

    /// The values from which the bits of a value come.
    pub fn sources(&self, value: Value) -> &[Value] {
        match (self.carriers(value), self.function[value].op) {
            ([], Op::Phi) => &self.phi_inputs[value],
            ([], Op::ICmp) => &[],
            ([], op) if op.only_computes() => self.function.operands(value),
            (carriers, _) => carriers,
        }
    }

    fn spares_address(&self, op: Op, mask: Value) -> bool {
        let Some(mask) = self.function.constant(mask) else { return false };
        let changed = if op == Op::And { !mask } else { mask };
        changed & ADDRESS_BITS & (u64::MAX >> (64 - self.function.word.int_bits())) == 0
    }

    /// Returns whether a phi has changed. Phis only gain kinds, so this ends.
    fn spread_kinds(&mut self) -> bool {
        let mut changed = false;
        for &value in &self.order {
            let mut kind = self.sources(value).iter().map(|&source| self.kinds[source]).collect::<Kind>();
            if self.is_declared(value) {
                kind = Kind::ADDRESS;
            } else if !kind.is_empty() && self.carriers(value).is_empty() {
                kind = Kind::SCRAMBLED;
            }
            if self.function[value].op == Op::Phi {
                kind |= self.kinds[value];
                changed |= kind != self.kinds[value];
            }
            self.kinds[value] = kind;
        }
        changed
    }

    /// Returns whether a phi has changed. An input without a base so far is taken to agree with the others.
    fn spread_bases(&mut self) -> bool {
        let mut changed = false;
        for at in 0..self.order.len() {
            let value = self.order[at];
            if !self.is_address(value) {
                continue;
            }
            let (base, offset) = self.place(value);
            changed |= self.function[value].op == Op::Phi && (base, offset) != (self.bases[value], self.offsets[value]);
            self.bases[value] = base;
            self.offsets[value] = offset;
        }
        changed
    }

    /// The base and the offset of an address, by those of its carriers so far.
    fn place(&self, value: Value) -> (Value, Option<i64>) {
        if self.is_declared(value) {
            return (value, Some(0));
        }
        let places = self.carriers(value).iter().map(|&input| match self.is_address(input) {
            true => (self.bases[input], self.offsets[input]),
            // Its base is zero, unless it is one itself.
            false => (value, self.is_constant_reference(input).then_some(0)),
        });
        let meet =
            |a: (Value, Option<i64>), b: (Value, _)| (if a.0 == b.0 { a.0 } else { value }, a.1.filter(|_| a.1 == b.1));
        let known = places.filter(|place| place.0 != Value::NONE);
        let (base, offset) = known.reduce(meet).expect("some carrier comes earlier");
        let node = &self.function[value];
        let step = || self.function.signed_constant(node.b()).or_else(|| self.function.signed_constant(node.a()));
        match node.op {
            Op::PtrAdd | Op::Add => (base, offset.zip(step()).map(|(offset, step)| offset.wrapping_add(step))),
            Op::Sub => (base, offset.zip(step()).map(|(offset, step)| offset.wrapping_sub(step))),
            Op::And | Op::Or | Op::Xor => (base, None),
            // A phi never takes back what it has found, so that the rounds end.
            Op::Phi if self.bases[value] == value => (value, offset.filter(|_| self.offsets[value].is_some())),
            Op::Phi => (base, offset.filter(|_| self.offsets[value].is_some())),
            _ => (base, offset),
        }
    }
}
