//! Compiles each shape of input at two sizes, and fails if ten times the size costs over 12 times the instructions or the
//! memory. Time is only reported, since it depends on the caches and on the machine's load.

use super::measure::{self, Cost};
use crate::cargo::{self, Profile};
use anyhow::{Result, bail, ensure};
use chordal_testkit::shapes::{SHAPES, Shape};
use chordal_testkit::{Arch, Toolchain, check};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

const GROWTH: usize = 10;
const WORST_RATIO: f64 = 12.0;
/// What every thread is given.
const STACK_BYTES: usize = 2 << 20;

#[derive(clap::Args)]
pub struct Options {
    /// The shapes to measure; all by default
    names: Vec<String>,
    /// The levels to measure
    #[arg(short = 'O', value_parser = clap::value_parser!(u8).range(..=2), default_values_t = [0, 1, 2])]
    levels: Vec<u8>,
    /// Divide the full sizes by this
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=100))]
    shrink: u16,
    #[arg(long, value_name = "TRIPLE", default_value_t = Arch::X86_64)]
    target: Arch,
    /// Leave the inputs in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Use this command instead of building one
    #[arg(long, value_name = "PATH")]
    chordal: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    if let Some(name) = options.names.iter().find(|&name| SHAPES.iter().all(|shape| shape.name != name)) {
        bail!("there is no shape `{name}`; the shapes are {}", SHAPES.map(|shape| shape.name).join(", "));
    }
    let chordal = cargo::chordal(options.chordal.as_deref(), Profile::Release)?;
    options.keep.iter().try_for_each(std::fs::create_dir_all)?;
    println!("| Shape | Size | Level | Million instructions | Ratio | Peak MB | Ratio | Seconds | Ratio |");
    println!("|---|---|---|--:|--:|--:|--:|--:|--:|");
    let mut too_steep = Vec::new();
    for shape in SHAPES.iter().filter(|shape| options.names.is_empty() || options.names.contains(&shape.name.into())) {
        too_steep.extend(measure_shape(options, &chordal, shape)?);
    }
    ensure!(too_steep.is_empty(), "a ratio is over {WORST_RATIO}: {}", too_steep.join(", "));
    Ok(())
}

/// Prints a row for each level, and returns the names of those that grow too steeply.
fn measure_shape(options: &Options, chordal: &Path, shape: &Shape) -> Result<Vec<String>> {
    let scratch = tempfile::tempdir()?;
    let (size, folder) = (shape.full_size / usize::from(options.shrink), options.keep.as_deref());
    let [small, large] = [size / GROWTH, size].map(|size| write_input(shape, size, folder.unwrap_or(scratch.path())));
    let (inputs, object, program) = ([small?, large?], scratch.path().join("shape.o"), scratch.path().join("shape"));
    let (toolchain, mut first_output, mut too_steep) = (Toolchain::new(options.target), None, Vec::new());
    for level in &options.levels {
        let [small, large] = inputs.each_ref().map(|input| compile(options, chordal, *level, input, &object));
        let ((small_count, small), (large_count, large)) = (small?, large?);
        toolchain.link([&object], &program)?;
        let output = check(&mut toolchain.command(&program))?;
        ensure!(*first_output.get_or_insert(output.clone()) == output, "{} prints {output} at -O{level}", shape.name);

        let work = large_count as f64 / small_count as f64;
        let memory = large.peak_bytes as f64 / small.peak_bytes as f64;
        let time = large.seconds / small.seconds;
        let (millions, megabytes, seconds) = (large_count / 1_000_000, large.peak_bytes / 1_000_000, large.seconds);
        let Shape { name, unit, .. } = shape;
        print!("| {name} | {size} {unit} | `-O{level}` | {millions} | {work:.1} ");
        println!("| {megabytes} | {memory:.1} | {seconds:.2} | {time:.1} |");
        if work.max(memory) > WORST_RATIO {
            too_steep.push(format!("{name} at -O{level}"));
        }
    }
    Ok(too_steep)
}

/// Compiles an input twice: under Cachegrind for the instructions executed, and on a small stack for time and memory.
fn compile(options: &Options, chordal: &Path, level: u8, input: &Path, object: &Path) -> Result<(u64, Cost)> {
    let build = |mut runner: Command| {
        runner.arg(chordal).args(["build", "-j1", &format!("-O{level}"), "--target", options.target.triple()]);
        runner.arg(input).arg("-o").arg(object);
        runner
    };
    let counts = object.with_extension("counts");
    check(&mut build(measure::cachegrind(&counts)))?;
    let mut limited = Command::new("prlimit");
    limited.arg(format!("--stack={STACK_BYTES}")).env("RUST_MIN_STACK", STACK_BYTES.to_string());
    Ok((measure::instructions(&counts)?, measure::run(&mut build(limited))?.0))
}

/// The text goes straight to its file, since a child's peak memory starts at this process's.
fn write_input(shape: &Shape, size: usize, folder: &Path) -> Result<PathBuf> {
    let path = folder.join(format!("{}-{size}.ll", shape.name));
    let mut file = BufWriter::new(File::create(&path)?);
    shape.write(&mut file, size)?;
    file.flush()?;
    Ok(path)
}
