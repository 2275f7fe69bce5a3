//! Whatever a front end does to the builder, it gets an error or a module that compiles.

use crate::support::compiler;
use chordal::{
    Arch, Binary, Builder, Comparison, Constant, Emit, Level, Linkage, Ordering, Signature, Storage, Type, Unary,
    Update,
};
use fastrand::Rng;

/// A builder inside `i32 f(i32, f64)`, at a known position.
pub fn begin() -> Builder {
    let mut b = Builder::new(Arch::I686);
    let f = b.declare_function("f", Signature::new([Type::I32, Type::F64], Type::I32));
    b.begin_function(f);
    b.set_position("a.x", 4, 2);
    b
}

#[track_caller]
pub fn refuses(expected: &str, misuse: impl FnOnce(&mut Builder)) {
    let mut b = begin();
    misuse(&mut b);
    b.set_position("later.x", 9, 9);
    b.end_function();
    let error = b.finish().unwrap_err();
    assert_eq!(error.to_string(), format!("a.x:4:2: in function `f`: {expected}"));
    assert_eq!(error.caller.file(), std::panic::Location::caller().file());
}

#[test]
fn a_description_must_fit_what_it_describes() {
    refuses("`begin_scope`: the function is not described; call `describe_function` first", |b| b.begin_scope());
    refuses("`debug_pointer`: the debug type belongs to another module", |b| {
        b.debug_pointer(begin().debug_scalar("int", Type::I32));
    });
    refuses("`describe_local`: the debug type has 4 bytes, but f64 has 8", |b| {
        let (int, wide) = (b.debug_scalar("int", Type::I32), b.param(1));
        b.describe_function("f", int);
        b.describe_local("x", int, chordal::DebugPlace::Value(wide));
    });
    refuses("`end_scope`: no scope has begun; call `begin_scope`", |b| b.end_scope());
    refuses("`debug_member`: struct {i32} has no member 1", |b| {
        let (int, record) = (b.debug_scalar("int", Type::I32), b.debug_record("r", &Type::structure([Type::I32])));
        b.debug_member(record, 1, "x", int);
    });
}

#[test]
fn errors_name_the_function_the_instruction_and_the_position() {
    refuses("`mul`: like the first operand, the second must have type i32, but has type f64", |b| {
        let (x, y) = (b.param(0), b.param(1));
        b.mul(x, y);
        b.ret(y);
    });
    refuses("`add`: the block has no end after this; end it with a jump, a branch, a return or `unreachable`", |b| {
        let x = b.param(0);
        b.add(x, x);
    });
    refuses("`ret`: a value belongs to another function", |b| b.ret(begin().param(0)));
    refuses("`jump`: the block belongs to another function", |b| b.jump(begin().block()));
    refuses("`get`: the variable belongs to another function", |b| _ = b.get(begin().variable(Type::I8)));
    refuses("`address`: the global belongs to another module", |b| _ = b.address(begin().string_global("")));
    refuses("`ret`: a value belongs to another function", |b| {
        let inner = b.declare_function("inner", Signature::new([Type::I32], Type::I32));
        b.begin_function(inner);
        let x = b.param(0);
        b.ret(x);
        b.end_function();
        b.ret(x);
    });
    refuses("`ret`: it uses a value that is not computed on every path to it; pass the value in a variable", |b| {
        let x = b.param(0);
        let holds = b.cast(x, Type::Bool);
        b.begin_if(holds);
        let quotient = b.div(x, x);
        b.end_if();
        b.ret(quotient);
    });
    refuses("`begin_loop`: it is never closed; call `end_loop`", |b| b.begin_loop());
    refuses("`int`: 256 does not fit u8", |b| _ = b.int(Type::U8, 256));
    refuses("`switch`: it has two cases for 4294967295", |b| {
        let (x, to) = (b.param(0), b.block());
        b.switch(x, &[(-1, to), (u32::MAX.into(), to)], to);
    });
    refuses("`call`: of `puts`: it takes 1 arguments, but is given 0", |b| {
        let puts = b.declare_function("puts", Signature::new([Type::Ptr], Type::I32));
        b.call(puts, &[]);
    });
    refuses("`stack_slot`: [i64; 18446744073709551615] is too large for i686-linux-gnu", |b| {
        b.stack_slot(Type::array(Type::I64, u64::MAX));
    });
    refuses("`variable`: types nest more than 256 deep", |b| {
        b.variable((0..100_000).fold(Type::I8, |inner, _| Type::union([inner.clone(), inner])));
    });
    refuses("`define_global`: of `g`: struct {i8} takes at most 1 members, but is given 2", |b| {
        let g = b.declare_global("g", Type::structure([Type::I8]), Storage::Mutable);
        b.define_global(g, &Constant::Members(vec![Constant::Zero; 2]));
    });
}

#[test]
fn unfinished_modules_are_refused() {
    assert_eq!(begin().finish().unwrap_err().problem, "the function has not ended; call `end_function`");
    let mut b = Builder::new(Arch::X86_64);
    let g = b.declare_global("g", Type::I8, Storage::Mutable);
    b.set_linkage(g, Linkage::Internal);
    assert_eq!(b.finish().unwrap_err().problem, "`g` is internal, but has no definition");
}

#[test]
fn a_frame_that_is_too_large_is_an_error() {
    let mut b = begin();
    let (big, x) = (Type::array(Type::U8, 1 << 30), b.param(0));
    for _ in 0..3 {
        let slot = b.stack_slot(&big);
        let address = b.element_address(slot, Type::U8, x);
        b.store_volatile(address, x);
    }
    b.ret(x);
    b.end_function();
    let error = compiler(Level::O1).compile(b.finish().unwrap(), Emit::Object).unwrap_err().to_string();
    assert!(error.starts_with("cannot compile `f`: the stack frame needs 3221225"), "{error}");
}

/// Makes one random call for each seed, on the values that earlier calls have made.
fn replay(arch: Arch, seeds: &[u64]) -> Builder {
    use {Binary::*, Type::*, Unary::*};
    let pair = Type::structure([F32, Type::array(Bool, 3)]);
    let types = [Void, Bool, I8, U16, I32, U64, I128, Usize, F32, F64, LongDouble, Ptr, pair.clone(), Type::union([])];
    let binary = [Add, Sub, Mul, Div, Rem, And, Xor, Shl, Shr, RotateLeft, Min, Max, AddOverflows, MulOverflows];
    let unary = [Neg, Not, Abs, Sqrt, Floor, LeadingZeros, TrailingZeros, CountOnes, SwapBytes];
    let mut b = Builder::new(arch);
    let f = b.declare_function("f", Signature::new(types[1..].to_vec(), I32).variadic());
    let sink = b.declare_function("sink", Signature::new([], pair).variadic());
    b.begin_function(f);
    let mut values: Vec<_> = (1..types.len()).map(|index| b.param(index - 1)).collect();
    let (result, variables) = (values[3], types[1..].iter().map(|ty| b.variable(ty)).collect::<Vec<_>>());
    let mut blocks = vec![b.block()];
    for &seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let [x, y, z] = [(); 3].map(|()| *rng.choice(&values).unwrap());
        let (ty, variable) = (rng.choice(&types).unwrap(), *rng.choice(&variables).unwrap());
        let other = if rng.bool() { x } else { y };
        let made = match rng.u32(..19) {
            0..3 => b.binary(rng.choice(binary).unwrap(), x, other),
            3 => b.unary(rng.choice(unary).unwrap(), x),
            4 => b.compare(Comparison::Le, x, other),
            5 | 6 => b.cast(x, ty),
            7 => b.bitcast(x, ty),
            8 => b.select(z, x, other),
            9 => b.load(ty, x),
            10 => b.member(x, rng.u64(..3)),
            11 => b.aggregate(ty, &[x][..rng.usize(..2)]),
            12 => b.get(variable),
            13 => b.int(ty, rng.i128(-1..3)),
            14 => b.atomic_update(Update::Add, x, y, Ordering::SeqCst),
            15 => b.va_arg(x, ty),
            16 => {
                b.set(variable, x);
                x
            }
            _ => {
                let (back, next) = (*rng.choice(&blocks).unwrap(), b.block());
                if rng.bool() {
                    b.branch(x, back, next)
                } else {
                    b.switch(x, &[(1, back)], next)
                }
                b.switch_to(next);
                blocks.push(next);
                x
            }
        };
        values.push(made);
        values.push(b.call(sink, &[made]));
    }
    b.jump(blocks[0]);
    b.switch_to(blocks[0]);
    b.ret(result);
    b.end_function();
    b
}

#[test]
fn what_the_builder_accepts_compiles() {
    let mut rng = Rng::with_seed(1);
    let (mut accepted, mut refused) = (0, 0);
    for round in 0..40 {
        let (arch, mut seeds) = (Arch::ALL[round % 4], Vec::new());
        for _ in 0..60 {
            seeds.push(rng.u64(..));
            if replay(arch, &seeds).check().is_err() {
                seeds.pop();
                refused += 1;
            }
        }
        accepted += seeds.len();
        let level = if round % 8 < 4 { Level::O0 } else { Level::O2 };
        let outcome = compiler(level).compile(replay(arch, &seeds).finish().unwrap(), Emit::Object);
        assert_eq!(outcome.err(), None, "round {round} for {arch}");
    }
    assert!(accepted > 500 && refused > 500, "{accepted} calls were accepted and {refused} refused");
}
