//! The words of the text form, which the reader and the printer share. A word, once released, keeps its meaning.

use crate::{AsmRole, Convention, Extension, Flags, Inlining, Op, Ordering, Passing, Risk, RmwOp, Type};
use chordal_base::symbol::{Linkage, TlsModel, Visibility};

/// The values of one kind that have a word. A value without one is the default.
pub(super) struct Words<T: 'static>(&'static [(&'static str, T)]);

impl<T: Clone + PartialEq> Words<T> {
    pub fn value(&self, word: &str) -> Option<T> {
        self.0.iter().find(|entry| entry.0 == word).map(|entry| entry.1.clone())
    }

    pub fn word(&self, value: &T) -> Option<&'static str> {
        self.0.iter().find(|entry| entry.1 == *value).map(|entry| entry.0)
    }
}

pub(super) const LINKAGES: Words<Linkage> = Words(&[
    ("internal", Linkage::Internal),
    ("private", Linkage::Private),
    ("weak", Linkage::Weak),
    ("weak_odr", Linkage::WeakOdr),
    ("link_once", Linkage::LinkOnce),
    ("link_once_odr", Linkage::LinkOnceOdr),
    ("common", Linkage::Common),
    ("available_externally", Linkage::AvailableExternally),
]);

pub(super) const VISIBILITIES: Words<Visibility> =
    Words(&[("hidden", Visibility::Hidden), ("protected", Visibility::Protected)]);

pub(super) const TLS_MODELS: Words<Option<TlsModel>> = Words(&[
    ("thread_local", Some(TlsModel::GeneralDynamic)),
    ("thread_local_dynamic", Some(TlsModel::LocalDynamic)),
    ("thread_initial_exec", Some(TlsModel::InitialExec)),
    ("thread_local_exec", Some(TlsModel::LocalExec)),
]);

pub(super) const CONVENTIONS: Words<Convention> = Words(&[
    ("fast", Convention::Fast),
    ("stdcall", Convention::Stdcall),
    ("fastcall", Convention::Fastcall),
    ("thiscall", Convention::Thiscall),
    ("win64", Convention::Win64),
    ("preserve_most", Convention::PreserveMost),
    ("preserve_none", Convention::PreserveNone),
]);

pub(super) const TUNINGS: Words<crate::Tuning> = Words(&[("tune_skylake", crate::Tuning::Skylake)]);

pub(super) const EXTENSIONS: Words<Extension> = Words(&[("signed", Extension::Sign), ("unsigned", Extension::Zero)]);

pub(super) const PASSINGS: Words<Passing> = Words(&[
    ("result_pointer", Passing::ResultPointer),
    ("nest", Passing::Nest),
    ("environment", Passing::Environment),
    ("deopt", Passing::Deopt),
    ("deopt_reference", Passing::DeoptReference),
]);

pub(super) const INLININGS: Words<Inlining> =
    Words(&[("inline", Inlining::Hint), ("always_inline", Inlining::Always), ("never_inline", Inlining::Never)]);

pub(super) const RISKS: Words<Risk> = Words(&[
    ("address_taken", Risk::AddressTaken),
    ("maybe_array", Risk::MaybeArray),
    ("small_array", Risk::SmallArray),
    ("array", Risk::Array),
    ("buffer", Risk::Buffer),
]);

pub(super) const TAILS: Words<crate::Tail> =
    Words(&[("tail", crate::Tail::Allowed), ("must_tail", crate::Tail::Required), ("no_tail", crate::Tail::Never)]);

pub(super) const ORDERINGS: Words<Ordering> = Words(&[
    ("relaxed", Ordering::Relaxed),
    ("acquire", Ordering::Acquire),
    ("release", Ordering::Release),
    ("acq_rel", Ordering::AcqRel),
    ("seq_cst", Ordering::SeqCst),
]);

pub(super) const RMW_OPS: Words<RmwOp> = Words(&[
    ("xchg", RmwOp::Xchg),
    ("add", RmwOp::Add),
    ("sub", RmwOp::Sub),
    ("and", RmwOp::And),
    ("nand", RmwOp::Nand),
    ("or", RmwOp::Or),
    ("xor", RmwOp::Xor),
    ("smax", RmwOp::SMax),
    ("smin", RmwOp::SMin),
    ("umax", RmwOp::UMax),
    ("umin", RmwOp::UMin),
    ("fadd", RmwOp::FAdd),
    ("fsub", RmwOp::FSub),
    ("fmax", RmwOp::FMax),
    ("fmin", RmwOp::FMin),
]);

pub(super) const ASM_ROLES: Words<AsmRole> = Words(&[
    ("out", AsmRole::Output),
    ("early_out", AsmRole::EarlyOutput),
    ("in", AsmRole::Input),
    ("indirect_in", AsmRole::IndirectInput),
    ("indirect_out", AsmRole::IndirectOutput),
    ("label", AsmRole::Label),
]);

/// The promises that an operation can make, by their words. `from` is the type of its last operand.
pub fn promises(op: Op, from: Type) -> &'static [(&'static str, Flags)] {
    match op {
        Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Trunc => {
            &[("nsw", Flags::NO_SIGNED_WRAP), ("nuw", Flags::NO_UNSIGNED_WRAP)]
        }
        Op::PtrAdd => &[("in_bounds", Flags::IN_BOUNDS), ("nuw", Flags::NO_UNSIGNED_WRAP)],
        Op::SDiv | Op::UDiv | Op::LShr | Op::AShr => &[("exact", Flags::EXACT)],
        Op::Or => &[("disjoint", Flags::DISJOINT)],
        Op::ZExt | Op::UiToFp => &[("non_negative", Flags::NON_NEGATIVE)],
        Op::Clz | Op::Ctz => &[("non_zero", Flags::NON_ZERO)],
        _ if op.is_pure() && from.element().is_float() => &[
            ("reassociate", Flags::REASSOCIATE),
            ("no_nans", Flags::NO_NANS),
            ("no_infinities", Flags::NO_INFINITIES),
            ("no_signed_zeros", Flags::NO_SIGNED_ZEROS),
            ("reciprocal", Flags::RECIPROCAL),
            ("contract", Flags::CONTRACT),
            ("approximate", Flags::APPROXIMATE),
        ],
        _ => &[],
    }
}

/// The flag whose name, in lower case, is `word`.
pub(super) fn flag<F: bitflags::Flags + Copy>(word: &str) -> Option<F> {
    let is_named = |name: &str| name.bytes().map(|byte| byte.to_ascii_lowercase()).eq(word.bytes());
    F::FLAGS.iter().find(|flag| is_named(flag.name())).map(|flag| *flag.value())
}

impl Type {
    /// The type that the text form calls so, where `word` is the integer type as wide as a pointer.
    pub fn named(name: &str, word: Type) -> Option<Type> {
        parse_type(name, word)
    }
}

pub(super) fn parse_type(name: &str, word: Type) -> Option<Type> {
    let number = |digits: &str| digits.parse::<u32>().ok().filter(|_| !digits.starts_with('0'));
    if let Some((element, lanes)) = name.rsplit_once('x').filter(|(element, _)| !element.contains('x')) {
        return Type::vector(parse_type(element, word)?, number(lanes)?);
    }
    Some(match name {
        "word" => word,
        "ptr" => Type::PTR,
        "f16" => Type::F16,
        "f32" => Type::F32,
        "f64" => Type::F64,
        "f80" => Type::F80,
        "f128" => Type::F128,
        _ => Type::int(number(name.strip_prefix('i')?).filter(|&bits| bits <= Type::MAX_INT_BITS)?),
    })
}
