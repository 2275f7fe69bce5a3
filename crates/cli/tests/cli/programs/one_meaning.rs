//! A value means the same to all of its uses: frozen values, fenced products, and floats in unusual encodings.

use super::{LEVELS, Workshop, all_pass};
use anyhow::{Context, Result};
use chordal_testkit::Arch;

on_every_target!(frozen_values, a_frozen_value_outlives_a_known_path, canonical_floats);
on_later_processors!(a_fence_stops_contraction: x86_64_v3 i686_v3);

fn c_prints(shop: &Workshop, source: &str, flags: &[&str], expected: &str) -> Result<()> {
    let source = shop.write("c", source)?;
    all_pass(LEVELS.map(|level| {
        shop.expect_output(&[&shop.compile_c(&source, level, flags)?], expected)
            .with_context(|| format!("at -O{level}"))
    }))
}

/// `body` is that of `main`, and gives `%wrong`. It may call `@stir`, which changes the registers that a call may.
fn nothing_is_wrong(shop: &Workshop, items: &str, body: &str) -> Result<()> {
    let module = format!(
        r#"{items}
        @format = constant [4 x i8] c"%d\0A\00"
        declare i32 @printf(ptr, ...)
        declare void @stir()
        define i32 @main(i32 %one) {{
        entry:
          {body}
          call i32 (ptr, ...) @printf(ptr @format, i32 %wrong)
          ret i32 0
        }}"#
    );
    let stir = "#include <stdio.h>\nvoid stir(void) { static int n; char text[99]; sprintf(text, \"%g %40s\", ++n / 7.0, \"\"); }";
    let (module, stir) = (shop.write("ll", module)?, shop.gcc(&shop.write("c", stir)?, &[])?);
    all_pass(LEVELS.map(|level| {
        shop.expect_output(&[&shop.compile(&module, level)?, &stir], "0\n").with_context(|| format!("at -O{level}"))
    }))
}

fn frozen_values(shop: &Workshop) -> Result<()> {
    let open = [
        ("<4 x i32>", "select i1 true, <4 x i32> poison, <4 x i32> poison"),
        ("<4 x i32>", "insertelement <4 x i32> undef, i32 %one, i32 0"),
        ("<8 x float>", "shufflevector <2 x float> undef, <2 x float> undef, <8 x i32> zeroinitializer"),
        ("<3 x i16>", "insertelement <3 x i16> poison, i16 1, i32 1"),
        ("<16 x i1>", "icmp eq <16 x i8> undef, zeroinitializer"),
        ("{ i32, <2 x i64>, double }", "insertvalue { i32, <2 x i64>, double } poison, i32 %one, 0"),
        ("i64", "zext i32 undef to i64"),
        ("i32", "extractelement <4 x i32> undef, i32 0"),
        ("i200", "add i200 undef, 1"),
        ("double", "fneg double undef"),
    ];
    let word = if shop.arch() == Arch::I686 { "i32" } else { "i64" };
    let mut items = format!("declare i32 @memcmp(ptr, ptr, {word})\n");
    let mut body = String::from("%wrong0 = add i32 0, 0\n");
    for (n, (ty, operation)) in open.iter().enumerate() {
        items += &format!(
            "@a{n} = global [8 x i64] zeroinitializer, align 64\n@b{n} = global [8 x i64] zeroinitializer, align 64\n"
        );
        body += &format!(
            "%open{n} = {operation}
            %frozen{n} = freeze {ty} %open{n}
            store volatile {ty} %frozen{n}, ptr @a{n}
            call void @stir()
            store volatile {ty} %frozen{n}, ptr @b{n}
            %order{n} = call i32 @memcmp(ptr @a{n}, ptr @b{n}, {word} 64)
            %differs{n} = icmp ne i32 %order{n}, 0
            %bit{n} = select i1 %differs{n}, i32 {}, i32 0
            %wrong{} = or i32 %wrong{n}, %bit{n}\n",
            1 << n,
            n + 1
        );
    }
    nothing_is_wrong(shop, &items, &format!("{body}%wrong = add i32 %wrong{}, 0", open.len()))
}

/// On the path through `far` the shift can be folded, to another result than the processor's.
fn a_frozen_value_outlives_a_known_path(shop: &Workshop) -> Result<()> {
    let body = "%is_one = icmp eq i32 %one, 1
          br i1 %is_one, label %far, label %test
        far:
          call void @stir()
          br label %test
        test:
          %amount = phi i32 [ 33, %far ], [ 2, %entry ]
          %was_far = phi i1 [ true, %far ], [ false, %entry ]
          %open = shl i32 7, %amount
          %frozen = freeze i32 %open
          store volatile i32 %frozen, ptr @first
          br i1 %was_far, label %again, label %end
        again:
          call void @stir()
          br label %end
        end:
          %first = load volatile i32, ptr @first
          %wrong = xor i32 %first, %frozen";
    nothing_is_wrong(shop, "@first = global i32 0", body)
}

fn a_fence_stops_contraction(shop: &Workshop) -> Result<()> {
    let source = r#"#include <stdio.h>
        typedef double Two __attribute__((vector_size(16)));
        __attribute__((noinline)) double fenced(double a, double b, double c) { return __arithmetic_fence(a * b) + c; }
        __attribute__((noinline)) Two lanes(Two a, Two b, Two c) { return __arithmetic_fence(a * b) + c; }
        __attribute__((noinline)) double fused(double a, double b, double c) { return a * b + c; }
        int main(void) {
          volatile double a = 1 + 0x1p-30, c = -(1 + 0x1p-29);
          printf("%a %a %a\n", fenced(a, a, c), lanes((Two){a, a}, (Two){a, a}, (Two){c, c})[1], fused(a, a, c));
        }"#;
    c_prints(shop, source, &["-ffast-math", "-msse2"], "0x0p+0 0x0p+0 0x1p-60\n")
}

fn canonical_floats(shop: &Workshop) -> Result<()> {
    let source = r#"#include <stdio.h>
        int main(void) {
          volatile union { unsigned bits; float x; } narrow[] = {0x7fa00000, 0xffc00001, 0x80000000, 1, 0x7f800000};
          for (int i = 0; i < 5; i++) {
            narrow[i].x = __builtin_canonicalizef(narrow[i].x);
            printf("%x ", narrow[i].bits);
          }
          union { double x; unsigned long long bits; } known = {__builtin_canonicalize(__builtin_nans("1"))};
          volatile long double wide = __builtin_nansl("1");
          printf("%llx %d\n", known.bits, __builtin_issignaling(__builtin_canonicalizel(wide)));
        }"#;
    c_prints(shop, source, &[], "7fe00000 ffc00001 80000000 1 7f800000 7ff8000000000001 0\n")
}

/// A pseudo-NaN, a pseudo-infinity, an unnormal, a pseudo-zero and a pseudo-denormal, known to the optimiser and not.
#[test]
fn the_x87s_odd_encodings() -> Result<()> {
    let rows = [
        ("7FFF3FFFFFFFFFFFFFFF", "1 1 0 0 0 0 0 1 1"),
        ("7FFF0000000000000000", "1 1 0 0 0 0 0 1 1"),
        ("3FFF4000000000000000", "1 1 0 0 0 0 0 1 1"),
        ("3FFF0000000000000000", "1 1 0 0 0 0 0 1 1"),
        ("00008000000000000000", "0 0 1 0 1 1 1 0 0"),
    ];
    let questions = [
        "call i1 @llvm.is.fpclass.f80(x86_fp80 %x, i32 3)",
        "fcmp uno x86_fp80 %x, %x",
        "call i1 @llvm.is.fpclass.f80(x86_fp80 %x, i32 264)",
        "call i1 @llvm.is.fpclass.f80(x86_fp80 %x, i32 756)",
        "fcmp oeq x86_fp80 %x, 0xK00018000000000000000",
        "fcmp oeq x86_fp80 %twice, 0xK00028000000000000000",
        "icmp eq i80 %bits, u0x18000000000000000",
        "fcmp uno double %narrow, 0.0",
        "fcmp une fp128 %wide, 0xL00000000000000000001000000000000",
    ];
    let asked: String =
        (0..).zip(questions).map(|(n, it)| format!("%is{n} = {it}\n%answer{n} = zext i1 %is{n} to i32\n")).collect();
    let answers: String = (0..questions.len()).map(|n| format!(", i32 %answer{n}")).collect();
    let calls = (0..).zip(rows).map(|(n, (bits, _))| {
        format!(
            "call void @ask(x86_fp80 0xK{bits})
            store volatile x86_fp80 0xK{bits}, ptr @hidden
            %hidden{n} = load volatile x86_fp80, ptr @hidden
            call void @ask(x86_fp80 %hidden{n})\n"
        )
    });
    let module = format!(
        r#"@format = constant [28 x i8] c"%d %d %d %d %d %d %d %d %d\0A\00"
        @hidden = global x86_fp80 zeroinitializer
        declare i32 @printf(ptr, ...)
        declare i1 @llvm.is.fpclass.f80(x86_fp80, i32)
        declare x86_fp80 @llvm.canonicalize.f80(x86_fp80)
        define internal void @ask(x86_fp80 %x) alwaysinline {{
          %twice = fadd x86_fp80 %x, %x
          %narrow = fptrunc x86_fp80 %x to double
          %wide = fpext x86_fp80 %x to fp128
          %canonical = call x86_fp80 @llvm.canonicalize.f80(x86_fp80 %x)
          %bits = bitcast x86_fp80 %canonical to i80
          {asked}
          call i32 (ptr, ...) @printf(ptr @format{answers})
          ret void
        }}
        define i32 @main() {{
          {}
          ret i32 0
        }}"#,
        calls.collect::<String>()
    );
    let expected: String = rows.iter().map(|(_, answers)| format!("{answers}\n{answers}\n")).collect();
    for arch in [Arch::X86_64, Arch::I686] {
        let shop = Workshop::new(arch)?;
        let module = shop.write("ll", &module)?;
        all_pass(LEVELS.map(|level| shop.expect_output(&[&shop.compile(&module, level)?], &expected)))?;
    }
    Ok(())
}
