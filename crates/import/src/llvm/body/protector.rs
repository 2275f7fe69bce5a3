//! Decides which functions get a stack canary, by the rules of `-fstack-protector` and its variants.

use super::Reader;
use crate::llvm::attributes::Protection;
use crate::llvm::types::{Shape, Ty};
use chordal_base::BitSet;
use chordal_ir::{Attributes, Function, Op, Type, Value};

/// The smallest character array that `-fstack-protector` guards, unless the function says otherwise.
const DEFAULT_BUFFER_SIZE: u64 = 8;

impl Reader<'_, '_, '_> {
    /// Notes an `alloca` of one `ty`, or of a number of them.
    pub(super) fn note_stack_object(&mut self, ty: Ty, counted: bool) {
        if self.definition.attributes.protection != Protection::None && !self.has_buffer {
            self.has_buffer = counted || self.holds_buffer(ty);
        }
    }

    fn holds_buffer(&self, ty: Ty) -> bool {
        let attributes = &self.definition.attributes;
        let (mut seen, mut work) = (hashbrown::HashSet::new(), vec![ty]);
        while let Some(ty) = work.pop() {
            match self.scratch.types.shape(ty).filter(|_| seen.insert(ty)) {
                Some(Shape::Array { .. }) if attributes.protection >= Protection::Strong => return true,
                Some(&Shape::Array { element: Ty::Plain(Type::I8), count })
                    if count >= attributes.buffer_size.unwrap_or(DEFAULT_BUFFER_SIZE) =>
                {
                    return true;
                }
                Some(&Shape::Array { element, .. }) => work.push(element),
                Some(Shape::Struct { fields, .. }) => work.extend(fields),
                _ => {}
            }
        }
        false
    }
}

pub fn decide(function: &mut Function, protection: Protection, has_buffer: bool) {
    let protect = match protection {
        Protection::None => false,
        Protection::Buffers => has_buffer,
        Protection::Strong => has_buffer || takes_slot_address(function),
        Protection::All => true,
    };
    function.attributes.set(Attributes::PROTECT_STACK, protect && !function.attributes.contains(Attributes::NAKED));
}

/// Whether an address in a slot is used for anything but loading and storing at a constant offset.
fn takes_slot_address(function: &Function) -> bool {
    let mut in_slot = BitSet::<Value>::default();
    in_slot.reset(function.nodes.len());
    for (value, node) in function.nodes.iter() {
        let constant_step = node.op == Op::PtrAdd && function.constant(node.b()).is_some();
        if node.op == Op::SlotAddr || (constant_step && in_slot.contains(node.a())) {
            in_slot.insert(value);
            continue;
        }
        let harmless = usize::from(matches!(node.op, Op::Load | Op::Store));
        if function.operands(value)[harmless..].iter().any(|&operand| in_slot.contains(operand)) {
            return true;
        }
    }
    let edges = function.blocks.values().iter().flat_map(|block| &block.edges);
    edges.flat_map(|edge| &edge.args).any(|&arg| in_slot.contains(arg))
}
