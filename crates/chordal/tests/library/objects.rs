//! Sections and symbols, as readelf and the linker see them, in objects and through assembly alike.

use crate::support::{Workshop, compiler, on_each_target, options, read};
use chordal::{Arch, Builder, Constant, Emit, Level, Storage, Type};
use chordal_testkit::check;
use std::collections::HashMap;
use std::path::Path;

on_each_target!(symbols_are_where_they_belong, unused_sections_can_be_dropped, any_name_stays_a_name);

const MODULE: &str = r#"
$shared = comdat any
@.text = private unnamed_addr constant [6 x i8] c"hello\00"
@number = internal unnamed_addr constant i64 77, align 8
@pointers = constant [3 x ptr] [ptr getelementptr (i8, ptr @.text, i32 1), ptr @number, ptr @optional]
@fixed = protected constant [2 x i32] [i32 5, i32 6], align 4
@second = alias i32, ptr getelementptr (i8, ptr @fixed, i32 4)
@changing = hidden global i32 3, align 64
@zeros = global [100000000 x i8] zeroinitializer
@merged = common global i32 0, align 4
@replaced = weak global i32 1
@optional = extern_weak global i32
@own = thread_local global i32 8
@own_zero = thread_local global i32 0
@listed = constant i32 9, section "registry"
@listed_too = global i32 10, section "registry"
@distance = constant i32 DISTANCE, align 4
@chosen = ifunc i32 (i32), ptr @choose
@llvm.global_ctors = appending global [2 x {i32, ptr, ptr}]
    [{i32, ptr, ptr} {i32 65535, ptr @late, ptr null}, {i32, ptr, ptr} {i32 101, ptr @early, ptr null}]
@llvm.global_dtors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 65535, ptr @late, ptr null}]
declare i32 @putchar(i32)
declare void @never_called()
define internal void @early() {
  call i32 @putchar(i32 60)
  ret void
}
define internal void @late() {
  call i32 @putchar(i32 62)
  ret void
}
define internal ptr @choose() {
  ret ptr @shared
}
SHARED
"#;

/// A function whose jump table must go when the linker drops its second copy.
const SHARED: &str = r#"
define weak_odr i32 @shared(i32 %x) comdat {
  switch i32 %x, label %other [i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %d  i32 4, label %e]
a:
  ret i32 11
b:
  %twice = shl i32 %x, 5
  ret i32 %twice
c:
  %p = call i32 @putchar(i32 99)
  ret i32 %p
d:
  %q = call i32 @putchar(i32 100)
  ret i32 0
e:
  br label %other
other:
  ret i32 %x
}
"#;

const USER: &str = r#"
#include <stdio.h>
extern const char *const pointers[3];
extern int second, changing, __start_registry[], __stop_registry[];
extern const int distance;
extern char zeros[];
extern __thread int own, own_zero;
int merged = 4, replaced = 2;
int shared(int), chosen(int);
int main(void) {
    printf("%s %d %d ", pointers[0], (int)*(long long *)pointers[1], !pointers[2]);
    printf("%d %d %d %d %d ", second, changing, (int)((long)&changing % 64), zeros[99999999], merged + replaced);
    printf("%d %d %d ", own + own_zero, (int)(__stop_registry - __start_registry), __start_registry[1]);
    printf("%d %d %d", *(int *)((char *)&distance + distance), shared(0), chosen(1));
}
"#;

/// For each symbol: its type, binding, visibility and the name of its section.
fn symbols(shop: &Workshop, object: &Path) -> HashMap<String, String> {
    let listing = check(shop.tools.gnu_tool("readelf").arg("-SsW").arg(object)).unwrap();
    let (mut sections, mut symbols) = (HashMap::new(), HashMap::new());
    for line in listing.lines() {
        let words: Vec<_> = line.split([' ', '[', ']']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            [index, name, ..] if line.trim_start().starts_with('[') => _ = sections.insert(index, name),
            [index, _, _, kind, binding, visibility, section, name] if index.ends_with(':') => {
                let section = sections.get(section).unwrap_or(&section);
                symbols.insert(name.to_owned(), format!("{kind} {binding} {visibility} {section}"));
            }
            _ => {}
        }
    }
    symbols
}

fn symbols_are_where_they_belong(arch: Arch) {
    let distance = match arch {
        Arch::I686 => "sub (i32 ptrtoint (ptr @changing to i32), i32 ptrtoint (ptr @distance to i32))",
        _ => "trunc (i64 sub (i64 ptrtoint (ptr @changing to i64), i64 ptrtoint (ptr @distance to i64)) to i32)",
    };
    let module = read(&MODULE.replace("SHARED", SHARED).replace("DISTANCE", distance), arch);
    let copy = read(&format!("$shared = comdat any\ndeclare i32 @putchar(i32)\n{SHARED}"), arch);
    let shop = Workshop::new(arch);
    for emit in [Emit::Object, Emit::Assembly] {
        let object = shop.object("module.o", &module, options(Level::O1), emit);
        assert!(object.metadata().unwrap().len() < 10_000);
        let found = symbols(&shop, &object);
        for (name, expected) in [
            ("number", "OBJECT LOCAL DEFAULT .rodata.cst8"),
            ("pointers", "OBJECT GLOBAL DEFAULT .data.rel.ro"),
            ("fixed", "OBJECT GLOBAL PROTECTED .rodata"),
            ("second", "OBJECT GLOBAL DEFAULT .rodata"),
            ("distance", "OBJECT GLOBAL DEFAULT .rodata"),
            ("changing", "OBJECT GLOBAL HIDDEN .data"),
            ("zeros", "OBJECT GLOBAL DEFAULT .bss"),
            ("merged", "OBJECT GLOBAL DEFAULT COM"),
            ("replaced", "OBJECT WEAK DEFAULT .data"),
            ("optional", "NOTYPE WEAK DEFAULT UND"),
            ("own", "TLS GLOBAL DEFAULT .tdata"),
            ("own_zero", "TLS GLOBAL DEFAULT .tbss"),
            ("listed", "OBJECT GLOBAL DEFAULT registry"),
            ("chosen", "IFUNC GLOBAL DEFAULT .text"),
            ("shared", "FUNC WEAK DEFAULT .text.shared"),
            ("putchar", "NOTYPE GLOBAL DEFAULT UND"),
        ] {
            assert_eq!(found.get(name).map(String::as_str), Some(expected), "{name} as {emit:?}");
        }
        assert!(!found.contains_key("never_called") && !found.contains_key("memcpy"));
        let files = [shop.write("user.c", USER), shop.object("copy.o", &copy, options(Level::O1), emit), object];
        assert_eq!(shop.run(&files, &["-fPIC"]), "<>ello 77 1 6 3 0 0 6 8 2 10 3 11 32>");
        let segments = check(shop.tools.gnu_tool("readelf").arg("-lW").arg(shop.path("program"))).unwrap();
        assert!(segments.contains("GNU_STACK") && !segments.contains("RWE"), "{segments}");
    }
}

fn unused_sections_can_be_dropped(arch: Arch) {
    let text = "@unused = global ptr @missing\ndeclare void @missing()\n\
                define void @uncalled() {\n call void @missing()\n ret void\n}\ndefine i32 @main() {\n ret i32 0\n}";
    let shop = Workshop::new(arch);
    for emit in [Emit::Object, Emit::Assembly] {
        let mut options = options(Level::O1);
        (options.function_sections, options.data_sections) = (true, true);
        let object = shop.object("module.o", &read(text, arch), options, emit);
        let found = symbols(&shop, &object);
        assert!(found["unused"].ends_with(" .data.unused") && found["uncalled"].ends_with(" .text.uncalled"));
        assert_eq!(shop.run(&[object], &["-Wl,--gc-sections"]), "");
    }
}

/// Each name is that of a function which reads a variable with nearly the same name.
fn any_name_stays_a_name(arch: Arch) {
    let names =
        ["a b", "1st", "it's /* (", "a:b=[c", "a # hash", "größe", "$dollar", "a-b+c", "x0", "a0", "eax", ".L1_2"];
    let (mut text, mut calls) = (String::new(), String::new());
    for (index, name) in names.iter().enumerate() {
        text += &format!("@\"{name}1\" = global i32 {}\n", 65 + index);
        text += &format!("define i32 @\"{name}\"() {{\n %v = load i32, ptr @\"{name}1\"\n ret i32 %v\n}}\n");
        calls += &format!(" %v{index} = call i32 @\"{name}\"()\n call i32 @putchar(i32 %v{index})\n");
    }
    text += &format!("declare i32 @putchar(i32)\ndefine i32 @main() {{\n{calls} ret i32 0\n}}\n");
    let shop = Workshop::new(arch);
    for emit in [Emit::Object, Emit::Assembly] {
        let object = shop.object("module.o", &read(&text, arch), options(Level::O0), emit);
        assert_eq!(shop.run(&[object], &[]), "ABCDEFGHIJKL", "{emit:?}");
    }
}

#[test]
fn a_name_that_would_leave_its_quotes_is_never_written_as_assembly() {
    for name in ["a\n.byte 1", "a\";.byte 1", "a\\", "a,b", "a;b", "a@b", "%eax"] {
        let mut b = Builder::new(Arch::X86_64);
        let global = b.declare_global(name, Type::I8, Storage::Mutable);
        b.define_global(global, &Constant::Zero);
        let module = b.finish().unwrap();
        let object = compiler(Level::O0).compile(module.clone(), Emit::Object).unwrap();
        assert!(object.split(|&byte| byte == 0).any(|entry| entry == name.as_bytes()));
        let error = compiler(Level::O0).compile(module, Emit::Assembly).unwrap_err().to_string();
        assert_eq!(error, format!("`{name}` has a name that assembly text cannot hold; write an object instead"));
    }
}
