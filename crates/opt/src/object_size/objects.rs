//! Where a pointer comes from: another pointer, or an object whose size is known.

use crate::alias::is_writer;
use crate::context::Context;
use chordal_base::Cfg;
use chordal_base::symbol::SymbolKind;
use chordal_ir::{
    Effects, Function, IntCond, Op, Param, ParamFacts, Passing, SizeQuestion, Symbol, Type, Value, Values,
};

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

/// The functions of the C library that return their first argument, as do their checking forms.
const PASSERS: [&[u8]; 7] = [b"memcpy", b"memmove", b"memset", b"strcpy", b"strncpy", b"strcat", b"strncat"];

pub(super) enum Object {
    /// The pointer is `offset` bytes into it.
    Fixed { size: u64, offset: i64 },
    /// The pointer is its start, and its size is the product of these unsigned integers.
    Allocated(Values),
}

/// Where a pointer comes from.
pub(super) enum Origin {
    Object(Object),
    /// Another pointer, and the offset from it if there is one.
    Derived(Value, Option<Value>),
    /// It is a `select` or a phi.
    Choice,
}

/// What the pointers of one question are looked up in.
#[derive(Clone, Copy)]
pub(super) struct Origins<'a> {
    pub context: &'a Context<'a>,
    pub cfg: &'a Cfg,
    pub question: SizeQuestion,
}

impl Origins<'_> {
    pub fn of(self, function: &Function, pointer: Value) -> Option<Origin> {
        let (context, node) = (self.context, &function[pointer]);
        let whole = |size| Object::Fixed { size, offset: 0 };
        Some(Origin::Object(match node.op {
            Op::PtrAdd => return Some(Origin::Derived(node.a(), Some(node.b()))),
            Op::Call if let Some(passed) = passed_through(context, function, pointer) => {
                return Some(Origin::Derived(passed, None));
            }
            Op::Select | Op::Phi => return Some(Origin::Choice),
            Op::SlotAddr => whole(function.slots[node.slot()].size),
            Op::GlobalAddr => variable(context, node.symbol(), node.bits() as i64)?,
            Op::TlsAddr => variable(context, node.symbol(), 0)?,
            Op::Const if node.bits() == 0 && !self.question.contains(SizeQuestion::NULL_UNKNOWN) => whole(0),
            Op::Param => whole(pointee_size(&function.signature.params[node.aux() as usize])?),
            Op::Alloca => Object::Allocated(Values::from_slice(&[node.a()])),
            Op::Call => allocation(context, function, pointer)?,
            Op::Load => self.aligned_allocation(function, pointer)?,
            _ => return None,
        }))
    }

    /// What a load gives if it is the first thing done where `posix_memalign` has succeeded.
    fn aligned_allocation(self, function: &Function, load: Value) -> Option<Object> {
        let block = function.homes[load];
        let (&[from], body) = (self.cfg.predecessors(block), &function.blocks[block].body) else { return None };
        let &[.., call, branch] = &function.blocks[from].body[..] else { return None };
        let writes = |value: Value| is_writer(function, value) && function[value].op != Op::LifetimeStart;
        let is_first = body.iter().find(|&&value| value == load || writes(value)) == Some(&load);
        if !is_first || function[call].op != Op::Call || function[branch].op != Op::Branch {
            return None;
        }
        let test = &function[function[branch].a()];
        if test.op != Op::ICmp || test.a() != call || function.constant(test.b()) != Some(0) {
            return None;
        }
        let success = [IntCond::Eq, IntCond::Ne].iter().position(|&condition| condition == test.int_cond())?;
        let &[_, result, _, size] = function.operands(call) else { return None };
        let is_result = function.blocks[from].edges[success].to == block
            && library_name(self.context, function, call)? == b"posix_memalign"
            && result == function[load].a()
            && function.ty(size) == function.word;
        is_result.then(|| Object::Allocated(Values::from_slice(&[size])))
    }
}

fn pointee_size(param: &Param) -> Option<u64> {
    match &param.passing {
        &Passing::ByValue { size, .. } => Some(size.into()),
        Passing::Aggregate(aggregate) | Passing::AggregateResult(aggregate) => Some(aggregate.size),
        _ => Some(param.object_bytes.into()).filter(|&bytes| bytes != 0),
    }
}

/// The name of the callee, unless that cannot be the C library's function of the name.
fn library_name<'a>(context: &'a Context, function: &Function, call: Value) -> Option<&'a [u8]> {
    let callee = context.symbol(function.callee(call)?);
    let is_own = callee.defined || function.call_site(call).effects.contains(Effects::NO_BUILTIN);
    (!is_own).then(|| callee.link_name())
}

fn passed_through(context: &Context, function: &Function, call: Value) -> Option<Value> {
    let name = library_name(context, function, call)?;
    let plain = name.strip_prefix(b"__").and_then(|name| name.strip_suffix(b"_chk")).unwrap_or(name);
    let first = *function.operands(call).get(1)?;
    (PASSERS.contains(&plain) && function.ty(first) == Type::PTR).then_some(first)
}

fn variable(context: &Context, mut symbol: Symbol, mut offset: i64) -> Option<Object> {
    while let SymbolKind::Alias { target, offset: more } = context.symbol(symbol).kind
        && context.symbol(symbol).is_final()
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
        let name = library_name(context, function, call)?;
        if let (b"strdup" | b"strndup", &[text, ref limit @ ..]) = (name, args) {
            let limit = limit.first().map_or(Some(u64::MAX), |&limit| function.constant(limit))?;
            return Some(Object::Fixed { size: context.string_length(function, text)?.min(limit) + 1, offset: 0 });
        }
        let &(_, positions) = ALLOCATORS.iter().find(|each| each.0 == name)?;
        factors = positions.iter().map(|&position| args.get(position).copied()).collect::<Option<_>>()?;
    }
    let fits =
        |&factor: &Value| function.ty(factor).is_int() && function.ty(factor).int_bits() <= function.word.int_bits();
    factors.iter().all(fits).then_some(Object::Allocated(factors))
}
