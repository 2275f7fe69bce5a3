//! The records of variables, aliases, indirect functions and functions.

use super::constants::Form;
use super::data::{Evaluator, misfit};
use super::metadata::GlobalAttachment;
use super::skim::{GlobalKind, GlobalRecord, Items};
use super::stream::Operands;
use super::{Tables, damaged, unknown, within};
use crate::llvm::attributes::{FunctionAttributes, convention_numbered};
use crate::llvm::body::each_attributes;
use crate::llvm::data::Contents;
use crate::llvm::fault::{Result, unsupported};
use crate::llvm::globals::{self, Meaning, Properties, Special, Variable, alignment, is_merged_comdat};
use crate::llvm::header::{Definition, Header, push_params};
use crate::llvm::metadata::Attachment;
use crate::llvm::scope::{GlobalId, Name};
use crate::llvm::types::{Types, check_address_space};
use chordal_ir::symbol::{DllStorage, Linkage, SymbolKind, TlsModel, Visibility};
use chordal_ir::{Module, Signature, Symbol};

/// The kinds of COMDAT, whose numbers count from one.
const COMDAT_KINDS: [&str; 5] = ["any", "exactmatch", "largest", "nodeduplicate", "samesize"];

const EXTERN_WEAK: u64 = 7;

/// Whether the record is that of a function with a body.
pub fn has_body(global: &GlobalRecord, items: &Items) -> bool {
    global.kind == GlobalKind::Function && items.operands(global).0.get(2) == Some(&0)
}

/// Declares and defines all globals, and gives the functions that have a body.
pub fn read<'t>(
    items: &Items<'t>,
    attachments: &[GlobalAttachment],
    layouts: &Types,
    tables: &mut Tables<'t>,
    module: &mut Module,
) -> Result<Vec<Definition>> {
    let declared = declare(items, tables, module)?;
    let (variables, functions) = declared.split_at(declared.partition_point(|it| it.0.kind != GlobalKind::Function));
    tables.scope.declare_helpers(functions.iter().map(|it| it.1), tables.attributes.functions.iter(), module)?;
    let mut definitions = Vec::with_capacity(functions.len());
    for &(record, id) in functions {
        let Some(symbol) = tables.scope.symbol(id) else { continue };
        let header = Reader { items, tables, layouts, operands: items.operands(record) }.function(id, symbol, module);
        let definition = header.and_then(|header| header.declare(&mut tables.scope, module));
        definitions.extend(definition.map_err(|fault| within(format_args!("`{}`", tables.scope.display(id)), fault))?);
    }
    declare_labels(tables, module)?;
    for &(record, id) in variables {
        let mut reader = Reader { items, tables, layouts, operands: items.operands(record) };
        let outcome = match tables.scope.symbol(id) {
            Some(symbol) if record.kind == GlobalKind::Variable => reader.variable(symbol, module),
            Some(symbol) => reader.alias(symbol, record.kind, module),
            None => reader.special(id, module),
        };
        outcome.map_err(|fault| within(format_args!("`{}`", tables.scope.display(id)), fault))?;
    }
    variables.iter().try_for_each(|&(_, id)| globals::check_target(id, &tables.scope, module, 0))?;
    for &GlobalAttachment { value, kind, node } in attachments {
        let Some(id) = tables.constants.global(value) else { return damaged("metadata is attached to no global") };
        let is_variable = items.globals[value as usize].kind == GlobalKind::Variable;
        let kind =
            tables.kinds.get(kind).map_err(|fault| within(format_args!("`{}`", tables.scope.display(id)), fault))?;
        if let (Attachment::Debug, Some(symbol), true) = (kind, tables.scope.symbol(id), is_variable) {
            tables.scope.described_variables.push((node, symbol));
        }
    }
    Ok(definitions)
}

/// Declares the globals in the order of the text, which also numbers those without a name.
fn declare<'i, 't>(
    items: &'i Items<'t>,
    tables: &mut Tables<'t>,
    module: &mut Module,
) -> Result<Vec<(&'i GlobalRecord<'t>, GlobalId)>> {
    let mut order: Vec<_> = items.globals.iter().enumerate().collect();
    order.sort_by_key(|(_, record)| record.kind);
    let (mut declared, mut ids, mut unnamed) = (Vec::with_capacity(order.len()), Vec::with_capacity(order.len()), 0..);
    for (value, record) in order {
        let number = record.name.is_empty().then(|| unnamed.next()).flatten();
        let name = Name {
            name: number.map_or(record.name.into(), |number: u32| number.to_string().into_bytes().into()),
            is_numbered: number.is_some(),
            kind: if record.kind == GlobalKind::Function { SymbolKind::Function } else { SymbolKind::Variable },
            has_body: has_body(record, items),
            at: 0,
        };
        let id = tables.scope.declare(name, &mut module.globals.symbols)?;
        declared.push((record, id));
        ids.push((value, id));
    }
    ids.sort_by_key(|&(value, _)| value);
    tables.constants.globals = ids.into_iter().map(|(_, id)| id).collect();
    Ok(declared)
}

fn declare_labels(tables: &mut Tables, module: &mut Module) -> Result<()> {
    for label in tables.constants.labels() {
        let [function, block] = label?;
        let function = tables.owner_of_label(function)?;
        if !tables.labels.contains_key(&(function, block)) {
            let symbol =
                tables.scope.declare_label(function, block.to_string().as_bytes(), 0, &mut module.globals.symbols)?;
            tables.labels.insert((function, block), symbol);
        }
    }
    Ok(())
}

impl Tables<'_> {
    fn owner_of_label(&self, function: u64) -> Result<Symbol> {
        self.constants
            .global(function)
            .map_or_else(|| damaged("a label is in no function"), |id| self.scope.address(id, 0))
    }

    /// The symbol of a `blockaddress`.
    pub(super) fn label(&self, function: u64, block: u64) -> Result<Symbol> {
        let label = self.labels.get(&(self.owner_of_label(function)?, block));
        label.map_or_else(|| damaged("a label stands where none can"), |&label| Ok(label))
    }
}

/// The fields that the kinds of record share, each in its own order.
#[derive(Default)]
struct Fields {
    linkage: u64,
    align: u64,
    section: u64,
    visibility: u64,
    tls: u64,
    unnamed_address: u64,
    storage_class: u64,
    comdat: u64,
    dso_local: u64,
}

struct Reader<'r> {
    items: &'r Items<'r>,
    tables: &'r Tables<'r>,
    layouts: &'r Types<'r>,
    operands: Operands<'r>,
}

impl Reader<'_> {
    fn optional<const N: usize>(&mut self) -> [u64; N] {
        std::array::from_fn(|_| self.operands.optional())
    }

    fn evaluator(&self) -> Evaluator<'_> {
        Evaluator::new(self.tables, self.layouts)
    }

    fn function(&mut self, id: GlobalId, symbol: Symbol, module: &Module) -> Result<Header> {
        let [ty, convention, is_declaration, linkage, attributes, align, section, visibility] = self.operands.take()?;
        let [collector, unnamed_address, prologue, storage_class, comdat, prefix, personality] = self.optional();
        let [dso_local, address_space, _, partition] = self.optional();
        self.operands.end()?;
        check_address_space(address_space, 0)?;
        refuse_any(
            "function attribute",
            [("gc", collector), ("prologue", prologue), ("prefix", prefix), ("partition", partition)],
        )?;
        let fields =
            Fields { linkage, align, section, visibility, tls: 0, unnamed_address, storage_class, comdat, dso_local };

        let (types, (list, attributes)) = (&self.tables.types, self.tables.attributes.get(attributes)?);
        let (ty, convention) = (types.function(ty)?, convention_numbered(convention, module.target, 0)?);
        let (mut signature, result) = (Signature { convention, ..Signature::default() }, types.get(ty.result)?);
        push_params(&mut signature.results, result, list.result, self.layouts, 0)?;
        let mut params = Vec::with_capacity(ty.params.len());
        for (&param, given) in ty.params.iter().zip(each_attributes(&list.params)) {
            let param = self.layouts.check_sized(types.get(param)?, 0)?;
            push_params(
                &mut signature.params,
                param,
                given.map(|it| it.attributes).unwrap_or_default(),
                self.layouts,
                0,
            )?;
            params.push(param);
        }
        signature.variadic = ty.is_variadic.then_some(signature.params.len() as u32);
        let personality = personality.checked_sub(1).map_or(Ok(None), |id| self.evaluator().optional_symbol(id))?;
        let (properties, attributes, has_body) = (self.properties(fields)?, attributes.clone(), is_declaration == 0);
        Ok(Header { id, symbol, properties, signature, params, result, attributes, personality, has_body, at: 0 })
    }

    fn variable(&mut self, symbol: Symbol, module: &mut Module) -> Result<()> {
        /// The bits of the sanitizers' field that ask for something.
        const MEMORY_TAG: u64 = 4;
        const DYNAMIC_INITIALIZER: u64 = 8;
        let [ty, kind, initializer, linkage, align, section] = self.operands.take()?;
        let [visibility, tls, unnamed_address, elsewhere, storage_class, comdat, attributes, dso_local] =
            self.optional();
        let [_, partition, sanitizers, code_model] = self.optional();
        self.operands.end()?;
        // Below the address space are a bit for a constant, and one that is always set.
        check_address_space(kind >> 2, 0)?;
        let (tagged, dynamic) = (sanitizers & MEMORY_TAG, sanitizers & DYNAMIC_INITIALIZER);
        refuse_any(
            "attribute",
            [
                ("partition", partition),
                ("code_model", code_model),
                ("sanitize_memtag", tagged),
                ("sanitize_address_dyninit", dynamic),
            ],
        )?;
        let meaning = match initializer.checked_sub(1) {
            None => Meaning::External,
            Some(id) => {
                let ty = self.layouts.check_sized(self.tables.types.get(ty)?, 0)?;
                let mut contents = Contents::new(symbol, ty, self.layouts);
                self.evaluator().write(&mut contents, id, ty, 0)?;
                Meaning::Data(contents.data, self.layouts.align(ty))
            }
        };
        let fields =
            Fields { linkage, align, section, visibility, tls, unnamed_address, storage_class, comdat, dso_local };
        let (properties, attributes) = (self.properties(fields)?, self.tables.attributes.get(attributes)?.1);
        let (is_constant, is_initialized_elsewhere) = (kind & 1 != 0, elsewhere != 0);
        Variable { symbol, properties, meaning, is_constant, is_initialized_elsewhere, attributes, at: 0 }
            .define(module)
    }

    fn alias(&mut self, symbol: Symbol, kind: GlobalKind, module: &mut Module) -> Result<()> {
        let [_, address_space, target, linkage, visibility] = self.operands.take()?;
        let [storage_class, tls, unnamed_address] = if kind == GlobalKind::Alias { self.optional() } else { [0; 3] };
        let [dso_local, _, partition] = self.optional();
        self.operands.end()?;
        check_address_space(address_space, 0)?;
        refuse_any("attribute", [("partition", partition)])?;
        let (target, offset) = self.evaluator().sum(target)?.as_address(0)?;
        let meaning =
            if kind == GlobalKind::Alias { Meaning::Alias(target, offset) } else { Meaning::Indirect(target) };
        let fields =
            Fields { linkage, visibility, tls, unnamed_address, storage_class, dso_local, ..Fields::default() };
        let (properties, attributes) = (self.properties(fields)?, &FunctionAttributes::default());
        Variable { symbol, properties, meaning, is_constant: false, is_initialized_elsewhere: false, attributes, at: 0 }
            .define(module)
    }

    fn special(&mut self, id: GlobalId, module: &mut Module) -> Result<()> {
        let (special, [_, _, initializer]) = (Special::of(id, &self.tables.scope, 0)?, self.operands.take()?);
        let mut evaluator = self.evaluator();
        let members = |evaluator: &Evaluator<'_>, id| match evaluator.get(id)?.1 {
            Form::Members(members) => Ok(members.to_vec()),
            Form::Zero => Ok(Vec::new()),
            _ => misfit(),
        };
        match (special, initializer.checked_sub(1)) {
            (Special::Harmless, _) | (_, None) => {}
            (Special::Used { retain }, Some(list)) => {
                for member in members(&evaluator, list)? {
                    globals::mark_used(evaluator.optional_symbol(member)?, retain, module);
                }
            }
            (Special::Initializers { at_exit }, Some(list)) => {
                for member in members(&evaluator, list)? {
                    match members(&evaluator, member)?[..] {
                        [] => {}
                        [priority, function, associated] => {
                            let symbols =
                                [evaluator.optional_symbol(function)?, evaluator.optional_symbol(associated)?];
                            globals::add_initializer(
                                at_exit,
                                evaluator.sum(priority)?.as_number(0)? as u64,
                                symbols,
                                module,
                            );
                        }
                        _ => return misfit(),
                    }
                }
            }
        }
        Ok(())
    }

    fn properties(&self, fields: Fields) -> Result<Properties> {
        let mut properties = Properties::default();
        properties.linkage = linkage(fields.linkage)?;
        properties.visibility = match fields.visibility {
            0 => Visibility::default(),
            1 => Visibility::Hidden,
            2 => Visibility::Protected,
            other => return unknown("visibility", other),
        };
        properties.tls = match fields.tls {
            0 => None,
            1 => Some(TlsModel::GeneralDynamic),
            2 => Some(TlsModel::LocalDynamic),
            3 => Some(TlsModel::InitialExec),
            4 => Some(TlsModel::LocalExec),
            other => return unknown("model of thread-local storage", other),
        };
        properties.dll = match fields.storage_class {
            0 => None,
            1 => Some(DllStorage::Import),
            2 => Some(DllStorage::Export),
            other => return unknown("storage class", other),
        };
        // Text leaves out a `dso_local` that follows from the rest.
        let is_local = matches!(properties.linkage, Linkage::Private | Linkage::Internal);
        let is_implied = is_local || (fields.visibility != 0 && fields.linkage != EXTERN_WEAK);
        properties.dso_local = fields.dso_local != 0 && !is_implied;
        properties.unnamed_address = fields.unnamed_address == 1;
        properties.align = decode_alignment(fields.align)?;
        if let Some(section) = numbered(&self.items.sections, fields.section, "section")? {
            properties.set_section(section, 0)?;
        }
        if let Some(&(name, kind)) = numbered(&self.items.comdats, fields.comdat, "COMDAT")? {
            let kind = numbered(&COMDAT_KINDS, kind, "kind of COMDAT")?.copied().unwrap_or_default();
            properties.set_comdat(name, is_merged_comdat(kind.as_bytes(), 0)?, 0)?;
        }
        Ok(properties)
    }
}

fn linkage(number: u64) -> Result<Linkage> {
    const EXTERNAL: u64 = 0;
    const APPENDING: u64 = 2;
    Ok(match number {
        EXTERNAL | APPENDING => Linkage::default(),
        3 => Linkage::Internal,
        8 => Linkage::Common,
        9 => Linkage::Private,
        12 => Linkage::AvailableExternally,
        EXTERN_WEAK | 16 => Linkage::Weak,
        17 => Linkage::WeakOdr,
        18 => Linkage::LinkOnce,
        19 => Linkage::LinkOnceOdr,
        _ => return unknown("linkage", number),
    })
}

/// An alignment is written as one more than its logarithm, or else as zero.
#[inline(always)]
pub fn decode_alignment(number: u64) -> Result<Option<u32>> {
    match number {
        0 => Ok(None),
        1..=33 => alignment(1 << (number - 1), 0).map(Some),
        _ => damaged("an alignment is too large"),
    }
}

/// The element of a list whose numbers count from one.
fn numbered<'a, T>(list: &'a [T], number: u64, kind: &str) -> Result<Option<&'a T>> {
    let Some(index) = number.checked_sub(1) else { return Ok(None) };
    usize::try_from(index)
        .ok()
        .and_then(|index| list.get(index))
        .map_or_else(|| unknown(kind, number), |found| Ok(Some(found)))
}

/// Refuses the first of these fields that is not zero.
fn refuse_any<const N: usize>(kind: &str, fields: [(&str, u64); N]) -> Result<()> {
    fields.iter().find(|field| field.1 != 0).map_or(Ok(()), |field| unsupported(0, kind, field.0))
}
