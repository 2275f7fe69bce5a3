//! Turns each workload into one LLVM module, twice: as clang's front end wrote it, and after `opt -O2`.
//! Modules are kept in the build folder beside the recipe that made them, and remade when that changes.

use crate::cargo;
use crate::catalogue::{self, Group, Workload};
use crate::platform::Platform;
use anyhow::{Context, Result, ensure};
use chordal_testkit::{check, llvm_tool, write_bitcode};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const C_FLAGS: &[&str] =
    &["-O2", "-fPIE", "-w", "-DNDEBUG", "-ffp-contract=off", "-fno-math-errno", "-fno-stack-protector"];

#[derive(Clone, Copy)]
pub enum Stage {
    /// As the front end wrote it.
    Raw,
    /// After LLVM's optimiser.
    Optimised,
}

impl Stage {
    fn file_name(self, workload: &Workload) -> String {
        match self {
            Stage::Raw => format!("{}.raw.ll", workload.name),
            Stage::Optimised => format!("{}.opt.ll", workload.name),
        }
    }
}

/// Where modules come from.
#[derive(clap::Args, Default)]
pub struct Modules {
    /// Use the ready modules DIR/CPU/NAME.{raw,opt}.ll instead of making them [default: $CHORDAL_MODULES]
    #[arg(long = "modules", value_name = "DIR")]
    ready: Option<PathBuf>,
}

impl Modules {
    /// The path of a workload's module, which is made first if need be.
    pub fn get(&self, workload: &Workload, platform: impl Into<Platform>, stage: Stage) -> Result<PathBuf> {
        let platform = platform.into();
        if let Some(ready) = self.ready.clone().or_else(|| env::var_os("CHORDAL_MODULES").map(PathBuf::from)) {
            let path = ready.join(platform.name()).join(stage.file_name(workload));
            ensure!(path.exists(), "there is no module {}", path.display());
            return Ok(path);
        }
        let folder = cache_folder(platform)?;
        let path = folder.join(stage.file_name(workload));
        remake(&path, &folder.join(format!("{}.recipe", workload.name)), &recipe(workload, platform)?, || {
            eprintln!("{} {}: making the modules", platform.name(), workload.name);
            make(workload, platform, &folder)
        })?;
        Ok(path)
    }

    /// The same module as bitcode, which is what both sides of a contest read.
    pub fn bitcode(&self, workload: &Workload, platform: impl Into<Platform>, stage: Stage) -> Result<PathBuf> {
        let platform = platform.into();
        let text = self.get(workload, platform, stage)?;
        let path = cache_folder(platform)?.join(stage.file_name(workload)).with_extension("bc");
        let recipe = format!("{} {:?}", text.display(), fs::metadata(&text)?.modified()?);
        remake(&path, &path.with_added_extension("recipe"), &recipe, || write_bitcode(&text, &path))?;
        Ok(path)
    }
}

/// Runs `make`, unless `product` exists and the file `stamp` says that it was made by this `recipe`.
pub fn remake(product: &Path, stamp: &Path, recipe: &str, make: impl FnOnce() -> Result<()>) -> Result<()> {
    if !product.exists() || fs::read_to_string(stamp).ok().as_deref() != Some(recipe) {
        fs::write(stamp, "")?;
        make()?;
        fs::write(stamp, recipe)?;
    }
    Ok(())
}

/// The folder for one platform's modules and whatever else is kept from run to run.
pub fn cache_folder(platform: Platform) -> Result<PathBuf> {
    let folder = cargo::target_folder()?.join("workloads").join(platform.name());
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// What makes a workload's optimised module. The vectorisers run only on the group that is about vectors, so that the
/// others compare the back ends on scalar code.
fn optimiser(workload: &Workload) -> Command {
    let mut opt = llvm_tool("opt");
    opt.arg("-O2");
    if workload.group != Group::Vector {
        opt.args(["-vectorize-loops=false", "-vectorize-slp=false", "-disable-vector-combine"]);
    }
    opt
}

fn front_end(platform: Platform) -> Command {
    let mut clang = platform.tools.clang();
    clang.args(platform.c_flag());
    clang.args(["-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c"]);
    clang
}

/// Everything that the modules depend on.
pub fn recipe(workload: &Workload, platform: Platform) -> Result<String> {
    let header = fs::read_to_string(catalogue::folder().join("workload.h"))?;
    let source = fs::read_to_string(workload.driver())?;
    Ok(format!("{workload:?}\n{C_FLAGS:?}\n{:?}\n{:?}\n{header}{source}", front_end(platform), optimiser(workload)))
}

/// A workload's source files, and the options that any compiler needs for them. Headers are written into `scratch`.
pub fn sources(workload: &Workload, scratch: &Path) -> Result<(Vec<PathBuf>, Vec<OsString>)> {
    let mut sources = vec![workload.driver()];
    let mut includes = vec![catalogue::folder(), scratch.to_owned()];
    if let Some(pinned) = &workload.pinned_crate {
        let root = cargo::crate_sources(pinned)?.join(&workload.root);
        let escaped_root = glob::Pattern::escape(root.to_str().context("the crate's path is not UTF-8")?);
        for pattern in &workload.sources {
            let files = glob::glob(&format!("{escaped_root}/{pattern}"))?.collect::<Result<Vec<_>, _>>()?;
            ensure!(!files.is_empty(), "nothing in {} matches `{pattern}`", root.display());
            sources.extend(files);
        }
        includes.push(root);
    }
    for header in workload.empty_headers.iter().map(|header| scratch.join(header)) {
        fs::create_dir_all(header.with_file_name(""))?;
        fs::write(header, "")?;
    }
    let mut options: Vec<OsString> = C_FLAGS.iter().map(OsString::from).collect();
    options.extend(workload.flags.iter().map(OsString::from));
    options.extend(workload.defines.iter().map(|define| format!("-D{define}").into()));
    options.extend(includes.into_iter().flat_map(|include| ["-I".into(), include.into()]));
    Ok((sources, options))
}

fn make(workload: &Workload, platform: Platform, folder: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (sources, options) = sources(workload, scratch.path())?;
    let mut linker = llvm_tool("llvm-link");
    for (index, source) in sources.iter().enumerate() {
        let part = scratch.path().join(format!("{index}.bc"));
        check(front_end(platform).args(&options).arg(source).arg("-o").arg(&part))?;
        linker.arg(part);
    }
    let raw = folder.join(Stage::Raw.file_name(workload));
    check(linker.args(["-S", "-o"]).arg(&raw))?;
    check(optimiser(workload).arg(raw).args(["-S", "-o"]).arg(folder.join(Stage::Optimised.file_name(workload))))?;
    Ok(())
}
