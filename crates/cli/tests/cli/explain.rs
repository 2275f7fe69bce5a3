//! What `explain` puts into its page, and the other ways of seeing into a compilation. The page's own tests, which
//! drive a browser, are in `crates/explain/page/test`.

use crate::project::Project;
use chordal_ir::{Arch, text};
use chordal_testkit::random::{self, Features};
use serde_json::Value;
use std::collections::BTreeSet;

const SAMPLE: &str = include_str!("../../../explain/page/test/sample.c");

const HOSTILE: &str = r#"define i32 @"</script><b>\22\5C\0A&amp;\FF"(i32 %x) {
  ret i32 %x ; <!-- <script>
}
"#;

fn sample() -> Project {
    let project = Project::new(&[("sample.c", SAMPLE)]);
    project.run("clang-22 -O1 -g -S -emit-llvm -Xclang -disable-llvm-passes sample.c");
    project
}

fn page(project: &Project, arguments: &str) -> Value {
    let html = project.run(&format!("chordal explain {arguments} -o -"));
    let data = html.split_once(r#"id="data">"#).unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str(data).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

/// The text of the stage that is `back` from the end.
fn stage(page: &Value, back: usize) -> Vec<&str> {
    let runs = list(&list(&page["stages"]).iter().nth_back(back).unwrap()["runs"]);
    let places = runs.iter().flat_map(|run| number(&run[0])..number(&run[0]) + number(&run[1]));
    places.map(|place| page["lines"][place][0].as_str().unwrap().trim()).collect()
}

/// The kind, the brief words and the full words of each reason.
fn reasons(page: &Value) -> Vec<[&str; 3]> {
    let all = list(&page["allocation"]["rows"]).iter().flat_map(|row| list(&row["reasons"]));
    all.map(|reason| ["kind", "brief", "full"].map(|key| reason[key].as_str().unwrap())).collect()
}

/// No two values share a place at one time, and each operand is in a live range of its register.
fn check_ranges(page: &Value) {
    let allocation = &page["allocation"];
    let ranges: Vec<_> =
        list(&allocation["ranges"]).iter().map(|range| [0, 1, 2, 3].map(|at| number(&range[at]))).collect();
    assert!(ranges.windows(2).all(|pair| pair[0][0] < pair[1][0] || pair[0][3] < pair[1][2]));
    for (at, (row, text)) in list(&allocation["rows"]).iter().zip(stage(page, 1)).enumerate() {
        for lane in list(&row["reads"]).iter().map(number) {
            let range = ranges.iter().find(|range| range[0] == lane && (range[2]..=range[3]).contains(&(2 * at)));
            let (value, lane) = (range.expect(text)[1], &allocation["lanes"][lane]);
            assert!(
                lane["kind"] == "slot" || text.contains(&format!("v{value}@{}", lane["name"].as_str().unwrap())),
                "{text}"
            );
        }
        assert!(
            [0, 1].iter().all(|&class| number(&row["pressure"][2 * class]) <= number(&allocation["limits"][class]))
        );
    }
    assert!(ranges.iter().all(|range| range[2] > 0), "a value is live before the function starts");
}

#[test]
fn all_that_allocation_adds_to_random_functions_has_a_reason() {
    let (project, mut seen) = (Project::new(&[]), BTreeSet::new());
    for (seed, arch) in (1..).zip([Arch::X86_64, Arch::I686, Arch::Aarch64, Arch::Riscv64, Arch::I686, Arch::X86_64]) {
        let mut module = random::module(seed, arch, Features::all(), 60);
        let largest = module.functions.iter().max_by_key(|function| function.nodes.len()).unwrap().symbol;
        module.functions.retain(|function| function.symbol == largest);
        for symbol in module.globals.symbols.iter().map(|each| each.0).collect::<Vec<_>>() {
            let info = module.globals.symbols.info_mut(symbol);
            if info.kind == chordal_ir::symbol::SymbolKind::Function {
                (info.defined, info.linkage) = (symbol == largest, Default::default());
            }
        }
        project.write("random.cir", text::print(&module));
        let arguments = format!("random.cir -O{}", seed % 3);
        let page =
            page(&project, &format!("{arguments} --function {}", module.globals.symbols[largest].display_name()));
        let stats: Value =
            serde_json::from_str(&project.exits(&format!("chordal build {arguments} --stats=json"), 0, "")).unwrap();
        let reasons = reasons(&page);
        for (kind, counted) in [
            ("spill", "spills"),
            ("reload", "reloads"),
            ("folded", "folded_reloads"),
            ("recompute", "recomputed_values"),
            ("copy", "copies"),
            ("swap", "swaps"),
            ("edge", "split_edges"),
        ] {
            let count = reasons.iter().filter(|reason| reason[0] == kind).count();
            assert_eq!(count, number(&stats["stats"][counted]["count"]), "{kind}, seed {seed}");
        }
        let perms = reasons.iter().filter(|reason| reason[1].starts_with("Perm")).count();
        assert_eq!(perms, number(&stats["stats"]["perms"]["count"]), "seed {seed}");
        assert_eq!(reasons.iter().find(|reason| reason[1].contains("no reason")), None, "seed {seed}");
        seen.extend(reasons.iter().map(|reason| reason[0].to_owned()));
        check_ranges(&page);
    }
    assert!(
        ["spill", "reload", "folded", "recompute", "copy", "perm", "eviction"].iter().all(|&kind| seen.contains(kind))
    );
}

#[test]
fn the_reasons_are_the_true_ones() {
    let cases = [
        (
            "%y: i64 = sub %a, %b\n%z: i64 = xor %y, %a\nstore %p, %z\nreturn %y",
            "copy",
            "overwrites it, and it lives on",
        ),
        ("%y: i64 = call @other(%b, %a)\nstore %p, %y\nreturn %y", "copy", "rdx would not survive the call to @other"),
        ("%y: i64 = call @other(%b, %a)\nreturn %y", "perm", "and 1 cycle."),
        (
            "%f: f64 = load %p\n%y: i64 = call @other(%a, %b)\nstore %p, %f\nreturn %y",
            "spill",
            "no register survives the call to @other",
        ),
        (
            "%f: f64 = load %p\n%y: i64 = call @other(%a, %b)\nstore %p, %f\nreturn %y",
            "reload",
            "no register survives the call to @other",
        ),
        ("%y: i64 = call @other(%a, 7)\nreturn %y", "recompute", "needs no inputs"),
    ];
    for (body, kind, words) in cases {
        let text = format!(
            "target x86_64-linux-gnu\ndeclare @other(i64, i64) -> i64\nfunc @f(%a: i64, %b: i64, %p: ptr) -> i64 {{\n{body}\n}}\n"
        );
        let page = page(&Project::new(&[("f.cir", &text)]), "f.cir -O1 --function f");
        let reasons = reasons(&page);
        assert!(
            reasons.iter().any(|reason| reason[0] == kind && reason[1..].concat().contains(words)),
            "{body}\n{reasons:#?}"
        );
    }
}

#[test]
fn the_page_shows_the_code_that_build_makes() {
    let project = sample();
    for level in 0..3 {
        let page = page(&project, &format!("sample.ll -O{level} --function checksum"));
        let assembly = project.run(&format!("chordal build sample.ll -O{level} --emit asm -o -"));
        let function = assembly.split_once("\nchecksum:\n").unwrap().1.split_once(".cfi_endproc").unwrap().0;
        let mnemonics = |lines: Vec<&str>| -> Vec<String> {
            let words = lines.into_iter().filter_map(|line| line.split_whitespace().next());
            words.filter(|word| !word.starts_with(['.', '#'])).map(Into::into).collect()
        };
        assert_eq!(mnemonics(stage(&page, 0)), mnemonics(function.lines().collect()));
        let areas = list(&page["frame"]["areas"]).iter().filter(|area| area["kind"] != "incoming");
        assert_eq!(areas.map(|area| number(&area["bytes"])).sum::<usize>(), number(&page["frame"]["size"]));
        check_ranges(&page);
    }
    project
        .run("for j in 1 2; do chordal explain sample.ll -j$j --function checksum -o $j.html; done; cmp 1.html 2.html");
}

#[test]
fn an_instruction_is_traced_to_its_line_in_each_language() {
    let project = Project::new(&[
        (
            "f.ll",
            "\u{feff}; A comment\r\ndefine i64 @f(i64 %a, i64 %b) {\r\n  %c = xor i64 %a, %b\r\n  %d = mul i64 %c, %b\r\n  ret i64 %d\r\n}",
        ),
        (
            "f.cir",
            "; A comment\nfunc @f(%a: i64, %b: i64) -> i64 {\n%c: i64 = xor %a, %b\n%d: i64 = mul %c, %b\nreturn %d\n}\n",
        ),
        ("f.ssa", "export function l $f(l %a, l %b) {\n@start\n%c =l xor %a, %b\n%d =l mul %c, %b\nret %d\n}\n"),
    ]);
    for input in ["f.ll", "f.cir", "f.ssa"] {
        let page = page(&project, &format!("{input} --target x86_64-linux-gnu --function f"));
        let product =
            list(&page["lines"]).iter().find(|line| line[0].as_str().unwrap().trim().starts_with("imul")).unwrap();
        assert_eq!(product[1], 4, "{input}");
        let line = list(&page["files"][0]["lines"]).iter().find(|line| line["number"] == 4).unwrap();
        assert!(line["text"].as_str().unwrap().contains(" mul "), "{input}");
    }
}

#[test]
fn a_function_that_is_inlined_everywhere_is_compiled_alone() {
    let project = sample();
    let [inlined, kept] = ["-O2", "-O1"].map(|level| page(&project, &format!("sample.ll {level} --function rotate")));
    assert!(inlined["is_forced"] == true && kept["is_forced"] == false);
    assert!(stage(&inlined, 0).iter().any(|line| line.starts_with("ret")));
}

#[test]
fn a_function_that_is_merged_with_another_is_compiled_alone() {
    let twins = ["a", "b"].map(|name| format!("func @{name}() -> i32 unnamed_address {{\n    return 7\n}}\n"));
    let project = Project::new(&[("twins.cir", &twins.concat())]);
    let [kept, merged] = ["a", "b"].map(|name| page(&project, &format!("twins.cir --function {name}")));
    assert!(kept["is_forced"] == false && merged["is_forced"] == true);
    project.exits("chordal build twins.cir --function b --emit dot -o out.dot", 1, "the same as another");
}

#[test]
fn a_function_that_cannot_be_shown_is_refused_by_name() {
    let project = sample();
    project.exits(
        "chordal explain sample.ll --function Check -o out.html",
        1,
        "no function `Check`; it has `checksum`",
    );
    project.exits("chordal build sample.ll --function rotate --emit dot -o out.dot", 1, "`rotate` is inlined");
    project.exits("chordal build sample.ll --function checksum", 2, "needs `--print-after` or `--emit dot`");
    project.exits("chordal build sample.ll --print-after alocate", 2, "'allocate'");
    assert_eq!(project.listing(), ["sample.c", "sample.ll"]);
}

#[test]
fn printing_after_passes_changes_no_byte_and_depends_on_no_thread() {
    let project = sample();
    project.run("chordal build sample.ll -o plain.o");
    let [one, two] =
        [1, 2].map(|threads| project.exits(&format!("chordal build sample.ll -j{threads} --print-after all"), 0, ""));
    assert!(one == two && project.bytes("plain.o") == project.bytes("sample.o"));
    let printed = project.exits("chordal build sample.ll --print-after legalize,allocate --function checksum", 0, "");
    let headings: Vec<_> = printed.lines().filter(|line| line.starts_with(';')).collect();
    assert_eq!(headings, ["; @checksum after legalize", "; @checksum after allocate"]);
    let allocated = printed.split_once("after allocate\n").unwrap().1.trim_end();
    assert!(project.run("chordal build sample.ll --emit mir").contains(allocated));
    assert!(one.contains("; @rotate after promote\nfunc @rotate(") && one.contains("after finish\n.b0:\n"), "{one}");
}

#[test]
fn both_reports_are_one_line_of_json() {
    let project = sample();
    let report = project.exits("chordal build sample.ll --stats=json --time-passes=json", 0, "");
    let report: Value =
        serde_json::from_str(report.strip_suffix('\n').filter(|line| !line.contains('\n')).unwrap()).unwrap();
    let table = project.exits("chordal build --stats sample.ll", 0, "");
    let copies = table.lines().find_map(|line| line.strip_prefix("copies")).unwrap().split_whitespace().next().unwrap();
    assert_eq!(report["stats"]["copies"]["count"].to_string(), copies);
    assert_eq!(report["passes"][0]["pass"], "read");
    let sum: f64 = list(&report["passes"]).iter().map(|pass| pass["seconds"].as_f64().unwrap()).sum();
    assert!((sum - report["total_seconds"].as_f64().unwrap()).abs() < 1e-6);
}

#[test]
fn graphviz_reads_the_graphs_and_shows_names_as_they_are_written() {
    let project = sample();
    let laid_out = project.run("chordal build sample.ll --emit dot --function checksum | dot -Tplain");
    assert!(laid_out.contains("in the loop of b") && laid_out.contains(" dashed "), "{laid_out}");
    project.write("hostile.ll", HOSTILE);
    let picture = project.run("chordal build hostile.ll --emit dot | dot -Tsvg");
    assert!(picture.contains(r"@&quot;&lt;/script&gt;&lt;b&gt;\&quot;\\\n&amp;amp;\xff&quot;"), "{picture}");
}

#[test]
fn a_hostile_name_stays_text_in_the_page_and_in_printed_code() {
    let project = Project::new(&[("hostile.ll", HOSTILE)]);
    project.write("name", b"</script><b>\"\\\n&amp;\xff");
    let page = page(&project, "hostile.ll --function \"$(cat name)\"");
    assert_eq!(page["function"], "</script><b>\"\\\\u{a}&amp;\u{fffd}");
    let printed = project.exits("chordal build hostile.ll --print-after finish", 0, "");
    assert!(printed.starts_with(r#"; @"</script><b>\"\\\n&amp;\xff" after finish"#), "{printed}");
}
