//! The system's assembler, for a module whose inline assembly holds more than Chordal's tables do.

use crate::{Arch, Error};
use std::io::{self, ErrorKind};
use std::process::Command;

/// Turns assembly text into an object, with the assembler that binutils installs for the target.
pub(crate) fn assemble(arch: Arch, text: &[u8]) -> Result<Vec<u8>, Error> {
    let failed = |cause: io::Error| Error::System(format!("cannot run the system's assembler: {cause}"));
    let directory = tempfile::tempdir().map_err(failed)?;
    let (source, object) = (directory.path().join("module.s"), directory.path().join("module.o"));
    std::fs::write(&source, text).map_err(failed)?;

    let cross = format!("{arch}-as");
    let native = Arch::host().is_some_and(|host| host == arch || (host, arch) == (Arch::X86_64, Arch::I686));
    for program in [&cross[..]].into_iter().chain(native.then_some("as")) {
        let mut command = Command::new(program);
        command.args((arch == Arch::I686).then_some("--32")).arg(&source).arg("-o").arg(&object);
        match command.output() {
            Ok(output) if output.status.success() => return std::fs::read(&object).map_err(failed),
            Ok(output) => {
                let complaints =
                    String::from_utf8_lossy(&output.stderr).replace(&*source.to_string_lossy(), "assembly");
                let advice = "`--emit asm` or `-S` writes the text that these lines refer to";
                return Err(Error::Output(format!(
                    "`{program}` rejects the module's assembly; {advice}\n{}",
                    complaints.trim_end()
                )));
            }
            Err(cause) if cause.kind() == ErrorKind::NotFound => {}
            Err(cause) => return Err(failed(cause)),
        }
    }
    Err(Error::System(format!("the module's inline assembly needs `{cross}`; install binutils for {arch}")))
}
