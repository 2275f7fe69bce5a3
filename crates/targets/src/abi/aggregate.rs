//! What the conventions' rules for structs and unions share. Caller and callee ask the same questions here.

use super::{Assignment, CallingConvention};
use chordal_ir::{Aggregate, Param, Passing, Signature, Type};
use chordal_mach::Class;

/// A scalar or vector that is read from an aggregate and passed on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub offset: u64,
    pub ty: Type,
}

/// How an aggregate argument travels.
pub enum Way {
    /// As separate arguments, or as one group of them.
    Pieces(Vec<Piece>, Passing),
    /// As bytes in the argument area.
    Stack { align: u32 },
    /// As the address of a copy.
    Reference,
}

impl Way {
    /// Pieces that go all in registers or all on the stack, where they have the alignment `align`.
    pub fn group(pieces: Vec<Piece>, align: u32, wide_int: bool) -> Way {
        Way::Pieces(pieces, Passing::Group { count: 1, align: align.clamp(8, 16) as u16, wide_int })
    }

    pub fn nowhere() -> Way {
        Way::Pieces(Vec::new(), Passing::Direct)
    }
}

/// No convention here passes more bytes than these in integer registers.
pub const TWO_WORDS: u64 = 16;

/// Classifies the aggregates of one signature, from left to right.
pub struct Classifier {
    convention: &'static CallingConvention,
    is_variadic: bool,
    /// The registers that the first `counted` legal parameters take.
    taken: Assignment,
    counted: usize,
}

/// Where in a signature an aggregate stands.
pub struct Position<'a> {
    classifier: &'a mut Classifier,
    before: &'a [Param],
    /// It is past a variadic function's fixed parameters.
    pub is_extra: bool,
}

impl Classifier {
    pub fn new(convention: &'static CallingConvention, is_variadic: bool) -> Classifier {
        Classifier { convention, is_variadic, taken: Assignment::default(), counted: 0 }
    }

    /// `before` has the legal parameters so far.
    pub fn argument(&mut self, aggregate: &Aggregate, before: &[Param], is_extra: bool) -> Way {
        (self.convention.aggregate_argument)(aggregate, &mut Position { classifier: self, before, is_extra })
    }
}

impl Position<'_> {
    pub fn is_in_variadic_signature(&self) -> bool {
        self.classifier.is_variadic
    }

    /// Whether all pieces get a register of their own class. The code that places parameters does the counting.
    pub fn has_room(&mut self, pieces: &[Piece]) -> bool {
        let Classifier { convention, taken, counted, .. } = self.classifier;
        let place = |params: Vec<Param>, assignment: &mut Assignment| {
            assignment.params.clear();
            assignment.stack_bytes = 0;
            (convention.place_params)(&Signature { params, ..Signature::default() }, assignment).is_ok()
        };
        // What is copied to the stack takes no register, and may be of any size.
        let in_registers = |param: &&Param| !matches!(param.passing, Passing::ByValue { .. });
        place(self.before[*counted..].iter().filter(in_registers).cloned().collect(), taken);
        *counted = self.before.len();

        let mut trial = taken.clone();
        let floats = |assignment: &Assignment| usize::from(assignment.used[Class::Float as usize]);
        place(pieces.iter().map(|piece| piece.ty.into()).collect(), &mut trial)
            && trial.stack_bytes == 0
            && floats(&trial) - floats(taken) == pieces.iter().filter(|piece| is_float(piece.ty)).count()
    }
}

pub fn is_float(ty: Type) -> bool {
    ty.is_float() || ty.is_vector()
}

/// The bytes that a scalar takes up in memory, on the 64-bit targets.
pub fn stride(ty: Type) -> u64 {
    ty.bytes(Type::I64).next_power_of_two().into()
}

/// Each scalar by itself, if the aggregate has at most `limit` bytes.
pub fn scalars(aggregate: &Aggregate, limit: u64) -> Option<Vec<Piece>> {
    let each = aggregate.fields.iter().flat_map(|field| {
        (0..field.count).map(|index| Piece { offset: field.offset + index * stride(field.ty), ty: field.ty })
    });
    (aggregate.size <= limit).then(|| each.collect())
}

/// The bytes of a small aggregate as integers, the last of which may be short.
pub fn words(aggregate: &Aggregate) -> Option<Vec<Piece>> {
    let word = |offset| Piece { offset, ty: Type::int(8 * (aggregate.size - offset).min(8) as u32) };
    (aggregate.size <= TWO_WORDS).then(|| (0..aggregate.size).step_by(8).map(word).collect())
}
