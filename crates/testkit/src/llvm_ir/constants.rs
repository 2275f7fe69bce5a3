//! Constants: mostly those at which some representation changes.

use super::ARENA_BYTES;
use super::types::{Format, Ty, X87, list};
use super::writer::{Value, Writer};

/// The integer, or the vector of it, whose bits are those for which `is_set` holds.
pub fn pattern(ty: &Ty, mut is_set: impl FnMut(u32) -> bool) -> Value {
    let mut digits = String::from("u0x");
    for digit in (0..ty.width().div_ceil(4)).rev() {
        let bits = (0..4).filter(|bit| 4 * digit + bit < ty.width() && is_set(4 * digit + bit));
        digits += &format!("{:x}", bits.map(|bit| 1 << bit).sum::<u32>());
    }
    splat(ty, digits)
}

/// `number`, cut or extended to the type.
pub fn int(ty: &Ty, number: i64) -> Value {
    pattern(ty, |bit| number >> bit.min(63) & 1 != 0)
}

pub fn zero(ty: &Ty) -> Value {
    Value::new(ty, "zeroinitializer")
}

/// Two to this power, or infinity if that is too large.
pub fn power_of_two(ty: &Ty, power: u32) -> Value {
    let format = format_of(ty);
    float(ty, false, (format.bias() + power).min(format.top()), 0)
}

pub fn quiet_nan(ty: &Ty) -> Value {
    let format = format_of(ty);
    float(ty, false, format.top(), 1 << (format.fraction_bits() - 1))
}

fn float(ty: &Ty, negative: bool, exponent: u32, fraction: u128) -> Value {
    let format = format_of(ty);
    let leading = u128::from(format == X87 && exponent != 0) << 63;
    let exponent = u128::from(exponent) << (format.bits - 1 - format.exponent_bits);
    let bits = u128::from(negative) << (format.bits - 1) | exponent | leading | fraction;
    splat(ty, format!("bitcast (i{} u0x{bits:x} to {})", format.bits, ty.element()))
}

fn splat(ty: &Ty, lane: String) -> Value {
    Value::new(ty, if ty.is_vector() { format!("splat ({} {lane})", ty.element()) } else { lane })
}

fn format_of(ty: &Ty) -> Format {
    let Ty::Float(format) = ty.element() else { panic!("{ty} holds no floats") };
    *format
}

impl Format {
    /// The exponent of infinity.
    fn top(self) -> u32 {
        (1 << self.exponent_bits) - 1
    }

    fn bias(self) -> u32 {
        self.top() / 2
    }

    fn fraction_bits(self) -> u32 {
        self.bits - 1 - self.exponent_bits - u32::from(self == X87)
    }
}

impl Writer {
    pub fn constant(&mut self, ty: &Ty) -> Value {
        let (open, close) = match ty {
            Ty::Int(_) => return self.int_constant(ty),
            Ty::Float(format) => return self.float_constant(ty, *format),
            Ty::Ptr => return self.pointer_constant(),
            _ if self.one_in(12) && !ty.holds(&|ty| *ty == Ty::Ptr) => return zero(ty),
            Ty::Vector(_, element) if self.one_in(3) => return splat(ty, self.constant(element).name),
            Ty::Vector(..) => ("<", ">"),
            Ty::Array(..) => ("[", "]"),
            Ty::Struct { packed: true, .. } => ("<{", "}>"),
            Ty::Struct { .. } => ("{", "}"),
        };
        let members = list(ty.members().iter().map(|member| self.constant(member)));
        Value::new(ty, format!("{open}{members}{close}"))
    }

    fn pointer_constant(&mut self) -> Value {
        let (word, offset) = (self.word(), self.rng.u32(..ARENA_BYTES / 2));
        let end = format!("ptr getelementptr (i8, ptr @arena, {word} {})", ARENA_BYTES / 2);
        let text = match self.rng.u32(..6) {
            0 => {
                // Backwards, by indices of any width.
                let [outer, inner] = [(); 2].map(|()| Ty::Int(self.new_int().width().max(4)));
                let (outer, inner) = (int(&outer, self.rng.i64(-7..0)), int(&inner, self.rng.i64(-4..4)));
                format!("getelementptr ([4 x i16], {end}, {outer}, {inner})")
            }
            1 => format!("inttoptr ({word} sub ({word} ptrtoint ({end} to {word}), {word} {}) to ptr)", offset + 1),
            _ => format!("getelementptr inbounds nuw (i8, ptr @arena, {word} {offset})"),
        };
        Value::new(&Ty::Ptr, text)
    }

    fn int_constant(&mut self, ty: &Ty) -> Value {
        let (width, inverted) = (ty.width(), self.rng.bool());
        let some_bit = self.rng.u32(..width);
        let edge = self.choose(&[7, 8, 11, 12, 16, 31, 32, 63, 64, width - 1, width - 1, width - 1, some_bit]);
        match self.rng.u32(..10) {
            0 => int(ty, -i64::from(inverted)),
            1 | 2 => int(ty, self.rng.i64(-9..=9)),
            3 => int(ty, self.rng.i64(..) >> self.rng.u32(..64)),
            4 => pattern(ty, |bit| (bit == edge) != inverted),
            5 => pattern(ty, |bit| (bit < edge) != inverted),
            6 => pattern(ty, |bit| (some_bit.min(edge)..=some_bit.max(edge)).contains(&bit) != inverted),
            _ => pattern(ty, |_| self.rng.bool()),
        }
    }

    fn float_constant(&mut self, ty: &Ty, format: Format) -> Value {
        let exponent = match self.rng.u32(..12) {
            0 => 0,
            1 => format.top(),
            2 => self.choose(&[1, format.top() - 1]),
            3 => self.rng.u32(..format.top()),
            // Where integers and the narrower formats end.
            4 | 5 => format.bias() + self.choose(&[7, 10, 15, 16, 23, 24, 30, 31, 32, 52, 53, 62, 63, 64, 112, 127]),
            6 => format.bias().saturating_sub(self.choose(&[14, 15, 24, 25, 126, 127, 149, 150, 1022, 1074])),
            _ => format.bias() - 2 + self.rng.u32(..8),
        };
        let all = (1 << format.fraction_bits()) - 1;
        let fraction = match self.rng.u32(..7) {
            0 | 1 => 0,
            2 => self.choose(&[1, all]),
            // Ties of rounding, and their neighbours.
            3 | 4 => self.rng.u128(..) << self.rng.u32(..format.fraction_bits()) | self.rng.u128(..2),
            _ => self.rng.u128(..),
        };
        float(ty, self.one_in(3), exponent.min(format.top()), fraction & all)
    }
}
