//! Which types and nodes may stay, and what holds a value whose type may not.

use super::tail_call::needs_staging;
use super::{Facts, Legality};
use crate::abi::Conventions;
use chordal_ir::{Function, Op, Param, Passing, Signature, Target, Type, Value};

/// What holds a value of some type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Representation {
    Register,
    /// The low bits of a wider integer; for a float the integer of its width; for a mask, unless it has another
    /// [form](super::vector), a vector of integers.
    Inside(Type),
    /// So many values of a smaller type, least significant first: words, whole vectors or lanes.
    Parts(Type, u32),
}

/// The width of the vector registers that every target with vectors has.
pub(super) const BASE_BITS: u32 = 128;

/// A target's own answers, with the rules that hold for all targets.
#[derive(Clone, Copy)]
pub(super) struct Rules<'a> {
    pub legality: &'a dyn Legality,
    pub facts: Facts,
    pub target: Target,
    pub conventions: &'static Conventions,
    pub word: Type,
    /// The width of the widest vector register that the function may use, or zero.
    pub vector_bits: u32,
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
        if element == Type::I1 {
            let usual = vector_of(Type::int((BASE_BITS / lanes.next_power_of_two()).clamp(8, 64)), lanes);
            return match self.lanes_per_register(usual) {
                Some(_) => Representation::Inside(usual),
                None => Representation::Parts(element, lanes),
            };
        }
        match self.lanes_per_register(ty) {
            Some(each) if each == lanes => Representation::Register,
            Some(each) => Representation::Parts(vector_of(element, each), lanes / each),
            None => Representation::Parts(element, lanes),
        }
    }

    /// How many lanes of a vector each of its registers holds, unless it is held as scalars.
    pub fn lanes_per_register(&self, ty: Type) -> Option<u32> {
        use Type as T;
        let (element, lanes) = (ty.element(), ty.lanes());
        let is_lane = matches!(element, T::I8 | T::I16 | T::I32 | T::I64 | T::F16 | T::F32 | T::F64);
        if !is_lane || self.vector_bits == 0 || (lanes > 1 && lanes % 2 == 1) {
            return None;
        }
        Some((self.vector_bits / element.bits(self.word)).min(1 << lanes.trailing_zeros()))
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
            self.is_passed_as_it_is(param) && !needs_plan
        }) && (returns_word || (convention.place_results)(signature).is_some())
            && signature.variadic.is_none_or(|named| {
                (named as usize..signature.params.len()).all(|at| self.promotion(signature, at).is_none())
            })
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
            | Fence | ScopeStart | LifetimeStart | LifetimeEnd | Alloca | StackSave | StackRestore | VaStart
            | FrameAddress | ReturnAddress | InlineAsm | LandingPad | TypeId | Assume | DebugTrap | Jump | Branch
            | JumpTable | Return | Trap | Unreachable | PtrAdd | PtrToInt | IntToPtr | And | Or | Xor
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
            Freeze | Opaque => return true,
            Select | Trunc | ZExt | SExt | ExtractLane | Reduce => true,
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
            Bitcast => !has_truths(value) && !has_truths(node.a()),
            Bswap => node.ty.element() != Type::I8,
            _ => !has_truths(value),
        };
        suits_all_targets && self.legality.is_legal(function, value)
    }
}
