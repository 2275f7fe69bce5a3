//! The JIT.

use crate::convert::{Choice, Out, Text, required};
use crate::error::{Failure, Status, status};
use crate::module::compiler;
use chordal::{Jit, Level, Module};

fn unknown(name: &str) -> Failure {
    format!("the JIT has nothing called `{name}`").into()
}

#[unsafe(no_mangle)]
extern "C" fn chordal_jit_new(level: Choice<Level>, jit: Out<Box<Jit>>) -> Status {
    chordal_jit_new_for(Text::NULL, level, jit)
}

#[unsafe(no_mangle)]
extern "C" fn chordal_jit_new_for(cpu: Text, level: Choice<Level>, jit: Out<Box<Jit>>) -> Status {
    status(|| {
        required(jit)?.write(Box::new(Jit::new(compiler(cpu, level.get()?)?)?));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn chordal_jit_free(_: Option<Box<Jit>>) {}

#[unsafe(no_mangle)]
extern "C" fn chordal_jit_announce(jit: Option<&mut Jit>, to_perf: bool, to_gdb: bool) -> Status {
    status(|| {
        let jit = required(jit)?;
        jit.set_perf_map(to_perf);
        jit.set_debugger(to_gdb);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn chordal_jit_define_host(jit: Option<&mut Jit>, name: Text, address: *const ()) -> Status {
    status(|| Ok(required(jit)?.define_host(name.get()?, address)?))
}

#[unsafe(no_mangle)]
extern "C" fn chordal_jit_declare(jit: Option<&mut Jit>, name: Text) -> Status {
    status(|| Ok(required(jit)?.declare(name.get()?)?))
}

#[unsafe(no_mangle)]
extern "C" fn chordal_jit_add(jit: Option<&mut Jit>, module: Option<&Module>) -> Status {
    status(|| Ok(required(jit)?.add(required(module)?.clone())?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn chordal_jit_run_constructors(jit: Option<&mut Jit>) -> Status {
    // SAFETY: the caller vouches for the code.
    status(|| required(jit).map(|jit| unsafe { jit.run_constructors() }))
}

#[unsafe(no_mangle)]
extern "C" fn chordal_jit_address(jit: Option<&Jit>, name: Text, address: Out<*const ()>) -> Status {
    status(|| {
        let name = name.get()?;
        required(address)?.write(required(jit)?.address(name).ok_or_else(|| unknown(name))?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn chordal_jit_free_name(jit: Option<&mut Jit>, name: Text) -> Status {
    status(|| if required(jit)?.free(name.get()?) { Ok(()) } else { Err(unknown(name.get()?)) })
}

#[unsafe(no_mangle)]
extern "C" fn chordal_jit_free_replaced(jit: Option<&mut Jit>) -> Status {
    status(|| required(jit).map(Jit::free_replaced))
}
