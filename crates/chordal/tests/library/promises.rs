//! What a front end says of memory, branches and functions reaches the code, and nothing that it has not said does.

use crate::support::compiler;
use chordal::{
    Access, Arch, Attributes, Binary, Builder, Call, Comparison, Effects, Emit, Flags, Global, Inlining, Level,
    Linkage, ParamFacts, Promise, Signature, Storage, Type, Value,
};

/// What becomes of `i64 f(ptr, ptr, i64)`, which returns what `body` gives.
fn output(arch: Arch, emit: Emit, body: impl FnOnce(&mut Builder, Global, [Value; 3]) -> Value) -> String {
    let mut b = Builder::new(arch);
    let f = b.declare_function("f", Signature::new([Type::Ptr, Type::Ptr, Type::I64], Type::I64));
    b.begin_function(f);
    let params = [0, 1, 2].map(|index| b.param(index));
    let result = body(&mut b, f, params);
    b.ret(result);
    b.end_function();
    String::from_utf8(compiler(Level::O2).compile(b.finish().unwrap(), emit).unwrap()).unwrap()
}

fn optimized(body: impl FnOnce(&mut Builder, Global, [Value; 3]) -> Value) -> String {
    output(Arch::X86_64, Emit::Ir, body)
}

/// The names of the instructions of `f`.
fn instructions(arch: Arch, body: impl FnOnce(&mut Builder, Global, [Value; 3]) -> Value) -> Vec<String> {
    let text = output(arch, Emit::Assembly, body);
    let lines = text.lines().filter(|line| line.starts_with('\t') && !line.starts_with("\t."));
    lines.map(|line| line.split_whitespace().next().unwrap().trim_start_matches("c.").to_owned()).collect()
}

#[test]
fn an_aligned_i64_load_is_one_instruction_on_risc_v() {
    let pair = Type::structure([Type::I32, Type::I64]);
    let stated = instructions(Arch::Riscv64, |b, _, [p, ..]| b.load_with(Type::I64, p, Access::natural()));
    let member = instructions(Arch::Riscv64, |b, _, [p, ..]| {
        let address = b.member_address(p, &pair, 1);
        b.load(Type::I64, address)
    });
    assert_eq!((stated.len(), member.len()), (2, 2), "{stated:?} {member:?}");
    assert_eq!([&stated[0], &member[0]], ["ld", "ld"]);
}

#[test]
fn an_access_is_as_aligned_as_its_object_is_known_to_be() {
    let (pair, bytes) = (Type::structure([Type::I32, Type::I64]), Type::U8);
    let packed = Type::packed_structure([Type::I8, pair.clone()]);
    let narrow_loads = |address: &dyn Fn(&mut Builder, Value, Value) -> Value| {
        let code = instructions(Arch::Riscv64, |b, _, [p, _, n]| {
            let address = address(b, p, n);
            b.load(Type::I64, address)
        });
        code.iter().filter(|name| ["lb", "lbu", "lw", "lwu"].contains(&name.as_str())).count()
    };
    assert_eq!(narrow_loads(&|b, p, n| b.element_address(p, Type::I64, n)), 0);
    let global = |b: &mut Builder, _, _| {
        let global = b.declare_global("g", Type::I64, Storage::Mutable);
        b.address(global)
    };
    assert_eq!(narrow_loads(&global), 0);
    assert_eq!(narrow_loads(&|b, p, n| b.element_address(p, Type::I32, n)), 2);
    assert_eq!(narrow_loads(&|_, p, _| p), 8);
    for outer in [None, Some(&packed)] {
        let inside = |b: &mut Builder, p, n| {
            let inner = outer.map(|packed| b.member_address(p, packed, 1));
            let inner = inner.unwrap_or_else(|| b.element_address(p, &bytes, n));
            b.member_address(inner, &pair, 1)
        };
        assert_eq!(narrow_loads(&inside), 8);
    }
}

#[test]
fn a_load_passes_a_store_only_if_something_says_that_it_may() {
    let loads = |say: &dyn Fn(&mut Builder, Global) -> [Access; 2]| {
        let text = optimized(|b, f, [p, q, n]| {
            let [load, store] = say(b, f);
            let before = b.load_with(Type::I64, p, load);
            b.store_with(q, n, store);
            let after = b.load_with(Type::I64, p, load);
            b.mul(before, after)
        });
        text.matches("= load").count()
    };
    let plain = Access::natural();
    assert_eq!(loads(&|_, _| [plain; 2]), 2);
    assert_eq!(loads(&|b, _| ["lengths", "items"].map(|name| plain.tag(b.region(name)))), 1);
    assert_eq!(loads(&|b, _| ["items", "items"].map(|name| plain.tag(b.region(name)))), 2);
    assert_eq!(loads(&|b, _| [plain.tag(b.region("lengths")), plain]), 2);
    assert_eq!(loads(&|_, _| [plain.invariant(), plain]), 1);
    assert_eq!(loads(&|_, _| [plain.scopes(1, 0), plain.scopes(0, 1)]), 1);
    let restrict = |b: &mut Builder, f| {
        b.promise_param(f, 0, ParamFacts::NO_ALIAS);
        [plain; 2]
    };
    assert_eq!(loads(&restrict), 1);
}

#[test]
fn ranges_flags_and_assumptions_decide_comparisons() {
    let is_decided = |greater: &dyn Fn(&mut Builder, Global, Value, Value) -> [Value; 2]| {
        let text = optimized(|b, f, [p, _, n]| {
            let [x, y] = greater(b, f, p, n);
            let holds = b.compare(Comparison::Gt, x, y);
            let (fine, wrong) = (b.block(), b.block());
            b.branch(holds, fine, wrong);
            b.switch_to(wrong);
            b.trap();
            b.switch_to(fine);
            n
        });
        !text.contains("trap")
    };
    for promises in [false, true] {
        let loaded = |b: &mut Builder, _, p, _| {
            let access = if promises { Access::natural().range(1, 9) } else { Access::natural() };
            [b.load_with(Type::I64, p, access), b.int(Type::I64, 0)]
        };
        let passed = |b: &mut Builder, f, _, n| {
            b.promise_param(f, 2, Promise::Range(i128::from(promises), 9));
            [n, b.int(Type::I64, 0)]
        };
        let summed = |b: &mut Builder, _, _, n| {
            let one = b.int(Type::I64, 1);
            [b.binary_with(Binary::Add, n, one, if promises { Flags::NO_SIGNED_WRAP } else { Flags::empty() }), n]
        };
        let assumed = |b: &mut Builder, _, _, n| {
            let least = b.int(Type::I64, if promises { 5 } else { -5 });
            let holds = b.compare(Comparison::Gt, n, least);
            b.assume(holds);
            [n, b.int(Type::I64, 0)]
        };
        assert_eq!(
            [is_decided(&loaded), is_decided(&passed), is_decided(&summed), is_decided(&assumed)],
            [promises; 4]
        );
    }
}

#[test]
fn a_cold_path_is_laid_out_last() {
    // 0 and 1 make that side cold, and 2 and 3 give it the smaller weight.
    for way in 0..4 {
        let text = output(Arch::X86_64, Emit::Assembly, |b, _, [_, _, n]| {
            let (zero, sides, join) = (b.int(Type::I64, 0), [b.block(), b.block()], b.block());
            let holds = b.compare(Comparison::Gt, n, zero);
            match way {
                2 => b.branch(holds, sides[0].weight(1), sides[1].weight(99)),
                3 => b.branch(holds, sides[0].weight(99), sides[1].weight(1)),
                _ => b.branch(holds, sides[0], sides[1]),
            }
            for (index, name) in ["left", "right"].into_iter().enumerate() {
                let (callee, later) = (b.declare_function(name, Signature::new([], Type::Void)), b.block());
                b.switch_to(sides[index]);
                b.jump(later);
                b.switch_to(later);
                if way == index {
                    b.set_cold(later);
                }
                b.call(callee, &[]);
                b.jump(join);
            }
            b.switch_to(join);
            n
        });
        assert_eq!(text.find("left") > text.find("right"), way % 2 == 0, "way {way}:\n{text}");
    }
    let text = optimized(|b, _, [p, _, n]| {
        let overflows = b.binary(Binary::AddOverflows, n, n);
        b.begin_cold_if(overflows);
        b.store_volatile(p, n);
        b.end_if();
        n
    });
    assert!(text.contains("weight 1,") || text.contains("weight 1\n"), "{text}");
}

#[test]
fn effects_count_wherever_they_are_said() {
    let pure = Effects::NO_WRITE | Effects::NO_UNWIND | Effects::WILL_RETURN;
    // Never, before the call, at the call, and after it.
    for when in 0..4 {
        let text = optimized(|b, _, [_, _, n]| {
            let callee = b.declare_function("callee", Signature::new([], Type::I64));
            let effects_at = |now| if when == now { pure } else { Effects::empty() };
            b.set_property(callee, effects_at(1));
            b.call_with(callee, &[], Call::new().effects(effects_at(2)));
            b.set_property(callee, effects_at(3));
            n
        });
        assert_eq!(text.contains("call @callee"), when == 0, "{text}");
    }
}

#[test]
fn a_function_gets_its_inlining_and_its_frame_pointer() {
    for (wish, frame) in [(Inlining::Never, Attributes::FRAME_POINTER), (Inlining::Auto, Attributes::empty())] {
        let text = output(Arch::X86_64, Emit::Assembly, |b, _, [_, _, n]| {
            let helper = b.declare_function("helper", Signature::new([Type::I64], Type::I64));
            b.set_linkage(helper, Linkage::Internal);
            b.set_property(helper, wish);
            b.begin_function(helper);
            let x = b.param(0);
            let square = b.mul(x, x);
            b.ret(square);
            b.end_function();
            b.set_property(helper, frame);
            b.call(helper, &[n])
        });
        assert_eq!([text.contains("helper"), text.contains("%rbp")], [wish == Inlining::Never; 2], "{text}");
    }
}

#[test]
fn only_a_library_function_is_known_by_its_name() {
    for is_library in [false, true] {
        let declare = if is_library { Builder::declare_library_function } else { Builder::declare_function };
        let text = optimized(|b, _, _| {
            let (strlen, text) = (declare(b, "strlen", Signature::new([Type::Ptr], Type::I64)), b.string("four"));
            b.call(strlen, &[text])
        });
        assert_eq!(text.contains("return 4\n"), is_library, "{text}");
    }
    let setjmp = || Signature::new([Type::Ptr], Type::I64);
    let text = optimized(|b, _, [p, ..]| {
        let setjmp = b.declare_library_function("setjmp", setjmp());
        b.call(setjmp, &[p])
    });
    assert!(text.contains("returns_twice"), "{text}");
    let mut b = Builder::new(Arch::X86_64);
    b.declare_function("setjmp", setjmp());
    assert!(b.finish().unwrap_err().problem.contains("declare it with `declare_library_function`"));
}
