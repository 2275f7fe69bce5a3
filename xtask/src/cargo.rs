//! What the tasks ask of Cargo: builds, the build folder, and the sources of pinned crates.

use anyhow::{Context, Result, ensure};
use chordal_testkit::{check, repository, spawn};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(repository());
    cargo
}

/// Runs Cargo with its output on the terminal.
pub fn run(arguments: &[&str]) -> Result<()> {
    let status = spawn(cargo().args(arguments))?.wait()?;
    ensure!(status.success(), "`cargo {}` failed", arguments.join(" "));
    Ok(())
}

/// The folder that Cargo builds in. This program is `PROFILE/xtask` inside it.
pub fn target_folder() -> Result<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(2).context("xtask is not inside Cargo's build folder")?.to_owned())
}

#[derive(Clone, Copy)]
pub enum Profile {
    /// With assertions, for checks.
    Dev,
    /// For measurements.
    Release,
}

impl Profile {
    /// Where Cargo leaves the `chordal` command.
    pub fn chordal(self) -> Result<PathBuf> {
        Ok(target_folder()?.join(if matches!(self, Profile::Dev) { "debug" } else { "release" }).join("chordal"))
    }
}

/// The `chordal` command: the one that the user named, or else a fresh build.
pub fn chordal(named: Option<&Path>, profile: Profile) -> Result<PathBuf> {
    if let Some(path) = named {
        return path.canonicalize().with_context(|| format!("--chordal {}", path.display()));
    }
    let name = if matches!(profile, Profile::Dev) { "dev" } else { "release" };
    run(&["build", "--package", "chordal-cli", "--profile", name])?;
    profile.chordal()
}

/// The folder with the sources of the crate `NAME@VERSION`, which Cargo downloads if it has to.
pub fn crate_sources(pinned: &str) -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
    }
    #[derive(Deserialize)]
    struct Package {
        name: String,
        manifest_path: PathBuf,
    }

    let (name, version) = pinned.split_once('@').with_context(|| format!("`{pinned}` is not NAME@VERSION"))?;
    let scratch = tempfile::tempdir()?;
    let manifest = scratch.path().join("Cargo.toml");
    let text = format!(
        "[workspace]\n[package]\nname = 'workload'\nedition = '2021'\n[lib]\npath = 'lib.rs'\n\
         [dependencies]\n{name} = {{ version = '={version}', default-features = false }}\n"
    );
    fs::write(&manifest, text)?;
    fs::write(scratch.path().join("lib.rs"), "")?;
    let json = check(cargo().args(["metadata", "--quiet", "--format-version=1", "--manifest-path"]).arg(manifest))?;
    let packages = serde_json::from_str::<Metadata>(&json)?.packages;
    let package = packages.into_iter().find(|package| package.name == name);
    Ok(package.with_context(|| format!("Cargo did not fetch {pinned}"))?.manifest_path.with_file_name(""))
}
