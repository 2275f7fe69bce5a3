//! Unwind rules in DWARF's terms, and the `.eh_frame` section.

use crate::OutputError;
use crate::exception_table::{INDIRECT, RELATIVE, WIDE_RELATIVE};
use chordal_mach::{Cfi, Code, Machine};
use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, EhFrame, EndianVec, FrameDescriptionEntry, FrameTable,
    Writer,
};
use gimli::{DwEhPe, Encoding, Format, LittleEndian, Register};

/// Follows the rules of one function, to give each change in its shortest form.
pub(crate) struct Rules<'a> {
    machine: &'a Machine,
    cfa: (Register, i32),
    remembered: Vec<(Register, i32)>,
}

impl<'a> Rules<'a> {
    /// The rules on entry.
    pub fn new(machine: &'a Machine) -> Rules<'a> {
        let pushed = if machine.frame.link_register.is_some() { 0 } else { machine.word_bytes.into() };
        let stack_pointer = Register(machine.dwarf_numbers[machine.frame.stack_pointer.index()]);
        Rules { machine, cfa: (stack_pointer, pushed), remembered: Vec::new() }
    }

    pub fn apply(&mut self, change: Cfi) -> CallFrameInstruction {
        let number = |reg: chordal_mach::Reg| Register(self.machine.dwarf_numbers[reg.index()]);
        match change {
            Cfi::Cfa(reg, offset) => {
                let new = (number(reg), i32::try_from(offset).expect("frames are smaller than 2 GiB"));
                match std::mem::replace(&mut self.cfa, new) {
                    (base, _) if base == new.0 => CallFrameInstruction::CfaOffset(new.1),
                    (_, offset) if offset == new.1 => CallFrameInstruction::CfaRegister(new.0),
                    _ => CallFrameInstruction::Cfa(new.0, new.1),
                }
            }
            Cfi::Saved(reg, offset) => CallFrameInstruction::Offset(number(reg), offset),
            Cfi::Restored(reg) => CallFrameInstruction::Restore(number(reg)),
            Cfi::ToggleSigned => CallFrameInstruction::NegateRaState,
            Cfi::Remember => {
                self.remembered.push(self.cfa);
                CallFrameInstruction::RememberState
            }
            Cfi::Recall => {
                self.cfa = self.remembered.pop().expect("rules are remembered before they are recalled");
                CallFrameInstruction::RestoreState
            }
        }
    }
}

/// Collects `.eh_frame`. Addresses are numbers that the caller chooses.
pub(crate) struct UnwindTable<'a> {
    machine: &'a Machine,
    /// How an entry holds the distances to its function and to the exception table.
    pointers: DwEhPe,
    table: FrameTable,
    plain: Option<gimli::write::CieId>,
}

/// The section's bytes, and the places that are to hold the distance to one of the caller's addresses, each in its encoding.
pub(crate) struct Written {
    bytes: EndianVec<LittleEndian>,
    pub distances: Vec<(u64, usize, DwEhPe)>,
}

impl Written {
    pub fn bytes(&self) -> &[u8] {
        self.bytes.slice()
    }
}

fn address(symbol: usize) -> Address {
    Address::Symbol { symbol, addend: 0 }
}

impl<'a> UnwindTable<'a> {
    pub fn new(machine: &'a Machine, is_wide: bool) -> UnwindTable<'a> {
        let pointers = if is_wide { WIDE_RELATIVE } else { RELATIVE };
        UnwindTable { machine, pointers, table: FrameTable::default(), plain: None }
    }

    /// `exceptions` has the word that points to the personality routine, and the function's exception table.
    pub fn add(&mut self, code: &Code, start: usize, exceptions: Option<(usize, usize)>) {
        let mut entry = FrameDescriptionEntry::new(address(start), code.bytes.len() as u32);
        let common = if let Some((personality, exception_table)) = exceptions {
            let mut common = common_entry(self.machine, self.pointers);
            common.personality = Some((INDIRECT, address(personality)));
            common.lsda_encoding = Some(self.pointers);
            entry.lsda = Some(address(exception_table));
            self.table.add_cie(common)
        } else {
            *self.plain.get_or_insert_with(|| self.table.add_cie(common_entry(self.machine, self.pointers)))
        };
        let mut rules = Rules::new(self.machine);
        code.unwind.iter().for_each(|&(offset, change)| entry.add_instruction(offset, rules.apply(change)));
        self.table.add_fde(common, entry);
    }

    pub fn write(&self) -> Result<Written, OutputError> {
        let mut section = EhFrame(Written { bytes: EndianVec::new(LittleEndian), distances: Vec::new() });
        self.table.write_eh_frame(&mut section).map_err(OutputError::failed("write the unwind tables"))?;
        Ok(section.0)
    }
}

fn common_entry(machine: &Machine, pointers: DwEhPe) -> CommonInformationEntry {
    let address_size = if pointers == WIDE_RELATIVE { 8 } else { 4 };
    let encoding = Encoding { address_size, format: Format::Dwarf32, version: 1 };
    let return_address = Register(machine.return_address_column);
    let mut common = CommonInformationEntry::new(encoding, 1, -(machine.word_bytes as i8), return_address);
    common.fde_address_encoding = pointers;
    let (stack_pointer, pushed) = Rules::new(machine).cfa;
    common.add_instruction(CallFrameInstruction::Cfa(stack_pointer, pushed));
    if pushed != 0 {
        common.add_instruction(CallFrameInstruction::Offset(return_address, -pushed));
    }
    common
}

impl Writer for Written {
    type Endian = LittleEndian;

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    fn len(&self) -> usize {
        self.bytes.len()
    }

    fn write(&mut self, bytes: &[u8]) -> gimli::write::Result<()> {
        self.bytes.write(bytes)
    }

    fn write_at(&mut self, offset: usize, bytes: &[u8]) -> gimli::write::Result<()> {
        self.bytes.write_at(offset, bytes)
    }

    fn write_eh_pointer(&mut self, address: Address, encoding: DwEhPe, _: u8) -> gimli::write::Result<()> {
        let Address::Symbol { symbol, .. } = address else { return Err(gimli::write::Error::InvalidAddress) };
        self.distances.push((self.len() as u64, symbol, encoding));
        if encoding == WIDE_RELATIVE { self.write_u64(0) } else { self.write_u32(0) }
    }
}
