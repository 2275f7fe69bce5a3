//! Whether two signatures mean the same to the machine.

use super::call::Plan;
use super::rules::Rules;
use crate::abi::{Assignment, Place};
use chordal_ir::{Features, Signature, Target, Type};
use std::sync::Arc;

/// Whether both signatures use and keep the same registers and as much of the stack, for their parameters and their results.
pub fn travel_alike(target: Target, a: &Signature, b: &Signature) -> bool {
    let (backend, word) = (crate::backend(target), Type::int(8 * target.pointer_bytes()));
    let (legality, conventions) = (backend.legality(), crate::conventions(target.abi));
    let (facts, vector_bits) = (*legality.facts(), legality.vector_bits(Features::all()));
    let rules = Rules { legality, facts, target, conventions, word, vector_bits, is_unoptimized: false };
    let places = |signature: &Signature| {
        let mut places = Assignment::of(conventions, &Plan::new(&rules, &Arc::new(signature.clone())).lowered).ok()?;
        let kept = places.kept(conventions.of(signature));
        // What is one struct on the stack to one front end may be its members to another.
        places.params.retain(|place| !matches!(place, Place::Stack(_)));
        Some((places.params, places.results, places.stack_bytes, places.popped_bytes, kept))
    };
    a == b || places(a) == places(b)
}
