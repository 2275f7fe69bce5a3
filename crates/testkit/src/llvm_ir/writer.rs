//! The state of a case that is being written, and the writing of its instructions, blocks and functions.

use super::SEEN_BYTES;
use super::exceptions::Pad;
use super::memory::Region;
use super::types::{I32, Ty};
use chordal_base::Arch;
use std::fmt;

#[derive(Clone)]
pub struct Value {
    pub ty: Ty,
    /// A name, or a constant.
    pub name: String,
    /// Whether it may hold a NaN whose other bits are left open.
    pub loose: bool,
}

impl Value {
    pub fn new(ty: &Ty, name: impl Into<String>) -> Value {
        Value { ty: ty.clone(), name: name.into(), loose: false }
    }

    pub fn loose_if(self, loose: bool) -> Value {
        Value { loose: loose && self.ty.holds_floats(), ..self }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

/// A function that is being written.
#[derive(Default)]
pub struct Body {
    slots: String,
    pub text: String,
    /// The label of the current block.
    pub block: String,
    /// Those that dominate this point.
    pub values: Vec<Value>,
    /// The slots that are alive here.
    pub regions: Vec<Region>,
    /// Where an exception goes from here.
    pub pad: Option<Pad>,
    pub has_personality: bool,
}

pub struct Writer {
    pub rng: fastrand::Rng,
    pub arch: Arch,
    pub palette: Vec<Ty>,
    pub body: Body,
    /// How many more statements the case may have.
    pub budget: u32,
    /// Of the expression that is being written.
    pub depth: u32,
    seed: u32,
    /// The finished functions and variables.
    items: String,
    names: u32,
    seen: u32,
}

/// Enough for control flow and calls to nest, and few enough to read when a case fails.
const STATEMENTS: u32 = 6;
const FRAME_ATTRIBUTES: [&str; 6] =
    ["sspstrong", "sspreq", "optsize", "noredzone", "\"frame-pointer\"=\"all\"", "\"probe-stack\"=\"inline-asm\""];

impl Writer {
    /// The text of a case, and how many bytes of `@seen` it uses.
    pub fn case(arch: Arch, seed: u32) -> (String, u32) {
        let (rng, (palette, body, items)) = (fastrand::Rng::with_seed(seed.into()), Default::default());
        let mut writer =
            Writer { rng, arch, palette, body, budget: STATEMENTS, depth: 0, seed, items, names: 0, seen: 0 };
        writer.palette = (0..writer.rng.u32(1..4)).map(|_| writer.new_type(0)).collect();
        writer.function(&format!("void @case.{seed}()"), Vec::new(), |writer| {
            writer.statements(3);
            writer.emit("ret void");
        });
        (writer.items, writer.seen)
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn choose<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.u32(..options.len() as u32) as usize].clone()
    }

    /// `word`, or as often nothing.
    pub fn perhaps(&mut self, word: &'static str) -> &'static str {
        self.choose(&[word, ""])
    }

    pub fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    pub fn fresh_global(&mut self, stem: &str) -> String {
        self.fresh(&format!("@{stem}.{}.", self.seed))
    }

    /// Defines a variable, from all that follows its `=`.
    pub fn global(&mut self, stem: &str, definition: impl fmt::Display) -> String {
        let name = self.fresh_global(stem);
        self.item(format!("{name} = {definition}"));
        name
    }

    pub fn item(&mut self, text: String) {
        self.items += &(text + "\n");
    }

    /// Defines a function, whose body is what `write` emits. The current one goes on afterwards.
    pub fn function(&mut self, header: &str, values: Vec<Value>, write: impl FnOnce(&mut Writer)) {
        let outer = std::mem::replace(&mut self.body, Body { block: "entry".into(), values, ..Body::default() });
        let depth = std::mem::take(&mut self.depth);
        self.emit("%round = load i32, ptr @current_round");
        write(self);
        self.depth = depth;
        let Body { slots, text, has_personality, .. } = std::mem::replace(&mut self.body, outer);
        let personality = if has_personality { "personality ptr @__gxx_personality_v0" } else { "" };
        let attribute = if self.one_in(3) { self.choose(&FRAME_ATTRIBUTES) } else { "" };
        self.item(format!("define {header} {attribute} uwtable {personality} {{\nentry:\n{slots}{text}}}"));
    }

    pub fn round(&self) -> Value {
        Value::new(&I32, "%round")
    }

    pub fn emit(&mut self, instruction: impl fmt::Display) {
        self.body.text += &format!("  {instruction}\n");
    }

    pub fn define(&mut self, ty: &Ty, instruction: impl fmt::Display) -> Value {
        let name = self.fresh("%v");
        self.emit(format!("{name} = {instruction}"));
        Value::new(ty, name)
    }

    pub fn start_block(&mut self, label: &str) {
        self.body.text += &format!("{label}:\n");
        self.body.block = label.into();
    }

    /// The address of a new `alloca` in the entry block.
    pub fn slot(&mut self, contents: impl fmt::Display) -> Value {
        let name = self.fresh("%slot");
        self.body.slots += &format!("  {name} = alloca {contents}\n");
        Value::new(&Ty::Ptr, name)
    }

    /// The address of so many bytes of `@seen` that nothing else writes.
    pub fn place_in_seen(&mut self, bytes: u32) -> String {
        let offset = self.seen;
        self.seen += bytes;
        assert!(self.seen <= SEEN_BYTES, "case {} shows too much", self.seed);
        format!("ptr getelementptr (i8, ptr @seen, {} {offset})", self.word())
    }
}
