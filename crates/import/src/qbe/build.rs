//! Builds the graph of a parsed function: its blocks, phis and jumps, and the values of its temporaries.
//!
//! A temporary with one assignment that dominates its uses is simply that value, so that the builder can see through
//! it. Any other becomes a variable. QBE has no pointer type: a `l` that is known to be an address is kept as a
//! pointer, and is converted where a number is wanted.

use super::lexer::{Result, fail};
use super::parse::{Instruction, Kind, Operand, Parsed, Source, Temporary};
use chordal_base::{Cfg, Dominators, Table};
use chordal_ir::{
    Access, Block, Build, Builder, Edge, Flags, Function, IntCond, Op, Passing, Type, Value, Variable, Variables,
};
use std::sync::Arc;

pub(super) struct Translator<'a> {
    pub parsed: &'a Parsed<'a>,
    pub builder: Builder,
    variables: Variables,
    /// `NONE` for a temporary that needs none.
    variable_of: Table<Temporary, Variable>,
    value_of: Table<Temporary, Value>,
    with_offsets: bool,
}

/// Given the offset of the function's `header`, its nodes get offsets into the text for positions.
pub(super) fn function(parsed: &Parsed<'_>, word: Type, header: Option<usize>) -> Result<Function> {
    let mut cfg = Cfg::default();
    cfg.compute(parsed.blocks.len(), |block| parsed.blocks[block].successors.clone());
    let mut build = Translator {
        parsed,
        builder: Builder::new(Function::new(parsed.symbol, Arc::new(parsed.signature.clone()), word)),
        variables: Variables::default(),
        variable_of: vec![Variable::NONE; parsed.temporaries.len()].into(),
        value_of: vec![Value::NONE; parsed.temporaries.len()].into(),
        with_offsets: header.is_some(),
    };
    if let Some(header) = header {
        build.builder.function_mut().set_text_offset_from(0, header);
    }
    build.declare_variables(&cfg);
    build.add_blocks()?;
    build.receive_params();
    for &block in cfg.reverse_postorder() {
        build.block(block)?;
    }
    Ok(build.variables.finish(build.builder))
}

impl<'a> Translator<'a> {
    fn instructions(&self, block: Block) -> &'a [Instruction] {
        &self.parsed.instructions[self.parsed.blocks[block].instructions.clone()]
    }

    pub fn operands(&self, instruction: &Instruction) -> &'a [Operand] {
        &self.parsed.operands[instruction.operands.clone()]
    }

    fn phis(&self, block: Block) -> impl Iterator<Item = (&'a Instruction, &'a [Block])> + use<'a> {
        let first =
            self.instructions(block).iter().filter(|instruction| !matches!(instruction.kind, Kind::Position(_)));
        first.map_while(|instruction| {
            if let Kind::Phi(sources) = &instruction.kind { Some((instruction, &sources[..])) } else { None }
        })
    }

    fn declare_variables(&mut self, cfg: &Cfg) {
        let parsed = self.parsed;
        let mut dominators = Dominators::default();
        dominators.compute(cfg);
        let mut assigned_in: Table<Temporary, Block> = vec![Block::NONE; parsed.temporaries.len()].into();
        let mut varies: Vec<bool> = parsed.temporaries.values().iter().map(|info| info.assignments > 1).collect();
        let mut check = |assigned_in: &Table<Temporary, Block>, operand: &Operand, block: Block| {
            if let Source::Temporary(used) = operand.source {
                varies[used.index()] |= !assigned_in[used].get().is_some_and(|home| dominators.dominates(home, block));
            }
        };
        parsed.params.iter().for_each(|&param| assigned_in[param] = Block::ENTRY);
        for &block in cfg.reverse_postorder() {
            for instruction in self.instructions(block) {
                if !matches!(instruction.kind, Kind::Phi(_)) {
                    self.operands(instruction).iter().for_each(|operand| check(&assigned_in, operand, block));
                }
                instruction.result.into_iter().for_each(|result| assigned_in[result] = block);
            }
        }
        for (phi, sources) in cfg.reverse_postorder().iter().flat_map(|&block| self.phis(block)) {
            let reached = self.operands(phi).iter().zip(sources).filter(|&(_, &source)| cfg.is_reachable(source));
            reached.for_each(|(operand, &source)| check(&assigned_in, operand, source));
        }
        for (temporary, info) in parsed.temporaries.iter().filter(|(temporary, _)| varies[temporary.index()]) {
            self.variable_of[temporary] = self.variables.declare(info.ty);
        }
    }

    fn add_blocks(&mut self) -> Result<()> {
        if let Some((phi, _)) = self.phis(Block::ENTRY).next() {
            return fail(phi.span.clone(), "the first block cannot have a phi");
        }
        for block in self.parsed.blocks.keys().skip(1) {
            self.builder.add_block();
            for (phi, _) in self.phis(block) {
                self.point_at(phi);
                self.builder.add_phi(block, phi.ty);
            }
        }
        Ok(())
    }

    fn receive_params(&mut self) {
        let (parsed, values) = (self.parsed, self.builder.function().params().to_vec());
        for (&temporary, (value, param)) in
            parsed.params.iter().rev().zip(values.into_iter().zip(&parsed.signature.params).rev())
        {
            let value = self.widened(value, param);
            self.assign(temporary, value);
        }
    }

    fn block(&mut self, block: Block) -> Result<()> {
        self.builder.switch_to(block);
        let mut phis = self.builder.function().blocks[block].phis.clone().into_iter();
        let successors = &self.parsed.blocks[block].successors;
        for instruction in self.instructions(block) {
            let mut value = Value::NONE;
            self.point_at(instruction);
            match &instruction.kind {
                Kind::Plain(operation) => value = self.operation(*operation, instruction)?,
                Kind::Call(signature) => value = self.call(signature, instruction)?,
                Kind::Phi(_) => value = phis.next().expect("each phi was added with its block"),
                Kind::Position(location) => {
                    let position = self.builder.function_mut().locations.push(*location);
                    self.builder.set_position(position);
                }
                Kind::Jump => {
                    let edge = self.edge(successors[0])?;
                    self.builder.jump(edge.to, &edge.args);
                }
                Kind::Branch => {
                    let (word, zero) =
                        (self.value(&self.operands(instruction)[0], Type::I32)?, self.builder.int(Type::I32, 0));
                    let condition = self.builder.icmp(IntCond::Ne, word, zero);
                    let (if_true, if_false) = (self.edge(successors[0])?, self.edge(successors[1])?);
                    self.builder.branch(condition, if_true, if_false);
                }
                Kind::Return => self.leave(self.operands(instruction).first())?,
                Kind::Halt => self.builder.terminate(Op::Trap, &[], 0, []),
            }
            instruction.result.into_iter().for_each(|result| self.assign(result, value));
        }
        Ok(())
    }

    #[inline]
    fn point_at(&mut self, instruction: &Instruction) {
        if self.with_offsets {
            let position = self.builder.function_mut().add_text_offset(instruction.span.start);
            self.builder.set_position(position);
        }
    }

    fn edge(&mut self, to: Block) -> Result<Edge> {
        let mut edge = Edge::new(to, &[]);
        for (at, (phi, sources)) in self.phis(to).enumerate() {
            let Some(position) = sources.iter().position(|&source| source == self.builder.current_block()) else {
                return fail(phi.span.clone(), "this phi lacks a value for one of the blocks that lead here");
            };
            let ty = self.builder.ty(self.builder.function().blocks[to].phis[at]);
            edge.args.push(self.value(&self.operands(phi)[position], ty)?);
        }
        Ok(edge)
    }

    fn leave(&mut self, returned: Option<&Operand>) -> Result<()> {
        let signature = &self.parsed.signature;
        let place = signature.params.first().map(|param| &param.passing);
        let result = match (returned, signature.results.first(), place) {
            (Some(operand), Some(result), _) => Some(self.passed(operand, result)?),
            (None, result, _) => result.map(|result| self.builder.undef(result.ty)),
            (Some(operand), None, Some(Passing::AggregateResult(aggregate))) => {
                let (to, from) = (self.builder.function().params()[0], self.value(operand, Type::PTR)?);
                self.copy_bytes(to, from, aggregate.size);
                None
            }
            (Some(operand), ..) => return fail(operand.span.clone(), "this function returns nothing"),
        };
        self.builder.ret(result.as_slice());
        Ok(())
    }

    pub fn copy_bytes(&mut self, to: Value, from: Value, size: u64) {
        let size = self.builder.constant(Type::I64, size);
        self.builder.op(Op::MemCopy, Type::VOID, Flags::empty(), &[to, from, size], Access::aligned(1).aux());
    }

    fn assign(&mut self, temporary: Temporary, value: Value) {
        match self.variable_of[temporary].get() {
            Some(variable) => {
                let value = self.as_number(value);
                let value = self.builder.cast(Op::Trunc, self.variables.ty(variable), value);
                self.variables.set(&self.builder, variable, value);
            }
            None => self.value_of[temporary] = value,
        }
    }

    /// An operand as a value of type `ty`.
    pub fn value(&mut self, operand: &Operand, ty: Type) -> Result<Value> {
        if ty == Type::PTR {
            let value = self.number_or_pointer(operand, Type::I64)?;
            return Ok(self.as_pointer(value));
        }
        let value = self.number_or_pointer(operand, ty)?;
        Ok(self.as_number(value))
    }

    /// An operand as a value of type `ty`, or as a pointer if `ty` is `i64` and it is known to be one.
    pub fn number_or_pointer(&mut self, operand: &Operand, ty: Type) -> Result<Value> {
        let value = match operand.source {
            Source::Bits(bits) => return Ok(self.builder.constant(ty, bits)),
            Source::Symbol(symbol) => self.builder.global_addr(symbol, 0),
            Source::ThreadLocal(symbol) => self.builder.op(Op::TlsAddr, Type::PTR, Flags::empty(), &[], symbol.0),
            Source::Temporary(temporary) => match self.variable_of[temporary].get() {
                Some(variable) => self.variables.get(&mut self.builder, variable),
                None => self.value_of[temporary],
            },
        };
        match (self.builder.ty(value), ty) {
            (Type::PTR, Type::I64) => Ok(value),
            (Type::PTR | Type::I64, Type::I32) => {
                let long = self.as_number(value);
                Ok(self.builder.convert(Op::Trunc, ty, long))
            }
            (found, _) if found == ty => Ok(value),
            (found, _) => fail(
                operand.span.clone(),
                format!("expected a value of type `{}`, not `{}`", letter(ty), letter(found)),
            ),
        }
    }

    pub fn as_number(&mut self, value: Value) -> Value {
        if self.builder.ty(value) == Type::PTR { self.builder.convert(Op::PtrToInt, Type::I64, value) } else { value }
    }

    /// A sum becomes a pointer plus an offset, which is what addressing modes and alias analysis look for.
    fn as_pointer(&mut self, value: Value) -> Value {
        /// Enough for `base + index + field`.
        const MOST_TERMS: usize = 2;
        let (mut base, mut offsets) = (value, smallvec::SmallVec::<[Value; MOST_TERMS]>::new());
        let function = self.builder.function();
        while function[base].op == Op::Add && offsets.len() < MOST_TERMS {
            let (a, b) = (function[base].a(), function[base].b());
            let is_offset =
                matches!(function[a].op, Op::Mul | Op::Shl | Op::SExt | Op::ZExt) && function[b].op != Op::Const;
            offsets.push(if is_offset { a } else { b });
            base = if is_offset { b } else { a };
        }
        if function.ty(base) != Type::PTR {
            base = self.builder.convert(Op::IntToPtr, Type::PTR, base);
        }
        offsets.into_iter().rev().fold(base, |pointer, offset| self.builder.binary(Op::PtrAdd, pointer, offset))
    }
}

fn letter(ty: Type) -> char {
    match ty {
        Type::I32 => 'w',
        Type::F32 => 's',
        Type::F64 => 'd',
        _ => 'l',
    }
}
