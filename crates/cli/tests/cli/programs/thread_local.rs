//! Thread-local variables in each model, in a program and in the shared library that it loads.

use super::{LEVELS, RUN_LIMIT, Workshop, all_pass};
use anyhow::{Context, Result, ensure};
use chordal_testkit::{check, check_within};

on_every_target!(across_a_shared_library, an_address_is_tested_after_the_linker_has_rewritten_its_sum);

/// The values that live across each access show whether it destroys more registers than the compiler thinks.
const LIBRARY: &str = r#"
    #define MODEL(name) __attribute__((tls_model(name)))
    __thread int general MODEL("global-dynamic") = 1;
    static __thread long own[2000] MODEL("local-dynamic") = {[1999] = 20};
    __thread short initial MODEL("initial-exec") = 300;
    int plain = 4000;
    extern int missing __attribute__((weak));
    __attribute__((weak)) int hook(void) { return 0; }
    long step(long a, long b, double c) { return a * ++general + b * ++own[1999] + (long)(c * ++initial) + plain; }
    int asks(void) { return hook() + (&missing != 0); }
"#;

const PROGRAM: &str = r#"
    #include <pthread.h>
    #include <stdio.h>
    extern __thread int general;
    extern int plain;
    static __thread char local[70000] = {[69999] = 5};
    long step(long, long, double);
    int asks(void);
    int hook(void) { return 9; }
    static void *work(void *unused) {
        general += local[69999]++;
        printf("%ld ", step(1, 2, 3));
        return unused;
    }
    int main(void) {
        pthread_t thread;
        work(0);
        plain = 0;
        pthread_create(&thread, 0, work, 0);
        pthread_join(thread, 0);
        work(0);
        printf("%d\n", asks());
    }
"#;

fn across_a_shared_library(workshop: &Workshop) -> Result<()> {
    let (library, program) = (workshop.write("c", LIBRARY)?, workshop.write("c", PROGRAM)?);
    let run = |level, flag| {
        let (shared, executable) = (workshop.new_path("so"), workshop.new_path("out"));
        let object = workshop.compile_c(&library, level, &["-fPIC"])?;
        check(workshop.tools.gcc().args(["-shared", "-Wl,-z,text"]).arg(object).arg("-o").arg(&shared))?;
        let object = workshop.compile_c(&program, level, &[flag])?;
        check(workshop.tools.gcc().arg("-pie").args([&object, &shared]).arg("-o").arg(&executable))?;
        let output = check_within(&mut workshop.tools.command(&executable), RUN_LIMIT)?;
        ensure!(output == "4952 952 964 9\n", "the program prints {output}");
        Ok(())
    };
    let outcome = |level, flag| run(level, flag).with_context(|| format!("at -O{level} with {flag}"));
    all_pass(LEVELS.into_iter().flat_map(|level| ["-fPIE", "-fPIC"].map(|flag| outcome(level, flag))))
}

/// The first comparison leaves the flags of a null pointer.
const TESTED_ADDRESS: &str = "
@variable = external thread_local(initialexec) global i32
declare ptr @llvm.threadlocal.address.p0(ptr)
define i32 @read_at(i32 %offset) {
start:
  %is_zero = icmp eq i32 %offset, 0
  br i1 %is_zero, label %find, label %other
find:
  %address = call ptr @llvm.threadlocal.address.p0(ptr @variable)
  %is_null = icmp eq ptr %address, null
  br i1 %is_null, label %null, label %read
read:
  %value = load i32, ptr %address
  ret i32 %value
null:
  ret i32 -1
other:
  ret i32 -2
}
";

const DEFINES_IT: &str = r#"
    #include <stdio.h>
    __thread int variable = 3;
    int read_at(int);
    int main(void) { printf("%d", read_at(0)); }
"#;

fn an_address_is_tested_after_the_linker_has_rewritten_its_sum(workshop: &Workshop) -> Result<()> {
    let (module, main) = (workshop.write("ll", TESTED_ADDRESS)?, workshop.gcc(&workshop.write("c", DEFINES_IT)?, &[])?);
    all_pass([0, 1, 2].map(|level| workshop.expect_output(&[&workshop.compile(&module, level)?, &main], "3")))
}
