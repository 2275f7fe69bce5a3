//! Constants, addresses, variables, and every operation that neither calls nor ends a block.

use crate::layer::{Body, Handle, Unit};
use crate::unit::is_scalar;
use crate::{Access, Builder, Global, Value, Variable, check_alignment, check_flags, check_type};
use chordal_ir::{self as ir, Build, FloatCond, IntCond, Intrinsic, Op, RmwOp, SizeQuestion, SlotInfo, Symbol, Type};

/// Where the flags of floats start. The IR has them in the same bits as those of integers.
const FLOAT_SHIFT: u32 = 8;

const fn of_integers(flag: ir::Flags) -> u16 {
    flag.bits() as u16
}

const fn of_floats(flag: ir::Flags) -> u16 {
    (flag.bits() as u16) << FLOAT_SHIFT
}

bitflags::bitflags! {
    /// What an operation promises or allows. Where a promise is broken, the result is unspecified.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u16 {
        /// A sum, difference, product, left shift or truncation does not overflow as a signed number.
        const NO_SIGNED_WRAP = of_integers(ir::Flags::NO_SIGNED_WRAP);
        /// The same as an unsigned number, also of `PtrAdd`.
        const NO_UNSIGNED_WRAP = of_integers(ir::Flags::NO_UNSIGNED_WRAP);
        /// A division or a right shift has no remainder.
        const EXACT = of_integers(ir::Flags::EXACT);
        /// The operands of an `Or` share no bit.
        const DISJOINT = of_integers(ir::Flags::DISJOINT);
        /// The operand of `ZExt` or `UiToFp` has its top bit clear.
        const NON_NEGATIVE = of_integers(ir::Flags::NON_NEGATIVE);
        /// A `PtrAdd` stays in its object.
        const IN_BOUNDS = of_integers(ir::Flags::IN_BOUNDS);
        /// The operand of `Clz` or `Ctz` is not zero.
        const NON_ZERO = of_integers(ir::Flags::NON_ZERO);

        /// Floats may be combined in another order, as the vectorising of a sum needs.
        const REASSOCIATE = of_floats(ir::Flags::REASSOCIATE);
        /// No operand or result is a NaN.
        const NO_NANS = of_floats(ir::Flags::NO_NANS);
        /// No operand or result is infinite.
        const NO_INFINITIES = of_floats(ir::Flags::NO_INFINITIES);
        /// The sign of a zero does not matter.
        const NO_SIGNED_ZEROS = of_floats(ir::Flags::NO_SIGNED_ZEROS);
        /// A division may become a multiplication.
        const RECIPROCAL = of_floats(ir::Flags::RECIPROCAL);
        /// A product and a sum may be fused.
        const CONTRACT = of_floats(ir::Flags::CONTRACT);
        /// The result may be approximate.
        const APPROXIMATE = of_floats(ir::Flags::APPROXIMATE);
        /// All of the flags of floats.
        const FAST_MATH = of_floats(ir::Flags::PINNED.complement());
    }
}

impl Flags {
    /// The IR's flags for `op`, whose last operand has the type `last`.
    #[doc(hidden)]
    #[inline]
    pub fn lower(self, op: Op, last: Type) -> Result<ir::Flags, String> {
        if self.is_empty() {
            return Ok(ir::Flags::empty());
        }
        let shift = if last.element().is_float() { FLOAT_SHIFT } else { 0 };
        let allowed = ir::text::promises(op, last).iter().fold(0, |all, promise| all | of_integers(promise.1) << shift);
        match (check_flags(self)? - Flags::from_bits_retain(allowed)).iter_names().next() {
            Some((name, _)) => Err(format!("`{}` of {last} cannot have the flag {name}", op.name())),
            None => Ok(ir::Flags::from_bits_retain((self.bits() >> shift) as u8)),
        }
    }
}

/// What an operation says beyond its operands.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Detail {
    /// Nothing, or what `.cir` takes where nothing is said.
    #[default]
    None,
    /// The condition of `ICmp`, `ICmpMask` or `PairCmp`.
    IntCond(IntCond),
    /// The condition of `FCmp` or `FCmpMask`.
    FloatCond(FloatCond),
    /// What a `Reduce` combines lanes with.
    Reduction(Op),
    /// Of any operation on memory but the next.
    Access(Access),
    /// Of `AtomicRmw`.
    Update(RmwOp, Access),
    /// The alignment of an `Alloca`.
    Align(u32),
    /// How many frames up `FrameAddress` or `ReturnAddress` looks.
    Level(u16),
    /// Of `Prefetch`.
    Prefetch {
        /// From 0, for data that is used once, to 3.
        locality: u8,
        /// Whether the data is to be written.
        write: bool,
    },
    /// Of `ObjectSize`.
    SizeQuestion(SizeQuestion),
    /// The alias scopes of a `ScopeStart`, with a bit for each.
    Scopes(u32),
    /// The type of a `TypeId`, or none for the clause that catches everything.
    Type(Option<Global>),
}

impl From<IntCond> for Detail {
    fn from(cond: IntCond) -> Detail {
        Detail::IntCond(cond)
    }
}

impl From<FloatCond> for Detail {
    fn from(cond: FloatCond) -> Detail {
        Detail::FloatCond(cond)
    }
}

impl From<Access> for Detail {
    fn from(access: Access) -> Detail {
        Detail::Access(access)
    }
}

impl Builder {
    /// A constant from its bits, which must fit. A vector gets it in each lane.
    #[track_caller]
    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.in_function("constant", |body, _| body.constant(ty, &[bits as u64, (bits >> 64) as u64]))
    }

    /// A [`constant`](Builder::constant) from any number of 64-bit pieces, least significant first.
    #[track_caller]
    pub fn wide_constant(&mut self, ty: Type, limbs: &[u64]) -> Value {
        self.in_function("wide_constant", |body, _| body.constant(ty, limbs))
    }

    /// A value whose bits are unspecified.
    #[track_caller]
    pub fn undef(&mut self, ty: Type) -> Value {
        self.in_function("undef", |body, _| {
            let node = body.ir.undef(check_type(ty)?);
            Ok(body.define_everywhere(node))
        })
    }

    /// The address of a global; of a thread-local one, that of the running thread's copy.
    #[track_caller]
    pub fn address(&mut self, global: Global) -> Value {
        self.in_function("address", |body, unit| {
            let node = body.address(unit, unit.symbol(global)?);
            Ok(body.define_everywhere(node))
        })
    }

    /// The address of a new piece of the frame.
    #[track_caller]
    pub fn slot(&mut self, info: SlotInfo) -> Value {
        self.in_function("slot", |body, _| {
            check_alignment(info.align)?;
            let slot = body.ir.function_mut().slots.push(info);
            let node = body.ir.slot_addr(slot);
            Ok(body.define_everywhere(node))
        })
    }

    /// Applies an operation that gives a value of type `ty`: `VOID` for none, and `TUPLE` for several
    /// [results](Builder::result). `LifetimeStart` and `LifetimeEnd` take the address of a slot.
    #[inline]
    #[track_caller]
    pub fn op(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.op_with(op, ty, operands, Flags::empty(), Detail::None)
    }

    /// [`op`](Builder::op) with promises, and with a condition, an [`Access`] or another [`Detail`].
    #[inline]
    #[track_caller]
    pub fn op_with(&mut self, op: Op, ty: Type, operands: &[Value], flags: Flags, detail: impl Into<Detail>) -> Value {
        self.instruction(op.name(), |body, unit| body.operation(unit, op, ty, operands, flags, &detail.into()))
    }

    /// Promises that a condition holds here. The optimiser learns from it, and it costs no code.
    #[track_caller]
    pub fn assume(&mut self, condition: Value) {
        self.op(Op::Assume, Type::VOID, &[condition]);
    }

    /// An instruction of the target by its name in `.cir`, such as `x86.pmaddwd`, with these types of results.
    #[track_caller]
    pub fn intrinsic(&mut self, name: &str, results: &[Type], operands: &[Value]) -> Value {
        self.instruction("intrinsic", |body, unit| {
            let found = Intrinsic::named(name).filter(|found| found.belongs_to(unit.module.target.isa));
            let found = found.ok_or_else(|| format!("{} has no intrinsic `{name}`", unit.module.target.arch()))?;
            let operands = body.operands(operands)?;
            let types = operands.iter().map(|&operand| body.ir.ty(operand));
            types.chain(results.iter().copied()).try_for_each(|ty| check_type(ty).map(drop))?;
            body.ir.function().check_intrinsic(found, results, &operands)?;
            let node = body.ir.multi(found.op(), results, &operands, found.aux());
            Ok(body.define(node))
        })
    }

    /// One result, counted from zero, of a call, an intrinsic or any other operation that may have several.
    #[track_caller]
    pub fn result(&mut self, of: Value, index: usize) -> Value {
        self.in_function("result", |body, _| {
            let (node, home) = body.lookup(of)?;
            let mut results = body.ir.function().results(node);
            let count = results.len();
            let result = results.nth(index).ok_or_else(|| format!("there is no result {index} among the {count}"))?;
            Ok(body.define_in(home, result))
        })
    }

    /// A new local variable. Until it is set, it holds an unspecified value.
    #[track_caller]
    pub fn variable(&mut self, ty: Type) -> Variable {
        self.in_function("variable", |body, _| {
            body.variables.push(body.ssa.declare(check_type(ty)?));
            Ok(Variable(Handle::new(body.tag, body.variables.len() - 1)))
        })
    }

    /// Assigns to a variable.
    #[track_caller]
    pub fn set(&mut self, variable: Variable, value: Value) {
        self.instruction("set", |body, _| {
            let variable = body.variable(variable)?;
            let node = body.expect(value, body.ssa.ty(variable), "the value")?;
            body.ssa.set(&body.ir, variable, node);
            Ok(())
        });
    }

    /// What a variable holds now.
    #[track_caller]
    pub fn get(&mut self, variable: Variable) -> Value {
        self.instruction("get", |body, _| {
            let variable = body.variable(variable)?;
            let node = body.ssa.get(&mut body.ir, variable);
            Ok(body.define(node))
        })
    }

    /// The type of a value of the current function.
    #[inline]
    pub fn type_of(&self, value: Value) -> Option<Type> {
        self.node_of(value).map(|node| node.ty)
    }

    /// The operation that computes a value of the current function. Values are simplified as they are built, so this
    /// need not be the one that was asked for.
    #[inline]
    pub fn op_of(&self, value: Value) -> Option<Op> {
        self.node_of(value).map(|node| node.op)
    }

    /// The bits of a value of the current function, if it has turned out to be a scalar constant of up to 128 bits.
    pub fn constant_of(&self, value: Value) -> Option<u128> {
        let body = self.body()?;
        body.ir.function().wide_constant(body.find(value)?.0)
    }

    /// An operand, counted from zero, of the [operation that computes](Builder::op_of) a value.
    #[track_caller]
    pub fn operand_of(&mut self, value: Value, index: usize) -> Value {
        self.in_function("operand_of", |body, _| {
            let (node, home) = body.lookup(value)?;
            let operand = body.ir.function().operands(node).get(index).copied();
            Ok(body.define_in(home, operand.ok_or_else(|| format!("there is no operand {index}"))?))
        })
    }

    #[inline]
    fn node_of(&self, value: Value) -> Option<&ir::Node> {
        let body = self.body()?;
        Some(&body.ir.function()[body.find(value)?.0])
    }
}

impl Body {
    #[inline]
    fn constant(&mut self, ty: Type, limbs: &[u64]) -> Result<Value, String> {
        let element = ty.element();
        if !is_scalar(element) {
            return Err(format!("{ty} is not the type of a value"));
        }
        let highest = limbs.iter().rposition(|&limb| limb != 0);
        let width = highest.map_or(0, |at| 64 * (at + 1) - limbs[at].leading_zeros() as usize);
        if width > element.bits(self.ir.function().word) as usize {
            return Err(format!("{width} bits do not fit {element}"));
        }
        let node = self.ir.constant_from_limbs(ty, |index| limbs.get(index as usize).copied().unwrap_or(0));
        Ok(self.define_everywhere(node))
    }

    #[inline]
    pub fn address(&mut self, unit: &mut Unit, symbol: Symbol) -> ir::Value {
        unit.declared[symbol.index()].is_addressed = true;
        match unit.info(symbol).tls {
            Some(_) => self.ir.op(Op::TlsAddr, Type::PTR, ir::Flags::empty(), &[], symbol.0),
            None => self.ir.global_addr(symbol, 0),
        }
    }

    fn variable(&self, variable: Variable) -> Result<ir::Variable, String> {
        let index = variable.0.index_in(self.tag, self.variables.len());
        Ok(self.variables[index.ok_or("the variable belongs to another function")?])
    }

    fn operation(
        &mut self,
        unit: &mut Unit,
        op: Op,
        ty: Type,
        operands: &[Value],
        flags: Flags,
        detail: &Detail,
    ) -> Result<Value, String> {
        if let Some(method) = own_method(op) {
            return Err(format!("`op` does not make this; call `{method}`"));
        }
        let mut operands = self.operands(operands)?;
        let mut aux = self.aux(unit, op, ty, &operands, detail)?;
        if matches!(op, Op::LifetimeStart | Op::LifetimeEnd) {
            aux = match operands[..] {
                [address] if self.ir.function()[address].op == Op::SlotAddr => self.ir.function()[address].aux(),
                _ => return Err("it takes the address of a slot".into()),
            };
            operands.clear();
        }
        let function = self.ir.function();
        function.check_operation(op, ty, &operands, aux)?;
        let flags = flags.lower(op, operands.last().map_or(Type::VOID, |&last| function.ty(last)))?;
        let node = match ty {
            Type::TUPLE => self.ir.multi(op, &[function.word; 2], &operands, aux),
            _ => self.ir.op(op, ty, flags, &operands, aux),
        };
        Ok(self.define(node))
    }

    /// The node's word for a detail.
    #[inline]
    fn aux(
        &mut self,
        unit: &mut Unit,
        op: Op,
        ty: Type,
        operands: &[ir::Value],
        detail: &Detail,
    ) -> Result<u32, String> {
        let mut access = |access: &Access| {
            let accessed = ir::text::accessed(self.ir.function(), op, ty, operands);
            self.access(unit, access, op, accessed)
        };
        Ok(match (op, detail) {
            (Op::ICmp | Op::ICmpMask | Op::PairCmp, &Detail::IntCond(cond)) => cond as u32,
            (Op::FCmp | Op::FCmpMask, Detail::FloatCond(cond)) => cond.bits().into(),
            (Op::Reduce, Detail::Reduction(by)) => {
                by.as_reduction().ok_or_else(|| format!("lanes cannot be combined by `{}`", by.name()))?
            }
            (Op::AtomicRmw, Detail::Update(update, how)) => access(how)?.with_rmw_op(*update).aux(),
            (Op::ScopeStart, &Detail::Scopes(scopes)) => scopes,
            (Op::TypeId, &Detail::Type(Some(global))) => unit.fixed_symbol(global)?.0,
            (Op::TypeId, Detail::Type(None)) => Symbol::NONE.0,
            _ if let Some(needed) = needed_detail(op) => return Err(format!("it needs a `Detail::{needed}`")),
            (_, Detail::Access(how)) if op.has_access() => access(how)?.aux(),
            (_, Detail::None) if op.has_access() => access(&Access::natural())?.aux(),
            (Op::Alloca, &Detail::Align(align)) => check_alignment(align)?,
            (Op::Alloca, Detail::None) => ir::text::STACK_ALIGNMENT,
            (Op::FrameAddress | Op::ReturnAddress, &Detail::Level(level)) => level.into(),
            (Op::Prefetch, &Detail::Prefetch { locality: locality @ ..=3, write }) => {
                u32::from(locality) | if write { ir::text::PREFETCH_WRITE } else { 0 }
            }
            (Op::Prefetch, Detail::Prefetch { .. }) => return Err("the locality goes from 0 to 3".into()),
            (Op::ObjectSize, Detail::SizeQuestion(question)) => question.bits(),
            (_, Detail::None) => 0,
            _ => return Err("it does not take this detail".into()),
        })
    }
}

/// The method that makes an operation, if that is not `op`.
#[inline]
fn own_method(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Const | Op::WideConst => "constant",
        Op::GlobalAddr | Op::TlsAddr => "address",
        Op::SlotAddr => "slot",
        Op::Phi => "block_param",
        Op::EffectIntrinsic => "intrinsic",
        Op::Return => "ret_values",
        Op::Undef | Op::Param | Op::Result | Op::Intrinsic | Op::Call | Op::InlineAsm | Op::LandingPad => op.name(),
        Op::Reference | Op::RootSet | Op::RootGet => op.name(),
        _ if op.is_terminator() => op.name(),
        _ => return None,
    })
}

/// The kind of detail without which an operation has no meaning.
#[inline]
fn needed_detail(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::ICmp | Op::ICmpMask | Op::PairCmp => "IntCond",
        Op::FCmp | Op::FCmpMask => "FloatCond",
        Op::Reduce => "Reduction",
        Op::AtomicRmw => "Update",
        Op::ScopeStart => "Scopes",
        Op::TypeId => "Type",
        _ => return None,
    })
}
