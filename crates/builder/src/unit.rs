//! The module while it is built: its symbols, and what to check at its end.

use crate::layer::Handle;
use crate::{Builder, Global, check_alignment, check_flags};
use chordal_ir::symbol::{Linkage, Protections, SymbolInfo, SymbolKind};
use chordal_ir::{self as ir, Arch, Attributes, Effects, Function, Module, Op, Passing, Signature, Symbol, Type};
use hashbrown::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

/// The module so far.
pub struct Unit {
    pub module: Module,
    pub tag: u32,
    last_tag: u32,
    /// By symbol.
    pub(crate) declared: Vec<Declared>,
    /// A symbol has gained effects after its address was taken, so calls of it may lack them.
    has_late_effects: bool,
    /// The root of the regions' alias types, and the tag of each by its name.
    pub(crate) regions: Option<(ir::AliasType, HashMap<String, ir::AliasTag>)>,
}

/// What the module knows of a global beyond its symbol.
#[derive(Default)]
pub(crate) struct Declared {
    pub signature: Option<Arc<Signature>>,
    /// What a call of it does.
    pub effects: Effects,
    pub definition: Definition,
    /// Code or data has its address, and so relies on whether it is thread-local.
    pub is_addressed: bool,
    pub states_dso_local: bool,
}

/// Where the header of a function's definition is.
#[derive(Default)]
pub(crate) enum Definition {
    #[default]
    None,
    /// It has properties, but has not begun.
    Planned(Box<Function>),
    Open,
    /// At this place among the module's functions.
    Ended(usize),
}

impl Builder {
    /// Declares a function. It is imported, unless [`begin_function`](Builder::begin_function) gives it a body.
    /// Declaring it again with the same signature gives the same handle.
    #[track_caller]
    pub fn declare_function(&mut self, name: impl AsRef<[u8]>, signature: Signature) -> Global {
        self.attempt("declare_function", |unit, _| {
            unit.check_signature(&signature)?;
            unit.declare_function(name.as_ref(), signature).map(|symbol| unit.handle(symbol))
        })
    }

    /// Declares a variable. It is imported, unless [`define_data`](Builder::define_data) gives it contents.
    #[track_caller]
    pub fn declare_variable(&mut self, name: impl AsRef<[u8]>) -> Global {
        self.attempt("declare_variable", |unit, _| {
            unit.declare_variable(name.as_ref()).map(|symbol| unit.handle(symbol))
        })
    }

    /// The global of this name. A new one may yet be declared or defined as anything, and is otherwise an imported
    /// function whose signature is not known.
    #[track_caller]
    pub fn declare_symbol(&mut self, name: impl AsRef<[u8]>) -> Global {
        self.attempt("declare_symbol", |unit, _| unit.declare(name.as_ref()).map(|symbol| unit.handle(symbol)))
    }

    /// Makes code that can go into a shared library, and not only into an executable.
    pub fn set_shared_library(&mut self, shared: bool) {
        self.unit.module.shared_library = shared;
    }

    /// Makes all calls go through the GOT and not the PLT, also those that the compiler adds.
    pub fn set_no_plt(&mut self, no_plt: bool) {
        self.unit.module.no_plt = no_plt;
    }

    /// Tells the linker which protections all of the module's code is fit for.
    #[track_caller]
    pub fn set_protections(&mut self, protections: Protections) {
        self.attempt("set_protections", |unit, _| {
            check_flags(protections).map(|it| unit.module.globals.protections = it)
        });
    }

    /// Says that the program runs code which it has written to its stack.
    pub fn set_executable_stack(&mut self, executable: bool) {
        self.unit.module.globals.executable_stack = executable;
    }

    /// Names the source file in an object's symbol table.
    #[track_caller]
    pub fn set_source_name(&mut self, name: &str) {
        self.attempt("set_source_name", |unit, _| {
            check_name(name.as_bytes())?;
            unit.module.globals.source_name = name.into();
            Ok(())
        });
    }

    /// Appends to the assembly that stands outside any function.
    pub fn add_assembly(&mut self, text: &str) {
        self.unit.module.globals.assembly += text;
    }
}

pub(crate) fn check_name(name: &[u8]) -> Result<&[u8], String> {
    if name.is_empty() || name.contains(&0) {
        return Err(format!("{:?} is no name: it is empty or holds a zero byte", String::from_utf8_lossy(name)));
    }
    Ok(name)
}

#[inline]
pub fn check_convention(convention: ir::Convention, arch: Arch) -> Result<(), String> {
    if convention.is_special() && !convention.exists_in(ir::Target::of(arch).abi) {
        return Err(format!("{arch} has no convention `{}`", ir::text::convention_name(convention)));
    }
    Ok(())
}

impl Unit {
    pub(crate) fn new(arch: Arch) -> Unit {
        // Zero is the tag of the handles that a failed call returns.
        let tag = RandomState::new().hash_one(()) as u32 >> 1 | 1;
        let module = Module::new(arch);
        Unit { module, tag, last_tag: tag, declared: Vec::new(), has_late_effects: false, regions: None }
    }

    /// The number of a source file.
    pub(crate) fn file(&mut self, name: &str) -> u32 {
        let files = &mut self.module.files;
        let file = files.iter().rposition(|known| known == name).unwrap_or_else(|| {
            files.push(name.to_owned());
            files.len() - 1
        });
        file as u32
    }

    // Symbols.

    #[inline]
    pub fn handle(&self, symbol: Symbol) -> Global {
        Global(Handle::new(self.tag, symbol.index()))
    }

    #[inline]
    pub fn symbol(&self, global: Global) -> Result<Symbol, String> {
        let index = global.0.index_in(self.tag, self.declared.len()).ok_or("the global belongs to another module")?;
        Ok(Symbol(index as u32))
    }

    /// [`Unit::symbol`], for whatever needs its address to be a constant.
    pub fn fixed_symbol(&mut self, global: Global) -> Result<Symbol, String> {
        let symbol = self.symbol(global)?;
        if self.info(symbol).tls.is_some() {
            return Err(format!("`{}` is thread-local, so its address is not constant", self.name(symbol)));
        }
        self.declared[symbol.index()].is_addressed = true;
        Ok(symbol)
    }

    #[inline]
    pub fn info(&self, symbol: Symbol) -> &SymbolInfo {
        &self.module.globals.symbols[symbol]
    }

    pub fn info_mut(&mut self, symbol: Symbol) -> &mut SymbolInfo {
        self.module.globals.symbols.info_mut(symbol)
    }

    pub fn name(&self, symbol: Symbol) -> std::borrow::Cow<'_, str> {
        self.info(symbol).display_name()
    }

    /// What is known of the calls of a symbol.
    pub fn effects(&self, symbol: Symbol) -> Effects {
        self.declared[symbol.index()].effects
    }

    pub fn add_effects(&mut self, symbol: Symbol, effects: Effects) {
        let declared = &mut self.declared[symbol.index()];
        declared.effects |= effects;
        self.has_late_effects |= declared.is_addressed;
    }

    fn declare(&mut self, name: &[u8]) -> Result<Symbol, String> {
        let symbol = self.module.globals.symbols.declare(check_name(name)?, SymbolKind::Function);
        self.declared.resize_with(self.module.globals.symbols.len(), Declared::default);
        Ok(symbol)
    }

    /// The signature must be a valid one.
    pub fn declare_function(&mut self, name: &[u8], signature: Signature) -> Result<Symbol, String> {
        if signature.variadic.is_some_and(|fixed| fixed as usize != signature.params.len()) {
            return Err("`...` must follow a function's last parameter".into());
        }
        let symbol = self.declare(name)?;
        match &self.declared[symbol.index()].signature {
            None if self.info(symbol).kind == SymbolKind::Function => {
                self.declared[symbol.index()].signature = Some(Arc::new(signature));
            }
            Some(known) if known.without_promises() == signature.without_promises() => {}
            _ => return Err(self.conflict(symbol)),
        }
        Ok(symbol)
    }

    pub fn declare_variable(&mut self, name: &[u8]) -> Result<Symbol, String> {
        let symbol = self.declare(name)?;
        let is_other = self.info(symbol).defined && self.info(symbol).kind != SymbolKind::Variable;
        if is_other || self.declared[symbol.index()].signature.is_some() {
            return Err(self.conflict(symbol));
        }
        self.info_mut(symbol).kind = SymbolKind::Variable;
        Ok(symbol)
    }

    pub fn conflict(&self, symbol: Symbol) -> String {
        format!("`{}` is already declared with another type", self.name(symbol))
    }

    pub(crate) fn define(&mut self, symbol: Symbol, kind: SymbolKind) -> Result<(), String> {
        let info = self.info_mut(symbol);
        if info.defined {
            return Err(format!("`{}` is already defined", info.display_name()));
        }
        info.defined = true;
        info.kind = kind;
        Ok(())
    }

    // Functions.

    /// A function that has a signature.
    #[inline]
    pub fn function(&self, global: Global) -> Result<(Symbol, &Arc<Signature>), String> {
        let symbol = self.symbol(global)?;
        match &self.declared[symbol.index()].signature {
            Some(signature) => Ok((symbol, signature)),
            None if self.info(symbol).kind == SymbolKind::Variable => {
                Err(format!("`{}` is a variable, not a function", self.name(symbol)))
            }
            None => Err(format!("`{}` has no signature; call `declare_function`", self.name(symbol))),
        }
    }

    /// Checks what the fields of a signature can say, but its text cannot.
    pub fn check_signature(&self, signature: &Signature) -> Result<(), String> {
        signature.check()?;
        check_convention(signature.convention, self.module.target.arch())?;
        for param in signature.params.iter().chain(&signature.results) {
            check_flags(param.facts)?;
            match &param.passing {
                &Passing::Group { align, .. } => check_alignment(align.into())?,
                &Passing::ByValue { align, .. } => check_alignment(align)?,
                Passing::Aggregate(whole) | Passing::AggregateResult(whole) => check_alignment(whole.align)?,
                _ => 1,
            };
            if let Some(range) = param.range {
                let last = range.start.wrapping_add(range.span) & range.mask;
                if ir::Range::of_type(param.ty, self.module.word(), range.start.into(), last.into())? != range {
                    return Err(format!("a range is not one of its type, {}", param.ty));
                }
            }
        }
        Ok(())
    }

    /// The header that a function has if nothing more is said.
    pub(crate) fn plain_header(&self, symbol: Symbol, signature: Arc<Signature>) -> Function {
        Function { attributes: Attributes::PROBE_STACK, ..Function::new(symbol, signature, self.module.word()) }
    }

    /// Gives the function's header, and the tag for its handles.
    pub(crate) fn begin_function(&mut self, global: Global) -> Result<(Function, u32), String> {
        let (symbol, signature) = self.function(global).map(|(symbol, signature)| (symbol, signature.clone()))?;
        self.define(symbol, SymbolKind::Function)?;
        self.last_tag += 1;
        let header = match std::mem::replace(&mut self.declared[symbol.index()].definition, Definition::Open) {
            Definition::Planned(header) => *header,
            _ => self.plain_header(symbol, signature),
        };
        Ok((header, self.last_tag))
    }

    pub(crate) fn end_function(&mut self, function: Function) {
        self.declared[function.symbol.index()].definition = Definition::Ended(self.module.functions.len());
        self.module.functions.push(function);
    }

    // The end.

    /// Checks what could still change, and gives each function all that has been said of it.
    pub(crate) fn complete(&mut self) -> Result<(), String> {
        for (symbol, declared) in (0..).map(Symbol).zip(&self.declared) {
            self.check_symbol(symbol)?;
            let Module { globals, functions, declarations, shared_library, .. } = &mut self.module;
            let info = globals.symbols.info_mut(symbol);
            if !declared.states_dso_local {
                info.dso_local = info.defined && !*shared_library;
            }
            let Some(signature) = declared.signature.clone() else { continue };
            if let Definition::Ended(index) = declared.definition {
                functions[index].signature = signature;
                functions[index].effects |= declared.effects;
            } else {
                declarations.push(ir::Declaration { symbol, signature, effects: declared.effects });
            }
        }
        self.check_data()?;
        if self.has_late_effects {
            self.module.functions.iter_mut().for_each(|function| add_callees_effects(function, &self.declared));
        }
        Ok(())
    }

    fn check_symbol(&self, symbol: Symbol) -> Result<(), String> {
        let info = self.info(symbol);
        let problem = if !info.defined && info.is_local() {
            "is internal, but has no definition"
        } else if !info.defined && !matches!(info.linkage, Linkage::External | Linkage::Weak) {
            "has the linkage of a definition, but is not defined"
        } else if matches!(self.declared[symbol.index()].definition, Definition::Planned(_)) {
            "has the properties of a definition, but no body"
        } else if self.module.globals.symbols.leads_nowhere(symbol) {
            "must lead to a definition in this module"
        } else if info.linkage == Linkage::Common && info.kind != SymbolKind::Variable {
            "is common, which only a variable can be"
        } else if info.tls.is_some() && !matches!(info.kind, SymbolKind::Variable | SymbolKind::Alias { .. }) {
            "is thread-local, which only a variable can be"
        } else {
            return Ok(());
        };
        Err(format!("`{}` {problem}", info.display_name()))
    }
}

fn add_callees_effects(function: &mut Function, declared: &[Declared]) {
    for call in function.nodes.keys() {
        if function[call].op == Op::Call
            && let Some(callee) = function.callee(call)
        {
            let site = function[call].aux() as usize;
            function.calls[site].effects |= declared[callee.index()].effects;
        }
    }
}

/// Whether values of this type are numbers or pointers, and not vectors.
pub(crate) fn is_scalar(ty: Type) -> bool {
    ty.is_int() || ty.is_float() || ty == Type::PTR
}
