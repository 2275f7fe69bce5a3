//! Reads one statement of inline assembly as a row of the table.
//!
//! Each row with the mnemonic is tried at each size. A register is right if the printer would spell it so, and an
//! instruction is right if the encoder takes it; so the three cannot disagree.

use super::emit::{constant, real};
use super::encode::encode;
use super::field::{Field, View};
use super::immediates::{float_immediate_bits, ones};
use super::print::register_name;
use super::registers::{SP, ZERO, is_float, named, v};
use super::shape::{Cond, Mode, Modifier, Shape, Shaped, Size};
use super::table::{Row, op, rows};
use crate::asm::Scope;
use chordal_mach::{Anchor, Item, RealInst, Reg, Sink, Stream};

pub(super) fn instruction(mnemonic: &str, operands: &[&str], scope: &Scope<'_>) -> Option<RealInst> {
    let rows = rows().filter(|(_, row)| mnemonic.starts_with(row.mnemonic));
    let mut readings = rows.flat_map(|(opcode, row)| {
        Shape::spellings().filter_map(move |shape| {
            let inst = real(opcode, shape, &[]);
            Parser { inst, next: 0, operands, scope }.row(row, mnemonic)
        })
    });
    let fits = |inst: &RealInst| {
        let distance = matches!(inst.anchor, Anchor::Label(_)).then_some(0);
        inst.opcode != op::BLR_DESCRIPTOR && encode(inst, distance, &mut Sink::default()).is_ok()
    };
    readings.find(fits).or_else(|| special_move(mnemonic, operands, scope))
}

/// The forms of `mov` that are other instructions: with the stack pointer, with a lane, or with a constant.
fn special_move(mnemonic: &str, operands: &[&str], scope: &Scope<'_>) -> Option<RealInst> {
    let ("mov", &[to, from]) = (mnemonic, operands) else { return None };
    let Some(number) = number(from, scope) else {
        let lane = ["ins", "umov", "dup"].into_iter().find_map(|name| instruction(name, operands, scope));
        return lane.or_else(|| instruction("add", &[to, from, "0"], scope));
    };
    let reg = named(to).filter(|&reg| reg < SP)?;
    let narrow = to.starts_with(['w', 'W']);
    if narrow && !matches!(number >> 32, 0 | -1) {
        return None;
    }
    let mut steps = Stream::default();
    constant(reg, number as u64 & ones(if narrow { 32 } else { 64 }), &mut steps);
    match steps.items[..] {
        [Item::Inst(only)] => Some(only),
        _ => None,
    }
}

fn number(text: &str, scope: &Scope<'_>) -> Option<i64> {
    scope.number(text.strip_prefix('#').unwrap_or(text))
}

pub(super) fn cond(text: &str) -> Option<Cond> {
    let mut all = Cond::ALL.iter().map(|&cond| (cond.text(), cond)).chain([("cs", Cond::Hs), ("cc", Cond::Lo)]);
    all.find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, cond)| cond)
}

struct Parser<'a> {
    inst: RealInst,
    /// The register that the next field gives.
    next: usize,
    /// Those that are left.
    operands: &'a [&'a str],
    scope: &'a Scope<'a>,
}

impl<'a> Parser<'a> {
    fn row(mut self, row: &Row, mnemonic: &str) -> Option<RealInst> {
        let suffix = &mnemonic[row.mnemonic.len()..];
        let mut fields = row.fields;
        if let [Field::CondSuffix, rest @ ..] = fields {
            self.change(|shape| Some(shape.with_cond(cond(suffix)?)))?;
            fields = rest;
        } else if suffix != row.sizing.suffix(self.inst.shape()).concat() {
            return None;
        }
        fields.iter().try_for_each(|field| self.field(field))?;
        self.operands.is_empty().then_some(self.inst)
    }

    fn field(&mut self, field: &Field) -> Option<()> {
        let (text, size) = (self.take()?, self.inst.shape().size());
        match *field {
            Field::Reg(view, _) | Field::Both(view) => self.reg(text, view)?,
            Field::List(view, _, count) => self.list(text, count, |parser, name| parser.reg(name, view))?,
            Field::LaneList(count) => {
                let (list, lane) = text.strip_suffix(']')?.split_once('[')?;
                self.list(list.trim_end(), count, |parser, name| parser.element(name, size.text()))?;
                self.amount(lane)?;
            }
            Field::EvenPair(_) => [text, self.take()?].into_iter().try_for_each(|name| self.reg(name, View::Int))?,
            Field::OldAndOperand => [self.take()?, text].into_iter().try_for_each(|name| self.reg(name, View::Int))?,
            Field::Shifted | Field::Rotated | Field::Extended => self.modified(text, View::Int)?,
            Field::AddImm => {
                self.shifted_number(text)?;
                let shift = Some(self.inst.shape().amount()).filter(|shift| matches!(shift, 0 | 12))?;
                self.inst.imm = self.inst.imm.checked_mul(1 << shift)?;
            }
            Field::WideImm | Field::ShiftedLaneImm => self.shifted_number(text)?,
            Field::FilledLaneImm => {
                self.inst.imm = number(text, self.scope)?;
                let shift = self.take()?.to_ascii_lowercase();
                self.amount(shift.strip_prefix("msl")?.trim())?;
            }
            Field::MaskImm => {
                let mask = number(text, self.scope)?;
                self.inst.imm = if size == Size::S && mask >> 32 == -1 { mask & ones(32) as i64 } else { mask };
            }
            Field::Imm(..) | Field::LaneImm | Field::ByteMask => self.inst.imm = number(text, self.scope)?,
            Field::FloatImm | Field::LaneFloatImm => {
                self.inst.imm = float_immediate_bits(text.trim_start_matches('#').parse().ok()?, size)? as i64;
            }
            Field::LaneWidth => (number(text, self.scope)? == size.bits().into()).then_some(())?,
            Field::Nzcv
            | Field::BytePosition
            | Field::LeftShift
            | Field::RightShift
            | Field::Rotation
            | Field::FractionBits
            | Field::TestBit
            | Field::LaneLeftShift
            | Field::LaneRightShift => self.amount(text)?,
            Field::SourceBits | Field::ResultBits => {
                self.amount(text)?;
                self.inst.imm = number(self.take()?, self.scope)?;
            }
            Field::Lane(_) | Field::Factor | Field::RoundWord | Field::FourBytes => {
                let lane = self.lane(text, if *field == Field::FourBytes { "4b" } else { size.text() })?;
                self.amount(lane)?;
            }
            Field::SourceLane => self.inst.imm = number(self.lane(text, size.text())?, self.scope)?,
            Field::Cond(_) | Field::NegatedCond | Field::CondSuffix => {
                self.change(|shape| Some(shape.with_cond(cond(text)?)))?;
            }
            Field::Address | Field::PairAddress | Field::Base => self.address(text)?,
            Field::ListAddress => self.list_address(text)?,
            Field::Target(..) | Field::Page | Field::DescriptorMark => {
                let (anchor, offset) = self.scope.expression(text)?;
                let usable = match anchor {
                    Anchor::Label(_) => offset == 0 && *field != Field::Page && self.inst.opcode != op::BL,
                    other => other != Anchor::None,
                };
                self.inst = self.inst.at(anchor, i32::try_from(offset).ok().filter(|_| usable)?);
            }
            Field::Named(names, _) => {
                self.inst.imm = names.iter().find(|name| name.0.eq_ignore_ascii_case(text))?.1.into();
            }
            Field::Text(expected) => (text.trim_start_matches('#') == expected.trim_start_matches('#')).then_some(())?,
        }
        Some(())
    }

    fn take(&mut self) -> Option<&'a str> {
        self.operands.split_off_first().copied()
    }

    fn change(&mut self, change: impl FnOnce(Shape) -> Option<Shape>) -> Option<()> {
        self.inst = self.inst.shaped(change(self.inst.shape())?);
        Some(())
    }

    fn push(&mut self, reg: Reg) {
        self.inst.regs[self.next] = reg;
        self.next += 1;
    }

    fn reg(&mut self, text: &str, view: View) -> Option<()> {
        let text: String = text.split_whitespace().collect();
        let reg = named(text.split('.').next()?)?;
        let is_alias = ["fp", "lr"].contains(&&*text);
        let name = register_name(reg, view, self.inst.shape());
        let integer = reg <= SP || reg == ZERO;
        let matches =
            integer == view.is_integer() && (name.eq_ignore_ascii_case(&text) || (is_alias && name.starts_with('x')));
        matches.then(|| self.push(reg))
    }

    /// Takes the register of `v1.s`, where `s` is the `kind`.
    fn element(&mut self, text: &str, kind: &str) -> Option<()> {
        let (name, rest) = text.split_once('.').filter(|(name, _)| name.starts_with(['v', 'V']))?;
        self.push(named(name)?);
        rest.eq_ignore_ascii_case(kind).then_some(())
    }

    /// Takes the register of `v1.s[2]`, and returns the lane.
    fn lane(&mut self, text: &'a str, kind: &str) -> Option<&'a str> {
        let (element, lane) = text.strip_suffix(']')?.split_once('[')?;
        self.element(element, kind).map(|()| lane)
    }

    /// Takes the `count` registers of `{v1.4s, v2.4s, v3.4s}` or of `{v1.4s-v3.4s}`.
    fn list(&mut self, text: &str, count: u8, each: impl Fn(&mut Self, &str) -> Option<()>) -> Option<()> {
        let inside = text.strip_prefix('{')?.strip_suffix('}')?;
        let Some((first, last)) = inside.split_once('-') else {
            let names: Vec<_> = inside.split(',').map(str::trim).collect();
            return (names.len() == count.into()).then(|| names.iter().try_for_each(|name| each(self, name)))?;
        };
        each(self, first.trim()).filter(|()| count > 1)?;
        let first = Some(self.inst.regs[self.next - 1]).filter(|&first| is_float(first))?;
        (1..count - 1).for_each(|at| self.push(v((first.0 + at) % 32)));
        each(self, last.trim())
    }

    fn list_address(&mut self, text: &str) -> Option<()> {
        let &[step] = self.operands else { return self.address(text) };
        if named(step).is_none() {
            return self.address(text).filter(|()| self.inst.disp != 0);
        }
        self.operands = &["0"];
        self.address(text)?;
        self.reg(step, View::Doubleword)
    }

    fn amount(&mut self, text: &str) -> Option<()> {
        let amount = number(text, self.scope).filter(|amount| (0..=64).contains(amount))?;
        self.change(|shape| Some(shape.with_amount(amount as u32)))
    }

    /// Reads a shift or an extension, if one comes next.
    fn modifier(&mut self) -> Option<()> {
        let Some(text) = self.take() else { return Some(()) };
        let (name, amount) = text.split_at(text.find(|letter: char| !letter.is_alphabetic()).unwrap_or(text.len()));
        let modifier = *Modifier::ALL.iter().find(|modifier| modifier.text().eq_ignore_ascii_case(name))?;
        self.change(|shape| Some(shape.with_modifier(modifier)))?;
        if amount.is_empty() { modifier.option().map(|_| ()) } else { self.amount(amount.trim()) }
    }

    /// A register, which is a word if it is extended from one, and its modifier.
    fn modified(&mut self, text: &str, whole: View) -> Option<()> {
        self.modifier()?;
        let modifier = self.inst.shape().modifier();
        self.reg(text, if modifier.option().is_none() || modifier.reads_doubleword() { whole } else { View::Word })
    }

    fn shifted_number(&mut self, text: &str) -> Option<()> {
        self.inst.imm = number(text, self.scope)?;
        self.modifier().filter(|()| self.inst.shape().modifier() == Modifier::Lsl)
    }

    fn address(&mut self, text: &str) -> Option<()> {
        let (inside, after) = text.strip_prefix('[')?.split_once(']')?;
        let parts: Vec<_> = inside.split(',').map(str::trim).collect();
        self.reg(parts[0], View::Doubleword)?;
        let (mode, offset) = match (&parts[1..], after.trim(), self.take()) {
            ([], "", None) => (Mode::Offset, "0"),
            ([], "", Some(step)) => (Mode::PostIndex, step),
            (&[step], "!", None) => (Mode::PreIndex, step),
            (&[offset], "", None) if named(offset).is_none() => (Mode::Offset, offset),
            (&[index, ref operands @ ..], "", None) => {
                let mut rest = Parser { operands, ..*self };
                rest.modified(index, View::Doubleword).filter(|()| rest.operands.is_empty())?;
                self.inst = rest.inst;
                (Mode::Indexed, "0")
            }
            _ => return None,
        };
        self.inst.disp = number(offset, self.scope)?.try_into().ok()?;
        self.change(|shape| Some(shape.with_mode(mode)))
    }
}
