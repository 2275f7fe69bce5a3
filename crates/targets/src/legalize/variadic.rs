//! `va_arg` and `va_copy`, by the layout that each convention gives its `va_list`.
//!
//! The choice between the saved registers and the stack is made with selects, so it adds no blocks.

use super::emit::Emitter;
use chordal_ir::{Access, Arch, Extension, IntCond, Op, Type, Value};

/// System V's list: the offsets of the next integer and float register, the stack pointer, and the saved registers.
mod system_v {
    pub const INT_OFFSET: u64 = 0;
    pub const FLOAT_OFFSET: u64 = 4;
    pub const STACK: u64 = 8;
    pub const SAVED: u64 = 16;
    pub const SIZE: u64 = 24;
    pub const INTS_END: u32 = 6 * 8;
    pub const FLOATS_END: u32 = INTS_END + 8 * 16;
}

/// AAPCS64's list: the stack pointer, the ends of the two areas of saved registers, and negative offsets from those.
mod aapcs {
    pub const STACK: u64 = 0;
    pub const INT_TOP: u64 = 8;
    pub const FLOAT_TOP: u64 = 16;
    pub const INT_OFFSET: u64 = 24;
    pub const FLOAT_OFFSET: u64 = 28;
    pub const SIZE: u64 = 32;
}

impl Emitter<'_> {
    pub fn va_copy(&mut self, to: Value, from: Value) -> Value {
        let word = self.word.bytes(self.word);
        let size = match self.rules.arch {
            Arch::X86_64 => system_v::SIZE,
            Arch::Aarch64 => aapcs::SIZE,
            Arch::Riscv64 | Arch::I686 => word.into(),
        };
        self.copy_bytes(to, from, size, word);
        Value::NONE
    }

    pub fn va_arg(&mut self, ty: Type, list: Value) -> Value {
        let word = self.word.bytes(self.word);
        let size = ty.bytes(self.word).next_multiple_of(word);
        let in_float = ty.is_float() || (ty.is_vector() && self.rules.carrier(ty) != Type::I32);
        let is_aligned = size >= 16 && (word == 8 || in_float);
        let align = if is_aligned { 16 } else { word };
        let address = match self.rules.arch {
            Arch::X86_64 if ty == Type::F80 || size > 16 => {
                self.next_on_stack(list, system_v::STACK, size, align, None)
            }
            Arch::X86_64 => self.next_system_v(list, in_float, size, align),
            Arch::Aarch64 => self.next_aapcs(list, in_float, size, align),
            Arch::Riscv64 | Arch::I686 => self.next_on_stack(list, 0, size, align, None),
        };
        self.load(ty, address, Access::aligned(word.into()))
    }

    fn list_access(&self) -> Access {
        Access::aligned(self.word.bytes(self.word).into())
    }

    /// The address of the next argument. `saved` is the condition that it is in a register instead, and its place then.
    fn next_on_stack(
        &mut self,
        list: Value,
        field: u64,
        size: u32,
        align: u32,
        saved: Option<(Value, Value)>,
    ) -> Value {
        let access = self.list_access();
        let old = self.load_at(Type::PTR, list, field, access);
        let mut address = old;
        if align > access.align() {
            let number = self.bitcast(self.word, old);
            let negated = self.negate(number);
            let padding = self.binary_imm(Op::And, negated, align - 1);
            address = self.binary(Op::PtrAdd, old, padding);
        }
        let mut next = self.offset(address, size.into());
        if let Some((in_register, place)) = saved {
            (address, next) = (self.select(in_register, place, address), self.select(in_register, old, next));
        }
        self.store_at(list, field, next, access);
        address
    }

    fn saved_register(&mut self, list: Value, field: u64, offset: Value) -> Value {
        let base = self.load_at(Type::PTR, list, field, self.list_access());
        let offset = self.resize(self.word, offset, Extension::Sign);
        self.binary(Op::PtrAdd, base, offset)
    }

    fn next_system_v(&mut self, list: Value, in_float: bool, size: u32, align: u32) -> Value {
        use system_v::*;
        let (field, step, end) = if in_float { (FLOAT_OFFSET, 16, FLOATS_END) } else { (INT_OFFSET, size, INTS_END) };
        let offset = self.load_at(Type::I32, list, field, self.list_access());
        let fits = self.icmp_imm(IntCond::Ule, offset, end - step);
        let advanced = self.binary_imm(Op::Add, offset, step);
        let next = self.select(fits, advanced, offset);
        self.store_at(list, field, next, self.list_access());
        let place = self.saved_register(list, SAVED, offset);
        self.next_on_stack(list, STACK, size, align, Some((fits, place)))
    }

    /// An argument that does not fit uses up the registers of its class all the same.
    fn next_aapcs(&mut self, list: Value, in_float: bool, size: u32, align: u32) -> Value {
        use aapcs::*;
        let (field, top, step) = if in_float { (FLOAT_OFFSET, FLOAT_TOP, 16) } else { (INT_OFFSET, INT_TOP, size) };
        let offset = self.load_at(Type::I32, list, field, self.list_access());
        let raised = self.binary_imm(Op::Add, offset, align - 1);
        let offset = self.binary_imm(Op::And, raised, -i64::from(align));
        let advanced = self.binary_imm(Op::Add, offset, step);
        let fits = self.icmp_imm(IntCond::Sle, advanced, 0);
        let next = self.binary_imm(Op::SMin, advanced, 0);
        self.store_at(list, field, next, self.list_access());
        let place = self.saved_register(list, top, offset);
        self.next_on_stack(list, STACK, size, align, Some((fits, place)))
    }
}
