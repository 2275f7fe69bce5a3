//! What the `-W` flags say of the warnings that come from making code, and so from Chordal and not from clang.

use crate::message::note;
use anyhow::{Result, ensure};
use chordal::Report;

/// Each group, with words that its warnings hold and no others do.
const GROUPS: [(&str, &str); 2] =
    [("attribute-warning", "'warning' attribute"), ("frame-larger-than", "stack frame size")];

#[derive(Default)]
pub struct Warnings {
    is_quiet: bool,
    are_errors: bool,
    /// By group: whether it is turned off, and whether it is an error, if a flag names it.
    is_off: [bool; GROUPS.len()],
    is_error: [Option<bool>; GROUPS.len()],
}

impl Warnings {
    pub fn note(&mut self, flag: &str) {
        match flag {
            "-w" | "-Wno-everything" => self.is_quiet = true,
            "-Werror" | "-Wno-error" => self.are_errors = flag == "-Werror",
            _ => {}
        }
        for (group, (name, _)) in GROUPS.iter().enumerate() {
            match flag.split_once(name) {
                Some(("-W", _)) => self.is_off[group] = false,
                Some(("-Wno-", _)) => self.is_off[group] = true,
                Some(("-Werror=", _)) => self.is_error[group] = Some(true),
                Some(("-Wno-error=", _)) => self.is_error[group] = Some(false),
                _ => {}
            }
        }
    }

    /// Prints the remarks and the warnings that are wanted, and fails if one of the latter is an error.
    pub fn print(&self, report: &Report) -> Result<()> {
        report.remarks().iter().for_each(|remark| note(&remark.to_string()));
        let mut has_error = false;
        for warning in report.warnings().filter(|_| !self.is_quiet) {
            let group = GROUPS.iter().position(|(_, words)| warning.contains(words));
            if !group.is_some_and(|group| self.is_off[group]) {
                note(&format!("warning: {warning}"));
                has_error |= group.and_then(|group| self.is_error[group]).unwrap_or(self.are_errors);
            }
        }
        ensure!(!has_error, "a warning is an error under `-Werror`");
        Ok(())
    }
}
