//! Builds the trees that have been chosen, and puts their accesses in the run.

use super::Shared;
use super::balance::{Candidate, Chosen};
use super::forest::Source;
use super::run::Run;
use super::seeds::Seed;
use crate::vector::{Leaves, Widener, extract, shuffle, vector_of};
use chordal_ir::{Access, Appender, Build, Function, Op, Type, Value, Values};

struct Emitter<'r> {
    run: &'r Run<'r>,
    /// The new accesses, each with the place in the run that it goes before.
    placed: Vec<(usize, Value)>,
    /// The leaves of phis whose edges have yet to get their arguments.
    waiting: Vec<Value>,
}

/// The block's body is out of the function meanwhile.
pub(super) fn build(shared: &mut Shared, function: &mut Function, run: &mut Run, chosen: Chosen) {
    let (mut widener, first) = (Widener::new(&chosen.kernel, chosen.lanes), function.nodes.next_key());
    let mut emitter = Emitter { run, placed: Vec::new(), waiting: Vec::new() };
    let (out, mut removed) = (&mut Appender { function, block: run.block }, Values::new());
    for candidate in &chosen.candidates {
        match candidate.tree.seed {
            Seed::Stores(stores) => {
                emitter.store(&mut widener, out, stores, candidate);
                removed.extend_from_slice(stores);
            }
            Seed::Phis(_) => _ = widener.vector(&mut emitter, out, candidate.tree.root),
            &Seed::Sum { root, flags, ref rest, .. } => {
                let (op, ty, mut terms) = (out.function[root].op, out.ty(root), Values::new());
                for partial in &candidate.partials {
                    let vector = partial.build(&mut widener, &mut emitter, out);
                    terms.push(partial.total(out, vector, ty));
                }
                let total =
                    terms.into_iter().chain(rest.iter().copied()).reduce(|a, b| out.binary_with(op, flags, a, b));
                shared.replacements[root] = total.expect("it has terms");
            }
        }
    }
    for extraction in &chosen.balance.extractions {
        let vector = widener.vector(&mut emitter, out, extraction.vector);
        let lane = extract(out, vector, extraction.lane);
        shared.replacements[extraction.scalar] = out.cast(Op::IntToPtr, out.ty(extraction.scalar), lane);
    }
    emitter.pass_to_phis(&mut widener, out);
    chosen.balance.uses.iter().for_each(|(&scalar, &uses)| shared.uses[scalar] = uses);

    let position = function.position(run.nodes[0]);
    for value in function.nodes.keys_from(first) {
        if function.position(value) == chordal_base::SourcePos::NONE {
            function.set_position(value, position);
        }
    }
    let mut placed = emitter.placed;
    placed.extend(run.nodes.iter().copied().enumerate().filter(|(_, node)| !removed.contains(node)));
    placed.sort_by_key(|&(place, _)| place);
    run.nodes = placed.into_iter().map(|(_, node)| node).collect();
    function.blocks[run.block].body.clear();
}

/// The access to the elements of these, of which the first has the lowest address.
fn joined_access(function: &Function, accesses: &[Value]) -> Access {
    let first = function.access_anywhere(function[accesses[0]].access());
    let agrees =
        |&other: &Value| function.access_anywhere(function[other].access()).with_align(1) == first.with_align(1);
    if accesses.iter().all(agrees) { first } else { Access::aligned(first.align().into()) }
}

impl Emitter<'_> {
    fn store(&mut self, widener: &mut Widener<Source>, out: &mut Appender, stores: &[Value], candidate: &Candidate) {
        let (kernel, root) = (widener.kernel, candidate.tree.root);
        let integer = Type::int(widener.lanes * kernel.ty(root).bits(out.function.word));
        let fits_word = integer.int_bits() <= out.function.word.int_bits();
        // What is only moved needs no vector register, if a word holds it.
        let value = match kernel.own(root) {
            Some(Source::Loads(loads, place)) if fits_word => self.load(out, loads, *place, integer),
            _ => {
                let vector = widener.vector(self, out, root);
                let is_constant =
                    kernel.order([root]).iter().all(|&it| kernel.graph()[it].op == Op::Const || it == root);
                if fits_word && is_constant && kernel.is_hoisted(root) {
                    out.convert(Op::Bitcast, integer, vector)
                } else {
                    vector
                }
            }
        };
        let store = out.store(out.function[stores[0]].a(), value, joined_access(out.function, stores));
        out.function.set_position(store, out.function.position(self.run.nodes[candidate.tree.place]));
        self.placed.push((candidate.tree.place, store));
    }

    fn load(&mut self, out: &mut Appender, loads: &[Value], place: usize, ty: Type) -> Value {
        // The address of the lowest may be computed from what comes only after the first.
        let first = self.run.nodes[place];
        let lane = loads.iter().position(|&load| load == first).expect("the place is that of one of them");
        let address = out.offset(out.function[first].a(), -(lane as i64) * i64::from(out.bytes(out.ty(first))));
        let load = out.load(ty, address, joined_access(out.function, loads));
        self.placed.push((place, load));
        load
    }

    fn pass_to_phis(&mut self, widener: &mut Widener<Source>, out: &mut Appender) {
        let mut done = 0;
        while let Some((&leaf, around)) = self.waiting.get(done).zip(self.run.around) {
            let (kernel, word) = (widener.kernel, out.function.word);
            let Some(Source::Phis(phis)) = kernel.own(leaf) else { unreachable!("only phis wait") };
            let start = |phi: &Value| {
                let at = out.function.blocks[around.header]
                    .phis
                    .iter()
                    .position(|other| other == phi)
                    .expect("it is the header's");
                let scalar = out.function.edge(around.entry).args[at];
                let before = &mut Appender { function: out.function, block: around.entry.from };
                if before.ty(scalar) == Type::PTR { before.convert(Op::PtrToInt, word, scalar) } else { scalar }
            };
            let (starts, ty): (Values, _) =
                (phis.iter().map(start).collect(), vector_of(kernel.ty(leaf), widener.lanes));
            let start =
                Appender { function: out.function, block: around.entry.from }.list(Op::BuildVector, ty, &starts);
            let next = widener.vector(self, out, kernel.leaf(leaf).expect("it is one").inputs[0]);
            out.function.arguments_mut(around.entry).push(start);
            out.function.arguments_mut(around.latch).push(next);
            done += 1;
        }
    }
}

impl Leaves<Source> for Emitter<'_> {
    fn build(&mut self, widener: &mut Widener<Source>, out: &mut Appender, leaf: Value, element: Type) -> Value {
        let (kernel, ty) = (widener.kernel, vector_of(element, widener.lanes));
        match kernel.own(leaf).expect("the leaf is the forest's") {
            Source::Loads(loads, place) => self.load(out, loads, *place, ty),
            Source::Phis(_) => {
                self.waiting.push(leaf);
                out.function.append_phi(self.run.around.expect("phis are packed only in loops").header, ty)
            }
            Source::Permuted(order) => {
                let vector = widener.vector(self, out, kernel.leaf(leaf).expect("it is one").inputs[0]);
                shuffle(out, [vector; 2], order.iter().map(|&lane| lane.into()))
            }
        }
    }
}
