//! The system's assembler, for a module whose inline assembly holds more than Chordal's tables do.

use crate::{Arch, Error};
use chordal_ir::{ObjectFormat, Target};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::process::Command;

/// The assembler removes its output when it fails, which must not be the link `/dev/stdout`.
const STANDARD_OUTPUT: &str = "/dev/fd/1";

/// The releases of clang that are looked for by their numbers.
const CLANG_VERSIONS: std::ops::RangeInclusive<u32> = 14..=22;

/// Turns assembly text into an object, with the assembler that binutils installs for the target, or with clang's.
pub(crate) fn assemble(arch: Arch, text: &[u8]) -> Result<Vec<u8>, Error> {
    let failed = |cause: io::Error| Error::System(format!("cannot run the system's assembler: {cause}"));
    // Files without names are never left behind, however the process ends.
    let (mut source, mut object) = (tempfile::tempfile().map_err(failed)?, tempfile::tempfile().map_err(failed)?);
    source.write_all(text).and_then(|()| source.rewind()).map_err(failed)?;

    if arch == Arch::X86_64WindowsMsvc {
        let cause = "the module's assembly holds more than Chordal can encode";
        return Err(Error::Output(format!("{cause}; for {arch}, emit assembly and give that to clang")));
    }
    let cross = format!("{}-as", arch.tool_prefix());
    let native = Arch::host().is_some_and(|host| host == arch || (host, arch) == (Arch::X86_64, Arch::I686));
    // GNU's assembler writes no Mach-O.
    let is_apple = Target::of(arch).format == ObjectFormat::MachO;
    let programs = match is_apple {
        true => CLANG_VERSIONS.rev().map(|version| format!("clang-{version}")).chain(["clang".into()]).collect(),
        false => Vec::from_iter([cross.clone()].into_iter().chain(native.then(|| "as".into()))),
    };
    for program in &programs {
        let mut command = Command::new(program);
        if is_apple {
            command.arg(format!("--target={arch}")).args(["-w", "-c", "-x", "assembler", "-", "-o", "-"]);
        } else {
            command.args((arch == Arch::I686).then_some("--32")).args(["-o", STANDARD_OUTPUT]);
        }
        command.stdin(source.try_clone().map_err(failed)?).stdout(object.try_clone().map_err(failed)?);
        match command.output() {
            Ok(output) if output.status.success() => {
                let mut bytes = Vec::new();
                return object.rewind().and_then(|()| object.read_to_end(&mut bytes)).map(|_| bytes).map_err(failed);
            }
            Ok(output) if output.status.code().is_none() => {
                return Err(Error::System(format!("`{program}` was stopped by {}", output.status)));
            }
            Ok(output) => {
                let complaints = String::from_utf8_lossy(&output.stderr).replace("{standard input}", "assembly");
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
    if is_apple {
        return Err(Error::System(format!("the module's inline assembly needs `clang` as its assembler for {arch}")));
    }
    Err(Error::System(format!("the module's inline assembly needs `{cross}`; install binutils for {arch}")))
}
