//! Whether two accesses may touch the same bytes: by offsets from one base, by distinct objects, by escape, by type.
//!
//! An address is taken to stay in the object that its chain of `ptr_add` starts from, unless the function has
//! [integer addresses](Attributes::INTEGER_ADDRESSES).
//!
//! Types say less than the rest: only that a load does not read what an earlier store of another type wrote. A store
//! may give its bytes a new type, so two stores can always overlap, and so can a load and a later store.

mod escape;

pub(crate) use escape::{Escapes, Usage};

use crate::address::{root, split_offset};
use crate::context::Context;
use chordal_base::symbol::{SymbolInfo, SymbolKind};
use chordal_ir::{
    AliasTag, Attributes, Effects, Function, Op, Ordering, ParamFacts, Passing, Reach, Slot, Symbol, Type, Value,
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
    /// The result of this call or `alloca`.
    Fresh(Value),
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
}

impl Location {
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
        let object = root(function, base).map_or(Object::Unknown, |root| self.object(function, root));
        // Such an offset may be the distance to another object, unless this one's address is known to no integer.
        let may_stray = function[base].op == Op::PtrAdd && function.attributes.contains(Attributes::INTEGER_ADDRESSES);
        let object =
            if may_stray && object != Object::Unknown && !self.is_private(object) { Object::Escaped } else { object };
        let (base, offset) = match (object, function[base].op) {
            (Object::Slot(_), Op::SlotAddr) => (Value::NONE, offset),
            (Object::Global(_), Op::GlobalAddr) => (Value::NONE, offset.wrapping_add(function[base].bits() as i64)),
            _ => (base, offset),
        };
        Location { object, base, offset, size, tag }
    }

    fn object(&self, function: &Function, root: Value) -> Object {
        let node = &function[root];
        match node.op {
            Op::SlotAddr => Object::Slot(node.slot()),
            Op::GlobalAddr | Op::TlsAddr if is_own_object(self.context.symbol(node.symbol())) => {
                Object::Global(node.symbol())
            }
            Op::Param => {
                let param = &function.signature.params[node.aux() as usize];
                let is_copy = matches!(param.passing, Passing::ByValue { .. } | Passing::Aggregate(_));
                Object::Param { index: node.aux(), exclusive: is_copy || param.facts.contains(ParamFacts::NO_ALIAS) }
            }
            Op::Alloca => Object::Fresh(root),
            Op::Call if function.call_site(root).signature.results[0].facts.contains(ParamFacts::NO_ALIAS) => {
                Object::Fresh(root)
            }
            _ => Object::Escaped,
        }
    }

    /// What a load, store, block operation or lifetime marker accesses; for a copy, that is its target.
    pub fn accessed(&self, function: &Function, access: Value) -> Location {
        let node = &function[access];
        let bytes = |ty: Type| ty.bytes(function.word).into();
        match node.op {
            Op::Load => self.locate(function, node.a(), bytes(node.ty), function.access_facts(node.access()).tag),
            Op::Store => {
                self.locate(function, node.a(), bytes(function.ty(node.b())), function.access_facts(node.access()).tag)
            }
            Op::LifetimeStart | Op::LifetimeEnd => {
                let size = function.slots[node.slot()].size;
                Location { object: Object::Slot(node.slot()), base: Value::NONE, offset: 0, size, tag: None }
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
        match object {
            Object::Slot(slot) => !self.escapes.of_slot(slot).contains(Usage::CAPTURED),
            Object::Param { index, exclusive } => exclusive && !self.escapes.of_param(index).contains(Usage::CAPTURED),
            _ => false,
        }
    }

    /// Whether two locations may share a byte, whatever their types.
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
        !excludes(a.object, b.object) && !excludes(b.object, a.object)
    }

    /// Whether a load may read what an earlier store wrote.
    pub fn may_supply(&self, stored: &Location, loaded: &Location) -> bool {
        let types_differ = |(a, b)| !self.context.facts.types.may_alias(a, b);
        // Where the addresses are known to meet, the program is taken to mean it.
        self.may_alias(stored, loaded)
            && (stored.distance_to(loaded).is_some() || !stored.tag.zip(loaded.tag).is_some_and(types_differ))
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
        match node.op {
            _ if matches!(location.object, Object::Global(symbol) if self.context.symbol(symbol).constant) => false,
            Op::Load | Op::Store if node.access().ordering() != Ordering::NotAtomic => true,
            Op::Store | Op::MemCopy | Op::MemMove | Op::MemSet | Op::LifetimeStart | Op::LifetimeEnd => {
                self.may_supply(&translate(self.accessed(function, writer)), location)
            }
            Op::Call => self.call_touches(function, writer, location, Effects::NO_WRITE, translate),
            _ if let Some(reach) = node.reach() => {
                reach.writes() && self.reaches(function, writer, reach, location, translate)
            }
            op => is_opaque(op),
        }
    }

    /// Whether the pinned node `reader` may depend on an earlier store to `location`.
    pub fn may_read(&self, function: &Function, reader: Value, location: &Location) -> bool {
        let node = &function[reader];
        match node.op {
            Op::Load | Op::Store if node.access().ordering() != Ordering::NotAtomic => true,
            Op::Load => self.may_supply(location, &self.accessed(function, reader)),
            Op::MemCopy | Op::MemMove => self.may_alias(&self.block_operand(function, reader, 1), location),
            Op::Call => self.call_touches(function, reader, location, Effects::NO_READ, |location| location),
            _ if let Some(reach) = node.reach() => self.reaches(function, reader, reach, location, |location| location),
            op => is_opaque(op),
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
        let is_hidden = self.is_private(location.object) && !self.escapes.may_return_twice;
        let roams = !effects.intersects(never | Effects::ARGUMENT_MEMORY_ONLY) && !is_hidden;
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
            !is_spared && self.may_alias(&translate(self.locate(function, arg, ANY_SIZE, None)), location)
        })
    }
}

/// Whether a symbol is a variable, and not one such as `__start_tests` that the linker lays over other variables.
#[inline]
fn is_own_object(info: &SymbolInfo) -> bool {
    info.kind == SymbolKind::Variable && (info.defined || !info.name().starts_with(b"__"))
}

/// Whether an operation may read and write any memory.
fn is_opaque(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        AtomicRmw | CmpXchg | Fence | StackRestore | VaStart | VaArg | VaCopy | InlineAsm | LandingPad | DebugTrap
    )
}

/// Whether a pinned node may change any memory.
#[inline]
pub(crate) fn is_writer(function: &Function, value: Value) -> bool {
    use Op::*;
    match function[value].op {
        Store | MemCopy | MemMove | MemSet | LifetimeStart | LifetimeEnd | Call => true,
        Load => function[value].access().ordering() != Ordering::NotAtomic,
        MaskedStore | EffectIntrinsic => function[value].has_effect(),
        op => is_opaque(op),
    }
}
