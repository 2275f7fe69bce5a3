//! Loads, stores and their addressing modes.

use super::arithmetic::addition;
use super::constant::{NEAR_OFFSET, integer_constant};
use super::extension::Modified;
use super::logic::byte_swap;
use super::{Selection, ZERO_OPERAND, in_float_register, inst, size_of};
use crate::aarch64::immediates::{constant_steps, is_access_offset, is_pair_offset};
use crate::aarch64::shape::{Mode, Modifier, Shape, Size};
use crate::aarch64::table::op;
use crate::select::{Companion, Stored};
use chordal_ir::{Access, Extension, Node, Op, Value};
use chordal_mach::{Anchor, Inst, InstFlags, Operand};

/// Where an access goes: an anchor, a base, or a base and an index.
pub(super) struct Address {
    shape: Shape,
    anchor: Anchor,
    disp: i32,
    regs: [Option<Operand>; 2],
}

impl Address {
    pub fn anchored(anchor: Anchor, disp: i32, size: Size) -> Address {
        Address { shape: size.shape(), anchor, disp, regs: [None; 2] }
    }

    pub fn based(base: Operand, disp: i64, size: Size) -> Address {
        Address { shape: size.shape(), anchor: Anchor::None, disp: disp as i32, regs: [Some(base), None] }
    }
}

fn flags_of(access: Access) -> InstFlags {
    if access.is_plain() { InstFlags::empty() } else { InstFlags::ORDERED }
}

impl Selection<'_, '_> {
    pub(super) fn address(&mut self, pointer: Value, size: Size) -> Address {
        let (base, offset) = self.split_offset(pointer);
        let node = self.node(base);
        match node.op {
            Op::SlotAddr if offset.unsigned_abs() <= NEAR_OFFSET => {
                return Address::anchored(self.slot(node.slot()), offset as i32, size);
            }
            Op::GlobalAddr if !self.hoists_constants() => {
                // The low bits of the address are scaled by the size, so the linker must find them aligned.
                let (symbol, disp) = (self.symbol(node.symbol()), offset.wrapping_add(node.bits() as i64));
                let aligned = symbol.align >= size.bytes() && disp % i64::from(size.bytes()) == 0;
                if symbol.is_near() && aligned && disp.unsigned_abs() <= NEAR_OFFSET {
                    return Address::anchored(Anchor::Symbol(node.symbol()), disp as i32, size);
                }
            }
            _ => {}
        }
        if offset == 0
            && let Some(parts) = self.split_index(base)
        {
            let scaled = parts.shift == size as u32;
            let (index, amount) = if scaled { (parts.index, parts.shift) } else { (parts.offset, 0) };
            let word = self.as_extended(index).filter(|word| matches!(word.modifier, Modifier::Uxtw | Modifier::Sxtw));
            return self.indexed(parts.base, Modified { amount, ..word.unwrap_or(Modified::plain(index)) }, size);
        }
        if is_access_offset(offset, size) {
            return Address::based(self.input(base), offset, size);
        }
        let low = offset & 0xfff;
        match addition(offset - low, Size::D.shape()) {
            _ if self.is_requested(pointer) => Address::based(self.input(pointer), 0, size),
            Some(add) if is_access_offset(low, size) && !self.hoists_constants() => {
                let base = self.input(base);
                Address::based(self.integer(add, &[base]), low, size)
            }
            _ => self.indexed(base, Modified::plain(self.node(pointer).b()), size),
        }
    }

    fn indexed(&mut self, base: Value, index: Modified, size: Size) -> Address {
        let regs = [Some(self.input(base)), Some(self.input(index.value))];
        Address { shape: index.apply(size.shape().with_mode(Mode::Indexed)), anchor: Anchor::None, disp: 0, regs }
    }

    /// Emits the load or store `inst`, with its register if it has one.
    #[inline]
    pub(super) fn access(&mut self, inst: Inst, data: Option<Operand>, address: Address) {
        let (mut operands, mut count) = ([ZERO_OPERAND; 3], 0);
        for operand in [data, address.regs[0], address.regs[1]].into_iter().flatten() {
            operands[count] = operand;
            count += 1;
        }
        let shape = if inst.opcode == op::LDRS { address.shape.with_other(Size::D) } else { address.shape };
        self.emit(inst.aux(shape.0).at(address.anchor, address.disp), &operands[..count]);
    }

    /// Defines `value` as what the node `load` reads.
    pub(super) fn load(&mut self, value: Value, load: Value) {
        let (node, ty) = (self.node(load), self.ir.ty(value));
        let (size, flags) = (size_of(ty), flags_of(node.access()));
        if node.access().ordering().acquires() {
            let base = self.input(node.a());
            return self.define(value, inst(op::LDAR, size.shape()).flagged(flags), &[base]);
        }
        let opcode = match in_float_register(ty) {
            true => op::LDR_FLOAT,
            false if self.claimed_extension(load) == Extension::Sign => op::LDRS,
            false => op::LDR,
        };
        let (result, address) = (self.output(value), self.address(node.a(), size));
        self.access(Inst::new(opcode).flagged(flags), Some(result), address);
    }

    /// Selects a load of a whole vector together with its neighbour, so that the two have different registers and become
    /// `ldp` after allocation. Left apart, the second would often reuse the register of the first.
    pub(super) fn load_pair(&mut self, value: Value) -> bool {
        let node = self.node(value);
        let (base, offset) = self.ir.as_offset(node.a()).unwrap_or((node.a(), 0));
        if size_of(node.ty) != Size::Q || !node.access().is_plain() || self.is_constant(base) {
            return false;
        }
        let is_near = |first: i64| is_pair_offset(first, Size::Q) && is_access_offset(first, Size::Q);
        let second = match self.load_companion(value, is_near) {
            Companion::None => return false,
            Companion::Deferred => return true,
            Companion::Defines(second) => second,
        };
        let base = self.input(base);
        for (result, offset) in [(self.result(value), offset), (second, offset + i64::from(Size::Q.bytes()))] {
            self.access(Inst::new(op::LDR_FLOAT), Some(Operand::result(result)), Address::based(base, offset, Size::Q));
        }
        true
    }

    /// Selects `value` as one load, if it is put together from neighbouring narrow ones.
    pub(super) fn load_merged(&mut self, value: Value) -> bool {
        let Some(merged) = self.merged_load(value) else { return false };
        let size = Size::of_bytes(merged.bytes);
        let loaded = if merged.swapped { self.int_temp() } else { self.result(value) };
        let address = self.address(merged.address, size);
        self.access(Inst::new(op::LDR), Some(Operand::result(loaded)), address);
        if merged.swapped {
            self.define(value, byte_swap(size), &[Operand::input(loaded)]);
        }
        true
    }

    /// Selects a store and its neighbours as one, if that is shorter.
    fn store_merged(&mut self, store: Value) -> bool {
        let Some(merged) = self.merged_store(store) else { return false };
        let size = Size::of_bytes(merged.bytes);
        let data = match merged.stored {
            Stored::Constant(0) => ZERO_OPERAND,
            Stored::Constant(bits) if constant_steps(bits).1.len() > 2 || self.hoists_constants() => return false,
            Stored::Constant(bits) => self.integer(integer_constant(bits), &[]),
            Stored::Whole(value) => self.input(value),
            Stored::Swapped(value) => {
                let input = self.input(value);
                self.integer(byte_swap(size), &[input])
            }
        };
        let address = self.address(merged.address, size);
        self.access(Inst::new(op::STR), Some(data), address);
        self.absorb_stores(&merged);
        true
    }

    pub(super) fn store(&mut self, store: Value) {
        if self.module.optimize && self.store_merged(store) || self.store_lane(store) {
            return;
        }
        let node = self.node(store);
        let (size, flags) = (size_of(self.ir.ty(node.b())), flags_of(node.access()));
        if node.access().ordering().releases() {
            let inputs = [self.input_or_zero(node.b()), self.input(node.a())];
            return self.emit(inst(op::STLR, size.shape()).flagged(flags), &inputs);
        }
        let address = self.address(node.a(), size);
        self.store_at(node.b(), flags, address);
    }

    /// Stores `value` from whichever class of register has its bits first.
    pub(super) fn store_at(&mut self, mut value: Value, flags: InstFlags, address: Address) {
        let node = self.node(value);
        if node.op == Op::Bitcast && self.is_foldable(value) {
            value = node.a();
        }
        let (opcode, data) = match (self.ir.constant(value), in_float_register(self.ir.ty(value))) {
            (Some(bits @ 1..), true) if !self.hoists_constants() => {
                (op::STR, self.integer(integer_constant(bits), &[]))
            }
            (Some(0), _) | (_, false) => (op::STR, self.input_or_zero(value)),
            _ => (op::STR_FLOAT, self.input(value)),
        };
        self.access(Inst::new(opcode).flagged(flags), Some(data), address);
    }

    pub(super) fn prefetch(&mut self, node: &Node) {
        /// By locality: streaming into the first cache, then keeping in the third, second and first.
        const POLICIES: [i64; 4] = [1, 4, 2, 0];
        const FOR_STORE: i64 = 16;
        let kind = POLICIES[node.aux() as usize & 3] + if node.aux() & 4 != 0 { FOR_STORE } else { 0 };
        let address = self.address(node.a(), Size::D);
        self.access(Inst::new(op::PRFM).imm(kind), None, address);
    }
}
