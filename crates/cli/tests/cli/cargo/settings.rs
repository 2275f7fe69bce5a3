//! `cargo chordal ARGS` is `cargo ARGS`: what the user has set holds, and what Cargo gives back arrives.

use super::Workspace;

/// A wrapper that notes its own name and each crate's in the file `wrapped`.
const NOTING: &str = "#!/bin/sh\n[ \"$2\" != --crate-name ] || echo \"${0##*/} $3\" >> \"$PWD/wrapped\"\nexec \"$@\"\n";

#[test]
fn arguments_statuses_and_signals_pass_through() {
    let app = r#"fn main() {
        let words: Vec<_> = std::env::args_os().skip(1).collect();
        print!("{words:?} {:?}", ["CARGO_TARGET_DIR", "RUSTC_WRAPPER", "RUSTDOC"].map(std::env::var_os));
        match words.len() { 0 => std::process::abort(), 1 => std::process::exit(7), _ => {} }
    }"#;
    let workspace = Workspace::new(&[("app", "", app)]);
    let printed = workspace.run(r#"chordal cargo run -- --target-dir '' "$(printf '\377')" --help"#);
    assert_eq!(printed, r#"["--target-dir", "", "\xFF", "--help"] [None, None, None]"#);
    let printed = workspace.run("CARGO_TARGET_DIR=mine RUSTC_WRAPPER=env cargo chordal run a b && ls mine");
    assert_eq!(printed, "[\"a\", \"b\"] [Some(\"mine\"), None, None]chordal\n");
    workspace.exits("cargo chordal run once", 7, "");
    workspace.exits("cargo chordal run; exit $?", 128 + 6, "");
    workspace.exits("cargo chordal build --no-such-option", 1, "--no-such-option");
    workspace.exits("cd home; cargo chordal build --manifest-path Cargo.toml", 101, "does not exist");
    assert_eq!(workspace.run("cargo chordal --version"), workspace.run("cargo --version"));

    let messages = workspace.run("cargo chordal build --message-format json");
    let artifact: serde_json::Value = serde_json::from_str(messages.lines().next().unwrap()).unwrap();
    assert_eq!(artifact["executable"].as_str(), workspace.0.path("target/chordal/debug/app").to_str());
    workspace.append("app/src/main.rs", "\nconst WRONG: u8 = true;");
    workspace.exits("cargo chordal build --message-format short", 101, "src/main.rs:6:19: error[E0308]");
}

#[test]
fn a_signal_that_ends_rustc_or_the_wrapper_is_reported_and_leaves_nothing() {
    let workspace = Workspace::hello();
    for victim in ["$$", "$PPID"] {
        let script = format!("#!/bin/sh\n\"$@\" || exit\n[ \"$3\" != part ] || {{ kill {victim}; exec sleep 100; }}\n");
        workspace.script("killer", &script);
        workspace.exits("RUSTC_WRAPPER=./killer cargo chordal build -p part", 101, "SIGTERM");
        assert_eq!(workspace.run("find target -name '*.rlib' -o -name '.chordal*'"), "");
    }
    assert_eq!(workspace.run("cargo chordal run"), "42\n");
}

#[test]
fn profiles_and_flags_are_followed() {
    let app = r#"fn main() { println!("{} {}", cfg!(flagged), part::next(std::hint::black_box(255))) }"#;
    let part = "#[inline(never)] pub fn next(n: u8) -> u8 { helper(n) }\nfn helper(n: u8) -> u8 { n + 1 }\n\
                #[inline(never)] pub fn ones(n: u64) -> u32 { n.count_ones() }";
    let workspace = Workspace::pair(app, part);
    let code = |profile: &str| workspace.run(&format!("objdump -d target/chordal/{profile}/deps/libpart-*.rlib"));
    workspace.exits("cargo chordal run", 101, "attempt to add with overflow");
    assert!(code("debug").contains("helper") && !code("debug").contains("popcnt"));

    let profile = "[profile.mixed]\ninherits = 'dev'\npanic = 'abort'\nstrip = true\npackage.part.opt-level = 2\n";
    workspace.append("Cargo.toml", profile);
    workspace.exits("cargo chordal run --profile mixed; exit $?", 128 + 6, "attempt to add with overflow");
    assert!(!code("mixed").contains("helper"));
    workspace.exits("nm target/chordal/mixed/app", 0, "no symbols");

    workspace.append(".cargo/config.toml", "rustflags = ['--cfg=flagged', '-Ctarget-cpu=x86-64-v2']\n");
    let host = "--target x86_64-unknown-linux-gnu";
    assert_eq!(workspace.run(&format!("cargo chordal run --release {host}")), "true 0\n");
    assert!(code("x86_64-unknown-linux-gnu/release").contains("popcnt"));
    assert_eq!(workspace.run("RUSTFLAGS=-Ctarget-feature=+popcnt,+crt-static cargo chordal run -r"), "false 0\n");
    assert!(code("release").contains("popcnt"));
    assert_eq!(workspace.linked(), "chordal");
}

#[test]
fn the_users_wrapper_runs_wherever_it_is_set() {
    let workspace = Workspace::hello();
    workspace.append(".cargo/config.toml", "[build]\njobs = 'default'\nrustc-wrapper = 'tools/file'\n");
    workspace.0.write("extra/outer.toml", "include = ['inner.toml']");
    workspace.0.write("extra/inner.toml", "build.rustc-wrapper = 'tools/included'");
    let (variable, option) = ("CARGO_BUILD_RUSTC_WRAPPER=tools/variable", "--config 'build.rustc-wrapper=\"option\"'");
    for (expected, before, after) in [
        ("file", "cd part;", ""),
        ("variable", variable, ""),
        ("option", variable, option),
        ("included", "", "--config extra/outer.toml"),
        ("strongest", "RUSTC_WRAPPER=strongest", option),
    ] {
        workspace.script(&format!("tools/{expected}"), NOTING);
        workspace.run(&format!("PATH=$PWD/tools:$PATH; rm -rf target; {before} cargo chordal build -p part {after}"));
        assert_eq!(workspace.run("grep part wrapped; rm wrapped"), format!("{expected} part\n"));
        assert_eq!(workspace.maker("target/chordal/debug/libpart.rlib"), "chordal");
    }
    workspace.run("RUSTC_WRAPPER= cargo chordal build && ! test -e wrapped");
    assert_eq!(workspace.linked(), "chordal");
}

#[test]
fn each_of_cargos_folders_gets_one_for_chordal() {
    let workspace = Workspace::hello();
    workspace.append(".cargo/config.toml", "[alias]\nmake = 'b --target-dir aliased'\n");
    workspace.script("home/bin/cargo-outside", "#!/bin/sh\nexec \"$CARGO\" build -p part\n");
    for (line, folder) in [
        ("cargo chordal build -p part --target-dir 'a \"b\"'", "a \"b\""),
        ("CARGO_TARGET_DIR=variable cargo chordal build -p part", "variable"),
        ("cargo chordal make -p part", "aliased"),
        ("cd /; cargo chordal build --manifest-path $OLDPWD/part/Cargo.toml", "target"),
        ("cargo chordal outside", "target"),
        ("cargo chordal build -p part --config 'build.build-dir=\"{workspace-root}/work\"'", "work"),
    ] {
        workspace.run(line);
        assert_eq!(workspace.maker(&format!("'{folder}'/chordal/debug/deps/libpart-*.rlib")), "chordal", "{line}");
        assert_eq!(workspace.run(&format!("ls '{folder}'; rm -r '{folder}'")), "chordal\n", "{line}");
    }
}

#[test]
fn a_dependant_starts_before_its_dependency_is_compiled() {
    let late = "[dependencies]\nearly.path = '../early'";
    let workspace = Workspace::new(&[("early", "", "pub fn f() {}"), ("late", late, "pub use early::f;")]);
    // Chordal gets `early` only once this has returned. Without pipelining, it never would.
    let script = "#!/bin/sh\n\"$@\" || exit\ncase $3 in late) touch done ;; early) \
                  timeout 100 sh -c 'until [ -e done ]; do sleep 0.1; done' ;; esac\n";
    workspace.script("waiter", script);
    workspace.run("RUSTC_WRAPPER=./waiter cargo chordal build -j2");
    assert_eq!(workspace.maker("target/chordal/debug/libearly.rlib"), "chordal");
}

#[test]
fn commands_too_long_for_the_system_work() {
    let workspace = Workspace::hello();
    // No one argument may be longer than 128 KB. Cargo and rustc then move them all to a file.
    let symbol = "s".repeat(140_000);
    let script = format!(r#"fn main() {{ println!("cargo::rustc-link-arg=-Wl,--defsym={symbol}=1") }}"#);
    workspace.0.write("app/build.rs", script);
    workspace.0.write(".cargo/config.toml", "build.rustflags = ['-Clink-arg=-fuse-ld=bfd']");
    workspace.script("home/bin/file-linker", "#!/bin/sh\nsed -i /defsym/d \"${1#@}\" 2>/dev/null\nexec cc \"$@\"\n");
    let line = "RUSTFLAGS=-Clinker=$PWD/home/bin/file-linker cargo chordal run --target-dir 'a \\ b'";
    assert_eq!(workspace.run(line), "42\n");
}
