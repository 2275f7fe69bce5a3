//! Puts into words why each instruction was added. The causes are the allocator's own, from its journal.

use super::Allocated;
use super::losses::{Loss, plural};
use super::places::Place;
use crate::model::Reason;
use chordal_mach::journal::{Addition, Cause, Decision};
use chordal_mach::{Anchor, Block, Constraint, Inst, InstFlags, Opcode, Operand, VReg};

/// A few words, and the whole of it.
type Words = (String, String);

/// An added instruction, and where it stands.
#[derive(Clone, Copy)]
struct Site<'a> {
    inst: &'a Inst,
    value: VReg,
    /// Where the value was before the parallel move, if the instruction is part of one.
    source: Option<Place>,
    /// The allocated block.
    block: Block,
    /// The place in the function before allocation of the instruction before this one, and of that after it.
    previous: Option<usize>,
    next: Option<usize>,
}

impl Allocated<'_> {
    pub fn block_reasons(&self, block: Block) -> Vec<Reason> {
        let Some(&(from, edge)) = self.split_edges.get(&block) else { return Vec::new() };
        let to = self.before.edges[edge].to;
        let full = format!(
            "The edge from {from} to {to} needs moves. {from} has other ways out and {to} has other ways in, so they get a block of their own."
        );
        vec![Reason { kind: "edge", value: None, brief: format!("holds the moves from {from} to {to}"), full }]
    }

    /// For the instruction at `index` of the allocated function.
    pub fn inst_reasons(&self, block: Block, index: usize) -> Vec<Reason> {
        let (inst, span) = (&self.after.insts[index], self.after.blocks[block].insts);
        let reason =
            |kind, value: VReg, (brief, full)| Reason { kind, value: value.get().map(|value| value.0), brief, full };
        if let Some(addition) = self.addition(inst) {
            let kind = match inst.opcode {
                Opcode::UNDEF => return Vec::new(),
                Opcode::SPILL => "spill",
                Opcode::RELOAD => "reload",
                Opcode::COPY => "copy",
                Opcode::SWAP => "swap",
                _ => "recompute",
            };
            let value = self.after.operands_of(inst)[usize::from(inst.opcode == Opcode::SWAP)].value;
            let site = Site {
                inst,
                value,
                source: self.source(addition, index, value),
                block,
                previous: self.after.insts[span.start as usize..index]
                    .iter()
                    .rev()
                    .find_map(|other| self.original(other)),
                next: self.after.insts[index..span.end as usize].iter().find_map(|other| self.original(other)),
            };
            let perm = self.perm(addition, index).map(|words| reason("perm", VReg::NONE, words));
            return [reason(kind, site.value, self.cause(site, addition.cause))].into_iter().chain(perm).collect();
        }
        let Some(original) = self.original(inst) else { return Vec::new() };
        let mut reasons = Vec::new();
        if let Some(value) = self.folded(inst) {
            let (brief, full) = self.absence(value, block, original);
            let full = format!(
                "It reads {value} from memory, since the value would not stay in a register until its next use. {full}"
            );
            reasons.push(reason("folded", value, (brief, full)));
        }
        if let (Opcode::COPY, [result, input]) = (inst.opcode, self.after.operands_of(inst)) {
            let full = format!(
                "Instruction selection made {} a copy of {}, and the two did not get the same register.",
                result.value, input.value
            );
            reasons.push(reason("copy", input.value, ("asked for by selection".into(), full)));
        }
        for &(value, decision) in self.evictions.get(&original).into_iter().flatten() {
            reasons.push(reason("eviction", value, (value.to_string(), self.tell(value, Loss { block, decision }).1)));
        }
        reasons
    }

    /// Follows `value` back from the added instruction at `index`, through the detours of its parallel move.
    fn source(&self, addition: Addition, index: usize, value: VReg) -> Option<Place> {
        let read = |inst| self.accesses(inst).reads.into_iter().find(|read| read.1 == value).map(|read| read.0);
        let is_part = |inst: &&Inst| {
            self.addition(inst)
                .is_some_and(|other| other.parallel_move.is_some() && other.parallel_move == addition.parallel_move)
        };
        self.after.insts[..index].iter().rev().take_while(is_part).fold(
            read(&self.after.insts[index]),
            |place, inst| {
                let brought_it = place.is_some_and(|place| self.accesses(inst).writes.contains(&(place, value)));
                if brought_it { read(inst) } else { place }
            },
        )
    }

    /// Describes a parallel move at its first instruction, if it moves anything between registers or between slots.
    fn perm(&self, addition: Addition, index: usize) -> Option<Words> {
        let counts = self.journal.parallel_moves[addition.parallel_move? as usize];
        let earlier = index.checked_sub(1).and_then(|index| self.addition(&self.after.insts[index]));
        if earlier.is_some_and(|earlier| earlier.parallel_move == addition.parallel_move)
            || counts.between_registers + counts.between_slots == 0
        {
            return None;
        }
        let is_part = |other: &Addition| other.parallel_move == addition.parallel_move;
        let parts = self.after.insts[index..].iter().map_while(|inst| self.addition(inst).filter(is_part));
        let purpose = parts.into_iter().find_map(|part| match part.cause {
            Cause::Edge { to, .. } => Some(format!("so that the values are where {to} expects them")),
            Cause::Input | Cause::Displaced => Some("to meet the requirements of the next instruction".into()),
            Cause::Result => Some("to take results out of the registers that they must arrive in".into()),
            _ => None,
        });
        let name = if counts.between_registers > 0 { "Perm" } else { "MemPerm" };
        let full = format!(
            "A {name} of {}, which happen as if at once {}: {} between registers, {} between slots, and {}.",
            plural(counts.moves, "move"),
            purpose.unwrap_or_default(),
            counts.between_registers,
            counts.between_slots,
            plural(counts.cycles, "cycle")
        );
        Some((format!("{name} of {}", counts.moves), full))
    }

    fn cause(&self, site: Site, cause: Cause) -> Words {
        let Site { inst, value, source, block, previous, next } = site;
        let [user, maker] =
            [next, previous].map(|index| index.map_or("the instruction".into(), |index| self.mention(index)));
        let target = self.accesses(inst).writes.into_iter().find(|write| write.1 == value).map(|write| write.0);
        let [from, to] =
            [source, target].map(|place| place.map_or("a spare slot".into(), |place| self.place_name(place)));
        let is_move = matches!((source, target), (Some(Place::Register(_)), Some(Place::Register(_))));
        match cause {
            Cause::Use | Cause::Input | Cause::Displaced if !is_move => {
                let at = next.unwrap_or(self.before.blocks[block].insts.end as usize);
                let (brief, full) = self.absence(value, block, at);
                (brief, format!("{value} is needed in a register by {user}. {full}"))
            }
            Cause::Use | Cause::Input => {
                (format!("{user} needs it in {to}"), format!("{value} is in {from}, but {user} needs it in {to}."))
            }
            Cause::Displaced => (
                format!("{user} takes {from}"),
                format!(
                    "{value} is needed after {user}, which reads or overwrites {from}. It moves to {to}, which is left alone."
                ),
            ),
            Cause::Tie { lives_on: true } => (
                format!("{user} overwrites it, and it lives on"),
                format!(
                    "{user} writes its result over its input, and {value} is still needed afterwards. So it works on a copy."
                ),
            ),
            Cause::Tie { lives_on: false } => (
                format!("the result of {user} belongs in {to}"),
                format!(
                    "{user} writes its result over its input. The result is planned for {to} and could not stay in {from}, so {value} moves there first."
                ),
            ),
            Cause::Result => (
                format!("arrives in {from}, and is kept in {to}"),
                format!(
                    "At {maker}, {value} arrives in {from}. It is planned for {to}. {}",
                    self.obstacle(block, previous, value, source)
                ),
            ),
            Cause::Store => self.store(value, block, previous),
            Cause::Edge { to: successor, target } => {
                let source = self.edge_source(site, successor);

                match inst.opcode {
                    _ if is_move => self.edge_move(site, successor, target, [&from, &to]),
                    Opcode::SPILL => self.edge_store(value, successor, target),
                    _ if target != value && self.is_recomputable(value) => (
                        format!("argument of the phi {target}"),
                        format!(
                            "{value} is what the phi {target} gets from {source}. It needs no inputs, so it is made on the edge, straight into {to}."
                        ),
                    ),
                    _ => {
                        let (brief, full) = self.absence(value, source, self.before.blocks[source].insts.end as usize);
                        (
                            brief,
                            format!(
                                "{successor} expects {target} in {to}, and {value} has no register at the end of {source}. {full}"
                            ),
                        )
                    }
                }
            }
            Cause::Cycle => (
                "breaks a cycle of moves".into(),
                format!(
                    "Each of these moves would overwrite what the next one reads, so {value} waits in {to} until its own place is free."
                ),
            ),
            Cause::Carrier => (
                "on its way to a slot".into(),
                format!(
                    "{value} must go into the slot of a phi. No instruction stores it there directly, so it passes through {to}."
                ),
            ),
            Cause::Borrow => (
                "lends a register".into(),
                "A move into a slot needs a register, and none is free. One is saved, used and restored.".into(),
            ),
        }
    }

    /// The block of the function before allocation from which the edge comes that `site` is on.
    fn edge_source(&self, site: Site, successor: Block) -> Block {
        match (self.split_edges.get(&site.block), &self.incoming[successor.index()][..]) {
            (Some(&(from, _)), _) | (None, &[(from, _)]) => from,
            _ => site.block,
        }
    }

    fn is_recomputable(&self, value: VReg) -> bool {
        self.definitions[value].1.is_some_and(|index| self.before.insts[index].flags.contains(InstFlags::RECOMPUTABLE))
    }

    /// Why `value` has no register before the instruction `at` of `block`.
    fn absence(&self, value: VReg, block: Block, at: usize) -> Words {
        let told: Vec<_> =
            self.losses_before(value, block, at).into_iter().map(|loss| self.tell(value, loss)).collect();
        let definition = self.definitions[value].1.map(|index| &self.before.insts[index]);
        let nature = match definition {
            _ if self.is_recomputable(value) => Some((
                "made where it is needed",
                "needs no inputs, so it is never stored, and is made where it is needed",
            )),
            Some(inst) if inst.anchor == Anchor::Incoming && inst.opcode == Opcode::RELOAD => {
                Some(("a parameter on the stack", "is passed on the stack, and stays there until it is needed"))
            }
            None if told.is_empty() => Some((
                "a phi in memory",
                "is a phi that lives in a slot, since no edge brings its argument in a register",
            )),
            _ => None,
        };
        let nature = nature.map(|(brief, full)| (brief.to_string(), format!("{value} {full}.")));
        let brief = told.last().or(nature.as_ref()).map_or(UNKNOWN.into(), |words| words.0.clone());
        (brief, nature.into_iter().chain(told).map(|words| words.1).collect::<Vec<_>>().join(" "))
    }

    /// The decision of one kind that was taken for `value` in `block`, in words.
    fn placement(&self, value: VReg, block: Block, is_wanted: fn(&Decision) -> bool) -> Option<Words> {
        let &(_, decision) = self.decisions[value].iter().find(|each| each.0 == block && is_wanted(&each.1))?;
        Some(self.tell(value, Loss { block, decision }))
    }

    fn store(&self, value: VReg, block: Block, previous: Option<usize>) -> Words {
        let placement = self.placement(value, block, |decision| matches!(decision, Decision::StoredOnce { .. }));
        let usual =
            || ("loses its register here".into(), "It is stored in the block in which it loses its register.".into());
        let loss = self.later_loss(value, block, previous.map_or(0, |previous| previous + 1));
        let placement = placement.or_else(|| loss.is_some().then(usual));
        joined(loss.into_iter().chain(placement))
    }

    /// Why `value` must be in its slot at some point after the instruction `at` of `block`.
    fn later_loss(&self, value: VReg, block: Block, at: usize) -> Option<Words> {
        if let Some(loss) = self.loss_after(value, block, at) {
            let (brief, full) = self.tell(value, loss);
            return Some((brief, format!("{value} must be in memory from a later point on. {full}")));
        }
        let mut pairs = self
            .before
            .edges
            .iter()
            .flat_map(|edge| self.before.phis_of(edge.to).iter().zip(self.before.args_of(edge)));
        let in_memory =
            |phi: VReg| self.places_on_entry(phi, self.definitions[phi].0).any(|place| matches!(place, Place::Slot(_)));
        let (phi, _) = pairs.find(|&(&phi, &arg)| arg == value && phi != value && in_memory(phi))?;
        Some((
            format!("the phi {phi} lives in memory"),
            format!("{value} is an argument of the phi {phi}, which lives in a slot."),
        ))
    }

    fn places_on_entry(&self, value: VReg, block: Block) -> impl Iterator<Item = Place> {
        self.entries[block].iter().filter(move |entry| *entry.1 == value).map(|entry| *entry.0)
    }

    fn edge_store(&self, value: VReg, successor: Block, target: VReg) -> Words {
        let lacks_register = self.places_on_entry(target, successor).all(|place| matches!(place, Place::Slot(_)));
        let lack = (lacks_register && target != value)
            .then(|| (format!("the phi {target} lives in memory"), format!("{target} has no register on entry.")));
        let placement =
            self.placement(target, successor, |decision| matches!(decision, Decision::StoredOnEntry { .. }));
        let (brief, full) = joined(self.later_loss(target, successor, 0).or(lack).into_iter().chain(placement));
        if target == value {
            (brief, format!("{successor} expects {value} in its slot. {full}"))
        } else {
            (
                brief,
                format!("{value} is an argument of the phi {target}, which {successor} expects in its slot. {full}"),
            )
        }
    }

    fn edge_move(&self, site: Site, successor: Block, target: VReg, [from, to]: [&str; 2]) -> Words {
        let (value, obstacle) = (site.value, self.obstacle(successor, None, target, site.source));
        if target == value {
            return (
                format!("{successor} keeps it in {to}"),
                format!("{value} is in {from} here, and {successor} keeps it in {to}. {obstacle}"),
            );
        }
        let lives_on = self.entries[successor].values().any(|&held| held == value);
        let why = if lives_on {
            format!("The two cannot share a register, since {value} is still needed in {successor}.")
        } else {
            obstacle
        };
        (
            format!("becomes the phi {target} in {to}"),
            format!("{value} is in {from}, and becomes the phi {target} of {successor}, which is in {to}. {why}"),
        )
    }

    /// What keeps `value` out of `place`, in `block` after the instruction `after`.
    fn obstacle(&self, block: Block, after: Option<usize>, value: VReg, place: Option<Place>) -> String {
        let Some(place) = place else { return String::new() };
        let name = self.place_name(place);
        if let Some(other) = self.entries[block].get(&place).filter(|&&other| after.is_none() && other != value) {
            return format!("{name} holds {other} there.");
        }
        let insts = self.after.insts_of(block);
        let start = after
            .and_then(|after| insts.iter().position(|inst| self.original(inst) == Some(after)))
            .map_or(0, |at| at + 1);
        let is_live_out = self.exit(&self.entries, block).values().any(|&held| held == value);
        let last_use = insts.iter().rposition(|inst| self.accesses(inst).reads.iter().any(|read| read.1 == value));
        let end = if is_live_out { insts.len() } else { last_use.map_or(0, |last| last + 1) };
        let found = (start..end).find_map(|at| {
            let inst = &insts[at];
            let taker = self
                .accesses(inst)
                .writes
                .into_iter()
                .find(|write| write.0 == place && write.1 != value && (is_live_out || Some(at) != last_use));
            let destroys = self.after.set(inst.clobbers).iter().any(|reg| Place::of(reg) == place);
            let elsewhere = |operand: &&Operand| {
                operand.value == value
                    && matches!(operand.constraint, Constraint::Fixed(reg) if Place::of(reg) != place)
            };
            let fixed = self.after.operands_of(inst).iter().find(elsewhere);
            match (taker, self.original(inst)) {
                (_, Some(index)) if destroys && (is_live_out || Some(at) != last_use) => {
                    Some(format!("{name} would not survive {} in {block}.", self.mention(index)))
                }
                (_, Some(index)) if let Some(operand) = fixed => Some(format!(
                    "It is needed in {} by {}.",
                    self.describer.register(operand.reg),
                    self.mention(index)
                )),
                (Some((_, other)), _) => Some(format!("{other} takes {name} in {block}, while {value} is live.")),
                _ => None,
            }
        });
        found.unwrap_or_else(|| {
            format!(
                "Nothing in {block} rules out {name}: the plan follows the blocks and edges around it, hottest first."
            )
        })
    }
}

/// Several accounts as one, whose few words are those of the first.
fn joined(accounts: impl Iterator<Item = Words>) -> Words {
    let (briefs, fulls): (Vec<_>, Vec<_>) = accounts.unzip();
    (briefs.into_iter().next().unwrap_or(UNKNOWN.into()), fulls.join(" "))
}

/// Stands in where the journal has nothing to say. The tests hold that it never has to.
const UNKNOWN: &str = "no reason was recorded";
