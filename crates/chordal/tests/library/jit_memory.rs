//! The pages that modules share: how much they take, what `fork` does to them, and how the unwinder finds code in them.

#![allow(unsafe_code)]

use crate::support::{alone, cir, function, jit_with, resident_pages};
use chordal::{Compiler, Constant, Jit, Level, Linkage, Options, Signature, Storage, Type, Version};
use chordal_testkit::check;
use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};

fn call(jit: &Jit, name: &str) -> i64 {
    // SAFETY: every function that is called through this has this signature.
    unsafe { function::<extern "C" fn() -> i64>(jit, name)() }
}

/// Adds a function that counts its calls in a variable of its own, from `start`.
fn add_counter(jit: &Jit, name: &str, start: i64) {
    let mut b = jit.builder();
    let count = b.declare_global("count", Type::I64, Storage::Mutable);
    b.define_global(count, &Constant::Int(start.into()));
    b.set_linkage(count, Linkage::Internal);
    let function = b.declare_function(name, Signature::new([], Type::I64));
    b.begin_function(function);
    let (address, one) = (b.address(count), b.int(Type::I64, 1));
    let old = b.load(Type::I64, address);
    let new = b.add(old, one);
    b.store(address, new);
    b.ret(new);
    b.end_function();
    jit.add(b.finish().unwrap()).unwrap();
}

#[test]
fn a_small_module_takes_less_than_a_kilobyte_and_no_mapping() {
    if let Some(mut child) = alone("jit_memory::a_small_module_takes_less_than_a_kilobyte_and_no_mapping", &[]) {
        return assert!(check(&mut child).unwrap().contains("1 passed"));
    }
    // More than there may be mappings, at two each.
    const MODULES: i64 = 40_000;
    let mappings = || std::fs::read_to_string("/proc/self/maps").unwrap().lines().count();
    let mut options = Options::default();
    options.level = Level::O0;
    let jit = Jit::new(Compiler::new(options).unwrap()).unwrap();
    add_counter(&jit, "warm", 0);
    let (pages_before, mappings_before) = (resident_pages(), mappings());
    (0..MODULES).for_each(|number| add_counter(&jit, &format!("f{number}"), number));
    let bytes_each = (resident_pages() - pages_before) * 4096 / MODULES;
    assert!(bytes_each <= 1024 && mappings() < mappings_before + 100, "{bytes_each} bytes, {} mappings", mappings());
    for number in 0..MODULES {
        assert_eq!(call(&jit, &format!("f{number}")), number + 1);
    }
    (0..MODULES).for_each(|number| assert!(jit.free(&format!("f{number}"))));
    assert!(mappings() < mappings_before + 24, "{mappings_before} mappings grew to {}", mappings());
}

#[test]
fn a_variable_starts_as_zeros_in_memory_that_was_used() {
    let jit = jit_with(Level::O0, &[]);
    for size in [8, 4000, 1 << 20, 3 << 27].repeat(2) {
        jit.add(cir(&format!("data @v = zero {size}\n"))).unwrap();
        let start = jit.address("v").unwrap().cast::<u8>().cast_mut();
        for offset in [0, size / 2, size - 1] {
            // SAFETY: the variable has so many bytes.
            assert_eq!(unsafe { start.add(offset).replace(7) }, 0, "at {offset} of {size}");
        }
        jit.free("v");
    }
}

#[test]
fn neither_process_of_a_fork_changes_the_others_code() {
    if let Some(mut child) = alone("jit_memory::neither_process_of_a_fork_changes_the_others_code", &[]) {
        return assert!(check(&mut child).unwrap().contains("1 passed"));
    }
    unsafe extern "C" {
        fn fork() -> i32;
        fn wait(status: *mut i32) -> i32;
        fn _exit(status: i32) -> !;
    }
    let text = |name: &str, value: i64| format!("func @{name}() -> i64 {{\n return {value}\n}}\n");
    let jit = jit_with(Level::O1, &[&text("parents", 1), &text("childs", 2)]);
    let replace = |name: &str| {
        jit.free(name);
        jit.add(cir(&text(name, 40))).unwrap();
    };
    let ((mut reader, mut writer), mut status) = (std::io::pipe().unwrap(), 0);
    // SAFETY: this test is alone in its process.
    unsafe {
        if fork() == 0 {
            reader.read_exact(&mut [0]).unwrap();
            replace("parents");
            _exit((call(&jit, "childs") + call(&jit, "parents")) as i32);
        }
        replace("childs");
        writer.write_all(&[0]).unwrap();
        wait(&mut status);
    }
    assert_eq!((status >> 8, call(&jit, "parents"), call(&jit, "childs")), (42, 1, 40));
}

/// A module with a chain of functions from `@top` to `@fail`, and some constant bytes.
fn thrower(jit: &Jit, random: &mut fastrand::Rng) -> Version {
    let (depth, padding) = (random.usize(..5), [1, 100, 5000, 300_000][random.usize(..4)]);
    let mut text = format!("declare @fail(i64) -> i64\ndata @padding internal used constant = zero {padding}\n");
    for at in 0..=depth {
        let callee = if at == 0 { "fail".into() } else { format!("link{}", at - 1) };
        let (own, linkage) = if at == depth { ("top".into(), "") } else { (format!("link{at}"), "internal") };
        let calls = format!(" call @{callee}(%x)\n").repeat(random.usize(1..20));
        text += &format!("func @{own}(%x: i64) -> i64 {linkage} {{\n{calls} return %x\n}}\n");
    }
    jit.install(jit.compile(cir(&text), Level::O1).unwrap()).unwrap()
}

#[test]
fn panics_cross_each_module_while_others_come_and_go() {
    extern "C-unwind" fn fail(x: i64) -> i64 {
        std::panic::resume_unwind(Box::new(x))
    }
    let throw = |version: &Version| {
        // SAFETY: the function has this signature.
        let top: extern "C-unwind" fn(i64) -> i64 = unsafe { std::mem::transmute(version.address("top").unwrap()) };
        assert_eq!(std::panic::catch_unwind(|| top(5)).unwrap_err().downcast_ref(), Some(&5i64));
    };
    let (jit, mut random, is_done) = (jit_with(Level::O1, &[]), fastrand::Rng::with_seed(20), AtomicBool::new(false));
    jit.define_host("fail", fail as *const ()).unwrap();
    let mut versions: Vec<_> = (0..30).map(|_| thrower(&jit, &mut random)).collect();
    let steady = [0, 10, 20].map(|at| versions.remove(at));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                steady.iter().for_each(throw);
            }
        });
        let churn = scope.spawn(|| {
            for _ in 0..300 {
                jit.free_version(versions.swap_remove(random.usize(..versions.len()))).unwrap();
                versions.push(thrower(&jit, &mut random));
                versions.iter().for_each(throw);
            }
        });
        let outcome = churn.join();
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
}
