//! One random function: its arrays, its loops and their statements.

use chordal_ir::Type;
use fastrand::Rng;
use std::fmt::Write;

pub(super) const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const ELEMENTS: [Type; 9] =
    [Type::I8, Type::I8, Type::I16, Type::I16, Type::I32, Type::I32, Type::I64, Type::F32, Type::F64];

pub(super) struct Made {
    pub signature: String,
    pub body: String,
    /// For each array: its bytes for a trip, its further bytes, and whether only the first half of the trips use it.
    pub sizes: [(u32, i32, u8); 3],
    pub elements: [u32; 3],
    pub may_overlap: bool,
    pub trips: Option<u32>,
}

pub(super) struct Array {
    pub element: Type,
    /// In elements. It may be zero.
    pub stride: u32,
    falls: bool,
    /// Its offsets may reach this far into later trips.
    reach: u32,
    pub is_half: bool,
    /// Its index wraps round.
    wraps: bool,
    highest: Option<u32>,
    /// Whether the loop in hand steps a pointer through it, and does not index it.
    is_stepped: bool,
}

/// A value and its type.
pub(super) type Typed = (String, Type);

pub(super) struct Writer<'r> {
    pub rng: &'r mut Rng,
    text: String,
    names: u32,
    pub arrays: [Array; 3],
    pub variables: Vec<Type>,
    /// The variables that expressions may read.
    pub readable: Vec<usize>,
    /// The number of the trip, as a word, and the counter as the loop has it.
    trip: String,
    pub counter: Typed,
    pointers: [String; 3],
    /// The member that the statement in hand is about, if it is repeated for each.
    pub member: Option<u32>,
    pub is_in_first_half: bool,
    pub word: Type,
    count: String,
}

pub(super) fn random(rng: &mut Rng, word: Type) -> Made {
    let (element, stride, falls) = (pick(rng, &ELEMENTS), pick(rng, &[1, 1, 1, 1, 1, 2, 3, 4, 4, 8]), rng.u8(..5) == 0);
    let arrays = [0, 1, 2].map(|at| Array {
        element: if rng.u8(..4) == 0 { pick(rng, &ELEMENTS) } else { element },
        stride: if rng.u8(..4) == 0 { pick(rng, &[1, 1, 1, 2, 3, 4, 5, 9, u32::from(at != 2)]) } else { stride },
        falls: falls != (rng.u8(..8) == 0),
        reach: pick(rng, &[0, 0, 0, 0, 1, 2, 17]),
        is_half: at == 1 && rng.u8(..8) == 0,
        wraps: at != 1 && stride == 1 && rng.u8(..16) == 0,
        highest: None,
        is_stepped: false,
    });
    let trips = (rng.u8(..6) == 0).then(|| pick(rng, &[2, 4, 7, 8, 12, 16, 31, 32, 33, 64, 100]));
    let (may_overlap, count) = (rng.bool(), trips.map_or("%n".into(), |trips: u32| trips.to_string()));
    let (text, trip, counter, pointers) = Default::default();
    let (variables, readable, counter) = (Vec::new(), Vec::new(), (counter, word));
    let mut writer = Writer {
        rng,
        text,
        names: 0,
        arrays,
        variables,
        readable,
        trip,
        counter,
        pointers,
        member: None,
        is_in_first_half: false,
        word,
        count,
    };
    writer.body();
    let pointer = if may_overlap { "ptr" } else { "ptr no_alias" };
    let bytes = |array: &Array| array.element.bytes(word);
    let size = |array: &Array| match array.highest {
        Some(highest) => {
            let extra = (highest as i32 + 1 - array.stride as i32) * bytes(array) as i32;
            (array.stride * bytes(array), extra, u8::from(array.is_half))
        }
        None => (0, 0, 0),
    };
    Made {
        signature: format!("(%a0: {pointer}, %a1: {pointer}, %a2: {pointer}, %n: word, %k: i32) -> i64"),
        sizes: writer.arrays.each_ref().map(size),
        elements: writer.arrays.each_ref().map(bytes),
        body: writer.text,
        may_overlap,
        trips,
    }
}

pub(super) fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

impl Writer<'_> {
    pub fn one_in(&mut self, cases: u32) -> bool {
        self.rng.u32(..cases) == 0
    }

    pub fn line(&mut self, line: &str) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn name(&mut self, kind: &str) -> String {
        self.names += 1;
        format!("{kind}{}", self.names)
    }

    pub fn define(&mut self, ty: Type, operation: &str) -> String {
        let name = self.name("%v");
        self.line(&format!("{name}: {ty} = {operation}"));
        name
    }

    fn body(&mut self) {
        self.count = self.define(self.word, &format!("add {}, 0", self.count));
        for at in 0..4 {
            let ty = if self.one_in(2) {
                self.arrays[0].element
            } else {
                pick(self.rng, &[Type::I32, Type::I32, Type::I64, Type::F32])
            };
            self.line(&format!("%x{at} = slot 8 align 8"));
            let start = if self.rng.bool() { self.constant(ty) } else { self.converted(("%k".into(), Type::I32), ty) };
            self.line(&format!("store %x{at}, {start}"));
            self.variables.push(ty);
        }
        self.one_loop();
        if self.one_in(6) {
            // The second starts from what the first has left.
            self.readable.push(1);
            self.one_loop();
        }
        let mut result = self.define(Type::I64, "add 0, 0");
        for (at, ty) in self.variables.clone().into_iter().enumerate() {
            let value = self.define(ty, &format!("load %x{at}"));
            let value = self.without_nan((value, ty));
            let bits =
                if ty.is_float() { self.define(ty.integers(self.word), &format!("bitcast {value}")) } else { value };
            let (wide, scaled) = (
                self.converted((bits, ty.integers(self.word)), Type::I64),
                self.define(Type::I64, &format!("mul {result}, 1000003")),
            );
            result = self.define(Type::I64, &format!("xor {scaled}, {wide}"));
        }
        self.line(&format!("return {result}"));
    }

    /// A loop that tests at its top, as a front end writes it.
    fn one_loop(&mut self) {
        let ([head, body, done], word) = (["head", "body", "done"].map(|kind| self.name(kind)), self.word);
        let (ty, falls) = (pick(self.rng, &[Type::I32, word]), self.one_in(4));
        let (count, searches) = (self.converted((self.count.clone(), word), ty), self.one_in(8));
        let (mut starts, mut phis) =
            (vec![if falls { count.clone() } else { "0".into() }], vec![format!("%{head}: {ty}")]);
        for at in 0..3 {
            self.arrays[at].is_stepped = self.one_in(4) && !self.arrays[at].falls && !self.arrays[at].is_half;
            self.pointers[at] = format!("%{head}p{at}");
            starts.push(format!("%a{at}"));
            phis.push(format!("{}: ptr", self.pointers[at]));
        }
        self.line(&format!("jump {head}({})\n{head}({}):", starts.join(", "), phis.join(", ")));
        let more = match falls {
            true => format!("icmp {} %{head}, 0", pick(self.rng, &["sgt", "ne"])),
            false if self.one_in(4) => {
                let wide = self.converted((format!("%{head}"), ty), word);
                format!("icmp ult {wide}, {}", self.count)
            }
            false => format!("icmp {} %{head}, {count}", pick(self.rng, &["slt", "ult", "ne"])),
        };
        let more = self.define(Type::I1, &more);
        self.line(&format!("branch {more}, {body}, {done}\n{body}:"));
        self.counter = (format!("%{head}"), ty);
        let trip = if falls { self.define(ty, &format!("sub nsw {count}, %{head}")) } else { format!("%{head}") };
        // An index that is rebuilt from parts has lost its promises.
        let trip = if self.one_in(4) {
            let lowered = self.define(ty, &format!("sub {trip}, {count}"));
            let beyond = self.define(ty, &format!("add {count}, 3"));
            let raised = self.define(ty, &format!("add {lowered}, {beyond}"));
            self.define(ty, &format!("add {raised}, -3"))
        } else {
            trip
        };
        self.trip = self.converted((trip, ty), word);

        if searches {
            self.search(&done);
        } else {
            for _ in 0..pick(self.rng, &[1, 1, 1, 2, 2, 3]) {
                self.statement(2, &done);
            }
        }
        let promise = pick(self.rng, &["nsw", "nsw", ""]);
        let mut nexts = vec![self.define(ty, &format!("add {promise} %{head}, {}", if falls { -1 } else { 1 }))];
        for at in 0..3 {
            let bytes = self.arrays[at].stride * self.arrays[at].element.bytes(word);
            nexts.push(self.define(Type::PTR, &format!("ptr_add {}, {bytes}", self.pointers[at])));
        }
        self.line(&format!("jump {head}({})\n{done}:", nexts.join(", ")));
    }

    /// Leaves the loop, with the number of the trip in the last variable, unless a condition holds.
    fn leave_unless(&mut self, condition: &str, done: &str) {
        let [onward, out] = ["onward", "out"].map(|kind| self.name(kind));
        self.line(&format!("branch {condition}, {onward}, {out}\n{out}:"));
        let trip = self.converted((self.trip.clone(), self.word), self.variables[3]);
        self.line(&format!("store %x3, {trip}\njump {done}\n{onward}:"));
    }

    fn search(&mut self, done: &str) {
        if !self.one_in(4) && self.arrays[0].highest.is_none() {
            (self.arrays[0].stride, self.arrays[0].falls, self.arrays[0].reach) = (1, false, 0);
        }
        let (ty, address) = (self.arrays[0].element, self.address(0));
        let value = self.define(ty, &format!("load {address}"));
        for _ in 0..self.rng.u8(1..3) {
            let narrow = self.converted((value.clone(), ty), Type::I8);
            let other = if self.one_in(4) { self.counter.clone() } else { ("%k".into(), Type::I32) };
            let (other, mask) = (self.converted(other, Type::I8), pick(self.rng, &[15, 63, 255]));
            let differing = self.define(Type::I8, &format!("xor {narrow}, {other}"));
            let masked = self.define(Type::I8, &format!("and {differing}, {mask}"));
            let goes_on = self.define(Type::I1, &format!("icmp ne {masked}, 0"));
            self.leave_unless(&goes_on, done);
        }
    }

    /// Whether an array may be accessed here.
    pub fn is_open(&self, array: usize) -> bool {
        !self.arrays[array].is_half || self.is_in_first_half
    }

    /// The address of some element of this trip's.
    pub fn address(&mut self, at: usize) -> String {
        let Array { element, stride, falls, reach, is_half, is_stepped, .. } = self.arrays[at];
        let (word, bytes, members) = (self.word, element.bytes(self.word), stride.max(1));
        let (any, turn) = (self.rng.u32(..members), pick(self.rng, &[0, 0, 0, 0, 1, members]));
        let member = self.member.map_or(any, |own| if turn == members { any } else { (own + turn) % members });
        let offset = member + stride * pick(self.rng, &[0, 0, reach.min(1), reach / 4, reach]);
        self.arrays[at].highest = self.arrays[at].highest.max(Some(offset));
        if is_stepped {
            return self.define(Type::PTR, &format!("ptr_add {}, {}", self.pointers[at], offset * bytes));
        }
        let mut index = self.trip.clone();
        if self.arrays[at].wraps {
            // As in a ring of 256, which is entered 100 from its end.
            let narrow = self.define(Type::I8, &format!("trunc {index}"));
            let moved = self.define(Type::I8, &format!("add {narrow}, 156"));
            index = self.define(word, &format!("zext {moved}"));
            self.arrays[at].highest = self.arrays[at].highest.max(Some(offset + 255 * stride));
        } else if falls {
            let count = self.define(word, &format!("lshr {}, {}", self.count, u8::from(is_half)));
            let left = self.define(word, &format!("sub {count}, {index}"));
            index = self.define(word, &format!("add {left}, -1"));
        }
        let scaled = self.define(word, &format!("mul {index}, {}", stride * bytes));
        let moved = self.define(word, &format!("add {scaled}, {}", offset * bytes));
        self.define(Type::PTR, &format!("ptr_add in_bounds %a{at}, {moved}"))
    }

    fn store(&mut self, array: usize) {
        let ty = self.arrays[array].element;
        let value = self.value(ty);
        let (value, address) = (self.without_nan((value, ty)), self.address(array));
        self.line(&format!("store {address}, {value}"));
    }

    /// Does the same for each member of the first array's structs.
    fn for_members(&mut self, statement: impl Fn(&mut Self, u32)) {
        let seed = self.rng.u64(..);
        for member in 0..self.arrays[0].stride {
            self.rng.seed(seed);
            self.member = Some(member);
            statement(self, member);
        }
        self.member = None;
    }

    fn statement(&mut self, depth: u32, done: &str) {
        if self.arrays[1].is_half && !self.is_in_first_half && self.rng.bool() {
            let half = self.define(self.word, &format!("lshr {}, 1", self.count));
            let is_early = self.define(Type::I1, &format!("icmp ult {}, {half}", self.trip));
            return self.branch(&is_early, |this, is_taken| {
                this.is_in_first_half = is_taken;
                if is_taken {
                    if this.rng.bool() { this.store(1) } else { this.statement(0, done) }
                }
            });
        }
        match self.rng.u8(..16) {
            0..=2 => self.store(0),
            3 => self.store(2),
            4..=7 => self.for_members(|this, _| this.store(0)),
            8 | 9 => {
                let variable = self.rng.usize(..2);
                self.accumulate(variable);
            }
            10 => {
                let is_one = self.rng.bool();
                self.for_members(|this, member| this.accumulate(if is_one { 0 } else { member as usize % 4 }));
            }
            11 => {
                // A value of the trip before, or of the last.
                self.readable.push(2);
                self.store(0);
                let value = self.value(self.variables[2]);
                self.line(&format!("store %x2, {value}"));
            }
            12 => {
                let bound = self.converted(("%k".into(), Type::I32), self.word);
                let bound = self.define(self.word, &format!("and {bound}, 255"));
                let is_within = self.define(Type::I1, &format!("icmp ult {}, {bound}", self.trip));
                self.leave_unless(&is_within, done);
            }
            13 if depth > 0 => {
                let (condition, value) =
                    (self.condition(1), if self.rng.bool() { self.counter.clone() } else { ("%k".into(), Type::I32) });
                self.branch(&condition, |this, is_taken| {
                    if is_taken {
                        let value = this.converted(value.clone(), this.variables[3]);
                        this.line(&format!("store %x3, {value}"));
                    }
                });
            }
            _ if depth > 0 => {
                let (condition, is_alike, seed) = (self.condition(1), self.rng.bool(), self.rng.u64(..));
                self.branch(&condition, |this, is_taken| {
                    if is_alike {
                        // Both ways store to one place.
                        let value = this.value(this.arrays[0].element);
                        let value = this.without_nan((value, this.arrays[0].element));
                        let own = std::mem::replace(this.rng, Rng::with_seed(seed));
                        let address = this.address(0);
                        *this.rng = own;
                        this.line(&format!("store {address}, {value}"));
                    } else if is_taken || this.rng.bool() {
                        this.statement(depth - 1, done);
                    }
                });
            }
            _ => self.store(0),
        }
    }

    fn branch(&mut self, condition: &str, arm: impl Fn(&mut Self, bool)) {
        let [taken, other, join] = ["taken", "other", "join"].map(|kind| self.name(kind));
        self.line(&format!("branch {condition}, {taken}, {other}"));
        for (block, is_taken) in [(taken, true), (other, false)] {
            self.line(&format!("{block}:"));
            arm(self, is_taken);
            self.line(&format!("jump {join}"));
        }
        self.line(&format!("{join}:"));
    }

    /// Updates a variable, or now and then an element that stays in place. One variable mostly keeps to one operation.
    fn accumulate(&mut self, variable: usize) {
        let in_memory = self.arrays[2].stride == 0 && self.rng.bool();
        let (ty, address) = if in_memory {
            (self.arrays[2].element, self.address(2))
        } else {
            (self.variables[variable], format!("%x{variable}"))
        };
        let ops: &[&str] = match ty.is_float() {
            true => &["fadd", "fsub", "fminimum", "fmaximum"],
            false => &["add", "add", "add", "add", "sub", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"],
        };
        let (op, term) = (pick(self.rng, ops), self.value(ty));
        let old = self.define(ty, &format!("load {address}"));
        let new = self.define(ty, &format!("{op} {old}, {term}"));
        let new = if in_memory { self.without_nan((new, ty)) } else { new };
        self.line(&format!("store {address}, {new}"));
    }
}
