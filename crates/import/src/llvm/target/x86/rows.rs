//! The intrinsics that are rows of the IR's table.
//!
//! A row differs from LLVM's intrinsic in small, regular ways: its operands are in the instruction's order, its
//! immediates are bytes, its flags are `i1`, and a 64-bit counter comes in halves.

use super::lanes::{bits_of, in_registers, vector_of};
use super::{Call, plain};
use chordal_ir::intrinsic::x86::{ROWS, Shape, Size, is_immediate};
use chordal_ir::{Build, Builder, IntCond, Intrinsic, Op, Type, Value, Values};
use smallvec::{SmallVec, smallvec};

macro_rules! names {
    ($($name:literal $results:literal $operands:literal $reach:ident $narrow:tt $wide:tt $recipe:expr,
        $llvm:literal $($order:literal)*;)*) => {
        /// For each row: LLVM's names, and its order of the operands.
        static NAMES: &[(&str, &[u8])] = &[$(($llvm, &[$($order),*])),*];
    };
}

chordal_ir::x86_intrinsics!(names);

/// The last argument of a float operation of AVX-512 that rounds like any other.
const CURRENT_ROUNDING: u64 = 4;

/// A row, at the size that a name gives.
#[derive(Clone, Copy, PartialEq)]
pub struct Named {
    row: u16,
    size: Size,
    /// The call has two vectors of that size in the place of each.
    is_doubled: bool,
}

pub fn find(name: &str) -> Option<Named> {
    NAMES.iter().enumerate().find_map(|(row, (names, _))| {
        let at = names.split_whitespace().position(|known| known == name && known != "-")?;
        Some(Named { row: row as u16, size: Size::ALL[at.min(1)], is_doubled: at == 2 })
    })
}

impl Named {
    /// The narrow size of the row that the IR calls `name`.
    pub fn of_row(name: &str) -> Named {
        let row = ROWS.iter().position(|row| row.name == name).expect("the table has the row");
        Named { row: row as u16, size: Size::Narrow, is_doubled: false }
    }

    fn shape(self) -> &'static Shape {
        &ROWS[usize::from(self.row)].shape
    }

    /// The type that a letter of its shape has in a call.
    fn type_of(self, letter: u8) -> Type {
        let ty = self.size.type_of(letter);
        if self.is_doubled && bits_of(ty) == 256 { vector_of(ty.element(), 512) } else { ty }
    }

    /// Adds its node, or one for each half.
    fn add(self, builder: &mut Builder, operands: &[Value]) -> Option<Values> {
        let results: SmallVec<[Type; 6]> = self.shape().results.bytes().map(|it| self.size.type_of(it)).collect();
        let intrinsic = Intrinsic::X86(self.row);
        if !self.is_doubled {
            return builder.intrinsic(intrinsic, &results, operands);
        }
        let on_half = |builder: &mut Builder, half: &[Value]| Some(builder.intrinsic(intrinsic, &results, half)?[0]);
        Some(smallvec![in_registers(builder, operands, on_half)?])
    }
}

/// The row `name` on operands of any length, the first of them a vector.
pub fn apply(builder: &mut Builder, name: &str, operands: &[Value]) -> Option<Value> {
    let bits = bits_of(builder.ty(operands[0]));
    let named = Named { size: Size::ALL[usize::from(bits > 128)], is_doubled: bits == 512, ..Named::of_row(name) };
    Some(named.add(builder, operands)?[0])
}

pub fn build(named: Named, builder: &mut Builder, call: Call) -> Option<Values> {
    let mut results = results(named, builder, call.arguments)?;
    if results.len() > call.results.len() && call.results[..].first() == Some(&Type::I64) {
        let [low, high] = [results[0], results.remove(1)].map(|half| builder.resize(Type::I64, half, false));
        let high = builder.binary_imm(Op::Shl, high, 32);
        results[0] = builder.binary(Op::Or, high, low);
    }
    for (result, &ty) in results.iter_mut().zip(call.results) {
        if builder.ty(*result) == Type::I1 && ty.is_int() {
            *result = builder.resize(ty, *result, false);
        }
    }
    Some(results)
}

/// The row's own results, for LLVM's arguments.
pub fn results(named: Named, builder: &mut Builder, arguments: &[Value]) -> Option<Values> {
    let operands = operands(named, builder, arguments)?;
    match plain::in_place_of(ROWS[usize::from(named.row)].name, builder, &operands) {
        Some(result) => Some(smallvec![result]),
        None => named.add(builder, &operands),
    }
}

fn operands(named: Named, builder: &mut Builder, mut arguments: &[Value]) -> Option<Values> {
    let (letters, order) = (named.shape().operands.as_bytes(), NAMES[usize::from(named.row)].1);
    let count = order.iter().max().map_or(letters.len(), |&last| usize::from(last) + 1);
    if named.is_doubled && arguments.len() == count + 1 && named.type_of(letters[0]).element().is_float() {
        builder.function().constant(arguments[count]).filter(|&rounding| rounding == CURRENT_ROUNDING)?;
        arguments = &arguments[..count];
    }
    if arguments.len() != count {
        return None;
    }
    let operand = |(at, &letter): (usize, &u8)| {
        let argument = arguments[order.get(at).map_or(at, |&position| position.into())];
        match builder.ty(argument) {
            Type::I8 | Type::I32 if is_immediate(letter) => {
                let constant = builder.function().constant(argument)?;
                Some(builder.constant(Type::I8, constant & 0xff))
            }
            Type::I8 if letter == b't' => Some(builder.icmp_imm(IntCond::Ne, argument, 0)),
            ty => (ty == named.type_of(letter)).then_some(argument),
        }
    };
    letters.iter().enumerate().map(operand).collect()
}
