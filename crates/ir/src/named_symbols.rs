//! The symbols that a function names.

use crate::{Function, Op, Symbol, Value};
use chordal_base::symbol::Clause;

/// What code does with the address of a symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AddressUse {
    Call,
    PlainLoad,
    Other,
}

impl Function {
    /// The symbols that stay if it does.
    pub fn named_symbols(&self) -> impl Iterator<Item = Symbol> {
        let nodes = self.nodes.values().iter();
        let named = nodes.filter(|node| matches!(node.op, Op::GlobalAddr | Op::TlsAddr | Op::TypeId));
        let caught = self.handlers.iter().flat_map(|handler| &handler.clauses).flat_map(|clause| match clause {
            Clause::Catch(symbol) => symbol.as_slice(),
            Clause::Filter(symbols) => symbols,
        });
        let labels = self.labels.iter().map(|label| label.0);
        named.filter_map(|node| node.symbol().get()).chain(caught.copied()).chain(self.personality).chain(labels)
    }

    /// Visits each use of a symbol's address.
    #[inline]
    pub fn for_each_address_use(&self, mut visit: impl FnMut(Symbol, AddressUse)) {
        let is_address = |value: Value| self[value].op == Op::GlobalAddr;
        for (user, node) in self.nodes.iter() {
            if node.padded_operands(user).is_none_or(|[a, b]| is_address(a) | is_address(b)) {
                for (index, &operand) in self.operands(user).iter().enumerate().filter(|it| is_address(*it.1)) {
                    let kind = match node.op {
                        Op::Call if index == 0 => AddressUse::Call,
                        Op::Load if !node.has_effect() => AddressUse::PlainLoad,
                        _ => AddressUse::Other,
                    };
                    visit(self[operand].symbol(), kind);
                }
            }
        }
        let arguments = self.blocks.values().iter().flat_map(|block| &block.edges).flat_map(|edge| &edge.args);
        arguments.filter(|&&arg| is_address(arg)).for_each(|&arg| visit(self[arg].symbol(), AddressUse::Other));
    }
}
