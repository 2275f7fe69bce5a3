//! Makes a kernel of one trip. A phi becomes selects, and the stores to a cell become one, at the end.
//!
//! Every test that leaves the loop is taken to pass.

use super::Setting;
use super::body::Body;
use super::streams::{Memory, Place};
use super::windows::{Form, Windows};
use crate::remarks::Obstacle;
use crate::vector::{Kernel, Kind, Variation, is_lane_wise, lane_type};
use chordal_ir::{Block, Build, EdgeAt, Function, IntCond, Op, Type, Value};
use hashbrown::HashMap;
use smallvec::SmallVec;

const MOST_NODES: usize = 800;
/// Sets of carried values are the bits of a word.
const MOST_CARRIED: usize = 32;

/// A leaf of a trip's kernel.
pub(super) enum Input {
    /// A recurrence of the loop.
    Counter(usize),
    /// A cell that stays in place and is only loaded.
    Fixed(usize),
    /// These members of a window, for each trip. The leaf's input, if it has one, says which trips load.
    Members { window: usize, order: SmallVec<[u8; 8]> },
    /// Its input is the index.
    Indexed(usize),
    /// What the trip before has left. Once that is known to be no reduction, it is the leaf's input.
    Carried(usize),
}

/// What holds a value from trip to trip.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holder {
    /// The phi of the header with this number.
    Phi(usize),
    Cell(usize),
}

pub(super) struct Carried {
    pub holder: Holder,
    pub leaf: Value,
    pub next: Value,
}

/// What a trip has stored in a cell so far, and whether it has.
#[derive(Clone, Copy)]
pub(super) struct Written {
    pub value: Value,
    pub condition: Value,
}

pub(super) struct Trip<'a> {
    pub kernel: Kernel<'a, Input>,
    /// What the function's values are in the kernel.
    pub values: HashMap<Value, Value>,
    pub written: Vec<Option<Written>>,
    pub carried: Vec<Carried>,
    /// Whether the trip takes an early exit.
    pub leaves: Value,
}

struct Flattener<'f, 'a> {
    trip: Trip<'a>,
    setting: Setting<'a>,
    function: &'f Function,
    body: &'f Body<'f>,
    memory: &'f Memory,
    windows: &'f Windows,
    /// Whether the trip reaches each of the blocks that have had their turn.
    reached: Vec<Value>,
    /// What each cell held when the trip began.
    loaded: Vec<Option<Value>>,
}

type Outcome<T = Value> = Result<T, Obstacle>;

impl<'a> Trip<'a> {
    pub fn of(
        setting: Setting<'a>,
        function: &Function,
        body: &Body,
        memory: &Memory,
        windows: &Windows,
    ) -> Outcome<Self> {
        let mut kernel = Kernel::new(setting.context, function);
        let (leaves, cells) = (kernel.rules.constant(Type::I1, 0), memory.cells.len());
        let trip = Trip { kernel, values: HashMap::new(), written: vec![None; cells], carried: Vec::new(), leaves };
        let mut this = Flattener {
            trip,
            setting,
            function,
            body,
            memory,
            windows,
            reached: Vec::new(),
            loaded: vec![None; cells],
        };
        for &block in body.region.blocks {
            this.enter(block)?;
            function.blocks[block].body.iter().try_for_each(|&value| this.pinned(value))?;
            for &exit in body.early_exits.iter().filter(|exit| exit.from == block) {
                let takes = this.takes(exit)?;
                let leaves = this.trip.kernel.rules.binary(Op::And, this.here(), takes);
                this.trip.leaves = this.trip.kernel.rules.binary(Op::Or, this.trip.leaves, leaves);
            }
        }
        this.finish()?;
        Ok(this.trip)
    }
}

impl Flattener<'_, '_> {
    fn truth(&mut self, holds: bool) -> Value {
        self.trip.kernel.rules.constant(Type::I1, holds.into())
    }

    /// Whether the trip reaches the block in hand.
    fn here(&self) -> Value {
        self.reached[self.reached.len() - 1]
    }

    fn type_of(&self, value: Value) -> Outcome<Type> {
        let ty = self.function.ty(value);
        lane_type(ty, self.function.word).ok_or(if ty.is_vector() { Obstacle::AlreadyVectors } else { Obstacle::Type })
    }

    fn carry(&mut self, holder: Holder, ty: Type) -> Outcome {
        let own = Kind::Own(Input::Carried(self.trip.carried.len()));
        let leaf = self.trip.kernel.add_leaf(ty, Variation::Varying, own, &[]);
        self.trip.carried.push(Carried { holder, leaf, next: Value::NONE });
        if self.trip.carried.len() > MOST_CARRIED { Err(Obstacle::TooLarge) } else { Ok(leaf) }
    }

    fn enter(&mut self, block: Block) -> Outcome<()> {
        let (body, always) = (self.body, self.truth(true));
        let parent = body.region.flow.dominators.parent(block).unwrap_or(block);
        let reached = if body.always_passes(body.bit(block)) {
            always
        } else {
            let never = self.truth(false);
            let from_parent = self.on_arrival(parent, block, &|_, _| Ok(always), Some(never))?;
            self.trip.kernel.rules.binary(Op::And, self.reached[body.region.position(parent)], from_parent)
        };
        self.reached.push(reached);
        let phis = self.function.blocks[block].phis.iter().enumerate();
        for (at, &phi) in phis.filter(|&(_, &phi)| self.setting.liveness.is_live(phi)) {
            let ty = self.type_of(phi)?;
            let value = match body.evolution.recurrences.iter().position(|recurrence| recurrence.phi == phi) {
                Some(counter) if ty != Type::I1 => {
                    self.trip.kernel.add_leaf(ty, Variation::Counted, Kind::Own(Input::Counter(counter)), &[])
                }
                Some(_) => return Err(Obstacle::Type),
                None if block == body.region.header => self.carry(Holder::Phi(at), ty)?,
                None => {
                    self.on_arrival(parent, block, &|this, edge| this.value(this.function.edge(edge).args[at]), None)?
                }
            };
            self.define(phi, value);
        }
        Ok(())
    }

    /// Chooses by the branches from `from` on: what `arrive` gives for the edge by which the trip comes to `to`, or
    /// `missed` if it does not. Without that, any value will do there.
    fn on_arrival(
        &mut self,
        from: Block,
        to: Block,
        arrive: &dyn Fn(&mut Self, EdgeAt) -> Outcome,
        missed: Option<Value>,
    ) -> Outcome {
        let region = self.body.region;
        let (first, last) = (region.position(from), region.position(to));
        let mut chosen: SmallVec<[Option<Value>; 8]> = SmallVec::from_elem(missed, region.blocks.len());
        for at in (first..last).rev().filter(|&at| region.flow.dominators.dominates(from, region.blocks[at])) {
            let from = region.blocks[at];
            let mut so_far = None;
            // A switch's default comes first, so that only its cases are tested for.
            let edges = self.function.blocks[from].edges.iter().enumerate();
            let is_branch = self.function[self.function.terminator(from)].op == Op::Branch;
            let mut edges: SmallVec<[_; 2]> = edges.filter(|(_, edge)| region.contains(edge.to)).collect();
            if is_branch {
                edges.reverse();
            }
            for (index, edge) in edges {
                let own = match edge.to {
                    next if next == to => Some(arrive(self, EdgeAt { from, index })?),
                    next => chosen[region.position(next)],
                };
                so_far = match (own, so_far) {
                    (Some(own), Some(other)) => {
                        let takes = self.takes(EdgeAt { from, index })?;
                        Some(self.trip.kernel.rules.select(takes, own, other))
                    }
                    _ => own.or(so_far),
                };
            }
            chosen[at] = so_far;
        }
        Ok(chosen[first].expect("a block is reached from its dominator"))
    }

    /// Whether a trip that is at the end of a block takes this edge.
    fn takes(&mut self, edge: EdgeAt) -> Outcome {
        let terminator = self.function[self.function.terminator(edge.from)];
        let tested = self.value(terminator.a())?;
        let mut any = self.truth(false);
        let rules = &mut self.trip.kernel.rules;
        if terminator.op == Op::Branch {
            return Ok(if edge.index == 0 { tested } else { rules.not(tested) });
        }
        let cases = &self.function.switches[terminator.aux() as usize];
        for case in cases.iter().filter(|case| (case.edge as usize == edge.index) != (edge.index == 0)) {
            let is_it = rules.icmp_imm(IntCond::Eq, tested, case.value as u64);
            any = rules.binary(Op::Or, any, is_it);
        }
        Ok(if edge.index == 0 { rules.not(any) } else { any })
    }

    fn define(&mut self, old: Value, new: Value) {
        self.trip.kernel.rules.add_uses(new, self.setting.liveness.use_count(old));
        self.trip.values.insert(old, new);
    }

    fn value(&mut self, old: Value) -> Outcome {
        if let Some(&known) = self.trip.values.get(&old) {
            return Ok(known);
        }
        let function = self.function;
        self.type_of(old)?;
        let new = if self.body.evolution.is_invariant(function, old) {
            self.trip.kernel.scalar(function, old, true)
        } else if !is_lane_wise(function, old) {
            function.operands(old).iter().try_for_each(|&operand| self.type_of(operand).map(|_| ()))?;
            return Err(Obstacle::Operation(function[old].op.name()));
        } else if self.trip.values.len() > MOST_NODES {
            return Err(Obstacle::TooLarge);
        } else {
            // This counts the node while its operands are being made, which bounds the depth.
            self.trip.values.insert(old, Value::NONE);
            let operands = function.operands(old).iter().map(|&operand| self.value(operand));
            let operands: SmallVec<[Value; 3]> = operands.collect::<Outcome<_>>()?;
            self.trip.kernel.rules.builder.set_position(function.position(old));
            self.trip.kernel.operation(function[old], &operands)
        };
        self.define(old, new);
        Ok(new)
    }

    fn pinned(&mut self, old: Value) -> Outcome<()> {
        let node = self.function[old];
        self.trip.kernel.rules.builder.set_position(self.function.position(old));
        let new = match (node.op, self.memory.places.get(&old)) {
            (Op::Store, Some(&Place::Cell(cell))) => return self.store(cell, node.b()),
            (Op::Load, Some(&Place::Cell(cell))) => self.load(cell, old)?,
            (Op::Load, Some(&Place::Indexed(at))) => {
                let (index, ty) = (self.value(self.memory.indexed[at].index.atom.value)?, self.type_of(old)?);
                self.trip.kernel.add_leaf(ty, Variation::Varying, Kind::Own(Input::Indexed(at)), &[index])
            }
            (Op::Freeze, _) => {
                let operand = self.value(node.a())?;
                self.trip.kernel.rules.builder.unary(Op::Freeze, operand)
            }
            _ => return Ok(()),
        };
        self.define(old, new);
        Ok(())
    }

    fn store(&mut self, cell: usize, stored: Value) -> Outcome<()> {
        let (stored, here) = (self.value(stored)?, self.here());
        let rules = &mut self.trip.kernel.rules;
        let value = rules.cast(Op::Bitcast, self.memory.cells[cell].ty, stored);
        self.trip.written[cell] = Some(match self.trip.written[cell] {
            Some(old) => Written {
                value: rules.select(here, value, old.value),
                condition: rules.binary(Op::Or, here, old.condition),
            },
            None => Written { value, condition: here },
        });
        Ok(())
    }

    fn load(&mut self, cell: usize, load: Value) -> Outcome {
        let (written, always) = (self.trip.written[cell], self.truth(true));
        let value = match written {
            Some(written) if written.condition == always => written.value,
            _ => {
                let old = self.loaded[cell].map_or_else(|| self.old_contents(cell), Ok)?;
                written.map_or(old, |it| self.trip.kernel.rules.select(it.condition, it.value, old))
            }
        };
        let ty = self.type_of(load)?;
        Ok(self.trip.kernel.rules.cast(Op::Bitcast, ty, value))
    }

    fn old_contents(&mut self, at: usize) -> Outcome {
        let cell = &self.memory.cells[at];
        let value = match (self.memory.stride(cell), cell.stores.exist()) {
            (0, _) if !cell.is_certain => return Err(Obstacle::ConditionalLoad),
            (0, true) => self.carry(Holder::Cell(at), cell.ty)?,
            (0, false) => self.trip.kernel.add_leaf(cell.ty, Variation::Uniform, Kind::Own(Input::Fixed(at)), &[]),
            _ => {
                let (window, member) = self.windows.member(at);
                let (own, form) = (Input::Members { window, order: [member][..].into() }, &self.windows.loaded[window]);
                let mask = (form.form == Form::Masked).then(|| self.here());
                let leaf = self.trip.kernel.add_leaf(form.element, Variation::Varying, Kind::Own(own), mask.as_slice());
                let value = self.trip.kernel.rules.cast(Op::Bitcast, cell.ty, leaf);
                if mask.is_some() {
                    // Another load of the cell has another mask.
                    return Ok(value);
                }
                value
            }
        };
        Ok(*self.loaded[at].insert(value))
    }

    /// Finds what the trip leaves for the next.
    fn finish(&mut self) -> Outcome<()> {
        for at in 0..self.trip.carried.len() {
            if let Holder::Phi(phi) = self.trip.carried[at].holder {
                self.trip.carried[at].next = self.value(self.function.edge(self.body.evolution.latch).args[phi])?;
            }
        }
        for (at, cell) in self.memory.cells.iter().enumerate().filter(|(_, cell)| self.memory.stride(cell) == 0) {
            let Some(written) = self.trip.written[at] else { continue };
            if !self.body.always_passes(cell.stores.blocks) {
                return Err(Obstacle::ConditionalStore);
            }
            let known = self.trip.carried.iter().position(|carried| carried.holder == Holder::Cell(at));
            if known.is_none() && self.trip.carried.iter().all(|carried| carried.next != written.value) {
                self.carry(Holder::Cell(at), cell.ty)?;
            }
            if let Some(carried) = self.trip.carried.iter_mut().find(|carried| carried.holder == Holder::Cell(at)) {
                carried.next = written.value;
            }
        }
        Ok(())
    }
}
