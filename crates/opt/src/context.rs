//! What a pass can know beyond its own function. None of it changes while functions are being optimised.

use crate::address::split_offset;
use crate::alias_types::TypePaths;
use crate::checkers::Checkers;
use crate::finished::{Finished, Promises};
use crate::forced_calls::ForcedCalls;
use crate::globals;
use crate::library::{Library, Routine};
use crate::remarks::{Outcome, Remark};
use chordal_base::symbol::{Data, SymbolInfo};
use chordal_base::{Groups, SourcePos, Table};
use chordal_ir::{
    Attributes, Effects, Function, InstructionSet, Module, Op, ParamFacts, Passing, Symbol, Target, Value,
};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

/// What the passes may do.
pub struct Settings {
    /// Only inlines what must always be inlined, and drops the definitions that nothing needs.
    pub only_required: bool,
    /// The names of the passes to leave out.
    pub disabled: Vec<String>,
    /// The rewrites that may still be made, if there is a limit.
    pub rewrites_left: Option<AtomicU64>,
    /// What has become of the loops so far, if that is asked for. Those of one function are in order.
    pub remarks: Option<Mutex<Vec<Remark>>>,
}

impl Settings {
    #[inline]
    pub fn is_disabled(&self, pass: &str) -> bool {
        self.disabled.iter().any(|name| name == pass)
    }

    #[inline]
    pub(crate) fn may_rewrite(&self) -> bool {
        let take =
            |left: &AtomicU64| left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1));
        self.rewrites_left.as_ref().is_none_or(|left| take(left).is_ok())
    }
}

/// All that the optimiser knows of a target.
#[derive(Clone, Copy)]
pub(crate) struct TargetFacts {
    /// One instruction chooses between two integers.
    pub conditional_move: bool,
    /// An access need not be aligned to be fast.
    pub unaligned_access: bool,
    /// How many loaded values, and how many new pointers, the loop passes may keep in registers round one loop.
    pub loop_loads: usize,
    pub loop_pointers: usize,
    indexing: Indexing,
}

/// What an address may add to a pointer at no cost.
#[derive(Clone, Copy)]
enum Indexing {
    None,
    /// An index that is scaled by one or by the size of the access.
    BySize,
    /// An index that is scaled by 1, 2, 4 or 8, and an offset.
    WithOffset,
}

impl TargetFacts {
    pub fn of(target: Target) -> TargetFacts {
        let (conditional_move, loop_loads, loop_pointers, indexing) = match target.isa {
            InstructionSet::I686 => (true, 3, 3, Indexing::WithOffset),
            InstructionSet::X86_64 => (true, 6, 6, Indexing::WithOffset),
            InstructionSet::Aarch64 => (true, 12, 10, Indexing::BySize),
            InstructionSet::Riscv64 => (false, 12, 10, Indexing::None),
        };
        let unaligned_access = target.isa != InstructionSet::Riscv64;
        TargetFacts { conditional_move, unaligned_access, loop_loads, loop_pointers, indexing }
    }

    pub fn has_index_without_offset(self) -> bool {
        matches!(self.indexing, Indexing::BySize)
    }

    /// Whether an access of `bytes` bytes can go to `pointer + index * scale + offset` at no cost.
    pub fn can_index(self, scale: i64, bytes: u32, offset: i64) -> bool {
        match self.indexing {
            Indexing::WithOffset => matches!(scale, 1 | 2 | 4 | 8),
            Indexing::BySize => offset == 0 && (scale == 1 || scale == bytes.into()),
            Indexing::None => false,
        }
    }
}

/// What is found out about a module before its functions are optimised.
#[derive(Default)]
pub(crate) struct ModuleFacts {
    pub types: TypePaths,
    /// For each constant whose contents are final, its place among the module's variables.
    pub constants: Table<Symbol, Option<u32>>,
    /// The size of each variable whose definition is final.
    pub sizes: Table<Symbol, Option<u64>>,
    /// How often code and data name each symbol.
    pub references: Table<Symbol, u32>,
    pub is_recursive: Table<Symbol, bool>,
    pub checkers: Checkers,
    pub library: Library,
}

impl ModuleFacts {
    /// The facts that take a look at every node are left out where only what is required is done.
    pub fn new(module: &mut Module, named_by: &Groups<Symbol, Symbol>, settings: &Settings) -> ModuleFacts {
        let checkers = Checkers::declare(&mut module.globals.symbols);
        let (constants, references) = match settings.only_required {
            true => (globals::find_declared_constants(module), Table::default()),
            false => {
                let uses = globals::find_address_uses(module);
                (globals::find_constants(module, &uses), globals::count_references(module, &uses, named_by))
            }
        };
        let (types, sizes) = (TypePaths::new(module), globals::find_sizes(module));
        let library = Library::find(&module.globals.symbols);
        ModuleFacts { types, constants, sizes, references, is_recursive: Table::default(), checkers, library }
    }
}

pub struct Context<'a> {
    /// Without its functions.
    pub(crate) module: &'a Module,
    pub settings: &'a Settings,
    pub(crate) target: TargetFacts,
    pub(crate) forced: &'a ForcedCalls,
    pub(crate) facts: &'a ModuleFacts,
    /// The functions that are done and may be inlined. Empty during the late passes.
    pub(crate) bodies: &'a Table<Symbol, Option<Box<Finished>>>,
    /// What each finished function is known to do.
    pub(crate) promises: &'a Table<Symbol, Promises>,
}

impl Context<'_> {
    /// Asks for leave to make one rewrite. Every optional change asks, so that a limit can find the one at fault.
    #[inline]
    pub fn may_rewrite(&self) -> bool {
        self.settings.may_rewrite()
    }

    pub(crate) fn wants_remarks(&self) -> bool {
        self.settings.remarks.is_some()
    }

    /// Says what has become of the loop at `place`.
    pub(crate) fn remark(&self, function: &Function, place: impl FnOnce() -> SourcePos, outcome: Outcome) {
        if let Some(remarks) = &self.settings.remarks {
            let remark = Remark::new(function, place(), outcome);
            remarks.lock().expect("nothing panics while it has the lock").push(remark);
        }
    }

    pub(crate) fn is_enabled(&self, pass: &str) -> bool {
        !self.settings.only_required && !self.settings.is_disabled(pass)
    }

    /// Whether a function gets more than the passes that are required.
    pub fn optimizes(&self, function: &Function) -> bool {
        !self.settings.only_required && !function.attributes.intersects(Attributes::NO_OPTIMIZE | Attributes::NAKED)
    }

    pub fn may_be_inlined(&self, function: Symbol) -> bool {
        !self.settings.only_required || self.forced.is_callee[function]
    }

    #[inline]
    pub(crate) fn symbol(&self, symbol: Symbol) -> &SymbolInfo {
        &self.module.globals.symbols[symbol]
    }

    /// Whether a function is called in one place, and is needed for nothing else.
    pub fn has_one_call(&self, symbol: Symbol) -> bool {
        self.facts.references.get(symbol) == Some(&1) && self.symbol(symbol).is_local() && !self.symbol(symbol).used
    }

    /// Whether a function is on a cycle of direct calls.
    pub(crate) fn is_recursive(&self, symbol: Symbol) -> bool {
        self.facts.is_recursive[symbol]
    }

    /// Whether the callee is known to ignore an argument.
    pub(crate) fn is_unused_argument(&self, function: &Function, call: Value, index: usize) -> bool {
        self.promises_for(function, call).is_some_and(|promises| promises.unused.unbounded_shr(index as u32) & 1 != 0)
    }

    /// A call that disagrees with its callee about the parameters has nothing inferred of them.
    #[inline]
    fn promises_for(&self, function: &Function, call: Value) -> Option<&Promises> {
        let (promises, signature) = (self.promises.get(function.callee(call)?)?, &function.call_site(call).signature);
        (promises.signature.as_ref()? == signature).then_some(promises)
    }

    /// The contents of a variable that never changes.
    #[inline]
    pub(crate) fn constant(&self, symbol: Symbol) -> Option<&Data> {
        Some(&self.module.globals.variables[(*self.facts.constants.get(symbol)?)? as usize].1)
    }

    /// The length of the string at an address in a constant.
    pub(crate) fn string_length(&self, function: &Function, address: Value) -> Option<u64> {
        let (base, offset) = split_offset(function, address);
        let node = Some(&function[base]).filter(|node| node.op == Op::GlobalAddr)?;
        let data = self.constant(node.symbol()).filter(|data| data.addresses.is_empty())?;
        let start = u64::try_from(offset.checked_add(node.bits() as i64)?).ok()?;
        (start..data.size).find(|&at| data.byte_at(at) == 0).map(|end| end - start)
    }

    /// What is declared or has been inferred of a call.
    #[inline]
    pub(crate) fn effects(&self, function: &Function, call: Value) -> Effects {
        let declared = function.call_site(call).effects;
        let Some(callee) = function.callee(call) else { return declared };
        match self.facts.library.routine(function, call, callee) {
            Some(routine) => declared | routine.effects,
            None => declared | self.promises.get(callee).map_or(Effects::empty(), |promises| promises.effects),
        }
    }

    /// The function of the library that a call runs.
    #[inline]
    pub(crate) fn routine(&self, function: &Function, call: Value) -> Option<&'static Routine> {
        self.facts.library.routine(function, call, function.callee(call)?)
    }

    /// What is declared or has been inferred of a call's argument.
    pub(crate) fn argument_facts(&self, function: &Function, call: Value, index: usize) -> ParamFacts {
        let param = &function.call_site(call).signature.params[index];
        if matches!(param.passing, Passing::ByValue { .. } | Passing::Aggregate(_)) {
            return ParamFacts::NO_CAPTURE | ParamFacts::READ_ONLY;
        }
        if let Some(routine) = self.routine(function, call) {
            return param.facts | routine.argument_facts(index);
        }
        let inferred = self.promises_for(function, call).and_then(|promises| promises.params.get(index).copied());
        param.facts | inferred.unwrap_or_default()
    }
}
