//! Functions, their parameters, calls, returns and variadic arguments.

use super::body::{Body, Typed};
use super::types::c_convention;
use super::{Builder, Declared, Global, Signature, Type, Unit, Value};
use chordal_builder::{Call, Promise, RETURNS_TWICE};
use chordal_ir::{self as ir, Build, Effects, Flags, Op, Tail};
use chordal_targets::abi::VaList;
use chordal_targets::legalize::va_arg_aggregate;
use std::sync::Arc;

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
}

impl Builder {
    /// Declares a function. It is imported, unless `begin_function` gives it a body. Declaring it again with the same
    /// signature gives the same handle.
    ///
    /// Its name says nothing of what it does: give it [`Effects`] with `set_property`.
    #[track_caller]
    pub fn declare_function(&mut self, name: &str, signature: Signature) -> Global {
        self.attempt("declare_function", |unit, _| {
            let symbol = unit.core.declare_function(name.as_bytes(), signature.lower(&[], unit.arch())?)?;
            unit.declare(symbol, Declared::Function(signature))
        })
    }

    /// Declares the function of this name in the C library, so that the compiler may rely on what the standard says
    /// of it: that `setjmp` returns twice, or that a `malloc` whose memory is never read can be left out.
    #[track_caller]
    pub fn declare_library_function(&mut self, name: &str, signature: Signature) -> Global {
        self.attempt("declare_library_function", |unit, _| {
            let symbol = unit.core.declare_function(name.as_bytes(), signature.lower(&[], unit.arch())?)?;
            if RETURNS_TWICE.contains(&name.as_bytes()) {
                unit.core.add_effects(symbol, Effects::RETURNS_TWICE);
            }
            unit.declare(symbol, Declared::LibraryFunction(signature))
        })
    }

    /// Makes a promise about a function's parameter, counted from zero.
    #[track_caller]
    pub fn promise_param(&mut self, function: Global, index: usize, promise: impl Into<Promise>) {
        let hidden = self.attempt("promise_param", |unit, _| {
            Ok(unit.own.signature(unit.core.symbol(function)?).map_or(0, Signature::hidden_params))
        });
        self.core.promise_param(function, index.saturating_add(hidden), promise);
    }

    /// A parameter of the current function, counted from zero.
    #[track_caller]
    pub fn param(&mut self, index: usize) -> Value {
        self.in_function("param", |body, _| {
            let Some(signature) = &body.locals.signature else { return body.core.param(index) };
            let Some(ty) = signature.params.get(index).cloned() else {
                return Err(format!("there is no parameter {index} among the function's {}", signature.params.len()));
            };
            let param = body.core.ir.function().params()[index + signature.hidden_params()];
            Ok(body.define_everywhere(param, ty))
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
        self.instruction("call", |body, unit| body.call_declared(unit, function, arguments, Call::new()))
    }

    /// [`call`](Builder::call) with more to say, such as where an exception goes.
    #[track_caller]
    pub fn call_with(&mut self, function: Global, arguments: &[Value], how: Call<'_>) -> Value {
        self.instruction("call_with", |body, unit| body.call_declared(unit, function, arguments, how))
    }

    /// Calls the function at an address, and gives its result.
    #[track_caller]
    pub fn call_indirect(&mut self, address: Value, signature: &Signature, arguments: &[Value]) -> Value {
        self.instruction("call_indirect", |body, _| body.call_indirect(address, signature, arguments, Call::new()))
    }

    /// [`call_indirect`](Builder::call_indirect) with more to say.
    #[track_caller]
    pub fn call_indirect_with(
        &mut self,
        address: Value,
        signature: &Signature,
        arguments: &[Value],
        how: Call<'_>,
    ) -> Value {
        self.instruction("call_indirect_with", |body, _| body.call_indirect(address, signature, arguments, how))
    }

    /// [`tail_call_to`](Builder::tail_call_to) a function that has the current one's signature.
    #[track_caller]
    pub fn tail_call(&mut self, address: Value, arguments: &[Value]) {
        self.instruction("tail_call", |body, _| body.tail_call(address, &body.signature()?.clone(), arguments));
    }

    /// Ends the block by handing over to the function at an address, without growing the stack. That function has the
    /// current one's type of result, and is given no address in the current frame.
    ///
    /// Compiling fails where the conventions allow no such jump: if the callee takes more on the stack than the current
    /// function was given, or changes registers that this must keep.
    #[track_caller]
    pub fn tail_call_to(&mut self, address: Value, signature: &Signature, arguments: &[Value]) {
        self.instruction("tail_call_to", |body, _| body.tail_call(address, signature, arguments));
    }

    /// Ends the block by returning a value.
    #[track_caller]
    pub fn ret(&mut self, value: Value) {
        self.instruction("ret", |body, _| {
            let Some(signature) = &body.locals.signature else { return body.core.ret(&[value]) };
            let ty = signature.result.clone();
            let result = Typed { node: body.expect(value, &ty, "the result")?, ty };
            if result.ty.is_aggregate() {
                body.write(body.core.ir.function().params()[0], &result, body.natural(&result.ty));
            }
            let scalar = (!result.ty.is_aggregate() && result.ty != Type::Void).then_some(result.node);
            body.core.ir.ret(scalar.as_slice());
            Ok(())
        });
    }

    /// Ends the block by returning from a function that has no result.
    #[track_caller]
    pub fn ret_void(&mut self) {
        self.instruction("ret_void", |body, _| match body.locals.signature.as_ref().map(Signature::result) {
            None | Some(Type::Void) => body.core.ret(&[]),
            Some(result) => Err(format!("the function must return a value of type {result}")),
        });
    }

    /// C's `va_start`: the address of a new list of the current function's variadic arguments.
    #[track_caller]
    pub fn va_start(&mut self) -> Value {
        self.instruction("va_start", |body, _| {
            if !body.signature()?.variadic {
                return Err("the function is not variadic".into());
            }
            let list = body.temporary(&list_type());
            body.core.ir.op(Op::VaStart, ir::Type::VOID, Flags::empty(), &[list], 0);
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
                va_arg_aggregate(&mut body.core.ir, body.arch.into(), list, copy, aggregate.flat(body.arch));
                return Ok(body.define(copy, ty));
            }
            let passed = promoted(&ty);
            let node = body.core.ir.op(Op::VaArg, passed.ir(body.arch), Flags::empty(), &[list], 0);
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
                VaList::Pointer => body.read(&Type::Ptr, list, body.natural(&Type::Ptr)),
                VaList::SystemV | VaList::Aapcs => {
                    let copy = body.temporary(&list_type());
                    body.core.ir.op(Op::VaCopy, ir::Type::VOID, Flags::empty(), &[copy, list], 0);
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

impl Unit<'_> {
    /// A call of the C library's `setjmp` that is compiled as any other goes wrong, so such a name must be explained.
    pub(super) fn check_library_names(&self) -> Result<(), String> {
        for symbol in RETURNS_TWICE.iter().filter_map(|name| self.core.module.globals.symbols.find(name)) {
            let is_explained = self.core.effects(symbol).intersects(Effects::RETURNS_TWICE | Effects::NO_BUILTIN);
            if self.own.signature(symbol).is_some() && !self.core.info(symbol).defined && !is_explained {
                return Err(format!(
                    "the C library's `{}` returns twice; declare it with `declare_library_function`, or give another \
                     function of that name the effect `NO_BUILTIN`",
                    self.core.name(symbol)
                ));
            }
        }
        Ok(())
    }
}

impl Body<'_> {
    fn signature(&self) -> Result<&Signature, String> {
        let problem = "the function has a signature of the IR, so only the IR's methods can do this";
        self.locals.signature.as_ref().ok_or_else(|| problem.into())
    }

    fn call_declared(
        &mut self,
        unit: &mut Unit<'_>,
        function: Global,
        arguments: &[Value],
        how: Call<'_>,
    ) -> Result<Value, String> {
        let symbol = unit.core.function(function)?.0;
        let (signature, effects) = match unit.own.declared(symbol) {
            Some(Declared::Function(signature)) => (signature, Effects::NO_BUILTIN),
            Some(Declared::LibraryFunction(signature)) => (signature, Effects::empty()),
            _ => return self.core.call_declared(unit.core, function, arguments, how),
        };
        let address = self.core.address(unit.core, symbol);
        let callee = Callee { address, signature, lowered: Some(unit.core.function(function)?.1) };
        let result = self.call(&callee, arguments, how.effects(effects | unit.core.effects(symbol)));
        result.map_err(|problem| format!("of `{}`: {problem}", unit.core.name(symbol)))
    }

    fn call_indirect(
        &mut self,
        address: Value,
        signature: &Signature,
        arguments: &[Value],
        how: Call<'_>,
    ) -> Result<Value, String> {
        let callee = Callee { address: self.expect(address, &Type::Ptr, "the address")?, signature, lowered: None };
        self.call(&callee, arguments, how.effects(Effects::NO_BUILTIN))
    }

    fn call(&mut self, callee: &Callee<'_>, arguments: &[Value], how: Call<'_>) -> Result<Value, String> {
        let ty = callee.signature.result.clone();
        let place = ty.is_aggregate().then(|| self.temporary(&ty));
        let call = self.pass(callee, place, arguments, how)?;
        Ok(self.define(place.unwrap_or(call), ty))
    }

    fn tail_call(&mut self, address: Value, signature: &Signature, arguments: &[Value]) -> Result<(), String> {
        let (own, theirs) = (&self.signature()?.result, &signature.result);
        if own != theirs {
            return Err(format!("the callee must give {own} as the function does, but gives {theirs}"));
        }
        let callee = Callee { address: self.expect(address, &Type::Ptr, "the address")?, signature, lowered: None };
        let place = theirs.is_aggregate().then(|| self.core.ir.function().params()[0]);
        let call =
            self.pass(&callee, place, arguments, Call::new().effects(Effects::NO_BUILTIN).tail(Tail::Required))?;
        let results: ir::Values = self.core.ir.function().results(call).collect();
        self.core.ir.ret(&results);
        Ok(())
    }

    /// Makes a call, whose result goes to `place` if it is an aggregate.
    fn pass(
        &mut self,
        callee: &Callee<'_>,
        place: Option<ir::Value>,
        arguments: &[Value],
        how: Call<'_>,
    ) -> Result<ir::Value, String> {
        let Signature { params, variadic, .. } = callee.signature;
        if arguments.len() < params.len() || (arguments.len() > params.len() && !variadic) {
            let least = if *variadic { "at least " } else { "" };
            return Err(format!("it takes {least}{} arguments, but is given {}", params.len(), arguments.len()));
        }
        let mut nodes = ir::Values::from_iter(place);
        for (index, (&argument, ty)) in arguments.iter().zip(params.iter()).enumerate() {
            nodes.push(self.expect(argument, ty, format_args!("argument {index}"))?);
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
        self.core.call(callee.address, signature, &nodes, how)
    }
}
