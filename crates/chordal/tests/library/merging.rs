//! Modules that are merged mean what they would mean if they were linked, and a runtime's helpers inline.

use crate::support::{LEVELS, Workshop, compiler, function, on_each_target, options, read_text};
use chordal::{Arch, Builder, DebugInfo, Emit, Format, Jit, Level, Module, Signature, Type};
use chordal_testkit::{check, llvm_tool};
use std::process::Command;

on_each_target!(merged_programs_run_as_linked_ones);

/// What clang makes of a C or C++ file at `-O2`.
fn bitcode(shop: &Workshop, arch: Arch, name: &str, source: &str, flags: &[&str]) -> Module {
    let mut clang = llvm_tool("clang");
    clang.args(["-O2", "-fPIC", "-c", "-emit-llvm", "-target", arch.triple()]).args(flags);
    check(clang.arg(shop.write(name, source)).arg("-o").arg(shop.path("out.bc"))).unwrap();
    compiler(Level::O0).read(&std::fs::read(shop.path("out.bc")).unwrap(), Format::Llvm, None).unwrap()
}

fn text(module: Module, level: Level) -> String {
    String::from_utf8(compiler(level).compile(module, Emit::Ir).unwrap()).unwrap()
}

fn merged(texts: &[&str]) -> Result<Module, chordal::Error> {
    let mut modules = texts.iter().map(|text| read_text(text, Format::Chordal));
    modules.next().unwrap().merge(modules)
}

const FILES: [(&str, &str); 4] = [
    (
        "main.c",
        r#"int printf(const char *, ...);
        static int count; int tentative[2]; _Thread_local int local = 5;
        __attribute__((weak)) int choice(void) { return 1; }
        int first_choice(void) __attribute__((alias("choice")));
        __attribute__((weak)) int missing(void);
        __attribute__((noinline)) static int step(void) { return ++count; }
        __attribute__((constructor)) static void start(void) { count = 10; }
        int other(void), next_in_one(void), next_in_two(void), overwrite(int *, float *);
        int main(void) {
            int x, a = step(), b = other(), c = next_in_one(), d = next_in_two();
            printf("%d %d %d %d ", a, b, c, d);
            printf("%d %d %d %d %d\n", choice(), first_choice(), missing == 0, tentative[1], overwrite(&x, 0));
        }
        void set(int *p) { *p = 2; }"#,
    ),
    (
        "other.c",
        r#"int count = 20, tentative[1000]; extern _Thread_local int local; void set(int *);
        int choice(void) { return 2; }
        __attribute__((noinline)) static int step(void) { return count += local; }
        __attribute__((constructor)) static void start(void) { for (int i = 0; i < 1000; i++) tentative[i] = 7; }
        int other(void) { return step(); }
        int overwrite(int *p, float *unused) { *p = 1; set(p); return *p; }"#,
    ),
    (
        "one.cpp",
        "inline int next() { static int n = 30; return ++n; } extern \"C\" int next_in_one() { return next(); }",
    ),
    (
        "two.cpp",
        "inline int next() { static int n = 30; return ++n; } extern \"C\" int next_in_two() { return next(); }",
    ),
];

fn merged_programs_run_as_linked_ones(arch: Arch) {
    let shop = Workshop::new(arch);
    let mut modules = FILES.map(|(name, source)| bitcode(&shop, arch, name, source, &["-fcommon", "-g"]));
    for level in [Level::O0, Level::O2] {
        let whole = modules[0].clone().merge(modules[1..].to_vec()).unwrap();
        let object = shop.object("whole.o", &whole, options(level), Emit::Object);
        assert_eq!(shop.run(&[object], &[]), "11 25 31 32 2 1 1 7 2\n", "{level:?}");
        modules.reverse();
    }
    check(llvm_tool("llvm-dwarfdump").arg("--verify").arg(shop.path("program"))).unwrap();
    let mut lines = llvm_tool("llvm-addr2line");
    let place = check(lines.arg("-e").arg(shop.path("program")).arg("other")).unwrap();
    assert!(place.contains("other.c:5"), "{place}");
}

#[test]
fn what_a_linker_would_refuse_is_refused() {
    let refusal = |texts: &[&str]| merged(texts).unwrap_err().to_string();
    assert_eq!(
        refusal(&["data @x = i8 1", "data @x = i8 2"]),
        "cannot merge the modules: `x` is defined in two modules"
    );
    assert!(
        refusal(&["data @x thread_local = i8 1", "extern @x"])
            .ends_with("is thread-local in one module, but not in another")
    );
    let named = "asm \".long x\"\ndata @x internal used = i8 1";
    assert!(refusal(&[named, named]).ends_with("assembly needs that name"));
    let foreign = Builder::new(if Arch::host() == Some(Arch::I686) { Arch::X86_64 } else { Arch::I686 });
    let error = merged(&[""]).unwrap().merge([foreign.finish().unwrap()]).unwrap_err();
    assert!(error.to_string().contains("and another for"), "{error}");
}

#[test]
fn symbols_keep_what_either_module_relies_on() {
    for (first, second, expected) in [
        ("extern @x weak", "extern @x", "extern @x\n"),
        ("extern @x weak", "extern @x weak", "extern @x weak\n"),
        ("extern @x hidden align 8", "data @x = i8 1", "data @x hidden align 8 ="),
        ("data @x link_once_odr = i8 1", "data @x weak_odr = i8 1", "data @x weak_odr "),
        ("data @x available_externally = i8 1", "data @x weak = i8 2", "data @x weak align 1 = \"\\x02\""),
        ("data @x weak = i8 1", "data @x common = zero 3", "= zero 3"),
        (
            "data @x internal used = i8 1",
            "asm \".long x\"\ndata @x internal used = i8 2",
            "data @x.1 internal used align 1 = \"\\x01\"",
        ),
        ("shared_library", "data @x dso_local thread_local_exec = i8 1", "data @x thread_local align"),
    ] {
        let whole = text(merged(&[first, second]).unwrap(), Level::O0);
        assert!(whole.contains(expected), "{first} and {second}:\n{whole}");
    }
}

const RUNTIME: &str = r#"
    typedef struct { long length, *items; } list;
    long steps;
    static long secret;
    static const char digits[] = "0123456789";
    __attribute__((noinline)) long out_of_bounds(long at) { return -at; }
    __attribute__((noinline)) static long digit(long n) { return digits[n % 10]; }
    long item(list *l, long at) { steps++; return at < l->length ? l->items[at] : out_of_bounds(at); }
    _Bool is_small(long n) { return n < 100; }
    long last_digit(long n) { return digit(n); }
    long next_secret(void) { return ++secret; }
    long unused(void) { return 4; }
"#;

/// `query(list, at)` is the item, or the code of its last digit if it is not small, plus 1000 times the next secret.
fn query(arch: Arch) -> Module {
    let mut b = Builder::new(arch);
    let item = b.declare_function("item", Signature::new([Type::Ptr, Type::I64], Type::I64));
    let is_small = b.declare_function("is_small", Signature::new([Type::I64], Type::Bool));
    let last_digit = b.declare_function("last_digit", Signature::new([Type::I64], Type::I64));
    let next_secret = b.declare_function("next_secret", Signature::new([], Type::I64));
    let query = b.declare_function("query", Signature::new([Type::Ptr, Type::I64], Type::I64));
    b.begin_function(query);
    let arguments = [b.param(0), b.param(1)];
    let found = b.call(item, &arguments);
    let (small, digit, secret) = (b.call(is_small, &[found]), b.call(last_digit, &[found]), b.call(next_secret, &[]));
    let (shown, thousand) = (b.select(small, found, digit), b.int(Type::I64, 1000));
    let scaled = b.mul(secret, thousand);
    let sum = b.add(shown, scaled);
    b.ret(sum);
    b.end_function();
    b.finish().unwrap()
}

#[test]
#[allow(unsafe_code)]
fn helpers_inline_but_their_state_exists_once() {
    let arch = Arch::host().unwrap();
    let runtime = bitcode(&Workshop::new(arch), arch, "runtime.c", RUNTIME, &["-g"]);
    let mut module = query(arch);
    module.import_helpers(&runtime).unwrap();

    let optimized = text(module.clone(), Level::O2);
    let mut called: Vec<_> = optimized.split("call @").skip(1).map(|rest| rest.split('(').next().unwrap()).collect();
    called.sort_unstable();
    assert_eq!(called, ["digit", "next_secret", "out_of_bounds"], "{optimized}");
    assert!(!optimized.contains("@unused") && !optimized.contains("debug !"), "{optimized}");

    for level in LEVELS {
        let mut options = options(level);
        options.debug_info = DebugInfo::Never;
        let jit = Jit::new(chordal::Compiler::new(options).unwrap()).unwrap();
        jit.add(runtime.clone()).unwrap();
        jit.add(module.clone()).unwrap();
        let items = [5i64, 123];
        let list = [items.len(), items.as_ptr() as usize];
        // SAFETY: these are their types.
        let (query, next_secret, steps): (extern "C" fn(&[usize; 2], i64) -> i64, extern "C" fn() -> i64, *const i64) =
            unsafe { (function(&jit, "query"), function(&jit, "next_secret"), function(&jit, "steps")) };
        assert_eq!([query(&list, 0), next_secret(), query(&list, 1), query(&list, 7)], [1005, 2, 3051, 3993]);
        // SAFETY: no code of the JIT is running.
        assert_eq!(unsafe { *steps }, 3);
    }
}

#[test]
fn a_helper_whose_internal_addresses_may_be_compared_stays_a_call() {
    let library = "func @mark() internal {\n return\n}\nfunc @marker() -> ptr {\n return @mark\n}\n\
        data @class internal constant = i64 1\nfunc @of() -> ptr internal {\n return @class\n}\n\
        func @class_of() -> ptr {\n %c = call @of()\n return %c\n}";
    let user = "declare @marker() -> ptr\ndeclare @class_of() -> ptr\n\
        func @f() -> (ptr, ptr) {\n %a = call @marker()\n %b = call @class_of()\n return %a, %b\n}";
    let mut module = read_text(user, Format::Chordal);
    module.import_helpers(&read_text(library, Format::Chordal)).unwrap();
    let optimized = text(module, Level::O2);
    assert!(optimized.contains("call @marker") && optimized.contains("call @class_of"), "{optimized}");
    assert!(!optimized.contains("internal"), "{optimized}");
}

#[test]
fn helpers_may_be_written_in_rust() {
    let source = "#![no_std]\n#[unsafe(no_mangle)] pub extern \"C\" fn untag(word: i64) -> i64 { word >> 1 }";
    let shop = Workshop::new(Arch::host().unwrap());
    let mut rustc = Command::new("rustc");
    rustc.args(["-O", "--edition=2024", "--crate-type=lib", "--emit=llvm-bc", "-o"]).arg(shop.path("runtime.bc"));
    check(rustc.arg(shop.write("runtime.rs", source))).unwrap();
    let runtime = compiler(Level::O0).read(&std::fs::read(shop.path("runtime.bc")).unwrap(), Format::Llvm, None);
    let user = "declare @untag(i64) -> i64\nfunc @f() -> i64 {\n %n = call @untag(85)\n return %n\n}";
    let mut module = read_text(user, Format::Chordal);
    module.import_helpers(&runtime.unwrap()).unwrap();
    let optimized = text(module, Level::O2);
    assert!(optimized.contains("return 42"), "{optimized}");
}
