//! Builds one step, as a block that may be run again for the next.

use super::body::Body;
use super::carried::Finish;
use super::flatten::Input;
use super::plan::{Plan, Store};
use super::streams::Memory;
use super::windows::{Form, Window};
use crate::evolution::Recurrence;
use crate::vector::{Leaves, Widener, extract, identity, shuffle, vector_of};
use chordal_ir::{Appender, Block, Build, Node, Op, Type, Value, Values};

/// What is built once, before any step.
#[derive(Default)]
pub(super) struct Starts {
    /// The address of each stream on the first trip.
    pub streams: Values,
    /// The contents of each cell that stays in place and is loaded.
    pub fixed: Vec<Value>,
}

/// A phi of a step's block.
pub(super) struct Passed {
    pub start: Value,
    pub next: Value,
}

pub(super) struct Step<'p> {
    pub plan: &'p Plan<'p>,
    pub body: &'p Body<'p>,
    pub starts: &'p Starts,
    pub trips: u32,
    /// The block before the first step, how many trips have been done by then, and the carried values there.
    pub before: Block,
    pub first_trip: Value,
    pub carried: &'p [Value],
    /// The number of this step's first trip.
    pub trip: Value,
    pub passed: Vec<Passed>,
    /// The vector of each window that has been loaded whole.
    pub loaded: Vec<Value>,
}

/// The value of a counter on a trip. For a pointer, the step is a word.
pub(super) fn counter_at(out: &mut Appender, counter: Recurrence, trip: Value) -> Value {
    let trip = out.resize(out.ty(counter.step), trip, false);
    let distance = out.binary(Op::Mul, trip, counter.step);
    out.binary(if out.ty(counter.phi) == Type::PTR { Op::PtrAdd } else { Op::Add }, counter.start, distance)
}

/// A counter's values on the trips from `first` on, which `trip_of` deals to the lanes; and its step for them all.
pub(super) fn counter_lanes(
    out: &mut Appender,
    counter: Recurrence,
    (ty, is_signed): (Type, bool),
    first: Value,
    trip_of: impl Fn(u32) -> u32,
) -> [Value; 2] {
    let (word, element) = (out.function.word, ty.element());
    let at_first = counter_at(out, counter, first);
    let at_first = if out.ty(at_first) == Type::PTR { out.convert(Op::PtrToInt, word, at_first) } else { at_first };
    let [start, step] = [at_first, counter.step].map(|scalar| {
        let narrow = out.resize(element, scalar, is_signed);
        out.convert(Op::Splat, ty, narrow)
    });
    let numbers: Values = (0..ty.lanes()).map(|lane| out.constant(element, trip_of(lane).into())).collect();
    let numbers = out.list(Op::BuildVector, ty, &numbers);
    let distances = out.binary(Op::Mul, step, numbers);
    [out.binary(Op::Add, start, distances), out.binary_imm(Op::Mul, step, ty.lanes())]
}

impl<'p> Step<'p> {
    /// Fills `out`'s block, and builds in `after` what the last step leaves: the carried values,
    /// and then those of `wanted` on the last trip.
    pub fn build(&mut self, out: &mut Appender, after: Block, wanted: &[Value]) -> Vec<Value> {
        let (plan, work) = (self.plan, &self.plan.work);
        let mut widener = Widener::new(&plan.trip.kernel, self.trips * work.period);
        let stored: Vec<_> = work.stores.iter().map(|store| self.stored(&mut widener, out, store)).collect();
        let mut left: Vec<Value> = (0..self.carried.len()).map(|at| self.carry(&mut widener, out, after, at)).collect();
        for &value in wanted {
            let vector = widener.vector(self, out, value);
            left.push(self.last_lane(&mut Appender { function: out.function, block: after }, vector));
        }
        for (window, (values, mask)) in plan.windows.stored.iter().zip(stored) {
            self.store(out, window, &values, mask);
        }
        left
    }

    /// The trip that a lane has, counted from the step's first. It is its own inverse.
    fn trip_of(&self, lane: u32) -> u32 {
        if self.plan.is_reversed { self.trips - 1 - lane } else { lane }
    }

    fn last_lane(&self, out: &mut Appender, vector: Value) -> Value {
        extract(out, vector, self.trip_of(self.trips - 1))
    }

    /// Adds a phi, which `next` is given to make the value for the next step of.
    fn pass_on(
        &mut self,
        out: &mut Appender,
        start: Value,
        next: impl FnOnce(&mut Appender, Value) -> Value,
    ) -> [Value; 2] {
        let phi = out.function.append_phi(out.block, out.ty(start));
        let next = next(out, phi);
        self.passed.push(Passed { start, next });
        [phi, next]
    }

    /// Builds the step's part in a carried value, and in `after` the value that the last step leaves.
    fn carry(&mut self, widener: &mut Widener<Input>, out: &mut Appender, after: Block, at: usize) -> Value {
        let (plan, old) = (self.plan, self.carried[at]);
        let sequence: Values = plan.work.sequences[at].iter().map(|&value| widener.vector(self, out, value)).collect();
        let Some(reduction) = &plan.reductions[at] else {
            return self.last_lane(&mut Appender { function: out.function, block: after }, sequence[0]);
        };
        if reduction.finish == Finish::InOrder {
            let lanes: Vec<u32> = (0..self.trips).map(|trip| self.trip_of(trip)).collect();
            let add_all = |out: &mut Appender, sum: Value| {
                lanes.iter().flat_map(|&lane| sequence.iter().map(move |&terms| (terms, lane))).fold(
                    sum,
                    |sum, (terms, lane)| {
                        let term = extract(out, terms, lane);
                        out.binary_with(Op::FAdd, reduction.flags, sum, term)
                    },
                )
            };
            return self.pass_on(out, old, add_all)[1];
        }
        let ty = reduction.terms.first().map_or(out.ty(old), |&term| plan.trip.kernel.ty(term));
        let mut totals = Values::new();
        for partial in &plan.work.partials[at] {
            let terms = partial.build(widener, self, out);
            let (vector, mut before) = (out.ty(terms), Appender { function: out.function, block: self.before });
            let start = match identity(partial.op, partial.lane) {
                Some(bits) => before.constant(vector, bits),
                None => before.convert(Op::Splat, vector, old),
            };
            let [_, sums] =
                self.pass_on(out, start, |out, sums| out.binary_with(partial.op, partial.flags, sums, terms));
            totals.push(partial.total(&mut Appender { function: out.function, block: after }, sums, ty));
        }
        let set = if let Finish::AnyOf(set) = reduction.finish { widener.value(self, out, set) } else { old };
        let out = &mut Appender { function: out.function, block: after };
        match reduction.finish {
            Finish::AnyOf(_) => out.select(totals[0], set, old),
            Finish::LastOf(counter) => {
                let start = self.body.evolution.recurrences[counter].start;
                let start = out.cast(Op::PtrToInt, ty, start);
                let (beyond, none) =
                    (out.binary(Op::Add, start, totals[0]), out.icmp_imm(chordal_ir::IntCond::Eq, totals[0], 0));
                let last = out.binary_imm(Op::Add, beyond, -1);
                out.select(none, old, last)
            }
            _ => totals.into_iter().fold(old, |sum, total| out.binary_with(reduction.op, reduction.flags, sum, total)),
        }
    }

    // Memory.

    /// The address of a stream's bytes at `offset`, on the trip that is `later` than the step's first.
    fn address(&self, out: &mut Appender, stream: usize, offset: i64, later: u32) -> Value {
        let stride = self.plan.memory.streams[stream].stride;
        let distance = out.binary_imm(Op::Mul, self.trip, stride);
        let moved = out.binary(Op::PtrAdd, self.starts.streams[stream], distance);
        out.offset(moved, offset + i64::from(later) * stride)
    }

    /// The lowest address of the step's windows.
    fn lowest(&self, out: &mut Appender, window: &Window) -> Value {
        let falls = self.plan.memory.streams[window.stream].stride < 0;
        self.address(out, window.stream, window.offset, if falls { self.trips - 1 } else { 0 })
    }

    /// Turns a vector from the order of a window in memory to that of the lanes, or back.
    fn oriented(&self, out: &mut Appender, window: &Window, vector: Value) -> Value {
        if !self.plan.is_backwards(window) {
            return vector;
        }
        let each = out.ty(vector).lanes() / self.trips;
        shuffle(out, [vector; 2], (0..self.trips).rev().flat_map(|trip| trip * each..(trip + 1) * each))
    }

    fn load(&mut self, out: &mut Appender, at: usize, mask: Option<Value>) -> Value {
        let window = &self.plan.windows.loaded[at];
        let ty = vector_of(window.element, self.trips * window.count());
        if let Some(mask) = mask {
            let (address, mask) = (self.lowest(out, window), self.oriented(out, window, mask));
            return out.node(Node::new(Op::MaskedLoad, ty, &[address, mask], window.access.aux()));
        }
        if self.loaded[at] == Value::NONE && window.form == Form::Scattered {
            let load = |lane| {
                let address = self.address(out, window.stream, window.offset, self.trip_of(lane));
                out.load(window.element, address, window.access)
            };
            let lanes: Values = (0..self.trips).map(load).collect();
            self.loaded[at] = out.list(Op::BuildVector, ty, &lanes);
        } else if self.loaded[at] == Value::NONE {
            let address = self.lowest(out, window);
            self.loaded[at] = out.load(ty, address, window.access);
        }
        self.loaded[at]
    }

    fn members(&self, out: &mut Appender, window: &Window, whole: Value, order: &[u8]) -> Value {
        let (element, count) = (window.element, window.count());
        let members = match *order {
            [member] if count > 1 && self.plan.costs.parts_by_shifts(element, count) => {
                self.shifted_member(out, window, whole, member, (Op::ZExt, element))
            }
            // Each round doubles every index, modulo one less than the length.
            [member] if self.plan.costs.parts_by_zips(element, count, self.trips) => {
                let (half, first) = (count * self.trips / 2, u32::from(member) * self.trips);
                let zip = |all, _| shuffle(out, [all; 2], (0..2 * half).map(|at| at % 2 * half + at / 2));
                let parted = (0..self.trips.ilog2()).fold(whole, zip);
                shuffle(out, [parted; 2], first..first + self.trips)
            }
            _ => {
                let indices =
                    (0..self.trips).flat_map(|trip| order.iter().map(move |&it| trip * count + u32::from(it)));
                shuffle(out, [whole; 2], indices)
            }
        };
        self.oriented(out, window, members)
    }

    /// A member, extended, of structs that are read as integers.
    fn shifted_member(
        &self,
        out: &mut Appender,
        window: &Window,
        whole: Value,
        member: u8,
        (extension, to): (Op, Type),
    ) -> Value {
        let (bits, all) = (window.element.int_bits(), window.element.int_bits() * window.count());
        let structs = out.convert(Op::Bitcast, vector_of(Type::int(all), self.trips), whole);
        let extended = if extension == Op::SExt {
            let raised = out.binary_imm(Op::Shl, structs, all - bits * u32::from(member + 1));
            out.binary_imm(Op::AShr, raised, all - bits)
        } else {
            let lowered = out.binary_imm(Op::LShr, structs, bits * u32::from(member));
            out.binary_imm(Op::And, lowered, (1 << bits) - 1)
        };
        out.resize(vector_of(to, self.trips), extended, extension == Op::SExt)
    }

    /// The lanes of a counter, which steps on for the next step.
    fn counter(&mut self, out: &mut Appender, at: usize, ty: Type, is_signed: bool) -> Value {
        let (counter, before) =
            (self.body.evolution.recurrences[at], &mut Appender { function: out.function, block: self.before });
        let [start, step] = counter_lanes(before, counter, (ty, is_signed), self.first_trip, |lane| self.trip_of(lane));
        self.pass_on(out, start, |out, lanes| out.binary(Op::Add, lanes, step))[0]
    }

    fn stored(&mut self, widener: &mut Widener<Input>, out: &mut Appender, store: &Store) -> (Values, Option<Value>) {
        let values = store.values.iter().map(|&value| widener.vector(self, out, value)).collect();
        (values, store.mask.map(|mask| widener.vector(self, out, mask)))
    }

    fn store(&self, out: &mut Appender, window: &Window, values: &[Value], mask: Option<Value>) {
        if window.form == Form::Scattered {
            for trip in 0..self.trips {
                let (address, value) = (
                    self.address(out, window.stream, window.offset, trip),
                    extract(out, values[0], self.trip_of(trip)),
                );
                out.store(address, value, window.access);
            }
            return;
        }
        let mut parts: Values = values.iter().map(|&value| self.oriented(out, window, value)).collect();
        while parts.len() > 1 && self.plan.costs.joins_by_zips(window.count()) {
            let ((first, second), lanes) = (parts.split_at(parts.len() / 2), out.ty(parts[0]).lanes());
            let zip =
                |(&a, &b): (&Value, &Value)| shuffle(out, [a, b], (0..2 * lanes).map(|at| at % 2 * lanes + at / 2));
            parts = first.iter().zip(second).map(zip).collect();
        }
        while parts.len() > 2 {
            let join = |pair: &[Value]| {
                let second = pair.get(1).copied().unwrap_or_else(|| out.undef(out.ty(pair[0])));
                shuffle(out, [pair[0], second], 0..2 * out.ty(second).lanes())
            };
            parts = parts.chunks(2).map(join).collect();
        }
        let whole = match parts[..] {
            [a, b] => {
                let (trips, count) = (self.trips, window.count());
                shuffle(out, [a, b], (0..trips * count).map(|at| at % count * trips + at / count))
            }
            _ => parts[0],
        };
        let address = self.lowest(out, window);
        match mask.map(|mask| self.oriented(out, window, mask)) {
            Some(mask) => out.pin(Op::MaskedStore, Type::VOID, &[address, whole, mask], window.access.aux()),
            None => out.store(address, whole, window.access),
        };
    }

    /// Loads each lane by itself. An index that is just a load is loaded as a scalar too.
    fn indexed(
        &mut self,
        widener: &mut Widener<Input>,
        out: &mut Appender,
        at: usize,
        index: Value,
        ty: Type,
    ) -> Value {
        let (Memory { indexed, .. }, windows) = (&self.plan.memory, &self.plan.windows);
        let (load, word) = (&indexed[at], out.function.word);
        let source = match widener.kernel.own(index) {
            Some(Input::Members { window, order }) if windows.loaded[*window].form != Form::Masked => {
                Ok((&windows.loaded[*window], i64::from(order[0])))
            }
            _ => Err(widener.vector(self, out, index)),
        };
        let (base, access) =
            (load.address.build_fixed_part(out), out.function.access_anywhere(out.function[load.load].access()));
        let lane = |lane: u32| {
            let index = match source {
                Ok((window, member)) => {
                    let offset = window.offset + member * i64::from(window.element.bytes(word));
                    let address = self.address(out, window.stream, offset, self.trip_of(lane));
                    out.load(window.element, address, window.access)
                }
                Err(vector) => extract(out, vector, lane),
            };
            let offset = if out.ty(index) == word {
                load.index.build_on(out, index)
            } else {
                load.index.build_at(out, word, index)
            };
            let address = out.binary(Op::PtrAdd, base, offset);
            let address = out.offset(address, load.address.offset);
            out.load(ty.element(), address, access)
        };
        let lanes: Values = (0..self.trips).map(lane).collect();
        out.list(Op::BuildVector, ty, &lanes)
    }
}

impl Leaves<Input> for Step<'_> {
    fn extended(&mut self, widener: &mut Widener<Input>, out: &mut Appender, extension: Node) -> Option<Value> {
        let is_signed = extension.op == Op::SExt;
        match *widener.kernel.own(extension.a())? {
            Input::Counter(at) if self.body.evolution.recurrences[at].never_wraps(out.function, is_signed) => {
                Some(self.counter(out, at, vector_of(extension.ty, self.trips), is_signed))
            }
            Input::Members { window: at, ref order } if order.len() == 1 => {
                let window = &self.plan.windows.loaded[at];
                (window.count() > 1 && self.plan.costs.parts_by_shifts(window.element, window.count())).then_some(())?;
                let whole = self.load(out, at, None);
                let member = self.shifted_member(out, window, whole, order[0], (extension.op, extension.ty));
                Some(self.oriented(out, window, member))
            }
            _ => None,
        }
    }

    fn build(&mut self, widener: &mut Widener<Input>, out: &mut Appender, leaf: Value, element: Type) -> Value {
        let (kernel, ty) = (widener.kernel, vector_of(element, widener.lanes));
        let input = kernel.leaf(leaf).and_then(|leaf| leaf.inputs.first().copied());
        match *kernel.own(leaf).expect("the leaf is the loop's") {
            Input::Fixed(cell) => self.starts.fixed[cell],
            Input::Counter(at) => self.counter(out, at, ty, false),
            Input::Members { window, ref order } => {
                let mask = input.map(|mask| widener.vector(self, out, mask));
                let whole = self.load(out, window, mask);
                self.members(out, &self.plan.windows.loaded[window], whole, order)
            }
            Input::Indexed(at) => self.indexed(widener, out, at, input.expect("it has an index"), ty),
            Input::Carried(at) => {
                let now = widener.vector(self, out, input.expect("it is no reduction"));
                let start =
                    Appender { function: out.function, block: self.before }.convert(Op::Splat, ty, self.carried[at]);
                let [earlier, _] = self.pass_on(out, start, |_, _| now);
                match self.plan.is_reversed {
                    true => shuffle(out, [now, earlier], 1..self.trips + 1),
                    false => shuffle(out, [earlier, now], self.trips - 1..2 * self.trips - 1),
                }
            }
        }
    }
}
