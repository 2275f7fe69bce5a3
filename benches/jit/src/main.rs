//! Times the building and loading of one small function with Chordal's JIT and with cranelift-jit, and shows whether
//! memory stays flat while functions come and go.
//!
//! The function has 50 instructions and a loop. Each copy gets another constant, and is called and checked after the
//! clock has stopped. Cranelift runs at `opt_level=speed` with its verifier off, and reuses its contexts.

use chordal::{Comparison, Compiler, Jit, Level, Options, Signature, Type};
use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, types};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Linkage, Module, default_libcall_names};
use std::time::{Duration, Instant};

/// Each has six instructions, and the loop round them and the return have fourteen.
const STEPS: i64 = 6;
const ROUNDS: usize = 15;
const FUNCTIONS_IN_A_ROUND: i64 = 200;
const FUNCTIONS_FREED: i64 = 200_000;

fn factor(seed: i64, step: i64) -> i64 {
    1_000_003 + 2 * (seed * STEPS + step)
}

fn check(address: *const (), seed: i64) {
    let words = [3, 1, 4, 1, 5];
    let mix = |hash: i64, word: i64| {
        (0..STEPS).fold(hash, |hash, step| {
            let product = hash.wrapping_mul(factor(seed, step));
            (product ^ product >> (11 + step)).wrapping_add(word)
        })
    };
    // SAFETY: both compilers are given this signature.
    let function: extern "C" fn(*const i64, i64) -> i64 = unsafe { std::mem::transmute(address) };
    assert_eq!(function(words.as_ptr(), words.len() as i64), words.into_iter().fold(0, mix));
}

fn with_chordal(jit: &mut Jit, name: &str, seed: i64) -> *const () {
    let mut b = jit.builder();
    let function = b.declare_function(name, Signature::new([Type::Ptr, Type::I64], Type::I64));
    b.begin_function(function);
    let (words, count, zero) = (b.param(0), b.param(1), b.int(Type::I64, 0));
    let (hash, index) = (b.variable(Type::I64), b.variable(Type::I64));
    b.set(hash, zero);
    b.set(index, zero);
    b.begin_loop();
    let (mut value, at) = (b.get(hash), b.get(index));
    let more = b.compare(Comparison::Lt, at, count);
    b.break_unless(more);
    let address = b.element_address(words, Type::I64, at);
    let word = b.load(Type::I64, address);
    for step in 0..STEPS {
        let (factor, amount) = (b.int(Type::I64, factor(seed, step).into()), b.int(Type::I64, (11 + step).into()));
        let product = b.mul(value, factor);
        let shifted = b.shr(product, amount);
        let mixed = b.xor(product, shifted);
        value = b.add(mixed, word);
    }
    let one = b.int(Type::I64, 1);
    let next = b.add(at, one);
    b.set(hash, value);
    b.set(index, next);
    b.end_loop();
    let result = b.get(hash);
    let result = b.add(result, zero);
    b.ret(result);
    b.end_function();
    jit.add(b.finish().unwrap()).unwrap();
    jit.address(name).unwrap()
}

struct Cranelift {
    module: JITModule,
    context: Context,
    builder: FunctionBuilderContext,
}

fn with_cranelift(Cranelift { module, context, builder }: &mut Cranelift, name: &str, seed: i64) -> *const () {
    context.func.signature.params.extend([AbiParam::new(types::I64); 2]);
    context.func.signature.returns.push(AbiParam::new(types::I64));
    let function = module.declare_function(name, Linkage::Export, &context.func.signature).unwrap();
    let mut b = FunctionBuilder::new(&mut context.func, builder);
    let [entry, top, body, exit] = [(); 4].map(|()| b.create_block());
    b.append_block_params_for_function_params(entry);
    b.switch_to_block(entry);
    let (words, count, zero) = (b.block_params(entry)[0], b.block_params(entry)[1], b.ins().iconst(types::I64, 0));
    let (hash, index) = (b.declare_var(types::I64), b.declare_var(types::I64));
    b.def_var(hash, zero);
    b.def_var(index, zero);
    b.ins().jump(top, &[]);
    b.switch_to_block(top);
    let (mut value, at) = (b.use_var(hash), b.use_var(index));
    let more = b.ins().icmp(IntCC::SignedLessThan, at, count);
    b.ins().brif(more, body, &[], exit, &[]);
    b.switch_to_block(body);
    let size = b.ins().iconst(types::I64, 8);
    let offset = b.ins().imul(at, size);
    let address = b.ins().iadd(words, offset);
    let word = b.ins().load(types::I64, MemFlagsData::trusted(), address, 0);
    for step in 0..STEPS {
        let (factor, amount) = (b.ins().iconst(types::I64, factor(seed, step)), b.ins().iconst(types::I64, 11 + step));
        let product = b.ins().imul(value, factor);
        let shifted = b.ins().sshr(product, amount);
        let mixed = b.ins().bxor(product, shifted);
        value = b.ins().iadd(mixed, word);
    }
    let one = b.ins().iconst(types::I64, 1);
    let next = b.ins().iadd(at, one);
    b.def_var(hash, value);
    b.def_var(index, next);
    b.ins().jump(top, &[]);
    b.switch_to_block(exit);
    let result = b.use_var(hash);
    let result = b.ins().iadd(result, zero);
    b.ins().return_(&[result]);
    b.seal_all_blocks();
    b.finalize(module.target_config());
    module.define_function(function, context).unwrap();
    module.clear_context(context);
    module.finalize_definitions().unwrap();
    module.get_finalized_function(function).cast()
}

fn chordal_jit(level: Level) -> Jit {
    let mut options = Options::default();
    options.level = level;
    Jit::new(Compiler::new(options).unwrap()).unwrap()
}

fn cranelift_jit() -> Cranelift {
    let flags = [("opt_level", "speed"), ("enable_verifier", "false")];
    let module = JITModule::new(JITBuilder::with_flags(&flags, default_libcall_names()).unwrap());
    Cranelift { context: module.make_context(), module, builder: FunctionBuilderContext::new() }
}

/// The median time that one function takes, in one round.
fn time<T>(mut jit: T, compile: fn(&mut T, &str, i64) -> *const ()) -> Duration {
    let once = |seed| {
        let (name, start) = (format!("f{seed}"), Instant::now());
        let address = compile(&mut jit, &name, seed);
        let taken = start.elapsed();
        check(address, seed);
        taken
    };
    let mut times: Vec<_> = (0..FUNCTIONS_IN_A_ROUND).map(once).collect();
    times.sort();
    times[times.len() / 2]
}

fn resident_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap().trim().into()
}

fn main() {
    let mut best = [Duration::MAX; 4];
    for _ in 0..ROUNDS {
        let [o0, o1, o2] = [Level::O0, Level::O1, Level::O2].map(|level| time(chordal_jit(level), with_chordal));
        let round = [o0, o1, o2, time(cranelift_jit(), with_cranelift)];
        best = std::array::from_fn(|at| best[at].min(round[at]));
    }
    for (name, taken) in ["Chordal O0", "Chordal O1", "Chordal O2", "cranelift-jit"].iter().zip(best) {
        println!("{name:14} {:6.1} µs  {:.2}", taken.as_secs_f64() * 1e6, taken.div_duration_f64(best[3]));
    }

    let mut jit = chordal_jit(Level::O1);
    for seed in 1..=FUNCTIONS_FREED {
        let name = format!("f{seed}");
        check(with_chordal(&mut jit, &name, seed), seed);
        jit.free(&name);
        if seed == 1000 || seed % (FUNCTIONS_FREED / 4) == 0 {
            println!("resident after {seed:6} functions were added, called and freed: {}", resident_memory());
        }
    }
}
