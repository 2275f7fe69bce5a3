//! Cases that load operands, apply one operation and store its result.

use super::{PLACE, RESULT, Suite, load, store, values};
use chordal_ir::eval::{Bits, NoValue, eval};
use chordal_ir::{
    Arch, Build, Builder, CallSite, Edge, Effects, Flags, Inlining, IntCond, Node, Op, Signature, Type, Value,
};

const SAMPLES: usize = 24;
const WIDTHS: [u32; 15] = [1, 3, 8, 13, 16, 24, 32, 40, 63, 64, 65, 96, 128, 129, 256];
const INTEGER_UNARY: [Op; 6] = [Op::Abs, Op::Clz, Op::Ctz, Op::Popcount, Op::Bswap, Op::BitReverse];
const INTEGER_BINARY: [Op; 26] = {
    use Op::*;
    [
        Add, Sub, Mul, SMulHigh, UMulHigh, SDiv, UDiv, SRem, URem, And, Or, Xor, Shl, LShr, AShr, Rotl, Rotr, SMin,
        SMax, UMin, UMax, SAddSat, UAddSat, SSubSat, USubSat, UAverage,
    ]
};
const OVERFLOWS: [Op; 6] = {
    use Op::*;
    [SAddOverflow, UAddOverflow, SSubOverflow, USubOverflow, SMulOverflow, UMulOverflow]
};
const FLOAT_OPS: [Op; 19] = {
    use Op::*;
    [
        FAdd, FSub, FMul, FDiv, FRem, FNeg, FAbs, CopySign, Sqrt, Fma, FMin, FMax, FMinimum, FMaximum, Floor, Ceil,
        FTrunc, Round, RoundEven,
    ]
};
/// Between them, these take every path of a division by a constant.
const DIVISORS: [i64; 12] = [2, 3, 7, 10, 14, 16, 641, 1_000_000_007, -1, -2, -7, -10];

/// The lanes of a value.
type Lanes = Vec<Bits>;

/// Where an operand comes from.
#[derive(Clone)]
enum Operand {
    Loaded(Type),
    Constant(Type, Lanes),
    /// Loaded as the first type, and extended to the second by this operation.
    Extended(Type, Op, Type),
}

pub fn integers(suite: &mut Suite) {
    for ty in WIDTHS.map(Type::int) {
        suite.integer_operations(ty);
        for op in [Op::SDiv, Op::UDiv, Op::SRem, Op::URem].into_iter().filter(|_| ty.int_bits() <= 128) {
            for divisor in DIVISORS.into_iter().step_by(if matches!(op, Op::SDiv | Op::UDiv) { 1 } else { 5 }) {
                let bits = Bits::from_fn(ty.int_bits(), |at| divisor >> at.min(63) & 1 != 0);
                suite.lane_wise(op, ty, 0, &[Operand::Loaded(ty), Operand::Constant(ty, vec![bits])]);
            }
        }
        WIDTHS.into_iter().for_each(|to| suite.resizes(ty, Type::int(to)));
    }
    for (half, ty) in [(Type::I32, Type::I64), (Type::I64, Type::I128)] {
        for [a, b] in [[Op::ZExt; 2], [Op::SExt; 2], [Op::SExt, Op::ZExt]] {
            let operands = [a, b].map(|op| Operand::Extended(half, op, ty));
            for op in [Op::Add, Op::Sub, Op::Mul, Op::UDiv, Op::SRem] {
                suite.lane_wise(op, ty, 0, &operands);
            }
            IntCond::ALL.into_iter().for_each(|cond| suite.lane_wise(Op::ICmp, Type::I1, cond as u32, &operands));
            [Op::SiToFp, Op::UiToFp].into_iter().for_each(|op| suite.lane_wise(op, Type::F64, 0, &operands[..1]));
        }
    }
}

pub fn floats(suite: &mut Suite) {
    let has_x87 = matches!(suite.module.target.arch(), Arch::X86_64 | Arch::I686);
    let types = [Type::F16, Type::F32, Type::F64, Type::F128, Type::F80];
    let types = &types[..if has_x87 { 5 } else { 4 }];
    for &ty in types {
        suite.float_operations(ty);
        types.iter().for_each(|&to| suite.resizes(ty, to));
        [1, 8, 16, 24, 32, 40, 64, 100, 128, 200].into_iter().for_each(|bits| suite.conversions(ty, Type::int(bits)));
        suite.bitcasts(ty, Type::int(ty.bits(Type::I64)));
    }
}

pub fn vectors(suite: &mut Suite) {
    use Type as T;
    let vector = |(element, lanes)| Type::vector(element, lanes).expect("a C type");
    let registers = [(T::I8, 16), (T::I16, 8), (T::I32, 4), (T::I64, 2), (T::F32, 4), (T::F64, 2)];
    let others = [(T::I1, 4), (T::I1, 5), (T::I8, 3), (T::I16, 4), (T::I32, 8), (T::I128, 1), (T::F32, 2), (T::F64, 4)];
    let types: Vec<Type> = registers.into_iter().chain(others).chain([(T::F16, 2), (T::F32, 3)]).map(vector).collect();
    for &ty in &types {
        if ty.element().is_int() {
            suite.integer_operations(ty)
        } else {
            suite.float_operations(ty)
        }
        suite.lane_moves(ty);
        for element in [T::I1, T::I8, T::I32, T::I64, T::F32, T::F64] {
            let other = vector((element, ty.lanes()));
            match (ty.element().is_float(), element.is_float()) {
                _ if other.bytes(T::I64) as usize > PLACE => {}
                (true, false) => suite.conversions(ty, other),
                (false, true) => {}
                _ => suite.resizes(ty, other),
            }
        }
        let bits = ty.bits(T::I64);
        let same_width =
            types.iter().copied().chain([T::int(bits), T::F64, T::F128]).filter(|it| it.bits(T::I64) == bits);
        same_width.filter(|&other| other != ty).for_each(|other| suite.bitcasts(ty, other));
    }
}

fn truths(ty: Type) -> Type {
    ty.with_element(Type::I1).expect("i1 is an element type")
}

fn lane_width(ty: Type) -> u32 {
    ty.element().bits(Type::I64)
}

impl Suite {
    fn integer_operations(&mut self, ty: Type) {
        for op in INTEGER_UNARY.into_iter().filter(|&op| op != Op::Bswap || lane_width(ty).is_multiple_of(8)) {
            self.lane_wise(op, ty, 0, &[Operand::Loaded(ty)]);
        }
        INTEGER_BINARY.into_iter().for_each(|op| self.with_and_without_constant(op, ty, 0, ty));
        [Op::FunnelShl, Op::FunnelShr].into_iter().for_each(|op| self.with_and_without_constant(op, ty, 0, ty));
        OVERFLOWS.into_iter().for_each(|op| self.lane_wise(op, truths(ty), 0, &vec![Operand::Loaded(ty); 2]));
        IntCond::ALL.into_iter().for_each(|cond| self.with_and_without_constant(Op::ICmp, truths(ty), cond as u32, ty));
        self.choices(ty);
    }

    fn float_operations(&mut self, ty: Type) {
        for op in FLOAT_OPS {
            self.lane_wise(op, ty, 0, &vec![Operand::Loaded(ty); op.arity().unwrap_or(0)]);
        }
        self.with_and_without_constant(Op::FMul, ty, 0, ty);
        (0..16).for_each(|cond| self.lane_wise(Op::FCmp, truths(ty), cond, &vec![Operand::Loaded(ty); 2]));
        self.choices(ty);
    }

    fn with_and_without_constant(&mut self, op: Op, result: Type, aux: u32, ty: Type) {
        let mut operands = vec![Operand::Loaded(ty); op.arity().unwrap_or(0)];
        self.lane_wise(op, result, aux, &operands);
        let last = operands.len() - 1;
        let mut constant = self.draw(ty, op, last);
        if self.rng.bool() {
            constant = vec![constant[0].clone(); constant.len()];
        }
        operands[last] = Operand::Constant(ty, constant);
        self.lane_wise(op, result, aux, &operands);
    }

    /// A select, and the same choice made with a phi, in a function that takes and returns the type.
    fn choices(&mut self, ty: Type) {
        let operands = [Type::I1, ty, ty].map(Operand::Loaded);
        self.lane_wise(Op::Select, ty, 0, &operands);
        if ty.is_vector() {
            self.lane_wise(Op::Select, ty, 0, &[truths(ty), ty, ty].map(Operand::Loaded));
        }
        let mut builder = self.start_function(&format!("choose_{ty}"), Signature::new(&[Type::I1, ty, ty], &[ty; 2]));
        builder.function_mut().inlining = Inlining::Never;
        let &[condition, a, b] = builder.function().params() else { unreachable!() };
        let [swap, join] = [(); 2].map(|()| builder.add_block());
        let phis = [(); 2].map(|()| builder.add_phi(join, ty));
        builder.branch(condition, Edge::new(swap, &[]), Edge::new(join, &[a, b]));
        builder.switch_to(swap);
        builder.jump(join, &[b, a]);
        builder.switch_to(join);
        builder.ret(&phis);
        let function = builder.finish();
        let (symbol, site) = (function.symbol, CallSite::new(function.signature.clone(), Effects::empty()));
        self.module.functions.push(function);
        let call = |builder: &mut Builder, args: &[Value]| {
            let callee = builder.global_addr(symbol, 0);
            let call = builder.call(site, callee, args);
            builder.function().results(call).nth(1).expect("two results")
        };
        let model = |values: &[Lanes]| {
            Some(values[1 + usize::from(values[0][0].is_zero())].iter().cloned().map(Some).collect())
        };
        self.computed(Op::Call, ty, &operands, call, model);
    }

    fn resizes(&mut self, from: Type, to: Type) {
        let ops: &[Op] = match (lane_width(from).cmp(&lane_width(to)), from.element().is_float()) {
            (std::cmp::Ordering::Less, false) => &[Op::ZExt, Op::SExt],
            (std::cmp::Ordering::Less, true) => &[Op::FpExt],
            (std::cmp::Ordering::Greater, false) => &[Op::Trunc],
            (std::cmp::Ordering::Greater, true) => &[Op::FpTrunc],
            _ => &[],
        };
        ops.iter().for_each(|&op| self.lane_wise(op, to, 0, &[Operand::Loaded(from)]));
    }

    fn conversions(&mut self, float: Type, int: Type) {
        for op in [Op::FpToSi, Op::FpToUi, Op::FpToSiSat, Op::FpToUiSat] {
            self.lane_wise(op, int, 0, &[Operand::Loaded(float)]);
        }
        [Op::SiToFp, Op::UiToFp].into_iter().for_each(|op| self.lane_wise(op, float, 0, &[Operand::Loaded(int)]));
    }

    /// To `to`, and back from an integer.
    fn bitcasts(&mut self, from: Type, to: Type) {
        for (from, to) in [(from, to), (to, from)].into_iter().take(if to.is_vector() { 1 } else { 2 }) {
            let (source, target) = (lane_width(from), lane_width(to));
            let model = |values: &[Lanes]| {
                let bit = |at: u32| values[0][(at / source) as usize].bit(at % source);
                Some((0..to.lanes()).map(|lane| Some(Bits::from_fn(target, |at| bit(lane * target + at)))).collect())
            };
            let build = |builder: &mut Builder, args: &[Value]| builder.convert(Op::Bitcast, to, args[0]);
            self.computed(Op::Bitcast, to, &[Operand::Loaded(from)], build, model);
        }
    }

    fn lane_moves(&mut self, ty: Type) {
        let (element, count) = (ty.element(), ty.lanes());
        let known = |lanes: Lanes| Some(lanes.into_iter().map(Some).collect());
        let plain = |op, ty| move |builder: &mut Builder, args: &[Value]| builder.op(op, ty, Flags::empty(), args, 0);
        let constant = |index: u32| Operand::Constant(Type::I32, vec![u128::from(index).into()]);
        let lane = |index: &Lanes| Some(index[0].low() as usize).filter(|&index| index < count as usize);
        for index in [constant(0), constant(count / 2), constant(count - 1), Operand::Loaded(Type::I32)] {
            let extract = |values: &[Lanes]| known(vec![values[0][lane(&values[1])?].clone()]);
            self.computed(
                Op::ExtractLane,
                element,
                &[Operand::Loaded(ty), index.clone()],
                plain(Op::ExtractLane, element),
                extract,
            );
            let insert = |values: &[Lanes]| {
                let mut lanes = values[0].clone();
                lanes[lane(&values[2])?] = values[1][0].clone();
                known(lanes)
            };
            self.computed(
                Op::InsertLane,
                ty,
                &[Operand::Loaded(ty), Operand::Loaded(element), index],
                plain(Op::InsertLane, ty),
                insert,
            );
        }
        for sources in [1, 3] {
            let build = |builder: &mut Builder, args: &[Value]| {
                let lanes: Vec<Value> = args.iter().copied().cycle().take(count as usize).collect();
                plain(Op::BuildVector, ty)(builder, &lanes)
            };
            let model = |values: &[Lanes]| known(values.concat().into_iter().cycle().take(count as usize).collect());
            self.computed(Op::BuildVector, ty, &vec![Operand::Loaded(element); sources], build, model);
        }
        let mut patterns: Vec<Vec<u32>> = [count, count, 2 * count, 2 * count]
            .map(|limit| (0..count).map(|_| self.rng.u32(..limit)).collect())
            .into();
        let regular: [&dyn Fn(u32) -> u32; 6] =
            [&|_| count - 1, &|at| count - 1 - at, &|at| at + 1, &|at| 2 * at, &|at| at / 2 + at % 2 * count, &|at| {
                at + at % 2 * count
            }];
        patterns.extend(regular.map(|pattern| (0..count).map(pattern).collect()));
        patterns.push(vec![count, 0, count - 1]);
        for indices in patterns {
            let result = Type::vector(element, indices.len() as u32).expect("a C type");
            let build = |builder: &mut Builder, args: &[Value]| {
                let indices = indices.iter().map(|&index| builder.constant(Type::I32, index.into()));
                let operands: Vec<Value> = args.iter().copied().chain(indices).collect();
                plain(Op::Shuffle, result)(builder, &operands)
            };
            let model = |values: &[Lanes]| {
                known(indices.iter().map(|&index| values.concat()[index as usize].clone()).collect())
            };
            self.computed(Op::Shuffle, result, &vec![Operand::Loaded(ty); 2], build, model);
        }
    }

    fn lane_wise(&mut self, op: Op, ty: Type, aux: u32, operands: &[Operand]) {
        let (word, from) = (self.module.word(), operands[0].ty().element());
        let node = Node::new(op, ty.element(), &vec![Value(0); operands.len()], aux);
        let model = |values: &[Lanes]| {
            let lane = |at: usize| {
                let lanes: Vec<Bits> = values.iter().map(|lanes| lanes[at % lanes.len()].clone()).collect();
                match eval(&node, from, word, &lanes) {
                    Err(NoValue::Undefined) => None,
                    Err(NoValue::NotArithmetic) => panic!("{op:?} is not arithmetic"),
                    outcome => Some(outcome.ok()),
                }
            };
            (0..ty.lanes() as usize).map(lane).collect()
        };
        self.computed(op, ty, operands, |builder, args| builder.op(op, ty, Flags::empty(), args, aux), model);
    }

    /// `model` gives `None` for operands that are not allowed, and for each lane that is unspecified.
    fn computed(
        &mut self,
        op: Op,
        ty: Type,
        operands: &[Operand],
        build: impl FnOnce(&mut Builder, &[Value]) -> Value,
        model: impl Fn(&[Lanes]) -> Option<Vec<Option<Bits>>>,
    ) {
        let (access, types) = (self.access(), operands.iter().map(Operand::ty).collect::<Vec<_>>());
        self.case(format!("{} {types:?} to {ty}", op.name()), |builder, buffer| {
            let operand = |(index, operand): (usize, &Operand)| match *operand {
                Operand::Loaded(ty) => load(builder, ty, buffer, index * PLACE, access),
                Operand::Extended(ty, op, to) => {
                    let loaded = load(builder, ty, buffer, index * PLACE, access);
                    builder.convert(op, to, loaded)
                }
                Operand::Constant(ty, ref lanes) => {
                    let lanes: Vec<Value> = lanes
                        .iter()
                        .map(|bits| builder.constant_from_limbs(ty.element(), |at| bits.limb(at)))
                        .collect();
                    if ty.is_vector() { builder.op(Op::BuildVector, ty, Flags::empty(), &lanes, 0) } else { lanes[0] }
                }
            };
            let args: Vec<Value> = operands.iter().enumerate().map(operand).collect();
            let result = build(builder, &args);
            store(builder, buffer, RESULT, result, access);
        });
        for _ in 0..SAMPLES {
            let mut sample = self.sample();
            let mut drawn: Vec<Lanes> = Vec::new();
            for (index, operand) in operands.iter().enumerate() {
                let (Operand::Loaded(loaded) | Operand::Extended(loaded, ..) | Operand::Constant(loaded, _)) = *operand;
                let mut lanes = match operand {
                    Operand::Constant(_, lanes) => lanes.clone(),
                    Operand::Loaded(_) if index == 1 && types[0] == loaded && self.rng.u32(..8) == 0 => {
                        drawn[0].clone()
                    }
                    _ => self.draw(loaded, op, index),
                };
                let width = lane_width(loaded);
                sample.give(8 * index * PLACE, 8 * loaded.bytes(Type::I64), &Bits::default());
                (0..)
                    .zip(&lanes)
                    .for_each(|(lane, bits)| sample.give(8 * index * PLACE + lane * width as usize, width, bits));
                if let Operand::Extended(_, op, to) = *operand {
                    lanes[0] = Bits::from_fn(to.int_bits(), |at| {
                        (at < width || op == Op::SExt) && lanes[0].bit(at.min(width - 1))
                    });
                }
                drawn.push(lanes);
            }
            let Some(lanes) = model(&drawn) else { continue };
            let (width, nothing) = (lane_width(ty), Bits::default());
            sample.expect(8 * RESULT, 8 * ty.bytes(Type::I64), &nothing, &nothing);
            for (lane, bits) in lanes.iter().enumerate().filter_map(|(lane, bits)| Some((lane, bits.as_ref()?))) {
                let nan = Some(ty.element())
                    .filter(|ty| ty.is_float())
                    .map(values::quiet_nan)
                    .filter(|nan| bits.low() & nan == *nan);
                sample.expect(
                    8 * RESULT + lane * width as usize,
                    width,
                    bits,
                    &nan.map_or(Bits::ones(width), Bits::from),
                );
            }
            self.samples.push(sample);
        }
    }

    /// A value for operand number `index` of `op`.
    fn draw(&mut self, ty: Type, op: Op, index: usize) -> Lanes {
        let width = lane_width(ty);
        let mut lane = || match (op, index) {
            (Op::Shl | Op::LShr | Op::AShr, 1) if self.rng.bool() => u128::from(self.rng.u32(..width) / 32 * 32).into(),
            (Op::Shl | Op::LShr | Op::AShr, 1) => u128::from(self.rng.u32(..width)).into(),
            (Op::ExtractLane, 1) | (Op::InsertLane, 2) => u128::from(self.rng.u32(..16) >> self.rng.u32(..4)).into(),
            _ => loop {
                let bits = values::scalar(&mut self.rng, ty.element());
                if !(bits.is_zero() && op.is_division() && index == 1) {
                    break bits;
                }
            },
        };
        (0..ty.lanes()).map(|_| lane()).collect()
    }
}

impl Operand {
    fn ty(&self) -> Type {
        let (Operand::Loaded(ty) | Operand::Constant(ty, _) | Operand::Extended(_, _, ty)) = *self;
        ty
    }
}
