//! Builds the graph of a parsed function: its blocks, phis and jumps, and the values of its temporaries.
//!
//! A temporary with one assignment that dominates its uses is simply that value, so that the builder can see through
//! it. Any other becomes a variable. QBE has no pointer type: a `l` that is known to be an address is kept as a
//! pointer, and is converted where a number is wanted.

use super::lexer::{Result, fail};
use super::parse::{Instruction, Kind, Operand, Parsed, Source, Temporary};
use chordal_base::{Cfg, Dominators, Table};
use chordal_builder::{self as public, Builder, Value, Variable};
use chordal_ir::{Block, IntCond, Op, Passing, Type};
use smallvec::SmallVec;

pub(super) type Values = SmallVec<[Value; 4]>;

pub(super) struct Translator<'a> {
    pub parsed: &'a Parsed<'a>,
    pub builder: &'a mut Builder,
    pub current: Block,
    /// Each with its parameters, which are its phis.
    blocks: Table<Block, (public::Block, Values)>,
    homes: Table<Temporary, Home>,
    with_offsets: bool,
}

/// Where a temporary is kept.
#[derive(Clone, Copy)]
enum Home {
    Value(Value),
    Variable(Variable),
}

/// With offsets, its nodes get offsets into the text for positions.
pub(super) fn function(builder: &mut Builder, parsed: &Parsed<'_>, with_offsets: bool) -> Result<()> {
    let mut cfg = Cfg::default();
    cfg.compute(parsed.blocks.len(), |block| parsed.blocks[block].successors.clone());
    let function = builder.declare_function(&parsed.name, parsed.signature.clone());
    super::meaning::impose(builder, function);
    builder.clear_position();
    builder.begin_function(function);
    let homes = vec![Home::Value(Value::default()); parsed.temporaries.len()].into();
    let mut build =
        Translator { parsed, builder, current: Block::ENTRY, blocks: Table::default(), homes, with_offsets };
    build.declare_variables(&cfg);
    build.add_blocks()?;
    build.receive_params();
    for &block in cfg.reverse_postorder() {
        build.block(block)?;
    }
    builder.end_function();
    Ok(())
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
            self.instructions(block).iter().filter(|instruction| !matches!(instruction.kind, Kind::Position(..)));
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
            self.homes[temporary] = Home::Variable(self.builder.variable(info.ty));
        }
    }

    fn add_blocks(&mut self) -> Result<()> {
        if let Some((phi, _)) = self.phis(Block::ENTRY).next() {
            return fail(phi.span.clone(), "the first block cannot have a phi");
        }
        self.blocks.push((self.builder.current_block(), Values::new()));
        for block in self.parsed.blocks.keys().skip(1) {
            let (handle, mut params) = (self.builder.block(), Values::new());
            for (phi, _) in self.phis(block) {
                self.point_at(phi);
                params.push(self.builder.block_param(handle, phi.ty));
            }
            self.blocks.push((handle, params));
        }
        Ok(())
    }

    fn receive_params(&mut self) {
        let Parsed { params, signature, .. } = self.parsed;
        for (&temporary, index) in params.iter().zip(signature.params.len() - params.len()..) {
            let value = self.builder.param(index);
            let value = self.widened(value, &signature.params[index]);
            self.assign(temporary, value);
        }
    }

    fn block(&mut self, block: Block) -> Result<()> {
        self.current = block;
        self.builder.switch_to(self.blocks[block].0);
        let mut phis = std::mem::take(&mut self.blocks[block].1).into_iter();
        let successors = &self.parsed.blocks[block].successors;
        for instruction in self.instructions(block) {
            let mut value = Value::default();
            self.point_at(instruction);
            match &instruction.kind {
                Kind::Plain(operation) => value = self.operation(*operation, instruction)?,
                Kind::Call(signature) => value = self.call(signature, instruction)?,
                Kind::Phi(_) => value = phis.next().expect("each phi was added with its block"),
                Kind::Position(..) if self.with_offsets => {}
                Kind::Position(file, line, column) => self.builder.set_position(file, *line, *column),
                Kind::Jump => {
                    let arguments = self.arguments(successors[0])?;
                    self.builder.jump(self.blocks[successors[0]].0.with(&arguments));
                }
                Kind::Branch => {
                    let word = self.value(&self.operands(instruction)[0], Type::I32)?;
                    let zero = self.builder.constant(Type::I32, 0);
                    let condition = self.compare(Op::ICmp, IntCond::Ne, [word, zero]);
                    let arguments = [self.arguments(successors[0])?, self.arguments(successors[1])?];
                    let [if_true, if_false] = [0, 1].map(|side| self.blocks[successors[side]].0.with(&arguments[side]));
                    self.builder.branch(condition, if_true, if_false);
                }
                Kind::Return => self.leave(self.operands(instruction).first())?,
                Kind::Halt => self.builder.trap(),
            }
            instruction.result.into_iter().for_each(|result| self.assign(result, value));
        }
        Ok(())
    }

    #[inline]
    fn point_at(&mut self, instruction: &Instruction) {
        if self.with_offsets {
            self.builder.set_position("", instruction.span.start as u32, 0);
        }
    }

    /// What the current block gives the phis of another.
    fn arguments(&mut self, to: Block) -> Result<Values> {
        let mut arguments = Values::new();
        for (phi, sources) in self.phis(to) {
            let Some(position) = sources.iter().position(|&source| source == self.current) else {
                return fail(phi.span.clone(), "this phi lacks a value for one of the blocks that lead here");
            };
            arguments.push(self.value(&self.operands(phi)[position], phi.ty)?);
        }
        Ok(arguments)
    }

    fn leave(&mut self, returned: Option<&Operand>) -> Result<()> {
        let signature = &self.parsed.signature;
        let place = signature.params.first().map(|param| &param.passing);
        let result = match (returned, signature.results.first(), place) {
            (Some(operand), Some(result), _) => Some(self.passed(operand, result)?),
            (None, result, _) => result.map(|result| self.builder.undef(result.ty)),
            (Some(operand), None, Some(Passing::AggregateResult(aggregate))) => {
                let (to, from) = (self.builder.param(0), self.value(operand, Type::PTR)?);
                self.copy_bytes(to, from, aggregate.size);
                None
            }
            (Some(operand), ..) => return fail(operand.span.clone(), "this function returns nothing"),
        };
        self.builder.ret_values(result.as_slice());
        Ok(())
    }

    fn assign(&mut self, temporary: Temporary, value: Value) {
        match self.homes[temporary] {
            Home::Variable(variable) => {
                let value = self.as_number(value);
                let value = self.resize(self.parsed.temporaries[temporary].ty, value, false);
                self.builder.set(variable, value);
            }
            Home::Value(_) => self.homes[temporary] = Home::Value(value),
        }
    }

    /// There is none only after a misuse of the builder, which is then the error that counts.
    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.builder.type_of(value).unwrap_or(Type::VOID)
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
            Source::Bits(bits) => {
                return Ok(self.builder.constant(ty, (bits & u64::MAX >> (64 - ty.bits(Type::I64))).into()));
            }
            Source::Symbol(global) => self.builder.address(global),
            Source::Temporary(temporary) => match self.homes[temporary] {
                Home::Variable(variable) => self.builder.get(variable),
                Home::Value(value) => value,
            },
        };
        match (self.type_of(value), ty) {
            (Type::PTR, Type::I64) => Ok(value),
            (Type::PTR | Type::I64, Type::I32) => {
                let long = self.as_number(value);
                Ok(self.builder.op(Op::Trunc, ty, &[long]))
            }
            (found, _) if found == ty => Ok(value),
            (found, _) => fail(
                operand.span.clone(),
                format!("expected a value of type `{}`, not `{}`", letter(ty), letter(found)),
            ),
        }
    }

    pub fn as_number(&mut self, value: Value) -> Value {
        if self.type_of(value) == Type::PTR { self.builder.op(Op::PtrToInt, Type::I64, &[value]) } else { value }
    }

    /// A sum becomes a pointer plus an offset, which is what addressing modes and alias analysis look for.
    fn as_pointer(&mut self, value: Value) -> Value {
        /// Enough for `base + index + field`.
        const MOST_TERMS: usize = 2;
        let (mut base, mut offsets) = (value, SmallVec::<[Value; MOST_TERMS]>::new());
        while self.builder.op_of(base) == Some(Op::Add) && offsets.len() < MOST_TERMS {
            let (a, b) = (self.builder.operand_of(base, 0), self.builder.operand_of(base, 1));
            let is_offset = matches!(self.builder.op_of(a), Some(Op::Mul | Op::Shl | Op::SExt | Op::ZExt))
                && self.builder.op_of(b) != Some(Op::Const);
            offsets.push(if is_offset { a } else { b });
            base = if is_offset { b } else { a };
        }
        if self.type_of(base) != Type::PTR {
            base = self.builder.op(Op::IntToPtr, Type::PTR, &[base]);
        }
        offsets
            .into_iter()
            .rev()
            .fold(base, |pointer, offset| self.builder.op(Op::PtrAdd, Type::PTR, &[pointer, offset]))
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
