//! Semidominators, by Lengauer and Tarjan's search with path compression.
//!
//! Blocks are known here by their places in a depth-first preorder. A block's immediate dominator is the deepest
//! dominator of its parent in the search whose place is not after that of its semidominator. Only a graph with a cycle
//! of several entries needs this.

use crate::{Block, Cfg, Table};

#[derive(Clone, Copy)]
pub(crate) struct Vertex {
    pub block: Block,
    pub parent: u32,
    pub semidominator: u32,
}

/// A way up the search tree. Edges lead to these at random, so they are kept small and apart from the vertices.
#[derive(Clone, Copy)]
struct Shortcut {
    ancestor: u32,
    /// The least semidominator from here up to the ancestor, without its own.
    least: u32,
}

/// The reachable blocks by their places.
pub(crate) fn find(cfg: &Cfg) -> Vec<Vertex> {
    let (mut vertices, places) = search(cfg);
    let mut shortcuts: Vec<_> = vertices.iter().map(|vertex| Shortcut { ancestor: vertex.parent, least: 0 }).collect();
    let mut path = Vec::new();
    for place in (1..vertices.len() as u32).rev() {
        let vertex = &mut vertices[place as usize];
        let candidate =
            |source| if source > place { least_above(&mut shortcuts, source, place, &mut path) } else { source };
        let sources = cfg.predecessors(vertex.block).iter().map(|&from| places[from]);
        vertex.semidominator = sources.map(candidate).fold(place, u32::min);
        shortcuts[place as usize].least = vertex.semidominator;
    }
    vertices
}

fn search(cfg: &Cfg) -> (Vec<Vertex>, Table<Block, u32>) {
    const UNSEEN: u32 = u32::MAX;
    let mut vertices = Vec::with_capacity(cfg.reverse_postorder().len());
    let mut places = Table::from(vec![UNSEEN; cfg.block_count()]);
    let mut stack = vec![(Block::ENTRY, 0)];
    while let Some((block, parent)) = stack.pop() {
        if places[block] == UNSEEN {
            let place = vertices.len() as u32;
            places[block] = place;
            vertices.push(Vertex { block, parent, semidominator: place });
            stack.extend(cfg.successors(block).iter().map(|&to| (to, place)));
        }
    }
    (vertices, places)
}

/// The least semidominator of `start` and those of its ancestors that come after `bound`.
fn least_above(shortcuts: &mut [Shortcut], start: u32, bound: u32, path: &mut Vec<u32>) -> u32 {
    let mut at = start;
    while shortcuts[at as usize].ancestor > bound {
        path.push(at);
        at = shortcuts[at as usize].ancestor;
    }
    let mut top = shortcuts[at as usize];
    while let Some(below) = path.pop() {
        top.least = top.least.min(shortcuts[below as usize].least);
        shortcuts[below as usize] = top;
    }
    top.least
}
