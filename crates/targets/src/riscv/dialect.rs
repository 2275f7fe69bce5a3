//! RISC-V's side of inline assembly: GCC's constraints and modifiers, and statements read against the table.

use super::Riscv64;
use super::encode::is_immediate;
use super::regs::{COMPRESSIBLE, FLOATS, FP, INTS, NAMES, f, x};
use super::row::{Arg, Order, Rounding, Row};
use super::select::{Selection, move_between_classes, store_of};
use super::table::{MV, ROWS};
use crate::Selected;
use crate::asm::{Allowed, Dialect, Filled, Scope, Syntax};
use crate::select::{Context, usual_extension};
use chordal_ir::{Type, Value};
use chordal_mach::{Anchor, Class, Inst, Opcode, Operand, RealInst, Reg, RegSet, VReg};

/// The assembler's other names for rows. A single digit stands for an operand of the alias.
const ALIASES: [(&str, &str, &[&str]); 16] = [
    ("neg", "sub", &["0", "zero", "1"]),
    ("negw", "subw", &["0", "zero", "1"]),
    ("not", "xori", &["0", "1", "-1"]),
    ("sltz", "slt", &["0", "1", "zero"]),
    ("sgtz", "slt", &["0", "zero", "1"]),
    ("beqz", "beq", &["0", "zero", "1"]),
    ("bnez", "bne", &["0", "zero", "1"]),
    ("bltz", "blt", &["0", "zero", "1"]),
    ("bgez", "bge", &["0", "zero", "1"]),
    ("bgtz", "blt", &["zero", "0", "1"]),
    ("blez", "bge", &["zero", "0", "1"]),
    ("bgt", "blt", &["1", "0", "2"]),
    ("ble", "bge", &["1", "0", "2"]),
    ("bgtu", "bltu", &["1", "0", "2"]),
    ("bleu", "bgeu", &["1", "0", "2"]),
    ("fence", "fence", &["iorw", "iorw"]),
];

impl Dialect for Riscv64 {
    fn constraint(&self, letters: &str, _: Type) -> Option<(Allowed, usize)> {
        Some(match letters.as_bytes() {
            [b'f', ..] => (Allowed::Registers(FLOATS), 1),
            [b'c', b'r', ..] => (Allowed::Registers(COMPRESSIBLE & INTS), 2),
            [b'c', b'f', ..] => (Allowed::Registers(COMPRESSIBLE & FLOATS), 2),
            [b'A', ..] => (Allowed::Memory, 1),
            [b'I', ..] => (Allowed::Number(is_immediate), 1),
            [b'J', ..] => (Allowed::Number(|number| number == 0), 1),
            [b'K', ..] => (Allowed::Number(|number| (0..32).contains(&number)), 1),
            [b'S', ..] => (Allowed::Address, 1),
            _ => return None,
        })
    }

    fn general_registers(&self, _: Type) -> RegSet {
        INTS
    }

    fn register(&self, name: &str) -> Option<Reg> {
        let numbered = |prefix| name.strip_prefix(prefix)?.parse().ok().filter(|&number| number < 32);
        let named = NAMES.iter().position(|&known| known == name).map(|at| Reg(at as u8));
        named.or(numbered('x').map(x)).or(numbered('f').map(f)).or((name == "fp").then_some(FP))
    }

    /// Assembly compares whole registers, and is written for GCC, which keeps every narrow integer extended.
    fn input(&self, context: &mut Context<'_>, value: Value) -> VReg {
        let extension = usual_extension(context.ir.ty(value));
        Selection(context).extended_reg(value, extension)
    }

    fn transfer(&self, context: &mut Context<'_>, to: VReg, from: VReg) -> Selected {
        let [to_info, from_info] = [to, from].map(|value| context.out.values[value]);
        let float_bytes = if to_info.class == Class::Float { to_info.bytes } else { from_info.bytes };
        let opcode = move_between_classes(to_info.class, if float_bytes == 4 { Type::F32 } else { Type::F64 });
        context.emit(Inst::new(opcode), &[Operand::result(to), Operand::input(from)]);
        Ok(())
    }

    fn copy(&self) -> Inst {
        Inst::new(MV)
    }

    fn store(&self, context: &mut Context<'_>, address: VReg, value: VReg, ty: Type) -> Selected {
        context.emit(Inst::new(store_of(ty)), &[Operand::input(value), Operand::input(address)]);
        Ok(())
    }

    fn comment(&self) -> &'static str {
        "#"
    }
}

impl Syntax for Riscv64 {
    fn write(&self, operand: Filled<'_>, modifier: Option<char>) -> Option<String> {
        Some(match (operand, modifier) {
            (Filled::Number(0), Some('z')) => "zero".to_owned(),
            (Filled::Register(..), Some('i')) => String::new(),
            (Filled::Number(_) | Filled::Address(_), Some('i')) => "i".to_owned(),
            (Filled::Register(reg, _), Some('N')) => (reg.0 % 32).to_string(),
            (Filled::Register(reg, _), None | Some('z')) => NAMES[reg.index()].to_owned(),
            (Filled::Number(number), None | Some('z')) => number.to_string(),
            (Filled::Address(text), None | Some('z')) => text.to_owned(),
            (Filled::Memory(base, offset), None) => format!("{offset}({})", NAMES[base.index()]),
            _ => return None,
        })
    }

    fn instruction(&self, mnemonic: &str, operands: &[&str], scope: &Scope<'_>) -> Option<RealInst> {
        let spelled = |mnemonic: &str, operands: &[&str]| {
            let mut rows = ROWS.iter().enumerate().filter(|(_, row)| !row.mnemonic.is_empty());
            rows.find_map(|(at, row)| {
                read(Opcode::of_row(at), row, mnemonic.strip_prefix(row.mnemonic)?, operands, scope)
            })
        };
        spelled(mnemonic, operands).or_else(|| {
            let &(_, real, pattern) = ALIASES.iter().find(|&&(alias, ..)| alias == mnemonic)?;
            let position = |word: &str| word.parse::<usize>().ok();
            if pattern.iter().filter_map(|word| position(word)).count() != operands.len() {
                return None;
            }
            spelled(real, &Vec::from_iter(pattern.iter().map(|&word| position(word).map_or(word, |at| operands[at]))))
        })
    }
}

/// The instruction of `row` with these operands, where `suffix` followed the row's mnemonic.
fn read(opcode: Opcode, row: &Row, suffix: &str, operands: &[&str], scope: &Scope<'_>) -> Option<RealInst> {
    let suffixes = &Order::SUFFIXES[..if row.args.contains(&Arg::AtomicAddress) { 4 } else { 1 }];
    let mut inst = RealInst::new(opcode, &[]).aux(suffixes.iter().position(|&known| known == suffix)? as u32);
    let (mut operands, mut regs) = (operands.iter().copied(), inst.regs.iter_mut());
    let mut add_register = |name: &str| Riscv64.register(name.trim()).zip(regs.next()).map(|(reg, free)| *free = reg);
    for &arg in row.args {
        let text = operands.next().or((arg == Arg::Rounding).then_some(Rounding::Dynamic.name()))?;
        match arg {
            Arg::Reg(..) | Arg::FloatTwice => add_register(text)?,
            Arg::Immediate | Arg::Shift(_) | Arg::Upper => inst.imm = scope.number(text)?,
            Arg::LoadAddress | Arg::StoreAddress | Arg::AtomicAddress => {
                let (offset, base) = text.strip_suffix(')')?.rsplit_once('(')?;
                let offset = if offset.trim().is_empty() { 0 } else { scope.number(offset)? };
                inst.imm = Some(offset).filter(|&offset| offset == 0 || arg != Arg::AtomicAddress)?;
                add_register(base)?;
            }
            Arg::Rounding => inst.aux = Rounding::ALL.iter().position(|mode| mode.name() == text)? as u32,
            Arg::FenceSets => inst.imm = accesses(text)? << 4 | accesses(operands.next()?)?,
            Arg::Label | Arg::Callee(_) => {
                inst.anchor = match (scope.expression(text.trim_end_matches("@plt"))?, arg) {
                    ((label @ Anchor::Label(_), 0), Arg::Label) => label,
                    ((callee @ Anchor::Symbol(_), 0), Arg::Callee(_)) => callee,
                    _ => return None,
                };
            }
        }
    }
    operands.next().is_none().then_some(inst)
}

/// The bits of a fence's set, such as `rw`.
fn accesses(letters: &str) -> Option<i64> {
    letters.chars().try_fold(0, |set, letter| Some(set | 8 >> "iorw".find(letter)?))
}
