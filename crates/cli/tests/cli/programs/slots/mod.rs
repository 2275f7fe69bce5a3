//! Variables share the frame when their lives allow it, and only then.

mod random;

use super::{Workshop, all_pass};
use crate::project::Project;
use anyhow::{Context, Result};
use std::path::Path;

on_every_target!(disjoint_scopes_share, live_slots_stay_apart);

/// clang writes lifetime markers only when it is asked to optimise.
fn disjoint_scopes_share(shop: &Workshop) -> Result<()> {
    let source = shop.write("cpp", include_str!("scopes.cpp"))?;
    all_pass([0, 1, 2].map(|level| {
        let object = shop.compile_c(&source, level, &["-O2"])?;
        shop.expect_output(&[&object, Path::new("-lstdc++")], "7000 56000 560 7000\n").context(format!("at -O{level}"))
    }))
}

fn live_slots_stay_apart(shop: &Workshop) -> Result<()> {
    let module = shop.write("cir", random::module(super::random::seeds()))?;
    let watcher = shop.gcc(&shop.write("c", include_str!("overlap.c"))?, &["-O1"])?;
    all_pass([0, 1, 2].map(|level| {
        let object = shop.compile(&module, level)?;
        shop.expect_output(&[&watcher, &object], "shared, never while alive\n").context(format!("at -O{level}"))
    }))
}

/// rustc ends no lifetime on a path that unwinds, and leaves many small slots to the inliner.
#[test]
fn the_arms_of_a_rust_match_share() {
    let project = Project::new(&[("arms.rs", include_str!("arms.rs"))]);
    let libraries = project.run("rustc --print target-libdir");
    let libraries = libraries.trim_end();
    project.run("rustc -O -C no-prepopulate-passes --emit=llvm-ir arms.rs");
    project.run(&format!("chordal cc -O2 arms.ll '{libraries}'/libstd-*.so -Wl,-rpath,'{libraries}'"));
    let bytes: usize = project.run("./a.out").trim().parse().unwrap();
    assert!((256..1024).contains(&bytes), "a level of recursion takes {bytes} bytes");
}

/// So many slots live together that the search for their conflicts runs out of steps.
#[test]
fn slots_past_the_budget_stay_apart() -> Result<()> {
    const COUNT: usize = 2500;
    let shop = Workshop::new(chordal::Arch::host().context("the host is not a target")?)?;
    let each = |line: fn(usize) -> String| (0..COUNT).map(line).collect::<String>();
    let fill = each(|n| format!("%s{n} = slot 4\nlifetime_start %s{n}\nstore %s{n}, i32 {n} volatile\n"));
    let count = each(|n| {
        format!(
            "%v{n}: i32 = load %s{n} volatile\nlifetime_end %s{n}\n%kept{n} = icmp eq %v{n}, {n}
            %one{n}: i32 = zext %kept{n}\n%sum{} = add %sum{n}, %one{n}\n",
            n + 1
        )
    });
    let text = format!(
        "declare @printf(ptr, ...) -> i32\ndata @format private constant = \"%d\\0\"
        func @main() -> i32 {{\n%sum0: i32 = const 0\n{fill}{count}call @printf(@format, %sum{COUNT})\nreturn 0\n}}"
    );
    shop.expect_output(&[&shop.compile(&shop.write("cir", text)?, 1)?], &COUNT.to_string())
}
