//! Which calls are worth inlining. Sizes count roughly the instructions that nodes become.

use crate::context::Context;
use crate::finished::{Contents, Finished};
use crate::size::weight;
use chordal_base::Table;
use chordal_ir::eval::{Bits, case_edge, eval};
use chordal_ir::{Attributes, Block, Effects, Function, Inlining, Op, Value};
use smallvec::SmallVec;

/// How much larger than the call the callee may be: where the call is rare, ordinary, asked for, and in a loop.
const RARE_LIMIT: u32 = 4;
const ORDINARY_LIMIT: u32 = 40;
const HINTED_LIMIT: u32 = 70;
const LOOP_LIMIT: u32 = 90;
/// Frequencies, against the caller's entry, below and above which a call is rare and in a loop.
const RARE: f32 = 0.02;
const REPEATED: f32 = 2.0;
/// The only call of a function moves its code instead of copying it. Past this size, allocation gains nothing more.
const ONLY_CALL_LIMIT: u32 = 3000;
/// Each caller optimises the moved code again, so in a long chain of such calls it stops after this many.
const MOST_MOVES: u8 = 12;
/// An argument that points to a slot may let the slot be promoted.
const SLOT_BONUS: u32 = 15;
/// Callees up to this many times the limit are tried with their constant arguments.
const TRIAL_FACTOR: u32 = 8;
/// A callee's frame is part of the caller's on every path, even those that recurse and never call it.
const MOST_FRAME_BYTES: u64 = 1024;

/// How often the code of `callee` has been moved, once it is inlined.
pub(super) fn moves_after(callee: &Finished) -> u8 {
    callee.summary.moves.saturating_add((callee.summary.size > LOOP_LIMIT).into())
}

#[derive(Default)]
pub(super) struct Estimator {
    constants: Table<Value, Option<u64>>,
    /// The forward edges to each block that may still be taken.
    entries: Table<Block, u32>,
}

impl Estimator {
    /// By how much inlining a call that is neither forced nor forbidden would grow the caller, if it is worth that.
    pub fn growth(
        &mut self,
        context: &Context,
        caller: &Function,
        call: Value,
        callee: &Finished,
        frequency: f32,
    ) -> Option<u32> {
        let (site, size, args) = (caller.call_site(call), callee.summary.size, &caller.operands(call)[1..]);
        let wish = super::wish(caller, call, &callee.function);
        let symbol = callee.function.symbol;
        let is_rare = frequency < RARE || site.effects.intersects(Effects::COLD | Effects::NO_RETURN);
        let limit = match wish {
            _ if callee.summary.frame_bytes > MOST_FRAME_BYTES => return None,
            _ if callee.summary.contents.contains(Contents::ALLOCA) => return None,
            _ if context.has_one_call(symbol) && callee.summary.moves < MOST_MOVES => ONLY_CALL_LIMIT,
            _ if is_rare || caller.attributes.contains(Attributes::OPTIMIZE_SIZE) => RARE_LIMIT,
            _ if frequency > REPEATED => LOOP_LIMIT,
            Inlining::Hint => HINTED_LIMIT,
            _ => ORDINARY_LIMIT,
        };
        let is_slot =
            |arg: &&Value| crate::address::root(caller, **arg).is_some_and(|root| caller[root].op == Op::SlotAddr);
        let bonus = if is_rare { 0 } else { SLOT_BONUS * args.iter().filter(is_slot).count() as u32 };
        let limit = limit + bonus + u32::from(weight(caller, call));
        if size <= limit {
            return Some(size);
        }
        let has_constants = args.iter().any(|&arg| caller.constant(arg).is_some());
        (has_constants && size <= TRIAL_FACTOR * limit)
            .then(|| self.size_with(callee, args.iter().map(|&arg| caller.constant(arg)), limit))?
    }

    /// The size of what constant arguments leave of a function, unless that is over `limit`.
    fn size_with(&mut self, callee: &Finished, args: impl Iterator<Item = Option<u64>>, limit: u32) -> Option<u32> {
        let (function, mut size) = (&callee.function, 0);
        self.constants.reset(function.nodes.len(), None);
        self.constants.values_mut().iter_mut().zip(args).for_each(|(param, arg)| *param = arg);
        self.entries.clone_from(&callee.summary.entries);
        self.entries[Block::ENTRY] = 1;
        for (value, node) in function.nodes.iter().skip(function.params().len()) {
            let (home, known) = (function.homes[value], |operand: &Value| self.constants[*operand]);
            let is_reached = self.entries[home] > 0;
            if node.op.is_terminator() && function.blocks[home].body.last() == Some(&value) {
                let taken = match (node.op, function.operands(value).first().and_then(known)) {
                    (Op::Branch, Some(holds)) => Some(usize::from(holds == 0)),
                    (Op::Switch, Some(selector)) => {
                        Some(case_edge(&function.switches[node.aux() as usize], selector.into()))
                    }
                    _ => None,
                };
                for (index, edge) in function.blocks[home].edges.iter().enumerate().filter(|edge| edge.1.to > home) {
                    let is_dead = !is_reached || taken.is_some_and(|taken| taken != index);
                    self.entries[edge.to] = self.entries[edge.to].saturating_sub(is_dead.into());
                }
                if taken.is_some() {
                    continue;
                }
            } else if node.op == Op::Const {
                self.constants[value] = Some(node.bits());
            } else if !node.is_pinned()
                && node.op.arity() > Some(0)
                && function.operands(value).iter().all(|operand| known(operand).is_some())
            {
                let operands: SmallVec<[Bits; 3]> =
                    function.operands(value).iter().filter_map(known).map(|bits| u128::from(bits).into()).collect();
                let result = eval(node, function.ty(node.a()), function.word, &operands).ok();
                self.constants[value] =
                    result.and_then(|bits| bits.low().try_into().ok()).filter(|_| node.ty.bits(function.word) <= 64);
                continue;
            }
            size += u32::from(callee.summary.weights[value]) * u32::from(is_reached);
            if size > limit {
                return None;
            }
        }
        Some(size)
    }
}
