//! The locked instructions that LLVM's code generator makes of an `atomicrmw` and a test of its result. Zig writes
//! its IR after that step.

use super::{Call, arguments};
use chordal_ir::{Access, Build, Builder, Flags, IntCond, Op, Ordering, RmwOp, Type, Value};

#[derive(Clone, Copy, PartialEq)]
pub struct Named(RmwOp, Form);

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Changes a constant bit, and gives its old value in its place.
    ConstantBit,
    /// Changes any bit, and gives its old value as 0 or 1.
    Bit,
    /// Gives a condition of the flags.
    Condition,
}

/// `name` lacks `llvm.x86.atomic.`.
pub fn find(name: &str) -> Option<Named> {
    let (stem, _) = name.rsplit_once('.').filter(|(_, ty)| matches!(*ty, "i8" | "i16" | "i32" | "i64"))?;
    let (operation, form) = match stem.split_once('.') {
        None => (stem, Form::ConstantBit),
        Some((operation, "rm")) => (operation, Form::Bit),
        Some((operation, "cc")) => (operation, Form::Condition),
        Some(_) => return None,
    };
    let op = match (operation, form == Form::Condition) {
        ("bts", false) | ("or", true) => RmwOp::Or,
        ("btr", false) | ("and", true) => RmwOp::And,
        ("btc", false) | ("xor", true) => RmwOp::Xor,
        ("add", true) => RmwOp::Add,
        ("sub", true) => RmwOp::Sub,
        _ => return None,
    };
    Some(Named(op, form))
}

pub fn build(Named(op, form): Named, builder: &mut Builder, call: Call) -> Option<Value> {
    let &[result] = call.results else { return None };
    let ty = if form == Form::ConstantBit { result } else { builder.ty(*call.arguments.get(1)?) };
    if ![Type::I8, Type::I16, Type::I32, Type::I64].contains(&ty) || (form != Form::ConstantBit && result != Type::I8) {
        return None;
    }
    if form == Form::Condition {
        let [address, operand, code] = arguments(builder, call, [Type::PTR, ty, Type::I32])?;
        // The processor's numbers for `e`, `ne`, `s` and `ns`.
        let cond = match builder.function().constant(code)? {
            4 => IntCond::Eq,
            5 => IntCond::Ne,
            8 => IntCond::Slt,
            9 => IntCond::Sge,
            _ => return None,
        };
        let old = modify(builder, op, address, operand);
        let plain = match op {
            RmwOp::Add => Op::Add,
            RmwOp::Sub => Op::Sub,
            RmwOp::And => Op::And,
            RmwOp::Or => Op::Or,
            _ => Op::Xor,
        };
        let new = builder.binary(plain, old, operand);
        let holds = builder.icmp_imm(cond, new, 0);
        return Some(builder.resize(Type::I8, holds, false));
    }
    let [address, place] = arguments(builder, call, [Type::PTR, if form == Form::Bit { ty } else { Type::I8 }])?;
    let (one, place) = (builder.int(ty, 1), builder.resize(ty, place, false));
    let bit = builder.binary(Op::Shl, one, place);
    let operand = if op == RmwOp::And { builder.not(bit) } else { bit };
    let old = modify(builder, op, address, operand);
    let old_bit = builder.binary(Op::And, old, bit);
    if form == Form::ConstantBit {
        return Some(old_bit);
    }
    let was_set = builder.icmp_imm(IntCond::Ne, old_bit, 0);
    Some(builder.resize(Type::I8, was_set, false))
}

fn modify(builder: &mut Builder, op: RmwOp, address: Value, operand: Value) -> Value {
    let ty = builder.ty(operand);
    let access = Access::aligned(builder.bytes(ty).into()).with_ordering(Ordering::SeqCst).with_rmw_op(op);
    builder.op(Op::AtomicRmw, ty, Flags::empty(), &[address, operand], access.aux())
}
