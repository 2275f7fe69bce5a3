//! Trampolines: a few instructions, written to the stack, that load a nested function's static chain and jump to it.
//!
//! None is longer than LLVM's, since front ends make room for that.

use super::Translator;
use crate::llvm::fault::{Result, fail};
use chordal_ir::{Access, Attributes, Build, Convention, InstructionSet, Op, Type, Value};

/// `ldr x18, chain; ldr x17, function; br x17`
const ARM_CODE: [u32; 4] = [0x5800_0092, 0x5800_00b1, 0xd61f_0220, 0];
/// `auipc t2, 0; ld t1, function; ld t2, chain; jr t1`
const RISCV_CODE: [u32; 4] = [0x0000_0397, 0x0183_b303, 0x0103_b383, 0x0003_0067];

impl Translator<'_, '_> {
    /// Gives the end of the code, if the processor must be told to fetch that anew.
    pub(super) fn write_trampoline(
        &mut self,
        [start, function, chain]: [Value; 3],
        at: usize,
    ) -> Result<Option<Value>> {
        let isa = self.scope.target.isa;
        if isa.is_x86() && self.builder.function().attributes.contains(Attributes::MARK_BRANCH_TARGETS) {
            return fail(at, "a trampoline has no room for the mark that `-fcf-protection` asks for");
        }
        self.needs_executable_stack = true;
        let pieces = match isa {
            // `movabs $function, %r11; movabs $chain, %r10; jmp *%r11`
            InstructionSet::X86_64 => {
                let [to_r11, to_r10, jump] =
                    [0xbb49, 0xba49, 0xff49].map(|bits| self.builder.constant(Type::I16, bits));
                vec![to_r11, function, to_r10, chain, jump, self.builder.constant(Type::I8, 0xe3)]
            }
            // `mov $chain, %ecx; jmp function`
            InstructionSet::I686 => {
                let (end, takes_ecx) = (self.builder.offset(start, 10), self.takes_ecx(function, at)?);
                let [to, from] = [function, end].map(|address| self.builder.convert(Op::PtrToInt, self.word, address));
                let [load, jump] =
                    [if takes_ecx { 0xb8 } else { 0xb9 }, 0xe9].map(|it| self.builder.constant(Type::I8, it));
                vec![load, chain, jump, self.builder.binary(Op::Sub, to, from)]
            }
            InstructionSet::Aarch64 | InstructionSet::Riscv64 => {
                let code = if isa == InstructionSet::Aarch64 { ARM_CODE } else { RISCV_CODE };
                code.map(|word| self.builder.int(Type::I32, word)).into_iter().chain([chain, function]).collect()
            }
        };
        let mut offset = 0;
        for piece in pieces {
            self.builder.store_at(start, offset, piece, Access::aligned(1).with_volatile(true));
            offset += u64::from(self.builder.bytes(self.builder.ty(piece)));
        }
        Ok((!isa.is_x86()).then(|| self.builder.offset(start, offset as i64)))
    }

    /// Whether a function of i686 has an argument in ecx, and so its chain in eax.
    fn takes_ecx(&self, function: Value, at: usize) -> Result<bool> {
        let node = self.builder.function()[function];
        match (node.op == Op::GlobalAddr).then(|| self.scope.callee(node.symbol())).flatten() {
            Some(callee) => Ok(matches!(
                callee.signature.convention,
                Convention::Fast | Convention::Fastcall | Convention::Thiscall
            )),
            None => fail(at, "a trampoline must name its function"),
        }
    }
}
