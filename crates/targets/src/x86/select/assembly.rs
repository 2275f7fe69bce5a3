//! The constraint letters and operand modifiers of inline assembly on x86.

use super::x87;
use crate::asm::{Allowed, Dialect, Filled, Scope};
use crate::select::Context;
use crate::x86::modifiers::{Aux, Cond, Width};
use crate::x86::regs::{self, RAX, RBP, RBX, RCX, RDI, RDX, RSI, is_xmm};
use crate::x86::table::{CONDITION, FPOP, MOV, MOV_FROM_XMM, MOV_TO_XMM, MOVS, MOVUPS};
use crate::x86::{X86, parse};
use crate::{Selected, Unsupported};
use chordal_ir::Type;
use chordal_mach::{Class, Inst, Operand, RealInst, Reg, RegSet, VReg};

/// The special places below this one are the conditions, which so are read before anything else happens. From it on
/// they are the x87 stack.
const TOP_OF_STACK: u8 = 16;

impl Dialect for X86 {
    fn constraint(&self, letters: &str, ty: Type) -> Option<(Allowed, usize)> {
        if let Some((name, _)) = letters.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            let place = match name {
                "st" => TOP_OF_STACK,
                _ if let Some(condition) = name.strip_prefix("@cc") => parse::condition(condition)? as u8,
                _ => {
                    TOP_OF_STACK
                        + name.strip_prefix("st(")?.strip_suffix(')')?.parse().ok().filter(|&at: &u8| at < 8)?
                }
            };
            return Some((Allowed::Special(place), name.len() + 2));
        }
        let only = |reg: Reg| Allowed::Registers(reg.into());
        let vectors = Allowed::Registers(self.machine.classes[Class::Float as usize].members);
        let allowed = match letters.as_bytes() {
            [b'Y', b'z', ..] => return Some((only(regs::xmm(0)), 2)),
            [b'Y', b'i' | b't' | b'2', ..] => return Some((vectors, 2)),
            [b'W', b's', ..] => return Some((Allowed::Address, 2)),
            [b'a', ..] => only(RAX),
            [b'b', ..] => only(RBX),
            [b'c', ..] => only(RCX),
            [b'd', ..] => only(RDX),
            [b'S', ..] => only(RSI),
            [b'D', ..] => only(RDI),
            [b'A', ..] => Allowed::Registers(RegSet::of(&[RAX, RDX])),
            [b'q', ..] => Allowed::Registers(self.byte_regs()),
            [b'Q', ..] => Allowed::Registers(regs::BYTE_REGS_32),
            [b'R', ..] => Allowed::Registers(RegSet::of(&[RAX, RCX, RDX, RBX, RBP, RSI, RDI])),
            [b'l', ..] => Allowed::Registers(self.general_registers(ty)),
            [b'x' | b'v', ..] => vectors,
            [b't' | b'f', ..] => Allowed::Special(TOP_OF_STACK),
            [b'u', ..] => Allowed::Special(TOP_OF_STACK + 1),
            [b'I', ..] => Allowed::Number(|number| (0..32).contains(&number)),
            [b'J', ..] => Allowed::Number(|number| (0..64).contains(&number)),
            [b'K', ..] => Allowed::Number(|number| i8::try_from(number).is_ok()),
            [b'L', ..] => Allowed::Number(|number| matches!(number, 0xff | 0xffff | 0xffff_ffff)),
            [b'M', ..] => Allowed::Number(|number| (0..4).contains(&number)),
            [b'N', ..] => Allowed::Number(|number| u8::try_from(number).is_ok()),
            [b'O', ..] => Allowed::Number(|number| (0..128).contains(&number)),
            [b'e', ..] => Allowed::Number(|number| i32::try_from(number).is_ok()),
            [b'Z', ..] => Allowed::Number(|number| u32::try_from(number).is_ok()),
            _ => return None,
        };
        Some((allowed, 1))
    }

    fn general_registers(&self, ty: Type) -> RegSet {
        if ty == Type::I8 || ty == Type::I1 {
            self.byte_regs()
        } else {
            self.machine.classes[Class::Int as usize].members
        }
    }

    fn register(&self, name: &str) -> Option<Reg> {
        let name = name.trim_start_matches('%');
        let second_byte = SECOND_BYTES.iter().position(|&known| known == name).map(|number| Reg(number as u8));
        let widened = name.strip_prefix("ymm").or(name.strip_prefix("zmm")).map(|number| format!("xmm{number}"));
        let reg = second_byte.or(parse::register(widened.as_deref().unwrap_or(name)).map(|(reg, _)| reg))?;
        self.machine.classes.iter().any(|class| class.members.contains(reg)).then_some(reg)
    }

    fn has_bytes(&self) -> bool {
        true
    }

    fn has_displacements(&self) -> bool {
        true
    }

    fn transfer(&self, context: &mut Context<'_>, to: VReg, from: VReg) -> Selected {
        let (target, source) = (context.out.values[to], context.out.values[from]);
        let opcode = if target.class == Class::Float { MOV_TO_XMM } else { MOV_FROM_XMM };
        let width = Width::of_bytes(target.bytes.max(source.bytes).into());
        context.emit(Inst::new(opcode).aux(Aux::new(width).0), &[Operand::result(to), Operand::input(from)]);
        Ok(())
    }

    fn store(&self, context: &mut Context<'_>, address: VReg, value: VReg, ty: Type) -> Selected {
        let bytes = ty.bytes(context.ir.word);
        let opcode = match (context.out.values[value].class, bytes) {
            (Class::Int, _) => MOV.mr,
            (Class::Float, 4 | 8) => MOVS.mr,
            (Class::Float, 16) => MOVUPS.mr,
            (Class::Float, _) => {
                return Err(Unsupported(format!("an output of type {ty} must be a register or memory")));
            }
        };
        let value = self.on(context).named(Operand::input(value), Width::of_bytes(bytes));
        context.emit(
            Inst::new(opcode).aux(Aux::new(Width::of_bytes(bytes)).with_base().0),
            &[value, Operand::input(address)],
        );
        Ok(())
    }

    fn send(&self, context: &mut Context<'_>, place: u8, value: VReg, ty: Type) -> Selected {
        if place < TOP_OF_STACK || !x87::holds(ty) {
            return Err(Unsupported(format!("an input of type {ty} cannot be in a flag or on the x87 stack")));
        }
        self.on(context).push_register(value, ty);
        Ok(())
    }

    fn receive(&self, context: &mut Context<'_>, place: u8, value: Option<(VReg, Type)>) -> Selected {
        match value {
            None => context.emit(Inst::new(FPOP), &[]),
            Some((result, ty)) if place >= TOP_OF_STACK && x87::holds(ty) => self.on(context).pop_into(result, ty),
            Some((result, ty)) if place < TOP_OF_STACK && ty.is_int() => {
                let result = self.on(context).named(Operand::result(result), Width::W8);
                context.emit(
                    Inst::new(CONDITION).aux(Aux::default().with_cond(Cond::ALL[usize::from(place)]).0),
                    &[result],
                );
            }
            Some((_, ty)) => return Err(Unsupported(format!("an output of type {ty} cannot have this constraint"))),
        }
        Ok(())
    }

    fn write(&self, operand: Filled<'_>, modifier: Option<char>) -> Option<String> {
        let is_width = |modifier| matches!(modifier, None | Some('b' | 'h' | 'w' | 'k' | 'q'));
        let word = |reg| regs::name(reg, self.word());
        Some(match (operand, modifier) {
            (Filled::Register(reg, bytes), _) => return self.write_register(reg, bytes, modifier),
            (Filled::Memory(base, disp), Some('H')) => format!("{}(%{})", disp + 8, word(base)),
            (Filled::Memory(base, disp), Some('A')) => format!("*{disp}(%{})", word(base)),
            // A template may write a displacement of its own before the operand.
            (Filled::Memory(base, 0), _) if is_width(modifier) || modifier == Some('P') => format!("(%{})", word(base)),
            (Filled::Memory(base, disp), _) if is_width(modifier) || modifier == Some('P') => {
                format!("{disp}(%{})", word(base))
            }
            (Filled::Number(number), Some('P' | 'p' | 'a')) => number.to_string(),
            (Filled::Number(number), _) if is_width(modifier) => format!("${number}"),
            (Filled::Address(text), Some('a')) if self.is_64() => format!("{text}(%rip)"),
            (Filled::Address(text), Some('P' | 'p' | 'a')) => text.to_owned(),
            (Filled::Address(text), _) if is_width(modifier) => format!("${text}"),
            (Filled::Special(TOP_OF_STACK), None) => "%st".to_owned(),
            (Filled::Special(place), None | Some('y')) => format!("%st({})", place.checked_sub(TOP_OF_STACK)?),
            _ => return None,
        })
    }

    fn comment(&self) -> &'static str {
        "#"
    }

    fn is_prefix(&self, word: &str) -> bool {
        matches!(word, "lock" | "rep" | "{vex}")
    }

    fn instruction(&self, mnemonic: &str, operands: &[&str], scope: &Scope<'_>) -> Option<RealInst> {
        self.parse(mnemonic, operands, scope)
    }
}

const SECOND_BYTES: [&str; 4] = ["ah", "ch", "dh", "bh"];

impl X86 {
    fn write_register(&self, reg: Reg, bytes: u8, modifier: Option<char>) -> Option<String> {
        let own = Width::of_bytes(bytes.into());
        let named = |prefix, width| Some(format!("{prefix}{}", regs::name(reg, width)));
        match modifier {
            None => named("%", own),
            Some('x') if is_xmm(reg) => named("%", own),
            Some('t') if is_xmm(reg) => Some(regs::name(reg, own).replace('x', "%y")),
            Some('g') if is_xmm(reg) => Some(regs::name(reg, own).replace('x', "%z")),
            Some('b') => named("%", Width::W8),
            Some('w') => named("%", Width::W16),
            Some('k') => named("%", Width::W32),
            Some('q' | 'P') => named("%", self.word()),
            Some('V') => named("", self.word()),
            Some('A') => named("*%", self.word()),
            Some('a') => named("(%", self.word()).map(|text| text + ")"),
            // A register without a second byte gets a name that the assembler refuses.
            Some('h') => {
                SECOND_BYTES.get(reg.index()).map(|name| format!("%{name}")).or(named("%second_byte_of_", own))
            }
            _ => None,
        }
    }
}
