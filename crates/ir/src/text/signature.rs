//! Reads signatures: `(%name: type attributes, ..., extra) -> results convention`.

use super::lexer::{Cursor, Kind, Token};
use super::{Result, words};
use crate::{Aggregate, Field, Param, Passing, Range, Signature, Type};
use std::sync::Arc;

impl Cursor<'_> {
    /// A signature, and the name of each parameter that has one.
    pub fn signature(&mut self) -> Result<(Signature, Vec<Option<Token>>)> {
        let (mut signature, mut names, start) = (Signature::default(), Vec::new(), self.peek());
        self.expect(b'(')?;
        self.list(b')', |cursor| {
            if signature.variadic.is_none() && cursor.eat_word("...") {
                signature.variadic = Some(signature.params.len() as u32);
                return Ok(());
            }
            let name = (cursor.peek().kind == Kind::Name(b'%')).then(|| cursor.next());
            if name.is_some() {
                cursor.expect(b':')?;
            }
            names.push(name);
            signature.params.push(cursor.param()?);
            Ok(())
        })?;
        if self.eat(b'>') {
            let mut result = |cursor: &mut Self| cursor.param().map(|result| signature.results.push(result));
            if self.eat(b'(') { self.list(b')', result) } else { result(self) }?;
        }
        signature.convention = self.eat_with(|word| words::CONVENTIONS.value(word)).unwrap_or_default();
        signature.check().or_else(|message| start.through(self.previous()).error(message))?;
        Ok((signature, names))
    }

    fn param(&mut self) -> Result<Param> {
        let mut param = Param::from(self.ty()?);
        loop {
            if let Some(extension) = self.eat_with(|word| words::EXTENSIONS.value(word)) {
                param.extension = extension;
            } else if let Some(fact) = self.eat_with(words::flag) {
                param.facts |= fact;
            } else if self.eat_word("in_register") {
                param.in_register = true;
            } else if self.eat_word("avx_registers") {
                param.avx_registers = true;
            } else if self.eat_word("range") {
                param.range = Some(self.range(param.ty)?);
            } else if self.eat_word("object_bytes") {
                param.object_bytes = self.number()?;
            } else if self.eat_word("dereferenceable") {
                param.dereferenceable = self.number()?;
            } else if let Some(passing) = self.passing()? {
                param.passing = passing;
            } else {
                return Ok(param);
            }
        }
    }

    /// Reads `(first, last)`, after the word `range`.
    pub fn range(&mut self, ty: Type) -> Result<Range> {
        let (keyword, width) = (self.previous(), ty.bits(self.word));
        if !(ty.is_int() || ty == Type::PTR) || width > 64 {
            return keyword.error("only a pointer or an integer of up to 64 bits can have a range");
        }
        let mut end = |mark| {
            self.expect(mark)?;
            let literal = self.literal("an end of the range")?;
            Ok(self.literal_bits(literal, Type::int(width))?.limb(0))
        };
        let range = Range::between(end(b'(')?, end(b',')?, width);
        self.expect(b')').map(|_| range)
    }

    fn passing(&mut self) -> Result<Option<Passing>> {
        let word = self.peek_word();
        if !matches!(word, "group" | "wide_int" | "by_value" | "aggregate" | "aggregate_result") {
            return Ok(self.eat_with(|word| words::PASSINGS.value(word)));
        }
        let start = self.next();
        self.expect(b'(')?;
        let size: u64 = self.number()?;
        if !self.eat_word("align") {
            return self.expected("`align`");
        }
        let align = self.alignment()?;
        if word.starts_with("aggregate") {
            let aggregate = Arc::new(self.fields(Aggregate { size, align, fields: Vec::new(), has_union: false })?);
            return Ok(Some(if word == "aggregate" { Passing::Aggregate } else { Passing::AggregateResult }(
                aggregate,
            )));
        }
        self.expect(b')')?;
        match (word, u32::try_from(size), u16::try_from(size), u16::try_from(align)) {
            ("by_value", Ok(size), ..) => Ok(Some(Passing::ByValue { size, align })),
            (_, _, Ok(count), Ok(align)) => Ok(Some(Passing::Group { count, align, wide_int: word == "wide_int" })),
            _ => start.through(self.previous()).error("too large to pass"),
        }
    }

    fn fields(&mut self, mut aggregate: Aggregate) -> Result<Aggregate> {
        aggregate.has_union = self.eat_word("union");
        self.eat(b',');
        self.list(b')', |cursor| {
            let offset = cursor.number()?;
            cursor.expect(b':')?;
            let ty = cursor.ty()?;
            let count = if cursor.eat(b'*') { cursor.number()? } else { 1 };
            aggregate.fields.push(Field { offset, ty, count });
            Ok(())
        })?;
        Ok(aggregate)
    }
}
