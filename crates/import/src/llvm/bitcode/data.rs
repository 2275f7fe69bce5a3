//! The constants outside functions.

use super::body::{BINARY_NAMES, CAST_NAMES};
use super::constants::Form;
use super::{Tables, damaged};
use crate::llvm::data::{Contents, Limbs, Sum};
use crate::llvm::fault::{MAX_DEPTH, Result, fail, too_deep, unsupported};
use crate::llvm::types::{Ty, Types};
use chordal_ir::{Symbol, Type};
use smallvec::smallvec;

/// Constants share their parts, so a few can stand for any number of steps. An expression may take this many.
pub const MOST_STEPS: u32 = 1 << 20;

/// For the same reason, an initialiser that is not all zero may be no larger than one in text can.
const MOST_BYTES: u64 = u32::MAX as u64;

pub fn take_step(steps: &mut u32) -> Result<()> {
    *steps += 1;
    if *steps > MOST_STEPS {
        fail(0, format!("a constant with more than {MOST_STEPS} parts is not supported"))
    } else {
        Ok(())
    }
}

pub struct Evaluator<'r> {
    tables: &'r Tables<'r>,
    layouts: &'r Types<'r>,
    steps: u32,
}

impl<'r> Evaluator<'r> {
    pub fn new(tables: &'r Tables, layouts: &'r Types) -> Self {
        Evaluator { tables, layouts, steps: 0 }
    }

    pub fn get(&self, id: u64) -> Result<(Ty, Form<'r>)> {
        self.tables.constants.get(id, self.tables.constants.module, &self.tables.types)
    }

    fn get_as(&self, id: u64, expected: Ty) -> Result<Form<'r>> {
        let (ty, form) = self.get(id)?;
        self.layouts.check_same(expected, ty, 0).map(|()| form)
    }

    /// Puts a constant of type `ty` into the contents of a variable.
    pub fn write(&mut self, contents: &mut Contents, id: u64, ty: Ty, offset: u64) -> Result<()> {
        match (self.get_as(id, ty)?, ty) {
            (Form::Zero | Form::Undefined, _) => Ok(()),
            (form, Ty::Plain(vector)) if vector.is_vector() => self.write_vector(contents, form, vector, offset),
            (Form::Integer(number), Ty::Plain(scalar)) => {
                contents.put_scalar(offset, scalar, &[number as u64]);
                Ok(())
            }
            (Form::Bits(limbs), Ty::Plain(scalar)) => {
                contents.put_scalar(offset, scalar, &limbs);
                Ok(())
            }
            (_, Ty::Plain(scalar)) => contents.put_sum(offset, scalar, self.sum(id)?, &self.tables.scope, 0),
            (Form::Bytes(bytes), _) => contents.put_string(offset, ty, bytes, self.layouts, 0),
            (Form::Numbers(numbers), _) => {
                let element = check_numbers(numbers, ty, self.layouts)?;
                let offsets = (offset..).step_by(self.layouts.size(Ty::Plain(element)) as usize);
                numbers.iter().zip(offsets).for_each(|(&bits, offset)| contents.put_scalar(offset, element, &[bits]));
                Ok(())
            }
            _ if self.layouts.size(ty) == 0 => Ok(()),
            _ if self.layouts.size(ty) > MOST_BYTES => fail(0, "an initialiser of 4 GiB or more is not supported"),
            (Form::Members(members), _) if self.layouts.member_count(ty) == members.len() as u64 => {
                let places = (0..).map_while(|index| self.layouts.member(ty, index));
                for (&member, (ty, within)) in members.iter().zip(places) {
                    self.write(contents, member, ty, offset + within)?;
                }
                Ok(())
            }
            _ => misfit(),
        }
    }

    fn write_vector(&mut self, contents: &mut Contents, form: Form, ty: Type, offset: u64) -> Result<()> {
        let (element, count, stride) = (ty.element(), ty.lanes() as usize, contents.lane_bytes(ty));
        let lanes: Vec<Limbs> = match (form, stride) {
            (Form::Members(members), Some(stride)) if members.len() == count => {
                let mut lanes = members.iter().zip(0..);
                return lanes
                    .try_for_each(|(&id, lane)| self.write(contents, id, Ty::Plain(element), offset + lane * stride));
            }
            (Form::Members(members), None) if members.len() == count => {
                let lane = |&id| match self.get_as(id, Ty::Plain(element))? {
                    Form::Bits(limbs) => Ok(limbs),
                    _ => Ok(smallvec![self.sum(id)?.as_number(0)? as u64]),
                };
                members.iter().map(lane).collect::<Result<_>>()?
            }
            (Form::Numbers(numbers), _) => {
                check_numbers(numbers, Ty::Plain(ty), self.layouts)?;
                numbers.iter().map(|&bits| smallvec![bits]).collect()
            }
            (Form::Integer(number), _) => vec![smallvec![number as u64]; count],
            (Form::Bits(limbs), _) => vec![limbs; count],
            (Form::Members(_) | Form::Bytes(_), _) => return misfit(),
            (form, _) => return refuse(&form),
        };
        match stride {
            Some(stride) => {
                lanes.iter().zip(0..).for_each(|(it, lane)| contents.put_scalar(offset + lane * stride, element, it))
            }
            None => contents.put_packed(offset, ty, &lanes),
        }
        Ok(())
    }

    /// An integer or a pointer.
    pub fn sum(&mut self, id: u64) -> Result<Sum> {
        self.steps = 0;
        self.typed_sum(id, 0).map(|(_, sum)| sum)
    }

    /// A symbol's address, or null.
    pub fn optional_symbol(&mut self, id: u64) -> Result<Option<Symbol>> {
        self.sum(id)?.as_symbol(0)
    }

    fn typed_sum(&mut self, id: u64, depth: u32) -> Result<(Type, Sum)> {
        take_step(&mut self.steps)?;
        if depth > MAX_DEPTH {
            return too_deep(0, MAX_DEPTH);
        }
        let ((ty, form), word) = (self.get(id)?, self.layouts.layout.word);
        let ty = Sum::check_type(ty, 0)?;
        let sum = match form {
            Form::Zero | Form::Undefined => Sum::default(),
            Form::Integer(number) => Sum::number(number as u64, ty.bits(word)),
            Form::Bits(limbs) => Sum::number(limbs[0], ty.bits(word)),
            Form::Global(global) => Sum::address(self.tables.scope.address(global, 0)?),
            Form::Label { function, block } => Sum::address(self.tables.label(function, block)?),
            Form::Same(other) => self.typed_sum(other, depth + 1)?.1,
            Form::Binary { operands: [a, b], .. } if let name @ ("add" | "sub") = name_of(&form) => {
                let (left, right) = (self.typed_sum(a, depth + 1)?.1, self.typed_sum(b, depth + 1)?.1);
                left.add(if name == "sub" { right.negated() } else { right }, 0)?
            }
            Form::Cast { operand, .. } if Sum::CASTS.contains(&name_of(&form).as_bytes()) => {
                let (from, sum) = self.typed_sum(operand, depth + 1)?;
                sum.cast(from, ty, word)
            }
            Form::Address { ty, operands, .. } => self.element_address(ty, operands, depth + 1)?,
            _ => return refuse(&form),
        };
        Ok((ty, sum))
    }

    fn element_address(&mut self, ty: u64, operands: &[[u64; 2]], depth: u32) -> Result<Sum> {
        let mut ty = self.layouts.check_sized(self.tables.types.get(ty)?, 0)?;
        let mut sum = self.typed_sum(operands[0][1], depth)?.1;
        for (position, &[_, index]) in operands[1..].iter().enumerate() {
            ty = sum.follow(ty, self.typed_sum(index, depth)?.1, position == 0, self.layouts, 0)?;
        }
        Ok(sum)
    }
}

/// Checks that `numbers` fill an array or a vector, and gives the type of each.
pub fn check_numbers(numbers: &[u64], ty: Ty, layouts: &Types) -> Result<Type> {
    let count = if let Ty::Plain(vector) = ty { vector.lanes().into() } else { layouts.member_count(ty) };
    match layouts.element(ty) {
        Some(Ty::Plain(element))
            if count == numbers.len() as u64 && !element.is_vector() && element.bits(Type::I64) <= 64 =>
        {
            Ok(element)
        }
        _ => misfit(),
    }
}

pub fn misfit<T>() -> Result<T> {
    damaged("a constant does not fit its type")
}

/// The keyword of an expression.
fn name_of(form: &Form) -> &'static str {
    let name =
        |names: &[&'static str], opcode: u64| usize::try_from(opcode).ok().and_then(|index| names.get(index).copied());
    let found = match *form {
        Form::Binary { opcode, .. } => name(&BINARY_NAMES, opcode),
        Form::Cast { opcode, .. } => name(&CAST_NAMES, opcode),
        Form::Negate(_) => Some("fneg"),
        Form::Compare { .. } => Some("icmp"),
        Form::Select(_) => Some("select"),
        Form::Lane { lane, .. } => Some(if lane.is_some() { "insertelement" } else { "extractelement" }),
        Form::Shuffle(_) => Some("shufflevector"),
        Form::Address { .. } => Some("getelementptr"),
        _ => None,
    };
    found.unwrap_or("")
}

fn refuse<T>(form: &Form) -> Result<T> {
    match name_of(form) {
        "" => misfit(),
        name => unsupported(0, "initialiser", name),
    }
}
