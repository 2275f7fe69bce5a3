//! Guesses which way a branch goes, from what it compares and from what lies on either side.
//!
//! Each sign gives odds, and they multiply. The odds are the shares that such branches showed in profiles of eight C
//! libraries, drawn towards even because the signs are not independent. No sign makes a path cold.

use crate::{Edge, FloatCond, Function, IntCond, Node, Op, Type};
use chordal_base::{Block, Cfg, Loops};

const EVEN: f32 = 1.0;
/// About 42 times in a hundred.
const LEANS_AGAINST: f32 = 0.72;
/// About a third of the time.
const UNLIKELY: f32 = 0.5;
/// About a fifth of the time.
const SELDOM: f32 = 0.27;
/// About a tenth of the time.
const RARE: f32 = 0.12;

/// How many times likelier the first edge of a branch is than the second.
pub(crate) fn of_branch(function: &Function, cfg: &Cfg, loops: &Loops, block: Block) -> f32 {
    let [first, second] = [0, 1].map(|at| Side::of(function, cfg, loops, block, at));
    of_condition(function, &function[function[function.terminator(block)].a()]) * first.against(second)
        / second.against(first)
}

fn of_condition(function: &Function, compare: &Node) -> f32 {
    match compare.op {
        Op::ICmp => of_comparison(function, compare),
        Op::FCmp => match compare.float_cond() {
            cond if cond - FloatCond::UNORDERED == FloatCond::EQUAL || cond == FloatCond::UNORDERED => UNLIKELY,
            cond if cond.contains(FloatCond::LESS | FloatCond::GREATER) => 1.0 / UNLIKELY,
            _ => EVEN,
        },
        _ => EVEN,
    }
}

fn of_comparison(function: &Function, compare: &Node) -> f32 {
    use IntCond::*;
    let (cond, left, constant) = (compare.int_cond(), &function[compare.a()], function.signed_constant(compare.b()));
    let is_pointer = left.ty == Type::PTR;
    let odds = match (cond, constant) {
        // A field that is zero is as common as one that is not, and a status of zero is success.
        (Eq | Ne, Some(0)) => match left.op {
            Op::Param | Op::Call if is_pointer => SELDOM,
            Op::Load if is_pointer => LEANS_AGAINST,
            Op::Load | Op::And | Op::Param => EVEN,
            Op::Call => 1.0 / LEANS_AGAINST,
            _ => UNLIKELY,
        },
        (Eq | Ne, None) if !is_pointer => LEANS_AGAINST,
        (Eq | Ne, _) => UNLIKELY,
        (Slt | Sge, Some(0 | 1)) | (Sle | Sgt, Some(-1 | 0)) => SELDOM,
        // Most numbers are below the limits that they are checked against.
        (Slt | Sge | Ult | Uge, Some(3..)) | (Sle | Sgt | Ule | Ugt, Some(2..)) => 1.0 / LEANS_AGAINST,
        _ => EVEN,
    };
    if matches!(cond, Eq | Slt | Sle | Ult | Ule) { odds } else { 1.0 / odds }
}

/// What lies along one edge of a branch.
#[derive(Clone, Copy)]
struct Side {
    /// The odds of leaving the function there, if it does so at once.
    returns: Option<f32>,
    /// Its block is reached in no other way.
    is_own: bool,
    /// Its block only leads on to the other side's.
    is_detour: bool,
    calls: bool,
    enters_loop: bool,
}

impl Side {
    fn of(function: &Function, cfg: &Cfg, loops: &Loops, from: Block, at: usize) -> Side {
        let edges = &function.blocks[from].edges;
        let (block, is_own) = (&function.blocks[edges[at].to], cfg.predecessors(edges[at].to).len() == 1);
        let onward = if is_own && let [only] = &block.edges[..] { only } else { &edges[at] };
        let is_header = |to| loops.innermost(to).is_some_and(|of| loops.header(of) == to && !loops.contains(of, from));
        Side {
            returns: cfg.successors(onward.to).is_empty().then(|| of_return(function, onward)).flatten(),
            is_own,
            is_detour: onward.to == edges[1 - at].to,
            calls: is_own && block.body.iter().any(|&value| function[value].op == Op::Call),
            enters_loop: is_header(onward.to),
        }
    }

    /// The odds of this side, by what it has and the other lacks.
    fn against(self, other: Side) -> f32 {
        let only_if = |applies: bool, odds: f32| if applies { odds } else { EVEN };
        self.returns.unwrap_or(EVEN)
            * only_if(self.calls && other.is_own && !other.calls, UNLIKELY)
            * only_if(self.is_detour && !self.enters_loop, LEANS_AGAINST)
            * only_if(self.enters_loop && !other.enters_loop, 1.0 / UNLIKELY)
    }
}

/// The odds of an edge to a block that does little but return. Constants are mostly error codes.
fn of_return(function: &Function, edge: &Edge) -> Option<f32> {
    /// Leaves room for the ends of a few lifetimes.
    const MOST_NODES: usize = 4;
    let block = &function.blocks[edge.to];
    let (&last, rest) = block.body.split_last().filter(|_| block.body.len() <= MOST_NODES)?;
    if function[last].op != Op::Return || rest.iter().any(|&value| function[value].op == Op::Call) {
        return None;
    }
    let on_edge = |&result| if block.phis.first() == Some(&result) { edge.args[0] } else { result };
    Some(match function.operands(last).first().map(on_edge).and_then(|result| function.signed_constant(result)) {
        Some(..0) if function.ty(function.operands(last)[0]) != Type::I1 => RARE,
        Some(2..) => SELDOM,
        Some(_) => UNLIKELY,
        None => LEANS_AGAINST,
    })
}
