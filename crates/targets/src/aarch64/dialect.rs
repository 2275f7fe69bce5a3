//! AArch64's side of inline assembly: GCC's constraint letters and operand modifiers.

use super::Aarch64;
use super::field::View;
use super::immediates::{add_immediate, constant_steps, mask_immediate};
use super::parse;
use super::print::register_name;
use super::registers::{FLOATS, is_float, named, v};
use super::shape::{Cond, Shaped, Size};
use super::table::op;
use crate::Selected;
use crate::asm::{Allowed, Dialect, Filled, Scope, Syntax};
use crate::select::Context;
use chordal_ir::Type;
use chordal_mach::{Class, Inst, Operand, RealInst, Reg, RegSet, VReg};

fn is_one_move(bits: u64) -> bool {
    constant_steps(bits).1.len() == 1
}

impl Dialect for Aarch64 {
    fn constraint(&self, letters: &str, _: Type) -> Option<(Allowed, usize)> {
        if let Some((name, _)) = letters.strip_prefix("{@cc").and_then(|rest| rest.split_once('}')) {
            return Some((Allowed::Special(parse::cond(name)? as u8), "{@cc}".len() + name.len()));
        }
        let allowed = match letters.chars().next()? {
            'w' => Allowed::Registers(FLOATS),
            'x' => Allowed::Registers(RegSet::range(v(0), v(15))),
            'y' => Allowed::Registers(RegSet::range(v(0), v(7))),
            'Q' => Allowed::Memory,
            'S' => Allowed::Address,
            'I' => Allowed::Number(|number| add_immediate(number).is_some()),
            'J' => Allowed::Number(|number| add_immediate(number.wrapping_neg()).is_some()),
            'K' => Allowed::Number(|number| mask_immediate(number as u64, Size::S).is_some()),
            'L' => Allowed::Number(|number| mask_immediate(number as u64, Size::D).is_some()),
            'M' => Allowed::Number(|number| number >> 32 == 0 && is_one_move(number as u64)),
            'N' => Allowed::Number(|number| is_one_move(number as u64)),
            'Y' | 'Z' | 'z' => Allowed::Number(|number| number == 0),
            _ => return None,
        };
        Some((allowed, 1))
    }

    fn register(&self, name: &str) -> Option<Reg> {
        named(name).filter(|&reg| reg <= v(31))
    }

    fn transfer(&self, context: &mut Context<'_>, to: VReg, from: VReg) -> Selected {
        let opcode = if context.out.values[to].class == Class::Int { op::FMOV_TO_INT } else { op::FMOV_FROM_INT };
        let size = Size::of_bytes(context.out.values[to].bytes.min(8).into());
        context.emit(Inst::new(opcode).shaped(size.shape()), &[Operand::result(to), Operand::input(from)]);
        Ok(())
    }

    fn copy(&self) -> Inst {
        Inst::new(op::ADD_IMM).shaped(Size::D.shape())
    }

    fn store(&self, context: &mut Context<'_>, address: VReg, value: VReg, ty: Type) -> Selected {
        let opcode = if context.out.values[value].class == Class::Int { op::STR } else { op::STR_FLOAT };
        let store = Inst::new(opcode).shaped(Size::of_bytes(ty.bytes(Type::I64)).shape());
        context.emit(store, &[value, address].map(Operand::input));
        Ok(())
    }

    /// The special places are the conditions.
    fn receive(&self, context: &mut Context<'_>, place: u8, value: Option<(VReg, Type)>) -> Selected {
        if let Some((result, _)) = value {
            let shape = Size::S.shape().with_cond(Cond::ALL[usize::from(place)]);
            context.emit(Inst::new(op::CSET).shaped(shape), &[Operand::result(result)]);
        }
        Ok(())
    }

    fn comment(&self) -> &'static str {
        "//"
    }
}

impl Syntax for Aarch64 {
    fn write(&self, operand: Filled<'_>, modifier: Option<char>) -> Option<String> {
        let whole = |reg| register_name(reg, View::Doubleword, Size::D.shape());
        Some(match (operand, modifier) {
            (Filled::Register(reg, _), None) if is_float(reg) => format!("v{}", reg.0 - v(0).0),
            (Filled::Register(reg, _), Some(letter @ ('b' | 'h' | 's' | 'd' | 'q'))) if is_float(reg) => {
                format!("{letter}{}", reg.0 - v(0).0)
            }
            (Filled::Register(reg, _), _) if is_float(reg) => return None,
            (Filled::Register(reg, _), None | Some('x')) => whole(reg),
            (Filled::Register(reg, _), Some('w')) => register_name(reg, View::Word, Size::S.shape()),
            (Filled::Register(reg, _), Some('a')) | (Filled::Memory(reg, _), None | Some('a')) => {
                format!("[{}]", whole(reg))
            }
            (Filled::Number(0), Some(letter @ ('w' | 'x'))) => format!("{letter}zr"),
            (Filled::Number(number), None | Some('w' | 'x')) => number.to_string(),
            (Filled::Address(text), None | Some('A')) => text.into(),
            (Filled::Address(text), Some('L')) => format!(":lo12:{text}"),
            _ => return None,
        })
    }

    fn instruction(&self, mnemonic: &str, operands: &[&str], scope: &Scope<'_>) -> Option<RealInst> {
        parse::instruction(mnemonic, operands, scope)
    }
}
