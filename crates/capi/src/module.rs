//! Reading and compiling modules.

use crate::convert::{Array, Choice, Out, Text, enumerations, required};
use crate::error::{Failure, Status, status};
use crate::header::{exports, opaque, structs};
use chordal::{Compiler, Emit, Error, Format, Level, Module, Options};
use std::num::NonZeroUsize;

opaque! {
    Module = "chordal_module";
}

enumerations! {
    Level "chordal_level" "CHORDAL_": O0 O1 O2 Os Oz;
    Format "chordal_format" "CHORDAL_FORMAT_": Chordal Llvm Qbe;
    Emit "chordal_emit" "CHORDAL_EMIT_": Object Assembly Ir;
}

structs! {
    pub(crate) struct Bytes = "chordal_bytes" {
        data: *mut u8,
        size: usize,
    }

    struct RawOptions<'a> = "chordal_options" {
        level: Choice<Level>,
        /// As for chordal_compile_for.
        cpu: Text<'a>,
        /// With 0 or 1, none is started.
        threads: usize,
        /// Allows running the system's assembler, for assembly that holds more than Chordal can encode.
        system_assembler: bool,
    }
}

fn options(cpu: Text, level: Level) -> Result<Options, Failure> {
    let mut options = Options::default();
    options.cpu = cpu.named()?;
    options.level = level;
    Ok(options)
}

pub(crate) fn compiler(cpu: Text, level: Level) -> Result<Compiler, Failure> {
    Ok(Compiler::new(options(cpu, level)?)?)
}

exports! {
    //! Modules.

    /// LLVM IR may be text or bitcode. A null target is the one that the text names, or else this machine.
    fn chordal_read(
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

    fn chordal_module_free(_module: Option<Box<Module>>) {}

    /// Makes a new module of copies of these.
    fn chordal_merge(modules: Array<Option<&Module>>, count: usize, merged: Out<Box<Module>>) -> Status {
        status(|| {
            let modules = modules.get(count)?.iter().map(|&module| required(module)).collect::<Result<Vec<_>, _>>()?;
            let (&first, others) = modules.split_first().ok_or("there is no module to merge")?;
            required(merged)?.write(Box::new(first.clone().merge(others.iter().copied().cloned())?));
            Ok(())
        })
    }

    /// The two must be different modules.
    fn chordal_import_helpers(module: Option<&mut Module>, helpers: Option<&Module>) -> Status {
        status(|| Ok(required(module)?.import_helpers(required(helpers)?)?))
    }

    fn chordal_compile(
        module: Option<&Module>,
        level: Choice<Level>,
        emit: Choice<Emit>,
        output: Out<Bytes>,
    ) -> Status {
        chordal_compile_for(module, Text::NULL, level, emit, output)
    }

    /// The processor is "native" or one of LLVM's names, with any extensions: "x86-64-v3", "znver4", "generic+lse".
    /// Null is the one that each function's input names.
    fn chordal_compile_for(
        module: Option<&Module>,
        cpu: Text,
        level: Choice<Level>,
        emit: Choice<Emit>,
        output: Out<Bytes>,
    ) -> Status {
        let options = RawOptions { level, cpu, threads: 0, system_assembler: false };
        chordal_compile_with(module, Some(&options), emit, output)
    }

    fn chordal_compile_with(module: Option<&Module>, how: Option<&RawOptions>, emit: Choice<Emit>, output: Out<Bytes>) -> Status {
        status(|| {
            let (how, output) = (required(how)?, required(output)?);
            let mut options = options(how.cpu, how.level.get()?)?;
            options.threads = NonZeroUsize::new(how.threads);
            options.system_assembler = how.system_assembler;
            let bytes = Compiler::new(options)?.compile(required(module)?.clone(), emit.get()?)?;
            output.write(Bytes { size: bytes.len(), data: Box::into_raw(bytes.into_boxed_slice()).cast() });
            Ok(())
        })
    }

    fn chordal_bytes_free(bytes: Bytes) {
        if !bytes.data.is_null() {
            // SAFETY: `chordal_compile` made these from a boxed slice.
            drop(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(bytes.data, bytes.size)) });
        }
    }
}
