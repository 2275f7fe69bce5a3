//! Finds the functions that no exception leaves, in the whole module at once and before any other pass.
//!
//! Every function is taken to be one until a call proves otherwise, so a recursive group is judged as a group:
//!
//! ```text
//! func @even() { call @odd() }          =>    both are `no_unwind`
//! func @odd() { call @even() }
//! ```
//!
//! The bodies are still as the front end wrote them. So the result also holds for whichever copy of an inline function
//! the linker picks, although that copy may keep a throwing `new` that the optimiser removes here.

use crate::rare::{invoked_call, normal_edges};
use chordal_base::{BitSet, Groups, Table};
use chordal_ir::{Attributes, Block, Effects, Function, Module, Op, Symbol};

/// Whether each symbol is a function that may unwind, or is not known.
pub(crate) fn find_unwinding(module: &Module) -> Table<Symbol, bool> {
    let symbols = &module.globals.symbols;
    let mut unwinds = Table::from(vec![true; symbols.len()]);
    let (mut leaks, mut walk) = (Vec::new(), Walk::default());
    for function in &module.functions {
        if symbols[function.symbol].is_final()
            && !function.attributes.intersects(Attributes::NAKED | Attributes::NO_OPTIMIZE)
        {
            unwinds[function.symbol] =
                !function.effects.contains(Effects::NO_UNWIND) && walk.find_leaks(function, &mut leaks).is_none();
        }
    }
    let mut callers = Groups::default();
    callers.collect(symbols.len(), leaks.iter().copied());
    let mut work: Vec<_> = unwinds.keys().filter(|&symbol| unwinds[symbol]).collect();
    while let Some(callee) = work.pop() {
        work.extend(callers[callee].iter().filter(|&&caller| !std::mem::replace(&mut unwinds[caller], true)));
    }
    unwinds
}

#[derive(Default)]
struct Walk {
    seen: BitSet<Block>,
    work: Vec<Block>,
}

impl Walk {
    /// Adds a pair of a callee and `function` for each call whose exception could leave that. Gives nothing if one
    /// may leave it whatever the callees do.
    ///
    /// Only a call that unwinds leads to a landing pad, so it is enough to look at what runs before the first does.
    fn find_leaks(&mut self, function: &Function, leaks: &mut Vec<(Symbol, Symbol)>) -> Option<()> {
        self.seen.reset(function.blocks.len());
        self.work.clear();
        self.work.push(Block::ENTRY);
        let resumes =
            |block: &chordal_ir::BlockData| block.body.last().is_some_and(|&it| function[it].op == Op::Resume);
        let can_catch = !function.handlers.is_empty() && !function.blocks.values().iter().any(resumes);
        while let Some(block) = self.work.pop() {
            let data = &function.blocks[block];
            if resumes(data) {
                return None;
            }
            let caught = invoked_call(function, block).filter(|_| can_catch && takes_all(function, data.edges[1].to));
            for &call in data.body.iter().filter(|&&value| function[value].op == Op::Call && Some(value) != caught) {
                if !function.call_site(call).effects.contains(Effects::NO_UNWIND) {
                    leaks.push((function.callee(call)?, function.symbol));
                }
            }
            let edges = if caught.is_some() { &data.edges[..] } else { normal_edges(function, block) };
            self.work.extend(edges.iter().map(|edge| edge.to).filter(|&to| self.seen.insert(to)));
        }
        Some(())
    }
}

fn takes_all(function: &Function, pad: Block) -> bool {
    function.handlers[function[function.blocks[pad].body[0]].aux() as usize].takes_all()
}
