//! What the text may leave out: the types of literals and results, alignments, and the signatures of direct calls.
//! The printer leaves out just what the reader finds again.

use crate::{Access, Declaration, Function, Module, Op, Ordering, Signature, Type, Value};
use chordal_base::{Symbol, Table};

/// The type of an operand where the operation or its result fixes it.
pub(super) fn fixed_operand(op: Op, index: usize, result: Option<Type>, word: Type) -> Option<Type> {
    use Op::*;
    match (op, index) {
        (Select | Branch | Assume, 0) => Some(Type::I1),
        (PtrAdd, 1) => result.unwrap_or(Type::PTR).with_element(word),
        (MemCopy | MemMove | MemSet, 2) | (Alloca | JumpTable | PairAdd | PairSub | PairCmp, _) => Some(word),
        (PairCmpXchg, _) => Some(if index == 0 { Type::PTR } else { word }),
        (ExtractLane | Resume, 1) | (InsertLane, 2) | (Shuffle, 2..) => Some(Type::I32),
        (MemSet, 1) => Some(Type::I8),
        (MaskedLoad | MaskedStore, 0) => Some(Type::PTR),
        (Blend, 0) => result.map(|ty| ty.integers(word)),
        (InsertLane, 1) | (BuildVector | Splat, _) => result.map(Type::element),
        (Load | Store | AtomicRmw | CmpXchg | MemSet | Prefetch | StackRestore | VaStart | VaArg | Resume, 0)
        | (MemCopy | MemMove | VaCopy | IndirectJump | ObjectSize, _) => Some(Type::PTR),
        _ => result.filter(|_| result_operand(op).is_some()),
    }
}

/// Whether the first two operands have one type that the result does not give away.
pub(super) fn operands_match(op: Op) -> bool {
    gives_truth(op) || matches!(op, Op::Shuffle | Op::FCmpMask | Op::SDotGroups | Op::UDotGroups)
}

fn gives_truth(op: Op) -> bool {
    use Op::*;
    matches!(op, ICmp | FCmp | SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow)
}

/// The operands that have the result's type.
fn result_operand(op: Op) -> Option<std::ops::Range<usize>> {
    use Op::*;
    match op {
        Select | Blend | AtomicRmw | CmpXchg => Some(1..3),
        PtrAdd | InsertLane | Opaque => Some(0..1),
        Trunc | ZExt | SExt | FpTrunc | FpExt | FpToSi | FpToUi | FpToSiSat | FpToUiSat | SiToFp | UiToFp | Bitcast
        | PtrToInt | IntToPtr | ExtractLane | ObjectSize | Splat | Reduce | FCmpMask | NarrowMask | SignBits => None,
        _ if gives_truth(op) || op.sign_of_groups().is_some() => None,
        _ => (op.only_computes() && op.arity().is_some_and(|arity| arity > 0)).then_some(0..3),
    }
}

/// The type of the result, if the operation and the types known of its operands give it.
pub(super) fn result(op: Op, operand: impl Fn(usize) -> Option<Type>, word: Type) -> Option<Type> {
    use Op::*;
    match op {
        TlsAddr | ThreadPointer | Alloca | StackSave | FrameAddress | ReturnAddress => Some(Type::PTR),
        ObjectSize => Some(word),
        TypeId | SignBits => Some(Type::I32),
        FCmpMask => operand(0).or(operand(1)).map(|ty| ty.integers(word)),
        PairCmp | IsConstant => Some(Type::I1),
        PairAdd | PairSub | PairCmpXchg | LandingPad => Some(Type::TUPLE),
        PtrToInt => operand(0)?.with_element(word),
        IntToPtr => operand(0)?.with_element(Type::PTR),
        ExtractLane | Reduce => operand(0).map(Type::element),
        Assume => Some(Type::VOID),
        Load | MaskedLoad | VaArg | RootGet => None,
        _ if gives_truth(op) => operand(0).or(operand(1))?.with_element(Type::I1),
        _ if op.has_effect() && !matches!(op, AtomicRmw | CmpXchg | Opaque) => Some(Type::VOID),
        _ => result_operand(op)?.find_map(operand),
    }
}

/// The type that an operation with an access loads or stores.
pub fn accessed(function: &Function, op: Op, result: Type, operands: &[Value]) -> Type {
    match (op, operands) {
        (Op::Store | Op::MaskedStore, &[_, stored, ..]) => function.ty(stored),
        _ => result,
    }
}

/// The alignment of an access that states none, where `accessed` is the type loaded or stored.
pub fn alignment(accessed: Type, access: Access, word: Type) -> u32 {
    let natural = Access::aligned(accessed.bytes(word).into()).align();
    if access.ordering() == Ordering::NotAtomic { natural.min(word.bytes(word)) } else { natural }
}

/// The signature and effects of each function that has them.
pub(super) fn prototypes(module: &Module) -> Table<Symbol, Option<Declaration>> {
    let mut prototypes = Table::from(vec![None; module.globals.symbols.len()]);
    let defined = module.functions.iter().map(|function| Declaration {
        symbol: function.symbol,
        signature: function.signature.clone(),
        effects: function.effects,
    });
    for declaration in module.declarations.iter().cloned().chain(defined) {
        let symbol = declaration.symbol;
        prototypes[symbol] = Some(declaration);
    }
    prototypes
}

/// The signature of a call to a variadic function, with plain parameters for its extra arguments.
pub(super) fn with_extra_arguments(callee: &Signature, arguments: impl Iterator<Item = Type>) -> Signature {
    let mut signature = callee.clone();
    signature.params.extend(arguments.skip(callee.params.len()).map(crate::Param::from));
    signature
}
