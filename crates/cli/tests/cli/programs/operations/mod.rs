//! Every operation on every kind of type, with boundary operands, against the constant evaluator.
//!
//! Each case is a function that works on one buffer. A harness calls it with each of its samples and writes the
//! buffer back, so that a store outside the result shows too.

mod arithmetic;
mod memory;
mod values;

use super::{LEVELS, RUN_LIMIT, Workshop};
use anyhow::{Result, ensure};
use chordal_ir::eval::Bits;
use chordal_ir::symbol::{Data, DataAddress, SymbolKind};
use chordal_ir::{Access, Build, Builder, Function, Module, Signature, Symbol, Type, Value};
use chordal_testkit::capture;
use fastrand::Rng;
use std::sync::Arc;

on_every_target!(integers, floats, vectors, memory_and_switches);
on_later_processors!(
    integers: x86_64_v3,
    floats: x86_64_v3 armv8_2,
    vectors: x86_64_v2 sandybridge x86_64_v3 armv8_2,
    memory_and_switches: armv8_2
);

/// The buffer has three places for operands and one for the result, each of this many bytes.
const PLACE: usize = 64;
const BUFFER: usize = 4 * PLACE;
const RESULT: usize = 3 * PLACE;
const SHOWN_FAILURES: usize = 25;

const HARNESS: &str = r#"
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
extern void (*const cases[])(void *);
static void stop(int signal) { exit(signal); }
int main(int argc, char **argv) {
  static _Alignas(64) char buffer[256];
  FILE *samples = fopen(argv[1], "rb");
  signal(SIGSEGV, stop), signal(SIGILL, stop), signal(SIGFPE, stop), signal(SIGBUS, stop), signal(SIGTRAP, stop);
  for (unsigned index; fread(&index, 4, 1, samples) && fread(buffer, sizeof buffer, 1, samples);) {
    cases[index](buffer);
    fwrite(buffer, sizeof buffer, 1, stdout);
  }
}
"#;

fn integers(workshop: &Workshop) -> Result<()> {
    Suite::check(workshop, arithmetic::integers)
}

fn floats(workshop: &Workshop) -> Result<()> {
    Suite::check(workshop, arithmetic::floats)
}

fn vectors(workshop: &Workshop) -> Result<()> {
    Suite::check(workshop, arithmetic::vectors)
}

fn memory_and_switches(workshop: &Workshop) -> Result<()> {
    Suite::check(workshop, memory::all)
}

/// The buffer before and after one call.
struct Sample {
    case: usize,
    before: [u8; BUFFER],
    after: [u8; BUFFER],
    /// The bits of `after` that are specified.
    specified: [u8; BUFFER],
}

impl Sample {
    /// Sets bits of the buffer before the call, which are to stay as they are.
    fn give(&mut self, start: usize, width: u32, bits: &Bits) {
        set_bits(&mut self.before, start, width, bits);
        set_bits(&mut self.after, start, width, bits);
    }

    fn expect(&mut self, start: usize, width: u32, bits: &Bits, specified: &Bits) {
        set_bits(&mut self.after, start, width, bits);
        set_bits(&mut self.specified, start, width, specified);
    }

    fn matches(&self, found: &[u8]) -> bool {
        (0..BUFFER).all(|at| (found[at] ^ self.after[at]) & self.specified[at] == 0)
    }
}

fn set_bits(buffer: &mut [u8], start: usize, width: u32, bits: &Bits) {
    for (at, bit) in (start..).zip(0..width) {
        buffer[at / 8] = buffer[at / 8] & !(1 << (at % 8)) | u8::from(bits.bit(bit)) << (at % 8);
    }
}

/// A module of cases, and their samples.
struct Suite {
    module: Module,
    rng: Rng,
    cases: Vec<(String, Symbol)>,
    samples: Vec<Sample>,
}

impl Suite {
    fn check(workshop: &Workshop, fill: fn(&mut Suite)) -> Result<()> {
        let (module, rng) = (Module::new(workshop.arch()), Rng::with_seed(1));
        let mut suite = Suite { module, rng, cases: Vec::new(), samples: Vec::new() };
        fill(&mut suite);
        suite.add_table();
        let records = suite.samples.iter().flat_map(|it| (it.case as u32).to_le_bytes().into_iter().chain(it.before));
        let records = workshop.write("bin", records.collect::<Vec<u8>>())?;
        let module = workshop.write_module(&suite.module)?;
        let harness = workshop.gcc(&workshop.write("c", HARNESS)?, &[])?;
        for level in LEVELS {
            let object = workshop.compile(&module, level)?;
            let output = capture(workshop.link(&[&harness, &object])?.arg(&records), RUN_LIMIT)?;
            let failures = suite.failures(&output.stdout);
            let shown = failures[..failures.len().min(SHOWN_FAILURES)].join("\n");
            ensure!(
                failures.is_empty(),
                "{} cases of {} fail at -O{level}:\n{shown}",
                failures.len(),
                module.display()
            );
        }
        Ok(())
    }

    /// A description of the first wrong sample of each case.
    fn failures(&self, output: &[u8]) -> Vec<String> {
        let hex = |bytes: &[u8]| {
            let place = |bytes: &[u8]| bytes.iter().rev().map(|byte| format!("{byte:02x}")).collect::<String>();
            bytes
                .chunks(PLACE)
                .map(|bytes| place(bytes).trim_start_matches("aa").to_owned())
                .collect::<Vec<_>>()
                .join(" ")
        };
        let name = |sample: &Sample| format!("case{} ({})", sample.case, self.cases[sample.case].0);
        let mut wrong: Vec<_> = self.samples.iter().zip(output.chunks_exact(BUFFER)).collect();
        wrong.retain(|(sample, found)| !sample.matches(found));
        wrong.dedup_by_key(|(sample, _)| sample.case);
        let crash =
            self.samples.get(output.len() / BUFFER).map(|it| format!("{} crashes on {}", name(it), hex(&it.before)));
        let wrong = wrong
            .iter()
            .map(|(it, found)| format!("{}\n  wanted {}\n  found  {}", name(it), hex(&it.after), hex(found)));
        crash.into_iter().chain(wrong).collect()
    }

    fn define(&mut self, name: &str, kind: SymbolKind) -> Symbol {
        let symbols = &mut self.module.globals.symbols;
        let symbol = symbols.declare(name.as_bytes(), kind);
        let info = symbols.info_mut(symbol);
        (info.defined, info.dso_local, info.align) = (true, true, 8);
        symbol
    }

    fn add_table(&mut self) {
        let bytes = self.module.target.arch().pointer_bytes() as u8;
        let entry = |(index, &(_, target))| DataAddress {
            offset: index * u64::from(bytes),
            bytes,
            target,
            addend: 0,
            minus: None,
        };
        let addresses: Vec<_> = (0..).zip(&self.cases).map(entry).collect();
        let data = Data { size: addresses.len() as u64 * u64::from(bytes), runs: Vec::new(), addresses };
        let symbol = self.define("cases", SymbolKind::Variable);
        self.module.globals.variables.push((symbol, data));
    }

    fn start_function(&mut self, name: &str, signature: Signature) -> Builder {
        let symbol = self.define(name, SymbolKind::Function);
        Builder::without_folding(Function::new(symbol, Arc::new(signature), self.module.word()))
    }

    /// Adds a case. `body` gets the buffer's address, and leaves the last block open.
    fn case(&mut self, description: String, body: impl FnOnce(&mut Builder, Value)) {
        let mut builder = self.start_function(&format!("case{}", self.cases.len()), Signature::new(&[Type::PTR], &[]));
        let buffer = builder.function().params()[0];
        body(&mut builder, buffer);
        builder.ret(&[]);
        self.cases.push((description, builder.function().symbol));
        self.module.functions.push(builder.finish());
    }

    /// A sample for the latest case, in which nothing changes yet.
    fn sample(&self) -> Sample {
        let filler = [0xaa; BUFFER];
        Sample { case: self.cases.len() - 1, before: filler, after: filler, specified: [0xff; BUFFER] }
    }

    /// Now and then, an access that is said to be unaligned.
    fn access(&mut self) -> Access {
        Access::aligned([1, 2, 16, 16, 16, 16][self.rng.usize(..6)])
    }
}

fn load(builder: &mut Builder, ty: Type, buffer: Value, offset: usize, access: Access) -> Value {
    let address = builder.offset(buffer, offset as i64);
    builder.load(ty, address, access)
}

fn store(builder: &mut Builder, buffer: Value, offset: usize, value: Value, access: Access) {
    let address = builder.offset(buffer, offset as i64);
    builder.store(address, value, access);
}
