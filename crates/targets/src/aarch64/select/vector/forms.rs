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

use super::place::Place;
use super::{Selection, covering};
use crate::Selected;
use crate::aarch64::field::{Field, View};
use crate::aarch64::registers::v;
use crate::aarch64::select::inst;
use crate::aarch64::shape::{Shape, Size};
use crate::aarch64::table::{Row, op, row};
use chordal_ir::{Op, Type, Value};
use chordal_mach::{Constraint, Opcode, Operand, RegSet};
use smallvec::SmallVec;

#[derive(Clone)]
pub(in crate::aarch64::select) struct Form {
    pub opcode: Opcode,
    pub shape: Shape,
    /// In the order of the row's fields.
    pub sources: SmallVec<[Value; 5]>,
    /// The operand that the instruction overwrites.
    pub tied: Option<Value>,
    /// The bits of one more source, after the others. They are the same in both halves of a register.
    pub literal: Option<u128>,
    /// The lane that is the second factor of a product.
    pub factor: Option<Place>,
    pub immediate: u8,
}

impl Form {
    pub fn new(opcode: Opcode, shape: Shape, sources: &[Value]) -> Form {
        Form { opcode, shape, sources: sources.into(), tied: None, literal: None, factor: None, immediate: 0 }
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

impl Selection<'_, '_> {
    /// The one instruction that computes `value`, if others may be able to take it in.
    fn form_of(&self, value: Value) -> Option<Form> {
        let node = self.node(value);
        match node.op {
            Op::Intrinsic => self.intrinsic_form(value),
            Op::And | Op::Or | Op::Xor => Some(self.logic_form(value)),
            Op::Blend => Some(self.choice_form(node.a(), node.b(), node.c(), covering(node.ty, Size::B))),
            Op::ICmpMask => Some(self.comparison_form(value)),
            Op::ZExt | Op::SExt => Some(self.extension_form(value)),
            Op::Trunc | Op::NarrowMask => self.average_form(node.a()).or_else(|| Some(self.narrowing_form(node.a()))),
            _ => self.float_form(value).or_else(|| self.arithmetic_form(value)),
        }
    }

    /// [`Selection::form_of`], or better one that also does the work of an operand.
    pub(super) fn fused_form(&self, value: Value) -> Option<Form> {
        let node = self.node(value);
        let accumulated = match node.op {
            Op::Add | Op::SAddSat => {
                self.accumulated(node.op, node.a(), node.b()).or_else(|| self.accumulated(node.op, node.b(), node.a()))
            }
            Op::Sub | Op::SSubSat => self.accumulated(node.op, node.a(), node.b()),
            _ => None,
        };
        accumulated.or_else(|| self.form_of(value))
    }

    /// `value`, or the vector that it is a cast of, if no other user needs either.
    pub(in crate::aarch64::select) fn absorbed(&self, value: Value) -> Option<Value> {
        let node = Some(self.node(value))
            .filter(|node| !node.is_pinned() && !self.is_constant(value) && self.can_absorb(value))?;
        if node.op == Op::Bitcast && self.ir.ty(node.a()).is_vector() { self.absorbed(node.a()) } else { Some(value) }
    }

    pub(super) fn absorbed_form(&self, value: Value) -> Option<Form> {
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
    pub(super) fn narrowed_into_upper_half(&self, value: Value) -> Option<Form> {
        let (&[low, high], indices) = self.ir.operands(value).split_first_chunk()?;
        let sizes = (self.ir.ty(low).bits(Type::I64), self.ir.ty(value).bits(Type::I64));
        if sizes != (64, 128) || self.run_start(indices)? != 0 {
            return None;
        }
        let form = self.form_of(self.absorbed(high)?).filter(|form| form.is_on_lower_half() && !form.widens())?;
        Some(Form { shape: form.shape.with_half(false), tied: Some(low), ..form })
    }

    pub(in crate::aarch64::select) fn emit_form(&mut self, value: Value, mut form: Form) -> Selected {
        let factor = self.take_lane(&mut form);
        self.take_upper_halves(&mut form);
        let mut inputs: SmallVec<[Operand; 4]> = SmallVec::new();
        for &source in &form.sources {
            let at_start = self.place_of(source).filter(|place| place.offset == 0);
            let input = self.input(at_start.map_or(source, |place| place.vector));
            if self.is_repeated(source) && !form.shape.half() {
                self.out.values[input.value].bytes = 16;
            }
            inputs.push(input);
        }
        inputs.extend(form.literal.map(|bits| self.vector_constant(bits)));
        if let Some(factor) = factor {
            let mut input = self.input(factor);
            if form.shape.size() == Size::H {
                input = input.with(Constraint::Limited(self.set(RegSet::range(v(0), v(15)))?));
            }
            inputs.push(input);
        }
        let made = inst(form.opcode, form.shape).imm(form.immediate.into());
        match form.tied {
            Some(tied) => {
                inputs.push(self.overwritten(tied));
                self.define_in_place(value, made, &inputs);
            }
            None => self.define(value, made, &inputs),
        }
        Ok(())
    }

    /// If one factor of a product repeats a lane, takes it from the sources and gives the vector that has the lane.
    fn take_lane(&self, form: &mut Form) -> Option<Value> {
        let &(_, opcode) = BY_LANE.iter().find(|rows| rows.0 == form.opcode && form.literal.is_none())?;
        let bytes = match (form.opcode, form.shape.size()) {
            (op::V_SDOT | op::V_UDOT, _) => 4,
            (_, Size::B) => return None,
            (_, size) => size.bytes(),
        };
        let place = match form.factor {
            Some(place) => place,
            None => {
                let (at, place) =
                    [1, 0].into_iter().find_map(|at| Some((at, self.repeated_lane(form.sources[at], bytes)?)))?;
                form.sources.remove(at);
                place
            }
        };
        (form.opcode, form.shape) = (opcode, form.shape.with_amount(place.offset / bytes));
        Some(place.vector)
    }

    /// Whether the register of a short vector has it in its upper half too, provided that all of it is kept.
    fn is_repeated(&self, value: Value) -> bool {
        let node = self.node(value);
        (node.op == Op::Splat && node.ty.lanes() > 1) || self.vector_bits(value).is_some()
    }

    /// Changes to the `2` form if all the narrow sources of a widening row are upper halves.
    fn take_upper_halves(&self, form: &mut Form) {
        if !form.is_on_lower_half() || !form.widens() {
            return;
        }
        let whole = |(field, &source): (&Field, &Value)| match field {
            Field::Reg(View::Wide, _) => Some(source),
            _ if self.is_repeated(source) => Some(source),
            _ => self.place_of(source).filter(|place| place.offset == 8).map(|place| place.vector),
        };
        if let Some(sources) =
            form.row().fields[1..].iter().zip(&form.sources).map(whole).collect::<Option<SmallVec<_>>>()
            && sources != form.sources
        {
            (form.sources, form.shape) = (sources, form.shape.with_half(false));
        }
    }
}
