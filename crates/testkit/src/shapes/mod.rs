//! Programs in the shapes that make compilers slow, at any size, as LLVM IR.
//!
//! Each is a function `@shape(ptr %p, i64 %x)`, which `main` calls with an array and the number 1 before it prints the
//! result. The compiler cannot see these arguments, so nothing folds away, and yet every program ends at once.

mod cleanups;

use fastrand::Rng;
use std::io::{Result, Write};

/// One kind of large input.
pub struct Shape {
    pub name: &'static str,
    /// What a size counts.
    pub unit: &'static str,
    /// The largest size that is promised to scale: about a million instructions, unless the unit says otherwise.
    pub full_size: usize,
    body: fn(&mut dyn Write, usize) -> Result<()>,
}

pub const SHAPES: [Shape; 13] = [
    Shape { name: "diamonds", unit: "diamonds", full_size: 143_000, body: diamonds },
    Shape { name: "all-live", unit: "values", full_size: 250_000, body: all_live },
    Shape { name: "switch", unit: "cases", full_size: 100_000, body: switch },
    Shape { name: "phis", unit: "phis", full_size: 167_000, body: phis },
    Shape { name: "loop-nest", unit: "levels", full_size: 143_000, body: loop_nest },
    Shape { name: "irreducible", unit: "blocks", full_size: 143_000, body: irreducible },
    Shape { name: "computed-goto", unit: "edges", full_size: 1_000_000, body: computed_goto },
    Shape { name: "stores", unit: "stores", full_size: 250_000, body: stores },
    Shape { name: "functions", unit: "functions", full_size: 100_000, body: functions },
    Shape { name: "initialiser", unit: "bytes", full_size: 100_000_000, body: initialiser },
    Shape { name: "goto-out", unit: "variables", full_size: 100_000, body: cleanups::goto_out },
    Shape { name: "try", unit: "calls", full_size: 100_000, body: cleanups::try_block },
    Shape { name: "destructors", unit: "objects", full_size: 50_000, body: cleanups::destructors },
];

const OPENING: &str = "define i64 @shape(ptr %p, i64 %x) noinline {\nentry:";

impl Shape {
    pub fn write(&self, out: &mut dyn Write, size: usize) -> Result<()> {
        (self.body)(out, size)?;
        let words = size.min(SHAPES[1].full_size) + 1;
        writeln!(
            out,
            "@array = global [{words} x i64] zeroinitializer
@one = global i64 1
@calls = global i64 0
@format = private constant [6 x i8] c\"%llx\\0A\\00\"
declare i32 @printf(ptr, ...)

define i64 @opaque(i64 %x) noinline {{
  %calls = load i64, ptr @calls
  %more = add i64 %calls, 1
  store i64 %more, ptr @calls
  %sum = add i64 %x, %more
  ret i64 %sum
}}

define i32 @main() {{
entry:
  br label %fill
fill:
  %i = phi i64 [0, %entry], [%next, %fill]
  %next = add i64 %i, 1
  %mixed = mul i64 %next, 7046029254386353131
  %at = getelementptr i64, ptr @array, i64 %i
  store i64 %mixed, ptr %at
  %more = icmp ult i64 %next, {words}
  br i1 %more, label %fill, label %run
run:
  %x = load volatile i64, ptr @one
  %result = call i64 @shape(ptr @array, i64 %x)
  call i32 (ptr, ...) @printf(ptr @format, i64 %result)
  ret i32 0
}}"
        )
    }
}

/// A chain of if-else statements, with a call in one arm of each.
fn diamonds(out: &mut dyn Write, count: usize) -> Result<()> {
    writeln!(out, "{OPENING}\n  %v0 = load i64, ptr %p")?;
    for (at, next) in (0..count).zip(1..) {
        writeln!(
            out,
            "  %c{at} = icmp slt i64 %v{at}, {at}
  br i1 %c{at}, label %then{at}, label %else{at}
then{at}:
  %a{at} = call i64 @opaque(i64 %v{at})
  br label %join{at}
else{at}:
  %b{at} = mul i64 %v{at}, {}
  br label %join{at}
join{at}:
  %v{next} = phi i64 [%a{at}, %then{at}], [%b{at}, %else{at}]",
            2 * at + 3
        )?;
    }
    writeln!(out, "  ret i64 %v{count}\n}}")
}

/// Defines `%{name}0` and so on as the words of the array.
fn load_all(out: &mut dyn Write, name: &str, count: usize) -> Result<()> {
    (0..count).try_for_each(|at| {
        writeln!(out, "  %p{at} = getelementptr i64, ptr %p, i64 {at}\n  %{name}{at} = load i64, ptr %p{at}")
    })
}

/// Returns a checksum of `%{name}0` and so on.
fn return_all(out: &mut dyn Write, name: &str, count: usize) -> Result<()> {
    writeln!(out, "  %sum0 = call i64 @opaque(i64 %x)")?;
    for (at, next) in (0..count).zip(1..) {
        writeln!(out, "  %sum{next} = {} i64 %sum{at}, %{name}{at}", ["add", "xor"][at % 2])?;
    }
    writeln!(out, "  ret i64 %sum{count}\n}}")
}

/// All values are loaded first and used last, and are live through many blocks with calls in between.
fn all_live(out: &mut dyn Write, count: usize) -> Result<()> {
    writeln!(out, "{OPENING}")?;
    load_all(out, "v", count)?;
    for at in 0..count / 5 {
        writeln!(
            out,
            "  %c{at} = icmp slt i64 %v{at}, %x
  br i1 %c{at}, label %then{at}, label %join{at}
then{at}:
  store i64 %v{at}, ptr %p
  call i64 @opaque(i64 %v{at})
  br label %join{at}
join{at}:"
        )?;
    }
    return_all(out, "v", count)
}

/// An interpreter's loop. The cases are dense in runs, with gaps between them.
fn switch(out: &mut dyn Write, count: usize) -> Result<()> {
    let key = |case: usize| case + case / 50 * 1000;
    writeln!(
        out,
        "{OPENING}
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %latch]
  %v = phi i64 [%x, %entry], [%new, %latch]
  switch i64 %i, label %latch ["
    )?;
    (0..count).try_for_each(|case| writeln!(out, "    i64 {}, label %case{case}", key(case)))?;
    writeln!(out, "  ]")?;
    for case in 0..count {
        writeln!(
            out,
            "case{case}:
  %p{case} = getelementptr i64, ptr %p, i64 {case}
  %a{case} = load i64, ptr %p{case}
  %b{case} = mul i64 %v, {}
  %c{case} = xor i64 %a{case}, %b{case}
  store i64 %v, ptr %p{case}
  br label %latch",
            2 * case + 3
        )?;
    }
    write!(out, "latch:\n  %new = phi i64 [%v, %loop]")?;
    (0..count).try_for_each(|case| write!(out, ", [%c{case}, %case{case}]"))?;
    writeln!(
        out,
        "\n  %next = add i64 %i, %x
  %more = icmp ult i64 %next, {}
  br i1 %more, label %loop, label %exit
exit:
  ret i64 %new\n}}",
        key(count)
    )
}

/// One loop whose phis pass their values on to each other, every other one unchanged.
fn phis(out: &mut dyn Write, count: usize) -> Result<()> {
    writeln!(out, "{OPENING}")?;
    load_all(out, "first", count)?;
    writeln!(out, "  br label %loop\nloop:\n  %i = phi i64 [0, %entry], [%next, %loop]")?;
    for at in 0..count {
        let source = (at + 1) % count;
        writeln!(out, "  %v{at} = phi i64 [%first{at}, %entry], [%{}{source}, %loop]", ["v", "w"][at % 2])?;
    }
    (0..count).try_for_each(|at| writeln!(out, "  %m{at} = mul i64 %v{at}, %x\n  %w{at} = add i64 %m{at}, %i"))?;
    writeln!(
        out,
        "  %next = add i64 %i, %x\n  %more = icmp ult i64 %next, 5\n  br i1 %more, label %loop, label %exit"
    )?;
    writeln!(out, "exit:")?;
    return_all(out, "w", count)
}

/// Counted loops, each the body of the last.
fn loop_nest(out: &mut dyn Write, depth: usize) -> Result<()> {
    writeln!(out, "{OPENING}\n  br label %head0\nhead0:\n  %s0 = load i64, ptr %p\n  br label %head1")?;
    for (outer, level) in (0..depth).zip(1..) {
        writeln!(
            out,
            "head{level}:
  %i{level} = phi i64 [0, %head{outer}], [%next{level}, %latch{level}]
  %t{level} = phi i64 [%s{outer}, %head{outer}], [%inner, %latch{level}]
  %s{level} = add i64 %t{level}, %i{level}
  br label %head{}",
            level + 1
        )?;
    }
    writeln!(out, "head{}:\n  %inner = call i64 @opaque(i64 %s{depth})\n  br label %latch{depth}", depth + 1)?;
    for level in (1..=depth).rev() {
        writeln!(
            out,
            "latch{level}:
  %next{level} = add i64 %i{level}, 1
  %more{level} = icmp ult i64 %next{level}, %x
  br i1 %more{level}, label %head{level}, label %latch{}",
            level - 1
        )?;
    }
    writeln!(out, "latch0:\n  ret i64 %inner\n}}")
}

/// Each block goes on to the next or, while there is fuel, may jump to one anywhere.
fn irreducible(out: &mut dyn Write, count: usize) -> Result<()> {
    let mut rng = Rng::with_seed(1);
    let targets: Vec<usize> = (0..count).map(|at| (at + rng.usize(2..count)) % count).collect();
    let mut sources = vec![Vec::new(); count];
    targets.iter().enumerate().for_each(|(from, &to)| sources[to].push(from + 1));
    writeln!(
        out,
        "{OPENING}\n  br label %b0\nb0:\n  %w0 = load i64, ptr %p\n  %left0 = mul i64 %x, 1000\n  br label %b1"
    )?;
    for (before, at) in (0..count).zip(1..) {
        writeln!(out, "b{at}:")?;
        for (phi, value) in [("v", "w"), ("fuel", "left")] {
            write!(out, "  %{phi}{at} = phi i64 [%{value}{before}, %b{before}]")?;
            sources[before].iter().try_for_each(|from| write!(out, ", [%{value}{from}, %b{from}]"))?;
            writeln!(out)?;
        }
        writeln!(
            out,
            "  %m{at} = mul i64 %v{at}, {}
  %w{at} = xor i64 %m{at}, %fuel{at}
  %left{at} = sub i64 %fuel{at}, 1
  %c{at} = icmp sgt i64 %left{at}, 0
  br i1 %c{at}, label %b{}, label %b{}",
            2 * at + 1,
            targets[before] + 1,
            at + 1
        )?;
    }
    writeln!(out, "b{}:\n  ret i64 %w{count}\n}}", count + 1)
}

/// A threaded interpreter in which each handler may jump to every other.
fn computed_goto(out: &mut dyn Write, edges: usize) -> Result<()> {
    let count = edges.isqrt();
    let addresses: String = (0..count).map(|at| format!("ptr blockaddress(@shape, %h{at}), ")).collect();
    let labels: String = (0..count).map(|at| format!("label %h{at}, ")).collect();
    let incoming: Vec<String> = (0..count).map(|at| format!("[%w{at}, %h{at}]")).collect();
    let incoming = incoming.join(", ");
    writeln!(out, "@handlers = global [{} x ptr] [{addresses}ptr blockaddress(@shape, %exit)]", count + 1)?;
    writeln!(out, "{OPENING}\n  br label %h0")?;
    for at in 0..count {
        writeln!(
            out,
            "h{at}:
  %v{at} = phi i64 {incoming}{}
  %w{at} = mul i64 %v{at}, {}
  %i{at} = add i64 %x, {at}
  %p{at} = getelementptr ptr, ptr @handlers, i64 %i{at}
  %to{at} = load ptr, ptr %p{at}
  indirectbr ptr %to{at}, [{labels}label %exit]",
            if at == 0 { ", [%x, %entry]" } else { "" },
            2 * at + 3
        )?;
    }
    writeln!(out, "exit:\n  %result = phi i64 {incoming}\n  ret i64 %result\n}}")
}

/// One block of stores all over an array, with loads of what was stored long before.
fn stores(out: &mut dyn Write, count: usize) -> Result<()> {
    let mut rng = Rng::with_seed(1);
    writeln!(out, "{OPENING}\n  %v0 = add i64 %x, 1")?;
    for (at, next) in (0..count).zip(1..) {
        writeln!(
            out,
            "  %p{at} = getelementptr i64, ptr %p, i64 {}
  store i64 %v{at}, ptr %p{at}
  %a{at} = load i64, ptr %p{}
  %v{next} = {} i64 %v{at}, %a{at}",
            rng.usize(..count),
            rng.usize(..=at),
            ["add", "add", "xor"][at % 3]
        )?;
    }
    writeln!(out, "  ret i64 %v{count}\n}}")
}

/// Each calls the one before it, and every other one is private to the module.
fn functions(out: &mut dyn Write, count: usize) -> Result<()> {
    writeln!(out, "define i64 @f0(i64 %x) {{\n  ret i64 %x\n}}")?;
    for (before, at) in (0..count).zip(1..) {
        writeln!(
            out,
            "define {}i64 @f{at}(i64 %x) {{
  %y = call i64 @f{before}(i64 %x)
  %z = {} i64 %y, {}
  ret i64 %z\n}}",
            ["internal ", ""][at % 2],
            ["add", "mul", "xor"][at % 3],
            2 * at + 1
        )?;
    }
    writeln!(out, "{OPENING}\n  %y = call i64 @f{count}(i64 %x)\n  ret i64 %y\n}}")
}

/// A string, then numbers and then addresses, as a generated table has them.
fn initialiser(out: &mut dyn Write, bytes: usize) -> Result<()> {
    let mut rng = Rng::with_seed(1);
    let (letters, numbers, addresses) = (bytes / 100 * 80, bytes / 100 * 16 / 4, bytes / 100 * 4 / 8);
    let ty = format!("{{ [{letters} x i8], [{numbers} x i32], [{addresses} x ptr] }}");
    write!(out, "@table = global {ty} {{ [{letters} x i8] c\"")?;
    (0..letters).try_for_each(|_| out.write_all(&[rng.alphanumeric() as u8]))?;
    write!(out, "\", [{numbers} x i32] [i32 1")?;
    (1..numbers).try_for_each(|_| write!(out, ", i32 {}", rng.i32(..)))?;
    write!(out, "], [{addresses} x ptr] [ptr @one")?;
    (1..addresses).try_for_each(|at| write!(out, ", ptr @{}", ["one", "calls"][at % 2]))?;
    writeln!(
        out,
        "] }}\n{OPENING}
  %at = getelementptr i8, ptr @table, i64 {}
  %across = load i64, ptr %at, align 1
  ret i64 %across\n}}",
        letters - 4
    )
}
