//! Loads and stores of several vectors. Only those that interleave lanes need an intrinsic.

use super::{Call, Lowering};
use chordal_ir::{Access, Build, Flags, Op, Type, Value, Values};

/// How the vectors lie in memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    InOrder,
    Interleaved,
    /// One element for each vector, which fills it.
    Replicated,
    /// One element for each vector, in a given lane.
    OneLane,
}

/// Reads what follows `ld` or `st` in a name, which also says how many vectors there are.
pub(super) fn layout(text: &str) -> Option<(Layout, usize)> {
    let (layout, count) = match text.as_bytes() {
        [b'1', b'x', count] => (Layout::InOrder, count),
        [count] => (Layout::Interleaved, count),
        [count, b'r'] => (Layout::Replicated, count),
        [count, b'l', b'a', b'n', b'e'] => (Layout::OneLane, count),
        _ => return None,
    };
    matches!(count, b'2'..=b'4').then(|| (layout, usize::from(count - b'0')))
}

impl Lowering<'_> {
    pub(super) fn load(&mut self, layout: Layout, count: usize, call: Call) -> Option<Values> {
        let (&address, arguments) = call.arguments.split_last()?;
        let ty = self.common_type(call.results.iter().copied(), count, address)?;
        let lane = ty.element();
        let load = |this: &mut Self, part: Type, at: usize| {
            let offset = at as u64 * u64::from(this.builder.bytes(part));
            this.builder.load_at(part, address, offset, Access::aligned(1))
        };
        match (layout, arguments) {
            (Layout::Interleaved, []) if ty.lanes() > 1 => {
                let values = self.row(&vec![ty.integers(Type::I64); count], &[address])?;
                Some(values.iter().map(|&value| self.reinterpret(value, ty)).collect())
            }
            (Layout::InOrder | Layout::Interleaved, []) => Some((0..count).map(|at| load(self, ty, at)).collect()),
            (Layout::Replicated, []) => {
                let elements: Values = (0..count).map(|at| load(self, lane, at)).collect();
                Some(elements.iter().map(|&element| self.builder.splat(ty, element)).collect())
            }
            (Layout::OneLane, [vectors @ .., index]) => {
                self.common_type(vectors.iter().map(|&it| self.builder.ty(it)), count, address)
                    .filter(|&it| it == ty)?;
                let index = self.index(vectors[0], *index)?;
                let insert = |(at, &vector)| {
                    let element = load(self, lane, at);
                    self.builder.op(Op::InsertLane, ty, Flags::empty(), &[vector, element, index], 0)
                };
                Some(vectors.iter().enumerate().map(insert).collect())
            }
            _ => None,
        }
    }

    pub(super) fn store(&mut self, layout: Layout, count: usize, arguments: &[Value]) -> Option<Values> {
        let (&address, arguments) = arguments.split_last()?;
        let (vectors, rest) = arguments.split_at_checked(count)?;
        let ty = self.common_type(vectors.iter().map(|&it| self.builder.ty(it)), count, address)?;
        let parts: Values = match (layout, rest) {
            (Layout::Interleaved, []) if ty.lanes() > 1 => {
                let integers = vectors.iter().map(|&vector| self.reinterpret(vector, ty.integers(Type::I64)));
                let operands: Values = integers.chain([address]).collect();
                return self.row(&[], &operands);
            }
            (Layout::InOrder | Layout::Interleaved, []) => vectors.into(),
            (Layout::OneLane, &[index]) => {
                let index = self.index(vectors[0], index)?;
                let extract = |&from| self.builder.op(Op::ExtractLane, ty.element(), Flags::empty(), &[from, index], 0);
                vectors.iter().map(extract).collect()
            }
            _ => return None,
        };
        for (at, &part) in (0..).zip(&parts) {
            let offset = at * u64::from(self.builder.bytes(self.builder.ty(part)));
            self.builder.store_at(address, offset, part, Access::aligned(1));
        }
        Some(Values::new())
    }

    /// The level of the cache is kept. That the data streams is a hint that may be dropped.
    pub(super) fn prefetch(&mut self, arguments: &[Value]) -> Option<Values> {
        let (&address, options) = arguments.split_first().filter(|(it, _)| self.builder.ty(**it) == Type::PTR)?;
        let [is_write @ 0..=1, level @ 0..=3, _, _] = self.constants(options)?[..] else { return None };
        self.builder.op(Op::Prefetch, Type::VOID, Flags::empty(), &[address], (is_write << 2 | (3 - level)) as u32);
        Some(Values::new())
    }

    /// The type of `count` vectors that are all alike, if they are that and `address` is a pointer.
    fn common_type(
        &self,
        mut types: impl ExactSizeIterator<Item = Type>,
        count: usize,
        address: Value,
    ) -> Option<Type> {
        let first = types.next().filter(|_| types.len() + 1 == count && self.builder.ty(address) == Type::PTR)?;
        let has_whole_bytes = first.element().bits(Type::I64) % 8 == 0;
        (first.is_vector() && has_whole_bytes && types.all(|ty| ty == first)).then_some(first)
    }

    fn index(&mut self, vector: Value, index: Value) -> Option<Value> {
        let index = self.lane_index(vector, index)?;
        Some(self.builder.int(Type::I32, index))
    }

    /// The same bits as lanes of the same width.
    fn reinterpret(&mut self, vector: Value, to: Type) -> Value {
        let op = match (self.builder.ty(vector).element(), to.element()) {
            (Type::PTR, _) => Op::PtrToInt,
            (_, Type::PTR) => Op::IntToPtr,
            _ => Op::Bitcast,
        };
        self.builder.cast(op, to, vector)
    }
}
