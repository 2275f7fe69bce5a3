//! What Chordal cannot compile goes to LLVM with one warning, or is an error.

use super::Workspace;

/// Chordal has no mask registers. This is never called.
const MASKED: &str = r#"
#[target_feature(enable = "avx512f")]
#[inline(never)]
pub fn masked() { unsafe { std::arch::asm!("", in("k1") 1u16) } }
"#;

#[test]
fn a_refused_library_is_handed_back_with_one_warning() {
    let workspace = Workspace::hello();
    workspace.append("part/src/lib.rs", MASKED);
    // A library between them is compiled against the metadata while the refusal is still to come.
    workspace.append("app/Cargo.toml", "\n[lib]\nname = 'between'");
    workspace.0.write("app/src/lib.rs", "pub fn twice() -> u8 { 2 * part::answer() }");
    workspace.0.write("app/src/main.rs", r#"fn main() { print!("{}", between::twice()) }"#);
    for profile in ["dev", "release"] {
        // The second time, Cargo repeats the warning.
        for _ in 0..2 {
            let line = format!("CHORDAL_STRICT=0 cargo chordal run --profile {profile} >&2");
            let said = workspace.exits(&line, 0, "warning: Chordal hands the crate `part` back to rustc's LLVM: ");
            assert!(said.matches("Chordal").count() == 1 && said.contains("`{k1}`") && said.ends_with("84"), "{said}");
        }
        assert_eq!(workspace.linked(), "chordal");
    }
    assert_eq!(workspace.maker("target/chordal/release/deps/libpart-*.rlib"), "llvm");

    let messages = workspace.run("CHORDAL_STRICT=0 cargo chordal build --message-format json");
    let message: serde_json::Value = serde_json::from_str(messages.lines().next().unwrap()).unwrap();
    assert_eq!([&message["reason"], &message["message"]["level"]], ["compiler-message", "warning"]);
    // Though the crate was fresh.
    let said =
        workspace.exits("cargo chordal build", 101, "error: Chordal cannot compile the crate `part`, and CHORDAL");
    assert!(said.contains("`{k1}`"), "{said}");
}

#[test]
fn a_refused_program_or_example_of_the_manual_is_handed_back() {
    let used = "std::hint::black_box(masked as unsafe fn());";
    let example: String = format!("```\n{MASKED}{used}\n```").lines().map(|line| format!("/// {line}\n")).collect();
    let workspace = Workspace::pair(&format!("{MASKED}fn main() {{ {used} }}"), &(example + "pub struct Part;"));
    for (line, name) in [("cargo chordal run --release", "app"), ("cargo chordal test --doc", "part")] {
        let said = workspace.exits(&format!("unset CHORDAL_STRICT; {line}"), 0, &format!("hands the crate `{name}`"));
        assert_eq!(said.matches("Chordal").count(), 1, "{said}");
        assert_eq!(workspace.linked(), "chordal llvm");
        workspace.exits(&format!("{line} || exit 9"), 9, &format!("error: Chordal cannot compile the crate `{name}`"));
    }
}

#[test]
fn an_option_for_llvm_leaves_the_crate_to_rustc() {
    let workspace = Workspace::hello();
    workspace.append("Cargo.toml", "[profile.release]\nlto = true\n");
    let line = "cargo chordal rustc --release -p app -- --emit asm";
    workspace.exits(line, 101, "the crate `app`, and CHORDAL_STRICT is set: `--emit asm` is not supported");
    workspace.exits(&format!("CHORDAL_STRICT= {line}"), 0, "hands the crate `app` back to rustc's LLVM: `--emit asm`");
    assert_eq!(
        workspace.run("grep -c '^main:' target/chordal/release/deps/app-*.s; target/chordal/release/app"),
        "1\n42\n"
    );
    assert_eq!(workspace.linked(), "llvm");
    workspace.exits(line, 101, "`--emit asm` is not supported");
}

#[test]
fn machine_code_from_rustc_does_not_pass_unnoticed() {
    let workspace = Workspace::hello();
    for (name, file) in [("app", "app/src/main.rs"), ("part", "part/src/lib.rs")] {
        workspace.0.write(file, "#![no_builtins]\n".to_owned() + &workspace.0.text(file));
        let said = workspace.exits("cargo chordal build", 101, &format!("cannot compile the crate `{name}`"));
        assert!(said.contains("`#![no_builtins]`"), "{said}");
    }
    assert_eq!(workspace.run("CHORDAL_STRICT=0 cargo chordal run --release"), "42\n");
}

#[test]
fn what_a_build_script_tries_is_not_refused() {
    let workspace = Workspace::hello();
    let script = r#"fn main() {
        let [wrapper, rustc, folder] = ["RUSTC_WRAPPER", "RUSTC", "OUT_DIR"].map(|name| std::env::var(name).unwrap());
        let words = [&*rustc, "src/lib.rs", "--crate-type=lib", "--emit=llvm-ir", "--out-dir", &folder];
        assert!(std::process::Command::new(wrapper).args(words).status().unwrap().success());
    }"#;
    workspace.0.write("part/build.rs", script);
    assert_eq!(workspace.run("cargo chordal run"), "42\n");
}

#[test]
fn a_fault_in_assembly_is_shown_in_the_source() {
    let workspace = Workspace::hello();
    for file in ["app/src/main.rs", "part/src/lib.rs"] {
        workspace.append(file, "\n#[unsafe(no_mangle)] pub fn f() { unsafe { std::arch::asm!(\"nopp\") } }");
        workspace.exits("cargo chordal build", 101, &format!("--> {file}:2:"));
    }
}
