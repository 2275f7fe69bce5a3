//! Thread-local storage for loaded code, which the dynamic linker knows nothing of.
//!
//! The code uses the general-dynamic model, and the helper that it calls is the one here. Each thread makes its copy
//! of an image's variables on first use. A copy is freed when its thread ends, or when that thread next makes a copy
//! after the image is gone.

use super::system::{host_symbol, thread_slot};
use memmap2::MmapMut;
use std::sync::{Arc, OnceLock, Weak};

/// Where a thread's copy of some variables comes from.
pub(super) enum Origin {
    /// `size` bytes, of which the first are in the image at `data`.
    Image { data: std::ops::Range<u64>, size: u64, align: u64 },
    /// The variable of this name in the running program.
    Host(Box<[u8]>),
}

/// A thread-local variable that loaded code can use.
#[derive(Clone)]
pub struct ThreadVariable {
    pub(super) origin: Arc<Origin>,
    pub(super) offset: u64,
}

/// One thread's copy.
struct Instance {
    origin: Weak<Origin>,
    address: usize,
    _memory: Option<MmapMut>,
}

impl ThreadVariable {
    /// The running program's thread-local variable of this name.
    pub fn of_host(name: &[u8]) -> Option<ThreadVariable> {
        host_symbol(name).map(|_| ThreadVariable { origin: Arc::new(Origin::Host(name.into())), offset: 0 })
    }

    /// The address of the calling thread's copy.
    ///
    /// # Safety
    /// The image that defines the variable must still be loaded.
    pub unsafe fn address(&self) -> usize {
        static INSTANCES: OnceLock<usize> = OnceLock::new();
        // SAFETY: the list is this thread's alone, and nothing below calls back into this function.
        let instances = unsafe { &mut *thread_slot::<Vec<Instance>>(&INSTANCES) };
        let known = instances.iter().position(|instance| instance.origin.as_ptr() == Arc::as_ptr(&self.origin));
        let at = known.unwrap_or_else(|| {
            instances.retain(|instance| instance.origin.strong_count() > 0);
            // SAFETY: the caller vouches for the image.
            instances.push(unsafe { instantiate(&self.origin) });
            instances.len() - 1
        });
        instances[at].address + self.offset as usize
    }

    /// What code passes to [`helper`], or calls on AArch64. The variable must not move while that code is loaded.
    pub(super) fn words(&self) -> [u64; 2] {
        #[cfg(target_arch = "aarch64")]
        let first = describe as *const () as u64;
        #[cfg(not(target_arch = "aarch64"))]
        let first = 0;
        [first, std::ptr::from_ref(self) as u64]
    }
}

unsafe fn instantiate(origin: &Arc<Origin>) -> Instance {
    let (address, memory) = match &**origin {
        Origin::Host(name) => (host_symbol(name).unwrap_or(0), None),
        Origin::Image { data, size, align } => {
            // As in the C library, the code that asks cannot be told of a failure.
            let mut memory = MmapMut::map_anon((size + align) as usize).unwrap_or_else(|_| std::process::abort());
            let skipped = memory.as_ptr().addr().wrapping_neg() % *align as usize;
            // SAFETY: the image is loaded, and these bytes of it never change.
            let data = unsafe { std::slice::from_raw_parts(data.start as *const u8, (data.end - data.start) as usize) };
            memory[skipped..][..data.len()].copy_from_slice(data);
            (memory.as_mut_ptr().expose_provenance() + skipped, Some(memory))
        }
    };
    Instance { origin: Arc::downgrade(origin), address, _memory: memory }
}

/// Stands in for `__tls_get_addr`.
unsafe extern "C" fn helper(words: &[usize; 2]) -> usize {
    // SAFETY: the words are those of `ThreadVariable::words`, and the calling image keeps the variable.
    unsafe { (*(words[1] as *const ThreadVariable)).address() }
}

/// The address that stands in for a function of the dynamic linker.
pub(super) fn replacement(name: &[u8]) -> Option<usize> {
    match name {
        b"__tls_get_addr" => Some(helper as *const () as usize),
        #[cfg(target_arch = "x86")]
        b"___tls_get_addr" => Some(helper_from_eax as *const () as usize),
        _ => None,
    }
}

#[cfg(target_arch = "x86")]
#[unsafe(naked)]
unsafe extern "C" fn helper_from_eax() {
    std::arch::naked_asm!("sub esp, 8", "push eax", "call {}", "add esp, 12", "ret", sym helper)
}

/// A TLS descriptor's function: returns the distance from the thread pointer in `x0`, and keeps every other register.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C" fn describe() {
    std::arch::naked_asm!(
        "sub sp, sp, #672",
        ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18", r"str x\n, [sp, #8 * \n]", ".endr",
        "str x30, [sp]",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
        r"str q\n, [sp, #160 + 16 * \n]",
        ".endr",
        "bl {}",
        "mrs x1, tpidr_el0",
        "sub x0, x0, x1",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
        r"ldr q\n, [sp, #160 + 16 * \n]",
        ".endr",
        "ldr x30, [sp]",
        ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18", r"ldr x\n, [sp, #8 * \n]", ".endr",
        "add sp, sp, #672",
        "ret",
        sym helper,
    )
}
