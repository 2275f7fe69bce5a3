//! Whether two signatures mean the same to the machine.

use super::call::Plan;
use super::rules::Rules;
use crate::abi::{Assignment, Place};
use chordal_ir::{Arch, Signature, Type};
use std::sync::Arc;

/// Whether both signatures use the same registers and as much of the stack, for their parameters and their results.
pub fn travel_alike(arch: Arch, a: &Signature, b: &Signature) -> bool {
    let (target, word) = (crate::target(arch), Type::int(8 * arch.pointer_bytes()));
    let legality = target.legality();
    let rules = Rules { legality, facts: *legality.facts(), arch, word, is_unoptimized: false };
    let places = |signature: &Signature| {
        let mut places = Assignment::of(target, &Plan::new(&rules, &Arc::new(signature.clone())).lowered).ok()?;
        // What is one struct on the stack to one front end may be its members to another.
        places.params.retain(|place| !matches!(place, Place::Stack(_)));
        Some((places.params, places.results, places.stack_bytes, places.popped_bytes))
    };
    a == b || places(a) == places(b)
}
