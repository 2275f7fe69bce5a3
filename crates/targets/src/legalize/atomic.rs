//! Atomic operations that the target lacks. All come down to compare-and-exchange: of their own size, of the word
//! around them, or in libatomic.

use super::control::{LIKELY, UNLIKELY};
use super::emit::Emitter;
use chordal_ir::{Access, Build, Effects, IntCond, Node, Op, Ordering, RmwOp, Type, Value};

/// `__ATOMIC_SEQ_CST`, which is strong enough for any order.
const LIBRARY_ORDER: i64 = 5;

impl Emitter<'_> {
    /// The integer of whole bytes as which a value of type `ty` is accessed.
    fn atomic_unit(&self, ty: Type) -> Type {
        Type::int(8 * ty.bytes(self.word))
    }

    fn as_unit(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let bits = self.bitcast(Type::int(ty.bits(self.word)), value);
        self.zero_extend(self.atomic_unit(ty), bits)
    }

    fn unit_as(&mut self, ty: Type, unit: Value) -> Value {
        let bits = self.truncate(Type::int(ty.bits(self.word)), unit);
        self.bitcast(ty, bits)
    }

    /// Whether instructions, rather than libatomic, guard an object of this type and alignment.
    fn is_lock_free(&self, unit: Type, access: Access) -> bool {
        self.rules.in_register(unit) && access.align() >= unit.bytes(self.word)
    }

    pub fn expand_atomic_load(&mut self, ty: Type, address: Value, access: Access) -> Value {
        let unit = self.atomic_unit(ty);
        let loaded = if unit != ty {
            self.load(unit, address, access)
        } else if unit == Type::I64
            && let Some(float) = self.attempt(Node::new(Op::Load, Type::F64, &[address], access.aux()))
        {
            // Unlike an exchange, this also reads memory that may not be written.
            self.bitcast(unit, float)
        } else if self.is_lock_free(unit, access) {
            let zero = self.int(unit, 0);
            self.compare_exchange(address, zero, zero, access)
        } else if let zero = self.int(unit, 0)
            && let Some(found) = self.compare_exchange_pair(address, zero, zero, access)
        {
            found
        } else {
            let (buffer, plain) = self.temporary_for(unit);
            self.call_libatomic("__atomic_load", unit, &[address, buffer], 1);
            self.load(unit, buffer, plain)
        };
        self.unit_as(ty, loaded)
    }

    pub fn expand_atomic_store(&mut self, address: Value, value: Value, access: Access) {
        let unit = self.as_unit(value);
        let ty = self.ty(unit);
        if ty != self.ty(value) {
            self.store(address, unit, access);
        } else if self.is_lock_free(ty, access) {
            self.node(Node::new(Op::AtomicRmw, ty, &[address, unit], access.with_rmw_op(RmwOp::Xchg).aux()));
        } else if let Some(guess) = self.compare_exchange_pair(address, unit, unit, access) {
            self.exchange_in_loop(Node::new(Op::AtomicRmw, ty, &[address, unit], access.aux()), guess);
        } else {
            let buffer = self.in_memory(unit);
            self.call_libatomic("__atomic_store", ty, &[address, buffer], 1);
        }
    }

    pub fn expand_rmw(&mut self, node: Node) -> Value {
        let (address, operand, access, ty) = (node.a(), node.b(), node.access(), node.ty);
        let unit = self.atomic_unit(ty);
        if access.rmw_op() == RmwOp::Xchg && unit != ty {
            let operand = self.as_unit(operand);
            let old = self.node(Node::new(Op::AtomicRmw, unit, &[address, operand], access.aux()));
            return self.unit_as(ty, old);
        }
        // A torn first guess only costs a turn.
        let guess = self.load(unit, address, access.with_ordering(Ordering::NotAtomic).with_volatile(true));
        self.exchange_in_loop(node, guess)
    }

    /// Does the update `node` by trying until the object held what was expected.
    fn exchange_in_loop(&mut self, node: Node, guess: Value) -> Value {
        let (address, operand, access, ty) = (node.a(), node.b(), node.access(), node.ty);
        let (header, [expected]) = self.begin_loop([guess]);
        let old = self.unit_as(ty, expected);
        let new = self.combine(access.rmw_op(), old, operand);
        let new = self.as_unit(new);
        let found = self.compare_exchange(address, expected, new, access.with_rmw_op(RmwOp::Xchg));
        let lost = self.icmp(IntCond::Ne, found, expected);
        let again = self.edge(header, &[found], UNLIKELY);
        self.leave_if(lost, again, LIKELY);
        old
    }

    fn combine(&mut self, op: RmwOp, old: Value, operand: Value) -> Value {
        let arithmetic = match op {
            RmwOp::Xchg => return operand,
            RmwOp::Add => Op::Add,
            RmwOp::Sub => Op::Sub,
            RmwOp::And | RmwOp::Nand => Op::And,
            RmwOp::Or => Op::Or,
            RmwOp::Xor => Op::Xor,
            RmwOp::SMax => Op::SMax,
            RmwOp::SMin => Op::SMin,
            RmwOp::UMax => Op::UMax,
            RmwOp::UMin => Op::UMin,
            RmwOp::FAdd => Op::FAdd,
            RmwOp::FSub => Op::FSub,
            RmwOp::FMax => Op::FMax,
            RmwOp::FMin => Op::FMin,
        };
        let result = self.binary(arithmetic, old, operand);
        if op == RmwOp::Nand { self.not(result) } else { result }
    }

    /// Gives the value that was found.
    pub fn compare_exchange(&mut self, address: Value, expected: Value, new: Value, access: Access) -> Value {
        let (ty, operands) = (self.ty(new), [address, expected, new]);
        if let Some(found) = self.attempt_list(Op::CmpXchg, &[ty], &operands, access.aux()) {
            return found;
        }
        let unit = self.atomic_unit(ty);
        if unit != ty {
            let [expected, new] = [expected, new].map(|value| self.as_unit(value));
            let found = self.compare_exchange(address, expected, new, access);
            return self.unit_as(ty, found);
        }
        if let Some(found) = self.compare_exchange_pair(address, expected, new, access) {
            return found;
        }
        if !self.is_lock_free(ty, access) {
            let [expected, new] = [expected, new].map(|value| self.in_memory(value));
            self.call_libatomic("__atomic_compare_exchange", ty, &[address, expected, new], 2);
            return self.load(ty, expected, Access::aligned(1));
        }
        if ty.int_bits() >= 32 {
            return self.builder.multi(Op::CmpXchg, &[ty], &operands, access.aux());
        }
        self.compare_exchange_within_word(address, expected, new, access)
    }

    /// Exchanges an aligned integer of two words, if the target can.
    fn compare_exchange_pair(&mut self, address: Value, expected: Value, new: Value, access: Access) -> Option<Value> {
        let ty = self.ty(new);
        if ty.int_bits() != 2 * self.word.int_bits() || access.align() < ty.bytes(self.word) {
            return None;
        }
        let operands = [&[address][..], &self.parts(expected), &self.parts(new)].concat();
        let pair = self.attempt_list(Op::PairCmpXchg, &[self.word; 2], &operands, access.aux())?;
        let words: Vec<_> = self.builder.function().results(pair).collect();
        Some(self.join(ty, &words))
    }

    /// Exchanges the aligned `i32` around a narrow object, and tries again for as long as only its neighbours differ.
    fn compare_exchange_within_word(&mut self, address: Value, expected: Value, new: Value, access: Access) -> Value {
        let (ty, access) = (self.ty(new), access.with_align(4).with_tag(None));
        let number = self.bitcast(self.word, address);
        let misalignment = self.binary_imm(Op::And, number, 3);
        let back = self.negate(misalignment);
        let aligned = self.binary(Op::PtrAdd, address, back);
        let misalignment = self.truncate(Type::I32, misalignment);
        let shift = self.binary_imm(Op::Shl, misalignment, 3);
        let [mask, expected, new] = [self.int(ty, -1), expected, new].map(|value| {
            let extended = self.zero_extend(Type::I32, value);
            self.binary(Op::Shl, extended, shift)
        });
        let outside = self.not(mask);
        let guess = self.load(Type::I32, aligned, access.with_ordering(Ordering::Relaxed));
        let guess = self.binary(Op::And, guess, outside);
        let (header, [neighbours]) = self.begin_loop([guess]);
        let [expected, new] = [expected, new].map(|value| self.binary(Op::Or, value, neighbours));
        let found = self.compare_exchange(aligned, expected, new, access);
        let found_neighbours = self.binary(Op::And, found, outside);
        let disturbed = self.icmp(IntCond::Ne, found_neighbours, neighbours);
        let again = self.edge(header, &[found_neighbours], UNLIKELY);
        self.leave_if(disturbed, again, LIKELY);
        let lowered = self.binary(Op::LShr, found, shift);
        self.truncate(ty, lowered)
    }

    /// The address of a copy of `value`.
    fn in_memory(&mut self, value: Value) -> Value {
        let (buffer, access) = self.temporary_for(self.ty(value));
        self.store(buffer, value, access);
        buffer
    }

    /// libatomic's generic functions take a size, some addresses and one or two orders.
    fn call_libatomic(&mut self, name: &str, unit: Type, addresses: &[Value], orders: usize) {
        let mut args = vec![self.int(self.word, unit.bytes(self.word))];
        args.extend(addresses);
        args.extend(vec![self.int(Type::I32, LIBRARY_ORDER); orders]);
        self.call_helper(name, &args, &[], Effects::NO_UNWIND);
    }
}
