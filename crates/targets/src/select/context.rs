//! What a target's selector sees and does.
//!
//! The walk goes backward, so a node is selected after its users, and only if one of them asked for its register. To
//! fold a floating operand into an instruction, a selector looks through it and asks for its operands instead. That is
//! always correct; a load may be folded only if [`Context::can_fold_load`] says so.

use super::Work;
use super::placement::{is_constant, offset_base};
use crate::abi::Assignment;
use crate::{Backend, ModuleFacts, Selected, Unsupported};
use chordal_base::symbol::{SymbolInfo, TlsModel};
use chordal_ir::{self as ir, Block, Flow, Liveness, Node, Op, Symbol, Type, Value};
use chordal_mach::{
    self as mach, Anchor, Class, Constant, Facts, Inst, JumpTable, Machine, Opcode, Operand, Reg, RegSet, SetId,
    SlotInfo, Span, VReg, ValueInfo,
};

/// The state of selection for one function.
pub struct Context<'a> {
    pub ir: &'a ir::Function,
    pub module: &'a ModuleFacts<'a>,
    pub target: &'a dyn Backend,
    pub machine: &'a Machine,
    pub conventions: &'static crate::abi::Conventions,
    /// The places of this function's own parameters and results.
    pub incoming: &'a Assignment,
    /// For its side tables and its frame. Instructions go through [`Context::emit`].
    pub out: &'a mut mach::Function,
    /// The target's own, for a value that the whole function shares and that [`Backend::enter`] defines.
    pub function_value: Option<VReg>,
    /// The target's own, for the area in which [`Backend::enter`] saves variadic registers.
    pub variadic_area: Option<mach::Slot>,
    /// The target's own, for a slot that any node may use on its way from one kind of register to another.
    pub scratch: Option<mach::Slot>,
    /// The target's own, for the values that it has bound to fixed registers so far.
    pub fixed: Vec<(Value, Reg)>,
    /// Only for a target that [keeps extensions](Backend::keeps_extensions).
    pub extensions: &'a super::Extensions,
    pub(super) flow: &'a Flow,
    pub(super) liveness: &'a Liveness,
    pub(super) placement: &'a super::placement::Placement,
    pub(super) order: &'a super::order::Order,
    pub(super) work: &'a mut Work,
    pub(super) block: Block,
    /// The position of the node being selected in the order.
    pub(super) cursor: usize,
    /// How many effects of the block precede the node being selected.
    pub(super) epoch: u32,
    pub(super) position: ir::SourcePos,
    pub(super) sharing_constants: bool,
}

impl<'a> Context<'a> {
    // Looking at the graph.

    #[inline]
    pub fn node(&self, value: Value) -> &'a Node {
        &self.ir[value]
    }

    #[inline]
    pub fn symbol(&self, symbol: Symbol) -> &'a SymbolInfo {
        &self.module.symbols[symbol]
    }

    /// The symbol that a call names in its instruction. One that must not go through the PLT is called by its address.
    #[inline]
    pub fn named_callee(&self, call: Value) -> Option<Symbol> {
        let site = self.ir.call_site(call);
        // The dynamic linker's lazy binding, behind the PLT, keeps only the registers that C's convention needs.
        let avoids_plt = self.module.no_plt
            || site.effects.contains(chordal_ir::Effects::NO_PLT)
            || site.signature.convention.is_special();
        self.ir.callee(call).filter(|&symbol| !avoids_plt || self.symbol(symbol).is_near())
    }

    /// The fastest model that can reach a thread-local symbol, or a faster one that its declaration asks for.
    pub fn tls_model(&self, symbol: Symbol) -> TlsModel {
        let info = self.symbol(symbol);
        let possible = match (self.module.shared_library, info.is_near()) {
            (true, false) => TlsModel::GeneralDynamic,
            (true, true) => TlsModel::LocalDynamic,
            (false, false) => TlsModel::InitialExec,
            (false, true) => TlsModel::LocalExec,
        };
        info.tls.map_or(possible, |declared| declared.max(possible))
    }

    #[inline]
    pub fn use_count(&self, value: Value) -> u32 {
        self.liveness.use_count(value)
    }

    /// The values that the edges give a phi, unless finding them would mean searching many edges.
    pub fn arguments(&self, phi: Value) -> Option<impl Iterator<Item = Value> + use<'a>> {
        const MOST_SEARCHED: usize = 32;
        let (ir, block) = (self.ir, self.ir.homes[phi]);
        let at = ir.blocks[block].phis.iter().take(MOST_SEARCHED).position(|&other| other == phi)?;
        let sources = self.flow.cfg.predecessors(block);
        let are_few = |&from: &Block| ir.blocks[from].edges.len() <= MOST_SEARCHED;
        let edges = sources.iter().flat_map(|&from| &ir.blocks[from].edges);
        (sources.len() <= MOST_SEARCHED && sources.iter().all(are_few))
            .then(|| edges.filter(move |edge| edge.to == block).map(move |edge| edge.args[at]))
    }

    /// Whether code that comes later has asked for the value's register.
    #[inline]
    pub fn is_requested(&self, value: Value) -> bool {
        self.work.regs[value] != VReg::NONE
    }

    /// Whether selection makes this value afresh where it is needed: a constant, or the address of a slot or symbol.
    #[inline]
    pub fn is_constant(&self, value: Value) -> bool {
        is_constant(self.ir, value)
    }

    /// Whether the floating `value` is computed in the current block, so that folding it lengthens no range by much.
    #[inline]
    pub fn is_local(&self, value: Value) -> bool {
        self.placement.site_above(self.flow, value, self.block) == Some(self.block)
    }

    /// Whether the pinned `value` is in the block being selected.
    #[inline]
    pub fn is_pinned_here(&self, value: Value) -> bool {
        self.ir.homes[value] == self.block
    }

    /// Whether folding the floating `value` into its user saves its instruction: it is local, and no other user shares it.
    #[inline]
    pub fn can_absorb(&self, value: Value) -> bool {
        match self.use_count(value) {
            1 => self.is_local(value),
            _ => self.placement.has_copy_for_one_use(self.flow, value, self.block),
        }
    }

    /// Whether `value` is a plain load with one use that can be done as part of the node being selected. Any floating
    /// nodes between the two must have one use as well.
    #[inline]
    pub fn can_fold_load(&self, value: Value) -> bool {
        self.use_count(value) == 1 && self.can_repeat_load(value)
    }

    /// Whether `value` is a plain load that would read the same at the node being selected.
    #[inline]
    pub fn can_repeat_load(&self, value: Value) -> bool {
        let node = self.node(value);
        node.op == Op::Load
            && node.access().is_plain()
            && self.ir.homes[value] == self.block
            && self.order.epoch(value) == self.epoch
    }

    /// Asks that a load of a narrow integer fill its register in this way. The first user to ask has its way, and the
    /// answer says whether this one does.
    pub fn claim_extension(&mut self, load: Value, extension: ir::Extension) -> bool {
        let claimed = &mut self.work.load_extensions[load];
        if *claimed == ir::Extension::None {
            *claimed = extension;
        }
        *claimed == extension
    }

    /// How the users of a load rely on it to fill its register.
    pub fn claimed_extension(&self, load: Value) -> ir::Extension {
        self.work.load_extensions[load]
    }

    /// The probability that the terminator of the current block takes this edge.
    pub fn probability(&self, edge: usize) -> f32 {
        self.flow.probabilities(self.block)[edge]
    }

    /// The class and size of the register that holds a legal type.
    #[inline]
    pub fn info(&self, ty: Type) -> ValueInfo {
        let (class, bytes) = match ty {
            Type::PTR => (Class::Int, self.machine.word_bytes),
            _ if ty.is_int() => (Class::Int, if ty.int_bits() <= 32 { 4 } else { 8 }),
            Type::F16 | Type::F32 => (Class::Float, 4),
            Type::F64 => (Class::Float, 8),
            _ if ty.is_vector() && ty.bits(self.ir.word) > 128 => (Class::Float, 32),
            _ => (Class::Float, 16),
        };
        ValueInfo { class, bytes }
    }

    /// The error for a node that the selector has no rule for.
    #[cold]
    pub fn unsupported(&self, value: Value) -> Unsupported {
        let node = self.node(value);
        let ty = if node.ty == Type::VOID {
            self.ir.operands(value).last().map_or(node.ty, |&last| self.ir.ty(last))
        } else {
            node.ty
        };
        Unsupported(format!("`{}` on {ty} is not supported on this target", node.op.name()))
    }

    // Registers.

    /// The register that holds `value` at the node being selected. The code for a constant comes before all of that
    /// node's instructions, or before the loop.
    #[inline]
    pub fn reg(&mut self, value: Value) -> VReg {
        if !self.node(value).is_pinned() {
            if self.is_constant(value) {
                return self.constant_reg(value);
            }
            if offset_base(self.ir, value).is_some() && !self.is_available(value) {
                return self.fresh_reg(value);
            }
        }
        self.result(value)
    }

    /// [`Context::reg`] as an operand.
    #[inline]
    pub fn input(&mut self, value: Value) -> Operand {
        Operand::input(self.reg(value))
    }

    /// The register that the node being selected must define for its result `value`.
    #[inline]
    pub fn result(&mut self, value: Value) -> VReg {
        self.work.regs[value].get().unwrap_or_else(|| self.add_register(value))
    }

    fn add_register(&mut self, value: Value) -> VReg {
        let reg = self.out.values.push(self.info(self.ir.ty(value)));
        self.work.regs[value] = reg;
        reg
    }

    /// [`Context::result`] as an operand.
    #[inline]
    pub fn output(&mut self, value: Value) -> Operand {
        Operand::result(self.result(value))
    }

    /// Defines the result `value` as another name for `reg`, which from then on keeps as many bytes as both need.
    pub fn alias(&mut self, value: Value, reg: VReg) {
        let result = self.result(value);
        self.work.aliases.push((result, reg));
    }

    #[inline]
    pub fn temp(&mut self, class: Class, bytes: u8) -> VReg {
        self.out.values.push(ValueInfo { class, bytes })
    }

    /// A temporary that holds a whole word.
    #[inline]
    pub fn int_temp(&mut self) -> VReg {
        self.temp(Class::Int, self.machine.word_bytes)
    }

    /// A temporary like the register of a value of this type.
    #[inline]
    pub fn temp_for(&mut self, ty: Type) -> VReg {
        self.out.values.push(self.info(ty))
    }

    /// Whether the function must leave the registers for floats and vectors alone.
    pub fn has_only_general_registers(&self) -> bool {
        self.ir.attributes.contains(ir::Attributes::GENERAL_REGISTERS_ONLY)
    }

    /// What `reg` holds on entry to the function. It is for registers that no parameter has.
    pub fn arrival(&mut self, reg: Reg, bytes: u8) -> VReg {
        if let Some(known) =
            self.work.arrivals.iter().find(|known| known.constraint == chordal_mach::Constraint::Fixed(reg))
        {
            return known.value;
        }
        let value = self.temp(self.machine.class_of(reg), bytes);
        self.work.arrivals.push(Operand::result(value).fixed(reg));
        value
    }

    /// Whether a floating node that is no constant has been computed by this point.
    pub(super) fn is_available(&self, value: Value) -> bool {
        match self.placement.site_above(self.flow, value, self.block) {
            Some(site) => site != self.block || self.work.passed_in[value] != self.block,
            None => false,
        }
    }

    // Instructions and side tables.

    #[inline]
    pub fn emit(&mut self, inst: Inst, operands: &[Operand]) {
        let start = self.out.operands.len() as u32;
        operands.iter().for_each(|&operand| self.out.operands.push(operand));
        let operands = Span { start, end: self.out.operands.len() as u32 };
        self.work.insts.push(Inst { operands, position: self.position, ..inst });
    }

    /// Gives the instruction that was just emitted one more operand.
    #[inline]
    pub fn append_operand(&mut self, operand: Operand) {
        self.out.operands.push(operand);
        self.work.insts.last_mut().expect("an instruction was just emitted").operands.end += 1;
    }

    /// The call that was just emitted, which the moves of its results may follow.
    pub(crate) fn last_call(&mut self) -> &mut Inst {
        let is_call = |inst: &&mut Inst| self.machine.facts(inst.opcode).facts.contains(Facts::CALL);
        self.work.insts.iter_mut().rfind(is_call).expect("a call was just emitted")
    }

    pub fn copy(&mut self, to: VReg, from: VReg) {
        let bytes = self.out.values[to].bytes;
        self.emit(Inst::new(Opcode::COPY).imm(bytes.into()), &[Operand::result(to), Operand::input(from)]);
    }

    /// The number of a set of clobbers or of allowed registers.
    pub fn set(&mut self, regs: RegSet) -> Selected<SetId> {
        let too_many = || Unsupported("more than 255 different register constraints in one function".into());
        self.out.intern_set(regs).ok_or_else(too_many)
    }

    /// Where the stack slot of a `slot_addr` node is.
    pub fn slot(&mut self, slot: ir::Slot) -> Anchor {
        Anchor::Slot(self.machine_slot(slot))
    }

    pub(super) fn machine_slot(&mut self, slot: ir::Slot) -> mach::Slot {
        if self.work.slots[slot] == mach::Slot::NONE {
            let info = self.ir.slots[slot];
            self.work.slots[slot] = self.out.slots.push(SlotInfo::new(info.size, info.align));
        }
        self.work.slots[slot]
    }

    /// Where these 4, 8 or 16 bytes are in read-only data.
    pub fn literal(&mut self, bits: u128, bytes: u8) -> Anchor {
        self.literal_of(&bits.to_le_bytes()[..bytes.into()])
    }

    /// [`Context::literal`] for up to 32 bytes.
    pub fn literal_of(&mut self, bytes: &[u8]) -> Anchor {
        let constant = Constant::new(bytes);
        Anchor::Constant(*self.work.literals.entry(constant).or_insert_with(|| self.out.constants.push(constant)))
    }

    /// The bits of a constant scalar or vector of at most 128 bits. Undefined lanes are zero.
    pub fn constant_bits(&self, value: Value) -> Option<u128> {
        let ty = self.ir.ty(value);
        if self.node(value).op != Op::BuildVector || !self.is_constant(value) {
            return self.ir.wide_constant(value);
        }
        let width = ty.element().bits(self.ir.word);
        let lane = |&lane: &Value| u128::from(self.ir.constant(lane).unwrap_or(0));
        Some(self.ir.operands(value).iter().rev().map(lane).fold(0, |bits, lane| bits << width | lane))
    }

    /// Where the table of a `jump_table` node is.
    pub fn jump_table(&mut self, node: Value) -> Anchor {
        let entries = self.ir.switches[self.node(node).aux() as usize].iter().map(|case| case.edge).collect();
        Anchor::Table(self.out.tables.push(JumpTable { block: self.machine_block(self.block), entries }))
    }

    /// Machine blocks are numbered in the preorder of the dominator tree.
    #[inline]
    pub(super) fn machine_block(&self, block: Block) -> Block {
        Block(self.flow.dominators.preorder_rank(block))
    }
}
