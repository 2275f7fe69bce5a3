//! What code is tuned for. Selection asks a tuning what is fast, and never for a name.

/// The family of processors that code should be fastest on. It runs on any that has its [`Features`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tuning {
    #[default]
    Generic,
    /// Intel's cores from Skylake to Comet Lake and Cooper Lake.
    Skylake,
}

impl Tuning {
    /// Whether a branch is slow if it crosses or touches the end of an aligned window of code.
    pub fn pads_branches(self) -> bool {
        self == Tuning::Skylake
    }

    /// The family of the machine that this program runs on.
    pub fn of_host() -> Tuning {
        // A virtual machine takes long to answer.
        static FAMILY: std::sync::OnceLock<Tuning> = std::sync::OnceLock::new();
        *FAMILY.get_or_init(|| if host_is_skylake() { Tuning::Skylake } else { Tuning::Generic })
    }
}

#[cfg(target_arch = "x86_64")]
fn host_is_skylake() -> bool {
    use std::arch::x86_64::__cpuid;
    /// Of family 6: Skylake, its server models, Kaby, Coffee and Whiskey Lake, and Comet Lake.
    const MODELS: [u32; 7] = [0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6];
    let (vendor, version) = (__cpuid(0), __cpuid(1).eax);
    let is_intel = [vendor.ebx, vendor.edx, vendor.ecx].map(u32::to_le_bytes).as_flattened() == b"GenuineIntel";
    let (family, model) = (version >> 8 & 0xf, version >> 12 & 0xf0 | version >> 4 & 0xf);
    is_intel && family == 6 && MODELS.contains(&model)
}

#[cfg(not(target_arch = "x86_64"))]
fn host_is_skylake() -> bool {
    false
}
