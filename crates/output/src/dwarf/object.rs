//! Puts the debug sections in an object.

use super::{Reader, Reference, Referent};
use crate::contents::{Contents, Place, Target};
use crate::format::Format;
use crate::section::Class;
use crate::{OutputError, Unit};

impl Contents<'_> {
    pub(crate) fn add_debug_sections(&mut self, unit: &Unit<'_>) -> Result<(), OutputError> {
        let (sections, format) = (super::write(unit, Reader::Linker)?, Format::of(unit.target));
        let mut starts = Vec::new();
        for section in &sections {
            let home = self.placement.plain(Class::Debug(section.id));
            starts.push((section.id, self.append(home, &section.bytes, 1)));
        }
        for (section, &(_, start)) in sections.iter().zip(&starts) {
            for &Reference { offset, size, to, addend } in &section.references {
                let absolute = format.data_relocation(size, false);
                let (kind, target, bias) = match to {
                    Referent::Function(symbol) => (absolute, self.place_of(symbol).map(Target::Place), 0),
                    Referent::Label(..) => unreachable!("the offsets in an object's code are known"),
                    Referent::Symbol(symbol) => (absolute, Some(Target::Symbol(symbol)), 0),
                    Referent::ThreadLocal(symbol) => (
                        format.thread_offset.map(|it| it.0),
                        Some(Target::Symbol(symbol)),
                        format.thread_offset.map_or(0, |it| it.1),
                    ),
                    Referent::Section(id) => {
                        (absolute, starts.iter().find(|it| it.0 == id).map(|it| Target::Place(it.1)), 0)
                    }
                };
                let (kind, target) = kind.zip(target).expect("debug information refers only to what can be reached");
                self.relocate(Place { offset: start.offset + offset as u64, ..start }, kind, target, addend + bias);
            }
        }
        Ok(())
    }
}
