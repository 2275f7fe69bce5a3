//! Tally, the language of `docs/tutorial.md`: a prompt that runs each line, and a compiler to executables.

mod compile;
mod lexer;

use chordal::{Arch, Compiler, Emit, Jit, Options};
use compile::{Definitions, compile};
use std::error::Error;
use std::io::{IsTerminal, Write};
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
    let outcome = match &arguments[..] {
        [] => prompt(),
        [source, program] => build(source, program, None),
        [source, program, target] => build(source, program, Some(target)),
        _ => Err("usage: tally [SOURCE PROGRAM [TARGET]]".into()),
    };
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Compiles a file to an object, and has the C compiler link that.
fn build(source: &str, program: &str, target: Option<&str>) -> Result<(), Box<dyn Error>> {
    let arch = target.map(str::parse).transpose()?.or(Arch::host()).ok_or("name a target")?;
    let text = std::fs::read_to_string(source).map_err(|cause| format!("{source}: {cause}"))?;
    let module = compile(source, &text, 1, &mut Definitions::default(), arch)?;
    let mut object = tempfile::NamedTempFile::with_suffix(".o")?;
    object.write_all(&Compiler::new(Options::default())?.compile(module, Emit::Object)?)?;
    let linker = target.map_or("cc".into(), |_| format!("{arch}-gcc"));
    let status = Command::new(&linker).arg(object.path()).args(["-lm", "-o", program]).status();
    if status.map_err(|cause| format!("{linker}: {cause}"))?.success() { Ok(()) } else { Err("linking failed".into()) }
}

/// Runs each line as it comes. Functions and structs stay, and a function can be defined again.
fn prompt() -> Result<(), Box<dyn Error>> {
    let jit = Jit::new(Compiler::new(Options::default())?)?;
    let mut known = Definitions::default();
    for number in 1.. {
        if std::io::stdin().is_terminal() {
            eprint!("tally> ");
        }
        let mut line = String::new();
        if std::io::stdin().read_line(&mut line)? == 0 {
            break;
        }
        let mut updated = known.clone();
        match run(&jit, &line, number, &mut updated) {
            Ok(()) => known = updated,
            Err(error) => eprintln!("{error}"),
        }
    }
    Ok(())
}

#[allow(unsafe_code)]
fn run(jit: &Jit, line: &str, number: u32, known: &mut Definitions) -> Result<(), Box<dyn Error>> {
    jit.add(compile("input", line, number, known, jit.builder().arch())?)?;
    let address = jit.address("main").ok_or("every module has a `main`")?;
    // SAFETY: `compile` gives `main` this signature. What the program does with `printf` is up to its author.
    let main: extern "C" fn() -> i32 = unsafe { std::mem::transmute(address) };
    main();
    jit.free("main");
    jit.free_replaced();
    Ok(())
}
