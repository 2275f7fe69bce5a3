//! What a compiler has counted and timed.

use chordal_mach::Stats;
use std::fmt::Display;
use std::time::{Duration, Instant};

/// The sums over all that a [`Compiler`](crate::Compiler) has done.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub(crate) allocation: Stats,
    /// A bit for each algebraic rule that has applied.
    pub(crate) rules: u128,
    times: Vec<(&'static str, Duration)>,
    warnings: Vec<String>,
    remarks: Vec<Remark>,
}

/// What became of one loop: what was done with it, or the one reason why it was not vectorised.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remark {
    /// The function that has the loop, after inlining.
    pub function: String,
    /// The file, the line and the column, if the module has source positions. For a loop that has been inlined from
    /// another file, they are those of the call in the function's own.
    pub place: Option<(String, u32, u32)>,
    /// Where such a loop itself is.
    pub origin: Option<(String, u32, u32)>,
    pub is_vectorized: bool,
    pub text: String,
}

impl Display for Remark {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.place {
            Some((file, line, 0)) => write!(f, "{file}:{line}: ")?,
            Some((file, line, column)) => write!(f, "{file}:{line}:{column}: ")?,
            None => {}
        }
        write!(f, "loop in `{}`", self.function)?;
        if let Some((file, line, _)) = &self.origin {
            write!(f, ", inlined from {file}:{line}")?;
        }
        write!(f, ": {}", self.text)
    }
}

impl Report {
    /// The spills, reloads and copies that register allocation added, as a table for people to read.
    pub fn allocation(&self) -> impl Display + '_ {
        &self.allocation
    }

    /// Each pass in the order of its first run, with its time, if [`Options::time_passes`](crate::Options) is set.
    /// A pass over functions has the sum over all threads, and a pass over the module the time that went by.
    pub fn times(&self) -> impl Iterator<Item = (&'static str, Duration)> + '_ {
        self.times.iter().copied()
    }

    /// What the last module asked to be warned of: calls, as with C's attribute `warning`, and large frames.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.warnings.iter().map(String::as_str)
    }

    /// The loops of the last module, by function and then by line, if [`Options::remarks`](crate::Options) is set.
    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }

    pub(crate) fn set_remarks(&mut self, module: &chordal_ir::Module, mut remarks: Vec<chordal_opt::Remark>) {
        use chordal_opt::Outcome::{Searches, Vectorised};
        let shown = |remark: &chordal_opt::Remark| remark.call.or(remark.location);
        remarks.sort_by_key(|remark| (remark.function, shown(remark).map(|it| (it.file, it.line, it.column))));
        let place = |it: chordal_ir::Location| {
            (module.files.get(it.file as usize).cloned().unwrap_or_default(), it.line, it.column)
        };
        let named = |remark: chordal_opt::Remark| Remark {
            function: module.globals.symbols[remark.function].display_name().into_owned(),
            place: shown(&remark).map(place),
            origin: remark.call.and(remark.location).map(place),
            is_vectorized: matches!(remark.outcome, Vectorised { .. } | Searches { .. }),
            text: remark.outcome.to_string(),
        };
        self.remarks = remarks.into_iter().map(named).collect();
    }

    /// Takes in what was counted and said of a module's functions.
    pub(crate) fn add_module(&mut self, functions: &[crate::passes::Compiled]) {
        functions.iter().for_each(|function| self.allocation += function.stats);
        self.warnings = functions.iter().flat_map(|function| function.warnings.iter().cloned()).collect();
    }

    /// Counts the time since `start` towards `pass`, if there is a start.
    pub(crate) fn record(&mut self, pass: &'static str, start: Option<Instant>) {
        if let Some(start) = start {
            self.add_time(pass, start.elapsed());
        }
    }

    fn add_time(&mut self, pass: &'static str, time: Duration) {
        match self.times.iter_mut().find(|(name, _)| *name == pass) {
            Some((_, total)) => *total += time,
            None => self.times.push((pass, time)),
        }
    }

    /// Takes in what one thread has timed and applied.
    pub(crate) fn add_share(&mut self, other: &Report) {
        self.rules |= other.rules;
        other.times().for_each(|(pass, time)| self.add_time(pass, time));
    }
}
