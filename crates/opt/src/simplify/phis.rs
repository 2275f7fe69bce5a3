//! Finds the phis that only ever hold one value, although they pass it among themselves round a loop.
//!
//! The search is optimistic: a phi is the same as its first argument until an edge shows otherwise.

use crate::analyses::Analyses;
use chordal_base::Table;
use chordal_ir::{Function, Value};

/// Each round carries news over one more back edge. Nests deep enough to need more keep their phis.
const MOST_ROUNDS: usize = 8;

/// Sets `leaders[phi]` to the value that a phi always is, or to itself. Other entries are `Value::NONE`.
pub(super) fn find_leaders(analyses: &Analyses, function: &Function, leaders: &mut Table<Value, Value>) {
    leaders.reset(function.nodes.len(), Value::NONE);
    if analyses.flow.loops.all().len() == 0 {
        return;
    }
    for _ in 0..MOST_ROUNDS {
        let mut changed = false;
        for (block, phi) in analyses.liveness.phis() {
            if leaders[phi] == phi {
                continue;
            }
            let is_phi = |value: Value| function[value].op == chordal_ir::Op::Phi;
            let args = analyses.liveness.arguments_of(block, phi).filter(|&arg| arg != phi);
            let mut values = args.filter_map(|arg| if is_phi(arg) { leaders[arg].get() } else { Some(arg) });
            let first = values.next().unwrap_or(phi);
            let leader = if values.all(|value| value == first) { first } else { phi };
            changed |= std::mem::replace(&mut leaders[phi], leader) != leader;
        }
        if !changed {
            return;
        }
    }
    leaders.reset(function.nodes.len(), Value::NONE);
}
