//! Reading and compiling modules.

use crate::convert::{Array, Choice, Out, Text, required};
use crate::error::{Failure, Status, status};
use chordal::{Compiler, Emit, Error, Format, Level, Module, Options};
use std::num::NonZeroUsize;

#[repr(C)]
pub(crate) struct Bytes {
    data: *mut u8,
    size: usize,
}

/// A C program chooses its own threads, by compiling modules side by side.
pub(crate) fn compiler(cpu: Text, level: Level) -> Result<Compiler, Failure> {
    let mut options = Options::default();
    (options.cpu, options.level, options.threads) = (cpu.named()?, level, Some(NonZeroUsize::MIN));
    Ok(Compiler::new(options)?)
}

#[unsafe(no_mangle)]
extern "C" fn chordal_read(
    text: Array<u8>,
    size: usize,
    format: Choice<Format>,
    target: Text,
    module: Out<Box<Module>>,
) -> Status {
    status(|| {
        let (text, module) = (text.get(size)?, required(module)?);
        match compiler(Text::NULL, Level::O0)?.read(text, format.get()?, target.named()?) {
            Ok(read) => module.write(Box::new(read)),
            Err(Error::Input(fault)) if !chordal::is_bitcode(text) => {
                let lines = || text[..fault.span.start.min(size)].rsplit(|&byte| byte == b'\n');
                let column = 1 + lines().next().map_or(0, |line| String::from_utf8_lossy(line).chars().count());
                return Err(format!("{}:{column}: {fault}", lines().count()).into());
            }
            Err(error) => return Err(error.into()),
        };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn chordal_module_free(_: Option<Box<Module>>) {}

#[unsafe(no_mangle)]
extern "C" fn chordal_compile(
    module: Option<&Module>,
    level: Choice<Level>,
    emit: Choice<Emit>,
    output: Out<Bytes>,
) -> Status {
    chordal_compile_for(module, Text::NULL, level, emit, output)
}

#[unsafe(no_mangle)]
extern "C" fn chordal_compile_for(
    module: Option<&Module>,
    cpu: Text,
    level: Choice<Level>,
    emit: Choice<Emit>,
    output: Out<Bytes>,
) -> Status {
    status(|| {
        let output = required(output)?;
        let bytes = compiler(cpu, level.get()?)?.compile(required(module)?.clone(), emit.get()?)?;
        output.write(Bytes { size: bytes.len(), data: Box::into_raw(bytes.into_boxed_slice()).cast() });
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn chordal_bytes_free(bytes: Bytes) {
    if !bytes.data.is_null() {
        // SAFETY: `chordal_compile` made these from a boxed slice.
        drop(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(bytes.data, bytes.size)) });
    }
}
