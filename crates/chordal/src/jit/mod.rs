//! Compiles modules into this process, and keeps the names that join them.
//!
//! Each public function is called through an entry that outlives its bodies, so a new body reaches old callers. A loaded
//! module stays as long as a name leads into it, the host has its [`Version`], another loaded module uses one of its
//! variables, or a name that once led into it keeps it for the sake of an address that [escaped](escape).
//!
//! The names are under one lock. No compiling, no callback and no destructor runs under it.

mod compile;
mod escape;
mod install;
pub(crate) mod interface;
mod lazy;
mod loaded;
mod names;
mod positions;
mod version;

pub use compile::CompiledModule;
pub use positions::SourcePosition;
pub use version::{CodeLocation, Version};

use crate::{Arch, Builder, Compiler, Error, Level, Module};
use chordal_output::jit::Binding;
use compile::Compilers;
use names::Names;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use version::Index;

/// Compiles functions into memory, where they can be called, replaced and freed one by one.
///
/// A module may use whatever earlier modules define publicly, the names given to [`define_host`](Jit::define_host), and
/// the symbols of the running program and the C runtime. No address is ever both writable and executable.
///
/// A clone is the same JIT, and any thread may use it at any time, also from a function that its code has called.
/// Dropping the last clone frees all the code that no [`Version`] holds.
///
/// ```
/// use chordal::{Compiler, Jit, Options, Signature, Type};
///
/// let jit = Jit::new(Compiler::new(Options::default())?)?;
/// let mut b = jit.builder();
/// let triple = b.declare_function("triple", Signature::new([Type::I64], Type::I64));
/// b.begin_function(triple);
/// let (x, three) = (b.param(0), b.int(Type::I64, 3));
/// let product = b.mul(x, three);
/// b.ret(product);
/// b.end_function();
/// jit.add(b.finish()?)?;
///
/// // SAFETY: the function has this signature, and `jit` outlives the call.
/// let triple: extern "C" fn(i64) -> i64 = unsafe { std::mem::transmute(jit.address("triple").unwrap()) };
/// assert_eq!(triple(14), 42);
/// # Ok::<(), chordal::Error>(())
/// ```
#[derive(Clone)]
pub struct Jit(Arc<Shared>);

struct Shared {
    arch: Arch,
    compilers: Compilers,
    names: Mutex<Names>,
    /// Signalled when the callback of a lazy function has ended.
    callback_ended: Condvar,
    index: Arc<Index>,
}

impl Jit {
    /// An empty JIT, which compiles with the options of `compiler`. It fails if this machine is none of Chordal's targets.
    pub fn new(compiler: Compiler) -> Result<Jit, Error> {
        let arch = Arch::host().ok_or_else(|| Error::System("Chordal has no back end for this machine".into()))?;
        let (compilers, names) = (Compilers::new(compiler), Mutex::new(Names::new(arch.into())));
        Ok(Jit(Arc::new(Shared { arch, compilers, names, callback_ended: Condvar::new(), index: Arc::default() })))
    }

    fn names(&self) -> MutexGuard<'_, Names> {
        self.0.names.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A builder of a module for this machine.
    pub fn builder(&self) -> Builder {
        Builder::new(self.0.arch)
    }

    /// Lists the functions that are installed from now on in `/tmp/perf-PID.map`, where `perf report` finds their names.
    /// Each of their modules takes pages of its own.
    pub fn set_perf_map(&self, enabled: bool) {
        self.names().tools.perf_map = enabled;
    }

    /// Tells gdb of the functions that are installed from now on, so that it can name them, stop in them and unwind them.
    /// It gets their debug information too, if they have any. Each of their modules takes pages of its own.
    pub fn set_debugger(&self, enabled: bool) {
        self.names().tools.debugger = enabled;
    }

    /// Gives later modules a function or a variable of the host under a name. It may be at any distance from the code.
    pub fn define_host(&self, name: &str, address: *const ()) -> Result<(), Error> {
        let address = address.expose_provenance();
        let kind = interface::Kind::at(address);
        self.names().define_host(name, address, kind)
    }

    /// Promises a function that a later module defines, so that earlier ones can call it. A call before that ends the
    /// process with a message.
    pub fn declare(&self, name: &str) -> Result<(), Error> {
        self.names().declare(name).map(drop)
    }

    /// [Compiles](Jit::compile) a module at the level of the JIT's options, and [installs](Jit::install) it.
    pub fn add(&self, module: Module) -> Result<(), Error> {
        self.install(self.compile(module, self.0.compilers.options.level)?).map(drop)
    }

    /// Compiles a module on the calling thread, and changes nothing in the JIT. Meanwhile other threads may run its
    /// code, compile and install.
    pub fn compile(&self, Module(module): Module, level: Level) -> Result<CompiledModule, Error> {
        if module.target.arch() != self.0.arch {
            return Err(chordal_output::OutputError::NotHost(module.target).into());
        }
        CompiledModule::new(self, module, level)
    }

    /// Loads a compiled module, and runs none of it. If that fails, the JIT is as it was.
    ///
    /// A public function replaces an earlier one of its name, for every caller and at the same [`address`](Jit::address).
    /// The old body may go on running until [`free_version`](Jit::free_version) or [`free_replaced`](Jit::free_replaced).
    /// A weak definition gives way to an earlier one, and a variable cannot be defined twice.
    ///
    /// A module is refused if it gives a function another signature, in a definition or in a call, or takes a function,
    /// a variable or a thread-local variable for one of the others.
    pub fn install(&self, mut module: CompiledModule) -> Result<Version, Error> {
        self.names().install(&mut module, &self.0.index)
    }

    /// Makes the functions of an earlier version the ones that their names lead to again, as if it were installed anew.
    /// Its variables keep their values. It fails if one of the names has been freed, or has another signature by now.
    pub fn activate(&self, version: &Version) -> Result<(), Error> {
        self.check_owner(version)?;
        self.names().activate(version)
    }

    fn check_owner(&self, version: &Version) -> Result<(), Error> {
        match Arc::ptr_eq(&version.0.index, &self.0.index) {
            true => Ok(()),
            false => Err(Error::Output("the version belongs to another JIT".into())),
        }
    }

    /// The address of a public function or variable; of a thread-local one, that of the calling thread's copy.
    ///
    /// A function's address stays the same when it is replaced, and is valid until it is freed.
    #[allow(unsafe_code)]
    pub fn address(&self, name: &str) -> Option<*const ()> {
        let names = self.names();
        let address = match names.get(name.as_bytes())?.binding() {
            Binding::Address(address) | Binding::Entry(address, _) => address,
            // SAFETY: the name keeps the variable's module loaded.
            Binding::ThreadLocal(variable) => unsafe { variable.address() },
        };
        Some(std::ptr::with_exposed_provenance(address))
    }

    /// Runs the constructors of the modules that were installed since the last call. Only modules from a C or C++ front
    /// end have any, and they need this before their first use.
    ///
    /// # Safety
    /// This runs the modules' code, now, and again when each is freed and its destructors run.
    #[allow(unsafe_code)]
    pub unsafe fn run_constructors(&self) {
        let waiting = std::mem::take(&mut self.names().unconstructed);
        // SAFETY: each module is in the list once, and the caller vouches for its code.
        waiting.into_iter().for_each(|version| unsafe { version.0.construct() });
    }

    /// Forgets a name, and returns whether there was one. A module's memory is freed with the last of its public names,
    /// and so is what [`free_replaced`](Jit::free_replaced) has kept of it.
    ///
    /// The function must not be running. A loaded function that calls it ends the process with a message, until a
    /// later module defines the name again.
    pub fn free(&self, name: &str) -> bool {
        let remains = self.names().forget(name.as_bytes());
        let was_known = remains.is_some();
        // Destructors may still call the function, and what its modules hold of the entry must not count below.
        drop(remains);
        self.names().retire(name.as_bytes());
        was_known
    }

    /// Frees one version, replaced or not. The names that still lead into it are [freed](Jit::free).
    ///
    /// None of it may be running, and the program may no longer point into it. Its memory goes with the last handle,
    /// unless another module uses its variables. It fails if the version is another JIT's.
    pub fn free_version(&self, version: Version) -> Result<(), Error> {
        self.check_owner(&version)?;
        let forgotten = self.names().forget_version(&version);
        let (names, remains): (Vec<_>, Vec<_>) = forgotten.into_iter().unzip();
        drop((version, remains));
        names.iter().for_each(|name| self.names().retire(name));
        Ok(())
    }

    /// Frees all the bodies that have been replaced. None of them may be running.
    ///
    /// What the program may still point to stays until the name is [freed](Jit::free): an internal function or variable
    /// whose address was taken, with the rest of its module, and strings and other constants, on their own.
    pub fn free_replaced(&self) {
        let replaced = self.names().take_replaced();
        drop(replaced);
    }
}
