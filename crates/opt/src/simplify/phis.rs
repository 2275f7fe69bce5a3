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
    let cfg = &analyses.flow.cfg;
    leaders.reset(function.nodes.len(), Value::NONE);
    if analyses.flow.loops.all().len() == 0 {
        return;
    }
    let mut edges = Vec::new();
    for &from in cfg.reverse_postorder() {
        edges.extend(
            function.blocks[from]
                .edges
                .iter()
                .filter(|edge| !edge.args.is_empty())
                .map(|edge| (cfg.rank(edge.to), edge)),
        );
    }
    edges.sort_by_key(|edge| edge.0);
    for _ in 0..MOST_ROUNDS {
        let mut changed = false;
        for incoming in edges.chunk_by(|a, b| a.0 == b.0) {
            for (index, &phi) in function.blocks[incoming[0].1.to].phis.iter().enumerate() {
                if leaders[phi] == phi || !analyses.liveness.is_live(phi) {
                    continue;
                }
                let is_phi = |value: Value| function[value].op == chordal_ir::Op::Phi;
                let args = incoming.iter().map(|edge| edge.1.args[index]).filter(|&arg| arg != phi);
                let mut values = args.filter_map(|arg| if is_phi(arg) { leaders[arg].get() } else { Some(arg) });
                let first = values.next().unwrap_or(phi);
                let leader = if values.all(|value| value == first) { first } else { phi };
                changed |= std::mem::replace(&mut leaders[phi], leader) != leader;
            }
        }
        if !changed {
            return;
        }
    }
    leaders.reset(function.nodes.len(), Value::NONE);
}
