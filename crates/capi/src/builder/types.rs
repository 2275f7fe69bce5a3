//! Types, which C holds as numbers, and signatures.

use super::{V, methods};
use crate::convert::{Array, Text, required};
use crate::error::Failure;
use crate::header::{CType, Header, enumeration, structs};
use chordal::{Arch, Signature, Type, ir};
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

/// In the order of their numbers.
const SCALARS: [Type; 18] = {
    use Type::*;
    [Void, Bool, I8, U8, I16, U16, I32, U32, I64, U64, I128, U128, Isize, Usize, F32, F64, LongDouble, Ptr]
};

#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub(crate) struct TypeId(u64);

impl CType for TypeId {
    fn spell(header: &mut Header) -> String {
        header.declare("chordal_type", &[" One of these constants, or a type that the same builder has made."], |_| {
            format!("typedef uint64_t chordal_type;\n{};", enumeration("CHORDAL_", SCALARS.map(|ty| format!("{ty:?}"))))
        })
    }
}

enum Made {
    Aggregate(Type),
    Ir(ir::Type),
}

/// The types that have been made. Their numbers start at a random one, so that another builder's are refused.
pub(crate) struct Types {
    arch: Arch,
    first: u64,
    made: Vec<Made>,
    of_ir: HashMap<ir::Type, TypeId>,
}

structs! {
    pub(crate) struct RawSignature<'a> = "chordal_signature" {
        params: Array<'a, TypeId>,
        param_count: usize,
        result: TypeId,
        variadic: bool,
    }
}

impl Types {
    pub fn new(arch: Arch) -> Types {
        Types { arch, first: RandomState::new().hash_one(()) >> 2 | 1 << 62, made: Vec::new(), of_ir: HashMap::new() }
    }

    fn made(&self, TypeId(number): TypeId) -> Option<&Made> {
        self.made.get(usize::try_from(number.wrapping_sub(self.first)).ok()?)
    }

    pub fn get(&self, id: TypeId) -> Result<Type, Failure> {
        match self.made(id) {
            Some(Made::Aggregate(ty)) => Ok(ty.clone()),
            Some(Made::Ir(ty)) => Err(format!("{ty} is a type of the IR, and not one of C").into()),
            None => {
                let scalar = usize::try_from(id.0).ok().and_then(|number| SCALARS.get(number));
                scalar.cloned().ok_or_else(|| "a type belongs to another builder".into())
            }
        }
    }

    pub fn is_of_ir(&self, id: TypeId) -> bool {
        matches!(self.made(id), Some(Made::Ir(_)))
    }

    pub fn ir(&self, id: TypeId) -> Result<ir::Type, Failure> {
        match self.made(id) {
            Some(&Made::Ir(ty)) => Ok(ty),
            _ => self.get(id)?.to_ir(self.arch).ok_or_else(|| "the IR has no aggregate types".into()),
        }
    }

    fn list(&self, ids: &[TypeId]) -> Result<Vec<Type>, Failure> {
        ids.iter().map(|&id| self.get(id)).collect()
    }

    fn add(&mut self, made: Made) -> TypeId {
        self.made.push(made);
        TypeId(self.first + self.made.len() as u64 - 1)
    }

    fn add_ir(&mut self, ty: ir::Type) -> TypeId {
        let id = self.of_ir.get(&ty).copied().unwrap_or_else(|| self.add(Made::Ir(ty)));
        *self.of_ir.entry(ty).or_insert(id)
    }

    /// The number of a type that C has named before.
    fn find(&self, ty: &Type) -> Option<TypeId> {
        let made = || self.made.iter().position(|made| matches!(made, Made::Aggregate(known) if known == ty));
        let scalar = SCALARS.iter().position(|scalar| scalar == ty);
        scalar.map(|at| at as u64).or_else(|| Some(self.first + made()? as u64)).map(TypeId)
    }

    pub fn signature(&self, raw: Option<&RawSignature>) -> Result<Signature, Failure> {
        let raw = required(raw)?;
        let signature = Signature::new(self.list(raw.params.get(raw.param_count)?)?, self.get(raw.result)?);
        Ok(if raw.variadic { signature.variadic() } else { signature })
    }
}

methods! {
    //! Types.
    |b, types|
    chordal_struct_type(members: Array<TypeId>, count: usize, packed: bool) -> TypeId = {
        let members = types.list(members.get(count)?)?;
        types.add(Made::Aggregate(if packed { Type::packed_structure(members) } else { Type::structure(members) }))
    };
    chordal_union_type(members: Array<TypeId>, count: usize) -> TypeId =
        types.add(Made::Aggregate(Type::union(types.list(members.get(count)?)?)));
    chordal_array_type(element: TypeId, length: u64) -> TypeId =
        types.add(Made::Aggregate(Type::array(types.get(element)?, length)));
    /// The type of the IR that .cir calls so, such as "i24" or "f32x4"; "tuple" is that of several results. What takes
    /// such a type takes the constants too.
    chordal_ir_type(name: Text) -> TypeId = match name.get()? {
        "tuple" => types.add_ir(ir::Type::TUPLE),
        name => types.add_ir(ir::Type::named(name, b.word()).ok_or_else(|| format!("there is no type `{name}`"))?),
    };
    /// The value's type in C, or else in the IR.
    chordal_type_of(value: V) -> TypeId = match b.type_of(value.get()).and_then(|ty| types.find(ty)) {
        Some(id) => id,
        None => types.add_ir(b.ir().type_of(value.get()).ok_or("the value belongs to another function")?),
    };
    chordal_size_of(ty: TypeId) -> u64 = types.get(ty)?.size(b.arch());
    chordal_align_of(ty: TypeId) -> u64 = types.get(ty)?.align(b.arch());
    chordal_offset_of(aggregate: TypeId, index: u64) -> u64 =
        types.get(aggregate)?.offset(index, b.arch()).ok_or("there is no such member")?;
}
