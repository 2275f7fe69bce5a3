//! Which types and nodes may stay, and what holds a value whose type may not.

use super::tail_call::needs_staging;
use super::{Facts, Legality};
use crate::abi::Conventions;
use chordal_ir::{Function, Op, Param, Passing, Signature, Target, Type, Value};

/// What holds a value of some type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Representation {
    Register,
    /// The low bits of a wider integer, or for a float the integer of its width.
    Inside(Type),
    /// So many values of a smaller type, least significant first: words, whole vectors or lanes.
    Parts(Type, u32),
}

/// The width of a vector register.
pub(super) const VECTOR_BITS: u32 = 128;

/// A target's own answers, with the rules that hold for all targets.
#[derive(Clone, Copy)]
pub(super) struct Rules<'a> {
    pub legality: &'a dyn Legality,
    pub facts: Facts,
    pub target: Target,
    pub conventions: &'static Conventions,
    pub word: Type,
    pub is_unoptimized: bool,
}

pub(super) fn is_mask(ty: Type) -> bool {
    ty.is_vector() && ty.element() == Type::I1
}

/// The vector of `lanes` of an element that some vector already has.
pub(super) fn vector_of(element: Type, lanes: u32) -> Type {
    Type::vector(element, lanes).expect("a vector's element")
}

impl Rules<'_> {
    #[inline]
    pub fn representation(&self, ty: Type) -> Representation {
        if ty.is_int() {
            let (bits, word) = (ty.int_bits(), self.word.int_bits());
            return match bits {
                1 | 8 | 16 | 32 => Representation::Register,
                _ if bits == word => Representation::Register,
                ..32 => Representation::Inside(Type::I32),
                _ if bits % word == 0 => Representation::Parts(self.word, bits / word),
                _ => Representation::Inside(Type::int(bits.next_multiple_of(word))),
            };
        }
        match ty {
            Type::F16 | Type::F80 | Type::F128 if !self.facts.extra_floats.contains(&ty) => {
                Representation::Inside(Type::int(ty.bits(self.word)))
            }
            _ if ty.is_vector() => self.vector_shape(ty),
            _ => Representation::Register,
        }
    }

    fn vector_shape(&self, ty: Type) -> Representation {
        let (element, lanes) = (ty.element(), ty.lanes());
        let per_register = match element {
            _ if !self.facts.vectors => return Representation::Parts(element, lanes),
            Type::I1 if matches!(lanes, 2 | 4 | 8 | 16) => lanes,
            Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64 => {
                VECTOR_BITS / element.bits(self.word)
            }
            _ => return Representation::Parts(element, lanes),
        };
        match (lanes / per_register, lanes % per_register) {
            (1, 0) => Representation::Register,
            (count, 0) => Representation::Parts(vector_of(element, per_register), count),
            _ => Representation::Parts(element, lanes),
        }
    }

    #[inline]
    pub fn in_register(&self, ty: Type) -> bool {
        matches!(ty, Type::VOID | Type::I1 | Type::I8 | Type::I32 | Type::PTR)
            || ty == self.word
            || self.representation(ty) == Representation::Register
    }

    /// Calls `visit` with the type of each register that holds a value of type `ty`.
    pub fn registers(&self, ty: Type, visit: &mut impl FnMut(Type)) {
        match self.representation(ty) {
            Representation::Register => visit(ty),
            Representation::Inside(inner) => self.registers(inner, visit),
            Representation::Parts(part, count) => (0..count).for_each(|_| self.registers(part, visit)),
        }
    }

    /// Whether an access of type `ty` with this alignment may be one instruction.
    #[inline]
    pub fn is_aligned_enough(&self, ty: Type, align: u32) -> bool {
        self.facts.unaligned_access || align >= ty.bytes(self.word)
    }

    pub fn accepts_signature(&self, signature: &Signature) -> bool {
        let convention = self.conventions.of(signature);
        let returns_word = matches!(signature.results[..], [] | [Param { ty: Type::I32 | Type::PTR, .. }]);
        signature.params.iter().chain(&signature.results).all(|param| {
            let needs_plan = match param.passing {
                Passing::Aggregate(_) | Passing::AggregateResult(_) => true,
                Passing::ByValue { .. } => convention.copies_by_reference,
                _ => false,
            };
            self.in_register(param.ty) && !is_mask(param.ty) && !needs_plan
        }) && (returns_word || (convention.place_results)(signature).is_some())
            && convention
                .stand_in
                .is_none_or(|of| signature.params.iter().all(|param| of(signature, param.ty).is_none()))
    }

    /// Whether a node is one of the commonest, which every target accepts. It decides without branches, since the
    /// processor could not predict them.
    #[inline]
    pub fn is_commonplace(&self, function: &Function, value: Value) -> bool {
        use Op::*;
        static IS_PLAIN: [bool; 256] = {
            let plain =
                [Const, GlobalAddr, SlotAddr, Param, Phi, PtrAdd, Jump, Branch, LifetimeStart, LifetimeEnd, And, Or];
            let (mut table, mut at) = ([false; 256], 0);
            while at < plain.len() {
                (table[plain[at] as usize], at) = (true, at + 1);
            }
            table
        };
        let (node, stores) = (&function[value], function[value].op == Store);
        let ty = function.ty(std::hint::select_unpredictable(stores, node.b(), value));
        let is_simple =
            (ty == Type::VOID) | (ty == Type::I8) | (ty == Type::I32) | (ty == Type::PTR) | (ty == self.word);
        let is_access = (stores | (node.op == Load)) & self.facts.unaligned_access & node.access().is_plain();
        is_simple & (IS_PLAIN[node.op as usize] | is_access)
    }

    pub fn has_intrinsic(&self, function: &Function, value: Value) -> bool {
        function[value].intrinsic().belongs_to(self.target.isa)
            && function.features.contains(function.needs_of_intrinsic(value))
    }

    /// Whether a node may stay, given that its operands may.
    #[inline]
    pub fn accepts(&self, function: &Function, value: Value) -> bool {
        use Op::*;
        let node = &function[value];
        if !self.in_register(node.ty) {
            return false;
        }
        let has_truths = |value| function.ty(value).element() == Type::I1;
        let suits_all_targets = match node.op {
            Const | WideConst | Undef | GlobalAddr | TlsAddr | ThreadPointer | SlotAddr | Param | Phi | Result
            | Fence | LifetimeStart | LifetimeEnd | Alloca | StackSave | StackRestore | VaStart | FrameAddress
            | ReturnAddress | InlineAsm | LandingPad | TypeId | DebugTrap | Jump | Branch | JumpTable | Return
            | Trap | Unreachable | PtrAdd | PtrToInt | IntToPtr | And | Or | Xor
                if !node.ty.is_vector() || matches!(node.op, Undef | Param | Phi | Result | InlineAsm) =>
            {
                return true;
            }
            Intrinsic | EffectIntrinsic => return self.has_intrinsic(function, value),
            Call => {
                return self.accepts_signature(&function.call_site(value).signature) && !needs_staging(function, value);
            }
            Switch | Resume | Invoke | IndirectJump | MemCopy | MemMove | MemSet | VaArg | VaCopy | IsConstant
            | ObjectSize => false,
            And | Or | Xor | SExt => node.op != SExt || !is_mask(node.ty),
            Freeze => return !is_mask(node.ty),
            Select | Trunc => !is_mask(node.ty),
            ZExt => !is_mask(function.ty(node.a())),
            Load | Store | AtomicRmw | CmpXchg => {
                let ty = if node.op == Store { function.ty(node.b()) } else { node.ty };
                let access = node.access();
                let atomic = access.ordering() != chordal_ir::Ordering::NotAtomic;
                let aligned = access.align() >= ty.bytes(self.word) || (self.facts.unaligned_access && !atomic);
                ty.element() != Type::I1 && aligned
            }
            SDiv | UDiv | SRem | URem => !has_truths(value) && function.constant(node.b()).is_none_or(|by| by == 0),
            ICmp | FCmp | PairCmp | SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow
            | UMulOverflow | SiToFp | UiToFp => !has_truths(function.operands(value)[0]),
            Bitcast if node.ty.is_int() && is_mask(function.ty(node.a())) => return self.legality.gathers_masks(),
            Bitcast => !has_truths(value) && !has_truths(node.a()),
            Bswap => node.ty.element() != Type::I8,
            _ => !has_truths(value),
        };
        suits_all_targets && self.legality.is_legal(function, value)
    }
}
