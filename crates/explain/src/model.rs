//! What the page is given, as JSON. `page/model.d.ts` describes the same to the page's type checker.
//!
//! An *origin* is the number of the input line that something comes from, or 0. It ties all the views together.

use hashbrown::HashMap;
use serde::Serialize;

pub type Origin = u32;

#[derive(Serialize)]
pub struct Page {
    pub function: String,
    pub target: &'static str,
    pub level: String,
    pub version: &'static str,
    /// The module has no code for the function, so it was compiled as if it were exported.
    pub is_forced: bool,
    /// The input, and then the source files that it names.
    pub files: Vec<File>,
    pub lines: Vec<(String, Origin)>,
    pub stages: Vec<Stage>,
    pub allocation: Allocation,
    /// What became of each loop.
    pub loops: Vec<(Origin, String)>,
    pub frame: Frame,
    /// For each line of the last stage, the row of the allocation that it is made from.
    pub assembly: Vec<Option<u32>>,
    pub bytes: usize,
    pub control: Vec<Sheet>,
    pub values: Vec<Sheet>,
}

#[derive(Serialize)]
pub struct File {
    pub name: String,
    pub lines: Vec<FileLine>,
}

#[derive(Serialize)]
pub struct FileLine {
    pub number: u32,
    pub text: String,
    /// For a line of the input: the place in [`Page::files`] and the number of the source line that it names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<(usize, u32)>,
}

/// The lines of all stages, each once.
#[derive(Default)]
pub struct Pool {
    pub lines: Vec<(String, Origin)>,
    places: HashMap<(String, Origin), u32>,
}

impl Pool {
    pub fn add(&mut self, text: String, origin: Origin) -> u32 {
        *self.places.entry((text, origin)).or_insert_with_key(|line| {
            self.lines.push(line.clone());
            self.lines.len() as u32 - 1
        })
    }
}

/// The function after one pass.
#[derive(Serialize)]
pub struct Stage {
    pub pass: &'static str,
    pub form: &'static str,
    /// Its lines, as runs in [`Page::lines`]: first and count.
    pub runs: Vec<(u32, u32)>,
    /// Against the stage before, if that has the same form: first and end there, and first and end here.
    pub hunks: Option<Vec<[u32; 4]>>,
}

/// The allocated code. It has one row for each line of the stage `allocate`.
#[derive(Serialize)]
pub struct Allocation {
    pub lanes: Vec<Lane>,
    /// How many registers of each class the allocator may use.
    pub limits: [usize; 2],
    pub rows: Vec<Row>,
    /// A lane, the value in it, and the first and the last half row. A row reads in its first half and writes in its second.
    pub ranges: Vec<[u32; 4]>,
    pub values: Vec<Value>,
}

/// A register or a spill slot.
#[derive(Serialize)]
pub struct Lane {
    pub name: String,
    pub kind: &'static str,
}

#[derive(Default, Serialize)]
pub struct Row {
    /// A block's header says so much, and its other rows nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<BlockFacts>,
    /// For each class, the live values that are in registers, and all of them.
    pub pressure: [u32; 4],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clobbers: Vec<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<Reason>,
    /// The parallel move that it is part of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub perm: Option<u32>,
}

#[derive(Serialize)]
pub struct BlockFacts {
    pub number: u32,
    pub frequency: f32,
}

/// Something that the allocator did to a value, and why.
#[derive(Serialize)]
pub struct Reason {
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<u32>,
    pub brief: String,
    pub full: String,
}

/// A value of the machine code.
#[derive(Clone, Default, Serialize)]
pub struct Value {
    /// A phi that a pass has made has those of its arguments.
    pub origins: Vec<Origin>,
    /// What the graph calls it, if it is a phi or a parameter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<u32>,
}

#[derive(Serialize)]
pub struct Frame {
    pub size: u64,
    pub notes: Vec<String>,
    /// From the highest address down.
    pub areas: Vec<Area>,
}

#[derive(Serialize)]
pub struct Area {
    pub kind: &'static str,
    pub name: String,
    pub address: String,
    pub bytes: u64,
    /// The values that a spill slot holds at one time or another.
    pub values: Vec<u32>,
}

/// A graph, or as much of one as can be read at once, laid out.
#[derive(Default, Serialize)]
pub struct Sheet {
    pub title: String,
    /// The sheet that shows this one as a single box.
    pub parent: Option<usize>,
    pub width: i32,
    pub height: i32,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[derive(Default, Serialize)]
pub struct Node {
    pub kind: &'static str,
    pub lines: Vec<String>,
    /// Left, top, width and height.
    pub bounds: [i32; 4],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The block of machine code that it shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frequency: Option<f32>,
    /// The number of loops around it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<u32>,
    /// The sheet that a click on it opens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opens: Option<usize>,
}

#[derive(Default, Serialize)]
pub struct Edge {
    pub kind: &'static str,
    pub from: usize,
    pub to: usize,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub label: String,
    /// Pairs of coordinates along the way, after those of the label's middle if it has a label.
    pub points: Vec<i32>,
}
