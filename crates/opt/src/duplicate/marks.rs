//! Copies the marks of debug information with their blocks, and finds the values that they mean afterwards.
//!
//! A mark's value is a weak use: it takes the definition that reaches it if there is one, and never causes a phi.

use chordal_base::{BitSet, Dominators, Table};
use chordal_ir::debug::{Mark, Source, Term};
use chordal_ir::{Block, Function, Schedule, SsaSolver, Value};

/// A use of a copied value by a mark in another block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct WeakUse {
    value: Value,
    block: Block,
    mark: u32,
    term: u32,
}

#[derive(Default)]
pub(super) struct Marks {
    /// Each copy of a block, with its original.
    origins: Vec<(Block, Block)>,
    /// The values that differ between copies, and the floating nodes that depend on them.
    varying: BitSet<Value>,
    uses: Vec<WeakUse>,
}

impl Marks {
    /// Gives the copy `new` the marks of `block`. `latest` has the copies of its nodes, which are `nodes`.
    pub fn copy(
        &mut self,
        function: &mut Function,
        (block, new): (Block, Block),
        nodes: &[Value],
        latest: &Table<Value, Value>,
    ) {
        let Some(notes) = &mut function.debug else { return };
        self.origins.push((new, block));
        let mut copied = nodes.iter().filter(|&&value| latest[value] != Value::NONE).peekable();
        let place = |mark: &Mark| {
            while copied.next_if(|&&value| value < mark.before).is_some() {}
            Mark { before: copied.peek().map_or(function.nodes.next_key(), |&&value| latest[value]), ..mark.clone() }
        };
        *notes.of_mut(new) = notes.of(block).iter().map(place).collect();
    }

    /// Gives the marks the values of their own blocks, and lists their other uses. No operand has been changed yet.
    /// `copies` is sorted, and the nodes below `originals` are those that were scheduled.
    pub fn find_uses(
        &mut self,
        function: &mut Function,
        schedule: &Schedule,
        (originals, is_copied): (usize, &BitSet<Value>),
        copies: &[(Value, Block, Value)],
    ) {
        let Some(mut notes) = function.debug.take() else { return };
        self.varying.reset(originals);
        for value in function.nodes.keys().take(originals) {
            let varies = |operand: &Value| operand.index() < originals && self.varying.contains(*operand);
            if is_copied.contains(value) || !function[value].is_pinned() && function.operands(value).iter().any(varies)
            {
                self.varying.insert(value);
            }
        }
        for block in notes.marks.keys() {
            let original = self.origins.binary_search_by_key(&block, |it| it.0).map_or(block, |at| self.origins[at].1);
            let is_distant = |value| self.varying.contains(value) && schedule.block(value) != original;
            for (mark, data) in (0..).zip(&mut notes.marks[block]) {
                let Some(part) = data.binding.as_mut().map(|binding| &mut binding.part) else { continue };
                function.salvage(part, |value| (!is_distant(value) || function[value].is_pinned()).then_some(value));
                for (term, data) in (0..).zip(&mut part.terms) {
                    let Term::Leaf(Source::Value(value)) = data else { continue };
                    if is_distant(*value) {
                        self.uses.push(WeakUse { value: *value, block, mark, term });
                    } else if let Ok(at) = copies.binary_search_by_key(&(*value, block), |copy| (copy.0, copy.1)) {
                        *value = copies[at].2;
                    }
                }
            }
        }
        self.origins.clear();
        self.uses.sort_unstable_by_key(|&each| std::cmp::Reverse(each));
        function.debug = Some(notes);
    }

    /// The least value that a mark still waits for.
    pub fn next_value(&self) -> Option<Value> {
        self.uses.last().map(|each| each.value)
    }

    /// Answers the uses of `value`, whose definitions the solver has. No smaller value is waiting.
    pub fn resolve(&mut self, function: &mut Function, solver: &mut SsaSolver, dominators: &Dominators, value: Value) {
        while let Some(WeakUse { block, mark, term, .. }) = self.uses.pop_if(|each| each.value == value) {
            let notes = function.debug.as_mut().expect("there are marks");
            let terms = &mut notes.marks[block][mark as usize].binding.as_mut().expect("it has a value").part.terms;
            match solver.known_on_entry(dominators, block).zip(terms.get_mut(term as usize)) {
                Some((known, term)) => *term = Term::Leaf(Source::Value(known)),
                None => terms.clear(),
            }
        }
    }
}
