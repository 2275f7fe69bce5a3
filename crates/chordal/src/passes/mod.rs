//! What a row of [the table](table) says of its pass, and what a pass is given.

mod back_end;
mod order;
pub(crate) mod table;

pub(crate) use back_end::{BackEnd, Compiled, Product};
pub(crate) use order::check_table;

use crate::Options;
use crate::inspect::Observer;
use chordal_ir::{self as ir, Function, Value};
use chordal_mach::{self as mach, Allocator, Checker, Finisher, Scheduler, VReg};
use chordal_opt::{self as opt, Change, Findings, Knowledge, Need, Optimizer, Settings};
use chordal_targets::Selector;
use chordal_targets::legalize::Legalizer;

/// One row.
#[derive(Clone, Copy)]
pub(crate) struct Pass {
    pub name: &'static str,
    pub run: Run,
    pub presence: Presence,
    /// A function that has all of these attributes does not take it.
    pub unless: Option<ir::Attributes>,
    /// The least tidy form that it can be given.
    pub takes: Form,
    /// The form after a [`Change::Graph`].
    pub leaves: Form,
    /// The analyses that it is given. Most passes first look whether they have any work, and then ask for their own.
    pub needs: Need,
    /// The analyses that are still true after it has changed something.
    pub keeps: Need,
    /// The passes that must stand before it in the table.
    pub follows: &'static [&'static str],
}

/// The error says why the function cannot be compiled as it asks. A bug is a panic.
pub(crate) type Outcome = Result<Change, String>;

#[derive(Clone, Copy)]
pub(crate) enum Run {
    /// Sees all functions, and may add and remove symbols.
    Module(fn(&mut Knowledge, &Settings, &mut ir::Module)),
    /// Edits the graph of one function, and cannot fail.
    Graph(fn(&mut Optimizer, &opt::Context, &mut Function) -> Change),
    Job(fn(&mut Tools, &Context, &mut Job) -> Outcome),
}

/// When a pass that the table has reached is run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    /// Unless it is disabled.
    Optional,
    /// Always, but where it is disabled it does only what is required.
    Reducible,
    Required,
    /// Like `Optional`, but only if there has been a [`Change::Graph`] since `simplify` last ran.
    Following,
    /// If there has been a [`Change::Graph`] since it last ran.
    AfterChange,
}

/// What a function is between two passes. Each form of the graph promises all that the one before it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Form {
    /// A graph in SSA form. Values may be numbered in any order, and only the homes of phis need be true.
    Loose,
    /// Floating nodes follow their operands, but pinned nodes may use later ones.
    Appended,
    /// A graph that passes the verifier.
    Verified,
    Machine,
    Allocated,
    Finished,
}

impl Form {
    fn serves_as(self, wanted: Form) -> bool {
        self == wanted || (wanted < self && self <= Form::Verified)
    }
}

/// What is done to a function.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    Passes(&'static [Pass]),
    /// The first steps if the function meets the condition, and otherwise the second.
    If(fn(&Context, &Function) -> bool, &'static [Step], &'static [Step]),
}

/// What is done to a module.
pub(crate) enum Stage {
    Whole(Pass),
    /// Takes each function through the steps after its callees.
    BottomUp(&'static [Step]),
    /// Takes each function through the steps, in any order.
    Each(&'static [Step]),
    Provided(fn(&Knowledge, &Settings, &ir::Module) -> bool, &'static [Stage]),
}

/// What all the functions of a module share.
pub(crate) struct Context<'a> {
    /// Without its functions.
    pub module: &'a ir::Module,
    pub options: &'a Options,
    pub observer: Option<&'a dyn Observer>,
    pub optimizer: opt::Context<'a>,
    /// `None` until the optimiser is done.
    pub back_end: Option<&'a BackEnd<'a>>,
}

/// A function on its way through the passes.
pub(crate) struct Job {
    pub ir: Function,
    pub form: Form,
    /// `simplify` may find something to do.
    pub is_changed: bool,
    /// What the function's callers may know of it.
    pub findings: Option<Findings>,
    pub machine: Box<mach::Function>,
    /// For an observer, the registers that selection gave the phis.
    pub phis: Vec<(Value, VReg)>,
    pub compiled: Compiled,
}

/// The tables of all passes, which one thread reuses from function to function.
#[derive(Default)]
pub(crate) struct Tools {
    pub optimizer: Optimizer,
    legalizer: Legalizer,
    selector: Selector,
    scheduler: Scheduler,
    pub allocator: Allocator,
    before_allocation: mach::Function,
    checker: Checker,
    finisher: Finisher,
}

impl Pass {
    /// An optional pass that takes a verified graph and leaves one.
    const fn new(name: &'static str, run: Run) -> Pass {
        Pass {
            name,
            run,
            presence: Presence::Optional,
            unless: None,
            takes: Form::Verified,
            leaves: Form::Verified,
            needs: Need::empty(),
            keeps: Need::empty(),
            follows: &[],
        }
    }

    const fn presence(self, presence: Presence) -> Pass {
        Pass { presence, ..self }
    }

    const fn unless(self, attributes: ir::Attributes) -> Pass {
        Pass { unless: Some(attributes), ..self }
    }

    const fn forms(self, takes: Form, leaves: Form) -> Pass {
        Pass { takes, leaves, ..self }
    }

    const fn needs(self, needs: Need) -> Pass {
        Pass { needs, ..self }
    }

    const fn keeps(self, keeps: Need) -> Pass {
        Pass { keeps, ..self }
    }

    const fn follows(self, follows: &'static [&'static str]) -> Pass {
        Pass { follows, ..self }
    }

    pub fn is_left_out(&self, settings: &Settings) -> bool {
        matches!(self.presence, Presence::Optional | Presence::Following) && settings.is_disabled(self.name)
    }
}
