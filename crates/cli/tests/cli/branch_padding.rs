//! Jumps on x86-64 stay inside 32-byte windows, in code that is tuned for Skylake.

use crate::project::Project;
use std::ops::Range;

const WINDOW: u64 = 32;

/// Prints a sum that depends on many branches, which have instructions of all sizes and with all prefixes before them.
fn program() -> String {
    let fillers = [
        "",
        "sum += x;",
        "sum = sum * 1000003 + 77777;",
        "*half = sum; sum += *half;",
        "own += 3; sum ^= own;",
        "shared += sum; sum += shared >> 3;",
        "sum += __atomic_fetch_add(half, 5, __ATOMIC_SEQ_CST);",
        "*wide = 0x12345678; sum -= *wide;",
    ];
    let step = |at: usize| {
        let (first, second) = (fillers[at % fillers.len()], fillers[at / fillers.len() % fillers.len()]);
        format!("{first}\nif (x != {}) {{ {second} *half += {at}; }}\n", at * at * at % 1009)
    };
    format!(
        "int printf(const char *, ...);
        static _Thread_local volatile unsigned own;
        static volatile unsigned long shared;
        unsigned long walk(unsigned long x, volatile unsigned short *half, volatile unsigned long *wide) {{
            unsigned long sum = 1;
            {}
            return sum;
        }}
        int main(void) {{
            unsigned long (*volatile call)(unsigned long, volatile unsigned short *, volatile unsigned long *) = walk;
            unsigned long sum = 0, wide = 0;
            unsigned short half = 0;
            for (int x = 0; x < 1009; x++) sum = sum * 31 + call(x, &half, &wide);
            printf(\"%lu\\n\", sum);
        }}",
        (0..192).map(step).collect::<String>()
    )
}

/// The addresses and the text of each instruction of `walk`.
fn instructions(project: &Project, object: &str) -> Vec<(Range<u64>, String)> {
    let listing = project.run(&format!("objdump --disassemble=walk --wide {object}"));
    let instruction = |line: &str| {
        let [address, bytes, text] = line.split('\t').collect::<Vec<_>>()[..] else { return None };
        let start = u64::from_str_radix(address.trim().strip_suffix(':')?, 16).ok()?;
        Some((start..start + bytes.split_whitespace().count() as u64, text.to_owned()))
    };
    listing.lines().filter_map(instruction).collect()
}

/// The addresses of each jump, from the start of a comparison just before it.
fn jumps(instructions: &[(Range<u64>, String)]) -> Vec<Range<u64>> {
    let pairs = instructions.iter().zip(&instructions[1..]).filter(|(_, (_, text))| text.starts_with('j'));
    let fuses =
        |first: &str, jump: &str| (first.starts_with("cmp") || first.starts_with("test")) && !jump.starts_with("jmp");
    pairs
        .map(|((before, first), (at, jump))| if fuses(first, jump) { before.start } else { at.start }..at.end)
        .collect()
}

fn astride(jumps: &[Range<u64>]) -> usize {
    jumps.iter().filter(|jump| jump.start / WINDOW != jump.end / WINDOW).count()
}

#[test]
fn no_jump_crosses_or_touches_the_end_of_a_window() {
    let project = Project::new(&[("f.c", &program())]);
    project.run("chordal cc -mtune=skylake -O2 -c f.c && chordal cc -mtune=skylake -O2 -S f.c && as f.s -o text.o");
    let code = instructions(&project, "f.o");
    assert!(jumps(&code).len() >= 192);
    assert_eq!(astride(&jumps(&code)), 0);
    // The assembler relaxes in its own way, and may give a jump at the edge of its reach another size.
    let pairs: Vec<_> = jumps(&code).into_iter().zip(jumps(&instructions(&project, "text.o"))).collect();
    let alike: Vec<_> = pairs.iter().take_while(|(own, text)| own.end - own.start == text.end - text.start).collect();
    assert!(alike.len() >= 96 && alike.iter().all(|(own, text)| own == text), "{alike:?}");

    let prefixed: Vec<_> = code.iter().map(|(_, text)| text).filter(|text| text.starts_with("cs ")).collect();
    assert!(prefixed.len() >= 10, "{prefixed:?}");
    assert!(prefixed.iter().all(|text| !text.contains("%fs") && !text.contains("%rip")), "{prefixed:?}");

    let expected = project.run("gcc f.c -o reference && ./reference");
    assert_eq!(project.run("gcc f.o -o object && ./object"), expected);
    assert_eq!(project.run("gcc text.o -o text && ./text"), expected);
}

#[test]
fn lines_start_at_instructions_and_change_no_padding() {
    let project = Project::new(&[("f.c", &program())]);
    project.run("chordal cc -mtune=skylake -O2 -c f.c && chordal cc -mtune=skylake -O2 -g -c f.c -o lines.o");
    let code = instructions(&project, "lines.o");
    assert_eq!(code, instructions(&project, "f.o"));
    let rows = project.run("readelf --debug-dump=decodedline --wide lines.o");
    let address = |row: &str| u64::from_str_radix(row.split_whitespace().nth(2)?.strip_prefix("0x")?, 16).ok();
    let in_walk = code[0].0.start..code[code.len() - 1].0.end;
    let starts: Vec<_> = rows.lines().filter_map(address).filter(|start| in_walk.contains(start)).collect();
    assert!(starts.len() >= 192);
    for start in starts {
        assert!(code.iter().any(|(at, _)| at.start == start), "a line starts inside an instruction, at {start:#x}");
    }
}

#[test]
fn code_that_is_not_optimised_for_speed_is_not_padded() {
    let project = Project::new(&[("f.c", &program())]);
    for level in ["-O0", "-Os"] {
        project.run(&format!("chordal cc -mtune=skylake {level} -c f.c"));
        let code = instructions(&project, "f.o");
        assert!(astride(&jumps(&code)) > 0, "{level}");
        assert!(code.iter().all(|(_, text)| !text.starts_with("cs ") && !text.contains("nop")), "{level}");
    }
}

#[test]
fn only_code_that_is_tuned_for_skylake_is_padded() {
    let project = Project::new(&[("f.c", &program())]);
    for (clang, chordal, is_padded) in [
        ("", "", false),
        ("-march=znver3", "", false),
        ("-march=skylake -mtune=znver3", "", false),
        ("", "--cpu x86-64-v3", false),
        ("-march=cascadelake", "", true),
        ("-mtune=skylake", "--cpu x86-64-v2", true),
        ("", "--cpu skylake-avx512", true),
    ] {
        project
            .run(&format!("clang-22 -O1 -S -emit-llvm {clang} f.c && chordal build f.ll {chordal} --emit ir -o f.cir"));
        project.run("chordal build -O1 f.cir -o f.o");
        assert_eq!(astride(&jumps(&instructions(&project, "f.o"))) == 0, is_padded, "{clang} {chordal}");
    }
}
