//! The Cargo contest: `cargo chordal` against plain Cargo on `workloads/rust`, with all their processes counted.

use super::report::{figure_text, geometric_mean, heading, line, means_line};
use super::{Options, measure};
use crate::cargo;
use crate::catalogue::{self, CHECK_SIZE};
use anyhow::{Result, ensure};
use chordal_testkit::check;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

pub const NAME: &str = "rust";

/// The profile, and whether the build starts from nothing or follows an edit. The release programs are made last.
const BUILDS: [(&str, &str, bool); 4] = [
    ("Debug, clean", "dev", true),
    ("Debug, after an edit", "dev", false),
    ("Release, clean", "release", true),
    ("Release, after an edit", "release", false),
];

/// A copy of the project, for one of the two to build.
struct Side<'a> {
    project: PathBuf,
    chordal: Option<&'a Path>,
    /// The least seconds of each build, of CPU time and by the clock.
    builds: [[f64; 2]; BUILDS.len()],
}

pub fn run(options: &Options, chordal: &Path) -> Result<()> {
    ensure!(options.target.is_none() && options.cpu.is_none(), "`{NAME}` is measured on the host's baseline");
    let scratch = tempfile::tempdir()?;
    let mut sides =
        [Side::new(scratch.path().join("chordal"), Some(chordal))?, Side::new(scratch.path().join("cargo"), None)?];
    for run in 1..=options.runs {
        for (build, (title, ..)) in BUILDS.iter().enumerate() {
            eprintln!("{NAME}: {title}, {run} of {}", options.runs);
            sides.iter_mut().try_for_each(|side| side.build(build))?;
        }
    }
    println!("Cargo: cargo chordal build against cargo build\n\n{}", build_table(&sides));
    print!("{}", job_table(&sides, options.tries)?);
    Ok(())
}

impl<'a> Side<'a> {
    fn new(project: PathBuf, chordal: Option<&'a Path>) -> Result<Side<'a>> {
        check(Command::new("cp").arg("-R").arg(catalogue::folder().join(NAME)).arg(&project))?;
        check(cargo::cargo().current_dir(&project).args(["fetch", "--locked"]))?;
        Ok(Side { project, chordal, builds: [[f64::INFINITY; 2]; BUILDS.len()] })
    }

    fn build(&mut self, build: usize) -> Result<()> {
        let (_, profile, is_clean) = BUILDS[build];
        let (target, main) = (self.project.join("target"), self.project.join("src/main.rs"));
        if !is_clean {
            fs::write(&main, fs::read_to_string(&main)? + "const _: () = { #[used] static EDIT: u8 = 1; };\n")?;
        } else if target.exists() {
            fs::remove_dir_all(&target)?;
        }
        let mut command = self.chordal.map_or_else(cargo::cargo, Command::new);
        command.args(self.chordal.map(|_| "cargo")).args(["build", "--quiet", "--frozen", "--profile", profile]);
        // No cache may help either side.
        command.env("RUSTC_WRAPPER", "").env("CARGO_TARGET_DIR", &target).env("CARGO_BUILD_BUILD_DIR", &target);
        let began = Instant::now();
        let (cost, _) = measure::run(command.env("CHORDAL_STRICT", "1").current_dir(&self.project))?;
        let [processor, clock] = self.builds[build];
        self.builds[build] = [processor.min(cost.seconds), clock.min(began.elapsed().as_secs_f64())];
        Ok(())
    }

    fn program(&self) -> Command {
        let folder = if self.chordal.is_some() { "target/chordal" } else { "target" };
        Command::new(self.project.join(folder).join("release/workload"))
    }
}

fn build_table([chordal, plain]: &[Side<'_>; 2]) -> String {
    let mut text = heading("Build", ["CPU time, s", "Cargo", "Less by", "By the clock, s", "Cargo", "Less by"]);
    for (build, (title, ..)) in BUILDS.iter().enumerate() {
        let pairs = chordal.builds[build].into_iter().zip(plain.builds[build]);
        let cells =
            |(own, other): (f64, f64)| [format!("{own:.2}"), format!("{other:.2}"), format!("{:.2}x", other / own)];
        text += &line(title, pairs.flat_map(cells));
    }
    text
}

/// Runs each job of the release programs, and checks what it prints.
fn job_table(sides: &[Side<'_>; 2], tries: u32) -> Result<String> {
    let expected = fs::read_to_string(catalogue::folder().join(format!("expected/{NAME}.{CHECK_SIZE}.txt")))?;
    let (mut text, mut ratios) = (heading("Job", ["Run time, ms", "Cargo", "Ratio"]), Vec::new());
    for job in check(&mut sides[1].program())?.lines() {
        eprintln!("{NAME}: running {job}");
        let wanted = expected.lines().find(|line| line.split(' ').next() == Some(job));
        let mut best = [f64::INFINITY; 2];
        for _ in 0..tries {
            for (best, side) in best.iter_mut().zip(sides) {
                let mut program = side.program();
                let (cost, printed) = measure::run(program.args([job, CHECK_SIZE]))?;
                ensure!(Some(printed.trim_end()) == wanted, "{program:?} printed {printed:?} instead of {wanted:?}");
                *best = best.min(cost.seconds);
            }
        }
        let ratio = best[0] / best[1];
        let [own, other] = best.map(|seconds| format!("{:.1}", seconds * 1e3));
        text += &line(job, [own, other, figure_text(Some(ratio))]);
        ratios.push(ratio);
    }
    Ok(text + &means_line([figure_text(geometric_mean(ratios.into_iter()))]))
}
