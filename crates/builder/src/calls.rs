//! Parameters, calls, returns, exceptions and inline assembly.

use crate::layer::Body;
use crate::{Builder, Edge, Global, Value, check_flags, check_type};
use chordal_ir::symbol::{self, Handler};
use chordal_ir::{self as ir, Build, CallSite, Effects, InlineAsm, Inlining, Op, Signature, Tail, Type};
use std::sync::Arc;

/// The functions of the C library that return twice.
pub const RETURNS_TWICE: [&[u8]; 6] = [b"setjmp", b"_setjmp", b"sigsetjmp", b"__sigsetjmp", b"vfork", b"getcontext"];

/// What one call says beyond its callee and its arguments.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Call<'a> {
    effects: Effects,
    inlining: Inlining,
    tail: Tail,
    pad: Option<Edge<'a>>,
    deopt: &'a [Value],
}

impl<'a> Call<'a> {
    /// A call that says nothing.
    pub fn new() -> Call<'a> {
        Call::default()
    }

    /// Adds to what is known of it, beyond what its callee is declared to do.
    pub fn effects(self, effects: Effects) -> Call<'a> {
        Call { effects: self.effects | effects, ..self }
    }

    /// Whether it should be inlined.
    pub fn inlining(self, inlining: Inlining) -> Call<'a> {
        Call { inlining, ..self }
    }

    /// Whether it may, must or must not become a jump.
    pub fn tail(self, tail: Tail) -> Call<'a> {
        Call { tail, ..self }
    }

    /// Its stack map locates these scalars of up to 64 bits, for a runtime that deoptimises. The callee does not get
    /// them, and is not inlined. The caller needs [`Attributes::GC`](ir::Attributes::GC).
    pub fn deopt(self, values: &'a [Value]) -> Call<'a> {
        Call { deopt: values, ..self }
    }

    /// An exception takes this edge, to a block that starts with a [`landing_pad`](Builder::landing_pad). The call
    /// ends its block, and instructions then go to a new one, where the callee returns to.
    pub fn unwind_to(self, pad: impl Into<Edge<'a>>) -> Call<'a> {
        Call { pad: Some(pad.into()), ..self }
    }
}

/// One test that a landing pad makes of an exception's type, by the globals that describe types to the personality.
#[derive(Clone, Copy, Debug)]
pub enum Clause<'a> {
    /// Matches this type, or any for `None`.
    Catch(Option<Global>),
    /// Matches any type but these.
    Filter(&'a [Global]),
}

impl Builder {
    /// A parameter of the current function, counted from zero.
    #[track_caller]
    pub fn param(&mut self, index: usize) -> Value {
        self.in_function("param", |body, _| body.param(index))
    }

    /// Calls a function, and gives its [result or results](Builder::result).
    #[track_caller]
    pub fn call(&mut self, function: Global, arguments: &[Value]) -> Value {
        self.instruction("call", |body, unit| body.call_declared(unit, function, arguments, Call::new()))
    }

    /// [`call`](Builder::call) with more to say.
    #[track_caller]
    pub fn call_with(&mut self, function: Global, arguments: &[Value], how: Call<'_>) -> Value {
        self.instruction("call_with", |body, unit| body.call_declared(unit, function, arguments, how))
    }

    /// Calls the function at an address. The signature of a variadic call has parameters for its extra arguments too.
    #[track_caller]
    pub fn call_indirect_with(
        &mut self,
        address: Value,
        signature: impl Into<Arc<Signature>>,
        arguments: &[Value],
        how: Call<'_>,
    ) -> Value {
        self.instruction("call_indirect_with", |body, unit| {
            let (address, signature) = (body.expect(address, Type::PTR, "the address")?, signature.into());
            unit.check_signature(&signature)?;
            let arguments = body.expect_all(arguments, signature.params.iter().map(|param| param.ty), "argument")?;
            let call = body.call(address, signature, &arguments, how)?;
            Ok(body.define(call))
        })
    }

    /// Ends the block by returning a value for each of the function's results.
    #[track_caller]
    pub fn ret_values(&mut self, values: &[Value]) {
        self.instruction("ret_values", |body, _| body.ret(values));
    }

    /// A statement of GNU inline assembly. `inputs` are the values of its inputs, and the addresses of its indirect
    /// operands, in order. Its outputs are its [results](Builder::result), and its labels need an
    /// [`invoke`](Builder::invoke).
    #[track_caller]
    pub fn asm(&mut self, asm: InlineAsm, inputs: &[Value]) -> Value {
        self.instruction("asm", |body, _| {
            let types = asm.input_types().map(check_type).collect::<Result<Vec<_>, _>>()?;
            let inputs = body.expect_all(inputs, types.into_iter(), "input")?;
            let outputs = asm.output_types().map(check_type).collect::<Result<Vec<_>, _>>()?;
            body.needs_verifier |= asm.label_count() > 0;
            let asms = &mut body.ir.function_mut().asms;
            asms.push(Arc::new(asm));
            let aux = asms.len() as u32 - 1;
            let node = body.ir.multi(Op::InlineAsm, &outputs, &inputs, aux);
            Ok(body.define(node))
        })
    }

    /// Ends the block directly after a call or inline assembly. The first edge is taken if that ends normally. A
    /// call's second leads to its landing pad, and the further edges of assembly to its labels.
    #[track_caller]
    pub fn invoke<'a>(&mut self, edges: &[impl Into<Edge<'a>> + Copy]) {
        self.instruction("invoke", |body, _| {
            let edges = edges.iter().map(|&edge| body.edge(edge.into())).collect::<Result<Vec<_>, _>>()?;
            let function = body.ir.function();
            let wanted = match function.blocks[body.ir.current_block()].body.last().map(|&last| &function[last]) {
                Some(last) if last.op == Op::Call => 2,
                Some(last) if last.op == Op::InlineAsm => 1 + function.asms[last.aux() as usize].label_count(),
                _ => return Err("it must directly follow a call or `asm`".into()),
            };
            if edges.len() != wanted {
                return Err(format!("it takes {wanted} edges here, but is given {}", edges.len()));
            }
            body.invoke(edges);
            Ok(())
        });
    }

    /// Starts a block that only exceptions reach. It is entered for one that a clause matches, and with `cleanup` for
    /// any. Gives the pointer to the exception, and the `i32` selector of the clause.
    #[track_caller]
    pub fn landing_pad(&mut self, cleanup: bool, clauses: &[Clause<'_>]) -> (Value, Value) {
        self.instruction("landing_pad", |body, unit| {
            let (function, block) = (body.ir.function(), body.ir.current_block());
            if function.personality.is_none() {
                return Err("the function has no personality; set `Property::Personality` first".into());
            }
            if block == ir::Block::ENTRY || !function.blocks[block].body.is_empty() {
                return Err("it must come first in a block that is not the function's first".into());
            }
            let mut handler = Handler { cleanup, clauses: Vec::new() };
            let mut symbol = |&global: &Global| unit.fixed_symbol(global);
            for clause in clauses {
                handler.clauses.push(match clause {
                    Clause::Catch(caught) => symbol::Clause::Catch(caught.as_ref().map(&mut symbol).transpose()?),
                    Clause::Filter(types) => {
                        symbol::Clause::Filter(types.iter().map(&mut symbol).collect::<Result<_, _>>()?)
                    }
                });
            }
            let aux = function.handlers.len() as u32;
            body.ir.function_mut().handlers.push(handler);
            body.needs_verifier = true;
            let pad = body.ir.multi(Op::LandingPad, &[Type::PTR, Type::I32], &[], aux);
            let results: ir::Values = body.ir.function().results(pad).collect();
            Ok((body.define(results[0]), body.define(results[1])))
        })
    }

    /// Ends the block by going on unwinding, with what a landing pad gave. Naming the selector
    /// allows inlining to send exceptions that none of their clauses match to the function's pads.
    #[track_caller]
    pub fn resume(&mut self, exception: Value, selector: impl Into<Option<Value>>) {
        self.instruction("resume", |body, _| {
            let mut operands = ir::Values::from_slice(&[body.expect(exception, Type::PTR, "the exception")?]);
            if let Some(selector) = selector.into() {
                operands.push(body.expect(selector, Type::I32, "the selector")?);
            }
            body.ir.terminate(Op::Resume, &operands, 0, []);
            Ok(())
        });
    }
}

impl Body {
    pub fn param(&mut self, index: usize) -> Result<Value, String> {
        let params = self.ir.function().params();
        match params.get(index) {
            Some(&param) => Ok(self.define_everywhere(param)),
            None => Err(format!("there is no parameter {index} among the function's {}", params.len())),
        }
    }

    pub fn ret(&mut self, values: &[Value]) -> Result<(), String> {
        let signature = self.ir.function().signature.clone();
        let values = self.expect_all(values, signature.results.iter().map(|result| result.ty), "result")?;
        self.ir.ret(&values);
        Ok(())
    }

    /// Calls a function by the signature that it is declared with. Variadic arguments travel as they are.
    pub fn call_declared(
        &mut self,
        unit: &mut crate::Unit,
        function: Global,
        arguments: &[Value],
        how: Call<'_>,
    ) -> Result<Value, String> {
        let (symbol, signature) = unit.function(function)?;
        let mut signature = signature.clone();
        if signature.variadic.is_some() {
            for &extra in arguments.iter().skip(signature.params.len()) {
                let ty = check_type(self.ir.ty(self.lookup(extra)?.0))?;
                Arc::make_mut(&mut signature).params.push(ty.into());
            }
        }
        let arguments = self.expect_all(arguments, signature.params.iter().map(|param| param.ty), "argument");
        let arguments = arguments.map_err(|problem| format!("of `{}`: {problem}", unit.name(symbol)))?;
        let address = self.address(unit, symbol);
        let call = self.call(address, signature, &arguments, how.effects(unit.effects(symbol)))?;
        Ok(self.define(call))
    }

    /// Makes every call. The arguments have the types of the signature.
    pub fn call(
        &mut self,
        address: ir::Value,
        signature: Arc<Signature>,
        arguments: &[ir::Value],
        how: Call<'_>,
    ) -> Result<ir::Value, String> {
        let Call { effects, inlining, tail, pad, deopt } = how;
        if tail == Tail::Required && pad.is_some() {
            return Err("a tail call leaves the frame, so it cannot unwind to a landing pad".into());
        }
        let pad = pad.map(|pad| self.edge(pad)).transpose()?;
        let site = CallSite { tail, inlining, ..CallSite::new(signature, check_flags(effects)?) };
        let call = if deopt.is_empty() && site.signature.deopt_count() == 0 {
            self.ir.call(site, address, arguments)
        } else {
            self.call_with_deopt(site, address, arguments, deopt)?
        };
        if let Some(pad) = pad {
            let next = self.add_inner_block();
            self.invoke([ir::Edge::new(next, &[]), pad]);
            self.ir.switch_to(next);
        }
        Ok(call)
    }

    fn invoke(&mut self, edges: impl IntoIterator<Item = ir::Edge>) {
        self.needs_verifier = true;
        self.ir.terminate(Op::Invoke, &[], 0, edges);
    }
}
