//! Whether two signatures mean the same to the machine.

use super::call::Plan;
use super::rules::Rules;
use crate::abi::{Assignment, Place};
use chordal_ir::{Signature, Target, Type};
use std::sync::Arc;

/// Whether both signatures use the same registers and as much of the stack, for their parameters and their results.
pub fn travel_alike(target: Target, a: &Signature, b: &Signature) -> bool {
    let (backend, word) = (crate::backend(target), Type::int(8 * target.pointer_bytes()));
    let legality = backend.legality();
    let rules = Rules { legality, facts: *legality.facts(), target, word, is_unoptimized: false };
    let places = |signature: &Signature| {
        let mut places = Assignment::of(backend, &Plan::new(&rules, &Arc::new(signature.clone())).lowered).ok()?;
        // What is one struct on the stack to one front end may be its members to another.
        places.params.retain(|place| !matches!(place, Place::Stack(_)));
        Some((places.params, places.results, places.stack_bytes, places.popped_bytes))
    };
    a == b || places(a) == places(b)
}
