//! LLVM's types, and their layout.
//!
//! Types are interned by structure, so two are the same exactly when their handles are. Each thread that reads bodies
//! has a table of its own over the module's, for the types that only bodies mention. A pointer's pointee is dropped.

use super::fault::{MAX_DEPTH, Result, fail, fault, too_deep, unsupported};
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
    /// A pointer into one of x86's segments, by the name of its register. Its one scalar is the offset there.
    InSegment(&'static str),
    /// What a load gives of a type that has too many members to be split. Its one scalar is the address of a copy.
    Copied(Ty),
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

/// The most values that a first-class aggregate is split into.
const MAX_LEAVES: u64 = 1 << 15;

/// The most members that all such values of a function have together. Each `insertvalue` copies a whole value.
pub const MAX_PARTS: usize = 1 << 25;

pub struct Types<'m> {
    pub layout: DataLayout,
    below: Option<&'m Types<'m>>,
    /// The handle of the first of `compounds`.
    first: u32,
    compounds: Vec<Compound>,
    interned: HashMap<TypeKind, Ty>,
}

impl<'m> Types<'m> {
    pub fn new(layout: DataLayout) -> Self {
        Types { layout, below: None, first: 0, compounds: Vec::new(), interned: HashMap::new() }
    }

    /// An empty table over the module's.
    pub fn over(below: &'m Types<'m>) -> Self {
        Types { below: Some(below), first: below.compounds.len() as u32, ..Types::new(below.layout) }
    }

    // Making.

    pub fn integer(bits: u64, at: usize) -> Result<Type> {
        if !(1..=Type::MAX_INT_BITS.into()).contains(&bits) {
            return unsupported(at, "type", format_args!("i{bits}"));
        }
        Ok(Type::int(bits as u32))
    }

    pub fn vector(&self, element: Ty, count: u64, at: usize) -> Result<Ty> {
        let vector = match (element, u32::try_from(count)) {
            (Ty::Plain(element), Ok(lanes)) => Type::vector(element, lanes),
            _ => None,
        };
        let refusal = || format!("the vector type `<{count} x {}>` is not supported", self.display(element));
        vector.map(Ty::Plain).ok_or_else(|| fault(at, refusal()))
    }

    pub fn intern(&mut self, kind: TypeKind, at: usize) -> Result<Ty> {
        if let Some(&known) =
            self.below.and_then(|below| below.interned.get(&kind)).or_else(|| self.interned.get(&kind))
        {
            return Ok(known);
        }
        let (members, count, packed) = match &kind {
            TypeKind::Struct { fields, packed } => (&fields[..], 1, *packed),
            TypeKind::Array { element, count } => (std::slice::from_ref(element), *count, false),
            TypeKind::InSegment(_) | TypeKind::Copied(_) => (&[Ty::PTR][..], 1, false),
            TypeKind::Function { .. } | TypeKind::Opaque => (&[][..], 1, false),
        };
        // Arrays of an opaque type occur as the types of external variables.
        if members.iter().any(|&member| !self.is_sized(member)) {
            return self.intern(TypeKind::Opaque, at);
        }
        let (mut offsets, mut record, mut leaves, mut depth) = (Vec::new(), Record::default(), 0u64, 0);
        for &member in members {
            offsets.push(record.place(self.size(member), if packed { 1 } else { self.align(member) }, count));
            leaves = leaves.saturating_add(self.leaf_count(member).saturating_mul(count));
            depth = depth.max(self.compound(member).map_or(0, |compound| compound.depth) + 1);
        }
        let (size, align) = (record.size(), record.align());
        if size > i64::MAX as u64 {
            return fail(at, "this type is larger than any address space");
        }
        if depth > MAX_DEPTH {
            return too_deep(at, MAX_DEPTH);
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

    /// The type of a pointer into an address space.
    pub fn pointer(&mut self, space: u64, at: usize) -> Result<Ty> {
        match space {
            256 => self.intern(TypeKind::InSegment("gs"), at),
            257 => self.intern(TypeKind::InSegment("fs"), at),
            _ => check_address_space(space, at).map(|()| Ty::PTR),
        }
    }

    /// The type of the value that a load of `ty` gives, and that a store of it takes.
    #[inline(always)]
    pub fn loaded(&mut self, ty: Ty, at: usize) -> Result<Ty> {
        match ty {
            Ty::Compound(_) if self.leaf_count(ty) > MAX_LEAVES => self.intern(TypeKind::Copied(ty), at),
            _ => self.check_value(ty, at),
        }
    }

    /// The struct of these fields.
    pub fn tuple(&mut self, fields: &[Type]) -> Result<Ty> {
        let fields = fields.iter().map(|&field| Ty::Plain(field)).collect();
        self.intern(TypeKind::Struct { fields, packed: false }, 0)
    }

    // Checks of a type that was named at `at`.

    #[inline(always)]
    pub fn check_sized(&self, ty: Ty, at: usize) -> Result<Ty> {
        if self.is_sized(ty) { Ok(ty) } else { self.no_size(ty, at) }
    }

    #[cold]
    fn no_size(&self, ty: Ty, at: usize) -> Result<Ty> {
        fail(at, format!("the type `{}` has no size", self.display(ty)))
    }

    /// Checks that values of `ty` can be split into their scalars and vectors.
    #[inline]
    pub fn check_splittable(&self, ty: Ty, at: usize) -> Result<()> {
        match self.leaf_count(ty) {
            ..=MAX_LEAVES => Ok(()),
            _ => fail(at, format!("a value with more than {MAX_LEAVES} members is not supported")),
        }
    }

    /// Checks that a value can have `ty`.
    #[inline(always)]
    pub fn check_value(&self, ty: Ty, at: usize) -> Result<Ty> {
        match ty {
            Ty::Plain(plain) if plain != Type::VOID => Ok(ty),
            _ => self.check_splittable(self.check_sized(ty, at)?, at).map(|()| ty),
        }
    }

    #[inline(always)]
    pub fn check_same(&self, expected: Ty, found: Ty, at: usize) -> Result<()> {
        if found == expected { Ok(()) } else { self.mismatch(&format!("`{}`", self.display(expected)), found, at) }
    }

    #[cold]
    pub fn mismatch<T>(&self, expected: &str, found: Ty, at: usize) -> Result<T> {
        fail(at, format!("expected {expected}, found `{}`", self.display(found)))
    }

    pub fn check_string(&self, ty: Ty, bytes: &[u8], at: usize) -> Result<()> {
        match self.kind(ty) {
            Some(&TypeKind::Array { element: Ty::Plain(Type::I8), count }) if count == bytes.len() as u64 => Ok(()),
            _ => fail(at, format!("a string of {} bytes is not a `{}`", bytes.len(), self.display(ty))),
        }
    }

    #[cold]
    pub fn no_such_member<T>(&self, ty: Ty, at: usize) -> Result<T> {
        fail(at, format!("this index names no member of `{}`", self.display(ty)))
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

    /// The register of the segment that a `ty` points into, if it is such a pointer.
    #[inline]
    pub fn segment(&self, ty: Ty) -> Option<&'static str> {
        if let Some(&TypeKind::InSegment(register)) = self.kind(ty) { Some(register) } else { None }
    }

    #[inline]
    pub fn is_sized(&self, ty: Ty) -> bool {
        match ty {
            Ty::Plain(plain) => plain != Type::VOID,
            Ty::Compound(index) => !matches!(self.get(index).kind, TypeKind::Opaque | TypeKind::Function { .. }),
        }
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
            _ if matches!(self.kind(ty), Some(TypeKind::InSegment(_) | TypeKind::Copied(_))) => {
                visit(Type::PTR, offset)
            }
            Ty::Compound(_) => (0..)
                .map_while(|index| self.member(ty, index))
                .for_each(|(member, within)| self.visit_leaves(member, offset + within, visit)),
        }
    }

    pub fn member_count(&self, ty: Ty) -> u64 {
        match self.kind(ty) {
            Some(TypeKind::Struct { fields, .. }) => fields.len() as u64,
            Some(&TypeKind::Array { count, .. }) => count,
            _ => 0,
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
            Some(TypeKind::InSegment(register)) => format!("__seg_{register} ptr"),
            Some(&TypeKind::Copied(ty)) => format!("{}, which can only be loaded and stored", self.display(ty)),
            Some(TypeKind::Opaque) => "opaque".into(),
        }
    }
}

/// What stands for a `token`. Only the intrinsics of coroutines make one, and `none` is zero.
pub const TOKEN: Type = Type::I32;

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

/// The table of the types that are a keyword. `None` if this is not one.
pub fn named(word: &[u8], at: usize) -> Option<Result<Type>> {
    if let Some(&(_, ty)) = NAMES.iter().find(|(name, _)| name.as_bytes() == word) {
        return Some(Ok(ty));
    }
    if word == b"token" {
        return Some(Ok(TOKEN));
    }
    matches!(word, b"bfloat" | b"ppc_fp128" | b"x86_mmx" | b"x86_amx" | b"target" | b"metadata" | b"label")
        .then(|| unsupported(at, "type", word.escape_ascii()))
}

pub fn check_address_space(space: u64, at: usize) -> Result<()> {
    if space == 0 { Ok(()) } else { fail(at, format!("`addrspace({space})` is not supported")) }
}
