//! The types that a debugger shows. Unlike a [`Type`], they have names, and a pointer knows what it points to.

use super::{Builder, DebugType, Handle, Type, Unit};
use chordal_ir::debug::{Datum, Descriptions, EntryId, Fixed, Part, dw};

impl Unit<'_> {
    /// Adds an entry, and so makes the module one with debug information.
    pub(super) fn describe(
        &mut self,
        tag: dw::DwTag,
        parent: EntryId,
        name: &str,
        attributes: impl IntoIterator<Item = (dw::DwAt, Datum)>,
    ) -> Result<EntryId, String> {
        if name.contains('\0') {
            return Err(format!("{name:?} is no name: it holds a zero byte"));
        }
        let descriptions = self.core.module.descriptions.get_or_insert_default();
        let entry = if tag == dw::DW_TAG_compile_unit { Descriptions::UNIT } else { descriptions.add(tag, parent)? };
        let named = (!name.is_empty()).then(|| (dw::DW_AT_name, Datum::Text(name.as_bytes().into())));
        named.into_iter().chain(attributes).for_each(|(name, datum)| descriptions.set(entry, name, datum));
        Ok(entry)
    }

    fn describe_type(
        &mut self,
        tag: dw::DwTag,
        name: &str,
        attributes: impl IntoIterator<Item = (dw::DwAt, Datum)>,
    ) -> Result<DebugType, String> {
        let entry = self.describe(tag, Descriptions::UNIT, name, attributes)?;
        self.own.debug_types.push((entry, None));
        Ok(DebugType(Handle::new(self.core.tag, self.own.debug_types.len() - 1)))
    }

    fn debug_type(&self, ty: DebugType) -> Result<&(EntryId, Option<Type>), String> {
        let index = ty.0.index_in(self.core.tag, self.own.debug_types.len());
        Ok(&self.own.debug_types[index.ok_or("the debug type belongs to another module")?])
    }

    /// The attribute that gives an entry this type.
    pub(super) fn typed(&self, ty: DebugType) -> Result<(dw::DwAt, Datum), String> {
        Ok((dw::DW_AT_type, Datum::Entry(self.debug_type(ty)?.0)))
    }

    pub(super) fn debug_size(&self, ty: DebugType) -> Result<u32, String> {
        let (entry, all) = (self.debug_type(ty)?.0, self.core.module.descriptions.as_ref());
        Ok(all.map_or(Part::<Fixed>::REST, |all| all.size_of(entry, self.core.module.target.pointer_bytes())))
    }

    /// Fails unless a debugger that reads a `ty` reads as many bytes as `layout` has.
    pub(super) fn check_debug_size(&self, ty: DebugType, layout: &Type) -> Result<(), String> {
        match (self.debug_size(ty)?, layout.size(self.arch())) {
            (shown, size) if u64::from(shown) == size.min(u32::MAX.into()) => Ok(()),
            (Part::<Fixed>::REST, _) => Err(format!("the debug type has no size, so it cannot stand for {layout}")),
            (shown, size) => Err(format!("the debug type has {shown} bytes, but {layout} has {size}")),
        }
    }

    fn record(&self, record: DebugType) -> Result<(EntryId, Type), String> {
        let (entry, layout) = self.debug_type(record)?.clone();
        Ok((entry, layout.ok_or("only a type from `debug_record` has members")?))
    }
}

fn sized(bytes: u64) -> (dw::DwAt, Datum) {
    (dw::DW_AT_byte_size, Datum::Unsigned(bytes))
}

impl Builder {
    /// A number or a `Bool` under a name. `Void` is what an untyped pointer points to.
    #[track_caller]
    pub fn debug_scalar(&mut self, name: &str, ty: impl Into<Type>) -> DebugType {
        self.attempt("debug_scalar", |unit, _| {
            let ty = ty.into();
            let encoding = match ty {
                Type::Void => return unit.describe_type(dw::DW_TAG_unspecified_type, name, []),
                Type::Bool => dw::DW_ATE_boolean,
                Type::I8 => dw::DW_ATE_signed_char,
                Type::U8 => dw::DW_ATE_unsigned_char,
                _ if ty.is_float() => dw::DW_ATE_float,
                _ if ty.is_signed() => dw::DW_ATE_signed,
                _ if ty.is_integer() => dw::DW_ATE_unsigned,
                _ => return Err(format!("{ty} is no number; use `debug_pointer`, `debug_array` or `debug_record`")),
            };
            let attributes = [sized(ty.size(unit.arch())), (dw::DW_AT_encoding, Datum::Unsigned(encoding.0.into()))];
            unit.describe_type(dw::DW_TAG_base_type, name, attributes)
        })
    }

    /// A pointer.
    #[track_caller]
    pub fn debug_pointer(&mut self, to: DebugType) -> DebugType {
        self.attempt("debug_pointer", |unit, _| unit.describe_type(dw::DW_TAG_pointer_type, "", [unit.typed(to)?]))
    }

    /// Another name for a type, as C's `typedef` gives.
    #[track_caller]
    pub fn debug_alias(&mut self, name: &str, of: DebugType) -> DebugType {
        self.attempt("debug_alias", |unit, _| unit.describe_type(dw::DW_TAG_typedef, name, [unit.typed(of)?]))
    }

    /// An array.
    #[track_caller]
    pub fn debug_array(&mut self, element: DebugType, length: u64) -> DebugType {
        self.attempt("debug_array", |unit, _| {
            let size = Some(unit.debug_size(element)?).filter(|&size| size != Part::<Fixed>::REST);
            let size = size.and_then(|size| length.checked_mul(size.into())).ok_or("the array would have no size")?;
            let array = unit.describe_type(dw::DW_TAG_array_type, "", [unit.typed(element)?, sized(size)])?;
            let count = (dw::DW_AT_count, Datum::Unsigned(length));
            unit.describe(dw::DW_TAG_subrange_type, unit.debug_type(array)?.0, "", [count]).map(|_| array)
        })
    }

    /// An integer type whose values have names.
    #[track_caller]
    pub fn debug_enum(&mut self, name: &str, integer: DebugType, values: &[(&str, i64)]) -> DebugType {
        self.attempt("debug_enum", |unit, _| {
            let attributes = [unit.typed(integer)?, sized(unit.debug_size(integer)?.into())];
            let ty = unit.describe_type(dw::DW_TAG_enumeration_type, name, attributes)?;
            for &(name, value) in values {
                let value = (dw::DW_AT_const_value, Datum::Signed(value));
                unit.describe(dw::DW_TAG_enumerator, unit.debug_type(ty)?.0, name, [value])?;
            }
            Ok(ty)
        })
    }

    /// The type of a function, for a pointer to point to.
    #[track_caller]
    pub fn debug_signature(&mut self, params: &[DebugType], result: DebugType) -> DebugType {
        self.attempt("debug_signature", |unit, _| {
            let attributes = [unit.typed(result)?, (dw::DW_AT_prototyped, Datum::Flag)];
            let ty = unit.describe_type(dw::DW_TAG_subroutine_type, "", attributes)?;
            for &param in params {
                unit.describe(dw::DW_TAG_formal_parameter, unit.debug_type(ty)?.0, "", [unit.typed(param)?])?;
            }
            Ok(ty)
        })
    }

    /// A struct or a union that is laid out as `layout`. It gets its members afterwards, so they may point to it.
    #[track_caller]
    pub fn debug_record(&mut self, name: &str, layout: &Type) -> DebugType {
        self.attempt("debug_record", |unit, _| {
            layout.check(unit.arch())?;
            let tag = if layout.is_union() { dw::DW_TAG_union_type } else { dw::DW_TAG_structure_type };
            let record = unit.describe_type(tag, name, [sized(layout.size(unit.arch()))])?;
            unit.own.debug_types[record.0.index as usize].1 = Some(layout.clone());
            Ok(record)
        })
    }

    /// Shows the member at `index` of a record's layout.
    #[track_caller]
    pub fn debug_member(&mut self, record: DebugType, index: u64, name: &str, ty: DebugType) {
        self.attempt("debug_member", |unit, _| {
            let (owner, layout) = unit.record(record)?;
            let found = layout.member(index).zip(layout.offset(index, unit.arch()));
            let (member, offset) = found.ok_or_else(|| format!("{layout} has no member {index}"))?;
            unit.check_debug_size(ty, member)?;
            let attributes = [unit.typed(ty)?, (dw::DW_AT_data_member_location, Datum::Unsigned(offset))];
            unit.describe(dw::DW_TAG_member, owner, name, attributes).map(drop)
        });
    }

    /// Shows some `bits` of a record as a member. They count from the lowest bit of its first byte.
    #[track_caller]
    pub fn debug_bit_field(&mut self, record: DebugType, bits: std::ops::Range<u64>, name: &str, ty: DebugType) {
        self.attempt("debug_bit_field", |unit, _| {
            let (owner, layout) = unit.record(record)?;
            if bits.is_empty() || bits.end.div_ceil(8) > layout.size(unit.arch()) {
                return Err(format!("{layout} has no bits {bits:?}"));
            }
            let (start, count) = (Datum::Unsigned(bits.start), Datum::Unsigned(bits.end - bits.start));
            let attributes = [unit.typed(ty)?, (dw::DW_AT_data_bit_offset, start), (dw::DW_AT_bit_size, count)];
            unit.describe(dw::DW_TAG_member, owner, name, attributes).map(drop)
        });
    }
}
