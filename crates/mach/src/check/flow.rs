//! Follows values through registers and slots: a location holds a value at a point if it does on every path there.
//!
//! A definition need not erase the value's instance from an earlier trip of a loop, since some path reaches the
//! definition without having passed it. A phi does, on each edge, as it takes the places of its argument.

use super::matching::Program;
use super::{CheckError, Effect, FIRST_SLOT, Location};
use crate::{Block, Function, Machine, Reg, VReg};
use chordal_base::{Cfg, Table};
use smallvec::SmallVec;

/// That so many bytes of a value are in a location.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fact {
    value: VReg,
    location: Location,
    bytes: u8,
}

/// The location of a phi whose argument was undefined: whatever is read will do.
const ANYWHERE: Location = Location::MAX;
const WHOLE: u8 = u8::MAX;

type Contents = SmallVec<[(VReg, u8); 2]>;

#[derive(Default)]
pub(super) struct Flow {
    cfg: Cfg,
    /// Sorted. `None` until a path reaches the block.
    entries: Table<Block, Option<Vec<Fact>>>,
    changed: Table<Block, bool>,
    contents: Vec<Contents>,
    /// The locations that may hold something, some of them twice.
    filled: Vec<Location>,
    undefined: Vec<VReg>,
}

impl Flow {
    pub fn run(
        &mut self,
        machine: &Machine,
        before: &Function,
        after: &Function,
        program: &Program,
    ) -> Result<(), CheckError> {
        after.compute_cfg(&mut self.cfg);
        self.entries.reset(after.blocks.len(), None);
        self.changed.reset(after.blocks.len(), false);
        self.contents.clear();
        self.contents.resize(program.location_count, Contents::new());
        let parameters = program.parameters.iter();
        self.entries[Block::ENTRY] =
            Some(parameters.map(|it| Fact { value: it.value, location: it.location, bytes: it.bytes }).collect());
        self.changed[Block::ENTRY] = true;
        // Facts only ever disappear, so a read that fails on the way fails in the end.
        while self.changed.values().contains(&true) {
            for rank in 0..self.cfg.reverse_postorder().len() {
                let block = self.cfg.reverse_postorder()[rank];
                if std::mem::take(&mut self.changed[block]) {
                    let exit = self.simulate(machine, program, block)?;
                    self.propagate(before, after, program, block, &exit);
                }
            }
        }
        Ok(())
    }

    fn simulate(&mut self, machine: &Machine, program: &Program, block: Block) -> Result<Vec<Fact>, CheckError> {
        self.filled.clear();
        self.undefined.clear();
        for fact in self.entries[block].iter().flatten() {
            if fact.location == ANYWHERE {
                self.undefined.push(fact.value);
            } else {
                self.contents[fact.location as usize].push((fact.value, fact.bytes));
                self.filled.push(fact.location);
            }
        }
        for &(effect, at) in &program.effects[program.blocks[block].range()] {
            self.apply(machine, program, effect).map_err(|problem| CheckError { block, at: at as usize, problem })?;
        }
        let mut exit: Vec<_> =
            self.undefined.iter().map(|&value| Fact { value, location: ANYWHERE, bytes: WHOLE }).collect();
        for &location in &self.filled {
            exit.extend(self.contents[location as usize].drain(..).map(|(value, bytes)| Fact {
                value,
                location,
                bytes,
            }));
        }
        exit.sort_unstable();
        Ok(exit)
    }

    fn apply(&mut self, machine: &Machine, program: &Program, effect: Effect) -> Result<(), String> {
        match effect {
            Effect::Read(location, value) => {
                let name = program.names[value];
                let held = self.contents[location as usize]
                    .iter()
                    .any(|&(held, bytes)| held == name.root && bytes >= name.bytes);
                if !held && name.root != VReg::NONE && !self.undefined.contains(&name.root) {
                    let place = if location < FIRST_SLOT {
                        machine.register_names[location as usize]
                    } else {
                        "its memory operand"
                    };
                    return Err(format!("{value} is not, or not wholly, in {place} on every path"));
                }
            }
            Effect::Write(location, value) => self.fill(location, [(value, WHOLE)].into_iter().collect()),
            Effect::Erase(location) => self.contents[location as usize].clear(),
            Effect::Clobber(regs) => regs.iter().for_each(|reg| self.contents[reg.index()].clear()),
            Effect::Call => {
                for reg in (0..FIRST_SLOT as u8).map(Reg) {
                    let saved = machine.classes[machine.class_of(reg) as usize].saved_bytes;
                    self.contents[reg.index()].iter_mut().for_each(|(_, bytes)| *bytes = saved.min(*bytes));
                }
            }
            Effect::Move { to, from, bytes } => self.fill(to, self.part(from, bytes)),
            Effect::Swap { a, b, bytes } => {
                let (of_a, of_b) = (self.part(a, bytes), self.part(b, bytes));
                self.fill(a, of_b);
                self.fill(b, of_a);
            }
        }
        Ok(())
    }

    fn part(&self, location: Location, most: u8) -> Contents {
        self.contents[location as usize].iter().map(|&(value, bytes)| (value, bytes.min(most))).collect()
    }

    fn fill(&mut self, location: Location, contents: Contents) {
        self.contents[location as usize] = contents;
        self.filled.push(location);
    }

    fn propagate(&mut self, before: &Function, after: &Function, program: &Program, block: Block, exit: &[Fact]) {
        for (at, edge) in after.edges_of(block).iter().enumerate() {
            let joins = edge.to.index() < before.blocks.len() && program.original_cfg.predecessors(edge.to).len() > 1;
            let mut facts = exit.to_vec();
            if joins && !before.phis_of(edge.to).is_empty() {
                let original =
                    program.split_edges[block].unwrap_or_else(|| before.blocks[block].edges.start as usize + at);
                rename(program, before.phis_of(edge.to), before.args_of(&before.edges[original]), exit, &mut facts);
            }
            let known = &mut self.entries[edge.to];
            let met = Some(known.as_ref().map_or_else(|| facts.clone(), |known| meet(known, &facts)));
            self.changed[edge.to] |= met != *known;
            *known = met;
        }
    }
}

fn facts_of(facts: &[Fact], value: VReg) -> &[Fact] {
    let rest = &facts[facts.partition_point(|fact| fact.value < value)..];
    &rest[..rest.iter().take_while(|fact| fact.value == value).count()]
}

/// Gives each phi the places that its argument has in `exit`, and no others.
fn rename(program: &Program, phis: &[VReg], args: &[VReg], exit: &[Fact], facts: &mut Vec<Fact>) {
    let mut sorted = phis.to_vec();
    sorted.sort_unstable();
    facts.retain(|fact| sorted.binary_search(&fact.value).is_err());
    for (&value, &arg) in phis.iter().zip(args) {
        match program.names.get(arg).filter(|name| name.root != VReg::NONE) {
            None => facts.push(Fact { value, location: ANYWHERE, bytes: WHOLE }),
            Some(name) => facts.extend(facts_of(exit, name.root).iter().map(|fact| Fact {
                value,
                location: fact.location,
                bytes: if fact.bytes >= name.bytes { WHOLE } else { fact.bytes },
            })),
        }
    }
    facts.sort_unstable();
}

fn meet(a: &[Fact], b: &[Fact]) -> Vec<Fact> {
    let mut met = Vec::new();
    let is_undefined = |facts: &[Fact]| facts.last().is_some_and(|fact| fact.location == ANYWHERE);
    for ours in a.chunk_by(|x, y| x.value == y.value) {
        match facts_of(b, ours[0].value) {
            theirs if is_undefined(theirs) => met.extend(ours),
            theirs if is_undefined(ours) => met.extend(theirs),
            theirs => met.extend(ours.iter().filter_map(|fact| {
                let other = theirs.iter().find(|other| other.location == fact.location)?;
                Some(Fact { bytes: fact.bytes.min(other.bytes), ..*fact })
            })),
        }
    }
    met
}
