//! Random C signatures, with gcc on one side of each call and Chordal on the other. For halves, complex numbers and
//! vectors, clang takes gcc's place.
//!
//! Every value has two variables: a caller passes `sent_…`, and the callee stores what arrives in `got_…`. The result
//! goes the other way. A third part, which gcc compiles, fills the first kind and compares the second, field by field.
//! Chordal's side comes from clang, which has already classified the aggregates, or is written in Chordal's own IR.
//!
//! Some of Chordal's callers go through a *relay*, which passes its parameters on in another order by a forced tail call.

mod types;

use super::{LEVELS, Workshop, all_pass};
use anyhow::{Context, Result};
use chordal_ir::symbol::SymbolKind;
use chordal_ir::{Access, Build, Builder, CallSite, Effects, Flags, Function, Module, Op, Param, Passing, Signature};
use chordal_ir::{Inlining, Symbol, Tail, Type, Value};
use chordal_targets::legalize::va_arg_aggregate;
use chordal_testkit::Arch;
use fastrand::Rng;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use types::{CType, Range, Types, fill_and_compare};

on_every_target!(through_clang, unusual_through_clang, from_aggregates, unusual_from_aggregates);
on_apple_targets!(unusual_through_clang, unusual_from_aggregates);

#[test]
fn on_windows() -> Result<()> {
    let workshop = Workshop::new(Arch::X86_64WindowsGnu)?;
    all_pass([through_clang(&workshop), from_aggregates(&workshop)])
}

const PROTOTYPES: usize = 150;
/// Large enough for the `va_list` of any target.
const VA_LIST_BYTES: u64 = 32;

fn through_clang(workshop: &Workshop) -> Result<()> {
    Program::new(workshop, 1, Range::Nowhere).check_as_c(workshop)
}

fn unusual_through_clang(workshop: &Workshop) -> Result<()> {
    Program::new(workshop, 3, Range::Anywhere).check_as_c(workshop)
}

fn from_aggregates(workshop: &Workshop) -> Result<()> {
    Program::new(workshop, 2, Range::Nowhere).check_as_ir(workshop)
}

fn unusual_from_aggregates(workshop: &Workshop) -> Result<()> {
    Program::new(workshop, 4, Range::InRecords).check_as_ir(workshop)
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Side {
    Callers,
    Callees,
}

struct Prototype {
    number: usize,
    /// The result, and then the parameters.
    values: Vec<CType>,
    /// For a variadic function, the number of fixed parameters.
    fixed: Option<usize>,
    /// If it has a relay, the parameter that each of `values` is exchanged with there. They have one type.
    partners: Option<Vec<usize>>,
}

struct Program {
    range: Range,
    declarations: String,
    prototypes: Vec<Prototype>,
}

fn clang_flags(workshop: &Workshop) -> &'static [&'static str] {
    if workshop.arch() == Arch::I686 { &["-w", "-msse2"] } else { &["-w"] }
}

impl Program {
    fn new(workshop: &Workshop, seed: u64, range: Range) -> Program {
        let (mut rng, mut types) = (Rng::with_seed(seed), Types::new(workshop.arch(), range));
        let prototypes = (0..PROTOTYPES).map(|number| Prototype::new(number, &mut rng, &mut types)).collect();
        Program { prototypes, range, declarations: types.declarations }
    }

    fn check_as_c(&self, workshop: &Workshop) -> Result<()> {
        self.check(workshop, |side, level| {
            workshop.compile_c(&workshop.write("c", self.c_source(side, true))?, level, clang_flags(workshop))
        })
    }

    fn check_as_ir(&self, workshop: &Workshop) -> Result<()> {
        self.check(workshop, |side, level| {
            workshop.compile(&workshop.write_module(&self.module(workshop, side))?, level)
        })
    }

    /// The object that the other compiler makes.
    fn peer(&self, workshop: &Workshop, source: &Path) -> Result<PathBuf> {
        if self.range == Range::Nowhere {
            return workshop.gcc(source, &["-w"]);
        }
        workshop.clang(source, clang_flags(workshop))
    }

    fn check(&self, workshop: &Workshop, compile: impl Fn(Side, u8) -> Result<PathBuf>) -> Result<()> {
        let judge = self.peer(workshop, &workshop.write("c", self.judge())?)?;
        all_pass([(Side::Callers, Side::Callees), (Side::Callees, Side::Callers)].map(|(ours, theirs)| {
            let source = workshop.write("c", self.c_source(theirs, false))?;
            let theirs = self.peer(workshop, &source)?;
            LEVELS.into_iter().try_for_each(|level| {
                let expected = format!("{PROTOTYPES} calls\n");
                let outcome =
                    compile(ours, level).and_then(|ours| workshop.expect_output(&[&judge, &theirs, &ours], &expected));
                outcome.with_context(|| format!("Chordal's {ours:?} at -O{level} against {}", source.display()))
            })
        }))
    }

    /// The types and the variables, which have this storage class.
    fn header(&self, storage: &str) -> String {
        let mut text = format!("#include <stdarg.h>\n#include <stdio.h>\n#include <string.h>\n{}", self.declarations);
        for Prototype { number, values, .. } in &self.prototypes {
            for (index, CType { name, .. }) in values.iter().enumerate() {
                writeln!(text, "{storage} {name} sent_{number}_{index}; {storage} {name} got_{number}_{index};")
                    .unwrap();
            }
        }
        text
    }

    fn judge(&self) -> String {
        let (mut text, mut main, mut rng) = (self.header(""), String::new(), Rng::with_seed(0));
        for Prototype { number, values, .. } in &self.prototypes {
            let (mut fill, mut compare) = (String::new(), String::new());
            for (index, value) in values.iter().enumerate() {
                for (path, ty) in &value.leaves {
                    let leaf = format!("{number}_{index}{path}");
                    let (statement, differs) =
                        fill_and_compare(&mut rng, ty, &format!("sent_{leaf}"), &format!("got_{leaf}"));
                    writeln!(fill, "  {statement}").unwrap();
                    writeln!(compare, "  if ({differs}) puts(\"{leaf} differs\");").unwrap();
                }
            }
            writeln!(text, "void caller_{number}(void);\nstatic int check_{number}(void) {{\n{fill}  caller_{number}();\n{compare}  return 1;\n}}").unwrap();
            writeln!(main, "  calls += check_{number}();").unwrap();
        }
        format!("{text}int main(void) {{\n  int calls = 0;\n{main}  printf(\"%d calls\\n\", calls);\n}}\n")
    }

    fn c_source(&self, side: Side, with_relays: bool) -> String {
        self.prototypes
            .iter()
            .fold(self.header("extern"), |text, prototype| text + &prototype.c_source(side, with_relays))
    }

    fn module(&self, workshop: &Workshop, side: Side) -> Module {
        let mut module = Module::new(workshop.arch());
        for prototype in &self.prototypes {
            let function =
                if side == Side::Callers { prototype.caller(&mut module) } else { prototype.callee(&mut module) };
            module.functions.push(function);
        }
        module
    }
}

impl Prototype {
    fn new(number: usize, rng: &mut Rng, types: &mut Types) -> Prototype {
        let count = rng.usize(1..[4, 10, 22][number % 3]);
        let fixed = (rng.u32(..4) == 0).then(|| rng.usize(1..=count));
        let value = |index| {
            let ty = types.whole(rng, 2 + u32::from(index == 0));
            if fixed.is_some_and(|fixed| index >= fixed) { types.promoted(ty) } else { ty }
        };
        let mut values: Vec<CType> = (0..=count).map(value).collect();
        let partners = (fixed.is_none() && rng.u32(..3) == 0).then(|| {
            let (mut partners, mut order) = (Vec::from_iter(0..=count), Vec::from_iter(1..=count));
            rng.shuffle(&mut order);
            for &[a, b] in order.as_chunks().0 {
                values[a] = values[b].clone();
                partners.swap(a, b);
            }
            partners
        });
        // A copy that travels by its address would not outlive the relay's frame, so such a tail call is refused.
        let partners = partners.filter(|_| !values[1..].iter().any(|ty| types.goes_by_reference(ty)));
        Prototype { number, values, fixed, partners }
    }

    fn named(&self) -> std::ops::RangeInclusive<usize> {
        1..=self.fixed.unwrap_or(self.values.len() - 1)
    }

    fn c_source(&self, side: Side, with_relay: bool) -> String {
        let (number, values) = (self.number, &self.values);
        let params = self.named().map(|index| format!("{} p{index}", values[index].name));
        let params: Vec<String> = params.chain(self.fixed.map(|_| "...".into())).collect();
        let head = format!("{} callee_{number}({})", values[0].name, params.join(", "));
        if let (Side::Callers, true, Some(partners)) = (side, with_relay, &self.partners) {
            let [passed, sent] = ["p".into(), format!("sent_{number}_")]
                .map(|stem| partners[1..].iter().map(|index| format!("{stem}{index}")).collect::<Vec<_>>().join(", "));
            return format!(
                "{head};\n__attribute__((noinline)) {} {{ __attribute__((musttail)) return callee_{number}({passed}); }}\n\
                 void caller_{number}(void) {{ got_{number}_0 = relay_{number}({sent}); }}\n",
                head.replace("callee", "relay")
            );
        }
        if side == Side::Callers {
            let args: Vec<String> = (1..values.len()).map(|index| format!("sent_{number}_{index}")).collect();
            return format!(
                "{head};\nvoid caller_{number}(void) {{ got_{number}_0 = callee_{number}({}); }}\n",
                args.join(", ")
            );
        }
        let mut body =
            self.fixed.map_or(String::new(), |last| format!("  va_list list;\n  va_start(list, p{last});\n"));
        for (index, ty) in values.iter().enumerate().skip(1) {
            let value =
                if self.named().contains(&index) { format!("p{index}") } else { format!("va_arg(list, {})", ty.name) };
            writeln!(body, "  got_{number}_{index} = {value};").unwrap();
        }
        format!("{head} {{\n{body}  return sent_{number}_0;\n}}\n")
    }

    /// The signature with the result and the first `count` parameters.
    fn signature(&self, module: &Module, count: usize) -> Signature {
        let mut signature = Signature::default();
        let result = self.values[0].param(module.target.arch(), Passing::AggregateResult);
        if self.values[0].is_scalar {
            signature.results.push(result)
        } else {
            signature.params.push(result)
        }
        signature.variadic = self.fixed.map(|fixed| (signature.params.len() + fixed) as u32);
        signature
            .params
            .extend(self.values[1..=count].iter().map(|ty| ty.param(module.target.arch(), Passing::Aggregate)));
        signature
    }

    fn start(&self, module: &mut Module, role: &str, signature: Signature) -> Builder {
        let symbol = module.globals.symbols.declare(format!("{role}_{}", self.number).as_bytes(), SymbolKind::Function);
        module.globals.symbols.info_mut(symbol).defined = true;
        Builder::new(Function::new(symbol, Arc::new(signature), module.word()))
    }

    fn variable(&self, module: &mut Module, builder: &mut Builder, role: &str, index: usize) -> Value {
        let name = format!("{role}_{}_{index}", self.number);
        builder.global_addr(module.globals.symbols.declare(name.as_bytes(), SymbolKind::Variable), 0)
    }

    /// A `sent_` variable as the IR passes it: a scalar's value, or an aggregate's address.
    fn sent(&self, module: &mut Module, builder: &mut Builder, index: usize) -> Value {
        let (address, ty) = (self.variable(module, builder, "sent", index), &self.values[index]);
        if ty.is_scalar {
            builder.load(ty.param(module.target.arch(), Passing::Aggregate).ty, address, Access::aligned(1))
        } else {
            address
        }
    }

    fn assign(&self, builder: &mut Builder, to: Value, value: Value, index: usize) {
        if self.values[index].is_scalar {
            builder.store(to, value, Access::aligned(1));
        } else {
            let length = builder.constant(builder.function().word, self.values[index].size());
            builder.op(Op::MemCopy, Type::VOID, Flags::empty(), &[to, value, length], Access::aligned(1).aux());
        }
    }

    fn caller(&self, module: &mut Module) -> Function {
        let mut builder = self.start(module, "caller", Signature::default());
        let got = self.variable(module, &mut builder, "got", 0);
        let mut args: Vec<Value> = if self.values[0].is_scalar { Vec::new() } else { vec![got] };
        let order = self.partners.clone().unwrap_or_else(|| (0..self.values.len()).collect());
        args.extend(order[1..].iter().map(|&index| self.sent(module, &mut builder, index)));
        let site = CallSite::new(Arc::new(self.signature(module, self.values.len() - 1)), Effects::empty());
        let symbol = module.globals.symbols.declare(format!("callee_{}", self.number).as_bytes(), SymbolKind::Function);
        let signature = Arc::new(self.signature(module, *self.named().end()));
        module.declarations.push(chordal_ir::Declaration { symbol, signature, effects: Effects::empty() });
        let symbol = self.partners.as_ref().map_or(symbol, |partners| self.relay(module, symbol, partners));
        let callee = builder.global_addr(symbol, 0);
        let result = builder.call(site, callee, &args);
        if self.values[0].is_scalar {
            self.assign(&mut builder, got, result, 0);
        }
        builder.ret(&[]);
        builder.finish()
    }

    fn relay(&self, module: &mut Module, callee: Symbol, partners: &[usize]) -> Symbol {
        let signature = self.signature(module, self.values.len() - 1);
        let site = CallSite { tail: Tail::Required, ..CallSite::new(Arc::new(signature.clone()), Effects::empty()) };
        let mut builder = self.start(module, "relay", signature);
        builder.function_mut().inlining = Inlining::Never;
        let (params, skipped) = (builder.function().params().to_vec(), usize::from(self.values[0].is_scalar));
        let args: Vec<Value> = partners[skipped..].iter().map(|&index| params[index - skipped]).collect();
        let callee = builder.global_addr(callee, 0);
        let call = builder.call(site, callee, &args);
        builder.ret(self.values[0].is_scalar.then_some(call).as_slice());
        let relay = builder.finish();
        let symbol = relay.symbol;
        module.functions.push(relay);
        symbol
    }

    fn callee(&self, module: &mut Module) -> Function {
        let mut builder = self.start(module, "callee", self.signature(module, *self.named().end()));
        let mut params = builder.function().params().to_vec().into_iter();
        let result_place = (!self.values[0].is_scalar).then(|| params.next()).flatten();
        let [original, list] = [(); 2].map(|()| builder.add_slot(VA_LIST_BYTES, 8)).map(|slot| builder.slot_addr(slot));
        if self.fixed.is_some() {
            builder.op(Op::VaStart, Type::VOID, Flags::empty(), &[original], 0);
            builder.op(Op::VaCopy, Type::VOID, Flags::empty(), &[list, original], 0);
        }
        for index in 1..self.values.len() {
            let got = self.variable(module, &mut builder, "got", index);
            let value = match (params.next(), self.values[index].param(module.target.arch(), Passing::Aggregate)) {
                (Some(value), _) => value,
                (None, Param { passing: Passing::Aggregate(aggregate), .. }) => {
                    va_arg_aggregate(&mut builder, module.target, list, got, &aggregate);
                    continue;
                }
                (None, Param { ty, .. }) => builder.convert(Op::VaArg, ty, list),
            };
            self.assign(&mut builder, got, value, index);
        }
        let result = self.sent(module, &mut builder, 0);
        result_place.inspect(|&place| self.assign(&mut builder, place, result, 0));
        builder.ret(result_place.is_none().then_some(result).as_slice());
        builder.finish()
    }
}
