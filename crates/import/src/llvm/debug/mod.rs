//! LLVM's debug metadata, which becomes the module's entries and files once all bodies are read.
//!
//! Until then, a function holds the number of a node wherever it will hold that of an entry or a file. Entries are made
//! in the order in which the module mentions them, since the order of the nodes differs between text and bitcode. An
//! entry is made after its scope, and gets its attributes later, since those may refer to anything.

mod attributes;
mod expression;
pub mod flags;

pub use expression::{Argument, Expression, LLVM_OPERATIONS};

use super::fault::{MAX_DEPTH, Result, fail, fault};
use super::metadata::{Field, Kind, Metadata, Node, NodeId};
use super::scope::Scope;
use chordal_ir::debug::{Datum, Descriptions, EntryId, Fixed, MOST_NESTING, Part, dw};
use chordal_ir::{Function, Module};
use flags::Flags;
use hashbrown::HashMap;

/// A deeper block becomes part of the one around it. clang nests two for each `else if`, and a chain of those may be
/// any length. This leaves room for the types inside.
const DEEPEST_BLOCK: usize = 300;

/// The `emissionKind` of a unit that is only there for the positions.
pub const NO_DEBUG: u64 = 0;

/// The compilation units. A text that was not written by LLVM may leave them out of its list.
fn units<'m>(metadata: &'m Metadata) -> Vec<Node<'m>> {
    if metadata.units.is_empty() {
        return metadata.all(Kind::CompileUnit).collect();
    }
    metadata.units.iter().map(|&unit| metadata.node(unit)).filter(|unit| unit.kind == Kind::CompileUnit).collect()
}

fn asks_for_entries(unit: &Node) -> bool {
    unit.integer(Field::EmissionKind) != Some(NO_DEBUG.into())
}

/// Whether the module asks for more than positions.
pub fn is_wanted(metadata: &Metadata) -> bool {
    units(metadata).iter().any(asks_for_entries)
}

/// Whether a node is the definition of a function.
pub fn is_function(node: &Node) -> bool {
    node.kind == Kind::Subprogram && (Flags::of(node).has(flags::DEFINITION) || node.number(Field::IsDefinition) != 0)
}

pub fn is_block(node: &Node) -> bool {
    matches!(node.kind, Kind::LexicalBlock | Kind::LexicalBlockFile)
}

/// The size in bytes of a variable, as [`Descriptions::size_of`] will give it.
pub fn size_of(variable: &Node, pointer_bytes: u32) -> u32 {
    let size = |ty: Node| match tag(&ty)? {
        dw::DW_TAG_pointer_type | dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type => {
            Some(pointer_bytes.into())
        }
        tag @ (dw::DW_TAG_array_type | dw::DW_TAG_ptr_to_member_type) => byte_size(&ty, tag).or(Some(u64::MAX)),
        tag => byte_size(&ty, tag),
    };
    let types = std::iter::successors(variable.inner(Field::Type), |ty| ty.inner(Field::BaseType));
    let found = types.take(MOST_NESTING as usize - 1).find_map(size);
    found.and_then(|size| size.try_into().ok()).unwrap_or(Part::<Fixed>::REST)
}

/// The size that a type gives for itself.
fn byte_size(ty: &Node, tag: dw::DwTag) -> Option<u64> {
    let bits = ty.number(Field::Size);
    let is_sized = match tag {
        dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type => !Flags::of(ty).has(flags::FORWARD),
        dw::DW_TAG_variant_part => false,
        _ => bits > 0,
    };
    is_sized.then_some(bits.div_ceil(8))
}

/// The tag of a node that has an entry of its own.
fn tag(node: &Node) -> Option<dw::DwTag> {
    let usual = match node.kind {
        // Bodies count on a variable or a scope being what its kind says.
        Kind::Subprogram => return Some(dw::DW_TAG_subprogram),
        Kind::LexicalBlock | Kind::LexicalBlockFile => return Some(dw::DW_TAG_lexical_block),
        Kind::LocalVariable if node.number(Field::Arg) > 0 => return Some(dw::DW_TAG_formal_parameter),
        Kind::GlobalVariable | Kind::LocalVariable => return Some(dw::DW_TAG_variable),
        Kind::BasicType | Kind::FixedPointType => dw::DW_TAG_base_type,
        Kind::DerivedType | Kind::CompositeType | Kind::ImportedEntity => dw::DW_TAG_unspecified_type,
        Kind::SubrangeType => dw::DW_TAG_subrange_type,
        Kind::StringType => dw::DW_TAG_string_type,
        Kind::SubroutineType => dw::DW_TAG_subroutine_type,
        Kind::Namespace => dw::DW_TAG_namespace,
        Kind::Module => dw::DW_TAG_module,
        _ => return None,
    };
    Some(u16::try_from(node.number(Field::Tag)).ok().filter(|&tag| tag != 0).map_or(usual, dw::DwTag))
}

struct Importer<'m> {
    metadata: &'m Metadata<'m>,
    descriptions: Descriptions,
    entries: Vec<EntryId>,
    /// The entries that have no attributes yet.
    bare: Vec<(NodeId, EntryId)>,
    /// Each parameter after its scope, by scope and then by rank.
    params: Vec<(NodeId, NodeId)>,
    files: Vec<String>,
    file_numbers: HashMap<NodeId, u32>,
    pointer_bytes: u32,
}

/// Gives the module its entries and files, and has its functions refer to them.
pub fn describe(scope: &Scope, module: &mut Module) -> Result<()> {
    let metadata = &scope.metadata;
    let mut importer = Importer {
        metadata,
        descriptions: Descriptions::default(),
        entries: Vec::new(),
        bare: Vec::new(),
        params: Vec::new(),
        files: Vec::new(),
        file_numbers: HashMap::new(),
        pointer_bytes: module.target.pointer_bytes(),
    };
    if scope.is_described {
        importer.start(scope)?;
    }
    module.functions.iter_mut().try_for_each(|function| importer.resolve(function))?;
    module.files = importer.files;
    module.descriptions = scope.is_described.then_some(importer.descriptions);
    Ok(())
}

impl<'m> Importer<'m> {
    /// Makes the entries of what the units list, and of the module's variables.
    fn start(&mut self, scope: &Scope) -> Result<()> {
        self.entries.resize(self.metadata.len(), EntryId::NONE);
        let params = self.metadata.all(Kind::LocalVariable).filter(|variable| variable.number(Field::Arg) > 0);
        let order = |it: Node<'m>| {
            (it.item(Field::Scope).node(), it.number(Field::Arg), it.number(Field::Line), it.text(Field::Name), it.id)
        };
        let mut params: Vec<_> = params.map(order).collect();
        params.sort_unstable();
        self.params = params.into_iter().filter_map(|(scope, .., id)| Some((scope?, id))).collect();

        let units = units(self.metadata);
        units.iter().find(|unit| asks_for_entries(unit)).into_iter().for_each(|unit| self.describe_unit(unit));
        let listed = |field| units.iter().flat_map(move |unit| unit.list(field)).filter_map(|item| item.node());
        self.place_globals(listed(Field::Globals), &scope.described_variables)?;
        for node in [Field::Enums, Field::RetainedTypes, Field::Imports].into_iter().flat_map(listed) {
            self.described_entry(node)?;
        }
        Ok(())
    }

    /// Replaces the numbers of nodes in a function.
    fn resolve(&mut self, function: &mut Function) -> Result<()> {
        if let Some(notes) = &mut function.debug {
            notes.subprogram = self.scope_of_code(NodeId(notes.subprogram.0))?;
        }
        let mut last_file = (u32::MAX, 0);
        for location in function.locations.values_mut() {
            if location.file != last_file.0 {
                last_file = (location.file, self.file(NodeId(location.file)));
            }
            location.file = last_file.1;
            if location.scope != EntryId::NONE {
                location.scope = self.scope_of_code(NodeId(location.scope.0))?;
            }
        }
        let marks = function.debug.iter_mut().flat_map(|notes| notes.marks.values_mut()).flatten();
        for binding in marks.filter_map(|mark| mark.binding.as_mut()) {
            binding.variable = self.described_entry(NodeId(binding.variable.0))?.expect("a variable has an entry");
        }
        Ok(())
    }

    fn scope_of_code(&mut self, id: NodeId) -> Result<EntryId> {
        match self.described_entry(id)? {
            Some(entry) if self.descriptions[entry].is_scope() => Ok(entry),
            _ => fail(self.metadata.place_of(id), "a block must be in a function or in another block"),
        }
    }

    /// The number of a `DIFile` among the module's files.
    fn file(&mut self, id: NodeId) -> u32 {
        *self.file_numbers.entry(id).or_insert_with(|| {
            let node = self.metadata.node(id);
            let [name, directory] = [Field::Filename, Field::Directory]
                .map(|field| String::from_utf8_lossy(node.text(field).unwrap_or_default()));
            let is_whole = name.starts_with('/') || directory.is_empty();
            self.files.push(if is_whole { name.into() } else { format!("{directory}/{name}") });
            self.files.len() as u32 - 1
        })
    }

    /// The entry of a node, with attributes for it and for all that it refers to.
    #[inline]
    fn described_entry(&mut self, id: NodeId) -> Result<Option<EntryId>> {
        if let Some(known) = self.known(id) {
            return Ok(Some(known));
        }
        let found = self.entry(id, None, 0)?;
        while let Some((node, entry)) = self.bare.pop() {
            self.describe(&self.metadata.node(node), entry)?;
        }
        Ok(found)
    }

    #[inline]
    fn known(&self, id: NodeId) -> Option<EntryId> {
        self.entries.get(id.index())?.get()
    }

    /// The entry of a node, if it has one of its own. It goes into `parent`, or else into the scope that it names.
    fn entry(&mut self, id: NodeId, parent: Option<EntryId>, depth: u32) -> Result<Option<EntryId>> {
        if let Some(known) = self.known(id) {
            return Ok(Some(known));
        }
        let node = self.metadata.node(id);
        let Some(tag) = tag(&node) else { return Ok(None) };
        if depth >= MAX_DEPTH / 2 {
            return fail(node.at(), "this scope is inside itself, or is nested too deep");
        }
        let scope = match node.item(Field::Scope).node() {
            Some(scope) if parent.is_none() && node.item(Field::Declaration).node().is_none() => {
                self.scope(scope, depth + 1)?
            }
            _ => parent,
        };
        if let Some(member) = self.known(id) {
            return Ok(Some(member));
        } else if node.kind == Kind::LexicalBlockFile || (node.kind == Kind::LexicalBlock && self.is_deepest(scope)) {
            self.entries[id.index()] = scope.unwrap_or_default();
            return Ok(scope);
        }
        let entry = self.add(&node, tag, scope.unwrap_or(Descriptions::UNIT))?;
        self.entries[id.index()] = entry;
        self.bare.push((id, entry));
        match node.kind {
            Kind::Subprogram if !is_function(&node) => self.descriptions.set(entry, dw::DW_AT_declaration, Datum::Flag),
            Kind::CompositeType => self.add_members(&node, entry, depth + 1)?,
            _ => {}
        }
        if matches!(node.kind, Kind::Subprogram | Kind::LexicalBlock) {
            self.add_params(id, entry, depth + 1)?;
        }
        Ok(Some(entry))
    }

    /// The entry of a scope. The blocks around it are made outermost first, and not by recursion.
    fn scope(&mut self, id: NodeId, depth: u32) -> Result<Option<EntryId>> {
        let (mut blocks, mut next) = (Vec::new(), Some(id));
        while let Some(block) =
            next.filter(|&id| self.known(id).is_none()).map(|id| self.metadata.node(id)).filter(is_block)
        {
            if blocks.len() > self.entries.len() {
                return fail(block.at(), "this scope is inside itself");
            }
            blocks.push(block.id);
            next = block.item(Field::Scope).node();
        }
        while let Some(outer) = blocks.pop().filter(|&block| block != id) {
            if self.entry(outer, None, depth)?.is_none() {
                return Ok(None);
            }
        }
        self.entry(id, None, depth)
    }

    fn is_deepest(&self, scope: Option<EntryId>) -> bool {
        std::iter::successors(scope, |&entry| self.descriptions[entry].parent.get()).nth(DEEPEST_BLOCK).is_some()
    }

    fn add(&mut self, node: &Node, tag: dw::DwTag, parent: EntryId) -> Result<EntryId> {
        self.descriptions.add(tag, parent).map_err(|problem| fault(node.at(), problem))
    }

    /// Makes the members of a type in their order. Each member of a variant part is wrapped in a variant.
    fn add_members(&mut self, node: &Node, owner: EntryId, depth: u32) -> Result<()> {
        if let Some(discriminator) = node.item(Field::Discriminator).node() {
            self.entry(discriminator, Some(owner), depth)?;
        }
        for member in node.list(Field::Elements).iter().filter_map(|member| member.node()) {
            let mut parent = owner;
            if self.descriptions[owner].tag == dw::DW_TAG_variant_part {
                parent = self.add(node, dw::DW_TAG_variant, owner)?;
                self.describe_variant(node, &self.metadata.node(member), parent);
            }
            self.entry(member, Some(parent), depth)?;
        }
        Ok(())
    }

    /// Makes the parameters of a scope, whose order a debugger takes from that of their entries.
    fn add_params(&mut self, scope: NodeId, owner: EntryId, depth: u32) -> Result<()> {
        let mut index = self.params.partition_point(|param| param.0 < scope);
        while let Some(&(_, param)) = self.params.get(index).filter(|param| param.0 == scope) {
            self.entry(param, Some(owner), depth)?;
            index += 1;
        }
        Ok(())
    }
}
