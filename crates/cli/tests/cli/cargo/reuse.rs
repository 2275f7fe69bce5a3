//! What has been built is used again, but only by the back end that built it.

use super::Workspace;
use crate::project::CHORDAL;

const NOTHING: [&str; 0] = [];
const BOTH: [&str; 2] = ["app", "part"];

/// Makes `other/chordal`, which works like this one and is not the same.
fn install_another(workspace: &Workspace) {
    workspace.run(&format!("mkdir -p other && cp '{CHORDAL}' other && echo >> other/chordal"));
}

#[test]
fn switching_rebuilds_nothing_and_an_edit_only_what_it_changes() {
    let workspace = Workspace::hello();
    for (command, maker) in [("cargo chordal", "chordal"), ("cargo", "llvm")] {
        assert_eq!(workspace.compiles(&format!("{command} build --release")), BOTH);
        assert_eq!(workspace.linked(), maker);
    }
    for command in ["cargo chordal", "cargo", "chordal cargo"] {
        assert_eq!(workspace.compiles(&format!("{command} build --release")), NOTHING);
    }
    assert_eq!(workspace.maker("target/release/libpart.rlib"), "llvm");
    assert_eq!(workspace.maker("target/chordal/release/libpart.rlib"), "chordal");

    workspace.0.write("app/src/main.rs", "fn main() { print!(\"{}\", part::answer() + 1) }");
    assert_eq!(workspace.compiles("cargo chordal build --release"), ["app"]);
    assert_eq!(workspace.run("target/release/app; target/chordal/release/app"), "42\n43");
}

#[test]
fn another_chordal_takes_nothing_of_this_ones() {
    let workspace = Workspace::hello();
    assert_eq!(workspace.compiles("cargo chordal build"), BOTH);
    install_another(&workspace);
    assert_eq!(workspace.compiles("other/chordal cargo build"), BOTH);
    assert_eq!(workspace.compiles("cargo chordal build"), NOTHING);
    // An upgrade that keeps the size and the date.
    workspace.run("cd other; cp -p chordal old; truncate -s -1 chordal; printf x >> chordal; touch -r old chordal");
    assert_eq!(workspace.compiles("other/chordal cargo build"), BOTH);
}

#[test]
fn an_incremental_build_compiles_only_the_units_that_changed() {
    let source = |number| {
        format!("mod a {{ pub fn f() -> u8 {{ {number} }} }}\nmod b {{ pub fn f() -> u8 {{ 2 }} }}\n")
            + r#"fn main() { print!("{} {}", a::f(), b::f()) }"#
    };
    let workspace = Workspace::new(&[("app", "", "fn main() {}")]);
    let build = |number| {
        workspace.0.write("app/src/main.rs", source(number));
        assert_eq!(workspace.run("cargo chordal run"), format!("{number} 2"));
        workspace.run("stat -c '%n %y' target/chordal/debug/incremental/*.chordal/*")
    };
    let (before, after) = (build(1), build(3));
    assert!(before.lines().count() > 3 && before.lines().count() == after.lines().count(), "{before}\n{after}");
    assert_eq!(after.lines().filter(|object| !before.contains(object)).count(), 1, "{before}\n{after}");
}

#[test]
fn sccache_hits_for_this_chordal_alone() {
    let workspace = Workspace::hello();
    install_another(&workspace);
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let builds = ["cargo", "cargo chordal", "other/chordal cargo", "cargo chordal"].map(|command| {
        format!(
            "rm -rf target; {command} run --release && sccache --show-stats | awk '/^Cache hits  / {{ print $3 }}';"
        )
    });
    let printed = workspace.run(&format!(
        "export RUSTC_WRAPPER=sccache SCCACHE_DIR=$PWD/cache SCCACHE_SERVER_PORT={port} SCCACHE_IDLE_TIMEOUT=60; \
         {} sccache --stop-server >/dev/null",
        builds.concat()
    ));
    assert_eq!(printed.split_whitespace().collect::<Vec<_>>(), ["42", "0", "42", "0", "42", "0", "42", "1"]);
    assert_eq!(workspace.maker("target/chordal/release/deps/libpart-*.rlib"), "chordal");
}
