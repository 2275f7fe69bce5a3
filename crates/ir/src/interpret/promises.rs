//! Checks what accesses and signatures promise, so that a false promise stops the program where it is made.

use super::compute::{Datum, Lane};
use super::{Interpreter, Stop, known, undefined};
use crate::{Function, Op, Param, Scoping, Value};
use hashbrown::HashMap;

/// For each byte that a frame has touched in some scope, the places of its reads and of its writes since each scope
/// last started.
#[derive(Default)]
pub(super) struct ScopeLog(HashMap<u64, [Scoping; 2]>);

impl ScopeLog {
    pub fn start(&mut self, scopes: crate::Scopes) {
        self.0.retain(|_, seen| {
            *seen = seen.map(|scoping| scoping.without(scopes));
            *seen != [Scoping::NONE; 2]
        });
    }

    fn note(&mut self, address: u64, length: u64, scoping: Scoping, writes: bool) -> Result<(), Stop> {
        for byte in address..address + length {
            let [reads, stores] = self.0.entry(byte).or_default();
            if stores.excludes(scoping) || (writes && reads.excludes(scoping)) {
                return undefined("an access inside an alias scope overlaps one that is apart from it");
            }
            let seen = if writes { stores } else { reads };
            seen.inside |= scoping.inside;
            seen.apart |= scoping.apart;
        }
        Ok(())
    }
}

impl Interpreter<'_> {
    /// Checks the record of an access that has just run and given `result`.
    pub(super) fn check_access(
        &mut self,
        function: &Function,
        value: Value,
        operands: &[Datum],
        result: &[Lane],
    ) -> Result<(), Stop> {
        let (node, word) = (&function[value], function.word);
        let facts = function.access_facts(node.access());
        let length = match node.op {
            Op::Load => node.ty.bytes(word).into(),
            Op::Store => function.ty(node.b()).bytes(word).into(),
            Op::MemCopy | Op::MemMove | Op::MemSet => known(&operands[2], "a length")?,
            _ => 0,
        };
        if length == 0 {
            return Ok(());
        }
        let address = known(&operands[0], "an address")?;
        if facts.scoping != Scoping::NONE {
            let log = &mut self.frame().scopes;
            log.note(address, length, facts.scoping, node.op != Op::Load)?;
            if matches!(node.op, Op::MemCopy | Op::MemMove) {
                log.note(known(&operands[1], "an address")?, length, facts.scoping, false)?;
            }
        }
        if node.op != Op::Load {
            return Ok(());
        }
        if facts.invariant {
            self.memory.freeze(address, length)?;
        }
        if let Some(range) = facts.range
            && !range.has(known(result, "a loaded value with a range")?)
        {
            return undefined("a loaded value is outside its range");
        }
        self.check_readable(result, facts.dereferenceable)
    }

    /// Checks the pointers among a function's arguments or results.
    pub(super) fn check_pointers(&mut self, params: &[Param], values: &[Datum]) -> Result<(), Stop> {
        // A caller need not pass what its callee ignores.
        let mut given = params.iter().zip(values).filter(|(_, value)| value[0].known().is_some());
        given.try_for_each(|(param, value)| self.check_readable(value, param.dereferenceable))
    }

    fn check_readable(&mut self, pointer: &[Lane], bytes: u32) -> Result<(), Stop> {
        if bytes == 0 {
            return Ok(());
        }
        match known(pointer, "a dereferenceable pointer")? {
            address if address == 0 || self.memory.in_one_object(address, address + u64::from(bytes)) => Ok(()),
            _ => undefined(format!("a pointer is not dereferenceable for {bytes} bytes")),
        }
    }
}
