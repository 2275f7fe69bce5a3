//! LLVM's types: reading them, and laying them out.
//!
//! Types are interned by structure, so two are the same exactly when their handles are. Each thread that reads bodies
//! has a table of its own over the module's, for the types that only bodies mention. A pointer's pointee is dropped.

use super::cursor::{Cursor, MAX_DEPTH, Result};
use super::skim::Item;
use chordal_ir::Type;
use chordal_ir::{DataLayout, Record};
use hashbrown::HashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ty {
    /// A type that Chordal has too: a scalar, a vector or `void`.
    Plain(Type),
    Compound(u32),
}

impl Ty {
    pub const VOID: Ty = Ty::Plain(Type::VOID);
    pub const PTR: Ty = Ty::Plain(Type::PTR);
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Struct {
        fields: Box<[Ty]>,
        packed: bool,
    },
    Array {
        element: Ty,
        count: u64,
    },
    /// `variadic` is the number of fixed parameters.
    Function {
        result: Ty,
        variadic: Option<u32>,
    },
    Opaque,
}

pub struct Compound {
    pub kind: TypeKind,
    /// Of a struct's fields.
    pub offsets: Box<[u64]>,
    /// The size of the largest array that it is or holds, and of the largest array of bytes.
    pub largest_array: Option<u64>,
    pub largest_buffer: Option<u64>,
    size: u64,
    align: u32,
    /// The number of scalars and vectors in it.
    leaves: u64,
    depth: u32,
}

#[derive(Clone, Copy)]
enum Named {
    /// Its definition starts here.
    Unread(usize),
    BeingRead,
    Read(Ty),
}

/// The most values that a first-class aggregate is split into.
const MAX_LEAVES: u64 = 1 << 15;

/// The most members that all such values of a function have together. Each `insertvalue` copies a whole value.
pub const MAX_PARTS: usize = 1 << 25;

pub struct Types<'t, 'm> {
    pub layout: DataLayout,
    below: Option<&'m Types<'t, 'm>>,
    /// The handle of the first of `compounds`.
    first: u32,
    compounds: Vec<Compound>,
    interned: HashMap<TypeKind, Ty>,
    named: HashMap<&'t [u8], Named>,
    reading_named: bool,
}

impl<'t, 'm> Types<'t, 'm> {
    pub fn new(layout: DataLayout) -> Self {
        let (interned, named) = Default::default();
        Types { layout, below: None, first: 0, compounds: Vec::new(), interned, named, reading_named: false }
    }

    /// An empty table over the module's.
    pub fn over(below: &'m Types<'t, 'm>) -> Self {
        Types { below: Some(below), first: below.compounds.len() as u32, ..Types::new(below.layout) }
    }

    pub fn define_named(&mut self, text: &'t [u8], items: &[Item<'t>]) -> Result<()> {
        for item in items {
            if self.named.insert(item.name, Named::Unread(item.text.start)).is_some() {
                let cursor = Cursor::new(text, item.name_at);
                return cursor.fail_at(cursor.at, format!("the type `{}` is defined twice", cursor.token(cursor.at)));
            }
        }
        self.reading_named = true;
        for item in items {
            self.read_named(&mut Cursor::new(text, item.name_at), 0)?;
            let mut cursor = Cursor::new(text, item.text.start);
            cursor.expect_word("type")?;
            if matches!(cursor.peek(), b'{' | b'<') && !ends_in_star(cursor)? {
                cursor.skip_token()?;
                super::expect_end(&cursor, item.text.end)?;
            }
        }
        self.reading_named = false;
        Ok(())
    }

    // Reading.

    #[inline(always)]
    pub fn read(&mut self, cursor: &mut Cursor<'t>) -> Result<Ty> {
        // Nearly all types are one of these few, followed by a blank or a comma.
        let (ty, length) = match cursor.text.get(cursor.at..cursor.at + 4) {
            Some([b'p', b't', b'r', b' ' | b',']) => (Type::PTR, 3),
            Some([b'i', b'3', b'2', b' ' | b',']) => (Type::I32, 3),
            Some([b'i', b'6', b'4', b' ' | b',']) => (Type::I64, 3),
            Some([b'i', b'8', b' ' | b',', _]) => (Type::I8, 2),
            Some([b'i', b'1', b' ' | b',', _]) => (Type::I1, 2),
            Some(b"void") if cursor.byte(cursor.at + 4) == b' ' => (Type::VOID, 4),
            _ => return self.read_nested(cursor, 0),
        };
        cursor.advance_to(cursor.at + length);
        match cursor.peek() {
            b'*' | b'(' | b'a' => self.read_suffixes(cursor, Ty::Plain(ty), 0),
            _ => Ok(Ty::Plain(ty)),
        }
    }

    /// Reads a type that has a size.
    #[inline(always)]
    pub fn read_sized(&mut self, cursor: &mut Cursor<'t>) -> Result<Ty> {
        let at = cursor.at;
        let ty = self.read(cursor)?;
        if self.is_sized(ty) { Ok(ty) } else { self.no_size(cursor, at, ty) }
    }

    /// The type of this name, given without its `%`, if there is one and it has a size.
    pub fn sized_by_name(&self, name: &[u8]) -> Option<Ty> {
        match self.below.map_or(&self.named, |below| &below.named).get(name)? {
            &Named::Read(ty) if self.is_sized(ty) => Some(ty),
            _ => None,
        }
    }

    #[cold]
    fn no_size(&self, cursor: &Cursor, at: usize, ty: Ty) -> Result<Ty> {
        cursor.fail_at(at, format!("the type `{}` has no size", self.display(ty)))
    }

    /// Checks that values of `ty`, which was read at `at`, can be split into their scalars and vectors.
    #[inline]
    pub fn check_splittable(&self, cursor: &Cursor, at: usize, ty: Ty) -> Result<()> {
        match self.leaf_count(ty) {
            ..=MAX_LEAVES => Ok(()),
            _ => cursor.fail_at(at, format!("a value with more than {MAX_LEAVES} members is not supported")),
        }
    }

    fn read_nested(&mut self, cursor: &mut Cursor<'t>, depth: u32) -> Result<Ty> {
        let at = cursor.at;
        if depth > MAX_DEPTH {
            return too_deep(cursor, at, MAX_DEPTH);
        }
        // A typed pointer may lead back to the type that is being defined, so its pointee must not be laid out.
        if self.reading_named && ends_in_star(*cursor)? {
            *cursor = type_end(*cursor)?.0;
            return Ok(Ty::PTR);
        }
        let ty = match cursor.peek() {
            b'%' => self.read_named(cursor, depth)?,
            b'{' => self.read_struct(cursor, false, depth)?,
            b'[' => {
                let (count, element) = self.read_sequence(cursor, b']', depth)?;
                self.intern(TypeKind::Array { element, count }, cursor, at)?
            }
            b'<' if Cursor::new(cursor.text, at + 1).peek() == b'{' => {
                cursor.expect(b'<')?;
                let ty = self.read_struct(cursor, true, depth)?;
                cursor.expect(b'>')?;
                ty
            }
            b'<' => {
                let (count, element) = self.read_sequence(cursor, b'>', depth)?;
                let vector = match (element, u32::try_from(count)) {
                    (Ty::Plain(element), Ok(lanes)) => Type::vector(element, lanes),
                    _ => None,
                };
                let refusal = || format!("the vector type `<{count} x {}>` is not supported", self.display(element));
                Ty::Plain(vector.ok_or_else(|| cursor.fault_at(at, refusal()))?)
            }
            _ => Ty::Plain(read_scalar(cursor)?),
        };
        self.read_suffixes(cursor, ty, depth)
    }

    /// Reads the stars and parameter lists that may follow a type.
    fn read_suffixes(&mut self, cursor: &mut Cursor<'t>, mut ty: Ty, depth: u32) -> Result<Ty> {
        loop {
            let at = cursor.at;
            if cursor.eat(b'*') {
                ty = Ty::PTR;
            } else if cursor.eat(b'(') {
                let (mut count, mut variadic) = (0, None);
                while cursor.next_element(count == 0, b')')? {
                    if cursor.eat_word("...") {
                        variadic = Some(count);
                    } else {
                        self.read_nested(cursor, depth + 1)?;
                    }
                    count += 1;
                }
                ty = self.intern(TypeKind::Function { result: ty, variadic }, cursor, at)?;
            } else if !eat_address_space(cursor)? {
                return Ok(ty);
            }
        }
    }

    fn read_named(&mut self, cursor: &mut Cursor<'t>, depth: u32) -> Result<Ty> {
        let at = cursor.at;
        let name = cursor.name(b'%')?;
        match self.below.map_or(&self.named, |below| &below.named).get(name) {
            Some(&Named::Read(ty)) => Ok(ty),
            Some(&Named::Unread(start)) => {
                self.named.insert(name, Named::BeingRead);
                let mut definition = Cursor::new(cursor.text, start);
                definition.expect_word("type")?;
                let ty = match definition.eat_word("opaque") {
                    true => self.intern(TypeKind::Opaque, cursor, at)?,
                    false => self.read_nested(&mut definition, depth + 1)?,
                };
                self.named.insert(name, Named::Read(ty));
                Ok(ty)
            }
            Some(Named::BeingRead) => cursor.fail_at(at, format!("the type `{}` contains itself", cursor.token(at))),
            None => cursor.fail_at(at, format!("the type `{}` is not defined", cursor.token(at))),
        }
    }

    fn read_struct(&mut self, cursor: &mut Cursor<'t>, packed: bool, depth: u32) -> Result<Ty> {
        let at = cursor.at;
        cursor.expect(b'{')?;
        let mut fields = Vec::new();
        while cursor.next_element(fields.is_empty(), b'}')? {
            fields.push(self.read_nested(cursor, depth + 1)?);
        }
        self.intern(TypeKind::Struct { fields: fields.into(), packed }, cursor, at)
    }

    /// Reads `[count x element]`, or the same in angle brackets.
    fn read_sequence(&mut self, cursor: &mut Cursor<'t>, close: u8, depth: u32) -> Result<(u64, Ty)> {
        cursor.advance_to(cursor.at + 1);
        if cursor.peek() == b'v' {
            return cursor.unsupported(cursor.at, "vector length");
        }
        let count = cursor.number()?;
        cursor.expect_word("x")?;
        let element = self.read_nested(cursor, depth + 1)?;
        cursor.expect(close)?;
        Ok((count, element))
    }

    fn intern(&mut self, kind: TypeKind, cursor: &Cursor, at: usize) -> Result<Ty> {
        if let Some(&known) =
            self.below.and_then(|below| below.interned.get(&kind)).or_else(|| self.interned.get(&kind))
        {
            return Ok(known);
        }
        let (members, count, packed) = match &kind {
            TypeKind::Struct { fields, packed } => (&fields[..], 1, *packed),
            TypeKind::Array { element, count } => (std::slice::from_ref(element), *count, false),
            TypeKind::Function { .. } | TypeKind::Opaque => (&[][..], 1, false),
        };
        // Arrays of an opaque type occur as the types of external variables.
        if members.iter().any(|&member| !self.is_sized(member)) {
            return self.intern(TypeKind::Opaque, cursor, at);
        }
        let (mut offsets, mut record, mut leaves, mut depth) = (Vec::new(), Record::default(), 0u64, 0);
        for &member in members {
            offsets.push(record.place(self.size(member), if packed { 1 } else { self.align(member) }, count));
            leaves = leaves.saturating_add(self.leaf_count(member).saturating_mul(count));
            depth = depth.max(self.compound(member).map_or(0, |compound| compound.depth) + 1);
        }
        let (size, align) = (record.size(), record.align());
        if size > i64::MAX as u64 {
            return cursor.fail_at(at, "this type is larger than any address space");
        }
        if depth > MAX_DEPTH {
            return too_deep(cursor, at, MAX_DEPTH);
        }
        let offsets = offsets.into();
        let inner = || members.iter().filter_map(|&member| self.compound(member));
        let (largest_array, largest_buffer) = match kind {
            TypeKind::Array { element: Ty::Plain(Type::I8), .. } => (Some(size), Some(size)),
            TypeKind::Array { .. } => (Some(size), inner().find_map(|element| element.largest_buffer)),
            _ => (inner().filter_map(|it| it.largest_array).max(), inner().filter_map(|it| it.largest_buffer).max()),
        };
        let ty = Ty::Compound(self.first + self.compounds.len() as u32);
        self.interned.insert(kind.clone(), ty);
        self.compounds.push(Compound { kind, offsets, largest_array, largest_buffer, size, align, leaves, depth });
        Ok(ty)
    }

    /// The struct of these fields.
    pub fn tuple(&mut self, fields: &[Type], cursor: &Cursor) -> Result<Ty> {
        let fields = fields.iter().map(|&field| Ty::Plain(field)).collect();
        self.intern(TypeKind::Struct { fields, packed: false }, cursor, cursor.at)
    }

    // Questions.

    #[inline]
    fn get(&self, index: u32) -> &Compound {
        match self.below {
            Some(below) if index < self.first => &below.compounds[index as usize],
            _ => &self.compounds[(index - self.first) as usize],
        }
    }

    #[inline]
    pub fn compound(&self, ty: Ty) -> Option<&Compound> {
        match ty {
            Ty::Plain(_) => None,
            Ty::Compound(index) => Some(self.get(index)),
        }
    }

    #[inline]
    pub fn kind(&self, ty: Ty) -> Option<&TypeKind> {
        self.compound(ty).map(|compound| &compound.kind)
    }

    #[inline]
    pub fn is_sized(&self, ty: Ty) -> bool {
        ty != Ty::VOID && !matches!(self.kind(ty), Some(TypeKind::Opaque | TypeKind::Function { .. }))
    }

    /// The distance between the elements of an array of `ty`.
    #[inline]
    pub fn size(&self, ty: Ty) -> u64 {
        match ty {
            Ty::Plain(plain) => self.layout.measure(plain).0,
            Ty::Compound(index) => self.get(index).size,
        }
    }

    #[inline]
    pub fn align(&self, ty: Ty) -> u32 {
        match ty {
            Ty::Plain(plain) => self.layout.measure(plain).1,
            Ty::Compound(index) => self.get(index).align,
        }
    }

    #[inline]
    pub fn leaf_count(&self, ty: Ty) -> u64 {
        self.compound(ty).map_or(u64::from(ty != Ty::VOID), |compound| compound.leaves)
    }

    /// The scalars and vectors in `ty`, in order, with their offsets.
    pub fn leaves(&self, ty: Ty) -> smallvec::SmallVec<[(Type, u64); 4]> {
        let mut leaves = smallvec::SmallVec::new();
        self.visit_leaves(ty, 0, &mut |leaf, offset| leaves.push((leaf, offset)));
        leaves
    }

    fn visit_leaves(&self, ty: Ty, offset: u64, visit: &mut impl FnMut(Type, u64)) {
        match ty {
            _ if self.leaf_count(ty) == 0 => {}
            Ty::Plain(plain) => visit(plain, offset),
            Ty::Compound(_) => (0..)
                .map_while(|index| self.member(ty, index))
                .for_each(|(member, within)| self.visit_leaves(member, offset + within, visit)),
        }
    }

    /// The type and the offset of a struct's field or an array's element, if there is one of this number.
    #[inline]
    pub fn member(&self, ty: Ty, index: u64) -> Option<(Ty, u64)> {
        let compound = self.compound(ty)?;
        match compound.kind {
            TypeKind::Struct { ref fields, .. } => {
                Some((*fields.get(index as usize)?, compound.offsets[index as usize]))
            }
            TypeKind::Array { element, count } if index < count => Some((element, index * self.size(element))),
            _ => None,
        }
    }

    /// The element type of an array or a vector.
    #[inline]
    pub fn element(&self, ty: Ty) -> Option<Ty> {
        match (ty, self.kind(ty)) {
            (Ty::Plain(vector), _) if vector.is_vector() => Some(Ty::Plain(vector.element())),
            (_, Some(&TypeKind::Array { element, .. })) => Some(element),
            _ => None,
        }
    }

    /// The type in LLVM's words, for a message. Members of members are left out.
    pub fn display(&self, ty: Ty) -> String {
        let brief = |member| match member {
            Ty::Plain(plain) => display_plain(plain),
            Ty::Compound(_) => "...".into(),
        };
        match self.kind(ty) {
            None => brief(ty),
            Some(TypeKind::Struct { fields, .. }) => {
                format!("{{ {} }}", fields.iter().map(|&field| brief(field)).collect::<Vec<_>>().join(", "))
            }
            Some(&TypeKind::Array { element, count }) => format!("[{count} x {}]", brief(element)),
            Some(&TypeKind::Function { result, .. }) => format!("{} (...)", brief(result)),
            Some(TypeKind::Opaque) => "opaque".into(),
        }
    }
}

const NAMES: [(&str, Type); 7] = [
    ("ptr", Type::PTR),
    ("void", Type::VOID),
    ("double", Type::F64),
    ("float", Type::F32),
    ("half", Type::F16),
    ("x86_fp80", Type::F80),
    ("fp128", Type::F128),
];

pub fn display_plain(ty: Type) -> String {
    match NAMES.iter().find(|(_, named)| *named == ty) {
        Some((name, _)) => (*name).into(),
        None if ty.is_vector() => format!("<{} x {}>", ty.lanes(), display_plain(ty.element())),
        None => ty.to_string(),
    }
}

fn read_scalar(cursor: &mut Cursor) -> Result<Type> {
    if cursor.peek() == b'i'
        && let Some((bits, end)) = cursor.digits(cursor.at + 1)
    {
        if !(1..=Type::MAX_INT_BITS.into()).contains(&bits) {
            return cursor.unsupported(cursor.at, "type");
        }
        cursor.advance_to(end);
        return Ok(Type::int(bits as u32));
    }
    let word = cursor.peek_word();
    if let Some(&(_, ty)) = NAMES.iter().find(|(name, _)| name.as_bytes() == word) {
        cursor.take(word);
        return Ok(ty);
    }
    match word {
        b"bfloat" | b"ppc_fp128" | b"x86_mmx" | b"x86_amx" | b"token" | b"target" | b"metadata" => {
            cursor.unsupported(cursor.at, "type")
        }
        _ => cursor.expected("a type"),
    }
}

/// Takes `addrspace(0)`, and refuses the other address spaces.
pub fn eat_address_space(cursor: &mut Cursor) -> Result<bool> {
    let at = cursor.at;
    if !cursor.eat_word("addrspace") {
        return Ok(false);
    }
    cursor.expect(b'(')?;
    match cursor.number()? {
        0 => cursor.expect(b')').map(|()| true),
        space => cursor.fail_at(at, format!("`addrspace({space})` is not supported")),
    }
}

/// The end of the type at `cursor`, and whether it is a typed pointer.
fn type_end(mut cursor: Cursor) -> Result<(Cursor, bool)> {
    if cursor.peek() == b'%' {
        cursor.at += 1;
    }
    cursor.skip_token()?;
    let mut star = false;
    while matches!(cursor.peek(), b'*' | b'(') {
        star = cursor.peek() == b'*';
        cursor.skip_token()?;
    }
    Ok((cursor, star))
}

fn ends_in_star(cursor: Cursor) -> Result<bool> {
    Ok(type_end(cursor)?.1)
}

pub fn too_deep<T>(cursor: &Cursor, at: usize, limit: u32) -> Result<T> {
    cursor.fail_at(at, format!("this is nested more than {limit} levels deep"))
}
