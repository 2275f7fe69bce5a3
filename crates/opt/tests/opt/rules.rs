//! Checks every algebraic rule, the builder's and the optimiser's, against the interpreter.
//!
//! Each shape of a rule is built with random operations, constants and promises, with and without rewriting. Where the
//! plain one has a value, the other must have the same: for every input where those have up to 8 bits in all, once for each
//! rule for every pair of 8-bit inputs, and otherwise for boundary and random inputs. Each rule must be seen to apply.
//! One instance in three has vectors of two lanes in the place of its integers and floats.

use crate::{optimize_with, print};
use chordal_ir::symbol::{Data, SymbolKind};
use chordal_ir::{Arch, Build, Builder, Flags, Function, Interpreter, Module, Op, Signature, Symbol, Type, Value};
use fastrand::Rng;
use std::collections::HashMap;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

const TRIES: u32 = 300;
/// More tries, only to find the cases in which a rule with a narrow pattern applies.
const MOST_TRIES: u32 = 40_000;
const WIDTHS: [u32; 8] = [4, 8, 8, 16, 32, 64, 64, 128];

enum Pattern<'a> {
    Leaf(&'a str),
    Apply(&'a str, Vec<Pattern<'a>>),
}

fn parse<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Pattern<'a>> {
    match words.next()? {
        ")" => None,
        "(" => Some(Pattern::Apply(words.next()?, std::iter::from_fn(|| parse(words)).collect())),
        leaf => Some(Pattern::Leaf(leaf)),
    }
}

/// One instance of a shape. The same seed gives the same choices.
struct Instance<'a> {
    builder: Builder,
    rng: Rng,
    ty: Type,
    float: Type,
    constants: HashMap<&'a str, u128>,
    used: Vec<usize>,
}

fn interesting(rng: &mut Rng, width: u32) -> u128 {
    let bit = 1u128 << rng.u32(..width);
    let choices = [
        0,
        1,
        u128::MAX,
        bit,
        bit - 1,
        !(bit - 1),
        1 << (width - 1),
        (1 << (width - 1)) - 1,
        rng.u128(..),
        rng.u128(..=u128::from(width)),
    ];
    let widths = [width, width - 1, width / 2, rng.u32(..4)].map(u128::from);
    rng.choice([&choices[..], &widths].concat()).unwrap() & u128::MAX >> (128 - width)
}

fn float_bits(rng: &mut Rng, ty: Type) -> u128 {
    let random = rng.f64() * 10.0;
    let number = rng
        .choice([0.0, -0.0, 1.0, -1.0, 2.0, 0.25, 3.0, 1e-40, 1e38, 2f64.powi(127), f64::INFINITY, f64::NAN, random])
        .unwrap();
    if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits().into() }
}

fn params(ty: Type, float: Type) -> Vec<Type> {
    let (half, truth) = (like(ty, Type::int(ty.element().int_bits() / 2)), like(ty, Type::I1));
    vec![ty, ty, ty, half, half, half, truth, Type::PTR, float, float]
}

fn like(shape: Type, element: Type) -> Type {
    shape.with_element(element).unwrap()
}

impl<'a> Instance<'a> {
    fn stated(&self, word: &'a str) -> (&'a str, Option<Type>) {
        let Some((name, suffix)) = word.split_once(':') else { return (word, None) };
        let ty = match suffix {
            "half" => like(self.ty, Type::int(self.ty.element().int_bits() / 2)),
            "float" => self.float,
            "double" => like(self.ty, Type::F64),
            "lanes" => Type::vector(Type::int(self.ty.element().int_bits() / 2), 2 * self.ty.lanes()).unwrap(),
            // The index of a lane.
            "32" => Type::I32,
            bits => like(self.ty, Type::int(bits.parse().unwrap())),
        };
        (name, Some(ty))
    }

    fn is_constant(shape: &Pattern) -> bool {
        matches!(shape, Pattern::Leaf(word) if !word.starts_with(|first: char| "xyzcpfg@".contains(first)))
    }

    /// Fails if the types do not fit.
    fn build(&mut self, shape: &Pattern<'a>, context: Type) -> Option<Value> {
        let (word, operands) = match shape {
            Pattern::Leaf(word) => return Some(self.leaf(word, context)),
            Pattern::Apply(word, operands) => (word, operands),
        };
        let (names, stated) = self.stated(word);
        let name = self.rng.choice(names.split('|').collect::<Vec<_>>()).unwrap();
        let op = *Op::ALL.iter().find(|op| op.name() == name).unwrap();
        let mut values = vec![Value::NONE; operands.len()];
        let mut alike = self.ty;
        for wants_constants in [false, true] {
            for (at, operand) in operands.iter().enumerate().filter(|each| Self::is_constant(each.1) == wants_constants)
            {
                values[at] = self.build(operand, if op == Op::PtrAdd { Type::I64 } else { alike })?;
                alike =
                    if wants_constants || (op, at) == (Op::Select, 0) { alike } else { self.builder.ty(values[at]) };
            }
        }
        let first = self.builder.ty(values[0]);
        let (ty, aux) = match op {
            Op::ICmp => (like(first, Type::I1), self.rng.u32(..10)),
            _ if name.ends_with("_overflow") => (like(first, Type::I1), 0),
            Op::FCmp => (like(first, Type::I1), self.rng.u32(..16)),
            Op::ZExt | Op::SExt | Op::Bitcast | Op::PtrToInt => (self.ty, 0),
            Op::IntToPtr => (Type::PTR, 0),
            Op::FpTrunc => (self.float, 0),
            Op::Select => (self.builder.ty(values[1]), 0),
            Op::Splat => (Type::vector(first, 2)?, 0),
            Op::Shuffle => {
                values
                    .extend((0..first.lanes()).map(|_| self.builder.int(Type::I32, self.rng.u32(..2 * first.lanes()))));
                (first, 0)
            }
            Op::ExtractLane => (first.element(), 0),
            _ => (first, 0),
        };
        let ty = stated.filter(|_| op != Op::Freeze).unwrap_or(ty);
        let promises = match op {
            Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Trunc => Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP,
            Op::SDiv | Op::UDiv | Op::LShr | Op::AShr => Flags::EXACT,
            Op::PtrAdd => Flags::NO_UNSIGNED_WRAP,
            Op::Or => Flags::DISJOINT,
            Op::ZExt => Flags::NON_NEGATIVE,
            _ => Flags::empty(),
        };
        self.builder.function().check_operation(op, ty, &values, aux).ok()?;
        let flags = if self.rng.bool() { promises & Flags::from_bits_retain(self.rng.u8(..)) } else { Flags::empty() };
        Some(self.builder.op(op, ty, flags, &values, aux))
    }

    fn leaf(&mut self, word: &'a str, context: Type) -> Value {
        let (name, stated) = self.stated(word);
        let ty = stated.unwrap_or(context);
        if let Some(at) = ["x", "y", "z", "", "", "", "c", "p", "f", "g"].iter().position(|&each| each == name) {
            let at = at + if stated.is_some() { 3 } else { 0 };
            self.used.extend((!self.used.contains(&at)).then_some(at));
            return self.builder.function().params()[at];
        }
        let bits = match name {
            "@" => return self.builder.global_addr(Symbol(0), 0),
            "undef" => return self.builder.undef(ty),
            _ if let Ok(number) = name.parse() => number,
            _ if ty.element().is_float() => float_bits(&mut self.rng, ty.element()),
            _ => {
                let (width, earlier) = (ty.element().bits(Type::I64), self.constants.get("A").copied().unwrap_or(1));
                let related = [
                    earlier.wrapping_add(1),
                    earlier.wrapping_sub(1),
                    u128::from(width).wrapping_sub(earlier),
                    !earlier,
                ];
                let fresh = if name != "A" && self.rng.u8(..3) == 0 {
                    related[self.rng.usize(..4)]
                } else {
                    interesting(&mut self.rng, width)
                };
                *self.constants.entry(name).or_insert(fresh)
            }
        };
        self.builder.wide_constant(ty, bits)
    }
}

/// A module whose function computes one instance, the parameters that it uses, and the builder's last rule.
fn instantiate(
    shape: &Pattern,
    seed: u64,
    start: fn(Function) -> Builder,
) -> Option<(Module, Vec<usize>, Option<chordal_ir::fold::Rule>)> {
    let mut rng = Rng::with_seed(seed);
    let (ty, float) = (Type::int(rng.choice(WIDTHS)?), rng.choice([Type::F32, Type::F64])?);
    let is_vector = ty.int_bits() <= 64 && rng.u8(..3) == 0;
    let [ty, float] = [ty, float].map(|ty| if is_vector { Type::vector(ty, 2).unwrap() } else { ty });
    let mut module = Module::new(Arch::X86_64);
    let symbols = [("data", SymbolKind::Variable), ("f", SymbolKind::Function)].map(|(name, kind)| {
        let symbol = module.globals.symbols.declare(name.as_bytes(), kind);
        module.globals.symbols.info_mut(symbol).defined = true;
        symbol
    });
    module.globals.variables.push((symbols[0], Data { size: 8, ..Data::default() }));
    let builder = start(Function::new(symbols[1], Arc::new(Signature::new(&params(ty, float), &[])), Type::I64));
    let mut instance = Instance { builder, rng, ty, float, constants: HashMap::new(), used: Vec::new() };
    let result = instance.build(shape, ty)?;
    let Instance { mut builder, used, .. } = instance;
    builder.function_mut().signature = Arc::new(Signature::new(&params(ty, float), &[builder.ty(result)]));
    builder.ret(&[result]);
    let rule = builder.last_rule();
    module.functions.push(builder.finish());
    Some((module, used, rule))
}

fn compare(before: &Module, after: &Module, used: &[usize], rng: &mut Rng, exhaustive_bits: u32) {
    let (function, mut inputs) = (&before.functions[0], [0; 10]);
    let types: Vec<_> = function.signature.params.iter().map(|param| param.ty).collect();
    let input_bits: u32 = used.iter().map(|&at| types[at].bits(Type::I64)).sum();
    let is_exhaustive = input_bits <= exhaustive_bits;
    let (mut plain, mut rewritten) = (Interpreter::new(before).unwrap(), Interpreter::new(after).unwrap());
    let bounds: Vec<_> = function.nodes.keys().filter_map(|value| function.uniform_constant(value)).collect();
    let result = function.signature.results[0].ty;
    let lane_agrees = |lane: u32, found: u128, expected: u128| {
        let width = result.element().bits(Type::I64);
        let [found, expected] = [found, expected].map(|bits| bits >> (lane * width) & u128::MAX >> (128 - width));
        let is_nan = |bits: u128| match result.element() {
            Type::F32 => f32::from_bits(bits as u32).is_nan(),
            ty => ty == Type::F64 && f64::from_bits(bits as u64).is_nan(),
        };
        found == expected || (is_nan(found) && is_nan(expected))
    };
    for mut count in 0..if is_exhaustive { 1u128 << input_bits } else { 48 } {
        for &at in used {
            let (element, width) = (types[at].element(), types[at].element().bits(Type::I64));
            let lane = |lane: u32| {
                let bits = match rng.choice(&bounds) {
                    _ if element.is_float() => float_bits(rng, element),
                    Some(bound) if rng.u8(..3) == 0 => bound.wrapping_add_signed(rng.i128(-1..=1)),
                    _ => interesting(rng, width),
                };
                (bits & u128::MAX >> (128 - width)) << (lane * width)
            };
            inputs[at] = if is_exhaustive { count } else { (0..types[at].lanes()).map(lane).sum() };
            count = count.unbounded_shr(types[at].bits(Type::I64));
        }
        if let Ok(&[Some(expected)]) = plain.call(function.symbol, &inputs).as_deref() {
            let found = rewritten.call(function.symbol, &inputs);
            let agrees = matches!(found.as_deref(), Ok(&[Some(found)]) if (0..result.lanes()).all(|lane| lane_agrees(lane, found, expected)));
            assert!(agrees, "{}\n{}\nfor {inputs:?}: {expected}, not {found:?}", print(before), print(after));
        }
    }
}

/// `rewrite` makes the rewritten module of a seed from the plain one, and says whether the rule applied.
fn check(name: &str, shapes: &[&str], rewrite: impl Fn(&Pattern, u64, &Module) -> (Module, bool)) {
    let (mut rng, mut applied, mut large_runs_left) = (Rng::with_seed(1), 0, 1);
    for text in shapes {
        let spaced = text.replace('(', "( ").replace(')', " )");
        let shape = parse(&mut spaced.split_whitespace()).unwrap();
        let mut hits = 0;
        for attempt in 0..MOST_TRIES {
            if attempt >= TRIES && (hits > 0 || applied > 0) {
                break;
            }
            let seed = rng.u64(..);
            let Some((plain, used, _)) = instantiate(&shape, seed, Builder::without_folding) else { continue };
            let (rewritten, did_apply) = rewrite(&shape, seed, &plain);
            let is_large_run =
                did_apply && large_runs_left > 0 && used.len() == 2 && plain.functions[0].ty(Value(0)) == Type::I8;
            if did_apply || attempt.is_multiple_of(8) {
                compare(&plain, &rewritten, &used, &mut rng, if is_large_run { 16 } else { 8 });
            }
            (hits, large_runs_left) = (hits + u32::from(did_apply), large_runs_left - u32::from(is_large_run));
        }
        applied += hits;
    }
    assert!(applied > 0, "no shape of {name} made it apply");
}

/// Checks all rules, and names those that fail.
fn check_all<R: Copy + Debug>(rules: &[(R, &[&str])], rewrite: impl Fn(R, &Pattern, u64, &Module) -> (Module, bool)) {
    let fails = |&(rule, shapes): &(R, &[&str])| {
        let name = format!("{rule:?}");
        let run = || check(&name, shapes, |shape, seed, plain| rewrite(rule, shape, seed, plain));
        catch_unwind(AssertUnwindSafe(run)).is_err().then_some(name)
    };
    assert_eq!(rules.iter().filter_map(fails).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_builders_rules_keep_every_value() {
    check_all(chordal_ir::fold::Rule::ALL, |rule, shape, seed, _| {
        let (module, _, last) = instantiate(shape, seed, Builder::new).unwrap();
        (module, last == Some(rule))
    });
}

#[test]
fn the_optimisers_rules_keep_every_value() {
    check_all(chordal_opt::Rule::ALL, |rule, _, _, plain| {
        let mut module = plain.clone();
        let applied = chordal::inspect::rules(&optimize_with(&mut module, |_| {})) >> rule as u32 & 1 != 0;
        (module, applied)
    });
}
