//! Each method that speaks the IR's own terms refuses what the IR could not hold, and says why.

use crate::misuse::{begin, refuses};
use crate::support::compiler;
use chordal::ir::{
    self, AsmOperand, AsmRole, Contents, Datum, Detail, FloatCond, InlineAsm, IntCond, Op, Part, Protections, RmwOp,
    SlotInfo, Term, TlsModel, Type,
};
use chordal::{
    Access, Arch, Attributes, Binary, Builder, Call, Clause, Convention, Emit, Flags, Global, Inlining, Level,
    Ordering, ParamFacts, Promise, Property, Signature, Tail, Value,
};
use fastrand::Rng;

const SUBPROGRAM: u16 = 0x2e;
const VARIABLE: u16 = 0x34;
const LOW_PC: u16 = 0x11;
const LOCATION: u16 = 0x02;
const PLUS: u8 = 0x22;

/// `void g(ptr)`, and a pointer to give it.
fn callee(b: &mut Builder) -> (Global, Value) {
    (b.declare_function("g", Signature::new([chordal::Type::Ptr], chordal::Type::Void)), b.constant(Type::PTR, 8))
}

fn give_personality(b: &mut Builder) {
    let (f, routine) = (b.declare_symbol("f"), b.declare_symbol("routine"));
    b.set_property(f, Property::Personality(routine));
}

#[track_caller]
fn cannot_finish(expected: &str, misuse: impl FnOnce(&mut Builder, Global)) {
    let mut b = Builder::new(Arch::X86_64);
    let x = b.declare_symbol("x");
    misuse(&mut b, x);
    assert_eq!(b.finish().unwrap_err().to_string(), format!("`finish`: {expected}"));
}

#[test]
fn operations() {
    refuses("`constant`: 9 bits do not fit i8", |b| _ = b.constant(Type::I8, 256));
    refuses("`wide_constant`: 129 bits do not fit i128", |b| _ = b.wide_constant(Type::I128, &[0, 0, 1]));
    refuses("`undef`: void is not the type of a value", |b| _ = b.undef(Type::VOID));
    refuses("`slot`: the alignment 3 is not a power of two", |b| _ = b.slot(SlotInfo::new(8, 3)));
    refuses("`variable`: tuple is not the type of a value", |b| _ = b.ir().variable(Type::TUPLE));
    refuses("`get`: the variable belongs to another function", |b| _ = b.ir().get(begin().ir().variable(Type::I8)));
    refuses("`set`: the value must have type i8, but has type i32", |b| {
        let (variable, x) = (b.ir().variable(Type::I8), b.param(0));
        b.ir().set(variable, x);
    });
    let with = |expected: &str, op, ty, count: usize, flags, detail: Detail| {
        refuses(expected, |b| {
            let x = b.param(0);
            b.op_with(op, ty, &vec![x; count], flags, detail);
        });
    };
    let (none, int) = (Flags::empty(), Type::I32);
    with(
        "`fadd`: `fadd` takes floats of one type, but is given (i32, i32) to give i32",
        Op::FAdd,
        int,
        2,
        none,
        Detail::None,
    );
    with("`jump`: `op` does not make this; call `jump`", Op::Jump, Type::VOID, 0, none, Detail::None);
    with("`icmp`: it needs a `Detail::IntCond`", Op::ICmp, Type::I1, 2, none, FloatCond::LESS.into());
    with("`add`: it does not take this detail", Op::Add, int, 2, none, IntCond::Eq.into());
    with("`add`: `add` of i32 cannot have the flag REASSOCIATE", Op::Add, int, 2, Flags::FAST_MATH, Detail::None);
    with("`reduce`: lanes cannot be combined by `sub`", Op::Reduce, int, 1, none, Detail::Reduction(Op::Sub));
    with("`alloca`: the alignment 0 is not a power of two", Op::Alloca, Type::PTR, 1, none, Detail::Align(0));
    with("`lifetime_end`: it takes the address of a slot", Op::LifetimeEnd, Type::VOID, 1, none, Detail::None);
    let far = Detail::Prefetch { locality: 4, write: false };
    with("`prefetch`: the locality goes from 0 to 3", Op::Prefetch, Type::VOID, 1, none, far);
    let wrong = |expected: &str, method: fn(&mut Builder, Value, Value) -> Value| {
        refuses(expected, |b| {
            let (x, y) = (b.param(0), b.param(1));
            method(b, x, y);
        });
    };
    wrong("`add`: `fadd` of f64 cannot have the flag NO_SIGNED_WRAP", |b, _, y| {
        b.binary_with(Binary::Add, y, y, Flags::NO_SIGNED_WRAP)
    });
    wrong("`result`: there is no result 1 among the 1", |b, x, _| b.result(x, 1));
    wrong("`operand_of`: there is no operand 0", |b, x, _| b.operand_of(x, 0));
    wrong("`intrinsic`: i686-linux-gnu has no intrinsic `x86.frob`", |b, x, _| b.intrinsic("x86.frob", &[], &[x]));
    wrong("`intrinsic`: `x86.pmaddwd` cannot give () from these operands, of the types (i32)", |b, x, _| {
        b.intrinsic("x86.pmaddwd", &[], &[x])
    });
    wrong("`add`: C has no type like i24, so only the IR's methods take it", |b, x, _| {
        let odd = b.op(Op::Trunc, Type::int(24), &[x]);
        b.add(odd, odd)
    });
    wrong("`assume`: `assume` takes an i1, but is given (i32)", |b, x, _| {
        b.assume(x);
        x
    });
}

#[test]
fn accesses() {
    let load = |expected: &str, ty: chordal::Type, access: Access| {
        refuses(&format!("`load_with`: {expected}"), |b| {
            let address = callee(b).1;
            b.load_with(ty, address, access);
        });
    };
    let (plain, int) = (Access::natural(), chordal::Type::I32);
    load("the alignment 6 is not a power of two", int.clone(), Access::aligned(6));
    load("4294967296 does not fit i32", int.clone(), plain.range(0, 1 << 32));
    load(
        "only a pointer or an integer of up to 64 bits can have a range, and not f32",
        chordal::Type::F32,
        plain.range(0, 1),
    );
    load("only a pointer can be dereferenceable, and not i32", int.clone(), plain.dereferenceable(4));
    load("it cannot have the order Release", int.clone(), plain.atomic(Ordering::Release));
    load("a load that overruns must be aligned to its size", int.clone(), Access::aligned(2).overrun());
    load("only `memcopy` and `memset` can be inline", int.clone(), plain.inline());
    load("only a scalar can be atomic", chordal::Type::array(int.clone(), 2), plain.atomic(Ordering::SeqCst));
    load("the region or tag belongs to another module", int, plain.tag(begin().region("r")));
    refuses("`store_with`: only the load of a value can be invariant, or promise what it gives", |b| {
        let address = callee(b).1;
        b.store_with(address, address, plain.invariant());
    });
    refuses("`alias_type`: the members' offsets must ascend", |b| {
        let root = b.alias_type("root", &[]);
        b.alias_type("pair", &[(4, root), (0, root)]);
    });
    refuses("`alias_tag`: the alias type belongs to another module", |b| {
        let foreign = begin().alias_type("root", &[]);
        b.alias_tag(foreign, foreign, 0);
    });
}

#[test]
fn blocks_and_edges() {
    let at_block = |expected: &str, misuse: fn(&mut Builder, chordal::Block, Value, Value)| {
        refuses(expected, |b| {
            let (to, x, y) = (b.block(), b.param(0), b.param(1));
            b.block_param(to, chordal::Type::I32);
            misuse(b, to, x, y);
        });
    };
    at_block("`jump`: the block takes 1 arguments, but is given 0", |b, to, _, _| b.jump(to));
    at_block("`jump`: the block's argument 0 must have type i32, but has type f64", |b, to, _, y| {
        b.jump(to.with(&[y]))
    });
    at_block("`branch`: the condition must be a `Bool`, but has type i32", |b, to, x, _| b.branch(x, to, to));
    at_block("`block_param`: an edge already leads to the block; give it its parameters first", |b, to, x, _| {
        b.jump(to.with(&[x]));
        b.ir().block_param(to, Type::I8);
    });
    at_block("`block_param`: an aggregate cannot be a block's parameter; pass it in a variable", |b, to, _, _| {
        b.block_param(to, chordal::Type::structure([]));
    });
    at_block("`block_param`: the first block's parameters are the function's", |b, _, _, _| {
        let entry = b.current_block();
        b.block_param(entry, chordal::Type::I8);
    });
    at_block("`indirect_jump`: two edges give one block different arguments", |b, to, x, _| {
        let (twice, address) = (b.add(x, x), b.cast(x, chordal::Type::Ptr));
        b.indirect_jump(address, &[to.with(&[x]), to.with(&[twice])]);
    });
    at_block(
        "`jump`: an aggregate cannot stand here; give its members, or store it and give the address",
        |b, _, x, _| {
            let (to, one) = (b.block(), b.aggregate(&chordal::Type::structure([chordal::Type::I32]), &[x]));
            b.block_param(to, chordal::Type::Ptr);
            b.jump(to.with(&[one]));
        },
    );
    at_block("`jump_table`: the index must have type i32, but has type f64", |b, to, _, y| b.jump_table(y, &[to]));
    at_block("`jump_table`: it needs an edge", |b, to, x, _| b.jump_table(x, &[to; 0]));
    at_block("`indirect_jump`: the address must have type ptr, but has type i32", |b, to, x, _| {
        b.indirect_jump(x, &[to])
    });
    at_block("`define_label`: `g` is a function, which only `begin_function` can define", |b, to, _, _| {
        let g = callee(b).0;
        b.define_label(g, to);
    });
    at_block("`set_cold`: the block belongs to another function", |b, _, _, _| b.set_cold(begin().block()));
    at_block("`begin_cold_if`: the condition must have type bool, but has type i32", |b, _, x, _| b.begin_cold_if(x));
}

#[test]
fn calls_and_exceptions() {
    let calling = |expected: &str, misuse: fn(&mut Builder, Global, Value)| {
        refuses(expected, |b| {
            let (g, address) = callee(b);
            misuse(b, g, address);
        });
    };
    calling("`call_with`: of `g`: it takes 1 arguments, but is given 0", |b, g, _| {
        _ = b.ir().call_with(g, &[], Call::new())
    });
    calling("`call`: `h` has no signature; call `declare_function`", |b, _, _| {
        let h = b.declare_symbol("h");
        b.call(h, &[]);
    });
    calling("`call_indirect_with`: argument 0 must have type i8, but has type ptr", |b, _, p| {
        b.ir().call_indirect_with(p, ir::Signature::new(&[Type::I8], &[]), &[p], Call::new());
    });
    calling("`call_indirect_with`: i686-linux-gnu has no convention `preserve_most`", |b, _, p| {
        let signature = Signature::new([], chordal::Type::Void).convention(Convention::PreserveMost);
        b.call_indirect_with(p, &signature, &[], Call::new());
    });
    calling("`call_with`: of `g`: a tail call leaves the frame, so it cannot unwind to a landing pad", |b, g, p| {
        let pad = b.block();
        b.call_with(g, &[p], Call::new().tail(Tail::Required).unwind_to(pad));
    });
    calling("`tail_call_to`: the callee must give i32 as the function does, but gives void", |b, _, p| {
        b.tail_call_to(p, &Signature::new([], chordal::Type::Void), &[]);
    });
    calling("`ret_values`: it takes 1 results, but is given 2", |b, _, p| b.ret_values(&[p, p]));
    calling("`resume`: the selector must have type i32, but has type ptr", |b, _, p| b.resume(p, p));
    calling("`landing_pad`: the function has no personality; set `Property::Personality` first", |b, _, _| {
        b.landing_pad(true, &[]);
    });
    calling("`landing_pad`: it must come first in a block that is not the function's first", |b, _, _| {
        give_personality(b);
        b.landing_pad(false, &[Clause::Catch(None)]);
    });
    calling("`call_with`: an unwind edge, and no other edge, must lead to a `landing_pad`", |b, g, p| {
        let pad = b.block();
        b.call_with(g, &[p], Call::new().unwind_to(pad));
        b.trap();
        b.switch_to(pad);
        b.trap();
    });
    calling("`ret`: the result of an invoked call is used where that call may not have returned", |b, _, p| {
        give_personality(b);
        let (next, pad) = (b.block(), b.block());
        let result = b.call_indirect(p, &Signature::new([], chordal::Type::I32), &[]);
        b.invoke(&[next, pad]);
        b.switch_to(next);
        b.trap();
        b.switch_to(pad);
        b.landing_pad(true, &[]);
        b.ret(result);
    });
    calling("`invoke`: it must directly follow a call or `asm`", |b, _, _| b.invoke(&Vec::<chordal::Block>::new()));
    calling("`invoke`: it takes 2 edges here, but is given 1", |b, g, p| {
        let next = b.block();
        b.call(g, &[p]);
        b.invoke(&[next]);
    });
    calling("`asm`: input 0 must have type i32, but has type ptr", |b, _, p| {
        let operands = vec![AsmOperand { role: AsmRole::Input, constraint: "r".into(), ty: Type::I32 }];
        b.asm(InlineAsm { operands, ..InlineAsm::default() }, &[p]);
    });
    calling("`trap`: `invoke` must directly follow `asm` that has labels", |b, _, _| {
        let operands = vec![AsmOperand { role: AsmRole::Label, constraint: "X".into(), ty: Type::VOID }];
        b.asm(InlineAsm { operands, ..InlineAsm::default() }, &[]);
        b.trap();
    });
}

#[test]
fn declarations_and_properties() {
    let declare = |expected: &str, signature: ir::Signature| {
        refuses(&format!("`declare_function`: {expected}"), |b| _ = b.ir().declare_function("h", signature));
    };
    let plain = || ir::Signature::new(&[Type::I32], &[]);
    declare("parameter 1 of type void: it is not the type of a value", ir::Signature::new(&[Type::VOID], &[]));
    declare("`...` must follow a function's last parameter", ir::Signature { variadic: Some(0), ..plain() });
    declare("i686-linux-gnu has no convention `win64`", ir::Signature { convention: Convention::Win64, ..plain() });
    let params = vec![ir::Param { range: Some(ir::Range::between(0, 1, 8)), ..Type::I32.into() }];
    declare("a range is not one of its type, i32", ir::Signature { params, ..plain() });
    refuses("`declare_library_function`: only a signature in C's convention can be variadic", |b| {
        b.declare_library_function("h", Signature::new([], chordal::Type::I8).variadic().convention(Convention::Fast));
    });
    refuses("`declare_variable`: `f` is already declared with another type", |b| _ = b.declare_variable("f"));
    refuses("`declare_symbol`: \"\" is no name: it is empty or holds a zero byte", |b| _ = b.declare_symbol(""));
    refuses("`set_source_name`: \"\\0\" is no name: it is empty or holds a zero byte", |b| b.set_source_name("\0"));
    refuses("`set_protections`: a flag is set that does not exist", |b| {
        b.set_protections(Protections::from_bits_retain(!0))
    });

    let set = |expected: &str, name: &str, property: Property<'_>| {
        refuses(&format!("`set_property`: {expected}"), |b| {
            let global = if name == "f" { b.declare_symbol(name) } else { b.declare_variable(name) };
            b.address(global);
            b.set_property(global, property);
        });
    };
    set("the alignment 24 is not a power of two", "v", Property::Align(24));
    set("\"\" is no name: it is empty or holds a zero byte", "v", Property::Section(b""));
    set("`v` is a variable, not a function", "v", Inlining::Always.into());
    set("`v` cannot become thread-local, since its address is in use", "v", Property::ThreadLocal(TlsModel::LocalExec));
    set("i686-linux-gnu has no extension `lse`", "f", Property::Feature("lse"));
    set("the number of a register is below 32", "f", Property::ReserveRegister(32));
    set("a flag is set that does not exist", "f", Attributes::from_bits_retain(!0).into());
    set("the global belongs to another module", "f", Property::Personality(begin().declare_symbol("routine")));

    let promise = |expected: &str, index, promise: Promise| {
        refuses(&format!("`promise_param`: {expected}"), |b| {
            let f = b.declare_symbol("f");
            b.promise_param(f, index, promise);
        });
    };
    promise("`f` has no such parameter", 2, Promise::Range(0, 1));
    promise("that is a promise about a pointer, and not about i32", 0, ParamFacts::NO_ALIAS.into());
    promise("the size of an allocation is an integer, and not f64", 1, ParamFacts::ALLOCATION_SIZE.into());
    refuses("`promise_result`: `g` has no such result", |b| {
        let g = callee(b).0;
        b.promise_result(g, 0, Promise::Dereferenceable(1));
    });
}

#[test]
fn data_and_whole_modules() {
    let define = |expected: &str, fill: fn(&mut Contents, Global) -> &mut Contents| {
        refuses(&format!("`define_data`: {expected}"), |b| {
            let (v, local, mut contents) = (b.declare_variable("v"), b.declare_variable("local"), Contents::new());
            b.set_property(local, Property::ThreadLocal(TlsModel::InitialExec));
            fill(&mut contents, local);
            b.define_data(v, contents);
        });
    };
    define("`v` is too large for i686-linux-gnu", |contents, _| contents.zeros(u64::MAX).bytes(b"x"));
    define("an address cannot be stored in 3 bytes", |contents, local| contents.address(3, local, 0));
    define("`local` is thread-local, so its address is not constant", |contents, local| contents.address(4, local, 0));
    let of_variable = |expected: &str, misuse: fn(&mut Builder, Global)| {
        refuses(expected, |b| {
            let v = b.declare_variable("v");
            b.define_data(v, Contents::new());
            misuse(b, v);
        });
    };
    of_variable("`define_alias`: `v` is already defined", |b, v| b.define_alias(v, v, 0));
    of_variable("`define_ifunc`: `v` is a variable, not a function", |b, v| b.define_ifunc(v, v));
    of_variable("`add_constructor`: `v` is a variable, not a function", |b, v| b.add_constructor(v, 0, None));
    of_variable("`add_destructor`: `v` is a variable, not a function", |b, v| b.add_destructor(v, 0, None));

    cannot_finish("`x` must lead to a definition in this module", |b, x| b.define_alias(x, x, 0));
    cannot_finish("`x` has the linkage of a definition, but is not defined", |b, x| {
        b.set_property(x, ir::Linkage::WeakOdr)
    });
    cannot_finish("`x` is thread-local, which only a variable can be", |b, x| {
        b.set_property(x, Property::ThreadLocal(TlsModel::LocalExec));
    });
    cannot_finish("`x` has the properties of a definition, but no body", |b, x| {
        b.ir().declare_function("x", ir::Signature::default());
        b.set_property(x, Inlining::Never);
    });
    cannot_finish("`x` is common, so it must be all zeros", |b, x| {
        b.set_property(x, ir::Linkage::Common);
        b.define_data(x, Contents::new().bytes(b"1").clone());
    });
    cannot_finish("in `x`: only the variable itself, or a label of the same function, can be subtracted", |b, x| {
        let other = b.declare_variable("other");
        b.define_data(x, Contents::new().distance(4, x, 0, other).clone());
    });
}

#[test]
fn debug_entries() {
    let described = |expected: &str, misuse: fn(&mut Builder, ir::DebugEntry, ir::DebugEntry)| {
        refuses(expected, |b| {
            let unit = b.debug_unit();
            let function = b.debug_entry(SUBPROGRAM, unit);
            let variable = b.debug_entry(VARIABLE, function);
            misuse(b, function, variable);
        });
    };
    fn part(terms: &[Term]) -> Part<'_> {
        Part { offset: 0, size: 4, in_memory: false, terms }
    }
    described("`debug_entry`: the entry belongs to another module", |b, _, _| {
        _ = b.debug_entry(VARIABLE, begin().debug_unit())
    });
    described("`debug_entry`: no entry can be added with the tag DW_TAG_null", |b, f, _| _ = b.debug_entry(0, f));
    described("`set_debug_attribute`: the compiler sets DW_AT_low_pc itself", |b, f, _| {
        b.set_debug_attribute(f, LOW_PC, Datum::Flag)
    });
    described("`set_debug_attribute`: only `bind` takes a value", |b, _, v| {
        let x = b.param(0);
        b.set_debug_attribute(v, LOCATION, Datum::Place(&[part(&[Term::Value(x)])]));
    });
    described("`set_subprogram`: the entry is not a function's definition", |b, _, v| b.set_subprogram(v));
    described("`set_scope`: the entry is not a function's definition or a block", |b, _, v| b.set_scope(Some(v), None));
    described("`mark_statement`: the function has no entry; call `set_subprogram` first", |b, _, _| b.mark_statement());
    described("`inlined_call`: the function has no entry; call `set_subprogram` first", |b, _, _| _ = b.inlined_call());
    described("`bind`: an operation lacks an operand, or nothing is left as the result", |b, f, v| {
        b.set_subprogram(f);
        b.bind(v, part(&[Term::Constant(1), Term::Operation(PLUS)]));
    });
}

/// Applies one random operation for each seed, to the values that earlier ones have given.
fn replay(arch: Arch, seeds: &[u64]) -> Builder {
    let vectors = [(Type::I1, 4), (Type::I32, 4), (Type::F32, 4), (Type::I8, 3)];
    let mut types = vec![Type::I1, Type::I8, Type::int(24), Type::I32, Type::I64, Type::F32, Type::F64, Type::PTR];
    types.extend(vectors.map(|(element, lanes)| Type::vector(element, lanes).unwrap()));
    let mut builder = Builder::new(arch);
    let b = builder.ir();
    let f = b.declare_function("f", ir::Signature::new(&types, &[]));
    b.begin_function(f);
    let mut values: Vec<_> = (0..types.len()).map(|index| b.param(index)).collect();
    let sink = values[7];
    values.push(b.slot(SlotInfo::new(32, 8)));
    for &seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let (op, first) = (*rng.choice(Op::ALL).unwrap(), *rng.choice(&values).unwrap());
        let count = op.arity().unwrap_or_else(|| rng.usize(..5));
        let operands: Vec<_> =
            (0..count).map(|_| if rng.bool() { first } else { *rng.choice(&values).unwrap() }).collect();
        let (own, other) = (b.type_of(first).unwrap(), *rng.choice(&types).unwrap());
        let ty = rng.choice([own, own, Type::VOID, Type::TUPLE, other]).unwrap();
        let access =
            rng.choice([Access::natural().volatile(), Access::aligned(1), Access::natural().range(1, 5)]).unwrap();
        let update = Detail::Update(RmwOp::Or, access);
        let details = [access.into(), IntCond::Ult.into(), FloatCond::LESS.into(), Detail::Reduction(Op::Add), update];
        let detail = if rng.bool() { Detail::None } else { rng.choice(details).unwrap() };
        let flags = Flags::from_bits_truncate(if rng.u8(..4) == 0 { 1 << rng.u8(..15) } else { 0 });
        let made = b.op_with(op, ty, &operands, flags, detail);
        if b.type_of(made).is_some_and(|ty| ty != Type::VOID && ty != Type::TUPLE) {
            b.op_with(Op::Store, Type::VOID, &[sink, made], Flags::empty(), Access::natural().volatile());
            values.push(made);
        }
    }
    b.ret_values(&[]);
    b.end_function();
    builder
}

/// The target may lack an operation, as it may in `.cir`; but that is then what the error says.
#[test]
fn what_the_builder_accepts_does_the_compiler_no_harm() {
    let mut rng = Rng::with_seed(1);
    let (mut accepted, mut compiled) = (0, 0);
    for round in 0..48 {
        let (arch, mut seeds) = (Arch::ALL[round % 4], Vec::new());
        for _ in 0..1500 {
            seeds.push(rng.u64(..));
            if replay(arch, &seeds).check().is_err() {
                seeds.pop();
            }
        }
        accepted += seeds.len();
        let level = if round % 8 < 4 { Level::O0 } else { Level::O2 };
        match compiler(level).compile(replay(arch, &seeds).finish().unwrap(), Emit::Object) {
            Ok(_) => compiled += 1,
            Err(error) => assert!(matches!(error, chordal::Error::Unsupported { .. }), "round {round}: {error}"),
        }
    }
    assert!(accepted > 500 && compiled > 24, "{accepted} operations were accepted, and {compiled} modules compiled");
}
