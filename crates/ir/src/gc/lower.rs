//! Replaces declared references by roots.
//!
//! A base gets a root if it, or an address that moves with it, is live across a safepoint. The root is set where the base
//! is defined, and each use of such an address reads it anew. The passes `roots` and `stack-maps` find better places.
//!
//! ```text
//!     reference %array                          root_set 0, %array
//!     %first = ptr_add %array, 16               jump next(16)
//!     jump next(%first)                     next(%offset: i64):
//! next(%p: ptr):                       =>       call @poll()
//!     call @poll()                              %moved: ptr = root_get 0
//!     store %p, i64 0                           %p = ptr_add %moved, %offset
//!     ..                                        store %p, i64 0
//! ```

use super::Root;
use super::crossings::{Crossings, is_landing_pad};
use super::origins::{Offset, Origins};
use crate::{Attributes, Block, Build, Builder, CallSite, Edge, Flags, Function, Node, Op, Passing, Rebuild, Sweep};
use crate::{Tail, Type, Value, Values, VerifyError};
use chordal_base::{BitSet, Cfg, Table};
use hashbrown::HashMap;
use std::sync::Arc;

/// Lowers a verified function that a [front end's builder](Builder::for_front_end) has made. One without the attribute
/// `gc` is left alone. After an error the function is of use only to look the faulty node up.
pub fn lower(function: &mut Function) -> Result<(), VerifyError> {
    if !function.attributes.contains(Attributes::GC) {
        return Ok(());
    }
    function.isolate_invoke_edges();
    move_users_of_invoked_calls(function)?;
    let (mut cfg, mut sweep, mut map) = (Cfg::default(), Sweep::default(), Table::default());
    function.compute_cfg(&mut cfg);
    sweep.compute(function, &cfg);
    let origins = Origins::find(function, &cfg, &sweep);
    let mut crossings =
        Crossings::new(function, &cfg, &sweep, |value| origins.is_address(value) || origins.is_scrambled(value));
    refuse_lost_addresses(function, &origins, &mut crossings)?;

    let mut out = Rebuild::new(function, &sweep, &mut map, Builder::new(function.without_graph()));
    let mut lowering = Lowering::plan(&mut out, &origins, &mut crossings);
    lowering.add_phis(&mut out);
    for &block in cfg.reverse_postorder() {
        lowering.block(&mut out, &cfg, block);
    }
    // A debugger must not show an address that has moved.
    lowering.moving.iter().for_each(|value| out.map[value] = Value::NONE);
    *function = out.finish().finish();
    Ok(())
}

fn refuse(value: Value, message: &str) -> Result<(), VerifyError> {
    Err(VerifyError { value, operand: None, message: message.into() })
}

/// What is computed from the results of a call before its `invoke` belongs after the `invoke`.
fn move_users_of_invoked_calls(function: &mut Function) -> Result<(), VerifyError> {
    let mut awaited = Table::from(vec![Value::NONE; function.nodes.len()]);
    for value in function.nodes.keys() {
        let (home, node) = (function.homes[value], function[value]);
        let Some(call) = function.invoked_in(home) else { continue };
        if value == call || (node.op == Op::Result && node.a() == call) {
            awaited[value] = call;
        } else if function.operands(value).iter().any(|&operand| awaited[operand] == call) {
            if function[call].op != Op::Call {
                return refuse(
                    value,
                    "in a function with `gc`, the results of `asm` can be used only after its `invoke`",
                );
            }
            awaited[value] = call;
            function.homes[value] = function.blocks[home].edges[0].to;
        }
    }
    Ok(())
}

/// Fails where no root could keep an address right. A scrambled value, for one, stays as it is at a safepoint, which is
/// right for a number and wrong for what becomes a pointer.
fn refuse_lost_addresses(function: &Function, origins: &Origins, crossings: &mut Crossings) -> Result<(), VerifyError> {
    let mut work = origins.order.clone();
    work.retain(|&value| function.ty(value).element() == Type::PTR);
    let mut seen = BitSet::default();
    seen.reset(function.nodes.len());
    while let Some(value) = work.pop() {
        if !origins.is_scrambled(value) || !seen.insert(value) {
            continue;
        }
        if crossings.crosses(value) {
            return refuse(
                value,
                "an address that is computed from a reference by more than offsets and tag bits lives across a call \
                 that may collect; compute it after the call, or declare it a reference",
            );
        }
        work.extend(origins.sources(value));
    }
    if let Some(read) = super::slots::find_stale_read(function, origins, crossings) {
        return refuse(
            read,
            "a reference waits in a stack slot or an aggregate during a call that may collect, and no stack map has \
             those; keep it in a value or a variable of its own",
        );
    }
    for &call in origins.order.iter().filter(|&&value| function[value].op == Op::Call) {
        let is_inside = |&value: &Value| {
            let is_lost = origins.is_scrambled(value) && function.ty(value) == Type::PTR;
            is_lost || (origins.is_address(value) && origins.offsets[value] != Offset::Zero)
        };
        if function.operands(call).iter().rev().take(function.call_site(call).signature.deopt_count()).any(is_inside) {
            return refuse(
                call,
                "a value for deoptimisation is derived from a reference; declare it a reference if it is one, and \
                 otherwise give the reference and the offset",
            );
        }
    }
    Ok(())
}

struct Lowering<'a> {
    origins: &'a Origins<'a>,
    /// The addresses that are computed from their roots for each use.
    moving: BitSet<Value>,
    /// The addresses whose offset is needed, and is not zero.
    measured: BitSet<Value>,
    /// The new value of each of those offsets.
    offsets: Table<Value, Value>,
    roots: Table<Value, Root>,
    /// For a phi of a landing pad that is a base: the root in which its argument waits during the call.
    inboxes: HashMap<Value, Root>,
    /// For any other measured phi that is a base: the new phi of the references.
    base_phis: HashMap<Value, Value>,
    /// Counts the stretches of code between safepoints and the starts of blocks.
    stretch: u32,
    /// The stretch in which the map's value for a moving address was computed.
    computed_in: Table<Value, u32>,
    /// The live phis, by their blocks and positions.
    phis: Table<Block, Vec<(usize, Value)>>,
}

impl<'a> Lowering<'a> {
    fn plan(out: &mut Rebuild, origins: &'a Origins<'a>, crossings: &mut Crossings) -> Lowering<'a> {
        let (old, count) = (out.old, out.old.nodes.len());
        let mut this = Lowering {
            origins,
            moving: BitSet::default(),
            measured: BitSet::default(),
            offsets: vec![Value::NONE; count].into(),
            roots: vec![Root::NONE; count].into(),
            inboxes: HashMap::new(),
            base_phis: HashMap::new(),
            stretch: 0,
            computed_in: vec![0; count].into(),
            phis: vec![Vec::new(); old.blocks.len()].into(),
        };
        this.moving.reset(count);
        this.measured.reset(count);
        let mut work = origins.order.clone();
        work.retain(|&value| origins.is_address(value) && crossings.crosses(value));
        work.iter().for_each(|&value| _ = this.moving.insert(value));
        while let Some(value) = work.pop() {
            let base = origins.bases[value];
            if this.roots[base] == Root::NONE {
                this.roots[base] = out.builder.function_mut().roots.push(old.ty(base));
            }
            if origins.offsets[value] != Offset::Zero && this.measured.insert(value) {
                work.extend(origins.carriers(value).iter().filter(|&&input| origins.is_address(input)));
                // Or a loop would step both the pointer and its offset.
                if old[value].op == Op::Phi {
                    this.moving.insert(value);
                }
            }
        }
        this
    }

    /// A measured phi becomes one of offsets, and one of bases if it needs that. A root is all that can bring a base to
    /// a landing pad.
    fn add_phis(&mut self, out: &mut Rebuild) {
        let old = out.old;
        let mut position = 0;
        for &phi in self.origins.order.iter().filter(|&&value| old[value].op == Op::Phi) {
            let block = old.homes[phi];
            let first = if self.phis[block].is_empty() { 0 } else { position };
            position = first + old.blocks[block].phis[first..].iter().take_while(|&&other| other != phi).count();
            self.phis[block].push((position, phi));
            let has_root = self.roots[phi] != Root::NONE;
            if self.measured.contains(phi) {
                self.offsets[phi] = out.builder.add_phi(block, old.word);
            }
            if self.moving.contains(phi) && is_landing_pad(old, block) {
                if has_root {
                    self.inboxes.insert(phi, out.builder.function_mut().roots.push(old.ty(phi)));
                }
            } else if !self.measured.contains(phi) {
                out.copy_phi(phi);
            } else if has_root {
                self.base_phis.insert(phi, out.builder.add_phi(block, old.ty(phi)));
            }
        }
    }

    fn block(&mut self, out: &mut Rebuild, cfg: &Cfg, block: Block) {
        let old = out.old;
        out.enter(block);
        self.stretch += 1;
        self.define_arrivals(out, cfg, block);
        let invoked = old.invoked_in(block);
        out.nodes(|out, value| match old[value].op {
            Op::Reference => {}
            _ if Some(value) == invoked => {}
            op if op.is_terminator() => {
                let edges: Vec<_> = old.blocks[block].edges.iter().map(|edge| self.edge(out, edge)).collect();
                invoked.into_iter().chain([value]).for_each(|last| self.copy(out, last));
                out.builder.set_edges(edges);
            }
            _ => {
                self.copy(out, value);
                old.results(value).for_each(|result| self.define(out, result));
            }
        });
    }

    /// Defines what is there when a block starts: its phis, its exception, and the results of the call before it.
    fn define_arrivals(&mut self, out: &mut Rebuild, cfg: &Cfg, block: Block) {
        let old = out.old;
        if block == Block::ENTRY {
            old.params().iter().for_each(|&param| self.define(out, param));
        }
        for at in 0..self.phis[block].len() {
            let phi = self.phis[block][at].1;
            if let Some(&inbox) = self.inboxes.get(&phi) {
                let base = out.builder.root_get(inbox);
                out.builder.root_set(self.roots[phi], base);
            } else if let Some(&base) = self.base_phis.get(&phi) {
                out.builder.root_set(self.roots[phi], base);
            } else if out.map[phi] != Value::NONE {
                self.define(out, phi);
            }
        }
        if is_landing_pad(old, block) {
            old.results(old.blocks[block].body[0]).for_each(|result| self.define(out, result));
        } else if let Some(call) = cfg.predecessors(block).first().and_then(|&from| old.invoked_in(from)) {
            old.results(call).for_each(|result| self.define(out, result));
        }
    }

    /// Sets the root and finds the offset of a value that has just been built, if it has those.
    fn define(&mut self, out: &mut Rebuild, value: Value) {
        self.computed_in[value] = self.stretch;
        let mut base = out.map[value];
        let node = out.old[value];
        if self.measured.contains(value) {
            self.offsets[value] = self.measure(out, value);
            if self.roots[value] != Root::NONE {
                let [if_true, if_false] = [node.b(), node.c()].map(|arm| self.base(out, arm, node.ty));
                base = out.builder.select(out.map[node.a()], if_true, if_false);
            }
        }
        if let Some(root) = self.roots[value].get() {
            out.builder.root_set(root, base);
        }
    }

    fn measure(&mut self, out: &mut Rebuild, value: Value) -> Value {
        let (node, carrier) = (out.old[value], self.origins.carriers(value)[0]);
        let carried = self.offset(out, carrier);
        match node.op {
            Op::Select => {
                let other = self.offset(out, node.c());
                out.builder.select(out.map[node.a()], carried, other)
            }
            Op::PtrAdd | Op::Add | Op::Sub => {
                let step = as_type(out, out.map[if carrier == node.a() { node.b() } else { node.a() }], out.old.word);
                out.builder.binary(if node.op == Op::Sub { Op::Sub } else { Op::Add }, carried, step)
            }
            Op::And | Op::Or | Op::Xor => {
                let base = self.base(out, carrier, node.ty);
                out.builder.binary(Op::Sub, out.map[value], base)
            }
            _ => carried,
        }
    }

    /// The reference that a carrier moves with.
    fn base(&self, out: &mut Rebuild, value: Value, ty: Type) -> Value {
        if self.origins.is_address(value) {
            let base = out.builder.root_get(self.roots[self.origins.bases[value]]);
            as_type(out, base, ty)
        } else if self.origins.is_constant_reference(value) {
            out.map[value]
        } else {
            out.builder.constant(ty, 0)
        }
    }

    /// The distance of a carrier from that reference.
    fn offset(&self, out: &mut Rebuild, value: Value) -> Value {
        if self.measured.contains(value) {
            self.offsets[value]
        } else if self.origins.is_address(value) || self.origins.is_constant_reference(value) {
            out.builder.constant(out.old.word, 0)
        } else {
            as_type(out, out.map[value], out.old.word)
        }
    }

    /// Brings the map's entry for a value up to date, and returns it.
    fn current(&mut self, out: &mut Rebuild, value: Value) -> Value {
        if self.moving.contains(value) && self.computed_in[value] != self.stretch {
            let (ty, word) = (out.old.ty(value), out.old.word);
            out.map[value] = match self.origins.offsets[value] {
                Offset::Zero => self.base(out, value, ty),
                Offset::Inside if ty == Type::PTR => {
                    let base = self.base(out, value, ty);
                    out.builder.binary(Op::PtrAdd, base, self.offsets[value])
                }
                _ => {
                    let base = self.base(out, value, word);
                    let sum = out.builder.binary(Op::Add, base, self.offsets[value]);
                    as_type(out, sum, ty)
                }
            };
            self.computed_in[value] = self.stretch;
        }
        out.map[value]
    }

    fn copy(&mut self, out: &mut Rebuild, value: Value) {
        let (old, node) = (out.old, &out.old[value]);
        out.builder.set_position(old.position(value));
        for &operand in old.operands(value) {
            self.current(out, operand);
        }
        match node.op {
            // A variable that has not been set must not show the collector whatever its register holds.
            Op::Undef if node.ty == Type::PTR || node.ty == old.word => {
                out.map[value] = out.builder.constant(node.ty, 0)
            }
            Op::Call if old.call_site(value).signature.deopt_count() > 0 => self.copy_deopt_call(out, value),
            _ => out.copy(value),
        }
        if old.is_safepoint(value) {
            self.stretch += 1;
        }
    }

    /// Says which of a call's values are references, and keeps the frame that holds them.
    fn copy_deopt_call(&self, out: &mut Rebuild, call: Value) {
        let operands = out.old.operands(call);
        let mut site = CallSite { tail: Tail::Never, ..out.old.call_site(call).clone() };
        for (param, &arg) in Arc::make_mut(&mut site.signature).params.iter_mut().zip(&operands[1..]) {
            if param.is_deopt() && self.origins.is_address(arg) {
                param.passing = Passing::DeoptReference;
            }
        }
        let operands: Values = operands.iter().map(|&operand| out.map[operand]).collect();
        let new = out.builder.call(site, operands[0], &operands[1..]);
        out.old.note_copy(out.map, call, new);
    }

    /// The arguments are in the order of [`Lowering::add_phis`].
    fn edge(&mut self, out: &mut Rebuild, edge: &Edge) -> Edge {
        let mut args = Values::new();
        for at in 0..self.phis[edge.to].len() {
            let (position, phi) = self.phis[edge.to][at];
            let (arg, ty, is_measured) = (edge.args[position], out.old.ty(phi), self.measured.contains(phi));
            if is_measured {
                args.push(self.offset(out, arg));
            }
            let is_spared = is_measured || (self.moving.contains(phi) && is_landing_pad(out.old, edge.to));
            if is_spared && self.roots[phi] == Root::NONE {
                continue;
            }
            let passed = if is_measured { self.base(out, arg, ty) } else { self.current(out, arg) };
            match self.inboxes.get(&phi) {
                Some(&inbox) => out.builder.root_set(inbox, passed),
                None => args.push(passed),
            }
        }
        edge.rerouted(edge.to, args)
    }
}

/// Converts between a pointer and a word, if need be.
fn as_type(out: &mut Rebuild, value: Value, ty: Type) -> Value {
    out.builder.cast(if ty == Type::PTR { Op::IntToPtr } else { Op::PtrToInt }, ty, value)
}

impl Builder {
    pub fn root_get(&mut self, root: Root) -> Value {
        self.node(Node::new(Op::RootGet, self.function().roots[root], &[], root.0))
    }

    pub fn root_set(&mut self, root: Root, value: Value) {
        self.op(Op::RootSet, Type::VOID, Flags::empty(), &[value], root.0);
    }
}
