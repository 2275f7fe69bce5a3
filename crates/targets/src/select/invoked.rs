//! Calls and inline assembly that end their blocks.
//!
//! What a target emits after the instruction itself, to fetch or store its results, moves to the start of a successor.
//! A call has results only on its normal edge. `asm goto` has them on every edge, so each gets a copy of that code with
//! registers of its own, and phis join those where the paths meet.

use super::Context;
use crate::Selected;
use chordal_base::{Block, Cfg};
use chordal_ir::{Op, Value};
use chordal_mach::{Class, Facts, Function, Inst, Opcode, Operand, Span, VReg};
use hashbrown::{HashMap, HashSet};

/// What a terminator defines is exempt from the allocator's budget for live values, since its own block cannot store it.
/// With more blocks than this, such results could be live in millions of places, so each is copied at once.
const MOST_BLOCKS_WITHOUT_COPIES: usize = 1024;

impl Context<'_> {
    pub(super) fn select_invoked(&mut self, call: Value) -> Selected {
        self.select_node(call)?;
        let ends =
            |inst: &Inst| inst.opcode == Opcode::ASM || self.machine.facts(inst.opcode).facts.contains(Facts::CALL);
        let last = self.work.insts.iter().rposition(ends).expect("a call was just emitted");
        if self.out.blocks.len() > MOST_BLOCKS_WITHOUT_COPIES {
            self.copy_results(last);
        }
        let after = Span::append(&mut self.work.moved, self.work.insts.drain(last + 1..));
        if after.is_empty() {
            return Ok(());
        }
        let edges = &self.ir.blocks[self.block].edges;
        let normal = self.machine_block(edges[0].to);
        self.work.prefixes.push((normal, after));
        if self.node(call).op == Op::InlineAsm {
            edges[1..].iter().for_each(|label| self.repeat(after, normal, self.machine_block(label.to)));
        }
        Ok(())
    }

    /// Has the instruction `at` this place define new registers, which copies right after it pass on.
    fn copy_results(&mut self, at: usize) {
        let followers = self.work.insts.split_off(at + 1);
        for operand in self.work.insts[at].operands.range() {
            let result = self.out.operands[operand];
            if result.is_def() && result.value != VReg::NONE {
                // An alias may yet widen an integer.
                let mut info = self.out.values[result.value];
                if info.class == Class::Int {
                    info.bytes = self.ir.word.bytes(self.ir.word) as u8;
                }
                let fleeting = self.out.values.push(info);
                self.out.operands[operand].value = fleeting;
                let operands = [Operand::result(result.value), Operand::input(fleeting)];
                self.emit(Inst::new(Opcode::COPY).imm(info.bytes.into()), &operands);
            }
        }
        self.work.insts.extend(followers);
    }

    /// Starts `label` with a copy of the `code` that starts `normal`.
    fn repeat(&mut self, code: Span, normal: Block, label: Block) {
        let (out, work) = (&mut *self.out, &mut *self.work);
        let (start, mut names) = (work.moved.len() as u32, HashMap::new());
        for at in code.range() {
            let inst = work.moved[at];
            let mut operands = out.operands_of(&inst).to_vec();
            for operand in &mut operands {
                let original = operand.value;
                if operand.is_def() {
                    let copy = out.values.push(out.values[original]);
                    names.insert(original, copy);
                    work.versions.extend([((original, normal), original), ((original, label), copy)]);
                }
                operand.value = names.get(&original).copied().unwrap_or(original);
            }
            work.moved.push(Inst { operands: Span::append(&mut out.operands, operands), ..inst });
        }
        work.prefixes.push((label, Span { start, end: work.moved.len() as u32 }));
    }

    /// Makes each use of what [`Context::repeat`] has copied name the version that reaches it.
    pub(super) fn join_versions(&mut self) {
        let (out, versions) = (&mut *self.out, &self.work.versions);
        if versions.is_empty() {
            return;
        }
        // An alias may have widened the original since it was copied.
        versions.iter().for_each(|&((original, _), copy)| out.values[copy] = out.values[original]);
        let originals: HashSet<VReg> = versions.iter().map(|&((original, _), _)| original).collect();
        let mut cfg = Cfg::default();
        out.compute_cfg(&mut cfg);
        let mut joiner = Joiner { cfg: &cfg, names: versions.iter().copied().collect(), open_phis: Vec::new() };
        for block in out.blocks.keys() {
            let data = out.blocks[block];
            for at in data.insts.range() {
                for at in out.insts[at].operands.range() {
                    if !out.operands[at].is_def() && originals.contains(&out.operands[at].value) {
                        out.operands[at].value = joiner.name(out, out.operands[at].value, block);
                    }
                }
            }
            for edge in data.edges.range() {
                for at in out.edges[edge].args.range() {
                    if originals.contains(&out.lists[at]) {
                        out.lists[at] = joiner.name(out, out.lists[at], block);
                    }
                }
            }
        }
        joiner.add_phis(out);
    }
}

/// SSA construction for registers that are defined only at the starts of blocks, and so have one name in each.
struct Joiner<'a> {
    cfg: &'a Cfg,
    names: HashMap<(VReg, Block), VReg>,
    /// A register and a block, whose name there is a phi that has still to be added.
    open_phis: Vec<(VReg, Block)>,
}

impl Joiner<'_> {
    fn name(&mut self, out: &mut Function, original: VReg, mut block: Block) -> VReg {
        let mut passed = Vec::new();
        let name = loop {
            if let Some(&name) = self.names.get(&(original, block)) {
                break name;
            }
            passed.push((original, block));
            if let &[only] = self.cfg.predecessors(block) {
                block = only;
            } else {
                self.open_phis.push((original, block));
                break out.values.push(out.values[original]);
            }
        };
        self.names.extend(passed.into_iter().map(|place| (place, name)));
        name
    }

    fn add_phis(&mut self, out: &mut Function) {
        while let Some((original, block)) = self.open_phis.pop() {
            lengthen(&mut out.lists, &mut out.blocks[block].phis, self.names[&(original, block)]);
            for &from in self.cfg.predecessors(block) {
                let arg = self.name(out, original, from);
                let edge = out.edges[out.blocks[from].edges.range()].iter_mut().find(|edge| edge.to == block);
                lengthen(&mut out.lists, &mut edge.expect("a predecessor has an edge").args, arg);
            }
        }
    }
}

/// Moves a list to the end of its pool, with one more element.
fn lengthen(pool: &mut Vec<VReg>, list: &mut Span, last: VReg) {
    let start = pool.len() as u32;
    pool.extend_from_within(list.range());
    pool.push(last);
    *list = Span { start, end: pool.len() as u32 };
}
