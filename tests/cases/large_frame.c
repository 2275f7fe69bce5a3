/* Checks frames too large for any target's immediate offsets: locals at both ends, spills and stack arguments beyond
   them, a large aggregate passed by value, and a dynamic allocation on top. */
#include <stdio.h>
#include <string.h>
#define NOINLINE __attribute__((noinline))
typedef struct { int first; char middle[70001]; long long last; } Bulk;
static volatile int one = 1;
NOINLINE static void touch(void *bytes, size_t size, int value) { memset(bytes, value, size); }

NOINLINE static long long by_value(int before, Bulk bulk, int after) {
  bulk.middle[0]++;
  return before + bulk.first + bulk.middle[0] + bulk.middle[70000] + bulk.last + after;
}

#define SOME(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15)
#define DEFINE(k) int kept##k = one + k; double real##k = one * k##.5;
#define SUM(k) + kept##k * (k + 1) + (int)real##k
#define FRAME(name, size, extra) \
  NOINLINE static int name(int a, int b, int c, int d, int e, int f, int g, int h, int i, short j, double x) { \
    volatile short low = a; \
    char bytes[size]; \
    volatile double high = x; \
    SOME(DEFINE) \
    extra; \
    touch(bytes, size, 3); \
    bytes[size - 1] += i; \
    return low + b + c + d + e + f + g + h + j + (int)high + bytes[0] + bytes[size - 1] SOME(SUM); \
  }
FRAME(past_12_bits, 2100, )
FRAME(past_15_bits, 33000, )
FRAME(past_20_bits, 1100001, )
FRAME(with_dynamic, 70000, char more[one * 9000]; touch(more, 9000, 7); b += more[8999])
FRAME(with_alignment, 70000, _Alignas(256) char more[8]; touch(more, 8, 7); b += (size_t)more % 256 + more[7])

int main(void) {
  static Bulk bulk = {.first = 5, .middle = {[0] = 1, [70000] = 9}, .last = 1ll << 40};
#define RUN(name) printf("%d\n", name(one, 2, 3, 4, 5, 6, 7, 8, one + 8, -one, one * 2.5));
  RUN(past_12_bits) RUN(past_15_bits) RUN(past_20_bits) RUN(with_dynamic) RUN(with_alignment)
  printf("%lld", by_value(one, bulk, one + 1));
  printf(" %d\n", bulk.middle[0]);
}
