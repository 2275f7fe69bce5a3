//! The built-ins that run-time systems use, thunks, and the corners of inline assembly.

use crate::project::Project;
use chordal::Arch;

/// Checks that a program prints this on each of the targets, without the optimiser and with it.
#[track_caller]
fn prints(arches: &[Arch], (name, source): (&str, &str), expected: &str) {
    let (project, driver) = (Project::new(&[(name, source)]), if name.ends_with("cpp") { "c++" } else { "cc" });
    for &arch in arches {
        for level in ["-O0", "-O2"] {
            assert_eq!(project.build_and_run(arch, &format!("{driver} {level} {name}")), expected, "{arch} {level}");
        }
    }
}

#[test]
fn a_thunk_passes_on_variable_arguments() {
    let source = r#"#include <cstdarg>
        #include <cstdio>
        struct A { virtual int first() { return 0; } long pad = 1; };
        struct B { virtual int log(const char *, ...) = 0; };
        struct C : A, B { int mark = 7; int log(const char *, ...) override; };
        int C::log(const char *format, ...) { va_list list; va_start(list, format); vprintf(format, list); return mark; }
        int main() {
            C c;
            B *volatile b = &c;
            return b->log("%d %d %d %d %d %d %d %d %g %g %g %g %g %g %g %g %g %Lg\n", 1, 2, 3, 4, 5, 6, 7, 8,
                          .1, .2, .3, .4, .5, .6, .7, .8, .9, 2.5L) - 7;
        }"#;
    prints(&Arch::ALL, ("a.cpp", source), "1 2 3 4 5 6 7 8 0.1 0.2 0.3 0.4 0.5 0.6 0.7 0.8 0.9 2.5\n");
}

#[test]
fn a_collector_finds_the_registers_on_the_stack() {
    let source = r#"#include <stdio.h>
        #if __x86_64__
        #define KEPT "r13"
        #elif __i386__
        #define KEPT "edi"
        #elif __aarch64__
        #define KEPT "x27"
        #else
        #define KEPT "s10"
        #endif
        long *top;
        __attribute__((noinline)) int scan(void) {
            int found = 0;
            for (volatile long *at = __builtin_frame_address(0); at < top; at++) found |= ~*at == 0x1234567;
            return found;
        }
        __attribute__((noinline)) int collect(void) { __builtin_unwind_init(); return scan() + 10; }
        int main(void) {
            top = __builtin_alloca(top ? 32 : 16);
            register long root __asm__(KEPT) = ~0x1234567;
            __asm__ volatile("" : "+r"(root));
            printf("%d\n", collect());
            __asm__ volatile("" : : "r"(root));
        }"#;
    let project = Project::new(&[("a.c", source), ("without.c", &source.replace("__builtin_unwind_init();", ""))]);
    // Only a reserved register is sure to stay where it is, so the assembly shows the rest.
    for (arch, name) in Arch::ALL.into_iter().zip(["r13", "x27", "s10", "edi"]) {
        let saves = |file: &str| {
            project
                .run(&format!("chordal cc --target={arch} -O2 -S {file} -o - | sed -n '/^collect:/,/endproc/p'"))
                .contains(name)
        };
        assert_eq!([saves("a.c"), saves("without.c")], [true, false], "{arch}");
        assert_eq!(project.build_and_run(arch, "cc -O2 a.c"), "11\n", "{arch}");
    }
}

#[test]
fn counters_advance_and_the_stack_pointer_is_a_variable() {
    let source = r#"#include <stdio.h>
        #include <unistd.h>
        #if __x86_64__
        register unsigned long stack __asm__("rsp");
        #elif __i386__
        register unsigned long stack __asm__("esp");
        #else
        register unsigned long stack __asm__("sp");
        #endif
        int main(void) {
            unsigned long long cycles = __builtin_readcyclecounter(), ticks = __builtin_readsteadycounter();
            volatile char local;
            __asm__ volatile("" : "+r"(stack));
            usleep(2000);
            printf("%d %d %d\n", __builtin_readcyclecounter() > cycles, __builtin_readsteadycounter() > ticks,
                   (unsigned long)&local - stack < 256);
        }"#;
    prints(&Arch::ALL, ("a.c", source), "1 1 1\n");
}

#[test]
fn pointers_lead_into_segments() {
    let source = r#"#include <asm/prctl.h>
        #include <stdio.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        struct cpu { char tag; short small; double load; struct triple { int parts[3]; } triple; __int128 wide; } mine;
        __attribute__((noinline)) int part(struct cpu __seg_gs *cpu, int at) { return cpu == 0 ? cpu->triple.parts[at] : -1; }
        int main(void) {
            struct cpu __seg_gs *cpu = 0;
            mine = (struct cpu){'t', 2, 0.5, {{4, 5, 6}}, 1};
            syscall(SYS_arch_prctl, ARCH_SET_GS, &mine);
            cpu->small += cpu->tag, cpu->load *= 3, cpu->wide <<= 100;
            struct triple copy = cpu->triple;
            printf("%d %g %d %d %d ", mine.small, mine.load, copy.parts[2], part(cpu, 1), (int)(mine.wide >> 98));
            printf("%d %lu\n", *(void *__seg_fs *)0 == __builtin_thread_pointer(), (unsigned long)&cpu->load);
        }"#;
    prints(&[Arch::X86_64], ("a.c", source), "118 1.5 6 5 4 1 8\n");
    let project = Project::new(&[("a.c", source), ("atomic.c", "void f(_Atomic int __seg_gs *p) { ++*p; }")]);
    project.run("clang-22 -O2 -S -emit-llvm a.c");
    assert_eq!(project.build_and_run(Arch::X86_64, "cc a.ll"), "118 1.5 6 5 4 1 8\n");
    project.exits("chordal cc -c atomic.c", 1, "`__seg_gs ptr` is not supported: a segment has no atomic");
}

#[test]
fn locked_instructions_give_bits_and_conditions() {
    // The intrinsic, its other arguments, the word before, the result and the word after.
    let cases = [
        ("i32 @llvm.x86.atomic.bts.i32", "i8 3", 5, 0, 13),
        ("i32 @llvm.x86.atomic.btr.i32", "i8 2", 5, 4, 1),
        ("i16 @llvm.x86.atomic.btc.i16", "i8 9", 513, 512, 1),
        ("i8 @llvm.x86.atomic.bts.rm.i32", "i32 2", 5, 1, 5),
        ("i8 @llvm.x86.atomic.btr.rm.i32", "i32 1", 5, 0, 5),
        ("i8 @llvm.x86.atomic.btc.rm.i32", "i32 31", -1, 1, i32::MAX),
        ("i8 @llvm.x86.atomic.sub.cc.i8", "i8 1, i32 4", 257, 1, 256),
        ("i8 @llvm.x86.atomic.add.cc.i32", "i32 -6, i32 8", 5, 1, -1),
        ("i8 @llvm.x86.atomic.and.cc.i32", "i32 2, i32 5", 5, 0, 0),
        ("i8 @llvm.x86.atomic.or.cc.i32", "i32 6, i32 9", 5, 1, 7),
        ("i8 @llvm.x86.atomic.xor.cc.i32", "i32 -1, i32 9", 5, 0, -6),
    ];
    let mut module = String::from("@format = constant [7 x i8] c\"%d %d\\0A\\00\"\ndeclare i32 @printf(ptr, ...)\n");
    let (mut body, mut expected) = (String::new(), String::new());
    for (at, (callee, rest, before, result, after)) in cases.into_iter().enumerate() {
        let ty = callee.split(' ').next().unwrap();
        let types: Vec<_> = rest.split(", ").map(|argument| argument.split(' ').next().unwrap()).collect();
        module += &format!("@word{at} = global i32 {before}\ndeclare {callee}(ptr, {})\n", types.join(", "));
        body += &format!(
            "%result{at} = call {callee}(ptr @word{at}, {rest})
             %wide{at} = zext {ty} %result{at} to i64
             %int{at} = trunc i64 %wide{at} to i32
             %after{at} = load i32, ptr @word{at}
             call i32 (ptr, ...) @printf(ptr @format, i32 %int{at}, i32 %after{at})\n"
        );
        expected += &format!("{result} {after}\n");
    }
    module += &format!("define i32 @main() {{\n{body}ret i32 0\n}}");
    prints(&[Arch::X86_64, Arch::I686], ("a.ll", &module), &expected);
}

#[test]
fn a_canary_that_the_module_places_is_stored_and_guards_the_frame() {
    let module = r#"@format = constant [4 x i8] c"%d\0A\00"
        declare i32 @printf(ptr, ...)
        declare void @llvm.stackprotector(ptr, ptr)
        define i32 @main() {
          %slot = alloca ptr
          call void @llvm.stackprotector(ptr inttoptr (i32 42 to ptr), ptr %slot)
          %canary = load volatile i32, ptr %slot
          call i32 (ptr, ...) @printf(ptr @format, i32 %canary)
          ret i32 0
        }"#;
    prints(&Arch::ALL, ("a.ll", module), "42\n");
    let project = Project::new(&[("a.ll", module)]);
    project.run("chordal cc -O2 -c a.ll");
    assert!(project.run("nm a.o").contains("__stack_chk_fail"));
}

#[test]
fn a_trampoline_carries_its_chain() {
    let module = r#"@format = constant [4 x i8] c"%d\0A\00"
        declare i32 @printf(ptr, ...)
        declare void @llvm.init.trampoline(ptr, ptr, ptr)
        declare ptr @llvm.adjust.trampoline(ptr)
        define internal i32 @inner(ptr nest %chain, i32 %x) {
          %outer = load i32, ptr %chain
          %sum = add i32 %outer, %x
          ret i32 %sum
        }
        define i32 @main() {
          %outer = alloca i32
          %code = alloca [32 x i8], align 8
          store i32 40, ptr %outer
          call void @llvm.init.trampoline(ptr %code, ptr @inner, ptr %outer)
          %f = call ptr @llvm.adjust.trampoline(ptr %code)
          %sum = call i32 %f(i32 2)
          call i32 (ptr, ...) @printf(ptr @format, i32 %sum)
          ret i32 0
        }"#;
    prints(&Arch::ALL, ("a.ll", module), "42\n");
    Project::new(&[("a.ll", module)]).exits("chordal run a.ll", 1, "executable stack");
}

#[test]
fn a_large_aggregate_is_moved_in_little_code() {
    for length in [4000, 40000] {
        let module = format!(
            "@a = global [{length} x i8] zeroinitializer
            @b = global [{length} x i8] zeroinitializer
            define i32 @main() {{
              %last_a = getelementptr i8, ptr @a, i32 3999
              %last_b = getelementptr i8, ptr @b, i32 3999
              store i8 7, ptr %last_a
              %old_a = load volatile [{length} x i8], ptr @a
              %old_b = load [{length} x i8], ptr @b
              store volatile [{length} x i8] %old_b, ptr @a
              store [{length} x i8] %old_a, ptr @b
              %x = load i8, ptr %last_a
              %y = load i8, ptr %last_b
              %difference = sub i8 %y, %x
              %status = zext i8 %difference to i32
              ret i32 %status
            }}"
        );
        let project = Project::new(&[("a.ll", &module)]);
        for input in ["-O0 a.ll", "-O2 a.bc"] {
            project.exits(&format!("llvm-as-22 a.ll && chordal cc -c {input} && chordal cc a.o && ./a.out"), 7, "");
            assert!(project.bytes("a.o").len() < 2000);
        }
    }
}

#[test]
fn operands_take_memory_when_registers_run_out() {
    let source = r#"#include <stdio.h>
        #if __x86_64__
        #define CLOBBERS "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14"
        #else
        #define CLOBBERS "eax", "ebx", "ecx", "edx"
        #endif
        __attribute__((noinline)) int sum(int a, int b, int c, int d, int e, int *twice) {
            int result;
            __asm__("mov %3, %%eax; add %4, %%eax; add %5, %%eax; add %6, %%eax; add %%eax, %1; add %%eax, %2; mov %%eax, %0"
                    : "=g"(result), "+rm"(a), "+g"(*twice) : "g"(b), "rm"(c), "g"(d), "g"(e) : CLOBBERS, "cc");
            return 1000 * result + a;
        }
        int main(void) { int twice = 9, result = sum(1, 2, 4, 8, 16, &twice); printf("%d %d\n", result, twice); }"#;
    prints(&[Arch::X86_64, Arch::I686], ("a.c", source), "30031 39\n");
}

#[test]
fn assembly_may_have_slash_comments_and_stand_beside_any_name() {
    let first = r#"module asm ".text // nothing"
        $"f<a, b>" = comdat any
        @"x;\22y\0A" = global i32 7
        define linkonce_odr i32 @"f<a, b>"() comdat {
          call void asm sideeffect ".rept 1 // once\0Anop /* idle */\0A.endr", ""()
          %x = load i32, ptr @"x;\22y\0A"
          ret i32 %x
        }
        define i32 @"\5C@,"() {
          %x = call i32 @"f<a, b>"()
          ret i32 %x
        }"#;
    let second = r#"@"x;\22y\0A" = external global i32
        declare i32 @"\5C@,"()
        declare i32 @putchar(i32)
        define i32 @main() {
          store i32 65, ptr @"x;\22y\0A"
          %x = call i32 @"\5C@,"()
          call i32 @putchar(i32 %x)
          ret i32 0
        }"#;
    let project = Project::new(&[("first.ll", first), ("second.ll", second)]);
    for arch in Arch::ALL {
        assert_eq!(project.build_and_run(arch, "cc -ffunction-sections first.ll second.ll"), "A", "{arch}");
    }
}

#[test]
fn a_triple_may_have_versions() {
    let module = "target triple = \"x86_64-unknown-linux5.10.0-gnu2.31.0\"\ndefine i32 @main() {\n ret i32 3\n}";
    let project = Project::new(&[("a.ll", module), ("x32.ll", &module.replace("gnu2.31.0", "gnux32"))]);
    project.exits("chordal run a.ll", 3, "");
    project.exits("chordal build x32.ll", 1, "unknown target");
}
