//! The emitter: a builder that takes any node on any type, and adds only legal nodes.
//!
//! A value whose type lives in no register is a *compound*: a handle with its top bit set, which names a list of
//! parts. Expansions are written with the emitter's own methods, on whatever types suit them, so that they are
//! legalised in turn. Each step leads to simpler operations or smaller types, which bounds the recursion.

use super::Runtime;
use super::rules::{Rules, Shape, is_mask};
use chordal_base::{SourcePos, Table};
use chordal_ir::Function;
use chordal_ir::{Access, Block, Builder, Edge, Extension, Flags, FloatCond, IntCond, Node, Op, Type, Value, Values};
use std::ops::Range;

const COMPOUND: u32 = 1 << 31;

/// Edge weights for a branch that nearly always goes one way.
pub(super) const LIKELY: u32 = 1000;
pub(super) const UNLIKELY: u32 = 1;

struct Compound {
    ty: Type,
    /// For an integer inside a wider one, what the bits above it are known to hold.
    upper: Extension,
    parts: Range<u32>,
}

/// The emitter's tables, which a worker keeps between functions.
#[derive(Default)]
pub(super) struct Storage {
    compounds: Vec<Compound>,
    parts: Vec<Value>,
    /// For the nodes looked at so far, whether the node and all that it depends on are legal.
    sound: Vec<bool>,
}

pub(super) struct Emitter<'a> {
    pub builder: Builder,
    pub rules: Rules<'a>,
    pub runtime: &'a Runtime,
    pub word: Type,
    /// The latest division, with its block and its result, for a remainder of the same operands to reuse.
    pub last_division: Option<(Node, Block, Value)>,
    storage: &'a mut Storage,
}

#[inline]
pub(super) fn is_compound(value: Value) -> bool {
    value.0 & COMPOUND != 0
}

/// The operands of a node that holds them itself.
#[inline]
pub(super) fn operands(node: &Node) -> &[Value] {
    &node.words[..node.op.arity().unwrap_or(0)]
}

impl<'a> Emitter<'a> {
    pub fn new(builder: Builder, rules: Rules<'a>, runtime: &'a Runtime, storage: &'a mut Storage) -> Self {
        storage.compounds.clear();
        storage.parts.clear();
        storage.sound.clear();
        Emitter { builder, rules, runtime, word: rules.word, last_division: None, storage }
    }

    /// An emitter that adds to a function whose nodes are legal, or will be replaced.
    pub fn resume(builder: Builder, rules: Rules<'a>, runtime: &'a Runtime, storage: &'a mut Storage) -> Self {
        let emitter = Emitter::new(builder, rules, runtime, storage);
        emitter.storage.sound.resize(emitter.builder.function().nodes.len(), true);
        emitter
    }

    /// Computes a node that holds its operands itself.
    #[inline]
    pub fn emit(&mut self, node: Node) -> Value {
        self.attempt(node).unwrap_or_else(|| self.rewrite(node))
    }

    fn rewrite(&mut self, node: Node) -> Value {
        use Op::*;
        match node.op {
            Undef => return self.undef(node.ty),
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
            _ if node.ty.is_vector() => return self.lane_by_lane(node),
            Trunc | ZExt => return self.resize(node.ty, node.a(), Extension::Zero),
            SExt => return self.resize(node.ty, node.a(), Extension::Sign),
            FpTrunc | FpExt | FpToSi | FpToUi | FpToSiSat | FpToUiSat | SiToFp | UiToFp => {
                return self.expand_conversion(node);
            }
            _ => {}
        }
        let subject = if node.op == Select { node.ty } else { self.ty(node.a()) };
        match self.rules.shape(subject) {
            Shape::Register if node.op == Select => self.expand_select(node),
            _ if subject.is_float() => self.expand_float(node),
            _ if subject == Type::PTR => {
                let [a, b] = [node.a(), node.b()].map(|pointer| self.bitcast(self.word, pointer));
                self.icmp(node.int_cond(), a, b)
            }
            Shape::Register => self.expand_refused(node),
            Shape::Inside(wider) => self.in_wider_type(node, wider).unwrap_or_else(|| self.expand_integer(node)),
            Shape::Parts(..) => self.in_words(node),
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
        if self.is_sound(value) {
            return Some(value);
        }
        if value == fresh && self.builder.function()[value].is_pinned() {
            self.retract(value);
            return None;
        }
        // The folder may have made the very operation that this node is part of the expansion of.
        let value = self.builder.verbatim(node);
        self.is_sound(value).then_some(value)
    }

    /// [`Emitter::attempt`] for a node with a list of operands.
    pub fn attempt_list(&mut self, op: Op, results: &[Type], operands: &[Value], aux: u32) -> Option<Value> {
        if !results.iter().all(|&ty| self.rules.in_register(ty)) || operands.iter().any(|&value| is_compound(value)) {
            return None;
        }
        let value = self.builder.multi(op, results, operands, aux);
        if self.is_sound(value) {
            return Some(value);
        }
        if !op.is_pure() {
            self.retract(value);
        }
        None
    }

    /// Appends a legal node of `old` to `block`, without folding or numbering it. `values` has its new operands.
    #[inline]
    pub fn copy(&mut self, old: &Function, value: Value, block: Block, values: &Table<Value, Value>) -> Value {
        let function = self.builder.function_mut();
        let mut node = old[value];
        match node.op.arity() {
            Some(arity) => node.words[..arity].iter_mut().for_each(|operand| *operand = values[*operand]),
            None => {
                node.words[0] = Value(function.pool.len() as u32);
                function.pool.extend(old.operands(value).iter().map(|&operand| values[operand]));
            }
        }
        let new = function.nodes.push(node);
        function.homes.push(block);
        if let Some(&position) = old.positions.get(value) {
            function.positions.values_mut().resize(new.index(), SourcePos::NONE);
            function.positions.push(position);
        }
        if node.is_pinned() {
            function.blocks[block].body.push(new);
        }
        if self.storage.sound.len() < new.index() {
            self.is_sound(Value(new.0 - 1));
        }
        self.storage.sound.push(true);
        new
    }

    /// Adds a node that every target must accept. If one does not, its selector reports the node.
    pub fn basic(&mut self, node: Node) -> Value {
        self.attempt(node)
            .unwrap_or_else(|| if node.op.is_pure() { self.builder.verbatim(node) } else { self.builder.node(node) })
    }

    #[inline]
    fn is_sound(&mut self, value: Value) -> bool {
        let (function, sound) = (self.builder.function(), &mut self.storage.sound);
        while sound.len() <= value.index() {
            let next = Value(sound.len() as u32);
            // The limbs of a constant need no registers, and on a 32-bit target could have none.
            let sound_operands = function[next].op == Op::WideConst
                || function.operands(next).iter().all(|operand| sound[operand.index()]);
            sound.push(sound_operands && self.rules.accepts(function, next));
        }
        sound[value.index()]
    }

    /// Takes back the last pinned node, with its results.
    fn retract(&mut self, value: Value) {
        let block = self.builder.current_block();
        let function = self.builder.function_mut();
        function.blocks[block].body.pop();
        function.nodes.values_mut().truncate(value.index());
        function.homes.values_mut().truncate(value.index());
        function.positions.values_mut().truncate(value.index());
        self.storage.sound.truncate(value.index());
    }

    // Compounds.

    pub fn compound(&mut self, ty: Type, parts: &[Value], upper: Extension) -> Value {
        let Storage { compounds, parts: pool, .. } = &mut *self.storage;
        let start = pool.len() as u32;
        pool.extend_from_slice(parts);
        compounds.push(Compound { ty, upper, parts: start..pool.len() as u32 });
        Value(COMPOUND | (compounds.len() as u32 - 1))
    }

    pub fn join(&mut self, ty: Type, parts: &[Value]) -> Value {
        self.compound(ty, parts, Extension::None)
    }

    fn compound_of(&self, value: Value) -> &Compound {
        &self.storage.compounds[(value.0 & !COMPOUND) as usize]
    }

    /// A compound's parts, or else the value itself.
    pub fn parts(&self, value: Value) -> Values {
        if !is_compound(value) {
            return Values::from_slice(&[value]);
        }
        let parts = &self.compound_of(value).parts;
        self.storage.parts[parts.start as usize..parts.end as usize].into()
    }

    /// A compound's first part.
    pub fn inner(&self, value: Value) -> Value {
        self.storage.parts[self.compound_of(value).parts.start as usize]
    }

    pub fn upper_bits(&self, value: Value) -> Extension {
        if is_compound(value) { self.compound_of(value).upper } else { Extension::None }
    }

    /// Makes a value of type `ty` from one new value for each of its registers.
    pub fn assemble(&mut self, ty: Type, register: &mut impl FnMut(&mut Self, Type) -> Value) -> Value {
        let (part, count) = match self.rules.shape(ty) {
            Shape::Register => return register(self, ty),
            Shape::Inside(inner) => (inner, 1),
            Shape::Parts(part, count) => (part, count),
        };
        let parts: Values = (0..count).map(|_| self.assemble(part, register)).collect();
        self.join(ty, &parts)
    }

    /// Appends the registers of `value`, as [`Rules::registers`] lists them.
    #[inline]
    pub fn flatten(&mut self, value: Value, registers: &mut Values) {
        if !is_compound(value) {
            return registers.push(value);
        }
        let ty = self.ty(value);
        match self.rules.shape(ty) {
            Shape::Register => registers.push(self.mask_in_register(value)),
            _ if is_mask(ty) => registers.extend(self.lanes(value)),
            _ => self.parts(value).into_iter().for_each(|part| self.flatten(part, registers)),
        }
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        if is_compound(value) { self.compound_of(value).ty } else { self.builder.ty(value) }
    }

    /// The width of a scalar, or of a vector's lanes.
    pub fn width(&self, value: Value) -> u32 {
        self.ty(value).element().bits(self.word)
    }

    // Constants.

    /// A constant from its 64-bit pieces, least significant first. A vector gets it in each lane.
    pub fn constant_from_limbs(&mut self, ty: Type, limb: &dyn Fn(u32) -> u64) -> Value {
        if ty.is_vector() {
            let lane = self.constant_from_limbs(ty.element(), limb);
            return self.vector(ty, &vec![lane; ty.lanes() as usize]);
        }
        let bits = ty.bits(self.word);
        match self.rules.shape(ty) {
            Shape::Register => self.builder.constant_from_limbs(ty, limb),
            Shape::Inside(inner) => {
                let cut = |index| if 64 * index < bits { limb(index) & ones_in_limb(bits, index) } else { 0 };
                let inner = self.constant_from_limbs(inner, &cut);
                self.compound(ty, &[inner], Extension::Zero)
            }
            Shape::Parts(word, count) => {
                let starts = (0..count).map(|index| index * word.int_bits());
                let words: Values = starts.map(|at| self.builder.constant(word, limb(at / 64) >> (at % 64))).collect();
                self.join(ty, &words)
            }
        }
    }

    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.constant_from_limbs(ty, &|index| bits.checked_shr(64 * index).unwrap_or(0) as u64)
    }

    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.constant_from_limbs(ty, &|index| if index == 0 { value } else { value >> 63 } as u64)
    }

    /// The constant in which only bit number `bit` is set.
    pub fn one_bit(&mut self, ty: Type, bit: u32) -> Value {
        self.constant_from_limbs(ty, &|index| u64::from(index == bit / 64) << (bit % 64))
    }

    /// The constant in which the `count` lowest bits are set.
    pub fn low_bits(&mut self, ty: Type, count: u32) -> Value {
        self.constant_from_limbs(ty, &|index| ones_in_limb(count, index))
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.assemble(ty, &mut |this, ty| this.builder.undef(ty))
    }

    /// The bits of a scalar constant, if they fit.
    pub fn known(&self, value: Value) -> Option<u128> {
        if !is_compound(value) {
            return self.builder.function().wide_constant(value);
        }
        let ty = self.ty(value);
        match self.rules.shape(ty) {
            _ if ty.is_vector() => None,
            Shape::Parts(word, _) => self
                .parts(value)
                .iter()
                .rev()
                .try_fold(0u128, |bits, &part| Some(bits.checked_mul(1 << word.int_bits())? | self.known(part)?)),
            _ => Some(self.known(self.inner(value))? & u128::MAX >> 128u32.saturating_sub(ty.bits(self.word))),
        }
    }

    pub fn is_zero(&self, value: Value) -> bool {
        self.known(value) == Some(0)
    }

    // Arithmetic.

    pub fn unary(&mut self, op: Op, a: Value) -> Value {
        self.convert(op, self.ty(a), a)
    }

    pub fn convert(&mut self, op: Op, to: Type, a: Value) -> Value {
        self.emit(Node::new(op, to, &[a], 0))
    }

    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.binary_with(op, Flags::empty(), a, b)
    }

    pub fn binary_with(&mut self, op: Op, flags: Flags, a: Value, b: Value) -> Value {
        self.emit(Node::new(op, self.ty(a), &[a, b], 0).with_flags(flags))
    }

    pub fn binary_imm(&mut self, op: Op, a: Value, b: impl Into<i64>) -> Value {
        let b = b.into();
        if b == 0 && matches!(op, Op::Add | Op::Sub | Op::Shl | Op::LShr | Op::AShr) {
            return a;
        }
        let b = self.int(self.ty(a), b);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.binary_imm(Op::Xor, a, -1)
    }

    pub fn negate(&mut self, a: Value) -> Value {
        let zero = self.int(self.ty(a), 0);
        self.binary(Op::Sub, zero, a)
    }

    /// All ones if `a` is negative, else zero.
    pub fn sign_fill(&mut self, a: Value) -> Value {
        self.binary_imm(Op::AShr, a, self.width(a) - 1)
    }

    pub fn truth_type(&self, value: Value) -> Type {
        self.ty(value).with_element(Type::I1).expect("i1 is an element type")
    }

    pub fn icmp(&mut self, cond: IntCond, a: Value, b: Value) -> Value {
        self.emit(Node::new(Op::ICmp, self.truth_type(a), &[a, b], cond as u32))
    }

    pub fn icmp_imm(&mut self, cond: IntCond, a: Value, b: impl Into<i64>) -> Value {
        let b = self.int(self.ty(a), b.into());
        self.icmp(cond, a, b)
    }

    pub fn fcmp(&mut self, cond: FloatCond, a: Value, b: Value) -> Value {
        self.emit(Node::new(Op::FCmp, self.truth_type(a), &[a, b], cond.bits().into()))
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Node::new(Op::Select, self.ty(if_true), &[condition, if_true, if_false], 0))
    }

    // Memory and control flow.

    pub fn load(&mut self, ty: Type, address: Value, access: Access) -> Value {
        self.emit(Node::new(Op::Load, ty, &[address], access.aux()))
    }

    pub fn store(&mut self, address: Value, value: Value, access: Access) -> Value {
        self.emit(Node::new(Op::Store, Type::VOID, &[address, value], access.aux()))
    }

    pub fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.builder.constant(self.word, bytes);
        self.binary(Op::PtrAdd, pointer, bytes)
    }

    pub fn load_at(&mut self, ty: Type, base: Value, offset: u64, access: Access) -> Value {
        let address = self.offset(base, offset);
        self.load(ty, address, access.at_offset(offset))
    }

    pub fn store_at(&mut self, base: Value, offset: u64, value: Value, access: Access) {
        let address = self.offset(base, offset);
        self.store(address, value, access.at_offset(offset));
    }

    /// The address of a new stack slot, and the access to its start.
    pub fn temporary(&mut self, size: u64, align: u32) -> (Value, Access) {
        let slot = self.builder.add_slot(size, align);
        (self.builder.slot_addr(slot), Access::aligned(align.into()))
    }

    /// [`Emitter::temporary`] for a value of type `ty`. A word's alignment never makes a frame realign itself.
    pub fn temporary_for(&mut self, ty: Type) -> (Value, Access) {
        let align = ty.bytes(self.word).next_power_of_two().min(16);
        self.temporary(ty.bytes(self.word).next_multiple_of(align).into(), align)
    }

    pub fn phi(&mut self, block: Block, ty: Type) -> Value {
        self.assemble(ty, &mut |this, ty| this.builder.add_phi(block, ty))
    }

    pub fn edge(&mut self, to: Block, args: &[Value], weight: u32) -> Edge {
        let mut registers = Values::new();
        args.iter().for_each(|&arg| self.flatten(arg, &mut registers));
        Edge { to, weight, args: registers }
    }

    /// Ends the current block with a jump to a new one, which has a phi for each of `args`, and goes on there.
    pub fn begin_loop<const N: usize>(&mut self, args: [Value; N]) -> (Block, [Value; N]) {
        let header = self.builder.add_block();
        let phis = args.map(|arg| self.phi(header, self.ty(arg)));
        let entry = self.edge(header, &args, 0);
        self.builder.terminate(Op::Jump, &[], 0, [entry]);
        self.builder.switch_to(header);
        (header, phis)
    }

    /// Ends the current block with a branch that takes `taken` if `condition` holds, and else goes on in a new block.
    pub fn leave_if(&mut self, condition: Value, taken: Edge, other_weight: u32) {
        let next = self.builder.add_block();
        self.builder.branch(condition, taken, Edge { to: next, weight: other_weight, args: Values::new() });
        self.builder.switch_to(next);
    }
}

/// Limb number `index` of the number whose `count` lowest bits are set.
fn ones_in_limb(count: u32, index: u32) -> u64 {
    u64::MAX.checked_shr(64u32.saturating_sub(count.saturating_sub(64 * index))).unwrap_or(0)
}
