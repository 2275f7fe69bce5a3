//! Expands the ordered nodes into the final stream.
//!
//! A jump to a small node is replaced by a copy of that node. That threads interpreters, whose indirect jump then
//! has a history for each handler, and it spares the jumps to returns and to loop tests.
//!
//! Unwind rules follow the addresses and not the edges, so they are put right wherever a node with a frame lies next
//! to one without.
//!
//! ```text
//! add: ..; jump next                  add: ..; r0 = load pc; jump r0
//! sub: ..; jump next                  sub: ..; r0 = load pc; jump r0
//! next: r0 = load pc; jump r0
//! ```

use super::frame_layout::FrameLayout;
use super::graph::{Exit, Graph, Link, Node, Transition, makes_code};
use super::hardening::Plan;
use super::order::Order;
use crate::debug::{Role, Trace};
use crate::{
    CallSite, Cfi, Expansion, Facts, Frame, Function, Inst, InstFlags, Isa, Item, Label, Landing, Machine, Opcode,
    Stream,
};
use chordal_base::{Block, Table};

/// The most instructions that are copied to spare a jump, by what ends them. An indirect jump gains a predictor entry.
const MOST_BEFORE_DISPATCH: usize = 16;
const MOST_ON_THE_WAY_TO_DISPATCH: usize = 6;
const MOST_BEFORE_RETURN: usize = 2;
const MOST_BEFORE_BRANCH: usize = 2;
/// A jump in a loop is worth a copy of a test if it runs this often for each entry into the function.
const HOT_FREQUENCY: f32 = 2.0;
/// Copies of copies end here, which also ends the walk round a loop of small nodes.
const MOST_COPIES_IN_A_ROW: usize = 3;

#[derive(Default)]
pub(super) struct Emitter {
    pub stream: Stream,
    pub trace: Trace,
    pub call_sites: Vec<CallSite>,
    /// Whether a call has been emitted since the last of those.
    pub has_called: bool,
    /// The return address of each call whose stack map is not empty, with the position of that map.
    pub safepoints: Vec<(Label, usize)>,
    /// For each alignment of a loop: its first label, and the one after it unless the function ends there.
    pub loops: Vec<(Label, Option<Label>)>,
    flags_live: Vec<bool>,
    successors: Vec<Label>,
    /// For a landing pad, its position among the function's handlers.
    handlers: Table<Block, u32>,
    hardening: Plan,
}

/// The emission of one function.
struct Run<'a> {
    out: &'a mut Emitter,
    isa: &'a dyn Isa,
    function: &'a Function,
    graph: &'a Graph,
    layout: &'a FrameLayout,
    /// Whether the unwind rules at the end of the stream describe the frame.
    framed: bool,
    /// Whether the rules of the frame are on the unwinder's stack.
    remembered: bool,
    /// Whether a later node expects the frame.
    frame_returns: bool,
}

impl Emitter {
    pub fn emit(
        &mut self,
        isa: &dyn Isa,
        function: &Function,
        graph: &Graph,
        layout: &FrameLayout,
        order: &Order,
        duplicate: bool,
    ) {
        self.start(function, graph);
        self.hardening.compute(isa.machine(), function, graph);
        // The instruction that signs a return address is a mark too.
        let signs_at_entry = layout.frame.signs && graph.nodes[Block::ENTRY].transition == Transition::Prologue;
        if function.hardening.marks_entry && !signs_at_entry {
            self.trace.note(&self.stream, 0, Role::Prologue, false);
            isa.mark_landing(Landing::Call, &mut self.stream);
        }
        let last_framed = order.nodes.iter().rposition(|&block| graph.nodes[block].arrives_framed());
        let mut run =
            Run { out: self, isa, function, graph, layout, framed: false, remembered: false, frame_returns: false };
        for (at, &block) in order.nodes.iter().enumerate() {
            run.frame_returns = last_framed.is_some_and(|last| last >= at);
            if let Some(end) = order.end_of_aligned(at) {
                run.align_loop(block, order.nodes.get(end).copied());
            }
            run.describe_frame(graph.nodes[block].arrives_framed());
            run.frame_returns = last_framed.is_some_and(|last| last > at);
            run.out.stream.bind(Label(block.0));
            if let Some(landing) = run.out.hardening.landing_at(block) {
                let node = &graph.nodes[block];
                run.note(node.body.start, Role::Jump, node.arrives_framed());
                isa.mark_landing(landing, &mut run.out.stream);
            }
            let next = order.nodes.get(at + 1).copied().unwrap_or(Block::NONE);
            let runs = if order.is_cold(block) { 0.0 } else { graph.nodes[block].heat };
            let mut copies = if duplicate { MOST_COPIES_IN_A_ROW } else { 0 };
            let mut node = &graph.nodes[block];
            while let Some(to) = run.node(node, next).filter(|&to| to != next) {
                if copies == 0 || !run.is_worth_copying(&graph.nodes[to], runs, next) {
                    if node.exit == Exit::Jump {
                        let is_own = function.insts[node.body.end as usize].opcode == Opcode::JUMP;
                        run.note(node.body.end, if is_own { Role::Code } else { Role::Jump }, node.framed);
                    }
                    isa.jump(Label(to.0), &mut run.out.stream);
                    break;
                }
                (node, copies) = (&graph.nodes[to], copies - 1);
            }
        }
        isa.end_function(&layout.frame, &mut self.stream);
    }

    fn start(&mut self, function: &Function, graph: &Graph) {
        self.stream.items.clear();
        self.stream.items.reserve(function.insts.len() + 2 * graph.nodes.len());
        self.stream.texts.clear();
        self.stream.labels = graph.nodes.len() as u32;
        self.call_sites.clear();
        self.has_called = false;
        self.safepoints.clear();
        self.loops.clear();
        self.handlers.reset(if function.handlers.is_empty() { 0 } else { function.blocks.len() }, u32::MAX);
        for (at, &(pad, _)) in function.handlers.iter().enumerate() {
            self.handlers[pad] = at as u32;
        }
    }
}

fn may_call(machine: &Machine, inst: &Inst) -> bool {
    inst.opcode == Opcode::ASM || machine.facts(inst.opcode).facts.contains(Facts::CALL)
}

#[inline(always)]
fn expand(isa: &dyn Isa, inst: &Inst, context: &Expansion, stream: &mut Stream, safepoints: &mut Vec<(Label, usize)>) {
    if inst.flags.contains(InstFlags::SAFEPOINT) {
        expand_safepoint(isa, inst, context, stream, safepoints);
    } else {
        isa.expand(inst, context.function.operands_of(inst), context, stream);
    }
}

/// Labels the return address too, unless the stack map is empty.
#[cold]
fn expand_safepoint(
    isa: &dyn Isa,
    inst: &Inst,
    context: &Expansion,
    stream: &mut Stream,
    safepoints: &mut Vec<(Label, usize)>,
) {
    let (map, call) = inst.split_stack_map().expect("it is a safepoint");
    isa.expand(&call, context.function.operands_of(inst), context, stream);
    if !context.function.stack_maps[map].is_empty() {
        // More may follow the call, as where its callee pops the arguments.
        let is_call =
            |item: &Item| matches!(item, Item::Inst(it) if isa.machine().facts(it.opcode).facts.contains(Facts::CALL));
        let at = stream.items.iter().rposition(is_call).expect("a safepoint is a call");
        let label = stream.new_label();
        stream.items.insert(at + 1, Item::Label(label));
        safepoints.push((label, map));
    }
}

/// `longjmp` comes back to the instruction after a call by an indirect jump.
#[inline]
fn mark_second_return(isa: &dyn Isa, function: &Function, inst: &Inst, out: &mut Stream) {
    if inst.flags.contains(InstFlags::MAY_RETURN_TWICE) && function.hardening.marks_targets {
        isa.mark_landing(Landing::Jump, out);
    }
}

impl Run<'_> {
    /// How much padding is worth while depends on the loop's size, so the assembler fills that in.
    fn align_loop(&mut self, first: Block, after: Option<Block>) {
        let bytes = self.isa.machine().loop_align;
        if bytes > 1 {
            self.out.stream.items.push(Item::Align { bytes, most: 0 });
            self.out.loops.push((Label(first.0), after.map(|after| Label(after.0))));
        }
    }

    /// Says which instruction the items that come next are for.
    #[inline]
    fn note(&mut self, inst: u32, role: Role, framed: bool) -> &mut Self {
        self.out.trace.note(&self.out.stream, inst, role, framed);
        self
    }

    /// Emits a node, but for a last jump. Returns where that jump goes.
    fn node(&mut self, node: &Node, next: Block) -> Option<Block> {
        match node.transition {
            Transition::None => {}
            Transition::Prologue => self.note(node.body.start, Role::Prologue, false).prologue(),
            Transition::Epilogue => self.note(node.body.start, Role::Epilogue, true).epilogue(),
        }
        let (isa, function, layout) = (self.isa, self.function, self.layout);
        let mut frame = if node.framed { &layout.frame } else { &layout.bare };
        let edges = &self.graph.edges[node.edges.range()];
        for edge in edges.iter().take(2) {
            assert_eq!(self.graph.nodes[edge.to].arrives_framed(), node.framed, "the frame differs at a join");
        }
        self.body(node, frame);
        if node.exit == Exit::Jump {
            return Some(edges[0].to);
        }
        let terminator = &function.insts[node.terminator as usize];
        self.note(node.terminator, Role::Code, node.framed);
        if node.exit == Exit::Branch {
            let negated = edges[0].to == next || edges[1].to != next && edges[1].probability > edges[0].probability;
            let to = Label(edges[usize::from(negated)].to.0);
            isa.branch(terminator, function.operands_of(terminator), negated, to, &mut self.out.stream);
            return Some(edges[usize::from(!negated)].to);
        }
        if node.exit == Exit::Leave && node.framed {
            self.epilogue();
            frame = &layout.bare;
        }
        if node.exit == Exit::Leave
            && let Some(regs) = self.out.hardening.cleared_before(function, terminator)
        {
            isa.clear_registers(regs, function, &mut self.out.stream);
        }
        if makes_code(function, terminator) {
            self.terminator(node, terminator, frame, edges);
        }
        (node.exit == Exit::Continue).then(|| edges[0].to)
    }

    fn body(&mut self, node: &Node, frame: &Frame) {
        let (machine, function) = (self.isa.machine(), self.function);
        let insts = &function.insts[node.body.range()];
        let facts = |inst: &Inst| machine.facts(inst.opcode).facts;
        self.out.has_called |= !function.handlers.is_empty() && insts.iter().any(|inst| may_call(machine, inst));
        let mut live =
            node.exit != Exit::Jump && facts(&function.insts[node.terminator as usize]).contains(Facts::READS_FLAGS);
        self.out.flags_live.clear();
        self.out.flags_live.extend(insts.iter().rev().map(|inst| {
            let before = facts(inst).contains(Facts::READS_FLAGS) || live && !facts(inst).contains(Facts::WRITES_FLAGS);
            std::mem::replace(&mut live, before)
        }));
        for ((inst, &flags_live), index) in insts.iter().zip(self.out.flags_live.iter().rev()).zip(node.body.start..) {
            if makes_code(function, inst) {
                self.out.trace.note(&self.out.stream, index, Role::Code, node.framed);
                let context = Expansion { function, frame, flags_live, successors: &[] };
                expand(self.isa, inst, &context, &mut self.out.stream, &mut self.out.safepoints);
                mark_second_return(self.isa, function, inst, &mut self.out.stream);
            }
        }
    }

    fn terminator(&mut self, node: &Node, inst: &Inst, frame: &Frame, edges: &[Link]) {
        let Emitter { stream, call_sites, has_called, successors, handlers, safepoints, .. } = self.out;
        let function = self.function;
        let pad = (node.exit == Exit::Continue && edges.len() == 2).then(|| function.edges[node.edges.range()][1].to);
        let handler = pad.and_then(|pad| handlers.get(pad).copied()).filter(|&handler| handler != u32::MAX);
        let site = handler.map(|handler| CallSite {
            start: stream.new_label(),
            end: stream.new_label(),
            pad: Label(edges[1].to.0),
            handler,
            follows_call: *has_called,
        });
        *has_called = site.is_none() && (*has_called || may_call(self.isa.machine(), inst));
        successors.clear();
        successors.extend(edges.iter().map(|edge| Label(edge.to.0)));
        stream.items.extend(site.map(|site| Item::Label(site.start)));
        let context = Expansion { function, frame, flags_live: false, successors };
        expand(self.isa, inst, &context, stream, safepoints);
        stream.items.extend(site.map(|site| Item::Label(site.end)));
        mark_second_return(self.isa, function, inst, stream);
        call_sites.extend(site);
    }

    /// Whether to copy `node` in the place of a jump to it, which runs `runs` times and has `next` after it.
    fn is_worth_copying(&self, node: &Node, runs: f32, next: Block) -> bool {
        let edges = &self.graph.edges[node.edges.range()];
        let takes_frame_down = node.transition == Transition::Epilogue || node.exit == Exit::Leave && node.framed;
        let dispatches = |edge: &Link| self.graph.nodes[edge.to].exit == Exit::Dispatch;
        let most = match node.exit {
            _ if node.transition == Transition::Prologue => return false,
            Exit::Dispatch if runs > 0.0 && node.frequency >= HOT_FREQUENCY => MOST_BEFORE_DISPATCH,
            Exit::Leave if runs > 0.0 => MOST_BEFORE_RETURN,
            Exit::Leave => 0,
            Exit::Jump if runs >= HOT_FREQUENCY && dispatches(&edges[0]) => MOST_ON_THE_WAY_TO_DISPATCH,
            Exit::Jump if runs >= HOT_FREQUENCY => MOST_BEFORE_BRANCH,
            Exit::Branch if runs >= HOT_FREQUENCY && edges.iter().any(dispatches) => MOST_BEFORE_BRANCH,
            // The entry of a rotated loop.
            Exit::Branch if runs > 0.0 && edges.iter().any(|edge| edge.to == next) => MOST_BEFORE_BRANCH,
            _ => return false,
        };
        node.body.len() + if takes_frame_down { self.layout.epilogue_length() } else { 0 } <= most
            && self.function.insts[node.body.range()].iter().all(|inst| inst.opcode != Opcode::ASM)
    }

    fn prologue(&mut self) {
        self.isa.prologue(&self.layout.frame, &mut self.out.stream);
        self.framed = true;
    }

    fn epilogue(&mut self) {
        self.remember_frame();
        self.isa.epilogue(&self.layout.frame, &mut self.out.stream);
        self.framed = false;
    }

    fn remember_frame(&mut self) {
        if self.frame_returns && !self.layout.frame.windows && !std::mem::replace(&mut self.remembered, true) {
            self.out.stream.cfi(Cfi::Remember);
        }
    }

    /// Changes the unwind rules to those with the frame, or to those without, where no instruction does.
    fn describe_frame(&mut self, framed: bool) {
        if framed == self.framed || self.layout.frame.windows {
            return;
        }
        if !framed {
            self.remember_frame();
            let (stack_pointer, size) = (self.isa.machine().frame.stack_pointer, self.layout.bare.size);
            self.out.stream.cfi(Cfi::Cfa(stack_pointer, size as i64));
            self.layout.frame.saved.iter().for_each(|&(reg, _)| self.out.stream.cfi(Cfi::Restored(reg)));
            if self.layout.frame.signs {
                self.out.stream.cfi(Cfi::ToggleSigned);
            }
        } else if std::mem::take(&mut self.remembered) {
            self.out.stream.cfi(Cfi::Recall);
        } else {
            let mut prologue = Stream::default();
            self.isa.prologue(&self.layout.frame, &mut prologue);
            self.out.stream.items.extend(prologue.items.iter().filter(|item| matches!(item, Item::Cfi(_))));
        }
        self.framed = framed;
    }
}
