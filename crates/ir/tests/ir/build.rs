//! The helpers mean the same wherever nodes are built.

use crate::parse;
use chordal_ir::{Access, Appender, Block, Build, Builder, Function, Op, Type, Value};

const NARROW: Value = Value(0);
const WIDE: Value = Value(1);
const POINTER: Value = Value(2);
const WORD: Value = Value(3);

fn function() -> Function {
    parse("func @f(%a: i8, %b: i128, %p: ptr, %w: i64) {\n return\n}").functions.remove(0)
}

/// Runs a generic function with a builder, and with an appender.
macro_rules! with_each {
    ($check:ident) => {
        $check(&mut Builder::new(function().without_graph()));
        $check(&mut Appender { function: &mut function(), block: Block::ENTRY });
    };
}

/// The type and the bits of the second operand of `value`.
fn immediate(out: &impl Build, value: Value) -> (Type, u128) {
    let (function, operand) = (out.function(), out.function()[value].b());
    let constant = if function[operand].op == Op::ZExt { function[operand].a() } else { operand };
    (function.ty(operand), function.wide_constant(constant).unwrap())
}

#[test]
fn an_immediate_is_the_number_that_it_says() {
    fn check(out: &mut impl Build) {
        let cases = [
            (out.binary_imm(Op::Xor, NARROW, -2), Type::I8, 0xfe),
            (out.binary_imm(Op::Xor, NARROW, u64::MAX), Type::I8, 0xff),
            (out.binary_imm(Op::Xor, WIDE, -2), Type::I128, u128::MAX - 1),
            (out.binary_imm(Op::Xor, WIDE, u64::MAX), Type::I128, u64::MAX.into()),
            (out.binary_imm(Op::PtrAdd, POINTER, -8), Type::I64, (u64::MAX - 7).into()),
        ];
        for (value, ty, bits) in cases {
            assert_eq!(immediate(out, value), (ty, bits));
        }
    }
    with_each!(check);
}

#[test]
fn a_constant_fills_each_lane() {
    fn check(out: &mut impl Build) {
        let vector = out.int(Type::vector(Type::I16, 4).unwrap(), -1);
        let function = out.function();
        let lanes: Vec<_> = function.operands(vector).iter().map(|&lane| function.constant(lane)).collect();
        assert_eq!((function[vector].op, lanes), (Op::BuildVector, vec![Some(0xffff); 4]));
    }
    with_each!(check);
}

#[test]
fn the_arithmetic_of_addresses_is_folded() {
    fn check(out: &mut impl Build) {
        assert_eq!(out.binary_imm(Op::PtrAdd, POINTER, 0), POINTER);
        assert_eq!(out.binary_imm(Op::Mul, WORD, 1), WORD);
        let eight = out.int(Type::I64, 8);
        assert_eq!(out.binary_imm(Op::Sub, eight, 0), eight);
        let product = out.binary_imm(Op::Mul, eight, 3);
        assert_eq!(out.function().constant(product), Some(24));
        let scaled = out.binary(Op::Mul, eight, WORD);
        assert_eq!((out.function()[scaled].op, immediate(out, scaled).1), (Op::Shl, 3));
        let moved = out.binary_imm(Op::Sub, NARROW, 1);
        assert_eq!((out.function()[moved].op, immediate(out, moved).1), (Op::Add, 0xff));
    }
    with_each!(check);
}

#[test]
fn what_cannot_float_is_pinned_in_order() {
    fn check(out: &mut impl Build) {
        let before = out.function().blocks[Block::ENTRY].body.len();
        let loaded = out.load_at(Type::I64, POINTER, 4, Access::aligned(8));
        let may_trap = out.binary(Op::UDiv, WORD, loaded);
        let safe = out.binary_imm(Op::UDiv, may_trap, 3);
        let stored = out.store(POINTER, safe, Access::aligned(8));
        assert_eq!(out.function().blocks[Block::ENTRY].body[before..], [loaded, may_trap, stored]);
        assert_eq!(out.function()[loaded].access(), Access::aligned(4));
    }
    with_each!(check);
}
