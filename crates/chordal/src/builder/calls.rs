//! Parameters, calls, returns and variadic arguments.

use super::body::{Body, Typed};
use super::types::c_convention;
use super::{Builder, Global, Signature, Type, Value};
use chordal_ir::{self as ir, Build, CallSite, Effects, Flags, Op, Tail};
use chordal_targets::abi::VaList;
use chordal_targets::legalize::va_arg_aggregate;
use std::sync::Arc;

/// What calls must know of the C library's functions.
pub(super) fn effects(name: &[u8]) -> Effects {
    match name {
        b"setjmp" | b"_setjmp" | b"sigsetjmp" | b"__sigsetjmp" | b"getcontext" | b"vfork" => Effects::RETURNS_TWICE,
        _ => Effects::empty(),
    }
}

/// Room for any target's `va_list`.
fn list_type() -> Type {
    Type::structure([const { Type::U64 }; 4])
}

/// A function to call.
struct Callee<'a> {
    address: ir::Value,
    signature: &'a Signature,
    /// The signature for a call without variadic arguments, if it is at hand.
    lowered: Option<&'a Arc<ir::Signature>>,
    effects: Effects,
}

impl Builder {
    /// A parameter of the current function, counted from zero.
    #[track_caller]
    pub fn param(&mut self, index: usize) -> Value {
        self.in_function("param", |body, _| {
            let Signature { params, result, .. } = &body.signature;
            let ty = params.get(index).cloned();
            let ty =
                ty.ok_or_else(|| format!("there is no parameter {index} among the function's {}", params.len()))?;
            let param = body.ir.function().params()[index + usize::from(result.is_aggregate())];
            let node = body.narrow(param, &ty);
            Ok(body.define_everywhere(node, ty))
        })
    }

    /// Calls a function, and gives its result. Variadic arguments are promoted as in C.
    ///
    /// ```
    /// # use chordal::{Arch, Builder, Signature, Type};
    /// # let mut b = Builder::new(Arch::Riscv64);
    /// let printf = b.declare_function("printf", Signature::new([Type::Ptr], Type::I32).variadic());
    /// # let main = b.declare_function("main", Signature::new([], Type::I32));
    /// # b.begin_function(main);
    /// let (format, half) = (b.string("%g\n"), b.float(Type::F32, 0.5));
    /// let written = b.call(printf, &[format, half]);
    /// # b.ret(written);
    /// # b.end_function();
    /// # b.finish().unwrap();
    /// ```
    #[track_caller]
    pub fn call(&mut self, function: Global, arguments: &[Value]) -> Value {
        self.instruction("call", |body, unit| {
            let (symbol, signature, lowered) = unit.function(function)?;
            let effects = effects(unit.module.globals.symbols[symbol].name());
            let callee = Callee { address: body.ir.global_addr(symbol, 0), signature, lowered: Some(lowered), effects };
            let result = body.call(&callee, arguments, Tail::No);
            let node = result.map_err(|problem| format!("of `{}`: {problem}", unit.name(symbol)))?;
            Ok(body.result(node, &signature.result))
        })
    }

    /// Calls the function at an address, and gives its result.
    #[track_caller]
    pub fn call_indirect(&mut self, address: Value, signature: &Signature, arguments: &[Value]) -> Value {
        self.instruction("call_indirect", |body, _| {
            let node = body.call_indirect(address, signature, arguments, Tail::No)?;
            Ok(body.result(node, &signature.result))
        })
    }

    /// Ends the block by handing over to the function at an address, without growing the stack. That function has the
    /// current one's signature, which holds no aggregate and no `...`, and is given no address in the current frame.
    #[track_caller]
    pub fn tail_call(&mut self, address: Value, arguments: &[Value]) {
        self.instruction("tail_call", |body, _| {
            let signature = body.signature.clone();
            if signature.variadic || signature.params.iter().chain([&signature.result]).any(Type::is_aggregate) {
                return Err("the function's signature holds an aggregate or `...`".into());
            }
            let call = body.call_indirect(address, &signature, arguments, Tail::Required)?;
            let results: Vec<_> = body.ir.function().results(call).collect();
            body.ir.ret(&results);
            Ok(())
        });
    }

    /// Ends the block by returning a value.
    #[track_caller]
    pub fn ret(&mut self, value: Value) {
        self.instruction("ret", |body, _| {
            let ty = body.signature.result.clone();
            let result = Typed { node: body.expect(value, &ty, "the result")?, ty };
            if result.ty.is_aggregate() {
                body.write(body.ir.function().params()[0], &result, Body::unaligned());
            }
            let scalar = (!result.ty.is_aggregate() && result.ty != Type::Void).then(|| body.widen(&result));
            body.ir.ret(scalar.as_slice());
            Ok(())
        });
    }

    /// Ends the block by returning from a function that has no result.
    #[track_caller]
    pub fn ret_void(&mut self) {
        self.instruction("ret_void", |body, _| match &body.signature.result {
            Type::Void => {
                body.ir.ret(&[]);
                Ok(())
            }
            result => Err(format!("the function must return a value of type {result}")),
        });
    }

    /// C's `va_start`: the address of a new list of the current function's variadic arguments.
    #[track_caller]
    pub fn va_start(&mut self) -> Value {
        self.instruction("va_start", |body, _| {
            if !body.signature.variadic {
                return Err("the function is not variadic".into());
            }
            let list = body.temporary(&list_type());
            body.ir.op(Op::VaStart, ir::Type::VOID, Flags::empty(), &[list], 0);
            Ok(body.define(list, Type::Ptr))
        })
    }

    /// C's `va_arg`: takes the next argument from a list. A type that the caller promotes is converted back.
    #[track_caller]
    pub fn va_arg(&mut self, list: Value, ty: impl Into<Type>) -> Value {
        self.instruction("va_arg", |body, _| {
            let (list, ty) = (body.expect(list, &Type::Ptr, "the list")?, ty.into());
            ty.check(body.arch)?;
            if let Type::Aggregate(aggregate) = &ty {
                let copy = body.temporary(&ty);
                va_arg_aggregate(&mut body.ir, body.arch.into(), list, copy, aggregate.flat(body.arch));
                return Ok(body.define(copy, ty));
            }
            let passed = promoted(&ty);
            let node = body.ir.op(Op::VaArg, passed.ir(body.arch), Flags::empty(), &[list], 0);
            let node = body.cast(&Typed { node, ty: passed }, &ty)?;
            Ok(body.define(node, ty))
        })
    }

    /// The pointer to pass where a C function such as `vprintf` takes a `va_list`. It leaves the list as it is.
    #[track_caller]
    pub fn va_list_argument(&mut self, list: Value) -> Value {
        self.instruction("va_list_argument", |body, _| {
            let list = body.expect(list, &Type::Ptr, "the list")?;
            let node = match c_convention(body.arch).va_list {
                VaList::Pointer => body.read(&Type::Ptr, list, Body::unaligned()),
                VaList::SystemV | VaList::Aapcs => {
                    let copy = body.temporary(&list_type());
                    body.ir.op(Op::VaCopy, ir::Type::VOID, Flags::empty(), &[copy, list], 0);
                    copy
                }
            };
            Ok(body.define(node, Type::Ptr))
        })
    }
}

/// C's default argument promotions.
fn promoted(ty: &Type) -> Type {
    match ty {
        Type::Bool | Type::I8 | Type::U8 | Type::I16 | Type::U16 => Type::I32,
        Type::F32 => Type::F64,
        _ => ty.clone(),
    }
}

impl Body {
    fn call_indirect(
        &mut self,
        address: Value,
        signature: &Signature,
        arguments: &[Value],
        tail: Tail,
    ) -> Result<ir::Value, String> {
        let address = self.expect(address, &Type::Ptr, "the address")?;
        self.call(&Callee { address, signature, lowered: None, effects: Effects::empty() }, arguments, tail)
    }

    /// Gives the call, or the address of its result if that is an aggregate.
    fn call(&mut self, callee: &Callee<'_>, arguments: &[Value], tail: Tail) -> Result<ir::Value, String> {
        let Signature { params, result, variadic } = callee.signature;
        if arguments.len() < params.len() || (arguments.len() > params.len() && !variadic) {
            let least = if *variadic { "at least " } else { "" };
            return Err(format!("it takes {least}{} arguments, but is given {}", params.len(), arguments.len()));
        }
        let result = result.is_aggregate().then(|| self.temporary(result));
        let mut nodes = Vec::from_iter(result);
        for (index, (&argument, ty)) in arguments.iter().zip(params.iter()).enumerate() {
            let node = self.expect(argument, ty, format_args!("argument {index}"))?;
            nodes.push(self.widen(&Typed { node, ty: ty.clone() }));
        }
        let mut extra = Vec::new();
        for &argument in &arguments[params.len()..] {
            let argument = self.operand(argument)?;
            let passed = promoted(&argument.ty);
            nodes.push(self.cast(&argument, &passed)?);
            extra.push(passed);
        }
        let signature = match callee.lowered.filter(|_| extra.is_empty()) {
            Some(lowered) => lowered.clone(),
            None => Arc::new(callee.signature.lower(&extra, self.arch)?),
        };
        let call = self.ir.call(CallSite { tail, ..CallSite::new(signature, callee.effects) }, callee.address, &nodes);
        Ok(result.unwrap_or(call))
    }

    fn result(&mut self, node: ir::Value, ty: &Type) -> Value {
        let node = self.narrow(node, ty);
        self.define(node, ty.clone())
    }
}
