//! Adding, calling, replacing and freeing functions in this process.

#![allow(unsafe_code)]

use crate::support::{alone, compiler, read, resident_pages};
use chordal::{Arch, Builder, Constant, Jit, Level, Module, Signature, Storage, Type, Value};
use chordal_testkit::check;

type Unary = extern "C-unwind" fn(i64) -> i64;

fn jit() -> Jit {
    Jit::new(compiler(Level::O2)).unwrap()
}

fn signature() -> Signature {
    Signature::new([Type::I64], Type::I64)
}

fn define(b: &mut Builder, name: &str, body: impl FnOnce(&mut Builder, Value) -> Value) {
    let function = b.declare_function(name, signature());
    b.begin_function(function);
    let x = b.param(0);
    let result = body(b, x);
    b.ret(result);
    b.end_function();
}

fn module(name: &str, body: impl FnOnce(&mut Builder, Value) -> Value) -> Module {
    let mut b = Builder::new(Arch::host().unwrap());
    define(&mut b, name, body);
    b.finish().unwrap()
}

fn plus(amount: i128) -> impl FnOnce(&mut Builder, Value) -> Value {
    move |b, x| {
        let amount = b.int(Type::I64, amount);
        b.add(x, amount)
    }
}

/// Calls `callee`, and doubles its result so that the call keeps its frame.
fn twice(callee: &str) -> impl FnOnce(&mut Builder, Value) -> Value {
    move |b, x| {
        let callee = b.declare_function(callee, signature());
        let result = b.call(callee, &[x]);
        b.add(result, result)
    }
}

/// Adds its argument to a variable, and gives the sum.
fn accumulates(storage: Storage, initial: Option<i128>) -> impl FnOnce(&mut Builder, Value) -> Value {
    move |b, x| {
        let total = b.declare_global("total", Type::I64, storage);
        initial.inspect(|&value| b.define_global(total, &Constant::Int(value)));
        let address = b.address(total);
        let old = b.load(Type::I64, address);
        let new = b.add(old, x);
        b.store(address, new);
        new
    }
}

fn function(jit: &Jit, name: &str) -> Unary {
    // SAFETY: every function that these tests look up has this signature.
    unsafe { crate::support::function(jit, name) }
}

#[test]
fn old_callers_reach_the_new_body() {
    let jit = jit();
    let mut b = jit.builder();
    define(&mut b, "inner", plus(1));
    define(&mut b, "outer", twice("inner"));
    jit.add(b.finish().unwrap()).unwrap();
    let (inner, outer) = (function(&jit, "inner"), function(&jit, "outer"));
    assert_eq!((inner(1), outer(1)), (2, 4));
    jit.add(module("inner", plus(10))).unwrap();
    jit.free_replaced();
    assert_eq!((inner(1), outer(1)), (11, 22));
    assert!(jit.free("inner") && !jit.free("inner") && jit.address("inner").is_none());
    jit.add(module("inner", plus(100))).unwrap();
    assert_eq!(outer(1), 202);
}

#[test]
fn a_failed_module_changes_nothing() {
    let jit = jit();
    jit.add(module("f", plus(1))).unwrap();
    let error = jit.add(module("f", twice("nowhere"))).unwrap_err();
    assert_eq!(error.to_string(), "`nowhere` is defined neither in the module nor in the running program");
    assert_eq!(function(&jit, "f")(1), 2);
    let foreign = Arch::ALL.into_iter().find(|&arch| Some(arch) != Arch::host()).unwrap();
    let error = jit.add(Builder::new(foreign).finish().unwrap()).unwrap_err();
    assert_eq!(error.to_string(), format!("code for {foreign} cannot run on this machine"));

    jit.declare("nowhere").unwrap();
    jit.add(module("f", twice("nowhere"))).unwrap();
    jit.add(module("nowhere", plus(5))).unwrap();
    assert_eq!(function(&jit, "f")(1), 12);
}

#[test]
fn a_call_to_a_freed_function_says_so() {
    if let Some(mut child) = alone("jit::a_call_to_a_freed_function_says_so", &[]) {
        let error = check(&mut child).unwrap_err().to_string();
        return assert!(error.contains("a function was called that has been freed"), "{error}");
    }
    let jit = jit();
    jit.add(module("inner", plus(1))).unwrap();
    jit.add(module("outer", twice("inner"))).unwrap();
    jit.free("inner");
    function(&jit, "outer")(1);
}

#[test]
fn host_symbols_may_be_far_away() {
    static mut TOTAL: i64 = 40;
    extern "C" fn negate(x: i64) -> i64 {
        -x
    }
    let jit = jit();
    jit.define_host("negate", negate as *const ()).unwrap();
    jit.define_host("total", (&raw mut TOTAL).cast()).unwrap();
    jit.add(module("f", twice("negate"))).unwrap();
    jit.add(module("g", accumulates(Storage::Mutable, None))).unwrap();
    // An emulator maps everything close together.
    let distance = jit.address("f").unwrap().addr().abs_diff(negate as *const () as usize);
    assert!(distance > 1 << 31 || !cfg!(target_arch = "x86_64"));
    assert_eq!((function(&jit, "f")(4), function(&jit, "g")(2)), (-8, 42));
    // SAFETY: only this test touches it.
    assert_eq!(unsafe { TOTAL }, 42);
}

#[test]
fn a_variable_outlives_its_name_while_it_is_used() {
    let jit = jit();
    jit.add(module("first", accumulates(Storage::Mutable, Some(7)))).unwrap();
    let error = jit.add(module("second", accumulates(Storage::Mutable, Some(7)))).unwrap_err();
    assert!(error.to_string().starts_with("`total` is already defined"));
    jit.add(module("second", accumulates(Storage::Mutable, None))).unwrap();
    assert_eq!(function(&jit, "first")(1), 8);
    assert!(jit.free("first") && jit.free("total"));
    assert_eq!(function(&jit, "second")(2), 10);
}

#[test]
fn each_thread_has_its_own_variables() {
    let jit = jit();
    jit.add(module("owner", accumulates(Storage::ThreadLocal, Some(100)))).unwrap();
    jit.add(module("user", accumulates(Storage::ThreadLocal, None))).unwrap();
    let (owner, user) = (function(&jit, "owner"), function(&jit, "user"));
    assert_eq!((owner(1), user(2)), (101, 103));
    assert_eq!(std::thread::spawn(move || (user(10), owner(20))).join().unwrap(), (110, 130));
    // SAFETY: the variable has this type.
    assert_eq!(unsafe { *jit.address("total").unwrap().cast::<i64>() }, 103);
}

#[test]
fn a_panic_unwinds_through_loaded_code() {
    extern "C-unwind" fn fail(x: i64) -> i64 {
        std::panic::resume_unwind(Box::new(x))
    }
    let jit = jit();
    jit.define_host("fail", fail as *const ()).unwrap();
    jit.add(module("inner", twice("fail"))).unwrap();
    jit.add(module("outer", twice("inner"))).unwrap();
    let outer = function(&jit, "outer");
    assert_eq!(std::panic::catch_unwind(|| outer(5)).unwrap_err().downcast_ref(), Some(&5i64));
}

#[test]
fn constructors_resolvers_and_destructors_run() {
    static mut LOG: i64 = 0;
    let text = r#"
        @log = external global i64
        @llvm.global_ctors = appending global [2 x {i32, ptr, ptr}]
            [{i32, ptr, ptr} {i32 65535, ptr @two, ptr null}, {i32, ptr, ptr} {i32 200, ptr @one, ptr null}]
        @llvm.global_dtors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 65535, ptr @one, ptr null}]
        @chosen = ifunc i64 (i64), ptr @choose
        define internal ptr @choose() {
          ret ptr @append
        }
        define internal i64 @append(i64 %digit) {
          %old = load i64, ptr @log
          %shifted = mul i64 %old, 10
          %new = add i64 %shifted, %digit
          store i64 %new, ptr @log
          ret i64 %new
        }
        define internal void @one() {
          call i64 @chosen(i64 1)
          ret void
        }
        define internal void @two() {
          call i64 @chosen(i64 2)
          ret void
        }"#;
    let jit = jit();
    jit.define_host("log", (&raw mut LOG).cast()).unwrap();
    jit.add(read(text, Arch::host().unwrap())).unwrap();
    // SAFETY: the code is above, and only this test touches the variable.
    unsafe {
        jit.run_constructors();
        assert_eq!(function(&jit, "chosen")(3), 123);
        jit.free("chosen");
        assert_eq!({ LOG }, 1231);
    }
}

#[test]
fn no_page_is_writable_and_executable() {
    let jit = jit();
    jit.add(module("f", accumulates(Storage::Mutable, Some(1)))).unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(!maps.contains(" rwx"), "{maps}");
    assert_eq!(function(&jit, "f")(1), 2);
}

#[test]
fn memory_stays_flat() {
    if let Some(mut child) = alone("jit::memory_stays_flat", &[]) {
        return assert!(check(&mut child).unwrap().contains("1 passed"));
    }
    let jit = Jit::new(compiler(Level::O0)).unwrap();
    let resident_pages_after = |numbers: std::ops::Range<i64>| {
        for number in numbers {
            let name = format!("function{number}");
            jit.add(module(&name, plus(number.into()))).unwrap();
            assert_eq!(function(&jit, &name)(1), number + 1);
            jit.free(&name);
        }
        resident_pages()
    };
    let (warm, later) = (resident_pages_after(0..200), resident_pages_after(200..30_200));
    // The system maps the program's own code 16 pages at a time.
    assert!(later - warm < 64, "{warm} pages grew to {later}");
}

#[test]
fn modules_compile_side_by_side() {
    let work = |amount: i64| {
        let jit = jit();
        jit.add(module("f", plus(amount.into()))).unwrap();
        jit
    };
    let threads = [1, 2, 3, 4].map(|amount| std::thread::spawn(move || work(amount)));
    assert_eq!(threads.map(|thread| function(&thread.join().unwrap(), "f")(10)), [11, 12, 13, 14]);
}

#[test]
fn perf_gets_a_line_for_each_function() {
    let jit = jit();
    jit.set_perf_map(true);
    jit.add(module("two\nlines", plus(1))).unwrap();
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let [start, size, "two?lines"] = map.lines().last().unwrap().split(' ').collect::<Vec<_>>()[..] else {
        panic!("{map}")
    };
    assert!((1..32).contains(&usize::from_str_radix(size, 16).unwrap()));
    // SAFETY: the map says that the body is here.
    assert_eq!(unsafe { std::mem::transmute::<usize, Unary>(usize::from_str_radix(start, 16).unwrap()) }(1), 2);
}

#[test]
// Without debug information, gdb names this frame only if it is one.
#[inline(never)]
fn gdb_stops_in_loaded_code_and_unwinds_it() {
    let commands = ["set breakpoint pending on", "break jitted_inner", "run", "backtrace 3"];
    let gdb =
        [&["gdb", "-nx", "-batch"], commands.map(|command| ["-ex", command]).as_flattened(), &["--args"]].concat();
    if let Some(mut child) = alone("jit::gdb_stops_in_loaded_code_and_unwinds_it", &gdb) {
        let output = check(&mut child).unwrap();
        let frames: Vec<_> = output.lines().filter(|line| line.starts_with('#')).collect();
        let names = ["in jitted_inner", "in jitted_outer", "gdb_stops_in_loaded_code"];
        return assert!(
            frames.len() == 3 && frames.iter().zip(names).all(|(frame, name)| frame.contains(name)),
            "{output}"
        );
    }
    let jit = jit();
    jit.set_debugger(true);
    for (name, amount) in [("gone", 1), ("jitted_inner", 2)] {
        jit.add(module(name, plus(amount))).unwrap();
    }
    jit.add(module("jitted_outer", twice("jitted_inner"))).unwrap();
    jit.free("gone");
    assert_eq!(function(&jit, "jitted_outer")(1), 6);
}
