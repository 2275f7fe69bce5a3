//! The intrinsics that reach the state of the processor: its rounding mode, its counters and its named registers.

use super::Translator;
use crate::llvm::fault::{Result, fail, unsupported};
use crate::llvm::target;
use chordal_ir::{Access, AsmRole, Build, Flags, InstructionSet, Op, Type, Value};

/// What `FLT_ROUNDS` is for each value of the processor's own field. It counts towards zero, to the nearest, upwards,
/// downwards, and to the nearest with ties away from zero.
fn rounding_modes(isa: InstructionSet) -> &'static [u32] {
    match isa {
        InstructionSet::X86_64 | InstructionSet::I686 => &[1, 3, 2, 0],
        InstructionSet::Aarch64 => &[1, 2, 3, 0],
        InstructionSet::Riscv64 => &[1, 0, 3, 2, 4],
    }
}

/// Where the two bits of that field start: in the x87's control word, in `mxcsr`, and in AArch64's `fpcr`.
const X87_FIELD: u32 = 10;
const SSE_FIELD: u32 = 13;
const ARM_FIELD: u32 = 22;

impl Translator<'_, '_> {
    pub(super) fn rounding(&mut self) -> Value {
        let isa = self.scope.target.isa;
        let (register, start) = match isa {
            InstructionSet::X86_64 | InstructionSet::I686 => (self.read_by_memory("fnstcw $0", Type::I16), X87_FIELD),
            InstructionSet::Aarch64 => (self.read_state("mrs $0, fpcr"), ARM_FIELD),
            InstructionSet::Riscv64 => (self.read_state("frrm $0"), 0),
        };
        let (modes, register) = (rounding_modes(isa), self.builder.resize(Type::I32, register, false));
        let shifted = self.builder.binary_imm(Op::LShr, register, start);
        let field = self.builder.binary_imm(Op::And, shifted, modes.len().next_power_of_two() as u64 - 1);
        self.look_up(field, (0..).zip(modes.iter().copied()))
    }

    pub(super) fn set_rounding(&mut self, mode: Value) {
        let (isa, mode) = (self.scope.target.isa, self.builder.resize(Type::I32, mode, false));
        let field = self.look_up(mode, rounding_modes(isa).iter().copied().zip(0..));
        match isa {
            InstructionSet::X86_64 | InstructionSet::I686 => {
                for (read, write, ty, start) in [
                    ("fnstcw $0", "fldcw $0", Type::I16, X87_FIELD),
                    ("stmxcsr $0", "ldmxcsr $0", Type::I32, SSE_FIELD),
                ] {
                    let (old, slot) = (self.read_by_memory(read, ty), self.temporary(ty));
                    let new = self.replace_field(old, start, field);
                    self.builder.store(slot, new, Access::aligned(1));
                    self.instruction(write, &[(AsmRole::IndirectInput, "m", ty)], &[slot]);
                }
            }
            InstructionSet::Aarch64 => {
                let old = self.read_state("mrs $0, fpcr");
                let new = self.replace_field(old, ARM_FIELD, field);
                self.instruction("msr fpcr, $0", &[(AsmRole::Input, "r", Type::I64)], &[new]);
            }
            InstructionSet::Riscv64 => _ = self.instruction("fsrm $0", &[(AsmRole::Input, "r", Type::I32)], &[field]),
        }
    }

    /// Converts an `f80` to an `i64` in the mode that rounds towards zero, whose field is all ones.
    pub(super) fn truncate_on_x87(&mut self, value: Value) -> Value {
        let old = self.read_by_memory("fnstcw $0", Type::I16);
        let new = self.builder.binary_imm(Op::Or, old, 3 << X87_FIELD);
        let [value, new, old] = [value, new, old].map(|value| {
            let slot = self.temporary(self.builder.ty(value));
            self.builder.store(slot, value, Access::aligned(1));
            slot
        });
        let (result, input) = (self.temporary(Type::I64), |ty| (AsmRole::IndirectInput, "m", ty));
        let operands =
            [(AsmRole::IndirectOutput, "m", Type::I64), input(Type::F80), input(Type::I16), input(Type::I16)];
        self.instruction("fldt $1; fldcw $2; fistpll $0; fldcw $3", &operands, &[result, value, new, old]);
        self.builder.load(Type::I64, result, Access::aligned(1))
    }

    /// The count of cycles, or else that of a clock with a steady rate. x86 has only one for both, and AArch64 lets a
    /// program read only the second.
    pub(super) fn counter(&mut self, is_steady: bool) -> Option<Value> {
        Some(match self.scope.target.isa {
            isa @ (InstructionSet::X86_64 | InstructionSet::I686) => {
                let call = target::Call { results: &[Type::I64], arguments: &[] };
                target::build(target::find("llvm.x86.rdtsc", isa)?, &mut self.builder, call)?[0]
            }
            InstructionSet::Aarch64 => self.read_state("mrs $0, cntvct_el0"),
            InstructionSet::Riscv64 => self.read_state(if is_steady { "rdtime $0" } else { "rdcycle $0" }),
        })
    }

    /// Reads the register of a global register variable, or else writes it.
    pub(super) fn named_register(&mut self, name: &[u8], written: Option<Value>, at: usize) -> Result<Value> {
        let (isa, name) = (self.scope.target.isa, &*String::from_utf8_lossy(name));
        if matches!(name, "sp" | "rsp" | "esp") {
            let pointer = written.map(|value| self.builder.resize(self.word, value, false));
            let pointer = pointer.map(|address| self.builder.convert(Op::IntToPtr, Type::PTR, address));
            return Ok(match pointer {
                Some(pointer) => self.builder.op(Op::StackRestore, Type::VOID, Flags::empty(), &[pointer], 0),
                None => self.pointer_from(Op::StackSave),
            });
        }
        let is_reserved = |number: u32| {
            self.definition.attributes.reserved_registers.checked_shr(number).is_some_and(|it| it & 1 != 0)
        };
        match register_number(isa, name) {
            Some(RISCV_GLOBAL_POINTER | RISCV_THREAD_POINTER) if isa == InstructionSet::Riscv64 => {}
            Some(number) if is_reserved(number) => {}
            Some(number) => return fail(at, format!("a variable in `{name}` needs `-ffixed-x{number}`")),
            None if matches!(name, "rbp" | "ebp") && written.is_none() => {
                return Ok(self.pointer_from(Op::FrameAddress));
            }
            None => return unsupported(at, "register variable", name),
        }
        let constraint = format!("{{{name}}}");
        Ok(match written {
            Some(value) => self.instruction("", &[(AsmRole::Input, &constraint, self.builder.ty(value))], &[value]),
            None => self.instruction("", &[(AsmRole::Output, &constraint, self.word)], &[]),
        })
    }

    fn pointer_from(&mut self, op: Op) -> Value {
        let pointer = self.builder.op(op, Type::PTR, Flags::empty(), &[], 0);
        self.builder.convert(Op::PtrToInt, self.word, pointer)
    }

    fn read_state(&mut self, template: &str) -> Value {
        self.instruction(template, &[(AsmRole::Output, "r", self.word)], &[])
    }

    fn read_by_memory(&mut self, template: &str, ty: Type) -> Value {
        let slot = self.temporary(ty);
        self.instruction(template, &[(AsmRole::IndirectOutput, "m", ty)], &[slot]);
        self.builder.load(ty, slot, Access::aligned(1))
    }

    /// The value for `key` in a table of numbers below 8, which is one constant with four bits for each.
    fn look_up(&mut self, key: Value, entries: impl Iterator<Item = (u32, u32)>) -> Value {
        let table = entries.fold(0, |table, (key, value)| table | value << (4 * key));
        let (table, key) = (self.builder.int(Type::I32, table), self.builder.binary_imm(Op::And, key, 7));
        let start = self.builder.binary_imm(Op::Shl, key, 2);
        let shifted = self.builder.binary(Op::LShr, table, start);
        self.builder.binary_imm(Op::And, shifted, 7)
    }

    /// `register` with `field` in the two bits from `start` on.
    fn replace_field(&mut self, register: Value, start: u32, field: Value) -> Value {
        let field = self.builder.resize(self.builder.ty(register), field, false);
        let (rest, field) = (
            self.builder.binary_imm(Op::And, register, !(3i64 << start)),
            self.builder.binary_imm(Op::Shl, field, start),
        );
        self.builder.binary(Op::Or, rest, field)
    }
}

const RISCV_GLOBAL_POINTER: u32 = 3;
const RISCV_THREAD_POINTER: u32 = 4;

/// The number of an integer register that can be reserved.
fn register_number(isa: InstructionSet, name: &str) -> Option<u32> {
    const RISCV_NAMES: &str =
        "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";
    let numbered = || name.strip_prefix(['x', 'w'])?.parse().ok();
    match isa {
        InstructionSet::X86_64 | InstructionSet::I686 => None,
        InstructionSet::Aarch64 => numbered(),
        InstructionSet::Riscv64 => {
            RISCV_NAMES.split(' ').zip(0..).find(|it| it.0 == name).map(|it| it.1).or_else(numbered)
        }
    }
}
