//! Programs that change the rounding mode and test the exception flags.

use crate::project::Project;
use chordal::Arch;

#[test]
fn operations_round_and_raise_where_they_stand() {
    let project = Project::new(&[("a.c", include_str!("inputs/environment.c"))]);
    for arch in Arch::ALL {
        for level in ["-O0", "-O2"] {
            assert_eq!(project.build_and_run(arch, &format!("cc {level} a.c -lm")), "checked 117\n", "{arch} {level}");
        }
    }
    project.run("clang-22 -O2 -Xclang -disable-llvm-passes -S -emit-llvm a.c");
    assert_eq!(project.build_and_run(Arch::X86_64, "cc -O2 a.ll -lm"), "checked 117\n");
    project.run("chordal build a.ll --emit ir -o a.cir");
    assert_eq!(project.build_and_run(Arch::X86_64, "cc -O2 a.cir -lm"), "checked 117\n");
}

#[test]
fn the_flag_alone_keeps_the_rounding_mode() {
    let source = r#"#include <fenv.h>
        #include <stdio.h>
        typedef float four __attribute__((vector_size(16)));
        static four third(four x) { return x / 3; }
        int main(void) {
            four ones = {1, 1, 1, 1}, down = (fesetround(FE_DOWNWARD), third(ones)), up = (fesetround(FE_UPWARD), third(ones));
            printf("%a %a\n", down[3], up[3]);
        }"#;
    let project = Project::new(&[("a.c", source)]);
    for arch in Arch::ALL {
        assert_eq!(
            project.build_and_run(arch, "cc -O2 -frounding-math a.c -lm"),
            "0x1.555554p-2 0x1.555556p-2\n",
            "{arch}"
        );
    }
}

#[test]
fn a_type_that_is_computed_on_its_bits_is_refused() {
    let project = Project::new(&[("a.c", "_Float16 narrow(float x) { return x; }")]);
    project.exits("chordal cc -frounding-math -c a.c", 1, "floating-point environment for the type `f16`");
}
