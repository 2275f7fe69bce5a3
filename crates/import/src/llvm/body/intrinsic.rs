//! Calls of intrinsics: checks the arguments against the table's pattern, and builds what the call stands for.

use super::Translator;
use super::arithmetic::same_shape;
use super::call::{Invocation, each_attributes};
use super::operand::{Class, Operand};
use crate::llvm::attributes::Text;
use crate::llvm::fault::{Result, fail, fault};
use crate::llvm::intrinsics::{Kind, Overload, Prototype};
use crate::llvm::scope::GlobalId;
use crate::llvm::target;
use crate::llvm::types::Ty;
use chordal_ir::{
    Access, Attributes, Build, CallSite, Effects, Extension, Flags, Op, Param, Signature, Symbol, Tail, Type, Value,
    Values,
};
use std::sync::Arc;

/// A call whose arguments fit its pattern.
pub struct Call {
    /// The type of the result, or `void` for a struct.
    pub ty: Type,
    pub flags: Flags,
    pub arguments: Values,
    /// What each argument is said to be aligned to.
    pub aligns: smallvec::SmallVec<[u32; 4]>,
    pub at: usize,
}

impl Translator<'_, '_> {
    /// Stands for a call of an intrinsic of the kind [`Kind::Ignored`], which gives no result that matters.
    pub fn ignored(&mut self, result: Ty) -> Operand {
        if result == Ty::VOID { Operand::VOID } else { Operand { ty: result, value: self.filled(result, false) } }
    }

    /// A trap ends the block.
    #[inline]
    pub fn intrinsic(&mut self, id: GlobalId, overload: &Overload, given: &Invocation) -> Result<Operand> {
        // Half of all calls in unoptimised code are these.
        if let (Kind::Lifetime(op), [Type::PTR, Type::VOID]) = (overload.row.kind, overload.types)
            && let (Ty::VOID, &[Operand { ty: Ty::PTR, value }]) = (given.result, given.arguments)
        {
            return Ok(self.lifetime(op, value));
        }
        self.other_intrinsic(id, overload, given)
    }

    fn other_intrinsic(&mut self, id: GlobalId, overload: &Overload, given: &Invocation) -> Result<Operand> {
        let (&Overload { row: ref intrinsic, types, helper, is_strict }, &Invocation { result, flags, at, .. }) =
            (overload, given);
        let ty = if let Ty::Plain(ty) = result { ty } else { Type::VOID };
        let mut call = Call { ty, flags, arguments: Values::new(), aligns: Default::default(), at };
        for (&argument, attributes) in given.arguments.iter().zip(each_attributes(given.attributed)) {
            match argument.ty {
                Ty::Plain(_) => call.arguments.push(argument.value),
                Ty::Compound(_) => call.arguments.extend(self.parts(argument)),
            }
            call.aligns.push(attributes.and_then(|it| it.attributes.align).unwrap_or(1));
        }
        let texts = std::mem::take(&mut self.scratch.texts);
        let has_segment = given.arguments.iter().any(|argument| self.scratch.types.segment(argument.ty).is_some());
        let trap_function = given.attributes.text(Text::TrapFunction);
        let built = match self.fits(intrinsic.pattern.as_bytes(), &call) && self.has_types(types, result, &call) {
            true if has_segment => Some(self.copy_in_segment(intrinsic.kind, given, &call)?),
            true if is_strict => self.strict(overload, &call, &texts)?,
            true if let Kind::Coroutine(step) = intrinsic.kind => self.coroutine_step(step, helper, &call)?,
            true if let (Kind::NamedRegister, [name]) = (intrinsic.kind, &texts[..]) => {
                let value = self.named_register(name, call.arguments.first().copied(), at)?;
                Some(if ty == Type::VOID {
                    Operand::VOID
                } else {
                    Operand::plain(ty, self.builder.resize(ty, value, false))
                })
            }
            true if let (Kind::Trap | Kind::DebugTrap, Some((name, name_at))) = (intrinsic.kind, trap_function) => {
                self.call_trap_function(name, name_at, &call)?;
                Some(if intrinsic.kind == Kind::Trap { self.trap() } else { Operand::VOID })
            }
            true if let Kind::Target(entry) = intrinsic.kind => self.target_intrinsic(entry, result, &call),
            true => self.build_intrinsic(intrinsic.kind, helper, &call)?,
            false => None,
        };
        match built {
            Some(operand) if operand.ty == result => Ok(operand),
            _ => fail(at, format!("`{}` does not take or give these types", self.scope.display(id))),
        }
    }

    /// Of all intrinsics, only a copy of a known length may take a pointer into a segment.
    fn copy_in_segment(&mut self, kind: Kind, given: &Invocation, call: &Call) -> Result<Operand> {
        let length = call.arguments.get(2).and_then(|&length| self.builder.function().constant(length));
        let (Kind::BlockMemory(Op::MemCopy), Some(length), &[to, from, ..]) = (kind, length, given.arguments) else {
            return fail(call.at, "this intrinsic is not supported on a pointer into a segment");
        };
        let (to, from) = (self.place(to, call.at)?, self.place(from, call.at)?);
        self.copy_between(to, from, length, Access::aligned(1), call.at).map(|()| Operand::VOID)
    }

    fn target_intrinsic(&mut self, entry: target::Entry, result: Ty, call: &Call) -> Option<Operand> {
        let leaves = if result == Ty::VOID { Default::default() } else { self.scratch.types.leaves(result) };
        let results: smallvec::SmallVec<[Type; 4]> = leaves.iter().map(|&(leaf, _)| leaf).collect();
        let call = target::Call { results: &results, arguments: &call.arguments };
        let values = target::build(entry, &mut self.builder, call)?;
        if !values.iter().map(|&value| self.builder.ty(value)).eq(results) {
            return None;
        }
        Some(if result == Ty::VOID { Operand::VOID } else { self.gather(result, &values) })
    }

    pub fn lifetime(&mut self, op: Op, object: Value) -> Operand {
        let object = self.builder.function()[object];
        match object.op {
            Op::SlotAddr => drop(self.builder.op(op, Type::VOID, Flags::empty(), &[], object.aux())),
            Op::Alloca | Op::Undef | Op::Param => {}
            _ => self.stray_lifetime = true,
        }
        Operand::VOID
    }

    /// Calls the function of this name with the arguments of a trap.
    fn call_trap_function(&mut self, name: &[u8], name_at: usize, call: &Call) -> Result<()> {
        let Some(symbol) = self.symbols.find(name) else {
            return fail(name_at, "a trap's function must be declared, or named in a group of attributes");
        };
        let param = |&code: &Value| Param { extension: Extension::Zero, ..self.builder.ty(code).into() };
        let signature = Signature { params: call.arguments.iter().map(param).collect(), ..Signature::default() };
        let callee = self.address_of(symbol);
        let site = CallSite::new(Arc::new(signature), Effects::NO_UNWIND | Effects::COLD);
        self.builder.call(CallSite { tail: Tail::Never, ..site }, callee, &call.arguments);
        Ok(())
    }

    /// Whether a call has the types that its intrinsic's name gives.
    fn has_types(&self, types: [Type; 2], result: Ty, call: &Call) -> bool {
        let has = |ty: Type| {
            call.arguments.iter().any(|&argument| self.builder.ty(argument) == ty)
                || self.scratch.types.leaves(result).iter().any(|&(leaf, _)| leaf == ty)
        };
        types.into_iter().all(|ty| ty == Type::VOID || has(ty))
    }

    fn fits(&self, pattern: &[u8], call: &Call) -> bool {
        let function = self.builder.function();
        let first = call.arguments.first().map(|&first| function.ty(first));
        let fits = |letter: u8, ty: Type| match letter {
            b'i' => Class::Integers.holds(ty),
            b'f' => Class::Floats.holds(ty),
            b'v' => ty.is_vector(),
            b'n' | b'c' => ty.is_int(),
            b'p' => ty == Type::PTR,
            b'=' => ty == call.ty,
            b'^' => Some(ty) == first,
            b'-' => ty == Type::VOID,
            _ => true,
        };
        let argument_fits = |(&letter, &argument): (&u8, &Value)| {
            fits(letter, function.ty(argument)) && (letter != b'c' || function.constant(argument).is_some())
        };
        // Where both go lane by lane, the result has as many lanes as the first argument.
        let lane_wise = matches!(pattern, [b'i' | b'f', b'i' | b'f', ..]);
        let letters = pattern[1..].iter().filter(|letter| !b"?*".contains(letter));
        let least = pattern[1..].iter().take_while(|letter| !b"?*".contains(letter)).count();
        let most = if pattern.ends_with(b"*") { usize::MAX } else { letters.clone().count() };
        fits(pattern[0], call.ty)
            && (least..=most).contains(&call.arguments.len())
            && letters.zip(&call.arguments).all(argument_fits)
            && (!lane_wise || first.is_some_and(|first| same_shape(first, call.ty)))
    }

    /// `None` if the arguments are wrong in a way that a pattern cannot tell.
    pub(super) fn build_intrinsic(
        &mut self,
        kind: Kind,
        helper: Option<Symbol>,
        call: &Call,
    ) -> Result<Option<Operand>> {
        let (&Call { ty, flags, at, .. }, arguments) = (call, &call.arguments[..]);
        let (builder, none) = (&mut self.builder, Flags::empty());
        let constants: smallvec::SmallVec<[u64; 4]> =
            arguments.iter().map(|&argument| builder.function().constant(argument).unwrap_or(0)).collect();
        let value = match kind {
            Kind::Ignored | Kind::Target(_) | Kind::Compare { .. } | Kind::NamedRegister | Kind::Coroutine(_) => {
                return Ok(None);
            }
            Kind::ThreadLocalAddress => self.thread_local_address(arguments[0]),
            Kind::Rounding => self.rounding(),
            Kind::SetRounding => {
                self.set_rounding(arguments[0]);
                return Ok(Some(Operand::VOID));
            }
            Kind::Counter { is_steady } => return Ok(self.counter(is_steady).map(|count| self.result(count))),
            // The slot may lie anywhere in the frame, so the function also gets a canary beyond its buffers.
            Kind::Canary => {
                builder.function_mut().attributes |= Attributes::PROTECT_STACK;
                builder.store(arguments[1], arguments[0], chordal_ir::Access::aligned(1).with_volatile(true));
                return Ok(Some(Operand::VOID));
            }
            Kind::SaveRegisters => {
                builder.function_mut().attributes |= Attributes::SAVE_ALL_REGISTERS;
                return Ok(Some(Operand::VOID));
            }
            Kind::Trampoline => {
                let end = self.write_trampoline([arguments[0], arguments[1], arguments[2]], at)?;
                let is_riscv = self.scope.target.isa == chordal_ir::InstructionSet::Riscv64;
                let prototype = if is_riscv { Prototype::RangeAndFlags } else { Prototype::Range };
                if let Some((end, helper)) = end.zip(helper) {
                    self.clear_cache(helper, prototype, &[arguments[0], end]);
                }
                return Ok(Some(Operand::VOID));
            }
            Kind::Identity => arguments[0],
            // LLVM has no other way to write a rotation.
            Kind::Op(op @ (Op::FunnelShl | Op::FunnelShr)) if arguments[0] == arguments[1] => {
                builder.binary(if op == Op::FunnelShl { Op::Rotl } else { Op::Rotr }, arguments[0], arguments[2])
            }
            Kind::Op(op) => {
                let operands = &arguments[..op.arity().unwrap_or(0)];
                builder.function().check_operation(op, ty, operands, 0).map_err(|cause| fault(at, cause))?;
                builder.op(op, ty, flags, operands, 0)
            }
            Kind::Count(op) => {
                builder.op(op, ty, if constants[1] != 0 { Flags::NON_ZERO } else { none }, &arguments[..1], 0)
            }
            Kind::WithOverflow(op, test) => {
                let wrapped = builder.binary(op, arguments[0], arguments[1]);
                let overflows = builder.op(test, builder.truth_type(arguments[0]), none, &arguments[..2], 0);
                return self.pair(wrapped, overflows).map(Some);
            }
            Kind::MulAdd => {
                let product = builder.op(Op::FMul, ty, flags | Flags::CONTRACT, &arguments[..2], 0);
                builder.op(Op::FAdd, ty, flags | Flags::CONTRACT, &[product, arguments[2]], 0)
            }
            Kind::Expect => {
                // The third argument of `expect.with.probability` can make the value the unlikely one.
                if builder.function().constant(arguments[1]).is_some()
                    && constants.get(2).is_none_or(|&probability| f64::from_bits(probability) > 0.5)
                {
                    self.expectation = Some((arguments[0], constants[1]));
                }
                arguments[0]
            }
            Kind::IsConstant if ty != Type::I1 || builder.ty(arguments[0]).is_vector() => builder.constant(ty, 0),
            Kind::IsConstant => builder.convert(Op::IsConstant, ty, arguments[0]),
            Kind::ObjectSize => self.object_size(ty, arguments[0], &constants[1..]),
            Kind::BlockMemory(op) | Kind::InlineBlockMemory(op) => {
                if op == Op::MemSet && builder.ty(arguments[1]) != Type::I8 {
                    return Ok(None);
                }
                let align = call.aligns.iter().take(if op == Op::MemSet { 1 } else { 2 }).min().copied().unwrap_or(1);
                let access = Access::aligned(align.into()).with_volatile(constants[3] != 0);
                let access = access.with_inline(kind == Kind::InlineBlockMemory(op));
                let length = builder.resize(self.word, arguments[2], false);
                builder.op(op, Type::VOID, none, &[arguments[0], arguments[1], length], access.aux())
            }
            Kind::Lifetime(op) => return Ok(Some(self.lifetime(op, arguments[arguments.len() - 1]))),
            Kind::Prefetch => {
                let aux = (constants[1] & 1) << 2 | constants[2] & 3;
                builder.op(Op::Prefetch, Type::VOID, none, &arguments[..1], aux as u32)
            }
            Kind::Frame(op) => match u16::try_from(constants[0]) {
                Ok(level) => builder.op(op, ty, none, &[], level.into()),
                Err(_) => return fail(at, "a frame can be at most 65535 levels up the stack"),
            },
            Kind::TypeId => match self.type_symbol(arguments[0], at)? {
                Some(symbol) => self.builder.op(Op::TypeId, Type::I32, none, &[], symbol.0),
                None => return Ok(None),
            },
            Kind::Trap => return Ok(Some(self.trap())),
            Kind::DebugTrap => builder.op(Op::DebugTrap, Type::VOID, none, &[], 0),
            Kind::PointerMask => self.mask_pointer(arguments[0], arguments[1]),
            Kind::LoadRelative => self.load_relative(arguments[0], arguments[1]),
            Kind::ThreeWay { signed } => self.three_way(ty, arguments[0], arguments[1], signed),
            Kind::ShiftSaturating { signed } => self.shift_saturating(arguments[0], arguments[1], signed),
            Kind::Canonicalize => self.canonicalize(arguments[0]),
            Kind::IsFloatClass => self.is_float_class(arguments[0], constants[1]),
            Kind::FirstSetLane => return Ok(self.first_set_lane(ty, arguments[0])),
            Kind::Reduce(op) => return Ok(self.reduce(op, call)),
            Kind::MaskedLoad | Kind::MaskedStore => return Ok(self.masked_access(kind == Kind::MaskedStore, call)),
            Kind::Library(_, prototype @ (Prototype::SetJump | Prototype::LongJump)) => {
                return Ok(helper.map(|helper| self.builtin_jump(helper, prototype, arguments[0])));
            }
            Kind::Library(_, prototype @ (Prototype::Range | Prototype::RangeAndFlags)) => {
                return Ok(helper.map(|helper| self.clear_cache(helper, prototype, &arguments[..2])));
            }
            Kind::Library(_, prototype) => {
                return helper.map_or(Ok(None), |helper| self.library_call(helper, prototype, call));
            }
        };
        Ok(Some(self.result(value)))
    }
}
