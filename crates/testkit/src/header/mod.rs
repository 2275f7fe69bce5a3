//! A program that calls every function of a header of intrinsics, so that two compilers can be compared on it.
//!
//! Each call is a C function that takes its arguments from one buffer and leaves its result in another. clang says what
//! the immediates may be. The [driver](DRIVER) runs each call on boundary and random bytes,
//! and prints a line with its name and a hash of all that it gave.

pub mod neon;
pub mod x86;

use crate::{Toolchain, capture};
use anyhow::{Context, Result};
use std::collections::HashMap;
use std::fmt::Write;
use std::time::Duration;

/// The `main` of a [program](Header::program). With the name of a call for its argument, it shows each try of that one.
pub const DRIVER: &str = include_str!("driver.c");

/// How far apart the arguments lie in their buffer, and how many it holds so. Any more are scalars, and go between.
const ARGUMENT_BYTES: usize = 64;
const SPACED_ARGUMENTS: usize = 6;

/// This plus its position stands for an immediate whose range is not known yet. It is in no range.
const PROBE: i64 = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Param {
    /// Of this C type.
    Value(String),
    /// To memory that the function may read and write.
    Pointer,
    Immediate,
    /// The one immediate of its function, which is tried with each of these values.
    OneOf(&'static [i64]),
}

/// A function or a macro.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub params: Vec<Param>,
    pub has_result: bool,
    /// If the result is made of floats, the bytes of each. All NaNs then count as one.
    pub float_bytes: usize,
}

/// A function, with a value for each of its immediates.
#[derive(Clone, Debug)]
pub struct Call {
    pub function: Function,
    pub immediates: Vec<i64>,
}

/// How to compile code that uses the functions.
pub struct Header<'a> {
    pub tools: Toolchain,
    /// Lines of `#include`.
    pub includes: &'a str,
    pub flags: &'a [&'a str],
}

impl Header<'_> {
    /// The header's own text after preprocessing, with the definitions of its macros and the names of its files.
    pub fn text(&self) -> Result<String> {
        Ok(self.clang(self.includes, &["-E", "-dD"])?.0)
    }

    /// Calls of each function: with its immediates at their least, at their most, and between.
    pub fn calls(&self, functions: Vec<Function>) -> Result<Vec<Call>> {
        let probe = |function: Function| {
            let count = function.params.iter().filter(|&param| *param == Param::Immediate).count();
            Call { function, immediates: (PROBE..).take(count).collect() }
        };
        let (mut calls, mut probes) = (Vec::new(), Vec::new());
        for function in functions {
            match function.params.iter().find(|param| matches!(param, Param::OneOf(_))) {
                Some(Param::OneOf(values)) => {
                    calls.extend(values.iter().map(|&it| Call { function: function.clone(), immediates: vec![it] }));
                }
                _ => probes.push(probe(function)),
            }
        }
        let errors = self.errors(&probes)?;
        for (number, probe) in probes.iter().enumerate() {
            let errors = errors.get(&number).map_or(&[][..], Vec::as_slice);
            let choices = probe.immediates.iter().map(|&value| errors.iter().find_map(|error| choices(error, value)));
            let choices: Option<Vec<[i64; 3]>> = choices.collect();
            let choices = choices.with_context(|| format!("{} has no range: {errors:?}", probe.function.name))?;
            let mut tries = Vec::from([0, 1, 2].map(|at| choices.iter().map(|choice| choice[at]).collect()));
            tries.dedup();
            calls.extend(tries.into_iter().map(|immediates| Call { function: probe.function.clone(), immediates }));
        }
        Ok(calls)
    }

    /// C with one line for each call, and the table of them that the driver reads.
    pub fn program(&self, calls: &[Call]) -> String {
        let mut text = String::from(self.includes);
        let mut table = String::new();
        for (number, call) in calls.iter().enumerate() {
            let name = call.immediates.iter().fold(call.function.name.clone(), |name, it| format!("{name}_{it}"));
            writeln!(text, "void call_{name}(char *out, char *in) {{ {} }} // {number}", call.body()).unwrap();
            writeln!(table, "{{\"{name}\", call_{name}, {}}},", call.function.float_bytes).unwrap();
        }
        text + "const struct { const char *name; void *code; long float_bytes; } calls[] = {\n" + &table + "{0}};\n"
    }

    /// What clang objects to, for each call by its position.
    fn errors(&self, calls: &[Call]) -> Result<HashMap<usize, Vec<String>>> {
        let action = ["-fsyntax-only", "-ferror-limit=0", "-fno-caret-diagnostics"];
        let (_, messages) = self.clang(&self.program(calls), &action)?;
        let mut errors: HashMap<usize, Vec<String>> = HashMap::new();
        for (place, message) in messages.lines().filter_map(|line| line.split_once(": error: ")) {
            let line: Option<usize> = place.split_once("calls.c:").and_then(|it| it.1.split(':').next()?.parse().ok());
            let number = line.and_then(|line| line.checked_sub(1 + self.includes.lines().count()));
            errors.entry(number.with_context(|| format!("{place}: {message}"))?).or_default().push(message.into());
        }
        Ok(errors)
    }

    /// What clang prints, and its messages.
    fn clang(&self, source: &str, action: &[&str]) -> Result<(String, String)> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("calls.c");
        std::fs::write(&path, source)?;
        let output = capture(self.tools.clang().args(self.flags).args(action).arg(path), Duration::from_secs(600))?;
        Ok((String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?))
    }
}

/// Three values for an immediate, if `error` says what should stand in the place of `probe`.
fn choices(error: &str, probe: i64) -> Option<[i64; 3]> {
    let range = error.strip_prefix(&format!("argument value {probe} is outside the valid range ["))?;
    let (least, most) = range.split_once(']')?.0.split_once(", ")?;
    let (least, most): (i64, i64) = (least.parse().ok()?, most.parse().ok()?);
    Some([least, least + (most - least) / 3, most])
}

impl Call {
    fn body(&self) -> String {
        let (mut body, mut arguments) = (String::new(), Vec::new());
        let mut immediates = self.immediates.iter();
        for (at, param) in self.function.params.iter().enumerate() {
            let place = format!("in + {}", at % SPACED_ARGUMENTS * ARGUMENT_BYTES + at / SPACED_ARGUMENTS % 8 * 8);
            arguments.push(match param {
                Param::Value(ty) => format!("*({ty} *)({place})"),
                Param::Pointer => format!("(void *)({place})"),
                Param::Immediate | Param::OneOf(_) => {
                    immediates.next().expect("a call has all its immediates").to_string()
                }
            });
        }
        let call = format!("{}({})", self.function.name, arguments.join(", "));
        match self.function.has_result {
            true => write!(body, "__auto_type result = {call}; *(__typeof__(result) *)out = result;").unwrap(),
            false => write!(body, "{call};").unwrap(),
        }
        body
    }
}
