//! Sets of consecutive integers of up to 64 bits. They may wrap round, so one form serves signed and unsigned numbers.

use crate::{IntCond, Type};

/// The integers `start`, `start + 1` and so on up to `start + span`, wrapping round after `mask`. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub start: u64,
    pub span: u64,
    pub mask: u64,
}

impl Range {
    /// All integers of this width.
    #[inline]
    pub fn full(width: u32) -> Range {
        let mask = u64::MAX >> (64 - width);
        Range { start: 0, span: mask, mask }
    }

    /// From `first` up to `last`, wrapping round if that is the smaller.
    #[inline]
    pub fn between(first: u64, last: u64, width: u32) -> Range {
        let mask = u64::MAX >> (64 - width);
        Range { start: first & mask, span: last.wrapping_sub(first) & mask, mask }
    }

    /// The values of a type from `first` up to `last`, which must fit it as signed or unsigned numbers. `word` is the
    /// integer type as wide as a pointer.
    pub fn of_type(ty: Type, word: Type, first: i128, last: i128) -> Result<Range, String> {
        let width = ty.bits(word);
        if !(ty.is_int() || ty == Type::PTR) || width > 64 {
            return Err(format!("only a pointer or an integer of up to 64 bits can have a range, and not {ty}"));
        }
        match [first, last].into_iter().find(|end| !(-1..=1).contains(&(end >> (width - 1)))) {
            Some(end) => Err(format!("{end} does not fit {ty}")),
            None => Ok(Range::between(first as u64, last as u64, width)),
        }
    }

    /// What the numbers from `least` to `most` are, modulo the width.
    #[inline]
    pub fn of_numbers(least: i128, most: i128, width: u32) -> Range {
        let full = Range::full(width);
        match most.checked_sub(least).and_then(|span| u64::try_from(span).ok()) {
            // A product may have been cut off at the greatest number.
            Some(span) if span < full.mask && most != i128::MAX => {
                Range { start: least as u64 & full.mask, span, ..full }
            }
            _ => full,
        }
    }

    /// The numbers that stand in relation `cond` to `constant`, unless that is none or all of them.
    pub fn of(cond: IntCond, constant: u64, width: u32) -> Option<Range> {
        let mask = u64::MAX >> (64 - width);
        let least = u64::from(cond.is_signed()) << (width - 1);
        let below = constant.wrapping_sub(least) & mask;
        let (start, span) = match cond.unsigned() {
            IntCond::Eq => (constant, 0),
            IntCond::Ne => (constant.wrapping_add(1), mask - 1),
            IntCond::Ult => (least, below.checked_sub(1)?),
            IntCond::Ule => (least, below),
            IntCond::Ugt => (constant.wrapping_add(1), (mask - below).checked_sub(1)?),
            _ => (constant, mask - below),
        };
        (span != mask).then_some(Range { start: start & mask, span, mask })
    }

    #[inline]
    pub fn width(self) -> u32 {
        self.mask.count_ones()
    }

    #[inline]
    pub fn is_full(self) -> bool {
        self.span == self.mask
    }

    #[inline]
    pub fn last(self) -> u64 {
        self.start.wrapping_add(self.span) & self.mask
    }

    /// Its only member, if it has just one.
    #[inline]
    pub fn only(self) -> Option<u64> {
        (self.span == 0).then_some(self.start)
    }

    #[inline]
    pub fn has(self, number: u64) -> bool {
        number.wrapping_sub(self.start) & self.mask <= self.span
    }

    /// Its least and its greatest member, as signed or as unsigned numbers.
    #[inline]
    pub fn bounds(self, signed: bool) -> (i128, i128) {
        let bias = if signed { self.mask / 2 + 1 } else { 0 };
        let (start, lowest) = (self.start ^ bias, -i128::from(bias));
        match self.span <= self.mask - start {
            true => (lowest + i128::from(start), lowest + i128::from(start + self.span)),
            false => (lowest, lowest + i128::from(self.mask)),
        }
    }

    /// With a constant added to each member.
    #[inline]
    pub fn moved(self, by: u64) -> Range {
        Range { start: self.start.wrapping_add(by) & self.mask, ..self }
    }

    /// The other numbers, of which there must be some.
    #[inline]
    pub fn complement(self) -> Range {
        Range { start: self.start.wrapping_add(self.span + 1) & self.mask, span: self.mask - self.span - 1, ..self }
    }

    #[inline]
    pub fn contains(self, other: Range) -> bool {
        self.is_full()
            || other.span <= self.span && other.start.wrapping_sub(self.start) & self.mask <= self.span - other.span
    }

    /// The numbers in both, if they are one range.
    pub fn intersection(self, other: Range) -> Option<Range> {
        if self.is_full() || other.is_full() {
            return Some(if self.is_full() { other } else { self });
        }
        let from = |outer: Range, inner: Range| {
            let rest = outer.span.checked_sub(inner.start.wrapping_sub(outer.start) & outer.mask)?;
            Some(Range { span: inner.span.min(rest), ..inner })
        };
        match (from(self, other), from(other, self)) {
            (Some(both), Some(_)) => (self.start == other.start).then_some(both),
            (first, second) => first.or(second),
        }
    }

    /// A range that has all the numbers that are in both.
    #[inline]
    pub fn narrowed(self, other: Range) -> Range {
        self.intersection(other).unwrap_or(if other.span < self.span { other } else { self })
    }

    /// The smallest range that contains both.
    pub fn union(self, other: Range) -> Range {
        let from = |first: Range, second: Range| {
            let reach = (second.start.wrapping_sub(first.start) & first.mask).saturating_add(second.span);
            Range { span: reach.max(first.span).min(first.mask), ..first }
        };
        let (one, another) = (from(self, other), from(other, self));
        if another.span < one.span { another } else { one }
    }

    /// Whether `query`, which is not full, holds for all of these numbers or for none.
    #[inline]
    pub fn decides(self, query: Range) -> Option<bool> {
        if query.contains(self) { Some(true) } else { query.complement().contains(self).then_some(false) }
    }
}
