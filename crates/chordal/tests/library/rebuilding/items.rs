//! Says all of a module but the bodies of its functions through the public builder.

use chordal::ir::{AliasType, Builder, Contents, Datum, DebugEntry, Part, Term};
use chordal::{AliasTag, Attributes, BuildError, Global, Property, Value};
use chordal_ir::symbol::{Data, SymbolInfo, SymbolKind};
use chordal_ir::{Function, Module, Symbol, debug};

/// The handle of each thing that the module numbers.
pub struct Names<'m> {
    pub module: &'m Module,
    globals: Vec<Global>,
    pub tags: Vec<AliasTag>,
    pub entries: Vec<DebugEntry>,
}

pub fn rebuild(module: &Module) -> Result<chordal::Module, BuildError> {
    let mut builder = chordal::Builder::new(module.target.arch());
    let b = builder.ir();
    settings(b, module);
    let globals = module.globals.symbols.iter().map(|(_, info)| declare(b, info)).collect();
    let mut names = Names { module, globals, tags: alias_tags(b, module), entries: Vec::new() };
    names.debug_entries(b);
    for declaration in &module.declarations {
        let name = module.globals.symbols[declaration.symbol].name();
        let function = b.declare_function(name, (*declaration.signature).clone());
        b.set_property(function, declaration.effects);
    }
    module.functions.iter().for_each(|function| names.header(b, function));
    names.definitions(b);
    module.functions.iter().for_each(|function| super::body::rebuild(b, &names, function));
    builder.finish()
}

fn settings(b: &mut Builder, module: &Module) {
    b.set_shared_library(module.shared_library);
    b.set_no_plt(module.no_plt);
    b.set_protections(module.globals.protections);
    b.set_executable_stack(module.globals.executable_stack);
    b.add_assembly(&module.globals.assembly);
    if !module.globals.source_name.is_empty() {
        b.set_source_name(&module.globals.source_name);
    }
    // Files are numbered as they are first named.
    module.files.iter().for_each(|file| b.set_position(file, 1, 1));
    b.clear_position();
}

fn declare(b: &mut Builder, info: &SymbolInfo) -> Global {
    let is_variable = info.kind == SymbolKind::Variable;
    let global = if is_variable { b.declare_variable(info.name()) } else { b.declare_symbol(info.name()) };
    let properties = [
        Some(info.linkage.into()),
        Some(info.visibility.into()),
        Some(Property::DsoLocal(info.dso_local)),
        Some(Property::Align(info.align)),
        info.constant.then_some(Property::Constant),
        info.unnamed_address.then_some(Property::UnnamedAddress),
        info.used.then_some(Property::Used),
        info.retain.then_some(Property::Retain),
        info.zero_fill.then_some(Property::ZeroFill),
        info.dll.map(Property::Dll),
        info.tls.map(Property::ThreadLocal),
        info.section.as_deref().map(Property::Section),
        info.comdat.as_deref().map(Property::Comdat),
        info.prefix.as_deref().map(Property::Prefix),
        info.objection
            .as_ref()
            .map(|it| if it.is_error { Property::CallError } else { Property::CallWarning }(&it.note)),
    ];
    properties.into_iter().flatten().for_each(|property| b.set_property(global, property));
    global
}

fn alias_tags(b: &mut Builder, module: &Module) -> Vec<AliasTag> {
    let mut types: Vec<AliasType> = Vec::new();
    for info in module.alias_types.values() {
        let members: Vec<_> = info.members.iter().map(|&(offset, ty)| (offset, types[ty.index()])).collect();
        types.push(b.alias_type(&info.name, &members));
    }
    let tags = module.alias_tags.values().iter();
    tags.map(|info| b.alias_tag(types[info.access.index()], types[info.base.index()], info.offset)).collect()
}

impl Names<'_> {
    pub fn global(&self, symbol: Symbol) -> Global {
        self.globals[symbol.index()]
    }

    fn header(&self, b: &mut Builder, function: &Function) {
        let name = self.module.globals.symbols[function.symbol].name();
        let global = b.declare_function(name, (*function.signature).clone());
        let mut properties = vec![
            function.effects.into(),
            function.attributes.into(),
            function.inlining.into(),
            function.tuning.into(),
            Property::ProbeStack(function.attributes.contains(Attributes::PROBE_STACK)),
        ];
        properties.extend(function.features.llvm_names().map(Property::Feature));
        properties.extend(function.personality.map(|routine| Property::Personality(self.global(routine))));
        properties.extend(function.frame_limit.map(Property::FrameLimit));
        properties
            .extend((0..32).filter(|at| function.reserved_registers >> at & 1 != 0).map(Property::ReserveRegister));
        properties.into_iter().for_each(|property| b.set_property(global, property));
    }

    fn definitions(&self, b: &mut Builder) {
        let globals = &self.module.globals;
        for (symbol, data) in &globals.variables {
            b.define_data(self.global(*symbol), self.contents(data));
        }
        for (symbol, info) in globals.symbols.iter() {
            match info.kind {
                SymbolKind::Alias { target, offset } => {
                    b.define_alias(self.global(symbol), self.global(target), offset)
                }
                SymbolKind::Indirect { resolver } => b.define_ifunc(self.global(symbol), self.global(resolver)),
                _ => {}
            }
        }
        for each in &globals.constructors {
            b.add_constructor(self.global(each.function), each.priority, each.associated.map(|it| self.global(it)));
        }
        for each in &globals.destructors {
            b.add_destructor(self.global(each.function), each.priority, each.associated.map(|it| self.global(it)));
        }
    }

    fn contents(&self, data: &Data) -> Contents {
        let (mut contents, mut runs) = (Contents::new(), data.runs.iter().peekable());
        for address in data.addresses.iter().map(Some).chain([None]) {
            let end = address.map_or(data.size, |address| address.offset);
            while let Some((start, bytes)) = runs.next_if(|run| run.0 < end) {
                contents.zeros(start - contents.size()).bytes(bytes);
            }
            contents.zeros(end - contents.size());
            let Some(address) = address else { break };
            let target = self.global(address.target);
            match address.minus {
                Some(from) => contents.distance(address.bytes, target, address.addend, self.global(from)),
                None => contents.address(address.bytes, target, address.addend),
            };
        }
        contents
    }

    fn debug_entries(&mut self, b: &mut Builder) {
        let Some(descriptions) = &self.module.descriptions else { return };
        self.entries.push(b.debug_unit());
        for entry in &descriptions.entries().values()[1..] {
            self.entries.push(b.debug_entry(entry.tag.0, self.entries[entry.parent.index()]));
        }
        for (entry, &handle) in descriptions.entries().values().iter().zip(&self.entries) {
            for (name, datum) in &entry.attributes {
                let places = if let debug::Datum::Place(parts) = datum { &parts[..] } else { &[] };
                let programs: Vec<_> = places.iter().map(|part| self.terms(part, |never| match never {})).collect();
                let parts: Vec<_> = places.iter().zip(&programs).map(|(old, terms)| part(old, terms)).collect();
                let datum = match datum {
                    debug::Datum::Flag => Datum::Flag,
                    &debug::Datum::Unsigned(number) => Datum::Unsigned(number),
                    &debug::Datum::Signed(number) => Datum::Signed(number),
                    debug::Datum::Text(text) => Datum::Text(text),
                    debug::Datum::Bytes(bytes) => Datum::Bytes(bytes),
                    debug::Datum::Entry(other) => Datum::Entry(self.entries[other.index()]),
                    &debug::Datum::File(file) => Datum::File(&self.module.files[file as usize]),
                    debug::Datum::Place(_) => Datum::Place(&parts),
                };
                b.set_debug_attribute(handle, name.0, datum);
            }
        }
    }

    pub fn terms<Leaf: Copy>(&self, part: &debug::Part<Leaf>, mut leaf: impl FnMut(Leaf) -> Value) -> Vec<Term> {
        let term = |&term: &debug::Term<Leaf>| match term {
            debug::Term::Leaf(source) => Term::Value(leaf(source)),
            debug::Term::Constant(number) => Term::Constant(number),
            debug::Term::Address(symbol, offset) => Term::Address(self.global(symbol), offset),
            debug::Term::Operation(op) => Term::Operation(op.0),
            debug::Term::Load(bytes) => Term::Load(bytes),
        };
        part.terms.iter().map(term).collect()
    }
}

pub fn part<'a, Leaf>(old: &debug::Part<Leaf>, terms: &'a [Term]) -> Part<'a> {
    Part { offset: old.offset, size: old.size, in_memory: old.in_memory, terms }
}
