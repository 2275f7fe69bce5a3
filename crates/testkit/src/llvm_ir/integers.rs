//! Operations that give integers, or vectors of them.

use super::constants::{int, pattern};
use super::types::{I1, Ty};
use super::writer::{Value, Writer};

const CONDITIONS: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];

impl Writer {
    pub fn integer(&mut self, ty: &Ty) -> Option<Value> {
        Some(match self.rng.u32(..24) {
            ..12 if ty.width() == 1 => self.condition(ty),
            0..4 => {
                let operation = self.choose(&["add", "sub", "mul", "and", "or", "xor"]);
                let (a, b) = (self.value(ty), self.value(ty));
                self.binary(operation, &a, &b)
            }
            4..6 => self.shift(ty),
            6..8 => self.division(ty),
            8..11 => {
                let from = self.ints_like(ty);
                let (value, signed) = (self.value(&from), self.rng.bool());
                self.resize(&value, ty, signed)
            }
            11 => {
                let (truth, signed) = (self.condition(&ty.with(&I1)), self.rng.bool());
                self.resize(&truth, ty, signed)
            }
            12 | 13 => self.with_promise(ty)?,
            14 | 15 => self.with_overflow(ty),
            16 | 17 => self.float_to_integer(ty),
            _ => self.integer_intrinsic(ty)?,
        })
    }

    /// An `i1`, or a vector of them.
    pub fn condition(&mut self, ty: &Ty) -> Value {
        let compared = match self.rng.u32(..12) {
            0 | 1 => return self.value(ty),
            2..5 => return self.float_condition(ty),
            5 => ty.with(&Ty::Ptr),
            _ => self.ints_like(ty),
        };
        // The arena may lie across the middle of the address space.
        let conditions = CONDITIONS.into_iter().filter(|name| *compared.element() != Ty::Ptr || !name.starts_with('s'));
        let condition = self.choose(&conditions.collect::<Vec<_>>());
        let (a, b) = (self.value(&compared), self.value(&compared));
        self.compare(&format!("icmp {condition}"), &a, &b)
    }

    pub fn resize(&mut self, value: &Value, to: &Ty, signed: bool) -> Value {
        match value.ty.width().cmp(&to.width()) {
            std::cmp::Ordering::Equal => value.clone(),
            std::cmp::Ordering::Greater => self.cast("trunc", value, to),
            std::cmp::Ordering::Less => self.cast(if signed { "sext" } else { "zext" }, value, to),
        }
    }

    /// A value that is less than `limit`, taken as unsigned.
    pub fn below(&mut self, ty: &Ty, limit: u32) -> Value {
        if ty.width() < 32 && limit >> ty.width() != 0 {
            return self.value(ty);
        }
        if self.one_in(3) {
            return int(ty, self.rng.u32(..limit).into());
        }
        let value = self.value(ty);
        let masked = self.binary("and", &value, &int(ty, i64::from(limit.next_power_of_two()) - 1));
        if limit.is_power_of_two() {
            return masked;
        }
        self.intrinsic("umin", ty, &[&masked, &int(ty, i64::from(limit) - 1)])
    }

    fn shift(&mut self, ty: &Ty) -> Value {
        let (value, amount) = (self.value(ty), self.below(ty, ty.width()));
        match self.choose(&["shl", "shl", "lshr", "lshr", "ashr", "ashr", "sshl.sat", "ushl.sat"]) {
            name if name.contains('.') => self.intrinsic(name, ty, &[&value, &amount]),
            operation => self.binary(operation, &value, &amount),
        }
    }

    fn division(&mut self, ty: &Ty) -> Value {
        // A signed `i1` has no divisor but -1.
        let operation = self.choose(&["udiv", "urem", "sdiv", "srem"][..if ty.width() == 1 { 2 } else { 4 }]);
        let dividend = self.value(ty);
        if ty.width() > 3 && self.one_in(3) {
            let (top, shift) = (self.rng.u32(1..ty.width()), self.rng.u32(..4));
            let low = self.choose(&[0, 1, 3, 5, 7, 10, 25, 1_000_000_007, -3, -8, -10]) << shift;
            let divisor = match int(ty, low) {
                small if small.name != int(ty, 0).name && small.name != int(ty, -1).name => small,
                _ => pattern(ty, |bit| bit == top),
            };
            return self.binary(operation, &dividend, &divisor);
        }
        let divisor = self.value(ty);
        let mut traps = self.compare("icmp eq", &divisor, &int(ty, 0));
        if operation.starts_with('s') {
            let is_least = self.compare("icmp eq", &dividend, &pattern(ty, |bit| bit == ty.width() - 1));
            let is_minus_one = self.compare("icmp eq", &divisor, &int(ty, -1));
            let overflows = self.binary("and", &is_least, &is_minus_one);
            traps = self.binary("or", &traps, &overflows);
        }
        let divisor = self.select(&traps, &int(ty, 1), &divisor);
        self.binary(operation, &dividend, &divisor)
    }

    /// An operation with a flag, on operands that are made to keep its promise.
    fn with_promise(&mut self, ty: &Ty) -> Option<Value> {
        if ty.width() < 4 {
            return None;
        }
        let (a, b) = (self.value(ty), self.value(ty));
        let (half, some) = (int(ty, ty.width().div_ceil(2).into()), int(ty, self.rng.u32(1..ty.width()).into()));
        let (shift, flag) = self.choose(&[("ashr", "nsw"), ("lshr", "nuw")]);
        Some(match self.rng.u32(..7) {
            0 | 1 => {
                let operation = self.choose(&["add", "mul", if flag == "nsw" { "sub" } else { "add" }]);
                let amount = if operation == "mul" { half } else { int(ty, 1) };
                let (a, b) = (self.binary(shift, &a, &amount), self.binary(shift, &b, &amount));
                self.binary(&format!("{operation} {flag}"), &a, &b)
            }
            2 => {
                let small = self.binary(shift, &a, &some);
                self.binary(&format!("shl {flag}"), &small, &some)
            }
            3 => {
                let round = self.binary("shl", &a, &some);
                self.binary(&format!("{shift} exact"), &round, &some)
            }
            4 => {
                let (small, factor) = (self.binary(shift, &a, &int(ty, 3)), int(ty, self.rng.i64(1..8)));
                let multiple = self.binary("mul", &small, &factor);
                self.binary(if flag == "nsw" { "sdiv exact" } else { "udiv exact" }, &multiple, &factor)
            }
            5 => {
                let others = self.binary("xor", &a, &int(ty, -1));
                let rest = self.binary("and", &b, &others);
                self.binary("or disjoint", &a, &rest)
            }
            _ => {
                let wide = Some(self.ints_like(ty)).filter(|wide| wide.width() > ty.width())?;
                let positive = self.binary("lshr", &a, &some);
                let extended = self.cast("zext nneg", &positive, &wide);
                self.show(&extended);
                self.cast(&format!("trunc {flag}"), &extended, ty)
            }
        })
    }

    fn with_overflow(&mut self, ty: &Ty) -> Value {
        let operation = self.choose(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]);
        let (a, b, truth) = (self.value(ty), self.value(ty), ty.with(&I1));
        let both = self.intrinsic(&format!("{operation}.with.overflow"), &Ty::pair(ty, &truth), &[&a, &b]);
        let overflows = self.define(&truth, format!("extractvalue {both}, 1"));
        self.show(&overflows);
        self.keep(overflows);
        self.define(ty, format!("extractvalue {both}, 0"))
    }

    fn integer_intrinsic(&mut self, ty: &Ty) -> Option<Value> {
        let (name, count) = match self.rng.u32(..11) {
            0 => (self.choose(&["ctpop", "bitreverse"]), 1),
            1 if ty.width().is_multiple_of(16) => ("bswap", 1),
            2 | 3 => (self.choose(&["smin", "smax", "umin", "umax"]), 2),
            4 | 5 => (self.choose(&["sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"]), 2),
            6 | 7 => {
                let (name, high, low) = (self.choose(&["fshl", "fshr"]), self.value(ty), self.value(ty));
                // `llc` has no helper for the remainder of so wide an amount.
                let is_too_wide = ty.width() > 128 && !ty.width().is_power_of_two();
                let amount = if is_too_wide { self.constant(ty) } else { self.value(ty) };
                return Some(self.intrinsic(name, ty, &[&high, &low, &amount]));
            }
            8 | 9 => {
                let (name, mut value, never_poison) =
                    (self.choose(&["abs", "ctlz", "cttz"]), self.value(ty), ty.width() == 1 || self.rng.bool());
                if !never_poison {
                    let some = self.rng.u32(..ty.width() - 1);
                    value = self.binary("or", &value, &pattern(ty, |bit| bit == some));
                }
                return Some(self.intrinsic(name, ty, &[&value, &int(&I1, (!never_poison).into())]));
            }
            10 if ty.width() > 1 => {
                let (name, compared) = (self.choose(&["scmp", "ucmp"]), self.ints_like(ty));
                let (a, b) = (self.value(&compared), self.value(&compared));
                return Some(self.intrinsic(name, ty, &[&a, &b]));
            }
            _ => return None,
        };
        let arguments: Vec<Value> = (0..count).map(|_| self.value(ty)).collect();
        Some(self.intrinsic(name, ty, &arguments.iter().collect::<Vec<_>>()))
    }
}
