//! Source positions and debug records. A record builds no node, not even a constant, so it cannot change the code.

use super::Reader;
use super::locals::Local;
use crate::llvm::cursor::{Cursor, Result};
use crate::llvm::debug::{Argument, Expression, Node, skip_value};
use crate::llvm::literal;
use crate::llvm::metadata::NodeId;
use crate::llvm::scope::Global;
use crate::llvm::types::Ty;
use chordal_ir::debug::{Binding, EntryId, Mark, Part, Source, Term};
use chordal_ir::{Block, Build, Function, Location, SourcePos, Type, Value};
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

/// What is remembered while one body is read.
#[derive(Default)]
pub(super) struct Records {
    /// The current instruction's `!dbg`.
    pub location: Option<NodeId>,
    /// The last `!DIAssignID`, and where in the text it ends.
    pub assignment: Option<(NodeId, usize)>,
    positions: HashMap<NodeId, SourcePos>,
    /// The marks that only say that a store has gone to a variable's memory, by their block and their place in it.
    stores: Vec<(Block, usize)>,
    /// The variables that have also been assigned to without a store.
    unstored: HashSet<EntryId>,
}

type Arguments = Option<SmallVec<[Argument<Source>; 2]>>;

impl<'t> Reader<'_, 't, '_> {
    /// Gives the nodes from `first_node` on the position that `location` names.
    pub(super) fn set_positions(&mut self, first_node: usize, location: NodeId) -> Result<()> {
        if first_node < self.builder.function().nodes.len() {
            let (position, function) = (self.position(location)?, self.builder.function_mut());
            function.positions.values_mut().resize(first_node, SourcePos::NONE);
            function.positions.values_mut().resize(function.nodes.len(), position);
        }
        Ok(())
    }

    /// The position of a `DILocation`, which comes after those of the calls that it was inlined at.
    fn position(&mut self, location: NodeId) -> Result<SourcePos> {
        let (mut chain, mut next) = (SmallVec::<[(NodeId, Option<Location>); 4]>::new(), Some(location));
        let mut position = SourcePos::NONE;
        while let Some(id) = next {
            if let Some(&known) = self.records.positions.get(&id) {
                position = known;
                break;
            }
            self.records.positions.insert(id, SourcePos::NONE);
            let node = Node::open(&self.scope.metadata, id)?;
            let (scope, file) = node.reference("scope")?.map(|scope| self.scope.debug.scope(scope)).unwrap_or_default();
            let [line, column] = ["line", "column"].map(|name| node.number(name).unwrap_or(0) as u32);
            let is_described = self.builder.function().debug.is_some() && scope != EntryId::NONE;
            let scope = if is_described { scope } else { EntryId::NONE };
            chain.push((id, file.map(|file| Location { scope, ..Location::new(file, line, column) })));
            next = node.reference("inlinedAt")?.filter(|_| is_described);
        }
        for (id, location) in chain.into_iter().rev() {
            if let Some(location) = location {
                position = self.builder.function_mut().locations.push(Location { inlined_at: position, ..location });
            }
            self.records.positions.insert(id, position);
        }
        Ok(position)
    }

    /// Takes a record such as `#dbg_value(..)`.
    pub(super) fn record(&mut self) -> Result<()> {
        let (start, name) = (self.cursor.at, self.cursor.name(b'#')?);
        let arguments = self.cursor;
        self.cursor.skip_arguments()?;
        self.read_record(name.strip_prefix(b"dbg_").unwrap_or(name), arguments, start)
    }

    /// Looks at a call of the intrinsic that is named at `at`, in case it is the older form of a record.
    pub(super) fn record_as_call(&mut self, at: usize) -> Result<()> {
        let name = Cursor { at, ..self.cursor }.name(b'@')?;
        name.strip_prefix(b"llvm.dbg.").map_or(Ok(()), |kind| self.read_record(kind, self.cursor, at))
    }

    fn read_record(&mut self, kind: &[u8], mut cursor: Cursor<'t>, start: usize) -> Result<()> {
        if self.builder.function().debug.is_none() || !matches!(kind, b"value" | b"declare" | b"assign") {
            return Ok(());
        }
        let metadata = &self.scope.metadata;
        let fields = record_fields(&mut cursor)?;
        let (value, mut variable, mut expression, memory, mut location) = match fields[..] {
            [value, variable, expression, location] => (value, variable, expression, None, location),
            [value, variable, expression, id, address, offset, location] => {
                (value, variable, expression, Some((id, address, offset)), location)
            }
            _ => return cursor.fail_at(start, "a debug record has a value, a variable, an expression and a location"),
        };
        let (Some(variable), Some(location)) = (metadata.attached(&mut variable)?, metadata.attached(&mut location)?)
        else {
            return Ok(());
        };
        let (Some((variable, size)), Some(position)) =
            (self.scope.debug.variable(variable), self.position(location)?.get())
        else {
            return Ok(());
        };
        let word_bits = self.word.int_bits();
        let expression = Expression::new(&Node::read(metadata, &mut expression)?, size, word_bits);
        let mut part = self.part(value, &expression, kind == b"declare")?;
        if let Some((mut id, address, mut offset)) = memory {
            // The variable is in memory if the instruction that put it there is still just before its records.
            let id = metadata.attached(&mut id)?;
            let follows = |end: usize| only_records(Cursor { at: end, ..cursor }, start);
            let is_linked = self.records.assignment.is_some_and(|(last, end)| Some(last) == id && follows(end));
            let offset =
                Expression::new(&Node::read(metadata, &mut offset)?, size, word_bits).for_bytes_of(&expression);
            let (stored, function) = (self.part(address, &offset, true)?, self.builder.function());
            if is_linked && !stored.terms.is_empty() {
                let block = self.builder.current_block();
                let is_store =
                    function.nodes.values().last().is_some_and(|node| node.is_pinned() && node.ty == Type::VOID);
                let place = function.debug.as_ref().map(|notes| (block, notes.of(block).len()));
                self.records.stores.extend(place.filter(|_| is_store));
                part = stored;
            } else {
                self.records.unstored.insert(variable);
            }
        } else if kind == b"value" && !self.records.stores.is_empty() {
            self.records.unstored.insert(variable);
        }
        self.builder.mark(position, Some(Binding { variable, part }));
        Ok(())
    }

    /// What `expression` makes of the operand at `cursor`.
    fn part(&mut self, cursor: Cursor<'t>, expression: &Expression, is_address: bool) -> Result<Part<Source>> {
        let unknown = Part::unknown(expression.offset, expression.size);
        let Some(arguments) = self.arguments_at(cursor)? else { return Ok(unknown) };
        Ok(match arguments[..] {
            [Argument { term, bits }] if expression.is_plain() && !is_address => match term {
                Term::Leaf(Source::Value(value)) => {
                    self.builder.function().value_part(value, unknown.offset, unknown.size)
                }
                _ if bits.div_ceil(8) >= unknown.size => Part { terms: [term].into(), ..unknown },
                _ => unknown,
            },
            _ => expression.apply(&arguments, is_address),
        })
    }

    /// The values of an operand or of a `DIArgList`, unless one of them is poison or cannot be named.
    fn arguments_at(&mut self, mut cursor: Cursor<'t>) -> Result<Arguments> {
        if cursor.peek() != b'!' {
            return Ok(self.argument_at(cursor)?.map(|only| SmallVec::from_slice(&[only])));
        }
        let list = Node::read(&self.scope.metadata, &mut cursor)?;
        if list.kind != b"DIArgList" {
            return Ok(None);
        }
        list.operands().map(|operand| self.argument_at(operand)).collect()
    }

    fn argument_at(&mut self, mut cursor: Cursor<'t>) -> Result<Option<Argument<Source>>> {
        // LLVM may keep a record of a value whose type is refused anywhere else.
        let Ok(Ty::Plain(ty)) = self.scratch.types.read(&mut cursor) else { return Ok(None) };
        let bits = if ty == Type::VOID { return Ok(None) } else { ty.bits(self.word) };
        let term = match cursor.peek() {
            b'%' => match self.scratch.locals.read(&mut cursor).map(|id| self.scratch.locals[id])? {
                Local::Value { ty: own, value, .. } if own == Ty::Plain(ty) => Some(Term::Leaf(Source::Value(value))),
                _ => None,
            },
            b'@' => match self.scope.global(&mut cursor)? {
                Global::Symbol(symbol) => Some(Term::Address(symbol, 0)),
                _ => None,
            },
            _ if ty.is_vector() || bits > 64 => None,
            _ => literal::read(&mut cursor, ty).ok().map(|limbs| Term::Constant(limbs[0] & u64::MAX >> (64 - bits))),
        };
        Ok(term.map(|term| Argument { term, bits }))
    }
}

impl Records {
    /// Drops the marks of stores to variables that are never anywhere but in memory, which then stay whole.
    pub fn finish(self, function: &mut Function) {
        let Some(notes) = &mut function.debug else { return };
        for &(block, at) in &self.stores {
            let mark = &mut notes.marks[block][at];
            if mark.binding.as_ref().is_some_and(|binding| !self.unstored.contains(&binding.variable)) {
                mark.before = Value::NONE;
            }
        }
        notes.marks.values_mut().iter_mut().for_each(|marks| marks.retain(|mark: &Mark| mark.before != Value::NONE));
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

/// Whether nothing but further attachments and records lies between `cursor` and the record at `end`.
fn only_records(cursor: Cursor, end: usize) -> bool {
    let lines = cursor.text[cursor.at.min(end)..end].split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start);
    let is_record = |line: &[u8]| {
        matches!(line, [] | [b'#' | b',', ..] | b"call void " | b"tail call void ")
            || memchr::memmem::find(line, b"@llvm.dbg.").is_some()
    };
    { lines }.all(is_record)
}
