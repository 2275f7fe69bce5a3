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

use super::{NaturalLoop, Nest};
use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::evolution::{Affine, Atom, Evolution, Recurrence, Term};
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
    evolution: &'a Evolution<'a>,
    context: &'a Context<'a>,
    /// The wide counterpart of each variable that has been widened, by its extension.
    widened: Vec<(Atom, Value)>,
    /// The pointers that have been made, each for an address without its constant offset, and the offset that it has.
    pointers: Vec<(Affine, Value, i64)>,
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
        let Some(evolution) = region.evolution(function) else { continue };
        let mut reducer = Reducer::new(&evolution, context, Some(&mut replacements));
        changed |= region.is_leaf() && reducer.reduce_addresses(function, region);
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
        evolution: &'a Evolution<'a>,
        context: &'a Context<'a>,
        replacements: Option<&'a mut Table<Value, Value>>,
    ) -> Self {
        Reducer { evolution, context, widened: Vec::new(), pointers: Vec::new(), addresses: Vec::new(), replacements }
    }

    /// Reduces the addresses of an innermost loop, and says whether it changed any.
    pub(super) fn reduce_addresses(&mut self, function: &mut Function, region: NaturalLoop<'_>) -> bool {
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
        let op = self.evolution.conversion_of(function, extension);
        let variable = self.evolution.recurrence(function[extension].a());
        let Some(variable) =
            variable.filter(|&variable| variable.never_wraps(function, op == Op::SExt) && self.context.may_rewrite())
        else {
            return false;
        };
        let wide = self.widen(function, variable, op);
        self.replace(extension, wide);
        true
    }

    /// A counter of a word's width that equals a narrow variable extended, and that then stands in for it.
    fn widen(&mut self, function: &mut Function, variable: Recurrence, extension: Op) -> Value {
        let atom = Atom { value: variable.phi, conversion: Some(extension) };
        let word = function.word;
        if let Some(&(_, wide)) = self.widened.iter().find(|known| known.0 == atom) {
            return wide;
        }
        let mut before = Appender { function, block: self.evolution.entry.from };
        let [start, step] =
            [variable.start, variable.step].map(|value| Atom { value, ..atom }.build(&mut before, word));
        let (wide, next) = self.evolution.add_recurrence(function, start, step, function.homes[variable.next]);
        for (narrow, wide) in [(variable.phi, wide), (variable.next, next)] {
            let (ty, block) = (function.ty(narrow), function.homes[narrow]);
            self.replace(narrow, Appender { function, block }.cast(Op::Trunc, ty, wide));
        }
        self.widened.push((atom, wide));
        wide
    }

    fn reduce_address(&mut self, function: &mut Function, access: Value, operand: usize) -> bool {
        let (evolution, context, node) = (self.evolution, self.context, function[access]);
        let old = function.operands(access)[operand];
        if let Some(&(_, new)) = self.addresses.iter().rev().take(RECENT_ADDRESSES).find(|known| known.0 == old) {
            function.operands_mut(access)[operand] = new;
            return true;
        }
        let Some(mut affine) = Affine::of(evolution, function, old) else { return false };
        let [term] = affine.varying[..] else { return false };
        if term.atom.conversion == Some(Op::PtrToInt) || !evolution.is_invariant(function, affine.base) {
            return false;
        }
        let offset = std::mem::take(&mut affine.offset);
        let bytes = match node.op {
            Op::Load | Op::MaskedLoad => node.ty.bytes(function.word),
            Op::Store => function.ty(node.b()).bytes(function.word),
            _ => function.word.bytes(function.word),
        };
        // An intrinsic may take no more than a base.
        let has_modes = node.op != Op::EffectIntrinsic;
        let is_indexed = has_modes && term.factor.is_none() && context.target.can_index(term.scale, bytes, offset);
        let is_usable = self.replacements.is_some() || term.atom.conversion.is_none();
        let induction = term.recurrence(evolution, function).filter(|_| is_usable);
        let (pointer, bias) = match self.pointers.iter().find(|known| known.0 == affine) {
            Some(&(_, known, bias)) => (known, bias),
            None if self.pointers.len() >= context.target.loop_pointers => return false,
            // The address is in the best form already, once its counter is wide.
            None if affine.invariants.is_empty() && (is_indexed || induction.is_none()) => {
                let narrow = induction.zip(term.atom.conversion).filter(|_| context.may_rewrite());
                return narrow.map(|(variable, extension)| self.widen(function, variable, extension)).is_some();
            }
            None if !context.may_rewrite() => return false,
            None => {
                // Pairs of vectors, and steps within an access, need offsets that are multiples of its size.
                let bias = if bytes >= LEAST_VECTOR_BYTES { offset.rem_euclid(bytes.into()) } else { 0 };
                let (pointer, bias) = match induction {
                    Some(variable) if !is_indexed => {
                        (self.stepping_pointer(function, &affine, bias, term, variable), bias)
                    }
                    _ => (self.indexed_pointer(function, &affine, term, induction, function.homes[access]), 0),
                };
                self.pointers.push((affine, pointer, bias));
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
        affine: &Affine,
        bias: i64,
        term: Term,
        variable: Recurrence,
    ) -> Value {
        let mut before = Appender { function, block: self.evolution.entry.from };
        let (fixed, first) =
            (affine.build_fixed_part(&mut before), term.build_at(&mut before, affine.ty, variable.start));
        let (start, step) =
            (before.binary(Op::PtrAdd, fixed, first), term.build_at(&mut before, affine.ty, variable.step));
        let start = before.binary_imm(Op::PtrAdd, start, bias);
        self.evolution.add_recurrence(function, start, step, self.evolution.latch.from).0
    }

    fn indexed_pointer(
        &mut self,
        function: &mut Function,
        affine: &Affine,
        term: Term,
        induction: Option<Recurrence>,
        block: Block,
    ) -> Value {
        let fixed = affine.build_fixed_part(&mut Appender { function, block: self.evolution.entry.from });
        let wide =
            induction.zip(term.atom.conversion).map(|(variable, extension)| self.widen(function, variable, extension));
        let mut inside = Appender { function, block };
        let counter = wide.unwrap_or_else(|| term.atom.build(&mut inside, affine.ty));
        let offset = term.build_on(&mut inside, counter);
        inside.binary(Op::PtrAdd, fixed, offset)
    }
}
