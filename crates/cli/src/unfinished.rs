//! Files that must not outlive a failure or an interrupt, and the tool that may be writing them.
//!
//! They are listed under one lock. On SIGINT, SIGTERM or SIGHUP a thread takes that lock for good, stops the tool,
//! removes the files, and ends the process by the same signal, so that `make` and the shell see why it ended. For a file
//! that is only written and renamed, no thread is started: the signal waits for that to end.

use libc::{SIGHUP, SIGINT, SIGTERM, c_int, pid_t};
use signal_hook::iterator::Signals;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::{fs, io, ptr};

/// Tells a file from an earlier one of the same name.
type Stamp = (u64, i64, i64);

struct Pending {
    /// Each with the stamp of what was there before.
    paths: Vec<(PathBuf, Option<Stamp>)>,
    tool: Option<pid_t>,
    /// The signals that are handled, once that has been arranged.
    signals: Option<Vec<c_int>>,
    is_watched: bool,
}

static PENDING: Mutex<Pending> =
    Mutex::new(Pending { paths: Vec::new(), tool: None, signals: None, is_watched: false });
/// The signal that has arrived, or zero.
static ARRIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
/// Nothing is listed and no thread is watching, so a signal ends the process at once.
static IS_IDLE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// A file or a folder that is removed when this is dropped or the process is interrupted, unless it is kept.
pub struct Unfinished(PathBuf);

impl Unfinished {
    /// Lists what `create` makes. No interrupt comes between the two, and one may have to wait until this is dropped.
    pub fn briefly<T>(create: impl FnOnce() -> io::Result<(T, PathBuf)>) -> io::Result<(T, Unfinished)> {
        let mut pending = handled()?;
        let (made, path) = create().inspect_err(|_| pending.settle())?;
        pending.paths.push((path.clone(), None));
        Ok((made, Unfinished(path)))
    }

    pub fn scratch_folder() -> io::Result<Unfinished> {
        drop(watched()?);
        Unfinished::briefly(|| Ok(((), tempfile::tempdir()?.keep()))).map(|((), folder)| folder)
    }

    /// What a tool is about to write. An earlier file that the tool does not touch stays.
    pub fn output_of_tool(path: &Path) -> io::Result<Unfinished> {
        watched()?.paths.push((path.into(), stamp(path)));
        Ok(Unfinished(path.into()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn keep(self) {
        lock().paths.retain(|(path, _)| *path != self.0);
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        let mut pending = lock();
        pending.paths.extract_if(.., |(path, _)| *path == self.0).for_each(remove);
        pending.settle();
    }
}

/// Runs a tool to its end, and gives what it wrote to a pipe. An interrupt is passed on to it.
pub fn run_tool(command: &mut Command) -> io::Result<Output> {
    let mut pending = watched()?;
    let child = command.spawn()?;
    pending.tool = Some(child.id() as pid_t);
    drop(pending);
    let output = child.wait_with_output();
    lock().tool = None;
    output
}

/// Makes a write past the limit on file size an error, as on a full disk, and not the end of the process.
#[allow(unsafe_code)]
pub fn survive_size_limit() {
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

/// The list. This does not return once a signal has arrived, since its sender may have stopped the tool too, and the
/// tool's failure must not be what ends the process.
fn lock() -> MutexGuard<'static, Pending> {
    let mut pending = PENDING.lock().unwrap_or_else(PoisonError::into_inner);
    pending.heed_signal();
    pending
}

/// The list, with the signals being noted and not fatal.
fn handled() -> io::Result<MutexGuard<'static, Pending>> {
    let mut pending = lock();
    IS_IDLE.store(false, Ordering::SeqCst);
    if pending.signals.is_none() {
        // One that is ignored, as under `nohup`, or that a subcommand handles itself, is left alone.
        let fatal: Vec<_> = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| is_fatal(signal)).collect();
        for &signal in &fatal {
            signal_hook::flag::register_usize(signal, ARRIVED.clone(), signal as usize)?;
            signal_hook::flag::register_conditional_default(signal, IS_IDLE.clone())?;
        }
        pending.signals = Some(fatal);
    }
    Ok(pending)
}

/// The list, with a thread watching for the signals.
fn watched() -> io::Result<MutexGuard<'static, Pending>> {
    let mut pending = handled()?;
    if !std::mem::replace(&mut pending.is_watched, true) {
        let mut signals = Signals::new(pending.signals.iter().flatten())?;
        std::thread::Builder::new().spawn(move || signals.forever().for_each(|_| drop(lock())))?;
        pending.heed_signal();
    }
    Ok(pending)
}

#[allow(unsafe_code)]
fn is_fatal(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and this call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_DFL
    }
}

impl Pending {
    fn heed_signal(&mut self) {
        if let signal @ 1.. = ARRIVED.load(Ordering::SeqCst) as c_int {
            self.abandon(signal);
        }
    }

    /// Lets signals end the process again, unless there is something to clean up.
    fn settle(&mut self) {
        IS_IDLE.store(!self.is_watched && self.paths.is_empty(), Ordering::SeqCst);
        self.heed_signal();
    }

    #[allow(unsafe_code)]
    fn abandon(&mut self, signal: c_int) -> ! {
        if let Some(tool) = self.tool {
            // SAFETY: neither call touches memory. The first fails if the tool has been waited for already.
            unsafe {
                if libc::waitpid(tool, ptr::null_mut(), libc::WNOHANG) == 0 {
                    libc::kill(tool, signal);
                    libc::waitpid(tool, ptr::null_mut(), 0);
                }
            }
        }
        self.paths.drain(..).for_each(remove);
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        std::process::abort()
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    path.symlink_metadata().ok().map(|file| (file.ino(), file.ctime(), file.ctime_nsec()))
}

/// A device, a pipe or a link is never removed, nor a folder that was there before.
fn remove((path, before): (PathBuf, Option<Stamp>)) {
    let _ = match path.symlink_metadata() {
        Ok(file) if file.is_dir() && before.is_none() => fs::remove_dir_all(path),
        Ok(file) if file.is_file() && stamp(&path) != before => fs::remove_file(path),
        _ => Ok(()),
    };
}
