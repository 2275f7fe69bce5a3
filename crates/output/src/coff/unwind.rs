//! Windows' unwind tables. `.pdata` has the extent of each function that has a frame, and leads to the steps of its
//! prologue in `.xdata`. A personality routine and its exception table follow those.

use crate::contents::{Contents, Place, Target};
use crate::exception_table::ExceptionTable;
use crate::section::Class;
use chordal_mach::{Cfi, Class as Registers, Code, Machine, Reg, RelocKind};

const VERSION: u8 = 1;
/// The routine is asked both whether it catches and to clean up.
const HAS_HANDLER: u8 = 3 << 3;

const PUSH: u8 = 0;
const ALLOCATE_LARGE: u8 = 1;
const ALLOCATE_SMALL: u8 = 2;
const SET_FRAME_POINTER: u8 = 3;
const SAVE_VECTOR: u8 = 8;
const SAVE_VECTOR_FAR: u8 = 9;

const WORD: u32 = 8;
const VECTOR: u32 = 16;

/// What one instruction of a prologue does.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    Push(Reg),
    Allocate(u32),
    /// It copies the stack pointer.
    SetFramePointer(Reg),
    /// At this offset from the stack pointer.
    SaveVector(Reg, u32),
}

/// The step for each of a function's changes to unwinding, where that adds one. They are all in its prologue.
pub(crate) fn steps(machine: &Machine, code: &Code) -> Vec<Option<Step>> {
    let mut depth = WORD;
    let step = |&(_, change): &(u32, Cfi)| match change {
        Cfi::Saved(reg, offset) if machine.class_of(reg) == Registers::Int => {
            depth = offset.unsigned_abs();
            Some(Step::Push(reg))
        }
        Cfi::Saved(reg, offset) => Some(Step::SaveVector(reg, depth - offset.unsigned_abs())),
        Cfi::Cfa(reg, _) if reg != machine.frame.stack_pointer => Some(Step::SetFramePointer(reg)),
        Cfi::Cfa(_, new_depth) => {
            let bytes = new_depth as u32 - std::mem::replace(&mut depth, new_depth as u32);
            (bytes != 0).then_some(Step::Allocate(bytes))
        }
        _ => unreachable!("no prologue for Windows has {change:?}"),
    };
    code.unwind.iter().map(step).collect()
}

/// An `UNWIND_INFO`, up to its handler.
fn encode(machine: &Machine, code: &Code) -> Vec<u8> {
    let number = |reg: Reg| reg.0 % 16;
    let in_byte = |offset: u32| u8::try_from(offset).expect("a prologue has under 256 bytes");
    let (mut codes, mut frame_pointer) = (Vec::new(), 0);
    for (step, &(end, _)) in steps(machine, code).into_iter().zip(&code.unwind).rev() {
        let (operation, detail, operand) = match step {
            None => continue,
            Some(Step::Push(reg)) => (PUSH, number(reg), Vec::new()),
            Some(Step::Allocate(bytes @ ..=128)) => (ALLOCATE_SMALL, (bytes / WORD - 1) as u8, Vec::new()),
            Some(Step::Allocate(bytes)) => match u16::try_from(bytes / WORD) {
                Ok(words) => (ALLOCATE_LARGE, 0, words.to_le_bytes().into()),
                Err(_) => (ALLOCATE_LARGE, 1, bytes.to_le_bytes().into()),
            },
            Some(Step::SetFramePointer(reg)) => {
                frame_pointer = number(reg);
                (SET_FRAME_POINTER, 0, Vec::new())
            }
            Some(Step::SaveVector(reg, offset)) => match u16::try_from(offset / VECTOR) {
                Ok(vectors) => (SAVE_VECTOR, number(reg), vectors.to_le_bytes().into()),
                Err(_) => (SAVE_VECTOR_FAR, number(reg), offset.to_le_bytes().into()),
            },
        };
        codes.extend([in_byte(end), operation | detail << 4]);
        codes.extend(operand);
    }
    let flags = if code.exceptions.is_some() { HAS_HANDLER } else { 0 };
    let prologue_bytes = in_byte(code.unwind.last().map_or(0, |&(end, _)| end));
    let mut info = [&[VERSION | flags, prologue_bytes, (codes.len() / 2) as u8, frame_pointer][..], &codes].concat();
    info.resize(info.len().next_multiple_of(4), 0);
    info
}

impl Contents<'_> {
    /// A function without a frame needs none: the unwinder finds its return address at the stack pointer.
    pub(super) fn add_unwind_info(&mut self, machine: &Machine, code: &Code, start: Place) {
        let section = self.placement.beside(Class::ExceptionTable, code.symbol);
        let info = self.append(section, &encode(machine, code), 4);
        if let Some(exceptions) = &code.exceptions {
            let handler = self.append(section, &[0; 4], 4);
            self.relocate(handler, RelocKind::ImageOffset32, Target::Symbol(exceptions.personality), 0);
            self.add_exception_table(code, &ExceptionTable::new(exceptions));
        }
        let section = self.placement.beside(Class::Unwind, code.symbol);
        let entry = self.append(section, &[0; 12], 4);
        for (field, place) in [(0, start), (4, start.plus(code.bytes.len() as u64)), (8, info)] {
            self.relocate(entry.plus(field), RelocKind::ImageOffset32, Target::Place(place), 0);
        }
    }
}
