//! Replaces declared references by roots.
//!
//! A base gets a root if it, or an address that moves with it, is live across a safepoint. An address at a constant offset
//! is computed anew from that root for each use, and any other gets a derived root. Roots are set where their values are
//! defined, and read where those are used; the passes `roots` and `stack-maps` find better places.
//!
//! ```text
//!     reference %array                          root_set 0, %array
//!     %first = ptr_add %array, 16               %first = ptr_add %array, 16
//!     jump next(%first)                         jump next(%first)
//! next(%p: ptr):                       =>   next(%p: ptr):
//!     call @poll()                              root_set 1 in 0, %p
//!     store %p, i64 0                           call @poll()
//!                                               %moved: ptr = root_get 1
//!                                               store %moved, i64 0
//! ```

use super::Root;
use super::crossings::{Crossings, is_landing_pad};
use super::origins::Origins;
use crate::{AccessFacts, Tail, Type, Value, Values, VerifyError};
use crate::{Attributes, Block, Build, Builder, CallSite, Edge, Function, Liveness, Op, Passing, Rebuild, Sweep};
use chordal_base::{BitSet, Cfg, Table};
use hashbrown::HashMap;
use std::sync::Arc;

/// Lowers a verified function that a [front end's builder](Builder::for_front_end) has made. One without the attribute
/// `gc` is left alone. After an error the function is of use only to look the faulty node up.
pub fn lower(function: &mut Function) -> Result<(), VerifyError> {
    if !function.attributes.contains(Attributes::GC) {
        return Ok(());
    }
    forget_invariance(function);
    function.isolate_invoke_edges();
    move_users_of_invoked_calls(function)?;
    let (mut cfg, mut sweep, mut map) = (Cfg::default(), Sweep::default(), Table::default());
    function.compute_cfg(&mut cfg);
    sweep.compute(function, &cfg);
    let origins = Origins::find(function, &cfg, &sweep);
    let mut crossings = Crossings::new(function, &cfg, &sweep, |value| {
        origins.is_address(value) || origins.is_scrambled(value) || function.ty(value).is_vector()
    });
    refuse_lost_addresses(function, &origins, &mut crossings)?;

    let mut out = Rebuild::new(function, &sweep, &mut map, Builder::new(function.without_graph()));
    let mut lowering = Lowering::plan(&mut out, &origins, sweep.liveness(), &mut crossings);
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

/// A field that the program never writes is still written by a collector that moves what it points to.
fn forget_invariance(function: &mut Function) {
    let declarations = function.nodes.keys().filter(|&value| function[value].op == Op::Reference);
    let declared = declarations.flat_map(|declaration| function.operands(declaration).iter().copied());
    let loads: Vec<_> = declared.filter(|&value| function[value].op == Op::Load).collect();
    for load in loads {
        let facts = function.access_facts(function[load].access());
        function.set_facts(load, AccessFacts { invariant: false, ..facts });
    }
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
    if let Some(vector) = find_stale_vector(function, origins, crossings) {
        return refuse(
            vector,
            "a reference waits in a vector during a call that may collect, and no stack map has those; take it out \
             before the call",
        );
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
            is_lost || (origins.is_address(value) && origins.offsets[value] != Some(0))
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

/// A vector that lives across a safepoint, and gives a lane that is declared a reference.
fn find_stale_vector(function: &Function, origins: &Origins, crossings: &mut Crossings) -> Option<Value> {
    let lanes = origins.order.iter().filter(|&&lane| function[lane].op == Op::ExtractLane && origins.is_address(lane));
    let mut work: Vec<_> = lanes.map(|&lane| function[lane].a()).collect();
    let mut seen = BitSet::default();
    seen.reset(function.nodes.len());
    while let Some(vector) = work.pop() {
        let is_fixed = function.constant(vector).is_some() || function[vector].op == Op::Undef;
        if !function.ty(vector).is_vector() || is_fixed || !seen.insert(vector) {
            continue;
        }
        if crossings.crosses(vector) {
            return Some(vector);
        }
        work.extend(origins.sources(vector));
    }
    None
}

/// The roots of one value. Either may be `NONE`.
#[derive(Clone, Copy, Default)]
struct Roots {
    /// For a value that is a base.
    base: Root,
    /// For a moving address whose offset is no constant.
    derived: Root,
}

struct Lowering<'a> {
    origins: &'a Origins<'a>,
    /// The addresses that are live across a safepoint, and so come from their roots for each use.
    moving: BitSet<Value>,
    roots: Table<Value, Roots>,
    /// For a phi of a landing pad: the roots in which its argument waits during the call.
    inboxes: HashMap<Value, Roots>,
    /// For any other phi that is a base, at an offset that is no constant: the new phi of the references.
    base_phis: HashMap<Value, Value>,
    /// Counts the stretches of code between safepoints and the starts of blocks.
    stretch: u32,
    /// The stretch in which the map's value for a moving address was computed.
    computed_in: Table<Value, u32>,
    liveness: &'a Liveness,
}

impl<'a> Lowering<'a> {
    fn plan(out: &mut Rebuild, origins: &'a Origins<'a>, liveness: &'a Liveness, crossings: &mut Crossings) -> Self {
        let (old, count) = (out.old, out.old.nodes.len());
        let (mut moving, mut roots) = (BitSet::default(), Table::from(vec![Roots::default(); count]));
        moving.reset(count);
        let mut work = origins.order.clone();
        work.retain(|&value| origins.is_address(value) && crossings.crosses(value) && moving.insert(value));
        while let Some(value) = work.pop() {
            let base = origins.bases[value];
            if roots[base].base == Root::NONE {
                roots[base].base = out.builder.add_root(old.ty(base), Root::NONE);
                if origins.offsets[base].is_none() {
                    work.extend(origins.carriers(base).iter().filter(|&&input| origins.is_address(input)));
                }
            }
        }
        for value in moving.iter().filter(|&value| origins.offsets[value].is_none()) {
            roots[value].derived = out.builder.add_root(old.ty(value), roots[origins.bases[value]].base);
        }
        let (inboxes, base_phis, computed_in) = (HashMap::new(), HashMap::new(), vec![0; count].into());
        Lowering { origins, moving, roots, inboxes, base_phis, stretch: 0, computed_in, liveness }
    }

    /// Only a root can bring an address to a landing pad.
    fn add_phis(&mut self, out: &mut Rebuild) {
        let old = out.old;
        for &phi in self.origins.order.iter().filter(|&&value| old[value].op == Op::Phi) {
            let (block, ty, own) = (old.homes[phi], old.ty(phi), self.roots[phi]);
            if self.moving.contains(phi) && is_landing_pad(old, block) {
                let base = own.base.get().map(|_| out.builder.add_root(ty, Root::NONE));
                let follows = base.unwrap_or(self.roots[self.origins.bases[phi]].base);
                let derived = own.derived.get().map(|_| out.builder.add_root(ty, follows));
                self.inboxes
                    .insert(phi, Roots { base: base.unwrap_or_default(), derived: derived.unwrap_or_default() });
                continue;
            }
            out.copy_phi(phi);
            if own.base != Root::NONE && self.origins.offsets[phi].is_none() {
                self.base_phis.insert(phi, out.builder.add_phi(block, ty));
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
        for &phi in old.blocks[block].phis.iter().filter(|&&phi| self.liveness.is_live(phi)) {
            let Some(inbox) = self.inboxes.get(&phi) else {
                self.define(out, phi);
                continue;
            };
            for (from, to) in [(inbox.base, self.roots[phi].base), (inbox.derived, self.roots[phi].derived)] {
                if from != Root::NONE {
                    let arrived = out.builder.root_get(from);
                    out.builder.root_set(to, arrived);
                }
            }
        }
        if is_landing_pad(old, block) {
            old.results(old.blocks[block].body[0]).for_each(|result| self.define(out, result));
        } else if let Some(call) = cfg.predecessors(block).first().and_then(|&from| old.invoked_in(from)) {
            old.results(call).for_each(|result| self.define(out, result));
        }
    }

    /// Sets the roots of a value that has just been built.
    fn define(&mut self, out: &mut Rebuild, value: Value) {
        self.computed_in[value] = self.stretch;
        let (node, new, own) = (out.old[value], out.map[value], self.roots[value]);
        if own.base != Root::NONE {
            let base = match self.origins.offsets[value] {
                Some(offset) => shift(out, new, offset.wrapping_neg()),
                None if node.op == Op::Phi => self.base_phis[&value],
                None => {
                    let [if_true, if_false] = [node.b(), node.c()].map(|arm| self.base(out, arm));
                    out.builder.select(out.map[node.a()], if_true, if_false)
                }
            };
            out.builder.root_set(own.base, base);
        }
        if own.derived != Root::NONE {
            out.builder.root_set(own.derived, new);
        }
    }

    /// The reference that a value moves with, in the value's type.
    fn base(&self, out: &mut Rebuild, value: Value) -> Value {
        if self.origins.is_address(value) {
            let base = out.builder.root_get(self.roots[self.origins.bases[value]].base);
            out.builder.cast_address(out.old.ty(value), base)
        } else if self.origins.is_constant_reference(value) {
            out.map[value]
        } else {
            out.builder.constant(out.old.ty(value), 0)
        }
    }

    /// Brings the map's entry for a value up to date, and returns it.
    fn current(&mut self, out: &mut Rebuild, value: Value) -> Value {
        if self.moving.contains(value) && self.computed_in[value] != self.stretch {
            self.computed_in[value] = self.stretch;
            out.map[value] = match self.origins.offsets[value] {
                Some(offset) => {
                    let base = self.base(out, value);
                    shift(out, base, offset)
                }
                None => out.builder.root_get(self.roots[value].derived),
            };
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
        let (old, mut args) = (out.old, Values::new());
        for (position, arg) in self.liveness.live_arguments(old, edge) {
            let (phi, passed) = (old.blocks[edge.to].phis[position], self.current(out, arg));
            let Some(inbox) = self.inboxes.get(&phi) else {
                args.push(passed);
                if self.base_phis.contains_key(&phi) {
                    args.push(self.base(out, arg));
                }
                continue;
            };
            if inbox.base != Root::NONE {
                let base = match self.origins.offsets[phi] {
                    Some(offset) => shift(out, passed, offset.wrapping_neg()),
                    None => self.base(out, arg),
                };
                out.builder.root_set(inbox.base, base);
            }
            if inbox.derived != Root::NONE {
                out.builder.root_set(inbox.derived, passed);
            }
        }
        edge.rerouted(edge.to, args)
    }
}

/// Adds a constant to a pointer or a word.
fn shift(out: &mut Rebuild, value: Value, offset: i64) -> Value {
    let op = if out.builder.ty(value) == Type::PTR { Op::PtrAdd } else { Op::Add };
    out.builder.binary_imm(op, value, offset)
}
