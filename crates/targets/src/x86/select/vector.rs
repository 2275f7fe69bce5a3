//! Operations on each lane of 128-bit vectors, with SSE2 and whatever later extensions the function may use.

use super::{Select, Source, shuffle, sized};
use crate::Selected;
use crate::select::is_resize;
use crate::x86::modifiers::Width::{W8, W16, W32, W64};
use crate::x86::modifiers::{Aux, Width};
use crate::x86::row::Forms;
use crate::x86::table::*;
use chordal_ir::{Features, FloatCond, Function, IntCond, Op, Type, Value};
use chordal_mach::{Class, Inst, Opcode, Operand, VReg};

/// The size of a vector, and the alignment that its memory operands need.
pub(super) const VECTOR_BYTES: u32 = 16;
/// Orders of four 32-bit lanes, for `pshufd`.
const ODD_LANES: i64 = 0b11_11_01_01;
const EVEN_LANES_LOW: i64 = 0b10_00;
const SWAP_PAIRS: i64 = 0b10_11_00_01;

/// The width of a lane of a vector or a mask.
pub(super) fn lane_width(ty: Type) -> Width {
    Width::of_bytes(ty.element().bytes(Type::I64))
}

/// The one instruction for an operation on two vectors of type `ty`, if there is one.
fn instruction(op: Op, ty: Type, features: Features) -> Option<Forms> {
    use Op::*;
    let sse4 = |forms| Some(forms).filter(|_| features.contains(Features::SSE4_1));
    let by_width: &[Option<Forms>] = match op {
        And => return Some(PAND),
        Or => return Some(POR),
        Xor => return Some(PXOR),
        FAdd => return Some(ADDP),
        FSub => return Some(SUBP),
        FMul => return Some(MULP),
        FDiv => return Some(DIVP),
        Add => &[Some(PADDB), Some(PADDW), Some(PADDD), Some(PADDQ)],
        Sub => &[Some(PSUBB), Some(PSUBW), Some(PSUBD), Some(PSUBQ)],
        SAddSat => &[Some(PADDSB), Some(PADDSW)],
        UAddSat => &[Some(PADDUSB), Some(PADDUSW)],
        SSubSat => &[Some(PSUBSB), Some(PSUBSW)],
        USubSat => &[Some(PSUBUSB), Some(PSUBUSW)],
        UMin => &[Some(PMINUB), sse4(PMINUW), sse4(PMINUD)],
        UMax => &[Some(PMAXUB), sse4(PMAXUW), sse4(PMAXUD)],
        SMin => &[sse4(PMINSB), Some(PMINSW), sse4(PMINSD)],
        SMax => &[sse4(PMAXSB), Some(PMAXSW), sse4(PMAXSD)],
        Mul => &[None, Some(PMULLW), sse4(PMULLD)],
        SMulHigh => &[None, Some(PMULHW)],
        UMulHigh => &[None, Some(PMULHUW)],
        _ => &[],
    };
    *by_width.get(lane_width(ty) as usize)?
}

/// The immediate of `cmpps` for a condition.
fn predicate(cond: FloatCond) -> Option<i64> {
    let direct = [FloatCond::EQUAL, FloatCond::LESS, FloatCond::LESS | FloatCond::EQUAL, FloatCond::UNORDERED];
    direct.into_iter().chain(direct.map(FloatCond::negated)).position(|known| known == cond).map(|at| at as i64)
}

/// The constant that every defined lane of `value` holds.
fn uniform_constant(function: &Function, value: Value) -> Option<u64> {
    let lanes_of = |value: Value| (function[value].op == Op::BuildVector).then(|| function.operands(value));
    // i686 spells 64-bit lanes in halves.
    if function[value].op == Op::Bitcast
        && let &[low, high, next_low, next_high] = lanes_of(function[value].a())?
    {
        let is_uniform = lane_width(function.ty(value)) == W64 && (low, high) == (next_low, next_high);
        return function.constant(low).filter(|_| is_uniform && function.constant(high) == Some(0));
    }
    let lanes = lanes_of(value)?;
    let mut defined = lanes.iter().filter(|&&lane| function[lane].op != Op::Undef);
    let first = *defined.next()?;
    function.constant(first).filter(|_| defined.all(|&lane| lane == first))
}

/// Whether the selector handles a node whose result or first operand is a vector.
pub(super) fn is_legal(function: &Function, value: Value) -> bool {
    use Op::*;
    let node = &function[value];
    let from = function.ty(function.operands(value)[0]);
    let has = |feature| function.features.contains(feature);
    let is_whole = |ty: Type| !ty.is_vector() || ty.bytes(function.word) == VECTOR_BYTES;
    let types = || function.operands(value).iter().map(|&operand| function.ty(operand)).chain([node.ty]);
    match node.op {
        Bitcast => node.ty.is_vector() && from.is_vector(),
        Shuffle if is_resize(function, value) => true,
        _ if !types().all(is_whole) => false,
        Load | Store => true,
        _ if types().any(|ty| ty.element() == Type::F16) => false,
        Mul | Sqrt | BuildVector => true,
        SignBits => lane_width(from) == W8,
        Select => from == Type::I1,
        Shl | LShr | AShr => {
            let by_lane = has(Features::AVX2) && lane_width(from) >= W32;
            (by_lane || uniform_constant(function, node.b()).is_some()) && (node.op, lane_width(from)) != (AShr, W64)
        }
        ICmpMask if node.int_cond() == IntCond::Sgt => lane_width(from) != W64 || has(Features::SSE4_2),
        ICmpMask => node.int_cond() == IntCond::Eq,
        Abs => lane_width(from) != W64 && has(Features::SSSE3),
        Floor | Ceil | FTrunc | RoundEven => has(Features::SSE4_1),
        Fma => has(Features::FMA),
        FCmpMask => predicate(node.float_cond()).is_some(),
        SiToFp | FpToSi => lane_width(from) == W32,
        ExtractLane => function.constant(node.b()).is_some(),
        InsertLane => function.constant(node.c()).is_some(),
        Shuffle => node.ty == from && shuffle::is_legal(function, value),
        op => node.ty == from && instruction(op, from, function.features).is_some(),
    }
}

impl Select<'_, '_> {
    /// Selects a node whose result is a vector or a mask.
    pub(super) fn vector(&mut self, value: Value) -> Selected {
        let node = self.node(value);
        let (a, b, width) = (node.a(), node.b(), lane_width(node.ty));
        let result = match node.op {
            Op::Bitcast => self.reg(a),
            Op::Shuffle if is_resize(self.ir, value) => self.context.reg(self.context.ir.operands(value)[0]),
            Op::And if let Some((inverted, other)) = self.as_and_not(a, b) => {
                self.on_vectors(PANDN, width, inverted, other)
            }
            op if let Some(forms) = instruction(op, node.ty, self.ir.features) => {
                let swaps = op.is_commutative() && self.can_fold_load(a) && !self.is_constant(b);
                if swaps { self.on_vectors(forms, width, b, a) } else { self.on_vectors(forms, width, a, b) }
            }
            Op::Mul => self.multiply_lanes(width, a, b),
            Op::Shl | Op::LShr | Op::AShr => self.shift_lanes(value),
            Op::ICmpMask => self.compare_lanes(node.int_cond(), width, a, b),
            Op::FCmpMask => {
                let (a, b) = (self.reg_to_overwrite(a), self.reg(b));
                let predicate = predicate(node.float_cond()).ok_or_else(|| self.unsupported(value))?;
                self.combine(sized(CMPP.rr, width).imm(predicate), a, b)
            }
            Op::Sqrt | Op::SiToFp | Op::FpToSi => {
                let forms = if node.op == Op::Sqrt {
                    SQRTP
                } else if node.op == Op::SiToFp {
                    CVTDQ2PS
                } else {
                    CVTTPS2DQ
                };
                let a = self.reg(a);
                self.derive(sized(forms.rr, width), a)
            }
            Op::Abs => {
                let a = self.reg(a);
                self.derive(Inst::new([PABSB, PABSW, PABSD][width as usize].rr), a)
            }
            Op::BuildVector => self.build_vector(value),
            Op::InsertLane => self.insert_lane(value),
            Op::Shuffle => self.shuffle(value).ok_or_else(|| self.unsupported(value))?,
            _ => return Err(self.unsupported(value)),
        };
        self.alias(value, result);
        Ok(())
    }

    pub(super) fn vector_temp(&mut self) -> VReg {
        self.temp(Class::Float, VECTOR_BYTES as u8)
    }

    /// The result of an instruction that overwrites `a`.
    pub(super) fn combine(&mut self, inst: Inst, a: VReg, b: VReg) -> VReg {
        let result = self.vector_temp();
        self.emit(inst, &[Operand::result(result).tied(1), Operand::input(a), Operand::input(b)]);
        result
    }

    /// [`Select::combine`] for an operation that has no width and no immediate.
    pub(super) fn lanewise(&mut self, forms: Forms, a: VReg, b: VReg) -> VReg {
        self.combine(Inst::new(forms.rr), a, b)
    }

    /// The result of an instruction that reads one register and writes another.
    pub(super) fn derive(&mut self, inst: Inst, a: VReg) -> VReg {
        let result = self.vector_temp();
        self.emit(inst, &[Operand::result(result), Operand::input(a)]);
        result
    }

    pub(super) fn permuted(&mut self, forms: Forms, a: VReg, order: i64) -> VReg {
        self.derive(Inst::new(forms.rr).imm(order), a)
    }

    pub(super) fn shifted(&mut self, opcode: Opcode, a: VReg, count: i64) -> VReg {
        let result = self.vector_temp();
        self.emit(Inst::new(opcode).imm(count), &[Operand::result(result).tied(1), Operand::input(a)]);
        result
    }

    /// `a op constant`
    pub(super) fn with_constant(&mut self, forms: Forms, a: VReg, bits: u128) -> VReg {
        let (result, literal) = (self.vector_temp(), self.literal_address(bits, VECTOR_BYTES as u8));
        self.update(forms, W32, result, a, Source::Memory(literal));
        result
    }

    /// The best way to give a vector as the last input of an instruction. With VEX, memory need not be aligned.
    pub(super) fn vector_source(&mut self, b: Value) -> Source {
        let node = self.node(b);
        match self.constant_bits(b) {
            Some(bits) if bits != 0 && bits != u128::MAX && !self.hoists_constants() => {
                Source::Memory(self.literal_address(bits, VECTOR_BYTES as u8))
            }
            _ if self.can_fold_load(b) && (node.access().align() >= VECTOR_BYTES || self.has(Features::AVX)) => {
                Source::Memory(self.address(node.a()))
            }
            _ => Source::Reg(self.reg(b)),
        }
    }

    /// `a op b`, with `b` straight from memory if it can be.
    fn on_vectors(&mut self, forms: Forms, width: Width, a: Value, b: Value) -> VReg {
        let (result, source) = (self.vector_temp(), self.vector_source(b));
        let first = [Operand::result(result).tied(1), Operand::input(self.reg_to_overwrite(a))];
        self.emit_form(forms, Aux::new(width.max(W32)), &first, source);
        result
    }

    /// If one of the two is an inverted value: that value, and the other.
    fn as_and_not(&self, a: Value, b: Value) -> Option<(Value, Value)> {
        [(a, b), (b, a)].into_iter().find_map(|(inverse, other)| {
            let node = self.node(inverse);
            let inverts = node.op == Op::Xor && self.constant_bits(node.b()) == Some(u128::MAX);
            (inverts && self.can_absorb(inverse)).then_some((node.a(), other))
        })
    }

    fn multiply_lanes(&mut self, width: Width, a: Value, b: Value) -> VReg {
        let (a, b) = (self.reg(a), self.reg(b));
        match width {
            // The even and the odd bytes are multiplied as the low bytes of words.
            W8 | W16 => {
                let [a_odd, b_odd] = [a, b].map(|bytes| self.shifted(PSRLW.ri, bytes, 8));
                let (even, odd) = (self.lanewise(PMULLW, a, b), self.lanewise(PMULLW, a_odd, b_odd));
                let (even, odd) =
                    (self.with_constant(PAND, even, u128::MAX / 0xffff * 0xff), self.shifted(PSLLW.ri, odd, 8));
                self.lanewise(POR, even, odd)
            }
            W32 => {
                let [a_odd, b_odd] = [a, b].map(|lanes| self.permuted(PSHUFD, lanes, ODD_LANES));
                let [even, odd] = [(a, b), (a_odd, b_odd)].map(|(a, b)| {
                    let products = self.lanewise(PMULUDQ, a, b);
                    self.permuted(PSHUFD, products, EVEN_LANES_LOW)
                });
                self.lanewise(PUNPCKLDQ, even, odd)
            }
            W64 => {
                let [first, second] = [(a, b), (b, a)].map(|(whole, low)| {
                    let high = self.permuted(PSHUFD, whole, ODD_LANES);
                    self.lanewise(PMULUDQ, high, low)
                });
                let crossed = self.lanewise(PADDQ, first, second);
                let (high, low) = (self.shifted(PSLLQ.ri, crossed, 32), self.lanewise(PMULUDQ, a, b));
                self.lanewise(PADDQ, low, high)
            }
        }
    }

    fn shift_lanes(&mut self, value: Value) -> VReg {
        let node = self.node(value);
        let (width, a) = (lane_width(node.ty), self.reg_to_overwrite(node.a()));
        let Some(count) = uniform_constant(self.ir, node.b()).map(|count| count % u64::from(width.bits())) else {
            let forms = match node.op {
                Op::Shl => [PSLLVD, PSLLVQ][usize::from(width == W64)],
                Op::LShr => [PSRLVD, PSRLVQ][usize::from(width == W64)],
                _ => PSRAVD,
            };
            let (result, counts) = (self.vector_temp(), self.vector_source(node.b()));
            self.emit_form(forms, Aux::new(width), &[Operand::result(result), Operand::input(a)], counts);
            return result;
        };
        let by_width = match node.op {
            Op::Shl => [PSLLW, PSLLW, PSLLD, PSLLQ],
            Op::LShr => [PSRLW, PSRLW, PSRLD, PSRLQ],
            _ => [PSRLW, PSRAW, PSRAD, PSRLQ],
        };
        let shifted = self.shifted(by_width[width as usize].ri, a, count as i64);
        if width != W8 {
            return shifted;
        }
        // Bytes are shifted as words, and then lose the bits of their neighbours.
        let in_each_byte = |byte: u8| u128::MAX / 0xff * u128::from(byte);
        let own = self.with_constant(
            PAND,
            shifted,
            in_each_byte(if node.op == Op::Shl { 0xff << count } else { 0xff >> count }),
        );
        if node.op != Op::AShr {
            return own;
        }
        let flipped = self.with_constant(PXOR, own, in_each_byte(0x80 >> count));
        self.with_constant(PSUBB, flipped, in_each_byte(0x80 >> count))
    }

    fn compare_lanes(&mut self, cond: IntCond, width: Width, a: Value, b: Value) -> VReg {
        let by_width = match cond {
            IntCond::Eq => [PCMPEQB, PCMPEQW, PCMPEQD, PCMPEQQ],
            _ => [PCMPGTB, PCMPGTW, PCMPGTD, PCMPGTQ],
        };
        if width != W64 || self.has(Features::SSE4_1) {
            return self.on_vectors(by_width[width as usize], width, a, b);
        }
        let mask = self.on_vectors(PCMPEQD, width, a, b);
        let other_halves = self.permuted(PSHUFD, mask, SWAP_PAIRS);
        self.lanewise(PAND, other_halves, mask)
    }
}
