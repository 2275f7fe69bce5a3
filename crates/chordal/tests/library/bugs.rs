//! A bug in a pass is an error value, and leaves the compiler fit for the next module.

use chordal::{Arch, Compiler, Emit, Error, Format, Level, Options, inspect};

const TEXT: &[u8] = b"
func @first(%x: i32) -> i32 {
    return %x
}
func @second(%x: i32) -> i32 {
    %y: i32 = mul %x, %x
    return %y
}
";

#[test]
fn a_pass_that_panics_is_named_with_its_function() {
    for (level, passes) in [(Level::O0, &["legalize", "select"][..]), (Level::O2, &Options::optimiser_passes()[..])] {
        let mut options = Options::default();
        options.level = level;
        let mut compiler = Compiler::new(options).unwrap();
        let sound = compiler.read(TEXT, Format::Chordal, Some(Arch::X86_64)).unwrap();
        let expected = compiler.compile(sound.clone(), Emit::Object).unwrap();

        // The first pass that follows the edge indexes out of bounds.
        let mut broken = sound.clone();
        let second = &mut inspect::graphs(&mut broken).functions[1];
        // This keeps a pass over the whole module from being that one.
        second.effects |= chordal_ir::Effects::NO_UNWIND;
        second.set_edges(chordal_ir::Block::ENTRY, [chordal_ir::Edge::new(chordal_ir::Block(1000), &[])]);
        let Err(Error::Internal { pass, function, .. }) = compiler.compile(broken, Emit::Object) else {
            panic!("a broken module was compiled");
        };
        assert!(pass == "simplify" || passes.contains(&pass), "{pass}");
        assert_eq!(function.as_deref(), Some("second"));
        assert_eq!(compiler.compile(sound, Emit::Object).unwrap(), expected);
    }
}
