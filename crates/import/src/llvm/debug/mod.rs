//! LLVM's debug metadata. It becomes the module's entries before any body is read, so that bodies only look it up.
//!
//! An entry is made after its scope, and gets its attributes later, since those may refer to anything.

mod attributes;
mod expression;
mod node;

pub use expression::{Argument, Expression};
pub use node::{Node, skip_value};

use super::cursor::{MAX_DEPTH, Result};
use super::metadata::{Metadata, NodeId};
use chordal_ir::debug::{Datum, Descriptions, EntryId, dw};
use chordal_ir::{Module, Symbol};
use node::kind_of;

/// What bodies need to know of each node.
#[derive(Default)]
pub struct Tables {
    /// Empty if the module has no debug metadata.
    nodes: Vec<Meaning>,
}

/// An entry is `NONE` if the module asks for no debug information.
#[derive(Clone, Copy)]
enum Meaning {
    Scope { entry: EntryId, file: Option<u32>, is_function: bool },
    Variable { entry: EntryId, size: u32 },
    Other,
}

impl Tables {
    /// The entry of a function or a block, and its file.
    pub fn scope(&self, node: NodeId) -> (EntryId, Option<u32>) {
        match self.nodes.get(node.index()) {
            Some(&Meaning::Scope { entry, file, .. }) => (entry, file),
            _ => (EntryId::NONE, None),
        }
    }

    pub fn function(&self, node: NodeId) -> Option<EntryId> {
        if let Meaning::Scope { entry, is_function: true, .. } = *self.nodes.get(node.index())? {
            entry.get()
        } else {
            None
        }
    }

    /// The entry of a variable, and its size.
    pub fn variable(&self, node: NodeId) -> Option<(EntryId, u32)> {
        if let Meaning::Variable { entry, size } = *self.nodes.get(node.index())? { Some((entry, size)) } else { None }
    }
}

struct Importer<'t, 'm> {
    metadata: &'m Metadata<'t>,
    descriptions: Descriptions,
    entries: Vec<EntryId>,
    /// The entries that have no attributes yet.
    bare: Vec<(NodeId, EntryId)>,
    pointer_bytes: u32,
}

/// A deeper block becomes part of the one around it. clang nests two for each `else if`, and a chain of those may be
/// any length. This leaves room for the types inside.
const DEEPEST_BLOCK: usize = 300;

/// `attached` has the nodes that `!dbg` puts on the module's variables.
pub fn read(metadata: &Metadata, attached: &[(NodeId, Symbol)], module: &mut Module) -> Result<Tables> {
    if module.files.is_empty() {
        return Ok(Tables::default());
    }
    let (entries, pointer_bytes) = (vec![EntryId::NONE; metadata.nodes().len()], module.target.pointer_bytes());
    let mut importer =
        Importer { metadata, descriptions: Descriptions::default(), entries, bare: Vec::new(), pointer_bytes };
    let of_kind = |kind: &'static [u8]| metadata.nodes().filter(move |&node| kind_of(metadata, node) == kind);
    let mut params = Vec::new();
    for node in of_kind(b"DILocalVariable") {
        params.extend(Node::open(metadata, node)?.number("arg").filter(|&rank| rank > 0).map(|rank| (rank, node)));
    }
    params.sort_by_key(|param| param.0);
    for node in params.into_iter().map(|param| param.1).chain(metadata.nodes()) {
        importer.entry(node, None, 0)?;
    }
    while let Some((node, entry)) = importer.bare.pop() {
        importer.describe(&Node::open(metadata, node)?, entry)?;
    }
    importer.place_globals(of_kind(b"DIGlobalVariableExpression"), attached)?;
    let mut is_wanted = false;
    for node in of_kind(b"DICompileUnit") {
        let unit = Node::open(metadata, node)?;
        if !unit.has("emissionKind", "NoDebug") && !std::mem::replace(&mut is_wanted, true) {
            importer.describe_unit(&unit)?;
        }
    }
    let tables = importer.tables(is_wanted)?;
    module.descriptions = is_wanted.then_some(importer.descriptions);
    Ok(tables)
}

impl Importer<'_, '_> {
    /// The entry of a node, if it has one of its own. It goes into `parent`, or else into the scope that it names.
    fn entry(&mut self, id: NodeId, parent: Option<EntryId>, depth: u32) -> Result<Option<EntryId>> {
        let usual = match kind_of(self.metadata, id) {
            _ if self.entries[id.index()] != EntryId::NONE => return Ok(Some(self.entries[id.index()])),
            b"DIBasicType" | b"DIFixedPointType" => dw::DW_TAG_base_type,
            b"DIDerivedType" | b"DICompositeType" | b"DIImportedEntity" => dw::DW_TAG_unspecified_type,
            b"DISubrangeType" => dw::DW_TAG_subrange_type,
            b"DIStringType" => dw::DW_TAG_string_type,
            b"DISubroutineType" => dw::DW_TAG_subroutine_type,
            b"DINamespace" => dw::DW_TAG_namespace,
            b"DIModule" => dw::DW_TAG_module,
            b"DISubprogram" => dw::DW_TAG_subprogram,
            b"DILexicalBlock" | b"DILexicalBlockFile" => dw::DW_TAG_lexical_block,
            b"DIGlobalVariable" | b"DILocalVariable" => dw::DW_TAG_variable,
            _ => return Ok(None),
        };
        let node = Node::open(self.metadata, id)?;
        if depth >= MAX_DEPTH / 2 {
            return node.cursor.fail_at(node.cursor.at, "this scope is inside itself, or is nested too deep");
        }
        let scope = match node.reference("scope")? {
            Some(scope) if parent.is_none() && node.reference("declaration")?.is_none() => {
                self.scope(scope, depth + 1)?
            }
            _ => parent,
        };
        if node.kind == b"DILexicalBlockFile" || (node.kind == b"DILexicalBlock" && self.is_deepest(scope)) {
            self.entries[id.index()] = scope.unwrap_or_default();
            return Ok(scope);
        } else if let Some(member) = self.entries[id.index()].get() {
            return Ok(Some(member));
        }
        // Bodies count on a variable or a scope being what its kind says.
        let tag = match usual {
            dw::DW_TAG_variable if node.number("arg").is_some_and(|rank| rank > 0) => dw::DW_TAG_formal_parameter,
            dw::DW_TAG_variable | dw::DW_TAG_subprogram | dw::DW_TAG_lexical_block => usual,
            _ => node.constant("tag").filter(|&tag| tag != 0).map_or(usual, dw::DwTag),
        };
        let entry = self.add(&node, tag, scope.unwrap_or(Descriptions::UNIT))?;
        self.entries[id.index()] = entry;
        self.bare.push((id, entry));
        if tag == dw::DW_TAG_subprogram
            && !node.has("spFlags", "DISPFlagDefinition")
            && !node.has("isDefinition", "true")
        {
            self.descriptions.set(entry, dw::DW_AT_declaration, Datum::Flag);
        }
        if node.kind == b"DICompositeType" {
            self.add_members(&node, entry, depth + 1)?;
        }
        Ok(Some(entry))
    }

    /// The entry of a scope. The blocks around it are made outermost first, and not by recursion.
    fn scope(&mut self, id: NodeId, depth: u32) -> Result<Option<EntryId>> {
        let (mut blocks, mut next) = (Vec::new(), Some(id));
        while let Some(block) = next.filter(|&node| kind_of(self.metadata, node).starts_with(b"DILexicalBlock"))
            && self.entries[block.index()] == EntryId::NONE
        {
            let node = Node::open(self.metadata, block)?;
            if blocks.len() > self.entries.len() {
                return node.cursor.fail_at(node.cursor.at, "this scope is inside itself");
            }
            blocks.push(block);
            next = node.reference("scope")?;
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
        self.descriptions.add(tag, parent).map_err(|problem| node.cursor.fault_at(node.cursor.at, problem))
    }

    /// Makes the members of a type in their order. Each member of a variant part is wrapped in a variant.
    fn add_members(&mut self, node: &Node, owner: EntryId, depth: u32) -> Result<()> {
        if let Some(discriminator) = node.reference("discriminator")? {
            self.entry(discriminator, Some(owner), depth)?;
        }
        for member in node.list("elements")?.into_iter().flatten() {
            let mut parent = owner;
            if self.descriptions[owner].tag == dw::DW_TAG_variant_part {
                parent = self.add(node, dw::DW_TAG_variant, owner)?;
                self.describe_variant(node, &Node::open(self.metadata, member)?, parent)?;
            }
            self.entry(member, Some(parent), depth)?;
        }
        Ok(())
    }

    fn tables(&self, is_wanted: bool) -> Result<Tables> {
        let meaning = |(node, &entry): (NodeId, &EntryId)| {
            Ok(match (kind_of(self.metadata, node), entry.get().map(|entry| &self.descriptions[entry])) {
                (b"DILocalVariable", Some(_)) => {
                    Meaning::Variable { entry, size: self.descriptions.size_of(entry, self.pointer_bytes) }
                }
                (b"DISubprogram" | b"DILexicalBlock" | b"DILexicalBlockFile", Some(data)) => Meaning::Scope {
                    entry: if is_wanted && data.is_scope() { entry } else { EntryId::NONE },
                    file: Node::open(self.metadata, node)?.reference("file")?.and_then(|file| self.metadata.file(file)),
                    is_function: data.is_function(),
                },
                _ => Meaning::Other,
            })
        };
        Ok(Tables { nodes: self.metadata.nodes().zip(&self.entries).map(meaning).collect::<Result<_>>()? })
    }
}
