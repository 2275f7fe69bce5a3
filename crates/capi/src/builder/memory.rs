//! Addresses, loads and stores, and what they promise.

use super::properties::Bounds;
use super::types::TypeId;
use super::{Handle, V, methods};
use crate::convert::{Array, Choice, Text, enumerations};
use crate::error::Failure;
use crate::header::structs;
use chordal::ir::AliasType;
use chordal::{Access, AliasTag, Ordering, Update};

enumerations! {
    Ordering "chordal_ordering" "CHORDAL_": Relaxed Acquire Release AcqRel SeqCst;
    Update "chordal_update" "CHORDAL_UPDATE_": Exchange Add Sub And Or Xor;
}

structs! {
    /// How memory is touched. All zeros, or a null pointer, is a plain access that is naturally aligned.
    pub(super) struct RawAccess = "chordal_access" {
        align: u32,
        is_volatile: bool,
        is_atomic: bool,
        ordering: Choice<Ordering>,
        is_inline: bool,
        overrun: bool,
        tag: Handle<AliasTag>,
        /// Alias scopes, with a bit for each.
        inside: u32,
        apart: u32,
        range: Bounds,
        dereferenceable: u32,
        invariant: bool,
    }

    struct AliasMember = "chordal_alias_member" {
        offset: u64,
        ty: Handle<AliasType>,
    }
}

pub(super) fn access(raw: Option<&RawAccess>) -> Result<Access, Failure> {
    let Some(raw) = raw else { return Ok(Access::natural()) };
    let mut access = if raw.align == 0 { Access::natural() } else { Access::aligned(raw.align) };
    access = access.scopes(raw.inside, raw.apart).dereferenceable(raw.dereferenceable);
    if raw.is_volatile {
        access = access.volatile();
    }
    if raw.is_atomic {
        access = access.atomic(raw.ordering.get()?);
    }
    if raw.is_inline {
        access = access.inline();
    }
    if raw.overrun {
        access = access.overrun();
    }
    if let Some(tag) = raw.tag.optional() {
        access = access.tag(tag);
    }
    if let Some((first, last)) = raw.range.get() {
        access = access.range(first, last);
    }
    Ok(if raw.invariant { access.invariant() } else { access })
}

methods! {
    //! Memory.
    |b, types|
    chordal_stack_slot(ty: TypeId) -> V = b.stack_slot(types.get(ty)?);
    chordal_stack_allocate(bytes: V) -> V = b.stack_allocate(bytes.get());
    chordal_member_address(address: V, aggregate: TypeId, index: u64) -> V =
        b.member_address(address.get(), &types.get(aggregate)?, index);
    chordal_element_address(address: V, element: TypeId, index: V) -> V =
        b.element_address(address.get(), types.get(element)?, index.get());
    chordal_load(ty: TypeId, address: V) -> V = b.load(types.get(ty)?, address.get());
    chordal_store(address: V, value: V) = b.store(address.get(), value.get());
    chordal_load_with(ty: TypeId, address: V, how: Option<&RawAccess>) -> V =
        b.load_with(types.get(ty)?, address.get(), access(how)?);
    chordal_store_with(address: V, value: V, how: Option<&RawAccess>) = b.store_with(address.get(), value.get(), access(how)?);
    chordal_load_volatile(ty: TypeId, address: V) -> V = b.load_volatile(types.get(ty)?, address.get());
    chordal_store_volatile(address: V, value: V) = b.store_volatile(address.get(), value.get());
    chordal_copy_bytes(to: V, from: V, count: V) = b.copy_bytes(to.get(), from.get(), count.get());
    chordal_fill_bytes(to: V, byte: V, count: V) = b.fill_bytes(to.get(), byte.get(), count.get());
    chordal_atomic_load(ty: TypeId, address: V, ordering: Choice<Ordering>) -> V =
        b.atomic_load(types.get(ty)?, address.get(), ordering.get()?);
    chordal_atomic_store(address: V, value: V, ordering: Choice<Ordering>) =
        b.atomic_store(address.get(), value.get(), ordering.get()?);
    chordal_atomic_update(update: Choice<Update>, address: V, operand: V, ordering: Choice<Ordering>) -> V =
        b.atomic_update(update.get()?, address.get(), operand.get(), ordering.get()?);
    chordal_compare_exchange(address: V, expected: V, desired: V, ordering: Choice<Ordering>) -> V =
        b.compare_exchange(address.get(), expected.get(), desired.get(), ordering.get()?);
    chordal_fence(ordering: Choice<Ordering>) = b.fence(ordering.get()?);
    chordal_region(name: Text) -> Handle<AliasTag> = b.region(name.get()?);
    chordal_alias_type(name: Text, members: Array<AliasMember>, count: usize) -> Handle<AliasType> =
        b.alias_type(name.get()?, &members.get(count)?.iter().map(|it| (it.offset, it.ty.get())).collect::<Vec<_>>());
    chordal_alias_tag(scalar: Handle<AliasType>, base: Handle<AliasType>, offset: u64) -> Handle<AliasTag> =
        b.alias_tag(scalar.get(), base.get(), offset);
}
