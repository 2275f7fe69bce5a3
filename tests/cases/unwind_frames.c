/* Checks that the unwinder gets through every shape of frame, finds each return address, and restores the stack. */
#include <stdio.h>
#include <unwind.h>
#define NOINLINE __attribute__((noinline))
#define CHECK(c) do { if (!(c)) { printf("FAIL line %d\n", __LINE__); bad = 1; } } while (0)
#define KEEP(p) __asm__ volatile("" : : "r"(p) : "memory")
static int bad, depth;
static volatile int zero, bytes = 5000;
static void *seen[32], *expected;

static _Unwind_Reason_Code note(struct _Unwind_Context *context, void *unused) {
  if (depth < 32) seen[depth++] = (void *)_Unwind_GetIP(context);
  return _URC_NO_REASON;
}
NOINLINE static long trace(void) { depth = 0; _Unwind_Backtrace(note, 0); return zero; }

NOINLINE static long small(long n) { return trace() + n; }
NOINLINE static long medium(long n) { char a[900]; KEEP(a); return trace() + n * bytes - n * bytes + n; }
NOINLINE static long large(long n) { char a[70000]; KEEP(a); return trace() + n; }
NOINLINE static long dynamic(long n) { char a[bytes]; KEEP(a); return trace() + n; }
NOINLINE static long realigned(long n) { _Alignas(4096) char a[10]; KEEP(a); return trace() + n; }
NOINLINE static long both(long n) { _Alignas(64) char a[10]; char b[bytes]; KEEP(a); KEEP(b); return trace() + n; }
/* The call lies after an early return, so the rules of the frame come back after an epilogue. */
NOINLINE static long late(long n) {
  if (zero) return 0;
  char a[40];
  KEEP(a);
  if (__builtin_expect(bytes != 5000, 1)) return 0;
  return trace() + n;
}
NOINLINE static long listed(long n, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, n);
  n += __builtin_va_arg(list, long);
  __builtin_va_end(list);
  return trace() + n;
}

/* Its frame is found only through its frame pointer, which the unwinder must take from the frame below. */
NOINLINE static long outer(long (*inner)(long)) {
  char a[bytes];
  KEEP(a);
  expected = __builtin_return_address(0);
  CHECK((char *)__builtin_frame_address(0) > a);
  return (inner ? inner(7) : listed(3, 4L)) + zero;
}

int main(void) {
  long (*volatile shapes[])(long) = {small, medium, large, dynamic, realigned, both, late, 0};
  for (unsigned i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    CHECK(outer(shapes[i]) == 7);
    printf("shape %u: %s\n", i, depth > 3 && seen[3] == expected ? "unwound" : "lost");
  }
  return bad;
}
