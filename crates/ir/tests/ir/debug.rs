//! Debug information in the text form.

use chordal_ir::{Arch, text};

const DESCRIBED: &str = r#"chordal 1
target x86_64-linux-gnu
file "a.x"
debug !d0 = compile_unit (name "a.x", language C11)
debug !d1 = base_type (name "int", byte_size 4, encoding signed)
debug !d2 = subprogram (name "f", decl_file file 0, decl_line 2, type !d1, external)
debug !d3 = formal_parameter in !d2 (name "x", type !d7)
debug !d4 = lexical_block in !d2
debug !d5 = variable in !d4 (name "y", type !d1, const_value -3)
debug !d6 = variable (name "g", type !d1, location [memory 0:2 (@g+2), 2:2 (7)], description bytes "\x01")
debug !d7 = typedef (type !d1)

data @g align 4 = i32 1

func @f(%0: i32) -> i32 debug !d2 {
    %slot0 = slot 8 align 4
    inlined at 0:9:1 in !d4
    inlined at 0:8:1 in !d2 from 0
    bind !d3 = (%0) at 0:2:1 in !d2
    statement at 0:3:5 in !d4
    %1: i32 = mul %0, %0 at 0:3:5 in !d4
    bind !d5 = memory (%slot0, 4, plus) at 0:3:1 in !d4
    bind !d3 = 0:1 (%1, load 2, 3, shl) at 0:2:1 in !d2 from 1
    bind !d3 = () at 0:2:1 in !d2
    return %1 at 0:4:1
}
"#;

#[test]
fn all_of_it_is_printed_as_it_was_read() {
    let printed = text::print(&text::parse(DESCRIBED.as_bytes(), None).unwrap());
    let [printed, given] = [str::from_utf8(&printed).unwrap(), DESCRIBED]
        .map(|text| text.lines().filter(|line| !line.contains("@g align")));
    assert_eq!(printed.collect::<Vec<_>>(), given.collect::<Vec<_>>());
}

#[test]
fn a_fault_names_its_place() {
    let faults = [
        ("= lexical_block in !d2", "= lexical_block in !d1", "!d4", "must be in a function"),
        ("= typedef", "= typo", "typo", "a tag"),
        ("type !d7", "type !d8", "!d8", "no `debug` item"),
        ("decl_line 2", "low_pc 2", "low_pc", "sets this attribute itself"),
        ("decl_file file 0", "decl_file file 1", "1", "no such `file`"),
        ("2:2 (7)", "2:2 (%0)", "%0", "only a `bind`"),
        ("i32 debug !d2", "i32 debug !d4", "!d4", "not a function's definition"),
        ("i32 debug !d2", "i32", "inlined", "only a function with `debug"),
        ("in !d2 from 0", "in !d2 from 1", "1", "no such `inlined`"),
        ("0:3:5 in !d4\n    %1", "0:3:5 in !d1\n    %1", "!d1", "or a block"),
        ("bind !d5", "bind !d4", "!d4", "not a variable"),
        ("(%0) at", "(%9) at", "%9", "not defined"),
        ("(%0) at", "(%0, plus) at", "(%0, plus)", "lacks an operand"),
        ("3, shl", "3, skip", "skip", "not supported"),
        ("0:4:1\n", "0:4:1\n    statement at 0:5\n", "statement", "before the terminator"),
    ];
    for (right, wrong, place, cause) in faults {
        let source = DESCRIBED.replacen(right, wrong, 1);
        let error = text::parse(source.as_bytes(), Some(Arch::X86_64)).expect_err(wrong);
        assert!(&source[error.span.clone()] == place && error.message.contains(cause), "{wrong}\n{error:?}");
    }
}
