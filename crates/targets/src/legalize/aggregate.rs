//! How each C convention passes and returns a struct or union. Caller and callee ask the same questions here.

use chordal_ir::{Abi, Aggregate, Passing, Signature, Target, Type};

/// A scalar or vector that is read from an aggregate and passed on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Piece {
    pub offset: u64,
    pub ty: Type,
}

/// How an aggregate argument travels.
pub(super) enum Way {
    /// As separate arguments, or as one group of them.
    Pieces(Vec<Piece>, Passing),
    /// As bytes in the argument area.
    Stack { align: u32 },
    /// As the address of a copy.
    Reference,
}

/// No convention here passes more bytes than these in integer registers.
const TWO_WORDS: u64 = 16;
/// The integer and the float registers for arguments.
const SYSTEM_V_REGISTERS: (usize, usize) = (6, 8);
const RISCV_REGISTERS: (usize, usize) = (8, 8);
/// The most members of AArch64's homogeneous aggregates.
const MOST_MEMBERS: u64 = 4;

/// Classifies the aggregates of one signature, from left to right.
pub(super) struct Classifier {
    target: Target,
    /// The integer and float registers that the first `counted` legal parameters take.
    used: (usize, usize),
    counted: usize,
}

impl Classifier {
    pub fn new(target: Target) -> Classifier {
        Classifier { target, used: (0, 0), counted: 0 }
    }

    /// `before` has the legal parameters so far. `is_extra` is for those past a variadic function's fixed ones.
    pub fn argument(&mut self, aggregate: &Aggregate, before: &Signature, is_extra: bool) -> Way {
        // On x86-64 no bytes of the stack are as good as nothing, and have an address, on which QBE's users count.
        if aggregate.size == 0 && (self.target.abi != Abi::SystemV64 || aggregate.align > 8) {
            return Way::Pieces(Vec::new(), Passing::Direct);
        }
        let group = |align: u32, wide_int| Passing::Group { count: 1, align: align.clamp(8, 16) as u16, wide_int };
        match self.target.abi {
            Abi::SystemV32 => Way::Stack { align: 4 },
            Abi::SystemV64 => match eightbytes(aggregate) {
                Some(pieces) if aggregate.size != 0 && self.have_room(&pieces, before, SYSTEM_V_REGISTERS) => {
                    Way::Pieces(pieces, Passing::Direct)
                }
                _ => Way::Stack { align: aggregate.align.max(8) },
            },
            Abi::Aapcs64 => match homogeneous(aggregate).or_else(|| words(aggregate)) {
                Some(pieces) => Way::Pieces(pieces, group(aggregate.align, false)),
                None => Way::Reference,
            },
            Abi::Lp64d => match (flattened(aggregate).filter(|_| !is_extra), words(aggregate)) {
                (Some(pieces), _) if self.have_room(&pieces, before, RISCV_REGISTERS) => {
                    Way::Pieces(pieces, Passing::Direct)
                }
                (_, Some(pieces)) if aggregate.align >= 16 => Way::Pieces(pieces, group(16, true)),
                (_, Some(pieces)) => Way::Pieces(pieces, Passing::Direct),
                (_, None) => Way::Reference,
            },
        }
    }

    /// The pieces in which an aggregate comes back, or `None` if it goes through a result pointer.
    pub fn result(&self, aggregate: &Aggregate) -> Option<Vec<Piece>> {
        match self.target.abi {
            Abi::SystemV32 => None,
            Abi::SystemV64 => match scalars(aggregate, TWO_WORDS) {
                Some(all) if !all.is_empty() && all.iter().all(|scalar| scalar.ty == Type::F80) => Some(vec![all[0]]),
                _ => eightbytes(aggregate),
            },
            Abi::Aapcs64 => homogeneous(aggregate).or_else(|| words(aggregate)),
            Abi::Lp64d => flattened(aggregate).or_else(|| words(aggregate)),
        }
    }

    /// Whether all pieces get a register of their own class.
    fn have_room(&mut self, pieces: &[Piece], before: &Signature, (ints, floats): (usize, usize)) -> bool {
        while let Some(param) = before.params.get(self.counted) {
            self.counted += 1;
            match param.passing {
                Passing::ByValue { .. } | Passing::Nest | Passing::Environment => {}
                _ if param.ty == Type::F80 => {}
                // System V gives a wide integer all its registers or none.
                Passing::Group { count, .. }
                    if self.target.abi == Abi::SystemV64 && self.used.0 + usize::from(count) > ints =>
                {
                    self.counted += usize::from(count) - 1;
                }
                // RISC-V goes on in the integer registers.
                _ if is_float(param.ty) && (self.used.1 < floats || self.target.abi == Abi::SystemV64) => {
                    self.used.1 += 1
                }
                _ => self.used.0 += 1,
            }
        }
        let wanted_floats = pieces.iter().filter(|piece| is_float(piece.ty)).count();
        pieces.len() - wanted_floats <= ints.saturating_sub(self.used.0)
            && wanted_floats <= floats.saturating_sub(self.used.1)
    }
}

pub(super) fn is_float(ty: Type) -> bool {
    ty.is_float() || ty.is_vector()
}

/// The bytes that a scalar takes up in memory, on the 64-bit targets.
fn stride(ty: Type) -> u64 {
    ty.bytes(Type::I64).next_power_of_two().into()
}

/// Each scalar by itself, if the aggregate has at most `limit` bytes.
fn scalars(aggregate: &Aggregate, limit: u64) -> Option<Vec<Piece>> {
    let each = aggregate.fields.iter().flat_map(|field| {
        (0..field.count).map(|index| Piece { offset: field.offset + index * stride(field.ty), ty: field.ty })
    });
    (aggregate.size <= limit).then(|| each.collect())
}

/// The bytes of a small aggregate as integers, the last of which may be short.
fn words(aggregate: &Aggregate) -> Option<Vec<Piece>> {
    let word = |offset| Piece { offset, ty: Type::int(8 * (aggregate.size - offset).min(8) as u32) };
    (aggregate.size <= TWO_WORDS).then(|| (0..aggregate.size).step_by(8).map(word).collect())
}

/// System V: eight bytes go in a float register if they hold only floats, and nowhere if they are only padding.
fn eightbytes(aggregate: &Aggregate) -> Option<Vec<Piece>> {
    let all = scalars(aggregate, TWO_WORDS)?;
    if (all.is_empty() && aggregate.size > 0) || all.iter().any(|scalar| scalar.offset % stride(scalar.ty) != 0) {
        return None;
    }
    let within =
        |offset: u64| all.iter().filter(move |it| it.offset < offset + 8 && offset < it.offset + stride(it.ty));
    let has_int = |offset| within(offset).any(|scalar| !is_float(scalar.ty));
    if all.iter().any(|scalar| scalar.ty == Type::F80) && !(has_int(0) && has_int(8)) {
        return None;
    }
    if !has_int(0) && within(8).next().is_some() && within(8).all(|scalar| scalar.offset == 0 && is_float(scalar.ty)) {
        return Some(vec![Piece { offset: 0, ty: Type::F128 }]);
    }
    let classify = |word: Piece| match word.ty.int_bits() {
        _ if has_int(word.offset) => word,
        64 => Piece { ty: Type::F64, ..word },
        32 => Piece { ty: Type::F32, ..word },
        bits => Piece { ty: Type::vector(Type::F16, bits / 16).unwrap_or(Type::F16), ..word },
    };
    Some(words(aggregate)?.into_iter().filter(|word| within(word.offset).next().is_some()).map(classify).collect())
}

/// AAPCS64: up to four floats of one type, or short vectors of one size, with no padding.
fn homogeneous(aggregate: &Aggregate) -> Option<Vec<Piece>> {
    let ty = aggregate.fields.first()?.ty;
    let size = stride(ty);
    let all = scalars(aggregate, MOST_MEMBERS * size)?;
    let is_alike = |other: Type| if ty.is_vector() { other.is_vector() && stride(other) == size } else { other == ty };
    let members: Vec<Piece> = (0..aggregate.size).step_by(size as usize).map(|offset| Piece { offset, ty }).collect();
    let is_member_type = ty.is_float() || (ty.is_vector() && matches!(size, 8 | 16));
    let is_full = members.iter().all(|member| all.iter().any(|scalar| scalar.offset == member.offset));
    (is_member_type && is_full && all.iter().all(|scalar| is_alike(scalar.ty))).then_some(members)
}

/// RISC-V's LP64D: a struct of one float, of two, or of one and an integer, none wider than a register.
fn flattened(aggregate: &Aggregate) -> Option<Vec<Piece>> {
    let count: u64 = aggregate.fields.iter().map(|field| field.count).sum();
    if count > 2 || aggregate.has_union {
        return None;
    }
    let all = scalars(aggregate, u64::MAX)?;
    let fits = |scalar: &Piece| (scalar.ty.is_int() || scalar.ty.is_float()) && stride(scalar.ty) <= 8;
    (all.iter().all(fits) && all.iter().any(|scalar| scalar.ty.is_float())).then_some(all)
}
