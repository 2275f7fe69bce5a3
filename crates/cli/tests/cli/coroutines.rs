//! The coroutines of C++20.

use crate::project::Project;
use chordal::Arch;

const FILES: &[(&str, &str)] = &[("a.cpp", include_str!("inputs/coroutines.cpp"))];
const EXPECTED: &str = include_str!("inputs/coroutines.expected");

#[test]
fn coroutines_run_on_every_target() {
    let project = Project::new(FILES);
    for arch in Arch::ALL {
        assert_eq!(project.build_and_run(arch, "c++ -std=c++20 -O2 -pthread a.cpp"), EXPECTED, "{arch}");
    }
    assert_eq!(project.build_and_run(Arch::X86_64, "c++ -std=c++20 -O0 -pthread a.cpp"), EXPECTED);
}

#[test]
fn the_oldest_clang_gives_the_same() {
    let line = "CHORDAL_CLANG=clang-14 chordal c++ -std=c++20 -O2 -pthread a.cpp && ./a.out";
    assert_eq!(Project::new(FILES).run(line), EXPECTED);
}

#[test]
fn text_gives_the_object_that_bitcode_gives() {
    let project = Project::new(FILES);
    project.run("clang++-22 -std=c++20 -O1 -Xclang -disable-llvm-passes -emit-llvm -c a.cpp && llvm-dis-22 a.bc");
    project.run("chordal build -O0 a.bc -o first.o && chordal build -O0 a.ll -o second.o && cmp first.o second.o");
}

#[test]
fn a_module_that_llvm_has_split_is_left_alone() {
    // LLVM aligns nothing in a frame beyond what `new` gives.
    let line = "clang++-22 -DALIGN=8 -std=c++20 -O0 -S -emit-llvm a.cpp && grep -q coro.outside.frame a.ll && chordal c++ -pthread a.ll && ./a.out";
    assert_eq!(Project::new(FILES).run(line), EXPECTED);
}

#[test]
fn a_debugger_sees_the_variables_after_a_resumption() {
    let project = Project::new(FILES);
    project.run("chordal c++ -std=c++20 -g -pthread a.cpp && llvm-dwarfdump-22 --verify a.out");
    let line = 1 + FILES[0].1.lines().position(|line| line.contains("// The debugger stops here.")).unwrap();
    let said =
        project.run(&format!("gdb -batch -ex 'break a.cpp:{line}' -ex run -ex 'print total' -ex 'print parts' a.out"));
    assert!(said.contains("$1 = 45") && said.contains("$2 = {5, 6, 7}"), "{said}");
}

#[test]
fn what_cannot_be_split_is_refused() {
    let source = "#include <coroutine>
        struct Job { struct promise_type {
            Job get_return_object(); void return_void(); void unhandled_exception();
            std::suspend_never initial_suspend(); std::suspend_never final_suspend() noexcept; }; };
        void use(void *);
        Job job(int n) { void *p = __builtin_alloca(n); co_await std::suspend_always{}; use(p); }";
    let message = "the coroutine `@_Z3jobi` is not supported: it has a computed goto or a dynamic `alloca`";
    Project::new(&[("a.cpp", source)]).exits("chordal c++ -std=c++20 -c a.cpp", 1, message);
}
