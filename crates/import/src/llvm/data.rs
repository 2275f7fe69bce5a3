//! Initialisers: constants become bytes and relocations as they are decoded.
//!
//! A constant expression must come to `symbol + addend - symbol`, which is all that a linker can work out.

use super::fault::{Result, fail};
use super::scope::Scope;
use super::types::{Ty, Types};
use chordal_ir::symbol::{Data, DataAddress};
use chordal_ir::{Symbol, Type};
use smallvec::SmallVec;

/// A gap of zeros this short is cheaper to store than a new run is.
const SHORT_GAP: u64 = 32;

/// The 64-bit pieces of a value, least significant first. Bits above its type's width are unspecified.
pub type Limbs = SmallVec<[u64; 2]>;

/// The value `plus + addend - minus`.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    plus: Option<Symbol>,
    minus: Option<Symbol>,
    addend: i64,
}

impl Sum {
    /// The keywords of the casts that a sum can go through.
    pub const CASTS: [&[u8]; 5] = [b"bitcast", b"ptrtoint", b"ptrtoaddr", b"inttoptr", b"trunc"];

    pub fn address(symbol: Symbol) -> Sum {
        Sum { plus: Some(symbol), ..Sum::default() }
    }

    /// The lowest `width` of these bits, with their sign.
    pub fn number(bits: u64, width: u32) -> Sum {
        let unused = 64u32.saturating_sub(width);
        Sum { addend: (bits << unused) as i64 >> unused, ..Sum::default() }
    }

    /// Checks that a sum can have the type `ty`.
    pub fn check_type(ty: Ty, at: usize) -> Result<Type> {
        match ty {
            Ty::Plain(ty) if ty.is_int() || ty == Type::PTR => Ok(ty),
            _ => not_linkable(at),
        }
    }

    pub fn negated(self) -> Sum {
        Sum { plus: self.minus, minus: self.plus, addend: self.addend.wrapping_neg() }
    }

    pub fn add(self, other: Sum, at: usize) -> Result<Sum> {
        if self.plus.and(other.plus).or(self.minus.and(other.minus)).is_some() {
            return not_linkable(at);
        }
        let (plus, minus) = (self.plus.or(other.plus), self.minus.or(other.minus));
        let addend = self.addend.wrapping_add(other.addend);
        Ok(if plus == minus { Sum { addend, ..Sum::default() } } else { Sum { plus, minus, addend } })
    }

    /// After one of [`Sum::CASTS`].
    pub fn cast(mut self, from: Type, to: Type, word: Type) -> Sum {
        if self.plus.is_none() && from.bits(word) < to.bits(word).min(64) {
            self.addend &= (1 << from.bits(word)) - 1;
        }
        self
    }

    /// Follows one index of a `getelementptr` from a `ty`, and gives the type that it leads to.
    pub fn follow(&mut self, ty: Ty, index: Sum, is_first: bool, types: &Types, at: usize) -> Result<Ty> {
        let Sum { plus: None, minus: None, addend: index } = index else { return not_linkable(at) };
        let element = if is_first { Some(ty) } else { types.element(ty) };
        let step = element.map(|element| (element, types.size(element).wrapping_mul(index as u64)));
        let Some((inner, offset)) = step.or_else(|| types.member(ty, index as u64)) else {
            return types.no_such_member(ty, at);
        };
        self.addend = self.addend.wrapping_add(offset as i64);
        Ok(inner)
    }

    pub fn as_number(self, at: usize) -> Result<i64> {
        if self.plus.or(self.minus).is_none() { Ok(self.addend) } else { not_linkable(at) }
    }

    /// The symbol whose very address it is, or `None` for null.
    pub fn as_symbol(self, at: usize) -> Result<Option<Symbol>> {
        match self {
            Sum { plus, minus: None, addend: 0 } => Ok(plus),
            _ => fail(at, "expected the address of a symbol"),
        }
    }

    pub fn as_address(self, at: usize) -> Result<(Symbol, i64)> {
        match self {
            Sum { plus: Some(target), minus: None, addend } => Ok((target, addend)),
            _ => not_linkable(at),
        }
    }
}

fn not_linkable<T>(at: usize) -> Result<T> {
    fail(at, "the linker cannot work out this constant")
}

/// The contents of a variable. Each piece must be put past all that is already there.
pub struct Contents {
    pub data: Data,
    variable: Symbol,
    word: Type,
}

impl Contents {
    pub fn new(variable: Symbol, ty: Ty, types: &Types) -> Contents {
        Contents { data: Data { size: types.size(ty), ..Data::default() }, variable, word: types.layout.word }
    }

    pub fn put(&mut self, offset: u64, bytes: &[u8]) {
        if bytes.iter().all(|&byte| byte == 0) {
            return;
        }
        match self.data.runs.last_mut() {
            Some((start, run)) if offset - *start <= run.len() as u64 + SHORT_GAP => {
                run.resize((offset - *start) as usize, 0);
                run.extend_from_slice(bytes);
            }
            _ => self.data.runs.push((offset, bytes.to_vec())),
        }
    }

    /// Puts an array of bytes, which must fill a `ty`.
    pub fn put_string(&mut self, offset: u64, ty: Ty, bytes: &[u8], types: &Types, at: usize) -> Result<()> {
        types.check_string(ty, bytes, at).map(|()| self.put(offset, bytes))
    }

    pub fn put_scalar(&mut self, offset: u64, ty: Type, limbs: &[u64]) {
        let bits = ty.bits(self.word);
        let mut bytes: SmallVec<[u8; 16]> = limbs.iter().flat_map(|limb| limb.to_le_bytes()).collect();
        bytes.truncate(bits.div_ceil(8) as usize);
        if !bits.is_multiple_of(8) {
            bytes[bits as usize / 8] &= (1 << (bits % 8)) - 1;
        }
        self.put(offset, &bytes);
    }

    pub fn put_sum(&mut self, offset: u64, ty: Type, sum: Sum, scope: &Scope, at: usize) -> Result<()> {
        // An address can be given as a distance from the variable itself, or from a label.
        let is_anchor = |symbol| symbol == self.variable || scope.is_label(symbol);
        match (sum, ty.bits(self.word)) {
            (Sum { plus: None, minus: None, addend }, ..=64) => self.put_scalar(offset, ty, &[addend as u64]),
            (Sum { plus: Some(target), minus, addend }, bits @ (8 | 16 | 32 | 64)) if minus.is_none_or(is_anchor) => {
                self.data.addresses.push(DataAddress { offset, bytes: (bits / 8) as u8, target, addend, minus });
            }
            _ => return not_linkable(at),
        }
        Ok(())
    }

    /// Puts a vector of integers whose width is no number of bytes, and which so lie bit after bit.
    pub fn put_packed(&mut self, offset: u64, vector: Type, lanes: &[Limbs]) {
        let width = vector.element().bits(self.word) as usize;
        let mut bytes = vec![0; (lanes.len() * width).div_ceil(8)];
        for bit in 0..lanes.len() * width {
            let limb = lanes[bit / width].get(bit % width / 64).copied().unwrap_or(0);
            bytes[bit / 8] |= ((limb >> (bit % width % 64)) as u8 & 1) << (bit % 8);
        }
        self.put(offset, &bytes);
    }

    /// The distance between the lanes of a vector, unless they are [packed](Contents::put_packed).
    pub fn lane_bytes(&self, vector: Type) -> Option<u64> {
        let bits = vector.element().bits(self.word);
        bits.is_multiple_of(8).then_some(u64::from(bits / 8))
    }
}
