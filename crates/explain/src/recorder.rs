//! Keeps a copy of each watched function after each watched pass, and prints the copies for `--print-after`.

use crate::listing::{assembly, spelling};
use chordal::inspect::{Observer, State};
use chordal_ir::symbol::Symbols;
use chordal_ir::text::Lister;
use chordal_ir::{self as ir, Module, Symbol, Value};
use chordal_mach::{self as mach, Code, Isa, VReg, journal::Journal};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A function as a pass left it.
#[derive(Debug)]
pub(crate) enum Captured {
    Graph(ir::Function),
    /// With the graph that it was selected from, and the registers of that graph's phis.
    Machine(mach::Function, Box<ir::Function>, Vec<(Value, VReg)>),
    Allocated(mach::Function, Journal),
    Finished(Code),
}

#[derive(Debug)]
pub(crate) struct Snapshot {
    pub pass: &'static str,
    pub function: Symbol,
    pub captured: Captured,
}

/// What a [`Recorder`] has seen.
#[derive(Debug)]
pub struct Recording {
    /// The input, with the symbols that passes have added.
    pub(crate) module: Module,
    pub(crate) snapshots: Vec<Snapshot>,
}

/// Watches one compilation.
#[derive(Debug)]
pub struct Recorder {
    function: Option<Symbol>,
    passes: Option<Vec<String>>,
    recording: Mutex<Recording>,
}

impl Recorder {
    /// Watches `function` of `module` after `passes`. `None` stands for all.
    pub fn new(module: &Module, function: Option<Symbol>, passes: Option<Vec<String>>) -> Recorder {
        Recorder {
            function,
            passes,
            recording: Mutex::new(Recording { module: module.clone(), snapshots: Vec::new() }),
        }
    }

    /// The snapshots of a function are together, and threads have no say in the order.
    pub fn take(&self) -> Recording {
        let mut recording = self.recording();
        let empty = Recording { module: Module::new(recording.module.target), snapshots: Vec::new() };
        recording.snapshots.sort_by_key(|snapshot| snapshot.function);
        std::mem::replace(&mut recording, empty)
    }

    fn recording(&self) -> MutexGuard<'_, Recording> {
        self.recording.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Recorder {
    fn watches(&self, pass: &str, function: Symbol) -> bool {
        self.function.is_none_or(|watched| watched == function)
            && self.passes.as_ref().is_none_or(|passes| passes.iter().any(|watched| watched == pass))
    }

    fn declared(&self, symbols: &Symbols) {
        let known = &mut self.recording().module.globals.symbols;
        for (_, info) in symbols.iter().skip(known.len()) {
            known.declare(info.name(), info.kind);
        }
    }

    fn after(&self, pass: &'static str, function: Symbol, state: State<'_>) {
        let captured = match state {
            State::Graph(graph) => Captured::Graph(graph.clone()),
            State::Machine(machine, graph, phis) => {
                Captured::Machine(machine.clone(), Box::new(graph.clone()), phis.to_vec())
            }
            State::Allocated(machine, journal) => Captured::Allocated(machine.clone(), journal.clone()),
            State::Finished(code) => Captured::Finished(code.clone()),
        };
        self.recording().snapshots.push(Snapshot { pass, function, captured });
    }
}

impl Recording {
    pub(crate) fn isa(&self) -> &'static dyn Isa {
        chordal_targets::backend(self.module.target).isa()
    }

    /// Each snapshot under a heading. One that is the same as the one before has only the heading.
    pub fn text(&self) -> String {
        let (mut lister, symbols) = (Lister::new(&self.module), &self.module.globals.symbols);
        let (mut text, mut last) = (String::new(), None);
        for Snapshot { pass, function, captured } in &self.snapshots {
            let body = match captured {
                Captured::Graph(graph) => lister.list(graph, None).text,
                Captured::Machine(machine, ..) | Captured::Allocated(machine, _) => {
                    mach::text::print(self.isa().machine(), machine)
                }
                Captured::Finished(code) => {
                    assembly::lines(self.isa(), symbols, code).into_iter().map(|line| line.text + "\n").collect()
                }
            };
            let shown = Some((function, body));
            text += &format!("; @{} after {pass}", spelling(symbols, *function));
            match &shown {
                Some((_, body)) if shown != last => text += &format!("\n{body}\n"),
                _ => text += ": unchanged\n",
            }
            last = shown;
        }
        text
    }
}
