//! Intrinsics. Each is the instruction that its row names, unless its operands suit a better one.

use super::vector::Form;
use super::{Selection, inst, register_size};
use crate::Selected;
use crate::aarch64::shape::{Shape, Size};
use crate::aarch64::table::op;
use chordal_ir::intrinsic::aarch64::{self, ROWS, Slot};
use chordal_ir::{Features, Intrinsic, Op, Type, Value};
use chordal_mach::{Class, Opcode, Operand};

macro_rules! instructions {
    ($($arrangements:ident $results:tt $operands:tt $needs:tt: $($name:literal $instruction:ident),+;)*) => {
        /// The instruction of each row.
        const INSTRUCTIONS: &[Opcode] = &[$($(op::$instruction,)+)*];
    };
}

chordal_ir::aarch64_intrinsics!(instructions);

/// Rows that have no form for so few lanes, the number of lanes, and the row that has.
const FOR_FEW_LANES: &[(Opcode, u32, Opcode)] = &[
    (op::V_FMAXNM, 1, op::FMAXNM),
    (op::V_FMINNM, 1, op::FMINNM),
    (op::V_FRINTX, 1, op::FRINTX),
    (op::V_FRINTI, 1, op::FRINTI),
    (op::V_FRINT32X, 1, op::FRINT32X),
    (op::V_FRINT32Z, 1, op::FRINT32Z),
    (op::V_FRINT64X, 1, op::FRINT64X),
    (op::V_FRINT64Z, 1, op::FRINT64Z),
    (op::V_FMAXV, 2, op::V_FMAXP_SCALAR),
    (op::V_FMINV, 2, op::V_FMINP_SCALAR),
    (op::V_FMAXNMV, 2, op::V_FMAXNMP_SCALAR),
    (op::V_FMINNMV, 2, op::V_FMINNMP_SCALAR),
];

/// Shifts by a register, and the rows that do the same for a positive and for a negative constant in each lane.
const SHIFTS: &[(Opcode, Opcode, Option<Opcode>)] = &[
    (op::V_SSHL, op::V_SHL, Some(op::V_SSHR)),
    (op::V_USHL, op::V_SHL, Some(op::V_USHR)),
    (op::V_SRSHL, op::V_SHL, Some(op::V_SRSHR)),
    (op::V_URSHL, op::V_SHL, Some(op::V_URSHR)),
    (op::V_SQSHL, op::V_SQSHL_IMM, None),
    (op::V_UQSHL, op::V_UQSHL_IMM, None),
];

impl Selection<'_, '_> {
    pub(super) fn intrinsic(&mut self, value: Value) -> Selected {
        let (opcode, slots) = self.row_of(value).ok_or_else(|| self.unsupported(value))?;
        if !slots.results.iter().chain(slots.operands).any(|slot| slot.is_vector()) {
            self.general_intrinsic(value, opcode);
            return Ok(());
        }
        let form = self.intrinsic_form(value).ok_or_else(|| self.unsupported(value))?;
        match opcode {
            op::V_LD2 | op::V_LD3 | op::V_LD4 => self.load_list(value, form),
            op::V_ST2 | op::V_ST3 | op::V_ST4 => self.store_list(form),
            op::V_TBL_X2 | op::V_TBL_X3 | op::V_TBL_X4 | op::V_TBX_X2 | op::V_TBX_X3 | op::V_TBX_X4 => {
                self.look_up_in_list(value, form);
            }
            op::V_AESMC if self.cipher_round(value, op::V_AESE, form.clone()) => {}
            op::V_AESIMC if self.cipher_round(value, op::V_AESD, form.clone()) => {}
            _ => self.emit_form(value, form)?,
        }
        Ok(())
    }

    fn row_of(&self, value: Value) -> Option<(Opcode, &'static aarch64::Shape)> {
        let node = self.node(value);
        match matches!(node.op, Op::Intrinsic | Op::EffectIntrinsic).then(|| node.intrinsic())? {
            Intrinsic::Aarch64(at) => Some((INSTRUCTIONS[usize::from(at)], &ROWS[usize::from(at)].shape)),
            Intrinsic::X86(_) => None,
        }
    }

    /// The instruction for an intrinsic on vectors.
    pub(super) fn intrinsic_form(&self, value: Value) -> Option<Form> {
        let (opcode, slots) = self.row_of(value)?;
        let base = Some(slots.base(self.ir, value)).filter(|base| base.is_vector())?;
        let for_few = FOR_FEW_LANES.iter().find(|rows| (rows.0, rows.1) == (opcode, base.lanes()));
        let mut form = Form::new(for_few.map_or(opcode, |rows| rows.2), arrangement(base), &[]);
        for (slot, &operand) in slots.operands.iter().zip(self.ir.operands(value)) {
            match slot {
                Slot::Updated => form.tied = Some(operand),
                _ if slot.is_immediate() => form.shape = form.shape.with_amount(self.ir.constant(operand)? as u32),
                _ => form.sources.push(operand),
            }
        }
        match opcode {
            op::V_PMULL => form.shape = form.shape.with_scalar(false),
            op::V_AESE | op::V_AESD => self.take_in_key(&mut form),
            _ => self.shift_by_constant(&mut form),
        }
        Some(form)
    }

    fn shift_by_constant(&self, form: &mut Form) {
        let Some(&(_, left, right)) = SHIFTS.iter().find(|rows| rows.0 == form.opcode) else { return };
        let Some(amount) = self.lane_constant(form.sources[1]) else { return };
        // Only the low byte of a lane counts.
        let (amount, bits) = (i32::from(amount as i8), form.shape.size().bits() as i32);
        let opcode = match right {
            _ if (0..bits).contains(&amount) => left,
            Some(right) if (-bits..0).contains(&amount) => right,
            _ => return,
        };
        *form = Form::new(opcode, form.shape.with_amount(amount.unsigned_abs()), &form.sources[..1]);
    }

    /// A round starts with the exclusive or of its operands. Code that was written for x86 does that itself, and gives zero.
    fn take_in_key(&self, form: &mut Form) {
        let (state, key) = (form.tied.expect("a round updates its state"), form.sources[0]);
        let mixed = if self.lane_constant(key) == Some(0) { state } else { key };
        let zero = if mixed == state { key } else { state };
        if self.lane_constant(zero) == Some(0)
            && let Some(&[a, b]) = self.absorbed_operands(mixed, Op::Xor)
        {
            (form.tied, form.sources[0]) = (Some(a), b);
        } else if self.use_count(state) > 1 && self.use_count(key) == 1 {
            // The two may change places, and overwriting the one that dies saves a copy.
            (form.tied, form.sources[0]) = (Some(key), state);
        }
    }

    /// Processors run a round and its mixing of columns as one, if they are neighbours and work on one register.
    fn cipher_round(&mut self, value: Value, round: Opcode, mix: Form) -> bool {
        let first = self.intrinsic_form(mix.sources[0]).filter(|_| self.can_absorb(mix.sources[0]));
        let Some(first) = first.filter(|first| first.opcode == round) else { return false };
        let state = self.temp(Class::Float, 16);
        let old = Operand::input(self.reg_to_overwrite(first.tied.expect("a round updates its state")));
        let key = self.input(first.sources[0]);
        self.emit(inst(round, first.shape), &[Operand::result(state).tied(2), key, old]);
        self.define_in_place(value, inst(mix.opcode, mix.shape), &[Operand::input(state)]);
        true
    }

    /// The instruction of SHA-3 for an exclusive or with another, or with an `and` of a complement.
    pub(super) fn three_way_logic(&self, value: Value) -> Option<Form> {
        let node = self.node(value);
        let is_complement = |&it: &Value| self.constant_bits(it) == Some(u128::MAX);
        if !self.ir.features.contains(Features::SHA3) || node.ty.bits(Type::I64) != 128 || is_complement(&node.b()) {
            return None;
        }
        let complemented = |value: Value| {
            let node = self.node(value);
            (node.op == Op::Xor && is_complement(&node.b())).then(|| node.a())
        };
        [(node.a(), node.b()), (node.b(), node.a())].into_iter().find_map(|(inner, other)| {
            let (opcode, sources) = match self.absorbed_operands(inner, Op::Xor) {
                Some(&[a, b]) => (op::V_EOR3, [a, b, other]),
                _ => match *self.absorbed_operands(inner, Op::And)? {
                    [a, b] if let Some(cleared) = complemented(b) => (op::V_BCAX, [other, a, cleared]),
                    [a, b] => (op::V_BCAX, [other, b, complemented(a)?]),
                    _ => return None,
                },
            };
            Some(Form::new(opcode, Size::B.shape(), &sources))
        })
    }

    /// The operands of a node of this operation that has no other user, whatever types it has been cast to.
    pub(super) fn absorbed_operands(&self, value: Value, op: Op) -> Option<&[Value]> {
        let inner = self.absorbed(value)?;
        (self.node(inner).op == op).then(|| self.ir.operands(inner))
    }

    /// An intrinsic on the general registers, a barrier or a hint.
    fn general_intrinsic(&mut self, value: Value, opcode: Opcode) {
        let operands = self.ir.operands(value);
        if self.node(value).op == Op::EffectIntrinsic {
            let option = operands.first().and_then(|&option| self.ir.constant(option));
            return self.emit(inst(opcode, Size::D.shape()).imm(option.unwrap_or(0) as i64), &[]);
        }
        let shape = register_size(self.ir.ty(operands[0])).shape();
        match opcode {
            op::CRC32B | op::CRC32CB => self.checksum(value, opcode, 8),
            op::CRC32H | op::CRC32CH => self.checksum(value, opcode, 16),
            _ => self.lanes(value, inst(opcode, shape), operands),
        }
    }

    /// A step that reads only the low `bits` of its data needs no extension of them.
    fn checksum(&mut self, value: Value, opcode: Opcode, bits: u32) {
        let &[sum, mut data] = self.ir.operands(value) else { unreachable!("a checksum has two operands") };
        let node = self.node(data);
        if matches!(node.op, Op::ZExt | Op::SExt) && self.ir.ty(node.a()).int_bits() >= bits {
            data = node.a();
        } else if let Some((whole, _)) = self.with_constant(data, Op::And).filter(|it| it.1.trailing_ones() >= bits) {
            data = whole;
        }
        self.lanes(value, inst(opcode, Size::S.shape()), &[sum, data]);
    }
}

/// The shape of an instruction on exactly this vector.
pub(super) fn arrangement(ty: Type) -> Shape {
    let size = Size::of_bytes(ty.element().bytes(Type::I64));
    size.shape().with_half(ty.bits(Type::I64) <= 64).with_scalar(ty.lanes() == 1)
}
