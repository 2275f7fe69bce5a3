//! Compiles modules into this process, and keeps the names that join them.
//!
//! Each public function is called through an entry that outlives its bodies, so a new body reaches old callers. A loaded
//! module stays as long as a name leads into it, or another loaded module uses one of its variables.

use crate::{Arch, Builder, Compiler, Error, Module};
use chordal_ir::symbol::{Linkage, SymbolInfo, SymbolKind};
use chordal_ir::{self as ir, Symbol};
use chordal_output::jit::{self as loader, Binding, Entries, Entry, Image};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Compiles functions into memory, where they can be called, replaced and freed one by one.
///
/// A module may use whatever earlier modules define publicly, the names given to [`define_host`](Jit::define_host), and
/// the symbols of the running program and the C runtime. No page is ever writable and executable at once. Dropping the
/// `Jit` frees all its code.
///
/// ```
/// use chordal::{Compiler, Jit, Options, Signature, Type};
///
/// let mut jit = Jit::new(Compiler::new(Options::default())?)?;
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
pub struct Jit {
    arch: Arch,
    compiler: Compiler,
    entries: Entries,
    names: HashMap<Box<[u8]>, Name>,
    /// How many names have been freed since the table was last swept.
    freed: usize,
    /// The modules whose functions have been replaced, which may still be running.
    replaced: Vec<Arc<Loaded>>,
    unconstructed: Vec<Arc<Loaded>>,
    perf_map: bool,
    debugger: bool,
}

#[derive(Clone)]
enum Name {
    Host(usize),
    Function(Arc<Entry>, Arc<Loaded>),
    /// A function that is promised.
    Declared(Arc<Entry>),
    /// A function that is gone. The entry is kept while loaded code may call it.
    Freed(Arc<Entry>),
    /// A variable, or anything else whose address cannot change.
    Fixed(Binding, Arc<Loaded>),
}

/// A symbol that a module defines for others, with its entry if it is a function.
type Export = (Symbol, Option<Arc<Entry>>);

struct Loaded {
    image: Image,
    constructed: AtomicBool,
    _entries: Vec<Arc<Entry>>,
    imports: Vec<Arc<Loaded>>,
}

impl Name {
    fn entry(&self) -> Option<&Arc<Entry>> {
        match self {
            Name::Function(entry, _) | Name::Declared(entry) | Name::Freed(entry) => Some(entry),
            Name::Host(_) | Name::Fixed(..) => None,
        }
    }

    fn binding(&self) -> Option<Binding> {
        match self {
            Name::Host(address) => Some(Binding::Address(*address)),
            Name::Function(entry, _) | Name::Declared(entry) => Some(Binding::Address(entry.address())),
            Name::Fixed(binding, _) => Some(binding.clone()),
            Name::Freed(_) => None,
        }
    }
}

impl Jit {
    /// An empty JIT. It fails if this machine is none of Chordal's targets.
    pub fn new(compiler: Compiler) -> Result<Jit, Error> {
        let arch = Arch::host().ok_or_else(|| Error::System("Chordal has no back end for this machine".into()))?;
        Ok(Jit {
            arch,
            compiler,
            entries: Entries::new(arch),
            names: HashMap::new(),
            freed: 0,
            replaced: Vec::new(),
            unconstructed: Vec::new(),
            perf_map: false,
            debugger: false,
        })
    }

    /// A builder of a module for this machine.
    pub fn builder(&self) -> Builder {
        Builder::new(self.arch)
    }

    /// Lists the functions that are added from now on in `/tmp/perf-PID.map`, where `perf report` finds their names.
    pub fn set_perf_map(&mut self, enabled: bool) {
        self.perf_map = enabled;
    }

    /// Tells gdb of the functions that are added from now on, so that it can name them, stop in them and unwind them.
    /// It gets their debug information too, if they have any.
    pub fn set_debugger(&mut self, enabled: bool) {
        self.debugger = enabled;
    }

    /// Gives later modules a function or a variable of the host under a name. It may be at any distance from the code.
    pub fn define_host(&mut self, name: &str, address: *const ()) -> Result<(), Error> {
        self.claim(name, Name::Host(address.expose_provenance()))
    }

    /// Promises a function that a later module defines, so that earlier ones can call it. A call before that ends the
    /// process with a message.
    pub fn declare(&mut self, name: &str) -> Result<(), Error> {
        match self.names.get(name.as_bytes()) {
            Some(Name::Function(..) | Name::Declared(_)) => Ok(()),
            _ => self.claim(name, Name::Declared(self.entry_for(name.as_bytes())?)),
        }
    }

    fn claim(&mut self, name: &str, meaning: Name) -> Result<(), Error> {
        if self.names.get(name.as_bytes()).is_some_and(|known| !matches!(known, Name::Freed(_))) {
            return Err(taken(name));
        }
        self.names.insert(name.as_bytes().into(), meaning);
        Ok(())
    }

    fn entry_for(&self, name: &[u8]) -> Result<Arc<Entry>, Error> {
        match self.names.get(name).and_then(Name::entry) {
            Some(entry) => Ok(entry.clone()),
            None => Ok(Arc::new(self.entries.allocate()?)),
        }
    }

    /// Compiles a module and loads it, and runs none of it. If that fails, the JIT is as it was.
    ///
    /// A public function replaces an earlier one of its name, for every caller and at the same [`address`](Jit::address).
    /// The old body may go on running until [`free_replaced`](Jit::free_replaced). A weak definition gives way to an
    /// earlier one, and a variable cannot be defined twice.
    pub fn add(&mut self, Module(mut module): Module) -> Result<(), Error> {
        if module.arch != self.arch {
            return Err(chordal_output::OutputError::NotHost(module.arch).into());
        }
        let exports = self.prepare(&mut module)?;
        let loaded = Arc::new(self.load(&mut module, &exports)?);
        for (symbol, entry) in exports {
            let Some(binding) = loaded.image.binding(symbol).cloned() else { continue };
            let meaning = match (entry, binding) {
                (Some(entry), Binding::Address(body)) => {
                    entry.lead_to(Some(body));
                    Name::Function(entry, loaded.clone())
                }
                (_, binding) => Name::Fixed(binding, loaded.clone()),
            };
            if let Some(Name::Function(_, old)) =
                self.names.insert(module.globals.symbols[symbol].name().into(), meaning)
            {
                self.replaced.push(old);
            }
        }
        self.unconstructed.extend(loaded.image.has_initializers().then_some(loaded));
        Ok(())
    }

    /// Lists what the module defines for others, and makes the functions among them replaceable.
    fn prepare(&self, module: &mut ir::Module) -> Result<Vec<Export>, Error> {
        loader::prepare(&mut module.globals);
        module.shared_library = true;
        let symbols = &mut module.globals.symbols;
        let is_export =
            |info: &SymbolInfo| info.dso_local && !info.is_local() && !matches!(info.kind, SymbolKind::Label { .. });
        let mut exports = Vec::new();
        for symbol in symbols.iter().filter(|(_, info)| is_export(info)).map(|(symbol, _)| symbol).collect::<Vec<_>>() {
            let info = symbols.info_mut(symbol);
            match (self.names.get(info.name()), info.kind) {
                (
                    Some(Name::Host(_) | Name::Function(..) | Name::Fixed(..)),
                    SymbolKind::Function | SymbolKind::Variable,
                ) if info.linkage != Linkage::External => {
                    (info.defined, info.dso_local, info.linkage) = (false, false, Linkage::External);
                }
                (None | Some(Name::Function(..) | Name::Declared(_) | Name::Freed(_)), SymbolKind::Function) => {
                    // The optimiser assumes nothing about a weak function, and calls to it are not direct.
                    (info.linkage, info.dso_local) = (Linkage::Weak, false);
                    exports.push((symbol, Some(self.entry_for(info.name())?)));
                }
                (None | Some(Name::Freed(_)), _) => exports.push((symbol, None)),
                _ => return Err(taken(&info.display_name())),
            }
        }
        module.functions.retain(|function| symbols[function.symbol].defined);
        module.globals.variables.retain(|&(symbol, _)| symbols[symbol].defined);
        Ok(exports)
    }

    /// `exports` ascend.
    fn load(&mut self, module: &mut ir::Module, exports: &[Export]) -> Result<Loaded, Error> {
        let functions = self.compiler.compile_for_memory(module)?;
        let unit = crate::compiler::unit(module, &functions);
        let (mut entries, mut imports) = (Vec::new(), Vec::new());
        let mut find = |symbol: Symbol| {
            let info = &module.globals.symbols[symbol];
            if let Ok(at) = exports.binary_search_by_key(&symbol, |&(export, _)| export) {
                entries.extend(exports[at].1.clone());
                return exports[at].1.as_ref().map(|entry| Binding::Address(entry.address()));
            }
            if let Some(helper) = info.helper_name() {
                // A host that is linked statically has no table of names, and supplies the runtime itself.
                let supplied = self.names.get(helper).filter(|name| matches!(name, Name::Host(_)));
                return loader::host_binding(info).or_else(|| supplied?.binding());
            }
            let Some(name) = self.names.get(info.name()).filter(|name| !matches!(name, Name::Freed(_))) else {
                return if info.dso_local { None } else { loader::host_binding(info) };
            };
            entries.extend(name.entry().cloned());
            if let Name::Fixed(_, home) = name {
                imports.push(home.clone());
            }
            name.binding()
        };
        let mut image = Image::load(&unit, &mut find)?;
        if self.perf_map {
            image.announce_to_perf(&unit)?;
        }
        if self.debugger {
            image.announce_to_gdb(&unit)?;
        }
        Ok(Loaded { image, constructed: AtomicBool::new(false), _entries: entries, imports })
    }

    /// The address of a public function or variable; of a thread-local one, that of the calling thread's copy.
    ///
    /// A function's address stays the same when it is replaced, and is valid until it is freed.
    #[allow(unsafe_code)]
    pub fn address(&self, name: &str) -> Option<*const ()> {
        let address = match self.names.get(name.as_bytes())?.binding()? {
            Binding::Address(address) => address,
            // SAFETY: the name keeps the variable's module loaded.
            Binding::ThreadLocal(variable) => unsafe { variable.address() },
        };
        Some(std::ptr::with_exposed_provenance(address))
    }

    /// Runs the constructors of the modules that were added since the last call. Only modules from a C or C++ front end
    /// have any, and they need this before their first use.
    ///
    /// # Safety
    /// This runs the modules' code, now, and again when each is freed and its destructors run.
    #[allow(unsafe_code)]
    pub unsafe fn run_constructors(&mut self) {
        for loaded in self.unconstructed.drain(..) {
            // SAFETY: each module is in the list once, and the caller vouches for its code.
            unsafe { loaded.image.construct(&[std::ptr::null()]) };
            loaded.constructed.store(true, Ordering::Relaxed);
        }
    }

    /// Forgets a name, and returns whether there was one. A module's memory is freed with the last of its public names.
    ///
    /// The function must not be running. A loaded function that calls it ends the process with a message, until a
    /// later module defines the name again.
    pub fn free(&mut self, name: &str) -> bool {
        let Some((name, meaning)) = self.names.remove_entry(name.as_bytes()) else { return false };
        let was_known = !matches!(meaning, Name::Freed(_));
        let entry = meaning.entry().cloned();
        entry.iter().for_each(|entry| entry.lead_to(None));
        drop(meaning);
        if let Some(entry) = entry.filter(|entry| Arc::strong_count(entry) > 1) {
            self.names.insert(name, Name::Freed(entry));
            self.freed += 1;
        }
        if 2 * self.freed > self.names.len() {
            self.names.retain(|_, name| !matches!(name, Name::Freed(entry) if Arc::strong_count(entry) == 1));
            self.freed = 0;
        }
        was_known
    }

    /// Frees the bodies that [`add`](Jit::add) has replaced. None of them may be running.
    pub fn free_replaced(&mut self) {
        self.replaced.clear();
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        self.destruct();
        // A long chain of modules is taken apart here, and not by recursion.
        while let Some(import) = self.imports.pop() {
            if let Some(mut last) = Arc::into_inner(import) {
                last.destruct();
                self.imports.append(&mut last.imports);
            }
        }
    }
}

impl Loaded {
    #[allow(unsafe_code)]
    fn destruct(&mut self) {
        if std::mem::take(self.constructed.get_mut()) {
            // SAFETY: whoever ran the constructors vouched for the code.
            unsafe { self.image.destruct() }
        }
    }
}

fn taken(name: &str) -> Error {
    Error::Output(format!("`{name}` is already defined, and only a function can be replaced by a function"))
}
