//! The source positions of a loaded function: its rows of debug information, without the rest.

use chordal_base::debug::{Datum, Descriptions, EntryId, dw};
use chordal_ir::{self as ir, SourcePos};
use chordal_mach::Code;
use chordal_mach::debug::{Description, Line};
use hashbrown::HashMap;
use std::fmt;
use std::sync::Arc;

/// A place in the user's program, and the function that it is in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourcePosition {
    pub function: String,
    pub file: String,
    /// Counted from one.
    pub line: u32,
    /// Counted from one, or zero if it is not known.
    pub column: u32,
}

impl fmt::Display for SourcePosition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}: in `{}`", self.file, self.line, self.column, self.function)
    }
}

pub(super) struct Positions {
    /// The offset at which each run of code starts, ascending, and its place.
    rows: Box<[(u32, SourcePos)]>,
    places: Box<[Place]>,
}

struct Place {
    file: Arc<str>,
    line: u32,
    column: u32,
    /// The function that was inlined, and the place of its call.
    inlined: Option<Box<(Box<str>, SourcePos)>>,
}

/// The names of a module's files, which its functions share.
pub(super) type FileNames = HashMap<u32, Arc<str>>;

impl Positions {
    pub fn new(module: &ir::Module, code: &Code, files: &mut FileNames) -> Option<Positions> {
        let (descriptions, Description { subprogram, locations, rows, .. }) =
            (module.descriptions.as_ref()?, code.debug.as_deref()?);
        let (mut places, mut numbers) = (Vec::new(), vec![SourcePos::NONE; locations.len()]);
        let mut add = |file: u32, line, column, inlined| {
            let name = || module.files.get(file as usize).map_or("", String::as_str).into();
            places.push(Place { file: files.entry(file).or_insert_with(name).clone(), line, column, inlined });
            SourcePos(places.len() as u32 - 1)
        };
        let (mut table, mut chain) = (Vec::with_capacity(rows.len()), Vec::new());
        for row in rows {
            let entry = &descriptions[*subprogram];
            let place = match (row.line, entry.get(dw::DW_AT_decl_file), entry.number(dw::DW_AT_decl_line)) {
                (Line::At(position), ..) => {
                    let callers = std::iter::successors(Some(position), |&at| locations[at].inlined_at.get());
                    chain.extend(callers.take_while(|at| numbers[at.index()] == SourcePos::NONE));
                    while let Some(at) = chain.pop() {
                        let location = locations[at];
                        let name = || function_name(descriptions, location.scope);
                        let inlined = location.inlined_at.get().map(|call| Box::new((name(), numbers[call.index()])));
                        numbers[at.index()] = add(location.file, location.line, location.column, inlined);
                    }
                    numbers[position.index()]
                }
                (Line::Opening, Some(&Datum::File(file)), Some(line)) => add(file, line as u32, 0, None),
                _ => SourcePos::NONE,
            };
            if table.last().is_none_or(|&(_, last)| last != place) {
                table.push((code.labels[row.label], place));
            }
        }
        Some(Positions { rows: table.into(), places: places.into() })
    }

    /// The position of the code at `offset` in `function`, and then those of the inlined calls that lead to it.
    pub fn at(&self, offset: usize, function: &str) -> Vec<SourcePosition> {
        let row = self.rows[..self.rows.partition_point(|&(start, _)| start as usize <= offset)].last();
        let place = |at: SourcePos| Some(&self.places[at.get()?.index()]);
        let places = std::iter::successors(row.and_then(|row| place(row.1)), |last| place(last.inlined.as_ref()?.1));
        let position = |place: &Place| SourcePosition {
            function: place.inlined.as_ref().map_or(function, |inlined| &inlined.0).to_owned(),
            file: place.file.to_string(),
            line: place.line,
            column: place.column,
        };
        places.filter(|place| place.line != 0).map(position).collect()
    }
}

/// The name of the function that a scope is in.
fn function_name(descriptions: &Descriptions, scope: EntryId) -> Box<str> {
    let mut scopes = std::iter::successors(scope.get(), |&at| descriptions[at].parent.get());
    let function = scopes.find(|&at| descriptions[at].is_function());
    // The definition of a method leaves its name to the declaration.
    let declaration = function.and_then(|at| descriptions[at].reference(dw::DW_AT_specification));
    match function.into_iter().chain(declaration).find_map(|at| descriptions[at].get(dw::DW_AT_name)) {
        Some(Datum::Text(name)) => String::from_utf8_lossy(name).into(),
        _ => Box::default(),
    }
}
