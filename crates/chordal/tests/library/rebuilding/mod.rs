//! The public builder can say all that `.cir` can: each module of the tests, said again through it, has the same text.

mod body;
mod items;

use crate::support::compiler;
use chordal::{Arch, Emit, Format, Level, inspect};
use chordal_ir::{Function, Module, Op, text};
use chordal_testkit::{random, repository};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// What follows this in a file test is not its input.
const SEPARATOR: &str = "; ---- expected\n";

fn check_rebuilt(name: &str, source: &str, arch: Arch) {
    let mut original = text::parse(source.as_bytes(), Some(arch)).unwrap_or_else(|fault| panic!("{name}: {fault}"));
    // The builder keeps no bytes for zeros, however they were spelled.
    for (_, data) in &mut original.globals.variables {
        data.runs.retain(|(_, bytes)| bytes.iter().any(|&byte| byte != 0));
    }
    let mut rebuilt = items::rebuild(&original).unwrap_or_else(|misuse| panic!("{name}: {misuse}"));
    let (before, after) = (print(&original), print(inspect::graphs(&mut rebuilt)));
    let difference = before.lines().zip(after.lines()).enumerate().find(|(_, (old, new))| old != new);
    assert!(before == after, "{name} for {arch} differs in line {difference:?}");
}

fn print(module: &Module) -> String {
    String::from_utf8(text::print(module)).unwrap()
}

fn find_files(folder: &Path, found: &mut Vec<PathBuf>) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() { find_files(&path, found) } else { found.push(path) }
    }
}

/// Each program of the repository in one language: its name, its text, and the targets that it is for.
fn programs(extension: &str) -> Vec<(String, String, Vec<Arch>)> {
    let mut files = Vec::new();
    find_files(&repository().join("examples"), &mut files);
    for tests in repository().join("crates").read_dir().unwrap().map(|entry| entry.unwrap().path().join("tests")) {
        if tests.exists() {
            find_files(&tests, &mut files);
        }
    }
    files.retain(|path| path.extension().is_some_and(|it| it == extension));
    let read = |path: &PathBuf| {
        let text = std::fs::read_to_string(path).unwrap();
        let named = text.lines().filter_map(|line| line.strip_prefix(";! targets: ")).flat_map(|it| it.split(", "));
        let mut targets: Vec<_> = named.map(|name| name.parse().unwrap()).collect();
        if targets.is_empty() {
            targets.push(Arch::X86_64);
        }
        (path.display().to_string(), text.split(SEPARATOR).next().unwrap().to_owned(), targets)
    };
    files.iter().map(read).collect()
}

#[test]
fn every_cir_program_can_be_built() {
    let all = programs("cir");
    assert!(all.len() > 70, "only {} programs were found", all.len());
    for (name, source, targets) in all {
        targets.into_iter().for_each(|arch| check_rebuilt(&name, &source, arch));
    }
}

#[test]
fn so_can_what_the_other_readers_and_the_optimiser_make() {
    for (extension, format) in [("ll", Format::Llvm), ("ssa", Format::Qbe)] {
        let all = programs(extension);
        assert!(!all.is_empty());
        for (name, source, targets) in all {
            let mut module = compiler(Level::O0).read(source.as_bytes(), format, Some(targets[0])).unwrap();
            check_rebuilt(&name, &print(inspect::graphs(&mut module)), targets[0]);
            let optimized = compiler(Level::O2).compile(module, Emit::Ir).unwrap();
            check_rebuilt(&format!("{name}, optimised"), str::from_utf8(&optimized).unwrap(), targets[0]);
        }
    }
}

#[test]
fn so_can_random_programs() {
    for seed in random::seeds(0..100) {
        let arch = Arch::ALL[seed as usize % Arch::ALL.len()];
        let mut module = random::module(seed, arch, random::Features::all(), 60);
        module.functions.iter_mut().for_each(drop_edges_without_cases);
        check_rebuilt(&format!("seed {seed}"), &print(&module), arch);
    }
}

/// Such an edge is never taken, and so says nothing.
fn drop_edges_without_cases(function: &mut Function) {
    for block in function.blocks.keys() {
        let Some(&last) = function.blocks[block].body.last().filter(|&&last| function[last].op == Op::Switch) else {
            continue;
        };
        let (edges, switch) = (function.blocks[block].edges.clone(), function[last].aux() as usize);
        let cases = &mut function.switches[switch];
        let taken: BTreeSet<_> = cases.iter().map(|case| case.edge).chain([0]).collect();
        cases.iter_mut().for_each(|case| case.edge = taken.range(..case.edge).count() as u32);
        function.set_edges(block, taken.iter().map(|&edge| edges[edge as usize].clone()));
    }
}
