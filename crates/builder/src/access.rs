//! What a load or a store says of itself, and the regions and alias types that it can name.

use crate::layer::{Body, Handle, Unit};
use crate::{AliasTag, AliasType, Builder, check_alignment};
use chordal_ir::{self as ir, AccessFacts, AliasTagInfo, AliasTypeInfo, Build, Op, Scoping, Type};

/// The name of the alias type of which every region is a special case. No other language's types have this root, so
/// a merged module's accesses may touch any region.
const ALL_REGIONS: &str = "chordal regions";

/// C11's memory orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    /// `memory_order_relaxed`
    Relaxed,
    /// `memory_order_acquire`
    Acquire,
    /// `memory_order_release`
    Release,
    /// `memory_order_acq_rel`
    AcqRel,
    /// `memory_order_seq_cst`
    SeqCst,
}

impl From<Ordering> for ir::Ordering {
    fn from(ordering: Ordering) -> ir::Ordering {
        match ordering {
            Ordering::Relaxed => ir::Ordering::Relaxed,
            Ordering::Acquire => ir::Ordering::Acquire,
            Ordering::Release => ir::Ordering::Release,
            Ordering::AcqRel => ir::Ordering::AcqRel,
            Ordering::SeqCst => ir::Ordering::SeqCst,
        }
    }
}

/// How memory is touched, and what is promised of it. Behaviour is undefined where a promise is false.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Access {
    align: Option<u32>,
    volatile: bool,
    ordering: Option<Ordering>,
    inline: bool,
    overrun: bool,
    tag: Option<AliasTag>,
    scoping: Scoping,
    range: Option<(i128, i128)>,
    dereferenceable: u32,
    invariant: bool,
}

impl Access {
    /// The address is aligned for what is loaded or stored: to its size, but at most to a word unless it is atomic.
    pub fn natural() -> Access {
        Access::default()
    }

    /// The address is a multiple of so many bytes.
    pub fn aligned(bytes: u32) -> Access {
        Access { align: Some(bytes), ..Access::default() }
    }

    /// It is never dropped, repeated or moved past another volatile access.
    pub fn volatile(self) -> Access {
        Access { volatile: true, ..self }
    }

    /// It is atomic. Without this, updates, exchanges and fences are `SeqCst`.
    pub fn atomic(self, ordering: Ordering) -> Access {
        Access { ordering: Some(ordering), ..self }
    }

    /// A copy or a fill calls no function.
    pub fn inline(self) -> Access {
        Access { inline: true, ..self }
    }

    /// A load that is aligned to its size may reach past the ends of its object, where it gives unspecified bytes.
    pub fn overrun(self) -> Access {
        Access { overrun: true, ..self }
    }

    /// It is in a [region](Builder::region), or has another [tag](Builder::alias_tag).
    pub fn tag(self, tag: AliasTag) -> Access {
        Access { tag: Some(tag), ..self }
    }

    /// Its place among the function's 32 alias scopes, with a bit for each. An access `inside` a scope shares no byte
    /// with one that is `apart` from it, if either writes, unless a `ScopeStart` of that scope runs between them.
    pub fn scopes(self, inside: u32, apart: u32) -> Access {
        Access { scoping: Scoping { inside, apart }, ..self }
    }

    /// The loaded integer or pointer lies between these two, inclusive, which may wrap round: `(1, -1)` excludes null.
    pub fn range(self, first: i128, last: i128) -> Access {
        Access { range: Some((first, last)), ..self }
    }

    /// This many bytes can be read at the loaded pointer, unless it is null.
    pub fn dereferenceable(self, bytes: u32) -> Access {
        Access { dereferenceable: bytes, ..self }
    }

    /// The loaded bytes are read-only: nothing writes them while the code may run.
    pub fn invariant(self) -> Access {
        Access { invariant: true, ..self }
    }

    /// The same with this alignment, unless it states one.
    #[doc(hidden)]
    pub fn or_aligned(self, bytes: u32) -> Access {
        Access { align: self.align.or(Some(bytes)), ..self }
    }

    /// Fails if it says something that makes no sense for `op` on values of type `ty`.
    fn check(&self, op: Op, ty: Type) -> Result<(), String> {
        let is_block_operation = matches!(op, Op::MemCopy | Op::MemMove | Op::MemSet);
        match (op, self.ordering) {
            (Op::Load, Some(order @ (Ordering::Release | Ordering::AcqRel)))
            | (Op::Store, Some(order @ (Ordering::Acquire | Ordering::AcqRel))) => {
                Err(format!("it cannot have the order {order:?}"))
            }
            (_, Some(_)) if is_block_operation || ty.is_vector() => Err("only a scalar can be atomic".into()),
            _ if self.inline && !matches!(op, Op::MemCopy | Op::MemSet) => {
                Err("only `memcopy` and `memset` can be inline".into())
            }
            _ if self.overrun && op != Op::Load => Err("only the load of a value can overrun".into()),
            _ if op != Op::Load && (self.invariant || self.range.is_some() || self.dereferenceable != 0) => {
                Err("only the load of a value can be invariant, or promise what it gives".into())
            }
            _ if self.dereferenceable != 0 && ty != Type::PTR => {
                Err(format!("only a pointer can be dereferenceable, and not {ty}"))
            }
            _ => Ok(()),
        }
    }
}

impl Body {
    /// The IR's form of an access by which `op` loads or stores a value of type `ty`, which is `void` for none.
    pub fn access(&mut self, unit: &Unit, access: &Access, op: Op, ty: Type) -> Result<ir::Access, String> {
        access.check(op, ty)?;
        let word = self.ir.function().word;
        let ordering = match access.ordering {
            Some(ordering) => ordering.into(),
            None if matches!(op, Op::AtomicRmw | Op::CmpXchg | Op::PairCmpXchg | Op::Fence) => ir::Ordering::SeqCst,
            None => ir::Ordering::NotAtomic,
        };
        let plain = ir::Access::aligned(1).with_ordering(ordering);
        let align = access.align.map_or_else(|| Ok(ir::text::alignment(ty, plain, word)), check_alignment)?;
        let plain = plain.with_align(align.into()).with_volatile(access.volatile).with_inline(access.inline);
        let plain = match access.overrun {
            true if align < ty.bytes(word) => return Err("a load that overruns must be aligned to its size".into()),
            true => plain.with_overrun(),
            false => plain,
        };
        let facts = AccessFacts {
            tag: access.tag.map(|tag| unit.alias_tag(tag)).transpose()?,
            scoping: access.scoping,
            range: access.range.map(|(first, last)| ir::Range::of_type(ty, word, first, last)).transpose()?,
            dereferenceable: access.dereferenceable,
            invariant: access.invariant,
        };
        Ok(self.ir.function_mut().access_with(plain, facts))
    }
}

impl Builder {
    /// The region of memory that has this name, as a [tag](Access::tag) for its accesses.
    ///
    /// A load in one region never reads what a store in another wrote. An access without a tag may touch any region.
    #[track_caller]
    pub fn region(&mut self, name: &str) -> AliasTag {
        self.attempt("region", |unit, _| {
            let ir::Module { alias_types, alias_tags, .. } = &mut unit.module;
            let (root, known) = unit.regions.get_or_insert_with(|| {
                (alias_types.push(AliasTypeInfo { name: ALL_REGIONS.into(), members: Vec::new() }), Default::default())
            });
            let tag = *known.entry_ref(name).or_insert_with(|| {
                let ty = alias_types.push(AliasTypeInfo { name: name.into(), members: vec![(0, *root)] });
                alias_tags.push(AliasTagInfo { base: ty, access: ty, offset: 0 })
            });
            Ok(AliasTag(Handle::new(unit.tag, tag.index())))
        })
    }

    /// A type of the source language. A record has its `members` by ascending offset, a scalar has the more general
    /// type that may stand for it at offset 0, and the root of a language's types has none.
    #[track_caller]
    pub fn alias_type(&mut self, name: &str, members: &[(u64, AliasType)]) -> AliasType {
        self.attempt("alias_type", |unit, _| {
            if !members.is_sorted_by_key(|member| member.0) {
                return Err("the members' offsets must ascend".into());
            }
            let members = members.iter().map(|&(offset, ty)| Ok((offset, unit.alias_type(ty)?)));
            let info = AliasTypeInfo { name: name.into(), members: members.collect::<Result<_, String>>()? };
            Ok(AliasType(Handle::new(unit.tag, unit.module.alias_types.push(info).index())))
        })
    }

    /// The tag of an access to a scalar of type `access`, at `offset` in an object of type `base`.
    #[track_caller]
    pub fn alias_tag(&mut self, access: AliasType, base: AliasType, offset: u64) -> AliasTag {
        self.attempt("alias_tag", |unit, _| {
            let info = AliasTagInfo { base: unit.alias_type(base)?, access: unit.alias_type(access)?, offset };
            Ok(AliasTag(Handle::new(unit.tag, unit.module.alias_tags.push(info).index())))
        })
    }
}

impl Unit {
    fn alias_type(&self, ty: AliasType) -> Result<ir::AliasType, String> {
        let index = ty.0.index_in(self.tag, self.module.alias_types.len());
        Ok(ir::AliasType(index.ok_or("the alias type belongs to another module")? as u32))
    }

    fn alias_tag(&self, tag: AliasTag) -> Result<ir::AliasTag, String> {
        let index = tag.0.index_in(self.tag, self.module.alias_tags.len());
        Ok(ir::AliasTag(index.ok_or("the region or tag belongs to another module")? as u32))
    }
}
