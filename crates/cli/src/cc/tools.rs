//! Finds and runs clang and the system's compiler driver.

use super::Driver;
use crate::unfinished::{Unfinished, run_tool};
use anyhow::{Context, Result, bail};
use chordal::Arch;
use std::env;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

/// The releases whose IR the reader knows.
const CLANG_VERSIONS: RangeInclusive<u32> = 14..=22;

/// Tells the tools how many `chordal cc` are running around them, so that it notices when it is called as one of them.
const NESTED: &str = "CHORDAL_CC_RUNNING";
/// A tool may well ask the compiler something, as musl's wrapper of `ld` does.
const DEEPEST: u32 = 3;

pub struct Tools {
    pub driver: Driver,
    pub arch: Arch,
}

impl Tools {
    pub fn clang(&self) -> Result<Command> {
        let names = CLANG_VERSIONS.rev().map(|version| format!("clang-{version}")).chain(["clang".into()]);
        let Some(mut clang) = choose("CHORDAL_CLANG", names)? else {
            bail!(
                "chordal cc needs clang as its front end, and there is none on the PATH; install it \
                 (`apt install clang`, `dnf install clang`), or set CHORDAL_CLANG to where it is"
            );
        };
        clang.args((self.driver == Driver::Cxx).then_some("--driver-mode=g++")).arg(format!("--target={}", self.arch));
        if self.arch == Arch::I686 {
            // Chordal computes `float` and `double` in SSE registers, which the predefined macros must say.
            clang.args(["-msse2", "-mfpmath=sse"]);
        }
        Ok(clang)
    }

    fn clang_as_driver(&self) -> Result<Command> {
        let mut clang = self.clang()?;
        clang.arg("-Qunused-arguments");
        // The `ld` of this system cannot link Mach-O.
        clang.args(super::apple::is_target(self.arch).then_some("-fuse-ld=lld"));
        Ok(clang)
    }

    /// The driver that links as clang would, given the flags that only clang knows.
    pub fn linker(&self, clang_flags: &[OsString]) -> Result<Command> {
        // These say what GCC does anyway, and it starts several times as fast.
        let is_idle = |flag: &OsString| {
            let flag = flag.to_string_lossy();
            flag.starts_with("-fno-") || flag.ends_with("lib=libgcc") || flag.ends_with("stdlib=libstdc++")
        };
        let mut driver = if clang_flags.iter().all(is_idle) {
            self.system_driver()?
        } else {
            let mut clang = choose("CHORDAL_LINKER", [])?.map_or_else(|| self.clang_as_driver(), Ok)?;
            clang.args(clang_flags);
            clang
        };
        // Some distributions' GCC drops a shared library that nothing before it needs, as in `-lm libuser.a`.
        driver.args(Arch::ALL.contains(&self.arch).then_some("-Wl,--no-as-needed"));
        Ok(driver)
    }

    /// The target's GCC, or else clang, which then only assembles and links.
    pub fn system_driver(&self) -> Result<Command> {
        let name = if self.driver == Driver::Cxx { "g++" } else { "gcc" };
        if let Some(driver) = choose("CHORDAL_LINKER", [format!("{}-{name}", self.arch.tool_prefix())])? {
            return Ok(driver);
        }
        let multilib = (Arch::host(), self.arch) == (Some(Arch::X86_64), Arch::I686);
        let Some(program) = find(name).filter(|_| multilib || Arch::host() == Some(self.arch)) else {
            return self.clang_as_driver();
        };
        let mut driver = nested(program);
        driver.args(multilib.then_some("-m32"));
        Ok(driver)
    }
}

/// The program in the environment's `variable`, or else the first of `names` that is installed.
fn choose(variable: &str, names: impl IntoIterator<Item = String>) -> Result<Option<Command>> {
    if depth() >= DEEPEST {
        bail!("chordal cc was started as its own front end or linker; check CHORDAL_CLANG and CHORDAL_LINKER");
    }
    let chosen = env::var_os(variable).filter(|program| !program.is_empty()).map(PathBuf::from);
    Ok(chosen.or_else(|| names.into_iter().find_map(|name| find(&name))).map(nested))
}

fn depth() -> u32 {
    env::var(NESTED).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0)
}

fn nested(program: PathBuf) -> Command {
    let mut command = Command::new(program);
    command.env(NESTED, (depth() + 1).to_string());
    command
}

/// The first program of this name on the PATH that is not a link to this one.
pub fn find(name: &str) -> Option<PathBuf> {
    let is_other_program = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
            && path.canonicalize().ok() != env::current_exe().ok()
    };
    env::split_paths(&env::var_os("PATH")?).map(|directory| directory.join(name)).find(is_other_program)
}

/// Runs a tool, which prints its own messages, and returns its status.
pub fn run(command: &mut Command) -> Result<u8> {
    let output = run_tool(command).with_context(|| cannot_run(command))?;
    exit_code(command, output.status)
}

/// Like [`run`] for a tool that writes `path`. What it has written is removed unless it succeeds.
pub fn run_writing(command: &mut Command, path: &Path) -> Result<u8> {
    let output = Unfinished::output_of_tool(path);
    let status = run(command.arg("-o").arg(path))?;
    if status == 0 {
        output.keep();
    }
    Ok(status)
}

pub fn cannot_run(command: &Command) -> String {
    format!("cannot run `{}`", command.get_program().display())
}

pub fn exit_code(command: &Command, status: ExitStatus) -> Result<u8> {
    let code =
        status.code().with_context(|| format!("`{}` was stopped by {status}", command.get_program().display()))?;
    Ok(code as u8)
}
