//! Semidominators, by Lengauer and Tarjan's search with path compression.
//!
//! A block's immediate dominator is the deepest common dominator of its semidominator and its parent in the search.
//! Only a graph with a cycle of several entries needs this.

use crate::{Block, Cfg, Table};

/// Blocks are known here by their places in a depth-first preorder.
#[derive(Clone, Copy)]
struct Vertex {
    block: Block,
    parent: u32,
    semidominator: u32,
    /// An ancestor in the search, and the least semidominator from here up to it, without its own.
    ancestor: u32,
    least: u32,
}

/// Each reachable block but the entry, with its parent in the search and its semidominator, after both of them.
pub(crate) fn find(cfg: &Cfg) -> impl Iterator<Item = [Block; 3]> {
    let (mut vertices, places) = search(cfg);
    let mut path = Vec::new();
    for place in (1..vertices.len() as u32).rev() {
        let mut best = place;
        for &from in cfg.predecessors(vertices[place as usize].block) {
            let source = places[from];
            best = best.min(if source > place { least_above(&mut vertices, source, place, &mut path) } else { source });
        }
        let vertex = &mut vertices[place as usize];
        (vertex.semidominator, vertex.least) = (best, best);
    }
    (1..vertices.len()).map(move |place| {
        let Vertex { parent, semidominator, .. } = vertices[place];
        [place as u32, parent, semidominator].map(|place| vertices[place as usize].block)
    })
}

fn search(cfg: &Cfg) -> (Vec<Vertex>, Table<Block, u32>) {
    const UNSEEN: u32 = u32::MAX;
    let (mut vertices, mut places) = (Vec::new(), Table::from(vec![UNSEEN; cfg.block_count()]));
    let mut stack = vec![(Block::ENTRY, 0)];
    while let Some((block, parent)) = stack.pop() {
        if places[block] == UNSEEN {
            let place = vertices.len() as u32;
            places[block] = place;
            vertices.push(Vertex { block, parent, semidominator: place, ancestor: parent, least: place });
            stack.extend(cfg.successors(block).iter().filter(|&&to| places[to] == UNSEEN).map(|&to| (to, place)));
        }
    }
    (vertices, places)
}

/// The least semidominator of `start` and those of its ancestors that come after `bound`.
fn least_above(vertices: &mut [Vertex], start: u32, bound: u32, path: &mut Vec<u32>) -> u32 {
    let mut at = start;
    while vertices[at as usize].ancestor > bound {
        path.push(at);
        at = vertices[at as usize].ancestor;
    }
    let Vertex { ancestor, mut least, .. } = vertices[at as usize];
    while let Some(below) = path.pop() {
        let vertex = &mut vertices[below as usize];
        least = least.min(vertex.least);
        (vertex.ancestor, vertex.least) = (ancestor, least);
    }
    least
}
