//! Bad or unsupported input gets a message that names the cause, at the token that is to blame.

use super::try_read;
use chordal_ir::{Arch, Diagnostic};
use chordal_testkit::bitcode_of;

/// `^` stands before the token that the error must point at.
#[track_caller]
pub fn rejects_text(marked: &str, message: &str) -> Diagnostic {
    let fault = try_read(marked.replace('^', "").as_bytes()).expect_err(marked);
    assert!(fault.message.contains(message), "{marked}\ngave: {fault}");
    assert_eq!(Some(fault.span.start), marked.find('^'), "{marked}\ngave: {fault}");
    fault
}

/// What is not supported is refused in bitcode too. Where LLVM itself does not know it, there is no bitcode.
#[track_caller]
pub fn rejects(marked: &str, message: &str) {
    if rejects_text(marked, message).message.contains("is not supported")
        && let Ok(bitcode) = bitcode_of(marked.replace('^', "").as_bytes())
    {
        let fault = try_read(&bitcode).expect_err(marked);
        assert!(fault.message.contains("is not supported"), "{marked}\nas bitcode gave: {fault}");
    }
}

#[track_caller]
fn rejects_body(body: &str, message: &str) {
    rejects(&format!("define i32 @f(i32 %x, i1 %c, ptr %p) {{\n{body}\n}}\n"), message);
}

#[test]
fn faults_in_debug_metadata() {
    let module = r#"define i32 @f(i32 %x) !dbg !2 {
          #dbg_value(i32 %x, !4, !DIExpression(), !5)
          ret i32 %x, !dbg !5
        }
        !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1)
        !1 = !DIFile(filename: "a.c", directory: "")
        !2 = distinct !DISubprogram(name: "f", file: !1, line: 1, spFlags: DISPFlagDefinition, unit: !0)
        !3 = distinct !DILexicalBlock(scope: !2, file: !1)
        !4 = !DILocalVariable(name: "x", scope: !3, type: !6)
        !5 = !DILocation(line: 2, scope: !3)
        !6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)"#;
    let faults = [
        ("!DILexicalBlock(scope: !2", "^!DILexicalBlock(scope: !3", "inside itself"),
        ("!DILexicalBlock(scope: !2", "^!DILexicalBlock(scope: !6", "a block must be in a function"),
        ("type: !6", "type: ^!9", "`!9` is not defined"),
        ("#dbg_value(i32 %x, !4, ", "^#dbg_value(", "a debug record has a value, a variable"),
    ];
    faults.into_iter().for_each(|(right, wrong, message)| rejects(&module.replace(right, wrong), message));
}

#[test]
fn type_errors() {
    rejects_body("%y = add i64 ^%x, 1", "`%x` has type `i32`, but `i64` is expected");
    rejects_body("%y = fadd ^i32 %x, %x", "expected a floating-point type, found `i32`");
    rejects_body("%y = add i32 %x, ^1.5", "expected a value of type `i32`");
    rejects_body("%y = fadd float 1.0, ^0.1", "expected a value of type `float`");
    rejects_body("%y = zext i32 %x to ^i8", "cannot turn `i32` into `i8`");
    rejects_body("ret ^i64 0", "expected `i32`, found `i64`");
    rejects_body("%y = load i32, ^i32 %x", "expected a pointer type");
    rejects_body("%y = getelementptr { i8 }, ptr %p, i32 0, ^i32 1", "names no member of `{ i8 }`");
    rejects_body("^%y = store i32 %x, ptr %p", "gives no value");
    rejects("@s = global [2 x i8] ^c\"abc\"", "a string of 3 bytes is not a `[2 x i8]`");
    rejects(
        "declare void @llvm.va_start(ptr)\ndefine void @f() {\n call void ^@llvm.va_start(ptr null)\n}",
        "variadic",
    );
    rejects("%t = type { [1 x ^%t] }", "contains itself");
    rejects("declare i8 @llvm.ctpop.i8(i8)\ndefine void @f() {\n call i8 ^@llvm.ctpop.i8(i16 1)\n}", "these types");
}

#[test]
fn names() {
    rejects_body("ret i32 ^%y", "the value `%y` is not defined");
    rejects_body("br label ^%nowhere", "the block `%nowhere` is not defined");
    rejects_body("^%x = add i32 1, 1", "`%x` is defined twice");
    rejects_body("%y = call i32 ^@g()", "`@g` is neither defined nor declared");
    rejects_body("%y = load ^%struct.s, ptr %p", "the type `%struct.s` is not defined");
    rejects_body("%y = load i32, ptr %p, !tbaa ^!4", "the metadata `!4` is not defined");
    rejects("declare void @f() ^#3", "the attributes `#3` are not defined");
    rejects("@a = global i8 0\n^@a = global i8 1", "`@a` is defined twice");
}

#[test]
fn control_flow() {
    let message = "the definition of `%y` does not dominate this use";
    rejects_body("br i1 %c, label %a, label %b\na:\n%y = add i32 %x, 1\nbr label %b\nb:\nret i32 ^%y", message);
    rejects_body("%z = add i32 ^%y, 1\n%y = add i32 %x, 1\nret i32 %z", message);
    rejects_body("br label %a\na:\n%y = phi i32 [ ^%y, %0 ]\nret i32 %y", message);
    rejects_body(
        "br i1 %c, label %a, label %b\na:\nbr label %b\nb:\n^%y = phi i32 [ 1, %a ]\nret i32 %y",
        "has no value",
    );
    rejects_body("%y = add i32 %x, 1\n^next:\nret i32 %y", "has no terminator");
    rejects_body("^invoke void %p() to label %a unwind label %b\na:\nret i32 0\nb:\nret i32 1", "landing_pad");
    rejects_body("start:\nbr label ^%start", "entry block");
    rejects_body("switch i32 %x, label %a [ i32 1, label %a i32 ^1, label %a ]\na:\nret i32 0", "already has a case");
}

#[test]
fn what_is_not_supported_is_named() {
    rejects_body("%y = load ^bfloat, ptr %p", "the type `bfloat` is not supported");
    rejects_body("%y = load <^vscale x 4 x i32>, ptr %p", "`vscale` is not supported");
    rejects_body("%y = load i32, ptr ^addrspace(258) null", "`addrspace(258)` is not supported");
    rejects_body("%y = atomicrmw ^uinc_wrap ptr %p, i32 1 seq_cst", "`uinc_wrap` is not supported");
    rejects_body("%y = ^cleanuppad within none []", "the instruction `cleanuppad` is not supported");
    rejects_body("call void %p() [ ^\"deopt\"() ]", "the operand bundle `\"deopt\"` is not supported");
    rejects("declare ^swiftcc void @f()", "the calling convention `swiftcc` is not supported");
    rejects("define void @f() #0 { ret void }\nattributes #0 = { ^safestack }", "`safestack` is not supported");
    rejects(
        "declare i32 @llvm.x86.tbm.bextri.u32(i32, i32)\ndefine void @f() {\n call i32 ^@llvm.x86.tbm.bextri.u32(i32 1, i32 2)\n}",
        "the intrinsic `@llvm.x86.tbm.bextri.u32` is not supported",
    );
    rejects("@a = global i8 0\n@b = global i64 ^mul (i64 ptrtoint (ptr @a to i64), i64 2)", "`mul` is not supported");
    rejects("declare void ^@f(<16 x float>) \"target-features\"=\"+avx512f\"", "AVX-512 registers");
}

#[test]
fn another_target() {
    rejects(
        "target triple = ^\"aarch64-unknown-linux-gnu\"",
        "`aarch64-unknown-linux-gnu`, but the target is `x86_64-linux-gnu`",
    );
    rejects("target datalayout = ^\"e-p:32:32\"", "`e-p:32:32` is not one for the target `x86_64-linux-gnu`");
    let read = |text: &str| chordal_import::llvm::read(text.as_bytes(), None);
    assert_eq!(read("target triple = \"riscv64-unknown-linux-gnu\"").unwrap().target.arch(), Arch::Riscv64);
    assert!(read("target triple = \"x86_64-unknown-haiku\"").unwrap_err().message.contains("`x86_64-unknown-haiku`"));
}

#[test]
fn other_text_and_short_files() {
    rejects("^int main(void) { return 0; }", "expected a definition or declaration of LLVM IR");
    rejects("@a = global i8 0\n^garbage", "expected the end of the definition");
    rejects("define void @f() {\n  ret voi^d", "the file ends inside the function `@f`");
    rejects("@a = global [2 x i8] [i8 1,^", "the file ends here");
    rejects("!0 = !^{i32 1, ", "the file ends before this is complete");
}

#[test]
fn nesting_is_bounded() {
    const DEPTH: usize = 20_000;
    let chain: String = (0..DEPTH).map(|level| format!("%t{} = type {{ %t{level} }}\n", level + 1)).collect();
    let casts = format!("{}null{}", "bitcast (ptr ".repeat(DEPTH), " to ptr)".repeat(DEPTH));
    for text in [
        format!("@a = external global {}i8{}", "[1 x ".repeat(DEPTH), "]".repeat(DEPTH)),
        format!("%t0 = type i8\n{chain}"),
        format!("@a = global ptr {casts}"),
        format!("define ptr @f() {{ ret ptr {casts} }}"),
    ] {
        assert!(try_read(text.as_bytes()).unwrap_err().message.contains("levels deep"));
    }
}
