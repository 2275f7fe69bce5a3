//! Gives each operation of a kernel the narrowest lanes in which it is right.
//!
//! ```text
//! %x: i32 = zext %a                  %x: i16 = zext %a
//! %y = mul %x, 77                    %y = mul %x, 77
//! %z = lshr %y, 8          =>        %z = lshr %y, 8
//! %r: i8 = trunc %z                  %r: i8 = trunc %z
//! ```
//!
//! Lanes may be narrower than their type for two reasons: the users look only at the low bits, or the value's range
//! fits. A backward pass finds the first, and a forward pass uses both. It leaves an operation as wide as its operands
//! already are, since one truncation of the result is cheaper than one of each.
//!
//! What holds of each new value is that, extended as it says, it has the old one's bits as far as they are looked at.

use super::{Kernel, Kind, Variation};
use crate::ranges::{Conditions, Facts, Point};
use chordal_base::Table;
use chordal_ir::{Build, Builder, Flags, IntCond, Node, Op, Range, Type, Value, Values};

/// A value in lanes that may be narrower than its type.
#[derive(Clone, Copy)]
pub(crate) struct Narrow {
    pub value: Value,
    /// Whether it is extended with its sign.
    pub is_signed: bool,
}

pub(crate) struct Narrower<'k, 'a, L> {
    pub kernel: &'k mut Kernel<'a, L>,
    /// How many low bits of each integer are looked at.
    demanded: Table<Value, u32>,
    ranges: Table<Value, Option<Range>>,
    made: Table<Value, Narrow>,
    /// For each `i1`, the width of the lanes that were compared for it.
    mask_widths: Table<Value, u32>,
}

/// The narrowest lanes that have this many bits.
fn lane_width(bits: u32) -> u32 {
    bits.next_power_of_two().max(u8::BITS)
}

fn is_number(ty: Type) -> bool {
    ty.is_int() && ty != Type::I1
}

impl<'k, 'a, L> Narrower<'k, 'a, L> {
    /// Narrows all that the roots depend on. They are wanted whole, as are the inputs of leaves.
    pub fn new(kernel: &'k mut Kernel<'a, L>, roots: &[Value]) -> Self {
        kernel.update();
        let (order, count) = (kernel.order(roots.iter().copied()), kernel.graph().nodes.len());
        let mut this = Narrower {
            kernel,
            demanded: vec![0; count].into(),
            ranges: vec![None; count].into(),
            made: (0..count as u32).map(|at| Narrow { value: Value(at), is_signed: false }).collect::<Vec<_>>().into(),
            mask_widths: vec![u32::BITS; count].into(),
        };
        this.find_demands(roots, &order);
        if order.iter().any(|&value| matches!(this.at(value).op, Op::ZExt | Op::SExt)) {
            this.find_ranges(&order);
        }
        for &value in &order {
            if this.kernel.leaf(value).is_none() && !this.kernel.is_uniform(value) {
                let position = this.kernel.graph().position(value);
                this.out().set_position(position);
                this.made[value] = this.idiom(value).unwrap_or_else(|| this.narrow(value));
            }
        }
        for &value in &order {
            if let Some(inputs) = this.kernel.leaf(value).map(|leaf| leaf.inputs.clone()) {
                this.kernel.leaf_mut(value).inputs = inputs.iter().map(|&input| this.whole(input)).collect();
            }
        }
        this
    }

    fn find_demands(&mut self, roots: &[Value], order: &[Value]) {
        let graph = self.kernel.graph();
        let inputs = order.iter().filter_map(|&value| self.kernel.leaf(value)).flat_map(|leaf| &leaf.inputs);
        roots.iter().chain(inputs).for_each(|&root| self.demanded[root] = u64::BITS);
        for &value in order.iter().rev() {
            let node = &graph[value];
            let own = self.demanded[value].min(node.ty.bits(graph.word));
            self.demanded[value] = own;
            let constant = || graph.constant(node.b());
            let passed_on = match node.op {
                _ if !is_number(node.ty) => u64::BITS,
                Op::And if let Some(mask) = constant() => own.min(u64::BITS - mask.leading_zeros()),
                Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Select => own,
                Op::Trunc | Op::ZExt | Op::SExt => own,
                Op::Shl if constant().is_some() => own,
                Op::LShr | Op::AShr if let Some(amount @ 0..64) = constant() => own + amount as u32,
                _ => u64::BITS,
            };
            for &operand in graph.operands(value) {
                self.demanded[operand] = self.demanded[operand].max(passed_on);
            }
        }
    }

    fn find_ranges(&mut self, order: &[Value]) {
        let (graph, mut conditions, mut facts) = (self.kernel.graph(), Conditions::default(), Facts::NONE);
        for &value in order.iter().filter(|&&value| is_number(graph.ty(value))) {
            let range = match self.kernel.leaf(value) {
                Some(leaf) if matches!(leaf.kind, Kind::Lanes) => {
                    let ranges = leaf.inputs.iter().map(|&input| self.ranges[input]);
                    ranges.reduce(|a, b| Some(a?.union(b?))).flatten()
                }
                Some(leaf) => leaf.range,
                None => Some(Point::new(graph, &mut conditions, facts).range(value)),
            };
            self.ranges[value] = range;
            if let Some(range) = range.filter(|range| !range.is_full() && graph[value].op != Op::Const) {
                facts = conditions.add_range(value, range, facts);
            }
        }
    }

    // What is known of the old values.

    pub(super) fn at(&self, value: Value) -> Node {
        self.kernel.graph()[value]
    }

    pub(super) fn bits(&self, value: Value) -> u32 {
        self.kernel.ty(value).bits(Type::I64)
    }

    pub(super) fn demanded(&self, value: Value) -> u32 {
        self.demanded[value]
    }

    /// Whether all of a value's bits are looked at, so that its new value can be had whole.
    pub fn is_whole(&self, value: Value) -> bool {
        self.demanded.get(value) == Some(&self.bits(value))
    }

    pub(super) fn bounds(&self, value: Value, signed: bool) -> (i128, i128) {
        self.ranges[value].unwrap_or(Range::full(self.bits(value))).bounds(signed)
    }

    /// The narrowest lanes that hold all these values, as signed or as unsigned numbers.
    pub(super) fn fit(&self, values: &[Value], signed: bool) -> u32 {
        let needed = |&value: &Value| {
            let (least, most) = self.bounds(value, signed);
            lane_width(i128::BITS - most.max(!least).max(0).leading_zeros() + u32::from(signed))
        };
        values.iter().map(needed).max().unwrap_or(u8::BITS)
    }

    /// The narrowest lanes in which any of these is at hand, apart from those that can be had at any width.
    fn width_at_hand(&self, values: &[Value]) -> u32 {
        let fixed = values.iter().filter(|&&value| self.kernel.variation(value) == Variation::Varying);
        fixed.map(|&value| self.bits(self.made[value].value)).min().unwrap_or(u8::BITS)
    }

    // The new values.

    pub(super) fn out(&mut self) -> &mut Builder {
        &mut self.kernel.rules.builder
    }

    pub fn narrowest(&self, value: Value) -> Narrow {
        self.made[value]
    }

    /// The new value in the type of the old one.
    pub fn whole(&mut self, value: Value) -> Value {
        let whole = match is_number(self.kernel.ty(value)) {
            true => self.with_width(value, self.bits(value)),
            false => self.made[value].value,
        };
        self.kernel.update();
        whole
    }

    pub(super) fn with_width(&mut self, value: Value, width: u32) -> Value {
        let (Narrow { value: made, is_signed }, ty) = (self.made[value], Type::int(width));
        match self.kernel.leaf(made) {
            Some(leaf) if matches!(leaf.kind, Kind::Lanes) && width != self.bits(made) => {
                let inputs = leaf.inputs.clone();
                let resized: Values = inputs.iter().map(|&input| self.out().resize(ty, input, is_signed)).collect();
                self.kernel.lanes(&resized)
            }
            // A mask is best extended in one go.
            None if matches!(self.at(made).op, Op::ZExt | Op::SExt)
                && self.kernel.ty(self.at(made).a()) == Type::I1 =>
            {
                let extension = self.at(made);
                self.out().convert(extension.op, ty, extension.a())
            }
            _ => self.out().resize(ty, made, is_signed),
        }
    }

    /// The operation on the first operands of `node`, in lanes of this width.
    pub(super) fn apply(&mut self, op: Op, operands: &[Value], width: u32) -> Value {
        let narrow: Values = operands.iter().map(|&operand| self.with_width(operand, width)).collect();
        self.out().node(Node::new(op, Type::int(width), &narrow, 0))
    }

    fn narrow(&mut self, value: Value) -> Narrow {
        use Op::*;
        let node = self.at(value);
        let amount = || self.kernel.graph().constant(node.b()).filter(|&it| it < self.bits(value).into());
        match node.op {
            ICmp if is_number(self.kernel.ty(node.a())) => self.comparison(value),
            SiToFp | UiToFp if is_number(self.kernel.ty(node.a())) => self.conversion(value),
            _ if !is_number(node.ty) => self.unchanged(value),
            ZExt | SExt => self.extension(value),
            Trunc if self.bits(self.made[node.a()].value) <= self.bits(value) => self.made[node.a()],
            Trunc => Narrow { value: self.with_width(node.a(), self.bits(value)), is_signed: false },
            Add | Sub | Mul | And | Or | Xor | Select => self.modular(value, u8::BITS),
            Shl if let Some(amount) = amount() => self.modular(value, lane_width(amount as u32 + 1)),
            LShr | AShr if let Some(amount) = amount() => self.right_shift(value, amount as u32),
            SMin | SMax | UMin | UMax => self.extremum(value),
            Abs => {
                let width = self.fit(&[node.a()], true).max(self.width_at_hand(&[node.a()]));
                Narrow { value: self.apply(Abs, &[node.a()], width), is_signed: false }
            }
            UDiv | URem | SDiv | SRem => self.division(value),
            _ => self.unchanged(value),
        }
    }

    fn unchanged(&mut self, value: Value) -> Narrow {
        let (mut node, operands) = (self.at(value), Values::from_slice(self.kernel.graph().operands(value)));
        for (word, &operand) in node.words.iter_mut().zip(&operands) {
            *word = self.whole(operand);
        }
        let width = |&operand: &Value| match self.kernel.ty(operand) {
            Type::I1 => self.mask_widths[operand],
            _ => self.bits(operand),
        };
        self.mask_widths[value] = operands.iter().map(width).min().unwrap_or(u32::BITS);
        Narrow { value: self.out().node(node.with_flags(node.flags - Flags::PINNED)), is_signed: false }
    }

    fn extension(&mut self, value: Value) -> Narrow {
        let (node, from) = (self.at(value), self.bits(self.at(value).a()));
        let (inner, is_signed) = (self.made[node.a()], node.op == Op::SExt);
        if from == 1 {
            let ty = Type::int(self.mask_widths[node.a()].min(self.bits(value)));
            return Narrow { value: self.out().convert(node.op, ty, inner.value), is_signed };
        }
        let is_narrower = self.bits(inner.value) < from;
        if is_narrower && (is_signed || !inner.is_signed || self.demanded[value] <= from) {
            return inner;
        }
        Narrow { value: self.with_width(node.a(), from), is_signed }
    }

    /// An operation whose low bits depend only on those of its operands.
    fn modular(&mut self, value: Value, least: u32) -> Narrow {
        let node = self.at(value);
        let operands = if node.op == Op::Select { [node.b(), node.c()] } else { [node.a(), node.b()] };
        let (unsigned, signed) = (self.fit(&[value], false), self.fit(&[value], true));
        let needed = lane_width(self.demanded[value]).min(unsigned).min(signed);
        let width = needed.max(least).max(self.width_at_hand(&operands));
        let made = if node.op == Op::Select {
            let (condition, [a, b]) = (self.whole(node.a()), operands.map(|arm| self.with_width(arm, width)));
            self.out().select(condition, a, b)
        } else {
            self.apply(node.op, &operands, width)
        };
        let half = if width == u64::BITS { self.fit(&operands, false) } else { self.fit(&operands, true) };
        if node.op == Op::Mul && half < width {
            self.kernel.short_products.push(made);
        }
        Narrow { value: made, is_signed: unsigned > width }
    }

    fn right_shift(&mut self, value: Value, amount: u32) -> Narrow {
        let (node, bits) = (self.at(value), self.bits(value));
        let (shifted, wanted) = ([node.a()], (self.demanded[value] + amount).min(bits));
        let unsigned = self.fit(&shifted, false);
        let signed = if node.op == Op::AShr { self.fit(&shifted, true) } else { bits };
        let needed = lane_width(wanted).min(unsigned).min(signed);
        let width = needed.max(lane_width(amount + 1)).max(self.width_at_hand(&shifted));
        let is_signed = node.op == Op::AShr && (width == bits || (width < wanted && unsigned > width));
        let made = self.apply(if is_signed { Op::AShr } else { Op::LShr }, &[node.a(), node.b()], width);
        Narrow { value: made, is_signed }
    }

    /// The width at which two values compare as they do whole, and whether to compare them there as signed numbers.
    /// `signed` is `None` for equality.
    fn order_of(&self, pair: [Value; 2], signed: Option<bool>, prefers_unsigned_bytes: bool) -> (u32, bool) {
        let either = signed.is_none() || pair.iter().all(|&value| self.bounds(value, true).0 >= 0);
        let least = |sign: bool| if either || signed == Some(sign) { self.fit(&pair, sign) } else { u32::MAX };
        let width = least(true).min(least(false)).max(self.width_at_hand(&pair));
        let is_unsigned = least(true) > width || (prefers_unsigned_bytes && width == u8::BITS && least(false) == width);
        (width, !is_unsigned)
    }

    fn comparison(&mut self, value: Value) -> Narrow {
        let (node, cond) = (self.at(value), self.at(value).int_cond());
        let (width, is_signed) =
            self.order_of([node.a(), node.b()], (!cond.is_equality()).then_some(cond.is_signed()), false);
        let is_wanted = |other: &IntCond| other.unsigned() == cond.unsigned() && other.is_signed() == is_signed;
        let cond = IntCond::ALL.into_iter().find(is_wanted).unwrap_or(cond);
        let [a, b] = [node.a(), node.b()].map(|operand| self.with_width(operand, width));
        self.mask_widths[value] = width;
        Narrow { value: self.out().icmp(cond, a, b), is_signed: false }
    }

    fn extremum(&mut self, value: Value) -> Narrow {
        let (node, pair) = (self.at(value), [self.at(value).a(), self.at(value).b()]);
        let (width, is_signed) = self.order_of(pair, Some(matches!(node.op, Op::SMin | Op::SMax)), true);
        let op = match (matches!(node.op, Op::SMin | Op::UMin), is_signed) {
            (true, true) => Op::SMin,
            (true, false) => Op::UMin,
            (false, true) => Op::SMax,
            (false, false) => Op::UMax,
        };
        Narrow { value: self.apply(op, &pair, width), is_signed }
    }

    /// The divisor is a constant that cannot trap.
    fn division(&mut self, value: Value) -> Narrow {
        let (node, pair) = (self.at(value), [self.at(value).a(), self.at(value).b()]);
        let is_signed = matches!(node.op, Op::SDiv | Op::SRem);
        // Bytes would be widened for their product anyway.
        let least = self.fit(&pair, is_signed).max(u16::BITS).min(self.bits(value));
        let width = if least == u16::BITS { least } else { least.max(self.width_at_hand(&pair)) };
        Narrow { value: self.apply(node.op, &pair, width), is_signed }
    }

    /// Every target converts signed 32-bit lanes to floats, and few convert any others.
    fn conversion(&mut self, value: Value) -> Narrow {
        let node = self.at(value);
        let (least, most) = self.bounds(node.a(), node.op == Op::SiToFp);
        if least < i32::MIN.into() || most > i32::MAX.into() {
            return self.unchanged(value);
        }
        let integer = if self.bits(node.a()) < u32::BITS {
            let whole = self.whole(node.a());
            self.out().resize(Type::I32, whole, node.op == Op::SiToFp)
        } else {
            self.with_width(node.a(), u32::BITS)
        };
        Narrow { value: self.out().convert(Op::SiToFp, node.ty, integer), is_signed: false }
    }
}
