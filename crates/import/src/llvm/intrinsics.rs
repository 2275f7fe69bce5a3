//! The table of LLVM's intrinsics: what each one takes, and what it becomes.

use super::coroutine::{self, Step};
use super::target;
use chordal_ir::symbol::{HELPER_PREFIX, SymbolKind};
use chordal_ir::{Declaration, Effects, InstructionSet, LongDouble, Module, Op, Signature, Symbol, Target, Type};
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct Intrinsic {
    /// Without `llvm.` and the suffixes that name types.
    name: &'static str,
    /// The result, and then each argument: `i` an integer or a vector of them, `f` the same of floats, `v` a vector,
    /// `n` a scalar integer, `c` a constant one, `p` a pointer, `=` the result's type, `^` the first argument's type,
    /// `-` void, and `_` anything. Those after a `?` may be missing, as they are in some versions
    /// of LLVM, and `*` is any number of any.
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
    Canonicalize,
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
    /// One that must call no function.
    InlineBlockMemory(Op),
    Lifetime(Op),
    Prefetch,
    LoadRelative,
    /// The address of a frame, or its return address.
    Frame(Op),
    TypeId,
    Trap,
    DebugTrap,
    /// The constrained `fcmp`, or `fcmps`.
    Compare {
        signals: bool,
    },
    Rounding,
    SetRounding,
    Counter {
        is_steady: bool,
    },
    NamedRegister,
    SaveRegisters,
    Canary,
    Trampoline,
    ThreadLocalAddress,
    Coroutine(Step),
    /// A call of the C library's function with this name for `double`.
    Library(&'static str, Prototype),
    /// One of the instruction set's own.
    Target(target::Entry),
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
    /// `void (void *, void *, long)`, whose flags are zero.
    RangeAndFlags,
    /// `int (jmp_buf)`
    SetJump,
    /// `void (jmp_buf, int)`
    LongJump,
}

/// An intrinsic as a module declares it.
#[derive(Clone, Copy)]
pub struct Overload {
    pub row: Intrinsic,
    /// The first scalar or vector types that its name gives, and then `void`.
    pub types: [Type; 2],
    /// The function of the C library that does its work, if it needs one.
    pub helper: Option<Symbol>,
    /// It is the constrained form of its row.
    pub is_strict: bool,
}

/// The intrinsic of this name, which must be a row's whole name and then only types. It has no helper yet.
pub fn find(name: &[u8], target: Target) -> Option<Overload> {
    let name = str::from_utf8(name).ok()?;
    if let Some(entry) = target::find(name, target.isa) {
        return Some(Overload {
            row: row("", "_*", Kind::Target(entry)),
            types: [Type::VOID; 2],
            helper: None,
            is_strict: false,
        });
    }
    let name = name.strip_prefix("llvm.")?;
    let own = if target.isa == InstructionSet::Riscv64 { RISCV_TABLE } else { &[] };
    let (name, own, is_strict) =
        name.strip_prefix("experimental.constrained.").map_or((name, own, false), |name| (name, STRICT_TABLE, true));
    own.iter().chain(TABLE).filter(|row| !is_strict || row.pattern.contains('f')).find_map(|&row| {
        let types = read_suffixes(name.strip_prefix(row.name)?)?;
        Some(Overload { row, types, helper: None, is_strict })
    })
}

/// Reads what follows a row's name, such as `.v4f32.p0`, for [`Overload::types`].
fn read_suffixes(suffixes: &str) -> Option<[Type; 2]> {
    let mut types = [Type::VOID; 2];
    let mut unfilled = types.iter_mut();
    let mut suffixes = suffixes.split('.');
    suffixes.next().filter(|before| before.is_empty())?;
    for suffix in suffixes {
        let is_array = matches!(suffix.as_bytes(), [b'a', b'0'..=b'9', ..]);
        if !(is_array || suffix.starts_with("s_") || suffix.starts_with("sl_")) {
            let ty = read_suffix(suffix)?;
            unfilled.next().into_iter().for_each(|place| *place = ty);
        }
        // The name of a struct, which a typed pointer spells out too, may hold any number of dots.
        if suffix.contains("s_") {
            break;
        }
    }
    Some(types)
}

fn read_suffix(suffix: &str) -> Option<Type> {
    if let Some(vector) = suffix.strip_prefix('v') {
        let element = vector.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let lanes = vector[..vector.len() - element.len()].parse().ok()?;
        return Type::vector(read_scalar_suffix(element)?, lanes);
    }
    read_scalar_suffix(suffix)
}

fn read_scalar_suffix(suffix: &str) -> Option<Type> {
    Some(match suffix {
        "f16" => Type::F16,
        "f32" => Type::F32,
        "f64" => Type::F64,
        "f80" => Type::F80,
        "f128" => Type::F128,
        _ if ["p0", "p256", "p257"].iter().any(|start| suffix.starts_with(start)) => Type::PTR,
        _ => Type::int(suffix.strip_prefix('i')?.parse().ok().filter(|bits| (1..=Type::MAX_INT_BITS).contains(bits))?),
    })
}

impl Overload {
    /// Whether it becomes a call, of which an `invoke` reaches the landing pad.
    pub fn may_unwind(&self) -> bool {
        matches!(self.row.kind, Kind::Coroutine(Step::Await | Step::AwaitAndTransfer | Step::Resume | Step::Destroy))
    }

    /// Declares the library function that stands in for it, if one does and its name tells which.
    pub fn declare_helper(&self, module: &mut Module) -> Option<Symbol> {
        let (stem, prototype) = match self.row.kind {
            Kind::Library(stem, prototype) => (stem, prototype),
            Kind::Trampoline => return find(b"llvm.clear_cache", module.target)?.declare_helper(module),
            Kind::Coroutine(Step::Idle) => return Some(coroutine::declare_idle_frame(module)),
            _ => return None,
        };
        let ty = match self.types.iter().map(|ty| ty.element()).find(|ty| ty.is_float()) {
            Some(Type::F16) => Type::F32,
            Some(float) => float,
            None if self.row.pattern.contains('f') => return None,
            None => Type::F64,
        };
        let (suffix, mode) = match ty {
            Type::F32 => ("f", "sf2"),
            Type::F64 => ("", "df2"),
            Type::F80 => ("l", "xf2"),
            _ if module.target.abi.facts().long_double != LongDouble::Quad => ("f128", "tf2"),
            _ => ("l", "tf2"),
        };
        // Apple's library has this one under a reserved name only.
        let stem =
            if stem == "exp10" && module.target.format == chordal_ir::ObjectFormat::MachO { "__exp10" } else { stem };
        let name = [HELPER_PREFIX, stem, if stem == POWER_HELPER { mode } else { suffix }].concat();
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
            Prototype::RangeAndFlags => Signature::new(&[Type::PTR, Type::PTR, Type::I64], &[]),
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

const fn step(name: &'static str, pattern: &'static str, step: Step) -> Intrinsic {
    row(name, pattern, Kind::Coroutine(step))
}

const fn ignored(name: &'static str) -> Intrinsic {
    row(name, "", Kind::Ignored)
}

/// libgcc's `__clear_cache` does nothing on RISC-V, where only the kernel can reach the other cores.
const RISCV_TABLE: &[Intrinsic] =
    &[row("clear_cache", "-pp", Kind::Library("__riscv_flush_icache", Prototype::RangeAndFlags))];

/// The constrained intrinsics that have no plain form, or whose plain form may raise an exception for a quiet NaN.
const STRICT_TABLE: &[Intrinsic] = &[
    op("fadd", "f==", Op::FAdd),
    op("fsub", "f==", Op::FSub),
    op("fmul", "f==", Op::FMul),
    op("fdiv", "f==", Op::FDiv),
    op("frem", "f==", Op::FRem),
    op("fptrunc", "ff", Op::FpTrunc),
    op("fpext", "ff", Op::FpExt),
    op("fptosi", "if", Op::FpToSi),
    op("fptoui", "if", Op::FpToUi),
    op("sitofp", "fi", Op::SiToFp),
    op("uitofp", "fi", Op::UiToFp),
    row("fcmp", "if^", Kind::Compare { signals: false }),
    row("fcmps", "if^", Kind::Compare { signals: true }),
    row("minnum", "f==", Kind::Library("fmin", Prototype::Binary)),
    row("maxnum", "f==", Kind::Library("fmax", Prototype::Binary)),
];

const TABLE: &[Intrinsic] = &[
    op("abs", "i=c", Op::Abs),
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
    row("canonicalize", "f=", Kind::Canonicalize),
    // Nothing is contracted or reassociated across a `freeze`.
    op("arithmetic.fence", "f=", Op::Freeze),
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
    row("masked.load", "vp__?_", Kind::MaskedLoad),
    row("masked.gather", "vv__?_", Kind::MaskedLoad),
    row("masked.store", "-vp_?_", Kind::MaskedStore),
    row("masked.scatter", "-vv_?_", Kind::MaskedStore),
    // Memory and the stack.
    row("memcpy", "-ppnc", Kind::BlockMemory(Op::MemCopy)),
    row("memmove", "-ppnc", Kind::BlockMemory(Op::MemMove)),
    row("memset", "-pnnc", Kind::BlockMemory(Op::MemSet)),
    row("memcpy.inline", "-ppnc", Kind::InlineBlockMemory(Op::MemCopy)),
    row("memset.inline", "-pnnc", Kind::InlineBlockMemory(Op::MemSet)),
    row("lifetime.start", "-_?p", Kind::Lifetime(Op::LifetimeStart)),
    row("lifetime.end", "-_?p", Kind::Lifetime(Op::LifetimeEnd)),
    row("prefetch", "-pccc", Kind::Prefetch),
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
    row("stackprotector", "-pp", Kind::Canary),
    row("eh.unwind.init", "-", Kind::SaveRegisters),
    row("init.trampoline", "-ppp", Kind::Trampoline),
    row("adjust.trampoline", "p=", Kind::Identity),
    row("threadlocal.address", "p=", Kind::ThreadLocalAddress),
    // The state of the processor.
    row("get.rounding", "n", Kind::Rounding),
    row("flt.rounds", "n", Kind::Rounding),
    row("set.rounding", "-n", Kind::SetRounding),
    row("readcyclecounter", "n", Kind::Counter { is_steady: false }),
    row("readsteadycounter", "n", Kind::Counter { is_steady: true }),
    row("read_register", "n", Kind::NamedRegister),
    row("read_volatile_register", "n", Kind::NamedRegister),
    row("write_register", "-n", Kind::NamedRegister),
    // Coroutines.
    step("coro.id", "ncppp", Step::Identify),
    step("coro.alloc", "nn", Step::NeedsMemory),
    step("coro.size", "n", Step::Size),
    step("coro.align", "n", Step::Align),
    step("coro.begin", "pnp", Step::Begin),
    step("coro.frame", "p", Step::Frame),
    step("coro.free", "pnp", Step::Free),
    step("coro.save", "np", Step::Save),
    step("coro.suspend", "nnc", Step::Suspend),
    step("coro.await.suspend.void", "-ppp", Step::Await),
    step("coro.await.suspend.bool", "nppp", Step::Await),
    step("coro.await.suspend.handle", "-ppp", Step::AwaitAndTransfer),
    step("coro.end", "_pc?n", Step::End),
    step("coro.is_in_ramp", "n", Step::IsInRamp),
    step("coro.resume", "-p", Step::Resume),
    step("coro.destroy", "-p", Step::Destroy),
    step("coro.done", "np", Step::IsDone),
    step("coro.promise", "ppcc", Step::Promise),
    step("coro.noop", "p", Step::Idle),
    // Control.
    row("eh.typeid.for", "np", Kind::TypeId),
    row("eh.sjlj.setjmp", "np", Kind::Library("_setjmp", Prototype::SetJump)),
    row("eh.sjlj.longjmp", "-p", Kind::Library("_longjmp", Prototype::LongJump)),
    row("trap", "-", Kind::Trap),
    row("ubsantrap", "-c", Kind::Trap),
    row("debugtrap", "-", Kind::DebugTrap),
    // Hints.
    row("expect", "n==", Kind::Expect),
    row("expect.with.probability", "n==_", Kind::Expect),
    row("is.constant", "n_*", Kind::IsConstant),
    row("objectsize", "npccc", Kind::ObjectSize),
    row("launder.invariant.group", "p=", Kind::Identity),
    row("strip.invariant.group", "p=", Kind::Identity),
    row("ptr.annotation", "p=*", Kind::Identity),
    row("annotation", "n=*", Kind::Identity),
    ignored("assume"),
    ignored("dbg.addr"),
    ignored("dbg.assign"),
    ignored("dbg.declare"),
    ignored("dbg.label"),
    ignored("dbg.value"),
    ignored("donothing"),
    ignored("experimental.noalias.scope.decl"),
    ignored("fake.use"),
    ignored("invariant.end"),
    ignored("invariant.start"),
    ignored("sideeffect"),
    ignored("va_end"),
    ignored("var.annotation"),
];
