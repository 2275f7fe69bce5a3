//! Small functions whose best x86-64 code is known.

use crate::project::Project;

/// The instructions and alignments that `-O1` makes of LLVM IR, without their operands.
fn mnemonics(module: &str) -> String {
    let text =
        Project::new(&[("f.ll", module)]).run("chordal build f.ll -O1 --target x86_64-linux-gnu --emit asm -o -");
    let words = text.lines().filter(|line| line.starts_with('\t')).filter_map(|line| line.split_whitespace().next());
    words.filter(|word| !word.starts_with('.') || *word == ".balign").collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_has(module: &str, expected: &str) {
    let found = mnemonics(module);
    assert!(found.contains(expected), "`{found}` lacks `{expected}`");
}

#[test]
fn a_strided_loop_steps_a_pointer_and_counts_down_within_one_line() {
    let module = "define void @f(ptr %to, i64 %stride, i64 %count) {
        entry: br label %loop
        loop:
          %k = phi i64 [0, %entry], [%next, %loop]
          %index = mul i64 %k, %stride
          %cell = getelementptr i32, ptr %to, i64 %index
          store i32 0, ptr %cell
          %next = add i64 %k, 1
          %done = icmp eq i64 %next, %count
          br i1 %done, label %end, label %loop
        end: ret void
        }";
    assert_has(module, ".balign movl addq decq jne retq");
}

#[test]
fn a_comparison_is_added_as_a_carry() {
    let module = "define i32 @f(i32 %sum, i32 %a, i32 %b) {
          %less = icmp ult i32 %a, %b
          %one = zext i1 %less to i32
          %new = add i32 %sum, %one
          ret i32 %new
        }";
    assert_has(module, "cmpl adcl");
}

#[test]
fn a_field_is_moved_by_one_shift_and_one_mask() {
    let module = "define i64 @f(i32 %word) {
          %down = lshr i32 %word, 7
          %field = and i32 %down, 255
          %wide = zext i32 %field to i64
          %up = shl i64 %wide, 4
          ret i64 %up
        }";
    assert_has(module, ".balign shrl andl movq retq");
}

#[test]
fn a_pointer_goes_back_by_a_subtraction() {
    let module = "define ptr @f(ptr %p, i64 %n) {
          %back = sub i64 0, %n
          %q = getelementptr i8, ptr %p, i64 %back
          ret ptr %q
        }";
    assert_has(module, ".balign subq movq retq");
}

#[test]
fn an_error_return_is_laid_out_last() {
    let module = "define i32 @f(ptr %p, i32 %a, i32 %b) {
        entry:
          %less = icmp slt i32 %a, %b
          br i1 %less, label %error, label %work
        error: ret i32 -1
        work:
          store i32 %a, ptr %p
          ret i32 0
        }";
    assert_has(module, "jl movl xorl retq movl retq");
}
