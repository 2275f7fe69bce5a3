//! Whatever the text says is honoured, known to be harmless, or refused by name.

use super::faults::{rejects, rejects_text};
use super::read;
use chordal_ir::text;

fn function_with(attributes: &str) -> String {
    format!("define void @f() #0 {{\n  ret void\n}}\nattributes #0 = {{ {attributes} }}\n")
}

fn module_with(flag: &str) -> String {
    format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, {flag}}}\n")
}

fn printed(text: &str) -> String {
    String::from_utf8(text::print(&read(text))).unwrap()
}

#[test]
fn demands_of_a_function_are_refused_by_name() {
    for (attributes, message) in [
        ("nounwind ^not_yet_invented", "the attribute `not_yet_invented`"),
        ("^noimplicitfloat", "`noimplicitfloat`"),
        ("^sanitize_address", "`sanitize_address`"),
        ("^alignstack=64", "`alignstack=64`"),
        (r#"^"use-soft-float"="true""#, "use-soft-float"),
        (r#"^"frame-pointer"="sometimes""#, "frame-pointer"),
        (r#"^"stack-probe-size"="1024""#, "stack-probe-size"),
        (r#"^"patchable-function"="prologue-short-redirect""#, "patchable-function"),
        (r#"^"instrument-function-exit"="leave""#, "instrument-function-exit"),
        (r#"^"target-abi"="elfv2""#, "target-abi"),
        (r#""target-cpu"=^"i586""#, "the processor \"i586\""),
        (r#""target-features"="+avx,^-cmov""#, "the target feature `-cmov`"),
        (r#""target-features"="^+soft-float,+avx""#, "the target feature `+soft-float`"),
        (r#""target-features"="^+retpoline-indirect-calls""#, "`+retpoline-indirect-calls`"),
        (r#""target-features"="^+avx51""#, "`+avx51`"),
        (r#""target-features"="+soft-float,-soft-float,^+harden-sls-ret""#, "`+harden-sls-ret`"),
    ] {
        rejects(&function_with(attributes), message);
    }
}

#[test]
fn a_callee_may_have_any_demand_that_leaves_its_convention_alone() {
    read(r#"declare void @f() safestack "target-features"="-sse,+soft-float" "sign-return-address"="all""#);
    rejects(r#"declare void @f() ^"no_callee_saved_registers""#, "no_callee_saved_registers");
}

#[test]
fn harmless_attributes_change_nothing() {
    let plain = printed(&function_with(""));
    for attributes in [
        "hot optdebug skipprofile uwtable(sync) vscale_range(1,16)",
        r#""my-language-pure" "my-language-cost"="12""#,
        r#""use-soft-float"="false" "zero-call-used-regs"="skip" "patchable-function-entry"="0""#,
        r#""stack-probe-size"="8192" "tune-cpu"="generic" "target-features"="+lwp,-avx512f,-not-yet-invented""#,
    ] {
        assert_eq!(printed(&function_with(attributes)), plain, "{attributes}");
    }
}

#[test]
fn module_flags() {
    for (flag, message) in [
        (r#"!^"Code Model", i32 4"#, "`\"Code Model\"` is not supported with the value 4"),
        (r#"!^"Code Model", i32 3"#, "Code Model"),
        (r#"!^"stack-protector-guard-reg", !"gs""#, "with the value `gs`"),
        (r#"!^"stack-protector-guard-offset", i32 0"#, "stack-protector-guard-offset"),
        (r#"!^"SemanticInterposition", i32 1"#, "SemanticInterposition"),
        (r#"!^"override-stack-alignment", i32 8"#, "override-stack-alignment"),
        (r#"!^"not yet invented", i32 0"#, "not yet invented"),
    ] {
        rejects(&module_with(flag), message);
    }
    for flag in [r#"!"Code Model", i32 1"#, r#"!"sign-return-address", i32 0"#, r#"!"Dwarf Version", i32 4"#] {
        assert_eq!(printed(&module_with(flag)), printed(""), "{flag}");
    }
}

#[test]
fn metadata() {
    rejects("@a = global i8 0\n@b = global i8 0, ^!associated !0\n!0 = !{ptr @a}", "the metadata `!associated`");
    rejects("define void @f() ^!kcfi_type !0 {\n ret void\n}\n!0 = !{i32 1}", "`!kcfi_type`");
    rejects("define void @f() {\n ret void, ^!pcsections !0\n}\n!0 = !{!\"s\"}", "`!pcsections`");
    rejects("^!llvm.dependent-libraries = !{!0}\n!0 = !{!\"m\"}", "`!llvm.dependent-libraries`");
    let own =
        "define void @f() !mine !0 {\n ret void, !mine !0\n}\n!llvm.linker.options = !{}\n!mine = !{!0}\n!0 = !{}";
    assert_eq!(printed(own), printed("define void @f() {\n ret void\n}"));
}

#[test]
fn a_data_layout_must_agree_with_what_is_taken_for_granted() {
    for part in ["S64", "A5", "i32:16", "v128:64", "p:64:64:64:32", "a:64", "Q"] {
        rejects(&format!("target datalayout = ^\"e-m:e-{part}\""), "is not one for the target");
    }
}

#[test]
fn an_intrinsic_is_matched_by_its_whole_name_and_its_types() {
    let (unknown, mistyped) = ("is not supported", "does not take or give these types");
    for (result, name, arguments, message) in [
        ("<4 x i64>", "x86.pclmulqdq.384", "<4 x i64> poison, <4 x i64> poison, i8 0", unknown),
        ("<4 x i64>", "x86.pclmulqdq", "<4 x i64> poison, <4 x i64> poison, i8 0", mistyped),
        ("<4 x i64>", "x86.aesni.aesenc.384", "<4 x i64> poison, <4 x i64> poison", unknown),
        ("void", "memcpy.element.unordered.atomic.p0.p0.i64", "ptr null, ptr null, i64 8, i32 4", unknown),
        ("float", "sqrt.approx.f32", "float 1.0", unknown),
        ("float", "sin.f64", "float 1.0", mistyped),
        ("float", "sin", "float 1.0", mistyped),
        ("i32", "ctpop.i32", "i32 1, i32 2", mistyped),
    ] {
        let types: Vec<_> = arguments.split(", ").map(|argument| argument.rsplit_once(' ').unwrap().0).collect();
        let declaration = format!("declare {result} @llvm.{name}({})", types.join(", "));
        let body = format!("  call {result} ^@llvm.{name}({arguments})\n  ret void");
        // LLVM would correct some of these names on the way to bitcode.
        rejects_text(&format!("{declaration}\ndefine void @f() {{\n{body}\n}}\n"), message);
    }
}

#[test]
fn sixteen_bytes_are_not_atomic_without_cx16() {
    let function = |ty| {
        format!(
            "define void @f(ptr %p) \"target-features\"=\"-cx16\" {{\n store atomic {ty} 0, ptr %p ^seq_cst, align 16\n ret void\n}}"
        )
    };
    read(&function("i64").replace('^', ""));
    rejects(&function("i128"), "`-cx16`");
}

#[test]
fn demands_survive_the_text_form() {
    let printed = printed(
        r#"@a = global i32 0 "bss-section"="zeros"
        @llvm.used = appending global [1 x ptr] [ptr @a]
        declare void @g() nonlazybind nomerge "dontcall-warn"="careful"
        declare void @llvm.memset.inline.p0.i64(ptr, i8, i64, i1)
        define void @f(ptr %p, i64 %n) "no-jump-tables"="true" "frame-pointer"="reserved" {
          call void @llvm.memset.inline.p0.i64(ptr %p, i8 0, i64 %n, i1 false)
          call void asm sideeffect alignstack inteldialect "", ""()
          notail call void @g()
          ret void
        }
        !llvm.module.flags = !{!0}
        !0 = !{i32 7, !"RtLibUseGOT", i32 1}"#,
    );
    for word in [
        "\nno_plt\n",
        " retain align 4 section \"zeros\" zero_fill",
        " call_warning \"careful\" no_plt no_merge",
        " no_jump_tables reserve_frame_pointer",
        " inline\n",
        "asm volatile uses_stack intel",
        " no_tail\n",
    ] {
        assert!(printed.contains(word), "{word}\n{printed}");
    }
    assert_eq!(text::print(&text::parse(printed.as_bytes(), None).unwrap()), printed.as_bytes());
}
