//! The code around the steps: the tests before them, a stage for each length of step, and the ways on.
//!
//! ```text
//!     TRIPS < 4 or overlap?  ----------------------------.
//!     16 trips at a time, from 0 up to TRIPS & -16       |
//!     4 at a time, up to TRIPS & -4                      v
//!     all done?  --------- no ---------------------->  resume(DONE, carried values)
//!         | yes                                          |
//!     the values that are used after the loop          the loop
//! ```

use super::body::Body;
use super::dependences::{Check, Extent};
use super::flatten::Holder;
use super::plan::Plan;
use super::results::Results;
use super::step::{Starts, Step, counter_at};
use crate::debug::bypass;
use crate::duplicate::Duplicator;
use chordal_ir::{Appender, Block, Build, Edge, Function, IntCond, Op, Type, Value, Values};

/// How many times a test before the steps passes for each time that it fails.
const ENTRY_ODDS: u32 = 16;
/// The steps that the first stage is taken to do.
const MANY_STEPS: u32 = 12;
/// The same for a later stage, and the trips of the loop after them.
const FEW_STEPS: u32 = 2;

struct Stages<'p> {
    plan: &'p Plan<'p>,
    body: &'p Body<'p>,
    starts: Starts,
    /// How many trips steps may do.
    trips: Value,
    /// How many they have done.
    done: Value,
    /// The carried values, and then those that are wanted of the last trip.
    values: Vec<Value>,
}

pub(super) fn add_block(function: &mut Function) -> Block {
    function.blocks.push(Default::default())
}

pub(super) fn weighted(to: Block, args: &[Value], weight: u32) -> Edge {
    Edge { weight, ..Edge::new(to, args) }
}

/// Goes on in a new block if a condition holds, and else takes `otherwise`.
pub(super) fn require(out: &mut Appender, condition: Value, otherwise: &Edge) {
    let next = add_block(out.function);
    out.terminate(Op::Branch, &[condition], [weighted(next, &[], ENTRY_ODDS), Edge { weight: 1, ..otherwise.clone() }]);
    out.block = next;
}

/// Adds the one block by which the loop is entered from now on. It takes the number of trips that have been done, and
/// then the phis that are `carried`.
pub(super) fn add_resumption(function: &mut Function, body: &Body, mut inward: Edge, carried: &[usize]) -> Block {
    let block = add_block(function);
    let done = function.append_phi(block, function.word);
    carried.iter().for_each(|&at| inward.args[at] = function.append_phi(block, function.ty(inward.args[at])));
    let mut out = Appender { function, block };
    for (at, argument) in inward.args.iter_mut().enumerate() {
        if let Some(counter) = body.evolution.recurrence(out.function.blocks[inward.to].phis[at]) {
            *argument = counter_at(&mut out, counter, done);
        }
    }
    out.terminate(Op::Jump, &[], [inward]);
    body.region.blocks.iter().for_each(|&passed| bypass(function, passed, block));
    // The loop now has few trips, which keeps it from being unrolled.
    let latch = body.evolution.latch;
    if function.blocks[latch.from].edges.len() == 2 {
        let weight = |at: usize| if at == latch.index { FEW_STEPS - 1 } else { 1 };
        let edges = function.remove_edges(latch.from).into_iter().enumerate();
        function.set_edges(latch.from, edges.map(|(at, edge)| Edge { weight: weight(at), ..edge }));
    }
    block
}

pub(super) fn build(
    duplicator: &mut Duplicator,
    function: &mut Function,
    body: &Body,
    plan: &Plan,
    results: Option<Results>,
) {
    let (guard, inward) = function.open_edge(body.evolution.entry);
    let as_phi = |carried: &super::flatten::Carried| if let Holder::Phi(at) = carried.holder { Some(at) } else { None };
    let phis: Vec<usize> = plan.trip.carried.iter().filter_map(as_phi).collect();
    let resumption = add_resumption(function, body, inward.clone(), &phis);
    let out = &mut Appender { function, block: guard };
    let done = out.int(out.function.word, 0);
    let scalar = Edge {
        to: resumption,
        weight: 0,
        args: [done].into_iter().chain(phis.iter().map(|&at| inward.args[at])).collect(),
    };

    let (trips, all_trips) = count_trips(out, body, plan, results.is_some(), &scalar);
    let mut stages = Stages { plan, body, starts: Starts::default(), trips, done, values: Vec::new() };
    let is_enough = out.icmp_imm(IntCond::Uge, trips, plan.steps[plan.steps.len() - 1]);
    require(out, is_enough, &scalar);
    stages.starts.streams = plan.memory.streams.iter().map(|it| it.build_start(out, &body.evolution)).collect();
    stages.check(out, &scalar);
    body.region.blocks.iter().for_each(|&passed| bypass(out.function, passed, out.block));
    let wanted = results.as_ref().map_or(&[][..], |results| &results.wanted);
    stages.start(out, &inward.args, wanted);
    for at in 0..plan.steps.len() {
        stages.add_stage(out, at, wanted);
    }
    stages.store_fixed_cells(out);

    let mut resume = weighted(resumption, &[stages.done], 1);
    for (carried, &value) in plan.trip.carried.iter().zip(&stages.values) {
        resume.args.extend(as_phi(carried).map(|at| out.cast(Op::IntToPtr, out.ty(inward.args[at]), value)));
    }
    let Some((results, all_trips)) = results.zip(all_trips) else {
        return out.terminate(Op::Jump, &[], [resume.without_weight()]);
    };
    let (is_done, finished) = (out.icmp(IntCond::Eq, stages.done, all_trips), add_block(out.function));
    out.terminate(Op::Branch, &[is_done], [weighted(finished, &[], 1), resume]);
    out.block = finished;
    results.leave(duplicator, out, body, stages.done, &stages.values);
}

/// How many trips steps may do; and how many the loop has unless it fails a check, if steps may do the last too.
fn count_trips(
    out: &mut Appender,
    body: &Body,
    plan: &Plan,
    may_finish: bool,
    scalar: &Edge,
) -> (Value, Option<Value>) {
    let (evolution, word) = (&body.evolution, out.function.word);
    if let Some(trips) = body.trips {
        let trips = out.constant(word, trips - u64::from(!may_finish));
        return (trips, may_finish.then_some(trips));
    }
    let mut counts = evolution.build_passes(out, &body.counted_exits);
    if may_finish
        && counts.len() == 1
        && let Some([is_near, trips]) = body.counted_exits[0].build_trips(out, evolution)
    {
        require(out, is_near, scalar);
        counts[0] = trips;
    } else if may_finish {
        counts[0] = out.binary_imm(Op::Add, counts[0], 1);
    } else if plan.windows.needs_next_trip {
        // The next trip has to be a whole one too.
        let tested_before_end = usize::from(body.counted_exits[0].test.passed.from == evolution.latch.from);
        counts[tested_before_end..].iter_mut().for_each(|count| *count = out.binary_imm(Op::USubSat, *count, 1));
    }
    let least = counts.iter().copied().reduce(|a, b| out.binary(Op::UMin, a, b)).expect("the loop is counted");
    (least, may_finish.then_some(counts[0]))
}

impl Stages<'_> {
    /// Takes the `scalar` edge unless the arrays are as steps need them.
    fn check(&self, out: &mut Appender, scalar: &Edge) {
        let (memory, word) = (&self.plan.memory, out.function.word);
        // Where a step reads into the next trip, or the counter's last value is tested, one more step matters.
        let steps = out.binary_imm(Op::Add, self.trips, -i8::from(!self.plan.windows.needs_next_trip));
        let indices = memory.streams.iter().filter_map(|stream| Some((&stream.wrapping.as_ref()?.0, steps)));
        let indices = indices.chain(self.body.counter.iter().map(|counter| (counter, self.trips)));
        let mut conditions: Values =
            indices.map(|(it, steps)| it.build_test(out, &self.body.evolution, steps)).collect();
        conditions.extend(self.plan.dependences.checks.iter().map(|check| self.is_apart(out, check)));
        for &(cell, symbol, size) in &self.plan.windows.speculated {
            let ([start, length], variable) =
                (self.range(out, Extent::of(&memory.cells[cell])), out.global_addr(symbol, 0));
            let variable = out.convert(Op::PtrToInt, word, variable);
            let (offset, size) = (out.binary(Op::Sub, start, variable), out.constant(word, size));
            let room = out.binary(Op::USubSat, size, offset);
            conditions.push(out.icmp(IntCond::Ule, length, room));
        }
        // The bytes that every trip accesses can be counted in a word. Others may not be there, nor their addresses.
        let is_doubtful = memory.cells.iter().any(|cell| !cell.is_certain);
        if is_doubtful && !conditions.is_empty() {
            let longest = memory.streams.iter().map(|stream| stream.stride.unsigned_abs()).fold(1, u64::max);
            conditions.push(out.icmp_imm(IntCond::Ult, self.trips, (u64::MAX >> (65 - word.int_bits())) / longest));
        }
        for condition in conditions {
            let condition = if is_doubtful { out.unary(Op::Freeze, condition) } else { condition };
            require(out, condition, scalar);
        }
    }

    fn is_apart(&self, out: &mut Appender, check: &Check) -> Value {
        let (stored, other, word) = (check.stored, check.other, out.function.word);
        let stride = self.plan.memory.streams[stored.stream].stride;
        if stride == 0 || stride != self.plan.memory.streams[other.stream].stride {
            let ([a, a_length], [b, b_length]) = (self.range(out, stored), self.range(out, other));
            // They meet if the one starts less than its length before the other, and before that one's end.
            let (a_end, both) = (out.binary(Op::Add, a, a_length), out.binary(Op::Add, a_length, b_length));
            let (beyond, both) = (out.binary(Op::Sub, a_end, b), out.binary_imm(Op::Add, both, -1));
            let last = out.binary_imm(Op::Add, beyond, -1);
            return out.icmp(IntCond::Uge, last, both);
        }
        // The two keep their distance, so only that matters: it must be none that some lag within a step makes up.
        let most_lag = i64::from(self.plan.steps[0]) - 1;
        let [near, far] = [check.least_lag.unwrap_or(-most_lag).min(most_lag), most_lag].map(|lag| lag * stride);
        let (least, most) =
            (other.start + near.min(far) - stored.end + 1, other.end + near.max(far) - stored.start - 1);
        let [a, b] = [stored, other].map(|extent| out.convert(Op::PtrToInt, word, self.starts.streams[extent.stream]));
        let distance = out.binary(Op::Sub, a, b);
        let beyond_least = out.binary_imm(Op::Add, distance, -least);
        out.icmp_imm(IntCond::Ugt, beyond_least, most - least)
    }

    /// The lowest address of an extent on all trips, as a word, and the bytes from there to its highest.
    fn range(&self, out: &mut Appender, extent: Extent) -> [Value; 2] {
        let (stride, word) = (self.plan.memory.streams[extent.stream].stride, out.function.word);
        let later_trips = out.binary_imm(Op::Add, self.trips, -1);
        let moved = out.binary_imm(Op::Mul, later_trips, stride.abs());
        let start = out.convert(Op::PtrToInt, word, self.starts.streams[extent.stream]);
        let first = out.binary_imm(Op::Add, start, extent.start);
        let lowest = if stride < 0 { out.binary(Op::Sub, first, moved) } else { first };
        [lowest, out.binary_imm(Op::Add, moved, extent.end - extent.start)]
    }

    /// Loads the cells that stay in place, and gives the carried values their first ones.
    fn start(&mut self, out: &mut Appender, arguments: &[Value], wanted: &[Value]) {
        let (memory, kernel) = (&self.plan.memory, &self.plan.trip.kernel);
        for cell in &memory.cells {
            let is_fixed = memory.stride(cell) == 0 && cell.loads.exist();
            let address = is_fixed.then(|| out.offset(self.starts.streams[cell.stream], cell.offset));
            self.starts.fixed.push(address.map_or(Value::NONE, |address| out.load(cell.ty, address, cell.access)));
        }
        for carried in &self.plan.trip.carried {
            self.values.push(match carried.holder {
                Holder::Phi(at) => out.cast(Op::PtrToInt, kernel.ty(carried.leaf), arguments[at]),
                Holder::Cell(at) => self.starts.fixed[at].get().unwrap_or_else(|| out.undef(kernel.ty(carried.leaf))),
            });
        }
        self.values.extend(wanted.iter().map(|&value| out.undef(kernel.ty(value))));
    }

    fn add_stage(&mut self, out: &mut Appender, at: usize, wanted: &[Value]) {
        let (plan, word, trips) = (self.plan, out.function.word, self.plan.steps[at]);
        let (before, block, after) = (out.block, add_block(out.function), add_block(out.function));
        let end = out.binary_imm(Op::And, self.trips, -i64::from(trips));
        let is_once = match out.function.constant(self.trips) {
            Some(all) if at == 0 => all < 2 * u64::from(trips),
            Some(all) => all % u64::from(plan.steps[at - 1]) < 2 * u64::from(trips),
            None => at > 0 && plan.steps[at - 1] == 2 * trips,
        };

        let (trip, loaded) = (out.function.append_phi(block, word), vec![Value::NONE; plan.windows.loaded.len()]);
        let (carried, passed) = (&self.values[..plan.trip.carried.len()], Vec::new());
        let (body, starts) = (self.body, &self.starts);
        let mut step = Step { plan, body, starts, trips, before, first_trip: self.done, carried, trip, passed, loaded };
        out.block = block;
        let left = step.build(out, after, wanted);
        let next = out.binary_imm(Op::Add, trip, trips);
        let again: Values = [next].into_iter().chain(step.passed.iter().map(|passed| passed.next)).collect();
        let first: Values = [self.done].into_iter().chain(step.passed.iter().map(|passed| passed.start)).collect();
        if is_once {
            out.terminate(Op::Jump, &[], [Edge::new(after, &[])]);
        } else {
            let (has_more, steps) = (out.icmp(IntCond::Ne, next, end), if at == 0 { MANY_STEPS } else { FEW_STEPS });
            out.terminate(Op::Branch, &[has_more], [weighted(block, &again, steps - 1), weighted(after, &[], 1)]);
        }

        let join = add_block(out.function);
        Appender { function: out.function, block: after }.terminate(Op::Jump, &[], [Edge::new(join, &left)]);
        out.block = before;
        let has_steps =
            if plan.steps.len() == 1 { out.constant(Type::I1, 1) } else { out.icmp(IntCond::Ne, self.done, end) };
        let odds = if at == 0 { FEW_STEPS } else { 1 };
        out.terminate(Op::Branch, &[has_steps], [weighted(block, &first, odds), weighted(join, &self.values, 1)]);
        self.values = left.iter().map(|&value| out.function.append_phi(join, out.function.ty(value))).collect();
        (out.block, self.done) = (join, end);
    }

    fn store_fixed_cells(&self, out: &mut Appender) {
        let (memory, trip) = (&self.plan.memory, &self.plan.trip);
        for (cell, written) in memory.cells.iter().zip(&trip.written).filter(|(cell, _)| memory.stride(cell) == 0) {
            let Some(written) = written else { continue };
            let holder = trip.carried.iter().position(|carried| carried.next == written.value).expect("it is carried");
            let address = out.offset(self.starts.streams[cell.stream], cell.offset);
            out.store(address, self.values[holder], cell.access);
        }
    }
}
