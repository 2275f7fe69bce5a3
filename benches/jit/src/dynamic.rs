//! Kernels as a dynamic language's front end emits them, one operation at a time and with every check.
//!
//! An integer is shifted left by one. Any other value is the address of an object plus one. An array's words are its
//! class, its length and the address of its elements. A failed check leaves through the runtime, but in `polynomial`,
//! whose slow paths come back as a first tier's do.

use crate::front::{Block, Callee, Front, Function, Op, Region, Test, Type, Value, Variable};
use crate::kernels::{Kernel, numbers};
use std::ptr::null_mut;

const ARRAY_CLASS: i64 = 7;
const POINT_CLASS: i64 = 9;
const LENGTH: usize = 4096;

pub const KERNELS: [Kernel; 5] = [
    Kernel { name: "polynomial", body: polynomial, prepare: run_polynomial },
    Kernel { name: "fibonacci", body: fibonacci, prepare: run_fibonacci },
    Kernel { name: "array sum", body: array_sum, prepare: run_array_sum },
    Kernel { name: "sieve", body: sieve, prepare: run_sieve },
    Kernel { name: "points", body: points, prepare: run_points },
];

type F<'a> = dyn Front + 'a;

fn integer(f: &mut F, value: i64) -> Value {
    f.int(Type::I64, value << 1)
}

/// Goes on in a new block if `condition` is `wanted`.
fn expect(f: &mut F, condition: Value, wanted: bool, otherwise: Block) {
    let next = f.block(false);
    let (if_true, if_false) = if wanted { (next, otherwise) } else { (otherwise, next) };
    f.branch(condition, if_true, if_false);
    f.switch_to(next);
}

fn expect_tag(f: &mut F, value: Value, tag: i64, otherwise: Block) {
    let (bit, tag) = (f.with_constant(Op::And, value, 1), f.int(Type::I64, tag));
    let is_right = f.compare(Test::Eq, bit, tag);
    expect(f, is_right, true, otherwise);
}

fn fast_arithmetic(f: &mut F, op: Op, a: Value, b: Value, otherwise: Block) -> Value {
    [a, b].into_iter().for_each(|operand| expect_tag(f, operand, 0, otherwise));
    let b = if matches!(op, Op::Mul) { f.with_constant(Op::Shr, b, 1) } else { b };
    let (result, overflows) = f.checked(op, a, b);
    expect(f, overflows, false, otherwise);
    result
}

fn call_runtime(f: &mut F, a: Value, b: Value) -> Value {
    let context = f.param(0);
    f.call(Callee::Runtime, [context, a, b])
}

/// Arithmetic whose slow path comes back with a result.
pub fn generic(f: &mut F, op: Op, a: Value, b: Value) -> Value {
    let (slow, done, result) = (f.block(true), f.block(false), f.variable(Type::I64));
    let fast = fast_arithmetic(f, op, a, b, slow);
    f.set(result, fast);
    f.jump(done);
    f.switch_to(slow);
    let other = call_runtime(f, a, b);
    f.set(result, other);
    f.jump(done);
    f.switch_to(done);
    f.get(result)
}

/// Runs `checks` with a block that hands `a` and `b` to the runtime and returns.
fn speculate(f: &mut F, a: Value, b: Value, checks: impl FnOnce(&mut F, Block) -> Value) -> Value {
    let (exit, next) = (f.block(true), f.block(false));
    let result = checks(f, exit);
    f.jump(next);
    f.switch_to(exit);
    let other = call_runtime(f, a, b);
    f.ret(other);
    f.switch_to(next);
    result
}

fn arithmetic(f: &mut F, op: Op, a: Value, b: Value) -> Value {
    speculate(f, a, b, |f, exit| fast_arithmetic(f, op, a, b, exit))
}

fn less(f: &mut F, a: Value, b: Value) -> Value {
    speculate(f, a, b, |f, exit| {
        [a, b].into_iter().for_each(|operand| expect_tag(f, operand, 0, exit));
        f.compare(Test::Lt, a, b)
    })
}

fn object(f: &mut F, value: Value, class: i64, otherwise: Block) -> Value {
    expect_tag(f, value, 1, otherwise);
    let address = f.with_constant(Op::Sub, value, 1);
    let object = f.pointer(address);
    let (own, class) = (f.field(Type::I64, object, 0), f.int(Type::I64, class));
    let is_right = f.compare(Test::Eq, own, class);
    expect(f, is_right, true, otherwise);
    object
}

/// The address of `array[index]`.
fn slot(f: &mut F, array: Value, index: Value) -> Value {
    speculate(f, array, index, |f, exit| {
        let array = object(f, array, ARRAY_CLASS, exit);
        expect_tag(f, index, 0, exit);
        let (index, zero) = (f.with_constant(Op::Shr, index, 1), f.int(Type::I64, 0));
        let length = f.field(Type::I64, array, 1);
        for (test, bound) in [(Test::Ge, zero), (Test::Lt, length)] {
            let is_inside = f.compare(test, index, bound);
            expect(f, is_inside, true, exit);
        }
        let elements = f.field(Type::Pointer, array, 2);
        f.element(elements, Type::I64, index)
    })
}

fn element(f: &mut F, array: Value, index: Value) -> Value {
    let slot = slot(f, array, index);
    f.load(Region::Output, Type::I64, slot)
}

fn add_to(f: &mut F, variable: Variable, amount: Value) {
    let old = f.get(variable);
    let new = arithmetic(f, Op::Add, old, amount);
    f.set(variable, new);
}

/// `for (i = start; i < end; i += step)`.
fn count(f: &mut F, [start, end, step]: [Value; 3], body: impl FnOnce(&mut F, Value)) {
    let index = f.variable(Type::I64);
    f.set(index, start);
    let goes_on = |f: &mut F| {
        let at = f.get(index);
        less(f, at, end)
    };
    f.while_loop(
        |f| goes_on(f),
        |f| {
            let at = f.get(index);
            body(f, at);
            add_to(f, index, step);
        },
    );
}

fn array_of(elements: &mut [i64]) -> [i64; 3] {
    [ARRAY_CLASS, elements.len() as i64, elements.as_mut_ptr() as i64]
}

fn reference<const WORDS: usize>(object: &mut [i64; WORDS]) -> i64 {
    object.as_mut_ptr() as i64 + 1
}

/// `for i in 0..n { sum += i * i - 3 * i }`.
fn polynomial(f: &mut F) {
    let (sum, range) = (f.variable_from(Type::I64, 0), [integer(f, 0), f.param(1), integer(f, 1)]);
    count(f, range, |f, i| {
        let three = integer(f, 3);
        let (square, triple) = (generic(f, Op::Mul, i, i), generic(f, Op::Mul, three, i));
        let (term, old) = (generic(f, Op::Sub, square, triple), f.get(sum));
        let new = generic(f, Op::Add, old, term);
        f.set(sum, new);
    });
    f.ret_variable(sum);
}

fn run_polynomial() -> Box<dyn FnMut(Function)> {
    let expected = (0..LENGTH as i64).map(|i| i * i - 3 * i).sum::<i64>();
    Box::new(move |kernel| assert_eq!(kernel(null_mut(), 2 * LENGTH as i64, 0), 2 * expected))
}

/// `if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }`.
fn fibonacci(f: &mut F) {
    let (context, n, two, [small, large]) = (f.param(0), f.param(1), integer(f, 2), [f.block(false), f.block(false)]);
    let is_small = less(f, n, two);
    f.branch(is_small, small, large);
    f.switch_to(small);
    f.ret(n);
    f.switch_to(large);
    let [a, b] = [1, 2].map(|back| {
        let back = integer(f, back);
        let earlier = arithmetic(f, Op::Sub, n, back);
        f.call(Callee::Itself, [context, earlier, two])
    });
    let sum = arithmetic(f, Op::Add, a, b);
    f.ret(sum);
}

fn run_fibonacci() -> Box<dyn FnMut(Function)> {
    Box::new(|kernel| assert_eq!(kernel(null_mut(), 2 * 18, 0), 2 * 2584))
}

/// `for i in 0..n { sum += array[i] }`.
fn array_sum(f: &mut F) {
    let (sum, array, range) = (f.variable_from(Type::I64, 0), f.param(1), [integer(f, 0), f.param(2), integer(f, 1)]);
    count(f, range, |f, i| {
        let value = element(f, array, i);
        add_to(f, sum, value);
    });
    f.ret_variable(sum);
}

fn run_array_sum() -> Box<dyn FnMut(Function)> {
    let mut elements: Vec<_> = numbers(1, LENGTH, 1000).map(|number| 2 * number).collect();
    let expected = elements.iter().sum();
    Box::new(move |kernel| {
        assert_eq!(kernel(null_mut(), reference(&mut array_of(&mut elements)), 2 * LENGTH as i64), expected);
    })
}

/// Counts the primes below `n`, and leaves in the array a prime factor of each number.
fn sieve(f: &mut F) {
    let (primes, array, n) = (f.variable_from(Type::I64, 0), f.param(1), f.param(2));
    let [zero, one, two] = [0, 1, 2].map(|value| integer(f, value));
    let fill = |f: &mut F, range, value| {
        count(f, range, |f, i| {
            let slot = slot(f, array, i);
            f.store(Region::Output, slot, value);
        });
    };
    fill(f, [zero, n, one], zero);
    count(f, [two, n, one], |f, i| {
        let factor = element(f, array, i);
        let is_prime = f.compare(Test::Eq, factor, zero);
        f.if_then(is_prime, |f| {
            add_to(f, primes, one);
            fill(f, [i, n, i], i);
        });
    });
    f.ret_variable(primes);
}

fn run_sieve() -> Box<dyn FnMut(Function)> {
    let expected = (2..LENGTH).filter(|&n| (2..n).all(|divisor| n % divisor != 0)).count() as i64;
    let mut elements = vec![0; LENGTH];
    Box::new(move |kernel| {
        assert_eq!(kernel(null_mut(), reference(&mut array_of(&mut elements)), 2 * LENGTH as i64), 2 * expected);
    })
}

/// `for i in 0..n { sum += array[i].x * array[i].x + array[i].y * array[i].y }`.
fn points(f: &mut F) {
    let (sum, array, range) = (f.variable_from(Type::I64, 0), f.param(1), [integer(f, 0), f.param(2), integer(f, 1)]);
    count(f, range, |f, i| {
        for number in [1, 2] {
            let [a, b] = [(); 2].map(|()| {
                let point = element(f, array, i);
                let point = speculate(f, point, i, |f, exit| object(f, point, POINT_CLASS, exit));
                f.field(Type::I64, point, number)
            });
            let square = arithmetic(f, Op::Mul, a, b);
            add_to(f, sum, square);
        }
    });
    f.ret_variable(sum);
}

fn run_points() -> Box<dyn FnMut(Function)> {
    let pairs = || numbers(2, LENGTH, 1000).zip(numbers(3, LENGTH, 1000));
    let expected = pairs().map(|(x, y)| x * x + y * y).sum::<i64>();
    let points = pairs().map(|(x, y)| [POINT_CLASS, 2 * x, 2 * y]).collect::<Vec<_>>().leak();
    let mut elements: Vec<_> = points.iter_mut().map(reference).collect();
    Box::new(move |kernel| {
        assert_eq!(kernel(null_mut(), reference(&mut array_of(&mut elements)), 2 * LENGTH as i64), 2 * expected);
    })
}
