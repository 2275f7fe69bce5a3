//! What the names of a JIT's modules may and may not be bound to.

#![allow(unsafe_code)]

use crate::support::{LEVELS, cir, compiler, function, jit_with, read_text};
use chordal::{Format, Jit, Level, Signature, Type};

const USES_HELPERS: &str = "
func @rem(%a: f64, %b: f64) -> f64 {
    %r = frem %a, %b
    return %r
}
func @clear(%p: ptr, %n: i64) {
    jump next(0)
next(%i: i64):
    %q = ptr_add %p, %i
    store %q, i8 0
    %j = add %i, 1
    %more = icmp slt %j, %n
    branch %more, next(%j), done
done:
    return
}
func @fill(%p: ptr, %n: i64) {
    memset %p, i8 7, %n
    return
}
";

const INCREMENT: &str = "func @f(%x: i64) -> i64 {\n %y = add %x, 1\n return %y\n}\n";

fn refusal(jit: &Jit, text: &str) -> String {
    jit.add(cir(text)).unwrap_err().to_string()
}

#[test]
fn no_guest_captures_a_helper() {
    let guests = [
        "func @memset() {\n return\n}\nfunc @fmod() {\n return\n}\n",
        "func @memset() internal used {\n return\n}\nfunc @fmod() internal used {\n return\n}\n",
        "func @fmod(%a: f64, %b: f64) -> f64 {\n return %a\n}\n",
        "data @memset = i64 0\ndata @fmod thread_local = i64 0\n",
    ];
    for (level, guest) in LEVELS.into_iter().flat_map(|level| guests.map(|guest| (level, guest))) {
        for modules in [&[guest, USES_HELPERS][..], &[&[guest, USES_HELPERS].concat()]] {
            let jit = jit_with(level, modules);
            let mut bytes = [9u8; 100];
            // SAFETY: the functions have these signatures.
            let (rem, [clear, fill]) = unsafe {
                let block = |name| function::<extern "C" fn(*mut u8, i64)>(&jit, name);
                (function::<extern "C" fn(f64, f64) -> f64>(&jit, "rem"), ["clear", "fill"].map(block))
            };
            clear(bytes.as_mut_ptr(), 100);
            fill(bytes.as_mut_ptr(), 50);
            assert_eq!((rem(7.0, 4.0), bytes[49], bytes[50]), (3.0, 7, 0), "{level:?}\n{guest}");
        }
    }
}

#[test]
fn a_guest_is_called_where_it_is_named_and_not_for_an_intrinsic() {
    let text = "
        declare double @llvm.cos.f64(double)
        define double @cos(double %x) {
          ret double 40.0
        }
        define double @both(double %x) {
          %own = call double @cos(double %x)
          %library = call double @llvm.cos.f64(double %x)
          %sum = fadd double %own, %library
          ret double %sum
        }";
    for level in LEVELS {
        let jit = jit_with(level, &[]);
        jit.add(read_text(text, Format::Llvm)).unwrap();
        // SAFETY: the function has this signature.
        assert_eq!(unsafe { function::<extern "C" fn(f64) -> f64>(&jit, "both") }(0.0), 41.0, "{level:?}");
    }
}

#[test]
fn an_earlier_modules_function_is_not_taken_for_the_librarys() {
    let guest = "func @__memset_chk(%p: ptr, %byte: i32, %n: i64, %room: i64) -> ptr {\n return null\n}\n";
    let user = "declare @__memset_chk(ptr, i32, i64, i64) -> ptr\n\
                func @f(%p: ptr) -> ptr {\n %q = call @__memset_chk(%p, 0, 1, 8)\n return %q\n}\n";
    let (jit, mut byte) = (jit_with(Level::O2, &[guest, user]), 9);
    // SAFETY: the function has this signature.
    let result = unsafe { function::<extern "C" fn(*mut u8) -> *mut u8>(&jit, "f") }(&raw mut byte);
    assert_eq!((result, byte), (std::ptr::null_mut(), 9));
}

#[test]
fn a_host_function_captures_no_helper_either() {
    extern "C" fn other() {}
    let jit = jit_with(Level::O2, &[]);
    jit.define_host("fmod", other as *const ()).unwrap();
    jit.add(cir(USES_HELPERS)).unwrap();
    // SAFETY: the function has this signature.
    assert_eq!(unsafe { function::<extern "C" fn(f64, f64) -> f64>(&jit, "rem") }(7.0, 4.0), 3.0);
}

#[test]
fn a_name_is_used_only_as_what_it_is() {
    static mut COUNTER: i64 = 0;
    let jit = jit_with(Level::O2, &[INCREMENT, "data @v = i64 1\ndata @t thread_local = i64 2\n"]);
    jit.define_host("counter", (&raw mut COUNTER).cast()).unwrap();
    let calls = |name: &str| format!("declare @{name}()\nfunc @g() {{\n call @{name}()\n return\n}}\n");
    let loads = |name: &str| format!("extern @{name}\nfunc @g() -> i64 {{\n %x: i64 = load @{name}\n return %x\n}}\n");
    let finds = |name: &str| {
        format!("extern @{name} thread_local\nfunc @g() -> ptr {{\n %p = tls_addr @{name}\n return %p\n}}\n")
    };
    for (text, message) in [
        (calls("f"), "`f` is defined as `(i64) -> i64`, but the module calls it as `()`"),
        (calls("v"), "`v` is a variable, but the module uses it as a function"),
        (calls("t"), "`t` is a thread-local variable, but the module uses it as a function"),
        (calls("counter"), "`counter` is a variable, but the module uses it as a function"),
        (calls("environ"), "`environ` is a variable, but the module uses it as a function"),
        (loads("f"), "`f` is a function, but the module uses it as a variable"),
        (loads("t"), "`t` is a thread-local variable, but the module uses it as a variable"),
        (loads("errno"), "`errno` is a thread-local variable, but the module uses it as a variable"),
        (finds("v"), "`v` is a variable, but the module uses it as a thread-local variable"),
        (finds("environ"), "`environ` is a variable, but the module uses it as a thread-local variable"),
        ("data @f weak = i64 0\n".into(), "`f` is a function, but the module uses it as a variable"),
        (
            "data @own = i64 0\nfunc @g() {\n call @own()\n return\n}\n".into(),
            "`own` is a variable, but the module uses it as a function",
        ),
        (
            "func @g() {\n return\n}\nfunc @f(%x: f64) -> i64 {\n return 0\n}\n".into(),
            "`f` is defined as `(i64) -> i64`, but the module would replace it with `(f64) -> i64`",
        ),
        (
            "func @f(%x: i64) {\n return\n}\n".into(),
            "`f` is defined as `(i64) -> i64`, but the module would replace it with `(i64)`",
        ),
    ] {
        assert_eq!(refusal(&jit, &text), message);
        // SAFETY: the function has this signature.
        assert_eq!(unsafe { function::<extern "C" fn(i64) -> i64>(&jit, "f") }(1), 2);
        assert_eq!((jit.address("g"), jit.address("own")), (None, None));
    }
}

#[test]
fn a_body_must_suit_the_calls_that_wait_for_it() {
    let caller = "declare @f(i64) -> i64\nfunc @g() -> i64 {\n %y = call @f(4)\n return %y\n}\n";
    let other = "func @f() -> f64 {\n return 0.5\n}\n";
    let message = "`f` is called by loaded code as `(i64) -> i64`, but the module defines `() -> f64`";
    let jit = jit_with(Level::O1, &[]);
    jit.declare("f").unwrap();
    jit.add(cir(caller)).unwrap();
    assert_eq!(refusal(&jit, other), message);
    jit.add(cir(INCREMENT)).unwrap();
    // SAFETY: the function has this signature.
    assert_eq!(unsafe { function::<extern "C" fn() -> i64>(&jit, "g") }(), 5);
    jit.free("f");
    assert_eq!(refusal(&jit, other), message);
    jit.free("g");
    jit.add(cir(other)).unwrap();
}

#[test]
fn front_ends_may_spell_one_signature_differently() {
    let jit = Jit::new(compiler(Level::O2)).unwrap();
    let mut b = jit.builder();
    let pair = Type::structure([Type::I64, Type::I64]);
    let second = b.declare_function("second", Signature::new([pair, Type::Ptr], Type::I64));
    b.begin_function(second);
    let pair = b.param(0);
    let member = b.member(pair, 1);
    b.ret(member);
    b.end_function();
    jit.add(b.finish().unwrap()).unwrap();
    let caller = |arguments: &str| {
        let text = format!("export function l $g() {{\n@s\n %x =l call $second({arguments})\n ret %x\n}}\n");
        read_text(&text, Format::Qbe)
    };
    jit.add(caller("l 1, l 2, l 0")).unwrap();
    // SAFETY: the function has this signature.
    assert_eq!(unsafe { function::<extern "C" fn() -> i64>(&jit, "g") }(), 2);
    assert!(jit.add(caller("l 1, d d_2, l 0")).unwrap_err().to_string().contains("but the module calls it as"));
}

#[test]
fn assembly_that_needs_an_assembler_is_refused_with_its_function() {
    let text = "func @plain() {\n return\n}\nfunc @odd() {\n asm volatile \".rept 2; nop; .endr\" ()\n return\n}\n";
    let message = "`odd` holds inline assembly that only the system's assembler can encode";
    assert_eq!(refusal(&jit_with(Level::O1, &[]), text), message);
}
