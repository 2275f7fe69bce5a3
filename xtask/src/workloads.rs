//! Checks that every workload prints what it should, by every route from a module to a running program.

use crate::cargo::{self, Profile};
use crate::catalogue::{self, CHECK_SIZE, Workload};
use crate::modules::{Modules, Stage};
use crate::platform::{Cpu, Platform};
use anyhow::{Result, ensure};
use chordal_testkit::{Arch, check, check_within, llvm_tool, write_bitcode};
use clap::ValueEnum;
use rayon::prelude::*;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

/// A workload takes a few seconds under an emulator; one that takes this long is in an endless loop.
const RUN_LIMIT: Duration = Duration::from_secs(180);

#[derive(clap::Args, Default)]
pub struct Options {
    /// The workloads or groups to check [default: c]
    names: Vec<String>,
    /// A target triple; may be repeated [default: the host]
    #[arg(long = "target", value_name = "TRIPLE")]
    targets: Vec<Arch>,
    /// A processor beyond the baseline
    #[arg(long)]
    cpu: Option<Cpu>,
    /// An optimisation level; may be repeated [default: all]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=2))]
    levels: Vec<u8>,
    /// A route to check; may be repeated [default: all]
    #[arg(long = "route")]
    routes: Vec<Route>,
    /// The chordal command to check [default: a build with assertions]
    #[arg(long, value_name = "PATH")]
    chordal: Option<PathBuf>,
    /// How many workloads to check at a time [default: one for each core]
    #[arg(short, long)]
    jobs: Option<usize>,
    #[command(flatten)]
    modules: Modules,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Route {
    /// An object, made with --verify
    Object,
    /// Assembly, through the GNU assembler
    Assembly,
    /// `chordal run`, on the host only
    Memory,
    /// Objects made by 1, 2 and 8 threads, which must be identical
    Threads,
    /// An object made from bitcode, which must be identical
    Bitcode,
    /// An object with debug information for every instruction, which must otherwise be the same, from bitcode too
    Debug,
}

/// What `cargo xtask test` checks. Threads, bitcode and `chordal run` involve no code of a target's own, and assembly is printed
/// alike at every level, so only the host takes those routes at every level. Debug information is slow to make up, so
/// one workload stands for all. C++ is slow to turn into modules, so only the host checks that group.
pub fn run_on_every_target(chordal: &Path) -> Result<()> {
    let (host, others) = Arch::ALL.into_iter().partition::<Vec<_>, _>(|&arch| Some(arch) == Arch::host());
    let (plain, every) = (&["c", "vector"][..], &["c", "c++", "vector"][..]);
    let rounds = [
        (
            host.clone(),
            None,
            vec![],
            vec![Route::Object, Route::Assembly, Route::Memory, Route::Threads, Route::Bitcode],
            plain,
        ),
        (host, None, vec![], vec![Route::Object, Route::Bitcode], &["c++"]),
        (vec![Arch::X86_64], Some(Cpu::X86Level3), vec![], vec![Route::Object, Route::Assembly], every),
        (others.clone(), None, vec![], vec![Route::Object], plain),
        (others, None, vec![1], vec![Route::Assembly], plain),
        (Arch::ALL.to_vec(), None, vec![], vec![Route::Debug], &["bzip2"]),
    ];
    for (targets, cpu, levels, routes, names) in rounds.into_iter().filter(|(targets, ..)| !targets.is_empty()) {
        let (names, chordal) = (names.iter().map(ToString::to_string).collect(), Some(chordal.to_owned()));
        run(&Options { names, targets, cpu, levels, routes, chordal, ..Options::default() })?;
    }
    Ok(())
}

pub fn run(options: &Options) -> Result<()> {
    let workloads = catalogue::select_for(&options.names, options.cpu)?;
    let chordal = cargo::chordal(options.chordal.as_deref(), Profile::Dev)?;
    let platforms = match &options.targets[..] {
        [] => vec![Platform::new(None, options.cpu)?],
        named => named.iter().map(|&arch| Platform::new(Some(arch), options.cpu)).collect::<Result<_>>()?,
    };
    let jobs: Vec<_> = platforms.iter().flat_map(|&on| workloads.iter().map(move |each| (on, each))).collect();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.unwrap_or(0)).build()?;
    let outcomes: Vec<Vec<bool>> = pool.install(|| {
        let checks = jobs.par_iter().with_max_len(1);
        checks.map(|&(platform, each)| check_workload(options, &chordal, each, platform)).collect::<Result<_>>()
    })?;
    let outcomes = outcomes.concat();
    let failures = outcomes.iter().filter(|&&passed| !passed).count();
    ensure!(!outcomes.is_empty(), "`chordal run` works on the host only, so there was nothing to check");
    ensure!(failures == 0, "{failures} of {} workload checks failed", outcomes.len());
    println!("all {} workload checks passed", outcomes.len());
    Ok(())
}

/// Prints and returns whether each check of one workload on one target passes.
fn check_workload(options: &Options, chordal: &Path, workload: &Workload, platform: Platform) -> Result<Vec<bool>> {
    let mut outcomes = Vec::new();
    for level in (0..=2).filter(|level| options.levels.is_empty() || options.levels.contains(level)) {
        // -O1 is meant for input that is already optimised.
        let module = options.modules.get(workload, platform, if level == 1 { Stage::Optimised } else { Stage::Raw })?;
        let scratch = tempfile::tempdir()?;
        let build = Build { chordal, workload, platform, module, level, scratch: scratch.path() };
        for &route in Route::value_variants() {
            let wanted = options.routes.is_empty() || options.routes.contains(&route);
            let is_native = Arch::host() == Some(platform.tools.arch()) && !platform.is_emulated();
            if !wanted || (route == Route::Memory && !is_native) {
                continue;
            }
            let start = Instant::now();
            let outcome = build.check(route);
            let title = format!("{:9} {:10} -O{level} {:9}", platform.name(), workload.name, format!("{route:?}"));
            match &outcome {
                Ok(()) => println!("{title} ok ({:.1} s)", start.elapsed().as_secs_f64()),
                Err(error) => println!("{title} FAILED: {error:#}"),
            }
            outcomes.push(outcome.is_ok());
        }
    }
    Ok(outcomes)
}

/// One workload, for one target, at one level.
struct Build<'a> {
    chordal: &'a Path,
    workload: &'a Workload,
    platform: Platform,
    module: PathBuf,
    level: u8,
    scratch: &'a Path,
}

impl Build<'_> {
    fn check(&self, route: Route) -> Result<()> {
        match route {
            Route::Object => self.link_and_run(&self.verified_object()?),
            Route::Assembly => self.link_and_run(&self.compile("program.s", &["--emit", "asm"])?),
            Route::Memory => self.expect_output(self.chordal("run").arg("--")),
            Route::Threads => {
                let alone = fs::read(self.verified_object()?)?;
                for threads in ["2", "8"] {
                    let together = fs::read(self.compile("threads.o", &["-j", threads])?)?;
                    ensure!(together == alone, "the object that {threads} threads make differs from one thread's");
                }
                Ok(())
            }
            Route::Bitcode => self.check_bitcode(&self.verified_object()?),
            Route::Debug => {
                let module = self.scratch.join("described.ll");
                check(llvm_tool("opt").args(["-passes=debugify", "-S"]).arg(&self.module).arg("-o").arg(&module))?;
                let build = Build { module, ..*self };
                let described = build.compile("described.o", &["--verify"])?;
                build.check_bitcode(&described)?;
                self.platform.tools.check_only_debug_differs(&described, &self.verified_object()?)
            }
        }
    }

    fn check_bitcode(&self, from_text: &Path) -> Result<()> {
        let module = self.scratch.join("module.bc");
        write_bitcode(&self.module, &module)?;
        let object = Build { module, ..*self }.compile("bitcode.o", &[])?;
        ensure!(fs::read(object)? == fs::read(from_text)?, "the object made from bitcode differs from the text's");
        Ok(())
    }

    /// The object that one thread makes with `--verify`. Several routes share it.
    fn verified_object(&self) -> Result<PathBuf> {
        let name = "verified.o";
        let path = self.scratch.join(name);
        if path.exists() { Ok(path) } else { self.compile(name, &["--verify", "-j", "1"]) }
    }

    fn chordal(&self, subcommand: &str) -> Command {
        let mut command = Command::new(self.chordal);
        command.arg(subcommand).arg(&self.module).arg(format!("-O{}", self.level));
        command
    }

    fn compile(&self, file_name: &str, flags: &[&str]) -> Result<PathBuf> {
        let output = self.scratch.join(file_name);
        check(self.chordal("build").args(flags).arg("-o").arg(&output))?;
        Ok(output)
    }

    fn link_and_run(&self, input: &Path) -> Result<()> {
        let program = self.scratch.join("program");
        self.workload.link(self.platform.tools, [input], &program)?;
        self.expect_output(&mut self.platform.command(&program))
    }

    fn expect_output(&self, command: &mut Command) -> Result<()> {
        self.workload.check_output(self.platform.tools, CHECK_SIZE, &check_within(command.arg(CHECK_SIZE), RUN_LIMIT)?)
    }
}
