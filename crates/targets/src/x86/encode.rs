//! Turns a row and its operands into bytes.
//!
//! An instruction is: prefixes, REX or VEX, opcode, ModRM with SIB and displacement, immediate. Where several encodings exist
//! this picks the one that assemblers pick, so that objects and assembly give the same code.

use super::modifiers::{Aux, Reference, Segment, Width};
use super::regs::{RAX, RBP, RSP, is_xmm};
use super::row::{Arg, Immediate, Kind, Row, Sizing, Traits};
use super::table::{ADD_GOT, CALL_INDIRECT, DEC, INC, JCC, JMP, JMP_INDIRECT, MOV, XCHG, row_of};
use super::{Address, X86, vex};
use chordal_mach::{Anchor, BranchForm, EncodeError, RealInst, Reg, RelocKind, Sink};

const REX: u8 = 0x40;
const REX_W: u8 = REX | 8;
const REX_R: u8 = REX | 4;
const REX_X: u8 = REX | 2;
const REX_B: u8 = REX | 1;
const NO_TRACK: u8 = 0x3e;

/// In the `r/m` field: a SIB byte follows. In the SIB byte: no index.
const SIB: u8 = 4;
/// In the `r/m` field or as a base, with `mod` zero: no base register, and four bytes of displacement.
const NO_BASE: u8 = 5;

const fn branch_form(bytes: u8, reach: i64) -> BranchForm {
    BranchForm { bytes, reach: bytes as i64 - reach..=bytes as i64 + reach - 1 }
}

static JUMP_FORMS: [BranchForm; 2] = [branch_form(2, 1 << 7), branch_form(5, 1 << 31)];
static CONDITIONAL_FORMS: [BranchForm; 2] = [branch_form(2, 1 << 7), branch_form(6, 1 << 31)];

/// The recommended no-ops, by length.
const NO_OPS: [&[u8]; 10] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
];

/// What the ModRM byte says, apart from its `reg` field.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// There is no ModRM byte.
    Absent,
    /// There is none, and this register is in the opcode.
    InOpcode(u8),
    Register(u8),
    /// An address whose registers start at this position.
    Memory(u8),
    /// There is none, but an absolute address.
    Offset,
}

/// The parts of one instruction, before they are written.
struct Parts {
    prefix: u8,
    rex: u8,
    opcode: u32,
    reg: u8,
    place: Place,
    immediate: i64,
    immediate_bytes: u32,
}

type Problem = &'static str;

impl X86 {
    #[inline]
    pub(super) fn encode_row(&self, inst: &RealInst, sink: &mut Sink) -> Result<(), EncodeError> {
        let row = row_of(inst.opcode);
        let encoded = self.parts(row, inst).and_then(|parts| self.write(row, inst, &parts, sink));
        encoded.map_err(|problem| self.error(inst, problem))
    }

    #[cold]
    fn error(&self, inst: &RealInst, problem: Problem) -> EncodeError {
        EncodeError { instruction: self.machine.facts(inst.opcode).name, problem: problem.to_owned() }
    }

    #[inline]
    fn parts(&self, row: &Row, inst: &RealInst) -> Result<Parts, Problem> {
        let aux = Aux(inst.aux);
        let width = aux.width();
        let mut parts = Parts {
            prefix: row.prefix,
            rex: 0,
            opcode: row.opcode,
            reg: row.digit,
            place: Place::Absent,
            immediate: 0,
            immediate_bytes: 0,
        };
        match row.sizing {
            Sizing::Pseudo => return Err("it stands for other instructions"),
            Sizing::Int(least) if width < least => return Err("it has no form of this width"),
            Sizing::Transfer | Sizing::Scalar | Sizing::Packed | Sizing::Fused if width < Width::W32 => {
                return Err("it has no form of this width");
            }
            Sizing::Int(_) | Sizing::Transfer if width == Width::W64 => parts.rex = REX_W,
            _ if row.traits.contains(Traits::REX_W) => parts.rex = REX_W,
            _ => {}
        }
        if aux.is_ymm()
            && !row.traits.contains(Traits::VEX_L)
            && !row.traits.contains(Traits::VEX | Traits::EITHER_LENGTH)
        {
            return Err("it has no form of 256 bits");
        }
        let mut immediate = None;
        for arg in row.args {
            match arg {
                Arg::None => break,
                Arg::Reg(at, kind) => parts.reg = parts.register(inst.regs[usize::from(at)], kind, width, REX_R)?,
                Arg::Rm(at, kind) => {
                    parts.place = Place::Register(parts.register(inst.regs[usize::from(at)], kind, width, REX_B)?);
                }
                Arg::Low(at, kind) => {
                    parts.place = Place::InOpcode(parts.register(inst.regs[usize::from(at)], kind, width, REX_B)?);
                }
                // The prefix holds all four bits, so REX only serves to refuse the register on i686.
                Arg::Third(at, kind) => _ = parts.register(inst.regs[usize::from(at)], kind, width, REX)?,
                Arg::Fourth(at, kind) => {
                    let reg = inst.regs[usize::from(at)];
                    parts.register(reg, kind, width, REX)?;
                    (parts.immediate, parts.immediate_bytes) = (i64::from(reg.0 & 15) << 4, 1);
                }
                Arg::Mem(at) => {
                    let Address { base, index } = Address::of(inst, at.into());
                    let has_vector_index = index.is_some_and(is_xmm);
                    if index == Some(RSP) || base.is_some_and(is_xmm) || has_vector_index != row.index.is_vector() {
                        return Err("an address cannot have this register");
                    }
                    parts.rex |= base.map_or(0, |base| extension(base, REX_B));
                    parts.rex |= index.map_or(0, |index| extension(index, REX_X));
                    parts.place = Place::Memory(at);
                }
                Arg::Imm(kind) => immediate = Some(kind),
                Arg::Named(_) | Arg::Target => {}
            }
        }
        if let Some(kind) = immediate {
            parts.set_immediate(kind, row, self.immediate(row, kind, inst)?, self.operand_width(row, aux));
        } else if inst.opcode == XCHG.rr {
            shorten_exchange(row, inst, &mut parts);
        } else if !self.is_64() {
            shorten_for_i686(inst, &mut parts);
        } else if row.traits.contains(Traits::VEX) {
            shorten_vex_copy(row, &mut parts);
        }
        if row.traits.contains(Traits::CONDITIONAL) {
            parts.opcode += u32::from(condition(aux)?);
        }
        if width == Width::W8 && row.sizing == Sizing::Int(Width::W8) {
            parts.opcode -= if matches!(parts.place, Place::InOpcode(_)) { 8 } else { 1 };
        }
        if parts.rex != 0 && !self.is_64() {
            return Err("i686 has no such register or width");
        }
        if row.traits.contains(if self.is_64() { Traits::ONLY_32 } else { Traits::ONLY_64 }) {
            return Err("only the other mode has it");
        }
        Ok(parts)
    }

    fn operand_width(&self, row: &Row, aux: Aux) -> Width {
        if row.sizing == Sizing::Word { self.word() } else { aux.width() }
    }

    /// The immediate, as a signed number of its width. It may have been given as an unsigned one.
    #[inline]
    fn immediate(&self, row: &Row, kind: Immediate, inst: &RealInst) -> Result<i64, Problem> {
        let width = match kind {
            Immediate::Byte | Immediate::Count => Width::W8,
            Immediate::Half => Width::W16,
            _ => self.operand_width(row, Aux(inst.aux)),
        };
        let signed = width.sign_extend(inst.imm);
        let fits = match width {
            Width::W64 => kind == Immediate::Literal || i32::try_from(signed).is_ok(),
            _ => signed == inst.imm || inst.imm >> width.bits() == 0,
        };
        if fits { Ok(signed) } else { Err("the immediate does not fit") }
    }

    #[inline]
    fn write(&self, row: &Row, inst: &RealInst, parts: &Parts, sink: &mut Sink) -> Result<(), Problem> {
        let (aux, start) = (Aux(inst.aux), sink.bytes.len());
        if aux.is_untracked() && row.traits.contains(Traits::INDIRECT) {
            sink.byte(NO_TRACK);
        }
        if matches!(parts.place, Place::Memory(_) | Place::Offset) {
            match aux.segment() {
                Segment::Default => {}
                Segment::Fs => sink.byte(0x64),
                Segment::Gs => sink.byte(0x65),
            }
        }
        if row.traits.contains(Traits::VEX) {
            vex::write_prefix(row, inst, parts.prefix, parts.rex, sink);
        } else {
            write_prefixes(row, aux, parts, sink);
        }
        let last = parts.opcode as u8;
        match parts.place {
            Place::Absent => sink.byte(last),
            Place::InOpcode(reg) => sink.byte(last + reg),
            Place::Register(rm) => sink.put([last, mod_rm(3, parts.reg, rm)]),
            Place::Memory(at) if aux.reference() == Reference::TlsDescriptorCall => {
                sink.relocate(RelocKind::DescriptorCall, inst.anchor, 0);
                sink.byte(last);
                self.write_address(&inst.at(Anchor::None, 0), Address::of(inst, at.into()), parts, sink)?;
            }
            Place::Memory(at) => {
                sink.byte(last);
                self.write_address(inst, Address::of(inst, at.into()), parts, sink)?;
            }
            Place::Offset => {
                sink.byte(last);
                self.write_displacement(inst, 0, sink)?;
            }
        }
        if matches!(row.args[0], Arg::Target) {
            let through_plt = self.is_64() || aux.reference() == Reference::Plt;
            let kind = if through_plt { RelocKind::Call32 } else { RelocKind::Relative32 };
            sink.relocate(kind, inst.anchor, i64::from(inst.disp) - 4);
            sink.put([0; 4]);
        }
        match parts.immediate_bytes {
            0 => {}
            4 if inst.opcode == ADD_GOT => {
                sink.relocate(RelocKind::Table32, Anchor::None, inst.imm + (sink.bytes.len() - start) as i64);
                sink.put([0; 4]);
            }
            1 => sink.byte(parts.immediate as u8),
            2 => sink.put((parts.immediate as u16).to_le_bytes()),
            4 => sink.put((parts.immediate as u32).to_le_bytes()),
            _ => sink.put(parts.immediate.to_le_bytes()),
        }
        Ok(())
    }

    #[inline]
    fn write_address(&self, inst: &RealInst, address: Address, parts: &Parts, sink: &mut Sink) -> Result<(), Problem> {
        let Address { base, index } = address;
        let scaled = |base: u8| mod_rm(Aux(inst.aux).shift() as u8, index.map_or(SIB, |index| index.0 & 7), base);
        let Some(base) = base else {
            let relative = self.is_relative(inst);
            if index.is_none() && (relative || !self.is_64()) {
                sink.byte(mod_rm(0, parts.reg, NO_BASE));
            } else {
                sink.put([mod_rm(0, parts.reg, SIB), scaled(NO_BASE)]);
            }
            return self.write_displacement(inst, if relative { 4 + parts.immediate_bytes } else { 0 }, sink);
        };
        let base = base.0 & 7;
        let mode = match (inst.anchor, i8::try_from(inst.disp)) {
            (Anchor::None, Ok(0)) if base != RBP.0 => 0,
            (Anchor::None, Ok(_)) => 1,
            _ => 2,
        };
        if index.is_some() || base == RSP.0 {
            sink.put([mod_rm(mode, parts.reg, SIB), scaled(base)]);
        } else {
            sink.byte(mod_rm(mode, parts.reg, base));
        }
        match mode {
            0 => {}
            1 => sink.byte(inst.disp as u8),
            _ => self.write_displacement(inst, 0, sink)?,
        }
        Ok(())
    }

    /// Writes four bytes. `to_end` is how far they are from the next instruction, or zero unless they count from it.
    fn write_displacement(&self, inst: &RealInst, to_end: u32, sink: &mut Sink) -> Result<(), Problem> {
        if inst.anchor == Anchor::None {
            sink.put(inst.disp.to_le_bytes());
        } else if inst.anchor.is_in_frame() {
            return Err("its address is more than 2 GiB from the stack pointer");
        } else {
            let kind = if self.is_64() { relocation_64(inst, to_end != 0) } else { relocation_32(inst) };
            let kind = kind.ok_or("its address cannot refer to a symbol in this way")?;
            sink.relocate(kind, inst.anchor, i64::from(inst.disp) - i64::from(to_end));
            sink.put([0; 4]);
        }
        Ok(())
    }

    pub(super) fn encode_jump(
        &self,
        inst: &RealInst,
        form: usize,
        distance: i64,
        sink: &mut Sink,
    ) -> Result<(), EncodeError> {
        let BranchForm { bytes, reach } = &branch_forms(inst)[form];
        if !reach.contains(&distance) {
            return Err(self.error(inst, "the label is out of reach"));
        }
        let rest = distance - i64::from(*bytes);
        let cond = condition(Aux(inst.aux)).map_err(|problem| self.error(inst, problem))?;
        match (inst.opcode == JCC, form) {
            (false, 0) => sink.put([0xeb, rest as u8]),
            (true, 0) => sink.put([0x70 + cond, rest as u8]),
            (false, _) => sink.byte(0xe9),
            (true, _) => sink.put([0x0f, 0x80 + cond]),
        }
        if form != 0 {
            sink.put((rest as i32).to_le_bytes());
        }
        Ok(())
    }
}

impl Parts {
    /// The three bits that name `reg`. Its fourth goes to the bit `high` of REX.
    #[inline]
    fn register(&mut self, reg: Reg, kind: Kind, width: Width, high: u8) -> Result<u8, Problem> {
        if reg.0 >> 4 != u8::from(kind.is_vector()) {
            return Err("an operand is in a register of the wrong class");
        }
        let is_byte = kind == Kind::Exactly(Width::W8) || (kind == Kind::Sized && width == Width::W8);
        // Without REX, the numbers from four name the second bytes of the first four registers.
        self.rex |= extension(reg, high) | if is_byte && reg.0 >= 4 { REX } else { 0 };
        Ok(reg.0 & 7)
    }

    #[inline]
    fn set_immediate(&mut self, kind: Immediate, row: &Row, value: i64, width: Width) {
        self.immediate = value;
        self.immediate_bytes = match (kind, self.place) {
            (Immediate::Count, _) if value == 1 => {
                self.opcode += 0x10;
                0
            }
            (Immediate::Byte | Immediate::Count, _) => 1,
            (Immediate::Half, _) => 2,
            (Immediate::Next | Immediate::Got, _) => 4,
            (Immediate::Short, _) if width != Width::W8 && i8::try_from(value).is_ok() => {
                self.opcode += 2;
                1
            }
            (Immediate::Literal, Place::InOpcode(reg)) if width == Width::W64 && i32::try_from(value).is_ok() => {
                (self.opcode, self.place) = (row_of(MOV.mi).opcode, Place::Register(reg));
                4
            }
            (Immediate::Literal, _) => width.bytes(),
            (Immediate::Full | Immediate::Short, place) => {
                if row.accumulator != 0 && place == Place::Register(0) && self.rex & REX_B != REX_B {
                    (self.opcode, self.place) = (row.accumulator.into(), Place::Absent);
                }
                width.bytes().min(4)
            }
        };
    }
}

/// Writes the legacy prefixes, REX, and all but the last byte of the opcode.
#[inline]
fn write_prefixes(row: &Row, aux: Aux, parts: &Parts, sink: &mut Sink) {
    // On a row without arguments the prefix is `rep`, which assemblers write first.
    let (repeat, prefix) = if matches!(row.args[0], Arg::None) { (row.prefix, 0) } else { (0, row.prefix) };
    if repeat != 0 {
        sink.byte(repeat);
    }
    match (row.sizing, aux.width()) {
        (Sizing::Int(_), Width::W16) | (Sizing::Packed, Width::W64) => sink.byte(0x66),
        (Sizing::Scalar, Width::W32) => sink.byte(0xf3),
        (Sizing::Scalar, _) => sink.byte(0xf2),
        _ => {}
    }
    if aux.is_locked() {
        sink.byte(0xf0);
    }
    for prefix in [prefix, parts.rex] {
        if prefix != 0 {
            sink.byte(prefix);
        }
    }
    let [_, escapes @ .., _] = parts.opcode.to_be_bytes();
    for escape in escapes {
        if escape != 0 {
            sink.byte(escape);
        }
    }
}

/// A copy from one of the upper eight SSE registers to one of the lower has the short VEX prefix if it is a store.
fn shorten_vex_copy(row: &Row, parts: &mut Parts) {
    let (Place::Register(source), REX_B) = (parts.place, parts.rex) else { return };
    (parts.prefix, parts.opcode) = match (row.prefix, row.opcode) {
        (prefix, 0x0f10 | 0x0f28) => (prefix, row.opcode + 1),
        (0x66 | 0xf3, 0x0f6f) => (row.prefix, 0x0f7f),
        (0xf3, 0x0f7e) => (0x66, 0x0fd6),
        _ => return,
    };
    (parts.place, parts.reg, parts.rex) = (Place::Register(parts.reg), source, REX_R);
}

/// An exchange of the accumulator with another register needs no ModRM byte.
fn shorten_exchange(row: &Row, inst: &RealInst, parts: &mut Parts) {
    let [a, b, ..] = inst.regs;
    if Aux(inst.aux).width() != Width::W8 && (a == RAX) != (b == RAX) {
        let other = if a == RAX { b } else { a };
        parts.rex = if parts.rex & REX_W == REX_W { REX_W } else { 0 } | extension(other, REX_B);
        (parts.opcode, parts.place) = (row.accumulator.into(), Place::InOpcode(other.0 & 7));
    }
}

/// i686 needs no ModRM byte to count a register up or down, or to move the accumulator from or to an absolute address.
fn shorten_for_i686(inst: &RealInst, parts: &mut Parts) {
    let (aux, reg) = (Aux(inst.aux), inst.regs[0]);
    if (inst.opcode == INC.rr || inst.opcode == DEC.rr) && aux.width() != Width::W8 {
        (parts.opcode, parts.place) = (if inst.opcode == INC.rr { 0x40 } else { 0x48 }, Place::InOpcode(reg.0 & 7));
    } else if (inst.opcode == MOV.rm || inst.opcode == MOV.mr) && reg == RAX && aux.address_regs() == 0 {
        (parts.opcode, parts.place) = (if inst.opcode == MOV.rm { 0xa1 } else { 0xa3 }, Place::Offset);
    }
}

#[inline]
fn extension(reg: Reg, bit: u8) -> u8 {
    if reg.0 & 8 != 0 { bit } else { 0 }
}

#[inline]
fn mod_rm(mode: u8, reg: u8, rm: u8) -> u8 {
    mode << 6 | reg << 3 | rm
}

fn condition(aux: Aux) -> Result<u8, Problem> {
    Some(aux.cond() as u8).filter(|&cond| cond < 16).ok_or("its condition takes two tests")
}

fn relocation_64(inst: &RealInst, relative: bool) -> Option<RelocKind> {
    let aux = Aux(inst.aux);
    Some(match (aux.reference(), relative) {
        (Reference::Direct, true) => RelocKind::Relative32,
        (Reference::Direct, false) => RelocKind::AbsoluteSigned32,
        // The linker may turn these into direct references.
        (Reference::Got, true) if inst.opcode == MOV.rm && aux.width() == Width::W64 => RelocKind::SlotLoad32,
        (Reference::Got, true) if [CALL_INDIRECT.rm, JMP_INDIRECT.rm].contains(&inst.opcode) => RelocKind::SlotBranch32,
        (Reference::Got, true) => RelocKind::Slot32,
        (Reference::TlsGeneral, true) => RelocKind::ThreadIndex32,
        (Reference::TlsModule, true) => RelocKind::BlockIndex32,
        (Reference::TlsGotOffset, true) => RelocKind::ThreadOffsetSlot32,
        (Reference::TlsDescriptor, true) => RelocKind::Descriptor32,
        (Reference::TlsModuleOffset, false) => RelocKind::BlockOffset32,
        (Reference::TlsOffset, false) => RelocKind::ThreadOffset32,
        _ => return None,
    })
}

fn relocation_32(inst: &RealInst) -> Option<RelocKind> {
    Some(match Aux(inst.aux).reference() {
        Reference::Direct => RelocKind::Absolute32,
        Reference::Got if inst.opcode == MOV.rm => RelocKind::SlotLoadFromTable32,
        Reference::Got => RelocKind::SlotFromTable32,
        Reference::GotOffset => RelocKind::FromTable32,
        Reference::TlsGeneral => RelocKind::ThreadIndexFromTable32,
        Reference::TlsModule => RelocKind::BlockIndexFromTable32,
        Reference::TlsModuleOffset => RelocKind::BlockOffset32,
        Reference::TlsGotOffset => RelocKind::ThreadOffsetSlotFromTable32,
        Reference::TlsOffset => RelocKind::ThreadOffset32,
        Reference::TlsDescriptor => RelocKind::DescriptorFromTable32,
        Reference::Plt | Reference::TlsDescriptorCall => return None,
    })
}

#[inline]
pub(super) fn branch_forms(inst: &RealInst) -> &'static [BranchForm] {
    match inst.anchor {
        Anchor::Label(_) if inst.opcode == JCC => &CONDITIONAL_FORMS,
        Anchor::Label(_) if inst.opcode == JMP => &JUMP_FORMS,
        _ => &[],
    }
}

pub(super) fn pad(mut bytes: usize, sink: &mut Sink) {
    while bytes > 0 {
        let no_op = NO_OPS[bytes.min(NO_OPS.len()) - 1];
        sink.bytes.extend_from_slice(no_op);
        bytes -= no_op.len();
    }
}
