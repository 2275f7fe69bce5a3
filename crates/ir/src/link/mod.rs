//! Makes one module of several, as a static linker makes one program of objects.
//!
//! ```text
//! func @f() weak { A }                                          func @f() { C }
//! func @g() internal { B }    +    func @f() { C }        =>    func @g.1() internal { B }
//! declare @h()                     func @g() { D }              func @g() { D }
//!                                  func @h() { E }              func @h() { E }
//! ```
//!
//! `resolve.rs` decides what each name means, `renumber.rs` moves bodies and data into the other module's tables, and
//! `import.rs` takes from a library only what is worth inlining.
//!
//! A definition that loses to a later one stays in its list until [`Linker::finish`], so that linking takes time in
//! proportion to its inputs.

mod import;
mod renumber;
mod resolve;

use crate::{Declaration, Function, Module, Symbol};
use chordal_base::Table;
use chordal_base::symbol::{Data, Initializer, SymbolInfo, SymbolKind};
use hashbrown::HashSet;
use renumber::{Interned, Renumbering};

/// Why modules cannot be made one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LinkError(String);

/// Adds modules to one. That one says whether the result is for a shared library.
pub struct Linker<'m> {
    module: &'m mut Module,
    interned: Interned,
    /// The COMDAT groups so far. A later group of the same name is left out.
    groups: HashSet<Box<[u8]>>,
    /// The words of all assembly so far, which may be the names of symbols.
    spelled: HashSet<Box<[u8]>>,
    /// How many symbols have been given other names.
    renamed: u32,
    /// Where each symbol's latest definition is.
    places: Table<Symbol, Place>,
}

/// A position among the module's functions or variables.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    None,
    Function(usize),
    Variable(usize),
}

/// What is taken from a module, still in that module's numbers.
struct Input<'a> {
    /// For its alias types, files and debug entries.
    from: &'a Module,
    /// All that the rest names.
    symbols: Vec<(Symbol, SymbolInfo)>,
    functions: Vec<Function>,
    variables: Vec<(Symbol, Data)>,
    declarations: Vec<Declaration>,
    keeps_debug: bool,
}

impl<'m> Linker<'m> {
    pub fn new(module: &'m mut Module) -> Linker<'m> {
        resolve::detach_alias_targets(module);
        let mut places = Table::from(vec![Place::None; module.globals.symbols.len()]);
        for (at, function) in module.functions.iter().enumerate() {
            places[function.symbol] = Place::Function(at);
        }
        for (at, &(symbol, _)) in module.globals.variables.iter().enumerate() {
            places[symbol] = Place::Variable(at);
        }
        let groups = resolve::groups(module.globals.symbols.iter().map(|(_, info)| info)).collect();
        let spelled = resolve::words_of_assembly(module.target.format, &module.globals.assembly, &module.functions);
        Linker { interned: Interned::of(module), module, groups, spelled, renamed: 0, places }
    }

    /// Adds all of a module. After an error, nothing of it has been added.
    pub fn add(&mut self, mut other: Module) -> Result<(), LinkError> {
        resolve::detach_alias_targets(&mut other);
        let discarded =
            |symbol: Symbol| other.globals.symbols[symbol].comdat.as_ref().is_some_and(|it| self.groups.contains(it));
        let runs = |initializer: &Initializer| !initializer.associated.is_some_and(discarded);
        let [constructors, destructors] = [&other.globals.constructors, &other.globals.destructors]
            .map(|list| list.iter().copied().filter(runs).collect::<Vec<_>>());
        let input = Input {
            symbols: other.globals.symbols.iter().map(|(symbol, info)| (symbol, info.clone())).collect(),
            functions: std::mem::take(&mut other.functions),
            variables: std::mem::take(&mut other.globals.variables),
            declarations: std::mem::take(&mut other.declarations),
            keeps_debug: true,
            from: &other,
        };
        let symbols = self.absorb(input, &other.globals.assembly)?;
        let renamed = |initializer: Initializer| Initializer {
            function: symbols[initializer.function],
            associated: initializer.associated.map(|symbol| symbols[symbol]),
            ..initializer
        };
        let globals = &mut self.module.globals;
        globals.constructors.extend(constructors.into_iter().map(renamed));
        globals.destructors.extend(destructors.into_iter().map(renamed));
        if !globals.assembly.is_empty() && !other.globals.assembly.is_empty() {
            // Each module's assembly starts in the section of code.
            globals.assembly += "\n\t.text\n";
        }
        globals.assembly += &other.globals.assembly;
        globals.protections &= other.globals.protections;
        globals.executable_stack |= other.globals.executable_stack;
        self.module.no_plt |= other.no_plt;
        self.module.tls_descriptors |= other.tls_descriptors;
        Ok(())
    }

    /// Drops the definitions that have lost, and the declarations of what is now defined.
    pub fn finish(self) {
        let Linker { module, places, .. } = self;
        let mut positions = 0..;
        module.functions.retain(|function| positions.next().map(Place::Function) == Some(places[function.symbol]));
        let mut positions = 0..;
        module.globals.variables.retain(|&(symbol, _)| positions.next().map(Place::Variable) == Some(places[symbol]));

        let symbols = &mut module.globals.symbols;
        let mut declared = HashSet::new();
        module.declarations.retain(|each| !symbols[each.symbol].defined && declared.insert(each.symbol));
        let labels: HashSet<_> = module.functions.iter().flat_map(|function| &function.labels).map(|it| it.0).collect();
        for symbol in places.keys() {
            if matches!(symbols[symbol].kind, SymbolKind::Label { .. }) && !labels.contains(&symbol) {
                resolve::undefine(symbols.info_mut(symbol));
            }
        }
    }

    /// Resolves the input's symbols, and takes the definitions that win. Gives the new number of each symbol.
    fn absorb(&mut self, input: Input<'_>, assembly: &str) -> Result<Table<Symbol, Symbol>, LinkError> {
        let Input { from, mut symbols, functions, variables, declarations, keeps_debug } = input;
        if from.target != self.module.target {
            return Err(LinkError(format!(
                "one module is for {}, and another for {}",
                self.module.target, from.target
            )));
        }
        let spelled = resolve::words_of_assembly(self.module.target.format, assembly, &functions);
        symbols.iter_mut().for_each(|(_, info)| self.adapt(info, from));
        symbols.iter().try_for_each(|(_, info)| self.check(info, &spelled))?;

        self.groups.extend(resolve::groups(symbols.iter().map(|(_, info)| info)));
        self.spelled.extend(spelled.iter().cloned());
        let mut numbers = Table::from(vec![Symbol::NONE; from.globals.symbols.len()]);
        for (symbol, info) in &symbols {
            numbers[*symbol] = self.enter(info, &spelled, from);
        }
        self.places.values_mut().resize(self.module.globals.symbols.len(), Place::None);
        let mut wins = Table::from(vec![false; numbers.len()]);
        let sizes = resolve::sizes_of_commons(&variables, from);
        for (symbol, mut info) in symbols {
            info.kind = renumber::kind(info.kind, &numbers);
            wins[symbol] = self.resolve(numbers[symbol], info, sizes.get(&symbol).copied());
        }

        let mut renumbering = Renumbering::new(from, &numbers, keeps_debug, self.module, &mut self.interned);
        let functions: Vec<_> =
            functions.into_iter().filter(|it| wins[it.symbol]).map(|function| renumbering.function(function)).collect();
        for function in functions {
            self.places[function.symbol] = Place::Function(self.module.functions.len());
            self.module.functions.push(function);
        }
        for (symbol, data) in variables.into_iter().filter(|&(symbol, _)| wins[symbol]) {
            self.places[numbers[symbol]] = Place::Variable(self.module.globals.variables.len());
            self.module.globals.variables.push((numbers[symbol], renumber::data(data, &numbers)));
        }
        let declared = declarations.into_iter().map(|each| Declaration { symbol: numbers[each.symbol], ..each });
        self.module.declarations.extend(declared);
        Ok(numbers)
    }
}
