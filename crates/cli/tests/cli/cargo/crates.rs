//! Every kind of crate is compiled by Chordal, and works.

use super::Workspace;

const MACROS: &str = r#"
#[proc_macro]
pub fn count(words: proc_macro::TokenStream) -> proc_macro::TokenStream {
    words.into_iter().count().to_string().parse().unwrap()
}"#;

const LIBRARY: &str = r#"
/// ```
/// assert_eq!(library::sum_below(3), 106);
/// ```
/// ```should_panic,standalone_crate
/// assert_eq!(library::sum_below(3), 0);
/// ```
#[unsafe(no_mangle)]
pub extern "C" fn sum_below(end: u32) -> u32 {
    let numbers: Vec<u32> = (0..end).collect();
    numbers.iter().sum::<u32>() + macros::count!(a b c) + env!("BASE").parse::<u32>().unwrap()
}

#[test]
fn sums() { assert_eq!(sum_below(5), 113); }"#;

const C_MAIN: &str = "unsigned sum_below(unsigned);\nint main(void) { return sum_below(4); }\n";

fn every_crate_type(profile: &str, folder: &str) {
    let manifest = "[lib]\ncrate-type = ['rlib', 'cdylib', 'staticlib']\n[dependencies]\nmacros.path = '../macros'";
    let workspace = Workspace::new(&[
        ("macros", "[lib]\nproc-macro = true", MACROS),
        ("library", manifest, LIBRARY),
        ("app", "[dependencies]\nlibrary.path = '../library'", r#"fn main() { print!("{}", library::sum_below(9)) }"#),
    ]);
    workspace.append("Cargo.toml", "[profile.release]\nlto = true\n");
    workspace.0.write("library/build.rs", r#"fn main() { println!("cargo::rustc-env=BASE={}", 10 * 10) }"#);
    workspace.0.write("main.c", C_MAIN);

    workspace.run(&format!("cargo chordal build --profile {profile}"));
    assert_eq!(workspace.run(&format!("{folder}/app")), "139");
    assert_eq!(workspace.maker(&format!("{folder}/liblibrary.rlib")), "chordal");
    for kind in ["a", "so"] {
        workspace.exits(&format!("cc -fuse-ld=bfd main.c $PWD/{folder}/liblibrary.{kind} && ./a.out"), 109, "");
    }
    let tested = workspace.run(&format!("cargo chordal test -p library --profile {profile}"));
    assert_eq!(tested.matches("test result: ok. 1 passed").count(), 3, "{tested}");
    assert!(workspace.0.text("linked").contains("chordal rust_out"));
    assert_eq!(workspace.linked(), "chordal");
    assert_eq!(workspace.run("find target -name '.chordal*'"), "");
}

#[test]
fn every_crate_type_in_a_debug_build() {
    every_crate_type("dev", "target/chordal/debug");
}

#[test]
fn every_crate_type_in_a_release_build_with_lto() {
    every_crate_type("release", "target/chordal/release");
}

#[test]
fn a_dylib_shares_its_statics_and_generics() {
    let part = "thread_local!(pub static LOG: std::cell::RefCell<String> = Default::default());\n\
                pub fn log<T: ToString>(item: T) { LOG.with_borrow_mut(|log| *log += &item.to_string()) }\n\
                pub fn own() { log(1u8) }";
    let app = r#"fn main() { part::own(); part::log(2u8); part::log('3'); print!("{}", part::LOG.take()) }"#;
    let workspace = Workspace::pair(app, part);
    workspace.append("part/Cargo.toml", "[lib]\ncrate-type = ['dylib']");
    for profile in ["dev", "release"] {
        assert_eq!(workspace.run(&format!("RUSTFLAGS=-Cprefer-dynamic cargo chordal run --profile {profile}")), "123");
    }
    assert_eq!(workspace.linked(), "chordal");
}

#[test]
fn programs_unwind_overflow_and_can_be_debugged() {
    const SOURCE: &str = include_str!("runtime.rs");
    let line = 1 + SOURCE.lines().position(|line| line.ends_with("The breakpoint.")).unwrap();
    let workspace = Workspace::new(&[("app", "", SOURCE)]);
    workspace.append("Cargo.toml", "[profile.release]\ndebug = true\n");
    // With rustc's default linker.
    workspace.0.write(".cargo/config.toml", "");
    for (profile, folder) in [("dev", "debug"), ("release", "release")] {
        // `f16` and `f128` are not yet stable.
        let printed = workspace.run(&format!("RUSTC_BOOTSTRAP=1 cargo chordal run --profile {profile}"));
        let expected = "7 42 9\n4480 3ffd5555555555555555555555555555\ndropped\nSome(9)\n3    0: app::traced\n";
        assert!(printed.starts_with(expected) && printed.contains(&format!("src/main.rs:{line}:")), "{printed}");
        assert!(printed.contains("1: app::main\n"), "{printed}");
        let app = format!("target/chordal/{folder}/app");
        workspace.exits(&format!("{app} deep; exit $?"), 128 + 6, "has overflowed its stack");
        let session = workspace.run(&format!("gdb -nx -batch -ex 'break app::traced' -ex run -ex backtrace {app}"));
        assert!(session.contains(&format!("app::traced (depth=3) at app/src/main.rs:{line}")), "{session}");
        assert!(session.contains("in app::main ()"), "{session}");
    }
}

#[test]
fn bench_and_install_work() {
    let workspace = Workspace::hello();
    workspace.append("part/Cargo.toml", "[[bench]]\nname = 'timing'\nharness = false");
    workspace.0.write("part/benches/timing.rs", r#"fn main() { print!("timed {}", part::answer()) }"#);
    assert_eq!(workspace.run("cargo chordal bench --bench timing"), "timed 42");
    assert_eq!(workspace.run("cargo chordal install --path app --root tools && tools/bin/app"), "42\n");
    assert_eq!(workspace.linked(), "chordal");
    assert_eq!(workspace.run("ls target"), "chordal\n");
}

const WITHOUT_STD: &str = r#"
#![no_std]
#![no_main]
extern crate alloc;
#[link(name = "c")]
unsafe extern "C" { fn malloc(size: usize) -> *mut u8; }
struct Heap;
unsafe impl core::alloc::GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: core::alloc::Layout) -> *mut u8 { unsafe { malloc(layout.size()) } }
    unsafe fn dealloc(&self, _: *mut u8, _: core::alloc::Layout) {}
}
#[global_allocator]
static HEAP: Heap = Heap;
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
#[unsafe(no_mangle)]
pub extern "C" fn main(count: usize) -> i32 { alloc::format!("{}", [1, 22222][count]).len() as i32 }"#;

#[test]
fn a_crate_without_std_links_where_lto_would_let_it() {
    let manifest = "[lib]\nname = 'bare'\npath = 'lib.rs'\ncrate-type = ['cdylib', 'staticlib']";
    let workspace = Workspace::new(&[("app", manifest, WITHOUT_STD)]);
    workspace.0.write("app/lib.rs", WITHOUT_STD);
    workspace.append("Cargo.toml", "[profile.release]\nlto = true\npanic = 'abort'\n");
    workspace.exits("cargo chordal run --release", 5, "");
    for kind in ["a", "so"] {
        workspace.exits(&format!("cc $PWD/target/chordal/release/libbare.{kind} && ./a.out"), 5, "");
    }
}
