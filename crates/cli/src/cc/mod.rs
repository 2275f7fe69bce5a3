//! `chordal cc`: stands in for a C or C++ compiler.
//!
//! clang turns each source into LLVM bitcode with all its passes off, Chordal makes the code, and the system's compiler
//! driver assembles `.s` files and links. LLVM's code generator is never run.

mod apple;
mod bitcode;
mod flags;
mod invocation;
pub mod response;
pub mod tools;
mod warnings;

use crate::arguments::{default_output, refuse_to_overwrite};
use crate::input::Input;
use crate::message::{self, Usage};
use crate::output;
use crate::unfinished::{Unfinished, run_tool};
use anyhow::{Context, Result, bail};
use chordal::{Emit, Format};
use invocation::{Goal, Invocation, Kind, Operand, Source};
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use tools::Tools;

/// Which compiler to stand in for. That decides the language of `.c` files, and which library is linked.
#[derive(Clone, Copy, PartialEq)]
pub enum Driver {
    C,
    Cxx,
}

/// Returns the status to exit with.
pub fn run(driver: Driver, words: Vec<OsString>) -> Result<u8> {
    let words = response::expand(response::expand_configurations(words)?)?;
    let invocation = Invocation::parse(&words)?;
    let tools = Tools { driver, arch: invocation.arch };
    let sources = invocation.sources().count();
    match invocation.goal {
        Goal::Version => {
            // A reader that wants one line would otherwise stop clang with a signal.
            let mut clang = tools.clang()?;
            let said =
                run_tool(clang.arg("--version").stdout(Stdio::piped())).with_context(|| tools::cannot_run(&clang))?;
            let own = format!("chordal cc {}, whose front end is\n", env!("CARGO_PKG_VERSION"));
            output::write(Path::new("-"), &[own.as_bytes(), &said.stdout].concat())?;
            tools::exit_code(&clang, said.status)
        }
        Goal::FrontEnd => tools::run(tools.clang()?.args(&words)),
        _ if invocation.operands.is_empty() || (sources == 0 && invocation.goal != Goal::Program) => {
            bail!(Usage("no input files to compile".into()))
        }
        Goal::Program => link(&invocation, &tools),
        _ if sources > 1 && invocation.output.is_some() => {
            bail!(Usage("`-o` cannot name the outputs of several sources with `-c` or `-S`".into()))
        }
        Goal::Assembly | Goal::Object => {
            // A build system that probes for a flag such as `/await` must see it fail.
            for operand in &invocation.operands {
                if let Operand::File(path) = operand {
                    path.metadata().with_context(|| format!("cannot read `{}`", path.display()))?;
                }
            }
            let extension = if invocation.goal == Goal::Object { "o" } else { "s" };
            let mut status = 0;
            for source in invocation.sources() {
                let path = invocation.output.clone().unwrap_or_else(|| default_output(&source.path, extension));
                refuse_to_overwrite(&source.path, &path)?;
                status = status
                    .max(compile(&invocation, &tools, source, &path).unwrap_or_else(|error| message::report(&error)));
            }
            Ok(status)
        }
    }
}

fn link(invocation: &Invocation, tools: &Tools) -> Result<u8> {
    let directory = Unfinished::scratch_folder().context("cannot make a temporary directory")?;
    let (mut linker, mut status) = (tools.linker(&invocation.clang_link_flags)?, 0);
    let program =
        invocation.output.as_deref().unwrap_or(Path::new(if invocation.is_for_windows() { "a.exe" } else { "a.out" }));
    for (index, operand) in invocation.operands.iter().enumerate() {
        let folder = directory.path().join(index.to_string());
        match operand {
            Operand::File(file) => linker.arg(bitcode::replace(invocation, file, &folder)?.as_ref().unwrap_or(file)),
            Operand::Directory(searched) => {
                if bitcode::replace_libraries(invocation, searched, &folder)? {
                    linker.arg("-L").arg(folder);
                }
                linker.arg("-L").arg(searched)
            }
            Operand::Library(name) => linker.arg("-l").arg(name),
            Operand::Linker(word) => linker.arg(word),
            Operand::Source(source) => {
                refuse_to_overwrite(&source.path, program)?;
                // The linker's messages name the object, which should tell the source.
                let object = directory.path().join(format!("{index}-{}", default_output(&source.path, "o").display()));
                status = status
                    .max(compile(invocation, tools, source, &object).unwrap_or_else(|error| message::report(&error)));
                linker.arg(object)
            }
        };
    }
    if status != 0 {
        return Ok(status);
    }
    tools::run_writing(linker.args(&invocation.driver_flags), program)
}

/// Compiles one source to `path`, and returns the status of the tool that failed, if one did.
fn compile(invocation: &Invocation, tools: &Tools, source: &Source, path: &Path) -> Result<u8> {
    let to_assembly = invocation.goal == Goal::Assembly;
    let input = match source.kind {
        Kind::Ir(format) => Input::from_file(&source.path, Some(format), Some(invocation.arch))?,
        Kind::Assembly { .. } if to_assembly => {
            bail!(Usage(format!("`{}` is already assembly", source.path.display())))
        }
        Kind::Assembly { preprocess: false } => return assemble(invocation, tools, &source.path, path),
        Kind::Assembly { preprocess: true } => {
            let directory = Unfinished::scratch_folder().context("cannot make a temporary directory")?;
            let plain = directory.path().join("plain.s");
            return match tools::run(front_end(invocation, tools, source, path)?.args(["-E", "-o"]).arg(&plain))? {
                0 => assemble(invocation, tools, &plain, path),
                status => Ok(status),
            };
        }
        Kind::Header => {
            bail!(Usage(format!("`{}` is a header; precompile it in a command of its own", source.path.display())))
        }
        Kind::C => {
            let (clang, output) = make_ir(invocation, tools, source, path)?;
            if !output.status.success() {
                return tools::exit_code(&clang, output.status);
            }
            let name = source.path.display().to_string();
            Input { name, text: Box::new(output.stdout), format: Format::Llvm, target: Some(invocation.arch) }
        }
    };
    let (mut compiler, module) = input.read(invocation.options.clone())?;
    let bytes = compiler.compile_sparse(module, if to_assembly { Emit::Assembly } else { Emit::Object });
    invocation.warnings.print(compiler.report())?;
    output::write_sparse(path, &bytes.with_context(|| source.path.display().to_string())?).map(|()| 0)
}

/// Has clang make the IR of a C or C++ source, and print what it has to say.
///
/// Bitcode is quicker, but to write it clang parses any file-scope assembly, for a table of symbols that nothing here
/// reads. GNU's assembler takes more than that parser does. So after an error clang runs again, for text, and that run
/// counts. A source that can be read only once gets only that run.
fn make_ir(invocation: &Invocation, tools: &Tools, source: &Source, path: &Path) -> Result<(Command, Output)> {
    let run = |form: &[&str], errors: Stdio| -> Result<(Command, Output)> {
        let mut clang = front_end(invocation, tools, source, path)?;
        clang.args(form).args(["-emit-llvm", "-Xclang", "-disable-llvm-passes", "-fdiscard-value-names", "-o", "-"]);
        let output =
            run_tool(clang.stdout(Stdio::piped()).stderr(errors)).with_context(|| tools::cannot_run(&clang))?;
        Ok((clang, output))
    };
    if source.path != Path::new("-") && source.path.is_file() {
        let (clang, output) = run(&["-c", "-Xclang", "-no-emit-llvm-uselists"], Stdio::piped())?;
        // Older releases report the parser's errors, and succeed all the same.
        if output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error: ") {
            let _ = std::io::stderr().write_all(&output.stderr);
            return Ok((clang, output));
        }
    }
    run(&["-S"], Stdio::inherit())
}

/// clang, set up for one source whose code goes to `path`.
fn front_end(invocation: &Invocation, tools: &Tools, source: &Source, path: &Path) -> Result<Command> {
    let mut clang = tools.clang()?;
    // It may write to a pipe, from which its messages are passed on.
    clang.args(message::is_coloured().then_some("-fcolor-diagnostics"));
    clang.arg("-Qunused-arguments").args(&invocation.front_end_flags);
    // For MSVC clang would choose CodeView.
    clang.args(invocation.debug_flag.filter(|_| invocation.is_for_windows()).map(|_| "-gdwarf"));
    clang.args(invocation.debug_flag);
    // clang's driver drops these flags for the targets on which its own release cannot honour them.
    for (is_wanted, flag) in [(invocation.probe_stack, "-fstack-clash-protection"), (invocation.no_plt, "-fno-plt")] {
        if is_wanted {
            clang.args(["-Xclang", flag]);
        }
    }
    // clang would derive these names from its own output, which is a pipe.
    let dependencies = &invocation.dependencies;
    let target: PathBuf = match &invocation.output {
        Some(output) => output.clone(),
        None if invocation.goal == Goal::Program => default_output(&source.path, "o"),
        None => path.with_extension("o"),
    };
    if dependencies.wanted && !dependencies.has_file {
        clang.arg("-MF").arg(target.with_extension("d"));
    }
    if dependencies.wanted && !dependencies.has_target {
        clang.arg("-MQ").arg(&target);
    }
    if let Some(language) = &source.language {
        clang.arg("-x").arg(language);
    }
    clang.arg(&source.path);
    Ok(clang)
}

fn assemble(invocation: &Invocation, tools: &Tools, source: &Path, object: &Path) -> Result<u8> {
    let mut driver = tools.system_driver()?;
    driver.args(&invocation.driver_flags).args(&invocation.assembler_flags);
    tools::run_writing(driver.args(["-c", "-x", "assembler"]).arg(source), object)
}
