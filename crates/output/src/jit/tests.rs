//! Runs what the JIT's linker makes for each target, whichever the host is.
//!
//! A static C program stands in for the host. It maps the linked bytes far from its own symbols and calls them.

use super::layout::{Bases, Layout};
use super::link::Outside;
use crate::Unit;
use chordal_base::symbol::Symbols;
use chordal_base::{Arch, Symbol};
use chordal_mach::{Allocator, Code, Effort, FinishOptions, Finisher};
use chordal_targets::legalize::{Legalizer, Runtime};
use chordal_targets::{ModuleFacts, Selector, backend};
use chordal_testkit::{Toolchain, check};

const MODULE: &str = r#"
@far = external dso_local global i32
@own = external thread_local global i32
@padding = global [6000 x i8] zeroinitializer
@half = global i16 300
@pointer = global ptr @half
declare dso_local i32 @negate(i32)
define internal i32 @tail(i32 %x) {
  %r = musttail call i32 @negate(i32 %x)
  ret i32 %r
}
define i32 @entry(i32 %x) {
  switch i32 %x, label %data [i32 0, label %call  i32 1, label %jump  i32 2, label %variable  i32 3, label %thread  i32 4, label %float]
call:
  %negated = call i32 @negate(i32 5)
  %a = add i32 %negated, 1
  ret i32 %a
jump:
  %b = call i32 @tail(i32 6)
  ret i32 %b
variable:
  %c = load i32, ptr @far
  ret i32 %c
thread:
  %d = load i32, ptr @own
  ret i32 %d
float:
  %real = sitofp i32 %x to double
  %product = fmul double %real, 1234.5678
  %e = fptosi double %product to i32
  ret i32 %e
data:
  store volatile i16 301, ptr @half
  %address = load volatile ptr, ptr @pointer
  %short = load volatile i16, ptr %address
  %f = zext i16 %short to i32
  ret i32 %f
}"#;

const HOST: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
int far = 70, own = 80;
int negate(int x) { return -x; }
#ifdef __aarch64__
__asm__(".text; find: str x1, [sp, -16]!; ldr x0, [x0, 8]; mrs x1, tpidr_el0; sub x0, x0, x1; ldr x1, [sp], 16; ret");
#else
#ifdef __i386__
__attribute__((regparm(1)))
#endif
void *find(void **words) { return words[1]; }
#endif
int main(int argc, char **argv) {
    char *base = (char *)strtoul(argv[2], 0, 10);
    size_t writable = atol(argv[3]), size = 1 << 20;
    if (mmap(base, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != base) return 1;
    if (!fread(base, 1, size, fopen(argv[1], "rb")) || mprotect(base, writable, PROT_READ | PROT_EXEC)) return 2;
    __builtin___clear_cache(base, base + writable);
    for (int x = 0; x < 6; x++) printf("%d ", ((int (*)(int))(base + atol(argv[4])))(x));
}
"#;

/// The host program's symbols, as `nm` lists them.
struct Host<'a> {
    listing: String,
    symbols: &'a Symbols,
}

impl Host<'_> {
    fn find(&self, name: &str) -> Option<u64> {
        let line = self.listing.lines().find(|line| line.rsplit(' ').next() == Some(name))?;
        u64::from_str_radix(line.split(' ').next()?, 16).ok()
    }
}

impl Outside for Host<'_> {
    fn address(&mut self, symbol: Symbol) -> Option<u64> {
        match str::from_utf8(self.symbols[symbol].link_name()).unwrap() {
            "__tls_get_addr" | "___tls_get_addr" => self.find("find"),
            name @ ("far" | "negate") => self.find(name),
            _ => None,
        }
    }

    fn entry_slot(&self, _: Symbol) -> Option<u64> {
        None
    }

    fn thread_words(&mut self, _: Symbol, _: Option<u64>) -> Option<[u64; 2]> {
        Some([self.find("find")?, self.find("own")?])
    }
}

fn compile(module: &mut chordal_ir::Module) -> Vec<Code> {
    super::prepare(&mut module.globals);
    let (target, runtime) = (backend(module.target), Runtime::declare(module));
    let facts = ModuleFacts {
        symbols: &module.globals.symbols,
        runtime: &runtime,
        shared_library: true,
        no_plt: false,
        tls_descriptors: false,
        optimize: true,
    };
    let compile = |function: &mut chordal_ir::Function| {
        let mut selected = chordal_mach::Function::default();
        Legalizer::default().legalize(target.legality(), &runtime, function).unwrap();
        let (mut flow, mut liveness) = (chordal_ir::Flow::default(), chordal_ir::Liveness::default());
        flow.compute(function);
        liveness.compute(function, &flow.cfg);
        Selector::default().select(target, &facts, function, &flow, &liveness, &mut selected).unwrap();
        Allocator::default().allocate(target.isa().machine(), &mut selected, Effort::Full).unwrap();
        Finisher::default().finish(target.isa(), &selected, FinishOptions { optimize: true, listing: false }).unwrap()
    };
    module.functions.iter_mut().map(compile).collect()
}

#[test]
fn linked_code_reaches_a_distant_host_on_each_target() {
    for arch in Arch::ALL {
        let (tools, directory) = (Toolchain::new(arch), tempfile::tempdir().unwrap());
        let [source, program, image] = ["host.c", "host", "image"].map(|name| directory.path().join(name));
        std::fs::write(&source, HOST).unwrap();
        check(tools.gcc().args(["-static", "-no-pie", "-o"]).arg(&program).arg(&source)).unwrap();

        let mut module = chordal_import::llvm::read(MODULE.as_bytes(), Some(arch)).unwrap();
        let (functions, symbols) = (compile(&mut module), &module.globals.symbols);
        let unit = Unit::new(module.target, backend(module.target).isa(), &module.globals, &functions);
        let (layout, writable) = (Layout::new(&unit).unwrap(), 1 << 16);
        let (mut memory, base) =
            (vec![0; (writable + layout.data.0) as usize], if arch == Arch::I686 { 1 << 29 } else { 1 << 36 });
        let mut host = Host { listing: check(tools.gnu_tool("nm").arg(&program)).unwrap(), symbols };
        let parts = memory.split_at_mut(writable as usize).into();
        layout.link(symbols, parts, Bases { code: base, data: base + writable }, &mut host).unwrap();
        std::fs::write(&image, memory).unwrap();

        let entry = layout.homes[symbols.find(b"entry").unwrap()].unwrap().offset;
        let numbers = [base, writable, entry].map(|number| number.to_string());
        let output = check(tools.command(&program).arg(&image).args(numbers)).unwrap();
        assert_eq!(output, "-4 -6 70 80 4938 301 ", "{arch}");
    }
}
