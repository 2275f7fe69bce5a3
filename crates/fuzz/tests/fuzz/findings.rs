//! The smallest input of each kind of fault that the fuzzers have found.

use chordal::{Arch, Emit, Error, Level};
use chordal_fuzz::{Format, compiler};

/// The module as IR, after the passes of `level`.
fn ir(format: Format, text: &str, level: Level) -> Result<String, Error> {
    let mut compiler = compiler(level);
    let module = compiler.read(text.as_bytes(), format, Some(Arch::X86_64))?;
    Ok(String::from_utf8(compiler.compile(module, Emit::Ir)?).unwrap())
}

#[track_caller]
fn is_refused(format: Format, text: &str, place: &str, cause: &str) {
    let Err(Error::Input(fault)) = ir(format, text, Level::O0) else { panic!("{text} is not refused") };
    assert!(text[fault.span.start..].starts_with(place) && fault.message.contains(cause), "{text}\n{fault:?}");
}

#[test]
fn a_name_that_no_object_can_hold_is_refused() {
    is_refused(Format::Qbe, r#"section "" data $a = { w 1 }"#, "\"\"", "not empty");
    is_refused(Format::Qbe, r#"section "a\0" data $a = { w 1 }"#, "\"a", "no zero byte");
    is_refused(Format::Llvm, r#"@a = global i8 1, section "a\00""#, "\"a", "NUL");
    is_refused(Format::Llvm, r#"@a = global i8 1, comdat($"a\00")"#, "$", "NUL");
    let without = ir(Format::Llvm, "@a = global i8 1", Level::O0);
    assert_eq!(ir(Format::Llvm, r#"@a = global i8 1, section """#, Level::O0), without);
}

#[test]
fn a_symbol_is_thread_local_in_all_its_uses_or_in_none() {
    let plain = "function l $f() {\n@s\nret $x\n}\n";
    is_refused(Format::Qbe, &format!("{plain}function l $g() {{\n@s\nret thread $x \n}}"), "$x \n", "not thread-local");
    is_refused(Format::Qbe, &format!("{plain}thread data $x = {{ w 1 }}"), "$x =", "without `thread`");
}

#[test]
fn an_alias_leads_to_a_definition() {
    for rest in
        ["alias i8, ptr @a", "ifunc void (), ptr @a", "alias i8, ptr @b\n@b = alias i8, ptr @a", "alias i8, ptr @c"]
    {
        is_refused(Format::Llvm, &format!("@c = external global i8\n@a = {rest}"), "@a =", "must lead to a definition");
    }
}

#[test]
fn a_stray_tag_does_not_change_what_a_variable_is() {
    let text = "define void @f(i32 %a) !dbg !2 {\n  #dbg_value(i32 %a, !3, !DIExpression(), !4)\n  ret void, !dbg !4\n}\n\
                !0 = distinct !DICompileUnit(file: !1)\n!1 = !DIFile(filename: \"a.c\", directory: \"\")\n\
                !2 = distinct !DISubprogram(name: \"f\", file: !1, spFlags: DISPFlagDefinition, unit: !0)\n\
                !3 = !DILocalVariable(name: \"a\", arg: 1, scope: !2, tag: 58)\n!4 = !DILocation(line: 1, scope: !2)";
    let printed = ir(Format::Llvm, text, Level::O0).unwrap();
    assert!(printed.contains("= formal_parameter"), "{printed}");
    assert_eq!(Ok(printed), ir(Format::Llvm, &text.replace(", tag: 58", ""), Level::O0));
}

#[test]
fn a_frame_too_far_up_the_stack_is_refused() {
    for name in ["@llvm.returnaddress", "@llvm.frameaddress.p0"] {
        let text =
            format!("declare ptr {name}(i32)\ndefine ptr @f() {{\n  %a = call ptr {name}(i32 -1)\n  ret ptr %a\n}}");
        is_refused(Format::Llvm, &text, name, "at most 65535 levels");
        assert!(ir(Format::Llvm, &text.replace("-1", "65535"), Level::O0).unwrap().contains("level 65535"));
    }
}

#[test]
fn arguments_that_no_frame_can_hold_are_refused() {
    let half = "ptr by_value(2147483647 align 4)";
    let callee = format!("func @f(%a: {half}, %b: {half}) {{\n    return\n}}");
    let huge = "type :t = align 8 { 4294967304 }\nexport function $f(l %p) {\n@s\ncall $g(:t %p)\nret\n}";
    for (format, text) in [(Format::Chordal, &*callee), (Format::Qbe, huge)] {
        let mut compiler = compiler(Level::O0);
        let outcome = compiler.translate(text.as_bytes(), format, Some(Arch::X86_64), Emit::Object);
        let error = outcome.expect_err("it is refused").to_string();
        assert!(error.contains("2 GiB") || error.contains("too large"), "{error}");
    }
}

#[test]
fn a_naked_function_that_needs_a_frame_is_refused() {
    let call = format!("call void @g({})", ["i64 1"; 9].join(", "));
    for body in [&call, "%a = alloca i8, i32 %n\n  store volatile i8 1, ptr %a"] {
        let text = format!("declare void @g(...)\ndefine void @f(i32 %n) naked {{\n  {body}\n  ret void\n}}");
        for arch in Arch::ALL {
            let outcome = compiler(Level::O1).translate(text.as_bytes(), Format::Llvm, Some(arch), Emit::Object);
            let error = outcome.expect_err("it is refused").to_string();
            assert!(error.contains("a naked function has no frame"), "{error}");
        }
    }
}

/// Every reader and the inliner can make such a slot, so the text form holds it, and only the frame refuses it.
#[test]
fn a_slot_of_any_size_reads_back() {
    for size in [1 << 45, 1 << 63, u64::MAX] {
        let text = format!(
            "declare void @g(ptr)\ndefine i8 @f() {{\n  %a = alloca i8, i64 {size}\n  store i8 1, ptr %a\n\
             call void @g(ptr %a)\n  %b = load i8, ptr %a\n  store i8 2, ptr %a\n  ret i8 %b\n}}"
        );
        let printed = ir(Format::Llvm, &text, Level::O0).unwrap();
        assert!(printed.contains(&format!("slot {size} ")), "{printed}");
        for level in [Level::O0, Level::O2] {
            let outcome = compiler(level).translate(printed.as_bytes(), Format::Chordal, None, Emit::Object);
            let error = outcome.expect_err("it is refused").to_string();
            assert!(error.contains("the limit is 2 GiB"), "{error}");
        }
    }
}

fn assembly(text: &str, arch: Arch) -> String {
    let product = compiler(Level::O1).translate(text.as_bytes(), Format::Llvm, Some(arch), Emit::Assembly);
    String::from_utf8(product.unwrap().into_bytes()).unwrap()
}

#[test]
fn a_dynamic_allocation_has_a_frame_wherever_it_is() {
    let text = "define void @f(i1 %c, ptr %p) {\n  br i1 %c, label %a, label %b\n\
                a:\n  call void @f(i1 0, ptr %p)\n  ret void\n\
                b:\n  %s = alloca i32\n  store ptr %s, ptr %p\n  ret void\n}";
    for arch in Arch::ALL {
        let code = assembly(text, arch);
        let before_prologue = code.split(".cfi_def_cfa").next().unwrap();
        assert!(code.contains(".cfi_def_cfa") && !before_prologue.contains(".L1_"), "{code}");
    }
}

/// Past the epilogue, a signal handler could overwrite the array before it is read.
#[test]
fn the_frame_outlasts_the_last_access_through_its_address() {
    let text = "declare void @g(ptr)\ndefine i32 @f(ptr %p, i1 %c) {\n  %x = alloca [100 x i32]\n\
                br i1 %c, label %a, label %b, !prof !0\na:\n  call void @g(ptr %x)\n  br label %b\n\
                b:\n  %q = phi ptr [%p, %0], [%x, %a]\n  %v = load i32, ptr %q\n  %w = mul i32 %v, %v\n\
                %y = mul i32 %w, %v\n  %z = xor i32 %y, 77\n  ret i32 %z\n}\n!0 = !{!\"branch_weights\", i32 1, i32 100}";
    let code = assembly(text, Arch::X86_64);
    let lines: Vec<_> = code.lines().map(str::trim).filter(|line| !line.starts_with(".cfi")).collect();
    let releases = |pair: &&[&str]| pair[0].starts_with("addq") && pair[0].ends_with("%rsp");
    let after_epilogues: Vec<_> = lines.windows(2).filter(releases).map(|pair| pair[1]).collect();
    assert_eq!(after_epilogues, ["retq"], "{code}");
}

/// 2^53 + 1 lies halfway between two doubles, so the last digit decides.
#[test]
fn a_very_long_float_is_rounded_by_all_its_digits() {
    for (last, rounded) in [(0, "9007199254740992.0"), (1, "9007199254740994.0")] {
        let long = format!("9007199254740993.{}{last}", "0".repeat(1_000_000));
        let [found, expected] = [&long, rounded].map(|number| format!("data @a = f64 {number}"));
        assert_eq!(ir(Format::Chordal, &found, Level::O0).unwrap(), ir(Format::Chordal, &expected, Level::O0).unwrap());
    }
}

#[test]
fn a_call_that_unwinds_has_no_result() {
    let chordal = |to_pad: &str, after_pad: &str| {
        format!(
            "declare @g() -> (i32, i32)\nfunc @f() -> i32 personality @g {{\n    %a: i32, %b: i32 = call @g()\n\
             invoke join(%b), pad({to_pad})\npad(%p: i32):\n    %e: ptr, %s: i32 = landing_pad cleanup\n{after_pad}\n\
             join(%j: i32):\n    return %j\n}}"
        )
    };
    let cause = "may not have returned";
    assert!(ir(Format::Chordal, &chordal("1", "jump join(%p)"), Level::O2).unwrap().contains("invoke"));
    is_refused(Format::Chordal, &chordal("%a", "jump join(%p)"), "invoke", cause);
    is_refused(Format::Chordal, &chordal("1", "jump join(%a)"), "jump", cause);
    is_refused(Format::Chordal, &chordal("1", "%t: i32 = add %s, %b\nreturn %t"), "return %t", cause);
    is_refused(Format::Chordal, &chordal("1", "jump join(%p)").replace("return %j", "return %a"), "return", cause);

    let llvm = "declare i32 @g()\ndefine i32 @f() personality ptr @g {\n\
                %r = invoke i32 @g() to label %join unwind label %pad\n\
                pad:\n  %l = landingpad {ptr, i32} cleanup\n  br label %join\njoin:\n  ret i32 %r\n}";
    is_refused(Format::Llvm, llvm, "ret i32", cause);
}

#[test]
fn each_label_of_assembly_has_an_edge() {
    for rest in ["return", "branch %c, a, b\na:\nreturn\nb:\ntrap"] {
        let text = format!("func @f(%c: i1) {{\nasm \"\" (label \"i\")\n{rest}\n}}");
        is_refused(Format::Chordal, &text, "asm", "`invoke` must directly follow");
    }
    for (statement, counts) in [
        (r#"call void asm "", "!i"() br label %a"#, "1 here, but 0"),
        (r#"invoke void asm "", "!i"() to label %a unwind label %a"#, "1 here, but 0"),
        (r#"callbr void asm "", "!i,!i"() to label %a [label %a]"#, "2 here, but 1"),
        (r#"callbr void asm "", "!i"() to label %a [label %a, label %a]"#, "1 here, but 2"),
    ] {
        is_refused(Format::Llvm, &format!("define void @f() {{\n{statement}\na:\nret void\n}}"), "\"!i", counts);
    }
}

#[test]
fn invoke_and_callbr_do_not_take_each_others_exits() {
    for (statement, place, cause) in [
        ("invoke void @f() to label %a [label %a]", "[", "unwind"),
        ("invoke void @llvm.donothing() to label %a [label %a]", "[", "unwind"),
        (r#"callbr void asm "", "!i"() to label %a unwind label %a"#, "unwind", "["),
    ] {
        let text = format!("declare void @llvm.donothing()\ndefine void @f() {{\n{statement}\na:\nret void\n}}");
        is_refused(Format::Llvm, &text, place, cause);
    }
}

#[test]
fn an_indirect_operand_of_assembly_is_a_pointer() {
    for constraint in ["=*m", "*m"] {
        let text = format!("define void @f() {{\ncall void asm \"\", \"{constraint}\"(i32 1)\nret void\n}}");
        is_refused(Format::Llvm, &text, &format!("\"{constraint}"), "needs a pointer, but is given i32");
    }
}

/// The result is computed in the edge's own block, which is then long enough to be scheduled.
#[test]
fn a_flag_of_asm_goto_is_read_before_anything_changes_it() {
    let text = "target i686-linux-gnu\nfunc @f(%p: ptr, %a: i256) {\n\
                %z: i8 = asm \"stc\" (out \"{@ccc}\" i8, label \"i\")\n%w: i256 = zext %z\n%x: i256 = add %a, %w\n\
                %y: i256 = xor %x, %a\n%s: i256 = sub %y, %x\ninvoke join(%s), other\nother:\njump join(0)\n\
                join(%j: i256):\nstore %p, %j\nreturn\n}";
    let product = compiler(Level::O1).translate(text.as_bytes(), Format::Chordal, None, Emit::Assembly);
    let code = String::from_utf8(product.unwrap().into_bytes()).unwrap();
    let mut mnemonics = code.lines().filter_map(|line| line.split_whitespace().next()).skip_while(|&it| it != "stc");
    let is_neutral = |word: &str| ["stc", "mov", ".", "#"].iter().any(|start| word.starts_with(start));
    assert_eq!(mnemonics.find(|&word| !is_neutral(word)), Some("setb"), "{code}");
}
