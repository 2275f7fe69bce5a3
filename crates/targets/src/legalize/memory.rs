//! Loads and stores that are not one instruction. They touch exactly the bytes of their type, little end first.

use super::emit::Emitter;
use super::rules::{BASE_BITS, Representation};
use chordal_ir::{Access, Build, Extension, Flags, Node, Op, Ordering, Type, Value, Values};
use smallvec::SmallVec;

impl Emitter<'_> {
    /// The address of a new stack slot, and the access to its start.
    pub fn temporary(&mut self, size: u64, align: u32) -> (Value, Access) {
        let slot = self.builder.add_slot(size, align);
        (self.builder.slot_addr(slot), Access::aligned(align.into()))
    }

    /// [`Emitter::temporary`] for a value of type `ty`. A word's alignment never makes a frame realign itself.
    pub fn temporary_for(&mut self, ty: Type) -> (Value, Access) {
        let align = ty.bytes(self.word).next_power_of_two().min(16);
        self.temporary(ty.bytes(self.word).next_multiple_of(align).into(), align)
    }

    pub fn split_load(&mut self, ty: Type, address: Value, access: Access) -> Value {
        if access.ordering() != Ordering::NotAtomic {
            return self.expand_atomic_load(ty, address, access);
        }
        match self.rules.representation(ty) {
            Representation::Register if self.is_basic_access(ty, access) => {
                self.basic(Node::new(Op::Load, ty, &[address], access.aux()))
            }
            _ if ty.is_int() => self.load_integer(ty, address, access),
            Representation::Parts(part, count) if self.has_whole_bytes(part) => {
                let step = u64::from(part.bytes(self.word));
                let parts: Values =
                    (0..count.into()).map(|at: u64| self.load_at(part, address, at * step, access)).collect();
                self.join(ty, &parts)
            }
            _ => {
                let bits = self.load(self.scalar_in_memory(ty), address, access);
                self.bitcast(ty, bits)
            }
        }
    }

    pub fn split_store(&mut self, address: Value, value: Value, access: Access) -> Value {
        let ty = self.ty(value);
        match self.rules.representation(ty) {
            _ if access.ordering() != Ordering::NotAtomic => self.expand_atomic_store(address, value, access),
            Representation::Register if self.is_basic_access(ty, access) => {
                self.basic(Node::new(Op::Store, Type::VOID, &[address, value], access.aux()));
            }
            _ if ty.is_int() => self.store_integer(address, value, access),
            Representation::Parts(part, _) if self.has_whole_bytes(part) => {
                let step = u64::from(part.bytes(self.word));
                (0..).zip(self.parts(value)).for_each(|(at, part)| self.store_at(address, at * step, part, access));
            }
            _ => {
                let bits = self.bitcast(self.scalar_in_memory(ty), value);
                self.store(address, bits, access);
            }
        }
        Value::NONE
    }

    fn is_basic_access(&self, ty: Type, access: Access) -> bool {
        let is_short = ty.is_vector() && ty.bits(self.word) < BASE_BITS;
        ty != Type::I1 && !is_short && self.rules.is_aligned_enough(ty, access.align())
    }

    pub fn has_whole_bytes(&self, ty: Type) -> bool {
        ty.bits(self.word).is_multiple_of(8)
    }

    /// The scalar that is loaded or stored in the place of a value. For a short vector it stays in the same registers.
    fn scalar_in_memory(&self, ty: Type) -> Type {
        match ty.bits(self.word) {
            32 if ty.is_vector() && self.rules.in_register(ty) => Type::F32,
            64 if ty.is_vector() && self.rules.in_register(ty) => Type::F64,
            bits => Type::int(bits),
        }
    }

    /// The offsets and sizes of the accesses that cover `bytes` bytes. None crosses from one word to the next.
    fn pieces_of(&self, bytes: u32, access: Access) -> SmallVec<[(u32, u32); 8]> {
        let word = self.word.bytes(self.word);
        let widest = if self.rules.facts.unaligned_access { word } else { word.min(access.align()) };
        let piece = |offset: u32| (offset < bytes).then(|| (offset, 1 << widest.min(bytes - offset).ilog2()));
        std::iter::successors(piece(0), |&(offset, size)| piece(offset + size)).collect()
    }

    fn load_integer(&mut self, ty: Type, address: Value, access: Access) -> Value {
        let (bytes, word_bytes) = (ty.bytes(self.word), self.word.bytes(self.word));
        let unit = if bytes <= 4 { Type::I32 } else { self.word };
        let mut words = Values::new();
        for (offset, size) in self.pieces_of(bytes, access) {
            let piece = self.load_at(Type::int(8 * size), address, offset.into(), access);
            let piece = self.zero_extend(unit, piece);
            match words.get_mut((offset / word_bytes) as usize) {
                None => words.push(piece),
                Some(word) => {
                    let placed = self.binary_imm(Op::Shl, piece, 8 * (offset % word_bytes));
                    *word = self.binary_with(Op::Or, Flags::DISJOINT, *word, placed);
                }
            }
        }
        let whole = self.join_words(&words);
        self.narrow(ty, whole, if ty.int_bits().is_multiple_of(8) { Extension::Zero } else { Extension::None })
    }

    /// The bits that fill up the last byte are zero.
    fn store_integer(&mut self, address: Value, value: Value, access: Access) {
        let (bytes, word_bytes) = (self.ty(value).bytes(self.word), self.word.bytes(self.word));
        let whole_bytes = self.zero_extend(Type::int(8 * bytes), value);
        let container = if bytes <= 4 { Type::I32 } else { Type::int(8 * bytes.next_multiple_of(word_bytes)) };
        let container =
            if bytes == 1 { whole_bytes } else { self.resize_with(container, whole_bytes, Extension::None) };
        let words = self.parts(container);
        for (offset, size) in self.pieces_of(bytes, access) {
            let word = words[(offset / word_bytes) as usize];
            let (ty, position) = (Type::int(8 * size), 8 * (offset % word_bytes));
            let piece = self.loaded_piece(word, ty, position).unwrap_or_else(|| {
                let lowered = self.binary_imm(Op::LShr, word, position);
                self.truncate(ty, lowered)
            });
            self.store_at(address, offset.into(), piece, access);
        }
    }

    /// The piece at this bit of a word that was itself put together from such pieces, as when it is copied.
    fn loaded_piece(&self, word: Value, ty: Type, position: u32) -> Option<Value> {
        let function = self.builder.function();
        let (mut pending, mut found) = (Values::from_slice(&[word]), None);
        // A word of bytes has eight pieces and seven joins.
        for _ in 0..15 {
            let Some(part) = pending.pop() else { break };
            let (piece, at) = match &function[part] {
                node if node.op == Op::Or => {
                    pending.extend([node.a(), node.b()]);
                    continue;
                }
                node if node.op == Op::Shl => (&function[node.a()], function.constant(node.b())?),
                node => (node, 0),
            };
            let is_whole =
                piece.op == Op::ZExt && function.ty(piece.a()) == ty && at.is_multiple_of(ty.int_bits().into());
            if !is_whole || (at == position.into() && found.replace(piece.a()).is_some()) {
                return None;
            }
        }
        found.filter(|_| pending.is_empty())
    }
}
