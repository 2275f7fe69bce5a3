//! Conditions: how a truth value gets into the flags, and the branches that need no flags.
//!
//! Each user of a comparison makes it afresh, so the flags never outlive one node's instructions.

use super::extension::Modified;
use super::{Selection, ZERO_OPERAND, bits_of, inst, register_size};
use crate::aarch64::immediates::{add_immediate, mask_immediate, ones};
use crate::aarch64::shape::{Cond, Modifier, Size};
use crate::aarch64::table::op;
use chordal_ir::{FloatCond, IntCond, Op, Type, Value};
use chordal_mach::{Inst, Operand};
use smallvec::SmallVec;

/// How many comparisons a chain of `ccmp` joins at most.
const LONGEST_CHAIN: u32 = 6;

/// A conditional compare has an immediate below this.
const CHAINED_LIMIT: i64 = 32;

pub(super) fn int_cond(cond: IntCond) -> Cond {
    use Cond::*;
    [Eq, Ne, Lt, Ge, Gt, Le, Lo, Hs, Hi, Ls][cond as usize]
}

/// The test for a relation after `fcmp`. There is none for `one` and `ueq`, nor for the two constant ones.
fn float_cond(cond: FloatCond) -> Option<Cond> {
    use Cond::*;
    let ordered = [None, Some(Eq), Some(Gt), Some(Ge), Some(Mi), Some(Ls), None, Some(Vc)];
    match cond.contains(FloatCond::UNORDERED) {
        true => ordered[usize::from(cond.negated().bits())].map(Cond::negated),
        false => ordered[usize::from(cond.bits())],
    }
}

/// Flags, as N, Z, C and V from the top, for which `cond` holds.
fn flags_for(cond: Cond) -> u32 {
    match cond {
        Cond::Mi | Cond::Lt => 0b1000,
        Cond::Eq | Cond::Le => 0b0100,
        Cond::Hs | Cond::Hi => 0b0010,
        Cond::Vs => 0b0001,
        Cond::Ne | Cond::Lo | Cond::Pl | Cond::Vc | Cond::Ls | Cond::Ge | Cond::Gt => 0,
    }
}

/// A comparison with `constant`, if one instruction can make it.
fn compare_immediate(constant: i64, size: Size) -> Option<Inst> {
    let (opcode, magnitude) =
        if constant < 0 { (op::CMN_IMM, constant.checked_neg()?) } else { (op::CMP_IMM, constant) };
    add_immediate(magnitude).map(|_| inst(opcode, size.shape()).imm(magnitude))
}

/// `first and second` or `first or second`, where `second` is a comparison that `ccmp` can make.
struct Chain {
    first: Value,
    second: Value,
    either: bool,
}

impl Selection<'_, '_> {
    pub(super) fn truth_value(&mut self, value: Value) {
        let cond = self.compare(value, LONGEST_CHAIN).expect("the value is a test");
        self.define(value, inst(op::CSET, Size::S.shape().with_cond(cond)), &[]);
    }

    /// Defines `value` as all ones if `test` holds, and otherwise as zero.
    pub(super) fn truth_mask(&mut self, value: Value, test: Value) {
        let cond = self.test(test);
        self.define(value, inst(op::CSETM, self.shape_for(value).with_cond(cond)), &[]);
    }

    /// Whether the `i1` `value` is best computed in the flags.
    pub(super) fn is_test(&self, value: Value) -> bool {
        self.is_test_within(value, LONGEST_CHAIN)
    }

    fn is_test_within(&self, value: Value, budget: u32) -> bool {
        use Op::*;
        let node = self.node(value);
        match node.op {
            ICmp | FCmp | PairCmp | SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow
            | UMulOverflow => self.is_local(value),
            Xor => budget > 0 && self.ir.constant(node.b()) == Some(1) && self.is_test_within(node.a(), budget - 1),
            _ => self.as_chain(value, budget).is_some(),
        }
    }

    fn as_chain(&self, value: Value, budget: u32) -> Option<Chain> {
        let node = self.node(value);
        let (a, b, either) = match node.op {
            Op::And | Op::Or => (node.a(), node.b(), node.op == Op::Or),
            Op::Select if self.is_zero(node.c()) => (node.a(), node.b(), false),
            Op::Select if self.ir.constant(node.b()) == Some(1) => (node.a(), node.c(), true),
            _ => return None,
        };
        let can_follow = |value| match self.node(value) {
            node if node.op == Op::FCmp => float_cond(node.float_cond()).is_some(),
            node => node.op == Op::ICmp,
        };
        let (first, second) = if can_follow(b) { (a, b) } else { (b, a) };
        let chains = budget > 0 && can_follow(second) && self.is_local(second) && self.is_local(value);
        (chains && self.is_test_within(first, budget - 1)).then_some(Chain { first, second, either })
    }

    /// Sets the flags so that the condition returned holds if the `i1` `value` does.
    pub(super) fn test(&mut self, value: Value) -> Cond {
        if self.is_test(value) {
            return self.compare(value, LONGEST_CHAIN).expect("the value is a test");
        }
        if let Some((inner, -1)) = self.with_constant(value, Op::Xor) {
            return self.test_low_bit(inner).negated();
        }
        self.test_low_bit(value)
    }

    fn test_low_bit(&mut self, value: Value) -> Cond {
        let input = self.input(value);
        self.emit(inst(op::TST_IMM, Size::S.shape()).imm(1), &[input]);
        Cond::Ne
    }

    fn compare(&mut self, value: Value, budget: u32) -> Option<Cond> {
        let node = self.node(value);
        Some(match node.op {
            Op::ICmp => self.compare_integers(node.int_cond(), node.a(), node.b()),
            Op::FCmp => self.compare_floats(node.float_cond(), node.a(), node.b()),
            Op::PairCmp => self.compare_pairs(value),
            Op::Xor => self.compare(node.a(), budget - 1)?.negated(),
            Op::And | Op::Or | Op::Select => {
                let Chain { first, second, either } = self.as_chain(value, budget)?;
                let (chained, inputs, cond) = self.chained_comparison(second);
                let earlier = self.compare(first, budget - 1)?;
                // Where the first comparison decides, the flags are set to its verdict.
                let (undecided, verdict) = if either { (earlier.negated(), cond) } else { (earlier, cond.negated()) };
                let shape = register_size(self.ir.ty(self.node(second).a())).shape();
                let shape = shape.with_cond(undecided).with_amount(flags_for(verdict));
                self.emit(
                    chained.aux(shape.0),
                    &inputs[..if matches!(chained.opcode, op::CCMP | op::FCCMP) { 2 } else { 1 }],
                );
                cond
            }
            _ => self.test_overflow(value),
        })
    }

    /// The conditional compare for a comparison, its inputs, and the condition that it gives.
    fn chained_comparison(&mut self, comparison: Value) -> (Inst, [Operand; 2], Cond) {
        let node = self.node(comparison);
        if node.op == Op::FCmp {
            let cond = float_cond(node.float_cond()).expect("the comparison can follow another");
            return (Inst::new(op::FCCMP), [self.input(node.a()), self.input(node.b())], cond);
        }
        let (signed, size) = (node.int_cond().is_signed(), register_size(self.ir.ty(node.a())));
        let first = self.extended(node.a(), signed, size);
        let (chained, second) = match self.compared_constant(node.b(), signed) {
            Some(constant @ 0..CHAINED_LIMIT) => (Inst::new(op::CCMP_IMM).imm(constant), first),
            Some(constant) if (1 - CHAINED_LIMIT..0).contains(&constant) => {
                (Inst::new(op::CCMN_IMM).imm(-constant), first)
            }
            _ => (Inst::new(op::CCMP), self.extended(node.b(), signed, size)),
        };
        (chained, [first, second], int_cond(node.int_cond()))
    }

    /// A constant as a comparison sees it once a narrow type is extended.
    fn compared_constant(&self, value: Value, signed: bool) -> Option<i64> {
        let bits = self.ir.constant(value)?;
        if signed || bits_of(self.ir.ty(value)) >= 32 { self.ir.signed_constant(value) } else { Some(bits as i64) }
    }

    pub(super) fn compare_integers(&mut self, cond: IntCond, a: Value, b: Value) -> Cond {
        let ty = self.ir.ty(a);
        let (bits, size, signed) = (bits_of(ty), register_size(ty), cond.is_signed());
        if cond.is_equality() && self.is_zero(b) && self.test_masked(a) {
            return int_cond(cond);
        }
        if let Some(constant) = self.compared_constant(b, signed) {
            let fitted = |(cond, constant)| Some((cond, compare_immediate(constant, size)?));
            if let Some((cond, compare)) = fitted((cond, constant)).or_else(|| fitted(cond.with_neighbour(constant)?)) {
                let input = self.extended(a, signed, size);
                self.emit(compare, &[input]);
                return int_cond(cond);
            }
        }
        let modified = |this: &mut Self, value| match bits {
            32.. => this.as_modified(value),
            _ if this.is_extended(value, bits, signed) => None,
            _ => Some(Modified { value, modifier: Modifier::extension(super::size_of(ty), signed), amount: 0 }),
        };
        let (cond, first, second) = match modified(self, b) {
            Some(second) => (cond, a, second),
            None => modified(self, a).map_or((cond, a, Modified::plain(b)), |second| (cond.swapped(), b, second)),
        };
        let inputs = [self.extended(first, signed, size), self.input(second.value)];
        self.emit(inst(if second.extends() { op::CMP_EXT } else { op::CMP }, second.apply(size.shape())), &inputs);
        int_cond(cond)
    }

    /// Tests `value` for zero with `tst`, if it is a masked value or a narrow one with unknown bits above it.
    fn test_masked(&mut self, value: Value) -> bool {
        let node = self.node(value);
        let (bits, size) = (bits_of(node.ty), register_size(node.ty));
        let masked = node.op == Op::And && self.is_foldable(value);
        let constant = if masked { self.ir.constant(node.b()) } else { None };
        let (tested, mask) = match constant {
            Some(mask) if mask_immediate(mask, size).is_some() => (node.a(), mask),
            _ if masked && (bits >= 32 || constant.is_some()) => {
                let second = self.as_shifted(node.b(), true).unwrap_or(Modified::plain(node.b()));
                let inputs = [self.input(node.a()), self.input(second.value)];
                self.emit(inst(op::TST, second.apply(size.shape())), &inputs);
                return true;
            }
            _ if bits < 32 && !self.is_extended(value, bits, false) => (value, ones(bits)),
            _ => return false,
        };
        let input = self.input(tested);
        self.emit(inst(op::TST_IMM, size.shape()).imm(mask as i64), &[input]);
        true
    }

    fn compare_floats(&mut self, cond: FloatCond, a: Value, b: Value) -> Cond {
        let (shape, first) = (self.shape_for(a), self.input(a));
        if let (Some(cond), true) = (float_cond(cond), self.is_zero(b)) {
            self.emit(inst(op::FCMP_ZERO, shape), &[first]);
            return cond;
        }
        let inputs = [first, self.input(b)];
        self.emit(inst(op::FCMP, shape), &inputs);
        float_cond(cond).unwrap_or_else(|| {
            // Make equal operands look unordered.
            self.emit(inst(op::FCCMP, shape.with_cond(Cond::Ne).with_amount(flags_for(Cond::Vs))), &inputs);
            if cond.contains(FloatCond::EQUAL) { Cond::Vs } else { Cond::Vc }
        })
    }

    fn compare_pairs(&mut self, value: Value) -> Cond {
        let (ir, shape) = (self.ir, Size::D.shape());
        let mut words = [0, 1, 2, 3].map(|at| self.input_or_zero(ir.operands(value)[at]));
        let mut cond = ir[value].int_cond();
        // A subtraction with a borrow leaves no usable zero flag.
        if matches!(cond, IntCond::Sgt | IntCond::Sle | IntCond::Ugt | IntCond::Ule) {
            words.rotate_left(2);
            cond = cond.swapped();
        }
        let [a_low, a_high, b_low, b_high] = words;
        self.emit(inst(op::CMP, shape), &[a_low, b_low]);
        match cond.is_equality() {
            true => self.emit(inst(op::CCMP, shape.with_cond(Cond::Eq)), &[a_high, b_high]),
            false => self.emit(inst(op::SBCS, shape), &[ZERO_OPERAND, a_high, b_high]),
        }
        int_cond(cond)
    }

    fn test_overflow(&mut self, value: Value) -> Cond {
        let node = self.node(value);
        // Without and with an immediate, each without and with a result.
        let sums = [[op::CMN, op::ADDS], [op::CMN_IMM, op::ADDS_IMM]];
        let differences = [[op::CMP, op::SUBS], [op::CMP_IMM, op::SUBS_IMM]];
        let (rows, cond) = match node.op {
            Op::SAddOverflow => (sums, Cond::Vs),
            Op::UAddOverflow => (sums, Cond::Hs),
            Op::SSubOverflow => (differences, Cond::Vs),
            Op::USubOverflow => (differences, Cond::Lo),
            _ => return self.test_product(value),
        };
        let (shape, a) = (self.shape_for(node.a()), self.input(node.a()));
        let immediate = self.ir.signed_constant(node.b()).filter(|&it| it >= 0 && add_immediate(it).is_some());
        let b = immediate.is_none().then(|| self.input(node.b()));
        let result = self.take_wrapped_result(value).map(Operand::result);
        let opcode = rows[usize::from(immediate.is_some())][usize::from(result.is_some())];
        let operands: SmallVec<[Operand; 3]> = result.into_iter().chain([a]).chain(b).collect();
        self.emit(inst(opcode, shape).imm(immediate.unwrap_or(0)), &operands);
        cond
    }

    fn test_product(&mut self, value: Value) -> Cond {
        let node = self.node(value);
        let (wide, inputs) = (Size::D.shape(), self.inputs(value));
        let (test, compared) = match (node.op == Op::SMulOverflow, self.ir.ty(node.a()) == Type::I32) {
            (true, true) => {
                let product = self.integer(inst(op::SMULL, wide), &inputs);
                (inst(op::CMP_EXT, wide.with_modifier(Modifier::Sxtw)), [product; 2])
            }
            (true, false) => {
                let high = self.integer(inst(op::SMULH, wide), &inputs);
                let low = self.take_wrapped_result(value).unwrap_or_else(|| self.temp_for(Type::I64));
                self.emit(inst(op::MUL, wide), &[Operand::result(low), inputs[0], inputs[1]]);
                (inst(op::CMP, wide.shifted(Modifier::Asr, 63)), [high, Operand::input(low)])
            }
            (false, true) => {
                let product = self.integer(inst(op::UMULL, wide), &inputs);
                (inst(op::CMP, wide.shifted(Modifier::Lsr, 32)), [ZERO_OPERAND, product])
            }
            (false, false) => (inst(op::CMP, wide), [ZERO_OPERAND, self.integer(inst(op::UMULH, wide), &inputs)]),
        };
        self.emit(test, &compared);
        Cond::Ne
    }

    pub(super) fn branch(&mut self, condition: Value) {
        let node = self.node(condition);
        if !self.is_test(condition) {
            return self.branch_on_bit(condition, 0, true);
        }
        if node.op == Op::ICmp
            && let Some(constant) = self.ir.signed_constant(node.b())
        {
            let (a, cond) = (node.a(), node.int_cond());
            let bits = bits_of(self.ir.ty(a));
            let mask = self.with_constant(a, Op::And).map(|(inner, mask)| (inner, mask as u64 & ones(bits)));
            match (cond, constant, mask) {
                (IntCond::Slt | IntCond::Sge, 0, _) => return self.branch_on_bit(a, bits - 1, cond == IntCond::Slt),
                (IntCond::Sle | IntCond::Sgt, -1, _) => return self.branch_on_bit(a, bits - 1, cond == IntCond::Sle),
                (IntCond::Eq | IntCond::Ne, 0, Some((inner, mask))) if mask.is_power_of_two() => {
                    return self.branch_on_bit(inner, mask.ilog2(), cond == IntCond::Ne);
                }
                (IntCond::Eq | IntCond::Ne, 0, None) if bits >= 32 || self.is_extended(a, bits, false) => {
                    let (opcode, input) = (if cond == IntCond::Eq { op::CBZ } else { op::CBNZ }, self.input(a));
                    let shape = self.shape_for(a);
                    return self.emit(inst(opcode, shape), &[input]);
                }
                _ => {}
            }
        }
        let cond = self.test(condition);
        self.emit(inst(op::B_COND, Size::D.shape().with_cond(cond)), &[]);
    }

    /// Takes the first edge if a bit of `value` is as `set` says.
    fn branch_on_bit(&mut self, mut value: Value, mut bit: u32, set: bool) {
        if let Some(field) = self.as_field(value).filter(|_| self.is_foldable(value))
            && (field.to..field.to + field.width).contains(&bit)
        {
            (value, bit) = (field.source, bit - field.to + field.from);
        }
        let (size, input) = (if bit < 32 { Size::S } else { Size::D }, self.input(value));
        self.emit(inst(if set { op::TBNZ } else { op::TBZ }, size.shape().with_amount(bit)), &[input]);
    }

    pub(super) fn table_jump(&mut self, value: Value) {
        let index = self.node(value).a();
        let word = self.as_extended(index).filter(|index| matches!(index.modifier, Modifier::Uxtw | Modifier::Sxtw));
        let index = word.unwrap_or(Modified::plain(index));
        let anchor = self.jump_table(value);
        let inputs = [self.address_of(anchor, 0), self.input(index.value)];
        self.emit(inst(op::TABLE_JUMP, index.apply(Size::D.shape())), &inputs);
    }
}
