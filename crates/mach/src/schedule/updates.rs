//! Moves the update of a loop's variable down past the last use of the old value. The two can then share a register, and
//! the back edge needs no copy.
//!
//! ```text
//! loop(i):                loop(i):
//!     j = add i, 1            store i
//!     store i                 j = add i, 1
//!     jump loop(j)            jump loop(j)
//! ```

use crate::{Block, Facts, Function, Inst, InstFlags, Machine, SetId, VReg};

/// An update moves past no more instructions than this, which bounds the time and the lives of its other inputs.
const MOST_DISTANCE: usize = 48;

#[derive(Default)]
pub(super) struct Updates {
    /// By value: the phi that it is an argument of, in the block at hand.
    feeds: Vec<VReg>,
}

impl Updates {
    pub(super) fn sink(&mut self, machine: &Machine, function: &mut Function) {
        self.feeds.clear();
        self.feeds.resize(function.values.len(), VReg::NONE);
        let mut any = false;
        for edge in &function.edges {
            for (&phi, arg) in function.phis_of(edge.to).iter().zip(function.args_of(edge)) {
                if let Some(arg) = arg.get() {
                    self.feeds[arg.index()] = phi;
                    any = true;
                }
            }
        }
        if any {
            function.blocks.keys().for_each(|block| self.sink_updates(machine, function, block));
        }
    }

    fn sink_updates(&self, machine: &Machine, function: &mut Function, block: Block) {
        let span = function.blocks[block].insts.range();
        for at in span.clone().rev().skip(1) {
            let inst = &function.insts[at];
            let [result, inputs @ ..] = function.operands_of(inst) else { continue };
            let Some(old) = result.value.get().filter(|_| result.is_def()).and_then(|it| self.feeds[it.index()].get())
            else {
                continue;
            };
            if inputs.iter().any(|input| input.value == old) && inputs.iter().all(|input| !input.is_def()) {
                let later = &function.insts[at + 1..span.end.min(at + 1 + MOST_DISTANCE)];
                let passed = distance_to_sink(machine, function, inst, later, old, result.value);
                function.insts[at..=at + passed].rotate_left(1);
            }
        }
    }
}

/// How many of `later` the update `inst` must pass to come after every use of `old`, or zero if it cannot.
fn distance_to_sink(
    machine: &Machine,
    function: &Function,
    inst: &Inst,
    later: &[Inst],
    old: VReg,
    new: VReg,
) -> usize {
    let facts = |inst: &Inst| machine.facts(inst.opcode).facts;
    let reads = |inst: &Inst, value| function.operands_of(inst).iter().any(|operand| operand.value == value);
    let reads_reserved = function.operands_of(inst).iter().any(|operand| operand.value == VReg::NONE);
    let is_pure = (facts(inst) - Facts::COMMUTES - Facts::WRITES_FLAGS).is_empty()
        && (inst.flags - InstFlags::SHORTENS).is_empty();
    let Some(last_use) = later.iter().rposition(|inst| reads(inst, old)) else { return 0 };
    // Whether the flags are live before `later[at]`. What lies beyond is not known.
    let flags_live = |at: usize| {
        let toucher =
            later[at..].iter().map(facts).find(|facts| facts.intersects(Facts::READS_FLAGS | Facts::WRITES_FLAGS));
        toucher.map_or(later.len() == MOST_DISTANCE, |facts| facts.contains(Facts::READS_FLAGS))
    };
    let writes_flags = facts(inst).contains(Facts::WRITES_FLAGS);
    if !is_pure || reads_reserved || inst.clobbers != SetId::EMPTY || writes_flags && flags_live(0) {
        return 0;
    }
    // It must not part a compare from its user.
    let Some(passed) = (last_use + 1..later.len()).find(|&at| !flags_live(at)) else { return 0 };
    let is_obstacle = |inst: &Inst| reads(inst, new) || inst.clobbers != SetId::EMPTY;
    if later[..passed].iter().any(is_obstacle) { 0 } else { passed }
}
