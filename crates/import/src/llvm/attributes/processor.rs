//! `"target-cpu"`, `"target-features"` and `"tune-cpu"`, as far as they name what Chordal uses.
//!
//! A name that is not known here permits nothing. `features` has the table of those that demand something.

use chordal_ir::{FeatureChanges, Features, Model, Param, Signature, Target, Tuning, Type};

pub const AVX_REFUSAL: &str = "passing vectors in AVX registers is not supported";

/// The three attributes, in whichever order they come. clang lists a processor's features too, but rustc gives only
/// its name.
#[derive(Clone, Copy, Default)]
pub struct Processor {
    named: Features,
    changes: FeatureChanges,
    /// `"target-cpu"` names a processor of x86 that is newer than Chordal's table.
    is_unknown: bool,
    /// The family of `"target-cpu"`, and that of `"tune-cpu"`, which overrides it.
    family: Option<Tuning>,
    tuned_for: Option<Tuning>,
    /// `-cx16` was given, so that 16 bytes cannot be atomic.
    pub lacks_wide_atomics: bool,
}

impl Processor {
    pub fn read_name(&mut self, target: Target, name: &[u8]) {
        let model = Model::named(target.isa, name);
        self.is_unknown = target.isa.is_x86() && model.is_none() && !name.is_empty();
        self.family = Some(tuning_of(model));
        self.named = model.map_or(Features::empty(), |model| model.features);
    }

    pub fn read_tuning(&mut self, target: Target, name: &[u8]) {
        self.tuned_for = Some(tuning_of(Model::named(target.isa, name)));
    }

    pub fn read_features(&mut self, target: Target, list: &[u8]) {
        for entry in list.split(|&byte| byte == b',') {
            match entry {
                [sign, b'c', b'x', b'1', b'6'] => self.lacks_wide_atomics = *sign == b'-',
                [b'+', name @ ..] => _ = self.changes.enable(target.isa, name),
                [b'-', name @ ..] => _ = self.changes.disable(target.isa, name),
                _ => {}
            }
        }
    }

    /// Takes in the attributes that follow these.
    pub fn add(&mut self, later: Processor) {
        self.changes.then(later.changes);
        self.family = later.family.or(self.family);
        self.tuned_for = later.tuned_for.or(self.tuned_for);
        self.is_unknown |= later.is_unknown;
        self.lacks_wide_atomics |= later.lacks_wide_atomics;
        self.named |= later.named;
    }

    /// Whether LLVM passes some of the signature in registers of more than 128 bits, which Chordal does not have.
    #[inline]
    pub fn uses_avx_registers(self, signature: &Signature) -> bool {
        let most = self.changes.apply(if self.is_unknown { Features::AVX } else { self.named });
        let is_wide = |param: &Param| param.ty.is_vector() && param.ty.bits(Type::I64) > 128;
        most.contains(Features::AVX) && signature.params.iter().chain(&signature.results).any(is_wide)
    }

    pub fn tuning(self) -> Tuning {
        self.tuned_for.or(self.family).unwrap_or_default()
    }

    pub fn features(self) -> Features {
        self.changes.apply(self.named)
    }
}

fn tuning_of(model: Option<Model>) -> Tuning {
    model.and_then(|model| model.tuning).unwrap_or_default()
}
