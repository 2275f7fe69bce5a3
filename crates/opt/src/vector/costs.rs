//! What the targets' vector units can do, and at what cost.
//!
//! The unit of cost is one simple instruction, of which a processor does about four in a cycle. The figures count what
//! the legaliser and the selectors make of an operation, so they are estimates of Chordal's own code.

use super::{Kernel, Kind, Partial, Variation};
use crate::context::Context;
use chordal_base::Table;
use chordal_ir::{Attributes, Features, Flags, Function, InstructionSet, IntCond, Op, Type, Value};

/// A value that has no register is stored, and loaded again.
const SPILL: u32 = 2;
const FLOAT_DIVISION: u32 = 12;
const CALL: u32 = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Sse,
    Neon,
}

#[derive(Clone, Copy)]
pub(crate) struct Costs {
    unit: Unit,
    features: Features,
    registers: u32,
}

fn bits(ty: Type) -> u32 {
    ty.bits(Type::I64)
}

/// What a node costs as it is.
pub(crate) fn scalar_cost(function: &Function, value: Value) -> u32 {
    use Op::*;
    let node = &function[value];
    match node.op {
        Const | Undef | Phi | Param | GlobalAddr | SlotAddr | Freeze | Trunc | PtrToInt | IntToPtr => 0,
        PtrAdd if function.constant(node.b()).is_some() => 0,
        ZExt | SExt if function[node.a()].is_pinned() => 0,
        Popcount if !function.features.contains(Features::POPCNT) => 12,
        SMin | SMax | UMin | UMax | Abs | Bitcast | Clz | Ctz | Popcount => 2,
        SDiv | UDiv | SRem | URem | SAddSat | UAddSat | SSubSat | USubSat | FMin | FMax | FMinimum | FMaximum => 4,
        FpToSiSat | FpToUiSat | Floor | Ceil | FTrunc | Round | RoundEven => 4,
        FDiv | Sqrt => FLOAT_DIVISION,
        FRem => CALL,
        _ => 1,
    }
}

impl Costs {
    /// `None` where the function has no vector registers.
    pub fn of(context: &Context, function: &Function) -> Option<Costs> {
        let (unit, registers) = match context.module.target.isa {
            InstructionSet::I686 => (Unit::Sse, 8),
            InstructionSet::X86_64 => (Unit::Sse, 16),
            InstructionSet::Aarch64 => (Unit::Neon, 32),
            InstructionSet::Riscv64 => return None,
        };
        let is_allowed = !function.attributes.contains(Attributes::GENERAL_REGISTERS_ONLY);
        is_allowed.then_some(Costs { unit, features: function.features, registers })
    }

    /// NEON has all that these extensions added to SSE, unless a cost says otherwise.
    fn has(self, features: Features) -> bool {
        self.unit == Unit::Neon || self.features.contains(features)
    }

    pub fn register_bits(self, element: Type) -> u32 {
        let needed = if element.is_float() { Features::AVX } else { Features::AVX2 };
        if self.unit == Unit::Sse && self.has(needed) { 256 } else { 128 }
    }

    pub fn register_lanes(self, element: Type) -> u32 {
        self.register_bits(element) / bits(element)
    }

    /// How many registers a vector takes. They all have the same number of lanes.
    pub fn span(self, element: Type, lanes: u32) -> u32 {
        lanes / self.register_lanes(element).min(1 << lanes.trailing_zeros())
    }

    fn is_wide(self, element: Type, lanes: u32) -> bool {
        self.register_bits(element) > 128 && lanes * bits(element) > 128
    }

    /// The lanes in which groups of narrow ones are best summed for a total of type `total`, if that beats extending.
    pub fn lane_of_sums(self, narrow: Type, is_signed: bool, total: Type) -> Option<Type> {
        match (self.unit, narrow, is_signed) {
            (Unit::Sse, Type::I8, false) => Some(Type::I64),
            (Unit::Sse, _, true) if total == Type::I64 => None,
            _ => Some(total),
        }
    }

    /// Whether summing the products of groups of lanes into 32 bits beats widening them.
    pub fn sums_products(self, width: u32, is_signed: bool) -> bool {
        self.unit == Unit::Sse && (width == 8 || is_signed)
    }

    /// Whether the members of a struct that is no longer than a lane can be are best taken from it by shifts.
    pub fn parts_by_shifts(self, element: Type, members: u32) -> bool {
        self.unit == Unit::Sse && members.is_power_of_two() && bits(element) * members <= 32
    }

    /// Whether three members are best parted by interleaving the halves of their vector again and again.
    pub fn parts_by_zips(self, element: Type, members: u32, trips: u32) -> bool {
        members == 3 && bits(element) < 32 && !self.has(Features::SSSE3) && trips >= 2 * self.register_lanes(element)
    }

    /// Whether interleaving two vectors at a time beats one shuffle of them all.
    pub fn joins_by_zips(self, members: u32) -> bool {
        self.unit == Unit::Sse && members.is_power_of_two()
    }

    /// Whether loads and stores can leave out lanes of this type.
    pub fn has_masks(self, element: Type) -> bool {
        self.unit == Unit::Sse && self.has(Features::AVX) && bits(element) >= 32
    }

    // Moves.

    pub fn masked_access(self, element: Type, lanes: u32, stores: bool) -> u32 {
        match self.has_masks(element) {
            true => self.span(element, lanes) * if stores { 4 } else { 2 },
            false => 6 * lanes,
        }
    }

    /// Of putting scalars in lanes, or of taking them out.
    pub fn lane_moves(self, element: Type, lanes: u32) -> u32 {
        match element {
            _ if element.is_float() => lanes - 1,
            Type::I16 => lanes,
            _ if self.has(Features::SSE4_1) => lanes + lanes / 2,
            _ => 2 * lanes,
        }
    }

    /// Of a new order of lanes, each of which stays within `group` neighbours.
    pub fn permutation(self, element: Type, lanes: u32, group: u32) -> u32 {
        let each = match bits(element) {
            _ if !group.is_power_of_two() => 3,
            _ if self.has(Features::SSSE3) => {
                1 + u32::from(bits(element) * group > 128 && self.is_wide(element, lanes))
            }
            8 => 6,
            16 => 3,
            _ => 1,
        };
        each * self.span(element, lanes)
            * if bits(element) < 32 && !self.has(Features::SSSE3) && each == 3 { 2 } else { 1 }
    }

    /// Of taking one of `members` from an array of structs, or of putting it there.
    pub fn interleaving(self, element: Type, lanes: u32, members: u32, stores: bool) -> u32 {
        let each = match (self.unit, bits(element)) {
            (Unit::Neon, _) if members <= 4 => 1,
            (Unit::Neon, _) => 2 * members,
            _ if stores && self.joins_by_zips(members) => members.ilog2() << u32::from(self.is_wide(element, lanes)),
            _ if !stores && self.parts_by_zips(element, members, lanes) => lanes.ilog2(),
            (_, 32 | 64) => members - 1 + u32::from(self.is_wide(element, lanes)) * members / 2,
            _ if self.parts_by_shifts(element, members) => 2 * members,
            _ if self.has(Features::SSSE3) => 2 * members - 1 + u32::from(self.is_wide(element, lanes)),
            _ => 16 * members,
        };
        each * self.span(element, lanes)
    }

    // Arithmetic.

    /// Of one step's work on a term of a reduction.
    pub fn accumulation<L>(self, kernel: &Kernel<L>, partial: &Partial, lanes: u32) -> u32 {
        let from = kernel.ty(partial.operands[0]);
        let grouping = match (partial.groups, self.unit) {
            (None, _) => 0,
            (Some(_), Unit::Neon) => (bits(partial.lane) / bits(from)).ilog2() - 1,
            (Some(Op::USumGroups), _) if from == Type::I8 => 1,
            (Some(Op::SSumGroups | Op::SDotGroups), _) if from == Type::I16 => 1,
            (Some(Op::USumGroups), _) => 3,
            _ => 6,
        };
        let lane = if partial.lane == Type::I1 { Type::I32 } else { partial.lane };
        self.span(lane, partial.lanes(from, lanes))
            * (grouping + self.arithmetic(partial.op, partial.flags, lane).unwrap_or(8))
    }

    /// Of combining the lanes that have been accumulated.
    pub fn total<L>(self, kernel: &Kernel<L>, partial: &Partial, lanes: u32) -> u32 {
        let lanes = partial.lanes(kernel.ty(partial.operands[0]), lanes);
        let (span, each) = match partial.lane {
            Type::I1 => return 3,
            lane => (self.span(lane, lanes), self.arithmetic(partial.op, partial.flags, lane).unwrap_or(8)),
        };
        (span - 1) * each + if self.unit == Unit::Neon { 3 } else { (lanes / span).ilog2() * (each + 1) + 1 }
    }

    /// Of the values in `order`, and of the registers that they lack. `own` has the cost of the user's leaves.
    pub fn kernel<L>(self, kernel: &Kernel<L>, order: &[Value], lanes: u32, own: impl Fn(Value) -> u32) -> u32 {
        let graph = kernel.graph();
        let mut elements: Table<Value, Type> = vec![Type::I32; graph.nodes.len()].into();
        let mut last_uses: Table<Value, usize> = vec![order.len(); graph.nodes.len()].into();
        for (at, &value) in order.iter().enumerate() {
            graph.operands(value).iter().for_each(|&operand| last_uses[operand] = at);
        }
        let (mut total, mut live, mut most_live, mut ending) = (0, 0, 0, vec![0; order.len() + 1]);
        for (at, &value) in order.iter().enumerate() {
            // A mask has the lanes of what was compared.
            let varying = graph.operands(value).iter().filter(|&&operand| !kernel.is_uniform(operand));
            let compared = varying.map(|&operand| elements[operand]).min_by_key(|&ty| bits(ty));
            elements[value] =
                if kernel.ty(value) == Type::I1 { compared.unwrap_or(Type::I32) } else { kernel.ty(value) };
            total += match kernel.leaf(value).map(|leaf| (&leaf.kind, &leaf.inputs)) {
                Some((Kind::Own(_), _)) => own(value),
                Some((Kind::Lanes, _)) if !kernel.is_hoisted(value) => self.lane_moves(elements[value], lanes),
                Some(_) => 0,
                None if kernel.is_uniform(value) => 0,
                None => self.operation(kernel, &elements, value, lanes),
            };
            if kernel.variation(value) == Variation::Varying {
                let span = self.span(elements[value], lanes);
                ending[last_uses[value]] += span;
                live = live + span - ending[at];
                most_live = most_live.max(live);
            }
        }
        total + SPILL * most_live.saturating_sub(self.registers - 2)
    }

    fn operation<L>(self, kernel: &Kernel<L>, elements: &Table<Value, Type>, value: Value, lanes: u32) -> u32 {
        use Op::*;
        let graph = kernel.graph();
        let (node, to) = (&graph[value], elements[value]);
        let from = if kernel.ty(node.a()) == Type::I1 && kernel.is_uniform(node.a()) { to } else { elements[node.a()] };
        let is_spread = |&&operand: &&Value| kernel.is_uniform(operand) && !kernel.is_hoisted(operand);
        let splats = graph.operands(value).iter().filter(is_spread).count() as u32;
        let each = match node.op {
            Trunc if kernel.variation(node.a()) == Variation::Counted => Some(1),
            Trunc if node.ty == Type::I1 => Some(2),
            ZExt | SExt if kernel.ty(node.a()) == Type::I1 => return self.resizing(from, to, lanes, false) + 1,
            Trunc | ZExt | SExt => return self.resizing(from, to, lanes, node.op == SExt) + splats,
            Select => {
                let is_masking = [node.b(), node.c()].iter().any(|&arm| graph.constant(arm) == Some(0));
                let each =
                    if is_masking || self.unit == Unit::Neon { 1 } else { 3 - u32::from(self.has(Features::SSE4_1)) };
                return each * self.span(to, lanes) + self.resizing(from, to, lanes, false) + splats;
            }
            FpExt | FpTrunc => return self.span(Type::F64, lanes) * 3 / 2 + splats,
            SiToFp | UiToFp | FpToSi | FpToUi | FpToSiSat | FpToUiSat => {
                return self.conversion(node.op, from, to, lanes);
            }
            ICmp => Some(self.comparison(node.int_cond(), from)),
            Mul if kernel.short_products.contains(&value) => Some(1),
            Mul if graph.as_two_powers(node.b()).is_some() => self.arithmetic(Mul, node.flags, to).min(Some(3)),
            Shl | LShr | AShr | Rotl | Rotr | FunnelShl | FunnelShr => {
                let amount = *graph.operands(value).last().expect("it has operands");
                self.shift(node.op, to, kernel.is_uniform(amount), graph.constant(amount))
            }
            op => self.arithmetic(op, node.flags, to),
        };
        let moves = self.lane_moves(to, lanes) * (1 + graph.operands(value).len() as u32);
        splats + each.map_or(lanes * scalar_cost(graph, value) + moves, |each| each * self.span(to, lanes))
    }

    /// Of changing the width of lanes, by one doubling or halving at a time.
    fn resizing(self, from: Type, to: Type, lanes: u32, is_signed: bool) -> u32 {
        let (narrow, wide) = (bits(from).min(bits(to)), bits(from).max(bits(to)));
        let spans = (narrow.ilog2()..wide.ilog2()).map(|step| self.span(Type::int(2 << step), lanes));
        match (self.unit, bits(from) < bits(to)) {
            (Unit::Neon, true) => spans.sum(),
            (Unit::Neon, false) => spans.map(|span| span.div_ceil(2)).sum(),
            (Unit::Sse, true) if self.has(Features::SSE4_1) => spans.max().unwrap_or(0) * 3 / 2,
            (Unit::Sse, true) => spans.sum::<u32>() << u32::from(is_signed),
            (Unit::Sse, false) => spans.map(|span| span + span.div_ceil(2)).sum(),
        }
    }

    fn conversion(self, op: Op, from: Type, to: Type, lanes: u32) -> u32 {
        let (integer, float) = if from.is_float() { (to, from) } else { (from, to) };
        let (is_signed, saturates) =
            (matches!(op, Op::SiToFp | Op::FpToSi), matches!(op, Op::FpToSiSat | Op::FpToUiSat));
        let resizing = self.resizing(from, to, lanes, is_signed);
        match self.unit {
            Unit::Neon => self.span(float, lanes) + resizing,
            _ if bits(integer) == 64 => lanes * if is_signed { 4 } else { 10 },
            _ if saturates => 6 * self.span(float, lanes) + resizing,
            _ if is_signed || bits(integer) < 32 => self.span(float, lanes) + resizing / 2,
            _ => 7 * self.span(float, lanes),
        }
    }

    fn comparison(self, cond: IntCond, ty: Type) -> u32 {
        let is_direct = matches!(cond, IntCond::Eq | IntCond::Sgt | IntCond::Slt);
        match self.unit {
            Unit::Neon => 1,
            _ if bits(ty) == 64 && !self.has(Features::SSE4_2) => {
                if cond.is_equality() {
                    3
                } else {
                    8
                }
            }
            _ => 2 - u32::from(is_direct),
        }
    }

    /// For each register; `None` if it is done lane by lane.
    fn shift(self, op: Op, ty: Type, is_uniform: bool, amount: Option<u64>) -> Option<u32> {
        let plain = match bits(ty) {
            _ if self.unit == Unit::Neon => 1,
            8 if amount.is_some() => 2,
            8 => 14,
            _ if is_uniform => 1,
            32 | 64 if self.has(Features::AVX2) => 1,
            16 => 14,
            _ => 7,
        };
        Some(match op {
            Op::Shl | Op::LShr => plain,
            Op::AShr => plain + if self.unit == Unit::Sse && matches!(bits(ty), 8 | 64) { 3 } else { 0 },
            Op::Rotl | Op::Rotr if self.has(Features::SSSE3) && amount?.is_multiple_of(8) => 1,
            _ => amount.map(|_| 2 * plain + 1)?,
        })
    }

    /// For each register; `None` if it is done lane by lane.
    fn arithmetic(self, op: Op, flags: Flags, ty: Type) -> Option<u32> {
        use Op::*;
        let is_neon = self.unit == Unit::Neon;
        Some(match (op, bits(ty)) {
            (Freeze | Bitcast, _) => 0,
            (Add | Sub | And | Or | Xor | FAdd | FSub | FMul | FNeg | FAbs | FCmp, _) => 1,
            (FDiv | Sqrt, _) => FLOAT_DIVISION,
            (CopySign, _) => 3,
            (Mul, 64) => 7,
            (Mul, 8) if !is_neon => 6,
            (Mul, 32) if !is_neon => {
                if self.has(Features::SSE4_1) {
                    2
                } else {
                    6
                }
            }
            (Mul, _) | (SMulHigh | UMulHigh, 16) => 1,
            (SDiv | UDiv | SRem | URem, 16) => 5,
            (SDiv | UDiv | SRem | URem, 8 | 32) => 10,
            (SMin | SMax | UMin | UMax | Abs, 64) => 2 + self.comparison(IntCond::Sgt, ty),
            (UMin | UMax, 8) | (SMin | SMax, 16) => 1,
            (SMin | SMax | UMin | UMax | Abs, _) => 3 - 2 * u32::from(self.has(Features::SSE4_1)),
            (SAddSat | UAddSat | SSubSat | USubSat | UAverage, 8 | 16) => 1,
            (SAddSat | UAddSat | SSubSat | USubSat | UAverage, _) => {
                if is_neon {
                    1
                } else {
                    5 + self.comparison(IntCond::Sgt, ty)
                }
            }
            (SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow, _) => 3 + self.comparison(IntCond::Sgt, ty),
            (FMin | FMax | FMinimum | FMaximum, _) if is_neon => 1,
            (FMin | FMax, _) => 4 - 3 * u32::from(flags.contains(Flags::NO_NANS)),
            (FMinimum | FMaximum, _) => 9,
            (Floor | Ceil | FTrunc | RoundEven, _) if self.has(Features::SSE4_1) => 1,
            (Round, _) if is_neon => 1,
            (Fma, _) if self.has(Features::FMA) => 1,
            (Bswap, _) if self.has(Features::SSSE3) => 1,
            (Bswap, _) => 6,
            (Clz, 8..=32) if is_neon => 1,
            (Popcount, width) if is_neon => width.ilog2() - 2,
            (Popcount | BitReverse, _) if self.has(Features::SSSE3) => 8,
            (Popcount, _) => 14,
            _ => return None,
        })
    }
}
