//! The self-checking C programs of `tests/cases`, each aimed at one kind of wrong code.

use super::{LEVELS, RUN_LIMIT, Workshop, all_pass};
use anyhow::{Context, Result, ensure};
use chordal_testkit::{capture, repository};
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

on_every_target!(whole, halves_against_gcc, with_other_flags, smashed_stack);
on_apple_targets!(of_the_system, halves_against_gcc, smashed_stack);
on_later_processors!(whole: x86_64_v3);

/// The cases that build in two halves, since a mistake in a convention cancels out if both sides make it.
const IN_HALVES: [&str; 4] = ["narrow_args", "struct_return", "varargs_spill", "wide_int_args"];
/// The cases that lean most on the object format and on the frame.
const OF_THE_SYSTEM: [&str; 6] =
    ["computed_goto", "hidden_calls", "overaligned_alloca", "switch_edges", "tail_call_structs", "unwind_frames"];
const OTHER_FLAGS: [(&str, &str); 6] = [
    ("hidden_calls", "-fPIC"),
    ("computed_goto", "-fPIC"),
    ("overaligned_alloca", "-fstack-protector-all"),
    ("struct_return", "-fstack-protector-all"),
    ("large_frame", "-fstack-clash-protection"),
    ("varargs_spill", "-fno-omit-frame-pointer"),
];

fn path(name: &str, extension: &str) -> PathBuf {
    repository().join("tests/cases").join(name).with_extension(extension)
}

fn check(workshop: &Workshop, name: &str, flags: &[&str], other_half: Option<&PathBuf>) -> Result<()> {
    let expected = fs::read_to_string(path(name, "expected"))?;
    all_pass(LEVELS.map(|level| {
        let outcome = workshop.compile_c(&path(name, "c"), level, flags).and_then(|object| {
            let objects: Vec<_> = other_half.into_iter().chain([&object]).map(PathBuf::as_path).collect();
            workshop.expect_output(&objects, &expected)
        });
        outcome.with_context(|| format!("{name} at -O{level} {}", flags.join(" ")))
    }))
}

fn whole(workshop: &Workshop) -> Result<()> {
    let mut names = Vec::new();
    for entry in fs::read_dir(repository().join("tests/cases"))? {
        names.extend(entry?.file_name().to_str().and_then(|name| name.strip_suffix(".c")).map(String::from));
    }
    names.sort();
    all_pass(names.iter().map(|name| check(workshop, name, &[], None)))
}

fn of_the_system(workshop: &Workshop) -> Result<()> {
    all_pass(OF_THE_SYSTEM.map(|name| check(workshop, name, &[], None)))
}

fn halves_against_gcc(workshop: &Workshop) -> Result<()> {
    let splits = [["-DCALLER_ONLY", "-DCALLEES_ONLY"], ["-DCALLEES_ONLY", "-DCALLER_ONLY"]];
    all_pass(IN_HALVES.iter().flat_map(|name| {
        splits.map(|[ours, theirs]| {
            check(workshop, name, &[ours], Some(&workshop.gcc(&path(name, "c"), &["-O1", theirs])?))
        })
    }))
}

fn with_other_flags(workshop: &Workshop) -> Result<()> {
    all_pass(OTHER_FLAGS.map(|(name, flag)| check(workshop, name, &[flag], None)))
}

/// The stack protector ends a program that writes past a local array, and only such a one.
fn smashed_stack(workshop: &Workshop) -> Result<()> {
    const SIGABRT: i32 = 6;
    let source = "#include <stdlib.h>\n#include <string.h>\n\
        void *(*volatile fill)(void *, int, size_t) = memset;\n\
        __attribute__((noinline)) int first(size_t n) { char a[32]; fill(a, 1, n); return a[0]; }\n\
        int main(int argc, char **argv) { return first(atoi(argv[1])) - 1; }\n";
    let source = workshop.write("c", source)?;
    for level in LEVELS {
        let object = workshop.compile_c(&source, level, &["-fstack-protector-strong"])?;
        let status = |bytes| anyhow::Ok(capture(workshop.link(&[&object])?.arg(bytes), RUN_LIMIT)?.status);
        ensure!(status("32")?.success(), "at -O{level}, a write within the array is stopped");
        ensure!(status("64")?.signal() == Some(SIGABRT), "at -O{level}, a write past the array goes unnoticed");
    }
    Ok(())
}
