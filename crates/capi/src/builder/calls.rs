//! Calls, returns, variadic arguments and exceptions.

use super::control::{RawEdge, edge};
use super::types::{RawSignature, TypeId};
use super::{G, V, handles, methods};
use crate::convert::{Array, Bits, Choice, enumerations};
use crate::error::Failure;
use crate::header::structs;
use chordal::{Call, Clause, Convention, Effects, Global, Inlining, Tail, Value};

enumerations! {
    Tail "chordal_tail" "CHORDAL_TAIL_": No Allowed Required Never;
}

structs! {
    /// What a call says beyond its callee and its arguments. All zeros, or a null pointer, says nothing.
    pub(super) struct RawCall<'a> = "chordal_call_options" {
        effects: Bits<Effects>,
        inlining: Choice<Inlining>,
        tail: Choice<Tail>,
        unwind_to: Option<&'a RawEdge<'a>>,
        deopt: Array<'a, V>,
        deopt_count: usize,
    }

    /// A filter matches any type but these. Any other clause catches its one type, or any if it has none.
    struct RawClause<'a> = "chordal_clause" {
        is_filter: bool,
        types: Array<'a, G>,
        count: usize,
    }

    struct Caught = "chordal_caught" {
        exception: V,
        selector: V,
    }
}

impl From<(Value, Value)> for Caught {
    fn from((exception, selector): (Value, Value)) -> Caught {
        Caught { exception: exception.into(), selector: selector.into() }
    }
}

pub(super) fn with_call(
    arguments: &[Value],
    raw: Option<&RawCall>,
    call: impl FnOnce(&[Value], Call<'_>) -> Value,
) -> Result<Value, Failure> {
    let Some(raw) = raw else { return Ok(call(arguments, Call::new())) };
    let (pad, deopt) = (raw.unwind_to.map(|pad| edge(Some(pad))).transpose()?, handles(&raw.deopt, raw.deopt_count)?);
    let how = Call::new().effects(raw.effects.get()?).inlining(raw.inlining.get()?).tail(raw.tail.get()?).deopt(&deopt);
    Ok(call(arguments, pad.as_ref().map_or(how, |pad| how.unwind_to(pad))))
}

fn clause(is_filter: bool, types: &[Global]) -> Result<Clause<'_>, Failure> {
    match types {
        _ if is_filter => Ok(Clause::Filter(types)),
        [] | [_] => Ok(Clause::Catch(types.first().copied())),
        _ => Err("a clause catches only one type".into()),
    }
}

methods! {
    //! Calls and exceptions.
    |b, types|
    chordal_call(function: G, arguments: Array<V>, count: usize) -> V = b.call(function.get(), &handles(&arguments, count)?);
    chordal_call_with(function: G, arguments: Array<V>, count: usize, options: Option<&RawCall>) -> V =
        with_call(&handles(&arguments, count)?, options, |arguments, how| b.call_with(function.get(), arguments, how))?;
    chordal_call_indirect(address: V, signature: Option<&RawSignature>, arguments: Array<V>, count: usize) -> V =
        b.call_indirect(address.get(), &types.signature(signature)?, &handles(&arguments, count)?);
    chordal_call_indirect_with(
        address: V, signature: Option<&RawSignature>, convention: Choice<Convention>, arguments: Array<V>, count: usize,
        options: Option<&RawCall>
    ) -> V = {
        let signature = types.signature(signature)?.convention(convention.get()?);
        let call = |arguments: &[Value], how: Call<'_>| b.call_indirect_with(address.get(), &signature, arguments, how);
        with_call(&handles(&arguments, count)?, options, call)?
    };
    chordal_tail_call(address: V, arguments: Array<V>, count: usize) = b.tail_call(address.get(), &handles(&arguments, count)?);
    chordal_tail_call_to(
        address: V, signature: Option<&RawSignature>, convention: Choice<Convention>, arguments: Array<V>, count: usize
    ) = b.tail_call_to(address.get(), &types.signature(signature)?.convention(convention.get()?), &handles(&arguments, count)?);
    chordal_result(of: V, index: usize) -> V = b.result(of.get(), index);
    chordal_ret(value: V) = b.ret(value.get());
    chordal_ret_void() = b.ret_void();
    chordal_ret_values(values: Array<V>, count: usize) = b.ret_values(&handles(&values, count)?);
    chordal_va_start() -> V = b.va_start();
    chordal_va_arg(list: V, ty: TypeId) -> V = b.va_arg(list.get(), types.get(ty)?);
    chordal_va_list_argument(list: V) -> V = b.va_list_argument(list.get());
    chordal_landing_pad(cleanup: bool, clauses: Array<RawClause>, count: usize) -> Caught = {
        let raw = clauses.get(count)?;
        let lists = raw.iter().map(|it| handles(&it.types, it.count)).collect::<Result<Vec<_>, _>>()?;
        let clauses = raw.iter().zip(&lists).map(|(it, list)| clause(it.is_filter, list));
        b.landing_pad(cleanup, &clauses.collect::<Result<Vec<_>, _>>()?)
    };
    /// A selector of all zeros is none.
    chordal_resume(exception: V, selector: V) = b.resume(exception.get(), selector.optional());
}
