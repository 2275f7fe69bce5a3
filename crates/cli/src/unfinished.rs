//! Files that must not outlive a failure or an interrupt, and the tool that may be writing them.
//!
//! They are listed under one lock. On SIGINT, SIGTERM or SIGHUP a thread takes that lock for good, stops the tool,
//! removes the files, and ends the process by the same signal, so that `make` and the shell see why it ended.

use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, waitpid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use std::ffi::c_int;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;
use std::{fs, io, ptr};

/// A shell's status for a process that SIGINT has ended.
const INTERRUPTED: i32 = 130;

/// Tells a file from an earlier one of the same name.
type Stamp = (u64, i64, i64);

#[derive(Clone, Copy)]
enum Tool {
    /// It is given the signal, and waited for.
    Process(Pid),
    /// It is killed, with all that it has started.
    Group(Pid),
}

struct Pending {
    /// Each with the stamp of what was there before.
    paths: Vec<(PathBuf, Option<Stamp>)>,
    tool: Option<Tool>,
    last_words: Option<String>,
    /// Once signals are watched for: the one that has arrived, or zero.
    arrived: Option<Arc<AtomicUsize>>,
}

static PENDING: Mutex<Pending> = Mutex::new(Pending { paths: Vec::new(), tool: None, last_words: None, arrived: None });

/// A file or a folder that is removed when this is dropped or the process is interrupted, unless it is kept.
pub struct Unfinished(PathBuf);

impl Unfinished {
    /// Lists what `create` makes. No interrupt comes between the two.
    pub fn create<T>(create: impl FnOnce() -> io::Result<(T, PathBuf)>) -> io::Result<(T, Unfinished)> {
        let mut pending = lock();
        let (made, path) = create()?;
        pending.paths.push((path.clone(), None));
        Ok((made, Unfinished(path)))
    }

    pub fn scratch_folder() -> io::Result<Unfinished> {
        Unfinished::create(|| Ok(((), tempfile::tempdir()?.keep()))).map(|((), folder)| folder)
    }

    /// What a tool is about to write. An earlier file that the tool does not touch stays.
    pub fn output_of_tool(path: &Path) -> Unfinished {
        lock().paths.push((path.into(), stamp(path)));
        Unfinished(path.into())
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
        lock().paths.extract_if(.., |(path, _)| *path == self.0).for_each(remove);
    }
}

/// Runs a tool to its end, and gives what it wrote to a pipe. An interrupt is passed on to it.
pub fn run_tool(command: &mut Command) -> io::Result<Output> {
    let mut pending = lock();
    let child = command.spawn()?;
    pending.tool = Some(Tool::Process(Pid::from_child(&child)));
    drop(pending);
    let output = child.wait_with_output();
    lock().tool = None;
    output
}

/// Runs a command in a process group of its own, so that whatever it starts ends with it. `None` if its time ran out.
pub fn run_contained(command: &mut Command, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    let mut pending = lock();
    let mut child = command.process_group(0).spawn()?;
    let group = Pid::from_child(&child);
    pending.tool = Some(Tool::Group(group));
    drop(pending);
    let (sender, ended) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait()));
    let status = ended.recv_timeout(timeout).ok();
    // The group may be empty by now.
    let _ = kill_process_group(group, Signal::KILL);
    lock().tool = None;
    status.transpose()
}

/// From now on an interrupt prints this line, and the process then exits as a shell would report SIGINT.
pub fn set_last_words(line: String) {
    lock().last_words = Some(line);
}

/// Starts to watch for interrupts, while there is still memory for a thread. It also makes a write past the limit on
/// file size an error, as on a full disk, and not the end of the process.
#[allow(unsafe_code)]
pub fn prepare() -> io::Result<()> {
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    // One that is ignored, as under `nohup`, is left alone.
    let fatal: Vec<_> = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| is_fatal(signal)).collect();
    let arrived = lock().arrived.insert(Arc::default()).clone();
    for &signal in &fatal {
        signal_hook::flag::register_usize(signal, arrived.clone(), signal as usize)?;
    }
    let mut signals = Signals::new(fatal)?;
    std::thread::Builder::new().spawn(move || signals.forever().for_each(|_| drop(lock()))).map(drop)
}

/// The list. This does not return once a signal has arrived, since its sender may have stopped the tool too, and the
/// tool's failure must not be what ends the process.
fn lock() -> MutexGuard<'static, Pending> {
    let mut pending = PENDING.lock().unwrap_or_else(PoisonError::into_inner);
    match pending.arrived.as_ref().map_or(0, |arrived| arrived.load(Ordering::SeqCst)) {
        0 => pending,
        signal => pending.abandon(signal as c_int),
    }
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
    fn abandon(&mut self, signal: c_int) -> ! {
        match self.tool {
            // The first wait fails if the tool has been waited for already.
            Some(Tool::Process(tool)) if matches!(waitpid(Some(tool), WaitOptions::NOHANG), Ok(None)) => {
                let _ = kill_process(tool, Signal::from_named_raw(signal).unwrap_or(Signal::TERM));
                let _ = waitpid(Some(tool), WaitOptions::empty());
            }
            Some(Tool::Group(group)) => _ = kill_process_group(group, Signal::KILL),
            _ => {}
        }
        self.paths.drain(..).for_each(remove);
        if let Some(line) = &self.last_words {
            crate::message::note(line);
            std::process::exit(INTERRUPTED);
        }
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
