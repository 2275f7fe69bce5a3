//! The sizes and alignments of scalars and vectors, from the module's data layout.
//!
//! The text decides and not the target, because versions of LLVM differ: `i128` was aligned to 8 bytes on x86.

use super::cursor::{Cursor, Result};
use chordal_ir::{Arch, Type};

/// Alignments are in bytes.
#[derive(Clone, Copy)]
pub struct Layout {
    pub word: Type,
    i64_align: u32,
    /// Of any wider integer, if the layout gives one.
    i128_align: Option<u32>,
    f64_align: u32,
    f80_align: u32,
}

impl Layout {
    /// Reads the string at `cursor`, or else takes what LLVM 22 has for the target.
    pub fn read(cursor: Option<Cursor>, arch: Arch) -> Result<Layout> {
        let pointer_bytes = arch.pointer_bytes();
        let word = Type::int(pointer_bytes * 8);
        let f80_align = if arch == Arch::I686 { 4 } else { 16 };
        let usual =
            Layout { word, i64_align: pointer_bytes, i128_align: Some(16), f64_align: pointer_bytes, f80_align };
        let Some(mut cursor) = cursor else { return Ok(usual) };
        let at = cursor.at;
        let text = cursor.text_string()?;
        let mut layout = Layout { i128_align: None, ..usual };
        let (mut pointer_bits, mut foreign) = ("64", false);
        for part in text.split('-') {
            let (key, fields) = part.split_once(':').unwrap_or((part, ""));
            let first = fields.split(':').next().unwrap_or("");
            let align = || match first.parse::<u32>() {
                Ok(bits) if bits >= 8 && bits.is_power_of_two() => Ok(bits / 8),
                _ => cursor.fail_at(at, format!("`{part}` in the data layout gives no valid alignment")),
            };
            match key {
                "m" => foreign |= first != "e",
                "p" | "p0" => {
                    pointer_bits = first;
                    foreign |= fields.split(':').any(|bits| bits != first);
                }
                "i64" => layout.i64_align = align()?,
                "i128" => layout.i128_align = Some(align()?),
                "f64" => layout.f64_align = align()?,
                "f80" => layout.f80_align = align()?,
                // What Chordal takes for granted: the byte order, the address spaces and the stack's alignment.
                "" | "e" | "A0" | "G0" | "P0" | "S0" | "S128" => {}
                "a" | "a0" => foreign |= !matches!(first, "0" | "8"),
                "i1" => foreign |= first != "8",
                _ if key.starts_with(['i', 'f', 'v']) => foreign |= first != &key[1..],
                // Other address spaces, which are refused where they are used, and hints for the optimiser.
                _ if key.starts_with(['p', 'n', 'F']) => {}
                _ => foreign = true,
            }
        }
        if foreign || pointer_bits.parse() != Ok(pointer_bytes * 8) {
            return cursor.fail_at(at, format!("the data layout `{text}` is not one for the target `{arch}`"));
        }
        Ok(layout)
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
}
