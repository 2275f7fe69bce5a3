//! The tutorial's language, and the code that the tutorial quotes.

use crate::support::{Workshop, on_each_target};
use chordal::Arch;
use chordal_testkit::{check, repository};
use std::path::PathBuf;
use std::process::Command;

on_each_target!(builds_an_executable);

fn source(name: &str) -> PathBuf {
    repository().join("crates/chordal/examples/tally").join(name)
}

fn tally() -> Command {
    let program = std::env::current_exe().unwrap().parent().unwrap().join("../examples/tally");
    assert!(program.exists(), "build the example first: cargo build -p chordal --examples");
    Command::new(program)
}

fn builds_an_executable(arch: Arch) {
    let shop = Workshop::new(arch);
    check(tally().arg(source("orbit.tally")).arg(shop.path("orbit")).arg(arch.triple())).unwrap();
    let output = check(&mut shop.tools.command(&shop.path("orbit"))).unwrap();
    assert_eq!(output, "0: 1.00 0.00\n100: 0.54 0.84\n200: -0.42 0.91\n300: -0.99 0.14\n");
}

#[test]
fn the_prompt_redefines_functions_and_survives_errors() {
    let lines = [
        "\u{feff}fn rate() -> int { return 2; }\r",
        "fn price(n: int) -> int { return n * rate(); }",
        "printf(\"%lld\\n\", price(10));",
        "fn rate() -> int { return 1.5; }",
        "fn rate() -> int { return 3; }",
        "\tprintf(\"%lld\\n\", price(10));",
        "printf(",
    ];
    let shop = Workshop::new(Arch::host().unwrap());
    let input = std::fs::File::open(shop.write("input", lines.join("\n"))).unwrap();
    let output = tally().stdin(input).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "20\n30\n");
    assert_eq!(
        String::from_utf8_lossy(&output.stderr),
        "input:4:27: in function `tally.rate`: `ret`: the result must have type i64, but has type f64\n\
         input:7:8: expected a name\n"
    );
}

#[test]
fn the_tutorial_quotes_the_example() {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let code = ["compile.rs", "main.rs"].map(|name| squeeze(&std::fs::read_to_string(source(name)).unwrap())).concat();
    let tutorial = std::fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let quotes: Vec<_> = tutorial.split("```rust\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(quotes.len() > 5);
    for quote in quotes {
        assert!(code.contains(&squeeze(quote)), "the example does not hold:\n{quote}");
    }
}
