//! The JIT.

use crate::convert::{Choice, Out, Text, required};
use crate::error::{Failure, Status, status};
use crate::header::{CType, Header, exports, opaque};
use crate::module::compiler;
use chordal::{CompiledModule, Error, Jit, Level, Module, Version};
use std::ffi::{CString, c_char, c_void};

fn unknown(name: &str) -> Failure {
    format!("the JIT has nothing called `{name}`").into()
}

#[repr(transparent)]
struct LazyCallback(Option<extern "C-unwind" fn(jit: &Jit, name: *const c_char, data: *mut c_void) -> Status>);

impl CType for LazyCallback {
    fn spell(header: &mut Header) -> String {
        let doc = [" Defines the function `name`, and gives an error if it cannot. `jit` is valid during the call."];
        header.declare("chordal_lazy_callback", &doc, |header| {
            let (result, jit) = (Status::spell(header), header.declarator::<&mut Jit>("jit"));
            format!("typedef {result}(*chordal_lazy_callback)({jit}, const char *name, void *data);")
        })
    }
}

opaque! {
    Jit = "chordal_jit";
    CompiledModule = "chordal_compiled";
}

exports! {
    //! The JIT. It compiles for this machine's processor unless it is given another. Any thread may use it.

    fn chordal_jit_new(level: Choice<Level>, jit: Out<Box<Jit>>) -> Status {
        chordal_jit_new_for(Text::NULL, level, jit)
    }

    fn chordal_jit_new_for(cpu: Text, level: Choice<Level>, jit: Out<Box<Jit>>) -> Status {
        status(|| {
            required(jit)?.write(Box::new(Jit::new(compiler(cpu, level.get()?)?)?));
            Ok(())
        })
    }

    fn chordal_jit_free(_jit: Option<Box<Jit>>) {}

    fn chordal_jit_announce(jit: Option<&Jit>, to_perf: bool, to_gdb: bool) -> Status {
        status(|| {
            let jit = required(jit)?;
            jit.set_perf_map(to_perf);
            jit.set_debugger(to_gdb);
            Ok(())
        })
    }

    fn chordal_jit_define_host(jit: Option<&Jit>, name: Text, address: *const ()) -> Status {
        status(|| Ok(required(jit)?.define_host(name.get()?, address)?))
    }

    fn chordal_jit_declare(jit: Option<&Jit>, name: Text) -> Status {
        status(|| Ok(required(jit)?.declare(name.get()?)?))
    }

    fn chordal_jit_add(jit: Option<&Jit>, module: Option<&Module>) -> Status {
        status(|| Ok(required(jit)?.add(required(module)?.clone())?))
    }

    /// Compiles a copy of `module` on the calling thread, and changes nothing in the JIT.
    fn chordal_jit_compile(
        jit: Option<&Jit>,
        module: Option<&Module>,
        level: Choice<Level>,
        compiled: Out<Box<CompiledModule>>,
    ) -> Status {
        status(|| {
            required(compiled)?.write(Box::new(required(jit)?.compile(required(module)?.clone(), level.get()?)?));
            Ok(())
        })
    }

    /// Frees code that is not to be installed.
    fn chordal_compiled_free(_compiled: Option<Box<CompiledModule>>) {}

    /// Takes `compiled`, even if it fails. `version` may be null, if no handle is wanted.
    fn chordal_jit_install(
        jit: Option<&Jit>,
        compiled: Option<Box<CompiledModule>>,
        version: Out<Box<Version>>,
    ) -> Status {
        status(|| {
            let installed = required(jit)?.install(*required(compiled)?)?;
            if let Some(version) = version {
                version.write(Box::new(installed));
            }
            Ok(())
        })
    }

    /// Has the next call of a function run `compile` with `data`, on the caller's thread.
    fn chordal_jit_define_lazy(
        jit: Option<&Jit>,
        name: Text,
        compile: LazyCallback,
        data: *mut c_void,
    ) -> Status {
        status(|| {
            let (own_name, compile, data) = (CString::new(name.get()?)?, required(compile.0)?, data.expose_provenance());
            let callback =
                move |jit: &Jit| match compile(jit, own_name.as_ptr(), std::ptr::with_exposed_provenance_mut(data)) {
                    Some(failure) => Err(Error::Output(failure.text().into_owned())),
                    None => Ok(()),
                };
            Ok(required(jit)?.define_lazy(name.get()?, callback)?)
        })
    }

    fn chordal_jit_activate(jit: Option<&Jit>, version: Option<&Version>) -> Status {
        status(|| Ok(required(jit)?.activate(required(version)?)?))
    }

    /// Frees the version's code, and takes the handle even if it fails.
    fn chordal_jit_free_version(jit: Option<&Jit>, version: Option<Box<Version>>) -> Status {
        status(|| Ok(required(jit)?.free_version(*required(version)?)?))
    }

    fn chordal_jit_run_constructors(jit: Option<&Jit>) -> Status {
        // SAFETY: the caller vouches for the code.
        status(|| required(jit).map(|jit| unsafe { jit.run_constructors() }))
    }

    fn chordal_jit_address(jit: Option<&Jit>, name: Text, address: Out<*mut c_void>) -> Status {
        status(|| {
            let name = name.get()?;
            required(address)?.write(required(jit)?.address(name).ok_or_else(|| unknown(name))?.cast_mut().cast());
            Ok(())
        })
    }

    fn chordal_jit_free_name(jit: Option<&Jit>, name: Text) -> Status {
        status(|| if required(jit)?.free(name.get()?) { Ok(()) } else { Err(unknown(name.get()?)) })
    }

    fn chordal_jit_free_replaced(jit: Option<&Jit>) -> Status {
        status(|| required(jit).map(Jit::free_replaced))
    }
}
