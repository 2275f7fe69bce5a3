/* With -fstack-clash-protection, no frame, nor any two in a row, jumps over the guard page below a stack. */
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

#define PAGE 4096
#define APART __attribute__((noinline))
#define OPAQUE(address) __asm__ volatile("" : : "r"(address) : "memory")

static sigjmp_buf caught;
static char *guard, *fault;
static volatile uintptr_t written;
static volatile int zero;

static void on_fault(int signal, siginfo_t *info, void *context) {
  fault = info->si_addr;
  siglongjmp(caught, 1);
}

typedef void leaf(void);
typedef void caller(leaf *);

/* Each leaf writes only the lowest byte of its frame, and each caller none. */
#define LEAF(name, declaration) \
  APART static void name(void) { declaration; bytes[zero] = 1; written = (uintptr_t)bytes; }
#define CALLER(name, declaration) \
  APART static void name(leaf *callee) { declaration; OPAQUE(bytes); callee(); OPAQUE(bytes); }
#define SIZES(F) F(16) F(1000) F(1100) F(2000) F(2500) F(3000) F(4000) F(4200) F(8150) F(8280) F(12400) F(81920)
#define SHAPES(DEFINE, kind, n) \
  DEFINE(kind##_##n, volatile char bytes[n]) \
  DEFINE(kind##_realigned_##n, _Alignas(256) volatile char bytes[n]) \
  DEFINE(kind##_dynamic_##n, char fixed[n]; OPAQUE(fixed); volatile char bytes[4000 + zero]) \
  DEFINE(kind##_only_dynamic_##n, volatile char bytes[n + zero])
#define DEFINE_BOTH(n) SHAPES(LEAF, leaf, n) SHAPES(CALLER, caller, n)
SIZES(DEFINE_BOTH)

#define NAME(name, declaration) {name, #name},
#define LEAVES(n) SHAPES(NAME, leaf, n)
#define CALLERS(n) SHAPES(NAME, caller, n)
static const struct { leaf *function; const char *name; } leaves[] = {SIZES(LEAVES)};
static const struct { caller *function; const char *name; } callers[] = {SIZES(CALLERS)};
enum { COUNT = sizeof leaves / sizeof *leaves };

static int outer, inner;
static void start(void) { callers[outer].function(leaves[inner].function); }

/* Runs the pair on a stack of `room` bytes, which has a guard and then plenty of writable memory below it. */
APART static int skips_guard(int room) {
  static ucontext_t here, there;
  if (sigsetjmp(caught, 0)) return fault < guard || fault >= guard + PAGE;
  getcontext(&there);
  there.uc_stack = (stack_t){.ss_sp = guard + PAGE, .ss_size = room};
  there.uc_link = &here;
  makecontext(&there, start, 0);
  swapcontext(&here, &there);
  return written < (uintptr_t)guard;
}

/* How many of the depths at which the stack can start let the pair past the guard. */
static int count_skips(int step) {
  int skips = 0;
  for (int room = 256; room < 256 + PAGE; room += step) skips += skips_guard(room);
  if (skips) printf("%s and %s skip the guard\n", callers[outer].name, leaves[inner].name);
  return skips;
}

/* On x86 the probing loop borrows a register in which `regparm` passes an argument. */
#ifdef __i386__
__attribute__((regparm(3)))
#endif
APART int keeps_arguments(int a, int b, int c) {
  char bytes[20 * PAGE];
  OPAQUE(bytes);
  return a * 100 + b * 10 + c;
}

int main(void) {
  char *memory = mmap(0, 96 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  guard = memory + 92 * PAGE;
  mprotect(guard, PAGE, PROT_NONE);
  sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = 32 * PAGE}, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER}, 0);
  int skips = 0;
  for (outer = 0; outer < COUNT; outer++)
    for (inner = 0; inner < COUNT; inner++) skips += count_skips(outer == 0 ? 16 : 496);
  printf("%d skips, faults: %d, %d\n", skips, fault != 0, keeps_arguments(20 + zero, 2, 3));
}
