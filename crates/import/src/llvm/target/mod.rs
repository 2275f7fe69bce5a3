//! The intrinsics of one instruction set. What plain IR can say becomes plain IR, and the rest an
//! [`Intrinsic`](chordal_ir::Intrinsic).

mod aarch64;
mod x86;

use chordal_ir::{Builder, InstructionSet, Type, Value, Values};

/// What the name of such an intrinsic stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    X86(x86::Entry),
    Aarch64(aarch64::Entry),
}

/// A call, with its structs taken apart.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub results: &'a [Type],
    pub arguments: &'a [Value],
}

pub fn find(name: &str, isa: InstructionSet) -> Option<Entry> {
    match isa {
        InstructionSet::X86_64 | InstructionSet::I686 => x86::find(name.strip_prefix("llvm.x86.")?).map(Entry::X86),
        InstructionSet::Aarch64 => aarch64::find(name).map(Entry::Aarch64),
        InstructionSet::Riscv64 => None,
    }
}

/// The results, or `None` if the intrinsic does not have the call's types.
pub fn build(entry: Entry, builder: &mut Builder, call: Call) -> Option<Values> {
    match entry {
        Entry::X86(entry) => x86::build(entry, builder, call),
        Entry::Aarch64(entry) => aarch64::build(entry, builder, call),
    }
}
