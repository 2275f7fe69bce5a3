//! What LLVM's intrinsics for x86 become.
//!
//! Most are rows of the IR's table, which has LLVM's names. The others are in `plain`, `avx512` and `locked`.

mod avx512;
mod lanes;
mod locked;
mod permute;
mod plain;
mod rows;
mod ternary;

use super::Call;
use chordal_ir::{Build, Builder, Type, Value, Values};
use smallvec::smallvec;

/// What a name stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    Row(rows::Named),
    Plain(plain::Named),
    Avx512(avx512::Named),
    Locked(locked::Named),
}

/// `name` lacks `llvm.x86.`.
pub fn find(name: &str) -> Option<Entry> {
    let own = plain::find(name).map(Entry::Plain).or_else(|| rows::find(name).map(Entry::Row));
    own.or_else(|| avx512::find(name.strip_prefix("avx512.")?).map(Entry::Avx512))
        .or_else(|| locked::find(name.strip_prefix("atomic.")?).map(Entry::Locked))
}

pub fn build(entry: Entry, builder: &mut Builder, call: Call) -> Option<Values> {
    match entry {
        Entry::Row(named) => rows::build(named, builder, call),
        Entry::Plain(named) => Some(smallvec![plain::build(named, builder, call)?]),
        Entry::Avx512(named) => Some(smallvec![avx512::build(named, builder, call)?]),
        Entry::Locked(named) => Some(smallvec![locked::build(named, builder, call)?]),
    }
}

/// The arguments of a call, if they have exactly these types.
fn arguments<const N: usize>(builder: &Builder, call: Call, types: [Type; N]) -> Option<[Value; N]> {
    let arguments: [Value; N] = call.arguments.try_into().ok()?;
    (arguments.map(|argument| builder.ty(argument)) == types).then_some(arguments)
}
