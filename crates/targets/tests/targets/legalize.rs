//! Legalised programs do what they did before, and hold only what the target accepts.
//!
//! The made-up targets here refuse far more than any real one, so that every expansion which needs no library runs.

use chordal_ir::{Arch, Build, Builder, Flags, Function, Interpreter, Liveness, Module, Op, Passing, Type};
use chordal_ir::{Value, Verifier};
use chordal_targets::legalize::{Facts, Legality, Legalizer, Runtime};
use chordal_targets::select::is_resize;
use chordal_testkit::random::{self, Features};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

const SEEDS: u64 = 30;
const SIZE: u32 = 30;

/// Accepts what every target must, and the float arithmetic that would otherwise be a call.
struct Frugal(Facts, u32);

impl Legality for Frugal {
    fn facts(&self) -> &Facts {
        &self.0
    }

    fn vector_bits(&self, _: chordal_ir::Features) -> u32 {
        self.1
    }

    fn is_legal(&self, function: &Function, value: Value) -> bool {
        use Op::*;
        let node = &function[value];
        let first = function.operands(value).first().map_or(node.ty, |&operand| function.ty(operand));
        match node.op {
            And | Or | Xor | Load | Store => {
                let ty = if node.op == Store { function.ty(node.b()) } else { node.ty };
                !ty.is_vector() || ty.bits(Type::I64) >= 128
            }
            Bitcast => node.ty.is_vector() == first.is_vector(),
            BuildVector => {
                let is_constant = |&lane: &Value| matches!(function[lane].op, Const | Undef);
                node.ty.bits(Type::I64) == 128 && function.operands(value).iter().all(is_constant)
            }
            Shuffle => {
                let is_wide = node.ty.bits(Type::I64).max(first.bits(Type::I64)) == 256;
                let indices = || (0u64..).zip(&function.operands(value)[2..]);
                let runs_from =
                    |start: u64| indices().all(|(at, &it)| function.constant(it).is_none_or(|it| it == start + at));
                is_resize(function, value) || is_wide && (runs_from(0) || runs_from(node.ty.lanes().into()))
            }
            FCmp => matches!(node.float_cond().name(), "oeq" | "olt" | "ole"),
            _ if node.ty.is_vector() || first.is_vector() => false,
            Trunc | ZExt | SExt | FpExt | FpTrunc | FAdd | FSub | FMul | FDiv | FRem | Sqrt | Fma | Floor | Ceil
            | FTrunc | Round | RoundEven => true,
            Add | Sub | Mul | Shl | LShr | AShr | ICmp | SDiv | UDiv | SiToFp => first == function.word,
            FpToSi => node.ty == function.word,
            CmpXchg => node.ty == function.word || node.ty == Type::I32,
            _ => false,
        }
    }
}

/// Like [`Frugal`], but also accepts some operations on vectors, chosen by a seed from their types.
struct Fickle(Frugal, u64);

impl Legality for Fickle {
    fn facts(&self) -> &Facts {
        self.0.facts()
    }

    fn vector_bits(&self, features: chordal_ir::Features) -> u32 {
        self.0.vector_bits(features)
    }

    fn is_legal(&self, function: &Function, value: Value) -> bool {
        let node = &function[value];
        let types: Vec<_> =
            function.operands(value).iter().take(2).map(|&it| function.ty(it)).chain([node.ty]).collect();
        let condition = if matches!(node.op, Op::ICmpMask | Op::FCmpMask | Op::Reduce) { node.aux() } else { 0 };
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((self.1, node.op, &types, condition));
        let is_chosen = types.iter().any(|ty| ty.is_vector()) && hash % 4 <= self.1 % 3;
        is_chosen || self.0.is_legal(function, value)
    }
}

fn output(module: &Module, seed: u64) -> Vec<u8> {
    let mut interpreter = Interpreter::new(module).unwrap();
    assert_eq!(interpreter.run_main(), Ok(0), "seed {seed}");
    interpreter.output().to_vec()
}

/// `CHORDAL_SEEDS=FIRST..END` tries other programs.
fn check<T: Legality>(vector_bits: u32, target: impl Fn(Frugal, u64) -> T) {
    let facts = Facts {
        extra_floats: &[],
        unaligned_access: vector_bits > 0,
        inline_copy_stores: 64,
        jump_table_cases: 2,
        canary_offset: None,
    };
    let (features, mut legalizer) = (Features::all() - Features::RARE_FLOATS, Legalizer::default());
    for seed in random::seeds(0..SEEDS) {
        let target = target(Frugal(facts, vector_bits), seed);
        let mut module = random::module(seed, Arch::X86_64, features, SIZE);
        let expected = output(&module, seed);
        let runtime = Runtime::declare(&mut module);
        for function in &mut module.functions {
            legalizer.legalize(&target, &runtime, function).unwrap();
            Verifier::default().check(&module.globals, function).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            assert_is_plain(function, &target, seed);
        }
        define_helpers(&mut module);
        assert_eq!(output(&module, seed), expected, "seed {seed}");
    }
}

/// Defines the helpers that legalised code calls, each as the one operation that it stands for.
fn define_helpers(module: &mut Module) {
    use Op::*;
    let by_prefix = [("__div", SDiv), ("__udiv", UDiv), ("__mod", SRem), ("__umod", URem), ("__fixuns", FpToUi)]
        .into_iter()
        .chain([("__fix", FpToSi), ("__floatun", UiToFp), ("__float", SiToFp)])
        .chain([("memcpy", MemCopy), ("memmove", MemMove), ("memset", MemSet)]);
    let calls = module.functions.iter().flat_map(|function| {
        let calls = function.nodes.keys().filter(|&value| function[value].op == Call);
        calls.filter_map(|call| Some((function.callee(call)?, function.call_site(call).signature.clone())))
    });
    for (symbol, signature) in calls.collect::<Vec<_>>() {
        let info = module.globals.symbols.info_mut(symbol);
        let name = info.helper_name().unwrap_or_default();
        let Some((_, op)) = by_prefix.clone().find(|(prefix, _)| name.starts_with(prefix.as_bytes())) else {
            continue;
        };
        info.defined = true;
        let mut builder = Builder::new(Function::new(symbol, signature.clone(), Type::I64));
        let (mut params, mut operands) =
            (builder.function().params().to_vec().into_iter().zip(&signature.params), Vec::new());
        while let Some((mut value, param)) = params.next() {
            if param.passing != Passing::Direct {
                let [low, high] = [value, params.next().unwrap().0].map(|word| builder.resize(Type::I128, word, false));
                let high = builder.binary_imm(Op::Shl, high, 64);
                value = builder.binary(Op::Or, low, high);
            }
            operands.push(if op == MemSet && operands.len() == 1 {
                builder.resize(Type::I8, value, false)
            } else {
                value
            });
        }
        let ty =
            [Type::VOID, signature.results.first().map_or(Type::VOID, |it| it.ty), Type::I128][signature.results.len()];
        let result = builder.op(op, ty, Flags::empty(), &operands, 0);
        let results = match signature.results.len() {
            2 => [0, 64]
                .map(|shift| builder.binary_imm(LShr, result, shift))
                .map(|it| builder.resize(Type::I64, it, false))
                .into(),
            count => vec![result; count],
        };
        builder.ret(&results);
        module.functions.push(builder.finish());
    }
}

fn assert_is_plain(function: &Function, target: &dyn Legality, seed: u64) {
    let (mut cfg, mut liveness) = (chordal_base::Cfg::default(), Liveness::default());
    function.compute_cfg(&mut cfg);
    liveness.compute(function, &cfg);
    for (value, node) in function.nodes.iter().filter(|&(value, _)| liveness.is_live(value)) {
        let fits = match node.ty {
            ty if ty.is_int() => matches!(ty.int_bits(), 1 | 8 | 16 | 32 | 64),
            ty if ty.is_vector() => {
                let is_asked = node.op.only_computes() && !matches!(node.op, Op::Undef | Op::Result | Op::Freeze);
                ty.element() != Type::I1
                    && ty.bits(Type::I64) <= target.vector_bits(function.features)
                    && (!is_asked || target.is_legal(function, value))
            }
            _ => true,
        };
        let is_refused = !node.ty.is_vector()
            && matches!(node.op, Op::Switch | Op::Select | Op::Popcount | Op::SRem | Op::MemCopy | Op::Rotl);
        assert!(fits && !is_refused, "seed {seed} leaves {node:?}");
    }
}

#[test]
fn without_vector_registers() {
    check(0, |frugal, _| frugal);
}

#[test]
fn with_vector_registers() {
    check(128, |frugal, _| frugal);
}

#[test]
fn with_any_choice_of_vector_operations() {
    check(128, Fickle);
}

#[test]
fn with_any_choice_of_wide_vector_operations() {
    check(256, Fickle);
}

/// Legalises a module in the text form for x86-64, and verifies the result.
fn legalized(text: &str) -> Module {
    let mut module = chordal_ir::text::parse(text.as_bytes(), Some(Arch::X86_64)).unwrap();
    let runtime = Runtime::declare(&mut module);
    for function in &mut module.functions {
        Legalizer::default().legalize(&chordal_targets::x86::X86_64, &runtime, function).unwrap();
        Verifier::default().check(&module.globals, function).unwrap();
    }
    module
}

/// Checks that each successor of these terminators has a block to itself, and counts the terminators.
fn with_own_successors(function: &Function, op: Op) -> usize {
    let mut cfg = chordal_base::Cfg::default();
    function.compute_cfg(&mut cfg);
    let blocks = cfg.reverse_postorder().iter().filter(|&&block| function[function.terminator(block)].op == op);
    for &successor in blocks.clone().flat_map(|&block| cfg.successors(block)) {
        assert!(cfg.predecessors(successor).len() == 1 && function.blocks[successor].phis.is_empty());
    }
    blocks.count()
}

/// The remainder becomes a call. It follows the first call in the text, but the landing pad uses it too.
#[test]
fn invokes_share_a_pad_and_a_value_that_needs_a_call() {
    let module = legalized(
        "declare @may_throw(i128) -> (i128, i128, i128)
         extern @personality func
         func @f(%x: f64, %n: i128) -> f64 personality @personality {
             %a: i128, %b: i128, %c: i128 = call @may_throw(%n)
             %r: f64 = frem %x, %x
             invoke again(%r), pad(%r)
         again(%s: f64):
             %d: i128, %e: i128, %g: i128 = call @may_throw(%c)
             invoke done, pad(%s)
         done:
             return %r
         pad(%t: f64):
             %exception: ptr, %selector: i32 = landing_pad cleanup
             %sum: f64 = fadd %t, %r
             store %exception, %sum
             resume %exception
         }",
    );
    assert_eq!(with_own_successors(&module.functions[0], Op::Invoke), 2);
}

/// `%one` is defined only on the way to the second jump, so the two cannot become one that has all their edges.
#[test]
fn indirect_jumps_with_different_targets() {
    let module = legalized(
        "func @f(%n: i64, %way: i1) -> i64 {
             label @one = first
             label @two = second
             label @three = third
             %to: ptr = select %way, @one, @two
             indirect_jump %to, first, second(%n)
         first:
             %one: i64 = sdiv %n, %n
             %small: i1 = icmp slt %n, 10
             %next: ptr = select %small, @two, @three
             indirect_jump %next, second(7), third
         second(%m: i64):
             return %m
         third:
             %sum: i64 = add %one, %n
             return %sum
         }",
    );
    assert_eq!(with_own_successors(&module.functions[0], Op::IndirectJump), 1);
    let mut interpreter = Interpreter::new(&module).unwrap();
    for (arguments, result) in [([5, 0], 5), ([5, 1], 7), ([20, 1], 21)] {
        assert_eq!(interpreter.call(module.functions[0].symbol, &arguments), Ok(vec![Some(result)]));
    }
}

/// Only the selector may refuse this. The store must not vanish on the way there.
#[test]
fn a_misplaced_tail_call_keeps_what_follows_it() {
    let module = legalized(
        "declare @g(i128) -> i128
         func @f(%x: i128, %p: ptr) -> i128 {
             %r: i128 = call @g(%x) must_tail
             store %p, %r
             return %x
         }",
    );
    assert_eq!(module.functions[0].nodes.values().iter().filter(|node| node.op == Op::Store).count(), 2);
}

/// Expansions that feed one another, an edge and a switch, and that share a constant which comes after them. The
/// floating remainder becomes a call, at which the patch is given up halfway.
#[test]
fn local_expansions_take_the_places_of_their_nodes() {
    for extra in ["", "%f: f64 = si_to_fp %n\n %r: f64 = frem %f, %f"] {
        let text = format!(
            "func @f(%n: i64) -> i64 {{
                 %from = slot 16 align 8
                 %to = slot 16 align 8
                 %third: i64 = udiv %n, 3
                 %ninth: i64 = sdiv %third, 3
                 {extra}
                 store %from, %ninth
                 memcopy %to, %from, 12
                 %copy: i64 = load %to
                 %digit: i64 = urem %copy, 10
                 switch %digit, other(%third), one [1], done(%ninth) [2]
             one:
                 %sum: i64 = add %copy, 63
                 jump done(%sum)
             never:
                 memset %to, 0, 16
                 switch %n, one, never [1]
             other(%kept: i64):
                 jump done(%kept)
             done(%result: i64):
                 return %result
             }}"
        );
        let module = legalized(&text);
        assert_is_plain(&module.functions[0], &chordal_targets::x86::X86_64, 0);
        let mut interpreter = Interpreter::new(&module).unwrap();
        for (n, result) in [(99, 11 + 63), (200, 22), (300, 100)] {
            assert_eq!(interpreter.call(module.functions[0].symbol, &[n]), Ok(vec![Some(result)]), "{extra}");
        }
    }
}

/// With a real target and no wide type, most functions are patched and not rebuilt.
#[test]
fn patched_functions_do_what_they_did() {
    let mut legalizer = Legalizer::default();
    for seed in 0..SEEDS {
        let mut module = random::module(seed, Arch::X86_64, Features::empty(), SIZE);
        let (expected, runtime) = (output(&module, seed), Runtime::declare(&mut module));
        legalizer.is_unoptimized = seed % 2 == 0;
        for function in &mut module.functions {
            legalizer.legalize(&chordal_targets::x86::X86_64, &runtime, function).unwrap();
            Verifier::default().check(&module.globals, function).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        }
        define_helpers(&mut module);
        assert_eq!(output(&module, seed), expected, "seed {seed}");
    }
}
