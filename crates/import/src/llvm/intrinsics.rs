//! The table of LLVM's intrinsics: what each one takes, and what it becomes.

use super::x86;
use chordal_ir::symbol::SymbolKind;
use chordal_ir::{Arch, Declaration, Effects, FloatCond, Module, Op, Signature, Symbol, Type};
use std::sync::Arc;

pub struct Intrinsic {
    /// Without `llvm.` and the suffixes that name types.
    name: &'static str,
    /// The result, and then each argument: `i` an integer or a vector of them, `f` the same of floats, `v` a vector,
    /// `n` a scalar integer, `c` a constant one, `p` a pointer, `=` the result's type, `^` the first argument's type,
    /// `-` void, and `_` anything. Further arguments are not looked at.
    pub pattern: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A hint, whose arguments are not even read.
    Ignored,
    /// Its first argument.
    Identity,
    /// An operation on its arguments, which floats or is pinned as the operation has it.
    Op(Op),
    /// `ctlz` or `cttz`.
    Count(Op),
    /// The operation, and the one that tells whether it overflows.
    WithOverflow(Op, Op),
    /// `scmp` or `ucmp`.
    ThreeWay {
        signed: bool,
    },
    ShiftSaturating {
        signed: bool,
    },
    MulAdd,
    IsFloatClass,
    PointerMask,
    Expect,
    IsConstant,
    ObjectSize,
    Reduce(Op),
    /// `experimental.cttz.elts`.
    FirstSetLane,
    MaskedLoad,
    MaskedStore,
    BlockMemory(Op),
    Lifetime(Op),
    Prefetch,
    LoadRelative,
    /// The address of a frame, or its return address.
    Frame(Op),
    TypeId,
    Trap,
    /// A call of the C library's function with this name for `double`.
    Library(&'static str, Prototype),
    /// One x86 instruction.
    Instruction(&'static str, x86::Form),
    CompareFirstLanes(FloatCond),
    TimeStamp,
}

/// The prototype of a library function, where `T` is its floating-point type.
#[derive(Clone, Copy, PartialEq)]
pub enum Prototype {
    /// `T (T)`
    Unary,
    /// `T (T, T)`
    Binary,
    /// `T (T, int)`
    WithInt,
    /// `long long (T)`
    ToInteger,
    /// `T (T, int *)`
    IntOut,
    /// `T (T, T *)`
    FloatOut,
    /// `void (T, T *, T *)`
    TwoOut,
    /// `void (void *, void *)`, with no `T`.
    Range,
    /// `int (jmp_buf)`
    SetJump,
    /// `void (jmp_buf, int)`
    LongJump,
}

/// The intrinsic of this name: the row with the longest name that it starts with.
pub fn find(name: &[u8], arch: Arch) -> Option<&'static Intrinsic> {
    let (table, name) = match name.strip_prefix(b"llvm.x86.") {
        Some(name) if matches!(arch, Arch::X86_64 | Arch::I686) => (x86::TABLE, name),
        _ => (TABLE, name.strip_prefix(b"llvm.")?),
    };
    let fits = |row: &&Intrinsic| matches!(name.strip_prefix(row.name.as_bytes()), Some([] | [b'.', ..]));
    table.iter().filter(fits).max_by_key(|row| row.name.len())
}

impl Intrinsic {
    /// Declares the library function that stands in for the overload called `full_name`, if one does.
    pub fn declare_helper(&self, full_name: &[u8], module: &mut Module) -> Option<Symbol> {
        let Kind::Library(stem, prototype) = self.kind else { return None };
        let formats =
            [("f16", Type::F32), ("f32", Type::F32), ("f64", Type::F64), ("f80", Type::F80), ("f128", Type::F128)];
        let format = |suffix: &[u8]| formats.iter().find(|(name, _)| suffix.ends_with(name.as_bytes()));
        let ty = full_name.split(|&byte| byte == b'.').find_map(format).map_or(Type::F64, |&(_, ty)| ty);
        let (suffix, mode) = match ty {
            Type::F32 => ("f", "sf2"),
            Type::F64 => ("", "df2"),
            Type::F80 => ("l", "xf2"),
            _ if matches!(module.arch, Arch::X86_64 | Arch::I686) => ("f128", "tf2"),
            _ => ("l", "tf2"),
        };
        let name = [stem, if stem == POWER_HELPER { mode } else { suffix }].concat();
        let symbols = &mut module.globals.symbols;
        Some(symbols.find(name.as_bytes()).unwrap_or_else(|| {
            let symbol = symbols.declare(name.as_bytes(), SymbolKind::Function);
            let signature = Arc::new(prototype.signature(ty));
            module.declarations.push(Declaration { symbol, signature, effects: Effects::NO_UNWIND });
            symbol
        }))
    }
}

impl Prototype {
    pub fn signature(self, ty: Type) -> Signature {
        let mut signature = match self {
            Prototype::Unary => Signature::new(&[ty], &[ty]),
            Prototype::Binary => Signature::new(&[ty, ty], &[ty]),
            Prototype::WithInt => Signature::new(&[ty, Type::I32], &[ty]),
            Prototype::ToInteger => Signature::new(&[ty], &[Type::I64]),
            Prototype::IntOut | Prototype::FloatOut => Signature::new(&[ty, Type::PTR], &[ty]),
            Prototype::TwoOut => Signature::new(&[ty, Type::PTR, Type::PTR], &[]),
            Prototype::SetJump => Signature::new(&[Type::PTR], &[Type::I32]),
            Prototype::LongJump => Signature::new(&[Type::PTR, Type::I32], &[]),
            Prototype::Range => Signature::new(&[Type::PTR, Type::PTR], &[]),
        };
        if matches!(self, Prototype::WithInt | Prototype::LongJump) {
            signature.params[1].extension = chordal_ir::Extension::Sign;
        }
        signature
    }
}

/// The compiler's run-time library has this one, and names its variants by GCC's machine modes.
const POWER_HELPER: &str = "__powi";

pub const fn row(name: &'static str, pattern: &'static str, kind: Kind) -> Intrinsic {
    Intrinsic { name, pattern, kind }
}

const fn op(name: &'static str, pattern: &'static str, op: Op) -> Intrinsic {
    row(name, pattern, Kind::Op(op))
}

const fn math(name: &'static str) -> Intrinsic {
    row(name, "f=", Kind::Library(name, Prototype::Unary))
}

const fn ignored(name: &'static str) -> Intrinsic {
    row(name, "", Kind::Ignored)
}

const TABLE: &[Intrinsic] = &[
    op("abs", "i=", Op::Abs),
    op("smin", "i==", Op::SMin),
    op("smax", "i==", Op::SMax),
    op("umin", "i==", Op::UMin),
    op("umax", "i==", Op::UMax),
    op("ctpop", "i=", Op::Popcount),
    op("bswap", "i=", Op::Bswap),
    op("bitreverse", "i=", Op::BitReverse),
    op("fshl", "i===", Op::FunnelShl),
    op("fshr", "i===", Op::FunnelShr),
    op("sadd.sat", "i==", Op::SAddSat),
    op("uadd.sat", "i==", Op::UAddSat),
    op("ssub.sat", "i==", Op::SSubSat),
    op("usub.sat", "i==", Op::USubSat),
    row("sshl.sat", "i==", Kind::ShiftSaturating { signed: true }),
    row("ushl.sat", "i==", Kind::ShiftSaturating { signed: false }),
    row("ctlz", "i=c", Kind::Count(Op::Clz)),
    row("cttz", "i=c", Kind::Count(Op::Ctz)),
    row("scmp", "ii^", Kind::ThreeWay { signed: true }),
    row("ucmp", "ii^", Kind::ThreeWay { signed: false }),
    row("sadd.with.overflow", "_i^", Kind::WithOverflow(Op::Add, Op::SAddOverflow)),
    row("uadd.with.overflow", "_i^", Kind::WithOverflow(Op::Add, Op::UAddOverflow)),
    row("ssub.with.overflow", "_i^", Kind::WithOverflow(Op::Sub, Op::SSubOverflow)),
    row("usub.with.overflow", "_i^", Kind::WithOverflow(Op::Sub, Op::USubOverflow)),
    row("smul.with.overflow", "_i^", Kind::WithOverflow(Op::Mul, Op::SMulOverflow)),
    row("umul.with.overflow", "_i^", Kind::WithOverflow(Op::Mul, Op::UMulOverflow)),
    // Floating point.
    op("fabs", "f=", Op::FAbs),
    op("copysign", "f==", Op::CopySign),
    op("sqrt", "f=", Op::Sqrt),
    op("fma", "f===", Op::Fma),
    op("minnum", "f==", Op::FMin),
    op("maxnum", "f==", Op::FMax),
    op("minimum", "f==", Op::FMinimum),
    op("maximum", "f==", Op::FMaximum),
    op("floor", "f=", Op::Floor),
    op("ceil", "f=", Op::Ceil),
    op("trunc", "f=", Op::FTrunc),
    op("round", "f=", Op::Round),
    op("roundeven", "f=", Op::RoundEven),
    op("fptosi.sat", "if", Op::FpToSiSat),
    op("fptoui.sat", "if", Op::FpToUiSat),
    row("fmuladd", "f===", Kind::MulAdd),
    row("is.fpclass", "ifc", Kind::IsFloatClass),
    math("sin"),
    math("cos"),
    math("tan"),
    math("asin"),
    math("acos"),
    math("atan"),
    math("sinh"),
    math("cosh"),
    math("tanh"),
    math("exp"),
    math("exp2"),
    math("exp10"),
    math("log"),
    math("log2"),
    math("log10"),
    math("rint"),
    math("nearbyint"),
    row("pow", "f==", Kind::Library("pow", Prototype::Binary)),
    row("atan2", "f==", Kind::Library("atan2", Prototype::Binary)),
    row("minimumnum", "f==", Kind::Library("fminimum_num", Prototype::Binary)),
    row("maximumnum", "f==", Kind::Library("fmaximum_num", Prototype::Binary)),
    row("powi", "f=n", Kind::Library(POWER_HELPER, Prototype::WithInt)),
    row("ldexp", "f=i", Kind::Library("ldexp", Prototype::WithInt)),
    row("lround", "if", Kind::Library("llround", Prototype::ToInteger)),
    row("llround", "if", Kind::Library("llround", Prototype::ToInteger)),
    row("lrint", "if", Kind::Library("llrint", Prototype::ToInteger)),
    row("llrint", "if", Kind::Library("llrint", Prototype::ToInteger)),
    row("frexp", "_f", Kind::Library("frexp", Prototype::IntOut)),
    row("modf", "_f", Kind::Library("modf", Prototype::FloatOut)),
    row("sincos", "_f", Kind::Library("sincos", Prototype::TwoOut)),
    // Vectors.
    row("experimental.cttz.elts", "nvc", Kind::FirstSetLane),
    row("vector.reduce.add", "nv", Kind::Reduce(Op::Add)),
    row("vector.reduce.mul", "nv", Kind::Reduce(Op::Mul)),
    row("vector.reduce.and", "nv", Kind::Reduce(Op::And)),
    row("vector.reduce.or", "nv", Kind::Reduce(Op::Or)),
    row("vector.reduce.xor", "nv", Kind::Reduce(Op::Xor)),
    row("vector.reduce.smin", "nv", Kind::Reduce(Op::SMin)),
    row("vector.reduce.smax", "nv", Kind::Reduce(Op::SMax)),
    row("vector.reduce.umin", "nv", Kind::Reduce(Op::UMin)),
    row("vector.reduce.umax", "nv", Kind::Reduce(Op::UMax)),
    row("vector.reduce.fadd", "f=v", Kind::Reduce(Op::FAdd)),
    row("vector.reduce.fmul", "f=v", Kind::Reduce(Op::FMul)),
    row("vector.reduce.fmin", "fv", Kind::Reduce(Op::FMin)),
    row("vector.reduce.fmax", "fv", Kind::Reduce(Op::FMax)),
    row("vector.reduce.fminimum", "fv", Kind::Reduce(Op::FMinimum)),
    row("vector.reduce.fmaximum", "fv", Kind::Reduce(Op::FMaximum)),
    row("masked.load", "vp__", Kind::MaskedLoad),
    row("masked.gather", "vv__", Kind::MaskedLoad),
    row("masked.store", "-vp_", Kind::MaskedStore),
    row("masked.scatter", "-vv_", Kind::MaskedStore),
    // Memory and the stack.
    row("memcpy", "-ppnc", Kind::BlockMemory(Op::MemCopy)),
    row("memmove", "-ppnc", Kind::BlockMemory(Op::MemMove)),
    row("memset", "-pnnc", Kind::BlockMemory(Op::MemSet)),
    row("lifetime.start", "-_", Kind::Lifetime(Op::LifetimeStart)),
    row("lifetime.end", "-_", Kind::Lifetime(Op::LifetimeEnd)),
    row("prefetch", "-pcc", Kind::Prefetch),
    row("ptrmask", "ppn", Kind::PointerMask),
    row("load.relative", "ppn", Kind::LoadRelative),
    row("clear_cache", "-pp", Kind::Library("__clear_cache", Prototype::Range)),
    op("thread.pointer", "p", Op::ThreadPointer),
    op("stacksave", "p", Op::StackSave),
    op("stackrestore", "-p", Op::StackRestore),
    op("va_start", "-p", Op::VaStart),
    op("va_copy", "-pp", Op::VaCopy),
    row("frameaddress", "pc", Kind::Frame(Op::FrameAddress)),
    row("returnaddress", "pc", Kind::Frame(Op::ReturnAddress)),
    // Control.
    row("eh.typeid.for", "np", Kind::TypeId),
    row("eh.sjlj.setjmp", "np", Kind::Library("_setjmp", Prototype::SetJump)),
    row("eh.sjlj.longjmp", "-p", Kind::Library("_longjmp", Prototype::LongJump)),
    row("trap", "-", Kind::Trap),
    row("ubsantrap", "-", Kind::Trap),
    op("debugtrap", "-", Op::DebugTrap),
    // Hints.
    row("expect", "n==", Kind::Expect),
    row("is.constant", "n_", Kind::IsConstant),
    row("objectsize", "npc", Kind::ObjectSize),
    row("threadlocal.address", "p=", Kind::Identity),
    row("launder.invariant.group", "p=", Kind::Identity),
    row("strip.invariant.group", "p=", Kind::Identity),
    row("ptr.annotation", "p=", Kind::Identity),
    row("annotation", "n=", Kind::Identity),
    row("arithmetic.fence", "f=", Kind::Identity),
    row("canonicalize", "f=", Kind::Identity),
    ignored("assume"),
    ignored("dbg"),
    ignored("donothing"),
    ignored("experimental.noalias.scope.decl"),
    ignored("fake.use"),
    ignored("invariant.end"),
    ignored("invariant.start"),
    ignored("sideeffect"),
    ignored("va_end"),
    ignored("var.annotation"),
];
