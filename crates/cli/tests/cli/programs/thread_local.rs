//! Thread-local variables in each model, in a program and in the shared library that it loads.

use super::{LEVELS, RUN_LIMIT, Workshop, all_pass};
use anyhow::{Context, Result, ensure};
use chordal_testkit::{check, check_within};

on_every_target!(across_a_shared_library);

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
