//! Intrinsics. Each is one instruction, whose row tells which operand is tied and which may come from memory.

mod flags;
mod recipe;

use super::{Memory, Select, Source, sized};
use crate::Selected;
use crate::x86::modifiers::Width::{W8, W32};
use crate::x86::modifiers::{Aux, Cond};
use crate::x86::row::{Forms, Kind, Row, Sizing};
use crate::x86::table::{BT, CONDITION, MOV_TO_XMM, NEG, row_of};
use chordal_ir::intrinsic::x86::{ROWS, is_immediate};
use chordal_ir::{Features, IntCond, Intrinsic, Op, Type, Value, Values};
use chordal_mach::{Class, Facts, Inst, Operand};
pub(super) use flags::forward_flags;
use recipe::{ANY, Oddity, RECIPES, Recipe};
use smallvec::SmallVec;

/// The node of an intrinsic, taken apart.
struct Parts {
    recipe: Recipe,
    /// The instruction in its form `rr`, with its width, its length and its immediate.
    inst: Inst,
    /// The results and the operands that are in registers.
    results: Values,
    inputs: Values,
}

impl Select<'_, '_> {
    pub(super) fn intrinsic(&mut self, value: Value) -> Selected {
        let mut parts = self.take_apart(value);
        match parts.recipe.oddity {
            Oddity::Shifts => self.shift_by_integer(&parts),
            Oddity::Carries(without) => self.add_with_carry(value, &parts, without),
            Oddity::Gathers => self.gather(&parts),
            Oddity::ClearsVectors => {
                let vectors = self.machine.classes[Class::Float as usize].members;
                parts.inst.clobbers = self.set(vectors)?;
                self.emit_parts(&parts, true);
            }
            Oddity::None | Oddity::WithAvx(_) => self.emit_parts(&parts, true),
        }
        let truths = self.ir.results(value).filter(|&result| self.context.ir.ty(result) == Type::I1);
        for (truth, &cond) in truths.collect::<Values>().into_iter().zip(parts.recipe.flags) {
            if self.is_requested(truth) {
                let result = self.output(truth);
                let result = self.named(result, W8);
                self.emit(Inst::new(CONDITION).aux(Aux::new(W32).with_cond(cond).0), &[result]);
                self.out.aux |= flags::HAS_FLAG_RESULTS;
            }
        }
        Ok(())
    }

    /// Sets the flags by an intrinsic whose one result is an `i1`. Its load is folded only for its `only_user`.
    pub(super) fn test_intrinsic(&mut self, value: Value, only_user: bool) -> Cond {
        let parts = self.take_apart(value);
        self.emit_parts(&parts, only_user);
        parts.recipe.flags[0]
    }

    /// Whether `value` is an `i1` that an intrinsic gives, and so is zero or one in its whole register.
    pub(super) fn is_flag_of_intrinsic(&self, value: Value) -> bool {
        let node = self.node(value);
        let maker = || if node.op == Op::Result { self.node(node.a()) } else { node };
        node.ty == Type::I1 && matches!(maker().op, Op::Intrinsic | Op::EffectIntrinsic)
    }

    fn take_apart(&self, value: Value) -> Parts {
        let Intrinsic::X86(at) = self.node(value).intrinsic() else { unreachable!("the legaliser refuses the others") };
        let mut recipe = RECIPES[usize::from(at)];
        if let Oddity::WithAvx(forms) = recipe.oddity
            && self.has(Features::AVX)
        {
            recipe = Recipe { forms, fixed: &[], ..recipe };
        }
        let results: Values = self.ir.results(value).filter(|&result| self.ir.ty(result) != Type::I1).collect();
        let (mut inputs, mut imm) = (Values::new(), 0);
        for (letter, &operand) in ROWS[usize::from(at)].shape.operands.bytes().zip(self.ir.operands(value)) {
            if is_immediate(letter) {
                imm = self.ir.constant(operand).expect("an immediate is a constant") as i64;
            } else if letter != b't' {
                inputs.push(operand);
            }
        }
        let types: SmallVec<[Type; 6]> = results.iter().chain(&inputs).map(|&value| self.ir.ty(value)).collect();
        let inst = Inst::new(recipe.forms.rr).aux(self.size_of(row_of(recipe.forms.rr), &types).0).imm(imm);
        Parts { recipe, inst, results, inputs }
    }

    /// The width and the length of an instruction whose operands have these types.
    fn size_of(&self, row: &Row, types: &[Type]) -> Aux {
        let sized = row.args.iter().filter_map(|arg| arg.register()).find(|&(_, kind)| kind == Kind::Sized);
        let width = match (row.sizing, sized) {
            (_, Some((at, _))) => self.width(types[usize::from(at)]),
            (Sizing::Scalar | Sizing::Packed | Sizing::Fused, _) => self.width(types[0].element()),
            _ => W32,
        };
        Aux::new(width).with_ymm(types.iter().any(|ty| ty.bits(self.ir.word) == 256))
    }

    fn emit_parts(&mut self, parts: &Parts, may_fold: bool) {
        let Parts { recipe, inst, results, inputs } = parts;
        let row = row_of(inst.opcode);
        let mut inputs = inputs.clone();
        let last_at = (results.len() + inputs.len()).saturating_sub(1);
        let mut last = None;
        if row.address_at().is_some() {
            last = inputs.pop().map(|pointer| Source::Memory(self.address(pointer)));
        } else if row.memory_forms[0].is_some_and(|(at, _)| usize::from(at) == last_at) {
            if row.facts.contains(Facts::COMMUTES) && self.can_fold_load(inputs[0]) && !self.is_constant(inputs[1]) {
                inputs.swap(0, 1);
            }
            last = inputs.pop().map(|input| match self.ir.ty(input).is_vector() {
                _ if !may_fold => Source::Reg(self.reg(input)),
                true => self.vector_source(input),
                false => self.reg_or_memory(input, Aux(inst.aux).width()),
            });
        }

        // A result that the row does not name its first input beside is tied to that input.
        let names_first = row.args.iter().any(|arg| matches!(arg.register(), Some((1, _))));
        let is_tied = results.len() == 1 && !inputs.is_empty() && !names_first;
        let mut operands: SmallVec<[Operand; 6]> = results.iter().map(|&result| self.output(result)).collect();
        for (at, &input) in inputs.iter().enumerate() {
            let reg = if is_tied && at == 0 { self.first_input(input) } else { self.reg(input) };
            operands.push(Operand::input(reg));
        }
        if is_tied {
            operands[0] = operands[0].tied(1);
        }
        for (operand, &reg) in operands.iter_mut().zip(recipe.fixed).filter(|&(_, &reg)| reg != ANY) {
            *operand = operand.fixed(reg);
        }
        match last {
            Some(Source::Memory(memory)) if row.address_at().is_some() => {
                self.emit_with_memory(*inst, &operands, memory)
            }
            Some(source) => self.emit_with_source(recipe.forms, *inst, &operands, source),
            None => self.emit(*inst, &operands),
        }
    }

    fn shift_by_integer(&mut self, parts: &Parts) {
        let source = match self.ir.constant(parts.inputs[1]) {
            // All counts from the width of a lane on do the same.
            Some(count) => Source::Imm(count.min(u8::MAX.into()) as i64),
            None => {
                let (in_vector, count) = (self.temp(Class::Float, 16), self.input(parts.inputs[1]));
                self.emit(sized(MOV_TO_XMM, W32), &[Operand::result(in_vector), count]);
                Source::Reg(in_vector)
            }
        };
        let first = [self.output(parts.results[0]).tied(1), Operand::input(self.reg_to_overwrite(parts.inputs[0]))];
        self.emit_with_source(parts.recipe.forms, parts.inst, &first, source);
    }

    /// The carry goes through a register, until [`forward_flags`] finds that it is still in its flag.
    fn add_with_carry(&mut self, value: Value, parts: &Parts, without: Forms) {
        let (carry, width) = (self.ir.operands(value)[0], Aux(parts.inst.aux).width());
        let (mut a, mut b) = (parts.inputs[0], parts.inputs[1]);
        let commutes = row_of(parts.inst.opcode).facts.contains(Facts::COMMUTES);
        if commutes && (self.is_better_last(a, b, width) || self.is_constant(a)) {
            (a, b) = (b, a);
        }
        let (result, a, b) = (self.result(parts.results[0]), self.reg_to_overwrite(a), self.source(b, width));
        if self.ir.constant(carry) == Some(0) {
            return self.update(without, width, result, a, b);
        }
        self.set_carry(carry);
        self.update(parts.recipe.forms, width, result, a, b);
    }

    /// C and Rust keep a carry in a byte, and negating that borrows unless it is zero.
    fn set_carry(&mut self, carry: Value) {
        let node = self.node(carry);
        if node.op == Op::ICmp && node.int_cond() == IntCond::Ne && self.ir.constant(node.b()) == Some(0) {
            let width = self.width(self.ir.ty(node.a()));
            let (unused, number) = (self.int_temp(), Operand::input(self.reg_to_overwrite(node.a())));
            let operands = [Operand::result(unused).tied(1), self.named(number, width)];
            return self.emit(sized(NEG.rr, width), &operands);
        }
        let carry = self.input(carry);
        self.emit(sized(BT.ri, W32), &[carry]);
    }

    /// The processor wants the result, the mask and the index in three different registers.
    fn gather(&mut self, parts: &Parts) {
        let &[otherwise, mask, base, index] = &parts.inputs[..] else { unreachable!("a gather has four inputs") };
        let cleared = self.context.temp_for(self.context.ir.ty(mask));
        let first = [
            Operand::early(self.result(parts.results[0])).tied(2),
            Operand::early(cleared).tied(3),
            Operand::input(self.reg_to_overwrite(otherwise)),
            Operand::input(self.reg_to_overwrite(mask)),
        ];
        let index = self.reg(index);
        let memory = Memory { index: Some((index, parts.inst.imm.ilog2())), ..Memory::based(self.reg(base)) };
        self.emit_with_memory(parts.inst, &first, memory);
    }
}
