//! What each instruction's name means.

use super::types::base_type;
use chordal_ir::{FloatCond, IntCond, Op, Type};

/// An instruction, with what its name says about types.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operation {
    /// The operation on integers, and the one on floats if there is one.
    Arithmetic(Op, Option<Op>),
    Shift(Op),
    Negate,
    CompareInts(IntCond, Type),
    CompareFloats(FloatCond, Type),
    /// What is in memory, if that is not the result's type, and whether it is signed.
    Load(Option<Type>, bool),
    Store(Type),
    Blit,
    /// With its alignment.
    Allocate(u32),
    /// From the low bits of a word, and whether they are signed.
    Extend(Type, bool),
    /// From this type.
    Convert(Op, Type),
    Cast,
    Copy,
    VaStart,
    VaArg,
    Nothing,
}

impl Operation {
    pub fn named(name: &[u8]) -> Option<Operation> {
        use Operation::*;
        let narrow = |letter| match letter {
            b'b' => Some(Type::I8),
            b'h' => Some(Type::I16),
            _ => base_type(letter),
        };
        let sub_long = |letter| narrow(letter).filter(|&ty| ty.is_int() && ty != Type::I64);
        Some(match *name {
            [b'l', b'o', b'a', b'd', sign @ (b's' | b'u'), size] => Load(Some(sub_long(size)?), sign == b's'),
            [b'l', b'o', b'a', b'd', letter] => Load(Some(base_type(letter)?), true),
            [b's', b't', b'o', b'r', b'e', letter] => Store(narrow(letter)?),
            [b'e', b'x', b't', sign @ (b's' | b'u'), size] => Extend(sub_long(size)?, sign == b's'),
            _ => match name {
                b"add" => Arithmetic(Op::Add, Some(Op::FAdd)),
                b"sub" => Arithmetic(Op::Sub, Some(Op::FSub)),
                b"mul" => Arithmetic(Op::Mul, Some(Op::FMul)),
                b"div" => Arithmetic(Op::SDiv, Some(Op::FDiv)),
                b"udiv" => Arithmetic(Op::UDiv, None),
                b"rem" => Arithmetic(Op::SRem, None),
                b"urem" => Arithmetic(Op::URem, None),
                b"and" => Arithmetic(Op::And, None),
                b"or" => Arithmetic(Op::Or, None),
                b"xor" => Arithmetic(Op::Xor, None),
                b"sar" => Shift(Op::AShr),
                b"shr" => Shift(Op::LShr),
                b"shl" => Shift(Op::Shl),
                b"neg" => Negate,
                b"load" => Load(None, false),
                b"blit" => Blit,
                b"alloc1" | b"alloc2" | b"alloc4" => Allocate(4),
                b"alloc8" => Allocate(8),
                b"alloc16" => Allocate(16),
                b"exts" => Convert(Op::FpExt, Type::F32),
                b"truncd" => Convert(Op::FpTrunc, Type::F64),
                b"stosi" => Convert(Op::FpToSi, Type::F32),
                b"stoui" => Convert(Op::FpToUi, Type::F32),
                b"dtosi" => Convert(Op::FpToSi, Type::F64),
                b"dtoui" => Convert(Op::FpToUi, Type::F64),
                b"swtof" => Convert(Op::SiToFp, Type::I32),
                b"uwtof" => Convert(Op::UiToFp, Type::I32),
                b"sltof" => Convert(Op::SiToFp, Type::I64),
                b"ultof" => Convert(Op::UiToFp, Type::I64),
                b"cast" => Cast,
                b"copy" => Copy,
                b"vastart" => VaStart,
                b"vaarg" => VaArg,
                b"nop" => Nothing,
                _ => return Self::comparison(name),
            },
        })
    }

    fn comparison(name: &[u8]) -> Option<Operation> {
        let [b'c', relation @ .., letter] = name else { return None };
        let ty = base_type(*letter)?;
        if ty.is_int() {
            let cond = IntCond::ALL.into_iter().find(|cond| cond.name().as_bytes() == relation)?;
            return Some(Operation::CompareInts(cond, ty));
        }
        let cond = match relation {
            b"eq" => FloatCond::EQUAL,
            b"ne" => FloatCond::EQUAL.negated(),
            b"lt" => FloatCond::LESS,
            b"le" => FloatCond::LESS | FloatCond::EQUAL,
            b"gt" => FloatCond::GREATER,
            b"ge" => FloatCond::GREATER | FloatCond::EQUAL,
            b"uo" => FloatCond::UNORDERED,
            b"o" => FloatCond::UNORDERED.negated(),
            _ => return None,
        };
        Some(Operation::CompareFloats(cond, ty))
    }

    pub fn arity(self) -> usize {
        use Operation::*;
        match self {
            Nothing => 0,
            Blit => 3,
            Arithmetic(..) | Shift(_) | CompareInts(..) | CompareFloats(..) | Store(_) => 2,
            _ => 1,
        }
    }

    /// Whether it can give a result of this type, which is `void` for none.
    pub fn gives(self, ty: Type) -> bool {
        use Operation::*;
        match self {
            Store(_) | Blit | VaStart | Nothing => ty == Type::VOID,
            Arithmetic(_, Some(_)) | Negate | Load(None, _) | Cast | Copy | VaArg => ty != Type::VOID,
            Load(Some(stored), _) if stored.is_float() => ty == stored,
            Allocate(_) => ty == Type::I64,
            Convert(Op::FpExt, _) => ty == Type::F64,
            Convert(Op::FpTrunc, _) => ty == Type::F32,
            Convert(Op::SiToFp | Op::UiToFp, _) => ty.is_float(),
            _ => ty.is_int(),
        }
    }
}
