//! `cargo chordal`, on small workspaces that need no registry.

mod crates;
mod refusals;
mod reuse;
mod settings;

use crate::project::Project;

/// Keeps out the settings of the Cargo that runs these tests, and the user's.
const PRELUDE: &str = "unset RUSTFLAGS RUSTC_WRAPPER RUSTDOC RUST_BACKTRACE $(env | grep -o '^CARGO[A-Z_]*'); \
                       export CARGO_HOME=$PWD/home CHORDAL_STRICT=1;";

/// A linker that lists each object of the crate's own in the file `linked`, after its maker. LLVM signs its objects.
const WITNESS: &str = r#"#!/bin/sh
for word; do
    case $word in */symbols.o | */rmeta.o) ;; *.o)
        sections=$(readelf -SW "$word") || exit 1
        case $sections in *.comment*) maker=llvm ;; *) maker=chordal ;; esac
        echo "$maker ${word##*/}" >> "${0%/*}/linked" ;;
    esac
done
exec cc -fuse-ld=bfd "$@"
"#;

struct Workspace(Project);

impl Workspace {
    /// Each package has its name, more of its manifest, and its one source, which is a program if it has a `main`.
    fn new(packages: &[(&str, &str, &str)]) -> Workspace {
        let names: Vec<_> = packages.iter().map(|package| package.0).collect();
        let project = Project::new(&[("Cargo.toml", &format!("[workspace]\nresolver = '3'\nmembers = {names:?}\n"))]);
        for (name, manifest, source) in packages {
            let head = format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2024'\n");
            project.write(&format!("{name}/Cargo.toml"), head + manifest);
            let file = if source.contains("fn main(") { "main" } else { "lib" };
            project.write(&format!("{name}/src/{file}.rs"), source);
        }
        let workspace = Workspace(project);
        workspace.script("witness", WITNESS);
        workspace.0.write(".cargo/config.toml", "[target.'cfg(unix)']\nlinker = './witness'\n");
        workspace
    }

    /// A program `app` with this source, and the library `part` that it uses.
    fn pair(app: &str, part: &str) -> Workspace {
        Workspace::new(&[("app", "[dependencies]\npart.path = '../part'", app), ("part", "", part)])
    }

    fn hello() -> Workspace {
        Workspace::pair(r#"fn main() { println!("{}", part::answer()) }"#, "pub fn answer() -> u8 { 42 }")
    }

    fn script(&self, name: &str, text: &str) {
        self.0.write(name, text);
        self.0.run(&format!("chmod +x '{name}'"));
    }

    fn append(&self, name: &str, text: &str) {
        self.0.write(name, self.0.text(name) + text);
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.0.run(&format!("{PRELUDE} {line}"))
    }

    #[track_caller]
    fn exits(&self, line: &str, status: i32, message: &str) -> String {
        self.0.exits(&format!("{PRELUDE} {line}"), status, message)
    }

    /// The packages that a line compiles, in order of name.
    #[track_caller]
    fn compiles(&self, line: &str) -> Vec<String> {
        let said = self.exits(line, 0, "Finished");
        let names = said.lines().filter_map(|line| line.trim().strip_prefix("Compiling ")?.split(' ').next());
        let mut names: Vec<_> = names.map(String::from).collect();
        names.sort();
        names
    }

    /// Who has made the objects that were linked since the last call: `chordal`, `llvm` or both.
    fn linked(&self) -> String {
        self.run("cut -d' ' -f1 linked | sort -u | xargs; rm linked").trim_end().into()
    }

    /// Who has made the code in an `rlib`. The path may be a pattern.
    fn maker(&self, archive: &str) -> &'static str {
        let sections = self.run(&format!("readelf -SW {archive}"));
        assert!(sections.contains(".rcgu.o)"), "{sections}");
        if sections.contains(".comment") { "llvm" } else { "chordal" }
    }
}
