//! Compares Csmith's random programs with gcc. A program is named by its seed.

use crate::programs::{self, Family, Program};
use anyhow::{Result, ensure};
use chordal_testkit::{CSMITH_FLAGS, csmith};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Nearly every program that ends at all does so in milliseconds.
const REFERENCE_LIMIT: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Options {
    /// The first seed
    #[arg(long, default_value_t = 1)]
    first: u32,
    /// How many seeds to try
    #[arg(long, default_value_t = 200)]
    count: u32,
    #[command(flatten)]
    programs: programs::Options,
}

pub fn run(options: &Options) -> Result<()> {
    programs::run(&options.programs, "csmith", options)
}

fn expected_output(program: &Program) -> Result<Option<String>> {
    program.reference("gcc", program.tools.gcc(), REFERENCE_LIMIT)
}

impl Family for Options {
    fn names(&self) -> Vec<String> {
        (self.first..self.first.saturating_add(self.count)).map(|seed| seed.to_string()).collect()
    }

    fn source_and_flags(&self, name: &str, folder: &Path) -> Result<(PathBuf, Vec<String>)> {
        let source = folder.join(format!("{name}.c"));
        if !source.exists() {
            fs::write(&source, csmith(name.parse()?)?)?;
        }
        Ok((source, CSMITH_FLAGS.map(String::from).into()))
    }

    fn admits(&self, program: &Program) -> Result<bool> {
        Ok(expected_output(program)?.is_some())
    }

    fn check_output(&self, program: &Program, output: &str) -> Result<()> {
        let expected = expected_output(program)?.unwrap_or_default();
        ensure!(output == expected, "it prints {output:?}, and with gcc {expected:?}");
        Ok(())
    }

    fn excuses(&self, _: &Program, _: u8) -> Result<bool> {
        Ok(false)
    }
}
