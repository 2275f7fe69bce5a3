//! Runs a program: compiles its functions when they are needed, and does what generated code calls for.

use crate::compile::{self, Tier};
use crate::heap::{self, CLOSURE, FLOAT, Heap, KIND_MASK, Word};
use crate::syntax::{Primitive, Program};
use chordal::gc::StackMaps;
use chordal::{Compiler, Error, Jit, Level, Options};
use std::cell::UnsafeCell;
use std::ffi::c_int;

/// What is thrown for an operand of the wrong kind: the integer -1.
pub const TYPE_ERROR: Word = -2;

struct Runtime {
    jit: Jit,
    program: Program,
    heap: Heap,
    is_traced: bool,
    /// For the unwinder. What the program throws is in the heap's roots.
    exception: UnsafeCell<[u128; 4]>,
}

thread_local! {
    static RUNTIME: std::cell::OnceCell<&'static Runtime> = const { std::cell::OnceCell::new() };
}

fn runtime() -> &'static Runtime {
    RUNTIME.with(|runtime| *runtime.get().expect("a program is running"))
}

unsafe extern "C-unwind" {
    fn __gcc_personality_v0();
    fn _Unwind_ForcedUnwind(exception: *mut [u128; 4], stop: extern "C" fn() -> c_int, data: usize) -> c_int;
}

pub fn run(program: Program, is_stressed: bool, is_traced: bool) -> Result<(), Box<dyn std::error::Error>> {
    let (jit, mut maps) = (Jit::new(Compiler::new(Options::default())?)?, StackMaps::new());
    maps.add_jit(&jit);
    let runtime = Runtime { jit, program, heap: Heap::new(maps, is_stressed), is_traced, exception: [0; 4].into() };
    let Runtime { jit, program, heap, .. } = RUNTIME.with(|cell| *cell.get_or_init(|| Box::leak(Box::new(runtime))));
    for (name, address) in [
        ("shared", (&raw const heap.shared).cast()),
        ("collect", collect as *const ()),
        ("arithmetic", arithmetic as *const ()),
        ("print", print as *const ()),
        ("throw", throw as *const ()),
        ("promote", promote as *const ()),
        ("personality", __gcc_personality_v0 as *const ()),
    ] {
        jit.define_host(name, address)?;
    }
    for number in 0..program.len() {
        jit.define_lazy(&compile::name(number), move |_| install(number, Tier::Counting))?;
    }
    let top_level = jit.address(&compile::name(program.len() - 1)).expect("it has just been defined");
    // SAFETY: a function of no parameters takes only its closure, which the top level does not look at.
    let has_thrown = unsafe { std::mem::transmute::<*const (), extern "C" fn(Word) -> Word>(top_level)(0) } != 0;
    if is_traced {
        eprintln!("{} collections", heap.collections.get());
    }
    if has_thrown { Err(format!("uncaught: {}", show(heap.shared.thrown.get())).into()) } else { Ok(()) }
}

/// Calls go to the new body from now on. The old one stays, with its stack maps, since it may be running.
fn install(number: usize, tier: Tier) -> Result<(), Error> {
    let Runtime { jit, program, heap, is_traced, .. } = runtime();
    let level = if tier == Tier::Counting { Level::O0 } else { Level::O2 };
    if *is_traced {
        eprintln!("{} at {level:?}", compile::name(number));
    }
    let mut builder = jit.builder();
    compile::function(&mut builder, program, number, tier, heap.is_stressed);
    jit.install(jit.compile(builder.finish()?, level)?).map(drop)
}

/// Under stress, each call into the runtime collects.
fn stress() {
    if runtime().heap.is_stressed {
        collect(0);
    }
}

extern "C" fn promote(number: usize) {
    stress();
    install(number, Tier::Optimized).expect("the first tier has compiled the function");
}

extern "C" fn collect(wanted: usize) {
    runtime().heap.collect(wanted);
}

/// For floats, and for integers that overflow into them. The operands are read before anything can move.
extern "C-unwind" fn arithmetic(operation: Word, a: Word, b: Word) -> Word {
    let (Some(a), Some(b)) = (number(a), number(b)) else { throw(TYPE_ERROR) };
    stress();
    match operation {
        _ if operation == Primitive::Less as Word => 2 * Word::from(a < b),
        _ if operation == Primitive::Add as Word => runtime().heap.float(a + b),
        _ if operation == Primitive::Subtract as Word => runtime().heap.float(a - b),
        _ => runtime().heap.float(a * b),
    }
}

fn number(value: Word) -> Option<f64> {
    let Some(object) = heap::object(value) else { return Some((value >> 1) as f64) };
    // SAFETY: the header says what follows it.
    unsafe { (*object & KIND_MASK == FLOAT).then(|| object.add(1).cast::<f64>().read_unaligned()) }
}

extern "C" fn print(value: Word) {
    println!("{}", show(value));
    stress();
}

fn show(value: Word) -> String {
    let Some(object) = heap::object(value) else { return (value >> 1).to_string() };
    // SAFETY: as above.
    match unsafe { *object & KIND_MASK } {
        FLOAT => format!("{:e}", number(value).unwrap_or_default()),
        CLOSURE => "fn".into(),
        _ => unsafe { format!("({} . {})", show(*object.add(1)), show(*object.add(2))) },
    }
}

/// Unwinds to the nearest `try`. The top level is one, and no frame on the way has a destructor.
extern "C-unwind" fn throw(value: Word) -> ! {
    extern "C" fn never_stop() -> c_int {
        0
    }
    runtime().heap.shared.thrown.set(value);
    stress();
    // SAFETY: the exception has the size and the alignment that the unwinder needs.
    unsafe { _Unwind_ForcedUnwind(runtime().exception.get(), never_stop, 0) };
    unreachable!("the top level catches everything")
}
