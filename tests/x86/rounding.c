/* Conversions of `long double` to integers truncate, while everything else rounds as the program has chosen. */
#include "check.h"
#include <fenv.h>

static volatile long double values[] = {2.75L, -2.75L, 100.5L, 0.999L};

APART static long sum_truncated(int count) {
  long sum = 0;
  for (int at = 0; at < count; at++) sum = sum * 10 + (at & 4 ? at : (int)values[at & 3]);
  return sum;
}

APART static int mixed(int count, volatile long double third) {
  int wrong = 0;
  for (int at = 0; at < count; at++) {
    wrong += (int)values[0] != 2;
    wrong += fegetround() != FE_UPWARD;
    wrong += (int)values[1] != -2;
    wrong += values[0] / 8.25L != third;
  }
  return wrong;
}

int main(void) {
  CHECK(sum_truncated(6) == 28000 * 10 + 45 && sum_truncated(0) == 0);
  CHECK(fegetround() == FE_TONEAREST);
  fesetround(FE_UPWARD);
  CHECK(sum_truncated(2) == 18);
  CHECK(mixed(3, 0xaaaaaaaaaaaaaaabp-65L) == 0);
  CHECK(fegetround() == FE_UPWARD);
  puts("done");
}
