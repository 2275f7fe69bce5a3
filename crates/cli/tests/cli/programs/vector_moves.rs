//! Short random computations that mostly move lanes, against llc: shuffles of all shapes and with open lanes, insertions,
//! masks, and the products, shifts and packings that depend on what is known of their lanes.
//!
//! x86 has other instructions for these at each of its levels. No lane that a kernel keeps is poison.

use super::Workshop;
use super::vector_idioms::{RECORD, compare_with_llc};
use fastrand::Rng;
use std::fmt;

on_later_processors!(agree_with_llc: x86_64 core2 x86_64_v2 sandybridge x86_64_v3 i686 i686_v3 armv8_2);

/// The size of the longest vector, and how many results a kernel may store.
const MOST_BYTES: u32 = 64;
const MOST_RESULTS: u32 = 4;

fn agree_with_llc(workshop: &Workshop) -> anyhow::Result<()> {
    compare_with_llc(workshop, Kernel::write)
}

/// A vector type.
#[derive(Clone, Copy, PartialEq)]
struct Shape {
    width: u32,
    lanes: u32,
    is_float: bool,
}

impl Shape {
    fn element(self) -> String {
        match (self.is_float, self.width) {
            (true, 16) => "half".into(),
            (true, 32) => "float".into(),
            (true, _) => "double".into(),
            (false, width) => format!("i{width}"),
        }
    }

    fn of_integers(self, width: u32) -> Shape {
        Shape { width, lanes: self.lanes, is_float: false }
    }

    fn bytes(self) -> u32 {
        self.width * self.lanes / 8
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{} x {}>", self.lanes, self.element())
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("<{}>", items.collect::<Vec<_>>().join(", "))
}

fn splat(shape: Shape, lane: i64) -> String {
    format!("splat (i{} {})", shape.width, lane << (64 - shape.width) >> (64 - shape.width))
}

struct Kernel {
    rng: Rng,
    text: String,
    names: u32,
    made: Vec<(Shape, String)>,
}

impl Kernel {
    fn write(number: u64, seed: u64) -> String {
        let mut kernel = Kernel { rng: Rng::with_seed(seed), text: String::new(), names: 0, made: Vec::new() };
        for place in 0..kernel.rng.u32(1..=MOST_RESULTS) {
            kernel.result(place * MOST_BYTES);
        }
        // In a loop, constants are made elsewhere.
        let (again, ending) = match number % 2 {
            0 => ("", "br label %end"),
            _ => (", [%next, %body]", "%more = icmp ult i32 %next, %count\nbr i1 %more, label %body, label %end"),
        };
        format!(
            "define void @f{number}(ptr %to, ptr %from, i32 %count) {{\nentry:\nbr label %body\nbody:\n\
             %record = phi i32 [0, %entry]{again}\n%in = getelementptr [{RECORD} x i8], ptr %from, i32 %record\n\
             %out = getelementptr [{RECORD} x i8], ptr %to, i32 %record\n{}%next = add i32 %record, 1\n{ending}\n\
             end:\nret void\n}}\n",
            kernel.text
        )
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn line(&mut self, line: String) {
        self.text += &(line + "\n");
    }

    fn define(&mut self, operation: String) -> String {
        self.names += 1;
        self.line(format!("%v{} = {operation}", self.names));
        format!("%v{}", self.names)
    }

    fn call(&mut self, shape: Shape, name: &str, operands: &[&str]) -> String {
        let operands: Vec<_> = operands.iter().map(|operand| format!("{shape} {operand}")).collect();
        let last = if name == "abs" { ", i1 false" } else { "" };
        self.define(format!("call {shape} @llvm.{name}({}{last})", operands.join(", ")))
    }

    fn shape_of(&mut self, bytes: u32) -> Shape {
        let width = self.pick(&[8, 16, 32, 32, 64]).min(8 * bytes);
        Shape { width, lanes: 8 * bytes / width, is_float: width >= 32 && self.rng.bool() }
    }

    fn address(&mut self, base: &str, offset: u32) -> String {
        self.define(format!("getelementptr i8, ptr {base}, i32 {offset}"))
    }

    fn load(&mut self, ty: &str) -> String {
        let align = self.pick(&[1, 16, 64]);
        let offset = self.rng.u32(..RECORD - MOST_BYTES) / align * align;
        let address = self.address("%in", offset);
        self.define(format!("load {ty}, ptr {address}, align {align}"))
    }

    fn store(&mut self, ty: &str, value: &str, offset: u32) {
        let address = self.address("%out", offset);
        self.line(format!("store {ty} {value}, ptr {address}, align 1"));
    }

    /// Stores a vector, or something that comes of one.
    fn result(&mut self, offset: u32) {
        let bytes = self.pick(&[4, 8, 16, 16, 16, 32, 32, 32, 64]);
        let (shape, depth) = (self.shape_of(bytes), self.rng.u32(1..4));
        let (element, integers) = (shape.element(), shape.of_integers(shape.width));
        let (ty, value) = match self.rng.u32(..12) {
            0..4 => return self.shuffle_with_gaps(shape, depth, offset),
            4 => {
                let (vector, lane) = (self.vector(shape, depth), self.rng.u32(..shape.lanes));
                (element, self.define(format!("extractelement {shape} {vector}, i32 {lane}")))
            }
            5 => {
                let (vector, name) =
                    (self.vector(integers, depth), self.pick(&["add", "or", "umin", "umax", "smin", "smax"]));
                let ty = integers.element();
                (ty.clone(), self.define(format!("call {ty} @llvm.vector.reduce.{name}({integers} {vector})")))
            }
            6 => ("i64".into(), self.bits_of_mask(shape, depth)),
            7 => {
                let (vector, mask, to) = (self.vector(shape, depth), self.mask(shape, 1), self.address("%out", offset));
                let masks = shape.of_integers(1);
                return self
                    .line(format!("call void @llvm.masked.store({shape} {vector}, ptr align 1 {to}, {masks} {mask})"));
            }
            _ => (shape.to_string(), self.vector(shape, depth)),
        };
        self.store(&ty, &value, offset);
    }

    fn bits_of_mask(&mut self, shape: Shape, depth: u32) -> String {
        let (mask, mut ty) = (self.mask(shape, depth), format!("i{}", shape.lanes));
        let mut bits = self.define(format!("bitcast {} {mask} to {ty}", shape.of_integers(1)));
        if self.rng.bool() {
            let (cond, all) = (self.pick(&["eq", "ne"]), self.pick(&[0, -1]));
            bits = self.define(format!("icmp {cond} {ty} {bits}, {all}"));
            ty = "i1".into();
        }
        if ty == "i64" { bits } else { self.define(format!("zext {ty} {bits} to i64")) }
    }

    /// The lanes that a shuffle leaves open are overwritten in memory.
    fn shuffle_with_gaps(&mut self, shape: Shape, depth: u32, offset: u32) {
        let odds = self.pick(&[0, 0, 2, 5]);
        let gaps: Vec<bool> = (0..shape.lanes).map(|_| self.rng.u32(..8) < odds).collect();
        let value = self.shuffle(shape, depth - 1, &gaps);
        self.store(&shape.to_string(), &value, offset);
        for (lane, _) in (0..).zip(gaps).filter(|&(_, is_gap)| is_gap) {
            self.store(&format!("i{}", shape.width), "0", offset + lane * shape.width / 8);
        }
    }

    fn shuffle(&mut self, shape: Shape, depth: u32, gaps: &[bool]) -> String {
        let lanes = self.pick(&[shape.lanes, shape.lanes, shape.lanes, shape.lanes.div_ceil(2), 2 * shape.lanes]);
        let from = Shape { lanes: lanes.min(8 * MOST_BYTES / shape.width), ..shape };
        let (count, half) = (from.lanes, (128 / shape.width).min(from.lanes));
        let a = self.vector(from, depth);
        let b = if self.rng.u32(..4) == 0 { "zeroinitializer".into() } else { self.vector(from, depth) };
        // The pattern may be one of groups of lanes, of one source, and the same in each 16 bytes.
        let group = self.pick(&[1, 1, 1, 2, 4, half]).min(half);
        let span = if self.rng.bool() { half } else { count } / group;
        let (kind, start, sources) = (self.rng.u32(..10), self.rng.u32(..2 * span), self.pick(&[1, 2, 2]));
        let noise: Vec<u32> = (0..64).map(|_| self.rng.u32(..)).collect();
        let pattern = |at: u32| match kind {
            0 => start,
            1 => start + at,
            2 => at ^ start,
            3 => at / 2 + at % 2 * span + start % 2 * span / 2,
            4 => (2 + start % 3) * at + noise[0] % 2,
            5 => at % span + noise[at as usize] % 2 * span,
            6 => at / 2 + start,
            7 => if at.is_multiple_of(4) { at / 4 } else { span },
            _ => noise[at as usize],
        } % (sources * span);
        let index = |lane: u32| {
            let (at, is_repeated) = (lane / group, span * group < count);
            let taken = pattern(if is_repeated { at % span } else { at });
            let base = if is_repeated { at / span * span * group % count } else { 0 };
            taken / span * count + base + taken % span * group + lane % group
        };
        let is_gap = |lane: u32| gaps.get(lane as usize) == Some(&true);
        let indices = list(
            (0..shape.lanes).map(|at| if is_gap(at) { "i32 poison".into() } else { format!("i32 {}", index(at)) }),
        );
        self.define(format!("shufflevector {from} {a}, {from} {b}, {} {indices}", shape.of_integers(32)))
    }

    fn scalar(&mut self, shape: Shape, depth: u32) -> String {
        let (element, integer) = (shape.element(), format!("i{}", shape.width));
        match self.rng.u32(..5) {
            0 => {
                let (vector, lane) = (self.vector(shape, depth), self.rng.u32(..shape.lanes));
                self.define(format!("extractelement {shape} {vector}, i32 {lane}"))
            }
            1 => {
                let loaded = self.load(&integer);
                let bits = self.define(format!("add {integer} {loaded}, 3"));
                self.define(format!("bitcast {integer} {bits} to {element}"))
            }
            2 => format!("{}{}", self.pick(&[0, 0, 7]), if shape.is_float { ".0" } else { "" }),
            _ => self.load(&element),
        }
    }

    fn splat_of(&mut self, shape: Shape, scalar: &str) -> String {
        let first = self.define(format!("insertelement {shape} poison, {} {scalar}, i32 0", shape.element()));
        self.define(format!("shufflevector {shape} {first}, {shape} poison, {} zeroinitializer", shape.of_integers(32)))
    }

    fn vector(&mut self, shape: Shape, depth: u32) -> String {
        let known = self.made.iter().rfind(|(made, _)| *made == shape).map(|(_, name)| name.clone());
        if let Some(known) = known.filter(|_| self.rng.u32(..4) == 0) {
            return known;
        }
        let value = match (depth.checked_sub(1), self.rng.u32(..12)) {
            (None, _) => self.load(&shape.to_string()),
            (Some(depth), 0 | 1) => self.shuffle(shape, depth, &[]),
            (Some(depth), 2) => {
                let from = self.shape_of(shape.bytes());
                let vector = self.vector(from, depth + 1);
                self.define(format!("bitcast {from} {vector} to {shape}"))
            }
            (Some(depth), 3) => {
                let scalar = self.scalar(shape, depth);
                self.splat_of(shape, &scalar)
            }
            (Some(depth), 4) => self.insertions(shape, depth),
            (Some(depth), 5) => {
                let (mask, a, b) = (self.mask(shape, depth), self.vector(shape, depth), self.vector(shape, depth));
                let masks = shape.of_integers(1);
                if self.rng.u32(..4) == 0 {
                    self.define(format!("call {shape} @llvm.masked.load(ptr align 1 %in, {masks} {mask}, {shape} {a})"))
                } else {
                    self.define(format!("select {masks} {mask}, {shape} {a}, {shape} {b}"))
                }
            }
            (Some(depth), _) if shape.is_float => self.float_arithmetic(shape, depth),
            (Some(depth), 6 | 7) => self.resized(shape, depth),
            (Some(depth), _) => self.arithmetic(shape, depth),
        };
        self.made.push((shape, value.clone()));
        value
    }

    fn insertions(&mut self, shape: Shape, depth: u32) -> String {
        let (mut vector, all) = match self.rng.u32(..3) {
            0 => ("poison".into(), true),
            1 => ("zeroinitializer".into(), false),
            _ => (self.vector(shape, depth), false),
        };
        let count = if all { shape.lanes } else { self.pick(&[1, 1, 2, 4]) };
        for at in 0..count {
            let lane = if all || (count == 1 && self.rng.bool()) { at } else { self.rng.u32(..shape.lanes) };
            let scalar = self.scalar(shape, 0);
            vector = self.define(format!("insertelement {shape} {vector}, {} {scalar}, i32 {lane}", shape.element()));
        }
        vector
    }

    fn mask(&mut self, shape: Shape, depth: u32) -> String {
        let width = self.pick(&[shape.width, shape.width, 8, 16, 32, 64]).min(8 * MOST_BYTES / shape.lanes);
        let compared = if width == shape.width { shape } else { shape.of_integers(width) };
        let (a, b) = (self.vector(compared, depth), self.vector(compared, depth));
        if compared.is_float {
            let conds =
                ["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno"];
            let cond = self.pick(&conds);
            return self.define(format!("fcmp {cond} {compared} {a}, {b}"));
        }
        let (cond, b) = match self.rng.u32(..6) {
            0 => ("slt", splat(compared, 0)),
            1 => ("sgt", splat(compared, -1)),
            2 => (self.pick(&["eq", "ne"]), splat(compared, 0)),
            _ => (self.pick(&["eq", "ne", "sgt", "sle", "ult", "uge"]), b),
        };
        self.define(format!("icmp {cond} {compared} {a}, {b}"))
    }

    /// Floats that are small integers, of which no result is a NaN.
    fn tame(&mut self, shape: Shape, depth: u32) -> String {
        let (small, integers) = (shape.of_integers(8), shape.of_integers(32));
        let bytes = self.vector(small, depth);
        let wide = self.define(format!("sext {small} {bytes} to {integers}"));
        self.define(format!("sitofp {integers} {wide} to {shape}"))
    }

    fn float_arithmetic(&mut self, shape: Shape, depth: u32) -> String {
        match self.rng.u32(..6) {
            0 => {
                let (a, b, cond) =
                    (self.vector(shape, depth), self.vector(shape, depth), self.pick(&["olt", "ogt", "ule", "oge"]));
                let mask = self.define(format!("fcmp {cond} {shape} {a}, {b}"));
                let (a, b) = if self.rng.bool() { (a, b) } else { (b, a) };
                self.define(format!("select {} {mask}, {shape} {a}, {shape} {b}", shape.of_integers(1)))
            }
            1 => {
                let from = Shape { width: if shape.width == 64 { 32 } else { 64 }, ..shape };
                let floats = self.tame(from, depth);
                self.define(format!(
                    "{} {from} {floats} to {shape}",
                    if shape.width == 64 { "fpext" } else { "fptrunc" }
                ))
            }
            2 => {
                let a = self.vector(shape, depth);
                if self.rng.bool() { self.call(shape, "fabs", &[&a]) } else { self.define(format!("fneg {shape} {a}")) }
            }
            3 => {
                let (a, name) = (self.tame(shape, depth), self.pick(&["floor", "ceil", "trunc"]));
                let part = self.define(format!("fmul {shape} {a}, splat ({} 0.375)", shape.element()));
                self.call(shape, name, &[&part])
            }
            _ => {
                let [a, b, c] = [(); 3].map(|()| self.tame(shape, depth));
                let negated = if self.rng.bool() { self.define(format!("fneg {shape} {c}")) } else { c };
                let sum = self.call(shape, "fmuladd", &[&a, &b, &negated]);
                // On AArch64, llc fuses a negation of the sum itself, and so gets the wrong sign for a zero.
                self.define(format!("fadd {shape} {sum}, zeroinitializer"))
            }
        }
    }

    fn resized(&mut self, shape: Shape, depth: u32) -> String {
        let from =
            shape.of_integers(self.pick(&[8, 16, 32, 64, 2 * shape.width]).min(64).min(8 * MOST_BYTES / shape.lanes));
        if from.width == shape.width {
            let mask = self.mask(shape, depth);
            return self.define(format!("sext {} {mask} to {shape}", shape.of_integers(1)));
        }
        let (extension, most) = (self.pick(&["zext", "sext"]), i64::MAX >> (64 - shape.width));
        let mut a = self.vector(from, depth);
        if from.width < shape.width {
            return self.define(format!("{extension} {from} {a} to {shape}"));
        }
        match self.rng.u32(..6) {
            0 | 1 => {
                let (least, most) =
                    self.pick(&[(-most - 1, most), (0, 2 * most + 1), (0, most), (-most - 1, most + 1)]);
                a = self.call(from, "smax", &[&a, &splat(from, least)]);
                a = self.call(from, "smin", &[&a, &splat(from, most)]);
            }
            kind @ (2 | 3) => {
                let [x, y] = [(); 2].map(|()| {
                    let narrow = self.vector(shape, depth);
                    self.define(format!("{extension} {shape} {narrow} to {from}"))
                });
                let x = if kind == 2 { self.define(format!("add {from} {x}, {}", splat(from, 1))) } else { x };
                let (op, count) = if kind == 2 { ("add", 1) } else { ("mul", shape.width) };
                a = self.define(format!("{op} {from} {x}, {y}"));
                a = self.define(format!("lshr {from} {a}, {}", splat(from, count.into())));
            }
            _ => {}
        }
        self.define(format!("trunc {from} {a} to {shape}"))
    }

    /// A vector whose lanes fit, or just fail to fit, in half of their width.
    fn factor(&mut self, shape: Shape, depth: u32) -> String {
        let (a, count) = (self.vector(shape, depth), i64::from(shape.width / 2) + self.pick(&[0, 0, 0, 1, -1]));
        match self.rng.u32(..6) {
            0 => self.define(format!("and {shape} {a}, {}", splat(shape, (1 << count) - 1))),
            1 => self.define(format!("lshr {shape} {a}, {}", splat(shape, count))),
            2 => {
                let raised = self.define(format!("shl {shape} {a}, {}", splat(shape, count)));
                self.define(format!("ashr {shape} {raised}, {}", splat(shape, count)))
            }
            3 if shape.width > 8 => {
                let (half, extension) = (shape.of_integers(shape.width / 2), self.pick(&["zext", "sext"]));
                let narrow = self.vector(half, depth);
                self.define(format!("{extension} {half} {narrow} to {shape}"))
            }
            4 => splat(shape, self.rng.i64(..) >> (64 - count)),
            _ => a,
        }
    }

    fn counts(&mut self, shape: Shape, depth: u32) -> String {
        let (element, most) = (shape.element(), i64::from(shape.width) - 1);
        match self.rng.u32(..6) {
            0 => list((0..shape.lanes).map(|_| format!("{element} {}", self.rng.i64(0..=most)))),
            1 => {
                let any = self.load(&element);
                let count = self.define(format!("and {element} {any}, {most}"));
                self.splat_of(shape, &count)
            }
            2 => {
                let any = self.vector(shape, depth);
                self.define(format!("and {shape} {any}, {}", splat(shape, most)))
            }
            3 => splat(shape, self.rng.i64(0..=most)),
            _ => splat(shape, self.pick(&[8, 16, 24, 32, 40, 63]) & most),
        }
    }

    fn arithmetic(&mut self, shape: Shape, depth: u32) -> String {
        let kind = self.rng.u32(..10);
        if kind < 3 {
            let [a, b] = [(); 2].map(|()| self.factor(shape, depth));
            return self.define(format!("mul {shape} {a}, {b}"));
        }
        let a = self.vector(shape, depth);
        match kind {
            3 | 4 => {
                let (counts, op) = (self.counts(shape, depth), self.pick(&["shl", "lshr", "ashr"]));
                self.define(format!("{op} {shape} {a}, {counts}"))
            }
            5 => {
                let (counts, name) = (self.counts(shape, depth), self.pick(&["fshl", "fshr"]));
                self.call(shape, name, &[&a, &a, &counts])
            }
            6 => {
                let name = self.pick(&["abs", "ctpop", if shape.width > 8 { "bswap" } else { "ctpop" }]);
                self.call(shape, name, &[&a])
            }
            7 => {
                let (b, name) = (self.vector(shape, depth), self.pick(&["smin", "umax", "sadd.sat", "usub.sat"]));
                self.call(shape, name, &[&a, &b])
            }
            _ => {
                let (b, op) = (self.vector(shape, depth), self.pick(&["add", "sub", "and", "and", "or", "xor"]));
                let b = match self.rng.u32(..5) {
                    0 => self.define(format!("xor {shape} {b}, {}", splat(shape, -1))),
                    1 => self.define(format!("sub {shape} zeroinitializer, {b}")),
                    2 => splat(shape, self.pick(&[1, -1, 0x0f])),
                    _ => b,
                };
                self.define(format!("{op} {shape} {a}, {b}"))
            }
        }
    }
}
