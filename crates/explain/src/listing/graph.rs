//! Lists a graph after one pass and the next, so that what a pass leaves alone keeps its name.
//!
//! Passes renumber everything. A value takes over the name of one before the pass that has the same operation, type
//! and origin, or without an origin the same operands. A block does so by the origin of its terminator. A wrong guess
//! makes a change look larger than it is, and no more: the text is the true function under any naming.

use super::Line;
use crate::input::Origins;
use chordal_ir::text::{Lister, Listing, Numbering};
use chordal_ir::{Block, Function, Module, Op, Type, Value};
use hashbrown::HashMap;
use std::collections::VecDeque;
use std::hash::Hash;

/// Gives out the names of the last listing again, in their order, and then new ones.
struct Names<Key> {
    old: HashMap<Key, VecDeque<u32>>,
    new: HashMap<Key, VecDeque<u32>>,
    count: u32,
}

impl<Key: Eq + Hash> Names<Key> {
    fn from(count: u32) -> Self {
        Names { old: HashMap::new(), new: HashMap::new(), count }
    }

    fn name(&mut self, key: Key) -> u32 {
        let name = self.old.get_mut(&key).and_then(VecDeque::pop_front).unwrap_or_else(|| {
            self.count += 1;
            self.count - 1
        });
        self.new.entry(key).or_default().push_back(name);
        name
    }

    fn end_listing(&mut self) {
        self.old = std::mem::take(&mut self.new);
    }
}

pub struct GraphLister<'a> {
    lister: Lister<'a>,
    origins: &'a Origins,
    values: Names<(Op, Type, u32, Vec<u64>)>,
    blocks: Names<u32>,
}

impl<'a> GraphLister<'a> {
    /// Parameters are called by their places, of which no function has more than `most_params`.
    pub fn new(module: &'a Module, origins: &'a Origins, most_params: usize) -> Self {
        GraphLister {
            lister: Lister::new(module),
            origins,
            values: Names::from(most_params as u32),
            blocks: Names::from(1),
        }
    }

    pub fn list(&mut self, function: &Function) -> Listing {
        let mut bare = function.clone();
        bare.positions.clear();
        let usual = self.lister.list(&bare, None);
        let mut names = usual.numbering.clone();
        for (_, block, value) in usual.pieces() {
            let data = &function.blocks[block];
            match value {
                Some(value) => {
                    function.results(value).for_each(|result| self.name(function, result, value, &mut names))
                }
                None if block == Block::ENTRY => {}
                None => {
                    let origin = data.body.last().map_or(0, |&last| self.origins.of(function, last));
                    names.blocks[block] = Block(self.blocks.name(origin));
                    data.phis.iter().for_each(|&phi| self.name(function, phi, phi, &mut names));
                }
            }
        }
        self.values.end_listing();
        self.blocks.end_listing();
        self.lister.list(&bare, Some(names))
    }

    /// Names a result of `node`.
    fn name(&mut self, function: &Function, value: Value, node: Value, names: &mut Numbering) {
        let (op, origin) = (function[node].op, self.origins.of(function, node));
        let operand = |&operand: &Value| function.constant(operand).map_or(names.values[operand].into(), |bits| !bits);
        let context = match op {
            _ if origin != 0 => Vec::new(),
            Op::Phi => vec![names.blocks[function.homes[node]].0.into()],
            _ => function.operands(node).iter().map(operand).collect(),
        };
        names.values[value] = self.values.name((op, function.ty(value), origin, context));
    }
}

/// `origin` is that of the function's header.
pub fn lines(function: &Function, listing: &Listing, origins: &Origins, origin: u32) -> Vec<Line> {
    let body: usize = listing.pieces().map(|piece| piece.0.len()).sum();
    let header = &listing.text[..listing.text.len() - body - "}\n".len()];
    let mut lines: Vec<_> = header.lines().map(|text| Line::new(text, 0)).collect();
    lines[0].origin = origin;
    for (text, block, value) in listing.pieces() {
        let Some(value) = value else {
            lines.extend(text.lines().flat_map(|text| block_header(function, block, text, origins)));
            continue;
        };
        lines.extend(text.lines().map(|text| Line::new(text, origins.of(function, value))));
    }
    lines.push(Line::new("}", 0));
    lines
}

/// Gives each phi a line, and so an origin, of its own.
fn block_header(function: &Function, block: Block, text: &str, origins: &Origins) -> Vec<Line> {
    let Some((name, phis)) = text.strip_suffix("):").and_then(|text| text.split_once('(')) else {
        return vec![Line::new(text, 0)];
    };
    let phis = phis.split(", ").zip(&function.blocks[block].phis);
    let phis = phis.map(|(binding, &phi)| Line::new(format!("    {binding} = phi"), origins.of(function, phi)));
    [Line::new(format!("{name}:"), 0)].into_iter().chain(phis).collect()
}
