//! The control-flow graphs of a module, with their code, in the language of Graphviz.

use crate::Error;
use crate::listing::{frequency, spelling};
use chordal::{Compiler, inspect};
use chordal_base::Table;
use chordal_ir::text::Lister;
use chordal_ir::{Block, Flow, Function, Symbol};

/// One graph with a cluster for each function, or for `only` that one, as the optimiser leaves it.
pub fn dot(compiler: &mut Compiler, mut module: chordal::Module, only: Option<Symbol>) -> Result<Vec<u8>, Error> {
    inspect::optimize(compiler, inspect::graphs(&mut module)).map_err(Error::Compile)?;
    let module = &*inspect::graphs(&mut module);
    let symbols = &module.globals.symbols;
    if let Some(symbol) = only.filter(|&symbol| module.functions.iter().all(|function| function.symbol != symbol)) {
        return Err(Error::NoCode(spelling(symbols, symbol)));
    }
    let mut text = String::from("digraph module {\n  graph [fontname=monospace labeljust=l]\n");
    text += "  node [shape=box fontname=monospace fontsize=10]\n  edge [fontname=monospace fontsize=9]\n";
    let mut lister = Lister::new(module);
    for function in module.functions.iter().filter(|function| only.is_none_or(|only| only == function.symbol)) {
        text += &cluster(&mut lister, function);
    }
    Ok((text + "}\n").into_bytes())
}

fn cluster(lister: &mut Lister, function: &Function) -> String {
    let (listing, mut flow) = (lister.list(function, None), Flow::default());
    flow.compute(function);
    let mut code: Table<Block, String> = vec![String::new(); function.blocks.len()].into();
    for (part, block, _) in listing.pieces() {
        code[block] += part;
    }
    let (id, names) = (function.symbol.0, &listing.numbering.blocks);
    let header = listing.text.lines().next().unwrap_or_default().trim_end_matches(" {");
    let mut text = format!("  subgraph cluster_{id} {{\n    label={}\n", label(header));
    for &block in flow.cfg.reverse_postorder() {
        let in_loop =
            flow.loops.innermost(block).map(|inner| format!(", in the loop of {}", names[flow.loops.header(inner)]));
        let runs = format!("; runs {}{}", frequency(flow.frequencies[block]), in_loop.unwrap_or_default());
        let entry = if block == Block::ENTRY { "b0:\n" } else { "" };
        let style = if flow.loops.is_header(block) { " penwidth=2" } else { "" };
        text += &format!(
            "    f{id}_{} [label={}{style}]\n",
            names[block],
            label(&format!("{runs}\n{entry}{}", code[block]))
        );
        let edges = &function.blocks[block].edges;
        for (edge, probability) in edges.iter().zip(flow.probabilities(block)) {
            let chance = if edges.len() > 1 { format!("{:.3}", probability) } else { String::new() };
            let style = if flow.cfg.is_back_edge(block, edge.to) { " style=dashed" } else { "" };
            text += &format!("    f{id}_{} -> f{id}_{} [label=\"{chance}\"{style}]\n", names[block], names[edge.to]);
        }
    }
    text + "  }\n"
}

/// A string that shows `text` flush left. Graphviz reads escapes and HTML entities even in a plain string, and limits
/// the length of each piece.
fn label(text: &str) -> String {
    const PIECE: usize = 2000;
    let escape = |piece: &[u8]| {
        String::from_utf8_lossy(piece)
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
            .replace('\n', "\\l")
    };
    // The text form is ASCII, so it can be cut anywhere.
    let lines = format!("{}\n", text.trim_end());
    lines.as_bytes().chunks(PIECE).map(|piece| format!("\"{}\"", escape(piece))).collect::<Vec<_>>().join(" + ")
}
