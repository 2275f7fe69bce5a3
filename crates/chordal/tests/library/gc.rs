//! References in the builder, the walk over frames, and the example that needs both.

#![allow(unsafe_code)]

use crate::support::{Workshop, cir, compiler, jit_with, options};
use chordal::gc::{DeoptValue, StackMaps};
use chordal::{
    Arch, Attributes, Builder, Call, Comparison, DebugInfo, DebugPlace, Emit, Jit, Level, Signature, Tail, Type,
};
use chordal_testkit::{check, repository};
use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int, c_void};
use std::process::Command;

thread_local! {
    static MAPS: RefCell<StackMaps> = RefCell::default();
    /// The roots and the values of each frame that `inspect` has found.
    static SEEN: RefCell<Vec<(Vec<usize>, Vec<u64>)>> = RefCell::default();
}

/// Moves every object by 0x1000.
extern "C" fn inspect() {
    MAPS.with_borrow(|maps| {
        maps.walk(|frame| {
            // SAFETY: a frame's roots are words of this thread's stack.
            let mut roots: Vec<_> = frame.roots().map(|root| unsafe { root.replace(*root + 0x1000) }).collect();
            roots.sort_unstable();
            SEEN.with_borrow_mut(|seen| seen.push((roots, frame.values().collect())));
        })
    })
    .unwrap();
}

/// A frame of the host, between two of generated code.
extern "C" fn call_back(inner: extern "C" fn(usize, usize) -> usize, hook: usize) -> usize {
    std::hint::black_box(inner(0x50, hook))
}

/// The slots of `@inner` count from the frame pointer, or from the base pointer if it is realigned.
const FRAMES: &str = r#"
func @inner(%object: ptr, %hook: ptr) -> ptr gc never_inline {
    reference %object
    %size = ptr_to_int %object
    %space = alloca %size align ALIGN
    %double = shl %size, 1
    %field = ptr_add %object, 8
    call %hook(%space) deopt (i8 -1, f32 1.0, %double, %object)
    return %field
}
func @outer(%tagged: word, %call_back: ptr, %hook: ptr) -> word gc {
    reference %tagged
    %field: word = call %call_back(@inner, %hook)
    %high = shl %tagged, 16
    %both = or %high, %field
    return %both
}"#;

fn frames(align: &str) -> String {
    FRAMES.replace("ALIGN", align)
}

fn expect_moves(outer: *const (), maps: StackMaps) {
    MAPS.set(maps);
    // SAFETY: it has this signature, and never follows its references.
    let outer: extern "C" fn(usize, *const (), *const ()) -> usize = unsafe { std::mem::transmute(outer) };
    assert_eq!(outer(0x71, call_back as *const (), inspect as *const ()), 0x1071_1058);
    let values = vec![0xff, 1f32.to_bits().into(), 0xa0, 0x1050];
    assert_eq!(SEEN.take(), [(vec![0x50, 0x50], values), (vec![0x71], vec![])]);
}

#[test]
fn a_walk_finds_the_frames_of_a_jit() {
    for (level, align) in [(Level::O0, "16"), (Level::O1, "64"), (Level::O2, "16")] {
        let (jit, mut maps) = (jit_with(level, &[&frames(align)]), StackMaps::new());
        maps.add_jit(&jit);
        let outer = jit.address("outer").unwrap();
        expect_moves(outer, maps.clone());
        // A thread other than the first ends in other code.
        let outer = outer.expose_provenance();
        std::thread::spawn(move || expect_moves(std::ptr::with_exposed_provenance(outer), maps)).join().unwrap();
    }
}

const BIND_NOW: c_int = 2;

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *const c_void;
}

#[test]
fn a_walk_finds_the_frames_of_a_shared_library() {
    let shop = Workshop::new(Arch::host().unwrap());
    let ends = "shared_library\nextern @__start_chordal_stack_maps hidden\nextern @__stop_chordal_stack_maps hidden\n\
                data @ends = ptr @__start_chordal_stack_maps, @__stop_chordal_stack_maps";
    let object = shop.object("frames", &cir(&(ends.to_owned() + &frames("16"))), options(Level::O2), Emit::Object);
    check(shop.tools.gcc().arg("-shared").arg(object).arg("-o").arg(shop.path("frames.so"))).unwrap();
    let path = CString::new(shop.path("frames.so").to_str().unwrap()).unwrap();
    let mut maps = StackMaps::new();
    // SAFETY: the library stays loaded, and the other ranges are read only during the calls that refuse them.
    unsafe {
        let library = dlopen(path.as_ptr(), BIND_NOW);
        let [start, end] = *dlsym(library, c"ends".as_ptr()).cast::<[*const u32; 2]>();
        let words = std::slice::from_raw_parts(start, end.offset_from_unsigned(start));
        let mut refusal = |at: usize, word: u32| {
            let mut damaged = words.to_vec();
            damaged[at] = word;
            maps.add_section(damaged.as_ptr_range()).unwrap_err().to_string()
        };
        assert_eq!(refusal(1, 2), "the record at byte 0 of the stack maps has version 2, and only 1 is known");
        assert_eq!(refusal(2, 1000), "the record at byte 0 of the stack maps is cut short");
        assert_eq!(refusal(6, 1000), "the record at byte 0 of the stack maps is damaged");
        maps.add_section(start..end).unwrap();
        expect_moves(dlsym(library, c"outer".as_ptr()).cast(), maps);
    }
}

#[test]
fn a_walk_that_is_cut_short_is_an_error() {
    extern "C" fn is_refused() -> c_int {
        StackMaps::new().walk(|_| {}).is_err_and(|error| error.to_string().ends_with("has no unwind table")).into()
    }
    let shop = Workshop::new(Arch::host().unwrap());
    let source = shop.write("bare.c", "int bare(int (*f)(void)) { return f() + 1; }");
    let flags = ["-shared", "-fPIC", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-o"];
    check(shop.tools.gcc().arg(source).args(flags).arg(shop.path("bare.so"))).unwrap();
    let path = CString::new(shop.path("bare.so").to_str().unwrap()).unwrap();
    // SAFETY: it has this signature.
    let bare: extern "C" fn(extern "C" fn() -> c_int) -> c_int =
        unsafe { std::mem::transmute(dlsym(dlopen(path.as_ptr(), BIND_NOW), c"bare".as_ptr())) };
    assert_eq!((is_refused(), bare(is_refused)), (0, 2));
}

/// For a runtime that follows frame pointers, and has no use for the unwinder.
#[test]
fn a_map_counts_from_the_frame_pointer_if_there_is_one() {
    let text = "func @look() -> word never_inline frame_pointer {
            %own = frame_address level 1
            %return = return_address level 0
            %word: word = call @root_of(%own, %return)
            return %word
        }
        declare @root_of(ptr, ptr) -> word
        func @f(%object: word) -> word gc frame_pointer {
            reference %object
            %found = call @look() deopt (i32 5)
            %both = add %found, %object
            return %both
        }";
    extern "C" fn root_of(frame_pointer: *const u8, return_address: usize) -> usize {
        let map =
            MAPS.with_borrow(|maps| maps.find(return_address).filter(|_| maps.find(return_address + 1).is_none()));
        let map = map.unwrap();
        assert_eq!(map.values().collect::<Vec<_>>(), [DeoptValue::Constant(5)]);
        // SAFETY: the map says so.
        map.roots().map(|offset| unsafe { *frame_pointer.offset(offset as isize).cast::<usize>() }).sum()
    }
    let jit = Jit::new(compiler(Level::O2)).unwrap();
    jit.define_host("root_of", root_of as *const ()).unwrap();
    jit.add(cir(text)).unwrap();
    MAPS.with_borrow_mut(|maps| maps.add_jit(&jit));
    // SAFETY: it has this signature.
    let f: extern "C" fn(usize) -> usize = unsafe { std::mem::transmute(jit.address("f").unwrap()) };
    assert_eq!(f(21), 42);
}

#[test]
fn debug_information_changes_no_code_for_references() {
    let object = |level, described| {
        let mut b = Builder::new(Arch::X86_64);
        b.describe_module("a.x", "/");
        let (word, signature) = (b.debug_scalar("word", Type::Isize), Signature::new([Type::Isize], Type::Isize));
        let (next, last) = (b.declare_function("next", signature.clone()), b.declare_function("last", signature));
        b.set_property(last, Attributes::GC);
        b.set_position("a.x", 1, 1);
        b.begin_function(last);
        b.describe_function("last", word);
        let (first, node) = (b.param(0), b.variable(Type::Isize));
        b.reference(first);
        b.describe_param("first", word, DebugPlace::Value(first));
        b.describe_local("node", word, DebugPlace::Variable(node));
        b.set(node, first);
        b.begin_loop();
        b.set_position("a.x", 2, 1);
        let old = b.get(node);
        let new = b.call(next, &[old]);
        b.reference(new);
        b.set(node, new);
        let goes_on = b.compare(Comparison::Ne, new, old);
        b.break_unless(goes_on);
        b.end_loop();
        b.ret(first);
        b.end_function();
        let (shop, mut options) = (Workshop::new(Arch::X86_64), options(level));
        options.debug_info = described;
        let object = shop.object("last", &b.finish().unwrap(), options, Emit::Object);
        let dump = check(shop.tools.gnu_tool("objdump").args(["-s", "-j.text", "-jchordal_stack_maps"]).arg(object));
        dump.unwrap().split_once("Contents").unwrap().1.to_owned()
    };
    for level in [Level::O0, Level::O1, Level::O2] {
        let code = object(level, DebugInfo::Auto);
        assert!(code.contains("chordal_stack_maps"));
        assert_eq!(code, object(level, DebugInfo::Never), "{level:?}");
    }
}

/// The error from a function `f(isize)`, whose callee `poll` may collect.
fn refusal(attributes: Attributes, misuse: impl FnOnce(&mut Builder, chordal::Global)) -> String {
    let mut b = Builder::new(Arch::X86_64);
    let poll = b.declare_function("poll", Signature::new([], Type::Void));
    let f = b.declare_function("f", Signature::new([Type::Isize], Type::Void));
    b.set_property(f, attributes);
    b.begin_function(f);
    b.set_position("a.x", 4, 2);
    misuse(&mut b, poll);
    b.set_position("later.x", 9, 9);
    b.ret_void();
    b.end_function();
    b.finish().unwrap_err().to_string().replace("a.x:4:2: in function `f`: ", "")
}

#[test]
fn misuse_is_an_error() {
    let lacking = "the function has no stack maps; give it `Attributes::GC` before it begins";
    let late = refusal(Attributes::empty(), |b, _| {
        let (f, x) = (b.declare_function("f", Signature::new([Type::Isize], Type::Void)), b.param(0));
        b.set_property(f, Attributes::GC);
        b.reference(x);
    });
    assert_eq!(late, format!("`reference`: {lacking}"));
    let plain = refusal(Attributes::empty(), |b, poll| {
        let x = b.param(0);
        b.call_with(poll, &[], Call::new().deopt(&[x]));
    });
    assert!(plain.ends_with(lacking), "{plain}");
    let narrow = refusal(Attributes::GC, |b, _| {
        let one = b.int(Type::I32, 1);
        b.reference(one);
    });
    assert_eq!(narrow, "`reference`: a reference is a pointer or an integer as wide, and not i32");
    let jump = refusal(Attributes::GC, |b, poll| {
        let x = b.param(0);
        b.call_with(poll, &[], Call::new().deopt(&[x]).tail(Tail::Required));
    });
    assert!(jump.ends_with("cannot be a required tail call, since they are in the frame"), "{jump}");
    let twice_derived = refusal(Attributes::GC, |b, _| {
        (0..3).fold(None, |base, _| Some(b.root(chordal::ir::Type::PTR, base)));
    });
    assert_eq!(twice_derived, "`root`: its base is derived itself");
    let foreign = refusal(Attributes::GC, |b, _| _ = b.root_get(Default::default()));
    assert_eq!(foreign, "`root_get`: the root belongs to another function");
    let in_aggregate = refusal(Attributes::GC, |b, poll| {
        let (x, pair) = (b.param(0), Type::structure([Type::Isize, Type::Isize]));
        b.reference(x);
        let (variable, both) = (b.variable(&pair), b.aggregate(&pair, &[x, x]));
        b.set(variable, both);
        b.call(poll, &[]);
        b.get(variable);
    });
    assert!(
        in_aggregate.starts_with("`end_function`: a reference waits in a stack slot or an aggregate"),
        "{in_aggregate}"
    );
    let whole = |b: &mut Builder| b.aggregate(&Type::structure([Type::Ptr]), &[]);
    let declared = refusal(Attributes::GC, |b, _| {
        let whole = whole(b);
        b.reference(whole);
    });
    assert!(declared.starts_with("`reference`: an aggregate cannot stand here"), "{declared}");
    let kept = refusal(Attributes::GC, |b, poll| {
        let whole = whole(b);
        b.call_with(poll, &[], Call::new().deopt(&[whole]));
    });
    assert!(kept.starts_with("`call_with`: of `poll`: an aggregate cannot stand here"), "{kept}");
}

fn sprig(flags: &[&str]) -> (String, String) {
    let program = std::env::current_exe().unwrap().parent().unwrap().join("../examples/sprig");
    assert!(program.exists(), "build the example first: cargo build -p chordal --examples");
    let tour = repository().join("crates/chordal/examples/sprig/tour.sprig");
    let output = Command::new(program).args(flags).arg(tour).output().unwrap();
    let [printed, traced] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{}: {printed}{traced}", output.status);
    (printed, traced)
}

#[test]
fn the_example_runs_in_two_tiers_and_with_a_collection_at_every_safepoint() {
    let expected = "499500\n1249975000\n1.2676506002282294e30\n(((1 . 2) . 0) . (((1 . 2) . 1) . 0))\n134550\n\
                    ((151 . 151) . 150)\n((121 . 121) . 120)\n-1\n";
    for (flags, least_collections) in [(&["--trace"][..], 1), (&["--trace", "--stress"], 2000)] {
        let (printed, traced) = sprig(flags);
        assert_eq!(printed, expected);
        let lines: Vec<_> = traced.lines().collect();
        assert_eq!(lines[..3], ["fn11 at O0", "fn0 at O0", "fn0 at O2"]);
        // The function with the `try` gets hot too, and the last is never called.
        assert!(lines.contains(&"fn9 at O2") && !traced.contains("fn10"), "{traced}");
        let collections = lines.last().unwrap().strip_suffix(" collections").unwrap().parse::<u32>().unwrap();
        assert!(collections >= least_collections, "{traced}");
    }
}

#[test]
fn the_integer_loop_of_the_example_is_add_and_jo() {
    let assembly = sprig(&["--assembly", "x86_64-linux-gnu"]).0;
    let lines = assembly.lines().skip_while(|&line| line != "fn0:").take_while(|line| !line.contains(".cfi_endproc"));
    let lines: Vec<_> = lines.map(str::trim).filter(|line| line.ends_with(':') || !line.starts_with('.')).collect();
    let label_of =
        |line: &str| lines.iter().position(|label| *label == format!("{}:", line.split('\t').next_back().unwrap()));
    let is_backward = |&(at, line): &(usize, &&str)| label_of(line).is_some_and(|top| top < at);
    let (bottom, jump) = lines.iter().enumerate().find(is_backward).unwrap();
    let body = &lines[label_of(jump).unwrap()..=bottom];
    let text = body.join("\n");
    // The last test closes the loop, and so is the other way round.
    let checks: Vec<_> =
        body.windows(2).filter(|pair| pair[1].starts_with("jo\t") || pair[1].starts_with("jno\t")).collect();
    assert!(checks.len() == 2 && checks.iter().all(|pair| pair[0].starts_with("addq\t")), "{text}");
    assert!(!text.contains("call") && !text.contains('(') && !text.contains("jmp"), "{text}");
    let (hot, cold) = lines.split_at(lines.iter().position(|line| line.starts_with("ret")).unwrap());
    let calls = |lines: &[&str]| lines.iter().filter(|line| line.starts_with("call")).count();
    assert_eq!((calls(hot), calls(cold)), (0, 3), "{}", lines.join("\n"));
}
