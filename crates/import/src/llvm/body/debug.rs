//! Source positions and debug records. A record builds no node, not even a constant, so it cannot change the code.
//!
//! Entries and files are named by the numbers of their nodes here. [`debug::describe`] replaces those.

use super::Translator;
use crate::llvm::debug::{self, Argument, Expression};
use crate::llvm::metadata::{Field, Kind, NodeId, Place};
use crate::llvm::scope::{Global, GlobalId, Scope};
use chordal_ir::debug::{Binding, EntryId, Mark, Notes, Part, Source, Term};
use chordal_ir::{Block, Build, Function, Location, SourcePos, Type, Value};
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

/// What is remembered while one body is translated.
#[derive(Default)]
pub(super) struct Records {
    /// The `!DIAssignID` of the last instruction of this block that is no record.
    pub assignment: Option<NodeId>,
    /// The current instruction is a record in the form of a call.
    is_in_record: bool,
    positions: HashMap<Place, SourcePos>,
    /// The positions of inlined calls. Two of those in one place are told apart by their nodes.
    calls: HashMap<NodeId, SourcePos>,
    /// The marks that only say that a store has gone to a variable's memory, by their block and their place in it.
    stores: Vec<(Block, usize)>,
    /// The variables that have also been assigned to without a store.
    unstored: HashSet<EntryId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RecordKind {
    Value,
    Declare,
    Assign,
}

impl RecordKind {
    /// By what follows `#dbg_` or `llvm.dbg.`. The other kinds say nothing that Chordal keeps.
    pub fn named(name: &[u8]) -> Option<RecordKind> {
        match name {
            b"value" => Some(RecordKind::Value),
            b"declare" => Some(RecordKind::Declare),
            b"assign" => Some(RecordKind::Assign),
            _ => None,
        }
    }
}

/// A value that a record names.
pub enum RecordArgument {
    Local(Value),
    Global(GlobalId),
    Constant(Type, u64),
}

/// `None` if one of them is poison or cannot be named.
pub type RecordArguments = Option<SmallVec<[RecordArgument; 2]>>;

/// Some values, and the operands of the `DIExpression` that computes with them.
pub struct Located {
    pub arguments: RecordArguments,
    pub expression: SmallVec<[u64; 6]>,
}

pub struct Record {
    pub kind: RecordKind,
    pub variable: NodeId,
    pub place: Place,
    pub value: Located,
    /// The `DIAssignID` and the address of an assignment.
    pub memory: Option<(Option<NodeId>, Located)>,
}

/// The notes of a function with this `!dbg`.
pub(super) fn notes_for(subprogram: NodeId, scope: &Scope) -> Option<Box<Notes>> {
    let is_described = scope.is_described && debug::is_function(&scope.metadata.node(subprogram));
    is_described.then(|| Notes::new(EntryId(subprogram.0)))
}

impl Translator<'_, '_> {
    /// Whether records mean anything in this function.
    #[inline]
    pub fn is_described(&self) -> bool {
        self.builder.function().debug.is_some()
    }

    /// The number of the first node that the next instruction may build.
    #[inline(always)]
    pub fn next_node(&self) -> usize {
        self.builder.function().nodes.len()
    }

    /// Ends an instruction of a function that [is described](Translator::is_described) with its `!DIAssignID`.
    #[inline(always)]
    pub fn note_assignment(&mut self, assignment: Option<NodeId>) {
        let records = &mut self.scratch.records;
        if !std::mem::take(&mut records.is_in_record) {
            records.assignment = assignment;
        }
    }

    /// Says that the current instruction is a record, and so does not part an assignment from the records after it.
    pub fn keep_assignment(&mut self) {
        self.scratch.records.is_in_record = true;
    }

    /// Gives an instruction's nodes its `!dbg`.
    pub fn set_positions(&mut self, first_node: usize, place: &Place) {
        if first_node < self.next_node() {
            let (position, function) = (self.position(place), self.builder.function_mut());
            function.positions.values_mut().resize(first_node, SourcePos::NONE);
            function.positions.values_mut().resize(function.nodes.len(), position);
        }
    }

    /// The position of a place, which comes after those of the calls that it was inlined at.
    fn position(&mut self, place: &Place) -> SourcePos {
        if let Some(&known) = self.scratch.records.positions.get(place) {
            return known;
        }
        let (mut chain, mut position) = (SmallVec::<[(NodeId, Option<Location>); 4]>::new(), SourcePos::NONE);
        let (innermost, mut next) = self.location(place);
        while let Some(call) = self.scope.metadata.location(next) {
            if let Some(&known) = self.scratch.records.calls.get(&next) {
                position = known;
                break;
            }
            self.scratch.records.calls.insert(next, SourcePos::NONE);
            let (location, outer) = self.location(&call);
            chain.push((std::mem::replace(&mut next, outer), location));
        }
        let locations = &mut self.builder.function_mut().locations;
        let mut add = |location: Option<Location>, inlined_at| {
            location.map_or(inlined_at, |location| locations.push(Location { inlined_at, ..location }))
        };
        for (call, location) in chain.into_iter().rev() {
            position = add(location, position);
            self.scratch.records.calls.insert(call, position);
        }
        position = add(innermost, position);
        self.scratch.records.positions.insert(*place, position);
        position
    }

    /// The location of a place, if it has a file, and the call that it was inlined at, if that is kept.
    fn location(&self, place: &Place) -> (Option<Location>, NodeId) {
        let node = self.scope.metadata.node(place.scope);
        let is_described = self.is_described() && (debug::is_block(&node) || debug::is_function(&node));
        let (scope, inlined_at) =
            if is_described { (EntryId(node.id.0), place.inlined_at) } else { Default::default() };
        let file = node.inner(Field::File).filter(|file| file.kind == Kind::File);
        (file.map(|file| Location { scope, ..Location::new(file.id.0, place.line, place.column) }), inlined_at)
    }

    /// Takes a record of a function that [is described](Translator::is_described).
    pub fn record(&mut self, Record { kind, variable, place, value, memory }: Record) {
        let node = self.scope.metadata.node(variable);
        let Some(position) = self.position(&place).get().filter(|_| node.kind == Kind::LocalVariable) else { return };
        let (variable, word_bits) = (EntryId(variable.0), self.word.int_bits());
        let size = debug::size_of(&node, word_bits / 8);
        let expression = Expression::new(value.expression.iter().copied(), size, word_bits);
        let mut part = self.part(&value.arguments, &expression, kind == RecordKind::Declare);
        if let Some((id, address)) = memory {
            // The variable is in memory if the instruction that put it there is still just before its records.
            let is_linked = id.is_some() && id == self.scratch.records.assignment;
            let offset = Expression::new(address.expression.iter().copied(), size, word_bits).for_bytes_of(&expression);
            let (stored, function) = (self.part(&address.arguments, &offset, true), self.builder.function());
            if is_linked && !stored.terms.is_empty() {
                let block = self.builder.current_block();
                let is_store =
                    function.nodes.values().last().is_some_and(|node| node.is_pinned() && node.ty == Type::VOID);
                let place = function.debug.as_ref().map(|notes| (block, notes.of(block).len()));
                self.scratch.records.stores.extend(place.filter(|_| is_store));
                part = stored;
            } else {
                self.scratch.records.unstored.insert(variable);
            }
        } else if kind == RecordKind::Value && !self.scratch.records.stores.is_empty() {
            self.scratch.records.unstored.insert(variable);
        }
        self.builder.mark(position, Some(Binding { variable, part }));
    }

    /// What `expression` makes of some values.
    fn part(&self, given: &RecordArguments, expression: &Expression, is_address: bool) -> Part<Source> {
        let unknown = Part::unknown(expression.offset, expression.size);
        let arguments = given.as_ref().and_then(|given| given.iter().map(|it| self.argument(it)).collect());
        let Some(arguments): Option<SmallVec<[_; 2]>> = arguments else { return unknown };
        match arguments[..] {
            [Argument { term, bits }] if expression.is_plain() && !is_address => match term {
                Term::Leaf(Source::Value(value)) => {
                    self.builder.function().value_part(value, unknown.offset, unknown.size)
                }
                _ if bits.div_ceil(8) >= unknown.size => Part { terms: [term].into(), ..unknown },
                _ => unknown,
            },
            _ => expression.apply(&arguments, is_address),
        }
    }

    fn argument(&self, given: &RecordArgument) -> Option<Argument<Source>> {
        let (term, ty) = match *given {
            RecordArgument::Local(value) => (Term::Leaf(Source::Value(value)), self.builder.ty(value)),
            RecordArgument::Global(id) => match *self.scope.global(id) {
                Global::Symbol(symbol) => (Term::Address(symbol, 0), Type::PTR),
                _ => return None,
            },
            RecordArgument::Constant(ty, bits) => return Argument::constant(ty, bits, self.word),
        };
        Some(Argument { term, bits: ty.bits(self.word) })
    }
}

impl Records {
    pub fn clear(&mut self) {
        // A table that one large function has grown would be slow to clear for each small one.
        if !self.positions.is_empty() {
            *self = Records::default();
        }
        self.is_in_record = false;
    }

    /// Drops the marks of stores to variables that are never anywhere but in memory, which then stay whole.
    pub fn finish(&self, function: &mut Function) {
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
