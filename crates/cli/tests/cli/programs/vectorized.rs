//! Random loops against the interpreter, with arrays that overlap or that end at an unmapped page.

use super::{Workshop, all_pass};
use anyhow::{Context, Result, bail, ensure};
use chordal::{Compiler, Format, Options};
use chordal_ir::Interpreter;
use chordal_testkit::{check, loops, random};

mod agree_with_the_interpreter {
    on_every_target!(@tests agree_with_the_interpreter: x86_64 X86_64, aarch64 Aarch64, i686 I686);
}
// Only those that run natively. qemu reads more than a masked or a widening load does, and faults on the unmapped page.
on_later_processors!(agree_with_the_interpreter: nehalem x86_64_v3);

const LOOPS_IN_PROGRAM: usize = 100;

/// `CHORDAL_SEEDS=FIRST..END` searches further. Each target and processor has its own.
fn agree_with_the_interpreter(workshop: &Workshop) -> Result<()> {
    let own = format!("{:?}{:?}", workshop.arch(), workshop.cpu).bytes().map(u64::from).sum::<u64>() * 1000;
    let (seeds, arch) = (random::seeds(own..own + 200), workshop.arch());
    let memory = workshop.gcc(&workshop.write("c", loops::GUARDED_MEMORY)?, &[])?;
    all_pass(seeds.clone().step_by(LOOPS_IN_PROGRAM).map(|first| {
        let word = chordal_ir::Module::new(arch).word();
        let text = loops::program((first..seeds.end).take(LOOPS_IN_PROGRAM), word);
        let (path, module) = (workshop.write("cir", &text)?, chordal_ir::text::parse(text.as_bytes(), Some(arch))?);
        let mut interpreter = Interpreter::new(&module)?;
        interpreter.run_main().with_context(|| format!("interpreting {}", path.display()))?;
        let object = workshop.compile(&path, 2)?;
        let output =
            check(workshop.link(&[&object, &memory])?.arg("sweep")).with_context(|| path.display().to_string())?;
        let expected = String::from_utf8_lossy(interpreter.output());
        if let Some((found, wanted)) = output.lines().zip(expected.lines()).find(|(found, wanted)| found != wanted) {
            bail!("{}: `{found}`, and not `{wanted}`", path.display());
        }
        ensure!(output == expected, "{}: the output ends differently", path.display());
        Ok(())
    }))
}

/// The test above is worth something only while the generator's loops are vectorised.
#[test]
fn a_good_share_is_vectorized() -> Result<()> {
    let mut options = Options::default();
    options.remarks = true;
    let mut compiler = Compiler::new(options)?;
    let text = loops::program(0..400, chordal_ir::Type::I64);
    let module = compiler.read(text.as_bytes(), Format::Chordal, Some(chordal::Arch::X86_64))?;
    compiler.compile(module, chordal::Emit::Ir)?;
    let count = |words: &str| compiler.report().remarks().iter().filter(|it| it.text.starts_with(words)).count();
    let (in_steps, searches) = (count("vectorised,"), count("vectorised as a search"));
    ensure!(in_steps >= 100 && searches >= 4, "only {in_steps} loops and {searches} searches are vectorised");
    Ok(())
}
