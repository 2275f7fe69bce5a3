//! Constant bounds on what is left of an object, over all the choices that lead to a pointer.

use super::objects::{Object, Origin, Origins};
use super::{MOST_POINTERS, choices};
use chordal_ir::{Function, Op, Type, Value};
use hashbrown::HashMap;

/// How far the arithmetic and the choices behind an offset or a size are followed.
const DEEPEST_INTEGER: u32 = 5;
/// A phi of more integers than this is not looked into, since each may be a phi again.
const MOST_INTEGER_CHOICES: usize = 4;

/// The integers from `low` to `high`.
#[derive(Clone, Copy)]
struct Interval {
    low: i64,
    high: i64,
}

impl Interval {
    fn only(value: i64) -> Interval {
        Interval { low: value, high: value }
    }

    fn union(self, other: Interval) -> Interval {
        Interval { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The results of an operation that takes its extremes where its operands do.
    fn combine(self, other: Interval, op: fn(i64, i64) -> Option<i64>) -> Option<Interval> {
        let with = |own| Some(Interval::only(op(own, other.low)?).union(Interval::only(op(own, other.high)?)));
        Some(with(self.low)?.union(with(self.high)?))
    }
}

/// How far a pointer is from the start of its object, and from the end.
#[derive(Clone, Copy)]
struct Place {
    before: Interval,
    after: Interval,
}

struct Search<'a> {
    origins: Origins<'a>,
    function: &'a Function,
    /// `None` also while a pointer is being looked at, so that one that goes round a loop is unknown.
    places: HashMap<Value, Option<Place>>,
}

/// The least and the most bytes from `pointer` to the end of its object. Outside the object there are none.
pub(super) fn bytes_left(origins: Origins, function: &Function, pointer: Value) -> Option<(u64, u64)> {
    let Place { before, after } = Search { origins, function, places: HashMap::new() }.place(pointer)?;
    let left = |before: i64, after: i64| if before < 0 { 0 } else { after.max(0) as u64 };
    Some((left(before.low, after.low), left(before.high, after.high)))
}

impl Search<'_> {
    fn place(&mut self, pointer: Value) -> Option<Place> {
        if let Some(&known) = self.places.get(&pointer) {
            return known;
        }
        if self.places.len() == MOST_POINTERS {
            return None;
        }
        self.places.insert(pointer, None);
        let place = self.find_place(pointer);
        self.places.insert(pointer, place);
        place
    }

    fn find_place(&mut self, pointer: Value) -> Option<Place> {
        match self.origins.of(self.function, pointer)? {
            Origin::Derived(base, None) => self.place(base),
            Origin::Derived(base, Some(offset)) => {
                let step = self.integer(offset, 0)?;
                self.place(base)?.moved(step)
            }
            Origin::Choice => {
                let choices = choices(self.origins.cfg, self.function, pointer);
                let (&first, others) = choices.split_first()?;
                others.iter().try_fold(self.place(first)?, |all, &other| Some(all.union(self.place(other)?)))
            }
            Origin::Object(Object::Fixed { size, offset }) => {
                Place::start(Interval::only(size.try_into().ok()?)).moved(Interval::only(offset))
            }
            Origin::Object(Object::Allocated(factors)) => {
                let mut size = Interval::only(1);
                for factor in factors {
                    size = size.combine(self.integer(factor, 0).filter(|it| it.low >= 0)?, i64::checked_mul)?;
                }
                Some(Place::start(size))
            }
        }
    }

    /// The signed values of an integer that is a constant, or is made from a choice between constants.
    fn integer(&self, value: Value, depth: u32) -> Option<Interval> {
        let node = &self.function[value];
        let operand = |operand| if depth < DEEPEST_INTEGER { self.integer(operand, depth + 1) } else { None };
        let bits = node.ty.bits(self.function.word);
        let interval = match node.op {
            _ if !node.ty.is_int() || bits > 64 => return None,
            Op::Const => Interval::only(self.function.signed_constant(value)?),
            Op::SExt => operand(node.a())?,
            Op::ZExt if self.function.ty(node.a()) == Type::I1 => Interval { low: 0, high: 1 },
            Op::ZExt => operand(node.a()).filter(|it| it.low >= 0)?,
            Op::Add => operand(node.a())?.combine(operand(node.b())?, i64::checked_add)?,
            Op::Mul => operand(node.a())?.combine(operand(node.b())?, i64::checked_mul)?,
            Op::Shl => {
                let factor = 1i64 << self.function.constant(node.b()).filter(|&amount| amount < 63)?;
                operand(node.a())?.combine(Interval::only(factor), i64::checked_mul)?
            }
            Op::Select | Op::Phi => {
                let choices = choices(self.origins.cfg, self.function, value);
                let (&first, others) = choices.split_first().filter(|_| choices.len() <= MOST_INTEGER_CHOICES)?;
                others.iter().try_fold(operand(first)?, |all, &other| Some(all.union(operand(other)?)))?
            }
            _ => return None,
        };
        let fits = |bound: i64| matches!(bound >> (bits - 1), 0 | -1);
        (fits(interval.low) && fits(interval.high)).then_some(interval)
    }
}

impl Place {
    fn start(size: Interval) -> Place {
        Place { before: Interval::only(0), after: size }
    }

    fn moved(self, step: Interval) -> Option<Place> {
        let before = self.before.combine(step, i64::checked_add)?;
        Some(Place { before, after: self.after.combine(step, i64::checked_sub)? })
    }

    fn union(self, other: Place) -> Place {
        Place { before: self.before.union(other.before), after: self.after.union(other.after) }
    }
}
