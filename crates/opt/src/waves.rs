//! Puts functions in waves, so that each comes after those that it may inline.
//!
//! A cycle of references has to be cut somewhere. It is cut at a forced call only if it consists of nothing else.

use chordal_base::{Groups, Table};
use chordal_ir::{Function, Symbol};

/// The wave of each function. `named` has the symbols that each may inline, and `forced` those that it must.
pub(crate) fn waves(
    functions: &[Function],
    symbols: usize,
    named: &Groups<Symbol, Symbol>,
    forced: &Groups<Symbol, Symbol>,
) -> Vec<usize> {
    let listed: Vec<_> = functions.iter().map(|function| function.symbol).collect();
    let order = postorder(&postorder(&listed, symbols, named), symbols, forced);
    let mut waves: Table<Symbol, Option<usize>> = vec![None; symbols].into();
    for symbol in order {
        let last = named[symbol].iter().filter_map(|&named| waves[named]).max();
        waves[symbol] = Some(last.map_or(0, |wave| wave + 1));
    }
    listed.iter().map(|&symbol| waves[symbol].unwrap_or(0)).collect()
}

/// The `functions` in the postorder of a depth-first search that starts from each in turn.
fn postorder(functions: &[Symbol], symbols: usize, edges: &Groups<Symbol, Symbol>) -> Vec<Symbol> {
    let mut is_pending = Table::from(vec![false; symbols]);
    functions.iter().for_each(|&function| is_pending[function] = true);
    let (mut order, mut stack) = (Vec::with_capacity(functions.len()), Vec::new());
    for &root in functions {
        if std::mem::take(&mut is_pending[root]) {
            stack.push((root, edges[root].iter()));
        }
        while let Some((symbol, rest)) = stack.last_mut() {
            match rest.next() {
                Some(&next) if std::mem::take(&mut is_pending[next]) => stack.push((next, edges[next].iter())),
                Some(_) => {}
                None => {
                    order.push(*symbol);
                    stack.pop();
                }
            }
        }
    }
    order
}
