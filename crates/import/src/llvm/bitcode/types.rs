//! The table of types.

use super::skim::{Items, block};
use super::stream::Operands;
use super::{damaged, unknown};
use crate::llvm::fault::{Result, fail, unsupported};
use crate::llvm::types::{self, Ty, TypeKind, Types};
use chordal_ir::Diagnostic;

const COUNT: u64 = 1;
const OPAQUE: u64 = 6;
const INTEGER: u64 = 7;
const TYPED_POINTER: u64 = 8;
const ARRAY: u64 = 11;
const VECTOR: u64 = 12;
const METADATA: u64 = 16;
const STRUCT: u64 = 18;
const STRUCT_NAME: u64 = 19;
const NAMED_STRUCT: u64 = 20;
const FUNCTION: u64 = 21;
const POINTER: u64 = 25;

/// The codes of the types that are a keyword in text.
const KEYWORDS: [(u64, &str); 13] = [
    (2, "void"),
    (3, "float"),
    (4, "double"),
    (5, "label"),
    (10, "half"),
    (13, "x86_fp80"),
    (14, "fp128"),
    (15, "ppc_fp128"),
    (17, "x86_mmx"),
    (22, "token"),
    (23, "bfloat"),
    (24, "x86_amx"),
    (26, "target"),
];

/// Its types are numbers in the table, since an intrinsic may have some that no value can.
pub struct FunctionType {
    pub result: u64,
    pub params: Box<[u64]>,
    pub is_variadic: bool,
    pub gives_value: bool,
}

enum Entry {
    Value(Ty),
    Function(Box<FunctionType>),
    /// That of some arguments of intrinsics.
    Metadata,
    Refused(Box<Diagnostic>),
}

pub struct TypeTable(Vec<Entry>);

impl TypeTable {
    pub fn read(items: &Items, layouts: &mut Types) -> Result<TypeTable> {
        let mut table = TypeTable(Vec::new());
        items.each_record(block::TYPES, |code, mut operands| {
            let entry = match code {
                COUNT | STRUCT_NAME => return Ok(()),
                METADATA => Entry::Metadata,
                FUNCTION => {
                    let [is_variadic, result] = operands.take()?;
                    let (params, gives_value) = (operands.0.into(), !matches!(table.get(result), Ok(Ty::VOID)));
                    Entry::Function(Box::new(FunctionType {
                        result,
                        params,
                        is_variadic: is_variadic != 0,
                        gives_value,
                    }))
                }
                _ => table.decode(code, operands, layouts).map_or_else(Entry::Refused, Entry::Value),
            };
            table.0.push(entry);
            Ok(())
        })?;
        Ok(table)
    }

    /// Only a typed pointer can name a later type, and its pointee is dropped.
    fn decode(&self, code: u64, mut operands: Operands, layouts: &mut Types) -> Result<Ty> {
        match code {
            INTEGER => Types::integer(operands.next()?, 0).map(Ty::Plain),
            POINTER => layouts.pointer(operands.next()?, 0),
            TYPED_POINTER => layouts.pointer(operands.take::<2>()?[1], 0),
            OPAQUE => layouts.intern(TypeKind::Opaque, 0),
            ARRAY | VECTOR => {
                let [count, element] = operands.take()?;
                match self.get(element)? {
                    element if code == ARRAY => layouts.intern(TypeKind::Array { element, count }, 0),
                    _ if operands.optional() != 0 => unsupported(0, "vector length", "vscale"),
                    element => layouts.vector(element, count, 0),
                }
            }
            STRUCT | NAMED_STRUCT => {
                let packed = operands.next()? != 0;
                let fields = operands.0.iter().map(|&field| self.get(field)).collect::<Result<_>>()?;
                layouts.intern(TypeKind::Struct { fields, packed }, 0)
            }
            _ => match KEYWORDS.iter().find(|row| row.0 == code).and_then(|row| types::named(row.1.as_bytes(), 0)) {
                Some(ty) => ty.map(Ty::Plain),
                None => unknown("type record", code),
            },
        }
    }

    #[inline(always)]
    fn entry(&self, id: u64) -> Option<&Entry> {
        self.0.get(usize::try_from(id).ok()?)
    }

    #[inline(always)]
    pub fn get(&self, id: u64) -> Result<Ty> {
        if let Some(&Entry::Value(ty)) = self.entry(id) { Ok(ty) } else { self.refuse(id) }
    }

    pub fn is_metadata(&self, id: u64) -> bool {
        matches!(self.entry(id), Some(Entry::Metadata))
    }

    #[cold]
    fn refuse(&self, id: u64) -> Result<Ty> {
        match self.entry(id) {
            Some(Entry::Refused(fault)) => Err(fault.clone()),
            Some(Entry::Metadata) => unsupported(0, "type", "metadata"),
            Some(_) => fail(0, "the type of a function has no size"),
            None => damaged("a type is not defined"),
        }
    }

    #[inline(always)]
    pub fn function(&self, id: u64) -> Result<&FunctionType> {
        if let Some(Entry::Function(ty)) = self.entry(id) {
            Ok(ty)
        } else {
            damaged("a function has no function's type")
        }
    }
}
