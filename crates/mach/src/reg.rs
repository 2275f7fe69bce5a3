//! Physical registers. A target numbers all of its registers below 64, so that a set is one word.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

/// A physical register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u8);

impl Reg {
    /// Not assigned yet, or absent.
    pub const NONE: Reg = Reg(u8::MAX);

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// The registers that can stand in for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Class {
    Int,
    /// Floats and vectors.
    Float,
}

impl Class {
    pub const ALL: [Class; 2] = [Class::Int, Class::Float];
}

/// A set of registers, of any classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegSet(pub u64);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);

    pub const fn of(regs: &[Reg]) -> RegSet {
        let (mut set, mut at) = (0, 0);
        while at < regs.len() {
            set |= 1 << regs[at].0;
            at += 1;
        }
        RegSet(set)
    }

    /// The registers numbered `first` to `last`, both included.
    pub const fn range(first: Reg, last: Reg) -> RegSet {
        RegSet((u64::MAX >> (63 - last.0)) & (u64::MAX << first.0))
    }

    #[inline]
    pub const fn union(self, other: RegSet) -> RegSet {
        RegSet(self.0 | other.0)
    }

    #[inline]
    pub const fn without(self, other: RegSet) -> RegSet {
        RegSet(self.0 & !other.0)
    }

    #[inline]
    pub const fn contains(self, reg: Reg) -> bool {
        self.0 >> reg.0 & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, reg: Reg) {
        self.0 |= 1 << reg.0;
    }

    #[inline]
    pub fn remove(&mut self, reg: Reg) {
        self.0 &= !(1 << reg.0);
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The member with the lowest number.
    #[inline]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))
    }

    /// The members by ascending number.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> + Clone {
        std::iter::from_fn(move || {
            let reg = self.first()?;
            self.0 &= self.0 - 1;
            Some(reg)
        })
    }
}

impl From<Reg> for RegSet {
    #[inline]
    fn from(reg: Reg) -> RegSet {
        RegSet(1 << reg.0)
    }
}

impl FromIterator<Reg> for RegSet {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> RegSet {
        regs.into_iter().fold(RegSet::EMPTY, |set, reg| set | reg.into())
    }
}

macro_rules! set_operator {
    ($trait:ident $method:ident $assign_trait:ident $assign:ident |$a:ident, $b:ident| $bits:expr) => {
        impl $trait for RegSet {
            type Output = RegSet;
            #[inline]
            fn $method(self, other: RegSet) -> RegSet {
                let ($a, $b) = (self.0, other.0);
                RegSet($bits)
            }
        }

        impl $assign_trait for RegSet {
            #[inline]
            fn $assign(&mut self, other: RegSet) {
                *self = self.$method(other);
            }
        }
    };
}

set_operator!(BitOr bitor BitOrAssign bitor_assign |a, b| a | b);
set_operator!(BitAnd bitand BitAndAssign bitand_assign |a, b| a & b);
set_operator!(Sub sub SubAssign sub_assign |a, b| a & !b);
