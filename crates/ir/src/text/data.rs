//! Reads and prints a variable's contents: strings, numbers, addresses and zeros, side by side without padding.

use super::items::find_symbol;
use super::lexer::{Cursor, Kind};
use super::print::Printer;
use super::{Result, inference};
use crate::{Access, Type};
use chordal_base::Symbol;
use chordal_base::symbol::{Data, DataAddress, SymbolKind, Symbols};

/// More than any target's address space holds, and small enough that sums of sizes cannot overflow.
const LARGEST: u64 = 1 << 56;
/// Bytes of a string on one printed line.
const LINE_BYTES: usize = 64;

/// The size of the largest variable of a target whose pointers are as wide as `word`.
pub fn largest_variable(word: Type) -> u64 {
    LARGEST.min(u64::MAX >> (65 - word.int_bits()))
}

impl Cursor<'_> {
    /// The contents of the variable `owner`, and the alignment that suits the largest of their numbers.
    pub fn data(&mut self, symbols: &Symbols, owner: Symbol) -> Result<(Data, u32)> {
        let (mut data, mut align, mut current) = (Data::default(), 1, None);
        loop {
            let start = self.peek();
            if start.kind == Kind::String {
                append(&mut data, &self.string()?);
            } else if self.eat_word("zero") {
                data.size = data.size.saturating_add(self.number()?);
            } else {
                current = self.eat_type().or(current);
                let is_address = self.peek().kind == Kind::Name(b'@');
                let Some(ty) = current.or(is_address.then_some(Type::PTR)).filter(|ty| !ty.is_vector()) else {
                    return start.error("expected a string, `zero`, or a scalar type and a value");
                };
                align = align.max(inference::alignment(ty, Access::aligned(1), self.word));
                if is_address {
                    self.address(symbols, owner, ty, &mut data)?;
                } else {
                    let literal = self.literal("a number or a symbol")?;
                    let bits = self.literal_bits(literal, ty)?;
                    let bytes = (0..ty.bytes(self.word)).map(|at| (bits.limb(at / 8) >> (at % 8 * 8)) as u8);
                    append(&mut data, &bytes.collect::<Vec<_>>());
                }
            }
            if data.size > largest_variable(self.word) {
                return start.through(self.previous()).error("the variable is too large for the target");
            }
            if !self.eat(b',') {
                return Ok((data, align));
            }
        }
    }

    fn address(&mut self, symbols: &Symbols, owner: Symbol, ty: Type, data: &mut Data) -> Result<()> {
        let start = self.peek();
        let (target, addend) = (find_symbol(self, symbols)?, self.offset()?);
        let minus = if self.eat(b'-') { Some(find_symbol(self, symbols)?) } else { None };
        let is_label = |symbol: Symbol| matches!(symbols[symbol].kind, SymbolKind::Label { .. });
        let whole = start.through(self.previous());
        if minus
            .is_some_and(|minus| minus != owner && !(is_label(minus) && symbols[minus].kind == symbols[target].kind))
        {
            return whole.error("only the variable itself, or a label of the same function, can be subtracted");
        }
        if !matches!(ty, Type::PTR | Type::I8 | Type::I16 | Type::I32 | Type::I64) {
            return whole.error(format!("an address cannot be stored as {ty}"));
        }
        let bytes = ty.bytes(self.word) as u8;
        data.addresses.push(DataAddress { offset: data.size, bytes, target, addend, minus });
        data.size += u64::from(bytes);
        Ok(())
    }
}

fn append(data: &mut Data, bytes: &[u8]) {
    match data.runs.last_mut() {
        Some((start, run)) if *start + run.len() as u64 == data.size => run.extend_from_slice(bytes),
        _ if bytes.is_empty() => {}
        _ => data.runs.push((data.size, bytes.to_vec())),
    }
    data.size += bytes.len() as u64;
}

impl Printer<'_> {
    pub fn data(&mut self, data: &Data) {
        let mut runs = data.runs.iter().peekable();
        let (mut at, mut separator) = (0, " ");
        for address in data.addresses.iter().map(Some).chain([None]) {
            let end = address.map_or(data.size, |address| address.offset);
            while at < end {
                let mut bytes = Vec::new();
                while let Some((start, run)) = runs.peek().filter(|(start, _)| *start <= at && at < end) {
                    let rest = run.get((at - start) as usize..).unwrap_or_default();
                    let taken = rest.len().min((end - at) as usize);
                    bytes.extend_from_slice(&rest[..taken]);
                    at += taken as u64;
                    runs.next_if(|_| taken == rest.len());
                }
                for line in bytes.chunks(LINE_BYTES) {
                    self.put(std::mem::replace(&mut separator, ",\n    ")).string(line);
                }
                let zeros = runs.peek().map_or(end, |(start, _)| end.min(*start)).saturating_sub(at);
                if zeros > 0 {
                    self.put(std::mem::replace(&mut separator, ",\n    ")).put("zero ").put(zeros);
                    at += zeros;
                }
            }
            let Some(address) = address else { break };
            let ty = Type::int(u32::from(address.bytes) * 8);
            let ty = if ty == self.module.word() && address.minus.is_none() { Type::PTR } else { ty };
            self.put(std::mem::replace(&mut separator, ",\n    "))
                .put(ty)
                .put(" ")
                .address(address.target, address.addend);
            if let Some(minus) = address.minus {
                self.put(" - ").symbol(minus);
            }
            at += u64::from(address.bytes);
        }
        if data.size == 0 {
            self.put(" zero 0");
        }
    }
}
