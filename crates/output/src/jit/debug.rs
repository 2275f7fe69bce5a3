//! The debug sections of loaded code, with the addresses that it has.

use super::{Binding, Image, Layout};
use crate::dwarf::{self, Reader, Reference, Referent, Section};
use crate::{OutputError, Unit};

pub(super) fn sections(image: &Image, layout: &Layout, unit: &Unit<'_>) -> Result<Vec<Section>, OutputError> {
    let mut sections = dwarf::write(unit, Reader::Debugger)?;
    for Section { bytes, references, .. } in &mut sections {
        for Reference { offset, size, to, addend } in references.drain(..) {
            let base = match to {
                Referent::Function(symbol) | Referent::Symbol(symbol) => match image.binding(layout, symbol) {
                    Some(Binding::Address(address)) => address as u64,
                    _ => return Err(unit.error(symbol, "has no address that a debugger could be given")),
                },
                Referent::Section(_) => 0,
                Referent::Label(..) | Referent::ThreadLocal(_) => unreachable!("a debugger is given neither"),
            };
            let size = usize::from(size);
            bytes[offset..offset + size].copy_from_slice(&base.wrapping_add_signed(addend).to_le_bytes()[..size]);
        }
    }
    Ok(sections)
}
