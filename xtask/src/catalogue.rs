//! The workloads that `workloads/workloads.toml` lists, and what each must print.

use anyhow::{Context, Result, bail, ensure};
use chordal_testkit::{Toolchain, repository};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

/// A workload's argument for a quick check.
pub const CHECK_SIZE: &str = "1";
/// A workload's argument for a timing.
pub const TIMING_SIZE: &str = "10";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Workload {
    #[serde(skip)]
    pub name: String,
    #[serde(rename = "crate")]
    pub pinned_crate: Option<String>,
    pub root: PathBuf,
    pub sources: Vec<String>,
    pub defines: Vec<String>,
    pub empty_headers: Vec<PathBuf>,
    pub small: bool,
    pub outside: bool,
}

pub fn folder() -> PathBuf {
    repository().join("workloads")
}

/// The workloads with these names, or all but the outside programs if none is named.
pub fn select(names: &[String]) -> Result<Vec<Workload>> {
    let path = folder().join("workloads.toml");
    let known: BTreeMap<String, Workload> =
        toml::from_str(&fs::read_to_string(&path)?).with_context(|| path.display().to_string())?;
    if let Some(unknown) = names.iter().find(|name| !known.contains_key(*name)) {
        bail!("unknown workload `{unknown}`; the workloads are {}", Vec::from_iter(known.into_keys()).join(", "));
    }
    let wanted = known.into_iter().filter(|(name, it)| names.is_empty() && !it.outside || names.contains(name));
    Ok(wanted.map(|(name, workload)| Workload { name, ..workload }).collect())
}

impl Workload {
    /// Fails unless `printed` is this workload's output at `size`. A file for one target overrides the common one.
    pub fn check_output(&self, tools: Toolchain, size: &str, printed: &str) -> Result<()> {
        let file = |suffix: &str| folder().join(format!("expected/{}.{size}{suffix}.txt", self.name));
        let path = Some(file(&format!(".{}", tools.cpu()))).filter(|path| path.exists()).unwrap_or_else(|| file(""));
        let expected = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        ensure!(printed == expected, "{} printed\n{printed}instead of\n{expected}", self.name);
        Ok(())
    }
}
