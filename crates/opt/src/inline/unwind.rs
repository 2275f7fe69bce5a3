//! Leads the exceptions that leave an inlined body to the landing pad of its call.
//!
//! The unwinder visits a frame once, and goes to one pad of it. So each pad of the callee takes on the clauses of the
//! caller's, and `resume` becomes a jump to what follows the caller's `landing_pad`:
//!
//! ```text
//! inner: %e, %s = landing_pad cleanup        inner: %e, %s = landing_pad cleanup catch @T
//!        call @destroy()                            call @destroy()
//!        resume %e, %s                              jump body(%e, %s)
//! outer: %f, %t = landing_pad catch @T       outer: %g, %u = landing_pad catch @T
//!        ..                                         jump body(%g, %u)
//!                                            body(%f, %t): ..
//! ```
//!
//! A type's selector is the same throughout a function, so `%s` means to the caller what `%t` did.

use chordal_base::Table;
use chordal_base::symbol::Handler;
use chordal_ir::{Appender, Block, BlockData, Edge, Effects, Function, Node, Op, Type, Value, Values};

/// Whether an exception from a call goes to a landing pad.
pub(super) fn has_pad(function: &Function, call: Value) -> bool {
    function.is_invoked(call) && !function.call_site(call).effects.contains(Effects::NO_UNWIND)
}

/// Leaves a pad with only its `landing_pad` and a jump to the rest, which other jumps can then reach too.
pub(super) fn split_pad(function: &mut Function, pad: Block, replacements: &mut Table<Value, Value>) {
    let body = function.split_block(pad, 0);
    let landing = function.blocks[body].body.remove(0);
    function.blocks[body].phis = std::mem::take(&mut function.blocks[pad].phis);
    function.blocks[body].phis.iter().for_each(|&phi| function.homes[phi] = body);

    let mut args = Values::new();
    for phi in function.blocks[body].phis.clone() {
        args.push(function.append_phi(pad, function.ty(phi)));
    }
    args.extend(land(function, pad, landing));
    replacements.values_mut().resize(function.nodes.len(), Value::NONE);
    for result in function.results(landing) {
        replacements[result] = function.append_phi(body, function.ty(result));
    }
    Appender { function, block: pad }.terminate(Op::Jump, &[], [Edge::new(body, &args)]);
}

/// Starts a block with a copy of a `landing_pad`, and returns its results.
fn land(function: &mut Function, block: Block, original: Value) -> [Value; 2] {
    let handler = function[original].aux();
    let landing = Appender { function, block }.pin(Op::LandingPad, Type::TUPLE, &[], handler);
    function.set_position(landing, function.position(original));
    [(Type::PTR, 0), (Type::I32, 1)]
        .map(|(ty, index)| function.append(Node::new(Op::Result, ty, &[landing], index), block))
}

/// Where the exceptions of an inlined body go.
pub(super) struct Exit {
    /// For the calls that have no pad.
    unwind: Edge,
    /// For `resume`, without the arguments for the exception and its selector. Only if the pad has been split.
    resume: Option<Edge>,
}

impl Exit {
    /// `unwind` is the edge of the call.
    pub fn new(function: &Function, unwind: &Edge, is_split: bool) -> Exit {
        let resume = is_split.then(|| Edge::new(function.blocks[unwind.to].edges[0].to, &unwind.args));
        // How often the whole body throws says nothing of each call in it.
        Exit { unwind: unwind.clone().without_weight(), resume }
    }

    /// The block that every exception reaches, if the function may go on from there.
    pub fn catcher(&self, function: &Function) -> Option<Block> {
        let landing = function.blocks[self.unwind.to].body[0];
        let catches = !function.handlers[function[landing].aux() as usize].clauses.is_empty();
        catches.then(|| self.resume.as_ref().unwrap_or(&self.unwind).to)
    }

    /// Has every exception pass what `add` puts in a block, on its way to a pad that has been split.
    pub fn pass_through(&mut self, function: &mut Function, add: impl FnOnce(&mut Appender)) {
        let [pad, block] = [(); 2].map(|()| function.blocks.push(BlockData::default()));
        let landed = land(function, pad, function.blocks[self.unwind.to].body[0]);
        Appender { function, block: pad }.terminate(Op::Jump, &[], [Edge::new(block, &landed)]);
        let mut onward = self.resume.replace(Edge::new(block, &[])).expect("the pad has been split");
        onward.args.extend([Type::PTR, Type::I32].map(|ty| function.append_phi(block, ty)));
        let mut out = Appender { function, block };
        add(&mut out);
        out.terminate(Op::Jump, &[], [onward]);
        self.unwind = Edge::new(pad, &[]);
    }

    /// Adds the clauses of the caller's pad to the handlers from number `first` on.
    pub fn extend_handlers(&self, function: &mut Function, first: usize) {
        let landing = function.blocks[self.unwind.to].body[0];
        let outer = function[landing].aux() as usize;
        let (callers, callees) = function.handlers.split_at_mut(first);
        for inner in callees.iter_mut().filter(|inner| !inner.takes_all()) {
            // A pad without clauses runs for every exception, whether or not it says so.
            let always_runs = |handler: &Handler| handler.cleanup || handler.clauses.is_empty();
            inner.cleanup = always_runs(inner) || always_runs(&callers[outer]);
            for clause in &callers[outer].clauses {
                if !inner.clauses.contains(clause) {
                    inner.clauses.push(clause.clone());
                }
            }
        }
    }

    /// Redirects the `resume` of one of the callee's blocks, and ends the block after each call that needs a pad.
    pub fn connect(&self, function: &mut Function, block: Block) {
        let Some(&last) = function.blocks[block].body.last() else { return };
        if let (Op::Resume, Some(resume)) = (function[last].op, &self.resume) {
            let mut edge = resume.clone();
            edge.args.extend_from_slice(function.operands(last));
            function.end_with_jump(block, edge);
        }
        let invoked = if function[last].op == Op::Invoke { 2 } else { 0 };
        for at in (0..function.blocks[block].body.len() - invoked).rev() {
            let call = function.blocks[block].body[at];
            if function[call].op == Op::Call && !function.call_site(call).effects.contains(Effects::NO_UNWIND) {
                let rest = function.split_block(block, at + 1);
                Appender { function, block }.terminate(Op::Invoke, &[], [Edge::new(rest, &[]), self.unwind.clone()]);
            }
        }
    }
}
