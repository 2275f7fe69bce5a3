/* Corners of AAPCS64. gcc compiles the first part, and Chordal the second. */
#include <stdarg.h>
#include <stdio.h>
typedef struct { _Float16 lane[3]; } Halves;
typedef struct { long double a, b; } Quads;
typedef int Words __attribute__((vector_size(16)));
typedef short Shorts __attribute__((vector_size(8)));
#define CROWDED(name) long double name(double a, double b, double c, double d, double e, double f, double g, \
    Halves spilled, float after, Quads quads, int i, __int128 pair, Words words, Shorts shorts, _Float16 last)
#define SUM { return a + b + c + d + e + f + g + spilled.lane[0] * 10 + spilled.lane[2] * 100 + after + quads.a - quads.b \
    + i + (long)(pair >> 64) + words[3] + shorts[1] + last; }
#define ARGUMENTS 1, 2, 3, 4, 5, 6, 7, (Halves){{1, 2, 3}}, 8, (Quads){20, 9}, 10, (__int128)11 << 64, \
    (Words){0, 0, 0, 12}, (Shorts){0, 13}, 14
enum { TOTAL = 28 + 310 + 8 + 11 + 10 + 11 + 12 + 13 + 14 };
CROWDED(theirs);
CROWDED(ours);
long double call_ours(void);
long chain(void);
void *frame_of_caller(void);

#ifdef BY_GCC
CROWDED(theirs) SUM
long double call_ours(void) { return ours(ARGUMENTS); }
__asm__(".text; .globl chain; chain: mov x0, x18; ret; .globl frame_of_caller; frame_of_caller: mov x0, x29; ret");
#else
CROWDED(ours) SUM

static __int128 unnamed(int count, ...) {
  va_list list;
  va_start(list, count);
  __int128 sum = 0;
  while (count--) sum += va_arg(list, __int128) + (long)va_arg(list, long double);
  va_end(list);
  return sum;
}

/* Ten million frames would not fit on the stack. */
static long count_down(long a, long b, long c, long d, long e, long f, long g, long h, long left, long steps);
static __typeof__(count_down) *volatile again = count_down;
static long count_down(long a, long b, long c, long d, long e, long f, long g, long h, long left, long steps) {
  if (left == 0) return steps + a;
  __attribute__((musttail)) return again(h, a, b, c, d, e, f, g, left - 1, steps + 1);
}

__attribute__((noinline)) static int frames_link(void *outer) {
  void **record = __builtin_frame_address(0);
  return record == frame_of_caller() && __builtin_frame_address(1) == outer && record[1] == __builtin_return_address(0);
}

int main(void) {
  __int128 big = (__int128)1 << 100;
  int good = theirs(ARGUMENTS) == TOTAL && call_ours() == TOTAL;
  good &= unnamed(4, big, 1.0L, big, 2.0L, big, 3.0L, big, 4.0L) == 4 * big + 10;
  good &= count_down(1, 2, 3, 4, 5, 6, 7, 8, 10000001, 0) == 10000009;
  good &= __builtin_call_with_static_chain(chain(), (void *)77) == 77;
  good &= frames_link(__builtin_frame_address(0));
  puts(good ? "ok" : "FAIL");
}
#endif
