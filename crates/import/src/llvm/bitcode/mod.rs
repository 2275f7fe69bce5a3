pub fn is_bitcode(_: &[u8]) -> bool {
    false
}
pub fn read(_: &[u8], _: Option<chordal_ir::Arch>) -> Result<chordal_ir::Module, chordal_ir::Diagnostic> {
    todo!()
}
