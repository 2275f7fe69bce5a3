//! The workloads as `gcc -O2` builds them. Only its code is compared, so that is kept from run to run.

use crate::catalogue::Workload;
use crate::modules;
use crate::platform::Platform;
use anyhow::Result;
use chordal_testkit::check;
use std::path::PathBuf;

/// The path of a workload's program, which is made first if need be.
pub fn program(workload: &Workload, platform: Platform) -> Result<PathBuf> {
    let program = modules::cache_folder(platform)?.join(format!("{}.gcc.out", workload.name));
    modules::remake(&program, &program.with_extension("recipe"), &modules::recipe(workload, platform)?, || {
        eprintln!("{}: building with gcc", workload.name);
        let scratch = tempfile::tempdir()?;
        let (sources, options) = modules::sources(workload, scratch.path())?;
        let mut objects = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            let object = scratch.path().join(format!("{index}.o"));
            let mut gcc = platform.tools.gcc();
            check(gcc.args(platform.c_flag()).args(&options).arg("-c").arg(source).arg("-o").arg(&object))?;
            objects.push(object);
        }
        workload.link(platform.tools, objects, &program)
    })?;
    Ok(program)
}
