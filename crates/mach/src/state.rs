//! State registers: a mode of the machine, such as a rounding mode, that some instructions require.
//!
//! The mode at the start of a block equals that at the end of each predecessor, so switches lie inside blocks and no
//! edge is split. The block ends that edges join form a bundle, and a bundle has one mode: the default, unless it touches
//! a loop in which all instructions that care want the same other mode. Such a loop switches once, before it starts.

use crate::{Block, Facts, Function, Inst, Machine, Opcode, Span};
use chordal_base::{Cfg, Dominators, Loops, Table};

/// A value of a state register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u8);

impl Mode {
    /// The mode on entry, at calls, in inline assembly and at returns.
    pub const DEFAULT: Mode = Mode(0);
}

/// A target's description of one state register.
pub trait StateRegister {
    /// The mode that `inst` needs, if it cares.
    fn required(&self, inst: &Inst) -> Option<Mode>;

    /// The instruction that changes the mode. It has no operands, leaves the flags alone, and keeps its order with all
    /// that cares for the mode.
    fn switch(&self, from: Mode, to: Mode) -> Inst;
}

/// What the instructions of a loop require.
#[derive(Clone, Copy, PartialEq)]
enum Demand {
    Nothing,
    Only(Mode),
    Several,
}

impl Demand {
    fn and(self, other: Demand) -> Demand {
        match (self, other) {
            (Demand::Nothing, demand) | (demand, Demand::Nothing) => demand,
            _ if self == other => self,
            _ => Demand::Several,
        }
    }
}

/// Inserts switches, so that each instruction runs in the mode that it requires.
pub fn place_switches(machine: &Machine, function: &mut Function, register: &dyn StateRegister) {
    let required = |inst: &Inst| {
        let leaves =
            machine.facts(inst.opcode).facts.intersects(Facts::CALL | Facts::LEAVES) || inst.opcode == Opcode::ASM;
        if leaves { Some(Mode::DEFAULT) } else { register.required(inst) }
    };
    let mut bundles = Bundles::of(function);
    bundles.settle(start(Block::ENTRY), Mode::DEFAULT);
    for block in function.blocks.keys() {
        if let Some(mode) = function.insts_of(block).last().and_then(required) {
            bundles.settle(end(block), mode);
        }
    }
    settle_loops(function, &mut bundles, required);

    let old = std::mem::take(&mut function.insts);
    for block in function.blocks.keys() {
        let (data, first) = (&mut function.blocks[block], function.insts.len() as u32);
        let mut mode = bundles.mode(start(block));
        for at in data.insts.range() {
            let passes_on = at + 1 == data.insts.end as usize && !data.edges.is_empty();
            let wanted = if passes_on { bundles.mode(end(block)) } else { required(&old[at]).unwrap_or(mode) };
            if wanted != mode {
                function.insts.push(register.switch(std::mem::replace(&mut mode, wanted), wanted));
            }
            function.insts.push(old[at]);
        }
        data.insts = Span { start: first, end: function.insts.len() as u32 };
    }
}

fn settle_loops(function: &Function, bundles: &mut Bundles, required: impl Fn(&Inst) -> Option<Mode>) {
    let (mut cfg, mut dominators, mut loops) = (Cfg::default(), Dominators::default(), Loops::default());
    function.compute_cfg(&mut cfg);
    dominators.compute(&cfg);
    loops.compute(&cfg, &dominators);
    let around = |block| std::iter::successors(loops.innermost(block), |&inner| loops.parent(inner));
    let mut demands = Table::from(vec![Demand::Nothing; loops.all().len()]);
    for block in function.blocks.keys() {
        let own =
            function.insts_of(block).iter().filter_map(&required).map(Demand::Only).fold(Demand::Nothing, Demand::and);
        if own != Demand::Nothing {
            around(block).for_each(|each| demands[each] = own.and(demands[each]));
        }
    }
    for block in function.blocks.keys() {
        if let Some(Demand::Only(mode)) =
            around(block).map(|each| demands[each]).find(|&demand| demand != Demand::Nothing)
        {
            bundles.settle(start(block), mode);
            bundles.settle(end(block), mode);
        }
    }
}

fn start(block: Block) -> usize {
    2 * block.index()
}

fn end(block: Block) -> usize {
    2 * block.index() + 1
}

/// A union-find forest over the starts and ends of blocks, with the mode of each root.
struct Bundles {
    parents: Vec<usize>,
    modes: Vec<Option<Mode>>,
}

impl Bundles {
    fn of(function: &Function) -> Bundles {
        let count = 2 * function.blocks.len();
        let mut bundles = Bundles { parents: (0..count).collect(), modes: vec![None; count] };
        for block in function.blocks.keys() {
            for edge in function.edges_of(block) {
                let (from, to) = (bundles.root(end(block)), bundles.root(start(edge.to)));
                bundles.parents[from] = to;
            }
        }
        bundles
    }

    fn root(&mut self, mut point: usize) -> usize {
        while self.parents[point] != point {
            self.parents[point] = self.parents[self.parents[point]];
            point = self.parents[point];
        }
        point
    }

    /// Gives the bundle of `point` this mode, unless it has one.
    fn settle(&mut self, point: usize, mode: Mode) {
        let root = self.root(point);
        self.modes[root].get_or_insert(mode);
    }

    fn mode(&mut self, point: usize) -> Mode {
        let root = self.root(point);
        self.modes[root].unwrap_or(Mode::DEFAULT)
    }
}
