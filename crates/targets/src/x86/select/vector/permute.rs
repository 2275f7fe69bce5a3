//! Selects the nodes that only move bytes. It merges a node with those above it where the whole is cheaper than its
//! parts, asks the [planner](super::plan) for instructions, and emits them.

use super::bits::{Bits, HALF, WHOLE};
use super::known::{is_within, unclamped, values_of};
use super::lane_width;
use super::operation::{Input, lone_operation, operation};
use super::origins::{Origin, Origins, origins_of};
use super::plan::{ANY, Order, Planner, SourceFacts, Step, Tree, ZERO, packing_of};
use crate::x86::modifiers::Width::{self, W8, W16, W32, W64};
use crate::x86::select::Select;
use crate::x86::table::*;
use chordal_ir::{Features, Op, Type, Value};
use chordal_mach::{InstFlags, Operand, VReg};
use smallvec::SmallVec;
use std::rc::Rc;

/// How many rounds of merging a node gets.
const MOST_MERGES: usize = 3;

/// A move of bytes that is being merged with others.
#[derive(Clone)]
struct Permutation {
    origins: Origins,
    /// The sources that are known to be masks, because `NarrowMask` takes them.
    masks: SmallVec<[Value; 2]>,
    /// The sources that other users need too, by way of a view that has been looked through.
    shared: SmallVec<[Value; 2]>,
    is_float: bool,
}

impl Permutation {
    fn new(origins: Origins, ty: Type) -> Permutation {
        Permutation { origins, masks: SmallVec::new(), shared: SmallVec::new(), is_float: has_float_moves(ty) }
    }
}

/// A permutation of at most two inputs, and its instructions.
struct Planned {
    inputs: SmallVec<[Input; 2]>,
    order: Order,
    tree: Tree,
}

/// The parts of a plan that have been emitted.
#[derive(Default)]
struct Emitted {
    steps: SmallVec<[(*const Step, VReg); 4]>,
    upper_halves: SmallVec<[(Value, VReg); 2]>,
}

impl Select<'_, '_> {
    /// A register with the result of a node that only moves bytes, unless it has more than two sources.
    pub(super) fn permuted(&mut self, value: Value) -> Option<VReg> {
        self.gathered_by(self.permutation_of(value)?)
    }

    /// A register whose bytes have these origins, unless those are in more than two sources.
    pub(super) fn gathered(&mut self, origins: Origins, ty: Type) -> Option<VReg> {
        self.gathered_by(Permutation::new(origins, ty))
    }

    /// The bytes of two integer vectors in this order.
    pub(super) fn reordered(&mut self, order: Order, inputs: [Input; 2]) -> VReg {
        self.reordered_as(Type::I8, order, inputs)
    }

    /// The bytes of two vectors of type `ty` in this order.
    pub(super) fn reordered_as(&mut self, ty: Type, order: Order, inputs: [Input; 2]) -> VReg {
        let facts = [SourceFacts::NONE; 2];
        let planner = Planner {
            features: self.ir.features,
            is_float: has_float_moves(ty),
            sources: facts,
            fits: &|_, _, _| false,
        };
        self.emit_plan(Planned { inputs: inputs.into(), order, tree: planner.plan(order) })
    }

    fn permutation_of(&self, value: Value) -> Option<Permutation> {
        let (origins, node) = (origins_of(self.ir, value)?, self.node(value));
        let masks = (node.op == Op::NarrowMask).then(|| node.a()).into_iter().collect();
        Some(Permutation { masks, ..Permutation::new(origins, node.ty) })
    }

    fn gathered_by(&mut self, mut permutation: Permutation) -> Option<VReg> {
        self.look_through_views(&mut permutation);
        let mut planned = self.plan(&permutation)?;
        for _ in 0..MOST_MERGES {
            let Some(better) = self.merged(&permutation, planned.tree.cost()) else { break };
            (permutation, planned) = better;
        }
        Some(self.straight_from_memory(&planned).unwrap_or_else(|| self.emit_plan(planned)))
    }

    /// Replaces the sources that are only other views of a register, or lanes of one.
    fn look_through_views(&self, permutation: &mut Permutation) {
        let is_view = |source: Value| {
            let node = self.node(source);
            let inner = || self.ir.operands(source)[0];
            // A shared view of a load or of an integer stands for that load or move.
            let is_free =
                || self.use_count(source) == 1 || (self.is_in_xmm(inner()) && self.node(inner()).op != Op::Load);
            match node.op {
                Op::Bitcast => (node.ty.is_vector() || self.ir.ty(inner()).is_vector()) && is_free(),
                Op::Shuffle => crate::select::is_resize(self.ir, source) && is_free(),
                Op::ExtractLane => self.is_local(source),
                _ => false,
            }
        };
        while let Some(view) =
            permutation.origins.sources().into_iter().find(|&it| is_view(it) && !permutation.masks.contains(&it))
        {
            let inner = origins_of(self.ir, view).expect("a view only moves bytes");
            permutation.origins.replace(view, |at| inner.0[at]);
            if self.use_count(view) > 1 || permutation.shared.contains(&view) {
                permutation.shared.extend(inner.sources());
            }
        }
    }

    /// The permutation with all of its sources merged into it, or else one, if that saves something.
    fn merged(&self, permutation: &Permutation, cost: u32) -> Option<(Permutation, Planned)> {
        let mut inner = SmallVec::<[(Value, Permutation, u32); 2]>::new();
        for source in permutation.origins.sources() {
            if !self.node(source).is_pinned()
                && self.can_absorb(source)
                && !permutation.masks.contains(&source)
                && !permutation.shared.contains(&source)
                && let Some(mut own) = self.permutation_of(source)
            {
                self.look_through_views(&mut own);
                if let Some(planned) = self.plan(&own).filter(|it| !self.is_cheap_by_itself(source, it)) {
                    inner.push((source, own, planned.tree.cost()));
                }
            }
        }
        let merge = |merging: &[(Value, Permutation, u32)]| {
            let mut whole = permutation.clone();
            for (source, own, _) in merging {
                whole.origins.replace(*source, |at| own.origins.0[at]);
                whole.masks.extend_from_slice(&own.masks);
                whole.shared.extend_from_slice(&own.shared);
            }
            let (planned, apart) = (self.plan(&whole)?, cost + merging.iter().map(|it| it.2).sum::<u32>());
            (planned.tree.cost() <= apart).then_some((whole, planned))
        };
        let all = if inner.len() > 1 { merge(&inner) } else { None };
        all.or_else(|| inner.chunks(1).find_map(merge))
    }

    /// Whether the node takes a scalar in by an instruction that the planner does not know.
    fn is_cheap_by_itself(&self, value: Value, planned: &Planned) -> bool {
        let is_scalar = |input: &Input| matches!(input, Input::Value(value) if !self.ir.ty(*value).is_vector());
        let is_load = |input: &Input| matches!(input, Input::Value(value) if self.node(*value).op == Op::Load);
        match self.node(value).op {
            Op::InsertLane | Op::BuildVector => planned.tree.cost() > 0 && planned.inputs.iter().any(is_scalar),
            Op::Splat => self.has(Features::AVX) && planned.inputs.iter().any(is_load),
            _ => false,
        }
    }

    fn plan(&self, permutation: &Permutation) -> Option<Planned> {
        let (origins, sources) = (&permutation.origins, permutation.origins.sources());
        let mut inputs: SmallVec<[Input; 2]> = sources.iter().map(|&source| source.into()).collect();
        // Constants that are not all zero become one more source, which has each where it belongs.
        let constants = Bits::from_bytes(|at| if let Origin::Constant(byte) = origins.0[at] { byte } else { 0 });
        if constants != Bits::ZERO {
            inputs.push(constants.into());
        }
        if inputs.len() > 2 {
            return None;
        }
        let order = Order::new(WHOLE, |at| match origins.0[at] {
            Origin::Any => ANY,
            Origin::Constant(_) if constants == Bits::ZERO => ZERO,
            Origin::Constant(_) => Order::pick(sources.len(), at),
            Origin::Byte(source, at) => Order::pick(usize::from(source != sources[0]), at.into()),
        });
        let facts = |at: usize| match sources.get(at) {
            Some(&source) => SourceFacts {
                zero_from: self.zero_from(source),
                is_in_memory: self.foldable_part(source, HALF).is_some(),
            },
            None => SourceFacts::NONE,
        };
        let fits = |at: usize, narrow: Width, is_signed: bool| {
            let wide = Width::of_bytes(2 * narrow.bytes());
            sources.get(at).is_some_and(|&source| {
                let is_mask = permutation.masks.contains(&source) && lane_width(self.ir.ty(source)) >= wide;
                (is_mask && is_signed) || is_within(self.ir, source, wide, values_of(narrow, is_signed))
            })
        };
        let planner = Planner {
            features: self.ir.features,
            is_float: permutation.is_float,
            sources: [facts(0), facts(1)],
            fits: &fits,
        };
        Some(Planned { inputs, order, tree: planner.plan(order) })
    }

    /// A permutation of a load, as one instruction that reads only the part that it needs.
    fn straight_from_memory(&mut self, planned: &Planned) -> Option<VReg> {
        let &[Input::Value(source)] = &planned.inputs[..] else { return None };
        let (order, start) = planned.order.rebased()?;
        let spares_shuffle = planned.tree.cost() > 0;
        let part = |bytes| {
            self.loaded_part(source, start, bytes, spares_shuffle && (start > 0 || bytes < self.size_in_bytes(source)))
        };
        let is_ymm = order.len == WHOLE;
        if let Some(bytes) = order.as_prefix().filter(|_| spares_shuffle) {
            let memory = self.address_of_part(part(bytes)?);
            return Some(self.load_bytes(memory, bytes, InstFlags::empty()));
        }
        let (opcode, bytes) = match order.as_broadcast() {
            Some(8) if self.has(Features::SSE3) => (if is_ymm { BROADCASTSD.rm } else { MOVDDUP.rm }, 8),
            Some(4) if self.has(Features::AVX) => (BROADCASTSS.rm, 4),
            Some(HALF) => (BROADCASTF128, HALF),
            Some(bytes @ (1 | 2)) if self.has(Features::AVX2) => ([PBROADCASTB, PBROADCASTW][bytes - 1].rm, bytes),
            _ if self.has(if is_ymm { Features::AVX2 } else { Features::SSE4_1 }) => {
                let (from, to) = order.as_extension()?;
                (extension(from, to, false).rm, order.len * from.bytes() as usize / to.bytes() as usize)
            }
            _ => return None,
        };
        let memory = self.address_of_part(part(bytes).filter(|_| spares_shuffle)?);
        let result = self.vector_temp(order.len);
        self.emit_with_memory(lone_operation(opcode, is_ymm).inst(), &[Operand::result(result)], memory);
        Some(result)
    }

    fn emit_plan(&mut self, mut planned: Planned) -> VReg {
        for at in 0..planned.inputs.len() {
            // What is needed twice is loaded or moved only once.
            if planned.tree.uses_of(at) > 1 && !self.is_packed_as_it_is(&planned.tree) {
                planned.inputs[at] = self.in_register(planned.inputs[at], planned.order.shortened().len).into();
            }
        }
        let result = self.emit_tree(&planned.tree, &planned.inputs, &mut Emitted::default());
        self.in_register(result, planned.order.shortened().len)
    }

    /// Whether the plan is one packing of the halves of a value that is not in memory, which may absorb a clamping.
    fn is_packed_as_it_is(&self, tree: &Tree) -> bool {
        let Tree::Step(step) = tree else { return false };
        packing_of(step.operation.forms).is_some()
            && step.inputs.iter().all(|input| matches!(input, Tree::Source { .. }))
    }

    fn emit_tree(&mut self, tree: &Tree, inputs: &[Input], emitted: &mut Emitted) -> Input {
        let step = match tree {
            Tree::Source { index, is_upper: false } => return inputs[*index],
            Tree::Source { index, is_upper: true } => return self.upper_half(inputs[*index], emitted),
            Tree::Constant(bits) => return Input::Bits(**bits),
            Tree::Step(step) => step,
        };
        if let Some(&(_, reg)) = emitted.steps.iter().find(|(known, _)| *known == Rc::as_ptr(step)) {
            return reg.into();
        }
        let saturated = packing_of(step.operation.forms).map(|packing| self.without_clamping(inputs, packing));
        let mut own = SmallVec::<[Input; 3]>::new();
        for input in &step.inputs {
            let is_source = matches!(input, Tree::Source { .. });
            own.push(self.emit_tree(input, saturated.as_deref().filter(|_| is_source).unwrap_or(inputs), emitted));
        }
        let reg = self.compute(step.operation, &own);
        emitted.steps.push((Rc::as_ptr(step), reg));
        reg.into()
    }

    /// The inputs, without any clamping that a packing to this width and sign does by itself.
    fn without_clamping(&self, inputs: &[Input], (narrow, is_signed): (Width, bool)) -> SmallVec<[Input; 2]> {
        let wide = Width::of_bytes(2 * narrow.bytes());
        let strip = |&input: &Input| match input {
            Input::Value(value) => {
                unclamped(self.ir, value, wide, values_of(narrow, is_signed)).unwrap_or(value).into()
            }
            _ => input,
        };
        inputs.iter().map(strip).collect()
    }

    fn upper_half(&mut self, input: Input, emitted: &mut Emitted) -> Input {
        let extract = operation(if self.has(Features::AVX2) { EXTRACTI128 } else { EXTRACTF128 }, true).imm(1);
        let value = match input {
            Input::Value(value) => value,
            Input::Bits(bits) => return Bits::from_bytes(|at| bits.0[HALF + at % HALF]).into(),
            _ => return self.transform(extract, input).into(),
        };
        if let Some(&(_, reg)) = emitted.upper_halves.iter().find(|(known, _)| *known == value) {
            return reg.into();
        }
        let reg = match self.loaded_part(value, HALF, HALF, true) {
            Some(part) => {
                let memory = self.address_of_part(part);
                self.load_bytes(memory, HALF, InstFlags::empty())
            }
            None if has_float_moves(self.ir.ty(value)) => self.transform(operation(EXTRACTF128, true).imm(1), value),
            None => self.transform(extract, value),
        };
        emitted.upper_halves.push((value, reg));
        reg.into()
    }
}

/// Whether lanes of this type are best moved by the instructions for floats, which spares a delay between units.
fn has_float_moves(ty: Type) -> bool {
    matches!(ty.element(), Type::F32 | Type::F64)
}

/// The instruction of SSE4.1 that extends lanes.
pub fn extension(from: Width, to: Width, is_signed: bool) -> crate::x86::row::Forms {
    let by_sign = match (from, to) {
        (W8, W16) => [PMOVZXBW, PMOVSXBW],
        (W8, W32) => [PMOVZXBD, PMOVSXBD],
        (W8, _) => [PMOVZXBQ, PMOVSXBQ],
        (W16, W32) => [PMOVZXWD, PMOVSXWD],
        (W16, _) => [PMOVZXWQ, PMOVSXWQ],
        (W32 | W64, _) => [PMOVZXDQ, PMOVSXDQ],
    };
    by_sign[usize::from(is_signed)]
}
