//! The intrinsics of AArch64, and the check of their types.
//!
//! One row serves all the arrangements of an instruction. A node has a *base type*, which is one of the row's
//! [`Arrangements`], and each of its results and operands has a [`Slot`] that follows from that. A vector of one lane
//! stands for the instruction's scalar form.
//!
//! ```text
//! NARROW_HALF [Wide] [Base, Base] []: "neon.umull" V_UMULL
//!
//! %r: i32x4 = intrinsic "aarch64.neon.umull" %a, %b        ; both are i16x4
//! ```

mod table;

use super::{Reach, Row};
use crate::{Features, Function, Type, Value};

/// The types of a row's results and operands.
pub struct Shape {
    pub arrangements: Arrangements,
    pub results: &'static [Slot],
    pub operands: &'static [Slot],
}

/// A set of vector types. Each mask has the bytes of every lane size that it allows.
#[derive(Clone, Copy)]
pub struct Arrangements {
    is_float: bool,
    /// Of one lane, of 64 bits in several lanes, and of 128 bits.
    sizes: [u32; 3],
}

/// The type of a result or an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    Base,
    /// As many lanes, twice as wide.
    Wide,
    /// Half as many lanes, twice as wide.
    Summed,
    /// A quarter as many lanes, of 32 bits.
    Dotted,
    /// As many integers, as wide.
    Integers,
    /// One lane.
    Lane,
    /// One lane, twice as wide.
    WideLane,
    /// Sixteen bytes.
    Table,
    Exactly(Type),
    /// The instruction overwrites this operand, which has the type of the result.
    Updated,
    /// An `i32` constant from 0 to one less than the bits of a lane.
    LeftShift,
    /// An `i32` constant from 1 to the bits of a lane.
    RightShift,
    /// An `i32` constant that is less than this.
    Below(u64),
    /// An `i32` constant that names the domain and the accesses of a barrier.
    Barrier,
}

impl Slot {
    pub fn is_immediate(self) -> bool {
        matches!(self, Slot::LeftShift | Slot::RightShift | Slot::Below(_) | Slot::Barrier)
    }

    /// Whether its type is a vector.
    pub fn is_vector(self) -> bool {
        !self.is_immediate() && !matches!(self, Slot::Exactly(_))
    }

    fn ty(self, base: Type, shape: &Shape) -> Option<Type> {
        let (lane, lanes) = (base.element(), base.lanes());
        let wide = || match lane {
            Type::F16 => Type::F32,
            Type::F32 => Type::F64,
            _ => Type::int(2 * lane.int_bits()),
        };
        match self {
            Slot::Base => Some(base),
            Slot::Wide => Type::vector(wide(), lanes),
            Slot::Summed => Type::vector(wide(), lanes / 2),
            Slot::Dotted => Type::vector(Type::I32, lanes / 4),
            Slot::Integers => Some(base.integers(Type::I64)),
            Slot::Lane => Type::vector(lane, 1),
            Slot::WideLane => Type::vector(wide(), 1),
            Slot::Table => Type::vector(Type::I8, 16),
            Slot::Exactly(ty) => Some(ty),
            Slot::Updated => shape.results[0].ty(base, shape),
            Slot::LeftShift | Slot::RightShift | Slot::Below(_) | Slot::Barrier => Some(Type::I32),
        }
    }

    fn allows(self, constant: Option<u64>, base: Type) -> bool {
        let bits = || u64::from(base.element().bits(Type::I64));
        match (self, constant) {
            (Slot::LeftShift, Some(amount)) => amount < bits(),
            (Slot::RightShift, Some(amount)) => (1..=bits()).contains(&amount),
            (Slot::Below(limit), Some(number)) => number < limit,
            (Slot::Barrier, Some(option)) => option < 16 && option % 4 != 0,
            _ => !self.is_immediate(),
        }
    }
}

impl Arrangements {
    fn contains(self, ty: Type) -> bool {
        let lane = ty.element();
        let sizes = match (ty.lanes(), ty.bits(Type::I64)) {
            _ if !ty.is_vector() => return false,
            (1, _) => self.sizes[0],
            (_, 64) => self.sizes[1],
            (_, 128) => self.sizes[2],
            _ => return false,
        };
        let bits = lane.bits(Type::I64);
        let is_of_kind = if self.is_float { lane.is_float() } else { lane.is_int() };
        is_of_kind && bits.is_power_of_two() && sizes & (bits / 8) != 0
    }
}

impl Shape {
    /// The base type of a node, or `void` if its row has only exact types.
    pub fn base(&self, function: &Function, value: Value) -> Type {
        let first_result = function.results(value).next().map(|result| function.ty(result));
        self.base_of(function, first_result.as_slice(), function.operands(value))
    }

    fn base_of(&self, function: &Function, results: &[Type], operands: &[Value]) -> Type {
        let types = operands.iter().map(|&operand| function.ty(operand));
        let mut slots = self.results.iter().zip(results.iter().copied()).chain(self.operands.iter().zip(types));
        slots.find(|(slot, _)| **slot == Slot::Base).map_or(Type::VOID, |(_, ty)| ty)
    }
}

/// A row with an address loads if it has results, and otherwise stores. Any other row without results is a barrier or a hint.
const fn reach(results: &[Slot], operands: &[Slot]) -> Reach {
    match (results, operands) {
        ([], [.., Slot::Exactly(Type::PTR)]) => Reach::WritesArguments,
        (_, [Slot::Exactly(Type::PTR)]) => Reach::ReadsArguments,
        ([], _) => Reach::Anything,
        _ => Reach::Pure,
    }
}

pub use table::ROWS;

pub(super) fn suits(row: &Row<Shape>, function: &Function, results: &[Type], operands: &[Value]) -> bool {
    let shape = &row.shape;
    let base = shape.base_of(function, results, operands);
    let has_type = |(slot, ty): (&Slot, Type)| slot.ty(base, shape) == Some(ty);
    let fits = |(slot, &operand): (&Slot, &Value)| {
        has_type((slot, function.ty(operand))) && slot.allows(function.constant(operand), base)
    };
    (results.len(), operands.len()) == (shape.results.len(), shape.operands.len())
        && (shape.arrangements.sizes == [0; 3] || shape.arrangements.contains(base))
        && shape.results.iter().zip(results.iter().copied()).all(has_type)
        && shape.operands.iter().zip(operands).all(fits)
}

pub(super) fn needs(row: &Row<Shape>, function: &Function, value: Value) -> Features {
    match row.shape.base(function, value).element() {
        Type::F16 => row.needs | Features::FULLFP16,
        _ => row.needs,
    }
}
