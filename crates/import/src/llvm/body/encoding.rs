//! The intrinsics that look at how a float is encoded: `is.fpclass` and `canonicalize`.
//!
//! The trap is the x87's format, which stores the leading bit that the others leave out, and so can contradict itself.
//! A number with an exponent and without that bit is *invalid*: the x87 takes it for a signalling NaN. One with that
//! bit and no exponent is a normal number in disguise.

use super::Translator;
use chordal_ir::{Build, Builder, FloatCond, IntCond, Op, Type, Value};

/// The fields of a format, as masks.
struct Fields {
    sign: u128,
    exponent: u128,
    /// Zero for a format that does not store it.
    leading: u128,
    /// The top bit of the fraction.
    quiet: u128,
}

impl Fields {
    fn of(float: Type) -> Fields {
        let float = float.element();
        let fraction_bits = match float {
            Type::F16 => 10,
            Type::F32 => 23,
            Type::F64 => 52,
            Type::F80 => 63,
            _ => 112,
        };
        let (sign, leading) = (1 << (float.bits(Type::I64) - 1), u128::from(float == Type::F80) << fraction_bits);
        Fields { sign, exponent: sign - (1 << fraction_bits) - leading, leading, quiet: 1 << (fraction_bits - 1) }
    }

    fn infinity(&self) -> u128 {
        self.exponent | self.leading
    }
}

fn with_mask(builder: &mut Builder, op: Op, bits: Value, mask: u128) -> Value {
    let mask = builder.wide_constant(builder.ty(bits), mask);
    builder.binary(op, bits, mask)
}

/// Whether the bits under `mask` are those of `wanted`.
fn has_bits(builder: &mut Builder, bits: Value, mask: u128, wanted: u128) -> Value {
    let (masked, wanted) = (with_mask(builder, Op::And, bits, mask), builder.wide_constant(builder.ty(bits), wanted));
    builder.icmp(IntCond::Eq, masked, wanted)
}

impl Translator<'_, '_> {
    pub(super) fn is_float_class(&mut self, value: Value, classes: u64) -> Value {
        is_in_classes(&mut self.builder, value, classes)
    }

    pub(super) fn canonicalize(&mut self, value: Value) -> Value {
        canonical(&mut self.builder, value)
    }
}

/// The bits of a float, with those of a signalling NaN for an invalid one.
fn valid_bits(builder: &mut Builder, value: Value, fields: &Fields) -> Value {
    let ty = builder.ty(value).integers(Type::I64);
    let bits = builder.convert(Op::Bitcast, ty, value);
    if fields.leading == 0 {
        return bits;
    }
    let leads = has_bits(builder, bits, fields.leading, fields.leading);
    let is_tiny = has_bits(builder, bits, fields.exponent, 0);
    let (is_valid, nan) = (builder.binary(Op::Or, leads, is_tiny), builder.wide_constant(ty, fields.infinity() | 1));
    builder.select(is_valid, bits, nan)
}

/// Each class is a range of the magnitude's bits, so each run of classes is one unsigned comparison.
fn is_in_classes(builder: &mut Builder, value: Value, classes: u64) -> Value {
    let fields = Fields::of(builder.ty(value));
    let (sign, infinity) = (fields.sign, fields.infinity());
    // Where zeros, subnormals, normals, infinity, signalling NaNs and quiet NaNs start.
    let bounds = [0, 1, 2 * fields.quiet, infinity, infinity + 1, infinity | fields.quiet, sign];
    let wanted = |bits: [u32; 6]| bits.map(|bit| classes >> bit & 1 != 0);
    let (positive, negative) = (wanted([6, 7, 8, 9, 0, 1]), wanted([5, 4, 3, 2, 0, 1]));

    let mut bits = valid_bits(builder, value, &fields);
    let (ty, mut halves) = (builder.ty(bits), vec![(positive, 0)]);
    if positive == negative {
        bits = with_mask(builder, Op::And, bits, sign - 1);
    } else {
        halves.push((negative, sign));
    }
    let mut result = builder.constant(builder.truth_type(value), 0);
    for (wanted, base) in halves {
        let mut first = 0;
        for run in wanted.chunk_by(|a, b| a == b) {
            let (start, end) = (bounds[first], bounds[first + run.len()]);
            first += run.len();
            if run[0] {
                let (low, length) = (builder.wide_constant(ty, base + start), builder.wide_constant(ty, end - start));
                let above = builder.binary(Op::Sub, bits, low);
                let within = builder.icmp(IntCond::Ult, above, length);
                result = builder.binary(Op::Or, result, within);
            }
        }
    }
    result
}

/// Works on the bits, since the optimiser may drop arithmetic that changes nothing but a NaN.
fn canonical(builder: &mut Builder, value: Value) -> Value {
    let (float, fields) = (builder.ty(value), Fields::of(builder.ty(value)));
    let mut bits = valid_bits(builder, value, &fields);
    if fields.leading != 0 {
        let is_disguised = has_bits(builder, bits, fields.infinity(), fields.leading);
        let normal = with_mask(builder, Op::Or, bits, 2 * fields.leading);
        bits = builder.select(is_disguised, normal, bits);
    }
    // A subnormal number equals zero if the processor is set to flush it.
    let zero = builder.int(float, 0);
    let [is_zero, is_nan] =
        [(FloatCond::EQUAL, zero), (FloatCond::UNORDERED, value)].map(|(cond, other)| builder.fcmp(cond, value, other));
    let (flushed, quiet) =
        (with_mask(builder, Op::And, bits, fields.sign), with_mask(builder, Op::Or, bits, fields.quiet));
    bits = builder.select(is_zero, flushed, bits);
    bits = builder.select(is_nan, quiet, bits);
    builder.convert(Op::Bitcast, float, bits)
}
