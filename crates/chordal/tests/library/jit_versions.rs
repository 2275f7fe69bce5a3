//! Compiling apart from installing, the handles of versions, and the way from an address to the source.

#![allow(unsafe_code)]

use crate::support::{LEVELS, cir, function, jit_with};
use chordal::{Jit, Level, Linkage, Signature, Type, Version};
use std::sync::atomic::{AtomicBool, Ordering};

type Nullary = extern "C" fn() -> i64;

fn returning(value: i64) -> String {
    format!("func @f() -> i64 {{\n return {value}\n}}\n")
}

fn install(jit: &Jit, text: &str) -> Version {
    jit.install(jit.compile(cir(text), Level::O1).unwrap()).unwrap()
}

fn call(jit: &Jit, name: &str) -> i64 {
    // SAFETY: every function that these tests call has this signature.
    unsafe { function::<Nullary>(jit, name)() }
}

#[test]
fn versions_are_compiled_at_any_level_and_installed_while_others_run() {
    const VERSIONS: i64 = 150;
    let caller = "declare @f() -> i64\nfunc @g() -> i64 {\n %x = call @f()\n %y = add %x, %x\n return %y\n}\n";
    let (jit, is_done) = (jit_with(Level::O2, &[&returning(0), caller]), AtomicBool::new(false));
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        let (jit, is_done) = (&jit, &is_done);
        for (first, level) in (1..).zip(LEVELS) {
            let sender = sender.clone();
            scope.spawn(move || {
                for value in (first..=VERSIONS).step_by(LEVELS.len()) {
                    sender.send((value, jit.compile(cir(&returning(value)), level).unwrap())).unwrap();
                }
            });
        }
        scope.spawn(move || {
            // SAFETY: the function has this signature, and no version is freed.
            let g = unsafe { function::<Nullary>(jit, "g") };
            while !is_done.load(Ordering::Relaxed) {
                assert!(matches!(g(), even @ 0..=300 if even % 2 == 0));
            }
        });
        let install = |(value, compiled)| jit.install(compiled).is_ok() && call(jit, "g") == 2 * value;
        drop(sender);
        let right = receiver.iter().map(install).filter(|&is_right| is_right).count();
        is_done.store(true, Ordering::Relaxed);
        assert_eq!(right, VERSIONS as usize);
    });
}

#[test]
fn names_are_bound_and_checked_when_a_module_is_installed() {
    let jit = jit_with(Level::O2, &[]);
    let compile = |text: &str| jit.compile(cir(text), Level::O2).unwrap();
    let caller = "declare @f() -> i64\nfunc @g() -> i64 {\n %x = call @f()\n return %x\n}\n";
    let [early, late, other] = [caller, caller, "func @f() -> f64 {\n return 0.5\n}\n"].map(compile);
    assert_eq!(jit.address("g"), None);
    let message = "`f` is defined neither in the module nor in the running program";
    assert_eq!(jit.install(early).unwrap_err().to_string(), message);
    install(&jit, &returning(4));
    jit.install(late).unwrap();
    let message = "`f` is defined as `() -> i64`, but the module would replace it with `() -> f64`";
    assert_eq!(jit.install(other).unwrap_err().to_string(), message);
    assert_eq!(call(&jit, "g"), 4);
}

#[test]
fn a_weak_definition_gives_way_to_one_that_came_after_it_was_compiled() {
    for (storage, address) in [("", "ptr_add @count, 0"), ("thread_local", "tls_addr @count")] {
        let jit = jit_with(Level::O2, &[]);
        let compiled = [("a", 10), ("b", 20)].map(|(name, start)| {
            let text = format!(
                "data @count weak {storage} = i64 {start}\nfunc @step() -> i64 weak {{\n return {start}\n}}\n\
                 func @{name}() -> i64 {{\n %p = {address}\n %x: i64 = load %p\n %s = call @step()\n %y = add %x, %s\n\
                 store %p, %y\n return %y\n}}\n"
            );
            jit.compile(cir(&text), Level::O2).unwrap()
        });
        compiled.into_iter().for_each(|module| drop(jit.install(module).unwrap()));
        assert_eq!(["a", "b", "a"].map(|name| call(&jit, name)), [20, 30, 40], "{storage}");
    }
}

#[test]
fn each_version_is_freed_by_itself() {
    let jit = jit_with(Level::O1, &[]);
    let versions = [1, 2, 3].map(|value| install(&jit, &returning(value)));
    let bodies = versions.each_ref().map(|version| version.address("f").unwrap().addr());
    for ((version, body), value) in versions.iter().zip(bodies).zip(1..) {
        let holders: Vec<_> = versions.iter().filter(|other| other.range().contains(&body)).collect();
        assert_eq!((holders, jit.locate(body).unwrap().version()), (vec![version], version));
        // SAFETY: the function has this signature.
        assert_eq!(unsafe { std::mem::transmute::<usize, Nullary>(body) }(), value);
    }
    let loaded = || bodies.map(|body| jit.locate(body).is_some());
    let [first, second, third] = versions;
    jit.free_version(second).unwrap();
    assert_eq!((loaded(), call(&jit, "f")), ([true, false, true], 3));
    jit.activate(&first).unwrap();
    jit.free_version(third).unwrap();
    assert_eq!((loaded(), call(&jit, "f")), ([true, false, false], 1));
    jit.free_version(first).unwrap();
    assert_eq!((loaded(), jit.address("f")), ([false; 3], None));
}

#[test]
fn a_dropped_handle_frees_nothing_and_a_held_one_keeps_its_version() {
    let jit = jit_with(Level::O1, &[]);
    let (dropped, held) = (install(&jit, &returning(1)).address("f").unwrap().addr(), install(&jit, &returning(2)));
    install(&jit, &returning(3));
    assert!(jit.locate(dropped).is_some());
    jit.free_replaced();
    assert!(jit.locate(dropped).is_none());
    jit.activate(&held).unwrap();
    assert_eq!(call(&jit, "f"), 2);
}

#[test]
fn freeing_a_version_frees_what_has_escaped_from_it() {
    let text = "data @cache internal = i64 0\nfunc @f() -> ptr {\n return @cache\n}\n";
    let jit = jit_with(Level::O1, &[]);
    let version = install(&jit, text);
    let body = version.address("f").unwrap().addr();
    install(&jit, text);
    jit.free_replaced();
    jit.free_version(version).unwrap();
    assert!(jit.locate(body).is_none() && jit.address("f").is_some());
}

#[test]
fn a_version_that_no_longer_fits_is_refused() {
    let (jit, other) = (jit_with(Level::O1, &[]), jit_with(Level::O1, &[&returning(2)]));
    let version = install(&jit, &returning(1));
    assert_eq!(other.activate(&version).unwrap_err().to_string(), "the version belongs to another JIT");
    assert_eq!(other.free_version(version.clone()).unwrap_err().to_string(), "the version belongs to another JIT");
    let message = "`f` has been freed since this version was installed";
    jit.free("f");
    assert_eq!(jit.activate(&version).unwrap_err().to_string(), message);
    install(&jit, "func @f(%x: f64) {\n return\n}\n");
    assert_eq!(jit.activate(&version).unwrap_err().to_string(), message);
}

#[test]
fn a_return_address_leads_to_its_call_in_the_source() {
    unsafe extern "C" {
        fn backtrace(addresses: *mut usize, most: i32) -> i32;
    }
    extern "C" fn trace(jit: &Jit, lines: &mut Vec<String>) {
        let mut addresses = [0; 8];
        // SAFETY: there is room for so many.
        let count = unsafe { backtrace(addresses.as_mut_ptr(), 8) };
        let places = addresses[..count as usize].iter().filter_map(|&address| jit.locate(address - 1));
        lines.extend(places.flat_map(|place| place.positions()).map(|position| position.to_string()));
    }
    for level in LEVELS {
        let jit = jit_with(level, &[]);
        jit.define_host("trace", trace as *const ()).unwrap();
        let mut b = jit.builder();
        let [trace, inner, outer] = ["trace", "inner", "outer"]
            .map(|name| b.declare_function(name, Signature::new([Type::Ptr, Type::Ptr], Type::I32)));
        b.set_linkage(inner, Linkage::Internal);
        for (function, callee, file, lines) in [(inner, trace, "lib.x", 4..6), (outer, inner, "main.x", 20..21)] {
            b.begin_function(function);
            let (arguments, mut sum) = ([b.param(0), b.param(1)], b.int(Type::I32, 1));
            for line in lines {
                b.set_position(file, line, 9);
                let result = b.call(callee, &arguments);
                b.set_position(file, 99, 1);
                sum = b.mul(sum, result);
                sum = b.mul(sum, sum);
            }
            b.ret(sum);
            b.end_function();
        }
        jit.add(b.finish().unwrap()).unwrap();
        let mut lines = Vec::new();
        // SAFETY: the function has this signature.
        unsafe { function::<extern "C" fn(&Jit, &mut Vec<String>)>(&jit, "outer")(&jit, &mut lines) };
        let caller = "main.x:20:9: in `outer`";
        assert_eq!(lines, ["lib.x:4:9: in `inner`", caller, "lib.x:5:9: in `inner`", caller], "{level:?}");
        assert!([0, usize::MAX, jit.address("outer").unwrap().addr()].iter().all(|&at| jit.locate(at).is_none()));
    }
}
