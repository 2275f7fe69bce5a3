//! The calling thread's frames, as the system's unwinder finds them.

#![allow(unsafe_code, reason = "the unwinder has only a C interface")]

use std::ffi::{c_int, c_void};

/// The DWARF number of the stack pointer.
const STACK_POINTER: u16 = std::cfg_select! {
    target_arch = "x86_64" => { 7 }
    target_arch = "x86" => { 4 }
    target_arch = "aarch64" => { 31 }
    _ => { 2 }
};

const GO_ON: c_int = 0;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, data: *mut c_void) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    fn _Unwind_GetGR(context: *mut c_void, register: c_int) -> usize;
}

/// A frame, while the unwinder is at it.
pub(super) struct Caller(*mut c_void);

impl Caller {
    pub fn return_address(&self) -> usize {
        // SAFETY: the context is valid while its frame is being visited.
        unsafe { _Unwind_GetIP(self.0) }
    }

    /// What the stack pointer, or a register that callees keep, held at the call.
    pub fn register(&self, number: u16) -> usize {
        // SAFETY: as above. The unwinder keeps the stack pointer as the CFA of the callee.
        unsafe { if number == STACK_POINTER { _Unwind_GetCFA(self.0) } else { _Unwind_GetGR(self.0, number.into()) } }
    }
}

/// Gives the last return address, which is zero where the thread began.
pub(super) fn for_each_caller(mut visit: impl FnMut(&Caller)) -> usize {
    unsafe extern "C" fn forward(context: *mut c_void, visit: *mut c_void) -> c_int {
        // SAFETY: this is what `for_each_caller` has passed.
        unsafe { (*visit.cast::<&mut dyn FnMut(&Caller)>())(&Caller(context)) };
        GO_ON
    }
    let mut last = 0;
    let mut visit: &mut dyn FnMut(&Caller) = &mut |caller| {
        last = caller.return_address();
        visit(caller);
    };
    // SAFETY: `forward` runs only during the call.
    unsafe { _Unwind_Backtrace(forward, (&raw mut visit).cast()) };
    last
}
