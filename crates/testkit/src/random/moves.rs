//! Seeded random programs that move records about, as Rust and C++ do, with every promise about memory that is true.
//!
//! A record is copied between slots, parameters, the heap and a constant, is built by callees and is lent to them. The
//! generator knows at each point which records are in use and defined, and which one `@kept` points to. `main` returns
//! a checksum.

use fastrand::Rng;
use std::fmt::Write;

const FUNCTIONS: usize = 3;
const DEEPEST_NEST: u32 = 3;
/// The bytes before the first record of an object that holds two.
const HEADER: u64 = 8;

/// In these, `SIZE` is that of a record, and each `HINT` may keep its function from being inlined.
const HELPERS: &str = "
data @hash = i64 1
data @kept = i64 0
declare @malloc(i64) -> ptr
declare @free(ptr)
declare @memcmp(ptr, ptr, i64) -> i32
func @note(%v: i64) internal {
    %old: i64 = load @hash
    %turned = rotl %old, 9
    %spread = mul %turned, 16777619
    %new = add %spread, %v
    store @hash, %new
    return
}
func @make(%to: ptr no_alias dead_on_unwind dereferenceable SIZE result_pointer, %seed: i64) HINT {
    %end = ptr_add in_bounds %to, SIZE
    jump loop(%to, %seed)
loop(%p: ptr, %v: i64):
    store %p, %v
    %next = ptr_add in_bounds %p, 8
    %other = mul %v, 77
    %more = icmp ne %next, %end
    branch %more, loop(%next, %other), done
done:
    return
}
func @show(%from: ptr no_alias read_only non_null dereferenceable SIZE) HINT {
    %end = ptr_add in_bounds %from, SIZE
    jump loop(%from)
loop(%p: ptr):
    %v: i64 = load %p
    call @note(%v)
    %next = ptr_add in_bounds %p, 8
    %more = icmp ne %next, %end
    branch %more, loop(%next), done
done:
    return
}
func @consume(%own: ptr no_alias captures_address dead_on_return dereferenceable SIZE) HINT {
    call @show(%own)
    memset %own, 85, SIZE
    return
}
func @mix(%to: ptr no_alias, %from: ptr no_alias read_only non_null dereferenceable SIZE, %count: i64) HINT {
    %last = and %count, 3
    jump loop(0)
loop(%i: i64):
    %old: i64 = load %to
    %odd: i1 = trunc %old
    branch %odd, add, latch(%i)
add:
    %second = ptr_add %from, 8
    %step: i64 = load %second
    jump latch(%step)
latch(%by: i64):
    %new = add %old, %by
    store %to, %new
    %next = add %i, 1
    %more = icmp ult %i, %last
    branch %more, loop(%next), done
done:
    return
}
func @keep(%p: ptr) HINT {
    store @kept, %p
    return
}
func @keep_to_read(%p: ptr captures_to_read read_only) never_inline {
    store @kept, %p
    return
}
func @peek() HINT {
    %p: ptr = load @kept range(1, -1) dereferenceable SIZE
    %v: i64 = load %p
    call @note(%v)
    return
}
func @poke(%v: i64) HINT {
    %p: ptr = load @kept
    store %p, %v
    return
}
func @compare(%p: ptr, %q: ptr) HINT {
    %same = icmp eq %p, %q
    %v: i64 = zext %same
    call @note(%v)
    return
}
";

/// The text of the program of this seed, for a 64-bit target.
pub fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let size = [16, 24, 40, 96, 136][rng.usize(..5)];
    let words: Vec<_> = (0..size / 8).map(|_| rng.u32(..).to_string()).collect();
    let mut text = format!("data @table constant align 8 = i64 {}\n", words.join(", i64 "));
    for line in HELPERS.lines() {
        let hint = ["internal", "never_inline", "weak"][rng.usize(..3)];
        writeln!(text, "{}", line.replace("SIZE", &size.to_string()).replace("HINT", hint)).unwrap();
    }
    for number in 0..=FUNCTIONS {
        let mut generator = Generator {
            rng: &mut rng,
            size,
            number,
            text: String::new(),
            names: 0,
            places: Vec::new(),
            now: State::default(),
        };
        generator.function();
        text += &generator.text;
    }
    text
}

/// Where a record can be.
#[derive(Clone)]
struct Place {
    address: String,
    /// The slot with lifetime markers that it is in.
    slot: Option<String>,
    is_writable: bool,
    /// Its caller reads it afterwards.
    is_lent: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Contents {
    OutOfUse,
    Undefined,
    Defined,
}

#[derive(Clone, Default)]
struct State {
    contents: Vec<Contents>,
    /// The place that `@kept` points to, and whether that may be written through it.
    kept: Option<(usize, bool)>,
}

struct Generator<'a> {
    rng: &'a mut Rng,
    size: u64,
    number: usize,
    text: String,
    names: u32,
    places: Vec<Place>,
    now: State,
}

macro_rules! line {
    ($this:ident, $($format:tt)*) => {{
        let line = format!($($format)*);
        writeln!($this.text, "    {line}").unwrap()
    }};
}

impl Generator<'_> {
    fn function(&mut self) {
        let (size, is_main) = (self.size, self.number == FUNCTIONS);
        if is_main {
            line!(self, "func @main() -> i32 {{");
        } else {
            let hint = ["internal", "never_inline"][self.rng.usize(..2)];
            let shared = format!("ptr no_alias non_null dereferenceable {size}");
            let params = format!("%out: {shared} dead_on_unwind result_pointer, %in: {shared} read_only");
            line!(self, "func @f{}({params}, %own: {shared} dead_on_return, %mut: {shared}) {hint} {{", self.number);
            self.add_place("%out".into(), None, Contents::Undefined).is_lent = true;
            self.add_place("%in".into(), None, Contents::Defined).is_writable = false;
            self.add_place("%own".into(), None, Contents::Defined);
            self.add_place("%mut".into(), None, Contents::Defined).is_lent = true;
        }
        self.add_place("@table".into(), None, Contents::Defined).is_writable = false;
        for at in 0..self.rng.usize(4..7) {
            self.add_slot(format!("%s{at}"));
        }
        line!(self, "%heap = call @malloc({size})");
        self.add_place("%heap".into(), None, Contents::Undefined);
        for _ in 0..self.rng.usize(2..12) {
            self.statement(0);
        }
        if is_main {
            (0..FUNCTIONS).for_each(|callee| self.call(callee));
        }
        self.leave();
        self.text += "}\n";
    }

    fn add_place(&mut self, address: String, slot: Option<String>, contents: Contents) -> &mut Place {
        self.now.contents.push(contents);
        self.places.push(Place { address, slot, is_writable: true, is_lent: false });
        self.places.last_mut().unwrap()
    }

    fn add_slot(&mut self, name: String) {
        let (size, marked) = (self.size, Some(name.clone()).filter(|_| self.rng.u32(..5) != 0));
        let contents = if marked.is_some() { Contents::OutOfUse } else { Contents::Undefined };
        if self.rng.u32(..4) != 0 {
            line!(self, "{name} = slot {size} align 8");
            self.add_place(name, marked, contents);
            return;
        }
        line!(self, "{name} = slot {} align 8", HEADER + 2 * size);
        for offset in [HEADER, HEADER + size] {
            line!(self, "{name}_{offset} = ptr_add in_bounds {name}, {offset}");
            self.add_place(format!("{name}_{offset}"), marked.clone(), contents);
        }
    }

    fn leave(&mut self) {
        for place in (0..self.places.len()).filter(|&place| self.places[place].is_lent).collect::<Vec<_>>() {
            if self.now.contents[place] != Contents::Defined {
                let from = self.source(&[place]);
                self.copy(place, from);
            }
        }
        line!(self, "call @free(%heap)");
        if self.number < FUNCTIONS {
            return line!(self, "return");
        }
        let (hash, status) = (self.hash(), self.name());
        line!(self, "{status}: i32 = trunc {hash}");
        line!(self, "return {status}");
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    /// A value that the compiler does not know.
    fn hash(&mut self) -> String {
        let name = self.name();
        line!(self, "{name}: i64 = load @hash");
        name
    }

    fn at(&self, place: usize) -> String {
        self.places[place].address.clone()
    }

    fn choose(&mut self, but: &[usize], suits: impl Fn(&Place, Contents) -> bool) -> Option<usize> {
        let fitting =
            (0..self.places.len()).filter(|at| !but.contains(at) && suits(&self.places[*at], self.now.contents[*at]));
        self.rng.choice(fitting.collect::<Vec<_>>())
    }

    /// A place that is defined: mostly one that can be moved from.
    fn source(&mut self, but: &[usize]) -> usize {
        let any = self.rng.u32(..4) == 0;
        let found = self.choose(but, |place, contents| contents == Contents::Defined && (any || place.is_writable));
        found.or_else(|| self.choose(&[], |place, _| place.address == "@table")).unwrap()
    }

    /// A place that is in use and may be written: mostly one that holds nothing.
    fn target(&mut self, but: &[usize]) -> usize {
        let any = self.rng.u32(..3) == 0;
        let found = self.choose(but, |place, contents| place.is_writable && (any || contents != Contents::Defined));
        let place = found.or_else(|| self.choose(but, |place, _| place.is_writable)).unwrap();
        if self.now.contents[place] == Contents::OutOfUse {
            self.mark(place, Contents::Undefined);
        }
        place
    }

    /// A place that is defined and may be written.
    fn variable(&mut self, but: &[usize]) -> usize {
        self.choose(but, |place, contents| place.is_writable && contents == Contents::Defined).unwrap_or_else(|| {
            let place = self.target(but);
            self.make(place);
            place
        })
    }

    /// Starts or ends the slot of a place.
    fn mark(&mut self, place: usize, contents: Contents) {
        let Some(slot) = self.places[place].slot.clone() else { return };
        line!(self, "lifetime_{} {slot}", if contents == Contents::OutOfUse { "end" } else { "start" });
        for other in 0..self.places.len() {
            if self.places[other].slot.as_ref() == Some(&slot) {
                self.forget(other, contents);
            }
        }
    }

    fn forget(&mut self, place: usize, contents: Contents) {
        self.now.contents[place] = contents;
        self.now.kept.take_if(|kept| kept.0 == place);
    }

    fn make(&mut self, place: usize) {
        let seed = self.hash();
        line!(self, "call @make({}, {seed})", self.at(place));
        self.now.contents[place] = Contents::Defined;
    }

    fn copy(&mut self, to: usize, from: usize) {
        line!(self, "memcopy {}, {}, {} align 8", self.at(to), self.at(from), self.size);
        self.now.contents[to] = self.now.contents[from];
    }

    /// The address of some word of a place, perhaps one that the compiler does not know.
    fn word_in(&mut self, place: usize) -> String {
        let (mut offset, address) = ((8 * self.rng.u64(..self.size / 8)).to_string(), self.name());
        if self.rng.u32(..4) == 0 {
            let hash = self.hash();
            offset = self.name();
            line!(self, "{offset} = and {hash}, 8");
        }
        line!(self, "{address} = ptr_add {}, {offset}", self.at(place));
        address
    }

    fn statement(&mut self, depth: u32) {
        let (size, from) = (self.size, self.source(&[]));
        match self.rng.u32(..26) {
            0..7 => {
                let to = self.target(&[from]);
                self.copy(to, from);
                if self.rng.bool() && self.places[from].slot != self.places[to].slot {
                    self.mark(from, Contents::OutOfUse);
                }
            }
            7..9 => {
                let place = self.target(&[]);
                self.make(place);
            }
            9..11 => line!(self, "call @show({})", self.at(from)),
            11 if self.places[from].is_writable => {
                line!(self, "call @consume({})", self.at(from));
                self.forget(from, Contents::Undefined);
            }
            12 => {
                let (to, count) = (self.variable(&[from]), self.hash());
                line!(self, "call @mix({}, {}, {count})", self.at(to), self.at(from));
            }
            13 => {
                let (address, value) = (self.word_in(from), self.name());
                let promise = if self.places[from].address == "@table" { "range(0, 4294967295) invariant" } else { "" };
                line!(self, "{value}: i64 = load {address} {promise}");
                line!(self, "call @note({value})");
            }
            14 => {
                let place = self.target(&[]);
                let (address, value) = (self.word_in(place), self.hash());
                line!(self, "store {address}, {value}");
            }
            15 => {
                let (place, length) = (self.target(&[]), if self.rng.bool() { size } else { self.rng.u64(1..size) });
                line!(self, "memset {}, {}, {length}", self.at(place), self.rng.u8(..2));
                if length == size {
                    self.now.contents[place] = Contents::Defined;
                }
            }
            16 => self.copy_part(from),
            17..19 => self.use_kept(from),
            19 => self.compare(from),
            20 if self.number > 0 && depth == 0 => {
                let callee = self.rng.usize(..self.number);
                self.call(callee);
            }
            21 => {
                let (other, condition, chosen) = (self.source(&[]), self.condition(), self.name());
                line!(self, "{chosen} = select {condition}, {}, {}", self.at(from), self.at(other));
                line!(self, "call @show({chosen})");
            }
            22..24 if depth < DEEPEST_NEST => self.conditional(depth + 1),
            24.. if depth < DEEPEST_NEST => self.repeat(depth + 1),
            _ => {}
        }
    }

    fn copy_part(&mut self, from: usize) {
        let (to, length) = (self.target(&[]), self.rng.u64(1..self.size));
        let [target, source] = [to, from].map(|place| {
            let address = self.name();
            let offset = self.rng.u64(..=self.size - length);
            line!(self, "{address} = ptr_add {}, {offset}", self.at(place));
            address
        });
        line!(self, "memmove {target}, {source}, {length}");
    }

    fn use_kept(&mut self, from: usize) {
        match self.now.kept.filter(|kept| self.now.contents[kept.0] == Contents::Defined && self.rng.u32(..4) != 0) {
            Some((_, true)) if self.rng.bool() => {
                let value = self.hash();
                line!(self, "call @poke({value})");
            }
            Some(_) => line!(self, "call @peek()"),
            None => {
                let may_write = self.places[from].is_writable && self.rng.u32(..3) != 0;
                line!(self, "call @keep{}({})", if may_write { "" } else { "_to_read" }, self.at(from));
                self.now.kept = Some((from, may_write));
            }
        }
    }

    fn compare(&mut self, first: usize) {
        let (second, [order, test, value]) = (self.source(&[]), [(); 3].map(|()| self.name()));
        if self.rng.bool() {
            return line!(self, "call @compare({}, {})", self.at(first), self.at(second));
        }
        let most = if self.rng.bool() { 8 } else { self.size };
        let (length, cond) = (self.rng.u64(..=most), ["eq", "ne", "slt", "sgt"][self.rng.usize(..4)]);
        line!(self, "{order} = call @memcmp({}, {}, {length})", self.at(first), self.at(second));
        line!(self, "{test} = icmp {cond} {order}, 0");
        line!(self, "{value}: i64 = zext {test}");
        line!(self, "call @note({value})");
    }

    fn call(&mut self, callee: usize) {
        let own = self.variable(&[]);
        let changed = self.variable(&[own]);
        let out = self.target(&[own, changed]);
        let read = self.source(&[own, changed, out]);
        line!(self, "call @f{callee}({})", [out, read, own, changed].map(|place| self.at(place)).join(", "));
        self.forget(own, Contents::Undefined);
        (self.now.contents[out], self.now.kept) = (Contents::Defined, None);
        [out, changed].into_iter().for_each(|place| line!(self, "call @show({})", self.at(place)));
    }

    fn condition(&mut self) -> String {
        let (hash, bit, condition) = (self.hash(), self.name(), self.name());
        line!(self, "{bit} = and {hash}, {}", 1 << self.rng.u32(..20));
        line!(self, "{condition} = icmp ne {bit}, 0");
        condition
    }

    /// A few statements, after which the same slots are in use as before.
    fn nested(&mut self, depth: u32) {
        let before = self.now.clone();
        for _ in 0..self.rng.usize(1..6) {
            self.statement(depth);
        }
        for place in 0..self.places.len() {
            match (before.contents[place], self.now.contents[place]) {
                (Contents::OutOfUse, Contents::OutOfUse) => {}
                (Contents::OutOfUse, _) => self.mark(place, Contents::OutOfUse),
                (_, Contents::OutOfUse) => self.mark(place, Contents::Undefined),
                _ => {}
            }
        }
    }

    /// Leaves in `now` what also holds in `other`.
    fn join(&mut self, other: &State) {
        self.now.contents.iter_mut().zip(&other.contents).for_each(|(own, &other)| *own = other.min(*own));
        self.now.kept.take_if(|kept| other.kept != Some(*kept));
    }

    fn conditional(&mut self, depth: u32) {
        let (condition, label, before) = (self.condition(), self.names, self.now.clone());
        line!(self, "branch {condition}, then{label}, else{label}\nthen{label}:");
        self.nested(depth);
        let leaves = self.number < FUNCTIONS && self.rng.u32(..4) == 0;
        if leaves {
            self.leave()
        } else {
            line!(self, "jump join{label}")
        }
        let after_first = std::mem::replace(&mut self.now, before);
        line!(self, "else{label}:");
        self.nested(depth);
        line!(self, "jump join{label}\njoin{label}:");
        if !leaves {
            self.join(&after_first);
        }
    }

    /// A loop of one to four trips, each of which defines again what the first found defined.
    fn repeat(&mut self, depth: u32) {
        let (hash, [last, counter, next, more]) = (self.hash(), [(); 4].map(|()| self.name()));
        let (label, before) = (self.names, self.now.clone());
        line!(self, "{last} = and {hash}, 3\njump loop{label}(0)\nloop{label}({counter}: i64):");
        self.nested(depth);
        for place in 0..self.places.len() {
            if self.now.contents[place] < before.contents[place] {
                self.make(place);
            }
        }
        if let Some((place, may_write)) = before.kept.filter(|_| before.kept != self.now.kept) {
            line!(self, "call @keep{}({})", if may_write { "" } else { "_to_read" }, self.at(place));
            self.now.kept = before.kept;
        }
        line!(self, "{next} = add {counter}, 1\n{more} = icmp ult {counter}, {last}");
        line!(self, "branch {more}, loop{label}({next}), done{label}\ndone{label}:");
    }
}
