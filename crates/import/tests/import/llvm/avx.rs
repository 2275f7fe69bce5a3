//! Vectors that LLVM would pass in AVX registers must not meet code from elsewhere.

use super::faults::rejects;
use super::try_read;

const FEATURES: [&str; 4] = [
    r#""target-features"="+avx""#,
    r#""target-features"="+avx512f""#,
    r#""target-cpu"="sandybridge""#,
    r#""target-cpu"="pantherlake""#,
];
const LOCAL: &str = "define internal void @local(<8 x float> %v) #0 {\n ret void\n}\n";

#[test]
fn calls_and_addresses_are_refused() {
    let uses = [
        "define void @f(ptr %p) #0 {\n call void ^%p(<8 x float> zeroinitializer)\n ret void\n}",
        "define void @f(ptr %p) #0 {\n %v = call <16 x i32> ^%p()\n ret void\n}",
        "declare void @g(...)\ndefine void @f() #0 {\n call void (...) ^@g(<4 x i64> zeroinitializer)\n ret void\n}",
        "define ptr @f() {\n ret ptr ^@local\n}",
        "define void @f(ptr %p) {\n store ptr ^@local, ptr %p, align 8\n ret void\n}",
        "@pointer = global ptr ^@local",
        "@other = alias void (<8 x float>), ptr ^@local",
    ];
    for (text, features) in uses.iter().flat_map(|text| FEATURES.map(|features| (text, features))) {
        let marked = format!("{LOCAL}{text}\nattributes #0 = {{ {features} }}\n");
        rejects(&marked, "AVX registers");
        let without_avx = marked.replace('^', "").replace(features, r#""target-cpu"="x86-64-v2""#);
        try_read(without_avx.as_bytes()).unwrap();
    }
}

#[test]
fn a_local_function_can_be_called() {
    let caller = "define void @f() #0 {\n call void @local(<8 x float> zeroinitializer)\n ret void\n}";
    try_read(format!("{LOCAL}{caller}\nattributes #0 = {{ {} }}\n", FEATURES[0]).as_bytes()).unwrap();
}
