//! The workloads that `workloads/workloads.toml` lists, and what each must print.

use crate::platform::Cpu;
use anyhow::{Context, Result, bail, ensure};
use chordal_testkit::{Toolchain, repository};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

/// A workload's argument for a check, and for each of many short timings.
pub const CHECK_SIZE: &str = "1";
/// A workload's argument for one long timing.
pub const TIMING_SIZE: &str = "10";

/// Workloads that are measured together, and whose ratios make one mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub enum Group {
    #[default]
    #[serde(rename = "c")]
    C,
    #[serde(rename = "c++")]
    Cxx,
    #[serde(rename = "vector")]
    Vector,
}

impl Group {
    pub const ALL: [Group; 3] = [Group::C, Group::Cxx, Group::Vector];

    fn named(name: &str) -> Option<Group> {
        toml::Value::from(name).try_into().ok()
    }

    pub fn title(self) -> &'static str {
        match self {
            Group::C => "C",
            Group::Cxx => "C++",
            Group::Vector => "Vector",
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Workload {
    #[serde(skip)]
    pub name: String,
    pub group: Group,
    #[serde(rename = "crate")]
    pub pinned_crate: Option<String>,
    pub root: PathBuf,
    pub sources: Vec<String>,
    pub defines: Vec<String>,
    pub flags: Vec<String>,
    pub empty_headers: Vec<PathBuf>,
    pub level_3: bool,
    pub outside: bool,
}

pub fn folder() -> PathBuf {
    repository().join("workloads")
}

/// The workloads with these names or in these groups, or the C group if nothing is named.
pub fn select(names: &[String]) -> Result<Vec<Workload>> {
    select_for(names, None)
}

/// As [`select`]. No group brings an outside program, and for a later `cpu` only those that are marked for it.
pub fn select_for(names: &[String], cpu: Option<Cpu>) -> Result<Vec<Workload>> {
    let path = folder().join("workloads.toml");
    let known: BTreeMap<String, Workload> =
        toml::from_str(&fs::read_to_string(&path)?).with_context(|| path.display().to_string())?;
    if let Some(unknown) = names.iter().find(|name| !known.contains_key(*name) && Group::named(name).is_none()) {
        let workloads = Vec::from_iter(known.into_keys()).join(", ");
        bail!("unknown workload `{unknown}`; the groups are c, c++ and vector, and the workloads {workloads}");
    }
    let mut groups: Vec<Group> = names.iter().filter_map(|name| Group::named(name)).collect();
    groups.extend(names.is_empty().then_some(Group::C));
    let is_member = |it: &Workload| groups.contains(&it.group) && !it.outside && (cpu.is_none() || it.level_3);
    let wanted = known.into_iter().filter(|(name, it)| is_member(it) || names.contains(name));
    Ok(wanted.map(|(name, workload)| Workload { name, ..workload }).collect())
}

impl Workload {
    /// The workload's own source file.
    pub fn driver(&self) -> PathBuf {
        folder().join(&self.name).with_extension(if self.group == Group::Cxx { "cpp" } else { "c" })
    }

    /// The options that name what the program needs beyond the C library.
    fn libraries(&self) -> &'static [&'static str] {
        if self.group == Group::Cxx { &["-lstdc++"] } else { &[] }
    }

    pub fn link(
        &self,
        tools: Toolchain,
        inputs: impl IntoIterator<Item = impl AsRef<OsStr>>,
        program: &Path,
    ) -> Result<()> {
        let inputs = inputs.into_iter().map(|input| input.as_ref().to_owned());
        tools.link(inputs.chain(self.libraries().iter().map(Into::into)), program)
    }

    /// Fails unless `printed` is this workload's output at `size`. A file for one target overrides the common one.
    pub fn check_output(&self, tools: Toolchain, size: &str, printed: &str) -> Result<()> {
        let file = |suffix: &str| folder().join(format!("expected/{}.{size}{suffix}.txt", self.name));
        let path = Some(file(&format!(".{}", tools.cpu()))).filter(|path| path.exists()).unwrap_or_else(|| file(""));
        let expected = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        ensure!(printed == expected, "{} printed\n{printed}instead of\n{expected}", self.name);
        Ok(())
    }
}
