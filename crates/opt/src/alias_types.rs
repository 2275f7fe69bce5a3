//! Type-based aliasing. A load can read what a store wrote only if one's object may be a part of the other's.

use chordal_base::Groups;
use chordal_ir::{AliasTag, AliasType, Module};

/// One step from the object of an access towards the root of its types.
#[derive(Clone, Copy, Default)]
struct Step {
    ty: AliasType,
    offset: u64,
    /// Whether the access covers all of this type.
    is_whole: bool,
}

/// For each tag, the members that enclose its access from the outside in, and then the more general scalar types.
#[derive(Default)]
pub(crate) struct TypePaths(Groups<AliasTag, Step>);

impl TypePaths {
    pub fn new(module: &Module) -> TypePaths {
        let mut paths = Groups::default();
        paths.fill(module.alias_tags.len(), |tag| {
            let info = module.alias_tags[tag];
            let first = Step { ty: info.base, offset: info.offset, is_whole: info.base == info.access };
            std::iter::successors(Some(first), move |step| {
                let &(start, ty) =
                    module.alias_types[step.ty].members.iter().rfind(|member| member.0 <= step.offset)?;
                Some(Step { ty, offset: step.offset - start, is_whole: step.is_whole || ty == info.access })
            })
        });
        TypePaths(paths)
    }

    /// Whether no access of the module has a tag.
    pub fn is_empty(&self) -> bool {
        self.0.total() == 0
    }

    pub fn may_alias(&self, a: AliasTag, b: AliasTag) -> bool {
        let (a, b) = (&self.0[a], &self.0[b]);
        let within = |outer: &[Step], inner: &Step| {
            let step = outer.iter().find(|step| step.ty == inner.ty)?;
            Some(step.offset == inner.offset || step.is_whole || inner.is_whole)
        };
        // Types of different roots come from different languages, whose rules say nothing of each other.
        within(a, &b[0]).or_else(|| within(b, &a[0])).unwrap_or(a[a.len() - 1].ty != b[b.len() - 1].ty)
    }
}
