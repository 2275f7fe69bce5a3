//! Operands. Values have one run of numbers: the module's globals and constants, then a function's parameters, its
//! constants and its instructions. A constant gets its node where it is first used, as in text.

use super::{Own, Reader};
use crate::llvm::bitcode::constants::Form;
use crate::llvm::bitcode::damaged;
use crate::llvm::bitcode::data::{check_numbers, misfit, take_step};
use crate::llvm::bitcode::stream::Operands;
use crate::llvm::body::{Class, Names, Operand};
use crate::llvm::fault::{MAX_BODY_DEPTH, Result, too_deep};
use crate::llvm::types::{Ty, Types};
use chordal_ir::{Block, Build, Type, Value};

/// A value that has been built, and the block that defines it.
#[derive(Clone, Copy)]
pub struct Slot {
    pub ty: Ty,
    pub value: Value,
    pub block: Block,
}

const EMPTY: Slot = Slot { ty: Ty::VOID, value: Value::NONE, block: Block::ENTRY };

#[derive(Default)]
pub struct Values {
    slots: Vec<Slot>,
    /// The constants that have a slot, so that not all of the module's have to be cleared for each body.
    constants: Vec<u32>,
}

impl Values {
    pub fn reset(&mut self, module_end: u32, end: u32) {
        for id in self.constants.drain(..) {
            self.slots[id as usize] = EMPTY;
        }
        self.slots.truncate(module_end as usize);
        self.slots.resize(end as usize, EMPTY);
    }

    #[inline(always)]
    pub fn define(&mut self, id: u32, slot: Slot) {
        self.slots[id as usize] = slot;
    }

    /// Keeps a constant for its further uses.
    #[inline(always)]
    fn keep(&mut self, id: u64, constant: Operand) -> Operand {
        self.define(id as u32, Slot { ty: constant.ty, value: constant.value, block: Block::ENTRY });
        self.constants.push(id as u32);
        constant
    }

    #[inline(always)]
    pub fn get(&self, id: u64) -> Option<&Slot> {
        self.slots.get(usize::try_from(id).ok()?).filter(|slot| slot.value != Value::NONE)
    }
}

impl Names for Own {
    #[inline]
    fn block(&self, label: u32, at: usize) -> Result<Option<Block>> {
        self.blocks.get(label as usize).map_or_else(|| self.no_such_block(at), |block| Ok(block.get()))
    }

    #[inline]
    fn value(&self, name: u32, ty: Ty, types: &Types, at: usize) -> Result<(Value, Block)> {
        let Some(slot) = self.values.get(name.into()) else { return self.not_dominated(at) };
        types.check_same(ty, slot.ty, at).map(|()| (slot.value, slot.block))
    }

    fn spell(&self, _: usize) -> String {
        "an operand".into()
    }
}

impl Reader<'_, '_> {
    /// Takes an operand that counts back from its instruction.
    #[inline(always)]
    pub(super) fn id(&self, operands: &mut Operands) -> Result<u64> {
        Ok(self.next_id.wrapping_sub(operands.next()? as u32).into())
    }

    /// The same for one that has its type after it if it refers forward. The value knows that by the time it is used.
    #[inline(always)]
    pub(super) fn typed_id(&self, operands: &mut Operands) -> Result<u64> {
        let id = self.id(operands)?;
        if id >= self.next_id.into() {
            operands.next()?;
        }
        Ok(id)
    }

    /// A type that a value can have.
    #[inline(always)]
    pub(super) fn value_type(&self, id: u64) -> Result<Ty> {
        self.out.scratch.types.check_value(self.tables.types.get(id)?, self.at)
    }

    #[inline(always)]
    pub(super) fn operand(&mut self, id: u64) -> Result<Operand> {
        let Some(&Slot { ty, value, block }) = self.own.values.get(id) else { return self.constant(id) };
        self.out.note_use(block, self.at);
        Ok(Operand { ty, value })
    }

    #[inline(always)]
    pub(super) fn operand_of(&mut self, class: Class, id: u64) -> Result<(Type, Value)> {
        let Operand { ty, value } = self.operand(id)?;
        Ok((self.out.check_class(class, ty, self.at)?, value))
    }

    #[inline(always)]
    pub(super) fn operand_with_type(&mut self, expected: Ty, id: u64) -> Result<Value> {
        let Operand { ty, value } = self.operand(id)?;
        self.out.scratch.types.check_same(expected, ty, self.at).map(|()| value)
    }

    /// An integer of at most 64 bits, without a node for it.
    #[inline(always)]
    pub(super) fn small(&self, id: u64) -> Option<(Type, i64)> {
        self.tables.constants.small(id, self.constants)
    }

    /// The type and the bits of any number, without a node for it.
    pub(super) fn number(&self, id: u64) -> Option<(Type, [u64; 2])> {
        self.tables.constants.scalar(id, self.constants, &self.tables.types)
    }

    #[inline(never)]
    fn constant(&mut self, id: u64) -> Result<Operand> {
        let Some((ty, number)) = self.small(id) else { return self.other_constant(id) };
        let value = self.out.builder.constant(ty, number as u64);
        Ok(self.own.values.keep(id, Operand::plain(ty, value)))
    }

    #[inline(never)]
    fn other_constant(&mut self, id: u64) -> Result<Operand> {
        let tables = self.tables;
        if !tables.constants.has(id, self.constants) {
            return self.own.not_dominated(self.at);
        }
        let (ty, form) = tables.constants.get(id, self.constants, &tables.types)?;
        self.out.scratch.types.check_value(ty, self.at)?;
        let value = match (&form, ty) {
            (&Form::Integer(number), Ty::Plain(plain)) => self.out.builder.constant(plain, number as u64),
            (Form::Zero, Ty::Plain(plain)) => self.out.builder.constant(plain, 0),
            (Form::Undefined, Ty::Plain(plain)) => self.out.builder.undef(plain),
            (Form::Bits(limbs), Ty::Plain(plain)) => {
                self.out.builder.constant_from_limbs(plain, |index| limbs[index as usize])
            }
            (&Form::Global(global), _) => {
                let symbol = tables.scope.address(global, self.at)?;
                let value = self.out.address_of(symbol);
                // The address of a thread's variable is an operation, which is built for each use.
                if self.out.symbols[symbol].tls.is_some() {
                    return Ok(Operand { ty, value });
                }
                value
            }
            _ => return self.nested_constant(form, ty).map(|value| Operand { ty, value }),
        };
        Ok(self.own.values.keep(id, Operand { ty, value }))
    }

    #[inline(never)]
    fn nested_constant(&mut self, form: Form, ty: Ty) -> Result<Value> {
        match self.depth {
            0 => self.steps = 0,
            1..=MAX_BODY_DEPTH => take_step(&mut self.steps)?,
            _ => return too_deep(self.at, MAX_BODY_DEPTH),
        }
        self.out.check_room(self.at)?;
        self.depth += 1;
        let built = self.build_constant(form, ty)?;
        self.depth -= 1;
        self.out.scratch.types.check_same(ty, built.ty, self.at).map(|()| built.value)
    }

    fn build_constant(&mut self, form: Form, ty: Ty) -> Result<Operand> {
        let value = match form {
            Form::Zero => self.out.filled(ty, true),
            Form::Undefined => self.out.filled(ty, false),
            Form::Bytes(bytes) => self.out.string(ty, bytes, self.at)?,
            Form::Numbers(numbers) => {
                let element = check_numbers(numbers, ty, &self.out.scratch.types)?;
                let parts: chordal_ir::Values =
                    numbers.iter().map(|&bits| self.out.builder.constant(element, bits)).collect();
                self.aggregate(ty, &parts)
            }
            Form::Members(members) => self.members(members, ty)?,
            Form::Same(other) => return self.operand(other),
            Form::Label { function, block } => {
                let label = self.tables.label(function, block)?;
                return Ok(Operand::plain(Type::PTR, self.out.builder.global_addr(label, 0)));
            }
            Form::Binary { opcode, operands, flags } => return self.binary(opcode, operands, flags),
            Form::Negate(operand) => return self.negate(operand, 0),
            Form::Cast { opcode, operand } => return self.cast(opcode, operand, ty, 0),
            Form::Compare { operands, condition } => return self.compare(condition, operands, 0),
            Form::Select(operands) => return self.select(operands),
            Form::Lane { vector, lane, index } => return self.lane_access(vector, lane, index),
            Form::Shuffle(operands) => return self.shuffle(operands),
            Form::Address { ty, flags, operands } => {
                let mut path = self.start_address(ty, operands[0][1], flags)?;
                operands[1..].iter().try_for_each(|&[_, index]| self.follow(&mut path, index))?;
                return Ok(self.out.address_at(&path));
            }
            Form::Assembly(_) => return damaged("inline assembly is used as a value"),
            Form::Global(_) | Form::Integer(_) | Form::Bits(_) => return misfit(),
        };
        Ok(Operand { ty, value })
    }

    fn members(&mut self, members: &[u64], ty: Ty) -> Result<Value> {
        let mut parts = chordal_ir::Values::new();
        match ty {
            Ty::Plain(vector) if vector.is_vector() && vector.lanes() as usize == members.len() => {
                for &lane in members {
                    parts.push(self.operand_with_type(Ty::Plain(vector.element()), lane)?);
                }
            }
            Ty::Compound(_) if self.out.scratch.types.member_count(ty) == members.len() as u64 => {
                for (&member, index) in members.iter().zip(0..) {
                    let Some((ty, _)) = self.out.scratch.types.member(ty, index) else { return misfit() };
                    let value = self.operand_with_type(ty, member)?;
                    parts.extend(self.out.parts(Operand { ty, value }));
                }
            }
            _ => return misfit(),
        }
        Ok(self.aggregate(ty, &parts))
    }

    /// A vector, an array or a struct.
    fn aggregate(&mut self, ty: Ty, parts: &[Value]) -> Value {
        if let Ty::Plain(vector) = ty { self.out.vector(vector, parts) } else { self.out.gather(ty, parts).value }
    }
}
