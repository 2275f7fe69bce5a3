//! The forms of an instruction on lanes that take in the work around it.
//!
//! A [`Form`] is an instruction whose operands are still nodes, so that it can be changed into another row:
//!
//! ```text
//! %high = shuffle %a, %a, 4, 5, 6, 7
//! %factor = shuffle %b, %b, 1, 1, 1, 1          =>    umlal2 sum.4s, a.8h, b.h[1]
//! %product = intrinsic "aarch64.neon.umull" %high, %factor
//! %r = add %sum, %product
//! ```

use super::{Selection, inst};
use crate::Selected;
use crate::aarch64::field::{Field, View};
use crate::aarch64::registers::v;
use crate::aarch64::shape::{Shape, Size};
use crate::aarch64::table::{Row, op, row};
use chordal_ir::{Op, Type, Value};
use chordal_mach::{Constraint, Opcode, Operand, RegSet};
use smallvec::SmallVec;

#[derive(Clone)]
pub(super) struct Form {
    pub opcode: Opcode,
    pub shape: Shape,
    /// In the order of the row's fields.
    pub sources: SmallVec<[Value; 5]>,
    /// The operand that the instruction overwrites.
    pub tied: Option<Value>,
}

impl Form {
    pub fn new(opcode: Opcode, shape: Shape, sources: &[Value]) -> Form {
        Form { opcode, shape, sources: sources.into(), tied: None }
    }

    fn row(&self) -> &'static Row {
        row(self.opcode).expect("a form is a real instruction")
    }

    /// Whether the row has a `2` form that this is not.
    fn is_on_lower_half(&self) -> bool {
        self.row().sizing.has_upper_form() && self.shape.half() && !self.shape.scalar()
    }

    fn widens(&self) -> bool {
        self.row().fields[0] == Field::Reg(View::Wide, 0)
    }
}

/// An operation, a row whose result is its second operand, and the row that does both.
const ACCUMULATING: &[(Op, Opcode, Opcode)] = &[
    (Op::Add, op::V_MUL, op::V_MLA),
    (Op::Sub, op::V_MUL, op::V_MLS),
    (Op::Add, op::V_SMULL, op::V_SMLAL),
    (Op::Add, op::V_UMULL, op::V_UMLAL),
    (Op::Sub, op::V_SMULL, op::V_SMLSL),
    (Op::Sub, op::V_UMULL, op::V_UMLSL),
    (Op::SAddSat, op::V_SQDMULL, op::V_SQDMLAL),
    (Op::SSubSat, op::V_SQDMULL, op::V_SQDMLSL),
    (Op::Add, op::V_SABD, op::V_SABA),
    (Op::Add, op::V_UABD, op::V_UABA),
    (Op::Add, op::V_SABDL, op::V_SABAL),
    (Op::Add, op::V_UABDL, op::V_UABAL),
    (Op::Add, op::V_SADDLP, op::V_SADALP),
    (Op::Add, op::V_UADDLP, op::V_UADALP),
    (Op::Add, op::V_SSHR, op::V_SSRA),
    (Op::Add, op::V_USHR, op::V_USRA),
    (Op::Add, op::V_SRSHR, op::V_SRSRA),
    (Op::Add, op::V_URSHR, op::V_URSRA),
];

/// A product, and its row for a second factor that is one lane.
const BY_LANE: &[(Opcode, Opcode)] = &[
    (op::V_MUL, op::V_MUL_LANE),
    (op::V_MLA, op::V_MLA_LANE),
    (op::V_MLS, op::V_MLS_LANE),
    (op::V_SMULL, op::V_SMULL_LANE),
    (op::V_UMULL, op::V_UMULL_LANE),
    (op::V_SMLAL, op::V_SMLAL_LANE),
    (op::V_UMLAL, op::V_UMLAL_LANE),
    (op::V_SMLSL, op::V_SMLSL_LANE),
    (op::V_UMLSL, op::V_UMLSL_LANE),
    (op::V_SQDMULH, op::V_SQDMULH_LANE),
    (op::V_SQRDMULH, op::V_SQRDMULH_LANE),
    (op::V_SQRDMLAH, op::V_SQRDMLAH_LANE),
    (op::V_SQRDMLSH, op::V_SQRDMLSH_LANE),
    (op::V_SQDMULL, op::V_SQDMULL_LANE),
    (op::V_SQDMLAL, op::V_SQDMLAL_LANE),
    (op::V_SQDMLSL, op::V_SQDMLSL_LANE),
    (op::V_SDOT, op::V_SDOT_LANE),
    (op::V_UDOT, op::V_UDOT_LANE),
    (op::V_FMUL, op::V_FMUL_LANE),
    (op::V_FMULX, op::V_FMULX_LANE),
    (op::V_FMLA, op::V_FMLA_LANE),
    (op::V_FMLS, op::V_FMLS_LANE),
    (op::V_FMLAL, op::V_FMLAL_LANE),
    (op::V_FMLAL2, op::V_FMLAL2_LANE),
    (op::V_FMLSL, op::V_FMLSL_LANE),
    (op::V_FMLSL2, op::V_FMLSL2_LANE),
];

/// Bytes of a vector, from an offset on.
#[derive(Clone, Copy)]
struct Place {
    vector: Value,
    offset: u32,
}

impl Selection<'_, '_> {
    /// The one instruction that computes `value`, if others may be able to take it in.
    fn form_of(&self, value: Value) -> Option<Form> {
        let node = self.node(value);
        match node.op {
            Op::Intrinsic => self.intrinsic_form(value),
            Op::ZExt => {
                let difference = self.absorbed_form(node.a()).filter(|form| form.shape.half())?;
                let opcode = match difference.opcode {
                    op::V_SABD => op::V_SABDL,
                    op::V_UABD => op::V_UABDL,
                    _ => return None,
                };
                let is_doubled =
                    (lane_bytes(node.ty), node.ty.bits(Type::I64)) == (2 * difference.shape.size().bytes(), 128);
                is_doubled.then_some(Form { opcode, ..difference })
            }
            _ => None,
        }
    }

    /// One instruction for a node on vectors and the node of one of its operands.
    pub(super) fn fused_form(&self, value: Value) -> Option<Form> {
        let node = self.node(value);
        match node.op {
            Op::Add | Op::SAddSat => {
                self.accumulated(node.op, node.a(), node.b()).or_else(|| self.accumulated(node.op, node.b(), node.a()))
            }
            Op::Sub | Op::SSubSat => self.accumulated(node.op, node.a(), node.b()),
            Op::Shuffle => self.narrowed_into_upper_half(value),
            Op::Xor => self.three_way_logic(value),
            _ => self.form_of(value),
        }
    }

    /// `value`, or the vector that it is a cast of, if no other user needs either.
    pub(super) fn absorbed(&self, value: Value) -> Option<Value> {
        let node = Some(self.node(value)).filter(|node| !node.is_pinned() && self.can_absorb(value))?;
        if node.op == Op::Bitcast && self.ir.ty(node.a()).is_vector() { self.absorbed(node.a()) } else { Some(value) }
    }

    fn absorbed_form(&self, value: Value) -> Option<Form> {
        self.form_of(self.absorbed(value).filter(|&inner| inner == value)?)
    }

    fn accumulated(&self, op: Op, sum: Value, term: Value) -> Option<Form> {
        let form = self.absorbed_form(term)?;
        let opcode = match (op, form.opcode, form.tied) {
            (Op::Add, op::V_SDOT | op::V_UDOT | op::V_USDOT, Some(start)) if self.constant_bits(start) == Some(0) => {
                form.opcode
            }
            _ => ACCUMULATING.iter().find(|rows| (rows.0, rows.1) == (op, form.opcode))?.2,
        };
        Some(Form { opcode, tied: Some(sum), ..form })
    }

    /// The `2` form for a shuffle that joins two halves, of which the second is narrowed.
    fn narrowed_into_upper_half(&self, value: Value) -> Option<Form> {
        let (&[low, high], indices) = self.ir.operands(value).split_first_chunk()?;
        let sizes = (self.ir.ty(low).bits(Type::I64), self.ir.ty(value).bits(Type::I64));
        if sizes != (64, 128) || self.run_start(indices)? != 0 {
            return None;
        }
        let form = self.form_of(self.absorbed(high)?).filter(|form| form.is_on_lower_half() && !form.widens())?;
        Some(Form { shape: form.shape.with_half(false), tied: Some(low), ..form })
    }

    pub(super) fn emit_form(&mut self, value: Value, mut form: Form) -> Selected {
        let factor = self.take_lane(&mut form);
        self.take_upper_halves(&mut form);
        let mut inputs: SmallVec<[Operand; 4]> = SmallVec::new();
        for &source in &form.sources {
            let at_start = self.place_of(source).filter(|place| place.offset == 0);
            inputs.push(self.input(at_start.map_or(source, |place| place.vector)));
        }
        if let Some(factor) = factor {
            let mut input = self.input(factor);
            if form.shape.size() == Size::H {
                input = input.with(Constraint::Limited(self.set(RegSet::range(v(0), v(15)))?));
            }
            inputs.push(input);
        }
        match form.tied {
            Some(tied) => {
                inputs.push(Operand::input(self.reg_to_overwrite(tied)));
                self.define_in_place(value, inst(form.opcode, form.shape), &inputs);
            }
            None => self.define(value, inst(form.opcode, form.shape), &inputs),
        }
        Ok(())
    }

    /// If one factor of a product repeats a lane, takes it from the sources and gives the vector that has the lane.
    fn take_lane(&self, form: &mut Form) -> Option<Value> {
        let &(_, opcode) = BY_LANE.iter().find(|rows| rows.0 == form.opcode)?;
        let bytes = match (form.opcode, form.shape.size()) {
            (op::V_SDOT | op::V_UDOT, _) => 4,
            (_, Size::B) => return None,
            (_, size) => size.bytes(),
        };
        let (at, place) = [1, 0].into_iter().find_map(|at| Some((at, self.repeated_lane(form.sources[at], bytes)?)))?;
        form.sources.remove(at);
        (form.opcode, form.shape) = (opcode, form.shape.with_amount(place.offset / bytes));
        Some(place.vector)
    }

    /// Changes to the `2` form if all the narrow sources of a widening row are upper halves.
    fn take_upper_halves(&self, form: &mut Form) {
        if !form.is_on_lower_half() || !form.widens() {
            return;
        }
        let whole = |(field, &source): (&Field, &Value)| match field {
            Field::Reg(View::Wide, _) => Some(source),
            _ => self.place_of(source).filter(|place| place.offset == 8).map(|place| place.vector),
        };
        if let Some(sources) = form.row().fields[1..].iter().zip(&form.sources).map(whole).collect() {
            (form.sources, form.shape) = (sources, form.shape.with_half(false));
        }
    }

    /// The lane of this many bytes that fills `value`.
    fn repeated_lane(&self, value: Value, bytes: u32) -> Option<Place> {
        let (node, operands) = (self.node(value), self.ir.operands(value));
        let place = match node.op {
            Op::Bitcast if self.ir.ty(node.a()).is_vector() => return self.repeated_lane(node.a(), bytes),
            _ if lane_bytes(node.ty) != bytes => return None,
            Op::Splat if self.ir.ty(node.a()).is_float() => {
                self.place_of(node.a()).unwrap_or(Place { vector: node.a(), offset: 0 })
            }
            Op::Splat => self.place_of(node.a())?,
            Op::Shuffle => {
                let mut indices = operands[2..].iter().filter_map(|&index| self.ir.constant(index));
                let first = indices.next()?;
                self.place_of_lane(operands, first as u32).filter(|_| indices.all(|index| index == first))?
            }
            _ => return None,
        };
        (place.offset % bytes == 0).then_some(place)
    }

    /// The earliest vector that has all the bytes of `value`, one after another.
    fn place_of(&self, value: Value) -> Option<Place> {
        let (node, operands) = (self.node(value), self.ir.operands(value));
        let earlier = match node.op {
            Op::Bitcast => self.place_of(node.a()),
            Op::Splat | Op::BuildVector if node.ty.lanes() == 1 => self.place_of(operands[0]),
            Op::ExtractLane => {
                let lane = self.ir.constant(node.b()).filter(|&lane| lane < self.ir.ty(node.a()).lanes().into());
                lane.and_then(|lane| self.place_of_lane(operands, lane as u32))
            }
            Op::Shuffle => {
                let lanes = self.ir.ty(operands[0]).lanes();
                let start = self.run_start(&operands[2..]).filter(|start| start % lanes + node.ty.lanes() <= lanes);
                start.filter(|start| start % node.ty.lanes() == 0).and_then(|start| self.place_of_lane(operands, start))
            }
            _ => None,
        };
        earlier.or_else(|| node.ty.is_vector().then_some(Place { vector: value, offset: 0 }))
    }

    /// The place of a lane that counts through the first two of `sources`.
    fn place_of_lane(&self, sources: &[Value], lane: u32) -> Option<Place> {
        let ty = self.ir.ty(sources[0]);
        let place = self.place_of(sources[(lane / ty.lanes() % 2) as usize])?;
        Some(Place { offset: place.offset + lane % ty.lanes() * lane_bytes(ty), ..place })
    }

    /// The first of a shuffle's indices, if those that are defined count up from it.
    fn run_start(&self, indices: &[Value]) -> Option<u32> {
        let start = |(at, &index): (u32, &Value)| Some((self.ir.constant(index)? as u32).checked_sub(at));
        let mut starts = (0..).zip(indices).filter_map(start);
        let first = starts.next()?;
        first.filter(|_| starts.all(|other| other == first))
    }
}

fn lane_bytes(ty: Type) -> u32 {
    ty.element().bytes(Type::I64)
}
