//! Compiles modules into this process, and keeps the names that join them.
//!
//! Each public function is called through an entry that outlives its bodies, so a new body reaches old callers. A loaded
//! module stays as long as a name leads into it, another loaded module uses one of its variables, or a name that once
//! led into it keeps it for the sake of an address that [escaped](escape).

mod escape;
pub(crate) mod interface;
mod loaded;

use crate::{Arch, Builder, Compiler, Error, Module};
use chordal_ir::symbol::{Linkage, SymbolInfo, SymbolKind};
use chordal_ir::{self as ir, Signature, Symbol};
use chordal_output::jit::{self as loader, Binding, ConstantPool, Constants, Entries, Entry, Image};
use interface::Kind;
use loaded::{Kept, Loaded};
use std::collections::HashMap;
use std::sync::Arc;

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
    constants: ConstantPool,
    names: HashMap<Box<[u8]>, Name>,
    /// How many names have been freed since the table was last swept.
    freed: usize,
    /// The modules whose functions have been replaced, which may still be running.
    replaced: Vec<Arc<Loaded>>,
    unconstructed: Vec<Arc<Loaded>>,
    /// What modules without a public name may have handed out from their constructors.
    nameless: Kept,
    perf_map: bool,
    debugger: bool,
}

enum Name {
    Host(usize),
    Function(Function),
    /// A function that is promised.
    Declared(Vacancy),
    /// A function that is gone. The entry is kept while loaded code may call it.
    Freed(Vacancy),
    /// A variable, or anything else whose address cannot change.
    Fixed(Binding, Kind, Arc<Loaded>),
}

struct Function {
    entry: Arc<Entry>,
    signature: Arc<Signature>,
    home: Arc<Loaded>,
    /// What is left of its earlier bodies.
    kept: Kept,
}

/// An entry without a body, and the signatures with which loaded code calls it.
struct Vacancy {
    entry: Arc<Entry>,
    calls: Vec<Arc<Signature>>,
}

/// A symbol that a module defines for others, with its entry if it is a function.
struct Export {
    symbol: Symbol,
    kind: Kind,
    entry: Option<Arc<Entry>>,
}

impl Name {
    fn entry(&self) -> Option<&Arc<Entry>> {
        match self {
            Name::Function(function) => Some(&function.entry),
            Name::Declared(vacancy) | Name::Freed(vacancy) => Some(&vacancy.entry),
            Name::Host(_) | Name::Fixed(..) => None,
        }
    }

    fn binding(&self) -> Option<Binding> {
        match self {
            Name::Host(address) => Some(Binding::Address(*address)),
            Name::Function(_) | Name::Declared(_) => Some(Binding::Address(self.entry()?.address())),
            Name::Fixed(binding, ..) => Some(binding.clone()),
            Name::Freed(_) => None,
        }
    }

    fn kind(&self) -> Option<Kind> {
        match self {
            Name::Host(address) => Some(Kind::at(*address)),
            Name::Function(function) => Some(Kind::Function(Some(function.signature.clone()))),
            Name::Declared(_) => Some(Kind::Function(None)),
            Name::Fixed(_, kind, _) => Some(kind.clone()),
            Name::Freed(_) => None,
        }
    }

    /// The calls that a body for this name will get from code that is still loaded.
    fn waiting_calls(&self) -> &[Arc<Signature>] {
        match self {
            Name::Declared(vacancy) | Name::Freed(vacancy) if Arc::strong_count(&vacancy.entry) > 1 => &vacancy.calls,
            _ => &[],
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
            entries: Entries::new(arch.into()),
            constants: ConstantPool::default(),
            names: HashMap::new(),
            freed: 0,
            replaced: Vec::new(),
            unconstructed: Vec::new(),
            nameless: Kept::default(),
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
            Some(Name::Function(_) | Name::Declared(_)) => Ok(()),
            known => {
                let calls = known.map_or(Vec::new(), |known| known.waiting_calls().to_vec());
                self.claim(name, Name::Declared(Vacancy { entry: self.entry_for(name.as_bytes())?, calls }))
            }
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
    ///
    /// A module is refused if it gives a function another signature, in a definition or in a call, or takes a function,
    /// a variable or a thread-local variable for one of the others.
    pub fn add(&mut self, Module(mut module): Module) -> Result<(), Error> {
        if module.target.arch() != self.arch {
            return Err(chordal_output::OutputError::NotHost(module.target).into());
        }
        let exports = self.prepare(&mut module)?;
        let kind_of = |name: &[u8]| self.names.get(name).and_then(Name::kind).or_else(|| Kind::in_program(name));
        let open_calls = interface::check_uses(&module, kind_of)?;
        interface::disown_library(&mut module, |name| {
            self.names.get(name).is_some_and(|known| known.binding().is_some())
        });
        let loaded = Arc::new(self.load(&mut module, &exports)?);
        let symbols = &module.globals.symbols;
        for (callee, call) in open_calls {
            if let Some(Name::Declared(vacancy)) = self.names.get_mut(symbols[callee].name())
                && !vacancy.calls.contains(&call)
            {
                vacancy.calls.push(call);
            }
        }
        if exports.is_empty() && loaded.image.has_initializers() {
            self.nameless.add(&loaded);
        }
        for export in exports {
            self.publish(symbols[export.symbol].name(), export, &loaded);
        }
        self.unconstructed.extend(loaded.image.has_initializers().then_some(loaded));
        Ok(())
    }

    fn publish(&mut self, name: &[u8], Export { symbol, kind, entry }: Export, loaded: &Arc<Loaded>) {
        let Some(binding) = loaded.image.binding(symbol).cloned() else { return };
        let meaning = match (entry, binding, kind) {
            (Some(entry), Binding::Address(body), Kind::Function(Some(signature))) => {
                entry.lead_to(Some(body));
                let mut kept = Kept::default();
                if let Some(Name::Function(old)) = self.names.remove(name) {
                    kept = old.kept;
                    kept.add(&old.home);
                    self.replaced.push(old.home);
                }
                Name::Function(Function { entry, signature, home: loaded.clone(), kept })
            }
            (_, binding, kind) => Name::Fixed(binding, kind, loaded.clone()),
        };
        self.names.insert(name.into(), meaning);
    }

    /// Lists what the module defines for others, and makes the functions among them replaceable.
    fn prepare(&self, module: &mut ir::Module) -> Result<Vec<Export>, Error> {
        loader::prepare(&mut module.globals);
        module.shared_library = true;
        let is_export = |info: &SymbolInfo| info.is_exported() && !matches!(info.kind, SymbolKind::Label { .. });
        let (signatures, mut exports, mut yielding) = (interface::signatures(module), Vec::new(), Vec::new());
        for (symbol, info) in module.globals.symbols.iter().filter(|(_, info)| is_export(info)) {
            let (kind, known) = (Kind::of(module, &signatures, symbol), self.names.get(info.name()));
            let is_weak = info.linkage != Linkage::External;
            match (known, signatures[symbol.index()]) {
                (Some(known @ (Name::Host(_) | Name::Function(_) | Name::Fixed(..))), _)
                    if is_weak && matches!(info.kind, SymbolKind::Function | SymbolKind::Variable) =>
                {
                    known.kind().map_or(Ok(()), |known| interface::check_kind(info, &known, &kind))?;
                    yielding.push(symbol);
                }
                (None | Some(Name::Function(_) | Name::Declared(_) | Name::Freed(_)), Some(signature)) => {
                    match known {
                        Some(Name::Function(old)) => {
                            interface::check_replacement(module, info, &old.signature, signature)?
                        }
                        Some(vacant) => interface::check_promised(module, info, vacant.waiting_calls(), signature)?,
                        None => {}
                    }
                    exports.push(Export { symbol, kind, entry: Some(self.entry_for(info.name())?) });
                }
                (None | Some(Name::Freed(_)), _) => exports.push(Export { symbol, kind, entry: None }),
                _ => return Err(taken(&info.display_name())),
            }
        }
        let symbols = &mut module.globals.symbols;
        for symbol in yielding {
            let info = symbols.info_mut(symbol);
            (info.defined, info.dso_local, info.linkage) = (false, false, Linkage::External);
        }
        for export in exports.iter().filter(|export| export.entry.is_some()) {
            // The optimiser assumes nothing about a weak function, and calls to it are not direct.
            let info = symbols.info_mut(export.symbol);
            (info.linkage, info.dso_local) = (Linkage::Weak, false);
        }
        module.functions.retain(|function| symbols[function.symbol].defined);
        module.globals.variables.retain(|&(symbol, _)| symbols[symbol].defined);
        Ok(exports)
    }

    /// Finds a home for a module's escaping constants: that of a body which it replaces, if they have not changed.
    fn store_constants(&mut self, bytes: &[u8], replaced: Option<&[u8]>) -> Result<Arc<Constants>, Error> {
        if let Some(Name::Function(old)) = replaced.and_then(|name| self.names.get(name)) {
            let current = old.home.constants.as_ref().filter(|constants| constants.bytes() == bytes);
            if let Some(constants) = current.or_else(|| old.kept.find(bytes)) {
                return Ok(constants.clone());
            }
        }
        Ok(Arc::new(self.constants.store(bytes)?))
    }

    /// `exports` ascend.
    fn load(&mut self, module: &mut ir::Module, exports: &[Export]) -> Result<Loaded, Error> {
        let escapes = escape::separate(module);
        let functions = self.compiler.compile_for_memory(module)?;
        let (symbols, unit) = (&module.globals.symbols, crate::compiler::unit(module, &functions));
        let first_function = exports.iter().find(|it| it.entry.is_some()).map(|it| symbols[it.symbol].name());
        let constants = match escapes.moved.is_empty() {
            true => None,
            false => Some(self.store_constants(&escapes.bytes, first_function)?),
        };
        let (mut entries, mut imports) = (Vec::new(), Vec::new());
        let mut find = |symbol: Symbol| {
            let info = &symbols[symbol];
            if let Ok(at) = escapes.moved.binary_search_by_key(&symbol, |&(moved, _)| moved) {
                return Some(Binding::Address(constants.as_ref()?.address() + escapes.moved[at].1));
            }
            if let Ok(at) = exports.binary_search_by_key(&symbol, |export| export.symbol) {
                entries.extend(exports[at].entry.clone());
                return exports[at].entry.as_ref().map(|entry| Binding::Address(entry.address()));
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
            if let Name::Fixed(.., home) = name {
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
        let is_pinned = escapes.pins_module;
        Ok(Loaded { image, constructed: false.into(), is_pinned, constants, _entries: entries, imports })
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
            unsafe { loaded.construct() };
        }
    }

    /// Forgets a name, and returns whether there was one. A module's memory is freed with the last of its public names,
    /// and so is what [`free_replaced`](Jit::free_replaced) has kept of it.
    ///
    /// The function must not be running. A loaded function that calls it ends the process with a message, until a
    /// later module defines the name again.
    pub fn free(&mut self, name: &str) -> bool {
        let Some((name, meaning)) = self.names.remove_entry(name.as_bytes()) else { return false };
        let was_known = !matches!(meaning, Name::Freed(_));
        let vacancy = match meaning {
            Name::Function(Function { entry, signature, home, kept }) => {
                // What these hold of the entry must not count below.
                drop((home, kept));
                Some(Vacancy { entry, calls: vec![signature] })
            }
            Name::Declared(vacancy) | Name::Freed(vacancy) => Some(vacancy),
            Name::Host(_) | Name::Fixed(..) => None,
        };
        vacancy.iter().for_each(|vacancy| vacancy.entry.lead_to(None));
        if let Some(vacancy) = vacancy.filter(|vacancy| Arc::strong_count(&vacancy.entry) > 1) {
            self.names.insert(name, Name::Freed(vacancy));
            self.freed += 1;
        }
        if 2 * self.freed > self.names.len() {
            self.names.retain(|_, name| !matches!(name, Name::Freed(it) if Arc::strong_count(&it.entry) == 1));
            self.freed = 0;
        }
        was_known
    }

    /// Frees the bodies that [`add`](Jit::add) has replaced. None of them may be running.
    ///
    /// What the program may still point to stays until the name is [freed](Jit::free): an internal function or variable
    /// whose address was taken, with the rest of its module, and strings and other constants, on their own.
    pub fn free_replaced(&mut self) {
        self.replaced.clear();
    }
}

fn taken(name: &str) -> Error {
    Error::Output(format!("`{name}` is already defined, and only a function can be replaced by a function"))
}
