//! The constraint letters of inline assembly on x86.

use super::x87;
use crate::asm::{Allowed, Dialect, Syntax};
use crate::select::Context;
use crate::x86::modifiers::{Aux, Cond, Width};
use crate::x86::regs::{self, RAX, RBP, RBX, RCX, RDI, RDX, RSI};
use crate::x86::syntax::{Intel, SECOND_BYTES, TOP_OF_STACK};
use crate::x86::table::{CONDITION, FPOP, MOV, MOV_FROM_XMM, MOV_TO_XMM, MOVS, MOVUPS};
use crate::x86::{I686, X86, X86_64, parse};
use crate::{Selected, Unsupported};
use chordal_ir::Type;
use chordal_mach::{Class, Inst, Operand, Reg, RegSet, VReg};

impl Dialect for X86 {
    fn constraint(&self, letters: &str, ty: Type) -> Option<(Allowed, usize)> {
        if let Some((name, _)) = letters.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            if is_never_allocated(name) {
                return Some((Allowed::Unused, name.len() + 2));
            }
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
        let widened = name.strip_prefix("ymm").or(name.strip_prefix("zmm")).map(|number| format!("xmm{number}"));
        let reg = parse::register(widened.as_deref().unwrap_or(name))?.0;
        self.machine.classes.iter().any(|class| class.members.contains(reg)).then_some(reg)
    }

    fn clobbered(&self, name: &str) -> Option<Reg> {
        let second_byte = SECOND_BYTES.iter().position(|&known| known == name.trim_start_matches('%'));
        second_byte.map(|number| Reg(number as u8)).or(self.register(name))
    }

    fn intel(&self) -> Option<&dyn Syntax> {
        static IN_EACH_MODE: [Intel; 2] = [Intel(&I686), Intel(&X86_64)];
        Some(&IN_EACH_MODE[usize::from(self.is_64())])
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

    fn copy(&self) -> Inst {
        Inst::new(MOV.rr).aux(Aux::new(self.word()).0)
    }

    fn store(&self, context: &mut Context<'_>, address: VReg, value: VReg, ty: Type) -> Selected {
        let bytes = ty.bytes(context.ir.word);
        let opcode = match (context.out.values[value].class, bytes) {
            (Class::Int, _) => MOV.mr,
            (Class::Float, 4 | 8) => MOVS.mr,
            (Class::Float, 16 | 32) => MOVUPS.mr,
            (Class::Float, _) => {
                return Err(Unsupported(format!("an output of type {ty} must be a register or memory")));
            }
        };
        let value = self.on(context).named(Operand::input(value), Width::of_bytes(bytes));
        context.emit(
            Inst::new(opcode).aux(Aux::new(Width::of_bytes(bytes)).with_ymm(bytes == 32).with_base().0),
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

    fn comment(&self) -> &'static str {
        "#"
    }

    fn is_prefix(&self, word: &str) -> bool {
        matches!(word, "lock" | "rep" | "{vex}")
    }
}

/// Whether this is a mask register of AVX-512, or one of the vector registers that it adds.
fn is_never_allocated(name: &str) -> bool {
    let family = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    matches!((family, name[family.len()..].parse::<u8>()), ("k", Ok(0..8)) | ("xmm" | "ymm" | "zmm", Ok(16..32)))
}
