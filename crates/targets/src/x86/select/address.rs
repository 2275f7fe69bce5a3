//! Addressing modes: `anchor + displacement + base + index * scale`.

use super::{Select, Source, sized};
use crate::x86::modifiers::{Aux, Reference, Width};
use crate::x86::table::*;
use chordal_ir::{Op, Symbol, Value};
use chordal_mach::{Anchor, Inst, InstFlags, Operand, VReg};

/// An offset from a symbol or a slot stays below this, so that it still fits once the anchor is added.
const NEAR: i64 = 1 << 24;
/// The largest shift of an index.
pub(super) const MOST_SCALE: u32 = 3;

/// A memory operand.
#[derive(Clone, Copy, Default)]
pub(super) struct Memory {
    pub anchor: Anchor,
    pub disp: i32,
    pub base: Option<VReg>,
    /// With its shift.
    pub index: Option<(VReg, u32)>,
    /// The segment, and what is wanted of the anchor.
    pub aux: Aux,
}

impl Memory {
    pub fn at(anchor: Anchor, disp: i32) -> Memory {
        Memory { anchor, disp, ..Memory::default() }
    }

    pub fn based(base: VReg) -> Memory {
        Memory { base: Some(base), ..Memory::default() }
    }

    pub fn moved(self, bytes: i32) -> Memory {
        Memory { disp: self.disp + bytes, ..self }
    }
}

/// Leaves room for the small moves that narrowing and copying add to a displacement.
fn fits(offset: i64) -> bool {
    offset.unsigned_abs() < 1 << 30
}

impl Select<'_, '_> {
    /// The memory operand for a pointer.
    pub(super) fn address(&mut self, pointer: Value) -> Memory {
        let (mut base, mut offset) =
            Some(self.split_offset(pointer)).filter(|&(_, offset)| fits(offset)).unwrap_or((pointer, 0));
        let mut index = None;
        if let Some(parts) = self.split_index(base) {
            let only_user = self.use_count(pointer) == 1 && self.use_count(base) == 1;
            index = Some(self.index(parts.offset, &mut offset, only_user));
            base = parts.base;
            if let (inner, more) = self.split_offset(base)
                && fits(more)
                && fits(offset + more)
            {
                (base, offset) = (inner, offset + more);
            }
        }
        self.address_from(base, index, offset)
    }

    /// The register and shift for a variable offset. A constant that is added to the variable moves to `disp`.
    pub(super) fn index(&mut self, offset: Value, disp: &mut i64, only_user: bool) -> (VReg, u32) {
        let node = self.node(offset);
        if only_user
            && node.op == Op::Mul
            && self.can_absorb(offset)
            && let Some(factor) = self.ir.constant(node.b())
            && factor.trailing_zeros() <= MOST_SCALE
            && let odd @ (3 | 5 | 9) = factor >> factor.trailing_zeros()
        {
            let (multiple, a) = (self.temp_for(node.ty), self.reg(node.a()));
            self.load_multiple(multiple, self.register_width(node.ty), a, odd);
            return (multiple, factor.trailing_zeros());
        }
        let (mut index, mut shift) = self.split_shift(offset);
        if shift > MOST_SCALE || (self.is_requested(offset) && !self.is_requested(index)) {
            (index, shift) = (offset, 0);
        }
        if let Some((variable, constant)) = self.as_sum(index)
            && let Some(constant) = self.immediate(constant)
            && (self.can_absorb(index) || self.is_local(index) && self.node(variable).op == Op::Phi)
            && fits(*disp + (constant << shift))
        {
            *disp += constant << shift;
            index = variable;
        }
        (self.reg(index), shift)
    }

    /// `base + index + offset`, where the base may become the anchor.
    pub(super) fn address_from(&mut self, base: Value, index: Option<(VReg, u32)>, offset: i64) -> Memory {
        let node = self.node(base);
        let from_symbol = offset.wrapping_add(node.bits() as i64);
        let memory = match node.op {
            Op::SlotAddr if offset.abs() < NEAR => Memory::at(self.slot(node.slot()), offset as i32),
            // Relative to the instruction pointer there can be no index.
            Op::GlobalAddr if self.is_near(node.symbol(), from_symbol) && (index.is_none() || !self.isa.is_64()) => {
                self.near(Anchor::Symbol(node.symbol()), from_symbol as i32)
            }
            _ => Memory::based(self.reg(base)).moved(offset as i32),
        };
        Memory { index, ..memory }
    }

    fn is_near(&self, symbol: Symbol, offset: i64) -> bool {
        self.symbol(symbol).is_near() && offset.unsigned_abs() < NEAR as u64
    }

    /// The address of something in the same linked file.
    pub(super) fn near(&mut self, anchor: Anchor, disp: i32) -> Memory {
        if self.isa.is_64() {
            return Memory::at(anchor, disp);
        }
        Memory { anchor, disp, aux: Aux(0).with_reference(Reference::GotOffset), ..Memory::based(self.got_base()) }
    }

    /// On i686, the register that holds the address of the GOT. The function's entry defines it, if anything asks.
    pub(super) fn got_base(&mut self) -> VReg {
        let got = self.function_value.unwrap_or_else(|| self.int_temp());
        *self.function_value.insert(got)
    }

    /// The address of a symbol's entry in the GOT.
    pub(super) fn got_entry(&mut self, symbol: Symbol, kind: Reference) -> Memory {
        Memory { aux: Aux(0).with_reference(kind), ..self.near(Anchor::Symbol(symbol), 0) }
    }

    /// The address of a load that an instruction of this width can do itself, in place of reading `value`.
    #[inline]
    pub(super) fn foldable_load(&self, mut value: Value, width: Width) -> Option<Value> {
        let node = self.node(value);
        if matches!(node.op, Op::Trunc | Op::PtrToInt | Op::IntToPtr) && self.use_count(value) == 1 {
            value = node.a();
        }
        (self.can_fold_load(value) && self.width(node.ty) >= width).then(|| self.node(value).a())
    }

    /// Emits `inst` with the operands `first`, and then those of the address.
    #[inline]
    pub(super) fn emit_with_memory(&mut self, inst: Inst, first: &[Operand], memory: Memory) {
        let aux = Aux(inst.aux).with_address_of(memory.aux);
        let aux = if memory.base.is_some() { aux.with_base() } else { aux };
        let aux = memory.index.map_or(aux, |(_, shift)| aux.with_index(shift));
        self.emit(inst.aux(aux.0).at(memory.anchor, memory.disp), first);
        memory.base.inspect(|&base| self.append_operand(Operand::input(base)));
        memory.index.inspect(|&(index, _)| self.append_operand(Operand::input(index)));
    }

    /// Defines `result` by an instruction that reads only constant memory, or none.
    pub(super) fn emit_invariant(&mut self, inst: Inst, result: VReg, memory: Memory) {
        let free = memory.base.is_none() && memory.index.is_none();
        let flags = if free { InstFlags::RECOMPUTABLE } else { InstFlags::empty() };
        self.emit_with_memory(inst.flagged(flags), &[Operand::result(result)], memory);
    }

    pub(super) fn load_address(&mut self, result: VReg, width: Width, memory: Memory) {
        self.emit_invariant(sized(LEA, width), result, memory);
    }

    /// `result = a * factor`, for a factor of 3, 5 or 9.
    pub(super) fn load_multiple(&mut self, result: VReg, width: Width, a: VReg, factor: u64) {
        self.load_address(result, width, Memory { index: Some((a, (factor - 1).ilog2())), ..Memory::based(a) });
    }

    /// The address of a slot or a symbol.
    pub(super) fn constant_address(&mut self, value: Value) {
        let (node, result, word) = (self.node(value), self.result(value), self.isa.word());
        let offset = node.bits() as i64;
        if node.op == Op::SlotAddr || self.is_near(node.symbol(), offset) {
            let memory = self.address_from(value, None, 0);
            return self.load_address(result, word, memory);
        }
        let start = if offset == 0 { result } else { self.int_temp() };
        if self.symbol(node.symbol()).is_near() {
            let memory = self.near(Anchor::Symbol(node.symbol()), 0);
            self.load_address(start, word, memory);
        } else {
            let entry = self.got_entry(node.symbol(), Reference::Got);
            self.emit_invariant(sized(MOV.rm, word), start, entry);
        }
        if offset != 0 {
            let mut distance = Source::Imm(word.sign_extend(offset));
            if i32::try_from(word.sign_extend(offset)).is_err() {
                let wide = self.int_temp();
                self.load_constant(wide, word, offset);
                distance = Source::Reg(wide);
            }
            self.emit_form(SUM, Aux::new(word), &[Operand::result(result).prefers(1), Operand::input(start)], distance);
        }
    }
}
