//! One pass over a function's nodes, in the order of their numbers. Blocks keep their numbers.
//!
//! A node that is legal, and whose operands were, is copied as it is. Only the others go through the emitter.
//!
//! The trap is a floating node whose expansion does not float, such as a call of `fmod`: its home need not dominate
//! its uses. A function with such a node is rebuilt *carefully*. Each new value then has a floor, the block from which
//! on it is valid, and is made again for a use that its floor does not dominate.

mod ends;
mod interleave;
mod marks;
mod masks;
mod protector;

use super::call::Plan;
use super::canary::Canary;
use super::emit::Emitter;
use crate::legalize::compound::is_compound;
use chordal_base::{Cfg, Dominators, Table};
use chordal_ir::{Attributes, Block, Build, Function, Liveness, Op, Tail, Value, Values};

/// What has become of a node of the input.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    /// It has no new value: it has not had its turn, or is not part of the reachable function.
    Absent,
    /// It is pinned in a reachable block, and has not had its turn.
    Listed,
    /// Its users may be copied as they are.
    Kept,
    /// Its new value is of another kind, so its users go through the emitter.
    Rewritten,
}

/// Where the code of an old block goes on.
#[derive(Clone, Copy)]
struct End {
    block: Block,
    /// The new block with its call of an `Invoke`, or its required tail call, after which nothing may be pinned.
    closed_in: Option<Block>,
}

/// The tables of a rebuild, which a worker keeps between functions.
#[derive(Default)]
pub(super) struct Tables {
    values: Table<Value, Value>,
    fates: Table<Value, Fate>,
    floors: Table<Value, Block>,
    ends: Table<Block, End>,
    wanted: Vec<Value>,
    /// The floating nodes that have been made again for the current edge of an `Invoke`.
    remade: Vec<Value>,
    groups: interleave::Groups,
}

/// What a careful rebuild needs to know.
#[derive(Default)]
pub(super) struct Care {
    pub dominators: Dominators,
    pub liveness: Liveness,
}

/// Says that the function must be rebuilt carefully.
pub(super) struct NeedsCare;

pub(super) struct Rebuild<'a> {
    old: &'a Function,
    plan: &'a Plan,
    care: Option<&'a Care>,
    tables: &'a mut Tables,
    emitter: Emitter<'a>,
    result_address: Value,
    canary: Option<Canary>,
    /// The old block of the node that is being rebuilt.
    block: Block,
}

impl<'a> Rebuild<'a> {
    pub fn new(
        old: &'a Function,
        plan: &'a Plan,
        care: Option<&'a Care>,
        tables: &'a mut Tables,
        emitter: Emitter<'a>,
    ) -> Self {
        tables.values.reset(old.nodes.len(), Value::NONE);
        tables.fates.reset(old.nodes.len(), Fate::Absent);
        tables.groups.find(old);
        tables.floors.reset(if care.is_some() { old.nodes.len() } else { 0 }, Block::NONE);
        Rebuild { old, plan, care, tables, emitter, result_address: Value::NONE, canary: None, block: Block::ENTRY }
    }

    pub fn run(mut self, cfg: &Cfg) -> Result<Function, NeedsCare> {
        let old = self.old;
        self.start(cfg);
        // Copies are not numbered by value, but the expansion of an overflow test should share its sum or product.
        let may_copy = self.care.is_none() && !old.nodes.values().iter().any(|node| node.op.is_overflow_test());
        let mut marks = marks::in_order(old);
        for (value, node) in old.nodes.iter() {
            self.carry_marks(&mut marks, value);
            let turn = if node.is_pinned() { Fate::Listed } else { Fate::Absent };
            if self.tables.fates[value] != turn || (may_copy && self.copy(value)) || node.op == Op::Result {
                continue;
            }
            self.enter(old.homes[value]);
            if node.is_pinned() {
                self.pinned(value);
            } else {
                self.floating(value, cfg)?;
            }
            self.tables.ends[self.block].block = self.emitter.builder.current_block();
        }
        self.carry_marks(&mut marks, Value::NONE);
        self.end_blocks(cfg);
        self.translate_marks();
        if let Some(canary) = self.canary {
            self.emitter.finish_canary(canary);
        }
        Ok(self.emitter.builder.finish())
    }

    /// Makes the blocks with their phis, and receives the parameters. A landing pad's results become phis too.
    fn start(&mut self, cfg: &Cfg) {
        let old = self.old;
        self.emitter.builder.function_mut().blocks.values_mut().resize_with(old.blocks.len(), Default::default);
        self.tables.ends.clear();
        let open = |block| End { block, closed_in: None };
        self.tables.ends.values_mut().extend(old.blocks.keys().map(open));
        for &block in cfg.reverse_postorder() {
            let (data, pad) = (&old.blocks[block], self.landing_pad(block));
            let others = &data.body[usize::from(pad.is_some())..data.body.len() - 1];
            others.iter().for_each(|&value| self.tables.fates[value] = Fate::Listed);
            let phis = if block == Block::ENTRY { &[][..] } else { &data.phis };
            for phi in phis.iter().copied().chain(pad.into_iter().flat_map(|pad| old.results(pad))) {
                if self.is_wanted(phi) || old[phi].op == Op::Result {
                    self.emitter.builder.set_position(old.position(phi));
                    let new = match masks::width_of(old, cfg, phi) {
                        Some(width) => self.emitter.mask_phi(block, old.ty(phi), width),
                        None => self.emitter.phi(block, old.ty(phi)),
                    };
                    self.define(phi, new, block);
                }
            }
        }
        self.emitter.builder.set_position(chordal_ir::SourcePos::NONE);
        let params;
        (params, self.result_address) = self.emitter.enter(self.plan);
        old.params().iter().zip(params).for_each(|(&param, new)| self.define(param, new, Block::ENTRY));
        if old.attributes.contains(Attributes::PROTECT_STACK) {
            self.canary = Some(self.emitter.place_canary());
        }
        self.tables.ends[Block::ENTRY].block = self.emitter.builder.current_block();
    }

    fn landing_pad(&self, block: Block) -> Option<Value> {
        Some(self.old.blocks[block].body[0]).filter(|&first| self.old[first].op == Op::LandingPad)
    }

    /// Dead nodes are only worth finding when they might become calls.
    fn is_wanted(&self, value: Value) -> bool {
        self.care.is_none_or(|care| care.liveness.is_live(value))
    }

    fn enter(&mut self, block: Block) {
        self.block = block;
        self.emitter.builder.switch_to(self.tables.ends[block].block);
    }

    /// Copies a node if nothing about it has to change.
    #[inline]
    fn copy(&mut self, value: Value) -> bool {
        let old = self.old;
        let (node, end) = (&old[value], self.tables.ends[old.homes[value]]);
        let is_plain = match node.op {
            // Expansions recognise constants by their handles, and share quotients.
            Op::Const | Op::WideConst | Op::SDiv | Op::UDiv | Op::InlineAsm => false,
            Op::Call => !self.closes_block(value) && !self.is_checked_before(value),
            _ => true,
        };
        let tables = &mut *self.tables;
        if !is_plain
            || old.operands(value).iter().any(|&operand| tables.fates[operand] != Fate::Kept)
            || !self.emitter.rules.accepts(old, value)
        {
            return false;
        }
        tables.values[value] = self.emitter.copy(old, value, end.block, &tables.values);
        tables.fates[value] = Fate::Kept;
        true
    }

    fn pinned(&mut self, value: Value) {
        if !self.is_wanted(value) {
            return;
        }
        let operands = self.operands(value);
        self.emitter.builder.set_position(self.old.position(value));
        if self.old[value].op == Op::Call && self.is_checked_before(value) {
            self.check_canary();
        }
        if matches!(self.old[value].op, Op::Call | Op::InlineAsm) && self.closes_block(value) {
            self.closing_call(value, &operands);
        } else {
            self.translate(value, &operands);
        }
    }

    /// Whether this call or assembly statement and the terminator after it must stay together.
    /// A required tail call that anything else follows is left for the selector to report.
    fn closes_block(&self, value: Value) -> bool {
        let old = self.old;
        let [.., call, last] = old.blocks[old.homes[value]].body[..] else { return false };
        call == value
            && match (old[call].op, old[last].op) {
                (_, Op::Invoke) => true,
                (Op::Call, Op::Return) => {
                    old.call_site(call).tail == Tail::Required
                        && old.results(call).eq(old.operands(last).iter().copied())
                }
                _ => false,
            }
    }

    #[inline]
    fn define(&mut self, old: Value, new: Value, floor: Block) {
        let op = self.old[old].op;
        let is_alike =
            !is_compound(new) && self.emitter.builder.function().nodes.get(new).is_some_and(|it| it.op == op);
        self.tables.values[old] = new;
        self.tables.fates[old] = if is_alike { Fate::Kept } else { Fate::Rewritten };
        if self.care.is_some() {
            self.tables.floors[old] = floor;
        }
    }

    fn define_results(&mut self, old: Value, results: &[Value]) {
        self.old.results(old).zip(results).for_each(|(old, &new)| self.define(old, new, self.block));
    }

    fn is_available(&self, value: Value) -> bool {
        match self.care {
            Some(care) => {
                self.tables.floors[value].get().is_some_and(|floor| care.dominators.dominates(floor, self.block))
            }
            None => matches!(self.tables.fates[value], Fate::Kept | Fate::Rewritten),
        }
    }

    /// A floating node at its turn. A careful rebuild leaves it for its first use if it cannot be made at home.
    #[inline]
    fn floating(&mut self, value: Value, cfg: &Cfg) -> Result<(), NeedsCare> {
        let is_open = || cfg.is_reachable(self.block) && self.tables.ends[self.block].closed_in.is_none();
        if (self.care.is_some() && !(is_open() && self.is_wanted(value)))
            || !self.old.operands(value).iter().all(|&operand| self.is_available(operand))
        {
            return Ok(());
        }
        if self.make_floating(value) && self.care.is_none() { Err(NeedsCare) } else { Ok(()) }
    }

    /// Returns whether the expansion has pinned anything.
    fn make_floating(&mut self, value: Value) -> bool {
        let place = |emitter: &Emitter<'_>| {
            let block = emitter.builder.current_block();
            (block, emitter.builder.function().blocks[block].body.len())
        };
        let (before, old_operands) = (place(&self.emitter), self.old.operands(value));
        let operands: Values = old_operands.iter().map(|&operand| self.tables.values[operand]).collect();
        self.emitter.builder.set_position(self.old.position(value));
        self.translate(value, &operands);
        let has_pinned = place(&self.emitter) != before;
        if let Some(care) = self.care.filter(|_| !has_pinned) {
            let floors = &mut self.tables.floors;
            let deepest = old_operands.iter().map(|&it| floors[it]).max_by_key(|&floor| care.dominators.depth(floor));
            self.old.results(value).for_each(|result| floors[result] = deepest.unwrap_or(Block::ENTRY));
        }
        has_pinned
    }

    /// The new value for a use in the current block.
    #[inline]
    fn demand(&mut self, root: Value) -> Value {
        if self.care.is_some() && !self.is_available(root) {
            self.make_again(root);
        }
        self.tables.values[root]
    }

    fn make_again(&mut self, root: Value) {
        self.tables.wanted.push(root);
        while let Some(&value) = self.tables.wanted.last() {
            let node = if self.old[value].op == Op::Result { self.old[value].a() } else { value };
            match self.old.operands(node).iter().find(|&&operand| !self.is_available(operand)) {
                Some(&missing) => self.tables.wanted.push(missing),
                None => {
                    self.make_floating(node);
                    self.tables.remade.extend(self.old.results(node));
                    self.tables.wanted.pop();
                }
            }
        }
    }

    #[inline]
    fn operands(&mut self, value: Value) -> Values {
        self.old.operands(value).iter().map(|&operand| self.demand(operand)).collect()
    }

    /// Hands any node but a terminator to the emitter.
    fn translate(&mut self, value: Value, operands: &[Value]) {
        match self.old[value].op {
            Op::Load if self.old.ty(value).is_vector() => self.load_group(value, operands[0]),
            Op::Store if self.store_group(value, operands[0]) => return,
            Op::Shuffle if let Some(member) = self.member_of_group(value) => {
                return self.define(value, member, self.block);
            }
            _ => {}
        }
        let (old, emitter) = (self.old, &mut self.emitter);
        let mut node = old[value];
        let new = match node.op {
            Op::Const if emitter.rules.in_register(node.ty) => emitter.builder.node(node),
            Op::Const => emitter.constant(node.ty, node.bits()),
            Op::WideConst => {
                let limbs = old.operands(value);
                emitter.constant_from_limbs(node.ty, |at| limbs.get(at as usize).map_or(0, |&limb| old[limb].bits()))
            }
            Op::BuildVector | Op::Shuffle => emitter.list(node.op, node.ty, operands),
            Op::MaskedStore => {
                let (address, stored, mask) = (operands[0], operands[1], operands[2]);
                emitter.masked_access(emitter.ty(stored), address, stored, mask, node.access())
            }
            Op::CmpXchg => emitter.compare_exchange(operands[0], operands[1], operands[2], node.access()),
            Op::PairCmp => emitter.compare_words(node.int_cond(), &operands[..2], &operands[2..]),
            Op::SDiv | Op::UDiv if node.is_pinned() => emitter.divide(node.op, operands[0], operands[1]),
            Op::MemCopy | Op::MemMove | Op::MemSet => {
                return emitter.block_operation(node.op, [operands[0], operands[1], operands[2]], node.access());
            }
            Op::PairAdd
            | Op::PairSub
            | Op::PairCmpXchg
            | Op::Call
            | Op::InlineAsm
            | Op::Intrinsic
            | Op::EffectIntrinsic => {
                let results = self.with_several_results(value, operands);
                return self.define_results(value, &results);
            }
            _ => {
                node.words.iter_mut().zip(operands).for_each(|(word, &operand)| *word = operand);
                emitter.node(node)
            }
        };
        self.define(value, new, self.block);
    }

    fn with_several_results(&mut self, value: Value, operands: &[Value]) -> Values {
        let (old, emitter) = (self.old, &mut self.emitter);
        let rules = emitter.rules;
        let is_plain = |value: Value| rules.is_passed_as_it_is(&rules.as_operand(old.ty(value)));
        match old[value].op {
            Op::PairAdd => return emitter.add_words(Op::Add, &operands[..2], &operands[2..]),
            Op::PairSub => return emitter.add_words(Op::Sub, &operands[..2], &operands[2..]),
            Op::PairCmpXchg => {
                let [expected, new] = [1, 3].map(|at| emitter.join_words(&operands[at..at + 2]));
                let found = emitter.compare_exchange(operands[0], expected, new, old[value].access());
                return emitter.parts(found);
            }
            Op::Call if !rules.accepts_signature(&old.call_site(value).signature) => {
                let call = emitter.begin_call(old.call_site(value), operands);
                return emitter.finish_call(&call);
            }
            Op::InlineAsm if !old.operands(value).iter().copied().chain(old.results(value)).all(is_plain) => {
                return emitter.inline_assembly(&old.asms[old[value].aux() as usize], operands);
            }
            _ => {}
        }
        let new = emitter.builder.copy(old, value, &self.tables.values);
        emitter.builder.function().results(new).collect()
    }
}
