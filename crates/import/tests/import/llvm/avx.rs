//! Vectors that LLVM would pass in AVX-512 registers must not meet code from elsewhere.

use super::faults::rejects;
use super::try_read;

const FEATURES: [&str; 4] = [
    r#""target-features"="+avx512f""#,
    r#""target-features"="+avx10.1""#,
    r#""target-cpu"="znver4""#,
    r#""target-cpu"="not-yet-invented""#,
];
const LOCAL: &str = "define internal void @local(<16 x float> %v) #0 {\n ret void\n}\n";

#[test]
fn calls_and_addresses_are_refused() {
    let uses = [
        "define void @f(ptr %p) #0 {\n call void ^%p(<16 x float> zeroinitializer)\n ret void\n}",
        "define void @f(ptr %p) #0 {\n %v = call <16 x i32> ^%p()\n ret void\n}",
        "declare void @g(...)\ndefine void @f() #0 {\n call void (...) ^@g(<8 x i64> zeroinitializer)\n ret void\n}",
        "define ptr @f() {\n ret ptr ^@local\n}",
        "define void @f(ptr %p) {\n store ptr ^@local, ptr %p, align 8\n ret void\n}",
        "@pointer = global ptr ^@local",
        "@other = alias void (<16 x float>), ptr ^@local",
    ];
    for (text, features) in uses.iter().flat_map(|text| FEATURES.map(|features| (text, features))) {
        let marked = format!("{LOCAL}{text}\nattributes #0 = {{ {features} }}\n");
        rejects(&marked, "AVX-512 registers");
        let with_avx2 = marked.replace('^', "").replace(features, r#""target-cpu"="x86-64-v3""#);
        try_read(with_avx2.as_bytes()).unwrap();
    }
}

#[test]
fn a_local_function_can_be_called() {
    let caller = "define void @f() #0 {\n call void @local(<16 x float> zeroinitializer)\n ret void\n}";
    try_read(format!("{LOCAL}{caller}\nattributes #0 = {{ {} }}\n", FEATURES[0]).as_bytes()).unwrap();
}
