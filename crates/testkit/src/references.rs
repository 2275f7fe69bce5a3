//! Random programs with references, as `.cir` text, for a collector that moves everything at every safepoint.
//!
//! Each comes in two forms that must print the same. The plain one declares no references, and so has nothing to do with
//! stack maps; it runs where nothing moves. An object has a word for the collector, two pointers, a tagged value and
//! [`DATA_WORDS`] numbers. A tagged value is an odd number, or a pointer plus two.

use chordal_base::Arch;
use fastrand::Rng;
use std::fmt::Write;

const TAGGED_FIELD: u32 = 3;
const FIRST_DATA: u32 = 4;
/// An inner pointer is in the first half of these, and so can be indexed by less than half.
const DATA_WORDS: u32 = 32;
const FUNCTIONS: usize = 4;
/// About how many statements may run in one call of a function.
const MOST_RUNS: u32 = 600;

const RUNTIME: &str = "\
declare @allocate(word) -> ptr no_alias non_null no_unwind
declare @poll() no_unwind
declare @poll_popping(word, word) stdcall no_unwind
declare @throw_if(word)
declare @observe() no_unwind
declare @observe_arguments(word, ptr, word, word) no_unwind
declare @emit(word) no_unwind no_collect
declare @__gcc_personality_v0(...) -> i32
extern @outside
";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Object,
    Tagged,
    /// A pointer to a number in an object, or outside the heap.
    Inner,
    /// The same as an integer.
    Address,
    Number,
}

const VARIABLES: [Kind; 12] = {
    use Kind::*;
    [Object, Object, Object, Object, Tagged, Tagged, Inner, Inner, Address, Number, Number, Number]
};

impl Kind {
    fn ty(self) -> &'static str {
        if matches!(self, Kind::Object | Kind::Inner) { "ptr" } else { "word" }
    }
}

/// A module whose function `run` runs the program of each seed. With `moves`, it declares its references.
pub fn module(seeds: std::ops::Range<u64>, arch: Arch, moves: bool) -> String {
    let word = chordal_base::Target::from(arch).pointer_bytes();
    let mut text = String::from(RUNTIME);
    let mut run = String::from("func @run() {\n");
    for seed in seeds {
        let mut writer = Writer { rng: Rng::with_seed(seed), seed, word, moves, ..Writer::default() };
        (0..FUNCTIONS).for_each(|_| writer.function());
        text += &writer.text;
        _ = writeln!(run, "    call @program{seed}()");
    }
    text + &run + "    return\n}\n"
}

#[derive(Default)]
struct Writer {
    rng: Rng,
    seed: u64,
    word: u32,
    moves: bool,
    text: String,
    names: u32,
    /// The value of each variable.
    values: Vec<String>,
    /// The variables that the code in hand may set.
    settable: Vec<usize>,
    /// Where an exception goes, and the variables that are passed there.
    pad: Option<(String, Vec<usize>)>,
    depth: u32,
    /// How often the code in hand runs, and how many statements its function and the earlier ones run.
    trips: u32,
    runs: u32,
    earlier_runs: Vec<u32>,
}

macro_rules! line {
    ($writer:expr, $($piece:tt)*) => {{
        let line = format!($($piece)*);
        _ = writeln!($writer.text, "    {line}");
    }};
}

/// Writes a statement with one result of this type, and gives its name.
macro_rules! value {
    ($writer:expr, $ty:expr, $($piece:tt)*) => {{
        let (operation, name) = (format!($($piece)*), $writer.name("%v"));
        line!($writer, "{name}: {} = {operation}", $ty);
        name
    }};
}

impl Writer {
    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn declared(&mut self, value: String) -> String {
        if self.moves {
            line!(self, "reference {value}");
        }
        value
    }

    fn get(&mut self, kind: Kind) -> String {
        let variable = self.rng.choice((0..VARIABLES.len()).filter(|&at| VARIABLES[at] == kind).collect::<Vec<_>>());
        self.values[variable.expect("each kind has a variable")].clone()
    }

    /// The last function is the program. Any other takes an object, a tagged value and a count, and may recur.
    fn function(&mut self) {
        let (index, seed) = (self.earlier_runs.len(), self.seed);
        let name = format!("@f{seed}.{index}");
        let wish = self.rng.choice(["", "", "inline", "always_inline", "never_inline", "frame_pointer"]).unwrap();
        let recurs = wish != "always_inline" && self.rng.u8(..3) == 0;
        let gc = if self.moves { "gc" } else { "" };
        let attributes = format!("internal {wish} {gc} personality @__gcc_personality_v0");
        _ = writeln!(self.text, "func {name}(%object: ptr, %tagged: word, %count: word) -> ptr {attributes} {{");
        (self.trips, self.runs) = (if recurs { 3 } else { 1 }, 0);
        self.declared("%object, %tagged".into());
        self.shape_frame();
        let inner = value!(self, "ptr", "ptr_add %object, {}", FIRST_DATA * self.word);
        let address = value!(self, "word", "ptr_to_int {inner}");
        // In the order of `Kind`.
        let first = ["%object", "%tagged", &inner, &address, "%count"];
        self.values = VARIABLES.iter().map(|&kind| first[kind as usize].into()).collect();
        self.settable = (0..VARIABLES.len()).collect();
        self.statements(4 + 3 * index as u32);
        self.ending(&name, recurs);
        self.earlier_runs.push(self.runs);
        if index + 1 == FUNCTIONS {
            let header = format!("func @program{seed}() internal {gc} personality @__gcc_personality_v0");
            _ = writeln!(self.text, "{header} {{\n    call @emit({seed})\n    %first = call @allocate({seed})");
            _ = writeln!(self.text, "    call {name}(%first, 7, 2)\n    invoke done, caught\ndone:\n    return");
            _ = writeln!(self.text, "caught:\n    landing_pad cleanup\n    call @emit(-1)\n    return\n}}");
        }
    }

    /// Some frames are dynamic, realigned or both, so that their slots have another base.
    fn shape_frame(&mut self) {
        if self.rng.u8(..6) == 0 {
            let space = value!(self, "ptr", "alloca %count");
            line!(self, "asm volatile \"\" (in \"r\" ptr {space})");
        }
        if self.rng.u8(..6) == 0 {
            let space = value!(self, "ptr", "slot 8 align 64");
            line!(self, "asm volatile \"\" (in \"r\" ptr {space})");
        }
    }

    fn ending(&mut self, name: &str, recurs: bool) {
        for _ in 0..3 {
            let number = self.number();
            line!(self, "call @emit({number})");
        }
        let (object, tagged) = (self.get(Kind::Object), self.get(Kind::Tagged));
        if recurs {
            line!(self, "%more = icmp ugt %count, 0\n    branch %more, again, last\nagain:\n    %less = sub %count, 1");
            line!(self, "%result = call {name}({object}, {tagged}, %less)\n    return %result\nlast:");
        }
        let result = if self.rng.bool() { self.call() } else { object };
        line!(self, "return {result}\n}}");
    }

    fn statements(&mut self, count: u32) {
        self.depth += 1;
        for _ in 0..count {
            self.runs += self.trips;
            let may_nest = self.depth < 4 && self.runs < MOST_RUNS;
            match self.rng.u8(..if may_nest { 20 } else { 14 }) {
                0..6 => self.assignment(),
                6..9 => self.store(),
                9 | 10 => self.poll(),
                11 => self.observe(),
                12 => {
                    let number = self.number();
                    line!(self, "call @emit({number})");
                }
                13 if self.pad.is_some() || self.rng.u8(..4) == 0 => {
                    let bits = self.small_number(8);
                    line!(self, "call @throw_if({bits})");
                    self.invoke();
                }
                13 => self.poll(),
                14 | 15 => self.choice(),
                16 => self.counted_loop(),
                17 | 18 => self.walk(),
                _ => self.attempt(),
            }
        }
        self.depth -= 1;
    }

    fn assignment(&mut self) {
        let Some(&variable) = self.rng.choice(&self.settable) else { return };
        let kind = VARIABLES[variable];
        self.values[variable] = match kind {
            _ if self.rng.u8(..6) == 0 => {
                let (condition, a, b) = (self.condition(), self.get(kind), self.get(kind));
                value!(self, kind.ty(), "select {condition}, {a}, {b}")
            }
            Kind::Object => self.object(),
            Kind::Tagged => self.tagged(),
            Kind::Inner => self.inner(),
            Kind::Address => {
                let inner = self.inner();
                value!(self, "word", "ptr_to_int {inner}")
            }
            Kind::Number => self.number(),
        };
    }

    fn field(&mut self, index: u32) -> String {
        let object = self.get(Kind::Object);
        value!(self, "ptr", "ptr_add in_bounds {object}, {}", index * self.word)
    }

    fn object(&mut self) -> String {
        let object = match self.rng.u8(..4) {
            0 => {
                let seed = self.get(Kind::Number);
                value!(self, "ptr", "call @allocate({seed})")
            }
            1 => self.call(),
            _ => {
                let index = self.rng.u32(1..TAGGED_FIELD);
                let field = self.field(index);
                value!(self, "ptr", "load {field}")
            }
        };
        self.declared(object)
    }

    /// Calls an earlier function, if one is cheap enough.
    fn call(&mut self) -> String {
        let (object, tagged, count) = (self.get(Kind::Object), self.get(Kind::Tagged), self.rng.u8(..3));
        let is_cheap = |&(_, runs): &(usize, u32)| self.runs + runs * self.trips < 2 * MOST_RUNS;
        let cheap: Vec<_> = self.earlier_runs.iter().copied().enumerate().filter(is_cheap).collect();
        let Some((callee, runs)) = self.rng.choice(cheap) else { return object };
        self.runs += runs * self.trips;
        let result = value!(self, "ptr", "call @f{}.{callee}({object}, {tagged}, {count})", self.seed);
        self.invoke();
        result
    }

    fn tagged(&mut self) -> String {
        let tagged = match self.rng.u8(..3) {
            0 => {
                let field = self.field(TAGGED_FIELD);
                value!(self, "word", "load {field}")
            }
            1 => {
                let number = self.get(Kind::Number);
                value!(self, "word", "or {number}, 1")
            }
            _ => {
                let (object, op) = (self.get(Kind::Object), self.rng.choice(["or", "add", "xor"]).unwrap());
                let bits = value!(self, "word", "ptr_to_int {object}");
                value!(self, "word", "{op} {bits}, 2")
            }
        };
        self.declared(tagged)
    }

    fn inner(&mut self) -> String {
        let index = self.small_number(DATA_WORDS / 2);
        let offset = value!(self, "word", "mul {index}, {}", self.word);
        let data = match self.rng.u8(..8) {
            0 => "@outside".into(),
            1 | 2 => {
                let (tagged, object) = (self.get(Kind::Tagged), self.get(Kind::Object));
                let (op, constant) = self.rng.choice([("and", -4), ("sub", 2), ("xor", 2)]).unwrap();
                let bits = value!(self, "word", "{op} {tagged}, {constant}");
                let boxed = value!(self, "ptr", "int_to_ptr {bits}");
                let is_number = self.is_number(&tagged);
                let either = value!(self, "ptr", "select {is_number}, {object}, {boxed}");
                value!(self, "ptr", "ptr_add {either}, {}", FIRST_DATA * self.word)
            }
            3 => {
                let address = self.get(Kind::Address);
                return value!(self, "ptr", "int_to_ptr {address}");
            }
            _ => self.field(FIRST_DATA),
        };
        value!(self, "ptr", "ptr_add in_bounds {data}, {offset}")
    }

    fn is_number(&mut self, tagged: &str) -> String {
        let tag = value!(self, "word", "and {tagged}, 1");
        value!(self, "i1", "icmp ne {tag}, 0")
    }

    /// The address of a number.
    fn place(&mut self) -> String {
        let inner = if self.rng.bool() { self.get(Kind::Inner) } else { self.inner() };
        let offset = self.rng.u32(..3) * self.word;
        value!(self, "ptr", "ptr_add {inner}, {offset}")
    }

    fn small_number(&mut self, bound: u32) -> String {
        let number = self.get(Kind::Number);
        value!(self, "word", "and {number}, {}", bound - 1)
    }

    /// Nothing that it gives depends on where an object is.
    fn number(&mut self) -> String {
        let other = match self.rng.u8(..7) {
            // No store reaches the last number. Yet its load must not pass a safepoint.
            6 => {
                let field = self.field(FIRST_DATA + DATA_WORDS - 1);
                value!(self, "word", "load {field} invariant")
            }
            0 => {
                let condition = self.condition();
                value!(self, "word", "zext {condition}")
            }
            1 => {
                let tagged = self.get(Kind::Tagged);
                let (is_number, untagged) = (self.is_number(&tagged), value!(self, "word", "ashr {tagged}, 1"));
                value!(self, "word", "select {is_number}, {untagged}, 5")
            }
            _ => {
                let place = self.place();
                value!(self, "word", "load {place}")
            }
        };
        let number = self.get(Kind::Number);
        let product = value!(self, "word", "mul {number}, 31");
        value!(self, "word", "add {product}, {other}")
    }

    fn condition(&mut self) -> String {
        let kind = self.rng.choice(VARIABLES).unwrap();
        let (a, b) = (self.get(kind), self.get(kind));
        match kind {
            Kind::Number => value!(self, "i1", "icmp ult {a}, {b}"),
            Kind::Tagged if self.rng.bool() => self.is_number(&a),
            Kind::Object if self.rng.bool() => {
                let [a, b] = [a, b].map(|object| value!(self, "word", "ptr_to_int {object}"));
                let [a, b] = [a, b].map(|bits| value!(self, "word", "lshr {bits}, 3"));
                value!(self, "i1", "icmp eq {a}, {b}")
            }
            _ => value!(self, "i1", "icmp eq {a}, {b}"),
        }
    }

    fn store(&mut self) {
        let (place, stored) = match self.rng.u32(..6) {
            index @ 1..TAGGED_FIELD => (self.field(index), self.get(Kind::Object)),
            TAGGED_FIELD => (self.field(TAGGED_FIELD), self.get(Kind::Tagged)),
            _ => (self.place(), self.get(Kind::Number)),
        };
        line!(self, "store {place}, {stored}");
    }

    fn poll(&mut self) {
        match self.rng.u8(..4) {
            0 => line!(self, "call @poll()"),
            1 => line!(self, "call @poll_popping(1, 2)"),
            _ => {
                let (bits, slow, done) = (self.small_number(2), self.name("slow"), self.name("done"));
                let is_due = value!(self, "i1", "icmp eq {bits}, 0");
                line!(self, "branch {is_due}, {slow} weight 1, {done} weight 999\n{slow}:");
                line!(self, "call @poll() cold\n    jump {done}\n{done}:");
            }
        }
    }

    fn observe(&mut self) {
        let (number, object, tagged) = (self.get(Kind::Number), self.get(Kind::Object), self.get(Kind::Tagged));
        let values = format!("({number}, {object}, {tagged}, word {})", self.rng.u16(..));
        let callee = if self.moves { "@observe() deopt " } else { "@observe_arguments" };
        line!(self, "call {callee}{values}");
    }

    /// Follows a call that may throw.
    fn invoke(&mut self) {
        if let Some((pad, passed)) = self.pad.clone() {
            let next = self.name("next");
            line!(self, "invoke {next}, {}\n{next}:", self.edge(&pad, &passed));
        }
    }

    // Control flow. A construct may set only some variables, which are the parameters of its joins.

    fn narrowed(&mut self, build: impl FnOnce(&mut Writer, &[usize])) {
        let passed: Vec<_> = self.settable.clone().into_iter().filter(|_| self.rng.u8(..3) > 0).collect();
        let outer = std::mem::replace(&mut self.settable, passed.clone());
        build(self, &passed);
        self.settable = outer;
    }

    fn edge(&self, block: &str, passed: &[usize]) -> String {
        self.edge_with(block, &[], passed)
    }

    fn edge_with(&self, block: &str, first: &[&str], passed: &[usize]) -> String {
        let args: Vec<_> = first.iter().copied().chain(passed.iter().map(|&at| &*self.values[at])).collect();
        format!("{block}({})", args.join(", "))
    }

    /// Starts a block. A parameter that takes only references is one, declared or not.
    fn join(&mut self, block: &str, first: &[String], passed: &[usize]) {
        let mut params = first.to_vec();
        for &at in passed {
            self.values[at] = self.name("%v");
            params.push(format!("{}: {}", self.values[at], VARIABLES[at].ty()));
        }
        _ = writeln!(self.text, "{block}({}):", params.join(", "));
        for &at in passed.iter().filter(|&&at| matches!(VARIABLES[at], Kind::Object | Kind::Tagged)) {
            if self.rng.bool() && !block.starts_with("pad") {
                self.declared(self.values[at].clone());
            }
        }
    }

    fn body(&mut self) {
        let count = self.rng.u32(1..5);
        self.statements(count);
    }

    fn choice(&mut self) {
        let (condition, [yes, no, done]) = (self.condition(), ["yes", "no", "done"].map(|stem| self.name(stem)));
        if self.rng.bool() {
            line!(self, "branch {condition}, {yes}, {no}");
        } else {
            let selector = self.small_number(8);
            line!(self, "switch {selector}, {no}, {yes} [1, 2, 4, 7]");
        }
        self.narrowed(|this, passed| {
            let before = this.values.clone();
            for arm in [yes, no] {
                this.values.clone_from(&before);
                this.join(&arm, &[], &[]);
                this.body();
                line!(this, "jump {}", this.edge(&done, passed));
            }
            this.join(&done, &[], passed);
        });
    }

    fn counted_loop(&mut self) {
        let (count, [top, done, counter]) = (self.rng.u32(2..5), ["top", "done", "%i"].map(|stem| self.name(stem)));
        self.narrowed(|this, passed| {
            line!(this, "jump {}", this.edge_with(&top, &["0"], passed));
            this.join(&top, &[format!("{counter}: word")], passed);
            this.trips *= count;
            this.body();
            this.trips /= count;
            let next = value!(this, "word", "add {counter}, 1");
            let more = value!(this, "i1", "icmp ult {next}, {count}");
            line!(this, "branch {more}, {}, {done}\n{done}:", this.edge_with(&top, &[&next], passed));
        });
    }

    /// A loop over some numbers, by a pointer or by an index, of the kinds that the loop passes reshape.
    fn walk(&mut self) {
        let [top, body, done, cursor] = ["top", "body", "done", "%at"].map(|stem| self.name(stem));
        let (to, from, number) = (self.get(Kind::Inner), self.inner(), self.get(Kind::Number));
        let (length, word, by_pointer) = (self.small_number(DATA_WORDS / 2), self.word, self.rng.bool());
        let bytes = value!(self, "word", "mul {length}, {word}");
        let (ty, first, end) = match by_pointer {
            true => ("ptr", to.clone(), value!(self, "ptr", "ptr_add in_bounds {to}, {bytes}")),
            false => ("word", "0".into(), length),
        };
        line!(self, "jump {top}({first})\n{top}({cursor}: {ty}):");
        let more = value!(self, "i1", "icmp ult {cursor}, {end}");
        line!(self, "branch {more}, {body}, {done}\n{body}:");
        let offset = if by_pointer {
            let [here, start] = [&cursor, &to].map(|pointer| value!(self, "word", "ptr_to_int {pointer}"));
            value!(self, "word", "sub {here}, {start}")
        } else {
            value!(self, "word", "mul nsw {cursor}, {word}")
        };
        let place = if by_pointer { cursor.clone() } else { value!(self, "ptr", "ptr_add in_bounds {to}, {offset}") };
        let source = value!(self, "ptr", "ptr_add in_bounds {from}, {offset}");
        let loaded = value!(self, "word", "load {source}");
        if self.rng.bool() {
            self.runs += self.trips * DATA_WORDS / 4;
            self.poll();
        }
        let sum = value!(self, "word", "add {loaded}, {number}");
        let stored = self.rng.choice([&sum, &sum, &loaded, "word 0"]).unwrap();
        line!(self, "store {place}, {stored}");
        let next = match by_pointer {
            true => value!(self, "ptr", "ptr_add in_bounds {cursor}, {word}"),
            false => value!(self, "word", "add nsw {cursor}, 1"),
        };
        line!(self, "jump {top}({next})\n{done}:");
    }

    /// A body whose calls all unwind to one pad.
    fn attempt(&mut self) {
        let [pad, done] = ["pad", "done"].map(|stem| self.name(stem));
        self.narrowed(|this, passed| {
            let (before, outer) = (this.values.clone(), this.pad.replace((pad.clone(), passed.to_vec())));
            this.body();
            let bits = this.small_number(2);
            line!(this, "call @throw_if({bits})");
            this.invoke();
            this.body();
            line!(this, "jump {}", this.edge(&done, passed));
            (this.values, this.pad) = (before, outer);
            this.join(&pad, &[], passed);
            line!(this, "landing_pad cleanup");
            this.body();
            line!(this, "jump {}", this.edge(&done, passed));
            this.join(&done, &[], passed);
        });
    }
}
