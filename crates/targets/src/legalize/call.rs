//! Signatures, and the calls, parameters and returns that follow them.
//!
//! One [`Plan`] serves caller and callee. It turns each parameter and result into values that live in registers, and
//! leaves their places to the calling convention.

use super::carrier::AVX_BITS;
use super::emit::Emitter;
use super::rules::Rules;
use crate::abi::aggregate::{Classifier, Piece, Way};
use crate::abi::{ShortVectors, StandIn};
use chordal_ir::{Access, Aggregate, Build, CallSite, Effects, Extension, Op, Param, Passing, Signature, Tail, Type};
use chordal_ir::{Value, Values};
use std::sync::Arc;

/// The least size and alignment of the copy of a register whose address is passed.
const COPY_BYTES: u32 = 16;

/// How one parameter of the input travels.
pub(super) enum Route {
    /// As the registers that hold its carrier.
    Value,
    /// A short vector, or one in AVX registers, as a value of this type.
    Reshaped(Type),
    /// An extra argument, as a wider scalar of this type.
    Promoted(Type),
    /// An aggregate, as these pieces of it.
    Pieces(Arc<Aggregate>, Vec<Piece>),
    /// An aggregate, as the address of a copy that the caller makes.
    Copy { size: u64, align: u32 },
    /// The place for an aggregate that comes back as these pieces.
    ResultPlace(Arc<Aggregate>, Vec<Piece>),
}

/// A signature of the input, and the legal one that stands for it.
pub(super) struct Plan {
    original: Arc<Signature>,
    pub lowered: Arc<Signature>,
    pub routes: Vec<Route>,
    /// The offset of each result, and their size, if they come back through a new first parameter.
    result_area: Option<(Vec<u64>, u64)>,
    /// The legal parameters that stand in for a value: the position of each, and the type of that value.
    stand_ins: Vec<(usize, StandIn, Type)>,
    short_vectors: ShortVectors,
}

/// A call whose results have not yet been turned into those of the input.
pub(super) struct PendingCall {
    plan: Plan,
    pub node: Value,
    /// Where the results are, or where they must go.
    result_address: Value,
}

impl Plan {
    pub fn new(rules: &Rules<'_>, original: &Arc<Signature>) -> Plan {
        let convention = rules.conventions.of(original);
        let short_vectors = convention.short_vectors;
        let mut lowered = Signature { convention: original.convention, ..Signature::default() };
        let mut results = Vec::new();
        for result in &original.results {
            rules.push_registers(&Param { ty: rules.as_result(short_vectors, result), ..result.clone() }, &mut results);
        }
        lowered.results = results.into();
        let mut result_area = None;
        if (convention.place_results)(&lowered).is_none() {
            let mut size = 0u64;
            let place = |result: &Param| {
                let bytes = u64::from(result.ty.bytes(rules.word));
                let offset = size.next_multiple_of(rules.result_align(result).into());
                size = offset + bytes;
                offset
            };
            result_area = Some((original.results.iter().map(place).collect(), size));
            lowered.results.clear();
            lowered.params.push(Param { passing: Passing::ResultPointer, ..Type::PTR.into() });
        }

        let mut classifier = Classifier::new(convention, original.variadic.is_some());
        let mut starts = Vec::with_capacity(original.params.len() + 1);
        let mut routes = Vec::with_capacity(original.params.len());
        for (index, param) in original.params.iter().enumerate() {
            starts.push(lowered.params.len());
            let is_extra = original.variadic.is_some_and(|fixed| index >= fixed as usize);
            let pointer = |passing| Param { passing, ..param.clone() };
            routes.push(match &param.passing {
                Passing::Aggregate(aggregate) => match classifier.argument(aggregate, &lowered.params, is_extra) {
                    Way::Pieces(pieces, passing) => {
                        let first = lowered.params.len();
                        pieces.iter().for_each(|piece| rules.push_registers(&piece.ty.into(), &mut lowered.params));
                        if let Passing::Group { align, wide_int, .. } = passing {
                            let count = (lowered.params.len() - first) as u16;
                            lowered.params[first].passing = Passing::Group { count, align, wide_int };
                        }
                        Route::Pieces(aggregate.clone(), pieces)
                    }
                    Way::Stack { align } => {
                        // Selection refuses such a size.
                        let size = u32::try_from(aggregate.size).unwrap_or(u32::MAX);
                        lowered.params.push(pointer(Passing::ByValue { size, align }));
                        Route::Value
                    }
                    Way::Reference => {
                        lowered.params.push(Type::PTR.into());
                        Route::Copy { size: aggregate.size, align: aggregate.align }
                    }
                },
                Passing::AggregateResult(aggregate) => match (convention.aggregate_result)(aggregate) {
                    Some(pieces) => {
                        let mut results = Vec::new();
                        pieces.iter().for_each(|piece| rules.push_registers(&piece.ty.into(), &mut results));
                        lowered.results = results.into();
                        Route::ResultPlace(aggregate.clone(), pieces)
                    }
                    None => {
                        lowered.params.push(pointer(Passing::ResultPointer));
                        Route::Value
                    }
                },
                &Passing::ByValue { size, align } if convention.copies_by_reference => {
                    lowered.params.push(Type::PTR.into());
                    Route::Copy { size: size.into(), align }
                }
                _ if let Some(shape) = rules.vector_for_wide(param) => {
                    lowered.params.push(shape.into());
                    Route::Reshaped(shape)
                }
                _ if let Some(ty) = rules.promotion(original, index) => {
                    lowered.params.push(ty.into());
                    Route::Promoted(ty)
                }
                _ if let Some(shape) = rules.avx_shape(param) => {
                    rules.push_registers(param, &mut lowered.params);
                    Route::Reshaped(shape)
                }
                _ if let ty = rules.as_parameter(rules.short_vectors_of(short_vectors, param), param.ty, is_extra)
                    && ty != param.ty =>
                {
                    rules.push_registers(&Param { ty, ..param.clone() }, &mut lowered.params);
                    Route::Reshaped(ty)
                }
                _ => {
                    rules.push_registers(param, &mut lowered.params);
                    Route::Value
                }
            });
        }
        starts.push(lowered.params.len());
        for (index, param) in original.params.iter().enumerate() {
            if let Passing::Group { count, align, wide_int } = param.passing {
                let members = starts[index]..starts[index + usize::from(count)];
                lowered.params[members.clone()].iter_mut().for_each(|member| member.passing = Passing::Direct);
                lowered.params[members.start].passing = Passing::Group { count: members.len() as u16, align, wide_int };
            }
        }
        lowered.variadic = original.variadic.map(|fixed| starts[fixed as usize] as u32);
        let stand_ins = convention.stand_in.map_or(Vec::new(), |stand_in| substitute(&mut lowered, stand_in));
        Plan { original: original.clone(), lowered: Arc::new(lowered), routes, result_area, stand_ins, short_vectors }
    }
}

impl Rules<'_> {
    /// What an extra argument is widened to, where the convention does that. The members of a group stay as they are.
    pub(super) fn promotion(&self, signature: &Signature, index: usize) -> Option<Type> {
        if !self.conventions.packs_arguments || index < signature.variadic? as usize {
            return None;
        }
        let wider = match signature.params[index].ty {
            Type::F16 | Type::F32 => Type::F64,
            Type::I1 | Type::I8 | Type::I16 => Type::I32,
            _ => return None,
        };
        let group = signature.params[..=index].iter().rev().enumerate().find_map(|(back, param)| match param.passing {
            Passing::Group { count, .. } => Some(back < count.into()),
            _ => None,
        });
        (group != Some(true)).then_some(wider)
    }

    /// The alignment of a result that comes back through memory.
    fn result_align(&self, result: &Param) -> u32 {
        let most = if self.avx_shape(result).is_some() { AVX_BITS / 8 } else { 16 };
        result.ty.bytes(self.word).next_power_of_two().min(most)
    }
}

/// Replaces each legal parameter that does not travel itself, and lists those.
fn substitute(
    lowered: &mut Signature,
    stand_in: fn(&Signature, Type) -> Option<StandIn>,
) -> Vec<(usize, StandIn, Type)> {
    let mut replaced = Vec::new();
    for at in 0..lowered.params.len() {
        let ty = lowered.params[at].ty;
        let Some(kind) = stand_in(lowered, ty) else { continue };
        lowered.params[at].ty = match kind {
            StandIn::Address => Type::PTR,
            StandIn::Bits => Type::int(ty.bits(Type::I64)),
        };
        replaced.push((at, kind, ty));
    }
    replaced
}

impl Emitter<'_> {
    fn pack_pieces(&mut self, address: Value, aggregate: &Aggregate, pieces: &[Piece], registers: &mut Values) {
        for piece in pieces {
            let value = self.load_at(piece.ty, address, piece.offset, Access::aligned(aggregate.align.into()));
            self.pack(value, Extension::None, registers);
        }
    }

    fn unpack_pieces(
        &mut self,
        address: Value,
        aggregate: &Aggregate,
        pieces: &[Piece],
        registers: &mut impl Iterator<Item = Value>,
    ) {
        for piece in pieces {
            let value = self.unpack(piece.ty, registers);
            self.store_at(address, piece.offset, value, Access::aligned(aggregate.align.into()));
        }
    }

    /// The input's parameters, and the address that [`Emitter::leave`] needs. The builder is at the function's start.
    pub fn enter(&mut self, plan: &Plan) -> (Values, Value) {
        let mut registers = self.builder.function().params().to_vec();
        for &(at, kind, ty) in &plan.stand_ins {
            registers[at] = match kind {
                StandIn::Address => self.load_at(ty, registers[at], 0, Access::aligned(1)),
                StandIn::Bits => self.bitcast(ty, registers[at]),
            };
        }
        let mut registers = registers.into_iter();
        let mut result_address = plan.result_area.as_ref().and_then(|_| registers.next()).unwrap_or(Value::NONE);
        let receive = |(param, route): (&Param, &Route)| match route {
            Route::Value | Route::Copy { .. } => self.unpack(param.ty, &mut registers),
            Route::Promoted(_) => unreachable!("a function has no extra parameters"),
            &Route::Reshaped(shape) => self.unpack_from(shape, param, &mut registers),
            Route::Pieces(aggregate, pieces) => {
                let address = self.temporary(aggregate.size, aggregate.align).0;
                self.unpack_pieces(address, aggregate, pieces, &mut registers);
                address
            }
            Route::ResultPlace(aggregate, _) => {
                result_address = self.temporary(aggregate.size, aggregate.align).0;
                result_address
            }
        };
        (plan.original.params.iter().zip(&plan.routes).map(receive).collect(), result_address)
    }

    /// The registers to return for the input's `results`.
    pub fn leave(&mut self, plan: &Plan, result_address: Value, results: &[Value]) -> Values {
        let mut registers = Values::new();
        if let Some(Route::ResultPlace(aggregate, pieces)) = plan.routes.first() {
            self.pack_pieces(result_address, aggregate, pieces, &mut registers);
        }
        for (index, (&value, result)) in results.iter().zip(&plan.original.results).enumerate() {
            match &plan.result_area {
                Some((offsets, _)) => self.store_at(result_address, offsets[index], value, Access::aligned(4)),
                None => self.pack_as(self.rules.as_result(plan.short_vectors, result), value, result, &mut registers),
            }
        }
        registers
    }

    pub fn begin_call(&mut self, site: &CallSite, operands: &[Value]) -> PendingCall {
        self.call_by_plan(Plan::new(&self.rules, &site.signature), site, operands, Value::NONE)
    }

    /// Emits a call. Results that come back through memory go to `handed_on`, unless that is `NONE`.
    pub fn call_by_plan(&mut self, plan: Plan, site: &CallSite, operands: &[Value], handed_on: Value) -> PendingCall {
        let slots = self.builder.function().slots.len();
        let (mut registers, mut result_address) = (Values::new(), Value::NONE);
        if let Some((_, size)) = plan.result_area {
            let align = plan.original.results.iter().map(|result| self.rules.result_align(result)).fold(16, u32::max);
            result_address = handed_on.get().unwrap_or_else(|| self.temporary(size, align).0);
            registers.push(result_address);
        }
        for ((param, route), &arg) in plan.original.params.iter().zip(&plan.routes).zip(&operands[1..]) {
            match route {
                Route::Value => self.pack(arg, param.extension, &mut registers),
                &Route::Promoted(ty) if ty.is_float() => registers.push(self.convert(Op::FpExt, ty, arg)),
                &Route::Promoted(ty) => registers.push(self.resize(ty, arg, param.extension == Extension::Sign)),
                &Route::Reshaped(shape) => self.pack_as(shape, arg, param, &mut registers),
                Route::Pieces(aggregate, pieces) => self.pack_pieces(arg, aggregate, pieces, &mut registers),
                &Route::Copy { size, align } => {
                    let copy = self.temporary(size, align).0;
                    self.copy_bytes(copy, arg, size, align);
                    registers.push(copy);
                }
                Route::ResultPlace(..) => result_address = arg,
            }
        }
        for &(at, kind, ty) in &plan.stand_ins {
            registers[at] = match kind {
                StandIn::Address => {
                    let bytes = ty.bytes(self.word).max(COPY_BYTES);
                    let copy = self.temporary(bytes.into(), bytes).0;
                    self.store_at(copy, 0, registers[at], Access::aligned(bytes.into()));
                    copy
                }
                StandIn::Bits => self.bitcast(Type::int(ty.bits(self.word)), registers[at]),
            };
        }
        let mut site = CallSite { signature: plan.lowered.clone(), ..site.clone() };
        if self.builder.function().slots.len() != slots {
            site.effects.remove(Effects::NO_READ | Effects::NO_WRITE);
            site.tail = if site.tail == Tail::Allowed { Tail::No } else { site.tail };
        }
        PendingCall { node: self.builder.call(site, operands[0], &registers), plan, result_address }
    }

    /// The results of a call, as the input has them.
    pub fn finish_call(&mut self, call: &PendingCall) -> Values {
        let mut registers = self.builder.function().results(call.node);
        if let Some(Route::ResultPlace(aggregate, pieces)) = call.plan.routes.first() {
            self.unpack_pieces(call.result_address, aggregate, pieces, &mut registers);
        }
        let receive = |(index, result): (usize, &Param)| match &call.plan.result_area {
            Some((offsets, _)) => self.load_at(result.ty, call.result_address, offsets[index], Access::aligned(16)),
            None => self.unpack_from(self.rules.as_result(call.plan.short_vectors, result), result, &mut registers),
        };
        call.plan.original.results.iter().enumerate().map(receive).collect()
    }

    /// Calls a function of the runtime.
    pub fn call_helper(&mut self, name: &str, args: &[Value], results: &[Type], effects: Effects) -> Values {
        // RISC-V sign-extends a 32-bit argument, whatever its sign in C.
        let extension = |ty| if ty == Type::I32 && self.word != ty { Extension::Sign } else { Extension::None };
        let as_in_c =
            |ty: Type| Param { in_register: ty == Type::I128 && self.runtime.target.abi.is_windows(), ..ty.into() };
        let params = args.iter().map(|&arg| self.ty(arg)).map(|ty| Param { extension: extension(ty), ..as_in_c(ty) });
        let results = results.iter().copied().map(as_in_c).collect();
        let signature = Arc::new(Signature { params: params.collect(), results, ..Signature::default() });
        let (site, callee) =
            (CallSite::new(signature, effects), self.builder.global_addr(self.runtime.symbol(name), 0));
        let operands: Values = std::iter::once(callee).chain(args.iter().copied()).collect();
        let call = self.begin_call(&site, &operands);
        self.finish_call(&call)
    }

    /// Calls a function of the runtime that only computes a value.
    pub fn call_pure_helper(&mut self, name: &str, args: &[Value], result: Type) -> Value {
        let effects = Effects::NO_UNWIND | Effects::WILL_RETURN | Effects::NO_READ | Effects::NO_WRITE;
        let args: Values = args.iter().map(|&arg| self.in_usual_encoding(arg)).collect();
        self.call_helper(name, &args, &[result], effects)[0]
    }

    /// Helpers work on the bits of an `f80`, and read its odd encodings otherwise than the x87, whose results have none.
    fn in_usual_encoding(&mut self, value: Value) -> Value {
        if self.ty(value) != Type::F80 {
            return value;
        }
        let one = self.float_power_of_two(Type::F80, 0);
        self.binary(Op::FMul, value, one)
    }
}
