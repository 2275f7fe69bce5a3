//! The backward walk over the blocks and their nodes, and the nodes that every target treats alike.
//!
//! Each node's instructions form a group. Groups are recorded last to first, and are put in order at the end.

use super::{Context, tail_calls};
use crate::{Selected, Unsupported, abi};
use chordal_base::symbol::Clause;
use chordal_ir::{Block, Op, SourcePos, Symbol, Tail, Type, Value};
use chordal_mach::{BlockData, Edge, Inst, Opcode, Operand, Span, VReg};

impl super::Selector {
    /// The register of each phi and parameter of the function that was selected last. No instruction says where they
    /// come from.
    pub fn phi_registers(&self, function: &chordal_ir::Function) -> Vec<(Value, VReg)> {
        let phis = function.blocks.values().iter().flat_map(|block| &block.phis);
        let resolve = |reg| if self.work.aliases.is_empty() { reg } else { self.work.names[reg] };
        phis.filter_map(|&phi| Some((phi, resolve(self.work.regs.get(phi)?.get()?)))).collect()
    }
}

impl Context<'_> {
    pub(super) fn select_function(&mut self) -> Selected {
        let blocks = self.flow.dominators.preorder();
        self.out.blocks.reset(blocks.len(), BlockData::default());
        for &block in blocks.iter().rev() {
            let first_group = self.work.groups.len() as u32;
            self.select_block(block)?;
            let data = &mut self.out.blocks[Block(self.flow.dominators.preorder_rank(block))];
            data.insts = Span { start: first_group, end: self.work.groups.len() as u32 };
            data.frequency = self.flow.frequencies[block];
        }
        self.put_in_order();
        self.resolve_aliases();
        self.join_versions();
        Ok(())
    }

    fn select_block(&mut self, block: Block) -> Selected {
        let ir = self.ir;
        self.block = block;
        self.work.stretch += 1;
        self.work.constant_home = self.find_constant_home();
        let mut positions = self.order.span(block).range().rev();
        let terminator = self.order.node(positions.next().expect("a block has a terminator"));
        let absorbed = self.select_ending(terminator)?;
        let mut arrivals = Vec::new();
        for position in positions {
            let value = self.order.node(position);
            let node = &ir[value];
            self.cursor = position;
            if node.is_pinned() {
                self.epoch = self.order.epoch(value);
            }
            let requested = match node.ty {
                Type::TUPLE => ir.results(value).any(|result| self.is_requested(result)),
                _ => self.is_requested(value),
            };
            self.work.passed_in[value] = block;
            if node.op == Op::LandingPad {
                self.receive_exception(value, &mut arrivals);
            } else if (requested || node.has_effect()) && Some(value) != absorbed {
                self.position = ir.position(value);
                self.group(|context| context.select_node(value))?;
                if ir.debug.is_some() {
                    self.note_registers(value);
                }
                // Another copy of a floating node gets registers of its own.
                match node.ty {
                    Type::TUPLE => ir.results(value).for_each(|result| self.work.regs[result] = VReg::NONE),
                    _ => self.work.regs[value] = VReg::NONE,
                }
            }
        }
        self.position = SourcePos::NONE;
        if !self.work.literals_due.is_empty() {
            self.group(|context| {
                context.make_literals(false);
                Ok(())
            })?;
        }
        if block == Block::ENTRY {
            self.share_constants(false);
            self.group(|context| {
                context.target.enter(context)?;
                if !context.module.optimize {
                    context.keep_params();
                }
                Ok(())
            })?;
            self.group(|context| abi::enter(context, &mut arrivals))?;
            arrivals.append(&mut self.work.arrivals);
        }
        if block == Block::ENTRY || ir[ir.blocks[block].body[0]].op == Op::LandingPad {
            self.group(|context| {
                context.emit(Inst::new(Opcode::ARRIVE), &arrivals);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Records what `emit` emits as one group, with the constants that it needs before it.
    #[inline]
    fn group(&mut self, emit: impl FnOnce(&mut Self) -> Selected) -> Selected {
        let start = self.work.insts.len() as u32;
        self.work.group_start = start;
        emit(self)?;
        self.work.groups.push(Span { start, end: self.work.insts.len() as u32 });
        if self.work.wanted.is_empty() { Ok(()) } else { self.make_wanted() }
    }

    #[inline(always)]
    pub(super) fn select_node(&mut self, value: Value) -> Selected {
        let node = self.node(value);
        match node.op {
            Op::LifetimeStart | Op::LifetimeEnd | Op::ScopeStart => Ok(()),
            Op::Store if self.work.absorbed_stores > 0 => {
                self.work.absorbed_stores -= 1;
                Ok(())
            }
            Op::Freeze => {
                if self.node(node.a()).is_pinned() {
                    let operand = self.reg(node.a());
                    self.alias(value, operand);
                } else {
                    // The operand's register may be an undefined one, which the allocator makes anew for each use.
                    let operands = [self.output(value).tied(1), Operand::input(self.reg_to_overwrite(node.a()))];
                    self.emit(Inst::new(Opcode::KEEP), &operands);
                }
                Ok(())
            }
            Op::Opaque => {
                let operands = [self.output(value).tied(1), Operand::input(self.reg_to_overwrite(node.a()))];
                self.emit(Inst::new(Opcode::KEEP).flagged(chordal_mach::InstFlags::ORDERED), &operands);
                Ok(())
            }
            Op::Call => {
                if self.ir.call_site(value).tail == Tail::Required {
                    return Err(Unsupported("a required tail call that no return of its results follows".into()));
                }
                self.work.stretch += 1;
                abi::call(self, value, false)
            }
            Op::Alloca | Op::StackRestore => {
                self.out.frame.dynamic = true;
                self.target.select(self, value)?;
                if node.op == Op::Alloca && !self.module.optimize {
                    self.keep(value);
                }
                Ok(())
            }
            _ => self.target.select(self, value),
        }
    }

    /// Selects the terminator and the edges. Returns the call that became the terminator, if one did.
    fn select_ending(&mut self, terminator: Value) -> Selected<Option<Value>> {
        let ir = self.ir;
        let body = &ir.blocks[self.block].body;
        let absorbed = match ir[terminator].op {
            Op::Invoke => Some(body[body.len() - 2]),
            Op::Return => match tail_calls::final_call(ir, self.block) {
                Some(call) if tail_calls::returns_results(ir, call, ir.operands(terminator)) => {
                    abi::is_tail_call(self, call)?.then_some(call)
                }
                _ => None,
            },
            _ => None,
        };
        self.epoch = self.order.epoch(absorbed.unwrap_or(terminator));
        self.position = ir.position(absorbed.unwrap_or(terminator));
        self.group(|context| {
            context.select_edges();
            context.want_hoisted();
            context.make_literals(true);
            match (ir[terminator].op, absorbed) {
                (Op::Jump, _) => context.emit(Inst::new(Opcode::JUMP), &[]),
                (Op::Unreachable, _) => context.emit(Inst::new(Opcode::UNREACHABLE), &[]),
                (Op::Return, Some(call)) => abi::call(context, call, true)?,
                (Op::Return, None) => abi::leave(context, terminator)?,
                (_, Some(call)) => context.select_invoked(call)?,
                (_, None) => context.target.select(context, terminator)?,
            }
            Ok(())
        })?;
        Ok(absorbed)
    }

    fn select_edges(&mut self) {
        let (ir, block) = (self.ir, self.block);
        let first = self.out.edges.len() as u32;
        for (edge, &probability) in ir.blocks[block].edges.iter().zip(self.flow.probabilities(block)) {
            let start = self.out.lists.len() as u32;
            for (at, _) in self.liveness.live_arguments(ir, edge) {
                let reg = self.target.phi_argument(self, edge, at);
                self.out.lists.push(reg);
            }
            let args = Span { start, end: self.out.lists.len() as u32 };
            self.out.edges.push(Edge { to: self.machine_block(edge.to), probability, args });
        }
        let start = self.out.lists.len() as u32;
        for &phi in ir.blocks[block].phis.iter().filter(|_| block != Block::ENTRY) {
            if self.liveness.is_live(phi) {
                let reg = self.result(phi);
                self.out.lists.push(reg);
            }
        }
        let (edges, phis) =
            (Span { start: first, end: self.out.edges.len() as u32 }, Span { start, end: self.out.lists.len() as u32 });
        let own = self.machine_block(block);
        self.out.blocks[own] = BlockData { edges, phis, ..BlockData::default() };
    }

    fn receive_exception(&mut self, pad: Value, arrivals: &mut Vec<Operand>) {
        for (result, reg) in self.ir.results(pad).zip(self.target.exception_registers()) {
            arrivals.push(self.output(result).fixed(reg));
        }
        let handler = &self.ir.handlers[self.node(pad).aux() as usize];
        for clause in &handler.clauses {
            match clause {
                Clause::Catch(ty) => _ = self.type_id(*ty),
                Clause::Filter(types) => types.iter().for_each(|&ty| _ = self.type_id(Some(ty))),
            }
        }
        self.out.handlers.push((self.machine_block(self.block), handler.clone()));
    }

    /// The selector of a caught type.
    pub(super) fn type_id(&mut self, ty: Option<Symbol>) -> i32 {
        let known = self.out.type_ids.iter().position(|&known| known == ty);
        1 + known.unwrap_or_else(|| {
            self.out.type_ids.push(ty);
            self.out.type_ids.len() - 1
        }) as i32
    }

    /// Copies the groups, first to last. Until now a block's span of instructions has held its span of groups.
    fn put_in_order(&mut self) {
        let work = &mut *self.work;
        self.out.insts.reserve(work.insts.len() + work.moved.len());
        work.prefixes.sort_unstable_by_key(|&(block, _)| std::cmp::Reverse(block));
        for block in self.out.blocks.keys() {
            let start = self.out.insts.len() as u32;
            if let Some((_, prefix)) = work.prefixes.pop_if(|&mut (to, _)| to == block) {
                self.out.insts.extend_from_slice(&work.moved[prefix.range()]);
            }
            for group in work.groups[self.out.blocks[block].insts.range()].iter().rev() {
                // Most groups are one instruction, for which a call of `memcpy` does not pay.
                work.insts[group.range()].iter().for_each(|&inst| self.out.insts.push(inst));
            }
            self.out.blocks[block].insts = Span { start, end: self.out.insts.len() as u32 };
        }
    }

    /// An alias is recorded before the aliases of the register that it names, so the reverse order sees ends first.
    fn resolve_aliases(&mut self) {
        if self.work.aliases.is_empty() {
            return;
        }
        let (names, values) = (&mut self.work.names, &mut self.out.values);
        names.clear();
        names.values_mut().extend(values.keys());
        for &(alias, reg) in self.work.aliases.iter().rev() {
            let reg = names[reg];
            names[alias] = reg;
            values[reg].bytes = values[reg].bytes.max(values[alias].bytes);
        }
        let rename = |value: &mut VReg| *value = names.get(*value).copied().unwrap_or(VReg::NONE);
        self.out.operands.iter_mut().for_each(|operand| rename(&mut operand.value));
        self.out.lists.iter_mut().for_each(rename);
    }
}
