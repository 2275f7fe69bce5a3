//! Bytes from rows: an instruction is its row's bits, its sizes, and the bits of each field.
//!
//! Nothing is masked. An operand that its field cannot hold is an error.

use super::field::{Field, View};
use super::immediates::{
    add_immediate, byte_mask_immediate, float_immediate, is_pair_offset, is_scaled_offset, is_unscaled_offset,
    mask_immediate,
};
use super::registers::{SP, ZERO, is_float};
use super::shape::{Mode, Modifier, Reference, Shape, Shaped, Size};
use super::sizing::Sizing;
use super::table::{op, row};
use chordal_mach::{Anchor, EncodeError, RealInst, Reg, RelocKind, Sink};

/// Appends `inst`. A branch to a label needs its `distance`; any other anchor gets a relocation.
pub(super) fn encode(inst: &RealInst, distance: Option<i64>, sink: &mut Sink) -> Result<(), EncodeError> {
    let Some(row) = row(inst.opcode) else {
        return Err(EncodeError { instruction: "sequence", problem: format!("{inst:?} was not expanded") });
    };
    let refuse = |what: &dyn std::fmt::Debug| EncodeError {
        instruction: row.mnemonic,
        problem: format!("{what:?} cannot hold {inst:?}"),
    };
    let mut encoder = Encoder { inst, shape: inst.shape(), sizing: row.sizing, next: 0, distance, relocation: None };
    let mut word =
        row.bits ^ row.sizing.bits(encoder.shape).ok_or_else(|| refuse(&format_args!("the sizes {:?}", row.sizing)))?;
    for field in row.fields {
        word |= encoder.field(field).ok_or_else(|| refuse(field))?;
    }
    if let Some(kind) = encoder.relocation {
        if inst.anchor == Anchor::None {
            return Err(refuse(&"a relocation"));
        }
        sink.relocate(kind, inst.anchor, inst.disp.into());
    }
    sink.put(word.to_le_bytes());
    Ok(())
}

struct Encoder<'a> {
    inst: &'a RealInst,
    shape: Shape,
    sizing: Sizing,
    /// The register that the next field takes.
    next: usize,
    distance: Option<i64>,
    relocation: Option<RelocKind>,
}

#[inline]
fn below(value: impl Into<i64>, limit: u32) -> Option<u32> {
    u32::try_from(value.into()).ok().filter(|&value| value < limit)
}

#[inline]
fn signed(value: i64, width: u8) -> Option<u32> {
    (value >> (width - 1) == value >> 63).then_some(value as u32 & ((1 << width) - 1))
}

/// The eight bits of a vector immediate, in their two places.
fn lane_immediate(byte: impl Into<i64>) -> Option<u32> {
    below(byte, 256).map(|byte| byte >> 5 << 16 | (byte & 31) << 5)
}

impl Encoder<'_> {
    #[inline]
    fn field(&mut self, field: &Field) -> Option<u32> {
        let (shape, imm) = (self.shape, self.inst.imm);
        let (size, amount) = (shape.size(), shape.amount());
        let bits = size.bits();
        let lanes = Size::Q.bytes() >> size as u32;
        Some(match *field {
            Field::Reg(view, at) => self.reg(view)? << at,
            Field::Both(view) => self.reg(view)? * (1 << 5 | 1 << 16),
            Field::List(view, at, count) => self.list(view, count)? << at,
            Field::LaneList(count) => {
                let position = below(amount, lanes)? << size as u32 | u32::from(size == Size::D);
                self.list(View::Vector, count)?
                    | position >> 3 << 30
                    | (position & 7) << 10
                    | (size as u32).min(2) << 14
            }
            Field::EvenPair(at) => self.list(View::Int, 2).filter(|first| first % 2 == 0)? << at,
            Field::OldAndOperand => self.reg(View::Int)? | self.reg(View::Int)? << 16,
            Field::Shifted => self.shifted(Modifier::Asr)?,
            Field::Rotated => self.shifted(Modifier::Ror)?,
            Field::Extended => self.reg(View::Int)? << 16 | shape.modifier().option()? << 13 | below(amount, 5)? << 10,
            Field::AddImm if self.inst.anchor == Anchor::None => add_immediate(imm)? << 10,
            Field::AddImm if (self.inst.opcode, size) != (op::ADD_IMM, Size::D) => return None,
            Field::AddImm => match shape.reference() {
                Reference::Direct => self.relocate(RelocKind::ArmLow),
                Reference::Descriptor => self.relocate(RelocKind::ArmDescriptorLow),
                Reference::ThreadOffsetHigh => self.relocate(RelocKind::ArmThreadOffsetHigh) | 1 << 22,
                Reference::ThreadOffsetLow => self.relocate(RelocKind::ArmThreadOffsetLow),
                Reference::Got | Reference::GotThreadOffset => return None,
            },
            Field::MaskImm => mask_immediate(imm as u64, size)? << 10,
            Field::WideImm if amount % 16 != 0 => return None,
            Field::WideImm => below(imm, 1 << 16)? << 5 | (below(amount, bits)? / 16) << 21,
            Field::Imm(at, width) => below(imm, 1 << width)? << at,
            Field::FloatImm => float_immediate(imm as u64, size)? << 13,
            Field::LaneImm => lane_immediate(imm)?,
            Field::ShiftedLaneImm if amount % 8 != 0 => return None,
            Field::ShiftedLaneImm => {
                lane_immediate(imm)? | (below(amount, bits)? / 8) << 13 | u32::from(size == Size::H) << 15
            }
            Field::FilledLaneImm if !matches!(amount, 8 | 16) => return None,
            Field::FilledLaneImm => lane_immediate(imm)? | (amount / 16) << 12,
            Field::ByteMask => lane_immediate(byte_mask_immediate(imm as u64)?)?,
            Field::LaneFloatImm => {
                let precision = u32::from(size == Size::H) << 11 | u32::from(size == Size::D) << 29;
                lane_immediate(float_immediate(imm as u64, size)?)? | precision
            }
            Field::FractionBits => (63 - below(i64::from(amount) - 1, shape.other().bits())?) << 10,
            Field::Nzcv => below(amount, 16)?,
            Field::BytePosition => below(amount, shape.lanes())? << 11,
            Field::LeftShift => (below(amount, bits)?.wrapping_neg() % bits) << 16 | (bits - 1 - amount) << 10,
            Field::RightShift => below(amount, bits)? << 16 | (bits - 1) << 10,
            Field::Rotation => below(amount, bits)? << 10,
            Field::SourceBits => (self.last_bit()? + amount) << 10 | amount << 16,
            Field::ResultBits => (amount.wrapping_neg() % bits) << 16 | self.last_bit()? << 10,
            Field::TestBit if size == Size::Q => return None,
            Field::TestBit => below(amount, bits)? >> 5 << 31 | (amount & 31) << 19,
            Field::LaneLeftShift => (bits + below(amount, bits)?) << 16,
            Field::LaneRightShift => (2 * bits - 1 - below(i64::from(amount) - 1, bits)?) << 16,
            Field::Lane(at) => self.reg(View::Vector)? << at | (2 * below(amount, lanes)? + 1) << (16 + size as u32),
            Field::SourceLane => self.reg(View::Vector)? << 5 | below(imm, lanes)? << (11 + size as u32),
            Field::Factor => self.factor(size)?,
            Field::FourBytes => self.factor(Size::S)?,
            Field::RoundWord => self.reg(View::Vector)? << 16 | below(amount, lanes)? << 12,
            Field::Cond(at) => (shape.cond() as u32) << at,
            Field::NegatedCond => (shape.cond().negated() as u32) << 12,
            Field::CondSuffix => shape.cond() as u32,
            Field::Address => self.address()?,
            Field::PairAddress => self.pair_address()?,
            Field::Base => self.lone_base()?,
            Field::ListAddress => self.list_address()?,
            Field::Target(at, width) => match (self.distance, self.inst.opcode) {
                (Some(distance), _) if distance % 4 == 0 => signed(distance / 4, width)? << at,
                (None, op::B) => self.relocate(RelocKind::ArmJump),
                (None, op::BL) => self.relocate(RelocKind::ArmCall),
                _ => return None,
            },
            Field::Page => self.relocate(match shape.reference() {
                Reference::Direct => RelocKind::ArmPage,
                Reference::Got => RelocKind::ArmSlotPage,
                Reference::GotThreadOffset => RelocKind::ArmThreadOffsetSlotPage,
                Reference::Descriptor => RelocKind::ArmDescriptorPage,
                Reference::ThreadOffsetHigh | Reference::ThreadOffsetLow => return None,
            }),
            Field::DescriptorMark if self.inst.disp != 0 => return None,
            Field::DescriptorMark => self.relocate(RelocKind::ArmDescriptorCall),
            Field::Named(names, at) => u32::from(names.iter().find(|name| i64::from(name.1) == imm)?.1) << at,
            Field::Text(_) | Field::LaneWidth => 0,
        })
    }

    #[inline]
    fn reg(&mut self, view: View) -> Option<u32> {
        let reg = self.inst.regs[self.next];
        self.next += 1;
        match reg {
            _ if !view.is_integer() => is_float(reg).then_some(u32::from(reg.0 & 31)),
            Reg(number @ 0..31) => Some(number.into()),
            _ => (reg == if view == View::IntOrSp { SP } else { ZERO }).then_some(31),
        }
    }

    /// The number of the first of `count` consecutive registers.
    fn list(&mut self, view: View, count: u8) -> Option<u32> {
        let first = self.reg(view)?;
        (1..count.into()).all(|at: u32| self.reg(view) == Some((first + at) % 32)).then_some(first)
    }

    /// A register and a lane of this size. The number of a 16-bit lane takes the top bit of the register's.
    fn factor(&mut self, size: Size) -> Option<u32> {
        let reg = below(self.reg(View::Vector)?, if size == Size::H { 16 } else { 32 })?;
        let halves = below(self.shape.amount(), Size::Q.bytes() >> size as u32)? << size as u32 >> 1;
        Some(reg << 16 | halves >> 2 << 11 | (halves & 3) << 20)
    }

    /// Leaves the field to the linker.
    fn relocate(&mut self, kind: RelocKind) -> u32 {
        self.relocation = Some(kind);
        0
    }

    #[inline]
    fn shifted(&mut self, last: Modifier) -> Option<u32> {
        let kind = below(self.shape.modifier() as u32, last as u32 + 1)?;
        Some(self.reg(View::Int)? << 16 | kind << 22 | below(self.shape.amount(), self.shape.size().bits())? << 10)
    }

    /// The number of a bit field's last bit, counted from its first.
    fn last_bit(&self) -> Option<u32> {
        below(self.inst.imm.checked_sub(1)?, self.shape.size().bits().checked_sub(self.shape.amount())?)
    }

    /// The base register. If the access updates it, it must not be one that is loaded or stored.
    #[inline]
    fn base(&mut self) -> Option<u32> {
        let (data, base) = (&self.inst.regs[..self.next], self.inst.regs[self.next]);
        if matches!(self.shape.mode(), Mode::PreIndex | Mode::PostIndex) && (data.is_empty() || data.contains(&base)) {
            return None;
        }
        Some(self.reg(View::IntOrSp)? << 5)
    }

    #[inline]
    fn address(&mut self) -> Option<u32> {
        const SCALED: u32 = 1 << 24;
        let (shape, offset) = (self.shape, i64::from(self.inst.disp));
        let size = shape.size();
        let base = self.base()?;
        if self.inst.anchor != Anchor::None {
            let kind = match (shape.mode(), shape.reference(), size) {
                (Mode::Offset, Reference::Direct, Size::B) => RelocKind::ArmAccess8,
                (Mode::Offset, Reference::Direct, Size::H) => RelocKind::ArmAccess16,
                (Mode::Offset, Reference::Direct, Size::S) => RelocKind::ArmAccess32,
                (Mode::Offset, Reference::Direct, Size::D) => RelocKind::ArmAccess64,
                (Mode::Offset, Reference::Direct, Size::Q) => RelocKind::ArmAccess128,
                (Mode::Offset, Reference::Got, Size::D) => RelocKind::ArmSlotLoad,
                (Mode::Offset, Reference::GotThreadOffset, Size::D) => RelocKind::ArmThreadOffsetSlotLoad,
                (Mode::Offset, Reference::Descriptor, Size::D) => RelocKind::ArmDescriptorLoad,
                _ => return None,
            };
            return Some(base | SCALED | self.relocate(kind));
        }
        let unscaled = || is_unscaled_offset(offset).then_some((offset as u32 & 0x1ff) << 12);
        let rest = match shape.mode() {
            Mode::Offset if is_scaled_offset(offset, size) => SCALED | (offset as u32 >> size as u32) << 10,
            Mode::Offset => unscaled()?,
            Mode::PostIndex => unscaled()? | 0b01 << 10,
            Mode::PreIndex => unscaled()? | 0b11 << 10,
            Mode::Indexed if offset != 0 || (shape.amount() != 0 && shape.amount() != size as u32) => return None,
            Mode::Indexed => {
                let option = match shape.modifier() {
                    Modifier::Lsl => Modifier::Uxtx.option(),
                    modifier @ (Modifier::Uxtw | Modifier::Sxtw) => modifier.option(),
                    _ => None,
                };
                1 << 21 | self.reg(View::Int)? << 16 | option? << 13 | u32::from(shape.amount() != 0) << 12 | 0b10 << 10
            }
        };
        Some(base | rest)
    }

    /// The address of an ordered or exclusive access. A status, or the first of two results, must be a register apart.
    fn lone_base(&mut self) -> Option<u32> {
        let RealInst { opcode, regs, anchor, disp, .. } = *self.inst;
        let clash = match opcode {
            op::LDAXP => regs[0] == regs[1],
            op::STXR | op::STLXR | op::STLXP => regs[1..=self.next].contains(&regs[0]),
            _ => false,
        };
        if clash || (anchor, disp, self.shape.mode()) != (Anchor::None, 0, Mode::Offset) {
            return None;
        }
        self.base()
    }

    fn list_address(&mut self) -> Option<u32> {
        const POST_INDEXED: u32 = 1 << 23;
        let bytes = self.next as u32 * self.sizing.bytes_moved(self.shape);
        let base = self.base()?;
        let step = match (self.inst.anchor, self.shape.mode(), self.inst.disp) {
            (Anchor::None, Mode::Offset, 0) => return Some(base),
            (Anchor::None, Mode::PostIndex, 0) => below(self.reg(View::Doubleword)?, 31)?,
            (Anchor::None, Mode::PostIndex, step) if step as u32 == bytes => 31,
            _ => return None,
        };
        Some(base | POST_INDEXED | step << 16)
    }

    fn pair_address(&mut self) -> Option<u32> {
        let (inst, size) = (self.inst, self.shape.size());
        let loads_twice = matches!(inst.opcode, op::LDP | op::LDPSW | op::LDP_FLOAT) && inst.regs[0] == inst.regs[1];
        if loads_twice || inst.anchor != Anchor::None || !is_pair_offset(inst.disp.into(), size) {
            return None;
        }
        let mode = match self.shape.mode() {
            Mode::PostIndex => 0b01,
            Mode::Offset => 0b10,
            Mode::PreIndex => 0b11,
            Mode::Indexed => return None,
        };
        Some(self.base()? | mode << 23 | ((inst.disp >> size as u32) as u32 & 0x7f) << 15)
    }
}
