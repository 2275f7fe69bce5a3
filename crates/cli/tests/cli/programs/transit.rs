//! Arguments and results on which compilers must agree, and those that cannot be passed as the input asks.

use super::{LEVELS, Workshop, all_pass};
use anyhow::{Result, ensure};

on_every_target!(a_tail_call_cannot_keep_its_frame);

fn a_tail_call_cannot_keep_its_frame(shop: &Workshop) -> Result<()> {
    // What LLVM's optimiser leaves of a large struct in such a call: the copy is gone, and the parameter is not for writing.
    let module = "declare void @g(ptr)
        define void @f(ptr dead_on_return readonly %p) {
          %copy = alloca [40 x i8]
          musttail call void @g(ptr dead_on_return %copy)
          ret void
        }";
    let module = shop.write("ll", module)?;
    all_pass(LEVELS.map(|level| {
        let outcome = format!("{:?}", shop.compile(&module, level));
        ensure!(outcome.contains("passes an address in its caller's frame"), "at -O{level}: {outcome}");
        Ok(())
    }))
}

#[test]
fn three_doubles_come_back_as_from_clang() -> Result<()> {
    let shop = Workshop::new(chordal_testkit::Arch::X86_64)?;
    let header = "#include <stdio.h>\ntypedef double three __attribute__((ext_vector_type(3))); three make(double);";
    let callee = shop.write("c", format!("{header} three make(double x) {{ return (three){{x, 2 * x, 3 * x}}; }}"))?;
    let main =
        "int main(void) { for (int i = 0; i < 9; i++) make(i); three v = make(2); printf(\"%g\", v.x + v.y * v.z); }";
    let caller = shop.write("c", format!("{header} {main}"))?;
    let flags = ["-w"];
    for level in super::LEVELS {
        shop.expect_output(&[&shop.clang(&callee, &flags)?, &shop.compile_c(&caller, level, &flags)?], "26")?;
        shop.expect_output(&[&shop.clang(&caller, &flags)?, &shop.compile_c(&callee, level, &flags)?], "26")?;
    }
    Ok(())
}

#[test]
fn short_vectors_of_integers_travel_as_with_llc() -> Result<()> {
    let shop = Workshop::new(chordal_testkit::Arch::X86_64)?;
    let (mut callees, mut declarations, mut checks) = (String::new(), String::new(), String::new());
    let shapes = [(2, 8), (3, 8), (4, 8), (8, 8), (2, 16), (1, 32), (2, 32), (1, 64), (2, 1), (4, 1), (8, 1), (16, 1)];
    for (at, (lanes, bits)) in shapes.into_iter().enumerate() {
        let (ty, whole) = (format!("<{lanes} x i{bits}>"), format!("i{}", lanes * bits));
        // The last of ten goes on the stack.
        let list = |last: &str| format!("{}{ty} {last}", format!("{ty} zeroinitializer, ").repeat(9));
        let params = (1..10).map(|number| format!(", {ty} %v{number}")).collect::<String>();
        callees += &format!(
            "define {ty} @f{at}({ty} %v0{params}) {{\n %r = xor {ty} %v0, %v9\n ret {ty} %r\n}}
            define {ty} @g{at}(i32 %n, {ty} %v) {{\n ret {ty} %v\n}}\n"
        );
        declarations += &format!("declare {ty} @f{at}({ty}{params})\ndeclare {ty} @g{at}(i32, {ty})\n");
        checks += &format!(
            "%t{at} = trunc i128 987654321987654321 to {whole}
            %v{at} = bitcast {whole} %t{at} to {ty}
            %f{at} = call {ty} @f{at}({})
            %g{at} = call {ty} @g{at}(i32 0, {ty} %f{at})
            %b{at} = bitcast {ty} %g{at} to {whole}
            %same{at} = icmp eq {whole} %b{at}, %t{at}
            %digit{at} = select i1 %same{at}, i32 49, i32 48
            call i32 @putchar(i32 %digit{at})\n",
            list(&format!("%v{at}"))
        );
    }
    let caller = format!("{declarations}declare i32 @putchar(i32)\ndefine i32 @main() {{\n{checks}ret i32 0\n}}");
    let (callees, caller) = (shop.write("ll", callees)?, shop.write("ll", caller)?);
    let by_llc = |module| {
        let object = shop.new_path("o");
        chordal_testkit::check(shop.tools.llc().arg("-filetype=obj").arg(module).arg("-o").arg(&object)).map(|_| object)
    };
    for level in LEVELS {
        shop.expect_output(&[&by_llc(&callees)?, &shop.compile(&caller, level)?], &"1".repeat(shapes.len()))?;
        shop.expect_output(&[&by_llc(&caller)?, &shop.compile(&callees, level)?], &"1".repeat(shapes.len()))?;
    }
    Ok(())
}
