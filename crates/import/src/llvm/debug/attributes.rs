//! From the fields of LLVM's nodes to DWARF's attributes, and to the entries that belong to one owner only.

use super::flags::{self, Flag, Flags};
use super::{Argument, Expression, Importer, byte_size, size_of};
use crate::llvm::fault::Result;
use crate::llvm::metadata::{Field, Item, Kind, Node, NodeId};
use chordal_ir::debug::dw::{self, DwAt};
use chordal_ir::debug::{Datum, Descriptions, EntryId, Fixed, Part, Term};
use chordal_ir::{Symbol, Type};
use hashbrown::{HashMap, HashSet};

/// The fields that name another entry.
const REFERENCES: [(Field, DwAt); 6] = [
    (Field::BaseType, dw::DW_AT_type),
    (Field::Entity, dw::DW_AT_import),
    (Field::Declaration, dw::DW_AT_specification),
    (Field::Discriminator, dw::DW_AT_discr),
    (Field::VtableHolder, dw::DW_AT_containing_type),
    (Field::ContainingType, dw::DW_AT_containing_type),
];

/// A flag, and the attribute that it gives: a flag, or else a number.
const FLAGS: [(Flag, DwAt, Option<u8>); 18] = [
    (flags::FORWARD, dw::DW_AT_declaration, None),
    (flags::ARTIFICIAL, dw::DW_AT_artificial, None),
    (flags::PROTOTYPED, dw::DW_AT_prototyped, None),
    (flags::NO_RETURN, dw::DW_AT_noreturn, None),
    (flags::ENUM_CLASS, dw::DW_AT_enum_class, None),
    (flags::VECTOR, dw::DW_AT_GNU_vector, None),
    (flags::EXPORT_SYMBOLS, dw::DW_AT_export_symbols, None),
    (flags::STATIC_MEMBER, dw::DW_AT_external, None),
    (flags::STATIC_MEMBER, dw::DW_AT_declaration, None),
    (flags::PUBLIC, dw::DW_AT_accessibility, Some(dw::DW_ACCESS_public.0)),
    (flags::PROTECTED, dw::DW_AT_accessibility, Some(dw::DW_ACCESS_protected.0)),
    (flags::PRIVATE, dw::DW_AT_accessibility, Some(dw::DW_ACCESS_private.0)),
    (flags::VIRTUAL, dw::DW_AT_virtuality, Some(dw::DW_VIRTUALITY_virtual.0)),
    (flags::PASS_BY_VALUE, dw::DW_AT_calling_convention, Some(dw::DW_CC_pass_by_value.0)),
    (flags::PASS_BY_REFERENCE, dw::DW_AT_calling_convention, Some(dw::DW_CC_pass_by_reference.0)),
    (flags::VIRTUAL_FUNCTION, dw::DW_AT_virtuality, Some(dw::DW_VIRTUALITY_virtual.0)),
    (flags::PURE_VIRTUAL_FUNCTION, dw::DW_AT_virtuality, Some(dw::DW_VIRTUALITY_pure_virtual.0)),
    (flags::MAIN, dw::DW_AT_main_subprogram, None),
];

/// A program for the debugger that gives an address.
fn program(terms: &[Term<Fixed>]) -> Datum {
    Datum::Place(vec![Part { offset: 0, size: Part::<Fixed>::REST, in_memory: true, terms: terms.into() }])
}

/// An integer as the value of an attribute.
fn datum(number: i128) -> Datum {
    match (u64::try_from(number), i64::try_from(number)) {
        (Ok(number), _) => Datum::Unsigned(number),
        (_, Ok(number)) => Datum::Signed(number),
        _ => Datum::Bytes(number.to_le_bytes().into()),
    }
}

fn text(node: &Node, field: Field) -> Option<Datum> {
    node.text(field).map(|text| Datum::Text(text.into()))
}

/// One of DWARF's constants, none of which is zero.
fn code(node: &Node, field: Field) -> Option<Datum> {
    Some(node.number(field)).filter(|code| (1..=u16::MAX.into()).contains(code)).map(Datum::Unsigned)
}

impl Importer<'_> {
    #[inline]
    fn set(&mut self, entry: EntryId, name: DwAt, value: Option<Datum>) {
        if let Some(value) = value {
            self.descriptions.set(entry, name, value);
        }
    }

    #[inline]
    fn link(&mut self, entry: EntryId, name: DwAt, item: Item) -> Result<()> {
        if let Some(node) = item.node() {
            let other = self.entry(node, None, 0)?;
            self.set(entry, name, other.map(Datum::Entry));
        }
        Ok(())
    }

    /// An integer or a float.
    fn constant(&self, item: Item) -> Option<Datum> {
        match self.metadata.constant(item) {
            Some((Type::F32, bits)) => Some(Datum::Bytes(bits.to_le_bytes()[..4].into())),
            Some((Type::F64, bits)) => Some(Datum::Bytes(bits.to_le_bytes()[..8].into())),
            _ => self.metadata.integer_of(item).map(datum),
        }
    }

    pub(super) fn describe_unit(&mut self, unit: &Node) {
        self.set(Descriptions::UNIT, dw::DW_AT_producer, text(unit, Field::Producer));
        self.set(Descriptions::UNIT, dw::DW_AT_language, code(unit, Field::Language));
        if let Some(file) = unit.inner(Field::File).filter(|file| file.kind == Kind::File) {
            self.file(file.id);
            self.set(Descriptions::UNIT, dw::DW_AT_name, text(&file, Field::Filename));
            self.set(Descriptions::UNIT, dw::DW_AT_comp_dir, text(&file, Field::Directory));
        }
    }

    pub(super) fn describe(&mut self, node: &Node, entry: EntryId) -> Result<()> {
        let tag = self.descriptions[entry].tag;
        if tag == dw::DW_TAG_lexical_block {
            return Ok(());
        }
        self.set(entry, dw::DW_AT_name, text(node, Field::Name));
        self.set(entry, dw::DW_AT_linkage_name, text(node, Field::LinkageName));
        if let line @ 1.. = node.number(Field::Line) {
            let file = node.inner(Field::File).filter(|file| file.kind == Kind::File).map(|file| self.file(file.id));
            self.set(entry, dw::DW_AT_decl_file, file.map(Datum::File));
            self.set(entry, dw::DW_AT_decl_line, Some(Datum::Unsigned(line)));
        }
        for (field, name) in REFERENCES {
            self.link(entry, name, node.item(field))?;
        }
        let flags = Flags::of(node);
        self.describe_flags(node, flags, entry);
        match node.kind {
            Kind::Subprogram => self.describe_function(node, flags, entry)?,
            Kind::SubroutineType => self.describe_signature(node, entry, true)?,
            Kind::GlobalVariable | Kind::LocalVariable => self.link(entry, dw::DW_AT_type, node.item(Field::Type))?,
            _ if matches!(tag, dw::DW_TAG_member | dw::DW_TAG_inheritance | dw::DW_TAG_variable) => {
                self.describe_member(node, flags, entry)
            }
            _ => self.describe_type(node, entry)?,
        }
        let parts = node.list(Field::Elements).iter().chain(node.list(Field::TemplateParams));
        parts.filter_map(|part| part.node()).try_for_each(|part| self.add_owned(&self.metadata.node(part), entry))
    }

    fn describe_flags(&mut self, node: &Node, flags: Flags, entry: EntryId) {
        if !flags.are_empty() {
            for &(_, name, number) in FLAGS.iter().filter(|row| flags.has(row.0)) {
                // A function was told when it was made whether it is a declaration.
                if name != dw::DW_AT_declaration || node.kind != Kind::Subprogram {
                    self.descriptions.set(entry, name, number.map_or(Datum::Flag, |it| Datum::Unsigned(it.into())));
                }
            }
        }
        self.set(entry, dw::DW_AT_export_symbols, (node.number(Field::ExportSymbols) != 0).then_some(Datum::Flag));
        if node.kind == Kind::GlobalVariable && node.integer(Field::IsDefinition) == Some(0) {
            self.descriptions.set(entry, dw::DW_AT_declaration, Datum::Flag);
        }
        if matches!(node.kind, Kind::Subprogram | Kind::GlobalVariable) {
            let is_local = flags.has(flags::LOCAL_FUNCTION) || node.number(Field::IsLocal) != 0;
            self.set(entry, dw::DW_AT_external, (!is_local).then_some(Datum::Flag));
        }
    }

    fn describe_type(&mut self, node: &Node, entry: EntryId) -> Result<()> {
        let tag = self.descriptions[entry].tag;
        self.set(entry, dw::DW_AT_byte_size, byte_size(node, tag).map(Datum::Unsigned));
        self.set(entry, dw::DW_AT_encoding, code(node, Field::Encoding));
        if tag == dw::DW_TAG_ptr_to_member_type {
            self.link(entry, dw::DW_AT_containing_type, node.item(Field::ExtraData))?;
        }
        self.describe_bounds(node, entry)
    }

    fn describe_bounds(&mut self, node: &Node, entry: EntryId) -> Result<()> {
        for (field, name) in [
            (Field::Count, dw::DW_AT_count),
            (Field::LowerBound, dw::DW_AT_lower_bound),
            (Field::UpperBound, dw::DW_AT_upper_bound),
        ] {
            self.set(entry, name, node.integer(field).filter(|&bound| bound >= 0 || field != Field::Count).map(datum));
            self.link(entry, name, node.item(field))?;
        }
        Ok(())
    }

    fn describe_member(&mut self, node: &Node, flags: Flags, entry: EntryId) {
        let offset = node.number(Field::Offset);
        if flags.has(flags::STATIC_MEMBER) {
            self.set(entry, dw::DW_AT_const_value, self.constant(node.item(Field::ExtraData)));
        } else if flags.has(flags::BIT_FIELD) {
            self.set(entry, dw::DW_AT_bit_size, Some(Datum::Unsigned(node.number(Field::Size))));
            self.set(entry, dw::DW_AT_data_bit_offset, Some(Datum::Unsigned(offset)));
        } else if flags.has(flags::VIRTUAL) {
            // The distance to a virtual base stands `offset` bytes before where the virtual table's pointer points.
            let [dup, deref, minus, plus] =
                [dw::DW_OP_dup, dw::DW_OP_deref, dw::DW_OP_minus, dw::DW_OP_plus].map(Term::Operation);
            let terms = [dup, deref, Term::Constant(offset), minus, deref, plus];
            self.set(entry, dw::DW_AT_data_member_location, Some(program(&terms)));
        } else {
            self.set(entry, dw::DW_AT_data_member_location, Some(Datum::Unsigned(offset / 8)));
        }
    }

    /// Says which value of the discriminator of `part` chooses `member`.
    pub(super) fn describe_variant(&mut self, part: &Node, member: &Node, variant: EntryId) {
        let value = member.item(Field::ExtraData);
        let (Some((ty, _)), Some(signed)) = (self.metadata.constant(value), self.metadata.integer_of(value)) else {
            return;
        };
        let base = part.inner(Field::Discriminator).and_then(|it| it.inner(Field::BaseType));
        let is_signed = base.is_some_and(|base| base.number(Field::Encoding) == dw::DW_ATE_signed.0.into());
        let unsigned = signed as u128 & u128::MAX >> (128 - ty.int_bits());
        self.descriptions.set(variant, dw::DW_AT_discr_value, datum(if is_signed { signed } else { unsigned as i128 }));
    }

    fn describe_function(&mut self, node: &Node, flags: Flags, entry: EntryId) -> Result<()> {
        let index = node.number(Field::VirtualIndex);
        if index != 0 || flags.has(flags::VIRTUAL_FUNCTION) || flags.has(flags::PURE_VIRTUAL_FUNCTION) {
            self.descriptions.set(entry, dw::DW_AT_vtable_elem_location, program(&[Term::Constant(index)]));
        }
        if let Some(signature) = node.inner(Field::Type) {
            self.describe_signature(&signature, entry, !self.descriptions[entry].is_function())?;
        }
        for retained in node.list(Field::RetainedNodes).iter().filter_map(|item| item.node()) {
            self.entry(retained, None, 0)?;
        }
        Ok(())
    }

    /// Gives `entry` the result of a function type, and its parameters if those are not variables.
    fn describe_signature(&mut self, signature: &Node, entry: EntryId, with_params: bool) -> Result<()> {
        let Some((&result, params)) = signature.list(Field::Types).split_first() else { return Ok(()) };
        self.link(entry, dw::DW_AT_type, result)?;
        if self.descriptions[entry].tag == dw::DW_TAG_subroutine_type && params != [Item::Null] {
            self.descriptions.set(entry, dw::DW_AT_prototyped, Datum::Flag);
        }
        for &ty in params.iter().filter(|&&ty| with_params || ty == Item::Null) {
            let tag = if ty == Item::Null { dw::DW_TAG_unspecified_parameters } else { dw::DW_TAG_formal_parameter };
            let param = self.add(signature, tag, entry)?;
            self.link(param, dw::DW_AT_type, ty)?;
            if ty.node().is_some_and(|ty| Flags::of(&self.metadata.node(ty)).has(flags::ARTIFICIAL)) {
                self.descriptions.set(param, dw::DW_AT_artificial, Datum::Flag);
            }
        }
        Ok(())
    }

    /// Adds an enumerator, a dimension or a template's parameter, which LLVM shares among all that have the same.
    fn add_owned(&mut self, node: &Node, owner: EntryId) -> Result<()> {
        let value_tags = [0, dw::DW_TAG_template_value_parameter.0.into()];
        let tag = match node.kind {
            Kind::Enumerator => dw::DW_TAG_enumerator,
            Kind::Subrange => dw::DW_TAG_subrange_type,
            Kind::TemplateTypeParameter => dw::DW_TAG_template_type_parameter,
            Kind::TemplateValueParameter if value_tags.contains(&node.number(Field::Tag)) => {
                dw::DW_TAG_template_value_parameter
            }
            _ => return Ok(()),
        };
        let entry = self.add(node, tag, owner)?;
        self.set(entry, dw::DW_AT_name, text(node, Field::Name));
        self.link(entry, dw::DW_AT_type, node.item(Field::Type))?;
        self.set(entry, dw::DW_AT_const_value, self.constant(node.item(Field::Value)));
        self.describe_bounds(node, entry)
    }

    /// Gives each static variable its place, from the nodes that pair it with an expression.
    pub(super) fn place_globals(
        &mut self,
        listed: impl Iterator<Item = NodeId>,
        attached: &[(NodeId, Symbol)],
    ) -> Result<()> {
        let (symbols, mut seen) = (attached.iter().copied().collect::<HashMap<_, _>>(), HashSet::new());
        for id in listed.chain(attached.iter().map(|pair| pair.0)).filter(|&id| seen.insert(id)) {
            let pair = self.metadata.node(id);
            let Some(variable) = pair.inner(Field::Var) else { continue };
            let (Some(entry), Some(expression)) = (self.described_entry(variable.id)?, pair.inner(Field::Expr)) else {
                continue;
            };
            let word_bits = 8 * self.pointer_bytes;
            let address = symbols.get(&id).map(|&symbol| Argument { term: Term::Address(symbol, 0), bits: word_bits });
            let expression = Expression::new(expression.words(), size_of(&variable, self.pointer_bytes), word_bits);
            let mut parts = match self.descriptions[entry].get(dw::DW_AT_location) {
                Some(Datum::Place(parts)) => parts.clone(),
                _ => Vec::new(),
            };
            parts.extend(Some(expression.apply(address.as_slice(), true)).filter(|part| !part.terms.is_empty()));
            self.set(entry, dw::DW_AT_location, (!parts.is_empty()).then_some(Datum::Place(parts)));
        }
        Ok(())
    }
}
