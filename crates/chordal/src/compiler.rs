//! The steps over a whole module: read it, optimise it, compile its functions, and write or run the result.

use crate::captured::Captured;
use crate::driver::Driver;
use crate::passes::{BackEnd, Compiled, Product};
use crate::{Arch, DebugInfo, Diagnostic, Emit, Error, Format, Options, Report, assembler};
use chordal_base::symbol::Linkage;
use chordal_import::llvm;
use chordal_ir::{self as ir, Function};
use chordal_mach::Code;
use chordal_output::{SourceInfo, Sparse, Unit};
use chordal_targets::backend;
use chordal_targets::legalize::Runtime;

/// Functions and data for one target, which have been verified.
#[derive(Clone, Debug)]
pub struct Module(pub(crate) ir::Module);

impl Module {
    pub fn arch(&self) -> Arch {
        self.0.target.arch()
    }
}

/// Reads and compiles modules, on threads of its own if it has several.
pub struct Compiler {
    pub(crate) driver: Driver,
}

impl Compiler {
    /// The length of the longest text that can be read.
    pub const MOST_TEXT_BYTES: u64 = u32::MAX as u64;

    pub fn new(options: Options) -> Result<Compiler, Error> {
        Ok(Compiler { driver: Driver::new(options)? })
    }

    /// Reads and verifies a module for `target`, or else for the target that the text names, or else for the host.
    pub fn read(&mut self, text: &[u8], format: Format, target: Option<Arch>) -> Result<Module, Error> {
        check_text(text, format)?;
        let threads = if self.driver.has_threads() { llvm::Threads::Pool } else { llvm::Threads::Caller };
        let module = self.driver.transfer("read", || {
            Ok(Module(match format {
                Format::Chordal => ir::text::parse(text, target)?,
                Format::Llvm => llvm::read_on(threads, text, target)?,
                Format::Qbe => chordal_import::qbe::read(text, target)?,
            }))
        })?;
        self.driver.options.cpu.map(|cpu| cpu.model(module.0.target)).transpose()?;
        Ok(module)
    }

    /// Compiles a module to the contents of a file.
    ///
    /// An object whose inline assembly Chordal cannot encode needs [`Options::system_assembler`].
    pub fn compile(&mut self, module: Module, emit: Emit) -> Result<Vec<u8>, Error> {
        self.compile_sparse(module, emit).map(Sparse::into_bytes)
    }

    /// Like [`compile`](Compiler::compile), but the long stretches of zeros in an object take no memory.
    pub fn compile_sparse(&mut self, Module(mut module): Module, emit: Emit) -> Result<Sparse, Error> {
        let has_assembly =
            !module.globals.assembly.is_empty() || module.functions.iter().any(|function| !function.asms.is_empty());
        let product = match emit {
            Emit::Ir => {
                self.optimize(&mut module)?;
                return self.driver.transfer("write", || Ok(ir::text::print(&module).into()));
            }
            Emit::MachineIr => Product::MachineText,
            Emit::Object if !has_assembly => Product::Code,
            Emit::Object | Emit::Assembly => Product::Listing,
        };
        self.optimize(&mut module)?;
        let runtime = Runtime::declare(&mut module);
        let captured = Captured::avoid(&mut module);
        if module.target.abi.is_windows() {
            chordal_output::prepare_for_coff(&mut module.globals, module.target);
            module.no_plt = true;
        }
        module.tls_descriptors = self.driver.options.tls_descriptors;
        crate::entries::unmark_direct_entries(&mut module);
        let compiled = self.compile_functions(&mut module, &runtime, product)?;
        compiled.iter().try_for_each(|function| captured.check(&module, &function.code))?;
        if emit == Emit::MachineIr {
            let name = |function: &Compiled| module.globals.symbols[function.code.symbol].name().escape_ascii();
            let texts: Vec<_> =
                compiled.iter().map(|function| format!("; {}\n{}", name(function), function.machine_text)).collect();
            return Ok(texts.join("\n").into_bytes().into());
        }
        let (functions, options) = (into_code(compiled), self.driver.options.clone());
        self.driver.transfer("write", || write(&module, &functions, &options, emit))
    }

    /// [`read`](Compiler::read) and then [`compile_sparse`](Compiler::compile_sparse).
    pub fn translate(
        &mut self,
        text: &[u8],
        format: Format,
        target: Option<Arch>,
        emit: Emit,
    ) -> Result<Sparse, Error> {
        let module = self.read(text, format, target)?;
        self.compile_sparse(module, emit)
    }

    /// Compiles a program into memory, runs its constructors and its `main`, and returns what that returns. The first
    /// argument is the program's name. The program stays loaded, and its destructors run when the process exits.
    ///
    /// # Safety
    /// This runs the module's code, which can do anything.
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    pub unsafe fn run(mut self, Module(mut module): Module, arguments: &[impl AsRef<[u8]>]) -> Result<i32, Error> {
        if ir::Target::host() != Some(module.target) {
            return Err(chordal_output::OutputError::NotHost(module.target).into());
        }
        chordal_output::jit::prepare(&mut module.globals);
        module.shared_library = true;
        crate::jit::interface::Uses::of(&module).check(&module, crate::jit::interface::Kind::in_program)?;
        let functions = self.compile_for_memory(&mut module)?;
        // A program that ends its main thread waits for all others, which must not include the compiler's.
        drop(self);
        // SAFETY: the caller vouches for the code.
        Ok(unsafe { chordal_output::jit::run_main(&unit(&module, &functions), arguments) }?)
    }

    /// What has been counted and timed so far.
    pub fn report(&self) -> &Report {
        &self.driver.report
    }

    /// Compiles a module that has been prepared for the JIT.
    pub(crate) fn compile_for_memory(&mut self, module: &mut ir::Module) -> Result<Vec<Code>, Error> {
        if module.globals.executable_stack {
            return Err(Error::Output("the module needs an executable stack, so it cannot run in memory".into()));
        }
        match self.driver.options.cpu {
            Some(cpu) => cpu.check_host(module.target)?,
            None => crate::cpu::adapt_to_host(module),
        }
        crate::cpu::tune(module, ir::Tuning::of_host());
        self.optimize(module)?;
        let runtime = Runtime::declare(module);
        self.compile_functions(module, &runtime, Product::Code).map(into_code)
    }

    /// Takes the functions out of the optimised `module` and compiles those that are to be emitted.
    fn compile_functions(
        &mut self,
        module: &mut ir::Module,
        runtime: &Runtime,
        product: Product,
    ) -> Result<Vec<Compiled>, Error> {
        let mut functions = std::mem::take(&mut module.functions);
        functions.retain(|function| module.globals.symbols[function.symbol].linkage != Linkage::AvailableExternally);
        self.driver.generate(module, functions, &BackEnd::new(module, runtime, product))
    }

    /// Below `-O2`, this only inlines what must be inlined and drops what nothing needs.
    pub(crate) fn optimize(&mut self, module: &mut ir::Module) -> Result<(), Error> {
        if let Some(cpu) = self.driver.options.cpu {
            cpu.impose(module)?;
        }
        match self.driver.options.debug_info {
            DebugInfo::Always if !module.files.is_empty() => _ = module.descriptions.get_or_insert_default(),
            DebugInfo::Never => module.strip_debug(),
            _ => {}
        }
        let is_optimized = self.driver.options.level > crate::Level::O0;
        module.functions.iter_mut().for_each(if is_optimized { Function::drop_shadows } else { Function::use_shadows });
        module.prepare_debug();
        self.driver.optimize(module)
    }
}

/// Refuses a text that no reader could make sense of.
fn check_text(text: &[u8], format: Format) -> Result<(), Error> {
    if text.len() as u64 > Compiler::MOST_TEXT_BYTES {
        return Err(Diagnostic::new(0..0, "the text is longer than 4 GiB; split it into several modules").into());
    }
    if crate::is_bitcode(text) {
        let misnamed = || Diagnostic::new(0..0, "this is LLVM bitcode, which is read in the format of LLVM IR");
        return if format == Format::Llvm { Ok(()) } else { Err(misnamed().into()) };
    }
    // Such a file would be one line, and so often one comment.
    if !text.contains(&b'\n')
        && let Some(at) = text.trim_ascii_end().iter().position(|&byte| byte == b'\r')
    {
        return Err(Diagnostic::new(at..at, "lines end in a bare CR; save the file with LF or CRLF").into());
    }
    Ok(())
}

/// The contents of an object or of an assembly file.
fn write(module: &ir::Module, functions: &[Code], options: &Options, emit: Emit) -> Result<Sparse, Error> {
    let mut unit = unit(module, functions);
    (unit.function_sections, unit.data_sections) = (options.function_sections, options.data_sections);
    unit.zeros_as_data = options.zeros_as_data;
    Ok(match emit {
        Emit::Assembly => chordal_output::write_assembly(&unit)?.into(),
        _ if unit.needs_assembler() && !options.system_assembler => {
            let cause = "the module's assembly holds more than Chordal can encode";
            return Err(Error::Output(format!(
                "{cause}; allow the system's assembler in the options, or emit assembly"
            )));
        }
        _ if unit.needs_assembler() => {
            chordal_output::write_assembled(&unit, |text| assembler::assemble(module.target.arch(), text))?.into()
        }
        _ => chordal_output::write_object(&unit)?,
    })
}

fn into_code(compiled: Vec<Compiled>) -> Vec<Code> {
    compiled.into_iter().map(|function| function.code).collect()
}

pub(crate) fn unit<'a>(module: &'a ir::Module, functions: &'a [Code]) -> Unit<'a> {
    let mut unit = Unit::new(module.target, backend(module.target).isa(), &module.globals, functions);
    unit.source = module.descriptions.as_ref().map(|descriptions| SourceInfo { descriptions, files: &module.files });
    unit
}
