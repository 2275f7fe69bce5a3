//! Operations across the lanes of vectors.

use super::constants::int;
use super::types::{I1, I32, LANE_WIDTHS, Ty, list};
use super::writer::{Value, Writer};

impl Writer {
    pub fn vector(&mut self, ty: &Ty) -> Option<Value> {
        let lanes = ty.lanes()?;
        Some(match self.rng.u32(..8) {
            0 | 1 => {
                let (vector, lane, index) =
                    (self.loose_value(ty), self.loose_value(ty.element()), self.lane_index(lanes));
                self.define(ty, format!("insertelement {vector}, {lane}, {index}")).loose_if(vector.loose || lane.loose)
            }
            2 => {
                let lane = self.value(ty.element());
                let first = self.define(ty, format!("insertelement {ty} poison, {lane}, i64 0"));
                self.define(ty, format!("shufflevector {first}, {ty} poison, {} zeroinitializer", ty.with(&I32)))
            }
            3 if lanes <= 8 => (0..lanes).fold(Value::new(ty, "poison"), |vector, index| {
                let lane = self.value(ty.element());
                self.define(ty, format!("insertelement {vector}, {lane}, i32 {index}"))
            }),
            _ => self.shuffle(ty, lanes),
        })
    }

    fn lane_index(&mut self, lanes: u32) -> Value {
        let ty = if self.one_in(3) { self.new_int() } else { self.word() };
        // LLVM's selectors take a narrow index as signed.
        self.below(if ty.width() < 8 { &I32 } else { &ty }, lanes)
    }

    /// Mostly by the patterns for which processors have instructions.
    fn shuffle(&mut self, ty: &Ty, lanes: u32) -> Value {
        let from = if self.one_in(3) { self.new_vector(ty.element()) } else { ty.clone() };
        let (a, b, count) = (self.loose_value(&from), self.loose_value(&from), from.members().len() as u32);
        let (kind, start, group) = (self.rng.u32(..10), self.rng.u32(..2 * count), self.choose(&[1, 3, 7]));
        let has_gaps = self.one_in(4);
        let gaps: Vec<bool> = (0..lanes).map(|_| has_gaps && self.rng.bool()).collect();
        let mask = list((0..lanes).map(|lane| {
            if gaps[lane as usize] {
                return "i32 poison".into();
            }
            let index = match kind {
                0 => start,
                1 => start + lane,
                2 => lane ^ group,
                3 => lane / 2 + lane % 2 * count + start % 2 * count / 2,
                4 => 2 * lane + start % 2,
                5 => lane + self.rng.u32(..2) * count,
                6 => (lane & !1) + lane % 2 * count + start % 2,
                7 => self.rng.u32(..count),
                _ => self.rng.u32(..2 * count),
            };
            format!("i32 {}", index % (2 * count))
        }));
        let shuffled = self.define(ty, format!("shufflevector {a}, {b}, {} <{mask}>", ty.with(&I32)));
        if !has_gaps {
            return shuffled.loose_if(a.loose || b.loose);
        }
        let (rest, mask) = (
            self.value(ty),
            list((0..).zip(gaps).map(|(lane, is_gap)| format!("i32 {}", lane + u32::from(is_gap) * lanes))),
        );
        self.define(ty, format!("shufflevector {shuffled}, {rest}, {} <{mask}>", ty.with(&I32)))
            .loose_if(a.loose || b.loose)
    }

    /// A scalar that comes of a vector.
    pub fn reduced(&mut self, ty: &Ty) -> Option<Value> {
        if ty.is_aggregate() || !LANE_WIDTHS.contains(&ty.width()) && !ty.holds_floats() {
            return None;
        }
        let known = self.palette.iter().find(|known| known.is_vector() && known.element() == ty).cloned();
        let from = known.unwrap_or_else(|| self.new_vector(ty));
        Some(match (ty, self.rng.u32(..6)) {
            (Ty::Int(8..), 0) => {
                let truths = self.condition(&from.with(&I1));
                self.intrinsic("experimental.cttz.elts", ty, &[&truths, &int(&I1, 0)])
            }
            (Ty::Int(_), 1..4) => {
                let name = self.choose(&["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"]);
                let vector = self.value(&from);
                self.intrinsic(&format!("vector.reduce.{name}"), ty, &[&vector])
            }
            (Ty::Float(_), 0 | 1) => {
                let (name, start, vector) = (self.choose(&["fadd", "fmul"]), self.value(ty), self.loose_value(&from));
                self.intrinsic(&format!("vector.reduce.{name}"), ty, &[&start, &vector]).loose_if(true)
            }
            (Ty::Float(_), 2 | 3) => {
                let (name, vector) = (
                    self.choose(&["fmin", "fmax", "fminimum", "fmaximum"][..if ty.width() > 64 { 2 } else { 4 }]),
                    self.quiet_value(&from),
                );
                let extreme = self.intrinsic(&format!("vector.reduce.{name}"), ty, &[&vector]);
                if name.ends_with("imum") { extreme } else { self.with_one_zero(&extreme) }.loose_if(true)
            }
            _ => {
                let (vector, index) = (self.loose_value(&from), self.lane_index(from.lanes()?));
                self.define(ty, format!("extractelement {vector}, {index}")).loose_if(vector.loose)
            }
        })
    }
}
