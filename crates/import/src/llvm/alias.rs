//! The tags of type-based alias analysis. They are numbered up front, so that their numbers do not depend on which body
//! is read first.

use super::fault::MAX_DEPTH;
use super::metadata::{Item, Kind, Metadata, NodeId};
use chordal_ir::{AliasTag, AliasTagInfo, AliasType, AliasTypeInfo, Module};
use hashbrown::HashMap;

struct Reader<'r> {
    metadata: &'r Metadata<'r>,
    module: &'r mut Module,
    /// The alias type that each node stands for; `None` for one that is malformed or being read.
    types: HashMap<NodeId, Option<AliasType>>,
}

/// The tag of each node, up to the last one that is a tag.
pub fn read_tags(metadata: &Metadata, module: &mut Module) -> Vec<AliasTag> {
    let (mut reader, mut tags) = (Reader { metadata, module, types: HashMap::new() }, Vec::new());
    for node in metadata.all(Kind::List) {
        if let Some(tag) = reader.tag(node.items) {
            tags.resize(node.id.index(), AliasTag::NONE);
            tags.push(reader.module.alias_tags.push(tag));
        }
    }
    tags
}

impl Reader<'_> {
    /// Reads `!{!base, !access, i64 offset}`.
    fn tag(&mut self, operands: &[Item]) -> Option<AliasTagInfo> {
        let [Item::Node(base), Item::Node(access), offset, ..] = *operands else { return None };
        let offset = self.metadata.integer_of(offset)? as u64;
        Some(AliasTagInfo { base: self.alias_type(base, 0)?, access: self.alias_type(access, 0)?, offset })
    }

    /// Reads `!{!"name", !member, i64 offset, ..}`.
    fn alias_type(&mut self, id: NodeId, depth: u32) -> Option<AliasType> {
        if let Some(&known) = self.types.get(&id) {
            return known;
        }
        self.types.insert(id, None);
        let node = Some(self.metadata.node(id)).filter(|node| node.kind == Kind::List && depth < MAX_DEPTH)?;
        let (&name, rest) = node.items.split_first()?;
        let name = String::from_utf8_lossy(self.metadata.text(name)?).into_owned();
        let mut members = Vec::new();
        for member in rest.chunks(2) {
            let offset = member.get(1).map_or(Some(0), |&offset| self.metadata.integer_of(offset))?;
            members.push((offset as u64, self.alias_type(member[0].node()?, depth + 1)?));
        }
        members.is_sorted_by_key(|&(offset, _)| offset).then_some(())?;
        let ty = self.module.alias_types.push(AliasTypeInfo { name, members });
        self.types.insert(id, Some(ty));
        Some(ty)
    }
}
