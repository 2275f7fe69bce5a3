//! The functions of libgcc, libatomic and the C library that generated code may call.
//!
//! All are declared before functions compile in parallel, so that symbol numbers do not depend on the threads' timing.

use chordal_base::symbol::{HELPER_PREFIX, SymbolKind};
use chordal_ir::{Abi, Attributes, Function, LongDouble, Module, Node, Op, Ordering, Symbol, Target, Type};
use std::sync::OnceLock;

/// The symbols of the helpers in one module.
#[derive(Clone, Debug)]
pub struct Runtime {
    pub target: Target,
    /// Sorted, each with the prefix of helpers.
    names: &'static [(String, Demand)],
    symbols: Vec<Symbol>,
}

/// Which helpers a function may need. Each demand includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Demand {
    /// Those that any function may call.
    Plain,
    /// The mathematical functions on `f32` and `f64`.
    Math,
    All,
}

const CANARY: &str = "__stack_chk_guard";
const FIXED: [&str; 5] = ["memcpy", "memmove", "memset", "_Unwind_Resume", "__stack_chk_fail"];
const MATH: [&str; 8] = ["fmod", "sqrt", "fma", "floor", "ceil", "trunc", "round", "roundeven"];
const FLOATS: [Type; 4] = [Type::F32, Type::F64, Type::F80, Type::F128];

impl Runtime {
    /// Declares the helpers. Outputs list only those that code refers to.
    pub fn declare(module: &mut Module) -> Runtime {
        let target = module.target;
        // A JIT has a module for each function, and would spend more on spelling the names than on any pass.
        static NAMES: [OnceLock<Vec<(String, Demand)>>; Abi::ALL.len()] = [const { OnceLock::new() }; Abi::ALL.len()];
        let names = NAMES[target.abi as usize].get_or_init(|| helper_names(target));
        let kind = |name: &str| if name == CANARY { SymbolKind::Variable } else { SymbolKind::Function };
        // Most of a JIT's functions need none of the many helpers for arithmetic, and declaring them would show.
        let demand = if let [only] = &module.functions[..] { demand(only) } else { Demand::All };
        let declare = |(name, least): &(String, Demand)| match *least <= demand {
            true => module.globals.symbols.declare(name.as_bytes(), kind(bare(name))),
            false => Symbol::NONE,
        };
        Runtime { target, names, symbols: names.iter().map(declare).collect() }
    }

    /// The function that finds a thread-local variable in the dynamic models.
    pub fn tls_get_addr(&self) -> Symbol {
        self.symbol(self.target.abi.facts().tls_get_addr)
    }

    pub(super) fn canary(&self) -> Symbol {
        self.symbol(CANARY)
    }

    /// One of the helpers that [`Runtime::declare`] lists.
    pub(super) fn symbol(&self, name: &str) -> Symbol {
        self.symbols[self.place(name)].get().expect("the helper is declared")
    }

    fn place(&self, name: &str) -> usize {
        self.names.binary_search_by(|(known, _)| bare(known).cmp(name)).expect("there is such a helper")
    }
}

fn bare(name: &str) -> &str {
    &name[HELPER_PREFIX.len()..]
}

fn demand(function: &Function) -> Demand {
    // With a shorter word, conversions go by way of double words.
    let has_floats = function.word == Type::I64 && !function.attributes.contains(Attributes::GENERAL_REGISTERS_ONLY);
    let is_native = |ty: Type| match ty.element() {
        Type::F32 | Type::F64 => has_floats,
        element => !element.is_float() && element.bits(function.word) <= function.word.int_bits(),
    };
    let of_node = |node: &Node| match node.op {
        _ if !is_native(node.ty) || node.ty.is_vector() && !has_floats => Demand::All,
        Op::AtomicRmw | Op::CmpXchg | Op::PairCmpXchg => Demand::All,
        Op::Load | Op::Store if node.access().ordering() != Ordering::NotAtomic => Demand::All,
        Op::FRem | Op::Sqrt | Op::Fma | Op::Floor | Op::Ceil | Op::FTrunc | Op::Round | Op::RoundEven => Demand::Math,
        _ => Demand::Plain,
    };
    function.nodes.values().iter().map(of_node).max().unwrap_or(Demand::Plain)
}

fn helper_names(target: Target) -> Vec<(String, Demand)> {
    let plain = FIXED.into_iter().chain([CANARY, target.abi.facts().tls_get_addr]);
    let mut all: Vec<_> = plain.map(|name| (name.to_owned(), Demand::Plain)).collect();
    let mut names = Vec::new();
    for int in [Type::I32, Type::I64, Type::I128].map(mode) {
        names.extend(["div", "udiv", "mod", "umod"].map(|op| format!("__{op}{int}3")));
        for float in FLOATS.map(mode) {
            names.extend(["fix", "fixuns"].map(|op| format!("__{op}{float}{int}")));
            names.extend(["float", "floatun"].map(|op| format!("__{op}{int}{float}")));
        }
    }
    for (at, &ty) in FLOATS.iter().enumerate() {
        let float = mode(ty);
        for narrower in FLOATS[..at].iter().map(|&ty| mode(ty)) {
            names.extend([format!("__extend{narrower}{float}2"), format!("__trunc{float}{narrower}2")]);
        }
        names.extend(["add", "sub", "mul", "div"].map(|op| format!("__{op}{float}3")));
        names.extend(["eq", "lt", "le", "gt", "ge", "unord"].map(|op| format!("__{op}{float}2")));
        let least = if matches!(ty, Type::F32 | Type::F64) { Demand::Math } else { Demand::All };
        all.extend(MATH.map(|name| (format!("{name}{}", math_suffix(target, ty)), least)));
    }
    names.extend(["load", "store", "compare_exchange"].map(|op| format!("__atomic_{op}")));
    all.extend(names.into_iter().map(|name| (name, Demand::All)));
    all.sort();
    all.into_iter().map(|(name, least)| ([HELPER_PREFIX, &name].concat(), least)).collect()
}

/// GCC's name for a scalar type, as it appears in the names of libgcc's functions.
pub(super) fn mode(ty: Type) -> &'static str {
    match ty {
        Type::I32 => "si",
        Type::I64 => "di",
        Type::I128 => "ti",
        Type::F32 => "sf",
        Type::F64 => "df",
        Type::F80 => "xf",
        Type::F128 => "tf",
        _ => unreachable!("libgcc has no mode for {ty}"),
    }
}

/// What the C library appends to the name of a mathematical function for this type.
pub(super) fn math_suffix(target: Target, ty: Type) -> &'static str {
    match ty {
        Type::F32 => "f",
        Type::F64 => "",
        Type::F128 if target.abi.facts().long_double != LongDouble::Quad => "f128",
        _ => "l",
    }
}
