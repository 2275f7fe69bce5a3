//! References into a heap that a collector may move. `docs/gc.md` has the user's view.
//!
//! A front end declares references, and before any pass sees its function, [`lower`] makes every move explicit. A
//! reference that lives across a call is put into a *root*, a cell of the frame that the call may rewrite:
//!
//! ```text
//! reference %list                          root_set 0, %list
//! %field = ptr_add %list, 8                call @allocate()
//! call @allocate()                 =>      %moved: ptr = root_get 0
//! %x: i64 = load %field                    %field = ptr_add %moved, 8
//!                                          %x: i64 = load %field
//! ```
//!
//! From then on all values are plain bits again, and what is used after a call is another value than what was used
//! before it. So no pass can keep a stale address alive, and none needs to know of references: it only has to leave the
//! two operations in their order among the calls, as it does with any pinned operation that it does not know. A root has
//! no address, so it is nothing to alias analysis.
//!
//! The trap is value numbering. `ptr_to_int %list` before the call and after it are one node, but two numbers. So a
//! front end [keeps each node in its place](crate::Builder::for_front_end) until the function is lowered.

mod crossings;
mod lower;
mod origins;
mod slots;

pub use lower::lower;

use crate::{
    Block, Build, Builder, CallSite, EdgeAt, Effects, Function, Node, Op, Param, Passing, Signature, Slot, Type, Value,
};
use chordal_base::Table;
use std::sync::Arc;

chordal_base::handle! {
    /// A cell that holds a reference, which every safepoint may change.
    pub struct Root = "root"
}

/// What a root holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RootInfo {
    pub ty: Type,
    /// `NONE` for a reference. A *derived* root holds an address that moves with the reference in this other root, which
    /// is not set while the derived one is live.
    pub base: Root,
}

chordal_base::handle! {
    /// An entry of [`Function::stack_maps`].
    pub struct StackMapId = "map"
}

/// The slots of a frame that the runtime may look at during a call.
pub type StackMap = chordal_base::StackMap<Slot>;

/// A collector reads and writes memory that is none of the call's business.
const RULES_OUT_COLLECTION: Effects =
    Effects::NO_COLLECT.union(Effects::NO_READ).union(Effects::NO_WRITE).union(Effects::ARGUMENT_MEMORY_ONLY);

impl Function {
    /// Whether references must be in their roots during a node.
    ///
    /// Every call with a landing pad counts, so that a pad need not ask which of its calls it was reached from.
    pub fn is_safepoint(&self, value: Value) -> bool {
        if self[value].op != Op::Call {
            return false;
        }
        let site = self.call_site(value);
        !site.effects.intersects(RULES_OUT_COLLECTION)
            || site.effects.intersects(Effects::RETURNS_TWICE | Effects::MAY_RETURN_TWICE)
            || site.signature.deopt_count() > 0
            || self.is_invoked(value)
    }

    /// The call or the inline assembly that an `Invoke` at the end of a block follows.
    pub fn invoked_in(&self, block: Block) -> Option<Value> {
        match self.blocks[block].body[..] {
            [.., call, last] if self[last].op == Op::Invoke => Some(call),
            _ => None,
        }
    }

    /// Gives each edge of an `Invoke`, but those that unwind, a block of its own without phis. Code that must follow the
    /// call can then go there.
    pub fn isolate_invoke_edges(&mut self) {
        let invoking: Vec<_> = self.blocks.keys().filter_map(|block| Some((block, self.invoked_in(block)?))).collect();
        if invoking.is_empty() {
            return;
        }
        let mut entries = Table::<Block, u32>::from(vec![0; self.blocks.len()]);
        for edge in self.blocks.values().iter().flat_map(|block| &block.edges) {
            entries[edge.to] += 1;
        }
        for (from, call) in invoking {
            let count = if self[call].op == Op::Call { 1 } else { self.blocks[from].edges.len() };
            for index in 0..count {
                let edge = self.edge(EdgeAt { from, index });
                if entries[edge.to] > 1 || !edge.args.is_empty() {
                    self.split_edge(EdgeAt { from, index });
                }
            }
        }
    }
}

impl Builder {
    pub fn add_root(&mut self, ty: Type, base: Root) -> Root {
        self.function_mut().roots.push(RootInfo { ty, base })
    }

    pub fn root_get(&mut self, root: Root) -> Value {
        self.node(Node::new(Op::RootGet, self.function().roots[root].ty, &[], root.0))
    }

    pub fn root_set(&mut self, root: Root, value: Value) {
        self.node(Node::new(Op::RootSet, Type::VOID, &[value], root.0));
    }

    /// Converts between a pointer and a word, if need be.
    pub fn cast_address(&mut self, ty: Type, value: Value) -> Value {
        self.cast(if ty == Type::PTR { Op::IntToPtr } else { Op::PtrToInt }, ty, value)
    }
}

impl Param {
    /// Whether it is a value for deoptimisation, which the callee does not get.
    pub fn is_deopt(&self) -> bool {
        matches!(self.passing, Passing::Deopt | Passing::DeoptReference)
    }
}

impl Signature {
    /// How many of the parameters, the last ones, are values for deoptimisation.
    pub fn deopt_count(&self) -> usize {
        self.params.iter().rev().take_while(|param| param.is_deopt()).count()
    }
}

impl CallSite {
    /// Makes the call take further arguments of these types, as values for deoptimisation.
    pub fn add_deopt_values(&mut self, types: impl IntoIterator<Item = crate::Type>) {
        let params = types.into_iter().map(|ty| Param { passing: Passing::Deopt, ..ty.into() });
        Arc::make_mut(&mut self.signature).params.extend(params);
    }

    /// The signature as the callee sees it.
    pub fn passed_signature(&self) -> Arc<Signature> {
        let mut signature = self.signature.clone();
        if let count @ 1.. = signature.deopt_count() {
            let params = &mut Arc::make_mut(&mut signature).params;
            params.truncate(params.len() - count);
        }
        signature
    }
}
