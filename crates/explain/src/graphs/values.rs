//! The value graph: what each node reads, and which state of memory each access sees.
//!
//! The IR keeps memory accesses in order within their blocks, and has no value for memory. The picture draws that order
//! as edges: from each write to the accesses up to the next write, and through a merge where different writes meet.

use super::Drawing;
use crate::Error;
use crate::input::Origins;
use crate::model::{Node, Sheet};
use chordal_base::{Cfg, Table};
use chordal_ir::text::Listing;
use chordal_ir::{Block, Effects, Function, Op, Value};
use hashbrown::HashMap;

/// A sheet ends with the block that fills it to this, and within a block at twice this.
const USUAL_BOXES: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
    Value(Value),
    /// Memory on entry to a block.
    Memory(Block),
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    None,
    Reads,
    Writes,
}

struct Entry {
    item: Item,
    block: Block,
    node: Node,
    inputs: Vec<(Item, &'static str)>,
}

pub fn sheets(function: &Function, listing: &Listing, origins: &Origins) -> Result<Vec<Sheet>, Error> {
    let mut groups: Vec<Vec<Entry>> = Vec::new();
    for entry in entries(function, listing, origins) {
        let has_room = |group: &&mut Vec<Entry>| {
            group.len() < USUAL_BOXES * if group[group.len() - 1].block == entry.block { 2 } else { 1 }
        };
        match groups.last_mut().filter(has_room) {
            Some(group) => group.push(entry),
            None => groups.push(vec![entry]),
        }
    }
    let mut homes = HashMap::new();
    for (at, group) in groups.iter().enumerate() {
        let name =
            |entry: &Entry| entry.node.lines[0].split(['=', ',']).next().unwrap_or_default().trim_end().to_owned();
        homes.extend(group.iter().map(|entry| (entry.item, (name(entry), at))));
    }
    let sheet = |group: Vec<Entry>| {
        let [first, last] = [0, group.len() - 1].map(|at| listing.numbering.blocks[group[at].block]);
        let mut drawing =
            Drawing::new(if first == last { format!("{first}") } else { format!("{first} to {last}") }, None);
        let inputs: Vec<_> =
            group.into_iter().map(|entry| (drawing.add(entry.item, entry.node), entry.inputs)).collect();
        for (user, inputs) in inputs {
            // Constants and addresses stand in their users' text.
            for (input, kind) in inputs.into_iter().filter(|input| homes.contains_key(&input.0)) {
                let source = drawing.find(input, || homes[&input].clone());
                drawing.join(source, user, kind, String::new());
            }
        }
        drawing.lay_out(|edge| edge.kind.ends_with("back"))
    };
    groups.into_iter().map(sheet).collect()
}

/// A statement without its type and its alias tag, and a terminator without its edges.
fn brief(op: Op, statement: &str) -> String {
    let line = statement.lines().next().unwrap_or_default().trim();
    match line.split_once(" = ").filter(|_| line.starts_with('%')) {
        Some((results, rest)) => {
            let rest = rest.rsplit_once(" tag !").filter(|_| op == Op::Load).map_or(rest, |cut| cut.0);
            format!("{} = {rest}", results.split(':').next().unwrap_or_default())
        }
        None if op.is_terminator() && op != Op::Return => line.split(',').next().unwrap_or_default().into(),
        None => line.rsplit_once(" tag !").filter(|_| op == Op::Store).map_or(line, |cut| cut.0).into(),
    }
}

fn access(function: &Function, value: Value) -> Access {
    let node = &function[value];
    match node.op {
        Op::Call if function.call_site(value).effects.contains(Effects::NO_WRITE) => Access::Reads,
        Op::Return | Op::Resume => Access::Reads,
        op if op.is_terminator() => Access::None,
        _ if node.has_effect() => Access::Writes,
        Op::Load => Access::Reads,
        _ => Access::None,
    }
}

/// The state of memory at the start and at the end of each block. A block gets a merge once it has seen two states.
fn memory_states(function: &Function, cfg: &Cfg) -> Table<Block, Option<[Item; 2]>> {
    let mut states: Table<Block, Option<[Item; 2]>> = vec![None; function.blocks.len()].into();
    let mut changes = true;
    while std::mem::take(&mut changes) {
        for &block in cfg.reverse_postorder() {
            let own = Item::Memory(block);
            let mut arriving = cfg.predecessors(block).iter().filter_map(|&from| Some(states[from]?[1]));
            let agreed = arriving.next().filter(|&first| arriving.all(|other| other == first));
            let start = agreed.filter(|_| states[block].is_none_or(|state| state[0] != own)).unwrap_or(own);
            let write = function.blocks[block].body.iter().rfind(|&&value| access(function, value) == Access::Writes);
            let state = Some([start, write.map_or(start, |&write| Item::Value(write))]);
            changes |= std::mem::replace(&mut states[block], state) != state;
        }
    }
    states
}

/// The boxes, in the order of the listing.
fn entries(function: &Function, listing: &Listing, origins: &Origins) -> Vec<Entry> {
    let (mut cfg, names) = (Cfg::default(), &listing.numbering);
    function.compute_cfg(&mut cfg);
    let states = memory_states(function, &cfg);
    let producer =
        |value: Value| Item::Value(if function[value].op == Op::Result { function[value].a() } else { value });
    let (mut entries, mut memory) = (Vec::new(), Item::Memory(Block::ENTRY));
    for (text, block, value) in listing.pieces().filter(|piece| cfg.is_reachable(piece.1)) {
        let mut add = |item, kind, text: String, inputs| {
            let origin = if let Item::Value(value) = item { Some(origins.of(function, value)) } else { None };
            entries.push(Entry {
                item,
                block,
                node: Node { kind, lines: vec![text], origin, ..Node::default() },
                inputs,
            });
        };
        let (name, sources) = (names.blocks[block], cfg.predecessors(block).iter().copied());
        let kind =
            |from, [forward, back]: [&'static str; 2]| if cfg.is_back_edge(from, block) { back } else { forward };
        let Some(value) = value else {
            memory = states[block].map_or(memory, |state| state[0]);
            if memory == Item::Memory(block) {
                let inputs =
                    sources.clone().filter_map(|from| Some((states[from]?[1], kind(from, ["memory", "memory back"]))));
                add(memory, "merge", format!("memory at {name}"), inputs.collect());
            }
            for (at, &phi) in function.blocks[block].phis.iter().enumerate() {
                let arg = |from: Block| {
                    function.blocks[from].edges.iter().find(|edge| edge.to == block).map(|edge| edge.args[at])
                };
                let inputs =
                    sources.clone().filter_map(|from| Some((producer(arg(from)?), kind(from, ["data", "data back"]))));
                let role = if block == Block::ENTRY { "parameter".into() } else { format!("phi in {name}") };
                add(Item::Value(phi), "phi", format!("%{} = {role}", names.values[phi]), inputs.collect());
            }
            continue;
        };
        let (op, access) = (function[value].op, access(function, value));
        let mut inputs: Vec<_> = function.operands(value).iter().map(|&operand| (producer(operand), "data")).collect();
        inputs.extend((access != Access::None).then_some((memory, "memory")));
        let kind = match access {
            _ if op.is_terminator() && inputs.is_empty() => continue,
            _ if op.is_terminator() => "control",
            Access::None => "pure",
            Access::Reads => "read",
            Access::Writes => "write",
        };
        add(Item::Value(value), kind, brief(op, text), inputs);
        memory = if access == Access::Writes { Item::Value(value) } else { memory };
    }
    entries
}
