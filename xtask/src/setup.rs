//! Installs the Debian packages that tests and benchmarks use, or names them where it may not.

use anyhow::{Result, bail, ensure};
use chordal_testkit::spawn;
use std::process::Command;

const PACKAGES: &[&str] = &[
    "clang-14",
    "clang-22",
    "llvm-22",
    "lld-22",
    "libc++-22-dev",
    "libc++abi-22-dev",
    "libclang-rt-22-dev",
    "libomp-22-dev",
    "gcc",
    "g++",
    "qemu-user",
    "gcc-aarch64-linux-gnu",
    "libc6-dev-arm64-cross",
    "gcc-riscv64-linux-gnu",
    "libc6-dev-riscv64-cross",
    "gcc-i686-linux-gnu",
    "libc6-dev-i386-cross",
    "libc6-i386",
    "lib32gcc-s1",
    "lib32atomic1",
    "g++-aarch64-linux-gnu",
    "g++-riscv64-linux-gnu",
    "g++-i686-linux-gnu",
    "lib32stdc++6",
    "g++-mingw-w64-x86-64-win32",
    "wine",
    "wine64",
    "libeigen3-dev",
    "libfmt-dev",
    "libxxhash-dev",
    "nlohmann-json3-dev",
    "gdb",
    "gdb-multiarch",
    "time",
    "valgrind",
    "pkg-config",
    "ccache",
    "sccache",
    "csmith",
    "libcsmith-dev",
    "shellcheck",
    "graphviz",
    "chromium",
    "fonts-dejavu-core",
];

pub fn install_missing() -> Result<()> {
    let mut missing: Vec<&str> = PACKAGES.iter().copied().filter(|package| !is_installed(package)).collect();
    // Node.js often comes from elsewhere, with an npm that Debian's would conflict with.
    missing.extend(output_of("npm", &["--version"]).is_none().then_some("npm"));
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" ");
    let as_root: &[&str] = if output_of("id", &["-u"]).as_deref() == Some("0") {
        &["env"]
    } else if output_of("sudo", &["-n", "true"]).is_some() {
        &["sudo", "-n", "env"]
    } else {
        bail!("some Debian packages are missing, and installing needs root:\n  sudo apt-get install {names}");
    };
    eprintln!("installing {names}");
    let apt_get = |arguments: &[&str]| -> Result<bool> {
        let mut command = Command::new(as_root[0]);
        command.args(&as_root[1..]).args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]).args(arguments);
        Ok(spawn(&mut command)?.wait()?.success())
    };
    // An update fails when any one source is out of reach, though the others may have all that is needed.
    apt_get(&["update"])?;
    let installed = apt_get(&[&["install", "--yes", "--no-install-recommends"], &missing[..]].concat())?;
    ensure!(installed, "apt-get could not install these Debian packages: {names}");
    Ok(())
}

fn is_installed(package: &str) -> bool {
    output_of("dpkg-query", &["--show", "--showformat=${db:Status-Status}", package]).as_deref() == Some("installed")
}

/// What a program prints, if it exists and succeeds.
fn output_of(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
