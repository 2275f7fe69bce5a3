//! Prints a function's blocks. Values are numbered as they are printed, and constants and addresses stand inline.

use super::print::Printer;
use super::print_debug::Calls;
use super::statement::PREFETCH_WRITE;
use super::{Numbering, inference, literal, words};
use crate::eval::Bits;
use crate::{AsmRole, Edge, Function, Op, Schedule, Type, Value};
use chordal_base::symbol::Clause;
use chordal_base::{Block, Cfg, Dominators, Table};

pub(super) fn print_body(printer: &mut Printer, function: &Function) {
    let (mut cfg, mut dominators, mut schedule) = (Cfg::default(), Dominators::default(), Schedule::default());
    function.compute_cfg(&mut cfg);
    dominators.compute(&cfg);
    schedule.compute(function, &cfg, &dominators);

    let mut body = Body {
        function,
        values: vec![0; function.nodes.len()].into(),
        blocks: Table::default(),
        calls: Calls::default(),
        roots: hashbrown::HashMap::new(),
    };
    let (mut shown, mut count) = (Vec::new(), 0);
    for (block, data) in function.blocks.iter() {
        body.blocks.push(Block(shown.len() as u32));
        if cfg.is_reachable(block) {
            let results = body.statements(&schedule, block).flat_map(|value| function.results(value));
            for value in data.phis.iter().copied().chain(results).collect::<Vec<_>>() {
                body.values[value] = count;
                count += 1;
            }
            for node in data.body.iter().map(|&value| &function[value]) {
                if node.op.side_table() == Some(crate::SideTable::Roots) {
                    let next = body.roots.len();
                    body.roots.entry(node.aux()).or_insert(next);
                }
            }
        }
        if cfg.is_reachable(block) || function.labels.iter().any(|label| label.1 == block) {
            shown.push(block);
        }
    }

    Numbering { values: body.values, blocks: body.blocks } =
        printer.choose_numbering(Numbering { values: body.values, blocks: body.blocks });

    for (slot, info) in function.slots.iter() {
        printer.put(format_args!("    %{slot} = slot {} align {}", info.size, info.align));
        printer.word(&words::RISKS, &info.risk).put_if(info.exposed, " exposed").put("\n");
    }
    for &(symbol, block) in &function.labels {
        printer.put("    label ").symbol(symbol).put(" = ").put(body.blocks[block]).put("\n");
    }
    let marks_of = |block| function.debug.as_ref().map_or(&[][..], |notes| notes.of(block));
    if function.debug.is_some() {
        let positions = shown.iter().filter(|&&block| cfg.is_reachable(block)).flat_map(|&block| {
            let statements = body.statements(&schedule, block).map(|value| function.position(value));
            statements.chain(marks_of(block).iter().map(|mark| mark.position))
        });
        body.calls = printer.inlined_calls(function, positions);
    }
    let number =
        |value| (schedule.block(value) != Block::NONE && !is_inline(function[value].op)).then(|| body.values[value]);
    for block in shown {
        printer.start_part(block, None);
        let phis = &function.blocks[block].phis;
        if !cfg.is_reachable(block) {
            printer.put(body.blocks[block]).put(":\n    unreachable\n");
            continue;
        } else if block != Block::ENTRY {
            printer.put(body.blocks[block]).put_if(!phis.is_empty(), "(");
            printer.list(phis, |printer, &phi| body.binding(printer, phi)).put_if(!phis.is_empty(), ")").put(":\n");
        }
        let mut marks = marks_of(block).iter().peekable();
        for value in body.statements(&schedule, block) {
            while let Some(mark) = marks.next_if(|mark| mark.before <= value || function[value].op.is_terminator()) {
                printer.mark(function, &body.calls, mark, number);
            }
            body.statement(printer, block, value);
        }
    }
}

struct Body<'a> {
    function: &'a Function,
    /// The printed number of each value and each block.
    values: Table<Value, u32>,
    blocks: Table<Block, Block>,
    calls: Calls,
    roots: hashbrown::HashMap<u32, usize>,
}

fn is_inline(op: Op) -> bool {
    matches!(op, Op::Const | Op::WideConst | Op::Undef | Op::GlobalAddr | Op::SlotAddr)
}

impl Body<'_> {
    fn statements(&self, schedule: &Schedule, block: Block) -> impl Iterator<Item = Value> {
        schedule.nodes(block).iter().copied().filter(|&value| !is_inline(self.function[value].op))
    }

    fn binding(&self, printer: &mut Printer, value: Value) {
        printer.put(format_args!("%{}: {}", self.values[value], self.function.ty(value)));
    }

    /// Prints an operand, with its type if it is a literal and `context` is another.
    fn operand(&self, printer: &mut Printer, value: Value, context: Option<Type>) {
        let node = &self.function[value];
        let text = match node.op {
            Op::GlobalAddr => {
                printer.address(node.symbol(), node.bits() as i64);
                return;
            }
            Op::SlotAddr => format!("%{}", node.slot()),
            Op::Undef => "undef".to_owned(),
            _ if let Some(bits) = self.function.constant_bits(value) => literal::format(node.ty, &bits),
            _ => format!("%{}", self.values[value]),
        };
        let is_evident =
            context == Some(node.ty) || text.starts_with('%') || matches!(&*text, "true" | "false" | "null");
        printer.put_if(!is_evident, format_args!("{} ", node.ty)).put(text);
    }

    /// Prints operands whose types the receiver gives, but for those from `fixed` on.
    fn arguments(&self, printer: &mut Printer, values: &[Value], fixed: usize) {
        printer.list(values.iter().enumerate(), |printer, (index, &value)| {
            self.operand(printer, value, (index < fixed).then(|| self.function.ty(value)));
        });
    }

    fn statement(&self, printer: &mut Printer, block: Block, value: Value) {
        let (function, node) = (self.function, &self.function[value]);
        let operands = function.operands(value);
        printer.start_part(block, Some(value));
        printer.put("    ").list(function.results(value), |printer, result| self.binding(printer, result));
        let spelled = if node.op == Op::EffectIntrinsic { Op::Intrinsic } else { node.op };
        printer.put_if(node.ty != Type::VOID, " = ").put(spelled.name());
        match node.op {
            Op::Call => self.call(printer, value),
            Op::InlineAsm => self.asm(printer, value),
            Op::Intrinsic | Op::EffectIntrinsic => {
                printer.put(format_args!(" \"{}\"", node.intrinsic())).put_if(!operands.is_empty(), " ");
                self.arguments(printer, operands, 0);
            }
            Op::LandingPad => self.handler(printer, value),
            Op::Return => self.arguments(printer.put_if(!operands.is_empty(), " "), operands, usize::MAX),
            _ => self.operation(printer, value),
        }
        if node.op.is_terminator() {
            self.edges(printer, &function.blocks[block].edges, value);
        }
        printer.position(function, &self.calls, function.position(value)).put("\n");
    }

    fn operation(&self, printer: &mut Printer, value: Value) {
        let (function, node) = (self.function, &self.function[value]);
        let operands = function.operands(value);
        match node.op {
            Op::ICmp | Op::ICmpMask | Op::PairCmp => printer.put(" ").put(node.int_cond().name()),
            Op::Reduce => printer.put(" ").put(node.reduction().name()),
            Op::FCmp | Op::FCmpMask => printer.put(" ").put(node.float_cond().name()),
            Op::AtomicRmw => printer.word(&words::RMW_OPS, &node.access().rmw_op()),
            Op::TypeId if node.symbol().get().is_none() => printer.put(" null"),
            Op::TlsAddr | Op::TypeId => printer.put(" ").symbol(node.symbol()),
            Op::RootGet => printer.put(" ").put(self.roots[&node.aux()]),
            Op::RootSet => {
                printer.put(" ").put(self.roots[&node.aux()]);
                if let Some(base) = self.roots.get(&function.roots.values()[node.aux() as usize].base.0) {
                    printer.put(" in ").put(base);
                }
                printer.put(",")
            }
            Op::LifetimeStart | Op::LifetimeEnd => printer.put(" %").put(node.slot()),
            _ => printer,
        };
        let last = operands.last().map_or(Type::VOID, |&last| function.ty(last));
        for &(word, promise) in words::promises(node.op, last) {
            printer.put_if(node.flags.contains(promise), format_args!(" {word}"));
        }
        printer.put_if(!operands.is_empty(), " ").list(operands.iter().enumerate(), |printer, (index, &operand)| {
            let matching = (index == 1 && inference::operands_match(node.op)).then(|| function.ty(operands[0]));
            self.operand(
                printer,
                operand,
                inference::fixed_operand(node.op, index, Some(node.ty), function.word).or(matching),
            );
        });
        match node.op {
            Op::ScopeStart => printer.scopes(node.aux()),
            Op::ObjectSize => printer.flags(node.size_question()),
            Op::Alloca => printer.put(" align ").put(node.aux()),
            Op::FrameAddress | Op::ReturnAddress => printer.put(" level ").put(node.aux()),
            Op::Prefetch => printer
                .put(" locality ")
                .put(node.aux() % PREFETCH_WRITE)
                .put_if(node.aux() & PREFETCH_WRITE != 0, " write"),
            op if op.has_access() => {
                let access = node.access();
                let accessed = inference::accessed(function, op, node.ty, operands);
                let usual = inference::alignment(accessed, access, function.word);
                printer.put_if(access.is_volatile(), " volatile").word(&words::ORDERINGS, &access.ordering());
                printer.put_if(matches!(op, Op::MemCopy | Op::MemSet) && access.is_inline(), " inline");
                printer.put_if(op == Op::Load && access.may_overrun(), " overrun");
                printer.put_if(access.align() != usual, format_args!(" align {}", access.align()));
                printer.access_facts(function.access_facts(access))
            }
            _ => printer,
        };
    }

    fn edges(&self, printer: &mut Printer, edges: &[Edge], terminator: Value) {
        let node = &self.function[terminator];
        let mut cases = vec![Vec::new(); edges.len()];
        if matches!(node.op, Op::Switch | Op::JumpTable) {
            for case in &self.function.switches[node.aux() as usize] {
                cases[case.edge as usize].push(literal::format(self.function.ty(node.a()), &Bits::from(case.value)));
            }
        }
        for (index, (edge, cases)) in edges.iter().zip(cases).enumerate() {
            let separator = if index == 0 && node.op.arity() == Some(0) { " " } else { ", " };
            printer.put(if cases.is_empty() { separator } else { ",\n        " }).put(self.blocks[edge.to]);
            if !edge.args.is_empty() {
                self.arguments(printer.put("("), &edge.args, usize::MAX);
                printer.put(")");
            }
            printer.put_if(!cases.is_empty(), format_args!(" [{}]", cases.join(", ")));
            printer.put_if(edge.weight != 0, format_args!(" weight {}", edge.weight));
        }
    }

    fn call(&self, printer: &mut Printer, call: Value) {
        let (function, site) = (self.function, self.function.call_site(call));
        let (callee, args) = (function.operands(call)[0], &function.operands(call)[1..]);
        let prototype =
            function.callee(call).and_then(|symbol| printer.prototypes[symbol].clone()).filter(|prototype| {
                let types = args.iter().map(|&arg| function.ty(arg));
                site.effects.contains(prototype.effects)
                    && match prototype.signature.variadic {
                        Some(_) => inference::with_extra_arguments(&prototype.signature, types) == *site.signature,
                        None => prototype.signature == site.signature,
                    }
            });
        self.operand(printer.put(" "), callee, None);
        let fixed = prototype.as_ref().map_or(usize::MAX, |prototype| prototype.signature.params.len());
        self.arguments(printer.put("("), args, fixed);
        match prototype {
            Some(prototype) => printer.put(")").flags(site.effects - prototype.effects),
            None => printer.put(") as ").signature(&site.signature, false).flags(site.effects),
        };
        printer.word(&words::TAILS, &site.tail).word(&words::INLININGS, &site.inlining);
    }

    fn asm(&self, printer: &mut Printer, value: Value) {
        let asm = &self.function.asms[self.function[value].aux() as usize];
        let mut inputs = self.function.operands(value).iter();
        printer.put_if(asm.volatile, " volatile").put_if(asm.uses_stack, " uses_stack").put_if(asm.intel, " intel");
        printer.put(" ").string(&asm.template).put(" (");
        printer.list(&asm.operands, |printer, operand| {
            printer.put(words::ASM_ROLES.word(&operand.role).unwrap_or_default()).put(" ").string(&operand.constraint);
            printer.put_if(operand.ty != Type::VOID, format_args!(" {}", operand.ty));
            if matches!(operand.role, AsmRole::Input | AsmRole::IndirectInput | AsmRole::IndirectOutput) {
                inputs.next().into_iter().for_each(|&input| self.arguments(printer.put(" "), &[input], 1));
            }
        });
        printer.put(")");
        asm.clobbers.iter().for_each(|clobber| _ = printer.put(" clobber ").string(clobber));
    }

    fn handler(&self, printer: &mut Printer, pad: Value) {
        let handler = &self.function.handlers[self.function[pad].aux() as usize];
        printer.put_if(handler.cleanup, " cleanup");
        for clause in &handler.clauses {
            match clause {
                Clause::Catch(None) => printer.put(" catch null"),
                Clause::Catch(Some(symbol)) => printer.put(" catch ").symbol(*symbol),
                Clause::Filter(symbols) => {
                    printer.put(" filter (").list(symbols, |printer, &symbol| _ = printer.symbol(symbol)).put(")")
                }
            };
        }
    }
}
