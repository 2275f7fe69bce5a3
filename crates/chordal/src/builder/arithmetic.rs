//! Constants, variables, arithmetic and conversions. The types of the operands choose the operation.

use super::body::{Body, Home, Typed};
use super::data::float_bits;
use super::types::word;
use super::{Builder, Handle, Type, Value, Variable};
use chordal_builder::Flags;
use chordal_ir::{self as ir, Build, FloatCond, IntCond, Op};

/// An operation on two values of one type. Integers wrap round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Binary {
    /// The sum.
    Add,
    /// The difference.
    Sub,
    /// The product.
    Mul,
    /// The quotient. Integers round towards zero; dividing one by zero, or the least by -1, is undefined.
    Div,
    /// The remainder of `Div`, with the sign of the dividend.
    Rem,
    /// Of integers or of `Bool`s.
    And,
    /// Of integers or of `Bool`s.
    Or,
    /// Of integers or of `Bool`s.
    Xor,
    /// The amount of a shift or a rotation is an integer of any type, taken modulo the width.
    Shl,
    /// Keeps the sign of a signed integer.
    Shr,
    /// Moves the highest bits to the bottom.
    RotateLeft,
    /// Moves the lowest bits to the top.
    RotateRight,
    /// The smaller. Of floats, a NaN is ignored.
    Min,
    /// The larger. Of floats, a NaN is ignored.
    Max,
    /// A `Bool`: whether the sum of two integers does not fit their type.
    AddOverflows,
    /// A `Bool`: whether the difference does not fit.
    SubOverflows,
    /// A `Bool`: whether the product does not fit.
    MulOverflows,
}

/// An operation on one value, whose type the result has too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unary {
    /// Of an integer or a float.
    Neg,
    /// Flips every bit of an integer, or a `Bool`.
    Not,
    /// Of a signed integer or a float.
    Abs,
    /// Of a float.
    Sqrt,
    /// Of a float.
    Floor,
    /// Of a float.
    Ceil,
    /// Of an integer. Zero has as many as it has bits.
    LeadingZeros,
    /// Of an integer. Zero has as many as it has bits.
    TrailingZeros,
    /// Of an integer.
    CountOnes,
    /// Of an integer.
    SwapBytes,
}

/// A relation between two scalars of one type. With a NaN, only `Ne` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `==`
    Eq,
    /// `!=`
    Ne,
    /// `<`
    Lt,
    /// `<=`
    Le,
    /// `>`
    Gt,
    /// `>=`
    Ge,
}

impl Binary {
    /// Its name, and its operation on signed integers, on unsigned ones and on floats.
    fn row(self) -> (&'static str, Op, Op, Option<Op>) {
        match self {
            Binary::Add => ("add", Op::Add, Op::Add, Some(Op::FAdd)),
            Binary::Sub => ("sub", Op::Sub, Op::Sub, Some(Op::FSub)),
            Binary::Mul => ("mul", Op::Mul, Op::Mul, Some(Op::FMul)),
            Binary::Div => ("div", Op::SDiv, Op::UDiv, Some(Op::FDiv)),
            Binary::Rem => ("rem", Op::SRem, Op::URem, Some(Op::FRem)),
            Binary::And => ("and", Op::And, Op::And, None),
            Binary::Or => ("or", Op::Or, Op::Or, None),
            Binary::Xor => ("xor", Op::Xor, Op::Xor, None),
            Binary::Shl => ("shl", Op::Shl, Op::Shl, None),
            Binary::Shr => ("shr", Op::AShr, Op::LShr, None),
            Binary::RotateLeft => ("rotate_left", Op::Rotl, Op::Rotl, None),
            Binary::RotateRight => ("rotate_right", Op::Rotr, Op::Rotr, None),
            Binary::Min => ("min", Op::SMin, Op::UMin, Some(Op::FMin)),
            Binary::Max => ("max", Op::SMax, Op::UMax, Some(Op::FMax)),
            Binary::AddOverflows => ("add_overflows", Op::SAddOverflow, Op::UAddOverflow, None),
            Binary::SubOverflows => ("sub_overflows", Op::SSubOverflow, Op::USubOverflow, None),
            Binary::MulOverflows => ("mul_overflows", Op::SMulOverflow, Op::UMulOverflow, None),
        }
    }
}

macro_rules! shorthands {
    ($($name:ident = $op:ident;)*) => {$(
        #[doc = concat!("Short for [`binary`](Builder::binary) with [`Binary::", stringify!($op), "`].")]
        #[track_caller]
        pub fn $name(&mut self, a: Value, b: Value) -> Value {
            self.binary(Binary::$op, a, b)
        }
    )*};
}

impl Builder {
    /// The type of a value of the current function. An integer from the IR's builder is signed, and a value that C has
    /// no type for has none.
    pub fn type_of(&self, value: Value) -> Option<&Type> {
        let (ty, tag) = (self.core.type_of(value)?, self.core.body()?.tag);
        let locals = self.locals.iter().rfind(|locals| locals.tag == tag);
        locals.and_then(|locals| locals.type_of(value)).or_else(|| Type::closest_to(ty, self.arch()))
    }

    /// A constant integer, `Bool` or pointer. It must fit the type's bits, as a signed or an unsigned number.
    #[track_caller]
    pub fn int(&mut self, ty: impl Into<Type>, value: i128) -> Value {
        self.in_function("int", |body, _| {
            let ty = ty.into();
            ty.check_integer(value, body.arch)?;
            let node = body.core.ir.wide_constant(ty.ir(body.arch), value as u128);
            Ok(body.define_everywhere(node, ty))
        })
    }

    /// A constant float, rounded to its type.
    #[track_caller]
    pub fn float(&mut self, ty: impl Into<Type>, value: f64) -> Value {
        self.in_function("float", |body, _| {
            let ty = ty.into();
            let node = body.core.ir.wide_constant(ty.ir(body.arch), float_bits(&ty, value, body.arch)?);
            Ok(body.define_everywhere(node, ty))
        })
    }

    /// A new local variable. Until it is set, it holds an unspecified value.
    ///
    /// A scalar one lives in registers. For one whose address is needed, use a [`stack_slot`](Builder::stack_slot).
    #[track_caller]
    pub fn variable(&mut self, ty: impl Into<Type>) -> Variable {
        self.in_function("variable", |body, _| {
            let ty = ty.into();
            ty.check(body.arch)?;
            let home = match ty.is_aggregate() {
                true => Home::Memory(body.temporary(&ty)),
                false => body.register(&ty),
            };
            body.locals.variables.push((ty, home));
            Ok(Variable(Handle::new(body.core.tag, body.locals.variables.len() - 1)))
        })
    }

    /// Assigns to a variable.
    #[track_caller]
    pub fn set(&mut self, variable: Variable, value: Value) {
        self.instruction("set", |body, _| {
            let (ty, home) = body.variable(variable)?;
            let node = body.expect(value, &ty, "the value")?;
            match home {
                Home::Register(variable, shadow) => {
                    let (address, access) = (body.core.ir.slot_addr(shadow), body.natural(&ty));
                    body.write(address, &Typed { node, ty }, access);
                    body.core.ssa.set(&body.core.ir, variable, node);
                    body.core.ssa.announce(&mut body.core.ir, variable, node);
                }
                Home::Memory(address) => {
                    let access = body.natural(&ty);
                    body.write(address, &Typed { node, ty }, access);
                }
            }
            Ok(())
        });
    }

    /// What a variable holds now.
    #[track_caller]
    pub fn get(&mut self, variable: Variable) -> Value {
        self.instruction("get", |body, _| {
            let (ty, home) = body.variable(variable)?;
            let node = match home {
                Home::Register(variable, _) => body.core.ssa.get(&mut body.core.ir, variable),
                Home::Memory(address) => body.read(&ty, address, body.natural(&ty)),
            };
            Ok(body.define(node, ty))
        })
    }

    /// Applies an operation to two values.
    #[track_caller]
    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.binary_with(op, a, b, Flags::empty())
    }

    /// [`binary`](Builder::binary) with promises, such as that a sum does not wrap round, or with the liberties that
    /// may be taken with floats.
    #[track_caller]
    pub fn binary_with(&mut self, op: Binary, a: Value, b: Value, flags: Flags) -> Value {
        let (name, signed, unsigned, float) = op.row();
        self.instruction(name, |body, _| {
            let Typed { node: a, ty } = body.operand(a)?;
            let chosen = match op {
                _ if ty.is_integer() => Some(if ty.is_signed() { signed } else { unsigned }),
                Binary::And | Binary::Or | Binary::Xor if ty == Type::Bool => Some(unsigned),
                _ => float.filter(|_| ty.is_float()),
            };
            let (chosen, node_type) = (chosen.ok_or_else(|| inapplicable(&ty))?, ty.ir(body.arch));
            let b = match op {
                Binary::Shl | Binary::Shr | Binary::RotateLeft | Binary::RotateRight => {
                    let amount = body.integer(b, node_type, "the amount")?;
                    body.core.ir.binary_imm(Op::And, amount, i64::from(node_type.int_bits()) - 1)
                }
                _ => body.expect(b, &ty, "like the first operand, the second")?,
            };
            let tests = matches!(op, Binary::AddOverflows | Binary::SubOverflows | Binary::MulOverflows);
            let ty = if tests { Type::Bool } else { ty };
            let flags = flags.lower(chosen, node_type)?;
            let node = body.core.ir.node(ir::Node::new(chosen, ty.ir(body.arch), &[a, b], 0).with_flags(flags));
            Ok(body.define(node, ty))
        })
    }

    shorthands! {
        add = Add;
        sub = Sub;
        mul = Mul;
        div = Div;
        rem = Rem;
        and = And;
        or = Or;
        xor = Xor;
        shl = Shl;
        shr = Shr;
    }

    /// Applies an operation to one value.
    #[track_caller]
    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.instruction("unary", |body, _| {
            let Typed { node: a, ty } = body.operand(a)?;
            let ir = &mut body.core.ir;
            let node = match (op, ty.is_integer(), ty.is_float()) {
                (Unary::Neg, true, _) => {
                    let zero = ir.int(ir.ty(a), 0);
                    ir.binary(Op::Sub, zero, a)
                }
                (Unary::Not, integer, _) if integer || ty == Type::Bool => ir.binary_imm(Op::Xor, a, -1),
                (Unary::Abs, ..) if ty.is_signed() => ir.unary(Op::Abs, a),
                (Unary::LeadingZeros, true, _) => ir.unary(Op::Clz, a),
                (Unary::TrailingZeros, true, _) => ir.unary(Op::Ctz, a),
                (Unary::CountOnes, true, _) => ir.unary(Op::Popcount, a),
                (Unary::SwapBytes, true, _) => ir.unary(Op::Bswap, a),
                (Unary::Neg, _, true) => ir.unary(Op::FNeg, a),
                (Unary::Abs, _, true) => ir.unary(Op::FAbs, a),
                (Unary::Sqrt, _, true) => ir.unary(Op::Sqrt, a),
                (Unary::Floor, _, true) => ir.unary(Op::Floor, a),
                (Unary::Ceil, _, true) => ir.unary(Op::Ceil, a),
                _ => return Err(format!("{op:?} does not apply to type {ty}")),
            };
            Ok(body.define(node, ty))
        })
    }

    /// A `Bool`: whether the relation holds.
    #[track_caller]
    pub fn compare(&mut self, relation: Comparison, a: Value, b: Value) -> Value {
        self.instruction("compare", |body, _| {
            let a = body.operand(a)?;
            let b = body.expect(b, &a.ty, "like the first operand, the second")?;
            let node = body.compare(relation, &a, b)?;
            Ok(body.define(node, Type::Bool))
        })
    }

    /// One of two values of any one type, by a `Bool`.
    #[track_caller]
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.instruction("select", |body, _| {
            let condition = body.expect(condition, &Type::Bool, "the condition")?;
            let Typed { node: if_true, ty } = body.operand(if_true)?;
            ty.check(body.arch)?;
            let if_false = body.expect(if_false, &ty, "like the first choice, the second")?;
            let node = body.core.ir.select(condition, if_true, if_false);
            Ok(body.define(node, ty))
        })
    }

    /// Converts a scalar as a cast in C does. A float that an integer type cannot hold gives an unspecified value.
    #[track_caller]
    pub fn cast(&mut self, value: Value, to: impl Into<Type>) -> Value {
        self.instruction("cast", |body, _| {
            let (from, to) = (body.operand(value)?, to.into());
            let node = body.cast(&from, &to)?;
            Ok(body.define(node, to))
        })
    }

    /// The bits of an integer or a float as another such type of the same width.
    #[track_caller]
    pub fn bitcast(&mut self, value: Value, to: impl Into<Type>) -> Value {
        self.instruction("bitcast", |body, _| {
            let (from, to, arch) = (body.operand(value)?, to.into(), body.arch);
            let width = |ty: &Type| (ty.is_integer() || ty.is_float()).then(|| ty.ir(arch).bits(word(arch)));
            if width(&to).is_none() || width(&from.ty) != width(&to) {
                return Err(format!("{} and {to} are not numbers of one width", from.ty));
            }
            let same = from.ty.ir(arch) == to.ir(arch);
            let node = if same { from.node } else { body.core.ir.convert(Op::Bitcast, to.ir(arch), from.node) };
            Ok(body.define(node, to))
        })
    }
}

fn inapplicable(ty: &Type) -> String {
    format!("it does not apply to type {ty}")
}

impl Body<'_> {
    pub(super) fn variable(&self, variable: Variable) -> Result<(Type, Home), String> {
        let index = variable.0.index_in(self.core.tag, self.locals.variables.len());
        Ok(self.locals.variables[index.ok_or("the variable belongs to another function")?].clone())
    }

    fn compare(&mut self, relation: Comparison, a: &Typed, b: ir::Value) -> Result<ir::Value, String> {
        let (signed, float) = match relation {
            Comparison::Eq => (IntCond::Eq, FloatCond::EQUAL),
            Comparison::Ne => (IntCond::Ne, FloatCond::EQUAL.negated()),
            Comparison::Lt => (IntCond::Slt, FloatCond::LESS),
            Comparison::Le => (IntCond::Sle, FloatCond::LESS | FloatCond::EQUAL),
            Comparison::Gt => (IntCond::Sgt, FloatCond::GREATER),
            Comparison::Ge => (IntCond::Sge, FloatCond::GREATER | FloatCond::EQUAL),
        };
        match &a.ty {
            Type::Void | Type::Aggregate(_) => Err(inapplicable(&a.ty)),
            ty if ty.is_float() => Ok(self.core.ir.fcmp(float, a.node, b)),
            ty => Ok(self.core.ir.icmp(if ty.is_signed() { signed } else { signed.unsigned() }, a.node, b)),
        }
    }

    pub fn cast(&mut self, from: &Typed, to: &Type) -> Result<ir::Value, String> {
        let (source, target, word) = (from.ty.ir(self.arch), to.ir(self.arch), word(self.arch));
        let is_whole = |ty: &Type| ty.is_integer() || *ty == Type::Bool;
        let (node, signed) = (from.node, from.ty.is_signed());
        Ok(match (&from.ty, to) {
            (from, to) if from == to => node,
            (Type::Void | Type::Aggregate(_), _) => return Err(inapplicable(&from.ty)),
            (_, Type::Bool) => {
                let zero = self.core.ir.constant(source, 0);
                self.compare(Comparison::Ne, from, zero)?
            }
            (from, to) if is_whole(from) && to.is_integer() => self.core.ir.resize(target, node, signed),
            (from, to) if is_whole(from) && to.is_float() => {
                self.core.ir.convert(if signed { Op::SiToFp } else { Op::UiToFp }, target, node)
            }
            (from, to) if from.is_float() && to.is_integer() => {
                self.core.ir.convert(if to.is_signed() { Op::FpToSi } else { Op::FpToUi }, target, node)
            }
            (from, to) if from.is_float() && to.is_float() => self.core.ir.convert(
                if source.bits(word) < target.bits(word) { Op::FpExt } else { Op::FpTrunc },
                target,
                node,
            ),
            (from, Type::Ptr) if is_whole(from) => {
                let address = self.core.ir.resize(word, node, signed);
                self.core.ir.convert(Op::IntToPtr, target, address)
            }
            (Type::Ptr, to) if to.is_integer() => {
                let address = self.core.ir.convert(Op::PtrToInt, word, node);
                self.core.ir.resize(target, address, false)
            }
            (from, to) => return Err(format!("there is no conversion from {from} to {to}")),
        })
    }
}
