//! The emitter: a builder that takes any node on any type, and adds only legal nodes.
//!
//! Expansions are written with the emitter's own methods, on whatever types suit them, so that they are legalised in
//! turn. Each step leads to simpler operations or smaller types, which bounds the recursion.

use super::Runtime;
use super::compound::{Compounds, is_compound};
use super::rules::{Representation, Rules, is_mask};
use chordal_base::Table;
use chordal_ir::Function;
use chordal_ir::{Block, Build, Builder, Extension, Node, Op, Type, Value};

/// The emitter's tables, which a worker keeps between functions.
#[derive(Default)]
pub(super) struct Storage {
    pub compounds: Compounds,
    /// For the nodes looked at so far, whether the node and all that it depends on are legal.
    legal: Vec<bool>,
}

pub(super) struct Emitter<'a> {
    pub builder: Builder,
    pub rules: Rules<'a>,
    pub runtime: &'a Runtime,
    pub word: Type,
    /// The latest division, with its block and its result, for a remainder of the same operands to reuse.
    pub last_division: Option<(Node, Block, Value)>,
    pub storage: &'a mut Storage,
}

/// The operands of a node that holds them itself.
#[inline]
pub(super) fn operands(node: &Node) -> &[Value] {
    &node.words[..node.op.arity().unwrap_or(0)]
}

impl<'a> Emitter<'a> {
    pub fn new(builder: Builder, rules: Rules<'a>, runtime: &'a Runtime, storage: &'a mut Storage) -> Self {
        storage.compounds.clear();
        storage.legal.clear();
        Emitter { builder, rules, runtime, word: rules.word, last_division: None, storage }
    }

    /// An emitter that adds to a function whose nodes are legal, or will be replaced.
    pub fn resume(builder: Builder, rules: Rules<'a>, runtime: &'a Runtime, storage: &'a mut Storage) -> Self {
        let emitter = Emitter::new(builder, rules, runtime, storage);
        emitter.storage.legal.resize(emitter.builder.function().nodes.len(), true);
        emitter
    }

    /// The width of a scalar, or of a vector's lanes.
    pub fn width(&self, value: Value) -> u32 {
        self.ty(value).element().bits(self.word)
    }

    /// Picks the expansion of a node that is not legal as it stands.
    fn rewrite(&mut self, node: Node) -> Value {
        use Op::*;
        match node.op {
            Undef if is_mask(node.ty) => return self.int(node.ty, 0),
            Undef => return self.assemble(node.ty, &mut |this, ty| this.builder.undef(ty)),
            Load => return self.split_load(node.ty, node.a(), node.access()),
            Store => return self.split_store(node.a(), node.b(), node.access()),
            IsConstant => return self.builder.constant(Type::I1, 0),
            ObjectSize => return self.builder.int(node.ty, node.size_question().unknown() as i64),
            AtomicRmw => return self.expand_rmw(node),
            // A hint that the target has no instruction for.
            Prefetch => return Value::NONE,
            VaArg => return self.va_arg(node.ty, node.a()),
            VaCopy => return self.va_copy(node.a(), node.b()),
            Bitcast => return self.expand_bitcast(node.ty, node.a()),
            ExtractLane => return self.expand_extract(node.a(), node.b()),
            InsertLane => return self.expand_insert(node.a(), node.b(), node.c()),
            Splat => return self.splat(node.ty, node.a()),
            Reduce => return self.expand_reduction(node),
            SSumGroups | USumGroups | SDotGroups | UDotGroups => return self.expand_groups(node),
            SignBits => return self.expand_sign_bits(node.a()),
            MaskedLoad => return self.masked_access(node.ty, node.a(), Value::NONE, node.b(), node.access()),
            _ if node.ty.is_vector() => return self.lane_by_lane(node),
            Trunc | ZExt => return self.resize_with(node.ty, node.a(), Extension::Zero),
            SExt => return self.resize_with(node.ty, node.a(), Extension::Sign),
            FpTrunc | FpExt | FpToSi | FpToUi | FpToSiSat | FpToUiSat | SiToFp | UiToFp => {
                return self.expand_conversion(node);
            }
            _ => {}
        }
        let subject = if node.op == Select { node.ty } else { self.ty(node.a()) };
        match self.rules.representation(subject) {
            Representation::Register if node.op == Select => self.expand_select(node),
            _ if subject.is_float() => self.expand_float(node),
            _ if subject == Type::PTR => {
                let [a, b] = [node.a(), node.b()].map(|pointer| self.bitcast(self.word, pointer));
                self.icmp(node.int_cond(), a, b)
            }
            Representation::Register => self.expand_refused(node),
            Representation::Inside(wider) => {
                self.in_wider_type(node, wider).unwrap_or_else(|| self.expand_integer(node))
            }
            Representation::Parts(..) => self.in_words(node),
        }
    }

    /// Adds the node if it is legal as it stands, or folds to something that is.
    #[inline]
    pub fn attempt(&mut self, node: Node) -> Option<Value> {
        if !self.rules.in_register(node.ty) || operands(&node).iter().any(|&operand| is_compound(operand)) {
            return None;
        }
        let fresh = self.builder.function().nodes.next_key();
        let value = self.builder.node(node);
        if self.is_legal(value) {
            return Some(value);
        }
        if value == fresh && self.builder.function()[value].is_pinned() {
            self.retract(value);
            return None;
        }
        // The folder may have made the very operation that this node is part of the expansion of.
        let value = self.builder.verbatim(node);
        self.is_legal(value).then_some(value)
    }

    /// [`Emitter::attempt`] for a node with a list of operands.
    pub fn attempt_list(&mut self, op: Op, results: &[Type], operands: &[Value], aux: u32) -> Option<Value> {
        if !results.iter().all(|&ty| self.rules.in_register(ty)) || operands.iter().any(|&value| is_compound(value)) {
            return None;
        }
        let value = match op {
            Op::BuildVector | Op::Shuffle => self.builder.verbatim_list(op, results[0], operands),
            _ => self.builder.multi(op, results, operands, aux),
        };
        if self.is_legal(value) {
            return Some(value);
        }
        if !op.is_pure() {
            self.retract(value);
        }
        None
    }

    /// Whether the target accepts a floating operation on any operands of type `from`.
    pub fn would_accept(&mut self, op: Op, to: Type, from: Type) -> bool {
        if !self.rules.in_register(to) || !self.rules.in_register(from) {
            return false;
        }
        let operands = [self.builder.undef(from); 3];
        let trial = self.builder.verbatim(Node::new(op, to, &operands[..op.arity().unwrap_or(0)], 0));
        self.is_legal(trial)
    }

    /// Appends a legal node of `old` to `block`, without folding or numbering it. `values` has its new operands.
    #[inline]
    pub fn copy(&mut self, old: &Function, value: Value, block: Block, values: &Table<Value, Value>) -> Value {
        let new = self.builder.function_mut().copy_node(old, value, block, values);
        if self.storage.legal.len() < new.index() {
            self.is_legal(Value(new.0 - 1));
        }
        self.storage.legal.push(true);
        new
    }

    /// Adds a node that every target must accept. If one does not, its selector reports the node.
    pub fn basic(&mut self, node: Node) -> Value {
        self.attempt(node)
            .unwrap_or_else(|| if node.op.is_pure() { self.builder.verbatim(node) } else { self.builder.node(node) })
    }

    #[inline]
    fn is_legal(&mut self, value: Value) -> bool {
        let (function, legal) = (self.builder.function(), &mut self.storage.legal);
        while legal.len() <= value.index() {
            let next = Value(legal.len() as u32);
            // The limbs of a constant need no registers, and on a 32-bit target could have none.
            let legal_operands = function[next].op == Op::WideConst
                || function.operands(next).iter().all(|operand| legal[operand.index()]);
            legal.push(legal_operands && self.rules.accepts(function, next));
        }
        legal[value.index()]
    }

    /// Takes back the last pinned node, with its results.
    fn retract(&mut self, value: Value) {
        let block = self.builder.current_block();
        let function = self.builder.function_mut();
        function.blocks[block].body.pop();
        function.nodes.values_mut().truncate(value.index());
        function.homes.values_mut().truncate(value.index());
        function.positions.values_mut().truncate(value.index());
        self.storage.legal.truncate(value.index());
    }
}

impl Build for Emitter<'_> {
    #[inline]
    fn function(&self) -> &Function {
        self.builder.function()
    }

    #[inline]
    fn node(&mut self, node: Node) -> Value {
        self.attempt(node).unwrap_or_else(|| self.rewrite(node))
    }

    fn list(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        if op == Op::Shuffle { self.shuffle(ty, operands) } else { self.vector(ty, operands) }
    }

    #[inline]
    fn constant_from_limbs(&mut self, ty: Type, limb: impl Fn(u32) -> u64) -> Value {
        self.constant_in_registers(ty, &limb)
    }

    #[inline]
    fn ty(&self, value: Value) -> Type {
        if is_compound(value) { self.storage.compounds.ty(value) } else { self.builder.ty(value) }
    }

    /// The folder sees no compounds, so an operation that changes nothing would be expanded in full.
    fn binary_imm(&mut self, op: Op, a: Value, b: impl Into<i128>) -> Value {
        let b = b.into();
        if b == 0 && matches!(op, Op::Add | Op::Sub | Op::Shl | Op::LShr | Op::AShr) {
            return a;
        }
        let b = self.int(if op == Op::PtrAdd { self.word } else { self.ty(a) }, b);
        self.binary(op, a, b)
    }
}
