//! `chordal cc` links as clang would, also with the run-time libraries that clang adds.

use crate::project::Project;

#[test]
fn a_shared_library_may_precede_the_archive_that_needs_it() {
    let files = [
        ("main.c", "int f(double); int main(void) { return f(0); }"),
        ("f.c", "#include <math.h>\nint f(double x) { return sin(x); }"),
    ];
    let project = Project::new(&files);
    project.run("chordal cc -c f.c && ar rc libf.a f.o && chordal cc main.c -lm libf.a && ./a.out");
    project.exits("chordal cc main.c -Wl,--as-needed -lm libf.a", 1, "undefined reference to `sin'");
    project.run("chordal cc -flto=thin main.c -Wl,--as-needed -lm libf.a && ./a.out");
    project.run("chordal cc -flto --ld-path=ld.lld-22 main.c -Wl,--start-group -lm libf.a -Wl,--end-group && ./a.out");
}

#[test]
fn the_cxx_library_and_the_linker_can_be_chosen() {
    let source = "#include <iostream>\nint main() { try { throw _LIBCPP_VERSION; } catch (int) { std::cout << 1.5; } }";
    let project = Project::new(&[("a.cpp", source)]);
    assert_eq!(project.run("chordal c++ -stdlib=libc++ --ld-path=ld.lld-22 a.cpp && ./a.out"), "1.5");
    assert!(project.run("readelf -p .comment a.out").contains("LLD"));
    let line = "echo 'int main(void) {}' | chordal cc -fuse-ld=lld -xc - -o plain && readelf -p .comment plain";
    assert!(project.run(line).contains("LLD"));
}

#[test]
fn a_linker_may_have_any_name_and_ask_the_compiler() {
    let wrapper = "#!/bin/sh\ntouch used && exec $(chordal cc -print-prog-name=ld) \"$@\"";
    let files = [("a.c", "int main(void) { return 4; }"), ("ld.own", wrapper)];
    let line = "chmod +x ld.own && chordal cc -B\"$PWD\" -fuse-ld=own a.c && rm used && ./a.out";
    Project::new(&files).exits(line, 4, "");
}

#[test]
fn the_compiler_does_not_call_itself_without_end() {
    let project = Project::new(&[("a.c", "int main(void) {}"), ("link", "#!/bin/sh\nexec chordal cc \"$@\"")]);
    project.exits("chmod +x link && CHORDAL_LINKER=./link chordal cc a.c", 1, "its own front end or linker");
}

#[test]
fn a_missing_file_is_an_error_without_a_link_too() {
    let project = Project::new(&[("a.c", "int a;")]);
    project.exits("chordal cc /await -c a.c", 1, "cannot read `/await`");
    assert!(!project.path("a.o").exists());
}

#[test]
fn openmp_runs_on_several_threads() {
    let source = r#"#include <omp.h>
        #include <stdio.h>
        int main(void) {
            long sum = 0, threads = 0;
            #pragma omp parallel for reduction(+ : sum) reduction(| : threads) num_threads(3) schedule(static)
            for (int i = 0; i < 1000; i++) sum += i, threads |= 1 << omp_get_thread_num();
            printf("%ld %ld\n", sum, threads);
        }"#;
    assert_eq!(Project::new(&[("a.c", source)]).run("chordal cc -O2 -fopenmp a.c && ./a.out"), "499500 7\n");
}

#[test]
fn undefined_behaviour_is_reported() {
    let source =
        "int narrow(int x) { return x; } void *volatile function = narrow; volatile int most = 2147483647; int a[2];
        int main(void) { ((int (*)(int))function)(1); ((long (*)(long))function)(1); a[most & 2] = most + 1; }";
    let project = Project::new(&[("a.c", source)]);
    for build in ["-O0 a.c", "-O2 a.c", "-O2 -S a.c && chordal cc -fsanitize=undefined a.s"] {
        let said =
            project.exits(&format!("chordal cc -fsanitize=undefined {build} && ./a.out"), 0, "signed integer overflow");
        assert!(said.contains("index 2 out of bounds"), "{said}");
        assert_eq!(said.matches("through pointer to incorrect function type").count(), 1, "{said}");
    }
    project.exits("chordal cc -O2 -fsanitize=undefined -fsanitize-trap=all a.c && ./a.out; exit $?", 132, "");
    project.exits("chordal cc -fsanitize=undefined,thread a.c", 1, "`-fsanitize=thread` is not supported");
}

#[test]
fn a_configuration_file_gives_flags() {
    let project = Project::new(&[
        ("a.c", "int main(void) { return N; }"),
        ("good.cfg", "# It's a comment.\r-O2 \\\r\n-DN=\\\n4\n"),
        ("bad.cfg", "-pg"),
    ]);
    project.exits("chordal cc --config=good.cfg a.c && ./a.out", 4, "");
    project.exits("chordal cc --config bad.cfg a.c", 1, "`-pg` is not supported");
}

#[test]
fn the_version_may_be_cut_short() {
    let project = Project::new(&[]);
    assert_eq!(project.exits("(chordal cc --version || echo failed >&2) | head -1", 0, ""), "");
}
