use chordal_testkit::{header::*, *};
fn main() {
    let header = Header { tools: Toolchain::new(Arch::Aarch64), includes: "#include <arm_neon.h>\n#include <arm_fp16.h>\n", flags: &[&std::env::args().nth(1).unwrap()] };
    let functions = neon::functions(&header.text().unwrap());
    eprintln!("{}", functions.len());
    let calls = header.calls(functions).unwrap();
    eprintln!("{} {}", calls.len(), calls.chunk_by(|a, b| a.function.name == b.function.name).count());
    print!("{}", header.program(&calls));
}
