//! Cases for block copies, atomic operations and switches.

use super::{BUFFER, PLACE, RESULT, Suite, load, store, values};
use chordal_ir::eval::{Bits, eval};
use chordal_ir::{Access, Build, Case, Edge, Flags, Node, Op, Ordering, RmwOp, Type, Value};
use std::collections::BTreeMap;

const ATOMIC_SAMPLES: usize = 8;
const SWITCHES_PER_WIDTH: usize = 24;

pub fn all(suite: &mut Suite) {
    for length in (0..=40).chain([47, 48, 63, 64, 65, 96, 100]) {
        for align in [1, 4, 16] {
            suite.block_operation(Op::MemCopy, length, align, 2 * PLACE);
            suite.block_operation(Op::MemMove, length, align, 0);
            suite.block_operation(Op::MemMove, length, align, 2 * align);
            suite.block_operation(Op::MemSet, length, align, 0);
            suite.block_operation(Op::MemSet, length, align, RESULT);
        }
    }
    for ty in [Type::I8, Type::I16, Type::I32, Type::I64, Type::I128, Type::F32, Type::F64] {
        let bytes = ty.bytes(Type::I64) as usize;
        for offset in (0..bytes.max(4)).step_by(bytes) {
            let is_float = |op| matches!(op, RmwOp::FAdd | RmwOp::FSub | RmwOp::FMax | RmwOp::FMin);
            let ops = RmwOp::ALL.into_iter().filter(|&op| op == RmwOp::Xchg || is_float(op) == ty.is_float());
            ops.for_each(|op| suite.atomic(Op::AtomicRmw, op, ty, offset));
            let others = [Op::Load, Op::CmpXchg].into_iter().filter(|&op| op == Op::Load || ty.is_int());
            others.for_each(|op| suite.atomic(op, RmwOp::Xchg, ty, offset));
        }
    }
    for width in [1, 3, 8, 16, 24, 32, 40, 64, 128] {
        (0..SWITCHES_PER_WIDTH).for_each(|_| suite.switch(width));
    }
}

impl Suite {
    /// Writes at the offset `align`. A fill's byte is a constant if `from` is zero, and else loaded from there.
    fn block_operation(&mut self, op: Op, length: usize, align: usize, from: usize) {
        let constant = [0, 0xff, 0x5c][length % 3];
        self.case(format!("{} of {length} bytes from {from} to {align}", op.name()), |builder, buffer| {
            let source = match op {
                Op::MemSet if from == 0 => builder.constant(Type::I8, constant.into()),
                Op::MemSet => load(builder, Type::I8, buffer, from, Access::aligned(1)),
                _ => builder.offset(buffer, from as i64),
            };
            let operands =
                [builder.offset(buffer, align as i64), source, builder.int(builder.function().word, length as i64)];
            builder.op(op, Type::VOID, Flags::empty(), &operands, Access::aligned(align as u64).aux());
        });
        let mut sample = self.sample();
        sample.before = [(); BUFFER].map(|()| self.rng.u8(..));
        sample.after = sample.before;
        match op {
            Op::MemSet => sample.after[align..][..length].fill(if from == 0 { constant } else { sample.before[from] }),
            _ => sample.after.copy_within(from..from + length, align),
        }
        self.samples.push(sample);
    }

    /// Works on the object at `offset`, and stores its old value as the result. A load is followed by a store.
    fn atomic(&mut self, op: Op, rmw: RmwOp, ty: Type, offset: usize) {
        let (width, plain) = (ty.bits(Type::I64), Access::aligned(16));
        let order = [Ordering::Relaxed, Ordering::SeqCst][self.rng.usize(..2)];
        let access = Access::aligned((width / 8).into()).with_ordering(order).with_rmw_op(rmw);
        self.case(format!("atomic {} {rmw:?} {ty} at {offset}", op.name()), |builder, buffer| {
            let address = builder.offset(buffer, offset as i64);
            let [operand, expected] = [1, 2].map(|place| load(builder, ty, buffer, place * PLACE, plain));
            let operands: &[Value] = match op {
                Op::Load => &[address],
                Op::AtomicRmw => &[address, operand],
                _ => &[address, expected, operand],
            };
            let old = builder.op(op, ty, Flags::empty(), operands, access.aux());
            if op == Op::Load {
                builder.store(address, operand, access);
            }
            store(builder, buffer, RESULT, old, plain);
        });
        for _ in 0..ATOMIC_SAMPLES {
            let [old, operand, other] = [(); 3].map(|()| values::scalar(&mut self.rng, ty));
            let expected = if self.rng.bool() { old.clone() } else { other };
            let Some(new) = (if op == Op::CmpXchg && expected != old {
                Some(old.clone())
            } else {
                updated(rmw, ty, &old, &operand)
            }) else {
                continue;
            };
            let mut sample = self.sample();
            [(offset, &old), (PLACE, &operand), (2 * PLACE, &expected)]
                .iter()
                .for_each(|(at, bits)| sample.give(8 * at, width, bits));
            sample.expect(8 * offset, width, &new, &Bits::ones(width));
            sample.expect(8 * RESULT, width, &old, &Bits::ones(width));
            self.samples.push(sample);
        }
    }

    /// Clumps of cases, dense or sparse, near the boundaries of the type. Each edge brings its number to a phi.
    fn switch(&mut self, width: u32) {
        let (ty, mask, rng) = (Type::int(width), u128::MAX >> (128 - width), &mut self.rng);
        let edges = [2, 3, 4, 12][rng.usize(..4)];
        let mut cases = BTreeMap::new();
        for _ in 0..rng.u32(1..6) {
            let mut value = values::integer(rng, width).low().wrapping_sub(rng.u128(..4));
            let (step, mut edge) = ([1, 1, 3, 12, 1000][rng.usize(..5)], 1);
            for _ in 0..[1, 2, 5, 20][rng.usize(..4)] {
                edge = if rng.u32(..3) == 0 { edge } else { rng.u32(..edges) };
                cases.insert(value & mask, edge);
                value = value.wrapping_add(rng.u128(1..=step));
            }
        }
        let has_default = rng.u32(..4) != 0;
        let weights: Vec<u32> =
            if rng.bool() { vec![0; edges as usize] } else { (0..edges).map(|_| rng.u32(..4).pow(6)).collect() };
        self.case(format!("switch {ty} {cases:?}"), |builder, buffer| {
            let selector = load(builder, ty, buffer, 0, Access::aligned(16));
            let blocks: Vec<_> = (0..edges).map(|_| builder.add_block()).collect();
            let numbers: Vec<Value> = (0..edges).map(|edge| builder.constant(Type::I32, edge.into())).collect();
            let ways =
                (0..blocks.len()).map(|at| Edge { weight: weights[at], ..Edge::new(blocks[at], &[numbers[at]]) });
            builder.switch(selector, cases.iter().map(|(&value, &edge)| Case { value, edge }).collect(), ways);
            let end = builder.add_block();
            for (edge, &block) in blocks.iter().enumerate() {
                builder.switch_to(block);
                let number = builder.add_phi(block, Type::I32);
                if edge == 0 && !has_default {
                    builder.terminate(Op::Unreachable, &[], 0, []);
                } else {
                    store(builder, buffer, RESULT + 4 * edge, number, Access::aligned(4));
                    builder.jump(end, &[]);
                }
            }
            builder.switch_to(end);
        });
        let far = [0, mask, mask / 2, mask / 2 + 1];
        let near = cases.keys().flat_map(|&value| [0, 1, mask, 1 << 32].map(|step| value.wrapping_add(step) & mask));
        for value in near.chain(far) {
            let edge = cases.get(&value).copied().unwrap_or(0);
            if edge != 0 || has_default {
                let mut sample = self.sample();
                sample.give(0, width.next_multiple_of(8), &value.into());
                sample.expect(8 * (RESULT + 4 * edge as usize), 32, &u128::from(edge).into(), &Bits::ones(32));
                self.samples.push(sample);
            }
        }
    }
}

/// What a read-modify-write stores, if all its bits are specified.
fn updated(rmw: RmwOp, ty: Type, old: &Bits, operand: &Bits) -> Option<Bits> {
    let name = format!("{rmw:?}");
    let op = match rmw {
        RmwOp::Xchg => return Some(operand.clone()),
        RmwOp::Nand => return Some(Bits::from_fn(ty.int_bits(), |at| !(old.bit(at) && operand.bit(at)))),
        _ => *Op::ALL.iter().find(|op| format!("{op:?}") == name).expect("an operation of the same name"),
    };
    let new = eval(&Node::new(op, ty, &[Value(0); 2], 0), ty, Type::I64, &[old.clone(), operand.clone()]).ok()?;
    (ty.is_int() || new.low() & values::quiet_nan(ty) != values::quiet_nan(ty)).then_some(new)
}
