//! Debug records, and the calls that stood for them up to LLVM 18.

use super::Reader;
use super::locals::Local;
use crate::llvm::body::{Located, Record, RecordArgument, RecordArguments, RecordKind};
use crate::llvm::fault::Result;
use crate::llvm::text::cursor::Cursor;
use crate::llvm::text::literal;
use crate::llvm::text::metadata::{read_number, skip_value};
use crate::llvm::types::Ty;
use chordal_ir::Type;
use smallvec::{SmallVec, smallvec};

impl<'t> Reader<'_, 't, '_> {
    /// Takes a record such as `#dbg_value(..)`.
    pub(super) fn record(&mut self) -> Result<()> {
        let (start, name) = (self.cursor.at, self.cursor.name(b'#')?);
        let arguments = self.cursor;
        self.cursor.skip_arguments()?;
        self.read_record(name.strip_prefix(b"dbg_").unwrap_or(name), arguments, start)
    }

    /// `cursor` is on the record's arguments.
    pub(super) fn read_record(&mut self, kind: &[u8], mut cursor: Cursor<'t>, start: usize) -> Result<()> {
        let Some(kind) = RecordKind::named(kind).filter(|_| self.out.is_described()) else { return Ok(()) };
        let nodes = &self.module.nodes;
        let fields = record_fields(&mut cursor)?;
        let (value, mut variable, expression, memory, mut location) = match fields[..] {
            [value, variable, expression, location] => (value, variable, expression, None, location),
            [value, variable, expression, id, address, offset, location] => {
                (value, variable, expression, Some((id, address, offset)), location)
            }
            _ => return cursor.fail_at(start, "a debug record has a value, a variable, an expression and a location"),
        };
        let (variable, location) = (nodes.attached(&mut variable)?, nodes.attached(&mut location)?);
        let (Some(variable), Some(place)) = (variable, location.and_then(|it| self.out.scope.metadata.location(it)))
        else {
            return Ok(());
        };
        let value = self.located(value, expression)?;
        let memory = match memory {
            Some((mut id, address, offset)) => Some((nodes.attached(&mut id)?, self.located(address, offset)?)),
            None => None,
        };
        self.out.record(Record { kind, variable, place, value, memory });
        Ok(())
    }

    fn located(&mut self, value: Cursor<'t>, mut expression: Cursor<'t>) -> Result<Located> {
        let mut located = Located { arguments: self.arguments_at(value)?, expression: SmallVec::new() };
        if expression.digits(expression.at + 1).is_some() {
            let node = self.module.nodes.reference(&mut expression)?;
            located.expression.extend(self.out.scope.metadata.node(node).words());
            return Ok(located);
        }
        expression.expect(b'!')?;
        expression.expect_word("DIExpression")?;
        expression.expect(b'(')?;
        while expression.next_element(located.expression.is_empty(), b')')? {
            located.expression.push(read_number(&mut expression).map_or(u64::MAX, |word| word as u64));
            skip_value(&mut expression)?;
        }
        Ok(located)
    }

    /// The values of an operand or of a `DIArgList`.
    fn arguments_at(&mut self, mut cursor: Cursor<'t>) -> Result<RecordArguments> {
        if !cursor.eat(b'!') {
            return Ok(self.argument_at(cursor)?.map(|only| smallvec![only]));
        } else if !cursor.eat_word("DIArgList") {
            return Ok(None);
        }
        record_fields(&mut cursor)?.into_iter().map(|operand| self.argument_at(operand)).collect()
    }

    fn argument_at(&mut self, mut cursor: Cursor<'t>) -> Result<Option<RecordArgument>> {
        // LLVM may keep a record of a value whose type is refused anywhere else.
        let Ok(Ty::Plain(ty)) = self.module.types.read(&mut cursor, &mut self.out.scratch.types) else {
            return Ok(None);
        };
        Ok(match cursor.peek() {
            b'%' => match self.scratch.locals.read(&mut cursor).map(|id| self.scratch.locals[id])? {
                Local::Value { ty: own, value, .. } if own == Ty::Plain(ty) => Some(RecordArgument::Local(value)),
                _ => None,
            },
            b'@' => Some(RecordArgument::Global(self.module.global(&mut cursor)?)),
            _ if ty.is_vector() || ty == Type::VOID => None,
            _ => literal::read(&mut cursor, ty).ok().map(|limbs| RecordArgument::Constant(ty, limbs[0])),
        })
    }
}

/// Where each argument of a record starts. The location of a call comes from its `!dbg`.
fn record_fields<'t>(cursor: &mut Cursor<'t>) -> Result<SmallVec<[Cursor<'t>; 7]>> {
    let (mut fields, mut is_call) = (SmallVec::new(), false);
    cursor.expect(b'(')?;
    while cursor.next_element(fields.is_empty(), b')')? {
        is_call |= cursor.eat_word("metadata");
        fields.push(*cursor);
        skip_value(cursor)?;
    }
    if is_call && cursor.peek() == b'#' {
        cursor.name(b'#')?;
    }
    fields.extend((is_call && cursor.eat(b',') && cursor.eat_word("!dbg")).then_some(*cursor));
    Ok(fields)
}
