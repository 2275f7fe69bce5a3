//! Pairs allocated code with the original, and reduces it to effects.
//!
//! Every original instruction must be there, in order and unchanged but for commuted inputs or a memory form. Between
//! them may stand only moves, and repeats of definitions that can be repeated. Copies, and the phis of a block with one
//! predecessor, are no more than other names for their inputs, so they need not be there at all.

use super::{CheckError, Effect, FIRST_SLOT, Location, constraints};
use crate::{Anchor, Block, Constraint, Facts, Function, Inst, InstFlags, Machine, Opcode, Operand, Reg, RegSet};
use crate::{Span, VReg};
use chordal_base::{Cfg, Table};

/// What a value is, seen through its copies.
#[derive(Clone, Copy)]
pub(super) struct Name {
    /// `NONE` if any value will do.
    pub root: VReg,
    /// How much of it matters.
    pub bytes: u8,
    /// The instruction that defines it, in the original.
    definition: u32,
}

/// A parameter on the stack.
pub(super) struct Parameter {
    pub value: VReg,
    pub location: Location,
    disp: i32,
    pub bytes: u8,
}

#[derive(Default)]
pub(super) struct Program {
    /// Each with the position of its instruction.
    pub effects: Vec<(Effect, u32)>,
    pub blocks: Table<Block, Span>,
    pub names: Table<VReg, Name>,
    /// By `disp`.
    pub parameters: Vec<Parameter>,
    /// For a block that was added on an edge: that edge in the original.
    pub split_edges: Table<Block, Option<usize>>,
    pub location_count: usize,
    pub original_cfg: Cfg,
    operands: Vec<Operand>,
}

impl Program {
    pub fn build(&mut self, machine: &Machine, before: &Function, after: &Function) -> Result<(), CheckError> {
        self.effects.clear();
        self.blocks.clear();
        self.find_names(before, after);
        self.match_edges(before, after)?;
        let allocatable = machine.allocatable(before);
        if allocatable != machine.allocatable(after) {
            return Err(CheckError {
                block: Block::ENTRY,
                at: 0,
                problem: "the frame now needs other registers".into(),
            });
        }
        let mut matcher = Matcher { machine, before, after, allocatable, program: self, at: 0 };
        for block in after.blocks.keys() {
            let start = matcher.program.effects.len() as u32;
            matcher.block(block).map_err(|problem| CheckError { block, at: matcher.at, problem })?;
            matcher.program.blocks.push(Span { start, end: matcher.program.effects.len() as u32 });
        }
        Ok(())
    }

    fn find_names(&mut self, before: &Function, after: &Function) {
        before.compute_cfg(&mut self.original_cfg);
        self.parameters.clear();
        self.names.clear();
        for (root, info) in before.values.iter() {
            self.names.push(Name { root, bytes: info.bytes, definition: u32::MAX });
        }
        let alias = |names: &mut Table<VReg, Name>, value: VReg, of: VReg, bytes: u8| {
            let Name { root, bytes: known, .. } =
                names.get(of).copied().unwrap_or(Name { root: VReg::NONE, ..names[value] });
            (names[value].root, names[value].bytes) = (root, names[value].bytes.min(known).min(bytes));
        };
        for &block in self.original_cfg.reverse_postorder() {
            for (index, inst) in (before.blocks[block].insts.start..).zip(before.insts_of(block)) {
                let operands = before.operands_of(inst);
                operands.iter().filter(|it| it.is_def()).for_each(|result| self.names[result.value].definition = index);
                if is_move(inst, operands) {
                    alias(&mut self.names, operands[0].value, operands[1].value, inst.imm as u8);
                } else if inst.opcode == Opcode::UNDEF {
                    self.names[operands[0].value].root = VReg::NONE;
                } else if is_parameter(inst) {
                    let (value, bytes) = (operands[0].value, inst.imm as u8);
                    self.names[value].bytes = self.names[value].bytes.min(bytes);
                    self.parameters.push(Parameter { value, location: 0, disp: inst.disp, bytes });
                }
            }
            for edge in before.edges_of(block).iter().filter(|edge| self.original_cfg.predecessors(edge.to).len() == 1)
            {
                for (&phi, &arg) in before.phis_of(edge.to).iter().zip(before.args_of(edge)) {
                    alias(&mut self.names, phi, arg, u8::MAX);
                }
            }
        }
        self.parameters.sort_by_key(|parameter| parameter.disp);
        self.location_count = FIRST_SLOT as usize + after.slots.len();
        for same in self.parameters.chunk_by_mut(|a, b| a.disp == b.disp) {
            same.iter_mut().for_each(|parameter| parameter.location = self.location_count as Location);
            self.location_count += 1;
        }
    }

    fn match_edges(&mut self, before: &Function, after: &Function) -> Result<(), CheckError> {
        self.split_edges.reset(after.blocks.len(), None);
        for (block, data) in before.blocks.iter() {
            let fail = |problem: &str| Err(CheckError { block, at: 0, problem: problem.into() });
            if block.index() >= after.blocks.len() || after.blocks[block].edges.len() != data.edges.len() {
                return fail("the block has lost or gained an edge");
            }
            for (index, now) in data.edges.range().zip(after.edges_of(block)) {
                let to = before.edges[index].to;
                let is_split = now.to.index() >= before.blocks.len()
                    && matches!(after.edges_of(now.to), [onward] if onward.to == to)
                    && self.original_cfg.predecessors(to).len() > 1
                    && self.split_edges[now.to].replace(index).is_none();
                if now.to != to && !is_split {
                    return fail("an edge leads elsewhere");
                }
            }
        }
        Ok(())
    }
}

fn is_move(inst: &Inst, operands: &[Operand]) -> bool {
    inst.opcode == Opcode::COPY && operands.iter().all(|operand| operand.constraint != Constraint::Reserved)
}

fn is_parameter(inst: &Inst) -> bool {
    inst.opcode == Opcode::RELOAD && inst.anchor == Anchor::Incoming
}

fn is_repeatable(inst: &Inst) -> bool {
    inst.opcode == Opcode::UNDEF || inst.flags.contains(InstFlags::RECOMPUTABLE) && !is_parameter(inst)
}

struct Matcher<'a> {
    machine: &'a Machine,
    before: &'a Function,
    after: &'a Function,
    allocatable: RegSet,
    program: &'a mut Program,
    at: usize,
}

impl Matcher<'_> {
    fn block(&mut self, block: Block) -> Result<(), String> {
        let (before, after) = (self.before, self.after);
        const EDGE_BLOCK: [Inst; 1] = [Inst::new(Opcode::JUMP)];
        let original = if block.index() < before.blocks.len() { before.insts_of(block) } else { &EDGE_BLOCK };
        let is_optional =
            |inst: &Inst| is_move(inst, before.operands_of(inst)) || is_parameter(inst) || is_repeatable(inst);
        let mut expected = original.iter().filter(|inst| !is_optional(inst)).peekable();
        self.at = 0;
        if !after.phis_of(block).is_empty() {
            return Err("a phi is left".into());
        }
        for (at, inst) in after.insts_of(block).iter().enumerate() {
            self.at = at;
            let Some(&next) = expected.peek() else { return Err("code follows the terminator".into()) };
            if !self.added(inst, next)? {
                self.original(next, inst)?;
                expected.next();
            } else if next.opcode == Opcode::ARRIVE {
                return Err("code comes before `arrive`".into());
            }
        }
        expected.next().map_or(Ok(()), |inst| Err(format!("`{}` is missing", self.machine.facts(inst.opcode).name)))
    }

    fn effect(&mut self, effect: Effect) {
        self.program.effects.push((effect, self.at as u32));
    }

    /// The location of a spill slot or a stack parameter, if that is what `inst` addresses.
    fn memory(&self, inst: &Inst, bytes: u8) -> Result<Option<Location>, String> {
        match inst.anchor {
            Anchor::Slot(slot) if slot.index() >= self.before.slots.len() => {
                let fits =
                    self.after.slots.get(slot).is_some_and(|info| inst.disp == 0 && u64::from(bytes) <= info.size);
                if fits { Ok(Some(FIRST_SLOT + slot.0)) } else { Err(format!("the access does not fit {slot}")) }
            }
            Anchor::Incoming if inst.opcode != Opcode::SPILL => {
                let found = self.program.parameters.binary_search_by_key(&inst.disp, |parameter| parameter.disp);
                Ok(found.ok().map(|at| self.program.parameters[at].location))
            }
            _ => Ok(None),
        }
    }

    /// Handles `inst` if allocation may add its like before `next`.
    fn added(&mut self, inst: &Inst, next: &Inst) -> Result<bool, String> {
        let (operands, bytes) = (self.after.operands_of(inst), inst.imm as u8);
        if is_repeatable(inst) {
            let value = operands.first().map_or(VReg::NONE, |result| result.value);
            let definition =
                self.program.names.get(value).and_then(|name| self.before.insts.get(name.definition as usize));
            let definition = definition.filter(|it| is_repeatable(it)).ok_or("the value cannot be recomputed")?;
            if self.machine.facts(definition.opcode).facts.contains(Facts::WRITES_FLAGS) {
                return Err("a recomputation writes the flags".into());
            }
            let usable = self.allocatable | self.fixed_inputs(next);
            let allocatable = std::mem::replace(&mut self.allocatable, usable);
            let result = self.original(definition, inst);
            self.allocatable = allocatable;
            return result.map(|()| true);
        }
        let memory =
            if matches!(inst.opcode, Opcode::SPILL | Opcode::RELOAD) { self.memory(inst, bytes)? } else { None };
        let at = |operand: &Operand| Location::from(operand.reg.0);
        let effect = match (inst.opcode, operands, memory) {
            (Opcode::COPY, [to, from], _) if is_move(inst, operands) => {
                Effect::Move { to: at(to), from: at(from), bytes }
            }
            (Opcode::SWAP, [a, b], _) => Effect::Swap { a: at(a), b: at(b), bytes },
            (Opcode::RELOAD, [to], Some(from)) => Effect::Move { to: at(to), from, bytes },
            (Opcode::SPILL, [from], Some(to)) => Effect::Move { to, from: at(from), bytes },
            _ => return Ok(false),
        };
        let usable = self.allocatable | self.fixed_inputs(next);
        if operands.iter().any(|operand| operand.reg.0 >= 64 || !usable.contains(operand.reg)) {
            return Err("a move uses a register that is not allocatable".into());
        }
        if operands.iter().any(|operand| self.machine.class_of(operand.reg) != self.machine.class_of(operands[0].reg)) {
            return Err("a move crosses register classes".into());
        }
        self.effect(effect);
        Ok(true)
    }

    fn fixed_inputs(&self, inst: &Inst) -> RegSet {
        let fixed = |operand: &Operand| if let Constraint::Fixed(reg) = operand.constraint { Some(reg) } else { None };
        self.before.operands_of(inst).iter().filter(|operand| operand.is_use()).filter_map(fixed).collect()
    }

    fn original(&mut self, old: &Inst, new: &Inst) -> Result<(), String> {
        let row = self.machine.facts(old.opcode);
        let differs = || format!("expected `{}` as it was", row.name);
        // Two memory forms may share an opcode, so the operands say which one this is.
        let memory_forms = row
            .memory_forms
            .iter()
            .flatten()
            .filter(|memory_form| memory_form.opcode == new.opcode && old.anchor == Anchor::None);
        let mut forms = (new.opcode == old.opcode).then_some(None).into_iter().chain(memory_forms.map(Some));
        let mut operands = std::mem::take(&mut self.program.operands);
        let orders = if row.facts.contains(Facts::COMMUTES) { &[false, true][..] } else { &[false] };
        let memory_form = forms.find(|memory_form| {
            orders.iter().any(|&commuted| {
                self.pair(old, new, commuted, memory_form.map(|memory_form| memory_form.operand.into()), &mut operands)
            })
        });
        let memory_form = memory_form.ok_or_else(differs)?;
        let address = if memory_form.is_some() { (new.anchor, new.disp) } else { (old.anchor, old.disp) };
        let same = Inst { opcode: new.opcode, operands: new.operands, position: new.position, ..*old };
        if *new != same.at(address.0, address.1) {
            return Err(differs());
        }
        constraints::check(self.machine, self.before, self.allocatable, old, &operands)?;
        for input in operands.iter().filter(|operand| operand.is_use()) {
            let location = match memory_form {
                Some(memory_form) if input.reg == Reg::NONE => self
                    .memory(new, memory_form.least_bytes)?
                    .ok_or("the memory operand is no slot and no parameter")?,
                _ => input.reg.0.into(),
            };
            self.effect(Effect::Read(location, input.value));
        }
        self.destroy(old);
        operands.iter().filter(|it| it.is_def()).for_each(|it| self.effect(Effect::Write(it.reg.0.into(), it.value)));
        self.program.operands = operands;
        Ok(())
    }

    /// Fills `paired` with the operands of `old` and the registers of `new`, if the two name the same values.
    fn pair(&self, old: &Inst, new: &Inst, commuted: bool, folded: Option<usize>, paired: &mut Vec<Operand>) -> bool {
        paired.clear();
        paired.extend_from_slice(self.before.operands_of(old));
        if commuted {
            let [_, a, b, ..] = &mut paired[..] else { return false };
            std::mem::swap(&mut a.value, &mut b.value);
        }
        let mut given = self.after.operands_of(new).iter();
        paired.iter_mut().enumerate().all(|(at, operand)| {
            if folded == Some(at) {
                operand.reg = Reg::NONE;
                return operand.is_use();
            }
            given.next().is_some_and(|given| {
                let reg = std::mem::replace(&mut operand.reg, given.reg);
                let keeps_reg = operand.constraint != Constraint::Reserved || reg == given.reg;
                (given.value, given.role) == (operand.value, operand.role) && keeps_reg && given.reg != Reg::NONE
            })
        }) && given.next().is_none()
    }

    /// The effects of `inst` on what it does not name.
    fn destroy(&mut self, inst: &Inst) {
        let facts = self.machine.facts(inst.opcode).facts;
        self.effect(Effect::Clobber(self.before.set(inst.clobbers)));
        if facts.contains(Facts::CALL) {
            self.effect(Effect::Call);
        }
        if facts.contains(Facts::STORES) && inst.anchor == Anchor::Incoming {
            let written = if inst.opcode == Opcode::SPILL { inst.imm as i32 } else { 1 };
            for at in 0..self.program.parameters.len() {
                let Parameter { location, disp, bytes, .. } = self.program.parameters[at];
                if disp < inst.disp + written && inst.disp < disp + i32::from(bytes) {
                    self.effect(Effect::Erase(location));
                }
            }
        }
    }
}
