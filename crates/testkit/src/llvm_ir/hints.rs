//! What has no result of its own to compare: hints, questions whose answers are open, traps and `freeze`.

use super::constants::int;
use super::types::{I1, I32, I64, Ty};
use super::writer::{Value, Writer};

impl Writer {
    /// A value that has gone through something that leaves it as it is.
    pub fn hinted(&mut self, ty: &Ty) -> Option<Value> {
        Some(match (self.rng.u32(..4), ty) {
            (0, _) => {
                let value = self.loose_value(ty);
                self.define(ty, format!("freeze {value}")).loose_if(value.loose || ty.holds_halves())
            }
            (1, Ty::Int(_)) => {
                let (value, likely) = (self.value(ty), self.constant(ty));
                self.intrinsic("expect", ty, &[&value, &likely])
            }
            (1, Ty::Ptr) => {
                let (name, value) =
                    (self.choose(&["launder.invariant.group", "strip.invariant.group"]), self.value(ty));
                self.intrinsic(name, ty, &[&value])
            }
            (2, Ty::Int(_)) => {
                let value = self.value(ty);
                let (is_known, frozen) =
                    (self.intrinsic("is.constant", &I1, &[&value]), self.define(ty, format!("freeze {value}")));
                self.select(&is_known, &value, &frozen)
            }
            _ => return None,
        })
    }

    pub fn side_effect(&mut self) {
        match self.rng.u32(..12) {
            0..3 => self.frozen_twice(),
            3..5 => self.dynamic_region(),
            5 => {
                let (never, name) = (self.input_of(&I1, |_| int(&I1, 0)), self.choose(&["trap", "debugtrap"]));
                self.when(&never, |writer| writer.emit(format!("call void @llvm.{name}()")));
            }
            6 => {
                let (address, write, locality) = (self.value(&Ty::Ptr), self.rng.u32(..2), self.rng.u32(..4));
                self.emit(format!("call void @llvm.prefetch({address}, i32 {write}, i32 {locality}, i32 1)"));
                self.emit(format!("call void @llvm.clear_cache({address}, {address})"));
                let always = self.input_of(&I1, |_| int(&I1, 1));
                self.emit(format!("call void @llvm.assume({always})"));
            }
            7 => {
                let address = match self.choose(&["frameaddress", "returnaddress", "thread.pointer"]) {
                    name @ "thread.pointer" => self.intrinsic(name, &Ty::Ptr, &[]),
                    name => self.intrinsic(name, &Ty::Ptr, &[&int(&I32, 0)]),
                };
                let is_null = self.compare("icmp eq", &address, &Value::new(&Ty::Ptr, "null"));
                self.show(&is_null);
            }
            8 => self.object_size(),
            9 => self.relative_table(),
            // `llc` has these for x86 alone.
            10 if self.is_x86() => self.builtin_jump(),
            _ => self.emit("fence seq_cst"),
        }
    }

    /// Freezes what is undefined in whole or in part, and shows whether two uses of that agree.
    fn frozen_twice(&mut self) {
        let ty = self.some_type();
        // `llc` does not freeze a vector of `i128`.
        let is_hard = ty.holds_halves() || ty.is_vector() && ty.width() == 128;
        let ty = if ty.takes_any_bits() && !is_hard { ty } else { self.new_int() };
        let (open, bits) = (Value::new(&ty, self.choose(&["undef", "poison"])), Ty::Int(ty.bits()));
        let open = match self.rng.u32(..4) {
            0 => open,
            1 => {
                let slot = self.slot(&ty);
                self.define(&ty, format!("load {ty}, {slot}"))
            }
            _ => {
                let (condition, other) = (self.condition(&ty.with(&I1)), self.value(&ty));
                self.select(&condition, &open, &other)
            }
        };
        let (frozen, slot) = (self.define(&ty, format!("freeze {open}")), self.slot(&ty));
        self.emit(format!("store volatile {frozen}, {slot}"));
        self.statements(1);
        let stored = self.define(&ty, format!("load volatile {ty}, {slot}"));
        let [a, b] = [frozen, stored].map(|value| self.cast("bitcast", &value, &bits));
        let agree = self.compare("icmp eq", &a, &b);
        self.show(&agree);
    }

    /// Shows that the answer, whether it is known or not, errs on the side that was asked for.
    fn object_size(&mut self) {
        let (bytes, at_least) = (self.rng.u32(1..100), self.rng.bool());
        let (slot, offset) = (self.slot(format!("[{bytes} x i8]")), self.rng.u32(..bytes));
        let inside = self.define(&Ty::Ptr, format!("getelementptr inbounds i8, {slot}, i32 {offset}"));
        let size =
            self.intrinsic("objectsize", &I64, &[&inside, &int(&I1, at_least.into()), &int(&I1, 1), &int(&I1, 0)]);
        let is_safe =
            self.compare(if at_least { "icmp ule" } else { "icmp uge" }, &size, &int(&I64, (bytes - offset).into()));
        self.show(&is_safe);
    }

    fn relative_table(&mut self) {
        let (table, word, number) = (self.fresh_global("table"), self.word(), self.constant(&I32));
        let target = self.global("target", format!("internal constant {number}"));
        let distance =
            format!("sub ({word} ptrtoint (ptr {target} to {word}), {word} ptrtoint (ptr {table} to {word}))");
        let distance = if word == I32 { distance } else { format!("trunc ({word} {distance} to i32)") };
        self.item(format!("{table} = internal constant [2 x i32] [i32 0, i32 {distance}]"));
        let address = self.intrinsic("load.relative", &Ty::Ptr, &[&Value::new(&Ty::Ptr, table), &int(&I32, 4)]);
        let found = self.define(&I32, format!("load i32, {address}"));
        self.show(&found);
    }
}
