//! The intrinsics of x86, and how their types are checked.

mod table;

use super::{Reach, Row};
use crate::{Features, Function, Type, Value};

/// Which of the two sizes of a row a node has: 128 or 256 bits for a vector, and 32 or 64 for the integer `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Narrow,
    Wide,
}

/// The types of a row's results and operands, each as a letter.
///
/// | Letter | Type |
/// |---|---|
/// | `b w d q`, `s l` | A vector of the node's [`Size`], with integer lanes of 1, 2, 4 or 8 bytes, or `f32` or `f64` ones |
/// | The same in capitals | One of 128 bits, at either size |
/// | `1 2 4 8` | An integer of that many bytes |
/// | `n` | An integer of the node's size |
/// | `t`, `p` | An `i1`, and a pointer |
/// | `#`, `?`, `*` | A constant `i8`: any, a predicate below 32, and a scale of 1, 2, 4 or 8 |
pub struct Shape {
    pub results: &'static str,
    pub operands: &'static str,
    /// By size: what it needs, or `None` if the row lacks that size.
    pub sizes: [Option<Features>; 2],
}

/// SSE's comparisons have this many predicates, and AVX's the rest.
const SSE_PREDICATES: u64 = 8;
const AVX_PREDICATES: u64 = 32;

impl Size {
    pub const ALL: [Size; 2] = [Size::Narrow, Size::Wide];

    /// The type that a letter of a [`Shape`] stands for.
    pub fn type_of(self, letter: u8) -> Type {
        let lane = match letter.to_ascii_lowercase() {
            b'b' => Type::I8,
            b'w' => Type::I16,
            b'd' => Type::I32,
            b'q' => Type::I64,
            b's' => Type::F32,
            b'l' => Type::F64,
            b'1'..=b'8' => return Type::int(8 * u32::from(letter - b'0')),
            b'n' => return Type::int(32 << self as u32),
            b't' => return Type::I1,
            b'p' => return Type::PTR,
            _ => return Type::I8,
        };
        let bits = if letter.is_ascii_uppercase() { 128 } else { 128 << self as u32 };
        Type::vector(lane, bits / lane.bits(Type::I64)).expect("the lanes have a C counterpart")
    }
}

/// Whether a letter of a [`Shape`] stands for a constant.
pub fn is_immediate(letter: u8) -> bool {
    matches!(letter, b'#' | b'?' | b'*')
}

impl Shape {
    /// The size at which it has these types.
    fn size(&self, function: &Function, results: &[Type], operands: &[Value]) -> Option<Size> {
        Size::ALL.into_iter().find(|&size| {
            let types = |letters: &'static str| letters.bytes().map(move |letter| size.type_of(letter));
            self.sizes[size as usize].is_some()
                && types(self.results).eq(results.iter().copied())
                && types(self.operands).eq(operands.iter().map(|&operand| function.ty(operand)))
        })
    }
}

macro_rules! rows {
    (@size _) => { None };
    (@size [$($feature:ident)*]) => { Some(Features::empty()$(.union(Features::$feature))*) };
    ($($name:literal $results:literal $operands:literal $reach:ident $narrow:tt $wide:tt $recipe:expr,
        $llvm:literal $($order:literal)*;)*) => {
        pub static ROWS: &[Row<Shape>] = &[$(Row {
            name: $name,
            needs: Features::empty(),
            reach: Reach::$reach,
            shape: Shape { results: $results, operands: $operands, sizes: [rows!(@size $narrow), rows!(@size $wide)] },
        }),*];
    };
}

crate::x86_intrinsics!(rows);

pub(super) fn suits(row: &Row<Shape>, function: &Function, results: &[Type], operands: &[Value]) -> bool {
    let is_in_range = |(letter, &operand): (u8, &Value)| match (letter, function.constant(operand)) {
        (b'?', Some(predicate)) => predicate < AVX_PREDICATES,
        (b'*', Some(scale)) => matches!(scale, 1 | 2 | 4 | 8),
        (_, constant) => constant.is_some() || !is_immediate(letter),
    };
    row.shape.size(function, results, operands).is_some() && row.shape.operands.bytes().zip(operands).all(is_in_range)
}

pub(super) fn needs(row: &Row<Shape>, function: &Function, value: Value) -> Features {
    let operands = function.operands(value);
    let results: smallvec::SmallVec<[Type; 6]> = function.results(value).map(|result| function.ty(result)).collect();
    let size = row.shape.size(function, &results, operands);
    let mut needs = size.and_then(|size| row.shape.sizes[size as usize]).unwrap_or_default();
    if row.shape.operands.ends_with('?') && function.constant(operands[operands.len() - 1]) >= Some(SSE_PREDICATES) {
        needs |= Features::AVX;
    }
    // Only LLVM tells `crc32` from the rest of SSE4.2, and not every front end does.
    if function.features.contains(Features::SSE4_2) {
        needs -= Features::CRC32;
    }
    needs
}
