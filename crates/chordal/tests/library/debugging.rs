//! A front end's own debug information, as gdb shows it in an object and in the JIT.

#![allow(unsafe_code)]

use crate::support::{Workshop, compiler, options};
use chordal::{
    Arch, Builder, Constant, DebugInfo, DebugPlace, Emit, Jit, Level, Linkage, Module, Signature, Storage, Type,
};

/// The program below, with or without its description.
///
/// ```text
///  1  var score: int = 5
///  3  fn bump(by: int) -> int {
///  4      score = score + by; return score
///  7  fn main() -> int {
///  8      var hero = Hero { mood: glad, flags: 0b1101, steps: [1, 2], friend: &hero }
///  9      var turn = 0
/// 10      while turn < score {
/// 11          let left = 3 - turn
/// 12          turn = turn + bump(left) - 6
/// 14      return 0
/// ```
fn game(arch: Arch) -> Module {
    let mut b = Builder::new(arch);
    b.describe_module("game.x", "/games");
    let (int, byte) = (b.debug_scalar("int", Type::I32), b.debug_scalar("bits", Type::U16));
    let layout = Type::structure([Type::I32, Type::U16, Type::array(Type::I32, 2), Type::Ptr]);
    let record = b.debug_record("Hero", &layout);
    let members =
        [b.debug_enum("Mood", int, &[("sad", -1), ("glad", 1)]), b.debug_array(int, 2), b.debug_pointer(record)];
    b.debug_member(record, 0, "mood", members[0]);
    b.debug_bit_field(record, 34..36, "luck", byte);
    b.debug_member(record, 2, "steps", members[1]);
    b.debug_member(record, 3, "friend", members[2]);

    b.set_position("game.x", 1, 1);
    let score = b.declare_global("score", Type::I32, Storage::Mutable);
    b.define_global(score, &Constant::Int(5));
    b.describe_global(score, "score", int);

    let bump = b.declare_function("bump", Signature::new([Type::I32], Type::I32));
    b.set_linkage(bump, Linkage::Internal);
    b.set_position("game.x", 3, 1);
    b.begin_function(bump);
    b.describe_function("bump", int);
    let (by, address) = (b.param(0), b.address(score));
    b.describe_param("by", int, DebugPlace::Value(by));
    b.set_position("game.x", 4, 5);
    let old = b.load(Type::I32, address);
    let new = b.add(old, by);
    b.store(address, new);
    b.ret(new);
    b.end_function();

    let main = b.declare_function("main", Signature::new([], Type::I32));
    b.set_position("game.x", 7, 1);
    b.begin_function(main);
    b.describe_function("main", int);
    b.set_position("game.x", 8, 5);
    let (hero, [one, two, three, six]) = (b.stack_slot(&layout), [1, 2, 3, 6].map(|number| b.int(Type::I32, number)));
    b.describe_local("hero", record, DebugPlace::Address(hero));
    let (flags, steps) = (b.int(Type::U16, 0b1101), b.aggregate(&Type::array(Type::I32, 2), &[one, two]));
    let contents = b.aggregate(&layout, &[one, flags, steps, hero]);
    b.store(hero, contents);
    b.set_position("game.x", 9, 5);
    let (turn, zero, address) = (b.variable(Type::I32), b.int(Type::I32, 0), b.address(score));
    b.describe_local("turn", int, DebugPlace::Variable(turn));
    b.set(turn, zero);
    b.set_position("game.x", 10, 5);
    b.begin_loop();
    let (now, limit) = (b.get(turn), b.load(Type::I32, address));
    let is_over = b.compare(chordal::Comparison::Ge, now, limit);
    b.begin_if(is_over);
    b.break_loop();
    b.end_if();
    b.begin_scope();
    b.set_position("game.x", 11, 9);
    let left = b.sub(three, now);
    b.describe_local("left", int, DebugPlace::Value(left));
    b.set_position("game.x", 12, 9);
    let gain = b.call(bump, &[left]);
    let sum = b.add(now, gain);
    let next = b.sub(sum, six);
    b.set(turn, next);
    b.end_scope();
    b.end_loop();
    b.set_position("game.x", 14, 5);
    b.ret(zero);
    b.end_function();
    b.finish().unwrap()
}

/// Stops in the second call of `bump`, and checks what gdb shows from there.
fn inspect(shop: &Workshop, program: &std::path::Path, arguments: &[&str], level: Level) {
    let asked =
        "continue\nbt 2\nprint score\nup\nprint turn\nprint hero.friend->steps\nprint hero.mood\nprint hero.luck";
    let printed = shop.tools.debug(program, arguments, "set print address off\nbreak game.x:4", asked).unwrap();
    let shown = ["#0  bump (by=1) at game.x:4", "#1  main () at game.x:12", "$1 = 8", "$2 = 2"];
    let in_memory = ["$3 = {1, 2}", "$4 = glad", "$5 = 3"];
    for line in shown.iter().chain(in_memory.iter().filter(|_| level == Level::O0)) {
        assert!(printed.lines().any(|each| each == *line), "{level:?}: no `{line}` in\n{printed}");
    }
}

#[test]
fn the_builders_descriptions_reach_gdb_and_change_no_code() {
    for arch in Arch::ALL {
        let (shop, module) = (Workshop::new(arch), game(arch));
        for level in [Level::O0, Level::O2] {
            let mut without = options(level);
            without.debug_info = DebugInfo::Never;
            let described = shop.object("game.o", &module, options(level), Emit::Object);
            shop.tools
                .check_only_debug_differs(&described, &shop.object("plain.o", &module, without, Emit::Object))
                .unwrap();
            shop.run(&[described], &[]);
            if level == Level::O0 {
                inspect(&shop, &shop.path("program"), &[], level);
            }
        }
    }
}

/// A function that has no more use for its parameters and variables when it calls `stop`.
fn forgetful(arch: Arch, describes: bool) -> Module {
    let mut b = Builder::new(arch);
    let stop = b.declare_function("stop", Signature::new([], Type::Void));
    b.begin_function(stop);
    b.ret_void();
    b.end_function();

    let work = b.declare_function("work", Signature::new([Type::I32, Type::I32], Type::Void));
    b.set_position("work.x", 1, 1);
    b.begin_function(work);
    let (used, unused) = (b.param(0), b.param(1));
    let (chosen, is_large, scale) = (b.variable(Type::I32), b.variable(Type::Bool), b.variable(Type::F64));
    if describes {
        let types = [("int", Type::I32), ("bool", Type::Bool), ("real", Type::F64)];
        let [int, truth, real] = types.map(|(name, ty)| b.debug_scalar(name, ty));
        b.describe_function("work", int);
        b.describe_param("used", int, DebugPlace::Value(used));
        b.describe_param("unused", int, DebugPlace::Value(unused));
        for (name, ty, variable) in [("chosen", int, chosen), ("is_large", truth, is_large), ("scale", real, scale)] {
            b.describe_local(name, ty, DebugPlace::Variable(variable));
        }
    }
    b.set_position("work.x", 2, 1);
    let (ten, half) = (b.int(Type::I32, 10), b.float(Type::F64, 0.5));
    let (test, product, sum) = (b.compare(chordal::Comparison::Gt, used, ten), b.mul(used, ten), b.add(used, ten));
    b.set(is_large, test);
    b.set(scale, half);
    b.begin_if(test);
    b.set(chosen, product);
    b.begin_else();
    b.set(chosen, sum);
    b.end_if();
    for line in [3, 4] {
        b.set_position("work.x", line, 1);
        b.call(stop, &[]);
    }
    b.ret_void();
    b.end_function();

    let main = b.declare_function("main", Signature::new([], Type::I32));
    b.set_position("work.x", 6, 1);
    b.begin_function(main);
    let [first, second, zero] = [12, 34, 0].map(|number| b.int(Type::I32, number));
    b.call(work, &[first, second]);
    b.ret(zero);
    b.end_function();
    b.finish().unwrap()
}

#[test]
fn every_variable_and_parameter_stays_readable_without_optimisation() {
    for arch in Arch::ALL {
        let shop = Workshop::new(arch);
        for level in [Level::O2, Level::O1, Level::O0] {
            let [described, plain] = [("work.o", true), ("plain.o", false)]
                .map(|(name, describes)| shop.object(name, &forgetful(arch, describes), options(level), Emit::Object));
            shop.tools.check_only_debug_differs(&described, &plain).unwrap();
        }
        shop.run(&[shop.path("work.o")], &[]);
        let printed = shop.tools.debug(&shop.path("program"), &[], "break work.x:4", "info args\ninfo locals").unwrap();
        for line in ["used = 12", "unused = 34", "chosen = 120", "is_large = true", "scale = 0.5"] {
            assert!(printed.lines().any(|each| each == line), "{arch}: no `{line}` in\n{printed}");
        }
    }
}

#[test]
fn optimised_code_keeps_no_variable_in_memory() {
    let code = compiler(Level::O1).compile(forgetful(Arch::X86_64, false), Emit::Assembly).unwrap();
    assert!(!String::from_utf8(code).unwrap().contains("(%rsp)"));
}

/// The process that the next test debugs.
#[test]
fn the_jit_runs_described_code() {
    let jit = Jit::new(compiler(Level::O0)).unwrap();
    jit.set_debugger(true);
    jit.add(game(Arch::host().unwrap())).unwrap();
    // SAFETY: this is the signature of the game's `main`.
    let main: extern "C" fn() -> i32 = unsafe { std::mem::transmute(jit.address("main").unwrap()) };
    assert_eq!(main(), 0);
}

#[test]
fn gdb_sees_into_the_jit() {
    let arguments = ["--exact", "debugging::the_jit_runs_described_code"];
    inspect(&Workshop::new(Arch::host().unwrap()), &std::env::current_exe().unwrap(), &arguments, Level::O0);
}
