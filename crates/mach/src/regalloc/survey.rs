//! The facts of a function that every later step reads: where values come from, and how points are numbered.
//!
//! Points run through the blocks in reverse postorder. A block has two for its entry, and each instruction has two: it
//! reads at the even one and writes at the odd one.
//!
//! So an input that dies and the result can have one register:
//!
//! ```text
//!                         reads   writes
//! b0:                     0       1
//!     a = load p          2       3           a holds a register from 3 to 4,
//!     b = neg a           4       5           and b from 5 on
//! ```

use super::AllocError;
use crate::{Anchor, Block, Class, Constraint, Facts, Function, Inst, InstFlags, Machine, Opcode, Operand, RegSet};
use crate::{Role, SetId, Span, VReg};
use chordal_base::{Cfg, Groups, Table};

pub(super) type Point = u32;

/// The points that a block's entry or an instruction takes.
pub(super) const STEP: Point = 2;

/// How a value comes to be, which decides how it is brought back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Origin {
    #[default]
    Computed,
    /// Computed, and never to be evicted.
    Unspillable,
    /// Computed by a terminator, after which no store can be placed.
    Terminator,
    Phi,
    /// Its definition is dropped, and repeated wherever the value is wanted.
    Recomputable,
    /// Likewise, but the definition is a load from the caller's frame, which an instruction may fold.
    Parameter,
}

impl Origin {
    /// Whether the value can be had again without ever being stored.
    #[inline]
    pub fn floats(self) -> bool {
        matches!(self, Origin::Recomputable | Origin::Parameter)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Definition {
    pub block: Block,
    /// In [`Function::insts`], or for a phi its position in the block.
    pub index: u32,
    pub origin: Origin,
    pub class: u8,
    /// Between blocks it is only ever in its slot: it is live in too many to follow, or else it is `kept`.
    pub homebound: bool,
    /// An instruction [gives it a home](InstFlags::GIVES_HOME).
    pub kept: bool,
    last_exposed_in: Block,
}

/// Which path an instruction takes through the allocator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Handling {
    /// The definition of a value that floats.
    Dropped,
    /// At most one result, which comes first and may be tied, and no other constraint.
    Plain,
    Constrained,
}

/// The first use in a block of a value that is there on entry.
#[derive(Clone, Copy)]
pub(super) struct Exposure {
    pub value: VReg,
    pub block: Block,
    /// The position of the instruction in the block, or [`Exposure::ON_EDGE`].
    pub at: u32,
}

impl Exposure {
    /// The value is only an argument of a successor's phi.
    pub const ON_EDGE: u32 = u32::MAX;
}

/// An edge as its target sees it.
#[derive(Clone, Copy, Default)]
pub(super) struct Incoming {
    pub from: Block,
    /// In [`Function::edges`].
    pub edge: u32,
    pub frequency: f32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct BlockFacts {
    pub entry: Point,
    /// The first point after the block.
    pub end: Point,
    pub exposures: Span,
    /// An edge that runs against the order leads here.
    pub is_header: bool,
    /// It lies, in the order, between the two ends of such an edge.
    pub in_cycle: bool,
    /// It starts with `ARRIVE`, so its edge can hold no code.
    pub arrives: bool,
}

#[derive(Default)]
pub(super) struct Survey {
    pub cfg: Cfg,
    pub incoming: Groups<Block, Incoming>,
    pub blocks: Table<Block, BlockFacts>,
    pub values: Table<VReg, Definition>,
    pub handlings: Vec<Handling>,
    pub exposures: Vec<Exposure>,
    pub allocatable: RegSet,
    /// The allocatable registers by class.
    pub regs: [RegSet; 2],
    pub point_count: Point,
}

impl Survey {
    pub fn compute(&mut self, machine: &Machine, function: &Function) -> Result<(), AllocError> {
        self.allocatable = machine.allocatable(function);
        self.regs = Class::ALL.map(|class| self.allocatable & machine.classes[class as usize].members);
        function.compute_cfg(&mut self.cfg);
        self.blocks.reset(function.blocks.len(), BlockFacts::default());
        self.values.reset(function.values.len(), Definition::default());
        self.handlings.clear();
        self.handlings.resize(function.insts.len(), Handling::Plain);
        self.exposures.clear();
        self.exposures.reserve(function.insts.len());
        self.point_count = 0;
        // A tail call puts its arguments where the parameters were.
        let overwrites = |inst: &Inst| {
            inst.anchor == Anchor::Incoming
                && inst.disp >= 0
                && machine.facts(inst.opcode).facts.contains(Facts::STORES)
        };
        let parameters_stay = !function.insts.iter().any(overwrites);
        for rank in 0..self.order().len() {
            self.scan(machine, function, self.order()[rank], parameters_stay)?;
        }
        self.find_cycles(function);
        Ok(())
    }

    #[inline]
    pub fn order(&self) -> &[Block] {
        self.cfg.reverse_postorder()
    }

    /// The blocks that do not simply take over from one predecessor, in order.
    pub fn joins(&self, function: &Function) -> impl Iterator<Item = Block> {
        let is_join = |&block: &Block| self.incoming[block].len() > 1 || !function.blocks[block].phis.is_empty();
        self.order().iter().copied().filter(is_join)
    }

    /// The argument that keeps a value live along an edge: a recomputable one is made on the edge itself.
    #[inline]
    pub fn carried(&self, arg: VReg) -> Option<VReg> {
        arg.get().filter(|&arg| self.values[arg].origin != Origin::Recomputable)
    }

    fn scan(
        &mut self,
        machine: &Machine,
        function: &Function,
        block: Block,
        parameters_stay: bool,
    ) -> Result<(), AllocError> {
        let first_exposure = self.exposures.len() as u32;
        for (index, &phi) in function.phis_of(block).iter().enumerate() {
            self.define(function, phi, block, index as u32, Origin::Phi);
        }
        let (span, insts) = (function.blocks[block].insts, function.insts_of(block));
        for (at, inst) in (0..).zip(insts) {
            let operands = function.operands_of(inst);
            let mut plain = inst.clobbers == SetId::EMPTY && !machine.facts(inst.opcode).facts.intersects(NEVER_PLAIN);
            let (mut inputs, mut results) = (0, 0);
            for (position, operand) in operands.iter().enumerate() {
                if operand.is_use() {
                    self.expose(operand.value, block, at, inst)?;
                    plain &= operand.constraint == Constraint::Any;
                    inputs += 1;
                } else if operand.is_def() {
                    plain &= position == 0 && is_plain_result(operand);
                    results += 1;
                }
            }
            if inst.flags.contains(InstFlags::GIVES_HOME) {
                operands.iter().for_each(|operand| self.give_home(operand.value));
            }
            let origin = match inst.opcode {
                _ if at + 1 == span.len() as u32 => Origin::Terminator,
                _ if inst.flags.contains(InstFlags::UNSPILLABLE) => Origin::Unspillable,
                _ if !plain || (results, inputs) != (1, 0) => Origin::Computed,
                Opcode::RELOAD if inst.anchor == Anchor::Incoming && parameters_stay => Origin::Parameter,
                Opcode::UNDEF => Origin::Recomputable,
                _ if inst.flags.contains(InstFlags::RECOMPUTABLE) => Origin::Recomputable,
                _ => Origin::Computed,
            };
            let index = span.start + at;
            let defining = if plain { &operands[..results] } else { operands };
            for result in defining.iter().filter(|operand| operand.is_def()) {
                self.define(function, result.value, block, index, origin);
            }
            self.handlings[index as usize] = match plain {
                true if origin.floats() => Handling::Dropped,
                true => Handling::Plain,
                false => Handling::Constrained,
            };
        }
        let terminator = insts.last().expect("a block ends in a terminator");
        for &arg in function.edges_of(block).iter().flat_map(|edge| function.args_of(edge)) {
            if let Some(arg) = self.carried(arg) {
                self.expose(arg, block, Exposure::ON_EDGE, terminator)?;
            }
        }
        let entry = self.point_count;
        self.point_count += STEP * (1 + span.len() as u32);
        self.blocks[block] = BlockFacts {
            entry,
            end: self.point_count,
            exposures: Span { start: first_exposure, end: self.exposures.len() as u32 },
            arrives: insts[0].opcode == Opcode::ARRIVE,
            ..BlockFacts::default()
        };
        Ok(())
    }

    #[inline]
    fn define(&mut self, function: &Function, value: VReg, block: Block, index: u32, origin: Origin) {
        // Of the values that a block defines, only a phi is there on entry.
        let last_exposed_in = if origin == Origin::Phi { Block::NONE } else { block };
        let class = function.values[value].class as u8;
        self.values[value] = Definition { block, index, origin, class, homebound: false, kept: false, last_exposed_in };
    }

    /// What floats needs no home, and what a terminator or a phi defines cannot be stored at once.
    fn give_home(&mut self, value: VReg) {
        let definition = &mut self.values[value];
        if definition.origin == Origin::Computed {
            (definition.homebound, definition.kept) = (true, true);
        }
    }

    #[inline]
    fn expose(&mut self, value: VReg, block: Block, at: u32, user: &Inst) -> Result<(), AllocError> {
        let definition = &mut self.values[value];
        if definition.last_exposed_in != block {
            if definition.block == Block::NONE {
                return Err(AllocError::Undefined { value, position: user.position });
            }
            definition.last_exposed_in = block;
            self.exposures.push(Exposure { value, block, at });
        }
        Ok(())
    }

    fn find_cycles(&mut self, function: &Function) {
        let order = self.cfg.reverse_postorder();
        let edges = order.iter().flat_map(|&from| {
            let data = &function.blocks[from];
            (data.edges.start..)
                .zip(function.edges_of(from))
                .map(move |(edge, way)| (way.to, Incoming { from, edge, frequency: data.frequency * way.probability }))
        });
        self.incoming.collect(function.blocks.len(), edges);
        let mut open_until = 0;
        for (rank, &block) in (0..).zip(order) {
            let latest = self.incoming[block].last().map_or(0, |last| self.cfg.rank(last.from) + 1);
            open_until = open_until.max(latest);
            self.blocks[block].is_header = latest > rank;
            self.blocks[block].in_cycle = open_until > rank;
        }
    }
}

/// These facts constrain an instruction even if its operands do not.
const NEVER_PLAIN: Facts = Facts::CALL.union(Facts::LEAVES);

#[inline]
fn is_plain_result(result: &Operand) -> bool {
    result.role == Role::Def
        && matches!(result.constraint, Constraint::Any | Constraint::Tied(_) | Constraint::Prefers(_))
}
