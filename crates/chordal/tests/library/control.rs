//! Block parameters, several results, tail calls, conventions, exceptions, vectors and assembly, run on each target.

use crate::support::{LEVELS, Workshop, compiler, on_each_target, options};
use chordal::ir::{self, AsmOperand, AsmRole, InlineAsm, Op};
use chordal::{
    Arch, Builder, Call, Clause, Comparison, Convention, Emit, Global, Inlining, Level, Property, Signature, Type,
    Value,
};
use chordal_testkit::check;

on_each_target!(both_levels_mix, cases_give_one_block_their_own_arguments, tail_calls_do_not_grow_the_stack);

/// Builds a function that the optimiser leaves a call. `body` is given its parameters.
fn define(b: &mut Builder, name: &str, signature: &Signature, body: impl FnOnce(&mut Builder, Vec<Value>)) -> Global {
    let function = b.declare_function(name, signature.clone());
    b.set_property(function, Inlining::Never);
    b.begin_function(function);
    let params = (0..signature.params().len()).map(|index| b.param(index)).collect();
    body(b, params);
    b.end_function();
    function
}

/// Checks what a `main` prints that shows the `i32`s which `body` gives.
fn prints(mut b: Builder, expected: &str, body: impl FnOnce(&mut Builder) -> Vec<Value>) {
    let printf = b.declare_library_function("printf", Signature::new([Type::Ptr], Type::I32).variadic());
    define(&mut b, "main", &Signature::new([], Type::I32), |b, _| {
        let (format, zero) = (b.string("%d "), b.int(Type::I32, 0));
        body(b).into_iter().for_each(|value| _ = b.call(printf, &[format, value]));
        b.ret(zero);
    });
    let (shop, module) = (Workshop::new(b.arch()), b.finish().unwrap());
    for level in LEVELS {
        let object = shop.object("main.o", &module, options(level), Emit::Object);
        assert_eq!(shop.run(&[object], &[]), expected, "{level:?}");
    }
}

fn cases_give_one_block_their_own_arguments(arch: Arch) {
    let mut b = Builder::new(arch);
    let pick = define(&mut b, "pick", &Signature::new([Type::Isize], Type::I32), |b, params| {
        let (table, done) = (b.block(), b.block());
        let (picked, hundreds) = (b.block_param(done, Type::I32), b.variable(Type::I32));
        let [a, c, d, more] = [10, 20, 30, 100].map(|number| [b.int(Type::I32, number)]);
        b.set(hundreds, more[0]);
        let cases = [(7, done.with(&a)), (8, done.with(&c)), (9, done.with(&c))];
        b.switch(params[0], &cases, table.into());
        b.switch_to(table);
        b.set(hundreds, a[0]);
        b.jump_table(params[0], &[done.with(&d), done.with(&a), done.with(&d)]);
        b.switch_to(done);
        let base = b.get(hundreds);
        let sum = b.add(base, picked);
        b.ret(sum);
    });
    prints(b, "40 20 40 110 120 120 ", |b| {
        let indices = [0, 1, 2, 7, 8, 9].map(|index| b.int(Type::Isize, index));
        indices.map(|index| b.call(pick, &[index])).into()
    });
}

fn both_levels_mix(arch: Arch) {
    let mut b = Builder::new(arch);
    // Euclid's algorithm gives the divisor and its number of steps.
    let euclid = b.ir().declare_function("euclid", ir::Signature::new(&[ir::Type::I32; 2], &[ir::Type::I32; 2]));
    b.begin_function(euclid);
    let (top, step, done) = (b.block(), b.block(), b.block());
    let [x, y, steps] = [(); 3].map(|()| b.block_param(top, Type::I32));
    let (start, one) = ([b.param(0), b.param(1), b.int(Type::I32, 0)], b.int(Type::I32, 1));
    b.jump(top.with(&start));
    b.switch_to(top);
    b.switch(y, &[(0, done)], step);
    b.switch_to(step);
    let next = [y, b.rem(x, y), b.add(steps, one)];
    b.jump(top.with(&next));
    b.switch_to(done);
    b.ret_values(&[x, steps]);
    b.end_function();

    prints(b, "21 3 7 24 ", |b| {
        let arguments = [b.int(Type::I32, 1071), b.int(Type::I32, 462)];
        let both = b.call(euclid, &arguments);
        let (divisor, steps) = (b.result(both, 0), b.result(both, 1));
        let lanes = ir::Type::vector(ir::Type::I32, 4).unwrap();
        let (sevens, threes) = (b.constant(lanes, 7), b.op(Op::Splat, lanes, &[steps]));
        let larger = b.op(Op::SMax, lanes, &[sevens, threes]);
        let lane = b.op(Op::ExtractLane, ir::Type::I32, &[larger, steps]);

        let template = match arch {
            Arch::Aarch64 => "add ${0:w}, ${1:w}, ${2:w}",
            Arch::Riscv64 => "addw $0, $1, $2",
            _ => "addl $2, $0",
        };
        let operands = [(AsmRole::Output, "r"), (AsmRole::Input, "0"), (AsmRole::Input, "r")];
        let operands = operands.map(|(role, it)| AsmOperand { role, constraint: it.into(), ty: ir::Type::I32 }).into();
        let sum = b.asm(InlineAsm { template: template.into(), operands, ..InlineAsm::default() }, &[divisor, steps]);
        vec![divisor, steps, lane, sum]
    });
}

/// Two functions of different signatures hand a struct to each other ten million times.
fn tail_calls_do_not_grow_the_stack(arch: Arch) {
    for length in [2, 9] {
        let mut b = Builder::new(arch);
        let whole = Type::array(Type::I32, length);
        let there = Signature::new([whole.clone(), Type::I32, Type::F32], whole.clone());
        let back = Signature::new([Type::I32, Type::I32, whole.clone()], whole.clone());
        let (ping, pong) = (b.declare_function("ping", there.clone()), b.declare_function("pong", back.clone()));
        define(&mut b, "ping", &there, |b, params| {
            let (zero, pong) = (b.int(Type::I32, 0), b.address(pong));
            let is_done = b.compare(Comparison::Eq, params[1], zero);
            b.begin_if(is_done);
            b.ret(params[0]);
            b.end_if();
            let step = b.cast(params[2], Type::I32);
            b.tail_call_to(pong, &back, &[params[1], step, params[0]]);
        });
        define(&mut b, "pong", &back, |b, params| {
            let (first, second) = (b.member(params[2], 0), b.member(params[2], 1));
            let members = [second, b.add(first, params[1])];
            let arguments = [b.aggregate(&whole, &members), b.sub(params[0], params[1]), b.cast(params[1], Type::F32)];
            let ping = b.address(ping);
            b.tail_call_to(ping, &there, &arguments);
        });
        prints(b, "5000000 5000001 ", |b| {
            let arguments = [b.aggregate(&whole, &[]), b.int(Type::I32, 10_000_001), b.float(Type::F32, 1.0)];
            let result = b.call(ping, &arguments);
            vec![b.member(result, 0), b.member(result, 1)]
        });
    }
}

#[test]
fn a_tail_call_that_needs_more_stack_is_an_error() {
    let mut b = Builder::new(Arch::X86_64);
    define(&mut b, "f", &Signature::new([Type::Ptr], Type::Void), |b, params| {
        b.tail_call_to(params[0], &Signature::new(vec![Type::Ptr; 9], Type::Void), &[params[0]; 9]);
    });
    let error = compiler(Level::O2).compile(b.finish().unwrap(), Emit::Object).unwrap_err();
    assert!(error.to_string().starts_with("cannot compile `f`: a required tail call"), "{error}");
}

#[test]
fn a_convention_decides_where_arguments_travel() {
    let mut b = Builder::new(Arch::X86_64);
    define(&mut b, "f", &Signature::new([Type::I64], Type::I64).convention(Convention::Win64), |b, it| b.ret(it[0]));
    let text = compiler(Level::O2).compile(b.finish().unwrap(), Emit::Assembly).unwrap();
    assert!(String::from_utf8(text).unwrap().contains("%rcx, %rax"));
}

#[test]
fn exceptions_run_clean_ups_and_are_caught() {
    let arch = Arch::host().unwrap();
    let mut b = Builder::new(arch);
    let (number, nothing) = (Signature::new([Type::I32], Type::I32), Signature::new([], Type::Void));
    let (personality, int) = (b.declare_symbol("__gxx_personality_v0"), b.declare_variable("_ZTIi"));
    let (half, clean_up) =
        (b.declare_function("half", number.clone()), b.declare_function("clean_up", nothing.clone()));
    let begin_catch = b.declare_function("__cxa_begin_catch", Signature::new([Type::Ptr], Type::Ptr));
    let end_catch = b.declare_function("__cxa_end_catch", nothing);
    let [inner, outer] = ["inner", "outer"].map(|name| b.declare_function(name, number.clone()));
    [inner, outer].into_iter().for_each(|function| b.set_property(function, Property::Personality(personality)));

    b.begin_function(inner);
    let (pad, n) = (b.block(), b.param(0));
    let result = b.call_with(half, &[n], Call::new().unwind_to(pad));
    b.ret(result);
    b.switch_to(pad);
    let (exception, selector) = b.landing_pad(true, &[]);
    b.call(clean_up, &[]);
    b.resume(exception, selector);
    b.end_function();

    // Halves until that throws, and gives a hundred times the odd number plus the number of steps.
    b.begin_function(outer);
    let (pad, now, steps) = (b.block(), b.variable(Type::I32), b.variable(Type::I32));
    let (start, zero, one) = (b.param(0), b.int(Type::I32, 0), b.int(Type::I32, 1));
    b.set(now, start);
    b.set(steps, zero);
    b.begin_loop();
    let (before, count) = (b.get(now), b.get(steps));
    let after = b.call_with(inner, &[before], Call::new().unwind_to(pad));
    let more = b.add(count, one);
    b.set(now, after);
    b.set(steps, more);
    b.end_loop();
    b.switch_to(pad);
    let (exception, _) = b.landing_pad(false, &[Clause::Catch(Some(int))]);
    let thrown = b.call(begin_catch, &[exception]);
    let (thrown, count) = (b.load(Type::I32, thrown), b.get(steps));
    b.call(end_catch, &[]);
    let sum = b.add(thrown, count);
    b.ret(sum);
    b.end_function();

    let (shop, module) = (Workshop::new(arch), b.finish().unwrap());
    let host = r#"#include <cstdio>
        extern "C" int outer(int);
        extern "C" int half(int n) { if (n % 2) throw 100 * n; return n / 2; }
        extern "C" void clean_up() { std::printf("clean "); }
        int main() { std::printf("%d", outer(56)); }"#;
    check(shop.tools.gcc().arg("-c").arg(shop.write("host.cpp", host)).arg("-o").arg(shop.path("host.o"))).unwrap();
    for level in LEVELS {
        let object = shop.object("built.o", &module, options(level), Emit::Object);
        assert_eq!(shop.run(&[object, shop.path("host.o")], &["-lstdc++"]), "clean 703", "{level:?}");
    }
}
