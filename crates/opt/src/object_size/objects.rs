//! The pointers that are known to start an object, and the sizes of those objects.

use crate::context::{Context, is_final};
use chordal_base::symbol::SymbolKind;
use chordal_ir::{Effects, Function, Op, ParamFacts, Passing, SizeQuestion, Symbol, Value, Values};

/// The allocators of the C library that a front end may leave unmarked, with the arguments whose product is the size.
const ALLOCATORS: [(&[u8], &[usize]); 7] = [
    (b"malloc", &[0]),
    (b"valloc", &[0]),
    (b"calloc", &[0, 1]),
    (b"realloc", &[1]),
    (b"reallocarray", &[1, 2]),
    (b"memalign", &[1]),
    (b"aligned_alloc", &[1]),
];

pub(super) enum Object {
    /// The pointer is `offset` bytes into it.
    Fixed { size: u64, offset: i64 },
    /// The pointer is its start, and its size is the product of these unsigned integers.
    Allocated(Values),
}

/// The object of a pointer that is not derived from another.
pub(super) fn find(context: &Context, function: &Function, pointer: Value, question: SizeQuestion) -> Option<Object> {
    let (node, whole) = (&function[pointer], |size| Some(Object::Fixed { size, offset: 0 }));
    match node.op {
        Op::SlotAddr => whole(function.slots[node.slot()].size),
        Op::GlobalAddr => variable(context, node.symbol(), node.bits() as i64),
        Op::TlsAddr => variable(context, node.symbol(), 0),
        Op::Const if node.bits() == 0 && !question.contains(SizeQuestion::NULL_UNKNOWN) => whole(0),
        Op::Param => match &function.signature.params[node.aux() as usize].passing {
            &Passing::ByValue { size, .. } => whole(size.into()),
            Passing::Aggregate(aggregate) => whole(aggregate.size),
            _ => None,
        },
        Op::Alloca => Some(Object::Allocated(Values::from_slice(&[node.a()]))),
        Op::Call => allocation(context, function, pointer),
        _ => None,
    }
}

fn variable(context: &Context, mut symbol: Symbol, mut offset: i64) -> Option<Object> {
    while let SymbolKind::Alias { target, offset: more } = context.symbol(symbol).kind
        && is_final(context.symbol(symbol))
    {
        symbol = target;
        offset = offset.checked_add(more)?;
    }
    Some(Object::Fixed { size: (*context.facts.sizes.get(symbol)?)?, offset })
}

fn allocation(context: &Context, function: &Function, call: Value) -> Option<Object> {
    let (site, args) = (function.call_site(call), &function.operands(call)[1..]);
    let marked =
        site.signature.params.iter().zip(args).filter(|each| each.0.facts.contains(ParamFacts::ALLOCATION_SIZE));
    let mut factors: Values = marked.map(|(_, &arg)| arg).collect();
    if factors.is_empty() {
        let callee = context.symbol(function.callee(call)?);
        if callee.defined || site.effects.contains(Effects::NO_BUILTIN) {
            return None;
        }
        if let (b"strdup" | b"strndup", &[text, ref limit @ ..]) = (callee.name(), args) {
            let limit = limit.first().map_or(Some(u64::MAX), |&limit| function.constant(limit))?;
            return Some(Object::Fixed { size: context.string_length(function, text)?.min(limit) + 1, offset: 0 });
        }
        let &(_, positions) = ALLOCATORS.iter().find(|each| each.0 == callee.name())?;
        factors = positions.iter().map(|&position| args.get(position).copied()).collect::<Option<_>>()?;
    }
    let fits =
        |&factor: &Value| function.ty(factor).is_int() && function.ty(factor).int_bits() <= function.word.int_bits();
    factors.iter().all(fits).then_some(Object::Allocated(factors))
}
