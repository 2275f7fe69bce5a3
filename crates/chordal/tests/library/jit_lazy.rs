//! Functions that are compiled on their first call.

#![allow(unsafe_code)]

use crate::support::{alone, cir, function, jit_with};
use chordal::{Error, Jit, Level};
use chordal_testkit::check;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};

const INCREMENT: &str = "func @f(%x: i64) -> i64 {\n %y = add %x, 1\n return %y\n}\n";
const CALLER: &str =
    "declare @f(i64) -> i64\nfunc @g(%x: i64) -> i64 {\n %y = call @f(%x)\n %z = mul %y, %x\n return %z\n}\n";

fn call(jit: &Jit, name: &str, x: i64) -> i64 {
    // SAFETY: every function that is called through this has this signature.
    unsafe { function::<extern "C-unwind" fn(i64) -> i64>(jit, name)(x) }
}

/// Gives the number of times that the callback has run.
fn define_lazy(jit: &Jit, name: &str, text: &str) -> Arc<AtomicUsize> {
    let (runs, text) = (Arc::new(AtomicUsize::new(0)), text.to_owned());
    let counter = runs.clone();
    let compile = move |jit: &Jit| {
        counter.fetch_add(1, Ordering::Relaxed);
        jit.add(cir(&text))
    };
    jit.define_lazy(name, compile).unwrap();
    runs
}

#[test]
fn only_what_is_called_is_compiled_and_only_once() {
    let jit = jit_with(Level::O1, &[]);
    let runs = [("f", INCREMENT), ("g", CALLER), ("unused", "")].map(|(name, text)| define_lazy(&jit, name, text));
    let barrier = Barrier::new(4);
    std::thread::scope(|scope| {
        for x in 1..=4 {
            let (jit, barrier) = (&jit, &barrier);
            scope.spawn(move || {
                barrier.wait();
                assert_eq!([call(jit, "g", x), call(jit, "g", x)], [x * (x + 1); 2]);
            });
        }
    });
    assert_eq!(runs.map(|runs| runs.load(Ordering::Relaxed)), [1, 1, 0]);
}

#[test]
fn arguments_in_every_kind_of_register_and_on_the_stack_arrive() {
    // On x86 the vectors fill AVX registers, whose upper halves the callback's copying clears.
    let ways = [("i64", "", ""), ("i64", "", " preserve_none"), ("f64", "", ""), ("i64x4", " avx_registers", "")];
    for (ty, passing, convention) in ways {
        let list = |each: &dyn Fn(usize) -> String, separator| (0..12).map(each).collect::<Vec<_>>().join(separator);
        let stores = list(&|at| format!(" %p{at} = ptr_add %out, {}\n store %p{at}, %x{at} align 8\n", 32 * at), "");
        let params = list(&|at| format!("%x{at}: {ty}{passing}"), ", ");
        let loads =
            list(&|at| format!(" %p{at} = ptr_add %in, {}\n %x{at}: {ty} = load %p{at} align 8\n", 32 * at), "");
        let caller = format!(
            "declare @f(ptr, {}){convention}\nfunc @g(%in: ptr, %out: ptr) avx {{\n{loads} call @f(%out, {})\n return\n}}\n",
            list(&|_| format!("{ty}{passing}"), ", "),
            list(&|at| format!("%x{at}"), ", ")
        );
        let jit = jit_with(Level::O1, &[]);
        define_lazy(&jit, "f", &format!("func @f(%out: ptr, {params}){convention} avx {{\n{stores} return\n}}\n"));
        jit.add(cir(&caller)).unwrap();
        let input: [[u64; 4]; 12] = std::array::from_fn(|at| [1, 2, 3, 4].map(|lane| 10 * at as u64 + lane));
        let mut output = input.map(|lanes| if ty == "i64x4" { [0; 4] } else { [0, lanes[1], lanes[2], lanes[3]] });
        // SAFETY: the function has this signature.
        unsafe { function::<extern "C" fn(&[[u64; 4]; 12], &mut [[u64; 4]; 12])>(&jit, "g")(&input, &mut output) };
        assert_eq!(output, input, "{ty}{convention}");
    }
}

#[test]
fn a_function_can_be_made_lazy_again_and_its_old_version_freed() {
    let jit = jit_with(Level::O1, &[]);
    let old = jit.install(jit.compile(cir(INCREMENT), Level::O0).unwrap()).unwrap();
    jit.add(cir(CALLER)).unwrap();
    let (address, body) = (jit.address("f"), old.address("f").unwrap().addr());
    let runs = define_lazy(&jit, "f", &INCREMENT.replace(", 1", ", 2"));
    jit.free_version(old).unwrap();
    assert_eq!((jit.locate(body).is_none(), jit.address("f"), runs.load(Ordering::Relaxed)), (true, address, 0));
    assert_eq!((call(&jit, "g", 5), runs.load(Ordering::Relaxed)), (35, 1));

    let runs = define_lazy(&jit, "f", "");
    jit.add(cir(INCREMENT)).unwrap();
    assert_eq!((call(&jit, "g", 5), runs.load(Ordering::Relaxed)), (30, 0));
    jit.add(cir("data @v = i64 0\n")).unwrap();
    assert!(jit.define_lazy("v", |_| Ok(())).unwrap_err().to_string().starts_with("`v` is already defined"));
}

#[test]
fn the_callback_may_go_back_to_an_earlier_version_after_the_last_was_freed() {
    let jit = jit_with(Level::O1, &[]);
    let install = |text: &str| jit.install(jit.compile(cir(text), Level::O1).unwrap()).unwrap();
    let (first, second) = (install(INCREMENT), install(&INCREMENT.replace(", 1", ", 2")));
    jit.define_lazy("f", move |jit| jit.activate(&first)).unwrap();
    jit.free_version(second).unwrap();
    assert_eq!(call(&jit, "f", 5), 6);
}

#[test]
fn a_panic_in_the_callback_reaches_the_caller_and_the_next_call_tries_again() {
    let (jit, mut has_failed) = (jit_with(Level::O1, &[]), false);
    let compile = move |jit: &Jit| match std::mem::replace(&mut has_failed, true) {
        true => jit.add(cir(INCREMENT)),
        false => std::panic::resume_unwind(Box::new("a syntax error")),
    };
    jit.define_lazy("f", compile).unwrap();
    jit.add(cir(CALLER)).unwrap();
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| call(&jit, "g", 3))).unwrap_err();
    assert_eq!((panic.downcast_ref(), call(&jit, "g", 3)), (Some(&"a syntax error"), 12));
}

#[test]
fn a_call_that_has_nowhere_to_go_says_why() {
    const CAUSE: &str = "CHORDAL_TEST_CAUSE";
    type Callback = fn(&Jit) -> Result<(), Error>;
    let cases: [(&str, Callback); 3] = [
        ("its callback has not defined it", |_| Ok(())),
        ("its callback has called it", |jit| jit.declare(&call(jit, "f", 1).to_string())),
        ("`h` is defined neither", |jit| jit.add(cir(&CALLER.replace("@f", "@h")))),
    ];
    for (cause, callback) in cases {
        if let Some(mut child) = alone("jit_lazy::a_call_that_has_nowhere_to_go_says_why", &[]) {
            let error = check(child.env(CAUSE, cause)).unwrap_err().to_string();
            assert!(error.contains(&format!("cannot compile `f` on its first call: {cause}")), "{error}");
        } else if std::env::var(CAUSE).unwrap() == cause {
            let jit = jit_with(Level::O1, &[]);
            jit.define_lazy("f", callback).unwrap();
            call(&jit, "f", 1);
        }
    }
}
