//! Decides which functions get a stack canary, by the rules of `-fstack-protector` and its variants.

use super::Translator;
use crate::llvm::attributes::Protection;
use crate::llvm::types::Ty;
use chordal_ir::{Attributes, Function, Risk, Type};

/// The smallest character array that `-fstack-protector` guards, unless the function says otherwise.
const DEFAULT_BUFFER_SIZE: u64 = 8;

impl Translator<'_, '_> {
    /// What the type says of a slot for `count` values. A function without a canary may be inlined into one with.
    pub(super) fn risk(&self, ty: Ty, count: u64) -> Risk {
        let types = &self.scratch.types;
        let (mut array, mut buffer) =
            types.compound(ty).map_or((None, None), |it| (it.largest_array, it.largest_buffer));
        if count != 1 {
            array = Some(types.size(ty) * count);
            buffer = if ty == Ty::Plain(Type::I8) { array } else { buffer };
        }
        let large = Some(self.definition.attributes.buffer_size.unwrap_or(DEFAULT_BUFFER_SIZE));
        match array {
            None => Risk::None,
            _ if buffer >= large => Risk::Buffer,
            _ if array >= large => Risk::Array,
            _ => Risk::SmallArray,
        }
    }
}

pub fn decide(function: &mut Function, protection: Protection, has_counted_alloca: bool) {
    let has =
        |least: Risk| has_counted_alloca || function.overrun_risks(|_| true).values().iter().any(|&it| it >= least);
    let protect = match protection {
        Protection::None => false,
        Protection::Buffers => has(Risk::Buffer),
        Protection::Strong => has(Risk::AddressTaken),
        Protection::All => true,
    };
    if protect && !function.attributes.contains(Attributes::NAKED) {
        function.attributes |= Attributes::PROTECT_STACK;
    }
}
