//! Drives gdb over a program for any target. An emulated one is reached through qemu's stub, on a socket beside it.

use crate::{Toolchain, capture, check, llvm_tool, spawn};
use anyhow::{Result, ensure};
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// Only a session that hangs lasts this long.
const SESSION_LIMIT: Duration = Duration::from_secs(300);

const SETTINGS: &str = "set width 0\nset print frame-arguments all\nset print repeats unlimited\n\
                        set breakpoint pending on\nset breakpoint always-inserted on\n";

impl Toolchain {
    /// What gdb prints when it runs the commands `before`, starts `program`, and runs `after` from where that stops.
    /// It fails if a command does.
    pub fn debug(self, program: &Path, arguments: &[&str], before: &str, after: &str) -> Result<String> {
        let folder = tempfile::tempdir()?;
        let (socket, script) = (folder.path().join("stub"), folder.path().join("commands"));
        let (mut gdb, mut emulator, mut start) = (Command::new("gdb"), None, "run".to_owned());
        if self.is_emulated() {
            let mut qemu = self.command(program);
            let qemu = emulator.insert(spawn(qemu.args(arguments).env("QEMU_GDB", &socket).stdout(Stdio::null()))?);
            let began = Instant::now();
            while !socket.exists() && qemu.try_wait()?.is_none() && began.elapsed() < SESSION_LIMIT {
                std::thread::sleep(Duration::from_millis(10));
            }
            gdb = Command::new("gdb-multiarch");
            start = format!("set sysroot /usr/{}\ntarget remote {}\ncontinue", self.arch(), socket.display());
        }
        fs::write(&script, format!("{SETTINGS}{before}\n{start}\n{after}\n"))?;
        gdb.args(["-nx", "-batch", "-iex", "set debuginfod enabled off", "-x"]).arg(&script);
        let output = capture(gdb.arg("--args").arg(program).args(arguments), SESSION_LIMIT);
        if let Some(mut qemu) = emulator {
            qemu.kill()?;
            qemu.wait()?;
        }
        let output = output?;
        let [printed, complaints] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        ensure!(output.status.success(), "gdb failed on {}:\n{printed}{complaints}", program.display());
        Ok(printed.into_owned())
    }

    /// Checks that an object's debug information is well formed, and that its other sections are those of `plain`.
    pub fn check_only_debug_differs(self, described: &Path, plain: &Path) -> Result<()> {
        let report = check(llvm_tool("llvm-dwarfdump").arg("--verify").arg(described))?;
        ensure!(report.contains("Verifying unit: 1 / 1"), "{} has no debug information", described.display());
        let strip = |object: &Path| -> Result<Vec<String>> {
            let stripped = object.with_extension("stripped");
            check(self.gnu_tool("objcopy").arg("--strip-debug").arg(object).arg(&stripped))?;
            let dump = check(self.gnu_tool("objdump").args(["--full-contents", "--reloc"]).arg(stripped))?;
            Ok(dump.lines().filter(|line| !line.contains("file format")).map(str::to_owned).collect())
        };
        ensure!(strip(described)? == strip(plain)?, "debug information changes the rest of {}", described.display());
        Ok(())
    }
}
