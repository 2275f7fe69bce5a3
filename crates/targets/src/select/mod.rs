//! From the graph to machine SSA: place the floating nodes, order each block, and select in one backward walk.
//!
//! A node gets code only if a user asks for its register, so what a user takes in needs no pass to remove it.
//!
//! ```text
//! %offset = shl %i, 2          =>    r = ADD x, [p + 4 * i]
//! %at = ptr_add %p, %offset
//! %loaded: i32 = load %at
//! %r = add %x, %loaded
//! ```

mod address;
mod checked;
mod companions;
mod constants;
mod context;
mod debug;
mod demands;
mod extensions;
mod invoked;
mod keep;
mod merge;
mod order;
mod placement;
mod slots;
mod tail_calls;
mod walk;

pub use address::Indexed;
pub use companions::Companion;
pub use context::Context;
pub use extensions::{Extensions, usual_extension};
pub use merge::{MergedLoad, MergedStore, Stored};
pub(crate) use tail_calls::{final_call, returns_results};

use crate::abi::Assignment;
use crate::{Backend, ModuleFacts, Selected};
use chordal_base::Table;
use chordal_ir::{self as ir, Attributes, Block, Effects, Flow, Liveness, SourcePos, Value};
use chordal_mach::{self as mach, Constant, ConstantId, Facts, Inst, Operand, Span, VReg};
use hashbrown::HashMap;
use std::collections::{BTreeMap, BinaryHeap};

/// Selects instructions for one function after another, and keeps its storage between them.
#[derive(Default)]
pub struct Selector {
    placement: placement::Placement,
    order: order::Order,
    extensions: Extensions,
    sharer: slots::SlotSharer,
    work: Work,
}

/// The tables of the walk.
#[derive(Default)]
struct Work {
    /// The register that users of a value have asked for, until the value is selected.
    regs: Table<Value, VReg>,
    /// The last block in which the walk passed the node.
    passed_in: Table<Value, Block>,
    load_extensions: Table<Value, ir::Extension>,
    slots: Table<ir::Slot, mach::Slot>,
    literals: HashMap<Constant, ConstantId>,
    insts: Vec<Inst>,
    /// Spans of `insts`, from the last of the function to the first.
    groups: Vec<Span>,
    /// What follows calls that end their blocks, and the blocks whose first instructions those become.
    moved: Vec<Inst>,
    prefixes: Vec<(Block, Span)>,
    /// Each register that is defined after an `asm goto`, with each of its successors and the register's name there.
    versions: Vec<((VReg, Block), VReg)>,
    arrivals: Vec<Operand>,
    /// Nodes that are to define the result of a later companion as well.
    companions: Vec<companions::Waiting>,
    /// Where the instructions of the node in hand start.
    group_start: u32,
    /// How many of the next stores a later one has done the work of.
    absorbed_stores: usize,
    aliases: Vec<(VReg, VReg)>,
    names: Table<VReg, VReg>,
    /// With debug information: each value that has been selected, with its block and its register there.
    selected: Vec<(Value, Block, VReg)>,

    shared: Table<Value, constants::Shared>,
    wanted: Vec<constants::Wanted>,
    /// Constants that wait for the walk to reach the block with this rank.
    hoisted: BinaryHeap<(u32, Value, VReg)>,
    /// The same for the target's own vectors.
    literals_due: BTreeMap<constants::Due, (Inst, VReg)>,
    constant_home: Block,
    /// Counts the stretches of code between calls and the ends of blocks.
    stretch: u32,
}

impl Selector {
    /// Replaces `out` by the machine code for a legalised function. `flow` and `liveness` are its analyses.
    pub fn select(
        &mut self,
        target: &dyn Backend,
        module: &ModuleFacts<'_>,
        function: &mut ir::Function,
        flow: &Flow,
        liveness: &Liveness,
        out: &mut mach::Function,
    ) -> Selected {
        let positions = function.debug.is_some().then(|| debug::number_positions(function));
        let ir = &*function;
        self.placement.compute(ir, flow, liveness);
        self.order.compute(ir, flow, liveness, &self.placement);
        if target.keeps_extensions() {
            self.extensions.compute(ir, flow, liveness);
        }
        self.work.reset(ir);
        Self::describe(ir, flow, out);
        self.work.insts = std::mem::take(&mut out.spare_insts);
        // Growing step by step would copy them, and touch twice the memory.
        let room = ir.nodes.len() + ir.nodes.len() / 2;
        self.work.insts.reserve(room);
        self.work.groups.reserve(ir.nodes.len());
        out.operands.reserve(2 * room);
        out.values.values_mut().reserve(ir.nodes.len());

        let conventions = crate::conventions(module.runtime.target.abi);
        let (convention, incoming) = (conventions.of(&ir.signature), Assignment::of(conventions, &ir.signature)?);
        out.frame.saved = mach::SavedRegisters { kept: incoming.kept(convention), ..convention.saved };
        out.frame.no_red_zone |= !convention.has_red_zone;
        out.frame.windows = module.runtime.target.abi.is_windows();
        // There the stack grows only by a touch of its guard page.
        out.frame.probe_stack |= out.frame.windows;
        let machine = target.isa().machine();
        demands::describe(machine, module.runtime.target.abi.facts(), ir, out);
        let mut context = Context {
            ir,
            module,
            target,
            machine,
            conventions,
            incoming: &incoming,
            out,
            function_value: None,
            variadic_area: None,
            scratch: None,
            fixed: Vec::new(),
            extensions: &self.extensions,
            flow,
            liveness,
            placement: &self.placement,
            order: &self.order,
            work: &mut self.work,
            block: Block::ENTRY,
            cursor: 0,
            epoch: 0,
            position: SourcePos::NONE,
            sharing_constants: true,
        };
        context.select_function()?;
        target.complete(&mut context);
        for map in ir.stack_maps.values() {
            let map = map.with_places(|slot| context.machine_slot(slot));
            context.out.stack_maps.push(map);
        }
        if let Some((notes, positions)) = ir.debug.as_ref().zip(positions) {
            context.describe_source(notes, &positions);
        }
        self.work.insts.clear();
        out.spare_insts = std::mem::take(&mut self.work.insts);
        if ir.attributes.contains(Attributes::PROTECT_STACK) {
            slots::rank_for_protector(ir, liveness, &self.work.slots, out);
        }
        self.sharer.share(ir, (flow, liveness), &self.work.slots, module.optimize, out);
        let calls = || out.insts.iter().any(|inst| machine.facts(inst.opcode).facts.contains(Facts::CALL));
        let needs_record = ir.attributes.contains(Attributes::FRAME_POINTER_UNLESS_LEAF)
            || module.runtime.target.abi.facts().needs_frame_records && !out.frame.naked;
        out.frame.frame_pointer |= needs_record && (out.frame.assembly_calls || calls());
        demands::check(machine, module.runtime.target, ir, out)?;
        crate::asm::check_frame_registers(machine, out)?;
        crate::abi::check_base_pointer(machine, out)
    }

    /// Starts `out` with all that does not depend on the instructions.
    fn describe(ir: &ir::Function, flow: &Flow, out: &mut mach::Function) {
        out.clear();
        out.symbol = ir.symbol;
        out.personality = ir.personality;
        out.pads_branches = ir.tuning.pads_branches();
        out.optimize_size = ir.attributes.contains(Attributes::OPTIMIZE_SIZE);
        out.frame.frame_pointer = ir.attributes.contains(Attributes::FRAME_POINTER);
        out.frame.reserves_frame_pointer = ir.attributes.contains(Attributes::RESERVE_FRAME_POINTER);
        out.frame.limit = ir.frame_limit;
        out.frame.realign = ir.attributes.contains(Attributes::REALIGN_STACK);
        out.frame.no_red_zone = ir.attributes.contains(Attributes::NO_RED_ZONE);
        out.frame.probe_stack = ir.attributes.contains(Attributes::PROBE_STACK);
        out.frame.naked = ir.attributes.contains(Attributes::NAKED);
        out.frame.returns_twice = ir.has_call_that(Effects::RETURNS_TWICE);
        out.frame.points_at_record = ir.attributes.contains(Attributes::POINT_AT_FRAME_RECORD);
        let Flow { cfg, dominators, .. } = flow;
        let number =
            |block| if cfg.is_reachable(block) { Block(dominators.preorder_rank(block)) } else { Block::ENTRY };
        out.labels.extend(ir.labels.iter().map(|&(symbol, block)| (symbol, number(block))));
    }
}

impl Work {
    fn reset(&mut self, function: &ir::Function) {
        let count = function.nodes.len();
        self.regs.reset(count, VReg::NONE);
        self.passed_in.reset(count, Block::NONE);
        self.shared.reset(count, constants::Shared::default());
        self.load_extensions.reset(count, ir::Extension::None);
        self.slots.reset(function.slots.len(), mach::Slot::NONE);
        self.literals.clear();
        self.groups.clear();
        self.moved.clear();
        self.prefixes.clear();
        self.versions.clear();
        self.arrivals.clear();
        self.companions.clear();
        self.aliases.clear();
        self.selected.clear();
        self.wanted.clear();
        self.hoisted.clear();
        self.literals_due.clear();
        self.stretch = 0;
        self.absorbed_stores = 0;
    }
}

/// Whether a shuffle only makes its first source longer or shorter, and so needs no instruction.
pub fn is_resize(function: &chordal_ir::Function, shuffle: chordal_ir::Value) -> bool {
    let operands = function.operands(shuffle);
    let lanes = u64::from(function.ty(operands[0]).lanes());
    (0..).zip(&operands[2..]).all(|(at, &index)| function.constant(index).is_none_or(|index| index == at && at < lanes))
}
