//! Places `vzeroupper`.
//!
//! An instruction on 256 bits leaves the upper halves of the AVX registers *dirty*, and from then on every SSE
//! instruction without a VEX prefix is slow. So they are cleared before control reaches code that may have such
//! instructions: a call, a return, inline assembly, and the rows that have no VEX form.
//!
//! ```text
//! vaddps %ymm1, %ymm0, %ymm0             vaddps %ymm1, %ymm0, %ymm0
//! vmovups %ymm0, (%rdi)            =>    vmovups %ymm0, (%rdi)
//! call f                                 vzeroupper
//! ret                                    call f
//!                                        ret
//! ```
//!
//! A forward problem finds where the halves may be dirty, and a backward one where some upper half is still needed,
//! so that it must not be cleared. Both run on the allocated function, since copies and reloads count too. A call or
//! a return says by [`Aux::is_ymm`] that it passes such a register: a wide value may also be passed for its lower half.

use super::modifiers::Aux;
use super::regs::{YMM_BYTES, is_xmm};
use super::row::Traits;
use super::table::{VZEROALL, VZEROUPPER, row_of};
use chordal_base::{Block, Table};
use chordal_mach::{Facts, Function, Inst, InstFlags, Opcode, Operand, Reg, RegSet};

/// In [`Function::aux`]: some value fills an AVX register; and some parameter does.
const USES_YMM: u32 = 2;
const ENTERS_DIRTY: u32 = 4;

/// A function with more wide values than this may spill many. It then leaves the frame pointer free, so that it can
/// align their slots, of which every fourth would otherwise straddle two cache lines.
const FEW_VALUES: usize = 48;

/// Notes what [`place_clearings`] needs to know of a function that has been selected.
pub(super) fn prepare(function: &mut Function, receives_ymm: bool) {
    let wide_values = function.values.values().iter().filter(|info| info.bytes == YMM_BYTES).count();
    if wide_values > 0 || receives_ymm {
        function.aux |= if receives_ymm { USES_YMM | ENTERS_DIRTY } else { USES_YMM };
    }
    // Assembly may name the frame pointer's register.
    function.frame.reserves_frame_pointer |= wide_values > FEW_VALUES && function.asms.is_empty();
}

/// Flags each instruction that a `vzeroupper` is to precede.
pub(super) fn place_clearings(function: &mut Function) {
    if function.aux & USES_YMM == 0 || function.frame.naked {
        return;
    }
    let clearable = find_clearable(function);
    let mut arrives_dirty: Table<Block, bool> = Table::default();
    arrives_dirty.reset(function.blocks.len(), false);
    arrives_dirty[Block::ENTRY] = function.aux & ENTERS_DIRTY != 0;
    // A block is walked once as clean, and once more if it turns out to be dirty, which only adds flags.
    let mut waiting: Vec<Block> = function.blocks.keys().rev().collect();
    while let Some(block) = waiting.pop() {
        let mut dirty = arrives_dirty[block];
        for at in function.blocks[block].insts.range() {
            if dirty && clearable[at] {
                function.insts[at].flags |= InstFlags::PREFACED;
                dirty = false;
            }
            let inst = &function.insts[at];
            dirty = ![VZEROUPPER, VZEROALL].contains(&inst.opcode) && (dirty || dirties(function, inst));
        }
        for edge in function.edges_of(block) {
            if dirty && !std::mem::replace(&mut arrives_dirty[edge.to], true) {
                waiting.push(edge.to);
            }
        }
    }
}

/// For each instruction, whether it wants the upper halves clean, and nothing from there on needs what they hold.
fn find_clearable(function: &Function) -> Vec<bool> {
    let mut clearable = vec![false; function.insts.len()];
    let mut live_in: Table<Block, RegSet> = Table::default();
    live_in.reset(function.blocks.len(), RegSet::EMPTY);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in function.blocks.keys().rev() {
            let mut live = function.edges_of(block).iter().fold(RegSet::EMPTY, |live, edge| live | live_in[edge.to]);
            for at in function.blocks[block].insts.range().rev() {
                let inst = &function.insts[at];
                live = needed_before(function, inst, live);
                clearable[at] = live.is_empty() && may_run_sse(function, inst);
            }
            changed |= std::mem::replace(&mut live_in[block], live) != live;
        }
    }
    clearable
}

/// The registers whose upper halves are needed before an instruction, given those that are needed after it.
fn needed_before(function: &Function, inst: &Inst, mut live: RegSet) -> RegSet {
    let operands = function.operands_of(inst).iter().filter(|operand| operand.reg != Reg::NONE && is_xmm(operand.reg));
    let is_transfer = facts(inst).intersects(Facts::CALL | Facts::LEAVES);
    if facts(inst).contains(Facts::CALL) {
        // No convention keeps an upper half.
        live = RegSet::EMPTY;
    }
    for operand in operands.clone().filter(|operand| operand.is_def()) {
        live.remove(operand.reg);
    }
    for operand in operands.filter(|operand| operand.is_use()) {
        let is_whole = if is_transfer { Aux(inst.aux).is_ymm() } else { is_wide(function, inst, operand) };
        if is_whole {
            live.insert(operand.reg);
        }
    }
    live
}

fn is_wide(function: &Function, inst: &Inst, operand: &Operand) -> bool {
    match inst.opcode {
        Opcode::COPY | Opcode::SWAP | Opcode::SPILL | Opcode::RELOAD => inst.imm == YMM_BYTES.into(),
        _ => function.values.get(operand.value).is_some_and(|info| info.bytes == YMM_BYTES),
    }
}

fn facts(inst: &Inst) -> Facts {
    inst.opcode.row().map_or(Facts::empty(), |_| row_of(inst.opcode).facts)
}

fn dirties(function: &Function, inst: &Inst) -> bool {
    let has_wide_operand = || function.operands_of(inst).iter().any(|operand| is_wide(function, inst, operand));
    match inst.opcode {
        Opcode::COPY | Opcode::SWAP | Opcode::SPILL | Opcode::RELOAD => has_wide_operand(),
        Opcode::ASM => has_wide_operand() || function.asms[inst.aux as usize].template.contains("ymm"),
        opcode if opcode.row().is_none() => false,
        _ if facts(inst).contains(Facts::CALL) => {
            let is_wide_result = |operand: &Operand| operand.is_def() && is_wide(function, inst, operand);
            Aux(inst.aux).is_ymm() || function.operands_of(inst).iter().any(is_wide_result)
        }
        opcode => Aux(inst.aux).is_ymm() || row_of(opcode).traits.contains(Traits::VEX_L),
    }
}

/// Whether the instruction is an SSE instruction without a VEX prefix, or may lead to one.
fn may_run_sse(function: &Function, inst: &Inst) -> bool {
    if inst.opcode == Opcode::ASM {
        let template = &function.asms[inst.aux as usize].template;
        let has_vectors = template.contains("xmm")
            || function.operands_of(inst).iter().any(|operand| operand.reg != Reg::NONE && is_xmm(operand.reg));
        let lacks_vex = |line: &str| line.trim_start().starts_with(|first: char| first.is_alphabetic() && first != 'v');
        // A statement that names AVX registers may count on what an earlier one left in them.
        return has_vectors && !template.contains("ymm") && template.split(['\n', ';']).any(lacks_vex);
    }
    inst.opcode.row().is_some()
        && (facts(inst).intersects(Facts::CALL | Facts::LEAVES) || row_of(inst.opcode).traits.contains(Traits::NO_VEX))
}
