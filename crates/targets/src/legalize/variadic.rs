//! `va_arg` and `va_copy`, by the layout that each convention gives its `va_list`.
//!
//! An argument is fetched in pieces, each from a saved register of its class if all of them found one, and else from
//! the stack. That choice is made with selects, so it adds no blocks.

use super::emit::Emitter;
use crate::abi::aggregate::{Classifier, Piece, Way, is_float};
use crate::abi::{StandIn, VaList};
use chordal_ir::{Access, Aggregate, Build, Builder, Flags, IntCond, Op, Target, Type, Value};

/// System V's list: the offsets of the next integer and float register, the stack pointer, and the saved registers.
mod system_v {
    pub const OFFSETS: [i64; 2] = [0, 4];
    pub const STACK: i64 = 8;
    pub const SAVED: i64 = 16;
    pub const SIZE: u64 = 24;
    pub const ENDS: [i64; 2] = [6 * 8, 6 * 8 + 8 * 16];
}

/// AAPCS64's list: the stack pointer, the ends of the two areas of saved registers, and negative offsets from those.
mod aapcs {
    pub const STACK: i64 = 0;
    pub const TOPS: [i64; 2] = [8, 16];
    pub const OFFSETS: [i64; 2] = [24, 28];
    pub const SIZE: u64 = 32;
}

/// The bytes of a saved integer register and of a saved float register, on both of those.
const REGISTER_BYTES: [i64; 2] = [8, 16];

/// Adds nodes that copy the next extra argument, an aggregate that was passed by the rules of the function's convention, to `to`.
pub fn va_arg_aggregate(builder: &mut Builder, target: Target, list: Value, to: Value, aggregate: &Aggregate) {
    let convention = crate::conventions(target.abi).of(&builder.function().signature);
    let mut list = List::new(builder, convention.va_list, list);
    let (size, word) = (aggregate.size, list.word_bytes());
    let copies: Vec<(u64, Value, u64)> = match Classifier::new(convention, true).argument(aggregate, &[], true) {
        Way::Stack { align } => vec![(0, list.on_stack(size, align, None), size)],
        Way::Pieces(pieces, _) => {
            let addresses = list.next(&pieces, size, aggregate.align.min(16));
            let copy = |(piece, from): (&Piece, _)| (piece.offset, from, piece.ty.bytes(Type::I64).into());
            pieces.iter().zip(addresses).map(copy).collect()
        }
        Way::Reference => {
            let address = list.next(&[Piece { offset: 0, ty: Type::PTR }], word.into(), word)[0];
            vec![(0, list.builder.load(Type::PTR, address, Access::aligned(word.into())), size)]
        }
    };
    for (offset, from, size) in copies {
        let operands = [builder.offset(to, offset as i64), from, builder.constant(builder.function().word, size)];
        let access = Access::aligned(aggregate.align.min(word).into()).at_offset(offset);
        builder.op(Op::MemCopy, Type::VOID, Flags::empty(), &operands, access.aux());
    }
}

impl Emitter<'_> {
    pub fn va_copy(&mut self, to: Value, from: Value) -> Value {
        let word = self.word.bytes(self.word);
        let size = match self.rules.conventions.of(&self.builder.function().signature).va_list {
            VaList::SystemV => system_v::SIZE,
            VaList::Aapcs => aapcs::SIZE,
            VaList::Pointer => word.into(),
        };
        self.copy_bytes(to, from, size, word);
        Value::NONE
    }

    pub fn va_arg(&mut self, ty: Type, list: Value) -> Value {
        if self.rules.conventions.packs_arguments && matches!(ty, Type::F16 | Type::F32) {
            let promoted = self.va_arg(Type::F64, list);
            return self.convert(Op::FpTrunc, ty, promoted);
        }
        let signature = &self.builder.function().signature;
        let (convention, carrier) = (self.rules.conventions.of(signature), self.rules.carrier(ty));
        let passed = self.rules.as_parameter(convention.short_vectors, ty, true);
        let is_wide = ty == Type::I128 && self.rules.target.abi.is_windows();
        if is_wide || convention.stand_in.and_then(|of| of(signature, passed)) == Some(StandIn::Address) {
            let copy = self.va_arg(Type::PTR, list);
            return self.load(ty, copy, Access::aligned(1));
        }
        let (word, size) = (self.word.bytes(self.word), u64::from(carrier.bytes(self.word)));
        let align = if size > 8 && (word == 8 || (size >= 16 && is_float(carrier))) { 16 } else { word };
        let mut list = List::new(&mut self.builder, convention.va_list, list);
        let address = if ty == Type::F80 || size > 16 {
            list.on_stack(size, align, None)
        } else {
            list.next(&[Piece { offset: 0, ty: carrier }], size, align)[0]
        };
        self.load(ty, address, Access::aligned(word.into()))
    }
}

/// A `va_list`. Its nodes are all of kinds that the targets which save registers accept.
struct List<'a> {
    builder: &'a mut Builder,
    kind: VaList,
    address: Value,
}

/// The class of a piece's registers, and their bytes.
fn saved_bytes(piece: &Piece) -> (usize, i64) {
    let class = usize::from(is_float(piece.ty));
    (class, u64::from(piece.ty.bytes(Type::I64)).next_multiple_of(REGISTER_BYTES[class] as u64) as i64)
}

impl<'a> List<'a> {
    fn new(builder: &'a mut Builder, kind: VaList, address: Value) -> Self {
        List { builder, kind, address }
    }

    fn word_bytes(&self) -> u32 {
        let word = self.builder.function().word;
        word.bytes(word)
    }

    fn get(&mut self, ty: Type, field: i64) -> Value {
        let address = self.builder.offset(self.address, field);
        self.builder.load(ty, address, Access::aligned(self.word_bytes().into()).at_offset(field as u64))
    }

    fn set(&mut self, field: i64, value: Value) {
        let address = self.builder.offset(self.address, field);
        self.builder.store(address, value, Access::aligned(self.word_bytes().into()).at_offset(field as u64));
    }

    /// Steps over an argument of this size and alignment, and gives the address of each of its pieces.
    fn next(&mut self, pieces: &[Piece], size: u64, align: u32) -> Vec<Value> {
        let mut needed = [0; 2];
        pieces.iter().map(saved_bytes).for_each(|(class, bytes)| needed[class] += bytes);
        let saved = match self.kind {
            VaList::SystemV => Some(self.take_system_v(needed)),
            VaList::Aapcs => Some(self.take_aapcs(needed, align)),
            VaList::Pointer => None,
        };
        let stack = self.on_stack(size, align, saved.map(|(fits, _)| fits));
        let mut taken = [0; 2];
        let address = |piece: &Piece| {
            let on_stack = self.builder.offset(stack, piece.offset as i64);
            let Some((fits, starts)) = saved else { return on_stack };
            let (class, bytes) = saved_bytes(piece);
            let in_register = self.builder.offset(starts[class], taken[class]);
            taken[class] += bytes;
            self.builder.select(fits, in_register, on_stack)
        };
        pieces.iter().map(address).collect()
    }

    /// The address of the next argument on the stack, which is stepped over unless `stays`.
    fn on_stack(&mut self, size: u64, align: u32, stays: Option<Value>) -> Value {
        let field = match self.kind {
            VaList::SystemV => system_v::STACK,
            VaList::Aapcs => aapcs::STACK,
            VaList::Pointer => 0,
        };
        let (old, word_bytes) = (self.get(Type::PTR, field), self.word_bytes());
        let (builder, mut address) = (&mut *self.builder, old);
        if align > word_bytes && size > 0 {
            let word = builder.function().word;
            let (number, zero) = (builder.convert(Op::PtrToInt, word, old), builder.int(word, 0));
            let negated = builder.binary(Op::Sub, zero, number);
            let padding = builder.binary_imm(Op::And, negated, align - 1);
            address = builder.binary(Op::PtrAdd, old, padding);
        }
        let next = builder.offset(address, size.next_multiple_of(word_bytes.into()) as i64);
        let next = stays.map_or(next, |stays| builder.select(stays, old, next));
        self.set(field, next);
        address
    }

    fn saved_register(&mut self, field: i64, offset: Value) -> Value {
        let (base, offset) = (self.get(Type::PTR, field), self.builder.resize(Type::I64, offset, true));
        self.builder.binary(Op::PtrAdd, base, offset)
    }

    /// Whether the registers suffice, and the address of the first in each class. They are taken only if so.
    fn take_system_v(&mut self, needed: [i64; 2]) -> (Value, [Value; 2]) {
        use system_v::*;
        let offsets = OFFSETS.map(|field| self.get(Type::I32, field));
        let classes = (0..2).filter(|&class| needed[class] > 0);
        let always = self.builder.constant(Type::I1, 1);
        let fits = classes.clone().fold(always, |fits, class| {
            let last = self.builder.int(Type::I32, ENDS[class] - needed[class]);
            let has_room = self.builder.icmp(IntCond::Ule, offsets[class], last);
            self.builder.binary(Op::And, has_room, fits)
        });
        for class in classes {
            let advanced = self.builder.binary_imm(Op::Add, offsets[class], needed[class]);
            let next = self.builder.select(fits, advanced, offsets[class]);
            self.set(OFFSETS[class], next);
        }
        (fits, offsets.map(|offset| self.saved_register(SAVED, offset)))
    }

    /// As [`List::take_system_v`], but an argument has one class, and uses up its registers even if it does not fit.
    fn take_aapcs(&mut self, needed: [i64; 2], align: u32) -> (Value, [Value; 2]) {
        use aapcs::*;
        let class = usize::from(needed[1] > 0);
        let mut offset = self.get(Type::I32, OFFSETS[class]);
        if i64::from(align) > REGISTER_BYTES[class] {
            let raised = self.builder.binary_imm(Op::Add, offset, align - 1);
            offset = self.builder.binary_imm(Op::And, raised, -i64::from(align));
        }
        let (advanced, zero) =
            (self.builder.binary_imm(Op::Add, offset, needed[class]), self.builder.int(Type::I32, 0));
        let fits = self.builder.icmp(IntCond::Sle, advanced, zero);
        let next = self.builder.select(fits, advanced, zero);
        self.set(OFFSETS[class], next);
        (fits, [self.saved_register(TOPS[class], offset); 2])
    }
}
