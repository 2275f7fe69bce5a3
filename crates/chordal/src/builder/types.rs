//! C's types and signatures. They name no target: an aggregate knows its layout on each.

use chordal_ir::{self as ir, Arch, Convention, DataLayout, LongDouble, Record, Target};
use chordal_targets::abi::{CallingConvention, Extending};
use std::fmt;
use std::sync::{Arc, OnceLock};

/// Types are compared and dropped by recursion, which this bounds. C itself promises 63 levels.
const MOST_DEPTH: u32 = 256;

/// The type of a value, a variable or a piece of memory.
///
/// ```
/// use chordal::{Arch, Type};
///
/// let pair = Type::structure([Type::I8, Type::F64]);
/// assert_eq!((pair.size(Arch::X86_64), pair.offset(1, Arch::X86_64)), (16, Some(8)));
/// assert_eq!((pair.size(Arch::I686), pair.offset(1, Arch::I686)), (12, Some(4)));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// The result of a function that has none.
    Void,
    /// What comparisons give and branches take. In memory it is a byte.
    Bool,
    /// `int8_t`.
    I8,
    /// `uint8_t`.
    U8,
    /// `int16_t`.
    I16,
    /// `uint16_t`.
    U16,
    /// `int32_t`, which is `int` on every target.
    I32,
    /// `uint32_t`.
    U32,
    /// `int64_t`.
    I64,
    /// `uint64_t`.
    U64,
    /// `__int128`.
    I128,
    /// `unsigned __int128`.
    U128,
    /// `ptrdiff_t`, which is as wide as a pointer.
    Isize,
    /// `size_t`.
    Usize,
    /// `float`.
    F32,
    /// `double`.
    F64,
    /// `long double`: `double` with MSVC and on Apple's AArch64, else the x87 format on x86, else binary128.
    LongDouble,
    /// A pointer to anything.
    Ptr,
    /// A struct, a union or an array.
    Aggregate(Aggregate),
}

/// The members of a struct, union or array. Two are equal if they are built alike.
#[derive(Clone, PartialEq, Eq)]
pub struct Aggregate(Arc<Composite>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Struct,
    Packed,
    Union,
    Array(u64),
}

struct Composite {
    shape: Shape,
    members: Vec<Type>,
    depth: u32,
    has_void: bool,
    /// By target, each made when it is first asked for.
    layouts: [OnceLock<Layout>; Arch::KNOWN.len()],
}

impl Composite {
    fn layout(&self, arch: Arch) -> &Layout {
        self.layouts[arch as usize].get_or_init(|| lay_out(self.shape, &self.members, arch))
    }
}

impl PartialEq for Composite {
    fn eq(&self, other: &Composite) -> bool {
        (self.shape, self.depth) == (other.shape, other.depth) && self.members == other.members
    }
}

impl Eq for Composite {}

struct Layout {
    offsets: Vec<u64>,
    flat: Arc<ir::Aggregate>,
}

impl Type {
    /// A struct with C's layout.
    pub fn structure(members: impl IntoIterator<Item = Type>) -> Type {
        Type::composite(Shape::Struct, members.into_iter().collect())
    }

    /// A struct without padding, aligned to one byte.
    pub fn packed_structure(members: impl IntoIterator<Item = Type>) -> Type {
        Type::composite(Shape::Packed, members.into_iter().collect())
    }

    /// A union with C's layout.
    pub fn union(members: impl IntoIterator<Item = Type>) -> Type {
        Type::composite(Shape::Union, members.into_iter().collect())
    }

    /// An array. In a signature it travels by value, as a struct round it would.
    pub fn array(element: Type, length: u64) -> Type {
        Type::composite(Shape::Array(length), vec![element])
    }

    fn composite(shape: Shape, mut members: Vec<Type>) -> Type {
        let inner = || members.iter().filter_map(Type::as_composite);
        let depth = 1 + inner().map(|inner| inner.depth).max().unwrap_or(0).min(MOST_DEPTH);
        let has_void = members.contains(&Type::Void) || inner().any(|inner| inner.has_void);
        let layouts = Default::default();
        if depth > MOST_DEPTH {
            members.clear();
        }
        Type::Aggregate(Aggregate(Arc::new(Composite { shape, members, depth, has_void, layouts })))
    }

    /// C's `sizeof`.
    pub fn size(&self, arch: Arch) -> u64 {
        match self {
            Type::Aggregate(aggregate) => aggregate.flat(arch).size,
            _ => data_layout(arch).measure(self.ir(arch)).0,
        }
    }

    /// C's `_Alignof`.
    pub fn align(&self, arch: Arch) -> u32 {
        match self {
            Type::Aggregate(aggregate) => aggregate.flat(arch).align,
            _ => data_layout(arch).measure(self.ir(arch)).1,
        }
    }

    /// The IR's type for the values of a scalar type, or for `Void`.
    pub fn to_ir(&self, arch: Arch) -> Option<ir::Type> {
        (!self.is_aggregate()).then(|| self.ir(arch))
    }

    /// The type of a member or an element, if there is one at `index`.
    pub fn member(&self, index: u64) -> Option<&Type> {
        let composite = self.as_composite()?;
        match composite.shape {
            Shape::Array(length) => composite.members.first().filter(|_| index < length),
            _ => composite.members.get(usize::try_from(index).ok()?),
        }
    }

    /// C's `offsetof`, if there is a member or an element at `index`.
    pub fn offset(&self, index: u64, arch: Arch) -> Option<u64> {
        let (member, composite) = (self.member(index)?, self.as_composite()?);
        match composite.shape {
            Shape::Array(_) => member.size(arch).checked_mul(index),
            _ => Some(composite.layout(arch).offsets[index as usize]),
        }
    }

    fn as_composite(&self) -> Option<&Composite> {
        if let Type::Aggregate(aggregate) = self { Some(&aggregate.0) } else { None }
    }

    /// How many members an initialiser may give: only the first of a union.
    pub(super) fn initializer_length(&self) -> Option<u64> {
        self.as_composite().map(|composite| match composite.shape {
            Shape::Array(length) => length,
            Shape::Union => composite.members.len().min(1) as u64,
            _ => composite.members.len() as u64,
        })
    }

    /// Fails unless memory can hold a value of this type.
    pub(super) fn check(&self, arch: Arch) -> Result<(), String> {
        match self.as_composite() {
            None if *self == Type::Void => Err("void is not the type of a value".into()),
            Some(composite) if composite.has_void => Err(format!("{self} has a member of type void")),
            Some(composite) if composite.depth > MOST_DEPTH => Err(format!("types nest more than {MOST_DEPTH} deep")),
            _ if self.size(arch) >> (8 * arch.pointer_bytes() - 1) != 0 => {
                Err(format!("{self} is too large for {arch}"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn is_integer(&self) -> bool {
        self.is_signed() || matches!(self, Type::U8 | Type::U16 | Type::U32 | Type::U64 | Type::U128 | Type::Usize)
    }

    pub(super) fn is_signed(&self) -> bool {
        matches!(self, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::I128 | Type::Isize)
    }

    pub(super) fn is_float(&self) -> bool {
        matches!(self, Type::F32 | Type::F64 | Type::LongDouble)
    }

    pub(super) fn is_union(&self) -> bool {
        self.as_composite().is_some_and(|composite| composite.shape == Shape::Union)
    }

    pub(super) fn is_aggregate(&self) -> bool {
        matches!(self, Type::Aggregate(_))
    }

    /// The type of the node that stands for a value. For an aggregate, that is the address of a copy.
    pub(super) fn ir(&self, arch: Arch) -> ir::Type {
        match self {
            Type::Void => ir::Type::VOID,
            Type::Bool => ir::Type::I1,
            Type::I8 | Type::U8 => ir::Type::I8,
            Type::I16 | Type::U16 => ir::Type::I16,
            Type::I32 | Type::U32 => ir::Type::I32,
            Type::I64 | Type::U64 => ir::Type::I64,
            Type::I128 | Type::U128 => ir::Type::I128,
            Type::Isize | Type::Usize => word(arch),
            Type::F32 => ir::Type::F32,
            Type::F64 => ir::Type::F64,
            Type::LongDouble => match Target::of(arch).abi.facts().long_double {
                LongDouble::Extended => ir::Type::F80,
                LongDouble::Quad => ir::Type::F128,
                LongDouble::Double => ir::Type::F64,
            },
            Type::Ptr | Type::Aggregate(_) => ir::Type::PTR,
        }
    }

    /// The type that a value from the IR's builder has here, where integers count as signed.
    pub(super) fn closest_to(ty: ir::Type, arch: Arch) -> Option<&'static Type> {
        static SIGNED: [Type; 11] = {
            use Type::*;
            [Void, Bool, I8, I16, I32, I64, I128, F32, F64, LongDouble, Ptr]
        };
        SIGNED.iter().find(|candidate| candidate.ir(arch) == ty)
    }

    /// The same, in memory.
    pub(super) fn stored(&self, arch: Arch) -> ir::Type {
        if *self == Type::Bool { ir::Type::I8 } else { self.ir(arch) }
    }
}

pub(super) fn c_convention(arch: Arch) -> &'static CallingConvention {
    chordal_targets::conventions(Target::of(arch).abi).c
}

fn data_layout(arch: Arch) -> DataLayout {
    DataLayout::of(Target::of(arch).abi)
}

pub(super) fn word(arch: Arch) -> ir::Type {
    ir::Type::int(8 * arch.pointer_bytes())
}

impl Aggregate {
    pub(super) fn flat(&self, arch: Arch) -> &Arc<ir::Aggregate> {
        &self.0.layout(arch).flat
    }
}

/// A size that overflows stays at the largest number, which [`Type::check`] refuses.
fn lay_out(shape: Shape, members: &[Type], arch: Arch) -> Layout {
    let copies = if let Shape::Array(length) = shape { length } else { 1 };
    let mut record = Record::default();
    let mut offsets = Vec::with_capacity(members.len());
    for member in members {
        let flat = match member {
            Type::Aggregate(aggregate) => &**aggregate.flat(arch),
            _ => &data_layout(arch).scalar(member.stored(arch)),
        };
        if shape == Shape::Union {
            record.overlay();
        }
        offsets.push(record.add(flat, if shape == Shape::Packed { 1 } else { flat.align }, copies));
    }
    Layout { offsets, flat: Arc::new(record.finish()) }
}

impl From<&Type> for Type {
    fn from(ty: &Type) -> Type {
        ty.clone()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Aggregate(aggregate) => write!(f, "{aggregate:?}"),
            Type::LongDouble => f.write_str("long double"),
            scalar => f.write_str(&format!("{scalar:?}").to_lowercase()),
        }
    }
}

impl fmt::Debug for Aggregate {
    /// Members that nest deeply are left out, as their text may be exponentially long.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |member: &Type| match member.as_composite() {
            Some(inner) if inner.depth > 2 => "..".to_owned(),
            _ => member.to_string(),
        };
        let members = self.0.members.iter().map(show).collect::<Vec<_>>().join(", ");
        match self.0.shape {
            Shape::Struct => write!(f, "struct {{{members}}}"),
            Shape::Packed => write!(f, "packed struct {{{members}}}"),
            Shape::Union => write!(f, "union {{{members}}}"),
            Shape::Array(length) => write!(f, "[{members}; {length}]"),
        }
    }
}

/// What a function takes and gives, by the target's C convention unless it names another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub(super) params: Arc<[Type]>,
    pub(super) result: Type,
    pub(super) variadic: bool,
    convention: Convention,
}

impl Signature {
    /// A signature with exactly these parameters. Any of the types may be an aggregate.
    pub fn new(params: impl IntoIterator<Item = Type>, result: Type) -> Signature {
        Signature { params: params.into_iter().collect(), result, variadic: false, convention: Convention::C }
    }

    /// The same signature with `...` at its end.
    #[must_use]
    pub fn variadic(self) -> Signature {
        Signature { variadic: true, ..self }
    }

    /// The same signature in another calling convention.
    #[must_use]
    pub fn convention(self, convention: Convention) -> Signature {
        Signature { convention, ..self }
    }

    /// The types of the fixed parameters.
    pub fn params(&self) -> &[Type] {
        &self.params
    }

    /// The type of the result.
    pub fn result(&self) -> &Type {
        &self.result
    }

    /// How many parameters the IR has before the first of these.
    pub(super) fn hidden_params(&self) -> usize {
        usize::from(self.result.is_aggregate())
    }

    /// The signature in the IR, for a call with `extra` variadic arguments or for a definition.
    pub(super) fn lower(&self, extra: &[Type], arch: Arch) -> Result<ir::Signature, String> {
        if self.variadic && self.convention != Convention::C {
            return Err("only a signature in C's convention can be variadic".into());
        }
        let mut lowered = ir::Signature { convention: self.convention, ..ir::Signature::default() };
        chordal_builder::layer::check_convention(self.convention, arch)?;
        if self.result != Type::Void {
            match lower_param(&self.result, arch)? {
                ir::Param { passing: ir::Passing::Aggregate(flat), .. } => {
                    lowered
                        .params
                        .push(ir::Param { passing: ir::Passing::AggregateResult(flat), ..ir::Type::PTR.into() });
                }
                // gcc leaves the bits above a narrow result as they come on x86, but for the rest of a `bool`'s byte.
                result
                    if !matches!(c_convention(arch).extending, Extending::ToInt | Extending::ToWord)
                        && result.ty != ir::Type::I1 =>
                {
                    lowered.results.push(ir::Param { extension: ir::Extension::None, ..result });
                }
                result => lowered.results.push(result),
            }
        }
        lowered.variadic = self.variadic.then_some((lowered.params.len() + self.params.len()) as u32);
        for ty in self.params.iter().chain(extra) {
            lowered.params.push(lower_param(ty, arch)?);
        }
        Ok(lowered)
    }
}

fn lower_param(ty: &Type, arch: Arch) -> Result<ir::Param, String> {
    ty.check(arch)?;
    let mut param = ir::Param::from(ty.ir(arch));
    let is_windows = Target::of(arch).abi.is_windows();
    param.in_register = is_windows && param.ty == ir::Type::I128;
    match (ty, c_convention(arch).extending) {
        (Type::Bool, _) if is_windows => param.extension = ir::Extension::Zero,
        (Type::Aggregate(aggregate), _) => param.passing = ir::Passing::Aggregate(aggregate.flat(arch).clone()),
        (_, Extending::None) => {}
        (Type::I8 | Type::I16, _) | (Type::I32 | Type::U32, Extending::ToWord) => param.extension = ir::Extension::Sign,
        (Type::Bool | Type::U8 | Type::U16, _) => param.extension = ir::Extension::Zero,
        _ => {}
    }
    Ok(param)
}
