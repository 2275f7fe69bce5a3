//! Programs that go wrong if a demand of their input is dropped, or if the reader's paths disagree.

use super::{LEVELS, Workshop, all_pass};
use anyhow::{Result, ensure};
use chordal_testkit::{Arch, check, llvm_tool};

on_every_target!(inline_copies_call_nothing, assembly_may_use_the_stack, a_wide_phi_keeps_a_constants_sign);

fn inline_copies_call_nothing(shop: &Workshop) -> Result<()> {
    let sizes = [0, 3, 64, 512, 1000, 4099];
    let mut module = String::from(
        "declare void @llvm.memcpy.inline.p0.p0.i32(ptr, ptr, i32, i1)
        declare void @llvm.memset.inline.p0.i32(ptr, i8, i32, i1)\n",
    );
    let mut rows = String::new();
    let lengths = sizes.map(|size| (size, size.to_string())).into_iter().chain(sizes.map(|size| (size, "%n".into())));
    for (number, ((size, length), align)) in lengths.flat_map(|it| [(it.clone(), 1), (it, 8)]).enumerate() {
        module += &format!(
            "define void @work{number}(ptr %copy, ptr %filled, ptr %sevens, ptr %from, i32 %n) {{
              call void @llvm.memcpy.inline.p0.p0.i32(ptr align {align} %copy, ptr align {align} %from, i32 {length}, i1 false)
              %byte = load i8, ptr %from
              call void @llvm.memset.inline.p0.i32(ptr align {align} %filled, i8 %byte, i32 {length}, i1 false)
              call void @llvm.memset.inline.p0.i32(ptr align {align} %sevens, i8 7, i32 {length}, i1 true)
              ret void
            }}\n"
        );
        rows += &format!("{{ work work{number}; wrong += check(work{number}, {size}, {}); }}\n", align % 8);
    }
    let driver = format!(
        r#"#include <stdio.h>
        #include <string.h>
        typedef void work(char *, char *, char *, char *, int);
        _Alignas(8) char to[3][4200], from[4200];
        int check(work *run, int size, int skew) {{
          int wrong = 0;
          memset(to, 0, sizeof to);
          for (int i = 0; i < 4200; i++) from[i] = i % 100 + 1;
          run(to[0] + skew, to[1] + skew, to[2] + skew, from + skew, size);
          for (int i = 0; i < 4200; i++) {{
            int in = i >= skew && i < skew + size;
            wrong += to[0][i] != in * from[i] || to[1][i] != in * from[skew] || to[2][i] != in * 7;
          }}
          return wrong;
        }}
        int main(void) {{ int wrong = 0; {rows} printf("%d\n", wrong); }}"#
    );
    let (module, driver) = (shop.write("ll", module)?, shop.gcc(&shop.write("c", driver)?, &[])?);
    all_pass(LEVELS.map(|level| {
        let object = shop.compile(&module, level)?;
        let undefined = check(llvm_tool("llvm-nm").arg("-u").arg(&object))?;
        ensure!(!undefined.contains("mem"), "the object needs {undefined}");
        shop.expect_output(&[&object, &driver], "0\n")
    }))
}

/// A leaf with a variable, whose assembly writes below the stack pointer and tells how that is aligned.
fn assembly_may_use_the_stack(shop: &Workshop) -> Result<()> {
    let text = match shop.arch() {
        Arch::X86_64 => "pushq $$0; pushq $$0; pushq $$0; addq $$24, %rsp; movl %esp, $0",
        Arch::I686 => "pushl $$0; pushl $$0; addl $$8, %esp; movl %esp, $0",
        Arch::Aarch64 => "stp xzr, xzr, [sp, -16]!; add sp, sp, 16; mov ${0:x}, sp",
        Arch::Riscv64 => "sd zero, -8(sp); mv $0, sp",
        other => unreachable!("{other} is not a target of Linux"),
    };
    let module = format!(
        r#"define i32 @leaf() {{
          %p = alloca i32
          store volatile i32 7, ptr %p
          %stack = call i32 asm sideeffect alignstack "{text}", "=r"()
          %skew = and i32 %stack, 15
          %v = load volatile i32, ptr %p
          %sum = add i32 %v, %skew
          ret i32 %sum
        }}"#
    );
    let driver = "#include <stdio.h>\nint leaf(void); int main(void) { printf(\"%d\", leaf()); }";
    let (module, driver) = (shop.write("ll", module)?, shop.gcc(&shop.write("c", driver)?, &[])?);
    all_pass(LEVELS.map(|level| shop.expect_output(&[&shop.compile(&module, level)?, &driver], "7")))
}

fn a_wide_phi_keeps_a_constants_sign(shop: &Workshop) -> Result<()> {
    let source = r#"#include <stdio.h>
        __attribute__((noinline)) void note(void) { __asm__ volatile(""); }
        __attribute__((noinline)) _BitInt(128) f(int c, _BitInt(128) x) { return c ? (note(), x) : -2; }
        int main(void) { printf("%d", f(0, 5) < 0); }"#;
    let source = shop.write("c", source)?;
    all_pass(LEVELS.map(|level| shop.expect_output(&[&shop.compile_c(&source, level, &[])?], "1")))
}
