//! Random vector expressions of the shapes that selectors fuse, against llc: extensions under arithmetic, narrowed shifts
//! and clamps, halves, splats, patterned shuffles, and interleaved accesses.
//!
//! Each function computes one expression for each record of a buffer. Every other one does so in a loop, where constants
//! are hoisted and so other instructions are chosen.

use super::{LEVELS, Workshop};
use anyhow::{Result, ensure};
use chordal_testkit::{check, llvm_tool, random};
use fastrand::Rng;
use std::fmt::{Display, Write};

on_every_target!(agree_with_llc);
on_later_processors!(agree_with_llc: x86_64_v3 armv8_2);

/// One for each function.
const SEEDS: std::ops::Range<u64> = 0..400;
const DEPTH: u32 = 4;
/// The bytes of a record, which the harness knows too. No access is longer than half of it.
pub(super) const RECORD: u32 = 1024;

const HARNESS: &str = r#"
#include <stdint.h>
#include <stdio.h>
#include <string.h>
extern void (*const functions[])(void *to, const void *from, int count);
int main(void) {
  static _Alignas(64) uint8_t from[8 * 1024], to[sizeof from];
  static const uint8_t edges[] = {0, 0, 0, 1, 0x7f, 0x80, 0xff, 0xff};
  uint32_t state = 1;
  for (unsigned at = 0; at < sizeof from; at++) {
    state = state * 1664525 + 1013904223;
    from[at] = at / 1024 % 2 ? state >> 24 : edges[state >> 29];
  }
  for (int number = 0; functions[number]; number++) {
    memset(to, 0x5a, sizeof to);
    for (int record = 0; record < 8; record += 1 + number % 2)
      functions[number](to + 1024 * record, from + 1024 * record, 2);
    uint32_t hash = 0;
    for (unsigned at = 0; at < sizeof to; at++) hash = (hash ^ to[at]) * 16777619;
    printf("f%d %08x\n", number, hash);
  }
}
"#;

fn agree_with_llc(workshop: &Workshop) -> Result<()> {
    compare_with_llc(workshop, function)
}

/// `function` writes `@fNUMBER(to, from, count)` from its number and a seed. Those with odd numbers do `count` records.
pub(super) fn compare_with_llc(workshop: &Workshop, function: fn(u64, u64) -> String) -> Result<()> {
    let bodies: Vec<String> = (0..).zip(random::seeds(SEEDS)).map(|(number, seed)| function(number, seed)).collect();
    let table: String = (0..bodies.len()).map(|number| format!("ptr @f{number}, ")).collect();
    let (triple, length) = (workshop.arch().triple(), bodies.len() + 1);
    let text = format!("target triple = \"{triple}\"\n@functions = constant [{length} x ptr] [{table}ptr null]\n");
    let written = workshop.write("ll", text + &bodies.concat())?;
    let [module, scalars, reference] = ["ll", "bc", "o"].map(|extension| workshop.new_path(extension));
    // This declares the intrinsics.
    check(llvm_tool("opt").arg("-S").arg(written).arg("-o").arg(&module))?;
    // As scalars, the reference leans on none of llc's own vector patterns.
    check(llvm_tool("opt").arg("-passes=scalarizer<load-store>").arg(&module).arg("-o").arg(&scalars))?;
    check(workshop.tools.llc().args(["-O0", "-filetype=obj"]).arg(scalars).arg("-o").arg(&reference))?;
    let harness = workshop.gcc(&workshop.write("c", HARNESS)?, &["-O1"])?;
    let expected = workshop.output(&[&harness, &reference])?;
    ensure!(expected.lines().count() == bodies.len(), "the harness printed {expected}");
    for level in LEVELS.into_iter().chain([1]) {
        let found = workshop.output(&[&harness, &workshop.compile(&module, level)?])?;
        let differing = expected.lines().zip(found.lines()).zip(&bodies).filter(|((wanted, found), _)| wanted != found);
        let shortest = differing.map(|(_, body)| body).min_by_key(|body| body.len());
        ensure!(found == expected, "at -O{level}, among those that differ is\n{}", shortest.map_or("", |body| body));
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
struct Vector {
    lanes: u32,
    bits: u32,
}

impl Display for Vector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "<{} x i{}>", self.lanes, self.bits)
    }
}

impl Vector {
    fn with_lanes(self, lanes: u32) -> Vector {
        Vector { lanes, ..self }
    }

    fn size(self) -> u32 {
        self.lanes * self.bits
    }
}

fn function(number: u64, seed: u64) -> String {
    let mut writer = Writer { rng: Rng::with_seed(seed), text: String::new(), made: Vec::new(), names: 0 };
    writer.store();
    let ending = if number % 2 == 1 { "br i1 %more, label %loop, label %end" } else { "br label %end" };
    let back = if number % 2 == 1 { ", [%next, %loop]" } else { "" };
    format!(
        "define void @f{number}(ptr %results, ptr %records, i32 %count) {{\nstart:\nbr label %loop\nloop:\n\
         %at = phi i32 [0, %start]{back}\n%from = getelementptr [{RECORD} x i8], ptr %records, i32 %at\n\
         %to = getelementptr [{RECORD} x i8], ptr %results, i32 %at\n{}\
         %next = add i32 %at, 1\n%more = icmp ne i32 %next, %count\n{ending}\nend:\nret void\n}}\n",
        writer.text
    )
}

struct Writer {
    rng: Rng,
    text: String,
    /// The values so far, for others to share.
    made: Vec<(Vector, String)>,
    names: u32,
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn line(&mut self, operation: String) -> String {
        self.names += 1;
        writeln!(self.text, "%v{} = {operation}", self.names).unwrap();
        format!("%v{}", self.names)
    }

    fn store(&mut self) {
        let bits = self.pick(&[8, 16, 32, 64]);
        let ty = Vector { lanes: (self.pick(&[32, 64, 64, 128, 128, 128, 256]) / bits).max(1), bits };
        let (stored, value) = match self.rng.u32(..10) {
            0 => {
                let (count, pair) = (self.rng.u32(2..=4), ty.with_lanes(2 * ty.lanes));
                let halves = [(); 2].map(|()| self.joined(pair, DEPTH - 2));
                let indices = (0..count * ty.lanes).map(|at| at % count * ty.lanes + at / count);
                (ty.with_lanes(count * ty.lanes).to_string(), self.shuffle(pair, &halves[0], &halves[1], indices))
            }
            1 => {
                let (vector, kind) = (self.value(ty, DEPTH - 1), self.pick(&["add", "add", "umax", "smin", "or"]));
                (format!("i{bits}"), self.line(format!("call i{bits} @llvm.vector.reduce.{kind}({ty} {vector})")))
            }
            2 => {
                let (mask, lanes) = (self.comparison(ty, DEPTH - 1), ty.lanes);
                let packed = self.line(format!("bitcast <{lanes} x i1> {mask} to i{lanes}"));
                ("i64".to_owned(), self.line(format!("zext i{lanes} {packed} to i64")))
            }
            3 => (format!("i{bits}"), self.scalar(bits, DEPTH)),
            _ => (ty.to_string(), self.value(ty, DEPTH)),
        };
        writeln!(self.text, "store {stored} {value}, ptr %to, align 1").unwrap();
    }

    fn load(&mut self, ty: impl Display) -> String {
        let offset = self.rng.u32(..RECORD / 2) * u32::from(self.rng.u32(..4) != 0);
        let address = self.line(format!("getelementptr i8, ptr %from, i32 {offset}"));
        self.line(format!("load {ty}, ptr {address}, align 1"))
    }

    fn value(&mut self, ty: Vector, depth: u32) -> String {
        let known: Vec<_> = self.made.iter().filter(|made| made.0 == ty).collect();
        if !known.is_empty() && self.rng.u32(..6) == 0 {
            return known[self.rng.usize(..known.len())].1.clone();
        }
        let value = if depth == 0 { self.load(ty) } else { self.operation(ty, depth - 1) };
        self.made.push((ty, value.clone()));
        value
    }

    fn operation(&mut self, ty: Vector, depth: u32) -> String {
        match self.rng.u32(..20) {
            0..=5 => {
                let (op, kind) = (self.pick(&["add", "add", "sub", "mul"]), self.pick(&["zext", "sext"]));
                let [a, b] = [(); 2].map(|()| self.operand(ty, kind, depth));
                self.line(format!("{op} {ty} {a}, {b}"))
            }
            6..=9 if ty.bits < 64 && ty.size() <= 256 => self.narrowed(ty, depth),
            10 if ty.bits < 64 && self.rng.bool() => self.averaged(ty, depth),
            10 => self.shifted(ty, depth),
            11 | 12 => self.bitwise(ty, depth),
            13 => {
                let (mask, a, b) = (self.comparison(ty, depth), self.value(ty, depth), self.value(ty, 0));
                self.line(format!("select <{} x i1> {mask}, {ty} {a}, {ty} {b}", ty.lanes))
            }
            14 => {
                let kind = self.pick(&["zext", "sext"]);
                let [a, b] = [(); 2].map(|()| self.operand(ty, kind, depth));
                if self.rng.bool() {
                    let difference = self.line(format!("sub {ty} {a}, {b}"));
                    return self.line(format!("call {ty} @llvm.abs({ty} {difference}, i1 false)"));
                }
                let [most, least] =
                    ["max", "min"].map(|end| self.call(&format!("{}{end}", kind[..1].replace('z', "u")), ty, &a, &b));
                self.line(format!("sub {ty} {most}, {least}"))
            }
            15 if ty.lanes > 1 => self.joined(ty, depth),
            16 => {
                let (vector, lane, at) = (self.value(ty, depth), self.scalar(ty.bits, depth), self.rng.u32(..ty.lanes));
                self.line(format!("insertelement {ty} {vector}, i{} {lane}, i32 {at}", ty.bits))
            }
            17 => {
                let bits = self.pick(&[8, 16, 32, 64]).min(ty.size());
                let other = Vector { lanes: ty.size() / bits, bits };
                let value = self.value(other, depth);
                self.line(format!("bitcast {other} {value} to {ty}"))
            }
            _ => self.permuted(ty, depth),
        }
    }

    fn call(&mut self, name: &str, ty: Vector, a: &str, b: &str) -> String {
        self.line(format!("call {ty} @llvm.{name}({ty} {a}, {ty} {b})"))
    }

    /// An operand of arithmetic: often an extension of this `kind`, a constant or a splat.
    fn operand(&mut self, ty: Vector, kind: &str, depth: u32) -> String {
        match self.rng.u32(..10) {
            0..=4 if ty.bits > 8 => {
                let narrow = Vector { bits: (ty.bits >> self.pick(&[1, 1, 1, 2])).max(8), ..ty };
                let value = if self.rng.bool() { self.half(narrow, depth) } else { self.operand(narrow, kind, depth) };
                let kind = self.pick(&[kind, kind, kind, kind, "zext", "sext"]);
                self.line(format!("{kind} {narrow} {value} to {ty}"))
            }
            5 => self.constant(ty),
            6 => {
                let scalar = self.scalar(ty.bits, depth);
                let first = self.line(format!("insertelement {ty} poison, i{} {scalar}, i32 0", ty.bits));
                self.shuffle(ty, &first, "poison", (0..ty.lanes).map(|_| 0))
            }
            7 => self.shifted(ty, depth),
            _ => self.value(ty, depth),
        }
    }

    fn scalar(&mut self, bits: u32, depth: u32) -> String {
        match self.rng.u32(..3) {
            0 if bits > 8 => {
                let (narrow, kind) = (self.scalar(bits / 2, depth), self.pick(&["zext", "sext"]));
                self.line(format!("{kind} i{} {narrow} to i{bits}", bits / 2))
            }
            1 => self.load(format!("i{bits}")),
            _ => {
                let ty = Vector { lanes: self.pick(&[64, 128]) / bits, bits };
                let (vector, at) = (self.value(ty, depth.saturating_sub(1)), self.rng.u32(..ty.lanes));
                self.line(format!("extractelement {ty} {vector}, i32 {at}"))
            }
        }
    }

    /// Mostly a splat, of a number at the edge of what some immediate or narrower lane holds.
    fn constant(&mut self, ty: Vector) -> String {
        let lane = |writer: &mut Writer| {
            let (byte, shift) = (writer.rng.u64(..256), 8 * writer.rng.u32(..ty.bits / 8));
            let edge = 1u64 << (ty.bits / 2 - writer.rng.u32(..2));
            let any = writer.rng.u64(..);
            let bits =
                writer.pick(&[0, 1, byte, byte << shift, ((byte + 1) << shift).wrapping_sub(1), edge, edge - 1, any]);
            (writer.pick(&[bits, bits, !bits]) << (64 - ty.bits)) as i64 >> (64 - ty.bits)
        };
        if self.rng.u32(..4) != 0 {
            return splat(ty, lane(self));
        }
        format!("<{}>", (0..ty.lanes).map(|_| format!("i{} {}", ty.bits, lane(self))).collect::<Vec<_>>().join(", "))
    }

    fn shifted(&mut self, ty: Vector, depth: u32) -> String {
        let (op, any) = (self.pick(&["shl", "lshr", "lshr", "ashr"]), self.rng.u32(..ty.bits));
        let (value, by) = (self.operand(ty, "zext", depth.saturating_sub(1)), self.pick(&[any, ty.bits / 2]));
        self.line(format!("{op} {ty} {value}, {}", splat(ty, by.into())))
    }

    /// The truncation of something that may have been rounded, shifted, clamped and masked.
    fn narrowed(&mut self, ty: Vector, depth: u32) -> String {
        let (wide, any) = (Vector { bits: 2 * ty.bits, ..ty }, self.rng.u32(1..=ty.bits + 1));
        let (mut value, by) = (self.value(wide, depth), self.pick(&[any, ty.bits]));
        let (top, shift) = (1i64 << (ty.bits - 1), self.pick(&["lshr", "ashr"]));
        for (op, constant, odds) in [("add", 1 << (by - 1), 4), (shift, by.into(), 2), ("and", 2 * top - 1, 8)] {
            if self.rng.u32(..odds) == 0 {
                value = self.line(format!("{op} {wide} {value}, {}", splat(wide, constant)));
            }
        }
        let clamps: [&[(&str, i64)]; 5] = [
            &[("smax", -top), ("smin", top - 1)],
            &[("smin", 2 * top - 1), ("smax", 0)],
            &[("smax", 0), ("umin", 2 * top - 1)],
            &[("umin", 2 * top - 1)],
            &[("smax", 0), ("smin", top - 1)],
        ];
        for &(name, bound) in clamps.get(self.rng.usize(..12)).copied().unwrap_or_default() {
            value = self.call(name, wide, &value, &splat(wide, bound));
        }
        self.line(format!("trunc {wide} {value} to {ty}"))
    }

    fn averaged(&mut self, ty: Vector, depth: u32) -> String {
        let (wide, kind) = (Vector { bits: 2 * ty.bits, ..ty }, self.pick(&["zext", "sext"]));
        let mut terms = vec![splat(wide, self.pick(&[1, 1, 2])); self.rng.usize(..2)];
        for kind in [kind, self.pick(&[kind, kind, "sext"])] {
            let narrow = self.value(ty, depth / 2);
            terms.push(self.line(format!("{kind} {ty} {narrow} to {wide}")));
        }
        self.rng.shuffle(&mut terms);
        let sum = terms.into_iter().reduce(|a, b| self.line(format!("add {wide} {a}, {b}"))).expect("there are terms");
        let halved = self.line(format!("lshr {wide} {sum}, {}", splat(wide, 1)));
        self.line(format!("trunc {wide} {halved} to {ty}"))
    }

    fn bitwise(&mut self, ty: Vector, depth: u32) -> String {
        let (a, b, mask) = (self.value(ty, depth), self.value(ty, depth / 2), self.operand(ty, "sext", 0));
        let (any, bytes) = (self.rng.u32(1..ty.bits), 8 * self.rng.u32(..ty.bits / 8));
        let (by, rest) = (splat(ty, any.into()), splat(ty, (ty.bits - any).into()));
        let amount = splat(ty, self.pick(&[any, bytes]).into());
        let (funnel, other) = (self.pick(&["fshl", "fshr"]), self.pick(&[&a, &a, &b]));
        let (form, logic) = (self.rng.u32(..8), self.pick(&["and", "or", "xor"]));
        let mut op = |op: &str, a: &str, b: &str| self.line(format!("{op} {ty} {a}, {b}"));
        let (last, first, second) = match form {
            0 => ("or", op("and", &a, &mask), {
                let not = op("xor", &mask, &splat(ty, -1));
                op("and", &not, &b)
            }),
            1 => (
                "xor",
                {
                    let changes = op("xor", &a, &b);
                    op("and", &changes, &mask)
                },
                b,
            ),
            2 => ("or", op("shl", &a, &by), op("lshr", &b, &rest)),
            3 => ("or", op("shl", &a, &by), op("and", &b, &splat(ty, ((1u64 << any) - 1) as i64))),
            4 => ("or", op("lshr", &a, &rest), op("and", &b, &splat(ty, -1 << any))),
            5 => (logic, a, op("xor", &b, &splat(ty, -1))),
            6 => (logic, op("xor", &a, &b), mask),
            _ => return self.line(format!("call {ty} @llvm.{funnel}({ty} {a}, {ty} {other}, {ty} {amount})")),
        };
        self.line(format!("{last} {ty} {first}, {second}"))
    }

    fn comparison(&mut self, ty: Vector, depth: u32) -> String {
        let cond = self.pick(&["eq", "ne", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]);
        let mut sides = [self.value(ty, depth), splat(ty, self.pick(&[0, 0, 1, -1]))];
        if self.rng.u32(..3) == 0 {
            sides[1] = self.value(ty, 0);
        }
        self.rng.shuffle(&mut sides);
        self.line(format!("icmp {cond} {ty} {}, {}", sides[0], sides[1]))
    }

    fn shuffle(&mut self, from: Vector, a: &str, b: &str, indices: impl Iterator<Item = u32>) -> String {
        let indices: Vec<String> = indices.map(|index| format!("i32 {index}")).collect();
        self.line(format!("shufflevector {from} {a}, {from} {b}, <{} x i32> <{}>", indices.len(), indices.join(", ")))
    }

    fn half(&mut self, ty: Vector, depth: u32) -> String {
        let (whole, start) = (ty.with_lanes(2 * ty.lanes), self.pick(&[0, ty.lanes, ty.lanes]));
        let value = self.value(whole, if whole.size() > 256 { 0 } else { depth });
        self.shuffle(whole, &value, "poison", start..start + ty.lanes)
    }

    fn joined(&mut self, ty: Vector, depth: u32) -> String {
        let half = ty.with_lanes(ty.lanes / 2);
        let [low, high] = [(); 2].map(|()| self.value(half, depth));
        self.shuffle(half, &low, &high, 0..ty.lanes)
    }

    fn permuted(&mut self, ty: Vector, depth: u32) -> String {
        let (lanes, stride) = (ty.lanes, self.rng.u32(2..=4));
        if self.rng.u32(..4) == 0 && stride * ty.size() / 8 <= RECORD / 2 {
            let (gap, member) = (self.rng.u32(..2), self.rng.u32(..stride - 1));
            let group = ty.with_lanes(stride * lanes - gap);
            let loaded = self.load(group);
            let [a, b] = [member, stride - 1 - gap]
                .map(|member| self.shuffle(group, &loaded, "poison", (0..lanes).map(|at| member + at * stride)));
            return self.line(format!("add {ty} {a}, {b}"));
        }
        let (a, b) = (self.value(ty, depth), self.operand(ty, "zext", depth / 2));
        let (pattern, odd, any) = (self.rng.u32(..8), self.rng.u32(..2), self.rng.u32(..2 * lanes));
        let index = |at: u32| match pattern {
            0 => (at + odd * lanes) / 2 + at % 2 * lanes,
            1 => 2 * at + odd,
            2 => at / 2 * 2 + odd + at % 2 * lanes,
            3 => at + any,
            4 => at ^ any,
            5 => any,
            6 => at,
            _ => self.rng.u32(..(1 + odd) * lanes),
        };
        let mut indices: Vec<u32> = (0..lanes).map(index).collect();
        if pattern == 6 || self.rng.u32(..4) == 0 {
            indices[self.rng.usize(..lanes as usize)] = self.rng.u32(..2 * lanes);
        }
        self.shuffle(ty, &a, &b, indices.into_iter().map(|index| index % (2 * lanes)))
    }
}

fn splat(ty: Vector, number: i64) -> String {
    format!("splat (i{} {number})", ty.bits)
}
