//! Operations on floats, or on vectors of them.

use super::constants::{int, power_of_two, zero};
use super::types::{I8, I32, I64, Ty};
use super::writer::{Value, Writer};
use chordal_base::Arch;

const CONDITIONS: [&str; 16] =
    ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"];
const EXACT: [&str; 8] = ["sqrt", "floor", "ceil", "trunc", "round", "roundeven", "rint", "nearbyint"];
/// Both compilers call the same library, so even these agree.
const LIBRARY: [&str; 15] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "exp", "exp2", "exp10", "log", "log2", "log10",
];

impl Writer {
    pub fn float(&mut self, ty: &Ty) -> Option<Value> {
        let value = match self.rng.u32(..23) {
            0..5 => {
                let operation = self.choose(&["fadd", "fadd", "fsub", "fsub", "fmul", "fmul", "fdiv", "fdiv", "frem"]);
                let (a, b) = (self.loose_value(ty), self.loose_value(ty));
                self.binary(operation, &a, &b)
            }
            5..8 => return Some(self.with_other_sign(ty)),
            8..10 => {
                let (name, value) = (self.choose(&EXACT), self.loose_value(ty));
                self.intrinsic(name, ty, &[&value])
            }
            10..13 => {
                let (operation, from) = (self.choose(&["sitofp", "uitofp"]), self.ints_like(ty));
                // Past 128 bits `llc` converts on the bits. It then neither overflows nor gets the long formats right.
                if from.width() > 128 && ty.width() != 64 {
                    return None;
                }
                let value = self.value(&from);
                return Some(self.cast(operation, &value, ty));
            }
            13..16 => {
                let from = Some(self.floats_like(ty)).filter(|from| from != ty)?;
                // On i686, `llc` extends a library's result without first rounding it to its type. Settling rounds it.
                let is_hard = self.arch == Arch::I686 && ty.width() == 80;
                let value = if is_hard { self.value(&from) } else { self.loose_value(&from) };
                self.cast(if from.width() < ty.width() { "fpext" } else { "fptrunc" }, &value, ty)
            }
            16 | 17 => self.extreme(ty),
            18 => {
                let [a, b, c] = [(); 3].map(|()| self.loose_value(ty));
                self.intrinsic("fma", ty, &[&a, &b, &c])
            }
            19 => {
                // The product is exact, so it does not matter whether it is rounded.
                let [a, b] = [(); 2].map(|()| self.small_float(ty));
                let c = self.loose_value(ty);
                self.intrinsic("fmuladd", ty, &[&a, &b, &c])
            }
            20 if self.rng.bool() => {
                let ([a, b], flags) =
                    ([(); 2].map(|()| self.small_float(ty)), self.choose(&["nnan ninf", "nsz", "contract"]));
                let product = self.binary(&format!("fmul {flags}"), &a, &b);
                let sum = self.binary(&format!("fadd {flags}"), &product, &power_of_two(ty, 3));
                let is_less = self.compare("fcmp nnan olt", &sum, &a);
                self.define(ty, format!("select {flags} {is_less}, {a}, {sum}"))
            }
            20 | 21 => self.library_call(ty),
            // `llc` has these only for the formats that its registers compute in.
            _ if !matches!(ty.width(), 32 | 64) => return None,
            _ => {
                let (name, value) = (self.choose(&["canonicalize", "arithmetic.fence"]), self.loose_value(ty));
                self.intrinsic(name, ty, &[&value])
            }
        };
        Some(value.loose_if(true))
    }

    /// These keep every other bit, even of a signalling NaN.
    fn with_other_sign(&mut self, ty: &Ty) -> Value {
        let value = self.loose_value(ty);
        let result = match self.rng.u32(..3) {
            0 => self.define(ty, format!("fneg {value}")),
            1 => self.intrinsic("fabs", ty, &[&value]),
            _ => {
                let sign = self.value(ty);
                self.intrinsic("copysign", ty, &[&value, &sign])
            }
        };
        result.loose_if(value.loose || ty.holds_halves())
    }

    /// Floats without a signalling NaN, for operations that may or may not tell it from a quiet one.
    pub fn quiet_value(&mut self, ty: &Ty) -> Value {
        let value = self.loose_value(ty);
        self.quieten(&value)
    }

    /// The floats with a positive zero for either, after an operation that may give either.
    pub fn with_one_zero(&mut self, value: &Value) -> Value {
        self.binary("fadd", value, &zero(&value.ty))
    }

    /// Whole numbers below 16.
    fn small_float(&mut self, ty: &Ty) -> Value {
        let number = self.below(&ty.with(&I8), 16);
        self.cast("uitofp", &number, ty)
    }

    fn extreme(&mut self, ty: &Ty) -> Value {
        let name = self.choose(&["minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum"]);
        // `llc` cannot compare the zeros of the long formats.
        let name = if ty.width() > 64 && name.ends_with("imum") { "maxnum" } else { name };
        if name.len() > "minnum".len() {
            let (a, b) = (self.loose_value(ty), self.loose_value(ty));
            return self.intrinsic(name, ty, &[&a, &b]);
        }
        let (a, b) = (self.quiet_value(ty), self.quiet_value(ty));
        let result = self.intrinsic(name, ty, &[&a, &b]);
        self.with_one_zero(&result)
    }

    /// The operands are inputs, since a compiler may fold these less exactly than the library computes them.
    fn library_call(&mut self, ty: &Ty) -> Value {
        let value = self.input(ty);
        let value = self.quieten(&value);
        let (name, second) = match self.rng.u32(..7) {
            0 => {
                let other = self.input(ty);
                (self.choose(&["pow", "atan2"]), self.quieten(&other))
            }
            1 => ("powi", self.input(&I32)),
            2 => ("ldexp", self.value(&ty.with(&I32))),
            3 => return self.with_two_results(&value),
            _ => {
                let name = self.choose(&LIBRARY);
                return self.intrinsic(name, ty, &[&value]);
            }
        };
        self.intrinsic(name, ty, &[&value, &second])
    }

    fn with_two_results(&mut self, value: &Value) -> Value {
        let ty = &value.ty;
        let (name, other) = self.choose(&[("frexp", ty.with(&I32)), ("modf", ty.clone()), ("sincos", ty.clone())]);
        // For `fp128` on i686, `llc` passes `sincos` a pointer for a result that it does not have.
        // And it mixes up the exponents that `frexp` gives for a vector.
        let is_hard =
            name == "sincos" && ty.width() == 128 && self.arch == Arch::I686 || name == "frexp" && ty.is_vector();
        let (name, other) = if is_hard { ("modf", ty.clone()) } else { (name, other) };
        // The exponent of an infinity or a NaN is unspecified.
        let value = if name == "frexp" { self.within(value, u16::MAX.into(), true) } else { value.clone() };
        let both = self.intrinsic(name, &Ty::pair(ty, &other), &[&value]);
        let second = self.define(&other, format!("extractvalue {both}, 1")).loose_if(true);
        self.show(&second);
        self.define(ty, format!("extractvalue {both}, 0"))
    }

    /// The floats, with zero for those that are not below two to this power, or are negative without being `signed`.
    fn within(&mut self, value: &Value, power: u32, signed: bool) -> Value {
        let ty = &value.ty;
        let magnitude = self.intrinsic("fabs", ty, &[value]);
        let fits = self.compare("fcmp olt", &magnitude, &power_of_two(ty, power));
        self.select(&fits, if signed { value } else { &magnitude }, &zero(ty))
    }

    pub fn float_to_integer(&mut self, ty: &Ty) -> Value {
        let from = self.floats_like(ty);
        let (value, signed) = (self.loose_value(&from), self.rng.bool());
        let operation = if signed { "fptosi" } else { "fptoui" };
        // `llc` has no helper for more bits.
        if self.one_in(3) && ty.width() <= 128 {
            return self.intrinsic(&format!("{operation}.sat"), ty, &[&value]);
        }
        if self.one_in(5) {
            let (name, result) =
                self.choose(&[("lround", self.word()), ("lrint", self.word()), ("llround", I64), ("llrint", I64)]);
            let value = self.within(&value, result.width() - 2, true);
            // LLVM has `llround` for scalars only.
            let name = if ty.is_vector() && name == "llround" { "llrint" } else { name };
            let rounded = self.intrinsic(name, &ty.with(&result), &[&value]);
            return self.resize(&rounded, ty, true);
        }
        let value = self.within(&value, ty.width() - u32::from(signed), signed);
        self.cast(operation, &value, ty)
    }

    pub fn float_condition(&mut self, truth: &Ty) -> Value {
        let ty = self.floats_like(truth);
        if self.one_in(4) {
            let (value, classes) = (self.value(&ty), self.rng.i64(0..1024));
            let classes = self.choose(&[classes, classes, 1, 2, 3, 96, 144, 264, 504, 516]);
            return self.intrinsic("is.fpclass", truth, &[&value, &int(&I32, classes)]);
        }
        let (condition, a, b) = (self.choose(&CONDITIONS), self.loose_value(&ty), self.loose_value(&ty));
        self.compare(&format!("fcmp {condition}"), &a, &b)
    }
}
