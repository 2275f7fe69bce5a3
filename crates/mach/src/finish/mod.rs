//! The steps after allocation: from a function with registers to its bytes.
//!
//! ```text
//! b0: TEST p; branch -> b1 rare, b2              test; je .b1; xor; ret
//! b1: CALL g; RET 1                    =>    .b1:
//! b2: RET 0                                      push; call g; mov; pop; ret
//! ```
//!
//! The instructions stay where they are. The steps work on a [`Graph`] of nodes that point at runs of them.

mod assemble;
mod emit;
mod frame_layout;
mod graph;
mod hardening;
mod merge;
mod order;
mod padding;
mod shrink_wrap;
mod stand_ins;

use crate::debug::describe;
use crate::{Code, EncodeError, Exceptions, Function, Isa, Label};
use assemble::Assembler;
use chordal_base::Cfg;
use emit::Emitter;
use frame_layout::FrameLayout;
use graph::Graph;
use merge::Merger;
use order::Order;
use padding::Padding;
use shrink_wrap::ShrinkWrap;

/// How to finish a function.
#[derive(Clone, Copy, Debug, Default)]
pub struct FinishOptions {
    /// Shrink-wrap the frame, merge tails, lay the blocks out by frequency and run the peephole.
    pub optimize: bool,
    /// Keep the instructions, for assembly text.
    pub listing: bool,
}

/// Why a function has no code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FinishError {
    #[error("the stack frame needs {0} bytes, and the limit is 2 GiB; move large variables to the heap")]
    FrameTooLarge(u64),
    #[error("a branch spans {0} bytes, which is more than the target reaches; split the function")]
    BranchTooFar(u64),
    #[error("the function has landing pads but no personality routine")]
    NoPersonality,
    #[error("a naked function has no frame, but this one needs one for stack slots, allocations or arguments")]
    NakedWithFrame,
    #[error(transparent)]
    Encode(#[from] EncodeError),
}

/// Turns allocated functions into code. A worker keeps one, for its storage.
#[derive(Default)]
pub struct Finisher {
    graph: Graph,
    cfg: Cfg,
    layout: FrameLayout,
    shrink_wrap: ShrinkWrap,
    merger: Merger,
    order: Order,
    emitter: Emitter,
    assembler: Assembler,
}

impl Finisher {
    pub fn finish(&mut self, isa: &dyn Isa, function: &Function, options: FinishOptions) -> Result<Code, FinishError> {
        let Self { graph, cfg, layout, shrink_wrap, merger, order, emitter, assembler } = self;
        let machine = isa.machine();
        layout.compute(machine, function)?;
        graph.build(machine, function);
        let may_wrap = options.optimize && function.frame.signing != crate::Signing::Always && !function.frame.windows;
        if may_wrap && layout.is_needed() {
            shrink_wrap.place_frame(graph, cfg, layout);
        } else if layout.is_needed() {
            graph.frame_everything();
        }
        graph.bypass_all();
        graph.compute_cfg(cfg);
        let (first_tail, mut stand_ins) = (graph.nodes.next_key(), Vec::new());
        if options.optimize {
            graph.find_heat(cfg);
            if !function.forbids_tail_merging && merger.merge(machine, function, graph, cfg, layout.epilogue_length()) {
                if function.debug.is_some() {
                    stand_ins = stand_ins::find(function, graph, first_tail);
                }
                graph.bypass();
                graph.compute_cfg(cfg);
            }
            order.by_frequency(graph, cfg, function.optimize_size);
        } else {
            order.as_given(graph, cfg);
        }
        let for_speed = options.optimize && !function.optimize_size;
        emitter.trace.start(function, options.listing);
        emitter.emit(isa, function, graph, layout, order, for_speed);
        let Emitter { stream, trace, .. } = emitter;
        trace.seal(stream);
        // A peephole joins instructions of different statements, which unoptimised code keeps apart for a debugger.
        if options.optimize {
            isa.peephole(function, stream);
        }
        // The places of branches are unknown after text for the system's assembler.
        let padding = isa
            .branch_window()
            .filter(|_| for_speed && function.pads_branches && stream.texts.is_empty())
            .map(|window| Padding {
                window,
                cold: order.first_cold().map(|block| Label(block.0)),
                first_debug_label: Label(stream.labels),
            });
        let debug =
            trace.is_on().then(|| describe(machine, function, &layout.frame, &stand_ins, trace, stream)).flatten();

        let mut code =
            Code { symbol: function.symbol, constants: function.constants.clone(), debug, ..Code::default() };
        code.align = if function.optimize_size { machine.least_function_align } else { machine.function_align };
        assembler.assemble(isa, &mut emitter.stream, &emitter.loops, padding, &mut code)?;
        for table in function.tables.values() {
            let edges = graph.original_edges(function, table.block);
            code.tables.push(table.entries.iter().map(|&edge| Label(edges[edge as usize].to.0)).collect());
        }
        code.label_symbols.extend(function.labels.iter().map(|&(symbol, block)| (symbol, graph.label_of(block))));
        if !emitter.call_sites.is_empty() {
            code.exceptions = Some(Box::new(Exceptions {
                personality: function.personality.ok_or(FinishError::NoPersonality)?,
                call_sites: emitter.call_sites.clone(),
                ends_with_call: emitter.has_called,
                handlers: function.handlers.iter().map(|(_, handler)| handler.clone()).collect(),
                type_ids: function.type_ids.clone(),
            }));
        }
        if !emitter.safepoints.is_empty() {
            let maps = crate::StackMaps::new(machine, function, &layout.frame, &emitter.safepoints, &code.labels);
            code.stack_maps = Some(Box::new(maps));
        }
        if options.listing || !emitter.stream.texts.is_empty() {
            code.listing = Some(Box::new(assembler.listing(&emitter.stream)));
        }
        Ok(code)
    }
}
