//! Finds or computes a value of a given type, and shows a value to the driver.

use super::ROUNDS;
use super::constants::quiet_nan;
use super::types::{I1, I8, I32, Ty, list};
use super::writer::{Value, Writer};
use chordal_base::Arch;
use std::rc::Rc;

/// How many operations may lie between a statement and its inputs.
const MOST_DEPTH: u32 = 3;

impl Writer {
    /// A value all of whose bits are defined.
    pub fn value(&mut self, ty: &Ty) -> Value {
        let value = self.loose_value(ty);
        self.settle(value)
    }

    /// A value for a use that treats all NaNs alike.
    pub fn loose_value(&mut self, ty: &Ty) -> Value {
        if self.depth < MOST_DEPTH && self.one_in(2 * self.depth + 2) {
            return self.compute(ty);
        }
        let known: Vec<Value> = self.body.values.iter().filter(|value| value.ty == *ty).cloned().collect();
        if self.one_in(4) {
            self.constant(ty)
        } else if self.rng.u32(..=known.len() as u32) > 0 {
            self.choose(&known)
        } else {
            self.input(ty)
        }
    }

    /// A value that no compiler knows, and that differs from round to round.
    pub fn input(&mut self, ty: &Ty) -> Value {
        self.input_of(ty, |writer| writer.constant(ty))
    }

    /// The same, with a constant from `row` for each round.
    pub fn input_of(&mut self, ty: &Ty, mut row: impl FnMut(&mut Writer) -> Value) -> Value {
        let table = Ty::Array(ROUNDS, Rc::new(ty.clone()));
        let rows = list((0..ROUNDS).map(|_| row(self)));
        let name = self.global("input", format!("global {table} [{rows}]"));
        let address = self.define(&Ty::Ptr, format!("getelementptr inbounds {table}, ptr {name}, i32 0, i32 %round"));
        let value = self.define(ty, format!("load {ty}, {address}"));
        self.keep(value)
    }

    /// The result of a new operation.
    pub fn compute(&mut self, ty: &Ty) -> Value {
        self.depth += 1;
        let value = loop {
            let value = match (self.rng.u32(..20), ty.element()) {
                (0, _) => Some(self.choice(ty)),
                (1, _) => self.taken_apart(ty),
                (2, _) => self.reinterpreted(ty),
                (3, _) => self.hinted(ty),
                (4..8, _) if ty.is_vector() => self.vector(ty),
                (4, _) => self.reduced(ty),
                (_, Ty::Int(_)) => self.integer(ty),
                (_, Ty::Float(_)) => self.float(ty),
                (_, Ty::Ptr) => Some(self.pointer(ty)),
                _ => Some(self.aggregate(ty)),
            };
            if let Some(value) = value {
                break value;
            }
        };
        self.depth -= 1;
        self.keep(value)
    }

    /// Offers a value to later operations.
    pub fn keep(&mut self, value: Value) -> Value {
        self.body.values.push(value.clone());
        value
    }

    fn choice(&mut self, ty: &Ty) -> Value {
        let truth = if self.one_in(4) { I1 } else { ty.with(&I1) };
        let (condition, a, b) = (self.condition(&truth), self.loose_value(ty), self.loose_value(ty));
        self.select(&condition, &a, &b)
    }

    /// The same bits, from another type.
    fn reinterpreted(&mut self, ty: &Ty) -> Option<Value> {
        if !ty.takes_any_bits() {
            return None;
        }
        let element = self.new_lane();
        let from = match ty.bits() / element.width() {
            _ if element == Ty::Ptr || !ty.bits().is_multiple_of(element.width()) => Ty::Int(ty.bits()),
            1 if self.rng.bool() => element,
            ..=32 => Ty::vector(ty.bits() / element.width(), &element),
            _ => return None,
        };
        let value = self.value(&from);
        Some(self.cast("bitcast", &value, ty))
    }

    /// The value, with one known NaN for each that is loose.
    pub fn settle(&mut self, value: Value) -> Value {
        if !value.loose {
            return value;
        }
        if !value.ty.is_aggregate() {
            return self.quieten(&value);
        }
        let mut whole = value.clone();
        for (index, member) in value.ty.members().iter().enumerate().filter(|(_, member)| member.holds_floats()) {
            let member = self.define(member, format!("extractvalue {value}, {index}")).loose_if(true);
            let member = self.settle(member);
            whole = self.define(&value.ty, format!("insertvalue {whole}, {member}, {index}"));
        }
        whole
    }

    /// The floats, with one quiet NaN for every NaN.
    pub fn quieten(&mut self, value: &Value) -> Value {
        let is_nan = self.compare("fcmp uno", value, value);
        self.select(&is_nan, &quiet_nan(&value.ty), value).loose_if(false)
    }

    /// Stores a value where the driver sees it, in a form without padding or addresses.
    pub fn show(&mut self, value: &Value) {
        let ty = &value.ty;
        let plain = match ty.element() {
            Ty::Int(bits) if bits % 8 != 0 => {
                let extension = self.choose(&["zext", "sext"]);
                self.cast(extension, value, &ty.with(&Ty::Int(bits.next_multiple_of(8))))
            }
            Ty::Int(_) | Ty::Float(_) => self.settle(value.clone()),
            Ty::Ptr => self.offset_in_arena(value, &ty.with(&I8)),
            _ => {
                for (index, member) in ty.members().iter().enumerate() {
                    let member = self.define(member, format!("extractvalue {value}, {index}")).loose_if(value.loose);
                    self.show(&member);
                }
                return;
            }
        };
        // On AArch64, `llc` may lose a lane where it narrows a vector of odd length in a store.
        let plain = match plain.ty.lanes() {
            Some(lanes) if self.arch == Arch::Aarch64 && !lanes.is_power_of_two() => {
                let ty = Ty::vector(lanes.next_power_of_two(), plain.ty.element());
                let mask = list((0..lanes.next_power_of_two()).map(|lane| format!("i32 {}", lane % lanes)));
                self.define(&ty, format!("shufflevector {plain}, {plain}, {} <{mask}>", ty.with(&I32)))
            }
            _ => plain,
        };
        let place = self.place_in_seen(plain.ty.bits() / 8);
        self.emit(format!("store {plain}, {place}, align 1"));
    }

    pub fn binary(&mut self, operation: &str, a: &Value, b: &Value) -> Value {
        self.define(&a.ty, format!("{operation} {a}, {}", b.name))
    }

    pub fn compare(&mut self, comparison: &str, a: &Value, b: &Value) -> Value {
        Value { ty: a.ty.with(&I1), ..self.binary(comparison, a, b) }
    }

    pub fn select(&mut self, condition: &Value, a: &Value, b: &Value) -> Value {
        self.define(&a.ty, format!("select {condition}, {a}, {b}")).loose_if(a.loose || b.loose)
    }

    pub fn cast(&mut self, operation: &str, value: &Value, to: &Ty) -> Value {
        self.define(to, format!("{operation} {value} to {to}"))
    }

    /// `opt` declares it, and adds the types to its name.
    pub fn intrinsic(&mut self, name: &str, ty: &Ty, arguments: &[&Value]) -> Value {
        self.define(ty, format!("call {ty} @llvm.{name}({})", list(arguments)))
    }
}
