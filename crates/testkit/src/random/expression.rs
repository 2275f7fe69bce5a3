//! Random expressions. Each guards its own operands, so that its value is fully specified for any input.

use super::{ARRAY_ALIGN, ARRAY_BYTES, Features, Generator};
use chordal_ir::eval::parse_float;
use chordal_ir::{Access, AccessFacts, Build, Flags, FloatCond, IntCond, Op, Range, Type, Value};

const FLOATS: [&str; 16] = [
    "0",
    "-0",
    "1",
    "-1",
    "0.5",
    "2",
    "2.5",
    "-3.5",
    "0.1",
    "127",
    "65504",
    "4294967296",
    "-1e19",
    "1e-40",
    "inf",
    "nan",
];

impl Generator<'_> {
    pub(super) fn expression(&mut self, ty: Type, depth: u32) -> Value {
        if depth == 0 || self.one_in(6) {
            return self.leaf(ty, depth);
        }
        let value = match self.below(12) {
            0 => {
                let truth = if self.one_in(2) { ty.with_element(Type::I1) } else { None };
                let condition = match truth.filter(|truth| truth.is_vector()) {
                    Some(truth) if self.one_in(2) => self.expression(truth, depth - 1),
                    Some(_) => self.comparison(ty, depth - 1),
                    None => self.condition(depth - 1),
                };
                let [a, b] = self.operands(ty, depth);
                self.builder.select(condition, a, b)
            }
            1 | 2 => self.conversion(ty, depth - 1),
            3 | 4 if ty.is_vector() => self.rearrangement(ty, depth),
            5..8 if ty.is_vector() && ty.element() == Type::I1 => self.mask(ty, depth - 1),
            3..8 if ty == Type::I1 => self.condition(depth - 1),
            _ if ty.element().is_float() => self.float_operation(ty, depth),
            _ => self.int_operation(ty, depth),
        };
        self.recent.push(value);
        value
    }

    pub(super) fn operands<const N: usize>(&mut self, ty: Type, depth: u32) -> [Value; N] {
        std::array::from_fn(
            |at| if at == 1 && self.one_in(3) { self.constant(ty) } else { self.expression(ty, depth - 1) },
        )
    }

    fn leaf(&mut self, ty: Type, depth: u32) -> Value {
        let recent: Vec<_> =
            self.recent.iter().rev().copied().filter(|&value| self.builder.ty(value) == ty).take(6).collect();
        let places: Vec<_> = self.places.iter().copied().filter(|place| place.0 == ty).collect();
        match self.below(8) {
            0..3 if !places.is_empty() => {
                let place = self.pick(&places);
                self.read(place)
            }
            0..6 if !recent.is_empty() => self.pick(&recent),
            0..7 if Self::is_raw(ty) => {
                let table = self.builder.global_addr(self.program.arrays[2], 0);
                let array = if self.one_in(4) { table } else { self.array() };
                let (address, access) = self.address(array, ty.bytes(Type::I64).into(), depth);
                let value = match self.enabled_lanes(ty, access, depth) {
                    Some(mask) => self.builder.op(Op::MaskedLoad, ty, Flags::empty(), &[address, mask], access.aux()),
                    None if array == table => self.load_from_table(ty, address, access),
                    None => self.builder.load(ty, address, access),
                };
                if ty.element().is_float() { self.without_payload(value, "nan") } else { value }
            }
            _ => self.constant(ty),
        }
    }

    /// The load promises what is true of the constant table: that nothing writes it, and how large its bytes are.
    fn load_from_table(&mut self, ty: Type, address: Value, access: Access) -> Value {
        let (variables, table) = (&self.program.module.globals.variables, self.program.arrays[2]);
        let (_, data) = variables.iter().find(|variable| variable.0 == table).expect("the table is defined");
        let largest = (0..data.size).map(|at| u64::from(data.byte_at(at))).max().unwrap_or(0);
        let is_bytes = ty.is_int() && matches!(ty.int_bits(), 8 | 16 | 32 | 64);
        let range = is_bytes.then(|| Range::between(0, u64::MAX / 255 * largest, ty.int_bits()));
        let facts = AccessFacts { range, invariant: true, ..AccessFacts::default() };
        let access = self.builder.function_mut().access_with(access, facts);
        self.builder.load(ty, address, access)
    }

    /// Whether any bytes in memory are a value of this type, and a store of it writes them all.
    pub(super) fn is_raw(ty: Type) -> bool {
        ty != Type::F80 && ty.bits(Type::I64).is_multiple_of(8) && ty.bytes(Type::I64) <= 32
    }

    pub(super) fn array(&mut self) -> Value {
        let [a, b] = [(); 2].map(|()| {
            let at = self.below(self.arrays.len());
            self.arrays[at]
        });
        if !self.one_in(12) {
            return a;
        }
        let condition = self.condition(0);
        self.builder.select(condition, a, b)
    }

    /// The address of `size` bytes in an array, of which there are at most half the array's.
    pub(super) fn address(&mut self, array: Value, size: u64, depth: u32) -> (Value, Access) {
        let word = self.builder.function().word;
        let stride = if self.one_in(8) { 1 } else { size.next_power_of_two() };
        let count = (ARRAY_BYTES - size) / stride + 1;
        let index = match self.counters.last().copied() {
            Some(counter) if count >= 8 && self.one_in(2) => self.builder.resize(word, counter, true),
            _ if depth > 0 && self.one_in(2) => {
                let index = self.expression(Type::I32, depth - 1);
                let index = self.builder.binary_imm(Op::And, index, (1 << count.ilog2()) - 1);
                self.builder.resize(word, index, false)
            }
            _ => {
                // The first few elements are the favourites, so that accesses meet.
                let bound = if self.one_in(2) { count.min(3) } else { count };
                let index = self.below(bound as usize);
                self.builder.int(word, index as i64)
            }
        };
        let offset = self.builder.binary_imm(Op::Mul, index, stride as i64);
        let address = self.builder.op(Op::PtrAdd, Type::PTR, Flags::IN_BOUNDS, &[array, offset], 0);
        (address, Access::aligned(stride.min(ARRAY_ALIGN.into())).with_volatile(self.one_in(40)))
    }

    pub(super) fn constant(&mut self, ty: Type) -> Value {
        if ty.is_vector() {
            let (first, varies) = (self.constant(ty.element()), self.one_in(2));
            let lanes: Vec<_> =
                (0..ty.lanes()).map(|_| if varies { self.constant(ty.element()) } else { first }).collect();
            return self.builder.op(Op::BuildVector, ty, Flags::empty(), &lanes, 0);
        } else if ty.is_float() {
            let text = self.pick(&FLOATS);
            return self.float(ty, text);
        }
        let (bit, limbs) = (self.below(ty.int_bits() as usize) as u32, [(); 4].map(|()| self.program.rng.u64(..)));
        let bit = self.pick(&[bit, bit, ty.int_bits() - 1]);
        let power = self.builder.constant_from_limbs(ty, |at| u64::from(at == bit / 64) << (bit % 64));
        match self.below(7) {
            0 => self.builder.constant_from_limbs(ty, |at| limbs[at as usize]),
            1 => power,
            2 => self.builder.binary_imm(Op::Sub, power, 1),
            3 => self.builder.int(ty, limbs[0] as i8 as i64),
            _ => self.builder.int(ty, (limbs[0] % 7) as i64 - 2),
        }
    }

    fn float(&mut self, ty: Type, text: &str) -> Value {
        let bits = parse_float(ty.element(), text).expect("a float literal");
        let scalar = self.builder.constant_from_limbs(ty.element(), |at| bits.limb(at));
        self.builder.splat(ty, scalar)
    }

    /// `value`, or `instead` if it is a NaN, whose sign and payload differ between targets.
    pub(super) fn without_payload(&mut self, value: Value, instead: &str) -> Value {
        let instead = self.float(self.builder.ty(value), instead);
        let is_nan = self.builder.fcmp(FloatCond::UNORDERED, value, value);
        self.builder.select(is_nan, instead, value)
    }

    pub(super) fn float_bits(&mut self, value: Value) -> Value {
        let value = self.without_payload(value, "42");
        self.builder.convert(Op::Bitcast, Type::int(self.builder.ty(value).bits(Type::I64)), value)
    }

    pub(super) fn lane(&mut self, vector: Value, lane: u32) -> Value {
        let index = self.builder.int(Type::I32, lane);
        self.builder.op(Op::ExtractLane, self.builder.ty(vector).element(), Flags::empty(), &[vector, index], 0)
    }

    pub(super) fn condition(&mut self, depth: u32) -> Value {
        if self.one_in(5) {
            return self.expression(Type::I1, depth);
        }
        let ty = self.type_where(|ty| !ty.is_vector());
        let condition = self.comparison(ty, depth);
        self.recent.push(condition);
        condition
    }

    pub(super) fn comparison(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        let [a, b] = self.operands(ty, depth + 1);
        if ty.element().is_float() {
            let cond = FloatCond::from_bits_retain(self.below(16) as u8);
            self.builder.fcmp(cond, a, b)
        } else if self.has(Features::RARE_OPERATIONS) && self.one_in(8) {
            let op = self.pick(&[SAddOverflow, UAddOverflow, SSubOverflow, USubOverflow, SMulOverflow, UMulOverflow]);
            self.builder.op(op, self.builder.truth_type(a), Flags::empty(), &[a, b], 0)
        } else {
            let cond = self.pick(&IntCond::ALL);
            self.builder.icmp(cond, a, b)
        }
    }

    fn int_operation(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        let width = ty.element().int_bits();
        let op = match self.below(10) {
            0 if self.has(Features::RARE_OPERATIONS) => self.pick(&[
                SMulHigh, UMulHigh, FunnelShl, FunnelShr, Clz, Ctz, Popcount, Bswap, BitReverse, SAddSat, UAddSat,
                SSubSat, USubSat, UAverage, Freeze,
            ]),
            0..2 => self.pick(&[SDiv, UDiv, SRem, URem, Rotl, Rotr, SMin, SMax, UMin, UMax, Abs]),
            _ => self.pick(&[Add, Add, Sub, Mul, And, Or, Xor, Shl, LShr, AShr]),
        };
        let mut operands: Vec<_> = match op.arity() {
            Some(1) => self.operands::<1>(ty, depth).into(),
            Some(2) => self.operands::<2>(ty, depth).into(),
            _ => self.operands::<3>(ty, depth).into(),
        };
        let mut flags = Flags::empty();
        match op {
            Bswap if !width.is_multiple_of(16) => return operands[0],
            SDiv | UDiv | SRem | URem if width < 3 => return operands[0],
            SDiv | UDiv | SRem | URem => {
                let [two, three] = [2, 3].map(|number| self.builder.int(ty, number));
                let successor = self.builder.binary_imm(Add, operands[1], 1);
                let may_trap = self.builder.icmp(IntCond::Ult, successor, two);
                operands[1] = self.builder.select(may_trap, three, operands[1]);
            }
            Shl | LShr | AShr => operands[1] = self.builder.binary_imm(And, operands[1], (1 << width.ilog2()) - 1),
            Add | Sub | Mul if width >= 8 && self.one_in(4) => {
                let (shift, promise) = if op == Sub || self.one_in(2) {
                    (AShr, Flags::NO_SIGNED_WRAP)
                } else {
                    (LShr, Flags::NO_UNSIGNED_WRAP)
                };
                let room = if op == Mul { width / 2 + 1 } else { 1 };
                operands.iter_mut().for_each(|operand| *operand = self.builder.binary_imm(shift, *operand, room));
                flags = promise;
            }
            _ => {}
        }
        self.builder.op(op, ty, flags, &operands, 0)
    }

    fn float_operation(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        let op = match self.below(3) {
            0 => self.pick(&[
                FRem, FAbs, CopySign, Sqrt, Fma, FMin, FMax, FMinimum, FMaximum, Floor, Ceil, FTrunc, Round, RoundEven,
            ]),
            _ => self.pick(&[FAdd, FSub, FMul, FDiv, FNeg]),
        };
        let mut operands = self.operands::<3>(ty, depth);
        if op == CopySign {
            operands[1] = self.without_payload(operands[1], "1");
        }
        let result = self.builder.op(op, ty, Flags::empty(), &operands[..op.arity().unwrap_or(0)], 0);
        // The sign of the least of two zeros is open, and adding zero clears it.
        let zero = self.float(ty, "0");
        if matches!(op, FMin | FMax) { self.builder.binary(FAdd, result, zero) } else { result }
    }

    fn conversion(&mut self, to: Type, depth: u32) -> Value {
        let mut from = self.any_type();
        if from.is_vector() && !to.is_vector() {
            let scalar = self.scalar_from(from, depth);
            return self.convert(scalar, to);
        }
        from = to.with_element(from.element()).unwrap_or(to);
        let value = if from == to && to.is_vector() && to.element().is_int() {
            self.comparison(to, depth)
        } else {
            self.expression(from, depth)
        };
        self.convert(value, to)
    }

    /// Converts between two types of one shape.
    fn convert(&mut self, value: Value, to: Type) -> Value {
        let from = self.builder.ty(value);
        let (from_bits, to_bits) = (from.element().bits(Type::I64), to.element().bits(Type::I64));
        let signed = self.one_in(2);
        let op = match (from.element().is_float(), to.element().is_float()) {
            (false, false) => return self.builder.resize(to, value, signed),
            _ if from == to => return value,
            (true, true) if from_bits < to_bits => Op::FpExt,
            (true, true) => Op::FpTrunc,
            _ if from_bits.max(to_bits) > 128 => return self.constant(to),
            (false, true) if signed => Op::SiToFp,
            (false, true) => Op::UiToFp,
            (true, false) if from_bits == to_bits && !to.is_vector() && self.one_in(3) => {
                return self.float_bits(value);
            }
            (true, false) if self.has(Features::RARE_OPERATIONS) && self.one_in(3) => {
                if signed {
                    Op::FpToSiSat
                } else {
                    Op::FpToUiSat
                }
            }
            (true, false) => {
                let limit = self.float(from, &format!("0x1p{}", to_bits - u32::from(signed)));
                let (zero, magnitude) = (self.float(from, "0"), self.builder.unary(Op::FAbs, value));
                let fits = self.builder.fcmp(FloatCond::LESS, magnitude, limit);
                let value = self.builder.select(fits, if signed { value } else { magnitude }, zero);
                return self.builder.convert(if signed { Op::FpToSi } else { Op::FpToUi }, to, value);
            }
        };
        self.builder.convert(op, to, value)
    }
}
