//! Loads a compiled module and gives its names their new meaning. Nothing changes until nothing can fail.

use super::Version;
use super::compile::CompiledModule;
use super::interface::{self, Call, Kind};
use super::loaded::{Loaded, Published};
use super::names::{Key, Name, Names, taken};
use super::version::{Index, LoadedFunction};
use crate::Error;
use chordal_ir::{Signature, Symbol};
use chordal_output::jit::{self as loader, Binding, Constants, Entry, Image, Pages};
use std::sync::Arc;

/// A name that the module is to define.
struct Claim {
    symbol: Symbol,
    name: Key,
    meaning: Meaning,
}

enum Meaning {
    Function(Arc<Entry>, Arc<Signature>),
    Fixed(Kind),
}

/// What a module refers to, which must stay while it is loaded.
#[derive(Default)]
struct Dependencies {
    entries: Vec<Arc<Entry>>,
    imports: Vec<Version>,
}

impl Names {
    pub fn install(&mut self, compiled: &mut CompiledModule, index: &Arc<Index>) -> Result<Version, Error> {
        let claims = self.claim(compiled)?;
        let kind_of = |name: &[u8]| self.get(name).map(Name::kind).or_else(|| Kind::in_program(name));
        let open_calls = compiled.uses.check(&compiled.module, kind_of)?;
        let constants = self.store_constants(&compiled.escapes.bytes, &claims)?;
        let (image, dependencies) = self.load(compiled, &claims, constants.as_deref())?;

        let binding = |claim: &Claim| image.binding(&compiled.layout, claim.symbol);
        // The optimiser may have dropped a definition that nothing in the module uses.
        let mut claims: Vec<_> = claims.into_iter().filter_map(|claim| Some((binding(&claim)?, claim))).collect();
        let functions = functions(compiled, &image, &claims);
        // What other threads may call comes last, so that it finds bodies for the functions that had none.
        claims.sort_by_key(|(_, Claim { name, .. })| {
            matches!(self.get(name), Some(Name::Function(_))) || self.is_waiting(name)
        });
        let publish = |(binding, claim): &(Binding, Claim)| Published {
            name: claim.name.clone(),
            address: if let Binding::Address(address) = *binding { address } else { 0 },
            signature: if let Meaning::Function(_, signature) = &claim.meaning {
                Some(signature.clone())
            } else {
                None
            },
        };
        let version = Version(Arc::new(Loaded {
            functions,
            exports: claims.iter().map(publish).collect(),
            image,
            index: index.clone(),
            constructed: false.into(),
            is_pinned: compiled.escapes.pins_module,
            constants,
            _entries: dependencies.entries.into(),
            imports: dependencies.imports.into(),
        }));
        // Another thread may be in the code, and look for it, as soon as an entry leads there.
        index.insert(&version);
        self.note_calls(compiled, open_calls);
        self.publish(claims, &version);
        Ok(version)
    }

    /// The exports that do not give way, by ascending symbol.
    fn claim(&mut self, CompiledModule { module, exports, .. }: &CompiledModule) -> Result<Vec<Claim>, Error> {
        let mut claims = Vec::with_capacity(exports.len());
        for export in exports {
            let info = &module.globals.symbols[export.symbol];
            let known = self.get(info.name());
            let meaning = match (known, &export.kind) {
                _ if export.gives_way(info, known)? => continue,
                (Some(Name::Function(old)), Kind::Function(Some(signature))) if export.is_replaceable => {
                    interface::check_replacement(module, info, &old.signature, signature)?;
                    Meaning::Function(old.entry.clone(), self.intern(signature))
                }
                (None | Some(Name::Declared(_)), Kind::Function(Some(signature))) if export.is_replaceable => {
                    let entry = match self.vacancy(info.name()) {
                        Some(vacancy) => {
                            interface::check_promised(module, info, vacancy.waiting_calls(), signature)?;
                            vacancy.entry.clone()
                        }
                        None => Arc::new(self.entries.allocate()?),
                    };
                    Meaning::Function(entry, self.intern(signature))
                }
                (None, kind) => Meaning::Fixed(kind.clone()),
                _ => return Err(taken(&info.display_name())),
            };
            claims.push(Claim { symbol: export.symbol, name: self.key(info.name()), meaning });
        }
        Ok(claims)
    }

    /// Finds a home for a module's escaping constants: that of a body which it replaces, if they have not changed.
    fn store_constants(&self, bytes: &[u8], claims: &[Claim]) -> Result<Option<Arc<Constants>>, Error> {
        if bytes.is_empty() {
            return Ok(None);
        }
        if let Some(Claim { name, .. }) = claims.iter().find(|claim| matches!(claim.meaning, Meaning::Function(..)))
            && let Some(Name::Function(old)) = self.get(name)
        {
            let current = old.home.0.constants.as_ref().filter(|constants| constants.bytes() == bytes);
            if let Some(constants) = current.or_else(|| self.kept.get(name)?.find(bytes)) {
                return Ok(Some(constants.clone()));
            }
        }
        Ok(Some(Arc::new(Constants::new(bytes)?)))
    }

    fn load(
        &self,
        CompiledModule { module, functions, layout, escapes, .. }: &CompiledModule,
        claims: &[Claim],
        constants: Option<&Constants>,
    ) -> Result<(Image, Dependencies), Error> {
        let (symbols, mut dependencies) = (&module.globals.symbols, Dependencies::default());
        let mut find = |symbol: Symbol| {
            let info = &symbols[symbol];
            if let Ok(at) = escapes.moved.binary_search_by_key(&symbol, |&(moved, _)| moved) {
                return Some(Binding::Address(constants?.address() + escapes.moved[at].1));
            }
            if let Ok(at) = claims.binary_search_by_key(&symbol, |claim| claim.symbol) {
                let Meaning::Function(entry, _) = &claims[at].meaning else { return None };
                dependencies.entries.push(entry.clone());
                return Some(entry.binding());
            }
            if let Some(helper) = info.helper_name() {
                // A host that is linked statically has no table of names, and supplies the runtime itself.
                let supplied = || self.get(helper).filter(|name| matches!(name, Name::Host(..))).map(Name::binding);
                return loader::host_binding(info).or_else(supplied);
            }
            let Some(name) = self.get(info.name()) else {
                return if info.dso_local { None } else { loader::host_binding(info) };
            };
            dependencies.entries.extend(name.entry().cloned());
            if let Name::Fixed(_, home) = name {
                dependencies.imports.push(home.clone());
            }
            Some(name.binding())
        };
        let pages = if self.tools.perf_map || self.tools.debugger { Pages::Own } else { Pages::Shared };
        let mut image = Image::load(layout, symbols, pages, &mut find)?;
        if self.tools.perf_map {
            image.announce_to_perf(layout, &crate::compiler::unit(module, functions))?;
        }
        if self.tools.debugger {
            image.announce_to_gdb(layout, &crate::compiler::unit(module, functions))?;
        }
        Ok((image, dependencies))
    }

    /// Remembers how the module calls functions that are only promised, so that their bodies can be checked.
    fn note_calls(&mut self, compiled: &CompiledModule, calls: Vec<Call>) {
        for (callee, call) in calls {
            let call = self.intern(&call);
            if let Some(Name::Declared(vacancy)) = self.table.get_mut(compiled.module.globals.symbols[callee].name())
                && !vacancy.calls.contains(&call)
            {
                vacancy.calls = vacancy.calls.iter().cloned().chain([call]).collect();
            }
        }
    }

    fn publish(&mut self, claims: Vec<(Binding, Claim)>, version: &Version) {
        if version.0.image.has_initializers() {
            self.unconstructed.push(version.clone());
            if claims.is_empty() {
                self.nameless.add(version);
            }
        }
        for ((binding, Claim { name, meaning, .. }), published) in claims.into_iter().zip(&version.0.exports) {
            match meaning {
                Meaning::Function(entry, signature) => self.lead(&name, entry, signature, published.address, version),
                Meaning::Fixed(kind) => self.insert(name, Name::Fixed(Box::new((binding, kind)), version.clone())),
            }
        }
    }
}

fn functions(compiled: &mut CompiledModule, image: &Image, claims: &[(Binding, Claim)]) -> Box<[LoadedFunction]> {
    let mut functions = Vec::with_capacity(compiled.functions.len());
    for (code, details) in compiled.functions.iter().zip(std::mem::take(&mut compiled.details)) {
        let Some(Binding::Address(start)) = image.binding(&compiled.layout, code.symbol) else { continue };
        let name = match claims.binary_search_by_key(&code.symbol, |(_, claim)| claim.symbol) {
            Ok(at) => claims[at].1.name.clone(),
            Err(_) => compiled.module.globals.symbols[code.symbol].name().into(),
        };
        functions.push(LoadedFunction { name, code: start..start + code.bytes.len(), details });
    }
    functions.sort_unstable_by_key(|function| (function.code.start, function.code.end));
    functions.into()
}
