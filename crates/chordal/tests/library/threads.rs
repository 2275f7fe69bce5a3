//! The library starts no thread and no process unless it is asked to.

use crate::support::{alone, read};
use chordal::{Arch, Compiler, Emit, Format, Options};
use chordal_testkit::check;

#[test]
fn threads_start_only_when_they_are_asked_for() {
    if let Some(mut again) = alone("threads::threads_start_only_when_they_are_asked_for", &[]) {
        return assert!(check(&mut again).unwrap().contains("1 passed"));
    }
    let count = || std::fs::read_dir("/proc/self/task").unwrap().count();
    let started_by = |options: Options| {
        let (before, mut compiler) = (count(), Compiler::new(options).unwrap());
        compiler.translate(b"define void @f() {\n ret void\n}", Format::Llvm, None, Emit::Object).unwrap();
        (count() - before, compiler)
    };
    assert_eq!(started_by(Options::default()).0, 0);
    let callers = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    assert_eq!(callers.install(|| started_by(Options::default()).0), 0);
    let mut options = Options::default();
    options.threads = Some(3.try_into().unwrap());
    assert_eq!(started_by(options).0, 3);
}

#[test]
fn the_assembler_runs_only_when_it_is_allowed() {
    let module = read("module asm \".macro twice\\0Anop\\0Anop\\0A.endm\\0Atwice\"", Arch::X86_64);
    let mut options = Options::default();
    let error = Compiler::new(options.clone()).unwrap().compile(module.clone(), Emit::Object).unwrap_err();
    assert!(error.to_string().contains("allow the system's assembler"), "{error}");
    options.system_assembler = true;
    let object = Compiler::new(options).unwrap().compile(module, Emit::Object).unwrap();
    assert!(object.windows(2).any(|bytes| bytes == [0x90, 0x90]));
}
