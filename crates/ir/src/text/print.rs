//! Prints a module's items.

use super::lexer::is_name_byte;
use super::print_body::print_body;
use super::words::{self, Words};
use super::{Listing, VERSION, inference};
use crate::{Aggregate, Declaration, Function, Module, Param, Passing, Signature};
use chordal_base::symbol::{Initializer, SymbolKind};
use chordal_base::{BitSet, Symbol, Table};
use std::fmt::{Display, Write};

/// The text of a module that passes the verifier. Unreachable blocks and unused floating nodes are left out.
pub fn print(module: &Module) -> Vec<u8> {
    let mut printer = Printer::new(module);
    printer.preamble();
    printer.descriptions();
    printer.globals();
    for function in &module.functions {
        printer.put("\n").function(function);
    }
    printer.text.into_bytes()
}

/// The text of one function, whose symbols are those of `module`.
pub fn print_function(module: &Module, function: &Function) -> Vec<u8> {
    let mut printer = Printer::new(module);
    printer.function(function);
    printer.text.into_bytes()
}

/// A signature, for a message.
pub fn print_signature(module: &Module, signature: &Signature) -> String {
    let mut printer = Printer::new(module);
    printer.signature(signature, false);
    printer.text
}

pub(super) struct Printer<'a> {
    pub module: &'a Module,
    pub prototypes: Table<Symbol, Option<Declaration>>,
    pub text: String,
    pub listing: Option<Listing>,
}

impl Printer<'_> {
    pub fn new(module: &Module) -> Printer<'_> {
        Printer { module, prototypes: inference::prototypes(module), text: String::new(), listing: None }
    }

    pub fn put(&mut self, item: impl Display) -> &mut Self {
        write!(self.text, "{item}").expect("a string takes any text");
        self
    }

    pub fn put_if(&mut self, condition: bool, item: impl Display) -> &mut Self {
        if condition { self.put(item) } else { self }
    }

    /// A space and the word for `value`, unless that is the default.
    pub fn word<T: Clone + PartialEq>(&mut self, words: &Words<T>, value: &T) -> &mut Self {
        if let Some(word) = words.word(value) { self.put(" ").put(word) } else { self }
    }

    pub fn flags(&mut self, flags: impl bitflags::Flags) -> &mut Self {
        flags.iter_names().for_each(|(name, _)| _ = self.put(" ").put(name.to_ascii_lowercase()));
        self
    }

    pub fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut print: impl FnMut(&mut Self, T)) -> &mut Self {
        items.into_iter().enumerate().for_each(|(index, item)| print(self.put_if(index > 0, ", "), item));
        self
    }

    pub fn string(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.put('"');
        for &byte in bytes.as_ref() {
            match byte {
                0 => self.put("\\0"),
                b'\'' => self.put('\''),
                _ => self.put(byte.escape_ascii()),
            };
        }
        self.put('"')
    }

    pub fn symbol(&mut self, symbol: Symbol) -> &mut Self {
        let info = &self.module.globals.symbols[symbol];
        let is_plain = info.name().iter().copied().all(is_name_byte);
        if is_plain { self.put('@').put(info.display_name()) } else { self.put('@').string(info.name()) }
    }

    pub fn address(&mut self, symbol: Symbol, offset: i64) -> &mut Self {
        self.symbol(symbol).put_if(offset != 0, format_args!("{offset:+}"))
    }

    fn preamble(&mut self) {
        let module = self.module;
        self.put(format_args!("chordal {VERSION}\ntarget {}\n", module.target))
            .put_if(module.shared_library, "shared_library\n")
            .put_if(module.no_plt, "no_plt\n")
            .put_if(module.globals.executable_stack, "executable_stack\n");
        if !module.globals.protections.is_empty() {
            self.put("fit_for").flags(module.globals.protections).put("\n");
        }
        if !module.globals.source_name.is_empty() {
            self.put("source ").string(&module.globals.source_name).put("\n");
        }
        module.files.iter().for_each(|file| _ = self.put("file ").string(file).put("\n"));
        module.globals.assembly.split_inclusive('\n').for_each(|line| _ = self.put("asm ").string(line).put("\n"));
        for (ty, info) in module.alias_types.iter() {
            self.put(format_args!("alias_type !{ty} ")).string(&info.name);
            if !info.members.is_empty() {
                self.put(" (")
                    .list(&info.members, |printer, (at, ty)| _ = printer.put(format_args!("{at}: !{ty}")))
                    .put(")");
            }
            self.put("\n");
        }
        for (tag, info) in module.alias_tags.iter() {
            self.put(format_args!("alias_tag !{tag} = !{}", info.access));
            self.put_if(info.base != info.access, format_args!(" in !{}", info.base));
            self.put_if(info.offset != 0, format_args!("+{}", info.offset)).put("\n");
        }
    }

    fn globals(&mut self) {
        let (module, mut has_item) = (self.module, BitSet::default());
        has_item.reset(module.globals.symbols.len());
        let labels = module.functions.iter().flat_map(|function| &function.labels).map(|label| label.0);
        let defined = module.functions.iter().map(|function| function.symbol);
        defined
            .chain(module.globals.variables.iter().map(|variable| variable.0))
            .chain(labels)
            .for_each(|symbol| _ = has_item.insert(symbol));
        self.put("\n");
        for (symbol, info) in module.globals.symbols.iter().filter(|&(symbol, _)| !has_item.contains(symbol)) {
            match (info.kind, self.prototypes[symbol].clone()) {
                (SymbolKind::Alias { target, offset }, _) if info.defined => {
                    self.put("alias ").symbol(symbol).attributes(symbol, false).put(" = ").address(target, offset)
                }
                (SymbolKind::Indirect { resolver }, _) if info.defined => {
                    self.put("ifunc ").symbol(symbol).attributes(symbol, false).put(" = ").symbol(resolver)
                }
                (_, Some(Declaration { signature, effects, .. })) => self
                    .put("declare ")
                    .symbol(symbol)
                    .signature(&signature, false)
                    .attributes(symbol, false)
                    .flags(effects),
                (kind, None) => self
                    .put("extern ")
                    .symbol(symbol)
                    .put_if(kind == SymbolKind::Function, " func")
                    .attributes(symbol, false),
            };
            self.put("\n");
        }
        for (symbol, data) in &module.globals.variables {
            self.put("data ").symbol(*symbol).attributes(*symbol, true).put(" =").data(data);
            self.put("\n");
        }
        for (keyword, list) in
            [("constructor ", &module.globals.constructors), ("destructor ", &module.globals.destructors)]
        {
            for &Initializer { function, priority, associated } in list {
                self.put(keyword).symbol(function).put(" priority ").put(priority);
                associated.into_iter().for_each(|symbol| _ = self.put(" with ").symbol(symbol));
                self.put("\n");
            }
        }
    }

    fn attributes(&mut self, symbol: Symbol, always_aligned: bool) -> &mut Self {
        let info = &self.module.globals.symbols[symbol];
        self.word(&words::LINKAGES, &info.linkage).word(&words::VISIBILITIES, &info.visibility);
        self.put_if(info.dso_local, " dso_local").put_if(info.constant, " constant");
        self.put_if(info.dll == Some(crate::symbol::DllStorage::Import), " dll_import")
            .put_if(info.dll == Some(crate::symbol::DllStorage::Export), " dll_export");
        self.put_if(info.unnamed_address, " unnamed_address")
            .put_if(info.used && !info.retain, " used")
            .put_if(info.retain, " retain")
            .word(&words::TLS_MODELS, &info.tls);
        self.put_if(always_aligned || info.align != 1, format_args!(" align {}", info.align));
        info.section.iter().for_each(|section| _ = self.put(" section ").string(section));
        self.put_if(info.zero_fill, " zero_fill");
        info.comdat.iter().for_each(|comdat| _ = self.put(" comdat ").string(comdat));
        info.prefix.iter().for_each(|prefix| _ = self.put(" prefix ").string(prefix));
        if let Some(objection) = &info.objection {
            self.put(if objection.is_error { " call_error " } else { " call_warning " }).string(&objection.note);
        }
        self
    }

    pub fn function(&mut self, function: &Function) {
        self.put("func ")
            .symbol(function.symbol)
            .signature(&function.signature, true)
            .attributes(function.symbol, false);
        self.flags(function.effects).flags(function.attributes).flags(function.features);
        self.word(&words::TUNINGS, &function.tuning).word(&words::INLININGS, &function.inlining);
        function.personality.into_iter().for_each(|symbol| _ = self.put(" personality ").symbol(symbol));
        function.frame_limit.into_iter().for_each(|bytes| _ = self.put(" frame_limit ").put(bytes));
        for register in (0..u32::BITS).filter(|register| function.reserved_registers >> register & 1 != 0) {
            self.put(" reserve ").put(register);
        }
        function.debug.iter().for_each(|notes| _ = self.put(" debug !").put(notes.subprogram));
        self.put(" {\n");
        print_body(self, function);
        self.put("}\n");
    }

    pub fn signature(&mut self, signature: &Signature, names_params: bool) -> &mut Self {
        let (fixed, extra) =
            signature.params.split_at(signature.variadic.map_or(signature.params.len(), |fixed| fixed as usize));
        let params = fixed.iter().map(Some).chain(signature.variadic.map(|_| None)).chain(extra.iter().map(Some));
        self.put("(").list(params.enumerate(), |printer, (index, param)| match param {
            Some(param) => printer.put_if(names_params, format_args!("%{index}: ")).param(param),
            None => _ = printer.put("..."),
        });
        let several = signature.results.len() > 1;
        self.put(")").put_if(!signature.results.is_empty(), " -> ").put_if(several, "(");
        self.list(&signature.results, Self::param).put_if(several, ")").word(&words::CONVENTIONS, &signature.convention)
    }

    pub fn range(&mut self, range: Option<crate::Range>) -> &mut Self {
        match range {
            Some(range) => self.put(format_args!(" range({}, {})", range.start, range.last())),
            None => self,
        }
    }

    pub fn access_facts(&mut self, facts: crate::AccessFacts) -> &mut Self {
        self.put_if(facts.tag.is_some(), format_args!(" tag !{}", facts.tag.unwrap_or_default()));
        for (word, scopes) in [(" inside", facts.scoping.inside), (" apart", facts.scoping.apart)] {
            if scopes != 0 {
                self.put(word).scopes(scopes);
            }
        }
        self.range(facts.range).dereferenceable(facts.dereferenceable).put_if(facts.invariant, " invariant")
    }

    pub fn scopes(&mut self, scopes: crate::Scopes) -> &mut Self {
        let members = (0..crate::Scopes::BITS).filter(|scope| scopes >> scope & 1 != 0);
        self.put("(").list(members, |printer, scope| _ = printer.put(scope)).put(")")
    }

    fn dereferenceable(&mut self, bytes: u32) -> &mut Self {
        self.put_if(bytes != 0, format_args!(" dereferenceable {bytes}"))
    }

    fn param(&mut self, param: &Param) {
        self.put(param.ty)
            .word(&words::EXTENSIONS, &param.extension)
            .put_if(param.in_register, " in_register")
            .put_if(param.avx_registers, " avx_registers")
            .flags(param.facts)
            .dereferenceable(param.dereferenceable)
            .put_if(param.object_bytes != 0, format_args!(" object_bytes {}", param.object_bytes));
        self.range(param.range);
        match &param.passing {
            Passing::Group { count, align, wide_int } => {
                self.put(if *wide_int { " wide_int" } else { " group" }).put(format_args!("({count} align {align})"))
            }
            Passing::ByValue { size, align } => self.put(format_args!(" by_value({size} align {align})")),
            Passing::Aggregate(aggregate) => self.put(" aggregate").aggregate(aggregate),
            Passing::AggregateResult(aggregate) => self.put(" aggregate_result").aggregate(aggregate),
            other => self.word(&words::PASSINGS, other),
        };
    }

    fn aggregate(&mut self, aggregate: &Aggregate) -> &mut Self {
        self.put(format_args!("({} align {}", aggregate.size, aggregate.align)).put_if(aggregate.has_union, " union");
        for field in &aggregate.fields {
            self.put(format_args!(", {}: {}", field.offset, field.ty))
                .put_if(field.count != 1, format_args!(" * {}", field.count));
        }
        self.put(")")
    }
}
