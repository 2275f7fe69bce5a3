//! What only a [`Builder`] folds, since the result may be any vector: constants lane by lane, splats, and lanes that
//! are taken from where they were just put.

use crate::eval::{Bits, NoValue, eval};
use crate::{Build, Builder, Flags, Function, Node, Op, Type, Value, Values};
use smallvec::SmallVec;

/// How many insertions and shuffles a lane is followed through: enough to fill 512 bits with bytes.
const MOST_STEPS: u32 = 66;

impl Function {
    /// Whether all lanes of a vector are constants.
    pub fn is_constant_vector(&self, value: Value) -> bool {
        self[value].op == Op::BuildVector && self.operands(value).iter().all(|&lane| super::is_constant(&self[lane]))
    }

    /// The scalar that was put in a lane of a vector, if that is evident.
    pub fn scalar_in_lane(&self, mut vector: Value, mut lane: u32) -> Option<Value> {
        for _ in 0..MOST_STEPS {
            let (node, operands) = (&self[vector], self.operands(vector));
            match node.op {
                Op::BuildVector => return operands.get(lane as usize).copied(),
                Op::Splat => return Some(node.a()),
                Op::InsertLane => match self.constant(node.c())? {
                    index if index == lane.into() => return Some(node.b()),
                    _ => vector = node.a(),
                },
                Op::Shuffle => {
                    let (index, count) =
                        (self.constant(*operands.get(2 + lane as usize)?)? as u32, self.ty(operands[0]).lanes());
                    (vector, lane) = (operands[(index / count) as usize], index % count);
                }
                _ => return None,
            }
        }
        None
    }
}

/// A simpler value for a node whose result or first operand is a vector.
#[cold]
pub(crate) fn apply(builder: &mut Builder, node: &Node) -> Option<Value> {
    let function = builder.function();
    match node.op {
        Op::Splat => Some(builder.splat(node.ty, node.a())),
        Op::ExtractLane => function.scalar_in_lane(node.a(), function.constant(node.b())? as u32),
        Op::InsertLane => complete(builder, node),
        Op::Bitcast => reinterpret(builder, node),
        _ => evaluate(builder, node),
    }
}

/// A vector whose last lane is being put in, or a constant that stays one, as the list of its lanes.
fn complete(builder: &mut Builder, node: &Node) -> Option<Value> {
    let (function, count) = (builder.function(), node.ty.lanes());
    let index = u32::try_from(function.constant(node.c())?).ok().filter(|&index| index < count)?;
    let stays_constant = function[node.a()].op == Op::BuildVector && super::is_constant(&function[node.b()]);
    if index + 1 != count && !(stays_constant && function.is_constant_vector(node.a())) {
        return None;
    }
    let lane = |at| if at == index { Some(node.b()) } else { function.scalar_in_lane(node.a(), at) };
    let lanes: Values = (0..count).map(lane).collect::<Option<_>>()?;
    Some(builder.list(Op::BuildVector, node.ty, &lanes))
}

/// The shuffle that gives these lanes, if they are all taken from one or two like vectors.
fn gathered(builder: &mut Builder, ty: Type, lanes: &[Value]) -> Option<Value> {
    let function = builder.function();
    let (mut sources, mut indices) = (Values::new(), SmallVec::<[u64; 16]>::new());
    for node in lanes.iter().map(|&lane| &function[lane]) {
        let source = (node.op == Op::ExtractLane).then(|| node.a())?;
        if !sources.contains(&source) {
            sources.push(source);
        }
        let (which, count) = (sources.iter().position(|&it| it == source)?, u64::from(function.ty(source).lanes()));
        if which > 1 || function.ty(source) != function.ty(sources[0]) {
            return None;
        }
        indices.push(which as u64 * count + function.constant(node.b()).filter(|&index| index < count)?);
    }
    sources.resize(2, sources[0]);
    sources.extend(indices.into_iter().map(|index| builder.constant(Type::I32, index)));
    Some(builder.list(Op::Shuffle, ty, &sources))
}

fn lanes_of(function: &Function, value: Value) -> Option<SmallVec<[Bits; 4]>> {
    let scalars = if function[value].op == Op::BuildVector { function.operands(value) } else { &[value] };
    scalars.iter().map(|&scalar| function.constant_bits(scalar)).collect()
}

fn constant(builder: &mut Builder, ty: Type, lanes: &[Bits]) -> Value {
    let lanes: Values =
        lanes.iter().map(|bits| builder.constant_from_limbs(ty.element(), |at| bits.limb(at))).collect();
    if ty.is_vector() { builder.verbatim_list(Op::BuildVector, ty, &lanes) } else { lanes[0] }
}

fn reinterpret(builder: &mut Builder, node: &Node) -> Option<Value> {
    let function = builder.function();
    let lanes = lanes_of(function, node.a())?;
    let [from, to] = [function.ty(node.a()), node.ty].map(|ty| ty.element().bits(function.word));
    let bit = |at: u32| lanes[(at / from) as usize].bit(at % from);
    let lanes: Vec<Bits> = (0..node.ty.lanes()).map(|lane| Bits::from_fn(to, |at| bit(lane * to + at))).collect();
    Some(constant(builder, node.ty, &lanes))
}

fn evaluate(builder: &mut Builder, node: &Node) -> Option<Value> {
    use Op::*;
    let function = builder.function();
    let operands = &node.words[..node.op.arity()?];
    let is_lane_wise =
        !matches!(node.op, InsertLane | Reduce | SignBits | ICmpMask | FCmpMask | Blend | NarrowMask | PtrAdd)
            && node.op.sign_of_groups().is_none();
    if !is_lane_wise || !operands.iter().all(|&operand| function.is_constant_vector(operand)) {
        return None;
    }
    let (plain, from) = (node.with_flags(Flags::empty()), function.ty(node.a()).element());
    let columns: SmallVec<[_; 3]> = operands.iter().map(|&it| lanes_of(function, it)).collect::<Option<_>>()?;
    let lane = |at: usize| {
        let operands: SmallVec<[Bits; 3]> = columns.iter().map(|column| column[at].clone()).collect();
        match eval(&plain, from, function.word, &operands) {
            Err(NoValue::Unspecified) => Some(Bits::ZERO),
            result => result.ok(),
        }
    };
    let lanes: Vec<Bits> = (0..node.ty.lanes() as usize).map(lane).collect::<Option<_>>()?;
    Some(constant(builder, node.ty, &lanes))
}

/// A simpler value for a `BuildVector` or a `Shuffle`: a splat, a constant, a source as it is, or one shuffle.
pub(crate) fn list(builder: &mut Builder, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
    let function = builder.function();
    if op == Op::BuildVector {
        let is_splat = operands.iter().all(|&lane| lane == operands[0]);
        return if is_splat { Some(builder.splat(ty, operands[0])) } else { gathered(builder, ty, operands) };
    }
    let (sources, indices, count) = (&operands[..2], &operands[2..], function.ty(operands[0]).lanes());
    let taken = || (0..).zip(indices).filter_map(|(at, &index)| Some((at, function.constant(index)? as u32)));
    let Some((_, first)) = taken().next() else { return Some(builder.undef(ty)) };
    let source = first / count;
    if count == ty.lanes() && taken().all(|(at, index)| index == source * count + at) {
        return Some(sources[source as usize]);
    }
    // A vector that is both sources would seem to have two users.
    if sources[0] == sources[1] && function[sources[0]].op != Op::Undef {
        let mut single = Values::from_slice(operands);
        single[1] = builder.undef(builder.ty(sources[0]));
        for index in &mut single[2..] {
            if let Some(lane) = builder.function().constant(*index) {
                *index = builder.constant(Type::I32, lane % u64::from(count));
            }
        }
        return Some(builder.op(Op::Shuffle, ty, Flags::empty(), &single, 0));
    }
    let scalar = |index: u32| function.scalar_in_lane(sources[(index / count) as usize], index % count);
    let mut lanes = Values::from_elem(scalar(first)?, indices.len());
    for (at, index) in taken() {
        lanes[at as usize] = scalar(index)?;
    }
    let is_known =
        lanes.iter().all(|&lane| lane == lanes[0]) || lanes.iter().all(|&it| super::is_constant(&function[it]));
    is_known.then(|| builder.op(Op::BuildVector, ty, Flags::empty(), &lanes, 0))
}
