//! The conditions of comparisons.

/// A relation between two integers or pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum IntCond {
    Eq,
    Ne,
    Slt,
    Sge,
    Sgt,
    Sle,
    Ult,
    Uge,
    Ugt,
    Ule,
}

impl IntCond {
    /// In the order of their numbers, each beside its negation.
    pub const ALL: [IntCond; 10] = {
        use IntCond::*;
        [Eq, Ne, Slt, Sge, Sgt, Sle, Ult, Uge, Ugt, Ule]
    };

    pub fn name(self) -> &'static str {
        ["eq", "ne", "slt", "sge", "sgt", "sle", "ult", "uge", "ugt", "ule"][self as usize]
    }

    /// The condition that holds exactly when this one does not.
    #[inline]
    pub fn negated(self) -> IntCond {
        Self::ALL[self as usize ^ 1]
    }

    /// The same condition with the operands exchanged.
    #[inline]
    pub fn swapped(self) -> IntCond {
        use IntCond::*;
        [Eq, Ne, Sgt, Sle, Slt, Sge, Ugt, Ule, Ult, Uge][self as usize]
    }

    #[inline]
    pub fn is_equality(self) -> bool {
        matches!(self, IntCond::Eq | IntCond::Ne)
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, IntCond::Slt | IntCond::Sge | IntCond::Sgt | IntCond::Sle)
    }

    /// The same test of 64 bits against the number beside `constant`, as `x < 5` is `x <= 4`, unless that would wrap.
    pub fn with_neighbour(self, constant: i64) -> Option<(IntCond, i64)> {
        use IntCond::*;
        let step = match self {
            Eq | Ne => return None,
            Slt | Ult | Sge | Uge => -1,
            Sle | Ule | Sgt | Ugt => 1,
        };
        let beside = match self.is_signed() {
            true => constant.checked_add(step)?,
            false => (constant as u64).checked_add_signed(step)? as i64,
        };
        Some((self.swapped().negated(), beside))
    }

    /// The same relation on unsigned numbers.
    #[inline]
    pub fn unsigned(self) -> IntCond {
        if self.is_signed() { Self::ALL[self as usize + 4] } else { self }
    }
}

bitflags::bitflags! {
    /// A relation between two floats: the set of outcomes for which it holds.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct FloatCond: u8 {
        const EQUAL = 1;
        const GREATER = 2;
        const LESS = 4;
        const UNORDERED = 8;
    }
}

impl FloatCond {
    /// The name of each set, by its bits.
    pub const NAMES: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
        "true",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self.bits() as usize]
    }

    /// The condition that holds exactly when this one does not.
    #[inline]
    pub fn negated(self) -> FloatCond {
        self.complement()
    }

    /// The same condition with the operands exchanged.
    #[inline]
    pub fn swapped(self) -> FloatCond {
        let order = Self::LESS | Self::GREATER;
        if self.contains(Self::LESS) == self.contains(Self::GREATER) { self } else { self ^ order }
    }
}
