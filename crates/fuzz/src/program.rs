//! A random program prints what the interpreter says it prints: after the optimiser, and as code in memory.
//!
//! A program for another machine is compiled with every check on, but not run.

use crate::{LEVELS, compiler_with};
use chordal::{Arch, Cpu, Emit, Format, Jit, Level};
use chordal_ir::{Interpreter, Module, text};
use chordal_testkit::random::{self, Features};
use std::cell::RefCell;

/// Enough to run out of registers. Larger programs find no more, and take longer.
const MOST_STATEMENTS: u8 = 32;

thread_local! {
    /// What compiled code has given to `putchar`.
    static PRINTED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub fn check(choices: &[u8]) {
    let ([target, level, size, low, high, seed @ ..], seeds) = crate::settings_and_seeds::<13>(choices);
    // Half of the choices go to the host, where the code can be run.
    let arch = Arch::ALL.get(usize::from(target) % (2 * Arch::ALL.len())).copied().or(Arch::host());
    let arch = arch.unwrap_or(Arch::X86_64);
    let (level, features) = (LEVELS[usize::from(level % 4).min(2)], u16::from_le_bytes([low, high]));
    let (features, size) = (Features::from_bits_truncate(features), size % MOST_STATEMENTS);
    let program = random::steered_module(u64::from_le_bytes(seed), &seeds, arch, features, size.into());
    let (expected, source) = (interpret(&program), text::print(&program));
    let agrees = |found: Vec<u8>, route: &str| {
        assert!(found == expected, "{route} at {level:?} changes the output of\n{}", String::from_utf8_lossy(&source));
    };

    let cpus = match arch {
        Arch::X86_64 if Arch::host() == Some(arch) => [Some(Cpu::X86_64), Some(Cpu::Native)],
        Arch::X86_64 | Arch::I686 => [None, Some(Cpu::X86_64V3)],
        _ => [None; 2],
    };
    let mut compiler = compiler_with(level, |options| options.cpu = cpus[usize::from(target >> 7)]);
    let module = compiler.read(&source, Format::Chordal, None).expect("a printed module reads back");
    if level == Level::O2 {
        let optimised = compiler.compile(module.clone(), Emit::Ir).expect("a valid module is optimised");
        agrees(interpret(&text::parse(&optimised, None).expect("optimised IR reads back")), "the optimiser");
    }
    if Arch::host() == Some(arch) {
        agrees(run(Jit::new(compiler).expect("the host has a JIT"), module), "the compiler");
    } else {
        compiler.compile(module, Emit::Object).expect("a valid module compiles");
    }
}

fn interpret(module: &Module) -> Vec<u8> {
    let mut interpreter = Interpreter::new(module).expect("the data fits");
    assert_eq!(interpreter.run_main(), Ok(0));
    interpreter.output().to_vec()
}

extern "C" fn putchar(character: i32) -> i32 {
    PRINTED.with_borrow_mut(|printed| printed.push(character as u8));
    character
}

#[allow(unsafe_code)]
fn run(jit: Jit, module: chordal::Module) -> Vec<u8> {
    jit.define_host("putchar", putchar as *const ()).expect("the name is free");
    jit.add(module).expect("a valid module compiles");
    // SAFETY: a random program's `main` has this signature and no undefined behaviour, and `jit` outlives the call.
    let main: extern "C" fn() -> i32 = unsafe { std::mem::transmute(jit.address("main").expect("it is public")) };
    assert_eq!(main(), 0);
    PRINTED.take()
}
