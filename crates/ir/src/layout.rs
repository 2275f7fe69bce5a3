//! C's layout of data: the sizes and alignments of scalars, and the places of members. Every front end uses this one.

use crate::{Abi, Aggregate, Field, Type};

/// The alignments, in bytes, in which ABIs differ.
#[derive(Clone, Copy)]
pub struct DataLayout {
    pub word: Type,
    pub i64_align: u32,
    /// Of any wider integer, if it is not that of `i64`.
    pub i128_align: Option<u32>,
    pub f64_align: u32,
    pub f80_align: u32,
}

impl DataLayout {
    pub fn of(abi: Abi) -> DataLayout {
        let facts = abi.facts();
        DataLayout {
            word: Type::int(8 * facts.pointer_bytes),
            i64_align: facts.double_align,
            i128_align: Some(16),
            f64_align: facts.double_align,
            f80_align: facts.long_double_align,
        }
    }

    /// The distance between elements of an array of `ty`, and their alignment.
    #[inline]
    pub fn measure(&self, ty: Type) -> (u64, u32) {
        let bytes = ty.bytes(self.word);
        let align = match ty {
            Type::F64 => self.f64_align,
            Type::F80 => self.f80_align,
            _ if ty.is_int() && bytes > 8 => self.i128_align.unwrap_or(self.i64_align),
            _ if ty.is_int() && bytes > 4 => self.i64_align,
            _ => bytes.next_power_of_two(),
        };
        (u64::from((bytes + align - 1) & !(align - 1)), align)
    }

    /// A scalar, as a member for [`Record::add`].
    pub fn scalar(&self, ty: Type) -> Aggregate {
        let (size, align) = self.measure(ty);
        Aggregate { size, align, fields: vec![Field { offset: 0, ty, count: 1 }], has_union: false }
    }
}

/// No convention looks at the members of an aggregate that is larger than this.
const MOST_CLASSIFIED_BYTES: u64 = 64;

/// A struct, union or array whose members are being placed. A size that overflows stays at the largest number.
pub struct Record {
    whole: Aggregate,
    /// Where the last member ends.
    end: u64,
}

impl Default for Record {
    fn default() -> Record {
        Record::aligned(1)
    }
}

fn round_up(size: u64, align: u32) -> u64 {
    size.checked_next_multiple_of(align.into()).unwrap_or(u64::MAX)
}

impl Record {
    /// One that has at least this alignment, whatever its members.
    pub fn aligned(align: u32) -> Record {
        Record { whole: Aggregate { size: 0, align, fields: Vec::new(), has_union: false }, end: 0 }
    }

    /// Starts an alternative of a union: the next member lies at offset zero.
    pub fn overlay(&mut self) {
        self.end = 0;
        self.whole.has_union = true;
    }

    /// Makes room for `count` members side by side, and gives the offset of the first.
    pub fn place(&mut self, size: u64, align: u32, count: u64) -> u64 {
        let offset = round_up(self.end, align);
        self.end = offset.saturating_add(size.saturating_mul(count));
        self.whole.size = self.whole.size.max(self.end);
        self.whole.align = self.whole.align.max(align);
        offset
    }

    /// As [`Record::place`], and lists the members' scalars for the calling conventions.
    pub fn add(&mut self, member: &Aggregate, align: u32, count: u64) -> u64 {
        let offset = self.place(member.size, align, count);
        if member.size == 0 {
            return offset;
        }
        self.whole.has_union |= member.has_union;
        let starts = (0..count).map(|copy| offset.saturating_add(copy * member.size));
        for start in starts.take_while(|&start| start <= MOST_CLASSIFIED_BYTES) {
            for field in member.fields.iter().map(|field| Field { offset: start + field.offset, ..*field }) {
                if field.offset <= MOST_CLASSIFIED_BYTES && !self.whole.fields.contains(&field) {
                    self.whole.fields.push(field);
                }
            }
        }
        offset
    }

    /// C's `sizeof`, which includes the padding at the end.
    pub fn size(&self) -> u64 {
        round_up(self.whole.size, self.whole.align)
    }

    pub fn align(&self) -> u32 {
        self.whole.align
    }

    pub fn finish(self) -> Aggregate {
        Aggregate { size: self.size(), ..self.whole }
    }
}
