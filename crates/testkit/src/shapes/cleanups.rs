//! Shapes in which many values meet many ways out. Variables are in memory, as a front end leaves them.

use super::OPENING;
use std::io::{Result, Write};

/// A callee of which the compiler knows nothing, so that it may unwind.
const UNKNOWN: &str = "@unknown = global ptr @opaque\ndeclare i32 @__gcc_personality_v0(...)";
const OPENING_WITH_PADS: &str = "define i64 @shape(ptr %p, i64 %x) noinline personality ptr @__gcc_personality_v0";
const CALLS_PER_VARIABLE: usize = 10;

/// Returns a checksum of the variables `%v0` and so on. `suffix` ends each call, and `name` keeps two sums apart.
fn return_variables(out: &mut dyn Write, name: &str, count: usize, suffix: &str) -> Result<()> {
    writeln!(out, "  %{name}0 = add i64 %x, 0")?;
    for (at, next) in (0..count).zip(1..) {
        writeln!(
            out,
            "  %{name}.load{at} = load i64, ptr %v{at}
  %{name}.mix{at} = xor i64 %{name}{at}, %{name}.load{at}
  %{name}{next} = call i64 @opaque(i64 %{name}.mix{at}){suffix}"
        )?;
    }
    writeln!(out, "  ret i64 %{name}{count}")
}

/// C's way with errors: each resource is acquired and tested, and one label frees them all. Two thirds are acquired.
pub(super) fn goto_out(out: &mut dyn Write, count: usize) -> Result<()> {
    writeln!(out, "{OPENING}")?;
    (0..count).try_for_each(|at| writeln!(out, "  %v{at} = alloca i64\n  store i64 0, ptr %v{at}"))?;
    for at in 0..count {
        writeln!(
            out,
            "  %got{at} = call i64 @opaque(i64 %x)
  store i64 %got{at}, ptr %v{at}
  %failed{at} = icmp eq i64 %got{at}, {}
  br i1 %failed{at}, label %out, label %next{at}
next{at}:",
            2 * count / 3
        )?;
    }
    writeln!(out, "  br label %out\nout:")?;
    return_variables(out, "sum", count, "")?;
    writeln!(out, "}}")
}

/// One `try` whose calls assign to variables that its handler reads, with debug information.
pub(super) fn try_block(out: &mut dyn Write, calls: usize) -> Result<()> {
    let count = calls.div_ceil(CALLS_PER_VARIABLE);
    let line = |line: usize| format!("!DILocation(line: {}, scope: !3)", line + 1);
    writeln!(out, "{UNKNOWN}\n{OPENING_WITH_PADS} !dbg !3 {{\n  %callee = load ptr, ptr @unknown")?;
    for at in 0..count {
        writeln!(
            out,
            "  %v{at} = alloca i64
    #dbg_declare(ptr %v{at}, !{}, !DIExpression(), !5)
  store i64 {at}, ptr %v{at}",
            10 + at
        )?;
    }
    for at in 0..calls {
        writeln!(
            out,
            "  %old{at} = load i64, ptr %v{}
  %new{at} = invoke i64 %callee(i64 %old{at}) to label %next{at} unwind label %pad, !dbg {1}
next{at}:
  store i64 %new{at}, ptr %v{2}, !dbg {1}",
            (7 * at + 1) % count,
            line(at),
            at % count
        )?;
    }
    return_variables(out, "sum", count, ", !dbg !5")?;
    writeln!(out, "pad:\n  landingpad {{ ptr, i32 }} catch ptr null")?;
    return_variables(out, "caught", count, ", !dbg !5")?;
    writeln!(
        out,
        "}}
!llvm.dbg.cu = !{{!0}}
!llvm.module.flags = !{{!2}}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: \"shape.cc\", directory: \"/\")
!2 = !{{i32 2, !\"Debug Info Version\", i32 3}}
!3 = distinct !DISubprogram(name: \"shape\", file: !1, type: !DISubroutineType(types: !{{null}}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DIBasicType(name: \"long\", size: 64, encoding: DW_ATE_signed)
!5 = !DILocation(line: 1, scope: !3)"
    )?;
    (0..count).try_for_each(|at| writeln!(out, "!{} = !DILocalVariable(name: \"v{at}\", scope: !3, type: !4)", 10 + at))
}

/// Objects of one scope. Each constructor may unwind, into a chain that destroys the objects before it.
pub(super) fn destructors(out: &mut dyn Write, count: usize) -> Result<()> {
    writeln!(
        out,
        "{UNKNOWN}
define internal void @construct(ptr %this, ptr %callee, i64 %x) {{
  %got = call i64 %callee(i64 %x)
  store i64 %got, ptr %this
  ret void
}}
define internal void @destroy(ptr %this) nounwind {{
  %held = load i64, ptr %this
  %holds = icmp ne i64 %held, 0
  br i1 %holds, label %release, label %done
release:
  call i64 @opaque(i64 %held)
  br label %done
done:
  ret void
}}
{OPENING_WITH_PADS} {{
  %exception = alloca {{ ptr, i32 }}
  %callee = load ptr, ptr @unknown"
    )?;
    (0..count).try_for_each(|at| writeln!(out, "  %v{at} = alloca i64"))?;
    for at in 0..count {
        writeln!(
            out,
            "  invoke void @construct(ptr %v{at}, ptr %callee, i64 %x) to label %next{at} unwind label %pad{at}
pad{at}:
  %landed{at} = landingpad {{ ptr, i32 }} cleanup
  store {{ ptr, i32 }} %landed{at}, ptr %exception
  br label %cleanup{at}
cleanup{}:
  call void @destroy(ptr %v{at})
  br label %cleanup{at}
next{at}:",
            at + 1
        )?;
    }
    (0..count).rev().try_for_each(|at| writeln!(out, "  call void @destroy(ptr %v{at})"))?;
    writeln!(
        out,
        "  %result = call i64 @opaque(i64 %x)
  ret i64 %result
cleanup0:
  %thrown = load {{ ptr, i32 }}, ptr %exception
  resume {{ ptr, i32 }} %thrown\n}}"
    )
}
