//! The sizes and alignments of scalars and vectors, from the module's data layout.
//!
//! The module decides and not the target, because versions of LLVM differ: `i128` was aligned to 8 bytes on x86.

use super::fault::{Result, fail};
use chordal_ir::{DataLayout, Target};

/// Reads the module's string, which comes with its place, or else takes the ABI's layout, as LLVM 22 does.
pub fn read(string: Option<(String, usize)>, target: Target) -> Result<DataLayout> {
    let (usual, pointer_bytes) = (DataLayout::of(target.abi), target.pointer_bytes());
    let Some((text, at)) = string else { return Ok(usual) };
    let mut layout = DataLayout { i128_align: None, ..usual };
    let (mut pointer_bits, mut foreign) = ("64", false);
    for part in text.split('-') {
        let (key, fields) = part.split_once(':').unwrap_or((part, ""));
        let first = fields.split(':').next().unwrap_or("");
        let align = || match first.parse::<u32>() {
            Ok(bits) if bits >= 8 && bits.is_power_of_two() => Ok(bits / 8),
            _ => fail(at, format!("`{part}` in the data layout gives no valid alignment")),
        };
        match key {
            "m" if target.format == chordal_ir::ObjectFormat::MachO => foreign |= first != "o",
            "m" if target.abi.is_windows() => foreign |= first != "w",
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
        return fail(at, format!("the data layout `{text}` is not one for the target `{target}`"));
    }
    Ok(layout)
}
