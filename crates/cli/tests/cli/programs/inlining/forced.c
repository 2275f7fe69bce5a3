/* Functions that have no definition to call, so that the program links only if every call is inlined. */
#include <stdio.h>

#define FORCED extern inline __attribute__((always_inline, gnu_inline))
#define APART __attribute__((noinline))

FORCED void *caller(void) { return __builtin_return_address(0); }
FORCED void *frame(void) { return __builtin_frame_address(0); }
APART void frames(void) {
  printf("%d %d\n", caller() == __builtin_return_address(0), frame() == __builtin_frame_address(0));
}

/* A cycle that need not be cut at a forced call, whichever of its functions comes first. */
int odd(int n);
static inline __attribute__((always_inline)) int even(int n, void *outer) {
  return outer != __builtin_frame_address(0) ? -1 : n == 0 || odd(n - 1);
}
int (*volatile even_first)(int, void *) = even;
int odd(int n) { return n != 0 && even(n - 1, __builtin_frame_address(0)) == 1; }

FORCED int ignores_more(int first, ...) { return first + 1; }

/* The chain needs far more stack than there is, unless each link is still a jump. */
int count_down(int n);
FORCED int step(int n) {
  if (n == 0) return 77;
  __attribute__((musttail)) return count_down(n - 1);
}
APART int count_down(int n) { __attribute__((musttail)) return step(n); }
APART int starts_chain(int n) { return step(n) + 1; }

__attribute__((weak, always_inline)) void *weak_frame(void) { return __builtin_frame_address(0); }

static inline __attribute__((always_inline)) int has_label(void *outer) {
  void *volatile place = &&here;
here:
  return place != NULL && outer == __builtin_frame_address(0);
}

/* These stay calls, and are right. */
static inline __attribute__((always_inline)) int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
static inline __attribute__((always_inline)) int pong(int n);
static inline __attribute__((always_inline)) int ping(int n) { return n == 0 ? 0 : 1 + pong(n - 1); }
static inline __attribute__((always_inline)) int pong(int n) { return n == 0 ? 0 : 10 + ping(n - 1); }
static int first_extra(int n, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, n);
  return __builtin_va_arg(list, int);
}
__attribute__((flatten)) int flattened(int n) { return first_extra(0, n) + factorial(n); }

int main(void) {
  frames();
  printf("%d %d\n", odd(7), odd(10));
  printf("%d %d\n", ignores_more(4, 2.0, "more"), starts_chain(10000000));
  printf("%d %d\n", weak_frame() == __builtin_frame_address(0), has_label(__builtin_frame_address(0)));
  printf("%d %d\n", flattened(5), ping(5));
}
