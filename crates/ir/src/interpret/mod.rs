//! The reference interpreter: the meaning of the IR in code, which stops at undefined behaviour and says what it was.
//!
//! It tracks which bits are unspecified, in values and in memory. A program may compute with them freely, but may not
//! branch on them, divide by them, use them as an address or hand them to the outside.

mod compute;
mod library;
mod memory;
mod promises;

use crate::eval::Bits;
use crate::{Access, Edge, Function, Module, Node, Op, Passing, RmwOp, Schedule, Type, Value};
use chordal_base::symbol::SymbolKind;
use chordal_base::{Block, Cfg, Dominators, Symbol, Table};
use compute::{Datum, Lane};
use memory::Memory;

/// Why a run ended without a result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Stop {
    #[error("undefined behaviour: {0}")]
    Undefined(String),
    /// Inline assembly, unwinding, or a function that is neither in the module nor built in.
    #[error("the interpreter does not support {0}")]
    Unsupported(String),
    #[error("the program trapped")]
    Trap,
    #[error("the program exited with status {0}")]
    Exit(i32),
    #[error("the program needs more steps, stack or memory than it is allowed")]
    Exhausted,
}

fn undefined<T>(what: impl Into<String>) -> Result<T, Stop> {
    Err(Stop::Undefined(what.into()))
}

const DEFAULT_STEPS: u64 = 100_000_000;
const DEEPEST_CALL: usize = 100_000;

/// One activation of a function.
struct Frame {
    function: usize,
    block: Block,
    /// The position in the block's schedule of the node that runs next.
    next: usize,
    values: Table<Value, Datum>,
    /// The addresses of the slots, then of the by-value arguments and dynamic allocations.
    stack: Vec<u64>,
    extra_arguments: Vec<Datum>,
    scopes: promises::ScopeLog,
    /// Nothing collects here, so a root keeps what it is given.
    roots: Vec<Datum>,
}

/// Runs the functions of a verified module. Memory lasts from one call to the next.
///
/// Of the C library it has `putchar`, `puts`, `printf` without floats, `strlen`, `memcmp`, `bcmp`, `malloc`, `calloc`, `free`, `exit`
/// and `abort`.
pub struct Interpreter<'a> {
    module: &'a Module,
    schedules: Vec<Schedule>,
    definitions: Table<Symbol, Option<usize>>,
    memory: Memory,
    frames: Vec<Frame>,
    output: Vec<u8>,
    steps_left: u64,
}

impl<'a> Interpreter<'a> {
    /// Lays out the module's data.
    pub fn new(module: &'a Module) -> Result<Interpreter<'a>, Stop> {
        let (mut cfg, mut dominators) = (Cfg::default(), Dominators::default());
        let mut definitions = Table::from(vec![None; module.globals.symbols.len()]);
        let mut schedules = Vec::new();
        for function in &module.functions {
            definitions[function.symbol] = Some(schedules.len());
            let mut schedule = Schedule::default();
            function.compute_cfg(&mut cfg);
            dominators.compute(&cfg);
            schedule.compute(function, &cfg, &dominators);
            schedules.push(schedule);
        }
        let memory = Memory::new(module)?;
        Ok(Interpreter {
            module,
            schedules,
            definitions,
            memory,
            frames: Vec::new(),
            output: Vec::new(),
            steps_left: DEFAULT_STEPS,
        })
    }

    /// Sets how many more nodes may run.
    pub fn limit_steps(&mut self, steps: u64) {
        self.steps_left = steps;
    }

    /// What the program has written to its standard output.
    pub fn output(&self) -> &[u8] {
        &self.output
    }

    /// Runs the constructors, `main` with zero for any arguments, and the destructors. Gives the exit status.
    pub fn run_main(&mut self) -> Result<i32, Stop> {
        let globals = &self.module.globals;
        let main = globals.symbols.find(b"main").ok_or_else(|| Stop::Unsupported("a module without `main`".into()))?;
        let (mut first, mut last) = (globals.constructors.clone(), globals.destructors.clone());
        first.sort_by_key(|each| each.priority);
        last.sort_by_key(|each| each.priority);
        let status = first.iter().try_for_each(|each| self.call(each.function, &[]).map(drop)).and_then(|()| {
            self.call(main, &[])?.first().map_or(Ok(0), |status| match status {
                Some(status) => Ok(*status as i32),
                None => undefined("`main` returns an unspecified value"),
            })
        });
        let (Ok(status) | Err(Stop::Exit(status))) = status else { return status };
        last.iter().rev().try_for_each(|each| self.call(each.function, &[]).map(drop)).map(|()| status)
    }

    /// Calls a function with the bits of its arguments, of which missing ones are zero.
    ///
    /// Gives the lowest 128 bits of each result, or `None` where a bit of the result is unspecified.
    pub fn call(&mut self, function: Symbol, arguments: &[u128]) -> Result<Vec<Option<u128>>, Stop> {
        if let SymbolKind::Alias { target, offset: 0 } = self.module.globals.symbols[function].kind {
            return self.call(target, arguments);
        }
        let Some(index) = self.definitions[function] else {
            return Err(Stop::Unsupported(format!(
                "calling `{}`",
                self.module.globals.symbols[function].display_name()
            )));
        };
        let (signature, word) = (&self.module.functions[index].signature, self.module.word());
        let arguments = signature.params.iter().zip(arguments.iter().chain(std::iter::repeat(&0)));
        let arguments = arguments.map(|(param, &bits)| Lane::from(bits).split(param.ty, word)).collect();
        self.frames.clear();
        self.enter(index, arguments)?;
        let results = self.run().map_err(|stop| match (stop, self.frames.last()) {
            (Stop::Undefined(what), Some(frame)) => {
                let name = self.module.globals.symbols[self.module.functions[frame.function].symbol].display_name();
                Stop::Undefined(format!("{what}, in {} of `{name}`", frame.block))
            }
            (stop, _) => stop,
        })?;
        let lanes = results.iter().zip(&signature.results).map(|(datum, result)| Lane::join(datum, result.ty, word));
        Ok(lanes.map(|lane| lane.known().map(Bits::low)).collect())
    }

    fn enter(&mut self, index: usize, mut arguments: Vec<Datum>) -> Result<(), Stop> {
        let function = &self.module.functions[index];
        if self.frames.len() >= DEEPEST_CALL {
            return Err(Stop::Exhausted);
        }
        self.check_pointers(&function.signature.params, &arguments)?;
        let slots = function.slots.values().iter().map(|slot| self.memory.allocate(slot.size, slot.align));
        let mut stack = slots.collect::<Result<Vec<_>, _>>()?;
        let extra_arguments = arguments.split_off(function.params().len());
        let mut values = Table::from(vec![Datum::new(); function.nodes.len()]);
        for ((&value, param), mut argument) in function.params().iter().zip(&function.signature.params).zip(arguments) {
            let copied = match &param.passing {
                &Passing::ByValue { size, align } => Some((size.into(), align)),
                Passing::Aggregate(aggregate) => Some((aggregate.size, aggregate.align)),
                _ => None,
            };
            if let Some((size, align)) = copied {
                let copy = self.memory.allocate(size, align)?;
                self.memory.copy(copy, known(&argument, "an address")?, size, 1)?;
                stack.push(copy);
                argument = scalar(copy);
            }
            values[value] = argument;
        }
        let scopes = promises::ScopeLog::default();
        self.frames.push(Frame {
            function: index,
            block: Block::ENTRY,
            next: 0,
            values,
            stack,
            extra_arguments,
            scopes,
            roots: vec![scalar(0); function.roots.len()],
        });
        Ok(())
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a function is running")
    }

    fn run(&mut self) -> Result<Vec<Datum>, Stop> {
        let module = self.module;
        loop {
            self.steps_left = self.steps_left.checked_sub(1).ok_or(Stop::Exhausted)?;
            let &mut Frame { function: index, block, next, .. } = self.frame();
            let (function, value) = (&module.functions[index], self.schedules[index].nodes(block)[next]);
            let (node, frame) = (&function[value], self.frame());
            frame.next += 1;
            let operands: smallvec::SmallVec<[Datum; 3]> =
                function.operands(value).iter().map(|&operand| frame.values[operand].clone()).collect();
            match node.op {
                Op::Return => {
                    self.check_pointers(&function.signature.results, &operands)?;
                    std::mem::take(&mut self.frame().stack)
                        .into_iter()
                        .for_each(|address| self.memory.release(address));
                    self.frames.pop();
                    let Some(caller) = self.frames.last() else { return Ok(operands.into_vec()) };
                    let call = self.schedules[caller.function].nodes(caller.block)[caller.next - 1];
                    self.deliver(&module.functions[caller.function], call, operands);
                }
                Op::Call => self.make_call(function, value, &operands)?,
                Op::PairAdd | Op::PairSub => {
                    self.deliver(function, value, compute::pair(node, function.word, &operands)?)
                }
                Op::PairCmpXchg => {
                    let (address, word) = (known(&operands[0], "an address")?, function.word);
                    let old = compute::pair_by(node, word, &operands[1..], |node, _, values| {
                        Ok(self.update(node, word, address, &values.map(|lane| smallvec::smallvec![lane]))?.remove(0))
                    })?;
                    self.deliver(function, value, old)
                }
                op if op.is_terminator() => {
                    let edge = self.choose_edge(function, block, node, &operands)?;
                    let frame = self.frame();
                    let args: Vec<_> = edge.args.iter().map(|&arg| frame.values[arg].clone()).collect();
                    function.blocks[edge.to].phis.iter().zip(args).for_each(|(&phi, arg)| frame.values[phi] = arg);
                    (frame.block, frame.next) = (edge.to, 0);
                }
                op => {
                    let result = self.execute(function, value, &operands)?;
                    if op.has_access() && node.access().record().is_some() {
                        self.check_access(function, value, &operands, &result)?;
                    }
                    self.frame().values[value] = result;
                }
            }
        }
    }

    fn deliver(&mut self, function: &Function, value: Value, results: impl IntoIterator<Item = Datum>) {
        function.results(value).zip(results).for_each(|(result, datum)| self.frame().values[result] = datum);
    }

    fn make_call(&mut self, function: &Function, call: Value, operands: &[Datum]) -> Result<(), Stop> {
        let Some(callee) = self.memory.symbol_at(known(&operands[0], "a callee")?) else {
            return undefined("a call to an address that is not a function");
        };
        let given = function.call_site(call).passed_signature();
        let operands = &operands[..=given.params.len()];
        let Some(index) = self.definitions[callee] else {
            let result = self.library(self.module.globals.symbols[callee].name(), &operands[1..])?;
            let results = given.results.iter().map(|each| Lane::from(u128::from(result)).split(each.ty, function.word));
            self.deliver(function, call, results);
            return Ok(());
        };
        let wanted = &self.module.functions[index].signature;
        let fixed = &given.params
            [..given.variadic.filter(|_| wanted.variadic.is_some()).map_or(given.params.len(), |count| count as usize)];
        let same =
            |a: &[crate::Param], b: &[crate::Param]| a.iter().map(|each| each.ty).eq(b.iter().map(|each| each.ty));
        if !same(fixed, &wanted.params) || !same(&given.results, &wanted.results) {
            return undefined("a call with another signature than its callee's");
        }
        self.enter(index, operands[1..].to_vec())
    }

    fn choose_edge<'f>(
        &self,
        function: &'f Function,
        block: Block,
        node: &Node,
        operands: &[Datum],
    ) -> Result<&'f Edge, Stop> {
        let edges = &function.blocks[block].edges;
        let index = match node.op {
            Op::Jump | Op::Invoke => 0,
            Op::Branch => usize::from(known(&operands[0], "a branch's condition")? == 0),
            Op::Switch | Op::JumpTable => {
                let selector = operands[0][0].require("a switch's selector")?.low();
                match function.switches[node.aux() as usize].iter().find(|case| case.value == selector) {
                    Some(case) => case.edge as usize,
                    None if node.op == Op::Switch => 0,
                    None => return undefined("a jump table's index is out of range"),
                }
            }
            Op::IndirectJump => {
                let symbol = self.memory.symbol_at(known(&operands[0], "a jump's address")?);
                let label = function.labels.iter().find(|label| Some(label.0) == symbol);
                let index = edges.iter().position(|edge| label.is_some_and(|label| label.1 == edge.to));
                index.map_or_else(|| undefined("an indirect jump to none of its labels"), Ok)?
            }
            Op::Trap => return Err(Stop::Trap),
            Op::Unreachable => return undefined("`unreachable` is reached"),
            _ => return Err(Stop::Unsupported("unwinding".into())),
        };
        Ok(&edges[index])
    }

    /// Runs a node that has at most one result and stays in its block.
    fn execute(&mut self, function: &Function, value: Value, operands: &[Datum]) -> Result<Datum, Stop> {
        let (node, word) = (&function[value], function.word);
        let address = |index: usize| known(&operands[index], "an address");
        let align = node.access().align();
        match node.op {
            Op::GlobalAddr | Op::TlsAddr => return Ok(scalar(self.memory.address_of(node.symbol(), node.bits()))),
            Op::SlotAddr => return Ok(scalar(self.frame().stack[node.slot().index()])),
            Op::Load if node.access().may_overrun() => return self.memory.load_around(address(0)?, node.ty),
            Op::Load => return self.memory.load(address(0)?, node.ty, align),
            Op::Store => self.memory.store(address(0)?, function.ty(node.b()), &operands[1], align)?,
            Op::MaskedLoad | Op::MaskedStore => return self.masked_access(function, value, operands),
            Op::AtomicRmw | Op::CmpXchg => return self.update(node, word, address(0)?, &operands[1..]),
            Op::MemCopy | Op::MemMove | Op::MemSet => match known(&operands[2], "a length")? {
                0 => {}
                length if node.op == Op::MemSet => self.memory.fill(address(0)?, &operands[1][0], length, align)?,
                length if node.op == Op::MemCopy && (1..length).contains(&address(0)?.abs_diff(address(1)?)) => {
                    return undefined("the ranges of a `memcopy` overlap");
                }
                length => self.memory.copy(address(0)?, address(1)?, length, align)?,
            },
            Op::LifetimeStart | Op::LifetimeEnd => {
                let slot = self.frame().stack[node.slot().index()];
                self.memory.set_alive(slot, node.op == Op::LifetimeStart);
            }
            Op::RootSet => self.frame().roots[node.aux() as usize] = operands[0].clone(),
            Op::RootGet => return Ok(self.frame().roots[node.aux() as usize].clone()),
            Op::ScopeStart => self.frame().scopes.start(node.aux()),
            Op::Alloca => {
                let space = self.memory.allocate(known(&operands[0], "a size")?, node.aux())?;
                self.frame().stack.push(space);
                return Ok(scalar(space));
            }
            Op::StackSave => return Ok(scalar(self.frame().stack.len() as u64)),
            Op::StackRestore => match address(0)? as usize {
                mark if (function.slots.len()..=self.frame().stack.len()).contains(&mark) => {
                    self.frame().stack.split_off(mark).into_iter().for_each(|space| self.memory.release(space));
                }
                _ => return undefined("`stack_restore` of what is not a saved stack"),
            },
            Op::VaStart => {
                self.memory.store(address(0)?, Type::I32, &scalar((self.frames.len() as u64 - 1) << 12), 1)?
            }
            Op::VaCopy => self.memory.copy(address(0)?, address(1)?, 4, 1)?,
            Op::VaArg => return self.next_argument(address(0)?),
            Op::Assume if known(&operands[0], "an assumption")? == 0 => return undefined("an assumption is false"),
            Op::Assume | Op::Fence | Op::Prefetch | Op::DebugTrap => {}
            Op::PtrAdd if node.flags.contains(crate::Flags::IN_BOUNDS) && node.ty == Type::PTR => {
                let moved = compute::compute(function, value, operands)?;
                let ends = operands[0][0].known().zip(moved[0].known()).map(|(from, to)| (from.limb(0), to.limb(0)));
                let strays = ends.is_some_and(|(from, to)| from != to && !self.memory.in_one_object(from, to));
                return Ok(if strays { smallvec::smallvec![Lane::POISON] } else { moved });
            }
            _ => return compute::compute(function, value, operands),
        }
        Ok(Datum::new())
    }

    fn masked_access(&mut self, function: &Function, value: Value, operands: &[Datum]) -> Result<Datum, Stop> {
        let (node, last) = (&function[value], operands.len() - 1);
        let type_of = |at: usize| function.ty(function.operands(value)[at]).element();
        let element = if node.op == Op::MaskedLoad { node.ty.element() } else { type_of(1) };
        let mut loaded = Datum::new();
        for (at, mask) in operands[last].iter().enumerate() {
            let Some(is_on) = mask.as_truth(type_of(last).int_bits()) else {
                return undefined("a lane of a mask is unspecified");
            };
            if !is_on {
                loaded.push(Lane::default());
                continue;
            }
            let offset = at as u64 * u64::from(element.bytes(function.word));
            let (address, align) =
                (known(&operands[0], "an address")? + offset, node.access().at_offset(offset).align());
            match node.op {
                Op::MaskedLoad => loaded.extend(self.memory.load(address, element, align)?),
                _ => self.memory.store(address, element, &operands[1][at..=at], align)?,
            }
        }
        Ok(loaded)
    }

    fn update(&mut self, node: &Node, word: Type, address: u64, operands: &[Datum]) -> Result<Datum, Stop> {
        let access: Access = node.access();
        let old = self.memory.load(address, node.ty, access.align())?;
        let apply =
            |op, a: &Lane, b: &Lane| compute::lane(&Node::new(op, node.ty, &[Value(0); 2], 0), node.ty, word, &[a, b]);
        let (before, operand) = (&old[0], &operands[0][0]);
        let new = match access.rmw_op() {
            _ if node.op == Op::CmpXchg => {
                let matches = before.require("a compared value")? == operand.require("a compared value")?;
                if matches { &operands[1][0] } else { before }.clone()
            }
            RmwOp::Xchg => operand.clone(),
            RmwOp::Nand => apply(Op::Xor, &apply(Op::And, before, operand)?, &Bits::ones(node.ty.int_bits()).into())?,
            RmwOp::Add => apply(Op::Add, before, operand)?,
            RmwOp::Sub => apply(Op::Sub, before, operand)?,
            RmwOp::And => apply(Op::And, before, operand)?,
            RmwOp::Or => apply(Op::Or, before, operand)?,
            RmwOp::Xor => apply(Op::Xor, before, operand)?,
            RmwOp::SMax => apply(Op::SMax, before, operand)?,
            RmwOp::SMin => apply(Op::SMin, before, operand)?,
            RmwOp::UMax => apply(Op::UMax, before, operand)?,
            RmwOp::UMin => apply(Op::UMin, before, operand)?,
            RmwOp::FAdd => apply(Op::FAdd, before, operand)?,
            RmwOp::FSub => apply(Op::FSub, before, operand)?,
            RmwOp::FMax => apply(Op::FMax, before, operand)?,
            RmwOp::FMin => apply(Op::FMin, before, operand)?,
        };
        self.memory.store(address, node.ty, &[new], access.align())?;
        Ok(old)
    }

    /// A `va_list` holds its frame's number above 12 bits that count the arguments taken.
    fn next_argument(&mut self, list: u64) -> Result<Datum, Stop> {
        let state = known(&self.memory.load(list, Type::I32, 1)?, "a `va_list`")?;
        self.memory.store(list, Type::I32, &scalar(state + 1), 1)?;
        let argument =
            self.frames.get(state as usize >> 12).and_then(|frame| frame.extra_arguments.get(state as usize % 4096));
        argument.cloned().map_or_else(|| undefined("`va_arg` past the last argument"), Ok)
    }
}

fn scalar(bits: u64) -> Datum {
    smallvec::smallvec![u128::from(bits).into()]
}

/// The lowest 64 bits of a scalar that serves as `what`, and so must be fully specified.
fn known(datum: &[Lane], what: &str) -> Result<u64, Stop> {
    Ok(datum[0].require(what)?.limb(0))
}
