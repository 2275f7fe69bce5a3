//! What LLVM's intrinsics for AArch64 become.

use super::Call;
use chordal_ir::{Builder, Intrinsic, Values};

/// What a name stands for.
#[derive(Clone, Copy, PartialEq)]
pub struct Entry(Intrinsic);

/// `name` lacks `llvm.aarch64.`.
pub fn find(name: &str) -> Option<Entry> {
    Intrinsic::named(&format!("aarch64.{name}")).map(Entry)
}

pub fn build(entry: Entry, builder: &mut Builder, call: Call) -> Option<Values> {
    builder.intrinsic(entry.0, call.results, call.arguments)
}
