//! Puts functions in waves, so that each comes after those that it may inline.
//!
//! A recursive group, which is a strongly connected component, has no such order. So its weakest kind of reference is
//! ignored, and what is left is ordered in the same way, until no cycle remains:
//!
//! ```text
//! walk -> fold -> closure -> walk      `walk` has other callers, so that call is cut: closure, fold, walk
//! ```

use crate::forced_calls::calls;
use chordal_base::{Groups, Table};
use chordal_ir::{Function, Inlining, Symbol};

/// Functions of up to so many nodes, before any pass, are taken to be small and tiny.
const SMALL_NODES: usize = 150;
const TINY_NODES: usize = 40;

/// How much is lost if a definition comes before one that it refers to, in ascending order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strength {
    /// An address, which may yet be called.
    #[default]
    Named,
    Called,
    Small,
    Tiny,
    OnlyCall,
    Forced,
}

impl Strength {
    const ALL: [Strength; 6] = [Self::Named, Self::Called, Self::Small, Self::Tiny, Self::OnlyCall, Self::Forced];
}

/// Who refers to whom, and how strongly.
pub(crate) type Reference = (Symbol, (Symbol, Strength));

/// The direct calls of a module's functions.
pub(crate) fn add_calls(
    functions: &[Function],
    symbols: usize,
    has_one_call: impl Fn(Symbol) -> bool,
    references: &mut Vec<Reference>,
) {
    let mut strengths = Table::from(vec![Strength::Named; symbols]);
    for function in functions {
        strengths[function.symbol] = match function.nodes.len() {
            _ if function.inlining == Inlining::Never => Strength::Called,
            _ if has_one_call(function.symbol) => Strength::OnlyCall,
            nodes if nodes <= TINY_NODES => Strength::Tiny,
            nodes if nodes <= SMALL_NODES => Strength::Small,
            _ => Strength::Called,
        };
    }
    for function in functions {
        let callees = calls(function).filter_map(|call| function.callee(call));
        references.extend(callees.map(|callee| (function.symbol, (callee, strengths[callee]))));
    }
}

pub(crate) struct Waves {
    /// The wave of each function.
    pub of: Table<Symbol, usize>,
    /// All symbols, each after those that it refers to, as far as cycles allow.
    pub order: Vec<Symbol>,
    /// Whether a symbol is on a cycle of calls.
    pub is_recursive: Table<Symbol, bool>,
}

pub(crate) fn waves(functions: &[Function], symbols: usize, references: &[Reference]) -> Waves {
    let mut search = Search { is_recursive: vec![false; symbols].into(), ..Search::default() };
    search.edges.collect(symbols, references.iter().copied());
    search.states.reset(symbols, State::Outside);
    let mut order: Vec<_> = (0..symbols as u32).map(Symbol).collect();
    search.sort(&mut order, &Strength::ALL);

    let mut is_function = Table::from(vec![false; symbols]);
    functions.iter().for_each(|function| is_function[function.symbol] = true);
    // The first wave that comes after each symbol, which for a variable means after the functions that it names.
    let (mut after, mut of) = (Table::from(vec![0; symbols]), Table::from(vec![0; symbols]));
    for &symbol in &order {
        of[symbol] = search.edges[symbol].iter().map(|edge| after[edge.0]).max().unwrap_or(0);
        after[symbol] = of[symbol] + usize::from(is_function[symbol]);
    }
    Waves { of, order, is_recursive: search.is_recursive }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// Not in the group being sorted, or already in a component.
    Outside,
    Unvisited,
    /// At this position of the stack.
    Open(u32),
}

/// Tarjan's search for strongly connected components.
#[derive(Default)]
struct Search {
    edges: Groups<Symbol, (Symbol, Strength)>,
    states: Table<Symbol, State>,
    is_recursive: Table<Symbol, bool>,
}

impl Search {
    /// Puts the symbols of `group` after those that they refer to with the first of `strengths` or more.
    fn sort(&mut self, group: &mut [Symbol], strengths: &[Strength]) {
        let Some((&least, stronger)) = strengths.split_first() else { return };
        let mut rest = group;
        for size in self.arrange_components(rest, least) {
            let component = rest.split_off_mut(..size).expect("the components make up the group");
            if size > 1 {
                component.iter().for_each(|&member| self.is_recursive[member] |= least > Strength::Named);
                self.sort(component, stronger);
            }
        }
    }

    /// Gives the sizes of the components, in their new order.
    fn arrange_components(&mut self, group: &mut [Symbol], least: Strength) -> Vec<usize> {
        let Search { edges, states, is_recursive } = self;
        group.iter().for_each(|&symbol| states[symbol] = State::Unvisited);
        let (mut order, mut sizes) = (Vec::with_capacity(group.len()), Vec::new());
        // Each step of the path has the lowest position on the stack that it is known to reach.
        let (mut stack, mut path) = (Vec::new(), Vec::new());
        for &root in &*group {
            let mut next = (states[root] == State::Unvisited).then_some(root);
            loop {
                if let Some(symbol) = next.take() {
                    states[symbol] = State::Open(stack.len() as u32);
                    path.push((symbol, edges[symbol].iter(), stack.len() as u32));
                    stack.push(symbol);
                }
                let Some((symbol, rest, lowest)) = path.last_mut() else { break };
                if let Some(&(to, strength)) = rest.find(|edge| edge.1 >= least) {
                    is_recursive[to] |= to == *symbol && strength > Strength::Named;
                    match states[to] {
                        State::Outside => {}
                        State::Unvisited => next = Some(to),
                        State::Open(position) => *lowest = position.min(*lowest),
                    }
                    continue;
                }
                let (is_root, lowest) = (states[*symbol] == State::Open(*lowest), *lowest);
                path.pop();
                if is_root {
                    sizes.push(stack.len() - lowest as usize);
                    order.extend(stack.drain(lowest as usize..).rev().inspect(|&it| states[it] = State::Outside));
                } else if let Some(parent) = path.last_mut() {
                    parent.2 = parent.2.min(lowest);
                }
            }
        }
        group.copy_from_slice(&order);
        sizes
    }
}
