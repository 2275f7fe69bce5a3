/* Checks switches whose cases lie at the ends of their type, or that fall through, share a target or are left by a
   loop's back edge. Each is compared with a chain of ifs that the compiler cannot see through. */
#include <stdint.h>
#include <stdio.h>
#define NOINLINE __attribute__((noinline))
#define CASE(value, result) case value: return result;
#define TEST(value, result) if (key == (__typeof__(key))(value)) return result;
#define DEFINE(name, Type, CASES) \
  NOINLINE static int name(Type key) { switch (key) { CASES(CASE) } return 0; } \
  static int slow_##name(volatile Type key) { CASES(TEST) return 0; }

#define AROUND_ZERO(F) F(-3, 1) F(-2, 2) F(-1, 3) F(0, 4) F(1, 5) F(3, 6) F(-128, 7) F(127, 8)
#define AT_THE_TOP(F) F(250, 1) F(251, 2) F(252, 3) F(253, 4) F(255, 5) F(0, 6)
#define EXTREMES(F) F(INT32_MIN, 1) F(INT32_MIN + 1, 2) F(INT32_MIN + 2, 3) F(INT32_MIN + 3, 4) F(INT32_MIN + 4, 5) \
  F(INT32_MAX, 6) F(INT32_MAX - 1, 7) F(INT32_MAX - 2, 8) F(INT32_MAX - 3, 9) F(INT32_MAX - 5, 10)
#define ACROSS_WORDS(F) F(0xfffffffe, 1) F(0xffffffff, 2) F(0x100000000, 3) F(0x100000001, 4) F(0x100000002, 5) \
  F(1, 6) F(2, 7) F(INT64_MIN, 8) F(INT64_MAX, 9)
DEFINE(tiny, int8_t, AROUND_ZERO)
DEFINE(byte, uint8_t, AT_THE_TOP)
DEFINE(word, int32_t, EXTREMES)
DEFINE(wide, int64_t, ACROSS_WORDS)
DEFINE(wide_near_zero, int64_t, AROUND_ZERO)

/* Several entries of one table lead to the loop's head, each with the same values for its phis. */
NOINLINE static unsigned scan(const char *text) {
  unsigned words = 0, digits = 0, other = 1;
  for (;;) switch (*text++) {
    case 0: return words * 10000 + digits * 100 + other;
    case ' ': case '\t': case '\n': case '\r': continue;
    case '0' ... '9': digits++; continue;
    case ',': other++; /* falls through */
    case ';': other++; /* falls through */
    case '.': words++; continue;
    case '(': case ')': case '+': { unsigned swap = words; words = digits; digits = swap; continue; }
    default: other += 3;
  }
}

int main(void) {
  static const int64_t centres[] = {0, 128, 256, INT32_MAX, 1ll << 32, 1ll << 33, INT64_MAX};
  int wrong = 0, hits = 0;
  for (unsigned at = 0; at < sizeof centres / sizeof *centres; at++)
    for (int step = -9; step <= 9; step++) {
      int64_t key = (int64_t)((uint64_t)centres[at] + (uint64_t)step);
#define CHECK(name) wrong += name(key) != slow_##name(key), hits += name(key) != 0;
      CHECK(tiny) CHECK(byte) CHECK(word) CHECK(wide) CHECK(wide_near_zero)
    }
  printf("%d wrong, %d hits\n%u\n", wrong, hits, scan("12, 3;\t(x) 456+.\n\xff"));
}
