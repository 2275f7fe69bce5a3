//! An address that takes any call, asks the host where it should go, and goes there with the arguments untouched.
//!
//! A thunk's own code only puts the address of its closure where no convention passes a value: in a register that the
//! ABI leaves to the linker, or on x86-64, where `preserve_none` takes that too, on the stack. The trampoline that all
//! share saves every register that any convention passes a value in, and has unwind rules, so that the closure may panic.

use super::heap::Block;
use crate::OutputError;
use std::sync::Arc;

type Closure = Arc<dyn Fn() -> usize + Send + Sync>;

pub struct Thunk {
    block: Block,
    /// The code has the box's address.
    _closure: Box<Closure>,
}

impl Thunk {
    /// `destination` runs at each call, on the caller's thread, and may drop the thunk.
    pub fn new(destination: impl Fn() -> usize + Send + Sync + 'static) -> Result<Thunk, OutputError> {
        let closure: Box<Closure> = Box::new(Arc::new(destination));
        let code = code(&raw const *closure as usize).ok_or_else(|| OutputError::Failed {
            action: "compile a function on its first call",
            cause: "only x86-64 and AArch64 hosts can".into(),
        })?;
        Ok(Thunk { block: Block::with_code(&code)?, _closure: closure })
    }

    pub fn address(&self) -> usize {
        self.block.code.start
    }
}

unsafe extern "C-unwind" fn ask(closure: *const Closure) -> usize {
    // SAFETY: the thunk that was called keeps the box.
    let closure = unsafe { (*closure).clone() };
    closure()
}

#[cfg(target_arch = "x86_64")]
fn code(closure: usize) -> Option<Vec<u8>> {
    /// `push` the first word after these 12 bytes, and `jmp` through the second.
    const CODE: [u8; 12] = [0xff, 0x35, 6, 0, 0, 0, 0xff, 0x25, 8, 0, 0, 0];
    let trampoline = if is_x86_feature_detected!("xsave") { trampoline::<true> } else { trampoline::<false> };
    let [closure, trampoline] = [closure, trampoline as *const () as usize].map(usize::to_le_bytes);
    Some([&CODE[..], &closure, &trampoline].concat())
}

/// `xsave` also keeps the upper halves of vectors, which the closure may clear. It stores the x87, SSE, AVX and AVX-512
/// registers in 2,688 bytes, and needs its header, at 512, to be zeros.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn trampoline<const HAS_XSAVE: bool>() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".cfi_def_cfa_offset 16",
        "push rbp",
        ".cfi_def_cfa_offset 24",
        ".cfi_offset rbp, -24",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        ".irp register, rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11", r"push \register", ".endr",
        "sub rsp, 2688",
        "and rsp, -64",
        "mov eax, {states}",
        "xor edx, edx",
        ".irp n, 0,1,2,3,4,5,6,7", r"mov [rsp + 512 + 8 * \n], rdx", ".endr",
        ".if {has_xsave}", "xsave64 [rsp]", ".else", "fxsave64 [rsp]", ".endif",
        "mov rdi, [rbp + 8]",
        "call {ask}",
        "mov [rbp + 8], rax",
        "mov eax, {states}",
        "xor edx, edx",
        ".if {has_xsave}", "xrstor64 [rsp]", ".else", "fxrstor64 [rsp]", ".endif",
        "lea rsp, [rbp - 72]",
        ".irp register, r11,r10,r9,r8,rdi,rsi,rdx,rcx,rax,rbp", r"pop \register", ".endr",
        ".cfi_def_cfa rsp, 16",
        ".cfi_restore rbp",
        "add rsp, 8",
        ".cfi_def_cfa_offset 8",
        // The destination is now in the red zone.
        "jmp [rsp - 8]",
        ".cfi_endproc",
        states = const 0b1110_0111,
        has_xsave = const HAS_XSAVE as u8,
        ask = sym ask,
    )
}

#[cfg(target_arch = "aarch64")]
fn code(closure: usize) -> Option<Vec<u8>> {
    /// `ldr x17` and `ldr x16` from the two words that follow, `br x16`, and padding.
    const CODE: [u32; 4] = [0x5800_0091, 0x5800_00b0, 0xd61f_0200, 0];
    let words = [closure, trampoline as *const () as usize].map(usize::to_le_bytes);
    Some([CODE.map(u32::to_le_bytes).as_flattened(), words.as_flattened()].concat())
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C" fn trampoline() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "bti c",
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "sub sp, sp, #672",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,18", r"str x\n, [sp, #8 * \n]", ".endr",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
        r"str q\n, [sp, #160 + 16 * \n]",
        ".endr",
        "mov x0, x17",
        "bl {ask}",
        "mov x16, x0",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
        r"ldr q\n, [sp, #160 + 16 * \n]",
        ".endr",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,18", r"ldr x\n, [sp, #8 * \n]", ".endr",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "br x16",
        ".cfi_endproc",
        ask = sym ask,
    )
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn code(_: usize) -> Option<Vec<u8>> {
    _ = ask;
    None
}
