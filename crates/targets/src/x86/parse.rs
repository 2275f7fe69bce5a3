//! Reads one instruction in AT&T syntax, by finding the row that would print it.

use super::X86;
use super::modifiers::{Aux, Cond, Reference, Segment, Width};
use super::regs::{self, is_xmm};
use super::row::{Arg, Immediate, Kind, Row, Sizing, Traits};
use super::table::{INT3, ROWS};
use crate::asm::Scope;
use chordal_mach::{Anchor, Facts, Opcode, RealInst, Reg};

/// Other names for the start of a mnemonic.
#[rustfmt::skip]
const SYNONYMS: [(&str, &str); 11] = [
    ("sal", "shl"), ("movabs", "mov"), ("cdqe", "cltq"), ("cdq", "cltd"), ("cqo", "cqto"),
    ("rep nop", "pause"), ("rep bsf", "tzcnt"), ("fildq", "fildll"), ("fistpq", "fistpll"), ("ud2a", "ud2"),
    ("fucompi", "fucomip"),
];

#[rustfmt::skip]
const CONDITION_SYNONYMS: [(&str, Cond); 14] = {
    use Cond::*;
    [
        ("c", Below), ("nae", Below), ("nc", AboveEqual), ("nb", AboveEqual), ("z", Equal), ("nz", NotEqual),
        ("na", BelowEqual), ("nbe", Above), ("pe", Parity), ("po", NoParity), ("nge", Less), ("nl", GreaterEqual),
        ("ng", LessEqual), ("nle", Greater),
    ]
};

/// These shift by one if they are given no count.
const SHIFTS: [&str; 8] = ["rol", "ror", "rcl", "rcr", "shl", "shr", "sal", "sar"];

/// The predicates that a comparison of floats may have in its mnemonic. SSE has the first eight.
#[rustfmt::skip]
const PREDICATES: [&str; 16] = [
    "eq", "lt", "le", "unord", "neq", "nlt", "nle", "ord", "eq_uq", "nge", "ngt", "false", "neq_oq", "ge", "gt", "true",
];

/// An operand as it is written.
#[derive(Clone, Copy)]
enum Written<'a> {
    Register(Reg, Width),
    /// An SSE register, and whether it is named as one of 256 bits.
    Vector(Reg, bool),
    /// Any other name after a percent sign.
    Named(&'a str),
    Immediate(i64),
    /// The fields of `aux`, the registers, the anchor and the displacement of an address. Its index is a
    /// register of 256 bits if `aux` says so.
    Memory(Aux, [Reg; 2], Anchor, i32),
    /// An anchor without parentheses or a segment: the target of a jump, or an absolute address.
    Bare(Reference, Anchor, i32),
}

pub(super) fn condition(name: &str) -> Option<Cond> {
    let known = Cond::SUFFIXES.into_iter().zip(Cond::ALL);
    known.chain(CONDITION_SYNONYMS).find(|&(known, _)| known == name).map(|(_, cond)| cond)
}

/// The general mnemonic and the immediate that one such as `cmpltps` or `pclmulhqlqdq` stands for.
fn spelt_immediate(mnemonic: &str) -> Option<(String, usize)> {
    let (vex, name) = mnemonic.split_at(usize::from(mnemonic.starts_with('v')));
    let (start, ending) = name.split_at_checked(name.len().checked_sub(2)?)?;
    if matches!(ending, "ps" | "pd" | "ss" | "sd") {
        let predicates = &PREDICATES[..if vex.is_empty() { 8 } else { 16 }];
        let number = predicates.iter().position(|&predicate| start.strip_prefix("cmp") == Some(predicate))?;
        return Some((format!("{vex}cmp{ending}"), number));
    }
    let halves = name.strip_prefix("pclmul")?.strip_suffix("dq")?;
    let &(_, number) = [("lqlq", 0), ("hqlq", 1), ("lqhq", 16), ("hqhq", 17)].iter().find(|it| it.0 == halves)?;
    Some((format!("{vex}pclmulqdq"), number))
}

pub(super) fn register(name: &str) -> Option<(Reg, Width)> {
    let all = Width::ALL.into_iter().flat_map(|width| (0..=regs::xmm(15).0).map(move |number| (Reg(number), width)));
    all.into_iter().find(|&(reg, width)| regs::name(reg, width).eq_ignore_ascii_case(name))
}

/// The SSE register of this name, and whether the name is that of all 256 bits.
fn vector_register(name: &str) -> Option<(Reg, bool)> {
    let (length, number) = name.split_at_checked(3)?;
    let is_ymm = length.eq_ignore_ascii_case("ymm");
    let (reg, _) = if is_ymm { register(&format!("xmm{number}"))? } else { register(name)? };
    is_xmm(reg).then_some((reg, is_ymm))
}

impl X86 {
    pub(super) fn parse(&self, mnemonic: &str, operands: &[&str], scope: &Scope<'_>) -> Option<RealInst> {
        if let Some((general, immediate)) = spelt_immediate(mnemonic) {
            return self.parse(&general, &[&[&format!("${immediate}")[..]], operands].concat(), scope);
        }
        if operands.len() == 1 && SHIFTS.iter().any(|shift| mnemonic.starts_with(shift)) {
            return self.parse(mnemonic, &["$1", operands[0]], scope);
        }
        let unlocked = mnemonic.strip_prefix("lock ");
        let aux = if unlocked.is_some() { Aux::default().with_lock() } else { Aux::default() };
        let mnemonic = unlocked.unwrap_or(mnemonic);
        let renamed = SYNONYMS.iter().find_map(|(other, own)| Some(format!("{own}{}", mnemonic.strip_prefix(other)?)));
        let mnemonic = renamed.as_deref().unwrap_or(mnemonic);
        let indirect = operands.first().is_some_and(|operand| operand.starts_with('*'));
        let texts = operands.iter().rev().map(|operand| operand.trim_start_matches('*'));
        let operands: Vec<_> = texts.map(|text| self.operand(text, scope)).collect::<Option<_>>()?;
        if let ("int", [Written::Immediate(3)]) = (mnemonic, &operands[..]) {
            return Some(RealInst::new(INT3, &[]));
        }
        ROWS.iter().enumerate().find_map(|(index, row)| {
            let leading = if row.traits.contains(Traits::LEADING_V) { "v" } else { "" };
            let ending = mnemonic.strip_prefix(leading)?.strip_prefix(row.mnemonic)?;
            let locks_wrongly =
                aux.is_locked() && !(row.facts.contains(Facts::LOADS | Facts::STORES) && row.address_at().is_some());
            if row.sizing == Sizing::Pseudo || row.traits.contains(Traits::INDIRECT) != indirect || locks_wrongly {
                return None;
            }
            let lengths = if row.traits.contains(Traits::VEX | Traits::EITHER_LENGTH) { 2 } else { 1 };
            [false, true][..lengths].iter().find_map(|&is_ymm| {
                let aux = self.read_ending(row, ending, &operands, aux.with_ymm(is_ymm))?;
                self.fit(row, RealInst::new(Opcode::of_row(index), &[]).aux(aux.0), &operands)
            })
        })
    }

    fn operand<'a>(&self, text: &'a str, scope: &Scope<'_>) -> Option<Written<'a>> {
        if let Some(expression) = text.strip_prefix('$') {
            return scope.number(expression).map(Written::Immediate);
        }
        let (segment, text) = match text.split_once(':') {
            None => (Segment::Default, text),
            Some(("%fs", rest)) => (Segment::Fs, rest),
            Some(("%gs", rest)) => (Segment::Gs, rest),
            Some(_) => return None,
        };
        if let Some(name) = text.strip_prefix('%') {
            let named = match (vector_register(name), register(name)) {
                (Some((reg, is_ymm)), _) => Written::Vector(reg, is_ymm),
                (_, Some((reg, width))) => Written::Register(reg, width),
                _ => Written::Named(name),
            };
            return (segment == Segment::Default).then_some(named);
        }
        let (displacement, inside) = match text.split_once('(') {
            Some((before, inside)) => (before.trim(), Some(inside.strip_suffix(')')?.trim())),
            None => (text, None),
        };
        let (reference, anchor, disp) = self.displacement(displacement, scope)?;
        let aux = Aux::default().with_segment(segment).with_reference(reference);
        let (aux, regs) = match inside {
            None if segment == Segment::Default && anchor != Anchor::None => {
                return Some(Written::Bare(reference, anchor, disp));
            }
            None | Some("%rip") => (aux, [Reg::NONE; 2]),
            Some(inside) => self.address_registers(inside, aux)?,
        };
        let address = RealInst::new(Opcode::ASM, &[]).aux(aux.0).at(anchor, disp);
        (self.is_relative(&address) == (inside == Some("%rip"))).then_some(Written::Memory(aux, regs, anchor, disp))
    }

    fn displacement(&self, text: &str, scope: &Scope<'_>) -> Option<(Reference, Anchor, i32)> {
        let (reference, (anchor, disp)) = match text.split_once('@') {
            None if text.is_empty() => (Reference::Direct, (Anchor::None, 0)),
            None => (Reference::Direct, scope.expression(text)?),
            Some((name, marked)) => {
                let (mark, offset) = marked.split_at(marked.find(['+', '-']).unwrap_or(marked.len()));
                let has_mark = |&reference: &Reference| self.reference_mark(reference)[1..].eq_ignore_ascii_case(mark);
                (Reference::ALL[1..].iter().copied().find(has_mark)?, scope.expression(&format!("{name}{offset}"))?)
            }
        };
        Some((reference, anchor, disp.try_into().ok()?))
    }

    fn address_registers(&self, text: &str, mut aux: Aux) -> Option<(Aux, [Reg; 2])> {
        let word = |name: &str| register(name.strip_prefix('%')?).filter(|&(_, width)| width == self.word());
        let (mut regs, mut parts) = ([Reg::NONE; 2], text.split(',').map(str::trim));
        if let Some(base) = parts.next().filter(|base| !base.is_empty()) {
            (aux, regs[0]) = (aux.with_base(), word(base)?.0);
        }
        if let Some(index) = parts.next() {
            let (index, is_ymm) =
                vector_register(index.strip_prefix('%')?).or_else(|| Some((word(index)?.0, false)))?;
            regs[aux.address_regs()] = index;
            aux = aux.with_ymm(is_ymm);
            let scale = parts.next().unwrap_or("1");
            aux = aux.with_index(["1", "2", "4", "8"].iter().position(|&known| known == scale)? as u32);
        }
        (parts.next().is_none() && aux.address_regs() != 0).then_some((aux, regs))
    }

    /// Reads the condition and the width that follow a row's mnemonic. A register may give the width instead.
    fn read_ending(&self, row: &Row, ending: &str, operands: &[Written<'_>], aux: Aux) -> Option<Aux> {
        let of_register = row.args.iter().zip(operands).find_map(|pair| match pair {
            (
                Arg::Reg(_, Kind::Sized) | Arg::Rm(_, Kind::Sized) | Arg::Low(_, Kind::Sized),
                Written::Register(_, width),
            ) => Some(*width),
            _ => None,
        });
        let implied = match row.sizing {
            Sizing::Word => Some(self.word()),
            Sizing::Int(_) => of_register,
            _ => None,
        };
        let spelled = [Width::W32, Width::W64, Width::W16, Width::W8]
            .map(|width| (width, self.suffix(row, aux.with_width(width))));
        implied.map(|width| (width, "")).into_iter().chain(spelled).find_map(|(width, suffix)| {
            match ending.strip_suffix(suffix)? {
                name if row.traits.contains(Traits::CONDITIONAL) => {
                    Some(aux.with_width(width).with_cond(condition(name)?))
                }
                rest => rest.is_empty().then_some(aux.with_width(width)),
            }
        })
    }

    /// Puts the operands, which are in Intel's order, where the row has its arguments.
    fn fit(&self, row: &Row, mut inst: RealInst, operands: &[Written<'_>]) -> Option<RealInst> {
        if row.args.iter().filter(|&&arg| arg != Arg::None).count() != operands.len() {
            return None;
        }
        for (&arg, &operand) in row.args.iter().zip(operands) {
            let aux = Aux(inst.aux);
            match (arg, operand) {
                (_, Written::Register(reg, width))
                    if let Some((at, kind)) = arg.register()
                        && !kind.is_vector()
                        && self.width_of(kind, aux.width()) == width =>
                {
                    inst.regs[usize::from(at)] = reg;
                }
                (_, Written::Vector(reg, is_ymm))
                    if let Some((at, kind)) = arg.register()
                        && kind.is_vector()
                        && kind.is_ymm(aux) == is_ymm =>
                {
                    inst.regs[usize::from(at)] = reg;
                }
                (Arg::Named("xmm0"), Written::Vector(reg, false)) if reg == regs::xmm(0) => {}
                (Arg::Named(name), Written::Named(written)) if name == written => {}
                (Arg::Named(name), Written::Register(reg, width)) if name == regs::name(reg, width) => {}
                (Arg::Imm(kind), Written::Immediate(value)) if !matches!(kind, Immediate::Next | Immediate::Got) => {
                    inst.imm = value;
                }
                (Arg::Mem(at), Written::Memory(address, regs, anchor, disp))
                    if row.index.is_ymm(aux) == address.is_ymm() =>
                {
                    inst.regs[usize::from(at)..][..2].copy_from_slice(&regs);
                    inst = inst.aux(aux.with_address_of(address).0).at(anchor, disp);
                }
                (Arg::Mem(_), Written::Bare(reference, anchor, disp)) if !self.is_64() => {
                    inst = inst.aux(aux.with_reference(reference).0).at(anchor, disp);
                }
                (Arg::Target, Written::Bare(reference @ (Reference::Direct | Reference::Plt), anchor, 0)) => {
                    inst = inst.aux(aux.with_reference(reference).0).at(anchor, 0);
                }
                _ => return None,
            }
        }
        Some(inst)
    }
}
