//! Debug records, and the calls that stood for them up to LLVM 18.

use super::Reader;
use super::records::{Instruction, code};
use crate::llvm::bitcode::stream::Operands;
use crate::llvm::body::{Located, Record, RecordArgument, RecordArguments, RecordKind};
use crate::llvm::fault::Result;
use crate::llvm::metadata::{Entry, Kind, NodeId, Place};
use crate::llvm::types::Ty;
use smallvec::smallvec;

impl Reader<'_, '_> {
    /// Takes those that stand before the current instruction.
    #[inline(always)]
    pub(super) fn debug_records(&mut self, instruction: &Instruction) -> Result<()> {
        for (record, operands) in self.records.debug_records(instruction, self.at) {
            self.next_id = record.id;
            self.debug_record(record.code, operands)?;
        }
        Ok(())
    }

    fn debug_record(&mut self, code: u64, mut operands: Operands) -> Result<()> {
        let nodes = self.nodes;
        let [location, variable, expression] = operands.take()?.map(|id| nodes.node(id));
        let (kind, arguments) = match code {
            code::DEBUG_PLAIN_VALUE => {
                (RecordKind::Value, self.value_argument(self.id(&mut operands)?).map(|only| smallvec![only]))
            }
            code::DEBUG_VALUE => (RecordKind::Value, self.arguments_of(nodes.node(operands.next()?)?)),
            code::DEBUG_DECLARE => (RecordKind::Declare, self.arguments_of(nodes.node(operands.next()?)?)),
            _ => (RecordKind::Assign, self.arguments_of(nodes.node(operands.next()?)?)),
        };
        let (value, mut memory) = (self.located(arguments, expression?), None);
        if kind == RecordKind::Assign {
            let [id, offset, address] = operands.take()?.map(|id| nodes.node(id));
            memory = Some((Some(id?), self.located(self.arguments_of(address?), offset?)));
        }
        if let Some(place) = self.tables.scope.metadata.location(location?) {
            self.out.record(Record { kind, variable: variable?, place, value, memory });
        }
        Ok(())
    }

    /// Takes a call of `llvm.dbg.KIND`. Its arguments are nodes, though they count back as values do.
    pub(super) fn record_as_call(
        &mut self,
        kind: &[u8],
        instruction: &Instruction,
        mut operands: Operands,
    ) -> Result<()> {
        self.out.keep_assignment();
        let place: Option<&Place> = self.records.place(instruction).filter(|_| self.out.is_described());
        let (Some(kind), Some(&place)) = (RecordKind::named(kind), place) else { return Ok(()) };
        let mut node = || self.id(&mut operands).and_then(|id| self.nodes.node(id));
        let (arguments, variable) = (self.arguments_of(node()?), node()?);
        let (value, mut memory) = (self.located(arguments, node()?), None);
        if kind == RecordKind::Assign {
            memory = Some((Some(node()?), self.located(self.arguments_of(node()?), node()?)));
        }
        self.out.record(Record { kind, variable, place, value, memory });
        Ok(())
    }

    fn located(&self, arguments: RecordArguments, expression: NodeId) -> Located {
        Located { arguments, expression: self.tables.scope.metadata.node(expression).words().collect() }
    }

    /// The values of a node that is one, or is a `DIArgList`.
    fn arguments_of(&self, id: NodeId) -> RecordArguments {
        match self.tables.scope.metadata.node(id) {
            list if list.kind == Kind::ArgList => {
                list.items.iter().map(|item| self.node_argument(item.node()?)).collect()
            }
            _ => self.node_argument(id).map(|only| smallvec![only]),
        }
    }

    fn node_argument(&self, id: NodeId) -> Option<RecordArgument> {
        match *self.tables.scope.metadata.entry(id) {
            Entry::Constant(ty, [bits, _]) => Some(RecordArgument::Constant(ty, bits)),
            Entry::Value(id) => self.value_argument(id.into()),
            _ => None,
        }
    }

    fn value_argument(&self, id: u64) -> Option<RecordArgument> {
        if let Some(global) = self.tables.constants.global(id) {
            return Some(RecordArgument::Global(global));
        } else if self.tables.constants.has(id, self.constants) {
            return self.number(id).map(|(ty, [bits, _])| RecordArgument::Constant(ty, bits));
        }
        self.own
            .values
            .get(id)
            .filter(|slot| matches!(slot.ty, Ty::Plain(_)))
            .map(|slot| RecordArgument::Local(slot.value))
    }
}
