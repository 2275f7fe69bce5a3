/* Checks that required tail calls use no stack: direct and indirect, from a large frame, with arguments that rotate
   through registers and the stack. */
#include <stdio.h>
#define NOINLINE __attribute__((noinline))
#define TAIL __attribute__((musttail)) return
#define PARAMS int n, long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, double x, double y
typedef long Step(PARAMS);
static Step even, odd;
static Step *volatile next = odd;

NOINLINE static long even(PARAMS) {
  if (n == 0) return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + (long)(x - y);
  TAIL next(n - 1, j, a, b, c, d, e, f, g, h, i, y, x);
}

NOINLINE static long odd(PARAMS) {
  volatile char large[5000];
  large[n % 5000] = 1;
  TAIL even(n - large[n % 5000], a + 1, c, b, d, e, f, g, h, j, i, x + 1, y);
}

int main(void) {
  printf("%ld\n", even(2000006, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 100, 0));
  return 0;
}
