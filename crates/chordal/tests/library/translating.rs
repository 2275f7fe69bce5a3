//! What is emitted of a module below `O2`, and which error counts, on any number of threads.

use crate::support::options;
use chordal::{Arch, Compiler, Emit, Error, Format, Level};

/// Work for the other threads.
const OTHERS: &str = "
define i64 @first(i64 %a, i64 %b, ptr %p) {
  %product = mul i64 %a, %b
  %loaded = load i64, ptr %p
  %sum = add i64 %product, %loaded
  ret i64 %sum
}
define i64 @second(i64 %a, i64 %b, ptr %p) {
  %quotient = udiv i64 %a, %b
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr @table, i64 %quotient, i1 false)
  ret i64 %quotient
}
define internal void @listed() {
  ret void
}
@table = internal global ptr @listed
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
";

/// The module's assembly at `O1`, once one thread and three have been found to agree at both levels.
fn agreed(functions: &str, arch: Arch) -> Result<String, Error> {
    let (text, mut last) = (format!("{functions}{OTHERS}"), Ok(Vec::new()));
    for level in [Level::O0, Level::O1] {
        for emit in [Emit::Object, Emit::Assembly] {
            let [one, three] = [1, 3].map(|threads| {
                let mut options = options(level);
                options.threads = Some(threads.try_into().unwrap());
                let mut compiler = Compiler::new(options).unwrap();
                compiler.translate(text.as_bytes(), Format::Llvm, Some(arch), emit).map(|it| it.into_bytes())
            });
            assert!(one == three, "{level:?}, {emit:?}: {functions}");
            last = one;
        }
    }
    last.map(|bytes| String::from_utf8(bytes).unwrap())
}

#[test]
fn what_nothing_needs_is_dropped_with_its_errors() {
    let unused = "define internal void @unused() {\n  call void @refused()\n  ret void\n}\n\
                  define internal void @refused() {\n  %big = alloca [3000000000 x i8]\n  store volatile i8 1, ptr %big\n  ret void\n}\n\
                  define available_externally void @elsewhere() {\n  ret void\n}\n";
    let code = agreed(unused, Arch::X86_64).unwrap();
    assert!(code.contains("listed:") && !["unused", "refused", "elsewhere"].iter().any(|name| code.contains(name)));
    let error = agreed(&unused.replacen("internal", "", 1), Arch::X86_64).unwrap_err();
    assert!(matches!(error, Error::Unsupported { ref function, .. } if function == "refused"), "{error}");
}

#[test]
fn the_first_fault_in_the_text_is_the_one_reported() {
    let text =
        "define void @a() {\n  ret i8 1\n}\ndefine void @b() alwaysinline {\n  %x = add i8 %y, 1\n  ret void\n}\n";
    for text in [text, &text.replace("alwaysinline", "")] {
        let Err(Error::Input(fault)) = agreed(text, Arch::X86_64) else { panic!("{text} is accepted") };
        assert!(text[fault.span.start..].starts_with("i8 1"), "{fault:?}");
    }
}

#[test]
fn calls_that_must_be_inlined_are() {
    for (of_function, of_call) in [("alwaysinline", ""), ("", "alwaysinline")] {
        let text = format!(
            "define internal i8 @inner() {of_function} {{\n  ret i8 1\n}}\n\
             define i8 @outer() {{\n  %x = call i8 @inner() {of_call}\n  ret i8 %x\n}}\n"
        );
        assert!(!agreed(&text, Arch::X86_64).unwrap().contains("inner"), "{text}");
    }
}

#[test]
fn a_forced_function_is_emitted_only_if_it_is_needed_and_sizes_are_found_through_it() {
    let text = "@buffer = global [24 x i8] zeroinitializer\n@pointer = global ptr @addressed\n\
        define internal i64 @inlined(ptr %p) alwaysinline {\n  %slot = alloca ptr\n  store ptr %p, ptr %slot\n\
          %q = load ptr, ptr %slot\n  %size = call i64 @llvm.objectsize.i64.p0(ptr %q, i1 false, i1 true, i1 false)\n\
          %end = call ptr @__strcpy_chk(ptr %q, ptr @pointer, i64 %size)\n  ret i64 %size\n}\n\
        define internal i64 @addressed(ptr %p) alwaysinline {\n  %x = call i64 @inlined(ptr %p)\n  ret i64 %x\n}\n\
        define i64 @outer() {\n  %x = call i64 @addressed(ptr @buffer)\n  ret i64 %x\n}\n\
        declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1)\ndeclare ptr @__strcpy_chk(ptr, ptr, i64)\n";
    let code = agreed(text, Arch::X86_64).unwrap();
    assert!(code.contains("addressed:") && !code.contains("inlined"), "{code}");
    assert!(code.contains("$24,") && code.matches("__strcpy_chk").count() == 1, "{code}");

    let refused = text.replacen("alwaysinline", "alwaysinline \"target-features\"=\"+avx\"", 1);
    let error = agreed(&refused, Arch::X86_64).unwrap_err().to_string();
    assert!(error.starts_with("cannot compile `addressed`: `inlined` is `always_inline`, but"), "{error}");
}

#[test]
fn labels_helpers_and_foreign_assembly_make_no_difference() {
    let label = "define ptr @place() {\n  br label %here\nhere:\n  ret ptr blockaddress(@place, %here)\n}\n";
    let helper = "define internal void @memcpy() {\n  ret void\n}\n";
    let foreign = "define void @f() {\n  call void asm sideeffect \".rept 2; nop; .endr\", \"\"()\n  ret void\n}\n";
    for arch in [Arch::X86_64, Arch::I686] {
        assert!(agreed(label, arch).unwrap().contains("place:"));
        assert!(!agreed(helper, arch).unwrap().contains("memcpy:"));
        assert!(agreed(foreign, arch).unwrap().contains(".rept 2"));
    }
}
