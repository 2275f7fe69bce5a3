//! `chordal cargo`: Cargo, with Chordal making the code. `docs/cargo.md` is its manual.
//!
//! This process becomes Cargo, set up to call Chordal again in three [roles](Role):
//!
//! ```text
//! cargo ─┬─ chordal as wrapper ── the user's wrapper ── rustc ─┬─ chordal as linker ── the user's linker
//!        └─ chordal as rustdoc ── rustdoc ───────────── rustc ─┘
//! ```
//!
//! rustc is told to write unoptimised bitcode where it would write objects. The wrapper replaces what lands in
//! archives, and the linker what goes into a link.

mod codegen;
mod config;
mod fingerprint;
mod flags;
mod line;
mod linker;
mod refusal;
mod role;
mod threads;
mod unwinding;
mod wrapper;

pub use role::Role;

use crate::cc::tools::cannot_run;
use anyhow::{Context, Result};
use config::{Config, Setting};
use line::Line;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The folder, within each of Cargo's, that holds what Chordal builds.
const FOLDER: &str = "chordal";

/// These variables tell the roles which programs the user has chosen. An empty wrapper is none.
const USERS_WRAPPER: &str = "CHORDAL_RUSTC_WRAPPER";
const USERS_RUSTC: &str = "CHORDAL_RUSTC";
const USERS_RUSTDOC: &str = "CHORDAL_RUSTDOC";

/// Returns only if Cargo cannot be started.
pub fn run(words: Vec<OsString>) -> Result<u8> {
    let here = env::current_dir().context("cannot find the current directory")?;
    let home = home::cargo_home().context("cannot find Cargo's home; set CARGO_HOME")?;
    let mut line = Line::new(words);
    line.expand_aliases(&Config::load(&here, &home, &line.values("--config")));
    // `cargo install` heeds the configuration of what it installs, and not that of the place where it runs.
    let place = match (line.installs(), line.value("--path")) {
        (true, Some(path)) => here.join(path),
        (true, None) => home.clone(),
        (false, _) => here,
    };
    let config = Config::load(&place, &home, &line.values("--config"));

    let mut cargo = line.cargo();
    let wrapper = chosen(&config, Setting::WRAPPER, USERS_WRAPPER).unwrap_or_default();
    let rustdoc = chosen(&config, Setting::RUSTDOC, USERS_RUSTDOC).unwrap_or_else(|| "rustdoc".into());
    cargo.env(USERS_WRAPPER, &wrapper).env(USERS_RUSTDOC, &rustdoc);
    cargo.env(USERS_RUSTC, config.get(Setting::RUSTC).unwrap_or_else(|| "rustc".into()));
    cargo.env(fingerprint::IDENTITY, format!("{:016x}", fingerprint::identity()?));

    let mut settings = vec![(Setting::WRAPPER, Role::Wrapper.link(&wrapper)?)];
    settings.push((Setting::RUSTDOC, Role::Rustdoc.link(&rustdoc)?));
    settings.extend(config.get(Setting::BUILD_FOLDER).map(|folder| (Setting::BUILD_FOLDER, folder.join(FOLDER))));
    if !line.extend_values("--target-dir", FOLDER) {
        let folder = config.get(Setting::TARGET_FOLDER).or_else(|| default_target_folder(&line));
        settings.extend(folder.map(|folder| (Setting::TARGET_FOLDER, folder.join(FOLDER))));
    }
    for (setting, path) in settings {
        impose(setting, &path, &mut line, &mut cargo)?;
    }
    become_tool(cargo.args(line.arguments()))
}

/// Only variables reach an outside subcommand. For Cargo's own they would reach too far: another Cargo that the user's
/// program or a build script runs would write into Chordal's folder, or wait for ever for its lock.
fn impose(setting: Setting, path: &Path, line: &mut Line, cargo: &mut Command) -> Result<()> {
    match env::var_os(setting.variable) {
        _ if !line.is_built_in() => _ = cargo.env(setting.variable, path),
        Some(_) if setting == Setting::TARGET_FOLDER => line.add_option("--target-dir", path.into()),
        Some(value) => {
            // The user's value moves to a variable that `--config` outranks.
            cargo.env_remove(setting.variable).env(setting.weaker_variable(), value);
            line.add_config(setting.assignment(path)?);
        }
        None => line.add_config(setting.assignment(path)?),
    }
    Ok(())
}

/// The program that the user has chosen for a role. Within another `cargo chordal`, that is the one behind its link.
fn chosen(config: &Config, setting: Setting, behind_link: &str) -> Option<PathBuf> {
    let program = config.get(setting)?;
    if Role::of(&program).is_some() { env::var_os(behind_link).map(PathBuf::from) } else { Some(program) }
}

/// `None` if there is no workspace: then Cargo takes a temporary folder, needs none, or says what is wrong.
fn default_target_folder(line: &Line) -> Option<PathBuf> {
    let mut locate = line.cargo();
    locate.args(["locate-project", "--workspace", "--message-format=plain"]);
    if line.installs() {
        locate.arg("--manifest-path").arg(Path::new(line.value("--path")?).join("Cargo.toml"));
    } else if let Some(manifest) = line.value("--manifest-path") {
        locate.arg("--manifest-path").arg(manifest);
    }
    let output = locate.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
    Some(Path::new(OsStr::from_bytes(output.stdout.trim_ascii_end())).with_file_name("target"))
}

/// Replaces this process, so that signals and the exit status are the tool's own.
fn become_tool(tool: &mut Command) -> Result<u8> {
    Err(tool.exec()).with_context(|| cannot_run(tool))
}
