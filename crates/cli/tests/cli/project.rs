//! A scratch directory in which a test writes files and runs commands.

use chordal::Arch;
use chordal_testkit::{Toolchain, capture, check};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

pub const CHORDAL: &str = env!("CARGO_BIN_EXE_chordal");

/// Far more than any of these commands needs, so that only a hang reaches it.
const HANG: Duration = Duration::from_secs(300);

pub struct Project(tempfile::TempDir);

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    /// The names in the directory, sorted.
    pub fn listing(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A line for the shell, with `chordal` first on the PATH.
    fn shell(&self, line: &str) -> Command {
        let path = std::env::var_os("PATH").unwrap();
        let directories = [Path::new(CHORDAL).parent().unwrap().into()].into_iter().chain(std::env::split_paths(&path));
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(self.0.path()).env("CHORDAL_VERIFY", "1");
        shell.env("PATH", std::env::join_paths(directories).unwrap());
        shell
    }

    /// The standard output of a line that must succeed.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        check(&mut self.shell(line)).unwrap()
    }

    /// The standard output of the `a.out` that `chordal ARGUMENTS` makes for a target.
    #[track_caller]
    pub fn build_and_run(&self, arch: Arch, arguments: &str) -> String {
        self.run(&format!("rm -f a.out && chordal {arguments} --target={arch}"));
        check(Toolchain::new(arch).command(&self.path("a.out")).current_dir(self.0.path()))
            .unwrap_or_else(|error| panic!("{arguments} on {arch}: {error}"))
    }

    /// The standard error of a line that must exit with `status` and print `message` there.
    #[track_caller]
    pub fn exits(&self, line: &str, status: i32, message: &str) -> String {
        let output = capture(&mut self.shell(line), HANG).unwrap();
        let errors = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(status), "{line}\n{errors}");
        assert!(errors.contains(message), "{line}\n{errors}");
        errors
    }
}
