//! Copies and fills of memory: a few wide moves if the length is small and known, else the C library, or
//! loops where the operation must call nothing.

use super::emit::Emitter;
use super::rules::{BASE_BITS, vector_of};
use chordal_ir::{Access, Attributes, Build, Effects, IntCond, Op, Type, Value, Values};
use smallvec::SmallVec;
use std::ops::Range;

/// A move between ranges that may overlap holds all its pieces at once, and more than these would spill.
const MOST_HELD_PIECES: usize = 8;
/// Unoptimised code copies a record this small just after storing its fields, and a vector load would wait for those
/// stores to reach the cache.
const MOST_RECORD_BYTES: u128 = 32;
const VECTOR_BYTES: u64 = BASE_BITS as u64 / 8;

impl Emitter<'_> {
    /// `source` is the address to copy from, or for [`Op::MemSet`] the byte.
    pub fn block_operation(&mut self, op: Op, [to, source, length]: [Value; 3], access: Access) {
        let widest = self.widest_piece(op, source, length, access);
        let limit = self.rules.facts.inline_copy_stores as usize;
        let limit = if op == Op::MemMove { limit.min(MOST_HELD_PIECES) } else { limit };
        let pieces = self.known(length).and_then(|length| self.plan_pieces(length as u64, widest, limit, access));
        let has_no_library = self.builder.function().attributes.contains(Attributes::NO_LIBRARY);
        let is_inline = has_no_library || (op != Op::MemMove && access.is_inline());
        let access = access.with_inline(false);
        match pieces {
            Some(pieces) => self.move_pieces(op, to, source, &pieces, access),
            None if is_inline && op == Op::MemMove => self.move_overlapping([to, source, length], access),
            None if is_inline => self.move_in_loops(op, [to, source, length], widest, access),
            None => {
                let (name, source) = match op {
                    Op::MemSet => ("memset", self.zero_extend(Type::I32, source)),
                    Op::MemCopy => ("memcpy", source),
                    _ => ("memmove", source),
                };
                self.call_helper(name, &[to, source, length], &[], Effects::NO_UNWIND | Effects::WILL_RETURN);
            }
        }
    }

    /// One loop moves pieces of `widest` bytes. What is left takes a loop over bytes, unless its length is known.
    fn move_in_loops(&mut self, op: Op, [to, source, length]: [Value; 3], widest: u64, access: Access) {
        let (start, whole) = (self.constant(self.word, 0), self.binary_imm(Op::And, length, -(widest as i64)));
        let [wide, narrow] = [widest, 1].map(|step| (step, self.constant(self.word, step)));
        self.move_range(op, [to, source], start..whole, wide, access);
        let Some(length) = self.known(length).map(|length| length as u64) else {
            return self.move_range(op, [to, source], whole..length, narrow, access);
        };
        let done = length - length % widest;
        let mut rest = self.plan_pieces(length - done, widest, usize::MAX, access).expect("there is no limit");
        rest.iter_mut().for_each(|(at, _)| *at += done);
        self.move_pieces(op, to, source, &rest, access);
    }

    /// A loop over bytes, which runs downwards if the target lies above the source.
    fn move_overlapping(&mut self, [to, from, length]: [Value; 3], access: Access) {
        let (zero, one) = (self.constant(self.word, 0), self.constant(self.word, 1));
        let (minus_one, last) = (self.binary_imm(Op::Add, zero, -1), self.binary_imm(Op::Add, length, -1));
        let is_above = self.icmp(IntCond::Ugt, to, from);
        let (start, end) = (self.select(is_above, last, zero), self.select(is_above, minus_one, length));
        let stride = self.select(is_above, minus_one, one);
        self.move_range(Op::MemMove, [to, from], start..end, (1, stride), access);
    }

    /// A loop over the offsets in `range`, which moves `step` bytes at each and goes on by `stride`.
    fn move_range(
        &mut self,
        op: Op,
        [to, source]: [Value; 2],
        range: Range<Value>,
        (step, stride): (u64, Value),
        access: Access,
    ) {
        let after = self.builder.add_block();
        let (header, [at]) = self.begin_loop([range.start]);
        let (is_done, exit) = (self.icmp(IntCond::Eq, at, range.end), self.edge(after, &[], 0));
        self.leave_if(is_done, exit, 0);
        let to = self.binary(Op::PtrAdd, to, at);
        let source = if op == Op::MemSet { source } else { self.binary(Op::PtrAdd, source, at) };
        self.move_pieces(op, to, source, &[(0, step)], access.at_offset(step));
        let next = self.binary(Op::Add, at, stride);
        let back = self.edge(header, &[next], 0);
        self.builder.terminate(Op::Jump, &[], 0, [back]);
        self.builder.switch_to(after);
    }

    /// Moves pieces, each given by its offset and its size.
    fn move_pieces(&mut self, op: Op, to: Value, source: Value, pieces: &[(u64, u64)], access: Access) {
        // A copy goes two pieces at a time, which some targets load and store by one instruction.
        for held in pieces.chunks(if op == Op::MemMove { MOST_HELD_PIECES } else { 2 }) {
            let value = |&(at, size): &(u64, u64)| match op {
                Op::MemSet => self.fill_piece(source, size),
                _ => self.load_piece(source, at, size, access),
            };
            let values: Values = held.iter().map(value).collect();
            held.iter().zip(values).for_each(|(&(at, _), value)| self.store_at(to, at, value, access));
        }
    }

    /// [`Emitter::block_operation`] for a copy of a known size.
    pub fn copy_bytes(&mut self, to: Value, from: Value, size: u64, align: u32) {
        let length = self.constant(self.word, size);
        self.block_operation(Op::MemCopy, [to, from, length], Access::aligned(align.into()));
    }

    fn widest_piece(&self, op: Op, source: Value, length: Value, access: Access) -> u64 {
        let facts = &self.rules.facts;
        let is_record = self.rules.is_unoptimized && self.known(length).is_some_and(|it| it <= MOST_RECORD_BYTES);
        let in_vectors =
            self.rules.vector_bits > 0 && if op == Op::MemSet { self.known(source).is_some() } else { !is_record };
        let widest = if in_vectors { VECTOR_BYTES } else { self.word.bytes(self.word).into() };
        if facts.unaligned_access { widest } else { widest.min(access.align().into()) }
    }

    /// The offsets and sizes of at most `limit` pieces that cover `length` bytes.
    fn plan_pieces(&self, length: u64, widest: u64, limit: usize, access: Access) -> Option<SmallVec<[(u64, u64); 8]>> {
        let may_overlap = self.rules.facts.unaligned_access && !access.is_volatile();
        let mut pieces = SmallVec::new();
        let mut at = 0;
        while at < length {
            if pieces.len() == limit {
                return None;
            }
            let left = (length - at).min(widest);
            // One piece that reaches back over the last beats several small ones.
            let size = if may_overlap && at > 0 { left.next_power_of_two() } else { 1 << left.ilog2() };
            pieces.push((at.min(length - size), size));
            at += size;
        }
        Some(pieces)
    }

    /// A piece wider than a word goes through a float register.
    fn piece_type(&self, size: u64) -> Type {
        match size {
            VECTOR_BYTES => vector_of(Type::I32, 4),
            8 if self.word == Type::I32 => Type::F64,
            _ => Type::int(8 * size as u32),
        }
    }

    fn load_piece(&mut self, from: Value, at: u64, size: u64, access: Access) -> Value {
        self.load_at(self.piece_type(size), from, at, access)
    }

    fn fill_piece(&mut self, byte: Value, size: u64) -> Value {
        let ty = self.piece_type(size);
        if let Some(byte) = self.known(byte) {
            return self.wide_constant(ty, u128::MAX / 0xff * byte);
        }
        let word = if size == 1 { byte } else { self.repeat_byte(self.word, byte) };
        self.truncate(ty, word)
    }
}
