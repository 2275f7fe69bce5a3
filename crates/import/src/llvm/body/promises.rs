//! What metadata promises of a load or a store, as the record of its access.
//!
//! Where `!range` or `!nonnull` is false, LLVM's load gives poison, and only with `!noundef` is its behaviour undefined.
//! Ours always is, so these two are kept only together with `!noundef`.
//!
//! An alias scope holds from one of its declarations to the next. One that is not declared is passed over, since the
//! text then does not say for how long it holds.

use super::{Operand, Translator};
use crate::llvm::metadata::{Item, NodeId, Promise};
use crate::llvm::types::Ty;
use chordal_ir::{Access, AccessFacts, Block, Build, Flags, Op, Range, Scopes, Scoping, Type};

pub const ASSUME: &[u8] = b"llvm.assume";
pub const DECLARE_SCOPE: &[u8] = b"llvm.experimental.noalias.scope.decl";

/// The promises that are attached to one instruction.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Promises([NodeId; Promise::COUNT]);

impl Promises {
    #[inline]
    pub fn add(&mut self, promise: Promise, node: NodeId) {
        self.0[promise as usize] = node;
    }

    /// Those that can be made of any access, and not only of a load.
    fn of_any_access(self) -> Promises {
        let mut kept = Promises::default();
        [Promise::Inside, Promise::Apart].into_iter().for_each(|it| kept.add(it, self.0[it as usize]));
        kept
    }

    fn has(&self, promise: Promise) -> bool {
        self.0[promise as usize].get().is_some()
    }
}

impl Translator<'_, '_> {
    /// The access of an `op` to a `ty`, with what is promised of it.
    pub fn promised(&mut self, op: Op, access: Access, ty: Ty, promises: Promises) -> Access {
        let (Ty::Plain(ty), true) = (ty, access.is_plain()) else { return access };
        let promises = if op == Op::Load { promises } else { promises.of_any_access() };
        let metadata = &self.scope.metadata;
        let items = |promise: Promise| metadata.node(promises.0[promise as usize]).items;
        let mut facts = AccessFacts {
            invariant: promises.has(Promise::Invariant),
            scoping: self.scoping(items(Promise::Inside), items(Promise::Apart)),
            ..self.builder.function().access_facts(access)
        };
        if ty == Type::PTR {
            let size = items(Promise::Readable).iter().chain(items(Promise::ReadableOrNull)).next();
            facts.dereferenceable = size.and_then(|&it| metadata.integer_of(it)?.try_into().ok()).unwrap_or(0);
            let is_non_null = promises.has(Promise::NonNull) && promises.has(Promise::Defined);
            if is_non_null || (promises.has(Promise::Readable) && !self.definition.attributes.is_null_valid) {
                facts.range = Some(Range::between(1, u64::MAX, self.word.int_bits()));
            }
        } else if ty.is_int() && matches!(ty.int_bits(), 8 | 16 | 32 | 64) && promises.has(Promise::Defined) {
            facts.range = self.hull(items(Promise::Range), ty);
        }
        self.builder.function_mut().access_with(access, facts)
    }

    /// A range that holds all those of a `!range`, each of which leaves out its second number.
    fn hull(&self, items: &[Item], ty: Type) -> Option<Range> {
        let end = |item| self.scope.metadata.constant(item).filter(|it| it.0 == ty).map(|it| it.1 as u64);
        let ranges = items
            .as_chunks()
            .0
            .iter()
            .map(|&[first, after]| Some(Range::between(end(first)?, end(after)?.wrapping_sub(1), ty.int_bits())));
        ranges.reduce(|all, more| Some(all?.union(more?)))?.filter(|range| !range.is_full())
    }

    /// LLVM's access with several scopes of one domain is in any one of them, and so in none for certain.
    fn scoping(&self, inside: &[Item], apart: &[Item]) -> Scoping {
        if self.alias_scopes.is_empty() {
            return Scoping::NONE;
        }
        let domain = |scope: &Item| self.scope.metadata.node(scope.node()?).items.get(1).copied();
        let is_alone = |scope: &&Item| inside.iter().filter(|other| domain(other) == domain(scope)).count() == 1;
        let bit =
            |scope: &Item| self.alias_scopes.iter().position(|&it| Item::Node(it) == *scope).map_or(0, |at| 1 << at);
        Scoping {
            inside: inside.iter().filter(|scope| bit(scope) != 0).filter(is_alone).fold(0, |set, it| set | bit(it)),
            apart: apart.iter().fold(0, |set, scope| set | bit(scope)),
        }
    }

    /// Stands for a call of [`ASSUME`]. What its operand bundles promise is passed over.
    pub fn assume(&mut self, arguments: &[Operand]) {
        if let [operand] = arguments
            && operand.ty == Ty::Plain(Type::I1)
            && self.builder.function().constant(operand.value) != Some(1)
        {
            self.builder.op(Op::Assume, Type::VOID, Flags::empty(), &[operand.value], 0);
        }
    }

    /// Stands for a call of [`DECLARE_SCOPE`].
    pub fn declare_scope(&mut self, list: NodeId) {
        let &[Item::Node(scope)] = self.scope.metadata.node(list).items else { return };
        let known = self.alias_scopes.iter().position(|&it| it == scope);
        let number = known.unwrap_or(self.alias_scopes.len());
        if number < Scopes::BITS as usize {
            self.alias_scopes.extend(known.is_none().then_some(scope));
            if known.is_some() || self.builder.current_block() != Block::ENTRY {
                self.builder.op(Op::ScopeStart, Type::VOID, Flags::empty(), &[], 1 << number);
            }
        }
    }
}
