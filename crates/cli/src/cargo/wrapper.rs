//! Stands between Cargo and rustc or rustdoc, for one crate.
//!
//! The tool keeps Cargo's pipes, so Cargo hears of a crate's metadata at once, and starts its dependants meanwhile. Options
//! are only ever added at the end, where they outrank Cargo's and the user's.

use super::codegen::{Codegen, UNIT};
use super::fingerprint::{self, identity};
use super::flags::Flags;
use super::{Role, USERS_RUSTDOC, USERS_WRAPPER, become_tool, linker, refusal, unwinding};
use crate::cc::tools::cannot_run;
use crate::unfinished::{self, Unfinished};
use crate::{archive, input, output};
use anyhow::{Context, Result};
use std::env;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

/// rustc's own link-time optimisation would look for bitcode in the dependencies, which have only objects.
const NO_LTO: &str = "-Clto=off";

/// `words` begins with the program to run.
pub fn rustc(words: &[OsString]) -> Result<u8> {
    let wrapper = env::var_os(USERS_WRAPPER).filter(|wrapper| !wrapper.is_empty());
    let mut all = wrapper.iter().chain(words);
    let mut rustc = Command::new(all.next().context("the wrapper was given no compiler to run")?);
    rustc.args(all);
    let flags = Flags::parse(words);
    if flags.makes_code() {
        build(&mut rustc, &flags)
    } else if flags.get("-vV").is_some() {
        describe(&mut rustc)
    } else {
        become_tool(&mut rustc)
    }
}

pub fn rustdoc(words: &[OsString]) -> Result<u8> {
    let mut rustdoc = Command::new(env::var_os(USERS_RUSTDOC).unwrap_or_else(|| "rustdoc".into()));
    rustdoc.args(words);
    let flags = Flags::parse(words);
    if flags.get("--test").is_some() { build(&mut rustdoc, &flags) } else { become_tool(&mut rustdoc) }
}

/// Adds this Chordal to the compiler's version. Cargo hashes that into its fingerprints, and into the names of files and
/// of symbols, by which caches tell compilations apart too.
fn describe(rustc: &mut Command) -> Result<u8> {
    let status = rustc.status().with_context(|| cannot_run(rustc))?;
    if status.success() {
        let line = format!("chordal: {} ({:016x})\n", env!("CARGO_PKG_VERSION"), identity()?);
        output::write(Path::new("-"), line.as_bytes())?;
    }
    Ok(end_as(status))
}

fn build(tool: &mut Command, flags: &Flags) -> Result<u8> {
    unfinished::prepare().context("cannot start a thread that watches for interrupts; is memory short?")?;
    let (status, refusal) = match flags.refused() {
        Some(option) => {
            let refusal = format!("`{option}` is not supported");
            if refusal::is_error() {
                return refusal::report(flags, &refusal);
            }
            // For a foreign target, rustc has made the dependencies too.
            (run(tool.args((!flags.has_foreign_target()).then_some(NO_LTO)))?, Some(refusal))
        }
        None => {
            let mut plain = Command::new(tool.get_program());
            plain.args(tool.get_args()).arg(NO_LTO);
            let outcome = build_through_bitcode(tool, flags);
            match &outcome {
                Ok((status, refusal)) if status.success() || refusal.is_none() => outcome?,
                _ if refusal::report_faults_of_source(&mut plain, flags)? => return Ok(1),
                _ => outcome?,
            }
        }
    };
    fingerprint::depend_on(fingerprint::IDENTITY, flags)?;
    let own_status = match refusal {
        Some(refusal) => refusal::report(flags, &refusal)?,
        None => 0,
    };
    Ok(end_as(status).max(own_status))
}

/// Gives the tool's status, and the first thing that Chordal had to leave to LLVM.
fn build_through_bitcode(tool: &mut Command, flags: &Flags) -> Result<(ExitStatus, Option<String>)> {
    ask_for_bitcode(tool, flags);
    let (mut codegen, _scratch) = Codegen::new(flags)?;
    if let Some(folder) = flags.get("-C incremental") {
        codegen.reuse(Path::new(folder).join(flags.stem() + ".chordal"), identity()?);
    }
    if flags.links() {
        let linker = flags.get("-C linker").unwrap_or("cc");
        let mut option = OsString::from("-Clinker=");
        option.push(Role::Linker.link(linker.as_ref())?);
        linker::instruct(tool.arg(option), linker, flags, &codegen)?;
    }
    // No archive may be left with bitcode in it.
    let archives: Vec<_> = flags.archives().iter().map(|path| Unfinished::output_of_tool(path)).collect();
    let status = run(tool)?;
    if status.success() {
        for archive in archives {
            // Asked to print something, rustc may stop before it compiles.
            if flags.get("--print").is_none() || archive.path().exists() {
                compile_archive(archive.path(), flags, &codegen)?;
            }
            archive.keep();
        }
        codegen.keep_for_reuse()?;
    }
    Ok((status, codegen.refusal()))
}

fn ask_for_bitcode(tool: &mut Command, flags: &Flags) {
    tool.args(["-Clinker-plugin-lto", "-Cno-prepopulate-passes", "-Csplit-debuginfo=off", NO_LTO]);
    if flags.get("-C incremental").is_some() {
        return;
    }
    // Each unit would get its own copy of the inline functions, and could inline nothing of another's.
    tool.arg("-Ccodegen-units=1");
    if flags.is_only_rlib() {
        // For an `rlib` this optimises nothing. It spares rustc the summary for ThinLTO, a twentieth of its time.
        tool.args(["-Clto=fat", "-Cembed-bitcode=yes"]);
    }
}

fn compile_archive(path: &Path, flags: &Flags, codegen: &Codegen) -> Result<()> {
    let contents = input::load(path).with_context(|| format!("cannot read `{}`", path.display()))?;
    let (contents, own) = ((*contents).as_ref(), flags.stem() + ".");
    for (name, bytes) in archive::members(contents).with_context(|| path.display().to_string())? {
        if name.starts_with(&own) && name.ends_with(UNIT) && !chordal::is_bitcode(bytes) {
            codegen.refuse(refusal::NO_BITCODE)?;
        }
    }
    let mut compiled = codegen.archive(contents).with_context(|| path.display().to_string())?;
    if flags.drops_unwinding() && path.extension() == Some("a".as_ref()) {
        let members = archive::members(compiled.as_deref().unwrap_or(contents))?;
        compiled = Some(unwinding::with_traps(members, &[unwinding::PERSONALITY], flags.target())?);
    }
    compiled.map_or(Ok(()), |compiled| output::write(path, &compiled))
}

fn run(tool: &mut Command) -> Result<ExitStatus> {
    Ok(unfinished::run_tool(tool).with_context(|| cannot_run(tool))?.status)
}

/// The status to exit with. If a signal has ended the tool, it ends this process.
fn end_as(status: ExitStatus) -> u8 {
    if let Some(signal) = status.signal() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    status.code().map_or(1, |code| code as u8)
}
