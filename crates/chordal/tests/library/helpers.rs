//! In a file, the calls that Chordal invents reach the C runtime whatever the module's own names are.

use crate::support::{LEVELS, Workshop, compiler, on_each_target, options};
use chordal::{Arch, Emit, Format, Level, Module};

on_each_target!(
    local_namesakes_capture_nothing,
    exported_namesakes_are_avoided_or_refused,
    a_lone_function_has_the_helpers_that_it_needs
);

/// Prints the remainder of 7.5 by 4, the cosine of zero, and bytes that it has filled and moved.
const PROGRAM: &str = r#"
    @format = private constant [12 x i8] c"%g %g %.6s\0A\00"
    @bytes = internal global [8 x i8] c"abcdefgh"
    declare i32 @printf(ptr, ...)
    declare double @llvm.cos.f64(double)
    declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
    declare void @llvm.memmove.p0.p0.i32(ptr, ptr, i32, i1)
    define i32 @main(i32 %one) {
      %count = add i32 %one, 2
      %second = getelementptr i8, ptr @bytes, i32 1
      %third = getelementptr i8, ptr @bytes, i32 2
      call void @llvm.memmove.p0.p0.i32(ptr %third, ptr @bytes, i32 %count, i1 false)
      call void @llvm.memmove.p0.p0.i32(ptr %second, ptr %third, i32 %count, i1 false)
      call void @llvm.memset.p0.i32(ptr @bytes, i8 45, i32 %one, i1 false)
      %x = sitofp i32 %one to double
      %y = fadd double %x, 6.5
      %rest = frem double %y, 4.0
      %zero = fsub double %x, 1.0
      %cosine = call double @llvm.cos.f64(double %zero)
      call i32 (ptr, ...) @printf(ptr @format, double %rest, double %cosine, ptr @bytes)
      ret i32 0
    }
"#;

fn program_with(namesakes: &str, arch: Arch) -> Module {
    compiler(Level::O0).read([PROGRAM, namesakes].concat().as_bytes(), Format::Llvm, Some(arch)).unwrap()
}

fn check_output(module: &Module) {
    let workshop = Workshop::new(module.arch());
    for (level, emit) in LEVELS.into_iter().zip([Emit::Assembly, Emit::Object, Emit::Assembly]) {
        let object = workshop.object("program.o", module, options(level), emit);
        assert_eq!(workshop.run(&[object], &["-lm"]), "3.5 1 -abccf\n", "{level:?}");
    }
}

fn local_namesakes_capture_nothing(arch: Arch) {
    let namesakes = "
        @memset = internal global i32 0
        @fmod = internal global i32 0
        @keep = global [4 x ptr] [ptr @memset, ptr @fmod, ptr @memmove, ptr @cos]
        define internal void @memmove() {
          ret void
        }
        define internal double @cos(double %x) {
          ret double 40.0
        }";
    check_output(&program_with(namesakes, arch));
}

fn exported_namesakes_are_avoided_or_refused(arch: Arch) {
    let harmless = "@memset = hidden global i32 0\ndefine hidden void @memmove() {\n ret void\n}\n";
    let assembly = compiler(Level::O2).compile(program_with(harmless, arch), Emit::Assembly).unwrap();
    let assembly = String::from_utf8(assembly).unwrap();
    let main = assembly.split("main:").nth(1).unwrap().split(".size").next().unwrap();
    assert!(main.contains("fmod") && !main.contains("mem"), "{main}");
    // The other targets link statically, and their C library would be captured too.
    if arch == Arch::X86_64 {
        check_output(&program_with(harmless, arch));
    }
    for namesake in ["@fmod = global i32 0\n", "define void @fmod() {\n ret void\n}\n"] {
        let error = compiler(Level::O1).compile(program_with(namesake, arch), Emit::Object).unwrap_err().to_string();
        assert!(error.starts_with("cannot compile `main`: it needs the C runtime's `fmod`"), "{error}");
    }
}

/// A module of one function declares only the helpers that its operations may need.
fn a_lone_function_has_the_helpers_that_it_needs(arch: Arch) {
    let mut compiler = compiler(Level::O1);
    for lanes in ["", "x4"] {
        for float in ["f32", "f64"].map(|element| format!("{element}{lanes}")) {
            let unary = ["sqrt", "floor", "ceil", "ftrunc", "round", "round_even"].map(|op| format!("{op} %a"));
            let binary = ["fadd", "fdiv", "frem", "fmin", "fmaximum", "copysign"].map(|op| format!("{op} %a, %b"));
            let plain = unary.into_iter().chain(binary).chain(["fma %a, %b, %a".into()]);
            let mut cases: Vec<_> = plain.map(|operation| (float.clone(), operation, float.clone())).collect();
            for int in ["i8", "i32", "i48", "i64"].map(|element| format!("{element}{lanes}")) {
                let to_int = ["fp_to_si", "fp_to_ui", "fp_to_si_sat", "fp_to_ui_sat"];
                cases.extend(to_int.map(|op| (float.clone(), format!("{op} %a"), int.clone())));
                cases.extend(["si_to_fp", "ui_to_fp"].map(|op| (int.clone(), format!("{op} %a"), float.clone())));
                cases.push((int.clone(), "srem %a, %b".into(), int));
            }
            for (from, operation, to) in cases {
                let text = format!(
                    "func @f(%p: ptr, %q: ptr) {{\n %a: {from} = load %p\n %b: {from} = load %q\n\
                     %r: {to} = {operation}\n store %p, %r\n return\n}}\n"
                );
                let object = compiler.translate(text.as_bytes(), Format::Chordal, Some(arch), Emit::Object);
                assert_eq!(object.err(), None, "{text}");
            }
        }
    }
}
