//! Frames, shrink-wrapping and exception tables, as libgcc's unwinder sees them.

use crate::support::{Workshop, compiler, on_each_target, options, read};
use chordal::{Arch, Emit, Level, Module};
use chordal_testkit::check;

on_each_target!(exceptions_find_their_handlers, a_fast_path_has_no_frame);

/// The frames of these functions start late, end early, or lie between blocks that have none.
const FRAMES: &str = r#"
int leaf(int);
int late(int x, int y) { if (x < 3) return y; return leaf(x) * y + x; }
int two_ways(int x, int y) {
    if (__builtin_expect(x == 1, 0)) y += leaf(y) + x;
    else if (__builtin_expect(x == 2, 0)) return leaf(x) ^ leaf(y);
    for (int i = 0; i < x; i++) y = y * 3 + i;
    return y;
}
int realigned(int x, int y) {
    if (x == 0) return 0;
    _Alignas(64) volatile char fixed[64];
    volatile char sized[x];
    fixed[y & 63] = sized[0] = x;
    return leaf(fixed[y & 63]) + sized[0];
}
int large(int x, int y) { volatile char room[70000]; room[x] = y; return x > 3 ? leaf(room[x]) + x : 1; }
int in_red_zone(int x, int y) { volatile int room[4]; room[x & 3] = y; return room[x & 3] + x; }
int many(int x, int y) {
    switch (x) {
    case 0: return y;
    case 1: return leaf(y) + 1;
    case 2: return y * y;
    case 3: { int a = leaf(1), b = leaf(a), c = leaf(b); return a * b + c * y; }
    case 4: return -y;
    default: return late(x, y) + 1;
    }
}
"#;

/// Single-steps through the functions. At every instruction the unwinder must reach `drive`, and find there the values
/// that its callee-saved registers had.
const STEPPER: &str = r#"
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include <unwind.h>
#ifdef __x86_64__
#define STEP(how) __asm__ volatile("lea -128(%%rsp), %%rsp; pushf; " how ", (%%rsp); popf; lea 128(%%rsp), %%rsp" ::: "memory")
#define PC REG_RIP
static const int columns[] = {3, 6, 12, 13, 14, 15};
#else
#define STEP(how) __asm__ volatile("pushf; " how ", (%%esp); popf" ::: "memory")
#define PC REG_EIP
static const int columns[] = {3, 5, 6, 7};
#endif
enum { COUNT = sizeof columns / sizeof *columns };
typedef int function(int, int);
function late, two_ways, realigned, large, in_red_zone, many;
static _Unwind_Word expected[COUNT], found[COUNT];
static int steps, wrong, reached, callees;
int leaf(int x) { return x + 1; }
static int drive(function *f, int x) {
    STEP("orl $0x100");
    int result = f(x, 7);
    STEP("andl $~0x100");
    return result;
}
static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *unused) {
    if (_Unwind_GetRegionStart(frame) != (_Unwind_Ptr)drive) return callees++, _URC_NO_REASON;
    for (int i = 0; i < COUNT; i++) found[i] = _Unwind_GetGR(frame, columns[i]);
    reached = 1;
    return _URC_END_OF_STACK;
}
static void step(int signal, siginfo_t *info, void *context) {
    reached = callees = 0;
    _Unwind_Backtrace(visit, 0);
    int inside = callees > 2, same = reached;
    for (int i = 0; i < COUNT; i++) {
        if (!inside) expected[i] = found[i];
        same &= expected[i] == found[i];
    }
    steps += inside;
    if (!same) wrong++, printf("lost at late%+ld\n", (long)((ucontext_t *)context)->uc_mcontext.gregs[PC] - (long)late);
}
int main(void) {
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, 0);
    function *all[] = {late, two_ways, realigned, large, in_red_zone, many};
    int sum = 0;
    for (int f = 0; f < 6; f++)
        for (int x = 0; x < 6; x++) sum += drive(all[f], x);
    printf("%d %d %d\n", sum, wrong, steps > 300);
}
"#;

const EXCEPTIONS: &str = r#"
extern "C" int printf(const char *, ...);
struct Noisy { int id; ~Noisy() { printf("~%d ", id); } };
struct Base {};
struct Derived : Base {};
[[gnu::noinline]] int thrower(int x) {
    if (x == 0) return 0;
    if (x == 1) throw 5;
    if (x == 2) throw Derived();
    if (x == 3) throw 1.5;
    throw 'c';
}
[[gnu::noinline]] int guarded(int x) { Noisy noisy{x}; return thrower(x); }
[[gnu::noinline]] int filtered(int x) throw(int, Base, double, char) { return guarded(x); }
[[gnu::noinline]] int partial(int x) {
    if (x == 4) return thrower(x) + 1;
    try { Noisy noisy{9}; return filtered(x); } catch (int value) { return value + x; } catch (Base &) { return 20 + x; }
}
int main() {
    for (int x = 0; x < 5; x++)
        try { printf("%d\n", partial(x)); } catch (double value) { printf("%g\n", value); } catch (...) { printf("any\n"); }
}
"#;

fn through_clang(shop: &Workshop, name: &str, source: &str, flags: &[&str]) -> Module {
    let mut clang = shop.tools.clang();
    clang.args(["-O2", "-S", "-emit-llvm", "-fPIE", "-o", "-"]).args(flags).arg(shop.write(name, source));
    read(&check(&mut clang).unwrap(), shop.tools.arch())
}

fn exceptions_find_their_handlers(arch: Arch) {
    let shop = Workshop::new(arch);
    let module = through_clang(&shop, "throws.cc", EXCEPTIONS, &["-std=c++14"]);
    for (level, emit) in [(Level::O0, Emit::Object), (Level::O1, Emit::Object), (Level::O1, Emit::Assembly)] {
        let output = shop.run(&[shop.object("throws.o", &module, options(level), emit)], &["-lstdc++"]);
        assert_eq!(output, "~0 ~9 0\n~1 ~9 6\n~2 ~9 22\n~3 ~9 1.5\nany\n", "{level:?} {emit:?}");
    }
}

#[test]
fn the_stack_unwinds_from_every_instruction() {
    for arch in [Arch::X86_64, Arch::I686] {
        let shop = Workshop::new(arch);
        let stepper = shop.write("stepper.c", STEPPER);
        let reference = shop.run(&[stepper.clone(), shop.write("reference.c", FRAMES)], &[]);
        let sum = reference.lines().last().unwrap().split(' ').next().unwrap();
        for flags in [["-fomit-frame-pointer", "-fstack-clash-protection"], ["-fno-omit-frame-pointer", "-fno-inline"]]
        {
            let module = through_clang(&shop, "frames.c", FRAMES, &flags);
            for emit in [Emit::Object, Emit::Assembly] {
                let output =
                    shop.run(&[stepper.clone(), shop.object("frames.o", &module, options(Level::O1), emit)], &[]);
                assert_eq!(output, format!("{sum} 0 1\n"), "{arch} {flags:?} {emit:?}");
            }
        }
    }
}

fn a_fast_path_has_no_frame(arch: Arch) {
    let text = "declare dso_local i32 @slow()\n\
                define i32 @f(i32 %x) {\n %rare = icmp eq i32 %x, 0\n br i1 %rare, label %call, label %done, !prof !0\n\
                call:\n %y = call i32 @slow()\n %z = add i32 %y, 1\n br label %done\n\
                done:\n %r = phi i32 [%x, %0], [%z, %call]\n ret i32 %r\n}\n!0 = !{!\"branch_weights\", i32 1, i32 1000}";
    let assembly = String::from_utf8(compiler(Level::O1).compile(read(text, arch), Emit::Assembly).unwrap()).unwrap();
    let (fast, rest) = assembly.split_once("\tret").unwrap();
    assert!(!fast.contains(".cfi_def_cfa") && rest.contains(".cfi_def_cfa") && rest.contains("slow"), "{assembly}");
}

#[test]
fn each_handler_of_an_interpreter_has_its_own_dispatch() {
    let source = "long run(const char *code, long x) {
        static void *const table[] = {&&add, &&shift, &&flip, &&stop};
        goto *table[*code++];
        add: x += 3; goto *table[*code++];
        shift: x <<= 2; goto *table[*code++];
        flip: x ^= 5; goto *table[*code++];
        stop: return x;
    }";
    let module = through_clang(&Workshop::new(Arch::X86_64), "run.c", source, &[]);
    let assembly = String::from_utf8(compiler(Level::O1).compile(module, Emit::Assembly).unwrap()).unwrap();
    let jumps: Vec<_> = assembly.lines().filter(|line| line.contains("jmp")).collect();
    assert!(jumps.len() == 4 && jumps.iter().all(|jump| jump.contains('*')), "{assembly}");
}
