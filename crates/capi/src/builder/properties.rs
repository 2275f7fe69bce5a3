//! The properties of globals, and the promises about parameters and results.

use super::{G, methods};
use crate::convert::{Array, Bits, Choice, Text, enumerations, flag_sets, required};
use crate::error::Failure;
use crate::header::structs;
use chordal::ir::{Linkage, TlsModel, Tuning, Visibility};
use chordal::{Attributes, Effects, Inlining, ParamFacts, Promise, Property};

enumerations! {
    Inlining "chordal_inlining" "CHORDAL_INLINE_": Auto Hint Always Never;
    Linkage "chordal_ir_linkage" "CHORDAL_LINKAGE_":
        External Internal Private Weak WeakOdr LinkOnce LinkOnceOdr Common AvailableExternally;
    Visibility "chordal_visibility" "CHORDAL_VISIBILITY_": Default Hidden Protected;
    TlsModel "chordal_tls_model" "CHORDAL_TLS_": GeneralDynamic LocalDynamic InitialExec LocalExec;
    Tuning "chordal_tuning" "CHORDAL_TUNE_": Generic Skylake;
}

flag_sets! {
    Effects "chordal_effects" "CHORDAL_";
    Attributes "chordal_attributes" "CHORDAL_";
    ParamFacts "chordal_param_facts" "CHORDAL_PARAM_";
}

structs! {
    /// The values from first to last, which may wrap round; without is_known, all values.
    pub(super) struct Bounds = "chordal_bounds" {
        is_known: bool,
        first: i64,
        last: i64,
    }

    /// Promises about a parameter or a result. Zeros promise nothing.
    pub(super) struct Promises = "chordal_promises" {
        pub facts: Bits<ParamFacts>,
        pub dereferenceable: u32,
        pub object_bytes: u32,
        pub range: Bounds,
    }
}

impl Bounds {
    pub fn get(&self) -> Option<(i128, i128)> {
        self.is_known.then_some((self.first.into(), self.last.into()))
    }
}

fn promises(raw: Option<&Promises>) -> Result<impl Iterator<Item = Promise>, Failure> {
    let raw = required(raw)?;
    let all = [
        Some(Promise::Facts(raw.facts.get()?)),
        (raw.dereferenceable != 0).then_some(Promise::Dereferenceable(raw.dereferenceable)),
        (raw.object_bytes != 0).then_some(Promise::ObjectBytes(raw.object_bytes)),
        raw.range.get().map(|(first, last)| Promise::Range(first, last)),
    ];
    Ok(all.into_iter().flatten())
}

methods! {
    //! Properties and promises. Each of the first is set_property with the Property of its name.
    |b, types|
    chordal_add_effects(global: G, effects: Bits<Effects>) = b.set_property(global.get(), effects.get()?);
    chordal_add_attributes(function: G, attributes: Bits<Attributes>) = b.set_property(function.get(), attributes.get()?);
    chordal_add_feature(function: G, name: Text) = b.set_property(function.get(), Property::Feature(name.get()?));
    chordal_reserve_register(function: G, number: u32) = b.set_property(function.get(), Property::ReserveRegister(number));
    chordal_set_inlining(function: G, wish: Choice<Inlining>) = b.set_property(function.get(), wish.get()?);
    chordal_set_probe_stack(function: G, probes: bool) = b.set_property(function.get(), Property::ProbeStack(probes));
    chordal_set_tuning(function: G, tuning: Choice<Tuning>) = b.set_property(function.get(), tuning.get()?);
    chordal_set_personality(function: G, routine: G) = b.set_property(function.get(), Property::Personality(routine.get()));
    chordal_set_frame_limit(function: G, bytes: u32) = b.set_property(function.get(), Property::FrameLimit(bytes));
    chordal_set_ir_linkage(global: G, linkage: Choice<Linkage>) = b.set_property(global.get(), linkage.get()?);
    chordal_set_visibility(global: G, visibility: Choice<Visibility>) = b.set_property(global.get(), visibility.get()?);
    chordal_set_dso_local(global: G, is_local: bool) = b.set_property(global.get(), Property::DsoLocal(is_local));
    chordal_set_dll_import(global: G) = b.set_property(global.get(), chordal::ir::DllStorage::Import);
    chordal_set_dll_export(global: G) = b.set_property(global.get(), chordal::ir::DllStorage::Export);
    chordal_set_constant(global: G) = b.set_property(global.get(), Property::Constant);
    chordal_set_unnamed_address(global: G) = b.set_property(global.get(), Property::UnnamedAddress);
    chordal_set_used(global: G) = b.set_property(global.get(), Property::Used);
    chordal_set_retain(global: G) = b.set_property(global.get(), Property::Retain);
    chordal_set_thread_local(global: G, model: Choice<TlsModel>) =
        b.set_property(global.get(), Property::ThreadLocal(model.get()?));
    chordal_set_align(global: G, bytes: u32) = b.set_property(global.get(), Property::Align(bytes));
    chordal_set_section(global: G, name: Text) = b.set_property(global.get(), Property::Section(name.bytes()?));
    chordal_set_zero_fill(global: G) = b.set_property(global.get(), Property::ZeroFill);
    chordal_set_comdat(global: G, name: Text) = b.set_property(global.get(), Property::Comdat(name.bytes()?));
    chordal_set_prefix(global: G, bytes: Array<u8>, size: usize) =
        b.set_property(global.get(), Property::Prefix(bytes.get(size)?));
    chordal_set_call_error(global: G, why: Text) = b.set_property(global.get(), Property::CallError(why.get()?));
    chordal_set_call_warning(global: G, why: Text) = b.set_property(global.get(), Property::CallWarning(why.get()?));
    chordal_promise_param(function: G, index: usize, what: Option<&Promises>) =
        promises(what)?.for_each(|promise| b.promise_param(function.get(), index, promise));
    chordal_promise_result(function: G, index: usize, what: Option<&Promises>) =
        promises(what)?.for_each(|promise| b.promise_result(function.get(), index, promise));
}
