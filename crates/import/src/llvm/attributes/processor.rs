//! `"target-cpu"`, `"target-features"` and `"tune-cpu"`, as far as they name what Chordal uses.
//!
//! A name that is not known here permits nothing. `features` has the table of those that demand something.

use chordal_ir::{FeatureChanges, Features, Model, Signature, Target, Tuning, Type};

pub const AVX_REFUSAL: &str =
    "passing vectors in AVX-512 registers, or in those of an unknown processor, is not supported";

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

    /// Marks the vectors that LLVM passes in AVX registers. Says whether it may use wider ones, which Chordal does not
    /// have, so that the signature serves only among Chordal's own functions.
    #[inline]
    pub fn place_vectors(self, signature: &mut Signature) -> bool {
        let features = self.features();
        let may_have =
            |wanted| features.contains(wanted) || (self.is_unknown && !self.changes.removed.contains(wanted));
        if !may_have(Features::AVX) {
            return false;
        }
        let mut is_private = false;
        for param in signature.params.iter_mut().chain(&mut signature.results).filter(|param| param.ty.is_vector()) {
            // A long mask has a byte for each lane.
            let bits = param.ty.bits(Type::I64).max(8 * param.ty.lanes());
            param.avx_registers = bits > 128 && features.contains(Features::AVX);
            is_private |= (bits > 128 && !param.avx_registers) || (bits > 256 && may_have(Features::AVX512F));
        }
        is_private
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
