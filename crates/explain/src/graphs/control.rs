//! The control-flow graph of the allocated code, with its loops and frequencies.
//!
//! Where there are too many blocks for one sheet, subtrees of the dominator tree fold into single boxes that open as
//! sheets of their own. Control enters such a subtree only at its root, so the fold keeps the shape of what is left.

use super::Drawing;
use crate::Error;
use crate::listing::frequency;
use crate::model::{Node, Sheet};
use chordal_base::{Cfg, Dominators, Loops, Table};
use chordal_mach::{Block, Function};

/// The most blocks of a sheet's own.
const MOST_BLOCKS: usize = 48;
/// A folded box counts as this many. Such boxes tend to stand side by side, where a screen has room for eight.
const FOLD_WEIGHT: usize = 6;
/// A box shows this many lines of its block's code.
const MOST_LINES: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
    Block(Block),
    /// By its number.
    Sheet(usize),
}

/// What a sheet holds.
#[derive(Default)]
struct Fold {
    items: Vec<Item>,
    parent: Option<usize>,
    /// In its own items and in theirs.
    blocks: Vec<Block>,
}

/// The first sheet shows the whole function. `code` has the lines that describe each block.
pub fn sheets(function: &Function, code: &Table<Block, Vec<String>>) -> Result<Vec<Sheet>, Error> {
    let (mut cfg, mut dominators, mut loops) = (Cfg::default(), Dominators::default(), Loops::default());
    function.compute_cfg(&mut cfg);
    dominators.compute(&cfg);
    loops.compute(&cfg, &dominators);
    let folds = fold(&dominators, function.blocks.len());
    let mut homes: Table<Block, usize> = vec![0; function.blocks.len()].into();
    for (at, fold) in folds.iter().enumerate() {
        fold.items.iter().for_each(|item| {
            if let Item::Block(block) = *item {
                homes[block] = at
            }
        });
    }
    let graph = Graph { function, code, cfg, loops, folds, homes };
    (0..graph.folds.len()).map(|at| graph.sheet(at)).collect()
}

fn fold(dominators: &Dominators, count: usize) -> Vec<Fold> {
    let mut folds = vec![Fold::default()];
    // For each block, the items of each subtree below it, last first.
    let mut bundles: Table<Block, Vec<Vec<Item>>> = vec![Vec::new(); count].into();
    for &block in dominators.preorder().iter().rev() {
        let mut below = std::mem::take(&mut bundles[block]);
        below.reverse();
        while below.iter().map(|items| weight(items)).sum::<usize>() >= MOST_BLOCKS {
            below = pack(below).into_iter().map(|items| vec![close(&mut folds, items)]).collect();
        }
        let items = [vec![Item::Block(block)], below.concat()].concat();
        match dominators.parent(block) {
            Some(parent) => bundles[parent].push(items),
            None => fill(&mut folds, 0, items),
        }
    }
    folds
}

fn weight(items: &[Item]) -> usize {
    items.iter().map(|item| if matches!(item, Item::Sheet(_)) { FOLD_WEIGHT } else { 1 }).sum()
}

/// Joins neighbouring bundles while they fit on a sheet.
fn pack(bundles: Vec<Vec<Item>>) -> Vec<Vec<Item>> {
    let mut packed: Vec<Vec<Item>> = Vec::new();
    for bundle in bundles {
        match packed.last_mut() {
            Some(last) if weight(last) + weight(&bundle) <= MOST_BLOCKS => last.extend(bundle),
            _ => packed.push(bundle),
        }
    }
    packed
}

/// One item that stands for `items`.
fn close(folds: &mut Vec<Fold>, items: Vec<Item>) -> Item {
    if let [only] = items[..] {
        return only;
    }
    let at = folds.len();
    folds.push(Fold::default());
    fill(folds, at, items);
    Item::Sheet(at)
}

fn fill(folds: &mut [Fold], at: usize, items: Vec<Item>) {
    for &item in &items {
        let blocks = match item {
            Item::Block(block) => vec![block],
            Item::Sheet(inner) => {
                folds[inner].parent = Some(at);
                folds[inner].blocks.clone()
            }
        };
        folds[at].blocks.extend(blocks);
    }
    folds[at].items = items;
}

struct Graph<'a> {
    function: &'a Function,
    code: &'a Table<Block, Vec<String>>,
    cfg: Cfg,
    loops: Loops,
    folds: Vec<Fold>,
    /// The sheet on which each block has a box of its own.
    homes: Table<Block, usize>,
}

impl Graph<'_> {
    fn sheet(&self, at: usize) -> Result<Sheet, Error> {
        let fold = &self.folds[at];
        let title = if at == 0 { "the whole function".into() } else { self.title(at) };
        let mut drawing = Drawing::new(title, fold.parent);
        // A sheet with folded boxes is an overview, which code would only spread out.
        let shows_code = weight(&fold.items) == fold.items.len();
        fold.items.iter().for_each(|&item| _ = drawing.add(item, self.node(item, shows_code)));
        for &block in &fold.blocks {
            let edges = self.function.edges_of(block).iter().map(|edge| (block, edge.to, edge.probability));
            let entering = self.cfg.predecessors(block).iter().filter(|&&from| self.item(at, from).is_none());
            for (from, to, probability) in edges.chain(entering.map(|&from| (from, block, 1.0))) {
                let items = [from, to].map(|block| self.item(at, block).unwrap_or(Item::Block(block)));
                if items[0] == items[1] && items[0] != Item::Block(from) {
                    continue;
                }
                let [source, target] = [(items[0], from), (items[1], to)]
                    .map(|(item, block)| drawing.find(item, || (block.to_string(), self.homes[block])));
                let is_choice = probability < 1.0 && items[0] == Item::Block(from) && items[1] == Item::Block(to);
                let kind = if self.cfg.is_back_edge(from, to) { "back" } else { "flow" };
                drawing.join(source, target, kind, if is_choice { percentage(probability) } else { String::new() });
            }
        }
        drawing.lay_out(|edge| edge.kind == "back")
    }

    /// The item of `sheet` that is or holds `block`.
    fn item(&self, sheet: usize, block: Block) -> Option<Item> {
        let (mut item, mut home) = (Item::Block(block), self.homes[block]);
        while home != sheet {
            (item, home) = (Item::Sheet(home), self.folds[home].parent?);
        }
        Some(item)
    }

    fn title(&self, sheet: usize) -> String {
        let blocks = &self.folds[sheet].blocks;
        format!("{} and {} more", blocks[0], blocks.len() - 1)
    }

    fn node(&self, item: Item, shows_code: bool) -> Node {
        let runs = |block: &Block| self.function.blocks[*block].frequency;
        match item {
            Item::Block(block) => {
                let around = self.loops.innermost(block).map(|inner| self.loops.header(inner));
                let (kind, role) = match around {
                    Some(header) if header == block => ("header", ", heads a loop".into()),
                    Some(header) => ("block", format!(", in loop {header}")),
                    None => ("block", String::new()),
                };
                let code = if shows_code { &self.code[block][..] } else { &[] };
                let shown = if code.len() > MOST_LINES { MOST_LINES - 1 } else { code.len() };
                let mut lines = [&[format!("{block} runs {}{role}", frequency(runs(&block)))], &code[..shown]].concat();
                lines.extend((shown < code.len()).then(|| format!("… {} more", code.len() - shown)));
                let depth = Some(self.loops.depth(block));
                Node { kind, lines, block: Some(block.0), frequency: Some(runs(&block)), depth, ..Node::default() }
            }
            Item::Sheet(sheet) => {
                let blocks = &self.folds[sheet].blocks;
                let hottest = blocks.iter().map(runs).fold(0.0, f32::max);
                let lines = vec![self.title(sheet), format!("runs up to {}", frequency(hottest))];
                let depth = blocks.iter().map(|&block| self.loops.depth(block)).min();
                Node { kind: "folded", lines, frequency: Some(hottest), depth, opens: Some(sheet), ..Node::default() }
            }
        }
    }
}

fn percentage(probability: f32) -> String {
    match probability * 100.0 {
        ..1.0 => "<1%".into(),
        99.5.. => ">99%".into(),
        percent => format!("{percent:.0}%"),
    }
}
