//! What clang must be told of Apple's system, both to compile and to link.

use chordal::Arch;
use std::ffi::OsString;

/// Left to itself, clang takes x86-64 to mean a release so old that it has no thread-local variables.
const USUAL_X86_RELEASE: &str = "-mmacos-version-min=10.12";

pub fn is_target(arch: Arch) -> bool {
    matches!(arch, Arch::Aarch64Darwin | Arch::X86_64Darwin)
}

/// The release of macOS, unless one of the `words` gives that as a flag, and the SDK.
pub fn system_flags(arch: Arch, triple: Option<&str>, words: &[OsString]) -> Vec<OsString> {
    let mut flags = Vec::new();
    let has_release = std::env::var_os("MACOSX_DEPLOYMENT_TARGET").is_some()
        || words.iter().any(|word| word.as_encoded_bytes().starts_with(b"-mmacos"));
    if let Some(triple) = triple.filter(|triple| triple.ends_with(|letter: char| letter.is_ascii_digit())) {
        flags.push(format!("--target={triple}").into());
    } else if arch == Arch::X86_64Darwin && !has_release {
        flags.push(USUAL_X86_RELEASE.into());
    }
    flags.extend(words.windows(2).filter(|pair| pair[0] == "-isysroot").flatten().cloned());
    flags
}
