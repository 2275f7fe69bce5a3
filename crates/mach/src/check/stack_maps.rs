//! Proves the stack maps of an allocated function, without knowing how they were made.
//!
//! A slot that some map names is *current* from a store to it until a safepoint whose map leaves it out. It must be
//! current on every path to a map that names it, or the collector would follow garbage, and on every path to a load from
//! it, or the program would get an address that the collector had no chance to change. Nothing else may reach it.

use super::CheckError;
use crate::{Anchor, Block, Facts, Function, Inst, Machine, Slot};
use chordal_base::{Cfg, Table};
use std::collections::BTreeSet;

/// The slots that are current.
type State = BTreeSet<Slot>;

pub(super) fn check(machine: &Machine, function: &Function) -> Result<(), CheckError> {
    if function.stack_maps.is_empty() {
        return Ok(());
    }
    let checker =
        Checker { machine, function, named: function.stack_maps.iter().flat_map(|map| map.places()).collect() };
    if let Some(tenant) =
        function.tenants.iter().find(|it| [it.slot, it.room].iter().any(|slot| checker.named.contains(slot)))
    {
        let problem = format!("{} shares its bytes with {}, and a stack map names one", tenant.slot, tenant.room);
        return Err(CheckError { block: Block::ENTRY, at: 0, problem });
    }
    let mut cfg = Cfg::default();
    function.compute_cfg(&mut cfg);
    let mut starts = Table::<Block, Option<State>>::from(vec![None; function.blocks.len()]);
    starts[Block::ENTRY] = Some(State::new());
    // States only shrink, so a fault that shows on the way is one in the end.
    let mut work = BTreeSet::from([0]);
    while let Some(rank) = work.pop_first() {
        let block = cfg.reverse_postorder()[rank as usize];
        let mut state = starts[block].clone().expect("a block is listed once it has been reached");
        for (at, inst) in function.insts_of(block).iter().enumerate() {
            checker.run(inst, &mut state).map_err(|problem| CheckError { block, at, problem })?;
        }
        for &to in cfg.successors(block) {
            let common = starts[to].as_ref().map_or_else(|| state.clone(), |known| known & &state);
            if starts[to].as_ref() != Some(&common) {
                starts[to] = Some(common);
                work.insert(cfg.rank(to));
            }
        }
    }
    Ok(())
}

struct Checker<'a> {
    machine: &'a Machine,
    function: &'a Function,
    named: BTreeSet<Slot>,
}

impl Checker<'_> {
    fn run(&self, inst: &Inst, state: &mut State) -> Result<(), String> {
        let facts = self.machine.facts(inst.opcode).facts;
        if let Anchor::Slot(slot) = inst.anchor
            && self.named.contains(&slot)
        {
            if !facts.intersects(Facts::LOADS | Facts::STORES) {
                return Err(format!("the address of {slot} is taken, which a stack map names"));
            } else if facts.contains(Facts::LOADS) && !state.contains(&slot) {
                return Err(format!("{slot} is loaded, but is not set, or is missing from a stack map on the way"));
            }
            state.insert(slot);
        }
        let Some((map, _)) = inst.split_stack_map() else { return Ok(()) };
        let map = self.function.stack_maps.get(map).filter(|_| facts.contains(Facts::CALL));
        let map = map.ok_or("a safepoint is no call, or has no stack map")?;
        if let Some(slot) = map.places().find(|slot| !state.contains(slot)) {
            return Err(format!("the stack map names {slot}, which is not set, or is missing from a map on the way"));
        }
        *state = map.roots.iter().copied().collect();
        if state.len() != map.roots.len() {
            return Err("the stack map names a slot twice, so that its object would be moved twice".into());
        }
        Ok(())
    }
}
