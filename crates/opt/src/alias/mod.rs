//! Whether two accesses may touch the same bytes: by offsets from one base, by distinct objects, by escape, by scope and
//! by type.
//!
//! An address is taken to stay in the object that its chain of `ptr_add` starts from, unless the function has
//! [integer addresses](Attributes::INTEGER_ADDRESSES).
//!
//! Types say less than the rest: only that a load does not read what an earlier store of another type wrote. A store
//! may give its bytes a new type, so two stores can always overlap, and so can a load and a later store.

mod escape;
pub(crate) mod scopes;

pub(crate) use escape::{Escapes, Usage};

use crate::address::split_offset;
use crate::context::Context;
use chordal_ir::{
    Access, AliasTag, AsmOperand, AsmRole, Attributes, Effects, Function, Op, Ordering, ParamFacts, Passing, Reach,
    Scoping, Slot, Symbol, Type, Value,
};

/// The size of an access that may reach any byte of its object, before its address too.
pub(crate) const ANY_SIZE: u64 = u64::MAX;

/// What an address points into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Object {
    Slot(Slot),
    Global(Symbol),
    /// What a parameter points to. If it is `exclusive`, nothing else in the function leads to it.
    Param {
        index: u32,
        exclusive: bool,
    },
    /// Any of the objects that one call or `alloca` makes.
    Fresh(u32),
    /// Anything whose address has escaped.
    Escaped,
    /// Anything at all.
    Unknown,
}

/// The bytes that an access touches.
#[derive(Clone, Copy)]
pub(crate) struct Location {
    pub object: Object,
    /// What `offset` counts from; `Value::NONE` for the start of a slot or of a global.
    pub base: Value,
    pub offset: i64,
    pub size: u64,
    pub tag: Option<AliasTag>,
    /// Whoever carries a location past a `ScopeStart` takes those scopes out.
    pub scoping: Scoping,
    pub is_invariant: bool,
}

impl Location {
    /// A base that no address has.
    const ELSEWHERE: Value = Value(Value::NONE.0 - 1);

    /// Any bytes of an object.
    pub fn somewhere_in(object: Object) -> Location {
        let (base, scoping) = (Location::ELSEWHERE, Scoping::NONE);
        Location { object, base, offset: 0, size: ANY_SIZE, tag: None, scoping, is_invariant: false }
    }

    /// The same access, at an address of which only the object is known.
    pub fn blurred(self) -> Location {
        Location { base: Location::ELSEWHERE, size: ANY_SIZE, ..self }
    }

    pub fn is_blurred(&self) -> bool {
        self.base == Location::ELSEWHERE
    }

    /// The same access, at `offset` from where `start` is.
    #[inline]
    pub fn rebased(self, start: Location) -> Location {
        Location { object: start.object, base: start.base, offset: start.offset.wrapping_add(self.offset), ..self }
    }

    /// How far `other` starts after this, if that is known.
    #[inline]
    pub fn distance_to(&self, other: &Location) -> Option<i64> {
        (self.base == other.base && self.object == other.object).then(|| other.offset.wrapping_sub(self.offset))
    }

    /// Where `other` starts in this, if it lies wholly inside.
    #[inline]
    pub fn position_of(&self, other: &Location) -> Option<u64> {
        let distance = u64::try_from(self.distance_to(other)?).ok()?;
        (self.size != ANY_SIZE && distance.checked_add(other.size)? <= self.size).then_some(distance)
    }
}

/// Answers alias questions about one function.
#[derive(Clone, Copy)]
pub(crate) struct Aliases<'a> {
    pub context: &'a Context<'a>,
    pub escapes: &'a Escapes,
}

impl Aliases<'_> {
    pub fn locate(&self, function: &Function, address: Value, size: u64, tag: Option<AliasTag>) -> Location {
        let (base, offset) = split_offset(function, address);
        let object = self.escapes.object_of(self.context, function, base);
        // Such an offset may be the distance to another object, unless this one's address is known to no integer.
        let may_stray = function[base].op == Op::PtrAdd && function.attributes.contains(Attributes::INTEGER_ADDRESSES);
        let object =
            if may_stray && object != Object::Unknown && !self.is_private(object) { Object::Escaped } else { object };
        let (base, offset) = match (object, function[base].op) {
            (Object::Slot(_), Op::SlotAddr) => (Value::NONE, offset),
            (Object::Global(_), Op::GlobalAddr) => (Value::NONE, offset.wrapping_add(function[base].bits() as i64)),
            _ => (base, offset),
        };
        Location { object, base, offset, size, tag, scoping: Scoping::NONE, is_invariant: false }
    }

    /// The same with all that `access` promises, its scopes too.
    #[inline]
    pub fn locate_access(&self, function: &Function, address: Value, size: u64, access: Access) -> Location {
        let facts = function.access_facts(access);
        Location {
            scoping: facts.scoping,
            is_invariant: facts.invariant,
            ..self.locate(function, address, size, facts.tag)
        }
    }

    /// What a load, store, block operation or lifetime marker accesses; for a copy, that is its target.
    #[inline]
    pub fn accessed(&self, function: &Function, access: Value) -> Location {
        Location { scoping: Scoping::NONE, ..self.accessed_in_scopes(function, access) }
    }

    /// The same, for a user that heeds each `ScopeStart`.
    pub fn accessed_in_scopes(&self, function: &Function, access: Value) -> Location {
        let node = &function[access];
        let bytes = |ty: Type| ty.bytes(function.word).into();
        match node.op {
            Op::Load => self.locate_access(function, node.a(), bytes(node.ty), node.access()),
            Op::Store => self.locate_access(function, node.a(), bytes(function.ty(node.b())), node.access()),
            Op::LifetimeStart | Op::LifetimeEnd => {
                let size = function.slots[node.slot()].size;
                Location { base: Value::NONE, size, ..Location::somewhere_in(Object::Slot(node.slot())) }
            }
            _ => self.block_operand(function, access, 0),
        }
    }

    /// What operand 0 or 1 of a block operation points to.
    pub fn block_operand(&self, function: &Function, access: Value, index: usize) -> Location {
        let operands = function.operands(access);
        self.locate(function, operands[index], function.constant(operands[2]).unwrap_or(ANY_SIZE), None)
    }

    /// Whether only this function's own uses of the object's address can reach it.
    #[inline]
    pub fn is_private(&self, object: Object) -> bool {
        self.is_never(object, Usage::CAPTURED)
    }

    /// Whether an object can be reached only from its address in this function, which is not used in this way.
    #[inline]
    fn is_never(&self, object: Object, usage: Usage) -> bool {
        !matches!(object, Object::Param { exclusive: false, .. })
            && self.escapes.usage(object).is_some_and(|all| !all.intersects(usage))
    }

    /// The same for what is not this function's own code: callees, other threads and handlers of signals.
    #[inline]
    fn is_hidden(&self, object: Object, usage: Usage) -> bool {
        self.is_never(object, usage) && !self.escapes.may_return_twice
    }

    /// Whether nothing writes the object while the function runs.
    #[inline]
    pub fn is_constant(&self, function: &Function, object: Object) -> bool {
        match object {
            Object::Global(symbol) => self.context.symbol(symbol).constant,
            Object::Param { index, exclusive: true } => {
                function.signature.params[index as usize].facts.contains(ParamFacts::NO_ALIAS | ParamFacts::READ_ONLY)
            }
            _ => false,
        }
    }

    /// Whether two locations may share a byte, whatever their types, if one of them is written.
    pub fn may_alias(&self, a: &Location, b: &Location) -> bool {
        if let Some(distance) = a.distance_to(b) {
            let (size, any) = (if distance >= 0 { a.size } else { b.size }, a.size == ANY_SIZE || b.size == ANY_SIZE);
            return any || distance.unsigned_abs() < size;
        }
        let excludes = |a: Object, b: Object| match (a, b) {
            (_, Object::Unknown) => false,
            (_, Object::Escaped) => self.is_private(a),
            (Object::Slot(_) | Object::Fresh(_) | Object::Param { exclusive: true, .. }, _) => a != b,
            (Object::Global(_), Object::Global(_)) => a != b,
            _ => false,
        };
        !excludes(a.object, b.object) && !excludes(b.object, a.object) && !a.scoping.excludes(b.scoping)
    }

    /// Whether a load may read what an earlier store wrote.
    pub fn may_supply(&self, stored: &Location, loaded: &Location) -> bool {
        let types_differ = |(a, b)| !self.context.facts.types.may_alias(a, b);
        let is_ruled_out = || {
            loaded.is_invariant
                || (stored.object == Object::Escaped && self.is_never(loaded.object, Usage::CAPTURED_TO_WRITE))
                || stored.tag.zip(loaded.tag).is_some_and(types_differ)
        };
        // Where the addresses are known to meet, the program is taken to mean it.
        self.may_alias(stored, loaded) && (stored.distance_to(loaded).is_some() || !is_ruled_out())
    }

    /// Whether the pinned node `writer` may change what a later load of `location` gives. For any other question, the
    /// location must have no tag.
    ///
    /// If `location` is in terms of another function, `translate` gives that one's name for a location of this.
    pub fn may_write(
        &self,
        function: &Function,
        writer: Value,
        location: &Location,
        translate: impl Fn(Location) -> Location,
    ) -> bool {
        let node = &function[writer];
        let is_open = || !location.is_invariant && !self.is_hidden(location.object, Usage::CAPTURED_TO_WRITE);
        match node.op {
            _ if self.is_constant(function, location.object) => false,
            Op::Load | Op::Store if node.access().ordering() != Ordering::NotAtomic => {
                is_open() || self.may_alias(&translate(self.accessed(function, writer)), location)
            }
            Op::Store | Op::MemCopy | Op::MemMove | Op::MemSet | Op::LifetimeStart | Op::LifetimeEnd => {
                self.may_supply(&translate(self.accessed_in_scopes(function, writer)), location)
            }
            Op::Call => {
                !location.is_invariant && self.call_touches(function, writer, location, Effects::NO_WRITE, translate)
            }
            _ if let Some(reach) = node.reach() => {
                reach.writes() && self.reaches(function, writer, reach, location, translate)
            }
            Op::StackRestore | Op::DebugTrap => true,
            _ => is_opaque(function, writer) && is_open(),
        }
    }

    /// Whether the pinned node `reader` may depend on an earlier store to `location`.
    pub fn may_read(&self, function: &Function, reader: Value, location: &Location) -> bool {
        let node = &function[reader];
        let is_open = || !self.is_hidden(location.object, Usage::CAPTURED);
        match node.op {
            Op::Load | Op::Store if node.access().ordering() != Ordering::NotAtomic => {
                is_open() || self.may_alias(&self.accessed(function, reader), location)
            }
            Op::Load => self.may_supply(location, &self.accessed_in_scopes(function, reader)),
            Op::MemCopy | Op::MemMove => self.may_alias(&self.block_operand(function, reader, 1), location),
            Op::Call => self.call_touches(function, reader, location, Effects::NO_READ, |location| location),
            _ if let Some(reach) = node.reach() => self.reaches(function, reader, reach, location, |location| location),
            Op::StackRestore | Op::DebugTrap => true,
            _ => is_opaque(function, reader) && is_open(),
        }
    }

    /// Whether an intrinsic or a masked access may touch `location`.
    fn reaches(
        &self,
        function: &Function,
        access: Value,
        reach: Reach,
        location: &Location,
        translate: impl Fn(Location) -> Location,
    ) -> bool {
        let mut pointers = function.operands(access).iter().filter(|&&operand| function.ty(operand) == Type::PTR);
        !reach.stays_in_arguments()
            || pointers.any(|&it| self.may_alias(&translate(self.locate(function, it, ANY_SIZE, None)), location))
    }

    /// `never` is the promise that rules out the kind of access in question.
    fn call_touches(
        &self,
        function: &Function,
        call: Value,
        location: &Location,
        never: Effects,
        translate: impl Fn(Location) -> Location,
    ) -> bool {
        let effects = self.context.effects(function, call);
        let opening = if never == Effects::NO_WRITE { Usage::CAPTURED_TO_WRITE } else { Usage::CAPTURED };
        let roams =
            !effects.intersects(never | Effects::ARGUMENT_MEMORY_ONLY) && !self.is_hidden(location.object, opening);
        if roams || effects.contains(Effects::RETURNS_TWICE) {
            return true;
        }
        let params = &function.call_site(call).signature.params;
        function.operands(call)[1..].iter().zip(params).enumerate().any(|(index, (&arg, param))| {
            // The call itself copies what is passed or returned by value, whatever the callee does.
            let is_spared = match param.passing {
                Passing::AggregateResult(_) => false,
                Passing::ByValue { .. } | Passing::Aggregate(_) => never == Effects::NO_WRITE,
                _ if effects.contains(never) || param.ty.element() != Type::PTR => true,
                _ => {
                    never == Effects::NO_WRITE
                        && self.context.argument_facts(function, call, index).contains(ParamFacts::READ_ONLY)
                }
            };
            !is_spared && {
                let given = translate(self.locate(function, arg, ANY_SIZE, None));
                if never == Effects::NO_WRITE {
                    self.may_supply(&given, location)
                } else {
                    self.may_alias(&given, location)
                }
            }
        })
    }
}

/// Whether a node may read and write any memory whose address has escaped.
#[inline]
fn is_opaque(function: &Function, value: Value) -> bool {
    use Op::*;
    match function[value].op {
        InlineAsm => !only_computes(function, value),
        op => {
            matches!(op, AtomicRmw | CmpXchg | Fence | StackRestore | VaStart | VaArg | VaCopy | LandingPad | DebugTrap)
        }
    }
}

/// Whether inline assembly does no more than give its outputs. One that is given a pointer is not trusted to.
pub(crate) fn only_computes(function: &Function, asm: Value) -> bool {
    let asm = &function.asms[function[asm].aux() as usize];
    let is_number = |operand: &AsmOperand| {
        matches!(operand.role, AsmRole::Output | AsmRole::EarlyOutput | AsmRole::Input) && operand.ty != Type::PTR
    };
    !asm.volatile
        && !asm.uses_stack
        && asm.operands.iter().any(|operand| operand.role != AsmRole::Input)
        && asm.operands.iter().all(is_number)
        && !asm.clobbers.iter().any(|clobber| clobber == "memory")
}

/// Whether a pinned node may change any memory, or what the alias scopes say of it.
#[inline]
pub(crate) fn is_writer(function: &Function, value: Value) -> bool {
    use Op::*;
    match function[value].op {
        Store | MemCopy | MemMove | MemSet | LifetimeStart | LifetimeEnd | ScopeStart | Call => true,
        Load => function[value].access().ordering() != Ordering::NotAtomic,
        MaskedStore | EffectIntrinsic => function[value].has_effect(),
        _ => is_opaque(function, value),
    }
}

/// Whether the function's caller does not look at what a parameter points to after the terminator `exit`.
pub(crate) fn is_dead_after(param: &chordal_ir::Param, exit: Op) -> bool {
    param.facts.contains(ParamFacts::DEAD_ON_RETURN)
        || matches!(param.passing, Passing::ByValue { .. } | Passing::Aggregate(_))
        || (exit == Op::Resume && param.facts.contains(ParamFacts::DEAD_ON_UNWIND))
}
