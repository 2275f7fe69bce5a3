//! Packs like operations on separate scalars into one operation of a kernel, from the results towards their operands.
//!
//! ```text
//! %x = fmul %a0, %k          %y = fmul %k, %a1       =>    %xy = fmul %a, %k
//! %r0 = fadd %x, %b0         %r1 = fsub %y, %b1            %r = fadd %xy, (%b with its second lane negated)
//! ```
//!
//! Operands that commute are ordered by a look at what lies under them. A lane that lacks an operation with a constant,
//! since that was zero or one and has been folded, is given it back.

use super::{Kernel, Kind, is_lane_wise};
use chordal_ir::{Build, Flags, Function, Node, Op, Type, Value, Values};

/// How many levels of operands decide their order.
const LOOK_AHEAD: u32 = 3;

/// The graph that packs are taken from, and what becomes of the lanes that are no like operations.
pub(crate) trait Packer<'a> {
    type Leaf;

    fn source(&self) -> &Function;

    fn kernel(&mut self) -> &mut Kernel<'a, Self::Leaf>;

    /// The value for lanes that have been packed before, or that make a leaf.
    fn find(&mut self, lanes: &[Value]) -> Option<Value>;

    /// Whether the lanes' operands may be looked at.
    fn may_open(&mut self, lanes: &[Value]) -> bool;

    /// The value for lanes that stay scalars, if they may.
    fn gather(&mut self, lanes: &[Value]) -> Option<Value>;

    fn note(&mut self, lanes: &[Value], packed: Value);

    /// By how many elements `b` lies after `a`, if both are loads.
    fn distance(&self, a: Value, b: Value) -> Option<i64>;
}

pub(crate) fn pack<'a>(packer: &mut impl Packer<'a>, lanes: &[Value]) -> Option<Value> {
    if let Some(found) = packer.find(lanes) {
        return Some(found);
    }
    let packed = if packer.may_open(lanes) { like_operations(packer, lanes) } else { None };
    match packed.or_else(|| with_constants(packer, lanes)) {
        Some(packed) => {
            packer.note(lanes, packed);
            Some(packed)
        }
        None => packer.gather(lanes),
    }
}

/// The operation that a node can share a vector with.
fn family(op: Op) -> Op {
    match op {
        Op::Sub => Op::Add,
        Op::FSub => Op::FAdd,
        _ => op,
    }
}

fn are_alike(function: &Function, a: Value, b: Value) -> bool {
    let (first, second) = (&function[a], &function[b]);
    let has_aux = matches!(first.op, Op::ICmp | Op::FCmp);
    family(first.op) == family(second.op)
        && is_lane_wise(function, a)
        && is_lane_wise(function, b)
        && (first.ty, function.ty(first.a())) == (second.ty, function.ty(second.a()))
        && (!has_aux || first.aux() == second.aux())
}

fn like_operations<'a>(packer: &mut impl Packer<'a>, lanes: &[Value]) -> Option<Value> {
    let source = packer.source();
    lanes.iter().all(|&lane| are_alike(source, lanes[0], lane)).then_some(())?;
    let nodes: Vec<Node> = lanes.iter().map(|&lane| source[lane]).collect();
    let (position, arity) = (source.position(lanes[0]), source.operands(lanes[0]).len());
    // Only one divisor for all lanes keeps a division from being pinned.
    if nodes[0].op.is_division() && nodes.iter().any(|node| node.b() != nodes[0].b()) {
        return None;
    }
    let rows = ordered_operands(packer, &nodes);
    let mut operands = Values::new();
    for at in 0..arity {
        operands.push(pack(packer, &rows.iter().map(|row| row[at]).collect::<Values>())?);
    }
    let kernel = packer.kernel();
    let is_gathered = |&&operand: &&Value| {
        kernel.leaf(operand).is_some_and(|leaf| matches!(leaf.kind, Kind::Lanes)) && !kernel.is_hoisted(operand)
    };
    // One vector of the results takes fewer moves than several of the operands.
    if operands.iter().filter(is_gathered).count() > 1 && nodes[0].op != Op::FDiv {
        return None;
    }
    kernel.rules.builder.set_position(position);
    let flags = nodes.iter().fold(nodes[0].flags, |flags, node| flags & node.flags);
    if nodes.iter().all(|node| node.op == nodes[0].op) {
        return Some(kernel.operation(nodes[0].with_flags(flags), &operands));
    }
    Some(sums_and_differences(kernel, &nodes, flags, [operands[0], operands[1]]))
}

/// The operands of each node, turned so as to suit those of a neighbour.
fn ordered_operands<'a>(packer: &impl Packer<'a>, nodes: &[Node]) -> Vec<[Value; 3]> {
    let mut rows: Vec<[Value; 3]> = nodes.iter().map(|node| node.words).collect();
    let fixed = nodes.iter().position(|node| !node.op.is_commutative()).unwrap_or(0);
    let later = (fixed + 1..nodes.len()).map(|at| (at, at - 1));
    for (at, neighbour) in later.chain((0..fixed).rev().map(|at| (at, at + 1))) {
        let (known, [a, b, _]) = (rows[neighbour], rows[at]);
        let score = |own: [Value; 2]| -> u32 {
            let in_order =
                |side: usize| if at > neighbour { (known[side], own[side]) } else { (own[side], known[side]) };
            (0..2).map(in_order).map(|(first, second)| likeness(packer, first, second, LOOK_AHEAD)).sum()
        };
        if nodes[at].op.is_commutative() && score([b, a]) > score([a, b]) {
            rows[at].swap(0, 1);
        }
    }
    rows
}

/// How well `b` would do in the lane after `a`.
fn likeness<'a>(packer: &impl Packer<'a>, a: Value, b: Value, depth: u32) -> u32 {
    let source = packer.source();
    match packer.distance(a, b) {
        Some(1) => 4,
        Some(-1 | 0) => 3,
        Some(_) => 1,
        None if a == b || (source[a].op == Op::Const && source[b].op == Op::Const) => 2,
        None if depth == 0 || !are_alike(source, a, b) => u32::from(source[a].op == source[b].op),
        None => {
            let score = |others: &mut dyn Iterator<Item = &Value>| -> u32 {
                source.operands(a).iter().zip(others).map(|(&a, &b)| likeness(packer, a, b, depth - 1)).sum()
            };
            let may_turn = source[a].op.is_commutative() || source[b].op.is_commutative();
            let turned = if may_turn { score(&mut source.operands(b).iter().rev()) } else { 0 };
            1 + score(&mut source.operands(b).iter()).max(turned)
        }
    }
}

/// Lanes of which some add and the others subtract.
fn sums_and_differences<L>(kernel: &mut Kernel<L>, nodes: &[Node], flags: Flags, [a, b]: [Value; 2]) -> Value {
    let ty = kernel.ty(a);
    let integer = ty.integers(Type::I64);
    let negating = if ty.is_float() { 1 << (integer.int_bits() - 1) } else { u64::MAX };
    let mask = |node: &Node| if node.op == family(node.op) { 0 } else { negating };
    let masks: Values = nodes.iter().map(|node| kernel.rules.constant(integer, mask(node))).collect();
    let masks = kernel.lanes(&masks);
    let out = &mut kernel.rules.builder;
    let bits = out.cast(Op::Bitcast, integer, b);
    let flipped = out.binary(Op::Xor, bits, masks);
    if ty.is_float() {
        let negated = out.convert(Op::Bitcast, ty, flipped);
        return out.binary_with(Op::FAdd, flags, a, negated);
    }
    let negated = out.binary(Op::Sub, flipped, masks);
    out.binary(Op::Add, a, negated)
}

/// Lanes of which at least half apply one operation with a constant.
fn with_constants<'a>(packer: &mut impl Packer<'a>, lanes: &[Value]) -> Option<Value> {
    let source = packer.source();
    let ty = Some(source.ty(lanes[0])).filter(|ty| ty.is_int())?;
    let split = |lane: Value, op: Op| {
        let node = &source[lane];
        let constant = (node.op.arity() == Some(2) && !node.is_pinned()).then(|| source.constant(node.b()))??;
        match (node.op, op) {
            (Op::Shl, Op::Mul) if constant < ty.int_bits().into() => Some((node.a(), 1 << constant)),
            _ => (node.op == op).then_some((node.a(), constant)),
        }
    };
    let has_half = |&(op, _): &(Op, u64)| {
        let count = lanes.iter().filter(|&&lane| split(lane, op).is_some()).count();
        let is_mixed = lanes.iter().any(|&lane| source[lane].op != op);
        2 * count >= lanes.len() && is_mixed && lanes.iter().any(|&lane| source[lane].op == op)
    };
    let neutral = [(Op::Add, 0), (Op::Mul, 1), (Op::Shl, 0), (Op::LShr, 0), (Op::AShr, 0), (Op::Xor, 0), (Op::Or, 0)];
    let (op, neutral) = neutral.into_iter().find(has_half)?;
    let (operands, constants): (Values, Vec<u64>) =
        lanes.iter().map(|&lane| split(lane, op).unwrap_or((lane, neutral))).unzip();
    packer.may_open(lanes).then_some(())?;
    let operand = pack(packer, &operands)?;
    let kernel = packer.kernel();
    let constants: Values = constants.into_iter().map(|bits| kernel.rules.constant(ty, bits)).collect();
    let constants = kernel.lanes(&constants);
    Some(kernel.rules.binary(op, operand, constants))
}
