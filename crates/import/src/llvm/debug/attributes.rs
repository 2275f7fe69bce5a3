//! From the fields of LLVM's nodes to DWARF's attributes, and to the entries that belong to one owner only.

use super::node::{Node, datum, integer};
use super::{Argument, Expression, Importer};
use crate::llvm::cursor::{Cursor, Result};
use crate::llvm::literal;
use crate::llvm::metadata::NodeId;
use chordal_ir::debug::dw::{self, DwAt};
use chordal_ir::debug::{Datum, Descriptions, EntryId, Fixed, Part, Term};
use chordal_ir::{Symbol, Type};
use hashbrown::HashMap;

/// The fields that name another entry.
const REFERENCES: [(&str, DwAt); 6] = [
    ("baseType", dw::DW_AT_type),
    ("entity", dw::DW_AT_import),
    ("declaration", dw::DW_AT_specification),
    ("discriminator", dw::DW_AT_discr),
    ("vtableHolder", dw::DW_AT_containing_type),
    ("containingType", dw::DW_AT_containing_type),
];

/// A field, a word that it may hold, and the attribute that this gives: a flag, or else a number.
const FLAGS: [(&str, &str, DwAt, Option<u8>); 20] = [
    ("flags", "DIFlagFwdDecl", dw::DW_AT_declaration, None),
    ("flags", "DIFlagArtificial", dw::DW_AT_artificial, None),
    ("flags", "DIFlagPrototyped", dw::DW_AT_prototyped, None),
    ("flags", "DIFlagNoReturn", dw::DW_AT_noreturn, None),
    ("flags", "DIFlagEnumClass", dw::DW_AT_enum_class, None),
    ("flags", "DIFlagVector", dw::DW_AT_GNU_vector, None),
    ("flags", "DIFlagExportSymbols", dw::DW_AT_export_symbols, None),
    ("flags", "DIFlagStaticMember", dw::DW_AT_external, None),
    ("flags", "DIFlagStaticMember", dw::DW_AT_declaration, None),
    ("flags", "DIFlagPublic", dw::DW_AT_accessibility, Some(dw::DW_ACCESS_public.0)),
    ("flags", "DIFlagProtected", dw::DW_AT_accessibility, Some(dw::DW_ACCESS_protected.0)),
    ("flags", "DIFlagPrivate", dw::DW_AT_accessibility, Some(dw::DW_ACCESS_private.0)),
    ("flags", "DIFlagVirtual", dw::DW_AT_virtuality, Some(dw::DW_VIRTUALITY_virtual.0)),
    ("flags", "DIFlagTypePassByValue", dw::DW_AT_calling_convention, Some(dw::DW_CC_pass_by_value.0)),
    ("flags", "DIFlagTypePassByReference", dw::DW_AT_calling_convention, Some(dw::DW_CC_pass_by_reference.0)),
    ("spFlags", "DISPFlagVirtual", dw::DW_AT_virtuality, Some(dw::DW_VIRTUALITY_virtual.0)),
    ("spFlags", "DISPFlagPureVirtual", dw::DW_AT_virtuality, Some(dw::DW_VIRTUALITY_pure_virtual.0)),
    ("spFlags", "DISPFlagMainSubprogram", dw::DW_AT_main_subprogram, None),
    ("exportSymbols", "true", dw::DW_AT_export_symbols, None),
    ("isDefinition", "false", dw::DW_AT_declaration, None),
];

/// A program for the debugger that gives an address.
fn program(terms: &[Term<Fixed>]) -> Datum {
    Datum::Place(vec![Part { offset: 0, size: Part::<Fixed>::REST, in_memory: true, terms: terms.into() }])
}

impl Importer<'_, '_> {
    fn set(&mut self, entry: EntryId, name: DwAt, value: Option<Datum>) {
        value.into_iter().for_each(|value| self.descriptions.set(entry, name, value));
    }

    fn link(&mut self, entry: EntryId, name: DwAt, node: Option<NodeId>) {
        self.set(entry, name, node.and_then(|node| self.entries[node.index()].get()).map(Datum::Entry));
    }

    pub(super) fn describe_unit(&mut self, unit: &Node) -> Result<()> {
        self.set(Descriptions::UNIT, dw::DW_AT_producer, unit.text("producer"));
        self.set(Descriptions::UNIT, dw::DW_AT_language, unit.constant("language").map(|it| datum(it.into())));
        if let Some(file) = unit.inner("file")? {
            self.set(Descriptions::UNIT, dw::DW_AT_name, file.text("filename"));
            self.set(Descriptions::UNIT, dw::DW_AT_comp_dir, file.text("directory"));
        }
        Ok(())
    }

    pub(super) fn describe(&mut self, node: &Node, entry: EntryId) -> Result<()> {
        let tag = self.descriptions[entry].tag;
        if tag == dw::DW_TAG_lexical_block {
            return Ok(());
        }
        self.set(entry, dw::DW_AT_name, node.text("name"));
        self.set(entry, dw::DW_AT_linkage_name, node.text("linkageName"));
        if let Some(line) = node.number("line").filter(|&line| line != 0) {
            let file = node.reference("file")?.and_then(|file| self.metadata.file(file));
            self.set(entry, dw::DW_AT_decl_file, file.map(Datum::File));
            self.set(entry, dw::DW_AT_decl_line, Some(Datum::Unsigned(line)));
        }
        for (field, name) in REFERENCES {
            self.link(entry, name, node.reference(field)?);
        }
        for (field, word, name, number) in FLAGS {
            self.set(entry, name, node.has(field, word).then(|| number.map_or(Datum::Flag, |it| datum(it.into()))));
        }
        if matches!(node.kind, b"DISubprogram" | b"DIGlobalVariable") {
            let is_local = node.has("spFlags", "DISPFlagLocalToUnit") || node.has("isLocal", "true");
            self.set(entry, dw::DW_AT_external, (!is_local).then_some(Datum::Flag));
        }
        match node.kind {
            b"DISubprogram" => self.describe_function(node, entry)?,
            b"DISubroutineType" => self.describe_signature(node, entry, true)?,
            b"DIGlobalVariable" | b"DILocalVariable" => self.link(entry, dw::DW_AT_type, node.reference("type")?),
            _ if matches!(tag, dw::DW_TAG_member | dw::DW_TAG_inheritance | dw::DW_TAG_variable) => {
                self.describe_member(node, entry)
            }
            _ => self.describe_type(node, entry)?,
        }
        for part in node.list("elements")?.into_iter().chain(node.list("templateParams")?).flatten() {
            self.add_owned(&Node::open(self.metadata, part)?, entry)?;
        }
        Ok(())
    }

    fn describe_type(&mut self, node: &Node, entry: EntryId) -> Result<()> {
        let tag = self.descriptions[entry].tag;
        let is_sized = match tag {
            dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type => {
                !node.has("flags", "DIFlagFwdDecl")
            }
            dw::DW_TAG_variant_part => false,
            _ => node.number("size").is_some_and(|bits| bits > 0),
        };
        self.set(
            entry,
            dw::DW_AT_byte_size,
            is_sized.then(|| Datum::Unsigned(node.number("size").unwrap_or(0).div_ceil(8))),
        );
        self.set(entry, dw::DW_AT_encoding, node.constant("encoding").map(|it| datum(it.into())));
        if tag == dw::DW_TAG_ptr_to_member_type {
            self.link(entry, dw::DW_AT_containing_type, node.reference("extraData")?);
        }
        self.describe_bounds(node, entry)
    }

    fn describe_bounds(&mut self, node: &Node, entry: EntryId) -> Result<()> {
        for (field, name) in
            [("count", dw::DW_AT_count), ("lowerBound", dw::DW_AT_lower_bound), ("upperBound", dw::DW_AT_upper_bound)]
        {
            self.set(
                entry,
                name,
                node.field(field).and_then(integer).filter(|&it| it >= 0 || field != "count").map(datum),
            );
            self.link(entry, name, node.reference(field)?);
        }
        Ok(())
    }

    fn describe_member(&mut self, node: &Node, entry: EntryId) {
        let offset = node.number("offset").unwrap_or(0);
        if node.has("flags", "DIFlagStaticMember") {
            self.set(entry, dw::DW_AT_const_value, node.field("extraData").and_then(typed_constant));
        } else if node.has("flags", "DIFlagBitField") {
            self.set(entry, dw::DW_AT_bit_size, node.number("size").map(Datum::Unsigned));
            self.set(entry, dw::DW_AT_data_bit_offset, Some(Datum::Unsigned(offset)));
        } else if node.has("flags", "DIFlagVirtual") {
            // The distance to a virtual base stands `offset` bytes before where the virtual table's pointer points.
            let [dup, deref, minus, plus] =
                [dw::DW_OP_dup, dw::DW_OP_deref, dw::DW_OP_minus, dw::DW_OP_plus].map(Term::Operation);
            let terms = [dup, deref, Term::Constant(offset), minus, deref, plus];
            self.set(entry, dw::DW_AT_data_member_location, Some(program(&terms)));
        } else {
            self.set(entry, dw::DW_AT_data_member_location, Some(Datum::Unsigned(offset / 8)));
        }
    }

    /// Says which value of the discriminator of `part` chooses `member`. An unsigned one is written with a sign.
    pub(super) fn describe_variant(&mut self, part: &Node, member: &Node, variant: EntryId) -> Result<()> {
        let Some(mut value) = member.field("extraData") else { return Ok(()) };
        let base = part.inner("discriminator")?.map(|it| it.inner("baseType")).transpose()?.flatten();
        let is_signed = base.is_some_and(|base| base.has("encoding", "DW_ATE_signed"));
        let spare = integer_width(&mut value).map_or(0, |bits| 128u32.saturating_sub(bits));
        let number = integer(value).map(|it| if is_signed { it } else { ((it as u128) << spare >> spare) as i128 });
        self.set(variant, dw::DW_AT_discr_value, number.map(datum));
        Ok(())
    }

    fn describe_function(&mut self, node: &Node, entry: EntryId) -> Result<()> {
        let slot = node.number("virtualIndex").map(|index| program(&[Term::Constant(index)]));
        self.set(entry, dw::DW_AT_vtable_elem_location, slot);
        let is_declaration = !self.descriptions[entry].is_function();
        node.inner("type")?.map_or(Ok(()), |signature| self.describe_signature(&signature, entry, is_declaration))
    }

    /// Gives `entry` the result of a function type, and its parameters if those are not variables.
    fn describe_signature(&mut self, signature: &Node, entry: EntryId, with_params: bool) -> Result<()> {
        let types = signature.list("types")?;
        let Some((&result, params)) = types.split_first() else { return Ok(()) };
        self.link(entry, dw::DW_AT_type, result);
        if self.descriptions[entry].tag == dw::DW_TAG_subroutine_type && params != [None] {
            self.set(entry, dw::DW_AT_prototyped, Some(Datum::Flag));
        }
        for &ty in params.iter().filter(|ty| with_params || ty.is_none()) {
            let tag = if ty.is_some() { dw::DW_TAG_formal_parameter } else { dw::DW_TAG_unspecified_parameters };
            let param = self.add(signature, tag, entry)?;
            self.link(param, dw::DW_AT_type, ty);
            let ty = ty.map(|ty| Node::open(self.metadata, ty)).transpose()?;
            self.set(
                param,
                dw::DW_AT_artificial,
                ty.filter(|ty| ty.has("flags", "DIFlagArtificial")).map(|_| Datum::Flag),
            );
        }
        Ok(())
    }

    /// Adds an enumerator, a dimension or a template's parameter, which LLVM shares among all that have the same.
    fn add_owned(&mut self, node: &Node, owner: EntryId) -> Result<()> {
        let tag = match node.kind {
            b"DIEnumerator" => dw::DW_TAG_enumerator,
            b"DISubrange" => dw::DW_TAG_subrange_type,
            b"DITemplateTypeParameter" => dw::DW_TAG_template_type_parameter,
            b"DITemplateValueParameter" if node.field("tag").is_none() => dw::DW_TAG_template_value_parameter,
            _ => return Ok(()),
        };
        let entry = self.add(node, tag, owner)?;
        self.set(entry, dw::DW_AT_name, node.text("name"));
        self.link(entry, dw::DW_AT_type, node.reference("type")?);
        self.set(
            entry,
            dw::DW_AT_const_value,
            node.field("value").and_then(|it| integer(it).map(datum).or(typed_constant(it))),
        );
        self.describe_bounds(node, entry)
    }

    /// Gives each static variable its place, from the nodes that pair it with an expression.
    pub(super) fn place_globals(
        &mut self,
        pairs: impl Iterator<Item = NodeId>,
        attached: &[(NodeId, Symbol)],
    ) -> Result<()> {
        let symbols: HashMap<_, _> = attached.iter().copied().collect();
        for id in pairs {
            let pair = Node::open(self.metadata, id)?;
            let entry = pair.reference("var")?.and_then(|variable| self.entries[variable.index()].get());
            let (Some(entry), Some(expression)) = (entry, pair.inner("expr")?) else { continue };
            let word_bits = 8 * self.pointer_bytes;
            let address = symbols.get(&id).map(|&symbol| Argument { term: Term::Address(symbol, 0), bits: word_bits });
            let expression =
                Expression::new(&expression, self.descriptions.size_of(entry, self.pointer_bytes), word_bits);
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

/// Takes an integer type, and gives its width.
fn integer_width(cursor: &mut Cursor) -> Option<u32> {
    str::from_utf8(cursor.word().strip_prefix(b"i")?).ok()?.parse().ok().filter(|&bits| bits > 0)
}

/// A number with its type before it, as in `i32 7`.
fn typed_constant(mut cursor: Cursor) -> Option<Datum> {
    let (ty, bytes) = match cursor.word() {
        b"float" => (Type::F32, 4),
        b"double" => (Type::F64, 8),
        b"i1" => return Some(Datum::Unsigned(cursor.eat_word("true").into())),
        _ => return integer(cursor).map(datum),
    };
    Some(Datum::Bytes(literal::read(&mut cursor, ty).ok()?[0].to_le_bytes()[..bytes].into()))
}
