//! The expressions of a random loop. Most widen what they load and narrow their result, as C does.

use super::function::{INTEGERS, Typed, Writer, pick};
use chordal_ir::Type;

impl Writer<'_> {
    /// A value of this type, which may be computed in another.
    pub fn value(&mut self, ty: Type) -> String {
        let inner = match self.rng.u8(..8) {
            0 => pick(self.rng, &[Type::I16, Type::I64, Type::F32, Type::F64]),
            1..=5 if ty.is_int() && ty.int_bits() < 32 => Type::I32,
            _ => ty,
        };
        let depth = pick(self.rng, &[0, 1, 1, 2, 2, 3]);
        let value = self.expression(inner, depth);
        self.converted((value, inner), ty)
    }

    pub fn constant(&mut self, ty: Type) -> String {
        let number = pick(self.rng, &[0, 1, 2, 3, 7, 77, 100, 127, -1, -128, -5])
            + i64::from(self.member.unwrap_or(0) % 3) * self.rng.i64(-1..1);
        let number = number.max(-128);
        if ty.is_float() {
            self.define(ty, &format!("fadd {number}.5, 0.0"))
        } else {
            self.define(ty, &format!("add {number}, 0"))
        }
    }

    pub fn converted(&mut self, (value, from): Typed, to: Type) -> String {
        let (sign, bits) = (pick(self.rng, &['s', 'u']), |ty: Type| ty.bits(Type::I64));
        let op = match (from.is_float(), to.is_float()) {
            _ if from == to => return value,
            (true, true) => if bits(from) < bits(to) { "fp_ext" } else { "fp_trunc" }.into(),
            (true, false) => format!("fp_to_{sign}i_sat"),
            (false, true) => format!("{sign}i_to_fp"),
            (false, false) if bits(from) > bits(to) => "trunc".into(),
            (false, false) => if sign == 's' { "sext" } else { "zext" }.into(),
        };
        self.define(to, &format!("{op} {value}"))
    }

    /// The bits of a NaN may differ between targets.
    pub fn without_nan(&mut self, (value, ty): Typed) -> String {
        if !ty.is_float() {
            return value;
        }
        let is_number = self.define(Type::I1, &format!("fcmp ord {value}, {value}"));
        self.define(ty, &format!("select {is_number}, {value}, 0.0"))
    }

    fn load(&mut self) -> Typed {
        let array = Some(pick(self.rng, &[0, 1, 1, 1, 2, 2])).filter(|&array| self.is_open(array)).unwrap_or(2);
        let (ty, address) = (self.arrays[array].element, self.address(array));
        (self.define(ty, &format!("load {address}")), ty)
    }

    fn leaf(&mut self, ty: Type) -> String {
        let value = match self.rng.u8(..24) {
            0..=2 => return self.constant(ty),
            3 => ("%k".into(), Type::I32),
            4 => {
                let narrow = pick(self.rng, &[Type::I8, Type::I16]);
                (self.converted(("%k".into(), Type::I32), narrow), narrow)
            }
            5 => self.counter.clone(),
            6..=9 if !self.readable.is_empty() => {
                let at = pick(self.rng, &self.readable);
                (self.define(self.variables[at], &format!("load %x{at}")), self.variables[at])
            }
            10 if self.one_in(3) => {
                let loaded = self.load();
                let index = self.converted(loaded, self.word);
                let offset = self.define(self.word, &format!("and {index}, 28"));
                let address = self.define(Type::PTR, &format!("ptr_add @table, {offset}"));
                (self.define(Type::I32, &format!("load {address}")), Type::I32)
            }
            _ => self.load(),
        };
        self.converted(value, ty)
    }

    pub fn condition(&mut self, depth: u32) -> String {
        if depth > 0 && self.one_in(4) {
            let (a, b, op) =
                (self.condition(depth - 1), self.condition(depth - 1), pick(self.rng, &["and", "or", "xor"]));
            return self.define(Type::I1, &format!("{op} {a}, {b}"));
        }
        let ty = if self.rng.bool() { Type::I32 } else { self.arrays[1].element };
        let (a, b) = (self.expression(ty, depth), self.leaf(ty));
        self.compared(&a, &b, ty)
    }

    fn compared(&mut self, a: &str, b: &str, ty: Type) -> String {
        let tests: &[&str] = match ty.is_float() {
            true => &["fcmp olt", "fcmp oge", "fcmp ugt", "fcmp une", "fcmp oeq"],
            false => &["icmp eq", "icmp ne", "icmp slt", "icmp sge", "icmp sgt", "icmp ult", "icmp ugt", "icmp ule"],
        };
        let test = pick(self.rng, tests);
        self.define(Type::I1, &format!("{test} {a}, {b}"))
    }

    fn expression(&mut self, ty: Type, depth: u32) -> String {
        let Some(less) = depth.checked_sub(1) else { return self.leaf(ty) };
        let choice = self.rng.u8(..16);
        if choice < 4 && ty.is_int() && ty != Type::I8 {
            return self.idiom(ty);
        }
        let a = self.expression(ty, less);
        let operation = match choice {
            4 | 5 => {
                let (condition, b) = (self.condition(0), self.expression(ty, less));
                format!("select {condition}, {a}, {b}")
            }
            6 if ty.is_float() => format!("{} {a}", pick(self.rng, &["fneg", "fabs", "sqrt"])),
            _ if ty.is_float() => {
                let (op, b) = (pick(self.rng, &["fadd", "fsub", "fmul", "fmul", "fdiv"]), self.expression(ty, less));
                let is_turned = op == "fadd" && self.rng.bool() && self.member.is_some_and(|member| member % 2 == 1);
                format!("{} {a}, {b}", if is_turned { "fsub" } else { op })
            }
            6 => format!("{} {a}", pick(self.rng, &["abs", "abs", "abs", "popcount", "bswap", "clz"])),
            7..=9 => {
                let amount = self.rng.u32(..ty.int_bits()) >> self.rng.u32(..3);
                format!("{} {a}, {amount}", pick(self.rng, &["shl", "lshr", "lshr", "ashr", "ashr", "rotl"]))
            }
            10 => match self.rng.u8(..3) {
                0 => format!(
                    "{} {a}, {}",
                    pick(self.rng, &["sdiv", "udiv", "srem", "urem"]),
                    pick(self.rng, &[3, 4, 7, 100])
                ),
                1 => {
                    let condition = self.condition(0);
                    let counted = self.define(ty, &format!("zext {condition}"));
                    format!("add {a}, {counted}")
                }
                _ => {
                    let amount = self.leaf(ty);
                    let amount = self.define(ty, &format!("and {amount}, 7"));
                    format!("{} {a}, {amount}", pick(self.rng, &["shl", "lshr", "ashr"]))
                }
            },
            _ => {
                let ops =
                    ["add", "add", "sub", "sub", "mul", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"];
                let b = self.expression(ty, less);
                format!("{} {a}, {b}", pick(self.rng, &ops))
            }
        };
        self.define(ty, &operation)
    }

    /// What vectors have one instruction for, or nearly that.
    fn idiom(&mut self, ty: Type) -> String {
        let narrow = pick(self.rng, &INTEGERS[..ty.int_bits().ilog2() as usize - 3]);
        let (is_signed, bits) = (self.rng.bool(), narrow.int_bits());
        let [a, b] = [(); 2].map(|()| {
            let (value, is_signed) = (self.leaf(narrow), is_signed != self.one_in(12));
            self.define(ty, &format!("{} {value}", if is_signed { "sext" } else { "zext" }))
        });
        let (sum, difference) = (self.define(ty, &format!("add {a}, {b}")), self.define(ty, &format!("sub {a}, {b}")));
        let (product, shift) = (self.define(ty, &format!("mul {a}, {b}")), pick(self.rng, &["lshr", "ashr"]));
        let operation = match self.rng.u8(..7) {
            0 => format!("abs {difference}"),
            1 => return product,
            2 => format!("{shift} {product}, {}", bits - u32::from(self.one_in(4))),
            3 => {
                let rounding = self.rng.u8(..3);
                format!("{shift} {}, 1", self.define(ty, &format!("add {sum}, {rounding}")))
            }
            4 => {
                let (condition, turned) = (self.compared(&a, &b, ty), self.define(ty, &format!("sub {b}, {a}")));
                format!("select {condition}, {difference}, {}", if self.rng.bool() { &turned } else { "0" })
            }
            _ => {
                let (least, most) =
                    if is_signed { (-1i64 << (bits - 1), (1i64 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
                let (exact, most) = (if self.rng.bool() { sum } else { difference }, most - i64::from(self.one_in(8)));
                let raised =
                    if self.one_in(4) { exact.clone() } else { self.define(ty, &format!("smax {exact}, {least}")) };
                let is_above = self.define(Type::I1, &format!("icmp sgt {exact}, {most}"));
                format!("select {is_above}, {most}, {raised}")
            }
        };
        self.define(ty, &operation)
    }
}
