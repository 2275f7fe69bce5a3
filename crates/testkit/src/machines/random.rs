//! Random machine functions: any graph, irreducible ones included, and tight constraints.
//!
//! Each instruction's constraints are drawn around an assignment that satisfies them, so there always is a solution.

use super::Model;
use super::{ADD, BRANCH, CALL, CONSTANT, OP, RETURN, STACK_POINTER, SUB, SWITCH, TEST};
use chordal_base::{Cfg, Dominators};
use chordal_mach::{Anchor, Block, BlockData, Class, Constraint, Edge, Function, Inst, InstFlags, Opcode};
use chordal_mach::{Operand, Reg, RegSet, SetId, Span, VReg, ValueInfo};
use fastrand::Rng;

pub fn function(machine: &Model, rng: &mut Rng, blocks: usize) -> Function {
    steered_function(machine, rng, blocks, &[])
}

/// Each of the first instructions is drawn from a seed of its own, so that a fuzzer can change one and keep the others.
pub fn steered_function(machine: &Model, rng: &mut Rng, blocks: usize, seeds: &[u32]) -> Function {
    let successors = graph(rng, blocks);
    let mut cfg = Cfg::default();
    cfg.compute(blocks, |block| successors[block.index()].iter().copied());
    let mut dominators = Dominators::default();
    dominators.compute(&cfg);
    let (length, reach) = (rng.usize(1..14), rng.usize(2..40));
    let mut maker =
        Maker { machine, rng, seeds: seeds.iter(), function: machine.empty_function(), scope: Vec::new(), reach };
    maker.function.blocks.reset(blocks, BlockData::default());
    maker.function.frame.returns_twice = maker.rng.u8(..16) == 0;
    for &block in &cfg.reverse_postorder()[1..] {
        let count =
            if cfg.predecessors(block).len() > 1 { maker.rng.usize(..=reach / 2) } else { maker.rng.usize(..9) / 8 };
        let phis: Vec<_> = (0..count).map(|_| maker.fresh()).collect();
        maker.function.blocks[block].phis = Span::append(&mut maker.function.lists, phis);
    }
    let mut scopes = vec![Vec::new(); blocks];
    let mut pads = Vec::new();
    for &block in cfg.reverse_postorder() {
        maker.scope = dominators.parent(block).map_or(Vec::new(), |parent| scopes[parent.index()].clone());
        maker.scope.append(&mut scopes[block.index()]);
        maker.scope.extend(maker.function.phis_of(block));
        let start = maker.function.insts.len() as u32;
        if block == Block::ENTRY || pads.contains(&block) {
            maker.arrive(block == Block::ENTRY);
        }
        (0..maker.rng.usize(..=length)).for_each(|_| maker.inst());
        let onward = cfg.successors(block);
        let is_private = |&to: &Block| cfg.predecessors(to).len() == 1 && maker.function.phis_of(to).is_empty();
        let invokes = onward.len() == 2 && onward.iter().all(is_private) && maker.rng.bool();
        if invokes {
            pads.push(onward[1]);
            // The results exist only on the way that returns.
            let known = maker.scope.len();
            maker.call();
            scopes[onward[0].index()] = maker.scope.split_off(known);
        } else {
            maker.terminator(onward.len());
        }
        let edges: Vec<_> = onward.iter().map(|&to| maker.edge(to, onward.len())).collect();
        let data = &mut maker.function.blocks[block];
        data.insts = Span { start, end: maker.function.insts.len() as u32 };
        data.edges = Span::append(&mut maker.function.edges, edges);
        // Frequencies that make no sense must cost only speed.
        data.frequency = [0.0, 0.01, 0.5, 1.0, 1.0, 8.0, 1000.0][maker.rng.usize(..7)];
        scopes[block.index()] = std::mem::take(&mut maker.scope);
    }
    maker.function
}

fn graph(rng: &mut Rng, blocks: usize) -> Vec<Vec<Block>> {
    let mut successors = vec![Vec::new(); blocks];
    for to in 1..blocks {
        successors[rng.usize(to.saturating_sub(3)..to)].push(Block(to as u32));
    }
    for _ in 0..rng.usize(..blocks) {
        let (from, to) = (rng.usize(..blocks), Block(rng.u32(1..blocks as u32)));
        if !successors[from].contains(&to) {
            successors[from].push(to);
        }
    }
    successors
}

struct Maker<'a> {
    machine: &'a Model,
    rng: &'a mut Rng,
    seeds: std::slice::Iter<'a, u32>,
    function: Function,
    /// The values whose definitions dominate this point.
    scope: Vec<VReg>,
    /// Inputs are among this many of the latest values.
    reach: usize,
}

impl Maker<'_> {
    fn class(&mut self) -> Class {
        if self.rng.u8(..4) == 0 { Class::Float } else { Class::Int }
    }

    fn fresh(&mut self) -> VReg {
        let class = self.class();
        self.fresh_of(class)
    }

    fn fresh_of(&mut self, class: Class) -> VReg {
        let bytes = 4 << self.rng.u8(..2 + class as u8);
        self.function.values.push(ValueInfo { class, bytes })
    }

    fn known(&mut self, class: Class) -> Option<VReg> {
        let of_class = self.scope.iter().rev().filter(|&&value| self.function.values[value].class == class);
        self.rng.choice(of_class.take(self.reach).copied().collect::<Vec<_>>())
    }

    fn shuffled(&mut self, class: Class, excluded: RegSet) -> Vec<Reg> {
        let mut regs = self.machine.classes[class as usize].order.to_vec();
        regs.retain(|&reg| !excluded.contains(reg));
        self.rng.shuffle(&mut regs);
        regs
    }

    /// A function holds only so many sets.
    fn intern(&mut self, set: RegSet) -> Option<SetId> {
        let limit = self.function.intern_set(self.caller_saved()).map(|_| self.function.intern_set(set));
        limit.flatten()
    }

    fn caller_saved(&self) -> RegSet {
        self.machine.allocatable(&self.function) - self.machine.callee_saved
    }

    fn push(&mut self, inst: Inst, operands: &[Operand]) {
        self.scope.extend(operands.iter().filter(|operand| operand.is_def()).map(|operand| operand.value));
        let operands = Span::append(&mut self.function.operands, operands.iter().copied());
        self.function.insts.push(Inst { operands, ..inst });
    }

    /// Up to `most` operands, fixed to different caller-saved registers.
    fn in_fixed_registers(
        &mut self,
        most: usize,
        mut operand: impl FnMut(&mut Self, Class) -> Option<Operand>,
    ) -> Vec<Operand> {
        let mut regs: Vec<_> = self.caller_saved().iter().collect();
        self.rng.shuffle(&mut regs);
        regs.truncate(self.rng.usize(..=most));
        regs.into_iter().filter_map(|reg| Some(operand(self, self.machine.class_of(reg))?.fixed(reg))).collect()
    }

    fn fixed_results(&mut self, most: usize) -> Vec<Operand> {
        self.in_fixed_registers(most, |maker, class| Some(Operand::result(maker.fresh_of(class))))
    }

    fn fixed_inputs(&mut self, most: usize) -> Vec<Operand> {
        self.in_fixed_registers(most, |maker, class| maker.known(class).map(Operand::input))
    }

    fn arrive(&mut self, is_entry: bool) {
        let results = self.fixed_results(8);
        self.push(Inst::new(Opcode::ARRIVE), &results);
        for at in 0..if is_entry { self.rng.i32(0..4) } else { 0 } {
            let value = self.fresh();
            let bytes = self.function.values[value].bytes.into();
            self.push(Inst::new(Opcode::RELOAD).imm(bytes).at(Anchor::Incoming, 16 * at), &[Operand::result(value)]);
        }
    }

    fn call(&mut self) {
        let inputs = self.fixed_inputs(10);
        let operands = [self.fixed_results(2), inputs].concat();
        let clobbers = self.function.intern_set(self.caller_saved()).expect("the set was the first");
        self.push(Inst::new(CALL).clobbering(clobbers), &operands);
    }

    fn inst(&mut self) {
        if let Some(&seed) = self.seeds.next() {
            self.rng.seed(seed.into());
        }
        let class = self.class();
        let (result, inputs) = (Operand::result(self.fresh_of(class)), self.known(class).zip(self.known(class)));
        let Some((a, b)) = inputs.map(|(a, b)| (Operand::input(a), Operand::input(b))) else {
            return self.push(Inst::new(OP), &[result]);
        };
        let opcode = if self.rng.bool() { ADD } else { SUB };
        match self.rng.u8(..40) {
            0..10 => self.push(Inst::new(opcode), &[result.tied(1), a, b]),
            10..13 => self.push(Inst::new(opcode), &[result.prefers(1), a, b]),
            13..17 => self.push(Inst::new(OP), &[result, a, b, Operand::reserved(STACK_POINTER)]),
            17..19 => self.push(Inst::new(TEST), &[a, b]),
            19..22 => {
                self.push(Inst::new(CONSTANT).imm(result.value.0.into()).flagged(InstFlags::RECOMPUTABLE), &[result])
            }
            22 => self.push(Inst::new(Opcode::UNDEF), &[result]),
            23 | 24 => {
                self.push(Inst::new(Opcode::COPY).imm(self.function.values[result.value].bytes.into()), &[result, a])
            }
            25..29 => self.call(),
            29 => {
                self.push(Inst::new(OP).flagged(InstFlags::UNSPILLABLE), &[result]);
                self.scope.pop();
                self.push(Inst::new(OP), &[a, b]);
                self.push(Inst::new(Opcode::KEEP), &[Operand::input(result.value)]);
            }
            31 if self.rng.u8(..4) == 0 => self.push(Inst::new(Opcode::KEEP).flagged(InstFlags::GIVES_HOME), &[a]),
            30 if self.rng.u8(..8) == 0 => self.push(Inst::new(Opcode::SPILL).imm(4).at(Anchor::Incoming, 0), &[a]),
            _ => self.constrained(class),
        }
    }

    fn constrained(&mut self, class: Class) {
        let read = self.shuffled(class, RegSet::EMPTY);
        let read = &read[..self.rng.usize(..=read.len().min(5))];
        let written = self.shuffled(class, RegSet::EMPTY);
        let written = &written[..self.rng.usize(..=written.len().min(3))];
        let clobbers: RegSet =
            self.shuffled(class, RegSet::EMPTY).into_iter().take(self.rng.usize(..6).saturating_sub(2)).collect();
        let (clobbers, clobber_id) = self.intern(clobbers).map_or((RegSet::EMPTY, SetId::EMPTY), |id| (clobbers, id));
        let mut operands = Vec::new();
        for &reg in written {
            let (value, input) = (self.fresh_of(class), read.iter().position(|&other| other == reg));
            let tie = input.filter(|_| self.rng.bool() && !clobbers.contains(reg));
            let early = (input.is_none() || tie.is_some()) && self.rng.bool();
            let constraint = match tie {
                Some(at) => Constraint::Tied((written.len() + at) as u8),
                None if clobbers.contains(reg) => Constraint::Fixed(reg),
                None => self.constraint_around(reg, class),
            };
            operands.push(if early { Operand::early(value) } else { Operand::result(value) }.with(constraint));
        }
        for &reg in read {
            let value = self.known(class).expect("the class has a value");
            operands.push(Operand::input(value).with(self.constraint_around(reg, class)));
        }
        let has_memory_form = operands.len() > 2 && written.len() <= 1 && self.rng.bool();
        self.push(Inst::new(if has_memory_form { SUB } else { OP }).clobbering(clobber_id), &operands);
    }

    fn constraint_around(&mut self, reg: Reg, class: Class) -> Constraint {
        match self.rng.u8(..3) {
            0 => Constraint::Any,
            1 => Constraint::Fixed(reg),
            _ => {
                let set = self.shuffled(class, RegSet::EMPTY).into_iter().take(2).chain([reg, STACK_POINTER]).collect();
                self.intern(set).map_or(Constraint::Any, Constraint::Limited)
            }
        }
    }

    fn terminator(&mut self, edges: usize) {
        let mut inputs: Vec<_> = self.known(Class::Int).map(Operand::input).into_iter().collect();
        if edges == 2 && self.rng.bool() {
            self.push(Inst::new(TEST), &std::mem::take(&mut inputs));
        }
        match edges {
            0 if self.rng.bool() => inputs = self.fixed_inputs(4),
            1 => inputs.clear(),
            _ => {}
        }
        self.push(Inst::new([RETURN, Opcode::JUMP, BRANCH, SWITCH][edges.min(3)]), &inputs);
    }

    fn edge(&mut self, to: Block, siblings: usize) -> Edge {
        let classes: Vec<_> = self.function.phis_of(to).iter().map(|&phi| self.function.values[phi].class).collect();
        let args: Vec<_> =
            classes.into_iter().map(|class| self.known(class).filter(|_| self.rng.u8(..30) != 0)).collect();
        let args = Span::append(&mut self.function.lists, args.into_iter().map(Option::unwrap_or_default));
        Edge { to, probability: if self.rng.u8(..8) == 0 { 0.0 } else { 1.0 / siblings as f32 }, args }
    }
}
