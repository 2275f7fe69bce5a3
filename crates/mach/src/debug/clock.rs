//! Lays the marks of each block along its instructions, which may have been reordered.
//!
//! The clock is the number of marks that have passed. An instruction moves it on to its own time, but never back, and
//! never past a store or a call that has yet to run. Only an instruction that is on time can start a statement.

use super::{BindingId, Line, Notes};
use crate::{Block, Facts, Function, Inst, Machine, Opcode};

/// What holds at one instruction.
#[derive(Clone, Copy)]
pub(super) struct Tick {
    pub block: Block,
    pub clock: u32,
    /// The mark of its statement, if it is on time.
    pub statement: Option<u32>,
    pub line: Line,
}

/// A tick for each instruction.
pub(super) fn ticks(machine: &Machine, function: &Function, notes: &Notes) -> Vec<Tick> {
    let idle = Tick { block: Block::NONE, clock: 0, statement: None, line: Line::Nowhere };
    let mut ticks = vec![idle; function.insts.len()];
    for (block, data) in function.blocks.iter() {
        let (insts, ticks, marks) = (function.insts_of(block), &mut ticks[data.insts.range()], notes.marks_of(block));
        let own_point = |inst: &Inst| Some(notes.point(inst.position)).filter(|point| point.block == block);
        // Backwards, each gets the latest time that it may show, and a line from its users if it has none.
        let (mut limit, mut line) = (marks.len() as u32, Line::Nowhere);
        for (inst, tick) in insts.iter().zip(&mut *ticks).rev() {
            let is_effect = machine.facts(inst.opcode).facts.intersects(Facts::STORES | Facts::CALL);
            if let Some(point) = own_point(inst).filter(|_| is_effect && inst.opcode != Opcode::SPILL) {
                limit = limit.min(point.clock);
            }
            line = notes.point(inst.position).position.get().map_or(line, Line::At);
            *tick = Tick { block, clock: limit, statement: None, line };
        }
        let leading = marks.iter().take_while(|&&mark| mark != BindingId::NONE).count() as u32;
        let (mut clock, mut last_line) = (0, if block == Block::ENTRY { Line::Opening } else { Line::Nowhere });
        for (inst, tick) in insts.iter().zip(ticks) {
            let point = own_point(inst);
            let on_time = point.filter(|point| (clock..=tick.clock).contains(&point.clock));
            clock = clock.max(point.map_or(0, |point| point.clock).max(leading).min(tick.clock));
            let has_line = notes.point(inst.position).position.get().is_some();
            if tick.line == Line::Nowhere || last_line == Line::Opening && !has_line {
                tick.line = last_line;
            }
            (tick.clock, tick.statement, last_line) = (clock, on_time.and_then(|point| point.statement), tick.line);
        }
    }
    ticks
}
