//! What LLVM's intrinsics for AArch64 become.
//!
//! Most are the row of that name. A scalar that LLVM hands to an instruction on lanes becomes a vector of one lane.

mod lower;
mod memory;

use super::Call;
use chordal_ir::intrinsic::aarch64::ROWS;
use chordal_ir::{Builder, Op, Values};
use lower::Lowering;
use memory::{Layout, layout};
use smallvec::smallvec;

/// The option of a barrier that orders everything.
const WHOLE_SYSTEM: u64 = 15;

/// What a name stands for.
#[derive(Clone, Copy, PartialEq)]
pub struct Entry {
    meaning: Meaning,
    /// The position of the row that it needs, if it needs one.
    row: Option<u16>,
}

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Row,
    /// This operation, on the operands as they are.
    Plain(Op),
    /// The reduction by the first, and then the extension.
    Reduce(Op, Op),
    /// The rounding, and then the conversion.
    Convert(Option<Op>, Op),
    ToHalves,
    FromHalves,
    ExclusiveOr3,
    ClearAndExclusiveOr,
    /// The row, with the last operand a vector that has the immediate in each lane.
    SplatImmediate,
    /// The row, with one lane of the second operand in all lanes.
    ByLane,
    /// The row for the sum of all lanes, which is then extended.
    LongSum(Op),
    FloatSum,
    /// The row, on 16 bits of an integer that goes with a scalar `half`. Such a result is extended like this.
    SameWidth(Op),
    /// The row, whose one possible immediate is not an operand.
    WholeSystem,
    Load(Layout, usize),
    Store(Layout, usize),
    Prefetch,
}

pub fn find(name: &str) -> Option<Entry> {
    let mut name = name.strip_prefix("llvm.aarch64.").or_else(|| dynamic_rounding(name))?;
    while let Some((stem, _)) = name.rsplit_once('.').filter(|(_, suffix)| is_type(suffix)) {
        name = stem;
    }
    let (meaning, row_name) = meaning(name);
    let row = position(row_name);
    (meaning != Meaning::Row || row.is_some()).then_some(Entry { meaning, row })
}

/// The row for `vrndx` and `vrndi`, which LLVM says with its general intrinsics. For other types those call the C library.
fn dynamic_rounding(name: &str) -> Option<&'static str> {
    match name.rsplit_once('.').filter(|(_, ty)| matches!(*ty, "v2f32" | "v4f32" | "v1f64" | "v2f64"))?.0 {
        "llvm.rint" => Some("neon.frintx"),
        "llvm.nearbyint" => Some("neon.frinti"),
        _ => None,
    }
}

fn position(name: &str) -> Option<u16> {
    ROWS.iter().position(|row| row.name == name).map(|at| at as u16)
}

/// Whether it is like `v8i16`, `f32` or `p0`.
fn is_type(suffix: &str) -> bool {
    let mut parts = suffix.split(['v', 'i', 'f', 'p']);
    parts.next() == Some("") && !suffix.is_empty() && parts.all(|digits| digits.parse::<u16>().is_ok())
}

/// What a name without its types means, and the name of its row.
fn meaning(name: &str) -> (Meaning, &str) {
    use Meaning::*;
    let meaning = match name {
        "neon.scalar.sqxtn" => return (Row, "neon.sqxtn"),
        "neon.scalar.uqxtn" => return (Row, "neon.uqxtn"),
        "neon.scalar.sqxtun" => return (Row, "neon.sqxtun"),
        "neon.sqdmulls.scalar" => return (Row, "neon.sqdmull"),
        "sisd.fabd" => return (Row, "neon.fabd"),
        "sisd.fcvtxn" => return (Row, "neon.fcvtxn"),
        "frint32x" => return (Row, "neon.frint32x"),
        "frint32z" => return (Row, "neon.frint32z"),
        "frint64x" => return (Row, "neon.frint64x"),
        "frint64z" => return (Row, "neon.frint64z"),
        "neon.sqdmulh.lane" | "neon.sqdmulh.laneq" => return (ByLane, "neon.sqdmulh"),
        "neon.sqrdmulh.lane" | "neon.sqrdmulh.laneq" => return (ByLane, "neon.sqrdmulh"),
        "neon.abs" => Plain(Op::Abs),
        "neon.smax" => Plain(Op::SMax),
        "neon.smin" => Plain(Op::SMin),
        "neon.umax" => Plain(Op::UMax),
        "neon.umin" => Plain(Op::UMin),
        "neon.sqadd" => Plain(Op::SAddSat),
        "neon.uqadd" => Plain(Op::UAddSat),
        "neon.sqsub" => Plain(Op::SSubSat),
        "neon.uqsub" => Plain(Op::USubSat),
        "neon.fmax" => Plain(Op::FMaximum),
        "neon.fmin" => Plain(Op::FMinimum),
        "neon.saddv" => Reduce(Op::Add, Op::SExt),
        "neon.uaddv" => Reduce(Op::Add, Op::ZExt),
        "neon.smaxv" => Reduce(Op::SMax, Op::SExt),
        "neon.sminv" => Reduce(Op::SMin, Op::SExt),
        "neon.umaxv" => Reduce(Op::UMax, Op::ZExt),
        "neon.uminv" => Reduce(Op::UMin, Op::ZExt),
        "neon.fcvtzs" => Convert(None, Op::FpToSiSat),
        "neon.fcvtzu" => Convert(None, Op::FpToUiSat),
        "neon.fcvtas" => Convert(Some(Op::Round), Op::FpToSiSat),
        "neon.fcvtau" => Convert(Some(Op::Round), Op::FpToUiSat),
        "neon.fcvtns" => Convert(Some(Op::RoundEven), Op::FpToSiSat),
        "neon.fcvtnu" => Convert(Some(Op::RoundEven), Op::FpToUiSat),
        "neon.fcvtms" => Convert(Some(Op::Floor), Op::FpToSiSat),
        "neon.fcvtmu" => Convert(Some(Op::Floor), Op::FpToUiSat),
        "neon.fcvtps" => Convert(Some(Op::Ceil), Op::FpToSiSat),
        "neon.fcvtpu" => Convert(Some(Op::Ceil), Op::FpToUiSat),
        "neon.vcvtfp2hf" => ToHalves,
        "neon.vcvthf2fp" => FromHalves,
        "crypto.eor3s" | "crypto.eor3u" => ExclusiveOr3,
        "crypto.bcaxs" | "crypto.bcaxu" => ClearAndExclusiveOr,
        "neon.sqshlu" => SplatImmediate,
        "neon.saddlv" => LongSum(Op::SExt),
        "neon.uaddlv" => LongSum(Op::ZExt),
        "neon.faddv" => FloatSum,
        "neon.facge" | "neon.facgt" | "neon.vcvtfp2fxu" | "neon.vcvtfxu2fp" => SameWidth(Op::ZExt),
        "neon.vcvtfp2fxs" | "neon.vcvtfxs2fp" => SameWidth(Op::SExt),
        "isb" => WholeSystem,
        "prefetch" => Prefetch,
        _ => match (name.strip_prefix("neon.ld").and_then(layout), name.strip_prefix("neon.st").and_then(layout)) {
            (Some((layout, count)), _) => Load(layout, count),
            (_, Some((layout, count))) if layout != Layout::Replicated => Store(layout, count),
            _ => Row,
        },
    };
    (meaning, name)
}

pub fn build(entry: Entry, builder: &mut Builder, call: Call) -> Option<Values> {
    let mut out = Lowering { builder, row: entry.row };
    match (entry.meaning, call.results) {
        (Meaning::Row, _) => out.row(call.results, call.arguments),
        (Meaning::Load(layout, count), _) => out.load(layout, count, call),
        (Meaning::Store(layout, count), []) => out.store(layout, count, call.arguments),
        (Meaning::WholeSystem, []) if out.constants(call.arguments)? == [WHOLE_SYSTEM] => out.row(&[], &[]),
        (Meaning::Prefetch, []) => out.prefetch(call.arguments),
        (meaning, &[ty]) => out.value(meaning, ty, call.arguments).map(|value| smallvec![value]),
        _ => None,
    }
}
