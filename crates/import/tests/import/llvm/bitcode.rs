//! Bitcode: what it means, how it may be packed, and how damage is reported. The command's tests compare it with text.

use super::{MEANING, check_all, try_read};
use chordal_ir::text;
use chordal_testkit::bitcode_of;

const SMALL: &str = r#"
@table = constant [2 x ptr] [ptr @f, ptr getelementptr (i8, ptr @table, i64 8)]
define i32 @f(i32 %x, ptr %p) nounwind !dbg !2 {
  %c = icmp eq i32 %x, 7, !dbg !3
  br i1 %c, label %a, label %b
a:
  %y = load i32, ptr %p, !dbg !3
  br label %b
b:
  %z = phi i32 [ %y, %a ], [ 1, %0 ]
  ret i32 %z
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!4}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = distinct !DISubprogram(name: "f", file: !1, line: 1, spFlags: DISPFlagDefinition, unit: !0)
!3 = !DILocation(line: 12, scope: !2)
!4 = !{i32 2, !"Debug Info Version", i32 3}"#;

const PRODUCER: &str = "(in bitcode from `LLVM22.";

fn bitcode(text: &str) -> Vec<u8> {
    bitcode_of(text.as_bytes()).unwrap()
}

#[test]
fn functions_compute_what_llvm_says() {
    check_all(&try_read(&bitcode(MEANING)).unwrap(), MEANING);
}

#[test]
fn constant_indices_of_any_type_give_the_code_of_their_text() {
    for index in ["i1 true", "i7 -8", "i64 -9223372036854775808", "i160 -8", "i160 18446744073709551617"] {
        let address = format!("getelementptr [3 x i8], ptr %p, {index}, i64 %i");
        let module = format!("define ptr @f(ptr %p, i64 %i) {{\n  %q = {address}\n  ret ptr %q\n}}");
        let [from_text, from_bitcode] = [module.as_bytes(), &bitcode(&module)].map(|input| try_read(input).unwrap());
        assert!(from_text.functions == from_bitcode.functions, "{index}");
    }
}

#[test]
fn a_wrapper_and_padding_change_nothing() {
    let plain = bitcode(SMALL);
    let header = [0x0b17_c0de, 0, 20, plain.len() as u32, 7].map(u32::to_le_bytes).concat();
    let expected = text::print(&try_read(&plain).unwrap());
    for packed in [[&header, &plain, &[0; 12][..]].concat(), [&plain, &b"\n"[..]].concat()] {
        assert!(text::print(&try_read(&packed).unwrap()) == expected);
    }
    assert!(try_read(&[&header, &plain[..100]].concat()).unwrap_err().message.contains("cut short"));
}

#[test]
fn a_fault_in_a_body_names_the_function_its_line_and_the_producer() {
    let fault =
        try_read(&bitcode(&SMALL.replace("%y = load i32, ptr %p,", "%y = atomicrmw uinc_wrap ptr %p, i32 1 seq_cst,")));
    let expected = format!("in `@f`, at a.c:12: the atomic operation `uinc_wrap` is not supported {PRODUCER}");
    assert!(fault.as_ref().is_err_and(|fault| fault.message.starts_with(&expected)), "{:?}", fault.err());
}

#[test]
fn demands_that_only_fields_of_records_hold_are_refused_by_name() {
    for (text, name) in [
        ("define void @f() gc \"shadow-stack\" { ret void }", "`gc`"),
        ("define void @f() prefix i8 1 { ret void }", "`prefix`"),
        ("define void @f() prologue i8 1 { ret void }", "`prologue`"),
        ("declare void @f() addrspace(1)", "`addrspace(1)`"),
        ("declare dllimport void @f()", "`dllimport`"),
        ("@a = dllexport global i8 1", "`dllexport`"),
        ("@a = addrspace(3) global i8 1", "`addrspace(3)`"),
        ("@a = global i8 1, partition \"p\"", "`partition`"),
        ("@a = global i8 1, code_model \"large\"", "`code_model`"),
        ("@a = global i8 1, sanitize_memtag", "`sanitize_memtag`"),
        ("$a = comdat largest\n@a = global i8 1, comdat", "`largest`"),
        ("define void @f() { %p = alloca inalloca i8\nret void }", "`inalloca`"),
        ("define void @f() { call void asm unwind \"\", \"\"()\nret void }", "`unwind`"),
    ] {
        for input in [text.as_bytes(), &bitcode(text)] {
            let fault = try_read(input).expect_err(text);
            assert!(fault.message.contains(name) && fault.message.contains("not supported"), "{text}\ngave: {fault}");
        }
    }
}

#[test]
fn what_is_refused_does_no_harm_where_it_is_only_declared() {
    try_read(&bitcode("declare bfloat @llvm.fabs.bf16(bfloat)\ndeclare token @llvm.coro.save(ptr)")).unwrap();
}

#[test]
fn a_file_that_is_cut_anywhere_is_an_error() {
    let whole = bitcode(SMALL);
    for length in 4..whole.len() {
        let fault = try_read(&whole[..length]).expect_err("it is cut");
        assert!(fault.message.contains("cut short"), "{length}: {fault}");
    }
}

#[test]
fn several_modules_in_one_file_are_refused() {
    let one = bitcode(SMALL);
    assert!(try_read(&[&one, &one[4..]].concat()).unwrap_err().message.contains("several modules"));
}

#[test]
fn any_flipped_bit_gives_a_module_or_an_error_that_names_the_producer() {
    /// The block that names the producer ends before this byte.
    const AFTER_NAME: usize = 40;
    let (whole, mut messages) = (bitcode(SMALL), Vec::new());
    for bit in 8 * AFTER_NAME..8 * whole.len() {
        let mut changed = whole.clone();
        changed[bit / 8] ^= 1 << (bit % 8);
        let outcome = std::panic::catch_unwind(|| try_read(&changed)).unwrap_or_else(|_| panic!("bit {bit}"));
        messages.extend(outcome.err().map(|fault| fault.message));
    }
    assert_eq!(messages.iter().find(|message| !message.contains(PRODUCER)), None);
    for kind in ["block", "module record", "type record", "constant record", "metadata record", "instruction record"] {
        assert!(messages.iter().any(|message| message.contains(&format!("the {kind} number "))), "{kind}");
    }
}
