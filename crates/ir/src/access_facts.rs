//! What the input promises of an access, beyond its alignment. Behaviour is undefined where a promise is false.
//!
//! A function keeps each distinct record once, and an [`Access`] names it. A record that holds only a tag, as nearly all
//! of C's do, is spelled in the access itself.
//!
//! The promises hold where the access stands. So one that replaces a later access keeps its own, and one that is moved
//! to where it might not have run keeps only those of [`AccessFacts::anywhere`].

use crate::{Access, AliasTag, Function, Op, Range, Value};
use std::sync::Arc;

/// A set of a function's alias scopes, with a bit for each.
pub type Scopes = u32;

/// The place of an access among the alias scopes. It comes from `no_alias` parameters of calls that were inlined.
///
/// An access that is `inside` a scope shares no byte with one that is `apart` from it, if either writes, unless a
/// `ScopeStart` of that scope runs between the two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scoping {
    pub inside: Scopes,
    pub apart: Scopes,
}

impl Scoping {
    pub const NONE: Scoping = Scoping { inside: 0, apart: 0 };

    #[inline]
    pub fn excludes(self, other: Scoping) -> bool {
        self.inside & other.apart != 0 || other.inside & self.apart != 0
    }

    /// What is left on the other side of a start of these scopes.
    #[inline]
    pub fn without(self, scopes: Scopes) -> Scoping {
        Scoping { inside: self.inside & !scopes, apart: self.apart & !scopes }
    }
}

/// The record of an access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AccessFacts {
    pub tag: Option<AliasTag>,
    pub scoping: Scoping,
    /// Of a load: all bits of its value are specified, and it is one of these. A pointer's range can exclude null.
    pub range: Option<Range>,
    /// Of a load: this many bytes can be read at the pointer that it gives, unless that is null.
    pub dereferenceable: u32,
    /// Of a load: the program never writes its bytes.
    pub invariant: bool,
}

impl AccessFacts {
    /// What still holds of the access at any other point.
    pub fn anywhere(self) -> AccessFacts {
        AccessFacts { tag: self.tag, ..AccessFacts::default() }
    }
}

/// The records of a function. Its copies share them until one adds a record.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AccessRecords(Option<Arc<indexmap::IndexSet<AccessFacts, hashbrown::DefaultHashBuilder>>>);

impl AccessRecords {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The alias scopes that any of them names.
    pub fn scopes(&self) -> Scopes {
        let all = self.0.iter().flat_map(|records| records.iter());
        all.fold(0, |scopes, facts| scopes | facts.scoping.inside | facts.scoping.apart)
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> Option<&AccessFacts> {
        self.0.as_ref()?.get_index(index)
    }

    #[inline]
    pub(crate) fn facts_of(&self, access: Access) -> AccessFacts {
        match access.record() {
            None => AccessFacts { tag: access.lone_tag(), ..AccessFacts::default() },
            Some(index) => *self.get(index).expect("an access names a record of its function"),
        }
    }
}

impl Function {
    #[inline]
    pub fn access_facts(&self, access: Access) -> AccessFacts {
        self.records.facts_of(access)
    }

    /// `access` with these facts in the place of its own.
    pub fn access_with(&mut self, access: Access, facts: AccessFacts) -> Access {
        if facts == facts.anywhere() {
            return access.with_tag(facts.tag);
        }
        access.with_record(Arc::make_mut(self.records.0.get_or_insert_default()).insert_full(facts).0)
    }

    /// Replaces the facts of a node that has an access.
    pub fn set_facts(&mut self, value: Value, facts: AccessFacts) {
        self.nodes[value].words[2] = Value(self.access_with(self[value].access(), facts).aux());
    }

    /// The access of a node that is to run at another point, where it might not have run.
    pub fn access_anywhere(&self, access: Access) -> Access {
        access.with_tag(self.access_facts(access).tag)
    }

    /// The values that a `Load` is promised to give.
    #[inline]
    pub fn promised_range(&self, load: Value) -> Option<Range> {
        debug_assert_eq!(self[load].op, Op::Load);
        self.records.get(self[load].access().record()?)?.range
    }

    /// Whether the record that `access` names exists, and says nothing that cannot hold of a result of type `ty`.
    pub(crate) fn has_record_for(&self, access: Access, ty: crate::Type) -> bool {
        let Some(index) = access.record() else { return true };
        let fits = |range: Range| (ty.is_int() || ty == crate::Type::PTR) && range.width() == ty.bits(self.word);
        self.records.get(index).is_some_and(|facts| facts.range.is_none_or(fits))
    }
}
