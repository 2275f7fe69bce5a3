//! How the C runtime starts and ends programs and threads.

use std::ffi::{c_char, c_int, c_void};
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::OnceLock;

unsafe extern "C" {
    fn __cxa_atexit(function: unsafe extern "C" fn(*mut c_void), argument: *mut c_void, owner: *mut c_void) -> c_int;
    fn __cxa_finalize(owner: *const c_void);
    static environ: *const *const c_char;
}

/// A program's arguments, which end with a null pointer.
#[derive(Clone, Copy)]
pub struct Arguments<'a>(pub &'a [*const c_char]);

impl Arguments<'_> {
    pub const NONE: Arguments<'static> = Arguments(&[std::ptr::null()]);

    /// Calls `main` or a constructor with these and the environment.
    ///
    /// # Safety
    /// This runs the function.
    pub unsafe fn pass_to<R>(self, function: usize) -> R {
        type Function<R> = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char) -> R;
        // SAFETY: the caller vouches for the function.
        unsafe {
            std::mem::transmute::<usize, Function<R>>(function)(self.0.len() as c_int - 1, self.0.as_ptr(), environ)
        }
    }
}

/// The address that the resolver of an indirect function chooses.
///
/// # Safety
/// This runs the resolver.
pub unsafe fn resolve_indirect(resolver: usize) -> usize {
    type Resolver = unsafe extern "C" fn(libc::c_ulong) -> usize;
    // SAFETY: the caller vouches for the function.
    unsafe { std::mem::transmute::<usize, Resolver>(resolver)(libc::getauxval(libc::AT_HWCAP)) }
}

/// Runs the destructors that C++ has registered under a `__dso_handle`.
///
/// # Safety
/// This runs their code.
pub unsafe fn finalize(handle: usize) {
    // SAFETY: the caller vouches for the code.
    unsafe { __cxa_finalize(handle as *const c_void) }
}

/// # Safety
/// `function` must be safe to call with `argument` when the process exits.
pub unsafe fn at_exit(function: unsafe extern "C" fn(*mut c_void), argument: *mut c_void) {
    // SAFETY: the caller vouches for the call.
    unsafe { __cxa_atexit(function, argument, std::ptr::null_mut()) };
}

/// Rust's runtime ignores `SIGPIPE`, and a C program expects to die of it.
pub fn restore_signals() {
    // SAFETY: the default action runs no code of this process.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
}

/// The calling thread's value for `key`. It outlives Rust's own thread-local values, so that destructors and `atexit`
/// handlers still find it.
///
/// # Safety
/// A key is used with only one type.
pub unsafe fn thread_slot<T: Default>(key: &OnceLock<usize>) -> *mut T {
    unsafe extern "C" fn free<T>(value: *mut c_void) {
        // SAFETY: the key holds only the box made below.
        drop(unsafe { Box::from_raw(value.cast::<T>()) });
    }
    // SAFETY: the key is made before it is used, and never deleted.
    unsafe {
        let key = *key.get_or_init(|| {
            let mut key = 0;
            if libc::pthread_key_create(&mut key, Some(free::<T>)) != 0 {
                std::process::abort();
            }
            key as usize
        }) as libc::pthread_key_t;
        let mut value = libc::pthread_getspecific(key).cast::<T>();
        if value.is_null() {
            value = Box::into_raw(Box::default());
            libc::pthread_setspecific(key, value.cast());
        }
        value
    }
}

/// The file in which `perf report` looks up addresses that belong to no file, for appending.
pub fn open_perf_map() -> std::io::Result<File> {
    let mut options = File::options();
    options.create(true).append(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
    options.open(format!("/tmp/perf-{}.map", std::process::id()))
}
