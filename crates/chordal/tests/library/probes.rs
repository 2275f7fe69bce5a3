//! Code from the builder stops at the guard page below its stack, without being asked to.

use crate::support::{Workshop, on_each_target, options};
use chordal::{Arch, Builder, Emit, Level, Signature, Type};

on_each_target!(large_frames_hit_the_guard);

/// Runs both functions on a stack of one page, which has a guard and then plenty of writable memory below it.
const DRIVER: &str = r#"
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
enum { PAGE = 4096 };
void fixed(void), dynamic(void);
static sigjmp_buf caught;
static char *guard;
static void on_fault(int signal, siginfo_t *info, void *context) {
  siglongjmp(caught, (unsigned long)((char *)info->si_addr - guard) < PAGE ? 1 : 2);
}
static const char *outcome(void (*function)(void)) {
  static ucontext_t here, there;
  switch (sigsetjmp(caught, 1)) {
  case 1: return "guard";
  case 2: return "elsewhere";
  }
  getcontext(&there);
  there.uc_stack = (stack_t){.ss_sp = guard + PAGE, .ss_size = PAGE};
  there.uc_link = &here;
  makecontext(&there, function, 0);
  swapcontext(&here, &there);
  return "returned";
}
int main(void) {
  char *memory = mmap(0, 64 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  guard = memory + 62 * PAGE;
  mprotect(guard, PAGE, PROT_NONE);
  sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = 32 * PAGE}, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
  printf("%s ", outcome(fixed));
  puts(outcome(dynamic));
}
"#;

fn large_frames_hit_the_guard(arch: Arch) {
    const BYTES: u64 = 20 * 4096;
    let mut b = Builder::new(arch);
    for name in ["fixed", "dynamic"] {
        let function = b.declare_function(name, Signature::new([], Type::Void));
        b.begin_function(function);
        let bytes = b.int(Type::U32, BYTES.into());
        let lowest = if name == "fixed" { b.stack_slot(Type::array(Type::U8, BYTES)) } else { b.stack_allocate(bytes) };
        b.store_volatile(lowest, bytes);
        b.ret_void();
        b.end_function();
    }
    let (module, shop) = (b.finish().unwrap(), Workshop::new(arch));
    for level in [Level::O0, Level::O2] {
        let files = [shop.write("driver.c", DRIVER), shop.object("frames.o", &module, options(level), Emit::Object)];
        assert_eq!(shop.run(&files, &[]), "guard guard\n", "at {level:?}");
    }
}
