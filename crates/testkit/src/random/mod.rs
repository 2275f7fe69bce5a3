//! Seeded random programs without undefined behaviour, for testing whatever transforms or compiles the IR.
//!
//! A program prints checksums of what it computes, through `putchar`, and exits with 0. Its output depends only on the
//! seed, the options and the width of a pointer: every loop is counted, calls go only to earlier functions, memory is
//! written before it is read, and no NaN's payload or address is ever observed.

mod expression;
pub mod moves;
mod statement;
mod vector;

use chordal_base::Symbol;
use chordal_base::symbol::{Data, Linkage, SymbolKind};
use chordal_ir::{
    Access, Arch, Build, Builder, CallSite, Declaration, Effects, Extension, Function, IntCond, Module, Op, Signature,
    Slot, Type, Value, Variable, Variables,
};
use fastrand::Rng;
use std::collections::VecDeque;
use std::sync::Arc;

bitflags::bitflags! {
    /// What a program may use beyond `i1` to `i64`, memory, calls and control flow.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Features: u16 {
        /// Integers of any width below 64 bits.
        const ODD_INTEGERS = 1;
        /// Integers from 65 to 128 bits.
        const WIDE_INTEGERS = 1 << 1;
        /// Integers above 128 bits.
        const HUGE_INTEGERS = 1 << 2;
        /// Counts of bits, saturation, overflow tests, funnel shifts and upper halves of products.
        const RARE_OPERATIONS = 1 << 3;
        /// `f32` and `f64`. The program needs the C maths library.
        const FLOATS = 1 << 4;
        /// `f16`, `f128` and, on x86, `f80`.
        const RARE_FLOATS = 1 << 5;
        const VECTORS = 1 << 6;
        const ATOMICS = 1 << 7;
        const INDIRECT_JUMPS = 1 << 8;
        const DYNAMIC_STACK = 1 << 9;
    }
}

/// The size of each array that programs read and write as raw bytes; a power of two.
const ARRAY_BYTES: u64 = 64;
const ARRAY_ALIGN: u32 = 16;
/// About how many statements one call of a function may run.
const WORK_LIMIT: u64 = 3000;

/// The seeds that `CHORDAL_SEEDS=FIRST..END` asks for, or else the usual ones.
pub fn seeds(usual: std::ops::Range<u64>) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("CHORDAL_SEEDS") else { return usual };
    let ends = range.split_once("..").and_then(|(first, end)| first.parse().ok().zip(end.parse().ok()));
    let (first, end) = ends.expect("CHORDAL_SEEDS is FIRST..END");
    first..end
}

/// The program of this seed. `size` is about the number of statements in each of its few functions.
pub fn module(seed: u64, arch: Arch, features: Features, size: u32) -> Module {
    steered_module(seed, &[], arch, features, size)
}

/// Each of the first statements is drawn from a seed of its own, so that a fuzzer can change one and keep the others.
pub fn steered_module(seed: u64, statement_seeds: &[u32], arch: Arch, features: Features, size: u32) -> Module {
    let mut rng = Rng::with_seed(seed);
    let mut module = Module::new(arch);
    let arrays = [("first", false), ("second", false), ("table", true)].map(|(name, constant)| {
        let symbol = define(&mut module, name, SymbolKind::Variable, rng.bool());
        let info = module.globals.symbols.info_mut(symbol);
        (info.align, info.constant) = (ARRAY_ALIGN, constant);
        let bytes = (0..ARRAY_BYTES).map(|_| if rng.bool() { rng.u8(..) } else { rng.u8(..3) }).collect();
        module
            .globals
            .variables
            .push((symbol, Data { size: ARRAY_BYTES, runs: vec![(0, bytes)], addresses: Vec::new() }));
        symbol
    });
    let (types, seeds) = (choose_types(&mut rng, arch, features), statement_seeds.iter().copied().collect());
    let mut program = Program { types, module, rng, seeds, features, arrays, work: Vec::new() };
    for _ in 0..program.rng.u32(1..5) {
        program.function(size);
    }
    program.main();
    program.module
}

fn define(module: &mut Module, name: &str, kind: SymbolKind, is_internal: bool) -> Symbol {
    let symbol = module.globals.symbols.declare(name.as_bytes(), kind);
    let info = module.globals.symbols.info_mut(symbol);
    (info.defined, info.dso_local) = (true, true);
    info.linkage = if is_internal { Linkage::Internal } else { Linkage::External };
    symbol
}

/// A few types for one program, so that its values meet often.
fn choose_types(rng: &mut Rng, arch: Arch, features: Features) -> Vec<Type> {
    let mut types = vec![Type::I32, Type::I32, Type::I64, Type::I8, Type::I16, Type::I1];
    let rare_float = rng
        .choice([Type::F16, Type::F128, Type::F80])
        .filter(|&ty| ty != Type::F80 || chordal_ir::Target::of(arch).isa.is_x86());
    let optional = [
        (Features::ODD_INTEGERS, Some(Type::int(rng.u32(2..64)))),
        (Features::ODD_INTEGERS, Some(Type::int(8 * rng.u32(3..8)))),
        (Features::WIDE_INTEGERS, Some(Type::I128)),
        (Features::WIDE_INTEGERS, Some(Type::int(rng.u32(65..128)))),
        (Features::HUGE_INTEGERS, Some(Type::int(rng.u32(129..=256)))),
        (Features::FLOATS, Some(Type::F32)),
        (Features::FLOATS, Some(Type::F64)),
        (Features::RARE_FLOATS, rare_float),
    ];
    types.extend(optional.into_iter().filter(|each| features.contains(each.0) && rng.bool()).filter_map(|each| each.1));
    if features.contains(Features::VECTORS) {
        vector::add_types(rng, &mut types);
    }
    types
}

struct Program {
    module: Module,
    rng: Rng,
    seeds: VecDeque<u32>,
    features: Features,
    types: Vec<Type>,
    /// The last is constant.
    arrays: [Symbol; 3],
    /// About how many statements a call of each function runs.
    work: Vec<u64>,
}

/// Where a variable of the program lives.
#[derive(Clone, Copy)]
enum Place {
    Register(Variable),
    Slot(Slot),
}

/// Makes one function.
struct Generator<'a> {
    program: &'a mut Program,
    builder: Builder,
    variables: Variables,
    places: Vec<(Type, Place)>,
    checksum: Variable,
    /// Values whose definitions dominate the current block.
    recent: Vec<Value>,
    /// The addresses of the arrays that may be written.
    arrays: Vec<Value>,
    /// The counters of the loops around the current block; each is an `i32` from 0 to 7.
    counters: Vec<Value>,
    statements_left: u32,
    /// How often the current block may run, and the sum of that over the statements so far.
    trips: u64,
    work: u64,
}

impl Program {
    /// Adds a function from an array and some values to a checksum and perhaps a value.
    fn function(&mut self, size: u32) {
        let passed: Vec<_> = self.types.iter().copied().filter(|ty| ty.bits(Type::I64) <= 128).collect();
        let count = if self.rng.u32(..4) == 0 { self.rng.usize(..14) } else { self.rng.usize(..4) };
        let mut pick = |count| (0..count).map(|_| passed[self.rng.usize(..passed.len())]).collect::<Vec<_>>();
        let (params, results) = (pick(count), pick(count % 2));
        let mut signature =
            Signature::new(&[&[Type::PTR], &params[..]].concat(), &[&[Type::I64], &results[..]].concat());
        for param in signature.params.iter_mut().filter(|param| matches!(param.ty, Type::I8 | Type::I16)) {
            param.extension = [Extension::None, Extension::Sign, Extension::Zero][self.rng.usize(..3)];
        }
        let name = format!("f{}", self.module.functions.len());
        let symbol = define(&mut self.module, &name, SymbolKind::Function, self.rng.bool());
        let statements = if self.rng.u32(..3) == 0 { size / 8 } else { size };
        let mut generator = Generator::new(self, symbol, signature, statements);
        generator.declare_storage();
        while generator.statements_left > 0 {
            generator.statement(0);
        }
        generator.leave();
        generator.finish();
    }

    fn main(&mut self) {
        let putchar = self.module.globals.symbols.declare(b"putchar", SymbolKind::Function);
        let signature = Arc::new(Signature::new(&[Type::I32], &[Type::I32]));
        self.module.declarations.push(Declaration {
            symbol: putchar,
            signature: signature.clone(),
            effects: Effects::empty(),
        });
        let site = CallSite::new(signature, Effects::empty());
        let symbol = define(&mut self.module, "main", SymbolKind::Function, false);
        let count = self.module.functions.len();
        let mut generator = Generator::new(self, symbol, Signature::new(&[], &[Type::I32]), 0);
        for callee in (0..count).chain([count - 1]) {
            generator.call(callee);
            generator.print_checksum(putchar, &site);
        }
        for array in generator.arrays.clone() {
            generator.observe_array(array);
        }
        generator.print_checksum(putchar, &site);
        let status = generator.builder.int(Type::I32, 0);
        generator.builder.ret(&[status]);
        generator.finish();
    }
}

impl<'a> Generator<'a> {
    fn new(program: &'a mut Program, symbol: Symbol, signature: Signature, statements_left: u32) -> Self {
        let mut builder = Builder::new(Function::new(symbol, Arc::new(signature), program.module.word()));
        let mut variables = Variables::default();
        let (checksum, start) = (variables.declare(Type::I64), builder.int(Type::I64, 1));
        variables.set(&builder, checksum, start);
        let mut arrays: Vec<_> = program.arrays[..2].iter().map(|&array| builder.global_addr(array, 0)).collect();
        let mut recent = builder.function().params().to_vec();
        arrays.extend((!recent.is_empty()).then(|| recent.remove(0)));
        let (places, counters) = (Vec::new(), Vec::new());
        Generator {
            program,
            builder,
            variables,
            places,
            checksum,
            recent,
            arrays,
            counters,
            statements_left,
            trips: 1,
            work: 1,
        }
    }

    fn finish(mut self) {
        self.program.module.functions.push(self.variables.finish(self.builder));
        self.program.work.push(self.work);
    }

    fn below(&mut self, bound: usize) -> usize {
        self.program.rng.usize(..bound)
    }

    fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn any_type(&mut self) -> Type {
        let at = self.below(self.program.types.len());
        self.program.types[at]
    }

    /// One of the program's types that `suits`, or `i32`.
    fn type_where(&mut self, suits: impl Fn(Type) -> bool) -> Type {
        (0..8).map(|_| self.any_type()).find(|&ty| suits(ty)).unwrap_or(Type::I32)
    }

    fn has(&self, feature: Features) -> bool {
        self.program.features.contains(feature)
    }

    fn declare_storage(&mut self) {
        for _ in 0..self.below(3) {
            let slot = self.builder.add_slot(ARRAY_BYTES, ARRAY_ALIGN);
            let array = self.builder.slot_addr(slot);
            self.initialise_array(array);
            self.arrays.push(array);
        }
        let most = self.pick(&[3, 8, 24]);
        for _ in 0..2 + self.below(most) {
            let ty = self.any_type();
            let place = match self.below(2) {
                0 => Place::Register(self.variables.declare(ty)),
                _ => Place::Slot(self.builder.add_slot(ty.bytes(Type::I64).into(), ARRAY_ALIGN)),
            };
            let value = self.expression(ty, 1);
            self.assign(place, value);
            self.places.push((ty, place));
        }
    }

    fn assign(&mut self, place: Place, value: Value) {
        match place {
            Place::Register(variable) => self.variables.set(&self.builder, variable, value),
            Place::Slot(slot) => {
                let address = self.builder.slot_addr(slot);
                self.builder.store(address, value, Access::aligned(ARRAY_ALIGN.into()));
            }
        }
    }

    fn read(&mut self, (ty, place): (Type, Place)) -> Value {
        match place {
            Place::Register(variable) => self.variables.get(&mut self.builder, variable),
            Place::Slot(slot) => {
                let address = self.builder.slot_addr(slot);
                self.builder.load(ty, address, Access::aligned(ARRAY_ALIGN.into()))
            }
        }
    }

    /// Mixes every bit of a value into the checksum.
    fn observe(&mut self, value: Value) {
        let ty = self.builder.ty(value);
        if ty.is_vector() {
            for lane in 0..ty.lanes() {
                let lane = self.lane(value, lane);
                self.observe(lane);
            }
            return;
        }
        let bits = if ty.is_float() { self.float_bits(value) } else { value };
        for shift in (0..self.builder.ty(bits).int_bits()).step_by(64) {
            let piece = self.builder.binary_imm(Op::LShr, bits, shift);
            let piece = self.builder.resize(Type::I64, piece, false);
            let sum = self.variables.get(&mut self.builder, self.checksum);
            let sum = self.builder.binary_imm(Op::Rotl, sum, 7);
            let sum = self.builder.binary_imm(Op::Mul, sum, 0x0100_0193);
            let sum = self.builder.binary(Op::Add, sum, piece);
            self.variables.set(&self.builder, self.checksum, sum);
        }
    }

    fn observe_array(&mut self, array: Value) {
        for offset in (0..ARRAY_BYTES).step_by(8) {
            let address = self.builder.offset(array, offset as i64);
            let value = self.builder.load(Type::I64, address, Access::aligned(8));
            self.observe(value);
        }
    }

    /// Returns a checksum of most of the variables.
    fn leave(&mut self) {
        for at in 0..self.places.len() {
            if !self.one_in(4) {
                let value = self.read(self.places[at]);
                self.observe(value);
            }
        }
        let mut results = vec![self.variables.get(&mut self.builder, self.checksum)];
        let signature = self.builder.function().signature.clone();
        results.extend(signature.results[1..].iter().map(|result| self.expression(result.ty, 1)));
        self.builder.ret(&results);
    }

    fn print_checksum(&mut self, putchar: Symbol, site: &CallSite) {
        let (sum, builder) = (self.variables.get(&mut self.builder, self.checksum), &mut self.builder);
        let putchar = builder.global_addr(putchar, 0);
        for shift in (0..16).rev().map(|digit| 4 * digit) {
            let digit = builder.binary_imm(Op::LShr, sum, shift);
            let digit = builder.convert(Op::Trunc, Type::I32, digit);
            let digit = builder.binary_imm(Op::And, digit, 15);
            let [ten, decimal, letter] = [10, b'0', b'a' - 10].map(|number| builder.int(Type::I32, number));
            let is_decimal = builder.icmp(IntCond::Ult, digit, ten);
            let base = builder.select(is_decimal, decimal, letter);
            let character = builder.binary(Op::Add, digit, base);
            builder.call(site.clone(), putchar, &[character]);
        }
        let line_end = builder.int(Type::I32, b'\n');
        builder.call(site.clone(), putchar, &[line_end]);
    }
}
