//! The work of one lane, as a scalar graph of its own. It has no memory and no control flow, and words for pointers.

use crate::context::Context;
use crate::ranges::{Conditions, Facts, Point, has_range};
use crate::rules::Rewriter;
use chordal_base::{BitSet, Table};
use chordal_ir::{Block, Build, Builder, Flags, Function, Node, Op, Range, Type, Value, Values};
use hashbrown::HashMap;

/// How a value differs from lane to lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Variation {
    /// Not at all, so it stays a scalar.
    Uniform,
    /// It does, and can be had at any width for the same cost.
    Counted,
    Varying,
}

pub(crate) enum Kind<L> {
    /// A value of the function. One that is hoisted costs nothing to put in a vector.
    Scalar {
        value: Value,
        is_hoisted: bool,
    },
    /// The leaf's inputs, which are uniform, in turn and then over again.
    Lanes,
    Own(L),
}

pub(crate) struct Leaf<L> {
    pub kind: Kind<L>,
    /// The values of the kernel that it is made from. These may come after it, and may depend on it.
    pub inputs: Values,
    pub range: Option<Range>,
}

/// `L` is what only its user knows how to build.
pub(crate) struct Kernel<'a, L> {
    pub rules: Rewriter<'a>,
    leaves: HashMap<Value, Leaf<L>>,
    /// It catches up with the nodes in [`Kernel::update`].
    variations: Table<Value, Variation>,
    scalars: HashMap<Value, Value>,
    /// The products whose factors would fit in lanes half as wide.
    pub short_products: Values,
}

/// The type that a lane has for a scalar of type `ty`, if it can be one.
pub(crate) fn lane_type(ty: Type, word: Type) -> Option<Type> {
    match ty {
        Type::PTR => Some(word),
        Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64 => Some(ty),
        _ => None,
    }
}

/// Whether a node is a floating operation on scalars that vectors have too.
pub(crate) fn is_lane_wise(function: &Function, value: Value) -> bool {
    let node = &function[value];
    let has_lanes = |value: &Value| lane_type(function.ty(*value), function.word).is_some();
    !node.is_pinned()
        && node.op.arity().is_some_and(|arity| arity > 0)
        && !matches!(node.op, Op::Result | Op::IsConstant | Op::ObjectSize)
        && has_lanes(&value)
        && function.operands(value).iter().all(has_lanes)
}

impl<'a, L> Kernel<'a, L> {
    pub fn new(context: &'a Context<'a>, like: &Function) -> Self {
        let empty = Function { features: like.features, ..Function::new(like.symbol, Default::default(), like.word) };
        Kernel {
            rules: Rewriter::new(Builder::new(empty), Table::default(), context, context.is_enabled("rules")),
            leaves: HashMap::new(),
            variations: Table::default(),
            scalars: HashMap::new(),
            short_products: Values::new(),
        }
    }

    pub fn graph(&self) -> &Function {
        self.rules.function()
    }

    pub fn ty(&self, value: Value) -> Type {
        self.graph().ty(value)
    }

    pub fn add_leaf(&mut self, ty: Type, variation: Variation, kind: Kind<L>, inputs: &[Value]) -> Value {
        self.update();
        let value = self.rules.builder.add_phi(Block::ENTRY, ty);
        self.variations.push(variation);
        self.leaves.insert(value, Leaf { kind, inputs: inputs.into(), range: None });
        value
    }

    /// The uniform value that stands for a scalar of `function`, which has a [lane type](lane_type).
    pub fn scalar(&mut self, function: &Function, value: Value, is_hoisted: bool) -> Value {
        let ty = lane_type(function.ty(value), function.word).expect("it can be a lane");
        if matches!(function[value].op, Op::Const | Op::Undef) {
            return self.rules.constant(ty, function.constant(value).unwrap_or(0));
        }
        if let Some(&known) = self.scalars.get(&value) {
            return known;
        }
        let leaf = self.add_leaf(ty, Variation::Uniform, Kind::Scalar { value, is_hoisted }, &[]);
        if has_range(function.ty(value)) {
            let range = Point::new(function, &mut Conditions::default(), Facts::NONE).range(value);
            self.leaf_mut(leaf).range = Some(range);
        }
        self.scalars.insert(value, leaf);
        leaf
    }

    /// A value whose lanes are these uniform ones.
    pub fn lanes(&mut self, inputs: &[Value]) -> Value {
        if inputs.iter().all(|&input| input == inputs[0]) {
            return inputs[0];
        }
        self.add_leaf(self.ty(inputs[0]), Variation::Counted, Kind::Lanes, inputs)
    }

    /// A [lane-wise](is_lane_wise) node of the function, on operands of the kernel.
    pub fn operation(&mut self, node: Node, operands: &[Value]) -> Value {
        let ty = lane_type(node.ty, self.graph().word).expect("it is lane-wise");
        match node.op {
            Op::PtrToInt | Op::IntToPtr => operands[0],
            Op::PtrAdd => self.rules.binary(Op::Add, operands[0], operands[1]),
            _ => {
                let mut copy = Node { ty, flags: node.flags - Flags::PINNED, ..node };
                copy.words[..operands.len()].copy_from_slice(operands);
                self.rules.node(copy)
            }
        }
    }

    pub fn leaf(&self, value: Value) -> Option<&Leaf<L>> {
        (self.graph()[value].op == Op::Phi).then(|| &self.leaves[&value])
    }

    pub fn leaf_mut(&mut self, value: Value) -> &mut Leaf<L> {
        self.leaves.get_mut(&value).expect("it is a leaf")
    }

    /// What its user has said of a leaf.
    pub fn own(&self, value: Value) -> Option<&L> {
        if let Kind::Own(own) = &self.leaf(value)?.kind { Some(own) } else { None }
    }

    /// Works out how the nodes vary that have been built since the last call.
    pub fn update(&mut self) {
        let graph = self.rules.function();
        for value in graph.nodes.keys_from(self.variations.next_key()) {
            let varies = graph.operands(value).iter().any(|&operand| self.variations[operand] != Variation::Uniform);
            self.variations.push(if varies { Variation::Varying } else { Variation::Uniform });
        }
    }

    pub fn variation(&self, value: Value) -> Variation {
        self.variations[value]
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.variation(value) == Variation::Uniform
    }

    /// Whether a uniform value, or each of a leaf's lanes, is there before the loop or without any work.
    pub fn is_hoisted(&self, value: Value) -> bool {
        match self.leaf(value) {
            Some(Leaf { kind: Kind::Scalar { is_hoisted, .. }, .. }) => *is_hoisted,
            Some(Leaf { kind: Kind::Own(_), .. }) => self.is_uniform(value),
            _ => self.needs(value).iter().all(|&operand| self.is_hoisted(operand)),
        }
    }

    /// The values that must be there before this one is.
    pub fn needs(&self, value: Value) -> &[Value] {
        match self.leaf(value) {
            Some(Leaf { kind: Kind::Lanes, inputs, .. }) => inputs,
            _ => self.graph().operands(value),
        }
    }

    /// All that the roots depend on, each value after those that it [needs](Kernel::needs).
    pub fn order(&self, roots: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let (mut order, mut seen) = (Vec::new(), BitSet::default());
        seen.reset(self.graph().nodes.len());
        let mut stack: Vec<(Value, usize)> = Vec::new();
        let mut roots: std::collections::VecDeque<Value> = roots.into_iter().collect();
        while let Some(root) = roots.pop_front() {
            stack.extend(seen.insert(root).then_some((root, 0)));
            while let Some((value, done)) = stack.pop() {
                if let Some(&next) = self.needs(value).get(done) {
                    stack.push((value, done + 1));
                    stack.extend(seen.insert(next).then_some((next, 0)));
                } else {
                    roots.extend(self.leaf(value).iter().flat_map(|leaf| &leaf.inputs));
                    order.push(value);
                }
            }
        }
        order
    }
}
