//! Finds registers for the operands of one constrained instruction.
//!
//! The spiller packs the operands as tightly as it can, and lets as many values live through as that leaves room for.
//! The assigner first looks for a solution that moves less, and can always fall back on the spiller's.

use crate::{Constraint, Facts, Function, Inst, Machine, Reg, RegSet, Role, VReg};

/// Real instructions are solved without a step back, and contradictory ones must not take exponential time.
const MOST_STEPS: u32 = 20_000;

/// One register that an instruction needs: for an input, a result, or an input and the result that is tied to it.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    /// In [`Function::operands`], or [`Demand::ABSENT`].
    pub input: u32,
    pub result: u32,
    /// The value that is read, if any.
    pub value: VReg,
    /// The value is wanted in a register after the instruction.
    pub stays: bool,
    early: bool,
    pub allowed: RegSet,
    pub reg: Reg,
    /// The registers that the search has not tried yet.
    untried: RegSet,
    before: Taken,
}

impl Demand {
    const ABSENT: u32 = u32::MAX;

    #[inline]
    pub fn reads(&self) -> bool {
        self.input != Demand::ABSENT
    }

    #[inline]
    pub fn writes(&self) -> bool {
        self.result != Demand::ABSENT
    }
}

/// The registers that the demands so far have.
#[derive(Clone, Copy, Default)]
pub(super) struct Taken {
    pub read: RegSet,
    /// Those of `read` whose values stay.
    pub staying: RegSet,
    pub written: RegSet,
    early: RegSet,
}

/// What a choice among registers may look at.
pub(super) struct Choice<'a> {
    pub demand: &'a Demand,
    /// Never empty.
    pub candidates: RegSet,
    /// Those that already hold the demand's value for another input.
    pub shared: RegSet,
    pub taken: Taken,
    /// The clobbers, and the results so far.
    pub destroyed: RegSet,
}

/// `set`, cut down to `wanted` unless nothing would be left.
#[inline]
pub(super) fn narrow(set: RegSet, wanted: RegSet) -> RegSet {
    if (set & wanted).is_empty() { set } else { set & wanted }
}

#[derive(Default)]
pub(super) struct Demands {
    pub list: Vec<Demand>,
    pub taken: Taken,
    clobbers: RegSet,
}

impl Demands {
    /// `input` says of the input at an index of the operand pool whether it stays, or `None` if it needs no register.
    pub fn gather(
        &mut self,
        machine: &Machine,
        function: &Function,
        regs: &[RegSet; 2],
        inst: &Inst,
        input: impl Fn(usize) -> Option<bool>,
    ) {
        self.list.clear();
        self.clobbers = function.set(inst.clobbers);
        let leaves = machine.facts(inst.opcode).facts.contains(Facts::LEAVES);
        let allowed = |index: u32| {
            let operand = &function.operands[index as usize];
            let class = function.values[operand.value].class as usize;
            match operand.constraint {
                Constraint::Fixed(reg) if is_borrowable(machine, reg) => machine.classes[class].members & reg.into(),
                Constraint::Fixed(reg) => regs[class] & reg.into(),
                Constraint::Tied(_) => machine.classes[class].members,
                Constraint::Limited(set) if leaves => (regs[class] & function.set(set)) - function.frame.saved.kept,
                Constraint::Limited(set) => regs[class] & function.set(set),
                _ if leaves => regs[class] - function.frame.saved.kept,
                _ => regs[class],
            }
        };
        let blank = Demand {
            input: Demand::ABSENT,
            result: Demand::ABSENT,
            value: VReg::NONE,
            stays: false,
            early: false,
            allowed: RegSet::EMPTY,
            reg: Reg::NONE,
            untried: RegSet::EMPTY,
            before: Taken::default(),
        };
        let operands = (inst.operands.start..).zip(function.operands_of(inst));
        for (index, operand) in operands.clone().filter(|(_, operand)| operand.is_use()) {
            if let Some(stays) = input(index as usize) {
                self.list.push(Demand { input: index, value: operand.value, stays, allowed: allowed(index), ..blank });
            }
        }
        for (index, operand) in operands.filter(|(_, operand)| operand.is_def()) {
            let (early, allowed) = (operand.role == Role::EarlyDef, allowed(index));
            let allowed = match operand.constraint {
                Constraint::Fixed(_) => allowed,
                Constraint::Tied(at) => {
                    let input = inst.operands.start + u32::from(at);
                    match self.list.iter_mut().find(|demand| demand.input == input && !demand.writes()) {
                        Some(both) => {
                            let allowed = both.allowed & allowed;
                            *both = Demand {
                                result: index,
                                early,
                                allowed: narrow(allowed, allowed - self.clobbers),
                                ..*both
                            };
                            continue;
                        }
                        None => RegSet::EMPTY,
                    }
                }
                Constraint::Limited(_) => narrow(allowed, allowed - self.clobbers),
                _ => allowed - self.clobbers,
            };
            self.list.push(Demand { result: index, early, allowed, ..blank });
        }
        if self.list.iter().any(|demand| !is_single(demand.allowed)) {
            self.list.sort_by_key(|demand| demand.allowed.len());
        }
    }

    /// Searches, most constrained demand first, with `choose` saying which candidate to try next.
    pub fn solve(&mut self, mut choose: impl FnMut(&Choice<'_>) -> Reg) -> bool {
        self.taken = Taken::default();
        let (mut at, mut fresh) = (0, true);
        for _ in 0..MOST_STEPS {
            let (solved, rest) = self.list.split_at_mut(at);
            let Some(demand) = rest.first_mut() else { return true };
            let same_value = solved.iter().filter(|other| other.reads() && other.value == demand.value);
            let shared: RegSet = same_value.map(|other| other.reg).collect();
            if fresh {
                demand.before = self.taken;
                demand.untried = demand.allowed - conflicts(demand, self.taken, shared);
            }
            let (candidates, mut taken) = (demand.untried, demand.before);
            let Some(first) = candidates.first() else {
                let Some(previous) = at.checked_sub(1) else { return false };
                (at, fresh) = (previous, false);
                continue;
            };
            let destroyed = self.clobbers | taken.written;
            let reg = if is_single(candidates) {
                first
            } else {
                choose(&Choice { demand, candidates, shared, taken, destroyed })
            };
            demand.reg = reg;
            demand.untried.remove(reg);
            let only_if = |condition: bool| RegSet(u64::from(condition) << reg.0);
            taken.read |= only_if(demand.reads());
            taken.staying |= only_if(demand.stays);
            taken.written |= only_if(demand.writes());
            taken.early |= only_if(demand.early);
            (self.taken, at, fresh) = (taken, at + 1, true);
        }
        false
    }

    /// Finds a solution that touches few registers.
    pub fn solve_tightly(&mut self) -> bool {
        self.solve(|choice| {
            let Choice { demand, candidates, shared, taken, destroyed } = *choice;
            let best = match demand.writes() {
                true if !demand.reads() => narrow(narrow(candidates, taken.read - taken.staying), taken.read),
                _ => narrow(narrow(candidates, shared), destroyed),
            };
            best.first().expect("there is a candidate")
        })
    }

    /// The registers that hold nothing from before once the instruction has run.
    #[inline]
    pub fn destroyed(&self) -> RegSet {
        self.clobbers | self.taken.written
    }

    /// The registers of `regs` that the instruction does not touch.
    #[inline]
    pub fn spare(&self, regs: RegSet) -> RegSet {
        regs - self.destroyed() - self.taken.read
    }

    /// The registers of `regs` in which the instruction reads `value` and leaves it intact.
    #[inline]
    pub fn harbours(&self, value: VReg, regs: RegSet) -> RegSet {
        let intact = (regs & self.taken.staying) - self.destroyed();
        if intact.is_empty() {
            return intact;
        }
        intact & self.list.iter().filter(|demand| demand.value == value).map(|demand| demand.reg).collect()
    }

    /// Records the solution in the operands.
    pub fn write(&self, function: &mut Function) {
        for demand in &self.list {
            for index in [demand.input, demand.result].into_iter().filter(|&index| index != Demand::ABSENT) {
                function.operands[index as usize].reg = demand.reg;
            }
        }
    }
}

#[inline]
fn is_single(set: RegSet) -> bool {
    set.0 & set.0.wrapping_sub(1) == 0
}

/// Whether an instruction may name `reg` even if allocation leaves it alone: a scratch register, but no frame register.
#[inline]
fn is_borrowable(machine: &Machine, reg: Reg) -> bool {
    reg != machine.frame.stack_pointer && reg != machine.frame.frame_pointer && reg != machine.frame.base_pointer
}

#[inline]
fn conflicts(demand: &Demand, taken: Taken, shared: RegSet) -> RegSet {
    let only_if = |condition: bool, set: RegSet| if condition { set } else { RegSet::EMPTY };
    only_if(demand.reads(), (taken.read - shared) | taken.early)
        | only_if(demand.writes(), taken.written)
        | only_if(demand.early, taken.read)
}
