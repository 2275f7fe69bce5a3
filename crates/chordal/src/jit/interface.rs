//! Whether a module uses names as what they are. A static linker joins any two symbols of one name, but a JIT's user
//! redefines names all the time, and should hear of a mistake before it runs.

use crate::Error;
use chordal_ir::symbol::{SymbolInfo, SymbolKind};
use chordal_ir::text::print_signature;
use chordal_ir::{self as ir, Effects, Extension, Op, Param, Passing, Signature, Symbol, Target, Type};
use chordal_output::jit::{Segment, host_symbol, segment_of};
use chordal_targets::legalize::travel_alike;
use std::collections::HashSet;
use std::sync::Arc;

/// What a name stands for.
#[derive(Clone)]
pub(crate) enum Kind {
    /// With its signature, if that is known.
    Function(Option<Arc<Signature>>),
    Variable,
    ThreadLocal,
    /// Something of the host that may be a function or a variable.
    Address,
}

impl Kind {
    /// What a module defines as `symbol`.
    pub(super) fn of(module: &ir::Module, signatures: &[Option<&Arc<Signature>>], mut symbol: Symbol) -> Kind {
        let symbols = &module.globals.symbols;
        let mut is_whole = true;
        while let SymbolKind::Alias { target, offset } = symbols[symbol].kind {
            symbol = target;
            is_whole &= offset == 0;
        }
        match symbols[symbol].kind {
            SymbolKind::Variable if symbols[symbol].tls.is_some() => Kind::ThreadLocal,
            SymbolKind::Variable => Kind::Variable,
            _ => Kind::Function(signatures[symbol.index()].filter(|_| is_whole).cloned()),
        }
    }

    /// What the host has given an address of.
    pub(super) fn at(address: usize) -> Kind {
        if segment_of(address) == Some(Segment::Data) { Kind::Variable } else { Kind::Address }
    }

    /// What the running program has under a name. Only a thread's own variables lie outside all its segments.
    pub(crate) fn in_program(name: &[u8]) -> Option<Kind> {
        Some(match segment_of(host_symbol(name)?) {
            Some(Segment::Code) => Kind::Address,
            Some(Segment::Data) => Kind::Variable,
            None => Kind::ThreadLocal,
        })
    }

    fn noun(&self) -> &'static str {
        match self {
            Kind::Function(_) => "a function",
            Kind::Variable => "a variable",
            Kind::ThreadLocal => "a thread-local variable",
            Kind::Address => "a plain address of the host",
        }
    }
}

/// The signature of each function that a module has a body for, by symbol.
pub(super) fn signatures(module: &ir::Module) -> Vec<Option<&Arc<Signature>>> {
    let mut signatures = vec![None; module.globals.symbols.len()];
    for function in &module.functions {
        signatures[function.symbol.index()] = Some(&function.signature);
    }
    signatures
}

/// A symbol that a module calls, with the signature of the call.
pub(super) type Call = (Symbol, Arc<Signature>);

/// How a module uses the symbols that it does not define. Its functions are gone by the time that this is checked.
pub(crate) struct Uses {
    /// What it takes each for, by ascending symbol.
    names: Vec<(Symbol, Kind)>,
    calls: Vec<Call>,
}

impl Uses {
    pub fn of(module: &ir::Module) -> Uses {
        let (named, calls) = imports(module);
        let declared: HashSet<_> = module.declarations.iter().map(|each| each.symbol).collect();
        let taken_for = |(symbol, info): (Symbol, &SymbolInfo)| match info.kind {
            _ if info.tls.is_some() => (symbol, Kind::ThreadLocal),
            SymbolKind::Variable => (symbol, Kind::Variable),
            _ if declared.contains(&symbol) => (symbol, Kind::Function(None)),
            // QBE's language does not say what a symbol is.
            _ => (symbol, Kind::Address),
        };
        let names = module.globals.symbols.iter().filter(|(symbol, _)| named[symbol.index()]).map(taken_for).collect();
        Uses { names, calls }
    }

    /// Checks each use against what `find` says of its name. Gives the calls of functions whose signatures are not
    /// known yet.
    pub fn check(&self, module: &ir::Module, find: impl Fn(&[u8]) -> Option<Kind>) -> Result<Vec<Call>, Error> {
        let symbols = &module.globals.symbols;
        let mut kinds = Vec::with_capacity(self.names.len());
        for (symbol, taken_for) in &self.names {
            let kind = find(symbols[*symbol].name());
            kind.iter().try_for_each(|kind| check_kind(&symbols[*symbol], kind, taken_for))?;
            kinds.push(kind);
        }
        let mut open = Vec::new();
        for &(symbol, ref call) in &self.calls {
            let info = &symbols[symbol];
            let Ok(at) = self.names.binary_search_by_key(&symbol, |&(named, _)| named) else {
                return Err(misuse(info, &Kind::Variable, &Kind::Function(None)));
            };
            match &kinds[at] {
                Some(Kind::Function(Some(definition))) => {
                    // Without a declaration, a call says nothing of a result that it does not want.
                    let drops_result = call.results.is_empty() && !matches!(self.names[at].1, Kind::Function(_));
                    let results = if drops_result { &definition.results } else { &call.results };
                    if !suits(module.target, definition, &Signature { results: results.clone(), ..(**call).clone() }) {
                        let (known, new) = (("is defined as", &**definition), ("the module calls it as", &**call));
                        return Err(mismatch(module, info, known, new));
                    }
                }
                Some(Kind::Function(None)) => open.push((symbol, call.clone())),
                Some(kind) => check_kind(info, kind, &Kind::Function(None))?,
                None => {}
            }
        }
        Ok(open)
    }
}

/// Which undefined symbols the module names, and its different calls of those and of its own variables.
fn imports(module: &ir::Module) -> (Vec<bool>, Vec<Call>) {
    let symbols = &module.globals.symbols;
    let is_import = |symbol: Symbol| !symbols[symbol].defined && symbols[symbol].helper_name().is_none();
    // A variable that has been put in a section may hold machine code.
    let is_data = |info: &SymbolInfo| info.kind == SymbolKind::Variable && info.section.is_none();
    let (mut named, mut calls, mut seen) = (vec![false; symbols.len()], Vec::new(), HashSet::new());
    for function in &module.functions {
        for (value, node) in function.nodes.iter() {
            if matches!(node.op, Op::GlobalAddr | Op::TlsAddr) {
                named[node.symbol().index()] = is_import(node.symbol());
            } else if node.op == Op::Call
                && let Some(callee) = function.callee(value).filter(|&it| is_import(it) || is_data(&symbols[it]))
                && let site = function.call_site(value)
                && seen.insert((callee, Arc::as_ptr(&site.signature)))
            {
                calls.push((callee, site.passed_signature()));
            }
        }
    }
    for address in module.globals.variables.iter().flat_map(|(_, data)| &data.addresses) {
        named[address.target.index()] = is_import(address.target);
    }
    (named, calls)
}

/// Tells the optimiser that a callee which the JIT has under its name is not the C library's, whatever that name is.
pub(super) fn disown_library(module: &mut ir::Module, is_known: &[bool]) {
    let symbols = &module.globals.symbols;
    let is_foreign = |symbol: Symbol| !symbols[symbol].defined && is_known[symbol.index()];
    if !symbols.iter().any(|(symbol, _)| is_foreign(symbol)) {
        return;
    }
    for function in &mut module.functions {
        for value in function.nodes.keys() {
            // The optimiser may find out where a pointer leads.
            if function[value].op == Op::Call && function.callee(value).is_none_or(is_foreign) {
                let site = function[value].aux() as usize;
                function.calls[site].effects |= Effects::NO_BUILTIN;
            }
        }
    }
}

pub(super) fn check_kind(info: &SymbolInfo, kind: &Kind, taken_for: &Kind) -> Result<(), Error> {
    use Kind::*;
    match (kind, taken_for) {
        (Function(_) | Address, Function(_) | Address) | (Variable | Address, Variable | Address) => Ok(()),
        (ThreadLocal, ThreadLocal) => Ok(()),
        _ => Err(misuse(info, kind, taken_for)),
    }
}

fn misuse(info: &SymbolInfo, kind: &Kind, taken_for: &Kind) -> Error {
    let taken_for = if matches!(taken_for, Kind::Address) { "a plain address" } else { taken_for.noun() };
    Error::Output(format!("`{}` is {}, but the module uses it as {taken_for}", info.display_name(), kind.noun()))
}

/// Checks a function that is to replace one with the signature `old`.
pub(super) fn check_replacement(
    module: &ir::Module,
    info: &SymbolInfo,
    old: &Signature,
    new: &Signature,
) -> Result<(), Error> {
    if may_replace(module.target, old, new) {
        return Ok(());
    }
    Err(mismatch(module, info, ("is defined as", old), ("the module would replace it with", new)))
}

pub(super) fn may_replace(target: Target, old: &Signature, new: &Signature) -> bool {
    fn types(signature: &Signature) -> impl Iterator<Item = Type> {
        signature.params.iter().chain(&signature.results).map(|it| it.ty)
    }
    (types(old).eq(types(new)) || has_aggregate(old) != has_aggregate(new))
        && old.variadic.is_some() == new.variadic.is_some()
        && suits(target, new, old)
}

/// Checks a function against the calls that loaded code has been waiting to make.
pub(super) fn check_promised(
    module: &ir::Module,
    info: &SymbolInfo,
    calls: &[Arc<Signature>],
    definition: &Signature,
) -> Result<(), Error> {
    match calls.iter().find(|call| !suits(module.target, definition, call)) {
        Some(call) => {
            Err(mismatch(module, info, ("is called by loaded code as", call), ("the module defines", definition)))
        }
        None => Ok(()),
    }
}

fn mismatch(module: &ir::Module, info: &SymbolInfo, known: (&str, &Signature), new: (&str, &Signature)) -> Error {
    let [known, new] = [known, new].map(|(verb, signature)| format!("{verb} `{}`", print_signature(module, signature)));
    Error::Output(format!("`{}` {known}, but {new}", info.display_name()))
}

fn aggregate_size(param: &Param) -> Option<u64> {
    match &param.passing {
        Passing::Aggregate(aggregate) | Passing::AggregateResult(aggregate) => Some(aggregate.size),
        _ => None,
    }
}

fn has_aggregate(signature: &Signature) -> bool {
    signature.params.iter().any(|param| aggregate_size(param).is_some())
}

/// Whether a call gives a function what it takes, and takes what it gives. Front ends spell that differently: one
/// leaves a struct to Chordal and another splits it, and one says `ptr` where another says a word.
pub(super) fn suits(target: Target, definition: &Signature, call: &Signature) -> bool {
    if definition == call {
        return true;
    }
    let fixed = match (definition.variadic, call.variadic) {
        // Without a prototype, C calls a function as if it might be variadic.
        (None, Some(fixed)) if fixed as usize != call.params.len() => return false,
        (Some(_), None) => return false,
        (_, fixed) => fixed.map_or(call.params.len(), |fixed| fixed as usize),
    };
    let call = Signature { params: call.params[..fixed].to_vec(), variadic: definition.variadic, ..call.clone() };
    let word = Type::int(8 * target.pointer_bytes());
    let agree = |(a, b): (&Param, &Param)| {
        let [first, second] = [a, b].map(|param| if param.ty == Type::PTR { word } else { param.ty });
        first == second
            && aggregate_size(a) == aggregate_size(b)
            && (a.extension == b.extension || a.extension == Extension::None || b.extension == Extension::None)
    };
    let all_agree = |a: &[Param], b: &[Param]| a.len() == b.len() && a.iter().zip(b).all(agree);
    let types_agree = all_agree(&definition.params, &call.params) && all_agree(&definition.results, &call.results);
    (types_agree || has_aggregate(definition) != has_aggregate(&call)) && travel_alike(target, definition, &call)
}
