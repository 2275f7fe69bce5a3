//! What `--remarks` says of loops as people write them.

use crate::project::Project;

/// Each line that has a loop, with a part of its remark.
const LOOPS: [(&str, &str); 9] = [
    ("void a(float *__restrict o, float *x, int n) { for (int i = 0; i < n; i++) o[i] = 2 * x[i]; }", "vectorised, "),
    (
        "int b(std::vector<int> &v) { int s = 0; for (size_t i = 0; i < v.size(); i++) s += v[i]; return s; }",
        "vectorised, ",
    ),
    ("void c(std::vector<int> &v) { for (size_t i = 0; i < v.size(); i++) v[i] += 1; }", "vectorised, "),
    ("char *d(char *p) { while (*p != ',') p++; return p; }", "vectorised as a search"),
    (
        "void e(int *c, unsigned char *p, int n) { for (int i = 0; i < n; i++) c[p[i]]++; }",
        "not vectorised: it stores at an index",
    ),
    (
        "void f(int *p, long s, long n) { for (long i = 0; i < n; i++) p[i * s] += 1; }",
        "not vectorised: an address steps by what",
    ),
    ("void g(int *p, int n) { for (int i = 1; i < n; i++) p[i] ^= p[i - 1] * 3; }", "not vectorised: a trip reads"),
    (
        "float h(float *p, int n) { float s = 0; for (int i = 0; i < n; i++) s += p[i]; return s; }",
        "not vectorised: it would combine floats",
    ),
    ("int i(std::vector<int> &v) { return std::accumulate(v.begin(), v.end(), 0); }", "vectorised, "),
];

fn project() -> Project {
    let source: Vec<&str> = LOOPS.iter().map(|it| it.0).collect();
    Project::new(&[(
        "a.cc",
        &format!("#include <numeric>\n#include <stddef.h>\n#include <vector>\n#line 1\n{}\n", source.join("\n")),
    )])
}

#[test]
fn each_loop_has_one_with_the_line_in_the_users_file() {
    let remarks = project().exits("chordal c++ -O2 -g1 --remarks -c a.cc", 0, "inlined from ");
    assert_eq!(remarks.lines().count(), LOOPS.len(), "{remarks}");
    for (line, (source, expected)) in (1..).zip(LOOPS) {
        let own = remarks.lines().find(|remark| remark.contains(&format!("a.cc:{line}:")));
        assert!(own.is_some_and(|remark| remark.contains(&format!(": {expected}"))), "{source}\n{remarks}");
    }
}

#[test]
fn they_do_not_change_the_code_and_the_flags_do() {
    let project = project();
    let code = |flags: &str| project.run(&format!("chordal c++ -O2 {flags} -c a.cc && objdump -d a.o"));
    assert_eq!(code(""), code("--remarks"));
    assert!(code("").contains("paddd") && !code("-fno-vectorize -fno-slp-vectorize").contains("paddd"));
}

#[test]
fn strict_floats_are_named() {
    project().exits("chordal c++ -O2 -frounding-math --remarks -c a.cc", 0, "it heeds the floating-point environment");
}
