//! Shuffles. Each is traced back to the bytes of its sources, through the casts, truncations and other shuffles that
//! only it uses, since the legaliser builds a shuffle of several registers from those:
//!
//! ```text
//! %low: i8x8 = trunc %a
//! %high: i8x8 = trunc %b                    =>    uzp1 r.16b, a.16b, b.16b
//! %r = shuffle %low, %high, 0, 1, .., 15
//! ```

use super::permutation::{self, Bytes, EARLIER, Step};
use super::{BYTES, Form, Selection, lane_size};
use crate::Selected;
use crate::aarch64::select::{inst, size_of};
use crate::aarch64::shape::Size;
use crate::aarch64::table::op;
use crate::select::is_resize;
use chordal_ir::{Op, Value};
use chordal_mach::Operand;
use smallvec::SmallVec;

/// An index for which `tbl` gives zero, and `tbx` keeps what is there.
const OUT_OF_TABLE: u8 = 0xff;

/// How many nodes that do some work a byte is followed through: enough to gather from eight registers.
const DEEPEST: u32 = 4;

/// A byte's number has room for this many sources.
const MOST_SOURCES: usize = 15;

/// What a shuffle comes to.
struct Traced {
    sources: SmallVec<[Value; 4]>,
    bytes: Bytes,
}

impl Selection<'_, '_> {
    pub(super) fn shuffle(&mut self, value: Value) -> Selected {
        if is_resize(self.ir, value) {
            self.same_as(value, self.ir.operands(value)[0]);
            return Ok(());
        }
        let near = self.trace(value, 0).expect("a shuffle has two sources");
        let far = self.trace(value, DEEPEST);
        let far = far.as_ref().unwrap_or(&near);
        if self.narrow_pair(value, far)? {
            return Ok(());
        }
        if let Some(form) = self.narrowed_into_upper_half(value) {
            return self.emit_form(value, form);
        }
        let is_one_step = |traced: &Traced| permutation::in_one_step(&traced.bytes).is_some();
        let is_near_better = !is_one_step(far) && !self.is_one_lookup(far) && is_one_step(&near);
        let chosen = if is_near_better { &near } else { far };
        self.permute(value, &chosen.sources, &chosen.bytes);
        Ok(())
    }

    fn is_one_lookup(&self, traced: &Traced) -> bool {
        traced.sources.len() == 1 && self.hoists_constants()
    }

    fn trace(&self, shuffle: Value, depth: u32) -> Option<Traced> {
        let mut traced = Traced { sources: SmallVec::new(), bytes: [None; 16] };
        for at in 0..size_of(self.ir.ty(shuffle)).bytes() {
            let taken = self.shuffled_byte(shuffle, at);
            let Some((source, byte)) = taken.and_then(|(source, byte)| self.follow(source, byte, depth)) else {
                continue;
            };
            let number = traced.sources.iter().position(|&known| known == source).unwrap_or(traced.sources.len());
            if number == MOST_SOURCES {
                return None;
            } else if number == traced.sources.len() {
                traced.sources.push(source);
            }
            traced.bytes[at as usize] = Some(16 * number as u8 + byte as u8);
        }
        Some(traced)
    }

    /// The operand and the byte of it that a byte of a shuffle is, unless that is undefined.
    fn shuffled_byte(&self, shuffle: Value, at: u32) -> Option<(Value, u32)> {
        let operands = self.ir.operands(shuffle);
        let from = self.ir.ty(operands[0]);
        let step = lane_size(from).bytes();
        let index = self.ir.constant(operands[2 + (at / step) as usize])? as u32;
        Some((operands[(index / from.lanes() % 2) as usize], index % from.lanes() * step + at % step))
    }

    /// An earlier vector and byte that a byte of `vector` is, unless it is undefined. `depth` more nodes may be absorbed.
    fn follow(&self, vector: Value, at: u32, depth: u32) -> Option<(Value, u32)> {
        let node = self.node(vector);
        let absorbs = depth > 0 && !node.is_pinned() && !self.is_constant(vector) && self.can_absorb(vector);
        let (earlier, at, depth) = match node.op {
            Op::Undef => return None,
            Op::Bitcast if self.ir.ty(node.a()).is_vector() => (node.a(), at, if absorbs { depth } else { 0 }),
            Op::Shuffle if is_resize(self.ir, vector) => {
                let (earlier, at) = self.shuffled_byte(vector, at)?;
                (earlier, at, if absorbs { depth } else { 0 })
            }
            Op::Shuffle if absorbs => {
                let (earlier, at) = self.shuffled_byte(vector, at)?;
                (earlier, at, depth - 1)
            }
            Op::Trunc | Op::NarrowMask if absorbs => {
                let step = lane_size(node.ty).bytes();
                (node.a(), at / step * 2 * step + at % step, depth - 1)
            }
            _ => return Some((vector, at)),
        };
        self.follow(earlier, at, depth)
    }

    /// Selects the lower halves of the lanes of one or two vectors by rows that take in their last step.
    fn narrow_pair(&mut self, value: Value, traced: &Traced) -> Selected<bool> {
        let (low, high) = traced.bytes.split_at(8);
        let Some(first) = self.narrowed(traced, low) else { return Ok(false) };
        if high.iter().all(Option::is_none) {
            let form = self.average_form(first).unwrap_or_else(|| self.narrowing_form(first));
            return self.emit_form(value, form).map(|()| true);
        }
        let is_alike = |&second: &Value| lane_size(self.ir.ty(second)) == lane_size(self.ir.ty(first));
        let Some(second) = self.narrowed(traced, high).filter(is_alike) else { return Ok(false) };
        if let Some(form) = self.whole_average(first, second) {
            return self.emit_form(value, form).map(|()| true);
        }
        let (low, high) = (self.narrowing_form(first), self.narrowing_form(second));
        let takes_upper = |form: &Form| form.opcode == op::V_SHRN && form.shape.amount() == form.shape.size().bits();
        let whole = low.shape.size().shape();
        if low.opcode == op::V_XTN && high.opcode == op::V_XTN {
            self.lanes(value, inst(op::V_UZP1, whole), &[low.sources[0], high.sources[0]]);
        } else if takes_upper(&low) && takes_upper(&high) {
            self.lanes(value, inst(op::V_UZP2, whole), &[low.sources[0], high.sources[0]]);
        } else {
            let mut inputs: SmallVec<[Operand; 3]> = low.sources.iter().map(|&source| self.input(source)).collect();
            let lower = self.step(inst(low.opcode, low.shape), &inputs);
            inputs = high.sources.iter().map(|&source| self.input(source)).chain([lower]).collect();
            self.define_in_place(value, inst(high.opcode, high.shape.with_half(false)), &inputs);
        }
        Ok(true)
    }

    /// The average of two whole registers, if these are that of their lower halves and that of their upper ones.
    fn whole_average(&self, first: Value, second: Value) -> Option<Form> {
        let low = self.average_form(first)?;
        let high = self.average_form(second).filter(|high| high.opcode == low.opcode)?;
        let wholes = |at: usize| {
            Some([
                self.whole_of(low.sources[0], high.sources[at])?,
                self.whole_of(low.sources[1], high.sources[1 - at])?,
            ])
        };
        Some(Form::new(low.opcode, low.shape.with_half(false), &wholes(0).or_else(|| wholes(1))?))
    }

    /// The source of eight bytes that are the lower halves of its integer lanes.
    fn narrowed(&self, traced: &Traced, bytes: &[Option<u8>]) -> Option<Value> {
        let number = bytes.iter().flatten().next()? / 16;
        let wide = traced.sources[usize::from(number)];
        let ty = self.ir.ty(wide);
        let step = Some(lane_size(ty)).filter(|&size| size != Size::B && ty.element().is_int())?.bytes() as u8 / 2;
        let is_lower = |(at, byte): (u8, &Option<u8>)| {
            byte.is_none_or(|byte| byte == 16 * number + at / step * 2 * step + at % step)
        };
        (0..).zip(bytes).all(is_lower).then_some(wide)
    }

    /// Defines `value` as these bytes of the sources.
    pub(super) fn permute(&mut self, value: Value, sources: &[Value], bytes: &Bytes) {
        let result = if sources.is_empty() {
            self.vector_constant(0)
        } else if let Some(step) = permutation::in_one_step(bytes) {
            self.take_step(step, sources, None)
        } else if let Some([first, second]) = permutation::in_two_steps(bytes)
            && (sources.len() > 1 || !self.hoists_constants())
        {
            let earlier = self.take_step(first, sources, None);
            self.take_step(second, sources, Some(earlier))
        } else {
            self.look_up(sources, bytes)
        };
        self.alias(value, result.value);
    }

    fn take_step(&mut self, step: Step, sources: &[Value], earlier: Option<Operand>) -> Operand {
        let mut input = |number: u8| match earlier {
            Some(earlier) if number == EARLIER => earlier,
            _ => self.input(sources[usize::from(number)]),
        };
        match step {
            Step::Same(source) => input(source),
            Step::Unary(inst, source) => {
                let inputs = [input(source)];
                self.step(inst, &inputs)
            }
            Step::Binary(inst, pair) => {
                let inputs = pair.map(input);
                self.step(inst, &inputs)
            }
            Step::Insert(inst, pair) => {
                let inputs = pair.map(input);
                self.step_in_place(inst, &inputs)
            }
        }
    }

    /// One lookup in each source. A table of several registers would need consecutive ones, and is no faster.
    fn look_up(&mut self, sources: &[Value], bytes: &Bytes) -> Operand {
        let shape = BYTES.with_half(bytes[8..].iter().all(Option::is_none));
        let mut found = None;
        for (number, &source) in (0..).zip(sources) {
            if self.vector_bits(source) == Some(0) {
                continue;
            }
            let positions =
                bytes.map(|byte| byte.filter(|byte| byte / 16 == number).map_or(OUT_OF_TABLE, |byte| byte % 16));
            let (table, positions) = (self.input(source), self.vector_constant(u128::from_le_bytes(positions)));
            found = Some(match found {
                None => self.step(inst(op::V_TBL, shape), &[table, positions]),
                Some(earlier) => self.step_in_place(inst(op::V_TBX, shape), &[table, positions, earlier]),
            });
        }
        found.unwrap_or_else(|| self.vector_constant(0))
    }
}
