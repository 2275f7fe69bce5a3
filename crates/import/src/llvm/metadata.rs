//! Finds metadata nodes, and reads alias tags, branch weights, source files and module flags.
//!
//! Alias tags and files are numbered up front, in the order of the text, so that their numbers do not depend on which
//! body is read first. Other nodes are read when an instruction names them, and most never are.

use super::cursor::{Cursor, MAX_DEPTH, Result};
use super::literal::eat_small_integer;
use super::module_flags::{Flags, Setting};
use super::skim::Items;
use chordal_ir::{AliasTag, AliasTagInfo, AliasType, AliasTypeInfo, Module};
use hashbrown::HashMap;

/// A node: its position among those of the module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeId(u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub struct Metadata<'t> {
    text: &'t [u8],
    /// Each node's number and position, by ascending number.
    nodes: Vec<(u32, u32)>,
    tags: Vec<AliasTag>,
    files: HashMap<NodeId, u32>,
    pub flags: Flags,
}

impl<'t> Metadata<'t> {
    pub fn read(text: &'t [u8], items: &Items<'t>, module: &mut Module) -> Result<Self> {
        let mut nodes = items.metadata.clone();
        nodes.sort_unstable();
        let tags = vec![AliasTag::NONE; nodes.len()];
        let mut metadata = Metadata { text, tags, nodes, files: HashMap::new(), flags: Flags::default() };
        let mut alias_types = HashMap::new();
        for node in metadata.nodes() {
            if let Some(tag) = metadata.read_tag(node, &mut alias_types, module) {
                metadata.tags[node.0 as usize] = module.alias_tags.push(tag);
            } else if let Some(path) = metadata.read_file(node) {
                metadata.files.insert(node, module.files.len() as u32);
                module.files.push(path);
            }
        }
        if let Some(list) = items.module_flags {
            metadata.flags = metadata.read_module_flags(list, module)?;
        }
        Ok(metadata)
    }

    /// Reads `!N`.
    #[inline]
    pub fn reference(&self, cursor: &mut Cursor) -> Result<NodeId> {
        let at = cursor.at;
        cursor.expect(b'!')?;
        let number = cursor.number()?;
        let missing = || format!("the metadata `!{number}` is not defined; is the file cut short?");
        self.numbered(number).ok_or_else(|| cursor.fault_at(at, missing()))
    }

    /// The node that the text calls by this number.
    #[inline]
    pub fn numbered(&self, number: u64) -> Option<NodeId> {
        let number_of = |&(number, _): &(u32, u32)| u64::from(number);
        if self.nodes.get(number as usize).map(number_of) == Some(number) {
            return Some(NodeId(number as u32));
        }
        self.nodes.binary_search_by_key(&number, number_of).ok().map(|index| NodeId(index as u32))
    }

    /// Reads an attachment, `!kind !N`.
    #[inline]
    pub fn attachment(&self, cursor: &mut Cursor<'t>) -> Result<(&'t [u8], Option<NodeId>)> {
        let (at, kind) = (cursor.at, cursor.name(b'!')?);
        if is_demand(kind) {
            return cursor.unsupported(at, "metadata");
        }
        Ok((kind, self.attached(cursor)?))
    }

    /// Reads an attachment's node. One that is written in place is passed over.
    #[inline]
    pub fn attached(&self, cursor: &mut Cursor<'t>) -> Result<Option<NodeId>> {
        if cursor.byte(cursor.at + 1).is_ascii_digit() {
            return self.reference(cursor).map(Some);
        }
        cursor.expect(b'!')?;
        cursor.word();
        cursor.skip_token().map(|()| None)
    }

    #[inline]
    pub fn tag(&self, node: NodeId) -> Option<AliasTag> {
        self.tags[node.0 as usize].get()
    }

    /// The weights in a `branch_weights` node; none for any other.
    pub fn weights(&self, node: NodeId) -> impl Iterator<Item = u32> {
        let mut list = self.open(node, "", b'{');
        list.take_if(|cursor| string(cursor) != Some(b"branch_weights"));
        std::iter::from_fn(move || {
            let cursor = list.as_mut()?;
            while cursor.eat(b',') && string(cursor).is_some() {}
            integer(cursor).map(|weight| weight as u32)
        })
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// The number of a `DIFile` among the module's files.
    pub fn file(&self, node: NodeId) -> Option<u32> {
        self.files.get(&node).copied()
    }

    /// A cursor on the `!` with which a node's definition starts.
    pub fn start(&self, node: NodeId) -> Cursor<'t> {
        let mut cursor = Cursor::new(self.text, self.nodes[node.0 as usize].1 as usize);
        cursor.eat_word("distinct");
        cursor
    }

    /// A cursor on the first operand of `node`, if that is of this kind.
    fn open(&self, node: NodeId, kind: &str, bracket: u8) -> Option<Cursor<'t>> {
        let mut cursor = self.start(node);
        (cursor.eat(b'!') && cursor.eat_word(kind) && cursor.eat(bracket)).then_some(cursor)
    }

    /// Reads `!{!base, !access, i64 offset}`.
    fn read_tag(&self, node: NodeId, known: &mut KnownTypes, module: &mut Module) -> Option<AliasTagInfo> {
        let cursor = &mut self.open(node, "", b'{')?;
        let (base, access) = (self.operand(cursor)?, self.operand(cursor)?);
        let offset = integer(cursor)? as u64;
        let base = self.alias_type(base, known, module, 0)?;
        Some(AliasTagInfo { base, access: self.alias_type(access, known, module, 0)?, offset })
    }

    /// Reads `!{!"name", !member, i64 offset, ..}`.
    fn alias_type(&self, node: NodeId, known: &mut KnownTypes, module: &mut Module, depth: u32) -> Option<AliasType> {
        if let Some(&known) = known.get(&node) {
            return known;
        }
        known.insert(node, None);
        let cursor = &mut self.open(node, "", b'{').filter(|_| depth < MAX_DEPTH)?;
        let name = String::from_utf8_lossy(string(cursor)?).into_owned();
        let mut members = Vec::new();
        while cursor.eat(b',') {
            let member = self.alias_type(self.operand(cursor)?, known, module, depth + 1)?;
            members.push((integer(cursor).unwrap_or(0) as u64, member));
        }
        members.is_sorted_by_key(|&(offset, _)| offset).then_some(())?;
        let ty = module.alias_types.push(AliasTypeInfo { name, members });
        known.insert(node, Some(ty));
        Some(ty)
    }

    /// Takes `!N` and the comma after it, if that is here.
    fn operand(&self, cursor: &mut Cursor) -> Option<NodeId> {
        cursor.digits(cursor.at + 1)?;
        let node = self.reference(cursor).ok()?;
        cursor.eat(b',');
        Some(node)
    }

    fn read_file(&self, node: NodeId) -> Option<String> {
        let mut fields = self.open(node, "DIFile", b'(')?;
        let name = field(&mut fields, "filename")?.text_string().ok()?;
        let directory = field(&mut fields, "directory")?.text_string().ok()?;
        Some(if name.starts_with('/') || directory.is_empty() { name } else { format!("{directory}/{name}") })
    }

    fn read_module_flags(&self, mut list: Cursor<'t>, module: &mut Module) -> Result<Flags> {
        list.expect(b'!')?;
        list.expect(b'{')?;
        let (mut first, mut flags) = (true, Flags::default());
        while list.next_element(std::mem::take(&mut first), b'}')? {
            let node = self.reference(&mut list)?;
            let Some(mut flag) = self.open(node, "", b'{') else { return self.start(node).expected("a module flag") };
            integer(&mut flag);
            flag.eat(b',');
            let at = flag.at;
            let Some(name) = string(&mut flag) else { return flag.expected("the name of a module flag") };
            flag.expect(b',')?;
            let setting = match string(&mut flag) {
                Some(text) => Setting::Text(text),
                None => integer(&mut flag).map_or(Setting::Other, Setting::Number),
            };
            if !flags.accept(module.target, name, setting) {
                let value = match setting {
                    Setting::Number(number) => format!(" with the value {number}"),
                    Setting::Text(text) => format!(" with the value `{}`", text.escape_ascii()),
                    Setting::Other => String::new(),
                };
                let message = format!("the module flag `{}` is not supported{value}", flag.token(at + 1));
                return flag.fail_at(at + 1, message);
            }
        }
        flags.apply(module);
        Ok(flags)
    }
}

/// The table of the attachments and of the named nodes that ask for something which Chordal does not do: sections
/// with links or with tables, addresses of their own, checks of calls, counters, and libraries for the linker.
///
/// All the others that LLVM knows are promises, hints and notes, and a front end's own mean nothing to it.
#[inline]
pub fn is_demand(name: &[u8]) -> bool {
    matches!(
        name,
        b"absolute_symbol"
            | b"associated"
            | b"exclude"
            | b"func_sanitize"
            | b"implicit.ref"
            | b"kcfi_type"
            | b"pcsections"
            | b"llvm.dependent-libraries"
            | b"llvm.embedded.objects"
            | b"llvm.gcov"
            | b"llvm.linker.options"
            | b"llvm.pseudo_probe_desc"
    )
}

/// The alias type that each node stands for; `None` for one that is malformed or being read.
type KnownTypes = HashMap<NodeId, Option<AliasType>>;

/// Takes `!"text"`, if that is here.
fn string<'t>(cursor: &mut Cursor<'t>) -> Option<&'t [u8]> {
    (cursor.byte(cursor.at + 1) == b'"').then(|| cursor.name(b'!').ok())?
}

/// Takes an integer with its type, if that is here.
fn integer(cursor: &mut Cursor) -> Option<i64> {
    (cursor.eat_word("i64") || cursor.eat_word("i32")).then(|| eat_small_integer(cursor))?
}

/// The value of the field `name`, looking from `fields` on. If it is there, `fields` moves up to it.
fn field<'t>(fields: &mut Cursor<'t>, name: &str) -> Option<Cursor<'t>> {
    let mut cursor = *fields;
    while cursor.peek() != b')' {
        if cursor.eat_word(name) && cursor.eat(b':') {
            *fields = cursor;
            return Some(cursor);
        }
        cursor.skip_token().ok()?;
    }
    None
}
