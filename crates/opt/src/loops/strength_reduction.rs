//! Widening of induction variables, and strength reduction of the addresses in innermost loops.
//!
//! ```text
//!     jump loop(0)                                 jump loop(0, %p)
//! loop(%i: i64):                               loop(%i: i64, %at: ptr):
//!     %offset = mul %i, 12               =>        store %at, %x
//!     %at = ptr_add %p, %offset                    %further = ptr_add %at, 12
//!     store %at, %x                                branch %more, loop(%next, %further), done
//!     branch %more, loop(%next), done
//! ```
//!
//! An address becomes an invariant pointer plus a scaled counter where the target has such a mode, and otherwise a
//! pointer that steps with the loop. Addresses that differ by a constant share either.

use super::Nest;
use super::induction::{Counted, Induction};
use super::linear::{Atom, Linear, Term, extension_of};
use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use chordal_base::Table;
use chordal_ir::{Appender, Block, Build, Function, Node, Op, Type, Value};

/// A pointer steps on every trip, so its accesses must run on at least this share of them.
const LEAST_SHARE: f32 = 0.4;
/// How many of the latest addresses are searched for an equal one, so that a load and a store can still share it.
const RECENT_ADDRESSES: usize = 8;
/// Scalars are nearly always aligned to their size, and so are their offsets.
const LEAST_VECTOR_BYTES: u32 = 16;

/// The work on one loop.
pub(super) struct Reducer<'a> {
    counted: &'a Counted<'a>,
    context: &'a Context<'a>,
    /// The wide counterpart of each variable that has been widened, by its extension.
    widened: Vec<(Atom, Value)>,
    /// The pointers that have been made, each for an address without its constant offset, and the offset that it has.
    pointers: Vec<(Linear, Value, i64)>,
    /// The addresses that have been replaced, and by what.
    addresses: Vec<(Value, Value)>,
    /// Selection gives none: it cannot replace uses, and so widens nothing. It knows the frequencies instead.
    replacements: Option<&'a mut Table<Value, Value>>,
}

pub(crate) fn run(analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
    let Some(nest) = Nest::of(analyses, context, function) else { return Change::Nothing };
    analyses.require(context, function, Need::LIVENESS);
    let extends_phi = |node: &Node| {
        matches!(node.op, Op::SExt | Op::ZExt) && node.ty == function.word && function[node.a()].op == Op::Phi
    };
    let mut extensions: Vec<_> =
        (function.nodes.iter().filter(|&(value, node)| analyses.liveness.is_live(value) && extends_phi(node)))
            .map(|(value, node)| (function.homes[node.a()], value))
            .collect();
    extensions.sort_unstable();
    let (mut replacements, mut changed) = (Table::from(vec![Value::NONE; function.nodes.len()]), false);
    for region in nest.regions(&analyses.flow) {
        let Some(counted) = Counted::of(region, function) else { continue };
        let mut reducer = Reducer::new(&counted, context, Some(&mut replacements));
        changed |= region.is_leaf() && reducer.reduce_addresses(function);
        let own = extensions[extensions.partition_point(|each| each.0 < region.header)..]
            .iter()
            .take_while(|each| each.0 == region.header);
        for &(_, extension) in
            own.filter(|_| reducer.pointers.is_empty() || !reducer.widened.is_empty()).collect::<Vec<_>>()
        {
            changed |= reducer.widen_extension(function, extension);
        }
    }
    if changed {
        function.replace_uses(&mut replacements);
    }
    Change::graph_if(changed)
}

/// The position of the address among the operands of an access.
fn address_operand(function: &Function, access: Value) -> Option<usize> {
    match function[access].op {
        Op::Load | Op::Store | Op::Prefetch | Op::MaskedLoad | Op::MaskedStore => Some(0),
        Op::EffectIntrinsic => function.operands(access).iter().position(|&operand| function.ty(operand) == Type::PTR),
        _ => None,
    }
}

impl<'a> Reducer<'a> {
    pub fn new(
        counted: &'a Counted<'a>,
        context: &'a Context<'a>,
        replacements: Option<&'a mut Table<Value, Value>>,
    ) -> Self {
        Reducer { counted, context, widened: Vec::new(), pointers: Vec::new(), addresses: Vec::new(), replacements }
    }

    /// Reduces the addresses of an innermost loop, and says whether it changed any.
    pub fn reduce_addresses(&mut self, function: &mut Function) -> bool {
        let region = self.counted.region;
        // Across calls, each new pointer would take one of the few saved registers.
        if region.pinned(function).any(|value| function[value].op == Op::Call) {
            return false;
        }
        let (mut changed, mut left) = (false, Vec::new());
        for &block in region.blocks {
            let frequencies = &region.flow.frequencies;
            if self.replacements.is_none() && frequencies[block] < LEAST_SHARE * frequencies[region.header] {
                continue;
            }
            for at in 0..function.blocks[block].body.len() {
                let access = function.blocks[block].body[at];
                if let Some(operand) = address_operand(function, access) {
                    let is_reduced = self.reduce_address(function, access, operand);
                    left.extend((!is_reduced).then_some((access, operand)));
                    changed |= is_reduced;
                }
            }
        }
        // An access that needed no pointer of its own shares one that a later access did need.
        if !self.pointers.is_empty() {
            left.into_iter().for_each(|(access, operand)| changed |= self.reduce_address(function, access, operand));
        }
        changed
    }

    fn replace(&mut self, old: Value, new: Value) {
        self.replacements.as_mut().expect("only the optimiser widens")[old] = new;
    }

    fn widen_extension(&mut self, function: &mut Function, extension: Value) -> bool {
        let op = extension_of(self.counted, function, extension);
        let variable = self.counted.variable(function[extension].a());
        let Some(variable) = variable.filter(|&variable| {
            self.counted.never_wraps(function, variable, op == Op::SExt) && self.context.may_rewrite()
        }) else {
            return false;
        };
        let wide = self.widen(function, variable, op);
        self.replace(extension, wide);
        true
    }

    /// A counter of a word's width that equals a narrow variable extended, and that then stands in for it.
    fn widen(&mut self, function: &mut Function, variable: Induction, extension: Op) -> Value {
        let atom = Atom { value: variable.phi, extension: Some(extension) };
        if let Some(&(_, wide)) = self.widened.iter().find(|known| known.0 == atom) {
            return wide;
        }
        let mut before = Appender { function, block: self.counted.entry.from };
        let [start, step] = [variable.start, variable.step].map(|value| Atom { value, ..atom }.build(&mut before));
        let (wide, next) = self.counted.add_variable(function, start, step, function.homes[variable.next]);
        for (narrow, wide) in [(variable.phi, wide), (variable.next, next)] {
            let (ty, block) = (function.ty(narrow), function.homes[narrow]);
            self.replace(narrow, Appender { function, block }.cast(Op::Trunc, ty, wide));
        }
        self.widened.push((atom, wide));
        wide
    }

    fn reduce_address(&mut self, function: &mut Function, access: Value, operand: usize) -> bool {
        let (counted, context, node) = (self.counted, self.context, function[access]);
        let old = function.operands(access)[operand];
        if let Some(&(_, new)) = self.addresses.iter().rev().take(RECENT_ADDRESSES).find(|known| known.0 == old) {
            function.operands_mut(access)[operand] = new;
            return true;
        }
        let Some(mut linear) = Linear::of(counted, function, old) else { return false };
        let Some(term) = linear.varying.filter(|_| counted.region.is_invariant(function, linear.base)) else {
            return false;
        };
        let offset = std::mem::take(&mut linear.offset);
        let bytes = match node.op {
            Op::Load | Op::MaskedLoad => node.ty.bytes(function.word),
            Op::Store => function.ty(node.b()).bytes(function.word),
            _ => function.word.bytes(function.word),
        };
        // An intrinsic may take no more than a base.
        let has_modes = node.op != Op::EffectIntrinsic;
        let is_indexed = has_modes && term.factor.is_none() && context.target.can_index(term.scale, bytes, offset);
        let is_usable = |&(term, _): &(Term, Induction)| self.replacements.is_some() || term.atom.extension.is_none();
        let induction = linear.induction(counted, function).filter(is_usable).map(|(_, variable)| variable);
        let (pointer, bias) = match self.pointers.iter().find(|known| known.0 == linear) {
            Some(&(_, known, bias)) => (known, bias),
            None if self.pointers.len() >= context.target.loop_pointers => return false,
            // The address is in the best form already, once its counter is wide.
            None if linear.invariants.is_empty() && (is_indexed || induction.is_none()) => {
                let narrow = induction.zip(term.atom.extension).filter(|_| context.may_rewrite());
                return narrow.map(|(variable, extension)| self.widen(function, variable, extension)).is_some();
            }
            None if !context.may_rewrite() => return false,
            None => {
                // Pairs of vectors, and steps within an access, need offsets that are multiples of its size.
                let bias = if bytes >= LEAST_VECTOR_BYTES { offset.rem_euclid(bytes.into()) } else { 0 };
                let (pointer, bias) = match induction {
                    Some(variable) if !is_indexed => {
                        (self.stepping_pointer(function, &linear, bias, term, variable), bias)
                    }
                    _ => (self.indexed_pointer(function, &linear, term, induction, function.homes[access]), 0),
                };
                self.pointers.push((linear, pointer, bias));
                (pointer, bias)
            }
        };
        let block = function.homes[access];
        let address = Appender { function, block }.binary_imm(Op::PtrAdd, pointer, offset.wrapping_sub(bias));
        function.operands_mut(access)[operand] = address;
        self.addresses.push((old, address));
        true
    }

    fn stepping_pointer(
        &mut self,
        function: &mut Function,
        linear: &Linear,
        bias: i64,
        term: Term,
        variable: Induction,
    ) -> Value {
        let mut before = Appender { function, block: self.counted.entry.from };
        let (fixed, first) = (linear.build_fixed_part(&mut before), term.build_at(&mut before, variable.start));
        let (start, step) = (before.binary(Op::PtrAdd, fixed, first), term.build_at(&mut before, variable.step));
        let start = before.binary_imm(Op::PtrAdd, start, bias);
        self.counted.add_variable(function, start, step, self.counted.latch.from).0
    }

    fn indexed_pointer(
        &mut self,
        function: &mut Function,
        linear: &Linear,
        term: Term,
        induction: Option<Induction>,
        block: Block,
    ) -> Value {
        let fixed = linear.build_fixed_part(&mut Appender { function, block: self.counted.entry.from });
        let wide =
            induction.zip(term.atom.extension).map(|(variable, extension)| self.widen(function, variable, extension));
        let mut inside = Appender { function, block };
        let counter = wide.unwrap_or_else(|| term.atom.build(&mut inside));
        let offset = term.build_on(&mut inside, counter);
        inside.binary(Op::PtrAdd, fixed, offset)
    }
}
