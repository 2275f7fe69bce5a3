//! The functions of libgcc, libatomic and the C library that generated code may call.
//!
//! All are declared before functions compile in parallel, so that symbol numbers do not depend on the threads' timing.

use chordal_base::symbol::{HELPER_PREFIX, SymbolKind};
use chordal_ir::{Abi, Function, LongDouble, Module, Op, Ordering, Symbol, Target, Type};
use std::sync::OnceLock;

/// The symbols of the helpers in one module.
#[derive(Clone, Debug)]
pub struct Runtime {
    pub target: Target,
    /// Sorted, each with the prefix of helpers.
    names: &'static [String],
    symbols: Vec<Symbol>,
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
        static NAMES: [OnceLock<Vec<String>>; Abi::ALL.len()] = [const { OnceLock::new() }; Abi::ALL.len()];
        let names = NAMES[target.abi as usize].get_or_init(|| helper_names(target));
        let kind = |name: &str| if name == CANARY { SymbolKind::Variable } else { SymbolKind::Function };
        // Most of a JIT's functions need none of the many helpers for arithmetic, and declaring them would show.
        let needs_all = !matches!(&module.functions[..], [only] if has_only_words(only));
        let mut runtime = Runtime { target, names, symbols: vec![Symbol::NONE; names.len()] };
        let places: Vec<usize> = if needs_all {
            (0..names.len()).collect()
        } else {
            FIXED.into_iter().chain([CANARY, target.abi.facts().tls_get_addr]).map(|name| runtime.place(name)).collect()
        };
        for at in places {
            runtime.symbols[at] = module.globals.symbols.declare(names[at].as_bytes(), kind(bare(&names[at])));
        }
        runtime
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
        self.names.binary_search_by(|known| bare(known).cmp(name)).expect("there is such a helper")
    }
}

fn bare(name: &str) -> &str {
    &name[HELPER_PREFIX.len()..]
}

/// Whether a function has no floats, vectors, wide integers or atomic operations.
fn has_only_words(function: &Function) -> bool {
    function.nodes.values().iter().all(|node| match node.op {
        Op::AtomicRmw | Op::CmpXchg | Op::PairCmpXchg => false,
        Op::Load | Op::Store if node.access().ordering() != Ordering::NotAtomic => false,
        _ => !node.ty.is_float() && !node.ty.is_vector() && node.ty.bits(function.word) <= function.word.int_bits(),
    })
}

fn helper_names(target: Target) -> Vec<String> {
    let mut names: Vec<String> =
        FIXED.iter().chain([&target.abi.facts().tls_get_addr]).map(|&name| name.into()).collect();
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
        names.extend(MATH.map(|name| format!("{name}{}", math_suffix(target, ty))));
    }
    names.extend(["load", "store", "compare_exchange"].map(|op| format!("__atomic_{op}")));
    names.push(CANARY.into());
    names.sort();
    names.iter().map(|name| [HELPER_PREFIX, name].concat()).collect()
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
