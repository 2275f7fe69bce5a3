/* With -fstack-clash-protection, no frame jumps over the guard page below a thread's stack. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

#define PAGE 4096
#define APART __attribute__((noinline))
#define OPAQUE(address) __asm__ volatile("" : : "r"(address) : "memory")

static sigjmp_buf caught;
static char *guard, *fault;
static volatile int dynamic_bytes = 20 * PAGE;

static void on_fault(int signal, siginfo_t *info, void *context) {
  fault = info->si_addr;
  siglongjmp(caught, 1);
}

APART static void unrolled(void) { char bytes[3 * PAGE + 100]; OPAQUE(bytes); }
APART static void looped(void) { char bytes[20 * PAGE]; OPAQUE(bytes); }
APART static void realigned(void) { _Alignas(64) char bytes[20 * PAGE]; OPAQUE(bytes); }
APART static void dynamic(void) { char bytes[dynamic_bytes]; OPAQUE(bytes); }

/* Runs `function` on a stack of one page, which has a guard and then plenty of writable memory below it. */
APART static int hits_guard(void (*function)(void)) {
  static ucontext_t here, there;
  if (sigsetjmp(caught, 1)) return guard <= fault && fault < guard + PAGE;
  getcontext(&there);
  there.uc_stack = (stack_t){.ss_sp = guard + PAGE, .ss_size = PAGE};
  there.uc_link = &here;
  makecontext(&there, function, 0);
  swapcontext(&here, &there);
  return 0;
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
  char *memory = mmap(0, 64 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  guard = memory + 62 * PAGE;
  mprotect(guard, PAGE, PROT_NONE);
  sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = 32 * PAGE}, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
  printf("%d %d %d %d ", hits_guard(unrolled), hits_guard(looped), hits_guard(realigned), hits_guard(dynamic));
  printf("%d\n", keeps_arguments(dynamic_bytes / PAGE, 2, 3));
}
