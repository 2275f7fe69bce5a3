//! Escape analysis: the object that each pointer points into, and what the function does with each object's address,
//! anywhere in its body.
//!
//! ```text
//!     jump loop(%slice)
//! loop(%p: ptr):                  ; points into what %slice does, and does not capture it
//!     store %p, i32 0
//!     %next = ptr_add %p, 4
//!     branch %more, loop(%next), done
//! ```
//!
//! A phi or a select of pointers into one object points into that. One that mixes objects captures them all.

use super::Object;
use crate::address::root;
use crate::context::Context;
use chordal_base::symbol::{SymbolInfo, SymbolKind};
use chordal_base::{Table, sift};
use chordal_ir::{
    Attributes, Effects, Function, Liveness, Node, Op, ParamFacts, Passing, Reach, Slot, SlotInfo, Type, Value,
};

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct Usage: u8 {
        const READ = 1;
        const WRITTEN = 1 << 1;
        /// The address goes where it is not followed: into memory, an integer, or a callee that may keep it.
        const CAPTURED = 1 << 2;
        /// And the object may be written through that copy.
        const CAPTURED_TO_WRITE = 1 << 3;
        /// A floating node or an edge captures it, so at no one point.
        const CAPTURED_ANYWHERE = 1 << 4;
        /// The program may tell the address from another.
        const COMPARED = 1 << 5;
        /// It is an argument of a call that does more than free it.
        const PASSED = 1 << 6;
    }
}

impl Usage {
    /// What a node does with the pointer that is its operand number `index`, if it is not one that is followed.
    #[inline]
    pub fn by(context: &Context, function: &Function, user: Value, index: usize) -> Usage {
        let node = &function[user];
        match (node.op, index) {
            (Op::Load, _) | (Op::MemCopy | Op::MemMove, 1) => Usage::READ,
            (Op::Store | Op::MemCopy | Op::MemMove | Op::MemSet, 0) if node.access().is_plain() => Usage::WRITTEN,
            (Op::Store | Op::MemCopy | Op::MemMove | Op::MemSet, 0) => Usage::READ | Usage::WRITTEN,
            (Op::Prefetch, _) => Usage::READ,
            (Op::ICmp, _) => Usage::COMPARED,
            (Op::Call, 1) if node.ty == Type::VOID && context.effects(function, user).contains(Effects::FREES) => {
                Usage::WRITTEN
            }
            (Op::Call, 1..) => Usage::by_callee(context.argument_facts(function, user, index - 1)),
            _ => match node.reach() {
                Some(Reach::ReadsArguments) => Usage::READ,
                Some(Reach::WritesArguments) => Usage::READ | Usage::WRITTEN,
                _ if node.is_pinned() => Usage::all() - Usage::CAPTURED_ANYWHERE,
                _ => Usage::all(),
            },
        }
    }

    fn by_callee(facts: ParamFacts) -> Usage {
        let kept = if facts.contains(ParamFacts::NO_CAPTURE) {
            Usage::empty()
        } else if facts.contains(ParamFacts::CAPTURES_ADDRESS) {
            Usage::COMPARED
        } else if facts.contains(ParamFacts::CAPTURES_TO_READ) {
            Usage::COMPARED | Usage::CAPTURED
        } else {
            Usage::COMPARED | Usage::CAPTURED | Usage::CAPTURED_TO_WRITE | Usage::WRITTEN
        };
        // A callee may yet come to use such memory for its own variables, whatever has been inferred of it.
        let only_reads = facts.contains(ParamFacts::READ_ONLY) && !facts.contains(ParamFacts::DEAD_ON_RETURN);
        kept | Usage::PASSED | Usage::READ | if only_reads { Usage::empty() } else { Usage::WRITTEN }
    }

    /// What callers may rely on, if this is the usage of a parameter.
    pub fn as_facts(self) -> ParamFacts {
        let kept = match self {
            _ if self.contains(Usage::CAPTURED_TO_WRITE) => return ParamFacts::empty(),
            _ if self.contains(Usage::CAPTURED) => ParamFacts::CAPTURES_TO_READ,
            _ if self.contains(Usage::COMPARED) => ParamFacts::CAPTURES_ADDRESS,
            _ => ParamFacts::NO_CAPTURE,
        };
        if self.contains(Usage::WRITTEN) { kept } else { kept | ParamFacts::READ_ONLY }
    }
}

/// The default follows no pointer. That is safe for any function, and loses nothing in one without slots, exclusive
/// parameters or allocations.
#[derive(Default)]
pub(crate) struct Escapes {
    slots: Table<Slot, Usage>,
    params: Vec<Usage>,
    allocations: Vec<Usage>,
    /// What each phi, select and allocation points into. `None` is not yet known, or never.
    origins: Table<Value, Option<Object>>,
    follows_pointers: bool,
    /// Any call may then go on at an earlier one, and so read whatever is read after that.
    pub may_return_twice: bool,
    /// Each phi and select of pointers with each of its inputs.
    inputs: Vec<(Value, Value)>,
    /// The loads and stores through each pointer, and through the sums of it, that the sweep has met.
    accesses: Table<Value, Usage>,
    /// The live nodes that may have to do with pointers.
    nodes: Vec<Value>,
}

impl Escapes {
    pub fn compute(&mut self, context: &Context, function: &Function, liveness: &Liveness) {
        self.clear();
        let from_the_start = |slot: &SlotInfo| if slot.exposed { Usage::all() } else { Usage::empty() };
        self.slots.values_mut().extend(function.slots.values().iter().map(from_the_start));
        self.params.resize(function.params().len(), Usage::empty());
        self.may_return_twice = function.has_call_that(Effects::MAY_RETURN_TWICE);
        self.follows_pointers = true;
        let mut nodes = std::mem::take(&mut self.nodes);
        let is_of_interest = |(value, node)| (liveness.is_live(value) & !is_free_of_pointers(node), value);
        sift(&mut nodes, function.nodes.iter().map(is_of_interest));
        self.find_origins(context, function, liveness, &nodes);
        self.accesses.reset(function.nodes.len(), Usage::empty());
        for &value in nodes.iter().rev() {
            match self.passed_to_address(function, value) {
                Some(usage) => self.accesses[function[value].a()] |= usage,
                None => self.note_node(context, function, value),
            }
        }
        self.nodes = nodes;
        for at in 0..self.inputs.len() {
            let (merger, input) = self.inputs[at];
            if self.origins[merger] == Some(Object::Escaped) {
                self.note(self.object_of(context, function, input), Usage::all());
            }
        }
    }

    /// What a load, a store or a sum hands down to the earlier value that is its address, if that is all that it does.
    /// So an object is looked up once, and not for each access.
    #[inline(always)]
    fn passed_to_address(&self, function: &Function, value: Value) -> Option<Usage> {
        let node = &function[value];
        let usage = match node.op {
            Op::Load => Usage::READ,
            Op::Store if node.access().is_plain() && function.ty(node.b()) != Type::PTR => Usage::WRITTEN,
            Op::PtrAdd if root(function, value).is_some() => self.accesses[value],
            _ => return None,
        };
        (node.a() < value).then_some(usage)
    }

    /// Notes the accesses through a live node, and what it does with its operands.
    fn note_node(&mut self, context: &Context, function: &Function, user: Value) {
        let node = &function[user];
        if !self.accesses[user].is_empty() {
            self.note(self.object_of(context, function, user), self.accesses[user]);
        }
        if node.op == Op::Select || node.op == Op::PtrAdd && root(function, user).is_some() {
            return;
        }
        for (index, &operand) in function.operands(user).iter().enumerate() {
            if may_be_followed(&function[operand]) {
                self.note_use(context, function, user, index);
            }
        }
    }

    pub fn clear(&mut self) {
        self.slots.clear();
        self.params.clear();
        self.allocations.clear();
        self.origins.clear();
        self.inputs.clear();
        self.follows_pointers = false;
    }

    /// Starts from the hope that each phi and select has one object, and gives that up where its inputs differ.
    fn find_origins(&mut self, context: &Context, function: &Function, liveness: &Liveness, nodes: &[Value]) {
        let is_origin = |node: &Node| matches!(node.op, Op::Select | Op::Call | Op::Alloca) & (node.ty == Type::PTR);
        for (value, node) in nodes.iter().map(|&value| (value, &function[value])).filter(|it| is_origin(it.1)) {
            if node.op == Op::Select {
                self.inputs.extend([(value, node.b()), (value, node.c())]);
            } else if is_allocation(context, function, value) {
                self.set_origin(value, Object::Fresh(self.allocations.len() as u32));
                self.allocations.push(Usage::empty());
            }
        }
        for (block, phi) in liveness.phis().filter(|&(_, phi)| function.ty(phi) == Type::PTR) {
            self.inputs.extend(liveness.arguments_of(block, phi).map(|arg| (phi, arg)));
        }
        if self.inputs.is_empty() {
            return;
        }
        self.origins.values_mut().resize(function.nodes.len(), None);
        // An offset that is not a constant may then lead from one object to another.
        let may_stray = function.attributes.contains(Attributes::INTEGER_ADDRESSES);
        for round in 0.. {
            let mut changed = false;
            for &(merger, input) in &self.inputs {
                let found = match root(function, input) {
                    _ if may_stray || round >= MOST_ROUNDS => Some(Object::Escaped),
                    Some(root) if matches!(function[root].op, Op::Phi | Op::Select) => self.origins[root],
                    Some(root) if function[root].op == Op::Undef => None,
                    Some(root) => Some(self.object(context, function, root)),
                    None => Some(Object::Escaped),
                };
                let known = self.origins[merger];
                if found.is_some() && found != known && known != Some(Object::Escaped) {
                    self.origins[merger] = if known.is_none() { found } else { Some(Object::Escaped) };
                    changed = true;
                }
            }
            if !changed {
                break;
            }
        }
    }

    #[inline]
    fn note_use(&mut self, context: &Context, function: &Function, user: Value, index: usize) {
        let operands = function.operands(user);
        let object = self.object_of(context, function, operands[index]);
        if self.usage(object).is_none() {
            return;
        }
        if function[user].op == Op::ICmp {
            // An allocation that is left out has no addresses to compare, but for its start with null.
            let (other, is_fresh) = (operands[1 - index], matches!(object, Object::Fresh(_)));
            let tells_nothing = match function.constant(other) {
                Some(0) => !is_fresh || function[operands[index]].op == Op::Call,
                _ => !is_fresh && self.object_of(context, function, other) == object,
            };
            if tells_nothing {
                return;
            }
        }
        self.note(object, Usage::by(context, function, user, index));
    }

    #[inline]
    fn note(&mut self, object: Object, usage: Usage) {
        match object {
            Object::Slot(slot) => self.slots[slot] |= usage,
            Object::Param { index, .. } => self.params[index as usize] |= usage,
            Object::Fresh(index) => self.allocations[index as usize] |= usage,
            _ => {}
        }
    }

    /// Becomes the analysis of a copy of `other`'s function, whose values are yet to be [named](Escapes::name_copy).
    pub fn start_copy(&mut self, other: &Escapes) {
        self.clear();
        self.slots.values_mut().extend_from_slice(other.slots.values());
        self.params.extend_from_slice(&other.params);
        self.allocations.extend_from_slice(&other.allocations);
        (self.follows_pointers, self.may_return_twice) = (other.follows_pointers, other.may_return_twice);
    }

    /// Notes that `new` stands for the value `old` of `other`'s function.
    #[inline]
    pub fn name_copy(&mut self, other: &Escapes, old: Value, new: Value) {
        if let Some(&Some(object)) = other.origins.get(old) {
            self.set_origin(new, object);
        }
    }

    /// Says what a phi, a select or an allocation points into, unless that is known.
    pub fn set_origin(&mut self, value: Value, object: Object) {
        if self.origins.len() <= value.index() {
            self.origins.values_mut().resize(value.index() + 1, None);
        }
        self.origins[value].get_or_insert(object);
    }

    /// What an address points into.
    #[inline]
    pub fn object_of(&self, context: &Context, function: &Function, address: Value) -> Object {
        root(function, address).map_or(Object::Unknown, |root| self.object(context, function, root))
    }

    #[inline]
    fn object(&self, context: &Context, function: &Function, root: Value) -> Object {
        let node = &function[root];
        let origin = || self.origins.get(root).copied().flatten();
        match node.op {
            Op::SlotAddr => Object::Slot(node.slot()),
            Op::GlobalAddr | Op::TlsAddr if is_own_object(context.symbol(node.symbol())) => {
                Object::Global(node.symbol())
            }
            Op::Param => Object::Param {
                index: node.aux(),
                exclusive: is_exclusive(&function.signature.params[node.aux() as usize]),
            },
            Op::Phi | Op::Select if self.follows_pointers => origin().unwrap_or(Object::Unknown),
            Op::Call | Op::Alloca => origin().unwrap_or(Object::Escaped),
            _ => Object::Escaped,
        }
    }

    /// For a slot, a parameter or an allocation.
    #[inline]
    pub fn usage(&self, object: Object) -> Option<Usage> {
        match object {
            Object::Slot(slot) => self.slots.get(slot).copied(),
            Object::Param { index, .. } => self.params.get(index as usize).copied(),
            Object::Fresh(index) => self.allocations.get(index as usize).copied(),
            _ => None,
        }
    }

    #[inline]
    pub fn of_slot(&self, slot: Slot) -> Usage {
        self.slots[slot]
    }

    #[inline]
    pub fn of_param(&self, index: u32) -> Usage {
        self.params[index as usize]
    }

    /// Whether a function may have an object that only it can reach.
    pub fn are_needed_for(function: &Function) -> bool {
        let is_new = |site: &chordal_ir::CallSite| {
            site.effects.contains(Effects::ALLOCATES) || site.signature.results.first().is_some_and(is_exclusive)
        };
        !function.slots.is_empty()
            || function.signature.params.iter().any(is_exclusive)
            || function.calls.iter().any(is_new)
    }
}

/// Each round follows pointers through one more level of loops, or of selects and phis in turn.
const MOST_ROUNDS: u32 = 8;

/// Whether a node is one of the common kinds that neither take nor give a pointer that is followed.
#[inline]
fn is_free_of_pointers(node: &Node) -> bool {
    use Op::*;
    let is_arithmetic = matches!(node.op, Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | Trunc | ZExt | SExt);
    let is_control = matches!(node.op, Jump | Branch | Invoke | LifetimeStart | LifetimeEnd);
    (is_arithmetic | is_control | (node.op == Phi)) & (node.ty != Type::PTR) | matches!(node.op, Const | GlobalAddr)
}

/// Whether a node is a pointer that may be into a slot, a parameter or an allocation.
#[inline]
fn may_be_followed(node: &Node) -> bool {
    use Op::*;
    node.ty == Type::PTR && matches!(node.op, PtrAdd | SlotAddr | Param | Phi | Select | Call | Alloca)
}

#[inline]
fn is_exclusive(param: &chordal_ir::Param) -> bool {
    param.facts.contains(ParamFacts::NO_ALIAS)
        || matches!(param.passing, Passing::ByValue { .. } | Passing::Aggregate(_))
}

fn is_allocation(context: &Context, function: &Function, value: Value) -> bool {
    match function[value].op {
        Op::Call => {
            is_exclusive(&function.call_site(value).signature.results[0])
                || context.effects(function, value).contains(Effects::ALLOCATES)
        }
        op => op == Op::Alloca,
    }
}

/// Whether a symbol is a variable, and not one such as `__start_tests` that the linker lays over other variables.
#[inline]
fn is_own_object(info: &SymbolInfo) -> bool {
    info.kind == SymbolKind::Variable && (info.defined || !info.name().starts_with(b"__"))
}
