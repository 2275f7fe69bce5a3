//! The calling conventions of x86, one in each file.

pub(super) mod i386;
pub(super) mod sysv64;
pub(super) mod win64;

use crate::abi::{CallingConvention, Conventions, Extending};

/// The most results that come back on the x87 stack.
const X87_RESULTS: usize = 2;

pub(crate) static SYSTEM_V_64: Conventions = Conventions {
    win64: Some(&win64::WIN64),
    preserve_most: Some(&sysv64::PRESERVE_MOST),
    preserve_none: Some(&sysv64::PRESERVE_NONE),
    least_vector_bits: 128,
    ..Conventions::only(&sysv64::C)
};

/// System V's, but that a callee extends a narrow result.
pub(crate) static APPLE: Conventions =
    Conventions { c: &CallingConvention { extending: Extending::ToInt, ..sysv64::C }, ..SYSTEM_V_64 };

pub(crate) static WINDOWS: Conventions =
    Conventions { win64: Some(&win64::C), least_vector_bits: 128, ..Conventions::only(&win64::C) };

pub(crate) static SYSTEM_V_32: Conventions = Conventions { least_vector_bits: 128, ..Conventions::only(&i386::C) };
